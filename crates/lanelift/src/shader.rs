//! Compute kernels from SPIR-V.

use alloc::string::String;
use alloc::vec::Vec;

use lanelift_ir::{Function, limits, position};
use lanelift_jit::floats;

use crate::{ArrayLength, Compiler, Error, ErrorKind, Interface, Kernel, Options, Place, SpecConstant};

/// A SPIR-V module. Parse it once, and compile as many kernels from it as there are sizes and constants.
pub struct Shader {
    module: lanelift_spirv::Module,
    /// Whether it was made from WGSL, whose overrides are settled by then.
    is_wgsl: bool,
}

/// Which kernel to make of a [`Shader`]. Start from [`Specialization::default`] and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Specialization {
    /// The entry point. By default it is the only one, or else `main`.
    pub entry_point: Option<String>,
    /// The id and the bits of each specialisation constant to change. Ids that the shader lacks are ignored.
    pub constants: Vec<(u32, u64)>,
    /// The byte offset and the bits of each 32-bit word of the push constants to fix now, which lets sizes and strides
    /// fold. A dispatch still gives the whole block, and must have the same values there.
    pub push_words: Vec<(u32, u32)>,
    /// The name of the compiled function. By default it is `kernel`.
    pub symbol: Option<String>,
    /// Lets each dispatch number its workgroups from any base, as `vkCmdDispatchBase` does. The kernel reads the base
    /// along x, y and z from three words at this offset in the push constants, which must be a multiple of 4.
    pub base_group_offset: Option<u16>,
    /// The formats and swizzles of images. Bindings that the entry point does not use are ignored.
    #[cfg(feature = "images")]
    pub images: Vec<crate::image::ImageChoice>,
    /// The states of samplers. Bindings that the entry point does not use are ignored.
    #[cfg(feature = "images")]
    pub samplers: Vec<crate::image::SamplerChoice>,
    /// Lets an image have a format that does not suit the shader, as GPUs do: compilers of HLSL only guess the format
    /// that they declare. If one of the two holds floats and the other integers, the bits are taken as they are.
    #[cfg(feature = "images")]
    pub allows_any_format: bool,
    /// The lengths of arrays of buffers that the shader leaves open. One that is left out has [`ArrayLength::DEFAULT`].
    pub array_lengths: Vec<ArrayLength>,
}

/// An error in a shader from WGSL gets no word offset, since the caller never sees its SPIR-V.
fn convert(error: lanelift_spirv::Error, is_wgsl: bool) -> Error {
    let kind = match error.kind() {
        lanelift_spirv::ErrorKind::Invalid => ErrorKind::Invalid,
        lanelift_spirv::ErrorKind::Unsupported => ErrorKind::Unsupported,
        lanelift_spirv::ErrorKind::Limit => ErrorKind::Limit,
        lanelift_spirv::ErrorKind::Options => ErrorKind::Argument,
    };
    match error.place() {
        Some(lanelift_spirv::Place { word, id, .. }) if !is_wgsl => {
            Error::new(kind, error).at(Place::Spirv { word, id })
        }
        _ => Error::new(kind, error),
    }
}

impl Shader {
    /// Reads a SPIR-V binary in either byte order.
    pub fn parse(bytes: &[u8]) -> Result<Shader, Error> {
        Shader::read(bytes, false)
    }

    pub(crate) fn read(spirv: &[u8], is_wgsl: bool) -> Result<Shader, Error> {
        let module = floats::with_defaults(|| lanelift_spirv::Module::parse(spirv));
        Ok(Shader { module: module.map_err(|error| convert(error, is_wgsl))?, is_wgsl })
    }

    /// The names of the compute entry points.
    pub fn entry_points(&self) -> impl Iterator<Item = &str> {
        self.module.entry_points().iter().filter(|entry| entry.is_compute()).map(|entry| entry.name.as_str())
    }

    /// The specialisation constants, ascending by id.
    pub fn constants(&self) -> &[SpecConstant] {
        self.module.constants()
    }

    /// What the entry point that `choice` picks expects of its caller, without compiling it.
    pub fn interface(&self, choice: &Specialization) -> Result<Interface, Error> {
        Ok(self.specialise(choice, &Options::default())?.interface())
    }

    fn specialise(&self, choice: &Specialization, options: &Options) -> Result<lanelift_spirv::Shader<'_>, Error> {
        if self.is_wgsl && !choice.constants.is_empty() {
            let message = "this shader's overrides are settled\n  help: give their values to `Shader::parse_wgsl`";
            return Err(Error::new(ErrorKind::Argument, message));
        }
        let base_group_offset = choice.base_group_offset.map(u32::from);
        if base_group_offset.is_some_and(|offset| offset % 4 != 0) {
            return Err(Error::new(ErrorKind::Argument, "`base_group_offset` must be a multiple of 4"));
        }
        let (entry, constants) = (choice.entry_point.as_deref(), &choice.constants[..]);
        let options = lanelift_spirv::Options {
            entry,
            constants,
            base_group_offset,
            array_lengths: &choice.array_lengths,
            #[cfg(feature = "images")]
            images: &choice.images,
            #[cfg(feature = "images")]
            samplers: &choice.samplers,
            #[cfg(feature = "images")]
            allows_any_format: choice.allows_any_format,
            limits: options.limits,
        };
        floats::with_defaults(|| self.module.specialise(&options))
            .map_err(|error| convert(self.module.qualify(error), self.is_wgsl))
    }
}

impl Compiler {
    /// Compiles one entry point of `shader`.
    pub fn compile_kernel(&self, shader: &Shader, choice: &Specialization) -> Result<Kernel, Error> {
        let (func, interface) = translate(shader, choice, self.options())?;
        Kernel::compile(self, func, interface)
    }

    /// Finds the faults that [`Compiler::compile_kernel`] would, in about a tenth of its time. Compiling may then still
    /// go past the limit `compile_bytes`.
    pub fn check_kernel(&self, shader: &Shader, choice: &Specialization) -> Result<Interface, Error> {
        let (func, interface) = translate(shader, choice, self.options())?;
        limits::check_input(&self.options().limits, &func).map_err(Error::from_limit)?;
        Ok(interface)
    }
}

/// The IR of one invocation.
pub fn translate(shader: &Shader, choice: &Specialization, options: &Options) -> Result<(Function, Interface), Error> {
    let specialised = shader.specialise(choice, options)?;
    let mut func = floats::with_defaults(|| specialised.translate())
        .map_err(|error| convert(shader.module.qualify(error), shader.is_wgsl))?;
    if shader.is_wgsl {
        // Word offsets would point into SPIR-V that the caller never sees.
        for inst in func.layout_insts().collect::<Vec<_>>() {
            func.set_loc(inst, position::line(func.loc(inst)).unwrap_or(0));
        }
    }
    func.name = choice.symbol.as_deref().unwrap_or("kernel").into();
    if lanelift_ir::HAS_DIAGNOSTICS && options.verify {
        crate::compiler::verify_after("translation", &func)?;
    }
    let mut interface = specialised.interface();
    crate::ranges::describe(&func, &mut interface);
    if let Some(offset) = choice.base_group_offset {
        let push = interface.push.get_or_insert_default();
        (push.size, push.align, push.element) = (push.size.max(u32::from(offset) + 12), push.align.max(4), None);
    }
    crate::push::fix(&mut func, &choice.push_words, interface.push.as_ref().map_or(0, |block| block.size))?;
    Ok((func, interface))
}

/// The entry point before it is translated, which knows the layout of its buffers.
pub fn specialise<'a>(
    shader: &'a Shader,
    choice: &Specialization,
    options: &Options,
) -> Result<lanelift_spirv::Shader<'a>, Error> {
    shader.specialise(choice, options)
}
