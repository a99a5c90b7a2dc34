//! What the device says about itself.

use ash::{ext, vk};

use crate::support::*;

#[test]
fn it_is_honest() {
    on_ours(Checks::Validated, |gpu| unsafe {
        let instance = &gpu.session.instance;
        let (mut driver, mut v1_2) =
            (vk::PhysicalDeviceDriverProperties::default(), vk::PhysicalDeviceVulkan12Properties::default());
        (driver.conformance_version.major, v1_2.conformance_version.major) = (9, 9);
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver).push_next(&mut v1_2);
        instance.get_physical_device_properties2(gpu.physical, &mut all);
        assert_eq!(
            (all.properties.device_type, all.properties.api_version),
            (vk::PhysicalDeviceType::CPU, vk::API_VERSION_1_2)
        );
        assert_eq!((driver.conformance_version.major, v1_2.conformance_version.major), (0, 0));
        assert_eq!(driver.driver_name_as_c_str(), Ok(c"lanelift"));
        let families = instance.get_physical_device_queue_family_properties(gpu.physical);
        assert_eq!((families.len(), families[0].queue_flags), (1, vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER));
        let features = instance.get_physical_device_features(gpu.physical);
        assert_eq!([features.robust_buffer_access, features.geometry_shader, features.inherited_queries], [1, 0, 0]);
    });
}

#[test]
fn both_forms_of_each_question_agree() {
    on_both(|gpu| unsafe {
        let (entry, instance, physical) = (gpu.session.entry, &gpu.session.instance, gpu.physical);
        assert!(entry.try_enumerate_instance_version().unwrap() >= Some(vk::API_VERSION_1_2));
        let extensions = entry.enumerate_instance_extension_properties(None).unwrap();
        assert!(extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(ext::debug_utils::NAME)));
        let mut groups = vec![Default::default(); instance.enumerate_physical_device_groups_len().unwrap()];
        instance.enumerate_physical_device_groups(&mut groups).unwrap();
        assert!(groups.iter().any(|group| group.physical_devices_as_slice() == [physical]));

        let (mut features, mut memory, mut families) = Default::default();
        instance.get_physical_device_features2(physical, &mut features);
        instance.get_physical_device_memory_properties2(physical, &mut memory);
        instance.get_physical_device_queue_family_properties2_len(physical);
        instance.get_physical_device_queue_family_properties2(physical, std::slice::from_mut(&mut families));
        let first = (
            instance.get_physical_device_features(physical),
            instance.get_physical_device_memory_properties(physical),
            instance.get_physical_device_queue_family_properties(physical)[0],
        );
        assert_eq!(
            format!("{first:?}"),
            format!("{:?}", (features.features, memory.memory_properties, families.queue_family_properties))
        );
    });
}

#[test]
fn nothing_is_shared_with_other_processes() {
    on_ours(Checks::Validated, |gpu| unsafe {
        let (instance, physical) = (&gpu.session.instance, gpu.physical);
        let mut buffer = vk::ExternalBufferProperties::default();
        buffer.external_memory_properties.external_memory_features = vk::ExternalMemoryFeatureFlags::EXPORTABLE;
        let mut fence =
            vk::ExternalFenceProperties::default().external_fence_features(vk::ExternalFenceFeatureFlags::EXPORTABLE);
        let mut semaphore = vk::ExternalSemaphoreProperties::default()
            .external_semaphore_features(vk::ExternalSemaphoreFeatureFlags::EXPORTABLE);
        let info = vk::PhysicalDeviceExternalBufferInfo::default().usage(vk::BufferUsageFlags::TRANSFER_SRC);
        instance.get_physical_device_external_buffer_properties(
            physical,
            &info.handle_type(vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD),
            &mut buffer,
        );
        let info =
            vk::PhysicalDeviceExternalFenceInfo::default().handle_type(vk::ExternalFenceHandleTypeFlags::OPAQUE_FD);
        instance.get_physical_device_external_fence_properties(physical, &info, &mut fence);
        let info = vk::PhysicalDeviceExternalSemaphoreInfo::default()
            .handle_type(vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD);
        instance.get_physical_device_external_semaphore_properties(physical, &info, &mut semaphore);
        assert!(buffer.external_memory_properties.external_memory_features.is_empty());
        assert!(fence.external_fence_features.is_empty() && semaphore.external_semaphore_features.is_empty());
    });
}

#[test]
fn names_and_labels_change_nothing() {
    on_both(|gpu| unsafe {
        let (utilities, words, queue) =
            (gpu.extension(ext::debug_utils::Device::new), gpu.words(&[0]), *gpu.queue.lock().unwrap());
        let label = vk::DebugUtilsLabelEXT::default().label_name(c"label");
        utilities
            .set_debug_utils_object_name(
                &vk::DebugUtilsObjectNameInfoEXT::default().object_handle(words.buffer).object_name(c"name"),
            )
            .unwrap();
        utilities
            .set_debug_utils_object_tag(
                &vk::DebugUtilsObjectTagInfoEXT::default().object_handle(words.buffer).tag(&[1]),
            )
            .unwrap();
        utilities.queue_begin_debug_utils_label(queue, &label);
        utilities.queue_insert_debug_utils_label(queue, &label);
        gpu.run(|commands| {
            utilities.cmd_begin_debug_utils_label(commands, &label);
            utilities.cmd_insert_debug_utils_label(commands, &label);
            gpu.cmd_fill_buffer(commands, words.buffer, 0, 4, 1);
            utilities.cmd_end_debug_utils_label(commands);
        });
        utilities.queue_end_debug_utils_label(queue);
        assert_eq!(words.read(), [1]);

        let message =
            vk::DebugUtilsMessengerCallbackDataEXT::default().message_id_name(c"lanelift").message(c"an echo");
        let (severity, ty) = (vk::DebugUtilsMessageSeverityFlagsEXT::ERROR, vk::DebugUtilsMessageTypeFlagsEXT::GENERAL);
        ext::debug_utils::Instance::new(gpu.session.entry, &gpu.session.instance)
            .submit_debug_utils_message(severity, ty, &message);
        gpu.session.expect_message("an echo");
    });
}
