//! The tables of x86-64's passes.

use lanelift_ir::{Controls, Function};
use lanelift_isel::{Code, Error, MachineCode, MachineFunction, Options, Pass, Pipeline, Rewrite};

use crate::frame::{Layout, Widths};
use crate::machine_inst::MInst;
use crate::{X64, abi, corrections, emit, prefetch, prepare, taps};

static REWRITES: &[Rewrite<X64>] = &[
    Rewrite {
        name: "pair-products",
        switches: &[taps::PAIR_PRODUCTS],
        run: |_, func, controls| taps::pair_products(func, controls),
    },
    Rewrite {
        name: "sum-corrections",
        switches: &[corrections::SUM_CORRECTIONS],
        run: |_, func, controls| corrections::run(func, controls),
    },
    Rewrite { name: "idioms", switches: &[prepare::IDIOMS], run: |_, func, controls| prepare::run(func, controls) },
];

static PASSES: &[Pass<Selected>] = &[
    Pass { name: "allocate", switches: &[], run: allocate },
    Pass { name: "frame", switches: &[], run: frame },
    Pass::LAYOUT,
    Pass { name: "peephole", switches: &[], run: peephole },
    Pass { name: "prefetch", switches: &[prefetch::PREFETCH], run: prefetch },
];

/// A function whose instructions have been selected.
pub struct Selected {
    target: X64,
    code: Code<MInst>,
    widths: Widths,
    layout: Option<Layout>,
}

impl MachineFunction for Selected {
    type Set = crate::X64;

    fn code(&mut self) -> &mut Code<MInst> {
        &mut self.code
    }
}

impl Pipeline for X64 {
    type Selected = Selected;

    const REWRITES: &[Rewrite<Self>] = REWRITES;
    const PASSES: &[Pass<Selected>] = PASSES;

    fn select(&self, func: &Function, controls: &Controls) -> Result<Selected, Error> {
        let code = lanelift_isel::lower(self, func, controls)?;
        Ok(Selected { target: *self, widths: Widths::new(func, &code), code, layout: None })
    }

    fn emit(&self, func: Selected, options: &Options) -> Result<MachineCode, Error> {
        let layout = func.layout.as_ref().expect("a pass lays out the frame");
        let emitted =
            lanelift_isel::assemble(&func.code, options, 16, |buffer| emit::function(buffer, &func.code, layout))?;
        Ok(MachineCode { stack_bytes: layout.stack_bytes(), ..emitted })
    }
}

fn allocate(func: &mut Selected, options: &Options) -> Result<(), Error> {
    func.code.allocate(&abi::banks(&func.target, func.widths.vectors, func.code.stack.align), options)?;
    Ok(())
}

fn frame(func: &mut Selected, _: &Options) -> Result<(), Error> {
    func.layout = Some(Layout::new(&mut func.code, func.widths)?);
    Ok(())
}

fn peephole(func: &mut Selected, _: &Options) -> Result<(), Error> {
    crate::peephole::run(&mut func.code);
    Ok(())
}

fn prefetch(func: &mut Selected, options: &Options) -> Result<(), Error> {
    prefetch::run(&mut func.code, options.controls);
    Ok(())
}
