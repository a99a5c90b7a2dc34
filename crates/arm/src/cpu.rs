//! The processors and their features.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use lanelift_isel::{Platform, TargetSpec};

/// A set of the constants below.
pub type Features = u32;

pub const A_PROFILE: Features = 1;
pub const DIVIDE: Features = 1 << 1;
/// Float registers, with single-precision and fused arithmetic and conversions of halves: VFPv4.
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

const ALL_FLOAT: Features = FLOAT | DOUBLE | ROUNDING | HALF_ARITHMETIC | NEON | HELIUM | HELIUM_FLOAT;
const V8_1M_BASE: Features = DIVIDE | V8_1M | LOW_OVERHEAD_LOOPS;
const M55: Features = V8_1M_BASE | ALL_FLOAT & !NEON;
const A7: Features = A_PROFILE | DIVIDE | FLOAT | DOUBLE | NEON;

/// A processor: its name, its architecture, its features, and the nearest that QEMU has.
type Processor = (&'static str, &'static str, Features, &'static str);

const PROCESSORS: [Processor; 8] = [
    ("cortex-m3", "thumbv7m", DIVIDE, "cortex-m3"),
    ("cortex-m4", "thumbv7em", DIVIDE | FLOAT, "cortex-m4"),
    ("cortex-m7", "thumbv7em", DIVIDE | FLOAT | DOUBLE | ROUNDING, "cortex-m55"),
    ("cortex-m33", "thumbv8m.main", DIVIDE | FLOAT | ROUNDING, "cortex-m33"),
    ("cortex-m55", "thumbv8.1m.main", M55, "cortex-m55"),
    ("cortex-m85", "thumbv8.1m.main", M55, "cortex-m55"),
    ("cortex-a7", "thumbv7a", A7, "cortex-a7"),
    ("cortex-a15", "thumbv7a", A7, "cortex-a15"),
];

/// A feature as LLVM names it: what turning it on adds, what turning it off removes, and what it needs.
const FEATURES: [(&str, Features, Features, Features); 9] = [
    ("fpregs", FLOAT, ALL_FLOAT, 0),
    ("fp64", FLOAT | DOUBLE, DOUBLE | NEON, 0),
    ("fullfp16", FLOAT | ROUNDING | HALF_ARITHMETIC, HALF_ARITHMETIC | HELIUM_FLOAT, V8_1M),
    ("mve", FLOAT | HELIUM, HELIUM | HELIUM_FLOAT, V8_1M),
    ("mve.fp", M55 & !DOUBLE & !V8_1M_BASE, HELIUM_FLOAT, V8_1M),
    ("lob", LOW_OVERHEAD_LOOPS, LOW_OVERHEAD_LOOPS, V8_1M),
    ("neon", FLOAT | DOUBLE | NEON, NEON, A_PROFILE),
    ("hwdiv", DIVIDE, DIVIDE, 0),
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
        let architecture =
            if matches!(spec.architecture, "thumbv7" | "thumbv7neon") { "thumbv7a" } else { spec.architecture };
        let simplest = PROCESSORS.into_iter().find(|processor| processor.1 == architecture);
        let simplest =
            simplest.ok_or_else(|| unsupported("architecture", architecture, PROCESSORS.iter().map(|p| p.1)))?;
        let is_hard = spec.system.ends_with("hf");
        let (processor, mut features) = match spec.cpu {
            Some(name) => {
                let named = PROCESSORS.into_iter().find(|processor| processor.0 == name);
                let named = named.ok_or_else(|| unsupported("processor", name, PROCESSORS.iter().map(|p| p.0)))?;
                if (named.2 ^ simplest.2) & A_PROFILE != 0 {
                    return Err(format!("{name} is not a {architecture} processor\n  help: use {}", named.1));
                }
                (named, named.2)
            }
            // Assume only what the triple promises.
            None if simplest.2 & A_PROFILE != 0 => {
                let neon = if spec.architecture == "thumbv7neon" { FLOAT | DOUBLE | NEON } else { 0 };
                (simplest, A_PROFILE | neon | if is_hard { FLOAT | DOUBLE } else { 0 })
            }
            None => (simplest, simplest.2 & !ALL_FLOAT | if is_hard { simplest.2 & (FLOAT | ROUNDING) } else { 0 }),
        };
        for &(name, is_on) in &spec.features {
            let feature = FEATURES.into_iter().find(|feature| feature.0 == name);
            let (_, adds, removes, needs) =
                feature.ok_or_else(|| unsupported("feature", name, FEATURES.iter().map(|f| f.0)))?;
            if is_on && features & needs != needs {
                let fitting = PROCESSORS.iter().find(|processor| processor.2 & needs == needs).map_or("", |p| p.0);
                return Err(format!("{} cannot have `{name}`\n  help: {fitting} has it", processor.0));
            }
            features = if is_on { features | adds } else { features & !removes };
        }
        if is_hard && features & FLOAT == 0 {
            let help = "use a triple that ends in `eabi`, or a processor with an FPU";
            return Err(format!(
                "`{}` passes floats in registers that this processor lacks\n  help: {help}",
                spec.system
            ));
        }
        Ok(Self { features: features | if is_hard { HARD_FLOAT_ABI } else { 0 }, processor })
    }

    /// Whether it has any of `features`.
    pub fn has(&self, features: Features) -> bool {
        self.features & features != 0
    }

    pub fn feature_names(&self) -> Vec<&'static str> {
        const NAMES: [(Features, &str); 10] = [
            (DIVIDE, "hwdiv"),
            (FLOAT, "vfp4"),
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

    pub fn platform(&self) -> Platform {
        const EABI_VERSION_5: u32 = 0x0500_0000;
        let (name, architecture, own, emulated) = self.processor;
        // Features beyond the processor's own need a larger one to assemble and run.
        let largest = if self.has(A_PROFILE) { PROCESSORS[6] } else { PROCESSORS[4] };
        let is_larger = self.features & !own & ALL_FLOAT != 0;
        let (name, architecture, _, emulated) = if is_larger { largest } else { (name, architecture, own, emulated) };
        let fpu = match () {
            () if self.has(NEON) => "neon-vfpv4",
            () if self.has(HALF_ARITHMETIC) => "fp-armv8-fullfp16-d16",
            () if self.has(ROUNDING | HELIUM) => "fpv5-d16",
            () => "vfpv4-d16",
        };
        let helium = if self.has(HELIUM) { ".arch_extension mve.fp\n" } else { "" };
        Platform {
            elf_machine: 40,
            elf_flags: EABI_VERSION_5 | if self.has(HARD_FLOAT_ABI) { 0x400 } else { 0x200 },
            address_tag: 1,
            assembly_prelude: format!(".syntax unified\n.cpu {name}\n.fpu {fpu}\n.thumb\n{helium}"),
            assembler_arguments: [format!("-triple={architecture}-none-eabi"), format!("-mcpu={name}")].into(),
            emulator: "qemu-arm",
            emulator_cpu: emulated.into(),
        }
    }
}
