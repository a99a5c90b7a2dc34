//! Memory that is writable or executable, never both.

use std::io;

use memmap2::{Mmap, MmapMut};

/// Machine code in pages of its own, which are unmapped on drop.
#[derive(Debug)]
pub struct CodeMemory(Mmap);

impl CodeMemory {
    /// Copies `code` to the start of fresh pages and makes them executable.
    pub fn new(code: &[u8]) -> io::Result<Self> {
        let mut pages = MmapMut::map_anon(code.len().max(1))?;
        pages[..code.len()].copy_from_slice(code);
        let pages = pages.make_exec()?;
        crate::cache::publish(&pages);
        Ok(Self(pages))
    }

    /// The address of byte `offset`, valid while `self` lives.
    ///
    /// # Panics
    /// If `offset` is past the end of the code.
    pub fn address(&self, offset: usize) -> *const u8 {
        self.0[offset..].as_ptr()
    }
}

#[cfg(all(test, target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests {
    use super::*;

    /// `return 42`.
    const CODE: &[u8] = if cfg!(target_arch = "x86_64") {
        &[0xb8, 42, 0, 0, 0, 0xc3]
    } else {
        &[0x40, 5, 0x80, 0x52, 0xc0, 3, 0x5f, 0xd6]
    };

    #[test]
    fn code_runs_and_is_not_writable() {
        let memory = CodeMemory::new(CODE).unwrap();
        // SAFETY: `CODE` is a C function of this signature.
        let function: extern "C" fn() -> u32 = unsafe { std::mem::transmute(memory.address(0)) };
        assert_eq!(function(), 42);

        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let holds_code = |line: &&str| {
            let mut bounds = line.split([' ', '-']).map(|bound| usize::from_str_radix(bound, 16).unwrap());
            (bounds.next().unwrap()..bounds.next().unwrap()).contains(&memory.address(0).addr())
        };
        assert_eq!(maps.lines().find(holds_code).unwrap().split(' ').nth(1), Some("r-xp"));
    }
}
