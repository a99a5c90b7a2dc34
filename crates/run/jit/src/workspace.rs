//! Memory of the embedder's, from which a dispatch takes what it would otherwise allocate.

use core::mem::MaybeUninit;

/// What is left of the memory.
pub struct Workspace<'a>(pub &'a mut [MaybeUninit<u8>]);

impl<'a> Workspace<'a> {
    /// The most that [`Workspace::take`] uses up for `count` items, wherever the memory starts.
    pub const fn bytes_for<T>(count: usize) -> usize {
        if count == 0 { 0 } else { count.saturating_mul(size_of::<T>()).saturating_add(align_of::<T>() - 1) }
    }

    /// Sets `count` copies of `item` aside, if there is room.
    pub fn take<T: Copy>(&mut self, count: usize, item: T) -> Option<&'a mut [T]> {
        if count == 0 {
            return Some(&mut []);
        }
        let gap = self.0.as_ptr().addr().wrapping_neg() % align_of::<T>();
        let memory = self.0.split_off_mut(..count.checked_mul(size_of::<T>())?.checked_add(gap)?)?;
        let start = memory[gap..].as_mut_ptr().cast::<T>();
        // SAFETY: the memory is borrowed for `'a`, aligned and long enough, and every item is written before it is lent.
        unsafe {
            (0..count).for_each(|index| start.add(index).write(item));
            Some(core::slice::from_raw_parts_mut(start, count))
        }
    }
}
