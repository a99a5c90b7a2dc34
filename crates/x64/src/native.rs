//! The backend's own operations, which `rewrite` and `prepare` put in the IR and the rules select.

use lanelift_ir::{Imm, InstData, Native, NativeId, Opcode, Type, Value};

lanelift_ir::native_ids! {
    /// `vpmaddwd`: the sum of the products of each pair of signed words.
    MULTIPLY_ADD_WORDS,
    /// `vpmaddubsw`: sums of two products of unsigned bytes and signed ones, clamped to words.
    MULTIPLY_ADD_BYTES,
    /// Interleaves the low halves of each 128 bits of two vectors.
    UNPACK_LOW,
    /// Likewise the high halves.
    UNPACK_HIGH,
    /// `vperm2i128`: the half of two vectors that each digit of the immediate names.
    PICK_HALVES,
    /// `vinserti128`: the first vector, with the second in the 128 or 256 bits that the immediate names.
    INSERT_BLOCK,
    /// `vextracti128`: those bits of a vector.
    PICK_BLOCK,
    /// `vpermq`: the qword that each two bits of the immediate name.
    PICK_QWORDS,
    /// `vshufps`: in each 128 bits, two dwords of the first vector and two of the second, named likewise.
    PICK_PAIRS,
    /// `vpshufb`: in each 128 bits, the bytes of the first vector that the second names.
    PICK_BYTES,
    /// Moves the lanes down by the immediate, in bytes: 32 or 16 from twice as many, or fewer within the low 16.
    SHIFT_DOWN,
    /// `vpermt2`: lanes of the first two vectors, picked by the third.
    PERMUTE_TWO,
    /// `vpdpbusd`: the first vector, plus the sums of four products of the second's unsigned bytes and the third's signed.
    ADD_BYTE_PRODUCTS,
}

pub fn native(id: NativeId, ty: Type, args: &[Value]) -> InstData {
    native_with(id, 0, ty, args)
}

pub fn native_with(id: NativeId, imm: i32, ty: Type, args: &[Value]) -> InstData {
    InstData::new(Opcode::TargetOp, ty, args).with_imm(Imm::Native(Native { id, results: 1, imm }))
}
