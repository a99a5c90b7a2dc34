//! Finds the loops in which an invocation walks a row of its own. Written out, their accesses would all be gathers.
//! As loops, their iterations can be the lanes. That may also be best for a loop with a 64-bit sum.

use alloc::vec::Vec;

use lanelift_ir::types::I64;
use lanelift_ir::{Block, Function, Inst, Opcode};

use super::ANY_IDS;
use super::model::{Model, is_buffer};

/// A shorter row that is stored is a window, with no need of gathers.
const MIN_STORED_ROW: u64 = 17;
/// The same for one that is only loaded.
const MIN_ROW: u64 = 12;

/// The headers of those with a constant count.
pub fn headers(func: &mut Function) -> Vec<Block> {
    let repeats = |&block: &Block| func[block].edges.iter().any(|edge| edge.block == block);
    let mut headers: Vec<_> = func.layout.iter().copied().filter(repeats).collect();
    if headers.is_empty() {
        return headers;
    }
    let mut model = Model::of_indices(func, ANY_IDS);
    headers.retain(|&block| {
        let stores = func[block].insts.iter().any(|&inst| func[inst].opcode == Opcode::RegionStore);
        let shortest = if stores { MIN_STORED_ROW } else { MIN_ROW };
        let has_long_sum = func[block].params.iter().any(|&param| func.ty(param) == I64);
        has_long_sum
            || func[block]
                .insts
                .iter()
                .any(|&inst| row_length(func, &mut model, block, inst).is_some_and(|it| it >= shortest))
    });
    headers
}

/// The elements that an access steps through one by one, if the next invocation's are elsewhere.
fn row_length(func: &Function, model: &mut Model, header: Block, access: Inst) -> Option<u64> {
    func[access].imm.region_access().filter(|access| is_buffer(func, access.region))?;
    let (index, _) = model.element(func, access, u32::MAX - 1)?;
    let (graph, mut counters) = (&model.graph, func[header].params.iter().map(|&param| model.exprs[param]));
    let mut sum = graph.sum_of(index);
    let range = graph[counters.find(|&counter| sum.take(counter) == 1)?].range;
    let length = Some(range.high - range.low + 1).filter(|&length| length < 1 << 30)?;
    let x = graph.axes[0];
    let is_strided =
        |&(term, _): &(_, u32)| graph.scaled(term).is_some_and(|[by, _]| graph.sum_of(by).take_ids(x).1 != 0);
    (sum.terms.iter().any(is_strided) || u64::from(sum.take_ids(x).1) >= length).then_some(length)
}
