//! Chooses the register that a value gets, and the value to evict. These are heuristics: any choice is correct.

use alloc::vec;
use alloc::vec::Vec;

use super::Scan;
use crate::class::{Class, Rule};
use crate::flow::Flow;
use crate::liveness::Liveness;
use crate::members;

/// How far a chain of values, each flowing into the next, is followed in search of a hint.
const MAX_CHAIN: usize = 8;
/// How many enclosing loops count when looking for a next use.
const MAX_LOOPS: usize = 6;

pub struct State {
    /// The register that would spare each value a copy.
    pub hints: Vec<Option<u8>>,
    /// For each loop, the registers that are taken at its header.
    pub taken_at_header: Vec<u64>,
    /// The next use of the value in each register of `known`.
    next_uses: [u64; 64],
    known: u64,
    /// For each register of `claimed`, how many of its claims are still to come.
    claims_left: [u32; 64],
    claimed: u64,
    /// The registers that cost nothing more to use: the preferred ones, and those that must be saved already.
    cheap: u64,
    last: u8,
}

impl State {
    pub fn new(flow: &Flow, class: &Class, liveness: &Liveness) -> State {
        let claims_left = core::array::from_fn(|reg| liveness.claims[reg as u32].len() as u32);
        State {
            hints: liveness.values.iter().map(|value| value.fixed).collect(),
            taken_at_header: vec![0; flow.loops.len()],
            next_uses: [0; 64],
            known: 0,
            claimed: (0..64).map(|reg| u64::from(claims_left[reg] > 0) << reg).sum(),
            claims_left,
            cheap: class.bank.preferred,
            last: 63,
        }
    }

    /// Notes that the next uses of the values in `regs` have changed.
    pub fn forget(&mut self, regs: u64) {
        self.known &= !regs;
    }
}

/// The members of `set` that are in `better`, or all if none is.
pub fn prefer(set: u64, better: u64) -> u64 {
    if set & better == 0 { set } else { set & better }
}

impl Scan<'_> {
    /// The first hint of `value`, or of a value that it flows into, that is among `regs`. Without one, the error holds
    /// the registers that the limits of those values allow.
    pub(super) fn find_hint(&self, mut value: u32, regs: u64) -> Result<u8, u64> {
        let mut limit = 64;
        for _ in 0..MAX_CHAIN {
            let Some(data) = self.liveness.values.get(value as usize) else { break };
            match self.choice.hints[value as usize] {
                Some(reg) if regs >> reg & 1 != 0 => return Ok(reg),
                _ => (limit, value) = (limit.min(data.limit), data.flows_to),
            }
        }
        Err(Rule::Below(limit).allowed())
    }

    /// The best of the `free` registers for `value`.
    pub(super) fn choose(&mut self, value: u32, free: u64) -> u8 {
        let reg = self.find_hint(value, free).unwrap_or_else(|allowed| {
            let mut best = prefer(free, allowed);
            best = prefer(best, !self.claimed_until(self.liveness.values[value as usize].end, best));
            let within = self.flow.blocks[self.block as usize].within as usize;
            if let Some(demand) = self.liveness.demands.get(within) {
                best = prefer(prefer(best, !self.choice.taken_at_header[within]), !demand.scarce);
            }
            let is_brief = self.class.steps_of(self.block).contains(&self.liveness.values[value as usize].end);
            best = prefer(best, if is_brief { self.class.bank.short } else { u64::MAX });
            // Handing registers out round-robin leaves a later scheduler the fewest false dependences.
            prefer(prefer(best, self.choice.cheap), !1 << self.choice.last).trailing_zeros() as u8
        });
        self.choice.cheap |= 1 << reg;
        self.choice.last = reg;
        reg
    }

    /// Makes `reg` the hint of the value that `value` flows into, so that its other sources choose `reg` too.
    pub(super) fn propagate_hint(&mut self, value: u32, reg: u8) {
        if let Some(hint) = self.choice.hints.get_mut(self.liveness.values[value as usize].flows_to as usize) {
            hint.get_or_insert(reg);
        }
    }

    /// Those of `regs` that an instruction from now up to step `end` names or destroys.
    fn claimed_until(&mut self, end: u32, regs: u64) -> u64 {
        let mut claimed = 0;
        for reg in members(regs & self.choice.claimed) {
            let (claims, left) = (&self.liveness.claims[reg.into()], &mut self.choice.claims_left[usize::from(reg)]);
            while *left > 0 && claims[*left as usize - 1] < self.now {
                *left -= 1;
            }
            match claims[..*left as usize].last() {
                Some(&step) => claimed |= u64::from(step <= end) << reg,
                None => self.choice.claimed &= !(1 << reg),
            }
        }
        claimed
    }

    /// The one of the occupied registers `regs` whose value is needed last.
    pub(super) fn least_needed(&mut self, regs: u64) -> u8 {
        for reg in members(regs & !self.choice.known) {
            self.choice.next_uses[usize::from(reg)] = self.next_use(self.holder(reg));
        }
        self.choice.known |= regs;
        members(regs).max_by_key(|&reg| self.choice.next_uses[usize::from(reg)]).expect("the constraints can be met")
    }

    /// The first step from `start` on that uses `value`, in a block as hot or cold as the current one.
    pub(super) fn first_use(&self, value: u32, start: u32) -> Option<u32> {
        let (uses, steps) = (&self.liveness.uses[value], self.class.steps.len() as u32);
        let shift = if self.flow.is_cold(self.block) { steps } else { 0 };
        uses.get(uses.partition_point(|&step| step < start + shift))
            .map(|step| step - shift)
            .filter(|&step| step < steps)
    }

    /// When `value` is next needed. Going round a loop again comes before anything outside it.
    pub(super) fn next_use(&self, value: u32) -> u64 {
        let (next, mut loops_left) = (self.first_use(value, self.now), 0);
        let time = |loops_left: u64, step: u32| loops_left << 32 | u64::from(step);
        for this in self.flow.enclosing(self.block).take(MAX_LOOPS) {
            let steps = self.class.steps_in(this.blocks.clone());
            if next.is_some_and(|step| step < steps.end) {
                break;
            }
            if self.liveness.values[value as usize].def_block < this.blocks.start
                && let Some(step) = self.first_use(value, steps.start).filter(|&step| step < steps.end)
            {
                return time(loops_left, steps.end + (step - steps.start));
            }
            loops_left += 1;
        }
        next.map_or(u64::MAX, |step| time(loops_left, step))
    }
}
