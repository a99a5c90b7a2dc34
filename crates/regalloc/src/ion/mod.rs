//! Allocation by regalloc2's backtracking allocator, Ion. `split` decides what to spill beforehand, `encode` describes
//! the result to regalloc2, and `rename` tidies its answer.

mod encode;
mod rename;
mod split;

use alloc::string::ToString;
use alloc::vec::Vec;

use regalloc2 as ra;

use crate::class::{Class, Rule};
use crate::flow::Flow;
use crate::liveness::Liveness;
use crate::program::environment;
use crate::solution::Solution;
use crate::{Error, slots};
use encode::Encoding;
use split::Splits;

/// How often only the ties that regalloc2 broke are made into copies, before all are.
const MAX_RETRIES: usize = 2;
/// With more ties beside a fixed register than this, regalloc2 is all but sure to break some.
const MAX_FIXED_TIES: usize = 16;

pub fn run(flow: &Flow, class: &mut Class, verify: bool) -> Result<Solution, Error> {
    let liveness = Liveness::new(flow, class);
    let splits = Splits::new(flow, class, &liveness);
    let options = ra::RegallocOptions { verbose_log: false, validate_ssa: verify, algorithm: ra::Algorithm::Ion };
    let mut copies_ties = doomed_ties(class);
    let mut retries = 0;
    loop {
        let encoding = Encoding::new(flow, class, &splits, &copies_ties);
        let output = ra::run(&encoding.program, &environment(&class.bank), &options)
            .map_err(|error| Error(error.to_string()))?;
        let broken: Vec<u32> = encoding.broken_ties(&output).collect();
        if broken.is_empty() {
            let (places, copies) = encoding.read(&output);
            let mut solution = slots::share(flow, &liveness, output.num_spillslots, places, copies);
            rename::run(flow, class, &mut solution);
            return Ok(solution);
        }
        broken.iter().for_each(|&step| copies_ties[step as usize] = true);
        retries += 1;
        if retries > MAX_RETRIES {
            copies_ties.fill(true);
        }
    }
}

/// For each step, whether its ties are copies from the start. Each retry costs a whole run of regalloc2.
fn doomed_ties(class: &Class) -> Vec<bool> {
    let has_fixed_tie = |step: u32| {
        let rules = || class.operands[class.operands_of(step)].iter().map(|operand| operand.rule);
        rules().any(|rule| matches!(rule, Rule::Fixed(_))) && rules().any(|rule| matches!(rule, Rule::Tied(_)))
    };
    let mut is_doomed: Vec<bool> = (0..class.steps.len() as u32).map(has_fixed_tie).collect();
    if is_doomed.iter().filter(|&&holds| holds).count() <= MAX_FIXED_TIES {
        is_doomed.fill(false);
    }
    is_doomed
}
