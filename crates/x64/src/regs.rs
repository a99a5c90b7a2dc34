//! The registers of x86-64.

use lanelift_isel::{Reg, RegClass};

/// The general registers.
pub const GPR: RegClass = RegClass(0);
/// The `xmm` and `ymm` registers, which hold floats, vectors and masks.
pub const VECTOR: RegClass = RegClass(1);

pub const RAX: Reg = gpr(0);
pub const RCX: Reg = gpr(1);
pub const RDX: Reg = gpr(2);
pub const RSP: Reg = gpr(4);
pub const RBP: Reg = gpr(5);
pub const RSI: Reg = gpr(6);
pub const RDI: Reg = gpr(7);
pub const R8: Reg = gpr(8);
pub const R9: Reg = gpr(9);
pub const R11: Reg = gpr(11);

pub const fn gpr(number: u8) -> Reg {
    Reg::physical(GPR, number)
}

pub const fn xmm(number: u8) -> Reg {
    Reg::physical(VECTOR, number)
}
