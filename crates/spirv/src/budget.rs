//! Counts the work of a translation, which inlining can make far more than the module's size.

use lanelift_ir::limits::{Limit, Limits};

use crate::error::Result;

pub(crate) struct Budget {
    limits: Limits,
    spent: usize,
}

impl Budget {
    pub fn new(limits: Limits) -> Budget {
        Budget { limits, spent: 0 }
    }

    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(steps);
        Limit::InlinedSize.within(&self.limits, self.spent)?;
        Ok(())
    }
}
