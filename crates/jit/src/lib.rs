//! Runs generated code in this process: dispatch over threads, and with `std` executable memory, unwind tables and
//! the map that `perf` reads.
//!
//! This crate is internal. Programs should depend on `lanelift`, whose interface is stable.

#![no_std]
#![allow(unsafe_code, reason = "calling generated code is this crate's job")]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

#[cfg(feature = "std")]
mod cache;
mod dispatch;
#[cfg(feature = "std")]
pub mod memory;
#[cfg(feature = "std")]
pub mod perf;
#[cfg(feature = "std")]
pub mod unwind;

pub use dispatch::{Buffer, Dispatch, Job, KernelFn, Queue, SPARE_STACK_BYTES, Stop};
