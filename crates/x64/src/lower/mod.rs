//! Instruction selection: the rules, and the terms that they leave to Rust.

mod address;
mod avx512;
mod build;
mod constants;
mod facts;

use lanelift_ir::{AbiParam, Extension, Signature};
use lanelift_isel::{Convention, Location, Lower, Selector};
use lanelift_opt::facts::Fact;

use self::build::Build;
pub use self::build::{Src, Under};
use self::prelude::*;
use crate::abi;
use crate::cpu::{AVX512, VBMI, VNNI, X64};
use crate::inst::Cond::{self, *};
use crate::inst::Op::{self, *};
use crate::inst::Size::{self, *};
use crate::inst::{Address, Base, Flow, Index};
use crate::machine_inst::{MInst, Pseudo};
use crate::native::*;
use crate::regs::{GPR, MASK, RSP, VECTOR};

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

type Context<'a> = Lower<'a, X64>;

impl X64 {
    fn has_mask_register_for(&self, ty: Type) -> bool {
        self.has(AVX512) && ty.is_mask()
    }
}

impl Selector for X64 {
    type Set = X64;

    fn registers(&self, ty: Type) -> (RegClass, usize) {
        (if self.has_mask_register_for(ty) { MASK } else { abi::class_of(ty) }, 1)
    }

    fn select(lower: &mut Context, inst: Inst) -> Option<Regs> {
        rules::constructor_lower(lower, inst)
    }

    fn convention(&self, signature: &Signature) -> Convention {
        abi::convention(signature)
    }

    fn load_stack(lower: &mut Context, param: &AbiParam, address: StackAddress) -> Regs {
        let loaded = rules::constructor_load_value(lower, abi::stack_type(param), address.into());
        Self::from_abi(lower, param, loaded.into())
    }

    fn store_stack(lower: &mut Context, param: &AbiParam, regs: &[Reg], address: StackAddress) {
        let ty = if regs[0].class() == GPR { I64 } else { abi::stack_type(param) };
        rules::constructor_store_value(lower, ty, regs[0], address.into());
    }

    fn to_abi(lower: &mut Context, value: Value, param: &AbiParam, _: &Location) -> Regs {
        let reg = lower.reg(value);
        Regs::from(match param.extension {
            Extension::Zero if reg.class() == GPR => rules::constructor_zero_extend(lower, param.ty, &Src::Reg(reg)),
            Extension::Sign if reg.class() == GPR => {
                rules::constructor_sign_extend(lower, I64, param.ty, &Src::Reg(reg))
            }
            _ if reg.class() == MASK => rules::constructor_mask_to_vector(lower, param.ty, reg),
            _ => reg,
        })
    }

    fn from_abi(lower: &mut Context, param: &AbiParam, regs: Regs) -> Regs {
        match lower.target.has_mask_register_for(param.ty) {
            true => rules::constructor_sign_mask(lower, param.ty, regs[0]).into(),
            false => regs,
        }
    }
}

impl rules::Context for Context<'_> {
    prelude_methods!();

    // Inputs and sizes.

    fn literal_src(&mut self, literal: Literal) -> Src {
        Src::Mem(Address::new(Base::Literal(literal), 0))
    }

    fn cond_src(&mut self, cond: Cond) -> Src {
        Src::Imm(cond as i64)
    }

    fn count_src(&mut self, count: u32) -> Src {
        Src::Imm(count.into())
    }

    fn src_in_reg(&mut self, src: &Src) -> Reg {
        match *src {
            Src::Value(value) => self.reg(value),
            Src::Reg(reg) => reg,
            Src::Mem(_) | Src::Imm(_) => unreachable!("a truth is a value or a register"),
        }
    }

    fn imm32(&mut self, value: Value) -> Option<i64> {
        facts::imm32(self.func, value).map(i64::from)
    }

    fn address(&mut self, value: Value, offset: i32) -> Address {
        address::of(self, value, offset)
    }

    fn sum(&mut self, x: Value, y: Value) -> Address {
        address::of_sum(self, x, y, 0)
    }

    fn stack_address(&mut self, address: StackAddress) -> Address {
        address.into()
    }

    fn stack_top(&mut self) -> Address {
        Address::new(Base::Reg(RSP), 0)
    }

    fn size(&mut self, ty: Type) -> Size {
        Size::from_bytes(ty.bytes())
    }

    fn inverse(&mut self, cond: Cond) -> Cond {
        cond.inverse()
    }

    // Instructions.

    fn op0(&mut self, op: Op, size: Size) -> Reg {
        self.build(op, size, &[])[0]
    }

    fn op1(&mut self, op: Op, size: Size, a: &Src) -> Reg {
        self.build(op, size, &[*a])[0]
    }

    fn op2(&mut self, op: Op, size: Size, a: &Src, b: &Src) -> Reg {
        self.build(op, size, &[*a, *b])[0]
    }

    fn op3(&mut self, op: Op, size: Size, a: &Src, b: &Src, c: &Src) -> Reg {
        self.build(op, size, &[*a, *b, *c])[0]
    }

    fn do2(&mut self, op: Op, size: Size, a: &Src, b: &Src) -> Regs {
        self.build(op, size, &[*a, *b])
    }

    fn do3(&mut self, op: Op, size: Size, a: &Src, b: &Src, c: &Src) -> Regs {
        self.build(op, size, &[*a, *b, *c])
    }

    fn store1(&mut self, op: Op, size: Size, to: Address, a: &Src) -> Regs {
        self.build_into(to, Under::All, op, size, &[*a])
    }

    fn store2(&mut self, op: Op, size: Size, to: Address, a: &Src, b: &Src) -> Regs {
        self.build_into(to, Under::All, op, size, &[*a, *b])
    }

    fn fused(&mut self, order132: Op, order213: Op, order231: Op, ty: Type, x: Value, y: Value, z: Value) -> Reg {
        self.multiply_add([order132, order213, order231], ty, [x, y, z])
    }

    fn move_if(&mut self, cond: Cond, then: Reg, otherwise: Reg) -> Reg {
        let result = self.temp(then.class());
        self.emit(MInst::Pseudo(Pseudo::MoveIf { cond, result, then, otherwise }));
        result
    }

    fn scattered_address(&mut self, base: Reg, offset: i32, offsets: Reg) -> Address {
        Address { base: Base::Reg(base), index: Some(Index { reg: offsets, shift: 0 }), offset }
    }

    fn gather_lanes(&mut self, op: Op, size: Size, address: Address, mask: Reg) -> Reg {
        let result = self.temp(VECTOR);
        self.scatter_lanes(op, size, address, mask, result);
        result
    }

    fn scatter_lanes(&mut self, op: Op, size: Size, address: Address, mask: Reg, data: Reg) {
        let pending = self.temp(mask.class());
        self.emit(MInst::Pseudo(Pseudo::Scattered { op, size, data, pending, address, mask }));
    }

    fn function_address(&mut self, callee: FuncRef) -> Reg {
        let result = self.temp(GPR);
        self.emit(MInst::FunctionAddress { result, name: self.func.callees[callee].name.clone() });
        result
    }

    fn branch(&mut self, cond: Cond) {
        self.emit(MInst::Branch(cond));
    }

    fn jump_table(&mut self, index: Reg) {
        let temps = [self.temp(GPR), self.temp(GPR)];
        self.emit(MInst::JumpTable { index, temps });
    }

    fn stop(&mut self, trap: Trap) {
        self.emit(MInst::Trap(trap));
    }

    fn stop_if(&mut self, cond: Cond, trap: Trap) {
        self.emit(MInst::TrapIf(cond, trap));
    }

    // Constants.

    fn int_constant(&mut self, ty: Type, bits: u64) -> Reg {
        constants::int(self, ty, bits)
    }

    fn vector_constant(&mut self, ty: Type, constant: Constant) -> Reg {
        constants::vector(self, ty, self.func.constant_bytes(constant))
    }

    fn splat_constant(&mut self, ty: Type, bits: u64) -> Reg {
        constants::vector(self, ty, &constants::repeated(ty, ty, bits))
    }

    fn lanes(&mut self, ty: Type, bits: u64) -> Literal {
        self.every(ty, ty, bits)
    }

    fn every(&mut self, ty: Type, lane: Type, bits: u64) -> Literal {
        self.literal(&constants::repeated(ty, lane, bits))
    }

    fn bytes(&mut self, size: Size, half: u128) -> Literal {
        self.literal(&half.to_le_bytes().repeat(size.bytes() as usize / 16))
    }

    fn shuffle_indices(&mut self, indices: Constant, input: u8) -> Literal {
        let indices = self.func.constant_bytes(indices);
        let index = |lane: usize| if indices[lane] / 16 == input { indices[lane] % 16 } else { 0x80 };
        self.literal(&core::array::from_fn::<_, 16, _>(index))
    }

    // AVX-512.

    fn avx512(&mut self, ty: Type) -> Option<Type> {
        self.target.has(AVX512).then_some(ty)
    }

    fn vnni(&mut self, ty: Type) -> Option<Type> {
        self.target.has(VNNI).then_some(ty)
    }

    fn permutes_lanes(&mut self, ty: Type) -> Option<Type> {
        self.target.has(if ty.lane_bits() == 8 { VBMI } else { AVX512 }).then_some(ty).filter(|ty| ty.bytes() > 16)
    }

    fn masked1(&mut self, under: &Under, op: Op, size: Size, a: &Src) -> Reg {
        self.complete(under.govern(op, size), &[*a])[0]
    }

    fn masked2(&mut self, under: &Under, op: Op, size: Size, a: &Src, b: &Src) -> Reg {
        self.complete(under.govern(op, size), &[*a, *b])[0]
    }

    fn masked_compare(&mut self, under: &Under, op: Op, size: Size, a: &Src, b: &Src, predicate: i64) -> Reg {
        self.complete(under.govern(op, size), &[*a, *b, Src::Imm(predicate)])[0]
    }

    fn store_under(&mut self, under: &Under, op: Op, size: Size, to: Address, a: &Src) -> Regs {
        match op.row().operands[0].flow {
            Flow::Out => self.build_into(to, *under, op, size, &[*a]),
            _ => self.complete(under.govern(op, size), &[Src::Mem(to), *a]),
        }
    }

    fn ternary(&mut self, size: Size, a: &Src, b: &Src, c: &Src, table: u8) -> Reg {
        self.build(Vpternlogd, size, &[*a, *b, *c, Src::Imm(table.into())])[0]
    }

    fn truth_table(&mut self, outer: &Opcode, inner: &Opcode) -> Option<u8> {
        avx512::truth_table(*outer, *inner)
    }

    fn mask_bits(&mut self, ty: Type, constant: Constant) -> u64 {
        avx512::mask_bits(ty, self.func.constant_bytes(constant))
    }

    fn quarter_indices(&mut self, digits: u32) -> Literal {
        self.literal(&avx512::qword_indices(digits))
    }

    fn lanes_in(&mut self, ty: Type) -> u32 {
        ty.lanes()
    }

    fn quarter_of(&mut self, ty: Type, lane: u32) -> u32 {
        lane * ty.lane_bytes() / 16
    }

    fn within_quarter(&mut self, ty: Type, lane: u32) -> u32 {
        lane % (16 / ty.lane_bytes())
    }

    // Facts about values and types.

    fn reads_only(&mut self, indices: Constant) -> Option<u8> {
        let indices = self.func.constant_bytes(indices);
        Some(indices[0] / 16).filter(|&input| indices.iter().all(|index| index / 16 == input))
    }

    fn covers(&mut self, mask: Value) -> Option<Type> {
        let lanes = self.func.constant_lanes(mask)?;
        let count = lanes.clone().take_while(|&lane| lane != 0).count();
        let bytes = count as u32 * self.func.ty(mask).lane_bytes();
        let is_front = bytes >= 2 && bytes.is_power_of_two() && lanes.skip(count).all(|lane| lane == 0);
        is_front.then(|| lanelift_ir::types::I8.with_lanes(bytes))
    }

    fn control(&mut self, bits: i32) -> Src {
        Src::Imm(bits.into())
    }

    fn whole_dwords(&mut self, mask: Value) -> Option<i32> {
        let data = self.func.def(mask).filter(|data| data.opcode == Opcode::Vconst && data.ty.bytes() <= 32)?;
        let mut dwords = self.func.constant_bytes(data.imm.constant()).chunks(4);
        dwords.try_rfold(0, |bits, dword| (dword[1..] == dword[..3]).then_some(bits << 1 | i32::from(dword[0] & 1)))
    }

    fn zero_extended(&mut self, value: Value) -> Option<()> {
        facts::is_zero_extended(self.func, value).then_some(())
    }

    fn fits_half(&mut self, value: Value) -> Option<()> {
        Fact::of(self.func, value).fits_unsigned(self.func.ty(value).lane_bits() / 2).then_some(())
    }

    fn in_shift_range(&mut self, value: Value) -> Option<()> {
        (Fact::of(self.func, value).unsigned_max < self.func.ty(value).lane_bits().into()).then_some(())
    }

    fn number(&mut self, value: Value) -> Option<()> {
        let format = lanelift_ir::float::Format::of(self.func.ty(value));
        (self.func.constant(value)? & !format.sign() <= format.infinity()).then_some(())
    }

    fn in_xmm(&mut self, ty: Type) -> Option<Type> {
        (abi::class_of(ty) == VECTOR).then_some(ty)
    }

    fn below_sign(&mut self, ty: Type) -> u64 {
        ty.sign_bit() - 1
    }

    fn widest_shift(&mut self, ty: Type) -> u64 {
        (ty.lane_bits() - 1).into()
    }

    fn shifted(&mut self, number: u32, amount: u32) -> u32 {
        number << amount
    }

    fn upper_lane(&mut self, ty: Type, lane: u32) -> Option<u32> {
        lane.checked_sub(128 / ty.lane_bits())
    }

    fn lane_offset(&mut self, ty: Type, lane: u32) -> u32 {
        lane * ty.lane_bytes()
    }

    fn widened(&mut self, ty: Type) -> Type {
        ty.widened().expect("the verifier checked the result's type")
    }

    fn narrowed(&mut self, ty: Type) -> Type {
        ty.narrowed().expect("the verifier checked the result's type")
    }
}
