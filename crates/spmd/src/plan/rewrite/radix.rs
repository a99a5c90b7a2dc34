//! Solves `index = Σ factor × term + constant` for its terms, by reading them as the digits of a mixed radix.

use alloc::vec::Vec;

use lanelift_ir::IntCC;

use super::expr::{Expr, Graph, Literal, Mapping, Range, Sum};

/// The numbers that a term takes: those in `range` that are a multiple of `step` from its start.
#[derive(Clone, Copy)]
pub struct Span {
    pub range: Range,
    /// 0 if there is only one number.
    pub step: u32,
}

#[derive(Clone, Copy)]
struct Place {
    term: Expr,
    /// The term is `first` plus the digit times `step`, which may be negative.
    first: u32,
    step: u32,
    count: u32,
    weight: u32,
}

pub struct Radix {
    /// The index at which all digits are 0.
    origin: u32,
    /// The heaviest first.
    places: Vec<Place>,
    /// The terms that have only one value.
    constants: Vec<(Expr, u32)>,
}

impl Radix {
    /// `None` unless each term's step outweighs all lighter terms together, so that no two choices give one index.
    pub fn new(index: &Sum, span: impl Fn(Expr) -> Span) -> Option<Radix> {
        let mut radix = Radix { origin: index.constant, places: Vec::new(), constants: Vec::new() };
        for &(term, factor) in &index.terms {
            let Span { range, step } = span(term);
            let is_falling = (factor as i32) < 0;
            let first = if is_falling { range.high } else { range.low } as u32;
            radix.origin = radix.origin.wrapping_add(first.wrapping_mul(factor));
            if range.low == range.high {
                radix.constants.push((term, first));
                continue;
            }
            let count = u32::try_from((range.high - range.low) / u64::from(step) + 1).ok()?;
            let weight = (factor as i32).unsigned_abs().checked_mul(step)?;
            radix.places.push(Place {
                term,
                first,
                step: if is_falling { step.wrapping_neg() } else { step },
                count,
                weight,
            });
        }
        lanelift_ir::ordered::sort_few(&mut radix.places, |place| core::cmp::Reverse(place.weight));
        let mut reach = 0u32;
        for place in radix.places.iter().rev() {
            if place.weight <= reach {
                return None;
            }
            reach = reach.checked_add(place.weight.checked_mul(place.count - 1)?)?;
        }
        Some(radix)
    }

    /// Whether some choice of the terms gives `index`.
    pub fn reaches(&self, index: u32) -> bool {
        let rest = self.places.iter().try_fold(index.wrapping_sub(self.origin), |rest, place| {
            (rest / place.weight < place.count).then_some(rest % place.weight)
        });
        rest == Some(0)
    }

    /// The terms that give `index`, and the conditions under which any do.
    pub fn solve(&self, graph: &mut Graph, index: Expr) -> (Mapping, Vec<Literal>) {
        let mut terms: Mapping = self.constants.iter().map(|&(term, number)| (term, graph.number(number))).collect();
        let (mut rest, mut conditions) = (graph.plus(index, self.origin.wrapping_neg()), Vec::new());
        let mut require_below = |graph: &mut Graph, word, limit| {
            let limit = graph.number(limit);
            let test = graph.compare(IntCC::Ult, word, limit);
            conditions.push(graph.literal(test));
        };
        for place in &self.places {
            let digit = graph.quotient(rest, place.weight);
            rest = graph.remainder(rest, place.weight);
            terms.insert(place.term, graph.linear(&[(digit, place.step)], place.first));
            require_below(graph, digit, place.count);
        }
        require_below(graph, rest, 1);
        (terms, conditions)
    }
}
