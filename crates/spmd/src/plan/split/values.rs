//! Decides how each value gets from the part that defines it to those that use it.

use alloc::vec::Vec;
use core::mem::{discriminant, replace};

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Builtin, Flags, Function, Imm, Inst, InstData, Props, Region, RegionData, Type, Value};

use super::flow::{PartSet, Parts};
use crate::prepare::{LOCAL, kernel};

/// The most instructions that are repeated for one value.
const MAX_REPEATED: u32 = 24;

#[derive(Default)]
pub struct Values {
    /// The same for the whole workgroup, and computed by its stage.
    pub is_uniform: SecondaryMap<Value, bool>,
    /// For those that each phase computes again, the instructions that takes.
    repeated: SecondaryMap<Value, Option<u32>>,
    pub is_bool: SecondaryMap<Value, bool>,
    pub homes: SecondaryMap<Value, usize>,
    /// For those that lie in arrays, the array, and the parts after which it must hold them.
    pub arrays: BTreeMap<Value, (Region, PartSet)>,
}

impl Values {
    /// Adds the arrays to the kernel. `None` if a deciding branch may diverge.
    pub fn of(func: &mut Function, parts: &Parts) -> Option<Values> {
        let mut values = Values { is_bool: crate::analysis::bools(func, &parts.cfg), ..Values::default() };
        values.find_uniform(func, parts);
        for &block in &parts.cfg.order {
            func[block].params.iter().for_each(|&param| values.homes[param] = parts.owners[block]);
            for &inst in &func[block].insts {
                func.results(inst).for_each(|result| values.homes[result] = parts.owners[block]);
                values.note_repeated(func, inst)?;
            }
            if parts.is_deciding[block] && !values.is_uniform[func[func.terminator(block)].args[0]] {
                return None;
            }
        }
        let lifetimes = values.lifetimes(func, parts);
        values.assign_arrays(func, parts, lifetimes);
        Some(values)
    }

    pub fn is_repeated(&self, value: Value) -> bool {
        self.repeated[value].is_some()
    }

    /// A truth value is kept as a word, so that it does not widen the chunk.
    pub fn stored_type(&self, func: &Function, value: Value) -> Type {
        if self.is_bool[value] { I32 } else { func.ty(value) }
    }

    /// Starts by taking the parameters of parts for uniform, and drops those that turn out not to be.
    fn find_uniform(&mut self, func: &Function, parts: &Parts) {
        let starts = || parts.blocks.iter().map(|blocks| blocks[0]);
        starts().flat_map(|block| &func[block].params).for_each(|&param| self.is_uniform[param] = true);
        let mut changed = true;
        while replace(&mut changed, false) {
            parts.blocks.iter().for_each(|blocks| self.sweep(func, blocks));
            for (block, (index, &param)) in
                starts().flat_map(|block| func[block].params.iter().enumerate().map(move |param| (block, param)))
            {
                let mut sent = BTreeMap::new();
                let holds = parts.cfg.preds(block).iter().all(|pred| {
                    let arg = pred.edge(func).args[index];
                    self.is_uniform[arg] && *sent.entry(parts.owners[pred.block]).or_insert(arg) == arg
                });
                if self.is_uniform[param] && !holds {
                    (self.is_uniform[param], changed) = (false, true);
                }
            }
        }
    }

    /// Invocations have no order among themselves, so a load that no write of its own invocation can come before
    /// may as well run before them all.
    fn sweep(&mut self, func: &Function, blocks: &[Block]) {
        let region = |data: &InstData| data.imm.region_access().map(|access| &kernel(func).regions[access.region]);
        let mut written = Vec::new();
        let note_writes = |written: &mut Vec<_>, data: &InstData| {
            let kind = region(data).map(discriminant);
            if (data.opcode.has(Props::WRITES) || data.flags.has(Flags::VOLATILE)) && !written.contains(&kind) {
                written.push(kind);
            }
        };
        for (position, &block) in blocks.iter().enumerate() {
            // Only the first block is sure to be in no loop of the part.
            if position == 1 {
                let insts = blocks.iter().flat_map(|&block| &func[block].insts);
                insts.for_each(|&inst| note_writes(&mut written, &func[inst]));
            }
            for &inst in &func[block].insts {
                let data = &func[inst];
                note_writes(&mut written, data);
                let may_move = match (data.imm, region(data)) {
                    (Imm::Builtin(id), _) => !LOCAL.contains(&id) && id != Builtin::LocalIndex,
                    (_, Some(region)) if region.is_read_only() || data.flags.has(Flags::READONLY) => true,
                    (_, Some(region)) => !written.contains(&None) && !written.contains(&Some(discriminant(region))),
                    _ => data.is_pure(),
                };
                let holds = may_move && data.args.iter().all(|&arg| self.is_uniform[arg]);
                func.results(inst).for_each(|result| self.is_uniform[result] = holds);
            }
        }
    }

    /// An offset is no number, so it is always repeated. `None` if it has too many steps for that.
    fn note_repeated(&mut self, func: &Function, inst: Inst) -> Option<()> {
        let data = &func[inst];
        if data.opcode == IndexOffset {
            let steps = 1 + self.repeated[data.args[0]].unwrap_or(0);
            self.repeated[func.result(inst)] = Some(steps);
            return (steps <= MAX_REPEATED * 2).then_some(());
        }
        let is_cheap = data.args.is_empty() || !data.ty.is_float() && !data.opcode.is_division();
        // A phase has only local ids.
        let is_input = data.opcode == Builtin && self.is_uniform[func.result(inst)];
        if is_cheap && !is_input && data.is_pure() && func.results(inst).len() == 1 {
            let of_arg = |&arg: &Value| self.repeated[arg].or(self.is_uniform[arg].then_some(0));
            let total =
                data.args.iter().map(of_arg).sum::<Option<u32>>().map(|sum| sum + u32::from(!data.args.is_empty()));
            self.repeated[func.result(inst)] = total.filter(|&total| total <= MAX_REPEATED);
        }
        Some(())
    }

    /// For each value that needs an array, the parts at whose end it is live.
    fn lifetimes(&self, func: &Function, parts: &Parts) -> BTreeMap<Value, PartSet> {
        let is_passed = |value: Value| func[parts.blocks[self.homes[value]][0]].params.contains(&value);
        let mut needed: BTreeMap<Value, PartSet> = BTreeMap::new();
        for &block in &parts.cfg.order {
            let args = func[block].insts.iter().flat_map(|&inst| &func[inst].args);
            let mut used: Vec<Value> =
                args.chain(func[block].edges.iter().flat_map(|edge| &edge.args)).copied().collect();
            while let Some(value) = used.pop() {
                used.extend(func.args_of(value, IndexOffset).into_iter().flatten());
                let is_kept = !self.is_uniform[value] && !self.is_repeated(value);
                if is_kept && (self.homes[value] != parts.owners[block] || is_passed(value)) {
                    *needed.entry(value).or_default() |= 1 << parts.owners[block];
                }
            }
        }
        for (&value, set) in &mut needed {
            let home: PartSet = 1 << self.homes[value];
            loop {
                let earlier = if is_passed(value) { parts.before(*set & !home) } else { parts.before(*set) & !home };
                if earlier & !*set == 0 {
                    break;
                }
                *set |= earlier;
            }
            *set = parts.before(*set);
        }
        needed
    }

    /// A parameter shares an array with its arguments wherever they are never live together, which saves the copy.
    fn assign_arrays(&mut self, func: &mut Function, parts: &Parts, lifetimes: BTreeMap<Value, PartSet>) {
        let (mut leaders, mut spans) = (BTreeMap::new(), lifetimes.clone());
        let leader = |leaders: &BTreeMap<Value, Value>, value| {
            core::iter::successors(Some(value), |value| leaders.get(value).copied()).last().unwrap_or(value)
        };
        for start in parts.blocks.iter().map(|blocks| blocks[0]) {
            let args = parts.cfg.preds(start).iter().map(|pred| &pred.edge(func).args);
            for (&param, &arg) in args.flat_map(|args| func[start].params.iter().zip(args)) {
                let [first, second] = [param, arg].map(|value| leader(&leaders, value));
                if let (Some(&one), Some(&other)) = (spans.get(&first), spans.get(&second))
                    && one & other == 0
                    && first != second
                    && self.is_bool[param] == self.is_bool[arg]
                {
                    leaders.insert(second, first);
                    spans.insert(first, one | other);
                }
            }
        }
        let mut regions = BTreeMap::new();
        for (value, lifetime) in lifetimes {
            let bytes = self.stored_type(func, value).bytes() * kernel(func).invocations();
            let kernel = func.kernel.as_mut().expect("only kernels are split");
            let array = RegionData::Workgroup { bytes, zeroed: false };
            let region = *regions.entry(leader(&leaders, value)).or_insert_with(|| kernel.regions.push(array));
            self.arrays.insert(value, (region, lifetime));
        }
    }
}
