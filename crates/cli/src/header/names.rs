//! Makes C identifiers of a shader's names, which may be anything.

use std::collections::BTreeSet;

/// The words of C and C++, and the macros in lower case that their headers and compilers define.
const RESERVED: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char class co_await \
    co_return co_yield compl complex concept const const_cast consteval constexpr constinit continue decltype default \
    delete do double dynamic_cast else enum errno explicit export extern false float for friend goto if inline int \
    linux long mutable namespace new noexcept not not_eq nullptr offsetof operator or or_eq private protected public \
    register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast stderr \
    stdin stdout struct switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual \
    union unix unsigned using virtual void volatile while xor xor_eq NULL";

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_')
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !name.ends_with("_t")
        && !RESERVED.split(' ').any(|word| word == name)
}

/// The names that are taken in one list of parameters or members.
#[derive(Default)]
pub struct Scope(BTreeSet<String>);

impl Scope {
    /// Takes the free identifier that is most like `wanted`, or else like `fallback`.
    pub fn claim(&mut self, wanted: &str, fallback: &str) -> String {
        let words: Vec<_> =
            wanted.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let mut stem = words.join("_");
        if !stem.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            stem = fallback.into();
        }
        let mut name = stem.clone();
        for number in 2.. {
            if is_identifier(&name) && self.0.insert(name.clone()) {
                break;
            }
            name = format!("{stem}_{number}");
        }
        name
    }
}
