//! The plan for small code or a quick compile: the kernel as written, with one register of lanes along x.

use alloc::boxed::Box;
use alloc::vec::Vec;

use lanelift_ir::types::MAX_LANES;
use lanelift_ir::{Function, HAS_SPEED};

use super::axes::{self, Axis};
use super::lanes::{self, Rows};
use super::outputs::Outputs;
use super::phase::{ONE_OF_ROWS, Phase, Planner};
use super::{Version, Work, exits};
use crate::analysis::Source;
use crate::prepare::{ID_RANGE, Usage, kernel};

impl Planner<'_> {
    /// The only version of a normalised kernel.
    #[inline(never)]
    pub(super) fn compact(&self, mut func: Function) -> Box<Version> {
        let size = kernel(&func).workgroup_size;
        if Usage::of(&func).cooperates() {
            let plan_phase = |planner: &Self, func| planner.compact_phase(axes::along(&func, Axis::Index), Axis::Index);
            return Version::checked(size, self.in_workgroups(func, plan_phase));
        }
        axes::count_from_corner(&mut func, true);
        Version::checked(size, Work::Rows(self.compact_phase(func, Axis::X)))
    }

    fn compact_phase(&self, mut func: Function, axis: Axis) -> Phase {
        let (size, usage) = (kernel(&func).workgroup_size, Usage::of(&func));
        let is_fixed = size[0] < ID_RANGE;
        let length = if is_fixed { size[0] } else { ONE_OF_ROWS };
        let mut rows = Rows { length, is_exact: is_fixed, is_fixed, alignment: MAX_LANES, ..Rows::default() };
        Outputs::add(&mut func);
        if is_fixed {
            self.tidy(&mut func);
        }
        if if is_fixed { exits::hoist(&mut func, true) } else { exits::hoist_from_corner(&mut func) } {
            self.tidy(&mut func);
            match Outputs::of(&func).and_then(|outputs| func.constant(outputs.limit)) {
                Some(limit @ 1..) if limit < length.into() => (rows.length, rows.is_exact) = (limit as u32, true),
                Some(1..) => {}
                _ => rows.is_fixed = false,
            }
        }
        let source = Source::new(&mut func);
        let layout = lanes::choose(&source, &usage, self.context, &rows, self.subgroup_size).0.careful();
        // There is nothing to choose, so the cost model only gives remarks. A small build does without.
        let remarks = if HAS_SPEED { self.estimate(&source, layout, &rows, 0).remarks } else { Vec::new() };
        let phase = Phase {
            func,
            fast: None,
            has_fast_body: layout.lanes > 1 && !usage.subgroups,
            is_written_out: false,
            is_compact: true,
            digits: Vec::new(),
            layout,
            axis,
            rows,
            size,
            cost: 0,
            remarks,
        };
        phase.with_room_for_idle_lanes()
    }
}
