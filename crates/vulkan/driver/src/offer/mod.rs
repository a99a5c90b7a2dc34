//! What the driver says that it can do.

mod extensions;
pub mod features;
pub mod formats;
pub mod limits;
pub mod properties;

pub use extensions::{DEVICE_EXTENSIONS, Extension, INSTANCE_EXTENSIONS};

pub const API_VERSION: u32 = ash::vk::API_VERSION_1_2;
