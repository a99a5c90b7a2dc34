//! The registers of x86-64.

use lanelift_isel::{Reg, RegClass};

/// The general registers.
pub const GPR: RegClass = RegClass(0);
/// The `xmm`, `ymm` and `zmm` registers, which hold floats and vectors, and masks too without AVX-512.
pub const VECTOR: RegClass = RegClass(1);
/// AVX-512's `k` registers, with a bit for each lane. The bits above the last lane are unspecified.
pub const MASK: RegClass = RegClass(2);

/// How many vector registers an instruction without an EVEX form can name.
pub const VEX_REGISTERS: u8 = 16;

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
