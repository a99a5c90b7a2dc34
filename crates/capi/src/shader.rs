//! Shaders that are read once, and compiled for the constants of each use.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::{c_char, c_void};
use core::mem::MaybeUninit;

use lanelift::{ScalarType, Shader, SpecConstant};
use lanelift_ir::float::Format;
use lanelift_ir::types::{F16, F32, F64};

use crate::compiler::lanelift_compiler;
use crate::kernel::lanelift_kernel;
use crate::status::*;

/// A SPIR-V module, with the constants to compile it for.
pub struct lanelift_shader {
    shader: Shader,
    constants: Vec<(u32, u64)>,
    push_words: Vec<(u32, u32)>,
}

/// Reads a SPIR-V binary, which need not outlast the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_shader_parse(
    spirv: *const c_void,
    bytes: usize,
    result: Option<&mut MaybeUninit<Box<lanelift_shader>>>,
) -> lanelift_status {
    giving(result, || {
        // SAFETY: the caller's pointers are valid.
        let shader = Shader::parse(unsafe { elements(spirv.cast(), bytes, "spirv") }?)?;
        Ok(Box::new(lanelift_shader { shader, constants: Vec::new(), push_words: Vec::new() }))
    })
}

impl lanelift_shader {
    fn set(&mut self, key: &str, bits_for: impl FnOnce(ScalarType) -> Option<u64>) -> Result<()> {
        let (constants, id) = (self.shader.constants(), key.parse().ok());
        let is_meant =
            |constant: &&SpecConstant| id.map_or(!key.is_empty() && constant.name == key, |id: u32| constant.id == id);
        let Some(&SpecConstant { id, ty, .. }) = constants.iter().find(is_meant) else {
            let keys: String =
                constants.iter().map(|constant| format!("\n    {} {}", constant.id, constant.name)).collect();
            let count = constants.len();
            return Err(wrong(format!("there is no constant `{key}`\n  help: the shader has {count}{keys}")));
        };
        let bits = bits_for(ty).ok_or_else(|| wrong(format!("the value of `{key}` does not fit its type, {ty}")))?;
        match self.constants.iter_mut().find(|old| old.0 == id) {
            Some(old) => old.1 = bits,
            None => self.constants.push((id, bits)),
        }
        Ok(())
    }
}

fn all_ones(ty: ScalarType) -> u64 {
    u64::MAX >> (64 - ty.bits())
}

/// The bits of a float that is nearest to `value`, or of an integer or a boolean that is exactly `value`.
fn bits_of(ty: ScalarType, value: f64) -> Option<u64> {
    let (bits, meaning) = match ty {
        ScalarType::Float(16) => return Some(Format::of(F16).encode(value)),
        ScalarType::Float(32) => return Some(Format::of(F32).encode(value)),
        ScalarType::Float(_) => return Some(Format::of(F64).encode(value)),
        ScalarType::Bool => (value as u64 & 1, (value as u64 & 1) as f64),
        ScalarType::Int(_) => (value as i64 as u64 & all_ones(ty), ty.signed(value as i64 as u64) as f64),
        _ => (value as u64 & all_ones(ty), (value as u64 & all_ones(ty)) as f64),
    };
    (meaning == value).then_some(bits)
}

/// Sets a specialisation constant. `key` is its name, or its id in decimal. `value` is converted to its type; an
/// integer or a boolean must hold it exactly.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_shader_set_constant(
    shader: Option<&mut lanelift_shader>,
    key: *const c_char,
    value: f64,
) -> lanelift_status {
    // SAFETY: the caller's pointers are valid.
    guarded(|| given(shader, "shader")?.set(unsafe { string(key, "key") }?, |ty| bits_of(ty, value)))
}

/// `lanelift_shader_set_constant` with the bits of the value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_shader_set_constant_bits(
    shader: Option<&mut lanelift_shader>,
    key: *const c_char,
    bits: u64,
) -> lanelift_status {
    guarded(|| {
        // SAFETY: the caller's pointers are valid.
        given(shader, "shader")?.set(unsafe { string(key, "key") }?, |ty| (bits <= all_ones(ty)).then_some(bits))
    })
}

/// Fixes the 32-bit word of the push constants at byte `offset`, so that what depends on it folds. A dispatch still
/// gives the whole block, and must have the same value there.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_shader_fix_push_word(
    shader: Option<&mut lanelift_shader>,
    offset: u32,
    bits: u32,
) -> lanelift_status {
    guarded(|| {
        let words = &mut given(shader, "shader")?.push_words;
        words.retain(|old| old.0 != offset);
        words.push((offset, bits));
        Ok(())
    })
}

/// Gives every constant its default again, and fixes no push constant.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_shader_reset(shader: Option<&mut lanelift_shader>) -> lanelift_status {
    guarded(|| {
        let shader = given(shader, "shader")?;
        shader.constants.clear();
        shader.push_words.clear();
        Ok(())
    })
}

/// Compiles an entry point with the constants that are set. A null `entry_point` means the only one, or else "main".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_compile_shader(
    compiler: Option<&lanelift_compiler>,
    shader: Option<&lanelift_shader>,
    entry_point: *const c_char,
    result: Option<&mut MaybeUninit<Box<lanelift_kernel>>>,
) -> lanelift_status {
    giving(result, || {
        let (compiler, own) = (given(compiler, "compiler")?, given(shader, "shader")?);
        let mut choice = compiler.1.clone();
        // SAFETY: the caller's pointers are valid.
        choice.entry_point = unsafe { optional_string(entry_point, "entry_point") }?.map(String::from);
        (choice.constants, choice.push_words) = (own.constants.clone(), own.push_words.clone());
        Ok(lanelift_kernel::compiled(compiler.0.compile_kernel(&own.shader, &choice)?))
    })
}

/// Frees a shader, or nothing if it is null. What was compiled from it stays valid.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_shader_free(shader: Option<Box<lanelift_shader>>) {
    free(shader);
}
