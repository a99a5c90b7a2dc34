//! Describes the code to assemblers, linkers and emulators.

use alloc::{format, vec};

use lanelift_isel::{Attributes, Platform};

use crate::cpu::*;

pub fn describe(cpu: &Cpu) -> Platform {
    const EABI_VERSION_5: u32 = 0x0500_0000;
    let (architecture, (fpu, _)) = (cpu.architecture(), float_unit(cpu));
    // `llvm-mc` has no name for the DSP extension, other than that of a processor which has it.
    let processor = match architecture.name {
        _ if !cpu.has(DSP) => "",
        "thumbv7m" => ".cpu cortex-m4\n",
        "thumbv8m.main" => ".cpu cortex-m33\n",
        "thumbv8.1m.main" if !cpu.has(HELIUM) => ".cpu cortex-m55\n",
        _ => "",
    };
    let mut assembly_prelude =
        format!(".syntax unified\n.arch {}\n{processor}.fpu {fpu}\n.thumb\n", architecture.directive);
    // `llvm-mc` has no extension for Helium without floats. The attributes tell the two apart.
    for (features, extension) in [(A_PROFILE | DIVIDE, "idiv"), (HELIUM, "mve.fp")] {
        if cpu.features & features == features {
            assembly_prelude += &format!(".arch_extension {extension}\n");
        }
    }
    Platform {
        elf_machine: 40,
        elf_flags: EABI_VERSION_5 | if cpu.has(HARD_FLOAT_ABI) { 0x400 } else { 0x200 },
        attributes: Some(attributes(cpu)),
        protection: None,
        assembly_prelude,
        assembler_arguments: vec![format!("-triple={}-none-eabi", architecture.name)],
    }
}

/// The least FPU that runs the code: its name in a `.fpu` directive, and its number in `Tag_FP_arch`.
///
/// FPv5 is given the number of VFPv4. LLVM 22's disassembler takes its own number, 8, for no FPU at all, and linkers
/// only keep the highest.
fn float_unit(cpu: &Cpu) -> (&'static str, u8) {
    let by_precision = |double, single| if cpu.has(DOUBLE) { double } else { single };
    match () {
        () if cpu.has(NEON) && cpu.has(FUSED) => ("neon-vfpv4", 5),
        () if cpu.has(NEON) => ("neon", 3),
        () if cpu.has(HALF_ARITHMETIC) => (by_precision("fp-armv8-fullfp16-d16", "fp-armv8-fullfp16-sp-d16"), 6),
        () if cpu.has(ROUNDING) => (by_precision("fpv5-d16", "fpv5-sp-d16"), 6),
        () if cpu.has(FUSED) => (by_precision("vfpv4-d16", "fpv4-sp-d16"), 6),
        // No name or number stands for the registers alone, unless Helium brings them.
        () if cpu.has(FLOAT) || cpu.has(FLOAT_REGISTERS) && !cpu.has(HELIUM) => {
            (by_precision("vfpv3-d16", "vfpv3xd"), 4)
        }
        () => ("none", 0),
    }
}

/// The tags and values are those of the addenda to Arm's ABI.
fn attributes(cpu: &Cpu) -> Attributes {
    let (architecture, (_, fpu)) = (cpu.architecture().tag, float_unit(cpu));
    let has = |features: Features| u8::from(cpu.features & features == features);
    let mut values = vec![
        // The architecture and its profile. From Armv8-M on, the architecture says which Thumb it has.
        (6, architecture),
        (7, if cpu.has(A_PROFILE) { b'A' } else { b'M' }),
        (9, if architecture >= 17 { 3 } else { 2 }),
        // The FPU, and NEON without or with fused arithmetic.
        (10, fpu),
        (12, has(NEON) + has(NEON | FUSED)),
        // r9 is an ordinary register, or is not used.
        (14, 3 * has(RESERVE_R9)),
        // Floats have subnormals, infinities and NaNs. GNU ld compares calling conventions only if this is said.
        (20, 1),
        (23, 3),
        // The stack must be, and stays, aligned to 8 bytes.
        (24, 1),
        (25, 1),
        // The FPU need not have doubles.
        (27, u8::from(fpu != 0 && !cpu.has(DOUBLE))),
        // Floats are passed in float registers.
        (28, has(HARD_FLOAT_ABI)),
        // Accesses may be unaligned.
        (34, 1),
        // Halves are converted.
        (36, has(FUSED)),
        // Division, where the architecture makes it optional.
        (44, 2 * has(A_PROFILE | DIVIDE)),
        // The DSP extension, likewise.
        (46, u8::from(cpu.has(DSP) && architecture >= 17)),
        // Helium for integers, or for floats too.
        (48, has(HELIUM) + has(HELIUM_FLOAT)),
        // `bti` is used as a hint, and wherever it is needed.
        (52, has(BRANCH_TARGETS)),
        (74, has(BRANCH_TARGETS)),
    ];
    // Zero is the default, and a disassembler that is told of no NEON forgets VFPv4 too.
    values.retain(|&(_, value)| value != 0);
    Attributes { section: ".ARM.attributes", vendor: "aeabi", directive: ".eabi_attribute", values }
}
