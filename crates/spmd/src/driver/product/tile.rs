//! The innermost loops of a product, each of which makes a tile of sums in registers.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::types::{I8, I16, I32};
use lanelift_ir::{Builder, Flags, ReduceOp, Value};

use super::in_steps;
use super::operand::load;
use crate::abi::PLACED;
use crate::plan::product::{COLUMNS, Format, ROWS, Tile};

/// About so many dot products are written out in one round of a loop.
const DOTS_IN_ROUND: u32 = 32;

/// What a tile's row is.
#[derive(Clone, Copy)]
pub enum Row {
    /// The copy that is so many bytes after the first.
    Copied(u32),
    /// Ones, which gives the sum of each column.
    Ones,
}

pub struct Multiplier<'a, 'f> {
    pub b: &'a Builder<'f>,
    pub tile: Tile,
    pub depth: u32,
    /// What the columns are before they are packed, and the bytes from one to the next.
    pub format: Format,
    pub pitch: u32,
    /// The part of their bias that is not a constant.
    pub pushed: Value,
}

impl Multiplier<'_, '_> {
    fn steps(&self) -> u32 {
        self.depth.div_ceil(self.tile.dot.elements())
    }

    /// The words of a packed column.
    pub fn words(&self) -> u32 {
        (self.depth * self.tile.dot.bytes()).div_ceil(4)
    }

    pub fn ones(&self) -> Value {
        self.b.bits(self.tile.dot.ty, if self.tile.dot.bytes() == 1 { 0x0101_0101 } else { 0x1_0001 })
    }

    fn zero(&self) -> Value {
        self.b.bits(if self.tile.dot.is_scalar { I32 } else { self.tile.dot.ty }, 0)
    }

    /// Adds the products of a register of a column and one of a row.
    pub fn accumulate(&self, sum: Value, column: Value, row: Value) -> Value {
        let (b, dot) = (self.b, self.tile.dot);
        let products = match dot.opcode {
            Imul => {
                let [x, y] = [column, row].map(|words| b.bitcast(I16.with_lanes(dot.elements()), words));
                let low = b.iadd(sum, b.imul(b.swiden_low(x), b.swiden_low(y)));
                return b.iadd(low, b.imul(b.swiden_high(x), b.swiden_high(y)));
            }
            Usdot4 if dot.formats[COLUMNS].is_signed => b.usdot4(row, column),
            opcode => b.op(opcode, &[column, row]),
        };
        if b.ty(sum) == dot.ty { b.iadd(sum, products) } else { b.reduce(ReduceOp::Add, sum, products) }
    }

    /// A register in which only the first so many bytes are all ones.
    fn first_bytes(&self, count: u32) -> Value {
        let word = |lane: u32| (1u64 << (8 * count.saturating_sub(lane * 4).min(4))) - 1;
        let (b, ty) = (self.b, self.tile.dot.ty);
        match ty.is_vector() {
            true => b.bitcast(ty, b.lanes(I8.with_lanes(ty.bytes()), |at| if at < count { 0xff } else { 0 })),
            false => b.bits(ty, word(0)),
        }
    }

    /// Calls `step` for each register along the depth, with the places and with what clears the rubbish after the end.
    fn along_depth(&self, pointers: &[(Value, u32)], sums: &mut [Value], step: &mut Step) {
        let (whole, rest) = (self.depth / self.tile.dot.elements(), self.depth % self.tile.dot.elements());
        // A loop passes scalar sums through few registers, which takes many moves.
        let at_once = (DOTS_IN_ROUND * if self.tile.dot.is_scalar { 2 } else { 1 } / sums.len() as u32).max(1);
        let after = in_steps(self.b, whole, at_once, pointers, sums, &mut |places, sums| step(places, None, sums));
        if rest > 0 {
            step(&after, Some(self.first_bytes(rest * self.tile.dot.bytes())), sums);
        }
    }

    fn row(&self, row: Row, (address, offset): (Value, u32), mask: Option<Value>) -> Value {
        let words = match row {
            Row::Copied(start) => {
                self.b.with(PLACED, || self.b.load(self.tile.dot.ty, (start + offset) as i32, address))
            }
            Row::Ones => self.ones(),
        };
        mask.map_or(words, |mask| self.b.band(words, mask))
    }

    /// Multiplies `rows` by columns that lie one after another. `weigh` makes the results for one column of its sums
    /// with those rows. Gives, for each result, a scalar for each column or a vector for each register's worth,
    /// each added to its one of `starts` if there are any.
    pub fn direct(
        &self,
        [columns, first_row]: [Value; 2],
        rows: &[Row],
        starts: &[Value],
        weigh: &dyn Fn(&[Value]) -> Vec<Value>,
    ) -> Vec<Vec<Value>> {
        let (b, tile, mut results) = (self.b, self.tile, Vec::<Lanes>::new());
        let (dot, step) = (tile.dot, tile.dot.elements() * self.format.bytes);
        for first in (0..tile.columns).step_by(tile.live as usize) {
            let live = tile.live.min(tile.columns - first);
            let start =
                |column: u32| starts.get(column as usize).filter(|_| dot.is_scalar).map_or(self.zero(), |&it| it);
            let mut sums: Vec<_> =
                (first..first + live).flat_map(|column| rows.iter().map(move |_| column)).map(start).collect();
            // Where there are only a few columns, each can have a pointer, and needs no long offsets.
            let own = if dot.is_scalar { live } else { 1 };
            let column_pointers = (first..first + own).map(|number| (b.iadd(columns, number * self.pitch), step));
            let pointers: Vec<_> = [(first_row, dot.ty.bytes())].into_iter().chain(column_pointers).collect();
            self.along_depth(&pointers, &mut sums, &mut |places, mask, sums| {
                let loaded: Vec<_> = rows.iter().map(|&row| self.row(row, places[0], mask)).collect();
                for (number, sums) in (0..live).zip(sums.chunks_mut(rows.len())) {
                    let (address, offset) = places[1 + (number % own) as usize];
                    let offset = offset + number / own * self.pitch;
                    let column = load(b, dot, (address, offset), [self.format, dot.formats[COLUMNS]], self.pushed);
                    sums.iter_mut().zip(&loaded).for_each(|(sum, &row)| *sum = self.accumulate(*sum, column, row));
                }
            });
            for weighed in sums.chunks(rows.len()).map(weigh) {
                results.resize_with(weighed.len(), Lanes::default);
                results.iter_mut().zip(weighed).for_each(|(lanes, sum)| lanes.push(b, sum));
            }
        }
        let mut results: Vec<_> = results.into_iter().map(|lanes| lanes.finish(b)).collect();
        for sums in results.iter_mut().filter(|_| !dot.is_scalar) {
            sums.iter_mut().zip(starts).for_each(|(sum, &start)| *sum = b.iadd(*sum, start));
        }
        results
    }

    /// The sum of each column.
    pub fn sums(&self, columns: Value) -> Vec<Value> {
        self.direct([columns; 2], &[Row::Ones], &[], &|sums| sums.to_vec()).concat()
    }

    /// Multiplies rows that are `pitch` apart by packed columns, and adds that to `sums`, which has the registers of
    /// one row after another.
    pub fn packed(&self, [columns, first_row]: [Value; 2], pitch: u32, sums: &mut [Value]) {
        let (b, ty, across) = (self.b, self.tile.dot.ty, sums.len() as u32 / self.tile.rows);
        let (pointers, at_once) = ([(columns, across * ty.bytes()), (first_row, 4)], DOTS_IN_ROUND / sums.len() as u32);
        in_steps(b, self.words(), at_once.max(1), &pointers, sums, &mut |places, sums| {
            let read = |ty, side: usize, offset: u32| {
                b.with(PLACED, || b.load(ty, (places[side].1 + offset) as i32, places[side].0))
            };
            let columns: Vec<_> = (0..across).map(|number| read(ty, COLUMNS, number * ty.bytes())).collect();
            for (number, sums) in sums.chunks_mut(across as usize).enumerate() {
                let row = b.splat(ty, read(I32, ROWS, number as u32 * pitch));
                sums.iter_mut().zip(&columns).for_each(|(sum, &column)| *sum = self.accumulate(*sum, column, row));
            }
        });
    }

    /// Transposes a register's worth of columns, so that each register has one word of them all. Those go `stride`
    /// bytes apart from `target` on. Gives the columns' sums.
    pub fn pack(&self, columns: Value, target: Value, stride: u32) -> Value {
        let (b, dot, lanes) = (self.b, self.tile.dot, self.tile.dot.ty.lanes());
        let step = &mut |places: &[(Value, u32)], bytes: u32, sums: &mut [Value]| {
            let formats = [self.format, dot.formats[COLUMNS]];
            let column =
                |number: u32| load(b, dot, (places[0].0, places[0].1 + number * self.pitch), formats, self.pushed);
            for (number, mut word) in transpose(b, lanes, bytes.div_ceil(4), &column).into_iter().enumerate() {
                let (number, left) = (number as u32, bytes - number as u32 * 4);
                if left < 4 {
                    word = b.band(word, (1u32 << (8 * left)) - 1);
                }
                b.with(PLACED, || b.store((places[1].1 + number * stride) as i32, word, places[1].0));
                sums[0] = self.accumulate(sums[0], word, self.ones());
            }
        };
        let (bytes, mut sums) = (dot.ty.bytes(), [self.zero()]);
        let pointers = [(columns, dot.elements() * self.format.bytes), (target, lanes * stride)];
        let whole = self.depth / dot.elements();
        let after = in_steps(b, whole, 0, &pointers, &mut sums, &mut |places, sums| step(places, bytes, sums));
        if whole < self.steps() {
            step(&after, self.depth * dot.bytes() % bytes, &mut sums);
        }
        sums[0]
    }

    /// Stores sums for neighbouring columns, from `offset` bytes after `address` on.
    pub fn store(&self, sums: &[Value], address: Value, offset: u32, flags: Flags) {
        for (number, &sum) in sums.iter().enumerate() {
            let offset = offset + number as u32 * self.b.ty(sum).bytes();
            self.b.with(flags, || self.b.store(offset as i32, sum, address));
        }
    }
}

type Step<'a> = dyn FnMut(&[(Value, u32)], Option<Value>, &mut [Value]) + 'a;

/// The first `wanted` rows of the transposition of a square, whose rows `row` loads.
fn transpose(b: &Builder, size: u32, wanted: u32, row: &dyn Fn(u32) -> Value) -> Vec<Value> {
    // Rows that are `stride` apart, transposed among themselves. Taking halves first keeps few registers in use.
    fn part(b: &Builder, [first, stride, size, wanted]: [u32; 4], row: &dyn Fn(u32) -> Value) -> Vec<Value> {
        if stride == size {
            return alloc::vec![row(first)];
        }
        let [even, odd] = [first, first + stride].map(|first| part(b, [first, stride * 2, size, wanted], row));
        let zipped = even.into_iter().zip(odd).flat_map(|(x, y)| [(ZipLow, x, y), (ZipHigh, x, y)]);
        zipped.take(wanted.div_ceil(stride) as usize).map(|(opcode, x, y)| b.op(opcode, &[x, y])).collect()
    }
    part(b, [0, 1, size, wanted], row)
}

/// Gathers the sums of the lanes of several vectors into the lanes of one.
#[derive(Default)]
struct Lanes {
    /// Each vector, with the number of sums that it has.
    vectors: Vec<(Value, u32)>,
}

impl Lanes {
    fn push(&mut self, b: &Builder, mut sum: Value) {
        let mut count = 1;
        while let Some((earlier, _)) = self.vectors.pop_if(|last| last.1 == count && count < b.ty(sum).lanes()) {
            (sum, count) = (b.iadd_pairwise(earlier, sum), count * 2);
        }
        self.vectors.push((sum, count));
    }

    fn finish(mut self, b: &Builder) -> Vec<Value> {
        while let Some((last, count)) = self.vectors.pop_if(|last| last.1 < b.ty(last.0).lanes()) {
            let earlier = self.vectors.pop_if(|earlier| earlier.1 == count).map_or(last, |earlier| earlier.0);
            self.vectors.push((b.iadd_pairwise(earlier, last), count * 2));
        }
        self.vectors.into_iter().map(|(sums, _)| sums).collect()
    }
}
