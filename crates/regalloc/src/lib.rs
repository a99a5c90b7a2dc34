//! Registers, operand constraints and register allocation. Nothing outside this crate knows regalloc2.
//!
//! A target may have up to [`RegClass::COUNT`] register classes. One run allocates at most three of them and
//! ignores the rest, so a target with more allocates twice.

#![no_std]

extern crate alloc;

mod operand;
mod problem;
mod reg;

pub use operand::{Access, Constraint, Operands, Role, for_each_operand};
pub use problem::{Assignment, Bank, Error, Move, Problem};
pub use reg::{Reg, RegClass, RegSet};
