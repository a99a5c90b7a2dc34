//! Shows a buffer's memory as numbers, in a form that reads back as the same buffer.

use lanelift::ScalarType;

use super::dtype::{Header, axes};
use super::input::Numbers;
use super::layout::Layout;
use super::{npy, number, table};

/// How a buffer's numbers were arranged when they were given. Its output is arranged alike.
#[derive(Clone, Default)]
pub struct Form {
    /// The last axis counts real numbers.
    shape: Option<Vec<u64>>,
    is_complex: bool,
    is_structured: bool,
}

impl Form {
    pub fn of(numbers: &Numbers) -> Form {
        match numbers {
            Numbers::Array(_, array) => Form {
                shape: Some(numbers.shape()),
                is_complex: array.is_complex(),
                is_structured: array.is_structured(),
            },
            _ => Form { shape: Some(numbers.shape()).filter(|shape| shape.len() > 1), ..Form::default() },
        }
    }
}

/// The numbers in a buffer.
pub struct Values<'a> {
    memory: &'a [u8],
    layout: &'a Layout,
    /// An endless array that replaces a layout of like scalars without padding, so that the whole buffer is shown.
    flat: Option<Layout>,
    form: &'a Form,
}

impl<'a> Values<'a> {
    pub fn new(memory: &'a [u8], layout: &'a Layout, form: &'a Form) -> Values<'a> {
        Values { memory, layout, flat: layout.packed().map(Layout::flat), form }
    }

    /// The type and bits of each scalar, up to the first that is not whole.
    fn scalars(&self) -> impl Iterator<Item = (ScalarType, u64)> {
        let load = |(offset, ty): (u64, ScalarType)| {
            let bytes = self.memory.get(usize::try_from(offset).ok()?..)?.get(..ty.bytes() as usize)?;
            Some((ty, number::load(ty, bytes)))
        };
        // A stride of zero would never reach the end.
        self.flat.as_ref().unwrap_or(self.layout).scalars().map_while(load).take(self.memory.len())
    }

    fn given_shape(&self, count: u64) -> Option<&[u64]> {
        let total = |shape: &[u64]| shape.iter().copied().fold(1, u64::saturating_mul);
        self.form.shape.as_deref().filter(|shape| total(shape) == count)
    }

    pub fn to_list(&self) -> String {
        let mut list = String::new();
        for (ty, bits) in self.scalars() {
            list += if list.is_empty() { "" } else { ", " };
            list += &ty.format_value(bits);
        }
        list
    }

    /// One row for each element of the array that the buffer ends in, and one for what comes before that.
    pub fn to_text(&self, separator: u8) -> Vec<u8> {
        let count = self.scalars().count() as u64;
        let tail = self.layout.tail().filter(|tail| tail.before == 0 || tail.array.length.is_none());
        let (first, each) = tail.map_or((0, count), |tail| (tail.before, tail.array.element.count()));
        let (first, columns) = match self.given_shape(count) {
            Some(&[_, .., last]) if first == 0 && last.is_multiple_of(each) => (0, last),
            _ if count.saturating_sub(first).is_multiple_of(each) => (first, each),
            _ => (0, 1),
        };
        // A NaN is written as `nan`, since other programs cannot read our spelling of its bits.
        let cell =
            |(ty, bits): (ScalarType, u64)| if number::is_nan(ty, bits) { "nan".into() } else { ty.format_value(bits) };
        table::write(self.scalars().map(cell), first, columns, separator)
    }

    pub fn to_npy(&self) -> Vec<u8> {
        if let Some(ty) = self.layout.packed() {
            let count = self.memory.len() / ty.bytes() as usize;
            return npy::write(&self.header(count as u64), &self.memory[..count * ty.bytes() as usize]);
        }
        let (mut content, mut count) = (Vec::new(), 0);
        for (ty, bits) in self.scalars() {
            content.extend_from_slice(&bits.to_le_bytes()[..ty.bytes() as usize]);
            count += 1;
        }
        if self.layout.element().is_none() && self.with_count(count).is_none() {
            // The buffer ends within an element, which no NumPy type can describe, so it is written as bytes.
            let bytes = Header::format(&Layout::Scalar(ScalarType::Uint(8)), false, &[self.memory.len() as u64]);
            return npy::write(&bytes, self.memory);
        }
        npy::write(&self.header(count), &content)
    }

    fn header(&self, count: u64) -> String {
        let whole = self.with_count(count);
        let (mut shape, item) = whole.as_ref().map_or((vec![count], self.layout), |whole| axes(whole.unwrapped()));
        let given = self.given_shape(count);
        let is_structure = whole.is_some() && matches!(item, Layout::Struct(_));
        let (Some(ty), false) = (self.layout.element(), self.form.is_structured && is_structure) else {
            let outer = given.and_then(<[u64]>::split_last).filter(|(last, _)| **last == item.count());
            return Header::format(item, false, outer.map_or(&shape, |(_, outer)| outer));
        };
        let element = Layout::Scalar(ty);
        match given {
            Some([outer @ .., _]) if self.form.is_complex && matches!(ty, ScalarType::Float(32 | 64)) => {
                return Header::format(&element, true, outer);
            }
            Some(given) => shape = given.to_vec(),
            None if self.flat.is_some() => shape = vec![count],
            None if is_structure => shape.push(item.count()),
            None => {}
        }
        Header::format(&element, false, &shape)
    }

    /// The layout with the length of its last array set so that it has `count` scalars, if some length does that.
    fn with_count(&self, count: u64) -> Option<Layout> {
        let mut layout = self.layout.clone();
        if let Some(tail) = self.layout.tail() {
            layout.set_tail_length(count.checked_sub(tail.before)? / tail.array.element.count());
        }
        (layout.count() == count).then_some(layout)
    }
}
