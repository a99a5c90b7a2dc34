//! What the backend's machine IR is made of: real instructions, and those that expand after allocation.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use lanelift_isel::{Access, Call, MachineInst, Operands, Pinned, Reg, Trap, VirtualRegs};

use crate::abi::CALLER_SAVED;
use crate::inst::{Address, Cond, Inst, Op, Size};

#[derive(Debug)]
pub enum MInst {
    Real(Inst),
    /// A copy of a whole register, whose width is known only once the function is.
    Copy {
        to: Reg,
        from: Reg,
    },
    /// A conditional move between vector or mask registers.
    MoveIf {
        cond: Cond,
        result: Reg,
        then: Reg,
        otherwise: Reg,
    },
    /// A gather into `data`, or a scatter from it. Both destroy their mask, so they work on a copy in `pending`.
    Scattered {
        op: Op,
        size: Size,
        data: Reg,
        pending: Reg,
        address: Address,
        mask: Reg,
    },
    FunctionAddress {
        result: Reg,
        name: String,
    },
    Call(Box<Call>),
    TrapIf(Cond, Trap),
    Entry(Vec<Pinned>),

    Jump,
    Branch(Cond),
    JumpTable {
        index: Reg,
        temps: [Reg; 2],
    },
    Return(Vec<Pinned>),
    Trap(Trap),
}

impl MachineInst for MInst {
    fn operands(&mut self, visitor: &mut impl Operands) {
        match self {
            Self::Real(inst) => inst.operands(visitor),
            Self::Copy { to, from } => {
                visitor.read(from);
                visitor.write(to);
            }
            Self::MoveIf { result, then, otherwise, .. } => {
                visitor.read(then);
                visitor.tied(result, otherwise);
            }
            Self::Scattered { op, data, pending, address, mask, .. } => {
                address.operands(visitor, Access::Read);
                visitor.read(mask);
                if op.is_scatter() {
                    visitor.read(data)
                } else {
                    visitor.write_early(data)
                }
                visitor.write_early(pending);
            }
            Self::FunctionAddress { result, .. } => visitor.write(result),
            Self::Call(call) => call.operands(visitor, CALLER_SAVED),
            Self::Entry(params) => Pinned::write_all(params, visitor),
            Self::JumpTable { index, temps } => {
                visitor.read(index);
                temps.iter_mut().for_each(|temp| visitor.write_early(temp));
            }
            Self::Return(results) => Pinned::read_all(results, visitor),
            Self::TrapIf(..) | Self::Jump | Self::Branch(_) | Self::Trap(_) => {}
        }
    }

    fn set_line(&mut self, line: u32) {
        match self {
            Self::Real(inst) => inst.line = line,
            Self::Call(call) => call.line = line,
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
        Self::Call(Box::new(call))
    }
}
