//! The terms that the rules for AVX-512 leave to Rust.

use lanelift_ir::{Opcode, Type};

/// The truth table of `vpternlog` that gives its first, second and third input.
const INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// The truth table of `outer(inner(x, y), z)`, if both are bitwise.
pub fn truth_table(outer: Opcode, inner: Opcode) -> Option<u8> {
    let apply = |opcode, x: u8, y: u8| match opcode {
        Opcode::Band => Some(x & y),
        Opcode::Bor => Some(x | y),
        Opcode::Bxor => Some(x ^ y),
        _ => None,
    };
    apply(outer, apply(inner, INPUTS[0], INPUTS[1])?, INPUTS[2])
}

/// A mask constant, which has whole lanes, as a bit for each.
pub fn mask_bits(ty: Type, bytes: &[u8]) -> u64 {
    bytes.chunks(ty.lane_bytes() as usize).rfold(0, |bits, lane| bits << 1 | u64::from(lane[0] & 1))
}

/// Eight qwords, one for each hexadecimal digit from the lowest on.
pub fn qword_indices(digits: u32) -> [u8; 64] {
    core::array::from_fn(|byte| if byte % 8 == 0 { (digits >> (byte / 2) & 15) as u8 } else { 0 })
}
