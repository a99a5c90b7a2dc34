//! Compiled functions, as bytes, assembly or an object file.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use lanelift_ir::TrapCode;
use lanelift_ir::position;
use lanelift_isel::{Image, MachineCode, Placement, TrapRecord};

use crate::passes::KernelNeeds;
use crate::target::{backend, processor};
use crate::{Error, ErrorKind, Target, assembly};

/// Compiled functions in one run of position-independent code.
#[derive(Clone, Debug)]
pub struct Module {
    target: Target,
    image: Image,
    symbols: Vec<Symbol>,
    assembly: Option<String>,
    remarks: Vec<Remark>,
    /// Whether it came from a file instead of the compiler.
    was_opened: bool,
}

/// A function in a [`Module`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol {
    /// Its name.
    pub name: String,
    /// What to add to the address of [`Module::code`] to call it. For Thumb code this is odd.
    pub offset: usize,
    /// The most stack that it takes, without its callees.
    pub stack_bytes: usize,
    /// For a kernel, the scratch memory that each thread must supply.
    pub scratch_bytes: usize,
    /// For a kernel, the invocations in a subgroup.
    pub subgroup_size: Option<u32>,
}

/// Where a byte of code came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location<'a> {
    /// The name of its function.
    pub function: &'a str,
    /// The line of the shader's source or of the IR text, or the one that the builder was given. Code that has no
    /// line of its own, such as a spill, counts with the code before it.
    pub line: Option<u32>,
}

impl Location<'_> {
    pub(crate) fn find(functions: &[Placement], offset: usize) -> Option<Location<'_>> {
        let offset = u32::try_from(offset).ok()?;
        let Placement { name, range, lines, .. } =
            functions.iter().find(|function| function.range.contains(&offset))?;
        let begun = lines.partition_point(|line| line.at <= offset - range.start);
        Some(Location { function: name, line: lines.get(begun.saturating_sub(1)).map(|line| line.number) })
    }
}

pub fn find_trap(traps: &[TrapRecord], offset: usize) -> Option<TrapCode> {
    let index = traps.binary_search_by_key(&offset, |record| record.at as usize).ok()?;
    Some(traps[index].trap.code)
}

/// A note that some code takes a slow path. It prints as the operation and the reason.
#[derive(Clone, Debug)]
pub struct Remark(lanelift_ir::Remark);

impl Remark {
    /// The line of the source, if the input had line information.
    pub fn line(&self) -> Option<u32> {
        position::line(self.0.loc)
    }

    /// Where SPIR-V gives no line, the offset of the instruction from the start of the module, in words.
    pub fn word(&self) -> Option<u32> {
        position::word(self.0.loc)
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}: {}", self.0.opcode.info().name, self.0.ty, self.0.reason)
    }
}

impl Module {
    pub(crate) fn new(target: Target, mut assembly: Option<String>) -> Module {
        if let Some(text) = &mut assembly {
            *text = assembly::start(&backend(&target).platform());
        }
        Module { assembly, ..Module::empty(target) }
    }

    fn empty(target: Target) -> Module {
        let image = Image { align: 1, ..Image::default() };
        Module { target, image, symbols: Vec::new(), assembly: None, remarks: Vec::new(), was_opened: false }
    }

    /// The module of a saved kernel.
    pub(crate) fn opened(target: Target, name: String, code: MachineCode, needs: KernelNeeds) -> Result<Module, Error> {
        let mut module = Module { was_opened: true, ..Module::empty(target) };
        module.place(name, code, needs).map(|()| module)
    }

    pub(crate) fn was_opened(&self) -> bool {
        self.was_opened
    }

    pub(crate) fn append(
        &mut self,
        name: String,
        remarks: Vec<lanelift_ir::Remark>,
        code: MachineCode,
        needs: KernelNeeds,
    ) -> Result<(), Error> {
        if let Some(text) = &mut self.assembly {
            assembly::append_function(text, &backend(&self.target).platform(), &name, &code);
        }
        self.remarks.extend(remarks.into_iter().map(Remark));
        self.place(name, code, needs)
    }

    fn place(&mut self, name: String, code: MachineCode, needs: KernelNeeds) -> Result<(), Error> {
        let stack_bytes = code.stack_bytes as usize;
        self.image.append(name.clone(), code).map_err(Error::from_backend)?;
        let start = self.image.functions[self.symbols.len()].range.start as usize;
        self.symbols.push(Symbol {
            name,
            offset: start + usize::from(processor(&self.target).address_tag()),
            stack_bytes,
            scratch_bytes: needs.scratch_bytes as usize,
            subgroup_size: Some(needs.subgroup_size).filter(|&size| size != 0),
        });
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Module, Error> {
        self.image.resolve().map_err(Error::from_backend)?;
        if let Some(text) = &mut self.assembly {
            assembly::finish(text, &backend(&self.target).platform());
        }
        Ok(self)
    }

    /// What the code is for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The instructions and constants, unless they use a function that the module lacks.
    pub fn code(&self) -> Result<&[u8], Error> {
        match self.image.relocations.first() {
            None => Ok(&self.image.bytes),
            Some(relocation) => Err(Error::new(
                ErrorKind::Invalid,
                format!(
                    "%{} is used but not defined\n  help: define it, or make an object file and link that",
                    relocation.symbol
                ),
            )),
        }
    }

    /// The code must be placed at a multiple of this.
    pub fn alignment(&self) -> usize {
        self.image.align as usize
    }

    /// The functions, in the order they were given.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// The function called `name`.
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    /// The function and the line that byte `offset` of the code belongs to.
    pub fn locate(&self, offset: usize) -> Option<Location<'_>> {
        Location::find(&self.image.functions, offset)
    }

    /// Why the instruction at byte `offset` of the code traps, if it is a trap. An access to a bad address is not one.
    pub fn trap_code(&self, offset: usize) -> Option<TrapCode> {
        find_trap(&self.image.traps, offset)
    }

    /// Text that `llvm-mc` assembles, if [`crate::Options::assembly`] was set.
    pub fn assembly(&self) -> Option<&str> {
        self.assembly.as_deref()
    }

    /// A relocatable ELF file with a global symbol for each function.
    pub fn object(&self) -> Vec<u8> {
        crate::elf::object(backend(&self.target), &self.image)
    }

    /// Where the code takes slow paths, and why.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }
}

/// The code with its relocations and traps.
pub fn image(module: &Module) -> &Image {
    &module.image
}
