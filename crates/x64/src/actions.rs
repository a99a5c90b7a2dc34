//! What x86-64 can do, for the legalizer and the vectoriser. The first row that fits an operation decides, and
//! with none it is expanded.

use lanelift_ir::Opcode::*;
use lanelift_ir::shuffle::Shuffle;
use lanelift_ir::target::{Action, Machine, Operation, Row, Traits, TypeAction};
use lanelift_ir::types::*;
use lanelift_ir::{Args, AtomicOp, Builder, InstData, Opcode, Value};

use crate::cpu::{AVX512, VBMI, VNNI, X64};

const ANY: &[Type] = &[];
const INTS: &[Type] = &[I8, I16, I32, I64];
const NARROW_INTS: &[Type] = &[I8, I16];
const WIDE_INTS: &[Type] = &[I32, I64];
const SCALAR_FLOATS: &[Type] = &[F32, F64];
const FLOATS: &[Type] = &[F32, F64, F32X4, F32X8, F32X16, F64X2, F64X4, F64X8];
const SINGLES: &[Type] = &[F32X4, F32X8, F32X16];
const DOUBLES: &[Type] = &[F64X2, F64X4, F64X8];
const BYTES: &[Type] = &[I8X16, I8X32, I8X64];
const WORDS: &[Type] = &[I16X8, I16X16, I16X32];
const DWORDS: &[Type] = &[I32X4, I32X8, I32X16];
const QWORDS: &[Type] = &[I64X2, I64X4, I64X8];

/// Whether the type is an integer vector with lanes of `LEAST` to `MOST` bits.
fn int_lanes<const LEAST: u32, const MOST: u32>(op: &Operation) -> bool {
    op.ty.is_vector() && op.ty.is_int() && (LEAST..=MOST).contains(&op.ty.lane_bits())
}

fn on_large_lanes(op: &Operation) -> bool {
    op.ty.lane_bits() >= 32
}

fn on_data_vectors(op: &Operation) -> bool {
    op.ty.is_vector() && on_data(op)
}

fn crosses_halves(op: &Operation, least_lane_bits: u32) -> bool {
    op.ty.bytes() > 16 && op.ty.lane_bits() >= least_lane_bits
}

fn on_zmm(op: &Operation) -> bool {
    op.ty.bytes() == 64
}

fn on_data(op: &Operation) -> bool {
    !op.ty.is_mask()
}

fn from_own_mask(op: &Operation) -> bool {
    op.ty.is_vector() && op.other == op.ty.as_mask()
}

fn has_locked_form(op: &Operation) -> bool {
    matches!(op.imm.atomic_op(), AtomicOp::Add | AtomicOp::Sub | AtomicOp::Xchg)
}

static TABLE: &[Row] = &[
    // Integers of every shape.
    Row::legal(&[Iadd, Isub, Imul, Ineg, Band, Bor, Bxor, Bnot, Icmp], ANY),
    // Scalar integers.
    Row::legal(&[Iabs, Umin, Umax, Smin, Smax, Ishl, Ushr, Sshr, Rotl, Rotr], INTS),
    Row::legal(&[UaddOverflow, SaddOverflow, UsubOverflow, SsubOverflow, Trapz, Trapnz, SelectSpectreGuard], INTS),
    Row::legal(&[Umulhi, Smulhi, Udiv, Sdiv, Urem, Srem, UmulOverflow, SmulOverflow, Clz, Ctz, Popcnt], WIDE_INTS),
    Row::new(Action::Promote(I32), &[Udiv, Sdiv, Urem, Srem], NARROW_INTS),
    Row::legal(&[Bswap], ANY).when(|op| op.ty.lane_bits() > 8),
    // What AVX-512 adds.
    Row::legal(&[Iabs, Umin, Umax, Smin, Smax, Sshr, SshrLanes], QWORDS).needs(AVX512),
    Row::legal(&[IshlLanes, UshrLanes, SshrLanes], WORDS).needs(AVX512),
    Row::legal(&[Rotl, Clz], ANY).when(int_lanes::<32, 64>).needs(AVX512),
    Row::legal(&[Bitselect], ANY).when(on_data_vectors).needs(AVX512),
    Row::legal(&[FcvtFromUint], SINGLES).from(DWORDS).needs(AVX512),
    Row::legal(&[FcvtFromSint, FcvtFromUint], DOUBLES).from(QWORDS).needs(AVX512),
    Row::legal(&[FcvtToUintSat], DWORDS).from(SINGLES).relaxed().needs(AVX512),
    Row::legal(&[FcvtToSintSat, FcvtToUintSat], QWORDS).from(DOUBLES).relaxed().needs(AVX512),
    Row::legal(&[Permute], ANY)
        .when(|op| op.ty.lane_bits() == 16 || op.ty.lane_bits() == 64 && op.ty.lanes() > 2)
        .needs(AVX512),
    Row::legal(&[Permute], BYTES).needs(VBMI),
    Row::legal(&[Istore, MaskedLoad, MaskedUload, MaskedSload, MaskedStore, MaskedIstore], ANY).needs(AVX512),
    Row::legal(&[Scatter], ANY).when(on_large_lanes).needs(AVX512),
    Row::new(Action::Custom, &[ZipLow, ZipHigh, UnzipEven, UnzipOdd], ANY)
        .when(|op| crosses_halves(op, 16))
        .needs(AVX512),
    Row::new(Action::Custom, &[ZipLow, ZipHigh, UnzipEven, UnzipOdd], ANY).when(|op| crosses_halves(op, 8)).needs(VBMI),
    Row::new(Action::Custom, &[Narrow], &[I32X8, I32X16, I64X4, I64X8]).needs(AVX512),
    Row::new(Action::Custom, &[Narrow], &[I16X16, I16X32]).needs(VBMI),
    Row::new(Action::Custom, &[Sdot4, Udot4, Usdot4], DWORDS).needs(VNNI),
    // What it lacks for masks, or for whole registers.
    Row::new(Action::Expand, &[Vselect], ANY).when(|op| op.ty.is_mask()).needs(AVX512),
    Row::new(Action::Expand, &[VanyTrue, VallTrue], ANY).when(on_data).needs(AVX512),
    Row::new(Action::Expand, &[IaddPairwise, Insertlane], ANY).when(on_zmm),
    // Integer vectors.
    Row::legal(&[Iabs, Umin, Umax, Smin, Smax], ANY).when(int_lanes::<8, 32>),
    Row::legal(&[UaddSat, SaddSat, UsubSat, SsubSat, AvgRound], ANY).when(int_lanes::<8, 16>),
    Row::legal(&[Umulhi, Smulhi, Sshr, IaddPairwise, Snarrow, Unarrow], ANY).when(int_lanes::<16, 32>),
    Row::legal(&[SqmulRound], WORDS),
    Row::legal(&[Sqmul, SqmulRound, Sdot2], DWORDS),
    Row::legal(&[Ishl, Ushr], ANY).when(int_lanes::<16, 64>),
    Row::new(Action::Custom, &[Ishl, Ushr, Sshr, Popcnt], BYTES),
    Row::new(Action::Custom, &[Sshr, SshrLanes], QWORDS),
    Row::legal(&[IshlLanes, UshrLanes], ANY).when(int_lanes::<32, 64>),
    Row::legal(&[SshrLanes], DWORDS),
    Row::new(Action::Promote(I32X8), &[IshlLanes, UshrLanes, SshrLanes], &[I16X8]),
    // Floats. Halves can only be moved and converted.
    Row::legal(&[Fadd, Fsub, Fmul, Fdiv, Fma, Sqrt, Ceil, Floor, Trunc, Nearest, Fcmp, Vfcmp], FLOATS),
    Row::legal(&[Fmin, Fmax, FminNum, FmaxNum], FLOATS).relaxed(),
    Row::legal(&[Fneg, Fabs, Fcopysign], ANY),
    Row::legal(&[Fpromote, Fdemote], ANY).when(|op| op.ty.lane_bits() + op.other.lane_bits() != 16 + 64),
    Row::legal(&[FvpromoteLow, FvpromoteHigh, Fvdemote], ANY),
    Row::legal(&[FcvtFromSint], SCALAR_FLOATS),
    Row::legal(&[FcvtFromUint], SCALAR_FLOATS).from(&[I8, I16, I32]),
    Row::legal(&[FcvtFromSint], &[F32X4, F32X8, F32X16, F64X4, F64X8]).from(DWORDS),
    Row::new(Action::Promote(I32X8), &[FcvtFromSint, FcvtFromUint], &[F32X8]).from(&[I16X8]),
    Row::new(Action::Promote(I32X4), &[Bitselect], &[F32X4]),
    Row::legal(&[FcvtToSintSat], &[I8, I16, I32, I64, I32X4, I32X8, I32X16]).from(FLOATS).relaxed(),
    Row::legal(&[FcvtToUintSat], &[I8, I16, I32]).from(SCALAR_FLOATS).relaxed(),
    // Masks.
    Row::legal(&[Vicmp, Vselect, VhighBits], ANY),
    Row::legal(&[VanyTrue, VallTrue], ANY).when(|op| !op.ty.is_float()),
    Row::legal(&[Bmask], ANY).when(from_own_mask),
    // Lanes.
    Row::legal(&[ScalarToVector, Extractlane, Insertlane], ANY).when(on_data),
    Row::legal(&[Shuffle, Swizzle, ZipLow, ZipHigh, UnzipEven, UnzipOdd], ANY),
    Row::legal(&[Permute], &[I8X16, I8X32, I32X4, I32X8, I32X16, F32X4, F32X8, F32X16]),
    Row::new(Action::Custom, &[Permute], ANY),
    Row::new(Action::Custom, &[Reduce], ANY).when(int_lanes::<8, 32>),
    Row::new(Action::Custom, &[Reduce], FLOATS).relaxed(),
    Row::legal(&[Uextend, Sextend, Ireduce, UwidenLow, UwidenHigh, SwidenLow, SwidenHigh, Narrow], ANY),
    // Memory.
    Row::legal(&[Load, Uload, Sload, Store, AtomicLoad, AtomicStore, AtomicCas], ANY),
    Row::legal(&[Istore], INTS),
    Row::legal(&[MaskedLoad, MaskedStore, Gather], ANY).when(on_large_lanes),
    Row::legal(&[AtomicRmw], ANY).when(has_locked_form),
];

static V3: Traits = Traits {
    pointer: I64,
    vector_bytes: 32,
    vector_registers: 16,
    vectors_in_flight: 4,
    widens_even_odd: false,
    any_lane_cost: 2,
    moves_lanes_through_memory: false,
    vector_multiply_cost: 2,
    division_faults: true,
};

static V4: Traits = Traits { vector_bytes: 64, vector_registers: 32, ..V3 };

impl Machine for X64 {
    fn traits(&self) -> &Traits {
        if self.has(AVX512) { &V4 } else { &V3 }
    }

    fn type_action(&self, ty: Type) -> TypeAction {
        match ty.bytes() {
            ..16 if ty.is_vector() => TypeAction::Widen,
            bytes if bytes <= self.traits().vector_bytes => TypeAction::Legal,
            _ => TypeAction::Split,
        }
    }

    fn action(&self, op: &Operation) -> Action {
        Row::look_up(TABLE, self.features, op)
    }

    fn max_displacement(&self) -> u32 {
        1 << 24
    }

    fn unzips_as_it_loads(&self) -> bool {
        false
    }

    fn custom(&self, b: &Builder, data: &InstData) -> Option<Args> {
        crate::rewrite::custom(b, data).map(|result| Args::from_slice(&[result]))
    }

    fn small_dot(&self, b: &Builder, opcode: Opcode, factors: [Value; 2]) -> Option<Value> {
        crate::rewrite::small_dot(b, opcode, factors)
    }

    fn shuffle(&self, b: &Builder, shuffle: &Shuffle) -> Option<Value> {
        crate::shuffles::build(b, self, shuffle)
    }
}
