//! How a command fails, and how it speaks to the user.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

pub type Result<T> = std::result::Result<T, Failure>;

/// Why a command stopped.
#[derive(Debug)]
pub enum Failure {
    /// The input was refused. The exit status is 1.
    Refused(String),
    /// The command line is wrong. The exit status is 2.
    Usage(String),
}

impl Failure {
    /// A fault in the file at `path`.
    pub fn in_file(path: &Path, fault: impl Display) -> Failure {
        let fault = fault.to_string();
        // `LINE:COLUMN` joins the path as editors expect.
        let gap = if fault.starts_with(|first: char| first.is_ascii_digit()) { "" } else { " " };
        Failure::Refused(format!("{}:{gap}{fault}", path.display()))
    }

    pub fn report(self) -> ExitCode {
        let (Failure::Refused(message) | Failure::Usage(message)) = &self;
        tell(format_args!("error: {message}"));
        ExitCode::from(if matches!(self, Failure::Usage(_)) { 2 } else { 1 })
    }
}

impl From<lanelift::Error> for Failure {
    fn from(error: lanelift::Error) -> Failure {
        match error.kind() {
            lanelift::ErrorKind::Argument => Failure::Usage(error.to_string()),
            _ => Failure::Refused(error.to_string()),
        }
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it survives a closed pipe.
pub fn tell(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn warn(message: impl Display) {
    tell(format_args!("warning: {message}"));
}

/// Writes to standard output. A reader that has gone away is no error.
pub fn show(bytes: impl AsRef<[u8]>) -> Result<()> {
    match io::stdout().write_all(bytes.as_ref()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Refused(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}
