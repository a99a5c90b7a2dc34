//! Writes a kernel's ids in terms of what the driver counts.
//!
//! A phase has only the three local ids, and the lanes count along `local_x`. Whatever else it must know of its
//! workgroup comes as parameters.

use alloc::vec::Vec;

use lanelift_ir::Builtin::*;
use lanelift_ir::types::I32;
use lanelift_ir::{Builder, Builtin, Function, Imm, Opcode, Value};

use crate::analysis::{Index, Source};
use crate::prepare::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    X,
    Y,
    Z,
    /// All three at once, as the local index counts them.
    Index,
}

impl Axis {
    /// What belongs to x, y and z, with this axis and x exchanged.
    pub fn exchange<T>(self, mut items: [T; 3]) -> [T; 3] {
        items.swap(0, self as usize % 3);
        items
    }
}

pub fn uses(func: &Function, id: Builtin) -> bool {
    func.layout_insts().any(|inst| func[inst].imm == Imm::Builtin(id))
}

/// The axis along which the first store that has one writes neighbouring elements. The kernel has only local ids.
pub fn of_results(func: &mut Function) -> Option<usize> {
    let source = Source::new(func);
    let stores = source.insts().filter(|&(_, inst)| source.func[inst].opcode.without_element() == Opcode::RegionStore);
    stores.filter_map(|(_, inst)| source.addresses[inst].as_deref()).find_map(|address| {
        let terms = Index::over(source.func, &address.terms, &|_| false).terms;
        let mut steps = terms.iter().filter(|term| term.factor == address.size);
        steps.find_map(|term| LOCAL.iter().position(|&id| source.builtin(term.value) == Some(id)))
    })
}

/// Replaces each id, given the global id, the workgroup's and the local one along an axis.
pub fn write_ids(func: &mut Function, ids: impl Fn(&Builder, usize) -> [Value; 3]) {
    let size = kernel(func).workgroup_size;
    replace_ids(func, |b, id| {
        let find = |(kind, all): (usize, &[Builtin; 3])| Some(ids(b, all.iter().position(|&own| own == id)?)[kind]);
        match [GLOBAL, GROUP, LOCAL].iter().enumerate().find_map(find) {
            Some(value) => value,
            None if id == LocalIndex => local_index(b, [0, 1, 2].map(|axis| ids(b, axis)[2]), size),
            None => b.builtin(id),
        }
    });
}

/// Writes each global id as a sum, which stays right if the workgroup's size is then changed.
pub fn expand_global_ids(func: &mut Function) {
    let size = kernel(func).workgroup_size;
    replace_ids(func, |b, id| {
        let local = |at: usize| if size[at] == 1 { b.bits(I32, 0) } else { b.builtin(LOCAL[at]) };
        match [GLOBAL, LOCAL].map(|ids| ids.iter().position(|&own| own == id)) {
            [Some(at), _] => b.iadd(b.imul(b.builtin(GROUP[at]), size[at]), local(at)),
            [_, Some(at)] => local(at),
            _ => b.builtin(id),
        }
    });
}

/// For independent invocations with small ids: the driver counts the global ids.
pub fn count_global_ids(func: &mut Function) {
    let size = kernel(func).workgroup_size;
    write_ids(func, |b, axis| {
        let global = b.builtin(LOCAL[axis]);
        [global, quotient(b, global, size[axis]), remainder(b, global, size[axis])]
    });
    resize(func, [ID_RANGE; 3]);
}

/// The driver counts from the corner of the workgroup that the parameters give. If it `spans_workgroups`, it goes on
/// through those that follow along x.
pub fn count_from_corner(func: &mut Function, spans_workgroups: bool) {
    let (size, entry) = (kernel(func).workgroup_size, func.entry());
    let corner = [(); 3].map(|()| func.add_param(entry, I32));
    write_ids(func, |b, axis| {
        let offset = b.builtin(LOCAL[axis]);
        let global = b.iadd(b.imul(corner[axis], size[axis]), offset);
        match spans_workgroups && axis == 0 {
            true => [global, b.iadd(corner[axis], quotient(b, offset, size[axis])), remainder(b, offset, size[axis])],
            false => [global, corner[axis], offset],
        }
    });
    if spans_workgroups {
        resize(func, [ID_RANGE, size[1], size[2]]);
    }
}

/// The axes that the lanes of a phase may run along in one workgroup, the most usual first.
pub fn candidates(phase: &Function) -> Vec<Axis> {
    let size = kernel(phase).workgroup_size;
    let mut axes = Vec::new();
    let is_flat = size.iter().filter(|&&length| length > 1).count() <= 1;
    let usage = Usage::of(phase);
    if !is_flat && !usage.subgroups && !usage.barriers && LOCAL.iter().any(|&id| uses(phase, id)) {
        axes.extend([Axis::X, Axis::Y, Axis::Z].into_iter().filter(|&axis| size[axis as usize] > 1));
    }
    axes.push(Axis::Index);
    axes
}

/// The phase with `axis` as x.
pub fn along(phase: &Function, axis: Axis) -> Function {
    let (mut func, size) = (phase.clone(), kernel(phase).workgroup_size);
    if axis == Axis::Index {
        replace_ids(&mut func, |b, id| from_local_index(b, id, size));
        resize(&mut func, [kernel(phase).invocations(), 1, 1]);
        return func;
    }
    let exchanged = axis.exchange(LOCAL);
    replace_ids(&mut func, |b, id| match LOCAL.iter().position(|&own| own == id) {
        Some(at) => b.builtin(exchanged[at]),
        None if id == LocalIndex => local_index(b, exchanged.map(|id| b.builtin(id)), size),
        None => b.builtin(id),
    });
    resize(&mut func, axis.exchange(size));
    func
}
