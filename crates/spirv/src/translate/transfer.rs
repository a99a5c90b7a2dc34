//! A copy of a large value that has been asked for and is not built yet.

use lanelift_ir::Block;
use lanelift_ir::ordered::BTreeMap;

use super::access::{Home, Pointer};
use crate::binary::Instruction;

/// A copy between two objects of the same shape, which are the same memory or do not overlap.
#[derive(Clone, Copy)]
pub struct Transfer<'m> {
    pub to: Pointer,
    pub from: Pointer,
    /// The instruction that asked for it.
    pub cause: Instruction<'m>,
    pub loc: u32,
}

/// The copies that are still to be built, each by the block that stands for it.
pub type Transfers<'m> = BTreeMap<Block, Transfer<'m>>;

impl Transfer<'_> {
    pub fn changes_nothing(&self) -> bool {
        let (to, from) = (self.to, self.from);
        matches!((to.home, from.home), (Home::Region(x), Home::Region(y)) if x == y)
            && (to.varying, to.fixed, to.view.ty) == (from.varying, from.fixed, from.view.ty)
            && !to.is_volatile
            && !from.is_volatile
    }
}
