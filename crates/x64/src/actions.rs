//! What x86-64-v3 can do, for the legalizer and the vectoriser. The first row that fits an operation decides, and
//! with none it is expanded.

use lanelift_ir::Opcode::*;
use lanelift_ir::target::{Action, Machine, Operation, Row, Traits, TypeAction};
use lanelift_ir::types::*;
use lanelift_ir::{Args, AtomicOp, Builder, InstData};

use crate::X64;

const ANY: &[Type] = &[];
const INTS: &[Type] = &[I8, I16, I32, I64];
const NARROW_INTS: &[Type] = &[I8, I16];
const WIDE_INTS: &[Type] = &[I32, I64];
const SCALAR_FLOATS: &[Type] = &[F32, F64];
const FLOATS: &[Type] = &[F32, F64, F32X4, F32X8, F64X2, F64X4];
const BYTES: &[Type] = &[I8X16, I8X32];
const WORDS: &[Type] = &[I16X8, I16X16];
const DWORDS: &[Type] = &[I32X4, I32X8];
const QWORDS: &[Type] = &[I64X2, I64X4];
const UP_TO_WORDS: &[Type] = &[I8X16, I8X32, I16X8, I16X16];
const UP_TO_DWORDS: &[Type] = &[I8X16, I8X32, I16X8, I16X16, I32X4, I32X8];
const WORDS_AND_DWORDS: &[Type] = &[I16X8, I16X16, I32X4, I32X8];
const FROM_WORDS: &[Type] = &[I16X8, I16X16, I32X4, I32X8, I64X2, I64X4];
const FROM_DWORDS: &[Type] = &[I32X4, I32X8, I64X2, I64X4];
const LARGE_LANES: &[Type] = &[I32X4, I32X8, I64X2, I64X4, F32X4, F32X8, F64X2, F64X4];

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
    // Integer vectors.
    Row::legal(&[Iabs, Umin, Umax, Smin, Smax], UP_TO_DWORDS),
    Row::legal(&[UaddSat, SaddSat, UsubSat, SsubSat, AvgRound], UP_TO_WORDS),
    Row::legal(&[Umulhi, Smulhi, Sshr, IaddPairwise, Snarrow, Unarrow], WORDS_AND_DWORDS),
    Row::legal(&[SqmulRoundSat], WORDS),
    Row::legal(&[Ishl, Ushr], FROM_WORDS),
    Row::new(Action::Custom, &[Ishl, Ushr, Sshr, Popcnt], BYTES),
    Row::new(Action::Custom, &[Sshr, SshrLanes], QWORDS),
    Row::legal(&[IshlLanes, UshrLanes], FROM_DWORDS),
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
    Row::legal(&[FcvtFromSint], &[F32X4, F32X8, F64X4]).from(DWORDS),
    Row::new(Action::Promote(I32X8), &[FcvtFromSint, FcvtFromUint], &[F32X8]).from(&[I16X8]),
    Row::new(Action::Promote(I32X4), &[Bitselect], &[F32X4]),
    Row::legal(&[FcvtToSintSat], &[I8, I16, I32, I64, I32X4, I32X8]).from(FLOATS).relaxed(),
    Row::legal(&[FcvtToUintSat], &[I8, I16, I32]).from(SCALAR_FLOATS).relaxed(),
    // Masks.
    Row::legal(&[Vicmp, Vselect, VhighBits], ANY),
    Row::legal(&[VanyTrue, VallTrue], ANY).when(|op| !op.ty.is_float()),
    Row::legal(&[Bmask], ANY).when(from_own_mask),
    // Lanes.
    Row::legal(&[ScalarToVector, Extractlane, Insertlane], ANY).when(on_data),
    Row::legal(&[Shuffle, Swizzle, ZipLow, ZipHigh, UnzipEven, UnzipOdd], ANY),
    Row::legal(&[Permute], &[I8X16, I8X32, I32X4, I32X8, F32X4, F32X8]),
    Row::new(Action::Custom, &[Permute], ANY),
    Row::legal(&[Uextend, Sextend, Ireduce, UwidenLow, UwidenHigh, SwidenLow, SwidenHigh, Narrow], ANY),
    // Memory.
    Row::legal(&[Load, Uload, Sload, Store, AtomicLoad, AtomicStore, AtomicCas], ANY),
    Row::legal(&[Istore], INTS),
    Row::legal(&[MaskedLoad, MaskedStore, Gather], LARGE_LANES),
    Row::legal(&[AtomicRmw], ANY).when(has_locked_form),
];

static TRAITS: Traits = Traits {
    pointer: I64,
    vector_bytes: 32,
    vector_registers: 16,
    vectors_in_flight: 4,
    widens_even_odd: false,
    any_lane_cost: 2,
    vector_multiply_cost: 2,
    division_faults: true,
};

impl Machine for X64 {
    fn traits(&self) -> &Traits {
        &TRAITS
    }

    fn type_action(&self, ty: Type) -> TypeAction {
        match ty.bytes() {
            ..16 if ty.is_vector() => TypeAction::Widen,
            ..=32 => TypeAction::Legal,
            _ => TypeAction::Split,
        }
    }

    fn action(&self, op: &Operation) -> Action {
        Row::look_up(TABLE, 0, op)
    }

    fn custom(&self, b: &Builder, data: &InstData) -> Option<Args> {
        crate::rewrite::custom(b, data).map(|result| Args::from_slice(&[result]))
    }
}
