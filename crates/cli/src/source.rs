//! Reads a kernel's file, and applies `--entry` and `--spec`.

use std::path::Path;

use lanelift::{Compiler, Interface, Kernel, Options, ScalarType, Shader, Specialization, internal};
use lanelift_ir::Function;

use crate::failure::{Failure, Result, warn};
use crate::options::Compiling;
use crate::wgsl;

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
    str::from_utf8(bytes).ok().filter(|_| !is_shader)
}

impl<'a> Source<'a> {
    pub fn new(path: &'a Path, bytes: &[u8], compiling: &Compiling) -> Result<Source<'a>> {
        let mut choice = Specialization::default();
        choice.entry_point.clone_from(&compiling.entry);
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
            let (shader, constants) = wgsl::confined(path, || {
                let module = wgsl::Module::parse(path, bytes)?;
                let constants = module.overrides();
                Ok((parse(&module.to_spirv(&choose(path, &constants, &compiling.spec)?)?)?, constants))
            })?;
            return Ok(Source { path, shader, choice, constants });
        }
        let help = match has_extension(path, SHADER_SOURCES) {
            true => "turn it into SPIR-V first, with `glslangValidator -V`, `dxc -spirv` or `spirv-as`",
            false => "give a SPIR-V binary, or WGSL in a file named *.wgsl",
        };
        Err(Failure::in_file(path, format!("not SPIR-V: word 0 is not the magic number 0x07230203\n  help: {help}")))
    }

    pub fn translate(&self, options: &Options) -> Result<(Function, Interface)> {
        internal::translate(&self.shader, &self.choice, options).map_err(|error| Failure::in_file(self.path, error))
    }

    pub fn compile(&self, compiler: &Compiler) -> Result<Kernel> {
        compiler.compile_kernel(&self.shader, &self.choice).map_err(|error| Failure::in_file(self.path, error))
    }
}

/// The constant and the bits that each `--spec` gives.
fn choose<'a>(path: &Path, constants: &'a [Constant], specs: &[(String, String)]) -> Result<Vec<(&'a Constant, u64)>> {
    let mut chosen = Vec::new();
    for (key, value) in specs {
        let id = key.parse().ok();
        match constants.iter().find(|constant| if id.is_some() { constant.id == id } else { constant.name == *key }) {
            None => warn(format_args!("{} declares no specialisation constant {key}", path.display())),
            Some(constant) => {
                let refused = |error| Failure::in_file(path, format!("constant {key}: {error}"));
                chosen.push((constant, constant.ty.parse_value(value).map_err(refused)?));
            }
        }
    }
    Ok(chosen)
}
