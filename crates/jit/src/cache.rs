//! Makes freshly written code visible to instruction fetch.

/// Cleans the data cache and invalidates the instruction cache over `code`.
#[cfg(all(target_arch = "aarch64", not(target_vendor = "apple")))]
pub fn publish(code: &[u8]) {
    use std::arch::asm;

    let cache_type: usize;
    // SAFETY: the operating system lets user code read CTR_EL0.
    unsafe { asm!("mrs {}, ctr_el0", out(reg) cache_type, options(nomem, nostack, preserves_flags)) };
    let range = code.as_ptr_range();
    let lines = |log2_words: usize| {
        let line_bytes = 4 << (log2_words & 15);
        (range.start.addr() & !(line_bytes - 1)..range.end.addr()).step_by(line_bytes)
    };
    // SAFETY: these change no memory or register, and every line lies in a page that holds part of `code`.
    unsafe {
        for line in lines(cache_type >> 16) {
            asm!("dc cvau, {}", in(reg) line, options(nostack, preserves_flags));
        }
        asm!("dsb ish", options(nostack, preserves_flags));
        for line in lines(cache_type) {
            asm!("ic ivau, {}", in(reg) line, options(nostack, preserves_flags));
        }
        asm!("dsb ish", "isb", options(nostack, preserves_flags));
    }
}

/// Apple's systems hide the cache geometry and offer a call instead.
#[cfg(all(target_arch = "aarch64", target_vendor = "apple"))]
pub fn publish(code: &[u8]) {
    unsafe extern "C" {
        fn sys_icache_invalidate(start: *const u8, bytes: usize);
    }
    // SAFETY: the range is mapped.
    unsafe { sys_icache_invalidate(code.as_ptr(), code.len()) }
}

/// On 32-bit Arm only the operating system can maintain the caches; the compiler's runtime asks it to.
#[cfg(target_arch = "arm")]
pub fn publish(code: &[u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let range = code.as_ptr_range();
    // SAFETY: the range is mapped.
    unsafe { __clear_cache(range.start, range.end) }
}

/// x86 keeps its instruction cache coherent, and no other host has a backend.
#[cfg(not(any(target_arch = "aarch64", target_arch = "arm")))]
pub fn publish(_code: &[u8]) {}
