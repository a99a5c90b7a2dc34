//! Random kernels with nested divergence, loops, stray indices, private arrays, barriers and subgroup operations.
//!
//! No two invocations race, so the reference executor's result is the only right one. Buffer 0 is only read. Buffer 1
//! has [`SLOTS`] words for each invocation, and buffer 2 a few words that atomics add to. The push constants are
//! [`PUSH_WORDS`] small numbers.

use std::cell::RefCell;

use lanelift_ir::types::{F32, I8, I16, I32};
use lanelift_ir::*;

use crate::Random;

/// The words of buffer 1 that each invocation owns.
pub const SLOTS: u32 = 4;
/// The words of push constants.
pub const PUSH_WORDS: u32 = 3;
const PRIVATE_WORDS: u32 = 4;

/// What a kernel may use.
#[derive(Clone, Copy, Debug)]
pub struct Features {
    /// The workgroup's size.
    pub size: [u32; 3],
    /// Workgroup memory and barriers.
    pub barriers: bool,
    /// Subgroup operations, at this size.
    pub subgroup_size: Option<u32>,
}

struct Generator<'a, 'f> {
    b: &'a Builder<'f>,
    random: RefCell<&'a mut Random>,
    features: Features,
    variables: RefCell<Variables>,
    words: Vec<Variable>,
    /// The counters of the loops around the current place, and the blocks that `break` and `continue` go to.
    loops: RefCell<Vec<(Variable, [Block; 2])>>,
    /// Whether an invocation's slots are side by side, or each in a plane of its own.
    interleaves: bool,
}

const INPUT: u32 = 0;
const OUTPUT: u32 = 1;
const TOTALS: u32 = 2;
const PUSH: u32 = 3;
const PRIVATE: u32 = 4;
const SHARED: u32 = 5;

/// A valid kernel.
pub fn generate(random: &mut Random, features: Features) -> Function {
    let mut func = Function::new("random", Signature::default());
    let mut kernel = Kernel { subgroup_size: features.subgroup_size, ..Kernel::new(features.size) };
    let shared = RegionData::Workgroup { bytes: kernel.invocations() * 4, zeroed: true };
    let fixed = [RegionData::Push { bytes: PUSH_WORDS * 4 }, RegionData::Private { bytes: PRIVATE_WORDS * 4 }, shared];
    kernel.regions.extend((0..3).map(|index| RegionData::Buffer { index }).chain(fixed));
    func.kernel = Some(kernel);
    let entry = func.entry();
    let b = Builder::new(&mut func, entry);
    let mut variables = Variables::default();
    let (words, interleaves) = ((0..3).map(|_| variables.declare(I32)).collect(), random.below(2) == 0);
    let generator = Generator {
        b: &b,
        random: random.into(),
        features,
        variables: variables.into(),
        words,
        loops: RefCell::default(),
        interleaves,
    };
    generator.kernel();
    generator.variables.into_inner().finish(&mut func);
    func
}

impl Generator<'_, '_> {
    fn below(&self, limit: u32) -> u32 {
        self.random.borrow_mut().below(limit as usize) as u32
    }

    fn pick<T: Clone>(&self, choices: &[T]) -> T {
        self.random.borrow_mut().pick(choices)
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
        self.b.region_store(self.at(region, 0), value, self.b.index_offset(4, 0, index));
    }

    fn push(&self) -> Value {
        self.load(PUSH, I32, self.b.bits(I32, self.below(PUSH_WORDS).into()))
    }

    /// Where this invocation's word number `slot` is in buffer 1.
    fn slot(&self, slot: Value) -> Value {
        let (b, [width, height, depth]) = (self.b, self.features.size);
        let (width, height) =
            (b.imul(b.builtin(Builtin::GroupCountX), width), b.imul(b.builtin(Builtin::GroupCountY), height));
        let row = b.iadd(b.imul(b.builtin(Builtin::GlobalZ), height), b.builtin(Builtin::GlobalY));
        let id = b.iadd(b.imul(row, width), b.builtin(Builtin::GlobalX));
        let plane = b.imul(b.imul(width, height), b.imul(b.builtin(Builtin::GroupCountZ), depth));
        if self.interleaves { b.iadd(b.imul(id, SLOTS), slot) } else { b.iadd(b.imul(slot, plane), id) }
    }

    fn kernel(&self) {
        let b = self.b;
        if !self.features.barriers && self.below(2) == 0 {
            let outside = b.icmp(self.pick(&[IntCC::Uge, IntCC::Sge]), b.builtin(Builtin::GlobalX), self.push());
            let outside = b.bor(outside, b.icmp(IntCC::Ugt, b.builtin(Builtin::GlobalY), self.push()));
            b.if_then(outside, || self.leave(None));
        }
        self.words.iter().for_each(|&word| self.set(word, self.index()));
        (0..PRIVATE_WORDS)
            .for_each(|index| self.store(PRIVATE, b.bits(I32, index.into()), self.get(self.pick(&self.words))));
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

    /// What indices are made of.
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
        match self.below(16) {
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
            0 => self.store(OUTPUT, self.slot(self.small(SLOTS)), self.word(1)),
            1 => self.store(PRIVATE, self.small(PRIVATE_WORDS * 2), self.word(1)),
            2 if is_uniform && self.features.barriers => self.exchange(word),
            3 if self.features.subgroup_size.is_some() => self.set(word, b.iadd(self.get(word), self.subgroup())),
            4 if self.below(3) == 0 => {
                _ = b.region_atomic_rmw(
                    Update { op: AtomicOp::Add, access: self.at(TOTALS, 0) },
                    b.index_offset(4, 0, self.small(8)),
                    self.word(1),
                )
            }
            5 if !self.features.barriers => b.if_then(self.test(1), || {
                self.leave(exits.filter(|_| self.below(6) > 0).map(|exits| self.pick(&exits)))
            }),
            2..=7 => self.set(word, b.bxor(self.word(2), self.get(word))),
            8 => b.if_then(b.icmp(IntCC::Ult, self.push(), self.push()), || block(is_uniform)),
            9 | 10 => b.if_then(self.test(1), || block(false)),
            11 | 12 => {
                let side = || (block(false), Args::new()).1;
                b.if_else(self.test(1), side, side);
            }
            _ => self.repeat(is_uniform, &block),
        }
    }

    fn repeat(&self, is_uniform: bool, body: &dyn Fn(bool)) {
        let b = self.b;
        let (start, limit, step, is_shared) = match self.below(6) {
            0 => (b.bits(I32, 0), self.small(4), 1, false),
            1 => (b.builtin(Builtin::LocalX), b.band(self.push(), 255), self.features.size[0].max(32), false),
            2 => (b.bits(I32, 0), b.bits(I32, self.below(4).into()), 1, true),
            _ => (b.bits(I32, self.below(2).into()), b.band(self.push(), 7), 1 + self.below(2), true),
        };
        let counter = self.variables.borrow_mut().declare(I32);
        let [header, inside, latch, after] = [(); 4].map(|()| b.new_block(&[]));
        self.set(counter, start);
        b.jump(header, &[]);
        b.switch_to(header);
        b.brif(b.icmp(self.pick(&[IntCC::Ult, IntCC::Slt, IntCC::Ule]), self.get(counter), limit), inside, after);
        b.switch_to(inside);
        self.loops.borrow_mut().push((counter, [after, latch]));
        body(is_uniform && is_shared);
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
        let from =
            if self.below(2) == 0 { b.iadd(b.builtin(Builtin::LocalIndex), self.term()) } else { self.small(64) };
        self.set(word, b.iadd(self.get(word), self.load(SHARED, I32, from)));
        b.barrier();
    }

    fn subgroup(&self) -> Value {
        let (b, op) = (self.b, self.pick(&[ReduceOp::Add, ReduceOp::Xor, ReduceOp::Smin, ReduceOp::Umax]));
        match self.below(5) {
            0 => b.subgroup_scan(op, self.word(1)),
            1 => b.subgroup_scan_before(op, self.word(1)),
            2 => b.subgroup_ballot(self.below(2), self.test(0)),
            3 => b.subgroup_first(self.word(1)),
            _ => b.subgroup_reduce(Cluster { op, size: self.pick(&[0, 0, 2, 4]) }, self.word(1)),
        }
    }
}
