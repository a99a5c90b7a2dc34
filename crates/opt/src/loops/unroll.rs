//! Writes out innermost loops that run a small, constant number of times.

use lanelift_ir::target::Operation;
use lanelift_ir::{Block, Builtin, Controls, Function, Imm, InstData, Loop, Opcode, Props, RegionData, Value};
use smallvec::SmallVec;

use super::Nest;
use super::copy::Copier;
use crate::flow::make_jump;
use crate::names;

/// The most instructions that one loop may become.
const BUDGET: usize = 320;
/// The same for a loop that has a hint, or whose private arrays could then live in registers.
const GENEROUS_BUDGET: usize = 2048;
/// Shorter rows can be loaded whole and unzipped.
const MIN_ROW: usize = 12;
/// No loop is unrolled in a function that has grown to this.
const MAX_FUNCTION: usize = 16 * 1024;

/// Says whether it unrolled any.
pub fn unroll(func: &mut Function, controls: &Controls) -> bool {
    let Some(nest) = Nest::canonical(func) else { return false };
    let mut copier = Copier::default();
    let mut room = MAX_FUNCTION.saturating_sub(func.layout_insts().count());
    for (this, data) in nest.loops.all.iter().filter(|(_, data)| data.is_innermost) {
        let blocks = nest.loops.blocks(this);
        let insts = || blocks.iter().flat_map(|&block| &func[block].insts).map(|&inst| &func[inst]);
        let weight = |opcode: Opcode| if opcode.has(Props::APPROXIMATE) { 16 } else { 1 };
        let size: usize = insts().map(|data| weight(data.opcode)).sum();
        let mut regions =
            insts().filter_map(|data| Some(&func.kernel.as_ref()?.regions[data.imm.region_access()?.region]));
        let is_wanted = func[data.header].unroll || regions.any(|region| matches!(region, RegionData::Private { .. }));
        let budget = room.min(if is_wanted { GENEROUS_BUDGET } else { BUDGET });
        let Some(trips) = trip_count(func, &nest, this, budget / size)
            .filter(|&trips| is_wanted || !walks_own_row(func, blocks, trips))
            .filter(|_| controls.allow(names::UNROLL))
        else {
            continue;
        };
        room -= trips * size;
        let (mut entry, back) = (nest.entry(this).block, nest.back_edge(this));
        for trip in 1..=trips {
            copier.copy(func, blocks);
            func[entry].edges[0].block = copier.copy_of(data.header);
            entry = copier.copy_of(back.block);
            let taken = if trip == trips { 1 - back.index } else { back.index };
            make_jump(func, entry, func[entry].edges[taken as usize].clone());
        }
    }
    copier.finish(func)
}

/// Whether a loop has an index like `id * trips + counter`. Written out, its accesses would all be gathers; as a
/// loop, the vectoriser can make lanes of its iterations.
fn walks_own_row(func: &Function, blocks: &[Block], trips: usize) -> bool {
    let is_row_start = |value: Value| {
        let factor = |data: &InstData| match data.opcode {
            Opcode::Imul => func.constant(data.args[1]),
            Opcode::Ishl => func.constant(data.args[1]).map(|amount| 1 << (amount % 32)),
            _ => None,
        };
        let is_id = |value| func.def(value).is_some_and(|data| data.imm == Imm::Builtin(Builtin::GlobalX));
        func.def(value).is_some_and(|data| factor(data).is_some_and(|it| it >= trips as u64) && is_id(data.args[0]))
    };
    let is_in_row = |data: &InstData| match (data.opcode, &data.args[..]) {
        (Opcode::Iadd, &[x, y]) => {
            [[x, y], [y, x]].iter().any(|it| is_row_start(it[0]) && func[blocks[0]].params.contains(&it[1]))
        }
        _ => false,
    };
    trips >= MIN_ROW && blocks.len() == 1 && func[blocks[0]].insts.iter().any(|&inst| is_in_row(&func[inst]))
}

/// Runs the latch's test on constants: it must depend on one parameter, through one operation with a constant.
fn trip_count(func: &Function, nest: &Nest, this: Loop, most: usize) -> Option<usize> {
    let back = nest.back_edge(this);
    let branch = &func[func.terminator(back.block)];
    let (next, cond, limit) = match nest.latch_test(func, this) {
        Some((cond, next, limit)) => (next, cond, func.constant(limit)?),
        None if branch.opcode == Opcode::Brif && back.index == 0 => (branch.args[0], lanelift_ir::IntCC::Ne, 0),
        None => return None,
    };
    let index = back.edge(func).args.iter().position(|&arg| arg == next)?;
    let (param, step) = (func[nest.loops[this].header].params[index], func.def(next)?);
    let test = Operation { imm: Imm::IntCC(cond), ..Operation::new(Opcode::Icmp, func.ty(next)) };
    let mut current = func.constant(nest.entry(this).edge(func).args[index])?;
    for trips in 1..=most {
        let operand = |&arg: &Value| if arg == param { Some(current) } else { func.constant(arg) };
        let args: SmallVec<[u64; 3]> = step.args.iter().map(operand).collect::<Option<_>>()?;
        current = lanelift_interp::lane(&Operation::of(func, step), &args).ok()?;
        if lanelift_interp::lane(&test, &[current, limit]).ok()? == 0 {
            return Some(trips);
        }
    }
    None
}
