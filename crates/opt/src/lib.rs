//! The optimiser. Every pass takes a verified function and leaves one that computes the same.
//!
//! This crate is internal. Programs should depend on `lanelift`, whose interface is stable.
#![no_std]

extern crate alloc;

mod conditions;
mod dead;
pub mod dots;
pub mod facts;
mod fields;
mod flow;
mod folder;
mod fuse;
mod halves;
mod infinities;
pub mod loops;
mod narrow;
mod pairs;
mod precision;
mod pressure;
mod private;
mod select;
mod simplify;
mod sink;
mod table;

use lanelift_ir::target::Machine;
use lanelift_ir::{Block, Controls, Function, Inst, Opcode, Switch};

pub use dead::{remove_dead_code, remove_unused};
pub use flow::{make_jump, tidy};
pub use folder::Folder;
pub use infinities::restore_infinities;
pub use pairs::works_in_pairs;
pub use precision::{FloatMode, decide_precision};

/// Where in the pipeline a pass runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Any operation may be made, and idioms are still kept whole.
    Early,
    /// Any operation may be made, and the target's costs decide.
    Late,
    /// Only legal operations may be made.
    Legal,
}

/// What every pass may consult.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The target.
    pub machine: &'a dyn Machine,
    /// Which transformations are on.
    pub controls: &'a Controls,
    /// Where the pass runs.
    pub stage: Stage,
}

/// One of the optimiser's passes, none of which can fail.
pub struct Pass {
    /// The transformations that it owns.
    pub switches: &'static [Switch],
    /// Does it.
    pub run: fn(&mut Function, Context),
}

/// See [`simplify`].
pub const SIMPLIFY: Pass = {
    use simplify::*;
    Pass {
        switches: &[PEEPHOLE, FOLD, GVN, LOADS, RANGES, STRENGTH_REDUCE, FIXED_POINT, flow::BRANCHES, dead::DEAD_CODE],
        run: crate::simplify,
    }
};
/// Prepares one invocation of a kernel for the vectoriser: the fewer branches, loops and arrays, the better.
pub const KERNEL: Pass = Pass {
    switches: &[select::IF_CONVERT, loops::UNROLL, private::PRIVATE, loops::LONG_SUMS],
    run: |func, context| _ = prepare_kernel(func, context),
};
/// Does vector arithmetic in the narrowest lanes that hold it.
pub const NARROW: Pass =
    Pass { switches: &[narrow::NARROW, halves::WIDE_HALVES, fields::SUM_FIELDS, pairs::PAIRS], run: narrow };
/// Gives loops the form that backends expect: tested at the end, counted down, and with nothing invariant inside.
pub const LOOPS: Pass = Pass { switches: &[loops::ROTATE, loops::HOIST, loops::COUNT_DOWN], run: optimize_loops };
/// Makes one `fma` of a relaxed multiply and the only add that uses it.
pub const FUSE: Pass = Pass { switches: &[fuse::FUSE], run: fuse::fuse_multiplies };
/// Moves each instruction out of loops if it can be, and otherwise down to where it is needed.
pub const PLACE: Pass =
    Pass { switches: &[loops::REPEAT, sink::SINK, conditions::SHORT_CIRCUIT, pressure::PRESSURE], run: place };

/// The most times that simplification repeats. A further round is needed only after the control flow has changed.
const MAX_ROUNDS: u32 = 4;
/// Each round unrolls one level of a nest of loops, and the last turns their arrays into values.
const MAX_UNROLL_ROUNDS: u32 = 12;
/// The instructions that a kernel must gain by unrolling for its rolled form to be worth keeping.
const MIN_ROLLED_SAVING: usize = 128;

/// Folds, rewrites and numbers values, then removes the branches and code that are left without a purpose.
pub fn simplify(func: &mut Function, context: Context) {
    for _ in 0..MAX_ROUNDS {
        let decided_branch = simplify::walk(func, context);
        let cfg = remove_dead_code(func, context.controls);
        if !flow::tidy_with(func, cfg, context.controls) || !decided_branch {
            break;
        }
    }
}

/// Runs [`KERNEL`]. If that makes the kernel much larger, gives it as it was with its loops.
pub fn prepare_kernel(func: &mut Function, context: Context) -> Option<Function> {
    simplify(func, context);
    let size = |func: &Function| func.layout_insts().count();
    let may_grow = context.controls.wants_speed() && func.blocks.values().any(|block| block.unroll);
    let mut rolled = may_grow.then(|| func.clone());
    flatten_kernel(func, context, loops::Keep::ForPlanner);
    rolled.take_if(|rolled| size(func) < size(rolled) + MIN_ROLLED_SAVING);
    // Scalar units have carries, and some vector units sum long products.
    let gains = context.machine.traits().vector_bytes > 0 && !dots::sums_long_products(context.machine);
    if gains && loops::shorten_sums(func, context.controls) {
        simplify(func, context);
    }
    rolled
}

/// Prepares a simplified kernel for the vectoriser, and leaves its loops rolled.
pub fn compact_kernel(func: &mut Function, context: Context) {
    simplify(func, context);
    flatten_kernel(func, context, loops::Keep::All);
}

/// Unrolls the loops that [`KERNEL`] has left to the vectoriser's planner, except those that `kept` has the headers of.
/// The kernel is to be simplified already. Says whether it has changed.
pub fn finish_kernel(func: &mut Function, context: Context, kept: &[Block]) -> bool {
    flatten_kernel(func, context, loops::Keep::Headers(kept))
}

fn flatten_kernel(func: &mut Function, context: Context, keep: loops::Keep) -> bool {
    let mut changed = false;
    for _ in 0..MAX_UNROLL_ROUNDS {
        let converted = select::convert_branches(func, context.controls);
        let rotated = loops::Nest::canonical(func).is_some_and(|nest| loops::rotate(func, &nest, context.controls));
        if converted || rotated {
            flow::tidy(func, context.controls);
            simplify(func, context);
        }
        let promoted = private::promote(func, context.controls);
        let unrolled = loops::unroll(func, context.controls, keep);
        changed |= converted || rotated || promoted || unrolled;
        if promoted || unrolled {
            flow::tidy(func, context.controls);
            simplify(func, context);
        } else if !converted {
            // Otherwise a select may have completed an idiom, and so shortened the side of another branch.
            break;
        }
    }
    changed
}

fn narrow(func: &mut Function, context: Context) {
    let narrowed = narrow::run(func, context.machine.widening(), context.controls);
    let widened_halves = halves::run(func, context);
    if narrowed || widened_halves {
        simplify(func, context);
        func.compact();
    }
    for _ in 0..MAX_ROUNDS {
        if !context.controls.enabled(fields::SUM_FIELDS) || !fields::run(func, context) {
            break;
        }
        simplify(func, context);
    }
    if pairs::run(func, context) {
        simplify(func, context);
    }
}

fn optimize_loops(func: &mut Function, context: Context) {
    let mut nest = loops::Nest::canonical(func);
    if nest.as_ref().is_some_and(|nest| loops::rotate(func, nest, context.controls)) {
        flow::tidy(func, context.controls);
        nest = loops::Nest::canonical(func);
    }
    if let Some(nest) = &nest {
        loops::hoist(func, nest, context.controls);
        loops::reduce_inductions(func, nest, context.machine.traits().pointer, context.controls);
    }
    // Without loops, only a vector multiply can simplify further: at this stage it may become shifts and adds.
    let is_product = |inst: Inst| func[inst].opcode == Opcode::Imul && func[inst].ty.is_vector();
    if nest.is_some() || func.layout_insts().any(is_product) {
        simplify(func, context);
    }
}

fn place(func: &mut Function, context: Context) {
    if let Some(mut nest) = loops::Nest::canonical(func) {
        loops::hoist(func, &nest, context.controls);
        if context.controls.enabled(loops::REPEAT) && loops::repeat_bodies(func, &nest, context.controls) {
            simplify(func, context);
            nest = loops::Nest::new(func);
            loops::hoist(func, &nest, context.controls);
        }
        if context.controls.enabled(sink::SINK) && loops::open_exits(func, &nest) {
            nest = loops::Nest::new(func);
        }
        if context.controls.enabled(sink::SINK) {
            sink::sink(func, &nest, context.controls);
        }
        sink::copy_constants(func, &nest, context.controls);
        remove_dead_code(func, context.controls);
    }
    conditions::split(func, context);
    pressure::relieve(func, context);
}
