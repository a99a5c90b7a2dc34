//! Sums over rows of quantised blocks, as in a language model: packed words, shared scales and short tables.

use lanelift_ir::types::{F32, I8, I16, I32};
use lanelift_ir::{Builtin, Flags, IntCC, Type, Value};

use super::{Generator, INPUT, NARROW, PRIVATE, PRIVATE_WORDS, TABLE};

impl Generator<'_, '_> {
    /// A few invocations share each block of a row, and the loop over the blocks may have been unrolled by hand.
    pub(super) fn blocks(&self) {
        let (b, sum) = (self.b, self.words[1]);
        let (own, sharing) =
            (b.builtin(self.pick(&[Builtin::LocalX, Builtin::GlobalX])), self.pick(&[1_u32, 2, 4, 8, 16]));
        let (step, row) = (self.pick(&[1, 2, 4, 6, 8, 16, 64]), b.imul(b.builtin(Builtin::GroupX), self.push()));
        let limit = b.operand(I32, step * self.pick(&[1, 3, 20]) + self.pick(&[0, 0, 1]));
        let (is_float, pitch) = (self.below(2) == 0, self.pick(&[2, 4, 9, 16, 17]));
        self.count(b.bits(I32, self.pick(&[0, 0, 2, 3])), limit, step, &|counter| {
            let column = b.iadd(b.imul(counter, self.pick(&[1, 1, 4])), own);
            let block = b.imul(b.iadd(b.band(row, 63), b.ushr(column, sharing.ilog2())), pitch);
            let part = b.imul(b.band(b.ushr(column, self.below(2)), sharing - 1), self.pick(&[0, 1, 2, 4]));
            let add = || {
                let places = [b.iadd(block, part), self.pick(&[block, b.imul(column, 4), b.imul(column, 8)])];
                self.set(sum, b.iadd(self.get(sum), self.dot(places, is_float)));
            };
            match self.below(4) {
                0 => b.if_then(b.icmp(IntCC::Ult, column, self.pick(&[limit, self.push()])), add),
                _ => add(),
            }
        });
        self.store(NARROW, self.invocation().0, self.get(sum));
        b.return_(&[]);
    }

    /// The sum of the products of a few weights and values. They are small, so that floats are exact in any order.
    fn dot(&self, [weights, values]: [Value; 2], is_float: bool) -> Value {
        let (b, count) = (self.b, self.pick(&[2, 3, 4, 4, 8, 16]));
        let (held, table) =
            (self.pick(&[I8, I16, I32]), self.pick(&[None, None, Some(TABLE), Some(INPUT), Some(PRIVATE)]));
        let (mask, is_reversed, is_signed) = (self.pick(&[3, 15, 15, 31]), self.below(6) == 0, self.below(2) == 0);
        let (entry, value_type) = (self.pick(&[I8, I16, I32]), self.pick(&[I16, I32, I32]));
        let small = |word: Value| if is_signed { b.sresize(I32, b.uresize(I8, word)) } else { b.band(word, 255) };
        let factors = (0..count).map(|field| {
            let code = self.widened(INPUT, held, b.iadd(weights, if is_reversed { count - 1 - field } else { field }));
            let weight = match table {
                Some(PRIVATE) => self.load(PRIVATE, I32, b.band(code, PRIVATE_WORDS - 1)),
                Some(region) => self.widened(region, entry, b.band(code, mask)),
                None => code,
            };
            [weight, self.widened(INPUT, value_type, b.iadd(values, field))].map(small)
        });
        if !is_float {
            return factors.fold(b.bits(I32, 0), |sum, [x, y]| b.iadd(sum, b.imul(x, y)));
        }
        let floats = factors.map(|pair| pair.map(|word| b.fcvt_from_sint(F32, word)));
        let sum = floats.fold(b.operand(F32, 0.5), |sum, [x, y]| b.with(Flags::RELAXED, || b.fadd(sum, b.fmul(x, y))));
        b.int_bits(sum)
    }

    fn widened(&self, region: u32, ty: Type, index: Value) -> Value {
        self.b.uresize(I32, self.load(region, ty, index))
    }
}
