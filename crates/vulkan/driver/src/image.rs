//! Images. They can be made and given memory, but no command or shader uses them.

use ash::vk;

use crate::memory;

/// Rows have room for the largest texel of any format that is offered.
const TEXEL_BYTES: u64 = 16;

/// The levels follow each other, and so do the layers within a level.
pub struct Image {
    pub extent: vk::Extent3D,
    pub levels: u32,
    pub layers: u32,
}

impl Image {
    pub fn requirements(&self) -> vk::MemoryRequirements {
        memory::requirements(self.start_of(self.levels))
    }

    pub fn layout(&self, level: u32, layer: u32) -> vk::SubresourceLayout {
        let [row_pitch, depth_pitch, size] = self.pitches(level);
        let offset = self.start_of(level).saturating_add(size.saturating_mul(layer.into()));
        vk::SubresourceLayout { offset, size, row_pitch, array_pitch: size, depth_pitch }
    }

    /// The bytes of a row, of a slice and of a layer.
    fn pitches(&self, level: u32) -> [u64; 3] {
        let mut bytes = TEXEL_BYTES;
        [self.extent.width, self.extent.height, self.extent.depth].map(|texels| {
            bytes = bytes.saturating_mul(texels.unbounded_shr(level).max(1).into());
            bytes
        })
    }

    fn start_of(&self, level: u32) -> u64 {
        let bytes = |level| self.pitches(level)[2].saturating_mul(self.layers.into());
        (0..level.min(u32::BITS)).map(bytes).fold(0, u64::saturating_add)
    }
}
