//! Integer instructions that take several steps: bit fields, double-width results and dot products.

use lanelift_ir::types::I32;
use lanelift_ir::{Args, Builder, IntCC, Value};
use spirv::Op;

use super::{Class, Translator};
use crate::binary::Instruction;
use crate::error::{Result, ensure};

/// A number with the low `count` bits set, which may be all or none.
pub fn low_bits(b: &Builder, count: Value) -> Value {
    let ty = b.ty(count);
    b.select(b.icmp(IntCC::Ult, count, ty.bits()), b.bnot(b.ishl(b.bits(ty, u64::MAX), count)), u64::MAX)
}

pub fn insert_field(b: &Builder, [base, new, offset, count]: [Value; 4]) -> Value {
    b.bitselect(b.ishl(low_bits(b, count), offset), b.ishl(new, offset), base)
}

pub fn extract_field(b: &Builder, [base, offset, count, _]: [Value; 4], is_signed: bool) -> Value {
    if !is_signed {
        return b.band(b.ushr(base, offset), low_bits(b, count));
    }
    let spare = b.isub(b.ty(base).bits(), count);
    b.select(b.icmp(IntCC::Ne, count, 0), b.sshr(b.ishl(base, b.isub(spare, offset)), spare), 0)
}

/// The remainder with the sign of `y`.
pub fn signed_modulo(b: &Builder, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    if let Some(power) = b.constant(y).filter(|&bits| bits.is_power_of_two() && ty.signed(bits) > 0) {
        return b.band(x, power - 1);
    }
    let remainder = b.srem(x, y);
    let has_other_sign = b.band(b.icmp(IntCC::Ne, remainder, 0), b.icmp(IntCC::Slt, b.bxor(remainder, y), 0));
    b.select(has_other_sign, b.iadd(remainder, y), remainder)
}

impl<'m> Translator<'_, 'm> {
    pub(super) fn wide_integer(&mut self, inst: &Instruction<'m>) -> Result<Option<Args>> {
        // Each gives the low part, and from that and the operands the high part.
        type Parts = fn(&Builder, Value, Value) -> [Value; 2];
        let parts: Parts = match inst.op {
            Op::IAddCarry => |b, x, y| [b.iadd(x, y), b.uresize(b.ty(x), b.icmp(IntCC::Ult, b.iadd(x, y), x))],
            Op::ISubBorrow => |b, x, y| [b.isub(x, y), b.uresize(b.ty(x), b.icmp(IntCC::Ult, x, y))],
            Op::UMulExtended => |b, x, y| [b.imul(x, y), b.umulhi(x, y)],
            Op::SMulExtended => |b, x, y| [b.imul(x, y), b.smulhi(x, y)],
            Op::SDot | Op::SDotAccSat => return self.integer_dot(inst, [true, true]).map(Some),
            Op::SUDot | Op::SUDotAccSat => return self.integer_dot(inst, [true, false]).map(Some),
            Op::UDot | Op::UDotAccSat => return self.integer_dot(inst, [false, false]).map(Some),
            _ => return Ok(None),
        };
        let [x, y] = self.alike(inst.exactly()?, Class::Int)?;
        let (mut low, high): (Args, Args) = x.into_iter().zip(y).map(|(x, y)| parts(self.b, x, y).into()).unzip();
        low.extend(high);
        Ok(Some(low))
    }

    fn integer_dot(&mut self, inst: &Instruction<'m>, signed: [bool; 2]) -> Result<Args> {
        let (b, ty) = (self.b, self.result_element(inst, Class::Int)?);
        let [x, y] = self.alike(inst.leading::<2>()?, Class::Int)?;
        ensure!(x.len() > 1 || b.ty(x[0]) == I32, "a packed vector is a 32-bit integer");
        let mut sum = if let (&[x], &[y]) = (&x[..], &y[..]) {
            let word = match signed {
                [true, true] => b.sdot4(x, y),
                [true, false] => b.usdot4(y, x),
                _ => b.udot4(x, y),
            };
            b.sresize(ty, word)
        } else {
            let extend = |x, is_signed| if is_signed { b.sresize(ty, x) } else { b.uresize(ty, x) };
            let product = |at: usize| b.imul(extend(x[at], signed[0]), extend(y[at], signed[1]));
            (1..x.len()).fold(product(0), |sum, at| b.iadd(sum, product(at)))
        };
        if let Op::SDotAccSat | Op::SUDotAccSat | Op::UDotAccSat = inst.op {
            let start = self.scalar(inst.operand(2)?, Class::Int)?;
            ensure!(b.ty(start) == ty, "the accumulator does not have the result type");
            sum = if signed[0] { b.sadd_sat(sum, start) } else { b.uadd_sat(sum, start) };
        }
        Ok(Args::from_slice(&[sum]))
    }
}
