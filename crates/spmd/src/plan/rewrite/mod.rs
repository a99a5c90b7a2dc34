//! Rewrites from one scalar kernel to another, which undo the ways in which programs for GPUs are spelled.

use alloc::vec;
use alloc::vec::Vec;

use lanelift_ir::{Function, Region};
use lanelift_opt::Context;

/// A kernel that may run in place of another, with the same counts of workgroups. Unless it is the first of the
/// [`alternatives`], it may do so only if its global ids are all below 2^30, and its buffers are as it asks.
pub struct Rewritten {
    /// Simplified and normalised.
    pub func: Function,
    /// What was done, for the printed plan.
    pub how: &'static str,
    /// Pairs of buffers that must not overlap.
    pub apart: Vec<[Region; 2]>,
    /// Pairs of buffers that must not overlap, or else start at one address.
    pub apart_or_same: Vec<[Region; 2]>,
}

/// A few ways to write a normalised kernel. The first is the kernel as written, and has no conditions.
pub fn alternatives(func: &Function, _context: Context) -> Vec<Rewritten> {
    vec![Rewritten { func: func.clone(), how: "as written", apart: Vec::new(), apart_or_same: Vec::new() }]
}

/// Puts together the indices that were taken apart, and says whether there was one. Leaves dead code.
pub fn reassemble(_func: &mut Function) -> bool {
    false
}
