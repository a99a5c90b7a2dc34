//! The names of opcodes, capabilities, built-ins and execution modes, for messages.
//!
//! The `spirv` crate's `Debug` gives the same names in three times the flash. `build.rs` splits those into words, and
//! lists each word once. Firmware has only the standard names, and gives the numbers of vendors' extensions.

use alloc::format;
use alloc::string::String;

use lanelift_ir::HAS_DIAGNOSTICS;

/// The members of one enumeration.
pub struct Names {
    /// The words of every enumeration, with spaces between them.
    words: &'static str,
    /// Ascending.
    numbers: &'static [u16],
    /// Their names, with zeros between them. Each character is the position of a word, counted from 1.
    spellings: &'static str,
}

include!(concat!(env!("OUT_DIR"), "/names.rs"));

pub const OPCODES: Names = if HAS_DIAGNOSTICS { all::OPCODES } else { standard::OPCODES };
pub const CAPABILITIES: Names = if HAS_DIAGNOSTICS { all::CAPABILITIES } else { standard::CAPABILITIES };
pub const BUILT_INS: Names = if HAS_DIAGNOSTICS { all::BUILT_INS } else { standard::BUILT_INS };
pub const EXECUTION_MODES: Names = if HAS_DIAGNOSTICS { all::EXECUTION_MODES } else { standard::EXECUTION_MODES };

impl Names {
    /// The name of a member, or else its number.
    pub fn of(&self, number: u32) -> String {
        let position = self.numbers.iter().position(|&own| u32::from(own) == number);
        match position.and_then(|position| self.spellings.split('\0').nth(position)) {
            Some(spelling) => {
                spelling.chars().filter_map(|code| self.words.split(' ').nth(code as usize - 1)).collect()
            }
            None => format!("number {number}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<T: core::fmt::Debug>(names: &Names, from_number: fn(u32) -> Option<T>) {
        for number in 0..10_000 {
            let expected = from_number(number).map_or(format!("number {number}"), |member| format!("{member:?}"));
            assert_eq!(names.of(number), expected);
        }
    }

    #[test]
    fn firmware_has_the_standard_names() {
        assert_eq!(standard::OPCODES.of(spirv::Op::TraceRayKHR as u32), "TraceRayKHR");
        assert_eq!(standard::OPCODES.of(spirv::Op::SubgroupShuffleINTEL as u32), "number 5571");
    }

    #[test]
    fn names_are_those_of_the_grammar() {
        check(&OPCODES, spirv::Op::from_u32);
        check(&CAPABILITIES, spirv::Capability::from_u32);
        check(&BUILT_INS, spirv::BuiltIn::from_u32);
        check(&EXECUTION_MODES, spirv::ExecutionMode::from_u32);
    }
}
