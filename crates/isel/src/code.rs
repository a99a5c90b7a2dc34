//! Machine IR: blocks of a backend's instructions.

use alloc::vec::Vec;
use core::fmt::Debug;

use lanelift_ir::TrapCode;
use lanelift_regalloc::{Operands, Reg, RegClass};
use smallvec::SmallVec;

use crate::{Call, Pinned, StackNeeds};

/// What shared code needs from a backend's instructions.
///
/// A block's last instruction is its only terminator. It names no destination: those are in [`Block::succs`].
pub trait MachineInst: Debug + Sized {
    /// Visits every register operand and clobber, always in the same order.
    fn operands(&mut self, visitor: &mut impl Operands);

    /// Notes the source line that a real instruction or a call came from.
    fn set_line(&mut self, line: u32);

    /// The terminator that goes to the block's only successor.
    fn jump() -> Self;

    /// Whether this is [`MachineInst::jump`].
    fn is_jump(&self) -> bool;

    /// Appends to `out` a copy of a whole register. Either side, but not both, may be a spill slot. Temporaries
    /// from `regs` must be of a class that a later run of the allocator handles.
    fn copy(to: Reg, from: Reg, regs: &mut VirtualRegs, out: &mut Vec<Self>);

    /// The function's first instruction, which writes the parameters that arrive in registers.
    fn entry(params: Vec<Pinned>) -> Self;

    /// The terminator that leaves the function, reading the results that go in registers.
    fn ret(results: Vec<Pinned>) -> Self;

    /// A call.
    fn call(call: Call) -> Self;
}

/// A place in a function's code. The first labels are its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label(pub u32);

impl Label {
    /// The label as an index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Bytes that the code reads from a constant pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Literal(pub u32);

/// Why and where an instruction stops the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trap {
    /// The reason.
    pub code: TrapCode,
    /// The source position of the IR instruction; 0 if it has none.
    pub loc: u32,
}

/// A basic block.
#[derive(Debug)]
pub struct Block<I> {
    /// The registers that each predecessor's `args` are copied to. Allocation removes them.
    pub params: Vec<Reg>,
    /// The instructions.
    pub insts: Vec<I>,
    /// Where the terminator goes: for a conditional branch, if true and if false; for a table, the default and then
    /// the entries.
    pub succs: SmallVec<[Label; 2]>,
    /// What is passed to the only successor. Allocation removes them.
    pub args: Vec<Reg>,
    /// The block rarely runs.
    pub cold: bool,
    /// How many loops hold it.
    pub loop_depth: u32,
    /// It heads a loop that holds no other.
    pub heads_inner_loop: bool,
}

impl<I> Default for Block<I> {
    fn default() -> Self {
        let (params, insts, succs, args) = Default::default();
        Self { params, insts, succs, args, cold: false, loop_depth: 0, heads_inner_loop: false }
    }
}

/// Hands out virtual registers.
#[derive(Debug, Default)]
pub struct VirtualRegs(u32);

impl VirtualRegs {
    /// A register that nothing uses yet.
    pub fn fresh(&mut self, class: RegClass) -> Reg {
        self.0 += 1;
        Reg::virtual_(class, self.0 - 1)
    }

    /// How many there are: the size for a side table.
    pub fn count(&self) -> usize {
        self.0 as usize
    }
}

/// One function in machine IR. Index it with a block's [`Label`].
///
/// Until allocation it is in SSA form, `order` is a reverse postorder with each loop contiguous, and a block with
/// several successors is the only predecessor of each. So a loop of one IR block has a second here, for the edge
/// back; [`Code::simplify`] removes that if no copy lands in it.
#[derive(Debug)]
pub struct Code<I> {
    /// Every block.
    pub blocks: Vec<Block<I>>,
    /// The blocks in use. The first is the entry, which no edge enters.
    pub order: Vec<Label>,
    /// The virtual registers.
    pub regs: VirtualRegs,
    /// The bytes of each [`Literal`].
    pub literals: Vec<Vec<u8>>,
    /// What the frame must hold.
    pub stack: StackNeeds,
}

impl<I: MachineInst> Code<I> {
    /// Adds a block that is not in `order` yet.
    pub fn add_block(&mut self, block: Block<I>) -> Label {
        self.blocks.push(block);
        Label(self.blocks.len() as u32 - 1)
    }

    /// Every instruction in use, in order.
    pub fn insts(&self) -> impl Iterator<Item = &I> {
        self.order.iter().flat_map(|&label| &self[label].insts)
    }

    /// Visits the operands of every instruction in use, in order.
    pub fn operands(&mut self, visitor: &mut impl Operands) {
        for label in &self.order {
            self.blocks[label.index()].insts.iter_mut().for_each(|inst| inst.operands(visitor));
        }
    }

    /// The number of edges that enter each block.
    pub fn predecessor_counts(&self) -> Vec<u32> {
        let mut counts = alloc::vec![0; self.blocks.len()];
        self.order.iter().flat_map(|&label| &self[label].succs).for_each(|succ| counts[succ.index()] += 1);
        counts
    }

    /// Each block's place in `order`.
    pub fn positions(&self) -> Vec<usize> {
        let mut positions = alloc::vec![usize::MAX; self.blocks.len()];
        for (position, label) in self.order.iter().enumerate() {
            positions[label.index()] = position;
        }
        positions
    }
}

impl<I> core::ops::Index<Label> for Code<I> {
    type Output = Block<I>;
    fn index(&self, label: Label) -> &Block<I> {
        &self.blocks[label.index()]
    }
}

impl<I> core::ops::IndexMut<Label> for Code<I> {
    fn index_mut(&mut self, label: Label) -> &mut Block<I> {
        &mut self.blocks[label.index()]
    }
}
