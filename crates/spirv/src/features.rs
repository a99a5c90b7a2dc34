//! Which capabilities are supported, and what to call the features that are not.

use alloc::format;
use alloc::string::String;

use spirv::{Capability as C, ExecutionModel, Op, StorageClass};

use crate::error::{Error, unsupported};
use crate::names;

/// Every capability that an entry point may use. The module may declare others too.
pub const CAPABILITIES: &[spirv::Capability] = &[
    C::Matrix,
    C::Shader,
    C::Int8,
    C::Int16,
    C::Int64,
    C::Float16,
    C::Float64,
    C::StorageBuffer8BitAccess,
    C::UniformAndStorageBuffer8BitAccess,
    C::StoragePushConstant8,
    C::StorageBuffer16BitAccess,
    C::UniformAndStorageBuffer16BitAccess,
    C::StoragePushConstant16,
    C::StorageInputOutput16,
    C::VariablePointers,
    C::VariablePointersStorageBuffer,
    C::WorkgroupMemoryExplicitLayoutKHR,
    C::WorkgroupMemoryExplicitLayout8BitAccessKHR,
    C::WorkgroupMemoryExplicitLayout16BitAccessKHR,
    C::VulkanMemoryModel,
    C::VulkanMemoryModelDeviceScope,
    C::Int64Atomics,
    C::AtomicFloat16AddEXT,
    C::AtomicFloat32AddEXT,
    C::AtomicFloat64AddEXT,
    C::AtomicFloat16MinMaxEXT,
    C::AtomicFloat32MinMaxEXT,
    C::AtomicFloat64MinMaxEXT,
    C::GroupNonUniform,
    C::GroupNonUniformVote,
    C::GroupNonUniformBallot,
    C::GroupNonUniformArithmetic,
    C::GroupNonUniformShuffle,
    C::GroupNonUniformShuffleRelative,
    C::GroupNonUniformClustered,
    C::GroupNonUniformQuad,
    C::GroupNonUniformRotateKHR,
    C::SubgroupBallotKHR,
    C::SubgroupVoteKHR,
    C::DotProduct,
    C::DotProductInputAll,
    C::DotProductInput4x8Bit,
    C::DotProductInput4x8BitPacked,
    C::DenormPreserve,
    C::DenormFlushToZero,
    C::SignedZeroInfNanPreserve,
    C::RoundingModeRTE,
    C::RoundingModeRTZ,
    C::FloatControls2,
    C::FMAKHR,
    C::BitInstructions,
    C::ExpectAssumeKHR,
    C::ReplicatedCompositesEXT,
    C::ShaderNonUniform,
    C::UniformDecoration,
    C::DeviceGroup,
];

/// Those that the feature `bindless` adds.
pub const BINDLESS_CAPABILITIES: &[spirv::Capability] = &[
    C::UniformBufferArrayDynamicIndexing,
    C::StorageBufferArrayDynamicIndexing,
    C::UniformBufferArrayNonUniformIndexing,
    C::StorageBufferArrayNonUniformIndexing,
    C::RuntimeDescriptorArray,
    C::PhysicalStorageBufferAddresses,
];

/// Those that the feature `images` adds.
pub const IMAGE_CAPABILITIES: &[spirv::Capability] = &[
    C::Sampled1D,
    C::Image1D,
    C::SampledCubeArray,
    C::ImageCubeArray,
    C::SampledBuffer,
    C::ImageBuffer,
    C::ImageQuery,
    C::ImageGatherExtended,
    C::MinLod,
    C::StorageImageExtendedFormats,
    C::StorageImageReadWithoutFormat,
    C::StorageImageWriteWithoutFormat,
    C::Int64ImageEXT,
    C::SampledImageArrayDynamicIndexing,
    C::StorageImageArrayDynamicIndexing,
    C::UniformTexelBufferArrayDynamicIndexing,
    C::StorageTexelBufferArrayDynamicIndexing,
    C::SampledImageArrayNonUniformIndexing,
    C::StorageImageArrayNonUniformIndexing,
    C::UniformTexelBufferArrayNonUniformIndexing,
    C::StorageTexelBufferArrayNonUniformIndexing,
    C::DerivativeControl,
    C::ComputeDerivativeGroupQuadsKHR,
    C::ComputeDerivativeGroupLinearKHR,
];

/// A family of features that is refused as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    Graphics,
    Images,
    BufferArrays,
    PhysicalAddresses,
    CooperativeMatrices,
    RayTracing,
    OpenCl,
}

impl Missing {
    /// The refusal of `thing`, which belongs to this family.
    pub fn error(self, thing: core::fmt::Arguments<'_>) -> Error {
        let (family, help) = match self {
            Self::Graphics => ("graphics stages", "only compute shaders (GLCompute entry points) can be compiled"),
            Self::Images if !cfg!(feature = "images") => {
                ("images and samplers", "build Lanelift with the feature `images`")
            }
            Self::Images => ("sparse, multisampled and vendors' own images", "use a plain image"),
            Self::BufferArrays => ("arrays of buffers", "build Lanelift with the feature `bindless`"),
            Self::PhysicalAddresses if !lanelift_ir::HAS_BINDLESS => {
                ("physical addresses", "build Lanelift with the feature `bindless`")
            }
            Self::PhysicalAddresses => ("physical addresses", "use Vulkan's own, in the class PhysicalStorageBuffer"),
            Self::CooperativeMatrices => ("cooperative matrices", "use the shader's variant with plain arithmetic"),
            Self::RayTracing => ("ray tracing", "only compute shaders that work on buffers can be compiled"),
            Self::OpenCl => ("OpenCL kernels", "compile the kernel for Vulkan, with clspv for instance"),
        };
        unsupported!("{family} ({thing})").with_help(help)
    }

    /// The family of a capability or an opcode, told by its name: the grammar has hundreds, and keeps growing.
    fn of_name(name: &str) -> Option<Self> {
        const CLUES: &[(Missing, &[&str])] = &[
            (Missing::CooperativeMatrices, &["Cooperative"]),
            (Missing::RayTracing, &["Ray", "AccelerationStructure", "HitObject"]),
            (Missing::Images, &["Image", "Sampled", "Sampler", "Texel", "InputAttachment", "Sparse", "Lod"]),
            (Missing::Images, &["Derivative", "DPd", "Fwidth"]),
            (Missing::BufferArrays, &["BufferArray", "DescriptorArray"]),
            (Missing::PhysicalAddresses, &["Addresses", "ForwardPointer", "PtrToU", "UToPtr"]),
            (Missing::OpenCl, &["Kernel", "Pipe", "Enqueue"]),
            (
                Missing::Graphics,
                &["Geometry", "Tessellation", "Fragment", "Mesh", "Vertex", "Distance", "View", "Draw"],
            ),
            (Missing::Graphics, &["Kill", "Terminate", "Helper", "Interpolat"]),
        ];
        CLUES.iter().find(|(_, clues)| clues.iter().any(|clue| name.contains(clue))).map(|&(family, _)| family)
    }
}

/// The refusal of the `sort` (capability, instruction...) called `name`.
pub(crate) fn refuse(sort: &str, name: &str) -> Error {
    match Missing::of_name(name) {
        Some(family) => family.error(format_args!("the {sort} {name}")),
        None => unsupported!("the {sort} {name}"),
    }
}

pub(crate) fn op_name(op: Op) -> String {
    format!("Op{}", names::OPCODES.of(op as u32))
}

pub(crate) fn refuse_op(op: Op) -> Error {
    refuse("instruction", &op_name(op))
}

pub(crate) fn refuse_storage_class(class: StorageClass) -> Error {
    let family = match class {
        StorageClass::Output => Missing::Graphics,
        StorageClass::UniformConstant | StorageClass::Image => Missing::Images,
        StorageClass::PhysicalStorageBuffer => Missing::PhysicalAddresses,
        _ => return refuse("storage class", &format!("{class:?}")),
    };
    family.error(format_args!("the storage class {class:?}"))
}

/// The refusal of the entry point `name`, which is not a compute shader.
pub(crate) fn refuse_stage(name: &str, model: u32) -> Error {
    let Some(stage) = ExecutionModel::from_u32(model) else {
        return unsupported!("execution model number {model}, which `{name}` has");
    };
    let family = Missing::of_name(&format!("{stage:?}")).unwrap_or(Missing::Graphics);
    family.error(format_args!("`{name}` is a {stage:?} shader"))
}

/// The name of a capability, unless it is supported.
pub(crate) fn missing_capability(number: u32) -> Option<String> {
    match C::from_u32(number) {
        Some(capability) if CAPABILITIES.contains(&capability) => None,
        Some(capability) if lanelift_ir::HAS_BINDLESS && BINDLESS_CAPABILITIES.contains(&capability) => None,
        Some(capability) if cfg!(feature = "images") && IMAGE_CAPABILITIES.contains(&capability) => None,
        _ => Some(names::CAPABILITIES.of(number)),
    }
}
