//! The least and greatest number that an expression can be.

use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{Imm, Type};

use super::{Expr, Graph, Node, Op, Sum};

/// Both ends belong to it, and are unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: u64,
    pub high: u64,
}

impl Range {
    pub fn up_to(high: u64) -> Range {
        Range { low: 0, high }
    }

    pub fn all(ty: Type) -> Range {
        Range::up_to(ty.lane_ones())
    }

    /// The least range that holds both.
    pub fn or(self, other: Range) -> Range {
        Range { low: self.low.min(other.low), high: self.high.max(other.high) }
    }
}

impl Graph {
    /// The ends of a sum whose factors and constant are read as signed numbers, and which does not wrap.
    pub(super) fn span(&self, sum: &Sum) -> (i128, i128) {
        let constant = i128::from(sum.constant as i32);
        sum.terms.iter().fold((constant, constant), |(low, high), &(term, factor)| {
            let Range { low: least, high: most } = self[term].range;
            let [first, last] = [least, most].map(|end| i128::from(end) * i128::from(factor as i32));
            (low + first.min(last), high + first.max(last))
        })
    }

    /// The range of a sum, if it never wraps.
    pub fn exact_range(&self, sum: &Sum) -> Option<Range> {
        let (low, high) = self.span(sum);
        (low >= 0 && high <= u32::MAX.into()).then_some(Range { low: low as u64, high: high as u64 })
    }

    pub fn is_not_negative(&self, expr: Expr) -> bool {
        self[expr].range.high < self[expr].ty.sign_bit()
    }

    pub(super) fn range_of(&self, node: &Node, ty: Type) -> Range {
        let range = match node {
            Node::Sum(sum) if sum.terms.is_empty() => {
                Some(Range { low: sum.constant.into(), high: sum.constant.into() })
            }
            Node::Sum(sum) => self.exact_range(sum),
            Node::Op(op) if ty.is_int() => self.range_of_op(op),
            _ => None,
        };
        range.filter(|range| range.high <= ty.lane_ones()).unwrap_or(Range::all(ty))
    }

    fn range_of_op(&self, op: &Op) -> Option<Range> {
        let arg = |at: usize| self[op.args[at]].range;
        let is_unsigned = op.args.iter().all(|&arg| self.is_not_negative(arg));
        let least = || Range { low: arg(0).low.min(arg(1).low), high: arg(0).high.min(arg(1).high) };
        let greatest = || Range { low: arg(0).low.max(arg(1).low), high: arg(0).high.max(arg(1).high) };
        Some(match op.opcode {
            _ if let Imm::Bits(bits) = op.imm => Range { low: bits, high: bits },
            Icmp | Fcmp => Range::up_to(1),
            Uextend | Ireduce => arg(0),
            Select => arg(1).or(arg(2)),
            Band => Range::up_to(least().high),
            Bor | Bxor => Range::up_to(greatest().high.checked_add(1)?.checked_next_power_of_two()? - 1),
            Umin => least(),
            Umax => greatest(),
            Smin if is_unsigned => least(),
            Smax if op.ty == I32 && self.is_not_negative(op.args[1]) => {
                Range { low: arg(1).low, high: self.signed_high(op.args[0]).max(arg(1).high) }
            }
            Imul => Range { low: arg(0).low.checked_mul(arg(1).low)?, high: arg(0).high.checked_mul(arg(1).high)? },
            Udiv if arg(1).low > 0 => Range { low: arg(0).low / arg(1).high, high: arg(0).high / arg(1).low },
            Urem if arg(1).low > 0 => Range::up_to(arg(0).high.min(arg(1).high - 1)),
            _ => return None,
        })
    }

    /// No less than a word, read as a signed number.
    fn signed_high(&self, word: Expr) -> u64 {
        let divisor = self.operands_of(word, Sdiv).filter(|&[_, by]| self.is_not_negative(by));
        let divisor = divisor.map_or(1, |[_, by]| self[by].range.low.max(1));
        self[word].range.high.min(i32::MAX as u64 / divisor)
    }
}
