//! Blocks, edges and the masks that they carry. `analysis::order` has decided where control goes.

use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::{Block, Edge, HAS_SPEED, Loop, Opcode, Type, Value};

use super::peel::Peeled;
use super::{Active, Body, Carried, Lanes};
use crate::analysis::{Mask, Shape, Shapes, Source, Step, Steps};

/// The values that are used after their loop; see [`Body::escapes`].
pub fn escapes(source: &Source, shapes: &Shapes) -> BTreeMap<(Value, bool), Loop> {
    let mut escapes = BTreeMap::new();
    let mut note = |value: Value, block: Block| {
        if let Some(outermost) = source.loops_left(value, block).last() {
            let known = escapes.entry((value, shapes.is_staggered(value, block))).or_insert(outermost);
            *known = outermost.max(*known);
        }
    };
    for (block, inst) in source.insts().filter(|&(_, inst)| source.func[inst].opcode != Opcode::IndexOffset) {
        let is_number = |&&arg: &&Value| source.func.args_of(arg, Opcode::IndexOffset).is_none();
        source.func[inst].args.iter().filter(is_number).for_each(|&arg| note(arg, block));
        source.addresses[inst].iter().flat_map(|address| &address.terms).for_each(|&(term, _)| note(term, block));
    }
    for &block in &source.nest.loops.order {
        source.func[block].edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| note(arg, block));
    }
    escapes
}

impl Body<'_, '_> {
    pub(super) fn emit(&self, peels_loops: bool) {
        let (source, loops) = (self.source, &self.source.nest.loops);
        let entry_mask = self.active.get();
        self.starts.borrow_mut()[source.func.entry()] = Some(self.b.block());
        let mut end = None;
        for &block in &loops.order {
            if HAS_SPEED
                && let Some(this) = loops.headed_by(block).filter(|_| peels_loops)
                && let Some(counter) = self.peeling_counter(this)
            {
                self.emit_peeled(this, &counter);
            }
            match self.frame.strips.iter().find(|(strip, ..)| strip.block == block) {
                Some((strip, lanes, profile)) if HAS_SPEED => self.emit_strips(strip, *lanes, profile),
                _ => self.emit_block(block, entry_mask, None),
            }
            end = if source.func[block].edges.is_empty() { Some(self.b.block()) } else { end };
        }
        // A kernel that never returns still needs somewhere to go on.
        self.b.switch_to(end.unwrap_or_else(|| self.b.new_block(&[])));
    }

    fn step(&self, block: Block) -> Step {
        self.shapes.order.steps[block]
    }

    pub(super) fn start_of(&self, block: Block) -> Block {
        *self.starts.borrow_mut()[block].get_or_insert_with(|| self.b.new_block(&[]))
    }

    /// Where control goes when it is headed for `next`.
    fn towards(&self, next: Option<Block>) -> Block {
        let candidates = next.into_iter().chain(self.step(self.block.get()).waiting);
        self.start_of(
            candidates.min_by_key(|&block| self.source.nest.loops.position(block)).expect("lanes are somewhere"),
        )
    }

    pub(super) fn emit_block(&self, block: Block, entry_mask: Active, peeled: Option<Peeled>) {
        let (b, func, step) = (self.b, self.source.func, self.step(block));
        b.switch_to(self.start_of(block));
        self.block.set(block);
        self.is_entered.borrow_mut()[block] = false;
        let is_whole = peeled.is_some() && self.source.nest.loops.headed_by(block).is_some();
        let active = match step.mask {
            Mask::Entry => entry_mask,
            Mask::Like(above) => self.masks.borrow()[above],
            Mask::Own => Some(self.take(Carried::Mask(block), self.layout.mask)).filter(|_| !is_whole),
        };
        self.masks.borrow_mut()[block] = active;
        self.active.set(active);
        for &param in func[block].params.iter().filter(|_| block != func.entry()) {
            let shape = self.shapes.of(param);
            self.define(
                param,
                self.unpack(param, shape, self.take(Carried::Param(param), self.carrier_type(param, shape))),
            );
        }
        if let Some(mask) = active.filter(|_| step.skips) {
            let onward = b.new_block(&[]);
            b.brif(b.vany_true(mask), onward, self.towards(None));
            b.switch_to(onward);
        }
        let (&terminator, body) = func[block].insts.split_last().expect("a block ends in a terminator");
        body.iter().for_each(|&inst| self.emit_inst(inst));
        if let Some((back, peeled)) = func[block].edges.iter().find(|edge| self.repeated_by(edge).is_some()).zip(peeled)
        {
            let [again, parting] = [(); 2].map(|()| b.new_block(&[]));
            b.brif(self.count_down(peeled), again, parting);
            b.switch_to(again);
            self.send(back, None);
            b.jump(self.start_of(back.block), &[]);
            b.switch_to(parting);
            self.leave_peeled(peeled);
            self.starts.borrow_mut()[back.block] = Some(peeled.masked_start);
        }
        match (&func[block].edges[..], func[terminator].args.first()) {
            ([only], _) => self.follow(only),
            ([then, otherwise], Some(&test)) if self.shapes.at(test, block).is_uniform() => {
                let sides = [(); 2].map(|()| b.new_block(&[]));
                b.brif(self.scalar(test), sides[0], sides[1]);
                for (side, edge) in sides.into_iter().zip([then, otherwise]) {
                    b.switch_to(side);
                    self.follow(edge);
                }
            }
            ([then, otherwise], Some(&test)) => self.diverge(test, [then, otherwise]),
            _ => {}
        }
    }

    /// The loop that `edge` repeats.
    fn repeated_by(&self, edge: &Edge) -> Option<Loop> {
        let loops = &self.source.nest.loops;
        loops.headed_by(edge.block).filter(|&this| loops.contains(this, self.block.get()))
    }

    /// Takes an edge with all the lanes that are on.
    pub(super) fn follow(&self, edge: &Edge) {
        self.send(edge, self.active.get());
        match (self.repeated_by(edge), self.any_active()) {
            (Some(this), Some(any)) if self.shapes.order.is_divergent[this] => {
                self.b.brif(any, self.start_of(edge.block), self.towards(None))
            }
            (Some(_), _) => self.b.jump(self.start_of(edge.block), &[]),
            (None, _) => self.b.jump(self.towards(Some(edge.block)), &[]),
        };
    }

    fn diverge(&self, test: Value, edges: [&Edge; 2]) {
        let b = self.b;
        let back = edges.iter().position(|edge| self.repeated_by(edge).is_some());
        let test = b.sresize(self.layout.mask, self.mask(test));
        let masks = [test, b.bnot(test)].map(|mask| self.and(self.active.get(), mask));
        edges.into_iter().zip(masks).for_each(|(edge, mask)| self.send(edge, Some(mask)));
        match back {
            Some(back) => {
                let header = self.start_of(edges[back].block);
                b.brif(b.vany_true(masks[back]), header, self.towards(Some(edges[1 - back].block)))
            }
            None => b.jump(
                self.towards(
                    edges.iter().map(|edge| edge.block).min_by_key(|&block| self.source.nest.loops.position(block)),
                ),
                &[],
            ),
        };
    }

    /// Hands the lanes of `mask`, and their arguments, to the edge's block.
    fn send(&self, edge: &Edge, mask: Active) {
        let (b, loops, step) = (self.b, &self.source.nest.loops, self.step(edge.block));
        let entered = loops.headed_by(edge.block).filter(|_| self.repeated_by(edge).is_none());
        for (&(value, is_staggered), _) in self.escapes.iter().filter(|&(_, &outermost)| Some(outermost) == entered) {
            self.take(
                Carried::Escaped { value, is_staggered },
                self.carrier_type(value, self.escaped_shape(value, is_staggered)),
            );
        }
        let was_entered = core::mem::replace(&mut self.is_entered.borrow_mut()[edge.block], true);
        let joins = step.is_join && (was_entered || loops.innermost(edge.block) != loops.innermost(self.block.get()));
        if step.mask == Mask::Own {
            let (carried, ty) = (Carried::Mask(edge.block), self.layout.mask);
            let mask = mask.map_or_else(|| b.bits(ty, 1), |mask| b.sresize(ty, mask));
            self.set(carried, if joins { b.bor(self.get(carried, ty), mask) } else { mask });
        }
        for (&param, &arg) in self.source.func[edge.block].params.iter().zip(&edge.args) {
            let value = self.pack(param, self.shapes.of(param), self.lanes(arg));
            self.assign(Carried::Param(param), value, mask.filter(|_| joins));
        }
    }

    fn assign(&self, carried: Carried, value: Value, lanes: Active) {
        self.set(carried, lanes.map_or(value, |mask| self.b.choose(mask, value, self.get(carried, self.b.ty(value)))));
    }

    fn escaped_shape(&self, value: Value, is_staggered: bool) -> Shape {
        if is_staggered { Shape::VARYING } else { self.shapes.of(value) }
    }

    pub(super) fn define(&self, value: Value, lanes: Lanes) {
        self.values.borrow_mut()[value] = Some(lanes);
        for is_staggered in
            [false, true].into_iter().filter(|&is_staggered| self.escapes.contains_key(&(value, is_staggered)))
        {
            let packed = self.pack(value, self.escaped_shape(value, is_staggered), lanes);
            self.assign(Carried::Escaped { value, is_staggered }, packed, self.active.get().filter(|_| is_staggered));
        }
    }

    /// A value as the current block sees it.
    pub(super) fn lanes(&self, value: Value) -> Lanes {
        let block = self.block.get();
        if let Some(outer) = self.outer.filter(|_| self.source.homes[value] != block) {
            return outer.lanes(value);
        }
        if self.source.is_invariant[value] {
            return Lanes::Affine(self.frame.invariant(value), Steps::NONE);
        }
        if self.source.loops_left(value, block).next().is_none() {
            return self.values.borrow()[value].expect("a definition comes before its uses");
        }
        let (is_staggered, shape) = (self.shapes.is_staggered(value, block), self.shapes.at(value, block));
        self.unpack(value, shape, self.get(Carried::Escaped { value, is_staggered }, self.carrier_type(value, shape)))
    }

    pub(super) fn carrier_type(&self, value: Value, shape: Shape) -> Type {
        match shape.affine() {
            Some(_) => self.source.func.ty(value),
            None if self.source.is_bool[value] => self.layout.mask,
            None => self.vector_type(self.source.func.ty(value)),
        }
    }

    /// `lanes` in the form that a variable for `value` holds.
    fn pack(&self, value: Value, shape: Shape, lanes: Lanes) -> Value {
        match (shape.affine(), lanes) {
            (Some(_), Lanes::Affine(first, _)) => first,
            _ if self.source.is_bool[value] => self.b.sresize(self.layout.mask, self.to_mask(lanes)),
            _ => self.to_vector(lanes),
        }
    }

    pub(super) fn unpack(&self, value: Value, shape: Shape, packed: Value) -> Lanes {
        match shape.affine() {
            Some(steps) => Lanes::Affine(packed, steps),
            None if self.source.is_bool[value] => Lanes::Mask(packed),
            None => Lanes::Vector(packed),
        }
    }
}
