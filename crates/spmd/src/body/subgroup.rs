//! Subgroup operations. A kernel that has any gets one subgroup in each chunk.

use lanelift_ir::Opcode::*;
use lanelift_ir::target::{Action, Operation};
use lanelift_ir::types::I32;
use lanelift_ir::{Inst, ReduceOp, Value};

use super::{Body, Lanes};
use crate::analysis::Steps;

impl Body<'_, '_> {
    pub(super) fn subgroup(&self, inst: Inst) -> Lanes {
        let (b, data, lanes) = (self.b, &self.source.func[inst], self.lane_count());
        let (x, ty) = (self.lanes(data.args[0]), self.vector_type(data.ty));
        let uniform = |value| Lanes::Affine(value, Steps::NONE);
        let pick = |from: Value| b.permute(self.to_vector(x), b.uresize(ty.as_int(), from));
        let pick_one = |from: Value| uniform(b.extractlane(0, pick(self.to_vector(uniform(from)))));
        let active = |lane| self.mask_for(lane, self.active.get());
        let padded = |op: ReduceOp| b.vselect(active(data.ty), self.to_vector(x), op.identity(data.ty));
        let moved = |x: Value, from: &dyn Fn(u32) -> u32| {
            b.permute(x, b.lanes(ty.as_int(), |lane| (from(lane) % lanes).into()))
        };
        match data.opcode {
            SubgroupBallot => uniform(self.ballot(self.and(self.active.get(), self.to_mask(x)), data.imm.index())),
            SubgroupFirst | SubgroupShuffle if matches!(x, Lanes::Affine(_, Steps::NONE)) => x,
            SubgroupFirst if self.active.get().is_none() => uniform(b.extractlane(0, self.to_vector(x))),
            SubgroupFirst => match (x, self.first_lane_of(active(I32))) {
                (Lanes::Affine(first, steps), lane) if steps == Steps::linear(steps.offset(1), lanes) => {
                    uniform(b.iadd(first, b.imul(b.uresize(data.ty, lane), steps.offset(1))))
                }
                (_, lane) => pick_one(lane),
            },
            SubgroupShuffle => match self.lanes(data.args[1]) {
                Lanes::Affine(from, Steps::NONE) => match b.constant(from) {
                    Some(from) => uniform(b.extractlane(from as u32 % lanes, self.to_vector(x))),
                    None => pick_one(from),
                },
                from => Lanes::Vector(pick(self.to_vector(from))),
            },
            SubgroupReduce => {
                let how = data.imm.cluster();
                if how.size == 0 || how.size >= lanes {
                    return uniform(b.masked_reduce(
                        how.op,
                        how.op.identity(data.ty),
                        self.to_vector(x),
                        active(data.ty),
                    ));
                }
                let exchange = |x, log: u32| b.op(how.op.opcode(), &[x, moved(x, &|lane| lane ^ 1 << log)]);
                Lanes::Vector((0..how.size.ilog2()).fold(padded(how.op), exchange))
            }
            _ => {
                let op = data.imm.reduce_op();
                let shifted = |x: Value, by: u32| {
                    let has_source = b.lanes(ty.as_mask(), |lane| (lane >= by).into());
                    b.vselect(has_source, moved(x, &|lane| lane.saturating_sub(by)), op.identity(data.ty))
                };
                let start = if data.opcode == SubgroupScanBefore { shifted(padded(op), 1) } else { padded(op) };
                Lanes::Vector((0..lanes.ilog2()).fold(start, |x, log| b.op(op.opcode(), &[shifted(x, 1 << log), x])))
            }
        }
    }

    /// The number of the first lane that is on, or of the last lane if none is.
    fn first_lane_of(&self, mask: Value) -> Value {
        let (b, last) = (self.b, self.lane_count() - 1);
        if self.has_cheap_ballot() {
            return b.ctz(b.bor(self.ballot(mask, 0), 1u32 << last));
        }
        b.masked_reduce(ReduceOp::Umin, last, b.lanes(self.vector_type(I32), u64::from), mask)
    }

    /// Whether a mask's lanes fit in a word, and the target can move them there.
    pub(super) fn has_cheap_ballot(&self) -> bool {
        let mask = I32.with_lanes(self.frame.machine.traits().vector_bytes.max(8) / 4).as_mask();
        let high_bits = Operation { other: mask, ..Operation::new(VhighBits, I32) };
        self.lane_count() <= 32 && self.frame.machine.action(&high_bits) == Action::Legal
    }

    fn ballot(&self, mask: Value, word: u32) -> Value {
        let (b, ty) = (self.b, self.vector_type(I32));
        if word == 0 {
            return b.vhigh_bits(I32, mask);
        }
        let weights = b.lanes(ty, |lane| u64::from(lane / 32 == word) << (lane % 32));
        b.reduce(ReduceOp::Or, 0, b.band(b.bmask(ty, mask), weights))
    }
}
