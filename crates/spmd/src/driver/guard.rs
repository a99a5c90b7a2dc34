//! Works out for how many invocations the guards hold.
//!
//! A guard asks that a word stay in an interval. Its least value, in wrapping arithmetic, is compared with the
//! interval's start; everything that it then gains is added without wrapping.

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Builder, Builtin, Flags, IntCC, Loop, Value};
use lanelift_opt::loops::Counter;
use smallvec::SmallVec;

use crate::abi::room_within;
use crate::analysis::Index;
use crate::body::{Frame, steps_below};
use crate::plan::assume::{Assumptions, Guard, Limit};

struct Guards<'a, 'f> {
    frame: &'a Frame<'a, 'f>,
    b: &'a Builder<'f>,
    assumptions: &'a Assumptions,
    /// Whether the invariant branches on the way to a block all lead there.
    is_reached: SecondaryMap<Block, Option<Value>>,
}

/// The number of invocations, from the current one on and up to `most`, for which all guards hold.
pub fn count(frame: &Frame, assumptions: &Assumptions, most: Value) -> Value {
    let mut guards = Guards { frame, b: frame.b, assumptions, is_reached: SecondaryMap::new() };
    let blocks = frame.source.nest.loops.order.iter().filter(|_| !assumptions.guards.is_empty());
    blocks.for_each(|&block| guards.visit(block));
    assumptions.guards.iter().fold(most, |count, guard| guards.limit(count, guard))
}

impl Guards<'_, '_> {
    /// The value of a deciding test in the fast body.
    fn outcome(&self, test: Value) -> Value {
        let source = self.frame.source;
        match (self.assumptions.truths[test], source.func.def(test)) {
            (Some(truth), _) => self.b.bits(source.func.ty(test), truth.into()),
            (_, Some(data)) if !source.is_invariant[test] => {
                self.b.op(data.opcode, &[self.outcome(data.args[0]), self.outcome(data.args[1])])
            }
            _ => self.frame.invariant(test),
        }
    }

    fn visit(&mut self, block: Block) {
        let (b, source) = (self.b, self.frame.source);
        if let Some((test, truth)) = self.assumptions.deciding_test(source, block) {
            let holds = b.icmp(if truth { IntCC::Ne } else { IntCC::Eq }, self.outcome(test), 0);
            let above = source
                .nest
                .dominators
                .parent(block)
                .and_then(|parent| self.is_reached[self.assumptions.within[parent]?]);
            self.is_reached[block] = Some(above.map_or(holds, |above| b.band(above, holds)));
        }
    }

    /// What each iteration of a loop adds to an index. Under no loop is what each invocation adds.
    fn steps(&self, index: &Index) -> SmallVec<[(Option<Loop>, Value); 4]> {
        let (frame, mut steps) = (self.frame, SmallVec::<[(Option<Loop>, Value); 4]>::new());
        for term in index.terms.iter().filter(|term| !frame.source.is_invariant[term.value]) {
            let induction = frame.source.induction(term.value);
            let own = induction.map_or_else(|| self.b.bits(I32, 1), |(_, induction)| frame.invariant(induction.step));
            let (this, step) = (induction.map(|it| it.0), frame.product(term, own, &|scale| frame.invariant(scale)));
            match steps.iter_mut().find(|other| other.0 == this) {
                Some(other) => other.1 = self.b.iadd(other.1, step),
                None => steps.push((this, step)),
            }
        }
        steps
    }

    /// A term's value for the current invocation, in the first iteration of each loop.
    fn first(&self, value: Value) -> Value {
        match self.frame.source.builtin(value) {
            _ if self.frame.source.is_invariant[value] => self.frame.invariant(value),
            Some(_) => self.frame.id(Builtin::LocalX),
            None => self.b.bits(I32, 0),
        }
    }

    /// The greatest number if the counter may wrap.
    fn most_repeats(&self, counter: &Counter) -> Value {
        let b = self.b;
        let step = self.frame.source.func.constant(counter.induction.step).map_or(1, |step| step as i32);
        // Flipping bits makes every counter an unsigned one that rises.
        let flip = (if counter.cond.is_signed() { i32::MIN } else { 0 }) ^ (step >> 31);
        let [start, limit] =
            [counter.induction.start, counter.limit].map(|value| b.bxor(self.frame.invariant(value), flip));
        let last = match counter.cond.unsigned() {
            IntCC::Ne => return b.iadd(b.isub(limit, start), -1),
            IntCC::Ule | IntCC::Uge => limit,
            _ => b.usub_sat(limit, 1),
        };
        let repeats = b.with(Flags::NOTRAP, || b.udiv(b.usub_sat(last, start), step.unsigned_abs()));
        b.select(b.icmp(IntCC::Ule, b.umax(start, last), !step.unsigned_abs()), repeats, u32::MAX)
    }

    /// The interval's start and length.
    fn interval(&self, guard: &Guard) -> (Value, Value) {
        let b = self.b;
        let (cond, limit) = match guard.limit {
            Limit::Compare(cond, limit) => (cond, self.frame.invariant(limit)),
            Limit::Room { scale, shift } => {
                let sizes = guard.regions.iter().map(|&region| self.frame.dispatch.bytes(region));
                let bytes = sizes.reduce(|first, second| b.umin(first, second)).expect("a bound has a region");
                return (
                    b.bits(I32, 0),
                    b.ishl(b.umin(room_within(b, bytes, scale, guard.reach), u32::MAX >> shift), shift),
                );
            }
        };
        let lowest = b.bits(I32, if cond.is_signed() { I32.sign_bit() } else { 0 });
        let below = b.bxor(limit, lowest);
        match cond.unsigned() {
            IntCC::Ult => (lowest, below),
            IntCC::Ule => (lowest, b.uadd_sat(below, 1)),
            IntCC::Ugt => (b.iadd(limit, 1), b.bnot(below)),
            IntCC::Uge => (limit, b.uadd_sat(b.bnot(below), 1)),
            _ => (b.iadd(limit, 1), b.bits(I32, u64::MAX)),
        }
    }

    /// For how many of `most` invocations the guard holds.
    fn limit(&self, most: Value, guard: &Guard) -> Value {
        let b = self.b;
        let (start, length) = self.interval(guard);
        let mut least = b.isub(self.frame.total(&guard.index, &|value| self.first(value)), start);
        let (mut spread, steps) = (b.bits(I32, guard.spread.into()), self.steps(&guard.index));
        for (this, step) in steps.iter().filter_map(|&(this, step)| Some((this?, step))) {
            let counter = self.frame.source.bounded_counter(this).expect("a loop with linear values has a bound");
            let (size, repeats) = (b.iabs(step), self.most_repeats(&counter));
            let gain = b.select(b.umulhi(repeats, size), u32::MAX, b.imul(repeats, size));
            least = b.select(b.icmp(IntCC::Slt, step, 0), b.isub(least, gain), least);
            spread = b.uadd_sat(spread, gain);
        }
        let slack = b.usub_sat(b.usub_sat(length, spread), least);
        let count = match self.frame.source.stride(&guard.index) {
            Some(0) => return self.if_reached(guard, b.select(slack, most, 0), most),
            Some(stride @ 1..) => steps_below(b, slack, stride as u32),
            _ => {
                let stride = steps.iter().find(|step| step.0.is_none()).expect("the index has the id").1;
                let distance = b.select(b.icmp(IntCC::Slt, stride, 0), least, b.iadd(slack, -1));
                b.select(slack, b.iadd(b.with(Flags::NOTRAP, || b.udiv(distance, b.umax(b.iabs(stride), 1))), 1), 0)
            }
        };
        b.umin(most, self.if_reached(guard, count, b.operand(I32, u32::MAX)))
    }

    fn if_reached(&self, guard: &Guard, then: Value, otherwise: Value) -> Value {
        let is_reached = guard.within.and_then(|block| self.is_reached[block]);
        is_reached.map_or(then, |is_reached| self.b.select(is_reached, then, otherwise))
    }
}
