//! Lets Helium's loads widen and its stores narrow where the IR does that in registers, which takes the stack.

use alloc::vec::Vec;

use lanelift_arm_common::addressing::ADDRESSING;
use lanelift_arm_common::native::DEMOTE_IN_PLACE;
use lanelift_ir::Opcode::*;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::{F16X8, I32X4};
use lanelift_ir::{Builder, Controls, Flags, Function, Inst, InstData, Narrow as NarrowAccess, Native, Value};

fn is_splittable(access: &InstData) -> bool {
    let is_aligned = access.flags.lanes_are_aligned() || access.ty.lane_bits() == 8;
    is_aligned && !access.flags.has(Flags::VOLATILE) && access.imm.displacement() < i32::MAX - 8
}

/// Half of `access`, with its flags.
fn half_of(b: &Builder, access: &InstData, is_high: bool) -> NarrowAccess {
    b.set_flags(access.flags.without(Flags::ALIGNED) | Flags::LANE_ALIGNED);
    NarrowAccess { bits: access.ty.lane_bits() as u8, offset: access.imm.displacement() + 8 * i32::from(is_high) }
}

fn load_widened(b: &Builder, load: &InstData, widening: &InstData) -> Value {
    let from = half_of(b, load, is_high(widening));
    let wide = load.ty.as_int().widened().expect("the lanes can be widened");
    match widening.opcode {
        UwidenLow | UwidenHigh => b.uload(wide, from, load.args[0]),
        SwidenLow | SwidenHigh => b.sload(wide, from, load.args[0]),
        _ => b.fvpromote_even(b.bitcast(F16X8, b.uload(wide, from, load.args[0]))),
    }
}

fn store_narrowed(b: &Builder, store: &InstData, halves: &[Value]) {
    for (&half, is_high) in halves.iter().zip([false, true]) {
        let demote = Native { id: DEMOTE_IN_PLACE, results: 1, imm: 0 };
        let ints = if store.ty.is_float() { b.target_op(I32X4, demote, &[half])[0] } else { half };
        b.istore(half_of(b, store, is_high), ints, store.args[1]);
    }
}

pub fn resize_in_memory(func: &mut Function, controls: &Controls) {
    let mut widenings: BTreeMap<Value, Vec<Inst>> = BTreeMap::new();
    let mut has_narrowing = false;
    for inst in func.layout_insts() {
        let data = &func[inst];
        has_narrowing |= data.opcode == Narrow;
        if matches!(data.opcode, UwidenLow | UwidenHigh | SwidenLow | SwidenHigh | FvpromoteLow | FvpromoteHigh) {
            widenings.entry(data.args[0]).or_default().push(inst);
        }
    }
    if widenings.is_empty() && !has_narrowing {
        return;
    }
    let (uses, mut replaced) = (func.use_counts(), Vec::new());
    for position in 0..func.layout.len() {
        let block = func.layout[position];
        for inst in core::mem::take(&mut func[block].insts) {
            let data = func[inst].clone();
            let is_access = matches!(data.opcode, Load | Store) && data.ty.is_vector() && is_splittable(&data);
            if is_access
                && data.opcode == Load
                && let Some(users) = widenings.get(&func.result(inst))
                // Reading bytes twice could give two values where the program has one.
                && users.len() == uses[func.result(inst)] as usize
                && matches!(users[..], [a, b] if is_high(&func[a]) != is_high(&func[b]))
                && controls.allow(ADDRESSING)
            {
                for &user in users {
                    let widening = func[user].clone();
                    let wide = load_widened(&Builder::new(func, block), &data, &widening);
                    func.alias(func.result(user), wide);
                }
                replaced.extend_from_slice(users);
            } else if is_access
                && data.opcode == Store
                && let Some(&[low, high]) = func.args_of(data.args[0], Narrow)
                && controls.allow(ADDRESSING)
            {
                store_narrowed(&Builder::new(func, block), &data, &[low, high]);
            } else {
                func[block].insts.push(inst);
            }
        }
    }
    replaced.sort_unstable();
    func.blocks.values_mut().for_each(|block| block.insts.retain(|inst| replaced.binary_search(inst).is_err()));
    func.resolve_aliases();
}

fn is_high(widening: &InstData) -> bool {
    matches!(widening.opcode, UwidenHigh | SwidenHigh | FvpromoteHigh)
}
