//! Integer arithmetic, apart from division.

use lanelift_ir::IntCC::*;
use lanelift_ir::Opcode::*;
use lanelift_ir::{Args, InstData, IntCC, Type, Value};

use super::Expander;

pub fn expand(b: &Expander, data: &InstData) -> Option<Value> {
    let (ty, x) = (data.ty, *data.args.first()?);
    let y = *data.args.get(1).unwrap_or(&x);
    let keep_if = |cond: IntCC| b.choose(b.compare(cond, x, y), x, y);
    Some(match data.opcode {
        Ineg => b.isub(0, x),
        Iabs => b.negate_where(b.sign_fill(x), x),
        Umin => keep_if(Ult),
        Umax => keep_if(Ugt),
        Smin => keep_if(Slt),
        Smax => keep_if(Sgt),
        UaddSat => b.iadd(b.umin(x, b.bnot(y)), y),
        UsubSat => b.isub(b.umax(x, y), y),
        SaddSat | SsubSat => {
            let (wrapped, overflow) = signed_overflow(b, data.opcode == SsubSat, x, y, None);
            b.choose(overflow, b.bxor(b.sign_fill(x), ty.sign_bit() - 1), wrapped)
        }
        AvgRound => b.isub(b.bor(x, y), b.ushr(b.bxor(x, y), 1)),
        Imul if ty.is_vector() && ty.lane_bits() == 8 => byte_product(b, x, y),
        Umulhi | Smulhi => match wider_product_type(b, ty) {
            Some(wide) => b.in_wider_integers(data, wide)?,
            None if data.opcode == Umulhi => high_product_by_halves(b, x, y),
            // Reading a negative factor as unsigned adds the other factor to the high half.
            None => b.isub(b.umulhi(x, y), b.iadd(b.band(b.sign_fill(x), y), b.band(b.sign_fill(y), x))),
        },
        _ => return None,
    })
}

pub fn wider_product_type(b: &Expander, ty: Type) -> Option<Type> {
    let wide = ty.with_lane_bits(if ty.is_vector() { ty.lane_bits() * 2 } else { (ty.lane_bits() * 2).max(32) })?;
    (wide.lane_bits() <= 32 || b.selects(Imul, wide)).then_some(wide)
}

fn high_product_by_halves(b: &Expander, x: Value, y: Value) -> Value {
    let half = b.ty(x).lane_bits() / 2;
    let low = |value| b.band(value, (1u64 << half) - 1);
    let high = |value| b.ushr(value, half);
    let (x_low, x_high, y_low, y_high) = (low(x), high(x), low(y), high(y));
    let first = b.iadd(b.imul(x_high, y_low), high(b.imul(x_low, y_low)));
    let second = b.iadd(b.imul(x_low, y_high), low(first));
    b.iadd(b.iadd(b.imul(x_high, y_high), high(first)), high(second))
}

/// Multiplies even and odd bytes in the halves that hold them.
fn byte_product(b: &Expander, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let pairs = ty.widened().expect("a byte vector has pairs");
    let (x, y) = (b.bitcast(pairs, x), b.bitcast(pairs, y));
    let odd = b.imul(b.ushr(x, 8), b.band(y, 0xff00));
    b.bitcast(ty, b.bor(b.band(b.imul(x, y), 0xff), odd))
}

/// The wrapped sum or difference, and whether its sign is wrong.
fn signed_overflow(b: &Expander, subtracts: bool, x: Value, y: Value, carry: Option<Value>) -> (Value, Value) {
    let opcode = if subtracts { Isub } else { Iadd };
    let wrapped = carry.into_iter().fold(b.op(opcode, &[x, y]), |sum, carry| b.op(opcode, &[sum, carry]));
    let other = b.bxor(y, if subtracts { x } else { wrapped });
    (wrapped, b.compare(Slt, b.band(b.bxor(x, wrapped), other), 0))
}

/// The opcodes that give a wrapped result and a flag.
pub fn overflowing(b: &Expander, data: &InstData) -> Option<Args> {
    let (x, y) = (data.args[0], data.args[1]);
    let carry = data.args.get(2).map(|&carry| b.uresize(data.ty, b.is_not_zero(carry)));
    let (wrapped, overflow) = match (data.opcode, carry) {
        (UaddOverflow, _) => {
            let sum = b.iadd(x, y);
            (sum, b.icmp(Ult, sum, x))
        }
        (UsubOverflow, _) => (b.isub(x, y), b.icmp(Ult, x, y)),
        (UaddOverflowCin, Some(carry)) => {
            let (sum, first) = b.uadd_overflow(x, y);
            let (sum, second) = b.uadd_overflow(sum, carry);
            (sum, b.bor(first, second))
        }
        (UsubOverflowBin, Some(borrow)) => {
            let (difference, first) = b.usub_overflow(x, y);
            let (difference, second) = b.usub_overflow(difference, borrow);
            (difference, b.bor(first, second))
        }
        (SaddOverflow | SaddOverflowCin, _) => signed_overflow(b, false, x, y, carry),
        (SsubOverflow | SsubOverflowBin, _) => signed_overflow(b, true, x, y, carry),
        (UmulOverflow, _) => (b.imul(x, y), b.is_not_zero(b.umulhi(x, y))),
        (SmulOverflow, _) => {
            let product = b.imul(x, y);
            (product, b.icmp(Ne, b.smulhi(x, y), b.sign_fill(product)))
        }
        _ => return None,
    };
    Some(Args::from_slice(&[wrapped, overflow]))
}
