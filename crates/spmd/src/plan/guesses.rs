//! Guesses at values that are the same for a whole call. A version that takes them as given may need no gathers.

use alloc::vec;
use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::{Builtin, Function, Switch, Value};

use super::proof::{Claim, Contexts};
use crate::analysis::{Index, Source, Term, remainder_in_modulo};

/// A version for run-time strides that are 1, or for a branch to gathers that is not taken.
pub const GUESSES: Switch = Switch::for_speed("guesses");

/// The most values in one guess.
const MAX_VALUES: usize = 8;

/// Sets of values with their bits, the likeliest first.
#[inline(never)]
pub fn of(func: &Function) -> Vec<Vec<(Value, u64)>> {
    let mut func = func.clone();
    super::proof::mark_fixed_loads(&mut func);
    let source = Source::new(&mut func);
    let (func, contexts) = (source.func, Contexts::new(&source));
    let (mut strides, mut branches) = (vec![], vec![]);
    for (block, inst) in source.insts() {
        let Some(address) = &source.addresses[inst] else { continue };
        let index = Index::over(func, &address.terms, &|value| contexts.sources[value] == 0);
        let varying = || index.terms.iter().filter(|term| contexts.sources[term.value] != 0);
        if varying().any(|term| term.scales.is_empty() && term.factor == address.size) {
            continue;
        }
        let is_stride = |term: &&Term| term.scales.len() == 1 && runs_fastest(&source, term.value);
        strides.extend(varying().find(is_stride).map(|term| (term.scales[0], 1)));
        let avoids = |number: usize| match contexts.conditions[number].claim {
            Claim::Truth(test, truth) if source.is_bool[test] => Some((test, u64::from(!truth))),
            _ => None,
        };
        branches.extend(contexts.chain(contexts.of_block[block]).find_map(avoids).filter(|_| varying().count() > 0));
    }
    let distinct = |all: Vec<(Value, u64)>| {
        let firsts = all.iter().enumerate().filter(|&(at, new)| all[..at.min(64)].iter().all(|old| old.0 != new.0));
        firsts.map(|(_, &guess)| guess).take(MAX_VALUES).collect::<Vec<_>>()
    };
    [branches, strides].into_iter().map(distinct).filter(|guess| !guess.is_empty()).collect()
}

/// Whether a value is the id along x, or the last digit of it.
fn runs_fastest(source: &Source, mut value: Value) -> bool {
    for _ in 0..MAX_VALUES {
        let Some(data) = source.func.def(value) else { break };
        value = match data.opcode {
            Urem | Srem | Band => data.args[0],
            Select if let Some(remainder) = remainder_in_modulo(source.func, data) => remainder,
            _ => break,
        };
    }
    matches!(source.builtin(value), Some(Builtin::GlobalX | Builtin::LocalX | Builtin::LocalIndex))
}
