//! Splits a kernel at its barriers, as PoCL does, so that each phase can be a loop over the workgroup.
//!
//! The branches that decide whether a barrier is reached are the same for all invocations. They, and whatever else is
//! uniform, run once for the workgroup, in *stages*. Each stage may have a phase, which is a kernel without barriers.
//! A value that a later phase needs is passed to it if it is uniform, computed again if it is cheap, and otherwise
//! kept in an array in workgroup memory.

mod extract;
mod flow;
mod private;
mod values;

use alloc::vec::Vec;

use lanelift_ir::{Args, Function, Inst, Value};
use smallvec::SmallVec;

use super::axes::expand_global_ids;
use crate::analysis::Source;
use flow::Parts;
use values::Values;

/// What a workgroup does from one place that all its invocations reach to the next.
pub struct Stage<Work> {
    pub params: Args,
    /// The uniform instructions, which run first.
    pub insts: Vec<Inst>,
    /// What each invocation does, if anything, and the values of its parameters.
    pub work: Option<Work>,
    pub inputs: Vec<Value>,
    /// About how often it runs in a workgroup.
    pub runs: u64,
    /// The first edge is taken if this is not zero.
    pub test: Option<Value>,
    /// The numbers of the stages that may follow, and their arguments.
    pub edges: SmallVec<[(usize, Args); 2]>,
}

impl<Work> Stage<Work> {
    pub fn map<New>(self, change: impl FnOnce(Work) -> New) -> Stage<New> {
        let Stage { params, insts, work, inputs, runs, test, edges } = self;
        Stage { params, insts, work: work.map(change), inputs, runs, test, edges }
    }
}

/// The stages of a normalised kernel, dominators first, and the function whose values they name. `None` if some
/// barrier may not be reached by all invocations, or there are too many.
pub fn at_barriers(func: &Function) -> Option<(Function, Vec<Stage<Function>>)> {
    let mut func = func.clone();
    expand_global_ids(&mut func);
    private::share_arrays(&mut func)?;
    let parts = Parts::of(&mut func)?;
    let values = Values::of(&mut func, &parts)?;
    let mut nested = func.clone();
    let source = Source::new(&mut nested);
    let stage = |part: usize| extract::stage(&func, &parts, &values, part, source.runs(parts.blocks[part][0]));
    let stages = (0..parts.blocks.len()).map(stage).collect();
    Some((func, stages))
}
