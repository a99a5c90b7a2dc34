//! Hexagon's own rewrites of legal IR.

pub mod aligned;
pub mod dots;
pub mod extract;
pub mod halves;
pub mod qfloat;
pub mod ranges;
pub mod windows;

use alloc::vec::Vec;

use lanelift_ir::{Builder, Function, Inst, Value};

/// Offers each instruction to `replace`, definitions first. That may build a value for it in its place.
fn rewrite(func: &mut Function, mut replace: impl FnMut(&Builder, Inst) -> Option<Value>) {
    let mut insts = Vec::new();
    for block in lanelift_ir::cfg::Cfg::new(func).order {
        core::mem::swap(&mut insts, &mut func[block].insts);
        for inst in insts.drain(..) {
            func.resolve_args(inst);
            let (loc, b) = (func.loc(inst), Builder::new(func, block));
            b.set_loc(loc);
            match replace(&b, inst) {
                Some(value) => func.alias(func.result(inst), value),
                None => func[block].insts.push(inst),
            }
        }
    }
    func.resolve_aliases();
}
