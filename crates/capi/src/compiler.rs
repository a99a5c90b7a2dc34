//! Compilers and their options.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::{c_char, c_void};
use core::mem::MaybeUninit;

use lanelift::{Allocator, ArrayLength, Compiler, Level, Module, Options, Shader, Specialization};
use lanelift_ir::limits::Limit;

use crate::kernel::lanelift_kernel;
use crate::running::{lanelift_function, lanelift_library};
use crate::status::*;

/// Compiles for one target with one set of options.
pub struct lanelift_compiler(pub(crate) Compiler, pub(crate) Specialization);

/// The value of a specialisation constant.
#[repr(C)]
pub struct lanelift_constant {
    /// Its `constant_id`.
    pub id: u32,
    /// The bits of its value.
    pub bits: u64,
}

/// The value of an `override` of WGSL.
#[cfg(feature = "wgsl")]
#[repr(C)]
pub struct lanelift_override {
    /// Its name, or its id in decimal.
    pub key: *const c_char,
    /// Its value, which is converted to its type.
    pub value: f64,
}

/// A function of the embedder's that generated code may call.
#[repr(C)]
pub struct lanelift_import {
    /// Its name in the IR, without the `%`.
    pub name: *const c_char,
    /// Its address.
    pub function: lanelift_function,
}

/// Makes a compiler for `target`, which is "host" or any other that the `lanelift` program takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_compiler_new(
    target: *const c_char,
    result: Option<&mut MaybeUninit<Box<lanelift_compiler>>>,
) -> lanelift_status {
    giving(result, || {
        // SAFETY: the caller's pointers are valid.
        let target = unsafe { string(target, "target") }?.parse()?;
        Ok(Box::new(lanelift_compiler(Compiler::new(target, Options::default())?, Specialization::default())))
    })
}

/// Sets an option. "bounds_checks" (on by default), "strict_floats", "fast_floats" and "cancellable" take 0 or 1.
/// "level" takes 0 for fast code, 1 for a fast compile, or 2 for small code.
/// "subgroup_size" takes a power of two from 4 to 128, or 0 for the target's choice.
/// "allocator" takes 1 for regalloc2, 2 for the forward scan, or 0 for regalloc2 unless the function is very large.
/// Each limit of docs/safety.md that has a name, such as "input_bytes" or "compile_bytes", is an option too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_compiler_set(
    compiler: Option<&mut lanelift_compiler>,
    option: *const c_char,
    value: u64,
) -> lanelift_status {
    guarded(|| {
        // SAFETY: the caller's pointers are valid.
        let (compiler, option) = (&mut given(compiler, "compiler")?.0, unsafe { string(option, "option") }?);
        let mut options = compiler.options().clone();
        let out_of_range = |_| wrong(format!("`{option}` cannot be {value}"));
        let (switch, number) =
            (|| bool::try_from(value).map_err(out_of_range), || u32::try_from(value).map_err(out_of_range));
        match option {
            "bounds_checks" => options.bounds_checks = switch()?,
            "strict_floats" => options.strict_floats = switch()?,
            "fast_floats" => options.fast_floats = switch()?,
            "cancellable" => options.cancellable = switch()?,
            "subgroup_size" => options.subgroup_size = Some(number()?).filter(|&size| size != 0),
            "level" => {
                options.level = match value {
                    0 => Level::Speed,
                    1 => Level::Fast,
                    2 => Level::Size,
                    _ => return Err(wrong(format!("`level` cannot be {value}\n  help: use 0, 1 or 2"))),
                }
            }
            "allocator" => {
                options.allocator = match value {
                    0 => None,
                    1 => Some(Allocator::Regalloc2),
                    2 => Some(Allocator::Scan),
                    _ => return Err(wrong(format!("`allocator` cannot be {value}\n  help: use 0, 1 or 2"))),
                }
            }
            _ => match Limit::ALL.iter().find(|limit| limit.name() == Some(option)) {
                Some(limit) => limit.set(&mut options.limits, number()?),
                None => return Err(wrong(format!("there is no option `{option}`\n  help: lanelift.h lists them"))),
            },
        }
        *compiler = Compiler::new(compiler.target().clone(), options)?;
        Ok(())
    })
}

/// Gives a length to the run-time sized array of buffers at a binding, in the kernels that are compiled from now on.
/// The default is 16. Each element is a `lanelift_binding` of its own.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_compiler_set_array_length(
    compiler: Option<&mut lanelift_compiler>,
    set: u32,
    binding: u32,
    length: u32,
) -> lanelift_status {
    guarded(|| {
        let lengths = &mut given(compiler, "compiler")?.1.array_lengths;
        lengths.retain(|old| (old.set, old.binding) != (set, binding));
        lengths.push(ArrayLength { set, binding, length });
        Ok(())
    })
}

/// Frees a compiler, or nothing if it is null. What it made stays valid.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_compiler_free(compiler: Option<Box<lanelift_compiler>>) {
    free(compiler);
}

/// Compiles an entry point of a SPIR-V binary. A null `entry_point` means the only one, or else "main".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_compile_spirv(
    compiler: Option<&lanelift_compiler>,
    spirv: *const c_void,
    bytes: usize,
    entry_point: *const c_char,
    constants: *const lanelift_constant,
    constant_count: usize,
    result: Option<&mut MaybeUninit<Box<lanelift_kernel>>>,
) -> lanelift_status {
    giving(result, || {
        // SAFETY: the caller's pointers are valid.
        let (spirv, entry_point, constants) = unsafe {
            let entry_point = optional_string(entry_point, "entry_point")?;
            (elements(spirv.cast(), bytes, "spirv")?, entry_point, elements(constants, constant_count, "constants")?)
        };
        let mut choice = given(compiler, "compiler")?.1.clone();
        choice.entry_point = entry_point.map(String::from);
        choice.constants = constants.iter().map(|constant| (constant.id, constant.bits)).collect();
        Ok(lanelift_kernel::compiled(given(compiler, "compiler")?.0.compile_kernel(&Shader::parse(spirv)?, &choice)?))
    })
}

/// Compiles an entry point of WGSL. A null `entry_point` means the only one, or else "main".
/// A library that was built without the feature `wgsl` lacks this function.
#[cfg(feature = "wgsl")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_compile_wgsl(
    compiler: Option<&lanelift_compiler>,
    text: *const c_char,
    entry_point: *const c_char,
    overrides: *const lanelift_override,
    override_count: usize,
    result: Option<&mut MaybeUninit<Box<lanelift_kernel>>>,
) -> lanelift_status {
    giving(result, || {
        // SAFETY: the caller's pointers are valid.
        let (text, entry_point, overrides) = unsafe {
            let entry_point = optional_string(entry_point, "entry_point")?;
            let read = |own: &lanelift_override| Ok((string(own.key, "key")?, own.value));
            let overrides = elements(overrides, override_count, "overrides")?.iter().map(read);
            (string(text, "text")?, entry_point, overrides.collect::<Result<Vec<_>>>()?)
        };
        let (compiler, shader) = (given(compiler, "compiler")?, Shader::parse_wgsl(text, entry_point, &overrides)?);
        Ok(lanelift_kernel::compiled(compiler.0.compile_kernel(&shader, &compiler.1)?))
    })
}

/// Compiles every function in IR text for this processor, and loads them. `imports` gives those that they call but
/// do not define.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_compile_text(
    compiler: Option<&lanelift_compiler>,
    text: *const c_char,
    imports: *const lanelift_import,
    import_count: usize,
    result: Option<&mut MaybeUninit<Box<lanelift_library>>>,
) -> lanelift_status {
    // SAFETY: the caller's pointers are valid.
    giving(result, || unsafe {
        let module = given(compiler, "compiler")?.0.compile_text(string(text, "text")?)?;
        load_functions(&module, imports, import_count)
    })
}

/// # Safety
/// The pointers must be valid.
pub(crate) unsafe fn load_functions(
    module: &Module,
    imports: *const lanelift_import,
    count: usize,
) -> Result<Box<lanelift_library>> {
    // SAFETY: the caller vouches for the pointers.
    let imports = unsafe {
        let read = |import: &lanelift_import| {
            Ok((string(import.name, "name")?, given(import.function, "function")? as *const ()))
        };
        elements(imports, count, "imports")?.iter().map(read).collect::<Result<Vec<_>>>()?
    };
    Ok(Box::new(lanelift_library(crate::system::load_module(module, &imports)?)))
}
