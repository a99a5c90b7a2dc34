//! The kernel ABI, and a dispatcher that shares workgroups among threads.

use std::sync::atomic::{AtomicU64, Ordering};
use std::{io, thread};

/// A buffer as a kernel receives it: `struct lanelift_buffer`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    /// The first byte, aligned to the buffer's element.
    pub data: *mut u8,
    /// The size.
    pub bytes: usize,
}

/// A kernel's first argument: `struct lanelift_dispatch`.
#[repr(C)]
#[derive(Debug)]
pub struct Dispatch {
    /// The buffers, ascending by set and binding.
    pub buffers: *const Buffer,
    /// The push constants.
    pub push_constants: *const u8,
    /// This thread's scratch memory, aligned to 128 bytes.
    pub scratch: *mut u8,
    /// The number of workgroups along x, y and z.
    pub group_count: [u32; 3],
}

/// A compiled kernel. It runs the workgroups `first..end`, numbered with x varying fastest.
pub type KernelFn = unsafe extern "C" fn(dispatch: *const Dispatch, first: u32, end: u32);

/// One dispatch of a kernel.
#[derive(Debug)]
pub struct Job<'a> {
    /// The code.
    pub kernel: KernelFn,
    /// The buffers, ascending by set and binding.
    pub buffers: &'a [Buffer],
    /// The push constants.
    pub push_constants: &'a [u8],
    /// The scratch memory that each thread needs.
    pub scratch_bytes: usize,
    /// The stack that the kernel needs.
    pub stack_bytes: usize,
    /// The number of workgroups along x, y and z.
    pub group_count: [u32; 3],
}

// SAFETY: the pointers in `buffers` are only handed to the kernel, under the contract of `dispatch`.
unsafe impl Sync for Job<'_> {}

/// Stack that a thread is taken to have free, and that a new thread gets beyond the kernel's need.
const SPARE_STACK_BYTES: usize = 64 << 10;

/// Workgroups differ in cost, so each thread takes several small shares instead of one large one.
const SHARES_PER_THREAD: u64 = 8;

#[repr(align(128))]
#[derive(Clone)]
struct Line([u8; 128]);

/// Runs every workgroup of `job` on up to `threads` threads, each with freshly zeroed scratch memory.
///
/// # Safety
/// The kernel must follow the kernel ABI, run on this processor, and need no more buffers, push constants, scratch
/// or stack than `job` gives. The buffers must be valid for reads and writes until this returns.
pub unsafe fn dispatch(job: &Job, threads: usize) -> io::Result<()> {
    let groups = job.group_count.iter().map(|&count| u128::from(count)).product::<u128>();
    let too_many = |_| io::Error::new(io::ErrorKind::InvalidInput, "a dispatch must have fewer than 2^32 workgroups");
    let groups = u64::from(u32::try_from(groups).map_err(too_many)?);
    let threads = (threads as u64).clamp(1, groups.max(1));
    let share = if threads == 1 { groups } else { groups.div_ceil(threads * SHARES_PER_THREAD) };
    // The kernel reads push constants with aligned loads, and a byte slice may lie anywhere.
    let mut push_constants = zeroed_lines(job.push_constants.len())?;
    for (line, bytes) in push_constants.iter_mut().zip(job.push_constants.chunks(size_of::<Line>())) {
        line.0[..bytes.len()].copy_from_slice(bytes);
    }
    let next = AtomicU64::new(0);

    let work = || {
        let mut scratch = zeroed_lines(job.scratch_bytes)?;
        let arguments = Dispatch {
            buffers: job.buffers.as_ptr(),
            push_constants: push_constants.as_ptr().cast(),
            scratch: scratch.as_mut_ptr().cast(),
            group_count: job.group_count,
        };
        loop {
            let first = next.fetch_add(share, Ordering::Relaxed);
            if first >= groups {
                return Ok(());
            }
            // SAFETY: the caller vouches for kernel and buffers; the range lies within the dispatch.
            unsafe { (job.kernel)(&arguments, first as u32, groups.min(first + share) as u32) };
        }
    };

    let caller_works = job.stack_bytes <= SPARE_STACK_BYTES;
    thread::scope(|scope| {
        let spawn =
            |_| thread::Builder::new().stack_size(job.stack_bytes + SPARE_STACK_BYTES).spawn_scoped(scope, work);
        let helpers = (u64::from(caller_works)..threads).map(spawn).collect::<io::Result<Vec<_>>>()?;
        if caller_works {
            work()?;
        }
        helpers.into_iter().try_for_each(|helper| helper.join().expect("kernels do not unwind"))
    })
}

fn zeroed_lines(bytes: usize) -> io::Result<Vec<Line>> {
    let count = bytes.div_ceil(size_of::<Line>());
    let mut lines = Vec::new();
    lines.try_reserve_exact(count)?;
    lines.resize(count, Line([0; _]));
    Ok(lines)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU32;

    use super::*;

    /// Adds the first push constant to the counter of each workgroup.
    unsafe extern "C" fn count(dispatch: *const Dispatch, first: u32, end: u32) {
        // SAFETY: the test binds one counter for each workgroup, and a push constant.
        unsafe {
            let dispatch = &*dispatch;
            assert_eq!(dispatch.scratch.addr() % 128, 0);
            for group in first..end {
                let counter = &*(*dispatch.buffers).data.cast::<AtomicU32>().add(group as usize);
                counter.fetch_add(*dispatch.push_constants.cast(), Ordering::Relaxed);
            }
        }
    }

    fn run(group_count: [u32; 3], counters: &mut [u32], threads: usize, stack_bytes: usize) -> io::Result<()> {
        let buffers = &[Buffer { data: counters.as_mut_ptr().cast(), bytes: size_of_val(counters) }];
        let push_constants = &7u32.to_ne_bytes();
        let job = Job { kernel: count, buffers, push_constants, scratch_bytes: 200, stack_bytes, group_count };
        // SAFETY: `count` needs exactly what `job` gives.
        unsafe { dispatch(&job, threads) }
    }

    #[test]
    fn every_workgroup_runs_once() {
        for group_count in [[0, 5, 5], [1, 1, 1], [37, 3, 2]] {
            for (threads, stack_bytes) in [(0, 0), (1, 1 << 20), (3, 0), (3, 1 << 20)] {
                let mut counters = vec![0; group_count.iter().product::<u32>() as usize];
                run(group_count, &mut counters, threads, stack_bytes).unwrap();
                assert!(counters.iter().all(|&counter| counter == 7));
            }
        }
    }

    #[test]
    fn too_many_workgroups_are_refused() {
        assert_eq!(run([1 << 16, 1 << 16, 1], &mut [], 1, 0).unwrap_err().kind(), io::ErrorKind::InvalidInput);
    }
}
