//! Refusals, and misuse that must not crash.

use ash::{Device, vk};

use crate::support::*;

const UNKNOWN: vk::Result = vk::Result::ERROR_UNKNOWN;
const MULTISAMPLED: &str =
    "layout(binding = 0, r32f) uniform image2DMS picture; void main() { imageStore(picture, ivec2(0), 0, vec4(1)); }";

#[test]
fn a_refused_shader_fails_its_pipeline_with_the_compilers_message() {
    on_ours(Checks::None, |gpu| {
        let set = gpu.set_layout(Default::default(), &[binding(0, vk::DescriptorType::STORAGE_IMAGE)]);
        assert_eq!(gpu.try_pipeline(&spirv(MULTISAMPLED), gpu.layout(&[set]), &Choices::default()), Err(UNKNOWN));
        gpu.session.expect_message("unsupported: multisampled images");
        assert_eq!(gpu.scale(gpu.kernel(SCALE, 2)), [2, 4, 6, 8]);
    });
}

#[test]
fn without_a_messenger_the_message_goes_to_standard_error() {
    let body = || {
        let mut gpu = Gpu::open("Lanelift", Checks::None).unwrap();
        gpu.session.stop_listening();
        assert!(gpu.try_pipeline(&spirv(MULTISAMPLED), gpu.pushed_layout(1), &Choices::default()).is_err());
    };
    with_variables(&[], body, |said| {
        assert!(said.contains("lanelift: error: ") && said.contains("unsupported: multisampled images"), "{said}")
    });
}

#[test]
fn a_pipeline_that_makes_no_sense_is_refused_by_cause() {
    on_ours(Checks::None, |gpu| {
        let (code, plain) = (spirv(SCALE), Choices::default);
        let entries = [vk::SpecializationMapEntry::default().offset(2).size(4)];
        let constants = vk::SpecializationInfo::default().data(&[0; 4]).map_entries(&entries);
        let far = spirv(&SCALE.replace("uint addend", "layout(offset = 256) uint addend"));
        let cases = [
            (&code[..code.len() / 2], 2, plain(), "cannot make a pipeline"),
            (&[][..], 2, plain(), "cannot make a pipeline"),
            (&code, 1, plain(), "buffer 0:1"),
            (&far, 2, plain(), "`addend`"),
            (&code, 2, Choices { entry_point: Some(c"other"), ..plain() }, "`other`"),
            (&code, 2, Choices { subgroup_size: Some(3), ..plain() }, "subgroup"),
            (&code, 2, Choices { constants, ..plain() }, "constant 0"),
        ];
        for (code, buffers, choices, cause) in cases {
            assert_eq!(gpu.try_pipeline(code, gpu.pushed_layout(buffers), &choices), Err(UNKNOWN));
            gpu.session.expect_message(cause);
        }
    });
}

#[test]
fn exhausted_memory_is_an_error() {
    on_ours(Checks::None, |gpu| unsafe {
        let heap = gpu.session.instance.get_physical_device_memory_properties(gpu.physical).memory_heaps[0].size;
        let allocate = |bytes| gpu.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(bytes), None);
        let exhausted = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        assert_eq!([heap + 1, 1 << 62, u64::MAX].map(allocate), [Err(exhausted); 3]);
        assert_eq!(gpu.create_buffer(&vk::BufferCreateInfo::default().size(u64::MAX), None), Err(exhausted));
        // Pages that are never touched cost nothing, but still count.
        let mut taken: Vec<_> = (0..100).map_while(|_| allocate(heap / 64).ok()).collect();
        assert!(taken.len() <= 64 && allocate(heap / 64) == Err(exhausted));
        gpu.free_memory(taken.pop().unwrap(), None);
        taken.push(allocate(heap / 64).unwrap());
        taken.into_iter().for_each(|memory| gpu.free_memory(memory, None));

        let bindings = [binding(0, STORAGE).descriptor_count(u32::MAX)];
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        assert_eq!(gpu.create_descriptor_set_layout(&info, None), Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
        gpu.session.expect_message("descriptors");
    });
}

#[test]
fn unknown_structures_are_skipped_and_left_alone() {
    #[repr(C)]
    struct Unknown(vk::BaseOutStructure<'static>, [u32; 4]);
    fn before<T>(next: *mut T) -> Unknown {
        let s_type = vk::StructureType::from_raw(1_999_999_000);
        Unknown(vk::BaseOutStructure { s_type, p_next: next.cast(), ..Default::default() }, [7; 4])
    }
    on_ours(Checks::None, |gpu| unsafe {
        let mut timeline = vk::PhysicalDeviceTimelineSemaphoreFeatures::default();
        let mut unknown = before(&raw mut timeline);
        let mut features = vk::PhysicalDeviceFeatures2 { p_next: (&raw mut unknown).cast(), ..Default::default() };
        gpu.session.instance.get_physical_device_features2(gpu.physical, &mut features);
        assert_eq!((timeline.timeline_semaphore, unknown.1), (vk::TRUE, [7; 4]));
        let info = vk::DeviceCreateInfo { p_next: (&raw mut unknown).cast(), ..Default::default() };
        gpu.session.instance.create_device(gpu.physical, &info, None).unwrap().destroy_device(None);

        let mut ty =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE).initial_value(5);
        let unknown = before(&raw mut ty);
        let info = vk::SemaphoreCreateInfo { p_next: (&raw const unknown).cast(), ..Default::default() };
        let semaphore = gpu.own(gpu.create_semaphore(&info, None), Device::destroy_semaphore);
        assert_eq!(gpu.get_semaphore_counter_value(semaphore), Ok(5));
    });
}

#[test]
fn a_feature_that_is_not_offered_cannot_be_enabled() {
    on_ours(Checks::None, |gpu| {
        let core = vk::PhysicalDeviceFeatures::default().inherited_queries(true);
        let mut v1_2 = vk::PhysicalDeviceVulkan12Features::default().draw_indirect_count(true);
        let info = vk::DeviceCreateInfo::default();
        for (info, name) in
            [(info.enabled_features(&core), "Features2"), (info.push_next(&mut v1_2), "Vulkan12Features")]
        {
            let made = unsafe { gpu.session.instance.create_device(gpu.physical, &info, None) };
            assert_eq!(made.err(), Some(vk::Result::ERROR_FEATURE_NOT_PRESENT));
            gpu.session.expect_message(name);
        }
    });
}

#[test]
fn misuse_of_a_command_buffer_is_reported_at_its_end() {
    on_ours(Checks::None, |gpu| unsafe {
        let (kernel, x) = (gpu.kernel(SCALE, 2), gpu.words(&[1; 4]));
        let cases: [(&str, &dyn Fn(vk::CommandBuffer)); _] = [
            ("no pipeline", &|_| {}),
            ("buffer 0:0", &|commands| gpu.cmd_bind_pipeline(commands, COMPUTE, kernel.pipeline)),
            ("256 bytes", &|commands| gpu.push(commands, kernel.layout, 256, 0)),
            ("3 descriptors", &|commands| gpu.bind(commands, kernel, &[x.whole(); 3])),
            ("DISPATCH_BASE", &|commands| gpu.bind(commands, kernel, &[x.whole(); 2])),
            // This is a panic within the driver.
            ("a handle is null", &|commands| gpu.cmd_fill_buffer(commands, vk::Buffer::null(), 0, 4, 0)),
        ];
        for (cause, prepare) in cases {
            let recorded = gpu.try_record(|commands| {
                prepare(commands);
                gpu.cmd_dispatch_base(commands, 1, 0, 0, 1, 1, 1);
            });
            assert_eq!(recorded, Err(UNKNOWN));
            gpu.session.expect_message(cause);
        }
        gpu.run(|commands| gpu.cmd_fill_buffer(commands, x.buffer, 12, 1 << 40, 2));
        assert_eq!(x.read(), [1, 1, 1, 2]);
    });
}

#[test]
fn a_dispatch_that_cannot_run_loses_the_device_and_says_why() {
    on_ours(Checks::None, |gpu| unsafe {
        let (kernel, x) = (gpu.kernel(SCALE, 2), gpu.words(&[1; 4]));
        let fence = gpu.submit(gpu.record(|commands| {
            gpu.bind(commands, kernel, &[x.whole(); 2]);
            gpu.cmd_dispatch(commands, 65535, 65535, 2);
        }));
        assert_eq!(gpu.wait_for_fences(&[fence], true, PATIENCE), Err(vk::Result::ERROR_DEVICE_LOST));
        gpu.session.expect_message("2^32 workgroups");
        assert_eq!(gpu.device_wait_idle(), Err(vk::Result::ERROR_DEVICE_LOST));
    });
}
