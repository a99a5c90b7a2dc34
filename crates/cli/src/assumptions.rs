//! Tells the user which defaults a kernel was compiled for.

use lanelift::{ArrayLength, Interface, Specialization};

use crate::failure::tell;

/// Says which formats, states and lengths are defaults.
pub fn note_assumptions(interface: &Interface, choice: &Specialization) {
    let note_length = |what: &str, set, binding| {
        if !choice.array_lengths.iter().any(|given| (given.set, given.binding) == (set, binding)) {
            tell(format_args!(
                "note: the array of {what} {set}:{binding} is assumed to have {} elements\n  \
                help: give its length with `--array-length {set}:{binding}=N`",
                ArrayLength::DEFAULT
            ));
        }
    };
    for array in interface.bindings.iter().filter(|binding| binding.is_runtime_array && binding.element == 0) {
        note_length("buffers", array.set, array.binding);
    }
    for image in &interface.images {
        let (set, binding, format) = (image.set, image.binding, image.views[0].format);
        if image.declared_format.is_none() && !choice.images.iter().any(|it| (it.set, it.binding) == (set, binding)) {
            tell(format_args!(
                "note: image {set}:{binding} is assumed to be {format}\n  help: give its format with `--format {set}:{binding}=FORMAT`"
            ));
        }
        if image.is_runtime_array {
            note_length("images", set, binding);
        }
    }
    for sampler in &interface.samplers {
        let (set, binding, state) = (sampler.set, sampler.binding, sampler.states[0]);
        if sampler.is_assumed {
            tell(format_args!(
                "note: sampler {set}:{binding} is assumed to be {state}\n  help: give its state with `--sampler {set}:{binding}=STATE`"
            ));
        }
        if sampler.is_runtime_array
            && !interface.images.iter().any(|image| (image.set, image.binding) == (set, binding))
        {
            note_length("samplers", set, binding);
        }
    }
}
