//! The opcode table. A row reads
//!
//! ```text
//! Variant = name<ty>[immediate](operands) -> [results] for class, properties;
//! ```
//!
//! and makes a variant of [`Opcode`], its [`OpcodeInfo`], a method of [`Builder`], and one of the public builder.
//! `<ty>` marks an opcode whose controlling type `T` no operand gives.
//! Rows marked `variadic` have their builder methods in `builder.rs`.

use super::Class::*;
use super::{OpcodeInfo, Props, Rule};
use crate::immediates::*;
use crate::types::{F16, F32, F64, F64X2, I8X16};
use crate::{Arg, Builder, Constant, FuncRef, Inst, Region, Type, Value};

macro_rules! first {
    ($first:expr $(, $rest:expr)*) => {
        $first
    };
}

macro_rules! builder_method {
    (variadic $($row:tt)*) => {};
    ($(#[$doc:meta])* $variant:ident $name:ident [$($ty:ident)?] [$($imm:ident $kind:ident)?] [$($arg:ident)*]
        [$($result:ident)*]) => {
        $(#[$doc])*
        pub fn $name(&self, $($ty: Type,)? $($imm: $kind,)? $($arg: impl Into<Arg>),*)
            -> builder_method!(@type $($result)*)
        {
            let (ty, imm) = (first!($(Some($ty),)? None), first!($(Imm::$kind($imm),)? Imm::None));
            builder_method!(@value self, (Opcode::$variant, ty, imm, &[$($arg.into()),*]), $($result)*)
        }
    };
    (@type) => { Inst };
    (@type $only:ident) => { Value };
    (@type $first:ident $second:ident) => { (Value, Value) };
    (@value $b:expr, $parts:tt,) => { $b.build $parts };
    (@value $b:expr, $parts:tt, $only:ident) => { $b.compute $parts };
    (@value $b:expr, $parts:tt, $first:ident $second:ident) => { $b.result_pair($b.build $parts) };
}

macro_rules! opcodes {
    ($(
        $(#[doc = $doc:literal])*
        $variant:ident = $name:ident $(<$ty:ident>)? $([$imm:ident: $kind:ident])? ($($arg:ident: $rule:ident),*)
            $($variadic:ident)? -> [$($result:ident),*] for $class:expr $(, $prop:ident)*;
    )*) => {
        /// An operation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Opcode { $($(#[doc = $doc])* $variant,)* }

        static ROWS: [OpcodeInfo; Opcode::ALL.len()] = [$(OpcodeInfo {
            name: spelling(stringify!($name)),
            class: $class,
            imm: first!($(ImmKind::$kind,)? ImmKind::None),
            args: &[$((stringify!($arg), Rule::$rule)),*],
            results: &[$(Rule::$result),*],
            props: Props(0 $(| Props::$prop.0)*),
        },)*];

        impl Opcode {
            /// Every opcode, in the table's order.
            pub const ALL: &'static [Opcode] = &[$(Opcode::$variant,)*];

            /// The opcode that IR text spells `name`.
            pub fn from_name(name: &str) -> Option<Opcode> {
                // Constants make the comparisons cheap: most differ in their length.
                $(if name == const { spelling(stringify!($name)) } { return Some(Opcode::$variant); })*
                None
            }

            /// The opcode's row.
            pub fn info(self) -> &'static OpcodeInfo {
                &ROWS[self as usize]
            }

            /// What the instruction does. This is apart from the row so that firmware does not carry it.
            pub fn doc(self) -> &'static str {
                match self { $(Opcode::$variant => concat!($($doc),*),)* }
            }
        }

        impl Builder<'_> {$(
            builder_method!($($variadic)? $(#[doc = $doc])* $variant $name [$($ty)?] [$($imm $kind)?] [$($arg)*]
                [$($result)*]);
        )*}
    };
}

/// Drops the underscore that keeps `return_` from being a keyword.
const fn spelling(name: &'static str) -> &'static str {
    if name.as_bytes()[name.len() - 1] == b'_' { name.split_at(name.len() - 1).0 } else { name }
}

/// Gives every row to the macro `$reader`. The public builder makes its methods from them too.
#[macro_export]
#[rustfmt::skip]
macro_rules! opcode_table { ($reader:ident) => { $reader! {
    // Constants

    /// An integer constant.
    Iconst = iconst<ty>[bits: Bits]() -> [T] for ScalarInt;
    /// A half-precision constant.
    F16const = f16const[bits: Bits]() -> [T] for Exactly(F16);
    /// A single-precision constant.
    F32const = f32const[bits: Bits]() -> [T] for Exactly(F32);
    /// A double-precision constant.
    F64const = f64const[bits: Bits]() -> [T] for Exactly(F64);
    /// A vector constant, lane 0 first. A mask's lanes are stored as wide as its data, all ones or zero.
    Vconst = vconst<ty>[bytes: Constant]() -> [T] for Vector;

    // Integers

    /// Wrapping sum.
    Iadd = iadd(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// Wrapping difference.
    Isub = isub(x: T, y: T) -> [T] for Int, LANEWISE;
    /// The low half of the product.
    Imul = imul(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// Wrapping negation.
    Ineg = ineg(x: T) -> [T] for Int, LANEWISE;
    /// Magnitude; the most negative number stays as it is.
    Iabs = iabs(x: T) -> [T] for Int, LANEWISE;
    /// The high half of the unsigned product.
    Umulhi = umulhi(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// The high half of the signed product.
    Smulhi = smulhi(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// Unsigned quotient. Traps if `y` is zero.
    Udiv = udiv(x: T, y: T) -> [T] for Int, LANEWISE, TRAPS;
    /// Signed quotient, rounded towards zero. Traps if `y` is zero or the quotient does not fit.
    Sdiv = sdiv(x: T, y: T) -> [T] for Int, LANEWISE, TRAPS;
    /// Unsigned remainder. Traps if `y` is zero.
    Urem = urem(x: T, y: T) -> [T] for Int, LANEWISE, TRAPS;
    /// Signed remainder, with the sign of `x`. Traps if `y` is zero.
    Srem = srem(x: T, y: T) -> [T] for Int, LANEWISE, TRAPS;
    /// Unsigned minimum.
    Umin = umin(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// Unsigned maximum.
    Umax = umax(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// Signed minimum.
    Smin = smin(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// Signed maximum.
    Smax = smax(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// Unsigned sum, clamped to the lane's range.
    UaddSat = uadd_sat(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// Signed sum, clamped to the lane's range.
    SaddSat = sadd_sat(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// Unsigned difference, clamped at zero.
    UsubSat = usub_sat(x: T, y: T) -> [T] for Int, LANEWISE;
    /// Signed difference, clamped to the lane's range.
    SsubSat = ssub_sat(x: T, y: T) -> [T] for Int, LANEWISE;
    /// Unsigned mean, rounded up. The sum is taken one bit wider, so it never wraps.
    AvgRound = avg_round(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// Product of two signed fractions with one integer bit, rounded half up and clamped.
    SqmulRoundSat = sqmul_round_sat(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// `sqmul_round_sat` that wraps. Only the square of the most negative number differs: it is that number.
    SqmulRound = sqmul_round(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// `sqmul_round_sat` that rounds down.
    SqmulSat = sqmul_sat(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// `sqmul_round` that rounds down.
    Sqmul = sqmul(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// Arithmetic right shift that rounds half up and never wraps. Each lane's amount is taken modulo its width.
    SshrRound = sshr_round(x: T, amounts: T) -> [T] for Int, LANEWISE;
    /// Left shift, clamped to the lane's signed range. Each lane's amount is taken modulo its width.
    SshlSat = sshl_sat(x: T, amounts: T) -> [T] for Int, LANEWISE;
    /// Takes each lane as two signed halves, and sums the products of those of `x` with those of `y`.
    Sdot2 = sdot2(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// `sdot2` of four signed quarters.
    Sdot4 = sdot4(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// `sdot2` of four unsigned quarters.
    Udot4 = udot4(x: T, y: T) -> [T] for Int, LANEWISE, COMMUTES;
    /// `sdot2` of four quarters, which are unsigned in `x` and signed in `y`.
    Usdot4 = usdot4(x: T, y: T) -> [T] for Int, LANEWISE;
    /// Wrapping sum, and whether it carried.
    UaddOverflow = uadd_overflow(x: T, y: T) -> [T, Bool] for ScalarInt, COMMUTES;
    /// Wrapping sum, and whether it overflowed as a signed number.
    SaddOverflow = sadd_overflow(x: T, y: T) -> [T, Bool] for ScalarInt, COMMUTES;
    /// Wrapping difference, and whether it borrowed.
    UsubOverflow = usub_overflow(x: T, y: T) -> [T, Bool] for ScalarInt;
    /// Wrapping difference, and whether it overflowed as a signed number.
    SsubOverflow = ssub_overflow(x: T, y: T) -> [T, Bool] for ScalarInt;
    /// Wrapping product, and whether the unsigned product does not fit.
    UmulOverflow = umul_overflow(x: T, y: T) -> [T, Bool] for ScalarInt, COMMUTES;
    /// Wrapping product, and whether the signed product does not fit.
    SmulOverflow = smul_overflow(x: T, y: T) -> [T, Bool] for ScalarInt, COMMUTES;
    /// `uadd_overflow`, with one more if `carry` is true.
    UaddOverflowCin = uadd_overflow_cin(x: T, y: T, carry: Bool) -> [T, Bool] for ScalarInt, COMMUTES;
    /// `sadd_overflow`, with one more if `carry` is true.
    SaddOverflowCin = sadd_overflow_cin(x: T, y: T, carry: Bool) -> [T, Bool] for ScalarInt, COMMUTES;
    /// `usub_overflow`, with one less if `borrow` is true.
    UsubOverflowBin = usub_overflow_bin(x: T, y: T, borrow: Bool) -> [T, Bool] for ScalarInt;
    /// `ssub_overflow`, with one less if `borrow` is true.
    SsubOverflowBin = ssub_overflow_bin(x: T, y: T, borrow: Bool) -> [T, Bool] for ScalarInt;
    /// Sum that traps if it carries.
    UaddOverflowTrap = uadd_overflow_trap[code: TrapCode](x: T, y: T) -> [T] for ScalarInt, TRAPS;

    // Bits

    /// Bitwise and.
    Band = band(x: T, y: T) -> [T] for Any, LANEWISE, COMMUTES;
    /// Bitwise or.
    Bor = bor(x: T, y: T) -> [T] for Any, LANEWISE, COMMUTES;
    /// Bitwise exclusive or.
    Bxor = bxor(x: T, y: T) -> [T] for Any, LANEWISE, COMMUTES;
    /// Bitwise complement.
    Bnot = bnot(x: T) -> [T] for Any, LANEWISE;
    /// The bits of `x` where `control` has ones, and of `y` elsewhere.
    Bitselect = bitselect(control: T, x: T, y: T) -> [T] for Any, LANEWISE;
    /// Left shift of every lane by one amount, taken modulo the lane's width.
    Ishl = ishl(x: T, amount: AnyInt) -> [T] for Int, LANEWISE;
    /// Logical right shift of every lane by one amount, taken modulo the lane's width.
    Ushr = ushr(x: T, amount: AnyInt) -> [T] for Int, LANEWISE;
    /// Arithmetic right shift of every lane by one amount, taken modulo the lane's width.
    Sshr = sshr(x: T, amount: AnyInt) -> [T] for Int, LANEWISE;
    /// Left rotation of every lane by one amount.
    Rotl = rotl(x: T, amount: AnyInt) -> [T] for Int, LANEWISE;
    /// Right rotation of every lane by one amount.
    Rotr = rotr(x: T, amount: AnyInt) -> [T] for Int, LANEWISE;
    /// `ishl` with an amount for each lane.
    IshlLanes = ishl_lanes(x: T, amounts: T) -> [T] for IntVector, LANEWISE;
    /// `ushr` with an amount for each lane.
    UshrLanes = ushr_lanes(x: T, amounts: T) -> [T] for IntVector, LANEWISE;
    /// `sshr` with an amount for each lane.
    SshrLanes = sshr_lanes(x: T, amounts: T) -> [T] for IntVector, LANEWISE;
    /// The number of leading zeros.
    Clz = clz(x: T) -> [T] for Int, LANEWISE;
    /// The number of bits after the sign bit that equal it.
    Cls = cls(x: T) -> [T] for Int, LANEWISE;
    /// The number of trailing zeros.
    Ctz = ctz(x: T) -> [T] for Int, LANEWISE;
    /// The number of ones.
    Popcnt = popcnt(x: T) -> [T] for Int, LANEWISE;
    /// Each lane's bits in reverse order.
    Bitrev = bitrev(x: T) -> [T] for Int, LANEWISE;
    /// Each lane's bytes in reverse order.
    Bswap = bswap(x: T) -> [T] for Int, LANEWISE;

    // Floats

    /// Sum.
    Fadd = fadd(x: T, y: T) -> [T] for Float, LANEWISE, COMMUTES, RELAXABLE;
    /// Difference.
    Fsub = fsub(x: T, y: T) -> [T] for Float, LANEWISE, RELAXABLE;
    /// Product.
    Fmul = fmul(x: T, y: T) -> [T] for Float, LANEWISE, COMMUTES, RELAXABLE;
    /// Quotient.
    Fdiv = fdiv(x: T, y: T) -> [T] for Float, LANEWISE, RELAXABLE;
    /// The exact remainder of the quotient rounded towards zero, with the sign of `x`.
    Frem = frem(x: T, y: T) -> [T] for Float, LANEWISE, RELAXABLE;
    /// `x * y + z` with one rounding, or with two if relaxed.
    Fma = fma(x: T, y: T, z: T) -> [T] for Float, LANEWISE, COMMUTES, RELAXABLE;
    /// Square root.
    Sqrt = sqrt(x: T) -> [T] for Float, LANEWISE, RELAXABLE;
    /// Flips the sign bit.
    Fneg = fneg(x: T) -> [T] for Float, LANEWISE;
    /// Clears the sign bit.
    Fabs = fabs(x: T) -> [T] for Float, LANEWISE;
    /// `x` with the sign bit of `y`.
    Fcopysign = fcopysign(x: T, y: T) -> [T] for Float, LANEWISE;
    /// Minimum. A NaN on either side gives a NaN, and -0 is less than +0.
    Fmin = fmin(x: T, y: T) -> [T] for Float, LANEWISE, COMMUTES, RELAXABLE;
    /// Maximum. A NaN on either side gives a NaN, and +0 is more than -0.
    Fmax = fmax(x: T, y: T) -> [T] for Float, LANEWISE, COMMUTES, RELAXABLE;
    /// `fmin` that ignores a NaN on one side. If relaxed, it may give either of two zeros.
    FminNum = fmin_num(x: T, y: T) -> [T] for Float, LANEWISE, COMMUTES, RELAXABLE;
    /// `fmax` that ignores a NaN on one side. If relaxed, it may give either of two zeros.
    FmaxNum = fmax_num(x: T, y: T) -> [T] for Float, LANEWISE, COMMUTES, RELAXABLE;
    /// Rounds up to an integer.
    Ceil = ceil(x: T) -> [T] for Float, LANEWISE, RELAXABLE;
    /// Rounds down to an integer.
    Floor = floor(x: T) -> [T] for Float, LANEWISE, RELAXABLE;
    /// Rounds towards zero to an integer.
    Trunc = trunc(x: T) -> [T] for Float, LANEWISE, RELAXABLE;
    /// Rounds to the nearest integer, ties to even.
    Nearest = nearest(x: T) -> [T] for Float, LANEWISE, RELAXABLE;
    /// e to the power `x`.
    Exp = exp(x: T) -> [T] for Float, LANEWISE, RELAXABLE, APPROXIMATE;
    /// 2 to the power `x`.
    Exp2 = exp2(x: T) -> [T] for Float, LANEWISE, RELAXABLE, APPROXIMATE;
    /// Natural logarithm.
    Log = log(x: T) -> [T] for Float, LANEWISE, RELAXABLE, APPROXIMATE;
    /// Logarithm to base 2.
    Log2 = log2(x: T) -> [T] for Float, LANEWISE, RELAXABLE, APPROXIMATE;
    /// Logarithm to base 10.
    Log10 = log10(x: T) -> [T] for Float, LANEWISE, RELAXABLE, APPROXIMATE;
    /// Sine of `x` radians.
    Sin = sin(x: T) -> [T] for Float, LANEWISE, RELAXABLE, APPROXIMATE;
    /// Cosine of `x` radians.
    Cos = cos(x: T) -> [T] for Float, LANEWISE, RELAXABLE, APPROXIMATE;
    /// `x` to the power `y`. A negative `x` needs a whole `y`.
    Pow = pow(x: T, y: T) -> [T] for Float, LANEWISE, RELAXABLE, APPROXIMATE;
    /// `x` to the signed integer power `n`, by repeated squaring.
    Powi = powi(x: T, n: Word) -> [T] for Float, LANEWISE, RELAXABLE, APPROXIMATE;

    // Comparison and choice

    /// Compares integers. Scalars give 0 or 1; vectors give zero or all ones in each lane.
    Icmp = icmp[cond: IntCC](x: T, y: T) -> [Truth] for Int, LANEWISE;
    /// Compares floats. Scalars give 0 or 1; vectors give zero or all ones in each lane.
    Fcmp = fcmp[cond: FloatCC](x: T, y: T) -> [Truth] for Float, LANEWISE, RELAXABLE;
    /// `x` if `test` is not zero, else `y`.
    Select = select(test: AnyInt, x: T, y: T) -> [T] for Any, LANEWISE;
    /// A `select` that never becomes a branch, and is not decided by a branch before it.
    SelectSpectreGuard = select_spectre_guard(test: AnyInt, x: T, y: T) -> [T] for Any, LANEWISE;
    /// All ones in each lane where `x`, an integer or a mask, is true; zero elsewhere.
    Bmask = bmask<ty>(x: AnyInts) -> [T] for Int, LANEWISE;

    // Masks

    /// Compares integer lanes, giving a mask.
    Vicmp = vicmp[cond: IntCC](x: T, y: T) -> [Mask] for IntVector, LANEWISE;
    /// Compares float lanes, giving a mask.
    Vfcmp = vfcmp[cond: FloatCC](x: T, y: T) -> [Mask] for FloatVector, LANEWISE, RELAXABLE;
    /// The lanes of `x` where `mask` is true, and of `y` elsewhere.
    Vselect = vselect(mask: Mask, x: T, y: T) -> [T] for Vector, LANEWISE;
    /// A mask that is true in the lanes below `count`, which is unsigned and may exceed their number.
    FirstLanes = first_lanes<ty>(count: Word) -> [T] for MaskVector;
    /// Whether any lane is true, or not zero.
    VanyTrue = vany_true(x: T) -> [Bool] for Vector;
    /// Whether every lane is true, or not zero.
    VallTrue = vall_true(x: T) -> [Bool] for Vector;
    /// The top bit of each lane, or each lane of a mask, lane 0 lowest. Lanes that do not fit are dropped.
    VhighBits = vhigh_bits<ty>(x: AnyVector) -> [T] for ScalarInt;

    // Conversions that keep the lanes

    /// Widens each lane with zeros.
    Uextend = uextend<ty>(x: Narrower) -> [T] for Int, LANEWISE;
    /// Widens each lane with copies of its sign, or a mask for wider data.
    Sextend = sextend<ty>(x: Narrower) -> [T] for IntOrMask, LANEWISE;
    /// Keeps each lane's low bits, or narrows a mask for narrower data.
    Ireduce = ireduce<ty>(x: Wider) -> [T] for IntOrMask, LANEWISE;
    /// Converts to wider floats, which is exact.
    Fpromote = fpromote<ty>(x: Narrower) -> [T] for Float, LANEWISE, RELAXABLE;
    /// Converts to narrower floats, rounding once to the nearest.
    Fdemote = fdemote<ty>(x: Wider) -> [T] for Float, LANEWISE, RELAXABLE;
    /// The float nearest to each signed integer.
    FcvtFromSint = fcvt_from_sint<ty>(x: AnyInts) -> [T] for Float, LANEWISE, RELAXABLE;
    /// The float nearest to each unsigned integer.
    FcvtFromUint = fcvt_from_uint<ty>(x: AnyInts) -> [T] for Float, LANEWISE, RELAXABLE;
    /// Rounds towards zero to a signed integer. Traps on a NaN, or if the result does not fit.
    FcvtToSint = fcvt_to_sint<ty>(x: AnyFloats) -> [T] for Int, LANEWISE, TRAPS;
    /// Rounds towards zero to an unsigned integer. Traps on a NaN, or if the result does not fit.
    FcvtToUint = fcvt_to_uint<ty>(x: AnyFloats) -> [T] for Int, LANEWISE, TRAPS;
    /// Rounds towards zero to a signed integer, clamped; a NaN gives 0. If relaxed, both cases give any value.
    FcvtToSintSat = fcvt_to_sint_sat<ty>(x: AnyFloats) -> [T] for Int, LANEWISE, RELAXABLE;
    /// Rounds towards zero to an unsigned integer, clamped; a NaN gives 0. If relaxed, both cases give any value.
    FcvtToUintSat = fcvt_to_uint_sat<ty>(x: AnyFloats) -> [T] for Int, LANEWISE, RELAXABLE;
    /// The same bits as another type, little-endian.
    Bitcast = bitcast<ty>(x: SameSize) -> [T] for Data;

    // Moving lanes

    /// `x` in every lane.
    Splat = splat<ty>(x: Lane) -> [T] for Vector, LANEWISE;
    /// `x` in lane 0, and zero in the others.
    ScalarToVector = scalar_to_vector<ty>(x: Lane) -> [T] for DataVector;
    /// One lane.
    Extractlane = extractlane[lane: Index](x: T) -> [Lane] for Vector;
    /// `x` with one lane replaced by `y`.
    Insertlane = insertlane[lane: Index](x: T, y: Lane) -> [T] for Vector;
    /// Bytes picked from `x` (0 to 15) and `y` (16 to 31) by constant indices.
    Shuffle = shuffle[indices: Constant](x: T, y: T) -> [T] for Exactly(I8X16);
    /// Bytes picked from `x`; an index above 15 gives zero.
    Swizzle = swizzle(x: T, indices: T) -> [T] for Exactly(I8X16);
    /// Lanes picked from `x`, each index taken modulo the number of lanes.
    Permute = permute(x: T, indices: Ints) -> [T] for DataVector;
    /// The low halves of `x` and `y`, interleaved: x0, y0, x1, y1 and so on.
    ZipLow = zip_low(x: T, y: T) -> [T] for DataVector;
    /// The high halves of `x` and `y`, interleaved.
    ZipHigh = zip_high(x: T, y: T) -> [T] for DataVector;
    /// The even lanes of `x`, then those of `y`.
    UnzipEven = unzip_even(x: T, y: T) -> [T] for DataVector;
    /// The odd lanes of `x`, then those of `y`.
    UnzipOdd = unzip_odd(x: T, y: T) -> [T] for DataVector;
    /// Third number 0, 1 or 2 of x0, y0, z0, x1, y1, z1 and so on.
    ZipThird = zip_third[third: Index](x: T, y: T, z: T) -> [T] for DataVector;
    /// Every third lane of `x`, `y` and `z` laid end to end, from lane 0, 1 or 2 on.
    UnzipThird = unzip_third[first: Index](x: T, y: T, z: T) -> [T] for DataVector;
    /// The sums of neighbouring lanes of `x`, then those of `y`.
    IaddPairwise = iadd_pairwise(x: T, y: T) -> [T] for IntVector;
    /// Combines `start` with each lane in turn; in any order if relaxed.
    Reduce = reduce[op: ReduceOp](start: Lane, x: T) -> [Lane] for DataVector, RELAXABLE;
    /// `reduce` over the lanes where `mask` is true.
    MaskedReduce = masked_reduce[op: ReduceOp](start: Lane, x: T, mask: Mask) -> [Lane] for DataVector, RELAXABLE;

    // Changing the lane width within a register's size

    /// The low half of the lanes, zero-extended.
    UwidenLow = uwiden_low(x: T) -> [Widened] for IntVector;
    /// The low half of the lanes, sign-extended.
    SwidenLow = swiden_low(x: T) -> [Widened] for IntOrMaskVector;
    /// The low half of the lanes, as wider floats.
    FvpromoteLow = fvpromote_low(x: T) -> [Widened] for FloatVector, RELAXABLE;
    /// The high half of the lanes, zero-extended.
    UwidenHigh = uwiden_high(x: T) -> [Widened] for IntVector;
    /// The high half of the lanes, sign-extended.
    SwidenHigh = swiden_high(x: T) -> [Widened] for IntOrMaskVector;
    /// The high half of the lanes, as wider floats.
    FvpromoteHigh = fvpromote_high(x: T) -> [Widened] for FloatVector, RELAXABLE;
    /// The even lanes, zero-extended.
    UwidenEven = uwiden_even(x: T) -> [Widened] for IntVector;
    /// The even lanes, sign-extended.
    SwidenEven = swiden_even(x: T) -> [Widened] for IntOrMaskVector;
    /// The even lanes, as wider floats.
    FvpromoteEven = fvpromote_even(x: T) -> [Widened] for FloatVector, RELAXABLE;
    /// The odd lanes, zero-extended.
    UwidenOdd = uwiden_odd(x: T) -> [Widened] for IntVector;
    /// The odd lanes, sign-extended.
    SwidenOdd = swiden_odd(x: T) -> [Widened] for IntOrMaskVector;
    /// The odd lanes, as wider floats.
    FvpromoteOdd = fvpromote_odd(x: T) -> [Widened] for FloatVector, RELAXABLE;
    /// The lanes of `x`, then those of `y`, each as by `ireduce` or `fdemote`.
    Narrow = narrow(x: T, y: T) -> [Narrowed] for Vector, RELAXABLE;
    /// As `narrow`, but `x` gives the even lanes and `y` the odd ones.
    NarrowInterleave = narrow_interleave(x: T, y: T) -> [Narrowed] for Vector, RELAXABLE;
    /// As `narrow`, but signed lanes are clamped to the signed range.
    Snarrow = snarrow(x: T, y: T) -> [Narrowed] for IntVector;
    /// As `narrow`, but signed lanes are clamped to the unsigned range.
    Unarrow = unarrow(x: T, y: T) -> [Narrowed] for IntVector;
    /// As `narrow`, but unsigned lanes are clamped to the unsigned range.
    Uunarrow = uunarrow(x: T, y: T) -> [Narrowed] for IntVector;
    /// Both lanes as narrower floats, then two zeros.
    Fvdemote = fvdemote(x: T) -> [Narrowed] for Exactly(F64X2), RELAXABLE;

    // Memory

    /// The address of a byte in a stack slot.
    StackAddr = stack_addr<ty>[at: SlotOffset]() -> [T] for Address;
    /// Reads little-endian memory, at any alignment unless a flag promises one.
    Load = load<ty>[offset: Offset](address: Addr) -> [T] for Data, READS, TRAPS;
    /// Reads narrower lanes and zero-extends them.
    Uload = uload<ty>[from: Narrow](address: Addr) -> [T] for Int, READS, TRAPS;
    /// Reads narrower lanes and sign-extends them.
    Sload = sload<ty>[from: Narrow](address: Addr) -> [T] for Int, READS, TRAPS;
    /// Writes little-endian memory, at any alignment unless a flag promises one.
    Store = store[offset: Offset](x: T, address: Addr) -> [] for Data, WRITES, TRAPS;
    /// Writes the low bits of each lane.
    Istore = istore[to: Narrow](x: T, address: Addr) -> [] for Int, WRITES, TRAPS;
    /// `load` of the lanes where `mask` is true. The others are zero and cannot fault.
    MaskedLoad = masked_load<ty>[offset: Offset](address: Addr, mask: Mask) -> [T] for DataVector, READS, TRAPS;
    /// `uload` under a mask.
    MaskedUload = masked_uload<ty>[from: Narrow](address: Addr, mask: Mask) -> [T] for IntVector, READS, TRAPS;
    /// `sload` under a mask.
    MaskedSload = masked_sload<ty>[from: Narrow](address: Addr, mask: Mask) -> [T] for IntVector, READS, TRAPS;
    /// `store` of the lanes where `mask` is true. The others' memory is not touched.
    MaskedStore = masked_store[offset: Offset](x: T, address: Addr, mask: Mask) -> [] for DataVector, WRITES, TRAPS;
    /// `istore` under a mask.
    MaskedIstore = masked_istore[to: Narrow](x: T, address: Addr, mask: Mask) -> [] for IntVector, WRITES, TRAPS;
    /// `masked_load` with each lane at its own signed byte offset from `address`.
    Gather = gather<ty>[offset: Offset](address: Addr, offsets: Words, mask: Mask) -> [T] for DataVector, READS, TRAPS;
    /// `gather` of narrower lanes, zero-extended.
    Ugather = ugather<ty>[from: Narrow](address: Addr, offsets: Words, mask: Mask) -> [T] for IntVector, READS, TRAPS;
    /// `masked_store` with each lane at its own signed byte offset. Where lanes overlap, the highest wins.
    Scatter = scatter[offset: Offset](x: T, address: Addr, offsets: Words, mask: Mask) -> [] for DataVector, WRITES, TRAPS;
    /// `scatter` of the low bits of each lane.
    Iscatter = iscatter[to: Narrow](x: T, address: Addr, offsets: Words, mask: Mask) -> [] for IntVector, WRITES, TRAPS;
    /// `gather` with lane i at `i * stride` bytes.
    StridedLoad = strided_load<ty>[offset: Offset](address: Addr, stride: Word, mask: Mask) -> [T] for DataVector, READS, TRAPS;
    /// `scatter` with lane i at `i * stride` bytes.
    StridedStore = strided_store[offset: Offset](x: T, address: Addr, stride: Word, mask: Mask) -> [] for DataVector, WRITES, TRAPS;
    /// A sequentially consistent read. Every atomic access must be aligned.
    AtomicLoad = atomic_load<ty>(address: Addr) -> [T] for ScalarInt, READS, WRITES, TRAPS;
    /// A sequentially consistent write.
    AtomicStore = atomic_store(x: T, address: Addr) -> [] for ScalarInt, READS, WRITES, TRAPS;
    /// Combines memory with `x` atomically, and gives what it held.
    AtomicRmw = atomic_rmw[op: AtomicOp](address: Addr, x: T) -> [T] for ScalarInt, READS, WRITES, TRAPS;
    /// Writes `x` if memory holds `expected`, atomically, and gives what it held.
    AtomicCas = atomic_cas(address: Addr, expected: T, x: T) -> [T] for ScalarInt, READS, WRITES, TRAPS;
    /// `atomic_cas` of 64 bits, each value given as its low and high half, for targets with 32-bit registers.
    AtomicCasPair = atomic_cas_pair(address: Addr, expected_low: Word, expected_high: Word, low: Word, high: Word)
        -> [Word, Word] for Untyped, READS, WRITES, TRAPS;
    /// No access moves across this, as any thread sees it.
    Fence = fence() -> [] for Untyped, READS, WRITES;

    // Control

    /// Goes to the block's one edge.
    Jump = jump() variadic -> [] for Untyped, TERMINATOR;
    /// Takes the block's first edge if `test` is not zero, else the second.
    Brif = brif(test: T) variadic -> [] for ScalarInt, TERMINATOR;
    /// Takes the edge of the table at `index`, or the default past its end. The default is the block's first edge.
    BrTable = br_table(index: Word) variadic -> [] for Untyped, TERMINATOR;
    /// Leaves the function with its results.
    Return = return_() variadic -> [] for Untyped, TERMINATOR, VARIADIC;
    /// Stops the program.
    Trap = trap[code: TrapCode]() -> [] for Untyped, TERMINATOR, TRAPS;
    /// Traps if `test` is zero.
    Trapz = trapz[code: TrapCode](test: T) -> [] for ScalarInt, TRAPS;
    /// Traps if `test` is not zero.
    Trapnz = trapnz[code: TrapCode](test: T) -> [] for ScalarInt, TRAPS;
    /// Calls a named function.
    Call = call[callee: FuncRef]() variadic -> [] for Untyped, READS, WRITES, TRAPS, VARIADIC;
    /// Calls the function at an address.
    CallIndirect = call_indirect[signature: SigRef](callee: T) variadic -> [] for Address, READS, WRITES, TRAPS, VARIADIC;
    /// The address of a named function.
    FuncAddr = func_addr<ty>[callee: FuncRef]() -> [T] for Address;
    /// A pure operation that one backend made for itself. It cannot be interpreted or compiled for another.
    TargetOp = target_op<ty>[op: Native]() variadic -> [] for Any, VARIADIC;

    // Kernels

    /// A fact about this invocation.
    Builtin = builtin[which: Builtin]() -> [Word] for Untyped, KERNEL;
    /// `base + index * stride` on unsigned numbers, clamped to 2^32 - 1, so that a wild index stays out of range.
    IndexOffset = index_offset[stride: Index](base: Word, index: Word) -> [Word] for Untyped, KERNEL;
    /// The size of a region.
    RegionBytes = region_bytes[region: Region]() -> [Word] for Untyped, KERNEL;
    /// Reads a region at a multiple of the type's size. Gives zero if any byte is out of range.
    RegionLoad = region_load<ty>[at: Access](offset: Word) -> [T] for Scalar, KERNEL, READS;
    /// Writes a region at a multiple of the type's size. Does nothing if any byte is out of range.
    RegionStore = region_store[at: Access](x: T, offset: Word) -> [] for Scalar, KERNEL, WRITES;
    /// `atomic_rmw` on a region. Out of range, it gives zero.
    RegionAtomicRmw = region_atomic_rmw[update: Update](offset: Word, x: T) -> [T] for Scalar, KERNEL, READS, WRITES;
    /// `atomic_cas` on a region. Out of range, it gives zero.
    RegionAtomicCas = region_atomic_cas[at: Access](offset: Word, expected: T, x: T) -> [T] for ScalarInt, KERNEL, READS, WRITES;
    /// `region_bytes` for one element of a region that stands for several buffers.
    ElementBytes = element_bytes[region: Region](element: Word) -> [Word] for Untyped, KERNEL;
    /// `region_load` from such an element.
    ElementLoad = element_load<ty>[at: Access](offset: Word, element: Word) -> [T] for Scalar, KERNEL, READS;
    /// `region_store` to such an element.
    ElementStore = element_store[at: Access](x: T, offset: Word, element: Word) -> [] for Scalar, KERNEL, WRITES;
    /// `region_atomic_rmw` on such an element.
    ElementAtomicRmw = element_atomic_rmw[update: Update](offset: Word, x: T, element: Word) -> [T] for Scalar, KERNEL, READS, WRITES;
    /// `region_atomic_cas` on such an element.
    ElementAtomicCas = element_atomic_cas[at: Access](offset: Word, expected: T, x: T, element: Word) -> [T] for ScalarInt, KERNEL, READS, WRITES;
    /// Waits for the rest of the workgroup.
    Barrier = barrier() -> [] for Untyped, KERNEL, READS, WRITES, CONVERGENT;
    /// Orders the subgroup's accesses to memory.
    SubgroupBarrier = subgroup_barrier() -> [] for Untyped, KERNEL, READS, WRITES, CONVERGENT;
    /// Combines `x` over the active invocations of this one's cluster, in any order.
    SubgroupReduce = subgroup_reduce[how: Cluster](x: T) -> [T] for Scalar, KERNEL, CONVERGENT, RELAXABLE;
    /// Combines `x` over the active invocations up to and including this one.
    SubgroupScan = subgroup_scan[op: ReduceOp](x: T) -> [T] for Scalar, KERNEL, CONVERGENT, RELAXABLE;
    /// Combines `x` over the active invocations before this one; the first gets the identity.
    SubgroupScanBefore = subgroup_scan_before[op: ReduceOp](x: T) -> [T] for Scalar, KERNEL, CONVERGENT, RELAXABLE;
    /// One bit for each of 32 invocations, from `32 * word` on: set if it is active and its `test` is true.
    SubgroupBallot = subgroup_ballot[word: Index](test: Bool) -> [Word] for Untyped, KERNEL, CONVERGENT;
    /// `x` as another invocation has it; some value if that one is not active.
    SubgroupShuffle = subgroup_shuffle(x: T, from: Word) -> [T] for Scalar, KERNEL, CONVERGENT;
    /// `x` as the first active invocation has it.
    SubgroupFirst = subgroup_first(x: T) -> [T] for Scalar, KERNEL, CONVERGENT;
}}}

opcode_table!(opcodes);
