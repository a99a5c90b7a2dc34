//! Finds the accesses of a block whose places differ by constants, and which may be done together.
//!
//! Loads are done with the first of their group and stores with the last, so nothing between may see their order.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::{Block, Flags, Inst, Props, Region, RegionData};
use smallvec::{SmallVec, smallvec};

use super::{Accesses, Chooser, Form};
use crate::analysis::Address;

/// The most families that are open at once, and the most members of one.
const MAX_OPEN: usize = 32;
const MAX_MEMBERS: usize = 64;
/// The most buffers that one family takes to be apart from its own.
const MAX_APART: usize = 4;

pub struct Family {
    /// In the order of the block. No two have one place.
    pub members: SmallVec<[Inst; 4]>,
    pub is_store: bool,
    pub apart: SmallVec<[[Region; 2]; 2]>,
    /// The buffers that were accessed since the last member.
    passed: SmallVec<[Region; 2]>,
}

impl Chooser<'_> {
    pub(super) fn address(&self, inst: Inst) -> &Address {
        self.source.addresses[inst].as_deref().expect("an access has an address")
    }

    pub(super) fn families(&self, block: Block, accesses: &Accesses) -> Vec<Family> {
        let (source, mut open, mut closed) = (self.source, Vec::<Family>::new(), Vec::new());
        for &inst in source.func[block].insts.iter().filter(|&&inst| !source.is_hoisted(inst)) {
            let data = &source.func[inst];
            if !matches!(data.opcode, RegionLoad | RegionStore) || data.flags.has(Flags::VOLATILE) {
                if data.opcode.has_any(Props::READS | Props::WRITES) {
                    closed.append(&mut open);
                }
                continue;
            }
            let (address, is_store) = (self.address(inst), data.opcode == RegionStore);
            let is_sibling = |family: &Family| {
                let own = self.address(family.members[0]);
                (own.region, &own.terms, own.size) == (address.region, &address.terms, address.size)
                    && family.members.iter().all(|&member| {
                        let distance = self.address(member).displacement - address.displacement;
                        distance != 0 && distance.unsigned_abs().is_multiple_of(address.size)
                    })
            };
            let goes_on = |family: &mut Family| {
                let region = self.address(family.members[0]).region;
                let may_overlap = source.is_buffer(region) && source.is_buffer(address.region);
                match region == address.region {
                    _ if !family.is_store && !is_store => true,
                    // A later load of the family must still see this store.
                    true => family.is_store && is_sibling(family),
                    false if may_overlap => {
                        family.passed.extend(Some(address.region).filter(|it| !family.passed.contains(it)));
                        self.may_assume && family.apart.len() + family.passed.len() <= MAX_APART
                    }
                    false => true,
                }
            };
            closed.extend(open.extract_if(.., |family| !goes_on(family)));
            let is_private = matches!(source.region(address), RegionData::Private { .. });
            if accesses.forms[inst] != Form::Scattered || is_private && self.strip.is_none() {
                continue;
            }
            let is_own = |it: &&mut Family| it.is_store == is_store && it.members.len() < MAX_MEMBERS && is_sibling(it);
            if let Some(family) = open.iter_mut().find(is_own) {
                family.members.push(inst);
                for pair in core::mem::take(&mut family.passed).into_iter().map(|other| [address.region, other]) {
                    family.apart.extend(Some(pair).filter(|pair| !family.apart.contains(pair)));
                }
                continue;
            }
            if open.len() == MAX_OPEN {
                closed.push(open.remove(0));
            }
            open.push(Family { members: smallvec![inst], is_store, apart: smallvec![], passed: smallvec![] });
        }
        closed.append(&mut open);
        closed
    }
}
