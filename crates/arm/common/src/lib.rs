//! What the Thumb-2 and AArch64 backends share: their machine IR, the Rust side of the rules in `isle/arm-common`
//! and `isle/neon`, and the passes that choose addressing modes after register allocation.
//!
//! The two instruction tables give like instructions the same name, so one rule serves both.

#![no_std]

extern crate alloc;

pub mod addressing;
mod asm;
pub mod build;
pub mod dot;
mod emit;
pub mod facts;
mod input;
mod inst;
pub mod interleave;
mod isa;
mod methods;
pub mod native;
pub mod products;
pub mod rewrite;
pub mod schedule;
pub mod shifts;
pub mod shuffles;

pub use asm::{Address, Arg, Asm, Cond, Guard, Merging, Operand, Touched};
pub use emit::{Branches, Emitter, assemble, next_blocks};
pub use input::Input;
pub use inst::{Arm, Atomic, AtomicKind, MInst, Pseudo, Test, expand_copies, rewrite_blocks};
pub use isa::Isa;

use lanelift_isel::{Reg, RegClass};

/// The general-purpose registers.
pub const CORE: RegClass = RegClass(0);
/// The registers that floats and vectors share.
pub const VECTOR: RegClass = RegClass(1);
/// Helium's predicate. It only ever holds a mask for a few instructions, so it is not allocated.
pub const P0: Reg = Reg::physical(RegClass(2), 0);
