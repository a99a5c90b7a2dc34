//! Spreads the elements that one invocation works on over an invocation each.
//!
//! The workgroup grows along one axis. What stood for an element's number, such as `id * 4 + j`, is the new global id.

mod copies;
mod independent;
mod iterations;

use alloc::vec::Vec;

use lanelift_ir::types::I32;
use lanelift_ir::{Block, Builder, Flags, Function, Inst, InstData, Opcode, Props, Value};

use super::expr::{Expr, GLOBAL, Graph, Mapping, Node, Range};
use super::model::{Model, accessed, is_buffer};
use super::rebuild::{Choice, Rebuilder, is_arithmetic};
use super::{GREATEST_IDS, Rewritten};
use crate::prepare::{Usage, kernel, resize};

/// The most accesses to buffers, since each pair of them is compared.
const MAX_ACCESSES: usize = 320;
/// The most invocations that a workgroup may come to have.
const MAX_INVOCATIONS: u32 = 1 << 16;

/// The kernel with one element for each invocation along `axis`, if it had several that do not depend on each other.
pub fn run(old: &Rewritten, axis: usize) -> Option<Rewritten> {
    let func = &old.func;
    let accesses = func.layout_insts().map(|inst| &func[inst]).filter(|data| is_buffer_access(func, data));
    let is_plain = |data: &InstData| !data.flags.has(Flags::VOLATILE) && !data.opcode.has(Props::READS | Props::WRITES);
    let writes_only_buffers = accessed(func).1.into_iter().all(|region| is_buffer(func, region));
    let accesses: Vec<_> = accesses.collect();
    if Usage::of(func).cooperates()
        || !writes_only_buffers
        || accesses.len() > MAX_ACCESSES
        || !accesses.into_iter().all(is_plain)
    {
        return None;
    }
    copies::run(old, axis).or_else(|| iterations::run(old, axis))
}

fn is_buffer_access(func: &Function, data: &InstData) -> bool {
    data.imm.region_access().is_some_and(|access| is_buffer(func, access.region))
}

fn stores(func: &Function, model: &Model) -> Vec<(Block, Inst)> {
    model.insts(func).filter(|&(_, inst)| func[inst].opcode == Opcode::RegionStore).collect()
}

/// Which elements an invocation has.
#[derive(Clone, Copy)]
struct Share {
    axis: usize,
    count: u32,
    /// They are a workgroup's size apart. Otherwise they are neighbours.
    is_strided: bool,
}

/// The numbers of the elements in one graph.
struct Elements {
    share: Share,
    /// The new global id.
    id: Expr,
    /// What that is for an invocation's first element, and what it gains with each further one.
    first: Expr,
    step: u32,
}

impl Share {
    fn both(func: &Function, axis: usize, count: u32) -> impl Iterator<Item = Share> + use<> {
        let fits = count > 1 && kernel(func).invocations().saturating_mul(count) <= MAX_INVOCATIONS;
        let kinds = if !fits {
            0
        } else if kernel(func).workgroup_size[axis] == 1 {
            1
        } else {
            2
        };
        [false, true].into_iter().take(kinds).map(move |is_strided| Share { axis, count, is_strided })
    }

    /// The limits of the old ids that follow from those of the new ones.
    fn greatest_ids(self) -> [u32; 3] {
        let mut greatest = GREATEST_IDS;
        greatest[self.axis] /= self.count;
        greatest
    }

    fn elements(self, graph: &mut Graph) -> Elements {
        let (axis, id) = (graph.axes[self.axis], graph.variable(I32, Range::up_to(GREATEST_IDS[self.axis].into())));
        match self.is_strided {
            true => Elements {
                share: self,
                id,
                first: graph.linear(&[(axis.group, axis.size * self.count), (axis.local, 1)], 0),
                step: axis.size,
            },
            false => Elements { share: self, id, first: graph.times(axis.global, self.count), step: 1 },
        }
    }
}

impl Elements {
    /// `expr` with the new id in place of the first element's number.
    fn generalise(&self, graph: &mut Graph, expr: Expr, done: &mut Mapping) -> Expr {
        let axis = graph.axes[self.share.axis];
        let (group_unit, local_unit) = graph.sum_of(self.first).take_ids(axis);
        graph.transform(expr, done, |graph, _, _, new| {
            let Node::Sum(mut sum) = graph[new].node.clone() else { return new };
            let (group, local) = sum.take_ids(axis);
            let times = (local as i32 / local_unit as i32) as u32;
            if times == 0 || (times.wrapping_mul(group_unit), times.wrapping_mul(local_unit)) != (group, local) {
                return new;
            }
            graph.add_to(&mut sum, self.id, times);
            graph.sum(sum)
        })
    }

    /// The old ids from the new one, and which of its invocation's elements that is.
    fn old_ids(&self, graph: &mut Graph) -> (Mapping, Expr) {
        let (axis, count) = (graph.axes[self.share.axis], self.share.count);
        let (group, above) = (graph.quotient(self.id, axis.size * count), graph.quotient(self.id, self.step));
        let number = if self.share.is_strided { self.id } else { graph.quotient(self.id, count) };
        let local = graph.remainder(number, axis.size);
        let global = graph.linear(&[(group, axis.size), (local, 1)], 0);
        let mut ids = Mapping::from([(axis.global, global)]);
        if axis.size > 1 {
            ids.extend([(axis.group, group), (axis.local, local)]);
        }
        (ids, graph.remainder(above, count))
    }

    /// Gives the kernel its new size, and rewrites each value as what `new` makes of it. The instructions of
    /// `stand_ins` do not compute their expressions.
    fn rewrite(
        &self,
        func: &mut Function,
        model: &mut Model,
        stand_ins: &[Value],
        mut new: impl FnMut(&mut Graph, Expr) -> Expr,
    ) -> Option<()> {
        let mut rebuilder = Rebuilder::new(func, model);
        let start = func.add_block();
        let id = Builder::new(func, start).builtin(GLOBAL[self.share.axis]);
        rebuilder.define(self.id, id);
        rebuilder.run(func, |rebuilder, value, data| {
            let old = rebuilder.model.exprs[value];
            let new = new(&mut rebuilder.model.graph, old);
            let is_changed = |data: &InstData| data.opcode == Opcode::Builtin || is_arithmetic(data) && new != old;
            if data.is_some_and(is_changed) || stand_ins.contains(&value) {
                Choice::Replace(new)
            } else {
                Choice::Keep(new)
            }
        })?;
        let entry = func.entry();
        func.layout.retain(|&block| block != start);
        func.layout.insert(0, start);
        Builder::new(func, start).jump(entry, &[]);
        let mut size = kernel(func).workgroup_size;
        size[self.share.axis] *= self.share.count;
        resize(func, size);
        Some(())
    }
}
