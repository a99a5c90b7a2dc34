//! Loads and stores: the cheapest form that the shape of the address allows.

use lanelift_ir::target::{Action, Operation};
use lanelift_ir::types::I32;
use lanelift_ir::{Args, Block, Flags, HAS_SPEED, Imm, Inst, InstData, Opcode, ReduceOp, RegionData, Type, Value};
use smallvec::SmallVec;

use super::{Body, Lanes, both};
use crate::analysis::{Address, Index, Steps, Term, Terms};
use crate::plan::access::{Form, is_recomputable};
use crate::plan::assume::{Proof, conjuncts};
use crate::plan::halves::access_flags;
use crate::plan::lanes::selects;
use crate::plan::proof::IN_RANGE;

/// How many blocks up it is asked whether a block runs in every iteration.
const MAX_BLOCKS_ABOVE: usize = 16;

/// One load or store, for all lanes.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub inst: Inst,
    pub address: &'a Address,
    /// The type of one lane.
    pub lane: Type,
    /// What a store writes.
    pub stored: Option<Value>,
    pub flags: Flags,
    pub proof: Proof,
    /// It is in range in every iteration of its loop, so its offset does not wrap there.
    pub is_steady: bool,
}

impl<'a> Body<'a, '_> {
    pub(super) fn proof(&self, inst: Inst, address: &Address) -> Proof {
        let block = self.block.get();
        let is_in_step = address.terms.iter().all(|&(term, _)| !self.shapes.is_staggered(term, block));
        let by_box = match !self.frame.checks_bounds || self.source.func[inst].flags.has(IN_RANGE) {
            true if self.active.get().is_none() && is_in_step => return Proof::AllLanes,
            true => Proof::ActiveLanes,
            false => Proof::None,
        };
        match self.proofs[inst] {
            _ if self.is_guarded(inst) => Proof::AllLanes,
            _ if self.proven_by_loop.borrow().contains(&inst) => Proof::ActiveLanes,
            // The ranges of ids hold for the lanes of a whole chunk.
            _ if self.outer.is_none()
                && !self.is_padded()
                && self.source.always_hold(address, &address.bounds, block) =>
            {
                Proof::AllLanes
            }
            proof => proof.min(Proof::ActiveLanes).max(by_box),
        }
    }

    /// Whether the chunk has more lanes than invocations, by a constant.
    fn is_padded(&self) -> bool {
        self.layout.step < self.layout.lanes
    }

    /// Whether a guard or a loop's own test covers all lanes of the access, and its window.
    pub(super) fn is_guarded(&self, inst: Inst) -> bool {
        // Neither knows anything of the lanes beyond the row, or beyond the last iteration.
        let has_idle_lanes = self.is_padded() || self.outer.and(self.active.get()).is_some();
        !has_idle_lanes && (self.proofs[inst] == Proof::AllLanes || self.proven_by_loop.borrow().contains(&inst))
    }

    /// Whether only invariants decide that `block` runs, in an iteration of its loop or in a chunk.
    fn runs_steadily(&self, mut block: Block) -> bool {
        let (source, nest) = (self.source, &self.source.nest);
        let (this, assumed) = (nest.loops.innermost(block), self.assumed_by_loop.borrow());
        let is_fixed = |test: Value| source.is_invariant[test] || assumed.iter().any(|it| it.0 == test);
        for _ in 0..MAX_BLOCKS_ABOVE {
            if this
                .map_or(block == source.func.entry(), |it| nest.dominators.dominates(block, nest.back_edge(it).block))
            {
                return true;
            }
            let Some(parent) = nest.dominators.parent(block) else { return false };
            let is_decided =
                |pred: Block| nest.loops.innermost(pred) != this || conjuncts(source, pred).into_iter().all(is_fixed);
            let below = |pred: Block| pred == parent || matches!(nest.cfg.preds(pred), [only] if only.block == parent);
            if !is_decided(parent)
                || !nest.cfg.preds(block).iter().all(|pred| is_decided(pred.block) && below(pred.block))
            {
                return false;
            }
            block = parent;
            while let Some(inner) = nest.loops.innermost(block).filter(|&inner| Some(inner) != this) {
                block = nest.entry(inner).block;
            }
        }
        false
    }

    /// An access that is about to be emitted.
    pub(super) fn describe(&self, inst: Inst) -> Access<'a> {
        let access = self.access_of(inst);
        if access.stored.is_some() && self.source.is_buffer(access.address.region) {
            self.has_stored.set(true);
        }
        access
    }

    pub(super) fn access_of(&self, inst: Inst) -> Access<'a> {
        let (source, data, block) = (self.source, &self.source.func[inst], self.block.get());
        let address = source.addresses[inst].as_deref().expect("an access has an address");
        let proof = self.proof(inst, address);
        // After a store for other lanes, a load that those lanes make later could be merged with this one.
        let early = if source.is_early[inst] && !self.has_stored.get() { Flags::EARLY } else { Flags::NONE };
        let flags = access_flags(data, data.flags | Flags::NOTRAP | Flags::LANE_ALIGNED | early);
        // An offset that does not change in the loop would be moved out of it, to where it may not be in range.
        let changes = |&(term, _): &(Value, u32)| {
            !source.is_invariant[term]
                && source.nest.loops.innermost(source.homes[term]) == source.nest.loops.innermost(block)
        };
        let is_reached = proof == Proof::AllLanes
            || proof == Proof::ActiveLanes && self.is_padded() && self.shapes.keeps_lanes(block);
        let is_steady = is_reached
            && self.is_proven_throughout.get()
            && (self.is_guarded(inst) || address.terms.iter().any(changes) && self.runs_steadily(block));
        let stored = (data.opcode.without_element() == Opcode::RegionStore).then(|| data.args[0]);
        Access { inst, address, lane: data.ty, stored, flags, proof, is_steady }
    }

    /// Whether each lane has its own copy of the region. The lanes of a strip are all one invocation's.
    fn is_private_to_lanes(&self, address: &Address) -> bool {
        self.outer.is_none() && matches!(self.source.region(address), RegionData::Private { .. })
    }

    pub(super) fn access(&self, inst: Inst) {
        if HAS_SPEED && let Form::Grouped(number) = self.accesses.forms[inst] {
            return self.access_with_group(inst, number);
        }
        let loaded = self.load_or_store(&self.describe(inst));
        loaded.into_iter().for_each(|lanes| self.define(self.source.func.result(inst), lanes));
    }

    pub(super) fn load_or_store(&self, access: &Access) -> Option<Lanes> {
        match self.accesses.forms[access.inst] {
            Form::Uniform => self.uniform(access).map(|value| Lanes::Affine(value, Steps::NONE)),
            Form::Private => self.private(access).map(Lanes::Vector),
            Form::Contiguous => self.contiguous(access).map(Lanes::Vector),
            Form::Reversed => self.reversed(access).map(Lanes::Vector),
            Form::Clamped if HAS_SPEED => self.clamped(access).map(Lanes::Vector),
            Form::LookedUp(length) if HAS_SPEED => Some(Lanes::Vector(self.looked_up(access, length))),
            _ => self.scattered(access).map(Lanes::Vector),
        }
    }

    /// The lanes that are on and in range.
    pub(super) fn valid_lanes(&self, access: &Access, lane: Type) -> Value {
        match access.proof {
            Proof::None => self.lanes_in_range(access.address, lane, self.active.get()),
            _ => self.mask_for(lane, self.active.get()),
        }
    }

    /// Whether the one place that all lanes name may be touched, unless that is certain.
    pub(super) fn place_is_valid(&self, access: &Access) -> Option<Value> {
        match access.proof {
            Proof::AllLanes => None,
            Proof::ActiveLanes if !self.frame.checks_bounds || self.shapes.order.steps[self.block.get()].has_lanes => {
                self.any_active()
            }
            Proof::ActiveLanes if self.active.get().is_none() => None,
            _ => Some(self.frame.in_range(access.address, &|term| self.scalar(term))),
        }
    }

    /// Where lane 0 of an affine access is, less its displacement.
    pub(super) fn first_pointer(&self, access: &Access) -> Value {
        let offset = self.frame.sum(&access.address.terms, &|term| self.scalar(term));
        self.frame.pointer(access.address, offset, access.is_steady)
    }

    /// Where one lane of an access is, less its displacement. All lanes must be in range.
    pub(super) fn pointer_of_lane(&self, access: &Access, lane: u32) -> Value {
        let (b, address, block) = (self.b, access.address, self.block.get());
        if let Some(steps) = self.shapes.of_terms_at(&address.terms, block).affine() {
            return b.iadd(self.first_pointer(access), i64::from(steps.offset(lane)));
        }
        let pointer = |offset| self.frame.pointer(address, offset, access.is_steady);
        if address.terms.iter().all(|&(term, _)| is_recomputable(self.source, self.shapes, term, block)) {
            return pointer(self.frame.sum(&address.terms, &|term| self.in_lane(term, lane)));
        }
        let Some([shared, own]) = self.steady_parts(&address.terms) else {
            return pointer(b.extractlane(lane, self.to_vector(self.sum(&address.terms, 0))));
        };
        let [first, own] = [0, lane].map(|lane| b.extractlane(lane, own));
        b.iadd(pointer(b.iadd(shared, first)), b.sresize(self.frame.dispatch.pointer, b.isub(own, first)))
    }

    /// A sum as what all lanes share and a vector, if the vector stays the same all through the innermost loop.
    fn steady_parts(&self, terms: &Terms) -> Option<[Value; 2]> {
        let (source, block) = (self.source, self.block.get());
        let whole = Index::over(source.func, terms, &|value| source.is_invariant[value]);
        let is_shared = |term: &Term| self.shapes.at(term.value, block).is_uniform();
        let is_steady =
            |term: &Term| source.nest.loops.depth(source.homes[term.value]) < source.nest.loops.depth(block);
        let (shared, own): (SmallVec<_>, SmallVec<_>) = whole.terms.iter().cloned().partition(is_shared);
        let is_at_hand = whole.terms.iter().all(|term| source.loops_left(term.value, block).next().is_none());
        (is_at_hand && !own.is_empty() && own.iter().all(is_steady)).then(|| {
            let shared = self.frame.total(&Index { terms: shared, ..whole }, &|value| self.scalar(value));
            [shared, self.frame.total(&Index { terms: own, constant: 0 }, &|value| self.vector(value))]
        })
    }

    /// One lane of a value that [`is_recomputable`].
    fn in_lane(&self, value: Value, lane: u32) -> Value {
        match (self.lanes(value), self.source.func.def(value)) {
            (Lanes::Affine(first, Steps::NONE), _) => first,
            (Lanes::Affine(first, steps), _) => self.b.iadd(first, steps.offset(lane)),
            (_, data) => {
                let data = data.expect("such a value has an instruction");
                let args = data.args.iter().map(|&arg| self.in_lane(arg, lane)).collect();
                self.b.value(InstData { args, flags: Flags::NONE, ..data.clone() })
            }
        }
    }

    fn uniform(&self, access: &Access) -> Option<Value> {
        let (b, is_valid) = (self.b, self.place_is_valid(access));
        let Some(stored) = access.stored else {
            return Some(self.frame.load_or_zero(
                access.lane,
                access.address,
                &|term| self.scalar(term),
                access.flags,
                is_valid,
                access.is_steady,
            ));
        };
        let store = || {
            let value = match self.lanes(stored) {
                Lanes::Affine(value, Steps::NONE) => value,
                // Lanes that store to one place race, so any of them may win.
                lanes => b.masked_reduce(
                    ReduceOp::Umax,
                    0,
                    b.int_bits(self.to_vector(lanes)),
                    self.mask_for(access.lane, self.active.get()),
                ),
            };
            let pointer = self.first_pointer(access);
            b.with(access.flags, || b.store(access.address.displacement, value, pointer));
        };
        both(b, is_valid, self.any_active()).map_or_else(store, |test| b.if_then(test, store));
        None
    }

    pub(super) fn contiguous(&self, access: &Access) -> Option<Value> {
        let (b, ty, offset) = (self.b, self.vector_type(access.lane), access.address.displacement);
        let (pointer, stored) = (self.first_pointer(access), access.stored.map(|value| self.vector(value)));
        let is_whole = self.active.get().is_none();
        let load = || b.with(access.flags, || b.load(ty, offset, pointer));
        let plain = || match stored {
            None => Args::from_slice(&[load()]),
            Some(value) => {
                let value = self.active.get().map_or(value, |mask| b.choose(mask, value, load()));
                b.results(b.with(access.flags, || b.store(offset, value, pointer)))
            }
        };
        let masked = || {
            let mask = self.valid_lanes(access, access.lane);
            b.with(access.flags, || match stored {
                None => Args::from_slice(&[b.masked_load(ty, offset, pointer, mask)]),
                Some(value) => b.results(b.masked_store(offset, value, pointer, mask)),
            })
        };
        // No other thread sees workgroup memory, so lanes that are off may write back what was there.
        let may_be_plain =
            stored.is_none() || is_whole || matches!(self.source.region(access.address), RegionData::Workgroup { .. });
        let has_masked = selects(
            self.frame.machine,
            if stored.is_some() { Opcode::MaskedStore } else { Opcode::MaskedLoad },
            access.lane,
        );
        let results = match access.proof {
            Proof::AllLanes if may_be_plain && (is_whole || stored.is_none() || !has_masked) => plain(),
            Proof::ActiveLanes if self.is_padded() && self.shapes.keeps_lanes(self.block.get()) => masked(),
            _ if !may_be_plain || has_masked && !is_whole => masked(),
            _ => self.usually(self.all_in_range(&access.address.bounds), plain, masked),
        };
        results.first().copied()
    }

    /// The same element of every lane's array lies together, so this is one aligned vector.
    fn private(&self, access: &Access) -> Option<Value> {
        let (b, ty, address) = (self.b, self.vector_type(access.lane), access.address);
        let is_valid = self.frame.in_range(address, &|term| self.scalar(term));
        let offset = b.select(
            is_valid,
            b.iadd(self.frame.sum(&address.terms, &|term| self.scalar(term)), address.displacement),
            0,
        );
        let pointer = self.frame.pointer(address, b.imul(offset, self.lane_count()), false);
        // The ABI promises no more alignment than that.
        let flags = if ty.bytes() <= crate::abi::SCRATCH_ALIGN { crate::abi::PLACED } else { access.flags };
        let old = b.with(flags, || b.load(ty, 0, pointer));
        let Some(stored) = access.stored else { return Some(b.select(is_valid, old, b.bits(ty, 0))) };
        let new = self.active.get().map_or(self.vector(stored), |mask| b.choose(mask, self.vector(stored), old));
        b.with(flags, || b.store(0, b.select(is_valid, new, old), pointer));
        None
    }

    /// Each lane's offset from the start of the region.
    pub(super) fn offsets(&self, access: &Access) -> Value {
        let (b, address) = (self.b, access.address);
        let offsets = self.to_vector(self.sum(&address.terms, address.displacement));
        if !self.is_private_to_lanes(address) || self.lane_count() == 1 {
            return offsets;
        }
        b.iadd(b.imul(offsets, self.lane_count()), b.lanes(self.vector_type(I32), |lane| (lane * address.size).into()))
    }

    pub(super) fn scattered(&self, access: &Access) -> Option<Value> {
        let (b, ty) = (self.b, self.vector_type(access.lane));
        let (address, stored) = (access.address, access.stored.map(|value| self.vector(value)));
        let (mask, shape) =
            (self.valid_lanes(access, access.lane), self.shapes.of_terms_at(&address.terms, self.block.get()));
        // Constant offsets stay in a register. Where addresses are wider, lane 0 must be in range for that.
        let is_near = access.proof == Proof::AllLanes || self.frame.dispatch.pointer == I32;
        let (base, offsets) = match shape.affine().filter(|_| is_near && !self.is_private_to_lanes(address)) {
            Some(steps) => {
                let pointer = b.iadd(self.first_pointer(access), i64::from(address.displacement));
                if let Some(stride) = shape.stride().filter(|_| self.has_strided(access)) {
                    return b.with(access.flags, || match stored {
                        None => Some(b.strided_load(ty, 0, pointer, stride, mask)),
                        Some(value) => b.results(b.strided_store(0, value, pointer, stride, mask)).first().copied(),
                    });
                }
                (pointer, b.lanes(self.vector_type(I32), |lane| (steps.offset(lane) as u32).into()))
            }
            None => (self.frame.base(address.region), self.offsets(access)),
        };
        let gather = || b.with(access.flags, || b.gather(ty, 0, base, offsets, mask));
        match stored {
            None if shape.is_varying() && self.gathers_in_words(access) => {
                let bytes = self.frame.dispatch.bytes(address.region);
                let in_words = || Args::from_slice(&[self.gather_words(access, offsets, mask, bytes)]);
                let has_word = b.icmp(lanelift_ir::IntCC::Uge, bytes, 4);
                Some(self.usually(Some(has_word), in_words, || Args::from_slice(&[gather()]))[0])
            }
            None => Some(gather()),
            Some(value) => {
                b.results(b.with(access.flags, || b.scatter(0, value, base, offsets, mask))).first().copied()
            }
        }
    }

    fn has_strided(&self, access: &Access) -> bool {
        let opcode = if access.stored.is_some() { Opcode::StridedStore } else { Opcode::StridedLoad };
        let operation = Operation {
            flags: access.flags,
            imm: Imm::Offset(0),
            ..Operation::new(opcode, self.vector_type(access.lane))
        };
        let register = self.frame.machine.register_for(operation.ty).filter(|ty| ty.lanes() <= self.lane_count());
        register
            .is_some_and(|ty| self.frame.machine.action(&Operation { ty, other: ty, ..operation }) != Action::Expand)
    }

    /// Whether the target gathers words at any address, but nothing narrower.
    fn gathers_in_words(&self, access: &Access) -> bool {
        let machine = self.frame.machine;
        access.lane.bytes() < 4
            && machine.permutes_in_registers()
            && selects(machine, Opcode::Gather, I32)
            && !self.is_private_to_lanes(access.address)
            && !access.flags.has(Flags::VOLATILE)
    }

    /// Gathers the word that starts with each element, or at the end of the region the last word.
    fn gather_words(&self, access: &Access, offsets: Value, mask: Value, bytes: Value) -> Value {
        let (b, words, ty) = (self.b, self.vector_type(I32), self.vector_type(access.lane));
        let (starts, base) =
            (b.umin(offsets, b.splat(words, b.iadd(bytes, -4))), self.frame.base(access.address.region));
        let flags = access.flags.without(Flags::LANE_ALIGNED);
        let gathered = b.with(flags, || b.gather(words, 0, base, starts, b.sresize(words.as_mask(), mask)));
        b.cast(ty, b.ireduce(ty.as_int(), b.ushr_lanes(gathered, b.ishl(b.isub(offsets, starts), 3))))
    }
}
