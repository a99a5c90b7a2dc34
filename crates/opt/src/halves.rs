//! Keeps chains of relaxed `f16` arithmetic in `f32` where the target has no such arithmetic, so that only the ends
//! of a chain are converted. A conversion that the program itself asks for still rounds.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::Opcode::*;
use lanelift_ir::cfg::Cfg;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::BTreeSet;
use lanelift_ir::target::{Action, Operation};
use lanelift_ir::{Block, Builder, Flags, Function, InstData, Lane, Switch, Value};

use crate::Context;
use crate::loops::before_terminator;

/// Chains of relaxed `f16` arithmetic in `f32`, where the target has none in `f16`.
pub const WIDE_HALVES: Switch = Switch::new("wide-halves");

/// Moves the chains to `f32`, and returns whether there were any. Takes linear time.
pub fn run(func: &mut Function, context: Context) -> bool {
    let goes_through_f32 = |data: &InstData| {
        let action = |ty| context.machine.action(&Operation { flags: data.flags, ..Operation::new(Fmul, ty) });
        data.ty.lane() == Lane::F16
            && data.flags.has(Flags::RELAXED)
            && matches!(data.opcode, Fadd | Fsub | Fmul | Fdiv | Fma | Sqrt | FminNum | FmaxNum)
            && !matches!(context.machine.register_for(data.ty).map(action), Some(Action::Legal | Action::Custom))
    };
    if !func.layout_insts().any(|inst| goes_through_f32(&func[inst])) {
        return false;
    }
    let mut unrounded: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
    let mut carried = Vec::new();
    for block in func.layout.clone() {
        for position in accumulators(func, block, &goes_through_f32) {
            if context.controls.allow(WIDE_HALVES) {
                let param = func[block].params[position];
                unrounded[param] = Some(func.add_param(block, func.ty(param).with_lane(Lane::F32)));
                carried.push((block, position));
            }
        }
        for inst in take(&mut func[block].insts) {
            let data = func[inst].clone();
            if goes_through_f32(&data) && context.controls.allow(WIDE_HALVES) {
                let (loc, ty) = (func.loc(inst), data.ty.with_lane(Lane::F32));
                let b = Builder::new(func, block);
                b.set_loc(loc);
                b.set_flags(data.flags);
                let widen = |&x: &Value| match (unrounded[x], b.def(x)) {
                    (Some(wide), _) => wide,
                    (_, Some(splat)) if splat.opcode == Splat => b.splat(ty, b.fpromote(ty.lane_type(), splat.args[0])),
                    _ => b.fpromote(ty, x),
                };
                let wide = b.value(InstData { ty, args: data.args.iter().map(widen).collect(), ..data });
                func[inst] = InstData::new(Fdemote, data.ty, &[wide]).with_flags(data.flags);
                unrounded[func.result(inst)] = Some(wide);
            }
            func[block].insts.push(inst);
        }
    }
    let cfg = Cfg::new(func);
    for (header, position) in carried {
        for pred in cfg.preds(header) {
            let half = pred.edge(func).args[position];
            let promote = |b: &Builder| b.fpromote(b.ty(half).with_lane(Lane::F32), half);
            let wide = unrounded[half].filter(|_| pred.block == header);
            let wide = wide.unwrap_or_else(|| before_terminator(func, pred.block, promote));
            pred.edge_mut(func).args.push(wide);
        }
    }
    true
}

/// The positions of the parameters of a loop of one block whose chains go on from one iteration to the next. Nothing
/// else in the loop sees their values, so the count of its iterations does not depend on how they are rounded.
fn accumulators(func: &Function, block: Block, is_link: &dyn Fn(&InstData) -> bool) -> Vec<usize> {
    let Some(back) = func[block].edges.iter().find(|edge| edge.block == block) else { return Vec::new() };
    let mut seen = BTreeSet::new();
    for &inst in func[block].insts.iter().rev() {
        if !is_link(&func[inst]) || seen.contains(&func.result(inst)) {
            func[inst].args.iter().for_each(|&arg| _ = seen.insert(arg));
        }
    }
    let is_accumulator = |&position: &usize| {
        let ends = [func[block].params[position], back.args[position]];
        func.def(ends[1]).is_some_and(is_link) && !ends.iter().any(|end| seen.contains(end))
    };
    (0..back.args.len()).filter(is_accumulator).collect()
}
