//! What is known on entering a block, and the branch that leaves it.

use alloc::vec::Vec;

use lanelift_ir::cfg::{Cfg, Pred};
use lanelift_ir::entity::EntityRef;
use lanelift_ir::{Block, Imm, IntCC, Opcode, Value};

use super::Simplifier;
use crate::facts::Fact;
use crate::flow::make_jump;

impl Simplifier<'_> {
    /// Gathers what is known on entering `block`, and returns false if it has become unreachable. `incoming` is scratch
    /// space.
    pub(super) fn enter(&mut self, block: Block, cfg: &Cfg, visited: &[bool], incoming: &mut Vec<Pred>) -> bool {
        self.block = block;
        incoming.clear();
        let mut has_later_edge = false;
        for &pred in cfg.preds(block) {
            let edges = &self.func[pred.block].edges;
            // A branch may have had its two edges swapped, or have become a jump.
            let is_there = edges.get(pred.index as usize).is_some_and(|edge| edge.block == block);
            let pred =
                if is_there { pred } else { Pred { index: u32::from(pred.index == 0 && edges.len() == 2), ..pred } };
            if !visited[pred.block.index()] {
                has_later_edge |= !self.dominators.dominates(block, pred.block) || !incoming.is_empty();
            } else if edges.get(pred.index as usize).is_some_and(|edge| edge.block == block)
                && incoming.last() != Some(&pred)
            {
                incoming.push(pred);
            }
        }
        let only = match incoming[..] {
            [only] if !has_later_edge => Some(only),
            _ => None,
        };
        self.memory.enter(only.map(|only| only.block));
        if let Some(only) = only.filter(|only| self.func[self.func.terminator(only.block)].opcode == Opcode::Brif) {
            self.outcomes[self.func[self.func.terminator(only.block)].args[0]] = Some((block, only.index == 0));
        }
        if self.on.ranges && !has_later_edge {
            for index in 0..self.func[block].params.len() {
                let facts = incoming.iter().map(|pred| self.fact(pred.edge(self.func).args[index]));
                if let Some(fact) = facts.reduce(Fact::or) {
                    self.facts.set(self.func[block].params[index], fact);
                }
            }
        }
        if self.on.ranges
            && let (&[entry], &[first, second]) = (&incoming[..], cfg.preds(block))
        {
            let back = if first.block == entry.block { second } else { first };
            if !visited[back.block.index()] {
                self.learn_alignments(entry, back);
            }
        }
        !incoming.is_empty() || has_later_edge || block == self.func.entry()
    }

    /// A counter keeps the trailing zeros that its start and its step share.
    fn learn_alignments(&mut self, entry: Pred, back: Pred) {
        let func = &*self.func;
        let Some(edge) = func[back.block].edges.get(back.index as usize).filter(|it| it.block == self.block) else {
            return;
        };
        for (index, &param) in func[self.block].params.iter().enumerate() {
            if let Some(&[counter, step]) = func.args_of(func.resolve(edge.args[index]), Opcode::Iadd)
                && func.resolve(counter) == param
                && let Some(step) = func.constant(func.resolve(step))
            {
                let zeros = (step | self.facts.get(func, entry.edge(func).args[index]).bits).trailing_zeros();
                self.facts.set(param, Fact::multiple_of(func.ty(param), zeros));
            }
        }
    }

    /// Whether a test is true here, if that is known.
    pub(super) fn outcome(&self, test: Value) -> Option<bool> {
        if !self.on.branches {
            return None;
        }
        let fact = self.fact(test);
        let by_branch = self.outcomes[test].filter(|&(block, _)| self.dominators.dominates(block, self.block));
        let by_range = (fact.min > 0 || fact.max < 0 || fact.bits == 0).then_some(fact.bits != 0);
        by_range.or(by_branch.map(|(_, outcome)| outcome))
    }

    /// Finishes the current block, and returns whether its branch became a jump.
    pub(super) fn leave(&mut self) -> bool {
        let block = self.block;
        self.memory.leave(block);
        self.func.resolve_edges(block);
        let branch = self.func.terminator(block);
        let taken = match self.func[branch].opcode {
            Opcode::Brif => {
                self.unwrap_test();
                self.outcome(self.func[branch].args[0]).map(|outcome| usize::from(!outcome))
            }
            Opcode::BrTable if self.on.branches => {
                let index = self.func.constant(self.func[branch].args[0]);
                index.map(|index| if index + 1 < self.func[block].edges.len() as u64 { index as usize + 1 } else { 0 })
            }
            _ => None,
        };
        if let Some(index) = taken
            && self.context.controls.spend()
        {
            make_jump(self.func, block, self.func[block].edges[index].clone());
            return true;
        }
        false
    }

    /// Branches on `x` itself where the test is an extension, a negation or a comparison with zero of it.
    fn unwrap_test(&mut self) {
        let branch = self.func.terminator(self.block);
        while self.on.peephole
            && let Some(test) = self.func.def(self.func[branch].args[0])
        {
            let number = test.args.get(1).and_then(|&arg| self.func.constant(arg));
            let negates = match (test.opcode, test.imm, number) {
                (Opcode::Uextend | Opcode::Sextend, ..) | (Opcode::Icmp, Imm::IntCC(IntCC::Ne), Some(0)) => false,
                (Opcode::Icmp, Imm::IntCC(IntCC::Eq), Some(0)) => true,
                (Opcode::Bxor, _, Some(1)) if self.fact(test.args[0]).fits_unsigned(1) => true,
                _ => return,
            };
            let inner = test.args[0];
            (self.func[branch].args[0], self.func[branch].ty) = (inner, self.func.ty(inner));
            if negates {
                self.func[self.block].edges.swap(0, 1);
            }
        }
    }
}
