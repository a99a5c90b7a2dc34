//! Recognises dot products of bytes in legal IR, where the widening has been spelled out half by half.

use lanelift_ir::types::{I8X16, I32X4};
use lanelift_ir::{Function, Opcode, Value};

/// Whether the bytes are signed, and the two vectors of them.
pub type Factors = (bool, Value, Value);

/// Whether it is signed, its operand, and whether it takes the upper half, if `value` is a widening.
fn widening(func: &Function, value: Value) -> Option<(bool, Value, bool)> {
    let data = func.def(value)?;
    let opcodes = [Opcode::UwidenLow, Opcode::UwidenHigh, Opcode::SwidenLow, Opcode::SwidenHigh];
    let which = opcodes.iter().position(|&opcode| opcode == data.opcode)?;
    Some((which >= 2, data.args[0], which % 2 == 1))
}

/// The factors and which half of them, if `value` is the 16-bit products of half of two byte vectors.
fn half_product(func: &Function, value: Value) -> Option<(Factors, bool)> {
    let args = func.args_of(value, Opcode::Imul)?;
    let ((signed, x, is_high), (y_signed, y, y_is_high)) = (widening(func, args[0])?, widening(func, args[1])?);
    ((signed, is_high) == (y_signed, y_is_high) && func.ty(x) == I8X16).then_some(((signed, x, y), is_high))
}

/// The factors and which quarter of them, if `value` is the 32-bit products of a quarter of two byte vectors.
fn quarter_product(func: &Function, value: Value) -> Option<(Factors, u8)> {
    if let Some((signed, products, is_second)) = widening(func, value) {
        let (factors, is_high) = half_product(func, products).filter(|(factors, _)| factors.0 == signed)?;
        return Some((factors, 2 * u8::from(is_high) + u8::from(is_second)));
    }
    let quarter = |value| {
        let (outer_signed, half, is_second) = widening(func, value)?;
        let (signed, bytes, is_high) = widening(func, half).filter(|&(signed, ..)| outer_signed || !signed)?;
        Some((bytes, (signed, 2 * u8::from(is_high) + u8::from(is_second))))
    };
    let args = func.args_of(value, Opcode::Imul)?;
    let ((x, how), (y, y_how)) = (quarter(args[0])?, quarter(args[1])?);
    (how == y_how).then_some(((how.0, x, y), how.1))
}

/// The factors, if the lanes of `value` add up to all sixteen products of two byte vectors.
pub fn all_products(func: &Function, value: Value) -> Option<Factors> {
    let (mut terms, mut count) = ([value; 4], 1);
    while count < terms.len() {
        let (index, args) = (0..count).find_map(|index| Some((index, func.args_of(terms[index], Opcode::Iadd)?)))?;
        (terms[index], terms[count]) = (args[0], args[1]);
        count += 1;
    }
    let (factors, _) = quarter_product(func, terms[0]).filter(|_| func.ty(value) == I32X4)?;
    let mut quarters = terms.iter().map(|&term| quarter_product(func, term).filter(|found| found.0 == factors));
    (quarters.try_fold(0, |seen, found| Some(seen | 1 << found?.1))? == 0b1111).then_some(factors)
}

/// The factors, if each lane of `value` is the sum of the four products of the bytes in that lane.
pub fn products_by_lane(func: &Function, value: Value) -> Option<Factors> {
    let halves = func.args_of(value, Opcode::IaddPairwise)?;
    let quarters = [func.args_of(halves[0], Opcode::IaddPairwise)?, func.args_of(halves[1], Opcode::IaddPairwise)?];
    let (factors, _) = quarter_product(func, quarters[0][0]).filter(|_| func.ty(value) == I32X4)?;
    let mut in_order = quarters.into_iter().flatten().zip(0..);
    in_order.all(|(&term, quarter)| quarter_product(func, term) == Some((factors, quarter))).then_some(factors)
}
