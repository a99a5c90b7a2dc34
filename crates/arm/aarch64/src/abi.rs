//! The registers, and the calling convention: AAPCS64.

use lanelift_arm_common::{CORE, VECTOR};
use lanelift_ir::{AbiParam, Signature, Type};
use lanelift_isel::{Bank, Convention, Location, Reg, RegClass, RegSet, StackAssigner};

use crate::cpu::{Features, PACKED_ARGUMENTS};

/// The stack pointer's alignment.
pub const STACK_ALIGN: u32 = 16;

/// Never allocated: it holds addresses that are out of reach.
pub const X16: Reg = Reg::physical(CORE, 16);
/// Never allocated: it holds large constants while an address is made.
pub const X17: Reg = Reg::physical(CORE, 17);
pub const FRAME_POINTER: Reg = Reg::physical(CORE, 29);
pub const LR: Reg = Reg::physical(CORE, 30);
pub const ZERO: Reg = Reg::physical(CORE, 31);
pub const SP: Reg = Reg::physical(CORE, 32);

/// x19 to x28, and the low halves of v8 to v15. x18 belongs to the platform.
pub const CALLEE_SAVED: RegSet = RegSet::EMPTY.with_mask(CORE, 0x1ff8_0000).with_mask(VECTOR, 0xff00);

/// What a call may change. If the function has vectors, their upper halves count.
pub fn caller_saved(has_vectors: bool) -> RegSet {
    RegSet::EMPTY.with_mask(CORE, 0xffff).with_mask(VECTOR, if has_vectors { 0xffff_ffff } else { 0xffff_00ff })
}

pub fn banks(has_vectors: bool) -> [Bank; 2] {
    let vector_bytes = if has_vectors { 16 } else { 8 };
    [
        Bank { class: CORE, preferred: 0xffff, others: CALLEE_SAVED.mask(CORE), short: 0, spill_bytes: 8 },
        Bank {
            class: VECTOR,
            preferred: 0xffff_00ff,
            others: CALLEE_SAVED.mask(VECTOR),
            short: 0,
            spill_bytes: vector_bytes,
        },
    ]
}

pub fn class_of(ty: Type) -> RegClass {
    if ty.is_int() && !ty.is_vector() { CORE } else { VECTOR }
}

/// The size of a parameter on the stack, where a short vector takes eight bytes.
pub fn stack_bytes(param: &AbiParam) -> u32 {
    if param.ty.is_vector() && param.whole.bytes() <= 8 { 8 } else { param.ty.bytes() }
}

pub fn convention(features: Features, signature: &Signature) -> Convention {
    let least_bytes = if features & PACKED_ARGUMENTS != 0 { 1 } else { 8 };
    let mut stack = StackAssigner::default();
    let mut assign = |params: &[AbiParam]| {
        let mut free = [0..8, 0..8];
        let place = |param: &AbiParam| {
            let (class, bytes) = (class_of(param.ty), stack_bytes(param).max(least_bytes));
            let number = free[usize::from(class.0)].next();
            number.map_or_else(|| stack.next(bytes, bytes), |number| Location::from(Reg::physical(class, number)))
        };
        params.iter().map(place).collect()
    };
    let (params, results) = (assign(&signature.params), assign(&signature.returns));
    Convention { params, results, stack }
}
