//! The shape of each value, after Moll's Region Vectorizer. Shapes start optimistic and only fall, so repeating the
//! sweep ends.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::{I32, MAX_LANES};
use lanelift_ir::{Block, Builtin, Imm, Inst, IntCC, Props, RegionData, Value};
use lanelift_opt::loops::Induction;

use super::order::{Mask, Order};
use super::{Shape, Source, Steps, Terms};
use crate::prepare::FIELD;

pub struct Shapes<'a> {
    source: &'a Source<'a>,
    shapes: SecondaryMap<Value, Option<Shape>>,
    pub order: Order,
}

impl<'a> Shapes<'a> {
    /// For chunks of so many `invocations`, with a lane for each of their `fields`. The first id is a multiple of
    /// `alignment`.
    pub fn new(source: &'a Source<'a>, invocations: u32, fields: u32, alignment: u32) -> Shapes<'a> {
        let (func, lanes) = (source.func, invocations * fields);
        let id = Shape::counting(alignment.min(invocations).ilog2(), lanes, fields);
        let mut shapes =
            Shapes { source, shapes: lanelift_ir::side_table(func.value_count()), order: Order::default() };
        func[func.entry()].params.iter().for_each(|&input| shapes.shapes[input] = Some(Shape::UNIFORM));
        let mut has_fallen = lanelift_ir::side_table(func.value_count());
        let (mut has_new_loop, mut has_new_join) = (true, false);
        while shapes.sweep(&mut has_fallen, has_new_loop, lanes, id) || has_new_loop || has_new_join {
            let mut order = core::mem::take(&mut shapes.order);
            let diverging: Vec<bool> = func.blocks.keys().map(|block| shapes.diverges(block, &order)).collect();
            let joins = |order: &Order| order.steps.values().filter(|step| step.is_join).count();
            let joins_before = joins(&order);
            has_new_loop = order.update(source, |block| diverging[block.as_u32() as usize], |_, _| 0);
            has_new_join = joins(&order) != joins_before;
            shapes.order = order;
        }
        shapes
    }

    /// Infers each shape again if that of an operand has just fallen, or else if it `takes_all`. Says whether any fell.
    fn sweep(&mut self, has_fallen: &mut SecondaryMap<Value, bool>, takes_all: bool, lanes: u32, id: Shape) -> bool {
        let (source, func, mut any_fell) = (self.source, self.source.func, false);
        for &block in &source.nest.loops.order {
            for (index, &param) in func[block].params.iter().enumerate().filter(|_| block != func.entry()) {
                let preds = source.nest.cfg.preds(block).iter().map(|pred| (pred.edge(func).args[index], pred.block));
                let seen = preds.filter(|&(arg, _)| self.shapes[arg].is_some());
                let shape = seen.map(|(arg, pred)| self.at(arg, pred)).reduce(Shape::or);
                let shape = shape.filter(|_| !self.order.steps[block].is_join).unwrap_or(Shape::VARYING);
                has_fallen[param] = self.lower(param, shape);
                any_fell |= has_fallen[param];
            }
            for &inst in &func[block].insts {
                // An address is read through its offset, whose own shape says less.
                let is_stale =
                    takes_all || source.addresses[inst].is_some() || func[inst].args.iter().any(|&arg| has_fallen[arg]);
                for result in func.results(inst) {
                    has_fallen[result] = is_stale && {
                        let shape = if lanes == 1 { Shape::UNIFORM } else { self.infer(inst, block, lanes, id) };
                        let zeros = source.facts.get(func, result).bits.trailing_zeros().min(32);
                        self.lower(result, if shape.is_uniform() { Shape::uniform(zeros) } else { shape })
                    };
                    any_fell |= has_fallen[result];
                }
            }
        }
        any_fell
    }

    /// The shapes when the lanes are iterations of the loop `block`: those of a strip of so many `lanes`, or with
    /// none, those that hold from the first iteration to the last.
    pub fn along(source: &'a Source<'a>, block: Block, inductions: &[Induction], lanes: Option<u32>) -> Shapes<'a> {
        let func = source.func;
        let mut shapes =
            Shapes { source, shapes: SecondaryMap::with_default(Some(Shape::UNIFORM)), order: Order::default() };
        shapes.order.steps[block].has_lanes = true;
        let zeros = |value| source.facts.get(func, value).bits.trailing_zeros().min(32);
        func[block].params.iter().for_each(|&param| shapes.shapes[param] = Some(Shape::VARYING));
        for induction in inductions {
            let stride = func.constant(induction.step).map_or(0, |step| step as i32);
            let zeros = lanes.map_or(0, |lanes| zeros(induction.start).min(lanes.ilog2() + stride.trailing_zeros()));
            shapes.shapes[induction.param] = Some(Shape::linear(stride, zeros, lanes.unwrap_or(MAX_LANES)));
        }
        for &inst in &func[block].insts {
            for &arg in &func[inst].args {
                if source.homes[arg] != block || source.is_invariant[arg] {
                    shapes.shapes[arg] = Some(Shape::uniform(zeros(arg)));
                }
            }
            for result in func.results(inst).filter(|&result| !source.is_invariant[result]) {
                if !func[inst].args.is_empty() {
                    shapes.shapes[result] = Some(shapes.infer(inst, block, lanes.unwrap_or(MAX_LANES), Shape::UNIFORM));
                }
            }
        }
        shapes
    }

    /// Decides which blocks are skipped when no lane is on. `test_cost` is that of asking, in vector operations.
    pub fn with_skips(mut self, test_cost: u32) -> Self {
        let (source, func) = (self.source, self.source.func);
        let cost = |block: Block| {
            let of_inst = |&inst: &Inst| match (&source.addresses[inst], func[inst].opcode) {
                _ if func.results(inst).any(|result| source.is_invariant[result]) => 0,
                (Some(address), _) if self.of_terms(&address.terms).stride() == Some(address.size as i32) => 4,
                (Some(_), _) | (_, Udiv | Sdiv | Urem | Srem | Frem) => 64,
                (_, opcode)
                    if opcode.has_any(Props::APPROXIMATE | Props::CONVERGENT) || matches!(opcode, Fdiv | Sqrt) =>
                {
                    16
                }
                _ => 1,
            };
            // A loop must never run with no lane on: its count would be anything.
            if source.nest.loops.headed_by(block).is_some() {
                u64::from(u32::MAX)
            } else {
                func[block].insts.iter().map(of_inst).sum()
            }
        };
        let mut sums = alloc::vec![0];
        source.nest.loops.order.iter().for_each(|&block| sums.push(sums[sums.len() - 1] + cost(block)));
        let between = |from: u32, to: u32| {
            ((sums[to as usize] - sums[from as usize]) / u64::from(test_cost.max(1))).min(u32::MAX.into()) as u32
        };
        let mut order = core::mem::take(&mut self.order);
        let diverging: Vec<bool> = func.blocks.keys().map(|block| self.diverges(block, &order)).collect();
        order.update(source, |block| diverging[block.as_u32() as usize], between);
        self.order = order;
        self
    }

    /// Whether a block runs with all the lanes that the chunk began with.
    pub fn keeps_lanes(&self, mut block: Block) -> bool {
        loop {
            match self.order.steps[block].mask {
                Mask::Like(above) => block = above,
                mask => return mask == Mask::Entry,
            }
        }
    }

    fn diverges(&self, block: Block, order: &Order) -> bool {
        let func = self.source.func;
        self.source.nest.cfg.is_reachable(block) && func[block].edges.len() > 1 && {
            let test = func[func.terminator(block)].args[0];
            !self.of(test).is_uniform() || self.source.loops_left(test, block).any(|this| order.is_divergent[this])
        }
    }

    fn lower(&mut self, value: Value, shape: Shape) -> bool {
        let lowered = Some(self.shapes[value].map_or(shape, |old| old.or(shape)));
        core::mem::replace(&mut self.shapes[value], lowered) != lowered
    }

    /// The shape where the value is defined.
    pub fn of(&self, value: Value) -> Shape {
        self.shapes[value].unwrap_or(Shape::VARYING)
    }

    /// Whether lanes may have got `value` from different iterations by the time they reach `block`.
    pub fn is_staggered(&self, value: Value, block: Block) -> bool {
        self.source.loops_left(value, block).any(|this| self.order.is_divergent[this])
    }

    /// The shape as `block` sees it.
    pub fn at(&self, value: Value, block: Block) -> Shape {
        if self.is_staggered(value, block) { Shape::VARYING } else { self.of(value) }
    }

    pub fn of_terms(&self, terms: &Terms) -> Shape {
        sum(terms, |value| self.of(value))
    }

    pub fn of_terms_at(&self, terms: &Terms, block: Block) -> Shape {
        sum(terms, |value| self.at(value, block))
    }

    /// The steps of a sum of affine terms.
    pub fn steps_of(&self, terms: &Terms, block: Block) -> Steps {
        terms
            .iter()
            .fold(Shape::UNIFORM, |sum, &(term, scale)| sum.plus(self.at(term, block).times(scale as i32)))
            .steps
    }

    fn infer(&self, inst: Inst, block: Block, lanes: u32, id: Shape) -> Shape {
        let (source, data) = (self.source, &self.source.func[inst]);
        let arg = |index: usize| self.at(data.args[index], block);
        let uniform_if = |condition| if condition { Shape::UNIFORM } else { Shape::VARYING };
        if let Some(address) = &source.addresses[inst] {
            let is_shared = !matches!(source.region(address), RegionData::Private { .. });
            let is_one_place = address.terms.iter().all(|&(term, _)| self.at(term, block).is_uniform());
            let is_one_buffer = data.element().is_none_or(|element| self.at(element, block).is_uniform());
            return uniform_if(
                data.opcode.without_element() == RegionLoad && is_shared && is_one_place && is_one_buffer,
            );
        }
        let constant = data.args.get(1).and_then(|&arg| source.func.constant(arg)).map(|bits| bits as u32);
        let opaque = || Shape::opaque((0..data.args.len()).fold(0, |bits, index| bits | arg(index).changing()));
        // What a division by `divisor` leaves, and a shape that changes where the quotient may.
        let divided = |divisor: u32| arg(0).split(divisor.trailing_zeros().min(31));
        match (data.opcode, data.imm, constant) {
            (_, Imm::Builtin(Builtin::LocalX), _) => id,
            (_, Imm::Builtin(FIELD), _) => Shape::linear(1, lanes.ilog2(), lanes),
            (_, Imm::Cluster(how), _) => uniform_if(how.size == 0 || how.size >= lanes),
            (SubgroupScan | SubgroupScanBefore, ..) => Shape::VARYING,
            (SubgroupBallot | SubgroupFirst, ..) => Shape::UNIFORM,
            (SubgroupShuffle, ..) => uniform_if(arg(0).is_uniform() || arg(1).is_uniform()),
            _ if data.ty != I32 || opaque().is_uniform() => opaque(),
            (Icmp, Imm::IntCC(cond), Some(limit)) if matches!(cond.unsigned(), IntCC::Ult | IntCC::Uge) => {
                Shape::opaque(divided(limit).1.changing())
            }
            (Iadd, ..) => arg(0).plus(arg(1)),
            (Isub, ..) => arg(0).plus(arg(1).times(-1)),
            (Ineg, ..) => arg(0).times(-1),
            (Select, ..) if arg(0).is_uniform() => arg(1).or(arg(2)),
            (Imul, _, Some(factor)) => arg(0).times(factor as i32),
            (Ishl, _, Some(amount)) => arg(0).times(1 << (amount % 32)),
            (Ushr | Sshr, _, Some(amount)) => {
                arg(0).shifted_down(amount % 32, source.facts.get(source.func, data.args[0]).min >= 0)
            }
            (Band, _, Some(mask @ 1..)) => {
                let (from, high) = (mask.trailing_zeros(), divided(mask).1);
                match mask.wrapping_add(1 << from) {
                    0 => high,
                    end if end.is_power_of_two() => high.split(end.ilog2()).0,
                    _ => Shape::opaque(high.changing()),
                }
            }
            (Udiv, _, Some(divisor @ 1..)) => Shape::opaque(divided(divisor).1.changing()),
            (Urem, _, Some(divisor @ 1..)) => {
                let (low, high) = divided(divisor);
                low.plus(Shape::opaque(high.changing()).times(1 << divisor.trailing_zeros()))
            }
            _ => opaque(),
        }
    }
}

/// Terms whose strides cancel do not make a uniform sum, since each has a bound of its own.
fn sum(terms: &Terms, shape: impl Fn(Value) -> Shape) -> Shape {
    let sum = terms.iter().fold(Shape::uniform(32), |sum, &(value, scale)| sum.plus(shape(value).times(scale as i32)));
    if sum.is_uniform() && terms.iter().any(|&(value, _)| !shape(value).is_uniform()) { Shape::VARYING } else { sum }
}
