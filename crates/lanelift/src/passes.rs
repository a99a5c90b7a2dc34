//! The table of the passes that all targets share, from verified IR to legal IR. Each backend has tables for the rest.

use alloc::boxed::Box;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::fmt::Display;

use lanelift_ir::{Function, On, Switch};
use lanelift_isel::{Backend, Observer, Snapshot};
use lanelift_opt::{FloatMode, Stage};

use crate::{Error, Level, Options, Target};

/// The first half of `vectorize`, which gives a plan and not yet a function.
const PLAN: &str = "plan";

/// What the vectoriser decided that the caller of a kernel must know.
#[derive(Clone, Copy, Debug, Default)]
pub struct KernelNeeds {
    /// The scratch memory that each thread must supply.
    pub scratch_bytes: u32,
    /// The invocations in a subgroup.
    pub subgroup_size: u32,
}

type Run = fn(&mut Function, &mut Context) -> Result<(), Error>;

/// The passes that only kernels go through. The table does not name their functions, so that a program which only
/// builds functions links none of them.
#[derive(Clone, Copy, Debug)]
pub struct KernelPasses {
    prepare: Run,
    vectorize: Run,
}

pub const KERNEL_PASSES: KernelPasses = KernelPasses { prepare: prepare_kernel, vectorize };

/// [`KERNEL_PASSES`], if the input may hold a kernel.
pub type Vectorizer = Option<&'static KernelPasses>;

/// What a pass may consult, and what it reports.
pub struct Context<'a> {
    pub vectorizer: Vectorizer,
    pub backend: &'a dyn Backend,
    pub options: &'a Options,
    /// The options, as the backend takes them.
    pub backend_options: lanelift_isel::Options<'a>,
    /// Sees the function after each of the backend's rewrites.
    pub observe: Observer<'a>,
    pub needs: KernelNeeds,
    /// A kernel before its loops were unrolled, for the code that seldom runs.
    pub rolled: Option<Box<Function>>,
    /// How many instructions had been made when the optimiser last saw the function.
    pub optimized_insts: usize,
}

/// One row. The driver, not the pass, verifies and prints.
pub struct Pass {
    /// Its name, unique in the table.
    pub name: &'static str,
    /// The names under which it shows its work before it is done.
    pub steps: &'static [&'static str],
    /// The transformations that it owns.
    pub switches: &'static [Switch],
    pub when: When,
    pub run: Run,
}

/// When a pass runs.
#[derive(Clone, Copy)]
pub enum When {
    Always,
    /// In a function that started as a kernel.
    InKernels,
    /// Unless the level is [`Level::Fast`].
    UnlessQuick,
}

impl When {
    pub fn holds(self, is_kernel: bool, level: Level) -> bool {
        match self {
            When::Always => true,
            When::InKernels => is_kernel,
            When::UnlessQuick => level != Level::Fast,
        }
    }
}

impl<'a> Context<'a> {
    /// Frees what a pass has left behind.
    pub fn compact(&mut self, func: &mut Function) {
        let is_optimized = func.inst_count() == self.optimized_insts;
        func.compact();
        self.optimized_insts = if is_optimized { func.inst_count() } else { 0 };
    }

    fn kernel_passes(&self) -> &'static KernelPasses {
        self.vectorizer.expect("a kernel comes with the vectoriser")
    }

    fn at(&self, stage: Stage) -> lanelift_opt::Context<'a> {
        lanelift_opt::Context { machine: self.backend, controls: self.backend_options.controls, stage }
    }
}

impl Pass {
    /// A row for a pass that every function goes through.
    const fn always(name: &'static str, switches: &'static [Switch], run: Run) -> Pass {
        Pass { name, steps: &[], switches, when: When::Always, run }
    }
}

/// A row for one of the optimiser's passes, which cannot fail.
macro_rules! optimizer {
    ($name:literal, $pass:ident at $stage:ident, $when:ident) => {
        Pass {
            name: $name,
            steps: &[],
            switches: lanelift_opt::$pass.switches,
            when: When::$when,
            run: |func, context| {
                (lanelift_opt::$pass.run)(func, context.at(Stage::$stage));
                context.optimized_insts = func.inst_count();
                Ok(())
            },
        }
    };
}

pub static PASSES: &[Pass] = &[
    Pass::always("precision", &[], decide_precision),
    Pass {
        name: "kernel",
        steps: &[],
        switches: lanelift_opt::KERNEL.switches,
        when: When::InKernels,
        run: |func, context| (context.kernel_passes().prepare)(func, context),
    },
    Pass {
        name: "vectorize",
        steps: &[PLAN],
        switches: lanelift_spmd::SWITCHES,
        when: When::InKernels,
        run: |func, context| (context.kernel_passes().vectorize)(func, context),
    },
    optimizer!("simplify", SIMPLIFY at Early, Always),
    optimizer!("narrow", NARROW at Early, UnlessQuick),
    optimizer!("loops", LOOPS at Late, UnlessQuick),
    optimizer!("fuse", FUSE at Late, Always),
    Pass::always("infinities", &[], restore_infinities),
    Pass::always("legalize", &[lanelift_legalizer::LEGALIZE], legalize),
    Pass::always("clean-up", lanelift_opt::PLACE.switches, clean_up),
    Pass::always("prepare", &[], prepare),
];

fn decide_precision(func: &mut Function, context: &mut Context) -> Result<(), Error> {
    let mode = match context.options {
        Options { strict_floats: true, .. } => FloatMode::Strict,
        Options { fast_floats: true, .. } => FloatMode::Fast,
        _ => FloatMode::Relaxed,
    };
    lanelift_opt::decide_precision(func, context.backend, mode);
    Ok(())
}

fn restore_infinities(func: &mut Function, context: &mut Context) -> Result<(), Error> {
    lanelift_opt::restore_infinities(func, context.backend);
    Ok(())
}

fn prepare_kernel(func: &mut Function, context: &mut Context) -> Result<(), Error> {
    context.rolled = lanelift_opt::prepare_kernel(func, context.at(Stage::Early)).map(Box::new);
    Ok(())
}

fn vectorize(func: &mut Function, context: &mut Context) -> Result<(), Error> {
    let checks = lanelift_spmd::Checks { bounds: context.options.bounds_checks, cancel: context.options.cancellable };
    let (early, rolled, observe) = (context.at(Stage::Early), context.rolled.take(), &mut *context.observe);
    let observe = &mut |plan: &dyn Display| observe(PLAN, Snapshot::Machine(plan));
    let needs = lanelift_spmd::vectorize(func, rolled, early, checks, observe).map_err(Error::from_limit)?;
    context.needs = KernelNeeds { scratch_bytes: needs.scratch_bytes, subgroup_size: needs.subgroup_size };
    Ok(())
}

fn legalize(func: &mut Function, context: &mut Context) -> Result<(), Error> {
    lanelift_legalizer::legalize(func, context.backend, context.backend_options.controls).map_err(|error| match error {
        lanelift_legalizer::Error::Stuck(stuck) => {
            Error::from_backend(lanelift_isel::Error::Internal(stuck.to_string()))
        }
        lanelift_legalizer::Error::Limit(limit) => Error::from_limit(limit),
    })
}

fn clean_up(func: &mut Function, context: &mut Context) -> Result<(), Error> {
    if func.inst_count() > context.optimized_insts {
        lanelift_opt::simplify(func, context.at(Stage::Legal));
        func.compact();
    }
    (lanelift_opt::PLACE.run)(func, context.at(Stage::Legal));
    Ok(())
}

fn prepare(func: &mut Function, context: &mut Context) -> Result<(), Error> {
    context.backend.prepare(func, &context.backend_options, context.observe).map_err(Error::from_backend)
}

/// The shared passes, in order.
pub fn pass_names() -> Vec<&'static str> {
    PASSES.iter().map(|pass| pass.name).collect()
}

/// The name and the switches of each step of the shared passes.
fn shared_steps() -> impl Iterator<Item = (&'static str, &'static [Switch])> {
    PASSES.iter().flat_map(|pass| pass.steps.iter().map(|&step| (step, &[][..])).chain([(pass.name, pass.switches)]))
}

/// Those, and then the steps of each backend in this build.
fn all_passes() -> Vec<(&'static str, &'static [Switch])> {
    let backends: &[fn() -> Vec<_>] = &[
        #[cfg(feature = "aarch64")]
        lanelift_isel::list_passes::<lanelift_aarch64::AArch64>,
        #[cfg(feature = "cortex-m")]
        lanelift_isel::list_passes::<lanelift_thumb::Thumb>,
        #[cfg(feature = "hexagon")]
        lanelift_isel::list_passes::<lanelift_hexagon::Hexagon>,
        #[cfg(feature = "x64")]
        lanelift_isel::list_passes::<lanelift_x64::X64>,
    ];
    shared_steps().chain(backends.iter().flat_map(|list| list())).collect()
}

fn distinct(names: impl Iterator<Item = &'static str>) -> Vec<&'static str> {
    let mut all = Vec::new();
    for name in names {
        if !all.contains(&name) {
            all.push(name);
        }
    }
    all
}

/// The passes of every target.
pub fn all_pass_names() -> Vec<&'static str> {
    distinct(all_passes().into_iter().map(|(name, _)| name))
}

/// The passes of `target`, in order.
pub fn passes_of(target: &Target) -> Vec<&'static str> {
    let own = crate::target::backend(target).passes();
    shared_steps().chain(own).map(|(name, _)| name).collect()
}

fn names_of(is_wanted: fn(On) -> bool) -> Vec<&'static str> {
    let switches = all_passes().into_iter().flat_map(|(_, switches)| switches);
    distinct(switches.filter(|switch| is_wanted(switch.default)).map(|switch| switch.name))
}

/// The transformations that can be switched off.
pub fn switch_names() -> Vec<&'static str> {
    names_of(|default| default != On::Request)
}

/// The settings that can be switched on.
pub fn setting_names() -> Vec<&'static str> {
    names_of(|default| default == On::Request)
}
