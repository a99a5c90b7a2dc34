//! A real instruction: a row of a table, and its operands.

use core::fmt;

use lanelift_arm_isa::{Effect, Kind, MAX_OPERANDS, ONLY_R1, Op, Role};
use lanelift_ir::{FloatCC, IntCC};
use lanelift_isel::{Access, Constraint, HasOperands, Operands, Reg, StackAddress, StackArea, for_each_operand};

use crate::{CORE, VECTOR};

/// A condition on the flags, numbered as it is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cond(pub u8);

impl Cond {
    /// Equal, or zero.
    pub const EQ: Cond = Cond(0);
    /// Not equal.
    pub const NE: Cond = Cond(1);
    /// Unsigned higher or same, or a carry.
    pub const HS: Cond = Cond(2);
    /// Unsigned lower, or a borrow.
    pub const LO: Cond = Cond(3);
    /// Signed overflow.
    pub const VS: Cond = Cond(6);

    /// The condition that holds when this one does not.
    pub fn inverse(self) -> Cond {
        Cond(self.0 ^ 1)
    }

    /// What holds after `cmp` if `cond` is true.
    pub fn of_int(cond: IntCC) -> Cond {
        use IntCC::*;
        match cond {
            Eq => Cond::EQ,
            Uge => Cond::HS,
            Ugt => Cond(8),
            Sge => Cond(10),
            Sgt => Cond(12),
            Ne | Ult | Ule | Slt | Sle => Cond::of_int(cond.inverse()).inverse(),
        }
    }

    /// What holds after a float compare if `cond` is true. `one` and `ueq` have no single condition.
    pub fn of_float(cond: FloatCC) -> Option<Cond> {
        use FloatCC::*;
        Some(match cond {
            Eq => Cond::EQ,
            Lt => Cond(4),
            Uno => Cond::VS,
            Ugt => Cond(8),
            Ge => Cond(10),
            Gt => Cond(12),
            Ne | Uge | Ord | Le | Ult | Ule => Cond::of_float(cond.inverse())?.inverse(),
            One | Ueq => return None,
        })
    }
}

/// When a Thumb instruction takes effect. The `it` or `vpst` is added last of all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// Always.
    None,
    /// If the condition holds.
    If(Cond),
    /// In the lanes where `p0` is set.
    Lanes,
}

/// Whether an access may be joined with its neighbour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Merging {
    /// It may not.
    Never,
    /// It may, but can be at any address.
    Unaligned,
    /// It may, and its lanes are aligned.
    Aligned,
}

/// A register as an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// The register.
    pub reg: Reg,
    /// For a result that keeps some of its register's content: the value that the register must hold beforehand.
    pub old: Option<Reg>,
    /// The word of a vector register at which the operand starts.
    pub word: u8,
    /// The allocator must choose a register numbered below this.
    pub limit: Option<u8>,
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    /// A size, a constant or an offset.
    Number(i32),
    /// A register.
    Reg(Operand),
    /// A base address in the frame, which is not laid out yet.
    Frame(StackArea),
}

impl Arg {
    /// The part of `reg` that starts at `word`.
    pub fn part(reg: Reg, word: u8) -> Arg {
        Arg::Reg(Operand { reg, old: None, word, limit: None })
    }
}

impl From<Reg> for Arg {
    fn from(reg: Reg) -> Arg {
        Arg::part(reg, 0)
    }
}

impl From<i32> for Arg {
    fn from(number: i32) -> Arg {
        Arg::Number(number)
    }
}

/// A base and any offset. One that an instruction cannot hold is dealt with later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// A register, or a part of the frame.
    pub base: Arg,
    /// Bytes added to it.
    pub offset: i32,
}

impl Address {
    /// `offset` bytes from the address in `base`.
    pub fn new(base: Reg, offset: i32) -> Address {
        Address { base: base.into(), offset }
    }

    /// `bytes` further on.
    pub fn plus(self, bytes: i32) -> Address {
        Address { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

impl From<StackAddress> for Address {
    fn from(address: StackAddress) -> Address {
        Address { base: Arg::Frame(address.area), offset: address.offset }
    }
}

/// An instruction of the machine.
#[derive(Clone, Copy, Debug)]
pub struct Asm {
    /// Its row.
    pub op: Op,
    /// The row's operands, then zeros.
    pub args: [Arg; MAX_OPERANDS],
    /// The further registers of a list, which no operand names.
    pub partners: [Option<Reg>; 3],
    /// When it takes effect.
    pub guard: Guard,
    /// Whether it may be joined with its neighbour.
    pub merging: Merging,
    /// Its source line, or 0.
    pub line: u32,
}

/// Makes an [`Asm`] from a row and all of its operands: registers, numbers or [`Arg`]s.
#[macro_export]
macro_rules! asm {
    ($op:expr $(, $arg:expr)*) => {
        $crate::Asm::new($op, &[$($crate::Arg::from($arg)),*])
    };
}

impl Asm {
    /// An unguarded instruction.
    pub fn new(op: Op, given: &[Arg]) -> Asm {
        debug_assert_eq!(given.len(), op.operands().len(), "{op:?}");
        let mut args = [Arg::Number(0); MAX_OPERANDS];
        args[..given.len()].copy_from_slice(given);
        Asm { op, args, partners: [None; 3], guard: Guard::None, merging: Merging::Never, line: 0 }
    }

    /// The register that is operand `index`.
    pub fn reg(&self, index: usize) -> Reg {
        match self.args[index] {
            Arg::Reg(operand) => operand.reg,
            _ => unreachable!("operand {index} of {:?} is a register", self.op),
        }
    }

    /// The number that is operand `index`.
    pub fn number(&self, index: usize) -> i32 {
        match self.args[index] {
            Arg::Number(number) => number,
            _ => unreachable!("operand {index} of {:?} is a number", self.op),
        }
    }

    /// The size operand, or 64 for an instruction without one.
    pub fn size(&self) -> i32 {
        if self.op.operands().first().is_some_and(|field| field.kind == Kind::Size) { self.number(0) } else { 64 }
    }

    /// The registers that are written, in order.
    pub fn results(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.args.iter_mut().zip(self.op.operands()).filter_map(|(arg, field)| match arg {
            Arg::Reg(operand) if field.role != Role::Read => Some(operand),
            _ => None,
        })
    }

    /// Where this accesses memory, if that is a base plus an offset.
    pub fn address(&self) -> Option<Address> {
        self.op.base_position().map(|base| Address { base: self.args[base], offset: self.number(base + 1) })
    }

    /// This access at another address.
    pub fn at(mut self, address: Address) -> Asm {
        let base = self.op.base_position().expect("the instruction has an address");
        (self.args[base], self.args[base + 1]) = (address.base, address.offset.into());
        self
    }

    /// Whether the instruction can hold its offset, if it has one.
    pub fn reaches(&self) -> bool {
        self.address().is_none_or(|address| address.offset == 0 || self.op.takes(self.size(), address.offset))
    }

    /// The physical registers that this reads and writes.
    pub fn touched(mut self) -> Touched {
        let mut touched = Touched::default();
        self.operands(&mut for_each_operand(|reg, role| {
            *(if role.access.writes() { &mut touched.written } else { &mut touched.read }) |= Touched::bit(*reg);
        }));
        touched
    }
}

/// Sets of physical registers, as bits. Two registers may share a bit, so a clash can be seen where there is none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Touched {
    /// Those that are read.
    pub read: u64,
    /// Those that are written.
    pub written: u64,
}

impl Touched {
    /// The bit that stands for `reg`.
    pub fn bit(reg: Reg) -> u64 {
        match reg.class() {
            CORE => 1 << reg.number().min(31),
            VECTOR => 1 << (32 + reg.number()),
            _ => 1 << 31,
        }
    }

    /// Those that are read or written.
    pub fn all(self) -> u64 {
        self.read | self.written
    }

    /// Whether the order of two instructions matters to their registers.
    pub fn clashes(self, other: Touched) -> bool {
        self.written & other.all() | self.read & other.written != 0
    }
}

impl HasOperands for Asm {
    fn operands(&mut self, visitor: &mut impl Operands) {
        for partner in self.partners.iter_mut().flatten() {
            let access = if self.op.effect == Effect::Load { Access::Write } else { Access::Read };
            visitor.operand(partner, access, Constraint::Register);
        }
        for (arg, field) in self.args.iter_mut().zip(self.op.operands()) {
            let Arg::Reg(Operand { reg, old, limit, .. }) = arg else { continue };
            let place = match *limit {
                Some(ONLY_R1) => Constraint::Fixed(Reg::physical(crate::CORE, ONLY_R1 - 1)),
                limit => limit.map_or(Constraint::Register, Constraint::Below),
            };
            match (field.role, old) {
                (Role::Read, _) => visitor.operand(reg, Access::Read, place),

                (_, Some(old)) => {
                    visitor.operand(old, Access::Read, place);
                    let is_fixed = matches!(place, Constraint::Fixed(_));
                    visitor.operand(reg, Access::Write, if is_fixed { place } else { Constraint::Tied });
                }
                (Role::Update, None) => {
                    visitor.read(reg);
                    visitor.write(reg);
                }
                (Role::Write, None) => visitor.operand(reg, Access::Write, place),
                (Role::WriteEarly, None) => visitor.operand(reg, Access::WriteEarly, place),
            }
        }
    }
}

/// The row's text, with each operand in its place as it is held.
impl fmt::Display for Asm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut pieces = self.op.forms[0].text().split('%');
        f.write_str(pieces.next().unwrap_or_default())?;
        for piece in pieces {
            match self.args.get(usize::from(piece.as_bytes()[0].wrapping_sub(b'0'))) {
                Some(Arg::Number(number)) => write!(f, "{number}")?,
                Some(Arg::Reg(operand)) => write!(f, "{:?}", operand.reg)?,
                Some(Arg::Frame(area)) => write!(f, "{area:?}")?,
                None => {}
            }
            f.write_str(&piece[1..])?;
        }
        if self.guard == Guard::None { Ok(()) } else { write!(f, " under {:?}", self.guard) }
    }
}
