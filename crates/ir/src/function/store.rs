//! Holds a function's instructions.
//!
//! On a device they lie in pages. One vector would need three times its size to grow, and leave holes in a small heap.

use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

use cranelift_entity::EntityRef;

use super::InstNode;
use crate::Inst;

#[cfg(not(target_os = "none"))]
#[derive(Clone, Debug, Default)]
pub(super) struct Store(Vec<InstNode>);

#[cfg(not(target_os = "none"))]
impl Store {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn push(&mut self, node: InstNode) {
        self.0.push(node);
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut() -> bool) {
        self.0.retain(|_| keep());
        self.0.shrink_to_fit();
    }
}

#[cfg(target_os = "none")]
const PAGE: usize = 16;

/// Each page but the last is full.
#[cfg(target_os = "none")]
#[derive(Clone, Debug, Default)]
pub(super) struct Store(Vec<Vec<InstNode>>);

#[cfg(target_os = "none")]
impl Store {
    pub(super) fn len(&self) -> usize {
        self.0.last().map_or(0, |last| (self.0.len() - 1) * PAGE + last.len())
    }

    pub(super) fn push(&mut self, node: InstNode) {
        let (page, place) = (self.len() / PAGE, self.len() % PAGE);
        self.0.resize_with(page + 1, Vec::new);
        self.0[page].reserve_exact(PAGE - place);
        self.0[page].push(node);
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut() -> bool) {
        for page in core::mem::take(&mut self.0) {
            page.into_iter().filter(|_| keep()).for_each(|node| self.push(node));
        }
    }
}

impl Index<Inst> for Store {
    type Output = InstNode;

    #[inline]
    fn index(&self, inst: Inst) -> &InstNode {
        #[cfg(target_os = "none")]
        return &self.0[inst.index() / PAGE][inst.index() % PAGE];
        #[cfg(not(target_os = "none"))]
        &self.0[inst.index()]
    }
}

impl IndexMut<Inst> for Store {
    #[inline]
    fn index_mut(&mut self, inst: Inst) -> &mut InstNode {
        #[cfg(target_os = "none")]
        return &mut self.0[inst.index() / PAGE][inst.index() % PAGE];
        #[cfg(not(target_os = "none"))]
        &mut self.0[inst.index()]
    }
}
