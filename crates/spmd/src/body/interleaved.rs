//! Accesses to arrays of small vectors or structures. The lanes' elements lie a few apart, so the whole window is
//! loaded and unzipped, or zipped and stored, for all of its fields at once.

use alloc::vec::Vec;

use lanelift_ir::{Args, Block, Flags, Inst, Opcode, Props, RegionData, Value};
use smallvec::SmallVec;

use super::memory::Access;
use super::{Body, Lanes, both};
use crate::analysis::{Proof, Window};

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
            let phase =
                |inst: Inst, window: &Window| source.addresses[inst].as_ref().map(|address| address.phase(window));
            let is_own = |group: &Group| {
                let is_free =
                    || group.members.iter().all(|&member| phase(member, &group.window) != phase(inst, &group.window));
                group.is_open && Some(&group.window) == window.as_ref() && group.is_store == is_store && is_free()
            };
            let own = groups.iter().position(is_own);
            // Loads are done with the first of their group, and stores with the last.
            let is_apart = address.is_none() && is_plain || self.frame.is_invariant(inst);
            if data.opcode.has_any(Props::READS | Props::WRITES) && !is_apart {
                let conflicts = |(index, group): &(usize, &mut Group)| {
                    Some(*index) != own && (group.is_store || !is_plain || is_store)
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
        let whole =
            || if group.is_store { self.store_window(group, &members) } else { self.load_window(group, &members) };
        let loaded =
            self.usually(is_whole, whole, || members.iter().filter_map(|member| self.scattered(member)).collect());
        for (&inst, vector) in group.members.iter().zip(loaded) {
            self.define(self.source.func.result(inst), Lanes::Vector(vector));
        }
    }

    fn load_window(&self, group: &Group, members: &[Access]) -> Args {
        let (b, ty, pointer) = (self.b, self.vector_type(members[0].lane), self.first_pointer(&members[0]));
        let load = |index: u32| {
            b.with(members[0].flags, || b.load(ty, group.window.bound.constant + (index * ty.bytes()) as i32, pointer))
        };
        let fields =
            (0..group.window.count.ilog2()).fold((0..group.window.count).map(load).collect(), |vectors: Args, _| {
                let unzip = |opcode| vectors.chunks(2).map(move |pair| b.op(opcode, pair));
                unzip(Opcode::UnzipEven).chain(unzip(Opcode::UnzipOdd)).collect()
            });
        members
            .iter()
            .map(|member| b.cast(self.vector_type(member.lane), fields[member.address.phase(&group.window)]))
            .collect()
    }

    fn store_window(&self, group: &Group, members: &[Access]) -> Args {
        let (b, ty, pointer) = (self.b, self.vector_type(members[0].lane), self.first_pointer(&members[0]));
        let field = |phase: usize| -> Option<Value> {
            let member = members.iter().find(|member| member.address.phase(&group.window) == phase)?;
            Some(b.cast(ty, self.vector(member.stored?)))
        };
        let vectors =
            (0..group.window.count.ilog2()).fold((0..members.len()).filter_map(field).collect(), |vectors: Args, _| {
                let (first, second) = vectors.split_at(vectors.len() / 2);
                first.iter().zip(second).flat_map(|(&x, &y)| [b.zip_low(x, y), b.zip_high(x, y)]).collect()
            });
        for (index, vector) in (0..).zip(vectors) {
            b.with(members[0].flags, || {
                b.store(group.window.bound.constant + index * ty.bytes() as i32, vector, pointer)
            });
        }
        Args::new()
    }
}
