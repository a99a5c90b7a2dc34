//! Accesses to neighbouring elements that lanes take backwards, several lanes at a time, or up to an edge.

use lanelift_ir::types::I32;
use lanelift_ir::{Args, IntCC, Opcode, Value};

use super::memory::Access;
use super::{Body, Lanes, both};
use crate::analysis::{Bound, Pattern, Proof, Shape};

/// A chunk that reads up to this many different elements, in runs of lanes, loads them one by one.
const MAX_RUNS: u32 = 8;
/// Runs of up to this many lanes are cheaper as one load and zips.
const MAX_ZIPPED_RUN: u32 = 4;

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

    /// The pattern of a load, unless a part of it comes from a loop that has ended.
    fn pattern(&self, access: &Access) -> Option<Pattern> {
        let pattern = access.address.pattern(self.source, &self.shapes).filter(|_| access.stored.is_none())?;
        let parts = pattern.steps.iter().flat_map(|&(value, _, operand)| [value, operand]).chain([pattern.counter]);
        let mut all = parts.chain(access.address.terms.iter().map(|&(term, _)| term));
        all.all(|value| self.source.loops_left(value, self.block.get()).next().is_none()).then(|| pattern.clone())
    }

    /// A load whose index is clamped, as at the border of an image: the lanes that are not take neighbouring elements,
    /// and the others all take an edge.
    pub(super) fn clamped(&self, access: &Access) -> Option<Value> {
        let (b, pattern) = (self.b, self.pattern(access).filter(|pattern| pattern.runs(self.source.func).is_none())?);
        let clamps = pattern.inner_steps();
        let at = |index: Value| {
            let sums = pattern.steps[..pattern.steps.len() - clamps.len()].iter().map(|step| step.2);
            access.address.with_parts(pattern.term, &sums.chain([index]).collect::<Args>())
        };
        let unclamped = self.contiguous(&Access { address: &at(pattern.counter), proof: Proof::None, ..*access })?;
        let clamp = |(loaded, index), &(value, _, limit): &(Value, Opcode, Value)| {
            let (address, operand) = (at(limit), |term| self.scalar(term));
            let is_valid = Some(self.frame.in_range(&address, &operand));
            let edge = self.frame.load_or_zero(access.lane, &address, &operand, access.flags, is_valid);
            let is_within = b.vicmp(IntCC::Eq, self.vector(value), self.vector(index));
            (b.choose(is_within, loaded, b.splat(b.ty(loaded), edge)), value)
        };
        Some(clamps.iter().rev().fold((unclamped, pattern.counter), clamp).0)
    }

    /// A load in which runs of lanes take successive elements, as when an image is enlarged or nibbles are unpacked.
    pub(super) fn stretched(&self, access: &Access) -> Option<Value> {
        let (b, ty, address, lanes) = (self.b, self.vector_type(access.lane), access.address, self.lane_count());
        let pattern = self.pattern(access)?;
        let (term, id, (amount, spacing)) = (pattern.term, pattern.counter, pattern.runs(self.source.func)?);
        let (run, is_alike) = (1 << amount, |&(term, _): &(Value, u32)| self.run_length(term, 4));
        let is_suitable = address.terms.iter().all(|term| is_alike(term).is_some_and(|length| length >= run))
            && matches!(self.shapes.of(id), Shape::Affine { zeros, .. } if zeros >= amount)
            && self.never_wraps(id)
            && run < lanes
            && (spacing == 0 || self.frame.machine.permutes_in_registers())
            && (run <= MAX_ZIPPED_RUN || lanes / run > MAX_RUNS);
        if !is_suitable {
            return None;
        }
        let first = |terms| self.frame.sum(terms, &|term| self.in_lane(term, 0));
        let are_in_range = |count: u32| {
            let holds = |bound: &Bound| {
                let scale = bound.terms.iter().find(|it| it.0 == term).map_or(0, |it| it.1);
                let room = self.frame.room(bound.region, bound.scale, bound.reach);
                let start = b.iadd(self.frame.sum(&bound.terms, &|term| self.in_lane(term, 0)), bound.constant);
                b.icmp(IntCC::Ult, start, b.usub_sat(room, scale.saturating_mul(count - 1)))
            };
            address.bounds.iter().map(holds).reduce(|x, y| b.band(x, y))
        };
        // What is loaded beyond the elements in use is dropped again, mostly before it becomes code.
        let load = |count: u32| {
            let (pointer, offset) = (self.frame.pointer(address, first(&address.terms), false), address.displacement);
            let loaded = b.with(access.flags, || match count == lanes {
                true => b.load(ty, offset, pointer),
                false => b.masked_load(ty, offset, pointer, b.first_lanes(ty.as_mask(), count)),
            });
            let packed = (0..spacing).fold(loaded, |x, _| b.unzip_even(x, x));
            Args::from_slice(&[(0..amount).fold(packed, |x, _| b.zip_low(x, x))])
        };
        let gather = || {
            // An index of its own lets the usual one die, which would be computed outside the rare block.
            let words = self.vector_type(I32);
            let steps = b.lanes(words, |lane| (lane >> amount << spacing).into());
            let index = Lanes::Vector(b.iadd(b.splat(words, self.in_lane(term, 0)), steps));
            let usual = self.values.borrow_mut()[term].replace(index);
            let gathered = self.scattered(access).into_iter().collect();
            self.values.borrow_mut()[term] = usual;
            gathered
        };
        let needed = ((lanes / run - 1) << spacing) + 1;
        let near_end = || self.usually(are_in_range(needed), || load(needed), gather);
        Some(self.usually(are_in_range(lanes), || load(lanes), near_end)[0])
    }

    /// A load whose index is an id divided by a power of two, such as the scale of a quantised block.
    pub(super) fn in_runs(&self, access: &Access) -> Option<Value> {
        let (b, lanes) = (self.b, self.lane_count());
        let run =
            access.address.terms.iter().try_fold(lanes, |run, &(term, _)| Some(run.min(self.run_length(term, 3)?)))?;
        if access.stored.is_some() || run == 1 || lanes / run > MAX_RUNS.min(lanes / 4).max(2) {
            return None;
        }
        let element = |first: u32| {
            let operand = |term| self.in_lane(term, first);
            let is_valid = (access.proof != Proof::AllLanes).then(|| self.frame.in_range(access.address, &operand));
            b.splat(
                self.vector_type(access.lane),
                self.frame.load_or_zero(access.lane, access.address, &operand, access.flags, is_valid),
            )
        };
        let mut vectors: Args = (0..lanes).step_by(run as usize).map(element).collect();
        while vectors.len() > 1 {
            let is_first = b.lanes(self.vector_type(access.lane).as_mask(), |lane| {
                (lane & (lanes / vectors.len() as u32) == 0).into()
            });
            vectors = vectors.chunks(2).map(|pair| b.vselect(is_first, pair[0], pair[1])).collect();
        }
        Some(vectors[0])
    }

    /// The length of the aligned runs of lanes in which `value` is the same, looking `depth` instructions back.
    fn run_length(&self, value: Value, depth: u32) -> Option<u32> {
        let (func, block) = (self.source.func, self.block.get());
        if self.shapes.at(value, block).is_uniform() {
            return Some(self.lane_count());
        }
        let is_near = |value| self.source.loops_left(value, block).next().is_none();
        let data =
            func.def(value).filter(|data| depth > 0 && data.is_pure() && data.args.len() == 2 && is_near(value))?;
        match self.shapes.at(data.args[0], block) {
            _ if !data.args.iter().all(|&arg| is_near(arg)) || self.assumptions.known[value].is_some() => None,
            Shape::Affine { stride: 1, zeros } if matches!(data.opcode, Opcode::Ushr | Opcode::Sshr) => {
                Some(1 << zeros.min(func.constant(data.args[1])? as u32 % 32))
            }
            Shape::Affine { stride: 1, zeros } if data.opcode == Opcode::Band => {
                Some(1 << zeros.min(func.constant(data.args[1])?.trailing_zeros()).min(31))
            }
            _ => Some(self.run_length(data.args[0], depth - 1)?.min(self.run_length(data.args[1], depth - 1)?)),
        }
    }

    /// One lane of a value that has a [`Body::run_length`].
    fn in_lane(&self, value: Value, lane: u32) -> Value {
        match (self.lanes(value), self.source.func.def(value)) {
            (Lanes::Affine(first, 0), _) => first,
            (Lanes::Affine(first, stride), _) => self.b.iadd(first, stride.wrapping_mul(lane as i32)),
            (_, data) => {
                let data = data.expect("a value with runs has an instruction");
                self.b.value(lanelift_ir::InstData {
                    args: data.args.iter().map(|&arg| self.in_lane(arg, lane)).collect(),
                    ..data.clone()
                })
            }
        }
    }
}
