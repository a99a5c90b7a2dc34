//! Removes the loops that only count, such as those which filled a tile that has been forwarded.

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Function, Loop, Props};

use super::ANY_IDS;
use super::model::Model;

/// Says whether there was one. A loop that might not end stays.
pub fn remove(func: &mut Function) -> bool {
    let model = Model::of_indices(func, ANY_IDS);
    let (nest, loops, homes) = (&model.nest, &model.nest.loops, model.nest.homes(func));
    let mut is_needed: SecondaryMap<Loop, bool> = SecondaryMap::new();
    for (this, data) in &loops.all {
        let ends = func[data.header]
            .params
            .iter()
            .any(|&param| model.graph[model.exprs[param]].range.high < 1 << 30 && func.ty(param).bits() == 32);
        is_needed[this] = !ends || nest.exits(func, this).nth(1).is_some();
    }
    for &block in &loops.order {
        let insts = || func[block].insts.iter().map(|&inst| &func[inst]);
        let acts = insts()
            .any(|data| data.opcode.has(Props::CONVERGENT) || data.has_effect() && !data.opcode.has(Props::TERMINATOR));
        loops.enclosing(block).for_each(|this| is_needed[this] |= acts);
        let uses = insts().flat_map(|data| &data.args).map(|&value| (value, block));
        let passed = func[block].edges.iter().flat_map(|edge| edge.args.iter().map(|&value| (value, edge.block)));
        for (value, user) in uses.chain(passed) {
            // What is the same in each iteration may still be used later. Going round once gives it.
            if model.graph[model.exprs[value]].inputs.opaque || func.def(value).is_none() {
                let left = loops.enclosing(homes[value]).take_while(|&this| !loops.contains(this, user));
                left.for_each(|this| is_needed[this] = true);
            }
        }
    }
    let mut changed = false;
    for (this, data) in &loops.all {
        if let Some(parent) = data.parent {
            is_needed[parent] |= is_needed[this];
        }
        if !is_needed[this] {
            let back = nest.back_edge(this);
            lanelift_opt::make_jump(func, back.block, func[back.block].edges[1 - back.index as usize].clone());
            changed = true;
        }
    }
    changed
}
