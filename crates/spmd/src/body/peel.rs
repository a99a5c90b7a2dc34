//! Loops like `for (i = id; i < n; i += size)`, which all lanes run until near the end.
//!
//! Such a loop gets a second copy without masks. On entry it works out for how many iterations all lanes go on and
//! its accesses stay in range, runs those, and leaves the rest to the usual copy. A loop that all lanes
//! leave together has no mask to lose, but the copy still saves it its bounds checks, and its tests that the counter
//! is within some other limit.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Flags, Inst, IntCC, Loop, RegionData, Value, ValueDef};
use lanelift_opt::loops::Counter;

use super::{Body, Carried, Lanes};
use crate::analysis::{Index, Mask, Term, Terms};
use crate::plan::assume::{Proof, conjuncts};

/// How many limits back a new one looks for another on the same index.
const MAX_SHARED: usize = 16;

/// The copy being emitted.
#[derive(Clone, Copy)]
pub struct Peeled {
    this: Loop,
    /// The counter's next value, and what that is in lane 0 once the copy has ended.
    next: Value,
    end: Value,
    /// Where the usual copy begins.
    pub masked_start: Block,
}

/// An index that moves evenly, and what it must stay below for the copy to run.
struct Limit {
    index: Index,
    /// What the other lanes, and other uses of the index, may add.
    spread: u32,
    below: Below,
}

#[derive(Clone, Copy, PartialEq)]
enum Below {
    Room(lanelift_ir::Region, u32, u32),
    /// A fixed value, and whether the comparison is signed.
    Value(Value, bool),
}

/// What the copy of a loop takes for granted.
#[derive(Default)]
struct Premises {
    limits: Vec<Limit>,
    accesses: Vec<Inst>,
    tests: Vec<(Value, bool)>,
}

impl Premises {
    fn add(&mut self, new: Limit) {
        let distance = |old: &Limit| new.index.constant.wrapping_sub(old.index.constant);
        let is_alike = |old: &&mut Limit| {
            (&old.index.terms, old.below) == (&new.index.terms, new.below) && distance(old) < 1 << 20
        };
        match self.limits.iter_mut().rev().take(MAX_SHARED).find(is_alike) {
            Some(old) => old.spread = old.spread.max(new.spread.saturating_add(distance(old))),
            None => self.limits.push(new),
        }
    }
}

impl Body<'_, '_> {
    /// The loop's counter, if it alone ends the loop, lanes fail its test from the last one down, and a copy pays.
    pub(super) fn peeling_counter(&self, this: Loop) -> Option<Counter> {
        let (func, nest) = (self.source.func, &self.source.nest);
        let (latch, is_divergent) = (nest.back_edge(this).block, self.shapes.order.is_divergent[this]);
        let is_suitable = |counter: &Counter| {
            let step = counter.induction.step;
            counter.cond.unsigned() == IntCC::Ult
                && func.ty(step) == I32
                && self.source.is_invariant[step]
                && func.constant(step).is_none_or(|step| I32.signed(step) > 0)
                && self
                    .shapes
                    .of(counter.induction.param)
                    .affine()
                    .is_some_and(|steps| matches!(steps.extremes(), (0, ..=0xff_ffff)))
                && self.shapes.at(counter.limit, latch).is_uniform()
                && self.is_fixed(this, counter.limit)
        };
        let is_simple = nest.loops[this].is_innermost && nest.exits(func, this).all(|exit| exit.block == latch);
        let counter = nest.counter(func, this).filter(|counter| is_simple && is_suitable(counter))?;
        self.block.set(nest.loops[this].header);
        (is_divergent || !self.premises(this).limits.is_empty()).then_some(counter)
    }

    fn is_fixed(&self, this: Loop, value: Value) -> bool {
        self.source.is_invariant[value] || !self.source.nest.loops.contains(this, self.source.homes[value])
    }

    fn premises(&self, this: Loop) -> Premises {
        let (source, nest, mut premises) = (self.source, &self.source.nest, Premises::default());
        let latch = nest.back_edge(this).block;
        for &block in nest.loops.blocks(this) {
            for test in conjuncts(source, block).into_iter().filter(|_| block != latch) {
                if let Some((limit, truth)) = self.upper_limit(this, test) {
                    premises.add(limit);
                    premises.tests.push((test, truth));
                }
            }
            // An access under a branch may be out of range in the iterations that skip it.
            for &inst in source.func[block].insts.iter().filter(|_| nest.dominators.dominates(block, latch)) {
                if let Some(limits) = self.limits_of_access(this, inst).filter(|limits| !limits.is_empty()) {
                    limits.into_iter().for_each(|limit| premises.add(limit));
                    premises.accesses.push(inst);
                }
            }
        }
        premises
    }

    /// For a test that the counter, or an index that rises with it, is within a limit: that, and the test's truth then.
    fn upper_limit(&self, this: Loop, test: Value) -> Option<(Limit, bool)> {
        let data = self.source.func.def(test).filter(|data| data.opcode == Icmp && data.ty == I32)?;
        let (cond, limit) = (data.imm.int_cc(), data.args[1]);
        let is_suitable = matches!(cond.unsigned(), IntCC::Ult | IntCC::Uge)
            && !self.is_fixed(this, test)
            && self.is_fixed(this, limit)
            && self.shapes.of(limit).is_uniform()
            && self.shapes.of(data.args[0]).is_uniform()
            && self.source.func.constant(limit).is_none_or(|limit| I32.signed(limit) > 16);
        let terms = Terms::from_slice(&[(data.args[0], 1)]);
        let limit = self.limit(this, &terms, 0, Below::Value(limit, cond.is_signed())).filter(|_| is_suitable)?;
        Some((limit, cond.unsigned() == IntCC::Ult))
    }

    /// `None` unless all that is still to be checked of the access moves evenly.
    fn limits_of_access(&self, this: Loop, inst: Inst) -> Option<Vec<Limit>> {
        let source = self.source;
        let address =
            source.addresses[inst].as_deref().filter(|_| !source.is_hoisted(inst) && !self.is_guarded(inst))?;
        let is_private = matches!(source.region(address), RegionData::Private { .. });
        let is_known = !self.frame.checks_bounds
            || source.func[inst].flags.has(crate::plan::proof::IN_RANGE)
            || self.proof(inst, address) == Proof::AllLanes;
        let overhang = self.accesses.overhang(source, inst);
        // The lanes that are off are covered too, so all its bounds are needed if any is.
        let bounds =
            address.bounds.iter().chain(&overhang).filter(|_| !is_private && (!is_known || overhang.is_some()));
        bounds.map(|it| self.limit(this, &it.terms, it.constant, Below::Room(it.region, it.scale, it.reach))).collect()
    }

    fn limit(&self, this: Loop, terms: &Terms, constant: i32, below: Below) -> Option<Limit> {
        let (source, header) = (self.source, self.source.nest.loops[this].header);
        let (least, most) = self.shapes.of_terms_at(terms, header).affine()?.extremes();
        let mut index = Index::over(source.func, terms, &|value| self.is_fixed(this, value));
        index.constant = index.constant.wrapping_add(constant as u32).wrapping_add(least as u32);
        let rises = |term: &Term| {
            let step = source.induction(term.value).filter(|it| it.0 == this).map(|it| it.1.step);
            let is_forward =
                |step| source.func.constant(step).is_none_or(|it| (it as u32).wrapping_mul(term.factor) as i32 >= 0);
            step.is_some_and(|step| source.is_invariant[step] && is_forward(step))
        };
        let is_even = index.terms.iter().all(|term| self.is_fixed(this, term.value) || rises(term));
        is_even.then_some(Limit { index, spread: u32::try_from(most - least).ok()?, below })
    }

    pub(super) fn emit_peeled(&self, this: Loop, counter: &Counter) {
        let (b, blocks) = (self.b, self.source.nest.loops.blocks(this));
        let [whole_start, masked_start] = [(); 2].map(|()| b.new_block(&[]));
        b.switch_to(self.start_of(blocks[0]));
        self.block.set(blocks[0]);
        let mut premises = self.premises(this);
        let own = Below::Value(counter.limit, counter.cond.is_signed());
        premises.add(self.limit(this, &Terms::from_slice(&[(counter.induction.param, 1)]), 0, own).expect("it rises"));
        let mut count = self.whole_iterations(this, &premises.limits);
        if self.shapes.order.steps[blocks[0]].mask == Mask::Own
            && let Some(entering) = self.masks.borrow()[self.source.nest.entry(this).block]
        {
            count = b.select(b.vall_true(entering), count, 0);
        }
        let (next, param) = (counter.induction.next, counter.induction.param);
        let end = b.iadd(self.coming(this, param), b.imul(count, self.step_of(counter)));
        self.set(Carried::Repeats(this), count);
        b.brif(count, whole_start, masked_start);

        self.starts.borrow_mut()[blocks[0]] = Some(whole_start);
        self.proven_by_loop.replace(premises.accesses);
        self.assumed_by_loop.replace(premises.tests);
        blocks.iter().for_each(|&block| self.emit_block(block, None, Some(Peeled { this, next, end, masked_start })));
        self.proven_by_loop.take();
        self.assumed_by_loop.take();
        blocks.iter().for_each(|&block| self.starts.borrow_mut()[block] = None);
        self.starts.borrow_mut()[blocks[0]] = Some(masked_start);
    }

    /// Counts an iteration of the copy, and gives how many are left.
    pub(super) fn count_down(&self, peeled: Peeled) -> Value {
        let left = self.get(Carried::Repeats(peeled.this), I32);
        let left = self.b.with(Flags::COUNTS_DOWN, || self.b.iadd(left, -1));
        self.set(Carried::Repeats(peeled.this), left);
        left
    }

    /// Gives the counter its value after the copy, and tests it again, so that the copy need not keep it.
    pub(super) fn leave_peeled(&self, peeled: Peeled) {
        let func = self.source.func;
        let steps = self.shapes.of(peeled.next).affine().expect("the counter is affine");
        self.define(peeled.next, Lanes::Affine(peeled.end, steps));
        if let ValueDef::Result(test) = func.value_def(func[func.terminator(self.block.get())].args[0]) {
            self.emit_inst(test);
        }
    }

    fn step_of(&self, counter: &Counter) -> Value {
        self.frame.invariant(counter.induction.step)
    }

    /// For how many iterations all `limits` hold.
    fn whole_iterations(&self, this: Loop, limits: &[Limit]) -> Value {
        let (b, frame, operand) = (self.b, self.frame, |value| self.coming(this, value));
        // Indices that rise alike share a division.
        let mut slacks: Vec<(Vec<&Term>, Value)> = Vec::new();
        for limit in limits {
            let first = frame.total(&limit.index, &operand);
            let (first, end) = match limit.below {
                Below::Room(region, scale, reach) => (first, frame.room(region, scale, reach)),
                Below::Value(end, false) => (first, self.scalar(end)),
                Below::Value(end, true) => (b.bxor(first, i32::MIN), b.bxor(self.scalar(end), i32::MIN)),
            };
            let slack = b.usub_sat(b.usub_sat(end, limit.spread), first);
            let rising: Vec<&Term> = limit.index.terms.iter().filter(|term| !self.is_fixed(this, term.value)).collect();
            match slacks.iter_mut().find(|other| other.0 == rising) {
                Some(other) => other.1 = b.umin(other.1, slack),
                None => slacks.push((rising, slack)),
            }
        }
        let count = |(rising, slack): (Vec<&Term>, Value)| {
            let steps = rising.iter().filter_map(|term| {
                Some(frame.product(term, frame.invariant(self.source.induction(term.value)?.1.step), &operand))
            });
            let Some(step) = steps.reduce(|x, y| b.iadd(x, y)) else { return b.bmask(I32, slack) };
            let further = b.with(Flags::NOTRAP, || b.udiv(b.iadd(slack, -1), b.umax(step, 1)));
            b.select(slack, b.iadd(further, 1), 0)
        };
        slacks.into_iter().map(count).reduce(|first, second| b.umin(first, second)).expect("the counter has a limit")
    }

    /// Lane 0 of a fixed value, or of an induction in the coming iteration.
    fn coming(&self, this: Loop, value: Value) -> Value {
        if self.is_fixed(this, value) { self.scalar(value) } else { self.get(Carried::Param(value), I32) }
    }
}
