//! Runs a workgroup whose invocations cooperate: stage by stage, and each phase chunk by chunk.

use alloc::vec::Vec;

use lanelift_ir::types::I32;
use lanelift_ir::{Args, Builtin, Edge, Flags, Function, Kernel, Opcode, RegionData, Value};

use super::barrier::Turns;
use super::boxes::Groups;
use super::{compact, count_up, rows};
use crate::abi::{Base, PLACED};
use crate::analysis::Source;
use crate::body::Frame;
use crate::plan::{FAST_BODY, Phase, Stage, Work};
use crate::prepare::GROUP;

/// Workgroup memory is cleared this many words at a time. Regions are padded to a multiple of it.
const CLEARED_WORDS: u32 = 8;

/// Runs each workgroup of a box. If its chunks must take turns, gives what is needed to finish that.
pub fn emit(frame: &Frame, work: &mut Work, groups: Groups, kernel: &Kernel) -> Option<Turns> {
    let mut turns = None;
    each(frame, groups, kernel, |group| match work {
        Work::Whole(phase) => turns = emit_whole(frame, phase, group),
        Work::Split { func, stages } => emit_stages(frame, func, stages),
        Work::Rows(_) | Work::Product(_) => unreachable!("those span workgroups"),
    });
    turns
}

/// Calls `emit` for the code that runs each workgroup of a box, in order.
fn each(frame: &Frame, groups: Groups, kernel: &Kernel, mut emit: impl FnMut([Value; 3])) {
    let along = |axis: usize, body: &mut dyn FnMut(Value)| {
        count_up(frame.b, groups.corner[axis], groups.extent[axis], 1, &mut |id| {
            frame.set_id(GROUP[axis], id);
            body(id);
        });
    };
    along(2, &mut |z| {
        along(1, &mut |y| {
            along(0, &mut |x| {
                clear_memory(frame, kernel);
                emit([x, y, z]);
            });
        });
    });
}

fn clear_memory(frame: &Frame, kernel: &Kernel) {
    let b = frame.b;
    for (region, data) in &kernel.regions {
        if let (&RegionData::Workgroup { bytes: bytes @ 1.., zeroed: true }, Some(Base::Address(base))) =
            (data, frame.dispatch.base(region))
        {
            let count = b.operand(I32, bytes.div_ceil(CLEARED_WORDS * 4));
            count_up(b, b.bits(I32, 0), count, CLEARED_WORDS * 4, &mut |offset| {
                let address = b.iadd(base, b.uresize(frame.dispatch.pointer, offset));
                b.with(PLACED, || b.store(0, b.bits(I32.with_lanes(CLEARED_WORDS), 0), address));
            });
        }
    }
}

/// Emits a kernel that has been split. The stages' values are kept as the frame's invariants.
fn emit_stages(frame: &Frame, func: &mut Function, stages: &mut [Stage<Phase>]) {
    let frame = &Frame { source: &Source::new(func), invariants: &Default::default(), ..*frame };
    let (b, func) = (frame.b, frame.source.func);
    let types = |stage: &Stage<Phase>| stage.params.iter().map(|&param| func.ty(param)).collect::<Vec<_>>();
    let blocks: Vec<_> = stages.iter().map(|stage| b.new_block(&types(stage))).collect();
    let follows_barrier = stages.len() > 1;
    let done = b.new_block(&[]);
    b.jump(blocks[0], &[]);
    for (stage, &block) in stages.iter_mut().zip(&blocks) {
        b.switch_to(block);
        frame.bind(stage.params.iter().copied(), b.params(block));
        for &inst in &stage.insts {
            b.set_loc(func.loc(inst));
            let results = frame.once_for_all_lanes(inst, Flags::NOTRAP | Flags::LANE_ALIGNED, true);
            frame.bind(func.results(inst), results);
        }
        b.set_loc(0);
        let values = |values: &[Value]| values.iter().map(|&value| frame.invariant(value)).collect::<Args>();
        if let Some(phase) = &mut stage.work {
            emit_phase(frame, phase, &values(&stage.inputs), follows_barrier);
        }
        let edge = |index: usize| Edge::new(blocks[stage.edges[index].0], &values(&stage.edges[index].1));
        match stage.test {
            Some(test) => b.brif(frame.invariant(test), edge(0), edge(1)),
            None if stage.edges.is_empty() => b.jump(done, &[]),
            None => b.jump(edge(0).block, &edge(0).args),
        };
    }
    b.switch_to(done);
}

/// Emits a kernel that has not been split. If its chunks must take turns, gives what is needed to finish that.
fn emit_whole(frame: &Frame, phase: &mut Phase, group: [Value; 3]) -> Option<Turns> {
    if !phase.func.layout_insts().any(|inst| phase.func[inst].opcode == Opcode::Barrier) {
        emit_phase(frame, phase, &group, false);
        return None;
    }
    let (b, lanes, invocations, source) = (frame.b, phase.layout.lanes, phase.size[0], &Source::new(&mut phase.func));
    let frame = &Frame { source, invariants: &Default::default(), barriers: &Default::default(), ..*frame };
    frame.bind_inputs(&group);
    frame.emit_invariants(&|_| true, false);
    let chunk = frame.chunk(phase.layout, false);
    let run_chunk = |index: Value| {
        // This changes nothing, but shows the optimiser the index's range.
        let index = b.band(index, invocations.next_power_of_two().saturating_sub(lanes));
        frame.set_id(Builtin::LocalX, index);
        let active = (invocations % lanes != 0).then(|| b.first_lanes(phase.layout.mask, b.isub(invocations, index)));
        frame.emit_body(&chunk, active, frame.controls.enabled(FAST_BODY));
    };
    if invocations > lanes {
        return Some(Turns::emit(frame, invocations, lanes, run_chunk));
    }
    run_chunk(b.bits(I32, 0));
    None
}

/// Runs a phase for one workgroup.
pub fn emit_phase(frame: &Frame, phase: &mut Phase, inputs: &[Value], follows_barrier: bool) {
    let extent = phase.axis.exchange(phase.size).map(|count| frame.b.operand(I32, count));
    if lanelift_ir::HAS_SPEED && !phase.is_compact {
        rows::emit(frame, phase, inputs, [frame.b.bits(I32, 0); 3], extent, follows_barrier);
    } else {
        compact::emit(frame, phase, inputs, extent, follows_barrier);
    }
}
