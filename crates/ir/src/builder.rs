//! Appends instructions to a function. The opcode table adds one method for each opcode.

use core::cell::{Cell, RefCell};

use crate::float::Format;
use crate::types::{I8, I32};
use crate::*;

/// An operand for the builder: a value, or a number that becomes a constant of the type that its place needs.
#[derive(Clone, Copy, Debug)]
pub enum Arg {
    /// A value.
    Value(Value),
    /// The bits of each lane.
    Bits(u64),
    /// The number in each float lane.
    Float(f64),
}

impl From<Value> for Arg {
    fn from(value: Value) -> Arg {
        Arg::Value(value)
    }
}

impl From<f64> for Arg {
    fn from(number: f64) -> Arg {
        Arg::Float(number)
    }
}

macro_rules! integer_args {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Arg {
            fn from(number: $integer) -> Arg {
                Arg::Bits(number as u64)
            }
        }
    )*};
}

integer_args!(i32, u32, i64, u64);

/// A place in a function where instructions are appended.
///
/// Its methods take `&self`, so that calls nest as expressions do: `b.iadd(b.imul(x, y), 1)`.
pub struct Builder<'f> {
    func: RefCell<&'f mut Function>,
    block: Cell<Block>,
    flags: Cell<Flags>,
    loc: Cell<u32>,
    fold: Option<&'f dyn Fold>,
}

/// Spares a builder the instructions whose results it already has.
pub trait Fold {
    /// A value that can stand for the one result of `data`.
    fn fold(&self, b: &Builder, data: &InstData) -> Option<Value>;
}

impl<'f> Builder<'f> {
    /// A builder at the end of `block`.
    pub fn new(func: &'f mut Function, block: Block) -> Builder<'f> {
        Builder {
            func: RefCell::new(func),
            block: Cell::new(block),
            flags: Cell::default(),
            loc: Cell::new(0),
            fold: None,
        }
    }

    /// The same, but it asks `fold` before it appends an instruction for a value, and an `if` without an `else` that
    /// tests a constant has no branch.
    pub fn folding(func: &'f mut Function, block: Block, fold: &'f dyn Fold) -> Builder<'f> {
        Builder { fold: Some(fold), ..Builder::new(func, block) }
    }

    /// Looks at the function. `look` must not use the builder to change it.
    pub fn read<R>(&self, look: impl FnOnce(&Function) -> R) -> R {
        look(&self.func.borrow())
    }

    /// Changes the function. `change` must not use the builder.
    pub fn edit<R>(&self, change: impl FnOnce(&mut Function) -> R) -> R {
        change(&mut self.func.borrow_mut())
    }

    /// The block that instructions go to.
    pub fn block(&self) -> Block {
        self.block.get()
    }

    /// Sends further instructions to the end of `block`.
    pub fn switch_to(&self, block: Block) {
        self.block.set(block);
    }

    /// Adds a block with parameters of the given types, without switching to it.
    pub fn new_block(&self, params: &[Type]) -> Block {
        self.edit(|func| {
            let block = func.add_block();
            params.iter().for_each(|&ty| _ = func.add_param(block, ty));
            block
        })
    }

    /// A parameter of a block.
    pub fn param(&self, block: Block, index: usize) -> Value {
        self.read(|func| func[block].params[index])
    }

    /// The parameters of a block.
    pub fn params(&self, block: Block) -> Args {
        self.read(|func| func[block].params.clone())
    }

    /// Sets the source position of further instructions.
    pub fn set_loc(&self, loc: u32) {
        self.loc.set(loc);
    }

    /// The source position of further instructions.
    pub fn loc(&self) -> u32 {
        self.loc.get()
    }

    /// Gives further instructions those of `flags` that their opcodes allow.
    pub fn set_flags(&self, flags: Flags) {
        self.flags.set(flags);
    }

    /// The flags of further instructions.
    pub fn flags(&self) -> Flags {
        self.flags.get()
    }

    /// Runs `build` with exactly `flags` set.
    pub fn with<R>(&self, flags: Flags, build: impl FnOnce() -> R) -> R {
        let before = self.flags.replace(flags);
        let built = build();
        self.flags.set(before);
        built
    }

    /// A value's type.
    pub fn ty(&self, value: Value) -> Type {
        self.read(|func| func.ty(value))
    }

    /// A copy of [`Function::def`].
    pub fn def(&self, value: Value) -> Option<InstData> {
        self.read(|func| func.def(func.resolve(value)).cloned())
    }

    /// See [`Function::constant`].
    pub fn constant(&self, value: Value) -> Option<u64> {
        self.read(|func| func.constant(func.resolve(value)))
    }

    /// The lanes of any constant.
    pub fn constant_lanes(&self, value: Value) -> Option<alloc::vec::Vec<u64>> {
        let alike = || self.constant(value).map(|bits| alloc::vec![bits; self.ty(value).lanes() as usize]);
        self.read(|func| func.constant_lanes(func.resolve(value)).map(Iterator::collect)).or_else(alike)
    }

    /// The first result of an instruction.
    pub fn result(&self, inst: Inst) -> Value {
        self.read(|func| func.result(inst))
    }

    /// The results of an instruction.
    pub fn results(&self, inst: Inst) -> Args {
        self.read(|func| func.results(inst).collect())
    }

    pub(crate) fn result_pair(&self, inst: Inst) -> (Value, Value) {
        let results = self.results(inst);
        (results[0], results[1])
    }

    /// Appends an instruction exactly as given.
    pub fn push(&self, data: InstData) -> Inst {
        self.edit(|func| func.append(self.block(), data, self.loc.get()))
    }

    /// Appends an instruction as given, unless it folds, and gives its first result.
    pub fn value(&self, data: InstData) -> Value {
        self.fold.and_then(|fold| fold.fold(self, &data)).unwrap_or_else(|| self.result(self.push(data)))
    }

    /// Appends an instruction with the current flags. Without `ty`, the operands give the controlling type.
    pub fn build(&self, opcode: Opcode, ty: Option<Type>, imm: Imm, args: &[Arg]) -> Inst {
        self.push(self.describe(opcode, ty, imm, args))
    }

    /// [`Builder::build`] for a value.
    pub fn compute(&self, opcode: Opcode, ty: Option<Type>, imm: Imm, args: &[Arg]) -> Value {
        self.value(self.describe(opcode, ty, imm, args))
    }

    fn describe(&self, opcode: Opcode, ty: Option<Type>, imm: Imm, args: &[Arg]) -> InstData {
        let info = opcode.info();
        let rules = || args.iter().zip(info.args).map(|(&arg, &(_, rule))| (arg, rule));
        let given = || {
            rules().find_map(|pair| match pair {
                (Arg::Value(value), Rule::T) => Some(self.ty(value)),
                _ => None,
            })
        };
        let ty = ty.or(info.class.only()).or_else(given).expect("an operand gives the controlling type");
        let mut args = Args::new();
        for (arg, rule) in rules() {
            args.push(if let Arg::Value(value) = arg {
                value
            } else {
                self.operand(rule.resolve(ty).unwrap_or(I32), arg)
            });
        }
        let imm = if let Imm::Bits(bits) = imm { Imm::Bits(bits & ty.lane_ones()) } else { imm };
        InstData { opcode, ty, flags: self.flags() & opcode.allowed_flags(), args, imm }
    }

    /// Appends an instruction with one result and no immediate, whose operands give its type.
    pub fn op(&self, opcode: Opcode, args: &[Value]) -> Value {
        let args: smallvec::SmallVec<[Arg; 4]> = args.iter().copied().map(Arg::Value).collect();
        self.compute(opcode, None, Imm::None, &args)
    }

    /// Appends a conversion of `x` to `ty`.
    pub fn convert(&self, opcode: Opcode, ty: Type, x: Value) -> Value {
        self.compute(opcode, Some(ty), Imm::None, &[x.into()])
    }

    /// `arg` as a value: itself, or a constant of type `ty` with that number in every lane.
    pub fn operand(&self, ty: Type, arg: impl Into<Arg>) -> Value {
        match arg.into() {
            Arg::Value(value) => value,
            Arg::Bits(bits) => self.bits(ty, bits),
            Arg::Float(number) => self.bits(ty, Format::of(ty).encode(number)),
        }
    }

    /// A constant of any type with `bits` in every lane.
    pub fn bits(&self, ty: Type, bits: u64) -> Value {
        let bits = if ty.is_mask() { u64::from(bits != 0) } else { bits };
        let scalar = self.value(InstData::scalar_constant(ty.lane_type(), bits));
        if ty.is_vector() { self.splat(ty, scalar) } else { scalar }
    }

    /// A constant whose lane `i` has the bits `lane(i)`.
    pub fn lanes(&self, ty: Type, lane: impl Fn(u32) -> u64) -> Value {
        self.lanes_of(ty, &lane)
    }

    fn lanes_of(&self, ty: Type, lane: &dyn Fn(u32) -> u64) -> Value {
        if !ty.is_vector() {
            return self.bits(ty, lane(0));
        }
        let lanes = (0..ty.lanes()).map(lane).map(|bits| if ty.is_mask() && bits != 0 { u64::MAX } else { bits });
        let lanes: alloc::vec::Vec<u64> = lanes.collect();
        self.value(self.edit(|func| func.vector_constant(ty, lanes.into_iter())))
    }

    /// A comparison of integers that [`Builder::choose`] takes: an `i8` for scalars, a mask for vectors.
    pub fn compare(&self, cond: IntCC, x: Value, y: impl Into<Arg>) -> Value {
        if self.ty(x).is_vector() { self.vicmp(cond, x, y) } else { self.icmp(cond, x, y) }
    }

    /// [`Builder::compare`] for floats.
    pub fn fcompare(&self, cond: FloatCC, x: Value, y: impl Into<Arg>) -> Value {
        if self.ty(x).is_vector() { self.vfcmp(cond, x, y) } else { self.fcmp(cond, x, y) }
    }

    /// `x` where `test` is true and `y` elsewhere. `test` is a scalar, or a mask of any width.
    pub fn choose(&self, test: Value, x: impl Into<Arg>, y: impl Into<Arg>) -> Value {
        self.choose_args(test, x.into(), y.into())
    }

    fn choose_args(&self, test: Value, x: Arg, y: Arg) -> Value {
        match (x, y) {
            (Arg::Value(data), _) | (_, Arg::Value(data)) if self.ty(test).is_mask() => {
                self.vselect(self.sresize(self.ty(data).as_mask(), test), x, y)
            }
            _ => self.select(test, x, y),
        }
    }

    /// The result of fast arithmetic, which may have the bits of a NaN in place of an infinity, without those.
    pub fn within_infinities(&self, x: Value) -> Value {
        self.with(Flags::RELAXED | Flags::FAST, || self.fmin(self.fmax(x, f64::NEG_INFINITY), f64::INFINITY))
    }

    /// The opposite of a mask, or of a scalar that is 0 or 1.
    pub fn negate(&self, test: Value) -> Value {
        if self.ty(test).is_mask() { self.bnot(test) } else { self.bxor(test, 1) }
    }

    /// `x` with the lane width of `ty`: zero-extended, cut or unchanged.
    pub fn uresize(&self, ty: Type, x: Value) -> Value {
        self.resize(Opcode::Uextend, Opcode::Ireduce, ty, x)
    }

    /// `x`, an integer or a mask, with the lane width of `ty`: sign-extended, cut or unchanged.
    pub fn sresize(&self, ty: Type, x: Value) -> Value {
        self.resize(Opcode::Sextend, Opcode::Ireduce, ty, x)
    }

    /// `x` as floats of type `ty`.
    pub fn fresize(&self, ty: Type, x: Value) -> Value {
        self.resize(Opcode::Fpromote, Opcode::Fdemote, ty, x)
    }

    fn resize(&self, grow: Opcode, shrink: Opcode, ty: Type, x: Value) -> Value {
        match ty.lane_bits().cmp(&self.ty(x).lane_bits()) {
            core::cmp::Ordering::Greater => self.convert(grow, ty, x),
            core::cmp::Ordering::Less => self.convert(shrink, ty, x),
            core::cmp::Ordering::Equal => x,
        }
    }

    /// A `bitcast`, unless `x` has the type already.
    pub fn cast(&self, ty: Type, x: Value) -> Value {
        if self.ty(x) == ty { x } else { self.bitcast(ty, x) }
    }

    /// `x`'s lanes as integers of the same bits.
    pub fn int_bits(&self, x: Value) -> Value {
        self.cast(self.ty(x).as_int(), x)
    }

    /// The address, of type `pointer`, of a new stack slot.
    pub fn new_slot(&self, pointer: Type, bytes: u32, align: u32) -> Value {
        let slot = self.edit(|func| func.slots.push(SlotData { bytes, align }));
        self.stack_addr(pointer, SlotOffset { slot, offset: 0 })
    }

    /// Ends the block with a branch that takes one of `edges`.
    pub fn branch(&self, data: InstData, edges: impl IntoIterator<Item = Edge>) -> Inst {
        let edges = edges.into_iter().collect();
        self.edit(|func| func[self.block()].edges = edges);
        self.push(data)
    }

    /// Ends the block with a `jump`.
    pub fn jump(&self, block: Block, args: &[Value]) -> Inst {
        self.branch(InstData::new(Opcode::Jump, I8, &[]), [Edge::new(block, args)])
    }

    /// Ends the block with a `brif`.
    pub fn brif(&self, test: Value, then: impl Into<Edge>, otherwise: impl Into<Edge>) -> Inst {
        self.branch(InstData::new(Opcode::Brif, self.ty(test), &[test]), [then.into(), otherwise.into()])
    }

    /// Ends the block with a `br_table`.
    pub fn br_table(&self, index: Value, default: impl Into<Edge>, table: impl IntoIterator<Item = Edge>) -> Inst {
        self.branch(InstData::new(Opcode::BrTable, I8, &[index]), [default.into()].into_iter().chain(table))
    }

    /// Ends the block with a `return`.
    pub fn return_(&self, results: &[Value]) -> Inst {
        self.push(InstData::new(Opcode::Return, I8, results))
    }

    /// Calls a named function, and gives its results.
    pub fn call(&self, callee: FuncRef, args: &[Value]) -> Args {
        self.results(self.push(InstData::new(Opcode::Call, I8, args).with_imm(Imm::FuncRef(callee))))
    }

    /// Calls the function at `address`, and gives its results.
    pub fn call_indirect(&self, signature: SigRef, address: Value, args: &[Value]) -> Args {
        let mut data = InstData::new(Opcode::CallIndirect, self.ty(address), &[address]);
        data.args.extend_from_slice(args);
        self.results(self.push(data.with_imm(Imm::SigRef(signature))))
    }

    /// Appends a `target_op`, and gives its results.
    pub fn target_op(&self, ty: Type, op: Native, args: &[Value]) -> Args {
        self.results(self.push(InstData::new(Opcode::TargetOp, ty, args).with_imm(Imm::Native(op))))
    }

    /// Builds `if test { then() } else { otherwise() }`, and goes on after it with the values of the side taken.
    pub fn if_else(&self, test: Value, then: impl FnOnce() -> Args, otherwise: impl FnOnce() -> Args) -> Args {
        let [then_block, else_block, join] = [(); 3].map(|()| self.new_block(&[]));
        self.brif(test, then_block, else_block);
        self.switch_to(then_block);
        let values = then();
        self.jump(join, &values);
        self.switch_to(else_block);
        self.jump(join, &otherwise());
        self.switch_to(join);
        values.iter().map(|&value| self.edit(|func| func.add_param(join, func.ty(value)))).collect()
    }

    /// Builds `if test { then() }`, and goes on after it.
    pub fn if_then(&self, test: Value, then: impl FnOnce()) {
        let join = match self.outcome(test) {
            Some(false) => return,
            Some(true) => None,
            None => {
                let [then_block, join] = [(); 2].map(|()| self.new_block(&[]));
                self.brif(test, then_block, join);
                self.switch_to(then_block);
                Some(join)
            }
        };
        then();
        if let Some(join) = join {
            self.jump(join, &[]);
            self.switch_to(join);
        }
    }

    fn outcome(&self, test: Value) -> Option<bool> {
        self.fold.and(self.constant(test)).map(|bits| bits != 0)
    }

    /// What an atomic leaves in memory that held `old`. With no `op` it is a compare-and-swap, which has two operands.
    pub fn atomic_result(&self, op: Option<AtomicOp>, old: Value, operands: &[Value]) -> Value {
        match op {
            Some(op) => op.updated(old, operands[0], |opcode, args| self.op(opcode, args)),
            None => self.select(self.icmp(IntCC::Eq, old, operands[0]), operands[1], old),
        }
    }

    /// Replaces the integer at `address` with `change` of it by compare-and-swap, starting from a `guess` at what it is.
    /// Gives what it was.
    pub fn swap_until_done(&self, address: Value, guess: Value, change: impl Fn(Value) -> Value) -> Value {
        let [old] = self.do_while([guess], |[expected]| {
            let found = self.atomic_cas(address, expected, change(expected));
            ([found], self.icmp(IntCC::Ne, found, expected))
        });
        old
    }

    /// Builds a loop that runs at least once, and goes on after it with its last state. `body` takes the state,
    /// and gives the next one and whether to go round again.
    pub fn do_while<const N: usize>(
        &self,
        start: [Value; N],
        body: impl FnOnce([Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let header = self.new_block(&start.map(|value| self.ty(value)));
        self.jump(header, &start);
        self.switch_to(header);
        let (next, again) = body(core::array::from_fn(|index| self.param(header, index)));
        let after = self.new_block(&[]);
        self.brif(again, Edge::new(header, &next), after);
        self.switch_to(after);
        next
    }
}
