//! Moves instructions down to where they are needed, so that they run less often and hold a register for less long.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::{Block, Controls, Flags, Function, Inst, Opcode, Switch, Value, ValueDef};

use crate::loops::Nest;

/// Instructions and constants next to their uses.
pub const SINK: Switch = Switch::unless_quick("sink");

/// Moves each pure instruction to the last block that dominates its uses, but never into a loop.
pub fn sink(func: &mut Function, nest: &Nest, controls: &Controls) {
    let (dominators, loops) = (&nest.dominators, &nest.loops);
    let mut needed_in: SecondaryMap<Value, Option<Block>> = lanelift_ir::side_table(func.value_count());
    // Each instruction with its new place, last first.
    let mut placed = Vec::new();
    for &block in loops.order.iter().rev() {
        let need = |needed_in: &mut SecondaryMap<Value, Option<Block>>, value: Value, place: Block| {
            needed_in[value] = Some(needed_in[value].map_or(place, |other| dominators.common(place, other)));
        };
        func[block].edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| need(&mut needed_in, arg, block));
        while let Some(inst) = func[block].insts.pop() {
            let last = func
                .results(inst)
                .filter_map(|result| needed_in[result])
                .reduce(|first, second| dominators.common(first, second));
            let mut place = if func[inst].is_pure() { last.unwrap_or(block) } else { block };
            while let Some(further) = loops.enclosing(place).take_while(|&this| !loops.contains(this, block)).last() {
                place = nest.entry(further).block;
            }
            let place = if place == block || controls.spend() { place } else { block };
            func[inst].args.iter().for_each(|&arg| need(&mut needed_in, arg, place));
            placed.push((place, inst));
        }
    }
    placed.into_iter().rev().for_each(|(place, inst)| func[place].insts.push(inst));
}

/// An integer constant is cheaper to make again than to spill, and in bytes so are a float and a field of what a
/// parameter points to. So each block gets its own, and each innermost loop one in its preheader.
pub fn copy_constants(func: &mut Function, nest: &Nest, controls: &Controls) {
    let (homes, saves_bytes) = (nest.homes(func), !controls.wants_speed());
    let mut copier = Copier { homes, saves_bytes, copies: BTreeMap::new(), added: SecondaryMap::new() };
    for &block in &nest.loops.order {
        let hot_loop = nest.loops.innermost(block).filter(|&this| nest.loops[this].is_innermost && !func[block].cold);
        let place = hot_loop.map_or(block, |this| nest.entry(this).block);
        func.rename_uses(block, |func, value| copier.copy(func, value, block, place));
    }
    for &block in &nest.loops.order {
        func[block].insts.splice(0..0, take(&mut copier.added[block]));
    }
}

struct Copier {
    homes: SecondaryMap<Value, Block>,
    saves_bytes: bool,
    copies: BTreeMap<(Block, Value), Value>,
    added: SecondaryMap<Block, Vec<Inst>>,
}

impl Copier {
    /// What `block` should use for `value`. A copy goes to the start of `place`.
    fn copy(&mut self, func: &mut Function, value: Value, block: Block, place: Block) -> Value {
        let is_cheap = func.def(value).is_some_and(|data| match data.opcode {
            Opcode::Iconst => true,
            Opcode::F16const | Opcode::F32const => self.saves_bytes,
            _ => self.saves_bytes && is_field(func, value, 2),
        });
        if is_cheap && ![block, place].contains(&self.homes[value]) { self.remake(func, value, place) } else { value }
    }

    fn remake(&mut self, func: &mut Function, value: Value, place: Block) -> Value {
        let Some(mut data) = func.def(value).cloned() else { return value };
        if let Some(&copy) = self.copies.get(&(place, value)) {
            return copy;
        }
        data.args.iter_mut().for_each(|arg| *arg = self.remake(func, *arg, place));
        let inst = func.make_inst(data, 0);
        self.added[place].push(inst);
        self.copies.insert((place, value), func.result(inst));
        func.result(inst)
    }
}

/// Whether a value never changes, and is at most `depth` loads from a parameter. A kernel's buffers are three away,
/// and must be read only once, since another thread could change them after a check.
fn is_field(func: &Function, value: Value, depth: u32) -> bool {
    let Some(data) = func.def(value).filter(|data| data.opcode == Opcode::Load && depth > 0) else { return false };
    data.flags.has(Flags::NOTRAP | Flags::READONLY | Flags::CAN_MOVE)
        && (func.value_def(data.args[0]) == ValueDef::Param(func.entry()) || is_field(func, data.args[0], depth - 1))
}
