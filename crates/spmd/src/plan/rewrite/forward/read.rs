//! Turns a read of a workgroup array into what was stored at its index.

use alloc::vec::Vec;

use lanelift_ir::types::I32;
use lanelift_ir::{IntCC, Type};

use super::fill::Fill;
use crate::plan::rewrite::expr::{Evaluator, Expr, Graph, Literal, Mapping, Numbers, Range};

/// The most choices of ids and counters that are tried for one read.
const MAX_CASES: u64 = 1 << 13;
/// The most fills that one read may choose among.
const MAX_ARMS: usize = 9;

/// An array as it is at a barrier.
pub struct Tile {
    pub fills: Vec<Fill>,
    /// For each element, the fill that reaches it.
    pub owners: Vec<Option<usize>>,
    /// An element that no fill reaches is zero, or else anything.
    pub is_fresh: bool,
}

pub struct Read {
    pub ty: Type,
    pub index: Expr,
    /// Unless these are right, the read is out of range whatever `index` is.
    pub limits: Vec<Literal>,
    /// What is known where it runs.
    pub known: Vec<Literal>,
}

/// The cases in which a read meets one fill.
struct Arm {
    fill: usize,
    cases: u32,
    /// What the ids and counters of the index are in those cases.
    ranges: Vec<(Expr, Range)>,
}

/// What the cases of a read come to.
#[derive(Default)]
struct Survey {
    arms: Vec<Arm>,
    /// In some case no fill is met.
    may_miss: bool,
}

impl Tile {
    /// What the read gives. `is_shared` tells the leaves that are the same for the writer and the reader.
    pub fn value(
        &self,
        graph: &mut Graph,
        read: &Read,
        is_shared: &dyn Fn(&Graph, Expr) -> bool,
        fuel: &mut u32,
    ) -> Option<Expr> {
        let Survey { mut arms, may_miss } = self.survey(graph, read, fuel)?;
        if arms.len() > MAX_ARMS {
            return None;
        }
        arms.sort_unstable_by_key(|arm| (core::cmp::Reverse(arm.cases), arm.fill));
        let values: Vec<_> =
            arms.iter().map(|arm| self.arm_value(graph, read, arm, is_shared)).collect::<Option<_>>()?;
        // A halo is seldom written as the middle is, but one of the values may serve for several arms.
        let mut best = (graph.bits(read.ty, 0), Vec::from_iter(0..arms.len()));
        for &usual in values.iter().filter(|_| !may_miss) {
            let is_other =
                |&at: &usize| values[at] != usual && !self.agree(graph, read, &arms[at], [values[at], usual]);
            let others: Vec<_> = (0..arms.len()).filter(is_other).collect();
            if others.len() < best.1.len() {
                best = (usual, others);
            }
            if best.1.is_empty() {
                break;
            }
        }
        let (mut value, others) = best;
        for at in others {
            let test = self.meets(graph, read, &arms[at])?;
            value = graph.select(test, values[at], value);
        }
        Some(value)
    }

    /// `None` if the read may see what an earlier fill has left.
    fn survey(&self, graph: &Graph, read: &Read, fuel: &mut u32) -> Option<Survey> {
        let mut roots: Vec<_> = read.limits.iter().map(|literal| literal.test).chain([read.index]).collect();
        // What comes from memory is tried at each number that it can be.
        let is_data = |part| {
            graph[part].inputs.memory && graph[part].range.high < MAX_CASES && graph.sum_of(part).factor_of(part) == 1
        };
        let inputs = graph.leaves(&[read.index], is_data);
        let count = |&input: &Expr| (graph[input].range.high - graph[input].range.low).saturating_add(1);
        let cases = inputs.iter().map(count).fold(1, u64::saturating_mul);
        let mut known = read.known.clone();
        known.retain(|literal| Evaluator::new(graph, &[literal.test], &inputs).is_some());
        roots.extend(known.iter().map(|literal| literal.test));
        let are_words = inputs.iter().all(|&input| graph[input].ty == I32);
        let (true, Some(evaluator)) = (cases <= MAX_CASES, Evaluator::new(graph, &roots, &inputs)) else {
            let arms = (0..self.fills.len()).map(|fill| Arm { fill, cases: 0, ranges: Vec::new() }).collect();
            return (self.is_fresh || self.owners.iter().all(Option::is_some))
                .then_some(Survey { arms, may_miss: true });
        };
        if let Some(survey) = self.survey_by_range(graph, read) {
            return Some(survey);
        }
        let (mut survey, mut numbers) = (Survey::default(), Numbers::new(graph));
        for mut case in 0..cases {
            for input in &inputs {
                numbers[*input] = graph[*input].range.low + case % count(input);
                case /= count(input);
            }
            evaluator.run(graph, &mut numbers, fuel)?;
            if !numbers.satisfy(&known) {
                continue;
            }
            let owner = self.owners.get(numbers[read.index] as usize).filter(|_| numbers.satisfy(&read.limits));
            match owner {
                Some(&Some(fill)) => {
                    let seen = |&input: &Expr| (input, Range { low: numbers[input], high: numbers[input] });
                    survey.add(fill, inputs.iter().filter(|_| are_words).map(seen));
                }
                Some(None) if !self.is_fresh => return None,
                _ => survey.may_miss = true,
            }
        }
        Some(survey)
    }

    /// The quick way, for a read whose whole range belongs to one fill.
    fn survey_by_range(&self, graph: &Graph, read: &Read) -> Option<Survey> {
        let Range { low, high } = graph[read.index].range;
        let owners = self.owners.get(low as usize..=high as usize).filter(|_| read.limits.is_empty())?;
        let fill = owners[0].filter(|_| owners.iter().all(|&owner| owner == owners[0]))?;
        Some(Survey { arms: alloc::vec![Arm { fill, cases: 1, ranges: Vec::new() }], may_miss: false })
    }

    fn arm_value(
        &self,
        graph: &mut Graph,
        read: &Read,
        arm: &Arm,
        is_shared: &dyn Fn(&Graph, Expr) -> bool,
    ) -> Option<Expr> {
        // Digits come apart only where ranges show that nothing carries.
        let (mut narrowed, mut restored) = arm.narrowed(graph, false);
        let (fill, index) = (&self.fills[arm.fill], graph.substitute(read.index, &mut narrowed));
        let (mut writer, _) = fill.radix.solve(graph, index);
        writer.values_mut().for_each(|term| *term = graph.substitute(*term, &mut restored));
        for (&input, &sum) in &fill.derived {
            let sum = graph.sum_of(sum);
            let parts: Vec<_> = sum.terms.iter().map(|(term, weight)| (writer[term], *weight)).collect();
            writer.insert(input, graph.linear(&parts, sum.constant));
        }
        graph.map_global_ids(&mut writer);
        let leaves = graph.leaves(&[fill.value], |part| writer.contains_key(&part));
        if !leaves.iter().all(|leaf| writer.contains_key(leaf) || is_shared(graph, *leaf)) {
            return None;
        }
        Some(graph.substitute_given(fill.value, &mut writer, &read.known))
    }

    /// Whether the read meets the arm's fill. `None` if that has gaps which are not those between digits.
    fn meets(&self, graph: &mut Graph, read: &Read, arm: &Arm) -> Option<Expr> {
        let Fill { radix, elements, .. } = &self.fills[arm.fill];
        let (first, last) = (elements[0], elements[elements.len() - 1]);
        let mut conditions = read.limits.clone();
        let (beyond_first, length) = (graph.plus(read.index, first.wrapping_neg()), graph.number(last - first + 1));
        let is_within = graph.compare(IntCC::Ult, beyond_first, length);
        conditions.push(graph.literal(is_within));
        if elements.len() as u32 <= last - first {
            if (first..=last).filter(|&element| radix.reaches(element)).count() != elements.len() {
                return None;
            }
            conditions.extend(radix.solve(graph, read.index).1);
        }
        Some(graph.all(&conditions))
    }

    /// Whether two values are the same in the cases of an arm.
    fn agree(&self, graph: &mut Graph, read: &Read, arm: &Arm, values: [Expr; 2]) -> bool {
        let mappings = [Some(arm.narrowed(graph, true).0), self.by_element(graph, read, arm)];
        mappings.into_iter().flatten().any(|mut mapping| {
            graph.map_global_ids(&mut mapping);
            let known = graph.substitute_literals(&read.known, &mut mapping.clone());
            let [first, second] = values.map(|value| graph.substitute_given(value, &mut mapping, &known));
            first == second
        })
    }

    /// Writes one input of the index in terms of the element that is read, whose range is that of the arm's fill.
    fn by_element(&self, graph: &mut Graph, read: &Read, arm: &Arm) -> Option<Mapping> {
        let (index, elements) = (graph.sum_of(read.index), &self.fills[arm.fill].elements);
        let &(input, _) = arm.ranges.iter().find(|&&(input, _)| index.factor_of(input) == 1)?;
        let element = graph.variable(I32, Range { low: elements[0].into(), high: elements[elements.len() - 1].into() });
        let solved = graph.linear(&[(element, 1), (read.index, u32::MAX), (input, 1)], 0);
        let is_solved = !graph.leaves(&[solved], |part| part == input).contains(&input);
        is_solved.then(|| [(input, solved)].into_iter().collect())
    }
}

impl Arm {
    /// Variables with the arm's ranges for the ids and counters, and the way back. If it `uses_constants` for
    /// those that have one value, there is none for them.
    fn narrowed(&self, graph: &mut Graph, uses_constants: bool) -> (Mapping, Mapping) {
        let (mut narrowed, mut restored) = (Mapping::new(), Mapping::new());
        for &(input, range) in &self.ranges {
            if range.low == range.high && uses_constants {
                narrowed.insert(input, graph.number(range.low as u32));
            } else if range != graph[input].range {
                let variable = graph.variable(I32, range);
                narrowed.insert(input, variable);
                restored.insert(variable, input);
            }
        }
        (narrowed, restored)
    }
}

impl Survey {
    fn add(&mut self, fill: usize, seen: impl Iterator<Item = (Expr, Range)>) {
        match self.arms.iter_mut().find(|arm| arm.fill == fill) {
            Some(arm) => {
                arm.cases += 1;
                arm.ranges.iter_mut().zip(seen).for_each(|(own, (_, range))| own.1 = own.1.or(range));
            }
            None => self.arms.push(Arm { fill, cases: 1, ranges: seen.collect() }),
        }
    }
}
