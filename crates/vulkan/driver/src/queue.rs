//! The thread that runs what is submitted.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::sync::mpsc::{self, Receiver, RecvError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ash::vk;

use crate::command::{Command, Executor, KERNEL_STACK_BYTES};
use crate::dump::Dump;
use crate::error::{Error, Result, contain};
use crate::messages::tell;
use crate::settings::Settings;
use crate::signal::{Semaphore, Signal, Signals};

/// How long the thread stays awake for a program that answers one result with more work. Waking it takes a tenth of that.
const LINGER: Duration = Duration::from_micros(200);

/// What one call submits.
#[derive(Default)]
pub struct Submission {
    work: Vec<Command>,
    /// The signals after the last of the work. The program may end on seeing one, so reports come before them.
    signals: Vec<Command>,
}

impl Submission {
    pub fn run(&mut self, command: Command) {
        self.work.append(&mut self.signals);
        self.work.push(command);
    }

    /// Only a timeline semaphore has a `value`. Waiting for a binary one resets it.
    pub fn wait_for(&mut self, semaphore: &Semaphore, value: u64) {
        if semaphore.is_timeline {
            self.run(Command::Wait(semaphore.signal.clone(), value));
        } else {
            self.run(Command::Wait(semaphore.signal.clone(), 1));
            self.run(Command::Set(semaphore.signal.clone(), 0));
        }
    }

    pub fn signal(&mut self, semaphore: &Semaphore, value: u64) {
        self.signals.push(Command::Set(semaphore.signal.clone(), if semaphore.is_timeline { value } else { 1 }));
    }
}

pub struct Queue {
    signals: Arc<Signals>,
    /// `None` ends the thread.
    submissions: Sender<Option<Submission>>,
    thread: Option<JoinHandle<()>>,
}

impl Queue {
    pub fn start(settings: &Settings, signals: Arc<Signals>, dump: Option<Arc<Dump>>) -> Result<Queue> {
        let (submissions, submitted) = mpsc::channel();
        let mut executor = Executor { signals: signals.clone(), threads: settings.threads, packets: 0 };
        let is_simulated = settings.target.is_simulated();
        let serve = move || {
            let outcome = contain(|| {
                while let Ok(Some(Submission { work, signals })) = next(&submitted) {
                    executor.run(&work)?;
                    if is_simulated && !work.is_empty() {
                        tell(format_args!("packets: {}", mem::take(&mut executor.packets)));
                    }
                    dump.iter().for_each(|dump| dump.flush());
                    executor.run(&signals)?;
                    executor.signals.pending.fetch_sub(1, Release);
                }
                Ok(())
            });
            if let Err(error) = outcome {
                executor.signals.lose_device(error.message.map(|why| format!("the device is lost: {why}")));
            }
        };
        let builder = thread::Builder::new().name("lanelift-queue".into()).stack_size(KERNEL_STACK_BYTES + (1 << 20));
        let no_thread =
            |error| Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, format!("cannot start a thread: {error}"));
        Ok(Queue { signals, submissions, thread: Some(builder.spawn(serve).map_err(no_thread)?) })
    }

    pub fn submit(&self, mut submission: Submission, fence: Option<Arc<Signal>>) -> Result {
        self.signals.check_not_lost()?;
        submission.signals.extend(fence.map(|fence| Command::Set(fence, 1)));
        self.signals.pending.fetch_add(1, Release);
        // If the thread has just ended, the next wait says why.
        _ = self.submissions.send(Some(submission));
        Ok(())
    }

    pub fn wait_idle(&self) -> Result {
        let fence = Arc::<Signal>::default();
        self.submit(Submission::default(), Some(fence.clone()))?;
        self.signals.wait(Duration::MAX, || fence.is_set()).map(drop)
    }
}

fn next<T>(submitted: &Receiver<T>) -> std::result::Result<T, RecvError> {
    let start = Instant::now();
    while start.elapsed() < LINGER {
        if let Ok(submission) = submitted.try_recv() {
            return Ok(submission);
        }
        std::hint::spin_loop();
    }
    submitted.recv()
}

impl Drop for Queue {
    fn drop(&mut self) {
        // The thread may be waiting for a signal that will now never come.
        self.signals.lose_device(None);
        _ = self.submissions.send(None);
        _ = self.thread.take().map(JoinHandle::join);
    }
}
