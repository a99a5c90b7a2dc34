//! Wide arithmetic whose range, or whose use, needs only the low half of each lane.

use lanelift_ir::Opcode::*;
use lanelift_ir::{Args, InstData, Rule, Type, Value};

use super::Simplifier;
use super::products::Overflow;
use super::spelling::Reader;

impl Simplifier<'_> {
    /// `data` on the low halves of its operands.
    fn on_low_halves(&mut self, data: &InstData, half: Type) -> Value {
        let mut args = Args::new();
        for (&arg, &(_, rule)) in data.args.iter().zip(data.opcode.info().args) {
            args.push(match rule {
                Rule::T => self.resize(Sextend, half, arg),
                Rule::Mask => self.resize(Sextend, half.as_mask(), arg),
                Rule::AnyInt if !matches!(data.opcode, Select) => self.resize(Uextend, half.lane_type(), arg),
                _ => arg,
            });
        }
        self.build(InstData { ty: half, args, ..data.clone() })
    }

    /// A 64-bit operation whose operands and result all fit 32 bits.
    pub(super) fn in_words(&mut self, value: Value) -> Option<Value> {
        let data = self.func.def(value).filter(|data| data.ty.lane_bits() == 64)?.clone();
        let half = data.ty.with_lane_bits(32)?;
        // Whether it gives the same on extensions with the sign, and with zeros.
        let suits = match data.opcode {
            Iadd | Isub | Imul | Band | Bor | Bxor | Umin | Umax | Select | Vselect | Ishl | IshlLanes => [true, true],
            Ineg | Iabs | Smin | Smax | Sshr | SshrLanes | SshrRound | Sdiv | Srem => [true, false],
            Ushr | UshrLanes | Udiv | Urem => [false, true],
            Icmp if data.ty.is_vector() => return None,
            Icmp | Vicmp => [true, !data.imm.int_cc().is_signed()],
            _ => return None,
        };
        let is_shift = data.opcode == SshrRound || Reader(self.func).shift(value).is_some();
        let is_comparison = matches!(data.opcode, Icmp | Vicmp);
        if is_shift && self.amount_range(data.args[1], half).is_none()
            || data.opcode.is_division() && self.fact(data.args[1]).min <= 0
        {
            return None;
        }
        let rules = data.opcode.info().args.iter().map(|&(_, rule)| rule);
        let operands = data.args.iter().zip(rules).filter(|&(_, rule)| rule == Rule::T);
        let fits = |is_signed: bool| {
            let result = self.fact(value);
            (is_comparison || if is_signed { result.fits_signed(32) } else { result.fits_unsigned(32) })
                && operands.clone().all(|(&arg, _)| self.is_factor(arg, half, is_signed))
        };
        let (_, is_signed) =
            suits.into_iter().zip([true, false]).find(|&(suits, is_signed)| suits && fits(is_signed))?;
        let narrow = self.on_low_halves(&data, half);
        Some(self.resize(if is_signed || is_comparison { Sextend } else { Uextend }, self.func.ty(value), narrow))
    }

    /// An `ireduce` of an idiom, or of 64-bit arithmetic whose low bits depend on low bits alone.
    pub(super) fn low_half(&mut self, value: Value) -> Option<Value> {
        let wide = self.func.def(value)?.args[0];
        let data = self.func.def(wide)?.clone();
        let half = self.half_type(self.func.ty(wide), true)?;
        let is_modular = match data.opcode {
            Iadd | Isub | Imul | Ineg | Band | Bor | Bxor | Bnot | Select | Vselect => true,
            Ishl | IshlLanes => self.amount_range(data.args[1], half).is_some(),
            _ => false,
        };
        // The pass that narrows vectors sees all uses, and so does better below 32 bits.
        let narrow = if is_modular && half.lane_bits() == 32 && Reader(self.func).starts_narrow(wide, 32) {
            self.on_low_halves(&data, half)
        } else {
            self.narrow_shift(wide, half, Overflow::Wraps)?.0
        };
        Some(self.resize(Sextend, self.func.ty(value), narrow))
    }

    /// A 64-bit right shift that drops the lower of two parts which have been joined.
    pub(super) fn upper_part(&mut self, value: Value) -> Option<Value> {
        let read = Reader(self.func);
        if self.func.ty(value).lane_bits() != 64 {
            return None;
        }
        let [sum, amount] = read.pair(value, Sshr)?;
        let (joined, constant) = read.offset(sum);
        let [upper, lower] = read.pair(joined?, Iadd).or_else(|| read.pair(joined?, Bor))?;
        let [upper, bits] = read.pair(upper, Ishl)?;
        let (amount, bits) = (read.number(amount)? as u32 % 64, read.number(bits)? as u32 % 64);
        let has_room = bits <= 30 && self.fact(upper).fits_signed(32) && i32::try_from(constant).is_ok();
        let is_dropped = amount >= bits && self.fact(lower).fits_unsigned(bits) && constant.trailing_zeros() >= bits;
        (has_room && is_dropped && self.func.ty(upper) == self.func.ty(value)).then(|| {
            let sum = self.with_number(Iadd, upper, (constant >> bits) as u64);
            self.with_number(Sshr, sum, (amount - bits).into())
        })
    }

    /// A wide operation that is clamped to the range of narrow lanes, or to less, as a saturating one.
    pub(super) fn clamped_wide(&mut self, value: Value) -> Option<Value> {
        let (ty, read) = (self.func.ty(value), Reader(self.func));
        let half = self.half_type(ty, true).filter(|half| self.fact(value).fits_signed(half.lane_bits()))?;
        let (mut wide, mut limits) = (value, smallvec::SmallVec::<[_; 2]>::new());
        while limits.len() < 2
            && let Some(data) = self.func.def(wide).filter(|data| matches!(data.opcode, Smin | Smax))
        {
            let limit = read.number(data.args[1]).filter(|&limit| half.signed(limit as u64) == limit)?;
            limits.push((data.opcode, limit as u64));
            wide = data.args[0];
        }
        let data = self.func.def(wide)?.clone();
        let is_narrow = |index: usize| self.is_factor(data.args[index], half, true);
        let overflows = !self.fact(wide).fits_signed(half.lane_bits());
        let saturated = match data.opcode {
            Iadd | Isub if half.lane_bits() == 32 && is_narrow(0) && is_narrow(1) => {
                let opcode = if data.opcode == Iadd { SaddSat } else { SsubSat };
                self.on_low_halves(&InstData { opcode, ..data }, half)
            }
            Ishl | IshlLanes if overflows && is_narrow(0) && self.amount_range(data.args[1], half).is_some() => {
                let args = [self.resize(Sextend, half, data.args[0]), self.amounts(half, data.args[1], 0)];
                self.op(SshlSat, &args)
            }
            _ => self.narrow_shift(wide, half, Overflow::Saturates).filter(|found| found.1 == Sextend)?.0,
        };
        let clamped = limits.into_iter().rfold(saturated, |x, (opcode, limit)| self.with_number(opcode, x, limit));
        Some(self.resize(Sextend, ty, clamped))
    }
}
