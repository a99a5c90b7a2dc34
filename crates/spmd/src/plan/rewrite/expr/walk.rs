//! Lists, rewrites and evaluates the parts of an expression, each once and without recursion.

use alloc::vec;
use alloc::vec::Vec;

use lanelift_ir::IntCC;
use lanelift_ir::Opcode::*;
use lanelift_ir::ordered::{BTreeMap, BTreeSet};
use smallvec::SmallVec;

use super::{Expr, Graph, Literal, Node, Op};

/// What is to stand for some expressions. A rewrite adds what it has made of the others.
pub type Mapping = BTreeMap<Expr, Expr>;

impl Graph {
    /// The parts of `roots`, operands first. Those that `is_end` are listed, but not looked into.
    pub fn parts(&self, roots: &[Expr], is_end: impl Fn(Expr) -> bool) -> BTreeSet<Expr> {
        let (mut parts, mut pending) = (BTreeSet::new(), roots.to_vec());
        while let Some(expr) = pending.pop() {
            if parts.insert(expr) && !is_end(expr) {
                pending.extend(self[expr].node.operands());
            }
        }
        parts
    }

    /// The parts without operands that are not fixed, and those that `is_end`.
    pub fn leaves(&self, roots: &[Expr], is_end: impl Fn(Expr) -> bool) -> Vec<Expr> {
        let is_leaf = |&part: &Expr| is_end(part) || !self.is_fixed(part) && self[part].node.operands().is_empty();
        self.parts(roots, &is_end).into_iter().filter(is_leaf).collect()
    }

    /// Rebuilds `root` from the bottom. `change` gets each part as it was and as it is now, and may replace it.
    pub fn transform(
        &mut self,
        root: Expr,
        mapping: &mut Mapping,
        mut change: impl FnMut(&mut Graph, &Mapping, Expr, Expr) -> Expr,
    ) -> Expr {
        for old in self.parts(&[root], |part| mapping.contains_key(&part)) {
            if mapping.contains_key(&old) {
                continue;
            }
            self.loc = self[old].loc;
            let new = match self[old].node.clone() {
                node if node.operands().iter().all(|operand| mapping[operand] == *operand) => old,
                Node::Sum(sum) => {
                    let parts: SmallVec<[_; 4]> = sum.terms.iter().map(|(term, by)| (mapping[term], *by)).collect();
                    self.linear(&parts, sum.constant)
                }
                Node::Op(op) => {
                    self.apply(Op { args: op.args.iter().map(|arg| mapping[arg]).collect(), ..op }, self[old].ty)
                }
                Node::Value(_) | Node::Variable(_) => old,
            };
            let new = change(self, mapping, old, new);
            mapping.insert(old, new);
        }
        mapping[&root]
    }

    pub fn substitute(&mut self, root: Expr, mapping: &mut Mapping) -> Expr {
        self.transform(root, mapping, |_, _, _, new| new)
    }

    /// Also folds the tests and minima that `known` decides. Each replacement must be within the range of what it
    /// replaces, wherever the result is used.
    pub fn substitute_given(&mut self, root: Expr, mapping: &mut Mapping, known: &[Literal]) -> Expr {
        self.transform(root, mapping, |graph, mapping, old, new| {
            let Some(op) = graph.op_of(old).cloned() else { return new };
            if matches!(op.opcode, Umin | Smin) && op.ty == lanelift_ir::types::I32 {
                let cond = if op.opcode == Umin { IntCC::Ult } else { IntCC::Slt };
                let is_least = |&[x, limit]: &[Expr; 2]| {
                    let (new_x, high) = (mapping[&x], graph[x].range.high);
                    let is_near =
                        |other| graph.distance(new_x, other) == Some(1) || graph.is_at_most(cond, new_x, high, other);
                    graph.bounded_by(cond, mapping[&limit], true, known).any(is_near)
                };
                let orders = [[op.args[0], op.args[1]], [op.args[1], op.args[0]]];
                return orders.into_iter().find(is_least).map_or(new, |[x, _]| mapping[&x]);
            }
            let outcome = [true, false].into_iter().find(|&holds| graph.follows(Literal { test: new, holds }, known));
            match outcome {
                Some(holds) if graph.constant(new).is_none() => graph.bits(graph[new].ty, holds.into()),
                _ => new,
            }
        })
    }

    pub fn substitute_literals(&mut self, literals: &[Literal], mapping: &mut Mapping) -> Vec<Literal> {
        let substitute = |&literal: &Literal| {
            let truth = self.truth(literal);
            let truth = self.substitute(truth, mapping);
            self.literal(truth)
        };
        let substituted: Vec<_> = literals.iter().map(substitute).collect();
        self.conjuncts(&substituted)
    }

    /// Makes the global ids follow the local ones that `mapping` replaces.
    pub fn map_global_ids(&mut self, mapping: &mut Mapping) {
        for axis in self.axes.into_iter().filter(|axis| axis.size > 1) {
            if let Some(&local) = mapping.get(&axis.local) {
                mapping.insert(axis.global, self.linear(&[(axis.group, axis.size), (local, 1)], 0));
            }
        }
    }
}

/// Computes some expressions again and again, from numbers for their inputs.
pub struct Evaluator {
    steps: Vec<Expr>,
}

impl Evaluator {
    /// `None` if `roots` depend on more than `inputs`.
    pub fn new(graph: &Graph, roots: &[Expr], inputs: &[Expr]) -> Option<Evaluator> {
        let parts = graph.parts(roots, |part| inputs.contains(&part));
        let steps: Vec<_> = parts.into_iter().filter(|part| !inputs.contains(part)).collect();
        let is_known = |&step: &Expr| match &graph[step].node {
            Node::Op(op) => graph.constant(step).is_some() || op.opcode.has(lanelift_ir::Props::LANEWISE),
            node => matches!(node, Node::Sum(_)),
        };
        steps.iter().all(is_known).then_some(Evaluator { steps })
    }

    /// Each step takes one unit of `fuel`.
    pub fn run(&self, graph: &Graph, numbers: &mut Numbers, fuel: &mut u32) -> Option<()> {
        *fuel = fuel.checked_sub(self.steps.len() as u32 + 1)?;
        for &step in &self.steps {
            numbers[step] = match &graph[step].node {
                _ if let Some(bits) = graph.constant(step) => bits,
                Node::Sum(sum) => {
                    let add = |total: u32, &(term, by): &(Expr, u32)| {
                        total.wrapping_add(by.wrapping_mul(numbers[term] as u32))
                    };
                    sum.terms.iter().fold(sum.constant, add).into()
                }
                Node::Op(op) => {
                    graph.compute(op, &op.args.iter().map(|&arg| numbers[arg]).collect::<SmallVec<[_; 3]>>())?
                }
                _ => return None,
            };
        }
        Some(())
    }
}

/// A number for each expression that a graph had when this was made.
pub struct Numbers(Vec<u64>);

impl Numbers {
    pub fn new(graph: &Graph) -> Numbers {
        Numbers(vec![0; graph.infos.len()])
    }

    pub fn satisfy(&self, literals: &[Literal]) -> bool {
        literals.iter().all(|literal| (self[literal.test] != 0) == literal.holds)
    }
}

impl core::ops::Index<Expr> for Numbers {
    type Output = u64;
    fn index(&self, expr: Expr) -> &u64 {
        &self.0[expr.0 as usize]
    }
}

impl core::ops::IndexMut<Expr> for Numbers {
    fn index_mut(&mut self, expr: Expr) -> &mut u64 {
        &mut self.0[expr.0 as usize]
    }
}
