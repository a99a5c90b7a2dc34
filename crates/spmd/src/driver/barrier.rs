//! Barriers in a kernel that cannot be split at them. Each chunk runs up to its next barrier, saves what it still
//! needs in its own scratch memory, and makes way for the next chunk. When all have had a turn, the next phase resumes
//! them.
//!
//! Each chunk remembers its own place, so a barrier that not all reach does no harm.

use alloc::vec;
use alloc::vec::Vec;
use core::mem::take;
use core::ops::Range;

use lanelift_ir::cfg::Cfg;
use lanelift_ir::entity::{EntityRef, SecondaryMap};
use lanelift_ir::limits::{self, Exceeded, Limits};
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Builder, Edge, Flags, Function, InstData, IntCC, Opcode, Type, Value, ValueDef, Variables};

use crate::abi::{Arena, PLACED, SCRATCH_ALIGN};
use crate::body::Frame;

/// How deep a value is recomputed after a barrier instead of saved.
const MAX_RECOMPUTED_DEPTH: u32 = 3;
/// A chunk's place when it has returned. Otherwise it is the number of its barrier, counted from 1.
const FINISHED: u32 = u32::MAX;

/// The loop over phases and chunks, with barriers that do nothing yet.
pub struct Turns {
    /// Ends in the `br_table` that resumes a chunk.
    resume: Block,
    /// Goes on to the next chunk. Its parameter says whether another phase is needed.
    next: Block,
    /// The chunk's own memory, and the constant that is to become its size.
    memory: Value,
    size: Value,
    /// Where in that memory the chunk's place is.
    place: i32,
    /// The numbers of the kernel's own blocks.
    blocks: Range<usize>,
    /// For each barrier, the block that ends with it.
    barriers: Vec<Block>,
    pub chunks: u32,
}

impl Turns {
    pub fn emit(frame: &Frame, invocations: u32, lanes: u32, run_chunk: impl FnOnce(Value)) -> Turns {
        let (b, pointer) = (frame.b, frame.dispatch.pointer);
        let place = frame.dispatch.private.bytes.next_multiple_of(4) as i32;
        let [phase, resume, next, phase_end, done] =
            [&[I32][..], &[I32, pointer, I32], &[I32], &[], &[]].map(|params| b.new_block(params));
        // The size is not known yet, so this must not fold.
        let (zero, size) =
            (b.bits(I32, 0), b.result(b.push(InstData::new(Opcode::Ineg, pointer, &[frame.private.get()]))));
        b.jump(phase, &[zero]);
        b.switch_to(phase);
        b.jump(resume, &[zero, frame.private.get(), zero]);

        b.switch_to(resume);
        let [index, memory, any_waits] = [0, 1, 2].map(|index| b.param(resume, index));
        frame.private.set(memory);
        // In the first phase the memory holds no place yet.
        let stored = b.band(b.with(PLACED, || b.load(I32, place, memory)), b.param(phase, 0));
        let first_block = b.new_block(&[]);
        // The second entry stands in for the barriers, so that the parameters which they need are not optimised away.
        b.br_table(stored, Edge::new(next, &[any_waits]), [first_block.into(), Edge::new(next, &[b.bits(I32, 1)])]);

        b.switch_to(next);
        let (following, waits) = (b.iadd(index, lanes), b.param(next, 0));
        b.brif(
            b.icmp(IntCC::Ult, following, invocations),
            Edge::new(resume, &[following, b.iadd(memory, size), waits]),
            phase_end,
        );
        b.switch_to(phase_end);
        b.brif(waits, Edge::new(phase, &[b.bits(I32, u64::MAX)]), done);

        b.switch_to(first_block);
        run_chunk(index);
        b.with(PLACED, || b.store(place, b.bits(I32, FINISHED.into()), memory));
        b.jump(next, &[any_waits]);
        b.switch_to(done);
        let (blocks, barriers) = (first_block.index()..b.read(|func| func.blocks.len()), frame.barriers.take());
        Turns { resume, next, memory, size, place, blocks, barriers, chunks: invocations.div_ceil(lanes) }
    }

    /// Makes the chunk stop at the end of each barrier, and go on from there in the next phase.
    pub fn suspend(&self, func: &mut Function, memory: &mut Arena, limits: &Limits) -> Result<(), Exceeded> {
        memory.take(4, 4);
        func[self.resume].edges.pop();
        let cfg = Cfg::new(func);
        let barriers: Vec<Block> = self.barriers.iter().copied().filter(|&block| cfg.is_reachable(block)).collect();
        let homes = self.homes(func, &cfg);
        let live = live_across(func, &cfg, &homes, &barriers, limits)?;
        let blocks = func.layout.clone();
        let (mut variables, mut names, mut offsets) = (Variables::default(), BTreeMap::new(), BTreeMap::new());
        for &value in live.iter().flatten() {
            let home = homes[value].expect("a live value is the kernel's");
            let name = *names.entry(value).or_insert_with(|| variables.declare(func.ty(value)));
            variables.set(&Builder::new(func, home), name, value);
        }
        let mut resumed = Vec::new();
        for ((number, &block), live) in (1..).zip(&barriers).zip(&live) {
            let after = func[block].edges[0].block;
            func[block].insts.pop();
            let b = Builder::new(func, block);
            let resume = b.new_block(&[]);
            for &value in live {
                let ty = stored_type(b.ty(value));
                let flags = if ty.bytes() <= SCRATCH_ALIGN { PLACED } else { Flags::NOTRAP | Flags::LANE_ALIGNED };
                let restored = if b.read(|func| can_recompute(func, &homes, value, MAX_RECOMPUTED_DEPTH)) {
                    b.switch_to(resume);
                    recompute(&b, &homes, value)
                } else {
                    let offset =
                        *offsets.entry(value).or_insert_with(|| memory.take(ty.bytes().into(), ty.bytes())) as i32;
                    b.switch_to(block);
                    b.with(flags, || {
                        b.store(offset, if ty == b.ty(value) { value } else { b.bmask(ty, value) }, self.memory)
                    });
                    b.switch_to(resume);
                    let loaded = b.with(flags, || b.load(ty, offset, self.memory));
                    if ty == b.ty(value) { loaded } else { b.vicmp(IntCC::Ne, loaded, 0) }
                };
                resumed.push((resume, value, restored));
            }
            b.switch_to(block);
            b.with(PLACED, || b.store(self.place, b.bits(I32, number), self.memory));
            b.jump(self.next, &[b.bits(I32, 1)]);
            b.switch_to(resume);
            b.jump(after, &[]);
            func[self.resume].edges.push(resume.into());
        }
        for block in blocks {
            func.rename_uses(block, |func, value| match names.get(&value) {
                Some(&name) if homes[value] != Some(block) => variables.get(&Builder::new(func, block), name),
                _ => value,
            });
        }
        resumed
            .into_iter()
            .for_each(|(block, value, restored)| variables.set(&Builder::new(func, block), names[&value], restored));
        variables.finish_within(func, limits)?;
        barriers.iter().for_each(|&block| self.drop_unchanged_saves(func, block));
        let ValueDef::Result(size) = func.value_def(self.size) else {
            unreachable!("an instruction stands in for the size")
        };
        func[size] = InstData::scalar_constant(func[size].ty, memory.size()?.into());
        Ok(())
    }

    /// The block of each value that the kernel's code defines.
    fn homes(&self, func: &Function, cfg: &Cfg) -> SecondaryMap<Value, Option<Block>> {
        let mut homes = SecondaryMap::new();
        let is_kernel = |&&block: &&Block| self.blocks.contains(&block.index());
        for &block in cfg.order.iter().filter(is_kernel) {
            let results = func[block].insts.iter().flat_map(|&inst| func.results(inst));
            results.chain(func[block].params.iter().copied()).for_each(|value| homes[value] = Some(block));
        }
        homes
    }

    /// A value that comes straight from its place need not be written back.
    fn drop_unchanged_saves(&self, func: &mut Function, block: Block) {
        let mut insts = take(&mut func[block].insts);
        insts.retain(|&inst| {
            let (Opcode::Store, &[value, address]) = (func[inst].opcode, &func[inst].args[..]) else { return true };
            let compared = func.args_of(value, Opcode::Bmask).and_then(|mask| func.args_of(mask[0], Opcode::Vicmp));
            let is_reload = func.def(compared.map_or(value, |args| args[0])).is_some_and(|load| {
                load.opcode == Opcode::Load && (load.imm, load.args[0]) == (func[inst].imm, self.memory)
            });
            address != self.memory || !is_reload
        });
        func[block].insts = insts;
    }
}

fn stored_type(ty: Type) -> Type {
    if ty.is_mask() { ty.as_int() } else { ty }
}

/// For each barrier, the kernel's values that are used after it and defined before.
fn live_across(
    func: &Function,
    cfg: &Cfg,
    homes: &SecondaryMap<Value, Option<Block>>,
    barriers: &[Block],
    limits: &Limits,
) -> Result<Vec<Vec<Value>>, Exceeded> {
    let mut uses = Vec::new();
    for &block in &cfg.order {
        let used = func[block]
            .insts
            .iter()
            .flat_map(|&inst| &func[inst].args)
            .chain(func[block].edges.iter().flat_map(|edge| &edge.args));
        uses.extend(used.filter(|&&value| homes[value].is_some_and(|home| home != block)).map(|&value| (value, block)));
    }
    uses.sort_unstable();
    let mut numbers = vec![None; func.blocks.len()];
    barriers.iter().enumerate().for_each(|(number, &block)| numbers[func[block].edges[0].block.index()] = Some(number));
    let (mut live, mut last_seen, mut pending) =
        (vec![Vec::new(); barriers.len()], vec![None; func.blocks.len()], Vec::new());
    let mut names = 0;
    for (value, block) in uses {
        limits::check_growth(limits, names)?;
        pending.push(block);
        while let Some(block) = pending.pop() {
            if homes[value] != Some(block) && last_seen[block.index()].replace(value) != Some(value) {
                // Each of these becomes a name for the value, and at a barrier a store and a load.
                names += 1;
                numbers[block.index()].into_iter().for_each(|number| live[number].push(value));
                pending.extend(cfg.preds(block).iter().map(|pred| pred.block));
            }
        }
    }
    Ok(live)
}

fn can_recompute(func: &Function, homes: &SecondaryMap<Value, Option<Block>>, value: Value, depth: u32) -> bool {
    use Opcode::*;
    let is_cheap = |data: &InstData| {
        matches!(data.opcode, Iadd | Isub | Imul | Ishl | Ushr | Band | Splat | Bnot | UsubSat | FirstLanes | Icmp)
            || data.args.is_empty()
    };
    let operands_can = |data: &InstData| {
        data.args.is_empty() || depth > 0 && data.args.iter().all(|&arg| can_recompute(func, homes, arg, depth - 1))
    };
    homes[value].is_none() || func.def(value).is_some_and(|data| is_cheap(data) && operands_can(data))
}

fn recompute(b: &Builder, homes: &SecondaryMap<Value, Option<Block>>, value: Value) -> Value {
    match b.def(value).filter(|_| homes[value].is_some()) {
        Some(data) => {
            b.value(InstData { args: data.args.iter().map(|&arg| recompute(b, homes, arg)).collect(), ..data })
        }
        None => value,
    }
}
