//! The physical layout of a module: its header, its words, and the operands of one instruction.

use alloc::string::String;
use alloc::vec::Vec;

use spirv::{MAGIC_NUMBER, Op};

use crate::Limit;
use crate::error::{Error, Place, Result, ensure, invalid, unsupported};

/// A SPIR-V id. Zero is never a valid one, and stands for "none".
pub(crate) type Id = u32;

pub(crate) const HEADER_WORDS: usize = 5;
pub(crate) const BOUND_WORD: usize = 3;

/// Whether `bytes` start with SPIR-V's magic number, in either byte order.
pub fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// Checks the header, and returns all of the module's words in the host's byte order.
pub(crate) fn read_words(bytes: &[u8]) -> Result<Vec<u32>> {
    ensure!(is_spirv(bytes), "word 0 is not the magic number {MAGIC_NUMBER:#010x}, so this is not a SPIR-V binary");
    Limit::InputBytes.check(bytes.len())?;
    let (words, rest) = bytes.as_chunks::<4>();
    ensure!(rest.is_empty(), "the module is cut short inside word {}", words.len());
    ensure!(words.len() >= HEADER_WORDS, "the module is cut short at word {}, inside its header", words.len());

    let decode = if words[0] == MAGIC_NUMBER.to_le_bytes() { u32::from_le_bytes } else { u32::from_be_bytes };
    let words: Vec<u32> = words.iter().map(|&word| decode(word)).collect();
    match words[1].to_be_bytes() {
        [0, 1, 0..=6, 0] => {}
        [0, major, minor, 0] => {
            return Err(unsupported!("SPIR-V {major}.{minor}, named in word 1").with_help("use version 1.0 to 1.6"));
        }
        _ => return Err(invalid!("word 1, {:#010x}, is not a version number", words[1])),
    }
    Limit::Ids.check(words[BOUND_WORD])?;
    Ok(words)
}

/// One instruction, with its result type and id set apart from its other operands.
#[derive(Clone, Copy)]
pub(crate) struct Instruction<'m> {
    pub op: Op,
    /// Its position among the module's instructions.
    pub index: usize,
    /// The position of its first word in the module.
    pub word: u32,
    pub result_type: Id,
    pub id: Id,
    pub operands: &'m [u32],
}

impl<'m> Instruction<'m> {
    pub fn operand(&self, position: usize) -> Result<u32> {
        self.operands_from(position + 1).map(|_| self.operands[position])
    }

    /// The first `N` operands.
    pub fn leading<const N: usize>(&self) -> Result<[u32; N]> {
        self.operands_from(N).map(|_| core::array::from_fn(|position| self.operands[position]))
    }

    /// The operands, of which there must be `N`.
    pub fn exactly<const N: usize>(&self) -> Result<[u32; N]> {
        let count = self.operands.len();
        self.operands.try_into().map_err(|_| invalid!("expected {N} operands, found {count}").at(self))
    }

    pub fn operands_from(&self, position: usize) -> Result<&'m [u32]> {
        let count = self.operands.len();
        let too_few = || invalid!("expected at least {position} operands, found {count}").at(self);
        self.operands.get(position..).ok_or_else(too_few)
    }

    /// The string literal that starts at operand `position`.
    pub fn string(&self, position: usize) -> Result<String> {
        let words = self.operands_from(position)?;
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        if bytes.len() == 4 * words.len() {
            return Err(invalid!("a string has no terminating zero").at(self));
        }
        // Names end up in messages and listings, where a control character could forge a line or drive a terminal.
        Ok(String::from_utf8_lossy(&bytes).replace(char::is_control, "\u{fffd}"))
    }
}

impl Error {
    /// Blames `inst`, unless a more exact place is known already.
    pub(crate) fn at(self, inst: &Instruction<'_>) -> Self {
        self.at_place(Place { word: inst.word, opcode: inst.op as u16, id: (inst.id != 0).then_some(inst.id) })
    }
}

/// The value of a literal of one or two words.
pub(crate) fn literal(words: &[u32]) -> u64 {
    words.iter().rev().fold(0, |high, &word| high << 32 | u64::from(word))
}
