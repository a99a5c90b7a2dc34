//! Turns an instruction into bytes.

use lanelift_isel::{Label, Reg};

use super::{Address, Base, Field, Inst, Masking, Scheme, Size};
use crate::regs::VEX_REGISTERS;

/// The bytes of one instruction.
#[derive(Default)]
pub struct Encoded {
    /// Room for the longest instruction, and for a whole word after any of its bytes.
    buffer: [u8; 24],
    length: usize,
    /// A label, and the place of the displacement that must have the label's distance from that place added.
    pub reference: Option<(Label, usize)>,
}

impl Encoded {
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    /// Appends the first `count` of `bytes`.
    fn put_first<const N: usize>(&mut self, count: usize, bytes: [u8; N]) {
        self.buffer[self.length..][..N].copy_from_slice(&bytes);
        self.length += count;
    }

    fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        self.put_first(N, bytes);
    }
}

/// The operands, sorted into the fields that hold them.
#[derive(Default)]
struct Fields {
    opcode: u8,
    reg: u8,
    vvvv: u8,
    /// The register in ModRM.rm or in the opcode.
    rm: u8,
    has_modrm: bool,
    /// How many bytes the operand in memory has.
    memory_bytes: u32,
    /// Without a REX prefix, byte registers 4 to 7 would be `ah` to `bh`.
    forces_rex: bool,
    imm: i64,
    imm_bytes: usize,
}

impl Inst {
    /// Encodes an instruction whose registers are physical and whose address is a register or a label.
    pub fn encode(&self) -> Encoded {
        let mut fields = self.fields();
        let encoding = self.op.row().encoding;
        let is_evex = self.is_evex();
        // The short VEX prefix cannot extend ModRM.rm, but vvvv always has four bits.
        if encoding.scheme != Scheme::Legacy && !is_evex && encoding.commutes && fields.rm >= 8 && fields.vvvv < 8 {
            core::mem::swap(&mut fields.rm, &mut fields.vvvv);
        }
        let (index, base) = match self.address {
            Some(address) => (address.index.map_or(0, |index| index.reg.number()), address.base_number()),
            None => (0, fields.rm),
        };
        let rxb = (fields.reg >> 3 & 1) << 2 | (index >> 3 & 1) << 1 | base >> 3 & 1;

        let mut out = Encoded::default();
        match encoding.scheme {
            Scheme::Legacy => self.legacy_prefixes(rxb, fields.forces_rex, &mut out),
            _ if is_evex => self.evex_prefix(rxb, &fields, index, &mut out),
            _ => self.vex_prefix(rxb, fields.vvvv, &mut out),
        }
        out.put([fields.opcode]);
        match self.address {
            Some(address) => address.encode(&fields, if is_evex { fields.memory_bytes } else { 1 }, &mut out),
            None if fields.has_modrm => out.put([triple(3, fields.reg, fields.rm)]),
            None => {}
        }
        out.put_first(fields.imm_bytes, fields.imm.to_le_bytes());
        out
    }

    /// Whether it takes an EVEX prefix. The registers must be physical.
    pub fn is_evex(&self) -> bool {
        let row = self.op.row();
        match row.encoding.scheme {
            Scheme::Legacy | Scheme::Vex => false,
            Scheme::Evex => true,
            Scheme::Either => {
                let mut regs = (0..row.operands.len()).filter_map(|position| self.register(position));
                self.size == Size::S512 || self.mask().is_some() || regs.any(|reg| reg.number() >= VEX_REGISTERS)
            }
        }
    }

    fn fields(&self) -> Fields {
        let row = self.op.row();
        let opcode = if self.size == Size::S8 { row.encoding.opcode & !1 } else { row.encoding.opcode };
        let mut fields = Fields { opcode, reg: row.encoding.digit, imm: self.imm, ..Fields::default() };
        for (position, operand) in row.operands.iter().enumerate() {
            let number = self.register_of(operand, position).map_or(0, Reg::number);
            fields.forces_rex |=
                row.encoding.scheme == Scheme::Legacy && number >= 4 && operand.register_size(self.size) == Size::S8;
            if operand.takes_memory() {
                fields.memory_bytes = operand.memory_bytes(self.size);
            }
            match operand.field {
                Field::Reg => fields.reg = number,
                Field::Vvvv => fields.vvvv = number,
                Field::Rm | Field::RmReg => (fields.rm, fields.has_modrm) = (number, true),
                Field::Opcode => (fields.rm, fields.opcode) = (number, opcode | number & 7),
                Field::Is4 => (fields.imm, fields.imm_bytes) = (i64::from(number) << 4, 1),
                Field::Condition => fields.opcode |= self.imm as u8,
                Field::Imm8 => fields.imm_bytes = 1,
                Field::ImmShort if self.size != Size::S8 && i8::try_from(self.imm).is_ok() => {
                    (fields.opcode, fields.imm_bytes) = (opcode | 2, 1);
                }
                Field::Imm | Field::ImmShort => fields.imm_bytes = self.size.bytes().min(4) as usize,
                Field::Imm64 => fields.imm_bytes = 8,
                Field::Mem | Field::VectorMem | Field::Named(_) | Field::Hidden(_) => {}
            }
        }
        fields
    }

    fn w(&self) -> u8 {
        u8::from(self.op.row().encoding.w || self.size == Size::S64)
    }

    fn legacy_prefixes(&self, rxb: u8, forces_rex: bool, out: &mut Encoded) {
        let encoding = self.op.row().encoding;
        let rex = self.w() << 3 | rxb;
        out.put_first((self.size == Size::S16).into(), [0x66]);
        out.put_first(encoding.lock.into(), [0xf0]);
        out.put_first((encoding.prefix != 0).into(), [encoding.prefix]);
        out.put_first((rex != 0 || forces_rex).into(), [0x40 | rex]);
        out.put_first(encoding.map.min(2).into(), [0x0f, if encoding.map == 2 { 0x38 } else { 0x3a }]);
    }

    /// The mandatory prefix, as VEX and EVEX number it.
    fn pp(&self) -> u8 {
        match self.op.row().encoding.prefix {
            0x66 => 1,
            0xf3 => 2,
            0xf2 => 3,
            _ => 0,
        }
    }

    fn vector_length(&self) -> u8 {
        (self.size as u8).saturating_sub(Size::S128 as u8)
    }

    /// A register's fifth bit borrows a place that is free: X for ModRM.rm, and vvvv's own for a vector index.
    fn evex_prefix(&self, rxb: u8, fields: &Fields, index: u8, out: &mut Encoded) {
        let encoding = self.op.row().encoding;
        let extensions = (rxb | (fields.rm >> 4) << 1) << 1 | fields.reg >> 4;
        let w = self.w() | u8::from(encoding.evex_w);
        let (zeroes, mask) = (u8::from(self.masking == Masking::Zero), self.mask().map_or(0, Reg::number));
        out.put([
            0x62,
            !extensions << 4 | encoding.map,
            w << 7 | (!fields.vvvv & 15) << 3 | 4 | self.pp(),
            zeroes << 7 | self.vector_length() << 5 | (!(fields.vvvv | index) >> 4 & 1) << 3 | mask,
        ]);
    }

    fn vex_prefix(&self, rxb: u8, vvvv: u8, out: &mut Encoded) {
        let encoding = self.op.row().encoding;
        let last = (!vvvv & 15) << 3 | self.vector_length() << 2 | self.pp();
        if encoding.map == 1 && self.w() == 0 && rxb & 3 == 0 {
            out.put([0xc5, (!rxb >> 2) << 7 | last]);
        } else {
            out.put([0xc4, !rxb << 5 | encoding.map, self.w() << 7 | last]);
        }
    }
}

/// In ModRM.rm: a SIB byte follows. As an index: there is none.
const ESCAPE: u8 = 4;
/// As a base without a displacement: the address is relative to the next instruction.
const RELATIVE: u8 = 5;

impl Address {
    fn base_number(self) -> u8 {
        if let Base::Reg(reg) = self.base { reg.number() } else { 0 }
    }

    /// A one-byte displacement counts in `unit`s, which EVEX makes the size of the access.
    fn encode(self, fields: &Fields, unit: u32, out: &mut Encoded) {
        let reg = fields.reg;
        if let Base::Label(label) = self.base {
            out.put([triple(0, reg, RELATIVE)]);
            out.reference = Some((label, out.length));
            out.put((self.offset - 4 - fields.imm_bytes as i32).to_le_bytes());
            return;
        }
        let base = self.base_number();
        let is_in_units = self.offset.trailing_zeros() >= unit.ilog2();
        let (mode, offset_bytes, offset) = match self.offset >> unit.ilog2() {
            0 if is_in_units && base & 7 != RELATIVE => (0, 0, 0),
            units @ -128..128 if is_in_units => (1, 1, units),
            _ => (2, 4, self.offset),
        };
        match self.index {
            Some(index) => out.put([triple(mode, reg, ESCAPE), triple(index.shift, index.reg.number(), base)]),
            None if base & 7 == ESCAPE => out.put([triple(mode, reg, ESCAPE), triple(0, ESCAPE, base)]),
            None => out.put([triple(mode, reg, base)]),
        }
        out.put_first(offset_bytes, offset.to_le_bytes());
    }
}

/// A ModRM or SIB byte.
fn triple(top: u8, middle: u8, bottom: u8) -> u8 {
    top << 6 | (middle & 7) << 3 | bottom & 7
}
