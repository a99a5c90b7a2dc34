//! The processors and their features.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use lanelift_arm_isa::a64::integer::BTI_CALL;
use lanelift_isel::target_lexicon::{Environment, OperatingSystem, Vendor};
use lanelift_isel::{Platform, Protection, TargetSpec};

/// Where an indirect call may land. Processors without branch target identification take it for a no-op.
pub const LANDING_PAD: [u8; 4] = BTI_CALL.forms[0].bits.to_le_bytes();

/// A set of the constants below.
pub type Features = u32;

pub const HALF_ARITHMETIC: Features = 1;
pub const DOT_PRODUCT: Features = 1 << 1;
/// Armv8.1's single-instruction atomics.
pub const ATOMICS: Features = 1 << 2;
/// Arguments on the stack take only their own size, as on Apple's systems.
pub const PACKED_ARGUMENTS: Features = 1 << 3;

const V8_2: Features = HALF_ARITHMETIC | DOT_PRODUCT | ATOMICS;

const PROCESSORS: [(&str, Features); 8] = [
    ("generic", 0),
    ("cortex-a35", 0),
    ("cortex-a53", 0),
    ("cortex-a72", 0),
    ("cortex-a55", V8_2),
    ("cortex-a76", V8_2),
    ("neoverse-n1", V8_2),
    ("apple-m1", V8_2),
];

/// Features as LLVM names them.
const FEATURES: [(&str, Features); 3] = [("fullfp16", HALF_ARITHMETIC), ("dotprod", DOT_PRODUCT), ("lse", ATOMICS)];

fn find(what: &str, name: &str, table: &[(&str, Features)]) -> Result<Features, String> {
    table.iter().find(|row| row.0 == name).map(|row| row.1).ok_or_else(|| {
        let known: Vec<_> = table.iter().map(|row| row.0).collect();
        format!("the AArch64 {what} `{name}` is not supported\n  help: use one of {}", known.join(", "))
    })
}

/// The features that `spec` describes, or what is wrong with it.
pub fn features(spec: &TargetSpec) -> Result<Features, String> {
    let environment = spec.triple.environment;
    if matches!(environment, Environment::Softfloat | Environment::GnuIlp32) {
        let help = "use a triple with 64-bit addresses and float registers, such as aarch64-none-elf";
        return Err(format!("the `{environment}` ABI is not supported\n  help: {help}"));
    }
    let mut features = match (spec.cpu, spec.triple.operating_system) {
        (Some(name), _) => find("processor", name, &PROCESSORS)?,
        // The oldest Mac with this architecture has an M1.
        (None, OperatingSystem::Darwin(_) | OperatingSystem::MacOSX(_)) => V8_2,
        (None, _) => 0,
    };
    for &(name, is_on) in &spec.features {
        // NEON is always there, and SVE is an error only when it is asked for.
        if (name, is_on) != ("neon", true) && (name, is_on) != ("sve", false) {
            let feature = find("feature", name, &FEATURES)?;
            features = if is_on { features | feature } else { features & !feature };
        }
    }
    Ok(features | if spec.triple.vendor == Vendor::Apple { PACKED_ARGUMENTS } else { 0 })
}

/// Whether a Cortex-A53 can run the code. Naming another Armv8.0 core does not rule that out, since chips pair them.
pub fn may_be_cortex_a53(features: Features) -> bool {
    features & V8_2 == 0
}

pub fn names(features: Features) -> Vec<&'static str> {
    ["aarch64"].into_iter().chain(FEATURES.iter().filter(|row| features & row.1 != 0).map(|row| row.0)).collect()
}

pub fn platform(features: Features) -> Platform {
    Platform {
        elf_machine: 183,
        elf_flags: 0,
        attributes: None,
        // `GNU_PROPERTY_AARCH64_FEATURE_1_AND`, with branch target identification and the guarded control stack.
        protection: Some(Protection { property: 0xc000_0000, bits: 0b101, landing_pad: LANDING_PAD }),
        assembly_prelude: if features & V8_2 == 0 { ".arch armv8-a\n" } else { ".arch armv8.2-a+fp16+dotprod\n" }
            .into(),
        assembler_arguments: ["-triple=aarch64".into()].into(),
    }
}
