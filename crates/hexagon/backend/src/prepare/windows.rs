//! Makes a sliding window from the vectors on either side of it.
//!
//! An unaligned load takes both memory slots and the permute unit, so loads at `a`, `a + 1` and `a + 128` take three
//! packets. `valign` gives the middle one from the other two, and leaves the slots free.

use alloc::collections::BTreeMap;

use lanelift_hexagon_isa::table::{VALIGN_V_I, VALIGN_V_R};
use lanelift_ir::types::I32;
use lanelift_ir::{Builder, Controls, Flags, Function, Inst, Opcode, Props, Switch, Value};

use crate::regs::VECTOR_BYTES;

/// A load that lies between two others, made from those.
pub const WINDOWS: Switch = Switch::new("windows");

/// The base and offset of a plain load of a vector.
fn window(func: &Function, inst: Inst) -> Option<(Value, i32)> {
    let data = &func[inst];
    let is_plain = data.flags.has(Flags::NOTRAP) && !data.flags.has(Flags::VOLATILE);
    (data.opcode == Opcode::Load && data.ty.is_vector() && is_plain).then(|| (data.args[0], data.imm.displacement()))
}

pub fn slide(func: &mut Function, controls: &Controls) {
    // For each load to replace, the two that it lies between, and how far it is from the first.
    let mut between = BTreeMap::new();
    for &block in &func.layout {
        for run in func[block].insts.split(|&inst| func[inst].opcode.has(Props::WRITES)) {
            let loads: BTreeMap<_, _> = run.iter().filter_map(|&inst| Some((window(func, inst)?, inst))).collect();
            let mut anchor: Option<((Value, i32), Inst, Inst)> = None;
            for (&(base, offset), &inst) in &loads {
                match anchor.filter(|&((from, start), ..)| from == base && offset.abs_diff(start) < VECTOR_BYTES as u32)
                {
                    Some(((_, start), low, high)) if controls.allow(WINDOWS) => {
                        between.insert(inst, (low, high, offset - start));
                    }
                    Some(_) => {}
                    None => {
                        let next = offset.checked_add(VECTOR_BYTES).and_then(|next| loads.get(&(base, next)));
                        anchor = next.map(|&next| ((base, offset), inst, next));
                    }
                }
            }
        }
    }
    if between.is_empty() {
        return;
    }
    // An outer load that is needed before its own place moves up.
    let mut loaded: BTreeMap<Inst, Option<Value>> =
        between.values().flat_map(|&(low, high, _)| [(low, None), (high, None)]).collect();
    let mut load = |b: &Builder, inst: Inst| {
        let place = loaded.get_mut(&inst)?;
        Some(*place.get_or_insert_with(|| b.value(b.read(|func| func[inst].clone()))))
    };
    super::rewrite(func, |b, inst| {
        let Some(&(low, high, distance)) = between.get(&inst) else { return load(b, inst) };
        let high = load(b, high)?;
        let window = self::between(b, load(b, low)?, high, distance as u32);
        Some(b.cast(b.read(|func| func[inst].ty), window))
    });
}

/// The vector that starts `distance` bytes into `low` and goes on in `high`.
pub fn between(b: &Builder, low: Value, high: Value, distance: u32) -> Value {
    let op = if distance < 8 { VALIGN_V_I } else { VALIGN_V_R };
    crate::native::native(b, op, b.ty(low), &[high, low, b.bits(I32, distance.into())])[0]
}
