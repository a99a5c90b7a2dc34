//! Descriptor sets and their layouts.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use ash::vk::{self, DescriptorType as Type};

use crate::error::{Error, Result, try_collect};
use crate::lock;
use crate::memory::Span;
use crate::offer::limits::MAX_DESCRIPTORS;

#[derive(PartialEq)]
struct Binding {
    number: u32,
    ty: Type,
    /// Its place among the set's descriptors. A write that runs past its end goes on in the next binding.
    places: Range<usize>,
    /// Its place among the set's dynamic offsets, if it has any.
    first_dynamic: Option<usize>,
}

#[derive(PartialEq)]
pub struct SetLayout {
    /// Ascending by number.
    bindings: Vec<Binding>,
    descriptors: usize,
    pub dynamic_offsets: usize,
}

pub fn is_buffer(ty: Type) -> bool {
    matches!(ty, Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER) || is_dynamic(ty)
}

fn is_dynamic(ty: Type) -> bool {
    matches!(ty, Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC)
}

impl SetLayout {
    pub fn new(given: &[vk::DescriptorSetLayoutBinding]) -> Result<SetLayout> {
        let mut given = try_collect(given.iter())?;
        given.sort_unstable_by_key(|binding| binding.binding);
        let (mut descriptors, mut dynamic_offsets) = (0, 0);
        let bindings = try_collect(given.into_iter().map(|binding| {
            let (ty, count) = (binding.descriptor_type, binding.descriptor_count as usize);
            let (places, first_dynamic) = (descriptors..descriptors + count, is_dynamic(ty).then_some(dynamic_offsets));
            descriptors += count;
            dynamic_offsets += if is_dynamic(ty) { count } else { 0 };
            Binding { number: binding.binding, ty, places, first_dynamic }
        }))?;
        if descriptors > MAX_DESCRIPTORS as usize {
            let message = format!("a set may have {MAX_DESCRIPTORS} descriptors, not {descriptors}");
            return Err(Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, message));
        }
        Ok(SetLayout { bindings, descriptors, dynamic_offsets })
    }

    fn binding(&self, number: u32) -> Option<&Binding> {
        self.bindings.binary_search_by_key(&number, |binding| binding.number).ok().map(|index| &self.bindings[index])
    }

    pub fn has_buffer(&self, number: u32) -> bool {
        self.binding(number).is_some_and(|binding| is_buffer(binding.ty) && !binding.places.is_empty())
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

#[derive(Clone, Default)]
pub enum Descriptor {
    /// Null, never written, or of a kind that no shader can use. As a buffer it is empty.
    #[default]
    Null,
    /// `rest` runs to the end of the buffer, since a dynamic offset may move the `bytes` along it.
    Buffer { rest: Span, bytes: u64 },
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

    /// The buffer that a shader sees at a binding, if the set has one there.
    pub fn buffer(&self, number: u32, dynamic_offsets: &[u32]) -> Option<Span> {
        let binding = self.layout.binding(number)?;
        let offset = binding.first_dynamic.map_or(Some(&0), |index| dynamic_offsets.get(index))?;
        Some(match lock(&self.descriptors)[binding.places.clone()].first()? {
            Descriptor::Null => Span::default(),
            Descriptor::Buffer { rest, bytes } => rest.part((*offset).into(), *bytes),
        })
    }
}

/// Says where in a program's own structure each descriptor is.
pub struct Template {
    pub entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// If it pushes descriptors, whether they are for compute shaders.
    pub is_for_compute: bool,
}
