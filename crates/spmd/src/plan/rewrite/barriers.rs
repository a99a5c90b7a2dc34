//! Removes the barriers that order nothing, and gives an invocation its own copy of an array that it does not share.

use alloc::vec::Vec;

use lanelift_ir::ordered::{BTreeMap, BTreeSet};
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Builder, Flags, Function, Inst, Opcode, Props, Region, RegionData};

use super::expr::{Expr, Sum};
use super::model::{Model, is_buffer};
use super::radix::{Radix, Span};
use super::uniform::isolate_barriers;
use super::{GREATEST_IDS, Rewritten};
use crate::prepare::{Usage, kernel};

const MAX_BARRIERS: usize = 64;
/// The most elements that an array may have for each invocation, if they are to become its own.
const MAX_OWN_ELEMENTS: usize = 64;

/// `None` if there is nothing of either kind.
pub fn run(old: &Rewritten) -> Option<Rewritten> {
    let usage = Usage::of(&old.func);
    if usage.subgroups || !usage.barriers && !usage.workgroup_memory {
        return None;
    }
    let mut func = old.func.clone();
    let barriers = isolate_barriers(&mut func);
    if barriers.len() > MAX_BARRIERS {
        return None;
    }
    let mut model = Model::of_indices(&mut func, GREATEST_IDS);
    let mut accesses: BTreeMap<Region, Vec<Inst>> = BTreeMap::new();
    for inst in func.layout_insts() {
        if let Some(access) = func[inst].imm.region_access() {
            accesses.entry(access.region).or_default().push(inst);
        }
    }
    let places: BTreeMap<_, _> = accesses
        .iter()
        .filter_map(|(&region, insts)| Some((region, OwnPlaces::of(&func, &mut model, insts)?)))
        .collect();
    // With atomics, a barrier may order one buffer against another for the sake of other workgroups.
    let is_signal =
        |&inst: &Inst| func[inst].flags.has(Flags::VOLATILE) || func[inst].opcode.has(Props::READS | Props::WRITES);
    let signals = accesses.iter().any(|(&region, insts)| is_buffer(&func, region) && insts.iter().any(is_signal));

    let (mut new, mut kept) = (old.with(Function::default(), "without idle barriers"), barriers.clone());
    for &barrier in &barriers {
        let conflicts = conflicts(&func, &model, barrier, &kept);
        if conflicts.iter().any(|&[first, second]| {
            first == second && !places.contains_key(&first) || signals && is_buffer(&func, first)
        }) {
            continue;
        }
        kept.remove(&barrier);
        func[barrier].insts.remove(0);
        for pair in conflicts.into_iter().filter(|[first, second]| first != second) {
            match pair.map(|region| places.get(&region)) {
                [Some(first), Some(second)] if first == second => new.keep_apart_or_same(pair),
                _ => new.keep_apart(pair),
            }
        }
    }
    let mut changed = kept.len() < barriers.len();
    for (&region, places) in &places {
        if matches!(kernel(&func).regions[region], RegionData::Workgroup { zeroed: false, .. }) {
            changed |= places.make_private(&mut func, &mut model, region, &accesses[&region]).is_some();
        }
    }
    new.func = func;
    changed.then_some(new)
}

/// The pairs of regions, one used before a barrier and one after, whose order it may be there to keep.
fn conflicts(func: &Function, model: &Model, barrier: Block, barriers: &BTreeSet<Block>) -> BTreeSet<[Region; 2]> {
    let uses = |next: &dyn Fn(Block) -> Vec<Block>| {
        let (mut seen, mut pending, mut is_written) = (BTreeSet::new(), next(barrier), BTreeMap::new());
        while let Some(block) = pending.pop() {
            if barriers.contains(&block) && block != barrier || !seen.insert(block) {
                continue;
            }
            pending.extend(next(block));
            for data in func[block].insts.iter().map(|&inst| &func[inst]) {
                if let Some(access) = data.imm.region_access() {
                    *is_written.entry(access.region).or_insert(false) |= data.opcode.has(Props::WRITES);
                }
            }
        }
        is_written.retain(|&region, _| !matches!(kernel(func).regions[region], RegionData::Private { .. }));
        is_written
    };
    let before = uses(&|block| model.nest.cfg.preds(block).iter().map(|pred| pred.block).collect());
    let after = uses(&|block| func[block].edges.iter().map(|edge| edge.block).collect());
    let mut pairs = BTreeSet::new();
    for (&first, &first_writes) in &before {
        let may_overlap = |second| first == second || is_buffer(func, first) && is_buffer(func, second);
        let others =
            after.iter().filter(|&(&second, &second_writes)| (first_writes || second_writes) && may_overlap(second));
        pairs.extend(others.map(|(&second, _)| [first, second]));
    }
    pairs
}

/// The elements of a region that an invocation uses, where no other of its workgroup uses them.
#[derive(PartialEq)]
struct OwnPlaces {
    size: u32,
    /// What their indices have in common.
    terms: Sum,
    /// What is added to that, in order.
    constants: Vec<u32>,
}

impl OwnPlaces {
    fn of(func: &Function, model: &mut Model, accesses: &[Inst]) -> Option<OwnPlaces> {
        let (size, mut common, mut constants) = (func[accesses[0]].ty.bytes(), None, Vec::new());
        for &access in accesses {
            let (index, _) = model.element(func, access, u32::MAX - 1)?;
            let mut terms = model.graph.sum_of(index);
            constants.push(core::mem::take(&mut terms.constant));
            if func[access].ty.bytes() != size || *common.get_or_insert_with(|| terms.clone()) != terms {
                return None;
            }
        }
        constants.sort_unstable();
        constants.dedup();

        let (terms, graph) = (common?, &mut model.graph);
        let (mut rest, mut parts) = (terms.clone(), Vec::new());
        for axis in graph.axes.into_iter().filter(|axis| axis.size > 1) {
            parts.push((axis.local, Some(rest.take_ids(axis).1).filter(|&factor| factor != 0)?));
        }
        if rest.terms.iter().any(|&(term, _)| graph[term].inputs.invocation || graph[term].inputs.opaque) {
            return None;
        }
        let range = super::expr::Range { low: constants[0].into(), high: constants[constants.len() - 1].into() };
        let (field, step) = (
            graph.variable(I32, range),
            constants.iter().fold(0, |step, it| super::expr::gcd(it - constants[0], step)),
        );
        parts.push((field, 1));
        let index = graph.unjoined(&parts, 0);
        let span = |term: Expr| Span { range: graph[term].range, step: if term == field { step } else { 1 } };
        Radix::new(&graph.sum_of(index), span)?;
        Some(OwnPlaces { size, terms, constants })
    }

    /// `None` if an access is atomic or may be out of range.
    fn make_private(&self, func: &mut Function, model: &mut Model, region: Region, accesses: &[Inst]) -> Option<()> {
        let (bytes, mut slots) = (kernel(func).regions[region].fixed_bytes()?, Vec::new());
        for &access in accesses {
            let (index, limits) = model.element(func, access, bytes)?;
            let is_plain = matches!(func[access].opcode, Opcode::RegionLoad | Opcode::RegionStore);
            if !is_plain || !limits.is_empty() || model.graph[index].range.high >= (bytes / self.size).into() {
                return None;
            }
            slots.push(
                self.constants
                    .binary_search(&model.graph.sum_of(index).constant)
                    .ok()
                    .filter(|&at| at < MAX_OWN_ELEMENTS)?,
            );
        }
        let entry = func.entry();
        let rest = core::mem::take(&mut func[entry].insts);
        let zero = Builder::new(func, entry).bits(I32, 0);
        func[entry].insts.extend(rest);
        for (&access, slot) in accesses.iter().zip(slots) {
            *func[access].args.last_mut()? = zero;
            func[access].imm =
                lanelift_ir::Imm::Access(lanelift_ir::Access { region, offset: slot as u32 * self.size });
        }
        func.kernel.as_mut()?.regions[region] = RegionData::Private { bytes: self.constants.len() as u32 * self.size };
        Some(())
    }
}
