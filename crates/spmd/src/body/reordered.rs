//! Accesses to neighbouring elements that lanes take backwards, up to an edge, or from a short table.

use lanelift_ir::types::I32;
use lanelift_ir::{Args, IntCC, Opcode, Value};

use super::memory::Access;
use super::{Body, both};
use crate::plan::assume::Proof;

impl Body<'_, '_> {
    /// An access whose index falls by one from lane to lane.
    pub(super) fn reversed(&self, access: &Access) -> Option<Value> {
        let (b, ty) = (self.b, self.vector_type(access.lane));
        let permute = |x| {
            let ty = b.ty(x);
            b.permute(x, b.lanes(ty.as_int(), |lane| (ty.lanes() - 1 - lane).into()))
        };
        let reverse = |x| match ty.widened() {
            // A byte cannot number so many lanes.
            Some(pairs) if u64::from(ty.lanes() - 1) > ty.lane_ones() => {
                b.bitcast(ty, b.bswap(permute(b.bitcast(pairs, x))))
            }
            _ => permute(x),
        };
        let whole = || {
            let offset = access.address.displacement - (ty.bytes() - access.address.size) as i32;
            let (pointer, stored) =
                (self.first_pointer(access), access.stored.map(|value| reverse(self.vector(value))));
            match stored {
                None => Args::from_slice(&[reverse(b.with(access.flags, || b.load(ty, offset, pointer)))]),
                Some(value) => b.results(b.with(access.flags, || b.store(offset, value, pointer))),
            }
        };
        let in_range = self.all_in_range(access.address.bounds.iter().filter(|_| access.proof != Proof::AllLanes));
        let all_on = access.stored.and(self.active.get()).map(|mask| b.vall_true(mask));
        self.usually(both(b, in_range, all_on), whole, || self.scattered(access).into_iter().collect()).first().copied()
    }

    /// A load from a table of `length` elements, all of which are in range.
    pub(super) fn looked_up(&self, access: &Access, length: u32) -> Value {
        let (b, ty, address) = (self.b, self.vector_type(access.lane), access.address);
        let indices = b.uresize(ty.as_int(), self.vector(address.terms[0].0));
        let start = self.frame.pointer(address, b.bits(I32, 0), false);
        let part = |first: u32| {
            let offset = address.displacement + (first * address.size) as i32;
            let mask = b.lanes(ty.as_mask(), |lane| (first + lane < length).into());
            b.permute(b.with(access.flags, || b.masked_load(ty, offset, start, mask)), indices)
        };
        let later = (ty.lanes()..length).step_by(ty.lanes() as usize);
        // The indices are small, and most targets compare signed numbers more cheaply.
        let above = if address.size > 1 { IntCC::Sgt } else { IntCC::Ugt };
        later.fold(part(0), |below, first| b.vselect(b.vicmp(above, indices, first - 1), part(first), below))
    }

    /// A load whose index is clamped, as at the border of an image: the lanes that are not take neighbouring elements,
    /// and the others all take an edge.
    pub(super) fn clamped(&self, access: &Access) -> Option<Value> {
        let (b, pattern) = (self.b, access.address.clamp(self.source, self.shapes)?);
        let clamps = pattern.limits();
        let at = |index: Value| {
            let sums = pattern.steps[..pattern.steps.len() - clamps.len()].iter().map(|step| step.2);
            access.address.with_parts(pattern.term, &sums.chain([index]).collect::<Args>())
        };
        let unclamped = self.contiguous(&Access {
            address: &at(pattern.counter),
            proof: Proof::None,
            is_steady: false,
            ..*access
        })?;
        let clamp = |(loaded, index), &(value, _, limit): &(Value, Opcode, Value)| {
            let (address, operand) = (at(limit), |term| self.scalar(term));
            let is_valid = Some(self.frame.in_range(&address, &operand));
            let edge = self.frame.load_or_zero(access.lane, &address, &operand, access.flags, is_valid, false);
            let is_within = b.vicmp(IntCC::Eq, self.vector(value), self.vector(index));
            (b.choose(is_within, loaded, b.splat(b.ty(loaded), edge)), value)
        };
        Some(clamps.iter().rev().fold((unclamped, pattern.counter), clamp).0)
    }
}
