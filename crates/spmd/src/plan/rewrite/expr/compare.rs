//! Tests, and what follows from those whose outcome is known. The only comparisons are "less" and "equal".

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Imm, IntCC};

use super::{Expr, Graph, Node, Op};

/// The most tests that one is taken apart into.
const MAX_CONJUNCTS: usize = 64;

/// A test that is 0 or 1, and its outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Literal {
    pub test: Expr,
    pub holds: bool,
}

impl core::ops::Not for Literal {
    type Output = Literal;
    fn not(self) -> Literal {
        Literal { holds: !self.holds, ..self }
    }
}

impl Graph {
    pub fn is_bool(&self, expr: Expr) -> bool {
        self[expr].ty == I8 && self[expr].range.high <= 1
    }

    /// That an integer is not zero.
    pub fn literal(&mut self, test: Expr) -> Literal {
        if !self.is_bool(test) {
            let zero = self.bits(self[test].ty, 0);
            let is_zero = self.compare(IntCC::Eq, test, zero);
            return !self.literal(is_zero);
        }
        match self.operands_of(test, Bxor) {
            Some([inner, one]) if self.constant(one) == Some(1) => Literal { test: inner, holds: false },
            _ => Literal { test, holds: true },
        }
    }

    /// 1 if the literal is right, and otherwise 0.
    pub fn truth(&mut self, literal: Literal) -> Expr {
        match self.constant(literal.test) {
            _ if literal.holds => literal.test,
            Some(bits) => self.bits(I8, bits ^ 1),
            None => {
                let one = self.bits(I8, 1);
                self.intern(Node::Op(Op::new(Bxor, I8, &[literal.test, one])), I8)
            }
        }
    }

    fn not(&mut self, test: Expr) -> Expr {
        let literal = self.literal(test);
        self.truth(!literal)
    }

    /// Whether all are right. One that reads memory is tested only if those before it are.
    pub fn all(&mut self, literals: &[Literal]) -> Expr {
        let (no, yes) = (self.bits(I8, 0), self.bits(I8, 1));
        literals.iter().fold(yes, |before, &literal| {
            let next = self.truth(literal);
            if self[next].inputs.memory { self.select(before, next, no) } else { self.binary(Band, before, next) }
        })
    }

    pub fn select(&mut self, test: Expr, x: Expr, y: Expr) -> Expr {
        let Literal { test, holds } = self.literal(test);
        let (x, y) = if holds { (x, y) } else { (y, x) };
        match self.constant(test) {
            Some(0) => y,
            None if x != y => self.intern(Node::Op(Op::new(Select, self[x].ty, &[test, x, y])), self[x].ty),
            _ => x,
        }
    }

    pub(super) fn connective(&mut self, op: &Op) -> Option<Expr> {
        let [x, y] =
            op.args[..].try_into().ok().filter(|args: &[Expr; 2]| args.iter().all(|&arg| self.is_bool(arg)))?;
        match (op.opcode, self.constant(y)) {
            (Band, Some(1)) | (Bor | Bxor, Some(0)) => Some(x),
            (Band, Some(0)) | (Bor, Some(1)) => Some(y),
            (Bxor, Some(1)) => Some(self.not(x)),
            (Band | Bor, _) if x == y => Some(x),
            _ => None,
        }
    }

    pub fn compare(&mut self, cond: IntCC, x: Expr, y: Expr) -> Expr {
        let (left, right) = (self[x].range, self[y].range);
        let is_ordered = !cond.is_signed() || self.is_not_negative(x) && self.is_not_negative(y);
        let outcome = match cond.unsigned() {
            IntCC::Ugt => return self.compare(cond.swapped(), y, x),
            IntCC::Ne | IntCC::Uge | IntCC::Ule => {
                let opposite = self.compare(cond.inverse(), x, y);
                return self.not(opposite);
            }
            _ if x == y => Some(cond == IntCC::Eq),
            IntCC::Eq => (left.high < right.low || right.high < left.low).then_some(false),
            _ if is_ordered && left.high < right.low => Some(true),
            _ => (is_ordered && left.low >= right.high).then_some(false),
        };
        if let Some(outcome) = outcome {
            self.gained = true;
            return self.bits(I8, outcome.into());
        }
        if let Some(undivided) = self.compare_undivided(cond, x, y) {
            self.gained = true;
            return undivided;
        }
        self.intern(Node::Op(Op { imm: Imm::IntCC(cond), ..Op::new(Icmp, self[x].ty, &[x, y]) }), I8)
    }

    /// `x / k < n` as `x < n * k`, with `n` first clamped to what the quotient can reach.
    fn compare_undivided(&mut self, cond: IntCC, quotient: Expr, limit: Expr) -> Option<Expr> {
        let digit = self.digit(quotient);
        if cond == IntCC::Eq || digit.divisor == 1 || digit.modulus.is_some() {
            return None;
        }
        let beyond = u32::try_from(self[quotient].range.high + 1).ok()?;
        if !self.is_fixed(limit) || self[quotient].inputs.memory || beyond.checked_mul(digit.divisor).is_none() {
            return None;
        }
        let (limit, beyond) = (self.unsigned_limit(cond, limit), self.number(beyond));
        let limit = self.binary(Umin, limit, beyond);
        let limit = self.times(limit, digit.divisor);
        Some(self.compare(IntCC::Ult, digit.number, limit))
    }

    /// What a word that is not negative is below, unsigned, just when it is below `limit` by `cond`.
    pub fn unsigned_limit(&mut self, cond: IntCC, limit: Expr) -> Expr {
        let zero = self.number(0);
        if cond.is_signed() { self.binary(Smax, limit, zero) } else { limit }
    }

    /// The condition and the operands of a test that one word is less than another.
    pub fn less(&self, test: Expr) -> Option<(IntCC, Expr, Expr)> {
        let op = self.op_of(test).filter(|op| op.opcode == Icmp && op.ty == I32 && op.imm.int_cc() != IntCC::Eq)?;
        Some((op.imm.int_cc(), op.args[0], op.args[1]))
    }

    /// The same literals in the same order, with each that is a conjunction taken apart.
    pub fn conjuncts(&mut self, literals: &[Literal]) -> Vec<Literal> {
        let (mut pending, mut parts): (Vec<_>, _) = (literals.iter().rev().copied().collect(), Vec::new());
        let mut splits = 0..MAX_CONJUNCTS;
        while let Some(literal) = pending.pop() {
            match self.operands_of(literal.test, if literal.holds { Band } else { Bor }) {
                Some([x, y]) if self.is_bool(x) && self.is_bool(y) && splits.next().is_some() => {
                    pending.extend([y, x].map(|arg| if literal.holds { self.literal(arg) } else { !self.literal(arg) }))
                }
                _ if parts.contains(&literal) || self.constant(literal.test) == Some(literal.holds.into()) => {}
                _ => parts.push(literal),
            }
        }
        parts
    }

    /// Whether `literal` follows from one of `known`, which are conjuncts.
    pub fn follows(&self, literal: Literal, known: &[Literal]) -> bool {
        if known.contains(&literal) || self.constant(literal.test) == Some(literal.holds.into()) {
            return true;
        }
        let Some((cond, x, limit)) = self.less(literal.test) else { return false };
        self.bounded_by(cond, limit, literal.holds, known).any(|other| {
            let (lesser, greater) = if literal.holds { (x, other) } else { (other, x) };
            self.is_at_most(cond, lesser, self[lesser].range.high, greater)
        })
    }

    /// The words of which it is known whether they are below `limit`, with this outcome.
    pub(super) fn bounded_by(
        &self,
        cond: IntCC,
        limit: Expr,
        holds: bool,
        known: &[Literal],
    ) -> impl Iterator<Item = Expr> {
        let tests = known.iter().filter(move |other| other.holds == holds).filter_map(|other| self.less(other.test));
        tests.filter(move |test| (test.0, test.2) == (cond, limit)).map(|test| test.1)
    }

    /// Whether `y` is `x`, which is no more than `high`, plus a constant that does not make it wrap.
    pub(super) fn is_at_most(&self, cond: IntCC, x: Expr, high: u64, y: Expr) -> bool {
        let greatest = if cond.is_signed() { i32::MAX as u64 } else { u32::MAX.into() };
        self.distance(y, x).is_some_and(|gap| gap == 0 || gap > 0 && high + gap as u64 <= greatest)
    }
}
