//! Walks the blocks in order, and keeps each value in one register from when it is needed until it is evicted. The
//! value whose next use is furthest off is evicted first, after Braun and Hack, "Register Spilling and Live-Range
//! Splitting for SSA-Form Programs". A live value that is in no register is in its spill slot.

mod choice;
mod edges;
mod entry;
mod parallel;
mod step;

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use crate::class::Class;
use crate::flow::Flow;
use crate::liveness::Liveness;
use crate::solution::{Place, Solution, Transfer};
use crate::{members, slots};

/// The slots beyond the values' own, which parallel copies may need.
const TEMPORARIES: usize = 2;

/// A value in a register.
#[derive(Clone, Copy)]
struct Held {
    value: u32,
    reg: u8,
    /// The value is in its spill slot too, so evicting it needs no store.
    is_saved: bool,
}

struct Scan<'a> {
    flow: &'a Flow,
    class: &'a Class,
    liveness: &'a Liveness,

    block: u32,
    /// The first step that is still to come.
    now: u32,
    /// The instruction that copies now go before.
    inst: u32,

    /// The value in each register of `occupied`, and the register of each value.
    holders: [u32; 64],
    registers: Vec<Option<u8>>,
    occupied: u64,
    /// The occupied registers whose value is in its slot too.
    saved: u64,
    /// The registers that the current instruction reads or writes early.
    locked: u64,
    /// The registers that it names or destroys.
    reserved: u64,
    /// A buffer for the order of its operands.
    order: Vec<usize>,
    choice: choice::State,

    /// What is held on entering and on leaving each block, as ranges of `snapshots`.
    entries: Vec<Range<u32>>,
    exits: Vec<Range<u32>>,
    snapshots: Vec<Held>,
    places: Vec<Place>,
    copies: Vec<Transfer>,
}

pub fn run(flow: &Flow, class: &mut Class) -> Solution {
    let liveness = Liveness::new(flow, class);
    let (places, copies) = walk(flow, class, &liveness);
    slots::share(flow, &liveness, TEMPORARIES, places, copies)
}

/// The place of each operand of `class`, and the copies to insert. Each value has the slot of its own number.
fn walk(flow: &Flow, class: &Class, liveness: &Liveness) -> (Vec<Place>, Vec<Transfer>) {
    let mut scan = Scan {
        flow,
        class,
        liveness,
        block: 0,
        now: 0,
        inst: 0,
        holders: [0; 64],
        registers: vec![None; liveness.values.len()],
        occupied: 0,
        saved: 0,
        locked: 0,
        reserved: 0,
        order: Vec::new(),
        choice: choice::State::new(flow, class, liveness),
        entries: Vec::with_capacity(flow.blocks.len()),
        exits: Vec::with_capacity(flow.blocks.len()),
        snapshots: Vec::new(),
        places: vec![Place(0); class.operands.len()],
        copies: Vec::new(),
    };
    for block in flow.block_numbers() {
        scan.enter(block);
        // Only jumps lead to copies, so only their destinations' states are needed again.
        let is_jumped_to = flow.preds[block].first().is_some_and(|&pred| flow.succs[pred].len() == 1);
        let entry = if is_jumped_to { scan.snapshot() } else { 0..0 };
        scan.entries.push(entry);
        class.steps_of(block).for_each(|step| scan.step(step));
        for reg in members(scan.occupied) {
            if liveness.values[scan.holder(reg) as usize].crosses_in_memory {
                scan.evict(reg);
            }
        }
        let exit = scan.snapshot();
        scan.exits.push(exit);
    }
    scan.resolve_edges();
    (scan.places, scan.copies)
}

impl Scan<'_> {
    fn holder(&self, reg: u8) -> u32 {
        self.holders[usize::from(reg)]
    }

    fn place_of(&self, value: u32) -> Place {
        self.registers[value as usize].map_or(Place::in_slot(value), Place::in_register)
    }

    fn is_saved(&self, reg: u8) -> bool {
        self.saved >> reg & 1 != 0
    }

    fn hold(&mut self, Held { value, reg, is_saved }: Held) {
        (self.holders[usize::from(reg)], self.registers[value as usize]) = (value, Some(reg));
        self.occupied |= 1 << reg;
        self.saved |= u64::from(is_saved) << reg;
        self.choice.forget(1 << reg);
    }

    /// Takes `value` out of its register, if it has one, without saving it.
    fn release(&mut self, value: u32) {
        if let Some(reg) = self.registers[value as usize].take() {
            self.occupied &= !(1 << reg);
            self.saved &= !(1 << reg);
        }
    }

    /// Makes the free register `reg` the place of `value`, without copying it.
    fn reassign(&mut self, value: u32, reg: u8) {
        let is_saved = self.registers[value as usize].is_none_or(|old| self.is_saved(old));
        self.release(value);
        self.hold(Held { value, reg, is_saved });
    }

    fn copy(&mut self, from: Place, to: Place) {
        self.copies.push(Transfer { before: self.inst, from, to });
    }

    fn evict(&mut self, reg: u8) {
        if !self.is_saved(reg) {
            self.copy(Place::in_register(reg), Place::in_slot(self.holder(reg)));
        }
        self.release(self.holder(reg));
    }

    fn snapshot(&mut self) -> Range<u32> {
        let start = self.snapshots.len() as u32;
        for reg in members(self.occupied) {
            self.snapshots.push(Held { value: self.holder(reg), reg, is_saved: self.is_saved(reg) });
        }
        start..self.snapshots.len() as u32
    }

    fn held(&self, range: &Range<u32>) -> &[Held] {
        &self.snapshots[range.start as usize..range.end as usize]
    }

    /// Goes back to the state in which `block` was left.
    fn resume_after(&mut self, block: u32) {
        members(self.occupied).for_each(|reg| self.release(self.holder(reg)));
        for index in self.exits[block as usize].clone() {
            self.hold(self.snapshots[index as usize]);
        }
    }

    fn is_live_in(&self, block: u32, value: u32) -> bool {
        self.liveness.live_in[block].binary_search(&value).is_ok()
    }
}
