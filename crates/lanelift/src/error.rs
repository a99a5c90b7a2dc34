//! The one error type.

use alloc::string::{String, ToString};
use core::fmt;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input breaks the rules of its format.
    Invalid,
    /// The input is valid, but needs something that Lanelift or the target lacks.
    Unsupported,
    /// An option or argument is wrong.
    Argument,
    /// The operating system refused memory or a thread.
    System,
    /// Lanelift has a bug.
    Internal,
    /// A saved kernel was cut short or changed.
    Damaged,
    /// Code needs something that the processor lacks.
    WrongTarget,
    /// A dispatch was cancelled, perhaps before all its workgroups had run.
    Cancelled,
    /// The input is past one of the [`crate::Limits`], or a fixed limit.
    Limit,
}

/// Why something could not be done. It prints as where, what, and what would work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl ToString) -> Error {
        Error { kind, message: message.to_string() }
    }

    pub(crate) fn from_limit(limit: lanelift_ir::limits::Exceeded) -> Error {
        Error::new(ErrorKind::Limit, limit)
    }

    pub(crate) fn from_backend(error: lanelift_isel::Error) -> Error {
        let kind = match error {
            lanelift_isel::Error::TooLarge(_) => ErrorKind::Unsupported,
            lanelift_isel::Error::Duplicate(_) | lanelift_isel::Error::Undefined(_) => ErrorKind::Invalid,
            lanelift_isel::Error::Internal(_) => ErrorKind::Internal,
        };
        Error::new(kind, error)
    }

    /// Whose fault this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

pub fn argument(message: impl ToString) -> Error {
    Error::new(ErrorKind::Argument, message)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl core::error::Error for Error {}
