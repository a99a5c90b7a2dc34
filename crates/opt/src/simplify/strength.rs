//! Multiplication and division by constants, as cheaper operations.
//!
//! Division follows Granlund and Montgomery, "Division by Invariant Integers using Multiplication", with the
//! dividend's known range used to find a smaller multiplier.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{Inst, Type, Value};

use super::Simplifier;
use crate::Stage;

/// The least `shift`, from `least` on, and its multiplier, such that `x * multiplier >> shift` is `x / divisor` for
/// every `x` up to `max`.
fn reciprocal(divisor: u64, max: u64, least: u32) -> Option<(u128, u32)> {
    (least..128).find_map(|shift| {
        let multiplier = (1u128 << shift) / u128::from(divisor) + 1;
        let excess = multiplier * u128::from(divisor) - (1 << shift);
        (excess * u128::from(max) < 1 << shift).then_some((multiplier, shift))
    })
}

/// The same, if no product then exceeds `limit`. In vectors, a product too large for half a lane is shifted by at least
/// that, so that it can become the high half of a narrower one.
fn short_reciprocal(ty: Type, divisor: u64, max: u64, limit: u64) -> Option<(u64, u32)> {
    let half = ty.lane_bits() / 2;
    let within = |least: u32, limit: u64| {
        let (multiplier, shift) = reciprocal(divisor, max, least)?;
        (shift < ty.lane_bits() && multiplier.checked_mul(max.into())? <= limit.into())
            .then_some((multiplier as u64, shift))
    };
    let narrow = if ty.is_vector() { within(0, limit >> half).or_else(|| within(half, limit)) } else { None };
    narrow.or_else(|| within(0, limit))
}

impl Simplifier<'_> {
    pub(super) fn reduce_strength(&mut self, inst: Inst) -> Option<Value> {
        let data = &self.func[inst];
        let (opcode, ty) = (data.opcode, data.ty);
        let &[x, y] = &data.args[..] else { return None };
        if opcode != Imul && !opcode.is_division() {
            return None;
        }
        // The quotient is often wanted too, and a product is cheap beside a second division.
        if opcode == Urem && !ty.is_vector() && self.context.stage == Stage::Late && self.func.constant(y).is_none() {
            let quotient = self.build(lanelift_ir::InstData { opcode: Udiv, ..data.clone() });
            let whole = self.op(Imul, &[quotient, y]);
            return Some(self.op(Isub, &[x, whole]));
        }
        let Some(number) = self.func.constant(y) else { return self.by_powers_of_two(opcode, x, y) };
        // The vectoriser cuts rows where a quotient changes, so it must still see the division.
        let is_mask_or_shift = matches!(opcode, Udiv | Urem) && number.is_power_of_two();
        // A signed quotient may turn out to be a rounding one, once the branches before it have become selects.
        let is_kept =
            self.func.kernel.is_some() && (opcode == Sdiv || opcode != Imul && ty == I32 && !is_mask_or_shift);
        Some(match opcode {
            _ if number == 0 || is_kept => return None,
            Imul if number.is_power_of_two() => self.with_number(Ishl, x, number.ilog2().into()),
            Imul => return self.shift_and_add(x, number),
            Urem if number.is_power_of_two() => self.with_number(Band, x, number - 1),
            Udiv => self.unsigned_quotient(x, number),
            Sdiv => self.signed_quotient(x, ty.signed(number)),
            _ => {
                let quotient = if opcode == Urem {
                    self.unsigned_quotient(x, number)
                } else {
                    self.signed_quotient(x, ty.signed(number))
                };
                let whole = self.op(Imul, &[quotient, y]);
                self.op(Isub, &[x, whole])
            }
        })
    }

    /// A vector with a different power of two in each lane.
    fn by_powers_of_two(&mut self, opcode: lanelift_ir::Opcode, x: Value, y: Value) -> Option<Value> {
        let (ty, lanes) = (self.func.ty(x), self.func.constant_lanes(y)?);
        let logs: Vec<u64> =
            lanes.map(|lane| lane.is_power_of_two().then(|| lane.ilog2().into())).collect::<Option<_>>()?;
        let (opcode, operand) = match opcode {
            Imul => (IshlLanes, self.constant_with_lanes(ty, &logs)),
            Udiv => (UshrLanes, self.constant_with_lanes(ty, &logs)),
            Urem => (Band, self.with_number(Isub, y, 1)),
            _ => return None,
        };
        Some(self.op(opcode, &[x, operand]))
    }

    /// A sum or difference of two powers of two, where the target's multiply costs more than that.
    fn shift_and_add(&mut self, x: Value, number: u64) -> Option<Value> {
        let ty = self.func.ty(x);
        let low = number & number.wrapping_neg();
        let mut forms = [(Iadd, number - low), (Isub, number.wrapping_add(low) & ty.lane_ones())].into_iter();
        let (opcode, high) = forms.find(|(_, high)| high.is_power_of_two())?;
        let multiply_is_slow = ty.is_vector()
            && ty.lane_bits() >= 32
            && self.context.machine.traits().vector_multiply_cost > 2 + u32::from(low > 1);
        (multiply_is_slow && self.context.stage == Stage::Late).then(|| {
            let terms = [high, low].map(|power| self.with_number(Ishl, x, power.ilog2().into()));
            self.op(opcode, &terms)
        })
    }

    fn unsigned_quotient(&mut self, x: Value, divisor: u64) -> Value {
        let ty = self.func.ty(x);
        let (bits, max) = (ty.lane_bits(), self.fact(x).unsigned(ty).1);
        if divisor.is_power_of_two() {
            return self.with_number(Ushr, x, divisor.ilog2().into());
        }
        let fits = |product: u128| product <= ty.lane_ones().into();
        if let Some((multiplier, shift)) = short_reciprocal(ty, divisor, max, ty.lane_ones()) {
            let product = self.with_number(Imul, x, multiplier);
            return self.with_number(Ushr, product, shift.into());
        }
        if let Some((multiplier, shift)) = reciprocal(divisor, max, bits).filter(|&(multiplier, _)| fits(multiplier)) {
            let high = self.with_number(Umulhi, x, multiplier as u64);
            return self.with_number(Ushr, high, (shift - bits).into());
        }
        // The multiplier needs one bit more than a lane has. Its top bit is added as a mean, which cannot overflow.
        let log = divisor.ilog2() + 1;
        let multiplier = (((1u128 << log) - u128::from(divisor)) << bits) / u128::from(divisor) + 1;
        let high = self.with_number(Umulhi, x, multiplier as u64);
        let rest = self.op(Isub, &[x, high]);
        let half = self.with_number(Ushr, rest, 1);
        let mean = self.op(Iadd, &[half, high]);
        self.with_number(Ushr, mean, (log - 1).into())
    }

    fn signed_quotient(&mut self, x: Value, divisor: i64) -> Value {
        let (ty, magnitude) = (self.func.ty(x), divisor.unsigned_abs());
        let bits = u64::from(ty.lane_bits());
        let largest = self.fact(x).min.unsigned_abs().max(self.fact(x).max.unsigned_abs());
        let quotient = if self.fact(x).min >= 0 || magnitude == 1 {
            self.unsigned_quotient(x, magnitude)
        } else if magnitude.is_power_of_two() {
            // A negative dividend is raised so that the shift rounds towards zero.
            let sign = self.with_number(Sshr, x, bits - 1);
            let bias = self.with_number(Ushr, sign, bits - u64::from(magnitude.ilog2()));
            let raised = self.op(Iadd, &[x, bias]);
            self.with_number(Sshr, raised, magnitude.ilog2().into())
        } else if let Some((multiplier, shift)) = short_reciprocal(ty, magnitude, largest, ty.sign_bit() - 1) {
            let product = self.with_number(Imul, x, multiplier);
            let (floor, sign) = (self.with_number(Sshr, product, shift.into()), self.with_number(Sshr, x, bits - 1));
            self.op(Isub, &[floor, sign])
        } else {
            let (multiplier, shift) =
                reciprocal(magnitude, ty.sign_bit(), ty.lane_bits()).expect("a lane's worth of bits is enough");
            let high = self.with_number(Smulhi, x, multiplier as u64);
            let high = if multiplier >= ty.sign_bit().into() { self.op(Iadd, &[high, x]) } else { high };
            let floor = self.with_number(Sshr, high, u64::from(shift) - bits);
            let sign = self.with_number(Sshr, x, bits - 1);
            self.op(Isub, &[floor, sign])
        };
        if divisor < 0 { self.op(Ineg, &[quotient]) } else { quotient }
    }
}
