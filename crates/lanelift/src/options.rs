//! How to compile.

use alloc::string::String;
use alloc::vec::Vec;
use core::cell::Cell;

use lanelift_ir::limits::Limits;
use lanelift_ir::{Aim, Controls};

/// What the compiler aims for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// Fast code.
    #[default]
    Speed,
    /// A fast compile, for code that runs once. The code is smaller too.
    Fast,
    /// Small code, which also takes little memory to compile. A kernel has one vector body.
    Size,
}

/// A register allocator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Allocator {
    /// regalloc2's backtracking allocator, whatever the function's size. It needs the cargo feature `regalloc2`.
    Regalloc2,
    /// One forward scan, which takes less time and memory.
    Scan,
}

/// How to compile. Start from [`Options::default`] and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// What to aim for. By default that is speed, or size with the cargo feature `small`.
    pub level: Level,
    /// The register allocator. By default it is regalloc2. It is the scan at [`Level::Fast`], for very large
    /// functions, and without the cargo feature `regalloc2`.
    pub allocator: Option<Allocator>,
    /// Keep a kernel's accesses within its buffers. On by default.
    pub bounds_checks: bool,
    /// Make a kernel look at a cancel flag in every loop, which costs some speed.
    pub cancellable: bool,
    /// Make all float arithmetic IEEE, where SPIR-V or the `relaxed` flag would allow fusing and approximation.
    pub strict_floats: bool,
    /// Let relaxed sums and products miss even a result that they could represent, where that is quicker, as it is
    /// with Hexagon's qfloat. What ends in an index, a comparison or a rounding stays exact.
    pub fast_floats: bool,
    /// The invocations in a subgroup, a power of two from 4 to 128. By default the target chooses.
    pub subgroup_size: Option<u32>,
    /// Keep assembly text beside the code, for [`crate::Module::assembly`]. On bare metal this and `verify` need the
    /// cargo feature `diagnostics`.
    pub assembly: bool,
    /// Check the compiler's own work after every pass. On by default in debug builds.
    pub verify: bool,
    /// The transformations to switch off, by name.
    pub disabled: Vec<String>,
    /// The settings of transformations to switch on, by name.
    pub settings: Vec<String>,
    /// Make no optional rewrite after this many. Halving it finds the one that miscompiles.
    pub rewrite_limit: Option<u64>,
    /// The sizes past which input is refused.
    pub limits: Limits,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            level: if lanelift_ir::HAS_SPEED { Level::Speed } else { Level::Size },
            allocator: None,
            bounds_checks: true,
            cancellable: false,
            strict_floats: false,
            fast_floats: false,
            subgroup_size: None,
            assembly: false,
            verify: cfg!(debug_assertions) && lanelift_ir::HAS_DIAGNOSTICS,
            disabled: Vec::new(),
            settings: Vec::new(),
            rewrite_limit: None,
            limits: Limits::default(),
        }
    }
}

impl Options {
    pub(crate) fn chosen_allocator(&self) -> lanelift_isel::Allocator {
        match self.allocator {
            Some(Allocator::Regalloc2) => lanelift_isel::Allocator::Regalloc2,
            None if self.level != Level::Fast => lanelift_isel::Allocator::BySize,
            Some(Allocator::Scan) | None => lanelift_isel::Allocator::Scan,
        }
    }

    pub(crate) fn controls(&self) -> Controls {
        Controls {
            disabled: self.disabled.clone(),
            aim: match self.level {
                Level::Speed => Aim::Speed,
                Level::Fast => Aim::Quick,
                Level::Size => Aim::Size,
            },
            settings: self.settings.clone(),
            rewrites_left: Cell::new(self.rewrite_limit),
            limits: self.limits,
        }
    }
}
