//! Sampler states. The variants of each enum have Vulkan's numbers.

use core::hash::{Hash, Hasher};

macro_rules! choices {
    ($($(#[$doc:meta])* $choice:ident { $($(#[$variant_doc:meta])* $variant:ident $name:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $choice {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $choice {
            /// Every choice, in the order of Vulkan's numbers.
            pub const ALL: &[$choice] = &[$($choice::$variant,)*];

            /// Its name on the command line.
            pub fn name(self) -> &'static str {
                match self { $($choice::$variant => $name,)* }
            }
        }
    )*};
}

choices! {
    /// How neighbouring texels or mip levels are combined. Integer formats are never blended.
    Filter {
        /// The nearest one is taken.
        Nearest "nearest",
        /// They are blended.
        Linear "linear",
    }
    /// What lies outside an image. Cube maps ignore it, and go on into the next face.
    Address {
        /// Copies of the image.
        Repeat "repeat",
        /// Copies, every other one mirrored.
        MirroredRepeat "mirrored-repeat",
        /// The nearest texel.
        ClampToEdge "clamp-to-edge",
        /// The border colour.
        ClampToBorder "clamp-to-border",
        /// One mirror image before the image, then the nearest texel.
        MirrorClampToEdge "mirror-clamp-to-edge",
    }
    /// The colour outside an image. It is integers or floats as the format is, so Vulkan has two numbers for each.
    Border {
        /// (0, 0, 0, 0)
        TransparentBlack "transparent-black",
        /// (0, 0, 0, 1)
        OpaqueBlack "opaque-black",
        /// (1, 1, 1, 1)
        OpaqueWhite "opaque-white",
    }
    /// When a depth comparison gives 1, with the shader's reference on the left and the texel on the right.
    Compare {
        /// Never.
        Never "never",
        /// `<`
        Less "less",
        /// `==`
        Equal "equal",
        /// `<=`
        LessOrEqual "less-equal",
        /// `>`
        Greater "greater",
        /// `!=`
        NotEqual "not-equal",
        /// `>=`
        GreaterOrEqual "greater-equal",
        /// Always.
        Always "always",
    }
    /// What a linear filter makes of the texels that have a weight.
    Reduction {
        /// Their weighted average.
        Average "average",
        /// The least of each channel.
        Min "min",
        /// The greatest of each channel.
        Max "max",
    }
}

/// How an image is sampled. It is compiled into the kernel. Start from [`Sampler::default`] and set fields.
///
/// The default filters linearly, within and between levels, clamps to the edge and compares with `<=`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sampler {
    /// The filter where the level of detail is 0 or less.
    pub mag_filter: Filter,
    /// The filter where it is more.
    pub min_filter: Filter,
    /// The filter between mip levels.
    pub mip_filter: Filter,
    /// Along x, y and z.
    pub address: [Address; 3],
    /// The colour for [`Address::ClampToBorder`].
    pub border: Border,
    /// Only instructions that have a depth reference use it.
    pub compare: Compare,
    /// What a linear filter computes.
    pub reduction: Reduction,
    /// Whether coordinates count texels instead of going from 0 to 1. Only level 0 is then read.
    pub is_unnormalized: bool,
    /// What is added to the level of detail.
    pub lod_bias: f32,
    /// The least level of detail.
    pub min_lod: f32,
    /// The greatest level of detail, 1000 by default.
    pub max_lod: f32,
}

impl Default for Sampler {
    fn default() -> Sampler {
        Sampler::new(Filter::Linear, Address::ClampToEdge)
    }
}

impl Sampler {
    /// A sampler with one filter for every purpose and one address mode for every axis.
    pub const fn new(filter: Filter, address: Address) -> Sampler {
        Sampler {
            mag_filter: filter,
            min_filter: filter,
            mip_filter: filter,
            address: [address; 3],
            border: Border::TransparentBlack,
            compare: Compare::LessOrEqual,
            reduction: Reduction::Average,
            is_unnormalized: false,
            lod_bias: 0.0,
            min_lod: 0.0,
            max_lod: 1000.0,
        }
    }

    /// All that tells two samplers apart, with floats as their bits.
    fn key(&self) -> impl Eq + Hash {
        let filters = [self.mag_filter, self.min_filter, self.mip_filter];
        let levels = [self.lod_bias, self.min_lod, self.max_lod].map(f32::to_bits);
        (filters, self.address, self.border, self.compare, self.reduction, self.is_unnormalized, levels)
    }
}

impl PartialEq for Sampler {
    fn eq(&self, other: &Sampler) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Sampler {}

impl Hash for Sampler {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}
