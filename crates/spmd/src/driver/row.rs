//! Runs one row of a phase.
//!
//! The guards say for how many invocations from here on the fast body's assumptions hold. It runs for as many whole
//! chunks as that allows. Then the careful body, which masks and tests, runs one chunk, and the guards are asked
//! again. It does so a register at a time, which keeps it small and a short tail cheap.
//!
//! If an invocation may run twice, a part of a chunk is better done as a whole one that overlaps the one before.

use alloc::vec::Vec;

use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Args, Builtin, Edge, Flags, IntCC, Opcode, Props, Region, RegionData, Value};

use super::{JAM, count_up, either, guard};
use crate::body::{Chunk, Frame, Jam, rarely};
use crate::plan::assume::Assumptions;
use crate::plan::lanes::{Layout, Rows, selects};

/// The most pairs of buffers that are checked for overlap.
const MAX_PAIRS: usize = 8;

pub struct Row<'a, 'f> {
    frame: &'a Frame<'a, 'f>,
    careful: Chunk<'a>,
    fast: Option<Fast<'a, 'f>>,
    rows: Rows,
    /// It is harmless to run an invocation twice if these buffers are apart.
    repeats_if: Option<Vec<[Region; 2]>>,
}

/// Given what emits a chunk for one row, emits it for each of several, with the careful body's invariants.
pub type Down<'d> = Option<&'d dyn Fn(&dyn Fn())>;

struct Fast<'a, 'f> {
    frame: &'a Frame<'a, 'f>,
    chunk: Chunk<'a>,
    /// The same for one register, which takes what is left of a row, and all of a short one.
    narrow: Option<Chunk<'a>>,
    jam: Option<Jam<'a>>,
    /// What it assumes of the careful body's comparisons, and of its own accesses.
    outcomes: Option<&'a Assumptions>,
    bounds: Assumptions,
}

impl Fast<'_, '_> {
    /// The invocations that it runs at once.
    fn step(&self) -> u32 {
        self.jam.as_ref().map_or(self.chunk.layout.step, |jam| jam.copies)
    }

    /// The fewest invocations that it can run.
    fn least(&self) -> u32 {
        self.narrow.as_ref().map_or(self.step(), |narrow| narrow.layout.lanes)
    }

    fn apart(&self) -> Vec<[Region; 2]> {
        self.narrow.iter().chain([&self.chunk]).flat_map(|chunk| chunk.accesses.apart.clone()).collect()
    }

    fn has_guards(&self) -> bool {
        self.outcomes.is_some() || !self.bounds.guards.is_empty() || !self.apart().is_empty()
    }
}

/// The buffers that must be apart so that nothing which an invocation reads is written.
fn repeats_if(frame: &Frame, layout: Layout) -> Option<Vec<[Region; 2]>> {
    let (source, func, mut read, mut written) = (frame.source, frame.source.func, Vec::new(), Vec::new());
    for (_, inst) in source.insts().filter(|&(_, inst)| !source.is_hoisted(inst)) {
        let address =
            source.addresses[inst].as_deref().filter(|it| !matches!(source.region(it), RegionData::Private { .. }));
        let regions = match func[inst].opcode {
            _ if func[inst].flags.has(Flags::VOLATILE) => return None,
            opcode if opcode.has(Props::CONVERGENT) && layout.fields == 1 => return None,
            Opcode::RegionLoad => &mut read,
            Opcode::RegionStore => &mut written,
            _ if address.is_some() => return None,
            _ => continue,
        };
        regions.extend(address.map(|address| address.region).filter(|region| !regions.contains(region)));
    }
    let pairs = || written.iter().flat_map(|&written| read.iter().map(move |&read| [written, read]));
    let buffers: Vec<_> = pairs().filter(|pair| pair.iter().all(|&region| source.is_buffer(region))).collect();
    (buffers.len() <= MAX_PAIRS && pairs().all(|[written, read]| written != read)).then_some(buffers)
}

impl<'a, 'f> Row<'a, 'f> {
    pub fn new(
        frame: &'a Frame<'a, 'f>,
        fast_frame: Option<&'a Frame<'a, 'f>>,
        outcomes: Option<&'a Assumptions>,
        layout: Layout,
        rows: Rows,
    ) -> Self {
        let fast = fast_frame.map(|frame| {
            let mut bounds = Assumptions::default();
            let mut plan = |layout: Layout| {
                let mut chunk = frame.chunk(layout, true);
                if frame.checks_bounds && !layout.has_strips {
                    chunk.proofs = bounds.add_bounds(frame.source, &chunk.shapes, &chunk.accesses);
                }
                chunk
            };
            let (chunk, narrow) = (plan(layout), layout.has_narrow_body(&rows).then(|| plan(layout.careful())));
            let may_jam =
                layout.vector_lanes() == 1 && frame.controls.enabled(JAM) && (!rows.is_exact || rows.length >= 8);
            Fast { frame, chunk, narrow, jam: if may_jam { Jam::of(frame.source) } else { None }, outcomes, bounds }
        });
        let careful = frame.chunk(if fast.is_some() { layout.careful() } else { layout }, false);
        let may_overlap = fast.is_some() && frame.controls.enabled(crate::plan::lanes::OVERLAP);
        Row { frame, careful, fast, rows, repeats_if: if may_overlap { repeats_if(frame, layout) } else { None } }
    }

    /// The most invocations that run at once.
    pub fn widest(&self) -> u32 {
        self.fast.as_ref().map_or(0, Fast::step).max(self.careful.layout.lanes)
    }

    /// Whether it splits every row in the same way.
    pub fn can_run_down(&self) -> bool {
        self.fast.as_ref().is_some_and(|fast| !fast.has_guards())
    }

    /// Emits a chunk of the careful or the `fast` body, for this row or for all that it runs down.
    fn chunk(&self, fast: Option<&Fast>, down: Down, body: &dyn Fn()) {
        let Some(down) = down else { return body() };
        down(&|| {
            self.emit_invariants(fast);
            body();
        });
    }

    fn emit_invariants(&self, fast: Option<&Fast>) {
        self.frame.emit_invariants(&|_| true, true);
        if let Some(fast) = fast {
            fast.frame.invariants.replace(self.frame.invariants.borrow().clone());
            fast.frame.emit_invariants(&|_| true, false);
        }
    }

    /// Runs a row of a fixed length, with a copy of the body for each chunk.
    pub fn write_out(&self) {
        let (frame, b, layout) = (self.frame, self.frame.b, self.careful.layout);
        frame.emit_invariants(&|_| true, true);
        for first in (0..self.rows.length).step_by(layout.lanes as usize) {
            let left = self.rows.length - first;
            frame.set_id(Builtin::LocalX, b.operand(I32, first));
            frame.emit_body(
                &self.careful,
                (left < layout.lanes).then(|| b.first_lanes(layout.mask, left * layout.fields)),
                false,
            );
        }
    }

    /// Runs `length` invocations, at least one, from the id `start` on.
    pub fn emit(&self, start: Value, length: Value, down: Down) {
        let (frame, b) = (self.frame, self.frame.b);
        frame.set_id(Builtin::LocalX, start);
        if down.is_none() {
            self.emit_invariants(self.fast.as_ref());
        }
        let Some(fast) = &self.fast else { return self.emit_careful(start, start, length, None, down) };
        let (step, may_repeat) = (fast.step(), self.repeats_if.as_ref().map(|pairs| frame.are_apart(pairs)));
        if !fast.has_guards() {
            // Only the first and the last row of a call can be a part of one, so short rows expect to be whole.
            let expects_whole = self.rows.are_whole && self.rows.length >= step && down.is_none();
            let known = Some(self.rows.length).filter(|_| self.rows.is_fixed || expects_whole);
            let [first, count] =
                if expects_whole { [0, self.rows.length].map(|it| b.operand(I32, it)) } else { [start, length] };
            let run = || Args::from_slice(&[self.emit_fast(fast, first, count, known, may_repeat, down)]);
            let none = || [b.bits(I32, 0)].into_iter().collect();
            let done = match known {
                _ if expects_whole => b.if_else(b.icmp(IntCC::Eq, length, count), run, none)[0],
                _ if step == 1 || known.is_some_and(|length| length.is_multiple_of(step)) => {
                    run();
                    return;
                }
                Some(length) if length < step => b.bits(I32, 0),
                _ => b.if_else(b.icmp(IntCC::Uge, length, fast.least()), run, none)[0],
            };
            let rest = b.isub(length, done);
            return b
                .if_then(rest, || rarely(b, || self.emit_careful(start, b.iadd(start, done), rest, may_repeat, down)));
        }

        let ask = |x: Value, left: Value| {
            frame.set_id(Builtin::LocalX, x);
            let most = b.select(frame.are_apart(&fast.apart()), left, 0);
            guard::count(fast.frame, &fast.bounds, fast.outcomes.map_or(most, |it| guard::count(frame, it, most)))
        };
        if self.rows.is_fixed && self.rows.length == step {
            let whole = || _ = self.emit_fast(fast, start, length, Some(step), None, None);
            let careful = || rarely(b, || self.emit_careful(start, start, length, None, None));
            let is_whole = b.icmp(IntCC::Uge, ask(start, length), step);
            either(b, is_whole, whole, careful);
            return;
        }
        // The first answer is asked for apart, since it is often the same for all rows.
        let [asked, careful] = [&[I32; 4][..], &[I32; 3]].map(|params| b.new_block(params));
        let [run, done] = [(); 2].map(|()| b.new_block(&[]));
        // What stops the fast body is likely to be a thin border, and it can start again anywhere that is aligned.
        let narrow = self.careful.layout;
        let is_aligned = narrow.alignment <= narrow.lanes && step == fast.chunk.layout.lanes;
        let thinnest = b.operand(I32, if is_aligned { narrow.lanes } else { step });
        b.jump(asked, &[start, length, ask(start, length), thinnest]);
        b.switch_to(asked);
        let [x, left, count, stretch] = [0, 1, 2, 3].map(|at| b.param(asked, at));
        b.brif(b.icmp(IntCC::Uge, count, fast.least()), run, Edge::new(careful, &[x, left, stretch]));
        b.switch_to(run);
        let advance = self.emit_fast(fast, x, count, None, may_repeat, None);
        let left = b.isub(left, advance);
        b.brif(left, Edge::new(careful, &[b.iadd(x, advance), left, thinnest]), done);

        b.switch_to(careful);
        rarely(b, || {
            let [x, left, stretch] = [0, 1, 2].map(|at| b.param(careful, at));
            let count = b.umin(left, stretch);
            self.emit_careful(start, x, count, may_repeat, None);
            let left = b.isub(left, count);
            let (again, x) = (b.new_block(&[]), b.iadd(x, count));
            b.brif(left, again, done);
            b.switch_to(again);
            // The longer the guards have failed, the less often they are asked.
            b.jump(asked, &[x, left, ask(x, left), b.ishl(b.umin(count, 1 << 28), 2)]);
        });
        b.switch_to(done);
    }

    /// Runs the fast body for some of the `count` invocations from `x` on, at least one chunk, and gives how many.
    fn emit_fast(
        &self,
        fast: &Fast<'a, 'f>,
        x: Value,
        count: Value,
        known: Option<u32>,
        may_repeat: Option<Value>,
        down: Down,
    ) -> Value {
        let (frame, b, layout, step) = (fast.frame, fast.frame.b, fast.chunk.layout, fast.step());
        if layout.step < layout.lanes {
            // A chunk is a whole row.
            frame.set_id(Builtin::LocalX, x);
            let active = b.lanes(layout.mask, |lane| (lane < step).into());
            self.chunk(Some(fast), down, &|| frame.emit_body(&fast.chunk, Some(active), true));
            return b.bits(I32, step.into());
        }
        let run = |x, chunks| {
            count_up(b, x, chunks, step, &mut |x| {
                frame.set_id(Builtin::LocalX, x);
                self.chunk(Some(fast), down, &|| match &fast.jam {
                    Some(jam) => {
                        frame.emit_jammed(jam, &fast.chunk, &|copy| frame.set_id(Builtin::LocalX, b.iadd(x, copy)))
                    }
                    None => frame.emit_body(&fast.chunk, None, true),
                });
            });
        };
        let chunks = known.map_or_else(|| b.ushr(count, step.ilog2()), |count| b.bits(I32, (count / step).into()));
        let whole = b.band(count, step.wrapping_neg());
        if let Some(narrow) = &fast.narrow {
            let lanes = narrow.layout.lanes;
            let unit = b.select(
                may_repeat.unwrap_or_else(|| b.bits(I8, 0)),
                b.operand(I32, layout.alignment.min(lanes).wrapping_neg()),
                lanes.wrapping_neg(),
            );
            let (covered, rest) = (b.band(count, unit), b.iadd(x, whole));
            let end = b.iadd(x, covered);
            b.if_then(chunks, || run(x, chunks));
            b.if_then(b.isub(covered, whole), || {
                b.do_while([rest], |[at]| {
                    frame.set_id(Builtin::LocalX, b.umin(at, b.isub(end, lanes)));
                    self.chunk(Some(fast), down, &|| frame.emit_body(narrow, None, true));
                    let next = b.iadd(at, lanes);
                    ([next], b.icmp(IntCC::Ult, next, end))
                });
            });
            return covered;
        }
        let has_rest = known.is_none_or(|count| !count.is_multiple_of(step));
        let Some(may_repeat) = may_repeat.filter(|_| has_rest && layout.alignment < layout.lanes) else {
            run(x, chunks);
            return whole;
        };
        // With loops in the kernel, one register of the careful body costs less than a whole chunk.
        let narrow = self.careful.layout.lanes;
        let least = if frame.source.nest.loops.all.is_empty() || narrow == step { 0 } else { narrow.max(step / 4) };
        let is_worthwhile = b.icmp(IntCC::Ugt, b.band(count, step - 1), least);
        let covered =
            b.select(b.band(may_repeat, is_worthwhile), b.band(count, layout.alignment.wrapping_neg()), whole);
        let last = b.iadd(x, b.isub(covered, step));
        b.do_while([x, chunks, b.isub(covered, whole)], |[x, chunks, rest]| {
            run(x, chunks);
            ([last, b.bits(I32, 1), b.bits(I32, 0)], rest)
        });
        covered
    }

    /// Runs the careful body for `count` invocations from `x` on, in a row that began at `start`.
    fn emit_careful(&self, start: Value, x: Value, count: Value, may_repeat: Option<Value>, down: Down) {
        let (frame, b, layout) = (self.frame, self.frame.b, self.careful.layout);
        let is_whole = self.fast.is_none() && self.rows.is_fixed && self.rows.length.is_multiple_of(layout.lanes);
        let is_one = self.rows.is_fixed && self.rows.length <= layout.lanes;
        let has_masks = selects(frame.machine, Opcode::MaskedStore, I8);
        b.do_while([x, count], |[x, count]| {
            let (mut first, mut on) = (x, count);
            if let Some(may_repeat) = may_repeat.filter(|_| layout.lanes > 1 && layout.alignment == 1 && !has_masks) {
                // Where a mask that is not full is slow, the lanes go back over what has been done.
                let back =
                    b.select(may_repeat, b.umin(b.usub_sat(b.operand(I32, layout.lanes), count), b.isub(x, start)), 0);
                (first, on) = (b.isub(x, back), b.iadd(count, back));
            }
            frame.set_id(Builtin::LocalX, first);
            let lanes_on = if layout.fields > 1 { b.imul(b.umin(on, layout.lanes), layout.fields) } else { on };
            let active = (layout.lanes > 1 && !is_whole).then(|| b.first_lanes(layout.mask, lanes_on));
            let peels = self.fast.is_none() && frame.controls.enabled(crate::plan::FAST_BODY) && layout.lanes > 1;
            self.chunk(None, down, &|| frame.emit_body(&self.careful, active, peels));
            let again = if is_one { b.bits(I8, 0) } else { b.icmp(IntCC::Ugt, count, layout.lanes) };
            ([b.iadd(x, layout.lanes), b.isub(count, layout.lanes)], again)
        });
    }
}
