//! Decides how a kernel runs, before any code is made.
//!
//! A plan has a few *versions* of the kernel. The first that suits a box of workgroups runs it. The last is the kernel
//! as written, with every check, and suits any one workgroup.
//!
//! Unless the aim is speed, there is only one version; see `compact`.
//!
//! A version with barriers is split into *phases*, each of which is a kernel without them. For each phase, or for the
//! whole of any other version, a few candidates are written out and the cheapest is kept.

pub mod access;
pub mod assume;
mod axes;
pub mod columns;
mod compact;
mod cost;
pub mod dense;
mod exits;
mod guesses;
pub mod halves;
pub mod lanes;
mod laps;
pub mod outputs;
mod periods;
mod phase;
mod print;
pub mod product;
pub mod profile;
pub mod proof;
pub mod rewrite;
pub mod shadow;
mod split;
pub mod trim;
pub mod unpack;
pub mod whole_rows;

use alloc::boxed::Box;
use alloc::vec::Vec;

use lanelift_ir::{Function, RegionData, Switch, Value};
use lanelift_opt::Context;

pub use axes::Axis;
pub use guesses::GUESSES;
pub use periods::Digit;
use phase::Planner;
pub use phase::{FAST_BODY, LANE_AXIS, LAPS, PERIODS, Phase};
use proof::{Conditions, RANGE_TEST};
use rewrite::Rewritten;
pub use split::Stage;

use crate::choices::are_likely_to_overlap;
use crate::prepare::{self, Usage, kernel};

/// The code between barriers as loops over the workgroup.
pub const SPLIT: Switch = Switch::unless_quick("split-phases");
/// Independent invocations a workgroup at a time, where that makes more of them uniform.
pub const WHOLE_GROUPS: Switch = Switch::for_speed("whole-groups");
/// The candidate that is expected to be slowest, so that tests reach those which are seldom chosen.
pub const WORST_PLAN: Switch = Switch::on_request("worst-plan");

/// A larger kernel gets only the obvious plan, since each candidate is a copy of it.
const MAX_INSTS: usize = 8 * 1024;
const MAX_TABLE_BYTES: usize = 64 * 1024;

pub struct Plan {
    #[expect(clippy::vec_box, reason = "moving them by value takes kilobytes of stack")]
    pub versions: Vec<Box<Version>>,
    /// Each way of writing the kernel that was considered, and the cost of a workgroup.
    pub considered: Vec<(&'static str, u64)>,
}

pub struct Version {
    /// What was done to the kernel.
    pub how: &'static str,
    /// It is right only for small ids.
    pub is_rewritten: bool,
    /// `None` for the last.
    pub conditions: Option<Conditions>,
    /// The size of its workgroups, and that with their idle invocations.
    pub size: [u32; 3],
    pub untrimmed: [u32; 3],
    pub shadow: Option<shadow::Shadow>,
    pub work: Work,
}

pub enum Work {
    /// The invocations are independent, so rows run through all workgroups of a box. With conditions, the phase counts
    /// global ids. Without, it counts from the box's first workgroup, which it takes as parameters.
    Rows(Phase),
    /// A workgroup at a time, which the phase takes as parameters. If it has barriers, its chunks take turns.
    Whole(Phase),
    /// The same, but what all invocations do alike runs once, in stages that name the values of `func`.
    Split { func: Function, stages: Vec<Stage<Phase>> },
    /// A block of independent invocations at a time: first their sums, and then the rest.
    Product(Box<product::Product>),
}

impl Work {
    pub fn phases(&self) -> Vec<&Phase> {
        match self {
            Work::Rows(phase) | Work::Whole(phase) => alloc::vec![phase],
            Work::Split { stages, .. } => stages.iter().flat_map(|stage| &stage.work).collect(),
            Work::Product(product) => alloc::vec![&product.rest],
        }
    }

    fn spans_workgroups(&self) -> bool {
        matches!(self, Work::Rows(_) | Work::Product(_))
    }

    fn cost_of_group(&self, size: [u32; 3]) -> u64 {
        self.cost().saturating_mul(if self.spans_workgroups() { size.into_iter().map(u64::from).product() } else { 1 })
    }

    /// That of a workgroup, or for rows that of an invocation.
    fn cost(&self) -> u64 {
        match self {
            Work::Rows(phase) | Work::Whole(phase) => phase.cost,
            Work::Product(product) => product.rest.cost.saturating_add(product.tiles.cost),
            Work::Split { stages, .. } => {
                let of_stage = |stage: &Stage<Phase>| Some(stage.work.as_ref()?.cost.saturating_mul(stage.runs));
                stages.iter().filter_map(of_stage).fold(0, u64::saturating_add)
            }
        }
    }
}

impl Version {
    /// One that suits any workgroup.
    fn checked(size: [u32; 3], work: Work) -> Box<Version> {
        let how = "with every check";
        Box::new(Version { how, is_rewritten: false, conditions: None, size, untrimmed: size, shadow: None, work })
    }

    fn has_remarks(&self) -> bool {
        self.work.phases().iter().any(|phase| !phase.remarks.is_empty())
    }

    /// That of a workgroup.
    fn cost(&self) -> u64 {
        self.work.cost_of_group(self.size)
    }
}

impl Plan {
    #[inline(never)]
    pub fn new(
        mut func: Function,
        rolled: Option<Box<Function>>,
        context: Context,
        subgroup_size: u32,
        checks_bounds: bool,
    ) -> Plan {
        prepare::normalize(&mut func);
        let table_bytes = |region: &RegionData| if let RegionData::Table { data } = region { data.len() } else { 0 };
        let is_small = func.layout_insts().count() <= MAX_INSTS
            && kernel(&func).regions.values().map(table_bytes).sum::<usize>() <= MAX_TABLE_BYTES;
        let planner = Planner { context, subgroup_size, is_small, wants_worst: context.controls.enabled(WORST_PLAN) };
        if !context.controls.enabled(RANGE_TEST) {
            return Plan { versions: alloc::vec![planner.compact(func)], considered: Vec::new() };
        }
        let mut considered = Vec::new();
        let (mut rewritten, general, product) = planner.general(&func, checks_bounds, &mut considered);
        if let Some(product) = product {
            considered.push((product.how, product.cost()));
            // It has more to set up, and the box may have few rows.
            // But whole rows in one lane need still more rows, and their estimate is the more hopeful.
            let has_whole_rows = general.work.phases().iter().any(|phase| phase.rows.are_merged);
            let to_beat = if has_whole_rows { general.cost().saturating_mul(3) } else { general.cost() / 4 * 3 };
            if (product.cost() < to_beat || planner.wants_worst) && context.controls.spend() {
                return Plan { versions: alloc::vec![product, planner.fallback(func, rolled)], considered };
            }
        }
        let mut versions = Vec::new();
        let is_slow = general.has_remarks() || planner.wants_worst;
        if is_slow && is_small && context.controls.enabled(GUESSES) {
            rewritten.how = "with guesses";
            let guessed = guesses::of(&rewritten.func).into_iter();
            let guessed = guessed.map(|guesses| planner.version(&rewritten, checks_bounds, &guesses));
            versions.extend(guessed.filter(|it| it.cost() < general.cost() / 2 || planner.wants_worst).take(1));
        }
        versions.extend([general, planner.fallback(func, rolled)]);
        Plan { versions, considered }
    }

    /// Whether it is the one version that `compact` makes.
    #[inline(always)]
    pub fn is_compact(&self) -> bool {
        !lanelift_ir::HAS_SPEED || self.versions.len() == 1
    }

    /// The phases that most work is expected to go through.
    pub fn usual_phases(&self) -> Vec<&Phase> {
        self.versions[self.versions.len().saturating_sub(2)].work.phases()
    }
}

impl Planner<'_> {
    /// The cheapest way of writing the kernel with its version, and the kernel as a matrix product if it is one.
    #[inline(never)]
    fn general(
        &self,
        func: &Function,
        checks_bounds: bool,
        considered: &mut Vec<(&'static str, u64)>,
    ) -> (Rewritten, Box<Version>, Option<Box<Version>>) {
        let has_vectors = self.context.machine.traits().vector_bytes > 0 && self.tries(lanes::VECTORIZE);
        let mut is_settled = false;
        let in_fields =
            has_vectors.then(|| rewrite::in_fields(func, self.context)).flatten().map(|(rewritten, is_best)| {
                let version = self.version(&rewritten, checks_bounds, &[]);
                is_settled = is_best && !version.has_remarks() && !self.wants_worst;
                (rewritten, version)
            });
        let mut alternatives = if is_settled { Vec::new() } else { rewrite::alternatives(func, self.context) };
        alternatives.truncate(if self.is_small { usize::MAX } else { 1 });
        alternatives.iter_mut().for_each(|rewritten| rewritten.func.compact());
        let (mut best, mut product): (Option<(Rewritten, Box<Version>)>, _) = (None, None);
        let planned = alternatives.into_iter().map(|rewritten| {
            if product.is_none() && self.tries(product::PRODUCTS) && !are_likely_to_overlap(func) {
                product = self.product(&rewritten, checks_bounds);
            }
            let version = self.version(&rewritten, checks_bounds, &[]);
            (rewritten, version)
        });
        for (rewritten, version) in planned.chain(in_fields) {
            considered.push((version.how, version.cost()));
            let is_better = |best: &Version| self.likely_cost(&version) < best.cost();
            if best.as_ref().is_none_or(|best| is_better(&best.1) != self.wants_worst) {
                best = Some((rewritten, version));
            }
        }
        let (rewritten, version) = best.expect("there is an alternative");
        (rewritten, version, product)
    }

    /// The cost of a rewritten version, allowing for what the estimate is known to miss.
    fn likely_cost(&self, version: &Version) -> u64 {
        let (cost, lacks_lane_moves) = (version.cost(), self.context.machine.traits().moves_lanes_through_memory);
        match &version.work {
            // Each `vec4` that is moved by itself takes a masked access there.
            Work::Rows(phase) if phase.layout.fields > 1 && lacks_lane_moves => cost.saturating_mul(2),
            // Rows of single elements have cheaper borders and tails.
            Work::Rows(_) => cost - cost / 7,
            _ => cost,
        }
    }

    #[inline(never)]
    fn version(&self, rewritten: &Rewritten, checks_bounds: bool, guesses: &[(Value, u64)]) -> Box<Version> {
        let (mut func, untrimmed) = (rewritten.func.clone(), kernel(&rewritten.func).workgroup_size);
        // Guesses name values, which tidying would replace.
        let may_trim = guesses.is_empty() && !Usage::of(&func).cooperates() && self.tries(trim::TRIM);
        if may_trim && trim::idle_invocations(&mut func) {
            self.tidy(&mut func);
        }
        let size = kernel(&func).workgroup_size;
        let apart = [proof::mark_fixed_loads(&mut func), rewritten.apart.clone()].concat();
        let test = Some(proof::prove(&mut func, self.context, checks_bounds, guesses));
        let conditions = Some(Conditions { test, apart, apart_or_same: rewritten.apart_or_same.clone() });
        if !guesses.is_empty() {
            self.tidy(&mut func);
        }
        if self.tries(unpack::UNPACK) && unpack::narrow_loads(&mut func) {
            self.tidy(&mut func);
        }
        if self.tries(halves::JOIN_HALVES) && halves::join_loads(&mut func, self.context.machine) {
            self.tidy(&mut func);
        }
        let shadow = if self.context.controls.enabled(shadow::SHADOW) { shadow::find(&mut func) } else { None };
        let work = if Usage::of(&func).cooperates() {
            self.in_workgroups(func, Self::cooperating)
        } else {
            let whole = (size == untrimmed && self.may_gain_from_workgroups(&func)).then(|| func.clone());
            axes::count_global_ids(&mut func);
            self.reassemble(&mut func);
            let rows = Work::Rows(self.independent(func, size));
            let to_beat = rows.cost_of_group(size);
            let whole = whole.map(|func| self.in_workgroups(func, Self::cooperating));
            whole.filter(|whole| self.prefers(whole.cost(), Some(to_beat))).unwrap_or(rows)
        };
        Box::new(Version {
            how: rewritten.how,
            is_rewritten: rewritten.how != rewrite::AS_WRITTEN,
            conditions,
            size,
            untrimmed,
            shadow,
            work,
        })
    }

    /// Whether a register's lanes would cross workgroups in a row, but need not within one. What depends on the
    /// workgroup's id is then uniform only within it.
    fn may_gain_from_workgroups(&self, func: &Function) -> bool {
        let (kernel, lanes) = (kernel(func), self.context.machine.traits().vector_bytes / 4);
        let is_narrow = kernel.workgroup_size[0] < lanes && lanes <= kernel.invocations();
        is_narrow
            && axes::uses(func, prepare::GROUP[0])
            && !axes::uses(func, prepare::FIELD)
            && self.tries(WHOLE_GROUPS)
    }

    /// The last version. It seldom runs, and is kept small.
    #[inline(never)]
    fn fallback(&self, mut func: Function, rolled: Option<Box<Function>>) -> Box<Version> {
        if let Some(rolled) = rolled {
            func = *rolled;
            prepare::fix_subgroup_size(&mut func, self.subgroup_size);
            crate::choices::prepare(&mut func);
            lanelift_opt::compact_kernel(&mut func, self.context);
            prepare::normalize(&mut func);
        }
        let (size, cooperates) = (kernel(&func).workgroup_size, Usage::of(&func).cooperates());
        axes::count_from_corner(&mut func, false);
        let axis = if cooperates { Axis::Index } else { Axis::X };
        let phase = self.plain(axes::along(&func, axis), axis, cooperates);
        Version::checked(size, if cooperates { Work::Whole(phase) } else { Work::Rows(phase) })
    }

    /// `plan_phase` plans what has no barriers.
    #[inline(never)]
    fn in_workgroups(&self, func: Function, plan_phase: fn(&Self, Function) -> Phase) -> Work {
        let mut whole = func.clone();
        axes::count_from_corner(&mut whole, false);
        if !Usage::of(&func).barriers {
            return Work::Whole(plan_phase(self, whole));
        }
        let whole = self.plain(axes::along(&whole, Axis::Index), Axis::Index, true);
        if self.is_small
            && self.context.controls.allow(SPLIT)
            && let Some((func, stages)) = split::at_barriers(&func)
        {
            let is_one_chunk = whole.layout.lanes >= kernel(&func).invocations();
            let stages = stages.into_iter().map(|stage| stage.map(|func| plan_phase(self, func))).collect();
            let split = Work::Split { func, stages };
            // Within one chunk, barriers cost nothing. But each phase may want other lanes.
            if !is_one_chunk || self.context.controls.wants_speed() && (self.wants_worst || split.cost() < whole.cost) {
                return split;
            }
        }
        Work::Whole(whole)
    }
}
