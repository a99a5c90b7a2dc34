//! An entry point's execution modes: its workgroup size and its float controls.

use spirv::{ExecutionMode, FPFastMathMode};

use crate::Limit;
use crate::binary::Instruction;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::globals::Globals;
use crate::module::EntryPoint;
use crate::names;

/// What float arithmetic may do. Each level allows all that those before it do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Liberty {
    /// It is IEEE's.
    Strict,
    /// It is relaxed, but neither reordered nor turned from a quotient into a product.
    InOrder,
    #[default]
    Relaxed,
}

impl Liberty {
    /// What an `FPFastMathMode` mask grants.
    pub fn of_mask(mask: u32) -> Liberty {
        use FPFastMathMode as Mode;
        let mask = Mode::from_bits_truncate(mask);
        let relaxes = mask.contains(Mode::NOT_NAN | Mode::NOT_INF | Mode::NSZ | Mode::ALLOW_CONTRACT);
        match (relaxes, mask.contains(Mode::ALLOW_REASSOC | Mode::ALLOW_RECIP)) {
            (false, _) => Liberty::Strict,
            (true, false) => Liberty::InOrder,
            (true, true) => Liberty::Relaxed,
        }
    }
}

/// How the floats of one width behave.
#[derive(Clone, Copy, Default)]
pub(crate) struct FloatControls {
    pub liberty: Liberty,
    pub flush_subnormals: bool,
    pub round_to_zero: bool,
}

/// Which four invocations make a quad.
#[cfg(feature = "images")]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Derivatives {
    /// A square of them.
    Quads,
    /// Four with neighbouring indices.
    Linear,
}

pub(crate) struct Modes {
    #[cfg(feature = "images")]
    pub derivatives: Option<Derivatives>,
    pub workgroup_size: [u32; 3],
    /// For 16, 32 and 64 bits.
    floats: [FloatControls; 3],
}

impl Modes {
    pub fn read(globals: &Globals<'_>, entry: &EntryPoint) -> Result<Self> {
        let module = globals.module;
        let mut modes = Self {
            #[cfg(feature = "images")]
            derivatives: None,
            workgroup_size: [0; 3],
            floats: Default::default(),
        };
        let mut size_given_by = None;
        for inst in module.execution_modes.iter().map(|&index| module.instruction(index)) {
            if inst.operand(0)? == entry.function && modes.apply(globals, &inst).map_err(|error| error.at(&inst))? {
                size_given_by = Some(inst);
            }
        }
        if let Some(id) = globals.workgroup_size {
            let inst = module.definition(id)?;
            let size = globals.constant(id).filter(|size| globals.types[size.ty].scalars == 3);
            let size = size.ok_or_else(|| invalid!("WorkgroupSize is not a vector of three integers").at(&inst))?;
            modes.workgroup_size = [0, 1, 2].map(|axis| globals.bits(size, axis) as u32);
            size_given_by = Some(inst);
        }
        let no_size = || invalid!("the entry point has no workgroup size").at(&module.instruction(entry.index));
        let inst = size_given_by.ok_or_else(no_size)?;
        modes.check_size().map_err(|error| error.at(&inst))?;
        Ok(modes)
    }

    pub fn floats(&self, bits: u32) -> FloatControls {
        self.floats[bits as usize / 32]
    }

    /// Applies one mode, and says whether it gave the workgroup size.
    fn apply(&mut self, globals: &Globals<'_>, inst: &Instruction<'_>) -> Result<bool> {
        let number = inst.operand(1)?;
        let mode = ExecutionMode::from_u32(number).ok_or_else(|| unsupported!("execution mode number {number}"))?;
        match mode {
            ExecutionMode::LocalSize | ExecutionMode::LocalSizeId => {
                let [_, _, x, y, z] = inst.exactly()?;
                self.workgroup_size = match mode {
                    ExecutionMode::LocalSize => [x, y, z],
                    _ => [globals.integer(x)?, globals.integer(y)?, globals.integer(z)?],
                };
                return Ok(true);
            }
            ExecutionMode::DenormPreserve
            | ExecutionMode::SignedZeroInfNanPreserve
            | ExecutionMode::RoundingModeRTE
            | ExecutionMode::RoundingModeRTZ
            | ExecutionMode::DenormFlushToZero => {
                let controls = self.controls(inst.operand(2)?)?;
                controls.liberty = Liberty::Strict;
                controls.round_to_zero |= mode == ExecutionMode::RoundingModeRTZ;
                controls.flush_subnormals |= mode == ExecutionMode::DenormFlushToZero;
            }
            ExecutionMode::FPFastMathDefault => {
                let [_, _, ty, mask] = inst.exactly()?;
                let bits = globals.types[globals.ty(ty)?].element.map_or(0, |ty| ty.bits());
                let controls = self.controls(bits)?;
                controls.liberty = controls.liberty.min(Liberty::of_mask(globals.integer(mask)?));
            }
            #[cfg(feature = "images")]
            ExecutionMode::DerivativeGroupQuadsKHR => self.derivatives = Some(Derivatives::Quads),
            #[cfg(feature = "images")]
            ExecutionMode::DerivativeGroupLinearKHR => self.derivatives = Some(Derivatives::Linear),
            ExecutionMode::SubgroupUniformControlFlowKHR | ExecutionMode::MaximallyReconvergesKHR => {}
            _ => return Err(unsupported!("the execution mode {}", names::EXECUTION_MODES.of(mode as u32))),
        }
        Ok(false)
    }

    fn controls(&mut self, bits: u32) -> Result<&mut FloatControls> {
        ensure!(matches!(bits, 16 | 32 | 64), "float controls are for 16, 32 or 64 bits, not {bits}");
        Ok(&mut self.floats[bits as usize / 32])
    }

    fn check_size(&self) -> Result<()> {
        let [x, y, z] = self.workgroup_size;
        ensure!(
            !self.workgroup_size.contains(&0),
            "the workgroup size is {x} x {y} x {z}, but none of them may be zero"
        );
        Limit::Invocations.check(x.saturating_mul(y).saturating_mul(z))?;
        #[cfg(feature = "images")]
        if let Some(derivatives) = self.derivatives {
            let is_whole =
                if derivatives == Derivatives::Quads { x % 2 == 0 && y % 2 == 0 } else { x * y * z % 4 == 0 };
            ensure!(is_whole, "derivatives need whole quads, which a workgroup of {x} x {y} x {z} does not have");
        }
        Ok(())
    }
}
