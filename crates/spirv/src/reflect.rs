//! What an entry point expects of its caller, with the names and types that the source gave.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use crate::scalar::ScalarType;
use crate::shader::{Buffer, Shader, Variable, length_of};
use crate::types::{Kind, TypeId, View};

/// Everything that the caller of an entry point has to supply.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interface {
    /// The entry point's name.
    pub entry: String,
    /// The invocations in a workgroup along x, y and z.
    pub workgroup_size: [u32; 3],
    /// The buffers it uses, even if only in a branch that specialisation removes; ascending by set and binding.
    /// An array has one for each element.
    pub bindings: Vec<Binding>,
    /// Its push constants, if it uses any.
    pub push: Option<Block>,
    /// The images and texel buffers it uses, ascending by set and binding.
    #[cfg(feature = "images")]
    pub images: Vec<lanelift_image::ImageBinding>,
    /// The samplers it uses, ascending by set and binding.
    #[cfg(feature = "images")]
    pub samplers: Vec<lanelift_image::SamplerBinding>,
    /// What it does through `PhysicalStorageBuffer` addresses, if it follows any. Only a compiled kernel says so.
    pub addresses: Option<Addresses>,
}

/// What a kernel needs of the ranges that are lent for its addresses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Addresses {
    /// Whether it may write through an address.
    pub is_written: bool,
    /// The size of the widest scalar that it accesses. Each range must start at a multiple of this.
    pub align: u32,
}

/// A buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    /// Its descriptor set.
    pub set: u32,
    /// Its number in that set.
    pub binding: u32,
    /// Its index, if the binding is an array of buffers; otherwise 0. Only element 0 lists its views' fields.
    pub element: u32,
    /// Whether the binding is an array whose length the shader leaves open.
    pub is_runtime_array: bool,
    /// Whether it is a uniform buffer rather than a storage buffer.
    pub is_uniform: bool,
    /// Whether the entry point may write to it.
    pub is_written: bool,
    /// The types through which it is seen: at least one, and several if variables share the binding.
    pub views: Vec<Block>,
}

/// The layout of a buffer or of the push constants.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The name of the variable, or else of its type; empty if the module has neither.
    pub name: String,
    /// The bytes up to the end of the last scalar, counting a runtime array as empty.
    pub size: u32,
    /// The size of its widest scalar. The memory must start at a multiple of this.
    pub align: u32,
    /// The type of its scalars, if they all have the same.
    pub element: Option<ScalarType>,
    /// Its members.
    pub fields: Vec<Field>,
}

/// A member of a [`Block`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// Empty if the module does not say.
    pub name: String,
    /// Bytes from the start of the block.
    pub offset: u32,
    /// Its type, for people: `u32`, `vec4<f16>[]`, `mat4x3<f32>[2]`, `Particle[]`.
    pub type_name: String,
    /// The type of its scalars, if they all have the same.
    pub element: Option<ScalarType>,
    /// The bytes from one element to the next, if it is an array.
    pub stride: Option<u32>,
}

impl Shader<'_> {
    /// Describes the entry point.
    pub fn interface(&self) -> Interface {
        let mut bindings = Vec::new();
        for buffers in self.bindings() {
            (0..length_of(buffers)).for_each(|element| bindings.push(self.describe_binding(buffers, element)));
        }
        Interface {
            entry: self.entry.name.clone(),
            workgroup_size: self.modes.workgroup_size,
            bindings,
            push: self.push.map(|push| self.describe_block(&push, push.ty, true)),
            addresses: None,
            #[cfg(feature = "images")]
            images: self.descriptors.images.clone(),
            #[cfg(feature = "images")]
            samplers: self.descriptors.samplers.clone(),
        }
    }

    fn describe_binding(&self, buffers: &[Buffer<'_>], element: u32) -> Binding {
        let views = buffers.iter().filter(|buffer| element < buffer.length);
        let (set, binding) = buffers[0].slot;
        Binding {
            set,
            binding,
            element,
            is_runtime_array: buffers.iter().any(|buffer| buffer.is_runtime_array),
            is_uniform: buffers.iter().all(|buffer| buffer.is_uniform),
            is_written: buffers.iter().any(|buffer| buffer.is_written),
            views: views.map(|buffer| self.describe_block(&buffer.variable, buffer.block, element == 0)).collect(),
        }
    }

    fn describe_block(&self, variable: &Variable<'_>, block: TypeId, has_fields: bool) -> Block {
        let (module, types) = (self.globals.module, &self.globals.types);
        let (view, ty) = (View::from(block), &types[block]);
        let field = |number| {
            let member = types.part(view, number)?;
            let is_array = matches!(types[member.view.ty].kind, Kind::Array { .. });
            Some(Field {
                name: module.name(ty.id, Some(number)),
                offset: member.offset,
                type_name: self.type_name(member.view.ty),
                element: types[member.view.ty].element,
                stride: if is_array { types.elements(member.view).map(|elements| elements.stride) } else { None },
            })
        };
        let name = module.name(variable.inst.id, None);
        Block {
            name: if name.is_empty() { module.name(ty.id, None) } else { name },
            size: types.size(view),
            align: ty.align,
            element: ty.element,
            fields: if has_fields { (0..).map_while(field).collect() } else { Vec::new() },
        }
    }

    fn type_name(&self, mut ty: TypeId) -> String {
        let types = &self.globals.types;
        let mut lengths = String::new();
        while let Kind::Array { element, length, .. } = types[ty].kind {
            lengths += &length.map_or("[]".into(), |length| format!("[{length}]"));
            ty = element;
        }
        let base = match (&types[ty].kind, types[ty].element) {
            _ if types.is_address(ty) => "address".into(),
            (Kind::Scalar(scalar), _) => scalar.to_string(),
            (Kind::Vector { length, .. }, Some(scalar)) => format!("vec{length}<{scalar}>"),
            (Kind::Matrix { column, columns }, Some(scalar)) => {
                format!("mat{columns}x{}<{scalar}>", types[*column].scalars)
            }
            _ => self.globals.module.name(types[ty].id, None),
        };
        format!("{}{lengths}", if base.is_empty() { "struct" } else { &base })
    }
}
