//! Vectors as several registers, as the low lanes of one, or as scalars.

use lanelift_ir::Opcode::*;
use lanelift_ir::shuffle::Shuffle;
use lanelift_ir::{InstData, IntCC, Props, Type, Value};

use super::layout::ignores_order;
use super::{Parts, Splitter, neutral_lanes};
use crate::target::Shape;

pub fn split(b: &Splitter, data: &InstData, result: Option<Value>) -> Parts {
    let result = match result {
        Some(result) if !data.opcode.has(Props::READS) => result,
        _ => return b.access(data, result),
    };
    let (ty, Shape { part, count }) = (data.ty, b.map.shape(data.ty));
    let one = |value| Parts::from_slice(&[value]);
    let as_lane = |x| if ty.is_mask() && !part.is_vector() { b.icmp(IntCC::Ne, x, 0) } else { x };
    if data.opcode == Vconst {
        return constant(b, result);
    }
    let x = data.args[0];
    match data.opcode {
        Splat => Parts::from_elem(if part.is_vector() { b.splat(part, x) } else { as_lane(x) }, count as usize),
        Extractlane => {
            let (index, lane) = b.place_of(x, data.imm.index());
            let held = b.map.parts.borrow()[x][index];
            one(if part.is_vector() { b.extractlane(lane, held) } else { held })
        }
        Insertlane => {
            let (mut parts, (index, lane)) = (b.parts(x), b.place_of(result, data.imm.index()));
            parts[index] =
                if part.is_vector() { b.insertlane(lane, parts[index], data.args[1]) } else { as_lane(data.args[1]) };
            parts
        }
        FirstLanes => {
            let factor = b.factor(result) as u32;
            let count_in = |index| match (b.lane_at(result, index, 0), factor) {
                (0, 1) => x,
                (first, 1) => b.usub_sat(x, first),
                (first, _) => b.ushr(b.usub_sat(b.iadd(b.umin(x, ty.lanes()), factor - 1), first), factor.ilog2()),
            };
            (0..count).map(|index| b.first_lanes(part, count_in(index))).collect()
        }
        VanyTrue | VallTrue => {
            let mask = b.combine(if data.opcode == VanyTrue { Bor } else { Band }, b.parts(x));
            one(match (b.target.is_widened(ty), data.opcode) {
                (false, _) => b.op(data.opcode, &[mask]),
                (true, VanyTrue) => b.vany_true(b.band(mask, b.used_lanes(ty))),
                (true, _) => b.vall_true(b.bor(mask, b.bnot(b.used_lanes(ty)))),
            })
        }
        Reduce | MaskedReduce => one(reduce(b, data)),
        Bitcast if b.ty(x).lanes() != ty.lanes() => {
            b.laid_out_for(result, b.ordered(x).into_iter().map(|held| b.cast(part, held)).collect())
        }
        Bitcast => b.parts(x).into_iter().map(|held| b.cast(part, held)).collect(),
        ZipLow | ZipHigh | UnzipEven | UnzipOdd => b.laid_out_for(result, zip(b, data)),
        ZipThird | UnzipThird => b.laid_out_for(result, thirds(b, data)),
        Permute => b.laid_out_for(result, permute(b, ty, x, data.args[1])),
        Uextend | Sextend | Fpromote if b.target.part(b.ty(x)).lanes() != part.lanes() => widen(b, data, result),
        Ireduce | Fdemote if b.target.part(b.ty(x)).lanes() != part.lanes() => narrow(b, data, result),
        _ => b.each_part(data),
    }
}

impl Splitter<'_, '_> {
    /// Combines parts in a tree.
    fn combine(&self, opcode: lanelift_ir::Opcode, mut parts: Parts) -> Value {
        while parts.len() > 1 {
            parts = parts.chunks(2).map(|pair| self.op(opcode, pair)).collect();
        }
        parts[0]
    }
}

fn constant(b: &Splitter, value: Value) -> Parts {
    let (ty, lanes) = (b.ty(value), b.constant_lanes(value).expect("a `vconst` has lanes"));
    let Shape { part, count } = b.map.shape(ty);
    let keep = if ty.is_mask() { 1 } else { u64::MAX };
    (0..count)
        .map(|index| b.lanes(part, |lane| lanes[b.lane_at(value, index, lane) as usize % lanes.len()] & keep))
        .collect()
}

fn reduce(b: &Splitter, data: &InstData) -> Value {
    let (op, start, x) = (data.imm.reduce_op(), data.args[0], data.args[1]);
    let in_any_order = b.read(|func| ignores_order(func, data));
    let parts_of = |value| if in_any_order { b.parts(value) } else { b.ordered(value) };
    let parts = parts_of(x);
    match data.args.get(2) {
        Some(&mask) => {
            parts.iter().zip(parts_of(mask)).fold(start, |total, (&x, mask)| b.masked_reduce(op, total, x, mask))
        }
        None if b.target.is_widened(data.ty) => {
            let neutral = neutral_lanes(b, op, b.ty(parts[0]), start);
            b.reduce(op, start, b.vselect(b.used_lanes(data.ty), parts[0], neutral))
        }
        None if in_any_order => b.reduce(op, start, b.combine(op.opcode(), parts)),
        None => parts.into_iter().fold(start, |total, x| b.reduce(op, total, x)),
    }
}

fn zip(b: &Splitter, data: &InstData) -> Parts {
    let (x, y) = (b.ordered(data.args[0]), b.ordered(data.args[1]));
    if matches!(data.opcode, UnzipEven | UnzipOdd) || x.len() == 1 {
        let both: Parts = x.into_iter().chain(y).collect();
        return both.chunks(2).map(|pair| b.op(data.opcode, pair)).collect();
    }
    let half = x.len() / 2;
    let pairs = x.iter().zip(&y).skip(if data.opcode == ZipHigh { half } else { 0 }).take(half);
    pairs.flat_map(|(&x, &y)| [b.zip_low(x, y), b.zip_high(x, y)]).collect()
}

fn thirds(b: &Splitter, data: &InstData) -> Parts {
    let ([x, y, z], third) = ([0, 1, 2].map(|index| b.ordered(data.args[index])), data.imm.index());
    if data.opcode == UnzipThird {
        let all: Parts = x.into_iter().chain(y).chain(z).collect();
        return all.chunks(3).map(|run| b.unzip_third(third, run[0], run[1], run[2])).collect();
    }
    let start = third as usize * x.len();
    (start..start + x.len()).map(|at| b.zip_third(at as u32 % 3, x[at / 3], y[at / 3], z[at / 3])).collect()
}

/// Each register of the result chooses among permutations of the registers that it may draw on.
fn permute(b: &Splitter, ty: Type, x: Value, indices: Value) -> Parts {
    let (sources, lanes, last) = (b.ordered(x), b.target.part(ty).lanes(), ty.lanes() - 1);
    if let Some(known) = b.constant_lanes(indices) {
        let part = b.target.part(ty);
        let permute_part = |position: u32| {
            let index = |lane: u32| known[((position * lanes + lane) & last) as usize] as u32 & last;
            let shuffle = Shuffle::new(part, |lane| (sources[(index(lane) / lanes) as usize], index(lane) % lanes));
            let indices = b.lanes(part.as_int(), |lane| shuffle.pick(lane).1.into());
            shuffle.sources[1..].iter().fold(b.permute(shuffle.sources[0], indices), |rest, &source| {
                let is_mine = b.lanes(part.as_mask(), |lane| (shuffle.pick(lane).0 == source).into());
                b.vselect(is_mine, b.permute(source, indices), rest)
            })
        };
        return (0..sources.len() as u32).map(permute_part).collect();
    }
    let permute_part = |indices: Value| {
        let indices = b.band(indices, last);
        let picks = (0..sources.len() as u32)
            .filter(|&source| u64::from(source * lanes) <= ty.lane_ones())
            .map(|source| (source, b.permute(sources[source as usize], indices)));
        let merged = picks.reduce(|(_, below), (source, picked)| {
            (source, b.vselect(b.vicmp(IntCC::Uge, indices, source * lanes), picked, below))
        });
        merged.expect("some register holds each lane").1
    };
    b.ordered(indices).into_iter().map(permute_part).collect()
}

/// The deinterleaving factor of the narrow side of a conversion, if the wide side is deinterleaved. `narrow` may be a
/// splat.
fn narrow_factor(b: &Splitter, wide: Value) -> Option<usize> {
    Some(b.factor(wide) / 2).filter(|&factor| factor > 0)
}

fn widen(b: &Splitter, data: &InstData, result: Value) -> Parts {
    let [low, high, even, odd] = match data.opcode {
        Uextend => [UwidenLow, UwidenHigh, UwidenEven, UwidenOdd],
        Sextend => [SwidenLow, SwidenHigh, SwidenEven, SwidenOdd],
        _ => [FvpromoteLow, FvpromoteHigh, FvpromoteEven, FvpromoteOdd],
    };
    let (parts, count) = (b.parts(data.args[0]), b.map.shape(data.ty).count as usize);
    let (run, halves) = narrow_factor(b, result).map_or((1, [low, high]), |factor| (factor, [even, odd]));
    let steps =
        parts.chunks(run).flat_map(|run| halves.into_iter().flat_map(move |half| run.iter().map(move |&x| (half, x))));
    steps.take(count).map(|(half, x)| b.op(half, &[x])).collect()
}

fn narrow(b: &Splitter, data: &InstData, result: Value) -> Parts {
    let parts = b.parts(data.args[0]);
    // A splat has no layout of its own, and narrows to the same lanes either way.
    match narrow_factor(b, data.args[0]).or(Some(b.factor(result)).filter(|&factor| factor > 1)) {
        Some(factor) => {
            let pairs = parts.chunks(factor * 2).flat_map(|run| run[..factor].iter().zip(&run[factor..]));
            pairs.map(|(&even, &odd)| b.narrow_interleave(even, odd)).collect()
        }
        None => parts.chunks(2).map(|pair| b.narrow(pair[0], pair[pair.len() - 1])).collect(),
    }
}
