//! Tells the user what went wrong.

use std::ffi::{CStr, CString};
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, Weak};

use ash::vk::{self, DebugUtilsMessageSeverityFlagsEXT as Severity};

use crate::error::Result;
use crate::lock;

pub type Callback = Box<dyn Fn(Severity, &CStr) + Send + Sync>;

/// A program's callback from `VK_EXT_debug_utils`.
pub struct Messenger {
    pub severities: Severity,
    pub callback: Callback,
}

/// The messengers of an instance. A message that none of them wants goes to standard error.
#[derive(Default)]
pub struct Messages(Mutex<Vec<Weak<Messenger>>>);

impl Messages {
    /// The messenger gets messages until it is dropped.
    pub fn add(&self, messenger: &Arc<Messenger>) {
        let mut messengers = lock(&self.0);
        messengers.retain(|other| other.strong_count() > 0);
        messengers.push(Arc::downgrade(messenger));
    }

    pub fn send(&self, severity: Severity, message: &str) {
        let mut messengers: Vec<_> = lock(&self.0).iter().filter_map(Weak::upgrade).collect();
        messengers.retain(|messenger| messenger.severities.contains(severity));
        if messengers.is_empty() {
            tell(format_args!(
                "lanelift: {}: {message}",
                if severity == Severity::ERROR { "error" } else { "warning" }
            ));
        }
        let text = CString::new(message.replace('\0', "\u{fffd}")).unwrap_or_default();
        messengers.iter().for_each(|messenger| (messenger.callback)(severity, &text));
    }

    /// The result code of a call, once its message is sent.
    pub fn conclude(&self, outcome: Result) -> vk::Result {
        let Err(error) = outcome else { return vk::Result::SUCCESS };
        if let Some(message) = &error.message {
            self.send(Severity::ERROR, message);
        }
        error.code
    }
}

/// Writes a line to standard error, in one piece. Unlike `eprintln!`, it survives a closed pipe.
pub fn tell(line: impl Display) {
    _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}
