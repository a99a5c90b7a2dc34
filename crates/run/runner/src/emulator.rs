//! Which emulator runs a target's code.

use lanelift::Target;
use lanelift::internal::backend;

/// A `qemu-user` program, and the processor that it is to emulate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Emulator {
    /// The program's name.
    pub program: &'static str,
    /// Its `-cpu` argument.
    pub cpu: &'static str,
}

/// An architecture, the features that rule out a simpler processor, and the processor. The first row that fits
/// decides, so an instruction that the target lacks is refused wherever QEMU has a processor without it.
const PROCESSORS: &[(&str, &[&str], &str)] = &[
    ("x86_64", &[], "max"),
    ("aarch64", &["fullfp16", "dotprod", "lse"], "neoverse-n1"),
    ("aarch64", &[], "cortex-a53"),
    ("thumb-a", &["hwdiv", "vfp4"], "cortex-a7"),
    ("thumb-a", &[], "cortex-a8"),
    // QEMU's Cortex-M7 has no double precision.
    ("thumb-m", &["v8.1m", "lob", "mve", "fullfp16", "fp64"], "cortex-m55"),
    ("thumb-m", &["fpv5"], "cortex-m33"),
    ("thumb-m", &["fpregs", "dsp"], "cortex-m4"),
    ("thumb-m", &[], "cortex-m3"),
    ("hexagon", &["hvxv73"], "v73"),
    ("hexagon", &["hvxv69"], "v69"),
    ("hexagon", &["hvxv68"], "v68"),
    ("hexagon", &[], "v66"),
];

impl Emulator {
    /// The one for `target`. QEMU has none for AVX-512.
    pub fn of(target: &Target) -> Option<Emulator> {
        let features = backend(target).features();
        let has = |feature: &&str| features.contains(feature);
        if has(&"avx512f") {
            return None;
        }
        let &(architecture, _, cpu) = PROCESSORS
            .iter()
            .find(|(architecture, any_of, _)| has(architecture) && (any_of.is_empty() || any_of.iter().any(has)))?;
        let program = match architecture {
            "x86_64" => "qemu-x86_64",
            "aarch64" => "qemu-aarch64",
            "hexagon" => "qemu-hexagon",
            _ => "qemu-arm",
        };
        Some(Emulator { program, cpu })
    }

    pub(crate) fn is_hexagon(self) -> bool {
        self.program == "qemu-hexagon"
    }

    pub(crate) fn has_neon(self) -> bool {
        self.program == "qemu-aarch64" || self.cpu.starts_with("cortex-a")
    }
}

/// Whether this processor, or an emulator that could be installed, runs the target that has this name.
pub fn is_within_reach(name: &str) -> bool {
    name.parse::<Target>().is_ok_and(|target| target.runs_here() || Emulator::of(&target).is_some())
}
