//! Reads an addend as products of narrow elements of two buffers, however those are widened, unpacked and padded.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{Function, InstData, Kernel, Opcode, Region, Value};

use super::paths::{Paths, Test};
use crate::analysis::{Index, Source, Term as Part};
use crate::plan::proof::ONCE;

/// How many instructions back a factor is traced.
const MAX_STEPS: usize = 8;

/// What the factors on one side of a product are: elements of a buffer, with a bias added.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub region: Region,
    /// 1 or 2.
    pub bytes: u32,
    pub is_signed: bool,
    /// The zero point, negated: a constant, plus a value of the kernel's times a factor.
    pub bias: i32,
    pub pushed: Option<(Value, u32)>,
    /// The bytes that the kernel loads at once. They are in range together or not at all.
    pub granule: u32,
}

impl Format {
    pub fn has_bias(self) -> bool {
        self.bias != 0 || self.pushed.is_some()
    }

    /// The least element, and how many there are.
    pub fn range(self) -> (i32, u32) {
        (if self.is_signed { -1 << (self.bytes * 8 - 1) } else { 0 }, 1 << (self.bytes * 8))
    }

    /// Flipping a byte's top bit changes its signedness, and moves it by 128.
    pub fn flipped(self, is_signed: bool) -> Format {
        let moved = 128 * (i32::from(is_signed) - i32::from(self.is_signed));
        Format { is_signed, bias: self.bias.wrapping_add(moved), ..self }
    }

    /// The same with more bias, if no two values then make that.
    pub fn plus(self, source: &Source, bias: &Index) -> Option<Format> {
        let pushed = match (&bias.terms[..], self.pushed) {
            ([], pushed) => pushed,
            ([only], None) => Some((first_alike(source, only.value), only.factor)),
            _ => return None,
        };
        Some(Format { bias: self.bias.wrapping_add(bias.constant as i32), pushed, ..self })
    }
}

#[derive(Clone)]
pub struct Factor {
    pub format: Format,
    /// Of the first element, in bytes.
    pub offset: Index,
    /// Unless each of these is below its limit, the offset has wrapped, and the element is out of range.
    pub indices: Vec<(Index, u32)>,
}

impl Factor {
    /// The values that its place is made of.
    pub fn inputs(&self) -> impl Iterator<Item = Value> {
        let sums = self.indices.iter().map(|(index, _)| index).chain([&self.offset]);
        sums.flat_map(|sum| &sum.terms).map(|term| term.value)
    }
}

/// The sum of the products of `length` neighbouring elements, or zero unless all `tests` hold.
pub struct Term {
    pub factors: [Factor; 2],
    pub length: u32,
    pub tests: Vec<Test>,
}

/// If an addend is the sum of a word's elements times something: that word and that factor. The optimiser leaves
/// such an addend beside a dot product from which it has taken a zero point.
pub fn correction(func: &Function, addend: Value) -> Option<(&InstData, Index)> {
    let is_sum = |value: Value| {
        let data = func.def(value).filter(|data| matches!(data.opcode, Sdot2 | Sdot4 | Udot4))?;
        (func.constant(data.args[1])? == if data.opcode == Sdot2 { 0x1_0001 } else { 0x0101_0101 }).then_some(data)
    };
    let whole = Index::of(func, addend);
    let ([term], 0) = (&whole.terms[..], whole.constant) else { return None };
    if let Some(sum) = is_sum(term.value) {
        return Some((sum, Index { constant: term.factor, ..Index::default() }));
    }
    let &[x, y] = func.args_of(term.value, Imul)? else { return None };
    let (sum, by) = is_sum(x).map(|sum| (sum, y)).or_else(|| Some((is_sum(y)?, x)))?;
    Some((sum, Index::over(func, &[(by, term.factor)], &|_| false)))
}

impl Term {
    pub fn of(source: &Source, paths: &Paths, value: Value) -> Option<Term> {
        let data = source.func.def(value).filter(|data| data.ty == I32)?;
        let (bytes, signs) = match data.opcode {
            Sdot4 => (1, [true, true]),
            Udot4 => (1, [false, false]),
            Usdot4 => (1, [false, true]),
            Sdot2 => (2, [true, true]),
            Imul => {
                let mut tests = Vec::new();
                let factors = [0, 1].map(|at| biased(source, paths, data.args[at], value, &mut tests));
                let [first, second] = factors;
                return Some(Term { factors: [first?, second?], length: 1, tests });
            }
            _ => return None,
        };
        let factor = |at: usize| {
            let is_flip = |args: &&[Value]| bytes == 1 && source.func.constant(args[1]) == Some(0x8080_8080);
            let unflipped = source.func.args_of(data.args[at], Bxor).filter(is_flip).map(|args| args[0]);
            let (word, is_signed) = (unflipped.unwrap_or(data.args[at]), signs[at] != unflipped.is_some());
            let mut factor = Field { word, low: 0, bits: bytes * 8, is_signed }.loaded(source)?;
            factor.format.bias = -factor.format.flipped(signs[at]).bias;
            Some(factor)
        };
        Some(Term { factors: [factor(0)?, factor(1)?], length: 4 / bytes, tests: Vec::new() })
    }

    /// Takes back the zero point that a [`correction`] stands for, if that belongs to this term, which is `dot`.
    pub fn absorb(&mut self, source: &Source, dot: &InstData, sum: &InstData, bias: &Index) -> Option<()> {
        let summed = dot.args.iter().position(|&word| word == sum.args[0]).filter(|_| dot.opcode != Imul)?;
        let [own, other] = [summed, 1 - summed].map(|at| self.factors[at].format);
        let is_alike = own.is_signed == (sum.opcode != Udot4) && (own.bytes == 2) == (sum.opcode == Sdot2);
        // With a zero point of its own, the word would not be all that is multiplied.
        self.factors[1 - summed].format = other.plus(source, bias).filter(|_| is_alike && !own.has_bias())?;
        Some(())
    }
}

/// Whether a value is loaded from a constant place, and is the same for the whole call.
pub fn is_fixed_load(source: &Source, value: Value) -> bool {
    let load = source.inst_of(value).filter(|&inst| source.func[inst].opcode == RegionLoad);
    load.and_then(|inst| Some((inst, source.addresses[inst].as_deref()?))).is_some_and(|(inst, address)| {
        address.terms.is_empty() && (source.region(address).is_read_only() || source.func[inst].flags.has(ONCE))
    })
}

/// The first fixed load from the same place as this one. Each branch may have its own.
fn first_alike(source: &Source, load: Value) -> Value {
    let place =
        |inst| source.addresses[inst].as_deref().map(|address| (address.region, address.displacement, address.size));
    let own = source.inst_of(load).and_then(place);
    let mut alike =
        source.insts().filter(|&(_, inst)| place(inst) == own).flat_map(|(_, inst)| source.func.results(inst));
    alike.find(|&other| source.func.ty(other) == I32 && is_fixed_load(source, other)).unwrap_or(load)
}

/// An element plus a bias. Where it is padded with what comes to zero, that is a test of the whole term.
fn biased(source: &Source, paths: &Paths, mut value: Value, user: Value, tests: &mut Vec<Test>) -> Option<Factor> {
    let (func, mut bias, mut block) = (source.func, Index::default(), source.homes[user]);
    let is_pushed = |value: Value| func.constant(value).is_some() || is_fixed_load(source, value);
    for _ in 0..MAX_STEPS {
        if !paths.is_current(value, block) {
            return None;
        }
        let (sum, parts) = (Index::over(func, &[(value, 1)], &is_pushed), super::sum::parts(source, value));
        let mut elements = sum.terms.iter().filter(|term| !is_pushed(term.value));
        block = source.homes[value];
        if let (Some(&Part { value: element, factor: 1, ref scales }), None) = (elements.next(), elements.next())
            && element != value
            && scales.is_empty()
        {
            bias.add_times(&sum, 1);
            bias.add(Part { value: element, scales: scales.clone(), factor: u32::MAX });
            value = element;
            continue;
        }
        let Some(kept) = parts.iter().position(|&part| !is_pushed(part)) else {
            let factor = Field::of(func, value).loaded(source)?;
            let is_plain = bias.terms.iter().all(|term| term.scales.is_empty());
            return Some(Factor { format: factor.format.plus(source, &bias).filter(|_| is_plain)?, ..factor });
        };
        let is_zero = |padding: Value| {
            let mut sum = Index::over(func, &[(padding, 1)], &is_pushed);
            sum.add_times(&bias, 1);
            sum == Index::default()
        };
        let mut others = parts.iter().enumerate().filter(|&(at, _)| at != kept).map(|(_, &part)| part);
        match func.def(value) {
            Some(data) if data.opcode == Iadd => return None,
            _ if !others.all(is_zero) || source.nest.loops.headed_by(block).is_some() && func.def(value).is_none() => {
                return None;
            }
            Some(data) if paths.is_current(data.args[0], block) => tests.push((data.args[0], kept == 0)),
            Some(_) => return None,
            None => tests.extend(paths.of_edge(source.nest.cfg.preds(block)[kept])?.tests),
        }
        value = parts[kept];
    }
    None
}

/// Some bits of a value, extended.
#[derive(Clone, Copy)]
struct Field {
    word: Value,
    low: u32,
    bits: u32,
    is_signed: bool,
}

impl Field {
    /// Looks back through extensions, shifts and masks.
    fn of(func: &Function, value: Value) -> Field {
        let whole = Field { word: value, low: 0, bits: 32, is_signed: true };
        core::iter::successors(Some(whole), |field| field.before(func)).take(MAX_STEPS).last().unwrap_or(whole)
    }

    /// The same as a field of its word's first operand.
    fn before(self, func: &Function) -> Option<Field> {
        let data = func.def(self.word)?;
        let (word, width) = (*data.args.first()?, data.ty.bits());
        let constant = || func.constant(data.args[1]);
        let amount = || constant().map(|amount| amount as u32 % width);
        // The operand's bits from `low` up to `end` are in the word, and then copies of the sign or zeros.
        let within = |low: u32, end: u32, opcode: Opcode| {
            let (is_signed, bits) = (matches!(opcode, Sextend | Sshr), end.checked_sub(low).filter(|&it| it > 0)?);
            match self.bits <= bits {
                true => Some(Field { word, low, ..self }),
                false => (self.is_signed || !is_signed).then_some(Field { word, low, bits, is_signed }),
            }
        };
        match data.opcode {
            Sextend | Uextend => within(self.low, func.ty(word).bits(), data.opcode),
            Sshr | Ushr => within(self.low + amount()?, width, data.opcode),
            Band => within(self.low, constant().filter(|it| it & it.wrapping_add(1) == 0)?.count_ones(), Band),
            Ishl => Some(Field { word, low: self.low.checked_sub(amount()?)?, ..self }),
            Ireduce => Some(Field { word, ..self }),
            _ => None,
        }
    }

    /// Where it is in memory, if its word is loaded from a buffer before the invocation has stored anything.
    fn loaded(self, source: &Source) -> Option<Factor> {
        let load = source.inst_of(self.word).filter(|&inst| source.is_early[inst])?;
        let address = source.addresses[load].as_deref()?;
        if !matches!(self.bits, 8 | 16) || !self.low.is_multiple_of(self.bits) {
            return None;
        }
        let mut offset = Index::over(source.func, &address.terms, &|_| false);
        offset.constant = offset.constant.wrapping_add_signed(address.displacement).wrapping_add(self.low / 8);
        let format = Format {
            region: address.region,
            bytes: self.bits / 8,
            is_signed: self.is_signed,
            bias: 0,
            pushed: None,
            granule: address.size,
        };
        let may_wrap = !matches!(address.terms[..], [] | [(_, 1)]);
        let alone = address.bounds.iter().filter(|bound| may_wrap && bound.terms.len() == 1);
        let indices = alone.map(|bound| {
            let mut index = Index::over(source.func, &bound.terms, &|_| false);
            index.constant = index.constant.wrapping_add_signed(bound.constant);
            (index, Kernel::MAX_BUFFER_BYTES / bound.scale / address.terms.len() as u32)
        });
        Some(Factor { format, offset, indices: indices.collect() })
    }
}
