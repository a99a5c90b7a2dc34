//! Natural loops: cycles that are entered through one header. Other cycles are not seen as loops.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};

use super::{Cfg, Dominators};
use crate::{Block, Function, Loop};

/// One loop.
#[derive(Clone, Debug)]
pub struct LoopData {
    /// The block that every iteration starts in.
    pub header: Block,
    /// The loop around this one.
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Whether no loop lies inside this one.
    pub is_innermost: bool,
    span: Range<u32>,
}

/// The loops of a function. Index it with a [`Loop`].
pub struct Loops {
    /// The reachable blocks in reverse postorder, with each loop's blocks together. So are those that a block
    /// dominates within its loop.
    pub order: Vec<Block>,
    /// Every loop, each before the one around it.
    pub all: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, Option<Loop>>,
    positions: Vec<u32>,
}

impl Loops {
    /// Analyses `func`.
    pub fn new(func: &Function, cfg: &Cfg, dominators: &Dominators) -> Loops {
        let positions = vec![u32::MAX; func.blocks.len()];
        let mut loops = Loops { order: Vec::new(), all: PrimaryMap::new(), innermost: SecondaryMap::new(), positions };
        loops.find(cfg, dominators);
        loops.arrange(dominators);
        loops
    }

    /// Walks back from each back edge, inner headers first, stepping over the loops already found.
    fn find(&mut self, cfg: &Cfg, dominators: &Dominators) {
        // For each loop, one that holds it: in the end the outermost so far, which keeps deep nests linear.
        let (mut pending, mut outer) = (Vec::new(), PrimaryMap::<Loop, Loop>::new());
        for &header in cfg.order.iter().rev() {
            let preds = |block| cfg.preds(block).iter().map(|pred| pred.block);
            pending.extend(preds(header).filter(|&pred| dominators.dominates(header, pred)));
            if pending.is_empty() {
                continue;
            }
            let this = self.all.push(LoopData { header, parent: None, depth: 1, is_innermost: true, span: 0..0 });
            outer.push(this);
            self.innermost[header] = Some(this);
            while let Some(block) = pending.pop() {
                let mut found = self.innermost[block];
                while let Some(inner) = found.filter(|&inner| outer[inner] != inner) {
                    outer[inner] = outer[outer[inner]];
                    found = Some(outer[inner]);
                }
                match found {
                    None => {
                        self.innermost[block] = Some(this);
                        pending.extend(preds(block));
                    }
                    Some(inner) if inner != this => {
                        (self.all[inner].parent, outer[inner]) = (Some(this), this);
                        self.all[this].is_innermost = false;
                        pending.extend(preds(self.all[inner].header));
                    }
                    Some(_) => {}
                }
            }
        }
        for this in self.all.keys().rev() {
            self.all[this].depth = self.all[this].parent.map_or(1, |parent| self.all[parent].depth + 1);
        }
    }

    /// Orders blocks as the dominator tree does, but gives each loop a span of its own at its header's place.
    fn arrange(&mut self, dominators: &Dominators) {
        for &block in &dominators.preorder {
            if let Some(this) = self.innermost[block] {
                self.all[this].span.end += 1;
            }
        }
        for this in self.all.keys() {
            if let Some(parent) = self.all[this].parent {
                self.all[parent].span.end += self.all[this].span.end;
            }
        }
        self.order = dominators.preorder.clone();
        // The next free place in each loop's span, and last, outside every loop.
        let (outside, mut next_free) = (self.all.len(), vec![0; self.all.len() + 1]);
        let slot = |this: Option<Loop>| this.map_or(outside, Loop::index);
        for &block in &dominators.preorder {
            if let Some(this) = self.headed_by(block) {
                let (start, size) = (next_free[slot(self.all[this].parent)], self.all[this].span.end);
                next_free[slot(self.all[this].parent)] += size;
                next_free[this.index()] = start;
                self.all[this].span = start..start + size;
            }
            let place = &mut next_free[slot(self.innermost[block])];
            self.order[*place as usize] = block;
            self.positions[block.index()] = *place;
            *place += 1;
        }
    }

    /// The innermost loop that holds `block`.
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// The loops that hold `block`, innermost first.
    pub fn enclosing(&self, block: Block) -> impl Iterator<Item = Loop> {
        core::iter::successors(self.innermost[block], |&inner| self.all[inner].parent)
    }

    /// The loop whose header is `block`.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost[block].filter(|&this| self.all[this].header == block)
    }

    /// How many loops hold `block`.
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost[block].map_or(0, |this| self.all[this].depth)
    }

    /// A reachable block's place in [`Loops::order`].
    pub fn position(&self, block: Block) -> u32 {
        self.positions.get(block.index()).copied().unwrap_or(u32::MAX)
    }

    /// Whether `block` is in the loop, or in one inside it.
    pub fn contains(&self, this: Loop, block: Block) -> bool {
        self.all[this].span.contains(&self.position(block))
    }

    /// The loop's blocks, header first, those of inner loops included.
    pub fn blocks(&self, this: Loop) -> &[Block] {
        let span = &self.all[this].span;
        &self.order[span.start as usize..span.end as usize]
    }
}

impl core::ops::Index<Loop> for Loops {
    type Output = LoopData;
    fn index(&self, this: Loop) -> &LoopData {
        &self.all[this]
    }
}
