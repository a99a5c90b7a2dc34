//! Gives each factor of a sum's terms to the rows or the columns, and merges the terms into long runs.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Block, Loop, Value};

use super::paths::{Paths, Test, When};
use super::sum::Sum;
use super::term::{Factor, Term, correction, is_fixed_load};
use crate::analysis::{Index, Source};
use crate::prepare::LOCAL;

/// The two sides of a product, which index arrays. Each side's id is the one with its number.
pub const COLUMNS: usize = 0;
pub const ROWS: usize = 1;

/// What a value depends on: a bit for each id, then one for each loop.
pub struct Inputs(SecondaryMap<Value, u64>);

impl Inputs {
    /// It cannot be computed from ids and counters alone.
    const UNKNOWN: u64 = 1 << 63;

    pub fn new(source: &Source, values: &[(Block, Value)]) -> Inputs {
        let (func, mut inputs) = (source.func, SecondaryMap::new());
        for &(block, value) in values {
            let of = |arg: Value| if source.loops_left(arg, block).next().is_some() { u64::MAX } else { inputs[arg] };
            let id = LOCAL.iter().position(|&id| source.builtin(value) == Some(id));
            inputs[value] = match (id, source.inst_of(value), source.induction(value)) {
                (Some(axis), ..) => 1 << axis,
                (_, Some(inst), _) if func[inst].is_pure() || is_fixed_load(source, value) => {
                    func[inst].args.iter().fold(0, |all, &arg| all | of(arg))
                }
                (.., Some((this, counter))) if func.constant(counter.step).is_some() => {
                    Inputs::of_loop(this) | of(counter.start)
                }
                _ => Inputs::UNKNOWN,
            };
        }
        Inputs(inputs)
    }

    fn of_loop(this: Loop) -> u64 {
        8 << this.as_u32().min(60)
    }

    pub fn of(&self, value: Value) -> u64 {
        self.0[value]
    }

    fn of_factor(&self, factor: &Factor) -> u64 {
        factor.inputs().fold(0, |all, value| all | self.of(value))
    }

    /// Whether one side can compute what has these inputs, in these loops.
    fn suit(inputs: u64, side: usize, loops: &[Loop]) -> bool {
        let known = loops.iter().fold(4 | 1 << side, |all, &this| all | Inputs::of_loop(this));
        inputs & !(known & !Inputs::UNKNOWN) == 0
    }
}

/// In each iteration of `loops`, the products of `length` neighbouring elements of each side.
pub struct Run {
    pub loops: Vec<Loop>,
    pub length: u32,
    pub factors: [Factor; 2],
    /// Where a side's tests fail, its factors count as zero.
    pub tests: [Vec<Test>; 2],
}

pub struct Runs {
    pub runs: Vec<Run>,
    /// The addends that they stand for.
    pub addends: Vec<Value>,
    /// The tests without which nothing looks at the sum.
    pub exits: Vec<Test>,
}

/// The tests that all hold if and only if `tests` do, as simple as can be.
fn conjuncts(source: &Source, tests: &[Test]) -> Vec<Test> {
    let (mut pending, mut all) = (tests.to_vec(), When::default());
    while let Some((test, truth)) = pending.pop() {
        match source.func.args_of(test, if truth { Band } else { Bor }).filter(|_| source.is_bool[test]) {
            Some(args) if all.tests.len() + pending.len() < 64 => pending.extend(args.iter().map(|&arg| (arg, truth))),
            _ => all = all.and(&[(test, truth)]),
        }
    }
    all.tests
}

impl Runs {
    /// Leaves out the addends that are not such products.
    pub fn of(source: &Source, paths: &Paths, inputs: &Inputs, sum: &Sum) -> Option<Runs> {
        let exits = conjuncts(source, &sum.when.tests);
        let mut found = Runs { runs: Vec::new(), addends: Vec::new(), exits };
        for (addend, whens) in &sum.addends {
            let ([when], Some(mut term), Some(dot)) =
                (&whens[..], Term::of(source, paths, *addend), source.func.def(*addend))
            else {
                continue;
            };
            let corrects = |(other, others): &&(Value, Vec<When>)| {
                let is_fixed = |bias: &Index| bias.terms.iter().all(|term| is_fixed_load(source, term.value));
                let found =
                    correction(source.func, *other).filter(|it| !found.addends.contains(other) && is_fixed(&it.1));
                others == whens && found.is_some_and(|(sum, bias)| term.absorb(source, dot, sum, &bias).is_some())
            };
            let correction = sum.addends.iter().filter(|_| dot.opcode != Imul).find(corrects).map(|other| other.0);
            if found.add(source, inputs, term, when).is_some() {
                found.addends.extend([*addend].into_iter().chain(correction));
            }
        }
        if found.runs.is_empty() {
            return None;
        }
        loop {
            found.runs.dedup_by(|next, run| run.append(next));
            if found.runs.iter_mut().filter_map(|run| run.absorb_loop(source, inputs)).count() == 0 {
                return Some(found);
            }
        }
    }

    fn add(&mut self, source: &Source, inputs: &Inputs, term: Term, when: &When) -> Option<()> {
        let Term { mut factors, length, tests } = term;
        if inputs.of_factor(&factors[COLUMNS]) & 1 << COLUMNS == 0 {
            factors.reverse();
        }
        let suits = |side: usize| {
            let is_alike = self.runs.first().is_none_or(|run| run.factors[side].format == factors[side].format);
            is_alike && Inputs::suit(inputs.of_factor(&factors[side]), side, &when.loops)
        };
        if !suits(COLUMNS) || !suits(ROWS) {
            return None;
        }
        let mut own: [Vec<Test>; 2] = Default::default();
        for test in conjuncts(source, &when.and(&tests).tests) {
            let suits = [COLUMNS, ROWS].map(|side| Inputs::suit(inputs.of(test.0), side, &when.loops));
            if suits == [false; 2] && !self.exits.contains(&test) {
                return None;
            }
            own.iter_mut().zip(suits).for_each(|(tests, suits)| tests.extend(suits.then_some(test)));
        }
        // Runs are kept in the order of their places, so that neighbours can merge.
        let start = factors[COLUMNS].offset.constant as i32;
        let at = self.runs.partition_point(|run| (run.factors[COLUMNS].offset.constant as i32) < start);
        self.runs.insert(at, Run { loops: when.loops.clone(), length, factors, tests: own });
        Some(())
    }
}

impl Run {
    /// How far a side's elements reach.
    fn bytes(&self, side: usize) -> u32 {
        self.length * self.factors[side].format.bytes
    }

    /// Takes in the run that goes on where this one ends.
    fn append(&mut self, next: &Run) -> bool {
        let follows = |side: usize| {
            let (own, others) = (&self.factors[side].offset, &next.factors[side].offset);
            own.terms == others.terms && others.constant.wrapping_sub(own.constant) == self.bytes(side)
        };
        let is_next = self.loops == next.loops && self.tests == next.tests && follows(COLUMNS) && follows(ROWS);
        self.length += if is_next { next.length } else { 0 };
        is_next
    }

    /// Takes in a loop each iteration of which goes on where the last one ended.
    fn absorb_loop(&mut self, source: &Source, inputs: &Inputs) -> Option<()> {
        let goes_on = |&this: &Loop| {
            let varies = |value: Value| inputs.of(value) & Inputs::of_loop(this) != 0;
            let step = |side: usize| {
                let mut terms = self.factors[side].offset.terms.iter().filter(|term| varies(term.value));
                terms.try_fold(0u32, |sum, term| {
                    let (_, counter) = source.induction(term.value).filter(|&(owner, _)| owner == this)?;
                    Some(sum.wrapping_add(term.factor.wrapping_mul(source.func.constant(counter.step)? as u32)))
                })
            };
            [COLUMNS, ROWS].into_iter().all(|side| step(side) == Some(self.bytes(side)))
                && !self.tests.iter().flatten().any(|&(test, _)| varies(test))
        };
        let at = self.loops.iter().position(goes_on)?;
        self.length = self.length.checked_mul(source.trips(self.loops[at])?).filter(|&it| it <= super::MAX_DEPTH)?;
        self.loops.remove(at);
        Some(())
    }
}
