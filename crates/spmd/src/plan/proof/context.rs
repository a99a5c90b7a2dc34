//! The conditions that hold in each block, since branches on the way there tested them.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::cfg::Pred;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Builtin, Flags, Imm, IntCC, Value};

use crate::analysis::{Index, Source};

/// The most conditions in one context, and in one test.
const MAX_CONDITIONS: usize = 32;
const MAX_CONJUNCTS: usize = 16;
/// The fewest instructions of a kernel whose test is thorough.
const MIN_THOROUGH: usize = 200;

/// The number of the last condition of a chain. With none, nothing is known.
pub type Context = Option<usize>;

#[expect(clippy::large_enum_variant, reason = "most claims are comparisons")]
pub enum Claim {
    /// A value that is the same for the whole call is true, or is not.
    Truth(Value, bool),
    /// `subject + rest` has this relation to a value. Only the terms of `subject` vary within a call.
    Compare { subject: Index, rest: Index, cond: IntCC, other: Value },
}

pub struct Condition {
    pub claim: Claim,
    pub before: Context,
    sources: u32,
}

pub struct Contexts<'a> {
    source: &'a Source<'a>,
    pub conditions: Vec<Condition>,
    pub of_block: SecondaryMap<Block, Context>,
    /// What each value depends on, one bit for each axis and some for all else. With none, it is the same integer for
    /// the whole call.
    pub sources: SecondaryMap<Value, u32>,
    /// The kernel is long enough to pay for a test that finds out which of its branches a box takes.
    pub is_thorough: bool,
}

/// A bit for a value that is not an id. Values that share one only make for fewer proofs.
pub fn own_bit(value: Value) -> u32 {
    8 << (value.as_u32() % 29)
}

impl<'a> Contexts<'a> {
    pub fn new(source: &'a Source<'a>) -> Contexts<'a> {
        let (func, nest) = (source.func, &source.nest);
        let (of_block, sources) = Default::default();
        let is_thorough = source.insts().count() >= MIN_THOROUGH;
        let mut contexts = Contexts { source, conditions: Vec::new(), of_block, sources, is_thorough };
        for &block in &nest.loops.order {
            contexts.of_block[block] = match *nest.cfg.preds(block) {
                [only] => contexts.on_edge(only),
                _ => nest.dominators.parent(block).and_then(|parent| contexts.of_block[parent]),
            };
            let counter = nest.loops.headed_by(block).and_then(|this| nest.counter(func, this));
            let of_counter = counter.map_or(0, |counter| own_bit(counter.induction.param));
            func[block].params.iter().for_each(|&param| contexts.sources[param] = own_bit(param) | of_counter);
            for &inst in &func[block].insts {
                let data = &func[inst];
                let of_args = data.args.iter().fold(0, |all, &arg| all | contexts.sources[arg]);
                let is_fixed_load = source.addresses[inst].as_deref().is_some_and(|address| {
                    address.terms.is_empty()
                        && (source.region(address).is_read_only() || data.flags.has(Flags::READONLY))
                });
                for result in func.results(inst) {
                    use Builtin::*;
                    contexts.sources[result] = match data.imm {
                        Imm::Builtin(GlobalX | LocalX | GroupX) => 1,
                        Imm::Builtin(GlobalY | LocalY | GroupY) => 2,
                        Imm::Builtin(GlobalZ | LocalZ | GroupZ) => 4,
                        Imm::Builtin(LocalIndex) => 7,
                        Imm::Builtin(crate::prepare::FIELD) => own_bit(result),
                        // Floats may round differently where they are computed again.
                        _ if data.ty.is_float() => own_bit(result),
                        _ if data.is_pure() && func.results(inst).len() == 1 || is_fixed_load => of_args,
                        _ => own_bit(result),
                    };
                }
            }
        }
        contexts
    }

    /// What holds when an edge is taken.
    pub fn on_edge(&mut self, pred: Pred) -> Context {
        let branch = &self.source.func[self.source.func.terminator(pred.block)];
        let context = self.of_block[pred.block];
        if branch.opcode == Brif { self.assuming(context, branch.args[0], pred.index == 0) } else { context }
    }

    pub fn assuming(&mut self, mut context: Context, test: Value, truth: bool) -> Context {
        let mut pending = alloc::vec![test];
        for _ in 0..MAX_CONJUNCTS * 2 {
            let Some(test) = pending.pop().filter(|_| self.chain(context).count() < MAX_CONDITIONS) else { break };
            match self.source.func.def(test) {
                _ if self.sources[test] == 0 => context = self.add(context, Claim::Truth(test, truth), 0),
                Some(data) if data.opcode == if truth { Band } else { Bor } => {
                    pending.extend(&data.args);
                }
                Some(data) if data.opcode == Icmp && data.ty == I32 => {
                    let cond = if truth { data.imm.int_cc() } else { data.imm.int_cc().inverse() };
                    context = self.comparing(context, data.args[0], cond, data.args[1]);
                    context = self.comparing(context, data.args[1], cond.swapped(), data.args[0]);
                }
                _ => {}
            }
        }
        context
    }

    fn comparing(&mut self, context: Context, x: Value, cond: IntCC, other: Value) -> Context {
        let (subject, rest) = self.parts(Index::of(self.source.func, x));
        let is_upper_limit = matches!(cond.unsigned(), IntCC::Ult | IntCC::Ule);
        if subject.terms.is_empty() || self.sources[other] != 0 && !is_upper_limit && !self.is_thorough {
            return context;
        }
        self.add(context, Claim::Compare { subject, rest, cond, other }, self.sources[x])
    }

    /// The terms that vary within a call, and the rest.
    pub fn parts(&self, index: Index) -> (Index, Index) {
        let (varying, fixed) = index.terms.into_iter().partition(|term| self.sources[term.value] != 0);
        (Index { terms: varying, constant: 0 }, Index { terms: fixed, constant: index.constant })
    }

    fn add(&mut self, before: Context, claim: Claim, sources: u32) -> Context {
        self.conditions.push(Condition { claim, before, sources });
        Some(self.conditions.len() - 1)
    }

    /// The numbers of a context's conditions, last first.
    pub fn chain(&self, context: Context) -> impl Iterator<Item = usize> {
        core::iter::successors(context, |&number| self.conditions[number].before)
    }

    /// The context without those last conditions that say nothing of `value`.
    pub fn relevant(&self, context: Context, value: Value) -> Context {
        self.chain(context).find(|&number| self.conditions[number].sources & self.sources[value] != 0)
    }
}
