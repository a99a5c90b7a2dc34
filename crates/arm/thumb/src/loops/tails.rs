//! Tail predication: a loop that masks its accesses by the lanes left to do becomes `dlstp` and `letp`.
//!
//! The processor then masks every vector instruction of the last iteration. That is safe only if nothing looks at the
//! lanes that are off, which is checked before allocation, and if the allocator adds no copy, which is checked after.

use alloc::vec::Vec;

use lanelift_arm_common::{Arg, Asm, Cond, Guard, MInst, P0, Test, VECTOR, asm};
use lanelift_arm_isa::thumb::{helium::*, integer::*, vector};
use lanelift_arm_isa::{Effect, Op};
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::{Controls, IntCC};
use lanelift_isel::{Code, HasOperands, Reg, for_each_operand};

use super::{HARDWARE_LOOPS, Shape};

/// With a core register for an operand, these work on each lane alone.
static SCALAR_FORMS: [Op; 16] = [
    VADD_R, VSUB_R, VMUL_R, VQADD_S_R, VQADD_U_R, VQSUB_S_R, VQSUB_U_R, VADD_F_R, VSUB_F_R, VMUL_F_R, VMLA_R, VMLAS_R,
    VFMA_F_R, VFMAS_F_R, VSHL_S_R, VSHL_U_R,
];

/// A loop that may predicate its tail. It ends with its compare, its decrement and its branch.
pub struct Candidate {
    shape: Shape,
    length: usize,
    mask: usize,
}

/// Whether no byte of the result depends on another lane of `lane_bits`.
fn is_lanewise(asm: &Asm, lane_bits: i32) -> bool {
    let is_listed = SCALAR_FORMS.contains(&asm.op) || vector::ROWS.iter().any(|row| row.1 == asm.op);
    let is_bitwise = asm.size() == 64 && asm.op != vector::VREV16;
    is_listed && asm.op != vector::VREV32 && asm.op != vector::VREV64 && (is_bitwise || asm.size() <= lane_bits)
}

/// Checks a loop before allocation. `reads` counts the reads of each register in the function.
pub fn candidate(code: &mut Code<MInst>, shape: Shape, reads: &[u32]) -> Option<Candidate> {
    let (body, back) = (&code[shape.header], &code[shape.back]);
    let (MInst::Branch(Test::Flags(cond)), insts) = body.insts.split_last()? else { return None };
    let insts: Vec<&Asm> = insts.iter().map(MInst::real).collect::<Option<_>>()?;
    let mask = insts.iter().position(|asm| asm.op == VCTP && asm.guard == Guard::None)?;
    let (lane_bits, left) = (insts[mask].size(), insts[mask].reg(2));
    let lanes = Arg::from(128 / lane_bits);
    let decrement = insts.iter().position(|asm| asm.op == SUB_IMM && asm.reg(1) == left && asm.args[2] == lanes)?;
    let (compare, next) = (insts.len() - 1, insts[decrement].reg(0));
    let param = body.params.iter().position(|&param| param == left)?;
    let repeats_if = if body.succs[0] == shape.back { *cond } else { cond.inverse() };
    let is_mask =
        |asm: &Asm| asm.op == VCTP && asm.guard == Guard::None && asm.size() == lane_bits && asm.reg(2) == left;
    let masks = insts.iter().filter(|asm| is_mask(asm)).count() as u32;
    let counts_lanes = shape.header == shape.latch
        && insts[compare].op == CMP_IMM
        && (insts[compare].reg(0), insts[compare].args[1]) == (left, lanes)
        && repeats_if == Cond::of_int(IntCC::Ugt)
        && back.args[param] == next
        && (reads[left.index()], reads[next.index()]) == (2 + masks, 1);
    if !counts_lanes {
        return None;
    }

    let mut inside: BTreeMap<Reg, u32> = BTreeMap::new();
    back.args.iter().for_each(|&arg| *inside.entry(arg).or_default() += 1);
    for &&(mut asm) in &insts {
        asm.operands(&mut for_each_operand(|reg, role| {
            *inside.entry(*reg).or_default() += u32::from(!role.access.writes())
        }));
    }
    let is_safe = |(position, &&(mut asm)): (usize, &&Asm)| {
        let uses_vectors = asm.args.iter().any(|arg| matches!(arg, Arg::Reg(operand) if operand.reg.class() == VECTOR));
        let uses_p0 = asm.args.contains(&P0.into());
        let is_masked = asm.guard == Guard::Lanes && position > mask;
        let keeps_other_lanes = is_masked && asm.op.effect == Effect::Pure;
        let is_local = |reg: Reg| reg.class() != VECTOR || inside[&reg] == reads[reg.index()];
        let results_are_safe = keeps_other_lanes || asm.results().all(|result| is_local(result.reg));
        is_mask(&asm)
            || !uses_p0
                && (!uses_vectors
                    || results_are_safe && (is_masked || asm.guard == Guard::None && is_lanewise(&asm, lane_bits)))
    };
    let length = body.insts.len();
    if !insts.iter().enumerate().all(is_safe) {
        return None;
    }
    // After the compare, the decrement can reuse the count's register.
    code[shape.header].insts[decrement..=compare].rotate_left(1);
    Some(Candidate { shape, length, mask: mask - usize::from(decrement < mask) })
}

/// Rewrites the loop after allocation, unless that added anything to it.
pub fn predicate(code: &mut Code<MInst>, candidate: &Candidate, controls: &Controls) {
    let Candidate { ref shape, length, mask } = *candidate;
    if code[shape.header].insts.len() != length || code[shape.back].insts.len() != 1 || !controls.allow(HARDWARE_LOOPS)
    {
        return;
    }
    let body = &mut code[shape.header];
    let Some(&mask) = body.insts[mask].real() else { return };
    body.insts.truncate(length - 3);
    body.insts.retain_mut(|inst| {
        let MInst::Real(asm) = inst else { return true };
        if asm.guard == Guard::Lanes {
            asm.guard = Guard::None;
        }
        asm.op != VCTP
    });
    body.insts.push(MInst::Branch(Test::Loop { lane_bits: Some(mask.size() as u8) }));
    if body.succs[0] != shape.back {
        body.succs.swap(0, 1);
    }
    let entry = &mut code[shape.entry].insts;
    entry.insert(entry.len() - 1, asm!(DLSTP, mask.size(), mask.reg(2)).into());
}
