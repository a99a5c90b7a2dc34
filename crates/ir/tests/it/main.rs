//! The text format, the builder's variables, and the opcode list in the manual.

mod manual;
mod text;
mod variables;
