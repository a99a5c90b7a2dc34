//! NumPy's `.npy` files of plain numbers.

use std::fmt;

use lanelift::ScalarType;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// An element type: NumPy's letter for its kind, and its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    kind: char,
    pub bytes: usize,
}

/// What an array is, apart from its content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub element: Element,
    pub shape: Vec<usize>,
}

impl From<ScalarType> for Element {
    fn from(ty: ScalarType) -> Element {
        let kind = match ty {
            ScalarType::Float(_) => 'f',
            ScalarType::Int(_) => 'i',
            _ => 'u',
        };
        Element { kind, bytes: ty.bytes() as usize }
    }
}

impl Element {
    /// The type of each real number in the element.
    pub fn part(self) -> Element {
        if self.kind == 'c' { Element { kind: 'f', bytes: self.bytes / 2 } } else { self }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            'b' => f.write_str("bool"),
            'c' => write!(f, "complex{}", self.bytes * 8),
            kind => write!(f, "{kind}{}", self.bytes * 8),
        }
    }
}

/// Reads a file, and gives its content in C order and little-endian.
pub fn read(file: &[u8]) -> Result<(Layout, Vec<u8>), String> {
    let (header, content) = split(file)?;
    let (element, is_big_endian) = element(field(&header, "descr")?)?;
    let shape = shape(field(&header, "shape")?).ok_or("the header's shape is not a tuple of sizes")?;
    let wanted = shape.iter().try_fold(element.bytes, |bytes, &size| bytes.checked_mul(size));
    if wanted != Some(content.len()) {
        let wanted = wanted.map_or("too many".into(), |bytes| bytes.to_string());
        return Err(format!(
            "an array of {element} with shape {shape:?} takes {wanted} bytes, but {} follow the header",
            content.len()
        ));
    }
    let mut content = match field(&header, "fortran_order")? {
        order if order.starts_with("False") => content.to_vec(),
        order if order.starts_with("True") => to_c_order(content, element.bytes, &shape),
        _ => return Err("the header's fortran_order is neither True nor False".into()),
    };
    if is_big_endian {
        content.chunks_exact_mut(element.part().bytes).for_each(<[u8]>::reverse);
    }
    Ok((Layout { element, shape }, content))
}

fn split(file: &[u8]) -> Result<(String, &[u8]), String> {
    let help = "\n  help: a file of raw bytes must not be named *.npy";
    let rest = file.strip_prefix(MAGIC).ok_or(format!("not a NumPy file: it does not start with \\x93NUMPY{help}"))?;
    let parts = match *rest {
        [1, _, a, b, ref rest @ ..] => rest.split_at_checked(u16::from_le_bytes([a, b]).into()),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => rest.split_at_checked(u32::from_le_bytes([a, b, c, d]) as usize),
        [version @ (0 | 4..), ..] => {
            return Err(format!("version {version} of NumPy's format is not supported; 1 to 3 are"));
        }
        _ => None,
    };
    let (header, content) = parts.ok_or("the file is cut short inside its header")?;
    Ok((String::from_utf8_lossy(header).replace('"', "'"), content))
}

/// The header from the value of `key` on.
fn field<'a>(header: &'a str, key: &str) -> Result<&'a str, String> {
    let value = header.split_once(&format!("'{key}'")).and_then(|(_, rest)| rest.trim_start().strip_prefix(':'));
    value.map(str::trim_start).ok_or(format!("the header has no `{key}`"))
}

/// The element type, and whether it is big-endian.
fn element(text: &str) -> Result<(Element, bool), String> {
    let help =
        "\n  help: save booleans, integers, floats or complex numbers, or the bytes of `tobytes()` in a raw file";
    let name = text.strip_prefix('\'').and_then(|rest| rest.split('\'').next());
    let name = name.ok_or(format!("structured arrays are not supported{help}"))?;
    let mut letters = name.trim_start_matches(['<', '>', '|', '=']).chars();
    match (letters.next(), letters.as_str().parse()) {
        (Some(kind @ 'b'), Ok(bytes @ 1))
        | (Some(kind @ ('i' | 'u')), Ok(bytes @ (1 | 2 | 4 | 8)))
        | (Some(kind @ 'f'), Ok(bytes @ (2 | 4 | 8)))
        | (Some(kind @ 'c'), Ok(bytes @ (8 | 16))) => Ok((Element { kind, bytes }, name.starts_with('>'))),
        _ => Err(format!("the element type `{name}` is not supported{help}")),
    }
}

fn shape(text: &str) -> Option<Vec<usize>> {
    let sizes = text.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim).filter(|size| !size.is_empty());
    // Python 2 wrote `3L`.
    sizes.map(|size| size.trim_end_matches('L').parse().ok()).collect()
}

fn to_c_order(content: &[u8], element_bytes: usize, shape: &[usize]) -> Vec<u8> {
    let sizes: Vec<_> = shape.iter().copied().filter(|&size| size != 1).collect();
    let element = |mut rest: usize| {
        let mut source = 0;
        for size in sizes.iter().rev() {
            (source, rest) = (source * size + rest % size, rest / size);
        }
        &content[source * element_bytes..][..element_bytes]
    };
    (0..content.len() / element_bytes).flat_map(element).copied().collect()
}

/// A file that holds `content`, which is in C order and little-endian.
pub fn write(layout: &Layout, content: &[u8]) -> Vec<u8> {
    let Element { kind, bytes } = layout.element;
    let shape: String = layout.shape.iter().map(|size| format!("{size},")).collect();
    let order = if bytes == 1 { '|' } else { '<' };
    let header = format!("{{'descr': '{order}{kind}{bytes}', 'fortran_order': False, 'shape': ({shape}), }}");
    let (version, length_bytes) = if header.len() < 60_000 { (1, 2) } else { (2, 4) };
    let start = MAGIC.len() + 2 + length_bytes;
    let length = (start + header.len() + 1).next_multiple_of(64) - start;
    let padding = " ".repeat(length - header.len() - 1);
    [MAGIC, &[version, 0], &length.to_le_bytes()[..length_bytes], header.as_bytes(), padding.as_bytes(), b"\n", content]
        .concat()
}
