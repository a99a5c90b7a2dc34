//! Checks every row of the table against llvm-mc.

use std::prelude::rust_2024::*;
use std::{format, vec};

use lanelift_isel::LabelNames;
use lanelift_testkit::{Assembler, Random};

use super::*;
use crate::regs::{MASK, RSP, VECTOR, gpr};

/// Enough to meet each register in each field, and each shape of address.
const SAMPLES: usize = 48;

fn sample(op: Op, size: Size, random: &mut Random) -> Inst {
    let operands = op.row().operands;
    let in_memory = random.below(2) == 0;
    // A gather's three vectors must differ.
    let is_gather = operands.iter().any(|operand| operand.field == Field::VectorMem);
    let first = random.below(32);
    let vectors = if op.row().encoding.scheme == Scheme::Vex || random.below(3) == 0 { 16 } else { 32 };
    let mut arg = |(position, operand): (usize, &Operand)| {
        let count = match operand.class() {
            Some(MASK) => 8,
            Some(VECTOR) => vectors,
            _ if operand.field == Field::VectorMem => vectors,
            _ => 16,
        };
        let number = (if is_gather { first + 5 * position } else { random.below(32) } % count) as u8;
        match (operand.field, operand.class()) {
            (Field::Named(reg) | Field::Hidden(reg), _) => Arg::Reg(reg),
            (Field::Condition, _) => Arg::Imm(number.into()),
            (Field::Imm8, _) => Arg::Imm(random.pick(&[2, 7, 31, 200])),
            (Field::Imm64, _) => Arg::Imm(random.bits() as i64),
            (Field::Imm | Field::ImmShort, _) => {
                let unused_bits = 64 - random.pick(&[7, 8, 9, 32]).min(8 * size.bytes());
                Arg::Imm(random.bits() as i64 >> unused_bits)
            }
            (_, Some(class)) if !(in_memory && operand.takes_memory()) => Arg::Reg(Reg::physical(class, number)),
            (field, _) => {
                let reg = if field == Field::VectorMem { Reg::physical(VECTOR, number) } else { gpr(number % 16) };
                let has_index = is_gather || (reg != RSP && random.below(2) == 0);
                Arg::Mem(Address {
                    base: Base::Reg(gpr(random.below(16) as u8)),
                    index: has_index.then_some(Index { reg, shift: random.below(4) as u8 }),
                    offset: random.pick(&[0, 0, 127, -128, 128, -129, 8, -64, 127 * 64, 128 * 64, i32::MIN]),
                })
            }
        }
    };
    let inst = Inst::new(op, size, &operands.iter().enumerate().map(&mut arg).collect::<Vec<_>>());
    let masking = match op {
        _ if is_gather && inst.is_evex() => Masking::Own,
        Op::Vaddps | Op::Vpsubb | Op::Vmovdqu16 | Op::Vpmovzxbd => random.pick(&[Masking::Zero, Masking::Merge]),
        Op::Vpcmpud | Op::Vpblendmq | Op::Vmovdqu8Store | Op::Vpmovdb => Masking::Own,
        _ => return inst,
    };
    inst.under(masking, Reg::physical(MASK, 1 + random.below(7) as u8))
}

/// Many instructions have several encodings, and llvm-mc may choose another than ours. So our bytes are
/// disassembled, and that text must assemble to the same bytes as our own text.
#[test]
fn every_row_agrees_with_llvm_mc() {
    let Some(llvm) = Assembler::find(&["-triple=x86_64"]) else { return };
    let mut random = Random(1);
    let mut insts = vec![];
    for (op, row) in ROWS {
        for size in Size::ALL.into_iter().filter(|size| (row.sizes.least..=row.sizes.most).contains(size)) {
            insts.extend((0..SAMPLES).map(|_| sample(*op, size, &mut random)));
        }
    }
    let bytes: Vec<u8> = insts.iter().flat_map(|inst| inst.encode().bytes().to_vec()).collect();
    let disassembly = llvm.disassemble(&bytes).unwrap().replace("lock\n", "lock ");
    let lines: Vec<_> = disassembly.lines().filter(|line| !line.trim().starts_with('.')).collect();
    assert_eq!(lines.len(), insts.len());

    let expected = llvm.assemble_each("", &lines).unwrap();
    let assemble = |insts: &[Inst]| {
        let texts: Vec<_> = insts.iter().map(|inst| format!("{}", inst.text(LabelNames::default()))).collect();
        (llvm.assemble_each(".intel_syntax noprefix", &texts).unwrap(), texts)
    };
    let (assembled, texts) = assemble(&insts);
    // The encoder may swap inputs that commute.
    let may_swap =
        |inst: &&mut Inst| inst.op.row().encoding.commutes && inst.op.row().encoding.scheme != Scheme::Legacy;
    insts.iter_mut().filter(may_swap).filter(|inst| inst.address.is_none()).for_each(|inst| inst.regs.swap(1, 2));
    let (swapped, _) = assemble(&insts);
    for (index, expected) in expected.iter().enumerate() {
        let agrees = assembled[index] == *expected || swapped[index] == *expected;
        assert!(agrees, "`{}` is encoded as `{}`", texts[index], lines[index]);
    }
}
