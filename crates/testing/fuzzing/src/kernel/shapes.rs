//! Kernels in the shapes that the vectoriser has plans for: fields treated alike, flat indices, products and tiles.

use lanelift_ir::Opcode::*;
use lanelift_ir::types::{I8, I16, I32};
use lanelift_ir::{Builtin, Flags, IntCC, Value};

use super::{Generator, INPUT, NARROW, OUTPUT, SHARED, SLOTS, TWIN};

impl Generator<'_, '_> {
    /// Each invocation maps a few neighbouring elements in nearly the same way.
    pub(super) fn fields(&self) {
        let (b, id) = (self.b, self.invocation().0);
        let is_in_place = self.below(4) == 0;
        let count = if is_in_place { SLOTS } else { self.pick(&[2, 3, 4, 5, 6, 7, 8, 9, 12, 16]) };
        let [held, stored] = [(); 2].map(|()| if is_in_place { I32 } else { self.pick(&[I8, I16, I32, I32]) });
        let (from, to) = if is_in_place { (self.pick(&[OUTPUT, TWIN]), OUTPUT) } else { (INPUT, NARROW) };
        let operations = [(); 2].map(|()| self.pick(&[Iadd, Imul, Smax, Bxor, Ushr, Select]));
        let (shared, is_tested, is_reversed) = (self.push(), self.below(3) == 0, self.below(8) == 0);
        let (factors_differ, stores_last, limit) = (self.below(2) == 0, self.below(2) == 0, self.push());
        let first = b.imul(id, count);
        let mut waiting = Vec::new();
        for field in 0..count {
            let index = b.iadd(first, field);
            let compute = || {
                let place = if is_reversed { b.iadd(first, count - 1 - field) } else { index };
                let start = b.uresize(I32, self.load(from, held, place));
                let factor = b.iadd(shared, if factors_differ { field } else { 3 });
                let result = operations.iter().fold(start, |x, &opcode| match opcode {
                    Select => b.select(b.icmp(IntCC::Slt, x, factor), b.bnot(x), start),
                    _ => b.op(opcode, &[x, factor]),
                });
                b.uresize(stored, result)
            };
            match (is_tested, stores_last) {
                (true, _) => b.if_then(b.icmp(IntCC::Ult, index, limit), || self.store(to, index, compute())),
                (_, true) => waiting.push((index, compute())),
                _ => self.store(to, index, compute()),
            }
        }
        waiting.into_iter().for_each(|(index, value)| self.store(to, index, value));
        b.return_(&[]);
    }

    /// A flat index is taken apart, and its parts choose what a few taps read.
    pub(super) fn flat(&self) {
        let (b, sum) = (self.b, self.words[1]);
        let mut rest =
            b.iadd(b.builtin(self.pick(&[Builtin::GlobalX, Builtin::GlobalX, Builtin::GlobalY])), self.offset());
        let mut parts = Vec::new();
        for _ in 0..=self.below(2) {
            let constant = b.bits(I32, self.pick(&[3, 5, 8, 12, 19, 24, 32, 48, 300]));
            let (quotient, remainder) = self.divide(rest, self.pick(&[constant, constant, b.umax(self.push(), 1)]));
            let (part, next) = self.pick(&[(remainder, quotient), (remainder, quotient), (quotient, remainder)]);
            parts.push(part);
            rest = next;
        }
        self.set(sum, self.pick(&parts));
        let tap = |counter: Value| {
            let row = b.iadd(b.iadd(rest, counter), -1);
            let add = |inner: Value| {
                let index = b.iadd(b.iadd(b.imul(row, 7), inner), self.pick(&parts));
                self.set(sum, b.iadd(self.get(sum), self.load(INPUT, I32, index)));
            };
            b.if_then(b.icmp(self.pick(&[IntCC::Ult, IntCC::Slt]), row, self.push()), || match self.below(2) {
                0 => add(counter),
                _ => self.count(b.bits(I32, 0), b.band(self.push(), 15), 1, &add),
            });
        };
        if self.below(2) == 0 {
            tap(self.push())
        } else {
            self.count(b.bits(I32, 0), b.band(self.push(), 3), 1, &tap)
        }
        self.store(NARROW, self.invocation().0, self.get(sum));
        b.return_(&[]);
    }

    /// A sum of products of a row's elements and a column's, over a few taps that may be skipped.
    pub(super) fn product(&self) {
        use Builtin::*;
        let (b, sum) = (self.b, self.words[1]);
        let [x, y, z] = [GlobalX, GlobalY, GlobalZ].map(|id| b.builtin(id));
        let (quotient, remainder) = self.divide(x, b.bits(I32, self.pick(&[3, 8, 20])));
        let [column, row] = self.pick(&[[x, y], [x, y], [y, x], [x, z], [remainder, quotient]]);
        let (length, taps) = (self.pick(&[1, 3, 4, 7, 13, 16, 40]), self.pick(&[1, 1, 2, 3, 5]));
        let side = |id: Value| {
            let bias = b.operand(I32, self.pick(&[0, 0, 128, -128, 3, -77, 200]));
            let bias = self.pick(&[bias, bias, bias, self.push()]);
            let pitch = self.pick(&[length * taps, length * taps, length, length * taps + 1]);
            let start = b.iadd(b.imul(id, pitch), b.imul(z, self.pick(&[0, 0, 5])));
            (
                self.pick(&[I8, I8, I8, I16]),
                self.pick(&[Sextend, Uextend]),
                bias,
                start,
                self.pick(&[length, length, 2]),
            )
        };
        let (sides, tested, limit) = ([side(column), side(row)], self.pick(&[row, row, column]), self.below(9));
        let add = |tap: Value, at: Value| {
            let [first, second] = sides.map(|(ty, extension, bias, start, step)| {
                let element = self.load(INPUT, ty, b.iadd(b.iadd(start, b.imul(tap, step)), at));
                b.iadd(b.convert(extension, I32, element), bias)
            });
            self.set(sum, b.iadd(self.get(sum), b.imul(first, second)));
        };
        let (zero, is_padded) = (b.bits(I32, 0), self.below(2) == 0);
        self.count(zero, b.operand(I32, taps), 1, &|tap| {
            let is_inside =
                if is_padded { b.icmp(IntCC::Ult, b.iadd(b.iadd(tested, tap), -1), limit) } else { b.bits(I8, 1) };
            b.if_then(is_inside, || self.count(zero, b.operand(I32, length), 1, &|at| add(tap, at)));
        });
        self.store(NARROW, self.invocation().0, self.get(sum));
        b.return_(&[]);
    }

    fn offset(&self) -> Value {
        self.b.bits(I32, self.pick(&[0, 0, 0, 5, -40_i32 as u32, i32::MAX as u32 - 30]).into())
    }

    /// A quotient and a remainder, unsigned or signed, or with the remainder made a modulo.
    fn divide(&self, x: Value, by: Value) -> (Value, Value) {
        let b = self.b;
        let kind = self.below(4);
        // The least number divided by -1 may give anything.
        let by = if kind < 2 { by } else { b.select(b.icmp(IntCC::Eq, by, -1), -2, by) };
        b.with(Flags::NOTRAP, || match kind {
            0 => (b.udiv(x, by), b.isub(x, b.imul(b.udiv(x, by), by))),
            1 => (b.udiv(x, by), b.urem(x, by)),
            2 => (b.sdiv(x, by), b.srem(x, by)),
            _ => {
                let remainder = b.srem(x, by);
                let is_off = b.band(b.icmp(IntCC::Ne, remainder, 0), b.icmp(IntCC::Slt, b.bxor(remainder, by), 0));
                (b.sdiv(x, by), b.select(is_off, b.iadd(remainder, by), remainder))
            }
        })
    }

    /// The workgroup fills a tile, and each invocation reads other places of it than it wrote.
    pub(super) fn tile(&self) {
        let (b, [width, height, _]) = (self.b, self.size);
        let [x, y] = [Builtin::LocalX, Builtin::LocalY].map(|id| b.builtin(id));
        let plane = b.imul(b.builtin(Builtin::LocalZ), width * height);
        let places = [b.iadd(b.imul(y, width), x), b.iadd(b.imul(x, height), y)].map(|place| b.iadd(plane, place));
        let fetch = || b.iadd(b.iadd(b.imul(self.term(), self.push()), self.term()), self.term());
        let place = self.pick(&places);
        b.if_then(self.test(1), || self.store(SHARED, place, self.load(INPUT, I32, fetch())));
        b.barrier();
        let word = self.pick(&self.words);
        let add = |counter| {
            let index = b.iadd(self.pick(&[places[0], places[1], x, y]), counter);
            self.set(word, b.iadd(self.get(word), self.load(SHARED, I32, index)));
        };
        self.count(b.bits(I32, 0), b.bits(I32, self.pick(&[1, 3, 40])), 1, &add);
        // Words that change places must not share the memory that carries them past a barrier.
        let (first, second) = (self.get(self.words[1]), self.get(self.words[2]));
        self.set(self.words[1], second);
        self.set(self.words[2], first);
        b.barrier();
    }

    /// Every invocation reads what the workgroup's first has left in a buffer, and may branch on it as one.
    pub(super) fn broadcast(&self, then: &dyn Fn()) {
        let (b, word) = (self.b, self.pick(&self.words));
        let group = self.group_number();
        let is_first = b.icmp(IntCC::Eq, b.builtin(Builtin::LocalIndex), 0);
        b.if_then(is_first, || self.store(NARROW, group, self.word(1)));
        b.barrier();
        let value = self.load(NARROW, I32, group);
        self.set(word, b.iadd(self.get(word), value));
        b.barrier();
        b.if_then(b.icmp(IntCC::Ne, b.band(value, 1), 0), then);
    }
}
