//! Transposes a workgroup array whose hottest loads run across its rows, so that neighbouring lanes read neighbours.

use alloc::vec::Vec;

use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Access, Block, Builder, Function, Imm, Inst, Loop, Opcode, Region, RegionData};

use super::GREATEST_IDS;
use super::expr::{Expr, Graph};
use super::model::{Model, accessed};
use super::rebuild::Rebuilder;
use crate::prepare::kernel;

/// The iterations of a loop, where constants do not say.
const USUAL_TRIPS: u64 = 16;

/// The kernel with each such array transposed, if it has one.
pub fn run(func: &Function) -> Option<Function> {
    let is_array = |&region: &Region| matches!(kernel(func).regions[region], RegionData::Workgroup { .. });
    let arrays: Vec<_> = accessed(func).0.into_iter().filter(is_array).collect();
    if arrays.is_empty() {
        return None;
    }
    let mut func = func.clone();
    let (mut model, mut indices) = (Model::of_indices(&mut func, GREATEST_IDS), BTreeMap::new());
    for array in arrays {
        if let Some((moved, new_bytes)) = transposed(&func, &mut model, array)
            && let RegionData::Workgroup { bytes, .. } = &mut func.kernel.as_mut()?.regions[array]
        {
            *bytes = new_bytes;
            indices.extend(moved);
        }
    }
    if indices.is_empty() {
        return None;
    }
    let mut new_indices = BTreeMap::new();
    for block in func.layout.clone() {
        for inst in core::mem::take(&mut func[block].insts) {
            if let Some(&index) = indices.get(&inst) {
                let (size, b) = (func[inst].ty.bytes(), Builder::new(&mut func, block));
                let stand_in = b.bits(I32, 0);
                let offset = b.index_offset(size, 0, stand_in);
                *func[inst].args.last_mut()? = offset;
                func[inst].imm = Imm::Access(Access { offset: 0, ..func[inst].imm.access() });
                new_indices.insert(stand_in, index);
            }
            func[block].insts.push(inst);
        }
    }
    Rebuilder::new(&func, &mut model).replace(&mut func, &new_indices)?;
    Some(func)
}

/// The new index of each access, and the new size.
fn transposed(func: &Function, model: &mut Model, array: Region) -> Option<(Vec<(Inst, Expr)>, u32)> {
    let is_here = |&(_, inst): &(Block, Inst)| func[inst].imm.region_access().is_some_and(|it| it.region == array);
    let accesses: Vec<_> = model.insts(func).filter(is_here).collect();
    let (bytes, size) = (kernel(func).regions[array].fixed_bytes()?, func[accesses[0].1].ty.bytes());
    // How often the accesses with each stride run, roughly.
    let (mut indices, mut weights) = (Vec::new(), BTreeMap::new());
    for (block, inst) in accesses {
        let (index, limits) = model.element(func, inst, bytes)?;
        let is_plain = matches!(func[inst].opcode, Opcode::RegionLoad | Opcode::RegionStore);
        if !is_plain
            || func[inst].ty.bytes() != size
            || !limits.is_empty()
            || model.graph[index].range.high >= (bytes / size).into()
        {
            return None;
        }
        let weight = model
            .nest
            .loops
            .enclosing(block)
            .fold(1, |weight: u64, this| weight.saturating_mul(trips(func, model, this)));
        let total = weights.entry(lane_stride(&model.graph, index)).or_insert(0u64);
        *total = total.saturating_add(weight);
        indices.push((inst, index));
    }
    // What is contiguous now will not be afterwards.
    let contiguous = weights.get(&Some(1)).copied().unwrap_or(0);
    let (weight, pitch) =
        weights.into_iter().filter_map(|(stride, weight)| Some((weight, stride.filter(|&it| it > 1)?))).max()?;
    let rows = (bytes / size).div_ceil(pitch);
    if weight / 2 < contiguous || rows < 2 {
        return None;
    }
    for (_, index) in &mut indices {
        let (row, column) = (model.graph.quotient(*index, pitch), model.graph.remainder(*index, pitch));
        *index = model.graph.linear(&[(column, rows), (row, 1)], 0);
    }
    Some((indices, rows.checked_mul(pitch)?.checked_mul(size)?))
}

fn trips(func: &Function, model: &Model, this: Loop) -> u64 {
    let count = |&[param, _, next]: &[Expr; 3]| {
        let step = model.graph.distance(next, param).filter(|&step| step > 0)?;
        let range = Some(model.graph[param].range).filter(|range| range.high < 1 << 30)?;
        Some((range.high - range.low) / step as u64 + 1)
    };
    model.carried(func, this).iter().find_map(count).unwrap_or(USUAL_TRIPS)
}

/// The factor of the lowest digit of the local id along x that an index has.
fn lane_stride(graph: &Graph, index: Expr) -> Option<u32> {
    let local = graph.axes[0].local;
    let digits = graph.sum_of(index).terms.into_iter().map(|(term, factor)| (graph.digit(term), factor));
    let of_lanes = digits.filter(|(digit, _)| graph.sum_of(digit.number).factor_of(local) == 1);
    of_lanes.min_by_key(|(digit, _)| digit.divisor).map(|(_, factor)| factor)
}
