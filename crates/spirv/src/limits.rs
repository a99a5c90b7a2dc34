//! The sizes past which a module is refused. They bound the time and memory that any input can take.

use crate::error::{Result, unsupported};

/// The most of something that a module may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    /// What is counted.
    pub what: &'static str,
    /// The largest count that is accepted.
    pub most: u32,
}

impl Limit {
    pub(crate) fn check(self, count: impl TryInto<u32>) -> Result<u32> {
        match count.try_into() {
            Ok(count) if count <= self.most => Ok(count),
            _ => Err(unsupported!("more than {} {}", self.most, self.what)),
        }
    }
}

macro_rules! limits {
    ($($name:ident: $most:expr, $what:literal;)*) => {
        $(pub(crate) const $name: Limit = Limit { what: $what, most: $most };)*

        /// Every limit on a module.
        pub const LIMITS: &[Limit] = &[$($name),*];
    };
}

limits! {
    WORDS: 1 << 22, "words in a module";
    IDS: (1 << 22) - 1, "ids in a module";
    DECORATIONS: 1 << 18, "decorations in a module";
    TYPE_DEPTH: 64, "levels of nesting in a type";
    CONSTANT_SCALARS: 1 << 20, "scalars in all constants";
    BLOCKS: 1 << 14, "blocks in a function";
    CALL_DEPTH: 256, "levels of nested calls";
    INLINED_SIZE: 1 << 20, "instructions and scalar operands once calls are inlined";
    INVOCATIONS: 1024, "invocations in a workgroup";
    BINDINGS: 1024, "buffer variables used by an entry point";
    PUSH_BYTES: 1 << 16, "bytes of push constants";
    WORKGROUP_BYTES: 1 << 20, "bytes of workgroup memory";
    PRIVATE_BYTES: 1 << 18, "bytes of private arrays in an invocation";
    TABLE_BYTES: 1 << 22, "bytes of constant tables";
}

/// The work that a translation may still do.
#[derive(Default)]
pub(crate) struct Budget {
    spent: usize,
}

impl Budget {
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(steps);
        INLINED_SIZE.check(self.spent).map(drop)
    }
}
