//! Instruction selection: the rules, and the terms that they leave to Rust.

mod build;
mod memory;
mod narrow;
mod permute;

use alloc::boxed::Box;

use lanelift_hexagon_isa::table::*;
use lanelift_hexagon_isa::{Kind, Op};
use lanelift_ir::{AbiParam, Extension, Flags, Signature};
use lanelift_isel::{Convention, Location, Lower, Selector};
use lanelift_opt::facts::Fact;

use self::build::{Build, Src, emit};
use self::memory::Place;
use self::narrow::Narrowing;
use self::prelude::*;
use crate::inst::Arg;
use crate::machine_inst::{CompareSwap, Cond, MInst, Test};
use crate::native::native_op;
use crate::regs::{self, PREDICATE, SCALAR};
use crate::{Hexagon, abi, facts};

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

type Context<'a> = Lower<'a, Hexagon>;

/// An input that has not been made yet.
#[derive(Clone, Copy)]
pub enum Factor {
    Whole(Value),
    /// A scalar, copied to each lane of this type in a register.
    Spread(Type, Value),
    Word(i32),
}

/// An instruction's plain and accumulating rows, and its inputs.
type Term = (Op, Op, Factor, Factor);
/// Whether the odd half of a widening instruction is wanted, its row, and its inputs.
type Half = (bool, Op, Factor, Factor);

/// The type that a parameter has on the stack.
fn stack_type(param: &AbiParam) -> Type {
    if param.ty.bits() < 32 { I32 } else { param.ty }
}

/// A pair that `op` reads comes as two vectors.
fn target_op(lower: &mut Context, op: Op, args: &[Value]) -> Regs {
    if op.fields()[1].kind == Kind::VectorPair {
        let pair: Regs = args.iter().map(|&half| lower.fetch(half)[0]).collect();
        return emit!(lower, op, pair);
    }
    let inputs: smallvec::SmallVec<[Src; 4]> = args.iter().copied().map(Src::Value).collect();
    lower.build(op, &inputs)
}

impl Selector for Hexagon {
    type Set = Hexagon;

    fn registers(&self, ty: Type) -> (RegClass, usize) {
        regs::holding(ty)
    }

    fn select(lower: &mut Context, inst: Inst) -> Option<Regs> {
        let (func, data) = (lower.func, &lower.func[inst]);
        match data.opcode {
            Opcode::TargetOp => Some(target_op(lower, native_op(data.imm.native())?, &data.args)),
            Opcode::Iconst | Opcode::F16const | Opcode::F32const | Opcode::F64const | Opcode::Vconst => {
                Some(lower.fetch(func.result(inst)))
            }
            _ => rules::constructor_lower(lower, inst),
        }
    }

    fn convention(&self, signature: &Signature) -> Convention {
        abi::convention(signature)
    }

    fn load_stack(lower: &mut Context, param: &AbiParam, address: StackAddress) -> Regs {
        let regs = memory::load(lower, stack_type(param), false, Place::Stack(address), Flags::ALIGNED);
        Self::from_abi(lower, param, regs)
    }

    fn store_stack(lower: &mut Context, param: &AbiParam, regs: &[Reg], address: StackAddress) {
        let value = Src::Regs(regs.iter().copied().collect());
        memory::store(lower, stack_type(param), value, Place::Stack(address), Flags::ALIGNED);
    }

    fn to_abi(lower: &mut Context, value: Value, param: &AbiParam, _: &Location) -> Regs {
        match param.extension {
            _ if param.ty.is_mask() => emit!(lower, VAND_V_Q_R, value, -1),
            Extension::Zero => rules::constructor_zero_extend(lower, value),
            Extension::Sign => rules::constructor_sign_extend(lower, value),
            _ => lower.fetch(value),
        }
    }

    fn from_abi(lower: &mut Context, param: &AbiParam, regs: Regs) -> Regs {
        if param.ty.is_mask() { emit!(lower, VAND_Q_V_R, regs, -1) } else { regs }
    }
}

impl rules::Context for Context<'_> {
    prelude_methods!();

    // Instructions.

    fn value_src(&mut self, value: Value) -> Src {
        value.into()
    }

    fn regs_src(&mut self, regs: Regs) -> Src {
        regs.into()
    }

    fn stack_src(&mut self, address: StackAddress) -> Src {
        Src::Stack(address)
    }

    fn imm(&mut self, number: i64) -> Src {
        Src::Imm(number)
    }

    fn fetched(&mut self, value: Value) -> Regs {
        self.fetch(value)
    }

    fn op0(&mut self, op: Op) -> Regs {
        self.build(op, &[])
    }

    fn op1(&mut self, op: Op, a: Src) -> Regs {
        self.build(op, &[a])
    }

    fn op2(&mut self, op: Op, a: Src, b: Src) -> Regs {
        self.build(op, &[a, b])
    }

    fn op3(&mut self, op: Op, a: Src, b: Src, c: Src) -> Regs {
        self.build(op, &[a, b, c])
    }

    fn op4(&mut self, op: Op, a: Src, b: Src, c: Src, d: Src) -> Regs {
        self.build(op, &[a, b, c, d])
    }

    fn every_lane(&mut self, ty: Type, bits: u64) -> Regs {
        self.repeated(ty, bits)
    }

    fn byte_positions(&mut self) -> Regs {
        self.vector(&core::array::from_fn::<_, 128, _>(|at| at as u8))
    }

    fn permuted(&mut self, ty: Type, x: Value, indices: Value) -> Regs {
        permute::lanes(self, ty, x, indices)
    }

    // Multiplies and narrowing.

    fn term(&mut self, plain: Op, accumulating: Op, x: Factor, y: Factor) -> Term {
        (plain, accumulating, x, y)
    }

    fn term_parts(&mut self, term: Term) -> Term {
        term
    }

    fn half_of(&mut self, is_odd: bool, op: Op, x: Factor, y: Factor) -> Half {
        (is_odd, op, x, y)
    }

    fn half_parts(&mut self, half: Half) -> Half {
        half
    }

    fn whole(&mut self, value: Value) -> Factor {
        Factor::Whole(value)
    }

    fn spread(&mut self, lane: Type, value: Value) -> Factor {
        self.func.constant(value).map_or(Factor::Spread(lane, value), |bits| Factor::Word(build::fill_word(lane, bits)))
    }

    fn power_of_two(&mut self, ty: Type, power: u64) -> Option<Factor> {
        (power < (ty.lane_bits() - 1).into()).then(|| Factor::Word(build::fill_word(ty, 1 << power)))
    }

    fn made(&mut self, factor: Factor) -> Src {
        match factor {
            Factor::Whole(value) => value.into(),
            Factor::Word(word) => word.into(),
            Factor::Spread(I8, value) => emit!(self, VSPLATB_R, value).into(),
            Factor::Spread(_, value) => emit!(self, COMBINE_RLRL, value, value).into(),
        }
    }

    fn signed_scalar(&mut self, bits: u32, value: Value) -> Option<Value> {
        facts::uniform(self.func, value).filter(|&scalar| Fact::of(self.func, scalar).fits_signed(bits))
    }

    fn unsigned_scalar(&mut self, bits: u32, value: Value) -> Option<Value> {
        facts::uniform(self.func, value).filter(|&scalar| Fact::of(self.func, scalar).fits_unsigned(bits))
    }

    fn extended(&mut self, value: Value) -> Option<(bool, bool, Value)> {
        facts::extended(self.func, value)
    }

    fn narrowing(&mut self, even: Value, odd: Value) -> Option<Narrowing> {
        narrow::find(self.func, even, odd)
    }

    fn narrowing_parts(&mut self, narrowing: Narrowing) -> Narrowing {
        narrowing
    }

    fn result_of(&mut self, inst: Inst) -> Value {
        self.func.result(inst)
    }

    // Conditions.

    fn when(&mut self, regs: Regs) -> Cond {
        Cond { reg: regs[0], negated: false }
    }

    fn opposite(&mut self, cond: Cond) -> Cond {
        Cond { negated: !cond.negated, ..cond }
    }

    fn cond_parts(&mut self, cond: Cond) -> (Regs, bool) {
        (cond.reg.into(), cond.negated)
    }

    fn any_lane(&mut self, mask: Regs) -> Regs {
        memory::any_lane(self, mask)
    }

    fn first_bytes(&mut self, ty: Type, count: Value) -> Regs {
        memory::first_bytes(self, ty, count)
    }

    // Memory.

    fn load_from(&mut self, bits: u32, is_signed: bool, address: Value, offset: i32) -> Regs {
        let flags = self.func[self.root()].flags;
        memory::load(self, in_memory(bits), is_signed, Place::At(address, offset), flags)
    }

    fn load_of(&mut self, load: Inst, is_signed: bool) -> Regs {
        let data = &self.func[load];
        memory::load(self, data.ty, is_signed, Place::At(data.args[0], data.imm.displacement()), data.flags)
    }

    fn updates_memory(&mut self, opcode: &Opcode, offset: i32) -> Option<()> {
        let is_simple = matches!(opcode, Opcode::Iadd | Opcode::Isub | Opcode::Band | Opcode::Bor);
        let is_near = (0..256).contains(&offset) && offset % 4 == 0;
        (is_simple && is_near && !self.func[self.root()].flags.has(Flags::VOLATILE)).then_some(())
    }

    fn update_at(&mut self, op: Op, address: Value, offset: i32, x: Value) -> Regs {
        // It reads as well as writes, so it keeps its place among all other accesses.
        self.build_with(op, &[address.into(), offset.into(), x.into()], |inst| {
            inst.memory = crate::inst::Memory::Volatile
        })
    }

    fn store_to(&mut self, bits: u32, value: Value, address: Value, offset: i32) -> Regs {
        let flags = self.func[self.root()].flags;
        memory::store(self, in_memory(bits), value.into(), Place::At(address, offset), flags)
    }

    fn load_under(&mut self, address: Value, offset: i32, mask: Value) -> Regs {
        memory::masked_load(self, address, offset, mask)
    }

    fn store_under(&mut self, value: Value, address: Value, offset: i32, mask: Value) -> Regs {
        memory::masked_store(self, value, address, offset, mask)
    }

    fn compare_swap(&mut self, address: Reg, expected: Regs, new: Regs) -> Regs {
        let (old, flag): (Regs, _) = (new.iter().map(|_| self.temp(SCALAR)).collect(), self.temp(PREDICATE));
        let swap = CompareSwap { address, old: Arg::of(&old), expected: Arg::of(&expected), new: Arg::of(&new), flag };
        self.emit(MInst::Pseudo(Box::new(swap)));
        old
    }

    // Control.

    fn branch(&mut self, cond: Cond, test: Value) {
        let func = self.func;
        let step = func.def(test).filter(|step| step.opcode == Opcode::Iadd && step.ty == I32);
        let step = step
            .filter(|step| step.flags.has(Flags::COUNTS_DOWN) && func.constant(step.args[1]) == Some(u32::MAX.into()));
        let counter = step.and_then(|step| {
            let back = &self.root_edges()[0];
            let params = &func[back.block].params;
            let at = params.iter().zip(&back.args).position(|pair| pair == (&step.args[0], &test))?;
            Some(params[..at].iter().map(|&param| regs::holding(func.ty(param)).1).sum())
        });
        self.emit(MInst::Branch(Test::Predicate { cond, counter }));
    }

    fn jump_table(&mut self, index: Reg) {
        let temps = [SCALAR, SCALAR, PREDICATE].map(|class| self.temp(class));
        self.emit(MInst::JumpTable { index, temps });
    }

    fn stop(&mut self, trap: Trap) {
        self.emit(MInst::Trap(trap));
    }

    fn function_address(&mut self, callee: FuncRef) -> Reg {
        let result = self.temp(SCALAR);
        self.emit(MInst::FunctionAddress { result, name: self.func.callees[callee].name.clone() });
        result
    }

    // Numbers.

    fn count(&mut self, count: u32) -> Src {
        Src::Imm(count.into())
    }

    fn widen_bits(&mut self, bits: u8) -> u32 {
        bits.into()
    }

    fn plus(&mut self, x: i64, y: i64) -> i64 {
        x.wrapping_add(y)
    }

    fn minus(&mut self, x: i64, y: i64) -> i64 {
        x.wrapping_sub(y)
    }

    fn within(&mut self, number: i64, low: i64, high: i64) -> bool {
        (low..=high).contains(&number)
    }

    fn as_signed(&mut self, number: u64) -> i64 {
        number as i64
    }

    fn single_bit(&mut self, number: u64) -> Option<u32> {
        number.is_power_of_two().then(|| number.ilog2())
    }

    fn shift_mask(&mut self, ty: Type) -> u64 {
        (ty.lane_bits() - 1).into()
    }

    fn negative_shift(&mut self, ty: Type, amount: u64) -> u32 {
        (amount as u32).wrapping_neg() % ty.lane_bits()
    }

    fn lane_offset(&mut self, ty: Type, lane: u32) -> i64 {
        (lane * ty.lane_bytes()).into()
    }

    fn bit_in_word(&mut self, ty: Type, lane: u32) -> u32 {
        lane * ty.lane_bits() % 32
    }

    fn is_word(&mut self, ty: Type) -> bool {
        ty.bits() <= 32
    }

    fn is_short_shift(&mut self, amount: u32) -> bool {
        amount < 8
    }

    fn is_fast(&mut self, inst: Inst) -> bool {
        self.func[inst].flags.has(Flags::FAST)
    }

    fn has_version(&mut self, version: u8) -> bool {
        self.target.version >= version
    }

    fn is_at_most(&mut self, value: Value, limit: u64) -> bool {
        Fact::of(self.func, value).unsigned_max <= limit
    }

    fn boolean(&mut self, value: Value) -> Option<Value> {
        facts::is_boolean(self.func, value).then_some(value)
    }
}

fn in_memory(bits: u32) -> Type {
    if bits > 64 { I8X128 } else { Type::int(bits) }
}
