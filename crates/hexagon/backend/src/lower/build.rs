//! Makes an instruction from its row and its inputs.

use lanelift_hexagon_isa::table::*;
use lanelift_hexagon_isa::{Access, Field, Kind, Op};
use lanelift_ir::{Opcode, Type, Value};
use lanelift_isel::{Literal, Reg, Regs, StackAddress};

use super::Context;
use crate::inst::{Arg, Inst, Memory};
use crate::machine_inst::MInst;
use crate::regs::*;

/// An input. The field that it goes in decides whether a constant is an immediate or is put in a register.
#[derive(Clone, Copy, Debug)]
pub enum Src {
    Value(Value),
    Regs(Regs),
    Imm(i64),
    Stack(StackAddress),
}

impl From<Value> for Src {
    fn from(value: Value) -> Src {
        Src::Value(value)
    }
}

impl From<Regs> for Src {
    fn from(regs: Regs) -> Src {
        Src::Regs(regs)
    }
}

impl From<Reg> for Src {
    fn from(reg: Reg) -> Src {
        Src::Regs(reg.into())
    }
}

impl From<i32> for Src {
    fn from(number: i32) -> Src {
        Src::Imm(number.into())
    }
}

/// `emit!(context, ROW, inputs...)` gives the results of a new instruction.
macro_rules! emit {
    ($context:expr, $op:expr $(, $src:expr)*) => {{
        let inputs = [$($crate::lower::build::Src::from($src)),*];
        $crate::lower::build::Build::build($context, $op, &inputs)
    }};
}
pub(super) use emit;

pub trait Build {
    /// Emits `op` and gives its results. `inputs` go to the fields that are read, in order. One more is what a
    /// predicated result is if the predicate fails.
    fn build(&mut self, op: Op, inputs: &[Src]) -> Regs {
        self.build_with(op, inputs, |_| {})
    }

    fn build_with(&mut self, op: Op, inputs: &[Src], adjust: impl FnOnce(&mut Inst)) -> Regs;

    /// The registers of a value. A constant is made afresh, which is cheaper than keeping it.
    fn fetch(&mut self, value: Value) -> Regs;

    /// A constant of any type with these bits in every lane.
    fn repeated(&mut self, ty: Type, bits: u64) -> Regs;

    /// A vector with these bytes.
    fn vector(&mut self, bytes: &[u8]) -> Regs;
}

impl Build for Context<'_> {
    fn build_with(&mut self, op: Op, inputs: &[Src], adjust: impl FnOnce(&mut Inst)) -> Regs {
        let (mut inst, mut results, mut inputs) = (Inst::new(op, &[]), Regs::NONE, inputs.iter());
        for (position, field) in op.fields().iter().enumerate() {
            if field.access() != Access::Write {
                inst.args[position] = argument(self, field, inputs.next().expect("the rule gives every input"));
            }
            if field.access() == Access::Update {
                inst.before = inst.args[position];
            }
            if field.access() != Access::Read {
                let regs: Regs =
                    (0..=usize::from(field.kind.is_pair())).map(|_| self.temp(class_of(field.kind))).collect();
                regs.iter().for_each(|&reg| results.push(reg));
                inst.args[position] = Arg::of(&regs);
            }
        }
        if let Some(otherwise) = inputs.next() {
            debug_assert!(op.is_predicated, "too many inputs for {op:?}");
            inst.before = argument(self, &op.fields()[1], otherwise);
        }
        adjust(&mut inst);
        self.emit(MInst::Real(inst));
        results
    }

    fn fetch(&mut self, value: Value) -> Regs {
        let ty = self.func.ty(value);
        match (self.func.constant(value), self.func.def(value)) {
            (Some(bits), _) => self.repeated(ty, bits),
            (_, Some(data)) if data.opcode == Opcode::Vconst => {
                let bytes = self.func.constant_bytes(data.imm.constant());
                if ty.is_mask() { mask(self, bytes) } else { self.vector(bytes) }
            }
            (_, Some(data)) if data.opcode == Opcode::Bitcast && self.func.constant(data.args[0]).is_some() => {
                self.repeated(self.func.ty(data.args[0]), self.func.constant(data.args[0]).unwrap_or_default())
            }
            _ => self.regs(value),
        }
    }

    fn repeated(&mut self, ty: Type, bits: u64) -> Regs {
        match holding(ty) {
            (SCALAR, 1) => emit!(self, MOVE_R_I, ty.signed(bits) as i32),
            (SCALAR, _) => wide_constant(self, bits as i64),
            (MASK, _) => mask(self, &[if bits == 0 { 0 } else { 0xff }; VECTOR_BYTES as usize]),
            _ => emit!(self, VSPLAT_V_R, fill_word(ty, bits)),
        }
    }

    fn vector(&mut self, bytes: &[u8]) -> Regs {
        let (words, _) = bytes.as_chunks();
        if words.iter().all(|word| *word == words[0]) {
            return emit!(self, VSPLAT_V_R, i32::from_le_bytes(words[0]));
        }
        let literal = self.literal(bytes);
        let address = pool_address(self, literal);
        self.build_with(LOAD_VMEM, &[address.into(), 0.into()], |inst| inst.memory = Memory::Pool)
    }
}

/// A word of lanes of `ty`, each with these bits.
pub fn fill_word(ty: Type, bits: u64) -> i32 {
    ((bits & ty.lane_ones()) * (u64::from(u32::MAX) / ty.lane_ones())) as i32
}

fn pool_address(context: &mut Context, literal: Literal) -> Regs {
    context.build_with(ADD_PCI, &[0.into()], |inst| inst.args[1] = Arg::Literal(literal))
}

fn wide_constant(context: &mut Context, number: i64) -> Regs {
    [number as i32, (number >> 32) as i32].map(|half| emit!(context, MOVE_R_I, half)[0]).into_iter().collect()
}

/// A mask from bytes that are all ones or zero.
fn mask(context: &mut Context, bytes: &[u8]) -> Regs {
    match prefix_length(bytes) {
        Some(VECTOR_BYTES) => emit!(context, VSETQ2_Q_R, 0),
        Some(length) => emit!(context, VSETQ_Q_R, length),
        None => {
            let bytes = context.vector(bytes);
            emit!(context, VAND_Q_V_R, bytes, -1)
        }
    }
}

fn argument(context: &mut Context, field: &Field, src: &Src) -> Arg {
    let regs = match *src {
        Src::Stack(address) => return Arg::Stack(address),
        Src::Imm(number) if field.kind.is_immediate() => return Arg::Imm(number as i32),
        Src::Value(value) if field.kind.is_immediate() => {
            let bits = context.func.constant(value).expect("the rule matched a constant");
            return Arg::Imm(context.func.ty(value).signed(bits) as i32);
        }
        Src::Imm(number) => match field.kind {
            Kind::ScalarPair => wide_constant(context, number),
            Kind::Vector => emit!(context, VSPLAT_V_R, number as i32),
            _ => emit!(context, MOVE_R_I, number as i32),
        },
        Src::Value(value) => context.fetch(value),
        Src::Regs(regs) => regs,
    };
    debug_assert!(regs[0].class() == class_of(field.kind), "{regs:?} does not suit {field:?}");
    Arg::of(&regs[..=usize::from(field.kind.is_pair())])
}

/// The number of active bytes in `mask`, if they all come before the inactive ones.
fn prefix_length(mask: &[u8]) -> Option<i32> {
    let length = mask.iter().take_while(|&&byte| byte != 0).count();
    mask[length..].iter().all(|&byte| byte == 0).then_some(length as i32)
}
