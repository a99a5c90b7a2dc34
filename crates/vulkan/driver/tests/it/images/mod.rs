//! Images and samplers, compared with lavapipe. CI takes a sample of the cases, and
//! `LANELIFT_THOROUGH=1` takes all.

mod descriptors;
mod formats;
mod sampling;
mod transfer;

use std::fmt::Debug;

use ash::vk::{self, DescriptorType as Type, FormatFeatureFlags as Features, ImageViewType as ViewType};
use ash::{Device, khr};
use lanelift::image::{Format, Layout, SampledType};
use lanelift_testkit::Random;

use crate::support::*;

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// Four floats or integers, as their bits.
type Color = [u32; 4];

/// Every case, or else every `step`th.
fn some<T>(cases: impl IntoIterator<Item = T>, step: usize) -> Vec<T> {
    cases.into_iter().step_by(if std::env::var_os("LANELIFT_THOROUGH").is_some() { 1 } else { step }).collect()
}

/// Runs each case on both drivers. `run` gives `None` where a device lacks what the case needs, and `tolerance` the
/// greatest difference between floats, as a share of the greater of 1 and their size. With none, bits must be equal.
fn compare<Case: Debug>(
    cases: &[Case],
    run: impl Fn(&Gpu, &Case) -> Option<Vec<Color>>,
    tolerance: impl Fn(&Case) -> Option<f32>,
) {
    // Both get the same calls, so one is validated.
    let (Some(ours), Some(peer)) = (Gpu::open("Lanelift", Checks::Validated), Gpu::open("llvmpipe", Checks::None))
    else {
        return;
    };
    let (mut faults, mut compared) = (Vec::new(), 0);
    for case in cases {
        let Some(found) = run(&ours, case) else { continue };
        let Some(wanted) = run(&peer, case) else {
            eprintln!("lavapipe lacks {case:?}");
            continue;
        };
        compared += 1;
        let is_near = |(&x, &y): (&u32, &u32)| {
            let [found, wanted] = [x, y].map(f32::from_bits);
            x == y || tolerance(case).is_some_and(|share| (found - wanted).abs() <= share * wanted.abs().max(1.0))
        };
        assert!(found.len() == wanted.len() && wanted.iter().any(|&color| color != [0; 4]), "{case:?} shows nothing");
        let wrong: Vec<_> = (0..found.len()).filter(|&at| !found[at].iter().zip(&wanted[at]).all(is_near)).collect();
        if let Some(&at) = wrong.first() {
            let show = |color: Color| match tolerance(case) {
                Some(_) => format!("{:?}", color.map(f32::from_bits)),
                None => format!("{color:x?}"),
            };
            let (count, found, wanted) = (wrong.len(), show(found[at]), show(wanted[at]));
            faults.push(format!("{case:?}: {count} differ, and number {at} is {found}, not {wanted}"));
        }
        [&ours, &peer].iter().for_each(|gpu| gpu.clean_up());
    }
    eprintln!("compared {compared} of {} cases", cases.len());
    assert!(faults.is_empty() && compared > 0, "{}", faults.join("\n"));
}

/// Vulkan allows blits, and copies and clears of depth, only on a graphics queue.
fn with_graphics(body: impl FnOnce()) {
    with_variables(&[("LANELIFT_GRAPHICS_QUEUE", "1")], body, |said| eprint!("{said}"));
}

fn vulkan(format: Format) -> vk::Format {
    vk::Format::from_raw(format.vulkan() as i32)
}

fn properties(gpu: &Gpu, format: Format) -> vk::FormatProperties {
    unsafe { gpu.session.instance.get_physical_device_format_properties(gpu.physical, vulkan(format)) }
}

/// `Some` if images of the format have these features.
fn needs(gpu: &Gpu, format: Format, features: Features) -> Option<()> {
    properties(gpu, format).optimal_tiling_features.contains(features).then_some(())
}

/// A colour that suits the format. Floats lie between -1 and 2, or for depth between 0 and 1.
fn random_color(format: Format, random: &mut Random) -> Color {
    [(); 4].map(|()| match format.sampled_type() {
        SampledType::Float if format.is_depth() => (random.below(1000) as f32 / 999.0).to_bits(),
        SampledType::Float => {
            ((random.below(1000) as f32 / 999.0).powi(3) * 3.0 - [0.0, 0.0, 1.0][random.below(3)]).to_bits()
        }
        _ => format.decode(&random.bytes(16))[0] & if format == Format::Rgb10a2Uint { 3 } else { !0 },
    })
}

fn decode(format: Format, bytes: &[u8]) -> Vec<Color> {
    bytes.chunks(format.bytes()).map(|texel| format.decode(texel)).collect()
}

fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks(4).map(|bytes| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))).collect()
}

fn to_bytes(words: Words) -> Vec<u8> {
    words.read().iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub format: Format,
    pub ty: ViewType,
    pub extent: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    /// Beside transfers.
    pub usage: vk::ImageUsageFlags,
}

impl Shape {
    pub fn flat(format: Format, width: u32, height: u32) -> Shape {
        let usage = vk::ImageUsageFlags::SAMPLED;
        Shape { format, ty: ViewType::TYPE_2D, extent: [width, height, 1], layers: 1, levels: 1, usage }
    }

    /// One with three levels, and sizes that are no powers of two.
    fn of(format: Format, ty: ViewType) -> Shape {
        let (extent, layers) = match ty {
            ViewType::TYPE_1D => ([7, 1, 1], 1),
            ViewType::TYPE_1D_ARRAY => ([7, 1, 1], 3),
            ViewType::TYPE_2D => ([7, 4, 1], 1),
            ViewType::TYPE_2D_ARRAY => ([7, 4, 1], 3),
            ViewType::TYPE_3D => ([7, 4, 5], 1),
            ViewType::CUBE => ([5, 5, 1], 6),
            _ => ([5, 5, 1], 12),
        };
        Shape { ty, extent, layers, levels: 3, ..Shape::flat(format, 1, 1) }
    }

    fn storage(self) -> Shape {
        Shape { usage: vk::ImageUsageFlags::STORAGE, ..self }
    }

    fn layout(&self) -> Layout {
        Layout::packed(self.format, self.extent, self.layers, self.levels)
    }

    fn aspect(&self) -> vk::ImageAspectFlags {
        match self.format {
            Format::Stencil8 => vk::ImageAspectFlags::STENCIL,
            format if format.is_depth() => vk::ImageAspectFlags::DEPTH,
            _ => vk::ImageAspectFlags::COLOR,
        }
    }

    fn all(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(self.aspect())
            .level_count(self.levels)
            .layer_count(self.layers)
    }

    fn level(&self, level: u32) -> vk::ImageSubresourceLayers {
        vk::ImageSubresourceLayers::default().aspect_mask(self.aspect()).mip_level(level).layer_count(self.layers)
    }

    /// The same bytes on every call.
    fn noise(&self) -> Vec<u8> {
        let (format, random) = (self.format, &mut Random(5));
        let texel = |_| format.encode(random_color(format, random)).into_iter().take(format.bytes());
        (0..self.layout().bytes() / format.bytes()).flat_map(texel).collect()
    }

    /// The copies between the image and a buffer that holds it without gaps.
    fn regions(&self) -> Vec<vk::BufferImageCopy> {
        let layout = self.layout();
        let region = |level: usize| {
            let [width, height, depth] = layout.level_extent(level);
            vk::BufferImageCopy::default()
                .buffer_offset(layout.levels[level].offset as u64)
                .image_subresource(self.level(level as u32))
                .image_extent(vk::Extent3D { width, height, depth })
        };
        (0..layout.levels.len()).map(region).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Picture {
    image: vk::Image,
    shape: Shape,
}

impl Picture {
    pub fn new(gpu: &Gpu, shape: Shape, bytes: &[u8]) -> Picture {
        use vk::{ImageCreateFlags as Flags, ImageType, ImageUsageFlags as Usage};
        let (ty, flags) = match shape.ty {
            ViewType::TYPE_1D | ViewType::TYPE_1D_ARRAY => (ImageType::TYPE_1D, Flags::empty()),
            ViewType::TYPE_3D => (ImageType::TYPE_3D, Flags::empty()),
            ViewType::CUBE | ViewType::CUBE_ARRAY => (ImageType::TYPE_2D, Flags::CUBE_COMPATIBLE),
            _ => (ImageType::TYPE_2D, Flags::MUTABLE_FORMAT),
        };
        let [width, height, depth] = shape.extent;
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(ty)
            .format(vulkan(shape.format))
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(shape.levels)
            .array_layers(shape.layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(shape.usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        unsafe {
            let image = gpu.own(gpu.create_image(&info, None), Device::destroy_image);
            let needs = gpu.get_image_memory_requirements(image);
            gpu.bind_image_memory(image, gpu.memory(needs.alignment + needs.size), needs.alignment).unwrap();
            let barrier = vk::ImageMemoryBarrier::default().image(image).subresource_range(shape.all());
            let barrier = barrier.new_layout(GENERAL).dst_access_mask(vk::AccessFlags::MEMORY_WRITE);
            let (all, source) = (vk::PipelineStageFlags::ALL_COMMANDS, gpu.words(&to_words(bytes)));
            gpu.run(|commands| {
                gpu.cmd_pipeline_barrier(commands, all, all, Default::default(), &[], &[], &[barrier]);
                gpu.cmd_copy_buffer_to_image(commands, source.buffer, image, GENERAL, &shape.regions());
            });
            Picture { image, shape }
        }
    }

    fn of_noise(gpu: &Gpu, shape: Shape) -> Picture {
        Picture::new(gpu, shape, &shape.noise())
    }

    pub fn read(&self, gpu: &Gpu) -> Vec<u8> {
        let bytes = self.shape.layout().bytes();
        let words = gpu.words(&vec![0; bytes.div_ceil(4)]);
        let regions = self.shape.regions();
        gpu.run(|commands| unsafe {
            gpu.cmd_copy_image_to_buffer(commands, self.image, GENERAL, words.buffer, &regions)
        });
        to_bytes(words)[..bytes].to_vec()
    }

    fn colors(&self, gpu: &Gpu) -> Vec<Color> {
        decode(self.shape.format, &self.read(gpu))
    }

    pub fn view(&self, gpu: &Gpu) -> vk::ImageView {
        self.view_with(gpu, |_| {})
    }

    fn view_with(&self, gpu: &Gpu, change: impl FnOnce(&mut vk::ImageViewCreateInfo)) -> vk::ImageView {
        let Picture { image, shape } = *self;
        let info = vk::ImageViewCreateInfo::default().image(image).view_type(shape.ty).format(vulkan(shape.format));
        let mut info = info.subresource_range(shape.all());
        change(&mut info);
        gpu.own(unsafe { gpu.create_image_view(&info, None) }, Device::destroy_image_view)
    }
}

fn buffer_view(gpu: &Gpu, words: Words, format: Format, offset: u64) -> vk::BufferView {
    let info = vk::BufferViewCreateInfo::default().buffer(words.buffer).format(vulkan(format)).offset(offset);
    gpu.own(unsafe { gpu.create_buffer_view(&info.range(vk::WHOLE_SIZE), None) }, Device::destroy_buffer_view)
}

fn sampler_info(filter: vk::Filter, address: vk::SamplerAddressMode) -> vk::SamplerCreateInfo<'static> {
    let info = vk::SamplerCreateInfo::default().mag_filter(filter).min_filter(filter).max_lod(vk::LOD_CLAMP_NONE);
    info.address_mode_u(address).address_mode_v(address).address_mode_w(address)
}

fn sampler(gpu: &Gpu, info: &vk::SamplerCreateInfo) -> vk::Sampler {
    gpu.own(unsafe { gpu.create_sampler(info, None) }, Device::destroy_sampler)
}

/// The descriptors of one binding.
#[derive(Clone)]
enum Given {
    Images(Type, Vec<(vk::ImageView, vk::Sampler)>),
    Texels(Type, Vec<vk::BufferView>),
}

impl Given {
    fn sampled(view: vk::ImageView, sampler: vk::Sampler) -> Given {
        Given::Images(Type::COMBINED_IMAGE_SAMPLER, vec![(view, sampler)])
    }

    fn storage(view: vk::ImageView) -> Given {
        Given::Images(Type::STORAGE_IMAGE, vec![(view, vk::Sampler::null())])
    }

    fn layout(&self, number: u32) -> vk::DescriptorSetLayoutBinding<'static> {
        match self {
            Given::Images(ty, all) => binding(number, *ty).descriptor_count(all.len() as u32),
            Given::Texels(ty, all) => binding(number, *ty).descriptor_count(all.len() as u32),
        }
    }

    fn push(&self, gpu: &Gpu, commands: vk::CommandBuffer, layout: vk::PipelineLayout, number: u32) {
        let (images, write) = (&mut Vec::new(), vk::WriteDescriptorSet::default().dst_binding(number));
        let write = match self {
            Given::Images(ty, all) => {
                let info =
                    |&(image_view, sampler)| vk::DescriptorImageInfo { sampler, image_view, image_layout: GENERAL };
                images.extend(all.iter().map(info));
                write.descriptor_type(*ty).image_info(images)
            }
            Given::Texels(ty, all) => write.descriptor_type(*ty).texel_buffer_view(all),
        };
        let pushing = gpu.extension(khr::push_descriptor::Device::new);
        unsafe { pushing.cmd_push_descriptor_set(commands, COMPUTE, layout, 0, &[write]) };
    }
}

/// A shader whose invocation `i` has the inputs `p` and `lod`, and whose `body` gives colours to `put`.
struct Probe {
    kernel: Kernel,
    /// How many colours each invocation puts.
    count: usize,
}

/// A multiple of 64 of these are the inputs.
type Point = ([f32; 4], f32);

impl Probe {
    /// `bindings` are numbered from 2. The workgroup has 64 invocations, and is one row unless `declarations` differ.
    fn new(gpu: &Gpu, bindings: &[vk::DescriptorSetLayoutBinding], declarations: &str, body: &str) -> Probe {
        let size = if declarations.contains("local_size") { "" } else { "layout(local_size_x = 64) in;" };
        let count = body.matches("put(").count();
        let source = format!(
            "#extension GL_EXT_nonuniform_qualifier : require
            #extension GL_EXT_samplerless_texture_functions : require
            #extension GL_EXT_shader_image_load_formatted : require
            #extension GL_NV_compute_shader_derivatives : require
            {size} {declarations}
            layout(binding = 0) readonly buffer In {{ vec4 inputs[]; }};
            layout(binding = 1) buffer Out {{ uvec4 outputs[]; }};
            uint i = gl_WorkGroupID.x * 64 + gl_LocalInvocationIndex, next = i * {count};
            void put(uvec4 color) {{ outputs[next++] = color; }}
            void put(ivec4 color) {{ put(uvec4(color)); }}
            void put(vec4 color) {{ put(floatBitsToUint(color)); }}
            void main() {{ vec4 p = inputs[2 * i]; float lod = inputs[2 * i + 1].x; {body} }}"
        );
        let bindings = [&[binding(0, STORAGE), binding(1, STORAGE)], bindings].concat();
        let layout = gpu.layout(&[gpu.set_layout(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR, &bindings)]);
        let pipeline = gpu.try_pipeline(&spirv(&source), layout, &Choices::default()).unwrap();
        Probe { kernel: Kernel { pipeline, layout }, count }
    }

    fn run(&self, gpu: &Gpu, given: &[Given], points: &[Point]) -> Vec<Color> {
        let inputs: Vec<_> =
            points.iter().flat_map(|&(place, lod)| [place, [lod; 4]]).flatten().map(f32::to_bits).collect();
        let (inputs, outputs) = (gpu.words(&inputs), gpu.words(&vec![0; 4 * self.count.max(1) * points.len()]));
        gpu.run(|commands| {
            gpu.bind(commands, self.kernel, &[inputs.whole(), outputs.whole()]);
            (2..).zip(given).for_each(|(number, given)| given.push(gpu, commands, self.kernel.layout, number));
            unsafe { gpu.cmd_dispatch(commands, points.len() as u32 / 64, 1, 1) };
        });
        outputs.read().as_chunks().0[..self.count * points.len()].to_vec()
    }
}

/// Makes a [`Probe`] and runs it once.
fn probe(gpu: &Gpu, given: &[Given], declarations: &str, body: &str, points: &[Point]) -> Vec<Color> {
    let bindings: Vec<_> = (2..).zip(given).map(|(number, given)| given.layout(number)).collect();
    Probe::new(gpu, &bindings, declarations, body).run(gpu, given, points)
}

/// Places from -2 to 3 that lie clear of the edges of texels, at every size up to 8, and levels clear of a half.
fn points(count: usize) -> Vec<Point> {
    let random = &mut Random(11);
    let is_clear = |at: &f32| (1..=8).all(|size| (0.03..0.47).contains(&((at * size as f32).rem_euclid(0.5))));
    let places: Vec<f32> = (-2000..3000).map(|step| step as f32 / 1000.0).filter(is_clear).collect();
    let inside: Vec<f32> = places.iter().copied().filter(|at| (0.0..1.0).contains(at)).collect();
    let point = |index: usize| {
        let among = if index.is_multiple_of(2) { &inside } else { &places };
        ([(); 4].map(|()| random.pick(among)), random.pick(&[-1.0, 0.0, 0.0, 0.25, 0.75, 1.0, 1.25, 1.875, 6.0]))
    };
    (0..count).map(point).collect()
}

const VIEW_TYPES: [ViewType; 7] = [
    ViewType::TYPE_1D,
    ViewType::TYPE_1D_ARRAY,
    ViewType::TYPE_2D,
    ViewType::TYPE_2D_ARRAY,
    ViewType::TYPE_3D,
    ViewType::CUBE,
    ViewType::CUBE_ARRAY,
];

/// What follows `sampler` or `image` in the name of its GLSL type, and the components of `p` that place a sample.
fn glsl_of(ty: ViewType) -> (&'static str, &'static str) {
    let all = [
        ("1D", "x"),
        ("1DArray", "xy"),
        ("2D", "xy"),
        ("2DArray", "xyz"),
        ("3D", "xyz"),
        ("Cube", "xyz"),
        ("CubeArray", "xyzw"),
    ];
    all[VIEW_TYPES.iter().position(|&it| it == ty).unwrap()]
}
