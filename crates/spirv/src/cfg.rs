//! The blocks of one function: their order, and which of them dominate which.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use smallvec::{SmallVec, smallvec};
use spirv::Op;

use crate::Limit;
use crate::binary::{Id, Instruction};
use crate::budget::Budget;
use crate::error::{Result, ensure, invalid};
use crate::features::refuse_op;
use crate::globals::Globals;
use crate::module::{InstructionSet, Module};

/// How many steps up the dominator tree cost as much as translating an instruction.
const CLIMBS_PER_STEP: usize = 32;

pub(crate) struct Block {
    pub label: Id,
    /// Its instructions after the label, the terminator included.
    pub body: Range<usize>,
    /// The positions of its `OpPhi` instructions.
    pub phis: Vec<usize>,
    successors: SmallVec<[usize; 2]>,
    /// The preorder numbers of its subtree of the dominator tree; empty if it is unreachable.
    dominated: Range<u32>,
}

/// A reducible control-flow graph. Blocks are numbered in the module's order.
pub(crate) struct Cfg {
    /// The positions of the `OpFunctionParameter` instructions.
    pub parameters: Vec<usize>,
    pub blocks: Vec<Block>,
    /// The reachable blocks, each before its successors except along a back edge.
    pub order: Vec<usize>,
}

impl Cfg {
    /// Reads the function whose instructions are `body`.
    pub fn read(globals: &Globals<'_>, body: Range<usize>, budget: &mut Budget) -> Result<Self> {
        let module = globals.module;
        let function = module.instruction(body.start);
        let mut cfg = Self { parameters: Vec::new(), blocks: Vec::new(), order: Vec::new() };
        cfg.split(module, body).map_err(|error| error.at(&function))?;
        for block in 0..cfg.blocks.len() {
            let terminator = cfg.terminator(module, block);
            cfg.blocks[block].successors =
                cfg.successors(globals, &terminator).map_err(|error| error.at(&terminator))?;
        }
        cfg.sort();
        cfg.find_dominators(module, budget).map_err(|error| error.at(&function))?;
        Ok(cfg)
    }

    /// The block that holds the instruction at `index`, which must not be past the function's end.
    pub fn block_at(&self, index: usize) -> Option<usize> {
        self.blocks.partition_point(|block| block.body.start <= index + 1).checked_sub(1)
    }

    /// The block that `label` starts.
    pub fn block(&self, module: &Module, label: Id) -> Result<usize> {
        let block = module.position(label).and_then(|index| self.block_at(index));
        block
            .filter(|&block| self.blocks[block].label == label)
            .ok_or_else(|| invalid!("%{label} is not a block of this function"))
    }

    pub fn dominates(&self, a: usize, b: usize) -> bool {
        self.blocks[a].dominated.contains(&self.blocks[b].dominated.start)
    }

    fn terminator<'m>(&self, module: &'m Module, block: usize) -> Instruction<'m> {
        module.instruction(self.blocks[block].body.end - 1)
    }

    fn split(&mut self, module: &Module, body: Range<usize>) -> Result<()> {
        let mut open: Option<Block> = None;
        for inst in module.instructions(body).skip(1) {
            match (inst.op, &mut open) {
                (Op::FunctionParameter, None) if self.blocks.is_empty() => self.parameters.push(inst.index),
                (Op::Label, None) => {
                    let body = inst.index + 1..inst.index + 1;
                    open = Some(Block {
                        label: inst.id,
                        body,
                        phis: Vec::new(),
                        successors: smallvec![],
                        dominated: 0..0,
                    });
                }
                (Op::Label, Some(block)) => return Err(invalid!("block %{} has no terminator", block.label).at(&inst)),
                (Op::Phi, Some(_)) if self.blocks.is_empty() => {
                    return Err(invalid!("a phi in the entry block").at(&inst));
                }
                (Op::Phi, Some(block)) => block.phis.push(inst.index),
                (
                    Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::ReturnValue | Op::Unreachable,
                    Some(block),
                ) => {
                    block.body.end = inst.index + 1;
                    self.blocks.extend(open.take());
                }
                (Op::Kill | Op::TerminateInvocation, _) => return Err(refuse_op(inst.op).at(&inst)),
                (_, Some(_)) | (Op::Line | Op::NoLine, None) => {}
                (Op::ExtInst, None) if module.instruction_set(inst.operand(0)?)? != InstructionSet::Glsl => {}
                (_, None) => return Err(invalid!("this belongs to no block").at(&inst)),
            }
        }
        ensure!(open.is_none(), "the function's last block has no terminator");
        ensure!(!self.blocks.is_empty(), "the function has no body");
        Limit::Blocks.check(self.blocks.len())?;
        Ok(())
    }

    fn successors(&self, globals: &Globals<'_>, terminator: &Instruction<'_>) -> Result<SmallVec<[usize; 2]>> {
        let labels: SmallVec<[Id; 2]> = match terminator.op {
            Op::Branch => smallvec![terminator.operand(0)?],
            Op::BranchConditional => terminator.leading::<3>()?[1..].into(),
            Op::Switch => {
                switch_cases(globals, terminator)?.map(|(_, label)| label).chain([terminator.operand(1)?]).collect()
            }
            _ => smallvec![],
        };
        let successors: SmallVec<_> =
            labels.iter().map(|&label| self.block(globals.module, label)).collect::<Result<_>>()?;
        ensure!(!successors.contains(&0), "a branch to the function's entry block");
        Ok(successors)
    }

    /// Puts the reachable blocks in reverse postorder.
    fn sort(&mut self) {
        let mut seen = vec![false; self.blocks.len()];
        let mut path = vec![(0, self.blocks[0].successors.iter())];
        while let Some((block, unvisited)) = path.last_mut() {
            match unvisited.next_back() {
                Some(&next) if seen[next] => {}
                Some(&next) => {
                    seen[next] = true;
                    path.push((next, self.blocks[next].successors.iter()));
                }
                None => {
                    self.order.push(*block);
                    path.pop();
                }
            }
        }
        self.order.reverse();
    }

    /// Back edges do not change the dominators of a reducible graph, so one pass over the forward edges finds them.
    /// The graph is then reducible exactly if every other edge leads to a dominator.
    fn find_dominators(&mut self, module: &Module, budget: &mut Budget) -> Result<()> {
        let mut rank = vec![0; self.blocks.len()];
        for (position, &block) in self.order.iter().enumerate() {
            rank[block] = position;
        }
        // Indexed by rank, and holding ranks.
        let mut parent = vec![usize::MAX; self.order.len()];
        let mut back_edges = Vec::new();
        for (from, &block) in self.order.iter().enumerate() {
            for &successor in &self.blocks[block].successors {
                let to = rank[successor];
                if to <= from {
                    back_edges.push((block, successor));
                    continue;
                }
                let (mut a, mut b, mut climbs) = (from, parent[to].min(from), 0);
                while a != b {
                    (a, b, climbs) = (parent[a.max(b)], a.min(b), climbs + 1);
                }
                parent[to] = a;
                budget.spend(climbs / CLIMBS_PER_STEP)?;
            }
        }
        self.number_tree(&parent);
        match back_edges.into_iter().find(|&(from, to)| !self.dominates(to, from)) {
            Some((from, to)) => {
                let error = invalid!(
                    "the control flow is not structured: the loop through %{} has a second entry",
                    self.blocks[to].label
                );
                Err(error.at(&self.terminator(module, from)))
            }
            None => Ok(()),
        }
    }

    fn number_tree(&mut self, parent: &[usize]) {
        let mut size = vec![1; parent.len()];
        for rank in (1..parent.len()).rev() {
            size[parent[rank]] += size[rank];
        }
        let mut next_child = vec![1; parent.len()];
        self.blocks[0].dominated = 0..size[0];
        for rank in 1..parent.len() {
            let first = next_child[parent[rank]];
            next_child[parent[rank]] += size[rank];
            next_child[rank] = first + 1;
            self.blocks[self.order[rank]].dominated = first..first + size[rank];
        }
    }
}

/// The literal and the target of each case of an `OpSwitch`.
pub(crate) fn switch_cases<'m>(
    globals: &Globals<'_>,
    switch: &Instruction<'m>,
) -> Result<impl Iterator<Item = (u64, Id)> + use<'m>> {
    let selector = globals.ty(globals.module.definition(switch.operand(0)?)?.result_type)?;
    let ty = globals.types[selector].element.filter(|ty| ty.is_integer());
    let ty = ty.ok_or_else(|| invalid!("the selector is not an integer"))?;
    let (cases, words) = (switch.operands_from(2)?, ty.bits().div_ceil(32) as usize);
    ensure!(cases.len().is_multiple_of(words + 1), "the last case is incomplete");
    Ok(cases.chunks(words + 1).map(move |case| (ty.truncate(crate::binary::literal(&case[..words])), case[words])))
}
