//! Loads and stores.
//!
//! HVX has no masked load, and masks only aligned stores. So a masked access works on the two aligned vectors that
//! it straddles. One that holds no lane that is on may lie in an unmapped page, and the stack stands in for it.

use lanelift_hexagon_isa::Op;
use lanelift_hexagon_isa::table::*;
use lanelift_ir::{Flags, Opcode, Type, Value};
use lanelift_isel::{Regs, StackAddress};

use super::Context;
use super::build::{Build, Src, emit};
use crate::inst::Memory;
use crate::prepare::ranges;
use crate::regs::{SP, VECTOR_BYTES};

/// Where an access goes.
#[derive(Clone, Copy)]
pub enum Place {
    At(Value, i32),
    Stack(StackAddress),
}

fn order(flags: Flags) -> Memory {
    match flags {
        _ if flags.has(Flags::VOLATILE) => Memory::Volatile,
        _ if flags.has(Flags::READONLY) => Memory::ReadOnly,
        _ if flags.has(Flags::EARLY) => Memory::Early,
        _ => Memory::Any,
    }
}

/// `address + offset` with a constant term of the address moved to the offset.
fn split(context: &Context, address: Value, offset: i32) -> (Value, i32) {
    let func = context.func;
    if let Some(&[base, term]) = func.args_of(address, Opcode::Iadd)
        && context.is_local(address)
        && let Some(term) = func.constant(term)
    {
        return (base, offset.wrapping_add(term as i32));
    }
    (address, offset)
}

/// Emits a scalar access, in its `[offset, indexed]` form, with `value` as its last input if it is a store.
fn scalar(context: &mut Context, ops: [Op; 2], place: Place, flags: Flags, value: Option<Src>) -> Regs {
    let func = context.func;
    let (op, address): (Op, &[Src]) = match place {
        Place::Stack(address) => (ops[0], &[Src::Stack(address), 0.into()]),
        Place::At(address, offset) => {
            let (base, offset) = split(context, address, offset);
            let sum =
                if offset == 0 && context.is_foldable_address(base) { func.args_of(base, Opcode::Iadd) } else { None };
            match (func.def(base), sum) {
                (Some(data), _) if data.opcode == Opcode::StackAddr => {
                    let at = data.imm.slot_offset();
                    (ops[0], &[Src::Stack(context.slot_address(at.slot, at.offset)), offset.into()])
                }
                (_, Some(&[x, y])) => {
                    let scaled = |index| {
                        let args = func.args_of(index, Opcode::Ishl)?;
                        Some((args[0], func.constant(args[1]).filter(|&shift| shift < 4)? as i32))
                    };
                    let (base, (index, shift)) = scaled(x).map_or((x, scaled(y).unwrap_or((y, 0))), |index| (y, index));
                    (ops[1], &[base.into(), index.into(), shift.into()])
                }
                _ => (ops[0], &[base.into(), offset.into()]),
            }
        }
    };
    let inputs: smallvec::SmallVec<[Src; 4]> = address.iter().copied().chain(value).collect();
    context.build_with(op, &inputs, |inst| inst.memory = order(flags))
}

/// Emits a whole-vector access, in its `[aligned, unaligned]` form.
fn vector(context: &mut Context, ops: [Op; 2], place: Place, flags: Flags, value: Option<Src>) -> Regs {
    let (base, count) = match place {
        Place::Stack(address) => (Src::Stack(address), 0),
        Place::At(address, offset) => {
            // An offset counts whole vectors, from -8 to 7. Accesses near each other share the sum for the rest.
            let (base, offset) = split(context, address, offset);
            let count = (offset >> 7).wrapping_add(8).rem_euclid(16) - 8;
            match offset.wrapping_sub(count * VECTOR_BYTES) {
                0 => (base.into(), count),
                rest => (emit!(context, ADD_RI, base, rest).into(), count),
            }
        }
    };
    let inputs: smallvec::SmallVec<[Src; 3]> = [base, count.into()].into_iter().chain(value).collect();
    context.build_with(ops[usize::from(!flags.has(Flags::ALIGNED))], &inputs, |inst| inst.memory = order(flags))
}

/// Loads what is a `ty` in memory.
pub fn load(context: &mut Context, ty: Type, is_signed: bool, place: Place, flags: Flags) -> Regs {
    let ops = match (ty.bytes(), is_signed) {
        (1, true) => [LOAD_MEMB, LOAD_MEMB_INDEXED],
        (1, false) => [LOAD_MEMUB, LOAD_MEMUB_INDEXED],
        (2, true) => [LOAD_MEMH, LOAD_MEMH_INDEXED],
        (2, false) => [LOAD_MEMUH, LOAD_MEMUH_INDEXED],
        (4, _) => [LOAD_MEMW, LOAD_MEMW_INDEXED],
        (8, _) => [LOAD_MEMD, LOAD_MEMD_INDEXED],
        _ => return vector(context, [LOAD_VMEM, LOAD_VMEMU], place, flags, None),
    };
    scalar(context, ops, place, flags, None)
}

/// Stores `value` as a `ty` in memory.
pub fn store(context: &mut Context, ty: Type, value: Src, place: Place, flags: Flags) -> Regs {
    let ops = match ty.bytes() {
        1 => [STORE_MEMB, STORE_MEMB_INDEXED],
        2 => [STORE_MEMH, STORE_MEMH_INDEXED],
        4 => [STORE_MEMW, STORE_MEMW_INDEXED],
        8 => [STORE_MEMD, STORE_MEMD_INDEXED],
        _ => return vector(context, [STORE_VMEM, STORE_VMEMU], place, flags, Some(value)),
    };
    scalar(context, ops, place, flags, Some(value))
}

/// How many bytes a `first_lanes` of type `ty` has on.
pub fn first_bytes(context: &mut Context, ty: Type, count: Value) -> Regs {
    let lanes = emit!(context, MINU_RR, count, ty.lanes() as i32);
    if ty.lane_bytes() == 1 { lanes } else { emit!(context, ASL_RI, lanes, ty.lane_bytes().ilog2() as i32) }
}

/// Whether any lane of a mask is on. The last of its running sums counts them.
pub fn any_lane(context: &mut Context, mask: Regs) -> Regs {
    let sums = emit!(context, PREFIXSUM_W_Q, mask);
    let count = emit!(context, VEXTRACT_R_V_R, sums, -1);
    emit!(context, CMP_GTU_RI, count, 0)
}

/// The address, and one in each of the aligned vectors that a masked access is to touch.
fn straddled(context: &mut Context, address: Value, offset: i32, mask: Value) -> [Regs; 3] {
    let func = context.func;
    let start = if offset == 0 { context.fetch(address) } else { emit!(context, ADD_RI, address, offset) };
    let data = func.def(mask);
    let bytes = data.filter(|data| data.opcode == Opcode::Vconst).map(|data| func.constant_bytes(data.imm.constant()));
    let is_on = |&byte: &u8| byte != 0;
    if let Some(ends) = bytes.and_then(|bytes| Some([bytes.iter().position(is_on)?, bytes.iter().rposition(is_on)?])) {
        let [first, last] = ends.map(|at| if at == 0 { start } else { emit!(context, ADD_RI, start, at as i32) });
        return [start, first, last];
    }
    let (first, last, is_needed) = if let Some((from, to)) = ranges::of(func, mask) {
        // If both ends lie in one aligned vector, it is accessed twice, and one of the two accesses has no active lane.
        let end = first_bytes(context, func.ty(mask), to);
        let last = emit!(context, ADD_ADD_RRI, start, end, -1);
        match from.map(|from| first_bytes(context, func.ty(mask), from)) {
            Some(skipped) => {
                (emit!(context, ADD_RR, start, skipped), last, [emit!(context, CMP_GTU_RR, end, skipped); 2])
            }
            None => (start, last, [emit!(context, CMP_GTU_RI, to, 0); 2]),
        }
    } else {
        // Byte i of the running sums counts the bytes that are on up to there.
        let sums = emit!(context, PREFIXSUM_B_Q, mask);
        let boundary = emit!(context, SUB_IR, -1, start);
        let [in_first, in_both] = [Src::from(boundary), (-1).into()].map(|at| emit!(context, VEXTRACT_R_V_R, sums, at));
        let shift = emit!(context, AND_ASL_IRI, boundary, 24, 3);
        let in_first = emit!(context, LSR_RR, in_first, shift);
        let in_both = emit!(context, LSR_RI, in_both, 24);
        let in_first = emit!(context, AND_RI, in_first, 255);
        let is_needed = [emit!(context, CMP_GTU_RI, in_first, 0), emit!(context, CMP_GTU_RR, in_both, in_first)];
        (start, emit!(context, ADD_RI, start, VECTOR_BYTES), is_needed)
    };
    [start, emit!(context, MUX_PRR, is_needed[0], first, SP), emit!(context, MUX_PRR, is_needed[1], last, SP)]
}

fn straddling_order(context: &Context) -> Memory {
    match order(context.func[context.root()].flags) {
        Memory::Any | Memory::Early => Memory::Around,
        other => other,
    }
}

pub fn masked_load(context: &mut Context, address: Value, offset: i32, mask: Value) -> Regs {
    let memory = straddling_order(context);
    let [start, blocks @ ..] = straddled(context, address, offset, mask);
    let [low, high] =
        blocks.map(|at| context.build_with(LOAD_VMEM, &[at.into(), 0.into()], |inst| inst.memory = memory));
    let joined = emit!(context, VALIGN_V_R, high, low, start);
    emit!(context, VAND_V_Q_V, mask, joined)
}

pub fn masked_store(context: &mut Context, value: Value, address: Value, offset: i32, mask: Value) -> Regs {
    let memory = straddling_order(context);
    let [start, blocks @ ..] = straddled(context, address, offset, mask);
    let value = context.fetch(value);
    let rotated = emit!(context, VLALIGN_V_R, value, value, start);
    let ones = Src::from(emit!(context, VAND_V_Q_R, mask, -1));
    for (at, [upper, lower]) in blocks.into_iter().zip([[ones, 0.into()], [0.into(), ones]]) {
        let bytes = emit!(context, VLALIGN_V_R, upper, lower, start);
        let mask = emit!(context, VAND_Q_V_R, bytes, -1);
        context.build_with(IF_Q_STORE_VMEM, &[mask.into(), at.into(), 0.into(), rotated.into()], |inst| {
            inst.memory = memory
        });
    }
    Regs::NONE
}
