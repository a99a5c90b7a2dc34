//! One lane of each lanewise opcode.

use lanelift_ir::target::Operation;
use lanelift_ir::{AtomicOp, Flags, IntCC, Opcode, TrapCode, Type};

use crate::{NoValue, float};

/// One lane of the result of a lanewise opcode, given that lane of each vector operand and all of each scalar one.
///
/// The approximate opcodes are left to [`crate::approximate`]. A division flagged `notrap` gives 0 where it would trap.
pub fn lane(op: &Operation, args: &[u64]) -> Result<u64, NoValue> {
    use Opcode::*;
    let ty = op.ty;
    let arg = |index: usize| args.get(index).copied().unwrap_or(0);
    let (x, y, z) = (arg(0), arg(1), arg(2));
    let (signed_x, signed_y) = (ty.signed(x), ty.signed(y));
    let (wide_x, wide_y) = (i128::from(signed_x), i128::from(signed_y));
    let bits = ty.lane_bits();
    let amount = y as u32 & (bits - 1);
    let clamp = |value: i128| value.clamp(-i128::from(ty.sign_bit()), i128::from(ty.sign_bit() - 1)) as u64;
    let result = match op.opcode {
        Iadd => x.wrapping_add(y),
        Isub => x.wrapping_sub(y),
        Imul => x.wrapping_mul(y),
        Ineg => x.wrapping_neg(),
        Iabs => signed_x.unsigned_abs(),
        Umulhi => ((u128::from(x) * u128::from(y)) >> bits) as u64,
        Smulhi => ((wide_x * wide_y) >> bits) as u64,
        Udiv | Sdiv | Urem | Srem => match divide(op.opcode, ty, x, y) {
            Err(_) if op.flags.has(Flags::NOTRAP) => 0,
            result => result.map_err(NoValue::Trap)?,
        },
        Umin => x.min(y),
        Umax => x.max(y),
        Smin => signed_x.min(signed_y) as u64,
        Smax => signed_x.max(signed_y) as u64,
        UaddSat => x.saturating_add(y).min(ty.lane_ones()),
        UsubSat => x.saturating_sub(y),
        SaddSat => clamp(wide_x + wide_y),
        SsubSat => clamp(wide_x - wide_y),
        AvgRound => (x | y) - ((x ^ y) >> 1),
        SqmulRoundSat => clamp((wide_x * wide_y + (1 << (bits - 2))) >> (bits - 1)),
        SqmulRound => ((wide_x * wide_y + (1 << (bits - 2))) >> (bits - 1)) as u64,
        SqmulSat => clamp((wide_x * wide_y) >> (bits - 1)),
        Sqmul => ((wide_x * wide_y) >> (bits - 1)) as u64,
        SshrRound => ((signed_x >> amount) as u64).wrapping_add(x << 1 >> amount & 1),
        SshlSat => clamp(wide_x << amount),
        Sdot2 => dot(x, y, bits / 2, 2, [true; 2]),
        Sdot4 | Udot4 | Usdot4 => dot(x, y, bits / 4, 4, [op.opcode == Sdot4, op.opcode != Udot4]),

        Band => x & y,
        Bor => x | y,
        Bxor => x ^ y,
        Bnot => !x,
        Bitselect => x & y | !x & z,
        Ishl | IshlLanes => x << amount,
        Ushr | UshrLanes => x >> amount,
        Sshr | SshrLanes => (signed_x >> amount) as u64,
        Rotl => x << amount | x >> ((bits - amount) % bits),
        Rotr => x >> amount | x << ((bits - amount) % bits),
        Clz => u64::from(x.leading_zeros() + bits - 64),
        Cls => u64::from((signed_x ^ signed_x >> 63).leading_zeros() + bits - 65),
        Ctz => u64::from(x.trailing_zeros().min(bits)),
        Popcnt => u64::from(x.count_ones()),
        Bitrev => x.reverse_bits() >> (64 - bits),
        Bswap => x.swap_bytes() >> (64 - bits),

        Icmp | Vicmp => truth(ty, compare(op.imm.int_cc(), ty, x, y)),
        Fcmp | Vfcmp => truth(ty, float::compare(op.imm.float_cc(), ty, x, y)),
        Select | SelectSpectreGuard | Vselect if x != 0 => y,
        Select | SelectSpectreGuard | Vselect => z,
        Bmask => u64::from(x != 0).wrapping_neg(),
        Splat if ty.is_mask() => truth(ty, x != 0),
        Splat | Uextend | Ireduce => x,
        Sextend => op.other.signed(x) as u64,
        _ => float::exact(op, x, y, z)?,
    };
    Ok(result & ty.lane_ones())
}

/// True is 1 for a scalar, and all ones in a vector's lane.
pub(crate) fn truth(ty: Type, holds: bool) -> u64 {
    u64::from(holds) * if ty.is_vector() { ty.lane_ones() } else { 1 }
}

/// The sum of the products of the first `count` pieces of `bits` each.
fn dot(x: u64, y: u64, bits: u32, count: u32, are_signed: [bool; 2]) -> u64 {
    let piece = |whole: u64, index: u32, is_signed: bool| {
        let top = whole << (64 - bits * (index + 1));
        if is_signed { (top as i64 >> (64 - bits)) as u64 } else { top >> (64 - bits) }
    };
    (0..count)
        .map(|index| piece(x, index, are_signed[0]).wrapping_mul(piece(y, index, are_signed[1])))
        .fold(0, u64::wrapping_add)
}

fn divide(opcode: Opcode, ty: Type, x: u64, y: u64) -> Result<u64, TrapCode> {
    match opcode {
        _ if y == 0 => Err(TrapCode::DIVISION_BY_ZERO),
        Opcode::Udiv => Ok(x / y),
        Opcode::Urem => Ok(x % y),
        Opcode::Sdiv if x == ty.sign_bit() && y == ty.lane_ones() => Err(TrapCode::INTEGER_OVERFLOW),
        Opcode::Sdiv => Ok(ty.signed(x).wrapping_div(ty.signed(y)) as u64),
        _ => Ok(ty.signed(x).wrapping_rem(ty.signed(y)) as u64),
    }
}

fn compare(condition: IntCC, ty: Type, x: u64, y: u64) -> bool {
    let order = if condition.is_signed() { ty.signed(x).cmp(&ty.signed(y)) } else { x.cmp(&y) };
    match condition {
        IntCC::Eq => order.is_eq(),
        IntCC::Ne => order.is_ne(),
        IntCC::Slt | IntCC::Ult => order.is_lt(),
        IntCC::Sle | IntCC::Ule => order.is_le(),
        IntCC::Sgt | IntCC::Ugt => order.is_gt(),
        IntCC::Sge | IntCC::Uge => order.is_ge(),
    }
}

/// The wrapped result of one of the `_overflow` opcodes, and whether it overflowed. `None` for any other opcode.
pub fn overflowing(opcode: Opcode, ty: Type, args: &[u64]) -> Option<(u64, bool)> {
    use Opcode::*;
    let signed = matches!(opcode, SaddOverflow | SsubOverflow | SmulOverflow | SaddOverflowCin | SsubOverflowBin);
    let widen = |bits: u64| if signed { i128::from(ty.signed(bits)) } else { i128::from(bits) };
    let (x, y) = (widen(*args.first()?), widen(*args.get(1)?));
    let carry = i128::from(args.get(2).is_some_and(|&carry| carry != 0));
    let exact = match opcode {
        UaddOverflow | SaddOverflow | UaddOverflowCin | SaddOverflowCin | UaddOverflowTrap => x + y + carry,
        UsubOverflow | SsubOverflow | UsubOverflowBin | SsubOverflowBin => x - y - carry,
        // A product that wraps even here turns negative, and so still counts as an overflow.
        UmulOverflow | SmulOverflow => x.wrapping_mul(y),
        _ => return None,
    };
    let wrapped = exact as u64 & ty.lane_ones();
    Some((wrapped, widen(wrapped) != exact))
}

/// An opcode that takes two lanes of type `ty` and cannot trap.
pub(crate) fn combine(opcode: Opcode, ty: Type, x: u64, y: u64) -> u64 {
    lane(&Operation::new(opcode, ty), &[x, y]).expect("the opcode is lanewise and does not trap")
}

/// What an atomic update leaves in memory that held `old`.
pub(crate) fn update(op: AtomicOp, ty: Type, old: u64, x: u64) -> u64 {
    op.updated(old, x, |opcode, args| lane(&Operation::new(opcode, ty), args).expect("an update does not trap"))
}
