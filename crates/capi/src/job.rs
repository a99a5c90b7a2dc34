//! Dispatches whose buffers are bound by set and binding.

use alloc::format;
use alloc::vec;
use core::cell::Cell;
use core::ffi::c_void;
use core::sync::atomic::AtomicU32;

use lanelift::{Buffer, Dispatch};
use lanelift_jit::Workspace;

#[cfg(not(target_os = "none"))]
use crate::images::{lanelift_image, with_images};
use crate::running::lanelift_executable;
use crate::status::*;
#[cfg(target_os = "none")]
use c_void as lanelift_image;

/// Memory that is lent to a kernel at a binding.
#[repr(C)]
pub struct lanelift_bound_buffer {
    /// Its descriptor set.
    pub set: u32,
    /// Its number in that set.
    pub binding: u32,
    /// The first byte, aligned as the binding says.
    pub data: *const c_void,
    /// The size, at most 2040 MiB.
    pub bytes: usize,
    /// Whether the kernel may write to it. Otherwise a kernel that would is refused.
    pub is_writable: bool,
    /// Its index, if the binding is an array of buffers; otherwise 0.
    pub element: u32,
}

/// What one dispatch works on. Fields that do not apply are zero.
#[repr(C)]
pub struct lanelift_job {
    /// The buffers, in any order. Those that the kernel does not use are ignored.
    pub buffers: *const lanelift_bound_buffer,
    /// How many there are.
    pub buffer_count: usize,
    /// The number of workgroups along x, y and z.
    pub group_count: [u32; 3],
    /// The push constants, at any alignment.
    pub push_constants: *const c_void,
    /// Their size.
    pub push_bytes: usize,
    /// If the kernel is cancellable, the dispatch stops soon after `lanelift_cancel` is given this word.
    pub cancel: *const u32,
    /// The memory that the kernel may reach through addresses, in order. Their sets and bindings are ignored.
    pub ranges: *const lanelift_bound_buffer,
    /// How many there are.
    pub range_count: usize,
    /// One for each image that `lanelift_kernel_image` describes. Bare metal has none.
    pub images: *const lanelift_image,
    /// How many there are.
    pub image_count: usize,
}

impl lanelift_bound_buffer {
    /// # Safety
    /// Its pointer must be valid.
    unsafe fn read(&self) -> Result<Buffer<'_>> {
        // SAFETY: the caller vouches for the pointer. Cells may overlap.
        let buffer = unsafe {
            match self.is_writable {
                true => Buffer::cells(elements(self.data.cast::<Cell<u8>>(), self.bytes, "data")?),
                false => Buffer::read(elements(self.data.cast::<u8>(), self.bytes, "data")?),
            }
        };
        Ok(buffer.at_element(self.set, self.binding, self.element))
    }
}

impl lanelift_job {
    /// Its buffers and its ranges.
    ///
    /// # Safety
    /// Its pointers must be valid.
    unsafe fn lent(&self) -> Result<[&[lanelift_bound_buffer]; 2]> {
        // SAFETY: the caller vouches for the pointers.
        unsafe {
            Ok([
                elements(self.buffers, self.buffer_count, "buffers")?,
                elements(self.ranges, self.range_count, "ranges")?,
            ])
        }
    }

    /// All but its images. `table` has room for its buffers and its ranges.
    ///
    /// # Safety
    /// Its pointers must be valid.
    unsafe fn read<'a>(&'a self, table: &'a mut [Buffer<'a>]) -> Result<Dispatch<'a>> {
        // SAFETY: the caller vouches for the pointers, and an atomic word is laid out as a plain one.
        unsafe {
            let [buffers, ranges] = self.lent()?;
            for (entry, buffer) in table.iter_mut().zip(buffers.iter().chain(ranges)) {
                *entry = buffer.read()?;
            }
            let (buffers, ranges) = table.split_at(buffers.len());
            let mut dispatch = Dispatch::of(buffers, self.group_count);
            dispatch.push_constants = elements(self.push_constants.cast(), self.push_bytes, "push_constants")?;
            (dispatch.ranges, dispatch.cancel) = (ranges, self.cancel.cast::<AtomicU32>().as_ref());
            Ok(dispatch)
        }
    }
}

/// Runs every workgroup on up to `threads` threads, the calling one included, and returns when all are done. The
/// caller's float environment does not affect the results, and is left as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_executable_dispatch(
    executable: Option<&lanelift_executable>,
    job: Option<&lanelift_job>,
    threads: usize,
) -> lanelift_status {
    // SAFETY: the caller's pointers are valid.
    guarded(|| unsafe {
        let (executable, job) = (&given(executable, "executable")?.0, given(job, "job")?);
        let [buffers, ranges] = job.lent()?;
        let mut table = vec![Buffer::read::<u8>(&[]); buffers.len() + ranges.len()];
        let mut dispatch = job.read(&mut table)?;
        dispatch.threads = threads;
        #[cfg(not(target_os = "none"))]
        return with_images(job.images, job.image_count, |images| {
            let mut dispatch = dispatch;
            dispatch.images = images;
            Ok(executable.dispatch(&dispatch)?)
        });
        #[cfg(target_os = "none")]
        Ok(executable.dispatch(&dispatch)?)
    })
}

/// The workspace that `lanelift_executable_dispatch_in` needs for a job with this many buffers and ranges. It holds
/// the scratch memory too. It gives 0 if `executable` is null.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_executable_workspace_bytes(
    executable: Option<&lanelift_executable>,
    buffer_count: usize,
    range_count: usize,
) -> usize {
    let table = Workspace::bytes_for::<Buffer>(buffer_count.saturating_add(range_count));
    executable.map_or(0, |executable| executable.0.workspace_bytes(range_count).saturating_add(table))
}

/// Runs every workgroup on the calling thread, which must have the kernel's `stack_bytes` to spare, and allocates
/// nothing unless it fails. `workspace` may start anywhere. A kernel with images is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_executable_dispatch_in(
    executable: Option<&lanelift_executable>,
    job: Option<&lanelift_job>,
    workspace: *mut c_void,
    workspace_bytes: usize,
) -> lanelift_status {
    // SAFETY: the caller's pointers are valid, and nothing else uses the workspace.
    guarded(|| unsafe {
        let job = given(job, "job")?;
        let wanted = lanelift_executable_workspace_bytes(executable, job.buffer_count, job.range_count);
        let has = if workspace.is_null() { 0 } else { workspace_bytes.min(isize::MAX as usize) };
        let too_small = || wrong(format!("the dispatch needs {wanted} bytes of workspace, but has {has}"));
        let executable = &given(executable, "executable")?.0;
        if has < wanted {
            return Err(too_small());
        }
        let mut rest =
            Workspace(if has == 0 { &mut [] } else { core::slice::from_raw_parts_mut(workspace.cast(), has) });
        let table = rest.take(job.buffer_count + job.range_count, Buffer::read::<u8>(&[])).ok_or_else(too_small)?;
        let mut dispatch = job.read(table)?;
        dispatch.spare_stack_bytes = usize::MAX;
        Ok(executable.dispatch_in(&dispatch, rest.0)?)
    })
}
