//! Gives loops the counters that the model knows most about.

use core::mem::take;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Builder, Function, IntCC, Loop, Value};
use lanelift_opt::loops::{Nest, before_terminator};

/// Counters and limits stay this far from wrapping.
const MAX_MAGNITUDE: i64 = 1 << 20;

/// A counter whose start, step and limit are small constants.
struct Count {
    this: Loop,
    param: Value,
    cond: IntCC,
    start: i64,
    step: i64,
    limit: i64,
}

/// Makes a counter that rises from a negative constant, as over a stencil's radius, count from zero. Ranges are
/// unsigned, so only then does it have one.
pub fn start_from_zero(func: &mut Function) {
    recount(func, &|_, _, count| (count.start < 0 && count.cond.is_signed()).then_some(1));
}

/// Makes a counter that is taken apart count in ones, as in a loop over blocks that was unrolled by hand. Its low
/// digits are then known. Says whether there was one.
pub fn count_in_ones(func: &mut Function) -> bool {
    recount(func, &|func, nest, count| {
        let is_coarse = count.start >= 0 && count.limit >= count.start && count.step % 2 == 0;
        (is_coarse && is_masked(func, nest, count)).then_some(count.step)
    })
}

/// Whether the loop masks some index that it computes from its counter.
fn is_masked(func: &Function, nest: &Nest, count: &Count) -> bool {
    let mut follows: SecondaryMap<Value, bool> = SecondaryMap::new();
    follows[count.param] = true;
    for &inst in nest.loops.blocks(count.this).iter().flat_map(|&block| &func[block].insts) {
        let data = &func[inst];
        match data.opcode {
            _ if !data.args.iter().any(|&arg| follows[arg]) => {}
            Band if data.ty == I32 => return true,
            Iadd | Imul | Ishl | Ushr => follows[func.result(inst)] = true,
            _ => {}
        }
    }
    false
}

/// Gives each loop for which there is a `unit` a new counter, which starts from zero and counts those.
fn recount(func: &mut Function, unit: &dyn Fn(&Function, &Nest, &Count) -> Option<i64>) -> bool {
    let (nest, mut renamed) = (Nest::new(func), BTreeMap::new());
    for (this, data) in &nest.loops.all {
        let Some(counter) = nest.counter(func, this) else { continue };
        let (old, entry, back) = (counter.induction, nest.entry(this), nest.back_edge(this));
        let small = |value| func.constant(value).map(|bits| I32.signed(bits)).filter(|it| it.abs() < MAX_MAGNITUDE);
        let (Some(start), Some(step @ 1..), Some(limit)) = (small(old.start), small(old.step), small(counter.limit))
        else {
            continue;
        };
        if func.ty(old.param) != I32 || !matches!(counter.cond.unsigned(), IntCC::Ult | IntCC::Ule) {
            continue;
        }
        let count = Count { this, param: old.param, cond: counter.cond, start, step, limit };
        let Some(unit) = unit(func, &nest, &count) else { continue };
        let rounding = if count.cond.unsigned() == IntCC::Ult { unit - 1 } else { 0 };
        let new = func.add_param(data.header, I32);
        let zero = before_terminator(func, entry.block, |b| b.bits(I32, 0));
        let (next, test) = before_terminator(func, back.block, |b| {
            let (next, cond) =
                (b.iadd(new, step / unit), if back.index == 0 { count.cond } else { count.cond.inverse() });
            (next, b.icmp(cond, next, (count.limit - start + rounding) / unit))
        });
        entry.edge_mut(func).args.push(zero);
        back.edge_mut(func).args.push(next);
        let (latch, body) = (func.terminator(back.block), take(&mut func[data.header].insts));
        func[latch].args[0] = test;
        let b = Builder::new(func, data.header);
        renamed.insert(old.param, b.iadd(b.imul(new, unit), start));
        func[data.header].insts.extend(body);
    }
    for block in func.layout.clone() {
        func.rename_uses(block, |_, value| renamed.get(&value).copied().unwrap_or(value));
    }
    !renamed.is_empty()
}
