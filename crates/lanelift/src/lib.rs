//! Lanelift compiles compute kernels and IR to vector code for Hexagon, Arm and x86-64.
//!
//! ```
//! use lanelift::{Compiler, Options};
//!
//! let compiler = Compiler::new("x86-64-v3".parse()?, Options::default())?;
//! let module = compiler.compile_text(
//!     "function %double(i32) -> i32 {
//!      block0(v0: i32):
//!          v1 = iadd v0, v0
//!          return v1
//!      }",
//! )?;
//! assert_eq!(module.symbol("double").map(|symbol| symbol.offset), Some(0));
//! assert!(module.object().starts_with(b"\x7fELF"));
//! # Ok::<(), lanelift::Error>(())
//! ```
//!
//! Without the `std` feature the crate needs only `alloc`. Each backend is a feature too, and so is `spirv`.

#![no_std]
#![warn(missing_docs)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod compiler;
mod dispatch;
mod elf;
mod error;
mod executable;
mod kernel;
mod library;
mod module;
mod options;
mod passes;
mod saved;
#[cfg(feature = "spirv")]
mod shader;
mod target;

pub use compiler::Compiler;
pub use dispatch::{Buffer, Dispatch};
pub use error::{Error, ErrorKind};
pub use executable::Executable;
pub use kernel::Kernel;
pub use lanelift_ir::limits::Limits;
pub use lanelift_spirv::{Binding, Block, Field, Interface, ScalarType, SpecConstant};
pub use library::{CodeMemory, Library};
pub use module::{Location, Module, Remark, Symbol};
pub use options::Options;
#[cfg(feature = "spirv")]
pub use shader::{Shader, Specialization};
pub use target::Target;

/// What Lanelift's own tools need beyond the stable interface. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::compiler::{Observer, assemble, compile, lower, parse_text};
    pub use crate::elf::{ElfHeader, ElfWriter};
    pub use crate::module::image;
    pub use crate::passes::{KernelNeeds, pass_names, setting_names, switch_names};
    #[cfg(feature = "spirv")]
    pub use crate::shader::{push_scalars, translate};
    pub use crate::target::backend;
}
