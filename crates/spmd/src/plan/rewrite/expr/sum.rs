//! Words as sums of multiples, in wrapping arithmetic.
//!
//! In the normal form, the parts of a global id and neighbouring digits are put together. All products with one
//! run-time factor are one term, `(a + 2 * b) * pitch`, from which the constant is taken out.

use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use smallvec::SmallVec;

use super::{Axis, Expr, Graph, Node, Op};

/// A longer sum is left as its instructions have it, so that each of them takes constant time.
const MAX_TERMS: usize = 12;

/// The terms are in order, with their factors. None is a sum, and none is there twice.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sum {
    pub terms: SmallVec<[(Expr, u32); 4]>,
    pub constant: u32,
}

impl Sum {
    pub fn number(constant: u32) -> Sum {
        Sum { terms: SmallVec::new(), constant }
    }

    pub fn factor_of(&self, term: Expr) -> u32 {
        self.terms.iter().find(|own| own.0 == term).map_or(0, |own| own.1)
    }

    /// Removes a term, and gives its factor.
    pub fn take(&mut self, term: Expr) -> u32 {
        let factor = self.factor_of(term);
        self.terms.retain(|own| own.0 != term);
        factor
    }

    pub(super) fn add_term(&mut self, term: Expr, factor: u32) {
        let factor = self.take(term).wrapping_add(factor);
        if factor != 0 {
            self.terms.insert(self.terms.partition_point(|own| own.0 < term), (term, factor));
        }
    }

    /// Removes the ids of an axis. Gives the factors that they come to for the workgroup's id and the local one.
    pub fn take_ids(&mut self, axis: Axis) -> (u32, u32) {
        let global = self.take(axis.global);
        (self.take(axis.group).wrapping_add(global.wrapping_mul(axis.size)), self.take(axis.local).wrapping_add(global))
    }
}

impl Graph {
    pub fn sum_of(&self, word: Expr) -> Sum {
        match &self[word].node {
            Node::Sum(sum) => sum.clone(),
            _ => Sum { terms: [(word, 1)].into_iter().collect(), constant: 0 },
        }
    }

    /// Adds `word` times `factor` to `sum`.
    pub fn add_to(&self, sum: &mut Sum, word: Expr, factor: u32) {
        let other = self.sum_of(word);
        other.terms.iter().for_each(|&(term, own)| sum.add_term(term, own.wrapping_mul(factor)));
        sum.constant = sum.constant.wrapping_add(other.constant.wrapping_mul(factor));
    }

    /// `constant` plus each of `parts` times its factor.
    pub fn linear(&mut self, parts: &[(Expr, u32)], constant: u32) -> Expr {
        let mut sum = Sum::number(constant);
        for &(word, factor) in parts {
            let cancels = |&(term, own): &(Expr, u32)| own.wrapping_mul(factor) == sum.factor_of(term).wrapping_neg();
            self.gained |= self.sum_of(word).terms.iter().any(cancels);
            self.add_to(&mut sum, word, factor);
        }
        self.sum(sum)
    }

    pub fn plus(&mut self, word: Expr, constant: u32) -> Expr {
        self.linear(&[(word, 1)], constant)
    }

    pub fn times(&mut self, word: Expr, factor: u32) -> Expr {
        self.linear(&[(word, factor)], 0)
    }

    /// `x - y`, if that is a constant.
    pub fn distance(&self, x: Expr, y: Expr) -> Option<i32> {
        let (x, y) = (self.sum_of(x), self.sum_of(y));
        (x.terms == y.terms).then_some(x.constant.wrapping_sub(y.constant) as i32)
    }

    /// The normal form of a sum.
    pub fn sum(&mut self, mut sum: Sum) -> Expr {
        for _ in 0..MAX_TERMS {
            self.join_products(&mut sum);
            if !self.join_digits(&mut sum) {
                break;
            }
            self.gained = true;
        }
        self.axes.into_iter().for_each(|axis| self.join_ids(&mut sum, axis));
        match sum.terms[..] {
            [(only, 1)] if sum.constant == 0 => only,
            _ => self.intern(Node::Sum(sum), I32),
        }
    }

    fn join_ids(&mut self, sum: &mut Sum, axis: Axis) {
        let ids = [axis.global, axis.group, axis.local];
        if axis.size == 1 || ids.iter().filter(|&&id| sum.factor_of(id) != 0).count() < 2 {
            return;
        }
        let (group, local) = sum.take_ids(axis);
        if group == local.wrapping_mul(axis.size) {
            sum.add_term(axis.global, local);
            self.gained = true;
        } else {
            sum.add_term(axis.group, group);
            sum.add_term(axis.local, local);
        }
    }

    /// The varying and the fixed operand of a product that has one of each.
    pub fn scaled(&self, term: Expr) -> Option<[Expr; 2]> {
        self.operands_of(term, Imul).filter(|&[x, by]| !self.is_fixed(x) && self.is_fixed(by) && self.is_shallow(term))
    }

    pub(super) fn join_products(&mut self, sum: &mut Sum) {
        for (term, _) in sum.terms.clone() {
            let Some([_, scale]) = self.scaled(term) else { continue };
            let mut alike = sum.terms.clone();
            alike.retain(|other| self.scaled(other.0).is_some_and(|[_, by]| by == scale));
            if matches!(alike[..], [] | [(_, 1)]) {
                continue;
            }
            let parts: SmallVec<[_; 4]> =
                alike.iter().filter_map(|&(other, _)| Some((self.scaled(other)?[0], sum.take(other)))).collect();
            let joined = self.linear(&parts, 0);
            let product = self.scale(joined, scale);
            product.terms.iter().for_each(|&(term, factor)| sum.add_term(term, factor));
            sum.constant = sum.constant.wrapping_add(product.constant);
        }
    }

    /// `word` times a fixed value.
    fn scale(&mut self, word: Expr, scale: Expr) -> Sum {
        let (mut rest, mut product) = (self.sum_of(word), Sum::default());
        self.add_to(&mut product, scale, core::mem::take(&mut rest.constant));
        if !rest.terms.is_empty() {
            let rest = self.sum(rest);
            product.add_term(self.intern(Node::Op(Op::new(Imul, I32, &[rest, scale])), I32), 1);
        }
        product
    }

    /// The normal form of an operation on words, if it is a sum or a digit.
    pub(super) fn arithmetic(&mut self, op: &Op) -> Option<Expr> {
        let (x, y) = match op.args[..] {
            [x] if op.opcode == Ineg => return Some(self.times(x, u32::MAX)),
            [x, y] => (x, y),
            _ => return None,
        };
        let number = self.constant(y).map(|bits| bits as u32);
        let is_short = self.sum_of(x).terms.len() + self.sum_of(y).terms.len() <= MAX_TERMS;
        let are_unsigned = self.is_not_negative(x) && self.is_not_negative(y);
        self.gained |= are_unsigned && number.is_some() && matches!(op.opcode, Sdiv | Srem);
        Some(match (op.opcode, number) {
            (Iadd, _) if is_short => self.linear(&[(x, 1), (y, 1)], 0),
            (Isub, _) if is_short => self.linear(&[(x, 1), (y, u32::MAX)], 0),
            (Bor, _) if is_short && (self.fits_below(x, y) || self.fits_below(y, x)) => {
                self.linear(&[(x, 1), (y, 1)], 0)
            }
            (Imul, Some(factor)) => self.times(x, factor),
            (Imul, None) if self.is_fixed(x) != self.is_fixed(y) => {
                let product = if self.is_fixed(y) { self.scale(x, y) } else { self.scale(y, x) };
                self.sum(product)
            }
            (Ishl, Some(amount)) => self.times(x, 1 << (amount % 32)),
            (Ushr, Some(amount)) => self.quotient(x, 1 << (amount % 32)),
            (Sshr, Some(amount)) if are_unsigned => self.quotient(x, 1 << (amount % 32)),
            (Udiv, Some(by @ 1..)) => self.quotient(x, by),
            (Urem, Some(by @ 1..)) => self.remainder(x, by),
            (Sdiv, Some(by @ 1..)) if are_unsigned => self.quotient(x, by),
            (Srem, Some(by @ 1..)) if are_unsigned => self.remainder(x, by),
            (Band, Some(mask @ 1..)) => self.masked(x, mask)?,
            _ => return None,
        })
    }

    /// Whether `low` is less than the lowest bit that `high` can have.
    fn fits_below(&self, low: Expr, high: Expr) -> bool {
        let high = self.sum_of(high);
        let bits = high.terms.iter().fold(high.constant, |bits, term| bits | term.1);
        self[low].range.high < 1 << bits.trailing_zeros()
    }
}

impl Graph {
    /// A sum of terms that is not in normal form, and so is only good for substituting them.
    pub fn unjoined(&mut self, terms: &[(Expr, u32)], constant: u32) -> Expr {
        let mut sum = Sum::number(constant);
        terms.iter().for_each(|&(term, factor)| sum.add_term(term, factor));
        self.intern(Node::Sum(sum), I32)
    }
}
