//! Makes a counter that rises from a negative constant, as over a stencil's radius, count from zero. Ranges are
//! unsigned, so only then does it have one.

use core::mem::take;

use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Builder, Function, IntCC};
use lanelift_opt::loops::{Nest, before_terminator};

/// Counters and limits stay this far from wrapping.
const MAX_MAGNITUDE: i64 = 1 << 20;

pub fn start_from_zero(func: &mut Function) {
    let (nest, mut renamed) = (Nest::new(func), BTreeMap::new());
    for (this, data) in &nest.loops.all {
        let Some(counter) = nest.counter(func, this) else { continue };
        let (old, entry, back) = (counter.induction, nest.entry(this), nest.back_edge(this));
        let small = |value| func.constant(value).map(|bits| I32.signed(bits)).filter(|it| it.abs() < MAX_MAGNITUDE);
        let (Some(start @ ..0), Some(step @ 1..), Some(limit)) =
            (small(old.start), small(old.step), small(counter.limit))
        else {
            continue;
        };
        if func.ty(old.param) != I32 || !matches!(counter.cond, IntCC::Slt | IntCC::Sle) {
            continue;
        }
        let new = func.add_param(data.header, I32);
        let zero = before_terminator(func, entry.block, |b| b.bits(I32, 0));
        let (next, test) = before_terminator(func, back.block, |b| {
            let (next, cond) = (b.iadd(new, step), if back.index == 0 { counter.cond } else { counter.cond.inverse() });
            (next, b.icmp(cond, next, limit - start))
        });
        entry.edge_mut(func).args.push(zero);
        back.edge_mut(func).args.push(next);
        let (latch, body) = (func.terminator(back.block), take(&mut func[data.header].insts));
        func[latch].args[0] = test;
        renamed.insert(old.param, Builder::new(func, data.header).iadd(new, start));
        func[data.header].insts.extend(body);
    }
    for block in func.layout.clone() {
        func.rename_uses(block, |_, value| renamed.get(&value).copied().unwrap_or(value));
    }
}
