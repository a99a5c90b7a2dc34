//! Loops whose iterations can be the lanes.
//!
//! Where each invocation walks a row of its own, lanes across invocations would need gathers. The kernel then gets
//! one lane, and its simple loops run in *strips* of iterations.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::target::Machine;
use lanelift_ir::types::{I32, I64};
use lanelift_ir::{Block, Flags, Function, Inst, IntCC, Loop, Opcode, Props, ReduceOp, RegionData, Value};
use lanelift_opt::loops::{Counter, Induction};

use super::{Address, Shapes, Source};

/// A loop with fewer iterations is not worth the checks before it.
const MIN_TRIPS: u32 = 8;
/// The most pairs of accesses that are checked for overlap before a loop.
const MAX_CHECKED_PAIRS: usize = 12;
/// Loops over a private array of up to this size are better off with lanes across invocations.
const SHORT_ARRAY_BYTES: u32 = 2048;

/// A loop of one block that carries nothing from one iteration to the next but inductions and reductions.
pub struct Strip<'a> {
    pub block: Block,
    pub counter: Counter,
    /// How often it runs, if that is a constant.
    pub trips: Option<u32>,
    pub inductions: Vec<Induction>,
    pub reductions: Vec<Reduction>,
    /// What each iteration adds to a value, all through the loop.
    pub steady: Shapes<'a>,
    /// The steady values that are used after the loop.
    pub leaving: Vec<Value>,
    /// Stores, each with another access that it may overlap.
    pub hazards: Vec<[Inst; 2]>,
}

/// A parameter that terms are combined into, in any order, and that only the code after the loop looks at.
pub struct Reduction {
    pub param: Value,
    pub next: Value,
    pub op: ReduceOp,
    /// The float flags that all its steps have.
    pub flags: Flags,
    /// The instructions that lead from `param` to `next`, each with its term if it only adds one to the last.
    pub links: Vec<(Inst, Option<Value>)>,
}

impl<'a> Strip<'a> {
    pub fn of(source: &'a Source<'a>, this: Loop) -> Option<Strip<'a>> {
        let (func, nest) = (source.func, &source.nest);
        let &[block] = nest.loops.blocks(this) else { return None };
        let is_steady = |it: &Induction| func.ty(it.param) == I32 && func.constant(it.step).is_some();
        let counter = nest.counter(func, this).filter(|counter| is_steady(&counter.induction))?;
        let step = func.constant(counter.induction.step)? as i32;
        if step <= 0 || !matches!(counter.cond.unsigned(), IntCC::Ult | IntCC::Ule) {
            return None;
        }
        let (mut inductions, mut reductions) = (Vec::new(), Vec::new());
        for (index, &param) in func[block].params.iter().enumerate() {
            match nest.induction(func, this, index).filter(is_steady) {
                Some(induction) => inductions.push(induction),
                None => reductions.push(Reduction::of(source, this, param, index)?),
            }
        }
        let steady = Shapes::along(source, block, &inductions, None);
        let trips = func.constant(counter.induction.start).zip(func.constant(counter.limit)).map(|(start, limit)| {
            let length = (limit as u32).wrapping_sub(start as u32);
            length.saturating_add((counter.cond.unsigned() == IntCC::Ule).into()).div_ceil(step as u32)
        });
        let mut leaving = used_after(source, this);
        leaving.retain(|&value| reductions.iter().all(|reduction| reduction.next != value));
        let is_suitable = steady.of(counter.limit).is_uniform()
            && trips.is_none_or(|trips| trips >= MIN_TRIPS)
            && leaving.iter().all(|&value| steady.of(value).stride().is_some());
        let hazards = hazards(source, block, &steady).filter(|_| is_suitable)?;
        Some(Strip { block, counter, trips, inductions, reductions, steady, leaving, hazards })
    }

    /// Whether it has a 64-bit sum that the target takes across the lanes, into a scalar.
    pub fn sums_long_products(&self, func: &Function, machine: &dyn Machine) -> bool {
        let is_long = |reduction: &Reduction| reduction.op == ReduceOp::Add && func.ty(reduction.param) == I64;
        self.reductions.iter().any(is_long) && lanelift_opt::dots::sums_long_products(machine)
    }

    /// The bytes that each iteration moves an access on by, unless it moves back or unevenly.
    pub fn advance(&self, address: &Address) -> Option<u32> {
        advance(&self.steady, address)
    }
}

fn advance(steady: &Shapes, address: &Address) -> Option<u32> {
    let forwards = |terms| u32::try_from(steady.of_terms(terms).stride()?).ok();
    forwards(&address.terms).filter(|_| address.bounds.iter().all(|bound| forwards(&bound.terms).is_some()))
}

/// The values of a loop of one block that are used outside it.
fn used_after(source: &Source, this: Loop) -> Vec<Value> {
    let (func, home) = (source.func, source.nest.loops[this].header);
    let mut used = Vec::new();
    for (_, inst) in source.insts().filter(|&(block, _)| block != home) {
        used.extend(&func[inst].args);
        used.extend(source.addresses[inst].iter().flat_map(|address| &address.terms).map(|&(term, _)| term));
    }
    for &block in &source.nest.loops.order {
        used.extend(
            func[block].edges.iter().filter(|edge| edge.block != home || block != home).flat_map(|it| &it.args),
        );
    }
    let is_number = |value| func.args_of(value, IndexOffset).is_none();
    used.retain(|&value| source.homes[value] == home && !source.is_invariant[value] && is_number(value));
    used.sort_unstable();
    used.dedup();
    used
}

/// The pairs of accesses that only a check can tell apart; `None` if iterations cannot share a vector anyway.
fn hazards(source: &Source, block: Block, steady: &Shapes) -> Option<Vec<[Inst; 2]>> {
    let func = source.func;
    let mut accesses = Vec::new();
    for &inst in &func[block].insts {
        let data = &func[inst];
        match &source.addresses[inst] {
            _ if func.results(inst).any(|result| source.is_invariant[result]) => {}
            _ if data.flags.has(Flags::VOLATILE) || data.opcode.has(Props::READS | Props::WRITES) => return None,
            _ if data.opcode.takes_element() => return None,
            Some(address) if matches!(source.region(address), RegionData::Private { bytes: ..=SHORT_ARRAY_BYTES }) => {
                return None;
            }
            Some(address) if !source.region(address).is_read_only() => accesses.push((inst, address)),
            _ => {}
        }
    }
    let is_store = |inst: Inst| func[inst].opcode == RegionStore;
    let mut hazards = Vec::new();
    for &(store, place) in accesses.iter().filter(|&&(inst, _)| is_store(inst)) {
        let stretch = advance(steady, place).filter(|&stretch| stretch >= place.size)?;
        for &(other, address) in accesses.iter().filter(|&&(other, _)| !is_store(other) || other < store) {
            let end = |address: &Address| i64::from(address.displacement) + i64::from(address.size);
            let span = end(place).max(end(address)) - i64::from(place.displacement.min(address.displacement));
            // Each iteration keeps to its own stretch.
            if (place.region, &place.terms) != (address.region, &address.terms) || span > stretch.into() {
                hazards.push([store, other]);
            }
            if hazards.len() > MAX_CHECKED_PAIRS {
                return None;
            }
        }
    }
    Some(hazards)
}

impl Reduction {
    fn of(source: &Source, this: Loop, param: Value, index: usize) -> Option<Reduction> {
        let (func, block) = (source.func, source.nest.loops[this].header);
        let carried = &source.nest.back_edge(this).edge(func).args;
        let mut in_chain: SecondaryMap<Value, bool> = SecondaryMap::new();
        in_chain[param] = true;
        let (mut op, mut links, mut last) = (None, Vec::new(), param);
        let mut flags = Flags::FLOAT;
        for &inst in &func[block].insts {
            let data = &func[inst];
            let is_linked: smallvec::SmallVec<[bool; 3]> = data.args.iter().map(|&arg| in_chain[arg]).collect();
            let combines = |opcode: Opcode| {
                // Partial products of floats could overflow where the whole does not.
                let is_free = data.flags.has(Flags::RELAXED) && !data.flags.has(Flags::IN_ORDER);
                let may_reorder = |op: &ReduceOp| !op.is_float() || is_free && *op != ReduceOp::Fmul;
                ReduceOp::gathering(opcode).filter(may_reorder)
            };
            let own = match (data.opcode, &is_linked[..]) {
                (_, linked) if !linked.contains(&true) => continue,
                (Select, [false, true, true]) => None,
                (Fma, [false, false, true]) => Some(combines(Fadd)?),
                (opcode, [true, false]) => Some(combines(opcode)?),
                (opcode, [false, true]) if opcode.has(Props::COMMUTES) => Some(combines(opcode)?),
                _ => return None,
            };
            if own.is_some_and(|own| *op.get_or_insert(own) != own) {
                return None;
            }
            if own.is_some() {
                flags = flags & data.flags;
            }
            let adds_to_last = data.opcode == Iadd && data.args.contains(&last);
            links.push((inst, adds_to_last.then(|| data.args[usize::from(is_linked[0])])));
            last = func.result(inst);
            in_chain[last] = true;
        }
        let is_alone = carried.iter().filter(|&&arg| in_chain[arg]).count() == 1;
        Some(Reduction { param, next: last, op: op.filter(|_| carried[index] == last && is_alone)?, flags, links })
    }
}
