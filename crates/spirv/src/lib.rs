//! Checks a SPIR-V module and turns a compute entry point into the scalar IR of one invocation.
//!
//! There are three steps, and each checks what it reads:
//!
//! 1. [`Module::parse`] splits the binary into instructions, and lists its entry points and constants.
//! 2. [`Module::specialise`] picks an entry point and works out types, constants and the variables in use.
//! 3. [`Shader::interface`] describes it, and [`Shader::translate`] makes the IR.
//!
//! Any bytes give either valid IR or an [`Error`], in time and memory that [`Options::limits`] bound. Nothing recurses.

#![no_std]

extern crate alloc;

mod annotations;
mod binary;
mod budget;
mod cfg;
mod constants;
mod error;
mod features;
mod globals;
#[cfg(feature = "images")]
mod images;
mod layout;
mod modes;
mod module;
mod names;
mod reflect;
mod scalar;
mod shader;
mod translate;
mod types;
mod usage;

use lanelift_ir::limits::{Limit, Limits};

pub use binary::is_spirv;
pub use error::{Error, ErrorKind, Place};
pub use features::{BINDLESS_CAPABILITIES, CAPABILITIES, IMAGE_CAPABILITIES};
pub use layout::{Layout, Parts};
pub use module::{EntryPoint, Module, SpecConstant, choose_entry_point};
pub use reflect::{Addresses, Binding, Block, Field, Interface};
pub use scalar::{ScalarType, double_to_half, half_to_double};
pub use shader::{ArrayLength, Options, Shader};
