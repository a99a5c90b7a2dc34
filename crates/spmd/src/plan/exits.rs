//! The tests that invocations return at, having done nothing. The driver does not start those.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Builder, Builtin, Function, InstData, IntCC, Props, Value};

use super::outputs::Outputs;
use crate::analysis::{Index, Source, Term};
use crate::prepare::{kernel, make_constant, quotient};

enum Exit {
    /// The invariant must have this truth.
    Unless(InstData, bool),
    /// The lanes' id, times a `step` and plus a `start`, must have this relation to an invariant.
    Beyond { cond: IntCC, limit: Value, step: u32, start: u32 },
    /// The same for the lanes' id plus the first global id of a row, which is `corner` workgroups of `size` in.
    BeyondInRow { cond: IntCC, limit: Value, corner: Value, size: u32 },
}

/// Makes an exit of a test of the lanes' id, given the truth that lets an invocation go on.
type Limiter = fn(&Source, &InstData, bool) -> Option<Exit>;

/// Moves the first tests of a phase to its outputs, and says whether there was one. A limit on the lanes' id is moved
/// only if it `may_limit`.
pub fn hoist(func: &mut Function, may_limit: bool) -> bool {
    hoist_with(func, if may_limit { beyond } else { |_, _, _| None })
}

/// The same for a phase that spans workgroups from a corner. The driver sees that the global ids of a row neither wrap
/// nor change their sign, if the size of a workgroup is a power of two.
pub fn hoist_from_corner(func: &mut Function) -> bool {
    hoist_with(func, beyond_in_row)
}

fn hoist_with(func: &mut Function, limiter: Limiter) -> bool {
    let exits = if Outputs::of(func).is_some() { find(&Source::new(func), limiter) } else { Vec::new() };
    if exits.is_empty() {
        return false;
    }
    Outputs::change(func, |b, outputs| {
        for (.., exit) in &exits {
            match *exit {
                Exit::Unless(ref test, true) => outputs.runs = b.band(outputs.runs, b.value(test.clone())),
                Exit::Unless(ref test, false) => outputs.runs = b.band(outputs.runs, b.negate(b.value(test.clone()))),
                Exit::Beyond { cond, limit, step, start } => {
                    let room = b.usub_sat(first_beyond(b, cond, limit), start);
                    let count = if step == 1 { room } else { quotient(b, b.uadd_sat(room, step - 1), step) };
                    outputs.limit = b.umin(outputs.limit, count);
                }
                Exit::BeyondInRow { cond, limit, corner, size } => {
                    let first = b.imul(corner, size);
                    let count = match cond {
                        IntCC::Ult => b.usub_sat(limit, first),
                        IntCC::Slt => b.isub(b.smax(limit, first), first),
                        _ => b.select(b.icmp(cond, first, limit), b.uadd_sat(b.isub(limit, first), 1), 0),
                    };
                    outputs.limit = b.umin(outputs.limit, count);
                }
            }
        }
    });
    exits.iter().for_each(|&(test, truth, _)| make_constant(func, test, truth.into()));
    true
}

/// Drops the first tests of the lanes' id against constants, and gives the least id that failed one.
pub fn drop_constant_limit(func: &mut Function) -> Option<u32> {
    let mut least = None;
    for (test, truth, exit) in find(&Source::new(func), beyond) {
        if let Exit::Beyond { cond, limit, step: 1, start: 0 } = exit
            && let Some(limit @ 1..0x4000_0000) = func.constant(limit)
        {
            let limit = limit as u32 + u32::from(cond.unsigned() == IntCC::Ule);
            least = Some(least.unwrap_or(limit).min(limit));
            make_constant(func, test, truth.into());
        }
    }
    least
}

/// The least id for which `cond` fails. Ids are not negative.
fn first_beyond(b: &Builder, cond: IntCC, limit: Value) -> Value {
    match cond {
        IntCC::Ult => limit,
        IntCC::Slt => b.smax(limit, 0),
        IntCC::Sle => b.iadd(b.smax(limit, -1), 1),
        _ => b.uadd_sat(limit, 1),
    }
}

/// Each test, the truth that lets an invocation go on, and what that means for the driver.
fn find(source: &Source, limiter: Limiter) -> Vec<(Value, bool, Exit)> {
    let mut exits = Vec::new();
    visit(source, &mut |test, data, truth| {
        let unless = source.is_invariant[test].then(|| Exit::Unless(data.clone(), truth));
        let exit = unless.or_else(|| limiter(source, data, truth));
        exit.map(|exit| exits.push((test, truth, exit))).is_some()
    });
    exits
}

/// Shows `pass` the tests that an invocation returns at, each with the truth that lets it go on. It stops after the
/// first branch that has a test for which `pass` gives false.
pub fn visit(source: &Source, pass: &mut dyn FnMut(Value, &InstData, bool) -> bool) {
    let (func, mut block) = (source.func, source.func.entry());
    while is_idle(source, block) && source.nest.loops.depth(block) == 0 {
        let edges = &func[block].edges;
        let Some(leaving) = edges.iter().position(|edge| edges.len() == 2 && only_returns(source, edge.block)) else {
            break;
        };
        let (mut pending, truth, mut passes) = (alloc::vec![func[func.terminator(block)].args[0]], leaving == 1, true);
        while let Some(test) = pending.pop() {
            match func.def(test).filter(|_| source.is_bool[test]) {
                Some(data) if data.opcode == if truth { Band } else { Bor } => pending.extend(&data.args),
                Some(data) => passes &= pass(test, data, truth),
                None => passes = false,
            }
        }
        block = edges[1 - leaving].block;
        if !passes || source.nest.cfg.preds(block).len() > 1 {
            break;
        }
    }
}

/// A test as the relation that a word must have to an invariant.
pub fn relation(source: &Source, test: &InstData, truth: bool) -> Option<(Index, IntCC, Value)> {
    let (Icmp, I32, &[x, y]) = (test.opcode, test.ty, &test.args[..]) else { return None };
    let cond = if truth { test.imm.int_cc() } else { test.imm.int_cc().inverse() };
    let (cond, word, limit) = if source.is_invariant[y] { (cond, x, y) } else { (cond.swapped(), y, x) };
    source.is_invariant[limit].then(|| (Index::of(source.func, word), cond, limit))
}

fn beyond(source: &Source, test: &InstData, truth: bool) -> Option<Exit> {
    let (Index { terms, constant: start }, cond, limit) = relation(source, test, truth)?;
    let [Term { value: id, factor: step, .. }] = terms[..] else { return None };
    let is_first = cond == IntCC::Eq && source.func.constant(limit) == Some(0);
    let is_limit = is_first || matches!(cond.unsigned(), IntCC::Ult | IntCC::Ule);
    let end = u64::from(kernel(source.func).workgroup_size[0]) * u64::from(step) + u64::from(start);
    let counts = source.builtin(id) == Some(Builtin::LocalX) && end <= 1 << 31;
    (counts && is_limit).then_some(Exit::Beyond { cond, limit, step, start })
}

fn beyond_in_row(source: &Source, test: &InstData, truth: bool) -> Option<Exit> {
    let (Index { terms, constant }, cond, limit) = relation(source, test, truth)?;
    let corner = source.func[source.func.entry()].params[0];
    let plain = || terms.iter().filter(|term| term.scales.is_empty());
    let has_id = plain().any(|term| term.factor == 1 && source.builtin(term.value) == Some(Builtin::LocalX));
    let size = plain().find(|term| term.value == corner)?.factor;
    let is_global_id = has_id && terms.len() == 2 && constant == 0 && size.is_power_of_two();
    let is_limit = matches!(cond.unsigned(), IntCC::Ult | IntCC::Ule);
    (is_global_id && is_limit).then_some(Exit::BeyondInRow { cond, limit, corner, size })
}

fn is_idle(source: &Source, block: Block) -> bool {
    source.func[block].insts.iter().all(|&inst| !source.func[inst].opcode.has_any(Props::WRITES | Props::CONVERGENT))
}

pub fn only_returns(source: &Source, block: Block) -> bool {
    let is_exit = |block: Block| source.func[block].edges.is_empty();
    is_idle(source, block)
        && source.func[block].edges.iter().all(|edge| is_exit(edge.block) && is_idle(source, edge.block))
}
