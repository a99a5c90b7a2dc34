//! Checks every encoding of every row against `llvm-mc`.

mod thumb;
mod walk;
