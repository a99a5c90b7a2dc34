//! The tests that invocations return at, having done nothing. The driver does not start those.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Builder, Builtin, Function, InstData, IntCC, Props, Value};

use super::outputs::Outputs;
use crate::analysis::Source;
use crate::prepare::make_constant;

enum Exit {
    /// The invariant must have this truth.
    Unless(InstData, bool),
    /// The lanes' id must have this relation to an invariant.
    Beyond(IntCC, Value),
}

/// Moves the first tests of a phase to its outputs, and says whether there was one. A limit on the lanes' id is moved
/// only if it `may_limit`.
pub fn hoist(func: &mut Function, may_limit: bool) -> bool {
    let exits = if Outputs::of(func).is_some() { find(&Source::new(func), may_limit) } else { Vec::new() };
    if exits.is_empty() {
        return false;
    }
    Outputs::change(func, |b, outputs| {
        for (.., exit) in &exits {
            match *exit {
                Exit::Unless(ref test, true) => outputs.runs = b.band(outputs.runs, b.value(test.clone())),
                Exit::Unless(ref test, false) => outputs.runs = b.band(outputs.runs, b.negate(b.value(test.clone()))),
                Exit::Beyond(cond, limit) => outputs.limit = b.umin(outputs.limit, first_beyond(b, cond, limit)),
            }
        }
    });
    exits.iter().for_each(|&(test, truth, _)| make_constant(func, test, truth.into()));
    true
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
fn find(source: &Source, may_limit: bool) -> Vec<(Value, bool, Exit)> {
    let (func, mut exits, mut block) = (source.func, Vec::new(), source.func.entry());
    while is_idle(source, block) && source.nest.loops.depth(block) == 0 {
        let edges = &func[block].edges;
        let Some(leaving) = edges.iter().position(|edge| edges.len() == 2 && only_returns(source, edge.block)) else {
            break;
        };
        let (mut pending, truth, mut passes) = (alloc::vec![func[func.terminator(block)].args[0]], leaving == 1, true);
        while let Some(test) = pending.pop() {
            match func.def(test).filter(|_| source.is_bool[test]) {
                Some(data) if data.opcode == if truth { Band } else { Bor } => pending.extend(&data.args),
                Some(data) if source.is_invariant[test] => exits.push((test, truth, Exit::Unless(data.clone(), truth))),
                Some(data) if may_limit && let Some(exit) = beyond(source, data, truth) => {
                    exits.push((test, truth, exit))
                }
                _ => passes = false,
            }
        }
        block = edges[1 - leaving].block;
        if !passes || source.nest.cfg.preds(block).len() > 1 {
            break;
        }
    }
    exits
}

fn beyond(source: &Source, test: &InstData, truth: bool) -> Option<Exit> {
    let (Icmp, I32, &[x, y]) = (test.opcode, test.ty, &test.args[..]) else { return None };
    let cond = if truth { test.imm.int_cc() } else { test.imm.int_cc().inverse() };
    let (cond, id, limit) = if source.is_invariant[y] { (cond, x, y) } else { (cond.swapped(), y, x) };
    let is_first = cond == IntCC::Eq && source.func.constant(limit) == Some(0);
    let is_limit = is_first || matches!(cond.unsigned(), IntCC::Ult | IntCC::Ule);
    let counts = source.builtin(id) == Some(Builtin::LocalX) && source.is_invariant[limit];
    (counts && is_limit).then_some(Exit::Beyond(cond, limit))
}

fn is_idle(source: &Source, block: Block) -> bool {
    source.func[block].insts.iter().all(|&inst| !source.func[inst].opcode.has_any(Props::WRITES | Props::CONVERGENT))
}

pub fn only_returns(source: &Source, block: Block) -> bool {
    let is_exit = |block: Block| source.func[block].edges.is_empty();
    is_idle(source, block)
        && source.func[block].edges.iter().all(|edge| is_exit(edge.block) && is_idle(source, edge.block))
}
