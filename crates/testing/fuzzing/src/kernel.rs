//! Random kernels with nested divergence, loops, stray indices, private arrays, barriers and subgroup operations.
//!
//! No two invocations race, so the reference executor's result is the only right one. Each invocation owns [`SLOTS`]
//! words of the output and of its twin, which may be the same memory, and some elements of a narrow output.

mod arrays;
mod blocks;
mod dispatch;
mod elements;
mod floats;
mod quads;
mod shapes;

use std::cell::RefCell;

use lanelift_ir::types::{F32, I8, I16, I32, I64};
use lanelift_ir::*;

use crate::choices::Choices;
use crate::expression::{Expressions, Palette};
use crate::target::Target;
pub use dispatch::dispatch_line;
use dispatch::{Grid, PARAMS};

const SLOTS: u32 = 4;
/// The first push constants, which may hold anything.
const LOOSE_WORDS: u32 = 3;
const PRIVATE_WORDS: u32 = 4;
const SIZES: [[u32; 3]; 12] = [
    [64, 1, 1],
    [64, 1, 1],
    [1, 1, 1],
    [8, 4, 1],
    [128, 1, 1],
    [16, 2, 2],
    [3, 5, 1],
    [96, 1, 1],
    [32, 3, 1],
    [16, 16, 1],
    [1, 32, 1],
    [2, 2, 8],
];

const BUFFERS: usize = 5;
/// The regions, buffers first.
const INPUT: u32 = 0;
const OUTPUT: u32 = 1;
/// A few words that atomics combine values into.
const TOTALS: u32 = 2;
const TWIN: u32 = 3;
const NARROW: u32 = 4;
const PUSH: u32 = 5;
const PRIVATE: u32 = 6;
const SHARED: u32 = 7;
const TABLE: u32 = 8;

struct Generator<'a, 'f> {
    b: &'a Builder<'f>,
    choices: &'a Choices<'a>,
    target: &'a Target,
    size: [u32; 3],
    has_barriers: bool,
    subgroup_size: Option<u32>,
    variables: RefCell<Variables>,
    words: Vec<Variable>,
    /// The counters of the loops around the current place, and the blocks that `break` and `continue` go to.
    loops: RefCell<Vec<(Variable, [Block; 2])>>,
    /// Whether an invocation's slots are side by side, or each in a plane of its own.
    interleaves: bool,
    /// The axis along which invocations are numbered first.
    fastest: usize,
    /// The one operation of the atomics, whose order then does not matter.
    atomic: AtomicOp,
}

/// A valid kernel.
pub struct Generated {
    pub func: Function,
    /// The same, before any access was made to choose its buffer.
    plain: Function,
    /// Present if it works on an array.
    grid: Option<Grid>,
    /// It has a matrix product, which takes many rows and buffers that fit.
    is_product: bool,
}

pub fn generate(choices: &Choices, target: &Target) -> Generated {
    use AtomicOp::*;
    let mut func = Function::new("random", Signature::default());
    let (size, subgroup_size) = (choices.pick(&SIZES), choices.one_in(5).then(|| choices.pick(&[4, 8, 32, 64])));
    let mut kernel = Kernel { subgroup_size, ..Kernel::new(size) };
    let fixed = [
        RegionData::Push { bytes: (LOOSE_WORDS + PARAMS as u32) * 4 },
        RegionData::Private { bytes: PRIVATE_WORDS * 4 },
        RegionData::Workgroup { bytes: kernel.invocations() * 4, zeroed: true },
        RegionData::Table { data: choices.data().bytes(choices.pick(&[16, 32, 64, 256])) },
    ];
    kernel.regions.extend((0..PUSH).map(|index| RegionData::Buffer { index }).chain(fixed));
    func.kernel = Some(kernel);
    let entry = func.entry();
    let b = Builder::new(&mut func, entry);
    let mut variables = Variables::default();
    let generator = Generator {
        b: &b,
        choices,
        target,
        size,
        has_barriers: choices.one_in(3),
        subgroup_size,
        words: (0..3).map(|_| variables.declare(I32)).collect(),
        variables: variables.into(),
        loops: RefCell::default(),
        interleaves: choices.one_in(2),
        fastest: choices.pick(&[0, 0, 0, 0, 1, 2]),
        atomic: choices.pick(&[Add, Add, Sub, And, Or, Xor, Smin, Umax]),
    };
    let grid = choices.one_in(2).then(|| generator.array());
    let is_product = grid.is_none() && choices.one_in(8);
    if grid.is_none() {
        generator.start();
        match choices.below(14) {
            _ if is_product => generator.product(),
            0..=2 => generator.stream(),
            3 => generator.rows(),
            4 => generator.fields(),
            5 => generator.flat(),
            6 => generator.blocks(),
            7 | 8 => generator.quads(),
            _ => generator.kernel(),
        }
    }
    generator.variables.into_inner().finish(&mut func);
    let plain = func.clone();
    if choices.one_in(5) {
        elements::choose_buffers(&mut func, choices, grid.is_none() && !is_product);
    }
    Generated { func, plain, grid, is_product }
}

impl Generator<'_, '_> {
    fn below(&self, limit: u32) -> u32 {
        self.choices.below(limit)
    }

    fn pick<T: Clone>(&self, among: &[T]) -> T {
        self.choices.pick(among)
    }

    fn get(&self, variable: Variable) -> Value {
        self.variables.borrow_mut().get(self.b, variable)
    }

    fn set(&self, variable: Variable, value: Value) {
        self.variables.borrow_mut().set(self.b, variable, value);
    }

    fn at(&self, region: u32, offset: u32) -> Access {
        Access { region: Region::from_u32(region), offset }
    }

    fn load(&self, region: u32, ty: Type, index: Value) -> Value {
        self.b.region_load(ty, self.at(region, 0), self.b.index_offset(ty.bytes(), 0, index))
    }

    fn store(&self, region: u32, index: Value, value: Value) {
        self.b.region_store(self.at(region, 0), value, self.b.index_offset(self.b.ty(value).bytes(), 0, index));
    }

    fn push(&self) -> Value {
        self.load(PUSH, I32, self.b.bits(I32, self.below(LOOSE_WORDS).into()))
    }

    /// This invocation's number, and how many there are.
    fn invocation(&self) -> (Value, Value) {
        use Builtin::*;
        let (b, mut axes) = (self.b, [(GlobalX, GroupCountX, 0), (GlobalY, GroupCountY, 1), (GlobalZ, GroupCountZ, 2)]);
        axes.swap(0, self.fastest);
        axes.iter().rev().fold((b.bits(I32, 0), b.bits(I32, 1)), |(number, count), &(id, groups, axis)| {
            let length = b.imul(b.builtin(groups), self.size[axis]);
            (b.iadd(b.imul(number, length), b.builtin(id)), b.imul(count, length))
        })
    }

    fn group_number(&self) -> Value {
        let b = self.b;
        let [x, y, z] = [Builtin::GroupX, Builtin::GroupY, Builtin::GroupZ].map(|id| b.builtin(id));
        let row = b.iadd(b.imul(z, b.builtin(Builtin::GroupCountY)), y);
        b.iadd(b.imul(row, b.builtin(Builtin::GroupCountX)), x)
    }

    /// Where this invocation's word number `slot` is in the output.
    fn slot(&self, slot: Value) -> Value {
        let (b, (id, plane)) = (self.b, self.invocation());
        if self.interleaves { b.iadd(b.imul(id, SLOTS), slot) } else { b.iadd(b.imul(slot, plane), id) }
    }

    /// Perhaps returns from the invocations past a limit, and gives the variables their first values.
    fn start(&self) {
        let b = self.b;
        if !self.has_barriers && self.below(2) == 0 {
            let outside = b.icmp(self.pick(&[IntCC::Uge, IntCC::Sge]), b.builtin(Builtin::GlobalX), self.push());
            let outside = b.bor(outside, b.icmp(IntCC::Ugt, b.builtin(Builtin::GlobalY), self.push()));
            b.if_then(outside, || self.leave(None));
        }
        self.words.iter().for_each(|&word| self.set(word, self.index()));
        (0..PRIVATE_WORDS)
            .for_each(|index| self.store(PRIVATE, b.bits(I32, index.into()), self.get(self.pick(&self.words))));
    }

    /// A plain map from elements to elements, which may sum over a loop: the kind that gets the most optimisation.
    fn stream(&self) {
        let (b, sum) = (self.b, self.words[1]);
        let (id, held, ways) = (self.invocation().0, self.pick(&[I8, I8, I16, I32]), self.pick(&[1, 1, 1, 2, 3, 4]));
        let element = || {
            let index = match self.below(6) {
                0 => self.index(),
                1 => b.iadd(id, self.term()),
                2 => self.reordered(b.builtin(Builtin::GlobalX)),
                _ => b.iadd(b.imul(id, ways), self.below(ways + 1)),
            };
            let value = self.load(INPUT, held, index);
            if self.below(2) == 0 { b.uresize(I32, value) } else { b.sresize(I32, value) }
        };
        let term = || match self.below(4) {
            0 => b.imul(element(), element()),
            1 => b.imul(element(), self.below(300) as i32 - 100),
            2 => b.iabs(b.isub(element(), element())),
            _ => self.mix(&[element(), element(), self.push()]),
        };
        let add = |_| (0..self.pick(&[1, 1, 2, 4])).for_each(|_| self.set(sum, b.iadd(self.get(sum), term())));
        self.set(sum, b.bits(I32, 0));
        let stored = self.pick(&[held, held, I32]);
        let place = if self.below(8) == 0 { b.isub(b.iadd(self.invocation().1, -1), id) } else { id };
        for way in 0..self.pick(&[1, ways]) {
            if self.below(2) == 0 {
                add(true)
            } else {
                self.repeat(true, &add)
            }
            let shift = self.below(9);
            let scaled = b.sshr(b.iadd(self.get(sum), self.pick(&[0, 1 << shift >> 1])), shift);
            let (low, high) = self.pick(&[(0, stored.lane_ones()), (!(stored.sign_bit() - 1), stored.sign_bit() - 1)]);
            let result = self.pick(&[self.get(sum), scaled, b.smin(b.smax(scaled, low), high)]);
            self.store(NARROW, b.iadd(b.imul(place, ways), way), b.uresize(stored, result));
        }
        b.return_(&[]);
    }

    /// An index that follows `counter` backwards, in runs, up to an edge or round and round.
    fn reordered(&self, counter: Value) -> Value {
        let (b, start) = (self.b, self.push());
        let run = b.ushr(counter, 1 + self.below(3));
        match self.below(6) {
            0 | 1 => b.isub(start, counter),
            2 => b.iadd(b.ishl(run, self.below(3)), start),
            3 => b.iadd(run, start),
            4 => b.iadd(b.smin(b.smax(b.iadd(counter, -2), 0), self.push()), start),
            _ => {
                let (flat, period) = (b.iadd(counter, self.push()), b.umax(start, 1));
                b.with(Flags::NOTRAP, || b.op(self.pick(&[Opcode::Udiv, Opcode::Urem]), &[flat, period]))
            }
        }
    }

    /// Each invocation walks a row of its own, reducing it and perhaps writing another. The output's rows do not
    /// overlap.
    fn rows(&self) {
        use Opcode::*;
        let (b, id, held) = (self.b, self.invocation().0, self.pick(&[I8, I8, I16, I32]));
        let length = self.pick(&[16u32, 37, 64, 150, 300]);
        let pitch = if self.below(2) == 0 { b.bits(I32, length.into()) } else { b.umin(self.push(), length) };
        let (row, own) = (b.imul(id, pitch), b.imul(id, length * 2 + 8));
        for _ in 0..=self.below(2) {
            let (total, combine) =
                (self.pick(&self.words), self.pick(&[Iadd, Iadd, Iadd, Isub, Bxor, Smax, Umin, Imul]));
            let (extend, step) = (self.pick(&[Builder::uresize, Builder::sresize]), self.pick(&[1, 1, 1, 2, 3]));
            let body = |counter| {
                let element = || match self.below(10) {
                    0 => self.load(self.pick(&[OUTPUT, TWIN]), I32, b.iadd(b.iadd(own, counter), self.below(3))),
                    1 => extend(b, I32, self.load(INPUT, held, self.reordered(counter))),
                    2 => extend(b, I32, self.load(INPUT, held, self.index())),
                    3 | 4 => extend(b, I32, self.load(INPUT, held, counter)),
                    _ => extend(b, I32, self.load(INPUT, held, b.iadd(b.iadd(row, counter), self.below(step)))),
                };
                for _ in 0..=self.below(2) {
                    let term = match self.below(5) {
                        0 | 1 => b.imul(element(), element()),
                        2 => b.iabs(b.isub(element(), element())),
                        3 => element(),
                        _ => self.mix(&[element(), counter]),
                    };
                    let next = b.op(combine, &[self.get(total), term]);
                    match self.below(6) {
                        0 => self.set(total, b.select(b.icmp(IntCC::Sgt, element(), 9), next, self.get(total))),
                        1 => self.store(self.pick(&[OUTPUT, TWIN]), b.iadd(b.iadd(own, counter), self.below(3)), term),
                        _ => self.set(total, next),
                    }
                }
            };
            self.count(b.bits(I32, self.pick(&[0, 0, 1])), pitch, step, &body);
        }
        if self.below(3) == 0 {
            self.set(self.words[2], self.float_row_sum(row, pitch));
        }
        self.store(NARROW, id, self.words.iter().fold(id, |all, &word| b.bxor(all, self.get(word))));
        b.return_(&[]);
    }

    /// A word that any operations, at any types, make of `words`.
    fn mix(&self, words: &[Value]) -> Value {
        let (b, kinds) = (self.b, vec![Lane::I32, self.pick(&[Lane::I32, Lane::F32, self.pick(&Lane::ALL[..7])])]);
        let scope = Expressions {
            b,
            choices: self.choices,
            palette: Palette { lanes: 1, kinds, widest: 8 },
            memory: None,
            shapes: &self.target.shapes,
            pool: RefCell::new(words.into()),
            unsettled: RefCell::default(),
        };
        let bits = b.int_bits(scope.settled((0..8).find_map(|_| scope.statement()).unwrap_or(words[0])));
        b.uresize(I32, if b.ty(bits) == I64 { b.bxor(bits, b.ushr(bits, 32)) } else { bits })
    }

    fn kernel(&self) {
        let b = self.b;
        (0..3).for_each(|_| self.statement(3, true));
        for slot in 0..SLOTS {
            let index = self.slot(b.bits(I32, slot.into()));
            let value = self
                .words
                .get(slot as usize)
                .map_or_else(|| self.load(PRIVATE, I32, self.small(PRIVATE_WORDS)), |&word| self.get(word));
            let old = if self.interleaves { b.bits(I32, 0) } else { self.load(OUTPUT, I32, index) };
            self.store(OUTPUT, index, b.bxor(old, value));
        }
        b.return_(&[]);
    }

    /// Jumps to `target` or returns, and goes on in a block that nothing reaches.
    fn leave(&self, target: Option<Block>) {
        target.map_or_else(|| self.b.return_(&[]), |target| self.b.jump(target, &[]));
        self.b.switch_to(self.b.new_block(&[]));
    }

    /// One term of an index: an id, a loop counter, a push constant or a small number.
    fn term(&self) -> Value {
        use Builtin::*;
        let counter = self.loops.borrow().iter().map(|&(counter, _)| counter).nth_back(self.below(2) as usize);
        match (self.below(12), counter) {
            (0..=4, Some(counter)) => self.get(counter),
            (0..=6, _) => self.b.builtin(GlobalX),
            (7, _) if self.interleaves => self.b.builtin(self.pick(&[LocalX, LocalIndex, GroupX])),
            (7 | 8, _) => self.b.builtin(self.pick(&[GlobalY, GlobalZ, LocalY])),
            (9, _) => self.push(),
            _ => self.b.bits(I32, (i64::from(self.below(12)) - 3) as u64),
        }
    }

    fn index(&self) -> Value {
        let (b, x) = (self.b, self.term());
        match self.below(12) {
            0..=2 => b.iadd(x, self.index()),
            3 => b.iadd(b.imul(x, self.pick(&[2, 3, 4, -1, 1 << 30])), self.below(4)),
            4 => b.iadd(b.imul(self.term(), self.push()), x),
            5 => b.isub(self.term(), x),
            6 => b.op(self.pick(&[Opcode::Smin, Opcode::Smax, Opcode::Umin]), &[self.index(), x]),
            7 => b.ushr(x, self.below(6)),
            _ => x,
        }
    }

    fn small(&self, limit: u32) -> Value {
        self.b.band(if self.below(2) == 0 { self.term() } else { self.word(1) }, limit - 1)
    }

    fn test(&self, depth: u32) -> Value {
        let (b, cond) = (self.b, self.pick(IntCC::ALL));
        match self.below(8) {
            0 if depth > 0 => b.op(
                self.pick(&[Opcode::Band, Opcode::Bor, Opcode::Bxor]),
                &[self.test(depth - 1), self.test(depth - 1)],
            ),
            0..=2 => b.icmp(cond, self.index(), self.push()),
            3 => b.icmp(cond, self.term(), self.term()),
            4 => b.icmp(cond, self.push(), self.push()),
            _ => b.icmp(cond, b.band(self.word(depth), 7), self.below(8)),
        }
    }

    fn word(&self, depth: u32) -> Value {
        use Opcode::*;
        let b = self.b;
        let Some(depth) = depth.checked_sub(1) else { return self.get(self.pick(&self.words)) };
        let narrow = |extend| b.convert(extend, I32, self.load(INPUT, self.pick(&[I8, I8, I16]), self.index()));
        match self.below(20) {
            0..=2 => self.load(INPUT, I32, self.index()),
            3 => narrow(self.pick(&[Uextend, Sextend])),
            4 => {
                let sum = b.op(
                    self.pick(&[Iadd, Isub, Imul, Smax]),
                    &[narrow(self.pick(&[Uextend, Sextend])), narrow(Uextend)],
                );
                let scaled =
                    b.op(self.pick(&[Ushr, Sshr, Ishl, Smin, Umin]), &[sum, b.bits(I32, self.pick(&[1, 3, 9, 255]))]);
                b.uextend(I32, b.ireduce(self.pick(&[I8, I16]), scaled))
            }
            5 => self.load(INPUT, I32, b.band(self.word(depth), self.pick(&[15, 255, u32::MAX]))),
            6 => self.load(PRIVATE, I32, self.small(PRIVATE_WORDS * 2)),
            7 => b.select(self.test(depth), self.word(depth), self.word(depth)),
            8 => b.with(Flags::NOTRAP, || {
                b.op(self.pick(&[Udiv, Urem, Sdiv, Srem]), &[self.word(depth), b.iadd(self.small(16), 1)])
            }),
            9 => b.fcvt_to_sint_sat(I32, b.fmul(b.fcvt_from_sint(F32, self.word(depth)), 0.3)),
            10 => self.index(),
            12 | 13 => self.mix(&[self.word(depth), self.word(depth), self.term()]),
            14 => self.load(self.pick(&[OUTPUT, TWIN]), I32, self.slot(self.small(SLOTS))),
            15 => b.uresize(I32, self.load(TABLE, self.pick(&[I8, I16, I32]), self.small(self.pick(&[4, 16, 64])))),
            11 => b.region_load(
                I32,
                self.at(INPUT, self.below(4) * 4),
                b.index_offset(8, b.index_offset(64, 0, self.term()), self.index()),
            ),
            _ => b.op(self.pick(&[Iadd, Isub, Imul, Bxor, Ushr, Rotl, Smin]), &[self.word(depth), self.word(depth)]),
        }
    }

    /// `is_uniform` if the whole workgroup is here together.
    fn statement(&self, depth: u32, is_uniform: bool) {
        let (b, word) = (self.b, self.pick(&self.words));
        let block = |is_uniform| (0..=self.below(2)).for_each(|_| self.statement(depth - 1, is_uniform));
        let exits = self.loops.borrow().last().map(|&(_, exits)| exits);
        match self.below(if depth == 0 { 8 } else { 16 }) {
            0 => self.store(self.pick(&[OUTPUT, TWIN]), self.slot(self.small(SLOTS)), self.word(1)),
            1 => self.store(PRIVATE, self.small(PRIVATE_WORDS * 2), self.word(1)),
            2 | 5 | 6 if is_uniform && self.has_barriers => match self.below(4) {
                0 => self.tile(),
                1 if depth > 0 => self.broadcast(&|| block(true)),
                _ => self.exchange(word),
            },
            3 if self.subgroup_size.is_some() => self.set(word, b.iadd(self.get(word), self.subgroup())),
            4 if self.below(3) == 0 => {
                _ = b.region_atomic_rmw(
                    Update { op: self.atomic, access: self.at(TOTALS, 0) },
                    b.index_offset(4, 0, self.small(8)),
                    self.word(1),
                )
            }
            5 if !self.has_barriers => b.if_then(self.test(1), || {
                let exit = match exits {
                    Some(exits) if self.below(6) > 0 => Some(self.pick(&exits)),
                    _ => None,
                };
                self.leave(exit)
            }),
            6 if self.below(2) == 0 => self.set(word, b.bxor(self.get(word), self.float_word())),
            2..=7 => self.set(word, b.bxor(self.word(2), self.get(word))),
            8 => b.if_then(b.icmp(IntCC::Ult, self.push(), self.push()), || block(is_uniform)),
            9 if self.below(2) == 0 => self.switch(&|| block(false)),
            9 | 10 => b.if_then(self.test(1), || block(false)),
            11 | 12 => {
                let side = || {
                    block(false);
                    Args::new()
                };
                b.if_else(self.test(1), side, side);
            }
            _ => self.repeat(is_uniform, &block),
        }
    }

    fn switch(&self, body: &dyn Fn()) {
        let b = self.b;
        let cases = [(); 3].map(|()| b.new_block(&[]));
        b.br_table(self.small(4), self.pick(&cases), (0..3).map(|_| self.pick(&cases).into()));
        for &case in &cases[..2] {
            b.switch_to(case);
            body();
            b.jump(cases[2], &[]);
        }
        b.switch_to(cases[2]);
    }

    fn repeat(&self, is_uniform: bool, body: &dyn Fn(bool)) {
        let b = self.b;
        if self.below(8) == 0 {
            let (start, step) = (b.builtin(Builtin::GlobalX), b.iadd(b.band(self.push(), 127), 64));
            return self.count(start, b.band(self.push(), 1023), step, &|_| body(false));
        }
        let (start, limit, step, is_shared) = match self.below(6) {
            0 => (b.bits(I32, 0), self.small(4), 1, false),
            1 => (b.builtin(Builtin::LocalX), b.band(self.push(), 255), self.size[0].max(32), false),
            2 => (b.bits(I32, 0), b.bits(I32, self.below(4).into()), 1, true),
            _ => (b.bits(I32, self.below(2).into()), b.band(self.push(), 7), 1 + self.below(2), true),
        };
        self.count(start, limit, step, &|_| body(is_uniform && is_shared));
    }

    fn count(&self, start: Value, limit: Value, step: impl Into<Arg>, body: &dyn Fn(Value)) {
        self.count_while(self.pick(&[IntCC::Ult, IntCC::Slt, IntCC::Ule]), start, limit, step, body);
    }

    fn count_while(&self, cond: IntCC, start: Value, limit: Value, step: impl Into<Arg>, body: &dyn Fn(Value)) {
        let (b, counter) = (self.b, self.variables.borrow_mut().declare(I32));
        let [header, inside, latch, after] = [(); 4].map(|()| b.new_block(&[]));
        self.set(counter, start);
        b.jump(header, &[]);
        b.switch_to(header);
        b.brif(b.icmp(cond, self.get(counter), limit), inside, after);
        b.switch_to(inside);
        self.loops.borrow_mut().push((counter, [after, latch]));
        body(self.get(counter));
        self.loops.borrow_mut().pop();
        b.jump(latch, &[]);
        b.switch_to(latch);
        self.set(counter, b.iadd(self.get(counter), step));
        b.jump(header, &[]);
        b.switch_to(after);
        self.set(self.words[0], b.iadd(self.get(self.words[0]), self.get(counter)));
    }

    /// Passes a word between invocations through workgroup memory.
    fn exchange(&self, word: Variable) {
        let b = self.b;
        b.if_then(self.test(0), || self.store(SHARED, b.builtin(Builtin::LocalIndex), self.word(1)));
        b.barrier();
        let mut limit = self.pick(&[0, 0, 1, 3, 8, 20, 32]);
        while limit > 0 {
            // A step of a tree reduction: no invocation reads what another writes.
            let index = b.builtin(Builtin::LocalIndex);
            b.if_then(b.icmp(IntCC::Ult, index, limit), || {
                let other = self.load(SHARED, I32, b.iadd(index, limit));
                let third = if self.below(8) == 0 { self.get(word) } else { self.term() };
                self.store(SHARED, index, b.iadd(b.bxor(self.load(SHARED, I32, index), third), other));
            });
            b.barrier();
            limit /= self.pick(&[2, 4, 64]);
        }
        let from =
            if self.below(2) == 0 { b.iadd(b.builtin(Builtin::LocalIndex), self.term()) } else { self.small(64) };
        self.set(word, b.iadd(self.get(word), self.load(SHARED, I32, from)));
        b.barrier();
    }

    fn subgroup(&self) -> Value {
        let (b, op) = (self.b, self.pick(&[ReduceOp::Add, ReduceOp::Xor, ReduceOp::Smin, ReduceOp::Umax]));
        match self.below(6) {
            0 => b.subgroup_scan(op, self.word(1)),
            1 => b.subgroup_scan_before(op, self.word(1)),
            2 => b.subgroup_ballot(self.below(2), self.test(0)),
            3 => b.subgroup_first(self.word(1)),
            4 => {
                let lane = b.band(b.builtin(Builtin::LocalIndex), b.isub(b.builtin(Builtin::SubgroupSize), 1));
                // The last active lane among some neighbours is sure to be active.
                let last = Cluster { op: ReduceOp::Umax, size: self.pick(&[0, 2, 4]) };
                b.subgroup_shuffle(self.word(1), b.subgroup_reduce(last, lane))
            }
            _ => b.subgroup_reduce(Cluster { op, size: self.pick(&[0, 0, 2, 4]) }, self.word(1)),
        }
    }
}
