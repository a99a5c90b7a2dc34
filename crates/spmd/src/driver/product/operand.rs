//! Copies the factors of a row or a column to scratch memory, side by side.

use alloc::vec::Vec;

use lanelift_ir::types::{I8, I16, I32};
use lanelift_ir::{Builder, Builtin, Flags, IntCC, Type, Value};

use super::{Place, at, in_steps, spread};
use crate::abi::PLACED;
use crate::analysis::Source;
use crate::body::{Frame, rarely};
use crate::driver::count_up;
use crate::plan::product::{Dot, Format, Piece, distance};

/// How many registers are copied in each round of a loop.
const COPIED_AT_ONCE: u32 = 4;

pub struct Reader<'a, 'f> {
    /// Its source computes the pieces.
    pub frame: Frame<'a, 'f>,
    pub format: Format,
    /// The part of the bias that is not a constant.
    pub pushed: Value,
    pub pieces: &'a [Piece],
    pub dot: Dot,
    /// Elements that count as zero.
    pub padding: Value,
    /// A copy of the buffer's last bytes, after which more may be read.
    pub end: Value,
}

/// A register of elements, as words, from memory that has them as `from` and need not be aligned. Elements that are
/// widened get their bias, of which `pushed` is a part.
pub fn load(b: &Builder, dot: Dot, (address, offset): Place, [from, to]: [Format; 2], pushed: Value) -> Value {
    let read = |ty: Type| b.with(Flags::NOTRAP, || b.load(ty, offset as i32, address));
    if from.bytes == to.bytes {
        let words = read_words(b, dot.ty, address, offset);
        return if from.is_signed == to.is_signed { words } else { b.bxor(words, 0x8080_8080u32) };
    }
    let (bytes, halves) = (read(I8.with_lanes(dot.elements())), I16.with_lanes(dot.elements()));
    let widened = if from.is_signed { b.sextend(halves, bytes) } else { b.uextend(halves, bytes) };
    b.bitcast(dot.ty, b.iadd(widened, b.splat(halves, b.ireduce(I16, b.iadd(pushed, from.bias)))))
}

/// Bytes at any address may be a vector of bytes, though not one of words.
fn unaligned(words: Type) -> (Type, Flags) {
    match words.is_vector() {
        true => (I8.with_lanes(words.bytes()), Flags::NOTRAP | Flags::LANE_ALIGNED),
        false => (words, Flags::NOTRAP),
    }
}

fn read_words(b: &Builder, words: Type, address: Value, offset: u32) -> Value {
    let (ty, flags) = unaligned(words);
    b.cast(words, b.with(flags, || b.load(ty, offset as i32, address)))
}

fn write_words(b: &Builder, words: Value, address: Value, offset: u32, is_aligned: bool) {
    let (ty, flags) = if is_aligned { (b.ty(words), PLACED) } else { unaligned(b.ty(words)) };
    let data = b.cast(ty, words);
    b.with(flags, || b.store(offset as i32, data, address));
}

/// The part of an operand's bias that is not a constant.
pub fn pushed(frame: &Frame, value: Value) -> Value {
    let (frame, zero) = (Frame { invariants: &Default::default(), ..*frame }, frame.b.bits(I32, 0));
    evaluate(&frame, zero, zero);
    frame.invariant(value)
}

fn evaluate(frame: &Frame, id: Value, plane: Value) {
    frame.set_id(Builtin::LocalY, id);
    frame.set_id(Builtin::LocalZ, plane);
    frame.emit_invariants(&|_| true, false);
}

/// The pieces of one row or column, with the values that the frame's source computes for them.
pub fn places(frame: &Frame, pieces: &[Piece], id: Value, plane: Value) -> Vec<Piece> {
    let frame = Frame { invariants: &Default::default(), ..*frame };
    evaluate(&frame, id, plane);
    let place = |piece: &Piece| {
        let [test, offset, is_tame] = [piece.test, piece.offset, piece.is_tame].map(|value| frame.invariant(value));
        Piece { test, offset, is_tame, ..*piece }
    };
    pieces.iter().map(place).collect()
}

impl Reader<'_, '_> {
    /// The bytes that one load takes from the buffer at most.
    fn reach(&self) -> u32 {
        self.dot.ty.bytes()
    }

    fn is_short(&self, piece: &Piece) -> bool {
        piece.length * self.format.bytes < self.reach()
    }

    /// Fills the padding, and copies the buffer's end if a piece is so short that a load would go beyond it.
    pub fn prepare(&self) {
        let (b, words, reach) = (self.frame.b, self.dot.ty, self.reach());
        let is_padded = |piece: &&Piece| self.frame.source.func.constant(piece.test) != Some(1);
        if let Some(longest) = self.pieces.iter().filter(is_padded).map(|piece| piece.length).max() {
            let (count, element) = ((longest * self.format.bytes).div_ceil(reach), Type::int(self.format.bytes * 8));
            let zero = b.uextend(I32, b.ireduce(element, b.ineg(b.iadd(self.pushed, self.format.bias))));
            let word = b.imul(zero, if element == I8 { 0x0101_0101 } else { 0x1_0001 });
            let zeros = spread(b, words, word);
            in_steps(b, count, COPIED_AT_ONCE, &[(self.padding, reach)], &mut [], &mut |places, _| {
                write_words(b, zeros, places[0].0, places[0].1, true);
            });
        }
        if !self.pieces.iter().any(|piece| self.is_short(piece)) {
            return;
        }
        let (base, bytes) = (self.frame.extent(self.format.region).0, self.frame.dispatch.bytes(self.format.region));
        let start = at(b, base, b.usub_sat(bytes, 2 * reach));
        let whole = || {
            for offset in [0, reach] {
                write_words(b, read_words(b, words, start, offset), self.end, offset, true);
            }
        };
        let each_byte = || {
            count_up(b, b.bits(I32, 0), bytes, 1, &mut |offset| {
                b.with(PLACED, || b.store(0, b.load(I8, 0, at(b, base, offset)), at(b, self.end, offset)));
            });
        };
        let is_long = b.icmp(IntCC::Uge, bytes, 2 * reach);
        crate::driver::either(b, is_long, whole, || rarely(b, || b.if_then(bytes, each_byte)));
    }

    /// Copies a row or column to `target`, as elements of the format `to`. It may write a register's worth too much.
    pub fn copy(&self, id: Value, plane: Value, target: Value, to: Format, is_aligned: bool) {
        let (b, source, reach): (_, &Source, _) = (self.frame.b, self.frame.source, self.reach());
        let (base, bytes) = (self.frame.extent(self.format.region).0, self.frame.dispatch.bytes(self.format.region));
        let end_start = b.usub_sat(bytes, 2 * reach);
        let end_base = b.isub(self.end, b.uresize(b.ty(base), end_start));
        let (places, step) = (places(&self.frame, self.pieces, id, plane), reach / to.bytes);
        let (mut leader, mut pending) = (0, Vec::new());
        let read = |place: Place| load(b, self.dot, place, [self.format, to], self.pushed);
        // Stores wait, since no load could go before one.
        let flush = |pending: &mut Vec<(Value, u32)>| {
            for (words, offset) in pending.drain(..) {
                write_words(b, words, target, offset, is_aligned && offset.is_multiple_of(reach));
            }
        };
        for (number, piece) in places.iter().enumerate() {
            // Pieces that are close together ask once whether they are near the buffer's end.
            if distance(source.func, &self.pieces[leader], &self.pieces[number]).is_none_or(|it| it > reach) {
                leader = number;
            }
            let is_near_end = || b.icmp(IntCC::Sgt, places[leader].offset, b.iadd(bytes, (2 * reach).wrapping_neg()));
            let base = if self.is_short(piece) { b.select(is_near_end(), end_base, base) } else { base };
            let (from, first) = (b.select(piece.test, at(b, base, piece.offset), self.padding), piece.first * to.bytes);
            if piece.length / step > 1 || pending.len() >= self.frame.machine.traits().vector_registers as usize / 3 {
                flush(&mut pending);
            }
            if piece.length / step > 1 {
                let pointers = [(from, step * self.format.bytes), (b.iadd(target, first), reach)];
                in_steps(b, piece.length / step, COPIED_AT_ONCE, &pointers, &mut [], &mut |places, _| {
                    write_words(
                        b,
                        read(places[0]),
                        places[1].0,
                        places[1].1,
                        is_aligned && first.is_multiple_of(reach),
                    );
                });
            } else {
                pending.push((read((from, 0)), first));
            }
            if piece.length > step && !piece.length.is_multiple_of(step) {
                let last = piece.length - step;
                pending.push((read((from, last * self.format.bytes)), first + last * to.bytes));
            }
        }
        flush(&mut pending);
    }
}
