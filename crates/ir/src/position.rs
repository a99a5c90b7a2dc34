//! An instruction's source position, or `loc`: zero for none, a line, or else a word offset in a SPIR-V module.

/// Marks a word offset.
const IS_WORD: u32 = 1 << 31;

/// The position of a line. One past the greatest has none.
pub fn of_line(line: u32) -> u32 {
    if line & IS_WORD == 0 { line } else { 0 }
}

/// The position of the SPIR-V instruction that starts at `word`.
pub fn of_word(word: u32) -> u32 {
    word | IS_WORD
}

/// The line, if the position is one.
pub fn line(loc: u32) -> Option<u32> {
    (1..IS_WORD).contains(&loc).then_some(loc)
}

/// The word offset, if the position is one.
pub fn word(loc: u32) -> Option<u32> {
    loc.checked_sub(IS_WORD)
}
