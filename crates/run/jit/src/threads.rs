//! Chooses the threads that run a dispatch.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};
use std::vec::Vec;

use crate::pool::{self, WORKER_STACK_BYTES};
use crate::{Queue, SPARE_STACK_BYTES, Stop};

/// Work that takes one thread less than this is over before another could be of use.
const BRIEF: Duration = Duration::from_micros(40);

impl Queue<'_> {
    /// Runs what is left on up to `threads` threads. The calling one has `spare_stack_bytes` of stack for the kernel.
    pub(crate) fn work_on_threads(&self, threads: usize, spare_stack_bytes: usize) -> Result<(), Stop> {
        if self.job.stack_bytes > WORKER_STACK_BYTES.min(spare_stack_bytes) {
            self.work_on_new_threads(threads)
        } else if threads > 1 {
            self.work_with_pool(threads, BRIEF)
        } else {
            self.work()
        }
    }

    /// A kernel that was brief last time starts alone, and calls for help only if its first share is slow.
    pub(crate) fn work_with_pool(&self, threads: usize, brief: Duration) -> Result<(), Stop> {
        let mut scratch = self.scratch()?;
        let start = Instant::now();
        let is_brief = |start: Instant, groups_run: u32| start.elapsed() * self.groups < brief * groups_run;
        if self.job.was_brief.load(Relaxed) && is_brief(start, self.run_share(&mut scratch, self.share)) {
            self.run_share(&mut scratch, self.groups);
            self.job.was_brief.store(is_brief(start, self.groups), Relaxed);
            return Ok(());
        }
        // A worker that gets no scratch leaves its shares to the others.
        pool::share(threads - 1, &|| _ = self.work(), || {
            let start = Instant::now();
            let groups_run = self.run_shares(&mut scratch);
            if groups_run > 0 {
                self.job.was_brief.store(is_brief(start, groups_run), Relaxed);
            }
        });
        Ok(())
    }

    /// One thread that works is enough to finish the job, so only the failure of all is an error.
    fn work_on_new_threads(&self, threads: usize) -> Result<(), Stop> {
        let stack_bytes = self.job.stack_bytes + SPARE_STACK_BYTES;
        thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().stack_size(stack_bytes).spawn_scoped(scope, || self.work()).ok();
            let helpers: Vec<_> = (0..threads.max(1)).map_while(spawn).collect();
            let outcomes = helpers.into_iter().map(|helper| helper.join().expect("kernels do not unwind"));
            outcomes.fold(Err(Stop::NoThread), Result::or)
        })
    }
}
