//! Where the scalars of a buffer or of the push constants lie, for tools that fill or show them.

use alloc::string::String;
use alloc::vec::Vec;

use crate::globals::Globals;
use crate::scalar::ScalarType;
use crate::shader::Shader;
use crate::types::{Kind, View};

/// A type in memory.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    globals: &'a Globals<'a>,
    view: View,
}

/// What a [`Layout`] is made of.
pub enum Parts<'a> {
    /// One number.
    Scalar(ScalarType),
    /// An array, the components of a vector, or the columns of a matrix.
    Array {
        /// The layout of each element.
        element: Layout<'a>,
        /// A runtime array has none.
        length: Option<u32>,
        /// The bytes from one element to the next.
        stride: u32,
    },
    /// The name, offset and layout of each member.
    Struct(Vec<(String, u32, Layout<'a>)>),
}

impl<'a> Layout<'a> {
    /// The next level of the type.
    pub fn parts(self) -> Parts<'a> {
        let Layout { globals, view } = self;
        let ty = &globals.types[view.ty];
        if let Some(elements) = globals.types.elements(view) {
            let element = Layout { globals, view: elements.view };
            return Parts::Array { element, length: elements.length, stride: elements.stride };
        }
        if let Kind::Scalar(scalar) = ty.kind {
            return Parts::Scalar(scalar);
        }
        if globals.types.is_address(view.ty) {
            return Parts::Scalar(ScalarType::Uint(64));
        }
        let member = |number| {
            let member = globals.types.part(view, number)?;
            Some((globals.module.name(ty.id, Some(number)), member.offset, Layout { globals, view: member.view }))
        };
        Parts::Struct((0..).map_while(member).collect())
    }
}

impl Shader<'_> {
    /// The layout of each view of a buffer, in the order of [`Binding::views`](crate::Binding::views).
    pub fn buffer_layouts(&self, set: u32, binding: u32) -> impl Iterator<Item = Layout<'_>> {
        let views = self.buffers.iter().filter(move |buffer| buffer.slot == (set, binding));
        views.map(|buffer| Layout { globals: &self.globals, view: buffer.block.into() })
    }

    /// The layout of the push constants, if they are used.
    pub fn push_layout(&self) -> Option<Layout<'_>> {
        self.push.map(|push| Layout { globals: &self.globals, view: push.ty.into() })
    }
}
