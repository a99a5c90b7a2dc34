//! Runs a kernel that has a matrix product: for each block of columns and rows, first the sums and then the rest.
//!
//! The rows of a block are always copied, with their padding. A box with enough rows takes wide tiles, and prepares
//! its columns for them once. One with few takes a row at a time, and reads the columns where they are.
//!
//! Tiles are always whole. The sums of rows and columns that do not exist are rubbish, which nothing looks at.

mod check;
mod operand;
mod tile;

use alloc::vec::Vec;

use lanelift_ir::types::I32;
use lanelift_ir::{Builder, Edge, Flags, IntCC, Type, Value};

use super::{count_up, either, in_blocks, rows};
use crate::abi::PLACED;
use crate::analysis::Source;
use crate::body::Frame;
use crate::plan::product::{COLUMNS, Product, ROWS, Tile, Tiles};
use crate::prepare::quotient;
pub use check::if_suited;
use operand::{Reader, places};
use tile::{Multiplier, Row};

/// The first column, row and plane, and how many there are of each.
#[derive(Clone, Copy)]
pub struct Ids {
    pub corner: [Value; 3],
    pub extent: [Value; 3],
}

impl Ids {
    /// A box of the kernel's own ids, without those beyond the limit. That may leave no columns.
    pub fn new(b: &Builder, product: &Product, corner: [Value; 3], extent: [Value; 3]) -> Ids {
        let [corner, mut extent] = [corner, extent].map(|ids| product.axes.map(|axis| ids[axis]));
        if let Some(limit) = product.limit {
            extent[0] = b.umin(extent[0], b.usub_sat(b.operand(I32, limit), corner[0]));
        }
        Ids { corner, extent }
    }

    /// Calls `body` with parts of it that have at `most` so many ids along an axis.
    fn in_blocks(self, b: &Builder, axis: usize, most: u32, body: &mut dyn FnMut(Ids)) {
        in_blocks(b, self.corner[axis], self.extent[axis], most, &mut |first, count| {
            let mut block = self;
            (block.corner[axis], block.extent[axis]) = (first, count);
            body(block);
        });
    }

    /// A box of columns and rows that has all its invocations, and at least one.
    pub fn hull(mut self, b: &Builder, period: Option<u32>) -> Ids {
        self.extent[0] = b.umax(self.extent[0], 1);
        if let Some(period) = period {
            let last = b.iadd(b.iadd(self.corner[0], self.extent[0]), -1);
            let [first, last] = [self.corner[0], last].map(|id| quotient(b, id, period));
            self.corner[..2].copy_from_slice(&[b.bits(I32, 0), first]);
            self.extent[..2].copy_from_slice(&[b.operand(I32, period), b.iadd(b.isub(last, first), 1)]);
        }
        self
    }
}

pub fn emit(frame: &Frame, product: &mut Product, ids: Ids) {
    let Product { operands, tiles, rest, period, scratch, .. } = product;
    let (b, scratch, tiles) = (frame.b, frame.extent(*scratch).0, &*tiles);
    let (pitch, has_planes) = (operands[COLUMNS].pitch, operands[COLUMNS].has_planes);
    let depth = operands[ROWS].depth();
    let operands = operands.each_mut().map(|it| (Source::new(&mut it.func), it.format, &it.pieces, it.pushed));
    let readers = [COLUMNS, ROWS].map(|side| Reader {
        frame: Frame { source: &operands[side].0, ..*frame },
        format: operands[side].1,
        pieces: operands[side].2,
        pushed: operand::pushed(&Frame { source: &operands[side].0, ..*frame }, operands[side].3),
        dot: tiles.single.dot,
        padding: b.iadd(scratch, tiles.scratch.padding[side]),
        end: b.iadd(scratch, tiles.scratch.ends[side]),
    });
    let blocks = Blocks { b, tiles, readers, depth, scratch, is_in_place: pitch.is_some(), has_planes };
    let mut run = |ids: Ids| {
        blocks.each(ids, &mut |block| {
            let first = b.iadd(b.imul(block.corner[ROWS], tiles.block[COLUMNS]), block.corner[COLUMNS]);
            rows::emit(frame, rest, &[first], block.corner, block.extent, false);
        });
    };
    b.if_then(ids.extent[0], || {
        blocks.readers[ROWS].prepare();
        match *period {
            Some(period) => count_up(b, ids.corner[1], ids.extent[1], 1, &mut |_| unfold(b, ids, period, &mut run)),
            None => run(ids),
        }
    });
}

/// Takes a range of flat ids apart into a part of a row, whole rows, and another part of a row.
fn unfold(b: &Builder, ids: Ids, period: u32, run: &mut dyn FnMut(Ids)) {
    b.do_while([ids.corner[0], ids.extent[0]], |[id, left]| {
        let row = quotient(b, id, period);
        let column = b.isub(id, b.imul(row, period));
        let (columns, rows) = (b.umin(left, b.isub(period, column)), b.select(column, 0, quotient(b, left, period)));
        let rows = b.umax(rows, 1);
        run(Ids { corner: [column, row, ids.corner[2]], extent: [columns, rows, ids.extent[2]] });
        let count = b.imul(columns, rows);
        let left = b.isub(left, count);
        ([b.iadd(id, count), left], left)
    });
}

struct Blocks<'a, 'f> {
    b: &'a Builder<'f>,
    tiles: &'a Tiles,
    readers: [Reader<'a, 'f>; 2],
    depth: u32,
    scratch: Value,
    /// The columns are a plain matrix.
    is_in_place: bool,
    /// Each plane has its own columns.
    has_planes: bool,
}

impl<'a, 'f> Blocks<'a, 'f> {
    /// Makes the sums of each block of a box, and then calls `finish` with it.
    fn each(&self, ids: Ids, finish: &mut dyn FnMut(Ids)) {
        let (b, tiles, [first_plane, planes]) = (self.b, self.tiles, [ids.corner[2], ids.extent[2]]);
        let is_wide = tiles.wide.map(|tile| (tile, b.icmp(IntCC::Uge, ids.extent[ROWS], tile.rows.min(4))));
        ids.in_blocks(b, COLUMNS, tiles.block[COLUMNS], &mut |ids| {
            count_up(b, first_plane, planes, 1, &mut |plane| {
                let mut ids = ids;
                (ids.corner[2], ids.extent[2]) = (plane, b.bits(I32, 1));
                if let Some((tile, is_wide)) = is_wide {
                    let is_new = if self.has_planes { is_wide } else { b.icmp(IntCC::Eq, plane, first_plane) };
                    b.if_then(b.band(is_wide, is_new), || self.prepare_columns(tile, ids));
                }
                ids.in_blocks(b, ROWS, tiles.block[ROWS], &mut |block| {
                    self.copy_rows(block);
                    let single = || self.multiply_singly(block);
                    match is_wide {
                        Some((tile, is_wide)) => either(b, is_wide, || self.multiply(tile, block), single),
                        None => single(),
                    }
                    finish(block);
                });
            });
        });
    }

    /// The address of item `number`, in an array that is so far into scratch memory.
    fn item(&self, array: u32, number: Value, bytes: u32) -> Value {
        at(self.b, self.b.iadd(self.scratch, array), self.b.imul(number, bytes))
    }

    fn multiplier(&self, tile: Tile) -> Multiplier<'a, 'f> {
        let (format, pitch) = (self.readers[COLUMNS].format, self.tiles.pitches[COLUMNS]);
        Multiplier { b: self.b, tile, depth: self.depth, format, pitch, pushed: self.readers[COLUMNS].pushed }
    }

    /// What is still to be allowed for of a side's bias, as a value of this type.
    fn bias(&self, tile: Tile, side: usize, ty: Type) -> Value {
        let (b, format) = (self.b, tile.dot.formats[side]);
        let pushed = if format.pushed.is_some() { self.readers[side].pushed } else { b.bits(I32, 0) };
        spread(b, ty, b.iadd(pushed, format.bias))
    }

    /// Sums of one side's elements, as what the other `side`'s bias adds for them.
    fn times_bias(&self, tile: Tile, side: usize, sums: Value) -> Value {
        self.b.imul(sums, self.bias(tile, side, self.b.ty(sums)))
    }

    fn copy_rows(&self, block: Ids) {
        let (b, tiles) = (self.b, self.tiles);
        count_up(b, b.bits(I32, 0), block.extent[ROWS], 1, &mut |number| {
            let target = self.item(tiles.scratch.copied_rows, number, tiles.pitches[ROWS]);
            let row = b.iadd(block.corner[ROWS], number);
            self.readers[ROWS].copy(row, block.corner[2], target, tiles.single.dot.formats[ROWS], true);
        });
    }

    /// Works out what the columns' bias adds to the sums of each copied row.
    fn correct_rows(&self, tile: Tile, block: Ids) {
        let (b, tiles, [columns, rows]) = (self.b, self.tiles, tile.dot.formats);
        if !columns.has_bias() {
            return;
        }
        let multiplier = Multiplier { format: rows, pitch: tiles.pitches[ROWS], ..self.multiplier(tiles.summing) };
        let (step, biases) = (tiles.summing.columns, |sum| b.imul(self.bias(tile, ROWS, b.ty(sum)), self.depth));
        count_up(b, b.bits(I32, 0), quotient(b, b.iadd(block.extent[ROWS], step - 1), step), step, &mut |row| {
            let mut sums = multiplier.sums(self.item(tiles.scratch.copied_rows, row, tiles.pitches[ROWS]));
            sums.iter_mut().for_each(|sum| *sum = self.times_bias(tile, COLUMNS, b.iadd(*sum, biases(*sum))));
            multiplier.store(&sums, self.item(tiles.scratch.corrections[ROWS], row, 4), 0, PLACED);
        });
    }

    /// Calls `body` with the number of every `step`th column of the block. A tile's rubbish may land on the first sums
    /// of the next row, so those are made last.
    fn each_column(&self, block: Ids, step: u32, body: &mut dyn FnMut(Value)) {
        let (b, width) = (self.b, self.tiles.block[COLUMNS]);
        let last = if width <= step { b.bits(I32, 0) } else { quotient(b, b.iadd(block.extent[COLUMNS], -1), step) };
        let count = if width <= step { b.bits(I32, 1) } else { b.iadd(last, 1) };
        match width.is_multiple_of(step) {
            true => count_up(b, b.bits(I32, 0), count, step, body),
            false => count_up(b, b.imul(last, step), count, step.wrapping_neg(), body),
        }
    }

    /// Where `count` columns from that `number` on can be read in whole registers.
    fn columns(&self, block: Ids, number: Value, count: u32) -> Value {
        let (b, reader, pitch) = (self.b, &self.readers[COLUMNS], self.tiles.pitches[COLUMNS]);
        let (first, plane) = (b.iadd(block.corner[COLUMNS], number), block.corner[2]);
        let copied = || {
            reader.prepare();
            count_up(b, b.bits(I32, 0), b.umin(b.isub(block.extent[COLUMNS], number), count), 1, &mut |column| {
                let target = self.item(self.tiles.scratch.copied_columns, column, pitch);
                reader.copy(b.iadd(first, column), plane, target, reader.format, false);
            });
            [b.iadd(self.scratch, self.tiles.scratch.copied_columns)].into_iter().collect::<lanelift_ir::Args>()
        };
        if !self.is_in_place {
            return copied()[0];
        }
        let (offset, region) = (places(&reader.frame, reader.pieces, first, plane)[0].offset, reader.format.region);
        let length = self.depth.next_multiple_of(reader.dot.elements()) * reader.format.bytes;
        let room = b.usub_sat(reader.frame.dispatch.bytes(region), (count - 1) * pitch + length - 1);
        let in_place = || [at(b, reader.frame.extent(region).0, offset)].into_iter().collect();
        b.if_else(b.icmp(IntCC::Ult, offset, room), in_place, || crate::body::rarely(b, copied))[0]
    }

    /// Packs the columns if the tile wants that, and sums them if the rows have a bias.
    fn prepare_columns(&self, tile: Tile, block: Ids) {
        let (b, multiplier, lanes) = (self.b, self.multiplier(tile), tile.dot.ty.lanes());
        let has_bias = tile.dot.formats[ROWS].has_bias();
        if !tile.is_packed && !has_bias {
            return;
        }
        let step = if tile.is_packed { lanes } else { tile.columns };
        self.each_column(block, step, &mut |number| {
            let columns = self.columns(block, number, step);
            let sums = if tile.is_packed {
                let first = b.imul(quotient(b, number, tile.columns), tile.columns);
                let words = b.iadd(b.imul(first, multiplier.words()), b.isub(number, first));
                alloc::vec![multiplier.pack(columns, self.item(self.tiles.scratch.packed, words, 4), tile.columns * 4)]
            } else {
                multiplier.sums(columns)
            };
            if has_bias {
                let corrections: Vec<_> = sums.into_iter().map(|sum| self.times_bias(tile, ROWS, sum)).collect();
                multiplier.store(
                    &corrections,
                    self.item(self.tiles.scratch.corrections[COLUMNS], number, 4),
                    0,
                    PLACED,
                );
            }
        });
    }

    fn multiply(&self, tile: Tile, block: Ids) {
        let (b, tiles, multiplier, pitch) = (self.b, self.tiles, self.multiplier(tile), self.tiles.pitches[ROWS]);
        let ty = if tile.dot.is_scalar { I32 } else { tile.dot.ty };
        self.correct_rows(tile, block);
        let (count, across) = (quotient(b, b.iadd(block.extent[ROWS], tile.rows - 1), tile.rows), ty.lanes());
        self.each_column(block, tile.columns, &mut |column| {
            let columns = match tile.is_packed {
                true => self.item(tiles.scratch.packed, column, multiplier.words() * 4),
                false => self.columns(block, column, tile.columns),
            };
            count_up(b, b.bits(I32, 0), count, tile.rows, &mut |row| {
                let operands = [columns, self.item(tiles.scratch.copied_rows, row, pitch)];
                let correction = |number: u32| match tile.dot.formats[ROWS].has_bias() {
                    false => b.bits(ty, 0),
                    true => {
                        let place = self.item(tiles.scratch.corrections[COLUMNS], column, 4);
                        b.with(PLACED, || b.load(ty, (number * ty.bytes()) as i32, place))
                    }
                };
                let registers = tile.columns.div_ceil(across);
                let starts: Vec<_> = (0..registers).map(correction).collect();
                let sums: Vec<_> = if tile.is_packed {
                    let mut sums = starts.repeat(tile.rows as usize);
                    multiplier.packed(operands, pitch, &mut sums);
                    sums
                } else {
                    let rows: Vec<_> = (0..tile.rows).map(|number| Row::Copied(number * pitch)).collect();
                    multiplier.direct(operands, &rows, &starts, &|sums| sums.to_vec()).concat()
                };
                for (number, sums) in sums.chunks(registers as usize).enumerate() {
                    self.store(tile, sums, row, number as u32, column);
                }
            });
        });
    }

    fn multiply_singly(&self, block: Ids) {
        let (b, tiles, has_bias) = (self.b, self.tiles, self.tiles.single.dot.formats[ROWS].has_bias());
        self.correct_rows(tiles.single, block);
        let rows = &[Row::Copied(0), Row::Ones][..1 + usize::from(has_bias)];
        let weigh = |sums: &[Value]| {
            alloc::vec![sums.get(1).map_or(sums[0], |&it| b.iadd(sums[0], self.times_bias(tiles.single, ROWS, it)))]
        };
        count_up(b, b.bits(I32, 0), block.extent[ROWS], 1, &mut |row| {
            self.each_column(block, tiles.single.columns, &mut |column| {
                let columns = self.columns(block, column, tiles.single.columns);
                let operands = [columns, self.item(tiles.scratch.copied_rows, row, tiles.pitches[ROWS])];
                let sums = self.multiplier(tiles.single).direct(operands, rows, &[], &weigh);
                self.store(tiles.single, &sums[0], row, 0, column);
            });
        });
    }

    /// Stores sums of the row that is `later` after `row`, with its correction.
    fn store(&self, tile: Tile, sums: &[Value], row: Value, later: u32, column: Value) {
        let (b, width, ty) = (self.b, self.tiles.block[COLUMNS], self.b.ty(sums[0]));
        let mut sums = sums.to_vec();
        if tile.dot.formats[COLUMNS].has_bias() {
            let place = self.item(self.tiles.scratch.corrections[ROWS], row, 4);
            let correction = b.with(PLACED, || b.load(I32, later as i32 * 4, place));
            let correction = spread(b, ty, correction);
            sums.iter_mut().for_each(|sum| *sum = b.iadd(*sum, correction));
        }
        let flags = if width.is_multiple_of(ty.lanes()) { PLACED } else { Flags::NOTRAP | Flags::LANE_ALIGNED };
        self.multiplier(tile).store(
            &sums,
            self.item(0, b.iadd(b.imul(row, width), column), 4),
            later * width * 4,
            flags,
        );
    }
}

/// A word in each lane of a type, which may have only one.
fn spread(b: &Builder, ty: Type, word: Value) -> Value {
    if ty.is_vector() { b.splat(ty, word) } else { word }
}

fn at(b: &Builder, base: Value, offset: Value) -> Value {
    b.iadd(base, b.uresize(b.ty(base), offset))
}

/// An address, and an offset from it.
type Place = (Value, u32);

/// Calls `step` so many times, each with `pointers` one stride further on, and gives the places after the last.
/// A round of the loop has `at_once` steps; there is no loop for up to half as many again.
fn in_steps(
    b: &Builder,
    count: u32,
    at_once: u32,
    pointers: &[(Value, u32)],
    state: &mut [Value],
    step: &mut dyn FnMut(&[Place], &mut [Value]),
) -> Vec<Place> {
    let places = |addresses: &[Value], number: u32| -> Vec<Place> {
        addresses.iter().zip(pointers).map(|(&address, &(_, stride))| (address, number * stride)).collect()
    };
    let (mut addresses, mut left): (Vec<Value>, _) = (pointers.iter().map(|pointer| pointer.0).collect(), count);
    if count > (at_once + at_once / 2).max(1) {
        // It is better still if the rounds leave nothing over.
        let at_once =
            (at_once.div_ceil(2).max(1)..=at_once).rfind(|&it| count.is_multiple_of(it)).unwrap_or(at_once.max(1));
        let first = [&[b.operand(I32, count / at_once)], &addresses[..], state].concat();
        let [header, after] =
            [&first.iter().map(|&it| b.ty(it)).collect::<Vec<_>>()[..], &[]].map(|it| b.new_block(it));
        b.jump(header, &first);
        b.switch_to(header);
        let params = b.params(header);
        let (current, carried) = params[1..].split_at(pointers.len());
        state.copy_from_slice(carried);
        (0..at_once).for_each(|number| step(&places(current, number), state));
        addresses = places(current, at_once).into_iter().map(|(address, offset)| b.iadd(address, offset)).collect();
        let rounds = b.with(Flags::COUNTS_DOWN, || b.iadd(params[0], -1));
        b.brif(rounds, Edge::new(header, &[&[rounds], &addresses[..], state].concat()), after);
        b.switch_to(after);
        left = count % at_once;
    }
    (0..left).for_each(|number| step(&places(&addresses, number), state));
    places(&addresses, left)
}
