//! What the fast body takes for granted, and the guards that the driver checks in return.
//!
//! A comparison of a linear index with an invariant has one outcome for long runs of invocations. That covers the
//! border cases of a stencil, clamped and mirrored coordinates, and the bounds checks that are left to a row.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Builtin, Function, Inst, InstData, IntCC, Region, RegionData, Value};
use smallvec::{SmallVec, smallvec};

use super::access::Accesses;
use super::exits::only_returns;
use super::proof::IN_RANGE;
use crate::analysis::{Address, Bound, Index, Shapes, Source, Term};
use crate::prepare::{drop_replaced, make_constant};

/// A comparison with a constant up to this is taken for a border case, which most invocations are beyond.
const BORDER: u64 = 16;
/// An index that is known to stay below this is checked once, at its greatest.
const SMALL_TABLE: u64 = 1 << 16;
/// How many `&&` and `||` deep a test is looked into.
const MAX_TEST_DEPTH: u32 = 5;

/// For which lanes an access is known to be in range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    #[default]
    None,
    ActiveLanes,
    /// For those that are off too, and for the access's window if it has one.
    AllLanes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// As in [`Bound`], after a right shift.
    Room {
        scale: u32,
        shift: u32,
    },
    Compare(IntCC, Value),
}

/// `index`, plus anything up to `spread`, stays within `limit`, in every iteration of every loop.
#[derive(Clone, Debug)]
pub struct Guard {
    /// See [`Source::linear`].
    pub index: Index,
    pub spread: u32,
    pub limit: Limit,
    /// For a `Room`: the regions that it is in, and the bytes accessed.
    pub regions: SmallVec<[Region; 2]>,
    pub reach: u32,
    /// It matters only if the invariant branch that leads to this block goes that way.
    pub within: Option<Block>,
}

#[derive(Default)]
pub struct Assumptions {
    /// The outcomes of comparisons.
    pub truths: SecondaryMap<Value, Option<bool>>,
    pub guards: Vec<Guard>,
    /// For each block, the nearest one at or above it that only an invariant branch leads to.
    pub within: SecondaryMap<Block, Option<Block>>,
    minds_branches: bool,
}

impl Assumptions {
    /// Assumes the usual outcomes. Gives the kernel with them too, whose values and instructions keep their names.
    /// If rows `are_fixed`, no outcome of a comparison of the id with a constant is usual.
    pub fn of_outcomes(source: &Source, are_fixed: bool) -> (Assumptions, Function) {
        let (func, mut assumptions, mut fast) = (source.func, Assumptions::default(), source.func.clone());
        assumptions.minds_branches = minds_branches(source);
        let mut branches: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
        for &block in source.nest.loops.order.iter().filter(|&&block| func[block].edges.len() == 2) {
            conjuncts(source, block).into_iter().for_each(|test| branches[test] = Some(block));
        }
        for &block in &source.nest.loops.order {
            assumptions.enter(source, block);
            for &inst in &func[block].insts {
                let (data, Some(result)) = (&func[inst], func.results(inst).next()) else { continue };
                if are_fixed && tests_id_alone(source, data) {
                    continue;
                } else if is_comparison(data) {
                    assumptions.assume_outcome(source, &mut fast, inst, block, branches[result]);
                } else if data.opcode == Select
                    && let Some(truth) = assumptions.truth(source, data.args[0])
                {
                    fast.alias(result, fast.resolve(data.args[2 - usize::from(truth)]));
                }
            }
        }
        drop_replaced(&mut fast);
        (assumptions, fast)
    }

    /// Assumes the bounds that the test for the box has left, where guards can show them.
    pub fn add_bounds(&mut self, source: &Source, shapes: &Shapes, accesses: &Accesses) -> SecondaryMap<Inst, Proof> {
        let (func, nest, mut proofs) = (source.func, &source.nest, SecondaryMap::new());
        // The depth in loops of the nearest test above each block that goes both ways, but the same for all lanes.
        let mut tested: SecondaryMap<Block, Option<u32>> = SecondaryMap::new();
        for &block in &nest.loops.order {
            let inherited = nest.dominators.parent(block).and_then(|parent| tested[parent]);
            tested[block] = if follows_counter_test(source, block) { Some(nest.loops.depth(block)) } else { inherited };
            self.enter(source, block);
            // Such a test keeps a loop within range, as at a padded border. The loop checks that when it starts.
            if tested[block].is_some_and(|depth| depth < nest.loops.depth(block)) {
                continue;
            }
            for &inst in func[block].insts.iter().filter(|&&inst| !source.is_hoisted(inst)) {
                let Some(address) = &source.addresses[inst] else { continue };
                // A load under a mask needs none if the lanes that are off are in range too.
                let is_enough = shapes.keeps_lanes(block) || func[inst].opcode != RegionLoad || tested[block].is_some();
                let Some(Address { bounds: all, .. }) = Address::of_invocation(func, &func[inst]) else { continue };
                let own = if func[inst].flags.has(IN_RANGE) && is_enough { &[][..] } else { &all };
                let bounds: Vec<Bound> = own.iter().cloned().chain(accesses.overhang(source, inst)).collect();
                if !bounds.is_empty() && (shapes.keeps_lanes(block) || own.len() == all.len()) {
                    proofs[inst] = self.prove(source, address, &bounds, block);
                }
            }
        }
        proofs
    }

    fn enter(&mut self, source: &Source, block: Block) {
        let above = source.nest.dominators.parent(block).and_then(|parent| self.within[parent]);
        self.within[block] = self.deciding_test(source, block).map_or(above, |_| Some(block));
    }

    /// The outcome of a test, if it follows from what is known.
    fn truth(&self, source: &Source, test: Value) -> Option<bool> {
        self.truth_within(source, test, MAX_TEST_DEPTH)
    }

    fn truth_within(&self, source: &Source, test: Value, depth: u32) -> Option<bool> {
        if let Some(truth) = self.truths[test] {
            return Some(truth);
        }
        let data = connective(source, test)?;
        let [x, y] = [0, 1].map(|index| self.truth_within(source, data.args[index], depth.checked_sub(1)?));
        let decisive = Some(data.opcode == Bor);
        if x == decisive || y == decisive { decisive } else { x.and(y) }
    }

    /// The test that alone leads to `block` and the truth that it then has, if invariants and assumptions decide it.
    pub fn deciding_test(&self, source: &Source, block: Block) -> Option<(Value, bool)> {
        let (func, loops) = (source.func, &source.nest.loops);
        let &[pred] = source.nest.cfg.preds(block) else { return None };
        let test = *func[func.terminator(pred.block)].args.first()?;
        // A block after a loop may run with no lanes though its branch was not taken.
        let is_direct = loops.innermost(pred.block) == loops.innermost(block);
        let (truth, is_decided) = (pred.index == 0, self.is_decided(source, test, block, MAX_TEST_DEPTH));
        (is_direct && is_decided && self.truth(source, test) != Some(truth)).then_some((test, truth))
    }

    fn is_decided(&self, source: &Source, test: Value, block: Block, depth: u32) -> bool {
        let decided = |&arg: &Value| depth > 0 && self.is_decided(source, arg, block, depth - 1);
        source.loops_left(test, block).next().is_none()
            && (source.is_invariant[test]
                || self.truths[test].is_some()
                || connective(source, test).is_some_and(|data| data.args.iter().all(decided)))
    }

    fn assume_outcome(
        &mut self,
        source: &Source,
        fast: &mut Function,
        inst: Inst,
        block: Block,
        branch: Option<Block>,
    ) -> Option<()> {
        let (data, result) = (&source.func[inst], source.func.result(inst));
        let swaps = source.is_invariant[data.args[0]] && !source.is_invariant[result];
        let (x, limit) = (data.args[usize::from(swaps)], data.args[usize::from(!swaps)]);
        let index = source.linear(fast, &[(x, 1)], block).filter(|_| source.is_invariant[limit])?;
        let is_worthwhile = match source.is_invariant[result] {
            true => branch.is_some_and(|branch| repeats_row_test(source, data, branch, self.minds_branches)),
            false => source.stride(&index) != Some(0),
        };
        if !is_worthwhile {
            return None;
        }
        let holding = match data.opcode {
            Smin => IntCC::Sle,
            Smax => IntCC::Sge,
            Umin => IntCC::Ule,
            Umax => IntCC::Uge,
            _ => {
                let cond = if swaps { data.imm.int_cc().swapped() } else { data.imm.int_cc() };
                let truth = likely_outcome(source, x, cond, limit, branch)?;
                self.truths[result] = Some(truth);
                if truth { cond } else { cond.inverse() }
            }
        };
        match self.truths[result] {
            Some(truth) => make_constant(fast, result, truth.into()),
            None => fast.alias(result, fast.resolve(x)),
        }
        let (limit, within) = (Limit::Compare(holding, limit), self.within[block]);
        // An invariant is computed before any branch, and other blocks may use it.
        let within = if source.is_invariant[result] { None } else { within };
        self.add(Guard { index, spread: 0, limit, regions: SmallVec::new(), reach: 0, within });
        Some(())
    }

    fn prove(&mut self, source: &Source, address: &Address, bounds: &[Bound], block: Block) -> Proof {
        if matches!(source.region(address), RegionData::Private { .. }) || source.always_hold(address, bounds, block) {
            // The body sees that for itself.
            return Proof::None;
        }
        let Some(guards) = bounds.iter().map(|it| self.guard_for(source, it, block)).collect::<Option<Vec<_>>>() else {
            return Proof::None;
        };
        let proof = guards.iter().map(|&(_, proof)| proof).min().unwrap_or_default();
        guards.into_iter().for_each(|(guard, _)| self.add(guard));
        proof
    }

    fn guard_for(&self, source: &Source, bound: &Bound, block: Block) -> Option<(Guard, Proof)> {
        let (func, regions, within) = (source.func, smallvec![bound.region], self.within[block]);
        let guard = |index, shift| {
            let limit = Limit::Room { scale: bound.scale, shift };
            Guard { index, spread: 0, limit, regions, reach: bound.reach, within }
        };
        if let Some(mut index) = source.linear(func, &bound.terms, block) {
            index.constant = index.constant.wrapping_add(bound.constant as u32);
            return Some((guard(index, 0), Proof::AllLanes));
        }
        let (&[(index, 1)], 0) = (&bound.terms[..], bound.constant) else { return None };
        if let Some(&[x, amount]) = func.args_of(index, Ushr)
            && source.loops_left(index, block).next().is_none()
            && let (Some(index), Some(amount)) = (source.linear(func, &[(x, 1)], block), func.constant(amount))
        {
            return Some((guard(index, amount as u32 % 32), Proof::AllLanes));
        }
        let greatest = source.facts.get(func, index).unsigned(I32).1;
        // A table may well be shorter than its index's range, but seldom if that is all of a byte or a half.
        let is_table = greatest < SMALL_TABLE && (greatest + 1).is_power_of_two();
        is_table.then(|| (guard(Index { constant: greatest as u32, ..Index::default() }, 0), Proof::ActiveLanes))
    }

    /// Neighbouring elements of one region share a guard, and so do the same elements of several regions.
    fn add(&mut self, new: Guard) {
        let distance = |old: &Guard| new.index.constant.wrapping_sub(old.index.constant) as i32;
        let is_alike = |old: &&mut Guard| {
            (&old.index.terms, old.limit, old.within) == (&new.index.terms, new.limit, new.within)
                && distance(old).unsigned_abs() < 1 << 20
                && (old.regions == new.regions || (distance(old), old.spread, old.reach) == (0, 0, new.reach))
        };
        let Some(old) = self.guards.iter_mut().rev().take(32).find(is_alike) else { return self.guards.push(new) };
        let (distance, lower) = (distance(old), distance(old).min(0));
        old.spread = old.spread.max(distance.max(0) as u32).saturating_add(lower.unsigned_abs());
        (old.index.constant, old.reach) = (old.index.constant.wrapping_add(lower as u32), old.reach.max(new.reach));
        old.regions.extend(new.regions.first().copied().filter(|region| !old.regions.contains(region)));
    }
}

fn is_comparison(data: &InstData) -> bool {
    matches!(data.opcode, Icmp | Smin | Smax | Umin | Umax) && data.ty == I32
}

/// Whether an instruction compares the lanes' id with a constant.
pub fn tests_id_alone(source: &Source, data: &InstData) -> bool {
    let is_id = |term: &Term| source.builtin(term.value) == Some(Builtin::LocalX);
    is_comparison(data)
        && source.func.constant(data.args[1]).is_some()
        && matches!(&Index::of(source.func, data.args[0]).terms[..], [only] if is_id(only))
}

/// The tests that `&&` and `||` join into the one that ends a block.
pub fn conjuncts(source: &Source, block: Block) -> SmallVec<[Value; 4]> {
    let mut tests: SmallVec<[Value; 4]> = source.func[source.func.terminator(block)].args.iter().copied().collect();
    for _ in 0..1 << MAX_TEST_DEPTH {
        let Some(at) = tests.iter().position(|&test| connective(source, test).is_some()) else { break };
        let joined = connective(source, tests.swap_remove(at));
        tests.extend(joined.into_iter().flat_map(|data| data.args.iter().copied()));
    }
    tests
}

/// Whether only one way of a test of a loop's counter leads to `block`, in the same loop.
fn follows_counter_test(source: &Source, block: Block) -> bool {
    let (func, loops) = (source.func, &source.nest.loops);
    let &[pred] = source.nest.cfg.preds(block) else { return false };
    let counts = |&arg: &Value| {
        let index = if source.is_invariant[arg] { None } else { source.linear(func, &[(arg, 1)], block) };
        index.is_some_and(|index| source.stride(&index) == Some(0))
    };
    let tests_counter = |test| func.args_of(test, Icmp).is_some_and(|args| args.iter().any(counts));
    loops.innermost(pred.block) == loops.innermost(block)
        && conjuncts(source, pred.block).into_iter().any(tests_counter)
}

/// Whether a branch round a load or store would cost more than its test. It would part the fields of a window, and keep
/// a narrow load from widening.
fn minds_branches(source: &Source) -> bool {
    source.insts().any(|(block, inst)| {
        let Some(address) = source.addresses[inst].as_deref() else { return false };
        let stride = source.linear(source.func, &address.terms, block).and_then(|index| source.stride(&index));
        address.size < 4 || stride.is_some_and(|stride| stride.unsigned_abs() > address.size)
    })
}

/// Whether the kernel asks if the row lies within a limit where that is costly: in a loop, as for the rows of a tile,
/// or where it `minds_branches`.
fn repeats_row_test(source: &Source, test: &InstData, branch: Block, minds_branches: bool) -> bool {
    let is_row = |value| matches!(source.builtin(value), Some(Builtin::LocalY | Builtin::LocalZ));
    (minds_branches || source.nest.loops.depth(branch) > 0)
        && test.opcode == Icmp
        && matches!(test.imm.int_cc().unsigned(), IntCC::Ult | IntCC::Uge)
        && source.func.constant(test.args[1]).is_none()
        && Index::of(source.func, test.args[0]).terms.iter().any(|term| is_row(term.value))
}

/// Whether `x` is also compared the other way with a lower limit, as at the two ends of a short row.
fn is_far_border(source: &Source, x: Value, cond: IntCC, limit: i64) -> bool {
    let (func, is_below) = (source.func, |cond: IntCC| matches!(cond.unsigned(), IntCC::Ult | IntCC::Ule));
    source.insts().map(|(_, inst)| &func[inst]).filter(|data| data.opcode == Icmp && data.args[0] == x).any(|data| {
        let is_lower = func.constant(data.args[1]).is_some_and(|other| I32.signed(other) < limit);
        is_lower && is_below(data.imm.int_cc()) != is_below(cond)
    })
}

/// The outcome of `x cond limit` for most invocations, unless the comparison ends a loop.
fn likely_outcome(source: &Source, x: Value, cond: IntCC, limit: Value, branch: Option<Block>) -> Option<bool> {
    let (func, loops) = (source.func, &source.nest.loops);
    let edges = branch.map_or(&[][..], |block| &func[block].edges);
    let leaves_loop =
        |block| loops.innermost(block).is_some_and(|this| edges.iter().any(|edge| !loops.contains(this, edge.block)));
    let small = func.constant(limit).map(|limit| I32.signed(limit)).filter(|limit| limit.unsigned_abs() <= BORDER);
    let is_border = small.is_some_and(|limit| !is_far_border(source, x, cond, limit));
    // Only a test that is the whole of a branch's says which way leaves.
    let is_whole = branch.is_some_and(|block| connective(source, func[func.terminator(block)].args[0]).is_none());
    let idle = edges.iter().position(|edge| is_whole && only_returns(source, edge.block));
    Some(match (cond.unsigned(), idle) {
        _ if branch.is_some_and(leaves_loop) => return None,
        (IntCC::Eq | IntCC::Ne, _) => cond == IntCC::Ne,
        (below, _) if is_border => !matches!(below, IntCC::Ult | IntCC::Ule),
        (_, Some(idle)) => idle == 1,
        (below, _) => matches!(below, IntCC::Ult | IntCC::Ule),
    })
}

/// The instruction that makes `test` of two others.
fn connective<'a>(source: &Source<'a>, test: Value) -> Option<&'a InstData> {
    source.func.def(test).filter(|data| matches!(data.opcode, Band | Bor) && source.is_bool[test])
}
