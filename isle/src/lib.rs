//! Lanelift's rules, and the build step that compiles them to Rust.
//!
//! A build script calls `Rules::lowering("x64").generate()` or `Rules::rewriting("opt").generate()`. That compiles
//! every `.isle` file of the folder, the prelude, and a term for each opcode into `$OUT_DIR/rules.rs`. The crate
//! includes that file in a module which has the rules' own types in scope, and implements `rules::Context` with
//! `prelude_methods!();` and its own external terms. `README.md` describes the terms.

mod opcodes;

use std::path::{Path, PathBuf};
use std::{env, fs, process};

use cranelift_isle::codegen::{CodegenOptions, Prefix};

/// What a set of rules does.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Turns instructions into machine instructions.
    Lowering,
    /// Turns values into other values.
    Rewriting,
}

/// A set of rules to compile.
pub struct Rules {
    purpose: Purpose,
    folders: Vec<&'static str>,
    generated: String,
}

impl Rules {
    /// The instruction selection rules in `folder`.
    pub fn lowering(folder: &'static str) -> Self {
        Self { purpose: Purpose::Lowering, folders: vec![folder], generated: String::new() }
    }

    /// The rules in `folder`, which rewrite IR.
    pub fn rewriting(folder: &'static str) -> Self {
        Self { purpose: Purpose::Rewriting, ..Self::lowering(folder) }
    }

    /// Adds the rules of another folder.
    pub fn folder(mut self, folder: &'static str) -> Self {
        self.folders.push(folder);
        self
    }

    /// Adds ISLE text that the build script made.
    pub fn text(mut self, text: &str) -> Self {
        self.generated += text;
        self
    }

    /// Declares a Rust enum without fields, such as the rows of an instruction table.
    pub fn enumeration(self, name: &str, variants: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.text(&opcodes::enumeration(name, variants))
    }

    /// Writes `$OUT_DIR/rules.rs`, or prints the rules' errors and ends the build script.
    pub fn generate(self) {
        if let Err(error) = self.try_generate() {
            eprintln!("{error}");
            process::exit(1);
        }
    }

    fn try_generate(self) -> Result<(), Box<dyn std::error::Error>> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let out = PathBuf::from(env::var("OUT_DIR")?);
        let flavour = if self.purpose == Purpose::Lowering { "lower" } else { "rewrite" };
        let prelude = |name: &str, extension| root.join("prelude").join(name).with_extension(extension);
        println!("cargo::rerun-if-changed={}", root.join("prelude").display());

        let generated = out.join("generated.isle");
        fs::write(&generated, opcodes::terms(self.purpose) + &self.generated)?;
        let mut files = vec![prelude("ir", "isle"), prelude(flavour, "isle"), generated];
        let mut priority = 0;
        for folder in self.folders.iter().map(|folder| root.join(folder)) {
            println!("cargo::rerun-if-changed={}", folder.display());
            let mut paths =
                fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
            paths.retain(|path| path.extension().is_some_and(|extension| extension == "isle"));
            paths.sort();
            for path in paths {
                files.push(if self.purpose == Purpose::Rewriting {
                    numbered(&path, &out, &mut priority)?
                } else {
                    path
                });
            }
        }

        let prefix = |path: &Path, name: &str| Prefix { prefix: path.display().to_string(), name: name.into() };
        let prefixes = vec![prefix(&out, "out"), prefix(root, "isle")];
        let options = CodegenOptions { exclude_global_allow_pragmas: true, prefixes, ..Default::default() };
        let rules = cranelift_isle::compile::from_files(files, &options).map_err(|errors| errors.to_string())?;
        let methods = fs::read_to_string(prelude("ir", "rs"))? + &fs::read_to_string(prelude(flavour, "rs"))?;
        let imports = "use super::prelude::*;";
        let module = format!("#[allow(warnings, clippy::all)]\nmod rules {{\n{imports}\n{rules}\n}}\n");
        Ok(fs::write(out.join("rules.rs"), methods + &module)?)
    }
}

/// Writes a copy of a file in which each `simplify` rule ranks below those before it, and gives its path.
fn numbered(path: &Path, out: &Path, priority: &mut i32) -> std::io::Result<PathBuf> {
    let text = fs::read_to_string(path)?;
    let rank = |line: &str| match line.strip_prefix("(rule (simplify ") {
        Some(rest) => {
            *priority -= 1;
            format!("(rule {priority} (simplify {rest}\n")
        }
        None => format!("{line}\n"),
    };
    let copy = out.join(path.file_name().unwrap_or_default());
    fs::write(&copy, text.lines().map(rank).collect::<String>())?;
    Ok(copy)
}
