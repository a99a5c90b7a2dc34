//! Shuffles with constant indices.

use lanelift_ir::shuffle::Shuffle;
use lanelift_ir::types::{F32X4, I8X16};
use lanelift_ir::{Builder, Native, Type, Value};

use crate::native::{LOOK_UP_OVER, REVERSE_IN_DOUBLES};

/// The index for which a table look-up finds nothing.
const NO_BYTE: u64 = 0xff;

/// One instruction where there is one, and otherwise a table look-up for each source. `widest_lane` is in bits.
pub fn for_neon(b: &Builder, shuffle: &Shuffle, widest_lane: u32) -> Option<Value> {
    let widest = [widest_lane, 32, 16, 8].into_iter().find_map(|bits| shuffle.in_lanes_of(bits))?;
    let (ty, x) = (widest.ty, shuffle.sources[0]);
    // Lanes of the same width keep their type, so that a multiply can take one for all.
    let own = if ty == shuffle.ty.as_int() { shuffle.ty } else { ty };
    if let Some(moved) =
        broadcast(b, shuffle).or_else(|| broadcast(b, &widest)).or_else(|| by_lanes(b, &widest, own, 1))
    {
        return Some(moved);
    }
    let bytes = shuffle.in_lanes_of(8)?;
    if let Some((operands, first)) = bytes.as_window() {
        return Some(pick_bytes(b, operands, |byte| first + byte));
    }
    let native = |id| Native { id, results: 1, imm: 0 };
    if ty.lanes() > 2 && widest.operands_for(&|lane| lane ^ (ty.lanes() / 2 - 1)).is_some() {
        return Some(b.target_op(ty, native(REVERSE_IN_DOUBLES), &[x])[0]);
    }
    if bytes.sources.len() == 1 {
        return None;
    }
    let indices = |source| {
        b.lanes(I8X16, |byte| match bytes.pick(byte) {
            (from, at) if from == source => at.into(),
            _ => NO_BYTE,
        })
    };
    let others = bytes.sources[1..].iter();
    Some(others.fold(b.swizzle(b.cast(I8X16, x), indices(x)), |found, &source| {
        b.target_op(I8X16, native(LOOK_UP_OVER), &[found, source, indices(source)])[0]
    }))
}

/// Helium moves words between registers, and anything smaller through memory.
pub fn for_helium(b: &Builder, shuffle: &Shuffle) -> Option<Value> {
    broadcast(b, shuffle).or_else(|| by_lanes(b, &shuffle.in_lanes_of(32)?, F32X4, 4)).or_else(|| {
        let (bytes, &[x, y]) = (shuffle.in_lanes_of(8)?, &shuffle.sources[..]) else { return None };
        Some(pick_bytes(b, [x, y], |byte| bytes.indices[byte as usize]))
    })
}

fn broadcast(b: &Builder, shuffle: &Shuffle) -> Option<Value> {
    let lane = shuffle.as_broadcast()?;
    Some(b.splat(shuffle.ty, b.extractlane(lane, b.cast(shuffle.ty, shuffle.sources[0]))))
}

/// Copies lanes of type `ty` into the source that has the most in place, if no more than `limit` are not.
fn by_lanes(b: &Builder, shuffle: &Shuffle, ty: Type, limit: usize) -> Option<Value> {
    let misplaced = |base| (0..ty.lanes()).filter(move |&lane| shuffle.pick(lane) != (base, lane));
    let base = shuffle.sources.iter().copied().min_by_key(|&source| misplaced(source).count())?;
    (misplaced(base).count() <= limit).then(|| {
        misplaced(base).fold(b.cast(ty, base), |vector, lane| {
            let (source, at) = shuffle.pick(lane);
            b.insertlane(lane, vector, b.extractlane(at, b.cast(ty, source)))
        })
    })
}

fn pick_bytes(b: &Builder, operands: [Value; 2], index: impl Fn(u32) -> u32) -> Value {
    let indices = b.edit(|func| func.add_constant(&core::array::from_fn::<_, 16, _>(|byte| index(byte as u32) as u8)));
    let [x, y] = operands.map(|operand| b.cast(I8X16, operand));
    b.shuffle(indices, x, y)
}
