//! Turns errors and panics into codes and messages, and C's arguments into Rust's.

use alloc::boxed::Box;
use alloc::ffi::CString;
use alloc::format;
use alloc::string::{String, ToString};
use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;

use lanelift::{Error, ErrorKind, Place};

use crate::system;
pub use crate::system::guarded;

/// The result of a call. Later releases may add codes.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum lanelift_status {
    /// It worked.
    LANELIFT_OK = 0,
    /// The input breaks the rules of its format.
    LANELIFT_INVALID = 1,
    /// The input is valid, but needs something that Lanelift or the target lacks.
    LANELIFT_UNSUPPORTED = 2,
    /// An option or argument is wrong.
    LANELIFT_ARGUMENT = 3,
    /// The operating system refused memory, a thread or a file.
    LANELIFT_SYSTEM = 4,
    /// Lanelift has a bug.
    LANELIFT_INTERNAL = 5,
    /// A saved kernel was cut short or changed.
    LANELIFT_DAMAGED = 6,
    /// Code needs something that the processor lacks.
    LANELIFT_WRONG_TARGET = 7,
    /// A dispatch was cancelled.
    LANELIFT_CANCELLED = 8,
    /// The input is past a limit.
    LANELIFT_LIMIT = 9,
    /// The arena has no room. All that the call allocated is free again.
    LANELIFT_OUT_OF_MEMORY = 10,
}

use lanelift_status::*;

/// Where in the input a failure is. A field that does not apply is 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lanelift_place {
    /// The line of IR text or WGSL, from 1.
    pub line: usize,
    /// The column of that line in characters, from 1.
    pub column: usize,
    /// The offset of a SPIR-V instruction from the start of the module, in words.
    pub word: u32,
    /// The id of that instruction's result.
    pub id: u32,
}

pub struct Failure(pub lanelift_status, pub String, pub lanelift_place);

/// cbindgen:ignore
pub const NOWHERE: lanelift_place = lanelift_place { line: 0, column: 0, word: 0, id: 0 };

pub type Result<T> = core::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let status = match error.kind() {
            ErrorKind::Invalid => LANELIFT_INVALID,
            ErrorKind::Unsupported => LANELIFT_UNSUPPORTED,
            ErrorKind::Argument => LANELIFT_ARGUMENT,
            ErrorKind::System => LANELIFT_SYSTEM,
            ErrorKind::Damaged => LANELIFT_DAMAGED,
            ErrorKind::WrongTarget => LANELIFT_WRONG_TARGET,
            ErrorKind::Cancelled => LANELIFT_CANCELLED,
            ErrorKind::Limit => LANELIFT_LIMIT,
            _ => LANELIFT_INTERNAL,
        };
        let place = match error.place() {
            Some(Place::Text { line, column }) => lanelift_place { line, column, ..NOWHERE },
            Some(Place::Spirv { word, id }) => lanelift_place { word, id: id.unwrap_or(0), ..NOWHERE },
            _ => NOWHERE,
        };
        Failure(status, error.to_string(), place)
    }
}

pub fn wrong(message: String) -> Failure {
    Failure(LANELIFT_ARGUMENT, message, NOWHERE)
}

/// The message of this thread's last failure. It is valid until the next failure on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_error_message() -> *const c_char {
    system::last_message()
}

/// The place of this thread's last failure, which is all zeros if it has none.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_error_place() -> lanelift_place {
    system::last_place()
}

/// The release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Like [`guarded`], for a function that stores what `make` gives in `result`.
pub fn giving<T>(result: Option<&mut MaybeUninit<T>>, make: impl FnOnce() -> Result<T>) -> lanelift_status {
    guarded(|| {
        given(result, "result")?.write(make()?);
        Ok(())
    })
}

/// Frees an object that C hands back.
pub fn free<T>(object: Option<Box<T>>) {
    guarded(|| {
        drop(object);
        Ok(())
    });
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

pub fn given<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| wrong(format!("`{name}` is null")))
}

/// # Safety
/// `text` must be null, or a C string that outlives `'a`.
pub unsafe fn string<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    given((!text.is_null()).then_some(()), name)?;
    // SAFETY: the caller vouches for what is not null.
    unsafe { CStr::from_ptr(text) }.to_str().map_err(|_| wrong(format!("`{name}` is not UTF-8")))
}

/// # Safety
/// As for [`string`].
pub unsafe fn optional_string<'a>(text: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: the caller vouches for what is not null.
    (!text.is_null()).then(|| unsafe { string(text, name) }).transpose()
}

/// # Safety
/// `start` must be null, or point to `count` elements that outlive `'a`.
pub unsafe fn elements<'a, T>(start: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    given((!start.is_null()).then_some(()), name)?;
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(wrong(format!("`{name}` cannot have {count} elements")));
    }
    // SAFETY: the caller vouches for what is not null.
    Ok(unsafe { core::slice::from_raw_parts(start, count) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert_eq!(guarded(|| panic!("lane {} is\0lost", std::hint::black_box(3))), LANELIFT_INTERNAL);
        // SAFETY: the message is a C string, and nothing fails before it is read.
        assert_eq!(unsafe { CStr::from_ptr(lanelift_error_message()) }, c"internal error: lane 3 is\\0lost");
    }
}
