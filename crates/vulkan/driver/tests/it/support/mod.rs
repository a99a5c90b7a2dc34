//! A device, and short ways to make the usual objects on it.

#![allow(dead_code, reason = "the tests, the endurance test and the benchmark each use a part")]

mod loader;

use std::ffi::CStr;
use std::ops::Deref;
use std::sync::Mutex;
use std::{env, process, slice};

use ash::prelude::VkResult;
use ash::{Device, ext, khr, nv, vk};

pub use self::loader::{Checks, Session, loader};

pub const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
pub const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
/// A minute, in nanoseconds.
pub const PATIENCE: u64 = 60_000_000_000;

/// `y[i] += x[i] * FACTOR + addend`.
pub const SCALE: &str = "
    layout(local_size_x = 4) in;
    layout(constant_id = 0) const uint FACTOR = 2;
    layout(binding = 0) readonly buffer X { uint x[]; };
    layout(binding = 1) buffer Y { uint y[]; };
    layout(push_constant) uniform P { uint addend; };
    void main() { y[gl_GlobalInvocationID.x] += x[gl_GlobalInvocationID.x] * FACTOR + addend; }";

const EXTENSIONS: [&CStr; 11] = [
    ext::_4444_formats::NAME,
    ext::pipeline_creation_cache_control::NAME,
    ext::robustness2::NAME,
    ext::shader_atomic_float::NAME,
    ext::subgroup_size_control::NAME,
    khr::bind_memory2::NAME,
    khr::maintenance4::NAME,
    khr::push_descriptor::NAME,
    khr::shader_integer_dot_product::NAME,
    khr::synchronization2::NAME,
    khr::timeline_semaphore::NAME,
];

/// Older validation layers know only the first, and lavapipe has only the second.
const DERIVATIVES: [&CStr; 2] = [nv::compute_shader_derivatives::NAME, c"VK_KHR_compute_shader_derivatives"];

/// Runs a test on the driver, and then on lavapipe.
pub fn on_both(test: impl Fn(&Gpu)) {
    on_ours(Checks::Validated, &test);
    if let Some(lavapipe) = Gpu::open("llvmpipe", Checks::Validated) {
        eprintln!("on lavapipe");
        test(&lavapipe);
    }
}

pub fn on_ours(checks: Checks, test: impl FnOnce(&Gpu)) {
    Gpu::open("Lanelift", checks).as_ref().map(test);
}

/// Runs `body` in a new process with these variables, and gives what it wrote to standard error to `check`.
pub fn with_variables<Body: FnOnce()>(variables: &[(&str, &str)], body: Body, check: impl FnOnce(&str)) {
    const CHILD: &str = "VULKAN_TEST_CHILD";
    let case = format!("{variables:?}");
    match env::var(CHILD) {
        Ok(chosen) if chosen == case => {
            body();
            process::exit(0);
        }
        Ok(_) => {}
        Err(_) if loader().is_none() || lanelift_testkit::tool("glslangValidator").is_none() => {}
        Err(_) => {
            // The closure's type is named after the test that it is in.
            let test = std::any::type_name::<Body>().split_once("::").unwrap().1.trim_end_matches("::{{closure}}");
            let mut child = process::Command::new(env::current_exe().unwrap());
            child.args([test, "--exact", "--nocapture"]).env(CHILD, case).envs(variables.iter().copied());
            let output = lanelift_testkit::run(&mut child).unwrap_or_else(|error| panic!("{error}"));
            assert!(!String::from_utf8_lossy(&output.stdout).contains("test result"), "{test} did not run its body");
            check(&String::from_utf8_lossy(&output.stderr));
        }
    }
}

pub fn spirv(source: &str) -> Vec<u32> {
    let bytes = lanelift_testkit::glsl_for("vulkan1.2", &format!("#version 460\n{source}")).unwrap();
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn every_usage() -> vk::BufferUsageFlags {
    use vk::BufferUsageFlags as Usage;
    Usage::STORAGE_BUFFER
        | Usage::UNIFORM_BUFFER
        | Usage::INDIRECT_BUFFER
        | Usage::UNIFORM_TEXEL_BUFFER
        | Usage::STORAGE_TEXEL_BUFFER
        | Usage::SHADER_DEVICE_ADDRESS
        | Usage::TRANSFER_SRC
        | Usage::TRANSFER_DST
}

type Undo = Box<dyn FnOnce(&Device) + Send>;

/// A device with every feature that the tests use. It destroys what was made through it.
pub struct Gpu {
    device: Device,
    pub physical: vk::PhysicalDevice,
    pub queue: Mutex<vk::Queue>,
    undo: Mutex<Vec<Undo>>,
    pub session: Session,
}

impl Deref for Gpu {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.device
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // After a failure the queue may be waiting for the test.
        if !std::thread::panicking() {
            _ = unsafe { self.device_wait_idle() };
            self.clean_up();
            unsafe { self.destroy_device(None) };
        }
    }
}

/// A buffer of words in memory of its own, which stays mapped.
#[derive(Clone, Copy)]
pub struct Words {
    pub buffer: vk::Buffer,
    address: usize,
    count: usize,
}

impl Words {
    pub fn read(&self) -> Vec<u32> {
        unsafe { slice::from_raw_parts(self.address as *const u32, self.count) }.to_vec()
    }

    pub fn write(&self, words: &[u32]) {
        unsafe { slice::from_raw_parts_mut(self.address as *mut u32, self.count) }.copy_from_slice(words);
    }

    pub fn whole(&self) -> vk::DescriptorBufferInfo {
        self.part(0, vk::WHOLE_SIZE)
    }

    pub fn part(&self, offset: u64, range: u64) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.buffer, offset, range }
    }
}

/// A pipeline whose only set has storage buffers from binding 0, and is pushed.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub pipeline: vk::Pipeline,
    pub layout: vk::PipelineLayout,
}

/// How a pipeline differs from the plainest.
#[derive(Default)]
pub struct Choices<'a> {
    pub flags: vk::PipelineCreateFlags,
    pub cache: vk::PipelineCache,
    pub constants: vk::SpecializationInfo<'a>,
    pub subgroup_size: Option<u32>,
    pub entry_point: Option<&'a CStr>,
}

pub fn binding(number: u32, ty: vk::DescriptorType) -> vk::DescriptorSetLayoutBinding<'static> {
    let binding = vk::DescriptorSetLayoutBinding::default().binding(number).descriptor_type(ty).descriptor_count(1);
    binding.stage_flags(vk::ShaderStageFlags::COMPUTE)
}

pub fn write(
    set: vk::DescriptorSet,
    binding: u32,
    ty: vk::DescriptorType,
    buffers: &[vk::DescriptorBufferInfo],
) -> vk::WriteDescriptorSet<'_> {
    vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).descriptor_type(ty).buffer_info(buffers)
}

impl Gpu {
    /// The device whose name starts so, or `None` if the test is skipped.
    pub fn open(name: &str, checks: Checks) -> Option<Gpu> {
        lanelift_testkit::tool("glslangValidator")?;
        let session = Session::new(loader()?, checks).unwrap();
        let Some(physical) = session.find(name) else {
            assert_ne!(name, "Lanelift", "the loader does not list the driver");
            lanelift_testkit::skip("lavapipe is missing; install mesa-vulkan-drivers");
            return None;
        };
        let mut v1_1 = vk::PhysicalDeviceVulkan11Features::default();
        let mut v1_2 = vk::PhysicalDeviceVulkan12Features::default();
        let mut cache = vk::PhysicalDevicePipelineCreationCacheControlFeatures::default();
        let mut robustness = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
        let mut atomics = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default();
        let mut subgroups = vk::PhysicalDeviceSubgroupSizeControlFeatures::default();
        let mut maintenance = vk::PhysicalDeviceMaintenance4Features::default();
        let mut dot = vk::PhysicalDeviceShaderIntegerDotProductFeatures::default();
        let mut synchronisation = vk::PhysicalDeviceSynchronization2Features::default();
        let mut small_formats = vk::PhysicalDevice4444FormatsFeaturesEXT::default();
        let mut derivatives = vk::PhysicalDeviceComputeShaderDerivativesFeaturesNV::default();
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut small_formats)
            .push_next(&mut derivatives)
            .push_next(&mut v1_1)
            .push_next(&mut v1_2)
            .push_next(&mut cache)
            .push_next(&mut robustness)
            .push_next(&mut atomics)
            .push_next(&mut subgroups)
            .push_next(&mut maintenance)
            .push_next(&mut dot)
            .push_next(&mut synchronisation);
        unsafe { session.instance.get_physical_device_features2(physical, &mut features) };
        let offered = unsafe { session.instance.enumerate_device_extension_properties(physical) }.unwrap();
        let is_offered = |name: &&CStr| offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
        let push_bytes =
            unsafe { session.instance.get_physical_device_properties(physical) }.limits.max_push_constants_size;
        if name != "Lanelift" && (push_bytes < 256 || !EXTENSIONS.iter().all(is_offered)) {
            lanelift_testkit::skip("lavapipe is too old; install a later Mesa");
            return None;
        }
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions: Vec<_> =
            EXTENSIONS.into_iter().chain(DERIVATIVES.into_iter().find(is_offered)).map(CStr::as_ptr).collect();
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        let device = unsafe { session.instance.create_device(physical, &info.push_next(&mut features), None) }.unwrap();
        let queue = unsafe { device.get_device_queue(0, 0) }.into();
        Some(Gpu { device, physical, queue, undo: Mutex::default(), session })
    }

    /// The functions of an extension.
    pub fn extension<T>(&self, load: fn(&ash::Instance, &Device) -> T) -> T {
        load(&self.session.instance, self)
    }

    /// Unwraps a new object, and remembers to destroy it.
    #[track_caller]
    pub fn own<T: Copy + Send + 'static>(
        &self,
        made: VkResult<T>,
        destroy: unsafe fn(&Device, T, Option<&vk::AllocationCallbacks>),
    ) -> T {
        let object = made.unwrap();
        self.undo.lock().unwrap().push(Box::new(move |device| unsafe { destroy(device, object, None) }));
        object
    }

    /// Destroys all that was made so far.
    pub fn clean_up(&self) {
        self.undo.lock().unwrap().drain(..).rev().for_each(|undo| undo(self));
    }

    /// Memory of the first type, which both drivers let the program map.
    pub fn memory(&self, bytes: u64) -> vk::DeviceMemory {
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(bytes).push_next(&mut flags);
        self.own(unsafe { self.allocate_memory(&info, None) }, Device::free_memory)
    }

    pub fn bare_buffer(&self, bytes: u64) -> vk::Buffer {
        self.bare_buffer_for(every_usage(), bytes)
    }

    fn bare_buffer_for(&self, usage: vk::BufferUsageFlags, bytes: u64) -> vk::Buffer {
        let info = vk::BufferCreateInfo::default().size(bytes).usage(usage);
        self.own(unsafe { self.create_buffer(&info, None) }, Device::destroy_buffer)
    }

    pub fn words(&self, content: &[u32]) -> Words {
        self.words_for(every_usage(), content)
    }

    pub fn words_for(&self, usage: vk::BufferUsageFlags, content: &[u32]) -> Words {
        let buffer = self.bare_buffer_for(usage, size_of_val(content) as u64);
        let memory = self.memory(unsafe { self.get_buffer_memory_requirements(buffer) }.size);
        unsafe { self.bind_buffer_memory(buffer, memory, 0) }.unwrap();
        let address = unsafe { self.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()) }.unwrap() as usize;
        let words = Words { buffer, address, count: content.len() };
        words.write(content);
        words
    }

    pub fn set_layout(
        &self,
        flags: vk::DescriptorSetLayoutCreateFlags,
        bindings: &[vk::DescriptorSetLayoutBinding],
    ) -> vk::DescriptorSetLayout {
        let info = vk::DescriptorSetLayoutCreateInfo::default().flags(flags).bindings(bindings);
        self.own(unsafe { self.create_descriptor_set_layout(&info, None) }, Device::destroy_descriptor_set_layout)
    }

    pub fn layout(&self, sets: &[vk::DescriptorSetLayout]) -> vk::PipelineLayout {
        let ranges = [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::COMPUTE).size(256)];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(&ranges);
        self.own(unsafe { self.create_pipeline_layout(&info, None) }, Device::destroy_pipeline_layout)
    }

    /// The layout of a [`Kernel`].
    pub fn pushed_layout(&self, buffers: u32) -> vk::PipelineLayout {
        let bindings: Vec<_> = (0..buffers).map(|number| binding(number, STORAGE)).collect();
        self.layout(&[self.set_layout(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR, &bindings)])
    }

    pub fn try_pipeline(&self, code: &[u32], layout: vk::PipelineLayout, choices: &Choices) -> VkResult<vk::Pipeline> {
        let module = unsafe { self.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None) }?;
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(choices.entry_point.unwrap_or(c"main"))
            .specialization_info(&choices.constants);
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some(size) = choices.subgroup_size {
            required.required_subgroup_size = size;
            stage = stage.push_next(&mut required);
        }
        let info = vk::ComputePipelineCreateInfo::default().flags(choices.flags).stage(stage).layout(layout);
        let made = unsafe { self.create_compute_pipelines(choices.cache, &[info], None) };
        unsafe { self.destroy_shader_module(module, None) };
        let pipelines = made.map_err(|(pipelines, error)| {
            assert_eq!(pipelines, [vk::Pipeline::null()]);
            error
        })?;
        Ok(self.own(Ok(pipelines[0]), Device::destroy_pipeline))
    }

    pub fn kernel_with(&self, source: &str, buffers: u32, choices: &Choices) -> Kernel {
        let layout = self.pushed_layout(buffers);
        Kernel { pipeline: self.try_pipeline(&spirv(source), layout, choices).unwrap(), layout }
    }

    pub fn kernel(&self, source: &str, buffers: u32) -> Kernel {
        self.kernel_with(source, buffers, &Choices::default())
    }

    pub fn bind(&self, commands: vk::CommandBuffer, kernel: Kernel, buffers: &[vk::DescriptorBufferInfo]) {
        unsafe { self.cmd_bind_pipeline(commands, COMPUTE, kernel.pipeline) };
        let writes = [write(vk::DescriptorSet::null(), 0, STORAGE, buffers)];
        unsafe {
            self.extension(khr::push_descriptor::Device::new).cmd_push_descriptor_set(
                commands,
                COMPUTE,
                kernel.layout,
                0,
                &writes,
            )
        };
        self.push(commands, kernel.layout, 0, 0);
    }

    pub fn push(&self, commands: vk::CommandBuffer, layout: vk::PipelineLayout, offset: u32, word: u32) {
        unsafe {
            self.cmd_push_constants(commands, layout, vk::ShaderStageFlags::COMPUTE, offset, &word.to_ne_bytes())
        };
    }

    /// Orders everything before it with everything after it, the program's own reading included.
    pub fn barrier(&self, commands: vk::CommandBuffer) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stages};
        let all = [vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)];
        let (before, after) = (Stages::ALL_COMMANDS, Stages::ALL_COMMANDS | Stages::HOST);
        unsafe { self.cmd_pipeline_barrier(commands, before, after, Default::default(), &all, &[], &[]) };
    }

    pub fn command_pool(&self) -> vk::CommandPool {
        let info = vk::CommandPoolCreateInfo::default().flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        self.own(unsafe { self.create_command_pool(&info, None) }, Device::destroy_command_pool)
    }

    pub fn command_buffer(&self, pool: vk::CommandPool, level: vk::CommandBufferLevel) -> vk::CommandBuffer {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level).command_buffer_count(1);
        unsafe { self.allocate_command_buffers(&info) }.unwrap()[0]
    }

    pub fn record_into(
        &self,
        commands: vk::CommandBuffer,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> VkResult<vk::CommandBuffer> {
        let inherited = vk::CommandBufferInheritanceInfo::default();
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)
            .inheritance_info(&inherited);
        unsafe { self.begin_command_buffer(commands, &info) }?;
        record(commands);
        self.barrier(commands);
        unsafe { self.end_command_buffer(commands) }.map(|()| commands)
    }

    pub fn try_record(&self, record: impl FnOnce(vk::CommandBuffer)) -> VkResult<vk::CommandBuffer> {
        self.record_into(self.command_buffer(self.command_pool(), vk::CommandBufferLevel::PRIMARY), record)
    }

    pub fn record(&self, record: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        self.try_record(record).unwrap()
    }

    pub fn fence(&self) -> vk::Fence {
        self.own(unsafe { self.create_fence(&Default::default(), None) }, Device::destroy_fence)
    }

    /// Gives a fence that is signalled when the batches are done.
    pub fn submit_batches(&self, batches: &[vk::SubmitInfo]) -> vk::Fence {
        let fence = self.fence();
        unsafe { self.queue_submit(*self.queue.lock().unwrap(), batches, fence) }.unwrap();
        fence
    }

    pub fn submit(&self, commands: vk::CommandBuffer) -> vk::Fence {
        self.submit_batches(&[vk::SubmitInfo::default().command_buffers(&[commands])])
    }

    pub fn wait(&self, fence: vk::Fence) {
        unsafe { self.wait_for_fences(&[fence], true, PATIENCE) }.unwrap();
    }

    pub fn run(&self, record: impl FnOnce(vk::CommandBuffer)) {
        self.wait(self.submit(self.record(record)));
    }

    pub fn dispatch(&self, kernel: Kernel, buffers: &[vk::DescriptorBufferInfo], groups: u32) {
        self.run(|commands| {
            self.bind(commands, kernel, buffers);
            unsafe { self.cmd_dispatch(commands, groups, 1, 1) };
        });
    }

    /// What a kernel made of [`SCALE`] gives for 1 to 4.
    pub fn scale(&self, kernel: Kernel) -> Vec<u32> {
        let (x, y) = (self.words(&[1, 2, 3, 4]), self.words(&[0; 4]));
        self.dispatch(kernel, &[x.whole(), y.whole()], 1);
        y.read()
    }
}
