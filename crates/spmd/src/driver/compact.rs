//! Runs the rows of a compact phase, which has one vector body.
//!
//! Where checks would be a large part of that body's work it has none, and guards say for how many invocations it may
//! run. Where they allow none, a scalar copy with every check runs one. If the target has masks, the body's last chunk
//! is a part of one, so that its loop can predicate its tail.

use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Args, Builtin, IntCC, Opcode, Props, Value};

use super::{count_up, guard};
use crate::analysis::Source;
use crate::body::{Chunk, Frame, rarely};
use crate::plan::Phase;
use crate::plan::assume::{Assumptions, Proof};
use crate::plan::lanes::{Layout, selects};
use crate::plan::outputs::Outputs;

/// Checks are borne where the innermost loops have this many instructions for each of them.
const WORK_FOR_A_CHECK: usize = 12;
/// What a division or a function counts as.
const WORK_OF_MATHS: usize = 12;

/// `extent` is the count of ids along each axis, which start at zero.
pub fn emit(frame: &Frame, phase: &mut Phase, inputs: &[Value], extent: [Value; 3], follows_barrier: bool) {
    let (b, source) = (frame.b, &Source::of_phase(&mut phase.func, follows_barrier));
    let frame = &Frame { source, invariants: &Default::default(), ..*frame };
    let has_masks = [Opcode::MaskedLoad, Opcode::MaskedStore].iter().all(|&it| selects(frame.machine, it, I8));
    let is_whole = phase.rows.is_fixed && phase.rows.length.is_multiple_of(phase.layout.lanes);
    let guarded = if phase.has_fast_body { Guarded::new(frame, phase.layout, has_masks, is_whole) } else { None };
    let (layout, zero) = (Layout { alignment: phase.layout.lanes, ..phase.layout }, b.bits(I32, 0));
    let run_row = |length| match &guarded {
        Some(guarded) => guarded.emit(frame, length),
        None => in_chunks(frame, &frame.chunk(layout, false), zero, length, is_whole),
    };
    count_up(b, zero, extent[2], 1, &mut |z| {
        frame.set_id(Builtin::LocalZ, z);
        count_up(b, zero, extent[1], 1, &mut |y| {
            frame.set_id(Builtin::LocalY, y);
            frame.bind_inputs(inputs);
            frame.emit_invariants(&|_| true, false);
            match Outputs::of(source.func).map(|outputs| outputs.map(|value| frame.invariant(value))) {
                Some(Outputs { runs, limit, .. }) => b.if_then(runs, || {
                    let length = b.umin(extent[0], limit);
                    b.if_then(length, || run_row(length));
                }),
                None => run_row(extent[0]),
            }
        });
    });
}

/// Runs a body for `count` invocations from `first` on, at least one. Unless that `is_whole` chunks, it is masked.
fn in_chunks(frame: &Frame, chunk: &Chunk, first: Value, count: Value, is_whole: bool) {
    let (b, layout) = (frame.b, chunk.layout);
    b.do_while([first, count], |[x, count]| {
        frame.set_id(Builtin::LocalX, x);
        frame.emit_body(chunk, (layout.lanes > 1 && !is_whole).then(|| b.first_lanes(layout.mask, count)), false);
        ([b.iadd(x, layout.lanes), b.isub(count, layout.lanes)], b.icmp(IntCC::Ugt, count, layout.lanes))
    });
}

/// A vector body that takes its bounds for granted.
struct Guarded<'a> {
    chunk: Chunk<'a>,
    bounds: Assumptions,
    has_masks: bool,
}

impl<'a> Guarded<'a> {
    /// `None` if one body with every check will do.
    fn new(frame: &Frame<'a, '_>, layout: Layout, has_masks: bool, is_whole: bool) -> Option<Guarded<'a>> {
        let (source, mut chunk, mut bounds) = (frame.source, frame.chunk(layout, false), Assumptions::default());
        if frame.checks_bounds {
            chunk.proofs = bounds.add_bounds(source, &chunk.shapes, &chunk.accesses);
        }
        let depth = |block| source.nest.loops.depth(block);
        let deepest = source.nest.loops.order.iter().copied().map(depth).max();
        let hot = || source.insts().filter(|&(block, inst)| Some(depth(block)) == deepest && !source.is_hoisted(inst));
        let is_in_buffer = |inst| source.addresses[inst].as_deref().is_some_and(|it| source.is_buffer(it.region));
        let checks = hot().filter(|&(_, inst)| chunk.proofs[inst] != Proof::None && is_in_buffer(inst)).count();
        let work =
            |opcode: Opcode| if opcode == Opcode::Fdiv || opcode.has(Props::APPROXIMATE) { WORK_OF_MATHS } else { 1 };
        let bears_checks = checks * WORK_FOR_A_CHECK <= hot().map(|(_, inst)| work(source.func[inst].opcode)).sum();
        if if has_masks { bears_checks } else { is_whole && bounds.guards.is_empty() } {
            return None;
        }
        if has_masks {
            // The guards know nothing of the lanes past their count.
            chunk.proofs.values_mut().for_each(|proof| *proof = Proof::ActiveLanes.min(*proof));
        }
        Some(Guarded { chunk, bounds, has_masks })
    }

    fn emit(&self, frame: &Frame, length: Value) {
        let (b, layout) = (frame.b, self.chunk.layout);
        b.do_while([b.bits(I32, 0), length], |[x, left]| {
            frame.set_id(Builtin::LocalX, x);
            let mut count = guard::count(frame, &self.bounds, left);
            if !self.has_masks {
                count = b.band(count, layout.lanes.wrapping_neg());
            }
            if let alignment @ 2.. = layout.alignment.min(layout.lanes) {
                count = b.select(b.band(x, alignment - 1), 0, count);
            }
            let in_vectors = || {
                in_chunks(frame, &self.chunk, x, count, !self.has_masks);
                Args::from_slice(&[count])
            };
            let alone = || {
                frame.set_id(Builtin::LocalX, x);
                frame.emit_body(&frame.chunk(Layout::SCALAR, false), None, false);
                Args::from_slice(&[b.bits(I32, 1)])
            };
            let done = b.if_else(count, in_vectors, || rarely(b, alone))[0];
            let left = b.isub(left, done);
            ([b.iadd(x, done), left], left)
        });
    }
}
