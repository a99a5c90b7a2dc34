//! The simulator, against QEMU and against the rules that QEMU does not enforce.

mod program;
mod qemu;
mod strictness;
