//! The library as an embedder meets it. CI also cross-builds this for AArch64 Linux.

#![cfg(all(feature = "std", feature = "spirv"))]
#![allow(unsafe_code, reason = "these tests call generated code")]

#[cfg(feature = "all-backends")]
mod api;
#[cfg(feature = "bindless")]
mod bindless;
mod builder;
mod debugging;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod float_environment;
#[cfg(all(feature = "images", feature = "spirv"))]
mod images;
mod jit;
mod places;
mod running;
mod saved;
#[cfg(all(feature = "simulator", feature = "aarch64"))]
mod simulator;
mod support;
#[cfg(target_os = "linux")]
mod traps;
mod typed_builder;
#[cfg(feature = "wgsl")]
mod wgsl;
