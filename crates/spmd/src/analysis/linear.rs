//! The indices that grow steadily along a row and with each iteration of the loops around them. The extremes of such
//! an index, over a run of invocations, follow from its first value.

use lanelift_ir::types::I32;
use lanelift_ir::{Block, Builtin, Function, IntCC, Loop, Value};
use lanelift_opt::loops::{Counter, Induction};

use super::{Index, Source};

/// How many loops deep the start of a counter may depend on other counters.
const MAX_DEPTH: u32 = 4;

impl Source<'_> {
    /// The counter of a loop whose iterations have a bound that is known before the kernel runs.
    pub fn bounded_counter(&self, this: Loop) -> Option<Counter> {
        self.nest.counter(self.func, this).filter(|counter| {
            let step = self.func.constant(counter.induction.step).map_or(0, |step| I32.signed(step));
            let ends = match counter.cond.unsigned() {
                IntCC::Ult | IntCC::Ule => step > 0,
                IntCC::Ugt | IntCC::Uge => step < 0,
                _ => counter.cond == IntCC::Ne && step.abs() == 1,
            };
            ends && self.func.ty(counter.limit) == I32
                && self.is_invariant[counter.limit]
                && self.is_invariant[counter.induction.start]
        })
    }

    /// The loop and the induction whose parameter `value` is.
    pub fn induction(&self, value: Value) -> Option<(Loop, Induction)> {
        let (header, this) = (self.homes[value], self.nest.loops.headed_by(self.homes[value])?);
        let position = self.func[header].params.iter().position(|&param| param == value)?;
        Some((this, self.nest.induction(self.func, this, position)?))
    }

    /// A sum as `block` sees it, if its terms are invariants, the lanes' id, and inductions of bounded loops. An
    /// induction stands for what it has gained since its start, which is among the other terms. `func` is the kernel,
    /// perhaps with some values as aliases of others.
    pub fn linear(&self, func: &Function, parts: &[(Value, u32)], block: Block) -> Option<Index> {
        self.linear_within(func, parts, block, MAX_DEPTH)
    }

    fn linear_within(&self, func: &Function, parts: &[(Value, u32)], block: Block, depth: u32) -> Option<Index> {
        if parts.iter().any(|&(value, _)| self.loops_left(value, block).next().is_some()) {
            return None;
        }
        let mut index = Index::over(func, parts, &|value| self.is_invariant[value]);
        for term in index.terms.clone() {
            if self.is_invariant[term.value] || self.builtin(term.value) == Some(Builtin::LocalX) {
                continue;
            }
            let (this, induction) = self.induction(term.value)?;
            self.bounded_counter(this).filter(|_| self.is_invariant[induction.step])?;
            let start = self.linear_within(func, &[(induction.start, term.factor)], block, depth.checked_sub(1)?)?;
            if !self.nest.loops.contains(this, block) {
                return None;
            }
            index.add_scaled(&start, &term.scales);
        }
        Some(index)
    }

    /// What a linear index gains from one invocation to the next, unless that is known only when the kernel runs.
    pub fn stride(&self, index: &Index) -> Option<i32> {
        let mut counting = index.terms.iter().filter(|term| self.builtin(term.value) == Some(Builtin::LocalX));
        counting.try_fold(0i32, |sum, term| term.scales.is_empty().then(|| sum.wrapping_add(term.factor as i32)))
    }
}
