//! Lets values share a spill slot if their live ranges do not overlap.

use alloc::collections::BinaryHeap;
use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Reverse;

use crate::NONE;
use crate::flow::Flow;
use crate::liveness::Liveness;
use crate::solution::{Place, Solution, Transfer};

/// Replaces each value's own slot with a shared one. The `extra` slots beyond those are not shared.
pub fn share(
    flow: &Flow,
    liveness: &Liveness,
    extra: usize,
    mut places: Vec<Place>,
    mut copies: Vec<Transfer>,
) -> Solution {
    let (slots, slot_count) = assign(liveness, extra, &copies);
    let ranks = rank(flow, &slots, slot_count, &copies);
    for place in places.iter_mut().chain(copies.iter_mut().flat_map(|copy| [&mut copy.from, &mut copy.to])) {
        if let Some(value) = place.slot() {
            *place = Place::in_slot(ranks[slots[value as usize] as usize]);
        }
    }
    Solution { places, copies, slot_count }
}

/// A new number for each slot. The busiest come first, where short displacements reach them.
fn rank(flow: &Flow, slots: &[u32], slot_count: u32, copies: &[Transfer]) -> Vec<u32> {
    // A slot that nothing stores to has the number 0, and is for the checker to refuse.
    let mut weights: Vec<(Reverse<u64>, u32)> = (0..slot_count.max(1)).map(|slot| (Reverse(0), slot)).collect();
    for copy in copies {
        if let Some(value) = copy.from.slot().or(copy.to.slot()) {
            let block = flow.blocks.partition_point(|block| block.end <= copy.before);
            weights[slots[value as usize] as usize].0.0 += flow.frequency(block as u32);
        }
    }
    weights.sort_unstable();
    let mut ranks = vec![0; weights.len()];
    weights.iter().zip(0..).for_each(|(&(_, slot), rank)| ranks[slot as usize] = rank);
    ranks
}

/// The slot of each value that `copies` spill, and the number of slots.
fn assign(liveness: &Liveness, extra: usize, copies: &[Transfer]) -> (Vec<u32>, u32) {
    let live_range =
        |value: u32| liveness.values.get(value as usize).map_or((0, NONE), |value| (value.start, value.end));
    let (mut slots, mut waiting) = (vec![0; liveness.values.len() + extra], BinaryHeap::new());
    for value in copies.iter().filter_map(|copy| copy.to.slot()) {
        if core::mem::replace(&mut slots[value as usize], NONE) != NONE {
            waiting.push(Reverse((live_range(value).0, value)));
        }
    }
    let mut taken: BinaryHeap<Reverse<(u32, u32)>> = BinaryHeap::new();
    while let Some(Reverse((start, value))) = waiting.pop() {
        let is_free = taken.peek().is_some_and(|&Reverse((end, _))| end < start);
        let reused = if is_free { taken.pop() } else { None };
        slots[value as usize] = reused.map_or(taken.len() as u32, |Reverse((_, slot))| slot);
        taken.push(Reverse((live_range(value).1, slots[value as usize])));
    }
    (slots, taken.len() as u32)
}
