//! The tables of Thumb-2's passes.

use alloc::vec::Vec;

use lanelift_arm_common::{MInst, addressing, facts, interleave, products, schedule, shifts};
use lanelift_ir::{Controls, Function, Switch};
use lanelift_isel::{Code, Error, MachineCode, MachineFunction, Options, Pass, Pipeline, Rewrite};

use crate::cpu::{Cpu, DSP, HELIUM, LOW_OVERHEAD_LOOPS, NEON};
use crate::frame::{Layout, STACK_ALIGN};
use crate::isa::Thumb2;
use crate::loops::{self, tails};
use crate::regs::Width;
use crate::{Thumb, abi, blocks, emit, halves, lower, prepare, regs};

/// A vector instruction takes two cycles, but the next can start after one if it needs another unit.
const CORTEX_M55: schedule::Timing = schedule::Timing { busy: [1, 2, 2, 2], latency: [1, 1, 1, 2] };
const CORTEX_A7: schedule::Timing = schedule::Timing { busy: [1, 2, 2, 2], latency: [1, 4, 4, 6] };

static REWRITES: &[Rewrite<Thumb>] = &[
    Rewrite {
        name: "interleave",
        switches: &[interleave::INTERLEAVE],
        run: |target, func, controls| {
            let is_helium = target.cpu.has(HELIUM);
            interleave::join_parts(
                func,
                controls,
                interleave::Abilities { need_alignment: is_helium, beat_registers: is_helium },
            )
        },
    },
    Rewrite {
        name: "resizing-accesses",
        switches: &[],
        run: |target, func, controls| {
            if target.cpu.has(HELIUM) {
                halves::resize_in_memory(func, controls);
                prepare::share_far_bases(func, controls);
            }
        },
    },
    Rewrite {
        name: "core-splats",
        switches: &[],
        run: |target, func, _| {
            if target.cpu.has(HELIUM) {
                prepare::splat_from_core_registers(func);
            }
        },
    },
    Rewrite {
        name: "long-multiplies",
        switches: &[products::LONG_MULTIPLIES],
        run: |target, func, controls| {
            if target.cpu.has(NEON) {
                products::narrow_uniform_factors(func, controls);
            }
        },
    },
    Rewrite {
        name: "pair-products",
        switches: &[crate::products::PAIR_PRODUCTS],
        run: |target, func, controls| {
            if target.cpu.has(DSP) {
                crate::products::pair_products(func, controls);
            }
        },
    },
    Rewrite {
        name: "shift-amounts",
        switches: &[shifts::SHIFT_AMOUNTS],
        run: |target, func, controls| {
            if target.cpu.has(NEON) {
                shifts::spread_amounts(func, controls);
            }
        },
    },
];

static PASSES: &[Pass<Selected>] = &[
    Pass { name: "constrain", switches: &[], run: constrain },
    Pass { name: "repeated-moves", switches: &[], run: repeated_moves },
    Pass { name: "hardware-loops", switches: &[loops::HARDWARE_LOOPS], run: hardware_loops },
    Pass { name: "allocate", switches: &[], run: allocate },
    Pass { name: "predicate-tails", switches: &[], run: predicate_tails },
    Pass::LAYOUT,
    Pass { name: "copies", switches: &[], run: copies },
    Pass { name: "order-helium", switches: &[schedule::SCHEDULE], run: order_helium },
    Pass { name: "address-modes", switches: &[addressing::ADDRESSING], run: address_modes },
    Pass { name: "frame", switches: &[], run: frame },
    Pass { name: "order-neon", switches: &[], run: order_neon },
    Pass { name: "conditional-blocks", switches: &[], run: conditional_blocks },
];

/// A function whose instructions have been selected.
pub struct Selected {
    cpu: Cpu,
    code: Code<MInst>,
    width: Width,
    /// The low-overhead loops whose tails may be predicated once registers are allocated.
    tails: Vec<tails::Candidate>,
    layout: Option<Layout>,
}

impl MachineFunction for Selected {
    type Set = lanelift_arm_common::Arm;

    fn code(&mut self) -> &mut Code<MInst> {
        &mut self.code
    }
}

impl Pipeline for Thumb {
    type Selected = Selected;

    const REWRITES: &[Rewrite<Self>] = REWRITES;
    const SELECTION: &[Switch] = &[facts::EXTRACT, facts::FP16_MOVES];
    const PASSES: &[Pass<Selected>] = PASSES;

    fn select(&self, func: &Function, controls: &Controls) -> Result<Selected, Error> {
        let (cpu, width) = (self.cpu, Width::of(func));
        let code = lanelift_isel::lower(&lower::Target::new(cpu, width), func, controls)?;
        Ok(Selected { cpu, code, width, tails: Vec::new(), layout: None })
    }

    fn emit(&self, func: Selected, options: &Options) -> Result<MachineCode, Error> {
        let layout = func.layout.as_ref().expect("a pass lays out the frame");
        let emitted = lanelift_arm_common::assemble(&func.code, options, |buffer| {
            emit::function(buffer, &func.code, &self.cpu, layout)
        })?;
        Ok(MachineCode { stack_bytes: layout.stack_bytes(), ..emitted })
    }
}

/// Tells the allocator what calls change, and where arguments and interleaved vectors must be.
fn constrain(func: &mut Selected, _: &Options) -> Result<(), Error> {
    func.width = abi::share_registers(&mut func.code, &func.cpu, func.width);
    interleave::assign_registers(&mut func.code, if func.cpu.has(NEON) { 16 } else { 0 }, 8, 2);
    Ok(())
}

fn repeated_moves(func: &mut Selected, _: &Options) -> Result<(), Error> {
    crate::carries::drop_repeated_carries(&mut func.code);
    if func.cpu.has(HELIUM) {
        crate::predicates::drop_needless_moves(&mut func.code);
    }
    Ok(())
}

fn hardware_loops(func: &mut Selected, options: &Options) -> Result<(), Error> {
    if func.cpu.has(LOW_OVERHEAD_LOOPS) {
        func.tails = loops::make_low_overhead(&mut func.code, options.controls);
    }
    Ok(())
}

fn allocate(func: &mut Selected, options: &Options) -> Result<(), Error> {
    // A spilled vector needs no more alignment than the stack always has.
    let align = func.code.stack.align;
    func.code
        .allocate(&regs::banks(&func.cpu, func.width, align > STACK_ALIGN, options.controls.wants_speed()), options)?;
    func.code.stack.align = align;
    Ok(())
}

fn predicate_tails(func: &mut Selected, options: &Options) -> Result<(), Error> {
    func.tails.iter().for_each(|tail| tails::predicate(&mut func.code, tail, options.controls));
    Ok(())
}

fn copies(func: &mut Selected, _: &Options) -> Result<(), Error> {
    crate::frame::expand_copies(&mut func.code, &func.cpu, func.width);
    Ok(())
}

fn order_helium(func: &mut Selected, options: &Options) -> Result<(), Error> {
    if func.cpu.has(HELIUM) {
        schedule::order_loops(&mut func.code, &CORTEX_M55, options.controls);
    }
    Ok(())
}

fn address_modes(func: &mut Selected, options: &Options) -> Result<(), Error> {
    addressing::choose_modes::<Thumb2>(&mut func.code, options.controls);
    Ok(())
}

fn frame(func: &mut Selected, _: &Options) -> Result<(), Error> {
    let layout = Layout::new(&mut func.code, &func.cpu, func.width)?;
    layout.resolve(&mut func.code);
    func.layout = Some(layout);
    Ok(())
}

fn order_neon(func: &mut Selected, options: &Options) -> Result<(), Error> {
    if func.cpu.has(NEON) {
        schedule::order_loops(&mut func.code, &CORTEX_A7, options.controls);
    }
    Ok(())
}

fn conditional_blocks(func: &mut Selected, _: &Options) -> Result<(), Error> {
    for block in &mut func.code.blocks {
        blocks::branch_on_subtraction(&mut block.insts);
        blocks::open_blocks(&mut block.insts);
    }
    Ok(())
}
