//! The part of a function that concerns one class of registers, which is what each allocator works on.

use alloc::vec::Vec;
use core::ops::Range;

use crate::lists::Lists;
use crate::{Access, NONE, RegClass};

/// The registers of one class that the allocator may use.
#[derive(Clone, Copy, Debug)]
pub struct Bank {
    /// The class.
    pub class: RegClass,
    /// A bit for each register that is free to use.
    pub preferred: u64,
    /// A bit for each register that has a cost, such as having to be saved.
    pub others: u64,
    /// A bit for each register that instructions name in fewer bytes, if that matters. Brief values then take those.
    pub short: u64,
    /// The size and alignment of a spill slot: a power of two.
    pub spill_bytes: u32,
}

impl Bank {
    pub(crate) fn all(&self) -> u64 {
        self.preferred | self.others
    }
}

/// A [`crate::Constraint`] in two bytes. They sort from the hardest to meet to the easiest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rule {
    Fixed(u8),
    /// An input that the next operand overwrites, or that operand, and its limit.
    Tied(u8),
    Below(u8),
    Register,
    Anywhere,
}

impl Rule {
    /// The registers that meet it.
    pub(crate) fn allowed(self) -> u64 {
        match self {
            Rule::Fixed(reg) => 1 << reg,
            Rule::Tied(limit) | Rule::Below(limit) => u64::MAX >> (64 - limit),
            _ => u64::MAX,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub value: u32,
    pub access: Access,
    pub rule: Rule,
    /// Nothing needs the value after this instruction. Liveness sets it.
    pub is_last: bool,
}

/// An instruction that concerns a class, or that ends a block.
pub(crate) struct Step {
    pub inst: u32,
    pub operands_end: u32,
    pub clobbers: u64,
}

/// The part of a function that concerns one bank. Its virtual registers are numbered from 0, as *values*.
pub(crate) struct Class {
    pub bank: Bank,
    pub value_count: u32,
    pub operands: Vec<Operand>,
    pub steps: Vec<Step>,
    /// Each block's first step, and last, the number of steps.
    pub block_starts: Vec<u32>,
    pub params: Lists,
    pub args: Lists,
}

impl Class {
    pub fn steps_of(&self, block: u32) -> Range<u32> {
        self.steps_in(block..block + 1)
    }

    pub fn steps_in(&self, blocks: Range<u32>) -> Range<u32> {
        self.block_starts[blocks.start as usize]..self.block_starts[blocks.end as usize]
    }

    pub fn operands_of(&self, step: u32) -> Range<usize> {
        let start = self.steps.get((step as usize).wrapping_sub(1)).map_or(0, |before| before.operands_end);
        start as usize..self.steps[step as usize].operands_end as usize
    }

    pub fn step_for(&mut self, inst: u32) -> &mut Step {
        if self.steps.last().is_none_or(|last| last.inst != inst) {
            self.steps.push(Step { inst, operands_end: self.operands.len() as u32, clobbers: 0 });
        }
        self.steps.last_mut().expect("there is a step")
    }

    pub fn value(&mut self, number: &mut u32) -> u32 {
        if *number == NONE {
            *number = self.value_count;
            self.value_count += 1;
        }
        *number
    }
}
