//! The tables of AArch64's passes.

use lanelift_arm_common::{MInst, addressing, build, facts, interleave, products, schedule, shifts};
use lanelift_ir::{Controls, Function, Switch};
use lanelift_isel::{Code, Error, MachineCode, MachineFunction, Options, Pass, Pipeline, Rewrite};

use crate::frame::Layout;
use crate::isa::A64;
use crate::{AArch64, abi, emit};

/// The timing is that of an in-order processor, since the schedule matters little to the others.
const CORTEX_A55: schedule::Timing = schedule::Timing { busy: [1, 2, 1, 1], latency: [1, 5, 2, 4] };

static REWRITES: &[Rewrite<AArch64>] = &[
    Rewrite {
        name: "interleave",
        switches: &[interleave::INTERLEAVE],
        run: |_, func, controls| {
            interleave::join_parts(
                func,
                controls,
                interleave::Abilities { need_alignment: false, beat_registers: false },
            )
        },
    },
    Rewrite {
        name: "long-multiplies",
        switches: &[products::LONG_MULTIPLIES],
        run: |_, func, controls| products::narrow_uniform_factors(func, controls),
    },
    Rewrite {
        name: "lane-factors",
        switches: &[crate::factors::LANE_FACTORS],
        run: |_, func, controls| crate::factors::load_together(func, controls),
    },
    Rewrite {
        name: "shift-amounts",
        switches: &[shifts::SHIFT_AMOUNTS],
        run: |_, func, controls| shifts::spread_amounts(func, controls),
    },
];

static PASSES: &[Pass<Selected>] = &[
    Pass { name: "constrain", switches: &[], run: constrain },
    Pass { name: "allocate", switches: &[], run: allocate },
    Pass::LAYOUT,
    Pass { name: "copies", switches: &[], run: copies },
    Pass { name: "address-modes", switches: &[addressing::ADDRESSING], run: address_modes },
    Pass { name: "order-loops", switches: &[schedule::SCHEDULE], run: order_loops },
    Pass { name: "frame", switches: &[], run: frame },
];

/// A function whose instructions have been selected.
pub struct Selected {
    code: Code<MInst>,
    has_vectors: bool,
    layout: Option<Layout>,
}

impl MachineFunction for Selected {
    type Set = lanelift_arm_common::Arm;

    fn code(&mut self) -> &mut Code<MInst> {
        &mut self.code
    }
}

impl Pipeline for AArch64 {
    type Selected = Selected;

    const REWRITES: &[Rewrite<Self>] = REWRITES;
    const SELECTION: &[Switch] = &[facts::EXTRACT, facts::FP16_MOVES];
    const PASSES: &[Pass<Selected>] = PASSES;

    fn select(&self, func: &Function, controls: &Controls) -> Result<Selected, Error> {
        let has_vectors = build::value_types(func).any(|ty| ty.is_vector());
        Ok(Selected { code: lanelift_isel::lower(self, func, controls)?, has_vectors, layout: None })
    }

    fn emit(&self, func: Selected, options: &Options) -> Result<MachineCode, Error> {
        let layout = func.layout.as_ref().expect("a pass lays out the frame");
        let emitted = lanelift_arm_common::assemble(&func.code, options, |buffer| {
            emit::function(buffer, &func.code, layout, self.features)
        })?;
        Ok(MachineCode { stack_bytes: layout.stack_bytes(), ..emitted })
    }
}

/// Tells the allocator what calls change, and where interleaved vectors must be.
fn constrain(func: &mut Selected, _: &Options) -> Result<(), Error> {
    for inst in func.code.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        if let MInst::Call(call) = inst {
            call.clobbers = abi::caller_saved(func.has_vectors);
        }
    }
    // From v16 round to v7: those that need no saving.
    interleave::assign_registers(&mut func.code, 16, 24, 1);
    Ok(())
}

fn allocate(func: &mut Selected, options: &Options) -> Result<(), Error> {
    func.code.allocate(&abi::banks(func.has_vectors), options)?;
    Ok(())
}

fn copies(func: &mut Selected, _: &Options) -> Result<(), Error> {
    crate::frame::expand_copies(&mut func.code, func.has_vectors);
    Ok(())
}

fn address_modes(func: &mut Selected, options: &Options) -> Result<(), Error> {
    addressing::choose_modes::<A64>(&mut func.code, options.controls);
    Ok(())
}

fn order_loops(func: &mut Selected, options: &Options) -> Result<(), Error> {
    schedule::order_loops(&mut func.code, &CORTEX_A55, options.controls);
    Ok(())
}

fn frame(func: &mut Selected, _: &Options) -> Result<(), Error> {
    let layout = Layout::new(&mut func.code)?;
    layout.resolve(&mut func.code);
    func.layout = Some(layout);
    Ok(())
}
