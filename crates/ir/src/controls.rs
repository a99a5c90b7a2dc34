//! Switches for finding faults in the compiler and for measuring what each transformation gains.

use alloc::string::String;
use alloc::vec::Vec;
use core::cell::Cell;

use crate::HAS_SPEED;
use crate::limits::Limits;

/// The name of a transformation, which the pass that makes it declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    /// What the user calls it. Backends that do the same thing use the same name.
    pub name: &'static str,
    /// When it is on, unless the user says otherwise.
    pub default: On,
}

/// When a [`Switch`] is on by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum On {
    /// At every level.
    Always,
    /// Unless compile time counts for more than the code.
    UnlessQuick,
    /// Only where the speed of the code counts for more than its size.
    ForSpeed,
    /// Only when it is named.
    Request,
}

impl Switch {
    /// One that is on at every level.
    pub const fn new(name: &'static str) -> Switch {
        Switch { name, default: On::Always }
    }

    /// One that a quick compile leaves out.
    pub const fn unless_quick(name: &'static str) -> Switch {
        Switch { name, default: On::UnlessQuick }
    }

    /// One that is left out where the code or the compiler is to be small, and from a quick compile.
    pub const fn for_speed(name: &'static str) -> Switch {
        Switch { name, default: On::ForSpeed }
    }

    /// A setting, which is off until it is named.
    pub const fn on_request(name: &'static str) -> Switch {
        Switch { name, default: On::Request }
    }
}

/// What counts most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Aim {
    /// The time that the code takes.
    #[default]
    Speed,
    /// Its size.
    Size,
    /// The time that compiling takes.
    Quick,
}

/// What every pass asks before it changes code that would be right unchanged.
#[derive(Clone, Debug, Default)]
pub struct Controls {
    /// The transformations that are switched off.
    pub disabled: Vec<String>,
    /// The settings that are switched on.
    pub settings: Vec<String>,
    /// What counts most.
    pub aim: Aim,
    /// How many more optional rewrites may be made, if there is a limit. Halving it finds the one that miscompiles.
    pub rewrites_left: Cell<Option<u64>>,
    /// How far a pass may let a function grow.
    pub limits: Limits,
}

impl Controls {
    /// Whether the aim is speed.
    #[inline(always)]
    pub fn wants_speed(&self) -> bool {
        HAS_SPEED && self.aim == Aim::Speed
    }

    /// Whether a transformation or a setting is on. Inlining lets a small build drop what is only for speed.
    #[inline(always)]
    pub fn enabled(&self, switch: Switch) -> bool {
        (HAS_SPEED || !matches!(switch.default, On::ForSpeed)) && self.is_chosen(switch)
    }

    fn is_chosen(&self, switch: Switch) -> bool {
        let is_among = |names: &[String]| names.iter().any(|name| name == switch.name);
        match switch.default {
            On::Request => is_among(&self.settings),
            On::UnlessQuick if self.aim == Aim::Quick => false,
            On::ForSpeed if self.aim != Aim::Speed => false,
            _ => !is_among(&self.disabled),
        }
    }

    /// Counts one rewrite, and says whether it may be made. Ask only once the rewrite is known to apply.
    pub fn spend(&self) -> bool {
        let left = self.rewrites_left.get();
        self.rewrites_left.set(left.map(|left| left.saturating_sub(1)));
        left != Some(0)
    }

    /// [`Controls::spend`] for a rewrite that belongs to a transformation.
    #[inline(always)]
    pub fn allow(&self, switch: Switch) -> bool {
        self.enabled(switch) && self.spend()
    }
}
