//! Lanelift as a C library. `include/lanelift.h` is generated from these sources, comments included.

#![cfg_attr(target_os = "none", no_std)]
#![cfg_attr(target_arch = "hexagon", feature(asm_experimental_arch))]
#![allow(unsafe_code, reason = "C passes raw pointers")]
#![allow(non_camel_case_types, reason = "the names are those of the header")]
#![allow(clippy::missing_safety_doc, reason = "the header opens with the one contract that all functions share")]

extern crate alloc;

#[cfg(target_os = "none")]
mod bare_metal;
mod builder;
mod compiler;
#[cfg(not(target_os = "none"))]
mod hosted;
#[cfg(not(target_os = "none"))]
mod images;
mod job;
mod kernel;
pub mod running;
mod shader;
mod status;

#[cfg(target_os = "none")]
use bare_metal as system;
#[cfg(not(target_os = "none"))]
use hosted as system;
