//! A Hexagon v66 with HVX, under the Linux system calls that `qemu-hexagon` offers.

use alloc::ffi::CString;
use alloc::vec::Vec;
use core::arch::{asm, global_asm};
use core::fmt;
use core::ptr::NonNull;

use lanelift::CodeMemory;

const OPEN_AT: usize = 56;
const CLOSE: usize = 57;
const READ: usize = 63;
const WRITE: usize = 64;
const EXIT: usize = 93;
const UNMAP: usize = 215;
const MAP: usize = 222;
const PROTECT: usize = 226;

global_asm!(".globl _start", "_start: jump {main}", main = sym crate::main);

/// # Safety
/// The arguments must be right for the call.
unsafe fn linux(call: usize, [a, b, c, d]: [usize; 4]) -> Option<usize> {
    let result: isize;
    // SAFETY: the caller vouches for the call. Only `MAP` reads r4 and r5, which then say that there is no file.
    unsafe {
        asm!(
            "trap0(#1)",
            in("r6") call, inout("r0") a => result, in("r1") b, in("r2") c, in("r3") d, in("r4") -1, in("r5") 0,
        );
    }
    (!(-4095..0).contains(&result)).then_some(result as usize)
}

/// Rounds towards zero.
pub fn set_unusual_float_modes() {
    // SAFETY: the firmware itself does no float arithmetic.
    unsafe { asm!("usr = {}", in(reg) 0x0040_0000) };
}

/// The traps, rounding mode and exception flags in USR.
pub fn float_environment() -> u32 {
    let usr: u32;
    // SAFETY: this only reads the register.
    unsafe { asm!("{} = usr", out(reg) usr) };
    usr & 0x3ec0_003e
}

/// Code has pages of its own, which are writable and then executable.
pub struct Memory;

// SAFETY: the processor is a v66 with HVX, pages are aligned for any code, and the caches are flushed.
unsafe impl CodeMemory for Memory {
    fn target(&self) -> &str {
        "hexagonv66"
    }

    fn install(&self, code: &[u8], _align: usize) -> Option<NonNull<u8>> {
        const READ_WRITE: usize = 3;
        const READ_EXECUTE: usize = 5;
        const PRIVATE_ANONYMOUS: usize = 0x22;
        const CACHE_LINE: usize = 32;
        // SAFETY: the pages are new and as long as the code, and nothing else is touched.
        unsafe {
            let start = linux(MAP, [0, code.len(), READ_WRITE, PRIVATE_ANONYMOUS])?;
            (start as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len());
            linux(PROTECT, [start, code.len(), READ_EXECUTE, 0])?;
            let lines = (start..start + code.len()).step_by(CACHE_LINE);
            lines.clone().for_each(|line| asm!("dccleana({})", in(reg) line));
            asm!("barrier");
            lines.for_each(|line| asm!("icinva({})", in(reg) line));
            asm!("isync");
            NonNull::new(start as *mut u8)
        }
    }

    unsafe fn release(&self, code: NonNull<u8>, bytes: usize, _align: usize) {
        // SAFETY: `install` mapped these pages.
        unsafe { linux(UNMAP, [code.as_ptr() as usize, bytes, 0, 0]) };
    }
}

/// Opens a file for the length of one call of `act`.
fn with_file<T>(name: &str, flags: usize, act: impl FnOnce(usize) -> Option<T>) -> Option<T> {
    const CURRENT_FOLDER: usize = -100isize as usize;
    let name = CString::new(name).ok()?;
    // SAFETY: the name ends in a zero.
    let file = unsafe { linux(OPEN_AT, [CURRENT_FOLDER, name.as_ptr() as usize, flags, 0o644]) }?;
    let result = act(file);
    // SAFETY: nothing uses the file after this.
    unsafe { linux(CLOSE, [file, 0, 0, 0]) }.and(result)
}

fn write_all(file: usize, mut bytes: &[u8]) -> Option<()> {
    while !bytes.is_empty() {
        // SAFETY: the call reads only the slice.
        bytes = &bytes[unsafe { linux(WRITE, [file, bytes.as_ptr() as usize, bytes.len(), 0]) }?..];
    }
    Some(())
}

pub fn read(name: &str) -> Option<Vec<u8>> {
    const READ_ONLY: usize = 0;
    with_file(name, READ_ONLY, |file| {
        let (mut bytes, mut chunk) = (Vec::new(), [0; 1024]);
        loop {
            // SAFETY: the call writes only the chunk.
            match unsafe { linux(READ, [file, chunk.as_mut_ptr() as usize, chunk.len(), 0]) }? {
                0 => return Some(bytes),
                count => bytes.extend_from_slice(&chunk[..count]),
            }
        }
    })
}

pub fn write(name: &str, bytes: &[u8]) -> Option<()> {
    const CREATE_OR_REPLACE: usize = 0o1101;
    with_file(name, CREATE_OR_REPLACE, |file| write_all(file, bytes))
}

pub struct Console;

impl fmt::Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        write_all(1, text.as_bytes()).ok_or(fmt::Error)
    }
}

pub fn exit(status: i32) -> ! {
    loop {
        // SAFETY: the call takes no pointer.
        unsafe { linux(EXIT, [status as usize, 0, 0, 0]) };
    }
}
