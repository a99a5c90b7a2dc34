//! What the library does on an operating system. `bare_metal` has the same items.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
pub use std::sync::OnceLock as Once;

use lanelift::{Executable, Kernel, Library, Module};

use crate::status::lanelift_status::*;
use crate::status::*;

thread_local!(static MESSAGE: RefCell<CString> = RefCell::default());
thread_local!(static PLACE: Cell<lanelift_place> = const { Cell::new(NOWHERE) });

pub fn last_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"the thread is ending".as_ptr())
}

pub fn last_place() -> lanelift_place {
    PLACE.get()
}

/// Runs the body of an exported function, so that no panic leaves it.
pub fn guarded(body: impl FnOnce() -> Result<()>) -> lanelift_status {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Failure(LANELIFT_INTERNAL, format!("internal error: {}", text.unwrap_or("a panic")), NOWHERE))
    });
    let Err(Failure(status, text, place)) = outcome else { return LANELIFT_OK };
    PLACE.set(place);
    _ = MESSAGE.try_with(|message| message.replace(c_string(&text)));
    status
}

pub fn load_kernel(kernel: &Kernel) -> Result<Executable> {
    Ok(kernel.load()?)
}

pub fn load_module(module: &Module, imports: &[(&str, *const ())]) -> Result<Library> {
    Ok(module.load(imports)?)
}
