//! Writes a function's bytes and text: prologue, blocks, branches of the right length, and constant pools.

use alloc::vec::Vec;
use core::fmt;

use lanelift_arm_common::*;
use lanelift_arm_isa::Op;
use lanelift_arm_isa::a64::{integer::*, memory::*};
use lanelift_isel::{Buffer, Callee, Code, Label, Patch, Reg, RelocationKind, Symbol, Trap};

use crate::abi::{SP, X16, X17, ZERO};
use crate::frame::Layout;
use crate::isa::A64;

/// How far `adr` reaches, less some slack.
const POOL_REACH: u32 = (1 << 20) - 16;
/// More than the code and constants of any instruction but a jump table.
const POOL_MARGIN: u32 = 128;

/// Sets operand `index` of an instruction of the row `op`, which was emitted with zero there.
fn fill(bytes: &mut [u8], op: Op, index: usize, value: i64) -> bool {
    let bits = i32::try_from(value).ok().and_then(|value| op.operands()[index].bits(value, 64));
    bits.inspect(|bits| bytes.iter_mut().zip(bits.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits)).is_some()
}

const JUMP: Patch = |bytes, to| fill(bytes, B, 0, to);
const BRANCH: Patch = |bytes, to| fill(bytes, B_IF, 1, to);
const ADDRESS: Patch = |bytes, to| fill(bytes, ADR, 1, to);

/// `R_AARCH64_CALL26`.
static CALL: RelocationKind = RelocationKind { elf_type: 283, patch: JUMP };
/// `R_AARCH64_MOVW_PREL_G1`, which turns its `movz` into a `movn` for a negative distance.
static HIGH_HALF: RelocationKind = RelocationKind {
    elf_type: 289,
    patch: |bytes, to| {
        bytes[3] &= if to < 0 { !0x40 } else { 0xff };
        fill(bytes, MOVZ, 2, if to < 0 { !to } else { to } >> 16)
    },
};
/// `R_AARCH64_MOVW_PREL_G0_NC`.
static LOW_HALF: RelocationKind =
    RelocationKind { elf_type: 288, patch: |bytes, to| fill(bytes, MOVK, 2, to & 0xffff) };

struct Writer<'a, 'b> {
    out: Emitter<'a, 'b, A64>,
    layout: &'a Layout,
    /// The number of the last branch that can grow.
    site: u32,
    /// The traps that conditional branches lead to, after the last block.
    traps: Vec<(Label, Trap)>,
}

/// Emits `code`, and gives an instruction that has no encoding, if there is one.
pub fn function(buffer: &mut Buffer, code: &Code<MInst>, layout: &Layout) -> Option<Asm> {
    let mut writer = Writer { out: Emitter::new(buffer), layout, site: 0, traps: Vec::new() };
    writer.prologue();
    for (label, next) in next_blocks(code) {
        writer.out.buffer.bind(label);
        code[label].insts.iter().for_each(|inst| writer.inst(inst, &code[label].succs, next));
    }
    for (label, trap) in core::mem::take(&mut writer.traps) {
        writer.make_room(0);
        writer.out.buffer.bind(label);
        writer.trap(trap);
    }
    writer.out.unencodable
}

/// `ldr x16, .+8`, `br x16`, and the address.
pub fn far_jump(address: u64) -> Vec<u8> {
    [0xd61f_0200_5800_0050, address].into_iter().flat_map(u64::to_le_bytes).collect()
}

impl Writer<'_, '_> {
    fn prologue(&mut self) {
        let layout = self.layout;
        layout.saves(&mut self.out);
        let (pages, rest) = layout.reservation();
        if pages > 0 {
            self.out.put(asm!(MOVZ, 32, X16, pages - 1, 0));
            self.out.put(asm!(ADD_IMM, 32, X16, X16, 1));
            let again = self.out.label_here();
            self.out.put(asm!(SUB_IMM, 64, SP, SP, 4096));
            self.out.put(asm!(STR, 64, ZERO, SP, 0));
            self.out.put(asm!(SUB_IMM, 32, X16, X16, 1));
            self.out.refer(asm!(CBNZ, 32, X16, 0), 0, again, BRANCH, None);
        }
        layout.reserve(rest, &mut self.out);
    }

    /// Places the constant pool here, behind a jump, if it cannot wait for `bytes` more than an instruction.
    fn make_room(&mut self, bytes: u32) {
        if self.out.buffer.pool_is_due(POOL_MARGIN + bytes) {
            let after = self.out.buffer.new_label();
            self.jump(after, None);
            self.out.buffer.flush_pool();
            self.out.buffer.bind(after);
        }
    }

    fn inst(&mut self, inst: &MInst, succs: &[Label], next: Option<Label>) {
        self.make_room(if let MInst::JumpTable { .. } = inst { 4 * succs.len() as u32 } else { 0 });
        match *inst {
            MInst::Real(asm) => self.out.put(asm),
            MInst::LiteralAddress { result, literal } => {
                let label = self.out.buffer.literal(literal, POOL_REACH);
                self.out.refer(asm!(ADR, result, 0), 0, label, ADDRESS, None);
            }
            MInst::FunctionAddress { result, ref name } => self.function_address(result, name),
            MInst::Atomic(ref atomic) => self.compare_exchange(atomic),
            MInst::Call(ref site) => {
                self.out.buffer.source_line(site.0.line);
                match site.0.callee {
                    Callee::Indirect(address) => self.out.put(asm!(BLR, address)),
                    Callee::Named(ref name) => {
                        let at = self.out.put_reference(asm!(BL, 0), 0, &Symbol(name));
                        self.out.buffer.relocate(at, at, name, &CALL);
                    }
                }
            }
            MInst::TrapIf(cond, trap) => {
                let label = self.out.buffer.new_label();
                self.traps.push((label, trap));
                self.branch(Test::Flags(cond), label);
            }
            MInst::Jump => self.jump(succs[0], next),
            MInst::Branch(test) => {
                let (test, taken, other) = test.arranged(succs, next);
                self.branch(test, taken);
                self.jump(other, next);
            }
            MInst::JumpTable { index, temp } => {
                self.branch(Test::Flags(Cond::HS), succs[0]);
                let table = self.out.buffer.new_label();
                self.out.refer(asm!(ADR, temp, 0), 0, table, ADDRESS, None);
                self.out.put(asm!(ADD_UXTW, temp, temp, index, 2));
                self.out.put(asm!(BR, temp));
                self.out.buffer.bind(table);
                succs[1..].iter().for_each(|&label| self.jump(label, None));
            }
            MInst::Return(_) => self.layout.epilogue(&mut self.out),
            MInst::Trap(trap) => self.trap(trap),
            _ => unreachable!("{inst:?} was expanded"),
        }
    }

    fn trap(&mut self, trap: Trap) {
        self.out.buffer.trap(trap);
        self.out.put(asm!(BRK, 1));
    }

    /// `adrp` would need the code to be aligned to a page, so this adds a 32-bit distance to its own address.
    fn function_address(&mut self, result: Reg, name: &str) {
        let (start, origin) = (self.out.label_here(), self.out.buffer.offset());
        for (op, shift, spelling, kind) in [(MOVZ, 16, "prel_g1", &HIGH_HALF), (MOVK, 0, "prel_g0_nc", &LOW_HALF)] {
            let (form, at) = (&op.forms[0], self.out.buffer.offset());
            let bits = form.encode(&[64, X17.number().into(), 0, shift]).expect("the operands fit");
            let text =
                fmt::from_fn(|f| write!(f, "{} x17, #:{spelling}:{}+{}", &form.text[..4], Symbol(name), at - origin));
            self.out.buffer.relocate(at, origin, name, kind);
            self.out.buffer.put(&bits.to_le_bytes(), text);
        }
        self.out.refer(asm!(ADR, result, 0), 0, start, ADDRESS, None);
        self.out.put(asm!(ADD, 64, result, result, X17, 0));
    }

    fn jump(&mut self, label: Label, next: Option<Label>) {
        if next != Some(label) {
            self.out.refer(asm!(B, 0), 0, label, JUMP, None);
        }
    }

    fn short_branch(&mut self, test: Test, label: Label, site: Option<u32>) {
        let branch = match test {
            Test::Flags(cond) => asm!(B_IF, i32::from(cond.0), 0),
            Test::Zero { cond, bits, reg } => asm!(if cond == Cond::EQ { CBZ } else { CBNZ }, i32::from(bits), reg, 0),
            Test::Loop { .. } => unreachable!("only Thumb has low-overhead loops"),
        };
        self.out.refer(branch, 0, label, BRANCH, site);
    }

    fn branch(&mut self, test: Test, label: Label) {
        self.site += 1;
        match test.inverse().filter(|_| self.out.buffer.growth(self.site) > 0) {
            None => self.short_branch(test, label, Some(self.site)),
            Some(inverse) => {
                let after = self.out.buffer.new_label();
                self.short_branch(inverse, after, None);
                self.jump(label, None);
                self.out.buffer.bind(after);
            }
        }
    }

    /// For processors without Armv8.1's atomics.
    fn compare_exchange(&mut self, atomic: &Atomic) {
        let (&[address, expected, new], &[old, status]) = (&atomic.inputs[..], &atomic.outputs[..]) else {
            unreachable!("the other atomics are built on this one");
        };
        let (bits, again, done) = (atomic.bits as i32, self.out.label_here(), self.out.buffer.new_label());
        self.out.put(asm!(LDAXR, bits, old, address));
        self.out.put(asm!(CMP, bits.max(32), old, expected, 0));
        self.short_branch(Test::Flags(Cond::NE), done, None);
        self.out.put(asm!(STLXR, bits, status, new, address));
        self.short_branch(Test::Zero { cond: Cond::NE, bits: 32, reg: status }, again, None);
        self.out.buffer.bind(done);
    }
}
