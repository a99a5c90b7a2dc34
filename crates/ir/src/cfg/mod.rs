//! Control-flow analyses. Each describes the reachable blocks as they were when it was made.

mod dominators;
mod loops;

use alloc::vec;
use alloc::vec::Vec;

use cranelift_entity::EntityRef;

pub use dominators::Dominators;
pub use loops::{LoopData, Loops};

use crate::{Block, Edge, Function, Value};

/// An edge, named by the block that it leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pred {
    /// The block that the edge leaves.
    pub block: Block,
    /// Its place among that block's edges.
    pub index: u32,
}

impl Pred {
    /// The edge itself.
    pub fn edge(self, func: &Function) -> &Edge {
        &func[self.block].edges[self.index as usize]
    }

    /// The edge itself, to change.
    pub fn edge_mut(self, func: &mut Function) -> &mut Edge {
        &mut func[self.block].edges[self.index as usize]
    }
}

const UNREACHABLE: u32 = u32::MAX;

/// Predecessors and reverse postorder.
pub struct Cfg {
    /// The reachable blocks, each before its successors except along back edges.
    pub order: Vec<Block>,
    positions: Vec<u32>,
    pred_starts: Vec<u32>,
    preds: Vec<Pred>,
}

impl Cfg {
    /// Analyses `func` in linear time.
    pub fn new(func: &Function) -> Cfg {
        let count = func.blocks.len();
        let (mut order, mut positions, mut pred_starts) =
            (Vec::with_capacity(func.layout.len()), vec![UNREACHABLE; count], vec![0; count + 1]);
        let mut stack = Vec::with_capacity(func.layout.len());
        stack.push((func.entry(), func[func.entry()].edges.iter()));
        positions[func.entry().index()] = 0;
        // Edges are followed last first, so that the order keeps a branch's first destination first.
        while let Some((block, remaining)) = stack.last_mut() {
            let Some(&Edge { block: next, .. }) = remaining.next_back() else {
                order.push(*block);
                stack.pop();
                continue;
            };
            pred_starts[next.index()] += 1;
            if core::mem::replace(&mut positions[next.index()], 0) == UNREACHABLE {
                stack.push((next, func[next].edges.iter()));
            }
        }
        order.reverse();
        for index in 1..=count {
            pred_starts[index] += pred_starts[index - 1];
        }
        let mut preds = vec![Pred { block: func.entry(), index: 0 }; pred_starts[count] as usize];
        for (position, &block) in order.iter().enumerate().rev() {
            positions[block.index()] = position as u32;
            for (index, edge) in func[block].edges.iter().enumerate().rev() {
                pred_starts[edge.block.index()] -= 1;
                preds[pred_starts[edge.block.index()] as usize] = Pred { block, index: index as u32 };
            }
        }
        Cfg { order, positions, pred_starts, preds }
    }

    /// The edges that enter `block` from reachable blocks, in the order of those blocks.
    pub fn preds(&self, block: Block) -> &[Pred] {
        &self.preds[self.pred_starts[block.index()] as usize..self.pred_starts[block.index() + 1] as usize]
    }

    /// Whether any path leads from the entry to `block`.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.position(block) != UNREACHABLE
    }

    /// A reachable block's place in [`Cfg::order`].
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block.index()]
    }
}

/// Removes each block parameter that only ever receives one value besides itself, and says whether there was one.
/// The layout must hold no unreachable block.
pub fn remove_redundant_params(func: &mut Function, cfg: &Cfg) -> bool {
    let mut removed_any = false;
    loop {
        let mut removed = false;
        for &block in &cfg.order[1..] {
            for index in (0..func[block].params.len()).rev() {
                let param = func[block].params[index];
                let incoming = cfg.preds(block).iter().map(|pred| func.resolve(pred.edge(func).args[index]));
                if let Some(only) = only_value(incoming.filter(|&value| value != param)) {
                    func[block].params.remove(index);
                    cfg.preds(block).iter().for_each(|pred| _ = pred.edge_mut(func).args.remove(index));
                    func.alias(param, only);
                    removed = true;
                }
            }
        }
        if !removed {
            break;
        }
        removed_any = true;
    }
    if removed_any {
        func.resolve_aliases();
    }
    removed_any
}

fn only_value(mut values: impl Iterator<Item = Value>) -> Option<Value> {
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}
