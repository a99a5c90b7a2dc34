//! Lanelift's intermediate representation: types, the opcode table, functions, a builder, text, a verifier and
//! control-flow analyses.
//!
//! This crate is internal. Programs should depend on `lanelift`, whose interface is stable.
#![no_std]

extern crate alloc;

mod addresses;
mod builder;
pub mod cfg;
mod choice;
mod controls;
mod entities;
mod flags;
pub mod float;
mod function;
mod immediates;
mod inst;
mod kernel;
pub mod limits;
mod opcode;
pub mod ordered;
mod polls;
pub mod position;
pub mod shuffle;
mod signature;
pub mod target;
pub mod text;
pub mod types;
mod variables;
mod verify;

pub use addresses::verify_addresses;
pub use builder::{Arg, Builder, Fold};
pub use choice::{Among, Choice, Selector};
pub use controls::{Aim, Controls, On, Switch};
pub use cranelift_entity as entity;
pub use entities::*;
pub use flags::Flags;
pub use function::{BlockData, Edge, ExtFunc, Function, Remark, SlotData, ValueDef, lanes_of};
pub use immediates::*;
pub use inst::{Args, InstData};
pub use kernel::{Kernel, RegionData};
pub use opcode::{Class, Opcode, OpcodeInfo, OpcodeSet, Props, Rule};
pub use polls::polls;
pub use signature::{AbiParam, Extension, Signature};
pub use types::{Lane, Type};
pub use variables::Variables;
pub use verify::{Place, VerifyError, verify, verify_inst};

/// Whether this build can verify its own work and print it. Firmware saves the flash, unless it asks for them.
pub const HAS_DIAGNOSTICS: bool = cfg!(any(feature = "diagnostics", not(target_os = "none")));
/// Whether a kernel may choose among buffers as it runs, for arrays of them and for addresses.
pub const HAS_BINDLESS: bool = cfg!(feature = "bindless");
/// Whether this build has the transformations that are only for speed, which are a third of the compiler.
pub const HAS_SPEED: bool = !cfg!(feature = "small");
