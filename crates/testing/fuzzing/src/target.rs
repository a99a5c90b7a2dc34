//! The targets, and the settings under which a program is compiled.

use std::sync::LazyLock;

use lanelift::{Allocator, Level, Options, internal};
use lanelift_filetest::set_line;
use lanelift_ir::target::Traits;
use lanelift_runner::Runner;

use crate::choices::Choices;
use crate::shape::{self, Shape};

pub struct Target {
    pub name: &'static str,
    pub machine: lanelift::Target,
    /// The patterns of the rules that apply to it.
    pub shapes: Vec<Shape>,
}

const ARM: &[&str] = &["arm-common", "thumb", "neon"];

/// Each target with its folders of rules.
const ROWS: [(&str, &[&str]); 12] = [
    ("x86-64-v3", &["x64"]),
    ("hexagonv66", &["hexagon"]),
    ("cortex-m55", ARM),
    ("aarch64", &["arm-common", "aarch64", "neon"]),
    ("hexagonv73", &["hexagon"]),
    ("cortex-a7", ARM),
    ("hexagonv68", &["hexagon"]),
    ("thumbv7em-none-eabihf,cpu=cortex-m4", ARM),
    ("hexagonv69", &["hexagon"]),
    ("hexagonv69,+hvx-ieee-fp", &["hexagon"]),
    ("x86-64-v4", &["x64", "avx512"]),
    ("x86-64-v4,+avx512vnni,+avx512vbmi", &["x64", "avx512"]),
];

/// Those whose code can run here. `LANELIFT_TARGETS="T T..."` keeps only some.
pub static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(|| {
    let chosen = std::env::var("LANELIFT_TARGETS").ok();
    let target = |(name, folders): (&'static str, &[&str])| {
        let runner = Runner::new(name, &Options::default()).expect("every backend is built");
        let is_chosen = chosen.as_ref().is_none_or(|chosen| chosen.split_whitespace().any(|own| own == name));
        if !is_chosen || runner.obstacle().inspect(|reason| lanelift_testkit::skip(reason)).is_some() {
            return None;
        }
        let shapes = folders.iter().chain(&["opt"]).flat_map(|folder| shape::read(folder)).collect();
        Some(Target { name, machine: runner.compiler()?.target().clone(), shapes })
    };
    ROWS.into_iter().filter(|row| lanelift_runner::is_within_reach(row.0)).filter_map(target).collect()
});

impl Target {
    pub fn choose(choices: &Choices) -> &'static Target {
        assert!(!TARGETS.is_empty(), "no target can run here");
        &TARGETS[choices.below(TARGETS.len() as u32) as usize]
    }

    pub fn traits(&self) -> &Traits {
        internal::backend(&self.machine).traits()
    }

    /// The headers of a filetest for this target: optimised, unoptimised, or something between.
    pub fn headers(&self, choices: &Choices) -> String {
        let (switches, mut options) = (internal::switch_names(), Options::default());
        match choices.below(16) {
            0 | 1 => options.disabled.extend(switches.into_iter().map(String::from)),
            2 => options.disabled.extend(switches.into_iter().filter(|_| choices.one_in(3)).map(String::from)),
            3 | 4 => options.disabled.push(choices.pick(&switches).into()),
            5 => options.rewrite_limit = Some(choices.below(400).into()),
            6 => options.settings.push(choices.pick(&internal::setting_names()).into()),
            7 => options.level = Level::Fast,
            8 | 12 => options.level = Level::Size,
            9..=11 => options.settings.push("worst-plan".into()),
            _ => {}
        }
        options.allocator = Some(choices.pick(&[Allocator::Regalloc2, Allocator::Scan]));
        format!("test run\ntarget {}\n{}", self.name, set_line(&options))
    }
}
