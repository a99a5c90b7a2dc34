//! Reads numbers from a file or the command line, and lays them out as the kernel expects.

use std::collections::BTreeSet;
use std::path::Path;

use lanelift::ScalarType;
use lanelift_ir::Kernel;

use super::dtype::tuple;
use super::layout::{Layout, Tail};
use super::number::{self, Misfit};
use super::table::{self, Table};
use super::{is_npy, npy};
use crate::failure::{Failure, Result, warn};
use crate::files;
use crate::source::has_extension;

/// Numbers that do not yet have the kernel's types.
pub enum Numbers<'a> {
    Array(&'a Path, npy::Array),
    Table(&'a Path, Table),
    /// From the command line, between commas.
    List(&'a str),
}

/// What the numbers are for.
pub struct Destination<'a> {
    /// Such as `buffer 0:1 (vec3<f32>[])`.
    pub name: String,
    pub layout: &'a Layout,
    /// The option that gives it bytes instead, up to the file's name.
    pub bytes_option: String,
}

/// Reads a whole data file.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let most = Kernel::MAX_BUFFER_BYTES;
    let bytes = files::read(path, most)?;
    if bytes.len() > most as usize {
        return Err(Failure::in_file(
            path,
            format!("it has more than {most} bytes, which is all that a kernel can reach"),
        ));
    }
    Ok(bytes)
}

pub fn read_array(path: &Path) -> Result<npy::Array> {
    npy::Array::read(&read_file(path)?).map_err(|fault| Failure::in_file(path, fault))
}

/// Reads a file whose name says nothing of its content.
pub fn read_raw(path: &Path) -> Result<Vec<u8>> {
    let bytes = read_file(path)?;
    let formats = [
        (bytes.starts_with(npy::MAGIC), "a NumPy array"),
        (has_extension(path, &["npz"]), "an archive of arrays"),
        (has_extension(path, &["json"]), "text"),
    ];
    if let Some((_, format)) = formats.iter().find(|(seems, _)| *seems) {
        let help = "help: to give numbers, save one array as *.npy or *.csv";
        warn(format_args!("{} seems to be {format}, but its bytes are used as they are\n  {help}", path.display()));
    }
    Ok(bytes)
}

impl<'a> Numbers<'a> {
    /// The numbers in a file, unless its name says that it holds raw bytes.
    pub fn read(path: &'a Path) -> Result<Option<Numbers<'a>>> {
        if is_npy(path) {
            return Ok(Some(Numbers::Array(path, read_array(path)?)));
        }
        let Some(separator) = table::separator(path) else { return Ok(None) };
        let table = Table::read(&read_file(path)?, separator).map_err(|fault| Failure::in_file(path, fault))?;
        Ok(Some(Numbers::Table(path, table)))
    }

    pub fn count(&self) -> u64 {
        match self {
            Numbers::Array(_, array) => array.count(),
            Numbers::Table(_, table) => table.cells.len() as u64,
            Numbers::List(list) => list.split(',').count() as u64,
        }
    }

    /// The type that the file gives them all.
    pub fn element(&self) -> Option<ScalarType> {
        if let Numbers::Array(_, array) = self { array.element() } else { None }
    }

    /// The sizes of the axes, the last of which counts real numbers.
    pub fn shape(&self) -> Vec<u64> {
        match self {
            Numbers::Array(_, array) if array.is_complex() || array.is_structured() => {
                [&array.shape[..], &[array.dtype.layout.count()]].concat()
            }
            Numbers::Array(_, array) => array.shape.clone(),
            Numbers::Table(_, Table { rows, .. })
                if rows.len() > 1 && rows.iter().all(|row| row.cells == rows[0].cells && row.cells > 1) =>
            {
                vec![rows.len() as u64, rows[0].cells as u64]
            }
            _ => vec![self.count()],
        }
    }

    fn refuse(&self, fault: String) -> Failure {
        match self {
            Numbers::Array(path, _) | Numbers::Table(path, _) => Failure::in_file(path, fault),
            Numbers::List(_) => Failure::Refused(fault),
        }
    }

    /// The memory that holds these numbers, with zeros for padding.
    pub fn lay_out(self, to: &Destination) -> Result<Vec<u8>> {
        let checks = [Numbers::check_not_bytes, Numbers::check_names, Numbers::check_rows, Numbers::check_shape];
        checks.iter().try_for_each(|check| check(&self, to)).map_err(|fault| self.refuse(fault))?;
        let size = self.size(to).map_err(|fault| self.refuse(fault))?;
        let packed = to.layout.packed();
        match self {
            Numbers::Array(_, array) if packed.is_some() && array.element() == packed => Ok(array.content),
            _ => {
                let flat = packed.map(Layout::flat);
                self.convert(flat.as_ref().unwrap_or(to.layout), size, to).map_err(|fault| self.refuse(fault))
            }
        }
    }

    /// Kernels pack narrow numbers into words, so a narrow array may hold either the words' values or their bytes.
    fn check_not_bytes(&self, to: &Destination) -> std::result::Result<(), String> {
        use ScalarType::{Float, Int, Uint};
        match (self.element(), to.layout.element()) {
            (_, Some(Float(_) | Int(8) | Uint(8))) => Ok(()),
            (Some(given @ (Int(8) | Uint(8))), _)
            | (Some(given @ (Int(16) | Uint(16) | Float(16))), Some(Uint(32))) => {
                let Destination { name, bytes_option, .. } = to;
                Err(format!(
                    "its {given} numbers may be meant as values of {name}, or as bytes packed into it\n  \
                    help: for bytes, give it with `{bytes_option}FILE`; for values, save it with a wider type"
                ))
            }
            _ => Ok(()),
        }
    }

    /// Numbers go by position, which is surely a mistake if the file has the kernel's names in another order.
    fn check_names(&self, to: &Destination) -> std::result::Result<(), String> {
        let given = match self {
            Numbers::Array(_, array) => array.dtype.layout.names(),
            Numbers::Table(_, table) => table.header.iter().map(String::as_str).collect(),
            Numbers::List(_) => Vec::new(),
        };
        let wanted = to.layout.names();
        if given != wanted && BTreeSet::from_iter(&given) == BTreeSet::from_iter(&wanted) {
            return Err(format!("its columns are {given:?}, but {} has them in the order {wanted:?}", to.name));
        }
        Ok(())
    }

    /// Refuses a table whose rows differ in length or look misread, if the kernel's type is an array.
    fn check_rows(&self, to: &Destination) -> std::result::Result<(), String> {
        let (Numbers::Table(path, table), Some(row)) = (self, to.layout.row()) else { return Ok(()) };
        let [first, others @ ..] = &table.rows[..] else { return Ok(()) };
        if let Some(odd) = others.iter().find(|row| row.cells != first.cells && !table.is_free_form) {
            let help = "give every row as many, and write numbers with a decimal point and no commas or spaces";
            let (line, cells, first_line, first_cells) = (odd.line, odd.cells, first.line, first.cells);
            return Err(format!(
                "{line}: there are {cells} cells, but line {first_line} has {first_cells}\n  help: {help}"
            ));
        }
        let doubt = |line: usize, fault: &str, help: &str, is_likely: bool| {
            let fault = format!("{line}: {fault}\n  help: {help}");
            if is_likely {
                return Err(fault);
            }
            warn(format_args!("{}:{fault}", path.display()));
            Ok(())
        };
        if table.starts_with_column_numbers() {
            let help = "if it is, save with `header=False`; if it is data, write 0.0 for 0";
            doubt(
                first.line,
                "this row may be the column numbers that pandas writes as a header",
                help,
                first.cells > 1,
            )?;
        }
        if table.may_be_one_column() && row == 1 && matches!(to.layout.element(), Some(ScalarType::Float(_))) {
            // A cell such as `05` or `-0` is unlikely as an integer, but natural as a part of `1,05` or `-0,5`.
            let is_likely = table.cells.iter().any(|cell| cell == "-0" || cell.len() > 1 && cell.starts_with('0'));
            let help = "write fractions with a point, or name the two columns in a header";
            doubt(first.line, "the commas may be decimal commas, not separators between two columns", help, is_likely)?;
        }
        if let (Some(line), 1, false) = (table.blank_line, first.cells, table.is_free_form) {
            doubt(line, "this blank line is skipped, but may be a missing value", "fill or delete it", false)?;
        }
        Ok(())
    }

    /// Rows that cut across the kernel's elements are transposed, padded by hand, or meant for another kernel.
    fn check_shape(&self, to: &Destination) -> std::result::Result<(), String> {
        let shape = self.shape();
        let axes: Vec<_> = shape.iter().copied().filter(|&size| size != 1).collect();
        let (Some(wanted), [_, inner @ ..], 1..) = (to.layout.row(), &axes[..], self.count()) else { return Ok(()) };
        let Some(last) = inner.last() else { return Ok(()) };
        let is_packed = to.layout.packed().is_some();
        let mut blocks = (0..inner.len()).map(|axis| inner[axis..].iter().product::<u64>());
        if last.is_multiple_of(wanted)
            || self.count() == wanted
            || blocks.any(|block| block == wanted || is_packed && block.is_multiple_of(wanted))
        {
            return Ok(());
        }
        Err(format!(
            "its shape is {}, but each element of {} has {wanted} numbers\n  help: give rows of {wanted} without padding, \
            or one flat list; for bytes that are laid out already, use `{}FILE`",
            tuple(&shape),
            to.name,
            to.bytes_option
        ))
    }

    /// The size in bytes of the kernel's type when it holds these numbers, or why their count does not fit it.
    fn size(&self, to: &Destination) -> std::result::Result<usize, String> {
        let (count, fixed) = (self.count(), to.layout.count());
        let misfit = |wanted: String| {
            Err(format!(
                "{} takes {wanted}, not {count} numbers\n  help: leave out any padding, which is added",
                to.name
            ))
        };
        let bytes = match (to.layout.packed(), to.layout.tail()) {
            (Some(ty), _) => count * u64::from(ty.bytes()),
            _ if count == 0 => 0,
            (None, Some(Tail { array, offset, before })) if array.length.is_none() || before == 0 && count < fixed => {
                let each = array.element.count();
                match count.checked_sub(before) {
                    Some(rest) if rest.is_multiple_of(each) => {
                        offset.saturating_add((rest / each).saturating_mul(array.stride))
                    }
                    _ if before == 0 => return misfit(format!("{each} numbers for each element")),
                    _ => return misfit(format!("{before} numbers and then {each} for each element")),
                }
            }
            _ if count == fixed => 0,
            _ => return misfit(format!("{fixed} numbers")),
        };
        let ends = to.layout.scalars().map(|(offset, ty)| offset.saturating_add(ty.bytes().into()));
        let end = if to.layout.packed().is_some() { 0 } else { ends.take(count as usize).max().unwrap_or(0) };
        match Kernel::MAX_BUFFER_BYTES {
            most if bytes.max(end) > most.into() => {
                Err(format!("{} would have more than {most} bytes, which is all that a kernel can reach", to.name))
            }
            _ => Ok(bytes.max(end) as usize),
        }
    }

    fn convert(&self, layout: &Layout, size: usize, to: &Destination) -> std::result::Result<Vec<u8>, String> {
        let mut memory = vec![0; size];
        let mut scalars = layout.scalars().enumerate();
        let mut next = || scalars.next().expect("the numbers have been counted");
        let misfit = |place: String, text: &str, ty: ScalarType, why: Misfit| {
            let shown: String = text.chars().take(40).flat_map(char::escape_debug).collect();
            format!("{place}: `{shown}` is not a value of type {ty}, for {}: {why}", to.name)
        };
        let mut parse_all = |cells: &mut dyn Iterator<Item = &str>, place: &dyn Fn(usize) -> String| {
            for text in cells {
                let (index, (offset, ty)) = next();
                let bits = number::parse(text, ty).map_err(|why| {
                    let help = "\n  help: write a decimal point, and nothing between thousands";
                    misfit(place(index), text, ty, why) + if text.contains(',') { help } else { "" }
                })?;
                number::store(ty, bits, &mut memory[offset as usize..]);
            }
            Ok::<_, String>(())
        };
        match self {
            Numbers::List(list) => {
                parse_all(&mut list.split(',').map(str::trim), &|index| format!("number {}", index + 1))?
            }
            Numbers::Table(_, table) => parse_all(&mut table.cells.iter(), &|index| table.place(index))?,
            Numbers::Array(_, array) => array.try_for_each(|from, bits| {
                let (index, (offset, ty)) = next();
                let bits = number::convert(from, bits, ty).map_err(|why| {
                    let fault = misfit(array.place(index as u64), &from.format_value(bits), ty, why);
                    format!("{fault}\n  help: if the array's bytes are meant, give it with `{}FILE`", to.bytes_option)
                })?;
                number::store(ty, bits, &mut memory[offset as usize..]);
                Ok::<_, String>(())
            })?,
        }
        Ok(memory)
    }
}
