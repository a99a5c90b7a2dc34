//! What fits in a packet, and how soon a result can be used.

use lanelift_hexagon_isa::Class::{self, *};
use lanelift_hexagon_isa::table::*;
use lanelift_hexagon_isa::{Access, Kind};
use lanelift_isel::Reg;
use smallvec::SmallVec;

use crate::inst::{Arg, Inst};
use crate::regs::VECTOR;

/// A bit for each slot that can issue it.
fn slots(class: Class) -> u8 {
    match class {
        Alu | Jump | Solo | VectorExtract => 0b1111,
        VectorAlu | VectorAluPair | VectorShift | VectorPermute | VectorPermuteShift => 0b1111,
        Extended | Multiply | Float | Call | VectorMultiply | VectorMultiplyBoth => 0b1100,
        Control => 0b1000,
        JumpRegister => 0b0100,
        Load | Store | VectorLoad | VectorLoadTemporary => 0b0011,
        NewValueJump | Return | StoreFirstSlot | StoreAlone => 0b0001,
        VectorStore | VectorStoreNew | VectorLoadUnaligned | VectorStoreUnaligned => 0b0001,
    }
}

/// Whether it can only go in slot 2 or 3.
pub fn needs_upper_slot(inst: &Inst) -> bool {
    slots(inst.op.class) & 0b0011 == 0
}

/// Whether it refers to a label that could be out of its reach. In a far function any could be.
pub fn may_need_extender(inst: &Inst, is_far: bool) -> bool {
    let is_short = matches!(inst.op.class, Control | NewValueJump);
    (is_short || is_far) && inst.fields().any(|(field, arg)| field.kind == Kind::Target && matches!(arg, Arg::Label(_)))
}

/// Whether HVX has the units for `insts`.
fn has_units(insts: &[Inst]) -> bool {
    let (mut permutes, mut shifts, mut multiplies, mut pairs, mut any, mut loads) = (0, 0, 0, 0, 0, 0);
    for inst in insts {
        match inst.op.class_on(inst.version) {
            VectorAlu | VectorLoad | VectorStore => any += 1,
            VectorAluPair => pairs += 1,
            VectorMultiply => multiplies += 1,
            VectorMultiplyBoth => multiplies += 2,
            VectorShift => shifts += 1,
            VectorPermute | VectorLoadUnaligned | VectorStoreUnaligned => permutes += 1,
            VectorPermuteShift => (permutes, shifts) = (permutes + 1, shifts + 1),
            _ => {}
        }
        loads += u8::from(inst.op.class.is_vector() && inst.op.class.is_load());
    }
    let free_pairs = u8::from(permutes + shifts == 0) + u8::from(multiplies == 0);
    let total = permutes + shifts + multiplies + 2 * pairs + any;
    permutes <= 1 && shifts <= 1 && multiplies <= 2 && loads <= 1 && pairs <= free_pairs && total <= 4
}

/// No order of `insts` takes fewer packets than this.
pub fn least_packets(insts: &[Inst]) -> usize {
    // What each takes of a packet's words, lower slots, upper slots, multipliers, shifter and permuter, in quarters.
    let shares = |inst: &Inst| {
        let class = inst.op.class_on(inst.version);
        let is_unaligned = matches!(class, VectorLoadUnaligned | VectorStoreUnaligned);
        [
            1 + usize::from(inst.is_extended() || is_unaligned),
            if is_unaligned { 4 } else { 2 * usize::from(inst.accesses_memory()) },
            2 * usize::from(needs_upper_slot(inst)),
            2 * usize::from(class == VectorMultiply) + 4 * usize::from(class == VectorMultiplyBoth),
            4 * usize::from(matches!(class, VectorShift | VectorPermuteShift)),
            4 * usize::from(is_unaligned || matches!(class, VectorPermute | VectorPermuteShift)),
        ]
    };
    let totals = insts.iter().map(shares).fold([0; 6], |sum, each| core::array::from_fn(|at| sum[at] + each[at]));
    totals.into_iter().fold(0, usize::max).div_ceil(4)
}

/// `insts`, which are in program order, from the highest slot down, if they fit in a packet.
pub fn arrange(insts: &[Inst], is_far: bool) -> Option<SmallVec<[Inst; 4]>> {
    let count = |test: fn(Class) -> bool| insts.iter().filter(|inst| test(inst.op.class)).count();
    let extenders = insts.iter().filter(|inst| inst.is_extended() || may_need_extender(inst, is_far)).count();
    let (stores, branches) = (count(Class::is_store), count(Class::is_branch));
    let is_refused = insts.len() + extenders > 4
        || (insts.len() > 1 && count(|class| matches!(class, Solo | VectorExtract)) > 0)
        || (stores > 1 && count(|class| matches!(class, StoreAlone | VectorStoreNew)) > 0)
        || (branches > 1 && (branches > 2 || count(|class| class == Jump) < branches))
        || (count(|class| class == Return) > 0 && insts.iter().any(|inst| inst.op == LOOP0_R || inst.op == LOOP1_R))
        || !has_units(insts);
    let mut owners = [None; 4];
    if is_refused || !give_slots(insts, 0, &mut owners, stores > 0) {
        return None;
    }
    let is_first_of_its_slots = |slot: usize| slot == 0 || owners[slot] != owners[slot - 1];
    Some(
        (0..4)
            .rev()
            .filter(|&slot| is_first_of_its_slots(slot))
            .filter_map(|slot| owners[slot])
            .map(|at| insts[at])
            .collect(),
    )
}

/// Finds slots for the instructions from `next` on, trying the highest first.
fn give_slots(insts: &[Inst], next: usize, owners: &mut [Option<usize>; 4], has_store: bool) -> bool {
    let Some(inst) = insts.get(next) else {
        // Slot 0 has the last access. A load that shares a packet with a store must run first, in slot 1.
        let is_last = |inst: &Inst| {
            if has_store { inst.op.class.is_store() } else { inst.accesses_memory() || inst.op.class == NewValueJump }
        };
        return !insts.iter().any(Inst::accesses_memory) || owners[0].is_some_and(|at| is_last(&insts[at]));
    };
    let class = inst.op.class;
    let width = if matches!(class, VectorLoadUnaligned | VectorStoreUnaligned) { 2 } else { 1 };
    for slot in (0..4).rev().filter(|slot| slots(class) >> slot & 1 != 0) {
        let overtakes = class.is_branch() && owners[..slot].iter().flatten().any(|&at| insts[at].op.class.is_branch());
        if overtakes || owners[slot..slot + width].iter().any(Option::is_some) {
            continue;
        }
        owners[slot..slot + width].fill(Some(next));
        if give_slots(insts, next + 1, owners, has_store) {
            return true;
        }
        owners[slot..slot + width].fill(None);
    }
    false
}

/// How many packets after `producer` should `consumer` come, which reads `reg` through the field at `position`?
pub fn latency(producer: &Inst, consumer: &Inst, position: Option<usize>, reg: Reg) -> u8 {
    if reg.class() == VECTOR {
        return if consumer.op.class.reads_vectors_early() && position.is_some() { 2 } else { 1 };
    }
    let is_address = producer.op.class == Load
        && producer.args[0].regs().iter().all(|&loaded| loaded != reg)
        && !producer.op.is_predicated;
    match producer.op.class {
        Multiply if position.is_none() => 1,
        Load if is_address => 1,
        Load | Multiply | Float => 2,
        _ => 1,
    }
}

/// Whether a new-value store or jump in the same packet can take `reg` from `producer`.
pub fn forwards(producer: &Inst, reg: Reg) -> bool {
    let first = producer.fields().find(|(field, _)| field.access() != Access::Read);
    let class = producer.op.class;
    let is_unfit = producer.op.is_predicated || class.is_store() || (class.is_vector() && class.is_load());
    !is_unfit && first.is_some_and(|(_, &arg)| arg == Arg::Reg(reg))
}
