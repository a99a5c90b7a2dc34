//! Turns WGSL into SPIR-V, through `naga`.

mod constants;
mod gaps;
mod limits;
mod outline;
mod tokens;

use std::format;
use std::iter::successors;
use std::string::{String, ToString};
use std::vec::Vec;

use lanelift_ir::limits::Limit;
use lanelift_ir::text::TextError;
use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::back::{PipelineConstants, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Expression, Literal, ScalarKind, Span};

use crate::error::argument;
use crate::{Error, ErrorKind, Place, ScalarType, Shader};
use limits::on_large_stack;
use outline::Outline;

/// `naga` finds each statement's line by counting from the start, so longer files get no line information.
const MOST_BYTES_WITH_LINES: usize = 1 << 17;

/// One entry point of a WGSL file, checked and with its overrides still open. [`Shader::parse_wgsl`] is the short way;
/// use this to list the overrides, or to set them in several ways.
pub struct Wgsl {
    /// What `naga` was given.
    text: String,
    entry: String,
    module: naga::Module,
    info: ModuleInfo,
    overrides: Vec<Override>,
}

/// An `override` declaration, which is WGSL's specialisation constant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Override {
    /// Its `@id`, if it has one.
    pub id: Option<u32>,
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: ScalarType,
    /// The bits of its default, if that is a plain value.
    pub default: Option<u64>,
}

impl Shader {
    /// Reads one entry point of WGSL: by default the only one, or else `main`. Each of `overrides` is the name or the
    /// decimal id of an `override`, and its value.
    ///
    /// ```
    /// let wgsl = "
    ///     override width: u32;
    ///     @group(0) @binding(0) var<storage, read_write> x: array<f32>;
    ///     @compute @workgroup_size(width) fn halve(@builtin(global_invocation_id) id: vec3u) { x[id.x] /= 2; }";
    /// let shader = lanelift::Shader::parse_wgsl(wgsl, None, &[("width", 32.0)])?;
    /// let compiler = lanelift::Compiler::new("cortex-m55".parse()?, Default::default())?;
    /// let kernel = compiler.compile_kernel(&shader, &Default::default())?;
    /// assert_eq!(kernel.interface().workgroup_size, [32, 1, 1]);
    /// # Ok::<(), lanelift::Error>(())
    /// ```
    pub fn parse_wgsl(text: &str, entry_point: Option<&str>, overrides: &[(&str, f64)]) -> Result<Shader, Error> {
        Wgsl::parse(text, entry_point)?.to_shader(overrides)
    }
}

impl Wgsl {
    /// The names of the compute entry points. The file is not checked.
    pub fn entry_points(text: &str) -> Result<Vec<&str>, Error> {
        let outline = Outline::read(within_limits(text)?);
        Ok(outline.entry_points().filter(|&(_, stage)| stage == "compute").map(|(name, _)| name).collect())
    }

    /// Checks an entry point and what it uses. By default that is the only one, or else `main`.
    ///
    /// This and [`Wgsl::to_shader`] work on a thread of their own, so they need little of the caller's stack.
    pub fn parse(text: &str, entry_point: Option<&str>) -> Result<Wgsl, Error> {
        let original = within_limits(text)?;
        let outline = Outline::read(original);
        let entry = choose(&outline, entry_point);
        let text = outline.text_for(entry.as_deref().ok());
        on_large_stack(|| {
            Limit::WgslConstants.check(constants::spelled_out(&text)).map_err(Error::from_limit)?;
            let module = naga::front::wgsl::parse_str(&text).map_err(|error| {
                let cause = [error.message()].into_iter().chain(error.notes()).collect::<Vec<_>>().join("\n  note: ");
                refusal(original, &cause, error.labels())
            })?;
            // A syntax error may be what hides the entry point, so it is told first.
            let entry = entry?.into();
            // `naga` panics on writing an external texture as SPIR-V.
            let capabilities = Capabilities::all() - Capabilities::TEXTURE_EXTERNAL;
            let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
            let info = info.map_err(|error| {
                // `naga` lists the outermost span first, and the innermost is the place to report.
                let labels: Vec<_> = error.spans().map(|(span, label)| (*span, label.as_str())).collect();
                refusal(original, &causes(error.as_inner()), labels.into_iter().rev())
            })?;
            Ok(Wgsl { text, entry, overrides: overrides_of(&module), module, info })
        })
    }

    /// Every override of the file, whether or not the entry point uses it.
    pub fn overrides(&self) -> &[Override] {
        &self.overrides
    }

    /// Settles the overrides. Each of `overrides` is a name or a decimal id, and a value. Those that the entry point
    /// uses need a value or a default.
    pub fn to_shader(&self, overrides: &[(&str, f64)]) -> Result<Shader, Error> {
        let values = overrides.iter().map(|&(key, value)| Ok((self.key_for_naga(key)?, value)));
        let values = values.collect::<Result<PipelineConstants, Error>>()?;
        Shader::read(&on_large_stack(|| self.to_spirv(&values))?, true)
    }

    /// `naga` knows an override that has an id by that alone.
    fn key_for_naga(&self, key: &str) -> Result<String, Error> {
        let id = key.parse().ok();
        match self.overrides.iter().find(|own| own.name == key || id.is_some() && own.id == id) {
            Some(own) => Ok(own.id.map_or(own.name.clone(), |id| id.to_string())),
            None => {
                let names: Vec<_> = self.overrides.iter().map(|own| format!("`{}`", own.name)).collect();
                let declared = if names.is_empty() { "none".into() } else { names.join(", ") };
                Err(argument(format!("there is no override `{key}`; the module has {declared}")))
            }
        }
    }

    fn to_spirv(&self, values: &PipelineConstants) -> Result<Vec<u8>, Error> {
        // `naga` takes quadratic time to settle overrides.
        if !self.overrides.is_empty() {
            let functions = self.module.functions.iter().map(|(_, function)| function);
            for function in functions.chain(self.module.entry_points.iter().map(|entry| &entry.function)) {
                Limit::WgslExpressions.check(function.expressions.len()).map_err(Error::from_limit)?;
            }
        }
        let entry = Some((naga::ShaderStage::Compute, self.entry.as_str()));
        let (module, info) = process_overrides(&self.module, &self.info, entry, values).map_err(|error| {
            let cause = causes(&error);
            match error {
                PipelineConstantError::MissingValue(key) => argument(format!(
                    "{cause}\n  help: give it among the overrides; on the command line, set it with `--spec {key}=VALUE`"
                )),
                _ => refusal(&self.text, &cause, []),
            }
        })?;
        let options = spv::Options {
            lang_version: (1, 3),
            flags: spv::WriterFlags::DEBUG,
            debug_info: (self.text.len() <= MOST_BYTES_WITH_LINES).then_some(spv::DebugInfo {
                source_code: &self.text,
                file_name: "",
                language: spv::SourceLanguage::WGSL,
            }),
            // Lanelift checks bounds itself, and does not assume that loops end.
            force_loop_bounding: false,
            zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
            ..spv::Options::default()
        };
        let words = spv::write_vec(&module, &info, &options, None).map_err(|error| {
            Error::new(ErrorKind::Unsupported, format!("`naga` cannot turn this WGSL into SPIR-V: {error}"))
        })?;
        Ok(words.iter().flat_map(|word| word.to_le_bytes()).collect())
    }
}

fn within_limits(text: &str) -> Result<&str, Error> {
    let text = text.trim_start_matches('\u{feff}');
    limits::check_limits(text).map_err(Error::from_limit)?;
    Ok(text)
}

/// The name of the entry point that the caller asks for.
fn choose<'a>(outline: &Outline<'a>, wanted: Option<&str>) -> Result<&'a str, Error> {
    let all: Vec<_> = outline.entry_points().collect();
    if all.is_empty() {
        let help = "mark a function `@compute @workgroup_size(64)`";
        return Err(Error::new(ErrorKind::Invalid, format!("there is no entry point\n  help: {help}")));
    }
    let entries: Vec<_> = all.iter().map(|&(name, stage)| (name, stage == "compute")).collect();
    match all[lanelift_spirv::choose_entry_point(&entries, wanted).map_err(argument)?] {
        (name, "compute") => Ok(name),
        (name, stage) => {
            let help = "only `@compute` entry points can be compiled";
            let fault = format!("unsupported: graphics stages (`{name}` is a {stage} shader)\n  help: {help}");
            Err(Error::new(ErrorKind::Unsupported, fault))
        }
    }
}

fn overrides_of(module: &naga::Module) -> Vec<Override> {
    let describe = |(_, own): (_, &naga::Override)| {
        let scalar = module.types[own.ty].inner.scalar()?;
        let ty = match scalar.kind {
            ScalarKind::Bool => ScalarType::Bool,
            ScalarKind::Sint => ScalarType::Int(scalar.width * 8),
            ScalarKind::Uint => ScalarType::Uint(scalar.width * 8),
            _ => ScalarType::Float(scalar.width * 8),
        };
        let default = own.init.and_then(|init| match module.global_expressions[init] {
            Expression::Literal(Literal::Bool(value)) => Some(value.into()),
            Expression::Literal(Literal::I32(value)) => Some((value as u32).into()),
            Expression::Literal(Literal::U32(value)) => Some(value.into()),
            Expression::Literal(Literal::F16(value)) => Some(value.to_bits().into()),
            Expression::Literal(Literal::F32(value)) => Some(value.to_bits().into()),
            _ => None,
        });
        Some(Override { id: own.id.map(u32::from), name: own.name.clone()?, ty, default })
    };
    module.overrides.iter().filter_map(describe).collect()
}

/// An error with its causes, on one line.
fn causes(error: &dyn std::error::Error) -> String {
    successors(Some(error), |&error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// An error of `naga`'s at the first of its labels. It quotes the user's own `text`, whose offsets are the same.
fn refusal<'a>(text: &str, cause: &str, labels: impl IntoIterator<Item = (Span, &'a str)>) -> Error {
    let (summary, notes) = cause.split_at(cause.find('\n').unwrap_or(cause.len()));
    let mut places = labels.into_iter().filter_map(|(span, label)| {
        let start = span.to_range()?.start;
        text.is_char_boundary(start).then(|| TextError::new(text, start, label.into()))
    });
    let gap = gaps::note(cause);
    let kind = if gap.is_empty() { ErrorKind::Invalid } else { ErrorKind::Unsupported };
    let Some(mut first) = places.next() else { return Error::new(kind, format!("{cause}{gap}")) };
    let label = core::mem::replace(&mut first.message, summary.into());
    let mut message = format!("{first} {label}").trim_end().to_string();
    for TextError { line, column, message: label, .. } in places.filter(|place| !place.message.is_empty()) {
        message += &format!("\n  note: {line}:{column}: {label}");
    }
    Error::new(kind, message + notes + &gap).at(Place::Text { line: first.line, column: first.column })
}
