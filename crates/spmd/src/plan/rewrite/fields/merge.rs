//! Writes one instruction for each four that do the same to the fields, from the stores back to the loads.
//!
//! The old instructions stay, since what all fields share may need them.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Args, Block, Builder, Edge, Flags, Function, Imm, Inst, InstData, IntCC, Value, ValueDef};

use super::sums::{Dots, Sum};
use super::{Fields, Merged, defining_insts, even_step, pitch};
use crate::prepare::{FIELD, FIELDS};

/// Where an instruction is: its block, how many stores come before it there, and its position.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    block: Option<Block>,
    stores: usize,
    position: usize,
}

/// Something new that has no operands yet, with what it stands for.
enum User {
    Inst(Inst, Fields<Inst>),
    /// The parameter at a position of a block, for those at these.
    Param(Block, usize, Fields<usize>),
    /// The same for the parts of one sum.
    InstInParts(Inst, Inst),
    ParamInParts(Block, usize, usize),
}

pub struct Merger<'a> {
    old: &'a Function,
    func: Function,
    places: SecondaryMap<Inst, Place>,
    dots: Dots,
    /// The lane's number, and its field's.
    lane: Value,
    field: Value,
    merged: BTreeMap<Fields<Value>, Value>,
    parts: SecondaryMap<Value, Option<Value>>,
    pending: Vec<User>,
    /// The new instructions that come just before an old one.
    before: SecondaryMap<Inst, Vec<Inst>>,
    /// Those that come just after one, which is the last of the four that they stand for.
    after: SecondaryMap<Inst, Vec<Inst>>,
    /// A block outside the layout, to build in.
    bench: Block,
    is_regular: bool,
}

impl<'a> Merger<'a> {
    pub fn new(old: &'a Function, dots: Dots) -> Merger<'a> {
        let (mut func, mut places) = (old.clone(), SecondaryMap::new());
        for &block in &old.layout {
            let mut stores = 0;
            for (position, &inst) in old[block].insts.iter().enumerate() {
                places[inst] = Place { block: Some(block), stores, position };
                stores += usize::from(old[inst].opcode == RegionStore);
            }
        }
        func.kernel.iter_mut().for_each(|kernel| kernel.subgroup_size = None);
        let bench = func.add_block();
        func.layout.pop();
        let b = Builder::new(&mut func, bench);
        let lane = b.builtin(FIELD);
        let field = b.band(lane, FIELDS - 1);
        let (merged, parts, pending, mut before, after): (_, _, _, SecondaryMap<_, _>, _) = Default::default();
        before[old[old.entry()].insts[0]] = core::mem::take(&mut func[bench].insts);
        Merger { old, func, places, dots, lane, field, merged, parts, pending, before, after, bench, is_regular: true }
    }

    pub fn run(mut self, stores: &[Fields<Inst>]) -> Merged {
        stores.iter().for_each(|&fields| _ = self.merge(fields));
        while let Some(user) = self.pending.pop() {
            self.find_operands(user);
        }
        self.finish()
    }

    fn last_of(&self, insts: Fields<Inst>) -> Inst {
        insts.into_iter().max_by_key(|&inst| self.places[inst]).unwrap_or(insts[0])
    }

    /// Makes one instruction for four that are alike.
    fn merge(&mut self, insts: Fields<Inst>) -> Inst {
        let new = self.func.make_inst(self.old[insts[0]].clone(), self.old.loc(insts[0]));
        self.pending.push(User::Inst(new, insts));
        new
    }

    fn find_operands(&mut self, user: User) {
        let old = self.old;
        match user {
            User::Inst(new, insts) => {
                let mut args = old[insts[0]].args.clone();
                for (index, arg) in args.iter_mut().enumerate() {
                    *arg = self.value(insts.map(|inst| old[inst].args[index]));
                }
                if old[insts[0]].imm.region_access().is_some()
                    && let (Some(pitch @ 1..), Some(offset)) = (pitch(old, insts), args.last_mut())
                {
                    self.is_regular &= pitch == old[insts[0]].ty.bytes();
                    *offset = Builder::new(&mut self.func, self.bench).index_offset(pitch, *offset, self.field);
                }
                self.place(new, args, self.last_of(insts));
            }
            User::InstInParts(new, inst) => {
                let args = match Sum::of(old, old.result(inst)) {
                    Some(Sum::Dot(products, Some(more))) => [self.in_parts(more), self.value(products)].to_vec(),
                    Some(Sum::Terms(terms)) => terms.map(|term| self.in_parts(term)).to_vec(),
                    _ => {
                        [old[inst].args[0], self.in_parts(old[inst].args[1]), self.in_parts(old[inst].args[2])].to_vec()
                    }
                };
                self.place(new, args.into(), inst);
            }
            User::Param(block, own, positions) => {
                self.pass(block, own, |merger, edge| merger.value(positions.map(|position| edge.args[position])));
            }
            User::ParamInParts(block, own, position) => {
                self.pass(block, own, |merger, edge| merger.in_parts(edge.args[position]));
            }
        }
    }

    /// Gives a new instruction its operands, and puts it just after an old one.
    fn place(&mut self, new: Inst, args: Args, old: Inst) {
        self.func[new].args = args;
        self.after[old].extend(self.func[self.bench].insts.drain(..).chain([new]));
    }

    /// Gives the new parameter at a `position` of `block` its value on each edge.
    fn pass(&mut self, block: Block, position: usize, value_on: impl Fn(&mut Self, &Edge) -> Value) {
        let old = self.old;
        for &pred in &old.layout {
            for (number, edge) in old[pred].edges.iter().enumerate().filter(|(_, edge)| edge.block == block) {
                let value = value_on(self, edge);
                let args = &mut self.func[pred].edges[number].args;
                args.resize(args.len().max(position + 1), value);
                args[position] = value;
                self.before[old.terminator(pred)].append(&mut self.func[self.bench].insts);
            }
        }
    }

    /// What the lanes of an invocation have one part each of `sum` in.
    fn in_parts(&mut self, sum: Value) -> Value {
        let old = self.old;
        let parts = match old.value_def(sum) {
            _ if let Some(known) = self.parts[sum] => known,
            _ if let Some(Sum::Dot(products, None)) = Sum::of(old, sum) => return self.value(products),
            ValueDef::Result(inst) if self.dots.has_any(sum) => {
                let new = self.func.make_inst(old[inst].clone(), old.loc(inst));
                self.pending.push(User::InstInParts(new, inst));
                self.func.result(new)
            }
            ValueDef::Param(block)
                if self.dots.has_any(sum)
                    && let Some(position) = position(old, block, sum) =>
            {
                self.pending.push(User::ParamInParts(block, self.func[block].params.len(), position));
                self.func.add_param(block, old.ty(sum))
            }
            _ if old.constant(sum) == Some(0) => sum,
            _ => {
                let b = Builder::new(&mut self.func, self.bench);
                return b.select(b.icmp(IntCC::Eq, self.field, 0), sum, b.operand(old.ty(sum), -0.0));
            }
        };
        *self.parts[sum].insert(parts)
    }

    /// Adds the parts of each of four sums, so that each ends in its own lane.
    fn totals(&mut self, sums: Fields<Value>) -> Value {
        let [x, y, z, w] = sums.map(|sum| self.in_parts(sum));
        let b = Builder::new(&mut self.func, self.bench);
        let halve = |low: Value, high: Value, bit: u32| {
            let is_high = b.icmp(IntCC::Ne, b.band(self.lane, bit), 0);
            let others = b.subgroup_shuffle(b.select(is_high, low, high), b.bxor(self.lane, bit));
            let own = b.select(is_high, high, low);
            b.with(Flags::RELAXED, || b.fadd(own, others))
        };
        halve(halve(x, y, 1), halve(z, w, 1), 2)
    }

    /// What is each of `values` in its own lane. Whatever must be built just before its user is left on the bench.
    fn value(&mut self, values: Fields<Value>) -> Value {
        if values.iter().all(|&value| value == values[0]) {
            return values[0];
        }
        if let Some(&known) = self.merged.get(&values) {
            return known;
        }
        if let Some(counted) = self.counted(values) {
            return counted;
        }
        if values.iter().all(|&value| self.dots.has_many(value)) {
            return self.totals(values);
        }
        let Some(merged) = self.alike(values) else { return self.picked(values) };
        self.merged.insert(values, merged);
        merged
    }

    /// For words that rise by a constant from field to field.
    fn counted(&mut self, values: Fields<Value>) -> Option<Value> {
        let old = self.old;
        let split = |value: Value| match old.args_of(value, Iadd) {
            Some(&[x, y]) if let Some(constant) = old.constant(y) => (Some(x), constant as u32),
            _ => old.constant(value).map_or((Some(value), 0), |constant| (None, constant as u32)),
        };
        let parts = values.map(split);
        let is_alike = old.ty(values[0]) == I32 && parts.iter().all(|part| part.0 == parts[0].0);
        let step = even_step(parts.map(|part| part.1)).filter(|_| is_alike)?;
        let b = Builder::new(&mut self.func, self.bench);
        Some(b.iadd(values[0], b.imul(self.field, step)))
    }

    /// For parameters of one block, or the results of the same operation in one block.
    fn alike(&mut self, values: Fields<Value>) -> Option<Value> {
        let old = self.old;
        if let ValueDef::Param(block) = old.value_def(values[0]) {
            let positions = values.map(|value| position(old, block, value));
            let [Some(x), Some(y), Some(z), Some(w)] = positions else { return None };
            self.pending.push(User::Param(block, self.func[block].params.len(), [x, y, z, w]));
            return Some(self.func.add_param(block, old.ty(values[0])));
        }
        let insts @ [x, ..] = defining_insts(old, values)?;
        let first = &old[x];
        let is_load = first.opcode == RegionLoad;
        let is_alike = |inst: Inst| {
            let (data, place): (&InstData, _) = (&old[inst], self.places[inst]);
            (data.opcode, data.ty, data.flags, place.block)
                == (first.opcode, first.ty, first.flags, self.places[x].block)
                && data.args.iter().zip(&first.args).all(|(&own, &other)| old.ty(own) == old.ty(other))
                && (!is_load || place.stores == self.places[x].stores)
        };
        let has_one_immediate = insts.iter().all(|&inst| old[inst].imm == first.imm);
        let is_fit = insts.into_iter().all(is_alike)
            && (first.is_pure() || is_load)
            && old.results(x).len() == 1
            && !matches!(first.imm, Imm::Builtin(_))
            && (has_one_immediate || is_load && pitch(old, insts).is_some());
        // A load whose places are computed apart may be anywhere.
        self.is_regular &= !(is_fit && is_load && has_one_immediate);
        let merged = is_fit.then(|| self.merge(insts))?;
        Some(self.func.result(merged))
    }

    /// For values that have nothing in common. All lanes compute all four.
    fn picked(&mut self, values: Fields<Value>) -> Value {
        self.is_regular &= values.iter().all(|&value| self.old.constant(value).is_some());
        let b = Builder::new(&mut self.func, self.bench);
        let pick =
            |others, (field, &value): (u32, &Value)| b.select(b.icmp(IntCC::Eq, self.field, field), value, others);
        (0..).zip(&values).skip(1).fold(values[0], pick)
    }

    fn finish(mut self) -> Merged {
        for &block in &self.old.layout {
            let mut insts = Vec::new();
            for &inst in &self.old[block].insts {
                insts.append(&mut self.before[inst]);
                insts.extend((self.old[inst].opcode != RegionStore).then_some(inst));
                insts.append(&mut self.after[inst]);
            }
            self.func[block].insts = insts;
        }
        Merged { func: self.func, is_regular: self.is_regular, has_parts: self.parts.values().any(Option::is_some) }
    }
}

fn position(func: &Function, block: Block, param: Value) -> Option<usize> {
    func[block].params.iter().position(|&own| own == param)
}
