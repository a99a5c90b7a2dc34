//! Interval arithmetic that runs when the kernel is called.
//!
//! An interval may pass through zero or the sign bit, so sums and products need no signedness. A span that does not
//! fit becomes the greatest number, which stands for every word.

use lanelift_ir::types::I32;
use lanelift_ir::{Builder, Flags, IntCC, Value};

/// The words from `low` to `low + span`, in wrapping arithmetic.
#[derive(Clone, Copy)]
pub struct Interval {
    pub low: Value,
    /// `None` for a single word.
    pub span: Option<Value>,
    /// Only every so many words occur.
    pub spacing: u32,
    /// The sources, one bit each, that the value rises and falls with. With one in both, the interval would be loose.
    pub rising: u32,
    pub falling: u32,
    /// Something was subtracted, so a negative value would be no surprise.
    pub has_difference: bool,
}

pub fn gcd(x: u32, y: u32) -> u32 {
    if y == 0 { x } else { gcd(y, x % y) }
}

fn least(is_signed: bool) -> i32 {
    if is_signed { i32::MIN } else { 0 }
}

pub fn quotient(b: &Builder, x: Value, by: Value) -> Value {
    b.with(Flags::NOTRAP, || b.udiv(x, by))
}

fn saturating_product(b: &Builder, x: Value, y: Value) -> Value {
    b.select(b.umulhi(x, y), u32::MAX, b.imul(x, y))
}

impl Interval {
    pub fn exactly(value: Value) -> Interval {
        Interval { low: value, span: None, spacing: 0, rising: 0, falling: 0, has_difference: false }
    }

    pub fn new(low: Value, span: Value, rising: u32) -> Interval {
        Interval { span: Some(span), spacing: 1, rising, ..Interval::exactly(low) }
    }

    /// The words from `low` to `high`, for a value that rises with this one and `other`.
    pub fn between(self, b: &Builder, other: Interval, [low, high]: [Value; 2]) -> Interval {
        Interval { low, span: Some(b.isub(high, low)), spacing: 1, ..self.mixed_with(other) }
    }

    fn mixed_with(self, other: Interval) -> Interval {
        Interval {
            rising: self.rising | other.rising,
            falling: self.falling | other.falling,
            has_difference: self.has_difference || other.has_difference,
            ..self
        }
    }

    pub fn span_or_zero(self, b: &Builder) -> Value {
        self.span.unwrap_or_else(|| b.bits(I32, 0))
    }

    /// The same if `test` holds, and otherwise every word.
    pub fn only_if(self, b: &Builder, test: Value) -> Interval {
        Interval { span: Some(b.select(test, self.span_or_zero(b), u32::MAX)), ..self }
    }

    /// `None` if the two would partly cancel.
    pub fn plus(self, b: &Builder, other: Interval) -> Option<Interval> {
        if self.rising & other.falling != 0 || self.falling & other.rising != 0 {
            return None;
        }
        let span = self.span.into_iter().chain(other.span).reduce(|x, y| b.uadd_sat(x, y));
        let spacing = gcd(self.spacing, other.spacing);
        Some(Interval { low: b.iadd(self.low, other.low), span, spacing, ..self.mixed_with(other) })
    }

    pub fn shifted(self, b: &Builder, by: u32) -> Interval {
        let has_difference = self.has_difference || (by as i32) < 0;
        if by == 0 { self } else { Interval { low: b.iadd(self.low, by), has_difference, ..self } }
    }

    pub fn times(self, b: &Builder, factor: u32) -> Interval {
        let size = (factor as i32).unsigned_abs();
        if factor == 1 {
            return self;
        }
        let span = self.span.map(|span| b.select(b.icmp(IntCC::Ule, span, u32::MAX / size), b.imul(span, size), -1));
        let scaled = Interval { span, spacing: self.spacing.checked_mul(size).unwrap_or(1), ..self };
        if size == factor {
            return Interval { low: b.imul(self.low, factor), ..scaled };
        }
        let low = b.imul(b.iadd(self.low, self.span_or_zero(b)), factor);
        Interval { low, rising: self.falling, falling: self.rising, has_difference: true, ..scaled }
    }

    /// The product with a factor that is known when the kernel is called.
    pub fn scaled(self, b: &Builder, factor: Value) -> Interval {
        let Some(span) = self.span else { return Interval { low: b.imul(self.low, factor), ..self } };
        let first = b.iadd(self.low, b.band(span, b.sshr(factor, 31)));
        Interval { low: b.imul(first, factor), span: Some(saturating_product(b, span, b.iabs(factor))), ..self }
    }

    /// The least and the greatest value.
    pub fn ends(self, b: &Builder, is_signed: bool) -> [Value; 2] {
        let Some(span) = self.span else { return [self.low; 2] };
        let wraps = b.icmp(IntCC::Ugt, span, b.bxor(self.low, !least(is_signed)));
        [b.select(wraps, least(is_signed), self.low), b.select(wraps, !least(is_signed), b.iadd(self.low, span))]
    }

    /// Whether all its words are below `limit`.
    pub fn is_below(self, b: &Builder, limit: Value) -> Value {
        b.icmp(IntCC::Ult, self.span_or_zero(b), b.usub_sat(limit, self.low))
    }

    /// Whether `cond` may hold for one of its words and one of `other`'s.
    pub fn may_compare(self, b: &Builder, cond: IntCC, other: Interval) -> Value {
        let [[low, high], [least, most]] = [self, other].map(|side| side.ends(b, cond.is_signed()));
        match cond.unsigned() {
            IntCC::Ult | IntCC::Ule => b.icmp(cond, low, most),
            IntCC::Ugt | IntCC::Uge => b.icmp(cond, high, least),
            IntCC::Eq => b.band(b.icmp(IntCC::Ule, low, most), b.icmp(IntCC::Uge, high, least)),
            _ => b.bor(b.icmp(cond, low, most), b.icmp(cond, high, least)),
        }
    }

    /// The part for which `cond` may hold with some value of `other`. If there is none, it is a word near the limit.
    pub fn where_holds(self, b: &Builder, cond: IntCC, other: Interval) -> Interval {
        let Some(span) = self.span else { return self };
        let (bottom, [least_other, most_other]) = (least(cond.is_signed()), other.ends(b, cond.is_signed()));
        let [first, last] = match cond.unsigned() {
            IntCC::Ult => [b.operand(I32, bottom), b.iadd(most_other, -1)],
            IntCC::Ule => [b.operand(I32, bottom), most_other],
            IntCC::Ugt => [b.iadd(least_other, 1), b.operand(I32, !bottom)],
            IntCC::Uge => [least_other, b.operand(I32, !bottom)],
            IntCC::Eq => [least_other, most_other],
            _ if other.span.is_some() => return self,
            _ => [b.iadd(other.low, 1), b.iadd(other.low, -1)],
        };
        let (before, to_last) = (b.isub(first, self.low), b.isub(last, self.low));
        let starts_inside = b.icmp(IntCC::Ule, to_last, b.isub(last, first));
        // An interval that starts inside may leave and come back.
        let returns = b.icmp(IntCC::Ult, b.iadd(before, -1), span);
        let mut end = b.select(starts_inside, b.select(returns, span, b.umin(span, to_last)), b.umin(span, to_last));
        let mut skipped = b.select(starts_inside, 0, before);
        if self.spacing > 1 {
            let rounded = |x| b.imul(quotient(b, x, b.operand(I32, self.spacing)), self.spacing);
            (skipped, end) = (rounded(b.iadd(skipped, self.spacing - 1)), rounded(end));
        }
        let mut low = b.iadd(self.low, skipped);
        if matches!(cond.unsigned(), IntCC::Ult | IntCC::Ule) {
            low = b.select(b.icmp(IntCC::Ugt, skipped, span), last, low);
        }
        let part = Interval { low, span: Some(b.usub_sat(end, skipped)), ..self };
        // Words that have wrapped keep only a spacing that is a power of two.
        if self.spacing.is_power_of_two() { part } else { part.only_if(b, b.icmp(IntCC::Ne, span, -1)) }
    }
}
