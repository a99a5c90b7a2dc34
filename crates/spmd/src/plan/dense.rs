//! Finds the phases for which the end of one row is the start of the next, so that the driver can join their rows.
//!
//! That is so if the ids matter only as `y * limit + x`, as they do for work on each element of a dense array.
//!
//! A row that is narrower than a register may use `x` alone too, as for a channel's bias. If its limit is a power of two,
//! the column is then the low bits of the id, and each chunk has the same columns in the same lanes.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Builder, Builtin, Flags, Function, Imm, Inst, InstData, Props, Switch, Value};

use super::outputs::Outputs;
use crate::analysis::{Index, Source, Term};

/// One long row for many short ones.
pub const JOIN_ROWS: Switch = Switch::for_speed("join-rows");
/// Lanes that span rows which are narrower than a register.
pub const SPAN_ROWS: Switch = Switch::for_speed("span-rows");

/// Whether `x` may run past its limit in place of a greater `y`. If so, forgets what was known of sums with `x`.
pub fn allow_joining(func: &mut Function) -> bool {
    let Some(sums) = sums_of_ids(&Source::new(func), false) else { return false };
    sums.into_iter().for_each(|inst| func[inst].flags = func[inst].flags.without(Flags::NOWRAP));
    true
}

/// The phase for joined rows of `width` columns, if it uses `x` alone too. Its ids count from zero, and a new last
/// parameter is the column at which a row starts. Only a row that starts at zero may go on past its limit.
pub fn span_rows(phase: &mut Function, width: u32) -> Option<Function> {
    let source = Source::new(phase);
    let (sums, mut func) = (sums_of_ids(&source, true)?, source.func.clone());
    let start = func.add_param(func.entry(), I32);
    // What stands for each sum of `x` alone, where that is not a part of a sum with `y`.
    let mut columns = SecondaryMap::<Value, Option<Value>>::new();
    let (mut has_y, mut shifted) = (SecondaryMap::<Value, bool>::new(), SecondaryMap::<Value, Option<Value>>::new());
    for &block in &source.nest.loops.order {
        for inst in core::mem::take(&mut func[block].insts) {
            let data = func[inst].clone();
            let in_column = |&arg: &Value| columns[arg].unwrap_or(arg);
            let of_column = InstData { args: data.args.iter().map(in_column).collect(), ..data };
            if !sums.contains(&inst) {
                func[inst] = of_column;
                func[block].insts.push(inst);
                continue;
            }
            let result = func.result(inst);
            has_y[result] = data.imm == Imm::Builtin(Builtin::LocalY) || data.args.iter().any(|&arg| has_y[arg]);
            func[inst].args = data.args.iter().map(|&arg| shifted[arg].unwrap_or(arg)).collect();
            func[inst].flags = data.flags.without(Flags::NOWRAP);
            func[block].insts.push(inst);
            let b = Builder::new(&mut func, block);
            if data.imm == Imm::Builtin(Builtin::LocalX) {
                shifted[result] = Some(b.iadd(result, start));
                columns[result] = Some(b.iadd(b.band(result, width - 1), start));
            } else if !has_y[result] {
                columns[result] = Some(b.value(of_column.with_flags(Flags::NONE)));
            }
        }
        for arg in func[block].edges.iter_mut().flat_map(|edge| &mut edge.args) {
            *arg = columns[*arg].unwrap_or(*arg);
        }
    }
    Some(func)
}

/// The sums of ids, if all that matter are in `y * limit + x`. Where it `allows_columns`, one may also be in `x` alone.
fn sums_of_ids(source: &Source, allows_columns: bool) -> Option<Vec<Inst>> {
    let (func, mut is_sum, mut sums) = (source.func, SecondaryMap::<Value, bool>::new(), Vec::new());
    let (mut uses_ids, mut has_y) = (SecondaryMap::<Value, bool>::new(), SecondaryMap::<Value, bool>::new());
    for (_, inst) in source.insts() {
        let data = &func[inst];
        for result in func.results(inst) {
            let is_id = matches!(source.builtin(result), Some(Builtin::LocalX | Builtin::LocalY));
            let is_linear = data.ty == I32 && matches!(data.opcode, Iadd | Isub | Ineg | Imul | Ishl);
            uses_ids[result] = is_id || data.args.iter().any(|&arg| uses_ids[arg]);
            is_sum[result] = is_id || is_linear && data.args.iter().any(|&arg| is_sum[arg]);
            has_y[result] =
                source.builtin(result) == Some(Builtin::LocalY) || is_linear && data.args.iter().any(|&arg| has_y[arg]);
            sums.extend(is_sum[result].then_some(inst));
        }
    }
    let is_fixed = |value: Value| source.is_invariant[value] && !uses_ids[value];
    let limit = Some(Outputs::of(func)?.limit).filter(|&limit| is_fixed(limit))?;
    // No row runs if a signed limit is negative.
    let limit = func.args_of(limit, Smax).filter(|args| func.constant(args[1]) == Some(0)).map_or(limit, |it| it[0]);
    let mut uses_y = false;
    for value in needed_whole(source, &is_sum).into_iter().filter(|&value| has_y[value] || !allows_columns) {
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
