//! Instructions that work on each component by itself.

use lanelift_ir::{Args, Flags, FloatCC, IntCC, Opcode, Value};
use spirv::Op;

use super::float::Arithmetic;
use super::integer::{extract_field, insert_field, signed_modulo};
use super::{Class, Translator};
use crate::binary::Instruction;
use crate::error::{Result, ensure, invalid};

/// What an operand must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    /// Of this class and any width, with as many components as the first.
    Any(Class),
    /// Of the first's type.
    Same,
    /// One integer for all components, brought to the first's width.
    Count,
}

/// How one component is computed.
#[derive(Clone, Copy)]
pub enum Rule {
    Plain(Opcode),
    Shift(Opcode),
    Compare(IntCC),
    CompareFloats(FloatCC),
    /// The operands that the instruction lacks repeat the first.
    With(fn(&Arithmetic, [Value; 4]) -> Value),
    /// As `With`, for a result of this class whose width is in [`Arithmetic::to`].
    Convert(Class, fn(&Arithmetic, Value) -> Value),
}

use Operand::{Any, Count, Same};
use Rule::*;

const BOOL: &[Operand] = &[Any(Class::Bool)];
const BOOLS: &[Operand] = &[Any(Class::Bool), Same];
pub const INT: &[Operand] = &[Any(Class::Int)];
pub const INTS: &[Operand] = &[Any(Class::Int), Same];
const SHIFT: &[Operand] = &[Any(Class::Int), Any(Class::Int)];
pub const FLOAT: &[Operand] = &[Any(Class::Float)];
pub const FLOATS: &[Operand] = &[Any(Class::Float), Same];
pub const THREE_FLOATS: &[Operand] = &[Any(Class::Float), Same, Same];

fn rule(op: Op) -> Option<(&'static [Operand], Rule)> {
    Some(match op {
        Op::SNegate => (INT, Plain(Opcode::Ineg)),
        Op::IAdd => (INTS, Plain(Opcode::Iadd)),
        Op::ISub => (INTS, Plain(Opcode::Isub)),
        Op::IMul => (INTS, Plain(Opcode::Imul)),
        Op::UDiv => (INTS, Plain(Opcode::Udiv)),
        Op::SDiv => (INTS, Plain(Opcode::Sdiv)),
        Op::UMod => (INTS, Plain(Opcode::Urem)),
        Op::SRem => (INTS, Plain(Opcode::Srem)),
        Op::SMod => (INTS, With(|b, [x, y, ..]| signed_modulo(b, x, y))),

        Op::Not => (INT, Plain(Opcode::Bnot)),
        Op::BitwiseAnd => (INTS, Plain(Opcode::Band)),
        Op::BitwiseOr => (INTS, Plain(Opcode::Bor)),
        Op::BitwiseXor => (INTS, Plain(Opcode::Bxor)),
        Op::ShiftLeftLogical => (SHIFT, Shift(Opcode::Ishl)),
        Op::ShiftRightLogical => (SHIFT, Shift(Opcode::Ushr)),
        Op::ShiftRightArithmetic => (SHIFT, Shift(Opcode::Sshr)),
        Op::BitReverse => (INT, Plain(Opcode::Bitrev)),
        Op::BitCount => (INT, Convert(Class::Int, |b, x| b.uresize(b.to, b.popcnt(x)))),
        Op::BitFieldInsert => (&[Any(Class::Int), Same, Count, Count], With(|b, operands| insert_field(b, operands))),
        Op::BitFieldUExtract => {
            (&[Any(Class::Int), Count, Count], With(|b, operands| extract_field(b, operands, false)))
        }
        Op::BitFieldSExtract => {
            (&[Any(Class::Int), Count, Count], With(|b, operands| extract_field(b, operands, true)))
        }

        Op::FNegate => (FLOAT, Plain(Opcode::Fneg)),
        Op::FAdd => (FLOATS, With(|b, [x, y, ..]| b.sum(x, y))),
        Op::FSub => (FLOATS, With(|b, [x, y, ..]| b.difference(x, y))),
        Op::FMul => (FLOATS, With(|b, [x, y, ..]| b.product(x, y))),
        Op::FDiv => (FLOATS, Plain(Opcode::Fdiv)),
        Op::FRem => (FLOATS, Plain(Opcode::Frem)),
        Op::FMod => (FLOATS, With(|b, [x, y, ..]| b.modulo(x, y))),
        Op::FmaKHR => (THREE_FLOATS, With(|b, [x, y, z, _]| b.with(Flags::NONE, || b.fma(x, y, z)))),
        Op::IsNan => (FLOAT, With(|b, [x, ..]| b.against_infinity(IntCC::Ugt, x))),
        Op::IsInf => (FLOAT, With(|b, [x, ..]| b.against_infinity(IntCC::Eq, x))),
        Op::QuantizeToF16 => (FLOAT, With(|b, [x, ..]| b.quantize(x))),

        Op::UConvert => (INT, Convert(Class::Int, |b, x| b.uresize(b.to, x))),
        Op::SConvert => (INT, Convert(Class::Int, |b, x| b.sresize(b.to, x))),
        Op::FConvert => (FLOAT, Convert(Class::Float, |b, x| b.float_to_float(x))),
        Op::ConvertFToU => (FLOAT, Convert(Class::Int, |b, x| b.fcvt_to_uint_sat(b.to, x))),
        Op::ConvertFToS => (FLOAT, Convert(Class::Int, |b, x| b.fcvt_to_sint_sat(b.to, x))),
        Op::ConvertUToF => (INT, Convert(Class::Float, |b, x| b.unsigned_to_float(x))),
        Op::ConvertSToF => (INT, Convert(Class::Float, |b, x| b.signed_to_float(x))),

        Op::LogicalNot => (BOOL, With(|b, [x, ..]| b.negate(x))),
        Op::LogicalAnd => (BOOLS, Plain(Opcode::Band)),
        Op::LogicalOr => (BOOLS, Plain(Opcode::Bor)),
        Op::LogicalNotEqual => (BOOLS, Plain(Opcode::Bxor)),
        Op::LogicalEqual => (BOOLS, With(|b, [x, y, ..]| b.negate(b.bxor(x, y)))),

        Op::IEqual => (INTS, Compare(IntCC::Eq)),
        Op::INotEqual => (INTS, Compare(IntCC::Ne)),
        Op::ULessThan => (INTS, Compare(IntCC::Ult)),
        Op::ULessThanEqual => (INTS, Compare(IntCC::Ule)),
        Op::UGreaterThan => (INTS, Compare(IntCC::Ugt)),
        Op::UGreaterThanEqual => (INTS, Compare(IntCC::Uge)),
        Op::SLessThan => (INTS, Compare(IntCC::Slt)),
        Op::SLessThanEqual => (INTS, Compare(IntCC::Sle)),
        Op::SGreaterThan => (INTS, Compare(IntCC::Sgt)),
        Op::SGreaterThanEqual => (INTS, Compare(IntCC::Sge)),
        Op::FOrdEqual => (FLOATS, CompareFloats(FloatCC::Eq)),
        Op::FUnordEqual => (FLOATS, CompareFloats(FloatCC::Ueq)),
        Op::FOrdNotEqual => (FLOATS, CompareFloats(FloatCC::One)),
        Op::FUnordNotEqual => (FLOATS, CompareFloats(FloatCC::Ne)),
        Op::FOrdLessThan => (FLOATS, CompareFloats(FloatCC::Lt)),
        Op::FUnordLessThan => (FLOATS, CompareFloats(FloatCC::Ult)),
        Op::FOrdLessThanEqual => (FLOATS, CompareFloats(FloatCC::Le)),
        Op::FUnordLessThanEqual => (FLOATS, CompareFloats(FloatCC::Ule)),
        Op::FOrdGreaterThan => (FLOATS, CompareFloats(FloatCC::Gt)),
        Op::FUnordGreaterThan => (FLOATS, CompareFloats(FloatCC::Ugt)),
        Op::FOrdGreaterThanEqual => (FLOATS, CompareFloats(FloatCC::Ge)),
        Op::FUnordGreaterThanEqual => (FLOATS, CompareFloats(FloatCC::Uge)),
        _ => return None,
    })
}

impl<'m> Translator<'_, 'm> {
    pub(super) fn arithmetic(&mut self, inst: &Instruction<'m>) -> Result<Option<Args>> {
        if let Op::Any | Op::All = inst.op {
            let combine = if inst.op == Op::Any { Opcode::Bor } else { Opcode::Band };
            let tests = self.numbers(inst.operand(0)?, Class::Bool)?.into_iter();
            return Ok(Some(tests.reduce(|x, y| self.b.op(combine, &[x, y])).into_iter().collect()));
        }
        rule(inst.op).map(|(operands, rule)| self.componentwise(inst, operands, rule)).transpose()
    }

    pub(super) fn componentwise(&mut self, inst: &Instruction<'m>, kinds: &[Operand], rule: Rule) -> Result<Args> {
        let (b, ids) = (self.b, inst.operands);
        ensure!(ids.len() == kinds.len(), "expected {} operands, found {}", kinds.len(), ids.len());
        let (mut operands, mut class): ([Args; 4], _) = (Default::default(), Class::Int);
        for (index, (&id, &kind)) in ids.iter().zip(kinds).enumerate() {
            if let Any(own) = kind {
                class = own;
            }
            operands[index] = match kind {
                Count => {
                    Args::from_elem(b.uresize(b.ty(operands[0][0]), self.scalar(id, Class::Int)?), operands[0].len())
                }
                _ => self.numbers(id, class)?,
            };
            let (this, first) = (&operands[index], &operands[0]);
            if this.len() != first.len() || kind == Same && b.ty(this[0]) != b.ty(first[0]) {
                return Err(invalid!("%{id} and %{} differ in type", ids[0]));
            }
        }
        let mut b = self.begin_arithmetic(inst, operands[0][0]);
        if let Convert(class, _) = rule {
            b.to = self.result_element(inst, class)?;
        }
        let component = |index: usize| {
            let all @ [x, y, ..] = operands.each_ref().map(|own| own.get(index).copied().unwrap_or(operands[0][index]));
            match rule {
                Plain(opcode) => b.op(opcode, &all[..kinds.len()]),
                Shift(opcode) => b.op(opcode, &[x, b.uresize(b.ty(x), y)]),
                Compare(cond) => b.icmp(cond, x, y),
                CompareFloats(cond) => b.fcmp(cond, x, y),
                With(build) => build(&b, all),
                Convert(_, build) => build(&b, x),
            }
        };
        Ok(self.flushed((0..operands[0].len()).map(component).collect()))
    }
}
