//! Dot products of words that the program takes apart itself.

use lanelift_ir::Opcode::*;
use lanelift_ir::Value;
use smallvec::SmallVec;

use super::Simplifier;
use super::spelling::Reader;

/// The most terms of one sum that are looked at.
const MAX_TERMS: usize = 8;

/// The bytes or halves of a word, each plus the same zero point.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Fields {
    word: Value,
    bits: u32,
    is_signed: bool,
    zero_point: Option<Value>,
}

/// Which field of a word `value` is, as the position of its lowest bit.
fn field(read: Reader, value: Value) -> Option<(Fields, u32)> {
    let data = read.0.def(value)?;
    let amount = |amount: Value| read.number(amount).map(|amount| amount as u32 % 32);
    let moved_down = |x: Value| match read.0.def(x) {
        Some(data) if matches!(data.opcode, Ushr | Sshr) => Some((data.args[0], amount(data.args[1])?)),
        _ => Some((x, 0)),
    };
    let ((word, position), bits, is_signed) = match data.opcode {
        Uextend | Sextend => {
            let wide = read.0.args_of(data.args[0], Ireduce)?[0];
            (moved_down(wide)?, read.0.ty(data.args[0]).lane_bits(), data.opcode == Sextend)
        }
        Band => {
            let mask = read.number(data.args[1]).filter(|mask| matches!(mask, 0xff | 0xffff))?;
            (moved_down(data.args[0])?, mask.count_ones(), false)
        }
        Ushr | Sshr => {
            let right = amount(data.args[1])?;
            let left = read.0.args_of(data.args[0], Ishl).and_then(|args| Some((args[0], amount(args[1])?)));
            let (word, left) = left.unwrap_or((data.args[0], 0));
            ((word, right.checked_sub(left)?), 32 - right, data.opcode == Sshr)
        }
        _ => return None,
    };
    let is_whole = matches!(bits, 8 | 16) && position.is_multiple_of(bits) && read.0.ty(word) == data.ty;
    is_whole.then_some((Fields { word, bits, is_signed, zero_point: None }, position))
}

fn factor(read: Reader, value: Value) -> Option<(Fields, u32)> {
    let Some(&[x, y]) = read.0.args_of(value, Iadd) else { return field(read, value) };
    let moved = |x, by| field(read, x).map(|(fields, position)| (Fields { zero_point: Some(by), ..fields }, position));
    moved(x, y).or_else(|| moved(y, x))
}

/// The factors of a product of matching fields, and their position.
fn product(read: Reader, value: Value) -> Option<([Fields; 2], u32)> {
    let &[x, y] = read.0.args_of(value, Imul)? else { return None };
    let ((x, position), (y, other_position)) = (factor(read, x)?, factor(read, y)?);
    let has_opcode = x.bits == 8 || x.is_signed && y.is_signed;
    let in_order = if (x.is_signed, x.word) <= (y.is_signed, y.word) { [x, y] } else { [y, x] };
    (has_opcode && x.bits == y.bits && position == other_position).then_some((in_order, position))
}

impl Simplifier<'_> {
    /// A sum that has the products of all the fields of two words among its terms.
    pub(super) fn dot_product(&mut self, value: Value) -> Option<Value> {
        let read = Reader(self.func);
        let mut terms = SmallVec::<[Value; MAX_TERMS]>::from_slice(self.func.args_of(value, Iadd)?);
        if self.func.ty(value).lane_bits() != 32 {
            return None;
        }
        // What was added last is opened first, since a chain of sums grows at that end.
        while terms.len() < MAX_TERMS
            && let Some(at) = terms.iter().rposition(|&term| self.func.args_of(term, Iadd).is_some())
        {
            let [x, y] = read.pair(terms[at], Iadd)?;
            terms[at] = x;
            terms.insert(at + 1, y);
        }
        let (factors, _) = terms.iter().rev().find_map(|&term| product(read, term))?;
        for position in (0..32).step_by(factors[0].bits as usize) {
            terms.remove(terms.iter().position(|&term| product(read, term) == Some((factors, position)))?);
        }
        let dot = self.with_zero_points(factors);
        let rest = terms.into_iter().reduce(|sum, term| self.op(Iadd, &[sum, term]));
        Some(rest.map_or(dot, |rest| self.op(Iadd, &[rest, dot])))
    }

    /// Σ(x + c)·y is Σx·y + c·Σy. A byte that is moved by 128 has only changed its kind.
    fn with_zero_points(&mut self, mut factors: [Fields; 2]) -> Value {
        let ty = self.func.ty(factors[0].word);
        for fields in factors.iter_mut().filter(|fields| fields.bits == 8) {
            let zero_point = fields.zero_point.and_then(|it| Reader(self.func).number(it));
            if zero_point == Some(if fields.is_signed { 128 } else { -128 }) {
                let word = self.with_number(Bxor, fields.word, 0x8080_8080);
                *fields = Fields { word, bits: 8, is_signed: !fields.is_signed, zero_point: None };
            }
        }
        let [x, y] = factors;
        let mut sum = self.dot(x, y);
        for (moved, other) in [(x, y), (y, x)] {
            if let Some(zero_point) = moved.zero_point {
                let word = self.constant(ty, if x.bits == 8 { 0x0101_0101 } else { 0x1_0001 });
                let total = self.dot(other, Fields { word, ..other });
                let product = self.op(Imul, &[total, zero_point]);
                sum = self.op(Iadd, &[sum, product]);
            }
        }
        if let (Some(first), Some(second)) = (x.zero_point, y.zero_point) {
            let each = self.op(Imul, &[first, second]);
            let all = self.with_number(Imul, each, (32 / x.bits).into());
            sum = self.op(Iadd, &[sum, all]);
        }
        sum
    }

    fn dot(&mut self, x: Fields, y: Fields) -> Value {
        match (x.bits, x.is_signed, y.is_signed) {
            (16, ..) => self.op(Sdot2, &[x.word, y.word]),
            (_, true, true) => self.op(Sdot4, &[x.word, y.word]),
            (_, false, false) => self.op(Udot4, &[x.word, y.word]),
            (_, false, true) => self.op(Usdot4, &[x.word, y.word]),
            (_, true, false) => self.op(Usdot4, &[y.word, x.word]),
        }
    }
}
