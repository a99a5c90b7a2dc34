//! Forwards what a workgroup stages in its memory to where that is read.
//!
//! A GPU copies a tile of a buffer so that its invocations share the loads. A processor's cache does that already.
//! So where an array is filled before a barrier with a function of buffers that the kernel does not write, a read after
//! the barrier becomes that function, with the ids and counters of the invocation that stored the element.

mod fill;
mod read;

use alloc::vec::Vec;

use lanelift_ir::ordered::{BTreeMap, BTreeSet};
use lanelift_ir::{Block, Function, Inst, Opcode, Region, RegionData, Value};

use super::expr::{Expr, Graph, Node};
use super::model::{Model, accessed, is_buffer, unwritten};
use super::rebuild::Rebuilder;
use super::uniform::{Uniform, isolate_barriers};
use super::{GREATEST_IDS, Rewritten};
use crate::prepare::kernel;
use fill::Fill;
use read::{Read, Tile};

/// The most steps of evaluation for one kernel.
const FUEL: u32 = 1 << 20;
/// The most expressions that the reads of one array may become. A tile of what is costly to make is worth keeping.
const MAX_GROWTH: usize = 2048;
const MAX_BARRIERS: usize = 32;
const MAX_ARRAY_BYTES: u32 = 1 << 17;

/// Forwards each array for which every read can be, and removes its stores. `None` if there is none.
pub fn run(old: &Rewritten) -> Option<Rewritten> {
    let (mut func, (_, written)) = (old.func.clone(), accessed(&old.func));
    let barriers = isolate_barriers(&mut func);
    if !(1..=MAX_BARRIERS).contains(&barriers.len()) {
        return None;
    }
    super::counters::start_from_zero(&mut func);
    let steady = unwritten(&func);
    let mut model = Model::new(&mut func, GREATEST_IDS, &steady)?;
    let uniform = Uniform::new(&func, &mut model, &barriers)?;
    let mut search = Search { func: &func, model, barriers, uniform, fuel: FUEL };
    let (mut values, mut arrays) = (BTreeMap::new(), Vec::new());
    for &region in &written {
        if let Some(found) = search.array(region) {
            values.extend(found);
            arrays.push(region);
        }
    }
    if arrays.is_empty() {
        return None;
    }
    let mut model = search.model;
    let parts = model.graph.parts(&values.values().copied().collect::<Vec<_>>(), |_| false);
    let sources = parts.into_iter().filter_map(|part| Some(model.graph.op_of(part)?.imm.region_access()?.region));
    let sources = Vec::from_iter(sources.filter(|&region| is_buffer(&func, region)).collect::<BTreeSet<_>>());
    Rebuilder::new(&func, &mut model).replace(&mut func, &values)?;
    remove_arrays(&mut func, &arrays);
    join_equal_sides(&mut func, &sources)?;
    let mut new = old.with(func, "with its tiles forwarded");
    for written in written.into_iter().filter(|&region| is_buffer(&old.func, region)) {
        sources.iter().for_each(|&source| new.keep_apart([source, written]));
    }
    Some(new)
}

/// In `t > 0 ? tile[t - 1] : data[i - 1]`, both sides have become one load.
fn join_equal_sides(func: &mut Function, sources: &[Region]) -> Option<()> {
    let (mut model, mut values) = (Model::new(func, GREATEST_IDS, sources)?, BTreeMap::new());
    for &block in func.layout.iter().filter(|&&block| model.nest.loops.headed_by(block).is_none()) {
        for (at, &param) in func[block].params.iter().enumerate() {
            let expr = model.exprs[param];
            let is_alike = model.nest.cfg.preds(block).iter().all(|pred| model.exprs[pred.edge(func).args[at]] == expr);
            if is_alike && model.graph[expr].inputs.memory {
                values.insert(param, expr);
            }
        }
    }
    Rebuilder::new(func, &mut model).replace(func, &values)
}

/// Removes the stores to arrays that nothing reads, and their memory.
fn remove_arrays(func: &mut Function, arrays: &[Region]) {
    for block in func.layout.clone() {
        let mut insts = core::mem::take(&mut func[block].insts);
        insts.retain(|&inst| func[inst].imm.region_access().is_none_or(|access| !arrays.contains(&access.region)));
        func[block].insts = insts;
    }
    let regions = &mut func.kernel.as_mut().expect("only kernels are rewritten").regions;
    arrays.iter().for_each(|&array| regions[array] = RegionData::Workgroup { bytes: 0, zeroed: false });
}

struct Search<'a> {
    func: &'a Function,
    model: Model,
    barriers: BTreeSet<Block>,
    uniform: Uniform,
    fuel: u32,
}

impl Search<'_> {
    /// What each load of an array gives.
    fn array(&mut self, region: Region) -> Option<Vec<(Value, Expr)>> {
        let func = self.func;
        let RegionData::Workgroup { bytes: bytes @ ..=MAX_ARRAY_BYTES, .. } = kernel(func).regions[region] else {
            return None;
        };
        let is_here = |&(_, inst): &(Block, Inst)| func[inst].imm.region_access().is_some_and(|it| it.region == region);
        let (stores, loads): (Vec<_>, Vec<_>) =
            self.model.insts(func).filter(is_here).partition(|&(_, inst)| func[inst].opcode == Opcode::RegionStore);
        let ty = func[stores.first()?.1].ty;
        let is_alike =
            |&(_, inst): &(Block, Inst)| func[inst].ty == ty && !func[inst].flags.has(lanelift_ir::Flags::VOLATILE);
        if !stores.iter().chain(&loads).all(is_alike) || loads.iter().any(|&(_, load)| func[load].has_effect()) {
            return None;
        }
        let (mut tiles, mut values, load_count) = (BTreeMap::new(), Vec::new(), loads.len());
        for (block, load) in loads {
            let (barrier, latest) = self.latest_stores(block, &stores)?;
            #[allow(clippy::map_entry, reason = "the maps of firmware have no vacant entries")]
            if !tiles.contains_key(&barrier) {
                let is_fresh = latest.len() == stores.len() && self.model.nest.loops.depth(barrier) == 0;
                tiles.insert(barrier, self.tile(&latest, barrier, bytes, is_fresh)?);
            }
            let (index, limits) = self.model.element(func, load, bytes)?;
            let Model { graph, nest, paths, .. } = &mut self.model;
            let read = Read { ty, index, limits, known: graph.conjuncts(&paths[block]) };
            let is_shared = |graph: &Graph, leaf: Expr| {
                let is_current = match graph[leaf].node {
                    Node::Value(value) => {
                        nest.loops.enclosing(barrier).any(|it| func[nest.loops[it].header].params.contains(&value))
                    }
                    _ => true,
                };
                is_current && self.uniform.has_leaf(graph, leaf)
            };
            let value = tiles[&barrier].value(graph, &read, &is_shared, &mut self.fuel)?;
            if values.is_empty() && graph.parts(&[value], |_| false).len() * load_count > MAX_GROWTH {
                return None;
            }
            values.push((func.result(load), value));
        }
        Some(values)
    }

    /// The nearest barrier above `block` that follows some of `stores`, and those stores. `None` if a store can
    /// come between it and the block's end.
    fn latest_stores(&mut self, block: Block, stores: &[(Block, Inst)]) -> Option<(Block, Vec<(Block, Inst)>)> {
        let nest = &self.model.nest;
        let above = core::iter::successors(Some(block), |&at| nest.dominators.parent(at));
        for barrier in above.filter(|at| self.barriers.contains(at)) {
            let since = self.blocks_before(block, |at| at == barrier);
            self.fuel = self.fuel.checked_sub((since.len() + stores.len()) as u32)?;
            if stores.iter().any(|(home, _)| since.contains(home)) {
                return None;
            }
            let header = nest.loops.innermost(barrier).map(|this| nest.loops[this].header);
            let section =
                self.blocks_before(barrier, |at| at != barrier && self.barriers.contains(&at) || Some(at) == header);
            if section.iter().any(|at| self.barriers.contains(at) && !nest.dominators.dominates(*at, barrier)) {
                return None;
            }
            let latest: Vec<_> = stores.iter().copied().filter(|(home, _)| section.contains(home)).collect();
            if !latest.is_empty() {
                // A barrier at the end of an earlier loop would leave some of that loop in the section.
                let is_level =
                    |at: &Block| nest.loops.innermost(*at).is_none_or(|this| nest.loops.contains(this, barrier));
                return section.intersection(&self.barriers).all(is_level).then_some((barrier, latest));
            }
        }
        None
    }

    /// The blocks on the ways back from `block` as far as those that `is_start`.
    fn blocks_before(&self, block: Block, is_start: impl Fn(Block) -> bool) -> BTreeSet<Block> {
        let (mut blocks, mut pending) = (BTreeSet::new(), alloc::vec![block]);
        while let Some(at) = pending.pop() {
            if blocks.insert(at) && !is_start(at) {
                pending.extend(self.model.nest.cfg.preds(at).iter().map(|pred| pred.block));
            }
        }
        blocks
    }

    fn tile(&mut self, stores: &[(Block, Inst)], barrier: Block, bytes: u32, is_fresh: bool) -> Option<Tile> {
        let func = self.func;
        let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &(block, store) in stores {
            let place = (self.model.element(func, store, bytes)?, self.model.nest.loops.innermost(block));
            alike.entry(place).or_default().push((block, store));
        }
        let owners = alloc::vec![None; (bytes / func[stores[0].1].ty.bytes()) as usize];
        let mut tile = Tile { fills: Vec::new(), owners, is_fresh };
        for stores in alike.values() {
            let fill = Fill::new(func, &mut self.model, stores, barrier, bytes, &mut self.fuel)?;
            let is_taken = |&element: &u32| tile.owners[element as usize].replace(tile.fills.len()).is_some();
            if fill.is_partial && !is_fresh || fill.elements.iter().any(is_taken) {
                return None;
            }
            if !fill.elements.is_empty() {
                tile.fills.push(fill);
            }
        }
        Some(tile)
    }
}
