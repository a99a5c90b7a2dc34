//! The Cortex-M55 of Arm's AN547 board. Files and the console are the debugger's, through semihosting.

use alloc::alloc::{Layout, alloc, dealloc};
use alloc::ffi::CString;
use alloc::vec;
use alloc::vec::Vec;
use core::arch::{asm, global_asm};
use core::fmt::{self, Write as _};
use core::ptr::NonNull;

use lanelift::CodeMemory;
use semihosting::fs::{self, File};
use semihosting::io::{Read, Write as _};

/// Fills the stack at reset, so that what is left of it shows how deep the stack went.
const PAINT: u32 = 0xa5a5_a5a5;

global_asm!(
    ".section .vectors, \"a\"",
    ".word reset",
    ".rept 14",
    ".word exception",
    ".endr",

    ".text",
    ".globl reset",
    ".thumb_func",
    "reset:",
    // From here on the processor faults if the stack overflows.
    "    ldr r0, =stack_limit",
    "    msr msplim, r0",
    "    ldr r1, =stack_top",
    "    ldr r2, ={PAINT}",
    "    bl fill",
    "    ldr r1, =bss_end",
    "    movs r2, #0",
    "    bl fill",
    "    ldr r0, =data_start",
    "    ldr r1, =data_end",
    "    ldr r2, =data_in_flash",
    "2:  cmp r0, r1",
    "    itt lo",
    "    ldrlo r3, [r2], #4",
    "    strlo r3, [r0], #4",
    "    blo 2b",
    // CPACR: switch on the floating-point and vector unit.
    "    ldr r0, =0xe000ed88",
    "    mov r1, #0xf00000",
    "    str r1, [r0]",
    // CCR: fault on a division by zero, as some operating systems do.
    "    ldr r0, =0xe000ed14",
    "    ldr r1, [r0]",
    "    orr r1, r1, #{DIV_0_TRP}",
    "    str r1, [r0]",
    "    dsb",
    "    isb",
    "    b {main}",

    ".thumb_func",
    "fill:",
    "    str r2, [r0], #4",
    "    cmp r0, r1",
    "    blo fill",
    "    bx lr",

    ".thumb_func",
    "exception:",
    // The processor has pushed the address that faulted, unless the stack overflowed.
    "    ldr r1, [sp, #24]",
    "    ldr r0, =stack_top",
    "    mov sp, r0",
    "    ldr r0, =0xe000ed28",
    "    ldr r0, [r0]",
    "    b {fault}",
    PAINT = const PAINT,
    DIV_0_TRP = const 1 << 4,
    main = sym crate::main,
    fault = sym fault,
);

/// `status` is the CFSR register. A panic ends here too, as an undefined instruction.
extern "C" fn fault(status: u32, address: usize) -> ! {
    const STACK_OVERFLOW: u32 = 1 << 20;
    match status & STACK_OVERFLOW {
        0 => crate::fail(format_args!("the processor faulted at {address:#x} with CFSR {status:#x}")),
        _ => crate::fail(format_args!("the stack overflowed")),
    }
}

/// Rounds towards zero and flushes subnormals.
pub fn set_unusual_float_modes() {
    // SAFETY: the firmware itself does no float arithmetic.
    unsafe { asm!("vmsr fpscr, {}", in(reg) float_environment() | 0x01c0_0000) };
}

pub fn float_environment() -> u32 {
    let fpscr;
    // SAFETY: this only reads the register.
    unsafe { asm!("vmrs {}, fpscr", out(reg) fpscr) };
    fpscr
}

/// Code lies in the heap, since the default memory map lets SRAM be executed.
pub struct Memory;

// SAFETY: the processor is a Cortex-M55, and the code is visible to it until the block is freed.
unsafe impl CodeMemory for Memory {
    fn target(&self) -> &str {
        "cortex-m55"
    }

    fn install(&self, code: &[u8], align: usize) -> Option<NonNull<u8>> {
        let layout = Layout::from_size_align(code.len().max(1), align).ok()?;
        // SAFETY: the block is new, not empty, and as long as the code.
        unsafe {
            let block = NonNull::new(alloc(layout))?;
            block.as_ptr().copy_from_nonoverlapping(code.as_ptr(), code.len());
            // The caches are off, so it is enough to finish the stores and refill the pipeline.
            asm!("dsb", "isb", options(nostack, preserves_flags));
            Some(block)
        }
    }

    unsafe fn release(&self, code: NonNull<u8>, bytes: usize, align: usize) {
        // SAFETY: `install` allocated the block with this layout.
        unsafe { dealloc(code.as_ptr(), Layout::from_size_align_unchecked(bytes.max(1), align)) }
    }
}

pub fn read(name: &str) -> Option<Vec<u8>> {
    let mut file = File::open(CString::new(name).ok()?).ok()?;
    let mut bytes = vec![0; file.metadata().ok()?.len() as usize];
    file.read_exact(&mut bytes).ok().map(|()| bytes)
}

pub fn write(name: &str, bytes: &[u8]) -> Option<()> {
    fs::write(CString::new(name).ok()?, bytes).ok()
}

pub struct Console;

impl fmt::Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        semihosting::io::stdout().and_then(|mut out| out.write_all(text.as_bytes())).map_err(|_| fmt::Error)
    }
}

fn deepest_stack() -> usize {
    unsafe extern "C" {
        static stack_limit: u32;
        static stack_top: u32;
    }
    let (mut word, top) = (&raw const stack_limit, &raw const stack_top);
    // SAFETY: the scan stays in the stack, since this function's own frame ends it.
    while unsafe { word.read_volatile() } == PAINT {
        word = word.wrapping_add(1);
    }
    top.addr() - word.addr()
}

pub fn exit(status: i32) -> ! {
    if status == 0 {
        _ = writeln!(Console, "stack: {}", deepest_stack());
    }
    semihosting::process::exit(status)
}
