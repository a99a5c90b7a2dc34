//! What the backend's machine IR is made of: real instructions, and those that expand after allocation.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use lanelift_hexagon_isa::table::*;
use lanelift_isel::{Call, MachineInst, Operands, Pinned, Reg, StackAddress, Trap, VirtualRegs};

use crate::abi::CALLER_SAVED;
use crate::inst::{Arg, Inst, Memory};
use crate::regs::*;

/// A predicate or a mask, or its opposite.
#[derive(Clone, Copy, Debug)]
pub struct Cond {
    pub reg: Reg,
    pub negated: bool,
}

#[derive(Debug)]
pub enum MInst {
    Real(Inst),
    /// A loop of `load`, `compare` and `store`, which are joined by `flag`.
    CompareSwap(Box<CompareSwap>),
    FunctionAddress {
        result: Reg,
        name: String,
    },
    Call(Box<Call>),
    Entry(Vec<Pinned>),

    Jump,
    /// With a `counter`, this goes round a loop until its header's parameter at that position has
    /// counted down to zero.
    Branch {
        cond: Cond,
        counter: Option<usize>,
    },
    /// Goes round hardware loop `level`, whose set-up names the label `name`.
    EndLoop {
        level: usize,
        name: lanelift_isel::Label,
    },
    JumpTable {
        index: Reg,
        temps: [Reg; 3],
    },
    Return(Vec<Pinned>),
    Trap(Trap),
}

/// An atomic compare-and-swap of one register or two.
#[derive(Debug)]
pub struct CompareSwap {
    pub address: Reg,
    pub old: Arg,
    pub expected: Arg,
    pub new: Arg,
    pub flag: Reg,
}

impl CompareSwap {
    fn operands(&mut self, visitor: &mut impl Operands) {
        use lanelift_isel::{Access, Constraint};
        // Every input is still needed after `old` is loaded. Pairs have the same places every time.
        let values = [(&mut self.expected, Access::Read, 2), (&mut self.new, Access::Read, 4)];
        for (arg, access, first) in values.into_iter().chain([(&mut self.old, Access::WriteEarly, 0)]) {
            match arg {
                Arg::Pair(regs, _) => (regs.iter_mut().zip(first..))
                    .for_each(|(reg, number)| visitor.operand(reg, access, Constraint::Fixed(scalar(number)))),
                Arg::Reg(reg) => visitor.operand(reg, access, Constraint::Register),
                _ => unreachable!("the values are in registers"),
            }
        }
        visitor.read(&mut self.address);
        visitor.write_early(&mut self.flag);
    }
}

impl MInst {
    pub fn real(&self) -> Option<&Inst> {
        if let Self::Real(inst) = self { Some(inst) } else { None }
    }
}

impl MachineInst for MInst {
    fn operands(&mut self, visitor: &mut impl Operands) {
        match self {
            Self::Real(inst) => inst.operands(visitor),
            Self::CompareSwap(swap) => swap.operands(visitor),
            Self::FunctionAddress { result, .. } => visitor.write(result),
            Self::Call(call) => call.operands(visitor, CALLER_SAVED),
            Self::Entry(params) => Pinned::write_all(params, visitor),
            Self::Branch { cond, .. } => visitor.read(&mut cond.reg),
            Self::JumpTable { index, temps } => {
                visitor.read(index);
                temps.iter_mut().for_each(|temp| visitor.write_early(temp));
            }
            Self::Return(results) => Pinned::read_all(results, visitor),
            Self::Jump | Self::EndLoop { .. } | Self::Trap(_) => {}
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

    fn copy(to: Reg, from: Reg, regs: &mut VirtualRegs, out: &mut Vec<Self>) {
        let mut put = |op, args: &[Arg]| out.push(Self::Real(Inst::new(op, args).with_memory(Memory::Private)));
        let (class, zero) = (to.class(), Arg::Imm(0));
        let slots = [to, from].map(StackAddress::of_spill);
        let [to, from] = [to, from].map(Arg::Reg);
        if slots == [None; 2] {
            return match class {
                SCALAR => put(MOVE_R_R, &[to, from]),
                VECTOR => put(MOVE_V, &[to, from]),
                PREDICATE => put(OR_PP, &[to, from, from]),
                _ => put(OR_Q, &[to, from, from]),
            };
        }
        // Neither kind of predicate has a load or a store of its own.
        let (carrier, ones) = match class {
            MASK => (Arg::Reg(regs.fresh(VECTOR)), Arg::Reg(regs.fresh(SCALAR))),
            _ => (Arg::Reg(SCRATCH), Arg::None),
        };
        if class == MASK {
            put(MOVE_R_I, &[ones, Arg::Imm(-1)]);
        }
        match (slots.map(|slot| slot.map(Arg::Stack)), class) {
            ([Some(slot), _], SCALAR) => put(STORE_MEMW, &[slot, zero, from]),
            ([Some(slot), _], VECTOR) => put(STORE_VMEM, &[slot, zero, from]),
            ([Some(slot), _], PREDICATE) => {
                put(MOVE_R_P, &[carrier, from]);
                put(STORE_MEMW, &[slot, zero, carrier]);
            }
            ([Some(slot), _], _) => {
                put(VAND_V_Q_R, &[carrier, from, ones]);
                put(STORE_VMEM, &[slot, zero, carrier]);
            }
            ([_, Some(slot)], SCALAR) => put(LOAD_MEMW, &[to, slot, zero]),
            ([_, Some(slot)], VECTOR) => put(LOAD_VMEM, &[to, slot, zero]),
            ([_, Some(slot)], PREDICATE) => {
                put(LOAD_MEMW, &[carrier, slot, zero]);
                put(MOVE_P_R, &[to, carrier]);
            }
            ([_, slot], _) => {
                put(LOAD_VMEM, &[carrier, slot.expect("one side is a slot"), zero]);
                put(VAND_Q_V_R, &[to, carrier, ones]);
            }
        }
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
