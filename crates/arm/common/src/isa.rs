//! What differs between Thumb-2 and AArch64, for the code that serves both.

use alloc::vec::Vec;

use lanelift_arm_isa::{Form, MAX_OPERANDS};
use lanelift_isel::Reg;

use crate::{Arg, Asm, MInst};

/// What the shared passes need to know about an instruction set.
pub trait Isa {
    /// A core register that is never allocated.
    const SCRATCH: Reg;

    /// What the instruction table calls a physical register, or the part of it that starts at `word`.
    fn number(reg: Reg, word: u8) -> i32;

    /// An instruction as it lies in memory. Only the first [`Form::bytes`] count.
    fn bytes(form: &Form, bits: u32) -> [u8; 4];

    /// Appends code for `to = from + amount` on addresses, which keeps the flags. If `to` is `from` or the stack
    /// pointer, a large amount goes through [`Isa::SCRATCH`].
    fn add(to: Reg, from: Reg, amount: i32, out: &mut Vec<MInst>);

    /// The register and the amount, if `asm` adds a constant or another register to an address in place.
    fn as_increment(asm: &Asm) -> Option<(Reg, Arg)>;

    /// `access`, whose offset is zero, in a form that then adds `step` to its base.
    fn stepping(access: &Asm, step: Arg) -> Option<Asm>;

    /// One instruction for two like accesses from one base, if `high` is just above `low` in memory.
    fn paired(low: &Asm, high: &Asm) -> Option<Asm>;
}

impl Asm {
    /// The operands as the table wants them, once registers and the frame are settled.
    pub fn numbers<I: Isa>(&self) -> [i32; MAX_OPERANDS] {
        self.args.map(|arg| match arg {
            Arg::Number(number) => number,
            Arg::Reg(operand) => I::number(operand.reg, operand.word),
            Arg::Frame(_) => unreachable!("the frame is laid out"),
        })
    }
}
