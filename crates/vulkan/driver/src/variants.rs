//! A program's pipeline. Formats and sampler states are compiled in, so it has a variant for each combination of
//! them that it meets.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use ash::vk;
use lanelift::image::{ImageChoice, SamplerChoice};
use lanelift::{ArrayLength, Interface, Specialization};

use crate::cache::Cache;
use crate::descriptors::{Kind, PipelineLayout};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::lock;
use crate::pipeline::Pipeline;
use crate::ranges::Ranges;
use crate::recipe::Recipe;

/// A pipeline that has met more than these forgets them. Commands keep the ones that they use.
const MAX_VARIANTS: usize = 256;

/// What descriptors and their layouts decide of a kernel's code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    pub array_lengths: Vec<ArrayLength>,
    pub images: Vec<ImageChoice>,
    pub samplers: Vec<SamplerChoice>,
}

impl Variant {
    /// As much as a layout says.
    pub fn of_layout(layout: &PipelineLayout) -> Variant {
        let mut variant = Variant::default();
        for (set, layout) in (0..).zip(&layout.sets) {
            for own in layout.bindings() {
                let (binding, length) = (own.number, own.count() as u32);
                if own.has(Kind::Buffer) && length > 1 {
                    variant.array_lengths.push(ArrayLength { set, binding, length });
                }
                if !own.samplers.is_empty() {
                    variant.samplers.push(SamplerChoice { set, binding, states: own.samplers.clone() });
                }
            }
        }
        variant
    }

    pub fn apply(&self, choice: &mut Specialization) {
        choice.array_lengths.clone_from(&self.array_lengths);
        choice.images.clone_from(&self.images);
        choice.samplers.clone_from(&self.samplers);
        // Compilers of HLSL only guess the formats that they declare, and programs bind others.
        choice.allows_any_format = true;
    }
}

pub struct Variants {
    /// What the layout says, with defaults for the rest. Making it is what finds a shader's faults.
    pub first: Arc<Pipeline>,
    others: Mutex<HashMap<Variant, Arc<Pipeline>>>,
    pub ranges: Arc<Ranges>,
    recipe: Recipe,
    layout: Arc<PipelineLayout>,
    device: Weak<Device>,
    cache: Weak<Cache>,
}

impl Variants {
    pub fn new(
        device: &Arc<Device>,
        recipe: Recipe,
        layout: Arc<PipelineLayout>,
        cache: Option<Arc<Cache>>,
        may_compile: bool,
    ) -> Result<Variants> {
        let first = Pipeline::new(device, recipe.clone(), &layout, cache.as_deref(), may_compile)?;
        check_layout(first.interface(), &layout)?;
        Ok(Variants {
            first: first.into(),
            others: Mutex::default(),
            ranges: device.ranges.clone(),
            recipe,
            layout,
            device: Arc::downgrade(device),
            cache: cache.as_ref().map(Arc::downgrade).unwrap_or_default(),
        })
    }

    /// The pipeline for these views and states, which are in the order of the interface.
    pub fn get(&self, images: Vec<ImageChoice>, samplers: Vec<SamplerChoice>) -> Result<Arc<Pipeline>> {
        let first = self.first.interface();
        if images.iter().zip(&first.images).all(|(wanted, own)| wanted.views == own.views)
            && samplers.iter().zip(&first.samplers).all(|(wanted, own)| wanted.states == own.states)
        {
            return Ok(self.first.clone());
        }
        let variant = Variant { array_lengths: self.recipe.variant.array_lengths.clone(), images, samplers };
        let others = &mut *lock(&self.others);
        if let Some(known) = others.get(&variant) {
            return Ok(known.clone());
        }
        let device = self.device.upgrade().ok_or(vk::Result::ERROR_DEVICE_LOST)?;
        let recipe = Recipe { variant: variant.clone(), ..self.recipe.clone() };
        let pipeline = Pipeline::new(&device, recipe, &self.layout, self.cache.upgrade().as_deref(), true)?;
        if others.len() == MAX_VARIANTS {
            others.clear();
        }
        Ok(others.entry(variant).or_insert(pipeline.into()).clone())
    }
}

fn check_layout(interface: &Interface, layout: &PipelineLayout) -> Result {
    let images = interface.images.iter().map(|image| (Kind::Image, image.set, image.binding));
    let samplers = interface.samplers.iter().map(|sampler| (Kind::Sampler, sampler.set, sampler.binding));
    for (kind, set, binding) in images.chain(samplers) {
        if !layout.sets.get(set as usize).is_some_and(|layout| layout.has(kind, binding)) {
            return Err(Error::refusal(format!(
                "the shader uses {kind} {set}:{binding}, which the pipeline's layout lacks"
            )));
        }
    }
    Ok(())
}
