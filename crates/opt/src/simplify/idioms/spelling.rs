//! Reads the pieces that idioms are made of, each in all its spellings, for scalars and vectors alike.

use lanelift_ir::Opcode::{self, *};
use lanelift_ir::{Function, InstData, IntCC, Value};

/// The most instructions that [`Reader::starts_narrow`] looks at.
const BUDGET: usize = 24;

#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a Function);

/// A value, or none, plus a constant.
pub type Offset = (Option<Value>, i64);

/// A shift, whichever way its amounts are given.
#[derive(Clone, Copy)]
pub struct Shift {
    /// `ishl`, `ushr` or `sshr`.
    pub opcode: Opcode,
    pub x: Value,
    pub amount: Value,
}

/// A comparison of integers.
#[derive(Clone, Copy)]
pub struct Test {
    pub cond: IntCC,
    pub x: Value,
    /// `None` is zero.
    pub y: Option<Value>,
}

/// A test of a sign.
#[derive(Clone, Copy)]
pub struct Sign {
    pub of: Value,
    /// It holds for negative numbers, and not for positive ones.
    pub if_negative: bool,
    /// Zero goes with the positive numbers.
    pub is_exact: bool,
}

impl<'a> Reader<'a> {
    /// The instruction that makes `value`, or the scalar that it repeats.
    pub fn def(self, value: Value) -> Option<&'a InstData> {
        self.0.def(self.0.args_of(value, Splat).map_or(value, |args| args[0]))
    }

    pub fn pair(self, value: Value, opcode: Opcode) -> Option<[Value; 2]> {
        self.def(value).filter(|data| data.opcode == opcode).map(|data| [data.args[0], data.args[1]])
    }

    /// The operands of an operation that commutes, in both orders.
    pub fn orders(self, value: Value, opcode: Opcode) -> Option<[[Value; 2]; 2]> {
        self.pair(value, opcode).map(|[x, y]| [[x, y], [y, x]])
    }

    /// A constant, as a signed number.
    pub fn number(self, value: Value) -> Option<i64> {
        self.0.constant(value).map(|bits| self.0.ty(value).signed(bits))
    }

    /// The other operand, if `value` is `opcode` of something and `number`.
    pub fn with(self, value: Value, opcode: Opcode, number: i64) -> Option<Value> {
        self.pair(value, opcode).filter(|pair| self.number(pair[1]) == Some(number)).map(|pair| pair[0])
    }

    pub fn offset(self, value: Value) -> Offset {
        let sum = || self.pair(value, Iadd).and_then(|[x, y]| Some((Some(x), self.number(y)?)));
        self.number(value).map(|number| (None, number)).or_else(sum).unwrap_or((Some(value), 0))
    }

    pub fn shift(self, value: Value) -> Option<Shift> {
        let data = self.def(value)?;
        let opcode = match data.opcode {
            Ishl | IshlLanes => Ishl,
            Ushr | UshrLanes => Ushr,
            Sshr | SshrLanes => Sshr,
            _ => return None,
        };
        Some(Shift { opcode, x: data.args[0], amount: data.args[1] })
    }

    /// The operand, if `value` is a right shift of either kind by `amount`.
    pub fn shifted_right(self, value: Value, amount: i64) -> Option<Value> {
        self.with(value, Ushr, amount).or_else(|| self.with(value, Sshr, amount))
    }

    /// The low byte of an amount, as a value, whether that is subtracted, and a constant.
    fn amount(self, mut value: Value) -> (Option<Value>, bool, i64) {
        let mut constant = 0i64;
        for _ in 0..BUDGET {
            let (rest, more) = self.offset(value);
            constant = constant.wrapping_add(more);
            let Some(rest) = rest else { return (None, false, constant) };
            value = match self.0.def(rest) {
                Some(data) if matches!(data.opcode, Splat | Uextend | Sextend | Ireduce) => data.args[0],
                Some(data) if data.opcode == Isub => match self.number(data.args[0]) {
                    Some(first) => return (Some(data.args[1]), true, constant.wrapping_add(first)),
                    None => return (Some(rest), false, constant),
                },
                _ => return (Some(rest), false, constant),
            };
        }
        (Some(value), false, constant)
    }

    /// Whether `first` is `second` plus `more`, as amounts of shifts.
    pub fn amounts_differ_by(self, first: Value, second: Value, more: i64) -> bool {
        let (first, second) = (self.amount(first), self.amount(second));
        (first.0, first.1) == (second.0, second.1) && first.2.wrapping_sub(second.2) as i8 == more as i8
    }

    /// Whether `value` is 1 shifted left by `amount` plus `more`.
    pub fn is_power(self, value: Value, amount: Value, more: i64) -> bool {
        if let (Some(bits), Some(amount)) = (self.0.constant(value), self.number(amount)) {
            return bits.is_power_of_two() && i64::from(bits.ilog2()) == amount.wrapping_add(more);
        }
        self.shift(value).is_some_and(|shift| {
            shift.opcode == Ishl
                && self.number(shift.x) == Some(1)
                && self.amounts_differ_by(shift.amount, amount, more)
        })
    }

    /// Whether `value` has ones in just the bits that a right shift by `amount` drops.
    pub fn is_low_mask(self, value: Value, amount: Value) -> bool {
        if let (Some(mask), Some(amount)) = (self.number(value), self.number(amount)) {
            return (0..63).contains(&amount) && mask == (1 << amount) - 1;
        }
        let inverted = self.def(value).filter(|data| data.opcode == Bnot).and_then(|data| self.shift(data.args[0]));
        self.with(value, Iadd, -1).is_some_and(|power| self.is_power(power, amount, 0))
            || inverted.is_some_and(|ones| {
                ones.opcode == Ishl && self.number(ones.x) == Some(-1) && self.amounts_differ_by(ones.amount, amount, 0)
            })
    }

    /// The comparison that gives a truth value or a mask.
    pub fn test(self, value: Value) -> Option<Test> {
        let mut data = self.0.def(value)?;
        if matches!(data.opcode, Uextend | Sextend | Ireduce) {
            data = self.0.def(data.args[0])?;
        }
        let is_comparison = data.opcode == Vicmp || data.opcode == Icmp && !data.ty.is_vector();
        is_comparison.then(|| Test { cond: data.imm.int_cc(), x: data.args[0], y: Some(data.args[1]) })
    }

    pub fn sign(self, test: Test) -> Option<Sign> {
        let (if_negative, is_exact) = match (test.cond, test.y.map_or(Some(0), |y| self.number(y))?) {
            (IntCC::Slt, 0) | (IntCC::Sle, -1) => (true, true),
            (IntCC::Sge, 0) | (IntCC::Sgt, -1) => (false, true),
            (IntCC::Sle, 0) | (IntCC::Slt, 1) => (true, false),
            (IntCC::Sgt, 0) | (IntCC::Sge, 1) => (false, false),
            _ => return None,
        };
        Some(Sign { of: test.x, if_negative, is_exact })
    }

    /// The test and both sides of a select.
    pub fn choice(self, value: Value) -> Option<(Test, Value, Value)> {
        let data = self.0.def(value).filter(|data| matches!(data.opcode, Select | Vselect))?;
        Some((self.test(data.args[0])?, data.args[1], data.args[2]))
    }

    /// The test, if `value` is `truth`, which is 1 or -1, where that holds and 0 elsewhere.
    fn as_number(self, value: Value, truth: i64) -> Option<Test> {
        let (data, top) = (self.0.def(value)?, i64::from(self.0.ty(value).lane_bits()) - 1);
        match (data.opcode, truth) {
            (Uextend, 1) | (Bmask, -1) => self.test(data.args[0]),
            (Icmp, -1) if data.ty.is_vector() => {
                Some(Test { cond: data.imm.int_cc(), x: data.args[0], y: Some(data.args[1]) })
            }
            (Band, 1) => self.as_number(self.with(value, Band, 1)?, -1),
            (Ushr, 1) | (Sshr, -1) => Some(Test { cond: IntCC::Slt, x: self.shifted_right(value, top)?, y: None }),
            _ => {
                let (test, x, y) = self.choice(value)?;
                (self.number(x)? == truth && self.number(y)? == 0).then_some(test)
            }
        }
    }

    /// What `value` is where a test fails, if it is one more where the test holds.
    pub fn increment(self, value: Value) -> Option<(Offset, Test)> {
        let (Some(value), constant) = self.offset(value) else { return None };
        let data = self.0.def(value)?;
        let plus = |base: Value, test: Option<Test>| {
            let (base, more) = self.offset(base);
            Some(((base, more.wrapping_add(constant)), test?))
        };
        match (data.opcode, &data.args[..]) {
            (Iadd, &[x, y]) => plus(x, self.as_number(y, 1)).or_else(|| plus(y, self.as_number(x, 1))),
            (Isub, &[x, y]) => plus(x, self.as_number(y, -1)),
            (Select | Vselect, &[test, x, y]) => {
                let (raised, base) = (self.offset(x), self.offset(y));
                plus(y, if raised == (base.0, base.1.wrapping_add(1)) { self.test(test) } else { None })
            }
            _ => Some(((None, constant), self.as_number(value, 1)?)),
        }
    }

    /// Whether `value` is computed from lanes of at most `bits`, so that narrowing it undoes a widening.
    pub fn starts_narrow(self, value: Value, bits: u32) -> bool {
        let mut pending = smallvec::SmallVec::<[Value; 8]>::from_slice(&[value]);
        for _ in 0..BUDGET {
            let Some(value) = pending.pop() else { return true };
            let Some(data) = self.0.def(value) else { return false };
            match data.opcode {
                Iconst | Vconst | Splat => {}
                Uextend | Sextend if self.0.ty(data.args[0]).lane_bits() <= bits => {}
                Uload | Sload if data.memory_type().lane_bits() <= bits => {}
                Ishl | Ushr | Sshr | IshlLanes | UshrLanes | SshrLanes => pending.push(data.args[0]),
                Select | Vselect => pending.extend_from_slice(&data.args[1..]),
                Iadd | Isub | Imul | Ineg | Iabs | Band | Bor | Bxor | Bnot | Smin | Smax | Umin | Umax => {
                    pending.extend_from_slice(&data.args);
                }
                _ => return false,
            }
        }
        false
    }
}
