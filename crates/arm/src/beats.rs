//! Orders the instructions of Helium loops so that neighbours overlap, after allocation.
//!
//! A Cortex-M55 takes two cycles for a vector instruction, but starts the next after one if that needs another unit.

use alloc::vec::Vec;

use lanelift_arm_common::{Arg, Asm, Guard, MInst, Merging, Touched, VECTOR};
use lanelift_arm_isa::Effect;

/// Instructions are ordered in runs of at most this many, which keeps the cost linear.
const WINDOW: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Scalar,
    Memory,
    Integer,
    /// Floats, and multiplies of any kind.
    Multiplier,
}

fn unit_of(asm: &Asm) -> Unit {
    let mnemonic = asm.op.forms[0].text.split(' ').next().unwrap_or_default();
    match asm.op.effect {
        Effect::Load | Effect::Store => Unit::Memory,
        _ if !asm.args.iter().any(|arg| matches!(arg, Arg::Reg(operand) if operand.reg.class() == VECTOR)) => {
            Unit::Scalar
        }
        _ if [".f", "mul", "vml"].iter().any(|part| mnemonic.contains(part)) => Unit::Multiplier,
        _ => Unit::Integer,
    }
}

/// Guarded instructions stay together in their blocks, and scalar ones are left where the addressing modes want them.
fn may_move(inst: &MInst) -> bool {
    inst.real().is_some_and(|asm| match asm.op.effect {
        _ if asm.guard != Guard::None || asm.args.contains(&lanelift_arm_common::P0.into()) => false,
        Effect::Pure => unit_of(asm) != Unit::Scalar,
        Effect::Load | Effect::Store => asm.merging != Merging::Never,
        _ => false,
    })
}

pub fn alternate_units(insts: &mut [MInst]) {
    insts
        .chunk_by_mut(|a, b| may_move(a) && may_move(b))
        .flat_map(|run| run.chunks_mut(WINDOW))
        .filter(|run| run.len() > 2)
        .for_each(order);
}

/// List scheduling: of the instructions that are ready, takes one for another unit than the last, preferring the unit
/// with the most work left, and then the earliest.
fn order(run: &mut [MInst]) {
    let insts: Vec<Asm> = run.iter().filter_map(MInst::real).copied().collect();
    let facts: Vec<(Unit, Touched, Effect)> =
        insts.iter().map(|asm| (unit_of(asm), asm.touched(), asm.op.effect)).collect();
    let must_follow = |later: usize, earlier: usize| {
        let ((a_unit, a, a_effect), (b_unit, b, b_effect)) = (facts[earlier], facts[later]);
        a.clashes(b)
            || (a_unit, b_unit) == (Unit::Memory, Unit::Memory) && (a_effect, b_effect) != (Effect::Load, Effect::Load)
    };
    let set_of = |test: &dyn Fn(usize) -> bool| {
        (0..insts.len()).filter(|&index| test(index)).fold(0_u32, |set, index| set | 1 << index)
    };
    let before: Vec<u32> =
        (0..insts.len()).map(|later| set_of(&|earlier| earlier < later && must_follow(later, earlier))).collect();
    let units = [Unit::Scalar, Unit::Memory, Unit::Integer, Unit::Multiplier]
        .map(|unit| set_of(&|index| facts[index].0 == unit));
    let (mut left, mut last) = (set_of(&|_| true), Unit::Scalar);
    for place in run {
        let ready = (0..insts.len()).filter(|&index| left >> index & 1 == 1 && before[index] & left == 0);
        let frees_other_unit = |index: usize| {
            let others = left & !units[facts[index].0 as usize];
            (0..insts.len()).any(|other| others >> other & 1 == 1 && before[other] & left & !(1 << index) == 0)
        };
        let merit = |&index: &usize| {
            let unit = facts[index].0;
            (unit != last, frees_other_unit(index), (units[unit as usize] & left).count_ones(), usize::MAX - index)
        };
        let next = ready.max_by_key(merit).expect("the earliest instruction that is left is ready");
        (*place, left, last) = (insts[next].into(), left & !(1 << next), facts[next].0);
    }
}
