//! The lasting threads that help with dispatches.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{process, thread};

/// The stack that a worker has for a kernel. It takes memory only once it is used.
pub const WORKER_STACK_BYTES: usize = 8 << 20;

/// How long a thread looks for news before it sleeps. Dispatches come in bursts, and waking takes about this long.
const SPIN: Duration = Duration::from_micros(50);

type Work<'a> = &'a (dyn Fn() + Sync);

/// A function that workers may call until its owner withdraws it.
struct Offer {
    work: Work<'static>,
    /// The workers that are in it.
    takers: AtomicUsize,
}

#[derive(Default)]
struct State {
    /// An offer is here once for each worker that it still wants.
    offers: VecDeque<Arc<Offer>>,
    workers: usize,
    sleepers: usize,
}

#[derive(Default)]
struct Pool {
    process: u32,
    state: Mutex<State>,
    /// The length of `offers`, for workers to watch without the lock.
    open: AtomicUsize,
    offered: Condvar,
    finished: Condvar,
}

/// Runs `own` on this thread, while up to `helpers` workers call `work`. One that comes late does not call it at all.
pub fn share<R>(helpers: usize, work: Work, own: impl FnOnce() -> R) -> R {
    struct Withdrawal(&'static Pool, Arc<Offer>);
    impl Drop for Withdrawal {
        fn drop(&mut self) {
            self.0.withdraw(&self.1);
        }
    }

    // SAFETY: the withdrawal below waits until no worker is in `work` or can enter it, even if `own` unwinds.
    let work = unsafe { std::mem::transmute::<Work, Work<'static>>(work) };
    let withdrawal = Withdrawal(Pool::of_this_process(), Arc::new(Offer { work, takers: AtomicUsize::new(0) }));
    withdrawal.0.offer(&withdrawal.1, helpers);
    own()
}

/// Spins until `is_ready`, or for [`SPIN`]. Yielding would cost a whole time slice for each dispatch on a busy machine.
fn spin_until(is_ready: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_ready() && start.elapsed() < SPIN {
        std::hint::spin_loop();
    }
}

impl Pool {
    /// The child of a fork has none of its parent's workers, and may have inherited their lock, so it starts afresh.
    fn of_this_process() -> &'static Pool {
        static POOL: Mutex<Option<&'static Pool>> = Mutex::new(None);
        let process = process::id();
        let mut current = POOL.lock().unwrap_or_else(PoisonError::into_inner);
        match *current {
            Some(pool) if pool.process == process => pool,
            _ => current.insert(std::boxed::Box::leak(Pool { process, ..Pool::default() }.into())),
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn offer(&'static self, offer: &Arc<Offer>, helpers: usize) {
        let mut state = self.lock();
        let worker =
            || thread::Builder::new().name("lanelift-worker".into()).stack_size(WORKER_STACK_BYTES + (64 << 10));
        // If the system refuses a thread, those that there are do the work.
        while state.workers < helpers && worker().spawn(|| self.serve()).is_ok() {
            state.workers += 1;
        }
        let helpers = helpers.min(state.workers);
        state.offers.extend(std::iter::repeat_n(offer, helpers).cloned());
        self.open.store(state.offers.len(), Relaxed);
        let sleepers = state.sleepers;
        drop(state);
        (0..helpers.min(sleepers)).for_each(|_| self.offered.notify_one());
    }

    fn withdraw(&self, offer: &Arc<Offer>) {
        let mut state = self.lock();
        state.offers.retain(|other| !Arc::ptr_eq(other, offer));
        self.open.store(state.offers.len(), Relaxed);
        drop(state);
        let is_finished = || offer.takers.load(Acquire) == 0;
        spin_until(is_finished);
        if !is_finished() {
            drop(self.finished.wait_while(self.lock(), |_| !is_finished()));
        }
    }

    fn serve(&self) {
        loop {
            let offer = self.take();
            (offer.work)();
            // With the lock, the owner cannot miss this between looking and falling asleep.
            let state = self.lock();
            offer.takers.fetch_sub(1, Release);
            drop(state);
            self.finished.notify_all();
        }
    }

    fn take(&self) -> Arc<Offer> {
        spin_until(|| self.open.load(Relaxed) != 0);
        let mut state = self.lock();
        loop {
            if let Some(offer) = state.offers.pop_front() {
                self.open.store(state.offers.len(), Relaxed);
                offer.takers.fetch_add(1, Relaxed);
                return offer;
            }
            state.sleepers += 1;
            state = self.offered.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.sleepers -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn the_same_few_threads_help_again_and_again() {
        let helpers = Mutex::new(HashSet::new());
        for _ in 0..100 {
            let all = Barrier::new(3);
            let work = || {
                all.wait();
                helpers.lock().unwrap().insert(thread::current().id());
            };
            share(2, &work, || all.wait());
        }
        // Other tests may have added a few.
        assert!((2..10).contains(&helpers.into_inner().unwrap().len()));
    }

    #[test]
    fn sharing_returns_only_when_the_helpers_are_done() {
        let (both, done) = (Barrier::new(2), AtomicUsize::new(0));
        let work = || {
            both.wait();
            thread::sleep(20 * SPIN);
            done.fetch_add(1, Relaxed);
        };
        share(1, &work, || both.wait());
        assert_eq!(done.into_inner(), 1);
    }
}
