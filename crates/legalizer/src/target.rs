//! Questions about a target at any type, answered from what it says about its registers.

use core::cell::Cell;

use lanelift_ir::entity::EntityRef;
use lanelift_ir::target::{Action, Machine, Operation, Traits, TypeAction, Widening};
use lanelift_ir::types::I32;
use lanelift_ir::{Lane, Props, StackSlot, Type};

/// How a value is held: in `count` values of type `part`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub part: Type,
    pub count: u32,
}

/// Lane counts go up to 2^13, which is 1024 lanes of 64 bits seen as bytes.
const LANE_COUNTS: usize = 14;

pub struct Target<'a> {
    pub machine: &'a dyn Machine,
    pub traits: Traits,
    /// Whether `Promote` and `Custom` are followed.
    pub follows_hints: bool,
    first_own_slot: usize,
    shapes: [[Cell<Option<Shape>>; LANE_COUNTS]; Lane::ALL.len()],
}

impl<'a> Target<'a> {
    pub fn new(machine: &'a dyn Machine, follows_hints: bool, first_own_slot: usize) -> Self {
        Target { machine, traits: *machine.traits(), follows_hints, first_own_slot, shapes: Default::default() }
    }

    /// Whether the legalizer made the slot, and so padded it to whole registers.
    pub fn is_own(&self, slot: StackSlot) -> bool {
        slot.index() >= self.first_own_slot
    }

    /// A vector's parts are registers or its lanes. A scalar's are legal scalars.
    pub fn shape(&self, ty: Type) -> Shape {
        let known = &self.shapes[ty.lane() as usize][ty.lanes().ilog2() as usize];
        known.get().unwrap_or_else(|| self.find_shape(ty, known))
    }

    #[cold]
    fn find_shape(&self, ty: Type, known: &Cell<Option<Shape>>) -> Shape {
        let shape = match self.machine.register_for(ty) {
            _ if !ty.is_vector() => self.scalar_shape(ty),
            Some(part) => Shape { part, count: (ty.lanes() / part.lanes()).max(1) },
            None => Shape { part: ty.lane_type(), count: ty.lanes() },
        };
        known.set(Some(shape));
        shape
    }

    fn scalar_shape(&self, ty: Type) -> Shape {
        match self.machine.type_action(ty) {
            TypeAction::Legal => Shape { part: ty, count: 1 },
            _ if ty.is_float() => self.scalar_shape(ty.as_int()),
            _ => Shape { part: I32, count: 2 },
        }
    }

    pub fn part(&self, ty: Type) -> Type {
        self.shape(ty).part
    }

    pub fn is_legal(&self, ty: Type) -> bool {
        self.part(ty) == ty
    }

    pub fn is_scalarized(&self, ty: Type) -> bool {
        ty.is_vector() && !self.part(ty).is_vector()
    }

    /// Whether the register that holds `ty` has lanes to spare.
    pub fn is_widened(&self, ty: Type) -> bool {
        self.part(ty).lanes() > ty.lanes()
    }

    /// The table's own answer.
    pub fn table_action(&self, op: &Operation) -> Action {
        match self.machine.action(op) {
            Action::Promote(_) | Action::Custom if !self.follows_hints => Action::Expand,
            action => action,
        }
    }

    /// The action for an operation whose types are legal.
    pub fn action(&self, op: &Operation) -> Action {
        if op.is_always_legal() { Action::Legal } else { self.table_action(op) }
    }

    /// The action that `op` will get once its vectors are in registers; `Expand` if they never are.
    pub fn eventual_action(&self, op: &Operation) -> Action {
        let fits = |ty: Type| if ty.is_vector() { !self.is_scalarized(ty) } else { self.is_legal(ty) };
        let ty = self.part(op.ty);
        let is_access = op.opcode.has_any(Props::READS | Props::WRITES);
        let other = if is_access { op.other.with_lanes(ty.lanes()) } else { self.part(op.other) };
        let keeps_lanes = !op.opcode.has(Props::LANEWISE) || other.lanes() == ty.lanes();
        if fits(op.ty) && (is_access || fits(op.other)) && keeps_lanes {
            self.action(&Operation { ty, other, ..*op })
        } else {
            Action::Expand
        }
    }

    /// Whether an extending load or a truncating store is better done as plain accesses and a conversion.
    pub fn prefers_plain_access(&self, op: &Operation) -> bool {
        self.machine.widening() == Widening::InRegisters && op.other.bytes() >= self.traits.vector_bytes
    }

    /// Whether the target has a way of its own to do `op`.
    pub fn has(&self, op: &Operation) -> bool {
        self.eventual_action(op) != Action::Expand
    }

    /// Whether the backend selects `op` itself. Expansions that could lead back to each other ask this.
    pub fn selects(&self, op: &Operation) -> bool {
        self.eventual_action(op) == Action::Legal
    }
}
