//! What Hexagon can do, for the legalizer and the vectoriser. The first row that fits an operation decides, and with
//! none it is expanded.

use lanelift_ir::Opcode::*;
use lanelift_ir::shuffle::Shuffle;
use lanelift_ir::target::{Action, Machine, Operation, Row, Traits, TypeAction};
use lanelift_ir::types::*;
use lanelift_ir::{Args, Builder, Flags, FloatCC, InstData, Value};

use crate::Hexagon;
use crate::regs::VECTOR_BYTES;

const QFLOAT: u32 = 1;
const CONVERSIONS: u32 = 2;
const IEEE_VECTORS: u32 = 4;

const ANY: &[Type] = &[];
const INTS: &[Type] = &[I8, I16, I32, I64];
const WIDE_INTS: &[Type] = &[I32, I64];
const SCALAR_FLOATS: &[Type] = &[F32, F64];
const INT_VECTORS: &[Type] = &[I8X128, I16X64, I32X32];
const NARROW_LANES: &[Type] = &[I8X128, I16X64];
const WIDE_LANES: &[Type] = &[I16X64, I32X32];
const FLOAT_VECTORS: &[Type] = &[F16X64, F32X32];
const VECTORS: &[Type] = &[I8X128, I16X64, I32X32, F16X64, F32X32];
const MASKS: &[Type] = &[M8X128, M16X64, M32X32];

fn is_aligned(op: &Operation) -> bool {
    op.flags.has(Flags::ALIGNED) || op.other == I8
}

fn is_fast(op: &Operation) -> bool {
    op.flags.has(Flags::FAST)
}

fn is_fast_order(op: &Operation) -> bool {
    is_fast(op) && matches!(op.imm.float_cc(), FloatCC::Gt | FloatCC::Lt)
}

static TABLE: &[Row] = &[
    // Integers of every shape.
    Row::legal(&[Band, Bor, Bxor, Bnot], INTS),
    Row::legal(&[Band, Bor, Bxor, Bnot], VECTORS),
    Row::legal(&[Band, Bor, Bxor, Bnot, FirstLanes, VanyTrue, VallTrue], MASKS),
    Row::legal(&[Iadd, Isub, Imul, Ineg, Ushr], ANY),
    // Scalar integers.
    Row::legal(&[Ishl, Sshr, Icmp, SelectSpectreGuard], INTS),
    Row::legal(&[Iabs, Umin, Umax, Smin, Smax, Clz, Ctz, Popcnt, Bitrev, AtomicCas], WIDE_INTS),
    Row::legal(&[Umulhi, Smulhi, Bswap, Rotl, Rotr, SaddSat, SsubSat], &[I32]),
    Row::legal(&[Load, Store, Uload, Sload, Istore], INTS).when(is_aligned),
    // Scalar floats.
    Row::legal(&[Fadd, Fsub, Fcmp], SCALAR_FLOATS),
    Row::legal(&[Fmul, Fma, Fdiv], &[F32]),
    Row::legal(&[FminNum, FmaxNum, Fmin, Fmax], &[F32]).relaxed(),
    Row::legal(&[Fpromote, Fdemote], SCALAR_FLOATS).from(SCALAR_FLOATS),
    Row::legal(&[FcvtFromSint, FcvtFromUint], SCALAR_FLOATS).from(WIDE_INTS),
    Row::legal(&[FcvtToSintSat, FcvtToUintSat], WIDE_INTS).from(SCALAR_FLOATS).relaxed(),
    // Integer vectors.
    Row::legal(&[Iabs, Umin, Umax, Smin, Smax, UaddSat, SaddSat, UsubSat, SsubSat, AvgRound, Vicmp], INT_VECTORS),
    Row::legal(&[Ishl, Sshr, IshlLanes, UshrLanes, SshrLanes, Umulhi, Smulhi, Clz, Snarrow, Unarrow], WIDE_LANES),
    Row::legal(&[SqmulRoundSat], WIDE_LANES),
    Row::legal(&[SqmulSat], &[I32X32]),
    Row::legal(&[Popcnt], &[I16X64]),
    Row::legal(&[Rotl, Rotr], &[I32X32]),
    Row::legal(&[Sdot2, Sdot4, Udot4, Usdot4], &[I32X32]),
    Row::new(Action::Custom, &[Ishl, Sshr], &[I8X128]),
    // Float vectors. Qfloat is not IEEE, and HVX orders NaNs as numbers, so those serve only fast operations.
    Row::legal(&[Fadd, Fsub, Fmul], FLOAT_VECTORS).needs(IEEE_VECTORS),
    Row::legal(&[NarrowInterleave], &[F32X32]).needs(IEEE_VECTORS),
    Row::legal(&[Fadd, Fsub, Fmul], FLOAT_VECTORS).when(is_fast).needs(QFLOAT),
    Row::legal(&[Fmin, Fmax], FLOAT_VECTORS).relaxed().needs(QFLOAT),
    Row::legal(&[Vfcmp], FLOAT_VECTORS).when(is_fast_order).needs(QFLOAT),
    Row::new(Action::Custom, &[Vfcmp], FLOAT_VECTORS).needs(QFLOAT),
    Row::new(Action::Custom, &[Fadd, Fsub, Fmul, FminNum, FmaxNum], FLOAT_VECTORS).relaxed().needs(QFLOAT),
    Row::new(Action::Custom, &[Fadd, Fsub, Fmul], &[F32X32]).relaxed(),
    Row::new(Action::Custom, &[Fdiv, Sqrt, Exp, Exp2, Log, Log2, Log10, Sin, Cos], &[F32X32]).relaxed(),
    Row::legal(&[FvpromoteEven, FvpromoteOdd], &[F16X64]),
    Row::legal(&[FcvtFromSint], &[F32X32]).from(&[I32X32]).relaxed().needs(CONVERSIONS),
    Row::legal(&[FcvtFromSint], &[F16X64]).from(&[I16X64]).relaxed().needs(CONVERSIONS),
    Row::legal(&[FcvtToSintSat], &[I32X32]).from(&[F32X32]).relaxed().needs(CONVERSIONS),
    Row::legal(&[FcvtToSintSat], &[I16X64]).from(&[F16X64]).relaxed().needs(CONVERSIONS),
    // Masks and lanes.
    Row::legal(&[Bmask], INT_VECTORS).when(|op| op.other == op.ty.as_mask()),
    Row::legal(&[Vselect, Permute, ZipLow, ZipHigh, UnzipEven, UnzipOdd, Extractlane, Insertlane], VECTORS),
    Row::legal(&[UwidenLow, UwidenHigh, UwidenEven, UwidenOdd], NARROW_LANES),
    Row::legal(&[SwidenLow, SwidenHigh, SwidenEven, SwidenOdd], NARROW_LANES),
    Row::legal(&[Narrow, NarrowInterleave], WIDE_LANES),
    Row::legal(&[NarrowInterleave], &[M16X64, M32X32]),
    Row::new(Action::Custom, &[Reduce], VECTORS),
    // Vector memory. `vgather` and `vscatter` work only on a small on-chip memory, so they are not used.
    Row::legal(&[Load, Store, MaskedLoad, MaskedStore], VECTORS),
];

static TRAITS: Traits = Traits {
    pointer: I32,
    vector_bytes: VECTOR_BYTES as u32,
    vector_registers: 32,
    vectors_in_flight: 4,
    widens_even_odd: true,
    any_lane_cost: 24,
    moves_lanes_through_memory: true,
    vector_multiply_cost: 4,
    division_faults: false,
};

impl Machine for Hexagon {
    fn traits(&self) -> &Traits {
        &TRAITS
    }

    fn lanes_in_flight(&self) -> usize {
        4
    }

    fn type_action(&self, ty: Type) -> TypeAction {
        match ty.bytes().cmp(&TRAITS.vector_bytes) {
            _ if !ty.is_vector() => TypeAction::Legal,
            _ if ty.lane_bits() == 64 => TypeAction::Scalarize,
            core::cmp::Ordering::Less => TypeAction::Widen,
            core::cmp::Ordering::Equal => TypeAction::Legal,
            core::cmp::Ordering::Greater => TypeAction::Split,
        }
    }

    fn action(&self, op: &Operation) -> Action {
        let has = |is_present: bool, feature: u32| if is_present { feature } else { 0 };
        let features = has(self.has_fast_floats(), QFLOAT)
            | has(self.has_conversions(), CONVERSIONS)
            | has(self.has_ieee_vectors, IEEE_VECTORS);
        Row::look_up(TABLE, features, op)
    }

    fn multiplies_unsigned_by_scalars(&self) -> bool {
        true
    }

    fn has_predicate_registers(&self) -> bool {
        true
    }

    fn schedules_for_pressure(&self) -> bool {
        true
    }

    fn has_fast_floats(&self) -> bool {
        self.version >= 68
    }

    fn emulated_float_cost(&self) -> u32 {
        if self.has_conversions() { 90 } else { 170 }
    }

    fn custom(&self, b: &Builder, data: &InstData) -> Option<Args> {
        crate::rewrite::custom(b, self, data).map(|value| Args::from_slice(&[value]))
    }

    fn shuffle(&self, b: &Builder, shuffle: &Shuffle) -> Option<Value> {
        let ([low, high], first) = shuffle.as_window().filter(|([low, high], _)| low != high)?;
        Some(crate::prepare::windows::between(b, low, high, first * shuffle.ty.lane_bytes()))
    }
}
