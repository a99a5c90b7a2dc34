//! A row of the table, parsed while compiling.

use core::fmt;

/// The most operands that an instruction has.
pub const MAX_FIELDS: usize = 5;

/// What an instruction needs in its packet, and how long its result takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// Simple 32-bit arithmetic, in any slot.
    Alu,
    /// Shifts, bit fields, 64-bit arithmetic and predicate logic, in slot 2 or 3.
    Extended,
    /// As `Extended`, with a late result.
    Multiply,
    /// As `Extended`, with a late result that no new-value jump can take.
    Float,
    /// Loop set-up and reading the program counter, in slot 3.
    Control,
    /// A direct jump, in any slot.
    Jump,
    /// A direct call, or a move joined to a jump, in slot 2 or 3.
    Call,
    /// An indirect branch, in slot 2.
    JumpRegister,
    /// A branch on a register that the same packet writes, in slot 0.
    NewValueJump,
    /// `dealloc_return`: a load and a branch, in slot 0.
    Return,
    /// In slot 0 or 1.
    Load,
    /// In slot 0, or in slot 1 if slot 0 also accesses memory.
    Store,
    /// A store in slot 0.
    StoreFirstSlot,
    /// A store in slot 0 that allows no other.
    StoreAlone,
    /// Needs a packet to itself.
    Solo,
    /// Takes any one of HVX's four units.
    VectorAlu,
    /// Takes both multipliers, or the shift and permute units.
    VectorAluPair,
    /// Takes a multiplier, from slot 2 or 3.
    VectorMultiply,
    /// Takes both multipliers, from slot 2 or 3.
    VectorMultiplyBoth,
    /// Takes the shift unit.
    VectorShift,
    /// Takes the permute unit.
    VectorPermute,
    /// Takes the permute and shift units.
    VectorPermuteShift,
    /// Takes any one unit, from slot 0 or 1.
    VectorLoad,
    /// A load for this packet only, which takes no unit.
    VectorLoadTemporary,
    /// Takes slots 0 and 1 and the permute unit.
    VectorLoadUnaligned,
    /// Takes any one unit, from slot 0.
    VectorStore,
    /// A store of what the same packet computes, which takes no unit.
    VectorStoreNew,
    /// Takes slots 0 and 1 and the permute unit.
    VectorStoreUnaligned,
    /// Moves a word to a scalar register, in a packet of its own.
    VectorExtract,
}

impl Class {
    /// Whether the instruction goes to HVX.
    pub fn is_vector(self) -> bool {
        self >= Self::VectorAlu
    }

    /// Whether its unit reads vectors, other than an accumulator, a packet before the others do.
    pub fn reads_vectors_early(self) -> bool {
        use Class::*;
        matches!(
            self,
            VectorMultiply
                | VectorMultiplyBoth
                | VectorShift
                | VectorPermute
                | VectorPermuteShift
                | VectorStoreUnaligned
        )
    }

    /// Whether the instruction may change the program counter.
    pub fn is_branch(self) -> bool {
        matches!(self, Self::Jump | Self::Call | Self::JumpRegister | Self::NewValueJump | Self::Return)
    }

    /// Whether the instruction reads memory and does not write it.
    pub fn is_load(self) -> bool {
        use Class::*;
        matches!(self, Load | Return | VectorLoad | VectorLoadTemporary | VectorLoadUnaligned)
    }

    /// Whether the instruction writes memory.
    pub fn is_store(self) -> bool {
        use Class::*;
        matches!(self, Store | StoreFirstSlot | StoreAlone | VectorStore | VectorStoreNew | VectorStoreUnaligned)
    }
}

/// What an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `r0` to `r31`; in four bits `r0` to `r7` and `r16` to `r23`; in three, `r0` to `r7`.
    Scalar,
    /// An even scalar register and the next.
    ScalarPair,
    /// `p0` to `p3`.
    Predicate,
    /// `v0` to `v31`.
    Vector,
    /// An even vector register and the next.
    VectorPair,
    /// `q0` to `q3`.
    VectorPredicate,
    /// A scalar register as an earlier word of the packet writes it.
    NewScalar,
    /// A vector register as an earlier word of the packet writes it.
    NewVector,
    /// A signed immediate.
    Signed,
    /// An unsigned immediate.
    Unsigned,
    /// A distance in bytes from the start of the packet.
    Target,
}

impl Kind {
    /// Whether the operand is a number rather than a register.
    pub fn is_immediate(self) -> bool {
        matches!(self, Self::Signed | Self::Unsigned | Self::Target)
    }

    /// Whether the operand is two registers.
    pub fn is_pair(self) -> bool {
        matches!(self, Self::ScalarPair | Self::VectorPair)
    }
}

/// What an instruction does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reads it.
    Read,
    /// Writes it.
    Write,
    /// Reads and writes it.
    Update,
}

/// Whether an immediate takes its upper 26 bits from a word before the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    /// It cannot.
    Never,
    /// It does if it would not fit otherwise.
    Optional,
    /// It must.
    Always,
}

/// One operand of a row.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// The bits of the word that hold it.
    pub mask: u32,
    /// What it is.
    pub kind: Kind,
    /// Its letter in the syntax and among the bits.
    pub letter: u8,
    /// The power of two by which an immediate is scaled, unless it is extended.
    pub shift: u8,
    /// Whether it takes a constant extender.
    pub extension: Extension,
}

impl Field {
    /// What the instruction does with the operand.
    pub fn access(&self) -> Access {
        match self.letter {
            b'd' | b'e' => Access::Write,
            b'x' | b'y' => Access::Update,
            _ => Access::Read,
        }
    }

    /// Whether the field's own bits can hold this immediate or register number.
    pub fn fits(&self, value: i32) -> bool {
        let (width, scaled) = (self.mask.count_ones(), value >> self.shift);
        match self.kind {
            Kind::NewScalar | Kind::NewVector => true,
            Kind::Scalar if width == 4 => value & !0b10111 == 0,
            Kind::ScalarPair | Kind::VectorPair => value & !0b11110 == 0,
            Kind::Signed | Kind::Target => scaled << self.shift == value && matches!(scaled >> (width - 1), 0 | -1),
            _ => scaled << self.shift == value && scaled >> width == 0,
        }
    }

    /// The operand that `syntax` has at `at`, with no mask yet, and the position after it.
    pub const fn parse(syntax: &[u8], mut at: usize) -> Option<(Field, usize)> {
        const fn peek(syntax: &[u8], at: usize) -> u8 {
            if at < syntax.len() { syntax[at] } else { 0 }
        }
        let (first, letter) = (syntax[at], peek(syntax, at + 1));
        if first.is_ascii_uppercase() {
            let is_pair = peek(syntax, at + 2) == letter;
            let kind = match (first, is_pair) {
                (b'R', false) => Kind::Scalar,
                (b'R', true) => Kind::ScalarPair,
                (b'V', false) => Kind::Vector,
                (b'V', true) => Kind::VectorPair,
                (b'P', _) => Kind::Predicate,
                (b'Q', _) => Kind::VectorPredicate,
                (b'N', _) => Kind::NewScalar,
                _ => Kind::NewVector,
            };
            let field = Field { mask: 0, kind, letter, shift: 0, extension: Extension::Never };
            return Some((field, at + 2 + is_pair as usize));
        }
        let start = at;
        while peek(syntax, at) == b'#' {
            at += 1;
        }
        let extension = match at - start {
            0 => return None,
            1 => Extension::Never,
            2 => Extension::Optional,
            _ => Extension::Always,
        };
        let kind = match syntax[at].to_ascii_lowercase() {
            b's' => Kind::Signed,
            b'u' => Kind::Unsigned,
            b'r' => Kind::Target,
            _ => return None,
        };
        let letter = if syntax[at].is_ascii_uppercase() { b'I' } else { b'i' };
        at += 1;
        while peek(syntax, at).is_ascii_digit() {
            at += 1;
        }
        let (shift, end) = if peek(syntax, at) == b':' { (syntax[at + 1] - b'0', at + 2) } else { (0, at) };
        Some((Field { mask: 0, kind, letter, shift, extension }, end))
    }
}

/// One instruction of the table.
pub struct Row {
    /// How it is written.
    pub syntax: &'static str,
    /// What it needs in its packet.
    pub class: Class,
    /// The first version that has it, counting from 66.
    pub version: u8,
    /// The first version in which it takes one of HVX's multipliers, though its class says both.
    single_from: u8,
    /// Whether a scalar predicate, its first operand, decides if it runs.
    pub is_predicated: bool,
    pub(crate) ones: u32,
    pub(crate) zeros: u32,
    /// The positions of the bits for `[!]`, `[.new]` and `[:t]`, each 32 if the row lacks that option.
    pub(crate) options: [u8; 3],
    field_count: u8,
    fields: [Field; MAX_FIELDS],
}

/// The bits of `pattern`, most significant first, that are `letter`.
pub(crate) const fn bits_named(pattern: &str, letter: u8) -> u32 {
    let (mut mask, mut at) = (0, 0);
    while at < pattern.len() {
        mask = mask << 1 | (pattern.as_bytes()[at] == letter) as u32;
        at += 1;
    }
    mask
}

impl Row {
    pub(crate) const fn new(pattern: &str, syntax: &'static str, class: Class) -> Row {
        let unused = Field { mask: 0, kind: Kind::Unsigned, letter: 0, shift: 0, extension: Extension::Never };
        let (mut fields, mut count, mut covered, mut at) = ([unused; MAX_FIELDS], 0, 0, 0);
        while at < syntax.len() {
            let Some((field, end)) = Field::parse(syntax.as_bytes(), at) else {
                at += 1;
                continue;
            };
            let mask = bits_named(pattern, field.letter);
            assert!(mask != 0, "an operand has no bits");
            if covered & mask == 0 {
                fields[count] = Field { mask, ..field };
                count += 1;
            }
            (covered, at) = (covered | mask, end);
        }
        const fn position(pattern: &str, letter: u8) -> u8 {
            bits_named(pattern, letter).trailing_zeros() as u8
        }
        Row {
            syntax,
            class,
            version: 66,
            single_from: u8::MAX,
            is_predicated: syntax.as_bytes()[1] == b'f' && matches!(fields[0].kind, Kind::Predicate),
            ones: bits_named(pattern, b'1'),
            zeros: bits_named(pattern, b'0'),
            options: [position(pattern, b'!'), position(pattern, b'n'), position(pattern, b'h')],
            field_count: count as u8,
            fields,
        }
    }

    pub(crate) const fn since(self, version: u8) -> Row {
        Row { version, ..self }
    }

    pub(crate) const fn until(self, single_from: u8) -> Row {
        Row { single_from, ..self }
    }

    /// What it needs in its packet on `version`, which may be less than its class says.
    pub fn class_on(&self, version: u8) -> Class {
        if version >= self.single_from { Class::VectorMultiply } else { self.class }
    }

    pub(crate) fn matches(&self, word: u32) -> bool {
        word & (self.ones | self.zeros) == self.ones
    }

    /// The operands, in the order of their first mention in the syntax.
    pub const fn fields(&self) -> &[Field] {
        self.fields.split_at(self.field_count as usize).0
    }

    /// The position of the operand with this letter.
    pub fn position(&self, letter: u8) -> Option<usize> {
        self.fields().iter().position(|field| field.letter == letter)
    }

    /// Whether the syntax has `[!]`, `[.new]` and `[:t]`.
    pub fn options(&self) -> [bool; 3] {
        self.options.map(|position| position < 32)
    }
}

/// A reference to a row, which compares by identity.
#[derive(Clone, Copy)]
pub struct Op(pub &'static Row);

impl core::ops::Deref for Op {
    type Target = Row;
    fn deref(&self) -> &Row {
        self.0
    }
}

impl PartialEq for Op {
    fn eq(&self, other: &Op) -> bool {
        core::ptr::eq(self.0, other.0)
    }
}

impl Eq for Op {}

impl Op {
    /// A number that no other row has.
    pub fn key(self) -> u32 {
        self.ones
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.syntax)
    }
}
