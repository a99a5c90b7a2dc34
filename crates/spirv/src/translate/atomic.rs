//! Atomics and barriers.
//!
//! A workgroup runs on one thread, so only an ordering of buffer accesses among workgroups needs a fence.

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Access, Args, AtomicOp, Flags, Function, InstData, Opcode, Region, Update};
use spirv::{MemorySemantics, Op, Scope};

use super::access::{Home, Pointer};
use super::elide::Sharing;
use super::{Class, Translator};
use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure, invalid};
use crate::types::Kind;

impl<'m> Translator<'_, 'm> {
    pub(super) fn barrier(&mut self, inst: &Instruction<'m>) -> Result<()> {
        let is_control = inst.op == Op::ControlBarrier;
        self.fence(inst.operand(is_control.into())?, inst.operand(usize::from(is_control) + 1)?)?;
        if is_control {
            match Scope::from_u32(self.globals.integer(inst.operands[0])?) {
                Some(Scope::Workgroup) => self.b.barrier(),
                Some(Scope::Subgroup) => self.b.subgroup_barrier(),
                _ => return Err(invalid!("a barrier waits for the workgroup or the subgroup")),
            };
        }
        Ok(())
    }

    /// Notes that a load through `pointer` may see what other workgroups write.
    pub(super) fn note_coherent(&mut self, pointer: Pointer) {
        match pointer.home {
            Home::Region(region) | Home::Element(region, _) => self.sharing[region].is_coherent = true,
            Home::Chosen(..) => self.pointees.iter().for_each(|&(_, region)| self.sharing[region].is_coherent = true),
            _ => {}
        }
    }

    fn fence(&self, scope: Id, semantics: Id) -> Result<()> {
        let scope = Scope::from_u32(self.globals.integer(scope)?);
        let is_local = matches!(scope, Some(Scope::Workgroup | Scope::Subgroup | Scope::Invocation));
        let shared = MemorySemantics::UNIFORM_MEMORY.bits() | MemorySemantics::IMAGE_MEMORY.bits();
        if !is_local && self.globals.integer(semantics)? & shared != 0 {
            self.b.fence();
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, inst: &Instruction<'m>) -> Result<()> {
        let ([pointer, scope, semantics], b) = (inst.leading()?, self.b);
        let pointer = self.pointer(pointer)?;
        let (ty, class) = match self.globals.types[pointer.view.ty].kind {
            Kind::Scalar(ty) if Class::of(ty) != Class::Bool => (ty.ir(), Class::of(ty)),
            _ => return Err(invalid!("an atomic works on an integer or a float")),
        };
        // Every target reads an aligned word at once, but not every one two words.
        if inst.op == Op::AtomicLoad && (ty.bits() <= 32 || !pointer.is_writable) {
            let scalars = self.load(Pointer { is_volatile: true, ..pointer })?;
            self.fence(scope, semantics)?;
            return self.define(inst, scalars);
        }
        pointer.check_writable()?;
        let mut operand = |position| self.data_like(inst.operand(position)?, pointer.view.ty).map(|data| data[0]);
        let (op, value, expected) = match inst.op {
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                (AtomicOp::Add, operand(4)?, Some(operand(5)?))
            }
            Op::AtomicLoad => (AtomicOp::Xchg, b.bits(ty, 0), Some(b.bits(ty, 0))),
            Op::AtomicIIncrement => (AtomicOp::Add, b.bits(ty, 1), None),
            Op::AtomicIDecrement => (AtomicOp::Sub, b.bits(ty, 1), None),
            op => (update(op), operand(3)?, None),
        };
        let wanted = if op.is_float() { Class::Float } else { Class::Int };
        ensure!(op == AtomicOp::Xchg || class == wanted, "this atomic works on {}", wanted.plural());
        let value = if op.is_float() { value } else { b.int_bits(value) };
        let (expected, varying) = (expected.map(|expected| b.int_bits(expected)), self.prepare_access(pointer));
        let old = self.in_region(pointer, &[b.ty(value)], &|region| {
            let access = Access { region, offset: pointer.fixed };
            Args::from_slice(&[match expected {
                Some(expected) => b.region_atomic_cas(access, varying, expected, value),
                None => b.region_atomic_rmw(Update { op, access }, varying, value),
            }])
        })?;
        if inst.op == Op::AtomicStore { Ok(()) } else { self.define(inst, Args::from_slice(&[b.cast(ty, old[0])])) }
    }
}

/// Makes volatile the coherent loads that a loop may be waiting on. The others may be merged and moved as usual.
pub fn mark_polls(func: &mut Function, sharing: &SecondaryMap<Region, Sharing>) {
    let is_coherent = |data: &InstData| {
        data.opcode.without_element() == Opcode::RegionLoad && sharing[data.imm.access().region].is_coherent
    };
    for load in lanelift_ir::polls(func, is_coherent) {
        func[load].flags = Flags::VOLATILE;
    }
}

fn update(op: Op) -> AtomicOp {
    match op {
        Op::AtomicIAdd => AtomicOp::Add,
        Op::AtomicISub => AtomicOp::Sub,
        Op::AtomicSMin => AtomicOp::Smin,
        Op::AtomicUMin => AtomicOp::Umin,
        Op::AtomicSMax => AtomicOp::Smax,
        Op::AtomicUMax => AtomicOp::Umax,
        Op::AtomicAnd => AtomicOp::And,
        Op::AtomicOr => AtomicOp::Or,
        Op::AtomicXor => AtomicOp::Xor,
        Op::AtomicFAddEXT => AtomicOp::Fadd,
        Op::AtomicFMinEXT => AtomicOp::Fmin,
        Op::AtomicFMaxEXT => AtomicOp::Fmax,
        _ => AtomicOp::Xchg,
    }
}
