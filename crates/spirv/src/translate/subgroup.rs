//! Subgroup operations.

use alloc::vec::Vec;

use lanelift_ir::cfg::{Cfg, Dominators, Loops};
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Args, Block, Builder, Builtin, Cluster, Edge, FloatCC, Function, IntCC, ReduceOp, Value};
use spirv::{GroupOperation, Op, Scope};

use super::integer::low_bits;
use super::{Class, Translator};
use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure, invalid};

/// This invocation's number in its subgroup.
pub fn lane(b: &Builder) -> Value {
    within_subgroup(b, b.builtin(Builtin::LocalIndex))
}

fn within_subgroup(b: &Builder, number: Value) -> Value {
    b.band(number, b.isub(b.builtin(Builtin::SubgroupSize), 1))
}

/// The ballot with the bits `start..end`.
pub fn lanes_between(b: &Builder, start: Value, end: Value) -> Args {
    let below = |limit, word: u32| low_bits(b, b.usub_sat(limit, 32 * word));
    (0..4).map(|word| b.band(below(end, word), b.bnot(below(start, word)))).collect()
}

impl<'m> Translator<'_, 'm> {
    pub(super) fn subgroup(&mut self, inst: &Instruction<'m>) -> Result<Option<Args>> {
        // The extensions' instructions are the core ones without a scope.
        let (op, skipped) = match inst.op {
            Op::SubgroupBallotKHR => (Op::GroupNonUniformBallot, 0),
            Op::SubgroupFirstInvocationKHR => (Op::GroupNonUniformBroadcastFirst, 0),
            Op::SubgroupReadInvocationKHR => (Op::GroupNonUniformBroadcast, 0),
            Op::SubgroupAllKHR => (Op::GroupNonUniformAll, 0),
            Op::SubgroupAnyKHR => (Op::GroupNonUniformAny, 0),
            Op::SubgroupAllEqualKHR => (Op::GroupNonUniformAllEqual, 0),
            op if op == Op::GroupNonUniformRotateKHR
                || (Op::GroupNonUniformElect..=Op::GroupNonUniformQuadSwap).contains(&op) =>
            {
                ensure!(
                    self.globals.integer(inst.operand(0)?)? == Scope::Subgroup as u32,
                    "the scope must be Subgroup"
                );
                (op, 1)
            }
            _ => return Ok(None),
        };
        self.note_convergence()?;
        let inst = &Instruction { op, operands: &inst.operands[skipped..], ..*inst };
        match (reduction(op), op) {
            (Some((how, class)), _) => self.reduce(inst, how, class),
            (_, Op::GroupNonUniformBallot) => {
                let test = self.scalar(inst.operand(0)?, Class::Bool)?;
                Ok((0..4).map(|word| self.b.subgroup_ballot(word, test)).collect())
            }
            _ => match self.query(inst)? {
                Some(answer) => Ok(Args::from_slice(&[answer])),
                None => self.shuffle(inst),
            },
        }
        .map(Some)
    }

    /// The operations with one scalar result that are about the subgroup or a ballot.
    fn query(&mut self, inst: &Instruction<'m>) -> Result<Option<Value>> {
        let b = self.b;
        let vote = |op, test| b.subgroup_reduce(Cluster { op, size: 0 }, test);
        let size = || b.builtin(Builtin::SubgroupSize);
        Ok(Some(match inst.op {
            Op::GroupNonUniformElect => {
                let lane = lane(b);
                b.icmp(IntCC::Eq, b.subgroup_first(lane), lane)
            }
            Op::GroupNonUniformAll => vote(ReduceOp::And, self.scalar(inst.operand(0)?, Class::Bool)?),
            Op::GroupNonUniformAny => vote(ReduceOp::Or, self.scalar(inst.operand(0)?, Class::Bool)?),
            Op::GroupNonUniformAllEqual => {
                let same = |x: Value| match b.ty(x).is_float() {
                    true => b.fcmp(FloatCC::Eq, x, b.subgroup_first(x)),
                    false => b.icmp(IntCC::Eq, x, b.subgroup_first(x)),
                };
                let components = self.components(inst.operand(0)?)?.1;
                vote(ReduceOp::And, components.into_iter().map(same).fold(b.bits(I8, 1), |all, same| b.band(all, same)))
            }
            Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitExtract => {
                let words = self.ballot(inst.operand(0)?, size())?;
                let bit = if inst.op == Op::GroupNonUniformInverseBallot { lane(b) } else { self.lane_operand(inst)? };
                let word = (1..4).fold(words[0], |word, next| {
                    b.select(b.icmp(IntCC::Uge, bit, 32 * next), words[next as usize], word)
                });
                b.icmp(IntCC::Ne, b.band(b.ushr(word, bit), 1), 0)
            }
            Op::GroupNonUniformBallotBitCount => {
                let end = match GroupOperation::from_u32(inst.operand(0)?) {
                    Some(GroupOperation::Reduce) => size(),
                    Some(GroupOperation::InclusiveScan) => b.iadd(lane(b), 1),
                    Some(GroupOperation::ExclusiveScan) => lane(b),
                    _ => return Err(invalid!("the operation must be Reduce, InclusiveScan or ExclusiveScan")),
                };
                let words = self.ballot(inst.operand(1)?, end)?;
                let count = words.into_iter().fold(b.bits(I32, 0), |count, word| b.iadd(count, b.popcnt(word)));
                b.uresize(self.result_element(inst, Class::Int)?, count)
            }
            Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => {
                let (words, mut found) = (self.ballot(inst.operand(0)?, size())?, b.bits(I32, u64::MAX));
                let is_lowest = inst.op == Op::GroupNonUniformBallotFindLSB;
                for number in if is_lowest { [3, 2, 1, 0] } else { [0, 1, 2, 3] } {
                    let word = words[number as usize];
                    let bit = if is_lowest { b.ctz(word) } else { b.isub(31, b.clz(word)) };
                    found = b.select(word, b.iadd(bit, 32 * number), found);
                }
                b.uresize(self.result_element(inst, Class::Int)?, found)
            }
            _ => return Ok(None),
        }))
    }

    /// A ballot's bits below `end`.
    fn ballot(&mut self, id: Id, end: Value) -> Result<Args> {
        let (words, b) = (self.numbers(id, Class::Int)?, self.b);
        ensure!(words.len() == 4 && b.ty(words[0]) == I32, "%{id} should be a vector of four 32-bit integers");
        Ok((0..)
            .zip(words)
            .map(|(number, word): (u32, _)| b.band(word, low_bits(b, b.usub_sat(end, 32 * number))))
            .collect())
    }

    fn lane_operand(&mut self, inst: &Instruction<'m>) -> Result<Value> {
        Ok(self.b.uresize(I32, self.scalar(inst.operand(1)?, Class::Int)?))
    }

    fn cluster_size(&self, id: Id) -> Result<u32> {
        let size = self.globals.integer(id)?;
        ensure!(size.is_power_of_two(), "a cluster's size must be a power of two, not {size}");
        Ok(size.min(128))
    }

    fn shuffle(&mut self, inst: &Instruction<'m>) -> Result<Args> {
        let (components, b) = (self.components(inst.operand(0)?)?.1, self.b);
        if inst.op == Op::GroupNonUniformBroadcastFirst {
            return Ok(components.into_iter().map(|x| b.subgroup_first(x)).collect());
        }
        let (operand, own) = (self.lane_operand(inst)?, lane(b));
        let from = match (inst.op, inst.operands.get(2)) {
            (Op::GroupNonUniformShuffleXor, _) => b.bxor(own, operand),
            (Op::GroupNonUniformShuffleUp, _) => b.isub(own, operand),
            (Op::GroupNonUniformShuffleDown, _) | (Op::GroupNonUniformRotateKHR, None) => b.iadd(own, operand),
            (Op::GroupNonUniformRotateKHR, Some(&size)) => {
                b.bitselect(self.cluster_size(size)? - 1, b.iadd(own, operand), own)
            }
            (Op::GroupNonUniformQuadBroadcast, _) => b.bitselect(3, operand, own),
            (Op::GroupNonUniformQuadSwap, _) => b.bxor(own, b.iadd(operand, 1)),
            _ => operand,
        };
        let from = within_subgroup(b, from);
        Ok(components.into_iter().map(|x| b.subgroup_shuffle(x, from)).collect())
    }

    fn reduce(&mut self, inst: &Instruction<'m>, op: ReduceOp, class: Class) -> Result<Args> {
        let ([operation, value], b) = (inst.leading()?, self.b);
        let components = self.numbers(value, class)?;
        self.begin_arithmetic(inst, components[0]);
        let operation = GroupOperation::from_u32(operation);
        let size = match operation {
            Some(GroupOperation::ClusteredReduce) => self.cluster_size(inst.operand(2)?)?,
            Some(GroupOperation::Reduce | GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan) => 0,
            _ => return Err(invalid!("the operation must be a reduction, a scan or a clustered reduction")),
        };
        let combine = |x| match operation {
            Some(GroupOperation::InclusiveScan) => b.subgroup_scan(op, x),
            // The identity of `and` has every bit set.
            Some(GroupOperation::ExclusiveScan) if class == Class::Bool => b.band(b.subgroup_scan_before(op, x), 1),
            Some(GroupOperation::ExclusiveScan) => b.subgroup_scan_before(op, x),
            _ => b.subgroup_reduce(Cluster { op, size }, x),
        };
        Ok(self.flushed(components.into_iter().map(combine).collect()))
    }
}

fn reduction(op: Op) -> Option<(ReduceOp, Class)> {
    Some(match op {
        Op::GroupNonUniformIAdd => (ReduceOp::Add, Class::Int),
        Op::GroupNonUniformIMul => (ReduceOp::Mul, Class::Int),
        Op::GroupNonUniformSMin => (ReduceOp::Smin, Class::Int),
        Op::GroupNonUniformUMin => (ReduceOp::Umin, Class::Int),
        Op::GroupNonUniformSMax => (ReduceOp::Smax, Class::Int),
        Op::GroupNonUniformUMax => (ReduceOp::Umax, Class::Int),
        Op::GroupNonUniformBitwiseAnd => (ReduceOp::And, Class::Int),
        Op::GroupNonUniformBitwiseOr => (ReduceOp::Or, Class::Int),
        Op::GroupNonUniformBitwiseXor => (ReduceOp::Xor, Class::Int),
        Op::GroupNonUniformLogicalAnd => (ReduceOp::And, Class::Bool),
        Op::GroupNonUniformLogicalOr => (ReduceOp::Or, Class::Bool),
        Op::GroupNonUniformLogicalXor => (ReduceOp::Xor, Class::Bool),
        Op::GroupNonUniformFAdd => (ReduceOp::Fadd, Class::Float),
        Op::GroupNonUniformFMul => (ReduceOp::Fmul, Class::Float),
        Op::GroupNonUniformFMin => (ReduceOp::Fmin, Class::Float),
        Op::GroupNonUniformFMax => (ReduceOp::Fmax, Class::Float),
        _ => return None,
    })
}

/// A block on the way to a `break` is in SPIR-V's loop but outside the natural one, where invocations that left in
/// different iterations would meet in its subgroup operations. A back edge that is never taken keeps them apart.
pub fn keep_in_loops(func: &mut Function, mut blocks: Vec<(Block, Block)>) {
    if blocks.is_empty() {
        return;
    }
    let cfg = Cfg::new(func);
    let loops = Loops::new(func, &cfg, &Dominators::new(func, &cfg));
    blocks.sort_unstable();
    blocks.dedup();
    for (block, header) in blocks {
        if !cfg.is_reachable(block) || loops.headed_by(header).is_none_or(|natural| loops.contains(natural, block)) {
            continue;
        }
        let rest = func.add_block();
        let terminator = func[block].insts.pop();
        func[rest].insts.extend(terminator);
        func[rest].edges = core::mem::take(&mut func[block].edges);
        let b = Builder::new(func, block);
        b.brif(b.subgroup_first(b.bits(I8, 1)), rest, Edge { block: header, args: b.params(header) });
    }
}
