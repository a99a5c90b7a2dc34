//! Pipeline caches.
//!
//! A cache's data is Vulkan's header, and then for each kernel its key, its length in 4 bytes, and the saved kernel.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use ash::vk;
use lanelift::{Kernel, Target};

use crate::device::PhysicalDevice;
use crate::lock;
use crate::offer::properties::{DEVICE_ID, VENDOR_ID};
use crate::recipe::{Deferred, Key, Recipe};

const HEADER_BYTES: u32 = size_of::<vk::PipelineCacheHeaderVersionOne>() as u32;

#[derive(Clone)]
enum Entry {
    Saved(Arc<[u8]>),
    /// It is compiled at the latest when the program asks for the cache's data.
    Deferred(Arc<Deferred>),
}

pub struct Cache {
    header: Vec<u8>,
    entries: Mutex<BTreeMap<Key, Entry>>,
}

impl Cache {
    /// Keeps those kernels of `data` that are whole and are for this device.
    pub fn new(device: &PhysicalDevice, data: &[u8]) -> Cache {
        let version = vk::PipelineCacheHeaderVersion::ONE.as_raw() as u32;
        let words = [HEADER_BYTES, version, VENDOR_ID, DEVICE_ID].map(u32::to_le_bytes);
        let header = [words.as_flattened(), &device.uuid].concat();
        let mut rest = data.strip_prefix(&header[..]).unwrap_or_default();
        let entries = std::iter::from_fn(|| {
            let key = Key::try_from(rest.split_off(..size_of::<Key>())?).ok()?;
            let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
            Some((key, rest.split_off(..length as usize)?))
        });
        let whole = entries.filter(|(_, saved)| Kernel::open(saved, &device.settings.target).is_ok());
        Cache { entries: Mutex::new(whole.map(|(key, saved)| (key, Entry::Saved(saved.into()))).collect()), header }
    }

    #[allow(unsafe_code, reason = "a cache holds machine code")]
    pub fn get(&self, key: &Key, recipe: Recipe, target: &Target) -> Option<Arc<Deferred>> {
        let saved = match lock(&self.entries).get(key)?.clone() {
            Entry::Saved(saved) => saved,
            Entry::Deferred(deferred) => return Some(deferred),
        };
        // SAFETY: Vulkan has the program give a cache only data that it got from one. The checksum finds accidents.
        let kernel = unsafe { Kernel::open(&saved, target).ok()?.trust() };
        Some(Deferred::ready(recipe, target.clone(), kernel).into())
    }

    pub fn insert(&self, key: Key, deferred: Arc<Deferred>) {
        lock(&self.entries).insert(key, Entry::Deferred(deferred));
    }

    pub fn merge(&self, other: &Cache) {
        let others = lock(&other.entries).clone();
        lock(&self.entries).extend(others);
    }

    /// As much of the data as fits whole in `most` bytes, and whether that is all of it.
    pub fn data(&self, most: usize) -> (Vec<u8>, bool) {
        if most < self.header.len() {
            return (Vec::new(), false);
        }
        let (mut data, entries) = (self.header.clone(), lock(&self.entries).clone());
        for (key, entry) in entries {
            let saved = match entry {
                Entry::Saved(saved) => saved,
                Entry::Deferred(ref deferred) if let Ok(kernel) = deferred.kernel() => kernel.save().into(),
                Entry::Deferred(_) => continue,
            };
            let entry = [&key[..], &(saved.len() as u32).to_le_bytes(), &saved].concat();
            if data.len() + entry.len() > most {
                return (data, false);
            }
            data.extend(entry);
        }
        (data, true)
    }
}
