//! Addresses and bounds checks.

use lanelift_ir::types::{I8, I32, I64};
use lanelift_ir::{Builder, Edge, Flags, IntCC, Region, Type, Value};

use super::{Active, Body, Frame, Lanes, both};
use crate::abi::{Base, room_within};
use crate::analysis::{Address, Bound, Index, Steps, Term, Terms};

impl Frame<'_, '_> {
    /// The number that an index must be below; see [`Bound`]. It is less than 2^31.
    pub fn room(&self, region: Region, scale: u32, reach: u32) -> Value {
        room_within(self.b, self.dispatch.bytes(region), scale, reach)
    }

    pub fn sum(&self, terms: &Terms, operand: &dyn Fn(Value) -> Value) -> Value {
        let scaled = terms
            .iter()
            .map(|&(term, scale)| if scale == 1 { operand(term) } else { self.b.imul(operand(term), scale) });
        scaled.reduce(|x, y| self.b.iadd(x, y)).unwrap_or_else(|| self.b.bits(I32, 0))
    }

    /// A term of an index, or what it would be with `value` in place of its own.
    pub fn product(&self, term: &Term, value: Value, operand: &dyn Fn(Value) -> Value) -> Value {
        term.scales.iter().fold(self.b.imul(value, term.factor), |product, &scale| self.b.imul(product, operand(scale)))
    }

    pub fn total(&self, index: &Index, operand: &dyn Fn(Value) -> Value) -> Value {
        let products = index.terms.iter().map(|term| self.product(term, operand(term.value), operand));
        let sum = products.reduce(|x, y| self.b.iadd(x, y));
        sum.map_or_else(|| self.b.operand(I32, index.constant), |sum| self.b.iadd(sum, index.constant))
    }

    /// Whether one lane's access is in range.
    pub(super) fn in_range(&self, address: &Address, operand: &dyn Fn(Value) -> Value) -> Value {
        let b = self.b;
        let holds = |bound: &Bound| {
            b.icmp(
                IntCC::Ult,
                b.iadd(self.sum(&bound.terms, operand), bound.constant),
                self.room(bound.region, bound.scale, bound.reach),
            )
        };
        address.bounds.iter().map(holds).reduce(|x, y| b.band(x, y)).expect("an address has a bound")
    }

    /// Whether the regions of each pair have no byte in common.
    pub fn are_apart(&self, pairs: &[[Region; 2]]) -> Value {
        let apart = pairs.iter().map(|&[first, second]| are_apart(self.b, self.extent(first), self.extent(second)));
        apart.fold(self.b.bits(I8, 1), |all, apart| self.b.band(all, apart))
    }

    /// Where a region is, and its length.
    pub fn extent(&self, region: Region) -> (Value, Value) {
        if let Some(Base::Elements) = self.dispatch.base(region) {
            return (self.base(region), self.b.operand(self.dispatch.pointer, -1));
        }
        (self.base(region), self.b.uresize(self.dispatch.pointer, self.dispatch.bytes(region)))
    }

    pub(super) fn base(&self, region: Region) -> Value {
        match self.dispatch.base(region).expect("the region is in use") {
            Base::Address(base) => base,
            Base::Elements => self.b.bits(self.dispatch.pointer, 0),
            Base::Private(offset) => self.b.iadd(self.private.get(), offset),
        }
    }

    /// The region's address plus a signed offset. If that `is_in_range` all through its loops, it does not wrap.
    pub(super) fn pointer(&self, address: &Address, offset: Value, is_in_range: bool) -> Value {
        let flags = if is_in_range { Flags::NOWRAP } else { Flags::NONE };
        self.b.iadd(self.base(address.region), self.b.with(flags, || self.b.sresize(self.dispatch.pointer, offset)))
    }

    /// One lane's load. If it is not valid it reads the stack instead, so that it needs no branch and can be moved. But
    /// a branch is shorter.
    pub(super) fn load_or_zero(
        &self,
        ty: Type,
        address: &Address,
        operand: &dyn Fn(Value) -> Value,
        flags: Flags,
        is_valid: Option<Value>,
        is_steady: bool,
    ) -> Value {
        let b = self.b;
        let pointer = self.pointer(address, self.sum(&address.terms, operand), is_valid.is_none() && is_steady);
        let Some(is_valid) = is_valid else { return b.with(flags, || b.load(ty, address.displacement, pointer)) };
        if !self.controls.wants_speed() {
            let load = || b.with(flags.without(Flags::CAN_MOVE), || b.load(ty, address.displacement, pointer));
            let (zero, loads, join) = (b.bits(ty, 0), b.new_block(&[]), b.new_block(&[ty]));
            b.brif(is_valid, loads, Edge::new(join, &[zero]));
            b.switch_to(loads);
            b.jump(join, &[load()]);
            b.switch_to(join);
            return b.param(join, 0);
        }
        let pointer = b.select(is_valid, b.iadd(pointer, i64::from(address.displacement)), self.sink());
        b.select(is_valid, b.with(flags, || b.load(ty, 0, pointer)), b.bits(ty, 0))
    }

    /// Eight bytes of stack that nothing depends on.
    fn sink(&self) -> Value {
        *self.sink.get_or_init(|| {
            self.in_block(self.prologue, || self.b.new_slot(self.dispatch.pointer, I64.bytes(), I64.bytes()))
        })
    }
}

impl Body<'_, '_> {
    /// `terms + constant` in every lane.
    pub(super) fn sum(&self, terms: &Terms, constant: i32) -> Lanes {
        let b = self.b;
        let (affine, varying): (Terms, Terms) =
            terms.iter().copied().partition(|&(term, _)| !self.shapes.at(term, self.block.get()).is_varying());
        let first = b.iadd(self.frame.sum(&affine, &|term| self.scalar(term)), constant);
        let affine = Lanes::Affine(first, self.shapes.steps_of(&affine, self.block.get()));
        if varying.is_empty() {
            affine
        } else {
            Lanes::Vector(b.iadd(self.frame.sum(&varying, &|term| self.vector(term)), self.to_vector(affine)))
        }
    }

    /// A test that passes only if every lane is below `limit`, and fails otherwise only if the lanes wrap.
    fn all_below(&self, lanes: Lanes, limit: Value) -> Value {
        let b = self.b;
        let Lanes::Affine(first, steps) = lanes else {
            return b.vall_true(b.vicmp(
                IntCC::Ult,
                self.to_vector(lanes),
                self.to_vector(Lanes::Affine(limit, Steps::NONE)),
            ));
        };
        let (least, most) = steps.extremes();
        let (lowest, span) = (b.iadd(first, least as i32), u32::try_from(most - least).unwrap_or(u32::MAX));
        b.icmp(IntCC::Ult, lowest, b.usub_sat(limit, span))
    }

    /// Whether the bounds hold for all lanes, on or off.
    pub(super) fn all_in_range<'b>(&self, bounds: impl IntoIterator<Item = &'b Bound>) -> Option<Value> {
        let holds = |bound: &Bound| {
            self.all_below(
                self.sum(&bound.terms, bound.constant),
                self.frame.room(bound.region, bound.scale, bound.reach),
            )
        };
        bounds.into_iter().fold(None, |all, bound| both(self.b, all, Some(holds(bound))))
    }

    /// Whether the lanes of an affine value are sure to rise, as signed and as unsigned numbers.
    pub(super) fn never_wraps(&self, value: Value) -> bool {
        self.outer.is_none() && self.source.facts.get(self.source.func, value).min >= 0
            || self.shapes.at(value, self.block.get()).never_carries()
    }

    /// The lanes of `active` whose access is in range, as a mask for `lane`.
    pub(super) fn lanes_in_range(&self, address: &Address, lane: Type, active: Active) -> Value {
        let (b, ty) = (self.b, self.vector_type(lane).as_mask());
        // Counts of first lanes are kept together, so that they fold into one.
        let (mut skipped, counting) = (None, Steps::linear(1, self.lane_count()));
        let mut holds = |bound: &Bound| {
            let room = self.frame.room(bound.region, bound.scale, bound.reach);
            let never_wraps = || {
                let shape = self.shapes.of_terms_at(&bound.terms, self.block.get());
                let is_id = matches!(bound.terms[..], [(term, 1)] if self.never_wraps(term));
                bound.constant == 0 && (is_id || shape.never_carries())
            };
            match self.sum(&bound.terms, bound.constant) {
                Lanes::Affine(first, Steps::NONE) => b.first_lanes(ty, b.bmask(I32, b.icmp(IntCC::Ult, first, room))),
                Lanes::Affine(first, steps) if steps == counting && never_wraps() => {
                    b.first_lanes(ty, b.usub_sat(room, first))
                }
                Lanes::Affine(first, steps) if steps == counting => {
                    // The first lanes may lie just before the region.
                    let before = b.smax(b.ineg(first), 0);
                    let end = b.usub_sat(b.iadd(room, before), b.iadd(first, before));
                    skipped = Some(skipped.map_or(before, |other| b.umax(other, before)));
                    b.first_lanes(ty, end)
                }
                index => b.sresize(
                    ty,
                    b.vicmp(IntCC::Ult, self.to_vector(index), self.to_vector(Lanes::Affine(room, Steps::NONE))),
                ),
            }
        };
        let mask = address.bounds.iter().fold(active, |mask, bound| Some(self.and(mask, holds(bound))));
        let mask = mask.expect("an address has a bound");
        skipped.map_or(mask, |before| b.band(mask, b.bnot(b.first_lanes(ty, before))))
    }
}

/// Whether two stretches of memory, each an address and a length, have no byte in common.
pub fn are_apart(b: &Builder, first: (Value, Value), second: (Value, Value)) -> Value {
    let is_beyond = |(start, length), (other, _): (Value, Value)| b.icmp(IntCC::Uge, b.isub(other, start), length);
    b.band(is_beyond(first, second), is_beyond(second, first))
}
