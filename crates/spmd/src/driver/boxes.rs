//! Takes the range of workgroups that the caller asks for apart into boxes.
//!
//! A box is a part of a row, whole rows, or whole planes. One that no version suits is halved, down to one workgroup.

use lanelift_ir::types::I32;
use lanelift_ir::{Args, Block, Builder, Edge, Flags, IntCC, Value};

use crate::body::rarely;
use crate::prepare::MAX_ID;

#[derive(Clone, Copy)]
pub struct Groups {
    /// The first workgroup, and the count along each axis.
    pub corner: [Value; 3],
    pub extent: [Value; 3],
    /// How many that makes.
    pub count: Value,
    /// Where to go once they have run, and to ask for fewer.
    pub done: Block,
    pub fewer: Block,
}

impl Groups {
    /// Their first global ids and the count along each axis, if a workgroup has this size.
    pub fn ids(&self, b: &Builder, size: [u32; 3]) -> ([Value; 3], [Value; 3]) {
        [self.corner, self.extent].map(|counts| [0, 1, 2].map(|axis| b.imul(counts[axis], size[axis]))).into()
    }

    /// Whether all their ids are small, if a workgroup has this size.
    pub fn have_small_ids(&self, b: &Builder, size: [u32; 3]) -> Value {
        let is_small =
            |axis: usize| b.icmp(IntCC::Ule, b.iadd(self.corner[axis], self.extent[axis]), MAX_ID / size[axis]);
        b.band(b.band(is_small(0), is_small(1)), is_small(2))
    }
}

/// Calls `emit` for the code that runs a box of the workgroups from `first` up to `end`, of so many along each axis.
pub fn each_box(b: &Builder, counts: [Value; 3], [first, end]: [Value; 2], emit: impl FnOnce(Groups)) {
    let [header, done, fewer, exit] = [&[I32, I32][..], &[], &[], &[]].map(|params| b.new_block(params));
    let (zero, left) = (b.bits(I32, 0), b.usub_sat(end, first));
    b.brif(b.umin(b.umin(left, counts[0]), counts[1]), Edge::new(header, &[first, left]), exit);
    b.switch_to(header);
    let (number, most) = (b.param(header, 0), b.param(header, 1));
    let plane = b.imul(counts[0], counts[1]);
    // The product may wrap only if it is more than any range.
    let wraps = b.bor(b.umulhi(counts[0], counts[1]), b.umulhi(plane, counts[2]));
    let is_part = b.bor(b.bor(number, wraps), b.bxor(most, b.imul(plane, counts[2])));
    let part = || rarely(b, || b.with(Flags::NOTRAP, || largest_box(b, counts, number, most)));
    let found =
        b.if_else(is_part, part, || Args::from_slice(&[zero, zero, zero, counts[0], counts[1], counts[2], most]));
    let [corner, extent] = [0, 3].map(|at| [found[at], found[at + 1], found[at + 2]]);
    emit(Groups { corner, extent, count: found[6], done, fewer });

    b.switch_to(fewer);
    b.edit(|func| func[fewer].cold = true);
    b.jump(header, &[number, b.ushr(found[6], 1)]);
    b.switch_to(done);
    let next = b.iadd(number, found[6]);
    let left = b.isub(end, next);
    b.brif(left, Edge::new(header, &[next, b.umin(left, b.uadd_sat(most, most))]), exit);
    b.switch_to(exit);
    b.return_(&[]);
}

/// [`each_box`] in less code, for a version that suits every workgroup. A box is one workgroup, or if a `width` in
/// invocations is given, as much of a row as has small ids.
pub fn each_row(
    b: &Builder,
    counts: [Value; 3],
    [first, end]: [Value; 2],
    width: Option<u32>,
    emit: impl FnOnce(Groups),
) {
    let (exit, one) = (b.new_block(&[]), b.bits(I32, 1));
    for test in [b.icmp(IntCC::Ult, first, end), counts[0], counts[1]] {
        let passed = b.new_block(&[]);
        b.brif(test, passed, exit);
        b.switch_to(passed);
    }
    b.do_while([first], |[number]| {
        let (corner, done) =
            (b.with(Flags::NOTRAP | Flags::SAFE_OPERANDS, || position(b, counts, number)), b.new_block(&[]));
        let count = width.map_or(one, |width| {
            let has_small_ids = b.icmp(IntCC::Ult, counts[0], 1 << (MAX_ID / width).ilog2());
            b.select(has_small_ids, b.umin(b.isub(end, number), b.isub(counts[0], corner[0])), one)
        });
        emit(Groups { corner, extent: [count, one, one], count, done, fewer: exit });
        b.switch_to(done);
        let next = b.iadd(number, count);
        ([next], b.icmp(IntCC::Ne, next, end))
    });
    b.jump(exit, &[]);
    b.switch_to(exit);
    b.return_(&[]);
}

/// Where workgroup `number` is along each axis.
fn position(b: &Builder, [width, height, _]: [Value; 3], number: Value) -> [Value; 3] {
    let row = b.udiv(number, width);
    let (x, z) = (b.isub(number, b.imul(row, width)), b.udiv(row, height));
    [x, b.isub(row, b.imul(z, height)), z]
}

/// The corner, the extent and the count of the box that starts at workgroup `number`, and has at most `most`.
fn largest_box(b: &Builder, counts: [Value; 3], number: Value, most: Value) -> Args {
    let ([x, y, z], [width, height, _]) = (position(b, counts, number), counts);
    let (columns, whole_rows) = (b.umin(most, b.isub(width, x)), b.select(x, 0, b.udiv(most, width)));
    let rows = b.umax(b.umin(whole_rows, b.isub(height, y)), 1);
    let planes = b.umax(b.select(y, 0, b.udiv(whole_rows, height)), 1);
    Args::from_slice(&[x, y, z, columns, rows, planes, b.imul(b.imul(columns, rows), planes)])
}
