//! The shape of a function's frame.

use alloc::vec::Vec;

use lanelift_ir::{AbiParam, Function};
use lanelift_isel::{Code, Error, Frame, Reg, StackAddress};

use crate::abi::{CALLEE_SAVED, STACK_ALIGN};
use crate::inst::{Inst, Size};
use crate::machine_inst::{MInst, Pseudo};
use crate::regs::{GPR, MASK, RBP, RSP};

/// Where a function uses the upper halves of the vector registers.
#[derive(Clone, Copy)]
pub struct Widths {
    /// How much of a vector register a copy or spill must keep.
    pub vectors: Size,
    /// Whether to clear the upper halves before returning, since they slow down SSE code.
    pub clear_at_return: bool,
    /// Likewise before a call.
    pub clear_at_call: bool,
}

impl Widths {
    pub fn new(func: &Function, code: &Code<MInst>) -> Self {
        let is_wide = |params: &[AbiParam]| params.iter().any(|param| param.ty.bytes() > 16);
        // A zero is made by a 128-bit instruction, whatever its type.
        let types = func.layout_insts().map(|inst| func[inst].ty).chain(func.declared_types());
        let size = |inst: &MInst| match *inst {
            // The size of logic on masks is not that of a vector.
            MInst::Real(Inst { size: Size::S256, op, .. })
                if op.row().operands.iter().all(|operand| operand.class() == Some(MASK)) =>
            {
                Size::S128
            }
            MInst::Real(Inst { size, .. }) | MInst::Pseudo(Pseudo::Scattered { size, .. }) => size,
            _ => Size::S128,
        };
        let sizes = code.insts().map(size).chain(types.map(|ty| Size::from_bytes(ty.bytes())));
        let vectors = sizes.fold(Size::S128, Size::max);
        let wide = vectors > Size::S128;
        Self {
            vectors,
            clear_at_return: wide && !is_wide(&func.signature.returns),
            clear_at_call: wide && !func.signatures.values().any(|signature| is_wide(&signature.params)),
        }
    }
}

/// The whole frame: the return address, `rbp` if it is the frame pointer, the saved registers, then a [`Frame`].
pub struct Layout {
    pub frame: Frame,
    pub widths: Widths,
    pub saved: Vec<Reg>,
    /// Whether the stack pointer is rounded down, with `rbp` keeping the old one.
    pub realigns: bool,
    /// What the prologue subtracts from the stack pointer.
    pub reserved: u32,
}

impl Layout {
    pub fn new(code: &mut Code<MInst>, widths: Widths) -> Result<Self, Error> {
        let frame = Frame::new(code, STACK_ALIGN)?;
        let saved: Vec<_> = frame.written.intersection(CALLEE_SAVED).of(GPR).collect();
        let realigns = frame.align > STACK_ALIGN;
        let needs_padding = !realigns && (frame.bytes > 0 || frame.needs.calls) && saved.len().is_multiple_of(2);
        Ok(Self { frame, widths, saved, realigns, reserved: frame.bytes + if needs_padding { 8 } else { 0 } })
    }

    pub fn stack_bytes(&self) -> u32 {
        8 + self.saved_bytes() + self.reserved + if self.realigns { 8 + self.frame.align } else { 0 }
    }

    pub fn saved_bytes(&self) -> u32 {
        8 * self.saved.len() as u32
    }

    /// The base register and offset of a byte in the frame.
    pub fn locate(&self, address: StackAddress) -> (Reg, i32) {
        match self.frame.offset(address) {
            Some(offset) => (RSP, offset),
            None if self.realigns => (RBP, 16 + address.offset),
            None => (RSP, self.stack_bytes() as i32 + address.offset),
        }
    }
}
