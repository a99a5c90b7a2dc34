//! Lanelift compiles compute kernels and IR to vector code for Hexagon, Arm and x86-64.
//!
//! ```
//! use lanelift::{Buffer, Compiler, Dispatch, Options, Shader, Specialization, Target};
//!
//! let glsl = "#version 450
//!     layout(local_size_x = 64) in;
//!     layout(constant_id = 0) const float FACTOR = 1.0;
//!     layout(binding = 0) readonly buffer X { float x[]; };
//!     layout(binding = 1) buffer Y { float y[]; };
//!     void main() { y[gl_GlobalInvocationID.x] = FACTOR * x[gl_GlobalInvocationID.x]; }";
//! # let Some(spirv) = lanelift_testkit::glsl(glsl) else { return Ok(()) };
//! // `spirv` is what `glslangValidator -V` makes of that.
//! let (shader, mut choice) = (Shader::parse(&spirv)?, Specialization::default());
//! choice.constants.push((0, 2.5_f32.to_bits().into()));
//! let compiler = Compiler::new(Target::host()?, Options::default())?;
//! let kernel = compiler.compile_kernel(&shader, &choice)?;
//! assert_eq!(kernel.interface().workgroup_size, [64, 1, 1]);
//!
//! let (x, mut y) = ([2.0_f32, 4.0, 6.0], [0.0_f32; 3]);
//! kernel.load()?.dispatch(&Dispatch::of(&[Buffer::read(&x), Buffer::write(&mut y)], [1, 1, 1]))?;
//! assert_eq!(y, [5.0, 10.0, 15.0]);
//! # Ok::<(), lanelift::Error>(())
//! ```
//!
//! A [`Compiler`] makes two things, and each is loaded into executable memory, which is freed on drop:
//!
//! | From | It makes | Which loads as | To be |
//! |---|---|---|---|
//! | a [`Shader`], or [`build::Builder::kernel`] | a [`Kernel`] | an [`Executable`] | dispatched on slices, without `unsafe` |
//! | IR text, or [`build::Builder::function`] | a [`Module`] | a [`Library`] | called as C functions |
//!
//! [`Kernel::save`] and [`Kernel::open`] keep a kernel for later. Without an operating system, implement
//! [`CodeMemory`] and use [`Kernel::load_in`]. A program that only opens and runs kernels links no compiler.
//!
//! | Feature | Default | Gives |
//! |---|---|---|
//! | `std` | yes | The `host` target, `load`, and threads. Without it the crate needs only `alloc`. |
//! | `spirv` | yes | [`Shader`]. |
//! | `images` | yes | The module `image`, and shaders that use images, samplers or derivatives. |
//! | `bindless` | yes | Shaders that use arrays of buffers, or addresses. |
//! | `all-backends` | yes | `x64`, `aarch64`, `arm` and `hexagon`, which are features too. |
//! | `cortex-m` | with `arm` | The Thumb-2 backend without NEON, for firmware. |
//! | `diagnostics` | no | [`Options::verify`] and [`Options::assembly`] on bare metal. Other systems always have them. |
//! | `wgsl` | no | `Shader::parse_wgsl` and `Wgsl`, through `naga`. It needs `std`. |
//! | `simulator` | no | `Kernel::simulate`, which runs Hexagon code anywhere. It needs `std`. |
//! | `rayon` | no | `Executable::dispatch_on_rayon`. |

#![no_std]
#![warn(missing_docs)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod assembly;
mod backends;
mod binding;
pub mod build;
mod compiler;
mod dispatch;
mod elf;
mod error;
mod executable;
#[cfg(feature = "images")]
pub mod image;
mod kernel;
mod library;
mod module;
mod options;
mod passes;
#[cfg(feature = "spirv")]
mod push;
mod ranges;
mod saved;
#[cfg(feature = "spirv")]
mod shader;
#[cfg(feature = "simulator")]
mod simulator;
mod target;
mod validate;
#[cfg(feature = "wgsl")]
mod wgsl;

pub use compiler::Compiler;
pub use dispatch::{Buffer, Dispatch};
pub use error::{Error, ErrorKind, Place};
pub use executable::Executable;
pub use kernel::Kernel;
pub use lanelift_ir::limits::Limits;
pub use lanelift_spirv::{Addresses, ArrayLength, Binding, Block, Field, Interface, ScalarType, SpecConstant};
pub use library::{CodeMemory, Library};
pub use module::{Location, Module, Remark, Symbol};
pub use options::{Allocator, Level, Options};
#[cfg(feature = "spirv")]
pub use shader::{Shader, Specialization};
pub use target::Target;
pub use target_lexicon;
#[cfg(feature = "wgsl")]
pub use wgsl::{Override, Wgsl};

/// What Lanelift's own tools need beyond the stable interface. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use lanelift_isel::{EMIT, Observer, Snapshot};

    pub use crate::compiler::{assemble, compile, compile_each, lower, read_text};
    pub use crate::module::image;
    pub use crate::passes::{KernelNeeds, all_pass_names, pass_names, passes_of, setting_names, switch_names};
    #[cfg(feature = "spirv")]
    pub use crate::shader::{specialise, translate};
    pub use crate::target::backend;
}
