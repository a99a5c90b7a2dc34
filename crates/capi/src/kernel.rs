//! Compiled kernels: their interface, their code, and saving them.

use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use lanelift::{Binding, Kernel};

use crate::images::Descriptions;
use crate::status::*;

/// One compiled entry point.
pub struct lanelift_kernel {
    pub(crate) kernel: Kernel,
    info: lanelift_kernel_info,
    /// Each binding, with the string that its `name` points to.
    bindings: Vec<(lanelift_binding, CString)>,
    pub(crate) descriptions: Descriptions,
    saved: OnceLock<Vec<u8>>,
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

impl lanelift_kernel {
    pub(crate) fn new(kernel: Kernel) -> Box<lanelift_kernel> {
        let (interface, symbol) = (kernel.interface(), kernel.symbol());
        let descriptions = Descriptions::of(interface);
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
            image_count: descriptions.images.len(),
            sampler_count: descriptions.samplers.len(),
        };
        let describe = |&Binding { set, binding, element, is_written, ref views, .. }: &Binding| {
            let name = c_string(views.first().map_or("", |view| &view.name));
            let alignment = views.iter().map(|view| view.align).max().unwrap_or(1);
            (lanelift_binding { name: name.as_ptr(), set, binding, alignment, is_written, element }, name)
        };
        let bindings = interface.bindings.iter().map(describe).collect();
        Box::new(lanelift_kernel { kernel, info, bindings, descriptions, saved: OnceLock::new() })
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
