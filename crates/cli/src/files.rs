//! Reads and writes the files that the command line names.

use std::fs;
use std::path::Path;

use crate::failure::{Failure, Result, show};

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Failure::Refused(format!("cannot read {}: {error}", path.display())))
}

/// Replaces a file whole or not at all. `-` is standard output.
pub fn write(path: &Path, content: &[u8]) -> Result<()> {
    if path == Path::new("-") {
        return show(content);
    }
    lanelift_filetest::replace_file(path, content)
        .map_err(|error| Failure::Refused(format!("cannot write {}: {error}", path.display())))
}
