//! The cheapest way to get each constant into a register.

use alloc::vec::Vec;

use lanelift_ir::{Function, Imm, Opcode, Type, Value};
use lanelift_isel::Reg;

use super::{Build, Context, Src};
use crate::inst::{Address, Base, Op, Size};

pub fn int(lower: &mut Context, ty: Type, bits: u64) -> Reg {
    let signed = Src::Imm(ty.signed(bits));
    let (op, inputs) = match bits {
        0 => (Op::XorZero, &[][..]),
        1..=0xffff_ffff => (Op::MovImm, &[Src::Imm(bits as i64)][..]),
        0xffff_ffff_8000_0000.. => (Op::MovSignedImm, &[signed][..]),
        _ => (Op::Movabs, &[signed][..]),
    };
    lower.build(op, Size::S64, inputs)[0]
}

/// Fills a whole register with `bytes`. A pattern that repeats is stored once and broadcast, which costs the same.
pub fn vector(lower: &mut Context, ty: Type, bytes: &[u8]) -> Reg {
    let size = Size::from_bytes(ty.bytes());
    match idiom(bytes) {
        Some(Op::VpcmpeqdOnes) => return super::rules::constructor_ones(lower, ty),
        Some(op) => return lower.build(op, size, &[])[0],
        None => {}
    }
    let repeats = |&(_, period): &(Op, usize)| period < bytes.len() && bytes[period..] == bytes[..bytes.len() - period];
    let broadcasts = [(Op::Vbroadcastss, 4), (Op::Vpbroadcastq, 8), (Op::Vbroadcasti128, 16)];
    let (op, period) = broadcasts.into_iter().find(repeats).unwrap_or((Op::Vmovups, bytes.len()));
    let address = Address::new(Base::Literal(lower.literal(&bytes[..period])), 0);
    lower.build(op, size, &[Src::Mem(address)])[0]
}

fn idiom(bytes: &[u8]) -> Option<Op> {
    let is_all = |&(_, byte): &(Op, u8)| bytes.iter().all(|&other| other == byte);
    [(Op::VpxorZero, 0), (Op::VpcmpeqdOnes, 0xff)].into_iter().find(is_all).map(|(op, _)| op)
}

/// A register that holds `ty`, with `bits` in each lane as wide as `lane`'s.
pub fn repeated(ty: Type, lane: Type, bits: u64) -> Vec<u8> {
    bits.to_le_bytes()[..lane.lane_bytes() as usize].repeat((ty.bytes().max(16) / lane.lane_bytes()) as usize)
}

/// The bytes of `value`, if it is a constant.
pub fn bytes_of(func: &Function, value: Value) -> Option<Vec<u8>> {
    let data = func.def(value)?;
    match data.imm {
        Imm::Constant(constant) if data.opcode == Opcode::Vconst => Some(func.constant_bytes(constant).into()),
        _ => Some(repeated(data.ty, data.ty, func.constant(value)?)[..data.ty.bytes() as usize].into()),
    }
}

/// Whether `value` is a constant that has to come from memory.
pub fn needs_load(func: &Function, value: Value) -> bool {
    bytes_of(func, value).is_some_and(|bytes| idiom(&bytes).is_none())
}
