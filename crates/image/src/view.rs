//! How a shader sees an image's texels.

use crate::Format;

/// Where one component of a colour comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Swizzle {
    /// The texel's red.
    R,
    /// Its green.
    G,
    /// Its blue.
    B,
    /// Its alpha.
    A,
    /// The number 0.
    Zero,
    /// The number 1.
    One,
}

/// What a kernel must know of an image when it is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// The format of its texels.
    pub format: Format,
    /// Where red, green, blue and alpha come from. Storage images ignore it.
    pub swizzle: [Swizzle; 4],
}

impl View {
    /// The swizzle that changes nothing.
    pub const IDENTITY: [Swizzle; 4] = [Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A];
}

impl From<Format> for View {
    fn from(format: Format) -> View {
        View { format, swizzle: View::IDENTITY }
    }
}
