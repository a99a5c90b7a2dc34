//! Shuffles with constant indices. The cheap instructions work within each 128 bits, or on whole dwords.

use alloc::vec::Vec;

use lanelift_ir::shuffle::Shuffle;
use lanelift_ir::{Builder, Value};

use crate::cpu::{AVX512, VBMI, X64};
use crate::native::*;

/// The index for which `vpshufb` gives zero.
const NO_BYTE: u64 = 0x80;

pub fn build(b: &Builder, target: &X64, shuffle: &Shuffle) -> Option<Value> {
    let widest = [64, 32, 16, 8].into_iter().find_map(|bits| shuffle.in_lanes_of(bits))?;
    let (ty, x) = (widest.ty, shuffle.sources[0]);
    if widest.as_broadcast() == Some(0) {
        return Some(b.splat(ty, b.extractlane(0, b.cast(ty, x))));
    }
    if let Some(fixed) = without_indices(b, &widest) {
        return Some(fixed);
    }
    if let Some(column) = column(b, &widest) {
        return Some(column);
    }
    let bytes = shuffle.in_lanes_of(8)?;
    let crosses = (0..ty.bytes()).any(|byte| bytes.pick(byte).1 / 16 != byte / 16);
    let lanes = shuffle.in_lanes_of(32).unwrap_or(widest);
    let permutes_any = target.has(if lanes.ty.lane_bits() == 8 { VBMI } else { AVX512 });
    let indices = || b.lanes(lanes.ty, |lane| lanes.indices[lane as usize].into());
    match shuffle.sources[..] {
        [_] if !crosses => by_bytes(b, &bytes),
        [_] if permutes_any || lanes.ty.lane_bits() == 32 => Some(b.permute(b.cast(lanes.ty, x), indices())),
        [x, y] if permutes_any => Some(b.value(native(PERMUTE_TWO, lanes.ty, &[x, y, indices()]))),
        _ if lanes.ty.lane_bits() == 32 || permutes_any => None,
        _ => by_bytes(b, &bytes),
    }
}

/// One instruction that needs no register of indices.
fn without_indices(b: &Builder, shuffle: &Shuffle) -> Option<Value> {
    let (ty, lanes) = (shuffle.ty, shuffle.ty.lanes());
    let make = |id, imm: u32, operands: [Value; 2]| b.value(native_with(id, imm as i32, ty, &operands));
    let per_block = 16 / ty.lane_bytes();
    for (id, first) in [(UNPACK_LOW, 0), (UNPACK_HIGH, per_block / 2)] {
        let unpacked = |lane: u32| lane % 2 * lanes + lane / per_block * per_block + first + lane % per_block / 2;
        if let Some(operands) = shuffle.operands_for(&unpacked) {
            return Some(make(id, 0, operands));
        }
    }
    let fields = |shuffle: &Shuffle| (0..4).map(|lane| (shuffle.pick(lane).1 % 4) << (2 * lane)).sum();
    let dwords = shuffle.in_lanes_of(32)?;
    let in_pairs = |lane: u32| lane / 2 % 2 * dwords.ty.lanes() + lane / 4 * 4 + dwords.pick(lane % 4).1 % 4;
    if let Some(operands) = dwords.operands_for(&in_pairs) {
        return Some(make(PICK_PAIRS, fields(&dwords), operands));
    }
    if ty != lanelift_ir::types::I64X4 {
        return None;
    }
    if let [x] = shuffle.sources[..] {
        return Some(make(PICK_QWORDS, fields(shuffle), [x, x]));
    }
    let [low, high] = [0, 2].map(|lane| shuffle.pick(lane).1 / 2);
    let operands = shuffle.operands_for(&|lane| if lane < 2 { low * 2 + lane } else { 2 + high * 2 + lane })?;
    Some(make(PICK_HALVES, low | (2 + high) << 4, operands))
}

/// The same dword of eight different halves. The halves are paired first, so that the rest stays within 128 bits, and
/// the other three columns share all but the last step.
fn column(b: &Builder, shuffle: &Shuffle) -> Option<Value> {
    let (ty, place) = (shuffle.ty, shuffle.pick(0).1 % 4);
    if ty != lanelift_ir::types::I32X8
        || shuffle.sources.len() < 4
        || (0..8).any(|lane| shuffle.pick(lane).1 % 4 != place)
    {
        return None;
    }
    let make = |id, imm: u32, operands: [Value; 2]| b.value(native_with(id, imm as i32, ty, &operands));
    let rows = [0, 1, 2, 3].map(|lane| {
        let [low, high] = [lane, lane + 4].map(|lane| shuffle.pick(lane));
        make(PICK_HALVES, (low.1 / 4) | (2 + high.1 / 4) << 4, [low.0, high.0])
    });
    let unpack = if place < 2 { UNPACK_LOW } else { UNPACK_HIGH };
    let pairs = [make(unpack, 0, [rows[0], rows[1]]), make(unpack, 0, [rows[2], rows[3]])];
    Some(make(PICK_PAIRS, if place % 2 == 0 { 0x44 } else { 0xee }, pairs))
}

/// A `vpshufb` for each register that bytes come from. Dwords from another 128 bits are first brought over, four at a
/// time.
fn by_bytes(b: &Builder, bytes: &Shuffle) -> Option<Value> {
    let (ty, dwords) = (bytes.ty, lanelift_ir::types::I32.with_lanes(bytes.ty.lanes() / 4));
    let mut parts = Vec::new();
    for &source in &bytes.sources {
        let needs = |block: u32, dword: u32| {
            (block * 16..block * 16 + 16)
                .map(|byte| bytes.pick(byte))
                .any(|(from, at)| from == source && at / 4 == dword)
        };
        let needed: Vec<Vec<u32>> = (0..ty.bytes() / 16)
            .map(|block| (0..dwords.lanes()).filter(|&dword| needs(block, dword)).collect())
            .collect();
        let crosses = needed.iter().zip(0..).any(|(own, block)| own.iter().any(|dword| dword / 4 != block));
        for round in 0..needed.iter().map(|own| own.len().div_ceil(4)).max()? {
            let dword_at = |lane: u32| match crosses {
                true => *needed[lane as usize / 4].get(round * 4 + lane as usize % 4).unwrap_or(&lane),
                false => lane,
            };
            let brought = b.permute(b.cast(dwords, source), b.lanes(dwords, |lane| dword_at(lane).into()));
            let indices = b.lanes(ty, |byte| {
                let (from, at) = bytes.pick(byte);
                let slot = (0..4).find(|slot| from == source && dword_at(byte / 16 * 4 + slot) == at / 4);
                slot.map_or(NO_BYTE, |slot| (slot * 4 + at % 4).into())
            });
            parts.push(b.value(native(PICK_BYTES, ty, &[if crosses { brought } else { source }, indices])));
        }
    }
    parts.into_iter().reduce(|x, y| b.bor(x, y))
}
