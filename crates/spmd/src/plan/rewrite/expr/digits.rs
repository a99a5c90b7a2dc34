//! Quotients and remainders as the digits of a number. The normal form of a digit is `x / divisor % modulus`.

use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{Flags, Opcode};

use super::{Expr, Graph, Node, Op, Sum};

/// `number / divisor % modulus`.
#[derive(Clone, Copy)]
pub struct Digit {
    pub number: Expr,
    pub divisor: u32,
    pub modulus: Option<u32>,
}

pub fn gcd(mut x: u32, mut y: u32) -> u32 {
    while y != 0 {
        (x, y) = (y, x % y);
    }
    x
}

impl Graph {
    fn divided(&self, expr: Expr, opcode: Opcode) -> Option<(Expr, u32)> {
        let [x, by] = self.operands_of(expr, opcode).filter(|_| self[expr].ty == I32 && self.is_shallow(expr))?;
        Some((x, self.constant(by).filter(|&by| by > 0)? as u32))
    }

    /// Any word as a digit, if only of itself.
    pub fn digit(&self, word: Expr) -> Digit {
        let (rest, modulus) = self.divided(word, Urem).map_or((word, None), |(rest, by)| (rest, Some(by)));
        let (number, divisor) = self.divided(rest, Udiv).unwrap_or((rest, 1));
        Digit { number, divisor, modulus }
    }

    fn division(&mut self, opcode: Opcode, x: Expr, by: Expr) -> Expr {
        self.intern(Node::Op(Op { flags: Flags::NOTRAP, ..Op::new(opcode, I32, &[x, by]) }), I32)
    }

    /// `x` as `high * unit + low`, where `high` has the terms whose factors are multiples of `unit`, and `low` starts
    /// from 0 to below `unit`. With them comes the greatest that `low` can be. `None` if the new sums may wrap.
    fn split(&self, x: Expr, unit: u32) -> Option<(Sum, Sum, u64)> {
        let (whole, signed_unit) = (self.sum_of(x), i32::try_from(unit).ok()?);
        let (mut high, mut low) = (Sum::default(), Sum::number(whole.constant));
        for &(term, factor) in &whole.terms {
            match factor as i32 % signed_unit {
                0 => high.add_term(term, (factor as i32 / signed_unit) as u32),
                _ => low.add_term(term, factor),
            }
        }
        high.constant = i32::try_from(self.span(&low).0.div_euclid(unit.into())).ok()? as u32;
        low.constant = low.constant.wrapping_sub(high.constant.wrapping_mul(unit));
        let range = self.exact_range(&low).filter(|range| range.low < unit.into())?;
        Some((high, low, range.high))
    }

    /// Splits a sum that does not wrap at the greatest proper factor of `by` that the low part stays below.
    fn split_within(&mut self, x: Expr, by: u32) -> Option<(Expr, u32, Expr)> {
        let units = self.sum_of(x).terms.into_iter().map(|(_, factor)| gcd((factor as i32).unsigned_abs(), by));
        let fits = |&unit: &u32| self.split(x, unit).is_some_and(|(_, _, most)| most < unit.into());
        let unit = units.filter(|&unit| 1 < unit && unit < by).filter(fits).max()?;
        let (high, low, _) = self.split(x, unit)?;
        Some((self.sum(high), unit, self.sum(low)))
    }

    /// Splits `x` at `by` itself, if that takes anything out of the low part.
    fn split_off(&mut self, x: Expr, by: u32) -> Option<(Expr, Expr)> {
        let (high, low, most) = self.split(x, by).filter(|(high, ..)| *high != Sum::default())?;
        // Arithmetic on data has idioms, such as a rounded mean, that later passes look for.
        self.gained |= most < by.into() || !high.terms.is_empty() && !self[x].inputs.memory;
        Some((self.sum(high), self.sum(low)))
    }

    pub fn quotient(&mut self, x: Expr, by: u32) -> Expr {
        let (range, digit) = (self[x].range, self.digit(x));
        if by == 1 {
            return x;
        }
        if range.low / u64::from(by) == range.high / u64::from(by) {
            self.gained = true;
            return self.number(range.low as u32 / by);
        }
        match (digit.modulus, digit.divisor.checked_mul(by)) {
            (None, Some(both)) if digit.divisor > 1 => return self.quotient(digit.number, both),
            (Some(modulus), Some(both)) if modulus % by == 0 => {
                let high = self.quotient(digit.number, both);
                return self.remainder(high, modulus / by);
            }
            _ => {}
        }
        if self.exact_range(&self.sum_of(x)).is_some() {
            if let Some((high, low)) = self.split_off(x, by) {
                let carry = self.quotient(low, by);
                return self.linear(&[(high, 1), (carry, 1)], 0);
            }
            if let Some((high, unit, _)) = self.split_within(x, by) {
                return self.quotient(high, by / unit);
            }
        }
        let by = self.number(by);
        self.division(Udiv, x, by)
    }

    pub fn remainder(&mut self, x: Expr, by: u32) -> Expr {
        let range = self[x].range;
        if by == 1 {
            return self.number(0);
        }
        if range.low / u64::from(by) == range.high / u64::from(by) {
            self.gained = true;
            return self.plus(x, (range.low as u32 / by * by).wrapping_neg());
        }
        if let Some((inner, _)) = self.divided(x, Urem).filter(|&(_, modulus)| modulus % by == 0) {
            return self.remainder(inner, by);
        }
        // Wrapping changes a sum by a multiple of any power of two.
        if let Some((number, divisor)) = self.divided(x, Udiv)
            && let Some(period) = divisor.checked_mul(by).filter(|period| period.is_power_of_two())
            && let Some((_, low)) = self.split_off(number, period)
        {
            let x = self.quotient(low, divisor);
            return self.remainder(x, by);
        }
        if by.is_power_of_two() || self.exact_range(&self.sum_of(x)).is_some() {
            if let Some((_, low)) = self.split_off(x, by) {
                return self.remainder(low, by);
            }
            if let Some((high, unit, low)) = self.split_within(x, by) {
                let high = self.remainder(high, by / unit);
                return self.linear(&[(high, unit), (low, 1)], 0);
            }
        }
        let by = self.number(by);
        self.division(Urem, x, by)
    }

    /// `x & mask`, if the mask is one run of bits.
    pub(super) fn masked(&mut self, x: Expr, mask: u32) -> Option<Expr> {
        let unit = 1 << mask.trailing_zeros();
        let modulus = (mask / unit).checked_add(1).filter(|modulus| modulus.is_power_of_two())?;
        let high = self.quotient(x, unit);
        let digit = if mask.leading_zeros() == 0 { high } else { self.remainder(high, modulus) };
        Some(self.times(digit, unit))
    }

    /// Makes one term of two neighbouring digits, or a remainder of a number less its quotient, if there is either.
    pub(super) fn join_digits(&mut self, sum: &mut Sum) -> bool {
        for (term, factor) in sum.terms.clone() {
            let joined = match self.scaled(term) {
                Some([multiple, by]) => self.join_run_time_digits(sum, multiple, by),
                None => self.join_constant_digits(sum, term, factor),
            };
            if let Some(joined) = joined {
                *sum = joined;
                return true;
            }
        }
        false
    }

    fn join_constant_digits(&mut self, sum: &Sum, upper: Expr, factor: u32) -> Option<Sum> {
        let Digit { number, divisor, modulus } = Some(self.digit(upper)).filter(|digit| digit.divisor > 1)?;
        let mut rest = sum.clone();
        rest.take(upper);
        for &(lower, own) in &sum.terms {
            let Some(base) = self.digit(lower).modulus else { continue };
            if divisor % base != 0 || own.wrapping_mul(base) != factor {
                continue;
            }
            let both = self.aside(|graph| graph.quotient(number, divisor / base));
            if self.aside(|graph| graph.remainder(both, base)) == lower {
                let both = match modulus {
                    Some(modulus) => self.remainder(both, modulus.checked_mul(base)?),
                    None => both,
                };
                rest.take(lower);
                self.add_to(&mut rest, both, own);
                return Some(rest);
            }
        }
        let times = (factor as i32).checked_div(divisor as i32)?.wrapping_neg() as u32;
        if modulus.is_some() || times.wrapping_mul(divisor) != factor.wrapping_neg() || !self.has(sum, number, times) {
            return None;
        }
        self.add_to(&mut rest, number, times.wrapping_neg());
        let remainder = self.remainder(number, divisor);
        self.add_to(&mut rest, remainder, times);
        Some(rest)
    }

    /// The same for a quotient within `multiple`, which `sum` has times `by`.
    fn join_run_time_digits(&mut self, sum: &Sum, multiple: Expr, by: Expr) -> Option<Sum> {
        for (quotient, factor) in self.sum_of(multiple).terms {
            for (divide, leave) in [(Udiv, Urem), (Sdiv, Srem)] {
                let Some([number, _]) = self.operands_of(quotient, divide).filter(|args| args[1] == by) else {
                    continue;
                };
                let remainder = self.division(leave, number, by);
                if sum.factor_of(remainder) == factor || self.has(sum, number, factor.wrapping_neg()) {
                    // This adds `number - remainder - quotient * by`, which is zero.
                    let (mut joined, product) =
                        (sum.clone(), self.intern(Node::Op(Op::new(Imul, I32, &[quotient, by])), I32));
                    self.add_to(&mut joined, number, factor);
                    joined.add_term(remainder, factor.wrapping_neg());
                    joined.add_term(product, factor.wrapping_neg());
                    self.join_products(&mut joined);
                    return Some(joined);
                }
            }
        }
        None
    }

    /// Whether `sum` has each term of `part`, times `factor`.
    fn has(&self, sum: &Sum, part: Expr, factor: u32) -> bool {
        let terms = self.sum_of(part).terms;
        !terms.is_empty() && terms.iter().all(|&(term, own)| sum.factor_of(term) == own.wrapping_mul(factor))
    }

    /// Builds what is only wanted for a comparison, and so is no gain.
    fn aside(&mut self, build: impl FnOnce(&mut Graph) -> Expr) -> Expr {
        let gained = self.gained;
        let expr = build(self);
        self.gained = gained;
        expr
    }
}

impl Graph {
    pub fn quotient_rounded_up(&mut self, x: Expr, by: u32) -> Expr {
        let (whole, rest, one) = (self.quotient(x, by), self.remainder(x, by), self.number(1));
        let more = self.binary(Umin, rest, one);
        self.linear(&[(whole, 1), (more, 1)], 0)
    }
}
