//! Which lanes of a split vector lie in which register.
//!
//! Usually they are in order. But some targets widen a register into its even and its odd lanes, and putting those in
//! order takes a shuffle each time. There, wide values may stay *deinterleaved*: with a factor of k, register j of each
//! run of k registers holds lanes j, j + k, j + 2k and so on. Values that meet in lanewise operations form a web, and a
//! whole web is deinterleaved if that saves more shuffles at its conversions than it adds where the order matters.
//!
//! A target that widens as it loads keeps lanes in order for nothing, but may multiply only even or odd halfwords. There
//! a web of words is deinterleaved if its long multiplies save more than its accesses then cost.

use alloc::vec;
use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::EntityRef;
use lanelift_ir::target::Operation;
use lanelift_ir::types::I16X8;
use lanelift_ir::{Flags, Function, InstData, Props, ReduceOp, Value};
use lanelift_opt::facts::Fact;

use super::{Parts, Splitter};
use crate::target::Target;

/// Each value's deinterleaving factor; missing ones are in order.
#[derive(Default)]
pub struct Layout(Vec<u8>);

struct Webs(Vec<u32>);

impl Webs {
    fn root(&mut self, value: Value) -> usize {
        let mut index = value.index();
        while self.0[index] as usize != index {
            self.0[index] = self.0[self.0[index] as usize];
            index = self.0[index] as usize;
        }
        index
    }

    fn join(&mut self, first: Value, second: Value) {
        let (first, second) = (self.root(first), self.root(second));
        self.0[first] = second as u32;
    }
}

/// Whether the instruction gives the same lanes however all its vectors are deinterleaved.
pub fn ignores_order(func: &Function, data: &InstData) -> bool {
    match data.opcode {
        Vconst | FirstLanes | VanyTrue | VallTrue | Gather | Ugather | Extractlane | Insertlane => true,
        Bitcast => func.ty(data.args[0]).lanes() == data.ty.lanes(),
        Reduce | MaskedReduce => {
            !matches!(data.imm.reduce_op(), ReduceOp::Fadd | ReduceOp::Fmul) || data.flags.has(Flags::RELAXED)
        }
        opcode => opcode.has(Props::LANEWISE),
    }
}

/// More than any web saves.
const PROHIBITIVE: i64 = 1 << 32;

/// The instructions that a product of two registers of words saves if it takes its factors as halfwords. Each factor is
/// then not widened, and a zero point is added only once.
fn product_gain(func: &Function, data: &InstData) -> i64 {
    let gain = |factor: Value| {
        let moved = func.args_of(factor, Iadd).filter(|args| func.args_of(args[1], Splat).is_some());
        let is_loaded = matches!(func.def(moved.map_or(factor, |args| args[0]))?.opcode, Sload | Uload);
        (is_loaded && Fact::of(func, factor).fits_signed(16)).then_some(2 + i64::from(moved.is_some()))
    };
    let is_long = data.opcode == Imul && data.ty.lane_bits() == 32 && data.ty.lanes() >= 8;
    if is_long { gain(data.args[0]).zip(gain(data.args[1])).map_or(0, |(x, y)| x + y) } else { 0 }
}

impl Layout {
    pub fn choose(func: &Function, target: &Target) -> Layout {
        let is_for_products = !target.traits.widens_even_odd;
        let has_gain = |inst| product_gain(func, &func[inst]) > 0;
        if is_for_products && !(target.selects(&Operation::new(SwidenEven, I16X8)) && func.layout_insts().any(has_gain))
        {
            return Layout::default();
        }
        let in_registers = |&value: &Value| target.part(func.ty(value)).is_vector();
        // A splat has every layout.
        let has_layout = |value: &Value| in_registers(value) && func.def(*value).is_none_or(|def| def.opcode != Splat);
        let vectors = |inst: lanelift_ir::Inst| func[inst].args.iter().copied().chain(func.results(inst));
        let mut webs = Webs((0..func.value_count() as u32).collect());
        for inst in func.layout_insts().filter(|&inst| ignores_order(func, &func[inst])) {
            let mut members = vectors(inst).filter(has_layout);
            if let Some(first) = members.next() {
                members.for_each(|next| webs.join(first, next));
            }
        }
        for edge in func.layout.iter().flat_map(|&block| &func[block].edges) {
            let pairs = edge.args.iter().zip(&func[edge.block].params);
            pairs.filter(|(arg, _)| has_layout(arg)).for_each(|(&arg, &param)| webs.join(arg, param));
        }

        // A web's narrowest lanes that fill a register stay in order.
        let values = || {
            func.layout_insts()
                .flat_map(vectors)
                .chain(func.layout.iter().flat_map(|&block| func[block].params.clone()))
        };
        let mut base_bits = vec![64; func.value_count()];
        for value in values().filter(has_layout) {
            let ty = func.ty(value);
            let base = &mut base_bits[webs.root(value)];
            let narrowest = if is_for_products { 16 } else { ty.lane_bits() };
            *base = narrowest.max(target.part(ty).bits() / ty.lanes()).min(*base);
        }
        let mut factors = vec![1u8; func.value_count()];
        for value in values().filter(has_layout) {
            factors[value.index()] = (func.ty(value).lane_bits() / base_bits[webs.root(value)]).max(1) as u8;
        }

        let mut saved = vec![0i64; func.value_count()];
        let registers = |value| i64::from(target.shape(func.ty(value)).count);
        for inst in func.layout_insts() {
            let is_resize = matches!(func[inst].opcode, Uextend | Sextend | Ireduce | Fpromote | Fdemote);
            let deinterleaved = vectors(inst).filter(|value| factors[value.index()] > 1);
            if is_for_products {
                let cost = |value| match func[inst].opcode {
                    _ if func.ty(value).lane_bits() != 32 || is_resize => PROHIBITIVE,
                    _ if ignores_order(func, &func[inst]) => -product_gain(func, &func[inst]),
                    Istore => 0,
                    Sload | Uload | Load | Store => 1,
                    _ => 4,
                };
                // One of its vectors stands for a lanewise instruction.
                let count = if ignores_order(func, &func[inst]) { 1 } else { usize::MAX };
                for value in vectors(inst).filter(has_layout).take(count) {
                    saved[webs.root(value)] -= cost(value) * registers(value);
                }
            } else if !ignores_order(func, &func[inst]) {
                // A constant is simply made in both orders.
                deinterleaved.filter(|&value| func.args_of(value, Vconst).is_none()).for_each(|value| {
                    saved[webs.root(value)] -= registers(value) * i64::from(factors[value.index()].ilog2())
                });
            } else if is_resize && let Some(wide) = deinterleaved.max_by_key(|&value| registers(value)) {
                saved[webs.root(wide)] += registers(wide);
            }
        }
        // The caller sees the order of parameters.
        func[func.entry()].params.iter().for_each(|&param| saved[webs.root(param)] = 0);
        for (index, factor) in factors.iter_mut().enumerate() {
            *factor = if saved[webs.root(Value::new(index))] > 0 { *factor } else { 1 };
        }
        Layout(factors)
    }

    pub fn factor(&self, value: Value) -> usize {
        self.0.get(value.index()).map_or(1, |&factor| factor.into())
    }
}

impl Splitter<'_, '_> {
    pub(super) fn factor(&self, value: Value) -> usize {
        self.map.layout.factor(value)
    }

    /// The lane of `value` that lies in lane `lane` of its part number `part`.
    pub(super) fn lane_at(&self, value: Value, part: u32, lane: u32) -> u32 {
        let (factor, lanes) = (self.factor(value) as u32, self.target.part(self.ty(value)).lanes());
        part / factor * factor * lanes + part % factor + lane * factor
    }

    /// The inverse of [`Splitter::lane_at`].
    pub(super) fn place_of(&self, value: Value, lane: u32) -> (usize, u32) {
        let (factor, lanes) = (self.factor(value) as u32, self.target.part(self.ty(value)).lanes());
        ((lane / (factor * lanes) * factor + lane % factor) as usize, lane % (factor * lanes) / factor)
    }

    /// A value's parts with the lanes in order.
    pub(super) fn ordered(&self, value: Value) -> Parts {
        if self.factor(value) > 1
            && let Some(lanes) = self.constant_lanes(value)
        {
            let part = self.target.part(self.ty(value));
            return lanes
                .chunks(part.lanes() as usize)
                .map(|run| self.lanes(part, |lane| run[lane as usize]))
                .collect();
        }
        self.reshuffle(self.parts(value), self.factor(value), |run| {
            let (first, second) = run.split_at(run.len() / 2);
            first.iter().zip(second).flat_map(|(&x, &y)| [self.zip_low(x, y), self.zip_high(x, y)]).collect()
        })
    }

    /// Parts that are in order, in the layout that `value` has.
    pub(super) fn laid_out_for(&self, value: Value, parts: Parts) -> Parts {
        self.reshuffle(parts, self.factor(value), |run| {
            let unzip = |opcode| run.chunks(2).map(move |pair| self.op(opcode, pair));
            unzip(UnzipEven).chain(unzip(UnzipOdd)).collect()
        })
    }

    /// Applies a perfect shuffle to each run of `factor` parts, once for each doubling.
    fn reshuffle(&self, parts: Parts, factor: usize, shuffle: impl Fn(&[Value]) -> Parts) -> Parts {
        if factor == 1 {
            return parts;
        }
        let ty = self.ty(parts[0]);
        let data = parts.iter().map(|&part| if ty.is_mask() { self.bmask(ty.as_int(), part) } else { part }).collect();
        let shuffled: Parts =
            (0..factor.ilog2()).fold(data, |parts: Parts, _| parts.chunks(factor).flat_map(&shuffle).collect());
        let restore = |part| if ty.is_mask() { self.vicmp(lanelift_ir::IntCC::Ne, part, 0) } else { part };
        shuffled.into_iter().map(restore).collect()
    }
}
