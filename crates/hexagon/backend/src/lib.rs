//! The Hexagon backend, for v66 to v73 with 128-byte HVX.
//!
//! The selection rules are in `isle/hexagon`, and the instruction table is `lanelift-hexagon-isa`.

#![no_std]

extern crate alloc;

mod abi;
mod actions;
mod emit;
mod facts;
mod flatten;
mod floats;
mod frame;
mod inst;
mod liveness;
mod lower;
mod machine_inst;
mod native;
mod pairs;
mod passes;
mod predicate;
mod prepare;
mod regs;
mod rewrite;
mod schedule;
mod ssa;
mod variants;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use lanelift_ir::target::Machine;
use lanelift_isel::{Attributes, Backend, Platform, Processor, TargetSpec};

const ELF_MACHINE: u16 = 164;
const IEEE_VECTORS: &str = "hvx-ieee-fp";

/// The backend for one version of the processor.
#[derive(Clone, Copy, Debug)]
pub struct Hexagon {
    version: u8,
    /// Whether HVX has IEEE arithmetic, which is an option from v68. Without it those instructions give zeros.
    has_ieee_vectors: bool,
}

impl Hexagon {
    /// The backend for `spec`, or why there is none.
    pub fn new(spec: &TargetSpec) -> Result<Self, String> {
        let refuse = |what: &str| {
            Err(format!(
                "{what} is not supported\n  help: compile for hexagonv66, hexagonv68, hexagonv69 or hexagonv73"
            ))
        };
        let Some(cpu) = spec.cpu else {
            let help = "add `,cpu=hexagonv66` or a later version";
            return Err(format!("the code needs HVX v66, which not every Hexagon processor has\n  help: {help}"));
        };
        let version = match cpu.strip_prefix("hexagonv").and_then(|number| number.parse().ok()) {
            Some(version @ (66 | 68 | 69 | 73)) => version,
            Some(79..) => return refuse(&format!("`{cpu}`, whose qfloat has another format,")),
            _ => return refuse(&format!("the processor `{cpu}`")),
        };
        let is_implied = |feature: &str| {
            ["hvx", "hvx-length128b", &format!("hvxv{version}")].contains(&feature)
                || (feature == "hvx-qfloat" && version >= 68)
        };
        let mut has_ieee_vectors = false;
        for &(feature, is_on) in spec.features.iter() {
            if feature == IEEE_VECTORS && (version >= 68 || !is_on) {
                has_ieee_vectors = is_on;
            } else if !is_on || !is_implied(feature) {
                return refuse(&format!("{cpu} {} `{feature}`", if is_on { "with" } else { "without" }));
            }
        }
        Ok(Self { version, has_ieee_vectors })
    }

    /// Whether HVX converts between floats and integers.
    fn has_conversions(&self) -> bool {
        self.version >= 73
    }
}

impl Processor for Hexagon {
    fn features(&self) -> Vec<&'static str> {
        const NAMES: [(u8, &str); 5] = [(0, "hexagon"), (66, "hvxv66"), (68, "hvxv68"), (69, "hvxv69"), (73, "hvxv73")];
        let versions = NAMES.iter().filter(|row| row.0 <= self.version).map(|row| row.1);
        versions.chain(self.has_ieee_vectors.then_some(IEEE_VECTORS)).collect()
    }
}

impl Backend for Hexagon {
    fn platform(&self) -> Platform {
        let version = self.version;
        let floats = if version >= 68 { ",+hvx-qfloat" } else { "" };
        let ieee = if self.has_ieee_vectors { ",+hvx-ieee-fp" } else { "" };
        let features = format!("-mattr=+hvxv{version},+hvx-length128b{floats}{ieee}");
        Platform {
            elf_machine: ELF_MACHINE,
            // The version's decimal digits, read as hexadecimal.
            elf_flags: u32::from(version / 10 * 16 + version % 10),
            attributes: Some(Attributes {
                section: ".hexagon.attributes",
                vendor: "hexagon",
                directive: ".attribute",
                // The versions of the core and of HVX, and whether its IEEE floats and qfloat are used. LLVM 22's
                // disassembler does not know the number of HVX v66, and v67 has the same instructions.
                values: [
                    (4, version),
                    (5, version.max(67)),
                    (6, self.has_ieee_vectors.into()),
                    (7, self.has_fast_floats().into()),
                ]
                .into(),
            }),
            protection: None,
            assembly_prelude: String::new(),
            assembler_arguments: ["-triple=hexagon".into(), format!("-mcpu=hexagonv{version}"), features].into(),
        }
    }

    fn far_jump(&self, address: u64) -> Vec<u8> {
        emit::far_jump(address as u32)
    }
}
