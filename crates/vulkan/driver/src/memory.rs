//! Device memory, and the buffers in it.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};

use ash::vk;
use memmap2::{MmapMut, MmapRaw};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::error::{Error, Result};
use crate::ranges::{self, Ranges};

/// A buffer starts at the start of the widest vector.
pub const ALIGNMENT: u64 = 128;
/// The processor keeps about this much translated in small pages. Huge ones would only take longer to clear.
#[cfg(target_os = "linux")]
const MAX_IN_SMALL_PAGES: u64 = 16 << 20;

/// The machine's memory. The system would promise more, and end the program when it is used.
pub struct Heap {
    pub bytes: u64,
    used: AtomicU64,
}

impl Heap {
    pub fn new() -> Heap {
        let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
        Heap { bytes: System::new_with_specifics(ram).total_memory(), used: AtomicU64::new(0) }
    }
}

pub struct Memory {
    pages: MmapRaw,
    heap: Arc<Heap>,
}

impl Memory {
    pub fn allocate(heap: &Arc<Heap>, bytes: u64) -> Result<Memory> {
        let exhausted = || Error::from(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        let pages = MmapRaw::from(MmapMut::map_anon(bytes as usize).map_err(|_| exhausted())?);
        #[cfg(target_os = "linux")]
        if bytes > MAX_IN_SMALL_PAGES {
            // The system may decline.
            _ = pages.advise(memmap2::Advice::HugePage);
        }
        let claim = |used: u64| used.checked_add(bytes).filter(|&used| used <= heap.bytes);
        heap.used.fetch_update(Relaxed, Relaxed, claim).map_err(|_| exhausted())?;
        Ok(Memory { pages, heap: heap.clone() })
    }

    pub fn bytes(&self) -> u64 {
        self.pages.len() as u64
    }

    /// The address that the program may use.
    pub fn map(&self, offset: u64) -> Result<*mut u8> {
        if offset > self.bytes() {
            return Err(vk::Result::ERROR_MEMORY_MAP_FAILED.into());
        }
        Ok(self.pages.as_mut_ptr().wrapping_add(offset as usize))
    }

    #[allow(unsafe_code, reason = "the program and the queue share this memory")]
    fn cells(&self) -> &[Cell<u8>] {
        // SAFETY: the pages are mapped and initialised while `self` lives. Only the queue's thread comes here, and
        // Vulkan has the program keep off the bytes that a running command uses.
        unsafe { std::slice::from_raw_parts(self.pages.as_ptr().cast(), self.pages.len()) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.heap.used.fetch_sub(self.bytes(), Relaxed);
    }
}

/// Bytes of some memory. Descriptors and commands may outlive it, so this does not keep it from being freed.
#[derive(Clone, Default)]
pub struct Span {
    memory: Weak<Memory>,
    range: Range<usize>,
}

impl Span {
    pub fn of(memory: &Arc<Memory>) -> Span {
        Span { memory: Arc::downgrade(memory), range: 0..memory.pages.len() }
    }

    pub fn bytes(&self) -> u64 {
        self.range.len() as u64
    }

    /// As many of `bytes` from `offset` as there are. That suits `VK_WHOLE_SIZE` too.
    pub fn part(&self, offset: u64, bytes: u64) -> Span {
        let start = self.range.start + offset.min(self.bytes()) as usize;
        let end = start.saturating_add(bytes as usize).min(self.range.end);
        Span { memory: self.memory.clone(), range: start..end }
    }

    pub fn hold(&self) -> Held {
        Held { memory: self.memory.upgrade(), range: self.range.clone() }
    }
}

/// A span that is in use. It is empty if its memory was freed before.
pub struct Held {
    memory: Option<Arc<Memory>>,
    range: Range<usize>,
}

impl Held {
    pub fn cells(&self) -> &[Cell<u8>] {
        self.memory.as_ref().map_or(&[], |memory| &memory.cells()[self.range.clone()])
    }

    /// Writes as many of `bytes` as fit.
    pub fn write(&self, bytes: impl IntoIterator<Item = u8>) {
        self.cells().iter().zip(bytes).for_each(|(cell, byte)| cell.set(byte));
    }
}

pub struct Buffer {
    bytes: u64,
    span: OnceLock<Span>,
    range: OnceLock<ranges::Range>,
}

impl Buffer {
    pub fn new(heap: &Heap, bytes: u64) -> Result<Buffer> {
        if bytes > heap.bytes {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY.into());
        }
        Ok(Buffer { bytes, span: OnceLock::new(), range: OnceLock::new() })
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        requirements(self.bytes)
    }

    pub fn bind(&self, memory: &Arc<Memory>, offset: u64) -> Result {
        self.bind_as("a buffer", memory, offset)
    }

    pub fn bind_as(&self, what: &str, memory: &Arc<Memory>, offset: u64) -> Result {
        let span = Span::of(memory).part(offset, self.bytes);
        if span.bytes() < self.bytes {
            let (bytes, room) = (self.bytes, memory.bytes());
            return Err(Error::refusal(format!(
                "{what} of {bytes} bytes does not fit at {offset} in memory of {room}"
            )));
        }
        self.span.set(span).map_err(|_| Error::refusal(format!("{what} already has memory")))
    }

    /// Lets shaders reach it, or as much of it as a kernel can. A buffer without memory has no address.
    pub fn address(&self, ranges: &Arc<Ranges>) -> u64 {
        let add = |span: &Span| self.range.get_or_init(|| ranges.add(span.part(0, lanelift::Buffer::MAX_BYTES as u64)));
        self.span.get().map(add).map_or(0, ranges::Range::address)
    }

    /// As [`Span::part`]. A buffer without memory is empty.
    pub fn part(&self, offset: u64, bytes: u64) -> Span {
        self.span.get().map(|span| span.part(offset, bytes)).unwrap_or_default()
    }
}

pub fn requirements(bytes: u64) -> vk::MemoryRequirements {
    vk::MemoryRequirements { size: bytes, alignment: ALIGNMENT, memory_type_bits: 1 }
}
