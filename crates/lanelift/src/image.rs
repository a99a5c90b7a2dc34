//! Images, texel buffers and samplers.
//!
//! An image is linear memory with pitches. Its format and the states of samplers are compiled into the kernel, so that
//! an access is plain arithmetic and a load.
//!
//! | When | Step |
//! |---|---|
//! | Before compiling | `Shader::interface` lists the [`ImageBinding`]s and [`SamplerBinding`]s in use. |
//! | Compiling | `Specialization::images` gives [`View`]s, and `Specialization::samplers` gives [`Sampler`]s. What they leave out gets the shader's format, or a default. |
//! | Dispatching | [`Dispatch::images`] lends an [`Image`] for each view: memory and its [`Layout`]. Samplers are not bound. |

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;

pub use lanelift_image::{
    Address, Border, Channel, Compare, Dimension, Filter, Format, ImageBinding, ImageChoice, Layout, MipLevel, Numeric,
    Reduction, SampledType, Sampler, SamplerBinding, SamplerChoice, Swizzle, View, record, srgb_to_linear,
};

use crate::error::argument;
use crate::{Buffer, Dispatch, Error, Interface};

/// An image or a texel buffer that is lent to a kernel. Nothing is copied.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    /// Its memory, which must start at a multiple of [`Format::align`].
    pub memory: Buffer<'a>,
    /// Where its texels lie there.
    pub layout: &'a Layout,
}

impl<'a> Image<'a> {
    /// An image in `memory`, which must be writable if the kernel may write it.
    pub fn new(memory: Buffer<'a>, layout: &'a Layout) -> Image<'a> {
        Image { memory, layout }
    }

    fn check(&self, binding: &ImageBinding, view: View) -> Result<(), String> {
        if self.layout.is_empty() {
            return Ok(());
        }
        let (format, raw) = (self.layout.format, self.memory.raw);
        if format != view.format {
            let help = "compile the kernel for this format, or convert the image";
            return Err(format!("is {format}, but the kernel was compiled for {}\n  help: {help}", view.format));
        }
        self.layout.check(binding, raw.bytes)?;
        if raw.bytes > 0 && !raw.data.addr().is_multiple_of(view.format.align()) {
            return Err(format!("must start at a multiple of {}", view.format.align()));
        }
        if raw.bytes > Buffer::MAX_BYTES {
            return Err(format!("has {} bytes, and a kernel reaches at most {}", raw.bytes, Buffer::MAX_BYTES));
        }
        if binding.is_written && !self.memory.is_writable {
            return Err("is written by the kernel\n  help: use `Buffer::write`".into());
        }
        Ok(())
    }
}

/// The buffers and the push constants of the kernel ABI.
type Arguments<'a> = (Cow<'a, [Buffer<'a>]>, Cow<'a, [u8]>);

/// Checks the images of a dispatch. Their memory follows the buffers, and their records follow the shader's own push
/// constants.
pub(crate) fn bind<'a>(interface: &Interface, dispatch: &Dispatch<'a>) -> Result<Arguments<'a>, Error> {
    let wanted: usize = interface.images.iter().map(|image| image.views.len()).sum();
    let given = dispatch.images.len();
    if wanted != given {
        return Err(argument(format!("the kernel uses {wanted} images, but was given {given}")));
    }
    let mut buffers =
        if given == 0 { Cow::from(dispatch.buffers) } else { crate::binding::in_order(interface, dispatch).collect() };
    let mut push_constants = Cow::from(dispatch.push_constants);
    let mut images = dispatch.images.iter();
    for binding in &interface.images {
        push_constants.to_mut().resize(binding.record_offset as usize, 0);
        for (element, (&view, image)) in binding.views.iter().zip(&mut images).enumerate() {
            image.check(binding, view).map_err(|cause| {
                let element = if binding.views.len() > 1 { format!("[{element}]") } else { "".into() };
                argument(format!("image {}:{}{element} {cause}", binding.set, binding.binding))
            })?;
            // An empty image reads zeros whatever memory comes with it.
            buffers.to_mut().push(if image.layout.is_empty() {
                Buffer::write::<u8>(&mut [])
            } else {
                Buffer { slot: None, ..image.memory }
            });
            image.layout.write_record(binding, push_constants.to_mut());
        }
    }
    Ok((buffers, push_constants))
}
