//! The machine IR: real instructions, and those that expand after allocation.

use alloc::boxed::Box;
use alloc::vec::Vec;

use lanelift_arm_isa::Op;
use lanelift_isel::{
    Code, HasOperands, InstructionSet, Label, Literal, MachineInst, Operands, Pinned, Reg, RegSet, StackAddress,
};

use crate::{Asm, Cond};

/// What a branch depends on.
#[derive(Clone, Copy, Debug)]
pub enum Test {
    /// The flags.
    Flags(Cond),
    /// Whether the low `bits` (32 or 64) of a register are zero (`EQ`) or not (`NE`).
    Zero { cond: Cond, bits: u8, reg: Reg },
    /// Whether a low-overhead loop goes round again. With `lane_bits`, it counts lanes and predicates its tail.
    Loop { lane_bits: Option<u8> },
}

impl Test {
    /// The test that holds when this one does not. The end of a loop has none.
    pub fn inverse(self) -> Option<Test> {
        match self {
            Test::Flags(cond) => Some(Test::Flags(cond.inverse())),
            Test::Zero { cond, bits, reg } => Some(Test::Zero { cond: cond.inverse(), bits, reg }),
            Test::Loop { .. } => None,
        }
    }

    /// The test to branch on, where that branch goes, and the other successor, which is `next` if it can be.
    pub fn arranged(self, succs: &[Label], next: Option<Label>) -> (Test, Label, Label) {
        match self.inverse() {
            Some(inverse) if next == Some(succs[0]) => (inverse, succs[1], succs[0]),
            _ => (self, succs[0], succs[1]),
        }
    }
}

/// What an [`Atomic`] does.
#[derive(Clone, Copy, Debug)]
pub enum AtomicKind {
    /// Combines memory with the operand by this three-register row, or with none replaces it.
    Update(Option<Op>),
    /// Replaces memory if it holds the first operand.
    CompareExchange,
    /// The same with each value in two registers.
    CompareExchangePair,
}

/// A loop of exclusive accesses. It is one instruction to the allocator, since a spill inside could make it endless.
#[derive(Clone, Debug)]
pub struct Atomic {
    /// What it does.
    pub kind: AtomicKind,
    /// The size of the access.
    pub bits: u32,
    /// The address, then the operands.
    pub inputs: Vec<Reg>,
    /// What memory held, then temporaries, of which the last takes the store's status.
    pub outputs: Vec<Reg>,
}

/// The instruction sets of both Arm backends, which their tables tell apart.
#[derive(Clone, Debug)]
pub struct Arm;

/// An instruction of the machine IR. A jump through a table goes to its default if the flags say "higher or same".
pub type MInst = MachineInst<Arm>;

impl InstructionSet for Arm {
    type Real = Asm;
    type Pseudo = Pseudo;
    type Test = Test;
    type Cond = Cond;
    type TableTemps = [Reg; 1];

    /// Each call is given its own clobbers later, since they depend on what the function keeps in vector registers.
    const CALLER_SAVED: RegSet = RegSet::EMPTY;

    fn line(asm: &mut Asm) -> &mut u32 {
        &mut asm.line
    }
}

/// What only the Arm backends expand after allocation.
#[derive(Clone, Debug)]
pub enum Pseudo {
    /// The address of something in the frame.
    FrameAddress { result: Reg, address: StackAddress },
    /// The address of a constant.
    LiteralAddress { result: Reg, literal: Literal },
    /// An access to vectors that must be in neighbouring registers: `pinned` are read by a store, and written
    /// by a load. The instruction names the first physical register itself.
    Interleaved { access: Box<Asm>, pinned: Vec<Pinned> },
    /// An atomic update.
    Atomic(Box<Atomic>),
}

impl From<Asm> for MInst {
    fn from(asm: Asm) -> MInst {
        MInst::Real(asm)
    }
}

impl HasOperands for Pseudo {
    fn operands(&mut self, visitor: &mut impl Operands) {
        match self {
            Self::FrameAddress { result, .. } | Self::LiteralAddress { result, .. } => visitor.write(result),
            Self::Interleaved { access, pinned } => {
                access.operands(visitor);
                match access.op.effect {
                    lanelift_arm_isa::Effect::Load => Pinned::write_all(pinned, visitor),
                    _ => Pinned::read_all(pinned, visitor),
                }
            }
            Self::Atomic(atomic) => {
                atomic.inputs.iter_mut().for_each(|input| visitor.read_late(input));
                atomic.outputs.iter_mut().for_each(|output| visitor.write_early(output));
            }
        }
    }
}

impl HasOperands for Test {
    fn operands(&mut self, visitor: &mut impl Operands) {
        if let Test::Zero { reg, .. } = self {
            visitor.read(reg);
        }
    }
}

/// Replaces each instruction with what `rewrite` appends.
pub fn rewrite_blocks(code: &mut Code<MInst>, mut rewrite: impl FnMut(MInst, &mut Vec<MInst>)) {
    let mut rewritten = Vec::new();
    for block in &mut code.blocks {
        block.insts.drain(..).for_each(|inst| rewrite(inst, &mut rewritten));
        block.insts.reserve_exact(rewritten.len());
        block.insts.append(&mut rewritten);
    }
}

/// Replaces what only the allocator needed. `copy(to, from, out)` appends each of its copies.
pub fn expand_copies(code: &mut Code<MInst>, copy: impl Fn(Reg, Reg, &mut Vec<MInst>)) {
    rewrite_blocks(code, |inst, out| match inst {
        MInst::Copy { to, from } if to == from => {}
        MInst::Copy { to, from } => copy(to, from, out),
        MInst::Entry(_) => {}
        MInst::Pseudo(Pseudo::Interleaved { access, pinned }) => out
            .push(Asm { partners: [1, 2, 3].map(|index| pinned.get(index).map(|value| value.reg)), ..*access }.into()),
        inst => out.push(inst),
    });
}
