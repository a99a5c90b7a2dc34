//! Loops: their canonical form, their counters, and the passes over them.

mod copy;
mod hoist;
mod induction;
mod repeat;
mod rotate;
mod sums;
mod unroll;

use alloc::vec::Vec;

use lanelift_ir::cfg::{Cfg, Dominators, Loops, Pred};
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Args, Block, Builder, Controls, Function, IntCC, Loop, Opcode, Value};
use smallvec::SmallVec;

pub use copy::Copier;
pub(crate) use hoist::{HOIST, hoist};
pub(crate) use induction::{COUNT_DOWN, reduce_inductions};
pub(crate) use repeat::{REPEAT, repeat_bodies};
pub(crate) use rotate::{ROTATE, rotate};
pub(crate) use sums::{LONG_SUMS, shorten_sums};
pub(crate) use unroll::{Keep, UNROLL, unroll};

/// The flow of a function whose loops are canonical: each is entered by one jump, from its *preheader*, and
/// repeated by one edge, from a *latch* that lies in no inner loop.
pub struct Nest {
    /// Predecessors and order.
    pub cfg: Cfg,
    /// The dominator tree.
    pub dominators: Dominators,
    /// The loops.
    pub loops: Loops,
}

/// A parameter of a loop's header that each iteration adds `step` to. The step may itself vary.
#[derive(Clone, Copy, Debug)]
pub struct Induction {
    /// The parameter.
    pub param: Value,
    /// Its first value.
    pub start: Value,
    /// What is added.
    pub step: Value,
    /// Its value in the next iteration.
    pub next: Value,
}

/// A latch that repeats its loop only while `induction.next cond limit`. The limit may itself vary.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    /// The induction variable whose next value is compared.
    pub induction: Induction,
    /// The condition under which the loop repeats.
    pub cond: IntCC,
    /// The other operand of the comparison.
    pub limit: Value,
}

impl Nest {
    /// Whether to keep more values alive so that a loop runs faster. In small code their spills would cost too much.
    fn is_worth_registers(&self, func: &Function, this: Loop, controls: &Controls) -> bool {
        controls.wants_speed() || self.loops[this].is_innermost && !func[self.loops[this].header].cold
    }

    /// Adds the blocks that make every loop canonical, and analyses the result.
    pub fn new(func: &mut Function) -> Nest {
        Nest::with_cfg(func, Cfg::new(func))
    }

    /// Like [`Nest::new`], but returns `None` quickly for a function with no cycle.
    pub fn canonical(func: &mut Function) -> Option<Nest> {
        let cfg = Cfg::new(func);
        let has_back_edge = |&block: &Block| {
            cfg.preds(block).last().is_some_and(|pred| cfg.position(pred.block) >= cfg.position(block))
        };
        cfg.order.iter().any(has_back_edge).then(|| Nest::with_cfg(func, cfg))
    }

    fn with_cfg(func: &mut Function, cfg: Cfg) -> Nest {
        func.layout.retain(|&block| cfg.is_reachable(block));
        let nest = Nest::analyse(func, cfg);
        let block_count = func.layout.len();
        for (this, data) in &nest.loops.all {
            let preds = nest.cfg.preds(data.header).iter().copied();
            let (back, entering): (SmallVec<[Pred; 2]>, SmallVec<[Pred; 2]>) =
                preds.partition(|pred| nest.loops.contains(this, pred.block));
            if !matches!(entering[..], [only] if func[only.block].edges.len() == 1) {
                merge_edges(func, &entering, data.header);
            }
            if !matches!(back[..], [only] if nest.loops.innermost(only.block) == Some(this)) {
                merge_edges(func, &back, data.header);
            }
        }
        if func.layout.len() == block_count { nest } else { Nest::analyse(func, Cfg::new(func)) }
    }

    fn analyse(func: &Function, cfg: Cfg) -> Nest {
        let dominators = Dominators::new(func, &cfg);
        Nest { loops: Loops::new(func, &cfg, &dominators), cfg, dominators }
    }

    /// The edge that enters a loop.
    pub fn entry(&self, this: Loop) -> Pred {
        self.cfg.preds(self.loops[this].header)[0]
    }

    /// The edge that repeats a loop.
    pub fn back_edge(&self, this: Loop) -> Pred {
        self.cfg.preds(self.loops[this].header)[1]
    }

    /// The edges that leave a loop.
    pub fn exits(&self, func: &Function, this: Loop) -> impl Iterator<Item = Pred> {
        let edges = |&block: &Block| (0..func[block].edges.len() as u32).map(move |index| Pred { block, index });
        self.loops
            .blocks(this)
            .iter()
            .flat_map(edges)
            .filter(move |pred| !self.loops.contains(this, pred.edge(func).block))
    }

    /// Header parameter number `index`, if it is an induction.
    pub fn induction(&self, func: &Function, this: Loop, index: usize) -> Option<Induction> {
        let (param, next) = (func[self.loops[this].header].params[index], self.back_edge(this).edge(func).args[index]);
        let step = match *func.args_of(next, Opcode::Iadd)? {
            [first, step] | [step, first] if first == param => step,
            _ => return None,
        };
        Some(Induction { param, start: self.entry(this).edge(func).args[index], step, next })
    }

    /// The comparison that must hold for the latch to repeat the loop.
    pub fn latch_test(&self, func: &Function, this: Loop) -> Option<(IntCC, Value, Value)> {
        edge_test(func, self.back_edge(this))
    }

    /// The loop's counter, if it has one.
    pub fn counter(&self, func: &Function, this: Loop) -> Option<Counter> {
        let (cond, x, y) = self.latch_test(func, this)?;
        let mut inductions =
            (0..func[self.loops[this].header].params.len()).filter_map(|index| self.induction(func, this, index));
        inductions.find_map(|induction| match induction.next {
            next if next == x => Some(Counter { induction, cond, limit: y }),
            next if next == y => Some(Counter { induction, cond: cond.swapped(), limit: x }),
            _ => None,
        })
    }

    /// The block that defines each value.
    pub fn homes(&self, func: &Function) -> SecondaryMap<Value, Block> {
        let mut def_blocks = SecondaryMap::with_default(func.entry());
        def_blocks.resize(func.value_count());
        for &block in &self.cfg.order {
            let results = func[block].insts.iter().flat_map(|&inst| func.results(inst));
            results.chain(func[block].params.iter().copied()).for_each(|value| def_blocks[value] = block);
        }
        def_blocks
    }
}

/// The comparison that holds when an edge is taken.
fn edge_test(func: &Function, edge: Pred) -> Option<(IntCC, Value, Value)> {
    let branch = &func[func.terminator(edge.block)];
    let test =
        func.def(*branch.args.first()?).filter(|test| test.opcode == Opcode::Icmp && branch.opcode == Opcode::Brif)?;
    let cond = if edge.index == 0 { test.imm.int_cc() } else { test.imm.int_cc().inverse() };
    Some((cond, test.args[0], test.args[1]))
}

/// Sends `edges` to `target` through one new block.
fn merge_edges(func: &mut Function, edges: &[Pred], target: Block) {
    let block = func.add_block();
    func[block].cold = func[target].cold;
    let given: SmallVec<[Args; 2]> = edges.iter().map(|pred| core::mem::take(&mut pred.edge_mut(func).args)).collect();
    let mut args = given[0].clone();
    // A value that all edges agree on needs no parameter, which would hide that a counter starts from a constant.
    for (index, arg) in args.iter_mut().enumerate() {
        if given.iter().any(|own| own[index] != *arg) {
            *arg = func.add_param(block, func.ty(*arg));
            edges.iter().zip(&given).for_each(|(pred, own)| pred.edge_mut(func).args.push(own[index]));
        }
    }
    edges.iter().for_each(|pred| pred.edge_mut(func).block = block);
    Builder::new(func, block).jump(target, &args);
}

/// Gives an exit a block of its own if it passes on a vector that nothing else needs, which can then be made after the
/// loop. Says whether there was one.
pub fn open_exits(func: &mut Function, nest: &Nest) -> bool {
    let passes_vectors = |exit: &Pred| exit.edge(func).args.iter().any(|&arg| func.ty(arg).is_vector());
    let innermost = nest.loops.all.iter().filter(|(_, data)| data.is_innermost && !func[data.header].cold);
    let mut exits: Vec<Pred> = innermost.flat_map(|(this, _)| nest.exits(func, this)).filter(passes_vectors).collect();
    if exits.is_empty() {
        return false;
    }
    let uses = func.use_counts();
    let is_last_value = |&arg: &Value| {
        uses[arg] == 1 && func.def(arg).is_some_and(|it| it.ty.is_vector() && it.is_pure() && !it.args.is_empty())
    };
    exits.retain(|exit| exit.edge(func).args.iter().any(is_last_value));
    exits.iter().for_each(|&exit| merge_edges(func, &[exit], exit.edge(func).block));
    !exits.is_empty()
}

/// Runs `build` with a builder that stands before the block's terminator.
pub fn before_terminator<R>(func: &mut Function, block: Block, build: impl FnOnce(&Builder) -> R) -> R {
    let terminator = func[block].insts.pop().expect("a block ends in a terminator");
    let built = build(&Builder::new(func, block));
    func[block].insts.push(terminator);
    built
}
