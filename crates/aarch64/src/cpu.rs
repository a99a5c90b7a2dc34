//! The processors and their features.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use lanelift_isel::{Platform, TargetSpec};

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
    let mut features = spec.cpu.map_or(Ok(V8_2), |name| find("processor", name, &PROCESSORS))?;
    for &(name, is_on) in &spec.features {
        // NEON is always there, and SVE is an error only when it is asked for.
        if (name, is_on) != ("neon", true) && (name, is_on) != ("sve", false) {
            let feature = find("feature", name, &FEATURES)?;
            features = if is_on { features | feature } else { features & !feature };
        }
    }
    Ok(features | if spec.system.starts_with("apple") { PACKED_ARGUMENTS } else { 0 })
}

pub fn names(features: Features) -> Vec<&'static str> {
    ["aarch64"].into_iter().chain(FEATURES.iter().filter(|row| features & row.1 != 0).map(|row| row.0)).collect()
}

pub fn platform(features: Features) -> Platform {
    Platform {
        elf_machine: 183,
        elf_flags: 0,
        address_tag: 0,
        assembly_prelude: if features & V8_2 == 0 { ".arch armv8-a\n" } else { ".arch armv8.2-a+fp16+dotprod\n" }
            .into(),
        assembler_arguments: ["-triple=aarch64".into()].into(),
        emulator: "qemu-aarch64",
        emulator_cpu: if features & V8_2 == 0 { "cortex-a53" } else { "neoverse-n1" }.into(),
    }
}
