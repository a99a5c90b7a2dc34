//! Known bits and ranges: what holds for every lane of an integer value.

use core::cell::{Cell, OnceCell};

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Builtin, Function, InstData, IntCC, Kernel, Type, Value, ValueDef};

/// [`Fact::of`] looks at no more instructions than this, and no further back, since it recurses.
const BUDGET: u32 = 48;
const MAX_DEPTH: u32 = 16;

/// What is known of one value, read as a signed number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fact {
    /// No lane is less.
    pub min: i64,
    /// No lane is more.
    pub max: i64,
    /// The bits that may be set.
    pub bits: u64,
    /// No lane is more, read as an unsigned number.
    pub unsigned_max: u64,
}

impl Fact {
    /// What holds for any value of the type.
    pub fn unknown(ty: Type) -> Fact {
        let bits = ty.lane_ones();
        Fact { min: ty.signed(ty.sign_bit()), max: (ty.sign_bit() - 1) as i64, bits, unsigned_max: bits }
    }

    /// What the few instructions before `value` show, for a pass that asks about too few values to want [`Facts`].
    pub fn of(func: &Function, value: Value) -> Fact {
        fn look(func: &Function, value: Value, depth: u32, budget: &Cell<u32>) -> Fact {
            let ty = func.ty(value);
            let inst = match (func.constant(value), func.value_def(value)) {
                (Some(bits), _) => return Fact::exactly(ty, bits),
                (_, ValueDef::Result(inst)) if func.result(inst) == value && depth < MAX_DEPTH && budget.get() > 0 => {
                    inst
                }
                _ => return Fact::unknown(ty),
            };
            budget.set(budget.get() - 1);
            let known: [OnceCell<Fact>; 3] = Default::default();
            let arg =
                |index: usize| *known[index].get_or_init(|| look(func, func[inst].args[index], depth + 1, budget));
            infer(func, &func[inst], ty, &arg)
        }
        look(func, value, 0, &Cell::new(BUDGET))
    }

    /// Exactly these bits.
    pub fn exactly(ty: Type, bits: u64) -> Fact {
        Fact { min: ty.signed(bits), max: ty.signed(bits), bits, unsigned_max: bits }
    }

    /// Any value of the type with so many trailing zeros.
    pub fn multiple_of(ty: Type, zeros: u32) -> Fact {
        Fact::unknown(ty).only_bits(ty, u64::MAX.checked_shl(zeros).unwrap_or(0))
    }

    /// A result that lies in `min..=max` unless it wraps.
    fn within(ty: Type, min: i128, max: i128) -> Fact {
        let all = Fact::unknown(ty);
        match min >= all.min.into() && max <= all.max.into() {
            true => Fact { min: min as i64, max: max as i64, ..all }.only_bits(ty, all.bits),
            false => all,
        }
    }

    /// Restricts the fact to values that have only `bits` set, and lets the range and the bits tighten each other.
    fn only_bits(mut self, ty: Type, bits: u64) -> Fact {
        self.bits &= bits;
        self.unsigned_max = self.unsigned_max.min(self.bits);
        if self.unsigned_max < ty.sign_bit() {
            self.max = self.max.min(self.unsigned_max as i64).max(0);
            self.min = self.min.clamp(0, self.max);
        }
        if self.min >= 0 {
            self.bits &= u64::MAX.checked_shr(self.max.leading_zeros()).unwrap_or(0);
            self.unsigned_max = self.unsigned_max.min(self.max as u64);
        }
        self
    }

    /// Restricts the fact to values that are at most `limit` as unsigned numbers. A limit beyond the type changes
    /// nothing.
    fn at_most(self, ty: Type, limit: u128) -> Fact {
        Fact { unsigned_max: limit.min(self.unsigned_max.into()) as u64, ..self }.only_bits(ty, self.bits)
    }

    /// What holds for a value that is this one or `other`.
    pub fn or(self, other: Fact) -> Fact {
        Fact {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            bits: self.bits | other.bits,
            unsigned_max: self.unsigned_max.max(other.unsigned_max),
        }
    }

    /// The least and greatest value, read as unsigned numbers.
    pub fn unsigned(self, ty: Type) -> (u64, u64) {
        match self.min >= 0 || self.max < 0 {
            true => (self.min as u64 & ty.lane_ones(), self.max as u64 & ty.lane_ones()),
            false => (0, self.unsigned_max),
        }
    }

    /// Whether zero-extending the low `bits` bits gives the value back.
    pub fn fits_unsigned(self, bits: u32) -> bool {
        self.bits.checked_shr(bits).unwrap_or(0) == 0
    }

    /// Whether sign-extending the low `bits` bits gives the value back.
    pub fn fits_signed(self, bits: u32) -> bool {
        self.min >> (bits - 1) >= -1 && self.max >> (bits - 1) <= 0
    }

    /// Whether it may be the most negative number of `ty`.
    pub fn may_be_least(self, ty: Type) -> bool {
        self.min <= ty.signed(ty.sign_bit())
    }

    /// The outcome of comparing with `other`, if it is always the same.
    pub fn compare(self, cond: IntCC, ty: Type, other: Fact) -> Option<bool> {
        let range = |fact: Fact| match cond.is_signed() || matches!(cond, IntCC::Eq | IntCC::Ne) {
            true => (i128::from(fact.min), i128::from(fact.max)),
            false => {
                let (min, max) = fact.unsigned(ty);
                (min.into(), max.into())
            }
        };
        let ((low, high), (other_low, other_high)) = (range(self), range(other));
        match cond.unsigned() {
            IntCC::Eq => (high < other_low || low > other_high).then_some(false),
            IntCC::Ult if high < other_low => Some(true),
            IntCC::Ult => (low >= other_high).then_some(false),
            IntCC::Ugt => other.compare(cond.swapped(), ty, self),
            _ => self.compare(cond.inverse(), ty, other).map(|holds| !holds),
        }
    }
}

/// The facts of a function's values.
pub struct Facts(SecondaryMap<Value, Fact>);

/// The default is an empty range, which marks a value that has no fact yet and is smaller than an `Option`.
impl Default for Fact {
    fn default() -> Fact {
        Fact { min: 1, max: 0, bits: 0, unsigned_max: 0 }
    }
}

impl Facts {
    /// An empty table for the values of `func`.
    pub fn new(func: &Function) -> Facts {
        Facts(lanelift_ir::side_table(func.value_count()))
    }

    /// Analyses a function in one sweep.
    pub fn of(func: &Function, order: &[lanelift_ir::Block]) -> Facts {
        let (mut facts, mut edges_left) = (Facts::new(func), SecondaryMap::<lanelift_ir::Block, u32>::new());
        let mut passed: SecondaryMap<Value, Option<Fact>> = SecondaryMap::new();
        order.iter().flat_map(|&block| &func[block].edges).for_each(|edge| edges_left[edge.block] += 1);
        for &block in order {
            // Nothing is known of what a loop carries.
            for &param in func[block].params.iter().filter(|_| edges_left[block] == 0) {
                passed[param].into_iter().for_each(|fact| facts.set(param, fact));
            }
            for &inst in &func[block].insts {
                if let Some(result) = func.results(inst).next() {
                    facts.set(result, facts.infer(func, &func[inst], func.ty(result)));
                }
            }
            for edge in &func[block].edges {
                edges_left[edge.block] -= 1;
                for (&param, &arg) in
                    func[edge.block].params.iter().zip(&edge.args).filter(|it| func.ty(*it.1).is_int())
                {
                    let fact = facts.get(func, arg);
                    passed[param] = Some(passed[param].map_or(fact, |known| known.or(fact)));
                }
            }
        }
        facts
    }

    /// What is known of `value`.
    pub fn get(&self, func: &Function, value: Value) -> Fact {
        let constant = || func.constant(value).map(|bits| Fact::exactly(func.ty(value), bits));
        match self.0[value] {
            fact if fact != Fact::default() => fact,
            _ => constant().unwrap_or_else(|| Fact::unknown(func.ty(value))),
        }
    }

    /// Records what is known of `value`.
    pub fn set(&mut self, value: Value, fact: Fact) {
        self.0[value] = fact;
    }

    /// What follows for an instruction's first result, of type `ty`, from the facts of its operands.
    pub fn infer(&self, func: &Function, data: &InstData, ty: Type) -> Fact {
        infer(func, data, ty, &|index| self.get(func, data.args[index]))
    }
}

fn infer(func: &Function, data: &InstData, ty: Type, arg: &dyn Fn(usize) -> Fact) -> Fact {
    let all = Fact::unknown(ty);
    if !ty.is_int() {
        return all;
    }
    let up_to = |max: u64| Fact::within(ty, 0, max.into());
    let source = || func.ty(data.args[0]);
    match data.opcode {
        Iconst => Fact::exactly(ty, data.imm.bits()),
        Vconst => {
            let lanes = lanelift_ir::lanes_of(ty, func.constant_bytes(data.imm.constant()));
            lanes.map(|bits| Fact::exactly(ty, bits)).reduce(Fact::or).unwrap_or(all)
        }
        Splat | Extractlane | Permute if source().is_int() => arg(0),
        ZipLow | ZipHigh | UnzipEven | UnzipOdd | Insertlane => arg(0).or(arg(1)),
        ZipThird | UnzipThird => arg(0).or(arg(1)).or(arg(2)),
        Select | Vselect => arg(1).or(arg(2)),
        Sextend | SwidenLow | SwidenHigh | SwidenEven | SwidenOdd => {
            Fact::within(ty, arg(0).min.into(), arg(0).max.into())
        }
        Uextend | UwidenLow | UwidenHigh | UwidenEven | UwidenOdd => {
            let (min, max) = arg(0).unsigned(source());
            Fact::within(ty, min.into(), max.into()).only_bits(ty, arg(0).bits)
        }
        Ireduce => Fact::within(ty, arg(0).min.into(), arg(0).max.into()).only_bits(ty, arg(0).bits),
        Uload | MaskedUload | Ugather => up_to(data.memory_type().lane_ones()),
        Sload | MaskedSload => Fact { bits: all.bits, unsigned_max: all.bits, ..Fact::unknown(data.memory_type()) },
        Icmp | Fcmp if ty.is_vector() => Fact::within(ty, -1, 0),
        Bmask => Fact::within(ty, -1, 0),
        Icmp | Fcmp | VanyTrue | VallTrue => up_to(1),
        Clz | Ctz | Cls | Popcnt => up_to(ty.lane_bits().into()),
        RegionBytes => up_to(Kernel::MAX_BUFFER_BYTES.into()),
        Builtin => func
            .kernel
            .as_ref()
            .and_then(|kernel| builtin_limit(kernel, data.imm.builtin()))
            .map_or(all, |limit| up_to(u64::from(limit) - 1)),
        IndexOffset if arg(0).min >= 0 && arg(1).min >= 0 => {
            let at = |base: i64, index: i64| i128::from(base) + i128::from(index) * i128::from(data.imm.index());
            Fact::within(ty, at(arg(0).min, arg(1).min), at(arg(0).max, arg(1).max))
        }
        Ishl | Ushr | Sshr | IshlLanes | UshrLanes | SshrLanes | SshrRound => shifted(data, arg(0), arg(1)),
        Ineg => Fact::within(ty, -i128::from(arg(0).max), -i128::from(arg(0).min)),
        Iabs => up_to(arg(0).min.unsigned_abs().max(arg(0).max.unsigned_abs())),
        _ if data.args.len() == 2 && source() == ty => combined(data, arg(0), arg(1)).unwrap_or(all),
        _ => all,
    }
}

fn builtin_limit(kernel: &Kernel, which: Builtin) -> Option<u32> {
    match which {
        Builtin::LocalX => Some(kernel.workgroup_size[0]),
        Builtin::LocalY => Some(kernel.workgroup_size[1]),
        Builtin::LocalZ => Some(kernel.workgroup_size[2]),
        Builtin::LocalIndex => Some(kernel.invocations()),
        _ => None,
    }
}

fn shifted(data: &InstData, x: Fact, amount: Fact) -> Fact {
    let (ty, widest) = (data.ty, i64::from(data.ty.lane_bits()) - 1);
    let (low, high) = x.unsigned(ty);
    let (least, most) = match amount {
        Fact { min, max, .. } if min == max => (min & widest, min & widest),
        Fact { min, max, .. } if min >= 0 && max <= widest => (min, max),
        _ => (0, widest),
    };
    // A signed number is nearest to zero at one end of the amounts, and furthest at the other.
    let between = |shift: &dyn Fn(i128, i64) -> i128| {
        let (min, max) = (x.min.into(), x.max.into());
        Fact::within(ty, shift(min, least).min(shift(min, most)), shift(max, least).max(shift(max, most)))
    };
    match data.opcode {
        Ishl | IshlLanes => {
            let bits = if least == most { x.bits } else { x.bits | x.bits.wrapping_neg() };
            between(&|x, by| x << by).only_bits(ty, bits << least).at_most(ty, u128::from(high) << most)
        }
        Ushr | UshrLanes => {
            let bits = if least == most { x.bits >> least } else { u64::MAX };
            Fact::within(ty, (low >> most).into(), (high >> least).into()).only_bits(ty, bits)
        }
        SshrRound => between(&|x, by| (x + (1 << by >> 1)) >> by),
        _ => between(&|x, by| x >> by),
    }
}

fn combined(data: &InstData, x: Fact, y: Fact) -> Option<Fact> {
    let ty = data.ty;
    let [x_min, x_max, y_min, y_max] = [x.min, x.max, y.min, y.max].map(i128::from);
    let ((x_low, x_high), (y_low, y_high)) = (x.unsigned(ty), y.unsigned(ty));
    let multiple_of = |zeros: u32| u64::MAX.checked_shl(zeros).unwrap_or(0);
    let either = x.bits | y.bits;
    Some(match data.opcode {
        Iadd => Fact::within(ty, x_min + y_min, x_max + y_max)
            .only_bits(ty, multiple_of(either.trailing_zeros()))
            .at_most(ty, u128::from(x_high) + u128::from(y_high)),
        Isub => Fact::within(ty, x_min - y_max, x_max - y_min).only_bits(ty, multiple_of(either.trailing_zeros())),
        Imul | Smulhi | Sqmul | SqmulSat | SqmulRound | SqmulRoundSat => {
            let corners = [x_min * y_min, x_min * y_max, x_max * y_min, x_max * y_max];
            let (least, most) = (corners.into_iter().min()?, corners.into_iter().max()?);
            if data.opcode == Imul {
                let zeros = x.bits.trailing_zeros() + y.bits.trailing_zeros();
                let signed = Fact::within(ty, least, most).only_bits(ty, multiple_of(zeros));
                return Some(signed.at_most(ty, u128::from(x_high) * u128::from(y_high)));
            }
            let shift = ty.lane_bits() - u32::from(data.opcode != Smulhi);
            let half = i128::from(matches!(data.opcode, SqmulRound | SqmulRoundSat)) << (shift - 1);
            let limit = if matches!(data.opcode, SqmulSat | SqmulRoundSat) { ty.sign_bit() - 1 } else { u64::MAX };
            let scaled = |product: i128| ((product + half) >> shift).min(limit.into());
            Fact::within(ty, scaled(least), scaled(most))
        }
        Sdot4 | Udot4 | Usdot4 => {
            let most = 4 << (ty.lane_bits() / 2);
            Fact::within(ty, if data.opcode == Udot4 { 0 } else { -most }, most)
        }
        Sdiv if y.min > 0 => {
            Fact::within(ty, (x.min / y.min).min(x.min / y.max).into(), (x.max / y.min).max(x.max / y.max).into())
        }
        Umulhi => Fact::within(ty, 0, ((u128::from(x_high) * u128::from(y_high)) >> ty.lane_bits()) as i128),
        Band => Fact::within(ty, 0, x_high.min(y_high).into())
            .only_bits(ty, x.bits & y.bits)
            .at_most(ty, x_high.min(y_high).into()),
        Bor if x.min >= 0 && y.min >= 0 => Fact::within(ty, x_min.max(y_min), either.into()).only_bits(ty, either),
        Bor | Bxor => Fact::unknown(ty).only_bits(ty, either),
        Umin => Fact::within(ty, x_low.min(y_low).into(), x_high.min(y_high).into())
            .only_bits(ty, either)
            .at_most(ty, x_high.min(y_high).into()),
        Umax => Fact::within(ty, x_low.max(y_low).into(), x_high.max(y_high).into()).only_bits(ty, either),
        Smin => Fact::within(ty, x_min.min(y_min), x_max.min(y_max)).only_bits(ty, either),
        Smax => Fact::within(ty, x_min.max(y_min), x_max.max(y_max)).only_bits(ty, either),
        UsubSat => Fact::within(ty, x_low.saturating_sub(y_high).into(), x_high.saturating_sub(y_low).into()),
        // Dividing by zero may give anything, so only a divisor that is known not to be zero says something.
        Udiv if y_low > 0 => Fact::within(ty, (x_low / y_high).into(), (x_high / y_low).into()),
        Urem if y_low > 0 => Fact::within(ty, 0, x_high.min(y_high - 1).into()),
        Srem if y.min > 0 => Fact::within(ty, x_min.min(0).max(1 - y_max), x_max.max(0).min(y_max - 1)),
        _ => return None,
    })
}
