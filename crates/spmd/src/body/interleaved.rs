//! Accesses to arrays of small vectors or structures. The lanes' elements lie a few apart, so the whole window is
//! loaded and unzipped, or zipped and stored, for all of its fields at once.

use alloc::vec::Vec;

use lanelift_ir::{Args, Block, Flags, Inst, IntCC, Opcode, Props, RegionData, Value};
use smallvec::SmallVec;

use super::memory::Access;
use super::{Body, Lanes, both};
use crate::analysis::{Proof, Window};
use crate::lanes::selects;

/// Accesses to one window with nothing between them that could see their order.
pub struct Group {
    window: Window,
    members: SmallVec<[Inst; 4]>,
    is_store: bool,
    is_open: bool,
}

impl Body<'_, '_> {
    pub(super) fn group_accesses(&self, block: Block) {
        let (source, mut groups) = (self.source, Vec::<Group>::new());
        for &inst in &source.func[block].insts {
            let data = &source.func[inst];
            let is_store = data.opcode == Opcode::RegionStore;
            let is_plain =
                matches!(data.opcode, Opcode::RegionLoad | Opcode::RegionStore) && !data.flags.has(Flags::VOLATILE);
            let address = source.addresses[inst]
                .as_ref()
                .filter(|&address| is_plain && !matches!(source.region(address), RegionData::Private { .. }));
            let window =
                address.and_then(|address| address.window(self.shapes.of_terms_at(&address.terms, block).stride()?));
            let window = window.filter(|window| window.count != 3 || self.frame.machine.permutes_in_registers());
            let phase =
                |inst: Inst, window: &Window| source.addresses[inst].as_ref().map(|address| address.phase(window));
            let is_free = |group: &Group| {
                group.members.iter().all(|&member| phase(member, &group.window) != phase(inst, &group.window))
            };
            let is_own = |group: &Group| {
                group.is_open && Some(&group.window) == window.as_ref() && group.is_store == is_store && is_free(group)
            };
            let own = groups.iter().position(is_own);
            // Loads are done with the first of their group, and stores with the last.
            let is_apart = address.is_none() && is_plain || self.frame.is_invariant(inst);
            if data.opcode.has_any(Props::READS | Props::WRITES) && !is_apart {
                let conflicts = |(index, group): &(usize, &mut Group)| {
                    let region = group.window.bound.region;
                    let is_elsewhere = address.is_some_and(|address| {
                        let is_other_field = Some(&group.window) == window.as_ref() && is_free(group);
                        self.assumptions.are_apart([region, address.region]) || group.is_store && is_other_field
                    });
                    Some(*index) != own && !is_elsewhere && (group.is_store || !is_plain || is_store)
                };
                groups.iter_mut().enumerate().filter(conflicts).for_each(|(_, group)| group.is_open = false);
            }
            match (own, window) {
                (Some(index), _) => groups[index].members.push(inst),
                (_, Some(window)) => {
                    groups.push(Group { window, members: SmallVec::from_slice(&[inst]), is_store, is_open: true })
                }
                _ => {}
            }
        }
        groups.retain(|group| !group.is_store || group.members.len() == group.window.count as usize);
        *self.groups.borrow_mut() = groups;
    }

    /// Says whether the access is in a group, and emits that group if its turn has come.
    pub(super) fn access_with_group(&self, inst: Inst) -> bool {
        let groups = self.groups.borrow();
        let Some(group) = groups.iter().find(|group| group.members.contains(&inst)) else { return false };
        if Some(&inst) == if group.is_store { group.members.last() } else { group.members.first() } {
            self.emit_group(group);
        }
        true
    }

    fn emit_group(&self, group: &Group) {
        let b = self.b;
        let members: SmallVec<[Access; 4]> = group.members.iter().map(|&inst| self.describe(inst)).collect();
        // Without checks nothing says that the fields between those in use are there.
        let is_covered = self.frame.checks_bounds || members.len() == group.window.count as usize;
        let is_proven = is_covered && members.iter().all(|member| member.proof == Proof::AllLanes);
        let bounds = members.iter().flat_map(|member| &member.address.bounds).chain([&group.window.bound]);
        let all_on = self.active.get().filter(|_| group.is_store).map(|mask| b.vall_true(mask));
        let is_whole = both(b, self.all_in_range(bounds.filter(|_| !is_proven)), all_on);
        let access = |masks: Option<Args>| match group.is_store {
            true => self.store_window(group, &members, masks),
            false => self.load_window(group, &members, masks),
        };
        // Where masks go lane by lane, or lanes move through memory, gathers are no worse and smaller.
        let has_masked = self.frame.machine.permutes_in_registers()
            && selects(
                self.frame.machine,
                if group.is_store { Opcode::MaskedStore } else { Opcode::MaskedLoad },
                members[0].lane,
            );
        let loaded = self.usually(
            is_whole,
            || access(None),
            || match has_masked {
                true => access(Some(self.window_masks(group, &members))),
                false => members.iter().filter_map(|member| self.scattered(member)).collect(),
            },
        );
        for (&inst, vector) in group.members.iter().zip(loaded) {
            self.define(self.source.func.result(inst), Lanes::Vector(vector));
        }
    }

    /// For each vector of the window, the elements that a lane which is on has in range.
    fn window_masks(&self, group: &Group, members: &[Access]) -> Args {
        let (b, lane) = (self.b, members[0].lane);
        let ty = self.vector_type(lane).as_int();
        let valid = |phase| match members.iter().find(|member| member.address.phase(&group.window) == phase) {
            Some(member) => b.bmask(ty, self.valid_lanes(member, lane)),
            None => b.bits(ty, 0),
        };
        let zipped = self.zip((0..group.window.count as usize).map(valid).collect());
        zipped.into_iter().map(|bits| b.vicmp(IntCC::Ne, bits, 0)).collect()
    }

    fn zip(&self, fields: Args) -> Args {
        let b = self.b;
        match fields[..] {
            [x, y, z] => (0..3).map(|third| b.zip_third(third, x, y, z)).collect(),
            _ => (0..fields.len().ilog2()).fold(fields, |vectors, _| {
                let (first, second) = vectors.split_at(vectors.len() / 2);
                first.iter().zip(second).flat_map(|(&x, &y)| [b.zip_low(x, y), b.zip_high(x, y)]).collect()
            }),
        }
    }

    fn load_window(&self, group: &Group, members: &[Access], masks: Option<Args>) -> Args {
        let (b, ty, pointer) = (self.b, self.vector_type(members[0].lane), self.first_pointer(&members[0]));
        let load = |index: u32| {
            let offset = group.window.bound.constant + (index * ty.bytes()) as i32;
            b.with(members[0].flags, || match &masks {
                Some(masks) => b.masked_load(ty, offset, pointer, masks[index as usize]),
                None => b.load(ty, offset, pointer),
            })
        };
        let loaded: Args = (0..group.window.count).map(load).collect();
        let fields: Args = match loaded[..] {
            [x, y, z] => (0..3).map(|first| b.unzip_third(first, x, y, z)).collect(),
            _ => (0..group.window.count.ilog2()).fold(loaded, |vectors, _| {
                let unzip = |opcode| vectors.chunks(2).map(move |pair| b.op(opcode, pair));
                unzip(Opcode::UnzipEven).chain(unzip(Opcode::UnzipOdd)).collect()
            }),
        };
        members
            .iter()
            .map(|member| b.cast(self.vector_type(member.lane), fields[member.address.phase(&group.window)]))
            .collect()
    }

    fn store_window(&self, group: &Group, members: &[Access], masks: Option<Args>) -> Args {
        let (b, ty, pointer) = (self.b, self.vector_type(members[0].lane), self.first_pointer(&members[0]));
        let field = |phase: usize| -> Option<Value> {
            let member = members.iter().find(|member| member.address.phase(&group.window) == phase)?;
            Some(b.cast(ty, self.vector(member.stored?)))
        };
        for (index, vector) in self.zip((0..members.len()).filter_map(field).collect()).into_iter().enumerate() {
            let offset = group.window.bound.constant + index as i32 * ty.bytes() as i32;
            b.with(members[0].flags, || match &masks {
                Some(masks) => b.masked_store(offset, vector, pointer, masks[index]),
                None => b.store(offset, vector, pointer),
            });
        }
        Args::new()
    }
}
