//! Expressions over every opcode, whose results have only one right answer.
//!
//! Three things would spoil that. Operands that would trap are replaced. A NaN that arithmetic made is *settled*,
//! that is, given fixed bits, before anything can see them. Relaxed and approximate operations are left to [`relaxed`].

pub mod memory;
mod relaxed;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use lanelift_ir::float::Format;
use lanelift_ir::types::{I8, I32};
use lanelift_ir::*;
use lanelift_testkit::cases;
use lanelift_testkit::idioms::{SPELLINGS, Speller};

use crate::choices::Choices;
use crate::shape::{Shape, is_operation};
use memory::Memory;

/// The types that one program favours, so that its values meet each other.
pub struct Palette {
    pub lanes: u32,
    pub kinds: Vec<Lane>,
    /// The size of the largest value.
    pub widest: u32,
}

pub struct Expressions<'a, 'f> {
    pub b: &'a Builder<'f>,
    pub choices: &'a Choices<'a>,
    pub palette: Palette,
    /// What loads and stores may use. Expressions in a kernel have none.
    pub memory: Option<&'a Memory>,
    pub shapes: &'a [Shape],
    /// The values that may be used here. The first is an `i32`.
    pub pool: RefCell<Vec<Value>>,
    /// The floats that may hold any NaN.
    pub unsettled: RefCell<BTreeSet<Value>>,
}

/// The values that stand for a pattern's names.
#[derive(Default)]
struct Names {
    values: BTreeMap<String, Value>,
    /// The low bits that most integers keep. Many rules apply only if all their operands are known to be small.
    kept_bits: Option<u32>,
}

impl Expressions<'_, '_> {
    pub fn any_type(&self) -> Type {
        let (choices, Palette { lanes, kinds, widest }) = (self.choices, &self.palette);
        let lane = choices.pick(if choices.one_in(12) { &Lane::ALL } else { kinds });
        let lanes = match choices.below(16) {
            _ if *lanes == 1 => 1,
            0..=2 => 1,
            3 => lanes / 2,
            4 => lanes * 2,
            _ => *lanes,
        };
        Type::new(lane, lanes.min(widest * 8 / lane.bits()))
    }

    /// A type that passes `test`, and is like `near` if it can be.
    fn find_type(&self, near: Type, test: impl Fn(Type) -> bool) -> Option<Type> {
        let candidate = |attempt| {
            let lane = self.choices.pick(if attempt < 8 { &self.palette.kinds } else { &Lane::ALL });
            match self.choices.below(8) {
                0 => near.widened(),
                1 => near.narrowed(),
                2 => Some(Type::new(lane, (near.bits() / lane.bits()).clamp(1, types::MAX_LANES))),
                3 => Some(Type::new(lane, self.choices.pick(&[1, self.palette.lanes]))),
                _ => Some(near.with_lane(lane)),
            }
        };
        (0..40).filter_map(candidate).find(|&ty| self.fits(ty) && test(ty))
    }

    fn fits(&self, ty: Type) -> bool {
        ty.bytes() <= self.palette.widest && (self.memory.is_some() || !ty.is_vector())
    }

    pub fn constant(&self, ty: Type) -> Value {
        let (b, choices) = (self.b, self.choices);
        let bits = match choices.below(12) {
            0 if ty.is_vector() => {
                let mut data = choices.data();
                let lanes: Vec<_> = (0..ty.lanes()).map(|_| cases::lane(&mut data, ty)).collect();
                return b.lanes(ty, |lane| lanes[lane as usize]);
            }
            1 if ty.is_vector() => {
                let (start, step) = (choices.pick(&[0, 0, 1, ty.lanes() - 1]), choices.pick(&[1, 1, 2, 4, -1]));
                return b.lanes(ty, |lane| (i64::from(start) + i64::from(lane) * step) as u64 & ty.lane_ones());
            }
            0..=3 => cases::lane(&mut choices.data(), ty),
            _ if ty.is_float() => {
                Format::of(ty).encode(choices.pick(&[0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 0.25, 3.0, 0.1]))
            }
            4..=6 => choices.pick(&[0, 0, 1, 1, 2, u64::MAX]),
            7 | 8 => choices.below(ty.lane_bits() + 1).into(),
            9 => 1 << choices.below(ty.lane_bits()),
            _ => {
                let limit = u64::MAX >> (64 - choices.pick(&[3, 4, 5, 6, 7, 7, 8, 8, 15, 15, 16, 16, 31, 32]));
                choices.pick(&[limit, limit, !limit])
            }
        };
        b.bits(ty, bits)
    }

    /// An operand: often an old value, a constant or a narrower value extended.
    pub fn value(&self, ty: Type) -> Value {
        let (b, choices) = (self.b, self.choices);
        let old: Vec<_> = self.pool.borrow().iter().copied().filter(|&value| b.ty(value) == ty).collect();
        let narrower_bits = ty.lane_bits() / choices.pick(&[2, 2, 4]);
        let narrower = if ty.is_int() { ty.with_lane_bits(narrower_bits) } else { None };
        match (choices.below(16), narrower) {
            (0 | 1, _) => self.constant(ty),
            (2, _) if ty.is_vector() => self.plain(Opcode::Splat, ty, &[self.value(ty.lane_type())]),
            (3 | 4, Some(narrow)) => {
                b.convert(choices.pick(&[Opcode::Uextend, Opcode::Sextend]), ty, self.value(narrow))
            }
            (5, _) if ty.is_int() => b.band(self.value(ty), choices.pick(&[1, 7, 127, 255, 0x7fff, 0xffff])),
            (6..=10, _) if !old.is_empty() => choices.pick(&old[old.len().saturating_sub(3)..]),
            (11..=13, _) if !old.is_empty() => choices.pick(&old),
            _ => self.keep(self.fresh(ty)),
        }
    }

    /// A new value of which the compiler knows little.
    pub fn fresh(&self, ty: Type) -> Value {
        let b = self.b;
        match self.memory {
            _ if ty.is_mask() && self.choices.one_in(4) => {
                b.first_lanes(ty, b.band(self.value(I32), ty.lanes() * 2 - 1))
            }
            _ if ty.is_mask() => {
                b.vicmp(self.choices.pick(IntCC::ALL), self.fresh(ty.as_int()), self.value(ty.as_int()))
            }
            Some(memory) => memory.load(self, ty),
            None => {
                let words: Vec<_> = self.pool.borrow().iter().copied().filter(|&value| b.ty(value) == I32).collect();
                let word = self.choices.pick(&words);
                match ty.is_float() && self.choices.one_in(2) {
                    true => b.fcvt_from_sint(ty, b.sshr(word, self.choices.below(32))),
                    false => b.cast(ty, b.sresize(ty.as_int(), word)),
                }
            }
        }
    }

    pub fn keep(&self, value: Value) -> Value {
        self.pool.borrow_mut().push(value);
        value
    }

    /// `value`, with one NaN in place of any that arithmetic made.
    pub fn settled(&self, value: Value) -> Value {
        if !self.unsettled.borrow().contains(&value) {
            return value;
        }
        let b = self.b;
        b.choose(b.fcompare(FloatCC::Uno, value, value), Format::of(b.ty(value)).nan(), value)
    }

    /// A truth value.
    pub fn test(&self) -> Value {
        let ty = self.any_type();
        let opcode = match self.choices.below(4) {
            0 if ty.is_vector() => self.choices.pick(&[Opcode::VanyTrue, Opcode::VallTrue]),
            1 => return self.value(ty.lane_type().as_int()),
            _ if ty.is_float() => Opcode::Fcmp,
            _ => Opcode::Icmp,
        };
        self.build(&Shape::of(opcode), Some(I8), 1, &mut Names::default()).unwrap_or_else(|| self.value(I8))
    }

    /// Adds an expression of any type, or an effect, and keeps its result.
    pub fn statement(&self) -> Option<Value> {
        let shape = match self.choices.below(16) {
            0 | 1 => return Some(self.keep(relaxed::whole_number(self))),
            2 => return self.idiom().map(|value| self.keep(value)),
            3..=9 => self.choices.pick(self.shapes),
            _ => Shape::of(self.choices.pick(Opcode::ALL)),
        };
        let kept_bits = self.choices.one_in(3).then(|| self.choices.pick(&[1, 1, 1, 4, 7, 8, 15, 16, 31]));
        self.build(&shape, None, 2, &mut Names { kept_bits, ..Names::default() }).map(|value| self.keep(value))
    }

    /// A fixed-point idiom or a near miss, on operands whose ranges vary.
    fn idiom(&self) -> Option<Value> {
        let ty = self.any_type().with_lane(self.choices.pick(&[Lane::I8, Lane::I16, Lane::I32, Lane::I32]));
        let spelling = &SPELLINGS[self.choices.below(SPELLINGS.len() as u32) as usize];
        let has_room = ty.bytes() * 2 <= self.palette.widest && self.fits(ty);
        has_room.then(|| (spelling.build)(&Speller { b: self.b, x: self.operand(ty, 1), y: self.operand(ty, 1) }))
    }

    /// An operand that is often an operation.
    pub fn operand(&self, ty: Type, depth: u32) -> Value {
        use Opcode::*;
        let common =
            [Iadd, Isub, Imul, Ishl, Ushr, Sshr, Band, Bnot, Smin, Smax, Umin, Fmul, Fadd, Fneg, Ireduce, Icmp];
        let shape = match self.choices.below(8) {
            _ if depth == 0 => return self.value(ty),
            0 => Shape::of(self.choices.pick(Opcode::ALL)),
            1 => self.choices.pick(self.shapes),
            2 | 3 => Shape::of(self.choices.pick(&common)),
            _ => return self.value(ty),
        };
        self.build(&shape, Some(ty), depth - 1, &mut Names::default()).unwrap_or_else(|| self.value(ty))
    }

    /// A value of the shape, unless none has the `wanted` type.
    fn build(&self, shape: &Shape, wanted: Option<Type>, depth: u32, names: &mut Names) -> Option<Value> {
        let (opcode, hint, immediate, operands) = match shape {
            Shape::Any => return Some(self.operand(wanted?, depth)),
            Shape::Named(name) => {
                let known = names.values.get(name).copied().filter(|&value| Some(self.b.ty(value)) == wanted);
                let value = known.or_else(|| Some(self.cut(self.operand(wanted?, depth), names.kept_bits)))?;
                names.values.insert(name.clone(), value);
                return Some(value);
            }
            Shape::Constant(Some(bits)) if !self.choices.one_in(8) => return Some(self.b.bits(wanted?, *bits)),
            Shape::Constant(_) => return Some(self.constant(wanted?)),
            Shape::Typed(_, inner) => return self.build(inner, wanted, depth, names),
            Shape::Operation { opcode, ty, immediate, operands } => (*opcode, *ty, immediate, operands),
        };
        let (info, needs_memory) = (opcode.info(), opcode.has_any(Props::READS | Props::WRITES | Props::TRAPS));
        if !is_operation(opcode)
            || opcode.has(Props::APPROXIMATE)
            || needs_memory && self.memory.is_none() && !opcode.is_division()
        {
            return None;
        }
        let suits = |ty: Type| {
            let gives = |rule: &Rule| rule.resolve(ty).filter(|&result| self.fits(result));
            info.class.contains(ty)
                && self.fits(ty)
                && info.results.iter().all(|rule| gives(rule).is_some())
                && info.args.iter().all(|(_, rule)| rule.resolve(ty).is_none_or(|operand| self.fits(operand)))
                && (wanted.is_none() || info.results.first().and_then(gives) == wanted)
        };
        let near = wanted.unwrap_or_else(|| self.any_type());
        let obvious = [hint, info.class.only(), Some(near)].into_iter().flatten().find(|&ty| suits(ty));
        let ty = obvious.or_else(|| self.find_type(near, suits))?;
        let mut data = InstData::new(opcode, ty, &[]).with_imm(self.immediate(opcode, ty, immediate)?);

        for (index, &(_, rule)) in info.args.iter().enumerate() {
            let shape = operands.get(index).unwrap_or(&Shape::Any);
            let accepts = |own: Type| rule.accepts(ty, own) && !(own.is_mask() && ty.is_float());
            let named = match shape {
                Shape::Typed(own, _) | Shape::Operation { ty: Some(own), .. } => {
                    Some(*own).filter(|&own| self.fits(own))
                }
                Shape::Named(name) => names.values.get(name).map(|&value| self.b.ty(value)),
                _ => (matches!(rule, Rule::AnyInt | Rule::Addr) && !self.choices.one_in(4)).then_some(I32),
            };
            let own = rule.resolve(ty).or(named.filter(|&own| accepts(own))).or_else(|| self.find_type(ty, accepts))?;
            data.args
                .push(self.build(shape, Some(own), depth.saturating_sub(1), names).unwrap_or_else(|| self.value(own)));
        }
        self.tame(&mut data);
        let results = self.push(data);
        results.iter().skip(1).for_each(|&flag| _ = self.keep(flag));
        results.first().map(|&result| if self.choices.one_in(6) { self.keep(result) } else { result })
    }

    fn cut(&self, value: Value, kept_bits: Option<u32>) -> Value {
        let ty = self.b.ty(value);
        match kept_bits.filter(|&bits| ty.is_int() && bits < ty.lane_bits() && !self.choices.one_in(8)) {
            Some(bits) => self.b.band(value, (1u64 << bits) - 1),
            None => value,
        }
    }

    fn immediate(&self, opcode: Opcode, ty: Type, hints: &[String]) -> Option<Imm> {
        let hints = || hints.iter().map(|hint| hint.rsplit('.').next().unwrap_or(hint).to_lowercase());
        let choices = self.choices;
        Some(match opcode.info().imm {
            ImmKind::IntCC => {
                Imm::IntCC(hints().find_map(|hint| IntCC::from_name(&hint)).unwrap_or(choices.pick(IntCC::ALL)))
            }
            ImmKind::FloatCC => Imm::FloatCC(choices.pick(FloatCC::ALL)),
            ImmKind::AtomicOp => Imm::AtomicOp(Some(choices.pick(AtomicOp::ALL)).filter(|op| !op.is_float())?),
            ImmKind::ReduceOp => {
                let suited: Vec<_> =
                    ReduceOp::ALL.iter().copied().filter(|op| op.is_float() == ty.is_float()).collect();
                let named = hints().find_map(|hint| ReduceOp::from_name(&hint)).filter(|op| suited.contains(op));
                Imm::ReduceOp(named.unwrap_or(choices.pick(&suited)))
            }
            ImmKind::Narrow => {
                let bits = choices.pick(&[8, 8, 16, 32]).min(ty.lane_bits() as u8 / 2);
                Imm::Narrow(Narrow { bits: Some(bits).filter(|&bits| bits >= 8)?, offset: 0 })
            }
            ImmKind::Index if matches!(opcode, Opcode::ZipThird | Opcode::UnzipThird) => Imm::Index(choices.below(3)),
            ImmKind::Index => Imm::Index(if choices.one_in(3) { 0 } else { choices.below(ty.lanes()) }),
            ImmKind::Offset => Imm::Offset(0),
            ImmKind::TrapCode => Imm::TrapCode(TrapCode(1)),
            ImmKind::Constant => {
                let (start, step, is_regular) = (choices.below(17), choices.below(3), choices.one_in(2));
                let index = |lane| (if is_regular { start + lane * step } else { choices.below(32) }) as u8 % 32;
                Imm::Constant(self.b.edit(|func| func.add_constant(&(0..16).map(index).collect::<Vec<_>>())))
            }
            _ => Imm::None,
        })
    }

    /// Replaces the operands on which an instruction could trap.
    fn tame(&self, data: &mut InstData) {
        use Opcode::*;
        let (b, ty) = (self.b, data.ty);
        match (data.opcode, self.memory) {
            (Udiv | Sdiv | Urem | Srem, _) => {
                let divisor = data.args[1];
                if b.constant(divisor).is_none_or(|bits| bits == 0 || bits == ty.lane_ones()) {
                    data.args[1] = b.choose(b.compare(IntCC::Ule, b.iadd(divisor, 1), 1), 3, divisor);
                }
                if self.memory.is_none() || self.choices.one_in(2) {
                    data.flags = Flags::NOTRAP;
                }
            }
            (FcvtToSint | FcvtToUint, _) => {
                let bits = (ty.lane_bits() - 1).min(if b.ty(data.args[0]).lane_bits() == 16 { 15 } else { 64 });
                let limit = 0.75 * 2f64.powi(bits as i32);
                let low = if data.opcode == FcvtToSint { -limit } else { -0.75 };
                let inside =
                    b.band(b.fcompare(FloatCC::Lt, data.args[0], limit), b.fcompare(FloatCC::Gt, data.args[0], low));
                data.args[0] = b.choose(inside, data.args[0], 1.5);
            }
            (UaddOverflowTrap, _) => data.args[1] = b.band(data.args[1], b.bnot(data.args[0])),
            (Trapnz, Some(memory)) => data.args[0] = b.band(data.args[0], b.uresize(ty, memory.zero)),
            (Trapz, Some(memory)) => data.args[0] = b.bor(data.args[0], b.bnot(b.uresize(ty, memory.zero))),
            (_, Some(memory)) => memory.confine(self, data),
            _ => {}
        }
    }

    fn plain(&self, opcode: Opcode, ty: Type, args: &[Value]) -> Value {
        self.push(InstData::new(opcode, ty, args))[0]
    }

    /// Appends an instruction, and records whether its result may be a NaN with unspecified bits.
    fn push(&self, mut data: InstData) -> Args {
        use Opcode::*;
        let computes = data.opcode.has(Props::RELAXABLE);
        let moves = matches!(
            data.opcode,
            Fneg | Fabs
                | Select
                | Vselect
                | Splat
                | Extractlane
                | Insertlane
                | Permute
                | ZipLow
                | ZipHigh
                | UnzipEven
                | UnzipOdd
                | ZipThird
                | UnzipThird
        );
        if !computes && !moves {
            data.args.iter_mut().for_each(|arg| *arg = self.settled(*arg));
        }
        let mut unsettled = self.unsettled.borrow_mut();
        let is_unsettled = computes || data.args.iter().any(|arg| unsettled.contains(arg));
        let results = self.b.results(self.b.push(data));
        unsettled.extend(results.iter().filter(|&&result| is_unsettled && self.b.ty(result).is_float()));
        results
    }
}
