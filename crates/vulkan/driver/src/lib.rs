//! A Vulkan compute driver for the Khronos loader. `docs/vulkan.md` says what it offers.
//!
//! [`api`] is the boundary: it turns handles and pointers into references, and errors and panics into result codes.
//! Behind it, a [`recorder`] turns calls into [`command`]s, which the thread of the [`queue`] runs in order. That
//! order is why barriers have nothing to do.

#![cfg(target_pointer_width = "64")]

mod api;
mod blit;
mod cache;
mod command;
mod compilers;
mod descriptors;
mod device;
mod dump;
mod error;
mod image;
mod memory;
mod messages;
mod offer;
mod pipeline;
mod pool;
mod query;
mod queue;
mod ranges;
mod recipe;
mod recorder;
mod render_pass;
mod resources;
mod sampler;
mod settings;
mod signal;
mod texels;
mod variants;
mod versions;
mod view;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic has been reported by the time that another call takes the lock, so it need not fail too.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
