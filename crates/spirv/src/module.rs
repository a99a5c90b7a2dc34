//! A module split into instructions, with an index of its ids, functions and entry points.
//!
//! Nothing here depends on the entry point or on specialisation, so one [`Module`] serves many kernels.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::ops::Range;

use lanelift_ir::ordered::BTreeMap;
use spirv::{AddressingModel, Decoration, ExecutionModel, MemoryModel, Op};

use crate::annotations::Annotations;
use crate::binary::{BOUND_WORD, HEADER_WORDS, Id, Instruction, literal, read_words};
use crate::error::{Error, ErrorKind, Place, Result, ensure, invalid, unsupported};
use crate::features::{Missing, missing_capability, refuse_stage};
use crate::scalar::ScalarType;
use crate::types::scalar_type;
use crate::{Limit, Limits};

/// A SPIR-V module whose structure has been checked.
pub struct Module {
    words: Vec<u32>,
    headers: Vec<Header>,
    /// The instruction that defines each small id. Its size follows the module's, not the bound that it claims.
    definitions: Vec<Option<u32>>,
    sparse_definitions: BTreeMap<Id, u32>,
    /// The instructions of each function, from its `OpFunction` up to its `OpFunctionEnd`.
    pub(crate) functions: Vec<Range<usize>>,
    pub(crate) annotations: Annotations,
    /// The `OpExecutionMode` and `OpExecutionModeId` instructions.
    pub(crate) execution_modes: Vec<usize>,
    instruction_sets: BTreeMap<Id, InstructionSet>,
    /// The positions of the instructions whose opcodes we do not know, ascending. Each is kept as an `OpNop`.
    unknown: Vec<usize>,
    entry_points: Vec<EntryPoint>,
    constants: Vec<SpecConstant>,
}

/// What the first words of an instruction say.
struct Header {
    op: Op,
    word: u32,
    /// 0 with no result, 1 with only an id, 2 with a type and an id.
    result_words: u8,
}

/// An `OpEntryPoint`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryPoint {
    /// The name that selects it.
    pub name: String,
    /// Its execution model, which may be one that we do not know.
    model: u32,
    pub(crate) function: Id,
    pub(crate) index: usize,
}

impl EntryPoint {
    /// Whether it is a compute shader, and so can be compiled.
    pub fn is_compute(&self) -> bool {
        self.model == ExecutionModel::GLCompute as u32
    }
}

/// The position of the entry point called `name`; or without a name, of the only compute shader, or else of `main`.
/// Each entry point comes with whether it is a compute shader. Another stage is chosen only where none of those fits.
pub fn choose_entry_point(entries: &[(&str, bool)], name: Option<&str>) -> Result<usize> {
    let named = || (0..entries.len()).filter(|&index| name.is_none_or(|name| entries[index].0 == name));
    let compute: Vec<_> = named().filter(|&index| entries[index].1).collect();
    let list = || entries.iter().map(|(name, _)| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    let ask = |what| Error::new(ErrorKind::Options, format_args!("{what}; the module has {}", list()));
    match compute[..] {
        [only] => Ok(only),
        [] => named().next().ok_or_else(|| ask(format!("there is no entry point `{}`", name.unwrap_or_default()))),
        _ => {
            let main = compute.iter().find(|&&index| entries[index].0 == "main");
            main.copied().ok_or_else(|| ask("an entry point must be chosen by name".into()))
        }
    }
}

/// A constant whose value the caller may choose.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpecConstant {
    /// Its `SpecId`, which is `constant_id` in GLSL.
    pub id: u32,
    /// Its name in the source; empty if the module does not say.
    pub name: String,
    /// Its type.
    pub ty: ScalarType,
    /// The bits of the value it has unless another is given.
    pub default: u64,
}

/// The sets that `OpExtInst` can draw on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InstructionSet {
    Glsl,
    /// Has no effect, but gives source lines.
    DebugInfo,
    NonSemantic,
    Unknown,
}

impl Module {
    /// Reads a module in either byte order. What an entry point uses is checked further when it is
    /// [specialised](Self::specialise) and translated.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let words = read_words(bytes)?;
        let mut module = Self {
            definitions: vec![None; words.len().min(words[BOUND_WORD] as usize)],
            sparse_definitions: BTreeMap::new(),
            headers: Vec::with_capacity(words.len() / 4),
            words,
            functions: Vec::new(),
            annotations: Annotations::default(),
            execution_modes: Vec::new(),
            instruction_sets: BTreeMap::new(),
            unknown: Vec::new(),
            entry_points: Vec::new(),
            constants: Vec::new(),
        };
        module.split_instructions()?;
        module.find_functions()?;
        // Outside a function, there is no telling which entry points an unknown instruction bears on.
        module.check_known(module.globals())?;
        module.read_preamble()?;
        module.annotations = Annotations::read(module.instructions(module.globals()))?;
        module.constants = module.read_spec_constants();
        Ok(module)
    }

    /// Checks the module's size against limits that may be lower than those it was parsed under.
    pub(crate) fn check_size(&self, limits: &Limits) -> Result<()> {
        Limit::InputBytes.within(limits, self.words.len() * 4)?;
        Limit::Ids.within(limits, self.words[BOUND_WORD])?;
        Ok(())
    }

    /// Every entry point, in the module's order.
    pub fn entry_points(&self) -> &[EntryPoint] {
        &self.entry_points
    }

    /// Every specialisation constant, ascending by id.
    pub fn constants(&self) -> &[SpecConstant] {
        &self.constants
    }

    /// The specialisation constant whose `SpecId` is `id`.
    pub fn constant(&self, id: u32) -> Option<&SpecConstant> {
        self.constants.iter().find(|constant| constant.id == id)
    }

    pub(crate) fn instruction_count(&self) -> usize {
        self.headers.len()
    }

    pub(crate) fn instruction(&self, index: usize) -> Instruction<'_> {
        let Header { op, word, result_words } = self.headers[index];
        let start = word as usize;
        let words = &self.words[start + 1..start + (self.words[start] >> 16) as usize];
        let (result, operands) = words.split_at(result_words.into());
        let (result_type, id) = match *result {
            [result_type, id] => (result_type, id),
            [id] => (0, id),
            _ => (0, 0),
        };
        Instruction { op, index, word, result_type, id, operands }
    }

    pub(crate) fn instructions(&self, range: Range<usize>) -> impl Iterator<Item = Instruction<'_>> {
        range.map(|index| self.instruction(index))
    }

    /// The instructions before the first function.
    pub(crate) fn globals(&self) -> Range<usize> {
        0..self.functions.first().map_or(self.headers.len(), |function| function.start)
    }

    /// The debug name of an id or of one of its members; empty if it has none.
    pub(crate) fn name(&self, id: Id, member: Option<u32>) -> String {
        // Reflection repeats names, so a very long one is cut to this many bytes.
        const LONGEST_NAME: usize = 256;
        let Some(index) = self.annotations.name_index(id, member) else { return String::new() };
        let words = self.instruction(index).operands.iter().skip(1 + usize::from(member.is_some()));
        let bytes = words.flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).take(LONGEST_NAME);
        String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
    }

    /// The position of the instruction that defines `id`.
    pub(crate) fn position(&self, id: Id) -> Option<usize> {
        let index = match self.definitions.get(id as usize) {
            Some(&index) => index,
            None => self.sparse_definitions.get(&id).copied(),
        };
        index.map(|index| index as usize)
    }

    pub(crate) fn definition(&self, id: Id) -> Result<Instruction<'_>> {
        self.position(id).map(|index| self.instruction(index)).ok_or_else(|| invalid!("%{id} is never defined"))
    }

    /// The position of function `id` in `functions`.
    pub(crate) fn function(&self, id: Id) -> Result<usize> {
        let index = self.definition(id)?.index;
        self.functions.binary_search_by_key(&index, |body| body.start).map_err(|_| invalid!("%{id} is not a function"))
    }

    pub(crate) fn instruction_set(&self, id: Id) -> Result<InstructionSet> {
        self.instruction_sets.get(&id).copied().ok_or_else(|| invalid!("%{id} is not an OpExtInstImport"))
    }

    /// The compute entry point called `name`; or without a name, the only one, or else `main`.
    pub(crate) fn select_entry_point(&self, name: Option<&str>) -> Result<&EntryPoint> {
        let entries: Vec<_> = self.entry_points.iter().map(|entry| (&*entry.name, entry.is_compute())).collect();
        let entry = &self.entry_points[choose_entry_point(&entries, name)?];
        if !entry.is_compute() {
            return Err(refuse_stage(&entry.name, entry.model).at(&self.instruction(entry.index)));
        }
        Ok(entry)
    }

    /// Refuses the first of these instructions whose opcode we do not know.
    pub(crate) fn check_known(&self, range: Range<usize>) -> Result<()> {
        let next = self.unknown.get(self.unknown.partition_point(|&index| index < range.start));
        let Some(&index) = next.filter(|index| range.contains(index)) else { return Ok(()) };
        let word = self.headers[index].word;
        let place = Place { word, opcode: self.words[word as usize] as u16, id: None };
        Err(unsupported!("an instruction that SPIR-V 1.6 does not define").at_place(place))
    }

    /// Qualifies an error that calls the module invalid, if a capability that we lack may make it valid.
    pub fn qualify(&self, error: Error) -> Error {
        let declared = self.instructions(self.globals()).filter(|inst| inst.op == Op::Capability);
        let missing: Vec<_> = declared.filter_map(|inst| missing_capability(*inst.operands.first()?)).take(8).collect();
        if error.kind() != ErrorKind::Invalid || missing.is_empty() {
            return error;
        }
        error.and(format_args!(", unless that is allowed by an unsupported capability: {}", missing.join(", ")))
    }

    fn split_instructions(&mut self) -> Result<()> {
        let mut start = HEADER_WORDS;
        while let Some(&first) = self.words.get(start) {
            let place = Place { word: start as u32, opcode: first as u16, id: None };
            self.add_instruction(start).map_err(|error| error.at_place(place))?;
            start += (first >> 16) as usize;
        }
        Ok(())
    }

    fn add_instruction(&mut self, start: usize) -> Result<()> {
        let (length, opcode) = ((self.words[start] >> 16) as usize, self.words[start] & 0xffff);
        ensure!(length > 0, "the instruction's word count is zero");
        let left = self.words.len() - start;
        ensure!(length <= left, "the module is cut short: the instruction needs {length} words, but has only {left}");
        let op = Op::from_u32(opcode).unwrap_or_else(|| {
            self.unknown.push(self.headers.len());
            Op::Nop
        });
        let operands = &self.words[start + 1..start + length];
        let result_words = self.result_words(op, operands);
        ensure!(operands.len() >= result_words.into(), "the instruction has no result id");

        let index = self.headers.len();
        self.headers.push(Header { op, word: start as u32, result_words });
        if result_words > 0 {
            let (inst, bound) = (self.instruction(index), self.words[BOUND_WORD]);
            let id = inst.id;
            ensure!(id > 0 && id < bound, "the result id %{id} is not between 0 and the header's bound, {bound}");
            if let Some(earlier) = self.position(id).map(|index| self.instruction(index)) {
                return Err(invalid!("%{id} is already defined at word {}", earlier.word).at(&inst));
            }
            match self.definitions.get_mut(id as usize) {
                Some(slot) => *slot = Some(index as u32),
                None => drop(self.sparse_definitions.insert(id, index as u32)),
            }
        }
        Ok(())
    }

    /// A value is told by its first operand being a type, which also holds for instructions that we do not know.
    fn result_words(&self, op: Op, operands: &[u32]) -> u8 {
        let is_type = |&id: &Id| self.position(id).is_some_and(|index| self.headers[index].op.is_type());
        match op {
            Op::TypeForwardPointer | Op::Nop => 0,
            Op::Label | Op::String | Op::ExtInstImport | Op::DecorationGroup => 1,
            _ if op.is_type() => 1,
            _ if op.is_annotation() || op.is_debug() => 0,
            _ if operands.first().is_some_and(is_type) => 2,
            _ => 0,
        }
    }

    fn find_functions(&mut self) -> Result<()> {
        let mut open = None;
        for index in 0..self.headers.len() {
            match (self.headers[index].op, open) {
                (Op::Function, None) => open = Some(index),
                (Op::FunctionEnd, Some(start)) => {
                    self.functions.push(start..index);
                    open = None;
                }
                (Op::Function, Some(_)) => {
                    return Err(invalid!("a function inside another").at(&self.instruction(index)));
                }
                (_, Some(_)) | (Op::Line | Op::NoLine | Op::ExtInst | Op::Nop, _) => {}
                (op, None) if op != Op::FunctionEnd && self.functions.is_empty() => {}
                (_, None) => return Err(invalid!("this belongs to no function").at(&self.instruction(index))),
            }
        }
        match open {
            Some(start) => Err(invalid!("the module is cut short inside this function").at(&self.instruction(start))),
            None => Ok(()),
        }
    }

    fn read_preamble(&mut self) -> Result<()> {
        for index in self.globals() {
            self.read_declaration(index).map_err(|error| error.at(&self.instruction(index)))?;
        }
        let has_memory_model = self.headers.iter().any(|header| header.op == Op::MemoryModel);
        let end = self.words.len();
        ensure!(has_memory_model, "the module ends at word {end} without an OpMemoryModel; it may be cut short");
        ensure!(!self.entry_points.is_empty(), "the module ends at word {end} without an OpEntryPoint");
        Ok(())
    }

    fn read_declaration(&mut self, index: usize) -> Result<()> {
        let inst = self.instruction(index);
        match inst.op {
            Op::MemoryModel => check_memory_model(inst.exactly()?)?,
            Op::ExecutionMode | Op::ExecutionModeId => self.execution_modes.push(index),
            Op::ExtInstImport => {
                let set = match inst.string(0)?.as_str() {
                    "GLSL.std.450" => InstructionSet::Glsl,
                    "NonSemantic.Shader.DebugInfo.100" => InstructionSet::DebugInfo,
                    name if name.starts_with("NonSemantic.") => InstructionSet::NonSemantic,
                    _ => InstructionSet::Unknown,
                };
                self.instruction_sets.insert(inst.id, set);
            }
            Op::EntryPoint => {
                let ([model, function], name) = (inst.leading()?, inst.string(2)?);
                let is_defined = self.position(function).is_some();
                ensure!(is_defined, "the function %{function} is missing; the module may be cut short");
                self.function(function)?;
                self.entry_points.push(EntryPoint { name, model, function, index });
            }
            _ => {}
        }
        Ok(())
    }

    /// A constant of an unsupported type is left out, and refused if it is used.
    fn read_spec_constants(&self) -> Vec<SpecConstant> {
        let mut constants = Vec::new();
        for inst in self.instructions(self.globals()) {
            let default = match inst.op {
                Op::SpecConstantFalse => 0,
                Op::SpecConstantTrue => 1,
                Op::SpecConstant => literal(inst.operands),
                _ => continue,
            };
            if let Some(id) = self.annotations.get(inst.id, Decoration::SpecId)
                && let Ok(ty) = self.definition(inst.result_type).and_then(|ty| scalar_type(&ty))
            {
                constants.push(SpecConstant { id, name: self.name(inst.id, None), ty, default: ty.truncate(default) });
            }
        }
        // glslang declares a constant twice when it is both named and a workgroup size.
        constants.sort_by_key(|constant| (constant.id, constant.name.is_empty()));
        constants.dedup_by_key(|constant| constant.id);
        constants
    }
}

fn check_memory_model([addressing, memory]: [u32; 2]) -> Result<()> {
    match AddressingModel::from_u32(addressing) {
        // The second only adds a storage class, which is refused where it is used.
        Some(AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64) => {}
        Some(model) => return Err(Missing::PhysicalAddresses.error(format_args!("the addressing model {model:?}"))),
        None => return Err(invalid!("{addressing} is not an addressing model")),
    }
    match MemoryModel::from_u32(memory) {
        Some(MemoryModel::OpenCL) => Err(Missing::OpenCl.error(format_args!("the memory model OpenCL"))),
        Some(_) => Ok(()),
        None => Err(invalid!("{memory} is not a memory model")),
    }
}
