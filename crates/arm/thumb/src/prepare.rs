//! Rewrites of IR that the selection rules cannot do.

use alloc::vec::Vec;

use lanelift_arm_common::addressing::ADDRESSING;
use lanelift_arm_common::native::{JOIN_DOUBLE, LANE_OFFSETS, SPLIT_DOUBLE};
use lanelift_ir::types::{F64, I32, I64};
use lanelift_ir::{Args, Builder, Controls, Function, InstData, Native, Opcode, Value};

/// A `bitcast` between `f64` and `i64`, which is in two registers.
pub fn bitcast_double(b: &Builder, data: &InstData) -> Args {
    let (x, native) = (data.args[0], |id, results| Native { id, results, imm: 0 });
    if data.ty == F64 {
        return b.target_op(F64, native(JOIN_DOUBLE, 1), &[b.ireduce(I32, x), b.ireduce(I32, b.ushr(x, 32))]);
    }
    let words = b.target_op(I32, native(SPLIT_DOUBLE, 2), &[x]);
    Args::from_slice(&[b.bor(b.uextend(I64, words[0]), b.ishl(b.uextend(I64, words[1]), 32))])
}

/// Helium's masks are in core registers, so one whose lanes are alike is a choice between two numbers.
pub fn uniform_mask(b: &Builder, data: &InstData) -> Option<Args> {
    if b.constant(data.args[0]).is_some() {
        return None;
    }
    Some(Args::from_slice(&[b.select(data.args[0], b.lanes(data.ty, |_| 1), b.lanes(data.ty, |_| 0))]))
}

/// The most nearer bases that are kept, each of which takes a register.
const MAX_NEARER: usize = 6;

/// Helium's accesses reach 127 elements either way. Those that lie further from their base share a nearer one.
pub fn share_far_bases(func: &mut Function, controls: &Controls) {
    for position in 0..func.layout.len() {
        let block = func.layout[position];
        // The latest sums, each with its base and what it adds.
        let mut nearer: Vec<(Value, Value, i32)> = Vec::new();
        for inst in core::mem::take(&mut func[block].insts) {
            let data = &func[inst];
            let (size, offset) = (data.memory_type().lane_bytes() as i32, data.imm.displacement());
            let reaches =
                |from: i32| offset.abs_diff(from) <= 127 * size as u32 && offset.abs_diff(from) % size as u32 == 0;
            if let Some(at) = data.address_index()
                && data.ty.is_vector()
                && !reaches(0)
                && func.args_of(data.args[at], Opcode::StackAddr).is_none()
                && controls.allow(ADDRESSING)
            {
                let base = data.args[at];
                let known = nearer.iter().rposition(|&(_, own, from)| own == base && reaches(from));
                let new = || (Builder::new(func, block).iadd(base, offset), base, offset);
                let (sum, _, from) = known.map(|at| nearer.remove(at)).unwrap_or_else(new);
                nearer.push((sum, base, from));
                nearer.drain(..nearer.len().saturating_sub(MAX_NEARER));
                (func[inst].args[at], func[inst].imm) = (sum, func[inst].imm.with_displacement(offset - from));
            }
            func[block].insts.push(inst);
        }
    }
}

/// A strided access as Helium's gather or scatter of narrow lanes, if its offsets fit those.
pub fn with_lane_offsets(b: &Builder, data: &InstData) -> Option<Args> {
    let (ty, at) = (data.ty.as_int(), data.args.len() - 2);
    let stride = I32.signed(b.constant(data.args[at])?);
    let span = stride * i64::from(ty.lanes() - 1);
    if span.unsigned_abs() > ty.lane_ones() {
        return None;
    }
    let (lowest, mut access) = (span.min(0), data.clone());
    let offsets = b.lanes(ty, |lane| (stride * i64::from(lane) - lowest) as u64);
    access.args[at] = b.target_op(I32, Native { id: LANE_OFFSETS, results: 1, imm: 0 }, &[offsets])[0];
    access.args[at - 1] = b.iadd(data.args[at - 1], lowest);
    Some(b.results(b.push(access)))
}

/// Makes every uniform vector a splat of an integer, which Helium's instructions take from a core register. The move
/// of a float to that register is then where the splat is, often outside a loop, and not at each use.
pub fn splat_from_core_registers(func: &mut Function) {
    for position in 0..func.layout.len() {
        let block = func.layout[position];
        let insts: Vec<_> = core::mem::take(&mut func[block].insts);
        for inst in insts {
            let InstData { opcode, ty, .. } = func[inst];
            let is_candidate = opcode == Opcode::Vconst && !ty.is_mask() || opcode == Opcode::Splat && ty.is_float();
            let constant = if is_candidate { func.constant(func.result(inst)) } else { None };
            if is_candidate && (constant.is_some() || opcode == Opcode::Splat) {
                let (scalar, ints) = (func[inst].args.first().copied(), ty.as_int());
                let b = Builder::new(func, block);
                let bits = match (constant, scalar) {
                    (None, Some(scalar)) => match b.def(scalar) {
                        Some(data) if data.opcode == Opcode::Bitcast && b.ty(data.args[0]) == ints.lane_type() => {
                            data.args[0]
                        }
                        _ => b.int_bits(scalar),
                    },
                    (bits, _) => b.bits(ints.lane_type(), bits.unwrap_or(0)),
                };
                func[inst] = match ty.is_float() {
                    true => InstData::new(Opcode::Bitcast, ty, &[b.splat(ints, bits)]),
                    false => InstData::new(Opcode::Splat, ty, &[bits]),
                };
            }
            func[block].insts.push(inst);
        }
    }
}
