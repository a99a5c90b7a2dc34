//! Texel formats, image layouts and sampler states, which the compiler, the library and the driver share.
//!
//! This crate is internal. Programs should use `lanelift::image`.

#![no_std]
#![warn(missing_docs)]

extern crate alloc;

mod binding;
mod format;
mod layout;
mod sampler;
mod texel;
mod text;
mod view;

pub use binding::{Dimension, ImageBinding, ImageChoice, SampledType, SamplerBinding, SamplerChoice};
pub use format::{Channel, Format, Numeric};
pub use layout::{Layout, MipLevel, record};
pub use sampler::{Address, Border, Compare, Filter, Reduction, Sampler};
pub use texel::srgb_to_linear;
pub use view::{Swizzle, View};
