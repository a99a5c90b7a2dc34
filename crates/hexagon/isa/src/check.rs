//! The rules for what may share a packet. They are stated here on decoded bytes, apart from the scheduler's.

use core::fmt;

use crate::Class::*;
use crate::table::*;
use crate::{Class, Instruction, Kind, Packet};

/// Why the chip would not run some bytes, or would do something undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Illegal {
    /// No row of the table has this word.
    Unknown(u32),
    /// None of four words ends the packet.
    NoEnd,
    /// A constant extender is not followed by an instruction that takes one.
    StrayExtender,
    /// An instruction needs this version.
    TooNew(u8),
    /// An instruction that must be alone is not.
    Solo,
    /// The words cannot take descending slots.
    Slots,
    /// The loads and stores do not go together.
    Memory,
    /// HVX lacks the units.
    VectorUnits,
    /// The branches do not go together, or with a loop's set-up or end.
    Branches,
    /// A register is written twice.
    DoubleWrite,
    /// A `.new` or `.tmp` operand has no producer that can supply it.
    NewValue,
}

impl fmt::Display for Illegal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Unknown(word) => return write!(f, "the word {word:#010x} is no instruction that Lanelift knows"),
            Self::TooNew(version) => return write!(f, "an instruction needs Hexagon v{version}"),
            Self::NoEnd => "the packet does not end within four words",
            Self::StrayExtender => "a constant extender has nothing to extend",
            Self::Solo => "an instruction that must be alone has company",
            Self::Slots => "the instructions do not fit the slots in this order",
            Self::Memory => "these loads and stores cannot share a packet",
            Self::VectorUnits => "the instructions need more HVX units than there are",
            Self::Branches => "a branch cannot share this packet",
            Self::DoubleWrite => "a register is written twice",
            Self::NewValue => "a .new or .tmp operand has no producer that can supply it",
        })
    }
}

fn require(holds: bool, otherwise: Illegal) -> Result<(), Illegal> {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Packet {
    /// Checks that Hexagon `version` can run the packet.
    pub fn check(&self, version: u8) -> Result<(), Illegal> {
        let needed = self.instructions.iter().map(|inst| inst.op.version).max().unwrap_or(0);
        require(needed <= version, Illegal::TooNew(needed))?;
        require(self.words() <= 4, Illegal::NoEnd)?;
        require(self.instructions.len() == 1 || self.count(|c| matches!(c, Solo | VectorExtract)) == 0, Illegal::Solo)?;
        require(self.slots_descend(), Illegal::Slots)?;
        require(self.accesses_agree(), Illegal::Memory)?;
        require(units_suffice(&self.instructions, version, 0), Illegal::VectorUnits)?;
        require(self.branches_agree(), Illegal::Branches)?;
        require(self.writes_are_distinct(), Illegal::DoubleWrite)?;
        require(self.instructions.iter().all(|inst| self.supplies(inst)), Illegal::NewValue)
    }

    fn count(&self, test: impl Fn(Class) -> bool) -> usize {
        self.instructions.iter().filter(|inst| test(inst.op.class)).count()
    }

    /// Gives each word, from the last, the lowest slot that it can take.
    fn slots_descend(&self) -> bool {
        let mut free = if self.has_duplex { 2 } else { 0 };
        let whole_words = &self.instructions[..self.instructions.len() - free];
        whole_words.iter().rev().all(|inst| {
            let (lowest, highest) = match inst.op.class {
                Extended | Multiply | Float | Call | VectorMultiply | VectorMultiplyBoth => (2, 3),
                Control => (3, 3),
                JumpRegister => (2, 2),
                Load | Store | VectorLoad | VectorLoadTemporary => (0, 1),
                NewValueJump | Return | StoreFirstSlot | StoreAlone => (0, 0),
                VectorStore | VectorStoreNew | VectorLoadUnaligned | VectorStoreUnaligned => (0, 0),
                _ => (0, 3),
            };
            let slot = free.max(lowest);
            free = slot + if matches!(inst.op.class, VectorLoadUnaligned | VectorStoreUnaligned) { 2 } else { 1 };
            slot <= highest
        })
    }

    fn accesses_agree(&self) -> bool {
        let stores = self.count(Class::is_store);
        let last = self.instructions[self.instructions.len() - 1].op.class;
        self.count(|class| class.is_vector() && class.is_load()) <= 1
            && (stores <= 1 || self.count(|class| class == StoreAlone) == 0)
            && (stores == 0 || last.is_store() || last == Load)
            // Slot 1 accesses memory only if slot 0 does.
            && (self.count(Class::is_load) == 0 || last.is_store() || last.is_load() || last == NewValueJump)
    }

    fn branches_agree(&self) -> bool {
        let mut branches = self.instructions.iter().filter(|inst| inst.op.class.is_branch());
        let sets_up = |ops: [crate::Op; 2]| self.instructions.iter().any(|inst| ops.contains(&inst.op));
        let sets_up = [sets_up([LOOP0_R, LOOP0_I]), sets_up([LOOP1_R, LOOP1_I])];
        if (0..2).any(|level| self.ends_loop[level] && sets_up[level]) {
            return false;
        }
        let Some(first) = branches.next() else { return true };
        let is_late = matches!(first.op.class, NewValueJump | Return) || (first.op == IF_JUMPR && first.new);
        let may_pair = |second: &Instruction| {
            first.op.class == Jump && first.op.syntax.contains("if") && matches!(second.op.class, Jump | Call)
        };
        self.ends_loop == [false; 2]
            && !(is_late && sets_up != [false; 2])
            && branches.next().is_none_or(may_pair)
            && branches.next().is_none()
    }

    fn writes_are_distinct(&self) -> bool {
        let clash = |a: &Instruction, b: &Instruction| {
            // Two results for one predicate are ANDed.
            let merges = |kind| kind == Kind::Predicate && !is_late(a) && !is_late(b);
            let may_differ = a.op.is_predicated && b.op.is_predicated && guard(a) != guard(b);
            !may_differ && all_written(a).any(|reg| !merges(reg.0) && all_written(b).any(|other| other == reg))
        };
        let aliases = |inst: &Instruction| inst.written().any(|reg| inst.written().filter(|&r| r == reg).count() > 1);
        let insts = &self.instructions;
        (0..insts.len()).all(|at| !aliases(&insts[at]) && !insts[..at].iter().any(|other| clash(other, &insts[at])))
    }

    /// Whether the packet has a producer for each `.new` or `.tmp` operand of `consumer`.
    fn supplies(&self, consumer: &Instruction) -> bool {
        let writers = |reg| self.instructions.iter().filter(move |inst| inst.written().any(|other| other == reg));
        let predicate = (Kind::Predicate, consumer.operands[0]);
        if consumer.has_new_predicate() && (writers(predicate).count() == 0 || writers(predicate).any(is_late)) {
            return false;
        }
        consumer.fields().all(|(field, number)| {
            let forwards = |producer: &Instruction| {
                let updates =
                    |mode, letter| producer.op.syntax.contains(mode) && producer.operand(letter) == Some(number);
                let is_address = updates("++", b'x') || updates("(Re=", b'e');
                (!producer.op.is_predicated || (consumer.op.is_predicated && guard(producer) == guard(consumer)))
                    && !(field.kind == Kind::NewScalar && is_address)
                    && !(consumer.op.class == NewValueJump && producer.op.class == Float)
                    && producer.op.class != VectorLoadTemporary
            };
            match field.kind {
                Kind::NewScalar => writers((Kind::Scalar, number)).any(forwards),
                Kind::NewVector => writers((Kind::Vector, number)).any(forwards),
                _ => true,
            }
        })
    }
}

/// A predicated instruction's predicate register, whether that is negated, and whether it is `.new`.
fn guard(inst: &Instruction) -> (i32, bool, bool) {
    (inst.operands[0], inst.negated || inst.op.syntax.starts_with("if (!"), inst.has_new_predicate())
}

/// Whether its predicate is ready only after the packet.
fn is_late(inst: &Instruction) -> bool {
    inst.op.syntax.contains(",Pe=") || inst.op.syntax.contains("Px):carry")
}

/// The registers that it writes, whether or not its syntax names them.
fn all_written(inst: &Instruction) -> impl Iterator<Item = (Kind, i32)> {
    let implied = match inst.op {
        op if op == ALLOCFRAME => 29..31,
        op if op == DEALLOCFRAME || op.class == Return => 29..32,
        op if [CALL, CALLR, IF_CALL, IF_CALLR].contains(&op) => 31..32,
        _ => 0..0,
    };
    inst.written().chain(implied.map(|number| (Kind::Scalar, number)))
}

/// Whether each of `insts` can have HVX units that are not `busy`.
fn units_suffice(insts: &[Instruction], version: u8, busy: u8) -> bool {
    const PERMUTE: u8 = 1;
    const SHIFT: u8 = 2;
    const MULTIPLIERS: [u8; 2] = [4, 8];
    let Some((first, rest)) = insts.split_first() else { return true };
    let choices: &[u8] = match first.op.class_on(version) {
        VectorAlu | VectorLoad | VectorStore => &[PERMUTE, SHIFT, MULTIPLIERS[0], MULTIPLIERS[1]],
        VectorAluPair => &[PERMUTE | SHIFT, MULTIPLIERS[0] | MULTIPLIERS[1]],
        VectorMultiply => &MULTIPLIERS,
        VectorMultiplyBoth => &[MULTIPLIERS[0] | MULTIPLIERS[1]],
        VectorShift => &[SHIFT],
        VectorPermute | VectorLoadUnaligned | VectorStoreUnaligned => &[PERMUTE],
        VectorPermuteShift => &[PERMUTE | SHIFT],
        _ => &[0],
    };
    choices.iter().any(|units| busy & units == 0 && units_suffice(rest, version, busy | units))
}
