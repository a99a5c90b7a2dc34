//! Replaces the rounds of a reduction or a prefix sum in workgroup memory with one short phase.
//!
//! No tree is matched. The rounds are run symbolically, and it is enough that each element which is read afterwards
//! then holds a whole run of elements, or a prefix of one, combined by an associative operation.

mod series;
mod symbolic;

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::ordered::{BTreeMap, BTreeSet};
use lanelift_ir::{Block, Builder, Function, Inst, Opcode, Region, RegionData, Type, Value};
use lanelift_opt::loops::Nest;

use super::uniform::isolate_barriers;
use crate::prepare::kernel;
use series::Series;
use symbolic::{Place, Run, Statics, Symbol, Workgroup};

/// The most instructions that are run for one kernel, over all invocations.
const FUEL: u32 = 1 << 20;
/// Fewer phases than this are cheap as they are.
const MIN_PHASES: usize = 3;
const MAX_BARRIERS: usize = 96;

/// The blocks from one barrier to another, and what is to be done in their place.
struct Stretch {
    start: Block,
    end: Block,
    /// Those between the two.
    blocks: BTreeSet<Block>,
    series: Vec<Series>,
    /// The stores at the very end whose values are used afterwards.
    reloaded: Vec<Inst>,
}

/// The kernel with each such stretch replaced, if it has one.
pub fn run(func: &Function) -> Option<Function> {
    if !(MIN_PHASES + 1..=MAX_BARRIERS)
        .contains(&func.layout_insts().filter(|&inst| func[inst].opcode == Opcode::Barrier).count())
    {
        return None;
    }
    let mut func = func.clone();
    let (barriers, nest, mut fuel) = (isolate_barriers(&mut func), Nest::new(&mut func), FUEL);
    let statics = Statics::new(&func, &nest.loops.order, &mut fuel)?;
    let search =
        Search { func: &func, nest: &nest, barriers: &barriers, statics: &statics, types: element_types(&func) };
    let mut stretches: Vec<Stretch> = Vec::new();
    for &start in nest.loops.order.iter().filter(|block| barriers.contains(block)) {
        if stretches.last().is_none_or(|last| nest.loops.position(start) > nest.loops.position(last.end)) {
            stretches.extend(search.longest(start, &mut fuel));
        }
    }
    let types = search.types;
    stretches.iter().for_each(|stretch| stretch.replace(&mut func, &types));
    (!stretches.is_empty()).then_some(func)
}

/// The type of each workgroup array that is only loaded and stored, and as one type.
fn element_types(func: &Function) -> BTreeMap<Region, Option<Type>> {
    let mut types = BTreeMap::new();
    for data in func.layout_insts().map(|inst| &func[inst]) {
        let Some(access) = data.imm.region_access() else { continue };
        let known = types.entry(access.region).or_insert(Some(data.ty));
        let is_plain = matches!(data.opcode, Opcode::RegionLoad | Opcode::RegionStore);
        if *known != Some(data.ty)
            || !is_plain
            || !matches!(kernel(func).regions[access.region], RegionData::Workgroup { .. })
        {
            *known = None;
        }
    }
    types
}

struct Search<'a> {
    func: &'a Function,
    nest: &'a Nest,
    barriers: &'a BTreeSet<Block>,
    statics: &'a Statics<'a>,
    types: BTreeMap<Region, Option<Type>>,
}

impl Search<'_> {
    fn invocations(&self) -> core::ops::Range<u32> {
        0..kernel(self.func).invocations()
    }

    fn longest(&self, start: Block, fuel: &mut u32) -> Option<Stretch> {
        let (func, loops) = (self.func, &self.nest.loops);
        // An invocation may keep in a register what it has just stored.
        let stored = self.last_stores(start);
        let held = |invocation| {
            let held = |&store: &Inst| {
                Some((func[store].args[0], Symbol::Run(Run::single(self.statics.place(invocation, store)?))))
            };
            stored.iter().filter_map(held).collect()
        };
        let values = self.invocations().map(held).collect();
        let mut workgroup = Workgroup { statics: self.statics, barrier: start, memory: BTreeMap::new(), values };
        let mut states = Vec::new();
        while workgroup.advance(self.barriers, fuel).is_some()
            && loops.position(workgroup.barrier) > loops.position(states.last().map_or(start, |(end, _)| *end))
            && loops.innermost(workgroup.barrier) == loops.innermost(start)
        {
            *fuel = fuel.checked_sub(workgroup.memory.len() as u32)?;
            states.push((workgroup.barrier, workgroup.memory.clone()));
        }
        states.into_iter().skip(MIN_PHASES - 1).rev().find_map(|(end, memory)| self.stretch(start, end, &memory, fuel))
    }

    /// The stores that all invocations make just before a barrier, to known places that none of them overwrites.
    fn last_stores(&self, barrier: Block) -> Vec<Inst> {
        let (func, block) = (self.func, self.nest.cfg.preds(barrier)[0].block);
        let (mut stores, mut taken, mut unknown) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for &store in func[block].insts.iter().rev().filter(|&&inst| func[inst].has_effect()) {
            let Some(access) = func[store].imm.region_access() else { continue };
            let is_last = self.places(store).is_some_and(|places| places.into_iter().all(|place| taken.insert(place)));
            if is_last
                && func[store].opcode == Opcode::RegionStore
                && self.types[&access.region].is_some()
                && !unknown.contains(&access.region)
            {
                stores.push(store);
            } else {
                unknown.insert(access.region);
            }
        }
        stores
    }

    /// The blocks that follow `start`, as far as those that `is_end`, which are left out.
    fn blocks_after(&self, start: Block, mut is_end: impl FnMut(Block) -> bool) -> BTreeSet<Block> {
        let (mut blocks, mut pending) = (BTreeSet::new(), alloc::vec![self.func[start].edges[0].block]);
        while let Some(block) = pending.pop() {
            if !blocks.contains(&block) && !is_end(block) {
                blocks.insert(block);
                pending.extend(self.func[block].edges.iter().map(|edge| edge.block));
            }
        }
        blocks
    }

    fn stretch(&self, start: Block, end: Block, memory: &BTreeMap<Place, Symbol>, fuel: &mut u32) -> Option<Stretch> {
        let (func, dominators) = (self.func, &self.nest.dominators);
        *fuel = fuel.checked_sub(func.inst_count() as u32)?;
        let blocks = self.blocks_after(start, |block| block == end);
        if !dominators.dominates(start, end)
            || !blocks
                .iter()
                .all(|&block| block != start && dominators.dominates(start, block) && !dominators.dominates(end, block))
        {
            return None;
        }
        let accesses =
            blocks.iter().flat_map(|&block| &func[block].insts).filter_map(|&inst| func[inst].imm.region_access());
        if accesses
            .into_iter()
            .any(|it| self.types[&it.region].is_none() && !kernel(func).regions[it.region].is_read_only())
        {
            return None;
        }
        let (escaping, mut reloaded) = (self.escaping(&blocks), self.last_stores(end));
        reloaded.retain(|&store| escaping.contains(&func[store].args[0]));
        if !escaping.iter().all(|&value| reloaded.iter().any(|&store| func[store].args[0] == value)) {
            return None;
        }
        let mut live: BTreeSet<_> = reloaded.iter().flat_map(|&store| self.places(store)).flatten().collect();
        let mut arrays: BTreeSet<_> = memory.keys().map(|place| place.0).collect();
        arrays.extend(
            memory.values().filter_map(|symbol| if let Symbol::Run(run) = symbol { Some(run.first.0) } else { None }),
        );
        for array in arrays {
            live.extend(self.read_later(array, end, fuel)?);
        }
        let symbol = |place| memory.get(&place).copied().unwrap_or(Symbol::Run(Run::single(place)));
        let wanted = live.into_iter().map(|place| (place, symbol(place))).collect();
        let type_of = |place: Place| self.types[&place.0].expect("the stretch uses only such arrays");
        let series = series::find(&wanted, type_of, self.invocations().end)?;
        Some(Stretch { start, end, blocks, series, reloaded })
    }

    fn places(&self, access: Inst) -> Option<Vec<Place>> {
        self.invocations().map(|invocation| self.statics.place(invocation, access)).collect()
    }

    /// The values that depend on what is loaded in `blocks` and are used elsewhere.
    fn escaping(&self, blocks: &BTreeSet<Block>) -> BTreeSet<Value> {
        let (func, mut loaded) = (self.func, BTreeSet::new());
        let is_loaded =
            |inst: Inst| func[inst].imm.region_access().is_some_and(|access| self.types[&access.region].is_some());
        for &block in self.nest.loops.order.iter().filter(|block| blocks.contains(block)) {
            loaded.extend(&func[block].params);
            for &inst in &func[block].insts {
                if is_loaded(inst) || func[inst].args.iter().any(|arg| loaded.contains(arg)) {
                    loaded.extend(func.results(inst));
                }
            }
        }
        let outside = func.layout.iter().filter(|block| !blocks.contains(block)).map(|&block| &func[block]);
        let uses = outside.flat_map(|data| {
            data.insts.iter().flat_map(|&inst| &func[inst].args).chain(data.edges.iter().flat_map(|edge| &edge.args))
        });
        uses.copied().filter(|value| loaded.contains(value)).collect()
    }

    /// The elements of an array that may be read after `end`, before all of it is stored anew.
    fn read_later(&self, array: Region, end: Block, fuel: &mut u32) -> Option<Vec<Place>> {
        let (func, size) = (self.func, self.types[&array]?.bytes());
        let count = kernel(func).regions[array].fixed_bytes()? / size;
        let is_here = |&inst: &Inst| func[inst].imm.region_access().is_some_and(|access| access.region == array);
        let is_refilled = |block| {
            self.barriers.contains(&block)
                && self.last_stores(block).into_iter().filter(is_here).count() as u32 * self.invocations().end == count
        };
        let mut places = Vec::new();
        for block in self.blocks_after(end, is_refilled) {
            for load in func[block]
                .insts
                .iter()
                .copied()
                .filter(is_here)
                .filter(|&inst| func[inst].opcode == Opcode::RegionLoad)
            {
                *fuel = fuel.checked_sub(self.invocations().end)?;
                let running = self.invocations().filter(|&invocation| self.may_run(invocation, block));
                let Some(own) =
                    running.map(|invocation| self.statics.place(invocation, load)).collect::<Option<Vec<_>>>()
                else {
                    *fuel = fuel.checked_sub(count)?;
                    return Some((0..count).map(|at| (array, at * size)).collect());
                };
                places.extend(own);
            }
        }
        Some(places)
    }

    /// False if a branch just above `block` is known to send the invocation the other way.
    fn may_run(&self, invocation: u32, block: Block) -> bool {
        let above = core::iter::successors(Some(block), |&at| self.nest.dominators.parent(at));
        above.take(4).all(|at| {
            let &[pred] = self.nest.cfg.preds(at) else { return true };
            let test = self.func[self.func.terminator(pred.block)].args.first();
            test.and_then(|&test| self.statics.get(invocation, test))
                .is_none_or(|number| (number != 0) == (pred.index == 0))
        })
    }
}

impl Stretch {
    /// Without its stores and barriers the stretch is dead code, but for what it computes from ids.
    fn replace(&self, func: &mut Function, types: &BTreeMap<Region, Option<Type>>) {
        for &block in &self.blocks {
            let mut insts = take(&mut func[block].insts);
            insts.retain(|&inst| !matches!(func[inst].opcode, Opcode::RegionStore | Opcode::Barrier));
            func[block].insts = insts;
        }
        let outside: Vec<_> = func.layout.iter().copied().filter(|block| !self.blocks.contains(block)).collect();
        let loc = func.loc(func[self.start].insts[0]);
        insert_after(func, self.start, |b| {
            b.set_loc(loc);
            for series in &self.series {
                series.emit(b, types[&series.first().0].expect("the stretch uses only such arrays"));
            }
        });
        if self.reloaded.is_empty() {
            return;
        }
        let (stores, mut values): (Vec<_>, _) =
            (self.reloaded.iter().map(|&store| func[store].clone()).collect(), BTreeMap::new());
        insert_after(func, self.end, |b| {
            values.extend(
                stores.iter().map(|store| (store.args[0], b.region_load(store.ty, store.imm.access(), store.args[1]))),
            );
            // What follows may store to these places at once.
            b.barrier();
        });
        outside
            .into_iter()
            .for_each(|block| func.rename_uses(block, |_, value| values.get(&value).copied().unwrap_or(value)));
    }
}

fn insert_after(func: &mut Function, barrier: Block, build: impl FnOnce(&Builder)) {
    let (next, first) = (func[barrier].edges[0].block, func.add_block());
    func[barrier].edges[0].block = first;
    let b = Builder::new(func, first);
    build(&b);
    b.jump(next, &[]);
}
