//! Encodes a class as a function for regalloc2, and reads its answer.
//!
//! regalloc2 ties a result to an input rightly only once in an instruction, and ignores a limit on the pair. Any other
//! tie gets an instruction of its own just before, whose result the real one updates in place unbeknown to regalloc2.
//! That is right unless regalloc2 copies the result between the two. Then the tie is encoded again, as a plain copy.

use alloc::vec;
use alloc::vec::Vec;

use ra::{Function, OperandConstraint};
use regalloc2 as ra;

use super::split::Splits;
use crate::Access;
use crate::class::{Class, Operand, Rule};
use crate::flow::Flow;
use crate::program::{Program, clobbers, constraint};
use crate::solution::{Place, Transfer};

/// regalloc2 has five bits for the position of a tied input.
const MAX_TIED_POSITION: usize = 31;
/// For how many steps a spilled value stays in its register in case it is used again.
const REACH: u32 = 6;

/// A place that is known once regalloc2 has answered.
#[derive(Clone, Copy)]
enum Pending {
    /// That of an operand of the program.
    Operand(u32),
    /// The slot of a value that was spilled beforehand.
    Slot(u32),
}

/// A copy that we make before instruction `inst` of the program.
struct Copy {
    inst: u32,
    from: Pending,
    to: Pending,
}

/// What the program calls a value.
#[derive(Clone, Copy)]
struct Name {
    value: u32,
    /// If the value is spilled, the first step that must reload it.
    expires: u32,
}

/// A tie that instruction `first` of the program makes for instruction `last`, which stands for `step`.
struct EarlyTie {
    step: u32,
    first: u32,
    last: u32,
    /// The tied result, as an operand of `first` and of `last`.
    written: u32,
    updated: u32,
}

pub struct Encoding<'a> {
    pub program: Program<'a>,
    class: &'a Class,
    /// What the program calls each value in the current block.
    names: Vec<Name>,
    /// The first step after the current run of blocks, in which each has only the one before as a predecessor.
    run_end: u32,
    splits: &'a Splits,
    /// For each instruction of the program, the step that its copies precede.
    origins: Vec<u32>,
    /// For each operand of the class, its place.
    operands: Vec<Pending>,
    copies: Vec<Copy>,
    early_ties: Vec<EarlyTie>,
}

impl<'a> Encoding<'a> {
    /// `copies_ties` has the steps whose awkward ties are to be copies.
    pub fn new(flow: &'a Flow, class: &'a Class, splits: &'a Splits, copies_ties: &[bool]) -> Encoding<'a> {
        let mut encoding = Encoding {
            program: Program::new(flow, class),
            class,
            names: (0..class.value_count).map(|value| Name { value, expires: 0 }).collect(),
            run_end: 0,
            splits,
            origins: Vec::with_capacity(class.steps.len()),
            operands: vec![Pending::Operand(0); class.operands.len()],
            copies: Vec::new(),
            early_ties: Vec::new(),
        };
        for block in flow.block_numbers() {
            encoding.block(flow, block, copies_ties);
        }
        encoding
    }

    fn block(&mut self, flow: &Flow, block: u32, copies_ties: &[bool]) {
        let (class, steps) = (self.class, self.class.steps_of(block));
        if steps.start == self.run_end {
            let mut later = block + 1..flow.blocks.len() as u32;
            let end = later.find(|&next| flow.preds[next] != [next - 1]).unwrap_or(later.end);
            self.run_end = class.steps_in(block..end).end;
        }
        class.params[block].iter().for_each(|&param| self.store(param, steps.start, steps.start));
        let last = steps.end - 1;
        for step in steps.start..last {
            self.step(step, copies_ties[step as usize]);
            for operand in class.operands[class.operands_of(step)].iter().filter(|operand| operand.access.writes()) {
                self.store(operand.value, step, step + 1);
            }
        }
        let mut args: Vec<u32> = class.args[block].iter().map(|&arg| self.name_at(arg, last)).collect();
        // An inner loop's variables start from copies and leave as copies, so that regalloc2 weighs them apart from
        // what they are before and after.
        let preheader = self.splits.preheader(block);
        for (arg, &value) in args.iter_mut().zip(&class.args[block]) {
            if preheader.is_some() || self.splits.has_left_loop(value, block) {
                let from = self.program.operand(*arg, Access::Read, OperandConstraint::Any);
                *arg = self.copy(Pending::Operand(from), last);
            }
        }
        if let Some(preheader) = preheader {
            for &value in &preheader.reloads {
                self.name_at(value, last);
                self.names[value as usize].expires = preheader.end;
            }
        }
        self.step(last, copies_ties[last as usize]);
        self.program.end_block(&class.params[block], args.into_iter());
    }

    /// If `value`, which `step` defines, is spilled, stores it before the step `next`.
    fn store(&mut self, value: u32, step: u32, next: u32) {
        if self.splits.is_spilled[value as usize] {
            let from = self.program.operand(value, Access::Read, OperandConstraint::Reg);
            self.copies.push(Copy { inst: self.next_inst(), from: Pending::Operand(from), to: Pending::Slot(value) });
            self.end_inst(next, 0);
            self.keep(value, step);
        }
    }

    fn is_in_slot(&self, value: u32, step: u32) -> bool {
        self.splits.is_spilled[value as usize] && self.names[value as usize].expires <= step
    }

    /// What `step` calls `value`, which is reloaded if need be.
    fn name_at(&mut self, value: u32, step: u32) -> u32 {
        if self.is_in_slot(value, step) {
            self.names[value as usize].value = self.copy(Pending::Slot(value), step);
        }
        self.keep(value, step);
        self.names[value as usize].value
    }

    /// Lets the steps soon after `step` use the same register for a spilled value.
    fn keep(&mut self, value: u32, step: u32) {
        let name = &mut self.names[value as usize];
        name.expires = name.expires.max(self.run_end.min(step + REACH));
    }

    fn next_inst(&self) -> u32 {
        self.origins.len() as u32
    }

    fn end_inst(&mut self, step: u32, clobbers: u64) {
        self.origins.push(step);
        self.program.end_inst(clobbers);
    }

    /// A new value, copied from `from` before `step`.
    fn copy(&mut self, from: Pending, step: u32) -> u32 {
        let copy = self.program.fresh_value();
        let to = Pending::Operand(self.program.operand(copy, Access::Write, OperandConstraint::Reg));
        self.copies.push(Copy { inst: self.next_inst(), from, to });
        self.end_inst(step, 0);
        copy
    }

    fn step(&mut self, step: u32, copies_ties: bool) {
        let range = self.class.operands_of(step);
        let operands = &self.class.operands[range.clone()];
        let clobbers = clobbers(self.class, step);
        for operand in operands.iter().filter(|it| !it.access.writes() && it.rule != Rule::Anywhere) {
            self.name_at(operand.value, step);
        }
        let is_tied_input = |operand: &Operand| matches!(operand.rule, Rule::Tied(_)) && !operand.access.writes();

        // A tie makes regalloc2 read the other inputs late, which it gets wrong for fixed registers.
        let names_registers = clobbers != 0 || operands.iter().any(|it| matches!(it.rule, Rule::Fixed(_)));
        let plain_tie = operands.iter().position(is_tied_input).filter(|&index| {
            let is_unlimited = constraint(operands[index].rule) == OperandConstraint::Reg;
            is_unlimited && !names_registers && index <= MAX_TIED_POSITION
        });

        let mut early_tie = self.early_ties.len();
        for (index, input) in operands.iter().enumerate() {
            if is_tied_input(input) && plain_tie != Some(index) && !copies_ties {
                self.program.operand(self.names[input.value as usize].value, Access::Read, OperandConstraint::Reg);
                let written =
                    self.program.operand(operands[index + 1].value, Access::Write, OperandConstraint::Reuse(0));
                self.early_ties.push(EarlyTie { step, first: self.next_inst(), last: 0, written, updated: 0 });
                self.end_inst(step, 0);
            }
        }

        let (inst, first) = (self.next_inst(), self.program.operand_count());
        for (index, operand) in operands.iter().enumerate().filter(|(_, operand)| !is_tied_input(operand)) {
            let (value, wanted) = (self.names[operand.value as usize].value, constraint(operand.rule));
            if !operand.access.writes() && self.is_in_slot(operand.value, step) {
                self.operands[range.start + index] = Pending::Slot(operand.value);
                continue;
            }
            let place = match operand.rule {
                Rule::Tied(_) => {
                    let input = self.names[operands[index - 1].value as usize].value;
                    let result = if plain_tie == Some(index - 1) {
                        let position = self.program.operand(input, Access::Read, OperandConstraint::Reg) - first;
                        self.program.operand(value, Access::Write, OperandConstraint::Reuse(position as usize))
                    } else if copies_ties {
                        let from = self.program.operand(input, Access::Read, OperandConstraint::Any);
                        let to = self.program.operand(value, Access::WriteEarly, wanted);
                        self.copies.push(Copy { inst, from: Pending::Operand(from), to: Pending::Operand(to) });
                        to
                    } else {
                        let updated = self.program.operand(value, Access::ReadLate, wanted);
                        (self.early_ties[early_tie].last, self.early_ties[early_tie].updated) = (inst, updated);
                        early_tie += 1;
                        updated
                    };
                    self.operands[range.start + index - 1] = Pending::Operand(result);
                    result
                }
                Rule::Anywhere if operand.access.writes() => {
                    self.program.operand(value, operand.access, OperandConstraint::Reg)
                }
                _ => self.program.operand(value, operand.access, wanted),
            };
            self.operands[range.start + index] = Pending::Operand(place);
        }
        self.end_inst(step, clobbers);
    }

    /// The steps for which `output` is wrong, because it copies a tied result before the step has updated it.
    pub fn broken_ties(&self, output: &ra::Output) -> impl Iterator<Item = u32> {
        let is_broken = |tie: &&EarlyTie| {
            let place = output.allocs[tie.written as usize];
            let start = output.edits.partition_point(|(point, _)| *point < ra::ProgPoint::after(ra::Inst(tie.first)));
            let end = output.edits.partition_point(|(point, _)| *point <= ra::ProgPoint::before(ra::Inst(tie.last)));
            output.allocs[tie.updated as usize] != place
                || output.edits[start..end].iter().any(|(_, ra::Edit::Move { from, .. })| *from == place)
        };
        self.early_ties.iter().filter(is_broken).map(|tie| tie.step)
    }

    /// The place of each operand of the class, and the copies. regalloc2's slots come after those of the values.
    pub fn read(&self, output: &ra::Output) -> (Vec<Place>, Vec<Transfer>) {
        let convert = |allocation: ra::Allocation| match allocation.as_reg() {
            Some(reg) => Place::in_register(reg.hw_enc() as u8),
            None => Place::in_slot(self.class.value_count + allocation.index() as u32),
        };
        let place = |pending| match pending {
            Pending::Operand(operand) => convert(output.allocs[operand as usize]),
            Pending::Slot(value) => Place::in_slot(value),
        };
        let mut copies = Vec::with_capacity(output.edits.len());
        let (mut edits, mut own) = (output.edits.iter().peekable(), self.copies.iter().peekable());
        for inst in 0..self.program.num_insts() as u32 {
            let mut add = |from: Place, to: Place| {
                if from != to {
                    let before = self.class.steps[self.origins[inst as usize] as usize].inst;
                    copies.push(Transfer { before, from, to });
                }
            };
            let now = ra::ProgPoint::before(ra::Inst(inst));
            while let Some(&(_, ra::Edit::Move { from, to })) = edits.next_if(|(point, _)| *point <= now) {
                add(convert(from), convert(to));
            }
            while let Some(copy) = own.next_if(|copy| copy.inst == inst) {
                add(place(copy.from), place(copy.to));
            }
        }
        (self.operands.iter().copied().map(place).collect(), copies)
    }
}
