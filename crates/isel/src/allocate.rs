//! Describes machine IR to the register allocator and applies its answer.

use alloc::string::ToString;
use alloc::vec::Vec;

use lanelift_regalloc::{Bank, Problem, Reg, for_each_operand};

use crate::{Code, Error, InstructionSet, MachineInst, Options};

impl<S: InstructionSet> Code<MachineInst<S>> {
    /// Replaces the virtual registers of the `banks`' classes, and inserts copies, spills and
    /// reloads. Other classes stay in SSA form for another call.
    pub fn allocate(&mut self, banks: &[Bank], options: &Options) -> Result<(), Error> {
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
        let answer = problem
            .solve(options.allocator, self.stack.spills, lanelift_ir::HAS_DIAGNOSTICS && options.verify)
            .map_err(|error| Error::Internal(error.to_string()))?;
        self.stack.spills = answer.spill_end.unwrap_or(self.stack.spills);
        self.stack.align = self.stack.align.max(answer.spill_align);

        let is_allocated = |reg: Reg| reg.is_virtual() && banks.iter().any(|bank| bank.class == reg.class());
        let mut places = answer.operands.each_ref().map(|places| places.iter());
        let mut replace = for_each_operand(|reg: &mut Reg, _| {
            if is_allocated(*reg) {
                *reg = *places[usize::from(reg.class().0)].next().expect("operands are visited alike each time");
            }
        });
        let (mut moves, mut start) = (&answer.moves[..], 0);
        let mut copies = Vec::new();
        for label in &self.order {
            let block = &mut self.blocks[label.index()];
            block.params.retain(|&reg| !is_allocated(reg));
            block.args.retain(|&reg| !is_allocated(reg));
            block.insts.iter_mut().for_each(|inst| inst.operands(&mut replace));
            let end = start + block.insts.len();
            let own = moves.split_off(..moves.iter().take_while(|copy| copy.before < end).count()).unwrap_or_default();
            let mut places = Vec::with_capacity(own.len());
            for copy in own {
                S::copy(copy.to, copy.from, &mut self.regs, &mut copies);
                places.resize(copies.len(), copy.before - start);
            }
            insert_all(&mut block.insts, &mut copies, &places);
            start = end;
        }
        Ok(())
    }
}

/// Moves each of `new` to before the instruction at its place, without a second copy of a block that may be huge.
fn insert_all<S: InstructionSet>(insts: &mut Vec<MachineInst<S>>, new: &mut Vec<MachineInst<S>>, places: &[usize]) {
    let mut unmoved = insts.len();
    insts.reserve_exact(new.len());
    insts.resize_with(unmoved + new.len(), || MachineInst::Jump);
    for (earlier, (inst, &place)) in new.drain(..).zip(places).enumerate().rev() {
        (place..unmoved).rev().for_each(|index| insts.swap(index, index + earlier + 1));
        (insts[place + earlier], unmoved) = (inst, place);
    }
}
