//! A 32-bit address space of pages, which take room only once they are written.

use std::ops::Range;

/// Permissions, with the values that an ELF segment gives them.
pub const EXECUTE: u8 = 1;
pub const WRITE: u8 = 2;
pub const READ: u8 = 4;

pub const PAGE_BYTES: usize = 4096;
const PAGES: usize = 1 << 20;

pub struct Memory {
    permissions: Vec<u8>,
    /// For each page, its place in `frames`. The first frame stays zero.
    places: Vec<u32>,
    frames: Vec<Box<[u8; PAGE_BYTES]>>,
}

/// Each page that `count` bytes at `address` touch, the offset into it, and which of the bytes lie there.
fn pieces(address: u32, count: usize) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let at = address.wrapping_add(done as u32) as usize;
        let piece = done..count.min(done + PAGE_BYTES - at % PAGE_BYTES);
        done = piece.end;
        (!piece.is_empty()).then_some((at / PAGE_BYTES, at % PAGE_BYTES, piece))
    })
}

impl Memory {
    pub fn new() -> Self {
        Self { permissions: vec![0; PAGES], places: vec![0; PAGES], frames: vec![Box::new([0; PAGE_BYTES])] }
    }

    pub fn map(&mut self, address: u32, bytes: u32, permissions: u8) {
        pieces(address, bytes as usize).for_each(|(page, ..)| self.permissions[page] |= permissions);
    }

    pub fn require(&self, address: u32, count: usize, permission: u8) -> Result<(), String> {
        if pieces(address, count).all(|(page, ..)| self.permissions[page] & permission != 0) {
            return Ok(());
        }
        let verb = match permission {
            READ => "read",
            WRITE => "written",
            _ => "run",
        };
        Err(format!("the {count} bytes at {address:#x} are not all in memory that may be {verb}"))
    }

    /// Writes whatever the permissions are.
    pub fn fill(&mut self, address: u32, bytes: &[u8]) {
        for (page, offset, piece) in pieces(address, bytes.len()) {
            if self.places[page] == 0 {
                self.places[page] = self.frames.len() as u32;
                self.frames.push(Box::new([0; PAGE_BYTES]));
            }
            self.frames[self.places[page] as usize][offset..][..piece.len()].copy_from_slice(&bytes[piece]);
        }
    }

    /// Reads whatever the permissions are.
    pub fn peek(&self, address: u32, bytes: &mut [u8]) {
        for (page, offset, piece) in pieces(address, bytes.len()) {
            bytes[piece.clone()].copy_from_slice(&self.frames[self.places[page] as usize][offset..][..piece.len()]);
        }
    }

    pub fn read(&self, address: u32, bytes: &mut [u8]) -> Result<(), String> {
        self.require(address, bytes.len(), READ).map(|()| self.peek(address, bytes))
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), String> {
        self.require(address, bytes.len(), WRITE).map(|()| self.fill(address, bytes))
    }

    /// As much of the longest packet at `address` as may be run.
    pub fn code(&self, address: u32) -> Result<Vec<u8>, String> {
        aligned(address, 4)?;
        self.require(address, 4, EXECUTE)?;
        let words = (1..=4).take_while(|words| self.require(address, 4 * words, EXECUTE).is_ok()).count();
        let mut bytes = vec![0; 4 * words];
        self.peek(address, &mut bytes);
        Ok(bytes)
    }
}

pub fn aligned(address: u32, bytes: usize) -> Result<(), String> {
    match (address as usize).is_multiple_of(bytes) {
        true => Ok(()),
        false => Err(format!("the address {address:#x} is misaligned for {bytes} bytes")),
    }
}
