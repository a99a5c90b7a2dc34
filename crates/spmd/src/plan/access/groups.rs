//! Covers a family of accesses with whole loads or stores and shuffles by constants, where that beats gathers.

use alloc::vec;
use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::target::Machine;
use lanelift_ir::{Block, Inst, Switch, Type};
use smallvec::SmallVec;

use super::families::Family;
use super::{Chooser, Packed, is_recomputable};
use crate::analysis::Shape;
use crate::plan::lanes::selects;

/// Loads, stores and shuffles by constants in place of gathers and scatters.
pub const SHUFFLES: Switch = Switch::for_speed("shuffles");

/// Lanes further apart than this many elements have no window.
const MAX_WINDOW: u32 = 16;
/// The most loads or stores for one group, in a form that has one for each piece or each lane.
const MAX_PIECES: usize = 32;
/// A wide register is made of blocks of this size, which one instruction loads or stores.
const BLOCK_BYTES: u32 = 16;

pub struct Group {
    /// In the order of the block.
    pub members: SmallVec<[Inst; 4]>,
    pub is_store: bool,
    pub kind: Kind,
    /// Accesses of the same block. If they are in range in every lane, so is all that the group touches.
    pub witnesses: [Inst; 2],
    pub cost: u64,
    /// Each lane's elements are moved by themselves.
    pub is_lane_by_lane: bool,
    /// It is better than gathers, or a packed group needs it.
    pub pays: bool,
    /// For a window of stores, how their values are made without shuffles, if they can be.
    pub packed: Option<Packed>,
}

pub enum Kind {
    /// Each lane has `count` elements from the displacement `start` on, and the next lane's follow. All are loaded and
    /// unzipped, or zipped and stored.
    Window { start: i32, count: u32, overhangs: bool },
    /// Each lane has `count` elements, somewhere. They are moved a `run` of lanes at a time, and transposed in registers.
    /// Lanes that agree in the `distinct` bits of their numbers share a record, which is then loaded once.
    Records { start: i32, count: u32, run: u32, distinct: u32 },
    /// The lanes of each cluster use the same pieces, counted from the cluster's first lane.
    Pieces(Vec<Piece>),
    /// The chunk is so many `rows` of a matrix that lies in memory by columns. Those are loaded and transposed.
    Columns { rows: u32 },
}

/// Neighbouring elements that fit in a register.
#[derive(Clone, Copy)]
pub struct Piece {
    /// In bytes.
    pub start: i32,
    pub count: u32,
}

impl Piece {
    /// Which of its elements lies at `place`, if one does.
    pub fn element(self, place: i32, size: u32) -> Option<u32> {
        Some(place.wrapping_sub(self.start) as u32 / size).filter(|&element| element < self.count)
    }
}

/// The first lane that has this record: its number, spread over the `distinct` bits.
pub fn lane_of_record(record: u32, distinct: u32) -> u32 {
    let bits = (0..u32::BITS).filter(|bit| distinct >> bit & 1 != 0);
    bits.zip(0..).map(|(to, from)| (record >> from & 1) << to).sum()
}

/// What a lane of a gather or scatter costs.
pub fn lane_cost(machine: &dyn Machine, is_store: bool, lane: Type) -> u64 {
    let opcode = if is_store { Scatter } else { Gather };
    // Those targets that have no permutation have a gather for everything.
    match selects(machine, opcode, lane) {
        _ if !machine.permutes_in_registers() => 1,
        true => 2,
        false if machine.traits().moves_lanes_through_memory => 12,
        false if !is_store && selects(machine, opcode, lanelift_ir::types::I32) => 3,
        false => 5,
    }
}

/// One family, and what its forms cost.
struct Cover<'a> {
    chooser: &'a Chooser<'a>,
    is_store: bool,
    shape: Shape,
    lane: Type,
    witnesses: [Inst; 2],
    /// What it costs to find where a cluster is.
    finding: u64,
}

impl Chooser<'_> {
    pub(super) fn group(&self, family: &Family, block: Block, groups: &mut Vec<Group>) {
        let mut sorted = family.members.clone();
        lanelift_ir::ordered::sort_few(&mut sorted, |inst| self.address(inst).displacement);
        let (address, traits) = (self.address(sorted[0]), self.machine.traits());
        let is_scalar = address.terms.iter().all(|&(term, _)| is_recomputable(self.source, self.shapes, term, block));
        let cover = Cover {
            chooser: self,
            is_store: family.is_store,
            shape: self.shapes.of_terms_at(&address.terms, block).in_elements(address.size),
            lane: self.source.func[sorted[0]].ty,
            witnesses: [sorted[0], sorted[sorted.len() - 1]],
            finding: if is_scalar { 1 } else { 2 + 10 * u64::from(traits.moves_lanes_through_memory) },
        };
        // A permutation's indices are as wide as its lanes, so they must be able to number them.
        if u64::from(self.lanes - 1) > cover.lane.lane_ones() {
            return;
        }
        let (first, windows) = (groups.len(), cover.windows(&sorted));
        let is_left = |inst: &Inst| !windows.iter().any(|group| group.pays && group.members.contains(inst));
        let left: SmallVec<[Inst; 4]> = sorted.iter().copied().filter(is_left).collect();
        let total = |groups: &[Group]| {
            let covered: usize = groups.iter().map(|group| group.members.len()).sum();
            groups.iter().map(|group| group.cost).sum::<u64>() + cover.gathering(left.len() - covered)
        };
        let run = cover.run().filter(|run| family.is_store || run * address.size >= BLOCK_BYTES);
        let runs = left.iter().filter_map(|&inst| cover.pieces(&[inst], Some(run?))).collect();
        let pieces = if family.is_store { None } else { cover.pieces(&left, None) };
        let columns = left.iter().filter_map(|&inst| cover.columns(inst)).collect();
        let choices: [Vec<Group>; 4] = [pieces.into_iter().collect(), runs, cover.records(&left), columns];
        groups.extend(choices.into_iter().min_by_key(|groups| total(groups)).into_iter().flatten());
        groups.extend(windows);
        for group in &mut groups[first..] {
            group.members = family.members.iter().copied().filter(|inst| group.members.contains(inst)).collect();
        }
    }
}

impl Cover<'_> {
    fn size(&self) -> u32 {
        self.lane.bytes()
    }

    fn place(&self, inst: Inst) -> i32 {
        self.chooser.address(inst).displacement
    }

    /// The lanes in a register.
    fn register(&self) -> u32 {
        (self.chooser.machine.traits().vector_bytes / self.size()).clamp(1, self.chooser.lanes)
    }

    fn registers(&self) -> u64 {
        (self.chooser.lanes / self.register()).into()
    }

    fn gathering(&self, members: usize) -> u64 {
        members as u64 * u64::from(self.chooser.lanes) * lane_cost(self.chooser.machine, self.is_store, self.lane)
    }

    fn permuting(&self) -> u64 {
        if self.chooser.machine.permutes_in_registers() { 1 + u64::from(self.size() < 4) } else { 6 }
    }

    /// A zip where it is no part of a load or store.
    fn zipping(&self) -> u64 {
        if self.chooser.machine.permutes_in_registers() { 1 } else { 4 }
    }

    fn group(&self, members: &[Inst], kind: Kind, cost: u64) -> Group {
        let (is_store, witnesses, pays) = (self.is_store, self.witnesses, cost < self.gathering(members.len()));
        let is_lane_by_lane = match &kind {
            Kind::Window { .. } | Kind::Columns { .. } => false,
            Kind::Records { run, distinct, .. } => *run == 1 && distinct + 1 == self.chooser.lanes,
            Kind::Pieces(pieces) => {
                (pieces.len() as u32) << (self.shape.unknown % self.chooser.lanes).count_ones() >= self.chooser.lanes
            }
        };
        Group { members: members.into(), is_store, kind, witnesses, cost, is_lane_by_lane, pays, packed: None }
    }

    /// Those that do not pay are given too, since their fields may need no shuffles.
    fn windows(&self, mut sorted: &[Inst]) -> Vec<Group> {
        let stride = self.shape.stride().filter(|&stride| stride > 0 && (stride as u32).is_multiple_of(self.size()));
        let Some((stride, count @ 2..=MAX_WINDOW)) = stride.map(|stride| (stride, stride as u32 / self.size())) else {
            return Vec::new();
        };
        let (least, end) = (self.place(self.witnesses[0]), self.place(self.witnesses[1]) + self.size() as i32);
        let (mut groups, odd) = (Vec::new(), count >> count.trailing_zeros());
        let shuffles = match odd {
            1 => u64::from(count.trailing_zeros()) * if count > 4 { self.zipping() } else { 1 },
            3 => u64::from(count.trailing_zeros()) + self.permuting(),
            _ => u64::from(count.trailing_zeros() + odd - 1) + self.permuting(),
        };
        while let Some(&first) = sorted.first() {
            let members;
            (members, sorted) =
                sorted.split_at(sorted.partition_point(|&it| self.place(it) - self.place(first) < stride));
            // A structure most likely starts at a multiple of its size.
            let (overhangs, aligned) = (end - least < stride, least - least.rem_euclid(stride));
            let start = match overhangs {
                false => self.place(first).min(end - stride),
                true if end - aligned <= stride && ((least - aligned) as u32).is_multiple_of(self.size()) => aligned,
                true => least,
            };
            if !self.is_store || members.len() == count as usize {
                let cost = self.registers() * (u64::from(count) + members.len() as u64 * shuffles);
                let mut group = self.group(members, Kind::Window { start, count, overhangs }, cost);
                group.pays |= matches!(count, 2 | 4) && members.len() * 2 >= count as usize;
                group.pays &= odd == 1 || self.chooser.machine.permutes_in_registers();
                groups.push(group);
            }
        }
        groups
    }

    fn records(&self, mut sorted: &[Inst]) -> Vec<Group> {
        let (mut groups, lanes, size) = (Vec::new(), self.chooser.lanes, self.size() as i32);
        let may_share = !self.is_store && self.chooser.machine.permutes_in_registers();
        let distinct = (lanes - 1) & if may_share { self.shape.changing() } else { u32::MAX };
        let records = 1 << distinct.count_ones();
        while let Some(&first) = sorted.first() {
            let follows = |&(at, &inst): &(i32, &Inst)| self.place(inst) == self.place(first) + at * size;
            let count = self.register().min(1 << (0..).zip(sorted).take_while(follows).count().ilog2());
            let members;
            (members, sorted) = sorted.split_at(count as usize);
            let follows = |&record: &u32| {
                let lane = lane_of_record(record, distinct);
                lane & self.shape.unknown == 0 && self.shape.steps.offset(lane) == (record * count) as i32 * size
            };
            let run = 1 << (0..records.min(lanes / count)).take_while(follows).count().ilog2();
            let merging = (self.register() / (run * count).min(self.register())).ilog2().min(2);
            let each = self.finding * u64::from(self.shape.is_varying()) + 1 + u64::from(merging) * self.partial(1);
            let vectors = (records * count).div_ceil(lanes);
            let spreading = if records < lanes { u64::from(count) * self.permuting() } else { 0 };
            let shuffles = u64::from(vectors * vectors.ilog2()) * self.zipping() + spreading;
            let cost = u64::from(records / run) * each + shuffles * self.registers();
            let group = self.group(members, Kind::Records { start: self.place(first), count, run, distinct }, cost);
            groups.extend((count > 1 && group.pays && (records / run) as usize <= MAX_PIECES).then_some(group));
        }
        groups
    }

    /// For a load in which the high bits of a lane's number count neighbouring elements.
    fn columns(&self, load: Inst) -> Option<Group> {
        let (lanes, size) = (self.chooser.lanes, self.size());
        let is_column = |&rows: &u32| {
            let lane = |row: u32| row * (lanes / rows);
            (0..rows).all(|row| {
                lane(row) & self.shape.unknown == 0 && self.shape.steps.offset(lane(row)) == (row * size) as i32
            })
        };
        let rows = (2..lanes.ilog2()).rev().map(|log| 1 << log).find(is_column)?;
        let columns = u64::from(lanes / rows);
        let each = self.finding * u64::from(self.shape.is_varying()) + 2 + self.partial(rows);
        let cost = columns * each + u64::from(rows.ilog2()) * self.registers() * self.zipping();
        let is_fit = !self.is_store && columns <= MAX_PIECES as u64 && self.shape.changing() == lanes - 1;
        Some(self.group(&[load], Kind::Columns { rows }, cost)).filter(|group| group.pays && is_fit)
    }

    /// How many lanes in a row use neighbouring elements, unless all do.
    fn run(&self) -> Option<u32> {
        let breaks = |&lane: &u32| {
            lane & self.shape.unknown != 0 || self.shape.steps.offset(lane) != (lane * self.size()) as i32
        };
        (1..self.chooser.lanes).find(breaks)
    }

    /// If a `run` is given, the pieces are just the runs of lanes of the one member, as a store's must be.
    fn pieces(&self, members: &[Inst], run: Option<u32>) -> Option<Group> {
        let (lanes, size, register, steps) = (self.chooser.lanes, self.size(), self.register(), self.shape.steps);
        let (unknown, (least, most)) = (self.shape.unknown & (lanes - 1), steps.extremes());
        let (clusters, first_cluster) = (1 << unknown.count_ones(), || (0..lanes).filter(|lane| lane & unknown == 0));
        let is_whole = first_cluster().all(|lane| steps.offset(lane).unsigned_abs().is_multiple_of(size));
        if members.is_empty() || clusters > MAX_PIECES || most - least > 1 << 20 || !is_whole {
            return None;
        }
        let offsets: Vec<i32> = (0..lanes).map(|lane| steps.offset(lane)).collect();
        let mut places = Vec::new();
        members
            .iter()
            .for_each(|&it| places.extend(first_cluster().map(|lane| self.place(it) + offsets[lane as usize])));
        let mut pieces: Vec<Piece> = vec![];
        if let Some(run) = run {
            pieces.extend(places.into_iter().step_by(run as usize).map(|start| Piece { start, count: run }));
        } else {
            let places = || places.iter().copied();
            let (first, end) = (places().min()?, places().max()? + size as i32);
            let mut next = Some(first);
            while let Some(start) = next.filter(|_| pieces.len() * clusters <= MAX_PIECES) {
                let (bytes, last) = ((register * size) as i32, |limit| places().filter(move |&it| it < limit).max());
                let used = (last(start + bytes)? - start) as u32 / size + 1;
                // A power of two is one instruction, so a piece grows to that if the others vouch for it.
                let count = used.next_power_of_two().min((end - first) as u32 / size);
                pieces.push(Piece { start: start.min(end - (count * size) as i32), count });
                next = places().filter(|&it| it >= start + (used * size) as i32).min();
            }
        }
        if pieces.len() * clusters > MAX_PIECES {
            return None;
        }
        let moving =
            |piece: &Piece| 1 + u64::from(piece.count > 1 && piece.count < register) * self.partial(piece.count);
        let mut cost =
            clusters as u64 * (pieces.iter().map(moving).sum::<u64>() + self.finding * u64::from(unknown != 0));
        for (&inst, part) in members.iter().flat_map(|inst| (0..lanes / register).map(move |part| (inst, part))) {
            // The pieces that this register draws on, each with the lanes that take from it.
            let mut sources: SmallVec<[((u32, usize), u32); 8]> = SmallVec::new();
            for lane in part * register..(part + 1) * register {
                let place = self.place(inst) + offsets[lane as usize];
                let source = (lane & unknown, pieces.iter().position(|it| it.element(place, size).is_some())?);
                match sources.iter_mut().find(|known| known.0 == source) {
                    Some(known) => known.1 += 1,
                    None => sources.push((source, 1)),
                }
            }
            let is_in_place = |count: u32, takers: u32| count == 1 || count == takers && steps.offset(1) == size as i32;
            let permuted = sources.iter().filter(|it| !is_in_place(pieces[it.0.1].count, it.1)).count() as u64;
            let merging = if self.chooser.machine.traits().moves_lanes_through_memory { 5 } else { 1 };
            cost += (sources.len() as u64 - 1) * merging + permuted * self.permuting();
        }
        Some(self.group(members, Kind::Pieces(pieces), cost)).filter(|group| group.pays)
    }

    /// What it costs to move `count` elements, beyond what a whole register does.
    fn partial(&self, count: u32) -> u64 {
        match self.chooser.machine.traits().moves_lanes_through_memory {
            true => 4,
            false if count * self.size() == BLOCK_BYTES => 0,
            false => count.count_ones().into(),
        }
    }
}
