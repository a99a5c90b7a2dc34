//! Reads and writes the files that the command line names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use lanelift_filetest::Worth;
use lanelift_ir::limits::Limit;

use crate::failure::{Failure, Result, show};

/// Reads a file, or as much of it as shows that it has more than `most` bytes.
pub fn read(path: &Path, most: u32) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| {
        bytes.reserve_exact(file.metadata()?.len().min(most.into()) as usize + 1);
        file.take(u64::from(most) + 1).read_to_end(&mut bytes)
    });
    read.map(|_| bytes).map_err(|error| Failure::Refused(format!("cannot read {}: {error}", path.display())))
}

/// Reads a shader or IR text.
pub fn read_program(path: &Path) -> Result<Vec<u8>> {
    let bytes = read(path, lanelift::Limits::default().input_bytes)?;
    Limit::InputBytes.check(bytes.len()).map(|_| bytes).map_err(|limit| Failure::in_file(path, limit))
}

/// Replaces a file whole or not at all. `-` is standard output.
pub fn write(path: &Path, content: &[u8]) -> Result<()> {
    replace(path, content, Worth::Original)
}

/// [`write`] for the compiler's output.
pub fn write_code(path: &Path, content: &[u8]) -> Result<()> {
    replace(path, content, Worth::Derived)
}

fn replace(path: &Path, content: &[u8], worth: Worth) -> Result<()> {
    if path == Path::new("-") {
        return show(content);
    }
    lanelift_filetest::replace_file(path, content, worth)
        .map_err(|error| Failure::Refused(format!("cannot write {}: {error}", path.display())))
}
