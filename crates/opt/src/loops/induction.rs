//! Strength reduction: gives each address and product that is affine in a loop's counter an induction variable of its
//! own, and makes loops count down to zero. The counter that the program wrote is then often dead.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::I32;
use lanelift_ir::{
    Block, Builder, Controls, Flags, Function, Imm, Inst, InstData, IntCC, Loop, Props, Switch, Type, Value,
};

use super::{Counter, Nest, before_terminator, edge_test};
use crate::facts::Fact;
use crate::table::{Entry, Key, Table};

/// Loop tests as a count down to zero.
pub const COUNT_DOWN: Switch = Switch::new("count-down");

/// More new parameters than this would not stay in registers.
const MAX_NEW_PARAMS: usize = 10;

/// An affine recurrence: the value in the first iteration, and what each iteration adds. Both are computed before the
/// loop.
#[derive(Clone, Copy)]
struct Recurrence {
    start: Value,
    step: Value,
}

/// Expects invariant values to be outside their loops already. Leaves dead code.
pub fn reduce_inductions(func: &mut Function, nest: &Nest, pointer: Type, controls: &Controls) {
    let (def_blocks, known_values) = (nest.homes(func), func.value_count());
    for this in nest.loops.all.keys() {
        let reducer = Reducer { nest, this, def_blocks: &def_blocks, known_values, pointer };
        let counter = nest.counter(func, this);
        if controls.enabled(crate::simplify::STRENGTH_REDUCE) && nest.is_worth_registers(func, this, controls) {
            reducer.add_params(func, controls);
        }
        if let Some(counter) = counter
            && nest.loops[this].is_innermost
            && nest.is_worth_registers(func, this, controls)
        {
            reducer.count_down(func, counter, controls);
        }
    }
}

struct Reducer<'a> {
    nest: &'a Nest,
    this: Loop,
    def_blocks: &'a SecondaryMap<Value, Block>,
    known_values: usize,
    pointer: Type,
}

impl Reducer<'_> {
    fn is_invariant(&self, value: Value) -> bool {
        // `def_blocks` does not cover the values that this pass made.
        (value.as_u32() as usize) < self.known_values && !self.nest.loops.contains(self.this, self.def_blocks[value])
    }

    fn add_params(&self, func: &mut Function, controls: &Controls) {
        let (nest, this) = (self.nest, self.this);
        let header = nest.loops[this].header;
        let inductions = (0..func[header].params.len()).filter_map(|index| nest.induction(func, this, index));
        let affine =
            inductions.filter(|induction| self.is_invariant(induction.step) && !func.ty(induction.param).is_vector());
        let mut recurrences: BTreeMap<Value, Recurrence> = BTreeMap::new();
        // Collecting would link a sort of several kilobytes.
        recurrences.extend(affine.map(|it| (it.param, Recurrence { start: it.start, step: it.step })));
        if recurrences.is_empty() {
            return;
        }
        let own_blocks = nest
            .loops
            .blocks(this)
            .iter()
            .filter(|&&block| nest.loops.innermost(block) == Some(this) && func[block].cold == func[header].cold);
        let insts: Vec<Inst> = own_blocks.flat_map(|&block| func[block].insts.iter().copied()).collect();
        let (mut addresses, mut products) = (Vec::new(), Vec::new());
        // The least and the greatest displacement from each value that the loop uses only as an address.
        let mut displacements: BTreeMap<Value, Option<[i32; 2]>> = BTreeMap::new();
        // Blocks that do not dominate each other compute the same addresses, which then share a parameter.
        let (mut table, mut firsts) = (Table::default(), BTreeMap::<Value, Value>::new());
        before_terminator(func, nest.entry(this).block, |b| {
            for &inst in &insts {
                let mut data = b.read(|func| func[inst].clone());
                data.args.iter_mut().for_each(|arg| *arg = firsts.get(arg).copied().unwrap_or(*arg));
                let key = Key::of(&data, 0);
                if let Some(first) = b.read(|func| table.get(func, &data, key).map(|entry| entry.value)) {
                    firsts.insert(b.result(inst), first);
                    continue;
                }
                if let Some(recurrence) = self.recurrence(b, &data, &recurrences) {
                    let value = b.result(inst);
                    recurrences.insert(value, recurrence);
                    let renamed = b.edit(|func| func.make_inst(data.clone(), 0));
                    b.read(|func| table.set(func, Entry { inst: renamed, key, value, block: header }));
                    if data.opcode == Imul {
                        products.push(value);
                    }
                }
                if let Some(at) = data.address_index()
                    && recurrences.contains_key(&data.args[at])
                {
                    addresses.push(data.args[at]);
                }
                for (at, &arg) in data.args.iter().enumerate().filter(|(_, arg)| recurrences.contains_key(arg)) {
                    let has_displacement = matches!(data.imm, Imm::Offset(_) | Imm::Narrow(_));
                    let is_base = has_displacement && data.address_index() == Some(at);
                    let bounds = is_base.then(|| [data.imm.displacement(); 2]);
                    let known = displacements.entry(arg).or_insert(bounds);
                    *known = known.zip(bounds).map(|([low, high], [new, _])| [low.min(new), high.max(new)]);
                }
            }
        });
        let mut replaced = BTreeMap::new();
        for value in addresses.into_iter().chain(products) {
            let is_new = func.def(value).is_some() && !replaced.contains_key(&value);
            if is_new && replaced.len() < MAX_NEW_PARAMS && controls.spend() {
                // An access can step its pointer only if it has no displacement, so the pointer starts at the first.
                let bias = match displacements.get(&value) {
                    Some(&Some([low, high]))
                        if high.checked_sub(low).is_some() && func.ty(value).bits() >= self.pointer.bits() =>
                    {
                        low
                    }
                    _ => 0,
                };
                let Recurrence { start, step } = recurrences[&value];
                let start = before_terminator(func, nest.entry(this).block, |b| b.iadd(start, bias));
                replaced.insert(value, (self.add_param(func, Recurrence { start, step }, Flags::NONE).0, bias));
            }
        }
        // Uses after the loop, and in rare blocks, keep the old value.
        for inst in insts {
            let data = &mut func[inst];
            for arg in &mut data.args {
                let Some(&(param, bias)) = replaced.get(firsts.get(arg).unwrap_or(arg)) else { continue };
                *arg = param;
                if bias != 0 {
                    data.imm = data.imm.with_displacement(data.imm.displacement() - bias);
                }
            }
        }
    }

    fn recurrence(&self, b: &Builder, data: &InstData, known: &BTreeMap<Value, Recurrence>) -> Option<Recurrence> {
        let is_linear = matches!(data.opcode, Iadd | Isub | Imul | Ishl | Ireduce) || data.flags.has(Flags::NOWRAP);
        if !is_linear || !data.args.iter().all(|arg| known.contains_key(arg) || self.is_invariant(*arg)) {
            return None;
        }
        let step_of = |index: usize| Some(known.get(data.args.get(index)?)?.step);
        let step = match (data.opcode, step_of(0), step_of(1)) {
            (Iadd | Isub, Some(x), Some(y)) => b.op(data.opcode, &[x, y]),
            (Iadd | Isub, Some(step), None) | (Iadd, None, Some(step)) => step,
            (Isub, None, Some(step)) => b.ineg(step),
            (Imul | Ishl, Some(step), None) => b.op(data.opcode, &[step, data.args[1]]),
            (Imul, None, Some(step)) => b.imul(data.args[0], step),
            (Sextend | Ireduce, Some(step), _) => b.convert(data.opcode, data.ty, step),
            _ => return None,
        };
        let args = data.args.iter().map(|arg| known.get(arg).map_or(*arg, |recurrence| recurrence.start)).collect();
        Some(Recurrence { start: b.value(InstData { args, flags: Flags::NONE, ..data.clone() }), step })
    }

    /// Gives the new parameter and its next value.
    fn add_param(&self, func: &mut Function, Recurrence { start, step }: Recurrence, flags: Flags) -> (Value, Value) {
        let back = self.nest.back_edge(self.this);
        let param = func.add_param(self.nest.loops[self.this].header, func.ty(start));
        let next = before_terminator(func, back.block, |b| b.with(flags, || b.iadd(param, step)));
        self.nest.entry(self.this).edge_mut(func).args.push(start);
        back.edge_mut(func).args.push(next);
        (param, next)
    }

    /// Whether the counter moves towards its limit, and after its first step passes it before it wraps. The count
    /// then fits, and is not 0.
    fn ends_without_wrapping(&self, func: &Function, Counter { induction, cond, limit }: Counter, step: i64) -> bool {
        let is_strict = match (cond.unsigned(), step.signum()) {
            (IntCC::Ult, 1) | (IntCC::Ugt, -1) => true,
            (IntCC::Ule, 1) | (IntCC::Uge, -1) => false,
            _ => return false,
        };
        // How far a value can surely move in the counter's direction.
        let headroom = |value| {
            let fact = Fact::of(func, value);
            match (cond.is_signed(), step > 0) {
                (true, true) => i64::from(i32::MAX) - fact.max,
                (true, false) => fact.min - i64::from(i32::MIN),
                (false, true) => i64::from(u32::MAX) - fact.unsigned(I32).1 as i64,
                (false, false) => fact.unsigned(I32).0 as i64,
            }
        };
        // A rotated loop is entered under the same test.
        let is_guarded = || match *self.nest.cfg.preds(self.nest.entry(self.this).block) {
            [guard] => [(cond, induction.start, limit), (cond.swapped(), limit, induction.start)]
                .into_iter()
                .any(|test| edge_test(func, guard) == Some(test)),
            _ => false,
        };
        let spare = headroom(limit) + i64::from(is_strict) - step.abs();
        if step.abs() == 1 && spare <= 0 && headroom(induction.start) == 0 && !is_guarded() {
            // It might go through all 2^32 numbers.
            return false;
        }
        // A power of two that skips the limit once skips it for ever.
        spare >= 0 || step.unsigned_abs().is_power_of_two() && self.is_assumed_to_end(func)
    }

    /// Whether only the counter can end the loop, and nothing could tell if it went on for ever.
    fn is_assumed_to_end(&self, func: &Function) -> bool {
        let is_silent = |data: &InstData| {
            !data.can_trap() && !data.flags.has(Flags::VOLATILE) && !data.opcode.has(Props::READS | Props::WRITES)
        };
        let mut insts = self.nest.loops.blocks(self.this).iter().flat_map(|&block| &func[block].insts);
        self.nest.exits(func, self.this).count() == 1 && insts.all(|&inst| is_silent(&func[inst]))
    }

    fn count_down(&self, func: &mut Function, counter: Counter, controls: &Controls) {
        let Counter { induction, cond, limit } = counter;
        let Some(step) = func.constant(induction.step).map(|bits| I32.signed(bits)) else { return };
        if func.ty(limit) != I32 || !self.is_invariant(limit) || !self.ends_without_wrapping(func, counter, step) {
            return;
        }
        let is_known = func.constant(induction.start).is_some() && func.constant(limit).is_some();
        if !is_known && !step.unsigned_abs().is_power_of_two() || !controls.allow(COUNT_DOWN) {
            return;
        }
        let recurrence = before_terminator(func, self.nest.entry(self.this).block, |b| {
            let (start, direction) = (induction.start, step.signum());
            let is_inclusive = matches!(cond.unsigned(), IntCC::Ule | IntCC::Uge);
            let further = [[Umin, Umax], [Smin, Smax]][usize::from(cond.is_signed())][usize::from(step > 0)];
            let end = b.op(further, &[b.iadd(limit, if is_inclusive { direction } else { 0 }), b.iadd(start, step)]);
            let distance = if step > 0 { b.isub(end, start) } else { b.isub(start, end) };
            let later_rounds = b.with(Flags::NOTRAP, || b.udiv(b.iadd(distance, -1), step.abs()));
            Recurrence { start: b.iadd(later_rounds, 1), step: b.bits(I32, u64::MAX) }
        });
        let (_, left) = self.add_param(func, recurrence, Flags::COUNTS_DOWN);
        let back = self.nest.back_edge(self.this);
        let branch = func.terminator(back.block);
        func[branch] = InstData::new(Brif, I32, &[left]);
        // Edges are not swapped, since the analysis names them by their place.
        if back.index == 1 {
            let is_done = before_terminator(func, back.block, |b| b.icmp(IntCC::Eq, left, 0));
            func[branch] = InstData::new(Brif, lanelift_ir::types::I8, &[is_done]);
        }
    }
}
