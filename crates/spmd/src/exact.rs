//! Makes some float arithmetic strict, for targets whose relaxed arithmetic is inexact even on whole numbers.

use alloc::vec::Vec;

use lanelift_ir::cfg::Cfg;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::target::Machine;
use lanelift_ir::{Flags, Function, Inst, InstData, Opcode, Props, Value, ValueDef};

pub fn make_strict(func: &mut Function, machine: &dyn Machine) {
    let loses_too_much = |&inst: &Inst| is_fraction(func, &func[inst]) || machine.needs_strict_product(&func[inst]);
    for inst in func.layout_insts().filter(loses_too_much).collect::<Vec<_>>() {
        func[inst].flags = Flags::NONE;
    }
    indices(func);
}

/// `x - floor(x)` and its kin cancel all but the last bits of `x`, so an error in those is most of the result.
fn is_fraction(func: &Function, data: &InstData) -> bool {
    let rounds_first = |opcode| func.args_of(data.args[1], opcode) == Some(&data.args[..1]);
    data.opcode == Opcode::Fsub
        && [Opcode::Floor, Opcode::Trunc, Opcode::Nearest, Opcode::Ceil].into_iter().any(rounds_first)
}

/// `int(9.0 - 3.0)` could be 5, which is no rounding error but another element.
fn indices(func: &mut Function) {
    let cfg = Cfg::new(func);
    let is_access = |opcode: Opcode| opcode.has(Props::KERNEL) && opcode.has_any(Props::READS | Props::WRITES);
    let offset = |inst| {
        let data: &InstData = &func[inst];
        let position = data.opcode.info().args.iter().position(|&(name, _)| name == "offset");
        position.filter(|_| is_access(data.opcode)).map(|position| data.args[position])
    };
    let mut pending: Vec<Value> = func.layout_insts().filter_map(offset).collect();
    let mut seen = SecondaryMap::<Value, bool>::new();
    while let Some(value) = pending.pop() {
        if core::mem::replace(&mut seen[value], true) {
            continue;
        }
        match func.value_def(value) {
            ValueDef::Alias(other) => pending.push(other),
            ValueDef::Param(block) => {
                let index = func[block].params.iter().position(|&param| param == value);
                pending.extend(cfg.preds(block).iter().filter_map(|pred| Some(pred.edge(func).args[index?])));
            }
            // A comparison only picks between indices, and what is loaded was not computed here.
            ValueDef::Result(inst) if func[inst].opcode == Opcode::Fcmp || is_access(func[inst].opcode) => {}
            ValueDef::Result(inst) => {
                let data = &mut func[inst];
                // Conversions are exact as they are.
                let is_conversion =
                    !data.ty.is_float() || data.opcode.info().args.iter().any(|arg| arg.1 != lanelift_ir::Rule::T);
                if !is_conversion || data.opcode == Opcode::Powi {
                    data.flags = data.flags.without(Flags::RELAXED);
                }
                pending.extend(&data.args);
            }
        }
    }
}
