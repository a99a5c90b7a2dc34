//! What each processor can do, for the legalizer and the vectoriser. The first row that fits an operation decides,
//! and with none it is expanded.

use lanelift_arm_common::native::{HALF_PRODUCT, TURNED_SUM};
use lanelift_arm_common::shuffles;
use lanelift_ir::Opcode::*;
use lanelift_ir::shuffle::Shuffle;
use lanelift_ir::target::{Action, ComplexOperations, Machine, Operation, Row, Traits, TypeAction, Widening};
use lanelift_ir::types::*;
use lanelift_ir::{Args, AtomicOp, Builder, Flags, InstData, Lane, ReduceOp, Value};

use crate::Thumb;
use crate::cpu::*;

const ANY: &[Type] = &[];
const INTS: &[Type] = &[I8, I16, I32];
const FLOATS: &[Type] = &[F32, F64];
const INT_VECTORS: &[Type] = &[I8X16, I16X8, I32X4];
const NARROW_LANES: &[Type] = &[I8X16, I16X8];
const WIDE_LANES: &[Type] = &[I16X8, I32X4];
const FLOAT_VECTORS: &[Type] = &[F16X8, F32X4];
const VECTORS: &[Type] = &[I8X16, I16X8, I32X4, F16X8, F32X4];
const MASKS: &[Type] = &[M8X16, M16X8, M32X4];

fn from_own_mask(op: &Operation) -> bool {
    op.other == op.ty.as_mask()
}

fn keeps_lane_width(op: &Operation) -> bool {
    op.other.lane_bits() == op.ty.lane_bits()
}

/// Vector singles flush subnormals. Halves do not.
fn may_flush(op: &Operation) -> bool {
    op.flags.has(Flags::RELAXED) || op.ty.lane_bits() == 16
}

fn has_aligned_elements(op: &Operation) -> bool {
    op.flags.lanes_are_aligned() || op.other.lane_bits() == 8
}

fn has_exclusive_loop(op: &Operation) -> bool {
    use AtomicOp::*;
    matches!(op.imm.atomic_op(), Add | Sub | And | Or | Xor | Xchg)
}

fn is_sum_or_extreme(op: &Operation) -> bool {
    use ReduceOp::*;
    matches!(op.imm.reduce_op(), Add | Smin | Smax | Umin | Umax)
}

fn is_float_extreme(op: &Operation) -> bool {
    matches!(op.imm.reduce_op(), ReduceOp::Fmin | ReduceOp::Fmax) && may_flush(op)
}

static SCALAR: &[Row] = &[
    Row::legal(&[Iadd, Isub, Imul, Ineg, Band, Bor, Bxor, Bnot, Ishl, Ushr, Sshr, Icmp], INTS),
    Row::legal(&[Umin, Umax, Smin, Smax, Trapz, Trapnz, SelectSpectreGuard], INTS),
    Row::legal(&[Iabs, UsubSat, Umulhi, Smulhi, Rotl, Rotr, Clz, Ctz, Bitrev], &[I32]),
    Row::legal(&[UaddOverflow, SaddOverflow, UsubOverflow, SsubOverflow], &[I32]),
    Row::legal(&[Udiv, Sdiv, Urem, Srem], &[I32]).needs(DIVIDE),
    Row::new(Action::Custom, &[Iadd], &[I64]),
    Row::legal(&[Sdot2], &[I32]).needs(DSP),
    Row::new(Action::Custom, &[Sdot4, Udot4, Usdot4], &[I32]).needs(DSP),
    Row::legal(&[Bswap], &[I16, I32]),
    Row::legal(&[Load, Store], &[I8, I16, I32, F16, F32, F64]),
    Row::legal(&[Uload, Sload, Istore, AtomicLoad, AtomicStore, AtomicCas], INTS),
    Row::legal(&[AtomicRmw], INTS).when(has_exclusive_loop),
    Row::new(Action::Custom, &[Bitcast], &[I64, F64]).needs(DOUBLE),
    // Floats. Without their arithmetic, they can still be moved.
    Row::legal(&[Fadd, Fsub, Fmul, Fdiv, Sqrt, Fneg, Fabs, Fcmp], FLOATS).needs(FLOAT),
    Row::legal(&[Fma], FLOATS).needs(FUSED),
    Row::legal(&[Fadd, Fsub, Fmul, Fdiv, Fma, Sqrt, Fneg, Fabs, Fcmp], &[F16]).needs(HALF_ARITHMETIC),
    Row::legal(&[Ceil, Floor, Trunc, Nearest], FLOATS).needs(ROUNDING),
    Row::legal(&[Ceil, Floor, Trunc, Nearest], &[F16]).needs(HALF_ARITHMETIC),
    Row::legal(&[Fmin, Fmax, FminNum, FmaxNum], FLOATS).relaxed().needs(ROUNDING),
    Row::legal(&[Fmin, Fmax, FminNum, FmaxNum], &[F16]).relaxed().needs(HALF_ARITHMETIC),
    Row::legal(&[Fpromote, Fdemote], ANY).when(|op| op.ty != F16 && op.other != F16).needs(DOUBLE),
    Row::legal(&[Fpromote, Fdemote], ANY).when(|op| op.ty == F32 || op.other == F32).needs(FUSED),
    Row::legal(&[Fpromote, Fdemote], ANY).needs(ROUNDING),
    Row::legal(&[FcvtFromSint, FcvtFromUint], FLOATS).from(INTS).needs(FLOAT),
    Row::legal(&[FcvtFromSint, FcvtFromUint], &[F16]).from(INTS).needs(HALF_ARITHMETIC),
    Row::legal(&[FcvtToSintSat, FcvtToUintSat], &[I32]).from(FLOATS).needs(FLOAT),
    Row::legal(&[FcvtToSintSat, FcvtToUintSat], &[I32]).from(&[F16]).needs(HALF_ARITHMETIC),
    Row::legal(&[FcvtToSintSat, FcvtToUintSat], INTS).from(FLOATS).relaxed().needs(FLOAT),
];

static VECTOR: &[Row] = &[
    // Both units.
    Row::legal(&[Band, Bor, Bxor, Bnot], ANY),
    Row::legal(&[Iadd, Isub, Imul, Ineg, Iabs, Umulhi, Smulhi, Umin, Umax, Smin, Smax, Vicmp], INT_VECTORS),
    Row::legal(&[UaddSat, SaddSat, UsubSat, SsubSat, AvgRound, Clz, Cls], INT_VECTORS),
    Row::legal(&[Ishl, Ushr, Sshr, IshlLanes, UshrLanes, SshrLanes, SshrRound, SshlSat], INT_VECTORS),
    Row::legal(&[SqmulSat, SqmulRoundSat, Bswap, Narrow, Snarrow, Unarrow, Uunarrow], WIDE_LANES),
    Row::legal(&[Sdot2, Sdot4, Udot4], &[I32X4]),
    Row::legal(&[UwidenLow, UwidenHigh, SwidenLow, SwidenHigh], NARROW_LANES),
    Row::legal(&[Load, Store, Vselect, Extractlane, Insertlane, Shuffle, Swizzle], VECTORS),
    Row::legal(&[ZipLow, ZipHigh, UnzipEven, UnzipOdd], VECTORS),
    Row::legal(&[Reduce], INT_VECTORS).when(is_sum_or_extreme),
    Row::legal(&[VanyTrue, VallTrue], MASKS),
    Row::legal(&[Bmask], INT_VECTORS).when(from_own_mask),
    // NEON.
    Row::legal(&[Icmp, Popcnt, IaddPairwise, Uload, Sload, Istore, VanyTrue, VallTrue], INT_VECTORS).needs(NEON),
    Row::legal(&[Bitselect, Vselect, Fcopysign], ANY).needs(NEON),
    Row::legal(&[SwidenLow, SwidenHigh], &[M8X16, M16X8]).needs(NEON),
    Row::legal(&[Narrow], &[M16X8, M32X4]).needs(NEON),
    Row::legal(&[Narrow, Fma], &[F32X4]).needs(NEON | FUSED),
    Row::legal(&[FvpromoteLow, FvpromoteHigh], &[F16X8]).needs(NEON | FUSED),
    Row::legal(&[ZipThird, UnzipThird], VECTORS).needs(NEON),
    Row::legal(&[Permute], &[I8X16]).needs(NEON),
    Row::new(Action::Custom, &[Permute], ANY).needs(NEON),
    Row::legal(&[Fadd, Fsub, Fmul, Fdiv, Sqrt, Fneg, Fabs], &[F32X4]).needs(NEON),
    Row::legal(&[Fmin, Fmax, Fcmp, Vfcmp, Ceil, Floor, Trunc, Nearest], &[F32X4]).relaxed().needs(NEON),
    Row::legal(&[FcvtFromSint, FcvtFromUint], &[F32X4]).from(&[I32X4]).needs(NEON),
    Row::legal(&[FcvtToSintSat, FcvtToUintSat], &[I32X4]).from(&[F32X4]).needs(NEON),
    // Helium.
    Row::legal(&[Bitrev], INT_VECTORS).needs(HELIUM),
    Row::legal(&[UwidenEven, UwidenOdd, SwidenEven, SwidenOdd], NARROW_LANES).needs(HELIUM),
    Row::legal(&[NarrowInterleave], WIDE_LANES).needs(HELIUM),
    Row::new(Action::Custom, &[Reduce], ANY)
        .when(|op| op.ty.lane() == Lane::I64 && op.imm.reduce_op() == ReduceOp::Add)
        .needs(HELIUM),
    Row::legal(&[FirstLanes], MASKS).needs(HELIUM),
    Row::new(Action::Custom, &[Splat], MASKS).needs(HELIUM),
    Row::legal(&[VhighBits], &[I16, I32]).from(&[M8X16]).needs(HELIUM),
    Row::legal(&[MaskedReduce], INT_VECTORS).when(is_sum_or_extreme).needs(HELIUM),
    Row::legal(&[Permute, MaskedLoad, MaskedStore], VECTORS).needs(HELIUM),
    Row::legal(&[Uload, Sload, Istore, MaskedUload, MaskedSload, MaskedIstore], WIDE_LANES)
        .when(has_aligned_elements)
        .needs(HELIUM),
    Row::legal(&[Gather, Ugather, Scatter, Iscatter], &[I32X4, F32X4]).when(has_aligned_elements).needs(HELIUM),
    // With a constant stride at which the lanes' offsets fit a lane: up to 17 bytes, or 9362 for halfwords.
    Row::new(Action::Custom, &[StridedLoad, StridedStore], &[I8X16, I16X8, F16X8])
        .when(has_aligned_elements)
        .needs(HELIUM),
    Row::legal(&[Fadd, Fsub, Fmul, Fma, Fneg, Fabs, Ceil, Floor, Trunc, Nearest], FLOAT_VECTORS).needs(HELIUM_FLOAT),
    Row::legal(&[Fdiv, Sqrt, Narrow, NarrowInterleave], &[F32X4]).needs(HELIUM_FLOAT),
    Row::legal(&[FvpromoteLow, FvpromoteHigh, FvpromoteEven, FvpromoteOdd], &[F16X8]).needs(HELIUM_FLOAT),
    Row::legal(&[Fmin, Fmax, FminNum, FmaxNum], FLOAT_VECTORS).relaxed().needs(HELIUM_FLOAT),
    Row::legal(&[Vfcmp], FLOAT_VECTORS).when(may_flush).needs(HELIUM_FLOAT),
    Row::legal(&[Reduce, MaskedReduce], FLOAT_VECTORS).when(is_float_extreme).needs(HELIUM_FLOAT),
    Row::legal(&[FcvtFromSint, FcvtFromUint, FcvtToSintSat, FcvtToUintSat], ANY)
        .when(keeps_lane_width)
        .needs(HELIUM_FLOAT),
];

pub fn traits(cpu: &Cpu) -> Traits {
    let (vector_registers, vectors_in_flight) = match () {
        () if cpu.has(NEON) => (16, 4),
        () if cpu.has(HELIUM) => (8, 2),
        () => (0, 1),
    };
    Traits {
        pointer: I32,
        vector_bytes: if vector_registers > 0 { 16 } else { 0 },
        vector_registers,
        vectors_in_flight,
        // Helium's loads widen and its stores narrow with the lanes in order, which beats its top and bottom forms.
        widens_even_odd: false,
        any_lane_cost: if cpu.has(HELIUM) { 2 } else { 4 },
        moves_lanes_through_memory: false,
        vector_multiply_cost: 1,
        // Dividing by zero faults on M-profile where `CCR.DIV_0_TRP` is set, as some operating systems set it.
        division_faults: cpu.has(DIVIDE) && !cpu.has(A_PROFILE),
    }
}

impl Machine for Thumb {
    fn traits(&self) -> &Traits {
        &self.traits
    }

    fn type_action(&self, ty: Type) -> TypeAction {
        let has = |features| self.cpu.has(features);
        match ty.lane() {
            _ if ty.is_vector() && (ty.lane_bits() == 64 || !has(NEON | HELIUM)) => TypeAction::Scalarize,
            _ if ty.is_vector() && ty.bytes() < 16 => TypeAction::Widen,
            _ if ty.bytes() > 16 => TypeAction::Split,
            Lane::I64 => TypeAction::Split,
            Lane::F64 if !has(DOUBLE) => TypeAction::Soften,
            Lane::F16 | Lane::F32 if !has(FLOAT_REGISTERS) => TypeAction::Soften,
            _ => TypeAction::Legal,
        }
    }

    fn action(&self, op: &Operation) -> Action {
        let table = if op.ty.is_vector() || op.other.is_vector() { VECTOR } else { SCALAR };
        Row::look_up(table, self.cpu.features, op)
    }

    fn permutes_in_registers(&self) -> bool {
        !self.cpu.has(HELIUM)
    }

    fn complex_operations(&self, lane: Type) -> Option<ComplexOperations> {
        let operations = ComplexOperations { turned_sum: TURNED_SUM, half_product: HALF_PRODUCT };
        (self.cpu.has(HELIUM_FLOAT) && [F16, F32].contains(&lane)).then_some(operations)
    }

    fn widening(&self) -> Widening {
        if self.cpu.has(HELIUM) { Widening::WhileLoading } else { Widening::InRegisters }
    }

    fn custom(&self, b: &Builder, data: &InstData) -> Option<Args> {
        match data.opcode {
            Bitcast => Some(crate::prepare::bitcast_double(b, data)),
            Iadd => crate::products::long_multiply_add(b, data),
            Reduce => crate::products::long_sum_across(b, data),
            Sdot4 | Udot4 | Usdot4 => Some(crate::products::dot_bytes(b, data)),
            Splat => crate::prepare::uniform_mask(b, data),
            StridedLoad | StridedStore => crate::prepare::with_lane_offsets(b, data),
            _ => lanelift_arm_common::rewrite::permute_as_bytes(b, data),
        }
    }

    fn shuffle(&self, b: &Builder, shuffle: &Shuffle) -> Option<Value> {
        if self.cpu.has(HELIUM) { shuffles::for_helium(b, shuffle) } else { shuffles::for_neon(b, shuffle, 32) }
    }
}
