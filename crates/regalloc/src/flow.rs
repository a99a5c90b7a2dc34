//! The blocks of a problem, and the loops that their order shows.

use alloc::vec::Vec;
use core::ops::Range;

use crate::NONE;
use crate::lists::Lists;

pub struct Block {
    /// The number of the first instruction after it.
    pub end: u32,
    pub is_cold: bool,
    /// The innermost loop that holds it.
    pub within: u32,
}

/// The blocks from one that an edge leads back to, up to the last such edge.
pub struct Loop {
    pub blocks: Range<u32>,
    pub parent: u32,
}

#[derive(Default)]
pub struct Flow {
    pub blocks: Vec<Block>,
    pub succs: Lists,
    pub preds: Lists,
    /// Each comes before those inside it.
    pub loops: Vec<Loop>,
}

impl Flow {
    pub fn block_numbers(&self) -> Range<u32> {
        0..self.blocks.len() as u32
    }

    /// Finds predecessors and loops, once all blocks are there.
    pub fn analyse(&mut self) {
        let edges = |from| self.succs[from].iter().map(move |&to| (to, from));
        self.preds = Lists::group(self.blocks.len(), &self.block_numbers().flat_map(edges).collect::<Vec<_>>());
        let mut current = NONE;
        for block in self.block_numbers() {
            while let Some(ended) = self.loops.get(current as usize).filter(|this| this.blocks.end <= block) {
                current = ended.parent;
            }
            if let Some(&latch) = self.preds[block].last().filter(|&&pred| pred >= block) {
                // Cycles with several entries may overlap. Loops only guide choices, so cutting one short is safe.
                let limit = self.loops.get(current as usize).map_or(NONE, |outer| outer.blocks.end);
                self.loops.push(Loop { blocks: block..limit.min(latch + 1), parent: current });
                current = self.loops.len() as u32 - 1;
            }
            self.blocks[block as usize].within = current;
        }
    }

    pub fn is_cold(&self, block: u32) -> bool {
        self.blocks[block as usize].is_cold
    }

    /// The loops that hold `block`, innermost first.
    pub fn enclosing(&self, block: u32) -> impl Iterator<Item = &Loop> {
        let innermost = self.loops.get(self.blocks[block as usize].within as usize);
        core::iter::successors(innermost, |inner| self.loops.get(inner.parent as usize))
    }

    /// A guess at how often a block runs.
    pub fn frequency(&self, block: u32) -> u64 {
        let depth = self.enclosing(block).take(10).count() as u32;
        4u64.pow(depth) * if self.is_cold(block) { 1 } else { 16 }
    }

    pub fn heads_loop(&self, block: u32) -> bool {
        self.enclosing(block).next().is_some_and(|this| this.blocks.start == block)
    }
}
