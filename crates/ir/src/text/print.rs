//! Writes a function as text. Values and blocks are numbered afresh, in layout order.

use alloc::string::String;
use core::fmt::{self, Display, Formatter, Write};

use cranelift_entity::{EntityRef, SecondaryMap};

use super::literal::{format_lane, format_value};
use crate::*;

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printer::new(self, f).function()
    }
}

/// One instruction of `func`, as the whole function's text has it. Without diagnostics it is only the opcode.
pub fn quote(func: &Function, inst: Inst) -> String {
    if !crate::HAS_DIAGNOSTICS {
        return func[inst].opcode.name().into();
    }
    let mut text = String::new();
    let block = func.layout.iter().copied().find(|&block| func[block].insts.last() == Some(&inst));
    Printer::new(func, &mut text).inst(inst, block).expect("writing to a string cannot fail");
    text
}

impl Display for Signature {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let list = |f: &mut Formatter<'_>, params: &[AbiParam]| {
            params.iter().enumerate().try_for_each(|(index, param)| write!(f, "{}{param}", comma(index)))
        };
        f.write_str("(")?;
        list(f, &self.params)?;
        f.write_str(if self.returns.is_empty() { ")" } else { ") -> " })?;
        list(f, &self.returns)
    }
}

impl Display for AbiParam {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let extension = match self.extension {
            Extension::None => "",
            Extension::Zero => " uext",
            Extension::Sign => " sext",
        };
        write!(f, "{}{extension}", self.ty)?;
        if self.whole == self.ty { Ok(()) } else { write!(f, " part {} of {}", self.part, self.whole) }
    }
}

/// A function's name, which is quoted if it holds more than CLIF allows.
pub struct Name<'a>(pub &'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0.bytes().all(super::parse::is_name_byte) {
            return write!(f, "%{}", self.0);
        }
        f.write_str("%\"")?;
        for letter in self.0.chars() {
            match letter.is_control() || "\"\\".contains(letter) {
                true => write!(f, "\\{:02x}", u32::from(letter))?,
                false => f.write_char(letter)?,
            }
        }
        f.write_char('"')
    }
}

fn comma(index: usize) -> &'static str {
    if index == 0 { "" } else { ", " }
}

/// An offset with its sign, or nothing for zero.
struct Displacement(i64);

impl Display for Displacement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0 == 0 { Ok(()) } else { write!(f, "{:+}", self.0) }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.region, Displacement(self.offset.into()))
    }
}

struct Printer<'a> {
    func: &'a Function,
    out: &'a mut dyn Write,
    values: SecondaryMap<Value, Option<usize>>,
    blocks: SecondaryMap<Block, usize>,
}

impl<'a> Printer<'a> {
    fn new(func: &'a Function, out: &'a mut dyn Write) -> Printer<'a> {
        let (mut values, mut blocks) = (SecondaryMap::new(), SecondaryMap::with_default(func.layout.len()));
        let defined = func.layout.iter().flat_map(|&block| {
            func[block].params.iter().copied().chain(func[block].insts.iter().flat_map(|&inst| func.results(inst)))
        });
        defined.enumerate().for_each(|(number, value)| values[value] = Some(number));
        func.layout.iter().enumerate().for_each(|(number, &block)| blocks[block] = number);
        Printer { func, out, values, blocks }
    }

    fn function(&mut self) -> fmt::Result {
        let func = self.func;
        writeln!(self.out, "function {}{} {{", Name(&func.name), func.signature)?;
        self.declarations()?;
        for (number, &block) in func.layout.iter().enumerate() {
            write!(self.out, "{}block{number}", if number == 0 { "" } else { "\n" })?;
            for (index, &param) in func[block].params.iter().enumerate() {
                self.value(if index == 0 { "(" } else { ", " }, param)?;
                write!(self.out, ": {}", func.ty(param))?;
            }
            let BlockData { params, cold, unroll, .. } = &func[block];
            for (present, text) in [(!params.is_empty(), ")"), (*cold, " cold"), (*unroll, " unroll"), (true, ":\n")] {
                self.out.write_str(if present { text } else { "" })?;
            }
            for &inst in &func[block].insts {
                self.out.write_str("    ")?;
                if let Some(line) = crate::position::line(func.loc(inst)) {
                    write!(self.out, "@{line:04x} ")?;
                }
                self.inst(inst, Some(block))?;
                self.out.write_str("\n")?;
            }
        }
        self.out.write_str("}\n")
    }

    fn declarations(&mut self) -> fmt::Result {
        let (func, out) = (self.func, &mut *self.out);
        if let Some(Kernel { workgroup_size: [x, y, z], subgroup_size, regions, choices }) = &func.kernel {
            write!(out, "    kernel {x}, {y}, {z}")?;
            subgroup_size.iter().try_for_each(|size| write!(out, " subgroup {size}"))?;
            for (region, data) in regions {
                write!(out, "\n    {region} = ")?;
                match data {
                    RegionData::Buffer { index } => write!(out, "buffer {index}"),
                    RegionData::Push { bytes } => write!(out, "push {bytes}"),
                    RegionData::Workgroup { bytes, zeroed: false } => write!(out, "workgroup {bytes}"),
                    RegionData::Workgroup { bytes, zeroed: true } => write!(out, "workgroup {bytes} zeroed"),
                    RegionData::Private { bytes } => write!(out, "private {bytes}"),
                    RegionData::Table { data } => write!(out, "table {}", format_value(types::I8X16, data)),
                }?;
                if let Some(Choice { among, selector }) = choices[region] {
                    match among {
                        Among::Array(length) => write!(out, " of {length}"),
                        Among::Ranges => write!(out, " of ranges"),
                    }?;
                    match selector {
                        Selector::Operand => Ok(()),
                        Selector::Constant(element) => write!(out, " at {element}"),
                        Selector::Push(offset) => write!(out, " at push {offset}"),
                    }?;
                }
            }
            writeln!(out)?;
        }
        for (slot, SlotData { bytes, align }) in &func.slots {
            writeln!(out, "    {slot} = explicit_slot {bytes}, align = {align}")?;
        }
        for (name, signature) in &func.signatures {
            writeln!(out, "    {name} = {signature}")?;
        }
        for (callee, ExtFunc { name, signature }) in &func.callees {
            writeln!(out, "    {callee} = {} {signature}", Name(name))?;
        }
        Ok(())
    }

    fn value(&mut self, before: &str, value: Value) -> fmt::Result {
        let known = value.index() < self.func.value_count();
        let number = if known { self.values[self.func.resolve(value)] } else { None };
        match number {
            Some(number) => write!(self.out, "{before}v{number}"),
            None => write!(self.out, "{before}undefined_{value}"),
        }
    }

    fn values(&mut self, values: impl IntoIterator<Item = Value>) -> fmt::Result {
        values.into_iter().enumerate().try_for_each(|(index, value)| self.value(comma(index), value))
    }

    fn parenthesised(&mut self, values: &[Value]) -> fmt::Result {
        self.out.write_str("(")?;
        self.values(values.iter().copied())?;
        self.out.write_str(")")
    }

    /// `block` is the one that the instruction is in, if its edges are to be shown.
    fn inst(&mut self, inst: Inst, block: Option<Block>) -> fmt::Result {
        let (func, data) = (self.func, &self.func[inst]);
        self.values(func.results(inst))?;
        write!(self.out, "{}{}", if func.results(inst).len() > 0 { " = " } else { "" }, data.opcode)?;
        if let Imm::Narrow(narrow) = data.imm {
            write!(self.out, "{}", narrow.bits)?;
        }
        if data.opcode.controlling_arg().is_none() && data.opcode.info().class.only().is_none() {
            write!(self.out, ".{}", data.ty)?;
        }
        for (name, _) in Flags::NAMED.iter().filter(|&&(_, flag)| data.flags.has(flag)) {
            write!(self.out, " {name}")?;
        }
        self.leading_immediate(data.imm)?;
        self.operands(data)?;
        match block {
            Some(block) if data.opcode.has(Props::TERMINATOR) => self.destinations(data.opcode, &func[block].edges),
            _ => Ok(()),
        }
    }

    fn leading_immediate(&mut self, imm: Imm) -> fmt::Result {
        match imm {
            Imm::IntCC(cond) => write!(self.out, " {}", cond.name()),
            Imm::FloatCC(cond) => write!(self.out, " {}", cond.name()),
            Imm::AtomicOp(op) => write!(self.out, " {}", op.name()),
            Imm::ReduceOp(op) => write!(self.out, " {}", op.name()),
            Imm::Builtin(which) => write!(self.out, " {}", which.name()),
            Imm::Cluster(Cluster { op, size }) => write!(self.out, " {} {size}", op.name()),
            Imm::FuncRef(callee) => write!(self.out, " {callee}"),
            Imm::SigRef(signature) => write!(self.out, " {signature},"),
            Imm::Region(region) => write!(self.out, " {region}"),
            Imm::Access(access) => write!(self.out, " {access},"),
            Imm::Update(Update { op, access }) => write!(self.out, " {} {access},", op.name()),
            Imm::SlotOffset(SlotOffset { slot, offset }) => write!(self.out, " {slot}{}", Displacement(offset.into())),
            Imm::Native(Native { id: NativeId(id), results, imm }) => write!(self.out, " {id} {results} {imm:+} "),
            _ => Ok(()),
        }
    }

    fn operands(&mut self, data: &InstData) -> fmt::Result {
        let is_call = data.opcode.has(Props::VARIADIC) && data.opcode != Opcode::Return;
        let plain = if is_call { data.opcode.info().args.len().min(data.args.len()) } else { data.args.len() };
        for (index, &arg) in data.args[..plain].iter().enumerate() {
            self.value(if index == 0 { " " } else { ", " }, arg)?;
            if data.address_index() == Some(index) {
                write!(self.out, "{}", Displacement(data.imm.displacement().into()))?;
            }
        }
        let before = if plain == 0 { " " } else { ", " };
        match data.imm {
            _ if is_call => self.parenthesised(&data.args[plain..]),
            Imm::Bits(bits) => write!(self.out, "{before}{}", format_lane(data.ty, bits)),
            Imm::Index(index) => write!(self.out, "{before}{index}"),
            Imm::TrapCode(code) => write!(self.out, "{before}{code}"),
            Imm::Constant(constant) if constant.index() < self.func.constant_count() => {
                write!(self.out, "{before}{}", format_value(data.ty, self.func.constant_bytes(constant)))
            }
            _ => Ok(()),
        }
    }

    fn destinations(&mut self, opcode: Opcode, edges: &[Edge]) -> fmt::Result {
        for (index, edge) in edges.iter().enumerate() {
            let before = match (opcode, index) {
                (Opcode::Jump, _) => " ",
                (Opcode::BrTable, 1) => ", [",
                _ => ", ",
            };
            write!(self.out, "{before}block{}", self.blocks[edge.block])?;
            if !edge.args.is_empty() {
                self.parenthesised(&edge.args)?;
            }
        }
        match (opcode, edges.len()) {
            (Opcode::BrTable, 1) => self.out.write_str(", []"),
            (Opcode::BrTable, _) => self.out.write_str("]"),
            _ => Ok(()),
        }
    }
}
