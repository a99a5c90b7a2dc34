//! Runs generated code in this process: dispatch over threads, the float environment, and with `std`
//! executable memory, unwind tables and the map that `perf` reads.
//!
//! This crate is internal. Programs should depend on `lanelift`, whose interface is stable.

#![no_std]
#![cfg_attr(target_arch = "hexagon", feature(asm_experimental_arch))]
#![allow(unsafe_code, reason = "calling generated code is this crate's job")]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod abi;
#[cfg(feature = "std")]
pub mod cache;
mod dispatch;
pub mod floats;
#[cfg(all(feature = "std", any(target_os = "macos", all(test, target_os = "linux", target_arch = "x86_64"))))]
mod jit_region;
#[cfg(feature = "std")]
pub mod memory;
#[cfg(feature = "std")]
pub mod perf;
#[cfg(feature = "std")]
mod pool;
mod scratch;
#[cfg(feature = "std")]
pub mod stub;
#[cfg(feature = "std")]
mod threads;
#[cfg(feature = "std")]
pub mod unwind;
mod workspace;

pub use abi::{Buffer, Dispatch, Entry, KernelFn};
pub use dispatch::{Job, Queue, SPARE_STACK_BYTES, Stop, count_groups};
pub use workspace::Workspace;
