//! What the library does without an operating system. `hosted` has the same items.
//!
//! A call that finds the arena full is abandoned, and all that it allocated is freed. So an exported function may
//! change an older object only with its last allocation, or after it.

mod arena;
mod escape;
mod message;

use alloc::boxed::Box;
use core::alloc::{GlobalAlloc, Layout};
pub use core::cell::OnceCell as Once;
use core::ffi::{c_char, c_void};
use core::fmt::Arguments;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use arena::Arena;
use lanelift::{CodeMemory, Executable, Kernel, Library, Module};
use message::Message;

use crate::running::lanelift_executable;
use crate::status::lanelift_status::*;
use crate::status::*;

/// What bare-metal firmware lends to the library. All of it must last until `lanelift_start` is called again.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lanelift_device {
    /// The processor that runs this program, such as "cortex-m55". Code that needs more is refused.
    pub target: *const c_char,
    /// The only memory that the library allocates from. It may start anywhere.
    pub arena: *mut c_void,
    /// Its size.
    pub arena_bytes: usize,
    /// Copies `code` to executable memory at a multiple of `alignment`, flushes the caches for it, and gives its
    /// address, or null if there is no room. It must not call the library. If it is null, nothing can be loaded.
    pub install_code: Option<
        unsafe extern "C" fn(context: *mut c_void, code: *const c_void, bytes: usize, alignment: usize) -> *mut c_void,
    >,
    /// Takes back what `install_code` gave. It must not call the library, and may be null.
    pub release_code: Option<unsafe extern "C" fn(context: *mut c_void, code: *mut c_void, bytes: usize)>,
    /// What both are given.
    pub context: *mut c_void,
}

/// How much of the arena is needed.
#[repr(C)]
pub struct lanelift_usage {
    /// The bytes that objects hold now.
    pub used_bytes: usize,
    /// The distance from its start to the furthest byte that was ever in use.
    pub peak_bytes: usize,
}

struct State {
    device: Option<(lanelift_device, &'static str)>,
    arena: Arena,
    /// The code that the call in progress has installed, and its size.
    fresh_code: Option<(NonNull<u8>, usize)>,
    status: lanelift_status,
    message: Message,
    place: lanelift_place,
}

/// It starts as zeros, which take no flash.
static mut STATE: State = State {
    device: None,
    arena: Arena::new(),
    fresh_code: None,
    status: LANELIFT_OK,
    message: Message::new(),
    place: NOWHERE,
};

/// `change` must not allocate or escape.
fn with_state<T>(change: impl FnOnce(&mut State) -> T) -> T {
    let state = &raw mut STATE;
    // SAFETY: the embedder makes one call at a time, and `change` does not come back here.
    change(unsafe { &mut *state })
}

fn fail(status: lanelift_status, text: Arguments, place: lanelift_place) -> lanelift_status {
    with_state(|state| {
        state.message.set(text);
        (state.status, state.place) = (status, place);
    });
    status
}

/// Only on bare metal, where it comes before any other call: lends the library its memory. Calling it again forgets
/// every object, without releasing their code. There, calls must not overlap, except for `lanelift_cancel`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_start(device: Option<&lanelift_device>) -> lanelift_status {
    let is_whole = |device: &&lanelift_device| {
        !device.target.is_null() && !device.arena.is_null() && isize::try_from(device.arena_bytes).is_ok()
    };
    // SAFETY: the caller's pointers are valid.
    let read =
        |device: &lanelift_device| Some((*device, unsafe { core::ffi::CStr::from_ptr(device.target) }.to_str().ok()?));
    let Some((device, target)) = device.filter(is_whole).and_then(read) else {
        return fail(LANELIFT_ARGUMENT, format_args!("`device` needs a `target` and an `arena`"), NOWHERE);
    };
    with_state(|state| {
        state.device = Some((device, target));
        // SAFETY: the caller lends this memory until the next start.
        state.arena.restart(unsafe { core::slice::from_raw_parts_mut(device.arena.cast(), device.arena_bytes) });
    });
    LANELIFT_OK
}

/// Only on bare metal: says how much of the arena is needed.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_arena_usage() -> lanelift_usage {
    with_state(|state| lanelift_usage { used_bytes: state.arena.used(), peak_bytes: state.arena.high_water() })
}

/// Only on bare metal: opens a saved kernel and loads it, for firmware that is to link no backend. The caller vouches
/// for the bytes, and that the processor has `features`: its architecture and extensions, separated by spaces, in the
/// words of docs/saved-kernels.md.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_executable_open(
    saved: *const c_void,
    bytes: usize,
    features: *const c_char,
    result: Option<&mut MaybeUninit<Box<lanelift_executable>>>,
) -> lanelift_status {
    // SAFETY: the caller's pointers are valid, and it vouches for the rest.
    giving(result, || unsafe {
        let (saved, features) = (elements(saved.cast(), bytes, "saved")?, string(features, "features")?);
        Ok(Box::new(lanelift_executable(Executable::open_in(saved, features, &DEVICE)?)))
    })
}

pub fn last_message() -> *const c_char {
    with_state(|state| state.message.as_ptr())
}

pub fn last_place() -> lanelift_place {
    with_state(|state| state.place)
}

/// Runs the body of an exported function, and undoes it if the arena is full.
pub fn guarded(body: impl FnOnce() -> Result<()>) -> lanelift_status {
    let mut body = Some(body);
    attempt(&mut || body.take().map_or(Ok(()), |body| body()))
}

fn attempt(body: &mut dyn FnMut() -> Result<()>) -> lanelift_status {
    with_state(|state| (state.status, state.fresh_code) = (LANELIFT_OK, None));
    let mut has_returned = false;
    let mut run = || {
        if let Err(Failure(status, text, place)) = body() {
            fail(status, format_args!("{text}"), place);
        }
        has_returned = true;
    };
    // An escape skips the compiler's own restoring of the float environment.
    // SAFETY: the embedder makes one call at a time.
    lanelift_jit::floats::with_defaults(|| unsafe { escape::catch(&mut run) });
    if !has_returned {
        // SAFETY: only the abandoned frames refer to what the call made.
        unsafe {
            with_state(|state| state.arena.roll_back());
            if let Some((code, bytes)) = with_state(|state| state.fresh_code) {
                Device.release(code, bytes, 1);
            }
        }
    }
    with_state(|state| {
        state.arena.commit();
        state.status
    })
}

fn abandon(status: lanelift_status, text: Arguments) -> ! {
    fail(status, text, NOWHERE);
    // SAFETY: only the body of `attempt` allocates or panics, and that undoes what the destructors would have.
    unsafe { escape::escape() }
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    abandon(LANELIFT_INTERNAL, format_args!("internal error: {}", info.message()))
}

/// The embedder's arena and code memory.
struct Device;

#[global_allocator]
static DEVICE: Device = Device;

fn or_abandon(block: Option<NonNull<u8>>, wanted: usize) -> *mut u8 {
    let Some(block) = block else {
        let bytes = with_state(|state| state.arena.bytes());
        abandon(
            LANELIFT_OUT_OF_MEMORY,
            format_args!(
                "the arena of {bytes} bytes has no room for {wanted} more\n  \
                 help: free objects, or give `lanelift_start` a larger one"
            ),
        )
    };
    block.as_ptr()
}

// SAFETY: the arena asks of its callers what `GlobalAlloc` asks, and promises the same.
unsafe impl GlobalAlloc for Device {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_abandon(with_state(|state| state.arena.allocate(layout)), layout.size())
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the block came from the arena.
        with_state(|state| unsafe { state.arena.free(NonNull::new_unchecked(block)) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the block came from the arena with this alignment, and the caller vouches for the new size.
        let moved = with_state(|state| unsafe {
            let layout = Layout::from_size_align_unchecked(bytes, layout.align());
            state.arena.reallocate(NonNull::new_unchecked(block), layout)
        });
        or_abandon(moved, bytes)
    }
}

// SAFETY: `lanelift_device` asks the same of the embedder.
unsafe impl CodeMemory for Device {
    fn target(&self) -> &str {
        with_state(|state| state.device).map_or("", |(_, target)| target)
    }

    fn install(&self, code: &[u8], align: usize) -> Option<NonNull<u8>> {
        let (device, _) = with_state(|state| state.device)?;
        // SAFETY: the embedder vouches for its function.
        let address = unsafe { device.install_code?(device.context, code.as_ptr().cast(), code.len(), align) };
        let address = NonNull::new(address.cast())?;
        with_state(|state| state.fresh_code = Some((address, code.len())));
        Some(address)
    }

    unsafe fn release(&self, code: NonNull<u8>, bytes: usize, _: usize) {
        with_state(|state| state.fresh_code = None);
        if let Some((lanelift_device { release_code: Some(release), context, .. }, _)) =
            with_state(|state| state.device)
        {
            // SAFETY: the embedder vouches for its function.
            unsafe { release(context, code.as_ptr().cast(), bytes) }
        }
    }
}

pub fn load_kernel(kernel: &Kernel) -> Result<Executable> {
    Ok(kernel.load_in(&DEVICE)?)
}

pub fn load_module(module: &Module, imports: &[(&str, *const ())]) -> Result<Library> {
    Ok(module.load_in(&DEVICE, imports)?)
}
