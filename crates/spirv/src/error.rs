//! Why a module was refused, and where.

use alloc::boxed::Box;
use alloc::string::String;
use core::fmt;

use lanelift_ir::limits::Exceeded;
use spirv::Op;

use crate::names;

pub(crate) type Result<T> = core::result::Result<T, Error>;

/// The reason for an [`Error`], which tells the caller what to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The module breaks the rules of SPIR-V for Vulkan.
    Invalid,
    /// The module may be fine, but it needs a feature that Lanelift lacks.
    Unsupported,
    /// The module may be fine, but it is past a limit.
    Limit,
    /// The options do not fit the module: there is no such entry point, say.
    Options,
}

/// The instruction that an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The offset of its first word from the start of the module, in words.
    pub word: u32,
    /// Its opcode, which may be one that SPIR-V does not define.
    pub opcode: u16,
    /// The id of its result, if it has one.
    pub id: Option<u32>,
}

/// A refusal to read or translate a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    place: Option<Place>,
    message: String,
    help: Option<&'static str>,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        Self(Box::new(Details { kind, place: None, message: alloc::fmt::format(message), help: None }))
    }

    pub(crate) fn at_place(mut self, place: Place) -> Self {
        self.0.place.get_or_insert(place);
        self
    }

    pub(crate) fn with_help(mut self, help: &'static str) -> Self {
        self.0.help = Some(help);
        self
    }

    /// Adds a clause to the message.
    pub(crate) fn and(mut self, clause: fmt::Arguments<'_>) -> Self {
        self.0.message += &alloc::fmt::format(clause);
        self
    }

    /// Whether the module is invalid or merely unsupported.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The instruction at fault; none when it is the header, the module as a whole or the options.
    pub fn place(&self) -> Option<Place> {
        self.0.place
    }

    /// What would work instead.
    pub fn help(&self) -> Option<&'static str> {
        self.0.help
    }
}

impl From<Exceeded> for Error {
    fn from(limit: Exceeded) -> Self {
        Self::new(ErrorKind::Limit, format_args!("{limit}"))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "word {} (", self.word)?;
        if let Some(id) = self.id {
            write!(f, "%{id} = ")?;
        }
        match Op::from_u32(self.opcode.into()) {
            Some(op) => write!(f, "Op{})", names::OPCODES.of(op as u32)),
            None => write!(f, "opcode {})", self.opcode),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { kind, place, message, help } = &*self.0;
        if let Some(place) = place {
            write!(f, "{place}: ")?;
        }
        match kind {
            ErrorKind::Invalid => write!(f, "invalid SPIR-V: {message}")?,
            ErrorKind::Unsupported => write!(f, "unsupported: {message}")?,
            ErrorKind::Limit | ErrorKind::Options => f.write_str(message)?,
        }
        help.map_or(Ok(()), |help| write!(f, "\n  help: {help}"))
    }
}

impl core::error::Error for Error {}

macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::new($crate::ErrorKind::Invalid, format_args!($($message)*)) };
}

macro_rules! unsupported {
    ($($message:tt)*) => { $crate::Error::new($crate::ErrorKind::Unsupported, format_args!($($message)*)) };
}

/// Returns an invalid-module error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::error::invalid!($($message)*));
        }
    };
}

pub(crate) use {ensure, invalid, unsupported};
