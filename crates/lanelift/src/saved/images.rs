//! The images and samplers of a saved kernel.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::str::FromStr;

use lanelift_ir::limits::Limit;

use super::{Part, Stream, exchange};
use crate::Interface;
use crate::image::{Dimension, Format, ImageBinding, SampledType, SamplerBinding};

/// Whether each binding has elements, and the records fit the push constants.
pub fn are_consistent(interface: &Interface) -> bool {
    let fits = |image: &ImageBinding| {
        let end = u64::from(image.record_offset) + u64::from(image.record_bytes()) * image.views.len() as u64;
        !image.views.is_empty() && Limit::PushBytes.check(end).is_ok()
    };
    interface.images.iter().all(fits) && interface.samplers.iter().all(|sampler| !sampler.states.is_empty())
}

/// One of `all`, as the byte of its position.
fn transfer_choice<T: Copy + PartialEq>(choice: &mut T, all: &[T], stream: &mut Stream) -> Option<()> {
    let position = exchange(all.iter().position(|it| it == choice)? as u8, stream)?;
    all.get(usize::from(position)).map(|&read| *choice = read)
}

/// A list whose items are spelled as on the command line.
fn transfer_texts<T: FromStr + ToString>(items: &mut Vec<T>, stream: &mut Stream) -> Option<()> {
    let texts: Vec<String> = exchange(items.iter().map(T::to_string).collect(), stream)?;
    *items = texts.iter().map(|text| text.parse().ok()).collect::<Option<_>>()?;
    Some(())
}

impl Part for ImageBinding {
    fn transfer(&mut self, stream: &mut Stream) -> Option<()> {
        use {Dimension::*, SampledType::*};
        for number in [&mut self.set, &mut self.binding, &mut self.record_offset] {
            number.transfer(stream)?;
        }
        self.name.transfer(stream)?;
        transfer_choice(&mut self.dimension, &[D1, D2, D3, Cube, Buffer], stream)?;
        transfer_choice(&mut self.sampled_type, &[Float, Uint, Sint, Uint64, Sint64], stream)?;
        let ImageBinding { has_layers, is_storage, is_written, is_aliased, is_runtime_array, is_assumed, .. } = self;
        for truth in [has_layers, is_storage, is_written, is_aliased, is_runtime_array, is_assumed] {
            truth.transfer(stream)?;
        }
        self.declared_format = match exchange(self.declared_format.map(Format::vulkan), stream)? {
            Some(number) => Some(Format::from_vulkan(number)?),
            None => None,
        };
        transfer_texts(&mut self.views, stream)
    }
}

impl Part for SamplerBinding {
    fn transfer(&mut self, stream: &mut Stream) -> Option<()> {
        self.set.transfer(stream)?;
        self.binding.transfer(stream)?;
        self.name.transfer(stream)?;
        self.is_runtime_array.transfer(stream)?;
        self.is_assumed.transfer(stream)?;
        transfer_texts(&mut self.states, stream)
    }
}
