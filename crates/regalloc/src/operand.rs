//! How an instruction describes its register operands.

use crate::{Reg, RegSet};

/// When an operand is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Read before anything is written, so a result may take its register.
    Read,
    /// Read after results are written, so none may take its register.
    ReadLate,
    /// Written after the inputs are read.
    Write,
    /// Written while inputs are still needed, so it shares a register with none. Temporaries are of this kind.
    WriteEarly,
}

impl Access {
    /// Whether the operand is a result or a temporary.
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteEarly)
    }
}

/// Where an operand may live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// Any register of its class.
    Register,
    /// A register or a spill slot.
    Anywhere,
    /// This physical register.
    Fixed(Reg),
    /// A register numbered below this power of two.
    Below(u8),
    /// The register of the operand visited just before, which is an input with no constraint but a limit.
    Tied,
}

/// What an instruction does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role {
    /// When it is read or written.
    pub access: Access,
    /// Where it may live.
    pub constraint: Constraint,
}

/// Visits the register operands of an instruction, to collect or to replace them.
pub trait Operands {
    /// Visits one operand. The other methods are shorthands for this one.
    fn operand(&mut self, reg: &mut Reg, access: Access, constraint: Constraint);

    /// Notes registers that the instruction destroys. Those of its fixed results may be among them.
    fn clobbers(&mut self, _regs: RegSet) {}

    /// An input.
    fn read(&mut self, reg: &mut Reg) {
        self.operand(reg, Access::Read, Constraint::Register);
    }

    /// An input that no result may overwrite.
    fn read_late(&mut self, reg: &mut Reg) {
        self.operand(reg, Access::ReadLate, Constraint::Register);
    }

    /// An input that must be in `physical`.
    fn read_fixed(&mut self, reg: &mut Reg, physical: Reg) {
        self.operand(reg, Access::Read, Constraint::Fixed(physical));
    }

    /// A result.
    fn write(&mut self, reg: &mut Reg) {
        self.operand(reg, Access::Write, Constraint::Register);
    }

    /// A temporary, or a result that may not share a register with an input.
    fn write_early(&mut self, reg: &mut Reg) {
        self.operand(reg, Access::WriteEarly, Constraint::Register);
    }

    /// A result that arrives in `physical`.
    fn write_fixed(&mut self, reg: &mut Reg, physical: Reg) {
        self.operand(reg, Access::Write, Constraint::Fixed(physical));
    }

    /// A `result` that overwrites `input`.
    fn tied(&mut self, result: &mut Reg, input: &mut Reg) {
        self.read(input);
        self.operand(result, Access::Write, Constraint::Tied);
    }
}

/// A visitor that calls `visit` on each operand and ignores clobbers.
pub fn for_each_operand(visit: impl FnMut(&mut Reg, Role)) -> impl Operands {
    struct Each<F>(F);
    impl<F: FnMut(&mut Reg, Role)> Operands for Each<F> {
        fn operand(&mut self, reg: &mut Reg, access: Access, constraint: Constraint) {
            (self.0)(reg, Role { access, constraint });
        }
    }
    Each(visit)
}
