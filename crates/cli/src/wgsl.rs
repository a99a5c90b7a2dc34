//! Turns WGSL into SPIR-V, through `naga`.

use std::mem::replace;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{process, thread};

use lanelift::ScalarType;
use lanelift_ir::limits::{Exceeded, Limit};
use naga::back::{PipelineConstants, pipeline_constants, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Expression, Literal, ScalarKind};

use crate::failure::{Failure, Result};
use crate::source::Constant;

/// `naga` recurses on its input. This is enough for what [`check_limits`] lets through.
const STACK_BYTES: usize = 128 << 20;
/// `naga` finds each statement's line by counting from the start, so longer files get no line information.
const MOST_BYTES_WITH_LINES: usize = 1 << 17;
const LINE_ENDS: [char; 7] = ['\n', '\x0b', '\x0c', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

/// Runs `work` on a stack that `naga` cannot overflow, and ends the program if it takes too much memory: `naga`
/// spells constants out, which can double at each line, and nothing can interrupt it.
pub fn confined<T: Send>(path: &Path, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let in_use = || memory_stats::memory_stats().map_or(0, |usage| usage.physical_mem);
    let (before, (running, ended)) = (in_use(), mpsc::channel::<()>());
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || (work(), drop(running)).0);
        let worker =
            worker.map_err(|error| Failure::in_file(path, format!("cannot start a thread for WGSL: {error}")))?;
        while ended.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
            if let Err(limit) = Limit::WgslMemory.check(in_use().saturating_sub(before)) {
                Failure::in_file(path, limit).report();
                process::exit(1);
            }
        }
        worker.join().unwrap_or_else(|_| Err(Failure::in_file(path, "`naga` failed on this WGSL")))
    })
}

/// Bounds the depth of the syntax tree, and of the declarations that depend on each other, without parsing.
fn check_limits(text: &str) -> std::result::Result<(), Exceeded> {
    Limit::WgslBytes.check(text.len())?;
    // `floor` is the depth to which a comma falls back. A `<` may open a list of types, so it raises that too.
    let (mut outer, mut depth, mut floor, mut comments, mut declarations) = (Vec::new(), 0, 0u32, 0, 0);
    let (mut rest, mut is_after_block, mut has_overrides) = (text, false, false);
    let (mut expressions, mut most_expressions) = (0u32, 0);
    while let Some(letter) = rest.chars().next() {
        let mut length = letter.len_utf8();
        match letter {
            '/' if rest.starts_with("/*") => (comments, length) = (comments + 1, 2),
            '*' if comments > 0 && rest.starts_with("*/") => (comments, length) = (comments - 1, 2),
            _ if comments > 0 || letter.is_whitespace() || "\u{200e}\u{200f}".contains(letter) => {}
            '/' if rest.starts_with("//") => length = rest.find(LINE_ENDS).unwrap_or(rest.len()),
            _ => {
                if letter == ';' || is_after_block && !rest.starts_with("else") {
                    depth = outer.last().map_or(0, |&(depth, _)| depth);
                    floor = depth;
                    if outer.is_empty() {
                        (declarations, expressions) = (declarations + 1, 0);
                    }
                }
                // An operation and one operand.
                expressions += 2 * u32::from("+-*/%&|^!~([".contains(letter));
                most_expressions = most_expressions.max(expressions);
                has_overrides |= outer.is_empty() && rest.starts_with("override");
                match letter {
                    '(' | '[' | '{' => {
                        depth += 1;
                        outer.push((depth, replace(&mut floor, depth)));
                    }
                    ')' | ']' | '}' => (depth, floor) = outer.pop().unwrap_or_default(),
                    '<' => (depth, floor) = (depth + 1, floor + 1),
                    '>' => {
                        (depth, floor) =
                            (depth + 1, floor.saturating_sub(1).max(outer.last().map_or(0, |&(depth, _)| depth)))
                    }
                    ',' => depth = floor,
                    _ => depth += u32::from("+-*/%&|^!~.".contains(letter)),
                }
                is_after_block = letter == '}';
            }
        }
        Limit::WgslNesting.check(depth)?;
        rest = &rest[length..];
    }
    // `naga` takes quadratic time to read a chain of expressions that starts at an override.
    Limit::WgslExpressions.check(if has_overrides { most_expressions } else { 0 })?;
    Limit::WgslDeclarations.check(declarations).map(drop)
}

/// Valid WGSL.
pub struct Module<'a> {
    path: &'a Path,
    text: &'a str,
    module: naga::Module,
    info: ModuleInfo,
}

impl<'a> Module<'a> {
    pub fn parse(path: &'a Path, bytes: &'a [u8]) -> Result<Module<'a>> {
        let text =
            str::from_utf8(bytes).map_err(|error| Failure::in_file(path, format!("WGSL must be UTF-8: {error}")))?;
        let (text, name) = (text.trim_start_matches('\u{feff}'), path.display().to_string());
        check_limits(text).map_err(|limit| Failure::in_file(path, limit))?;
        let refused = |report: String| Failure::Refused(report.trim_start_matches("error: ").trim_end().into());
        let module =
            naga::front::wgsl::parse_str(text).map_err(|error| refused(error.emit_to_string_with_path(text, &name)))?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        let info = info.map_err(|error| refused(error.emit_to_string_with_path(text, &name)))?;
        if module.entry_points.is_empty() {
            return Err(Failure::in_file(
                path,
                "there is no entry point\n  help: mark a function `@compute @workgroup_size(64)`",
            ));
        }
        Ok(Module { path, text, module, info })
    }

    /// The `override` declarations, which are WGSL's specialisation constants.
    pub fn overrides(&self) -> Vec<Constant> {
        let describe = |(_, own): (_, &naga::Override)| {
            let scalar = self.module.types[own.ty].inner.scalar()?;
            let ty = match scalar.kind {
                ScalarKind::Bool => ScalarType::Bool,
                ScalarKind::Sint => ScalarType::Int(scalar.width * 8),
                ScalarKind::Uint => ScalarType::Uint(scalar.width * 8),
                _ => ScalarType::Float(scalar.width * 8),
            };
            let default = own.init.and_then(|init| match self.module.global_expressions[init] {
                Expression::Literal(Literal::Bool(value)) => Some(value.into()),
                Expression::Literal(Literal::I32(value)) => Some((value as u32).into()),
                Expression::Literal(Literal::U32(value)) => Some(value.into()),
                Expression::Literal(Literal::F16(value)) => Some(value.to_bits().into()),
                Expression::Literal(Literal::F32(value)) => Some(value.to_bits().into()),
                _ => None,
            });
            Some(Constant { id: own.id.map(u32::from), name: own.name.clone()?, ty, default })
        };
        self.module.overrides.iter().filter_map(describe).collect()
    }

    /// SPIR-V for every entry point, with the overrides settled.
    pub fn to_spirv(&self, chosen: &[(&Constant, u64)]) -> Result<Vec<u8>> {
        let entry = |&(constant, bits): &(&Constant, u64)| {
            let number = constant.ty.format_value(bits).parse().unwrap_or(if constant.ty == ScalarType::Bool {
                bits as f64
            } else {
                f64::NAN
            });
            (constant.id.map_or(constant.name.clone(), |id| id.to_string()), number)
        };
        // `naga` takes quadratic time to settle overrides.
        let functions = self.module.functions.iter().map(|(_, function)| function);
        let functions = functions.chain(self.module.entry_points.iter().map(|entry| &entry.function));
        for function in functions.filter(|_| !self.module.overrides.is_empty()) {
            Limit::WgslExpressions
                .check(function.expressions.len())
                .map_err(|limit| Failure::in_file(self.path, limit))?;
        }
        let values: PipelineConstants = chosen.iter().map(entry).collect();
        let (module, info) = pipeline_constants::process_overrides(&self.module, &self.info, None, &values)
            .map_err(|error| Failure::in_file(self.path, format!("{error}\n  help: set overrides with `--spec`")))?;
        let options = spv::Options {
            lang_version: (1, 3),
            flags: spv::WriterFlags::DEBUG,
            debug_info: (self.text.len() <= MOST_BYTES_WITH_LINES).then_some(spv::DebugInfo {
                source_code: self.text,
                file_name: "",
                language: spv::SourceLanguage::WGSL,
            }),
            // Lanelift checks bounds itself, and does not assume that loops end.
            force_loop_bounding: false,
            zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
            ..spv::Options::default()
        };
        let words =
            spv::write_vec(&module, &info, &options, None).map_err(|error| Failure::in_file(self.path, error))?;
        Ok(words.iter().flat_map(|word| word.to_le_bytes()).collect())
    }
}
