//! The System V calling convention.

use lanelift_ir::{AbiParam, Signature, Type};
use lanelift_isel::{Bank, Convention, Location, Reg, RegClass, RegSet, StackAssigner};
use smallvec::SmallVec;

use crate::cpu::{AVX512, X64};
use crate::inst::Size;
use crate::regs::*;

/// The stack pointer's alignment at a call.
pub const STACK_ALIGN: u32 = 16;

/// `rax`, `rcx`, `rdx`, `rsi`, `rdi` and `r8` to `r11`, and every vector and mask register but `k0`, which cannot
/// govern an instruction.
pub const CALLER_SAVED: RegSet =
    RegSet::EMPTY.with_mask(GPR, 0x0fc7).with_mask(VECTOR, 0xffff_ffff).with_mask(MASK, 0xfe);
/// `rbx`, `rbp` and `r12` to `r15`.
pub const CALLEE_SAVED: RegSet = RegSet::EMPTY.with_mask(GPR, 0xf028);

/// The registers to allocate. `rbp` is held back if the frame may need realigning.
pub fn banks(target: &X64, vector_size: Size, slot_align: u32) -> SmallVec<[Bank; 3]> {
    let spill_bytes = vector_size.bytes();
    let reserved = if spill_bytes.max(slot_align) > STACK_ALIGN { RegSet::EMPTY.with(RBP) } else { RegSet::EMPTY };
    let others = CALLEE_SAVED.without(reserved).mask(GPR);
    let vectors = if target.has(AVX512) { CALLER_SAVED.mask(VECTOR) } else { (1 << VEX_REGISTERS) - 1 };
    let masks = Bank { class: MASK, preferred: CALLER_SAVED.mask(MASK), others: 0, short: 0, spill_bytes: 8 };
    let banks = [
        Bank { class: GPR, preferred: CALLER_SAVED.mask(GPR), others, short: 0, spill_bytes: 8 },
        Bank { class: VECTOR, preferred: vectors, others: 0, short: 0, spill_bytes },
    ];
    banks.into_iter().chain(target.has(AVX512).then_some(masks)).collect()
}

/// The registers that pass a type. A mask crosses a call as a vector, at every level.
pub fn class_of(ty: Type) -> RegClass {
    if ty.is_int() && !ty.is_vector() { GPR } else { VECTOR }
}

/// The type that a parameter is stored as on the stack, where a short vector takes only eight bytes.
pub fn stack_type(param: &AbiParam) -> Type {
    if param.ty.is_vector() && param.whole.bytes() <= 8 { lanelift_ir::types::F64 } else { param.ty }
}

pub fn convention(signature: &Signature) -> Convention {
    let mut stack = StackAssigner::default();
    let mut assign = |params: &[AbiParam], ints: &[Reg], vectors: u8| {
        let (mut ints, mut vectors) = (ints.iter().copied(), (0..vectors).map(xmm));
        let place = |param: &AbiParam| {
            let reg = if class_of(param.ty) == GPR { ints.next() } else { vectors.next() };
            let bytes = stack_type(param).bytes().max(8);
            reg.map_or_else(|| stack.next(bytes, bytes), Location::from)
        };
        params.iter().map(place).collect()
    };
    let params = assign(&signature.params, &[RDI, RSI, RDX, RCX, R8, R9], 8);
    let results = assign(&signature.returns, &[RAX, RDX], 2);
    Convention { params, results, stack }
}
