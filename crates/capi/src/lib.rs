//! Lanelift as a C library. `include/lanelift.h` is generated from these sources, comments included.

#![allow(unsafe_code, reason = "C passes raw pointers")]
#![allow(non_camel_case_types, reason = "the names are those of the header")]
#![allow(clippy::missing_safety_doc, reason = "the header opens with the one contract that all functions share")]

mod compiler;
mod images;
mod kernel;
pub mod running;
mod status;
