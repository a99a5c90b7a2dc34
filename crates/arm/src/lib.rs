//! The Thumb-2 backend: Cortex-M with or without floats and Helium, and Cortex-A with NEON.
//!
//! The selection rules are in `isle/arm`, `isle/arm-common` and `isle/neon`.

#![no_std]

extern crate alloc;

mod abi;
mod actions;
mod beats;
mod blocks;
mod carries;
mod cpu;
mod emit;
mod frame;
mod invariants;
mod isa;
mod loops;
mod lower;
mod patch;
mod predicates;
mod prepare;
mod regs;
mod tails;

use alloc::string::String;
use alloc::vec::Vec;

use lanelift_arm_common::{addressing, interleave, products};
use lanelift_ir::target::Traits;
use lanelift_ir::{Controls, Function};
use lanelift_isel::{Backend, Error, MachineCode, Options, Platform, TargetSpec};

use crate::cpu::{Cpu, HELIUM, LOW_OVERHEAD_LOOPS};
use crate::frame::{Layout, STACK_ALIGN};
use crate::isa::Thumb2;
use crate::regs::Width;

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

impl Backend for Thumb {
    fn platform(&self) -> Platform {
        self.cpu.platform()
    }

    fn prepare(&self, func: &mut Function, controls: &Controls) {
        interleave::join_halves(func, controls, self.cpu.has(HELIUM));
        if self.cpu.has(HELIUM) {
            prepare::splat_from_core_registers(func);
        } else {
            products::narrow_uniform_factors(func, controls);
        }
    }

    fn compile(&self, func: &Function, options: &Options) -> Result<MachineCode, Error> {
        let (cpu, width) = (&self.cpu, Width::of(func));
        let mut code = lanelift_isel::lower(&lower::Target::new(*cpu, width), func, options.controls)?;
        let width = abi::share_registers(&mut code, cpu, width);
        carries::drop_repeated_carries(&mut code);
        if cpu.has(HELIUM) {
            predicates::drop_needless_moves(&mut code);
        }
        let inner_loops = loops::inner_loops(&code);
        inner_loops.iter().for_each(|shape| invariants::copy_into_loop(&mut code, shape));
        let tails =
            cpu.has(LOW_OVERHEAD_LOOPS).then(|| loops::make_low_overhead(&mut code, inner_loops, options.controls));

        // A spilled vector needs no more alignment than the stack always has.
        let align = code.stack.align;
        code.allocate(&regs::banks(cpu, width, align > STACK_ALIGN), options.verify)?;
        code.stack.align = align;
        tails.iter().flatten().for_each(|tail| tails::predicate(&mut code, tail, options.controls));
        code.simplify();
        code.arrange();
        frame::expand_copies(&mut code, cpu, width);
        if cpu.has(HELIUM) && options.controls.enabled("schedule") {
            let hot = code.blocks.iter_mut().filter(|block| block.loop_depth > 0 && !block.cold);
            hot.for_each(|block| beats::alternate_units(&mut block.insts));
        }
        addressing::choose_modes::<Thumb2>(&mut code, options.controls);
        let layout = Layout::new(&mut code, cpu, width)?;
        layout.resolve(&mut code);
        for block in &mut code.blocks {
            blocks::branch_on_subtraction(&mut block.insts);
            blocks::open_blocks(&mut block.insts);
        }

        let emitted =
            lanelift_arm_common::assemble(&code, options, |buffer| emit::function(buffer, &code, cpu, &layout))?;
        Ok(MachineCode { stack_bytes: layout.stack_bytes(), ..emitted })
    }

    fn far_jump(&self, address: u64) -> Vec<u8> {
        emit::far_jump(address)
    }
}
