//! Images and samplers.

use std::cell::Cell;
use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;

use lanelift::image::{
    Dimension, Format, Image, ImageBinding, ImageChoice, Layout, MipLevel, SamplerBinding, SamplerChoice, View,
};
use lanelift::{Buffer, Interface};

use crate::compiler::lanelift_compiler;
use crate::kernel::lanelift_kernel;
use crate::running::{lanelift_buffer, lanelift_executable, run};
use crate::status::*;

/// The shape of an image, as a shader declares it.
#[repr(C)]
pub enum lanelift_dimension {
    LANELIFT_1D,
    LANELIFT_2D,
    LANELIFT_3D,
    /// Six square layers, in the order +x, -x, +y, -y, +z, -z.
    LANELIFT_CUBE,
    /// One row, with no layers or levels.
    LANELIFT_TEXEL_BUFFER,
}

/// An image that a kernel uses. Each element of an array is one. Later releases may add fields at the end.
#[repr(C)]
pub struct lanelift_image_binding {
    /// Its name in the source, which may be empty.
    pub name: *const c_char,
    /// Its descriptor set.
    pub set: u32,
    /// Its number in that set.
    pub binding: u32,
    /// Its index, if the binding is an array; otherwise 0.
    pub element: u32,
    /// The `VkFormat` that the kernel was compiled for.
    pub format: u32,
    /// The size of a texel.
    pub texel_bytes: u32,
    /// Its memory must start at a multiple of this.
    pub alignment: u32,
    /// Its shape.
    pub dimension: lanelift_dimension,
    /// Whether the shader names a layer, or one of several cubes.
    pub has_layers: bool,
    /// Whether the kernel may write to it.
    pub is_written: bool,
    /// Whether its format or the length of its array is a default.
    pub is_assumed: bool,
    /// For callers of the kernel ABI: where in the push constants the record of its layout is.
    pub record_offset: u32,
    /// The size of that record.
    pub record_bytes: u32,
}

/// A sampler that is compiled into a kernel. Each element of an array is one. Later releases may add fields at the end.
#[repr(C)]
pub struct lanelift_sampler_binding {
    /// Its name in the source, which may be empty.
    pub name: *const c_char,
    /// Its descriptor set.
    pub set: u32,
    /// Its number in that set.
    pub binding: u32,
    /// Its index, if the binding is an array; otherwise 0.
    pub element: u32,
    /// Its state, as `lanelift_compiler_set_samplers` takes it.
    pub state: *const c_char,
    /// Whether that is the default, since none was given.
    pub is_assumed: bool,
}

/// Where a mip level lies. All three are bytes, and multiples of the size of a texel.
#[repr(C)]
pub struct lanelift_mip_level {
    /// From the start of the image's memory to the level's first texel.
    pub offset: usize,
    /// From one row to the next.
    pub row_pitch: usize,
    /// From one layer, or one slice of a 3-D image, to the next.
    pub slice_pitch: usize,
}

/// An image or a texel buffer that is lent to a kernel. Nothing is copied.
#[repr(C)]
pub struct lanelift_image {
    /// Its memory.
    pub memory: lanelift_buffer,
    /// Its `VkFormat`, which must be the one that the kernel was compiled for.
    pub format: u32,
    /// The width, height and depth of level 0. An axis that it lacks has 1. With a width of 0 it reads as zeros.
    pub extent: [u32; 3],
    /// Its array layers: 1 if it has none, and 6 for each cube.
    pub layers: u32,
    /// From 1 to 16.
    pub level_count: u32,
    /// One for each level. Null means that they follow each other with no gaps.
    pub levels: *const lanelift_mip_level,
}

/// The descriptions of a kernel's images and samplers, with the strings that they point to.
#[derive(Default)]
pub(crate) struct Descriptions {
    pub images: Vec<lanelift_image_binding>,
    pub samplers: Vec<lanelift_sampler_binding>,
    strings: Vec<CString>,
}

impl Descriptions {
    pub fn of(interface: &Interface) -> Descriptions {
        let mut all = Descriptions::default();
        interface.images.iter().for_each(|image| all.add_images(image));
        interface.samplers.iter().for_each(|sampler| all.add_samplers(sampler));
        all
    }

    fn keep(&mut self, text: &str) -> *const c_char {
        self.strings.push(c_string(text));
        self.strings[self.strings.len() - 1].as_ptr()
    }

    fn add_images(&mut self, image: &ImageBinding) {
        use lanelift_dimension::*;
        let (name, &ImageBinding { set, binding, has_layers, is_written, is_assumed, .. }) =
            (self.keep(&image.name), image);
        self.images.extend((0..).zip(&image.views).map(|(element, view)| lanelift_image_binding {
            name,
            set,
            binding,
            element,
            format: view.format.vulkan(),
            texel_bytes: view.format.bytes() as u32,
            alignment: view.format.align() as u32,
            dimension: match image.dimension {
                Dimension::D1 => LANELIFT_1D,
                Dimension::D2 => LANELIFT_2D,
                Dimension::D3 => LANELIFT_3D,
                Dimension::Cube => LANELIFT_CUBE,
                Dimension::Buffer => LANELIFT_TEXEL_BUFFER,
            },
            has_layers,
            is_written,
            is_assumed,
            record_offset: image.record_offset + element * image.record_bytes(),
            record_bytes: image.record_bytes(),
        }));
    }

    fn add_samplers(&mut self, sampler: &SamplerBinding) {
        let (name, &SamplerBinding { set, binding, is_assumed, .. }) = (self.keep(&sampler.name), sampler);
        for (element, state) in (0..).zip(&sampler.states) {
            let state = self.keep(&state.to_string());
            self.samplers.push(lanelift_sampler_binding { name, set, binding, element, state, is_assumed });
        }
    }
}

/// Gives the `VkFormat` number of a format such as "rgba8unorm" or "R8G8B8A8_UNORM".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_format_named(
    name: *const c_char,
    result: Option<&mut MaybeUninit<u32>>,
) -> lanelift_status {
    // SAFETY: the caller's pointers are valid.
    giving(result, || unsafe { string(name, "name") }?.parse().map(Format::vulkan).map_err(wrong))
}

/// Reads each of `count` strings.
///
/// # Safety
/// The pointers must be valid.
unsafe fn parse_all<T: std::str::FromStr<Err = String>>(
    texts: *const *const c_char,
    count: usize,
    name: &str,
) -> Result<Vec<T>> {
    // SAFETY: the caller vouches for the pointers.
    unsafe { elements(texts, count, name)?.iter().map(|&text| string(text, name)?.parse().map_err(wrong)).collect() }
}

/// Gives formats to the image at a binding, in the kernels that are compiled from now on. Each is a name, perhaps with
/// a swizzle: "rgba16float", "r8unorm,rrr1". An array takes one for each element, or repeats the last. With none, the
/// image has the shader's format or a default again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_compiler_set_formats(
    compiler: Option<&mut lanelift_compiler>,
    set: u32,
    binding: u32,
    formats: *const *const c_char,
    count: usize,
) -> lanelift_status {
    guarded(|| {
        // SAFETY: the caller's pointers are valid.
        let (images, views) =
            (&mut given(compiler, "compiler")?.1.images, unsafe { parse_all::<View>(formats, count, "formats") }?);
        images.retain(|old| (old.set, old.binding) != (set, binding));
        images.push(ImageChoice { set, binding, views });
        Ok(())
    })
}

/// Gives states to the sampler at a binding, as `lanelift_compiler_set_formats` gives formats. Each is spelled as in
/// docs/images.md: "nearest,repeat". The default is "linear,clamp-to-edge".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_compiler_set_samplers(
    compiler: Option<&mut lanelift_compiler>,
    set: u32,
    binding: u32,
    states: *const *const c_char,
    count: usize,
) -> lanelift_status {
    guarded(|| {
        // SAFETY: the caller's pointers are valid.
        let (samplers, states) =
            (&mut given(compiler, "compiler")?.1.samplers, unsafe { parse_all(states, count, "states") }?);
        samplers.retain(|old| (old.set, old.binding) != (set, binding));
        samplers.push(SamplerChoice { set, binding, states });
        Ok(())
    })
}

/// Describes image number `index`, for as long as the kernel lives. It gives null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_kernel_image(
    kernel: Option<&lanelift_kernel>,
    index: usize,
) -> Option<&lanelift_image_binding> {
    kernel?.descriptions.images.get(index)
}

/// Describes sampler number `index`, for as long as the kernel lives. It gives null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_kernel_sampler(
    kernel: Option<&lanelift_kernel>,
    index: usize,
) -> Option<&lanelift_sampler_binding> {
    kernel?.descriptions.samplers.get(index)
}

impl lanelift_image {
    /// # Safety
    /// Its pointers must be valid.
    unsafe fn read(&self, index: usize) -> Result<(Buffer<'_>, Layout)> {
        if self.extent[0] == 0 {
            return Ok((Buffer::read::<u8>(&[]), Layout::new(Format::R8Unorm, 0, 0)));
        }
        let format =
            Format::try_from_vulkan(self.format).map_err(|fault| wrong(format!("image number {index}: {fault}")))?;
        let mut layout = Layout::packed(format, self.extent, self.layers, self.level_count);
        // SAFETY: the caller vouches for the pointers. Cells may overlap.
        unsafe {
            if !self.levels.is_null() {
                let read = |&lanelift_mip_level { offset, row_pitch, slice_pitch }| MipLevel {
                    offset,
                    row_pitch,
                    slice_pitch,
                };
                layout.levels = elements(self.levels, layout.levels.len(), "levels")?.iter().map(read).collect();
            }
            Ok((Buffer::cells(elements(self.memory.data.cast::<Cell<u8>>(), self.memory.bytes, "data")?), layout))
        }
    }
}

/// Lends C's images to `run`.
///
/// # Safety
/// The pointers must be valid.
pub(crate) unsafe fn with_images(
    images: *const lanelift_image,
    count: usize,
    run: impl FnOnce(&[Image]) -> Result<()>,
) -> Result<()> {
    // SAFETY: the caller vouches for the pointers.
    let images =
        unsafe { elements(images, count, "images")?.iter().enumerate().map(|(index, image)| image.read(index)) };
    let images = images.collect::<Result<Vec<_>>>()?;
    run(&images.iter().map(|(memory, layout)| Image::new(*memory, layout)).collect::<Vec<_>>())
}

/// `lanelift_executable_run` for a kernel with images. `images` has one for each that `lanelift_kernel_image` describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_executable_run_with_images(
    executable: Option<&lanelift_executable>,
    buffers: *const lanelift_buffer,
    buffer_count: usize,
    images: *const lanelift_image,
    image_count: usize,
    push_constants: *const c_void,
    push_bytes: usize,
    group_count: *const u32,
    threads: usize,
    cancel: *const u32,
) -> lanelift_status {
    // SAFETY: the caller's pointers are valid.
    guarded(|| unsafe {
        let (buffers, push_constants) = (
            elements(buffers, buffer_count, "buffers")?,
            elements(push_constants.cast(), push_bytes, "push_constants")?,
        );
        with_images(images, image_count, |images| {
            run(executable, buffers, images, push_constants, group_count, threads, cancel)
        })
    })
}
