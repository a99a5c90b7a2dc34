//! The reductions of a loop that runs in strips. Each lane keeps a part of the result until the loop ends.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::target::{Action, Operation};
use lanelift_ir::types::{I32, I64};
use lanelift_ir::{Builder, Imm, Inst, ReduceOp, Type, Value};
use lanelift_opt::dots::{DotOpcode, LongProduct, sums_long_products};

use super::{Body, Frame, Lanes};
use crate::analysis::{Reduction, Source, Strip};
use crate::plan::lanes::{Profile, selects};

pub struct Accumulator<'a> {
    reduction: &'a Reduction,
    /// If several iterations share a word of the accumulator: what adds them to it.
    dot: Option<DotOpcode>,
    /// If it is a 64-bit sum that the target takes across lanes: the width of its terms' factors.
    long_bits: Option<u32>,
    /// The target sums across lanes as cheaply as within them, so the accumulator is that sum.
    is_scalar: bool,
}

/// The one or two factors of a term, if they suit `dot`.
fn factors(source: &Source, term: Value, dot: DotOpcode) -> Option<(Value, Option<Value>)> {
    let found = dot.factors(source.func, term, |value| source.facts.get(source.func, value))?;
    // The factors of an invariant product are not in the loop.
    (found.1.is_none() || !source.is_invariant[term]).then_some(found)
}

/// A term of a 64-bit sum as a long product, or as a word that has no second factor.
fn long_factors(source: &Source, term: Value) -> Option<(Value, Option<Value>, bool)> {
    let (func, fact) = (source.func, source.facts.get(source.func, term));
    match LongProduct::of(func, term) {
        Some(LongProduct { factors: [x, y], is_signed }) if !source.is_invariant[term] => Some((x, Some(y), is_signed)),
        _ => (fact.fits_signed(32) || fact.fits_unsigned(32)).then_some((term, None, fact.fits_signed(32))),
    }
}

/// The width in which the factors of a 64-bit sum are taken, if all its terms have them.
fn long_bits(source: &Source, strip: &Strip, reduction: &Reduction) -> Option<u32> {
    let is_halfword = |value: Value| {
        let is_extended = source.func.def(value).is_some_and(|data| matches!(data.opcode, Sextend | Uextend));
        (is_extended || source.is_invariant[value]) && source.facts.get(source.func, value).fits_signed(16)
    };
    reduction.links.iter().try_fold(16, |bits, &(_, term)| {
        let (x, y, _) = long_factors(source, term.filter(|&term| source.homes[term] == strip.block)?)?;
        Some(if is_halfword(x) && y.is_some_and(is_halfword) { bits } else { 32 })
    })
}

impl<'a> Accumulator<'a> {
    /// One for each of the loop's reductions, and the lanes that then suit it.
    pub fn choose(frame: &Frame, strip: &'a Strip, mut lanes: u32, profile: &Profile) -> (Vec<Accumulator<'a>>, u32) {
        let (source, machine, bytes) = (frame.source, frame.machine, frame.machine.traits().vector_bytes);
        let sum =
            Operation { imm: Imm::ReduceOp(ReduceOp::Add), ..Operation::new(MaskedReduce, I32.with_lanes(bytes / 4)) };
        let sums_across = machine.action(&sum) == Action::Legal;
        let mut choose = |reduction: &'a Reduction| {
            let suits = |&dot: &DotOpcode| {
                let is_term = |term: Value| source.homes[term] == strip.block && factors(source, term, dot).is_some();
                source.func.ty(reduction.param) == I32
                    && profile.narrowest * 8 <= dot.bits
                    && reduction.links.iter().all(|&(_, term)| term.is_some_and(is_term))
                    && selects(machine, dot.opcode, I32)
            };
            let dot = DotOpcode::ALL.into_iter().find(suits);
            if let Some(DotOpcode { bits, .. }) = dot {
                lanes = if sums_across { bytes * 8 / bits } else { lanes.max(profile.strip_lanes(machine, strip)) };
            }
            let is_long = source.func.ty(reduction.param) == I64 && sums_long_products(machine);
            let long_bits = if is_long { long_bits(source, strip, reduction) } else { None };
            let has_words = |&(_, term): &(Inst, Option<Value>)| {
                term.and_then(|term| source.func.def(term))
                    .is_some_and(|data| matches!(data.opcode, Sdot2 | Sdot4 | Udot4))
            };
            let sums_dots = source.func.ty(reduction.param) == I32 && reduction.links.iter().all(has_words);
            if sums_across && sums_dots && dot.is_none() {
                lanes = bytes / 4;
            }
            let is_scalar = (dot.is_some() || sums_dots) && sums_across || long_bits.is_some();
            Accumulator { reduction, dot, long_bits, is_scalar }
        };
        let accumulators: Vec<_> = strip.reductions.iter().map(&mut choose).collect();
        let widest = accumulators.iter().filter_map(|sum| sum.long_bits).max();
        (accumulators, widest.map_or(lanes, |bits| bytes * 8 / bits))
    }

    /// Its first value, where the reduction starts from `total`.
    pub(super) fn start(&self, body: &Body, total: Value) -> Value {
        use ReduceOp::*;
        let (b, op) = (body.b, self.reduction.op);
        let ty = body.vector_type(b.ty(total));
        match (self.dot, op) {
            _ if self.is_scalar => total,
            (Some(DotOpcode { bits, .. }), _) => b.bits(I32.with_lanes(ty.lanes() * bits / 32), 0),
            (_, Add | Mul | Xor | Fadd | Fmul) => b.bits(ty, op.identity(ty.lane_type())),
            _ => b.splat(ty, total),
        }
    }

    pub(super) fn enter(&self, body: &Body, state: Value) {
        if self.dot.is_none() && !self.is_scalar {
            body.define(self.reduction.param, Lanes::Vector(state));
        }
    }

    /// Whether [`Accumulator::leave`] does the instruction's work.
    pub fn replaces(&self, inst: Inst) -> bool {
        (self.dot.is_some() || self.is_scalar) && self.reduction.links.iter().any(|&(link, _)| link == inst)
    }

    /// Its value after a strip that it entered as `state`.
    pub(super) fn leave(&self, body: &Body, state: Value) -> Value {
        let (b, active) = (body.b, body.active.get());
        let terms = self.reduction.links.iter().filter_map(|&(_, term)| term);
        let where_active = |x: Value| active.map_or(x, |mask| b.choose(mask, x, 0));
        if let Some(bits) = self.long_bits {
            let [narrow, wide, long] = [bits, bits * 2, 64].map(|bits| body.vector_type(Type::int(bits)));
            return terms.filter_map(|term| long_factors(body.source, term)).fold(state, |sum, (x, y, is_signed)| {
                let extend = |ty, x| if is_signed { b.sresize(ty, x) } else { b.uresize(ty, x) };
                let x = extend(wide, where_active(b.sresize(narrow, body.vector(x))));
                let product = y.map_or(x, |y| b.imul(x, extend(wide, b.sresize(narrow, body.vector(y)))));
                b.reduce(ReduceOp::Add, sum, extend(long, product))
            });
        }
        if self.is_scalar && self.dot.is_none() {
            return terms.fold(state, |sum, term| b.reduce(ReduceOp::Add, sum, where_active(body.vector(term))));
        }
        let Some(dot @ DotOpcode { opcode, bits, .. }) = self.dot else {
            let next = body.vector(self.reduction.next);
            return active.map_or(next, |mask| b.choose(mask, next, state));
        };
        let narrow = body.vector_type(Type::int(bits));
        terms.filter_map(|term| factors(body.source, term, dot)).fold(state, |sum, (x, y)| {
            let x = b.ireduce(narrow, body.vector(x));
            let y = y.map_or_else(|| b.bits(narrow, 1), |y| b.ireduce(narrow, body.vector(y)));
            let factors = [where_active(x), y];
            let products = b.op(opcode, &factors.map(|factor| b.bitcast(I32.with_lanes(narrow.bytes() / 4), factor)));
            if self.is_scalar { b.reduce(ReduceOp::Add, sum, products) } else { b.iadd(sum, products) }
        })
    }

    /// The reduction's result.
    pub fn finish(&self, b: &Builder, total: Value, state: Value) -> Value {
        if self.is_scalar { state } else { b.with(self.reduction.flags, || b.reduce(self.reduction.op, total, state)) }
    }
}
