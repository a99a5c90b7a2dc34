//! Walks a kernel, and writes expressions out as instructions in place of some of its own.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::{BTreeMap, BTreeSet};
use lanelift_ir::types::I32;
use lanelift_ir::{Args, Block, Builder, Function, InstData, Opcode, Props, Value};

use super::expr::{Expr, Graph, Node, Op, Sum};
use super::model::Model;

/// How deep the branches around loads may nest.
const MAX_BRANCH_DEPTH: u32 = 24;
/// The most expressions that are written out for one instruction of the kernel, on average.
const MAX_GROWTH: usize = 48;

/// What becomes of a value.
pub enum Choice {
    /// It stays, and from now on is this.
    Keep(Expr),
    Replace(Expr),
    /// It stays, and stands for nothing.
    Ignore,
}

pub struct Rebuilder<'a> {
    pub model: &'a mut Model,
    homes: SecondaryMap<Value, Block>,
    /// The latest value of each expression, and the block that it was made for.
    values: BTreeMap<Expr, (Value, Block)>,
    /// The expressions in the order of their values, so that those within a branch can be forgotten after it.
    made: Vec<Expr>,
    /// The block of the model that instructions are being made for.
    block: Block,
    depth: u32,
    room: usize,
}

impl<'a> Rebuilder<'a> {
    pub fn new(func: &Function, model: &'a mut Model) -> Rebuilder<'a> {
        let (homes, room) = (model.nest.homes(func), (func.layout_insts().count() + 64) * MAX_GROWTH);
        Rebuilder { model, homes, values: BTreeMap::new(), made: Vec::new(), block: func.entry(), depth: 0, room }
    }

    /// Says what a variable is, all through the kernel.
    pub fn define(&mut self, variable: Expr, value: Value) {
        self.values.insert(variable, (value, self.block));
    }

    /// Writes out the expression that `values` has for each of its keys, which may be newer than the model.
    pub fn replace(self, func: &mut Function, values: &BTreeMap<Value, Expr>) -> Option<()> {
        self.run(func, |rebuilder, value, _| match values.get(&value) {
            Some(&expr) => Choice::Replace(expr),
            None if rebuilder.model.has(value) => Choice::Keep(rebuilder.model.exprs[value]),
            None => Choice::Ignore,
        })
    }

    /// Asks `choose` about each value, given its instruction. After `None` the function is of no use.
    pub fn run(
        mut self,
        func: &mut Function,
        mut choose: impl FnMut(&mut Rebuilder, Value, Option<&InstData>) -> Choice,
    ) -> Option<()> {
        let mut renamed = BTreeMap::new();
        for block in self.model.nest.dominators.preorder.clone() {
            self.block = block;
            let (insts, edges) = (take(&mut func[block].insts), take(&mut func[block].edges));
            let b = Builder::new(func, block);
            for param in b.params(block) {
                match choose(&mut self, param, None) {
                    Choice::Keep(expr) => self.record(expr, param),
                    Choice::Replace(expr) => _ = renamed.insert(param, self.emit(&b, expr)?),
                    Choice::Ignore => {}
                }
            }
            for inst in insts {
                let (data, results) = (b.read(|func| func[inst].clone()), b.results(inst));
                let [result] = results[..] else {
                    b.edit(|func| func[b.block()].insts.push(inst));
                    continue;
                };
                match choose(&mut self, result, Some(&data)) {
                    Choice::Keep(expr) => {
                        b.edit(|func| func[b.block()].insts.push(inst));
                        self.record(expr, result);
                    }
                    Choice::Ignore => b.edit(|func| func[b.block()].insts.push(inst)),
                    Choice::Replace(expr) => {
                        b.set_loc(b.read(|func| func.loc(inst)));
                        let value = self.emit(&b, expr)?;
                        b.edit(|func| func.alias(result, value));
                    }
                }
            }
            b.edit(|func| func[b.block()].edges = edges);
        }
        func.resolve_aliases();
        if !renamed.is_empty() {
            for block in func.layout.clone() {
                func.rename_uses(block, |func, value| renamed.get(&value).map_or(value, |&new| func.resolve(new)));
            }
        }
        Some(())
    }

    /// A value for `expr` that can be used here.
    pub fn available(&self, expr: Expr) -> Option<Value> {
        let (value, home) = match self.model.graph[expr].node {
            Node::Value(value) => (value, self.homes[value]),
            _ => *self.values.get(&expr)?,
        };
        self.model.nest.dominators.dominates(home, self.block).then_some(value)
    }

    fn record(&mut self, expr: Expr, value: Value) {
        if self.available(expr).is_none() {
            self.values.insert(expr, (value, self.block));
            self.made.push(expr);
        }
    }

    /// Writes out what is missing of `root`.
    pub fn emit(&mut self, b: &Builder, root: Expr) -> Option<Value> {
        let (mut missing, mut pending) = (BTreeSet::new(), alloc::vec![root]);
        while let Some(expr) = pending.pop() {
            if self.available(expr).is_none() && missing.insert(expr) {
                let operands = self.model.graph[expr].node.operands();
                pending.extend(if self.needs_branch(expr) { &operands[..1] } else { &operands });
            }
        }
        self.room = self.room.checked_sub(missing.len())?;
        let loc = b.loc();
        for expr in missing {
            let info = &self.model.graph[expr];
            b.set_loc(if info.inputs.memory && info.loc != 0 { info.loc } else { loc });
            let value = match info.node.clone() {
                Node::Sum(sum) => self.emit_sum(b, sum)?,
                Node::Op(op) if self.needs_branch(expr) => self.emit_branch(b, &op)?,
                Node::Op(mut op) => {
                    // Idioms that later passes look for have the fixed operand last.
                    if op.opcode.has(Props::COMMUTES) {
                        lanelift_ir::ordered::sort_few(&mut op.args[..2], |arg| self.model.graph.is_fixed(arg));
                    }
                    let args = op.args.iter().map(|&arg| self.available(arg)).collect::<Option<Args>>()?;
                    emit_op(b, &op, args)
                }
                Node::Value(_) | Node::Variable(_) => return None,
            };
            self.record(expr, value);
        }
        b.set_loc(loc);
        self.available(root)
    }

    fn needs_branch(&self, expr: Expr) -> bool {
        let graph = &self.model.graph;
        let reads = |&side: &Expr| graph[side].inputs.memory;
        graph.op_of(expr).is_some_and(|op| op.opcode == Opcode::Select && op.args[1..].iter().any(reads))
    }

    fn emit_branch(&mut self, b: &Builder, select: &Op) -> Option<Value> {
        if self.depth == MAX_BRANCH_DEPTH {
            return None;
        }
        let (sides, join) = ([(); 2].map(|()| b.new_block(&[])), b.new_block(&[select.ty]));
        b.brif(self.available(select.args[0])?, sides[0], sides[1]);
        self.depth += 1;
        for (side, &expr) in sides.into_iter().zip(&select.args[1..]) {
            b.switch_to(side);
            let before = self.made.len();
            b.jump(join, &[self.emit(b, expr)?]);
            self.made.drain(before..).for_each(|expr| _ = self.values.remove(&expr));
        }
        self.depth -= 1;
        b.switch_to(join);
        Some(b.param(join, 0))
    }

    /// Adds first what changes least, so that it can be computed ahead.
    fn emit_sum(&mut self, b: &Builder, mut sum: Sum) -> Option<Value> {
        let graph: &mut Graph = &mut self.model.graph;
        let rank = |term| (graph[term].inputs.opaque || graph[term].inputs.memory, graph[term].inputs.invocation);
        lanelift_ir::ordered::sort_few(&mut sum.terms, |(term, factor)| {
            (rank(term), !graph.is_fixed(term), (factor as i32) < 0)
        });
        let mut total = None;
        for (term, factor) in sum.terms {
            let value = self.available(term)?;
            let times = |factor: u32| match factor {
                1 => value,
                _ if factor.is_power_of_two() => b.ishl(value, factor.ilog2()),
                _ => b.imul(value, factor),
            };
            total = Some(match total {
                None => times(factor),
                Some(total) if (factor as i32) < 0 => b.isub(total, times(factor.wrapping_neg())),
                Some(total) => b.iadd(total, times(factor)),
            });
        }
        Some(match total {
            None => b.bits(I32, sum.constant.into()),
            Some(total) if sum.constant == 0 => total,
            Some(total) => b.iadd(total, sum.constant),
        })
    }
}

fn emit_op(b: &Builder, op: &Op, args: Args) -> Value {
    let power = args.get(1).and_then(|&by| b.constant(by)).filter(|by| by.is_power_of_two());
    match (op.opcode, power) {
        (Opcode::Udiv, Some(by)) => b.ushr(args[0], by.ilog2()),
        (Opcode::Urem, Some(by)) => b.band(args[0], by - 1),
        _ => b.value(InstData { opcode: op.opcode, ty: op.ty, flags: op.flags, args, imm: op.imm }),
    }
}

/// Whether an instruction is of the kinds that expressions have rules for, and so may differ from its expression.
pub fn is_arithmetic(data: &InstData) -> bool {
    data.is_pure() && data.ty.is_int() && !matches!(data.opcode, Opcode::Select | Opcode::IndexOffset | Opcode::Iconst)
}
