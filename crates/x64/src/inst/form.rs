//! The vocabulary of the instruction table: sizes, operands and encodings.

use lanelift_isel::{Reg, RegClass};

use crate::regs::{GPR, MASK, RAX, RCX, RDX, VECTOR};

/// The width that an instruction works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    S8,
    S16,
    S32,
    S64,
    S128,
    S256,
    S512,
}

impl Size {
    pub const ALL: [Self; 7] = [Self::S8, Self::S16, Self::S32, Self::S64, Self::S128, Self::S256, Self::S512];

    pub fn from_bytes(bytes: u32) -> Self {
        Self::ALL[bytes.ilog2() as usize]
    }

    pub fn bytes(self) -> u32 {
        1 << self as u32
    }
}

/// The sizes that a row exists in. A size that it lacks stands for the nearest that it has.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub least: Size,
    pub most: Size,
}

pub const ANY_INT: Sizes = Sizes { least: Size::S8, most: Size::S64 };
pub const WIDE_INT: Sizes = Sizes { least: Size::S32, most: Size::S64 };
pub const DWORD: Sizes = Sizes { least: Size::S32, most: Size::S32 };
pub const QWORD: Sizes = Sizes { least: Size::S64, most: Size::S64 };
pub const PACKED: Sizes = Sizes { least: Size::S128, most: Size::S512 };
pub const TO_YMM: Sizes = Sizes { least: Size::S128, most: Size::S256 };
pub const FROM_YMM: Sizes = Sizes { least: Size::S256, most: Size::S512 };
pub const XMM: Sizes = Sizes { least: Size::S128, most: Size::S128 };
pub const YMM: Sizes = Sizes { least: Size::S256, most: Size::S256 };
pub const ZMM: Sizes = Sizes { least: Size::S512, most: Size::S512 };

/// What an operand is, and how wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A general register of the instruction's size.
    Int,
    /// A general register of this many bytes.
    IntOf(u32),
    /// A 32-bit register, or this many bytes of memory.
    Lane(u32),
    /// A vector register of the instruction's size.
    Vector,
    /// Memory of the instruction's size divided by this, or the least vector register that holds as much.
    Part(u32),
    /// An `xmm` register, or this many bytes of memory.
    Xmm(u32),
    /// A mask register, or eight bytes of memory.
    Mask,
    /// A number.
    Imm,
}

/// Where an operand is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// ModRM.reg.
    Reg,
    /// ModRM.rm: a register or memory.
    Rm,
    /// ModRM.rm: a register only.
    RmReg,
    /// ModRM.rm: memory only.
    Mem,
    /// Memory whose index is a vector of the instruction's size.
    VectorMem,
    /// VEX.vvvv.
    Vvvv,
    /// The top half of a trailing byte.
    Is4,
    /// The low bits of the opcode.
    Opcode,
    /// Nowhere: it is always this register, which the text names.
    Named(Reg),
    /// Nowhere: it is always this register, which the text leaves out.
    Hidden(Reg),
    /// A condition, added to the opcode and to the mnemonic.
    Condition,
    /// One byte.
    Imm8,
    /// As many bytes as the instruction's size, but at most four.
    Imm,
    /// Like `Imm`, but a small number is one byte, with bit 1 of the opcode set.
    ImmShort,
    /// Eight bytes.
    Imm64,
}

/// What the instruction does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    In,
    Out,
    InOut,
    /// Repeats the first operand, in an idiom whose result does not depend on it.
    Repeat,
}

/// One operand of a row.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub flow: Flow,
    pub field: Field,
    pub kind: Kind,
}

impl Operand {
    /// The class of its register, unless it is always memory or a number.
    pub fn class(self) -> Option<RegClass> {
        match (self.field, self.kind) {
            (Field::Mem | Field::VectorMem, _) | (_, Kind::Imm) => None,
            (_, Kind::Int | Kind::IntOf(_) | Kind::Lane(_)) => Some(GPR),
            (_, Kind::Vector | Kind::Part(_) | Kind::Xmm(_)) => Some(VECTOR),
            (_, Kind::Mask) => Some(MASK),
        }
    }

    /// Whether it can be in memory.
    pub fn takes_memory(self) -> bool {
        matches!(self.field, Field::Rm | Field::Mem | Field::VectorMem)
    }

    /// The bytes that it accesses when it is in memory.
    pub fn memory_bytes(self, size: Size) -> u32 {
        match self.kind {
            Kind::Int | Kind::Vector | Kind::Imm => size.bytes(),
            Kind::IntOf(bytes) | Kind::Lane(bytes) | Kind::Xmm(bytes) => bytes,
            Kind::Part(divisor) => size.bytes() / divisor,
            Kind::Mask => 8,
        }
    }

    /// The width of its register.
    pub fn register_size(self, size: Size) -> Size {
        match self.kind {
            Kind::Int | Kind::Vector | Kind::Imm => size,
            Kind::IntOf(bytes) => Size::from_bytes(bytes),
            Kind::Lane(_) => Size::S32,
            Kind::Part(_) | Kind::Xmm(_) | Kind::Mask => Size::from_bytes(self.memory_bytes(size).max(16)),
        }
    }
}

pub const fn input(field: Field, kind: Kind) -> Operand {
    Operand { flow: Flow::In, field, kind }
}

pub const fn output(field: Field, kind: Kind) -> Operand {
    Operand { flow: Flow::Out, field, kind }
}

pub const fn update(field: Field, kind: Kind) -> Operand {
    Operand { flow: Flow::InOut, field, kind }
}

pub const fn repeat(field: Field, kind: Kind) -> Operand {
    Operand { flow: Flow::Repeat, field, kind }
}

pub const OUT_G: Operand = output(Field::Reg, Kind::Int);
pub const IN_G: Operand = input(Field::Reg, Kind::Int);
pub const RM_G: Operand = input(Field::Rm, Kind::Int);
pub const MEM_G: Operand = input(Field::Mem, Kind::Int);
pub const UPDATE_G: Operand = update(Field::Reg, Kind::Int);
pub const UPDATE_RM: Operand = update(Field::RmReg, Kind::Int);
pub const OUT_V: Operand = output(Field::Reg, Kind::Vector);
pub const IN_V: Operand = input(Field::Reg, Kind::Vector);
pub const VVVV: Operand = input(Field::Vvvv, Kind::Vector);
pub const RM_V: Operand = input(Field::Rm, Kind::Vector);
pub const MEM_V: Operand = input(Field::Mem, Kind::Vector);
pub const UPDATE_V: Operand = update(Field::Reg, Kind::Vector);
pub const OUT_X: Operand = output(Field::Reg, Kind::Xmm(16));
pub const VVVV_X: Operand = input(Field::Vvvv, Kind::Xmm(16));
pub const OUT_K: Operand = output(Field::Reg, Kind::Mask);
pub const IN_K: Operand = input(Field::Reg, Kind::Mask);
pub const RM_K: Operand = input(Field::RmReg, Kind::Mask);
pub const IN_RAX: Operand = input(Field::Hidden(RAX), Kind::Int);
pub const OUT_RAX: Operand = output(Field::Hidden(RAX), Kind::Int);
pub const IN_RDX: Operand = input(Field::Hidden(RDX), Kind::Int);
pub const OUT_RDX: Operand = output(Field::Hidden(RDX), Kind::Int);
pub const CL: Operand = input(Field::Named(RCX), Kind::IntOf(1));
pub const CONDITION: Operand = input(Field::Condition, Kind::Imm);
pub const IMM8: Operand = input(Field::Imm8, Kind::Imm);
pub const IMM: Operand = input(Field::Imm, Kind::Imm);
pub const IMM_SHORT: Operand = input(Field::ImmShort, Kind::Imm);

/// An `xmm` register or `bytes` of memory.
pub const fn rm_x(bytes: u32) -> Operand {
    input(Field::Rm, Kind::Xmm(bytes))
}

/// A register or memory `divisor` times narrower than the instruction.
pub const fn rm_part(divisor: u32) -> Operand {
    input(Field::Rm, Kind::Part(divisor))
}

/// The family of prefixes that carries an instruction's extension bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Legacy,
    Vex,
    /// VEX, unless the size, a register above 15 or a mask needs EVEX.
    Either,
    Evex,
}

/// Everything about an instruction's bytes that its operands do not decide.
#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    pub scheme: Scheme,
    /// The mandatory prefix, or 0.
    pub prefix: u8,
    /// The opcode map, numbered as VEX does: none, `0f`, `0f 38`, `0f 3a`.
    pub map: u8,
    pub opcode: u8,
    /// What ModRM.reg holds when no operand does.
    pub digit: u8,
    /// Whether W is set whatever the size.
    pub w: bool,
    /// Whether an EVEX prefix sets W, which there tells 64-bit lanes from narrower ones.
    pub evex_w: bool,
    pub lock: bool,
    /// Whether the last two register inputs may trade places.
    pub commutes: bool,
}

/// An instruction with these prefix, escape and opcode bytes, and a REX prefix when needed.
pub const fn legacy(bytes: u32) -> Encoding {
    let (map, prefix) = match (bytes >> 8 & 0xffff, bytes >> 8 & 0xff) {
        (0x0f38, _) => (2, bytes >> 24),
        (0x0f3a, _) => (3, bytes >> 24),
        (_, 0x0f) => (1, bytes >> 16),
        _ => (0, bytes >> 8),
    };
    let (scheme, prefix, opcode) = (Scheme::Legacy, prefix as u8, bytes as u8);
    Encoding { scheme, prefix, map, opcode, digit: 0, w: false, evex_w: false, lock: false, commutes: false }
}

/// An instruction whose prefix and escape bytes are folded into a VEX prefix.
pub const fn vex(bytes: u32) -> Encoding {
    Encoding { scheme: Scheme::Vex, ..legacy(bytes) }
}

/// An instruction that has both a VEX and an EVEX form.
pub const fn avx(bytes: u32) -> Encoding {
    Encoding { scheme: Scheme::Either, ..legacy(bytes) }
}

/// An instruction of AVX-512.
pub const fn evex(bytes: u32) -> Encoding {
    Encoding { scheme: Scheme::Evex, ..legacy(bytes) }
}

impl Encoding {
    pub const fn digit(self, digit: u8) -> Self {
        Self { digit, ..self }
    }

    pub const fn w(self) -> Self {
        Self { w: true, ..self }
    }

    pub const fn q(self) -> Self {
        Self { evex_w: true, ..self }
    }

    pub const fn lock(self) -> Self {
        Self { lock: true, ..self }
    }

    pub const fn commutes(self) -> Self {
        Self { commutes: true, ..self }
    }
}

/// One row of the instruction table.
#[derive(Debug)]
pub struct Row {
    /// The name in the table, whose first word is the mnemonic.
    pub name: &'static str,
    pub sizes: Sizes,
    /// The operands, in the order of Intel's syntax.
    pub operands: &'static [Operand],
    pub encoding: Encoding,
}
