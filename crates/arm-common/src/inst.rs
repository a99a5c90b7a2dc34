//! The machine IR: real instructions, and those that expand after allocation.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use lanelift_arm_isa::Op;
use lanelift_isel::{
    Access, Call, Code, Constraint, Label, Literal, MachineInst, Operands, Pinned, Reg, RegSet, StackAddress, Trap,
    VirtualRegs,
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
        match self.inverse().filter(|_| next == Some(succs[0])) {
            Some(inverse) => (inverse, succs[1], succs[0]),
            None => (self, succs[0], succs[1]),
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

/// An instruction of the machine IR.
#[derive(Clone, Debug)]
pub enum MInst {
    /// An instruction of the table.
    Real(Asm),
    /// A copy of a whole register, to or from a spill slot perhaps.
    Copy { to: Reg, from: Reg },
    /// The address of something in the frame.
    FrameAddress { result: Reg, address: StackAddress },
    /// The address of a constant.
    LiteralAddress { result: Reg, literal: Literal },
    /// The address of a function.
    FunctionAddress { result: Reg, name: String },
    /// An access to vectors that must be in neighbouring registers: `pinned` are read by a store, and written
    /// by a load. The instruction names the first physical register itself.
    Interleaved { access: Box<Asm>, pinned: Vec<Pinned> },
    /// An atomic update.
    Atomic(Box<Atomic>),
    /// A call, and the registers that it may change. The backend fills those in before allocation.
    Call(Box<(Call, RegSet)>),
    /// Stops the program if the condition holds.
    TrapIf(Cond, Trap),
    /// Defines the parameters.
    Entry(Vec<Pinned>),

    /// Goes to the only successor.
    Jump,
    /// Goes to the first successor if the test holds, and else to the second.
    Branch(Test),
    /// Goes to the default successor if the flags say "higher or same", and else to the entry at `index`.
    JumpTable { index: Reg, temp: Reg },
    /// Leaves the function.
    Return(Vec<Pinned>),
    /// Stops the program.
    Trap(Trap),
}

impl MInst {
    /// The instruction, if it is a real one.
    pub fn real(&self) -> Option<&Asm> {
        if let MInst::Real(asm) = self { Some(asm) } else { None }
    }
}

impl From<Asm> for MInst {
    fn from(asm: Asm) -> MInst {
        MInst::Real(asm)
    }
}

impl MachineInst for MInst {
    fn operands(&mut self, visitor: &mut impl Operands) {
        match self {
            Self::Real(asm) => asm.operands(visitor),
            Self::Copy { to, from } => {
                visitor.operand(from, Access::Read, Constraint::Anywhere);
                visitor.write(to);
            }
            Self::FrameAddress { result, .. }
            | Self::LiteralAddress { result, .. }
            | Self::FunctionAddress { result, .. } => visitor.write(result),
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
            Self::Call(site) => site.0.operands(visitor, site.1),
            Self::Entry(params) => Pinned::write_all(params, visitor),
            Self::Branch(Test::Zero { reg, .. }) => visitor.read(reg),
            Self::JumpTable { index, temp } => {
                visitor.read(index);
                visitor.write_early(temp);
            }
            Self::Return(results) => Pinned::read_all(results, visitor),
            Self::TrapIf(..) | Self::Jump | Self::Branch(_) | Self::Trap(_) => {}
        }
    }

    fn set_line(&mut self, line: u32) {
        match self {
            Self::Real(inst) => inst.line = line,
            Self::Call(call) => call.0.line = line,
            _ => {}
        }
    }

    fn jump() -> Self {
        Self::Jump
    }

    fn is_jump(&self) -> bool {
        matches!(self, Self::Jump)
    }

    fn copy(to: Reg, from: Reg, _: &mut VirtualRegs, out: &mut Vec<Self>) {
        out.push(Self::Copy { to, from });
    }

    fn entry(params: Vec<Pinned>) -> Self {
        Self::Entry(params)
    }

    fn ret(results: Vec<Pinned>) -> Self {
        Self::Return(results)
    }

    fn call(call: Call) -> Self {
        Self::Call(Box::new((call, RegSet::EMPTY)))
    }
}

/// Replaces each instruction with what `rewrite` appends.
pub fn rewrite_blocks(code: &mut Code<MInst>, mut rewrite: impl FnMut(MInst, &mut Vec<MInst>)) {
    let mut spare = Vec::new();
    for block in &mut code.blocks {
        core::mem::swap(&mut block.insts, &mut spare);
        spare.drain(..).for_each(|inst| rewrite(inst, &mut block.insts));
    }
}

/// Replaces what only the allocator needed. `copy(to, from, out)` appends each of its copies.
pub fn expand_copies(code: &mut Code<MInst>, copy: impl Fn(Reg, Reg, &mut Vec<MInst>)) {
    rewrite_blocks(code, |inst, out| match inst {
        MInst::Copy { to, from } if to == from => {}
        MInst::Copy { to, from } => copy(to, from, out),
        MInst::Entry(_) => {}
        MInst::Interleaved { access, pinned } => out
            .push(Asm { partners: [1, 2, 3].map(|index| pinned.get(index).map(|value| value.reg)), ..*access }.into()),
        inst => out.push(inst),
    });
}
