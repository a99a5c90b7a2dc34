//! The values of constants, with specialisation applied and `OpSpecConstantOp` worked out.

use core::ops::Range;

use spirv::{BuiltIn, Decoration, Op};

use crate::Limit;
use crate::binary::{Id, Instruction, literal};
use crate::error::{Result, ensure, invalid};
use crate::features::op_name;
use crate::features::refuse_op;
use crate::globals::{Constant, Globals};
use crate::scalar::{ScalarType, power_of_two};
use crate::types::{Kind, TypeId};

/// The component number in an `OpVectorShuffle` that leaves the result undefined.
pub(crate) const UNDEFINED_COMPONENT: u32 = u32::MAX;

impl Globals<'_> {
    /// Evaluates a constant instruction. An undefined value is zero.
    pub(crate) fn declare_constant(&mut self, inst: &Instruction<'_>, chosen: &[(u32, u64)]) -> Result<Constant> {
        if self.module.annotations.get(inst.id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32) {
            self.workgroup_size = Some(inst.id);
        }
        let ty = self.ty(inst.result_type)?;
        if matches!(inst.op, Op::ConstantNull | Op::Undef) {
            return Ok(Constant { ty, start: None });
        }
        let (start, scalars) = (self.constant_bits.len(), self.types[ty].scalars as usize);
        Limit::ConstantScalars.check(start.saturating_add(scalars))?;
        match inst.op {
            Op::ConstantTrue | Op::ConstantFalse | Op::Constant => self.push_literal(inst, ty, None)?,
            Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstant => {
                let spec_id = self.module.annotations.get(inst.id, Decoration::SpecId);
                let choice = chosen.iter().rev().find(|&&(id, _)| Some(id) == spec_id);
                self.push_literal(inst, ty, choice.map(|&(_, bits)| bits))?;
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let (wanted, found) = (self.types.part_count(ty), inst.operands.len());
                ensure!(wanted as usize == found, "expected {wanted} constituents, found {found}");
                for (index, &id) in (0..).zip(inst.operands) {
                    self.push_part(ty, index, id)?;
                }
            }
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                for index in 0..self.types.part_count(ty).min(scalars as u32) {
                    self.push_part(ty, index, inst.operand(0)?)?;
                }
            }
            Op::SpecConstantOp => {
                let opcode = inst.operand(0)?;
                let op = Op::from_u32(opcode).ok_or_else(|| invalid!("{opcode} is not an opcode"))?;
                self.push_operation(ty, &Instruction { operands: &inst.operands[1..], ..*inst }, op)?;
            }
            op => return Err(refuse_op(op)),
        }
        ensure!(self.constant_bits.len() == start + scalars, "the operands do not make a value of the result type");
        Ok(Constant { ty, start: Some(start as u32) })
    }

    fn operand(&self, id: Id) -> Result<Constant> {
        self.check_usable(id)?;
        self.constant(id).ok_or_else(|| invalid!("%{id} is not a constant declared before this point"))
    }

    fn operand_of_type(&self, id: Id, ty: TypeId) -> Result<Constant> {
        let constant = self.operand(id)?;
        ensure!(constant.ty == ty, "expected %{id} to have type %{}", self.types[ty].id);
        Ok(constant)
    }

    fn all_scalars(&self, constant: Constant) -> Range<usize> {
        0..self.types[constant.ty].scalars as usize
    }

    fn push_scalars(&mut self, constant: Constant, range: Range<usize>) {
        for index in range {
            self.constant_bits.push(self.bits(constant, index));
        }
    }

    fn push_part(&mut self, whole: TypeId, index: u32, id: Id) -> Result<()> {
        let part = self.operand_of_type(id, self.types.follow(whole, &[index])?.0)?;
        self.push_scalars(part, self.all_scalars(part));
        Ok(())
    }

    fn push_literal(&mut self, inst: &Instruction<'_>, ty: TypeId, chosen: Option<u64>) -> Result<()> {
        let is_number = matches!(inst.op, Op::Constant | Op::SpecConstant);
        let (ty, default) = match self.types[ty].kind {
            Kind::Scalar(ty @ ScalarType::Bool) if !is_number => {
                (ty, matches!(inst.op, Op::ConstantTrue | Op::SpecConstantTrue).into())
            }
            Kind::Scalar(ty) if is_number && ty != ScalarType::Bool => {
                let words = ty.bits().div_ceil(32) as usize;
                ensure!(inst.operands.len() == words, "a value of type {ty} takes {words} words");
                (ty, literal(inst.operands))
            }
            _ => return Err(invalid!("this instruction cannot make a value of type %{}", inst.result_type)),
        };
        self.constant_bits.push(ty.truncate(chosen.unwrap_or(default)));
        Ok(())
    }

    fn push_operation(&mut self, ty: TypeId, inst: &Instruction<'_>, op: Op) -> Result<()> {
        let scalars = self.types[ty].scalars as usize;
        match op {
            Op::CompositeExtract => {
                let whole = self.operand(inst.operand(0)?)?;
                let (part, first) = self.types.follow(whole.ty, &inst.operands[1..])?;
                ensure!(part == ty, "the indices lead to type %{}, not to the result type", self.types[part].id);
                self.push_scalars(whole, first..first.saturating_add(scalars));
            }
            Op::CompositeInsert => {
                let [part, whole] = inst.leading()?;
                let (part_type, first) = self.types.follow(ty, &inst.operands[2..])?;
                let (part, whole) = (self.operand_of_type(part, part_type)?, self.operand_of_type(whole, ty)?);
                self.push_scalars(whole, 0..first);
                self.push_scalars(part, self.all_scalars(part));
                self.push_scalars(whole, first + self.all_scalars(part).end..scalars);
            }
            Op::VectorShuffle => {
                let [a, b] = inst.leading()?;
                let (a, b) = (self.operand(a)?, self.operand(b)?);
                let (in_a, in_b) = (self.types[a.ty].scalars, self.types[b.ty].scalars);
                let element = self.types[ty].element;
                ensure!([a, b].iter().all(|v| self.types[v.ty].element == element), "the component types differ");
                for &component in &inst.operands[2..] {
                    self.constant_bits.push(match component {
                        UNDEFINED_COMPONENT => 0,
                        _ if component < in_a => self.bits(a, component as usize),
                        _ if component - in_a < in_b => self.bits(b, (component - in_a) as usize),
                        _ => return Err(invalid!("the vectors have no component {component}")),
                    });
                }
            }
            Op::Select => {
                let [condition, a, b] = inst.exactly()?;
                let condition = self.operand(condition)?;
                let (a, b) = (self.operand_of_type(a, ty)?, self.operand_of_type(b, ty)?);
                let conditions = self.all_scalars(condition).end;
                ensure!(conditions == 1 || conditions == scalars, "the condition and the result differ in length");
                for index in 0..scalars {
                    let chosen = if self.bits(condition, index % conditions) != 0 { a } else { b };
                    self.constant_bits.push(self.bits(chosen, index));
                }
            }
            _ => self.push_componentwise(ty, inst, op)?,
        }
        Ok(())
    }

    fn push_componentwise(&mut self, ty: TypeId, inst: &Instruction<'_>, op: Op) -> Result<()> {
        // The operand may be an unsupported type, whose length is asked for.
        self.check_usable(inst.operand(0)?)?;
        let is_unary = matches!(
            op,
            Op::SConvert | Op::UConvert | Op::FConvert | Op::QuantizeToF16 | Op::SNegate | Op::Not | Op::LogicalNot
        );
        let [a, b] = if is_unary { [inst.operand(0)?; 2] } else { inst.leading()? };
        let (a, b) = (self.operand(a)?, self.operand(b)?);
        let scalars = self.types[ty].scalars;
        let elements =
            [ty, a.ty, b.ty].map(|ty| if self.types[ty].scalars == scalars { self.types[ty].element } else { None });
        let [Some(to), Some(from), Some(_)] = elements else {
            return Err(invalid!("the operands and the result of {} differ in shape", op_name(op)));
        };
        for index in 0..scalars as usize {
            let bits = evaluate(op, to, from, self.bits(a, index), self.bits(b, index));
            let bits = bits.ok_or_else(|| invalid!("a shader cannot use {} in OpSpecConstantOp", op_name(op)))?;
            self.constant_bits.push(to.truncate(bits));
        }
        Ok(())
    }
}

/// One component of an `OpSpecConstantOp`. What SPIR-V leaves undefined gives some value.
fn evaluate(op: Op, to: ScalarType, from: ScalarType, a: u64, b: u64) -> Option<u64> {
    let (signed_a, signed_b) = (from.signed(a), from.signed(b));
    let shift = b % u64::from(from.bits());
    let remainder = signed_a.checked_rem(signed_b).unwrap_or(0);
    Some(match op {
        Op::UConvert => a,
        Op::SConvert => signed_a as u64,
        Op::FConvert => to.float_bits(from.float(a)),
        Op::QuantizeToF16 => {
            let half = ScalarType::Float(16);
            let rounded = half.float(half.float_bits(from.float(a)));
            to.float_bits(if rounded.abs() < power_of_two(-14) { 0f64.copysign(rounded) } else { rounded })
        }
        Op::SNegate => a.wrapping_neg(),
        Op::Not => !a,
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b).unwrap_or(0),
        Op::UMod => a.checked_rem(b).unwrap_or(0),
        Op::SDiv => signed_a.checked_div(signed_b).unwrap_or(0) as u64,
        Op::SMod if remainder != 0 && (remainder ^ signed_b) < 0 => (remainder + signed_b) as u64,
        Op::SRem | Op::SMod => remainder as u64,
        Op::ShiftLeftLogical => a << shift,
        Op::ShiftRightLogical => a >> shift,
        Op::ShiftRightArithmetic => (signed_a >> shift) as u64,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseXor => a ^ b,
        Op::LogicalNot => (a == 0).into(),
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (signed_a < signed_b).into(),
        Op::SLessThanEqual => (signed_a <= signed_b).into(),
        Op::SGreaterThan => (signed_a > signed_b).into(),
        Op::SGreaterThanEqual => (signed_a >= signed_b).into(),
        _ => return None,
    })
}
