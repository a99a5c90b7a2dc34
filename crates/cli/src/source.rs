//! Reads a kernel's file, and applies `--entry`, `--spec` and `--fix-push`.

use std::fmt::Display;
use std::path::Path;

use lanelift::{ArrayLength, Compiler, Interface, Kernel, Options, ScalarType, Shader, Specialization, Wgsl, internal};
use lanelift_ir::Function;

use crate::data::layout::Layout;
use crate::failure::{Failure, Result, warn};
use crate::options::Compiling;
use crate::watchdog::watching_memory;

/// A constant that `--spec` can set.
pub struct Constant {
    /// WGSL's overrides may lack one.
    pub id: Option<u32>,
    pub name: String,
    pub ty: ScalarType,
    /// The bits of the default, if that is a plain value.
    pub default: Option<u64>,
}

/// A shader, with the kernel that the command line asks for.
pub struct Source<'a> {
    pub path: &'a Path,
    pub shader: Shader,
    pub choice: Specialization,
    pub constants: Vec<Constant>,
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

const SHADER_SOURCES: &[&str] = &["comp", "glsl", "hlsl", "spvasm"];

/// The file as text, unless its content or its name says that it is a shader.
pub fn as_ir_text<'a>(path: &Path, bytes: &'a [u8]) -> Option<&'a str> {
    let is_shader =
        lanelift_spirv::is_spirv(bytes) || has_extension(path, &["spv", "wgsl"]) || has_extension(path, SHADER_SOURCES);
    if is_shader { None } else { str::from_utf8(bytes).ok() }
}

/// The names of a shader's compute entry points. A file that is no shader has none.
pub fn entry_points(path: &Path, bytes: &[u8]) -> Result<Vec<String>> {
    if lanelift_spirv::is_spirv(bytes) {
        let shader = Shader::parse(bytes).map_err(|error| Failure::in_file(path, error))?;
        Ok(shader.entry_points().map(String::from).collect())
    } else if has_extension(path, &["wgsl"]) {
        let names = Wgsl::entry_points(wgsl_text(path, bytes)?).map_err(|error| Failure::in_file(path, error))?;
        Ok(names.into_iter().map(String::from).collect())
    } else {
        Ok(Vec::new())
    }
}

impl<'a> Source<'a> {
    pub fn new(path: &'a Path, bytes: &[u8], compiling: &Compiling) -> Result<Source<'a>> {
        Source::with_lengths(path, bytes, compiling, Vec::new())
    }

    /// As [`Source::new`], with `lengths` for the arrays that `--array-length` leaves out.
    pub fn with_lengths(
        path: &'a Path,
        bytes: &[u8],
        compiling: &Compiling,
        lengths: Vec<ArrayLength>,
    ) -> Result<Source<'a>> {
        let mut source = Source::read(path, bytes, compiling, compiling.entry.as_deref())?;
        source.choice.array_lengths.splice(..0, lengths);
        source.settle(compiling)?;
        source.warn_of_unknown_ids(compiling);
        if !compiling.states.is_empty() {
            compiling.states.warn_of_unused(&source.specialise(&compiling.options())?.interface());
        }
        Ok(source)
    }

    /// The words that `--fix-push` gives.
    fn push_words(&self, compiling: &Compiling) -> Result<Vec<(u32, u32)>> {
        if compiling.fix_push.is_empty() {
            return Ok(Vec::new());
        }
        let shader = self.specialise(&compiling.options())?;
        let no_block = || Failure::in_file(self.path, "`--fix-push`: the kernel uses no push constants");
        let block = Layout::of_block(shader.push_layout().ok_or_else(no_block)?)
            .map_err(|fault| Failure::in_file(self.path, format!("the push constants are a block that {fault}")))?;
        let members = if let Layout::Struct(members) = block.unwrapped() { &members[..] } else { &[] };
        let mut places: Vec<_> = members.iter().map(|member| (member.name.clone(), member.offset)).collect();
        // A block of one number is known by the block's name, or by that of its only member.
        let outer = shader.interface().push.unwrap_or_default();
        if places.is_empty() {
            places.extend(outer.fields.iter().map(|field| {
                (if field.name.is_empty() { &outer.name } else { &field.name }.clone(), field.offset.into())
            }));
        }
        let mut words = Vec::new();
        for (key, value) in &compiling.fix_push {
            let refused = |why: &dyn Display| Failure::in_file(self.path, format!("push constant {key}: {why}"));
            let place = places.iter().find(|(name, _)| name == key).map(|place| place.1).or(key.parse().ok());
            let (offset, ty) = block.scalars().find(|scalar| Some(scalar.0) == place).ok_or_else(|| {
                let names: Vec<_> = places.iter().map(|(name, _)| name.escape_debug().to_string()).collect();
                refused(&format!("there is none\n  help: give a number's byte offset, or one of {}", names.join(", ")))
            })?;
            if ty.bits() < 32 {
                return Err(refused(&"only numbers of 32 or 64 bits can be fixed"));
            }
            let bits = ty.parse_value(value).map_err(|why| refused(&why))?;
            words.extend((0..ty.bits() / 32).map(|word| (offset as u32 + 4 * word, (bits >> (32 * word)) as u32)));
        }
        Ok(words)
    }

    /// Writes the words of `--fix-push` over a dispatch's own.
    pub fn fix_push(&self, block: &mut [u8]) {
        for &(offset, bits) in &self.choice.push_words {
            block.iter_mut().skip(offset as usize).zip(bits.to_le_bytes()).for_each(|(byte, fixed)| *byte = fixed);
        }
    }

    /// The kernel of `entry`, whatever `--entry` says.
    pub fn of_entry(path: &'a Path, bytes: &[u8], compiling: &Compiling, entry: Option<&str>) -> Result<Source<'a>> {
        let mut source = Source::read(path, bytes, compiling, entry)?;
        source.settle(compiling).map(|()| source)
    }

    /// Applies the options that depend on the kernel's interface.
    fn settle(&mut self, compiling: &Compiling) -> Result<()> {
        if !compiling.states.is_empty() {
            let interface = self.specialise(&compiling.options())?.interface();
            compiling.states.choose(&interface, &mut self.choice)?;
        }
        self.choice.push_words = self.push_words(compiling)?;
        Ok(())
    }

    fn read(path: &'a Path, bytes: &[u8], compiling: &Compiling, entry: Option<&str>) -> Result<Source<'a>> {
        let mut choice = Specialization::default();
        choice.entry_point = entry.map(String::from);
        choice.array_lengths.clone_from(&compiling.array_length);
        let parse = |bytes: &[u8]| Shader::parse(bytes).map_err(|error| Failure::in_file(path, error));
        if lanelift_spirv::is_spirv(bytes) {
            let shader = parse(bytes)?;
            let own = |constant: &lanelift::SpecConstant| Constant {
                id: Some(constant.id),
                name: constant.name.clone(),
                ty: constant.ty,
                default: Some(constant.default),
            };
            let constants: Vec<_> = shader.constants().iter().map(own).collect();
            let chosen = choose(path, &constants, &compiling.spec)?;
            choice.constants = chosen.iter().filter_map(|&(constant, bits)| Some((constant.id?, bits))).collect();
            return Ok(Source { path, shader, choice, constants });
        }
        if has_extension(path, &["wgsl"]) {
            let (shader, constants) = watching_memory(path, || read_wgsl(path, bytes, entry, &compiling.spec))?;
            return Ok(Source { path, shader, choice, constants });
        }
        let help = match has_extension(path, SHADER_SOURCES) {
            true => "turn it into SPIR-V first, with `glslangValidator -V`, `dxc -spirv` or `spirv-as`",
            false => "give a SPIR-V binary, or WGSL in a file named *.wgsl",
        };
        Err(Failure::in_file(path, format!("not SPIR-V: word 0 is not the magic number 0x07230203\n  help: {help}")))
    }

    pub fn warn_of_unknown_ids(&self, compiling: &Compiling) {
        for (key, _) in compiling.spec.iter().filter(|(key, _)| find(&self.constants, key).is_none()) {
            warn(format_args!("{} declares no specialisation constant {key}", self.path.display()));
        }
    }

    pub fn specialise(&self, options: &Options) -> Result<lanelift_spirv::Shader<'_>> {
        internal::specialise(&self.shader, &self.choice, options).map_err(|error| Failure::in_file(self.path, error))
    }

    pub fn translate(&self, options: &Options) -> Result<(Function, Interface)> {
        internal::translate(&self.shader, &self.choice, options).map_err(|error| Failure::in_file(self.path, error))
    }

    pub fn compile(&self, compiler: &Compiler) -> Result<Kernel> {
        compiler.compile_kernel(&self.shader, &self.choice).map_err(|error| Failure::in_file(self.path, error))
    }
}

fn wgsl_text<'a>(path: &Path, bytes: &'a [u8]) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|error| Failure::in_file(path, format!("WGSL must be UTF-8: {error}")))
}

fn read_wgsl(
    path: &Path,
    bytes: &[u8],
    entry: Option<&str>,
    specs: &[(String, String)],
) -> Result<(Shader, Vec<Constant>)> {
    let wgsl = Wgsl::parse(wgsl_text(path, bytes)?, entry).map_err(|error| Failure::in_file(path, error))?;
    let own =
        |own: &lanelift::Override| Constant { id: own.id, name: own.name.clone(), ty: own.ty, default: own.default };
    let constants: Vec<_> = wgsl.overrides().iter().map(own).collect();
    let mut values = Vec::new();
    for (constant, bits) in choose(path, &constants, specs)? {
        let number = match constant.ty {
            ScalarType::Bool => bits as f64,
            ty => ty.format_value(bits).parse().unwrap_or(f64::NAN),
        };
        values.push((constant.name.as_str(), number));
    }
    let shader = wgsl.to_shader(&values).map_err(|error| Failure::in_file(path, error))?;
    Ok((shader, constants))
}

/// The constant that has `key` as its id or its name.
fn find<'a>(constants: &'a [Constant], key: &str) -> Option<&'a Constant> {
    match key.parse() {
        Ok(id) => constants.iter().find(|constant| constant.id == Some(id)),
        Err(_) => constants.iter().find(|constant| constant.name == key),
    }
}

fn unknown_name(path: &Path, constants: &[Constant], name: &str) -> Failure {
    let key = |constant: &Constant| match constant.id {
        Some(id) if constant.name.is_empty() => id.to_string(),
        _ => format!("`{}`", constant.name.escape_debug()),
    };
    let keys: Vec<_> = constants.iter().map(key).collect();
    let declared = if keys.is_empty() { "none".into() } else { keys.join(", ") };
    Failure::in_file(path, format!("there is no specialisation constant `{name}`; the module has {declared}"))
}

/// The constant and the bits that each `--spec` gives. As in Vulkan, an id that the shader lacks is passed over.
fn choose<'a>(path: &Path, constants: &'a [Constant], specs: &[(String, String)]) -> Result<Vec<(&'a Constant, u64)>> {
    let mut chosen = Vec::new();
    for (key, value) in specs {
        match find(constants, key) {
            None if key.parse::<u32>().is_ok() => {}
            None => return Err(unknown_name(path, constants, key)),
            Some(constant) => {
                let refused = |error| Failure::in_file(path, format!("constant {key}: {error}"));
                chosen.push((constant, constant.ty.parse_value(value).map_err(refused)?));
            }
        }
    }
    Ok(chosen)
}
