//! The driver as a program meets it: through the Khronos loader and its validation layer. What Vulkan defines is
//! tried on lavapipe too, and must give the same results there.

#![cfg(target_os = "linux")]
#![allow(
    unsafe_code,
    clippy::undocumented_unsafe_blocks,
    reason = "every Vulkan call is unsafe; the layer checks them"
)]

mod bad_input;
mod bindless;
mod caches;
mod descriptors;
mod device;
mod dispatch;
mod entry_points;
mod graphics;
mod images;
mod queries;
mod settings;
mod shaders;
mod support;
mod synchronisation;
mod transfer;
