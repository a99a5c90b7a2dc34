//! Compiled kernels: their interface, their code, and saving them.

use alloc::boxed::Box;
use alloc::ffi::CString;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::ffi::{c_char, c_void};
use core::mem::MaybeUninit;

use lanelift::{Binding, Kernel, Remark};

#[cfg(not(target_os = "none"))]
use crate::images::Descriptions;
use crate::status::*;
use crate::system::Once;

/// One compiled entry point.
pub struct lanelift_kernel {
    pub(crate) kernel: Kernel,
    info: lanelift_kernel_info,
    /// Each binding, with the string that its `name` points to.
    bindings: Vec<(lanelift_binding, CString)>,
    /// Each remark, with the string that its `text` points to.
    remarks: Vec<(lanelift_remark, CString)>,
    #[cfg(not(target_os = "none"))]
    pub(crate) descriptions: Descriptions,
    saved: Once<Vec<u8>>,
}

/// Bytes that belong to a kernel.
#[repr(C)]
pub struct lanelift_bytes {
    /// The first.
    pub data: *const u8,
    /// How many there are.
    pub size: usize,
}

/// What a kernel needs of its caller. Later releases may add fields at the end.
#[repr(C)]
pub struct lanelift_kernel_info {
    /// The invocations in a workgroup along x, y and z.
    pub workgroup_size: [u32; 3],
    /// The invocations in a subgroup.
    pub subgroup_size: u32,
    /// How many buffers it uses.
    pub binding_count: usize,
    /// The size of its push constants.
    pub push_bytes: usize,
    /// The scratch memory that each thread must supply through the kernel ABI.
    pub scratch_bytes: usize,
    /// The most stack that it takes.
    pub stack_bytes: usize,
    /// Its code must be placed at a multiple of this.
    pub code_alignment: usize,
    /// What to add to the address of its code to call it. For Thumb code this is odd.
    pub entry_offset: usize,
    /// Each range must start at a multiple of this. It is 0 unless the kernel follows addresses.
    pub range_alignment: u32,
    /// Whether it may write through an address.
    pub writes_ranges: bool,
    /// How many images it uses.
    pub image_count: usize,
    /// How many samplers are compiled into it.
    pub sampler_count: usize,
}

/// A buffer that a kernel uses. Later releases may add fields at the end.
#[repr(C)]
pub struct lanelift_binding {
    /// Its name in the source, which may be empty.
    pub name: *const c_char,
    /// Its descriptor set.
    pub set: u32,
    /// Its number in that set.
    pub binding: u32,
    /// Its memory must start at a multiple of this.
    pub alignment: u32,
    /// Whether the kernel may write to it.
    pub is_written: bool,
    /// Its index, if the binding is an array of buffers; otherwise 0.
    pub element: u32,
}

/// A note that some of a kernel's code takes a slow path. Later releases may add fields at the end.
#[repr(C)]
pub struct lanelift_remark {
    /// The operation and the reason.
    pub text: *const c_char,
    /// The line of the source, or 0 if none is known.
    pub line: u32,
    /// Where SPIR-V gives no line, the offset of the instruction from the start of the module in words, or else 0.
    pub word: u32,
}

impl lanelift_kernel {
    /// Only this prints remarks, so that a program which opens saved kernels links no names of operations.
    pub(crate) fn compiled(kernel: Kernel) -> Box<lanelift_kernel> {
        let describe = |remark: &Remark| {
            let (text, line, word) = (c_string(&remark.to_string()), remark.line(), remark.word());
            (lanelift_remark { text: text.as_ptr(), line: line.unwrap_or(0), word: word.unwrap_or(0) }, text)
        };
        let mut own = lanelift_kernel::new(kernel);
        own.remarks = own.kernel.module().remarks().iter().map(describe).collect();
        own
    }

    fn new(kernel: Kernel) -> Box<lanelift_kernel> {
        // SAFETY: only `lanelift_kernel_load` relies on this, and its caller vouches for the kernel.
        let kernel = unsafe { kernel.trust() };
        let (interface, symbol) = (kernel.interface(), kernel.symbol());
        #[cfg(not(target_os = "none"))]
        let descriptions = Descriptions::of(interface);
        #[cfg(not(target_os = "none"))]
        let (image_count, sampler_count) = (descriptions.images.len(), descriptions.samplers.len());
        #[cfg(target_os = "none")]
        let (image_count, sampler_count) = (0, 0);
        let info = lanelift_kernel_info {
            workgroup_size: interface.workgroup_size,
            subgroup_size: symbol.subgroup_size.unwrap_or(0),
            binding_count: interface.bindings.len(),
            push_bytes: interface.push.as_ref().map_or(0, |push| push.size as usize),
            scratch_bytes: symbol.scratch_bytes,
            stack_bytes: symbol.stack_bytes,
            code_alignment: kernel.module().alignment(),
            entry_offset: symbol.offset,
            range_alignment: interface.addresses.map_or(0, |addresses| addresses.align),
            writes_ranges: interface.addresses.is_some_and(|addresses| addresses.is_written),
            image_count,
            sampler_count,
        };
        let describe = |&Binding { set, binding, element, is_written, ref views, .. }: &Binding| {
            let name = c_string(views.first().map_or("", |view| &view.name));
            let alignment = views.iter().map(|view| view.align).max().unwrap_or(1);
            (lanelift_binding { name: name.as_ptr(), set, binding, alignment, is_written, element }, name)
        };
        let bindings = interface.bindings.iter().map(describe).collect();
        Box::new(lanelift_kernel {
            kernel,
            info,
            bindings,
            remarks: Vec::new(),
            #[cfg(not(target_os = "none"))]
            descriptions,
            saved: Once::new(),
        })
    }
}

/// Describes a kernel, for as long as that lives. It gives null if `kernel` is null.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_kernel_describe(kernel: Option<&lanelift_kernel>) -> Option<&lanelift_kernel_info> {
    kernel.map(|kernel| &kernel.info)
}

/// Describes buffer number `index`, for as long as the kernel lives. It gives null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_kernel_binding(kernel: Option<&lanelift_kernel>, index: usize) -> Option<&lanelift_binding> {
    kernel?.bindings.get(index).map(|(binding, _)| binding)
}

/// Gives remark number `index`, for as long as the kernel lives, or null if there is none. A saved kernel has none.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_kernel_remark(kernel: Option<&lanelift_kernel>, index: usize) -> Option<&lanelift_remark> {
    kernel?.remarks.get(index).map(|(remark, _)| remark)
}

/// Gives a kernel's position-independent code, for an embedder that places it by itself.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_kernel_code(
    kernel: Option<&lanelift_kernel>,
    result: Option<&mut MaybeUninit<lanelift_bytes>>,
) -> lanelift_status {
    giving(result, || Ok(lend(given(kernel, "kernel")?.kernel.module().code()?)))
}

/// Gives the bytes that `lanelift_kernel_open` reads.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_kernel_save(
    kernel: Option<&lanelift_kernel>,
    result: Option<&mut MaybeUninit<lanelift_bytes>>,
) -> lanelift_status {
    giving(result, || given(kernel, "kernel").map(|own| lend(own.saved.get_or_init(|| own.kernel.save()))))
}

fn lend(bytes: &[u8]) -> lanelift_bytes {
    lanelift_bytes { data: bytes.as_ptr(), size: bytes.len() }
}

/// Reads a saved kernel that is to run on `target`, without compiling. Any bytes are safe to open, but loading
/// them runs whatever code they hold: the checksum finds accidents, not forgeries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_kernel_open(
    saved: *const c_void,
    bytes: usize,
    target: *const c_char,
    result: Option<&mut MaybeUninit<Box<lanelift_kernel>>>,
) -> lanelift_status {
    giving(result, || {
        // SAFETY: the caller's pointers are valid.
        let (saved, target) = unsafe { (elements(saved.cast(), bytes, "saved")?, string(target, "target")?) };
        Ok(lanelift_kernel::new(Kernel::open(saved, &target.parse()?)?))
    })
}

/// Frees a kernel, or nothing if it is null. What was loaded from it stays valid.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_kernel_free(kernel: Option<Box<lanelift_kernel>>) {
    free(kernel);
}
