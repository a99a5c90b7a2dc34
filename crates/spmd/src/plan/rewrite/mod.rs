//! Rewrites from one scalar kernel to another, which undo the ways in which programs for GPUs are spelled.
//!
//! Each makes a [`model::Model`] of the kernel, which has its values as expressions in a normal form, and decides on
//! those. All but `reassemble` may compare pairs of accesses, so a large kernel is left as it is.

mod barriers;
mod combine;
mod counters;
mod exit;
mod expr;
mod fields;
mod flatten;
mod forward;
pub mod idle_loops;
mod model;
mod radix;
mod reassemble;
mod rebuild;
mod rows;
mod spread;
mod transpose;
mod uniform;

use alloc::vec;
use alloc::vec::Vec;

use lanelift_ir::{Block, Builtin, Function, Imm, Region, Switch};
use lanelift_opt::Context;

use crate::prepare::{Usage, normalize};
pub use model::unwritten;

/// Indices that were taken apart, as the sums that they come to.
pub const REASSEMBLE: Switch = Switch::for_speed("reassemble");
/// Reads of what a workgroup has staged in its memory, as reads of where that came from.
pub const FORWARD_TILES: Switch = Switch::for_speed("forward-tiles");
/// No barriers that order nothing, and no workgroup arrays that are not shared.
pub const IDLE_BARRIERS: Switch = Switch::for_speed("idle-barriers");
/// One loop for a loop over forwarded tiles and the loop within each.
pub const FLATTEN: Switch = Switch::for_speed("flatten-tiles");
/// One short phase for the rounds of a reduction or a prefix sum.
pub const COMBINE: Switch = Switch::for_speed("combine-rounds");
/// Workgroup arrays laid out for their hottest loads.
pub const TRANSPOSE: Switch = Switch::for_speed("transpose-tiles");
/// An invocation for each of the elements that one had.
pub const SPREAD: Switch = Switch::for_speed("spread");
/// A lane for each field of a `vec4`.
pub const FIELD_LANES: Switch = Switch::for_speed("field-lanes");
/// The tests that all effects depend on, at the entry.
pub const EARLY_EXIT: Switch = Switch::for_speed("early-exit");

pub const AS_WRITTEN: &str = "as written";

/// The greatest global ids of any kernel, and of one that runs in place of another.
const ANY_IDS: [u32; 3] = [u32::MAX; 3];
const GREATEST_IDS: [u32; 3] = [(1 << 30) - 1; 3];
/// The most instructions of a kernel that is rewritten.
const MAX_INSTS: usize = 4 * 1024;
/// How often a rewrite is repeated, for arrays that are filled from others and for nests of loops.
const MAX_ROUNDS: usize = 3;
/// How much of its work a kernel may have left with a lane for each field, for that to be tried and to be sure to win.
const MAX_PERCENT: usize = 66;
const SURE_PERCENT: usize = 45;

/// A kernel that may run in place of another, with the same counts of workgroups. Unless it is the first of the
/// [`alternatives`], it may do so only if its global ids are all below 2^30, and its buffers are as it asks.
#[derive(Clone)]
pub struct Rewritten {
    /// Simplified and normalised.
    pub func: Function,
    /// What was done last, for the printed plan.
    pub how: &'static str,
    /// Pairs of buffers that must not overlap.
    pub apart: Vec<[Region; 2]>,
    /// Pairs of buffers that must not overlap, or else start at one address.
    pub apart_or_same: Vec<[Region; 2]>,
}

impl Rewritten {
    fn new(func: Function, how: &'static str) -> Rewritten {
        Rewritten { func, how, apart: Vec::new(), apart_or_same: Vec::new() }
    }

    /// Another kernel with the same conditions.
    fn with(&self, func: Function, how: &'static str) -> Rewritten {
        Rewritten { func, how, apart: self.apart.clone(), apart_or_same: self.apart_or_same.clone() }
    }

    fn keep_apart(&mut self, mut pair: [Region; 2]) {
        pair.sort_unstable();
        self.apart_or_same.retain(|&other| other != pair);
        if !self.apart.contains(&pair) {
            self.apart.push(pair);
        }
    }

    fn keep_apart_or_same(&mut self, mut pair: [Region; 2]) {
        pair.sort_unstable();
        if !self.apart.contains(&pair) && !self.apart_or_same.contains(&pair) {
            self.apart_or_same.push(pair);
        }
    }
}

/// A few ways to write a normalised kernel. The first is the kernel as written, and has no conditions.
#[inline(never)]
pub fn alternatives(func: &Function, context: Context) -> Vec<Rewritten> {
    let rewriter = Rewriter { context };
    let mut given = Rewritten::new(func.clone(), AS_WRITTEN);
    let rows = rows::headers(&mut given.func);
    if size(&given) > MAX_INSTS || crate::choices::are_likely_to_overlap(func) {
        rewriter.unroll(&mut given.func, &rows);
        return vec![given];
    }
    let mut plain = given.clone();
    rewriter.unroll(&mut plain.func, &rows);
    let mut all = vec![rewriter.finish(plain.clone(), ANY_IDS)];
    if let Some(func) = rewriter.attempt(TRANSPOSE, || transpose::run(&given.func)) {
        let mut transposed = given.with(func, "with its tiles transposed");
        rewriter.tidy(&mut transposed.func);
        rewriter.unroll(&mut transposed.func, &rows);
        all.push(rewriter.finish(transposed, GREATEST_IDS));
    }
    let mut unstaged = rewriter.unstage(&given);
    // Each read of a halo is known better once the loops over it are unrolled.
    if let Some(left @ 1..) = unstaged.as_ref().map(|kernel| workgroup_ties(&kernel.func))
        && size(&plain) != size(&given)
        && size(&plain) <= MAX_INSTS
        && let Some(other) = rewriter.unstage(&plain).filter(|kernel| workgroup_ties(&kernel.func) < left)
    {
        unstaged = Some(other);
    }
    if let Some(unstaged) = unstaged {
        (given, plain) = (unstaged.clone(), unstaged);
        let rows = rows::headers(&mut plain.func);
        rewriter.unroll(&mut plain.func, &rows);
        all.push(rewriter.finish(plain.clone(), GREATEST_IDS));
    }
    if !rows.is_empty() {
        let mut unrolled = given.with(given.func.clone(), "with its rows unrolled");
        rewriter.unroll(&mut unrolled.func, &[]);
        if size(&unrolled) != size(&plain) {
            all.push(rewriter.finish(unrolled, GREATEST_IDS));
        }
    }
    if size(&plain) <= MAX_INSTS {
        all.extend(rewriter.combine(&plain).map(|combined| rewriter.finish(combined, GREATEST_IDS)));
        all.extend(rewriter.spread(&plain).map(|spread| rewriter.finish(spread, GREATEST_IDS)));
    }
    all
}

/// The kernel with a lane for each field, if that leaves less of it, and whether it leaves so little that no other
/// way of writing it is worth planning.
#[inline(never)]
pub fn in_fields(func: &Function, context: Context) -> Option<(Rewritten, bool)> {
    let (rewriter, traits) = (Rewriter { context }, context.machine.traits());
    let merged = rewriter.attempt(FIELD_LANES, || fields::run(func, traits.vector_registers))?;
    let mut kernel = Rewritten::new(merged.func, "with a lane for each field");
    rewriter.tidy(&mut kernel.func);
    // Adding the parts of sums is much code, but it runs once.
    let percent = if merged.has_parts { 0 } else { fields::work(&kernel.func) * 100 / fields::work(func) };
    if percent > MAX_PERCENT {
        return None;
    }
    let rows = rows::headers(&mut kernel.func);
    rewriter.unroll(&mut kernel.func, &rows);
    // Parts save only shuffles, which some loads do for nothing.
    let is_doubtful = traits.moves_lanes_through_memory || merged.has_parts && context.machine.unzips_as_it_loads();
    let is_best = merged.is_regular && percent <= SURE_PERCENT && !is_doubtful;
    let mut kernel = rewriter.finish(kernel, GREATEST_IDS);
    kernel.func.compact();
    Some((kernel, is_best))
}

/// Puts together the indices that were taken apart, and says whether there was one. Leaves dead code.
pub fn reassemble(func: &mut Function) -> bool {
    reassemble::run(func, ANY_IDS)
}

fn size(kernel: &Rewritten) -> usize {
    kernel.func.layout_insts().count()
}

/// How many of the things that keep a kernel from running as long rows it has.
fn workgroup_ties(func: &Function) -> usize {
    let usage = Usage::of(func);
    usize::from(usage.barriers)
        + usize::from(usage.workgroup_memory)
        + usize::from((0..3).any(|axis| uses_local_id(func, axis)))
}

fn uses_local_id(func: &Function, axis: usize) -> bool {
    let ids = [expr::LOCAL[axis], Builtin::LocalIndex].map(Imm::Builtin);
    func.layout_insts().any(|inst| ids.contains(&func[inst].imm))
}

struct Rewriter<'a> {
    context: Context<'a>,
}

impl Rewriter<'_> {
    /// What `rewrite` gives, if its switch allows.
    fn attempt<T>(&self, switch: Switch, rewrite: impl FnOnce() -> Option<T>) -> Option<T> {
        if !self.context.controls.enabled(switch) {
            return None;
        }
        let result = rewrite()?;
        self.context.controls.spend().then_some(result)
    }

    fn tidy(&self, func: &mut Function) {
        lanelift_opt::simplify(func, self.context);
        // Branches that lead nowhere go last, and leave their tests behind.
        lanelift_opt::remove_dead_code(func, self.context.controls);
        normalize(func);
    }

    fn reassemble(&self, func: &mut Function, greatest_ids: [u32; 3]) {
        if self.context.controls.allow(REASSEMBLE) && reassemble::run(func, greatest_ids) {
            self.tidy(func);
        }
    }

    fn unroll(&self, func: &mut Function, kept: &[Block]) {
        if lanelift_opt::finish_kernel(func, self.context, kept) {
            normalize(func);
            func.compact();
        }
    }

    #[inline(never)]
    fn finish(&self, mut kernel: Rewritten, greatest_ids: [u32; 3]) -> Rewritten {
        if self.context.controls.enabled(REASSEMBLE) && counters::count_in_ones(&mut kernel.func) {
            self.tidy(&mut kernel.func);
        }
        self.reassemble(&mut kernel.func, greatest_ids);
        if kernel.func.layout_insts().count() <= MAX_INSTS
            && let Some(func) = self.attempt(EARLY_EXIT, || exit::run(&kernel.func, greatest_ids))
        {
            kernel.func = func;
            self.tidy(&mut kernel.func);
        }
        kernel
    }

    /// The kernel with as little workgroup memory and as few barriers as can be, if that is less than it had.
    #[inline(never)]
    fn unstage(&self, given: &Rewritten) -> Option<Rewritten> {
        let mut latest: Option<Rewritten> = None;
        for _ in 0..MAX_ROUNDS {
            let Some(mut new) = self.attempt(FORWARD_TILES, || forward::run(latest.as_ref().unwrap_or(given))) else {
                break;
            };
            self.tidy(&mut new.func);
            if idle_loops::remove(&mut new.func) {
                self.tidy(&mut new.func);
            }
            latest = Some(new);
        }
        let forwarded = latest.as_ref().map(|kernel| kernel.how);
        if let Some(mut new) = self.attempt(IDLE_BARRIERS, || barriers::run(latest.as_ref().unwrap_or(given))) {
            self.tidy(&mut new.func);
            latest = Some(Rewritten { how: forwarded.unwrap_or(new.how), ..new });
        }
        let mut kernel = latest?;
        for _ in 0..MAX_ROUNDS {
            let Some(func) = self.attempt(FLATTEN, || flatten::run(&kernel.func)) else { break };
            kernel.func = func;
            self.reassemble(&mut kernel.func, GREATEST_IDS);
            self.tidy(&mut kernel.func);
        }
        Some(kernel)
    }

    #[inline(never)]
    fn combine(&self, plain: &Rewritten) -> Option<Rewritten> {
        let mut new = plain.with(self.attempt(COMBINE, || combine::run(&plain.func))?, "with its rounds combined");
        self.tidy(&mut new.func);
        if let Some(fewer) = self.attempt(IDLE_BARRIERS, || barriers::run(&new)) {
            new = Rewritten { how: new.how, ..fewer };
            self.tidy(&mut new.func);
        }
        Some(new)
    }

    /// Along x, that gives neighbouring lanes neighbouring elements. Along y or z it would only undo a tile of
    /// registers, unless it rids the kernel of its local ids.
    #[inline(never)]
    fn spread(&self, plain: &Rewritten) -> Option<Rewritten> {
        let mut latest: Option<Rewritten> = None;
        for axis in 0..3 {
            let old = latest.as_ref().unwrap_or(plain);
            if (axis == 0 || uses_local_id(&old.func, axis))
                && let Some(mut new) = self.attempt(SPREAD, || spread::run(old, axis))
            {
                self.tidy(&mut new.func);
                self.unroll(&mut new.func, &[]);
                latest = Some(new);
            }
        }
        latest
    }
}
