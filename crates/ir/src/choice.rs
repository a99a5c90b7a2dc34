//! Regions that stand for one of several buffers: an element of an array of them, or the range that an address names.

use crate::{HAS_BINDLESS, InstData, Kernel, Opcode, Region, Value};

/// How a buffer region picks its buffer. Element `e` is the dispatch's buffer `index + e`, and one that does not exist
/// is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    /// Which elements exist.
    pub among: Among,
    /// Where the element's number comes from.
    pub selector: Selector,
}

/// The elements of a [`Choice`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Among {
    /// So many, from 0 on.
    Array(u32),
    /// From 1 on, as many as the size of buffer `index` says. That one is never accessed.
    Ranges,
}

/// The element that a [`Choice`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selector {
    /// Each access has its own, so the region takes the `element_` opcodes and no others.
    Operand,
    /// This one.
    Constant(u32),
    /// The word at this offset in the push constants.
    Push(u32),
}

/// Each `region_` opcode, and the one that also takes an element.
const PAIRS: [(Opcode, Opcode); 5] = [
    (Opcode::RegionBytes, Opcode::ElementBytes),
    (Opcode::RegionLoad, Opcode::ElementLoad),
    (Opcode::RegionStore, Opcode::ElementStore),
    (Opcode::RegionAtomicRmw, Opcode::ElementAtomicRmw),
    (Opcode::RegionAtomicCas, Opcode::ElementAtomicCas),
];

impl Opcode {
    /// Whether this is one of the `element_` opcodes.
    pub fn takes_element(self) -> bool {
        HAS_BINDLESS && self.without_element() != self
    }

    /// The `region_` opcode that does what an `element_` one does. Any other stays.
    pub fn without_element(self) -> Opcode {
        let pair = if HAS_BINDLESS { PAIRS.iter().find(|pair| pair.1 == self) } else { None };
        pair.map_or(self, |pair| pair.0)
    }
}

impl InstData {
    /// The region that the instruction accesses or measures.
    pub fn region(&self) -> Option<Region> {
        match self.imm {
            crate::Imm::Region(region) => Some(region),
            other => other.region_access().map(|access| access.region),
        }
    }

    /// The element operand of an `element_` opcode.
    pub fn element(&self) -> Option<Value> {
        if self.opcode.takes_element() { self.args.last().copied() } else { None }
    }

    /// Turns a `region_` opcode into its `element_` one.
    pub fn add_element(&mut self, element: Value) {
        if let Some(pair) = PAIRS.iter().find(|pair| pair.0 == self.opcode) {
            self.opcode = pair.1;
            self.args.push(element);
        }
    }
}

impl Kernel {
    /// How a region picks its buffer, if it stands for several.
    pub fn choice(&self, region: Region) -> Option<Choice> {
        if HAS_BINDLESS { self.choices[region] } else { None }
    }

    /// Whether accesses to the region name an element.
    pub fn needs_element(&self, region: Region) -> bool {
        self.choice(region).is_some_and(|choice| choice.selector == Selector::Operand)
    }
}
