//! The AArch64 backend: Armv8.0 with NEON, and where the processor has them, half-precision arithmetic, dot products
//! and Armv8.1's atomics.
//!
//! The selection rules are in `isle/aarch64`, `isle/arm-common` and `isle/neon`.

#![no_std]

extern crate alloc;

mod abi;
mod actions;
mod cpu;
mod emit;
mod factors;
mod frame;
mod isa;
mod lower;
mod passes;

use alloc::string::String;
use alloc::vec::Vec;

use lanelift_isel::{Backend, Platform, Processor, TargetSpec};

/// The backend.
#[derive(Clone, Copy, Debug)]
pub struct AArch64 {
    features: cpu::Features,
}

impl AArch64 {
    /// The backend for `spec`, or why there is none.
    pub fn new(spec: &TargetSpec) -> Result<Self, String> {
        Ok(Self { features: cpu::features(spec)? })
    }
}

impl Processor for AArch64 {
    fn features(&self) -> Vec<&'static str> {
        cpu::names(self.features)
    }
}

impl Backend for AArch64 {
    fn platform(&self) -> Platform {
        cpu::platform(self.features)
    }

    fn far_jump(&self, address: u64) -> Vec<u8> {
        emit::far_jump(address)
    }
}
