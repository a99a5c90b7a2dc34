//! What the backends share: from legal IR to bytes.
//!
//! A [`Backend`] takes these steps in order. Those between the first and the last are rows of its table of [`Pass`]es,
//! among rows of its own:
//!
//! 1. [`lower`] selects instructions through the backend's [`Selector`], giving [`Code`] on virtual registers.
//! 2. [`Code::allocate`] assigns registers and inserts copies.
//! 3. [`Frame::new`] lays out the stack.
//! 4. [`Code::simplify`] drops the blocks that stayed empty, and [`Code::arrange`] orders the rest.
//! 5. [`assemble`] runs the backend's emitter over a [`Buffer`] until every branch reaches.
//!
//! [`link`] then joins the functions of a module.

#![no_std]

extern crate alloc;

mod allocate;
mod backend;
mod buffer;
mod call;
mod code;
mod error;
mod frame;
mod inst;
mod layout;
mod link;
mod lower;
mod options;
mod passes;
mod regs;
mod stack;
mod unwind;
mod verify;

pub use backend::{Attributes, Backend, Platform, Processor, Protection, TargetSpec};
pub use buffer::{
    Buffer, ElfRelocation, LabelNames, Line, MachineCode, Patch, Relocation, RelocationKind, Symbol, TrapRecord,
    assemble,
};
pub use call::{Call, Callee, Convention, Location, Pinned, StackAssigner};
pub use code::{Block, Code, Label, Literal};
pub use error::Error;
pub use frame::Frame;
pub use inst::{HasOperands, InstructionSet, MachineInst, Trap, VirtualRegs};
pub use lanelift_regalloc::{
    Access, Allocator, Bank, Constraint, Operands, Reg, RegClass, RegSet, Role, for_each_operand,
};
pub use link::{Image, Placement, link};
pub use lower::{Draft, Lower, Selector, lower};
pub use options::Options;
pub use passes::{EMIT, MachineFunction, Observer, Pass, Pipeline, Rewrite, RunPipeline, Snapshot, list_passes};
pub use regs::Regs;
pub use stack::{StackAddress, StackArea, StackNeeds};
pub use target_lexicon;
pub use unwind::FrameChange;
