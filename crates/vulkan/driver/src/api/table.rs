//! Every entry point by name, and the functions that the loader finds them with.

use std::ffi::{CStr, c_char};
use std::mem;

use ash::vk::{self, PFN_vkVoidFunction};

use super::handle::Handle;
use super::synchronisation as sync;
use super::{
    command_buffers, commands, create_inert, descriptors, destroy, device, graphics, image_commands, images, instance,
    memory, physical_device, pipelines, queries,
};
use crate::offer::{DEVICE_EXTENSIONS, Extension};

/// Gives the function whose type has the name `PFN_` and then `$wanted`.
///
/// One after `=>` must have that type. One after `~` looks only at the first arguments, if any, and the C convention of
/// every 64-bit host has the caller clean up the rest.
macro_rules! look_up {
    ($wanted:expr; $($ty:ident => $function:expr,)* $(~ $($loose:ident)|+ => $shared:expr,)*) => {
        match $wanted {
            $(name if name == &stringify!($ty)[4..] => Some(erase({ let typed: vk::$ty = $function; typed as *const () })),)*
            $($(name if name == &stringify!($loose)[4..] => {
                let _: Option<vk::$loose>;
                Some(erase($shared as *const ()))
            })+)*
            _ => None,
        }
    };
}

fn erase(function: *const ()) -> unsafe extern "system" fn() {
    // SAFETY: it is a function's address, and the program casts it to the function's type before calling it.
    unsafe { mem::transmute(function) }
}

extern "system" fn ignore() {}

extern "system" fn succeed() -> vk::Result {
    vk::Result::SUCCESS
}

fn of_instance(name: &str) -> PFN_vkVoidFunction {
    look_up! { name;
        PFN_vkGetInstanceProcAddr => vk_icdGetInstanceProcAddr,
        PFN_vkEnumerateInstanceVersion => instance::version,
        PFN_vkEnumerateInstanceExtensionProperties => instance::extensions,
        PFN_vkCreateInstance => instance::create,
        PFN_vkDestroyInstance => instance::destroy,
        PFN_vkEnumeratePhysicalDevices => instance::physical_devices,
        PFN_vkEnumeratePhysicalDeviceGroups => instance::groups,
        PFN_vkCreateDebugUtilsMessengerEXT => instance::create_messenger,
        PFN_vkDestroyDebugUtilsMessengerEXT => instance::destroy_messenger,
        // The loader calls the program's messengers itself.
        ~ PFN_vkSubmitDebugUtilsMessageEXT => ignore,
    }
}

fn of_physical_device(name: &str) -> PFN_vkVoidFunction {
    look_up! { name;
        PFN_vkCreateDevice => device::create,
        PFN_vkEnumerateDeviceExtensionProperties => physical_device::extensions,
        PFN_vkGetPhysicalDeviceFeatures => physical_device::features,
        PFN_vkGetPhysicalDeviceFeatures2 => physical_device::features2,
        PFN_vkGetPhysicalDeviceProperties => physical_device::properties,
        PFN_vkGetPhysicalDeviceProperties2 => physical_device::properties2,
        PFN_vkGetPhysicalDeviceQueueFamilyProperties => physical_device::queue_families,
        PFN_vkGetPhysicalDeviceQueueFamilyProperties2 => physical_device::queue_families2,
        PFN_vkGetPhysicalDeviceMemoryProperties => physical_device::memory,
        PFN_vkGetPhysicalDeviceMemoryProperties2 => physical_device::memory2,
        PFN_vkGetPhysicalDeviceFormatProperties => images::format,
        PFN_vkGetPhysicalDeviceFormatProperties2 => images::format2,
        PFN_vkGetPhysicalDeviceImageFormatProperties => images::image_format,
        PFN_vkGetPhysicalDeviceImageFormatProperties2 => images::image_format2,
        PFN_vkGetPhysicalDeviceSparseImageFormatProperties => images::sparse_format,
        ~ PFN_vkGetPhysicalDeviceSparseImageFormatProperties2 => images::nothing_sparse,
        ~ PFN_vkGetPhysicalDeviceExternalBufferProperties | PFN_vkGetPhysicalDeviceExternalFenceProperties
            | PFN_vkGetPhysicalDeviceExternalSemaphoreProperties => physical_device::external,
    }
}

/// Those of Vulkan 1.2, and of the instance's extensions.
fn of_device(name: &str) -> PFN_vkVoidFunction {
    look_up! { name;
        PFN_vkGetDeviceProcAddr => device_function,
        PFN_vkDestroyDevice => device::destroy,
        PFN_vkGetDeviceQueue => device::queue,
        PFN_vkGetDeviceQueue2 => device::queue2,
        PFN_vkDeviceWaitIdle => device::wait_idle,
        PFN_vkQueueWaitIdle => device::wait_idle,
        PFN_vkQueueSubmit => device::submit,
        PFN_vkQueueBindSparse => device::bind_sparse,

        PFN_vkAllocateMemory => memory::allocate,
        PFN_vkFreeMemory => destroy,
        PFN_vkMapMemory => memory::map,
        PFN_vkGetDeviceMemoryCommitment => memory::commitment,
        PFN_vkGetDeviceGroupPeerMemoryFeatures => memory::peer_features,
        PFN_vkCreateBuffer => memory::create_buffer,
        PFN_vkDestroyBuffer => destroy,
        PFN_vkGetBufferMemoryRequirements => memory::requirements,
        PFN_vkGetBufferMemoryRequirements2 => memory::requirements2,
        PFN_vkBindBufferMemory => memory::bind,
        PFN_vkBindBufferMemory2 => memory::bind2,
        PFN_vkGetBufferDeviceAddress => memory::address,

        PFN_vkCreateImage => images::create,
        PFN_vkDestroyImage => destroy,
        PFN_vkGetImageSubresourceLayout => images::layout,
        PFN_vkGetImageMemoryRequirements => images::requirements,
        PFN_vkGetImageMemoryRequirements2 => images::requirements2,
        PFN_vkBindImageMemory => images::bind,
        PFN_vkBindImageMemory2 => images::bind2,
        PFN_vkCreateImageView => images::create_view,
        PFN_vkCreateBufferView => images::create_buffer_view,
        PFN_vkCreateSampler => images::create_sampler,
        PFN_vkDestroyImageView => destroy,
        PFN_vkDestroyBufferView => destroy,
        PFN_vkDestroySampler => destroy,
        PFN_vkDestroySamplerYcbcrConversion => destroy,

        PFN_vkCreateDescriptorSetLayout => descriptors::create_set_layout,
        PFN_vkDestroyDescriptorSetLayout => destroy,
        PFN_vkGetDescriptorSetLayoutSupport => descriptors::set_layout_support,
        PFN_vkCreatePipelineLayout => descriptors::create_pipeline_layout,
        PFN_vkDestroyPipelineLayout => destroy,
        PFN_vkCreateDescriptorPool => descriptors::create_pool,
        PFN_vkResetDescriptorPool => descriptors::reset_pool,
        PFN_vkDestroyDescriptorPool => destroy,
        PFN_vkAllocateDescriptorSets => descriptors::allocate,
        PFN_vkFreeDescriptorSets => descriptors::free,
        PFN_vkUpdateDescriptorSets => descriptors::update,
        PFN_vkCreateDescriptorUpdateTemplate => descriptors::create_template,
        PFN_vkDestroyDescriptorUpdateTemplate => destroy,
        PFN_vkUpdateDescriptorSetWithTemplate => descriptors::update_by_template,

        PFN_vkCreateShaderModule => pipelines::create_module,
        PFN_vkDestroyShaderModule => destroy,
        PFN_vkCreateComputePipelines => pipelines::create_compute,
        PFN_vkDestroyPipeline => destroy,
        PFN_vkCreatePipelineCache => pipelines::create_cache,
        PFN_vkGetPipelineCacheData => pipelines::cache_data,
        PFN_vkMergePipelineCaches => pipelines::merge_caches,
        PFN_vkDestroyPipelineCache => destroy,

        PFN_vkCreateCommandPool => command_buffers::create_pool,
        PFN_vkResetCommandPool => command_buffers::reset_pool,
        PFN_vkDestroyCommandPool => destroy,
        PFN_vkAllocateCommandBuffers => command_buffers::allocate,
        PFN_vkFreeCommandBuffers => command_buffers::free,
        PFN_vkEndCommandBuffer => command_buffers::end,

        PFN_vkCmdBindPipeline => commands::bind_pipeline,
        PFN_vkCmdBindDescriptorSets => commands::bind_sets,
        PFN_vkCmdPushConstants => commands::push_constants,
        PFN_vkCmdDispatch => commands::dispatch,
        PFN_vkCmdDispatchBase => commands::dispatch_base,
        PFN_vkCmdDispatchIndirect => commands::dispatch_indirect,
        PFN_vkCmdCopyBuffer => commands::copy,
        PFN_vkCmdFillBuffer => commands::fill,
        PFN_vkCmdUpdateBuffer => commands::update,
        PFN_vkCmdCopyBufferToImage => image_commands::copy_to_image,
        PFN_vkCmdCopyImageToBuffer => image_commands::copy_to_buffer,
        PFN_vkCmdCopyImage => image_commands::copy,
        PFN_vkCmdBlitImage => image_commands::blit,
        PFN_vkCmdClearColorImage => image_commands::clear_color,
        PFN_vkCmdClearDepthStencilImage => image_commands::clear_depth_stencil,
        PFN_vkCmdExecuteCommands => commands::execute,

        PFN_vkCreateFence => sync::create_fence,
        PFN_vkResetFences => sync::reset_fences,
        PFN_vkGetFenceStatus => sync::fence_status,
        PFN_vkWaitForFences => sync::wait_for_fences,
        PFN_vkDestroyFence => destroy,
        PFN_vkCreateSemaphore => sync::create_semaphore,
        PFN_vkGetSemaphoreCounterValue => sync::counter,
        PFN_vkWaitSemaphores => sync::wait_for_semaphores,
        PFN_vkSignalSemaphore => sync::signal,
        PFN_vkDestroySemaphore => destroy,
        PFN_vkCreateEvent => sync::create_event,
        PFN_vkGetEventStatus => sync::event_status,
        PFN_vkSetEvent => sync::set_event::<1>,
        PFN_vkResetEvent => sync::set_event::<0>,
        PFN_vkCmdWaitEvents => sync::record_wait,
        PFN_vkDestroyEvent => destroy,

        PFN_vkCreateQueryPool => queries::create_pool,
        PFN_vkResetQueryPool => queries::reset,
        PFN_vkGetQueryPoolResults => queries::results,
        PFN_vkCmdResetQueryPool => queries::record_reset,
        PFN_vkCmdWriteTimestamp => queries::record_timestamp,
        PFN_vkCmdEndQuery => queries::record_end,
        PFN_vkCmdCopyQueryPoolResults => queries::record_copy,
        PFN_vkDestroyQueryPool => destroy,

        PFN_vkCreateGraphicsPipelines => graphics::create_pipelines,
        PFN_vkGetRenderAreaGranularity => graphics::granularity,
        PFN_vkCreateRenderPass => graphics::create_render_pass,
        PFN_vkCreateRenderPass2 => graphics::create_render_pass2,
        PFN_vkCreateFramebuffer => graphics::create_framebuffer,
        PFN_vkDestroyRenderPass => destroy,
        PFN_vkDestroyFramebuffer => destroy,

        ~ PFN_vkBeginCommandBuffer | PFN_vkResetCommandBuffer => command_buffers::reset,
        ~ PFN_vkCmdSetEvent => sync::record_event::<1>,
        ~ PFN_vkCmdResetEvent => sync::record_event::<0>,

        // Memory is coherent and always mapped, and commands run in order on one device.
        ~ PFN_vkFlushMappedMemoryRanges | PFN_vkInvalidateMappedMemoryRanges => succeed,
        ~ PFN_vkUnmapMemory | PFN_vkCmdPipelineBarrier | PFN_vkCmdSetDeviceMask | PFN_vkTrimCommandPool => ignore,
        ~ PFN_vkSetDebugUtilsObjectNameEXT | PFN_vkSetDebugUtilsObjectTagEXT => succeed,
        ~ PFN_vkQueueBeginDebugUtilsLabelEXT | PFN_vkQueueInsertDebugUtilsLabelEXT | PFN_vkQueueEndDebugUtilsLabelEXT
            | PFN_vkCmdBeginDebugUtilsLabelEXT | PFN_vkCmdInsertDebugUtilsLabelEXT | PFN_vkCmdEndDebugUtilsLabelEXT
            => ignore,
        ~ PFN_vkGetBufferOpaqueCaptureAddress | PFN_vkGetDeviceMemoryOpaqueCaptureAddress => memory::no_address,

        ~ PFN_vkGetImageSparseMemoryRequirements | PFN_vkGetImageSparseMemoryRequirements2 => images::nothing_sparse,
        ~ PFN_vkCreateSamplerYcbcrConversion => create_inert::<vk::SamplerYcbcrConversion>,
        ~ PFN_vkCmdResolveImage => image_commands::refuse_resolving,

        ~ PFN_vkCmdBeginRenderPass | PFN_vkCmdBeginRenderPass2 => graphics::begin_render_pass,
        ~ PFN_vkCmdNextSubpass | PFN_vkCmdNextSubpass2 | PFN_vkCmdEndRenderPass | PFN_vkCmdEndRenderPass2 => ignore,
        ~ PFN_vkCmdSetViewport | PFN_vkCmdSetScissor | PFN_vkCmdSetLineWidth | PFN_vkCmdSetDepthBias
            | PFN_vkCmdSetBlendConstants | PFN_vkCmdSetDepthBounds | PFN_vkCmdSetStencilCompareMask
            | PFN_vkCmdSetStencilWriteMask | PFN_vkCmdSetStencilReference | PFN_vkCmdBindIndexBuffer
            | PFN_vkCmdBindVertexBuffers | PFN_vkCmdBeginQuery => ignore,
        ~ PFN_vkCmdClearAttachments | PFN_vkCmdDraw | PFN_vkCmdDrawIndexed | PFN_vkCmdDrawIndirect
            | PFN_vkCmdDrawIndexedIndirect | PFN_vkCmdDrawIndirectCount | PFN_vkCmdDrawIndexedIndirectCount
            => graphics::refuse_drawing,
    }
}

/// Those that only a device's extensions give. `ash` has some under the names that Vulkan 1.3 gives them.
fn of_extension(name: &str) -> PFN_vkVoidFunction {
    look_up! { name;
        PFN_vkCmdPushDescriptorSetKHR => commands::push_descriptors,
        PFN_vkCmdPushDescriptorSetWithTemplateKHR => commands::push_by_template,
        PFN_vkGetDeviceBufferMemoryRequirements => memory::requirements_ahead,
        PFN_vkGetDeviceImageMemoryRequirements => images::requirements_ahead,
        PFN_vkQueueSubmit2 => device::submit2,
        PFN_vkCmdWaitEvents2 => sync::record_wait2,
        PFN_vkCmdWriteTimestamp2 => queries::record_timestamp,
        ~ PFN_vkCmdSetEvent2 => sync::record_event::<1>,
        ~ PFN_vkCmdResetEvent2 => sync::record_event::<0>,
        ~ PFN_vkCmdPipelineBarrier2 => ignore,
        ~ PFN_vkGetDeviceImageSparseMemoryRequirements => images::nothing_sparse,
    }
}

/// The function of one of `extensions`. Most are those of Vulkan itself, with a suffix.
fn of_extensions<'a>(mut extensions: impl Iterator<Item = &'a Extension>, name: &str) -> PFN_vkVoidFunction {
    let plain = extensions.find_map(|extension| extension.function(name))?;
    of_extension(name).or_else(|| of_extension(plain)).or_else(|| of_device(plain))
}

unsafe fn text<'a>(name: *const c_char) -> &'a str {
    CStr::from_ptr(name).to_str().unwrap_or_default()
}

unsafe extern "system" fn device_function(device: vk::Device, name: *const c_char) -> PFN_vkVoidFunction {
    of_device(text(name)).or_else(|| of_extensions(device.get().extensions.iter().copied(), text(name)))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: *mut u32) -> vk::Result {
    // From version 5, the loader itself refuses a program that wants a later Vulkan than it has.
    const VERSION: u32 = 5;
    if *version < VERSION {
        return vk::Result::ERROR_INCOMPATIBLE_DRIVER;
    }
    version.write(VERSION);
    vk::Result::SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vk_icdGetInstanceProcAddr(instance: vk::Instance, name: *const c_char) -> PFN_vkVoidFunction {
    let unsuffixed = text(name).strip_suffix("KHR").unwrap_or(text(name));
    of_instance(unsuffixed)
        .or_else(|| vk_icdGetPhysicalDeviceProcAddr(instance, name))
        .or_else(|| of_device(text(name)))
        .or_else(|| of_extensions(DEVICE_EXTENSIONS.iter(), text(name)))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vk_icdGetPhysicalDeviceProcAddr(_: vk::Instance, name: *const c_char) -> PFN_vkVoidFunction {
    of_physical_device(text(name).strip_suffix("KHR").unwrap_or(text(name)))
}
