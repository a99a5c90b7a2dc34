//! What a shader says of its images and samplers, and what the caller adds when it compiles.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::{Format, Sampler, View};

/// The shape of an image, as a shader declares it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dimension {
    /// A row.
    D1,
    /// A rectangle.
    #[default]
    D2,
    /// A box.
    D3,
    /// Six square layers, in the order +x, -x, +y, -y, +z, -z.
    Cube,
    /// A texel buffer: one row, with no layers or levels.
    Buffer,
}

/// What a shader sees an image's channels as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SampledType {
    /// Floats, which normalised formats give too.
    #[default]
    Float,
    /// Unsigned integers of up to 32 bits.
    Uint,
    /// Signed integers of up to 32 bits.
    Sint,
    /// Unsigned integers of 64 bits.
    Uint64,
    /// Signed integers of 64 bits.
    Sint64,
}

impl SampledType {
    fn description(self) -> &'static str {
        match self {
            SampledType::Float => "floats",
            SampledType::Uint => "unsigned integers",
            SampledType::Sint => "signed integers",
            SampledType::Uint64 => "64-bit unsigned integers",
            SampledType::Sint64 => "64-bit signed integers",
        }
    }
}

/// An image, a texel buffer or an array of either that an entry point uses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageBinding {
    /// Its descriptor set.
    pub set: u32,
    /// Its number in that set.
    pub binding: u32,
    /// The name of its variable; empty if the module has none.
    pub name: String,
    /// Its shape.
    pub dimension: Dimension,
    /// Whether the shader names a layer, or one of several cubes.
    pub has_layers: bool,
    /// Whether it is a storage image or storage texel buffer. Those have one mip level.
    pub is_storage: bool,
    /// Whether the entry point may write to it.
    pub is_written: bool,
    /// Whether variables of several types share the binding. The other fields then describe the first, and any
    /// format and shape may be bound.
    pub is_aliased: bool,
    /// What the shader sees its channels as. The format must give that.
    pub sampled_type: SampledType,
    /// The format that the shader declares, if any.
    pub declared_format: Option<Format>,
    /// Whether it is an array whose length the shader leaves open, or declares as more than 256.
    pub is_runtime_array: bool,
    /// What the kernel is compiled for: a view for each element of an array, or else one.
    pub views: Vec<View>,
    /// Whether `views` hold a default: a format or a length that neither the shader nor the caller gave.
    pub is_assumed: bool,
    /// For callers of the kernel ABI: where in the push constants the [records](crate::record) of its layouts start.
    pub record_offset: u32,
}

impl ImageBinding {
    /// Says why it cannot have `format`, if that gives another kind of number than the shader takes.
    pub fn check_type(&self, format: Format) -> Result<(), String> {
        if self.is_aliased || format.sampled_type() == self.sampled_type {
            return Ok(());
        }
        let [given, wanted] = [format.sampled_type(), self.sampled_type].map(SampledType::description);
        Err(format!("cannot be {format}, since that gives {given}, and the shader takes {wanted}"))
    }
}

/// A sampler or an array of them that an entry point uses. A combined image and sampler is both this and an
/// [`ImageBinding`], with the same numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SamplerBinding {
    /// Its descriptor set.
    pub set: u32,
    /// Its number in that set.
    pub binding: u32,
    /// The name of its variable; empty if the module has none.
    pub name: String,
    /// Whether it is an array whose length the shader leaves open.
    pub is_runtime_array: bool,
    /// What the kernel is compiled for: a state for each element of an array, or else one.
    pub states: Vec<Sampler>,
    /// Whether `states` are the default, since the caller gave none.
    pub is_assumed: bool,
}

/// The views to compile an [`ImageBinding`] for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImageChoice {
    /// Its descriptor set.
    pub set: u32,
    /// Its number in that set.
    pub binding: u32,
    /// One for each element. They give a runtime array its length, unless that is stated. Otherwise the last is
    /// repeated if there are too few, and those past the end are ignored.
    pub views: Vec<View>,
}

/// The states to compile a [`SamplerBinding`] for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SamplerChoice {
    /// Its descriptor set.
    pub set: u32,
    /// Its number in that set.
    pub binding: u32,
    /// One for each element, as for [`ImageChoice::views`].
    pub states: Vec<Sampler>,
}
