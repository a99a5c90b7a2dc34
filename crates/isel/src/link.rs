//! Joins the functions of a module into one run of bytes.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use crate::{Error, Line, MachineCode, Relocation, TrapRecord};
use lanelift_ir::ordered::BTreeMap;

/// Where a function lies in an [`Image`].
#[derive(Clone, Debug)]
pub struct Placement {
    /// Its name.
    pub name: String,
    /// Its bytes, starting at its entry.
    pub range: Range<u32>,
    /// The most stack that it takes, without its callees.
    pub stack_bytes: u32,
    /// Its source lines.
    pub lines: Vec<Line>,
    /// Its call frame instructions.
    pub unwind: Vec<u8>,
}

/// A module's position-independent code.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// Instructions and constant pools.
    pub bytes: Vec<u8>,
    /// The alignment that `bytes` needs.
    pub align: u32,
    /// The functions, in ascending order.
    pub functions: Vec<Placement>,
    /// The references to functions outside the module.
    pub relocations: Vec<Relocation>,
    /// The traps, in ascending order.
    pub traps: Vec<TrapRecord>,
    /// The constant pools.
    pub pools: Vec<Range<u32>>,
}

/// Lays out named functions in order, and resolves the references among them.
pub fn link(functions: impl IntoIterator<Item = (String, MachineCode)>) -> Result<Image, Error> {
    let mut image = Image { align: 1, ..Image::default() };
    for (name, code) in functions {
        image.append(name, code)?;
    }
    image.resolve()?;
    Ok(image)
}

impl Image {
    /// Adds a function at the end. [`Image::resolve`] then connects it with the others.
    pub fn append(&mut self, name: String, code: MachineCode) -> Result<(), Error> {
        self.bytes.resize(self.bytes.len().next_multiple_of(code.align as usize), 0);
        let start = self.bytes.len() as u32;
        self.bytes.extend(code.bytes);
        let end = i32::try_from(self.bytes.len()).map_err(|_| Error::TooLarge("the module"))? as u32;
        self.align = self.align.max(code.align);
        let MachineCode { stack_bytes, lines, unwind, .. } = code;
        self.functions.push(Placement { name, range: start..end, stack_bytes, lines, unwind });
        let moved = |old: Relocation| Relocation { at: start + old.at, origin: start + old.origin, ..old };
        self.relocations.extend(code.relocations.into_iter().map(moved));
        self.traps.extend(code.traps.iter().map(|record| TrapRecord { at: start + record.at, ..*record }));
        self.pools.extend(code.pools.iter().map(|pool| start + pool.start..start + pool.end));
        Ok(())
    }

    /// Patches and removes each relocation that names a function of the image.
    pub fn resolve(&mut self) -> Result<(), Error> {
        let mut entries = BTreeMap::new();
        for function in &self.functions {
            if entries.insert(&function.name, function.range.start).is_some() {
                return Err(Error::Duplicate(function.name.clone()));
            }
        }
        for relocation in core::mem::take(&mut self.relocations) {
            let Some(&entry) = entries.get(&relocation.symbol) else {
                self.relocations.push(relocation);
                continue;
            };
            let distance = i64::from(entry) - i64::from(relocation.origin);
            if !(relocation.kind.patch)(&mut self.bytes[relocation.at as usize..], distance) {
                return Err(Error::TooLarge("the distance between two functions"));
            }
        }
        Ok(())
    }
}
