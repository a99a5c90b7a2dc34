//! What a dispatch works on, as its descriptors say.

use std::sync::Arc;

use lanelift::image::{Image, ImageBinding, ImageChoice, Layout, SamplerChoice};
use lanelift::{Buffer, Dispatch};

use crate::descriptors::{Kind, Set};
use crate::error::{Error, Result};
use crate::memory::{Held, Span};
use crate::pipeline::Pipeline;
use crate::ranges::Ranges;
use crate::variants::Variants;
use crate::view::View;

/// What stands for a null image.
static EMPTY: Layout =
    Layout { format: lanelift::image::Format::R8Unorm, extent: [0; 3], layers: 0, levels: Vec::new() };

#[derive(Clone)]
pub struct BoundSet {
    pub set: Arc<Set>,
    pub dynamic_offsets: Vec<u32>,
    /// Whether the set is the recorder's own.
    pub is_pushed: bool,
}

pub struct Resources {
    /// The variant that suits them.
    pipeline: Arc<Pipeline>,
    buffers: Vec<Span>,
    images: Vec<Option<Arc<View>>>,
    ranges: Option<Arc<Ranges>>,
}

impl Resources {
    pub fn gather(variants: &Variants, sets: &[Option<BoundSet>]) -> Result<Resources> {
        let interface = variants.first.interface();
        let find = |kind: Kind, set: u32, binding: u32| {
            let bound = sets.get(set as usize).and_then(Option::as_ref);
            let missing = || Error::refusal(format!("the shader uses {kind} {set}:{binding}, which no bound set has"));
            bound.filter(|bound| bound.set.layout.has(kind, binding)).ok_or_else(missing)
        };
        let mut buffers = Vec::new();
        buffers.try_reserve_exact(interface.bindings.len())?;
        for &lanelift::Binding { set, binding, element, .. } in &interface.bindings {
            let bound = find(Kind::Buffer, set, binding)?;
            buffers.push(bound.set.buffer(binding, element, &bound.dynamic_offsets));
        }

        let (mut images, mut image_choices, mut sampler_choices) = (Vec::new(), Vec::new(), Vec::new());
        for own in &interface.images {
            let (set, binding) = (own.set, own.binding);
            let mut views = find(Kind::Image, set, binding)?.set.views(binding);
            fit(&mut views, own.is_runtime_array, own.views.len());
            check_views(own, &mut views)?;
            let choices: Vec<_> = views.iter().map(|view| view.as_deref().map(View::choice)).collect();
            image_choices.push(ImageChoice { set, binding, views: fill_gaps(&choices, own.views[0]) });
            images.append(&mut views);
        }
        for own in &interface.samplers {
            let (set, binding) = (own.set, own.binding);
            let mut states = find(Kind::Sampler, set, binding)?.set.samplers(binding);
            fit(&mut states, own.is_runtime_array, own.states.len());
            sampler_choices.push(SamplerChoice { set, binding, states: fill_gaps(&states, own.states[0]) });
        }
        let ranges = interface.addresses.map(|_| variants.ranges.clone());
        Ok(Resources { pipeline: variants.get(image_choices, sampler_choices)?, buffers, images, ranges })
    }

    /// Runs `dispatch` on these. Gives the packets that the simulator counted, or else zero.
    pub fn run(&self, dispatch: Dispatch) -> Result<u64> {
        let held_buffers: Vec<_> = self.buffers.iter().map(Span::hold).collect();
        let held_ranges = self.ranges.as_deref().map(Ranges::hold).unwrap_or_default();
        let held_images: Vec<_> =
            self.images.iter().map(|view| view.as_ref().map(|view| (view.span.hold(), view))).collect();
        let images: Vec<_> = held_images
            .iter()
            .map(|held| match held {
                Some((held, view)) if !held.cells().is_empty() => Image::new(Buffer::cells(held.cells()), &view.layout),
                _ => Image::new(Buffer::cells::<u8>(&[]), &EMPTY),
            })
            .collect();
        let (buffers, ranges) = (lend(&held_buffers), lend(&held_ranges));
        let mut dispatch = dispatch;
        (dispatch.buffers, dispatch.images, dispatch.ranges) = (&buffers, &images, &ranges);
        self.pipeline.dispatch(&dispatch)
    }
}

fn lend(held: &[Held]) -> Vec<Buffer<'_>> {
    held.iter().map(|held| Buffer::cells(held.cells())).collect()
}

/// Leaves one descriptor for each element of the shader's variable. An open array ends soon after the last that is
/// bound, since layouts leave room for far more. It grows by doubling, so that it has few variants.
fn fit<T: Clone>(descriptors: &mut Vec<Option<T>>, is_runtime_array: bool, declared: usize) {
    if is_runtime_array {
        let used = descriptors.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        descriptors.truncate(used.next_power_of_two());
    } else {
        descriptors.resize(declared, None);
    }
}

/// What is not bound is compiled like the first that is, so that the elements differ as little as they can.
fn fill_gaps<T: Copy>(given: &[Option<T>], default: T) -> Vec<T> {
    let usual = given.iter().find_map(|given| *given).unwrap_or(default);
    given.iter().map(|given| given.unwrap_or(usual)).collect()
}

/// An array may hold views that are meant for other shaders, and those become null. Any other misfit is an error.
fn check_views(binding: &ImageBinding, views: &mut [Option<Arc<View>>]) -> Result {
    let is_array = views.len() > 1;
    for slot in views {
        let Some(view) = slot else { continue };
        let layout = &view.layout;
        match binding.check_type(layout.format).and_then(|()| layout.check(binding, view.span.bytes() as usize)) {
            Err(cause) if !is_array => {
                return Err(Error::refusal(format!("image {}:{} {cause}", binding.set, binding.binding)));
            }
            Err(_) => *slot = None,
            Ok(()) => {}
        }
    }
    Ok(())
}
