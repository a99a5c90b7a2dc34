//! Gives infinities back to the results of fast arithmetic.
//!
//! Fast arithmetic treats infinity as a large number, so `x + -inf` or an overflow can have the bits of a NaN. A fast
//! minimum and maximum order such bits beyond the infinities, so they can clamp a result before any other operation
//! uses it.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::target::Machine;
use lanelift_ir::{Block, Builder, Flags, Function, InstData, Opcode, Value};

use crate::precision::has_fast_form;

fn is_fast(data: &InstData) -> bool {
    data.flags.has(Flags::FAST) && data.ty.is_vector() && has_fast_form(data)
}

fn is_fast_result(func: &Function, value: Value) -> bool {
    func.ty(value).is_vector() && func.def(value).is_some_and(is_fast)
}

fn clamped(func: &mut Function, block: Block, x: Value) -> Value {
    Builder::new(func, block).within_infinities(x)
}

/// Clamps each fast result at its other uses. Value numbering later merges the clamps of one value. Takes linear time.
pub fn restore_infinities(func: &mut Function, machine: &dyn Machine) {
    if !machine.has_fast_floats() {
        return;
    }
    // Division has no fast form. The flag was only for the product that it might have become.
    for inst in func.layout_insts().filter(|&inst| func[inst].opcode == Opcode::Fdiv).collect::<Vec<_>>() {
        func[inst].flags = func[inst].flags.without(Flags::FAST);
    }
    if !func.layout_insts().any(|inst| is_fast(&func[inst])) {
        return;
    }
    // A parameter or a widened value that only fast arithmetic uses is passed on as it is.
    let mut other_uses = func.use_counts();
    for data in func.layout_insts().map(|inst| &func[inst]).filter(|data| is_fast(data)) {
        data.args.iter().for_each(|&arg| other_uses[arg] -= 1);
    }
    for block in func.layout.clone() {
        for inst in take(&mut func[block].insts) {
            let widens = matches!(func[inst].opcode, Opcode::Fpromote | Opcode::FvpromoteEven | Opcode::FvpromoteOdd);
            let is_passed_on = widens && other_uses[func.result(inst)] == 0;
            if !is_fast(&func[inst]) && !is_passed_on {
                for position in 0..func[inst].args.len() {
                    let arg = func[inst].args[position];
                    if is_fast_result(func, arg) {
                        func[inst].args[position] = clamped(func, block, arg);
                    }
                }
            }
            func[block].insts.push(inst);
        }
        for index in 0..func[block].edges.len() {
            clamp_on_edge(func, block, index, &other_uses);
        }
    }
}

/// The clamps get a block of their own, so that a loop does not pay for those on its way out.
fn clamp_on_edge(func: &mut Function, block: Block, index: usize, other_uses: &SecondaryMap<Value, u32>) {
    let mut edge = func[block].edges[index].clone();
    let params = func[edge.block].params.clone();
    let mut between = None;
    for (arg, param) in edge.args.iter_mut().zip(params) {
        if is_fast_result(func, *arg) && other_uses[param] > 0 {
            let between = *between.get_or_insert_with(|| func.add_block());
            *arg = clamped(func, between, *arg);
        }
    }
    if let Some(between) = between {
        Builder::new(func, between).jump(edge.block, &edge.args);
        func[block].edges[index] = between.into();
    }
}
