//! High halves of products, and products of fractions.

use lanelift_ir::Opcode::{self, *};
use lanelift_ir::{IntCC, Type, Value};

use super::Simplifier;
use super::spelling::{Reader, Shift};

/// What becomes of a result that does not fit the narrow lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    Wraps,
    Saturates,
    /// The caller wants the wide value, so there must be none.
    Excluded,
}

fn fraction_opcode(rounds: bool, saturates: bool) -> Opcode {
    [[Sqmul, SqmulSat], [SqmulRound, SqmulRoundSat]][usize::from(rounds)][usize::from(saturates)]
}

impl Simplifier<'_> {
    /// A right shift of a wide product or sum, as the extension of a narrow operation.
    pub(super) fn shifted_wide(&mut self, value: Value) -> Option<Value> {
        let ty = self.func.ty(value);
        let (narrow, extend) = self.narrow_shift(value, self.half_type(ty, false)?, Overflow::Excluded)?;
        Some(self.resize(extend, ty, narrow))
    }

    /// A wide right shift in lanes of `half`, and the extension that gives the wide value unless it overflowed.
    pub(super) fn narrow_shift(&mut self, value: Value, half: Type, overflow: Overflow) -> Option<(Value, Opcode)> {
        let (bits, read) = (i64::from(half.lane_bits()), Reader(self.func));
        let Shift { opcode, x: sum, amount } = read.shift(value).filter(|shift| shift.opcode != Ishl)?;
        let is_cut = opcode == Sshr || overflow == Overflow::Wraps;
        let (sum_is_natural, last_amount) = (self.fact(sum).min >= 0, read.number(amount));
        let (unrounded, amount) = match self.in_two_steps(sum, last_amount) {
            Some(first) if opcode == Sshr || sum_is_natural => {
                (Some(first.x), self.amounts(self.func.ty(value), first.amount, 1))
            }
            _ => (self.without_half(sum, amount), amount),
        };
        if is_cut
            && last_amount == Some(bits)
            && let Some(product) = self.doubled_product(sum, half)
        {
            return Some((product, Sextend));
        }
        let (least, most) = self.amount_range(amount, self.func.ty(value))?;
        let (wide, rounds) = (unrounded.unwrap_or(sum), unrounded.is_some());
        // The zeros that a logical shift brings in may be cut off again.
        let is_arithmetic = opcode == Sshr || sum_is_natural || is_cut && most <= bits;
        if self.is_factor(wide, half, true) {
            // Narrowing does as well if the sum fits.
            if !rounds || !is_arithmetic || most >= bits || self.fact(sum).fits_signed(half.lane_bits()) {
                return None;
            }
            let args = [self.resize(Sextend, half, wide), self.amounts(half, amount, 0)];
            return Some((self.op(SshrRound, &args), Sextend));
        }
        let factors = self.factors(wide)?;
        let is_signed = is_arithmetic && factors.iter().all(|&factor| self.is_factor(factor, half, true));
        let is_logical = opcode == Ushr || sum_is_natural;
        if !is_signed {
            let is_unsigned = is_logical && factors.iter().all(|&factor| self.is_factor(factor, half, false));
            return (is_unsigned && !rounds && least >= bits)
                .then(|| (self.shifted_high_half([Umulhi, Ushr], factors, half, amount), Uextend));
        }
        let may_overflow = factors.iter().all(|&factor| self.fact(factor).min == half.signed(half.sign_bit()));
        let narrow = if least >= bits && !rounds {
            self.shifted_high_half([Smulhi, Sshr], factors, half, amount)
        } else if least >= bits
            && !may_overflow
            && most < 2 * bits - 1
            && (least == bits || self.has_vector(SqmulSat, half))
        {
            // The bits that the product loses cannot change how the shift rounds.
            let factors = factors.map(|factor| self.resize(Sextend, half, factor));
            let args = [self.op(SqmulSat, &factors), self.amounts(half, amount, 1 - bits)];
            self.op(SshrRound, &args)
        } else if least > bits {
            self.shifted_high_half([Smulhi, SshrRound], factors, half, amount)
        } else if least == most && (1..bits).contains(&least) {
            // A factor with bits to spare makes up for a shorter shift.
            let spare = (bits - 1 - least) as u32;
            let side = (0..2).rfind(|&side| self.fact(factors[side]).fits_signed(half.lane_bits() - spare))?;
            let fits = self.fact(value).fits_signed(half.lane_bits());
            if overflow == Overflow::Excluded && !fits || half.lane_bits() < 32 && spare > 0 {
                return None;
            }
            let mut factors = factors.map(|factor| self.resize(Sextend, half, factor));
            factors[side] = self.with_number(Ishl, factors[side], spare.into());
            self.op(fraction_opcode(rounds, fits || overflow == Overflow::Saturates), &factors)
        } else if least == bits - 1 && most < 2 * bits - 1 && !may_overflow {
            let factors = factors.map(|factor| self.resize(Sextend, half, factor));
            let (product, rest) = (self.op(SqmulSat, &factors), self.amounts(half, amount, 1 - bits));
            if rounds {
                // Where nothing is left to shift, the product itself must round.
                let (rounded, shifted) = (self.op(SqmulRoundSat, &factors), self.op(SshrRound, &[product, rest]));
                self.where_zero(rest, rounded, shifted)
            } else {
                self.shift_each(Sshr, product, rest)
            }
        } else {
            return None;
        };
        Some((narrow, Sextend))
    }

    fn shifted_high_half(
        &mut self,
        [high, shift]: [Opcode; 2],
        factors: [Value; 2],
        half: Type,
        amount: Value,
    ) -> Value {
        let factors = factors.map(|factor| self.resize(Sextend, half, factor));
        let (product, rest) = (self.op(high, &factors), self.amounts(half, amount, -i64::from(half.lane_bits())));
        if shift == SshrRound { self.op(shift, &[product, rest]) } else { self.shift_each(shift, product, rest) }
    }

    /// The first shift, if `sum` is one more than that and is then shifted by one: a rounding shift in two steps.
    fn in_two_steps(&self, sum: Value, last_amount: Option<i64>) -> Option<Shift> {
        let (ty, read) = (self.func.ty(sum), Reader(self.func));
        let first = read.shift(read.with(sum, Iadd, 1)?)?;
        let is_arithmetic = first.opcode == Sshr || first.opcode == Ushr && self.fact(first.x).min >= 0;
        let (least, _) = self.amount_range(first.amount, ty)?;
        (last_amount == Some(1) && is_arithmetic && least > 0 && self.func.ty(first.x) == ty).then_some(first)
    }

    /// The upper half of `sum`, if that is twice a product, perhaps plus half of that half's unit.
    fn doubled_product(&mut self, sum: Value, half: Type) -> Option<Value> {
        let read = Reader(self.func);
        let (Some(doubled), nudge) = read.offset(sum) else { return None };
        let factors = match read.with(doubled, Ishl, 1) {
            Some(product) => read.pair(product, Imul)?,
            None => read.orders(doubled, Imul)?.into_iter().find_map(|[x, y]| Some([read.with(x, Ishl, 1)?, y]))?,
        };
        let is_factor =
            |&factor: &Value| self.func.ty(factor) == self.func.ty(sum) && self.is_factor(factor, half, true);
        (factors.iter().all(is_factor) && (nudge == 0 || nudge as u64 == half.sign_bit())).then(|| {
            let factors = factors.map(|factor| self.resize(Sextend, half, factor));
            self.op(fraction_opcode(nudge != 0, false), &factors)
        })
    }

    /// The factors of a product. One that was a power of two has become a shift.
    fn factors(&mut self, product: Value) -> Option<[Value; 2]> {
        let (ty, read) = (self.func.ty(product), Reader(self.func));
        let data = self.func.def(product)?;
        match (data.opcode, &data.args[..]) {
            (Imul, &[x, y]) => Some([x, y]),
            (Ishl, &[x, amount]) if ty.lane_bits() == 64 => {
                let power = 1 << (read.number(amount)? & 63);
                Some([x, self.constant(ty, power)])
            }
            _ => None,
        }
    }

    /// Whether `value` has been widened from lanes of `half`, or could have been.
    pub(super) fn is_factor(&self, value: Value, half: Type, is_signed: bool) -> bool {
        let (fact, bits) = (self.fact(value), half.lane_bits());
        let fits = if is_signed { fact.fits_signed(bits) } else { fact.fits_unsigned(bits) };
        fits && Reader(self.func).starts_narrow(value, bits)
    }

    /// Vector units have the saturating form, which is the same unless both factors are the most negative number.
    pub(super) fn product_without_overflow(&mut self, value: Value) -> Option<Value> {
        let data = self.func.def(value)?;
        let (opcode, factors) = (fraction_opcode(data.opcode == SqmulRound, true), [data.args[0], data.args[1]]);
        let may_overflow = factors.iter().all(|&factor| self.fact(factor).may_be_least(data.ty));
        (!may_overflow).then(|| self.op(opcode, &factors))
    }

    /// A select that gives the greatest number where both factors of a product of fractions are the least.
    pub(super) fn guarded_product(&mut self, value: Value) -> Option<Value> {
        let (ty, read) = (self.func.ty(value), Reader(self.func));
        let &[guard, greatest, product] = &self.func.def(value)?.args[..] else { return None };
        let product = self.func.def(product)?;
        let is_fraction = matches!(product.opcode, Sqmul | SqmulSat | SqmulRound | SqmulRoundSat);
        if !is_fraction || self.func.constant(greatest)? != ty.sign_bit() - 1 {
            return None;
        }
        let (x, y) = (product.args[0], product.args[1]);
        let equated = |test| read.test(test).filter(|test| test.cond == IntCC::Eq).and_then(|it| Some([it.x, it.y?]));
        let is_least =
            |pair: [Value; 2], factor| pair[0] == factor && self.func.constant(pair[1]) == Some(ty.sign_bit());
        let is_overflow = |tests: [Value; 2]| {
            let (first, second) = (equated(tests[0])?, equated(tests[1])?);
            let are_equal = second == [x, y] || second == [y, x];
            Some(is_least(first, x) && (are_equal || is_least(second, y)) || is_least(first, y) && are_equal)
        };
        let opcode = fraction_opcode(matches!(product.opcode, SqmulRound | SqmulRoundSat), true);
        let is_guarded = read.orders(guard, Band)?.into_iter().any(|tests| is_overflow(tests) == Some(true));
        is_guarded.then(|| self.op(opcode, &[x, y]))
    }

    /// A product of fractions that is put together from the halves of a long product, as languages without 64-bit
    /// integers need. The low half may have been rewritten, so this builds what it expects and compares.
    pub(super) fn joined_halves(&mut self, value: Value) -> Option<Value> {
        let opcode = self.func.def(value)?.opcode;
        let orders = Reader(self.func).orders(value, opcode)?;
        orders.into_iter().find_map(|[upper, lower]| self.join(upper, lower, opcode == Iadd))
    }

    fn join(&mut self, upper: Value, lower: Value, is_sum: bool) -> Option<Value> {
        let (ty, read) = (self.func.ty(upper), Reader(self.func));
        let top = u64::from(ty.lane_bits()) - 1;
        let Some(high) = read.with(upper, Ishl, 1) else {
            let factors = read.pair(upper, Sqmul).or_else(|| read.pair(upper, SqmulSat))?;
            let next_bits = read.shifted_right(read.with(lower, Band, 1)?, top as i64 - 1)?;
            let wraps = read.pair(upper, Sqmul).is_some() || factors.iter().any(|&it| !self.fact(it).may_be_least(ty));
            let is_rounded = is_sum && wraps && self.func.ty(factors[0]) == ty && next_bits == self.op(Imul, &factors);
            return is_rounded.then(|| self.op(SqmulRound, &factors));
        };
        let (high, carry) = match read.increment(high) {
            Some(((Some(high), 0), carry)) => (high, Some(carry)),
            _ => (high, None),
        };
        let factors = read.pair(high, Smulhi).filter(|factors| self.func.ty(factors[0]) == ty)?;
        let (low, half) = (self.op(Imul, &factors), ty.sign_bit() >> 1);
        if let Some(carry) = carry {
            let sum = self.with_number(Iadd, low, half);
            let (smaller, larger) = match carry.cond {
                IntCC::Ult => (carry.x, carry.y?),
                IntCC::Ugt => (carry.y?, carry.x),
                _ => return None,
            };
            let is_carry = smaller == sum && (larger == low || self.func.constant(larger) == Some(half));
            return (is_carry && lower == self.with_number(Ushr, sum, top)).then(|| self.op(SqmulRound, &factors));
        }
        if lower == self.with_number(Ushr, low, top) {
            return Some(self.op(Sqmul, &factors));
        }
        let two_bits = self.with_number(Ushr, low, top - 1);
        let raised = self.with_number(Iadd, two_bits, 1);
        (is_sum && lower == self.with_number(Ushr, raised, 1)).then(|| self.op(SqmulRound, &factors))
    }
}
