//! Emits the kernel once, for one chunk of lanes.

mod atomic;
mod bounds;
mod element;
mod flow;
mod group;
mod jam;
mod memory;
mod packed;
mod peel;
mod reordered;
mod shuffle;
mod strip;
mod subgroup;
mod sum;
mod value;

use alloc::vec::Vec;
use core::cell::{Cell, OnceCell, RefCell};

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::limits::{self, Exceeded};
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::target::Machine;
use lanelift_ir::types::I32;
use lanelift_ir::{
    Args, Block, Builder, Builtin, Controls, Flags, Inst, Loop, Opcode, Region, Type, Value, Variable, Variables,
};

use crate::abi::Dispatch;
use crate::analysis::{Shapes, Source, Steps, Strip};
use crate::plan::access::{Accesses, Chooser};
use crate::plan::assume::Proof;
use crate::plan::lanes::{Layout, Profile};
use crate::plan::proof::{IN_RANGE, ONCE};

pub use jam::Jam;

/// The region, the offset and the type of a load.
type Loaded = (Region, i32, Type);

/// What all bodies of a phase share.
#[derive(Clone, Copy)]
pub struct Frame<'a, 'f> {
    pub b: &'a Builder<'f>,
    pub source: &'a Source<'a>,
    pub machine: &'a dyn Machine,
    pub dispatch: &'a Dispatch,
    pub checks_bounds: bool,
    pub controls: &'a Controls,
    /// The loops that run in strips, each with its lanes and its work.
    pub strips: &'a [(Strip<'a>, u32, Profile)],
    /// The function's first block, which stays open for constants.
    pub prologue: Block,
    pub invariants: &'a RefCell<SecondaryMap<Value, Option<Value>>>,
    /// Each id's value in lane 0.
    pub ids: &'a [Cell<Option<Value>>; Builtin::ALL.len()],
    /// The current chunk's own scratch memory.
    pub private: &'a Cell<Value>,
    pub sink: &'a OnceCell<Value>,
    /// The loads that are done once for the call.
    pub fixed_loads: &'a RefCell<Vec<(Loaded, Value)>>,
    pub variables: &'a RefCell<Variables>,
    pub zeros: &'a RefCell<BTreeMap<Type, Value>>,
    /// For each barrier, the block that ends with it, by a jump to the one that follows it.
    pub barriers: &'a RefCell<Vec<Block>>,
}

/// One body, as the plan has it.
pub struct Chunk<'a> {
    pub layout: Layout,
    pub shapes: Shapes<'a>,
    pub accesses: Accesses,
    /// What the guards show.
    pub proofs: SecondaryMap<Inst, Proof>,
}

/// A kernel's value, for all lanes.
#[derive(Clone, Copy, Debug)]
enum Lanes {
    /// Lane 0, and what the others add to it.
    Affine(Value, Steps),
    Vector(Value),
    /// A truth value.
    Mask(Value),
}

/// The lanes that are on; `None` if all are.
type Active = Option<Value>;

/// What a variable of the emitted code carries.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Carried {
    /// The lanes that wait for a block.
    Mask(Block),
    /// The iterations that a peeled loop has left.
    Repeats(Loop),
    /// A block parameter.
    Param(Value),
    /// A value that is used after its loop. If it is staggered, each lane keeps it from its own last iteration.
    Escaped { value: Value, is_staggered: bool },
}

struct Body<'a, 'f> {
    frame: &'a Frame<'a, 'f>,
    b: &'a Builder<'f>,
    source: &'a Source<'a>,
    layout: Layout,
    /// The block that the body begins in.
    start: Block,
    shapes: &'a Shapes<'a>,
    accesses: &'a Accesses,
    proofs: &'a SecondaryMap<Inst, Proof>,
    values: RefCell<SecondaryMap<Value, Option<Lanes>>>,
    carried: RefCell<BTreeMap<Carried, Variable>>,
    /// Each value that is used after its loop, and the outermost loop that it leaves.
    escapes: BTreeMap<(Value, bool), Loop>,
    /// The emitted block that each of the kernel's begins in.
    starts: RefCell<SecondaryMap<Block, Option<Block>>>,
    masks: RefCell<SecondaryMap<Block, Active>>,
    /// Whether an edge into the block has been emitted since it last was.
    is_entered: RefCell<SecondaryMap<Block, bool>>,
    block: Cell<Block>,
    active: Cell<Active>,
    /// For each group of loads that certainly ran, its vectors as they lie in memory.
    windows: RefCell<Vec<Args>>,
    /// The comparisons that the peeled loop being emitted has decided.
    assumed_by_loop: RefCell<Vec<(Value, bool)>>,
    /// The accesses that the peeled loop being emitted has checked.
    proven_by_loop: RefCell<Vec<Inst>>,
    /// Whether a store to a buffer has been emitted.
    has_stored: Cell<bool>,
    uses: SecondaryMap<Value, u32>,
    /// For the body of a strip: the one around its loop.
    outer: Option<&'a Body<'a, 'f>>,
    /// Whether the proofs of accesses hold all through the innermost emitted loop.
    is_proven_throughout: Cell<bool>,
}

impl<'a, 'f> Frame<'a, 'f> {
    pub fn id(&self, id: Builtin) -> Value {
        self.ids[id as usize].get().expect("the driver counts every id that is left")
    }

    pub fn set_id(&self, id: Builtin, value: Value) {
        self.ids[id as usize].set(Some(value));
    }

    /// Checks that there is memory for what has been emitted.
    pub fn check_growth(&self) -> Result<(), Exceeded> {
        limits::check_growth(&self.controls.limits, self.b.read(|func| func.inst_count()))
    }

    pub fn invariant(&self, value: Value) -> Value {
        self.invariants.borrow()[value].expect("invariants are emitted first")
    }

    /// Gives invariants their values.
    pub fn bind(&self, invariants: impl IntoIterator<Item = Value>, values: impl IntoIterator<Item = Value>) {
        invariants.into_iter().zip(values).for_each(|(old, new)| self.invariants.borrow_mut()[old] = Some(new));
    }

    /// Gives the phase's parameters their values.
    pub fn bind_inputs(&self, values: &[Value]) {
        let func = self.source.func;
        self.bind(func[func.entry()].params.iter().copied(), values.iter().copied());
    }

    /// Computes the invariants that are `wanted` and have no value yet. Guards and bodies must see the same ones, even
    /// if memory changes. If some invocation `runs`, the loads that it starts with need no more checks than its own.
    pub fn emit_invariants(&self, wanted: &dyn Fn(Value) -> bool, runs: bool) {
        let (source, func) = (self.source, self.source.func);
        for (block, inst) in source.insts().filter(|&(_, inst)| source.is_hoisted(inst)) {
            if !func.results(inst).any(|result| wanted(result) && self.invariants.borrow()[result].is_none()) {
                continue;
            }
            let is_checked = !(runs && block == func.entry() && func[inst].flags.has(IN_RANGE));
            let flags = if is_checked { crate::abi::CONSTANT } else { crate::abi::PLACED | Flags::READONLY };
            self.b.set_loc(func.loc(inst));
            let results = match self.check_growth() {
                Ok(()) => self.once_for_all_lanes(inst, flags, is_checked),
                Err(_) => func.results(inst).map(|result| self.zero(func.ty(result))).collect(),
            };
            self.bind(func.results(inst), results);
        }
        self.b.set_loc(0);
    }

    /// Emits an instruction whose operands are invariants.
    pub fn once_for_all_lanes(&self, inst: Inst, flags: Flags, is_checked: bool) -> Args {
        let data = &self.source.func[inst];
        let is_fixed = data.opcode == Opcode::RegionLoad && data.flags.has(ONCE);
        let Some(address) = self.source.addresses[inst].as_deref().filter(|it| is_fixed && it.terms.is_empty()) else {
            return self.scalar(inst, &|value| self.invariant(value), flags, is_checked);
        };
        let key = (address.region, address.displacement, data.ty);
        let known = self.fixed_loads.borrow().iter().find(|known| known.0 == key).map(|known| known.1);
        Args::from_slice(&[known.unwrap_or_else(|| {
            let load = || self.scalar(inst, &|_| unreachable!("its place is a constant"), crate::abi::CONSTANT, true);
            let loaded = self.in_block(self.prologue, load)[0];
            self.fixed_loads.borrow_mut().push((key, loaded));
            loaded
        })])
    }

    /// Chooses the forms of a body. If it `may_assume` that buffers are apart, a guard must check that.
    pub fn chunk(&self, layout: Layout, may_assume: bool) -> Chunk<'a> {
        let shapes = layout.shapes(self.source).with_skips(self.machine.traits().any_lane_cost);
        let accesses = self.chooser(&shapes, layout.vector_lanes(), may_assume, None).choose();
        Chunk { layout, shapes, accesses, proofs: SecondaryMap::new() }
    }

    fn chooser<'s>(
        &'s self,
        shapes: &'s Shapes<'s>,
        lanes: u32,
        may_assume: bool,
        strip: Option<Block>,
    ) -> Chooser<'s> {
        Chooser {
            source: self.source,
            shapes,
            machine: self.machine,
            controls: self.controls,
            lanes,
            may_assume,
            strip,
        }
    }

    /// Emits the kernel for the lanes of `active`, or for all, and leaves the builder where it ends. With
    /// `peels_loops`, a loop that all lanes run for a while gets a copy without masks.
    pub fn emit_body(&'a self, chunk: &'a Chunk<'a>, active: Option<Value>, peels_loops: bool) {
        self.body(chunk, active).emit(peels_loops);
        self.b.set_loc(0);
    }

    fn body(&'a self, chunk: &'a Chunk<'a>, active: Active) -> Body<'a, 'f> {
        Body {
            frame: self,
            b: self.b,
            source: self.source,
            layout: chunk.layout,
            start: self.b.block(),
            shapes: &chunk.shapes,
            accesses: &chunk.accesses,
            proofs: &chunk.proofs,
            escapes: flow::escapes(self.source, &chunk.shapes),
            values: RefCell::default(),
            carried: RefCell::default(),
            starts: RefCell::default(),
            masks: RefCell::default(),
            is_entered: RefCell::default(),
            block: Cell::new(self.source.func.entry()),
            active: Cell::new(active),
            windows: RefCell::new(alloc::vec![Args::new(); chunk.accesses.groups.len()]),
            assumed_by_loop: RefCell::default(),
            proven_by_loop: RefCell::default(),
            has_stored: Cell::new(false),
            uses: self.source.func.use_counts(),
            outer: None,
            is_proven_throughout: Cell::new(true),
        }
    }

    /// One zero for each type, so that variables which hold nothing need no block parameters.
    fn zero(&self, ty: Type) -> Value {
        *self.zeros.borrow_mut().entry(ty).or_insert_with(|| self.in_block(self.prologue, || self.b.bits(ty, 0)))
    }

    pub fn in_block<R>(&self, block: Block, build: impl FnOnce() -> R) -> R {
        let here = self.b.block();
        self.b.switch_to(block);
        let built = build();
        self.b.switch_to(here);
        built
    }
}

impl Body<'_, '_> {
    fn lane_count(&self) -> u32 {
        self.layout.vector_lanes()
    }

    fn vector_type(&self, lane: Type) -> Type {
        lane.with_lanes(self.lane_count())
    }

    fn variable(&self, carried: Carried, ty: Type) -> Variable {
        *self.carried.borrow_mut().entry(carried).or_insert_with(|| {
            let (variable, zero) = (self.frame.variables.borrow_mut().declare(ty), self.frame.zero(ty));
            self.frame.in_block(self.start, || self.frame.variables.borrow_mut().set(self.b, variable, zero));
            variable
        })
    }

    fn get(&self, carried: Carried, ty: Type) -> Value {
        let variable = self.variable(carried, ty);
        self.frame.variables.borrow_mut().get(self.b, variable)
    }

    fn set(&self, carried: Carried, value: Value) {
        let variable = self.variable(carried, self.b.ty(value));
        self.frame.variables.borrow_mut().set(self.b, variable, value);
    }

    /// Reads a variable and clears it.
    fn take(&self, carried: Carried, ty: Type) -> Value {
        let value = self.get(carried, ty);
        self.set(carried, self.frame.zero(ty));
        value
    }

    /// `active` as a mask for data of type `lane`.
    fn mask_for(&self, lane: Type, active: Active) -> Value {
        let ty = self.vector_type(lane).as_mask();
        active.map_or_else(|| self.b.bits(ty, 1), |mask| self.b.sresize(ty, mask))
    }

    /// The lanes of `active` for which `mask` is true.
    fn and(&self, active: Active, mask: Value) -> Value {
        active.map_or(mask, |active| self.b.band(self.b.sresize(self.b.ty(mask), active), mask))
    }

    /// Whether any lane is on here, unless that is certain.
    fn any_active(&self) -> Option<Value> {
        let is_certain = self.shapes.order.steps[self.block.get()].has_lanes;
        self.active.get().filter(|_| !is_certain).map(|mask| self.b.vany_true(mask))
    }

    /// Builds `if test { usual() } else { rare() }`, or just `usual()` if there is no test.
    fn usually(
        &self,
        test: Option<Value>,
        usual: impl FnOnce() -> lanelift_ir::Args,
        rare: impl FnOnce() -> lanelift_ir::Args,
    ) -> lanelift_ir::Args {
        let Some(test) = test else { return usual() };
        self.b.if_else(test, usual, || rarely(self.b, rare))
    }
}

/// Both tests, where a missing one holds.
fn both(b: &Builder, first: Option<Value>, second: Option<Value>) -> Option<Value> {
    first.into_iter().chain(second).reduce(|first, second| b.band(first, second))
}

/// Marks the current block cold, and those that `build` adds.
pub fn rarely<R>(b: &Builder, build: impl FnOnce() -> R) -> R {
    let (first, later) = (b.block(), b.read(|func| func.layout.len()));
    let built = build();
    b.edit(|func| [first].into_iter().chain(func.layout[later..].to_vec()).for_each(|block| func[block].cold = true));
    built
}

/// How many of 0, `step`, twice `step` and so on are below `limit`. With no step it is 0 or the greatest number.
pub fn steps_below(b: &Builder, limit: Value, step: u32) -> Value {
    match step {
        0 => b.bmask(I32, limit),
        1 => limit,
        _ => b.select(limit, b.iadd(b.with(Flags::NOTRAP, || b.udiv(b.iadd(limit, -1), step)), 1), 0),
    }
}
