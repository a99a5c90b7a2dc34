//! The processors and their features.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use lanelift_isel::TargetSpec;
use lanelift_isel::target_lexicon::{BinaryFormat, Environment};

/// A set of the constants below.
pub type Features = u32;

pub const A_PROFILE: Features = 1;
pub const DIVIDE: Features = 1 << 1;
/// Scalar single-precision arithmetic: VFPv3.
pub const FLOAT: Features = 1 << 2;
pub const DOUBLE: Features = 1 << 3;
/// Rounding to integers, and the minimum and maximum that ignore a NaN: FPv5.
pub const ROUNDING: Features = 1 << 4;
pub const HALF_ARITHMETIC: Features = 1 << 5;
pub const NEON: Features = 1 << 6;
pub const HELIUM: Features = 1 << 7;
pub const HELIUM_FLOAT: Features = 1 << 8;
/// Conditional selects.
pub const V8_1M: Features = 1 << 9;
pub const LOW_OVERHEAD_LOOPS: Features = 1 << 10;
/// Floats are passed in float registers.
pub const HARD_FLOAT_ABI: Features = 1 << 11;
pub const RESERVE_R9: Features = 1 << 12;
/// The float registers, with their moves, loads and stores. Helium has these even where there is no FPU.
pub const FLOAT_REGISTERS: Features = 1 << 13;
/// Fused arithmetic and conversions of halves: VFPv4.
pub const FUSED: Features = 1 << 14;
/// The processor may check that an indirect call lands on a `bti`.
pub const BRANCH_TARGETS: Features = 1 << 15;
/// Arithmetic on the halves and bytes of a core register.
pub const DSP: Features = 1 << 16;

/// What this build can use.
const BUILT: Features = if cfg!(feature = "neon") { !0 } else { !NEON };

const VFP3: Features = FLOAT_REGISTERS | FLOAT;
const VFP4: Features = VFP3 | FUSED;
const FPV5: Features = VFP4 | ROUNDING;
const ALL_FLOAT: Features = FPV5 | DOUBLE | HALF_ARITHMETIC | NEON | HELIUM | HELIUM_FLOAT;
const V8_1M_BASE: Features = DIVIDE | V8_1M | LOW_OVERHEAD_LOOPS;
const M55: Features = V8_1M_BASE | DSP | ALL_FLOAT & !NEON;
const A8: Features = A_PROFILE | DSP | VFP3 | DOUBLE | NEON;
const A7: Features = A8 | DIVIDE | FUSED;

/// A version of the architecture.
#[derive(Debug)]
pub struct Architecture {
    /// Its name in a triple.
    pub name: &'static str,
    /// Its name in an `.arch` directive.
    pub directive: &'static str,
    /// Its number in `Tag_CPU_arch`.
    pub tag: u8,
    /// What all its processors have.
    baseline: Features,
    /// What all those have that can pass floats in registers.
    hard_float: Features,
}

impl Architecture {
    const fn new(
        name: &'static str,
        directive: &'static str,
        tag: u8,
        baseline: Features,
        hard_float: Features,
    ) -> Self {
        Self { name, directive, tag, baseline, hard_float }
    }
}

const V7M: &Architecture = &Architecture::new("thumbv7m", "armv7-m", 10, DIVIDE, 0);
const V7EM: &Architecture = &Architecture::new("thumbv7em", "armv7e-m", 13, DIVIDE | DSP, VFP4);
const V8M: &Architecture = &Architecture::new("thumbv8m.main", "armv8-m.main", 17, DIVIDE, FPV5);
const V81M: &Architecture =
    &Architecture::new("thumbv8.1m.main", "armv8.1-m.main", 21, V8_1M_BASE | BRANCH_TARGETS, FLOAT_REGISTERS);
const V7A: &Architecture = &Architecture::new("thumbv7a", "armv7-a", 10, A_PROFILE | DSP, VFP3 | DOUBLE);

/// A processor: its name, its architecture and its features.
type Processor = (&'static str, &'static Architecture, Features);

/// The simplest of each architecture comes first.
const PROCESSORS: [Processor; 9] = [
    ("cortex-m3", V7M, DIVIDE),
    ("cortex-m4", V7EM, DIVIDE | DSP | VFP4),
    ("cortex-m7", V7EM, DIVIDE | DSP | FPV5 | DOUBLE),
    ("cortex-m33", V8M, DIVIDE | DSP | FPV5),
    ("cortex-m55", V81M, M55),
    ("cortex-m85", V81M, M55 | BRANCH_TARGETS),
    ("cortex-a8", V7A, A8),
    ("cortex-a7", V7A, A7),
    ("cortex-a15", V7A, A7),
];

/// A feature as LLVM names it: what turning it on adds, what turning it off removes, and what it needs.
const FEATURES: [(&str, Features, Features, Features); 11] = [
    ("fpregs", VFP3, ALL_FLOAT, 0),
    ("vfp4", VFP4, FUSED | ROUNDING | HALF_ARITHMETIC | HELIUM_FLOAT, 0),
    ("fp64", VFP3 | DOUBLE, DOUBLE | NEON, 0),
    ("fullfp16", FPV5 | HALF_ARITHMETIC, HALF_ARITHMETIC | HELIUM_FLOAT, V8_1M),
    ("mve", DSP | FLOAT_REGISTERS | HELIUM, HELIUM | HELIUM_FLOAT, V8_1M),
    ("mve.fp", DSP | FPV5 | HALF_ARITHMETIC | HELIUM | HELIUM_FLOAT, HELIUM_FLOAT, V8_1M),
    ("lob", LOW_OVERHEAD_LOOPS, LOW_OVERHEAD_LOOPS, V8_1M),
    ("neon", VFP3 | DOUBLE | NEON, NEON, A_PROFILE),
    ("hwdiv", DIVIDE, DIVIDE, 0),
    ("dsp", DSP, DSP | HELIUM | HELIUM_FLOAT, 0),
    ("reserve-r9", RESERVE_R9, RESERVE_R9, 0),
];

/// What the code may use.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    pub features: Features,
    processor: Processor,
}

fn unsupported<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let mut known: Vec<_> = known.collect();
    known.dedup();
    format!("the Arm {what} `{name}` is not supported\n  help: use one of {}", known.join(", "))
}

impl Cpu {
    /// The processor that `spec` describes, or what is wrong with it.
    pub fn new(spec: &TargetSpec) -> Result<Self, String> {
        use Environment::{Eabihf, Gnueabihf, Musleabihf, Uclibceabihf};

        if matches!(spec.triple.binary_format, BinaryFormat::Coff | BinaryFormat::Macho) {
            let help = "use a triple that ends in `eabi` or `eabihf`";
            let system = spec.triple.operating_system;
            return Err(format!("the calling convention of {system} on 32-bit Arm is not supported\n  help: {help}"));
        }
        let architecture = match spec.architecture {
            // Every Armv7-A processor runs Thumb-2, and calls it from A32.
            "thumbv7" | "thumbv7neon" | "armv7" | "armv7a" => V7A.name,
            other => other,
        };
        let simplest = PROCESSORS.into_iter().find(|processor| processor.1.name == architecture);
        let simplest =
            simplest.ok_or_else(|| unsupported("architecture", architecture, PROCESSORS.iter().map(|p| p.1.name)))?;
        let is_hard = matches!(spec.triple.environment, Eabihf | Gnueabihf | Musleabihf | Uclibceabihf);
        let (processor, mut features) = match spec.cpu {
            Some(name) => {
                let named = PROCESSORS.into_iter().find(|processor| processor.0 == name);
                let named = named.ok_or_else(|| unsupported("processor", name, PROCESSORS.iter().map(|p| p.0)))?;
                if (named.2 ^ simplest.2) & A_PROFILE != 0 {
                    return Err(format!("{name} is not a {architecture} processor\n  help: use {}", named.1.name));
                }
                (named, named.2)
            }
            None if spec.architecture == "thumbv7neon" => (simplest, A8),
            None => (simplest, simplest.1.baseline | if is_hard { simplest.1.hard_float } else { 0 }),
        };
        for &(name, is_on) in &spec.features {
            let feature = FEATURES.into_iter().find(|feature| feature.0 == name);
            let (_, mut adds, removes, needs) =
                feature.ok_or_else(|| unsupported("feature", name, FEATURES.iter().map(|f| f.0)))?;
            if is_on && features & needs != needs {
                let fitting = PROCESSORS.iter().find(|processor| processor.2 & needs == needs).map_or("", |p| p.0);
                return Err(format!("{} cannot have `{name}`\n  help: {fitting} has it", processor.0));
            }
            // Every FPU of a Cortex-M fuses, and every one of a Cortex-A has doubles.
            if adds & FLOAT != 0 {
                adds |= if features & A_PROFILE == 0 { FUSED } else { DOUBLE };
            }
            features = if is_on { features | adds } else { features & !removes };
        }
        if is_hard && features & FLOAT_REGISTERS == 0 {
            let help = "use a triple that ends in `eabi`, or a processor with an FPU";
            let abi = spec.triple.environment;
            return Err(format!("`{abi}` passes floats in registers that this processor lacks\n  help: {help}"));
        }
        if features & NEON != 0 && !cfg!(feature = "neon") {
            return Err("this build has no backend for NEON\n  help: enable the cargo feature `arm`".into());
        }
        Ok(Self { features: features | if is_hard { HARD_FLOAT_ABI } else { 0 }, processor })
    }

    /// Whether it has any of `features`.
    #[inline(always)]
    pub fn has(&self, features: Features) -> bool {
        self.features & features & BUILT != 0
    }

    pub fn architecture(&self) -> &'static Architecture {
        self.processor.1
    }

    pub fn feature_names(&self) -> Vec<&'static str> {
        const NAMES: [(Features, &str); 13] = [
            (DIVIDE, "hwdiv"),
            (DSP, "dsp"),
            (FLOAT_REGISTERS, "fpregs"),
            (FLOAT, "vfp3"),
            (FUSED, "vfp4"),
            (DOUBLE, "fp64"),
            (ROUNDING, "fpv5"),
            (HALF_ARITHMETIC, "fullfp16"),
            (NEON, "neon"),
            (HELIUM, "mve"),
            (HELIUM_FLOAT, "mve.fp"),
            (V8_1M, "v8.1m"),
            (LOW_OVERHEAD_LOOPS, "lob"),
        ];
        let architecture = if self.has(A_PROFILE) { "thumb-a" } else { "thumb-m" };
        let extensions = NAMES.iter().filter(|row| self.has(row.0)).map(|row| row.1);
        [architecture].into_iter().chain(extensions).chain((!self.has(RESERVE_R9)).then_some("free-r9")).collect()
    }
}
