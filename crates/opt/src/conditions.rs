//! Tests the two sides of a `&&` or a `||` one after the other, where comparisons only set flags. Combining them
//! would first take each into a register.

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I8;
use lanelift_ir::{Block, Builder, Edge, Function, Inst, Switch, Value, ValueDef};

use crate::facts::Fact;
use crate::loops::before_terminator;
use crate::{Context, remove_dead_code};

/// Branches and selects on combined conditions.
pub const SHORT_CIRCUIT: Switch = Switch::unless_quick("short-circuit");

/// The sides of a test, and whether both must hold.
type Sides = (Value, Value, bool);

/// Takes linear time.
pub fn split(func: &mut Function, context: Context) {
    let is_combined = |inst: Inst| matches!(func[inst].opcode, Band | Bor) && func[inst].ty == I8;
    if context.machine.has_predicate_registers() || !func.layout_insts().any(is_combined) {
        return;
    }
    let uses = func.use_counts();
    let mut homes: SecondaryMap<Inst, Option<Block>> = SecondaryMap::new();
    for block in func.layout.clone() {
        func[block].insts.iter().for_each(|&inst| homes[inst] = Some(block));
        // What only this test needs, and is not computed once for a loop.
        let is_own = |func: &Function, value| {
            uses[value] == 1 && matches!(func.value_def(value), ValueDef::Result(inst) if homes[inst] == Some(block))
        };
        let sides = |func: &Function, test: Value| {
            let data = func.def(test).filter(|data| matches!(data.opcode, Band | Bor) && is_own(func, test))?;
            let is_truth = |&side: &Value| data.ty == I8 && Fact::of(func, side).fits_unsigned(1);
            let is_worthwhile = data.args.iter().all(is_truth) && data.args.iter().any(|&side| is_own(func, side));
            (is_worthwhile && context.controls.allow(SHORT_CIRCUIT))
                .then(|| (data.args[0], data.args[1], data.opcode == Band))
        };
        let mut pending: alloc::vec::Vec<Inst> = func[block].insts.drain(..).rev().collect();
        while let Some(inst) = pending.pop() {
            let is_choice = func[inst].opcode == Select && !func[inst].ty.is_vector();
            match if is_choice { sides(func, func[inst].args[0]) } else { None } {
                Some(sides) => pending.extend([inst, split_select(func, inst, sides)]),
                None => func[block].insts.push(inst),
            }
        }
        let mut branches = alloc::vec![block];
        while let Some(part) = branches.pop() {
            let branch = func.terminator(part);
            let (Brif, &[test]) = (func[branch].opcode, &func[branch].args[..]) else { continue };
            if let Some(sides) = sides(func, test) {
                branches.extend([part, split_branch(func, part, sides)]);
            } else if part != block
                && is_own(func, test)
                && let Some(comparison) = func.def(test).filter(|data| data.is_pure()).cloned()
            {
                func[branch].args[0] = before_terminator(func, part, |b| b.value(comparison));
            }
        }
    }
    remove_dead_code(func, context.controls);
}

/// Makes `select` test the first side, and gives a new one for the second, which must come before it.
fn split_select(func: &mut Function, select: Inst, (first, second, needs_both): Sides) -> Inst {
    let mut data = func[select].clone();
    data.args[0] = second;
    let inner = func.make_inst(data, func.loc(select));
    func[select].args[0] = first;
    func[select].args[if needs_both { 1 } else { 2 }] = func.result(inner);
    inner
}

/// Makes `block` test the first side, and gives a new block that tests the second.
fn split_branch(func: &mut Function, block: Block, (first, second, needs_both): Sides) -> Block {
    let (branch, mut edges) = (func.terminator(block), func[block].edges.clone());
    let new_block = |func: &mut Function| {
        let added = func.add_block();
        func[added].cold = func[block].cold;
        added
    };
    // Both tests can take this edge, and its copies are made only once.
    let shared = &mut edges[usize::from(needs_both)];
    if !shared.args.is_empty() {
        let join = new_block(func);
        func[join].cold |= func[shared.block].cold;
        Builder::new(func, join).jump(shared.block, &shared.args);
        *shared = Edge::from(join);
    }
    let (rest, loc) = (new_block(func), func.loc(branch));
    let b = Builder::new(func, rest);
    b.set_loc(loc);
    b.brif(second, edges[0].clone(), edges[1].clone());
    edges[usize::from(!needs_both)] = Edge::from(rest);
    (func[branch].args[0], func[block].edges) = (first, edges);
    rest
}
