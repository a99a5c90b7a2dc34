//! Decides how a kernel runs, before any code is made.
//!
//! A kernel with barriers is split into phases, each of which is a kernel without them. For each phase, or for the
//! whole of any other kernel, a few candidates are written out and the cheapest is kept.

mod axes;
mod cost;
pub mod lanes;
mod periods;
mod print;
#[allow(dead_code)]
pub mod rewrite;
mod split;

use alloc::vec::Vec;

use lanelift_ir::types::MAX_LANES;
use lanelift_ir::{Function, Inst, RegionData, Switch};
use lanelift_opt::Context;

pub use axes::Axis;
pub use cost::shuffles_pay;
use lanes::{Grouping, Layout};
pub use split::Stage;

use crate::analysis::Source;
use crate::prepare::{self, Usage, kernel};

/// The code between barriers as loops over the workgroup.
pub const SPLIT: Switch = Switch::for_speed("split-phases");
/// Lanes along y or z, where that makes accesses contiguous.
pub const LANE_AXIS: Switch = Switch::for_speed("lane-axis");
/// Rows that end where the quotient of an id changes.
pub const PERIODS: Switch = Switch::for_speed("periods");
/// The candidate that is expected to be slowest, so that tests reach those which are seldom chosen.
pub const WORST_PLAN: Switch = Switch::on_request("worst-plan");

/// A larger kernel gets only the obvious plan, since each candidate is a copy of it.
const MAX_INSTS: usize = 8 * 1024;
const MAX_TABLE_BYTES: usize = 64 * 1024;
/// The invocations in a row, where the dispatch decides that.
const LONG_ROW: u32 = 1024;
/// The same where a divisor that is not known yet does. It may be a count of channels.
const UNKNOWN_PERIOD: u32 = 64;
/// Divisions by less than one of these stay in the lanes. Each gives a candidate.
const LEAST_PERIODS: [u32; 3] = [256, 16, 4];

pub enum Plan {
    /// The kernel is one phase. If it has barriers, its chunks take turns.
    Whole(Phase),
    /// What all invocations do alike runs once, in stages that name the values of `func`.
    Split { func: Function, stages: Vec<Stage<Phase>> },
}

/// A kernel, and how its invocations become lanes.
pub struct Phase {
    /// Its ids are those that the driver counts, with the lane axis as x. Its parameters are uniform.
    pub func: Function,
    pub layout: Layout,
    pub axis: Axis,
    /// Its parameter is where a row starts, and it returns the row's length.
    pub has_periods: bool,
    /// For a phase with one lane, what would have been slowest with more.
    pub obstacle: Option<Inst>,
}

struct Planner<'a> {
    context: Context<'a>,
    subgroup_size: u32,
    wants_worst: bool,
    best: Option<(u64, Phase)>,
}

/// One way to write a phase, for which the lanes are still to be chosen.
struct Form {
    func: Function,
    usage: Usage,
    axis: Axis,
    /// The invocations in a row, and whether every row has just so many.
    row: u32,
    is_row_exact: bool,
}

impl Plan {
    pub fn new(mut func: Function, context: Context, subgroup_size: u32) -> Plan {
        prepare::normalize(&mut func);
        func = rewrite::alternatives(&func, context).swap_remove(0).func;
        let usage = Usage::of(&func);
        let wants_worst = context.controls.enabled(WORST_PLAN);
        let mut planner = Planner { context, subgroup_size, wants_worst, best: None };
        let table_bytes = |region: &RegionData| if let RegionData::Table { data } = region { data.len() } else { 0 };
        let is_small = func.layout_insts().count() <= MAX_INSTS
            && kernel(&func).regions.values().map(table_bytes).sum::<usize>() <= MAX_TABLE_BYTES;
        if !usage.cooperates() {
            return Plan::Whole(planner.independent(func, is_small));
        }
        let source = Source::new(&mut func);
        let layout = lanes::choose(&source, context, &usage, subgroup_size);
        // Within one chunk, barriers cost nothing. But slow work may want other lanes than the rest.
        let is_slow = || cost::estimate(&source, &layout, context.machine, layout.invocations()).slowest.is_some();
        if is_small
            && (layout.lanes < layout.invocations() || wants_worst || is_slow())
            && context.controls.allow(SPLIT)
            && let Some((func, stages)) = split::at_barriers(&func)
        {
            let stages = stages.into_iter().map(|stage| stage.map(|func| planner.cooperating(func))).collect();
            return Plan::Split { func, stages };
        }
        prepare::derive_ids(&mut func, &layout);
        Plan::Whole(Phase { func, layout, axis: Axis::Index, has_periods: false, obstacle: None })
    }
}

impl Planner<'_> {
    fn independent(&mut self, mut func: Function, is_small: bool) -> Phase {
        let controls = self.context.controls;
        let row = |func: &Function| lanes::width_limit(func).unwrap_or(LONG_ROW).clamp(1, LONG_ROW);
        let form = |func, axis| Form { usage: Usage::of(&func), row: row(&func), func, axis, is_row_exact: false };
        if self.consider(form(func.clone(), Axis::X)) && is_small {
            self.consider_periods(&mut func, Axis::X);
            for axis in [Axis::Y, Axis::Z].into_iter().filter(|_| controls.enabled(LANE_AXIS)) {
                let Some(mut exchanged) = axes::exchange(&func, axis) else { continue };
                self.consider_periods(&mut exchanged, axis);
                self.consider(form(exchanged, axis));
            }
        }
        self.take_best()
    }

    fn consider_periods(&mut self, func: &mut Function, axis: Axis) {
        if Usage::of(func).local_ids || !self.context.controls.enabled(PERIODS) {
            return;
        }
        let (source, mut most_divisions) = (Source::new(func), 0);
        for least in LEAST_PERIODS {
            let Some(mut cut) = periods::cut(&source, least).filter(|cut| cut.divisions > most_divisions) else {
                continue;
            };
            most_divisions = cut.divisions;
            self.tidy(&mut cut.func);
            let usage = Usage { has_periods: true, ..Usage::of(&cut.func) };
            let row = cut.shortest.map_or(UNKNOWN_PERIOD, |period| period.min(LONG_ROW));
            self.consider(Form { func: cut.func, usage, axis, row, is_row_exact: cut.shortest == Some(row) });
        }
    }

    fn cooperating(&mut self, func: Function) -> Phase {
        for axis in axes::candidates(&func) {
            let mut func = axes::nest(&func, axis);
            self.tidy(&mut func);
            axes::expand_global_ids(&mut func);
            // Invocations that would only return are not started, so the test goes.
            let width = kernel(&func).workgroup_size[0];
            if let Some(limit) = lanes::width_limit(&func).filter(|limit| (1..width).contains(limit)) {
                prepare::resize(&mut func, [limit, 1, 1]);
                self.tidy(&mut func);
            }
            let (usage, row) = (Usage { is_phase: true, ..Usage::of(&func) }, kernel(&func).workgroup_size[0]);
            self.consider(Form { func, usage, axis, row, is_row_exact: true });
            if !self.context.controls.enabled(LANE_AXIS) {
                break;
            }
        }
        self.take_best()
    }

    fn tidy(&self, func: &mut Function) {
        lanelift_opt::simplify(func, self.context);
        prepare::normalize(func);
    }

    /// Keeps the form with its best layout, if nothing so far is as good. Says whether its usual layout has anything
    /// slow, without which no other plan can do much better.
    fn consider(&mut self, mut form: Form) -> bool {
        let (mut func, machine) = (core::mem::take(&mut form.func), self.context.machine);
        let source = Source::new(&mut func);
        let usual = lanes::choose(&source, self.context, &form.usage, self.subgroup_size);
        let chose_scalars = usual.lanes == 1 && self.context.controls.enabled(lanes::VECTORIZE);
        let in_vectors = if chose_scalars { usual.with_lanes(usual.register_lanes) } else { usual };
        let cost::Estimate { cost: vector_cost, slowest: obstacle } =
            cost::estimate(&source, &in_vectors, machine, form.row);
        let is_slow = obstacle.is_some() || self.wants_worst;
        let mut best = None;
        for layout in self.layouts(&form, usual, is_slow) {
            let is_estimated = (layout.lanes, layout.step) == (in_vectors.lanes, in_vectors.step);
            let mut cost =
                if is_estimated { vector_cost } else { cost::estimate(&source, &layout, machine, form.row).cost };
            if layout.grouping != Grouping::Workgroups {
                cost = cost.saturating_mul(LONG_ROW.into()) / u64::from(form.row);
            }
            if self.prefers(cost, best.map(|(cost, _)| cost)) {
                best = Some((cost, layout));
            }
        }
        if let Some((cost, layout)) = best
            && self.prefers(cost, self.best.as_ref().map(|best| best.0))
        {
            let stays_scalar = layout.lanes == 1 && !layout.has_strips && in_vectors.lanes > 1;
            let obstacle = if stays_scalar { obstacle } else { None };
            let has_periods = form.usage.has_periods;
            self.best = Some((cost, Phase { func, layout, axis: form.axis, has_periods, obstacle }));
        }
        is_slow
    }

    /// The usual layout, and those with fewer lanes if they may be better.
    fn layouts(&self, form: &Form, usual: Layout, is_slow: bool) -> Vec<Layout> {
        let (mut layouts, has_periods) = (Vec::new(), form.usage.has_periods);
        let mut most = usual.lanes;
        if has_periods && usual.lanes > 1 {
            let covering = form.row.next_power_of_two();
            if form.is_row_exact && form.row < covering && covering <= MAX_LANES.min(usual.lanes * 2) {
                layouts.push(Layout { step: form.row, ..usual.with_lanes(covering) });
            }
            // A chunk that is longer than the period would never be whole.
            most = most.min(if form.is_row_exact { 1 << form.row.ilog2() } else { usual.register_lanes.max(16) });
        }
        layouts.push(usual.with_lanes(most));
        if (is_slow || has_periods) && !form.usage.subgroups && most > 1 {
            let fewer = (2..most.ilog2()).rev().map(|log| 1 << log).chain([1]);
            layouts.extend(fewer.map(|lanes| usual.with_lanes(lanes)));
        }
        layouts
    }

    /// The estimates are rough, so a later candidate must be clearly cheaper.
    fn prefers(&self, cost: u64, known: Option<u64>) -> bool {
        known.is_none_or(|known| if self.wants_worst { cost > known } else { cost < known - known / 8 })
    }

    fn take_best(&mut self) -> Phase {
        let (_, mut phase) = self.best.take().expect("every phase has a candidate");
        prepare::derive_ids(&mut phase.func, &phase.layout);
        phase
    }
}
