//! Options that several commands share.

use std::num::NonZero;

use clap::Args;
use clap::builder::PossibleValuesParser;
use lanelift::{Allocator, ArrayLength, Compiler, Level, Module, Options, internal};
use lanelift_ir::limits::Limit;

use crate::data::image::state::States;
use crate::data::{Slot, at_slot};
use crate::failure::{Result, tell};

// Which kernel to make of a file, and how. A doc comment here would become the help of each command.
#[derive(Args)]
#[command(next_help_heading = "Compiling")]
pub struct Compiling {
    /// What to compile for: host, interp, x86-64-v3, x86-64-v4, aarch64, cortex-m55, cortex-a7, hexagonv66, hexagonv68,
    /// hexagonv69, hexagonv73, or TRIPLE[,cpu=NAME][,+FEATURE|,-FEATURE]...
    #[arg(long, value_name = "T", default_value = "host")]
    pub target: String,
    /// The entry point [default: the only one, or `main`]
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// Set a specialisation constant, by id or name; VALUE has its type, or is raw bits after 0x
    #[arg(long, value_name = "ID=VALUE", value_parser = assignment)]
    pub spec: Vec<(String, String)>,
    /// Fix a push constant, by name or byte offset, so that what depends on it folds
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub fix_push: Vec<(String, String)>,
    /// The length of a run-time sized array of buffers, images or samplers [default: 16, or for `run` as many as are given]
    #[arg(long, value_name = "SET:BINDING=N", value_parser = array_length)]
    pub array_length: Vec<ArrayLength>,
    #[command(flatten)]
    pub states: States,
    /// `relaxed` may fuse and approximate as Vulkan allows; `strict` is IEEE; `fast` also uses Hexagon's qfloat
    #[arg(long, value_name = "MODE", default_value = "relaxed", value_parser = ["relaxed", "strict", "fast"])]
    float: String,
    /// `off` drops the range checks on buffers, for trusted kernels
    #[arg(long, value_name = "STATE", default_value = "on", value_parser = ["on", "off"])]
    bounds: String,
    /// Invocations in a subgroup, a power of two from 4 to 128 [default: the target's choice]
    #[arg(long, value_name = "N")]
    subgroup_size: Option<u32>,
    /// Lower a limit on the input, or raise compile_bytes
    #[arg(long, value_name = "NAME=N", value_parser = limit)]
    limit: Vec<(Limit, u32)>,
    /// Say where an access became a gather or an operation runs lane by lane, and why
    #[arg(long)]
    remarks: bool,
    #[command(flatten)]
    debugging: Debugging,
}

impl Compiling {
    pub fn options(&self) -> Options {
        let mut options = self.debugging.options();
        options.strict_floats = self.float == "strict";
        options.fast_floats = self.float == "fast";
        options.bounds_checks = self.bounds == "on";
        options.subgroup_size = self.subgroup_size;
        self.limit.iter().for_each(|&(limit, most)| limit.set(&mut options.limits, most));
        options
    }

    /// The compiler, unless the target is the interpreter.
    pub fn compiler(&self, options: Options) -> Result<Option<Compiler>> {
        options.validate()?;
        Ok((self.target != "interp").then(|| Compiler::new(self.target.parse()?, options)).transpose()?)
    }

    pub fn wants_remarks(&self) -> bool {
        self.remarks
    }

    pub fn show_remarks(&self, module: &Module) {
        if !self.remarks {
            return;
        }
        for remark in module.remarks() {
            match (remark.line(), remark.word()) {
                (Some(line), _) => tell(format_args!("remark: line {line}: {remark}")),
                (None, Some(word)) => tell(format_args!("remark: word {word}: {remark}")),
                (None, None) => tell(format_args!("remark: {remark}")),
            }
        }
    }
}

/// Splits `LEFT=RIGHT`.
pub fn assignment(text: &str) -> std::result::Result<(String, String), String> {
    let sides = text.split_once('=').filter(|(left, right)| !left.is_empty() && !right.is_empty());
    sides.map(|(left, right)| (left.into(), right.into())).ok_or("expected something on each side of `=`".into())
}

fn array_length(text: &str) -> std::result::Result<ArrayLength, String> {
    match at_slot::<NonZero<u32>>(text)? {
        (Slot::Binding { set, binding, element: 0 }, length) => Ok(ArrayLength { set, binding, length: length.get() }),
        _ => Err("expected SET:BINDING=N, such as 0:1=8".into()),
    }
}

fn limit(text: &str) -> std::result::Result<(Limit, u32), String> {
    let (name, most) = assignment(text)?;
    let names: Vec<_> = Limit::ALL.iter().filter_map(|limit| limit.name()).collect();
    let limit = Limit::ALL.iter().find(|limit| limit.name() == Some(&name));
    let limit = limit.ok_or(format!("the limits are {}", names.join(", ")))?;
    Ok((*limit, most.parse().map_err(|_| format!("expected a number from 0 to {}", u32::MAX))?))
}

// Which transformations run, and how their work is checked.
#[derive(Args)]
#[command(next_help_heading = "Debugging the compiler")]
pub struct Debugging {
    /// `speed` makes fast code, `size` makes small code, and `fast` compiles fast
    #[arg(long, value_name = "LEVEL", default_value = "speed", value_parser = ["speed", "size", "fast"], help_heading = "Compiling")]
    level: String,
    /// The register allocator [default: regalloc2, or scan at the `fast` level and for very large functions]
    #[arg(long, value_name = "NAME", value_parser = ["regalloc2", "scan"], help_heading = "Compiling")]
    allocator: Option<String>,
    /// Switch off a transformation
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(internal::switch_names()))]
    disable: Vec<String>,
    /// Switch on a setting of a transformation
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(internal::setting_names()))]
    enable: Vec<String>,
    /// Make only the first N optional rewrites; halve N to find one that miscompiles
    #[arg(long, value_name = "N")]
    stop_after: Option<u64>,
    /// Check the compiler's work after every pass
    #[arg(long)]
    verify: bool,
}

impl Debugging {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.level = match self.level.as_str() {
            "fast" => Level::Fast,
            "size" => Level::Size,
            _ => Level::Speed,
        };
        options.allocator =
            self.allocator.as_ref().map(|name| if name == "scan" { Allocator::Scan } else { Allocator::Regalloc2 });
        options.disabled.clone_from(&self.disable);
        options.settings.clone_from(&self.enable);
        options.rewrite_limit = self.stop_after;
        options.verify |= self.verify;
        options
    }
}
