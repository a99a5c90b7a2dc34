//! What the rules can tell about a value from the few instructions that make it.

use core::cell::Cell;

use lanelift_ir::Opcode::*;
use lanelift_ir::{Function, Value};

/// How many instructions back to look for comparisons.
const DEPTH: u32 = 4;
/// How many instructions to look at for one bound.
const BUDGET: u32 = 48;

fn spend(budget: &Cell<u32>) -> bool {
    budget.replace(budget.get().saturating_sub(1)) > 0
}

/// Whether `value` is a comparison, or logic on comparisons, and so is cheapest to make as a predicate.
pub fn is_boolean(func: &Function, value: Value) -> bool {
    fn look(func: &Function, value: Value, depth: u32) -> bool {
        func.def(value).is_some_and(|data| match data.opcode {
            Icmp | Fcmp | VanyTrue | VallTrue => true,
            Bxor if depth > 0 && func.constant(data.args[1]) == Some(1) => look(func, data.args[0], depth - 1),
            Band | Bor | Bxor => depth > 0 && data.args.iter().all(|&arg| look(func, arg, depth - 1)),
            _ => false,
        })
    }
    look(func, value, DEPTH)
}

/// A number that no lane of `value` exceeds, as unsigned.
pub fn upper_bound(func: &Function, value: Value) -> u64 {
    fn look(func: &Function, value: Value, budget: &Cell<u32>) -> u64 {
        let ty = func.ty(value);
        let (ones, data) = (ty.lane_ones(), func.def(value).filter(|_| spend(budget)));
        let Some(data) = data.filter(|_| func.constant(value).is_none()) else {
            return func.constant(value).unwrap_or(ones);
        };
        let bound = |index: usize| look(func, data.args[index], budget);
        match data.opcode {
            Band | Umin => bound(0).min(bound(1)),
            Smin if func.args_of(data.args[0], Smax).is_some_and(|args| func.constant(args[1]) == Some(0))
                && bound(1) < ty.sign_bit() =>
            {
                bound(1)
            }
            Ushr => bound(0) >> func.constant(data.args[1]).map_or(0, |amount| amount % u64::from(ty.lane_bits())),
            Iadd => bound(0).saturating_add(bound(1)).min(ones),
            Imul => bound(0).saturating_mul(bound(1)).min(ones),
            Uextend | UwidenEven | UwidenOdd | UwidenLow | UwidenHigh | Splat => bound(0),
            Ishl => func
                .constant(data.args[1])
                .and_then(|amount| bound(0).checked_mul(1 << (amount % u64::from(ty.lane_bits()))))
                .map_or(ones, |bound| bound.min(ones)),
            Uload => data.memory_type().lane_ones(),
            Clz | Ctz | Popcnt => ty.lane_bits().into(),
            _ => ones,
        }
    }
    look(func, value, &Cell::new(BUDGET))
}

/// How many bits suffice for each lane of `value` as a signed number.
pub fn signed_bits(func: &Function, value: Value) -> u32 {
    fn look(func: &Function, value: Value, budget: &Cell<u32>) -> u32 {
        let ty = func.ty(value);
        if let Some(bits) = func.constant(value) {
            return 65 - (ty.signed(bits) ^ ty.signed(bits) >> 63).leading_zeros();
        }
        let Some(data) = func.def(value).filter(|_| spend(budget)) else { return ty.lane_bits() };
        let bits = |index: usize| look(func, data.args[index], budget);
        let needed = match data.opcode {
            Sextend | SwidenEven | SwidenOdd | SwidenLow | SwidenHigh | Splat | Ireduce => bits(0),
            Sload => data.memory_type().lane_bits(),
            Iadd | Isub => bits(0).max(bits(1)) + 1,
            Imul => bits(0) + bits(1),
            _ => 65 - upper_bound(func, value).leading_zeros(),
        };
        needed.min(ty.lane_bits())
    }
    look(func, value, &Cell::new(BUDGET))
}

/// The scalar, or the constant vector, that gives every lane of `value`.
pub fn uniform(func: &Function, value: Value) -> Option<Value> {
    func.constant(value).map(|_| value).or_else(|| func.args_of(value, Splat).map(|args| args[0]))
}

/// If `value` is the even or odd lanes of a vector, extended: whether they are signed, whether they are the odd
/// ones, and the vector.
pub fn extended(func: &Function, value: Value) -> Option<(bool, bool, Value)> {
    let data = func.def(value).filter(|data| matches!(data.opcode, UwidenEven | UwidenOdd | SwidenEven | SwidenOdd))?;
    Some((matches!(data.opcode, SwidenEven | SwidenOdd), matches!(data.opcode, UwidenOdd | SwidenOdd), data.args[0]))
}
