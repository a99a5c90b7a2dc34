//! Emits the accesses that are done together; see `plan::access::groups`.

use alloc::vec::Vec;

use lanelift_ir::{Args, Inst, IntCC, Opcode, Value};
use smallvec::SmallVec;

use super::memory::Access;
use super::{Body, Lanes, both};
use crate::plan::access::{Group, Kind, Piece, lane_of_record};
use crate::plan::assume::Proof;
use crate::plan::lanes::selects;

impl Body<'_, '_> {
    /// Emits the group with this number, if its turn has come with `inst`.
    pub(super) fn access_with_group(&self, inst: Inst, number: usize) {
        let group = &self.accesses.groups[number];
        if Some(&inst) != if group.is_store { group.members.last() } else { group.members.first() } {
            return;
        }
        let members: SmallVec<[Access; 4]> = group.members.iter().map(|&inst| self.describe(inst)).collect();
        let whole = |is_certain: bool| match &group.kind {
            Kind::Pieces(pieces) if group.is_store => self.store_runs(&members[0], pieces),
            Kind::Pieces(pieces) => self.load_pieces(&members, pieces),
            &Kind::Columns { rows } => self.load_columns(&members[0], rows).into_iter().collect(),
            _ if group.is_store => self.store_window(group, &members, None, is_certain),
            &Kind::Records { distinct, .. } => self.load_records(group, &members, distinct),
            Kind::Window { .. } => self.load_window(number, &members, None, is_certain),
        };
        // Where masks go lane by lane, or lanes move through memory, gathers are no worse and smaller.
        let opcode = if group.is_store { Opcode::MaskedStore } else { Opcode::MaskedLoad };
        let is_masked = matches!(group.kind, Kind::Window { .. })
            && self.frame.machine.permutes_in_registers()
            && selects(self.frame.machine, opcode, members[0].lane);
        let partial = || match is_masked {
            true if group.is_store => {
                self.store_window(group, &members, Some(self.window_masks(group, &members)), false)
            }
            true => self.load_window(number, &members, Some(self.window_masks(group, &members)), false),
            false => members.iter().filter_map(|member| self.scattered(member)).collect(),
        };
        let test = self.is_whole(group, &members);
        let loaded = self.usually(test, || whole(test.is_none()), partial);
        for (&inst, vector) in group.members.iter().zip(loaded) {
            self.define(self.source.func.result(inst), Lanes::Vector(vector));
        }
    }

    /// Whether the group may be done with no mask, unless that is certain.
    fn is_whole(&self, group: &Group, members: &[Access]) -> Option<Value> {
        let witnesses = group.witnesses.iter().filter(|inst| !group.members.contains(inst));
        let accesses: SmallVec<[Access; 4]> =
            witnesses.map(|&inst| self.access_of(inst)).chain(members.to_vec()).collect();
        let mut bounds: Vec<_> = Vec::new();
        for access in accesses.iter().filter(|access| access.proof != Proof::AllLanes) {
            bounds.extend(access.address.bounds.iter().cloned());
        }
        let (inst, block) = (members[0].inst, self.block.get());
        if let Some(overhang) = self.accesses.overhang(self.source, inst)
            && !self.is_guarded(inst)
            && !self.source.always_hold(members[0].address, core::slice::from_ref(&overhang), block)
        {
            bounds.push(overhang);
        }
        let needs_all_on = group.is_store && !(matches!(group.kind, Kind::Pieces(_)) && self.masks_runs());
        let all_on = self.active.get().filter(|_| needs_all_on).map(|mask| self.b.vall_true(mask));
        both(self.b, self.all_in_range(&bounds), all_on)
    }

    /// Whether stored runs leave out the lanes that are off, because a scatter would go through memory.
    fn masks_runs(&self) -> bool {
        self.frame.machine.traits().moves_lanes_through_memory
    }

    fn field_of(&self, group: &Group, member: &Access) -> usize {
        (member.address.displacement - group.window().0) as usize / member.address.size as usize
    }

    /// For each vector of the window, the elements that a lane which is on has in range.
    fn window_masks(&self, group: &Group, members: &[Access]) -> Args {
        let (b, lane) = (self.b, members[0].lane);
        let ty = self.vector_type(lane).as_int();
        let valid = |field| match members.iter().find(|member| self.field_of(group, member) == field) {
            Some(member) => b.bmask(ty, self.valid_lanes(member, lane)),
            None => b.bits(ty, 0),
        };
        let zipped = self.zip((0..group.window().1 as usize).map(valid).collect());
        zipped.into_iter().map(|bits| b.vicmp(IntCC::Ne, bits, 0)).collect()
    }

    /// Loads, or stores from `stored`, the `count` lanes from `first` on, which lie from `pointer + offset` on.
    fn move_run(
        &self,
        access: &Access,
        stored: Option<Value>,
        at: (Value, i32),
        first: u32,
        count: u32,
    ) -> Option<Value> {
        self.move_lanes(access, stored, at, first, self.run_mask(access, first, count))
    }

    /// The same for the lanes of a run that `mask` has.
    fn move_lanes(
        &self,
        access: &Access,
        stored: Option<Value>,
        at: (Value, i32),
        first: u32,
        mask: Value,
    ) -> Option<Value> {
        let (b, ty) = (self.b, self.vector_type(access.lane));
        let offset = at.1 - (first * access.address.size) as i32;
        b.with(access.flags, || match stored {
            None => Some(b.masked_load(ty, offset, at.0, mask)),
            Some(value) => b.results(b.masked_store(offset, b.cast(ty, value), at.0, mask)).first().copied(),
        })
    }

    fn run_mask(&self, access: &Access, first: u32, count: u32) -> Value {
        self.b.lanes(self.vector_type(access.lane).as_mask(), |lane| (lane.wrapping_sub(first) < count).into())
    }

    /// Loads or stores vector number `part` of the fields as they lie in memory.
    fn move_part(
        &self,
        group: &Group,
        access: &Access,
        part: u32,
        stored: Option<Value>,
        mask: Option<Value>,
    ) -> Option<Value> {
        let (b, ty, (start, count)) = (self.b, self.vector_type(access.lane), group.window());
        if let Kind::Records { run, distinct, .. } = group.kind {
            let (records, length) = ((self.lane_count() / count).min(1 << distinct.count_ones()), run * count);
            let record = |at: u32| {
                let place = (self.pointer_of_lane(access, lane_of_record(part * records + at, distinct)), start);
                Some((
                    self.move_run(access, stored, place, at * count, length)?,
                    self.run_mask(access, at * count, length),
                ))
            };
            let runs: Vec<_> = (0..records).step_by(run as usize).filter_map(record).collect();
            return runs.into_iter().reduce(|(all, _), (run, mask)| (b.vselect(mask, run, all), mask)).map(|it| it.0);
        }
        let (pointer, offset) = (self.first_pointer(access), start + (part * ty.bytes()) as i32);
        b.with(access.flags, || match (stored, mask) {
            (None, None) => Some(b.load(ty, offset, pointer)),
            (None, Some(mask)) => Some(b.masked_load(ty, offset, pointer, mask)),
            (Some(value), None) => b.results(b.store(offset, value, pointer)).first().copied(),
            (Some(value), Some(mask)) => b.results(b.masked_store(offset, value, pointer, mask)).first().copied(),
        })
    }

    /// If it `is_certain` to run, packed stores may use its vectors.
    fn load_window(&self, number: usize, members: &[Access], masks: Option<Args>, is_certain: bool) -> Args {
        let group = &self.accesses.groups[number];
        let load = |part| self.move_part(group, &members[0], part, None, masks.as_ref().map(|it| it[part as usize]));
        let vectors: Args = (0..group.window().1).filter_map(load).collect();
        let fields = self.unzip(vectors.clone());
        self.windows.borrow_mut()[number] = if is_certain { vectors } else { Args::new() };
        members.iter().map(|it| self.b.cast(self.vector_type(it.lane), fields[self.field_of(group, it)])).collect()
    }

    fn load_records(&self, group: &Group, members: &[Access], distinct: u32) -> Args {
        let (lanes, records, count) = (self.lane_count(), 1 << distinct.count_ones(), group.window().1);
        let parts = (records * count).div_ceil(lanes);
        let vectors = (0..parts).filter_map(|part| self.move_part(group, &members[0], part, None, None)).collect();
        // Either transposes records that fill their vectors, and zips are never the slower.
        let vectors = if count == lanes { self.zip(vectors) } else { self.unzip(vectors) };
        let record_of = |lane| (0..records).find(|&it| lane_of_record(it, distinct) == lane & distinct).unwrap_or(0);
        let spread = |member: &Access| {
            let field = self.field_of(group, member) as u32;
            let (vector, first, step) = match count == lanes {
                true => (field * records / lanes, field * records % lanes, 1),
                false => (field % parts, field / parts, count / parts),
            };
            let mut vector = vectors[vector as usize];
            if records < lanes {
                vector = self.permute(vector, |lane| first + record_of(lane) * step);
            }
            self.b.cast(self.vector_type(member.lane), vector)
        };
        members.iter().map(spread).collect()
    }

    fn load_columns(&self, access: &Access, rows: u32) -> Option<Value> {
        let (b, lanes) = (self.b, self.lane_count());
        let column = |number: u32| {
            let place = (self.pointer_of_lane(access, number), access.address.displacement);
            Some((self.move_run(access, None, place, number * rows, rows)?, self.run_mask(access, number * rows, rows)))
        };
        let columns = (0..lanes / rows).filter_map(column);
        let (by_columns, _) = columns.reduce(|(all, _), (column, mask)| (b.vselect(mask, column, all), mask))?;
        // Each step moves the lowest bit of a lane's number to the top.
        let front = self.run_mask(access, 0, lanes / 2);
        Some((0..rows.ilog2()).fold(by_columns, |x, _| b.vselect(front, b.unzip_even(x, x), b.unzip_odd(x, x))))
    }

    fn store_window(&self, group: &Group, members: &[Access], masks: Option<Args>, is_certain: bool) -> Args {
        let (b, ty, windows) = (self.b, self.vector_type(members[0].lane), self.windows.borrow());
        let field = |field: usize| -> Option<Value> {
            let member = members.iter().find(|member| self.field_of(group, member) == field)?;
            Some(b.cast(ty, self.vector(member.stored?)))
        };
        let packed =
            group.packed.as_ref().filter(|it| is_certain && it.windows().all(|loads| !windows[loads].is_empty()));
        let zipped =
            if packed.is_some() { Args::new() } else { self.zip((0..members.len()).filter_map(field).collect()) };
        for part in 0..members.len() {
            let load = |number: usize| {
                let loads = &self.accesses.groups[number];
                let late = || self.move_part(loads, &self.describe(loads.members[0]), part as u32, None, None);
                if self.may_load_late(loads, group) { late() } else { None }.unwrap_or(windows[number][part])
            };
            let vector = packed.map_or_else(|| zipped[part], |it| b.cast(ty, self.packed_part(it, part as u32, load)));
            self.move_part(group, &members[0], part as u32, Some(vector), masks.as_ref().map(|masks| masks[part]));
        }
        Args::new()
    }

    fn store_runs(&self, access: &Access, pieces: &[Piece]) -> Args {
        let stored = access.stored.map(|value| self.vector(value));
        let (b, count) = (self.b, pieces[0].count);
        let active = self.active.get().filter(|_| self.masks_runs()).map(|on| self.mask_for(access.lane, Some(on)));
        for first in (0..self.lane_count()).step_by(count as usize) {
            let place = (self.pointer_of_lane(access, first), access.address.displacement);
            let run = self.run_mask(access, first, count);
            self.move_lanes(access, stored, place, first, active.map_or(run, |active| b.band(active, run)));
        }
        Args::new()
    }

    fn load_pieces(&self, members: &[Access], pieces: &[Piece]) -> Args {
        let (b, lanes, first) = (self.b, self.lane_count(), &members[0]);
        let shape = self.shapes.of_terms_at(&first.address.terms, self.block.get()).in_elements(first.address.size);
        let ty = self.vector_type(first.lane);
        let mut results: SmallVec<[Option<Value>; 4]> = members.iter().map(|_| None).collect();
        for leader in (0..lanes).filter(|lane| lane & !shape.unknown == 0) {
            let pointer = self.pointer_of_lane(first, leader);
            for (number, piece) in pieces.iter().enumerate() {
                for (member, result) in members.iter().zip(&mut results) {
                    let element = |lane: u32| {
                        let place = member.address.displacement + shape.steps.offset(lane);
                        let is_first = pieces[..number].iter().all(|it| it.element(place, ty.lane_bytes()).is_none());
                        piece.element(place, ty.lane_bytes()).filter(|_| is_first && lane & shape.unknown == leader)
                    };
                    let takers: Vec<(u32, u32)> = (0..lanes).filter_map(|lane| Some((lane, element(lane)?))).collect();
                    let Some(&(lane, at)) = takers.first() else { continue };
                    let scalar = || b.with(first.flags, || b.load(first.lane, piece.start, pointer));
                    if let (1, 1, Some(others)) = (piece.count, takers.len(), *result) {
                        *result = Some(b.insertlane(lane, others, scalar()));
                        continue;
                    }
                    let is_run = takers.len() == piece.count as usize && takers.iter().all(|it| it.0 == lane + it.1);
                    let load = |into| self.move_run(first, None, (pointer, piece.start), into, piece.count);
                    let placed = match piece.count {
                        1 => Some(b.splat(ty, scalar())),
                        _ if is_run => load(lane),
                        _ => load(0).map(|loaded| self.permute(loaded, |lane| element(lane).unwrap_or(at))),
                    };
                    let mask = || b.lanes(ty.as_mask(), |lane| element(lane).is_some().into());
                    *result = placed.map(|placed| result.map_or(placed, |others| b.vselect(mask(), placed, others)));
                }
            }
        }
        let typed = |(member, result): (&Access, Option<Value>)| Some(b.cast(self.vector_type(member.lane), result?));
        members.iter().zip(results).filter_map(typed).collect()
    }
}
