//! Runs generated code in this process: executable memory, cache maintenance, and dispatch over threads.

#![allow(unsafe_code, reason = "calling generated code is this crate's job")]

mod cache;
mod dispatch;
mod memory;

pub use dispatch::{Buffer, Dispatch, Job, KernelFn, dispatch};
pub use memory::CodeMemory;
