//! Runs a backend's tables of passes. The driver, not the pass, verifies and reports.

use alloc::format;
use alloc::vec::Vec;
use core::fmt::{self, Display};

use lanelift_ir::{Controls, Function, HAS_DIAGNOSTICS, Switch};

use crate::{Code, Error, InstructionSet, MachineCode, MachineInst, Options};

/// The name under which machine IR is first shown.
pub const SELECT: &str = "select";
/// The name of the last step, which makes bytes.
pub const EMIT: &str = "emit";

/// A function after a pass.
#[derive(Clone, Copy)]
pub enum Snapshot<'a> {
    /// As IR.
    Ir(&'a Function),
    /// As machine IR, or as whatever the backend makes of that.
    Machine(&'a dyn Display),
}

impl Display for Snapshot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Snapshot::Ir(func) => func.fmt(f),
            Snapshot::Machine(func) => func.fmt(f),
        }
    }
}

/// Sees a function after each pass, with the pass's name.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str, Snapshot);

/// One of backend `B`'s own rewrites of legal IR, which must leave it legal. Dead code need not be removed.
pub struct Rewrite<B> {
    /// Its name, unique among the backend's passes.
    pub name: &'static str,
    /// The transformations that it owns.
    pub switches: &'static [Switch],
    /// Does it.
    pub run: fn(&B, &mut Function, &Controls),
}

/// A pass over `F`, a backend's function once its instructions are selected.
pub struct Pass<F> {
    /// Its name, unique among the backend's passes.
    pub name: &'static str,
    /// The transformations that it owns.
    pub switches: &'static [Switch],
    /// Does it.
    pub run: fn(&mut F, &Options) -> Result<(), Error>,
}

impl<F: MachineFunction> Pass<F> {
    /// Simplifies the control flow, and puts the blocks in their final order.
    pub const LAYOUT: Self = Pass {
        name: "layout",
        switches: &[],
        run: |func, _| {
            func.code().simplify();
            func.code().arrange();
            Ok(())
        },
    };
}

/// Machine IR, with what a backend's passes have found out about it.
pub trait MachineFunction {
    /// The backend's instructions.
    type Set: InstructionSet;

    /// Its blocks.
    fn code(&mut self) -> &mut Code<MachineInst<Self::Set>>;

    /// What has taken the place of the blocks, if anything has. The backend must have its own checker for that.
    fn later_form(&self) -> Option<&dyn Display> {
        None
    }
}

/// The steps from legal IR to machine code: `REWRITES`, `select`, `PASSES` and then `emit`.
pub trait Pipeline: Sized + 'static {
    /// A function whose instructions have been selected.
    type Selected: MachineFunction + 'static;

    /// The backend's own rewrites of IR.
    const REWRITES: &'static [Rewrite<Self>];
    /// The switches that its selection rules own.
    const SELECTION: &'static [Switch] = &[];
    /// Its passes over machine IR.
    const PASSES: &'static [Pass<Self::Selected>];

    /// Selects instructions.
    fn select(&self, func: &Function, controls: &Controls) -> Result<Self::Selected, Error>;

    /// Makes the bytes.
    fn emit(&self, func: Self::Selected, options: &Options) -> Result<MachineCode, Error>;
}

/// Runs a [`Pipeline`] whose type is not known. Every pipeline has this.
pub trait RunPipeline {
    /// See [`list_passes`].
    fn passes(&self) -> Vec<(&'static str, &'static [Switch])>;

    /// Runs the target's own [`Rewrite`]s.
    fn prepare(&self, func: &mut Function, options: &Options, observe: Observer) -> Result<(), Error>;

    /// Compiles a function that the legalizer has finished with.
    fn compile(&self, func: Function, options: &Options, observe: Observer) -> Result<MachineCode, Error>;
}

impl<P: Pipeline> RunPipeline for P {
    fn passes(&self) -> Vec<(&'static str, &'static [Switch])> {
        list_passes::<P>()
    }

    fn prepare(&self, func: &mut Function, options: &Options, observe: Observer) -> Result<(), Error> {
        for rewrite in P::REWRITES {
            (rewrite.run)(self, func, options.controls);
            observe(rewrite.name, Snapshot::Ir(func));
            if HAS_DIAGNOSTICS && options.verify {
                lanelift_ir::verify(func).map_err(|error| fault_after(rewrite.name, error.describe(func)))?;
            }
        }
        Ok(())
    }

    fn compile(&self, func: Function, options: &Options, observe: Observer) -> Result<MachineCode, Error> {
        let mut selected = self.select(&func, options.controls)?;
        // The register allocator can reuse the IR's memory.
        drop(func);
        run_passes(&mut selected, P::PASSES, options, observe)?;
        self.emit(selected, options)
    }
}

/// The name and the switches of each of a pipeline's steps, in order.
pub fn list_passes<P: Pipeline>() -> Vec<(&'static str, &'static [Switch])> {
    let rewrites = P::REWRITES.iter().map(|rewrite| (rewrite.name, rewrite.switches));
    let passes = P::PASSES.iter().map(|pass| (pass.name, pass.switches));
    rewrites.chain([(SELECT, P::SELECTION)]).chain(passes).chain([(EMIT, &[][..])]).collect()
}

fn fault_after(name: &str, fault: impl Display) -> Error {
    Error::Internal(format!("after `{name}`, {fault}"))
}

/// Runs each of `passes` in turn on a function whose instructions have just been selected.
fn run_passes<F: MachineFunction>(
    func: &mut F,
    passes: &[Pass<F>],
    options: &Options,
    observe: Observer,
) -> Result<(), Error> {
    let mut report = |name, func: &mut F| {
        if !HAS_DIAGNOSTICS {
            return Ok(());
        }
        if let Some(form) = func.later_form() {
            observe(name, Snapshot::Machine(form));
            return Ok(());
        }
        observe(name, Snapshot::Machine(func.code()));
        if options.verify { func.code().verify().map_err(|fault| fault_after(name, fault)) } else { Ok(()) }
    };
    report(SELECT, func)?;
    for pass in passes {
        (pass.run)(func, options)?;
        report(pass.name, func)?;
    }
    Ok(())
}
