//! Fetches ahead in a loop that sums several short rows of a matrix side by side.
//!
//! The processor follows one stream in each page. Rows that share a page look to it like jumps, so it fetches little
//! ahead, and a matrix in main memory arrives at half the speed.

use alloc::vec::Vec;
use core::iter::successors;
use core::ops::RangeInclusive;

use lanelift_ir::{Controls, Switch};
use lanelift_isel::Code;

use crate::inst::{Address, Arg, Base, Inst, Op, Size};
use crate::machine_inst::MInst;

/// Prefetches for rows that share a page.
pub const PREFETCH: Switch = Switch::for_speed("prefetch");

const LINE_BYTES: usize = 64;
/// The bytes of a row that an iteration may take: whole lines, but few.
const STRIDES: RangeInclusive<i64> = 64..=512;
const MAX_POINTERS: usize = 16;
const PAGE_BYTES: i32 = 4096;
/// About what main memory delivers while it answers a few requests in turn.
const DISTANCE: i32 = 2 * PAGE_BYTES;

pub fn run(code: &mut Code<MInst>, controls: &Controls) {
    for block in code.blocks.iter_mut().filter(|block| block.heads_inner_loop && !block.cold) {
        for line in lines_ahead(&block.insts).into_iter().filter(|_| controls.allow(PREFETCH)) {
            block.insts.insert(0, MInst::Real(Inst::new(Op::Prefetcht0, Size::S32, &[Arg::Mem(line)])));
        }
    }
}

fn lines_ahead(insts: &[MInst]) -> Vec<Address> {
    let reals = || insts.iter().filter_map(|inst| if let MInst::Real(inst) = inst { Some(inst) } else { None });
    let accesses = || reals().filter(|inst| inst.op != Op::Lea).filter_map(|inst| Some((inst, inst.address?)));
    let is_store = |(inst, address): (&Inst, Address)| {
        matches!(address.base, Base::Reg(_)) && inst.op.row().operands[0].takes_memory()
    };
    let mut lines = Vec::new();
    // A loop that stores is likely to be a filter, whose rows were read a moment ago.
    if accesses().any(is_store) {
        return lines;
    }
    let takes_lines = |add: &&Inst| add.op == Op::AddImm && add.size == Size::S64 && STRIDES.contains(&add.imm);
    for add in reals().filter(takes_lines).take(MAX_POINTERS) {
        let (base, stride) = (Base::Reg(add.regs[0]), add.imm as i32);
        let is_own = |address: &Address| address.base == base && address.index.is_none();
        let row_from = |least: i32| {
            let offsets = accesses().map(|access| access.1).filter(is_own).map(|address| address.offset);
            offsets.filter(|offset| (least..DISTANCE).contains(offset)).min()
        };
        let rows = || successors(row_from(-PAGE_BYTES), |start| row_from(start + 2 * stride));
        if rows().zip(rows().nth(1)).any(|(first, second)| second - first < PAGE_BYTES) {
            for start in rows() {
                let own = (start..start + stride).step_by(LINE_BYTES);
                own.for_each(|line| lines.push(Address::new(base, line + DISTANCE)));
            }
        }
    }
    lines
}
