//! The tables of Hexagon's passes.

use alloc::vec::Vec;
use core::fmt;
use core::mem::take;

use lanelift_ir::{Controls, Function};
use lanelift_isel::{Code, Error, MachineCode, MachineFunction, Options, Pass, Pipeline, Rewrite, for_each_operand};

use crate::flatten::{Item, Listing};
use crate::frame::Layout;
use crate::liveness::Liveness;
use crate::machine_inst::MInst;
use crate::predicate::PREDICATE_BRANCHES;
use crate::prepare::{aligned, dots, extract, halves, qfloat, ranges, windows};
use crate::schedule::{Line, PIPELINE, SCHEDULE};
use crate::ssa::counted::HARDWARE_LOOPS;
use crate::ssa::{accumulate, count_uses, counted, increment, redundancy};
use crate::{Hexagon, abi, emit, pairs, regs, schedule};

static REWRITES: &[Rewrite<Hexagon>] = &[
    Rewrite {
        name: "aligned-loops",
        switches: &[aligned::ALIGNED_LOOPS],
        run: |_, func, controls| aligned::version_loops(func, controls),
    },
    Rewrite {
        name: "extract",
        switches: &[extract::EXTRACT, extract::ALLOW_OFFSET_ZERO, extract::REQUIRE_MASK],
        run: |_, func, controls| extract::run(func, controls),
    },
    Rewrite { name: "qfp", switches: &[qfloat::QFP], run: |_, func, controls| qfloat::run(func, controls) },
    Rewrite { name: "dots", switches: &[dots::DOTS], run: |_, func, controls| dots::run(func, controls) },
    Rewrite {
        name: "widen-halves",
        switches: &[],
        run: |target, func, _| halves::promote(func, target.has_ieee_vectors),
    },
    Rewrite { name: "mask-ranges", switches: &[], run: |_, func, _| ranges::run(func) },
    Rewrite { name: "windows", switches: &[windows::WINDOWS], run: |_, func, controls| windows::slide(func, controls) },
];

static PASSES: &[Pass<Selected>] = &[
    Pass { name: "share", switches: &[], run: share },
    Pass { name: "hardware-loops", switches: &[HARDWARE_LOOPS], run: hardware_loops },
    Pass { name: "combine", switches: &[], run: combine },
    Pass { name: "order-loops", switches: &[], run: order_loops },
    Pass { name: "allocate-masks", switches: &[], run: allocate_masks },
    Pass { name: "allocate", switches: &[], run: allocate },
    Pass { name: "frame", switches: &[], run: frame },
    Pass { name: "predicate", switches: &[PREDICATE_BRANCHES], run: predicate },
    Pass { name: "flatten", switches: &[], run: flatten },
    Pass { name: "pipeline", switches: &[PIPELINE], run: pipeline },
    Pass { name: "packets", switches: &[SCHEDULE], run: packets },
];

/// A function whose instructions have been selected.
pub struct Selected {
    code: Code<MInst>,
    /// How often each virtual register is read, until allocation.
    uses: Vec<u32>,
    layout: Option<Layout>,
    /// What the blocks become. Each form of the code is large, so a later one takes the place of the one before.
    listing: Option<Listing>,
    lines: Vec<Line>,
}

impl fmt::Display for Selected {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for item in self.listing.iter().flat_map(|listing| &listing.items) {
            match item {
                Item::Inst(inst) | Item::Exit(inst, _) => writeln!(f, "    {inst}")?,
                Item::EndLoop(level) => writeln!(f, "    endloop{level}")?,
                Item::Fixed(fixed) => writeln!(f, "{fixed:?}")?,
            }
        }
        for line in &self.lines {
            match line {
                Line::Packet(packet) => {
                    f.write_str("    {")?;
                    packet.insts.iter().try_for_each(|inst| write!(f, " {inst};"))?;
                    f.write_str(" }")?;
                    (0..2)
                        .filter(|&level| packet.ends_loop[level])
                        .try_for_each(|level| write!(f, ":endloop{level}"))?;
                    writeln!(f)?;
                }
                Line::Fixed(fixed) => writeln!(f, "{fixed:?}")?,
            }
        }
        Ok(())
    }
}

impl MachineFunction for Selected {
    type Set = crate::Hexagon;

    fn code(&mut self) -> &mut Code<MInst> {
        &mut self.code
    }

    fn later_form(&self) -> Option<&dyn fmt::Display> {
        self.listing.is_some().then_some(self)
    }
}

impl Pipeline for Hexagon {
    type Selected = Selected;

    const REWRITES: &[Rewrite<Self>] = REWRITES;
    const PASSES: &[Pass<Selected>] = PASSES;

    fn select(&self, func: &Function, controls: &Controls) -> Result<Selected, Error> {
        let mut code = lanelift_isel::lower(self, func, controls)?;
        for label in code.order.clone() {
            for inst in &mut code[label].insts {
                if let MInst::Real(inst) = inst {
                    inst.version = self.version;
                }
            }
        }
        Ok(Selected { code, uses: Vec::new(), layout: None, listing: None, lines: Vec::new() })
    }

    fn emit(&self, func: Selected, options: &Options) -> Result<MachineCode, Error> {
        let (layout, listing) = func.layout.zip(func.listing).expect("the passes make both");
        let emitted =
            lanelift_isel::assemble(&func.code, options, 4, |buffer| emit::function(buffer, &listing, &func.lines))?;
        if lanelift_ir::HAS_DIAGNOSTICS && options.verify {
            emit::check(&emitted, self.version)?;
        }
        Ok(MachineCode { stack_bytes: layout.stack_bytes(), ..emitted })
    }
}

fn share(func: &mut Selected, _: &Options) -> Result<(), Error> {
    redundancy::share_and_hoist(&mut func.code);
    redundancy::remake_passed_constants(&mut func.code);
    func.uses = count_uses(&mut func.code);
    Ok(())
}

fn hardware_loops(func: &mut Selected, options: &Options) -> Result<(), Error> {
    if options.controls.enabled(HARDWARE_LOOPS) {
        counted::use_hardware_loops(&mut func.code, &mut func.uses);
    }
    // A counter that has gone leaves its step and its comparison behind.
    redundancy::remove_dead(&mut func.code, &mut func.uses);
    Ok(())
}

fn combine(func: &mut Selected, _: &Options) -> Result<(), Error> {
    accumulate::widening_sums(&mut func.code, &func.uses);
    increment::fold_into_accesses(&mut func.code, &mut func.uses);
    Ok(())
}

fn order_loops(func: &mut Selected, options: &Options) -> Result<(), Error> {
    let uses = take(&mut func.uses);
    if options.controls.enabled(SCHEDULE) {
        schedule::order_loops(&mut func.code, &uses);
    }
    Ok(())
}

/// Vector predicates go first, since their spills need the other registers.
fn allocate_masks(func: &mut Selected, options: &Options) -> Result<(), Error> {
    let mut has_masks = false;
    func.code.operands(&mut for_each_operand(|reg, _| has_masks |= reg.class() == regs::MASK));
    if has_masks {
        func.code.allocate(&[abi::MASK_BANK], options)?;
    }
    Ok(())
}

fn allocate(func: &mut Selected, options: &Options) -> Result<(), Error> {
    pairs::place(&mut func.code);
    func.code.allocate(&abi::BANKS, options)?;
    Ok(())
}

fn frame(func: &mut Selected, _: &Options) -> Result<(), Error> {
    func.layout = Some(Layout::new(&mut func.code)?);
    func.code.simplify();
    Ok(())
}

fn predicate(func: &mut Selected, options: &Options) -> Result<(), Error> {
    if options.controls.enabled(PREDICATE_BRANCHES) {
        crate::predicate::short_branches(&mut func.code);
    }
    Ok(())
}

fn flatten(func: &mut Selected, _: &Options) -> Result<(), Error> {
    func.code.arrange();
    let liveness = Liveness::new(&mut func.code);
    let layout = func.layout.as_ref().expect("a pass lays out the frame");
    func.listing = Some(crate::flatten::flatten(&func.code, layout, &liveness));
    func.code.blocks.iter_mut().for_each(|block| block.insts = Vec::new());
    Ok(())
}

fn pipeline(func: &mut Selected, options: &Options) -> Result<(), Error> {
    if options.controls.enabled(SCHEDULE) && options.controls.enabled(PIPELINE) {
        schedule::overlap_iterations(func.listing.as_mut().expect("the code is flat"), options.controls);
    }
    Ok(())
}

fn packets(func: &mut Selected, options: &Options) -> Result<(), Error> {
    let items = take(&mut func.listing.as_mut().expect("the code is flat").items);
    func.lines = schedule::packets(&items, options.controls);
    Ok(())
}
