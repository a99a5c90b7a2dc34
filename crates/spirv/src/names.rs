//! The names of opcodes, capabilities, built-ins and execution modes, for messages.
//!
//! The `spirv` crate's `Debug` gives the same names in three times the flash. `build.rs` splits those into words, and
//! lists each word once in `WORDS`.

use alloc::format;
use alloc::string::String;

/// The members of one enumeration.
pub struct Names {
    /// Ascending.
    numbers: &'static [u16],
    /// Their names, with zeros between them. Each character is the position of a word, counted from 1.
    spellings: &'static str,
}

include!(concat!(env!("OUT_DIR"), "/names.rs"));

impl Names {
    /// The name of a member, or else its number.
    pub fn of(&self, number: u32) -> String {
        let position = self.numbers.iter().position(|&own| u32::from(own) == number);
        match position.and_then(|position| self.spellings.split('\0').nth(position)) {
            Some(spelling) => spelling.chars().filter_map(|code| WORDS.split(' ').nth(code as usize - 1)).collect(),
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
    fn names_are_those_of_the_grammar() {
        check(&OPCODES, spirv::Op::from_u32);
        check(&CAPABILITIES, spirv::Capability::from_u32);
        check(&BUILT_INS, spirv::BuiltIn::from_u32);
        check(&EXECUTION_MODES, spirv::ExecutionMode::from_u32);
    }
}
