//! Vulkan's conventions for arrays, chains of structures and lists of results.

use std::ffi::c_void;
use std::{iter, slice};

use ash::vk::{self, BaseOutStructure, TaggedStructure};

/// The pointer of an empty array may be anything.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if count == 0 || first.is_null() { &[] } else { slice::from_raw_parts(first, count as usize) }
}

pub unsafe fn bytes<'a>(first: *const c_void, count: usize) -> &'a [u8] {
    if count == 0 || first.is_null() { &[] } else { slice::from_raw_parts(first.cast(), count) }
}

/// One structure of a chain.
#[derive(Clone, Copy)]
pub struct Link(*mut BaseOutStructure<'static>);

/// The structure at `first`, if any, and those that follow it.
pub unsafe fn chain<T>(first: *const T) -> impl Iterator<Item = Link> {
    let link = |pointer: *mut BaseOutStructure<'static>| (!pointer.is_null()).then_some(Link(pointer));
    iter::successors(link(first.cast_mut().cast()), move |last| link((*last.0).p_next))
}

impl Link {
    pub unsafe fn ty(self) -> vk::StructureType {
        (*self.0).s_type
    }

    /// What follows the header.
    pub unsafe fn body<T>(self) -> *mut T {
        self.0.add(1).cast()
    }

    pub unsafe fn get<'a, T: TaggedStructure>(self) -> Option<&'a T> {
        (self.ty() == T::STRUCTURE_TYPE).then(|| &*self.0.cast())
    }

    /// Overwrites the structure if it has the type of `value`, and keeps the chain whole.
    pub unsafe fn fill<T: TaggedStructure>(self, value: T) {
        if self.ty() == T::STRUCTURE_TYPE {
            let next = (*self.0).p_next;
            self.0.cast::<T>().write(value);
            (*self.0).p_next = next;
        }
    }
}

/// The structure of one type in a chain. All others, known or not, are skipped.
pub unsafe fn find<'a, T: TaggedStructure>(first: *const c_void) -> Option<&'a T> {
    chain(first).find_map(|link| link.get())
}

/// Gives the number of `items` if `out` is null, and otherwise calls `write` for as many as there is room for.
pub unsafe fn enumerate<Item, Out>(
    items: impl IntoIterator<Item = Item, IntoIter: ExactSizeIterator>,
    count: *mut u32,
    out: *mut Out,
    write: impl Fn(*mut Out, Item),
) -> vk::Result {
    let items = items.into_iter();
    let all = items.len() as u32;
    if out.is_null() {
        count.write(all);
        return vk::Result::SUCCESS;
    }
    *count = all.min(*count);
    items.take(*count as usize).enumerate().for_each(|(index, item)| write(out.add(index), item));
    if *count < all { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS }
}
