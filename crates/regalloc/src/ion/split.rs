//! Splits live ranges before regalloc2 sees them, where more values are live than there are registers.
//!
//! regalloc2 weighs a value by its uses over the length of its range, splits a range at most twice, and stores a value
//! each time that it leaves a register. So it spills long-lived values within hot loops. Here such a value is stored
//! once, where it is defined, and regalloc2 sees only short-lived reloads: before an inner loop that has a register to
//! spare, and otherwise where it is used.

use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::ops::Range;

use crate::NONE;
use crate::class::Class;
use crate::flow::Flow;
use crate::liveness::Liveness;

/// One register in this many is left spare, since regalloc2 cannot pack them perfectly around fixed operands.
const REGISTERS_PER_SPARE: u32 = 14;
/// A value is not spilled for a block's sake if that costs more than this many reloads in the block would.
const MAX_COST_RATIO: u64 = 8;

/// What happens at the end of the block that enters an inner loop.
pub struct Preheader {
    block: u32,
    /// The first step after the loop.
    pub end: u32,
    /// The spilled values that stay in registers through the loop.
    pub reloads: Vec<u32>,
}

pub struct Splits {
    pub is_spilled: Vec<bool>,
    preheaders: Vec<Preheader>,
    /// For a value of an inner loop, the first block after that. It is empty if no block is crowded.
    loop_ends: Vec<u32>,
}

impl Splits {
    pub fn new(flow: &Flow, class: &Class, liveness: &Liveness) -> Splits {
        let is_spilled = vec![false; class.value_count as usize];
        let count = class.bank.all().count_ones();
        let registers = count - count / REGISTERS_PER_SPARE;
        let mut crowded: Vec<u32> =
            flow.block_numbers().filter(|&block| liveness.pressures[block as usize] > registers).collect();
        if crowded.is_empty() {
            return Splits { is_spilled, preheaders: Vec::new(), loop_ends: Vec::new() };
        }
        let frequencies = flow.block_numbers().map(|block| flow.frequency(block)).collect();
        let mut planner = Planner { flow, class, liveness, registers, frequencies, is_spilled };
        let costs = planner.spill_costs();
        crowded.sort_by_key(|&block| Reverse(planner.frequencies[block as usize]));
        crowded.into_iter().for_each(|block| planner.relieve(block, &costs));
        let preheaders = (0..flow.loops.len()).filter_map(|number| planner.preheader(number)).collect();
        let loop_end = |def_block: u32| match flow.blocks.get(def_block as usize).map(|block| block.within as usize) {
            Some(within) if planner.is_innermost(within) => flow.loops[within].blocks.end,
            _ => NONE,
        };
        let loop_ends = liveness.values.iter().map(|value| loop_end(value.def_block)).collect();
        Splits { is_spilled: planner.is_spilled, preheaders, loop_ends }
    }

    /// Whether `block` comes after the inner loop that computes `value`.
    pub fn has_left_loop(&self, value: u32, block: u32) -> bool {
        self.loop_ends.get(value as usize).is_some_and(|&end| end <= block)
    }

    pub fn preheader(&self, block: u32) -> Option<&Preheader> {
        let index = self.preheaders.binary_search_by_key(&block, |preheader| preheader.block).ok()?;
        Some(&self.preheaders[index])
    }
}

struct Planner<'a> {
    flow: &'a Flow,
    class: &'a Class,
    liveness: &'a Liveness,
    registers: u32,
    frequencies: Vec<u64>,
    is_spilled: Vec<bool>,
}

impl Planner<'_> {
    /// For each value, how often it would be stored or reloaded if it were spilled.
    fn spill_costs(&self) -> Vec<u64> {
        let mut costs = vec![0; self.is_spilled.len()];
        let mut last_blocks = vec![NONE; costs.len()];
        for block in self.flow.block_numbers() {
            let within = self.flow.blocks[block as usize].within as usize;
            let operands =
                self.class.steps_of(block).flat_map(|step| &self.class.operands[self.class.operands_of(step)]);
            let values = operands.map(|operand| &operand.value).chain(&self.class.params[block]);
            for &value in values.chain(&self.class.args[block]) {
                // An inner loop's invariants are reloaded before it.
                let mut place = block;
                if self.is_innermost(within) {
                    let header = self.flow.loops[within].blocks.start;
                    if self.liveness.values[value as usize].def_block < header {
                        place = header - 1;
                    }
                }
                if core::mem::replace(&mut last_blocks[value as usize], place) != place {
                    costs[value as usize] += self.frequencies[place as usize];
                }
            }
        }
        costs
    }

    fn is_innermost(&self, number: usize) -> bool {
        let loops = &self.flow.loops;
        number < loops.len() && loops.get(number + 1).is_none_or(|next| next.parent as usize != number)
    }

    /// The values that are live all through `block`.
    fn through(&self, block: u32) -> impl Iterator<Item = u32> {
        let live_in = &self.liveness.live_in;
        let is_live_out =
            move |value: &u32| self.flow.succs[block].iter().any(|&succ| live_in[succ].binary_search(value).is_ok());
        live_in[block].iter().copied().filter(is_live_out)
    }

    /// The registers that `block` needs.
    fn pressure(&self, block: u32) -> u32 {
        let spilled = self.through(block).filter(|&value| self.is_spilled[value as usize]);
        self.liveness.pressures[block as usize] - spilled.count() as u32
    }

    fn uses_in(&self, value: u32, blocks: &Range<u32>) -> usize {
        let (uses, steps) = (&self.liveness.uses[value], self.class.steps_in(blocks.clone()));
        let shift = if self.flow.is_cold(blocks.start) { self.class.steps.len() as u32 } else { 0 };
        uses.partition_point(|&step| step < steps.end + shift)
            - uses.partition_point(|&step| step < steps.start + shift)
    }

    /// Spills the cheapest of the values that pass through `block`, until the rest fit.
    fn relieve(&mut self, block: u32, costs: &[u64]) {
        let mut excess = self.pressure(block).saturating_sub(self.registers) as usize;
        if excess == 0 {
            return;
        }
        let within = self.flow.blocks[block as usize].within as usize;
        let near = if self.is_innermost(within) { self.flow.loops[within].blocks.clone() } else { block..block + 1 };
        let most = self.frequencies[block as usize] * MAX_COST_RATIO;
        let mut candidates: Vec<(usize, u64, u32)> = (self.through(block))
            .filter(|&value| !self.is_spilled[value as usize] && costs[value as usize] <= most)
            .map(|value| (self.uses_in(value, &near), costs[value as usize], value))
            .collect();
        candidates.sort_unstable();
        if candidates.iter().take(excess).any(|&(uses, ..)| uses > 0) {
            // Reloading needs a register too.
            excess += 1;
        }
        candidates.iter().take(excess).for_each(|&(.., value)| self.is_spilled[value as usize] = true);
    }

    fn preheader(&self, number: usize) -> Option<Preheader> {
        let blocks = &self.flow.loops[number].blocks;
        if !self.is_innermost(number) {
            return None;
        }
        let block = only_entry(self.flow, blocks)?;
        let usual = blocks.clone().filter(|&block| self.flow.is_cold(blocks.start) || !self.flow.is_cold(block));
        let mut spare_registers =
            self.registers.saturating_sub(usual.map(|block| self.pressure(block)).max()?) as usize;
        let mut reloads: Vec<u32> = (self.liveness.live_in[blocks.start].iter().copied())
            .filter(|&value| self.is_spilled[value as usize] && self.uses_in(value, blocks) > 0)
            .collect();
        if reloads.len() > spare_registers {
            spare_registers = spare_registers.saturating_sub(1);
            reloads.sort_by_key(|&value| Reverse(self.uses_in(value, blocks)));
            reloads.truncate(spare_registers);
        }
        Some(Preheader { block, end: self.class.steps_in(blocks.clone()).end, reloads })
    }
}

/// The block just before `blocks`, if nothing else leads into them.
fn only_entry(flow: &Flow, blocks: &Range<u32>) -> Option<u32> {
    let entry = blocks.start.checked_sub(1)?;
    let mut preds = blocks.clone().flat_map(|block| &flow.preds[block]);
    (flow.succs[entry] == [blocks.start] && preds.all(|pred| *pred == entry || blocks.contains(pred))).then_some(entry)
}
