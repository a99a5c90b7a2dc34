//! A dispatcher that shares workgroups among threads.

use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use crate::scratch::{self, Line, Scratch};
use crate::{Buffer, Dispatch, Entry, KernelFn, Workspace};

/// One dispatch of a kernel.
#[derive(Debug)]
pub struct Job<'a> {
    /// The code.
    pub kernel: KernelFn,
    /// What calls it.
    pub entry: Entry,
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
    /// No more workgroups start once this is not zero.
    pub cancel: &'a AtomicU32,
    /// Whether the kernel's last dispatch was too brief to be worth sharing among threads.
    pub was_brief: &'a AtomicBool,
}

// SAFETY: the pointers in `buffers` are only handed to the kernel, under the contract of `Job::start`.
unsafe impl Sync for Job<'_> {}

/// Why a dispatch did not run to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It has 2^32 workgroups or more.
    TooManyGroups,
    /// There is no memory for the scratch.
    NoMemory,
    /// No thread could be started with the stack that the kernel needs.
    NoThread,
    /// The word that cancels it was set.
    Cancelled,
}

/// Stack that a thread is taken to have free, and that a new thread gets beyond the kernel's need.
pub const SPARE_STACK_BYTES: usize = 64 << 10;

/// Workgroups differ in cost, so each thread takes several small shares instead of one large one.
const SHARES_PER_THREAD: u32 = 8;

/// The number of workgroups in a dispatch.
pub fn count_groups(group_count: [u32; 3]) -> Result<u32, Stop> {
    let groups = group_count.iter().map(|&count| u128::from(count)).product::<u128>();
    u32::try_from(groups).map_err(|_| Stop::TooManyGroups)
}

/// The workgroups of a job that no thread has taken yet.
pub struct Queue<'a> {
    pub(crate) job: &'a Job<'a>,
    push_constants: Vec<Line>,
    next: AtomicU32,
    pub(crate) groups: u32,
    pub(crate) share: u32,
}

impl Job<'_> {
    /// Divides the workgroups into shares that suit `threads` threads.
    ///
    /// # Safety
    /// The kernel must follow the kernel ABI, run on this processor, and need no more buffers, push constants,
    /// scratch or stack than the job gives. The buffers must allow what it does to them while the queue lives.
    pub unsafe fn start(&self, threads: usize) -> Result<Queue<'_>, Stop> {
        let groups = count_groups(self.group_count)?;
        let shares = if threads > 1 { threads.min(1 << 16) as u32 * SHARES_PER_THREAD } else { 1 };
        // The kernel reads push constants with aligned loads, and a byte slice may lie anywhere.
        let mut push_constants = Vec::new();
        scratch::zero(&mut push_constants, self.push_constants.len())?;
        for (line, bytes) in push_constants.iter_mut().zip(self.push_constants.chunks(size_of::<Line>())) {
            line.0[..bytes.len()].copy_from_slice(bytes);
        }
        Ok(Queue { job: self, push_constants, next: AtomicU32::new(0), groups, share: groups.div_ceil(shares) })
    }

    /// What [`Job::run_in`] takes from its workspace.
    pub const fn workspace_bytes(push_bytes: usize, scratch_bytes: usize) -> usize {
        let scratch = Workspace::bytes_for::<Line>(scratch_bytes.div_ceil(size_of::<Line>()));
        scratch.saturating_add(Workspace::bytes_for::<u64>(push_bytes.div_ceil(size_of::<u64>())))
    }

    /// Runs every workgroup on the calling thread, without allocating.
    ///
    /// # Safety
    /// As for [`Job::start`].
    pub unsafe fn run_in(&self, mut workspace: Workspace) -> Result<(), Stop> {
        let (groups, push_bytes) = (count_groups(self.group_count)?, self.push_constants.len());
        let scratch = workspace.take(self.scratch_bytes.div_ceil(size_of::<Line>()), Line([0; _]));
        let push_constants = workspace.take(push_bytes.div_ceil(size_of::<u64>()), 0_u64);
        let (scratch, push_constants) = scratch.zip(push_constants).ok_or(Stop::NoMemory)?;
        let push_constants = push_constants.as_mut_ptr().cast::<u8>();
        if groups > 0 && !self.is_cancelled() {
            #[cfg(feature = "std")]
            crate::cache::synchronize_this_thread();
            // SAFETY: the words hold that many bytes, and the caller vouches for the job.
            unsafe {
                push_constants.copy_from_nonoverlapping(self.push_constants.as_ptr(), push_bytes);
                self.call(push_constants, scratch.as_mut_ptr().cast(), 0..groups);
            }
        }
        if self.is_cancelled() { Err(Stop::Cancelled) } else { Ok(()) }
    }

    /// # Safety
    /// As for [`Job::start`]. The pointers must be as the kernel ABI asks, and the groups within the dispatch.
    unsafe fn call(&self, push_constants: *const u8, scratch: *mut u8, groups: Range<u32>) {
        let Job { buffers, group_count, cancel, .. } = *self;
        let arguments = Dispatch { buffers: buffers.as_ptr(), push_constants, scratch, group_count, cancel };
        // SAFETY: the caller vouches for the call.
        unsafe { (self.entry)(&arguments, groups.start, groups.end, self.kernel) };
    }

    fn is_cancelled(&self) -> bool {
        self.cancel.load(Relaxed) != 0
    }
}

impl Queue<'_> {
    /// Runs shares on the calling thread, with freshly zeroed scratch memory, until none is left. After an error
    /// they are left to other threads.
    pub fn work(&self) -> Result<(), Stop> {
        if !self.is_over() {
            self.run_shares(&mut self.scratch()?);
        }
        Ok(())
    }

    /// Runs what is left on up to `threads` threads, the calling one included if the kernel needs no more than its
    /// `spare_stack_bytes`. Without `std` that is the only one.
    #[cfg_attr(not(feature = "std"), expect(unused_variables))]
    pub fn finish(self, threads: usize, spare_stack_bytes: usize) -> Result<(), Stop> {
        if !self.is_over() {
            #[cfg(feature = "std")]
            self.work_on_threads(threads.min(self.groups as usize), spare_stack_bytes)?;
            #[cfg(not(feature = "std"))]
            self.work()?;
        }
        if self.is_cancelled() { Err(Stop::Cancelled) } else { Ok(()) }
    }

    /// Readies the calling thread to run shares.
    pub(crate) fn scratch(&self) -> Result<Scratch, Stop> {
        // This thread may have run other code at the kernel's address.
        #[cfg(feature = "std")]
        crate::cache::synchronize_this_thread();
        Scratch::zeroed(self.job.scratch_bytes)
    }

    /// Runs shares until none is left, and gives the number of their workgroups.
    pub(crate) fn run_shares(&self, scratch: &mut Scratch) -> u32 {
        core::iter::repeat_with(|| self.run_share(scratch, self.share)).take_while(|&groups| groups > 0).sum()
    }

    /// Runs the next workgroups, up to `most`, and gives their number.
    pub(crate) fn run_share(&self, scratch: &mut Scratch, most: u32) -> u32 {
        let Some(share) = self.take(most) else { return 0 };
        // SAFETY: whoever started the job vouched for kernel and buffers; the range lies within the dispatch.
        unsafe { self.job.call(self.push_constants.as_ptr().cast(), scratch.as_mut_ptr(), share.clone()) };
        share.end - share.start
    }

    fn take(&self, most: u32) -> Option<Range<u32>> {
        let end = |first: u32| first.saturating_add(most).min(self.groups);
        let advance = |first| (first < self.groups && !self.is_cancelled()).then(|| end(first));
        self.next.fetch_update(Relaxed, Relaxed, advance).ok().map(|first| first..end(first))
    }

    fn is_cancelled(&self) -> bool {
        self.job.is_cancelled()
    }

    fn is_over(&self) -> bool {
        self.next.load(Relaxed) == self.groups || self.is_cancelled()
    }
}

#[cfg(all(test, feature = "std"))]
mod tests {
    use alloc::vec;
    use core::time::Duration;

    use super::*;

    /// Adds the first push constant to the counter of each workgroup.
    unsafe extern "C" fn count(dispatch: *const Dispatch, first: u32, end: u32) {
        // SAFETY: the test binds one counter for each workgroup, and a push constant.
        unsafe {
            let dispatch = &*dispatch;
            assert_eq!(dispatch.scratch.addr() % 128, 0);
            for group in first..end {
                let counter = &*(*dispatch.buffers).data.cast::<AtomicU32>().add(group as usize);
                counter.fetch_add(*dispatch.push_constants.cast(), Relaxed);
            }
        }
    }

    fn run(group_count: [u32; 3], counters: &mut [u32], threads: usize, stack_bytes: usize) -> Result<(), Stop> {
        let buffers = &[Buffer { data: counters.as_mut_ptr().cast(), bytes: size_of_val(counters) }];
        let push_constants = &7u32.to_ne_bytes();
        let cancel = &AtomicU32::new(0);
        let entry = crate::floats::call_with_defaults;
        let job = Job {
            kernel: count,
            entry,
            buffers,
            push_constants,
            scratch_bytes: 200,
            stack_bytes,
            group_count,
            cancel,
            was_brief: &AtomicBool::new(threads == 2),
        };
        // SAFETY: `count` needs exactly what `job` gives.
        unsafe { job.start(threads) }?.finish(threads, SPARE_STACK_BYTES)
    }

    #[test]
    fn every_workgroup_runs_once() {
        for group_count in [[0, 5, 5], [1, 1, 1], [37, 3, 2]] {
            for (threads, stack_bytes) in [(0, 0), (1, 1 << 20), (2, 0), (3, 0), (3, 1 << 20)] {
                let mut counters = vec![0; group_count.iter().product::<u32>() as usize];
                run(group_count, &mut counters, threads, stack_bytes).unwrap();
                assert!(counters.iter().all(|&counter| counter == 7));
            }
        }
    }

    /// Takes as many milliseconds for each workgroup as the push constant says, and counts those that workers ran.
    unsafe extern "C" fn dawdle(dispatch: *const Dispatch, first: u32, end: u32) {
        // SAFETY: the test binds a counter and a push constant.
        let (counter, delay) =
            unsafe { (&*(*(*dispatch).buffers).data.cast::<AtomicU32>(), *(*dispatch).push_constants) };
        std::thread::sleep(Duration::from_millis(delay.into()) * (end - first));
        if std::thread::current().name() == Some("lanelift-worker") {
            counter.fetch_add(end - first, Relaxed);
        }
    }

    #[test]
    fn a_brief_dispatch_stays_on_its_thread_and_a_long_one_after_it_does_not() {
        let was_brief = &AtomicBool::new(true);
        let helped = |delay: u8, brief: Duration| {
            let counter = AtomicU32::new(0);
            let job = Job {
                kernel: dawdle,
                entry: crate::floats::call_with_defaults,
                buffers: &[Buffer { data: counter.as_ptr().cast(), bytes: 4 }],
                push_constants: &[delay],
                scratch_bytes: 0,
                stack_bytes: 0,
                group_count: [4, 1, 1],
                cancel: &AtomicU32::new(0),
                was_brief,
            };
            // SAFETY: `dawdle` needs exactly what `job` gives.
            unsafe { job.start(2) }.unwrap().work_with_pool(2, brief).unwrap();
            counter.into_inner() > 0
        };
        // With these limits, the outcome does not depend on the processor's speed.
        assert!(!helped(20, Duration::from_secs(3600)) && was_brief.load(Relaxed));
        assert!(helped(250, Duration::ZERO) && !was_brief.load(Relaxed));
    }

    #[test]
    fn too_many_workgroups_are_refused() {
        assert_eq!(run([1 << 16, 1 << 16, 1], &mut [], 1, 0), Err(Stop::TooManyGroups));
    }
}
