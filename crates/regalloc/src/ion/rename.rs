//! Chooses again the registers of values that stay within one block.
//!
//! regalloc2 gives out the same few registers over and over, in no order, and does not look at the copies that its own
//! splits cause. Here a value takes the register that it is copied from or to, which removes the copy. Otherwise
//! registers take turns, which leaves a scheduler the fewest false dependences and lets neighbouring loads merge.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use crate::class::{Class, Rule};
use crate::flow::Flow;
use crate::program::clobbers;
use crate::solution::{Place, Solution};
use crate::{Access, NONE, members};

/// One access to a register. Each instruction or copy has an early time and a late one.
struct Event {
    time: u32,
    reg: u8,
    /// It starts a new content, as a tied result does not.
    defines: bool,
    /// The registers that would do. An empty set means only `reg`.
    allowed: u64,
    site: Site,
}

#[derive(Clone, Copy)]
enum Site {
    Operand(u32),
    Source(u32),
    Destination(u32),
    Clobber,
}

/// The time for which a register holds one content.
struct Interval {
    start: u32,
    end: u32,
    reg: u8,
    /// As in [`Event`].
    allowed: u64,
    /// The intervals that it is copied from and to.
    source: u32,
    destination: u32,
}

pub fn run(flow: &Flow, class: &Class, solution: &mut Solution) {
    let (events, blocks) = list_events(flow, class, solution);
    let live = find_live_registers(flow, &events, &blocks);
    // A register that has to be saved is not brought into use.
    let usable = events.iter().filter(|event| !matches!(event.site, Site::Clobber));
    let usable = usable.fold(class.bank.preferred, |set, event| set | 1 << event.reg) & class.bank.all();
    let mut renamer =
        Renamer { usable, short: class.bank.short, intervals: Vec::new(), owners: Vec::new(), pinned: Vec::new() };
    for (range, (live_in, live_out)) in blocks.into_iter().zip(live) {
        let events = &events[range];
        if events.is_empty() {
            continue;
        }
        renamer.find_intervals(events, live_in, live_out);
        if renamer.choose().is_none() {
            continue;
        }
        for (event, &owner) in events.iter().zip(&renamer.owners) {
            let place = Place::in_register(renamer.intervals[owner as usize].reg);
            match event.site {
                Site::Operand(index) => solution.places[index as usize] = place,
                Site::Source(index) => solution.copies[index as usize].from = place,
                Site::Destination(index) => solution.copies[index as usize].to = place,
                Site::Clobber => {}
            }
        }
    }
    solution.copies.retain(|copy| copy.from != copy.to);
}

/// The events in order, with each instruction's reads before its writes, and the range of each block.
fn list_events(flow: &Flow, class: &Class, solution: &Solution) -> (Vec<Event>, Vec<Range<usize>>) {
    let mut events = Vec::with_capacity(solution.places.len() + 2 * solution.copies.len());
    let mut blocks = Vec::with_capacity(flow.blocks.len());
    let (mut copies, mut now) = ((0..).zip(&solution.copies).peekable(), 0);
    for block in flow.block_numbers() {
        let start = events.len();
        let mut add = |time, place: Place, defines, allowed, site| {
            if place.slot().is_none() {
                events.push(Event { time, reg: place.register(), defines, allowed, site });
            }
        };
        for step in class.steps_of(block) {
            while let Some((index, copy)) = copies.next_if(|(_, copy)| copy.before <= class.steps[step as usize].inst) {
                now += 2;
                add(now, copy.from, false, u64::MAX, Site::Source(index));
                add(now + 1, copy.to, true, u64::MAX, Site::Destination(index));
            }
            now += 2;
            for writes in [false, true] {
                for index in class.operands_of(step).filter(|&index| class.operands[index].access.writes() == writes) {
                    let operand = class.operands[index];
                    let time = now + u32::from(matches!(operand.access, Access::ReadLate | Access::Write));
                    let defines = writes && !matches!(operand.rule, Rule::Tied(_));
                    let allowed = if matches!(operand.rule, Rule::Fixed(_)) { 0 } else { operand.rule.allowed() };
                    add(time, solution.places[index], defines, allowed, Site::Operand(index as u32));
                }
            }
            members(clobbers(class, step))
                .for_each(|reg| add(now + 1, Place::in_register(reg), true, 0, Site::Clobber));
        }
        blocks.push(start..events.len());
    }
    (events, blocks)
}

/// The registers that are live on entering and on leaving each block.
fn find_live_registers(flow: &Flow, events: &[Event], blocks: &[Range<usize>]) -> Vec<(u64, u64)> {
    let (mut live, mut defined) = (vec![(0, 0); blocks.len()], vec![0; blocks.len()]);
    for (block, range) in blocks.iter().enumerate() {
        for event in &events[range.clone()] {
            if event.defines {
                defined[block] |= 1 << event.reg;
            } else {
                live[block].0 |= 1 << event.reg & !defined[block];
            }
        }
    }
    let mut pending: Vec<u32> = flow.block_numbers().collect();
    while let Some(block) = pending.pop() {
        let live_in = live[block as usize].0;
        for &pred in &flow.preds[block] {
            let (pred_in, pred_out) = &mut live[pred as usize];
            *pred_out |= live_in;
            let added = live_in & !defined[pred as usize] & !*pred_in;
            if added != 0 {
                *pred_in |= added;
                pending.push(pred);
            }
        }
    }
    live
}

struct Renamer {
    usable: u64,
    short: u64,
    intervals: Vec<Interval>,
    /// The interval of each event of the block.
    owners: Vec<u32>,
    /// The register, start and end of each interval that cannot move, sorted.
    pinned: Vec<(u8, u32, u32)>,
}

impl Renamer {
    fn find_intervals(&mut self, events: &[Event], live_in: u64, live_out: u64) {
        self.intervals.clear();
        self.owners.clear();
        let new =
            |reg, time, allowed| Interval { start: time, end: time, reg, allowed, source: NONE, destination: NONE };
        let mut current = [NONE; 64];
        for reg in members(live_in) {
            current[usize::from(reg)] = self.intervals.len() as u32;
            self.intervals.push(new(reg, 0, 0));
        }
        // The last copy that read a register, and the interval that it read.
        let mut copied = (NONE, NONE);
        for event in events {
            let owner = &mut current[usize::from(event.reg)];
            if event.defines {
                *owner = self.intervals.len() as u32;
                self.intervals.push(new(event.reg, event.time, self.usable));
            }
            let interval = &mut self.intervals[*owner as usize];
            // An early result lasts until the late ones are written.
            interval.end = interval.end.max(event.time | u32::from(event.defines));
            interval.allowed &= event.allowed;
            match event.site {
                Site::Source(index) => copied = (index, *owner),
                Site::Destination(index) if copied.0 == index => {
                    interval.source = copied.1;
                    self.intervals[copied.1 as usize].destination = *owner;
                }
                _ => {}
            }
            self.owners.push(*owner);
        }
        for reg in members(live_out) {
            let interval = &mut self.intervals[current[usize::from(reg)] as usize];
            (interval.end, interval.allowed) = (NONE, 0);
        }
    }

    /// Gives the movable intervals new registers. It fails if its early choices leave a later interval none.
    fn choose(&mut self) -> Option<()> {
        self.pinned.clear();
        self.pinned.extend(self.intervals.iter().filter(|it| it.allowed == 0).map(|it| (it.reg, it.start, it.end)));
        self.pinned.sort_unstable();
        // Begin with the longest run of neighbouring registers that are free throughout.
        let mut starts = self.pinned.iter().fold(self.usable, |free, &(reg, ..)| free & !(1 << reg));
        while starts & starts >> 1 != 0 {
            starts &= starts >> 1;
        }
        let mut last = (starts.trailing_zeros() as u8 + 63) % 64;
        // For each register, the end of its last movable interval, and the position of its next pinned one.
        let (mut busy_until, mut next_pinned) = ([0; 64], [usize::MAX; 64]);
        for (index, &(reg, ..)) in self.pinned.iter().enumerate().rev() {
            next_pinned[usize::from(reg)] = index;
        }
        for index in 0..self.intervals.len() {
            let Interval { start, end, allowed, source, destination, .. } = self.intervals[index];
            if allowed == 0 {
                continue;
            }
            let mut is_free = |reg: u8| {
                let next = &mut next_pinned[usize::from(reg)];
                while self.pinned.get(*next).is_some_and(|&(owner, _, until)| owner == reg && until < start) {
                    *next += 1;
                }
                allowed >> reg & 1 != 0
                    && busy_until[usize::from(reg)] < start
                    && self.pinned.get(*next).is_none_or(|&(owner, from, _)| owner != reg || from > end)
            };
            let source = self.intervals.get(source as usize);
            let destination = self.intervals.get(destination as usize).filter(|it| it.allowed == 0);
            let later = !1 << last;
            let reg = match source.into_iter().chain(destination).map(|it| it.reg).find(|&reg| is_free(reg)) {
                Some(reg) => reg,
                None => {
                    let choices = [allowed & self.short, allowed & later, allowed & !later];
                    last = choices.into_iter().flat_map(members).find(|&reg| is_free(reg))?;
                    last
                }
            };
            self.intervals[index].reg = reg;
            busy_until[usize::from(reg)] = end;
        }
        Some(())
    }
}
