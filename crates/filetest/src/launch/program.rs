//! Lays out a static ELF program.

use std::ops::Range;

use lanelift::Target;
use lanelift::internal::{ElfHeader, ElfWriter, backend};
use lanelift_isel::Image;

use crate::runner::PAGE;

/// Where the file is mapped. Data areas lie far above.
const BASE: u64 = 0x40_0000;

/// The room before the code, for the headers.
const HEADER_BYTES: u64 = 0x4000;

/// The address through which to call the function at `offset` of the image.
pub fn address(target: &Target, offset: u32) -> u64 {
    BASE + HEADER_BYTES + u64::from(offset) + u64::from(backend(target).platform().address_tag)
}

/// A program that runs `start` and then the image's first function, with `areas` mapped and zeroed.
pub fn executable(target: &Target, start: &[u8], image: &Image, areas: &[Range<u64>]) -> Vec<u8> {
    const READ_EXECUTE: u64 = 5;
    const READ_WRITE: u64 = 6;
    let backend = backend(target);
    let mut file = ElfWriter::new(backend);
    let entry = Some(address(target, 0) - start.len() as u64);
    // Linux puts the heap right after the last segment; one more page keeps it from filling the last guard.
    let last = areas.last().map(|area| area.end + PAGE..area.end + 2 * PAGE);
    let data: Vec<_> = areas.iter().cloned().chain(last).collect();
    file.header(backend, ElfHeader { entry, segments: data.len() as u16 + 1, ..ElfHeader::default() });
    let file_bytes = HEADER_BYTES + image.bytes.len() as u64;
    segment(&mut file, READ_EXECUTE, BASE..BASE + file_bytes, file_bytes);
    data.into_iter().for_each(|area| segment(&mut file, READ_WRITE, area, 0));
    file.bytes.resize(HEADER_BYTES as usize - start.len(), 0);
    file.bytes.extend(start);
    file.bytes.extend(&image.bytes);
    file.bytes
}

fn segment(file: &mut ElfWriter, access: u64, memory: Range<u64>, file_bytes: u64) {
    const LOAD: u64 = 1;
    file.put(4, &[LOAD]);
    if file.is_wide() {
        file.put(4, &[access]);
    }
    file.words(&[0, memory.start, memory.start, file_bytes, memory.end - memory.start]);
    if !file.is_wide() {
        file.put(4, &[access]);
    }
    file.words(&[PAGE]);
}
