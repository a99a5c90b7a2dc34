//! What is known about each opcode. The rows are in `table.rs`; the builder, parser, printer and verifier all read
//! them.

mod table;

pub use table::Opcode;

use crate::types::{I8, I32};
use crate::{Flags, ImmKind, Type};

/// An opcode's row.
#[derive(Debug)]
pub struct OpcodeInfo {
    /// The spelling in IR text, and the builder's method.
    pub name: &'static str,
    /// The controlling types that it accepts.
    pub class: Class,
    /// Its immediate.
    pub imm: ImmKind,
    /// Each operand's name and type.
    pub args: &'static [(&'static str, Rule)],
    /// Each result's type.
    pub results: &'static [Rule],
    /// Its algebraic properties and effects.
    pub props: Props,
}

/// A set of controlling types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The opcode has no controlling type.
    Untyped,
    Any,
    Data,
    Int,
    IntOrMask,
    Float,
    Scalar,
    ScalarInt,
    Address,
    Vector,
    DataVector,
    IntVector,
    IntOrMaskVector,
    FloatVector,
    MaskVector,
    Exactly(Type),
}

impl Class {
    /// Whether `ty` is in the set.
    pub fn contains(self, ty: Type) -> bool {
        let vector = ty.is_vector();
        match self {
            Class::Untyped => ty == I8,
            Class::Any => true,
            Class::Data => !ty.is_mask(),
            Class::Int => ty.is_int(),
            Class::IntOrMask => !ty.is_float(),
            Class::Float => ty.is_float(),
            Class::Scalar => !vector,
            Class::ScalarInt => !vector && ty.is_int(),
            Class::Address => !vector && ty.is_int() && ty.bits() >= 32,
            Class::Vector => vector,
            Class::DataVector => vector && !ty.is_mask(),
            Class::IntVector => vector && ty.is_int(),
            Class::IntOrMaskVector => vector && !ty.is_float(),
            Class::FloatVector => vector && ty.is_float(),
            Class::MaskVector => ty.is_mask(),
            Class::Exactly(only) => ty == only,
        }
    }

    /// The only member, which then needs no spelling out.
    pub fn only(self) -> Option<Type> {
        match self {
            Class::Untyped => Some(I8),
            Class::Exactly(ty) => Some(ty),
            _ => None,
        }
    }
}

impl core::fmt::Display for Class {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(match self {
            Class::Untyped => "no type",
            Class::Any => "any type",
            Class::Data => "integers or floats",
            Class::Int => "integers",
            Class::IntOrMask => "integers or masks",
            Class::Float => "floats",
            Class::Scalar => "scalars",
            Class::ScalarInt => "scalar integers",
            Class::Address => "i32 or i64",
            Class::Vector => "vectors",
            Class::DataVector => "integer or float vectors",
            Class::IntVector => "integer vectors",
            Class::IntOrMaskVector => "integer vectors or masks",
            Class::FloatVector => "float vectors",
            Class::MaskVector => "masks",
            Class::Exactly(ty) => return ty.fmt(f),
        })
    }
}

/// How an operand's or result's type follows from the controlling type `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// `T` itself.
    T,
    /// One lane of `T`; for a mask, an `i8` that is 0 or 1.
    Lane,
    /// An `i8`. As a result it is 0 or 1; as an operand, anything but 0 is true.
    Bool,
    /// An `i32`.
    Word,
    /// `T`'s mask.
    Mask,
    /// `i8` for a scalar `T`; for a vector, integer lanes like `T`'s.
    Truth,
    /// Integer lanes like `T`'s.
    Ints,
    /// An `i32` for each lane of `T`.
    Words,
    /// Half as many lanes as `T`, twice as wide.
    Widened,
    /// Twice as many lanes as `T`, half as wide.
    Narrowed,
    /// Any scalar integer.
    AnyInt,
    /// An `i32` or `i64` address. On a 32-bit target an `i64` means its low half.
    Addr,
    /// As many lanes as `T`, of the same family but narrower.
    Narrower,
    /// As many lanes as `T`, of the same family but wider.
    Wider,
    /// As many integer or mask lanes as `T` has lanes, of any width.
    AnyInts,
    /// As many float lanes as `T` has lanes, of any width.
    AnyFloats,
    /// As many bits as `T`; no mask.
    SameSize,
    /// Any vector.
    AnyVector,
}

impl Rule {
    /// The type, if the controlling type decides it.
    pub fn resolve(self, ty: Type) -> Option<Type> {
        match self {
            Rule::T => Some(ty),
            Rule::Lane => Some(ty.lane_type()),
            Rule::Bool => Some(I8),
            Rule::Word => Some(I32),
            Rule::Mask => Some(ty.as_mask()),
            Rule::Truth => Some(if ty.is_vector() { ty.as_int() } else { I8 }),
            Rule::Ints => Some(ty.as_int()),
            Rule::Words => Some(I32.with_lanes(ty.lanes())),
            Rule::Widened => ty.widened(),
            Rule::Narrowed => ty.narrowed(),
            _ => None,
        }
    }

    /// Whether an operand of type `actual` fits under the controlling type `ty`.
    pub fn accepts(self, ty: Type, actual: Type) -> bool {
        let same_family = || ty.with_lane_bits(actual.lane_bits()) == Some(actual);
        match self {
            Rule::AnyInt => Class::ScalarInt.contains(actual),
            Rule::Addr => Class::Address.contains(actual),
            Rule::Narrower => same_family() && actual.lane_bits() < ty.lane_bits(),
            Rule::Wider => same_family() && actual.lane_bits() > ty.lane_bits(),
            Rule::AnyInts => actual.lanes() == ty.lanes() && !actual.is_float(),
            Rule::AnyFloats => actual.lanes() == ty.lanes() && actual.is_float(),
            Rule::SameSize => actual.bits() == ty.bits() && !actual.is_mask(),
            Rule::AnyVector => actual.is_vector(),
            _ => self.resolve(ty) == Some(actual),
        }
    }

    /// What the rule asks for, in words.
    pub fn describe(self) -> &'static str {
        match self {
            Rule::T => "T",
            Rule::Lane => "a lane of T",
            Rule::Bool => "i8",
            Rule::Word => "i32",
            Rule::Mask => "T's mask",
            Rule::Truth => "i8, or integer lanes like T's",
            Rule::Ints => "integer lanes like T's",
            Rule::Words => "an i32 for each lane",
            Rule::Widened => "half the lanes, twice as wide",
            Rule::Narrowed => "twice the lanes, half as wide",
            Rule::AnyInt => "a scalar integer",
            Rule::Addr => "an i32 or i64 address",
            Rule::Narrower => "as many lanes, but narrower",
            Rule::Wider => "as many lanes, but wider",
            Rule::AnyInts => "as many integer lanes",
            Rule::AnyFloats => "as many float lanes",
            Rule::SameSize => "a type of the same size",
            Rule::AnyVector => "a vector",
        }
    }
}

/// An opcode's algebraic properties and effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Props(u16);

impl Props {
    /// No property.
    pub const NONE: Props = Props(0);
    /// Each lane of a result depends on the same lane of the vector operands, and on the scalar ones.
    pub const LANEWISE: Props = Props(1);
    /// The first two operands may be exchanged.
    pub const COMMUTES: Props = Props(2);
    /// The flags of float operations apply.
    pub const RELAXABLE: Props = Props(4);
    /// It may stop the program, unless it is flagged `notrap`.
    pub const TRAPS: Props = Props(8);
    /// It reads memory.
    pub const READS: Props = Props(16);
    /// It writes memory, or orders accesses to it.
    pub const WRITES: Props = Props(32);
    /// It ends a block.
    pub const TERMINATOR: Props = Props(64);
    /// More operands follow those of the row, and the results may come from a signature.
    pub const VARIADIC: Props = Props(128);
    /// It belongs in a kernel only.
    pub const KERNEL: Props = Props(256);
    /// Its result depends on which invocations run it together, so it stays in its block.
    pub const CONVERGENT: Props = Props(512);
    /// Its result is within an error bound, not exact, so targets may differ from each other.
    pub const APPROXIMATE: Props = Props(1024);
}

impl core::ops::BitOr for Props {
    type Output = Props;
    fn bitor(self, other: Props) -> Props {
        Props(self.0 | other.0)
    }
}

impl Opcode {
    /// The spelling in IR text.
    pub fn name(self) -> &'static str {
        self.info().name
    }

    /// Whether the opcode has all of `props`.
    pub fn has(self, props: Props) -> bool {
        self.info().props.0 & props.0 == props.0
    }

    /// Whether the opcode has at least one of `props`.
    pub fn has_any(self, props: Props) -> bool {
        self.info().props.0 & props.0 != 0
    }

    /// Whether this divides integers.
    pub fn is_division(self) -> bool {
        matches!(self, Opcode::Udiv | Opcode::Sdiv | Opcode::Urem | Opcode::Srem)
    }

    /// The flags that mean something on this opcode.
    pub fn allowed_flags(self) -> Flags {
        let access = Flags::NOTRAP | Flags::ALIGNED | Flags::LANE_ALIGNED | Flags::VOLATILE;
        match self {
            _ if self.has(Props::RELAXABLE) => Flags::FLOAT,
            _ if self.is_division() => Flags::NOTRAP | Flags::SAFE_OPERANDS,
            Opcode::Sextend => Flags::NOWRAP,
            Opcode::Iadd => Flags::COUNTS_DOWN,
            Opcode::RegionLoad | Opcode::RegionStore | Opcode::ElementLoad | Opcode::ElementStore => Flags::VOLATILE,
            _ if self.has_any(Props::VARIADIC | Props::KERNEL) || !self.has(Props::TRAPS) => Flags::NONE,
            _ if self.has(Props::WRITES) => access,
            _ if self.has(Props::READS) => access | Flags::READONLY | Flags::CAN_MOVE | Flags::EARLY,
            _ => Flags::NONE,
        }
    }

    /// The operand whose type is the controlling type, if there is one.
    pub fn controlling_arg(self) -> Option<usize> {
        self.info().args.iter().position(|&(_, rule)| rule == Rule::T)
    }
}

impl core::fmt::Display for Opcode {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.name())
    }
}

/// A set of opcodes that can be built in a constant and tested in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpcodeSet([u32; 8]);

impl OpcodeSet {
    /// The set of `opcodes`.
    pub const fn of(mut opcodes: &[Opcode]) -> OpcodeSet {
        let mut words = [0; 8];
        while let [opcode, rest @ ..] = opcodes {
            words[*opcode as usize / 32] |= 1 << (*opcode as usize % 32);
            opcodes = rest;
        }
        OpcodeSet(words)
    }

    /// Whether `opcode` is in the set.
    pub const fn contains(&self, opcode: Opcode) -> bool {
        self.0[opcode as usize / 32] >> (opcode as usize % 32) & 1 != 0
    }
}
