//! Poses machine IR to the register allocator and applies its answer.

use alloc::string::ToString;
use alloc::vec::Vec;

use lanelift_regalloc::{Bank, Problem, Reg, for_each_operand};

use crate::{Code, Error, MachineInst};

impl<I: MachineInst> Code<I> {
    /// Replaces the virtual registers of the `banks`' classes, and inserts copies, spills and
    /// reloads. Other classes stay in SSA form for another call.
    pub fn allocate(&mut self, banks: &[Bank], verify: bool) -> Result<(), Error> {
        let positions = self.positions();
        let mut problem = Problem::new(banks, self.regs.count());
        for label in &self.order {
            let block = &mut self.blocks[label.index()];
            for inst in &mut block.insts {
                inst.operands(&mut problem);
                problem.end_inst();
            }
            let succs = block.succs.iter().map(|succ| positions[succ.index()]);
            problem.end_block(&block.params, succs, &block.args, block.cold);
        }
        let answer = problem.solve(self.stack.spills, verify).map_err(|error| Error::Internal(error.to_string()))?;
        self.stack.spills = answer.spill_end.unwrap_or(self.stack.spills);
        self.stack.align = self.stack.align.max(answer.spill_align);

        let is_allocated = |reg: Reg| reg.is_virtual() && banks.iter().any(|bank| bank.class == reg.class());
        let mut places = answer.operands.each_ref().map(|places| places.iter());
        let mut replace = for_each_operand(|reg: &mut Reg, _| {
            if is_allocated(*reg) {
                *reg = *places[usize::from(reg.class().0)].next().expect("operands are visited alike each time");
            }
        });
        let mut moves = answer.moves.iter().peekable();
        let mut position = 0;
        let mut spare = Vec::new();
        for label in &self.order {
            let block = &mut self.blocks[label.index()];
            block.params.retain(|&reg| !is_allocated(reg));
            block.args.retain(|&reg| !is_allocated(reg));
            core::mem::swap(&mut block.insts, &mut spare);
            block.insts.reserve_exact(spare.len());
            for mut inst in spare.drain(..) {
                while let Some(copy) = moves.next_if(|copy| copy.before == position) {
                    I::copy(copy.to, copy.from, &mut self.regs, &mut block.insts);
                }
                inst.operands(&mut replace);
                block.insts.push(inst);
                position += 1;
            }
        }
        Ok(())
    }
}
