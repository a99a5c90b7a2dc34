//! What marks a function as one invocation of a compute kernel.

use alloc::vec::Vec;

use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::{Choice, Region};

/// The surroundings of an invocation.
///
/// A function with a [`crate::Function::kernel`] has no parameters or results, only scalar values and reducible
/// control flow. It reaches memory through the `region_` and `element_` opcodes alone, and neither calls nor traps. The vectoriser
/// turns it into an ordinary function with the kernel ABI.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// Invocations in a workgroup along x, y and z.
    pub workgroup_size: [u32; 3],
    /// Invocations in a subgroup, a power of two from 4 to 128. `None` leaves the choice to whoever runs it.
    pub subgroup_size: Option<u32>,
    /// The memory that the kernel may address.
    pub regions: PrimaryMap<Region, RegionData>,
    /// For each buffer region that stands for several buffers, how it picks one.
    pub choices: SecondaryMap<Region, Option<Choice>>,
}

impl Kernel {
    /// The most invocations that a workgroup may have.
    pub const MAX_INVOCATIONS: u32 = 1024;
    /// The most bytes of a buffer that a kernel can reach. Keeping offsets clear of the sign bit lets gathers,
    /// compares and pointer increments treat them as signed. The number is one that Thumb-2 has an immediate for.
    pub const MAX_BUFFER_BYTES: u32 = (1 << 31) - (1 << 23);

    /// A kernel with no memory yet.
    pub fn new(workgroup_size: [u32; 3]) -> Kernel {
        Kernel { workgroup_size, subgroup_size: None, regions: PrimaryMap::new(), choices: SecondaryMap::new() }
    }

    /// Invocations in a workgroup.
    pub fn invocations(&self) -> u32 {
        self.workgroup_size.iter().fold(1, |product, &size| product.saturating_mul(size))
    }
}

/// One piece of a kernel's memory. A load outside it gives zero, and a store outside it is dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RegionData {
    /// The dispatch's buffer number `index`. Any two buffers may be the same memory.
    Buffer { index: u32 },
    /// The push constants, which are only read.
    Push { bytes: u32 },
    /// Memory that a workgroup shares. Unless it is `zeroed`, it starts with any content.
    Workgroup { bytes: u32, zeroed: bool },
    /// Memory of one invocation, which starts with any content. Each byte must always be accessed at one size,
    /// since the vectoriser interleaves the invocations' copies element by element.
    Private { bytes: u32 },
    /// A table that is only read.
    Table { data: Vec<u8> },
}

impl RegionData {
    /// The size, unless the dispatch decides it.
    pub fn fixed_bytes(&self) -> Option<u32> {
        match self {
            RegionData::Buffer { .. } => None,
            RegionData::Push { bytes } | RegionData::Workgroup { bytes, .. } | RegionData::Private { bytes } => {
                Some(*bytes)
            }
            RegionData::Table { data } => Some(data.len() as u32),
        }
    }

    /// Whether no store may name this region.
    pub fn is_read_only(&self) -> bool {
        matches!(self, RegionData::Push { .. } | RegionData::Table { .. })
    }
}
