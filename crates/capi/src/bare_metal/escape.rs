//! Leaves a call from any depth, as `longjmp` does.
//!
//! Rust's collections cannot report that the heap is full, and unwinding would take a sixth more flash. No destructor
//! runs on the way out, so the caller must itself undo what the call did.

use core::arch::global_asm;

// Both save the registers that a callee must preserve, and leave the stack pointer in `*landing`.
#[cfg(target_arch = "arm")]
global_asm!(
    ".section .text.lanelift_catch, \"ax\"",
    ".globl lanelift_catch, lanelift_escape",
    ".thumb_func",
    "lanelift_catch:",
    "    push {{r4-r12, lr}}",
    // `vpush {{d8-d15}}`, and below `vpop`. A build for soft floats leaves these registers alone.
    #[cfg(target_abi = "eabihf")]
    "    .inst.w 0xed2d8b10",
    "    str sp, [r2]",
    "    blx r1",
    "    mov r0, sp",
    ".thumb_func",
    "lanelift_escape:",
    "    mov sp, r0",
    #[cfg(target_abi = "eabihf")]
    "    .inst.w 0xecbd8b10",
    "    pop {{r4-r12, pc}}",
);

#[cfg(target_arch = "hexagon")]
global_asm!(
    ".section .text.lanelift_catch, \"ax\"",
    ".p2align 2",
    ".globl lanelift_catch, lanelift_escape",
    "lanelift_catch:",
    "    allocframe(#48)",
    "    memd(r29+#0) = r17:16",
    "    memd(r29+#8) = r19:18",
    "    memd(r29+#16) = r21:20",
    "    memd(r29+#24) = r23:22",
    "    memd(r29+#32) = r25:24",
    "    memd(r29+#40) = r27:26",
    "    memw(r2+#0) = r29",
    "    callr r1",
    "    r0 = r29",
    "lanelift_escape:",
    "    r29 = r0",
    "    r17:16 = memd(r29+#0)",
    "    r19:18 = memd(r29+#8)",
    "    r21:20 = memd(r29+#16)",
    "    r23:22 = memd(r29+#24)",
    "    r25:24 = memd(r29+#32)",
    "    r27:26 = memd(r29+#40)",
    "    r30 = add(r29, #48)",
    "    dealloc_return",
);

#[cfg(not(any(target_arch = "arm", target_arch = "hexagon")))]
compile_error!("on bare metal, the C library is for Arm and Hexagon");

unsafe extern "C" {
    fn lanelift_catch(body: *mut (), call: unsafe extern "C" fn(*mut ()), landing: *mut usize);
    fn lanelift_escape(landing: usize) -> !;
}

static mut LANDING: usize = 0;

/// Runs `body` until it returns or escapes.
///
/// # Safety
/// No other call of this may be in progress.
pub unsafe fn catch(mut body: &mut dyn FnMut()) {
    unsafe extern "C" fn call(body: *mut ()) {
        // SAFETY: this is the pointer that `catch` passed.
        unsafe { (*body.cast::<&mut dyn FnMut()>())() }
    }
    // SAFETY: the routine follows the C convention whichever way it ends.
    unsafe { lanelift_catch((&raw mut body).cast(), call, &raw mut LANDING) }
}

/// Makes [`catch`] return.
///
/// # Safety
/// Its body must be running, and nothing may rely on the destructors of what the frames since then hold.
pub unsafe fn escape() -> ! {
    // SAFETY: the frame of `lanelift_catch` is still there.
    unsafe { lanelift_escape(LANDING) }
}
