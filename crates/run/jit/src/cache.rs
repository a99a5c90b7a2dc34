//! Makes freshly written code visible to instruction fetch. x86 sees to that by itself.
//!
//! AArch64 needs two steps. The writer cleans and invalidates the caches, which reaches every core. Then each thread
//! that runs the code must discard the instructions that it has already fetched, which may be those of earlier code
//! at the same address.

/// Cleans the data cache and invalidates the instruction cache over `code`.
#[cfg(not(all(target_arch = "aarch64", any(windows, all(target_vendor = "apple", not(target_os = "macos"))))))]
pub fn publish(code: &[u8]) {
    dynasmrt::cache_control::synchronize_icache(code);
}

/// `dynasmrt` would read `ctr_el0`, which Windows does not allow.
#[cfg(all(target_arch = "aarch64", windows))]
pub fn publish(code: &[u8]) {
    use windows_sys::Win32::System::Diagnostics::Debug::FlushInstructionCache;
    use windows_sys::Win32::System::Threading::GetCurrentProcess;

    // SAFETY: the range is mapped in this process.
    unsafe { FlushInstructionCache(GetCurrentProcess(), code.as_ptr().cast(), code.len()) };
}

/// Apple's systems do not allow it either, and `dynasmrt` makes this call only on macOS.
#[cfg(all(target_arch = "aarch64", target_vendor = "apple", not(target_os = "macos")))]
pub fn publish(code: &[u8]) {
    unsafe extern "C" {
        fn sys_icache_invalidate(start: *const u8, bytes: usize);
    }
    // SAFETY: the range is mapped.
    unsafe { sys_icache_invalidate(code.as_ptr(), code.len()) }
}

/// Has the calling thread discard the instructions that it has fetched.
pub fn synchronize_this_thread() {
    dynasmrt::cache_control::prepare_for_execution(&[]);
}

/// Has every thread of the process do so, where the system offers that. It serves the embedder's threads that call
/// generated code directly; those that run a dispatch do not rely on it.
pub fn synchronize_threads() {
    synchronize_this_thread();
    #[cfg(all(target_arch = "aarch64", target_os = "linux"))]
    for command in
        [libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE]
    {
        // SAFETY: neither command touches memory. Registering again costs only the call, and holds after a fork.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) };
    }
    #[cfg(all(target_arch = "aarch64", windows))]
    // SAFETY: this only interrupts the cores that run our threads.
    unsafe {
        windows_sys::Win32::System::Threading::FlushProcessWriteBuffers();
    }
}
