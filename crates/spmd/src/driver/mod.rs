//! The function around the bodies: it walks the workgroups that its caller asks for.

mod barrier;
mod boxes;
mod cancel;
mod compact;
mod guard;
mod product;
mod row;
mod rows;
mod version;
mod workgroups;

use alloc::vec::Vec;
use core::cell::Cell;

use lanelift_ir::limits::Exceeded;
use lanelift_ir::types::I32;
use lanelift_ir::{Builder, Function, RegionData, Signature, Switch, Value};
use lanelift_opt::Context;

use crate::Checks;
use crate::abi::{self, Arena, Dispatch, SCRATCH_ALIGN};
use crate::analysis::Source;
use crate::body::{Frame, rarely};
use crate::plan::{Plan, Work};
use crate::prepare::{FIELD, GROUP_COUNT, kernel};
use version::{Attempt, used_regions};

/// Several invocations in step with each other, where there is only one lane.
pub const JAM: Switch = Switch::new("jam");

/// Gives the function and the size of its scratch memory.
#[inline(never)]
pub fn build(mut plan: Plan, context: Context, checks: Checks) -> Result<(Function, u32), Exceeded> {
    let checked = &plan.versions[plan.versions.len() - 1].work.phases()[0].func;
    let (whole, pointer, is_in_kernel) =
        (kernel(checked).clone(), context.machine.traits().pointer, used_regions([checked]));
    let mut func = Function::new(&checked.name, Signature::new(&[pointer, I32, I32], &[]));
    func.remarks = plan.usual_phases().into_iter().flat_map(|phase| phase.remarks.clone()).collect();
    func.remarks.dedup_by_key(|remark| (remark.loc, remark.reason));
    let (prologue, mut nothing) = (func.entry(), Function::new("", Signature::default()));
    Builder::new(&mut nothing, prologue).return_(&[]);
    let folder = lanelift_opt::Folder::new(prologue);
    let b = Builder::folding(&mut func, prologue, &folder);
    let (address, start) = (b.param(prologue, 0), b.new_block(&[]));
    let (counts, dispatch) =
        (abi::group_count(&b, address), Dispatch::new(&b, address, &whole, |it| is_in_kernel[it], 1, context.controls));
    let frame = Frame {
        b: &b,
        source: &Source::new(&mut nothing),
        machine: context.machine,
        dispatch: &dispatch,
        checks_bounds: checks.bounds,
        controls: context.controls,
        strips: &[],
        prologue,
        ids: &Default::default(),
        private: &Cell::new(dispatch.scratch),
        sink: &Default::default(),
        invariants: &Default::default(),
        fixed_loads: &Default::default(),
        variables: &Default::default(),
        zeros: &Default::default(),
        barriers: &Default::default(),
    };
    GROUP_COUNT.into_iter().zip(counts).for_each(|(id, count)| frame.set_id(id, count));
    if lanelift_ir::HAS_SPEED {
        frame.set_id(FIELD, b.bits(I32, 0));
    }
    b.switch_to(start);
    dispatch.write_tables(&b, &whole);
    let (mut scratches, range) = (Vec::new(), [1, 2].map(|at| b.param(prologue, at)));
    let is_table = |region| matches!(whole.regions.get(region), Some(RegionData::Table { .. })) && is_in_kernel[region];
    let attempt = |groups| Attempt { frame: &frame, groups, is_table: &is_table };
    if plan.is_compact() {
        let mut version = plan.versions.remove(0);
        let width = matches!(version.work, Work::Rows(_)).then_some(version.size[0]);
        boxes::each_row(&b, counts, range, width, |groups| scratches.push(attempt(groups).emit_alone(&mut version)));
    } else {
        boxes::each_box(&b, counts, range, |groups| {
            for mut version in plan.versions {
                if let Some(shadow) = version.shadow.clone() {
                    scratches.push(attempt(groups).emit(&mut version, Some(&shadow)));
                    if shadow.is_enough {
                        continue;
                    }
                }
                let is_rare = version.conditions.is_none();
                let mut emit = || attempt(groups).emit(&mut version, None);
                scratches.push(if is_rare { rarely(&b, emit) } else { emit() });
            }
            b.jump(groups.fewer, &[]);
        });
    }
    frame.check_growth()?;
    b.switch_to(prologue);
    b.jump(start, &[]);

    frame.variables.take().finish_within(&mut func, &context.controls.limits)?;
    let mut most = 0;
    for scratch in scratches {
        let (mut scratch, mut copies) = (scratch?, 1);
        if let Some(turns) = &scratch.turns {
            lanelift_opt::remove_dead_code(&mut func, context.controls);
            turns.suspend(&mut func, &mut scratch.private, &context.controls.limits)?;
            copies = turns.chunks;
        }
        let mut all = Arena { bytes: scratch.shared.into() };
        all.take(u64::from(scratch.private.size()?) * u64::from(copies), SCRATCH_ALIGN);
        most = most.max(all.size()?);
    }
    if checks.cancel {
        let flag = lanelift_opt::loops::before_terminator(&mut func, prologue, |b| abi::cancel_flag(b, address));
        cancel::add_checks(&mut func, flag);
    }
    Ok((func, most))
}

/// Calls `body` with so many numbers from `first` on, `step` apart. There is at least one.
fn count_up(b: &Builder, first: Value, count: Value, step: u32, body: &mut dyn FnMut(Value)) {
    if b.constant(count) == Some(1) {
        return body(first);
    }
    b.do_while([first, count], |[at, count]| {
        body(at);
        let count = b.with(lanelift_ir::Flags::COUNTS_DOWN, || b.iadd(count, -1));
        ([b.iadd(at, step), count], count)
    });
}

fn either(b: &Builder, test: Value, then: impl FnOnce(), otherwise: impl FnOnce()) {
    let [first, second, join] = [(); 3].map(|()| b.new_block(&[]));
    b.brif(test, first, second);
    b.switch_to(first);
    then();
    b.jump(join, &[]);
    b.switch_to(second);
    otherwise();
    b.jump(join, &[]);
    b.switch_to(join);
}

/// Calls `body` with the first and the count of each block of at `most` so many numbers. There is at least one.
fn in_blocks(b: &Builder, first: Value, count: Value, most: u32, body: &mut dyn FnMut(Value, Value)) {
    let is_one = b.read(|func| lanelift_opt::facts::Fact::of(func, count).unsigned_max <= most.into());
    if is_one {
        return body(first, count);
    }
    b.do_while([first, count], |[first, left]| {
        let count = if most == 1 { b.bits(I32, 1) } else { b.umin(left, most) };
        body(first, count);
        let left = b.isub(left, count);
        ([b.iadd(first, count), left], left)
    });
}
