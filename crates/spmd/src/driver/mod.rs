//! The function around the bodies: it walks the workgroups that its caller asks for.

mod barrier;
mod boxes;
mod cancel;
mod guard;
mod row;
mod rows;
mod workgroups;

use alloc::vec::Vec;
use core::cell::Cell;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::limits::Exceeded;
use lanelift_ir::types::I32;
use lanelift_ir::{Builder, Function, Imm, IntCC, Region, RegionData, Signature, Switch, Value};
use lanelift_opt::Context;

use crate::Checks;
use crate::abi::{self, Arena, Dispatch, SCRATCH_ALIGN};
use crate::analysis::Source;
use crate::body::{Frame, rarely};
use crate::plan::proof::Conditions;
use crate::plan::{Plan, Version, Work};
use crate::prepare::{GROUP_COUNT, kernel};
use barrier::Turns;
use boxes::Groups;

/// Several invocations in step with each other, where there is only one lane.
pub const JAM: Switch = Switch::new("jam");

/// The scratch memory of one version.
struct Scratch {
    shared: u32,
    private: Arena,
    /// If its chunks take turns, each has its own private memory.
    turns: Option<Turns>,
}

/// Gives the function and the size of its scratch memory.
pub fn build(mut plan: Plan, context: Context, checks: Checks) -> Result<(Function, u32), Exceeded> {
    let checked = &plan.versions[plan.versions.len() - 1].work.phases()[0].func;
    let (whole, pointer, is_in_kernel) =
        (kernel(checked).clone(), context.machine.traits().pointer, used_regions([checked]));
    let mut func = Function::new(&checked.name, Signature::new(&[pointer, I32, I32], &[]));
    func.remarks = plan.usual_phases().into_iter().flat_map(|phase| phase.remarks.clone()).collect();
    func.remarks.dedup_by_key(|remark| (remark.loc, remark.reason));
    let (prologue, mut nothing) = (func.entry(), Function::new("", Signature::default()));
    Builder::new(&mut nothing, prologue).return_(&[]);
    let b = Builder::new(&mut func, prologue);
    let (address, start) = (b.param(prologue, 0), b.new_block(&[]));
    let (counts, dispatch) =
        (abi::group_count(&b, address), Dispatch::new(&b, address, &whole, |it| is_in_kernel[it], 1));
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
    b.switch_to(start);
    dispatch.write_tables(&b, &whole);
    let (mut scratches, is_alone) = (Vec::new(), plan.versions.len() == 1);
    boxes::each_box(&b, counts, [1, 2].map(|at| b.param(prologue, at)), |groups| {
        for version in &mut plan.versions {
            let is_table =
                |region| matches!(whole.regions.get(region), Some(RegionData::Table { .. })) && is_in_kernel[region];
            let is_rare = version.conditions.is_none() && !is_alone;
            let mut emit = || emit_version(&frame, version, groups, &is_table, is_alone);
            scratches.push(if is_rare { rarely(&b, emit) } else { emit() });
        }
        b.jump(groups.fewer, &[]);
    });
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

/// Runs the box if the version suits it, and otherwise leaves the builder where the next is to be tried.
fn emit_version(
    frame: &Frame,
    version: &mut Version,
    groups: Groups,
    is_table: &dyn Fn(Region) -> bool,
    is_alone: bool,
) -> Result<Scratch, Exceeded> {
    let (b, phases) = (frame.b, version.work.phases());
    let stages = if let Work::Split { func, .. } = &version.work { Some(func) } else { None };
    let tests = version.conditions.iter().map(|conditions| &conditions.test);
    let funcs = || stages.into_iter().chain(phases.iter().map(|phase| &phase.func));
    let (mut is_used, lanes) =
        (used_regions(funcs().chain(tests)), phases.iter().map(|phase| phase.layout.lanes).max());
    let pairs = version.conditions.iter().flat_map(|it| it.apart.iter().chain(&it.apart_or_same));
    pairs.flatten().for_each(|&region| is_used[region] = true);
    let regions = kernel(funcs().next().expect("a version has code")).clone();
    let (dispatch, shared, private) = frame.in_block(frame.prologue, || {
        let address = b.param(frame.prologue, 0);
        let dispatch = Dispatch::new(b, address, &regions, |it| is_used[it] || is_table(it), lanes.unwrap_or(1));
        let shared = dispatch.shared.size();
        let private = b.iadd(dispatch.scratch, *shared.as_ref().unwrap_or(&0));
        (dispatch, shared, private)
    });
    let frame = &Frame { dispatch: &dispatch, private: &Cell::new(private), ..*frame };

    let (is_rows, is_single) = (matches!(version.work, Work::Rows(_)), b.icmp(IntCC::Eq, groups.count, 1));
    let is_small = if is_rows { groups.have_small_ids(b, version.size) } else { b.bits(lanelift_ir::types::I8, 1) };
    let suits = match &mut version.conditions {
        Some(conditions) => b.band(is_small, holds(frame, conditions, groups)),
        None if is_alone => b.bor(is_small, is_single),
        None => is_single,
    };
    let [run, next] = [(); 2].map(|()| b.new_block(&[]));
    b.brif(suits, run, next);
    b.switch_to(run);
    let (size, one, mut turns) = (version.size, b.bits(I32, 1), None);
    let groups = if version.conditions.is_none() && !is_alone { Groups { extent: [one; 3], ..groups } } else { groups };
    let in_ids = |counts: [Value; 3]| [0, 1, 2].map(|axis| b.imul(counts[axis], size[axis]));
    match &mut version.work {
        Work::Rows(phase) if version.conditions.is_some() => {
            rows::emit(frame, phase, &[], in_ids(groups.corner), in_ids(groups.extent), false);
        }
        Work::Rows(phase) if is_alone => {
            rows::emit(frame, phase, &groups.corner, [b.bits(I32, 0); 3], in_ids(groups.extent), false)
        }
        Work::Rows(phase) => workgroups::emit_phase(frame, phase, &groups.corner, false),
        Work::Whole(phase) => {
            workgroups::each(frame, groups, &regions, |group| turns = workgroups::emit_whole(frame, phase, group))
        }
        Work::Split { func, stages } => {
            workgroups::each(frame, groups, &regions, |_| workgroups::emit_stages(frame, func, stages))
        }
    }
    b.jump(groups.done, &[]);
    b.switch_to(next);
    Ok(Scratch { shared: shared?, private: Arena { bytes: dispatch.private.bytes }, turns })
}

fn holds(frame: &Frame, conditions: &mut Conditions, groups: Groups) -> Value {
    let (b, source) = (frame.b, &Source::new(&mut conditions.test));
    let frame = Frame { source, invariants: &Default::default(), ..*frame };
    frame.bind_inputs(&[groups.corner, groups.extent].concat());
    frame.emit_invariants(&|_| true, false);
    let tested = frame.invariant(source.func[source.func.terminator(source.func.entry())].args[0]);
    conditions.apart_or_same.iter().fold(b.band(tested, frame.are_apart(&conditions.apart)), |all, &pair| {
        let is_same = b.icmp(IntCC::Eq, frame.extent(pair[0]).0, frame.extent(pair[1]).0);
        b.band(all, b.bor(is_same, frame.are_apart(&[pair])))
    })
}

fn used_regions<'a>(funcs: impl IntoIterator<Item = &'a Function>) -> SecondaryMap<Region, bool> {
    let mut is_used = SecondaryMap::new();
    for data in funcs.into_iter().flat_map(|func| func.layout_insts().map(|inst| &func[inst])) {
        let sized = if let Imm::Region(region) = data.imm { Some(region) } else { None };
        if let Some(region) = sized.or(data.imm.region_access().map(|access| access.region)) {
            is_used[region] = true;
        }
    }
    is_used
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
