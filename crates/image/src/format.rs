//! The one table of texel formats.

use core::fmt;

use crate::SampledType;

/// How the bits of a channel stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    /// From 0 to 1.
    Unorm,
    /// From -1 to 1.
    Snorm,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// An IEEE float.
    Float,
    /// A float with five exponent bits and no sign.
    Ufloat,
    /// A significand. The texel's top five bits are the exponent of all three.
    SharedExponent,
    /// From 0 to 1, along the sRGB curve. Alpha is [`Numeric::Unorm`].
    Srgb,
}

/// Where a channel lies in a texel, if that is read as one little-endian number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel {
    /// Its lowest bit.
    pub shift: u32,
    /// Its width.
    pub bits: u32,
}

impl Channel {
    /// The largest unsigned number that it holds.
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }
}

struct Row {
    name: &'static str,
    vulkan: u32,
    vulkan_name: &'static str,
    spirv: u32,
    numeric: Numeric,
    bytes: u32,
    channels: &'static [Channel],
}

macro_rules! formats {
    ($($format:ident $name:literal $vulkan:literal $vulkan_name:literal $spirv:literal $numeric:ident $bytes:literal
        [$($shift:literal : $bits:literal),*];)*) => {
        /// An uncompressed texel format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Format {
            $(#[doc = concat!("`VK_FORMAT_", $vulkan_name, "`")] $format,)*
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Format] = &[$(Format::$format,)*];
        }

        static ROWS: &[Row] = &[$(Row {
            name: $name,
            vulkan: $vulkan,
            vulkan_name: $vulkan_name,
            spirv: $spirv,
            numeric: Numeric::$numeric,
            bytes: $bytes,
            channels: &[$(Channel { shift: $shift, bits: $bits }),*],
        },)*];
    };
}

// The name, Vulkan's number and name, SPIR-V's number or 0, the numeric kind, the bytes, and the lowest bit and the
// width of red, green, blue and alpha.
formats! {
    R8Unorm "r8unorm" 9 "R8_UNORM" 15 Unorm 1 [0:8];
    R8Snorm "r8snorm" 10 "R8_SNORM" 20 Snorm 1 [0:8];
    R8Uint "r8uint" 13 "R8_UINT" 39 Uint 1 [0:8];
    R8Sint "r8sint" 14 "R8_SINT" 29 Sint 1 [0:8];
    R8UnormSrgb "r8unorm-srgb" 15 "R8_SRGB" 0 Srgb 1 [0:8];
    Rg8Unorm "rg8unorm" 16 "R8G8_UNORM" 13 Unorm 2 [0:8, 8:8];
    Rg8Snorm "rg8snorm" 17 "R8G8_SNORM" 18 Snorm 2 [0:8, 8:8];
    Rg8Uint "rg8uint" 20 "R8G8_UINT" 37 Uint 2 [0:8, 8:8];
    Rg8Sint "rg8sint" 21 "R8G8_SINT" 27 Sint 2 [0:8, 8:8];
    Rg8UnormSrgb "rg8unorm-srgb" 22 "R8G8_SRGB" 0 Srgb 2 [0:8, 8:8];
    Rgba8Unorm "rgba8unorm" 37 "R8G8B8A8_UNORM" 4 Unorm 4 [0:8, 8:8, 16:8, 24:8];
    Rgba8Snorm "rgba8snorm" 38 "R8G8B8A8_SNORM" 5 Snorm 4 [0:8, 8:8, 16:8, 24:8];
    Rgba8Uint "rgba8uint" 41 "R8G8B8A8_UINT" 32 Uint 4 [0:8, 8:8, 16:8, 24:8];
    Rgba8Sint "rgba8sint" 42 "R8G8B8A8_SINT" 23 Sint 4 [0:8, 8:8, 16:8, 24:8];
    Rgba8UnormSrgb "rgba8unorm-srgb" 43 "R8G8B8A8_SRGB" 0 Srgb 4 [0:8, 8:8, 16:8, 24:8];
    Bgra8Unorm "bgra8unorm" 44 "B8G8R8A8_UNORM" 0 Unorm 4 [16:8, 8:8, 0:8, 24:8];
    Bgra8UnormSrgb "bgra8unorm-srgb" 50 "B8G8R8A8_SRGB" 0 Srgb 4 [16:8, 8:8, 0:8, 24:8];
    R16Unorm "r16unorm" 70 "R16_UNORM" 14 Unorm 2 [0:16];
    R16Snorm "r16snorm" 71 "R16_SNORM" 19 Snorm 2 [0:16];
    R16Uint "r16uint" 74 "R16_UINT" 38 Uint 2 [0:16];
    R16Sint "r16sint" 75 "R16_SINT" 28 Sint 2 [0:16];
    R16Float "r16float" 76 "R16_SFLOAT" 9 Float 2 [0:16];
    Rg16Unorm "rg16unorm" 77 "R16G16_UNORM" 12 Unorm 4 [0:16, 16:16];
    Rg16Snorm "rg16snorm" 78 "R16G16_SNORM" 17 Snorm 4 [0:16, 16:16];
    Rg16Uint "rg16uint" 81 "R16G16_UINT" 36 Uint 4 [0:16, 16:16];
    Rg16Sint "rg16sint" 82 "R16G16_SINT" 26 Sint 4 [0:16, 16:16];
    Rg16Float "rg16float" 83 "R16G16_SFLOAT" 7 Float 4 [0:16, 16:16];
    Rgba16Unorm "rgba16unorm" 91 "R16G16B16A16_UNORM" 10 Unorm 8 [0:16, 16:16, 32:16, 48:16];
    Rgba16Snorm "rgba16snorm" 92 "R16G16B16A16_SNORM" 16 Snorm 8 [0:16, 16:16, 32:16, 48:16];
    Rgba16Uint "rgba16uint" 95 "R16G16B16A16_UINT" 31 Uint 8 [0:16, 16:16, 32:16, 48:16];
    Rgba16Sint "rgba16sint" 96 "R16G16B16A16_SINT" 22 Sint 8 [0:16, 16:16, 32:16, 48:16];
    Rgba16Float "rgba16float" 97 "R16G16B16A16_SFLOAT" 2 Float 8 [0:16, 16:16, 32:16, 48:16];
    R32Uint "r32uint" 98 "R32_UINT" 33 Uint 4 [0:32];
    R32Sint "r32sint" 99 "R32_SINT" 24 Sint 4 [0:32];
    R32Float "r32float" 100 "R32_SFLOAT" 3 Float 4 [0:32];
    Rg32Uint "rg32uint" 101 "R32G32_UINT" 35 Uint 8 [0:32, 32:32];
    Rg32Sint "rg32sint" 102 "R32G32_SINT" 25 Sint 8 [0:32, 32:32];
    Rg32Float "rg32float" 103 "R32G32_SFLOAT" 6 Float 8 [0:32, 32:32];
    Rgba32Uint "rgba32uint" 107 "R32G32B32A32_UINT" 30 Uint 16 [0:32, 32:32, 64:32, 96:32];
    Rgba32Sint "rgba32sint" 108 "R32G32B32A32_SINT" 21 Sint 16 [0:32, 32:32, 64:32, 96:32];
    Rgba32Float "rgba32float" 109 "R32G32B32A32_SFLOAT" 1 Float 16 [0:32, 32:32, 64:32, 96:32];
    R64Uint "r64uint" 110 "R64_UINT" 40 Uint 8 [0:64];
    R64Sint "r64sint" 111 "R64_SINT" 41 Sint 8 [0:64];
    Rgba8PackedUnorm "rgba8packed-unorm" 51 "A8B8G8R8_UNORM_PACK32" 0 Unorm 4 [0:8, 8:8, 16:8, 24:8];
    Rgba8PackedSnorm "rgba8packed-snorm" 52 "A8B8G8R8_SNORM_PACK32" 0 Snorm 4 [0:8, 8:8, 16:8, 24:8];
    Rgba8PackedUint "rgba8packed-uint" 55 "A8B8G8R8_UINT_PACK32" 0 Uint 4 [0:8, 8:8, 16:8, 24:8];
    Rgba8PackedSint "rgba8packed-sint" 56 "A8B8G8R8_SINT_PACK32" 0 Sint 4 [0:8, 8:8, 16:8, 24:8];
    Rgba8PackedSrgb "rgba8packed-srgb" 57 "A8B8G8R8_SRGB_PACK32" 0 Srgb 4 [0:8, 8:8, 16:8, 24:8];
    Rgba4Unorm "rgba4unorm" 2 "R4G4B4A4_UNORM_PACK16" 0 Unorm 2 [12:4, 8:4, 4:4, 0:4];
    Bgra4Unorm "bgra4unorm" 3 "B4G4R4A4_UNORM_PACK16" 0 Unorm 2 [4:4, 8:4, 12:4, 0:4];
    Argb4Unorm "argb4unorm" 1000340000 "A4R4G4B4_UNORM_PACK16" 0 Unorm 2 [8:4, 4:4, 0:4, 12:4];
    Abgr4Unorm "abgr4unorm" 1000340001 "A4B4G4R4_UNORM_PACK16" 0 Unorm 2 [0:4, 4:4, 8:4, 12:4];
    R5g6b5Unorm "r5g6b5unorm" 4 "R5G6B5_UNORM_PACK16" 0 Unorm 2 [11:5, 5:6, 0:5];
    B5g6r5Unorm "b5g6r5unorm" 5 "B5G6R5_UNORM_PACK16" 0 Unorm 2 [0:5, 5:6, 11:5];
    A1rgb5Unorm "a1rgb5unorm" 8 "A1R5G5B5_UNORM_PACK16" 0 Unorm 2 [10:5, 5:5, 0:5, 15:1];
    Bgr10a2Unorm "bgr10a2unorm" 58 "A2R10G10B10_UNORM_PACK32" 0 Unorm 4 [20:10, 10:10, 0:10, 30:2];
    Rgb10a2Unorm "rgb10a2unorm" 64 "A2B10G10R10_UNORM_PACK32" 11 Unorm 4 [0:10, 10:10, 20:10, 30:2];
    Rgb10a2Uint "rgb10a2uint" 68 "A2B10G10R10_UINT_PACK32" 34 Uint 4 [0:10, 10:10, 20:10, 30:2];
    Rg11b10Ufloat "rg11b10ufloat" 122 "B10G11R11_UFLOAT_PACK32" 8 Ufloat 4 [0:11, 11:11, 22:10];
    Rgb9e5Ufloat "rgb9e5ufloat" 123 "E5B9G9R9_UFLOAT_PACK32" 0 SharedExponent 4 [0:9, 9:9, 18:9];
    Depth16Unorm "depth16unorm" 124 "D16_UNORM" 0 Unorm 2 [0:16];
    Depth24Unorm "depth24unorm" 125 "X8_D24_UNORM_PACK32" 0 Unorm 4 [0:24];
    Depth32Float "depth32float" 126 "D32_SFLOAT" 0 Float 4 [0:32];
    Stencil8 "stencil8" 127 "S8_UINT" 0 Uint 1 [0:8];
}

impl Format {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    fn find(is_wanted: impl Fn(&Row) -> bool) -> Option<Format> {
        ROWS.iter().position(is_wanted).map(|index| Format::ALL[index])
    }

    /// The format with this `VkFormat` number.
    pub fn from_vulkan(number: u32) -> Option<Format> {
        Format::find(|row| row.vulkan == number)
    }

    /// The format with this number in SPIR-V's `Image Format`. `Unknown` has none.
    pub fn from_spirv(number: u32) -> Option<Format> {
        Format::find(|row| row.spirv == number && number != 0)
    }

    /// The format with this name or Vulkan name, in any case, with or without `VK_FORMAT_`.
    pub fn from_name(name: &str) -> Option<Format> {
        let name = name.to_ascii_uppercase();
        let name = name.strip_prefix("VK_FORMAT_").unwrap_or(&name);
        Format::find(|row| row.name.eq_ignore_ascii_case(name) || row.vulkan_name == name)
    }

    /// Its name, which is WebGPU's if that has one: `rgba8unorm`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Its `VkFormat` number.
    pub fn vulkan(self) -> u32 {
        self.row().vulkan
    }

    /// What follows `VK_FORMAT_`: `R8G8B8A8_UNORM`.
    pub fn vulkan_name(self) -> &'static str {
        self.row().vulkan_name
    }

    /// Its number in SPIR-V's `Image Format`, if a shader can name it.
    pub fn spirv(self) -> Option<u32> {
        (self.row().spirv != 0).then_some(self.row().spirv)
    }

    /// How its channels stand for numbers.
    pub fn numeric(self) -> Numeric {
        self.row().numeric
    }

    /// The size of a texel: 1, 2, 4, 8 or 16.
    pub fn bytes(self) -> usize {
        self.row().bytes as usize
    }

    /// Red, green, blue and alpha, as far as it has them. Depth and stencil count as red.
    pub fn channels(self) -> &'static [Channel] {
        self.row().channels
    }

    /// Whether its channels are bit fields of one word, rather than whole bytes of their own.
    pub fn is_packed(self) -> bool {
        self.channels().iter().any(|channel| channel.bits < 8 || !channel.bits.is_power_of_two())
    }

    /// An image must start at a multiple of this: the size of a texel, but at most 4 unless a channel is larger.
    pub fn align(self) -> usize {
        self.bytes().min(4).max(self.channels()[0].bits as usize / 8)
    }

    /// Whether it holds depth.
    pub fn is_depth(self) -> bool {
        matches!(self, Format::Depth16Unorm | Format::Depth24Unorm | Format::Depth32Float)
    }

    /// What a shader sees its channels as.
    pub fn sampled_type(self) -> SampledType {
        match (self.numeric(), self.channels()[0].bits) {
            (Numeric::Uint, 64) => SampledType::Uint64,
            (Numeric::Sint, 64) => SampledType::Sint64,
            (Numeric::Uint, _) => SampledType::Uint,
            (Numeric::Sint, _) => SampledType::Sint,
            _ => SampledType::Float,
        }
    }

    /// Whether a shader can use atomics on it, as it can on one channel of 32 or 64 bits.
    pub fn has_atomics(self) -> bool {
        matches!(self.channels(), [Channel { bits: 32 | 64, .. }]) && !self.is_depth()
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
