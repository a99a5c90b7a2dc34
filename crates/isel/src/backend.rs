//! A backend, as the pass table sees it.

use alloc::string::String;
use alloc::vec::Vec;

use lanelift_ir::target::Machine;
use target_lexicon::Triple;

use crate::RunPipeline;

/// What loading and calling code must know about one processor.
pub trait Processor {
    /// What its code may take for granted: the architecture, then its extensions. The code runs wherever all of
    /// them are present. Saved kernels hold these names, so none may change its meaning.
    fn features(&self) -> Vec<&'static str>;

    /// The bits that a function's address has set: 1 for Thumb, else 0.
    fn address_tag(&self) -> u8 {
        0
    }
}

/// Makes machine code for one processor.
pub trait Backend: Processor + Machine + RunPipeline + Send + Sync {
    /// What tools need to know about the processor.
    fn platform(&self) -> Platform;

    /// Code that jumps to the function at `address` from anywhere, leaving its arguments alone. It is placed as a
    /// function is, and stands in for one outside the module.
    fn far_jump(&self, address: u64) -> Vec<u8>;
}

/// A target as the user spelled it: `TRIPLE[,cpu=NAME][,+FEATURE|,-FEATURE]...`.
#[derive(Clone, Debug)]
pub struct TargetSpec<'a> {
    /// The first part of the triple, such as `thumbv7em`. Unlike [`Triple`], it tells Armv8.1-M from Armv8-M.
    pub architecture: &'a str,
    /// The triple.
    pub triple: Triple,
    /// The processor, if one is named.
    pub cpu: Option<&'a str>,
    /// Each feature and whether it is on. Later ones override earlier ones.
    pub features: Vec<(&'a str, bool)>,
}

/// What object files and assemblers need to know about a processor.
#[derive(Clone, Debug)]
pub struct Platform {
    /// `e_machine` in an ELF header.
    pub elf_machine: u16,
    /// `e_flags` in an ELF header.
    pub elf_flags: u32,
    /// The build attributes, from which linkers and disassemblers learn the instruction set and calling convention.
    pub attributes: Option<Attributes>,
    /// The control-flow protection that the code is fit for, where objects declare that in a note.
    pub protection: Option<Protection>,
    /// The directives that an assembly file starts with, a line each.
    pub assembly_prelude: String,
    /// The arguments with which `llvm-mc` assembles that file.
    pub assembler_arguments: Vec<String>,
}

/// A section of build attributes, in the format of Arm's ABI.
#[derive(Clone, Debug)]
pub struct Attributes {
    /// The name of the section.
    pub section: &'static str,
    /// Who defines the tags.
    pub vendor: &'static str,
    /// The directive that sets one in assembly text.
    pub directive: &'static str,
    /// Each tag and its value.
    pub values: Vec<(u8, u8)>,
}

/// An entry of `.note.gnu.property`. A linker keeps only the bits that every object has.
#[derive(Clone, Copy, Debug)]
pub struct Protection {
    /// The type of the property.
    pub property: u32,
    /// Its value.
    pub bits: u32,
    /// The instruction that each function starts with, so that an indirect call may land there.
    pub landing_pad: [u8; 4],
}
