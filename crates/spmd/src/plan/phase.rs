//! Chooses how the invocations of one phase become rows and lanes.

use alloc::vec::Vec;

use lanelift_ir::types::MAX_LANES;
use lanelift_ir::{Block, Function, Opcode, Remark, Switch};
use lanelift_opt::Context;

use super::assume::{Assumptions, tests_id_alone};
use super::axes::{self, Axis};
use super::cost::{Estimate, Model};
use super::lanes::{self, Layout, Rows};
use super::outputs::Outputs;
use super::periods::Digit;
use super::{columns, dense, exits, laps, periods, rewrite, whole_rows};
use crate::analysis::Source;
use crate::prepare::{self, ID_RANGE, LOCAL, Usage, kernel};

/// Lanes along y or z, where that makes accesses contiguous.
pub const LANE_AXIS: Switch = Switch::for_speed("lane-axis");
/// Rows that end where the quotient of an id changes.
pub const PERIODS: Switch = Switch::for_speed("periods");
/// A loop that strides over a grid or a workgroup, as more rows.
pub const LAPS: Switch = Switch::for_speed("laps");
/// A second body, without masks or tests of borders, for the chunks that are shown not to need them.
pub const FAST_BODY: Switch = Switch::for_speed("fast-body");

/// The invocations in a row where the dispatch decides that: if it is the only row, and if there are many.
const ONLY_ROW: u32 = 4000;
pub const ONE_OF_ROWS: u32 = 250;
/// The same where a divisor that is not known yet does. It may be a count of channels.
const UNKNOWN_PERIOD: u32 = 62;
/// The rows that are likely to be joined where a chunk spans several.
const SPANNED_ROWS: u32 = 128;
/// A part of a row of up to this length is left to the careful body.
const MAX_WHOLE_ROW: u32 = 256;
/// The most instructions in all copies of a body.
const MAX_WRITTEN_OUT: usize = 400;
/// Divisions by less than one of these stay in the lanes. Each gives a candidate.
const LEAST_PERIODS: [u32; 3] = [256, 16, 3];

/// A kernel whose ids are those that the driver counts, and how its invocations become lanes.
pub struct Phase {
    /// The lanes count along `local_x`. Its parameters are uniform, and it returns its [`Outputs`].
    pub func: Function,
    /// The same with the usual outcomes of its comparisons, if it has any such, and what was assumed.
    pub fast: Option<(Function, Assumptions)>,
    pub has_fast_body: bool,
    /// Each chunk of a row has its own copy of the body, so that tests of the id fold.
    pub is_written_out: bool,
    /// It has one vector body; see `driver::compact`.
    pub is_compact: bool,
    pub layout: Layout,
    pub axis: Axis,
    pub rows: Rows,
    pub digits: Vec<Digit>,
    /// The rows that it has in a workgroup, or in the widest box that has something to do.
    pub size: [u32; 3],
    /// That of a workgroup, or where rows span workgroups that of an invocation, in 1/256 of an instruction.
    pub cost: u64,
    /// What goes lane by lane where it matters.
    pub remarks: Vec<Remark>,
}

pub struct Planner<'a> {
    pub context: Context<'a>,
    pub subgroup_size: u32,
    pub is_small: bool,
    pub wants_worst: bool,
}

/// One way to write a phase, for which the lanes are still to be chosen.
struct Form {
    func: Function,
    axis: Axis,
    rows: Rows,
    digits: Vec<Digit>,
    size: [u32; 3],
    /// How many of the form's invocations there are for each that the cost is for.
    count: u64,
}

impl Planner<'_> {
    /// A phase that counts global ids, for workgroups of this size.
    pub fn independent(&self, mut func: Function, size: [u32; 3]) -> Phase {
        let used = [0, 1, 2].map(|axis| axes::uses(&func, LOCAL[axis]));
        // Workgroups along z are often a batch of one.
        let results = if used[1] || used[2] { axes::of_results(&mut func) } else { None };
        let is_long = [0, 1, 2].map(|at| at == 0 || size[at] > 1 || results == Some(at));
        let may_be_long = [true, used[1], used[2] && is_long[2]];
        let length = if used[1] || used[2] { ONE_OF_ROWS } else { ONLY_ROW };
        let mut best = None;
        for (at, axis) in [Axis::X, Axis::Y, Axis::Z].into_iter().enumerate() {
            let is_slow = best.as_ref().is_some_and(|best: &Phase| !best.remarks.is_empty() || !best.rows.is_long());
            if at == 0 || may_be_long[at] && (is_slow || self.wants_worst) && self.tries(LANE_AXIS) {
                let rows = Rows {
                    length,
                    is_only: length == ONLY_ROW,
                    alignment: 1 << size[at].trailing_zeros(),
                    ..Rows::default()
                };
                self.explore(
                    Form {
                        func: axes::along(&func, axis),
                        axis,
                        rows,
                        digits: Vec::new(),
                        size: [ID_RANGE; 3],
                        // Rows that may well be short must be much better.
                        count: if is_long[at] { 1 } else { 2 },
                    },
                    &mut best,
                );
            }
        }
        let mut best: Phase = best.expect("every phase has a candidate");
        let limit = if best.axis != Axis::X || used[1] { exits::drop_constant_limit(&mut func) } else { None };
        if best.axis != Axis::X {
            // Each id along x is then a row, and much of a workgroup may be beyond the limit.
            best.size[best.axis as usize] = limit.unwrap_or(ID_RANGE);
        }
        // A box has all of a row or none of it, if a workgroup does.
        if let Some(width @ 2..=whole_rows::MAX_COLUMNS) = limit.filter(|&limit| used[1] && limit <= size[0])
            && let Some(merged) = self.in_whole_rows(func, width, 1 << size[1].trailing_zeros())
            && self.prefers(merged.cost, Some(best.cost))
        {
            return merged;
        }
        best
    }

    /// A phase without its test of `x`, with lanes along y that each run all `width` columns.
    #[inline(never)]
    fn in_whole_rows(&self, mut func: Function, width: u32, alignment: u32) -> Option<Phase> {
        if !self.tries(whole_rows::WHOLE_ROWS) {
            return None;
        }
        self.tidy(&mut func);
        let func = axes::along(&whole_rows::merge(&mut func, width)?, Axis::Y);
        let (rows, mut best) = (Rows { length: ONE_OF_ROWS, alignment, are_merged: true, ..Rows::default() }, None);
        self.explore(Form { func, axis: Axis::Y, rows, digits: Vec::new(), size: [ID_RANGE; 3], count: 1 }, &mut best);
        let mut phase = best?;
        // The estimate is too low for shuffles of a part of a register, where no instruction moves single lanes.
        let is_partial = (2..phase.layout.register_lanes).contains(&phase.layout.lanes);
        if is_partial && self.context.machine.traits().moves_lanes_through_memory {
            return None;
        }
        (phase.size[Axis::Y as usize], phase.cost) = (1, phase.cost / u64::from(width));
        Some(phase)
    }

    /// A phase that counts global ids, for boxes that are at most `width` wide.
    pub fn in_blocks(&self, func: Function, width: u32) -> Phase {
        let (rows, mut best) = (Rows { length: width, alignment: 1, are_alike: true, ..Rows::default() }, None);
        self.explore(Form { func, axis: Axis::X, rows, digits: Vec::new(), size: [ID_RANGE; 3], count: 1 }, &mut best);
        best.expect("every phase has a candidate")
    }

    /// A phase without barriers, for one workgroup.
    pub fn cooperating(&self, func: Function) -> Phase {
        let mut best = None;
        let count = if self.tries(LANE_AXIS) { usize::MAX } else { 1 };
        for axis in axes::candidates(&func).into_iter().take(count) {
            let mut func = axes::along(&func, axis);
            self.reassemble(&mut func);
            let size = kernel(&func).workgroup_size;
            let rows =
                Rows { length: size[0], is_exact: true, is_fixed: true, alignment: MAX_LANES, ..Rows::default() };
            let count = kernel(&func).invocations().into();
            self.explore(Form { func, axis, rows, digits: Vec::new(), size, count }, &mut best);
        }
        best.expect("every phase has a candidate")
    }

    /// A phase with one body, and nothing left to the driver. It has one lane unless it `is_worth_vectors`.
    pub fn plain(&self, mut func: Function, axis: Axis, is_worth_vectors: bool) -> Phase {
        let size = kernel(&func).workgroup_size;
        let (is_fixed, length) = (size[0] < ID_RANGE, size[0].min(ONE_OF_ROWS.max(MAX_LANES)));
        let rows = Rows { length, is_exact: is_fixed, is_fixed, alignment: MAX_LANES, ..Rows::default() };
        let source = Source::new(&mut func);
        let (mut layout, mut estimate) = (Layout::SCALAR, Estimate::default());
        if is_worth_vectors {
            layout = lanes::choose(&source, &Usage::of(source.func), self.context, &rows, self.subgroup_size).0;
        }
        if is_worth_vectors && lanelift_ir::HAS_SPEED {
            estimate = self.estimate(&source, layout, &rows, 0);
        }
        let cost = estimate.cost.saturating_mul(if is_fixed { kernel(&func).invocations().into() } else { 1 });
        let phase = Phase {
            func,
            fast: None,
            has_fast_body: false,
            is_written_out: false,
            is_compact: !self.context.controls.wants_speed(),
            digits: Vec::new(),
            layout,
            axis,
            rows,
            size,
            cost,
            remarks: estimate.remarks,
        };
        phase.with_room_for_idle_lanes()
    }

    #[inline(always)]
    pub fn tries(&self, switch: Switch) -> bool {
        self.is_small && self.context.controls.enabled(switch)
    }

    pub fn reassemble(&self, func: &mut Function) -> bool {
        self.tries(rewrite::REASSEMBLE) && rewrite::reassemble(func)
    }

    pub fn tidy(&self, func: &mut Function) {
        lanelift_opt::simplify(func, self.context);
        prepare::normalize(func);
    }

    /// Considers the form as it is and in laps, each whole and in periods.
    fn explore(&self, mut form: Form, best: &mut Option<Phase>) {
        self.tidy(&mut form.func);
        form.func.compact();
        let has_subgroups = Usage::of(&form.func).subgroups;
        Outputs::add(&mut form.func);
        if exits::hoist(&mut form.func, false) {
            self.tidy(&mut form.func);
        }
        let may_unwind = !has_subgroups && self.tries(LAPS);
        let laps = if may_unwind { laps::unwind(&Source::new(&mut form.func)) } else { None };
        let in_laps = laps.map(|laps| {
            let alignment = form.rows.alignment.min(laps.alignment);
            let rows = Rows { length: form.rows.length.max(ONE_OF_ROWS), alignment, has_laps: true, ..Rows::default() };
            let mut func = laps.func;
            self.tidy(&mut func);
            self.reassemble(&mut func);
            Form {
                func,
                rows,
                digits: Vec::new(),
                count: form.count * u64::from(crate::analysis::UNKNOWN_TRIPS),
                ..form
            }
        });
        for mut form in [form].into_iter().chain(in_laps) {
            let spanned = self.shorten(&mut form).filter(|_| !has_subgroups);
            let cuts = if has_subgroups { Vec::new() } else { self.cuts(&mut form) };
            [form].into_iter().chain(cuts).chain(spanned).for_each(|form| self.consider(form, best));
        }
    }

    /// Invocations that would only return are not started, so their test goes. If that leaves narrow rows, gives the
    /// form whose chunks span them.
    fn shorten(&self, form: &mut Form) -> Option<Form> {
        if exits::hoist(&mut form.func, true) || form.rows.has_laps {
            self.tidy(&mut form.func);
        }
        let [width, height, depth] = kernel(&form.func).workgroup_size;
        let spans_workgroups = width == ID_RANGE && !form.rows.has_laps;
        if spans_workgroups && self.tries(dense::JOIN_ROWS) && dense::allow_joining(&mut form.func) {
            (form.rows.may_join, form.rows.length) = (true, ONLY_ROW);
            return None;
        }
        let spanned = if spans_workgroups { self.span_rows(form) } else { None };
        match Outputs::of(&form.func).map_or(Some(u64::MAX), |outputs| form.func.constant(outputs.limit)) {
            Some(limit @ 1..) if limit < width.into() => {
                let limit = limit as u32;
                if form.rows.is_fixed {
                    form.count = form.count * u64::from(limit) / u64::from(width);
                }
                (form.rows.length, form.rows.is_exact) =
                    (limit.min(ONLY_ROW), limit <= ONLY_ROW && !form.rows.has_laps);
                form.rows.are_alike = form.rows.is_exact;
                form.rows.are_whole = spans_workgroups && limit <= MAX_WHOLE_ROW && axes::uses(&form.func, LOCAL[1]);
                prepare::resize(&mut form.func, [limit, height, depth]);
                self.tidy(&mut form.func);
            }
            Some(1..) => {}
            _ => (form.rows.is_fixed, form.rows.are_alike) = (false, false),
        }
        spanned
    }

    fn span_rows(&self, form: &mut Form) -> Option<Form> {
        let width = form.func.constant(Outputs::of(&form.func)?.limit)? as u32;
        let is_narrow = width.is_power_of_two() && width < self.context.machine.traits().vector_bytes;
        if !is_narrow || !self.tries(dense::SPAN_ROWS) {
            return None;
        }
        let mut func = dense::span_rows(&mut form.func, width)?;
        self.tidy(&mut func);
        let rows = Rows {
            length: SPANNED_ROWS * width,
            is_only: true,
            alignment: MAX_LANES,
            may_join: true,
            are_spanned: true,
            ..Rows::default()
        };
        Some(Form { func, rows, digits: Vec::new(), ..*form })
    }

    fn cuts(&self, form: &mut Form) -> Vec<Form> {
        let (source, mut most_divisions, mut forms) = (Source::new(&mut form.func), 0, Vec::new());
        for least in LEAST_PERIODS.into_iter().filter(|_| self.tries(PERIODS)) {
            let Some(mut cut) =
                periods::cut(&source, least, form.rows.is_fixed && form.rows.is_long(), self.context.machine)
                    .filter(|cut| cut.divisions > most_divisions)
            else {
                continue;
            };
            most_divisions = cut.divisions;
            self.tidy(&mut cut.func);
            if exits::hoist(&mut cut.func, false) {
                self.tidy(&mut cut.func);
            }
            // A guess at the outcome of a fork would be wrong for much of each row.
            form.rows.guesses_badly |= cut.has_forks;
            let period =
                cut.shortest.unwrap_or(UNKNOWN_PERIOD).checked_div(cut.dividends).unwrap_or(form.rows.length / 2);
            let length = period.clamp(1, form.rows.length);
            let (alignment, is_exact) =
                (form.rows.alignment.min(cut.alignment), cut.shortest == Some(length) && !cut.has_forks);
            let rows = Rows {
                length,
                is_exact,
                is_fixed: false,
                is_only: false,
                may_join: false,
                are_whole: false,
                guesses_badly: false,
                alignment,
                has_periods: true,
                ..form.rows
            };
            forms.push(Form {
                func: cut.func,
                rows,
                digits: cut.digits,
                axis: form.axis,
                size: form.size,
                count: form.count,
            });
        }
        forms
    }

    /// Keeps the form with its best layout, if nothing so far is as good.
    fn consider(&self, mut form: Form, best: &mut Option<Phase>) {
        let has_fast_body = self.context.controls.enabled(FAST_BODY);
        form.func.compact();
        let (usage, careful) = (Usage::of(&form.func), Source::new(&mut form.func));
        let tests_id =
            form.rows.is_fixed && careful.insts().any(|(_, inst)| tests_id_alone(&careful, &careful.func[inst]));
        let fast = has_fast_body.then(|| Assumptions::of_outcomes(&careful, form.rows.is_fixed));
        let mut fast = fast.filter(|(assumed, _)| !assumed.guards.is_empty()).map(|(assumed, mut func)| {
            self.tidy(&mut func);
            if self.reassemble(&mut func) {
                self.tidy(&mut func);
            }
            (func, assumed)
        });
        form.rows.parts_stores =
            fast.as_ref().is_some_and(|fast| storing_blocks(&fast.0) < storing_blocks(careful.func));
        let guards = fast.as_ref().map_or(0, |fast| fast.1.guards.len());
        let source = Source::new(fast.as_mut().map_or(&mut form.func, |fast| &mut fast.0));
        let (usual, others) = lanes::choose(&source, &usage, self.context, &form.rows, self.subgroup_size);
        let mut chosen = (usual, self.estimate(&source, usual, &form.rows, guards));
        let mut obstacles = Vec::new();
        for layout in others {
            let estimate = self.estimate(&source, layout, &form.rows, guards);
            if layout.vector_lanes() > 1 {
                obstacles.clone_from(&estimate.remarks);
            }
            // Lanes that go one by one cost more than it seems, in caches and in stalls.
            let is_tie =
                layout.vector_lanes() == 1 && !layout.has_strips && estimate.cost < chosen.1.cost + chosen.1.cost / 4;
            if self.prefers(estimate.cost, Some(chosen.1.cost))
                || is_tie && !chosen.1.remarks.is_empty() && !self.wants_worst
            {
                obstacles = if layout.vector_lanes() == 1 && chosen.0.lanes > 1 { chosen.1.remarks } else { obstacles };
                chosen = (layout, estimate);
            }
        }
        let (mut layout, Estimate { cost, mut remarks }) = chosen;
        if form.rows.are_alike
            && guards == 0
            && self.tries(columns::DOWN_COLUMNS)
            && let Some(down) = columns::layout(&source, layout, &form.rows, self.context.machine.traits())
        {
            (layout, form.rows.run_down) = (down, true);
        }
        if layout.vector_lanes() == 1 && !layout.has_strips {
            let reason = "keeps the code around it scalar: in vectors it would go lane by lane";
            remarks = obstacles.into_iter().take(1).map(|remark| Remark { reason, ..remark }).collect();
        }
        let copies = form.rows.length.div_ceil(layout.lanes) as usize;
        let is_written_out = tests_id && fast.is_none() && copies * form.func.layout_insts().count() <= MAX_WRITTEN_OUT;
        let (has_fast_body, fast) = if is_written_out { (false, None) } else { (has_fast_body, fast) };
        let cost = cost.saturating_mul(form.count);
        if self.prefers(cost, best.as_ref().map(|best| best.cost)) {
            let Form { func, axis, rows, digits, size, .. } = form;
            let is_compact = false;
            let phase = Phase {
                func,
                fast,
                has_fast_body,
                is_written_out,
                is_compact,
                digits,
                layout,
                axis,
                rows,
                size,
                cost,
                remarks,
            };
            *best = Some(phase.with_room_for_idle_lanes());
        }
    }

    pub fn estimate(&self, source: &Source, layout: Layout, rows: &Rows, guards: usize) -> Estimate {
        Model::estimate(source, self.context, layout, rows, guards)
    }

    /// The estimates are rough, so a later candidate must be clearly cheaper.
    pub fn prefers(&self, cost: u64, known: Option<u64>) -> bool {
        known.is_none_or(|known| if self.wants_worst { cost > known } else { cost < known - known / 10 })
    }
}

fn storing_blocks(func: &Function) -> usize {
    let stores = |block: Block| func[block].insts.iter().any(|&inst| func[inst].opcode == Opcode::RegionStore);
    func.layout.iter().filter(|&&block| stores(block)).count()
}

impl Phase {
    /// Ranges must hold for the lanes that are off too.
    pub fn with_room_for_idle_lanes(mut self) -> Phase {
        let ([width, height, depth], lanes) = (kernel(&self.func).workgroup_size, self.layout.lanes);
        if width < ID_RANGE && lanes > 1 {
            let is_aligned = self.rows.is_fixed && (self.layout.alignment >= lanes || !self.has_fast_body);
            prepare::resize(
                &mut self.func,
                [if is_aligned { width.next_multiple_of(lanes) } else { width + lanes }, height, depth],
            );
        }
        self
    }
}
