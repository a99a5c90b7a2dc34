//! Gives a loop a second version for when its vectors turn out to be aligned.
//!
//! Buffers promise only their element's alignment, but usually have more. An unaligned access takes both memory slots
//! and the permute unit, so a packet holds one where it could hold a load and a store.

use alloc::vec::Vec;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Builder, Controls, Flags, Function, Inst, InstData, Loop, Opcode, Switch, Value};
use lanelift_opt::loops::{Copier, Nest};

use crate::regs::VECTOR_BYTES;

/// A copy of an innermost loop with aligned accesses, and a test that chooses it.
pub const ALIGNED_LOOPS: Switch = Switch::unless_quick("aligned-loops");

/// A loop with more instructions than this for each access gains too little for its size.
const MAX_INSTS_PER_ACCESS: usize = 12;
const MAX_INSTS: usize = 256;

/// An access that is aligned in every iteration if `start + offset` and `step` are.
struct Stream {
    block: Block,
    position: usize,
    start: Value,
    offset: i32,
    step: Option<Value>,
}

fn is_unaligned(data: &InstData) -> bool {
    matches!(data.opcode, Opcode::Load | Opcode::Store) && data.ty.is_vector() && !data.flags.has(Flags::ALIGNED)
}

pub fn version_loops(func: &mut Function, controls: &Controls) {
    if !controls.enabled(ALIGNED_LOOPS) || !func.layout_insts().any(|inst| is_unaligned(&func[inst])) {
        return;
    }
    let Some(nest) = Nest::canonical(func) else { return };
    let homes = nest.homes(func);
    let mut copier = Copier::default();
    for (this, data) in &nest.loops.all {
        if !data.is_innermost || func[data.header].cold {
            continue;
        }
        let blocks = nest.loops.blocks(this);
        let size: usize = blocks.iter().map(|&block| func[block].insts.len()).sum();
        let places =
            blocks.iter().flat_map(|&block| (0..func[block].insts.len()).map(move |position| (block, position)));
        let streams: Vec<Stream> = places.filter_map(|place| stream(func, &nest, this, &homes, place)).collect();
        if size > MAX_INSTS.min(streams.len() * MAX_INSTS_PER_ACCESS) || !controls.spend() {
            continue;
        }
        copier.copy(func, blocks);
        for stream in &streams {
            let access: Inst = func[copier.copy_of(stream.block)].insts[stream.position];
            func[access].flags = func[access].flags.without(Flags::LANE_ALIGNED) | Flags::ALIGNED;
        }
        choose(func, nest.entry(this).block, copier.copy_of(data.header), &streams);
    }
    copier.finish(func);
}

fn stream(
    func: &Function,
    nest: &Nest,
    this: Loop,
    homes: &SecondaryMap<Value, Block>,
    (block, position): (Block, usize),
) -> Option<Stream> {
    let data = &func[func[block].insts[position]];
    if !is_unaligned(data) {
        return None;
    }
    let is_invariant = |value| !nest.loops.contains(this, homes[value]);
    let split = |value| match func.args_of(value, Opcode::Iadd) {
        Some(&[base, term]) if let Some(term) = func.constant(term) => (base, term as i32),
        _ => (value, 0),
    };
    let (pointer, term) = split(data.args[data.address_index()?]);
    let (start, step) = match func[nest.loops[this].header].params.iter().position(|&param| param == pointer) {
        Some(index) => nest.induction(func, this, index).map(|it| (it.start, Some(it.step)))?,
        None => (pointer, None),
    };
    let step = step.filter(|&step| func.constant(step).is_none_or(|bytes| bytes % VECTOR_BYTES as u64 != 0));
    // One access that is a few bytes from an aligned one must not fail the test for all.
    let offset = data.imm.displacement().wrapping_add(term);
    let is_likely = split(start).1.wrapping_add(offset) % VECTOR_BYTES == 0;
    let may_stay = step.is_none_or(|step| is_invariant(step) && func.constant(step).is_none());
    (is_likely && may_stay && is_invariant(start)).then_some(Stream { block, position, start, offset, step })
}

/// Makes a loop's preheader go to `aligned` instead, if all the streams are.
fn choose(func: &mut Function, preheader: Block, aligned: Block, streams: &[Stream]) {
    let entry = func[preheader].edges[0].clone();
    func[preheader].insts.pop();
    let b = Builder::new(func, preheader);
    let starts = streams.iter().map(|stream| (stream.start, stream.offset.rem_euclid(VECTOR_BYTES)));
    let mut terms: Vec<_> = starts.chain(streams.iter().filter_map(|stream| Some((stream.step?, 0)))).collect();
    terms.sort_unstable();
    terms.dedup();
    let terms = terms.into_iter().map(|(value, offset)| if offset == 0 { value } else { b.iadd(value, offset) });
    let all = terms.reduce(|x, y| b.bor(x, y)).unwrap_or_else(|| b.bits(I32, 0));
    let versions = [entry.block, aligned].map(|header| (b.new_block(&[]), header));
    b.brif(b.band(all, VECTOR_BYTES - 1), versions[0].0, versions[1].0);
    for (preheader, header) in versions {
        b.switch_to(preheader);
        b.jump(header, &entry.args);
    }
}
