//! Shifts and divisions that round to the nearest.

use lanelift_ir::Opcode::*;
use lanelift_ir::{IntCC, Type, Value};

use super::Simplifier;
use super::spelling::{Reader, Shift, Sign};

impl Simplifier<'_> {
    /// The least and greatest amount, if none is too large for a shift of `ty`.
    pub(super) fn amount_range(&self, amount: Value, ty: Type) -> Option<(i64, i64)> {
        let fact = self.fact(amount);
        (fact.min >= 0 && fact.max < ty.lane_bits().into()).then_some((fact.min, fact.max))
    }

    /// What `sum` adds half of a shift's divisor to, without wrapping.
    pub(super) fn without_half(&self, sum: Value, amount: Value) -> Option<Value> {
        let (ty, read) = (self.func.ty(sum), Reader(self.func));
        let orders = read.orders(sum, Iadd).filter(|orders| self.func.ty(orders[0][0]) == ty)?;
        let (least, most) = self.amount_range(amount, ty)?;
        let is_half = |half: Value| {
            let half = read.def(half).filter(|it| matches!(it.opcode, Uextend | Sextend)).map_or(half, |it| it.args[0]);
            let bits = i64::from(self.func.ty(half).lane_bits());
            let halved = read.shifted_right(half, 1).is_some_and(|whole| read.is_power(whole, amount, 0));
            least > 0 && most < bits && read.is_power(half, amount, -1) || most < bits - 1 && halved
        };
        let [x, _] = orders.into_iter().find(|&[_, half]| is_half(half))?;
        (self.fact(x).max <= (ty.sign_bit() - 1 - (1 << most >> 1)) as i64).then_some(x)
    }

    /// `(x + (1 << n - 1)) >> n` and `((x >> n - 1) + 1) >> 1`. Backends find the first where `n` is a constant, and
    /// may then narrow in the same instruction.
    pub(super) fn shift_of_sum(&mut self, value: Value) -> Option<Value> {
        let (ty, read) = (self.func.ty(value), Reader(self.func));
        let Shift { opcode, x: sum, amount } = read.shift(value)?;
        let (x, amount, more) = if read.number(amount).is_none() {
            (self.without_half(sum, amount)?, amount, 0)
        } else {
            let first = read.shift(read.with(read.shifted_right(value, 1)?, Iadd, 1)?)?;
            let (least, most) = self.amount_range(first.amount, ty)?;
            let fits = least > 0 && most + 1 < ty.lane_bits().into();
            if !fits || first.opcode != Sshr {
                return None;
            }
            (first.x, first.amount, 1)
        };
        let is_arithmetic = opcode == Sshr || self.fact(sum).min >= 0;
        (is_arithmetic && self.func.ty(x) == ty && ty.lane_bits() < 64 && self.has_vector(SshrRound, ty)).then(|| {
            let amounts = self.amounts(ty, amount, more);
            self.op(SshrRound, &[x, amounts])
        })
    }

    /// A right shift plus one that depends on the bits which it drops.
    pub(super) fn rounded_shift(&mut self, value: Value) -> Option<Value> {
        let (ty, read) = (self.func.ty(value), Reader(self.func));
        let Some(((Some(base), constant), test)) = read.increment(value) else { return self.plus_dropped_bit(value) };
        let (remainder, threshold) = match test.cond {
            IntCC::Sgt | IntCC::Ugt => (test.x, test.y?),
            IntCC::Slt | IntCC::Ult => (test.y?, test.x),
            _ => return None,
        };
        let (masked, sum) = (read.orders(remainder, Band)?, read.orders(base, Iadd));
        let rebuilt = if self.func.ty(masked[0][0]) == ty { self.shift_past(masked[0]) } else { None };
        let terms = sum.into_iter().flatten().map(|[term, rest]| (term, Some(rest)));
        let (shift, rest, is_away) = terms.chain([(base, None)]).find_map(|(term, rest)| {
            let shift = match rebuilt {
                Some((quotient, shift)) if quotient == term => shift,
                _ => self.arithmetic_shift(term, ty)?,
            };
            Some((shift, rest, self.rounds_away(term, shift, masked, threshold)?))
        })?;
        let amounts = self.amounts(ty, shift.amount, 0);
        let rounded = if is_away { self.shift_away(shift.x, amounts) } else { self.op(SshrRound, &[shift.x, amounts]) };
        let sum = rest.map_or(rounded, |rest| self.op(Iadd, &[rest, rounded]));
        Some(self.with_number(Iadd, sum, constant as u64))
    }

    fn arithmetic_shift(&self, value: Value, ty: Type) -> Option<Shift> {
        let shift = Reader(self.func).shift(value).filter(|shift| self.func.ty(shift.x) == ty)?;
        (shift.opcode == Sshr || shift.opcode == Ushr && self.fact(shift.x).min >= 0).then_some(shift)
    }

    /// The shift that drops the bits of a constant mask, and its result, which may be merged with an earlier shift.
    fn shift_past(&mut self, [x, mask]: [Value; 2]) -> Option<(Value, Shift)> {
        let count = self.func.constant(mask)?.trailing_ones();
        let amount = self.constant(lanelift_ir::types::I32, count.into());
        Some((self.op(Sshr, &[x, amount]), Shift { opcode: Sshr, x, amount }))
    }

    /// If `masked` is the bits that a shift drops and `threshold` is half way: whether a negative tie rounds down.
    fn rounds_away(&self, quotient: Value, shift: Shift, masked: [[Value; 2]; 2], threshold: Value) -> Option<bool> {
        let read = Reader(self.func);
        let [_, mask] = masked.into_iter().find(|&[x, mask]| x == shift.x && read.is_low_mask(mask, shift.amount))?;
        let is_half_mask = |offset| match (offset, read.number(mask)) {
            ((None, number), Some(mask)) => number == mask >> 1,
            ((Some(half), 0), None) => read.shifted_right(half, 1).is_some_and(|it| read.is_low_mask(it, shift.amount)),
            _ => false,
        };
        if is_half_mask(read.offset(threshold)) {
            return Some(false);
        }
        let (base, test) = read.increment(threshold)?;
        let sign = read.sign(test).filter(|sign| sign.if_negative)?;
        (is_half_mask(base) && (sign.of == shift.x || sign.of == quotient && sign.is_exact)).then_some(true)
    }

    /// `(x >> n) + (x >> n - 1 & 1)`.
    fn plus_dropped_bit(&mut self, value: Value) -> Option<Value> {
        let (ty, read) = (self.func.ty(value), Reader(self.func));
        let shift = read.orders(value, Iadd)?.into_iter().find_map(|[quotient, bit]| {
            let (shift, last) = (self.arithmetic_shift(quotient, ty)?, read.shift(read.with(bit, Band, 1)?)?);
            let is_last = last.opcode != Ishl && read.amounts_differ_by(last.amount, shift.amount, -1);
            (is_last && last.x == shift.x && self.amount_range(shift.amount, ty)?.0 > 0).then_some(shift)
        })?;
        let amounts = self.amounts(ty, shift.amount, 0);
        Some(self.op(SshrRound, &[shift.x, amounts]))
    }

    /// A right shift that rounds halves away from zero: a negative number is first lowered by one.
    fn shift_away(&mut self, x: Value, amounts: Value) -> Value {
        let (ty, top) = (self.func.ty(x), u64::from(self.func.ty(x).lane_bits()) - 1);
        let has_quick_product =
            self.context.machine.traits().vector_multiply_cost == 1 && self.has_vector(SqmulRoundSat, ty);
        if has_quick_product
            && let Some(amount) = self.func.constant(amounts).map(|amount| amount & top).filter(|&amount| amount > 0)
            && let Some(quotient) = self.by_reciprocal(x, 1 << amount)
        {
            return quotient;
        }
        let negative = if self.amount_range(amounts, ty).is_some_and(|(least, _)| least > 0) {
            x
        } else {
            // A shift by nothing must not lower it.
            let amounts = self.with_number(Band, amounts, top);
            let negated = self.op(Ineg, &[amounts]);
            self.op(Band, &[x, negated])
        };
        let step = self.with_number(Sshr, negative, top);
        let lowered = match (self.fact(x).may_be_least(ty), self.has_vector(SaddSat, ty)) {
            (false, _) => self.op(Iadd, &[x, step]),
            (true, true) => self.op(SaddSat, &[x, step]),
            (true, false) => {
                let wrapped = self.op(Iadd, &[x, step]);
                self.op(Smin, &[wrapped, x])
            }
        };
        self.op(SshrRound, &[lowered, amounts])
    }

    /// `x / divisor`, with halves away from zero, as one product of fractions. The reciprocal is a little too large,
    /// which settles the ties, and `x` must be so small that it changes nothing else. A short reciprocal is tried first,
    /// since it suits narrower lanes.
    fn by_reciprocal(&mut self, x: Value, divisor: u64) -> Option<Value> {
        let (bits, fact) = (self.func.ty(x).lane_bits(), self.fact(x));
        let magnitude = fact.min.unsigned_abs().max(fact.max.unsigned_abs());
        let reciprocal = [bits / 2, bits].into_iter().find_map(|precision| {
            let one = 1u64 << (precision - 1);
            let (reciprocal, excess) = (one / divisor + 1, divisor - one % divisor);
            // Other quotients are at least half a step from a tie, or a whole one if the divisor is even.
            let error = magnitude.checked_mul(excess)?.checked_mul(1 + divisor % 2)?;
            (error < one).then(|| reciprocal << (bits - precision))
        })?;
        (bits <= 32).then(|| self.with_number(SqmulRoundSat, x, reciprocal))
    }

    /// A division that rounds because its dividend is first moved away from zero.
    pub(super) fn rounded_quotient(&mut self, value: Value) -> Option<Value> {
        let (ty, read) = (self.func.ty(value), Reader(self.func));
        let [dividend, divisor] = read.pair(value, Sdiv)?;
        let divisor = read.number(divisor).filter(|&divisor| divisor > 1)? as u64;
        let (x, up, down) = self.nudged(dividend)?;
        let (half, fact) = ((divisor / 2) as i64, self.fact(x));
        let limit = (ty.sign_bit() - 1) as i64;
        if up != half || fact.max > limit - half || fact.min < !limit + half {
            return None;
        }
        if down == 1 - half && divisor.is_power_of_two() {
            let raised = self.with_number(Iadd, x, half as u64);
            return Some(self.with_number(Sshr, raised, divisor.ilog2().into()));
        }
        if down != -half {
            return None;
        }
        if divisor.is_power_of_two() {
            let amounts = self.constant(ty, divisor.ilog2().into());
            return Some(self.shift_away(x, amounts));
        }
        self.by_reciprocal(x, divisor)
    }

    /// The sign of a long product, if `test` asks whether its factors' signs differ.
    fn sign_of_product(&self, test: Value, product: Option<Value>) -> Option<Sign> {
        let (read, product) = (Reader(self.func), product?);
        let narrow = |factor| self.func.args_of(factor, Sextend).map(|args| args[0]);
        let negative = |test| read.sign(read.test(test)?).filter(|it| it.if_negative && it.is_exact).map(|it| it.of);
        let test = self.func.args_of(test, Sextend).map_or(test, |args| args[0]);
        let ([x, y], [first, second]) = (read.pair(product, Imul)?, read.pair(test, Bxor)?);
        let (factors, tested) = ([narrow(x)?, narrow(y)?], [negative(first)?, negative(second)?]);
        let is_exact = |&factor: &Value| self.func.ty(factor).lane_bits() * 2 <= self.func.ty(product).lane_bits();
        let are_tested = tested == factors || tested == [factors[1], factors[0]];
        (are_tested && factors.iter().all(is_exact)).then_some(Sign { of: product, if_negative: true, is_exact: false })
    }

    /// A number, what `value` adds to it if it is positive, and what if it is negative.
    fn nudged(&self, value: Value) -> Option<(Value, i64, i64)> {
        let read = Reader(self.func);
        let sides = |choice: Value, added_to: Option<Value>| {
            let choice = self.func.args_of(choice, Sextend).map_or(choice, |args| args[0]);
            let data = self.func.def(choice).filter(|data| matches!(data.opcode, Select | Vselect))?;
            let (test, x, y) = (data.args[0], data.args[1], data.args[2]);
            let sign = self.sign_of_product(test, added_to).or_else(|| read.sign(read.test(test)?))?;
            if added_to.is_some_and(|sum| sum != sign.of) {
                return None;
            }
            let (base, start) = if added_to.is_some() { (None, 0) } else { read.offset(sign.of) };
            let [x, y] = [x, y].map(|side| Some(read.offset(side)).filter(|side| side.0 == base));
            let (x, y) = (x?.1.wrapping_sub(start), y?.1.wrapping_sub(start));
            Some(if sign.if_negative { (sign.of, y, x) } else { (sign.of, x, y) })
        };
        let found = match read.orders(value, Iadd) {
            Some(orders) => orders.into_iter().find_map(|[x, nudge]| sides(nudge, Some(x))),
            None => sides(value, None),
        };
        found.filter(|found| self.func.ty(found.0) == self.func.ty(value))
    }
}
