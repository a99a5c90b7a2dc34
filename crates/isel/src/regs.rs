//! A short list of registers that rules can copy freely.

use lanelift_regalloc::{Reg, RegClass};

/// The registers of a value, or of an instruction's results one after another: at most eight.
#[derive(Clone, Copy, Debug)]
pub struct Regs {
    regs: [Reg; 8],
    len: u8,
}

impl Regs {
    /// No register.
    pub const NONE: Self = Self { regs: [Reg::physical(RegClass(0), 0); 8], len: 0 };

    /// Appends `reg`.
    pub fn push(&mut self, reg: Reg) {
        self.regs[usize::from(self.len)] = reg;
        self.len += 1;
    }
}

impl core::ops::Deref for Regs {
    type Target = [Reg];
    fn deref(&self) -> &[Reg] {
        &self.regs[..self.len.into()]
    }
}

impl FromIterator<Reg> for Regs {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> Self {
        let mut all = Self::NONE;
        regs.into_iter().for_each(|reg| all.push(reg));
        all
    }
}

impl From<Reg> for Regs {
    fn from(reg: Reg) -> Self {
        Self::from_iter([reg])
    }
}
