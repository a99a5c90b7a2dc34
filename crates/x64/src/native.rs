//! The backend's own operations, which `rewrite` and `prepare` put in the IR and the rules select.

use lanelift_ir::{Imm, InstData, Native, Opcode, Type, Value};

/// `vpmaddwd`: the sum of the products of each pair of signed words.
pub const MULTIPLY_ADD_WORDS: u16 = 0;
/// Interleaves the low halves of each 128 bits of two vectors.
pub const UNPACK_LOW: u16 = 1;
/// Likewise the high halves.
pub const UNPACK_HIGH: u16 = 2;
/// The low 128 bits of two vectors.
pub const LOW_HALVES: u16 = 3;
/// Their high 128 bits.
pub const HIGH_HALVES: u16 = 4;
/// Moves the lanes down by the immediate, in bytes: 32 or 16 from twice as many, or fewer within the low 16.
pub const SHIFT_DOWN: u16 = 5;
/// `vpermt2`: lanes of the first two vectors, picked by the third.
pub const PERMUTE_TWO: u16 = 6;
/// `vpdpbusd`: the first vector, plus the sums of four products of the second's unsigned bytes and the third's signed.
pub const ADD_BYTE_PRODUCTS: u16 = 7;

pub fn native(id: u16, ty: Type, args: &[Value]) -> InstData {
    native_with(id, 0, ty, args)
}

pub fn native_with(id: u16, imm: i32, ty: Type, args: &[Value]) -> InstData {
    InstData::new(Opcode::TargetOp, ty, args).with_imm(Imm::Native(Native { id, results: 1, imm }))
}
