//! Descriptor sets and their layouts.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use ash::vk::{self, DescriptorType as Type};
use lanelift::image::Sampler;

use crate::error::{Error, Result, try_collect};
use crate::lock;
use crate::memory::Span;
use crate::offer::limits::MAX_DESCRIPTORS;
use crate::view::View;

#[derive(PartialEq)]
pub struct Binding {
    pub number: u32,
    ty: Type,
    /// Its place among the set's descriptors. A write that runs past its end goes on in the next binding.
    places: Range<usize>,
    /// Its place among the set's dynamic offsets, if it has any.
    first_dynamic: Option<usize>,
    /// Its immutable samplers, if it has any.
    pub samplers: Vec<Sampler>,
}

/// What a shader takes from a binding. A texel buffer counts as an image.
#[derive(Clone, Copy)]
pub enum Kind {
    Buffer,
    Image,
    Sampler,
}

impl Kind {
    pub fn is_in(self, ty: Type) -> bool {
        match self {
            Kind::Buffer => matches!(ty, Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER) || is_dynamic(ty),
            Kind::Image => {
                matches!(ty, Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::COMBINED_IMAGE_SAMPLER)
                    || is_texel_buffer(ty)
            }
            Kind::Sampler => matches!(ty, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["buffer", "image", "sampler"][*self as usize])
    }
}

impl Binding {
    pub fn count(&self) -> usize {
        self.places.len()
    }

    pub fn has(&self, kind: Kind) -> bool {
        kind.is_in(self.ty) && !self.places.is_empty()
    }
}

#[derive(PartialEq)]
pub struct SetLayout {
    /// Ascending by number.
    bindings: Vec<Binding>,
    descriptors: usize,
    pub dynamic_offsets: usize,
    pub is_updated_after_bind: bool,
}

pub fn is_texel_buffer(ty: Type) -> bool {
    matches!(ty, Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER)
}

fn is_dynamic(ty: Type) -> bool {
    matches!(ty, Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC)
}

impl SetLayout {
    /// Each binding comes with its immutable samplers.
    pub fn new(
        mut given: Vec<(&vk::DescriptorSetLayoutBinding, Vec<Sampler>)>,
        is_updated_after_bind: bool,
    ) -> Result<SetLayout> {
        given.sort_unstable_by_key(|(binding, _)| binding.binding);
        let (mut descriptors, mut dynamic_offsets) = (0, 0);
        let bindings = try_collect(given.into_iter().map(|(binding, samplers)| {
            let (ty, count) = (binding.descriptor_type, binding.descriptor_count as usize);
            let (places, first_dynamic) = (descriptors..descriptors + count, is_dynamic(ty).then_some(dynamic_offsets));
            descriptors += count;
            dynamic_offsets += if is_dynamic(ty) { count } else { 0 };
            Binding { number: binding.binding, ty, places, first_dynamic, samplers }
        }))?;
        if descriptors > MAX_DESCRIPTORS as usize {
            let message = format!("a set may have {MAX_DESCRIPTORS} descriptors, not {descriptors}");
            return Err(Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, message));
        }
        Ok(SetLayout { bindings, descriptors, dynamic_offsets, is_updated_after_bind })
    }

    pub fn bindings(&self) -> &[Binding] {
        &self.bindings
    }

    fn binding(&self, number: u32) -> Option<&Binding> {
        self.bindings.binary_search_by_key(&number, |binding| binding.number).ok().map(|index| &self.bindings[index])
    }

    pub fn has(&self, kind: Kind, number: u32) -> bool {
        self.binding(number).is_some_and(|binding| binding.has(kind))
    }

    pub fn has_immutable_samplers(&self, number: u32) -> bool {
        self.binding(number).is_some_and(|binding| !binding.samplers.is_empty())
    }

    /// Where `count` descriptors from an element of a binding lie.
    fn places(&self, number: u32, element: u32, count: usize) -> Result<Range<usize>> {
        match self.binding(number).map(|binding| binding.places.start + element as usize) {
            Some(start) if start + count <= self.descriptors => Ok(start..start + count),
            _ => Err(Error::refusal(format!(
                "the set lacks {count} descriptors from element {element} of binding {number}"
            ))),
        }
    }
}

pub struct PipelineLayout {
    pub sets: Vec<Arc<SetLayout>>,
}

impl PipelineLayout {
    pub fn set(&self, number: u32) -> Result<&Arc<SetLayout>> {
        let missing = || Error::refusal(format!("the pipeline's layout lacks set {number}"));
        self.sets.get(number as usize).ok_or_else(missing)
    }
}

#[derive(Clone, Default)]
pub enum Descriptor {
    /// Null, never written, or of a kind that no shader can use. As a buffer it is empty.
    #[default]
    Null,
    /// `rest` runs to the end of the buffer, since a dynamic offset may move the `bytes` along it.
    Buffer { rest: Span, bytes: u64 },
    /// An image, a texel buffer, a sampler, or an image with its sampler.
    Image { view: Option<Arc<View>>, sampler: Option<Sampler> },
}

/// New descriptors from an element of a binding onwards.
pub struct Write {
    pub binding: u32,
    pub element: u32,
    pub descriptors: Vec<Descriptor>,
}

pub struct Set {
    pub layout: Arc<SetLayout>,
    descriptors: Mutex<Vec<Descriptor>>,
}

impl Set {
    pub fn new(layout: Arc<SetLayout>) -> Result<Set> {
        let descriptors = try_collect((0..layout.descriptors).map(|_| Descriptor::Null))?.into();
        Ok(Set { layout, descriptors })
    }

    pub fn write(&self, Write { binding, element, descriptors }: Write) -> Result {
        let places = self.layout.places(binding, element, descriptors.len())?;
        lock(&self.descriptors).splice(places, descriptors);
        Ok(())
    }

    pub fn read(&self, binding: u32, element: u32, count: u32) -> Result<Vec<Descriptor>> {
        let places = self.layout.places(binding, element, count as usize)?;
        try_collect(lock(&self.descriptors)[places].iter().cloned())
    }

    pub fn duplicate(&self) -> Result<Set> {
        let descriptors = try_collect(lock(&self.descriptors).iter().cloned())?.into();
        Ok(Set { layout: self.layout.clone(), descriptors })
    }

    /// The buffer that a shader sees at an element of a binding. One that is not there is empty.
    pub fn buffer(&self, number: u32, element: u32, dynamic_offsets: &[u32]) -> Span {
        let (Some(binding), element) = (self.layout.binding(number), element as usize) else { return Span::default() };
        let offset = binding.first_dynamic.map_or(Some(&0), |first| dynamic_offsets.get(first + element));
        match (lock(&self.descriptors)[binding.places.clone()].get(element), offset) {
            (Some(Descriptor::Buffer { rest, bytes }), Some(&offset)) => rest.part(offset.into(), *bytes),
            _ => Span::default(),
        }
    }

    /// The image or texel buffer at each element of a binding.
    pub fn views(&self, number: u32) -> Vec<Option<Arc<View>>> {
        self.each(
            number,
            |descriptor| if let Descriptor::Image { view, .. } = descriptor { view.clone() } else { None },
        )
    }

    /// The sampler at each element of a binding.
    pub fn samplers(&self, number: u32) -> Vec<Option<Sampler>> {
        match self.layout.binding(number) {
            Some(binding) if !binding.samplers.is_empty() => binding.samplers.iter().copied().map(Some).collect(),
            _ => self.each(number, |it| if let Descriptor::Image { sampler, .. } = it { *sampler } else { None }),
        }
    }

    fn each<T>(&self, number: u32, read: impl Fn(&Descriptor) -> T) -> Vec<T> {
        let places = self.layout.binding(number).map_or(0..0, |binding| binding.places.clone());
        lock(&self.descriptors)[places].iter().map(read).collect()
    }
}

/// Says where in a program's own structure each descriptor is.
pub struct Template {
    pub entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// If it pushes descriptors, whether they are for compute shaders.
    pub is_for_compute: bool,
}
