//! The extended instructions of GLSL.std.450.

use core::f64::consts::PI;

use lanelift_ir::types::{F16, F32, F64, I8, I16, I32};
use lanelift_ir::{Args, Builder, Flags, FloatCC, IntCC, Opcode, Type, Value};
use spirv::GlslStd450Op as Glsl;

use super::arithmetic::Operand::{self, Any, Same};
use super::arithmetic::Rule::{self, Convert, Plain, With};
use super::arithmetic::{FLOAT, FLOATS, INT, INTS, THREE_FLOATS};
use super::composite::regroup;
use super::trigonometry as trig;
use super::{Class, Translator};
use crate::binary::Instruction;
use crate::error::{Result, ensure, invalid};
use crate::features::refuse;

const THREE_INTS: &[Operand] = &[Any(Class::Int), Same, Same];

fn rule(function: Glsl) -> Option<(&'static [Operand], Rule)> {
    Some(match function {
        Glsl::Round | Glsl::RoundEven => (FLOAT, Plain(Opcode::Nearest)),
        Glsl::Trunc => (FLOAT, Plain(Opcode::Trunc)),
        Glsl::Floor => (FLOAT, Plain(Opcode::Floor)),
        Glsl::Ceil => (FLOAT, Plain(Opcode::Ceil)),
        Glsl::Fract => (FLOAT, With(|b, [x, ..]| b.difference(x, b.floor(x)))),
        Glsl::FAbs => (FLOAT, Plain(Opcode::Fabs)),
        Glsl::FSign => (FLOAT, With(|b, [x, ..]| b.select(b.fcmp(FloatCC::One, x, 0.0), b.fcopysign(1.0, x), x))),
        Glsl::FMin | Glsl::NMin => (FLOATS, Plain(Opcode::FminNum)),
        Glsl::FMax | Glsl::NMax => (FLOATS, Plain(Opcode::FmaxNum)),
        Glsl::FClamp | Glsl::NClamp => {
            (THREE_FLOATS, With(|b, [x, low, high, _]| b.fmin_num(b.fmax_num(x, low), high)))
        }
        Glsl::FMix => (THREE_FLOATS, With(|b, [x, y, a, _]| b.fadd(b.fmul(x, b.fsub(1.0, a)), b.fmul(y, a)))),
        Glsl::Step => {
            (FLOATS, With(|b, [edge, x, ..]| b.select(b.fcmp(FloatCC::Lt, x, edge), 0.0, b.operand(b.ty(x), 1.0))))
        }
        Glsl::SmoothStep => (THREE_FLOATS, With(|b, [low, high, x, _]| smooth_step(b, low, high, x))),
        Glsl::Fma => (THREE_FLOATS, Plain(Opcode::Fma)),
        Glsl::Ldexp => (&[Any(Class::Float), Any(Class::Int)], With(|b, [x, exponent, ..]| b.scale(x, exponent))),
        Glsl::Sqrt => (FLOAT, Plain(Opcode::Sqrt)),
        Glsl::InverseSqrt => (FLOAT, With(|b, [x, ..]| b.fdiv(1.0, b.sqrt(x)))),

        Glsl::Radians => (FLOAT, With(|b, [x, ..]| b.fmul(x, PI / 180.0))),
        Glsl::Degrees => (FLOAT, With(|b, [x, ..]| b.fmul(x, 180.0 / PI))),
        Glsl::Exp => (FLOAT, Plain(Opcode::Exp)),
        Glsl::Exp2 => (FLOAT, Plain(Opcode::Exp2)),
        Glsl::Log => (FLOAT, Plain(Opcode::Log)),
        Glsl::Log2 => (FLOAT, Plain(Opcode::Log2)),
        Glsl::Pow => (FLOATS, Plain(Opcode::Pow)),
        Glsl::Sin => (FLOAT, Plain(Opcode::Sin)),
        Glsl::Cos => (FLOAT, Plain(Opcode::Cos)),
        Glsl::Tan => (FLOAT, With(|b, [x, ..]| trig::in_single(b, x, trig::tan))),
        Glsl::Asin => (FLOAT, With(|b, [x, ..]| trig::in_single(b, x, trig::asin))),
        Glsl::Acos => (FLOAT, With(|b, [x, ..]| trig::in_single(b, x, trig::acos))),
        Glsl::Atan => (FLOAT, With(|b, [x, ..]| trig::in_single(b, x, trig::atan))),
        Glsl::Atan2 => {
            (FLOATS, With(|b, [y, x, ..]| b.fresize(b.ty(x), trig::atan2(b, b.fresize(F32, y), b.fresize(F32, x)))))
        }
        Glsl::Sinh => (FLOAT, With(|b, [x, ..]| trig::in_single(b, x, trig::sinh))),
        Glsl::Cosh => (FLOAT, With(|b, [x, ..]| trig::in_single(b, x, trig::cosh))),
        Glsl::Tanh => (FLOAT, With(|b, [x, ..]| trig::in_single(b, x, trig::tanh))),
        Glsl::Asinh => (FLOAT, With(|b, [x, ..]| trig::in_single(b, x, trig::asinh))),
        Glsl::Acosh => (FLOAT, With(|b, [x, ..]| trig::in_single(b, x, trig::acosh))),
        Glsl::Atanh => (FLOAT, With(|b, [x, ..]| trig::in_single(b, x, trig::atanh))),

        Glsl::SAbs => (INT, Plain(Opcode::Iabs)),
        Glsl::SSign => (INT, With(|b, [x, ..]| b.smax(b.smin(x, 1), -1))),
        Glsl::UMin => (INTS, Plain(Opcode::Umin)),
        Glsl::SMin => (INTS, Plain(Opcode::Smin)),
        Glsl::UMax => (INTS, Plain(Opcode::Umax)),
        Glsl::SMax => (INTS, Plain(Opcode::Smax)),
        Glsl::UClamp => (THREE_INTS, With(|b, [x, low, high, _]| b.umin(b.umax(x, low), high))),
        Glsl::SClamp => (THREE_INTS, With(|b, [x, low, high, _]| b.smin(b.smax(x, low), high))),
        Glsl::FindILsb => (INT, Convert(Class::Int, |b, x| b.sresize(b.to, b.select(x, b.ctz(x), -1)))),
        Glsl::FindUMsb => (INT, Convert(Class::Int, |b, x| b.sresize(b.to, top_bit(b, x)))),
        Glsl::FindSMsb => {
            (INT, Convert(Class::Int, |b, x| b.sresize(b.to, top_bit(b, b.bxor(x, b.sshr(x, b.ty(x).bits() - 1))))))
        }
        _ => return None,
    })
}

fn smooth_step(b: &Builder, low: Value, high: Value, x: Value) -> Value {
    let t = b.fmin_num(b.fmax_num(b.fdiv(b.fsub(x, low), b.fsub(high, low)), 0.0), 1.0);
    b.fmul(b.fmul(t, t), b.fsub(3.0, b.fadd(t, t)))
}

/// The number of the highest bit that is set, or -1.
fn top_bit(b: &Builder, x: Value) -> Value {
    b.isub(b.ty(x).bits() - 1, b.clz(x))
}

/// The type of each packed field, and for a fraction, whether it is signed.
fn packing(function: Glsl) -> Option<(Type, Option<bool>)> {
    Some(match function {
        Glsl::PackSnorm4x8 | Glsl::UnpackSnorm4x8 => (I8, Some(true)),
        Glsl::PackUnorm4x8 | Glsl::UnpackUnorm4x8 => (I8, Some(false)),
        Glsl::PackSnorm2x16 | Glsl::UnpackSnorm2x16 => (I16, Some(true)),
        Glsl::PackUnorm2x16 | Glsl::UnpackUnorm2x16 => (I16, Some(false)),
        Glsl::PackHalf2x16 | Glsl::UnpackHalf2x16 => (F16, None),
        _ => return None,
    })
}

impl<'m> Translator<'_, 'm> {
    /// `inst` has only the function's own operands.
    pub(super) fn glsl(&mut self, number: u32, inst: &Instruction<'m>) -> Result<Args> {
        let function = Glsl::from_u32(number).ok_or_else(|| invalid!("GLSL.std.450 has no instruction {number}"))?;
        if let Some((operands, rule)) = rule(function) {
            let is_transcendental = (Glsl::Sin as u32..=Glsl::Log2 as u32).contains(&number);
            let is_double = self.result_element(inst, Class::Float) == Ok(F64);
            ensure!(!(is_transcendental && is_double), "{function:?} is defined for 16- and 32-bit floats only");
            self.budget.spend(if is_transcendental { 32 } else { 0 })?;
            return self.componentwise(inst, operands, rule);
        }
        match (function, packing(function)) {
            (_, Some((field, signed))) if number < Glsl::PackDouble2x32 as u32 => self.pack(inst, field, signed),
            (_, Some((field, signed))) => self.unpack(inst, field, signed),
            (Glsl::PackDouble2x32, _) => regroup(self.b, &self.numbers(inst.operand(0)?, Class::Int)?, F64),
            (Glsl::UnpackDouble2x32, _) => regroup(self.b, &self.components(inst.operand(0)?)?.1, I32),
            (Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct, _) => self.two_parts(function, inst),
            _ => self.geometry(function, inst)?.ok_or_else(|| refuse("instruction", &alloc::format!("{function:?}"))),
        }
    }

    fn pack(&mut self, inst: &Instruction<'m>, field: Type, signed: Option<bool>) -> Result<Args> {
        let components = self.numbers(inst.operand(0)?, Class::Float)?;
        let b = self.begin_arithmetic(inst, components[0]);
        let narrow = |x| match signed {
            None => b.fresize(field, x),
            Some(is_signed) => {
                let clamped = b.fmin_num(b.fmax_num(x, if is_signed { -1.0 } else { 0.0 }), 1.0);
                let steps = b.nearest(b.fmul(clamped, (field.lane_ones() >> u32::from(is_signed)) as f64));
                b.ireduce(field, b.fcvt_to_sint_sat(I32, steps))
            }
        };
        regroup(&b, &components.into_iter().map(narrow).collect::<Args>(), I32)
    }

    fn unpack(&mut self, inst: &Instruction<'m>, field: Type, signed: Option<bool>) -> Result<Args> {
        let packed = self.scalar(inst.operand(0)?, Class::Int)?;
        let b = self.begin_arithmetic(inst, packed);
        let ones = field.lane_ones();
        // A product with the reciprocal would be off by more than one place.
        let exact = if b.flags().has(Flags::RELAXED) { b.flags() | Flags::IN_ORDER } else { b.flags() };
        let scale = |whole, by: u64| b.with(exact, || b.fdiv(whole, by as f64));
        let widen = |x| match signed {
            None => b.fpromote(F32, x),
            Some(true) => b.fmax_num(scale(b.fcvt_from_sint(F32, b.sextend(I32, x)), ones >> 1), -1.0),
            Some(false) => scale(b.fcvt_from_sint(F32, b.uextend(I32, x)), ones),
        };
        Ok(regroup(&b, &[packed], field)?.into_iter().map(widen).collect())
    }

    /// `Modf` and `Frexp`, whose second part goes through a pointer or after the first.
    fn two_parts(&mut self, function: Glsl, inst: &Instruction<'m>) -> Result<Args> {
        let components = self.numbers(inst.operand(0)?, Class::Float)?;
        let out = matches!(function, Glsl::Modf | Glsl::Frexp).then(|| self.pointer(inst.operand(1)?)).transpose()?;
        let second =
            self.leaves(out.map_or(self.result_type(inst)?, |out| out.view.ty))?.last().map(|leaf| leaf.ty.ir());
        let b = self.begin_arithmetic(inst, components[0]);
        let parts = |x| match function {
            Glsl::Modf | Glsl::ModfStruct => {
                let (whole, is_infinite) = (b.trunc(x), b.against_infinity(IntCC::Eq, x));
                (b.fcopysign(b.select(is_infinite, 0.0, b.fsub(x, whole)), x), whole)
            }
            _ => b.split(x, second.map_or(I32, Type::as_int)).into(),
        };
        let (mut first, second): (Args, Args) = components.into_iter().map(parts).unzip();
        match out {
            Some(out) => self.store(out, &second)?,
            None => first.extend(second),
        }
        Ok(first)
    }
}
