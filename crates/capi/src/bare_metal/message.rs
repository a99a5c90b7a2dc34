//! The text of the last failure. It lies outside the arena, which may be full.

use core::ffi::c_char;
use core::fmt::{self, Write};

const MOST_BYTES: usize = 511;

pub struct Message {
    text: [u8; MOST_BYTES + 1],
    length: usize,
}

impl Message {
    pub const fn new() -> Message {
        Message { text: [0; _], length: 0 }
    }

    /// A longer text is cut short.
    pub fn set(&mut self, text: fmt::Arguments) {
        self.length = 0;
        _ = self.write_fmt(text);
        self.text[self.length] = 0;
    }

    pub fn as_ptr(&self) -> *const c_char {
        self.text.as_ptr().cast()
    }
}

impl Write for Message {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = text.floor_char_boundary(MOST_BYTES - self.length);
        self.text[self.length..][..fitting].copy_from_slice(&text.as_bytes()[..fitting]);
        self.length += fitting;
        if fitting == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}
