//! Why a call does not give `VK_SUCCESS`.

use std::collections::TryReserveError;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

use ash::vk;

pub type Result<T = ()> = std::result::Result<T, Error>;

/// A result code, and what to tell the user if the code does not say it all.
#[derive(Clone, Debug)]
pub struct Error {
    pub code: vk::Result,
    pub message: Option<String>,
}

impl Error {
    pub fn new(code: vk::Result, message: impl Display) -> Error {
        Error { code, message: Some(message.to_string()) }
    }

    /// Vulkan has no code for most causes, but any call may give this one.
    pub fn refusal(message: impl Display) -> Error {
        Error::new(vk::Result::ERROR_UNKNOWN, message)
    }
}

impl From<vk::Result> for Error {
    fn from(code: vk::Result) -> Error {
        Error { code, message: None }
    }
}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Error {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY.into()
    }
}

impl From<lanelift::Error> for Error {
    fn from(error: lanelift::Error) -> Error {
        match error.kind() {
            lanelift::ErrorKind::System => Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, error),
            _ => Error::refusal(error),
        }
    }
}

/// Turns a panic in `work` into an error.
pub fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::refusal(format_args!("internal error: {}", text.unwrap_or("a panic"))))
    })
}

/// Collects as many items as the program asked for, which may be more than there is memory for.
pub fn try_collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(items.len())?;
    list.extend(items);
    Ok(list)
}
