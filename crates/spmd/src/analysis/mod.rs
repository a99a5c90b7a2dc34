//! What is known about a kernel before any code is made.

mod address;
mod index;
mod linear;
mod order;
mod shape;
mod shapes;
mod strip;

use alloc::boxed::Box;
use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::cfg::Cfg;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{
    Block, Builtin, Flags, Function, Imm, Inst, InstData, IntCC, Loop, Props, Region, RegionData, Value, ValueDef,
    side_table,
};
use lanelift_opt::facts::{Fact, Facts};
use lanelift_opt::loops::Nest;

pub use address::{Address, Bound, Terms};
pub use index::{Index, Term};
pub use order::{Mask, Step};
pub use shape::{Shape, Steps};
pub use shapes::Shapes;
pub use strip::{Reduction, Strip};

use crate::prepare::{FIELD, kernel};

/// Marks a sum that is not negative in any lane, though its operands do not show that.
pub const NOT_NEGATIVE: Flags = Flags::SAFE_OPERANDS;
/// The iterations of a loop whose count is not known.
pub const UNKNOWN_TRIPS: u32 = 8;
/// Keeps estimates of cost from overflowing.
const MAX_RUNS: u64 = 1 << 20;

/// A kernel, with the analyses that do not depend on the lane count.
pub struct Source<'a> {
    pub func: &'a Function,
    pub nest: Nest,
    pub homes: SecondaryMap<Value, Block>,
    /// Holds for every lane, on or off.
    pub facts: Facts,
    pub addresses: SecondaryMap<Inst, Option<Box<Address>>>,
    /// Values that are only ever 0 or 1, and so can be masks.
    pub is_bool: SecondaryMap<Value, bool>,
    /// Values that are the same for a whole row of invocations and all through each, and may be computed up front.
    pub is_invariant: SecondaryMap<Value, bool>,
    /// Loads from buffers that need not wait for any other invocation, nor for a store of their own.
    pub is_early: SecondaryMap<Inst, bool>,
}

impl<'a> Source<'a> {
    pub fn new(func: &'a mut Function) -> Source<'a> {
        Source::of_phase(func, false)
    }

    /// If a phase `follows_barrier`, its buffers may have been written since the workgroup began.
    pub fn of_phase(func: &'a mut Function, follows_barrier: bool) -> Source<'a> {
        let nest = Nest::new(func);
        let func = &*func;
        let mut addresses = side_table(func.inst_count());
        func.layout_insts().for_each(|inst| addresses[inst] = Address::of(func, &func[inst]).map(Box::new));
        let (homes, facts) = (nest.homes(func), facts(func, &nest));
        let (is_bool, (is_invariant, is_early)) = (bools(func, &nest.cfg), invariants(func, &nest, follows_barrier));
        Source { func, nest, homes, facts, addresses, is_bool, is_invariant, is_early }
    }

    /// The most times that a loop runs, if constants decide that.
    pub fn trips(&self, this: Loop) -> Option<u32> {
        constant_range(self.func, &self.nest, this).map(|(_, start, step, last)| (last - start) / step + 1)
    }

    /// Whether ranges alone show that `bounds` hold in `block`, for an access to `address`.
    pub fn always_hold(&self, address: &Address, bounds: &[Bound], block: Block) -> bool {
        let region = self.region(address);
        let Some(bytes) = region.fixed_bytes().filter(|_| !matches!(region, RegionData::Private { .. })) else {
            return false;
        };
        let holds = |bound: &Bound| {
            let (mut least, mut most) = (i128::from(bound.constant), i128::from(bound.constant));
            for &(term, scale) in &bound.terms {
                let (low, high) = self.facts.get(self.func, term).unsigned(I32);
                least += i128::from(low) * i128::from(scale);
                most += i128::from(high) * i128::from(scale);
            }
            least >= 0 && most * i128::from(bound.scale) + i128::from(bound.reach) <= bytes.into()
        };
        // A value from a loop that no lane entered is zero, whatever its range.
        address.terms.iter().all(|&(term, _)| self.loops_left(term, block).next().is_none()) && bounds.iter().all(holds)
    }

    /// The regions of the accesses that are `wanted`.
    pub fn regions_of(&self, wanted: impl Fn(&InstData) -> bool) -> Vec<Region> {
        let mut regions = Vec::new();
        for (_, inst) in self.insts().filter(|&(_, inst)| wanted(&self.func[inst])) {
            let region = self.addresses[inst].as_deref().map(|address| address.region);
            regions.extend(region.filter(|region| !regions.contains(region)));
        }
        regions
    }

    pub fn is_buffer(&self, region: Region) -> bool {
        matches!(kernel(self.func).regions[region], RegionData::Buffer { .. })
    }

    /// Whether the instruction's results are invariant.
    pub fn is_hoisted(&self, inst: Inst) -> bool {
        self.func.results(inst).any(|result| self.is_invariant[result])
    }

    pub fn inst_of(&self, value: Value) -> Option<Inst> {
        if let ValueDef::Result(inst) = self.func.value_def(value) { Some(inst) } else { None }
    }

    /// How often a block runs for each invocation, with a guess for the loops whose count is not known.
    pub fn runs(&self, block: Block) -> u64 {
        let trips = |this| u64::from(self.trips(this).unwrap_or(UNKNOWN_TRIPS));
        self.nest.loops.enclosing(block).map(trips).fold(1, u64::saturating_mul).min(MAX_RUNS)
    }

    /// The instructions, definitions before uses.
    pub fn insts(&self) -> impl Iterator<Item = (Block, Inst)> {
        self.nest.loops.order.iter().flat_map(|&block| self.func[block].insts.iter().map(move |&inst| (block, inst)))
    }

    pub fn region(&self, address: &Address) -> &'a RegionData {
        &kernel(self.func).regions[address.region]
    }

    /// The loops that define `value` anew and have ended by the time `block` runs, innermost first.
    pub fn loops_left(&self, value: Value, block: Block) -> impl Iterator<Item = Loop> {
        let loops = self.nest.loops.enclosing(self.homes[value]).filter(move |_| !self.is_invariant[value]);
        loops.take_while(move |&this| !self.nest.loops.contains(this, block))
    }

    pub fn builtin(&self, value: Value) -> Option<Builtin> {
        self.func.def(value).filter(|data| data.opcode == Builtin).map(|data| data.imm.builtin())
    }
}

/// Whether the id counts up from lane to lane.
pub fn counts_lanes(id: Builtin) -> bool {
    matches!(id, Builtin::GlobalX | Builtin::LocalX | Builtin::LocalIndex | FIELD)
}

/// A loop's counter with its first value, its step and its last value, if those are constants and it rises.
fn constant_range(func: &Function, nest: &Nest, this: Loop) -> Option<(Value, u32, u32, u32)> {
    let counter = nest.counter(func, this).filter(|counter| func.ty(counter.limit) == I32)?;
    let small = |value| func.constant(value).filter(|&bits| bits < 1 << 30).map(|bits| bits as u32);
    let (start, step) = (small(counter.induction.start)?, small(counter.induction.step).filter(|&step| step > 0)?);
    let greatest = match counter.cond.unsigned() {
        IntCC::Ult => small(counter.limit)?.saturating_sub(1),
        IntCC::Ule => small(counter.limit)?,
        _ => return None,
    };
    Some((counter.induction.param, start, step, start + greatest.saturating_sub(start) / step * step))
}

fn facts(func: &Function, nest: &Nest) -> Facts {
    let mut facts = Facts::new(func);
    for &block in &nest.loops.order {
        let range = nest.loops.headed_by(block).and_then(|this| constant_range(func, nest, this));
        if let Some((counter, start, step, last)) = range {
            let bits = u64::from(((last + 1).next_power_of_two() - 1) & u32::MAX << (start | step).trailing_zeros());
            facts.set(counter, Fact { min: start.into(), max: last.into(), bits, unsigned_max: last.into() });
        }
        for &inst in &func[block].insts {
            if let Some(result) = func.results(inst).next() {
                let mut fact = facts.infer(func, &func[inst], func.ty(result));
                if func[inst].opcode == Iadd && func[inst].flags.has(NOT_NEGATIVE) {
                    let most = i32::MAX as u64;
                    fact = Fact { min: 0, max: most as i64, bits: fact.bits & most, unsigned_max: most };
                }
                facts.set(result, fact);
            }
        }
    }
    facts
}

/// The signed remainder that a select gives unless its sign differs from the divisor's, as a modulo's does.
pub fn remainder_in_modulo(func: &Function, select: &InstData) -> Option<Value> {
    let (Select, &[test, raised, remainder]) = (select.opcode, &select.args[..]) else { return None };
    let divisor = func.args_of(remainder, Srem)?[1];
    let compares = |test: Value, cond: IntCC| {
        let data = func.def(test).filter(|data| data.imm == Imm::IntCC(cond))?;
        (func.constant(data.args[1]) == Some(0)).then_some(data.args[0])
    };
    let &[first, second] = func.args_of(test, Band)? else { return None };
    let mut difference = Index::of(func, raised);
    difference.add_times(&Index::over(func, &[(remainder, 1), (divisor, 1)], &|_| false), u32::MAX);
    let is_modulo = compares(first, IntCC::Ne)? == remainder
        && func.args_of(compares(second, IntCC::Slt)?, Bxor)? == [remainder, divisor]
        && difference == Index::default();
    is_modulo.then_some(remainder)
}

/// Starts by taking every `i8` parameter for a truth value, and drops those that turn out not to be.
pub fn bools(func: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let mut is_bool = side_table(func.value_count());
    let params = || {
        cfg.order[1..].iter().flat_map(|&block| func[block].params.iter().enumerate().map(move |param| (block, param)))
    };
    params().for_each(|(_, (_, &param))| is_bool[param] = func.ty(param) == I8);
    loop {
        for &inst in cfg.order.iter().flat_map(|&block| &func[block].insts) {
            let data = &func[inst];
            let holds = match data.opcode {
                Icmp | Fcmp => true,
                Iconst => data.ty == I8 && data.imm.bits() <= 1,
                Band | Bor | Bxor => data.args.iter().all(|&arg| is_bool[arg]),
                Select => data.args[1..].iter().all(|&arg| is_bool[arg]),
                _ => continue,
            };
            is_bool[func.result(inst)] = holds;
        }
        let mut changed = false;
        for (block, (index, &param)) in params() {
            if is_bool[param] && cfg.preds(block).iter().any(|pred| !is_bool[pred.edge(func).args[index]]) {
                (is_bool[param], changed) = (false, true);
            }
        }
        if !changed {
            return is_bool;
        }
    }
}

/// The instructions that may come after one of those that `is_cause` picks, or all if one may come `before` them all.
fn aftermath(func: &Function, nest: &Nest, before: bool, is_cause: &dyn Fn(Inst) -> bool) -> SecondaryMap<Inst, bool> {
    let (mut follows, mut at_exit) = (side_table(func.inst_count()), SecondaryMap::<Block, bool>::new());
    for &block in &nest.loops.order {
        let repeated = nest.loops.headed_by(block).map_or(&[][..], |this| nest.loops.blocks(this));
        let mut has_happened = before
            || nest.cfg.preds(block).iter().any(|pred| at_exit[pred.block])
            || repeated.iter().any(|&block| func[block].insts.iter().copied().any(is_cause));
        for &inst in &func[block].insts {
            has_happened |= is_cause(inst);
            follows[inst] = has_happened;
        }
        at_exit[block] = has_happened;
    }
    follows
}

/// Invocations have no order among themselves. So a load that no store or barrier of its own invocation can come
/// before may as well run before them all. Gives the invariant values, and the loads that are early.
fn invariants(
    func: &Function,
    nest: &Nest,
    follows_barrier: bool,
) -> (SecondaryMap<Value, bool>, SecondaryMap<Inst, bool>) {
    let orders_memory = |inst: Inst| {
        let region = func[inst].imm.region_access().map(|access| &kernel(func).regions[access.region]);
        let is_apart = func[inst].opcode == RegionStore && !matches!(region, Some(RegionData::Buffer { .. }));
        func[inst].opcode.has(Props::WRITES) && !is_apart || func[inst].flags.has(Flags::VOLATILE)
    };
    let is_ordered = aftermath(func, nest, follows_barrier, &orders_memory);
    // Barriers that follow no store to a buffer order only workgroup memory.
    let barriers: Vec<Inst> = func.layout_insts().filter(|&inst| func[inst].opcode == Barrier).collect();
    let writes = |inst: Inst| orders_memory(inst) && func[inst].opcode != Barrier;
    let follows_write = (!barriers.is_empty()).then(|| aftermath(func, nest, follows_barrier, &writes));
    let follows_write = follows_write.filter(|follows| !barriers.iter().any(|&barrier| follows[barrier]));
    let is_plain_store =
        |inst: Inst| func[inst].opcode.without_element() == RegionStore && !func[inst].flags.has(Flags::VOLATILE);
    let communicates = func.layout_insts().any(|inst| writes(inst) && !is_plain_store(inst))
        || !barriers.is_empty() && follows_write.is_none();
    let (mut is_invariant, mut is_early) = (side_table(func.value_count()), side_table(func.inst_count()));
    func[func.entry()].params.iter().for_each(|&input| is_invariant[input] = true);
    for &inst in nest.loops.order.iter().flat_map(|&block| &func[block].insts) {
        let data = &func[inst];
        let may_move = match data.imm {
            Imm::Builtin(id) => !counts_lanes(id),
            Imm::Access(access) if data.opcode == RegionLoad => match kernel(func).regions[access.region] {
                RegionData::Buffer { .. } => {
                    is_early[inst] = !communicates && !follows_write.as_ref().unwrap_or(&is_ordered)[inst];
                    !is_ordered[inst] || data.flags.has(Flags::READONLY)
                }
                ref region => region.is_read_only(),
            },
            _ => data.is_pure(),
        };
        let holds = may_move && data.args.iter().all(|&arg| is_invariant[arg]);
        func.results(inst).for_each(|result| is_invariant[result] = holds);
    }
    (is_invariant, is_early)
}
