//! Where numbers lie in memory: in a buffer, or in an element of a NumPy array.

use std::iter::from_fn;

use lanelift::ScalarType;
use lanelift_spirv::Parts;

/// Bounds the size of a layout, which doubles at each level where a structure has two members of one type.
const MOST_PARTS: usize = 1 << 18;

/// A type whose scalars are described by a `T`. Every member has at least one scalar.
#[derive(Clone)]
pub enum Layout<T = ScalarType> {
    Scalar(T),
    Array(Array<T>),
    Struct(Vec<Member<T>>),
}

#[derive(Clone)]
pub struct Array<T = ScalarType> {
    pub element: Box<Layout<T>>,
    /// The number of elements, unless it is a runtime array.
    pub length: Option<u64>,
    pub stride: u64,
}

#[derive(Clone)]
pub struct Member<T = ScalarType> {
    pub name: String,
    pub offset: u64,
    pub layout: Layout<T>,
}

impl<T: Copy> Layout<T> {
    pub fn array(element: Layout<T>, length: Option<u64>, stride: u64) -> Layout<T> {
        Layout::Array(Array { element: Box::new(element), length, stride })
    }

    /// The offset and type of each scalar in the order of declaration. A runtime array never ends.
    pub fn scalars(&self) -> impl Iterator<Item = (u64, T)> {
        // A stack of the layouts being walked, each with its offset and the index of its next member or element.
        let mut levels = vec![(self, 0u64, 0u64)];
        from_fn(move || {
            loop {
                let (layout, start, next) = levels.last_mut()?;
                let part = match *layout {
                    Layout::Scalar(_) => (*next == 0).then_some((*layout, 0)),
                    Layout::Array(Array { element, length, stride }) => {
                        (Some(*next) != *length).then(|| (&**element, next.saturating_mul(*stride)))
                    }
                    Layout::Struct(members) => {
                        members.get(*next as usize).map(|member| (&member.layout, member.offset))
                    }
                };
                *next += 1;
                match part.map(|(part, offset)| (part, start.saturating_add(offset))) {
                    Some((&Layout::Scalar(ty), offset)) => return Some((offset, ty)),
                    Some((part, offset)) => levels.push((part, offset, 0)),
                    None => drop(levels.pop()),
                }
            }
        })
    }

    /// How many scalars it has, counting a runtime array as empty.
    pub fn count(&self) -> u64 {
        match self {
            Layout::Scalar(_) => 1,
            Layout::Array(array) => array.element.count().saturating_mul(array.length.unwrap_or(0)),
            Layout::Struct(members) => members.iter().map(|member| member.layout.count()).fold(0, u64::saturating_add),
        }
    }

    /// The layout inside any enclosing structures that have a single member.
    pub fn unwrapped(&self) -> &Layout<T> {
        match self {
            Layout::Struct(members) if members.len() == 1 => members[0].layout.unwrapped(),
            _ => self,
        }
    }

    /// The names of its members, or of its elements' members.
    pub fn names(&self) -> Vec<&str> {
        match self.unwrapped() {
            Layout::Scalar(_) => Vec::new(),
            Layout::Array(array) => array.element.names(),
            Layout::Struct(members) => members.iter().map(|member| &*member.name).collect(),
        }
    }
}

/// The array that a layout ends in.
pub struct Tail<'a> {
    pub array: &'a Array,
    pub offset: u64,
    /// How many scalars come before it.
    pub before: u64,
}

impl Layout {
    /// Any number of scalars, side by side.
    pub fn flat(ty: ScalarType) -> Layout {
        Layout::array(Layout::Scalar(ty), None, ty.bytes().into())
    }

    pub fn of_block(block: lanelift_spirv::Layout<'_>) -> Result<Layout, String> {
        let mut parts = 0;
        let layout = Layout::read(block, &mut parts);
        if parts > MOST_PARTS {
            return Err(format!("has a type of more than {MOST_PARTS} parts, so it can only be given as bytes"));
        }
        layout.ok_or("has a type without numbers, so it can only be given as bytes".into())
    }

    /// Gives nothing for a type without scalars. The limit on a type's depth bounds the recursion.
    fn read(layout: lanelift_spirv::Layout<'_>, parts: &mut usize) -> Option<Layout> {
        *parts += 1;
        if *parts > MOST_PARTS {
            return None;
        }
        match layout.parts() {
            Parts::Scalar(ty) => Some(Layout::Scalar(ty)),
            Parts::Array { length: Some(0), .. } => None,
            Parts::Array { element, length, stride } => {
                Some(Layout::array(Layout::read(element, parts)?, length.map(u64::from), stride.into()))
            }
            Parts::Struct(members) => {
                let member = |(name, offset, layout): (_, u32, _)| {
                    Some(Member { name, offset: offset.into(), layout: Layout::read(layout, parts)? })
                };
                let members: Vec<_> = members.into_iter().filter_map(member).collect();
                (!members.is_empty()).then_some(Layout::Struct(members))
            }
        }
    }

    /// The type of its scalars, if they all have the same.
    pub fn element(&self) -> Option<ScalarType> {
        match self {
            Layout::Scalar(ty) => Some(*ty),
            Layout::Array(array) => array.element.element(),
            Layout::Struct(members) => {
                members.iter().map(|member| member.layout.element()).reduce(|a, b| if a == b { a } else { None })?
            }
        }
    }

    /// The type of its scalars, if they all have the same and lie in order without padding.
    pub fn packed(&self) -> Option<ScalarType> {
        self.element().filter(|ty| self.is_dense(ty.bytes().into()))
    }

    fn is_dense(&self, scalar_bytes: u64) -> bool {
        let bytes = |layout: &Layout| layout.count().saturating_mul(scalar_bytes);
        match self {
            Layout::Scalar(_) => true,
            Layout::Array(array) => array.stride == bytes(&array.element) && array.element.is_dense(scalar_bytes),
            Layout::Struct(members) => {
                let follow = |end: u64, Member { offset, layout, .. }: &Member| {
                    (*offset == end && layout.is_dense(scalar_bytes)).then(|| end.saturating_add(bytes(layout)))
                };
                members.iter().try_fold(0, follow).is_some()
            }
        }
    }

    pub fn tail(&self) -> Option<Tail<'_>> {
        match self {
            Layout::Scalar(_) => None,
            Layout::Array(array) => Some(Tail { array, offset: 0, before: 0 }),
            Layout::Struct(members) => {
                let (last, others) = members.split_last()?;
                let Tail { array, offset, before } = last.layout.tail()?;
                let before = others.iter().map(|member| member.layout.count()).fold(before, u64::saturating_add);
                Some(Tail { array, offset: offset + last.offset, before })
            }
        }
    }

    pub fn set_tail_length(&mut self, length: u64) {
        match self {
            Layout::Scalar(_) => {}
            Layout::Array(array) => array.length = Some(length),
            Layout::Struct(members) => {
                members.last_mut().into_iter().for_each(|last| last.layout.set_tail_length(length))
            }
        }
    }

    /// The scalars in each element, if the whole is an array.
    pub fn row(&self) -> Option<u64> {
        self.tail().filter(|tail| tail.before == 0).map(|tail| tail.array.element.count())
    }
}
