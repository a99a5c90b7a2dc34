//! Instructions that only move scalars or their bits about.

use lanelift_ir::{Args, Builder, IntCC, Type, Value};
use spirv::Op;

use super::{Class, Translator};
use crate::binary::Instruction;
use crate::constants::UNDEFINED_COMPONENT;
use crate::error::{Result, ensure, invalid};

impl<'m> Translator<'_, 'm> {
    pub(super) fn composite(&mut self, inst: &Instruction<'m>) -> Result<Option<Args>> {
        let (b, types) = (self.b, &self.globals.types);
        Ok(Some(match inst.op {
            Op::Undef => self.leaves(self.result_type(inst)?)?.iter().map(|leaf| b.bits(leaf.ty.ir(), 0)).collect(),
            Op::CopyLogical | Op::ExpectKHR => self.data(inst.operand(0)?)?.scalars,
            Op::CompositeConstruct => {
                let mut scalars = Args::new();
                for &id in inst.operands {
                    scalars.extend(self.data(id)?.scalars);
                }
                scalars
            }
            Op::CompositeConstructReplicateEXT => {
                let count = self.leaves(self.result_type(inst)?)?.len();
                self.data(inst.operand(0)?)?.scalars.iter().copied().cycle().take(count).collect()
            }
            Op::CompositeExtract => {
                let whole = self.data(inst.operand(0)?)?;
                let (part, first) = types.follow(whole.ty, &inst.operands[1..])?;
                Args::from_slice(&whole.scalars[first..][..types[part].scalars as usize])
            }
            Op::CompositeInsert => {
                let [part, whole] = inst.leading()?;
                let mut whole = self.data(whole)?;
                let (ty, first) = types.follow(whole.ty, &inst.operands[2..])?;
                let part = self.data_like(part, ty)?;
                whole.scalars[first..][..part.len()].copy_from_slice(&part);
                whole.scalars
            }
            Op::VectorShuffle => {
                let [x, y] = inst.leading()?;
                let (element, mut both) = self.components(x)?;
                both.extend(self.components(y)?.1);
                let pick = |&component: &u32| match component {
                    UNDEFINED_COMPONENT => Ok(b.bits(element.ir(), 0)),
                    _ => both
                        .get(component as usize)
                        .copied()
                        .ok_or_else(|| invalid!("the vectors have no component {component}")),
                };
                inst.operands[2..].iter().map(pick).collect::<Result<_>>()?
            }
            Op::VectorExtractDynamic => {
                let [vector, index] = inst.exactly()?;
                let (vector, index) = (self.components(vector)?.1, self.scalar(index, Class::Int)?);
                let pick = |other, (number, &own): (u32, _)| b.select(b.icmp(IntCC::Eq, index, number), own, other);
                Args::from_slice(&[(1..).zip(&vector[1..]).fold(vector[0], pick)])
            }
            Op::VectorInsertDynamic => {
                let [vector, component, index] = inst.exactly()?;
                let (vector, new) = (self.components(vector)?.1, self.components(component)?.1[0]);
                ensure!(b.ty(new) == b.ty(vector[0]), "%{component} is not of the vector's component type");
                let index = self.scalar(index, Class::Int)?;
                (0u32..).zip(vector).map(|(number, old)| b.select(b.icmp(IntCC::Eq, index, number), new, old)).collect()
            }
            Op::Select => {
                let ([test, x, y], ty) = (inst.exactly()?, self.result_type(inst)?);
                let (tests, x, y) = (self.numbers(test, Class::Bool)?, self.data_like(x, ty)?, self.data_like(y, ty)?);
                ensure!(tests.len() == 1 || tests.len() == x.len(), "the condition and the result differ in length");
                tests.iter().cycle().zip(x).zip(y).map(|((&test, x), y)| b.select(test, x, y)).collect()
            }
            Op::Bitcast => {
                let (from, scalars) = self.components(inst.operand(0)?)?;
                let to = types[self.result_type(inst)?]
                    .element
                    .filter(|&to| ![from, to].map(Class::of).contains(&Class::Bool));
                regroup(b, &scalars, to.ok_or_else(|| invalid!("only numbers can be bitcast"))?.ir())?
            }
            _ => return Ok(None),
        }))
    }
}

/// The bits of `scalars`, first lowest, as scalars of type `to`.
pub fn regroup(b: &Builder, scalars: &[Value], to: Type) -> Result<Args> {
    let (from_bits, to_bits) = (b.ty(scalars[0]).bits(), to.bits());
    ensure!((scalars.len() as u32 * from_bits).is_multiple_of(to_bits), "the operand and the result differ in size");
    if from_bits == to_bits {
        return Ok(scalars.iter().map(|&scalar| b.cast(to, scalar)).collect());
    }
    if from_bits > to_bits {
        let piece = |whole, at: u32| b.cast(to, b.ireduce(to.as_int(), b.ushr(b.int_bits(whole), at)));
        return Ok(scalars
            .iter()
            .flat_map(|&whole| (0..from_bits / to_bits).map(move |part| piece(whole, part * to_bits)))
            .collect());
    }
    let join = |pieces: &[Value]| {
        let wide = |piece| b.uextend(to.as_int(), b.int_bits(piece));
        let add = |whole, (part, &piece): (u32, _)| b.bor(whole, b.ishl(wide(piece), part * from_bits));
        b.cast(to, (1..).zip(&pieces[1..]).fold(wide(pieces[0]), add))
    };
    Ok(scalars.chunks((to_bits / from_bits) as usize).map(join).collect())
}
