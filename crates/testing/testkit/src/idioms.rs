//! Fixed-point idioms as programs spell them, and near misses, for scalars and vectors of up to 32 bits a lane.

use lanelift_ir::IntCC::{self, *};
use lanelift_ir::Opcode::{self, *};
use lanelift_ir::{Builder, Flags, Type, Value};

/// One way to compute something from the operands of a [`Speller`].
pub struct Spelling {
    /// What it is.
    pub name: &'static str,
    /// The opcode that the optimiser should, or should not, make of it in 32-bit lanes.
    pub opcode: Opcode,
    /// Whether it should.
    pub is_found: bool,
    /// Builds it. The result has the operands' type.
    pub build: fn(&Speller) -> Value,
}

/// Two operands of one integer type, and the pieces that spellings share.
pub struct Speller<'a, 'f> {
    /// Where the instructions go.
    pub b: &'a Builder<'f>,
    /// Any number.
    pub x: Value,
    /// Any number. Amounts of shifts come from its low bits.
    pub y: Value,
}

impl<'f> std::ops::Deref for Speller<'_, 'f> {
    type Target = Builder<'f>;
    fn deref(&self) -> &Builder<'f> {
        self.b
    }
}

impl Speller<'_, '_> {
    fn narrow(&self) -> Type {
        self.ty(self.x)
    }

    fn width(&self) -> u32 {
        self.narrow().lane_bits()
    }

    fn least(&self) -> i64 {
        -1 << (self.width() - 1)
    }

    /// One half, as a fraction.
    fn half(&self) -> i64 {
        1 << (self.width() - 2)
    }

    fn wide(&self) -> Type {
        self.narrow().with_lane_bits(self.width() * 2).expect("the lanes have at most 32 bits")
    }

    fn long(&self, x: Value) -> Value {
        self.sextend(self.wide(), x)
    }

    fn short(&self, x: Value) -> Value {
        self.ireduce(self.narrow(), x)
    }

    fn clamped(&self, x: Value) -> Value {
        self.short(self.smin(self.smax(x, self.least()), !self.least()))
    }

    fn product(&self, y: Value) -> Value {
        self.imul(self.long(self.x), self.long(y))
    }

    fn positive_y(&self) -> Value {
        self.band(self.y, !self.least())
    }

    fn rounded(&self, y: Value, nudge: i64) -> Value {
        self.sshr(self.iadd(self.product(y), nudge), self.width() - 1)
    }

    /// An amount from `least` to `least + 3`.
    fn amount(&self, least: u32) -> Value {
        self.iadd(self.band(self.y, 3), least)
    }

    fn constant_amount(&self, amount: u32) -> Value {
        self.bits(self.narrow(), amount.into())
    }

    fn shift(&self, opcodes: [Opcode; 2], x: Value, amounts: Value) -> Value {
        self.op(opcodes[usize::from(self.ty(x).is_vector())], &[x, self.uresize(self.ty(x), amounts)])
    }

    fn right(&self, x: Value, amounts: Value) -> Value {
        self.shift([Sshr, SshrLanes], x, amounts)
    }

    fn power(&self, ty: Type, amounts: Value) -> Value {
        self.shift([Ishl, IshlLanes], self.bits(ty, 1), amounts)
    }

    fn quotient(&self, x: Value, divisor: i64) -> Value {
        self.with(Flags::NOTRAP, || self.sdiv(x, divisor))
    }

    fn one_if(&self, cond: IntCC, x: Value, y: Value) -> Value {
        self.choose(self.compare(cond, x, y), self.bits(self.narrow(), 1), 0)
    }

    fn by_sign(&self, cond: IntCC, x: Value, holds: i64, fails: i64) -> Value {
        self.choose(self.compare(cond, x, 0), self.operand(self.ty(x), holds), fails)
    }

    /// gemmlowp's high multiply, without its test for overflow.
    fn nudged(&self, if_negative: i64) -> Value {
        let product = self.product(self.y);
        self.short(
            self.quotient(self.iadd(product, self.by_sign(Sge, product, self.half(), if_negative)), -self.least()),
        )
    }

    fn guarded(&self, limit: i64) -> Value {
        let overflows = self.band(self.compare(Eq, self.x, self.y), self.compare(Eq, self.x, limit));
        self.choose(overflows, self.operand(self.narrow(), !self.least()), self.nudged(1 - self.half()))
    }

    fn single_rounding(&self, y: Value, least: u32) -> Value {
        let amounts = self.amount(least);
        let half = self.power(self.wide(), self.isub(amounts, 1));
        self.short(self.right(self.iadd(self.product(y), half), amounts))
    }

    /// gemmlowp's rounding shift, which looks at the sign of `signed`.
    fn away(&self, x: Value, amounts: Value, signed: Value, cond: IntCC) -> Value {
        let mask = self.isub(self.power(self.narrow(), amounts), 1);
        let threshold = self.iadd(self.sshr(mask, 1), self.by_sign(Slt, signed, 1, 0));
        self.iadd(self.right(x, amounts), self.one_if(cond, self.band(x, mask), threshold))
    }

    /// A mean of `count` numbers whose sum has `spare` bits to spare.
    fn mean(&self, spare: u32, count: i64, nudge: i64) -> Value {
        let sum = self.sshr(self.x, spare);
        self.quotient(self.choose(self.compare(Sgt, sum, 0), self.iadd(sum, nudge), self.isub(sum, nudge)), count)
    }

    fn with_carry(&self, nudge: i64) -> Value {
        let low = self.imul(self.x, self.y);
        let sum = self.iadd(low, nudge);
        let high = self.iadd(self.smulhi(self.x, self.y), self.one_if(Ult, sum, low));
        self.bor(self.ishl(high, 1), self.ushr(sum, self.width() - 1))
    }

    fn truncated(&self, y: Value) -> Value {
        self.bor(self.ishl(self.smulhi(self.x, self.y), 1), self.ushr(self.imul(self.x, y), self.width() - 1))
    }

    /// Field number `index` of `count`.
    fn field(&self, word: Value, index: u32, count: u32, is_signed: bool) -> Value {
        let bits = self.width() / count;
        match is_signed {
            true => self.sshr(self.ishl(word, self.width() - bits * (index + 1)), self.width() - bits),
            false => self.band(self.ushr(word, bits * index), (1u64 << bits) - 1),
        }
    }

    /// `y` plus the products of each field of `x`, moved by a zero point, with the field of `y` that `order` names.
    fn dot(&self, order: &[u32], are_signed: [bool; 2], zero_points: [i64; 2]) -> Value {
        let factor = |side: usize, index| {
            self.iadd(
                self.field([self.x, self.y][side], index, order.len() as u32, are_signed[side]),
                zero_points[side],
            )
        };
        order
            .iter()
            .zip(0..)
            .fold(self.y, |sum, (&other, own)| self.iadd(sum, self.imul(factor(0, own), factor(1, other))))
    }
}

const fn found(name: &'static str, opcode: Opcode, build: fn(&Speller) -> Value) -> Spelling {
    Spelling { name, opcode, is_found: true, build }
}

const fn missed(name: &'static str, opcode: Opcode, build: fn(&Speller) -> Value) -> Spelling {
    Spelling { name, opcode, is_found: false, build }
}

/// All of them.
pub static SPELLINGS: &[Spelling] = &[
    // Products.
    found("high half", Smulhi, |s| s.short(s.sshr(s.product(s.y), s.width()))),
    found("high half by a logical shift", Smulhi, |s| s.short(s.ushr(s.product(s.y), s.width()))),
    missed("logical shift that keeps its zeros", Smulhi, |s| s.short(s.ushr(s.product(s.y), s.width() + 1))),
    found("unsigned high half", Umulhi, |s| {
        s.short(s.ushr(s.imul(s.uextend(s.wide(), s.x), s.uextend(s.wide(), s.y)), s.width() + 2))
    }),
    missed("mixed signs", Smulhi, |s| s.short(s.sshr(s.imul(s.long(s.x), s.uextend(s.wide(), s.y)), s.width()))),
    found("fraction", Sqmul, |s| s.short(s.rounded(s.y, 0))),
    found("clamped fraction", SqmulSat, |s| s.clamped(s.rounded(s.y, 0))),
    found("rounded fraction", SqmulRound, |s| s.short(s.rounded(s.y, s.half()))),
    missed("rounded fraction that may overflow", SqmulRoundSat, |s| s.short(s.rounded(s.y, s.half()))),
    found("positive multiplier", SqmulRoundSat, |s| s.short(s.rounded(s.positive_y(), s.half()))),
    found("multiplier of one half", SqmulRoundSat, |s| s.short(s.rounded(s.operand(s.narrow(), s.half()), s.half()))),
    found("clamped rounded fraction", SqmulRoundSat, |s| s.clamped(s.rounded(s.y, s.half()))),
    missed("wrong nudge", SqmulRound, |s| s.short(s.rounded(s.y, s.half() - 1))),
    found("short multiplier", SqmulRound, |s| {
        s.short(s.sshr(s.iadd(s.product(s.sshr(s.y, 2)), s.half() >> 2), s.width() - 3))
    }),
    missed("short shift", SqmulRound, |s| s.short(s.sshr(s.iadd(s.product(s.y), s.half() >> 2), s.width() - 3))),
    found("signed nudge", SqmulRound, |s| s.nudged(1 - s.half())),
    missed("nudge away from zero", SqmulRound, |s| s.nudged(-s.half())),
    found("signed nudge with its guard", SqmulRoundSat, |s| s.guarded(s.least())),
    missed("guard on another number", SqmulRoundSat, |s| s.guarded(s.least() + 1)),
    found("single rounding", SshrRound, |s| s.single_rounding(s.y, s.width() + 1)),
    found("single rounding by a positive multiplier", SqmulSat, |s| s.single_rounding(s.positive_y(), s.width())),
    missed("single rounding that may overflow", SqmulSat, |s| s.single_rounding(s.y, s.width())),
    missed("single rounding that may go left", SshrRound, |s| s.single_rounding(s.positive_y(), s.width() - 2)),
    found("single rounding that may not shift", SqmulRoundSat, |s| s.single_rounding(s.positive_y(), s.width() - 1)),
    found("truncation that may not shift", SqmulSat, |s| {
        s.short(s.right(s.product(s.positive_y()), s.amount(s.width() - 1)))
    }),
    found("rounding in two steps", SqmulRound, |s| {
        s.short(s.sshr(s.iadd(s.sshr(s.product(s.y), s.width() - 2), 1), 1))
    }),
    found("doubled product", SqmulRound, |s| s.short(s.sshr(s.iadd(s.ishl(s.product(s.y), 1), -s.least()), s.width()))),
    found("doubled factor", Sqmul, |s| s.short(s.ushr(s.imul(s.ishl(s.long(s.x), 1), s.long(s.y)), s.width()))),
    missed("doubled product with a wrong nudge", SqmulRound, |s| {
        s.short(s.sshr(s.iadd(s.ishl(s.product(s.y), 1), s.half()), s.width()))
    }),
    found("nudge by the factors' signs", SqmulRound, |s| {
        let differ = s.bxor(s.compare(Slt, s.x, 0), s.compare(Slt, s.y, 0));
        let nudge = s.choose(differ, s.operand(s.wide(), 1 - s.half()), s.half());
        s.short(s.quotient(s.iadd(nudge, s.product(s.y)), -s.least()))
    }),
    found("joined halves", Sqmul, |s| s.truncated(s.y)),
    missed("halves of different products", Sqmul, |s| s.truncated(s.x)),
    found("joined halves and the next bit", SqmulRound, |s| {
        s.iadd(s.truncated(s.y), s.band(s.ushr(s.imul(s.x, s.y), s.width() - 2), 1))
    }),
    found("high half and two rounded bits", SqmulRound, |s| {
        s.iadd(s.ishl(s.smulhi(s.x, s.y), 1), s.ushr(s.iadd(s.ushr(s.imul(s.x, s.y), s.width() - 2), 1), 1))
    }),
    found("halves with a carry", SqmulRound, |s| s.with_carry(s.half())),
    missed("carry of a wrong nudge", SqmulRound, |s| s.with_carry(s.half() + 1)),
    // Shifts.
    found("wide rounding shift", SshrRound, |s| s.short(s.sshr(s.iadd(s.long(s.x), 4), 3))),
    found("half added with room", SshrRound, |s| {
        s.right(s.iadd(s.sshr(s.x, 1), s.power(s.narrow(), s.amount(0))), s.amount(1))
    }),
    found("halved power added with room", SshrRound, |s| {
        s.right(s.iadd(s.sshr(s.x, 1), s.sshr(s.power(s.narrow(), s.amount(0)), 1)), s.amount(0))
    }),
    missed("half that may wrap", SshrRound, |s| s.right(s.iadd(s.x, s.power(s.narrow(), s.amount(0))), s.amount(1))),
    found("shift in two steps", SshrRound, |s| s.sshr(s.iadd(s.sshr(s.x, 2), 1), 1)),
    found("last dropped bit", SshrRound, |s| s.iadd(s.right(s.x, s.amount(1)), s.band(s.right(s.x, s.amount(0)), 1))),
    missed("another dropped bit", SshrRound, |s| s.iadd(s.sshr(s.x, 3), s.band(s.sshr(s.x, 1), 1))),
    found("away from zero", SshrRound, |s| s.away(s.x, s.constant_amount(3), s.x, Sgt)),
    found("away from zero by one", SshrRound, |s| s.away(s.x, s.constant_amount(1), s.x, Sgt)),
    found("away from zero by each lane's amount", SshrRound, |s| s.away(s.x, s.amount(2), s.x, Sgt)),
    found("away from zero by any amount", SshrRound, |s| s.away(s.x, s.y, s.x, Sgt)),
    found("away by the quotient's sign", SshrRound, |s| s.away(s.x, s.amount(0), s.right(s.x, s.amount(0)), Sgt)),
    found("away from zero with room", SqmulRoundSat, |s| {
        let x = s.sshr(s.x, 3);
        s.away(x, s.constant_amount(2), x, Sgt)
    }),
    missed("another number's sign", SshrRound, |s| s.away(s.x, s.constant_amount(3), s.y, Sgt)),
    missed("threshold that is reached", SshrRound, |s| s.away(s.x, s.constant_amount(3), s.x, Sge)),
    found("saturating shift", SshlSat, |s| s.clamped(s.ishl(s.long(s.x), 3))),
    found("saturating shift by each lane's amount", SshlSat, |s| {
        s.clamped(s.shift([Ishl, IshlLanes], s.long(s.x), s.amount(0)))
    }),
    missed("shift clamped on one side", SshlSat, |s| s.short(s.smin(s.ishl(s.long(s.x), 3), !s.least()))),
    found("saturating sum", SaddSat, |s| s.clamped(s.iadd(s.long(s.x), s.long(s.y)))),
    // Divisions.
    found("mean of nine", SqmulRoundSat, |s| s.mean(s.width() * 5 / 8, 9, 4)),
    found("mean of six", SqmulRoundSat, |s| s.mean(4, 6, 3)),
    found("mean of four", SshrRound, |s| s.mean(1, 4, 2)),
    missed("mean that is too large", SqmulRoundSat, |s| s.mean(1, 9, 4)),
    missed("mean with a wrong nudge", SqmulRoundSat, |s| s.mean(s.width() * 5 / 8, 9, 5)),
    missed("quotient of a small number", Smulhi, |s| s.quotient(s.sshr(s.x, s.width() * 5 / 8), 9)),
    // Ranges.
    missed("wide arithmetic on small numbers", Sextend, |s| {
        let [x, y] = [s.x, s.y].map(|it| s.long(s.sshr(it, s.width() / 2)));
        s.short(s.smax(s.sshr(s.isub(s.imul(x, y), y), 2), x))
    }),
    missed("low half of wide arithmetic", Sextend, |s| s.short(s.bxor(s.iadd(s.product(s.y), 5), s.long(s.y)))),
    // Dot products.
    found("signed bytes", Sdot4, |s| s.dot(&[0, 1, 2, 3], [true, true], [0, 0])),
    found("unsigned bytes", Udot4, |s| s.dot(&[0, 1, 2, 3], [false, false], [0, 0])),
    found("mixed bytes", Usdot4, |s| s.dot(&[0, 1, 2, 3], [true, false], [0, 0])),
    found("bytes moved by 128", Usdot4, |s| s.dot(&[0, 1, 2, 3], [true, true], [128, 0])),
    found("bytes with zero points", Udot4, |s| s.dot(&[0, 1, 2, 3], [false, false], [-3, 7])),
    found("signed halves", Sdot2, |s| s.dot(&[0, 1], [true, true], [0, 0])),
    missed("unsigned halves", Sdot2, |s| s.dot(&[0, 1], [false, false], [0, 0])),
    missed("crossed bytes", Sdot4, |s| s.dot(&[0, 1, 3, 2], [true, true], [0, 0])),
];
