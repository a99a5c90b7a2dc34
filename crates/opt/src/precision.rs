//! Decides how exact each float operation is. Later passes and the backends only read the flags that this leaves.

use alloc::vec::Vec;
use core::mem::replace;

use lanelift_ir::Opcode::*;
use lanelift_ir::cfg::Cfg;
use lanelift_ir::entity::{EntityRef, SecondaryMap};
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::target::Machine;
use lanelift_ir::{Cluster, Flags, Function, Imm, Inst, InstData, Opcode, Props, ReduceOp, Region, Value, ValueDef};

/// What the embedder asks of the operations that are flagged `relaxed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatMode {
    /// They become IEEE's.
    Strict,
    /// They stay as they are.
    Relaxed,
    /// Their sums and products become `fast`.
    Fast,
}

/// Applies `mode`, then takes `fast` from whatever ends in an index, a comparison or a rounding: `int(9.0 - 3.0)`
/// could be 5, which is no small error but another element. Such a quotient gets `in_order`, and so stays a division.
/// Takes linear time.
pub fn decide_precision(func: &mut Function, machine: &dyn Machine, mode: FloatMode) {
    let mut has_fast_arithmetic = false;
    for inst in (0..func.inst_count()).map(Inst::new) {
        let data = &mut func[inst];
        if !data.flags.has(Flags::RELAXED) {
            continue;
        }
        let is_ordered_reduction = data.flags.has(Flags::IN_ORDER) && matches!(data.opcode, Reduce | MaskedReduce);
        if mode == FloatMode::Strict || is_ordered_reduction {
            data.flags = data.flags.without(Flags::FLOAT);
        } else if machine.has_fast_floats() && (has_fast_form(data) || data.opcode == Fdiv) {
            // A quotient holds the flag for the product that it may become.
            if mode == FloatMode::Fast {
                data.flags = data.flags | Flags::FAST;
            }
            has_fast_arithmetic |= data.flags.has(Flags::FAST);
        } else if !(machine.has_fast_floats() && is_comparison(data.opcode)) {
            data.flags = data.flags.without(Flags::FAST);
        }
    }
    if has_fast_arithmetic {
        walk_sensitive(func, |_| true, |data| data.flags = data.flags.without(Flags::FAST));
    }
    let is_relaxed_quotient = |data: &InstData| data.opcode == Fdiv && data.flags.has(Flags::RELAXED);
    if func.layout_insts().any(|inst| is_relaxed_quotient(&func[inst])) {
        // A product with a reciprocal may just miss a whole number. Rounding to the nearest finds it again.
        walk_sensitive(
            func,
            |data| data.opcode != Nearest,
            |data| {
                if is_relaxed_quotient(data) {
                    data.flags = data.flags | Flags::IN_ORDER;
                }
            },
        );
    }
}

/// Whether an operation can be flagged `fast`. A product across lanes cannot: inactive lanes count as 1, and their
/// errors would multiply.
pub(crate) fn has_fast_form(data: &InstData) -> bool {
    matches!(data.opcode, Fadd | Fsub | Fmul | Fma)
        || matches!(data.imm, Imm::ReduceOp(ReduceOp::Fadd) | Imm::Cluster(Cluster { op: ReduceOp::Fadd, .. }))
}

fn is_comparison(opcode: Opcode) -> bool {
    matches!(opcode, Fcmp | Vfcmp)
}

fn is_rounding(opcode: Opcode) -> bool {
    matches!(opcode, Ceil | Floor | Trunc | Nearest)
}

/// The values in which an instruction would turn a small error into a large one.
fn sensitive_values(func: &Function, inst: Inst) -> impl Iterator<Item = Value> {
    let data = &func[inst];
    let is_step = match data.opcode {
        Fcmp | Vfcmp => !data.flags.has(Flags::FAST),
        Frem | FcvtToSint | FcvtToUint | FcvtToSintSat | FcvtToUintSat | Icmp | Vicmp | Brif | BrTable => true,
        opcode => is_rounding(opcode),
    };
    let is_access = data.opcode.has_any(Props::READS | Props::WRITES);
    // Every operand of an access but its data says where it goes.
    let operands = data.args.iter().zip(data.opcode.info().args);
    let operands = operands.filter(move |&(_, &(name, _))| is_step || is_access && name != "x");
    operands.map(|(&arg, _)| arg).chain(is_fraction(func, data).then(|| func.result(inst)))
}

/// `x - floor(x)` and its kin cancel all but the last bits of `x`, so an error in those is most of the result.
fn is_fraction(func: &Function, data: &InstData) -> bool {
    data.opcode == Fsub && data.args.iter().any(|&arg| func.def(arg).is_some_and(|def| is_rounding(def.opcode)))
}

/// The region that a kernel accesses. A function's accesses have none, and so count as one memory.
fn region(data: &InstData) -> Option<Region> {
    data.imm.region_access().map(|access| access.region)
}

/// Walks back from the sensitive values through operands, block parameters, and floats that pass through memory.
/// It stops at an instruction that does not `pass` errors on.
fn walk_sensitive(func: &mut Function, passes: fn(&InstData) -> bool, mut visit: impl FnMut(&mut InstData)) {
    let cfg = Cfg::new(func);
    let insts = func.layout_insts().filter(|&inst| passes(&func[inst]));
    let mut pending: Vec<Value> = insts.flat_map(|inst| sensitive_values(func, inst)).collect();
    let mut stored_floats: BTreeMap<Option<Region>, Vec<Value>> = BTreeMap::new();
    for data in func.layout_insts().map(|inst| &func[inst]).filter(|data| data.opcode.has(Props::WRITES)) {
        stored_floats.entry(region(data)).or_default().extend(data.args.iter().filter(|&&arg| func.ty(arg).is_float()));
    }
    let mut positions = SecondaryMap::<Value, usize>::new();
    for &block in &func.layout {
        func[block].params.iter().enumerate().for_each(|(position, &param)| positions[param] = position);
    }
    let mut is_seen = SecondaryMap::<Value, bool>::new();
    while let Some(value) = pending.pop() {
        if replace(&mut is_seen[value], true) {
            continue;
        }
        match func.value_def(value) {
            ValueDef::Alias(other) => pending.push(other),
            ValueDef::Param(block) => {
                pending.extend(cfg.preds(block).iter().map(|pred| pred.edge(func).args[positions[value]]));
            }
            ValueDef::Result(inst) if func[inst].opcode.has(Props::READS) => {
                if func.ty(value).is_float() {
                    pending.append(stored_floats.entry(region(&func[inst])).or_default());
                }
            }
            ValueDef::Result(inst) if passes(&func[inst]) => {
                visit(&mut func[inst]);
                pending.extend(&func[inst].args);
            }
            ValueDef::Result(_) => {}
        }
    }
}
