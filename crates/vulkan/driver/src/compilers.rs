//! Threads that compile pipelines before their first dispatch needs them.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};

use crate::lock;
use crate::recipe::Deferred;

pub struct Compilers {
    /// `None` ends the threads.
    sender: Option<Sender<Weak<Deferred>>>,
    waiting: Arc<Mutex<Receiver<Weak<Deferred>>>>,
    threads: Mutex<Vec<JoinHandle<()>>>,
    most: usize,
}

impl Compilers {
    /// They are started as kernels come, up to `most`.
    pub fn new(most: usize) -> Compilers {
        let (sender, waiting) = mpsc::channel();
        Compilers { sender: Some(sender), waiting: Arc::new(waiting.into()), threads: Mutex::default(), most }
    }

    /// Without a thread, the kernel waits for its first dispatch.
    pub fn start(&self, kernel: &Arc<Deferred>) {
        let threads = &mut *lock(&self.threads);
        if threads.len() < self.most {
            let waiting = self.waiting.clone();
            let next = move || lock(&waiting).recv().ok();
            let serve = || std::iter::from_fn(next).filter_map(|it| it.upgrade()).for_each(|it| _ = it.kernel());
            threads.extend(thread::Builder::new().name("lanelift-compile".into()).spawn(serve));
        }
        if let Some(sender) = self.sender.as_ref().filter(|_| !threads.is_empty()) {
            _ = sender.send(Arc::downgrade(kernel));
        }
    }
}

impl Drop for Compilers {
    /// The program has destroyed its pipelines, so little is left to do. The driver may be unloaded next.
    fn drop(&mut self) {
        self.sender = None;
        lock(&self.threads).drain(..).for_each(|thread| _ = thread.join());
    }
}
