//! The table of the passes that all targets share, from verified IR to legal IR. Each backend has tables for the rest.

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

/// [`vectorize`], for whoever may have a kernel. The table does not name it, so that a program which only builds
/// functions links none of the vectoriser.
pub type Vectorizer = Option<fn(&mut Function, &mut Context) -> Result<(), Error>>;

/// What a pass may consult, and what it reports.
pub struct Context<'a> {
    pub vectorizer: Vectorizer,
    pub backend: &'a dyn Backend,
    pub options: &'a Options,
    /// The same, as the backend takes them.
    pub backend_options: lanelift_isel::Options<'a>,
    /// Sees the function after each of the backend's rewrites.
    pub observe: Observer<'a>,
    pub needs: KernelNeeds,
    /// How many instructions had been made when the optimiser last saw the function.
    pub optimized_insts: usize,
}

/// One row. The driver, not the pass, verifies and prints.
pub struct Pass {
    /// Its name, unique in the table.
    pub name: &'static str,
    /// The transformations that it owns.
    pub switches: &'static [Switch],
    pub when: When,
    pub run: fn(&mut Function, &mut Context) -> Result<(), Error>,
}

/// When a pass runs.
#[derive(Clone, Copy)]
pub enum When {
    Always,
    /// In a function that started as a kernel.
    InKernels,
    /// Unless the level is [`Level::Fast`].
    ForSpeed,
}

impl When {
    pub fn holds(self, is_kernel: bool, level: Level) -> bool {
        match self {
            When::Always => true,
            When::InKernels => is_kernel,
            When::ForSpeed => level == Level::Speed,
        }
    }
}

impl<'a> Context<'a> {
    fn at(&self, stage: Stage) -> lanelift_opt::Context<'a> {
        lanelift_opt::Context { machine: self.backend, controls: self.backend_options.controls, stage }
    }
}

/// A row for one of the optimiser's passes, which cannot fail.
macro_rules! optimizer {
    ($name:literal, $pass:ident at $stage:ident, $when:ident) => {
        Pass {
            name: $name,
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
    Pass { name: "precision", switches: &[], when: When::Always, run: decide_precision },
    optimizer!("kernel", KERNEL at Early, InKernels),
    Pass {
        name: "vectorize",
        switches: lanelift_spmd::SWITCHES,
        when: When::InKernels,
        run: |func, context| context.vectorizer.expect("a kernel comes with the vectoriser")(func, context),
    },
    optimizer!("simplify", SIMPLIFY at Early, Always),
    optimizer!("narrow", NARROW at Early, ForSpeed),
    optimizer!("loops", LOOPS at Late, ForSpeed),
    optimizer!("fuse", FUSE at Late, Always),
    Pass { name: "infinities", switches: &[], when: When::Always, run: restore_infinities },
    Pass { name: "legalize", switches: &[lanelift_legalizer::LEGALIZE], when: When::Always, run: legalize },
    Pass { name: "clean-up", switches: lanelift_opt::PLACE.switches, when: When::Always, run: clean_up },
    Pass { name: "prepare", switches: &[], when: When::Always, run: prepare },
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

pub fn vectorize(func: &mut Function, context: &mut Context) -> Result<(), Error> {
    let checks = lanelift_spmd::Checks { bounds: context.options.bounds_checks, cancel: context.options.cancellable };
    let (early, observe) = (context.at(Stage::Early), &mut *context.observe);
    let observe = &mut |plan: &dyn Display| observe(PLAN, Snapshot::Machine(plan));
    let needs = lanelift_spmd::vectorize(func, early, checks, observe).map_err(Error::from_limit)?;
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

/// The name and the switches of the shared passes, and then of those of each backend in this build.
fn all_passes() -> Vec<(&'static str, &'static [Switch])> {
    let backends: &[fn() -> Vec<_>] = &[
        #[cfg(feature = "aarch64")]
        lanelift_aarch64::passes,
        #[cfg(feature = "cortex-m")]
        lanelift_thumb::passes,
        #[cfg(feature = "hexagon")]
        lanelift_hexagon::passes,
        #[cfg(feature = "x64")]
        lanelift_x64::passes,
    ];
    PASSES.iter().map(|pass| (pass.name, pass.switches)).chain(backends.iter().flat_map(|list| list())).collect()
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

fn with_plan(names: impl Iterator<Item = &'static str>) -> impl Iterator<Item = &'static str> {
    names.flat_map(|name| (name == "vectorize").then_some(PLAN).into_iter().chain([name]))
}

/// The passes of every target.
pub fn all_pass_names() -> Vec<&'static str> {
    distinct(with_plan(all_passes().into_iter().map(|(name, _)| name)))
}

/// The passes of `target`, in order.
pub fn passes_of(target: &Target) -> Vec<&'static str> {
    let own = crate::target::backend(target).passes();
    with_plan(pass_names().into_iter().chain(own.into_iter().map(|(name, _)| name))).collect()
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
