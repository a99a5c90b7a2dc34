//! The rules in `isle/opt`, and the terms that they leave to Rust.

use lanelift_ir::float::Format;
use lanelift_ir::{Flags, Function, InstData};

use self::prelude::*;
use super::Simplifier;
use crate::Stage;

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

impl Simplifier<'_> {
    pub(super) fn apply_rules(&mut self, value: Value) -> Option<Value> {
        rules::constructor_simplify(self, value).or_else(|| self.in_one_lane(value))
    }

    /// A lanewise operation on splats is done once, on their scalars.
    fn in_one_lane(&mut self, value: Value) -> Option<Value> {
        use Opcode::*;
        let data = self.func.def(value)?;
        if !data.ty.is_vector() || !data.opcode.has(lanelift_ir::Props::LANEWISE) || data.ty.is_mask() {
            return None;
        }
        let opcode = match data.opcode {
            Splat | Icmp | Fcmp | Bmask | Vselect | IshlLanes | UshrLanes | SshrLanes => return None,
            Vicmp => Icmp,
            Vfcmp => Fcmp,
            opcode => opcode,
        };
        let scalar_of = |&arg: &Value| {
            if self.func.ty(arg).is_vector() { Some(self.func.args_of(arg, Splat)?[0]) } else { Some(arg) }
        };
        let args = data.args.iter().map(scalar_of).collect::<Option<_>>()?;
        let scalar = self.build(InstData { opcode, ty: data.ty.lane_type(), args, ..data.clone() });
        Some(self.make(Splat, self.func.ty(value), Imm::None, &[scalar]))
    }

    fn func(&self) -> &Function {
        self.func
    }

    fn producer(&self, value: Value) -> Option<Inst> {
        match self.func.value_def(value) {
            lanelift_ir::ValueDef::Result(inst) if self.func.result(inst) == value => Some(inst),
            _ => None,
        }
    }

    fn inst_data(&self, inst: Inst) -> &InstData {
        &self.func[inst]
    }

    /// `x` with the lanes of `ty`: extended by `extend`, cut or unchanged.
    pub(super) fn resize(&mut self, extend: Opcode, ty: Type, x: Value) -> Value {
        match ty.lane_bits().cmp(&self.func.ty(x).lane_bits()) {
            core::cmp::Ordering::Greater => self.make(extend, ty, Imm::None, &[x]),
            core::cmp::Ordering::Less => self.make(Opcode::Ireduce, ty, Imm::None, &[x]),
            core::cmp::Ordering::Equal => x,
        }
    }

    fn amount(&self, ty: Type, amount: Value) -> Option<u32> {
        self.func.constant(amount).map(|amount| amount as u32 % ty.lane_bits())
    }
}

fn holds(condition: bool) -> Option<()> {
    condition.then_some(())
}

impl rules::Context for Simplifier<'_> {
    prelude_methods!();

    fn any_constant(&mut self, value: Value) -> Option<Value> {
        self.is_constant(value).then_some(value)
    }

    fn number(&mut self, ty: Type, number: i64) -> Value {
        self.constant(ty, number as u64)
    }

    fn lanes_in(&mut self, ty: Type) -> Value {
        self.constant(I32, ty.lanes().into())
    }

    fn zero_resize(&mut self, ty: Type, x: Value) -> Value {
        self.resize(Opcode::Uextend, ty, x)
    }

    fn sign_resize(&mut self, ty: Type, x: Value) -> Value {
        self.resize(Opcode::Sextend, ty, x)
    }

    fn amount_sum(&mut self, ty: Type, first: Value, second: Value) -> Option<i64> {
        Some(self.amount(ty, first)? + self.amount(ty, second)?).filter(|&sum| sum < ty.lane_bits()).map(i64::from)
    }

    fn shifts_by_nothing(&mut self, ty: Type, amount: Value) -> Option<()> {
        holds(self.amount(ty, amount)? == 0)
    }

    fn amounts_fill_lane(&mut self, ty: Type, first: Value, second: Value) -> Option<()> {
        holds(self.amount(ty, first)? + self.amount(ty, second)? == ty.lane_bits())
    }

    fn keeps_amount(&mut self, ty: Type, mask: Value) -> Option<()> {
        holds(self.amount(ty, mask)? == ty.lane_bits() - 1)
    }

    fn survives_signed_shift(&mut self, x: Value, amount: Value) -> Option<()> {
        let ty = self.func.ty(x);
        holds(self.fact(x).fits_signed(ty.lane_bits() - self.amount(ty, amount)?))
    }

    fn is_bool(&mut self, x: Value) -> Option<()> {
        holds(self.func.ty(x).is_int() && self.fact(x).fits_unsigned(1))
    }

    fn is_not_negative(&mut self, x: Value) -> Option<()> {
        holds(self.func.ty(x).is_int() && self.fact(x).min >= 0)
    }

    fn fits_unsigned(&mut self, ty: Type, x: Value) -> Option<()> {
        holds(ty.is_int() && self.fact(x).fits_unsigned(ty.lane_bits()))
    }

    fn fits_signed(&mut self, ty: Type, x: Value) -> Option<()> {
        holds(ty.is_mask() || self.fact(x).fits_signed(ty.lane_bits()))
    }

    fn covers(&mut self, mask: Value, x: Value) -> Option<()> {
        holds(self.fact(x).bits & !self.func.constant(mask)? == 0)
    }

    fn lies_above(&mut self, x: Value, mask: Value) -> Option<()> {
        holds(self.fact(x).bits.trailing_zeros() >= u64::BITS - self.fact(mask).bits.leading_zeros())
    }

    fn share_no_bits(&mut self, x: Value, y: Value) -> Option<()> {
        holds(self.fact(x).bits & self.fact(y).bits == 0)
    }

    fn always(&mut self, cond: &IntCC, x: Value, y: Value) -> Option<()> {
        holds(self.fact(x).compare(*cond, self.func.ty(x), self.fact(y))?)
    }

    fn known_outcome(&mut self, test: Value) -> Option<bool> {
        self.outcome(test)
    }

    fn is_greatest_unsigned(&mut self, ty: Type, limit: Value) -> Option<()> {
        holds(self.func.constant(limit)? == ty.lane_ones())
    }

    fn are_signed_limits(&mut self, ty: Type, low: Value, high: Value) -> Option<()> {
        let signed = |limit| self.func.constant(limit).map(|bits| self.func.ty(limit).signed(bits));
        holds(signed(low)? == ty.signed(ty.sign_bit()) && signed(high)? == !signed(low)?)
    }

    fn is_within_signed_limits(&mut self, ty: Type, low: Value, high: Value) -> Option<()> {
        let fit = [low, high].iter().all(|&limit| self.fact(limit).fits_signed(ty.lane_bits()));
        holds(fit && self.are_signed_limits(ty, low, high).is_none())
    }

    fn saturated(&mut self, ty: Type, x: Value) -> Value {
        let raised = self.with_number(Opcode::Smax, x, ty.signed(ty.sign_bit()) as u64);
        self.with_number(Opcode::Smin, raised, ty.sign_bit() - 1)
    }

    fn is_float(&mut self, number: i64, x: Value) -> Option<()> {
        holds(self.func.constant(x)? == Format::of(self.func.ty(x)).encode(number as f64))
    }

    fn exact_inverse(&mut self, x: Value) -> Option<i64> {
        let format = Format::of(self.func.ty(x));
        let bits = self.func.constant(x).filter(|bits| bits & format.fraction() == 0)?;
        let inverse = format.encode(1.0 / format.decode(bits));
        (inverse & format.infinity() != 0 && inverse & format.infinity() != format.infinity()).then_some(inverse as i64)
    }

    fn may_use_reciprocal(&mut self, quotient: Value, divisor: Value) -> Option<()> {
        let (data, format) = (self.func.def(quotient)?, Format::of(self.func.ty(divisor)));
        let is_normal = |bits: u64| bits & format.infinity() != 0 && bits & format.infinity() != format.infinity();
        let suits = |&bits: &u64| is_normal(bits) && is_normal(format.encode(1.0 / format.decode(bits)));
        holds(!data.flags.has(Flags::IN_ORDER) && data.ty.lane_bits() <= 32 && self.lanes(divisor)?.iter().all(suits))
    }

    fn reciprocal(&mut self, divisor: Value) -> Value {
        let (ty, mut lanes) = (self.func.ty(divisor), self.lanes(divisor).expect("the rule matched a constant"));
        lanes.iter_mut().for_each(|bits| *bits = Format::of(ty).encode(1.0 / Format::of(ty).decode(*bits)));
        self.constant_with_lanes(ty, &lanes)
    }

    fn spare_bits(&mut self, wide: Type, narrow: Type) -> Value {
        self.constant(I32, (wide.lane_bits() - narrow.lane_bits()).into())
    }

    fn clamped(&mut self, value: Value) -> Option<(Value, Value, Value)> {
        use Opcode::*;
        let outer = self.func.def(value).filter(|data| matches!(data.opcode, Smin | Smax | Umin))?;
        let inner = self.func.args_of(outer.args[0], if outer.opcode == Smax { Smin } else { Smax })?;
        let (low, high) = if outer.opcode == Smax { (outer.args[1], inner[1]) } else { (inner[1], outer.args[1]) };
        let [least, most] = [low, high].map(|limit| self.func.constant(limit).map(|bits| outer.ty.signed(bits)));
        (least? <= most? && (outer.opcode != Umin || least? >= 0)).then_some((inner[0], low, high))
    }

    fn same_number(&mut self, ty: Type, x: Value) -> Value {
        self.constant(ty, self.func.constant(x).expect("the rule matched a constant") & ty.lane_ones())
    }

    fn narrowed(&mut self, ty: Type) -> Option<Type> {
        ty.narrowed()
    }

    fn narrows_in_registers(&mut self) -> Option<()> {
        holds(self.context.machine.widening() != lanelift_ir::target::Widening::WhileLoading)
    }

    fn widens_while_loading(&mut self) -> Option<()> {
        holds(self.narrows_in_registers().is_none())
    }

    fn low_bits(&mut self, ty: Type, x: Value) -> Option<i64> {
        self.func.constant(x).map(|bits| ty.signed(bits))
    }

    fn is_identity(&mut self, indices: Value) -> Option<()> {
        holds(self.func.constant_lanes(indices)?.eq(0..self.func.ty(indices).lanes().into()))
    }

    fn differ(&mut self, first: u32, second: u32) -> Option<()> {
        holds(first != second)
    }

    fn is_early(&mut self) -> Option<()> {
        holds(self.context.stage == Stage::Early)
    }

    fn is_late(&mut self) -> Option<()> {
        holds(self.context.stage == Stage::Late)
    }

    fn unzips_in_registers(&mut self) -> Option<()> {
        holds(!self.context.machine.unzips_as_it_loads())
    }

    fn in_kernel(&mut self) -> Option<()> {
        holds(self.func.kernel.is_some())
    }

    fn global_id(&mut self, group: Value, scale: Value, is_shift: bool, local: Value) -> Option<Builtin> {
        use lanelift_ir::Builtin::*;
        let builtin =
            |value| self.func.def(value).filter(|def| def.opcode == Opcode::Builtin).map(|def| def.imm.builtin());
        let ids = (builtin(group)?, builtin(local)?);
        let axis = [(GroupX, LocalX), (GroupY, LocalY), (GroupZ, LocalZ)].iter().position(|&pair| pair == ids)?;
        let scale = self.func.constant(scale).map(|scale| if is_shift { 1 << (scale % 32) } else { scale })?;
        (scale == self.func.kernel.as_ref()?.workgroup_size[axis].into()).then_some([GlobalX, GlobalY, GlobalZ][axis])
    }

    fn simpler_builtin(&mut self, which: &Builtin) -> Option<Builtin> {
        use lanelift_ir::Builtin::*;
        match (which, self.func.kernel.as_ref()?.workgroup_size) {
            (LocalIndex, [_, 1, 1]) => Some(LocalX),
            (GroupX, [1, _, _]) => Some(GlobalX),
            _ => None,
        }
    }
}
