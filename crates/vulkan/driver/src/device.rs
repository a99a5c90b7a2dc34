//! The one physical device of an instance, and the devices that are made of it.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::compilers::Compilers;
use crate::dump::Dump;
use crate::error::Result;
use crate::memory::Heap;
use crate::messages::Messages;
use crate::offer::Extension;
use crate::queue::Queue;
use crate::ranges::Ranges;
use crate::settings::Settings;
use crate::signal::Signals;

/// Programs make pipelines no faster than so many threads compile them.
const MAX_COMPILERS: usize = 8;

pub struct PhysicalDevice {
    pub settings: Settings,
    pub messages: Arc<Messages>,
    pub heap: Arc<Heap>,
    /// Names this release and the target, which together decide a pipeline's code.
    pub uuid: [u8; 16],
}

impl PhysicalDevice {
    pub fn new(messages: Arc<Messages>) -> Result<PhysicalDevice> {
        let settings = Settings::read(&messages)?;
        let uuid = uuid(&format!("{} {}", env!("CARGO_PKG_VERSION"), settings.target));
        Ok(PhysicalDevice { settings, messages, heap: Arc::new(Heap::new()), uuid })
    }
}

pub fn uuid(name: &str) -> [u8; 16] {
    let hash = Sha256::digest(format!("lanelift {name}"));
    std::array::from_fn(|index| hash[index])
}

pub struct Device {
    pub physical: Arc<PhysicalDevice>,
    pub extensions: Vec<&'static Extension>,
    pub signals: Arc<Signals>,
    pub ranges: Arc<Ranges>,
    pub queue: Queue,
    pub compilers: Compilers,
    pub dump: Option<Arc<Dump>>,
}

impl Device {
    pub fn new(physical: Arc<PhysicalDevice>, extensions: Vec<&'static Extension>) -> Result<Device> {
        let signals = Arc::<Signals>::default();
        let dump = physical.settings.dump.clone().map(|folder| Arc::new(Dump::new(folder)));
        let queue = Queue::start(&physical.settings, signals.clone(), dump.clone())?;
        let compilers = Compilers::new((physical.settings.threads - 1).min(MAX_COMPILERS));
        Ok(Device { physical, extensions, signals, ranges: Arc::default(), queue, compilers, dump })
    }
}
