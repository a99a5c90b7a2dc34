//! Decides which machine blocks there are, and their order for the allocator.

use alloc::vec::Vec;

use lanelift_ir::Function;
use lanelift_ir::cfg::{Cfg, Dominators, Loops};
use lanelift_ir::entity::SecondaryMap;

use crate::{Block, Code, Label};

/// What a machine block stands for.
#[derive(Clone, Copy)]
pub enum Origin {
    Block(lanelift_ir::Block),
    /// One of a block's edges, split to make room for copies.
    Edge(lanelift_ir::Block, usize),
}

/// The function's machine blocks, linked but still empty, and the origin of each.
pub fn outline<I>(func: &Function) -> (Code<I>, Vec<Origin>) {
    let cfg = Cfg::new(func);
    let loops = Loops::new(func, &cfg, &Dominators::new(func, &cfg));
    let origins = order(func, &cfg, &loops);

    let mut labels = SecondaryMap::with_default(Label(0));
    for (index, origin) in origins.iter().enumerate() {
        if let Origin::Block(block) = *origin {
            labels[block] = Label(index as u32);
        }
    }
    let machine_block = |&origin| match origin {
        Origin::Block(block) => Block {
            succs: func[block].edges.iter().map(|edge| labels[edge.block]).collect(),
            cold: func[block].cold,
            loop_depth: loops.depth(block),
            heads_inner_loop: loops.headed_by(block).is_some_and(|this| loops[this].is_innermost),
            ..Block::default()
        },
        Origin::Edge(from, index) => {
            let to = func[from].edges[index].block;
            Block {
                succs: smallvec::smallvec![labels[to]],
                cold: func[from].cold || func[to].cold,
                loop_depth: loops.depth(from).min(loops.depth(to)),
                ..Block::default()
            }
        }
    };
    let mut blocks: Vec<Block<I>> = origins.iter().map(machine_block).collect();
    for (index, origin) in origins.iter().enumerate() {
        if let Origin::Edge(from, edge) = *origin {
            blocks[labels[from].index()].succs[edge] = Label(index as u32);
        }
    }
    let order = (0..blocks.len() as u32).map(Label).collect();
    (Code { blocks, order, regs: Default::default(), literals: Vec::new(), stack: Default::default() }, origins)
}

/// A split edge goes just before its destination, or just after its source if it leads back. Either way the
/// allocator, which guesses loop depth from the order, sees it in no more loops than it is.
fn order(func: &Function, cfg: &Cfg, loops: &Loops) -> Vec<Origin> {
    let needs_split = |from: lanelift_ir::Block, to: lanelift_ir::Block| {
        func[from].edges.len() > 1 && (cfg.preds(to).len() > 1 || !func[to].params.is_empty())
    };
    let is_forward = |from, to| loops.position(from) < loops.position(to);
    let mut origins = Vec::with_capacity(2 * loops.order.len());
    for &block in &loops.order {
        let entering = cfg.preds(block).iter().filter(|pred| is_forward(pred.block, block));
        let entering = entering.filter(|pred| needs_split(pred.block, block));
        origins.extend(entering.map(|pred| Origin::Edge(pred.block, pred.index as usize)));
        origins.push(Origin::Block(block));
        for (index, edge) in func[block].edges.iter().enumerate() {
            if !is_forward(block, edge.block) && needs_split(block, edge.block) {
                origins.push(Origin::Edge(block, index));
            }
        }
    }
    origins
}
