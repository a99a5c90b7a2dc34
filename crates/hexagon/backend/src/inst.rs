//! An instruction of the table, on registers that may still be virtual.

use core::fmt;

use lanelift_hexagon_isa::table::*;
use lanelift_hexagon_isa::{Access, Class, Extension, Field, Instruction, Kind, MAX_FIELDS, Op};
use lanelift_isel::{self as isel, Constraint, HasOperands, Label, Literal, Operands, Reg, StackAddress};

use crate::regs::*;

/// The value of one field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    None,
    Reg(Reg),
    /// The low and high registers, and the number that [`crate::pairs`] chose for the low one.
    Pair([Reg; 2], u8),
    Imm(i32),
    /// A base register in the frame, to be resolved together with the immediate that follows it.
    Stack(StackAddress),
    /// The distance to a label.
    Label(Label),
    /// The distance to bytes in the constant pool.
    Literal(Literal),
    /// The distance to a function, by its place in [`crate::flatten::Listing::symbols`].
    Symbol(u32),
}

impl Arg {
    /// One register, or two as a pair.
    pub fn of(regs: &[Reg]) -> Arg {
        match *regs {
            [low, high] => Arg::Pair([low, high], 0),
            _ => Arg::Reg(regs[0]),
        }
    }

    pub fn regs(&self) -> &[Reg] {
        match self {
            Arg::Reg(reg) => core::slice::from_ref(reg),
            Arg::Pair(regs, _) => regs,
            _ => &[],
        }
    }

    fn visit(&mut self, visitor: &mut impl Operands, access: isel::Access, constraint: Constraint) {
        match self {
            Arg::Reg(reg) => visitor.operand(reg, access, constraint),
            Arg::Pair(regs, first) => {
                for (reg, number) in regs.iter_mut().zip(*first..) {
                    visitor.operand(reg, access, Constraint::Fixed(Reg::physical(reg.class(), number)));
                }
            }
            _ => {}
        }
    }
}

impl From<Reg> for Arg {
    fn from(reg: Reg) -> Arg {
        Arg::Reg(reg)
    }
}

/// Which other accesses a load or store must keep its order with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// Any that may overlap it.
    Any,
    /// The same, but it is to the aligned vector round its address, and so may start before that.
    Around,
    /// Any that may overlap it and comes after it.
    Early,
    /// All of them.
    Volatile,
    /// None, as nothing here writes it.
    ReadOnly,
    /// None, and it can never fault.
    Pool,
    /// Those of the same spill slot or saved register.
    Private,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    /// A value for each field.
    pub args: [Arg; MAX_FIELDS],
    /// What the result held before, if the instruction updates it or may leave it alone.
    pub before: Arg,
    pub memory: Memory,
    pub negated: bool,
    /// Its predicate comes from the same packet.
    pub new: bool,
    pub likely: bool,
    /// The processor's version, which decides the units that it takes. With 0, it takes the most.
    pub version: u8,
    /// Its source line, or 0.
    pub line: u32,
}

impl Inst {
    pub fn new(op: Op, given: &[Arg]) -> Inst {
        let mut args = [Arg::None; MAX_FIELDS];
        args[..given.len()].copy_from_slice(given);
        Inst {
            op,
            args,
            before: Arg::None,
            memory: Memory::Any,
            negated: false,
            new: false,
            likely: false,
            version: 0,
            line: 0,
        }
    }

    pub fn with_memory(self, memory: Memory) -> Inst {
        Inst { memory, ..self }
    }

    /// Each field with its value.
    pub fn fields(&self) -> impl Iterator<Item = (&'static Field, &Arg)> {
        self.op.0.fields().iter().zip(&self.args)
    }

    /// The position of the field that [`Inst::before`] belongs to.
    pub fn updated(&self) -> Option<usize> {
        if self.before == Arg::None {
            return None;
        }
        let with = |access| self.op.fields().iter().position(|field| field.access() == access);
        with(Access::Update).or_else(|| with(Access::Write))
    }

    /// The registers that its fields write.
    pub fn results(&self) -> impl Iterator<Item = Reg> {
        self.fields().filter(|(field, _)| field.access() != Access::Read).flat_map(|(_, arg)| arg.regs()).copied()
    }

    /// The registers that it reads, each with the position of its field if it is a plain input.
    pub fn inputs(&self) -> impl Iterator<Item = (Option<usize>, Reg)> {
        let named = self.fields().enumerate().filter(|(_, (field, _))| field.access() == Access::Read);
        let named = named.flat_map(|(position, (_, arg))| arg.regs().iter().map(move |&reg| (Some(position), reg)));
        named.chain(self.before.regs().iter().chain(self.implied().0).map(|&reg| (None, reg)))
    }

    /// The registers that it reads, and writes, without naming them.
    pub fn implied(&self) -> (&'static [Reg], &'static [Reg]) {
        const LOOPS: [Reg; 2] = [Reg::physical(LOOP, 0), Reg::physical(LOOP, 1)];
        match self.op.class {
            Class::StoreFirstSlot => (&[SP, FP, LR], &[SP, FP]),
            Class::Return => (&[FP], &[SP, FP, LR]),
            Class::Control if self.op == LOOP0_R => (&[], &LOOPS[..1]),
            Class::Control if self.op == LOOP1_R => (&[], &LOOPS[1..]),
            _ => (&[], &[]),
        }
    }

    pub fn accesses_memory(&self) -> bool {
        self.op.class.is_load() || self.op.class.is_store()
    }

    /// Whether it only computes its results, and so may run early, once for many, or not at all.
    pub fn is_pure(&self) -> bool {
        let class = self.op.class;
        let has_effect =
            class.is_branch() || class == Class::Solo || (self.accesses_memory() && self.memory != Memory::Pool);
        !has_effect && self.implied().1.is_empty()
    }

    /// For an access of the form `base + offset`, the position of the base and the bytes accessed.
    pub fn base(&self) -> Option<(usize, i32)> {
        if !self.accesses_memory() || self.memory == Memory::Around {
            return None;
        }
        let is_offset = |field: &Field| field.letter == b'i' && field.kind == Kind::Signed;
        let position = self.op.fields().iter().position(is_offset)?;
        let (base, offset) = (&self.op.fields()[position - 1], &self.op.fields()[position]);
        let bytes = if self.op.class.is_vector() { VECTOR_BYTES } else { 1 << offset.shift };
        (base.access() == Access::Read).then_some((position - 1, bytes))
    }

    /// What the offset field at `position` means in bytes.
    pub fn offset_at(&self, position: usize) -> i32 {
        let Arg::Imm(offset) = self.args[position] else { unreachable!("an offset is a number") };
        if self.op.class.is_vector() { offset * VECTOR_BYTES } else { offset }
    }

    /// Whether it needs a constant extender whatever the layout of the code.
    pub fn is_extended(&self) -> bool {
        self.fields().any(|(field, arg)| match *arg {
            _ if field.extension == Extension::Always => true,
            Arg::Imm(value) => !field.fits(value),
            Arg::Label(_) | Arg::Literal(_) | Arg::Symbol(_) => field.kind != Kind::Target,
            _ => false,
        })
    }

    /// The allocated instruction, with zero for any distance.
    pub fn encodable(&self) -> Instruction {
        let operands = self.args.map(|arg| match arg {
            Arg::Reg(reg) | Arg::Pair([reg, _], _) => reg.number().into(),
            Arg::Imm(value) => value,
            _ => 0,
        });
        let Inst { op, negated, new, likely, .. } = *self;
        Instruction { op, operands, negated, new, likely, extended: self.is_extended() }
    }
}

impl HasOperands for Inst {
    fn operands(&mut self, visitor: &mut impl Operands) {
        let updated = self.updated();
        for (field, arg) in self.op.0.fields().iter().zip(&mut self.args) {
            if field.access() == Access::Read {
                let is_low = field.kind == Kind::Scalar && field.mask.count_ones() == 3;
                arg.visit(
                    visitor,
                    isel::Access::Read,
                    if is_low { Constraint::Below(8) } else { Constraint::Register },
                );
            }
        }
        for (position, (field, arg)) in self.op.0.fields().iter().zip(&mut self.args).enumerate() {
            if updated == Some(position) {
                self.before.visit(visitor, isel::Access::Read, Constraint::Register);
                arg.visit(visitor, isel::Access::Write, Constraint::Tied);
            } else if field.access() != Access::Read {
                arg.visit(visitor, isel::Access::Write, Constraint::Register);
            }
        }
    }
}

/// The row's syntax, with each operand in its place as it is held.
impl fmt::Display for Inst {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (syntax, mut at) = (self.op.syntax, 0);
        while at < syntax.len() {
            let Some((field, end)) = Field::parse(syntax.as_bytes(), at) else {
                f.write_str(&syntax[at..=at])?;
                at += 1;
                continue;
            };
            match self.fields().find(|(own, _)| own.letter == field.letter).map_or(&Arg::None, |(_, arg)| arg) {
                Arg::Reg(reg) => write!(f, "{reg:?}")?,
                Arg::Pair([low, high], _) => write!(f, "{high:?}:{low:?}")?,
                Arg::Imm(number) => write!(f, "#{number}")?,
                other => write!(f, "{other:?}")?,
            }
            at = end;
        }
        if self.negated { f.write_str(" negated") } else { Ok(()) }
    }
}
