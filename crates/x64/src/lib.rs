//! The x86-64 backend, for level v3: AVX2, FMA, F16C and BMI2, with the System V calling convention.
//!
//! The selection rules are in `isle/x64`.

#![no_std]

extern crate alloc;
#[cfg(test)]
extern crate std;

mod abi;
mod actions;
mod emit;
mod frame;
mod inst;
mod lower;
mod machine_inst;
mod peephole;
mod prepare;
mod regs;
mod rewrite;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use lanelift_ir::{Controls, Function};
use lanelift_isel::{Backend, Error, MachineCode, Options, Platform, TargetSpec};

use crate::frame::Layout;

/// The extensions that the code uses.
const USED: [&str; 8] = ["avx", "avx2", "fma", "f16c", "bmi", "bmi2", "lzcnt", "popcnt"];

/// The backend.
#[derive(Clone, Copy, Debug)]
pub struct X64;

impl X64 {
    /// The backend for `spec`, or why there is none.
    pub fn new(spec: &TargetSpec) -> Result<Self, String> {
        let refuse = |what: &str| Err(format!("{what} is not supported\n  help: compile for x86-64-v3"));
        match (spec.cpu, spec.features.iter().find(|&(feature, is_on)| !is_on || !USED.contains(feature))) {
            _ if spec.system.contains("windows") => refuse("the Windows calling convention"),
            (Some("x86-64-v4"), _) => refuse("x86-64-v4 (AVX-512)"),
            (Some(cpu), _) if cpu != "x86-64-v3" => refuse(&format!("the processor `{cpu}`")),
            (_, Some(&(feature, is_on))) => {
                refuse(&format!("x86-64 {} `{feature}`", if is_on { "with" } else { "without" }))
            }
            _ => Ok(Self),
        }
    }
}

impl Backend for X64 {
    fn platform(&self) -> Platform {
        Platform {
            elf_machine: 62,
            elf_flags: 0,
            address_tag: 0,
            assembly_prelude: ".intel_syntax noprefix\n".into(),
            assembler_arguments: ["-triple=x86_64".into()].into(),
            emulator: "qemu-x86_64",
            emulator_cpu: "max".into(),
        }
    }

    fn features(&self) -> Vec<&'static str> {
        ["x86_64"].into_iter().chain(USED).collect()
    }

    fn prepare(&self, func: &mut Function, controls: &Controls) {
        prepare::run(func, controls);
    }

    fn compile(&self, func: &Function, options: &Options) -> Result<MachineCode, Error> {
        let mut code = lanelift_isel::lower(self, func, options.controls)?;
        let widths = frame::Widths::new(func, &code);
        code.allocate(&abi::banks(widths, code.stack.align), options.verify)?;
        let layout = Layout::new(&mut code, widths)?;
        code.simplify();
        code.arrange();
        peephole::run(&mut code);
        let emitted = lanelift_isel::assemble(&code, options, 16, |buffer| emit::function(buffer, &code, &layout))?;
        Ok(MachineCode { stack_bytes: layout.stack_bytes(), ..emitted })
    }

    fn far_jump(&self, address: u64) -> Vec<u8> {
        emit::far_jump(address)
    }
}
