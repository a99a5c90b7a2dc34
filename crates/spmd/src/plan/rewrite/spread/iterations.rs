//! Makes an invocation of each iteration of a loop that has all of a kernel's effects and carries only a counter.

use alloc::vec::Vec;

use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Block, Builder, Edge, Function, IntCC, Loop, Opcode};
use lanelift_opt::loops::before_terminator;

use super::independent::accesses;
use super::{Share, is_buffer_access, stores};
use crate::plan::rewrite::exit::assume;
use crate::plan::rewrite::expr::{Expr, Graph, Literal, Mapping, Range};
use crate::plan::rewrite::model::{Model, unwritten};
use crate::plan::rewrite::{GREATEST_IDS, Rewritten};

/// The loop goes on only while `word`, which rises with the counter, is below `limit`.
#[derive(Clone, Copy)]
struct Bound {
    cond: IntCC,
    word: Expr,
    limit: Expr,
    /// What `word` gains in an iteration.
    step: u32,
}

struct Counted {
    this: Loop,
    counter: Expr,
    start: Expr,
    step: u32,
    bounds: Vec<Bound>,
}

pub fn run(old: &Rewritten, axis: usize) -> Option<Rewritten> {
    let mut func = old.func.clone();
    let nest = lanelift_opt::loops::Nest::new(&mut func);
    let has_store = |&block: &Block| func[block].insts.iter().any(|&inst| func[inst].opcode == Opcode::RegionStore);
    if func.layout.iter().filter(|block| has_store(block)).any(|&block| nest.loops.depth(block) == 0) {
        return None;
    }
    let mut model = Model::new(&mut func, GREATEST_IDS, &[])?;
    let count = Counted::of(&func, &mut model)?.most_trips(&mut model.graph)?;
    Share::both(&func, axis, count).find_map(|share| spread(old, share))
}

fn spread(old: &Rewritten, share: Share) -> Option<Rewritten> {
    let mut func = old.func.clone();
    let mut model = Model::new(&mut func, share.greatest_ids(), &unwritten(&old.func))?;
    let (counted, elements) = (Counted::of(&func, &mut model)?, share.elements(&mut model.graph));
    let graph = &mut model.graph;
    if counted.most_trips(graph) != Some(share.count) {
        return None;
    }
    let trip = graph.variable(I32, Range::up_to((share.count - 1).into()));
    let counter = graph.linear(&[(counted.start, 1), (trip, counted.step)], 0);
    let (tests, guards) = counted.entry_tests(&func, &mut model, trip)?;

    // An index suits this share if the iteration's number is gone from it, once it has the new id.
    let (mut general, mut by_trip) = (Mapping::new(), Mapping::from([(counted.counter, counter)]));
    let first = model.graph.linear(&[(elements.id, 1), (trip, elements.step.wrapping_neg())], 0);
    let mut from_first = Mapping::from([(elements.id, first)]);
    let mut generalise = |graph: &mut Graph, expr| {
        let expr = graph.substitute(expr, &mut by_trip);
        let expr = elements.generalise(graph, expr, &mut general);
        graph.substitute(expr, &mut from_first)
    };
    let insts: Vec<_> = model.insts(&func).collect();
    let accesses = accesses(&func, &mut model, &insts, &mut generalise)?;
    let mut new = old.with(Function::default(), "with an invocation for each iteration");
    // A load before the loop would now follow the stores of other iterations.
    let loops = &model.nest.loops;
    let early = insts.iter().filter(|&&(block, _)| !loops.contains(counted.this, block));
    let early: Vec<_> = early.filter_map(|&(_, inst)| Some(func[inst].imm.region_access()?.region)).collect();
    elements.require_independence(&mut model.graph, &accesses, |[read, _]| !early.contains(&read), &mut new)?;

    let (entry, back) = (model.nest.entry(counted.this), model.nest.back_edge(counted.this));
    assume(&mut func, &mut model, &guards);
    // These two only hold places: the rewrite makes them from the expressions that they are given.
    let (start, runs) = before_terminator(&mut func, entry.block, |b| (b.ineg(b.bits(I32, 0)), b.ineg(b.bits(I8, 0))));
    for stand_in in [start, runs] {
        let zero = func.def(stand_in)?.args[0];
        model.exprs[zero] = model.graph.bits(func.ty(zero), 0);
    }
    (model.exprs[start], model.exprs[runs]) = (counted.counter, model.graph.all(&tests));
    let (mut ids, number) = elements.old_ids(&mut model.graph);
    ids.insert(trip, number);
    let body = Edge::new(entry.edge(&func).block, &[start]);
    func[entry.block].insts.pop();
    let b = Builder::new(&mut func, entry.block);
    let idle = b.new_block(&[]);
    b.brif(runs, body, idle);
    b.switch_to(idle);
    b.return_(&[]);
    *back.edge_mut(&mut func) = idle.into();
    elements.rewrite(&mut func, &mut model, &[start, runs], |graph, expr| {
        let expr = generalise(graph, expr);
        graph.substitute(expr, &mut ids)
    })?;
    new.func = func;
    Some(new)
}

impl Counted {
    fn of(func: &Function, model: &mut Model) -> Option<Counted> {
        let (stores, loops) = (stores(func, model), &model.nest.loops);
        let this = loops.enclosing(stores.first()?.0).last()?;
        let [[counter, start, next]] = model.carried(func, this)[..] else { return None };
        if !stores.iter().all(|&(block, _)| loops.contains(this, block)) || model.graph[counter].ty != I32 {
            return None;
        }
        let step = model.graph.distance(next, counter).filter(|&step| step > 0)? as u32;
        let mut bounds = Vec::new();
        for literal in model.repeats(func, this) {
            let graph = &mut model.graph;
            let (cond, word, limit) = graph.less(literal.test).filter(|_| literal.holds)?;
            let mut rest = graph.sum_of(word);
            let (factor, rest) = (rest.take(counter), graph.sum(rest));
            if factor as i32 <= 0 || [start, rest, limit].iter().any(|&it| graph[it].inputs.opaque) {
                return None;
            }
            bounds.push(Bound { cond, word, limit, step: factor.checked_mul(step)? });
        }
        Some(Counted { this, counter, start, step, bounds })
    }

    /// A bound's word in the iteration numbered `trip`.
    fn word(&self, graph: &mut Graph, bound: Bound, trip: Expr) -> Expr {
        let counter = graph.linear(&[(self.start, 1), (trip, self.step)], 0);
        graph.substitute(bound.word, &mut Mapping::from([(self.counter, counter)]))
    }

    /// The iterations that a limit allows at most, if it says, and whether it always allows just so many.
    fn trips(&self, graph: &mut Graph, bound: Bound, limit: Expr) -> Option<(u32, bool)> {
        let zero = graph.number(0);
        let first = self.word(graph, bound, zero);
        let (room, is_exact) = match graph.distance(limit, first) {
            Some(gap) => (u32::try_from(gap).ok()?, true),
            None => (
                graph
                    .constant(limit)
                    .filter(|_| graph.is_not_negative(limit) && graph.is_not_negative(first))?
                    .checked_sub(graph[first].range.low)? as u32,
                false,
            ),
        };
        Some((room.div_ceil(bound.step).checked_add(1)?, is_exact))
    }

    fn most_trips(&self, graph: &mut Graph) -> Option<u32> {
        let limits: Vec<_> =
            self.bounds.iter().flat_map(|&bound| bound.limits(graph).map(move |it| (bound, it))).collect();
        limits.into_iter().filter_map(|(bound, limit)| Some(self.trips(graph, bound, limit)?.0)).min()
    }

    /// The conditions under which the iteration numbered `trip` has any effect, and the tests before the loop that
    /// those make needless.
    fn entry_tests(&self, func: &Function, model: &mut Model, trip: Expr) -> Option<(Vec<Literal>, Vec<Literal>)> {
        let (loops, mut idle, mut effects) = (&model.nest.loops, Vec::new(), Vec::new());
        for (block, inst) in model.insts(func) {
            if func[inst].opcode == Opcode::RegionStore {
                effects.push(model.graph.conjuncts(&model.paths[block]));
            } else if !loops.contains(self.this, block)
                && (is_buffer_access(func, &func[inst]) || loops.depth(block) > 0)
            {
                idle.extend(model.graph.conjuncts(&model.paths[block]));
            }
        }
        let graph = &mut model.graph;
        let given = graph.conjuncts(&model.paths[loops[self.this].header]);
        let (before, before_first) = (graph.plus(trip, u32::MAX), graph.number(u32::MAX));
        let (mut tests, mut guards) = (Vec::new(), Vec::new());
        for &bound in &self.bounds {
            let below = |graph: &mut Graph, word, limit| {
                let test = graph.compare(bound.cond, word, limit);
                graph.literal(test)
            };
            // A `break` comes before the effects of its iteration. The test at the end is for the next.
            let own = below(graph, bound.word, bound.limit);
            let is_break = effects.iter().all(|known| graph.follows(own, known));
            let word = self.word(graph, bound, if is_break { trip } else { before });
            let never_wraps = |graph: &Graph, word| {
                graph.exact_range(&graph.sum_of(word)).is_some()
                    && (!bound.cond.is_signed() || graph.is_not_negative(word))
            };
            if !never_wraps(graph, word) {
                return None;
            }
            let first = self.word(graph, bound, before_first);
            let guard = below(graph, first, bound.limit);
            let mut is_open = false;
            for limit in bound.limits(graph) {
                let is_exact = self.trips(graph, bound, limit).is_some_and(|(_, is_exact)| is_exact);
                if !(is_exact && never_wraps(graph, limit)) {
                    is_open = true;
                    tests.push(below(graph, word, limit));
                }
            }
            if is_open && !is_break && !graph.follows(guard, &given) {
                return None;
            }
            if !is_break && given.contains(&guard) && !idle.contains(&guard) {
                guards.push(guard);
            }
        }
        Some((tests, guards))
    }
}

impl Bound {
    /// The limit, or the two that it is the lesser of.
    fn limits(self, graph: &Graph) -> impl Iterator<Item = Expr> + use<> {
        let least = if self.cond.is_signed() { Opcode::Smin } else { Opcode::Umin };
        graph.operands_of(self.limit, least).map_or(alloc::vec![self.limit], Vec::from).into_iter()
    }
}
