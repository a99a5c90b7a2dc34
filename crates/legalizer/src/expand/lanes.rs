//! Moving lanes within and between vectors.

use lanelift_ir::Opcode::*;
use lanelift_ir::types::{F32X4, I8, I32};
use lanelift_ir::{Flags, Imm, InstData, IntCC, Opcode, ReduceOp, Type, Value};

use super::Expander;
use super::unroll::{Gives, LaneNumber, Purpose, SCRATCH};

pub fn expand(b: &Expander, data: &InstData) -> Option<Value> {
    let (ty, x) = (data.ty, *data.args.first()?);
    let y = *data.args.get(1).unwrap_or(&x);
    let (lanes, half) = (ty.lanes(), ty.lanes() / 2);
    Some(match data.opcode {
        Bitcast => bitcast(b, ty, x),
        ScalarToVector => b.insertlane(0, b.bits(ty, 0), x),
        Splat | Extractlane | Insertlane if !b.target.is_legal(ty.lane_type()) => with_illegal_lane(b, data),
        Extractlane => {
            let array = b.spill(Purpose::Move, x);
            b.with(SCRATCH, || b.load(ty.lane_type(), (data.imm.index() * ty.lane_bytes()) as i32, array))
        }
        Insertlane => b.vselect(b.lanes(ty.as_mask(), |lane| (lane == data.imm.index()).into()), b.splat(ty, y), x),
        Shuffle => {
            let indices = b.read(|func| func.constant_bytes(data.imm.constant()).to_vec());
            shuffle(b, x, y, |lane| indices[lane as usize].into())
        }
        Swizzle => b.vselect(b.vicmp(IntCC::Ult, y, lanes), b.permute(x, y), 0),
        Permute => permute(b, data, x, y),
        ZipLow | ZipHigh | UnzipEven | UnzipOdd => shuffle(b, x, y, |lane| zip_index(data.opcode, lanes, lane)),
        ZipThird | UnzipThird => thirds(b, data),
        IaddPairwise => b.iadd(b.unzip_even(x, y), b.unzip_odd(x, y)),
        Reduce => reduce(b, data, x, y),
        MaskedReduce => {
            let op = data.imm.reduce_op();
            b.reduce(op, x, b.vselect(data.args[2], y, crate::split::neutral_lanes(b, op, ty, x)))
        }
        UwidenLow | SwidenLow | FvpromoteLow => widen(b, data, |lane| lane),
        UwidenHigh | SwidenHigh | FvpromoteHigh => widen(b, data, |lane| half + lane),
        UwidenEven | SwidenEven | FvpromoteEven => widen(b, data, |lane| lane * 2),
        UwidenOdd | SwidenOdd | FvpromoteOdd => widen(b, data, |lane| lane * 2 + 1),
        Narrow | NarrowInterleave => narrow(b, data, x, y),
        Snarrow | Unarrow | Uunarrow => {
            let ones = ty.lane_ones() >> (ty.lane_bits() / 2);
            let clamp = |x| match data.opcode {
                Snarrow => b.smin(b.smax(x, !(ones >> 1)), ones >> 1),
                Unarrow => b.smin(b.smax(x, 0), ones),
                _ => b.umin(x, ones),
            };
            b.narrow(clamp(x), clamp(y))
        }
        Fvdemote => b.cast(F32X4, b.narrow(x, b.bits(ty, 0))),
        _ => return None,
    })
}

/// Where a lane of a zip or an unzip comes from, in its operands laid end to end.
pub fn zip_index(opcode: Opcode, lanes: u32, lane: u32) -> u32 {
    match opcode {
        ZipLow => lane / 2 + lane % 2 * lanes,
        ZipHigh => (lanes + lane) / 2 + lane % 2 * lanes,
        UnzipEven => lane * 2,
        _ => lane * 2 + 1,
    }
}

/// Lanes picked from `x` and then `y` by indices that are known now.
fn shuffle(b: &Expander, x: Value, y: Value, index: impl Fn(u32) -> u32) -> Value {
    let (ty, lanes) = (b.ty(x), b.ty(x).lanes());
    if b.selects(Permute, ty) && u64::from(lanes - 1) <= ty.lane_ones() {
        let indices = b.lanes(ty.as_int(), |lane| (index(lane) % lanes).into());
        let from_x = b.lanes(ty.as_mask(), |lane| (index(lane) < lanes).into());
        return b.vselect(from_x, b.permute(x, indices), b.permute(y, indices));
    }
    let sources = [b.source(0, x, false), b.source(1, y, false)];
    b.pack(ty, |lane| b.read_lane(sources[(index(lane) / lanes) as usize], None, index(lane) % lanes))
}

/// The lane count is no multiple of 3, so the lanes of one field have different places in the three vectors that hold
/// them. Choosing between those vectors and one permutation are then enough.
fn thirds(b: &Expander, data: &InstData) -> Value {
    let (ty, lanes, third) = (data.ty, data.ty.lanes(), data.imm.index());
    let is_zip = data.opcode == ZipThird;
    if b.target.is_scalarized(ty) || u64::from(lanes - 1) > ty.lane_ones() {
        let sources = [0, 1, 2].map(|index| b.source(index, data.args[index], false));
        return b.pack(ty, |lane| {
            let at = if is_zip { third * lanes + lane } else { lane * 3 + third };
            let (source, lane) = if is_zip { (at % 3, at / 3) } else { (at / lanes, at % lanes) };
            b.read_lane(sources[source as usize], None, lane)
        });
    }
    let holds = |vector: u32, field: u32, lane: u32| (vector * lanes + lane) % 3 == field;
    let choose = |[x, y, z]: [Value; 3], takes: &dyn Fn(u32, u32) -> bool| {
        let [from_x, from_y] = [0, 1].map(|source| b.lanes(ty.as_mask(), |lane| takes(source, lane).into()));
        b.vselect(from_x, x, b.vselect(from_y, y, z))
    };
    if is_zip {
        let spread = |field: u32| {
            let element = |lane| (0..3).filter(|&it| holds(it, field, lane)).map(|it| (it * lanes + lane) / 3).sum();
            b.permute(data.args[field as usize], b.lanes(ty.as_int(), |lane| u32::into(element(lane))))
        };
        return choose([0, 1, 2].map(spread), &|field, lane| holds(third, field, lane));
    }
    let chosen = choose([0, 1, 2].map(|index| data.args[index]), &|vector, lane| holds(vector, third, lane));
    b.permute(chosen, b.lanes(ty.as_int(), |lane| ((lane * 3 + third) % lanes).into()))
}

fn permute(b: &Expander, data: &InstData, x: Value, indices: Value) -> Value {
    let (ty, last) = (data.ty, data.ty.lanes() - 1);
    let bytes = I8.with_lanes(ty.bytes());
    if ty != bytes && ty.bytes() <= 256 && b.target.is_legal(ty) && b.selects(Permute, bytes) {
        // Index i becomes the indices of lane i's bytes.
        let first = b.ishl(b.band(indices, last), ty.lane_bytes().ilog2());
        let copies = (3..ty.lane_bits().ilog2()).fold(first, |copies, log| b.bor(copies, b.ishl(copies, 1u32 << log)));
        let indices = b.bor(copies, 0x0706_0504_0302_0100u64);
        return b.bitcast(ty, b.permute(b.bitcast(bytes, x), b.bitcast(bytes, indices)));
    }
    b.remark_lane_by_lane(data);
    if let Some(known) = b.constant_lanes(indices) {
        let source = b.source(0, x, false);
        return b.pack(ty, |lane| b.read_lane(source, None, known[lane as usize] as u32 & last));
    }
    let table = b.spill(Purpose::Table, x);
    let look_up = |_: LaneNumber, args: &[Value]| {
        let address = b.element(table, ty, b.band(b.uresize(I32, args[0]), last));
        Some(b.with(SCRATCH, || b.load(ty.lane_type(), 0, address)))
    };
    b.each_lane(&[indices], Gives::Vector(ty), false, look_up).expect("the lanes make a vector")
}

fn reduce(b: &Expander, data: &InstData, start: Value, x: Value) -> Value {
    let (ty, op) = (data.ty, data.imm.reduce_op());
    let is_ordered = matches!(op, ReduceOp::Fadd | ReduceOp::Fmul) && !data.flags.has(Flags::RELAXED);
    if !is_ordered && b.target.is_legal(ty) && b.has(UnzipEven, ty) && b.has(op.opcode(), ty) {
        let halve = |x, _| b.op(op.opcode(), &[b.unzip_even(x, x), b.unzip_odd(x, x)]);
        return b.op(op.opcode(), &[start, b.extractlane(0, (0..ty.lanes().ilog2()).fold(x, halve))]);
    }
    let is_large = op.is_float() && !b.has(op.opcode(), ty.lane_type());
    let combine = |_: LaneNumber, args: &[Value]| Some(b.op(op.opcode(), &[args[1], args[0]]));
    b.each_lane(&[x], Gives::Total(start), is_large, combine).expect("the lanes make a total")
}

/// A lane move on a legal vector whose lanes have no scalar register: floats go as integers, and 64 bits as halves.
fn with_illegal_lane(b: &Expander, data: &InstData) -> Value {
    let (ty, x) = (data.ty, data.args[0]);
    if let (Splat, Some(bits)) = (data.opcode, b.constant(x)) {
        return b.lanes(ty, |_| bits);
    }
    if ty.is_float() {
        return b.reinterpreted(data, ty.as_int());
    }
    let words = I32.with_lanes(ty.lanes() * 2);
    let halves = |x| (b.ireduce(I32, x), b.ireduce(I32, b.ushr(x, 32)));
    if data.opcode == Splat {
        let (low, high) = halves(x);
        let is_high = b.lanes(words.as_mask(), |lane| (lane % 2).into());
        return b.bitcast(ty, b.vselect(is_high, b.splat(words, high), b.splat(words, low)));
    }
    let (x, first) = (b.bitcast(words, x), data.imm.index() * 2);
    if data.opcode == Extractlane {
        let [low, high] = [first, first + 1].map(|lane| b.uextend(ty.lane_type(), b.extractlane(lane, x)));
        return b.bor(low, b.ishl(high, 32));
    }
    let (low, high) = halves(data.args[1]);
    b.bitcast(ty, b.insertlane(first + 1, b.insertlane(first, x, low), high))
}

/// Regroups the bits lane by lane.
fn bitcast(b: &Expander, ty: Type, x: Value) -> Value {
    let from = b.ty(x);
    if !ty.is_vector() && !from.is_vector() {
        let array = b.spill(Purpose::Move, x);
        return b.with(SCRATCH, || b.load(ty, 0, array));
    }
    // Fewer, wider lanes make for fewer moves.
    let words = I32.with_lanes((ty.bytes() / 4).max(1));
    let is_fine = |ty: Type| ty.lane_bits() < 32 && b.target.part(ty).is_vector();
    let same_register = |other: Type| b.target.part(other).bits() == b.target.part(words).bits();
    if words.is_vector() && [ty, from].into_iter().any(|side| is_fine(side) && same_register(side)) {
        return b.cast(ty, b.cast(words, x));
    }
    let (source, piece) = (b.source(0, x, false), ty.as_int().lane_type());
    let read = |lane| b.int_bits(b.read_lane(source, None, lane));
    let (old, new) = (from.lane_bits(), ty.lane_bits());
    b.pack(ty, |lane| {
        let bits = if old >= new {
            b.uresize(piece, b.ushr(read(lane * new / old), lane * new % old))
        } else {
            let placed = (0..new / old).map(|part| b.ishl(b.uextend(piece, read(lane * new / old + part)), part * old));
            placed.reduce(|low, high| b.bor(low, high)).expect("a lane has parts")
        };
        b.cast(ty.lane_type(), bits)
    })
}

/// The widening opcodes, where result lane `i` comes from lane `index(i)`.
fn widen(b: &Expander, data: &InstData, index: impl Fn(u32) -> u32) -> Value {
    let (ty, x) = (data.ty, data.args[0]);
    let wide = ty.widened().expect("the verifier checked the result's type");
    let is_signed = matches!(data.opcode, SwidenLow | SwidenHigh | SwidenEven | SwidenOdd);
    let in_registers = wide.is_vector() && !b.target.is_scalarized(ty) && !b.target.is_scalarized(wide);
    let zip = match data.opcode {
        UwidenLow | SwidenLow | FvpromoteLow => Some(ZipLow),
        UwidenHigh | SwidenHigh | FvpromoteHigh => Some(ZipHigh),
        _ => None,
    };
    let (bits, is_odd) = (ty.lane_bits(), index(0) == 1);
    match zip {
        _ if !in_registers => {}
        _ if ty.is_mask() => return b.is_not_zero(b.op(data.opcode, &[b.mask_bits(x)])),
        // Floats that are not exactly one register would come back here.
        _ if ty.is_float() && b.target.part(ty) != ty => {}
        Some(zip) if ty.is_float() && b.selects(FvpromoteEven, ty) => return b.fvpromote_even(b.op(zip, &[x, x])),
        None if ty.is_float() && b.selects(FvpromoteLow, ty) => {
            return b.fvpromote_low(b.op(if is_odd { UnzipOdd } else { UnzipEven }, &[x, x]));
        }
        _ if ty.is_float() => {}
        Some(zip) if is_signed => return b.swiden_even(b.op(zip, &[x, x])),
        Some(zip) => return b.bitcast(wide, b.op(zip, &[x, b.bits(ty, 0)])),
        None => {
            let pairs = b.bitcast(wide, x);
            return match (is_signed, is_odd) {
                (false, false) => b.band(pairs, ty.lane_ones()),
                (false, true) => b.ushr(pairs, bits),
                (true, false) => b.sshr(b.ishl(pairs, bits), bits),
                (true, true) => b.sshr(pairs, bits),
            };
        }
    }
    let source = b.source(0, x, false);
    let extend = if is_signed {
        Sextend
    } else if ty.is_float() {
        Fpromote
    } else {
        Uextend
    };
    let picked = b.pack(ty.with_lanes(wide.lanes()), |lane| b.read_lane(source, None, index(lane)));
    // Asking for the whole conversion in registers could lead back here.
    let conversion = InstData::new(extend, wide, &[picked]).with_flags(data.flags);
    if in_registers { b.unroll(&conversion) } else { b.value(conversion) }
}

fn narrow(b: &Expander, data: &InstData, x: Value, y: Value) -> Value {
    let ty = data.ty;
    let result = ty.narrowed().expect("the verifier checked the result's type");
    let interleaves = data.opcode == NarrowInterleave;
    let selects = |opcode: Opcode| b.selects_with(opcode, ty, Imm::None) && b.target.is_legal(ty);
    if !b.target.is_scalarized(ty) && !b.target.is_scalarized(result) {
        if ty.is_mask() {
            return b.is_not_zero(b.op(data.opcode, &[b.mask_bits(x), b.mask_bits(y)]));
        } else if ty.is_int() && interleaves {
            let bits = result.lane_bits();
            return b.bitcast(result, b.bor(b.band(x, result.lane_ones()), b.ishl(y, bits)));
        } else if ty.is_int() {
            return b.unzip_even(b.bitcast(result, x), b.bitcast(result, y));
        } else if interleaves && selects(Narrow) {
            return b.narrow(b.zip_low(x, y), b.zip_high(x, y));
        } else if !interleaves && selects(NarrowInterleave) {
            return b.narrow_interleave(b.unzip_even(x, y), b.unzip_odd(x, y));
        }
    }
    let (shrink, half) = (if ty.is_float() { Fdemote } else { Ireduce }, result.with_lanes(ty.lanes()));
    let halves = [x, y].map(|wide| b.unroll(&InstData::new(shrink, half, &[wide]).with_flags(data.flags)));
    let sources = [b.source(0, halves[0], false), b.source(1, halves[1], false)];
    b.pack(result, |lane| {
        let (side, lane) = if interleaves { (lane % 2, lane / 2) } else { (lane / ty.lanes(), lane % ty.lanes()) };
        b.read_lane(sources[side as usize], None, lane)
    })
}
