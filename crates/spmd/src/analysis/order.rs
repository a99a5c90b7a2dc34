//! The order in which a chunk runs blocks when its lanes disagree, after Moll and Hack, "Partial Control-Flow
//! Linearization".
//!
//! Blocks keep their order, in which loops and dominated regions are contiguous. Lanes that take another way than
//! the rest *wait* at their next block, and control always goes on to the first block that it was headed for or
//! that lanes may be waiting at. A uniform branch therefore stays a branch.

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Block, Loop};
use smallvec::SmallVec;

use super::Source;

/// A stretch of blocks that costs less than this many tests of a mask runs even if no lane is on.
const SKIP_FACTOR: u32 = 6;

/// Which lanes run a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mask {
    /// Those that the chunk began with.
    #[default]
    Entry,
    /// Those that ran an earlier block.
    Like(Block),
    /// Those that its edges bring.
    Own,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    pub mask: Mask,
    /// Lanes may come here by different edges, or at different times.
    pub is_join: bool,
    /// The first later block that lanes may be waiting at.
    pub waiting: Option<Block>,
    /// Control goes there at once if no lane is on.
    pub skips: bool,
    /// After that, some lane is on.
    pub has_lanes: bool,
}

/// The places that lanes may be waiting at, ascending, each with the latest place that they may have come from.
#[derive(Clone, Default)]
struct Waiting(SmallVec<[(u32, u32); 4]>);

impl Waiting {
    fn add(&mut self, place: u32, from: u32) {
        match self.0.binary_search_by_key(&place, |entry| entry.0) {
            Ok(index) => self.0[index].1 = self.0[index].1.max(from),
            Err(index) => self.0.insert(index, (place, from)),
        }
    }

    fn first(&self) -> Option<u32> {
        self.0.first().map(|entry| entry.0)
    }

    fn has_any_from(&self, place: u32) -> bool {
        self.0.iter().any(|entry| entry.1 >= place)
    }
}

#[derive(Default)]
pub struct Order {
    pub steps: SecondaryMap<Block, Step>,
    /// Loops that lanes may leave at different times.
    pub is_divergent: SecondaryMap<Loop, bool>,
}

impl Order {
    /// Orders the blocks, given those whose branch is divergent. Says whether it found a new divergent loop, which
    /// makes the result stale. `cost` estimates the blocks between two places.
    pub fn update(
        &mut self,
        source: &Source,
        diverges: impl Fn(Block) -> bool,
        cost: impl Fn(u32, u32) -> u32,
    ) -> bool {
        let (func, nest, loops) = (source.func, &source.nest, &source.nest.loops);
        let mut arriving = alloc::vec![Waiting::default(); loops.order.len()];
        let mut found = false;
        for (place, &block) in (0..).zip(&loops.order) {
            let mut waiting = core::mem::take(&mut arriving[place as usize]);
            let is_join = waiting.first() == Some(place);
            waiting.0.retain(|entry| entry.0 != place);
            let divergent_loop = loops.headed_by(block).filter(|&this| self.is_divergent[this]);
            let (mask, has_lanes) =
                match nest.dominators.parent(block).map(|parent| outside_ended_loops(source, parent, block)) {
                    None => (Mask::Entry, true),
                    Some(_) if divergent_loop.is_some() => (Mask::Own, true),
                    Some(above) if waiting.has_any_from(loops.position(above)) => (Mask::Own, false),
                    Some(above) => (Mask::Like(above), self.steps[above].has_lanes),
                };
            for exit in divergent_loop.into_iter().flat_map(|this| nest.exits(func, this)) {
                waiting.add(loops.position(exit.edge(func).block), place - 1);
            }
            let mut pass_on = |waiting: &Waiting, next: u32| {
                waiting.0.iter().for_each(|&(at, from)| arriving[next as usize].add(at, from))
            };
            let first = waiting.first();
            let skips = !has_lanes && first.is_some_and(|first| cost(place, first) >= SKIP_FACTOR);
            // A divergent loop also ends when its last lane has left.
            let may_run_dry = func[block].edges.iter().any(|edge| {
                loops.position(edge.block) <= place
                    && self.is_divergent[loops.headed_by(edge.block).expect("flow is reducible")]
            });
            if let Some(first) = first.filter(|_| skips || may_run_dry) {
                pass_on(&waiting, first);
            }
            self.steps[block] = Step {
                mask,
                is_join,
                waiting: first.map(|first| loops.order[first as usize]),
                skips,
                has_lanes: has_lanes || skips,
            };

            let onward =
                || func[block].edges.iter().map(|edge| edge.block).filter(|&next| loops.position(next) > place);
            for this in
                onward().flat_map(|next| loops.enclosing(block).take_while(move |&this| !loops.contains(this, next)))
            {
                if diverges(block) || waiting.has_any_from(loops.position(loops[this].header)) {
                    found |= !core::mem::replace(&mut self.is_divergent[this], true);
                }
            }
            if diverges(block) {
                onward().for_each(|next| waiting.add(loops.position(next), place));
                waiting.first().into_iter().for_each(|first| pass_on(&waiting, first));
                continue;
            }
            for next in onward().map(|next| loops.position(next)) {
                let mut waiting = waiting.clone();
                if first.is_some_and(|first| first <= next) {
                    waiting.add(next, place);
                }
                pass_on(&waiting, first.map_or(next, |first| first.min(next)));
            }
        }
        found
    }
}

/// The nearest dominator of `block`, from `above` up, that is in no loop which has ended.
fn outside_ended_loops(source: &Source, mut above: Block, block: Block) -> Block {
    let loops = &source.nest.loops;
    while let Some(ended) = loops.innermost(above).filter(|&this| !loops.contains(this, block)) {
        above = source.nest.entry(ended).block;
    }
    above
}
