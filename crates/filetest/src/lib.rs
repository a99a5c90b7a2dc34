//! Runs filetests, and functions and kernels for any target.
//!
//! - [`Runner`] says where code runs: in the interpreter, or as machine code in a process of its own.
//! - [`Runner::call`] calls functions, and [`Runner::dispatch`] runs a kernel with its buffers against guard pages.
//!   Both take a batch, since starting an emulator costs more than most cases.
//! - [`run_paths`] is `lanelift test`. `filetests/README.md` has the format.
//! - [`reduce`] is `lanelift reduce`.
//!
//! This crate is internal. Programs should depend on `lanelift`, whose interface is stable.

mod calls;
mod dispatch_line;
mod expect;
mod file;
mod kernels;
mod launch;
mod reduce;
mod replace;
mod runner;
mod suite;

pub use calls::Call;
pub use file::{run_line, set_line};
pub use kernels::{Allocation, Fence, Launch};
pub use launch::is_within_reach;
pub use reduce::{Reduced, reduce};
pub use replace::{Worth, replace_file};
pub use runner::Runner;
pub use suite::{Report, Settings, run_paths, run_source};
