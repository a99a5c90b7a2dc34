//! Runs a phase for a box of invocations, a row at a time.

use alloc::vec::Vec;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Args, Builder, Builtin, Edge, IntCC, Value};
use lanelift_opt::{Context, Stage};

use super::row::Row;
use super::{count_up, in_blocks};
use crate::analysis::Source;
use crate::body::Frame;
use crate::plan::columns::BLOCK_ROWS;
use crate::plan::outputs::Outputs;
use crate::plan::{Digit, Phase, lanes};
use crate::prepare::MAX_ID;

/// `corner` and `extent` are in ids along the kernel's own axes. If the phase `follows_barrier`, its buffers may have
/// been written since the workgroup began.
pub fn emit(
    frame: &Frame,
    phase: &mut Phase,
    inputs: &[Value],
    corner: [Value; 3],
    extent: [Value; 3],
    follows_barrier: bool,
) {
    // A later lap comes after the stores of an earlier one.
    let follows_stores = follows_barrier || phase.rows.has_laps;
    let (b, source) = (frame.b, &Source::of_phase(&mut phase.func, follows_stores));
    let fast = phase.fast.as_mut().map(|(func, assumed)| (Source::of_phase(func, follows_stores), &*assumed));
    let context = Context { machine: frame.machine, controls: frame.controls, stage: Stage::Early };
    let fast_source = fast.as_ref().map_or(source, |fast| &fast.0);
    let [strips, fast_strips] = [source, fast_source]
        .map(|source| if phase.layout.has_strips { lanes::strips(source, context) } else { Vec::new() });
    let frame = &Frame { source, strips: &strips, invariants: &Default::default(), ..*frame };
    let fast_frame = Frame { source: fast_source, strips: &fast_strips, invariants: &Default::default(), ..*frame };
    let outcomes = fast.as_ref().map(|fast| fast.1);
    let row = Row::new(frame, phase.has_fast_body.then_some(&fast_frame), outcomes, phase.layout, phase.rows);
    let ([x, y, z], [width, height, depth]) = (phase.axis.exchange(corner), phase.axis.exchange(extent));
    let (outputs, rows, is_written_out) = (Outputs::of(source.func), phase.rows, phase.is_written_out);
    let is_output = feeding_outputs(source, outputs);
    let (digits, unknown) = (&phase.digits, alloc::vec![x; phase.digits.len() * 2]);
    // Gives the outputs, which need only a few of the invariants.
    let begin = |start: Value, state: &[Value]| {
        frame.invariants.take();
        frame.bind_inputs(&[inputs, &[start], state].concat());
        frame.emit_invariants(&|value| is_output[value], false);
        outputs.map(|outputs| outputs.map(|value| frame.invariant(value)))
    };
    let run = |start: Value, length: Value| {
        if is_written_out {
            return row.write_out();
        } else if !rows.has_periods {
            return row.emit(if rows.are_spanned { b.bits(I32, 0) } else { start }, length, None);
        }
        begin(start, &unknown);
        let fresh: Args = Outputs::digits(source.func).iter().map(|&value| frame.invariant(value)).collect();
        let first: Args = [start, length].into_iter().chain(fresh.chunks(3).flat_map(|it| [it[0], it[1]])).collect();
        let [header, after] = [&alloc::vec![I32; first.len()][..], &[]].map(|params| b.new_block(params));
        b.jump(header, &first);
        b.switch_to(header);
        let params = b.params(header);
        let (start, left, state) = (params[0], params[1], &params[2..]);
        let outputs = begin(start, state).expect("it returns the period");
        let length = b.umin(left, outputs.period);
        b.if_then(outputs.runs, || row.emit(start, length, None));
        let mut next = Args::from_slice(&[b.iadd(start, length), b.isub(left, length)]);
        next.extend(advance(b, digits, state, &fresh, length));
        b.brif(next[1], Edge::new(header, &next), after);
        b.switch_to(after);
    };
    // The row that follows those which can be joined to row `y`, and their whole length.
    let join = |y: Value, end: Value, length: Value, outputs: Outputs| {
        let is_whole = b.band(b.band(outputs.runs, b.icmp(IntCC::Eq, x, 0)), b.icmp(IntCC::Eq, length, outputs.limit));
        if let (Some(1..), Some(limit @ 1..)) = (b.constant(outputs.runs), b.constant(outputs.limit)) {
            let count = b.select(is_whole, b.umin(b.isub(end, y), (MAX_ID / limit as u32).max(1)), 1);
            return (b.iadd(y, count), b.imul(length, count));
        }
        let (end, room) = (b.select(is_whole, end, 0), b.usub_sat(b.bits(I32, MAX_ID.into()), length));
        let ([header, after], ask) = ([(); 2].map(|()| b.new_block(&[I32, I32])), b.new_block(&[]));
        b.jump(header, &[b.iadd(y, 1), length]);
        b.switch_to(header);
        let (next, total) = (b.param(header, 0), b.param(header, 1));
        let stop = Edge::new(after, &[next, total]);
        // Asking may load, which is safe only for a row of the box.
        b.brif(b.band(b.icmp(IntCC::Ult, next, end), b.icmp(IntCC::Ult, total, room)), ask, stop.clone());
        b.switch_to(ask);
        frame.set_id(Builtin::LocalY, next);
        let runs = begin(x, &unknown).expect("it returns the limit").runs;
        b.brif(runs, Edge::new(header, &[b.iadd(next, 1), b.iadd(total, length)]), stop);
        b.switch_to(after);
        frame.set_id(Builtin::LocalY, y);
        begin(x, &unknown);
        (b.param(after, 0), b.param(after, 1))
    };
    // Runs row `y`, and gives the next to run.
    let run_from = |y: Value, end: Value| {
        frame.set_id(Builtin::LocalY, y);
        let Some(outputs) = begin(x, &unknown) else {
            run(x, width);
            return b.iadd(y, 1);
        };
        let within_limit = |start, length| b.umin(length, b.usub_sat(outputs.limit, start));
        let length = if rows.is_fixed { b.bits(I32, rows.length.into()) } else { within_limit(x, width) };
        let (next, length) = if rows.may_join { join(y, end, length, outputs) } else { (b.iadd(y, 1), length) };
        b.if_then(length, || match rows.has_periods {
            _ if rows.has_laps => b.if_then(if rows.has_periods { length } else { outputs.runs }, || {
                // No chunk may hold two iterations of one invocation.
                let joins = b.band(b.icmp(IntCC::Eq, outputs.lap, width), b.icmp(IntCC::Uge, width, row.widest()));
                let most = b.select(joins, u32::MAX, width);
                b.do_while([x], |[start]| {
                    run(start, within_limit(start, most));
                    let next = b.select(joins, outputs.limit, b.iadd(start, outputs.lap));
                    ([next], b.icmp(IntCC::Ult, next, outputs.limit))
                });
            }),
            true => run(x, length),
            false => b.if_then(outputs.runs, || run(x, length)),
        });
        next
    };
    let run_down = |first: Value, count: Value| {
        let each_row = |chunk: &dyn Fn()| {
            count_up(b, first, count, 1, &mut |y| {
                frame.set_id(Builtin::LocalY, y);
                b.if_then(begin(x, &[]).map_or(b.bits(I8, 1), |outputs| outputs.runs), chunk);
            });
        };
        let limit = outputs.and_then(|outputs| source.func.constant(outputs.limit)).unwrap_or(u32::MAX.into());
        let length = b.umin(width, b.usub_sat(b.bits(I32, limit), x));
        b.if_then(length, || row.emit(x, length, Some(&each_row)));
    };
    count_up(b, z, depth, 1, &mut |z| {
        frame.set_id(Builtin::LocalZ, z);
        if rows.run_down && row.can_run_down() {
            return in_blocks(b, y, height, BLOCK_ROWS, &mut |first, count| run_down(first, count));
        }
        let end = b.iadd(y, height);
        if !rows.may_join {
            return count_up(b, y, height, 1, &mut |y| _ = run_from(y, end));
        }
        b.do_while([y], |[y]| {
            let next = run_from(y, end);
            ([next], b.icmp(IntCC::Ult, next, end))
        });
    });
}

/// The quotient and the remainder of each digit, `length` invocations after `state`.
fn advance(b: &Builder, digits: &[Digit], state: &[Value], outputs: &[Value], length: Value) -> Args {
    let (mut next, mut carries) = (Args::new(), Args::new());
    for (at, digit) in digits.iter().enumerate() {
        let remainder = b.iadd(state[at * 2 + 1], digit.below.map_or(length, |below| carries[below]));
        let ends = if digit.is_alone { b.bits(I8, 1) } else { b.icmp(IntCC::Eq, remainder, outputs[at * 3 + 2]) };
        carries.push(b.uextend(I32, ends));
        next.extend([b.iadd(state[at * 2], carries[at]), b.select(ends, 0, remainder)]);
    }
    next
}

/// The values that the outputs are computed from.
fn feeding_outputs(source: &Source, outputs: Option<Outputs>) -> SecondaryMap<Value, bool> {
    let (mut feeds, mut pending) = (SecondaryMap::new(), outputs.map(Outputs::all).unwrap_or_default());
    pending.extend_from_slice(Outputs::digits(source.func));
    while let Some(value) = pending.pop() {
        if !core::mem::replace(&mut feeds[value], true) {
            pending.extend(source.inst_of(value).into_iter().flat_map(|inst| source.func[inst].args.clone()));
        }
    }
    feeds
}
