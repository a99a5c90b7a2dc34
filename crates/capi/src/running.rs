//! Code in executable memory.

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;
use core::cell::Cell;
use core::ffi::{c_char, c_void};
use core::mem::{MaybeUninit, transmute};
use core::sync::atomic::AtomicU32;

#[cfg(not(target_os = "none"))]
use lanelift::image::Image;
use lanelift::{Buffer, Dispatch, Executable, Library};

use crate::kernel::lanelift_kernel;
use crate::status::*;

/// A kernel in executable memory.
pub struct lanelift_executable(pub(crate) Executable);

/// Functions in executable memory.
// The condition hides the attribute from cbindgen, which would otherwise spell out the Rust type.
#[cfg_attr(true, repr(transparent))]
pub struct lanelift_library(pub(crate) Library);

/// A function's address. Cast it to the function's own type.
pub type lanelift_function = Option<unsafe extern "C" fn()>;

/// Memory that is lent to a kernel.
#[repr(C)]
pub struct lanelift_buffer {
    /// The first byte, aligned as its binding says.
    pub data: *mut c_void,
    /// The size, at most 2040 MiB. `lanelift_executable_run` refuses more.
    pub bytes: usize,
}

/// The first argument of a kernel, for an embedder that calls it on threads of its own:
/// `void kernel(const lanelift_dispatch *, uint32_t first, uint32_t end)` runs the workgroups from `first` to before
/// `end`, numbered with x varying fastest. Such a caller must see that the float environment is the default one
/// (round to nearest, no flushing, no traps), and that no buffer is larger than 2040 MiB.
#[repr(C)]
pub struct lanelift_dispatch {
    /// One for each binding, then the memory of each image. If the kernel follows addresses, the next has a number of
    /// ranges as its size, and those come after it.
    pub buffers: *const lanelift_buffer,
    /// The push constants, aligned to their widest scalar. The records of images follow them; see docs/images.md.
    pub push_constants: *const c_void,
    /// This thread's scratch memory, aligned to 128 bytes.
    pub scratch: *mut c_void,
    /// The number of workgroups along x, y and z.
    pub group_count: [u32; 3],
    /// A cancellable kernel returns soon after this word stops being zero. No other reads this field.
    pub cancel: *const u32,
}

/// Where a byte of code came from.
#[repr(C)]
pub struct lanelift_location {
    /// The name of its function, which does not end in a null character. It lives as long as the library.
    pub function: *const c_char,
    /// The length of that name.
    pub function_bytes: usize,
    /// The line of the source, or 0 if none is known.
    pub line: u32,
}

/// Makes a kernel ready to run here. The caller vouches for one that was opened, or has no bounds checks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_kernel_load(
    kernel: Option<&lanelift_kernel>,
    result: Option<&mut MaybeUninit<Box<lanelift_executable>>>,
) -> lanelift_status {
    giving(result, || Ok(Box::new(lanelift_executable(crate::system::load_kernel(&given(kernel, "kernel")?.kernel)?))))
}

/// Runs every workgroup on up to `threads` threads, the calling one included, and returns when all are done.
///
/// `buffers` has one for each binding in use, in order; `lanelift_executable_dispatch` binds by number instead.
/// If the kernel follows addresses, any more are the ranges that those may reach.
/// `group_count` holds three numbers. `cancel` may be null. Otherwise the kernel must be cancellable, and the
/// dispatch stops soon after `lanelift_cancel` is given that word. The caller's float environment does not affect the
/// results, and is left as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_executable_run(
    executable: Option<&lanelift_executable>,
    buffers: *const lanelift_buffer,
    buffer_count: usize,
    push_constants: *const c_void,
    push_bytes: usize,
    group_count: *const u32,
    threads: usize,
    cancel: *const u32,
) -> lanelift_status {
    // SAFETY: the caller's pointers are valid.
    guarded(|| unsafe {
        let (buffers, push_constants) = (
            elements(buffers, buffer_count, "buffers")?,
            elements(push_constants.cast(), push_bytes, "push_constants")?,
        );
        run(
            executable,
            buffers,
            #[cfg(not(target_os = "none"))]
            &[],
            push_constants,
            group_count,
            threads,
            cancel,
        )
    })
}

/// # Safety
/// The pointers must be valid, those in `buffers` too.
pub(crate) unsafe fn run(
    executable: Option<&lanelift_executable>,
    buffers: &[lanelift_buffer],
    #[cfg(not(target_os = "none"))] images: &[Image],
    push_constants: &[u8],
    group_count: *const u32,
    threads: usize,
    cancel: *const u32,
) -> Result<()> {
    // SAFETY: the caller vouches for the pointers. Cells may overlap, and an atomic word is laid out as a plain one.
    let (buffers, group_count, cancel) = unsafe {
        let cells = |buffer: &lanelift_buffer| {
            elements(buffer.data.cast::<Cell<u8>>(), buffer.bytes, "data").map(Buffer::cells)
        };
        (
            buffers.iter().map(cells).collect::<Result<Vec<_>>>()?,
            given(group_count.cast::<[u32; 3]>().as_ref(), "group_count")?,
            cancel.cast::<AtomicU32>().as_ref(),
        )
    };
    let executable = &given(executable, "executable")?.0;
    let mut dispatch = Dispatch::of(&buffers, *group_count);
    if executable.interface().addresses.is_some() {
        (dispatch.buffers, dispatch.ranges) =
            buffers.split_at(executable.interface().bindings.len().min(buffers.len()));
    }
    #[cfg(not(target_os = "none"))]
    {
        dispatch.images = images;
    }
    dispatch.push_constants = push_constants;
    (dispatch.threads, dispatch.cancel) = (threads, cancel);
    Ok(executable.dispatch(&dispatch)?)
}

/// The address by which a kernel knows the first byte of range number `range`, wherever that lies.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_address_of(range: u32) -> u64 {
    Dispatch::address_of(range)
}

/// Sets `word` to 1 atomically, unless it is null. Any thread or signal handler may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_cancel(word: *mut u32) {
    // SAFETY: the caller's pointers are valid, and an atomic word is laid out as a plain one.
    if let Some(word) = unsafe { word.cast::<AtomicU32>().as_ref() } {
        word.store(1, core::sync::atomic::Ordering::Relaxed);
    }
}

/// The code of a kernel, whose one function is named "kernel". It belongs to `executable`, and is null if that is.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_executable_library(executable: Option<&lanelift_executable>) -> Option<&lanelift_library> {
    // SAFETY: the wrapper is transparent.
    executable.map(|executable| unsafe { transmute::<&Library, &lanelift_library>(executable.0.library()) })
}

/// Frees a kernel's code, which no thread may be running, or nothing if `executable` is null.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_executable_free(executable: Option<Box<lanelift_executable>>) {
    free(executable);
}

/// Gives the address of a function, valid as long as the library. Call it in the default float environment. On
/// AArch64 systems other than Linux and Windows, each thread that calls it must itself have asked for the address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_library_function(
    library: Option<&lanelift_library>,
    name: *const c_char,
    result: Option<&mut MaybeUninit<lanelift_function>>,
) -> lanelift_status {
    // SAFETY: the caller's pointers are valid, and the address is that of a C function.
    giving(result, || unsafe {
        let address = given(library, "library")?.0.address(string(name, "name")?)?;
        Ok(transmute::<*const (), lanelift_function>(address))
    })
}

/// Finds the function and the line that the byte at `address` belongs to. It fails if that is not in the library.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_library_locate(
    library: Option<&lanelift_library>,
    address: usize,
    result: Option<&mut MaybeUninit<lanelift_location>>,
) -> lanelift_status {
    giving(result, || {
        let place = given(library, "library")?.0.locate(address);
        let place = place.ok_or_else(|| wrong(format!("{address:#x} is in no function of the library")))?;
        let (function, function_bytes) = (place.function.as_ptr().cast(), place.function.len());
        Ok(lanelift_location { function, function_bytes, line: place.line.unwrap_or(0) })
    })
}

/// Why the instruction at `address` traps: 1 to 250 for `user1` to `user250`, then 251 `stk_ovf`, 252 `int_ovf`,
/// 253 `heap_oob`, 254 `int_divz` and 255 `bad_toint`. It gives 0 if that is no trap, or if `library` is null.
/// A signal handler may call this with the faulting program counter.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_library_trap_code(library: Option<&lanelift_library>, address: usize) -> u8 {
    library.and_then(|library| library.0.trap_code(address)).map_or(0, |code| code.0)
}

/// Appends each function's address, size and name to /tmp/perf-PID.map, where `perf report` finds them.
/// Bare metal lacks this function.
#[cfg(not(target_os = "none"))]
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_library_add_to_perf_map(library: Option<&lanelift_library>) -> lanelift_status {
    guarded(|| Ok(given(library, "library")?.0.add_to_perf_map()?))
}

/// Frees what `lanelift_compile_text` made, which no thread may be running, or nothing if `library` is null.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_library_free(library: Option<Box<lanelift_library>>) {
    free(library);
}
