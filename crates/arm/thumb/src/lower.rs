//! Instruction selection: the rules, and the terms that they leave to Rust.

use core::cell::Cell;

use lanelift_arm_common::native::*;
use lanelift_arm_common::*;
use lanelift_arm_isa::thumb::{float::*, helium::*, integer::*, memory::*, neon::*, vector::*};
use lanelift_arm_isa::{Class, Op};
use lanelift_ir::{AbiParam, Extension, Flags, Signature};
use lanelift_isel::{Convention, Draft, Location, Lower, Selector};

use self::prelude::*;
use crate::abi;
use crate::cpu::*;
use crate::regs::Width;

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

const EQ: Cond = Cond::EQ;
const NE: Cond = Cond::NE;
const HS: Cond = Cond::HS;
const LO: Cond = Cond::LO;
const VS: Cond = Cond::VS;

/// The selector for one function.
pub struct Target {
    cpu: Cpu,
    width: Width,
    scratch_memory: Cell<Option<StackAddress>>,
}

type Context<'a> = Lower<'a, Target>;

impl Target {
    pub fn new(cpu: Cpu, width: Width) -> Self {
        Self { cpu, width, scratch_memory: Cell::new(None) }
    }
}

impl build::Target for Target {
    fn exceeds(&self, class: Class, limit: u8) -> bool {
        class == Class::Core || self.width.registers(&self.cpu) >> limit != 0
    }

    fn has_exact_half_moves(&self) -> bool {
        self.cpu.has(HALF_ARITHMETIC)
    }

    /// `lr` cannot stand in for a low register, and a low-overhead loop needs it. NEON's accesses wait for it all the
    /// same: none has an offset, and most can step their base instead.
    fn settle(lower: &mut Context, access: Asm) -> Asm {
        let (Some(address), Some(position)) = (access.address(), access.op.base_position()) else { return access };
        let base = match address.base {
            Arg::Reg(base) if !access.reaches() && !lower.target.cpu.has(NEON) => base,
            _ if access.op.operands()[position].bits(13, 0).is_some() => return access,
            Arg::Frame(area) => {
                let reg = rules::Context::frame_address(lower, StackAddress { area, offset: address.offset });
                return access
                    .at(Address { base: Arg::Reg(Operand { reg, old: None, word: 0, limit: Some(8) }), offset: 0 });
            }
            _ => return access,
        };
        let reg = rules::constructor_add_offset(lower, base.reg, address.offset);
        access.at(Address { base: Arg::Reg(Operand { reg, ..base }), offset: 0 })
    }
}

impl Selector for Target {
    type Set = lanelift_arm_common::Arm;

    fn registers(&self, ty: Type) -> (RegClass, usize) {
        (abi::class_of(&self.cpu, ty), 1)
    }

    fn select(lower: &mut Context, inst: Inst) -> Option<Regs> {
        if !build::is_on_vectors(lower.func, inst) {
            return rules::constructor_lower(lower, inst);
        }
        let own = rules::constructor_lower_quad(lower, inst).or_else(|| match lower.target.cpu.has(NEON) {
            false => rules::constructor_lower_helium(lower, inst),
            true => {
                rules::constructor_lower_armv7_neon(lower, inst).or_else(|| rules::constructor_lower_neon(lower, inst))
            }
        });
        own.or_else(|| rules::constructor_lower_vector(lower, inst))
    }

    fn convention(&self, signature: &Signature) -> Convention {
        abi::convention(&self.cpu, signature)
    }

    fn load_stack(lower: &mut Context, param: &AbiParam, address: StackAddress) -> Regs {
        let (cpu, at) = (&lower.target.cpu, Address::from(address));
        Regs::from(match (abi::class_of(cpu, param.ty), abi::words(cpu, param)) {
            (CORE, _) => build::value(lower, LDR, &[at.base, at.offset.into()]),
            (_, 4) => rules::constructor_load_vector(lower, I32X4, at),
            (_, words) => build::value(lower, VLDR, &[(32 * i32::from(words)).into(), at.base, at.offset.into()]),
        })
    }

    fn store_stack(lower: &mut Context, param: &AbiParam, regs: &[Reg], address: StackAddress) {
        let at = Address::from(address);
        let store = match (regs[0].class(), abi::words(&lower.target.cpu, param)) {
            (CORE, _) => rules::constructor_STR(lower, Input::Reg(regs[0]), at),
            (_, 4) => rules::constructor_store_vector(lower, I32X4, regs[0], at),
            (_, words) => rules::constructor_VSTR(lower, Type::int(32 * u32::from(words)), Input::Reg(regs[0]), at),
        };
        rules::Context::run(lower, store);
    }

    fn to_abi(lower: &mut Context, value: Value, param: &AbiParam, place: &Location) -> Regs {
        let reg = match param.extension {
            Extension::Zero if matches!(param.ty, I8 | I16) => rules::constructor_zero_extend(lower, value),
            Extension::Sign if matches!(param.ty, I8 | I16) => rules::constructor_sign_extend(lower, value),
            _ => lower.reg(value),
        };
        let (Location::Regs(physical) | Location::Split { regs: physical, .. }) = place else { return reg.into() };
        match (reg.class(), physical[0].class()) {
            (CORE, VECTOR) => build::value(lower, SET_SINGLE, &[reg.into()]).into(),
            (VECTOR, CORE) => (0..abi::words(&lower.target.cpu, param))
                .map(|word| build::value(lower, GET_SINGLE, &[Arg::part(reg, word)]))
                .collect(),
            _ => reg.into(),
        }
    }

    fn from_abi(lower: &mut Context, param: &AbiParam, regs: Regs) -> Regs {
        match (regs[0].class(), abi::class_of(&lower.target.cpu, param.ty), &regs[..]) {
            (VECTOR, CORE, _) => build::value(lower, GET_SINGLE, &[regs[0].into()]).into(),
            (CORE, VECTOR, &[word]) => build::value(lower, SET_SINGLE, &[word.into()]).into(),
            (CORE, VECTOR, &[a, b, ref rest @ ..]) => {
                let low = build::value(lower, SET_DOUBLE, &[a.into(), b.into()]);
                let &[c, d] = rest else { return low.into() };
                let high = build::inst(lower, SET_DOUBLE, &[c.into(), d.into()]);
                build::emit(lower, build::into(low, 2, high))
            }
            _ => regs,
        }
    }
}

impl rules::Context for Context<'_> {
    prelude_methods!();
    common_methods!();

    fn has(&mut self, features: Features) -> bool {
        self.target.cpu.has(features)
    }

    fn only_if(&mut self, cond: Cond, draft: Draft) -> Draft {
        build::drafted(self, draft).guard = Guard::If(cond);
        draft
    }

    fn predicated(&mut self, draft: Draft) -> Draft {
        build::drafted(self, draft).guard = Guard::Lanes;
        draft
    }

    fn counts_down(&mut self, inst: Inst) -> Option<()> {
        (self.func[inst].flags.has(Flags::COUNTS_DOWN) && self.func[inst].ty == I32).then_some(())
    }

    fn carry_of(&mut self, value: Value) -> Option<(Opcode, Value, Value)> {
        let flag = self.func.args_of(value, Opcode::Uextend)?[0];
        if !self.is_local(flag) {
            return None;
        }
        let data = facts::overflow_of(self.func, flag)?;
        Some((data.opcode, data.args[0], data.args[1]))
    }

    // Numbers.

    fn low_half(&mut self, bits: u64) -> i32 {
        (bits as u16).into()
    }

    fn high_half(&mut self, bits: u64) -> i32 {
        ((bits >> 16) as u16).into()
    }

    fn high_word(&mut self, bits: u64) -> u64 {
        bits >> 32
    }

    fn word_bits(&mut self, number: i64) -> u64 {
        (number as u32).into()
    }

    fn as_word(&mut self, number: i64) -> i32 {
        number as i32
    }

    fn flag_is_used(&mut self) -> bool {
        self.func.results(self.root()).skip(1).any(|flag| self.use_count(flag) > 0)
    }

    fn signed_width(&mut self, low: i64, high: i64) -> Option<i32> {
        if low == !high { Some(self.unsigned_width(high)? + 1) } else { None }
    }

    fn unsigned_width(&mut self, high: i64) -> Option<i32> {
        (high > 0 && high & (high + 1) == 0).then(|| high.count_ones() as i32)
    }

    fn is_positive(&mut self, number: i64) -> Option<()> {
        (number >= 0).then_some(())
    }

    // Lanes.

    fn word_of_lane(&mut self, ty: Type, lane: u32) -> u8 {
        (lane * ty.lane_bytes() / 4) as u8
    }

    fn half_of_lane(&mut self, ty: Type, lane: u32) -> u8 {
        self.word_of_lane(ty, lane) & 2
    }

    fn lane_in_half(&mut self, ty: Type, lane: u32) -> i32 {
        (lane % (8 / ty.lane_bytes())) as i32
    }

    fn is_odd(&mut self, lane: u32) -> bool {
        lane % 2 == 1
    }

    fn uniform(&mut self, vector: Value) -> Option<Value> {
        let func = self.func;
        let ints = func.args_of(vector, Opcode::Bitcast).map_or(vector, |args| args[0]);
        let scalar = func.args_of(ints, Opcode::Splat)?[0];
        (func.ty(scalar) == func.ty(vector).lane_type().as_int()).then_some(scalar)
    }

    fn is_one_compare(&mut self, mask: Value) -> Option<()> {
        use FloatCC::{One, Ord, Ueq, Uno};
        let data = self.func.def(mask)?;
        let is_simple_float = data.opcode == Opcode::Vfcmp && !matches!(data.imm.float_cc(), Ord | Uno | One | Ueq);
        (is_simple_float || matches!(data.opcode, Opcode::Vicmp | Opcode::FirstLanes)).then_some(())
    }

    fn mask_bits(&mut self, constant: Constant) -> u64 {
        self.func.constant_bytes(constant).iter().rev().fold(0, |bits, &byte| bits << 1 | u64::from(byte != 0))
    }

    fn shuffle_literal(&mut self, opcode: &Opcode, ty: Type) -> Literal {
        self.literal(&facts::shuffle_indices(*opcode, ty))
    }

    // Memory.

    fn indexed(&mut self, address: Value) -> Option<(Value, Value, i32)> {
        build::index_of(self, address, |_| true)
    }

    fn scratch_memory(&mut self) -> Reg {
        let slot = self.target.scratch_memory.get().unwrap_or_else(|| self.scratch_slot(64, 8));
        self.target.scratch_memory.set(Some(slot));
        self.frame_address(slot)
    }

    fn atomic_update(&mut self, op: Op, ty: Type, address: Reg, x: Reg) -> Regs {
        build::atomic(self, AtomicKind::Update(Some(op)), ty.bits(), &[address, x])
    }

    fn atomic_exchange(&mut self, ty: Type, address: Reg, x: Reg) -> Regs {
        build::atomic(self, AtomicKind::Update(None), ty.bits(), &[address, x])
    }

    fn compare_exchange(&mut self, ty: Type, address: Reg, expected: Reg, x: Reg) -> Regs {
        build::atomic(self, AtomicKind::CompareExchange, ty.bits(), &[address, expected, x])
    }

    fn compare_exchange_pair(&mut self, address: Reg, a: Reg, b: Reg, low: Reg, high: Reg) -> Regs {
        build::atomic(self, AtomicKind::CompareExchangePair, 64, &[address, a, b, low, high])
    }
}
