//! Finds what is the same for all invocations of a workgroup at a barrier.

use alloc::vec::Vec;

use lanelift_ir::ordered::BTreeSet;
use lanelift_ir::{Block, Builder, Function, Opcode};

use super::expr::{Expr, Graph};
use super::model::Model;

/// Makes each barrier the only instruction of a block, besides a jump, and gives those blocks.
pub fn isolate_barriers(func: &mut Function) -> BTreeSet<Block> {
    let mut barriers = BTreeSet::new();
    for mut block in func.layout.clone() {
        let edges = core::mem::take(&mut func[block].edges);
        for inst in core::mem::take(&mut func[block].insts) {
            if func[inst].opcode != Opcode::Barrier {
                func[block].insts.push(inst);
                continue;
            }
            let (own, next) = (func.add_block(), func.add_block());
            Builder::new(func, block).jump(own, &[]);
            func[own].insts.push(inst);
            Builder::new(func, own).jump(next, &[]);
            barriers.insert(own);
            block = next;
        }
        func[block].edges = edges;
    }
    barriers
}

/// The uniform parameters of the loops that hold barriers.
pub struct Uniform(BTreeSet<Expr>);

impl Uniform {
    /// `None` unless all invocations are seen to reach each barrier together.
    pub fn new(func: &Function, model: &mut Model, barriers: &BTreeSet<Block>) -> Option<Uniform> {
        let loops: BTreeSet<_> = barriers.iter().flat_map(|&block| model.nest.loops.enclosing(block)).collect();
        let carried: Vec<_> = loops.iter().flat_map(|&this| model.carried(func, this)).collect();
        let leaves = |&[param, start, next]: &[Expr; 3]| (param, model.graph.leaves(&[start, next], |_| false));
        let leaves: Vec<_> = carried.iter().map(leaves).collect();
        let mut uniform = Uniform(carried.iter().map(|carried| carried[0]).collect());
        loop {
            let before = uniform.0.len();
            for (param, leaves) in &leaves {
                if !leaves.iter().all(|&leaf| uniform.has_leaf(&model.graph, leaf)) {
                    uniform.0.remove(param);
                }
            }
            if uniform.0.len() == before {
                break;
            }
        }
        let mut tests: Vec<_> = barriers.iter().flat_map(|&block| model.paths[block].clone()).collect();
        tests.extend(loops.into_iter().flat_map(|this| model.repeats(func, this)));
        let tests: Vec<_> = tests.iter().map(|literal| literal.test).collect();
        let is_uniform = model.graph.leaves(&tests, |_| false).iter().all(|&leaf| uniform.has_leaf(&model.graph, leaf));
        is_uniform.then_some(uniform)
    }

    pub fn has_leaf(&self, graph: &Graph, leaf: Expr) -> bool {
        graph[leaf].inputs.group || self.0.contains(&leaf)
    }
}
