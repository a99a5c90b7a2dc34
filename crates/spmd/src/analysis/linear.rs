//! Finds the words that grow steadily along a row and with each iteration of the loops around them. The extremes of
//! such a value, over a run of invocations, follow from its first value.

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Imm, InstData, IntCC, Loop, Value};
use lanelift_opt::loops::Counter;

use super::{Source, Terms, counts_lanes};

/// What a linear value gains from one invocation to the next; `None` if that is known only when the kernel runs.
pub type Stride = Option<i32>;

#[derive(Default)]
pub struct Linear(SecondaryMap<Value, Option<Stride>>);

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
}

impl Linear {
    pub fn contains(&self, value: Value) -> bool {
        self.0[value].is_some()
    }

    pub fn set(&mut self, value: Value, stride: Option<Stride>) {
        self.0[value] = stride;
    }

    /// The stride of a value as `block` sees it.
    pub fn stride(&self, source: &Source, value: Value, block: Block) -> Option<Stride> {
        match source.is_invariant[value] {
            true => (source.func.ty(value) == I32).then_some(Some(0)),
            false => self.0[value].filter(|_| source.loops_left(value, block).next().is_none()),
        }
    }

    pub fn stride_of_terms(&self, source: &Source, terms: &Terms, block: Block) -> Option<Stride> {
        terms.iter().try_fold(Some(0), |sum, &(value, scale)| {
            Some(plus(sum, times(self.stride(source, value, block)?, scale as i32)))
        })
    }

    /// Adds the inductions of the loop that `block` heads.
    pub fn visit_params(&mut self, source: &Source, block: Block) {
        let Some(this) = source.nest.loops.headed_by(block).filter(|&this| source.bounded_counter(this).is_some())
        else {
            return;
        };
        let inductions =
            (0..source.func[block].params.len()).filter_map(|index| source.nest.induction(source.func, this, index));
        for induction in inductions.filter(|induction| source.is_invariant[induction.step]) {
            self.0[induction.param] = self.stride(source, induction.start, block);
        }
    }

    /// The stride of an instruction's result, if that is linear.
    pub fn infer(&self, source: &Source, data: &InstData, block: Block) -> Option<Stride> {
        let stride = |index: usize| self.stride(source, data.args[index], block);
        let constant = |index: usize| source.func.constant(data.args[index]).map(|bits| bits as i32);
        let is_fixed = |index: usize| source.is_invariant[data.args[index]];
        match (data.opcode, data.imm) {
            (_, Imm::Builtin(id)) => counts_lanes(id).then_some(Some(1)),
            (Iadd, _) => Some(plus(stride(0)?, stride(1)?)),
            (Isub, _) => Some(plus(stride(0)?, times(stride(1)?, -1))),
            (Ineg, _) => Some(times(stride(0)?, -1)),
            (Imul, _) if constant(1).is_some() => Some(times(stride(0)?, constant(1)?)),
            (Imul, _) if is_fixed(0) || is_fixed(1) => Some(plus(stride(0)?, stride(1)?).filter(|&stride| stride == 0)),
            (Ishl, _) => Some(times(stride(0)?, 1i32.wrapping_shl(constant(1)? as u32))),
            _ => None,
        }
    }
}

fn plus(x: Stride, y: Stride) -> Stride {
    Some(x?.wrapping_add(y?))
}

fn times(stride: Stride, factor: i32) -> Stride {
    Some(stride?.wrapping_mul(factor))
}
