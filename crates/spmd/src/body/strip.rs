//! Runs a loop in strips of iterations; see `analysis::strip`.
//!
//! One test before the loop shows that all its steady accesses are in range and that no store overlaps another
//! access. Whole strips then run without checks, and the last one under a mask. If the test fails, the loop runs as
//! it was written.

use alloc::vec::Vec;

use lanelift_ir::types::I32;
use lanelift_ir::{Args, Edge, Flags, Inst, IntCC, Value};

use super::sum::Accumulator;
use super::{Active, Body, Carried, Chunk, Lanes, rarely, steps_below};
use crate::analysis::{Bound, Shapes, Steps, Strip};
use crate::plan::assume::Proof;
use crate::plan::lanes::{Layout, Profile};

/// So many whole strips of a loop of so few instructions follow each other without a loop. What they load may then stay
/// in registers from one invocation to the next.
const MAX_UNROLLED: u32 = 4;
const MAX_UNROLLED_INSTS: usize = 24;

impl Body<'_, '_> {
    pub(super) fn emit_strips(&self, strip: &Strip, lanes: u32, profile: &Profile) {
        let (b, source, block) = (self.b, self.source, strip.block);
        b.switch_to(self.start_of(block));
        self.block.set(block);
        let (accumulators, lanes) = Accumulator::choose(self.frame, strip, lanes, profile);
        let layout = Layout { mask: profile.mask(lanes), ..self.layout }.with_lanes(lanes);
        let shapes = Shapes::along(source, block, &strip.inductions, Some(lanes));
        let accesses = self.frame.chooser(&shapes, lanes, false, Some(block)).choose();
        let chunk = Chunk { layout, shapes, accesses, proofs: Default::default() };
        let mut inner = self.frame.body(&chunk, None);
        inner.escapes.clear();
        inner.outer = Some(self);
        inner.block.set(block);

        let entering = |param| self.get(Carried::Param(param), source.func.ty(param));
        let starts: Args = strip.inductions.iter().map(|induction| entering(induction.param)).collect();
        let totals: Args = strip.reductions.iter().map(|reduction| entering(reduction.param)).collect();
        let strips = Strips { body: &inner, strip, starts, accumulators };
        strips.emit_first_values();
        let trips = strips.trips();
        let [run, as_written] = [(); 2].map(|()| b.new_block(&[]));
        b.brif(strips.is_safe(trips), run, as_written);

        b.switch_to(run);
        for &value in &strip.leaving {
            let (first, stride) = (inner.scalar(value), strip.steady.of(value).stride().unwrap_or(0));
            let last = if stride == 0 { first } else { b.iadd(first, b.imul(b.iadd(trips, -1), stride)) };
            self.define(value, Lanes::Affine(last, Steps::NONE));
        }
        for (reduction, total) in strip.reductions.iter().zip(strips.emit(trips, &totals)) {
            self.define(reduction.next, Lanes::Affine(total, Steps::NONE));
        }
        source.func[block].edges.iter().filter(|edge| edge.block != block).for_each(|exit| self.follow(exit));

        self.starts.borrow_mut()[block] = Some(as_written);
        b.switch_to(as_written);
        rarely(b, || self.emit_block(block, None, None));
    }
}

struct Strips<'s, 'a, 'f> {
    body: &'s Body<'a, 'f>,
    strip: &'s Strip<'s>,
    /// The first value of each induction.
    starts: Args,
    accumulators: Vec<Accumulator<'s>>,
}

impl Strips<'_, '_, '_> {
    fn insts(&self) -> impl Iterator<Item = Inst> {
        let insts = &self.body.source.func[self.strip.block].insts;
        insts[..insts.len() - 1].iter().copied()
    }

    fn steady_stride(&self, inst: Inst) -> Option<i32> {
        self.strip.steady.of(self.body.source.func.results(inst).next()?).stride()
    }

    fn move_to(&self, iteration: Value) {
        let b = self.body.b;
        for (induction, &start) in self.strip.inductions.iter().zip(&self.starts) {
            let step = self.strip.steady.of(induction.param).stride().unwrap_or(0);
            let steps = Steps::linear(step, self.body.lane_count());
            self.body.define(induction.param, Lanes::Affine(b.iadd(start, b.imul(iteration, step)), steps));
        }
    }

    /// Gives the steady values those of the first iteration. What is uniform is never computed again, so that the
    /// checks hold even if another thread changes memory.
    fn emit_first_values(&self) {
        self.move_to(self.body.b.bits(I32, 0));
        self.insts().filter(|&inst| self.steady_stride(inst).is_some()).for_each(|inst| self.body.emit_inst(inst));
    }

    /// How often the loop runs; 0 if its counter starts beyond the limit or may wrap.
    fn trips(&self) -> Value {
        let (body, b, counter) = (self.body, self.body.b, &self.strip.counter);
        let step = self.strip.steady.of(counter.induction.param).stride().unwrap_or(0) as u32;
        let [start, mut limit] = [counter.induction.param, counter.limit]
            .map(|value| b.bxor(body.scalar(value), if counter.cond.is_signed() { i32::MIN } else { 0 }));
        if counter.cond.unsigned() == IntCC::Ule {
            limit = b.iadd(limit, 1);
        }
        let trips = steps_below(b, b.usub_sat(limit, start), step);
        if step == 1 { trips } else { b.select(b.icmp(IntCC::Ule, limit, !step), trips, 0) }
    }

    /// Whether `trips` iterations may run in strips. Notes the accesses that are then in range.
    fn is_safe(&self, trips: Value) -> Value {
        let (body, b, strip) = (self.body, self.body.b, self.strip);
        let (mut most, mut proven) = (b.bits(I32, u32::MAX.into()), Vec::new());
        for inst in self.insts() {
            let Some(address) = &body.source.addresses[inst] else { continue };
            let overhang = body.accesses.overhang(body.source, inst);
            let is_known = body.proof(inst, address) == Proof::AllLanes;
            if matches!(strip.advance(address), None | Some(0)) || is_known && overhang.is_none() {
                continue;
            }
            let in_range = |bound: &Bound| {
                let first = b.iadd(body.frame.sum(&bound.terms, &|term| body.scalar(term)), bound.constant);
                let step = strip.steady.of_terms(&bound.terms).stride().unwrap_or(0) as u32;
                steps_below(b, b.usub_sat(body.frame.room(bound.region, bound.scale, bound.reach), first), step)
            };
            let bounds = address.bounds.iter().filter(|_| !is_known).chain(&overhang);
            most = bounds.fold(most, |most, bound| b.umin(most, in_range(bound)));
            proven.push(inst);
        }
        let last = b.iadd(trips, -1);
        let apart = strip.hazards.iter().map(|&pair| self.are_apart(pair, last));
        let is_safe = apart.fold(b.icmp(IntCC::Ult, last, most), |all, apart| b.band(all, apart));
        body.proven_by_loop.replace(proven);
        is_safe
    }

    /// Whether no iteration up to `last` touches with one access what another iteration does with the other.
    fn are_apart(&self, pair: [Inst; 2], last: Value) -> Value {
        let (body, b, pointer) = (self.body, self.body.b, self.body.frame.dispatch.pointer);
        let addresses = pair.map(|inst| body.source.addresses[inst].as_deref().expect("an access has an address"));
        let advances = addresses.map(|address| self.strip.advance(address));
        let [store, other] = [0, 1].map(|side| match (addresses[side], advances[side]) {
            (address, Some(advance)) => {
                let offset = body.frame.sum(&address.terms, &|term| body.scalar(term));
                let start = b.iadd(body.frame.pointer(address, offset, false), i64::from(address.displacement));
                (start, b.uresize(pointer, b.iadd(b.imul(last, advance), address.size)))
            }
            (address, None) => body.frame.extent(address.region),
        });
        let apart = super::bounds::are_apart(b, store, other);
        // Work in place keeps to one element in each iteration.
        let is_alike = advances[0] == advances[1] && addresses[0].size == addresses[1].size;
        if is_alike { b.bor(apart, b.icmp(IntCC::Eq, store.0, other.0)) } else { apart }
    }

    /// Runs all iterations, and gives the result of each reduction.
    fn emit(&self, trips: Value, totals: &[Value]) -> Args {
        let (body, b, lanes) = (self.body, self.body.b, self.body.lane_count());
        let mut state: Args =
            self.accumulators.iter().zip(totals).map(|(sum, &total)| sum.start(body, total)).collect();
        let (zero, whole) = (b.bits(I32, 0), b.ushr(trips, lanes.ilog2()));
        let repeat = || {
            let types: Vec<_> = [I32, I32].into_iter().chain(state.iter().map(|&sum| b.ty(sum))).collect();
            let (header, after) = (b.new_block(&types), b.new_block(&[]));
            b.jump(header, &[&[whole, zero][..], &state].concat());
            b.switch_to(header);
            let params = b.params(header);
            let next = self.emit_one(params[1], &params[2..], None);
            let left = b.with(Flags::COUNTS_DOWN, || b.iadd(params[0], -1));
            b.brif(left, Edge::new(header, &[&[left, b.iadd(params[1], lanes)][..], &next].concat()), after);
            b.switch_to(after);
            next
        };
        let most = if self.insts().count() <= MAX_UNROLLED_INSTS { MAX_UNROLLED } else { 1 };
        state = match self.strip.trips.map(|trips| trips / lanes) {
            Some(count) if count <= most => {
                body.is_proven_throughout.set(false);
                let emit = |state: Args, at: u32| self.emit_one(b.bits(I32, (at * lanes).into()), &state, None);
                (0..count).fold(state.clone(), emit)
            }
            _ => b.if_else(whole, repeat, || state.clone()),
        };
        let rest = b.band(trips, lanes - 1);
        let partial = || self.emit_one(b.isub(trips, rest), &state, Some(b.first_lanes(body.layout.mask, rest)));
        let state = b.if_else(rest, partial, || state.clone());
        self.accumulators
            .iter()
            .zip(totals)
            .zip(state)
            .map(|((sum, &total), last)| sum.finish(b, total, last))
            .collect()
    }

    /// Emits the strip that starts at `iteration`, and gives the accumulators after it.
    fn emit_one(&self, iteration: Value, state: &[Value], active: Active) -> Args {
        let (body, sums) = (self.body, || self.accumulators.iter().zip(state));
        body.active.set(active);
        self.move_to(iteration);
        sums().for_each(|(sum, &state)| sum.enter(body, state));
        let changes = |&inst: &Inst| self.steady_stride(inst) != Some(0) && !sums().any(|(sum, _)| sum.replaces(inst));
        self.insts().filter(changes).for_each(|inst| body.emit_inst(inst));
        sums().map(|(sum, &state)| sum.leave(body, state)).collect()
    }
}
