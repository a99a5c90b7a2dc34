//! A function as the allocator sees it, and the driver that allocates each class.

use alloc::vec;
use alloc::vec::Vec;

use crate::class::{Bank, Class, Operand, Rule};
use crate::flow::{Block, Flow};
use crate::solution::{Assignment, Move, Place, Solution, Transfer};
use crate::{Access, Constraint, Error, NONE, Operands, Reg, RegClass, RegSet, check, ion, scan};

/// The most instructions that [`Allocator::BySize`] gives to regalloc2. Past this it needs much more memory.
pub const MAX_REGALLOC2_INSTS: u32 = 4000;
/// The most loops, likewise. regalloc2 takes quadratic time to join the variables that one loop hands to the next.
pub const MAX_REGALLOC2_LOOPS: usize = 32;

/// Who allocates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allocator {
    /// regalloc2. Without the feature `ion`, the scan stands in for it.
    Regalloc2,
    /// The forward scan.
    Scan,
    /// regalloc2, unless the function is so large that its time and memory would get out of hand.
    BySize,
}

/// A function in SSA form, described block by block and instruction by instruction.
///
/// Blocks are numbered in the order described, which must be a reverse postorder with loops contiguous. A block
/// with several successors passes no arguments and is the only predecessor of each. A block's last instruction
/// defines nothing that is used, and reads nothing if it is a jump.
pub struct Problem {
    flow: Flow,
    classes: [Option<Class>; RegClass::COUNT],
    /// The order in which they are allocated, and in which their spills lie.
    order: Vec<RegClass>,
    /// Each virtual register's number within its class.
    numbers: Vec<u32>,
    insts: u32,
}

impl Problem {
    /// An empty function over `virtual_regs` registers, of which those in `banks` are allocated.
    pub fn new(banks: &[Bank], virtual_regs: usize) -> Self {
        let mut classes = [const { None }; RegClass::COUNT];
        for &bank in banks {
            let (operands, steps, params, args) = Default::default();
            classes[usize::from(bank.class.0)] =
                Some(Class { bank, value_count: 0, operands, steps, block_starts: vec![0], params, args });
        }
        let order = banks.iter().map(|bank| bank.class).collect();
        Self { flow: Flow::default(), classes, order, numbers: vec![NONE; virtual_regs], insts: 0 }
    }

    /// Ends the instruction whose operands were just visited.
    pub fn end_inst(&mut self) {
        self.insts += 1;
    }

    /// Ends the block whose instructions were just described. It passes `args` to its only successor.
    pub fn end_block(&mut self, params: &[Reg], succs: impl Iterator<Item = usize>, args: &[Reg], is_cold: bool) {
        self.flow.succs.push(succs.map(|succ| succ as u32));
        self.flow.blocks.push(Block { end: self.insts, is_cold, within: NONE });
        for class in self.classes.iter_mut().flatten() {
            class.step_for(self.insts - 1);
            class.block_starts.push(class.steps.len() as u32);
            let own = class.bank.class;
            let is_own = |reg: &&Reg| reg.class() == own;
            for reg in params.iter().chain(args).filter(is_own) {
                class.value(&mut self.numbers[reg.index()]);
            }
            class.params.push(params.iter().filter(is_own).map(|reg| self.numbers[reg.index()]));
            class.args.push(args.iter().filter(is_own).map(|reg| self.numbers[reg.index()]));
        }
    }

    /// Allocates. Spill slots start at or after byte `spill_start`. With `verify`, the result is checked.
    pub fn solve(mut self, allocator: Allocator, spill_start: u32, verify: bool) -> Result<Assignment, Error> {
        self.flow.analyse();
        let uses_regalloc2 = match allocator {
            Allocator::Regalloc2 => true,
            Allocator::Scan => false,
            Allocator::BySize => self.insts <= MAX_REGALLOC2_INSTS && self.flow.loops.len() <= MAX_REGALLOC2_LOOPS,
        };
        let mut answer =
            Assignment { operands: Default::default(), moves: Vec::new(), spill_end: None, spill_align: 1 };
        for own in &self.order {
            let Some(class) = self.classes[usize::from(own.0)].as_mut().filter(|class| class.value_count > 0) else {
                continue;
            };
            let Solution { places, copies, slot_count } = if cfg!(feature = "ion") && uses_regalloc2 {
                ion::run(&self.flow, class, verify)?
            } else {
                scan::run(&self.flow, class)
            };
            let Bank { class: own, spill_bytes, .. } = class.bank;
            let start = answer.spill_end.unwrap_or(spill_start).next_multiple_of(spill_bytes);
            let reg = |place: Place| match place.slot() {
                None => Reg::physical(own, place.register()),
                Some(slot) => Reg::spilled(own, start + slot * spill_bytes),
            };
            answer.operands[usize::from(own.0)] = places.into_iter().map(reg).collect();
            let convert =
                |copy: Transfer| Move { before: copy.before as usize, from: reg(copy.from), to: reg(copy.to) };
            answer.moves.extend(copies.into_iter().map(convert));
            if slot_count > 0 {
                answer.spill_end = Some(start + slot_count * spill_bytes);
                answer.spill_align = answer.spill_align.max(spill_bytes);
            }
        }
        answer.moves.sort_by_key(|copy| copy.before);
        for class in self.classes.iter().flatten().filter(|class| verify && class.value_count > 0) {
            check::check(&self.flow, class, &answer)?;
        }
        Ok(answer)
    }
}

impl Operands for Problem {
    fn operand(&mut self, reg: &mut Reg, access: Access, constraint: Constraint) {
        if !reg.is_virtual() {
            return;
        }
        let Some(class) = &mut self.classes[usize::from(reg.class().0)] else { return };
        let rule = match constraint {
            Constraint::Register => Rule::Register,
            Constraint::Anywhere => Rule::Anywhere,
            Constraint::Fixed(reg) => Rule::Fixed(reg.number()),
            Constraint::Below(limit) => Rule::Below(limit),
            Constraint::Tied => {
                let input = class.operands.last_mut().expect("a tied result follows its input");
                input.rule = Rule::Tied(if let Rule::Below(limit) = input.rule { limit } else { 64 });
                input.rule
            }
        };
        let value = class.value(&mut self.numbers[reg.index()]);
        class.step_for(self.insts).operands_end += 1;
        class.operands.push(Operand { value, access, rule, is_last: false });
    }

    fn clobbers(&mut self, regs: RegSet) {
        for class in self.classes.iter_mut().flatten() {
            class.step_for(self.insts).clobbers |= regs.mask(class.bank.class) & class.bank.all();
        }
    }
}
