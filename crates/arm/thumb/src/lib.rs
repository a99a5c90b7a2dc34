//! The Thumb-2 backend: Cortex-M with or without floats and Helium, and Cortex-A with NEON.
//!
//! The selection rules are in `isle/thumb`, `isle/arm-common` and `isle/neon`.

#![no_std]

extern crate alloc;

mod abi;
mod actions;
mod blocks;
mod carries;
mod cpu;
mod emit;
mod frame;
mod halves;
mod isa;
mod loops;
mod lower;
mod passes;
mod patch;
mod platform;
mod predicates;
mod prepare;
mod products;
mod regs;

use alloc::string::String;
use alloc::vec::Vec;

use lanelift_ir::target::Traits;
use lanelift_isel::{Backend, Platform, Processor, TargetSpec};

use crate::cpu::Cpu;

/// The backend.
#[derive(Clone, Copy, Debug)]
pub struct Thumb {
    cpu: Cpu,
    traits: Traits,
}

impl Thumb {
    /// The backend for `spec`, or why there is none.
    pub fn new(spec: &TargetSpec) -> Result<Self, String> {
        let cpu = Cpu::new(spec)?;
        Ok(Self { cpu, traits: actions::traits(&cpu) })
    }
}

impl Processor for Thumb {
    fn features(&self) -> Vec<&'static str> {
        self.cpu.feature_names()
    }

    fn address_tag(&self) -> u8 {
        1
    }
}

impl Backend for Thumb {
    fn platform(&self) -> Platform {
        platform::describe(&self.cpu)
    }

    fn far_jump(&self, address: u64) -> Vec<u8> {
        emit::far_jump(&self.cpu, address)
    }
}
