//! Tests at the entry what ids and push constants say about whether an invocation has any effect.

use alloc::vec::Vec;

use lanelift_ir::ordered::BTreeSet;
use lanelift_ir::types::I8;
use lanelift_ir::{Builder, Function, Inst, InstData, IntCC, Opcode, Props, RegionData};

use super::expr::{Expr, Graph, Literal};
use super::model::Model;
use super::rebuild::Rebuilder;
use crate::prepare::{Usage, kernel};

/// The kernel with the tests, unless it does no work that they would save.
pub fn run(func: &Function, greatest_ids: [u32; 3]) -> Option<Function> {
    let usage = Usage::of(func);
    if usage.barriers || usage.subgroups {
        return None;
    }
    let mut func = func.clone();
    let mut model = Model::new(&mut func, greatest_ids, &[])?;
    let (mut effects, mut work) = (BTreeSet::new(), BTreeSet::new());
    for (block, inst) in model.insts(&func) {
        let region = func[inst].imm.region_access().map(|access| &kernel(&func).regions[access.region]);
        let is_shared = matches!(region, Some(RegionData::Buffer { .. } | RegionData::Workgroup { .. }));
        if is_shared && func[inst].opcode.has(Props::WRITES) {
            effects.insert(&model.paths[block]);
        } else if is_shared || model.nest.loops.depth(block) > 0 {
            work.insert(&model.paths[block]);
        }
    }
    let graph = &mut model.graph;
    let [effects, work] =
        [effects, work].map(|paths| paths.into_iter().map(|path| graph.conjuncts(path)).collect::<Vec<_>>());
    // A test that all effects imply is one of those of the effect that is likeliest to happen.
    let mut tests: Vec<_> = effects.iter().flatten().copied().collect::<BTreeSet<_>>().into_iter().collect();
    tests.retain(|literal| {
        let inputs = graph[literal.test].inputs;
        !inputs.opaque && !inputs.memory && effects.iter().all(|known| graph.follows(*literal, known))
    });
    let limits: Vec<_> = tests.iter().map(|&literal| as_limit(graph, literal).unwrap_or(literal)).collect();
    if limits == tests && effects.iter().chain(&work).all(|known| tests.iter().all(|test| known.contains(test))) {
        return None;
    }

    assume(&mut func, &mut model, &tests);
    let all = model.graph.all(&limits);
    let mut rebuilder = Rebuilder::new(&func, &mut model);
    let (body, entry) = (func.entry(), func.add_block());
    func.layout.rotate_right(1);
    let b = Builder::new(&mut func, entry);
    let (test, idle) = (rebuilder.emit(&b, all)?, b.new_block(&[]));
    b.brif(test, body, idle);
    b.switch_to(idle);
    b.return_(&[]);
    Some(func)
}

/// Folds the tests that follow from `known`.
pub fn assume(func: &mut Function, model: &mut Model, known: &[Literal]) {
    let is_test = |&inst: &Inst| func[inst].is_pure() && func.results(inst).len() == 1;
    for inst in func.layout_insts().filter(is_test).collect::<Vec<_>>() {
        let expr = model.exprs[func.result(inst)];
        if model.graph.is_bool(expr) {
            let literal = model.graph.literal(expr);
            if let Some(at) = [!literal, literal].iter().position(|&outcome| model.graph.follows(outcome, known)) {
                func[inst] = InstData::scalar_constant(I8, at as u64);
            }
        }
    }
}

fn is_id(graph: &Graph, expr: Expr) -> bool {
    graph.op_of(expr).is_some_and(|op| op.opcode == Opcode::Builtin) && !graph.is_fixed(expr)
}

/// `id * k + c < n` as `id < limit`, if the left side cannot wrap.
fn as_limit(graph: &mut Graph, literal: Literal) -> Option<Literal> {
    let (cond, x, limit) = graph.less(literal.test).filter(|&(_, x, _)| literal.holds && !is_id(graph, x))?;
    let sum = graph.sum_of(x);
    let [(id, factor)] = sum.terms[..] else { return None };
    let rises = (factor as i32) > 0 && (sum.constant as i32) >= 0 && graph.exact_range(&sum).is_some();
    if !rises || !is_id(graph, id) || !graph.is_fixed(limit) || cond.is_signed() && !graph.is_not_negative(x) {
        return None;
    }
    let (limit, constant) = (graph.unsigned_limit(cond, limit), graph.number(sum.constant));
    let room = if sum.constant == 0 { limit } else { graph.binary(Opcode::UsubSat, limit, constant) };
    let limit = graph.quotient_rounded_up(room, factor);
    let test = graph.compare(IntCC::Ult, id, limit);
    Some(graph.literal(test))
}
