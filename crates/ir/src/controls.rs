//! Switches for finding faults in the compiler and for measuring what each transformation gains.

use alloc::string::String;
use alloc::vec::Vec;
use core::cell::Cell;

use crate::limits::Limits;

/// What every pass asks before it changes code that would be right unchanged.
#[derive(Clone, Debug, Default)]
pub struct Controls {
    /// The transformations that are switched off.
    pub disabled: Vec<String>,
    /// The settings that are switched on.
    pub settings: Vec<String>,
    /// How many more optional rewrites may be made, if there is a limit. Halving it finds the one that miscompiles.
    pub rewrites_left: Cell<Option<u64>>,
    /// How far a pass may let a function grow.
    pub limits: Limits,
}

impl Controls {
    /// Whether the transformation `name` is on.
    pub fn enabled(&self, name: &str) -> bool {
        !self.disabled.iter().any(|disabled| disabled == name)
    }

    /// Whether the setting `name` is on.
    pub fn is_set(&self, name: &str) -> bool {
        self.settings.iter().any(|setting| setting == name)
    }

    /// Counts one rewrite, and says whether it may be made. Ask only once the rewrite is known to apply.
    pub fn spend(&self) -> bool {
        let left = self.rewrites_left.get();
        self.rewrites_left.set(left.map(|left| left.saturating_sub(1)));
        left != Some(0)
    }

    /// [`Controls::spend`] for a rewrite that belongs to the transformation `name`.
    pub fn allow(&self, name: &str) -> bool {
        self.enabled(name) && self.spend()
    }
}
