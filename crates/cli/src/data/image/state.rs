//! `--format` and `--sampler`: what a kernel must know of its images when it is compiled.

use clap::Args;
use lanelift::image::{ImageChoice, Sampler, SamplerChoice, View};
use lanelift::{Interface, Specialization};

use crate::data::{Slot, at_slot};
use crate::failure::{Failure, Result, warn};

#[derive(Args)]
pub struct States {
    /// An image's format, and perhaps a swizzle: `rgba16float`, `r8unorm,rrr1` [default: the shader's, or for `run`
    /// the file's]
    #[arg(long, value_name = "SET:BINDING=FORMAT", value_parser = at_slot::<View>)]
    format: Vec<(Slot, View)>,
    /// A sampler's state, such as `nearest,repeat` or `clamp-to-border,border=opaque-white` [default:
    /// linear,clamp-to-edge]
    #[arg(long, value_name = "SET:BINDING=STATE", value_parser = at_slot::<Sampler>)]
    sampler: Vec<(Slot, Sampler)>,
}

/// Puts what is `given` for a binding into its elements. One without an index goes to all that have none of their own.
fn apply<T: Copy>(given: &[(Slot, T)], place: (u32, u32), is_open: bool, elements: &mut [T]) -> Result<bool> {
    let mut own: Vec<_> = given.iter().filter_map(|&(slot, it)| Some((slot.element_of(place)? as usize, it))).collect();
    own.sort_by_key(|&(element, _)| element);
    for &(element, it) in &own {
        if element >= elements.len() {
            let (set, binding, length) = (place.0, place.1, elements.len());
            let help =
                if is_open { format!("\n  help: give `--array-length {set}:{binding}=N`") } else { String::new() };
            return Err(Failure::Refused(format!(
                "{set}:{binding} has no element {element}, since its length is {length}{help}"
            )));
        }
        if element == 0 { elements.fill(it) } else { elements[element] = it }
    }
    Ok(!own.is_empty())
}

impl States {
    pub fn is_empty(&self) -> bool {
        self.format.is_empty() && self.sampler.is_empty()
    }

    /// Whether an image's format is given.
    pub fn has_format(&self, slot: Slot) -> bool {
        self.format.iter().any(|(own, _)| [slot, slot.first()].contains(own))
    }

    /// Adds them to `choice`, whose `interface` has the defaults.
    pub fn choose(&self, interface: &Interface, choice: &mut Specialization) -> Result<()> {
        for image in &interface.images {
            let (set, binding, mut views) = (image.set, image.binding, image.views.clone());
            if apply(&self.format, (set, binding), image.is_runtime_array, &mut views)? {
                choice.images.push(ImageChoice { set, binding, views });
            }
        }
        for sampler in &interface.samplers {
            let (set, binding, mut states) = (sampler.set, sampler.binding, sampler.states.clone());
            if apply(&self.sampler, (set, binding), sampler.is_runtime_array, &mut states)? {
                choice.samplers.push(SamplerChoice { set, binding, states });
            }
        }
        Ok(())
    }

    pub fn warn_of_unused(&self, interface: &Interface) {
        for (slot, _) in &self.format {
            if !interface.images.iter().any(|image| slot.element_of((image.set, image.binding)).is_some()) {
                warn(format_args!("the kernel does not use an image at {slot}"));
            }
        }
        for (slot, _) in &self.sampler {
            if !interface.samplers.iter().any(|sampler| slot.element_of((sampler.set, sampler.binding)).is_some()) {
                warn(format_args!("the kernel does not use a sampler at {slot}"));
            }
        }
    }
}
