//! Packs the names of SPIR-V's long enumerations for `src/names.rs`, which describes the format.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{Debug, Write};
use std::path::Path;
use std::{env, fs};

/// Each member's number, and the words of its name.
type Members = Vec<(u16, Vec<String>)>;

fn members<T: Debug>(from_number: fn(u32) -> Option<T>) -> Members {
    let member = |number: u16| Some((number, words(&format!("{:?}", from_number(number.into())?))));
    (0..=u16::MAX).filter_map(member).collect()
}

/// Splits a name at each capital that follows something else.
fn words(name: &str) -> Vec<String> {
    let is_same_word = |before: &u8, letter: &u8| before.is_ascii_uppercase() || !letter.is_ascii_uppercase();
    name.as_bytes().chunk_by(is_same_word).map(|word| String::from_utf8_lossy(word).into()).collect()
}

/// Whether a name ends in that of the one company whose extension it is.
fn is_vendors(words: &[String]) -> bool {
    let vendors = ["ALTERA", "AMD", "AMDX", "ARM", "GOOGLE", "INTEL", "NV", "QCOM", "VALVE"];
    words.last().is_some_and(|word| vendors.iter().any(|vendor| word.ends_with(vendor)))
}

fn main() {
    let mut tables = [
        ("OPCODES", members(spirv::Op::from_u32)),
        ("CAPABILITIES", members(spirv::Capability::from_u32)),
        ("BUILT_INS", members(spirv::BuiltIn::from_u32)),
        ("EXECUTION_MODES", members(spirv::ExecutionMode::from_u32)),
    ];
    let all = pack(&tables);
    for (_, members) in &mut tables {
        members.retain(|(_, words)| !is_vendors(words));
    }
    let source = format!("mod all {{ {all} }}\nmod standard {{ {} }}\n", pack(&tables));
    let folder = env::var("OUT_DIR").expect("cargo runs this");
    fs::write(Path::new(&folder).join("names.rs"), source).expect("the folder is writable");
    println!("cargo::rerun-if-changed=build.rs");
}

/// A constant for each table.
fn pack(tables: &[(&str, Members)]) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for word in tables.iter().flat_map(|(_, members)| members).flat_map(|(_, words)| words) {
        *counts.entry(word).or_default() += 1;
    }
    // The commonest words get the characters that take one byte.
    let mut dictionary: Vec<_> = counts.keys().copied().collect();
    dictionary.sort_by_key(|word| Reverse(counts[word]));
    let codes: BTreeMap<_, _> = dictionary.iter().copied().zip('\u{1}'..).collect();

    let mut source = format!("use super::Names;\nconst WORDS: &str = {:?};\n", dictionary.join(" "));
    for (name, members) in tables {
        let numbers: Vec<_> = members.iter().map(|(number, _)| number).collect();
        let spell = |words: &[String]| words.iter().map(|word| codes[word.as_str()]).collect::<String>();
        let spellings = members.iter().map(|(_, words)| spell(words)).collect::<Vec<_>>().join("\0");
        let fields = format!("words: WORDS, numbers: &{numbers:?}, spellings: \"{}\"", spellings.escape_unicode());
        _ = writeln!(source, "pub const {name}: Names = Names {{ {fields} }};");
    }
    source
}
