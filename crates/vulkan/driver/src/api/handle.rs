//! A handle is the address of an object in an [`Arc`].

use std::ops::Deref;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use ash::vk;

use super::command_buffers::CommandBuffer;
use crate::cache::Cache;
use crate::descriptors::{PipelineLayout, Set, SetLayout, Template};
use crate::device::{Device, PhysicalDevice};
use crate::image::Image;
use crate::memory::{Buffer, Memory};
use crate::messages::Messenger;
use crate::pipeline::ShaderModule;
use crate::pool::Pool;
use crate::query::QueryPool;
use crate::render_pass::{Framebuffer, RenderPass};
use crate::signal::{Semaphore, Signal};
use crate::variants::Variants;
use crate::view::View;

/// The unsafe methods need a handle that is alive, and for no longer than it stays so.
pub trait Handle: vk::Handle + Copy {
    type Object: Send + Sync + 'static;

    /// A handle that owns `object` until [`Handle::release`].
    fn publish(object: impl Into<Arc<Self::Object>>) -> Self {
        Self::from_raw(Arc::into_raw(object.into()).expose_provenance() as u64)
    }

    /// A handle to an object that something else owns.
    fn lend(object: &Arc<Self::Object>) -> Self {
        Self::from_raw(Arc::as_ptr(object).expose_provenance() as u64)
    }

    fn pointer(self) -> *const Self::Object {
        ptr::with_exposed_provenance(self.as_raw() as usize)
    }

    unsafe fn get<'a>(self) -> &'a Self::Object {
        self.get_unless_null().expect("a handle is null")
    }

    unsafe fn get_unless_null<'a>(self) -> Option<&'a Self::Object> {
        self.pointer().as_ref()
    }

    /// The object, for something that may outlive the handle.
    unsafe fn share(self) -> Arc<Self::Object> {
        self.share_unless_null().expect("a handle is null")
    }

    unsafe fn share_unless_null(self) -> Option<Arc<Self::Object>> {
        (!self.is_null()).then(|| {
            Arc::increment_strong_count(self.pointer());
            Arc::from_raw(self.pointer())
        })
    }

    unsafe fn release(self) {
        if !self.is_null() {
            Arc::decrement_strong_count(self.pointer());
        }
    }
}

/// An object that can be a call's first argument.
#[repr(C)]
pub struct Dispatchable<T> {
    /// The loader checks for its magic number here, and then writes the address of its table over it.
    loader: AtomicUsize,
    pub object: Arc<T>,
    /// An instance's physical device, or a device's queue. It is the same object under another handle.
    child: Option<Arc<Dispatchable<T>>>,
}

impl<T> Dispatchable<T> {
    pub fn new(object: Arc<T>) -> Dispatchable<T> {
        const LOADER_MAGIC: usize = 0x01cd_c0de;
        Dispatchable { loader: LOADER_MAGIC.into(), object, child: None }
    }

    pub fn with_child(object: T) -> Dispatchable<T> {
        let object = Arc::new(object);
        Dispatchable { child: Some(Dispatchable::new(object.clone()).into()), ..Dispatchable::new(object) }
    }

    pub fn child<H: Handle<Object = Self>>(&self) -> H {
        self.child.as_ref().map_or(H::from_raw(0), H::lend)
    }
}

impl<T> Deref for Dispatchable<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}

macro_rules! handles {
    ($($handle:ident => $object:ty,)*) => {
        $(impl Handle for vk::$handle {
            type Object = $object;
        })*
    };
}

handles! {
    Instance => Dispatchable<PhysicalDevice>,
    PhysicalDevice => Dispatchable<PhysicalDevice>,
    Device => Dispatchable<Device>,
    Queue => Dispatchable<Device>,
    CommandBuffer => Dispatchable<CommandBuffer>,
    CommandPool => Pool<Dispatchable<CommandBuffer>>,
    DebugUtilsMessengerEXT => Messenger,
    DeviceMemory => Memory,
    Buffer => Buffer,
    Image => Image,
    DescriptorSetLayout => SetLayout,
    DescriptorPool => Pool<Set>,
    DescriptorSet => Set,
    DescriptorUpdateTemplate => Template,
    ShaderModule => ShaderModule,
    PipelineLayout => PipelineLayout,
    PipelineCache => Cache,
    Pipeline => Variants,
    Fence => Signal,
    Event => Signal,
    Semaphore => Semaphore,
    QueryPool => QueryPool,
    BufferView => View,
    ImageView => View,
    Sampler => lanelift::image::Sampler,
    SamplerYcbcrConversion => (),
    RenderPass => RenderPass,
    Framebuffer => Framebuffer,
}
