//! The images and samplers that an entry point uses, and the formats and states that it is compiled for.

use alloc::vec::Vec;
use alloc::{format, vec};

use lanelift_image::{Dimension, Format, ImageBinding, SampledType, Sampler, SamplerBinding, View};
use spirv::{Decoration, Dim, Op};

use crate::Limit;
use crate::binary::{Id, Instruction};
use crate::error::{Error, ErrorKind, Result, ensure, invalid, unsupported};
use crate::globals::Globals;
use crate::scalar::ScalarType;
use crate::shader::{ArrayLength, Options, Shader, Variable};
use crate::types::{Kind, TypeId};
use crate::usage::Content;

/// A longer array is compiled as if it left its length open. Shaders declare such arrays to hold any scene.
const LONGEST_FIXED_ARRAY: u32 = 256;

/// An `OpTypeImage`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ImageType {
    pub sampled_type: SampledType,
    pub dimension: Dimension,
    pub is_depth: bool,
    pub has_layers: bool,
    pub is_storage: bool,
    pub format: Option<Format>,
}

/// An image type, a sampler type, or the type of the two combined.
#[derive(Clone, Copy)]
pub(crate) struct HandleType {
    pub image: Option<ImageType>,
    pub has_sampler: bool,
}

impl ImageType {
    fn read(globals: &Globals<'_>, inst: &Instruction<'_>) -> Result<Self> {
        let [sampled_type, dimension, depth, arrayed, multisampled, sampled, format] = inst.leading()?;
        let dimension = match Dim::from_u32(dimension).ok_or_else(|| invalid!("{dimension} is not a dimension"))? {
            Dim::Dim1D => Dimension::D1,
            Dim::Dim2D => Dimension::D2,
            Dim::Dim3D => Dimension::D3,
            Dim::DimCube => Dimension::Cube,
            Dim::DimBuffer => Dimension::Buffer,
            Dim::DimRect => {
                return Err(unsupported!("rectangle images").with_help("use a 2-D image and an unnormalised sampler"));
            }
            _ => return Err(unsupported!("input attachments, which only graphics stages have")),
        };
        if multisampled != 0 {
            return Err(unsupported!("multisampled images").with_help("resolve the image, or give each sample a layer"));
        }
        let has_layers = arrayed != 0;
        ensure!(
            !has_layers || !matches!(dimension, Dimension::D3 | Dimension::Buffer),
            "this image cannot have layers"
        );
        let sampled_type = match globals.types[globals.ty(sampled_type)?].kind {
            Kind::Scalar(ScalarType::Float(16 | 32)) => SampledType::Float,
            Kind::Scalar(ScalarType::Uint(64)) => SampledType::Uint64,
            Kind::Scalar(ScalarType::Int(64)) => SampledType::Sint64,
            Kind::Scalar(ScalarType::Uint(_)) => SampledType::Uint,
            Kind::Scalar(ScalarType::Int(_)) => SampledType::Sint,
            _ => return Err(invalid!("an image holds integers, or floats of 16 or 32 bits")),
        };
        let declared = Format::from_spirv(format);
        ensure!(declared.is_some() || format == 0, "{format} is not an image format");
        // Vulkan ignores the format of a sampled image, which compilers of HLSL only guess.
        let is_storage = sampled == 2;
        let format = if is_storage { declared } else { None };
        let sampled_type = format.map_or(sampled_type, Format::sampled_type);
        Ok(Self { sampled_type, dimension, is_depth: depth == 1, has_layers, is_storage, format })
    }

    /// The coordinates within one layer or face.
    pub fn axes(self) -> usize {
        match self.dimension {
            Dimension::D1 | Dimension::Buffer => 1,
            Dimension::D2 | Dimension::Cube => 2,
            Dimension::D3 => 3,
        }
    }

    fn default_format(self, has_atomics: bool) -> Format {
        match self.sampled_type {
            SampledType::Float if has_atomics => Format::R32Float,
            SampledType::Float if self.is_depth => Format::Depth32Float,
            SampledType::Float if self.dimension == Dimension::Buffer => Format::Rgba32Float,
            SampledType::Float => Format::Rgba8Unorm,
            SampledType::Uint if has_atomics => Format::R32Uint,
            SampledType::Uint => Format::Rgba32Uint,
            SampledType::Sint if has_atomics => Format::R32Sint,
            SampledType::Sint => Format::Rgba32Sint,
            SampledType::Uint64 => Format::R64Uint,
            SampledType::Sint64 => Format::R64Sint,
        }
    }
}

impl HandleType {
    pub fn read(globals: &Globals<'_>, inst: &Instruction<'_>) -> Result<Self> {
        let image = match inst.op {
            Op::TypeSampler => None,
            Op::TypeImage => Some(*inst),
            Op::TypeSampledImage => {
                globals.ty(inst.operand(0)?)?;
                let image = globals.module.definition(inst.operands[0])?;
                ensure!(image.op == Op::TypeImage, "%{} is not an image type", image.id);
                Some(image)
            }
            _ => return Err(invalid!("type %{} is not an image or a sampler", inst.id)),
        };
        let image = image.map(|image| ImageType::read(globals, &image)).transpose()?;
        Ok(Self { image, has_sampler: inst.op != Op::TypeImage })
    }

    pub fn of(globals: &Globals<'_>, ty: TypeId) -> Result<Self> {
        Self::read(globals, &globals.module.definition(globals.types[ty].id)?)
    }
}

/// A `UniformConstant` variable in use.
pub(crate) struct Descriptor<'m> {
    pub variable: Variable<'m>,
    /// Its set and binding.
    pub slot: (u32, u32),
    pub ty: HandleType,
    /// How many elements it declares, unless it leaves that open.
    length: Option<u32>,
}

/// All the images and samplers of an entry point.
#[derive(Default)]
pub(crate) struct Descriptors<'m> {
    /// Ascending by set and binding, as the next two are.
    pub variables: Vec<Descriptor<'m>>,
    pub images: Vec<ImageBinding>,
    pub samplers: Vec<SamplerBinding>,
    /// The bytes of push constants, up to the end of the last image's record.
    pub records_end: u32,
}

/// What each element of a binding is compiled for, and whether a default had to serve.
fn elements<T: Copy>(variables: &[&Descriptor], given: &[T], default: T, options: &Options) -> Result<(Vec<T>, bool)> {
    let longest = variables.iter().map(|it| it.length.unwrap_or(u32::MAX)).max().unwrap_or(1);
    let stated = options.array_lengths.iter().rfind(|it| (it.set, it.binding) == variables[0].slot);
    let (length, is_assumed) = match stated {
        _ if longest <= LONGEST_FIXED_ARRAY => (longest as usize, false),
        Some(stated) => (stated.length as usize, false),
        None if !given.is_empty() => (given.len(), false),
        None => (ArrayLength::DEFAULT as usize, true),
    };
    let mut all = vec![
        given.last().copied().unwrap_or(default);
        Limit::Bindings.check(length.min(longest as usize).max(1))? as usize
    ];
    all.iter_mut().zip(given).for_each(|(element, &given)| *element = given);
    Ok((all, is_assumed))
}

fn is_open(variables: &[&Descriptor]) -> bool {
    variables.iter().any(|it| it.length.is_none_or(|length| length > LONGEST_FIXED_ARRAY))
}

/// Refuses a format that the shader's image cannot have.
fn check_format(image: &ImageBinding, format: Format, options: &Options) -> Result<()> {
    let outcome = match image.declared_format {
        _ if image.is_aliased || options.allows_any_format => Ok(()),
        Some(declared) if declared != format => {
            Err(format!("cannot be {format}, since the shader declares it as {declared}"))
        }
        _ => image.check_type(format),
    };
    let (set, binding) = (image.set, image.binding);
    outcome.map_err(|cause| Error::new(ErrorKind::Options, format_args!("image {set}:{binding} {cause}")))
}

impl<'m> Shader<'m> {
    pub(crate) fn add_descriptor(&mut self, variable: Variable<'m>) -> Result<()> {
        let (element, length) = match self.globals.types[variable.ty].kind {
            Kind::Array { element, length, .. } => (element, length),
            _ => (variable.ty, Some(1)),
        };
        let (annotations, id) = (&self.globals.module.annotations, variable.inst.id);
        let slot = annotations.get(id, Decoration::DescriptorSet).zip(annotations.get(id, Decoration::Binding));
        let ty = HandleType::of(&self.globals, element)?;
        let slot =
            slot.ok_or_else(|| invalid!("an image or a sampler needs both a DescriptorSet and a Binding decoration"))?;
        let variables = &mut self.descriptors.variables;
        variables.insert(variables.partition_point(|it| it.slot <= slot), Descriptor { variable, slot, ty, length });
        Limit::Bindings.check(variables.len())?;
        Ok(())
    }

    /// Settles the views and states of all the variables that have been added.
    pub(crate) fn describe_descriptors(&mut self, options: &Options<'_>) -> Result<()> {
        if self.descriptors.variables.is_empty() {
            return Ok(());
        }
        let own_push = self.push.map_or(0, |push| self.globals.types.size(push.ty.into()));
        let mut records_end = own_push.max(self.base_group_offset.map_or(0, |offset| offset + 12)).next_multiple_of(4);
        let (mut images, mut samplers, mut count) = (Vec::new(), Vec::new(), self.buffer_count() as usize);
        let atomic_types = self.atomic_image_types();
        for variables in self.descriptors.variables.chunk_by(|a, b| a.slot == b.slot) {
            let with_images: Vec<_> = variables.iter().filter(|it| it.ty.image.is_some()).collect();
            if let Some(ty) = with_images.first().and_then(|first| first.ty.image) {
                let has_atomics = atomic_types.contains(&self.globals.types.strip_arrays(with_images[0].variable.ty));
                let mut image = self.describe_image(&with_images, ty, has_atomics, options)?;
                count += image.views.len();
                Limit::Bindings.check(count)?;
                image.record_offset = records_end;
                records_end += image.record_bytes() * image.views.len() as u32;
                images.push(image);
            }
            let with_samplers: Vec<_> = variables.iter().filter(|it| it.ty.has_sampler).collect();
            if !with_samplers.is_empty() {
                // A combined sampler has as many elements as its image.
                let combined = with_samplers.iter().any(|it| it.ty.image.is_some());
                let length = images.last().filter(|_| combined).map(|image: &ImageBinding| image.views.len());
                samplers.push(self.describe_sampler(&with_samplers, length, options)?);
            }
        }
        let help = "each sampled image takes 208 bytes of them, so use fewer images";
        Limit::PushBytes.check(records_end).map_err(|limit| Error::from(limit).with_help(help))?;
        (self.descriptors.images, self.descriptors.samplers) = (images, samplers);
        self.descriptors.records_end = records_end;
        Ok(())
    }

    /// The image types that atomics work on.
    fn atomic_image_types(&self) -> Vec<TypeId> {
        let (globals, module) = (&self.globals, self.globals.module);
        let pointee = |id: Id| Some(globals.pointee(globals.ty(module.definition(id).ok()?.result_type).ok()?).ok()?.1);
        let pointers =
            module.instructions(0..module.instruction_count()).filter(|inst| inst.op == Op::ImageTexelPointer);
        pointers.filter_map(|inst| pointee(*inst.operands.first()?)).collect()
    }

    fn describe_image(
        &self,
        variables: &[&Descriptor],
        ty: ImageType,
        has_atomics: bool,
        options: &Options,
    ) -> Result<ImageBinding> {
        let (module, first) = (self.globals.module, variables[0]);
        let is_written = |it: &&Descriptor| {
            it.ty.image.is_some_and(|image| image.is_storage)
                && self.usage.of(&it.variable.inst).content != Content::NeverWritten
                && !module.annotations.has(it.variable.inst.id, Decoration::NonWritable)
        };
        let given =
            options.images.iter().rfind(|it| (it.set, it.binding) == first.slot).map_or(&[][..], |it| &it.views);
        let default = View::from(ty.format.unwrap_or(ty.default_format(has_atomics)));
        let mut image = ImageBinding::default();
        (image.set, image.binding) = first.slot;
        image.name = module.name(first.variable.inst.id, None);
        (image.dimension, image.has_layers, image.is_storage) = (ty.dimension, ty.has_layers, ty.is_storage);
        (image.sampled_type, image.declared_format) = (ty.sampled_type, ty.format);
        image.is_written = variables.iter().any(is_written);
        image.is_aliased =
            variables.iter().any(|it| it.ty.image.map(|own| ImageType { is_depth: ty.is_depth, ..own }) != Some(ty));
        image.is_runtime_array = is_open(variables);
        (image.views, image.is_assumed) = elements(variables, given, default, options)?;
        image.is_assumed |= given.is_empty() && ty.format.is_none();
        image.views.iter().try_for_each(|view| check_format(&image, view.format, options))?;
        Ok(image)
    }

    fn describe_sampler(
        &self,
        variables: &[&Descriptor],
        length: Option<usize>,
        options: &Options,
    ) -> Result<SamplerBinding> {
        let first = variables[0];
        let given =
            options.samplers.iter().rfind(|it| (it.set, it.binding) == first.slot).map_or(&[][..], |it| &it.states);
        let mut sampler = SamplerBinding::default();
        (sampler.set, sampler.binding) = first.slot;
        sampler.name = self.globals.module.name(first.variable.inst.id, None);
        sampler.is_runtime_array = is_open(variables);
        sampler.states = elements(variables, given, Sampler::default(), options)?.0;
        if let (Some(length), Some(&last)) = (length, sampler.states.last()) {
            sampler.states.resize(length, last);
        }
        sampler.is_assumed = given.is_empty();
        if sampler
            .states
            .iter()
            .any(|it| !it.lod_bias.is_finite() || it.min_lod.partial_cmp(&it.max_lod).is_none_or(|order| order.is_gt()))
        {
            let (set, binding) = first.slot;
            let message = format_args!(
                "sampler {set}:{binding} needs a finite bias, and a least level of detail that is at most its greatest"
            );
            return Err(Error::new(ErrorKind::Options, message));
        }
        Ok(sampler)
    }
}
