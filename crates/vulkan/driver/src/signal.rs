//! Fences, events and semaphores, which are all numbers that one thread sets and another waits for.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ash::vk;

use crate::error::{Error, Result};
use crate::lock;

/// A program is spinning once it has asked in vain so many times, with no longer gap than this.
const SPINS: u32 = 8;
const GAP: Duration = Duration::from_micros(200);
/// Until then, from its second question on, the answer waits so long for work that is about to end.
const PAUSE: Duration = Duration::from_micros(50);
/// How long a spinning program is put to sleep, unless its answer comes first.
const NAP: Duration = Duration::from_millis(1);

/// A fence, an event or a binary semaphore is 0 or 1.
#[derive(Default)]
pub struct Signal {
    value: AtomicU64,
    /// When the program last asked about it in vain, and how many times in a row it has.
    last_poll: Mutex<Option<(Instant, u32)>>,
}

impl Signal {
    pub fn new(value: u64) -> Signal {
        Signal { value: value.into(), last_poll: Mutex::default() }
    }

    pub fn value(&self) -> u64 {
        self.value.load(Acquire)
    }

    pub fn is_set(&self) -> bool {
        self.value() != 0
    }

    /// Nobody waits for zero, so nobody need be woken.
    pub fn reset(&self) {
        self.value.store(0, Release);
    }
}

pub struct Semaphore {
    pub signal: Arc<Signal>,
    pub is_timeline: bool,
    /// The value that the program last read.
    seen: AtomicU64,
}

impl Semaphore {
    /// Only a timeline semaphore has an initial value.
    pub fn new(initial: Option<u64>) -> Semaphore {
        Semaphore { signal: Signal::new(initial.unwrap_or(0)).into(), is_timeline: initial.is_some(), seen: 0.into() }
    }
}

/// Where the threads of one device wait for its signals.
#[derive(Default)]
pub struct Signals {
    /// Why the device was lost, until the program has been told.
    cause: Mutex<Option<String>>,
    is_lost: AtomicBool,
    /// The submissions that have not finished.
    pub pending: AtomicU64,
    changed: Condvar,
}

impl Signals {
    pub fn set(&self, signal: &Signal, value: u64) {
        // With the lock, a waiter cannot miss this between looking and falling asleep.
        let guard = lock(&self.cause);
        signal.value.store(value, Release);
        drop(guard);
        self.changed.notify_all();
    }

    /// Ends every wait, now and later, with `VK_ERROR_DEVICE_LOST`.
    pub fn lose_device(&self, cause: Option<String>) {
        let mut guard = lock(&self.cause);
        *guard = cause;
        self.is_lost.store(true, Release);
        drop(guard);
        self.changed.notify_all();
    }

    pub fn check_not_lost(&self) -> Result {
        if self.is_lost.load(Acquire) {
            return Err(Error { code: vk::Result::ERROR_DEVICE_LOST, message: lock(&self.cause).take() });
        }
        Ok(())
    }

    /// Whether `is_ready` came to hold within `timeout`.
    pub fn wait(&self, timeout: Duration, is_ready: impl Fn() -> bool) -> Result<bool> {
        let must_wait = |_: &mut _| !is_ready() && !self.is_lost.load(Acquire);
        let waited = self.changed.wait_timeout_while(lock(&self.cause), timeout, must_wait);
        let timed_out = waited.unwrap_or_else(PoisonError::into_inner).1.timed_out();
        self.check_not_lost().map(|()| !timed_out)
    }

    /// Whether `is_ready`, which is about `signal`, holds. A program that spins on this would take a core from the
    /// work that it waits for, so it gets its answers slowly.
    pub fn poll(&self, signal: &Signal, is_ready: impl Fn() -> bool) -> Result<bool> {
        let recent = lock(&signal.last_poll).filter(|(last, _)| last.elapsed() < GAP);
        let polls = recent.map_or(0, |(_, polls)| polls);
        let is_busy = || self.pending.load(Acquire) > 0;
        let start = Instant::now();
        while (1..SPINS).contains(&polls) && is_busy() && !is_ready() && start.elapsed() < PAUSE {
            std::hint::spin_loop();
        }
        let is_in_the_way = polls >= SPINS && is_busy();
        let is_ready = self.wait(if is_in_the_way { NAP } else { Duration::ZERO }, is_ready)?;
        *lock(&signal.last_poll) = (!is_ready).then(|| (Instant::now(), polls.saturating_add(1)));
        Ok(is_ready)
    }

    /// The value of a timeline semaphore. Reading the same one again counts as asking in vain.
    pub fn poll_counter(&self, Semaphore { signal, seen, .. }: &Semaphore) -> Result<u64> {
        self.poll(signal, || signal.value() != seen.load(Acquire))?;
        let value = signal.value();
        seen.store(value, Release);
        Ok(value)
    }

    /// [`Signals::wait`] as the program asks for it. Without a timeout it is a poll of `first`.
    pub fn wait_for_program(&self, first: &Signal, nanoseconds: u64, is_ready: impl Fn() -> bool) -> Result {
        let is_ready = match Duration::from_nanos(nanoseconds) {
            Duration::ZERO => self.poll(first, is_ready)?,
            timeout => self.wait(timeout, is_ready)?,
        };
        if is_ready { Ok(()) } else { Err(vk::Result::TIMEOUT.into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_spins_is_slowed_only_while_there_is_work() {
        let (signals, signal) = (Signals::default(), Signal::default());
        let mut polls = std::iter::repeat_with(|| {
            let start = Instant::now();
            assert!(!signals.poll(&signal, || false).unwrap());
            start.elapsed() >= NAP
        });
        let mut naps = || polls.by_ref().take(100).filter(|&napped| napped).count();
        assert!(naps() < 25);
        signals.pending.store(1, Release);
        assert!(naps() > 25);
    }
}
