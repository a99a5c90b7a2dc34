//! The index analysis: a word as a sum of multiples of other words, over every axis and loop at once.

use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{Function, Value};
use smallvec::{SmallVec, smallvec};

/// The most instructions that are looked through for one index, which keeps the analysis linear.
const BUDGET: u32 = 96;
/// The most run-time factors of one term.
const MAX_SCALES: usize = 4;

/// `value`, times `factor`, times each of `scales`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term {
    pub value: Value,
    /// Fixed values, in order.
    pub scales: SmallVec<[Value; 2]>,
    pub factor: u32,
}

/// `constant` plus `terms`, in wrapping arithmetic. The terms are in order, and no two differ only in their factor.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Index {
    pub terms: SmallVec<[Term; 3]>,
    pub constant: u32,
}

impl Index {
    /// Takes `value` apart at sums and at products with constants. No term has scales.
    pub fn of(func: &Function, value: Value) -> Index {
        Index::over(func, &[(value, 1)], &|_| false)
    }

    /// The same for a sum of `parts`, each with a factor. A value that `is_fixed` is not taken apart, and a product
    /// with one is: so `(y + 1) * pitch` is `y`, scaled by `pitch`, plus `pitch`.
    pub fn over(func: &Function, parts: &[(Value, u32)], is_fixed: &dyn Fn(Value) -> bool) -> Index {
        let (mut index, mut budget) = (Index::default(), BUDGET);
        let mut pending: SmallVec<[Term; 4]> =
            parts.iter().map(|&(value, factor)| Term { value, scales: smallvec![], factor }).collect();
        while let Some(mut term) = pending.pop() {
            term.value = func.resolve(term.value);
            if let Some(bits) = func.constant(term.value) {
                term.factor = term.factor.wrapping_mul(bits as u32);
                match term.scales.pop() {
                    Some(value) => pending.push(Term { value, ..term }),
                    None => index.constant = index.constant.wrapping_add(term.factor),
                }
                continue;
            }
            let data = func.def(term.value).filter(|data| data.ty == I32 && budget > 0 && !is_fixed(term.value));
            let Some(data) = data else {
                index.add(term);
                continue;
            };
            budget -= 1;
            let arg = |at: usize| func.resolve(data.args[at]);
            let constant = |at: usize| func.constant(arg(at)).map(|bits| bits as u32);
            let part =
                |at, factor: u32| Term { value: arg(at), factor: term.factor.wrapping_mul(factor), ..term.clone() };
            match data.opcode {
                Iadd => pending.extend([part(0, 1), part(1, 1)]),
                Isub => pending.extend([part(0, 1), part(1, u32::MAX)]),
                Ineg => pending.push(part(0, u32::MAX)),
                Ishl if let Some(amount) = constant(1) => pending.push(part(0, 1 << (amount % 32))),
                Imul if let Some(factor) = constant(1) => pending.push(part(0, factor)),
                Imul if let Some(factor) = constant(0) => pending.push(part(1, factor)),
                Imul if term.scales.len() < MAX_SCALES && (is_fixed(arg(0)) || is_fixed(arg(1))) => {
                    let fixed = usize::from(is_fixed(arg(1)));
                    let mut scaled = part(1 - fixed, 1);
                    scaled.scales.push(arg(fixed));
                    scaled.scales.sort_unstable();
                    pending.push(scaled);
                }
                _ => index.add(term),
            }
        }
        index
    }

    pub fn add(&mut self, term: Term) {
        match self.terms.binary_search_by(|own| (own.value, &own.scales).cmp(&(term.value, &term.scales))) {
            Ok(at) => self.terms[at].factor = self.terms[at].factor.wrapping_add(term.factor),
            Err(at) => self.terms.insert(at, term),
        }
        self.terms.retain(|term| term.factor != 0);
    }

    /// Adds `other` times `factor`.
    pub fn add_times(&mut self, other: &Index, factor: u32) {
        other.terms.iter().for_each(|term| self.add(Term { factor: term.factor.wrapping_mul(factor), ..term.clone() }));
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
    }

    /// Adds `other` times each of `scales`.
    pub fn add_scaled(&mut self, other: &Index, scales: &[Value]) {
        let Some((&value, rest)) = scales.split_last() else { return self.add_times(other, 1) };
        self.add(Term { value, scales: rest.into(), factor: other.constant });
        for mut term in other.terms.iter().cloned() {
            term.scales.extend_from_slice(scales);
            term.scales.sort_unstable();
            self.add(term);
        }
    }

    /// The factor of the term that is `value` without scales; 0 if there is none.
    pub fn factor_of(&self, value: Value) -> u32 {
        self.terms.iter().find(|term| term.value == value && term.scales.is_empty()).map_or(0, |term| term.factor)
    }
}
