//! Legalises for made-up machines that lack nearly everything, and interprets the result.

mod machines;
mod opcodes;
mod programs;
