//! The vectoriser: turns one invocation of a kernel into a function with the kernel ABI, in which each vector lane
//! is an invocation.
//!
//! `analysis` finds what is the same for all lanes, and `plan` chooses how the kernel runs. `body` then emits it for
//! one *chunk* of lanes, and `driver` builds the loops that run the chunks. The result has vectors of any width, and
//! much for the optimiser to fold.
//!
//! The large steps are never inlined, so that their frames do not add up on a microcontroller's stack.
//!
//! This crate is internal. Programs should depend on `lanelift`, whose interface is stable.
#![no_std]

extern crate alloc;

mod abi;
mod analysis;
mod body;
mod choices;
mod driver;
mod plan;
mod prepare;

use alloc::boxed::Box;
use core::fmt::Display;

use lanelift_ir::limits::Exceeded;
use lanelift_ir::{Function, Switch};
use lanelift_opt::Context;

pub use crate::plan::rewrite::{Rewritten, alternatives};
use crate::plan::{Plan, lanes};
pub use crate::prepare::{default_subgroup_size, normalize};

/// The transformations within [`vectorize`].
pub const SWITCHES: &[Switch] = &[
    lanes::VECTORIZE,
    lanes::STRIPS,
    lanes::OVERLAP,
    plan::SPLIT,
    plan::WHOLE_GROUPS,
    plan::LANE_AXIS,
    plan::PERIODS,
    plan::WORST_PLAN,
    plan::rewrite::REASSEMBLE,
    plan::rewrite::FORWARD_TILES,
    plan::rewrite::IDLE_BARRIERS,
    plan::rewrite::FLATTEN,
    plan::rewrite::COMBINE,
    plan::rewrite::TRANSPOSE,
    plan::rewrite::SPREAD,
    plan::rewrite::FIELD_LANES,
    plan::rewrite::EARLY_EXIT,
    plan::product::PRODUCTS,
    plan::columns::DOWN_COLUMNS,
    plan::LAPS,
    plan::GUESSES,
    plan::shadow::SHADOW,
    plan::unpack::UNPACK,
    plan::halves::JOIN_HALVES,
    plan::trim::TRIM,
    plan::dense::JOIN_ROWS,
    plan::dense::SPAN_ROWS,
    plan::whole_rows::WHOLE_ROWS,
    plan::proof::RANGE_TEST,
    plan::FAST_BODY,
    driver::JAM,
    plan::access::SHUFFLES,
    plan::access::PACK_FIELDS,
    plan::access::COMPLEX,
];

/// What a kernel checks as it runs.
#[derive(Clone, Copy, Debug)]
pub struct Checks {
    /// That each access lies within its region.
    pub bounds: bool,
    /// That the caller has not set the cancel flag.
    pub cancel: bool,
}

/// What the caller of a vectorised kernel must know.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    /// The scratch memory that each thread must supply.
    pub scratch_bytes: u32,
    /// The invocations in a subgroup.
    pub subgroup_size: u32,
}

/// Replaces a verified kernel with its vectorised form. Takes time linear in its size, except for the values that
/// live across barriers. `rolled` is the same kernel in less code, for what seldom runs. `observe` sees the plan.
pub fn vectorize(
    func: &mut Function,
    rolled: Option<Box<Function>>,
    context: Context,
    checks: Checks,
    observe: &mut dyn FnMut(&dyn Display),
) -> Result<Needs, Exceeded> {
    let subgroup_size = prepare::subgroup_size(func, context);
    let reads_size = prepare::fix_subgroup_size(func, subgroup_size);
    if choices::prepare(func) || reads_size {
        (lanelift_opt::KERNEL.run)(func, context);
    }
    let plan = Plan::new(core::mem::take(func), rolled, context, subgroup_size, checks.bounds);
    if lanelift_ir::HAS_DIAGNOSTICS {
        observe(&plan);
    }
    let (vectorized, scratch_bytes) = driver::build(plan, context, checks)?;
    *func = vectorized;
    Ok(Needs { scratch_bytes, subgroup_size })
}
