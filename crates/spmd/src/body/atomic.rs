//! Atomics. Each lane takes its turn, unless all update one place and none looks at the old value.

use lanelift_ir::types::I32;
use lanelift_ir::{Args, AtomicOp, Flags, Imm, InstData, IntCC, ReduceOp, RegionData, Type, Value};

use super::memory::Access;
use super::{Body, Lanes, both};
use crate::abi::PLACED;
use crate::analysis::Steps;

/// How the operands of several updates combine into one. Float sums round differently in another grouping.
fn reduction(op: AtomicOp) -> Option<ReduceOp> {
    ReduceOp::gathering(op.opcode()?).filter(|op| !op.is_float())
}

/// The operands between the offset and any element.
fn operands_of(atomic: &InstData) -> &[Value] {
    &atomic.args[1..atomic.args.len() - usize::from(atomic.opcode.takes_element())]
}

impl Body<'_, '_> {
    pub(super) fn atomic(&self, access: Access) -> Lanes {
        let (b, inst) = (self.b, access.inst);
        let data = &self.source.func[inst];
        let is_private = matches!(self.source.region(access.address), RegionData::Private { .. });
        let is_one_place = self.shapes.of_terms_at(&access.address.terms, self.block.get()).is_uniform() && !is_private;
        let is_unused = self.uses[self.source.func.result(inst)] == 0;
        let once = |operands: &dyn Fn() -> Args| {
            let update = || {
                let pointer = b.iadd(self.first_pointer(&access), i64::from(access.address.displacement));
                Args::from_slice(&[self.update(&access, pointer, &operands())])
            };
            let test = both(b, self.place_is_valid(&access), self.any_active());
            test.map_or_else(update, |test| b.if_else(test, update, || Args::from_slice(&[b.bits(data.ty, 0)])))[0]
        };
        let combines = if let Imm::Update(update) = data.imm { reduction(update.op) } else { None };
        match combines {
            _ if self.lane_count() == 1 => {
                Lanes::Affine(once(&|| operands_of(data).iter().map(|&arg| self.scalar(arg)).collect()), Steps::NONE)
            }
            Some(op) if is_one_place && is_unused => {
                let total = || {
                    b.masked_reduce(
                        op,
                        op.identity(data.ty),
                        self.vector(data.args[1]),
                        self.mask_for(data.ty, self.active.get()),
                    )
                };
                Lanes::Affine(once(&|| Args::from_slice(&[total()])), Steps::NONE)
            }
            _ => Lanes::Vector(self.in_turn(&access, is_unused)),
        }
    }

    fn in_turn(&self, access: &Access, is_unused: bool) -> Value {
        let (b, pointer, data) = (self.b, self.frame.dispatch.pointer, &self.source.func[access.inst]);
        b.edit(|func| func.remark(b.loc(), data, "runs lane by lane: atomics have no vector form"));
        let spill = |vector: Value| {
            let slot = b.new_slot(
                pointer,
                b.ty(vector).bytes(),
                b.ty(vector).bytes().min(self.frame.machine.traits().vector_bytes.max(8)),
            );
            b.with(Flags::NOTRAP | Flags::LANE_ALIGNED, || b.store(0, vector, slot));
            slot
        };
        let element = |array: Value, ty: Type, lane| b.iadd(array, b.uresize(pointer, b.imul(lane, ty.bytes())));
        let read = |array: Value, ty: Type, lane| {
            let address = element(array, ty, lane);
            b.with(PLACED, || b.load(ty, 0, address))
        };
        // No offset in range is negative, so that marks the lanes which are off.
        let valid = self.valid_lanes(access, I32);
        let offsets = spill(b.vselect(valid, self.offsets(access), -1));
        let operands: Args = operands_of(data).iter().map(|&arg| spill(self.vector(arg))).collect();
        let (ty, base) = (self.vector_type(data.ty), self.frame.base(access.address.region));
        let results = (!is_unused).then(|| spill(b.bits(ty, 0)));
        let take_turn = |lane, offset| {
            let operands: Args = operands.iter().map(|&array| read(array, data.ty, lane)).collect();
            let old = self.update(access, b.iadd(base, b.uresize(pointer, offset)), &operands);
            if let Some(result) = results.map(|results| element(results, data.ty, lane)) {
                b.with(PLACED, || b.store(0, old, result));
            }
        };
        if self.has_cheap_ballot() {
            let waiting = b.vhigh_bits(I32, valid);
            b.if_then(b.icmp(IntCC::Ne, waiting, 0), || {
                b.do_while([waiting], |[waiting]| {
                    let (lane, rest) = (b.ctz(waiting), b.band(waiting, b.isub(waiting, 1)));
                    take_turn(lane, read(offsets, I32, lane));
                    ([rest], b.icmp(IntCC::Ne, rest, 0))
                });
            });
        } else {
            b.do_while([b.bits(I32, 0)], |[lane]| {
                let (offset, next) = (read(offsets, I32, lane), b.iadd(lane, 1));
                b.if_then(b.icmp(IntCC::Sge, offset, 0), || take_turn(lane, offset));
                ([next], b.icmp(IntCC::Ult, next, self.lane_count()))
            });
        }
        let load = |results| b.with(Flags::NOTRAP | Flags::LANE_ALIGNED, || b.load(ty, 0, results));
        results.map_or_else(|| b.bits(ty, 0), load)
    }

    /// One update; gives the old value.
    fn update(&self, access: &Access, pointer: Value, operands: &[Value]) -> Value {
        let (b, ty, x) = (self.b, access.lane, operands[0]);
        let op = if let Imm::Update(update) = self.source.func[access.inst].imm { Some(update.op) } else { None };
        let change = |old: Value| b.atomic_result(op, old, operands);
        // One thread runs a whole workgroup, so only buffers need real atomics.
        let region = access.address.region;
        let is_shared = self.source.is_buffer(region) && self.frame.dispatch.shadowed != Some(region);
        b.with(PLACED, || match op {
            _ if !is_shared => {
                let old = b.load(ty, 0, pointer);
                b.store(0, change(old), pointer);
                old
            }
            None => b.atomic_cas(pointer, x, operands[1]),
            Some(op) if !op.is_float() => b.atomic_rmw(op, pointer, x),
            Some(_) => {
                let guess = b.atomic_load(ty.as_int(), pointer);
                b.cast(ty, b.swap_until_done(pointer, guess, |bits| b.int_bits(change(b.cast(ty, bits)))))
            }
        })
    }
}
