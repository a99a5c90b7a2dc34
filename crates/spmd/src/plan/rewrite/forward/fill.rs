//! Works out which invocation stores each element of a workgroup array, and in which iteration, by trying them all.

use alloc::vec::Vec;

use lanelift_ir::types::I32;
use lanelift_ir::{Block, Function, Inst, Loop};

use crate::plan::rewrite::expr::{Evaluator, Expr, Graph, Literal, Mapping, Numbers, Range, Sum, gcd};
use crate::plan::rewrite::model::{Model, common_prefix, either};
use crate::plan::rewrite::radix::{Radix, Span};

/// The most loops around a store, within those around its barrier.
const MAX_LOOPS: usize = 3;

/// The stores that have one index, and the elements that they reach.
pub struct Fill {
    /// What an element then holds. It depends on the storing invocation only through the terms of the index, and
    /// through `derived`.
    pub value: Expr,
    /// Local ids and counters, from the terms of the index.
    pub derived: Mapping,
    pub radix: Radix,
    /// In order.
    pub elements: Vec<u32>,
    /// At run time an element may be left as it was. `value` is then zero.
    pub is_partial: bool,
}

/// A loop whose iterations the local ids decide.
struct Level {
    /// The parameters that they decide too, with their first and their next values.
    carried: Vec<[Expr; 3]>,
    repeats: Vec<Literal>,
    start: Evaluator,
    next: Evaluator,
}

/// Calls a function for each invocation and iteration.
struct Enumeration<'a> {
    graph: &'a Graph,
    levels: &'a [Level],
    numbers: Numbers,
    fuel: &'a mut u32,
}

impl Enumeration<'_> {
    fn run(&mut self, depth: usize, visit: &mut dyn FnMut(&mut Numbers, &mut u32) -> Option<()>) -> Option<()> {
        let Some(level) = self.levels.get(depth) else { return visit(&mut self.numbers, self.fuel) };
        level.start.run(self.graph, &mut self.numbers, self.fuel)?;
        let mut state: Vec<_> = level.carried.iter().map(|&[_, start, _]| self.numbers[start]).collect();
        loop {
            level.carried.iter().zip(&state).for_each(|(&[param, ..], &number)| self.numbers[param] = number);
            self.run(depth + 1, visit)?;
            level.next.run(self.graph, &mut self.numbers, self.fuel)?;
            if !self.numbers.satisfy(&level.repeats) {
                return Some(());
            }
            level.carried.iter().zip(&mut state).for_each(|(&[.., next], number)| *number = self.numbers[next]);
        }
    }
}

impl Level {
    /// Adds the loop's counters to `inputs`.
    fn of(func: &Function, model: &mut Model, this: Loop, inputs: &mut Vec<Expr>) -> Option<Level> {
        let (repeats, mut carried) = (model.repeats(func, this), model.carried(func, this));
        let graph = &model.graph;
        carried.retain(|&[param, start, next]| {
            graph[param].ty == I32 && Evaluator::new(graph, &[start, next], &[&inputs[..], &[param]].concat()).is_some()
        });
        let start = Evaluator::new(graph, &carried.iter().map(|it| it[1]).collect::<Vec<_>>(), inputs)?;
        inputs.extend(carried.iter().map(|it| it[0]));
        let roots: Vec<_> = carried.iter().map(|it| it[2]).chain(repeats.iter().map(|it| it.test)).collect();
        Some(Level { next: Evaluator::new(graph, &roots, inputs)?, carried, repeats, start })
    }
}

impl Fill {
    /// `stores` are in order, in one loop, and before `barrier`. `None` if one may be out of range.
    pub fn new(
        func: &Function,
        model: &mut Model,
        stores: &[(Block, Inst)],
        barrier: Block,
        bytes: u32,
        fuel: &mut u32,
    ) -> Option<Fill> {
        let (index, limits) = model.element(func, stores[0].1, bytes)?;
        let nest = &model.nest.loops;
        let loops: Vec<_> = nest.enclosing(stores[0].0).take_while(|&this| !nest.contains(this, barrier)).collect();
        if loops.len() > MAX_LOOPS {
            return None;
        }
        let axes: Vec<_> = model.graph.axes.into_iter().filter(|axis| axis.size > 1).collect();
        let mut inputs: Vec<_> = axes.iter().map(|axis| axis.local).collect();
        let levels: Vec<_> =
            loops.iter().rev().map(|&this| Level::of(func, model, this, &mut inputs)).collect::<Option<_>>()?;
        let (value, conditions, is_partial) = stored_value(func, model, stores, barrier, &inputs);

        let (graph, sum) = (&model.graph, model.graph.sum_of(index));
        let tests = conditions.iter().chain(&limits).map(|literal| literal.test);
        let evaluator = Evaluator::new(graph, &tests.chain([index]).collect::<Vec<_>>(), &inputs)?;
        let watched: Vec<_> = sum.terms.iter().map(|term| term.0).chain(inputs.iter().copied()).collect();
        let (mut samples, mut elements) = (Samples { watched, numbers: Vec::new() }, Vec::new());
        let mut enumeration = Enumeration { graph, levels: &levels, numbers: Numbers::new(graph), fuel };
        for mut invocation in 0..axes.iter().map(|axis| u64::from(axis.size)).product() {
            for axis in &axes {
                enumeration.numbers[axis.local] = invocation % u64::from(axis.size);
                invocation /= u64::from(axis.size);
            }
            enumeration.run(0, &mut |numbers, fuel| {
                evaluator.run(graph, numbers, fuel)?;
                if !numbers.satisfy(&conditions) {
                    return Some(());
                }
                samples.numbers.extend(samples.watched.iter().map(|&expr| numbers[expr] as u32));
                elements.push(numbers[index] as u32);
                (numbers.satisfy(&limits) && numbers[index] < (bytes / func[stores[0].1].ty.bytes()).into())
                    .then_some(())
            })?;
        }
        elements.sort_unstable();
        elements.dedup();
        let radix = Radix::new(&sum, |term| samples.span(term))?;
        let derive = |&input: &Expr| Some((input, samples.derive(&mut model.graph, input, &sum)?));
        let derived = inputs.iter().filter_map(derive).collect();
        Some(Fill { value, derived, radix, elements, is_partial })
    }
}

/// What the stores leave in their element, the conditions that `inputs` decide, and whether it may be left alone
/// though those are right.
fn stored_value(
    func: &Function,
    model: &mut Model,
    stores: &[(Block, Inst)],
    barrier: Block,
    inputs: &[Expr],
) -> (Expr, Vec<Literal>, bool) {
    let paths: Vec<_> = stores.iter().map(|&(block, _)| model.paths[block].clone()).collect();
    let (common, graph) = (common_prefix(&paths), &mut model.graph);
    let (given, mut shared) = (graph.conjuncts(&model.paths[barrier]), graph.conjuncts(&paths[0][..common]));
    shared.retain(|literal| !given.contains(literal));
    let (decided, undecided): (Vec<_>, Vec<_>) =
        shared.into_iter().partition(|literal| Evaluator::new(graph, &[literal.test], inputs).is_some());
    let is_covered = either(graph, paths.clone()).len() == common;
    let zero = graph.bits(func[stores[0].1].ty, 0);
    let mut value = zero;
    for (at, (&(_, store), path)) in stores.iter().zip(&paths).enumerate() {
        let test = graph.all(&path[common..]);
        let stored = model.exprs[func[store].args[0]];
        // Where some store is certain, the first needs no test: it counts only if no other runs.
        value = if at == 0 && is_covered { stored } else { graph.select(test, stored, value) };
    }
    let test = graph.all(&undecided);
    (graph.select(test, value, zero), decided, !is_covered || !undecided.is_empty())
}

/// What some expressions were at each store.
struct Samples {
    watched: Vec<Expr>,
    numbers: Vec<u32>,
}

impl Samples {
    fn of(&self, expr: Expr) -> impl Iterator<Item = u32> {
        let column = self.watched.iter().position(|&own| own == expr).expect("it is watched");
        self.numbers.iter().copied().skip(column).step_by(self.watched.len())
    }

    fn span(&self, expr: Expr) -> Span {
        let (low, high) = (self.of(expr).min().unwrap_or(0), self.of(expr).max().unwrap_or(0));
        let step = self.of(expr).fold(0, |step, number| gcd(number - low, step));
        Span { range: Range { low: low.into(), high: high.into() }, step }
    }

    /// `input` as a constant plus those terms of `index` that are its digits, if it always was that.
    fn derive(&self, graph: &mut Graph, input: Expr, index: &Sum) -> Option<Expr> {
        let digits = index.terms.iter().map(|&(term, _)| (term, graph.digit(term)));
        let digits: Vec<_> =
            digits.filter(|(_, digit)| digit.number == input).map(|(term, digit)| (term, digit.divisor)).collect();
        let mut rests: Vec<_> = self.of(input).collect();
        for &(term, weight) in &digits {
            rests
                .iter_mut()
                .zip(self.of(term))
                .for_each(|(rest, digit)| *rest = rest.wrapping_sub(digit.wrapping_mul(weight)));
        }
        let rest = rests.first().copied().filter(|&first| rests.iter().all(|&rest| rest == first))?;
        Some(graph.unjoined(&digits, rest))
    }
}
