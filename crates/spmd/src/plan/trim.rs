//! Takes from a workgroup the invocations that only return, such as those on the border of a tile that they helped to
//! fill. The ids of the others are then dense, so rows can run on through the next workgroup.

use lanelift_ir::types::I32;
use lanelift_ir::{Function, Switch};
use lanelift_opt::facts::Fact;

use super::{axes, exits};
use crate::analysis::{Source, Term};
use crate::prepare::{GROUP, LOCAL, kernel, resize};

/// Smaller workgroups, without the invocations that do nothing.
pub const TRIM: Switch = Switch::for_speed("trim-workgroups");

/// For a kernel whose invocations are independent. Returns whether anything changed.
pub fn idle_invocations(func: &mut Function) -> bool {
    let size = kernel(func).workgroup_size;
    let (source, mut busy) = (&Source::new(func), size.map(|length| 0..length));
    exits::visit(source, &mut |_, test, truth| {
        if let Some((index, cond, limit)) = exits::relation(source, test, truth)
            && let ([Term { value, factor, .. }], Some(limit)) = (&index.terms[..], source.func.constant(limit))
            && let Some(axis) = LOCAL.iter().position(|&id| source.builtin(*value) == Some(id))
        {
            let word = |id: u32| id.wrapping_mul(*factor).wrapping_add(index.constant);
            let mut passing = busy[axis].clone().filter(|&id| {
                Fact::exactly(I32, word(id).into()).compare(cond, I32, Fact::exactly(I32, limit)) != Some(false)
            });
            if let Some(first) = passing.next() {
                busy[axis] = first..passing.next_back().unwrap_or(first) + 1;
            }
        }
        true
    });
    let trimmed = busy.clone().map(|ids| ids.end - ids.start);
    if trimmed == size {
        return false;
    }
    axes::write_ids(func, |b, axis| {
        let (group, local) = (b.builtin(GROUP[axis]), b.iadd(b.builtin(LOCAL[axis]), busy[axis].start));
        [b.iadd(b.imul(group, size[axis]), local), group, local]
    });
    resize(func, trimmed);
    true
}
