//! Instructions that compute: once for all lanes where the shape allows, and as vectors otherwise.

use lanelift_ir::Opcode::*;
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Args, Flags, Imm, Inst, InstData, IntCC, Props, Rule, Value};

use super::{Body, Frame, Lanes};
use crate::analysis::Steps;
use crate::plan::halves::access_flags;

impl Frame<'_, '_> {
    /// Emits an instruction for one lane. A load gets `flags`, and a check if it `is_checked`.
    pub fn scalar(&self, inst: Inst, operand: &dyn Fn(Value) -> Value, flags: Flags, is_checked: bool) -> Args {
        let data = &self.source.func[inst];
        let value = match (data.imm, &self.source.addresses[inst]) {
            _ if data.opcode.takes_element() => self.scalar_from_element(inst, operand),
            (Imm::Builtin(id), _) => self.id(id),
            (Imm::Region(region), _) => self.dispatch.bytes(region),
            (_, Some(address)) => {
                let is_valid = is_checked.then(|| self.in_range(address, operand));
                self.load_or_zero(data.ty, address, operand, access_flags(data, flags), is_valid, false)
            }
            _ if data.opcode == IndexOffset => return Args::new(),
            _ => {
                let args = data.args.iter().map(|&arg| operand(arg)).collect();
                return self.b.results(self.b.push(InstData { args, ..data.clone() }.with_flags(data.flags)));
            }
        };
        Args::from_slice(&[value])
    }
}

impl Body<'_, '_> {
    pub(super) fn emit_inst(&self, inst: Inst) {
        let (b, func, data) = (self.b, self.source.func, &self.source.func[inst]);
        if self.source.is_hoisted(inst) || data.opcode == IndexOffset {
            return;
        }
        if self.frame.check_growth().is_err() {
            // The driver will refuse the kernel. Until then, nothing more is built.
            for result in func.results(inst) {
                let shape = self.shapes.of(result);
                self.define(result, self.unpack(result, shape, self.frame.zero(self.carrier_type(result, shape))));
            }
            return;
        }
        b.set_loc(func.loc(inst));
        b.set_flags(data.flags & Flags::FLOAT);
        match (data.opcode, func.results(inst).next()) {
            (RegionLoad | RegionStore, _) => self.access(inst),
            (RegionAtomicRmw | RegionAtomicCas, Some(result)) => self.define(result, self.atomic(self.describe(inst))),
            (opcode, _) if opcode.takes_element() => self.access_element(inst),
            (Barrier, _) => self.barrier(),
            (Fence, _) => _ = b.fence(),
            (_, Some(result)) => self.compute(inst, result),
            _ => {}
        }
        b.set_flags(Flags::NONE);
    }

    fn barrier(&self) {
        if crate::prepare::kernel(self.source.func).invocations() > self.lane_count() {
            let after = self.b.new_block(&[]);
            self.frame.barriers.borrow_mut().push(self.b.block());
            self.b.jump(after, &[]);
            self.b.switch_to(after);
        }
    }

    fn compute(&self, inst: Inst, result: Value) {
        let (func, data) = (self.source.func, &self.source.func[inst]);
        let assumed = self.assumed_by_loop.borrow().iter().find(|it| it.0 == result).map(|it| it.1);
        match (assumed, self.shapes.of(result).affine()) {
            (Some(truth), _) => self.define(result, Lanes::Affine(self.b.bits(I8, truth.into()), Steps::NONE)),
            _ if data.opcode.has(Props::CONVERGENT) => self.define(result, self.subgroup(inst)),
            // Low bits that the first lane lacks leave a constant, which loops can do without.
            (_, Some(steps)) if data.opcode == Band && self.clears_first_lane(data) => {
                self.define(result, Lanes::Affine(self.b.bits(data.ty, 0), steps));
            }
            (_, Some(steps)) => {
                let firsts = self.frame.scalar(inst, &|arg| self.scalar(arg), Flags::NONE, false);
                func.results(inst)
                    .zip(firsts)
                    .for_each(|(result, first)| self.define(result, Lanes::Affine(first, steps)));
            }
            _ if data.opcode.info().results.len() == 2 => {
                let (wrapped, overflow) = self.overflowing(data);
                func.results(inst)
                    .zip([Lanes::Vector(wrapped), Lanes::Mask(overflow)])
                    .for_each(|(result, lanes)| self.define(result, lanes));
            }
            _ => self.define(result, self.varying(data, self.source.is_bool[result])),
        }
    }

    fn clears_first_lane(&self, and: &InstData) -> bool {
        let zeros = self.shapes.at(and.args[0], self.block.get()).zeros;
        self.source.func.constant(and.args[1]).is_some_and(|mask| mask >> zeros == 0)
    }

    /// Lane 0 of a value that is uniform or affine.
    pub(super) fn scalar(&self, value: Value) -> Value {
        let Lanes::Affine(first, _) = self.lanes(value) else { unreachable!("the shape of {value} is affine") };
        first
    }

    pub(super) fn vector(&self, value: Value) -> Value {
        self.to_vector(self.lanes(value))
    }

    /// The lanes in which a value is not zero.
    pub(super) fn mask(&self, value: Value) -> Value {
        self.to_mask(self.lanes(value))
    }

    pub(super) fn to_vector(&self, lanes: Lanes) -> Value {
        let b = self.b;
        match lanes {
            Lanes::Affine(first, _) if self.lane_count() == 1 => first,
            Lanes::Affine(first, Steps::NONE) => b.splat(self.vector_type(b.ty(first)), first),
            Lanes::Affine(first, steps) => {
                let ty = self.vector_type(I32);
                b.iadd(b.lanes(ty, |lane| (steps.offset(lane) as u32).into()), b.splat(ty, first))
            }
            Lanes::Vector(vector) => vector,
            Lanes::Mask(mask) => b.band(b.bmask(self.vector_type(I8), mask), 1),
        }
    }

    pub(super) fn to_mask(&self, lanes: Lanes) -> Value {
        match lanes {
            Lanes::Affine(first, Steps::NONE) => self.b.splat(self.layout.mask, self.b.icmp(IntCC::Ne, first, 0)),
            Lanes::Mask(mask) => mask,
            _ => self.b.vicmp(IntCC::Ne, self.to_vector(lanes), 0),
        }
    }

    fn varying(&self, data: &InstData, is_bool: bool) -> Lanes {
        let (b, ty) = (self.b, self.vector_type(data.ty));
        let is_uniform = |index: usize| self.shapes.at(data.args[index], self.block.get()).is_uniform();
        let vector = |index: usize| self.vector(data.args[index]);
        // Truth values meet at the width of one that has a width of its own.
        let masks = |first: usize| {
            let [x, y] = [first, first + 1].map(|index| self.mask(data.args[index]));
            let ty = b.ty(if is_uniform(first) { y } else { x });
            [b.sresize(ty, x), b.sresize(ty, y)]
        };
        let select = |[x, y]: [Value; 2]| {
            b.choose(if is_uniform(0) { self.scalar(data.args[0]) } else { self.mask(data.args[0]) }, x, y)
        };
        Lanes::Vector(match data.opcode {
            Icmp => return Lanes::Mask(self.compare(data.imm.int_cc(), data.args[0], data.args[1])),
            Fcmp => return Lanes::Mask(b.vfcmp(data.imm.float_cc(), vector(0), vector(1))),
            Band | Bor | Bxor if is_bool => return Lanes::Mask(b.op(data.opcode, &masks(0))),
            Select if is_bool => return Lanes::Mask(select(masks(1))),
            SelectSpectreGuard if is_uniform(0) => {
                b.select_spectre_guard(self.scalar(data.args[0]), vector(1), vector(2))
            }
            Select | SelectSpectreGuard => select([vector(1), vector(2)]),
            Bmask => b.bmask(ty, self.mask(data.args[0])),
            Uextend if self.source.is_bool[data.args[0]] => b.band(b.bmask(ty, self.mask(data.args[0])), 1),
            Ishl | Ushr | Sshr | Rotl | Rotr | Powi if !is_uniform(1) => self.with_varying_amount(data),
            _ => {
                let stays_scalar = |rule| matches!(rule, Rule::AnyInt | Rule::Word);
                let rules = data.opcode.info().args.iter().map(|&(_, rule)| rule);
                let args = data
                    .args
                    .iter()
                    .zip(rules)
                    .map(|(&arg, rule)| if stays_scalar(rule) { self.scalar(arg) } else { self.vector(arg) });

                b.value(InstData {
                    ty,
                    args: args.collect(),
                    flags: data.flags.without(Flags::UNCHECKED),
                    ..data.clone()
                })
            }
        })
    }

    /// Ids that count from an aligned start are below a limit in a run of lanes, which is cheaper than comparing.
    fn compare(&self, cond: IntCC, x: Value, y: Value) -> Value {
        let (b, block) = (self.b, self.block.get());
        let (cond, x, y) = if self.shapes.at(x, block).is_uniform() { (cond.swapped(), y, x) } else { (cond, x, y) };
        let counts = self.shapes.at(x, block).stride() == Some(1) && self.never_wraps(x);
        if !counts || !self.shapes.at(y, block).is_uniform() || !matches!(cond.unsigned(), IntCC::Ult | IntCC::Uge) {
            return b.vicmp(cond, self.vector(x), self.vector(y));
        }
        let [first, limit] = [x, y]
            .map(|value| if cond.is_signed() { b.bxor(self.scalar(value), i32::MIN) } else { self.scalar(value) });
        let below = b.first_lanes(self.layout.mask, b.usub_sat(limit, first));
        if cond.unsigned() == IntCC::Ult { below } else { b.bnot(below) }
    }

    fn with_varying_amount(&self, data: &InstData) -> Value {
        let (b, x, amounts) = (self.b, self.vector(data.args[0]), self.vector(data.args[1]));
        if data.opcode == Powi {
            let one = b.operand(b.ty(x), 1.0);
            let [power, ..] = b.do_while([one, x, b.iabs(amounts)], |[power, square, bits]| {
                let power = b.choose(b.vicmp(IntCC::Ne, b.band(bits, 1), 0), b.fmul(power, square), power);
                let left = b.ushr(bits, 1);
                ([power, b.fmul(square, square), left], b.vany_true(left))
            });
            return b.choose(b.vicmp(IntCC::Slt, amounts, 0), b.fdiv(one, power), power);
        }
        let amounts = b.uresize(b.ty(x), amounts);
        match data.opcode {
            Ishl => b.ishl_lanes(x, amounts),
            Ushr => b.ushr_lanes(x, amounts),
            Sshr => b.sshr_lanes(x, amounts),
            Rotl => b.bor(b.ishl_lanes(x, amounts), b.ushr_lanes(x, b.ineg(amounts))),
            _ => b.bor(b.ushr_lanes(x, amounts), b.ishl_lanes(x, b.ineg(amounts))),
        }
    }

    /// The opcodes that give a wrapped result and a flag have no vector form.
    fn overflowing(&self, data: &InstData) -> (Value, Value) {
        let (b, x, y) = (self.b, self.vector(data.args[0]), self.vector(data.args[1]));
        let ty = b.ty(x);
        let subtracts = matches!(data.opcode, UsubOverflow | SsubOverflow | UsubOverflowBin | SsubOverflowBin);
        let mut wrapped = if subtracts { b.isub(x, y) } else { b.iadd(x, y) };
        if let Some(&carry) = data.args.get(2) {
            let minus_carry = b.bmask(ty, self.mask(carry));
            wrapped = if subtracts { b.iadd(wrapped, minus_carry) } else { b.isub(wrapped, minus_carry) };
        }
        let top_bit_tells = match data.opcode {
            UmulOverflow => return (b.imul(x, y), b.vicmp(IntCC::Ne, b.umulhi(x, y), 0)),
            SmulOverflow => {
                return (b.imul(x, y), b.vicmp(IntCC::Ne, b.smulhi(x, y), b.sshr(b.imul(x, y), ty.lane_bits() - 1)));
            }
            UaddOverflow | UaddOverflowCin => b.bitselect(b.bxor(x, y), b.bnot(wrapped), x),
            UsubOverflow | UsubOverflowBin => b.bitselect(b.bxor(x, y), y, wrapped),
            _ => b.band(b.bxor(x, wrapped), b.bxor(y, if subtracts { x } else { wrapped })),
        };
        (wrapped, b.vicmp(IntCC::Slt, top_bit_tells, 0))
    }
}
