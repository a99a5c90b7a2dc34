//! One entry point of a module, with its specialisation constants chosen.

use alloc::vec::Vec;

use spirv::{Decoration, Op, StorageClass};

use crate::binary::Instruction;
use crate::error::{Result, ensure, invalid};
use crate::features::Missing;
use crate::globals::Globals;
use crate::modes::Modes;
use crate::module::{EntryPoint, Module};
use crate::types::{Kind, TypeId};
use crate::usage::{Content, Usage};
use crate::{Limit, Limits};

/// What to make of a [`Module`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// The entry point. Without a name it is the only compute entry point, or else the one called `main`.
    pub entry: Option<&'a str>,
    /// The `SpecId` and the bits of each constant to change. Ids that the module lacks are ignored.
    pub constants: &'a [(u32, u64)],
    /// Where in the push constants three words give the id of the first workgroup.
    pub base_group_offset: Option<u32>,
    /// The lengths of arrays of buffers, images or samplers that the shader leaves open.
    pub array_lengths: &'a [ArrayLength],
    /// The formats and swizzles of images.
    #[cfg(feature = "images")]
    pub images: &'a [lanelift_image::ImageChoice],
    /// The states of samplers.
    #[cfg(feature = "images")]
    pub samplers: &'a [lanelift_image::SamplerChoice],
    /// Whether an image may have a format that does not suit its declaration.
    #[cfg(feature = "images")]
    pub allows_any_format: bool,
    /// The sizes past which the module is refused.
    pub limits: Limits,
}

/// The length to compile a run-time sized array of buffers for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayLength {
    /// Its descriptor set.
    pub set: u32,
    /// Its number in that set.
    pub binding: u32,
    /// How many buffers it has, at least 1.
    pub length: u32,
}

impl ArrayLength {
    /// The length of such an array if nobody gives one.
    pub const DEFAULT: u32 = 16;
}

/// A specialised entry point, ready to be described or translated.
pub struct Shader<'m> {
    pub(crate) globals: Globals<'m>,
    pub(crate) entry: &'m EntryPoint,
    pub(crate) modes: Modes,
    pub(crate) base_group_offset: Option<u32>,
    pub(crate) usage: Usage,
    /// The buffer variables in use, ascending by set and binding.
    pub(crate) buffers: Vec<Buffer<'m>>,
    /// The push constant block, if it is used.
    pub(crate) push: Option<Variable<'m>>,
    /// The other global variables in use.
    pub(crate) variables: Vec<Variable<'m>>,
    #[cfg(feature = "images")]
    pub(crate) descriptors: crate::images::Descriptors<'m>,
}

/// An `OpVariable`.
#[derive(Clone, Copy)]
pub(crate) struct Variable<'m> {
    pub inst: Instruction<'m>,
    pub class: StorageClass,
    /// The type of what it holds.
    pub ty: TypeId,
    pub pointer_type: TypeId,
}

impl<'m> Variable<'m> {
    pub fn read(globals: &Globals<'_>, inst: Instruction<'m>) -> Result<Self> {
        let pointer_type = globals.ty(inst.result_type)?;
        let (class, ty) = globals.pointee(pointer_type)?;
        ensure!(inst.operand(0)? == class as u32, "the storage class differs from that of the variable's type");
        Ok(Self { inst, class, ty, pointer_type })
    }
}

/// One of the variables through which a binding is seen.
pub(crate) struct Buffer<'m> {
    pub variable: Variable<'m>,
    /// Its set and binding.
    pub slot: (u32, u32),
    /// The type of one buffer, even if the variable is an array of them.
    pub block: TypeId,
    /// How many buffers it is.
    pub length: u32,
    pub is_runtime_array: bool,
    pub is_uniform: bool,
    pub is_written: bool,
}

/// How many buffers the variables of one binding see.
pub(crate) fn length_of(buffers: &[Buffer<'_>]) -> u32 {
    buffers.iter().map(|buffer| buffer.length).max().unwrap_or(1)
}

impl Module {
    /// Picks an entry point, applies specialisation constants, and checks the types, constants and variables.
    pub fn specialise(&self, options: &Options<'_>) -> Result<Shader<'_>> {
        self.check_size(&options.limits)?;
        let entry = self.select_entry_point(options.entry)?;
        let globals = Globals::read(self, options.constants, options.limits)?;
        let modes = Modes::read(&globals, entry)?;
        let usage = Usage::analyse(&globals, self.function(entry.function)?)?;
        let mut shader = Shader {
            globals,
            entry,
            modes,
            base_group_offset: options.base_group_offset,
            usage,
            buffers: Vec::new(),
            push: None,
            variables: Vec::new(),
            #[cfg(feature = "images")]
            descriptors: Default::default(),
        };
        for inst in self.instructions(self.globals()) {
            if inst.op == Op::Variable && shader.usage.of(&inst).used {
                shader.add_variable(inst, options).map_err(|error| error.at(&inst))?;
            }
        }
        shader.buffers.sort_by_key(|buffer| buffer.slot);
        Limit::Bindings.check(shader.buffer_count())?;
        #[cfg(feature = "images")]
        shader.describe_descriptors(options)?;
        Ok(shader)
    }
}

impl<'m> Shader<'m> {
    /// The buffer variables of each binding.
    pub(crate) fn bindings(&self) -> impl Iterator<Item = &[Buffer<'m>]> {
        self.buffers.chunk_by(|a, b| a.slot == b.slot)
    }

    /// How many buffers its bindings take.
    pub(crate) fn buffer_count(&self) -> u32 {
        self.bindings().map(length_of).sum()
    }

    /// Describes the buffers that the module declares at bindings which the entry point does not use. Nothing has
    /// checked those, so one that is faulty or unsupported is left out.
    pub fn into_unused_bindings(mut self, lengths: &[ArrayLength]) -> Vec<crate::Binding> {
        let (used, module) = (core::mem::take(&mut self.buffers), self.globals.module);
        for inst in module.instructions(module.globals()).filter(|inst| inst.op == Op::Variable) {
            if let Ok(variable) = Variable::read(&self.globals, inst)
                && matches!(variable.class, StorageClass::StorageBuffer | StorageClass::Uniform)
                && !self.usage.of(&inst).used
            {
                _ = self.add_buffer(variable, lengths);
            }
            if Limit::Bindings.check(self.buffer_count()).is_err() {
                self.buffers.pop();
                break;
            }
        }
        self.buffers.retain(|buffer| used.iter().all(|other| other.slot != buffer.slot));
        self.buffers.sort_by_key(|buffer| buffer.slot);
        self.interface().bindings
    }

    fn add_variable(&mut self, inst: Instruction<'m>, options: &Options<'_>) -> Result<()> {
        let variable = Variable::read(&self.globals, inst)?;
        match variable.class {
            StorageClass::StorageBuffer | StorageClass::Uniform => self.add_buffer(variable, options.array_lengths)?,
            StorageClass::PushConstant => {
                ensure!(self.push.is_none(), "the entry point uses a second block of push constants");
                self.check_block(variable.ty)?;
                Limit::PushBytes.check(self.globals.types.size(variable.ty.into()))?;
                self.push = Some(variable);
            }
            #[cfg(feature = "images")]
            StorageClass::UniformConstant => self.add_descriptor(variable)?,
            #[cfg(feature = "images")]
            StorageClass::Image => return Err(invalid!("no variable has the class Image")),
            StorageClass::Function => return Err(invalid!("a Function variable is outside every function")),
            _ => self.variables.push(variable),
        }
        Ok(())
    }

    fn add_buffer(&mut self, variable: Variable<'m>, lengths: &[ArrayLength]) -> Result<()> {
        let (annotations, types, id) = (&self.globals.module.annotations, &self.globals.types, variable.inst.id);
        let (block, declared) = match types[variable.ty].kind {
            Kind::Array { element, length, .. } if lanelift_ir::HAS_BINDLESS => (element, length),
            Kind::Array { .. } => {
                let ty = types[variable.ty].id;
                return Err(Missing::BufferArrays.error(format_args!("%{id} has the array type %{ty}")));
            }
            _ => (variable.ty, Some(1)),
        };
        self.check_block(block)?;
        let slot = annotations.get(id, Decoration::DescriptorSet).zip(annotations.get(id, Decoration::Binding));
        let slot = slot.ok_or_else(|| invalid!("a buffer needs both a DescriptorSet and a Binding decoration"))?;
        let given = lengths.iter().rfind(|given| (given.set, given.binding) == slot).map(|given| given.length);
        let length = Limit::Bindings.check(declared.or(given).unwrap_or(ArrayLength::DEFAULT).max(1))?;
        let is_uniform =
            variable.class == StorageClass::Uniform && !annotations.has(types[block].id, Decoration::BufferBlock);
        let is_written = !is_uniform && self.usage.of(&variable.inst).content != Content::NeverWritten;
        let is_runtime_array = declared.is_none();
        self.buffers.push(Buffer { variable, slot, block, length, is_runtime_array, is_uniform, is_written });
        Limit::Bindings.check(self.buffers.len())?;
        Ok(())
    }

    fn check_block(&self, ty: TypeId) -> Result<()> {
        let ty = &self.globals.types[ty];
        ensure!(matches!(ty.kind, Kind::Struct(_)), "the type of a buffer or of push constants must be a structure");
        ensure!(
            ty.explicit,
            "type %{} lacks an Offset, ArrayStride or MatrixStride, or holds a boolean or a pointer",
            ty.id
        );
        Ok(())
    }
}
