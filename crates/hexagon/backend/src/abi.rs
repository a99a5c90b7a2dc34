//! The C calling convention.

use lanelift_ir::{AbiParam, Signature};
use lanelift_isel::{Bank, Convention, Location, Reg, RegSet, StackAssigner};

use crate::regs::*;

/// The stack pointer's alignment at a call.
pub const STACK_ALIGN: u32 = 8;

const ALL_VECTORS: u64 = 0xffff_ffff;
const ARGUMENT_SCALARS: u8 = 6;
const ARGUMENT_VECTORS: u8 = 16;

/// `r0` to `r15`, and every vector and predicate.
pub const CALLER_SAVED: RegSet =
    RegSet::EMPTY.with_mask(SCALAR, 0xffff).with_mask(VECTOR, ALL_VECTORS).with_mask(PREDICATE, 15).with_mask(MASK, 15);
/// `r16` to `r27`.
pub const CALLEE_SAVED: u64 = 0x0fff_0000;

/// Only `p0` and `p1` can be in a compound compare and jump.
pub const BANKS: [Bank; 3] = [
    Bank { class: SCALAR, preferred: CALLER_SAVED.mask(SCALAR), others: CALLEE_SAVED, short: 0, spill_bytes: 4 },
    Bank { class: VECTOR, preferred: ALL_VECTORS, others: 0, short: 0, spill_bytes: VECTOR_BYTES as u32 },
    Bank { class: PREDICATE, preferred: 0b0011, others: 0b1100, short: 0, spill_bytes: 4 },
];
pub const MASK_BANK: Bank = Bank { class: MASK, preferred: 15, others: 0, short: 0, spill_bytes: VECTOR_BYTES as u32 };

/// A 64-bit value takes an even pair, and a mask goes as a vector of ones and zeros.
pub fn convention(signature: &Signature) -> Convention {
    let mut stack = StackAssigner::default();
    let mut assign = |params: &[AbiParam]| {
        let (mut scalars, mut vectors) = (0u8, 0);
        let place = |param: &AbiParam| {
            let (class, next, limit, count) = match holding(param.ty) {
                (SCALAR, count) => (SCALAR, &mut scalars, ARGUMENT_SCALARS, count as u8),
                _ => (VECTOR, &mut vectors, ARGUMENT_VECTORS, 1),
            };
            let first = next.next_multiple_of(count);
            *next = limit.min(first + count);
            if first + count <= limit {
                return Location::Regs((first..first + count).map(|number| Reg::physical(class, number)).collect());
            }
            let bytes = if class == VECTOR { VECTOR_BYTES as u32 } else { 4 * u32::from(count) };
            stack.next(bytes, bytes)
        };
        params.iter().map(place).collect()
    };
    let (params, results) = (assign(&signature.params), assign(&signature.returns));
    Convention { params, results, stack }
}
