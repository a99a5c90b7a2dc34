//! The builder's kernels and their memory.

use alloc::string::ToString;
use core::ffi::c_void;

use lanelift::ScalarType::{self, Float, Int, Uint};

use super::*;

fn scalar(name: &str) -> Result<ScalarType> {
    let mut all = [8, 16, 32, 64].into_iter().flat_map(|bits| [Int(bits), Uint(bits), Float(bits)]);
    let help = "use i8 to i64, u8 to u64, or f16 to f64";
    all.find(|ty| ty.to_string() == name).ok_or_else(|| wrong(format!("there is no scalar `{name}`\n  help: {help}")))
}

/// Begins one invocation of a kernel. It works on scalars, which the compiler spreads over the vector lanes, and reaches
/// memory through arrays alone. `workgroup_size` holds three numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_builder_new_kernel(
    name: *const c_char,
    workgroup_size: *const u32,
    result: Option<&mut MaybeUninit<Box<lanelift_builder>>>,
) -> lanelift_status {
    giving(result, || {
        // SAFETY: the caller's pointers are valid.
        let (name, size) =
            unsafe { (owned(name, "name")?, *given(workgroup_size.cast::<[u32; 3]>().as_ref(), "workgroup_size")?) };
        Ok(lanelift_builder::new(move || Builder::kernel(&name, size)))
    })
}

/// Declares the kernel's next buffer, as an array of scalars such as "u8" or "f32". The first is bound at 0:0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_buffer(
    builder: Option<&mut lanelift_builder>,
    name: *const c_char,
    type_name: *const c_char,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let (name, ty) = unsafe { (owned(name, "name")?, owned(type_name, "type_name")?) };
        one(move |r| Ok(Item::Array(r.b.buffer(&name, scalar(&ty)?))))
    })
}

/// Declares the kernel's next push constant, at the next multiple of its size, and reads it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_push_constant(
    builder: Option<&mut lanelift_builder>,
    name: *const c_char,
    type_name: *const c_char,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let (name, ty) = unsafe { (owned(name, "name")?, owned(type_name, "type_name")?) };
        value(move |r| Ok(r.b.push_constant(&name, scalar(&ty)?)))
    })
}

/// Declares an array that a workgroup shares. It starts as zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_shared_array(
    builder: Option<&mut lanelift_builder>,
    type_name: *const c_char,
    length: u32,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let ty = unsafe { owned(type_name, "type_name") }?;
        one(move |r| Ok(Item::Array(r.b.shared_array(ty.parse()?, length))))
    })
}

/// Declares an array of one invocation. It starts with any content.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_private_array(
    builder: Option<&mut lanelift_builder>,
    type_name: *const c_char,
    length: u32,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let ty = unsafe { owned(type_name, "type_name") }?;
        one(move |r| Ok(Item::Array(r.b.private_array(ty.parse()?, length))))
    })
}

/// Declares a constant array, from a copy of its little-endian bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_table(
    builder: Option<&mut lanelift_builder>,
    type_name: *const c_char,
    data: *const c_void,
    bytes: usize,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let (ty, data) =
            unsafe { (owned(type_name, "type_name")?, elements(data.cast::<u8>(), bytes, "data")?.to_vec()) };
        one(move |r| Ok(Item::Array(r.b.table(ty.parse()?, &data))))
    })
}

/// The number of an array's elements, as an `i32`.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_build_length(builder: Option<&mut lanelift_builder>, array: lanelift_id) -> lanelift_id {
    record(builder, || value(move |r| Ok(r.b.length(r.array(array)?))))
}

/// Reads the element at the unsigned `i32` `index`. One out of range is zero.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_build_load(
    builder: Option<&mut lanelift_builder>,
    array: lanelift_id,
    index: lanelift_id,
) -> lanelift_id {
    record(builder, || value(move |r| Ok(r.b.load(r.array(array)?, r.value(index)?))))
}

/// Writes an element, unless it is out of range.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_build_store(
    builder: Option<&mut lanelift_builder>,
    array: lanelift_id,
    index: lanelift_id,
    value: lanelift_id,
) {
    record(builder, || {
        effect(move |r| {
            r.b.store(r.array(array)?, r.value(index)?, r.value(value)?);
            Ok(())
        })
    });
}

/// Changes an element atomically, and gives what it held. `operation` is one such as "add" or "umax" with one operand,
/// or "cas" with the expected value and the new one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_atomic(
    builder: Option<&mut lanelift_builder>,
    operation: *const c_char,
    array: lanelift_id,
    index: lanelift_id,
    operands: *const lanelift_id,
    count: usize,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let (operation, operands) =
            unsafe { (owned(operation, "operation")?, elements(operands, count, "operands")?.to_vec()) };
        value(move |r| Ok(r.b.atomic(&operation, r.array(array)?, r.value(index)?, &r.values(&operands)?)))
    })
}
