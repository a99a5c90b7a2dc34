//! Lets values share a spill slot if their lives do not overlap.

use alloc::collections::BinaryHeap;
use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Reverse;

use crate::NONE;
use crate::liveness::Liveness;
use crate::scan::{TEMPORARIES, Transfer};

/// The slot of each value that `copies` spill, and the number of slots.
pub fn assign(liveness: &Liveness, copies: &[Transfer]) -> (Vec<u32>, u32) {
    let life = |value: u32| liveness.values.get(value as usize).map_or((0, NONE), |value| (value.start, value.end));
    let (mut slots, mut waiting) = (vec![0; liveness.values.len() + TEMPORARIES], BinaryHeap::new());
    for value in copies.iter().filter_map(|copy| copy.to.slot()) {
        if core::mem::replace(&mut slots[value as usize], NONE) != NONE {
            waiting.push(Reverse((life(value).0, value)));
        }
    }
    let mut taken: BinaryHeap<Reverse<(u32, u32)>> = BinaryHeap::new();
    while let Some(Reverse((start, value))) = waiting.pop() {
        let is_free = taken.peek().is_some_and(|&Reverse((end, _))| end < start);
        let reused = is_free.then(|| taken.pop()).flatten();
        slots[value as usize] = reused.map_or(taken.len() as u32, |Reverse((_, slot))| slot);
        taken.push(Reverse((life(value).1, slots[value as usize])));
    }
    (slots, taken.len() as u32)
}
