//! The instruction tables of the Arm backends.
//!
//! A [`Row`] is all that Lanelift knows about one instruction: its bits, its assembly text and what it does with each
//! operand. Encoding, printing, register allocation and the constructors that the selection rules call all come from
//! it. The tables are a crate of their own so that the backends' build scripts can read them too.

#![no_std]

pub mod a64;
mod field;
mod isle;
mod row;
pub mod thumb;

pub use field::{Class, Field, Kind, ONLY_R1, Role};
pub use isle::{is_input, write_constructors};
pub use row::{Effect, Form, MAX_OPERANDS, Op, Row, Spelling, Table, Unit};

/// Whether the rows have their names and assembly text. Firmware saves the flash, unless it asks for them.
const HAS_TEXT: bool = cfg!(any(feature = "diagnostics", not(target_os = "none")));
