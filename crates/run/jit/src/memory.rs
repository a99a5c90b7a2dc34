//! Memory that is writable or executable, never both.
//!
//! Small pieces of code share a chunk. A chunk is never made writable again, since other threads may be running in
//! it: a copy with the new piece added is made executable, and then takes the chunk's place in one step. Only Linux
//! has that step, so elsewhere each piece gets pages of its own.

use std::collections::BTreeMap;
use std::io;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(not(target_os = "macos"))]
pub(crate) use memmap2::Mmap as Pages;

use crate::cache::{publish, synchronize_threads};
#[cfg(target_os = "macos")]
pub(crate) use crate::jit_region::Pages;
#[cfg(target_os = "macos")]
use crate::jit_region::map;

/// Each piece starts at a multiple of this.
pub const ALIGN: usize = 128;

/// One bit for each [`ALIGN`] bytes of a chunk.
type Slots = u128;

const CHUNK_BYTES: usize = ALIGN * Slots::BITS as usize;

/// Every mapping, by address, with the slots in use. Pages that one piece has to itself count as full.
type Mappings = BTreeMap<usize, (Pages, Slots)>;

fn mappings() -> MutexGuard<'static, Mappings> {
    static MAPPINGS: Mutex<Mappings> = Mutex::new(BTreeMap::new());
    MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The slots that `bytes` take at the start of a chunk, unless they get pages of their own.
fn slots_for(bytes: usize) -> Option<Slots> {
    (cfg!(target_os = "linux") && bytes <= CHUNK_BYTES / 2).then(|| (1 << bytes.div_ceil(ALIGN).max(1)) - 1)
}

/// Copies `code` to executable memory.
pub fn install(code: &[u8]) -> io::Result<NonNull<u8>> {
    let address = place(code)?;
    synchronize_threads();
    Ok(address)
}

fn place(code: &[u8]) -> io::Result<NonNull<u8>> {
    let slots = slots_for(code.len());
    #[cfg(target_os = "linux")]
    if let Some(address) = slots.and_then(|slots| add_to_chunk(code, slots)) {
        return Ok(address);
    }
    let bytes = if slots.is_some() { CHUNK_BYTES } else { code.len().max(1) };
    let pages = executable(bytes, &[(0, code)])?;
    let address = NonNull::from(&pages[0]);
    mappings().insert(address.addr().get(), (pages, slots.unwrap_or(Slots::MAX)));
    Ok(address)
}

/// Frees a piece, and unmaps its pages if it was their last.
///
/// # Safety
/// [`install`] must have given `address` for `bytes` of code, which must never run again.
pub unsafe fn release(address: NonNull<u8>, bytes: usize) {
    let mut mappings = mappings();
    let (&start, (_, used)) = mappings.range_mut(..=address.addr().get()).next_back().expect("the code was installed");
    *used &= !(slots_for(bytes).unwrap_or(Slots::MAX) << ((address.addr().get() - start) / ALIGN));
    if *used == 0 {
        mappings.remove(&start);
    }
}

/// Fresh executable pages with each of `pieces` at its offset.
pub(crate) fn executable(bytes: usize, pieces: &[(usize, &[u8])]) -> io::Result<Pages> {
    let pages = map(bytes, |pages| {
        pieces.iter().for_each(|&(at, piece)| pages[at..][..piece.len()].copy_from_slice(piece));
    })?;
    pieces.iter().for_each(|&(at, piece)| publish(&pages[at..][..piece.len()]));
    Ok(pages)
}

/// `bytes` of executable memory, which `fill` has written.
#[cfg(not(target_os = "macos"))]
fn map(bytes: usize, fill: impl FnOnce(&mut [u8])) -> io::Result<Pages> {
    let mut pages = memmap2::MmapMut::map_anon(bytes)?;
    fill(&mut pages);
    pages.make_exec()
}

/// Puts `code` in the first chunk with room, if there is one and the system lets it be replaced.
#[cfg(target_os = "linux")]
fn add_to_chunk(code: &[u8], slots: Slots) -> Option<NonNull<u8>> {
    let mut mappings = mappings();
    let (chunk, used, first) = mappings.values_mut().find_map(|(chunk, used)| {
        let mut starts = used.trailing_ones()..=slots.leading_zeros();
        starts.find(|first| *used & slots << first == 0).map(|first| (chunk, used, first as usize))
    })?;
    let kept = &chunk[..CHUNK_BYTES - ALIGN * used.leading_zeros() as usize];
    let copy = executable(CHUNK_BYTES, &[(0, kept), (first * ALIGN, code)]).ok()?;
    let [from, to] = [&copy, &*chunk].map(|pages| pages.as_ptr().cast_mut().cast::<libc::c_void>());
    // SAFETY: both mappings are ours, and they agree on every byte in use. The kernel holds back a thread that
    // fetches from the chunk until the move is complete.
    if unsafe { libc::mremap(from, CHUNK_BYTES, CHUNK_BYTES, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, to) } != to {
        return None;
    }
    // Its pages have moved, and its address may already be someone else's.
    std::mem::forget(copy);
    *used |= slots << first;
    publish(&chunk[first * ALIGN..][..code.len()]);
    Some(NonNull::from(&chunk[first * ALIGN]))
}

#[cfg(all(test, target_arch = "aarch64", target_os = "linux"))]
mod tests {
    /// No emulator keeps stale instructions. But Linux grants the barrier only to a process that registered for it.
    #[test]
    fn installing_code_asks_linux_to_synchronise_every_thread() {
        let barrier = libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE;
        // SAFETY: no command touches memory.
        let call = |command: libc::c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) };
        super::install(&[0; 4]).unwrap();
        let offered = call(libc::MEMBARRIER_CMD_QUERY).max(0);
        assert_eq!(call(barrier) == 0, offered & libc::c_long::from(barrier) != 0);
    }
}
