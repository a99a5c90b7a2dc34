//! Instances and their messengers.

use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::Arc;

use ash::vk;

use super::Allocator;
use super::handle::{Dispatchable, Handle};
use super::pointers::{array, chain, enumerate};
use crate::device::PhysicalDevice;
use crate::error::{Result, contain};
use crate::messages::{Messages, Messenger};
use crate::offer::{API_VERSION, Extension, INSTANCE_EXTENSIONS};

pub unsafe extern "system" fn version(out: *mut u32) -> vk::Result {
    out.write(API_VERSION);
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn extensions(
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    list_extensions(INSTANCE_EXTENSIONS, layer, count, out)
}

pub unsafe fn list_extensions(
    offered: &[Extension],
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    if !layer.is_null() {
        return vk::Result::ERROR_LAYER_NOT_PRESENT;
    }
    enumerate(offered, count, out, |out, extension| out.write(extension.properties()))
}

pub unsafe fn find_extensions(
    offered: &'static [Extension],
    names: &[*const c_char],
) -> Result<Vec<&'static Extension>> {
    names.iter().map(|&name| Extension::find(offered, CStr::from_ptr(name))).collect()
}

pub unsafe extern "system" fn create(
    info: *const vk::InstanceCreateInfo,
    _: Allocator,
    out: *mut vk::Instance,
) -> vk::Result {
    let (info, messages) = (&*info, Arc::<Messages>::default());
    // These last only for this call.
    let messengers: Vec<_> = chain(info.p_next).filter_map(|link| link.get()).map(|info| messenger(info)).collect();
    messengers.iter().for_each(|messenger| messages.add(messenger));
    messages.conclude(contain(|| {
        find_extensions(INSTANCE_EXTENSIONS, array(info.pp_enabled_extension_names, info.enabled_extension_count))?;
        out.write(Handle::publish(Dispatchable::with_child(PhysicalDevice::new(messages.clone())?)));
        Ok(())
    }))
}

pub unsafe extern "system" fn destroy(instance: vk::Instance, _: Allocator) {
    instance.release();
}

pub unsafe extern "system" fn physical_devices(
    instance: vk::Instance,
    count: *mut u32,
    out: *mut vk::PhysicalDevice,
) -> vk::Result {
    enumerate([instance.get().child()], count, out, |out, device| out.write(device))
}

pub unsafe extern "system" fn groups(
    instance: vk::Instance,
    count: *mut u32,
    out: *mut vk::PhysicalDeviceGroupProperties,
) -> vk::Result {
    enumerate([instance.get().child()], count, out, |out, device| {
        ((*out).physical_device_count, (*out).physical_devices[0], (*out).subset_allocation) = (1, device, vk::FALSE);
    })
}

unsafe fn messenger(info: &vk::DebugUtilsMessengerCreateInfoEXT) -> Arc<Messenger> {
    const GENERAL: vk::DebugUtilsMessageTypeFlagsEXT = vk::DebugUtilsMessageTypeFlagsEXT::GENERAL;
    let severities = if info.message_type.contains(GENERAL) { info.message_severity } else { Default::default() };
    let (function, user_data) = (info.pfn_user_callback, info.p_user_data.expose_provenance());
    let callback = move |severity, text: &CStr| {
        let data = vk::DebugUtilsMessengerCallbackDataEXT::default().message_id_name(c"lanelift").message(text);
        if let Some(function) = function {
            function(severity, GENERAL, &data, ptr::with_exposed_provenance_mut(user_data));
        }
    };
    Arc::new(Messenger { severities, callback: Box::new(callback) })
}

pub unsafe extern "system" fn create_messenger(
    instance: vk::Instance,
    info: *const vk::DebugUtilsMessengerCreateInfoEXT,
    _: Allocator,
    out: *mut vk::DebugUtilsMessengerEXT,
) -> vk::Result {
    let messenger = messenger(&*info);
    instance.get().messages.add(&messenger);
    out.write(Handle::publish(messenger));
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn destroy_messenger(_: vk::Instance, messenger: vk::DebugUtilsMessengerEXT, _: Allocator) {
    messenger.release();
}
