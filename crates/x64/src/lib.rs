//! The x86-64 backend, for levels v3 (AVX2) and v4 (AVX-512), with the System V calling convention.
//!
//! The selection rules are in `isle/x64`, and those that only AVX-512 has in `isle/avx512`.

#![no_std]

extern crate alloc;
#[cfg(test)]
extern crate std;

mod abi;
mod actions;
mod corrections;
mod cpu;
mod emit;
mod frame;
mod inst;
mod lower;
mod machine_inst;
mod native;
mod passes;
mod peephole;
mod prefetch;
mod prepare;
mod regs;
mod rewrite;
mod shuffles;
mod taps;

use alloc::vec::Vec;

use lanelift_isel::{Backend, Platform, Processor, Protection};

pub use crate::cpu::X64;

impl Processor for X64 {
    fn features(&self) -> Vec<&'static str> {
        self.feature_names()
    }
}

impl Backend for X64 {
    fn platform(&self) -> Platform {
        Platform {
            elf_machine: 62,
            elf_flags: 0,
            attributes: None,
            // `GNU_PROPERTY_X86_FEATURE_1_AND`, with indirect branch tracking and the shadow stack.
            protection: Some(Protection { property: 0xc000_0002, bits: 0b11, landing_pad: emit::ENDBR64 }),
            assembly_prelude: ".intel_syntax noprefix\n".into(),
            assembler_arguments: ["-triple=x86_64".into()].into(),
        }
    }

    fn far_jump(&self, address: u64) -> Vec<u8> {
        emit::far_jump(address)
    }
}
