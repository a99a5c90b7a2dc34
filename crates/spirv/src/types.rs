//! Types, how they flatten into scalars, and where those scalars lie in memory.
//!
//! A type has one layout wherever it is stored: its `Offset`, `ArrayStride` and `MatrixStride` decorations where it
//! has them, and otherwise the tightest that keeps each scalar aligned.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Index;

use lanelift_ir::ordered::BTreeSet;
use smallvec::SmallVec;
use spirv::{Op, StorageClass};

use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure, invalid, unsupported};
use crate::scalar::ScalarType;
use crate::{Limit, Limits};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TypeId(u32);

pub(crate) enum Kind {
    /// `void`, a function type, or the stand-in for a declaration that was refused.
    Opaque,
    Scalar(ScalarType),
    Vector {
        element: TypeId,
        length: u32,
    },
    Matrix {
        column: TypeId,
        columns: u32,
    },
    /// A runtime array has no length.
    Array {
        element: TypeId,
        length: Option<u32>,
        stride: Option<u32>,
    },
    Struct(Vec<Member>),
    /// An image, a sampler, or the two combined. As a value it is a word for each.
    #[cfg(feature = "images")]
    Handle,
    /// As a value, a pointer is two scalars: which region it names, and an offset in it. An address is its low and
    /// its high word.
    Pointer {
        class: StorageClass,
        pointee: TypeId,
        stride: Option<u32>,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub view: View,
    pub offset: u32,
    /// How many scalars the members before it have.
    pub first_scalar: u32,
}

/// How the matrices in a structure member are laid out.
#[derive(Clone, Copy)]
pub(crate) struct MatrixLayout {
    pub stride: u32,
    pub row_major: bool,
}

/// A type in memory. A matrix's layout comes from the structure around it, so it travels with the type.
#[derive(Clone, Copy)]
pub(crate) struct View {
    pub ty: TypeId,
    pub matrix: Option<MatrixLayout>,
}

impl From<TypeId> for View {
    fn from(ty: TypeId) -> Self {
        Self { ty, matrix: None }
    }
}

/// The elements of a vector, matrix or array.
#[derive(Clone, Copy)]
pub(crate) struct Elements {
    pub view: View,
    pub stride: u32,
    pub length: Option<u32>,
}

/// A type, with what is known about everything inside it. Counts saturate, so a huge type is harmless until used.
pub(crate) struct Type {
    pub id: Id,
    pub kind: Kind,
    pub scalars: u32,
    /// The bytes up to the end of the last scalar.
    size: u32,
    pub align: u32,
    depth: u32,
    /// Whether decorations give the whole layout, as they must in a buffer.
    pub explicit: bool,
    /// Whether it ends in a runtime array.
    pub is_unsized: bool,
    /// The type of its scalars, if they all have the same.
    pub element: Option<ScalarType>,
}

/// One scalar of a flattened type.
#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub ty: ScalarType,
    pub offset: u32,
}

pub(crate) type Leaves = SmallVec<[Leaf; 4]>;

pub(crate) struct Types {
    limits: Limits,
    all: Vec<Type>,
    /// The element type and `ArrayStride` of each array that has one.
    strides: BTreeSet<(TypeId, u32)>,
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, ty: TypeId) -> &Type {
        &self.all[ty.0 as usize]
    }
}

/// Reads an `OpTypeBool`, `OpTypeInt` or `OpTypeFloat`.
pub(crate) fn scalar_type(inst: &Instruction<'_>) -> Result<ScalarType> {
    match (inst.op, inst.operands) {
        (Op::TypeBool, []) => Ok(ScalarType::Bool),
        (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), 0]) => Ok(ScalarType::Uint(bits as u8)),
        (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), 1]) => Ok(ScalarType::Int(bits as u8)),
        (Op::TypeFloat, &[bits @ (16 | 32 | 64)]) => Ok(ScalarType::Float(bits as u8)),
        (Op::TypeInt, &[4, 0 | 1]) => Err(unsupported!("4-bit integers")),
        (Op::TypeFloat, [_, _]) => Err(unsupported!("floats that are not IEEE binary16, binary32 or binary64")),
        _ => Err(invalid!("%{} is not a boolean, an 8- to 64-bit integer or a 16- to 64-bit float type", inst.id)),
    }
}

impl Types {
    pub fn new(limits: Limits) -> Types {
        Types { limits, all: Vec::new(), strides: BTreeSet::new() }
    }

    /// Adds the type that `id` declares. `explicit` says whether its own decorations give its layout.
    pub fn add(&mut self, id: Id, kind: Kind, explicit: bool) -> Result<TypeId> {
        let mut ty =
            Type { id, kind, scalars: 0, size: 0, align: 1, depth: 0, explicit, is_unsized: false, element: None };
        match ty.kind {
            Kind::Opaque => {}
            Kind::Scalar(scalar) => {
                (ty.scalars, ty.size, ty.align, ty.element) = (1, scalar.bytes(), scalar.bytes(), Some(scalar));
            }
            #[cfg(feature = "images")]
            Kind::Handle => (ty.scalars, ty.size, ty.align) = (2, 8, 4),
            Kind::Pointer { .. } => (ty.scalars, ty.size, ty.align) = (2, 8, 4),
            Kind::Vector { element, length } | Kind::Matrix { column: element, columns: length } => {
                self.include(&mut ty, element, length)?;
                ty.size = length * self[element].size;
            }
            Kind::Array { element, length, stride } => {
                self.include(&mut ty, element, length.unwrap_or(0))?;
                self.strides.extend(stride.map(|stride| (element, stride)));
                ty.is_unsized = length.is_none();
                ty.size = span(length.unwrap_or(0), stride.unwrap_or(self.stride(element)), self[element].size);
            }
            Kind::Struct(ref members) => {
                for member in members.clone() {
                    self.include(&mut ty, member.view.ty, 1)?;
                    ty.size = ty.size.max(member.offset.saturating_add(self.size(member.view)));
                }
            }
        }
        self.all.push(ty);
        Ok(TypeId(self.all.len() as u32 - 1))
    }

    /// Says what a pointer type that was declared forward points to.
    pub fn complete(&mut self, pointer: TypeId, kind: Kind) {
        self.all[pointer.0 as usize].kind = kind;
    }

    /// Whether it is a type of `PhysicalStorageBuffer` pointers.
    pub fn is_address(&self, ty: TypeId) -> bool {
        let is_physical = matches!(self[ty].kind, Kind::Pointer { class: StorageClass::PhysicalStorageBuffer, .. });
        lanelift_ir::HAS_BINDLESS && is_physical
    }

    /// Accounts for `count` more parts of type `part` in `whole`.
    fn include(&self, whole: &mut Type, part: TypeId, count: u32) -> Result<()> {
        let part = &self[part];
        ensure!(!whole.is_unsized, "a runtime array is not the structure's last member");
        ensure!(!matches!(part.kind, Kind::Opaque), "%{} is not a type of data", part.id);
        let is_homogeneous = whole.depth == 0 || whole.element == part.element;
        whole.element = if is_homogeneous { part.element } else { None };
        whole.depth = Limit::TypeDepth.within(&self.limits, whole.depth.max(part.depth + 1))?;
        whole.scalars = whole.scalars.saturating_add(part.scalars.saturating_mul(count));
        whole.align = whole.align.max(part.align);
        whole.explicit &= part.explicit;
        whole.is_unsized = part.is_unsized;
        Ok(())
    }

    /// The distance between values of type `ty` in an array with no `ArrayStride`.
    pub fn stride(&self, ty: TypeId) -> u32 {
        align_up(self[ty].size, self[ty].align)
    }

    /// The distance that `OpPtrAccessChain` steps a pointer to `pointee`. Workgroup memory need not have an explicit
    /// layout, so there a stride that no array has is ignored.
    pub fn pointer_stride(&self, pointer: TypeId, pointee: TypeId) -> u32 {
        match self[pointer].kind {
            Kind::Pointer { class, stride: Some(stride), .. }
                if class != StorageClass::Workgroup || self.strides.contains(&(pointee, stride)) =>
            {
                stride
            }
            _ => self.stride(pointee),
        }
    }

    /// The bytes up to the end of the last scalar, counting a runtime array as empty.
    pub fn size(&self, mut view: View) -> u32 {
        let mut last_element: u32 = 0;
        while let Some(elements) = view.matrix.and(self.elements(view)) {
            let Some(before) = elements.length.and_then(|length| length.checked_sub(1)) else { return 0 };
            last_element = last_element.saturating_add(before.saturating_mul(elements.stride));
            view = elements.view;
        }
        last_element.saturating_add(self[view.ty].size)
    }

    pub fn elements(&self, view: View) -> Option<Elements> {
        let row_major = view.matrix.filter(|layout| layout.row_major);
        let (ty, length, stride) = match self[view.ty].kind {
            Kind::Vector { element, length } => (element, Some(length), row_major.map(|layout| layout.stride)),
            Kind::Matrix { column, columns } if row_major.is_some() => {
                (column, Some(columns), Some(self[column].align))
            }
            Kind::Matrix { column, columns } => (column, Some(columns), view.matrix.map(|layout| layout.stride)),
            Kind::Array { element, length, stride } => (element, length, stride),
            _ => return None,
        };
        Some(Elements { view: View { ty, ..view }, stride: stride.unwrap_or(self.stride(ty)), length })
    }

    /// How many members or elements a value of type `ty` has.
    pub fn part_count(&self, ty: TypeId) -> u32 {
        match &self[ty].kind {
            Kind::Struct(members) => members.len() as u32,
            _ => self.elements(ty.into()).and_then(|elements| elements.length).unwrap_or(0),
        }
    }

    /// Member or element number `index`, if there is one.
    pub fn part(&self, view: View, index: u32) -> Option<Member> {
        if let Kind::Struct(members) = &self[view.ty].kind {
            return members.get(index as usize).copied();
        }
        let Elements { view, stride, .. } = self.elements(view).filter(|elements| Some(index) < elements.length)?;
        let first_scalar = index.saturating_mul(self[view.ty].scalars);
        Some(Member { view, offset: index.saturating_mul(stride), first_scalar })
    }

    /// Follows the literal indices of an `OpCompositeExtract`, giving the part's type and its first scalar.
    pub fn follow(&self, mut ty: TypeId, indices: &[u32]) -> Result<(TypeId, usize)> {
        let mut first: u32 = 0;
        for &index in indices {
            let no_part = || invalid!("type %{} has no member or element number {index}", self[ty].id);
            let part = self.part(ty.into(), index).ok_or_else(no_part)?;
            (ty, first) = (part.view.ty, first.saturating_add(part.first_scalar));
        }
        Ok((ty, first as usize))
    }

    /// The element type of the innermost array, or `ty` itself if it is no array.
    pub fn strip_arrays(&self, mut ty: TypeId) -> TypeId {
        while let Kind::Array { element, .. } = self[ty].kind {
            ty = element;
        }
        ty
    }

    /// The scalars of `view` in order. The caller has checked that there are not too many.
    pub fn leaves(&self, view: View) -> Leaves {
        if let Kind::Scalar(ty) = self[view.ty].kind {
            return smallvec::smallvec![Leaf { ty, offset: 0 }];
        }
        let mut leaves = Leaves::with_capacity(self[view.ty].scalars as usize);
        let mut pending = vec![(view, 0u32)];
        while let Some((view, offset)) = pending.pop() {
            match self[view.ty].kind {
                Kind::Scalar(ty) => leaves.push(Leaf { ty, offset }),
                Kind::Pointer { .. } => leaves.extend(two_words(offset)),
                #[cfg(feature = "images")]
                Kind::Handle => leaves.extend(two_words(offset)),
                _ => pending
                    .extend(self.parts_with_scalars(view).rev().map(|(view, at)| (view, offset.saturating_add(at)))),
            }
        }
        leaves
    }

    /// The parts of `view` and their offsets. Runs of empty parts are jumped over, so that they cost nothing.
    fn parts_with_scalars(&self, view: View) -> impl DoubleEndedIterator<Item = (View, u32)> {
        let mut parts = SmallVec::<[(View, u32); 4]>::new();
        let mut scalar = 0;
        while scalar < self[view.ty].scalars {
            let index = match &self[view.ty].kind {
                Kind::Struct(members) => members.partition_point(|member| member.first_scalar <= scalar) - 1,
                _ => parts.len(),
            };
            let Some(part) = self.part(view, index as u32) else { break };
            parts.push((part.view, part.offset));
            scalar = scalar.saturating_add(self[part.view.ty].scalars);
        }
        parts.into_iter()
    }
}

fn two_words(offset: u32) -> [Leaf; 2] {
    [0, 4].map(|at| Leaf { ty: ScalarType::Uint(32), offset: offset.saturating_add(at) })
}

/// The bytes that `length` elements of `size` bytes cover when `stride` apart.
fn span(length: u32, stride: u32, size: u32) -> u32 {
    length.checked_sub(1).map_or(0, |before| before.saturating_mul(stride).saturating_add(size))
}

pub(crate) fn align_up(offset: u32, align: u32) -> u32 {
    offset.checked_next_multiple_of(align).unwrap_or(u32::MAX)
}
