//! Loads two neighbouring `i16`s as one word. Shaders spell their words so where a block is only aligned to two bytes.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::target::{Action, Machine, Operation};
use lanelift_ir::types::{I16, I32};
use lanelift_ir::{Builder, Flags, Function, Imm, Inst, InstData, Props, Region, Switch};

use super::proof::IN_RANGE;
use super::rewrite::unwritten;
use crate::analysis::{Address, Index};
use crate::prepare::drop_replaced;

/// One load for two neighbouring halves.
pub const JOIN_HALVES: Switch = Switch::for_speed("join-halves");

/// Marks a load whose place need not be a multiple of its size. The kernel does not write its region, since what
/// compares the places of loads and stores counts on whole elements.
pub const UNALIGNED: Flags = Flags::IN_ORDER;

/// How many loads back the first half is looked for.
const MAX_DISTANCE: usize = 4;

/// The flags for the access that a kernel's `load` becomes, from those that it would usually have.
pub fn access_flags(load: &InstData, usual: Flags) -> Flags {
    match load.flags.has(UNALIGNED) {
        true => usual.without(UNALIGNED | Flags::ALIGNED | Flags::LANE_ALIGNED),
        false => usual,
    }
}

/// Returns whether anything changed.
pub fn join_loads(func: &mut Function, machine: &dyn Machine) -> bool {
    let words = I32.with_lanes((machine.traits().vector_bytes / 4).max(2));
    let is_cheap = |ty| machine.action(&Operation { imm: Imm::Offset(0), ..Operation::new(Load, ty) }) == Action::Legal;
    if !is_cheap(I32) || !is_cheap(words) {
        return false;
    }
    let (unwritten, mut changed) = (unwritten(func), false);
    for block in func.layout.clone() {
        let (pairs, mut joined) = (pairs(func, &func[block].insts, &unwritten), Vec::new());
        for inst in core::mem::take(&mut func[block].insts) {
            let Some(&(_, [low, high])) = pairs.iter().find(|pair| pair.0 == inst) else {
                func[block].insts.push(inst);
                continue;
            };
            let (mut data, loc) = (func[inst].clone(), func.loc(inst));
            if let Imm::Access(access) = &mut data.imm
                && inst == high
            {
                access.offset -= 2;
            }
            let word = func.append(block, InstData { ty: I32, flags: data.flags | UNALIGNED, ..data }, loc);
            let b = Builder::new(func, block);
            for (half, shift) in [(low, 0), (high, 16)] {
                joined.push((b.result(half), b.ireduce(I16, b.ushr(b.result(word), shift))));
            }
        }
        changed |= !joined.is_empty();
        joined.into_iter().for_each(|(old, new)| func.alias(old, new));
    }
    drop_replaced(func);
    changed
}

/// The loads of a block that have a neighbour soon after them, each with the lower and the upper of the two.
fn pairs(func: &Function, insts: &[Inst], unwritten: &[Region]) -> Vec<(Inst, [Inst; 2])> {
    let (mut pairs, mut waiting) = (Vec::new(), Vec::<(Inst, Address, Index)>::new());
    for &inst in insts {
        let data = &func[inst];
        if data.opcode.has(Props::WRITES) || data.flags.has(Flags::VOLATILE) {
            waiting.clear();
        }
        let is_half = data.opcode == RegionLoad && data.ty == I16 && data.flags == IN_RANGE;
        let Some(address) = is_half.then(|| Address::of(func, data)).flatten() else { continue };
        let mut place = Index::over(func, &address.terms, &|_| false);
        place.constant = place.constant.wrapping_add_signed(address.displacement);
        // Halves whose places are two bytes apart from lane to lane fill their lanes as they are.
        let is_sparse = place.terms.iter().all(|term| term.factor != 2);
        if !is_sparse || !unwritten.contains(&address.region) {
            continue;
        }
        let neighbour = |distance: i32| {
            waiting.iter().rposition(|(_, own, other)| {
                own.region == address.region
                    && other.terms == place.terms
                    && other.constant == place.constant.wrapping_add_signed(distance)
            })
        };
        let above = neighbour(2).filter(|&at| func[waiting[at].0].imm.access().offset >= 2);
        match neighbour(-2).or(above) {
            Some(at) => {
                let first = waiting.remove(at).0;
                pairs.push((first, if above == Some(at) { [inst, first] } else { [first, inst] }));
            }
            None => waiting.push((inst, address, place)),
        }
        waiting.drain(..waiting.len().saturating_sub(MAX_DISTANCE));
    }
    pairs
}
