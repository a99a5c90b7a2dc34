//! Ordered maps and sets for the passes.
//!
//! On a host they are `alloc`'s. A B-tree takes kilobytes of code for each type of entry, and the passes have dozens
//! of those, so firmware gets sorted vectors with the same interface and order. Inserting into one takes linear time,
//! which a small heap keeps short.

#[cfg(any(test, target_os = "none"))]
#[cfg_attr(test, allow(dead_code, reason = "on a host only its own test uses it; the passes do in firmware"))]
mod sorted;

#[cfg(not(target_os = "none"))]
pub use alloc::collections::{BTreeMap, BTreeSet};

#[cfg(target_os = "none")]
pub use sorted::{Map as BTreeMap, Set as BTreeSet};

/// Sorts a short list, stably. The library's sort would cost firmware kilobytes of flash and of stack for each use.
pub fn sort_few<T: Copy, K: Ord>(items: &mut [T], key: impl Fn(T) -> K) {
    for end in 1..items.len() {
        let place = items[..end].partition_point(|&item| key(item) <= key(items[end]));
        items[place..=end].rotate_right(1);
    }
}
