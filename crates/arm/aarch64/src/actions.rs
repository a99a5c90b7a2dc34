//! What AArch64 can do, for the legalizer and the vectoriser. The first row that fits an operation decides, and with
//! none it is expanded.

use lanelift_ir::Opcode::*;
use lanelift_ir::shuffle::Shuffle;
use lanelift_ir::target::{Action, Machine, Operation, Row, Traits, TypeAction, Widening};
use lanelift_ir::types::*;
use lanelift_ir::{Args, AtomicOp, Builder, Flags, InstData, Opcode, ReduceOp, Value};

use crate::AArch64;
use crate::cpu::{ATOMICS, DOT_PRODUCT, HALF_ARITHMETIC};

const ANY: &[Type] = &[];
const INTS: &[Type] = &[I8, I16, I32, I64];
const WIDE_INTS: &[Type] = &[I32, I64];
const INT_VECTORS: &[Type] = &[I8X16, I16X8, I32X4, I64X2];
const UP_TO_WORDS: &[Type] = &[I8X16, I16X8, I32X4];
const MASKS: &[Type] = &[M8X16, M16X8, M32X4, M64X2];
const FLOATS: &[Type] = &[F32, F64, F32X4, F64X2];
const HALVES: &[Type] = &[F16, F16X8];

const ARITHMETIC: &[Opcode] =
    &[Fadd, Fsub, Fmul, Fdiv, Fma, Sqrt, Fneg, Fabs, Fmin, Fmax, Ceil, Floor, Trunc, Nearest, Fcmp, Vfcmp];

fn on_data(op: &Operation) -> bool {
    !op.ty.is_mask()
}

fn on_ints_or_masks(op: &Operation) -> bool {
    !op.ty.is_float() && (op.ty.is_vector() || op.ty.is_int())
}

fn keeps_lane_width(op: &Operation) -> bool {
    op.other.lane_bits() == op.ty.lane_bits()
}

fn has_reduction(op: &Operation) -> bool {
    use ReduceOp::*;
    match op.imm.reduce_op() {
        Add => true,
        Smin | Smax | Umin | Umax => op.ty.lane_bits() < 64,
        Fadd => op.flags.has(Flags::RELAXED),
        Fmin | Fmax => op.flags.has(Flags::RELAXED) && op.ty.lane_bits() < 64,
        _ => false,
    }
}

static TABLE: &[Row] = &[
    // A dot product sums the counts of four bytes, and can add to a total as it does.
    Row::new(Action::Custom, &[Popcnt], &[I32X4]).needs(DOT_PRODUCT),
    // Integers of every shape.
    Row::legal(&[Iadd, Isub, Ineg, Iabs, Ishl, Ushr, Sshr, Popcnt, Icmp], ANY),
    Row::legal(&[Band, Bor, Bxor, Bnot], ANY).when(on_ints_or_masks),
    Row::legal(&[Bswap], ANY).when(|op| op.ty.lane_bits() > 8),
    // Scalar integers.
    Row::legal(&[Imul, Umin, Umax, Smin, Smax, Trapz, Trapnz, SelectSpectreGuard], INTS),
    Row::legal(&[Umulhi, Smulhi, Udiv, Sdiv, Urem, Srem, Rotl, Rotr, Clz, Cls, Ctz, Bitrev], WIDE_INTS),
    Row::legal(&[UsubSat, UaddOverflow, SaddOverflow, UsubOverflow, SsubOverflow], WIDE_INTS),
    // Integer vectors.
    Row::legal(&[Imul, Umulhi, Smulhi, Umin, Umax, Smin, Smax, AvgRound, Clz, Cls], UP_TO_WORDS),
    Row::legal(&[UaddSat, SaddSat, UsubSat, SsubSat, IshlLanes, UshrLanes, SshrLanes, Bitrev], INT_VECTORS),
    Row::legal(&[IaddPairwise, Snarrow, Unarrow, Uunarrow, Vicmp, VanyTrue, VallTrue], INT_VECTORS),
    Row::legal(&[SqmulSat, SqmulRoundSat], &[I16X8, I32X4]),
    Row::legal(&[SshrRound, SshlSat], INT_VECTORS),
    Row::legal(&[Sdot2, Sdot4, Udot4], &[I32X4]),
    // Floats. `fminnm` gives a NaN for a signalling one, so it serves only relaxed code.
    Row::legal(ARITHMETIC, FLOATS),
    Row::legal(ARITHMETIC, HALVES).needs(HALF_ARITHMETIC),
    Row::legal(&[FminNum, FmaxNum], FLOATS).relaxed(),
    Row::legal(&[FminNum, FmaxNum], HALVES).relaxed().needs(HALF_ARITHMETIC),
    Row::legal(&[Fcopysign, FvpromoteLow, FvpromoteHigh, Fvdemote], ANY),
    Row::legal(&[Band, Bor, Bxor, Bnot], &[F16X8, F32X4, F64X2]),
    Row::legal(&[Fpromote, Fdemote], &[F16, F32, F64]),
    Row::legal(&[FcvtFromSint, FcvtFromUint], &[F32, F64]),
    Row::legal(&[FcvtFromSint, FcvtFromUint], &[F16]).needs(HALF_ARITHMETIC),
    Row::legal(&[FcvtFromSint, FcvtFromUint], &[F32X4, F64X2]).when(keeps_lane_width),
    Row::legal(&[FcvtFromSint, FcvtFromUint], &[F16X8]).when(keeps_lane_width).needs(HALF_ARITHMETIC),
    Row::legal(&[FcvtToSintSat, FcvtToUintSat], WIDE_INTS).from(&[F32, F64]),
    Row::legal(&[FcvtToSintSat, FcvtToUintSat], WIDE_INTS).from(&[F16]).needs(HALF_ARITHMETIC),
    Row::legal(&[FcvtToSintSat, FcvtToUintSat], INTS).from(&[F32, F64]).relaxed(),
    Row::legal(&[FcvtToSintSat, FcvtToUintSat], &[I32X4, I64X2]).when(keeps_lane_width),
    Row::legal(&[FcvtToSintSat, FcvtToUintSat], &[I16X8]).when(keeps_lane_width).needs(HALF_ARITHMETIC),
    // Masks.
    Row::legal(&[Vselect, Bitselect], ANY).when(|op| op.ty.is_vector()),
    Row::legal(&[VanyTrue, VallTrue], MASKS),
    Row::legal(&[Bmask], INT_VECTORS).when(|op| op.other == op.ty.as_mask()),
    // Lanes.
    Row::legal(&[ScalarToVector, Extractlane, Insertlane], ANY).when(on_data),
    Row::legal(&[Shuffle, Swizzle, ZipLow, ZipHigh, UnzipEven, UnzipOdd, ZipThird, UnzipThird], ANY),
    Row::legal(&[Permute], &[I8X16]),
    Row::new(Action::Custom, &[Permute], ANY),
    Row::legal(&[UwidenLow, UwidenHigh, SwidenLow, SwidenHigh, Narrow], ANY),
    Row::legal(&[Reduce], &[F16X8]).when(has_reduction).needs(HALF_ARITHMETIC),
    Row::legal(&[Reduce], &[I8X16, I16X8, I32X4, I64X2, F32X4, F64X2]).when(has_reduction),
    // Memory.
    Row::legal(&[Load, Uload, Sload, Store, Istore, AtomicLoad, AtomicStore, AtomicCas], ANY),
    Row::legal(&[AtomicRmw], ANY).when(|op| op.imm.atomic_op() != AtomicOp::Nand).needs(ATOMICS),
];

static TRAITS: Traits = Traits {
    pointer: I64,
    vector_bytes: 16,
    vector_registers: 32,
    vectors_in_flight: 4,
    widens_even_odd: false,
    any_lane_cost: 4,
    moves_lanes_through_memory: false,
    vector_multiply_cost: 1,
    division_faults: false,
};

impl Machine for AArch64 {
    fn traits(&self) -> &Traits {
        &TRAITS
    }

    fn type_action(&self, ty: Type) -> TypeAction {
        match ty.bytes() {
            ..16 if ty.is_vector() => TypeAction::Widen,
            ..=16 => TypeAction::Legal,
            _ => TypeAction::Split,
        }
    }

    fn action(&self, op: &Operation) -> Action {
        Row::look_up(TABLE, self.features, op)
    }

    fn widening(&self) -> Widening {
        Widening::InRegisters
    }

    fn custom(&self, b: &Builder, data: &InstData) -> Option<Args> {
        if data.opcode == Popcnt {
            let counts = b.bitcast(I32X4, b.popcnt(b.bitcast(I8X16, data.args[0])));
            return Some(Args::from_slice(&[b.udot4(counts, 0x0101_0101)]));
        }
        lanelift_arm_common::rewrite::permute_as_bytes(b, data)
    }

    fn shuffle(&self, b: &Builder, shuffle: &Shuffle) -> Option<Value> {
        lanelift_arm_common::shuffles::for_neon(b, shuffle, 64)
    }
}
