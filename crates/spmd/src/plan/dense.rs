//! Finds the phases for which the end of one row is the start of the next, so that the driver can join their rows.
//!
//! That is so if the ids matter only as `y * limit + x`, as they do for work on each element of a dense array.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Builtin, Flags, Function, Inst, Props, Switch, Value};

use super::outputs::Outputs;
use crate::analysis::{Index, Source, Term};

/// One long row for many short ones.
pub const JOIN_ROWS: Switch = Switch::for_speed("join-rows");

/// Whether `x` may run past its limit in place of a greater `y`. If so, forgets what was known of sums with `x`.
pub fn allow_joining(func: &mut Function) -> bool {
    let Some(sums) = sums_of_ids(&Source::new(func)) else { return false };
    sums.into_iter().for_each(|inst| func[inst].flags = func[inst].flags.without(Flags::NOWRAP));
    true
}

fn sums_of_ids(source: &Source) -> Option<Vec<Inst>> {
    let (func, mut is_sum, mut sums) = (source.func, SecondaryMap::<Value, bool>::new(), Vec::new());
    let mut uses_ids = SecondaryMap::<Value, bool>::new();
    for (_, inst) in source.insts() {
        let data = &func[inst];
        for result in func.results(inst) {
            let is_id = matches!(source.builtin(result), Some(Builtin::LocalX | Builtin::LocalY));
            let is_linear = data.ty == I32 && matches!(data.opcode, Iadd | Isub | Ineg | Imul | Ishl);
            uses_ids[result] = is_id || data.args.iter().any(|&arg| uses_ids[arg]);
            is_sum[result] = is_id || is_linear && data.args.iter().any(|&arg| is_sum[arg]);
            sums.extend(is_sum[result].then_some(inst));
        }
    }
    let is_fixed = |value: Value| source.is_invariant[value] && !uses_ids[value];
    let limit = Some(Outputs::of(func)?.limit).filter(|&limit| is_fixed(limit))?;
    // No row runs if a signed limit is negative.
    let limit = func.args_of(limit, Smax).filter(|args| func.constant(args[1]) == Some(0)).map_or(limit, |it| it[0]);
    let mut uses_y = false;
    for value in needed_whole(source, &is_sum) {
        let (mut along_x, mut along_y) = (Index::default(), Index::default());
        for mut term in Index::over(func, &[(value, 1)], &is_fixed).terms {
            match source.builtin(term.value) {
                Some(Builtin::LocalX) => {
                    match func.constant(limit) {
                        Some(limit) => term.factor = term.factor.wrapping_mul(limit as u32),
                        None => term.scales.insert(term.scales.partition_point(|&it| it < limit), limit),
                    }
                    along_x.add(Term { value, ..term });
                }
                Some(Builtin::LocalY) => along_y.add(Term { value, ..term }),
                _ if is_sum[term.value] => return None,
                _ => {}
            }
        }
        uses_y |= !along_y.terms.is_empty();
        (along_x == along_y).then_some(())?;
    }
    uses_y.then_some(sums)
}

/// The sums that the phase's effects and branches depend on, other than through a larger sum.
fn needed_whole(source: &Source, is_sum: &SecondaryMap<Value, bool>) -> Vec<Value> {
    let (func, mut pending, mut wholes) = (source.func, Vec::new(), Vec::new());
    for (block, inst) in source.insts() {
        if inst == func.terminator(block) && !func[block].edges.is_empty() {
            let passed = func[block].edges.iter().flat_map(|edge| &edge.args);
            pending.extend(func[inst].args.iter().chain(passed).map(|&arg| (arg, true)));
        } else if func[inst].opcode.has_any(Props::WRITES | Props::CONVERGENT) {
            pending.extend(func[inst].args.iter().map(|&arg| (arg, true)));
        }
    }
    let (mut is_seen, mut is_whole) = (SecondaryMap::<Value, bool>::new(), SecondaryMap::<Value, bool>::new());
    while let Some((value, is_needed_whole)) = pending.pop() {
        if is_sum[value] && is_needed_whole && !core::mem::replace(&mut is_whole[value], true) {
            wholes.push(value);
        }
        if !core::mem::replace(&mut is_seen[value], true) {
            let args = source.inst_of(value).into_iter().flat_map(|inst| &func[inst].args);
            pending.extend(args.map(|&arg| (arg, !is_sum[value])));
        }
    }
    wholes
}
