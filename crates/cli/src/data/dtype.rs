//! The header of a `.npy` file: a Python dictionary with the array's type, order and shape.

use std::collections::BTreeSet;

use lanelift::ScalarType;

use super::layout::{Layout, Member};

/// Bounds the recursion over a header.
const MOST_DEPTH: usize = 200;
/// As many axes as NumPy allows.
const MOST_AXES: usize = 64;

/// A real number in a file.
#[derive(Clone, Copy)]
pub struct Stored {
    pub ty: ScalarType,
    pub is_big_endian: bool,
}

/// The type of an array's elements. A complex number is an array of two floats.
#[derive(Clone)]
pub struct Dtype {
    pub layout: Layout<Stored>,
    pub bytes: u64,
}

pub struct Header {
    pub dtype: Dtype,
    pub is_fortran_order: bool,
    pub shape: Vec<u64>,
}

/// A Python literal. A dictionary is the list of its keys and values.
enum Literal<'a> {
    Text(&'a str),
    Word(&'a str),
    List(Vec<Literal<'a>>),
}

impl<'a> Literal<'a> {
    /// Takes one literal from the start of `rest`.
    fn take(rest: &mut &'a str, depth: usize) -> Option<Literal<'a>> {
        match rest.chars().next()? {
            quote @ ('\'' | '"') => {
                let (text, after) = rest[1..].split_once(quote)?;
                *rest = after;
                Some(Literal::Text(text))
            }
            '(' | '[' | '{' if depth < MOST_DEPTH => {
                let mut items = Vec::new();
                *rest = &rest[1..];
                loop {
                    *rest = rest.trim_start_matches(|letter: char| letter.is_whitespace() || ",:".contains(letter));
                    if let Some(after) = rest.strip_prefix([')', ']', '}']) {
                        *rest = after;
                        return Some(Literal::List(items));
                    }
                    items.push(Literal::take(rest, depth + 1)?);
                }
            }
            _ => {
                let (word, after) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_alphanumeric())?);
                *rest = after;
                (!word.is_empty()).then_some(Literal::Word(word))
            }
        }
    }

    fn as_shape(&self) -> Result<Vec<u64>, String> {
        let size = |size: &Literal| match size {
            // Files from Python 2 have an `L` after long integers, as in `3L`.
            Literal::Word(size) => size.trim_end_matches('L').parse().ok(),
            _ => None,
        };
        let sizes = match self {
            Literal::List(sizes) if sizes.len() <= MOST_AXES => sizes.iter().map(size).collect(),
            _ => None,
        };
        sizes.ok_or(format!("a shape in the header is not a tuple of up to {MOST_AXES} sizes"))
    }
}

impl Header {
    pub fn parse(text: &str) -> Result<Header, String> {
        let Some(Literal::List(items)) = Literal::take(&mut text.trim_start(), 0) else {
            return Err("the header is not a Python dictionary".into());
        };
        let field = |key: &str| {
            let pair = items.as_chunks().0.iter().find(|[own, _]| matches!(own, Literal::Text(own) if *own == key));
            pair.map(|[_, value]| value).ok_or(format!("the header has no `{key}`"))
        };
        let is_fortran_order = match field("fortran_order")? {
            Literal::Word("True") => true,
            Literal::Word("False") => false,
            _ => return Err("the header's fortran_order is neither True nor False".into()),
        };
        Ok(Header { dtype: Dtype::parse(field("descr")?, 0)?, is_fortran_order, shape: field("shape")?.as_shape()? })
    }

    /// The text, for little-endian content in C order.
    pub fn format(layout: &Layout, is_complex: bool, shape: &[u64]) -> String {
        let descr = match layout {
            Layout::Scalar(ty) if is_complex => format!("'<c{}'", 2 * ty.bytes()),
            _ => describe(layout),
        };
        format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {}, }}", tuple(shape))
    }
}

impl Dtype {
    /// `depth` counts the structures and axes around it.
    fn parse(descr: &Literal, depth: usize) -> Result<Dtype, String> {
        let malformed = || "the header's descr is not a type".to_string();
        let fields = match descr {
            Literal::Text(name) => return Dtype::of_number(name),
            Literal::List(fields) if depth < MOST_DEPTH => fields,
            _ => return Err(malformed()),
        };
        let (mut members, mut offset) = (Vec::new(), 0u64);
        for field in fields {
            let Literal::List(field) = field else { return Err(malformed()) };
            let (name, descr, shape) = match &field[..] {
                [Literal::Text(name), descr] => (*name, descr, Vec::new()),
                [Literal::Text(name), descr, shape] => (*name, descr, shape.as_shape()?),
                _ => return Err(malformed()),
            };
            // NumPy lists padding as a field without a name.
            if let ("", Literal::Text(descr)) = (name, descr)
                && let Some(bytes) = descr.strip_prefix("|V")
            {
                offset = offset.saturating_add(bytes.parse().map_err(|_| malformed())?);
                continue;
            }
            let Dtype { mut layout, mut bytes } = Dtype::parse(descr, depth + 1 + shape.len())?;
            for &length in shape.iter().rev() {
                (layout, bytes) = (Layout::array(layout, Some(length), bytes), bytes.saturating_mul(length));
            }
            if bytes > 0 {
                members.push(Member { name: name.into(), offset, layout });
            }
            offset = offset.saturating_add(bytes);
        }
        if members.is_empty() {
            return Err("a structured type in the header holds no numbers".into());
        }
        Ok(Dtype { layout: Layout::Struct(members), bytes: offset })
    }

    fn of_number(name: &str) -> Result<Dtype, String> {
        let mut letters = name.trim_start_matches(['<', '>', '|', '=']).chars();
        let (kind, bytes) = (letters.next(), letters.as_str().parse().unwrap_or(0u8));
        let ty = match (kind, bytes) {
            (Some('b'), 1) => ScalarType::Bool,
            (Some('i'), 1 | 2 | 4 | 8) => ScalarType::Int(8 * bytes),
            (Some('u'), 1 | 2 | 4 | 8) => ScalarType::Uint(8 * bytes),
            (Some('f'), 2 | 4 | 8) => ScalarType::Float(8 * bytes),
            (Some('c'), 8 | 16) => ScalarType::Float(4 * bytes),
            _ => {
                let help = "save booleans, integers, floats of up to 64 bits, complex numbers or structures of these";
                return Err(format!("the element type `{}` is not supported\n  help: {help}", name.escape_debug()));
            }
        };
        let real = Layout::Scalar(Stored { ty, is_big_endian: name.starts_with('>') });
        let layout = if kind == Some('c') { Layout::array(real, Some(2), ty.bytes().into()) } else { real };
        Ok(Dtype { layout, bytes: bytes.into() })
    }
}

pub fn tuple(shape: &[u64]) -> String {
    match shape {
        [only] => format!("({only},)"),
        _ => format!("({})", shape.iter().map(u64::to_string).collect::<Vec<_>>().join(", ")),
    }
}

/// The lengths of the arrays that a layout starts with, and their innermost element.
pub fn axes(mut layout: &Layout) -> (Vec<u64>, &Layout) {
    let mut shape = Vec::new();
    while let Layout::Array(array) = layout {
        shape.push(array.length.unwrap_or(0));
        layout = &array.element;
    }
    (shape, layout)
}

/// The `descr` of a scalar or a structure, without padding.
fn describe(layout: &Layout) -> String {
    let members = match layout {
        Layout::Scalar(ty) => {
            let kind = match ty {
                ScalarType::Bool => 'b',
                ScalarType::Float(_) => 'f',
                ScalarType::Int(_) => 'i',
                _ => 'u',
            };
            return format!("'{}{kind}{}'", if ty.bytes() == 1 { '|' } else { '<' }, ty.bytes());
        }
        Layout::Array(array) => return describe(&array.element),
        Layout::Struct(members) => members,
    };
    // Names must differ, and must not break out of their quotes.
    let is_plain =
        |name: &&str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let names: BTreeSet<_> = members.iter().map(|member| &*member.name).filter(is_plain).collect();
    let field = |(index, member): (usize, &Member)| {
        let name = if names.len() == members.len() { member.name.clone() } else { format!("f{index}") };
        match axes(&member.layout) {
            (shape, element) if shape.is_empty() => format!("('{name}', {})", describe(element)),
            (shape, element) => format!("('{name}', {}, {})", describe(element), tuple(&shape)),
        }
    };
    format!("[{}]", members.iter().enumerate().map(field).collect::<Vec<_>>().join(", "))
}
