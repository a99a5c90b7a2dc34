//! Finds the terms of dot products: narrow elements of a vector, each times a factor, however the widening is spelt.
//!
//! A backend gathers the terms of a sum, and picks the instruction that adds them.

use lanelift_ir::Opcode::*;
use lanelift_ir::target::{Action, Machine, Operation};
use lanelift_ir::types::I64X2;
use lanelift_ir::{Function, Imm, Opcode, ReduceOp, Value};

use crate::facts::Fact;

/// The bytes or halfwords of a vector, as signed or unsigned numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elements {
    /// The vector, whose own lanes may be of any width.
    pub vector: Value,
    /// 8 or 16.
    pub bits: u32,
    /// Whether they are sign-extended.
    pub is_signed: bool,
}

/// Lane `i` of a value comes from element `first + stride * i`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Positions {
    /// The element in lane 0.
    pub first: u32,
    /// The step from lane to lane.
    pub stride: u32,
}

impl Positions {
    /// The elements that `outer` picks from a value that has these.
    fn then(self, outer: Positions) -> Positions {
        Positions { first: self.first + self.stride * outer.first, stride: self.stride * outer.stride }
    }
}

/// What an element is multiplied by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factor {
    /// A number.
    Constant(i64),
    /// A scalar.
    Scalar(Value),
    /// The element at the same position of another vector. If only one of the two is signed, it is this one.
    Other(Elements),
}

/// A vector whose lanes are each an element times a factor, with nothing lost to wrapping on the way.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// The elements.
    pub elements: Elements,
    /// Which is in each lane.
    pub positions: Positions,
    /// The factor.
    pub factor: Factor,
}

impl Term {
    /// What `value` is, if it is a term.
    pub fn of(func: &Function, value: Value) -> Option<Term> {
        let Some((is_signed, outer, narrow)) = widening(func, value) else { return Term::in_own_lanes(func, value) };
        // A product of bytes may have been made in halfwords, and widened afterwards.
        match Term::in_own_lanes(func, narrow).filter(|term| term.fits(func, func.ty(narrow).lane_bits(), is_signed)) {
            Some(term) => Some(Term { positions: term.positions.then(outer), ..term }),
            None => Term::in_own_lanes(func, value),
        }
    }

    fn in_own_lanes(func: &Function, value: Value) -> Option<Term> {
        let scaled = |x, factor| elements(func, x).map(|(elements, positions)| Term { elements, positions, factor });
        if let Some(term) = scaled(value, Factor::Constant(1)) {
            return Some(term);
        }
        if let Some((x, amount)) = shifted(func, value, Ishl) {
            return scaled(x, Factor::Constant(1 << amount));
        }
        let &[x, y] = func.args_of(value, Imul)? else { return None };
        let product = |x, y: Value| match (func.constant(y), func.args_of(y, Splat)) {
            (Some(bits), _) => scaled(x, Factor::Constant(func.ty(y).signed(bits))),
            (_, Some(scalar)) => scaled(x, Factor::Scalar(scalar[0])),
            _ => {
                let (other, positions) = elements(func, y)?;
                let term = scaled(x, Factor::Other(other))?;
                (term.positions == positions && other.is_signed >= term.elements.is_signed).then_some(term)
            }
        };
        product(x, y).or_else(|| product(y, x))
    }

    /// Whether every value that it can have fits in so many bits.
    fn fits(&self, func: &Function, bits: u32, is_signed: bool) -> bool {
        let ((low, high), (least, most)) =
            (range(self.elements.bits, self.elements.is_signed), self.factor.range(func));
        let (floor, ceiling) = range(bits, is_signed);
        [low * least, low * most, high * least, high * most].iter().all(|corner| (floor..=ceiling).contains(corner))
    }
}

impl Factor {
    /// Whether it fits in so many bits, as a signed or an unsigned number.
    pub fn fits(self, func: &Function, bits: u32, is_signed: bool) -> bool {
        let ((least, most), (floor, ceiling)) = (self.range(func), range(bits, is_signed));
        floor <= least && most <= ceiling
    }

    fn range(self, func: &Function) -> (i128, i128) {
        match self {
            Factor::Constant(number) => (number.into(), number.into()),
            Factor::Scalar(value) => {
                let fact = Fact::of(func, value);
                (fact.min.into(), fact.max.into())
            }
            Factor::Other(elements) => range(elements.bits, elements.is_signed),
        }
    }
}

fn range(bits: u32, is_signed: bool) -> (i128, i128) {
    if is_signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
}

/// If `value` is half of the lanes of a vector, extended: whether they are signed, which they are, and the vector.
pub fn widening(func: &Function, value: Value) -> Option<(bool, Positions, Value)> {
    let data = func.def(value)?;
    let (first, stride) = match data.opcode {
        UwidenLow | SwidenLow => (0, 1),
        UwidenHigh | SwidenHigh => (func.ty(value).lanes(), 1),
        UwidenEven | SwidenEven => (0, 2),
        UwidenOdd | SwidenOdd => (1, 2),
        _ => return None,
    };
    let is_signed = matches!(data.opcode, SwidenLow | SwidenHigh | SwidenEven | SwidenOdd);
    Some((is_signed, Positions { first, stride }, data.args[0]))
}

/// The operand and the amount, if `value` is the shift `opcode` by a constant.
pub fn shifted(func: &Function, value: Value, opcode: Opcode) -> Option<(Value, u32)> {
    let args = func.args_of(value, opcode)?;
    Some((args[0], func.constant(args[1])? as u32 % func.ty(value).lane_bits()))
}

/// The elements that the lanes of `value` are, by a widening or by shifts and a mask.
fn elements(func: &Function, value: Value) -> Option<(Elements, Positions)> {
    let width = func.ty(value).lane_bits();
    let of = |mut vector, bits: u32, is_signed| {
        while let Some(args) = func.args_of(vector, Bitcast).filter(|args| func.ty(args[0]).is_vector()) {
            vector = args[0];
        }
        (matches!(bits, 8 | 16) && bits < width).then_some(Elements { vector, bits, is_signed })
    };
    if let Some((is_signed, outer, narrow)) = widening(func, value) {
        // Halfwords that are themselves widened bytes count as those, unless a sign is lost.
        let inner = if width == 32 { elements(func, narrow) } else { None };
        return match inner.filter(|(elements, _)| is_signed || !elements.is_signed) {
            Some((elements, positions)) => Some((elements, positions.then(outer))),
            None => Some((of(narrow, width / 2, is_signed)?, outer)),
        };
    }
    let field = |x, bits: u32, is_signed, offset: u32| {
        let elements = of(x, bits, is_signed)?;
        let is_whole = offset.is_multiple_of(bits) && offset + bits <= width;
        is_whole.then_some((elements, Positions { first: offset / bits, stride: width / bits }))
    };
    if let Some(&[x, mask]) = func.args_of(value, Band) {
        let (x, offset) = shifted(func, x, Ushr).or_else(|| shifted(func, x, Sshr)).unwrap_or((x, 0));
        let mask = func.constant(mask).filter(|mask| mask.wrapping_add(1).is_power_of_two())?;
        return field(x, mask.count_ones(), false, offset);
    }
    let is_signed = func.args_of(value, Sshr).is_some();
    let (x, right) = shifted(func, value, if is_signed { Sshr } else { Ushr })?;
    let (x, left) = shifted(func, x, Ishl).filter(|found| found.1 <= right).unwrap_or((x, 0));
    field(x, width - right, is_signed, right - left)
}

/// An opcode that sums products of narrow factors.
#[derive(Clone, Copy, Debug)]
pub struct DotOpcode {
    /// The opcode.
    pub opcode: Opcode,
    /// The width of its factors.
    pub bits: u32,
    /// Whether they are signed.
    pub is_signed: bool,
}

impl DotOpcode {
    /// All of them, the narrowest first.
    pub const ALL: [DotOpcode; 3] = [
        DotOpcode { opcode: Udot4, bits: 8, is_signed: false },
        DotOpcode { opcode: Sdot4, bits: 8, is_signed: true },
        DotOpcode { opcode: Sdot2, bits: 16, is_signed: true },
    ];

    /// The one or two factors of a scalar `term`, if their ranges suit this opcode.
    pub fn factors(self, func: &Function, term: Value, fact: impl Fn(Value) -> Fact) -> Option<(Value, Option<Value>)> {
        let fits = |value| {
            if self.is_signed { fact(value).fits_signed(self.bits) } else { fact(value).fits_unsigned(self.bits) }
        };
        match func.args_of(term, Imul) {
            Some(&[x, y]) if fits(x) && fits(y) => Some((x, Some(y))),
            _ => fits(term).then_some((term, None)),
        }
    }
}

/// A 64-bit value that is the whole product of two words.
#[derive(Clone, Copy, Debug)]
pub struct LongProduct {
    /// They may be wider than words, and then have these in their low halves.
    pub factors: [Value; 2],
    /// Whether the words are signed.
    pub is_signed: bool,
}

impl LongProduct {
    /// What `value` is, if it is one.
    pub fn of(func: &Function, value: Value) -> Option<LongProduct> {
        let short = func.args_of(value, Sextend).map(|args| args[0]);
        let &[x, y] = func.args_of(short.unwrap_or(value), Imul)? else { return None };
        let facts = [x, y].map(|factor| Fact::of(func, factor));
        // A product that is extended afterwards must not have wrapped.
        let bits = func.ty(x).lane_bits() / 2;
        let is_signed = facts.iter().all(|fact| fact.fits_signed(bits));
        let is_unsigned = short.is_none() && facts.iter().all(|fact| fact.fits_unsigned(bits));
        (is_signed || is_unsigned).then_some(LongProduct { factors: [x, y], is_signed })
    }

    /// Whether both factors are signed numbers of so many bits.
    pub fn fits(&self, func: &Function, bits: u32) -> bool {
        self.factors.iter().all(|&factor| Fact::of(func, factor).fits_signed(bits))
    }
}

/// Whether the target adds a register's long products to a 64-bit scalar in one step.
pub fn sums_long_products(machine: &dyn Machine) -> bool {
    machine.action(&Operation { imm: Imm::ReduceOp(ReduceOp::Add), ..Operation::new(Reduce, I64X2) }) == Action::Custom
}
