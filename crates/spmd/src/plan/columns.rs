//! Finds the phases whose rows are so short, or so much alike, that a chunk should run down many of them before the
//! next chunk starts. What depends on the column alone, such as a channel's bias, then leaves the innermost loop.

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::target::Traits;
use lanelift_ir::{Builtin, Switch, Value};

use super::lanes::{Layout, Rows};
use crate::analysis::Source;

/// A chunk that runs down many short rows, in place of a row of chunks.
pub const DOWN_COLUMNS: Switch = Switch::for_speed("down-columns");

/// The longest row for that, and the rows that a chunk runs down at once. Both keep a block in the cache.
const MAX_LENGTH: u32 = 512;
pub const BLOCK_ROWS: u32 = 64;
/// What it takes to start a row and to end it, in instructions.
const ROW: u32 = 24;
/// It must save one instruction in so many.
const WORTHWHILE: u32 = 6;

/// The layout to run down the columns with, if that is better.
pub fn layout(source: &Source, mut layout: Layout, rows: &Rows, traits: &Traits) -> Option<Layout> {
    if rows.length > MAX_LENGTH || rows.is_fixed || rows.has_periods || rows.has_laps || rows.may_join {
        return None;
    }
    // A bit for the column, and one for the row or anything else that changes down a column.
    let (func, mut inputs, mut is_held) = (source.func, SecondaryMap::<Value, u8>::new(), SecondaryMap::new());
    let (mut work, mut held, mut has_rows) = ([0; 4], 0, false);
    for &block in source.nest.loops.order.iter().filter(|&&block| block != func.entry()) {
        func[block].params.iter().for_each(|&param| inputs[param] = 3);
    }
    for (block, inst) in source.insts() {
        let data = &func[inst];
        let id = func.results(inst).next().and_then(|result| source.builtin(result));
        let is_movable = data.is_pure() || source.is_hoisted(inst) || source.is_early[inst] && is_always(source, block);
        let own = match id {
            Some(Builtin::LocalX) => 1,
            Some(Builtin::LocalY) => 2,
            _ => data.args.iter().fold(if is_movable { 0 } else { 3 }, |all, &arg| all | inputs[arg]),
        };
        has_rows |= id == Some(Builtin::LocalY);
        func.results(inst).for_each(|result| inputs[result] = own);
        if data.opcode != IndexOffset && id.is_none() {
            work[usize::from(own)] += source.runs(block) as u32;
        }
        for &arg in data.args.iter().filter(|&&arg| own == 3 && inputs[arg] == 1 && source.builtin(arg).is_none()) {
            held += u32::from(!core::mem::replace(&mut is_held[arg], true));
        }
    }
    let ([_, column, row, both], chunks) = (work, rows.length.div_ceil(layout.step));
    let (across, down) = (ROW + row + chunks.saturating_mul(column + both), chunks.saturating_mul(row + both));
    let fields = layout.fields;
    let is_crowded =
        |lanes: u32| held * (lanes * fields * 4).div_ceil(traits.vector_bytes.max(4)) > traits.vector_registers / 2;
    while layout.step == layout.lanes && layout.lanes > layout.register_lanes && is_crowded(layout.lanes) {
        layout = layout.with_lanes(layout.lanes / 2);
    }
    (has_rows && (chunks == 1 || down < across - across / WORTHWHILE)).then_some(layout)
}

/// Whether every invocation that starts gets to a block.
fn is_always(source: &Source, block: lanelift_ir::Block) -> bool {
    source.nest.loops.order.last().is_some_and(|&exit| source.nest.dominators.dominates(block, exit))
}
