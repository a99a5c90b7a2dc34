//! Writes a function's bytes and text: prologue, blocks, branches of the right length, and constant pools.

use alloc::vec::Vec;

use lanelift_arm_common::*;
use lanelift_arm_isa::Op;
use lanelift_arm_isa::a64::{integer::*, memory::*};
use lanelift_isel::{Buffer, Callee, Code, ElfRelocation, Label, Patch, Reg, RelocationKind, Symbol, Trap};

use crate::abi::{SP, X16, X17, ZERO};
use crate::cpu::{self, Features, LANDING_PAD};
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
static CALL: RelocationKind = RelocationKind { elf: &[ElfRelocation::relative(283, 0)], patch: JUMP };
/// `R_AARCH64_ADR_GOT_PAGE` and `R_AARCH64_LD64_GOT_LO12_NC`.
static FUNCTION_ADDRESS: RelocationKind =
    RelocationKind { elf: &[ElfRelocation::relative(311, 0), ElfRelocation::absolute(312, 4)], patch: compute_address };

/// Replaces the three instructions of [`Writer::function_address`] with ones that add `distance` to their own address.
/// `adrp` will not do, since it needs the code to be aligned to a page.
fn compute_address(bytes: &mut [u8], distance: i64) -> bool {
    let (result, scratch) = (i32::from(bytes[0] & 31), i32::from(X17.number()));
    let (high, low) = ((distance / 0x10000).abs() as i32, (distance % 0x10000) as i32);
    let insts: [(Op, &[i32]); 3] = [
        (ADR, &[result, low]),
        (MOVZ, &[64, scratch, high, 16]),
        (if distance < 0 { SUB } else { ADD }, &[64, result, result, scratch, 0]),
    ];
    for (word, (op, operands)) in bytes.as_chunks_mut().0.iter_mut().zip(insts) {
        let Some(bits) = op.forms[0].encode(operands) else { return false };
        *word = bits.to_le_bytes();
    }
    true
}

struct Writer<'a, 'b> {
    out: Emitter<'a, 'b, A64>,
    layout: &'a Layout,
    /// The number of the last branch that can grow.
    site: u32,
    may_be_cortex_a53: bool,
}

/// Emits `code`, and gives an instruction that has no encoding, if there is one.
pub fn function(buffer: &mut Buffer, code: &Code<MInst>, layout: &Layout, features: Features) -> Option<Asm> {
    let may_be_cortex_a53 = cpu::may_be_cortex_a53(features);
    let mut writer = Writer { out: Emitter::new(buffer), layout, site: 0, may_be_cortex_a53 };
    writer.prologue();
    for (label, next) in next_blocks(code) {
        writer.out.buffer.bind(label);
        code[label].insts.iter().for_each(|inst| writer.inst(inst, &code[label].succs, next));
    }
    writer.finish()
}

/// A landing pad, `ldr x16, .+12`, `br x16`, padding and the address.
pub fn far_jump(address: u64) -> Vec<u8> {
    let jump = [0x5800_0070, 0xd61f_0200, 0].map(u32::to_le_bytes);
    [&LANDING_PAD, jump.as_flattened(), &address.to_le_bytes()].concat()
}

impl Writer<'_, '_> {
    fn prologue(&mut self) {
        let layout = self.layout;
        self.out.put(asm!(BTI_CALL));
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

    /// By erratum 835769, a Cortex-A53 can get a 64-bit multiply-accumulate wrong if it directly follows a load or
    /// store. A no-op between them prevents that.
    fn real(&mut self, asm: Asm) {
        let accumulates = (asm.op == MADD || asm.op == MSUB) && asm.numbers::<A64>()[0] == 64;
        // The encodings of all loads and stores have bit 27 set and bit 25 clear.
        let follows_access = self.out.buffer.bytes().last().is_some_and(|top| top & 0x0a == 0x08);
        if self.may_be_cortex_a53 && accumulates && follows_access {
            self.out.put(asm!(NOP));
        }
        self.out.put(asm);
    }

    fn inst(&mut self, inst: &MInst, succs: &[Label], next: Option<Label>) {
        self.make_room(if let MInst::JumpTable { .. } = inst { 8 * succs.len() as u32 } else { 0 });
        match *inst {
            MInst::Real(asm) => self.real(asm),
            MInst::Pseudo(Pseudo::LiteralAddress { result, literal }) => {
                let label = self.out.buffer.literal(literal, POOL_REACH);
                self.out.refer(asm!(ADR, result, 0), 0, label, ADDRESS, None);
            }
            MInst::FunctionAddress { result, ref name } => self.function_address(result, name),
            MInst::Pseudo(Pseudo::Atomic(ref atomic)) => self.compare_exchange(atomic),
            MInst::Call(ref call) => {
                self.out.buffer.source_line(call.line);
                match call.callee {
                    Callee::Indirect(address) => self.out.put(asm!(BLR, address)),
                    Callee::Named(ref name) => {
                        let at = self.out.put_reference(asm!(BL, 0), 0, &Symbol(name));
                        self.out.buffer.relocate(at, at, name, &CALL);
                    }
                }
            }
            MInst::JumpTable { index, temps: [temp] } => {
                self.branch(Test::Flags(Cond::HS), succs[0]);
                let table = self.out.buffer.new_label();
                self.out.refer(asm!(ADR, temp, 0), 0, table, ADDRESS, None);
                self.out.put(asm!(ADD_UXTW, temp, temp, index, 3));
                self.out.put(asm!(BR, temp));
                self.out.buffer.bind(table);
                for &label in &succs[1..] {
                    self.out.put(asm!(BTI_JUMP));
                    self.jump(label, None);
                }
            }
            MInst::Return(_) => self.layout.epilogue(&mut self.out),
            _ => self.control_flow(inst, succs, next),
        }
    }

    /// Loads the address from the GOT. The no-op leaves room for [`compute_address`].
    fn function_address(&mut self, result: Reg, name: &str) {
        const ADRP: u32 = 0x9000_0000;
        let (at, number, symbol) = (self.out.buffer.offset(), result.number(), Symbol(name));
        let load = LDR.forms[0].encode(&[64, number.into(), number.into(), 0]).expect("the operands fit");
        let buffer = &mut *self.out.buffer;
        buffer.relocate(at, at, name, &FUNCTION_ADDRESS);
        buffer.put(&(ADRP | u32::from(number)).to_le_bytes(), format_args!("adrp x{number}, :got:{symbol}"));
        buffer.put(&load.to_le_bytes(), format_args!("ldr x{number}, [x{number}, :got_lo12:{symbol}]"));
        self.out.put(asm!(NOP));
    }

    fn short_branch(&mut self, test: Test, label: Label, site: Option<u32>) {
        let branch = match test {
            Test::Flags(cond) => asm!(B_IF, i32::from(cond.0), 0),
            Test::Zero { cond, bits, reg } => asm!(if cond == Cond::EQ { CBZ } else { CBNZ }, i32::from(bits), reg, 0),
            Test::Loop { .. } => unreachable!("only Thumb has low-overhead loops"),
        };
        self.out.refer(branch, 0, label, BRANCH, site);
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

impl<'a, 'b> Branches<'a, 'b, A64> for Writer<'a, 'b> {
    fn out(&mut self) -> &mut Emitter<'a, 'b, A64> {
        &mut self.out
    }

    fn make_room(&mut self, bytes: u32) {
        if self.out.buffer.pool_is_due(POOL_MARGIN + bytes) {
            let after = self.out.buffer.new_label();
            self.jump(after, None);
            self.out.buffer.flush_pool();
            self.out.buffer.bind(after);
        }
    }

    fn jump(&mut self, label: Label, next: Option<Label>) {
        if next != Some(label) {
            self.out.refer(asm!(B, 0), 0, label, JUMP, None);
        }
    }

    fn branch(&mut self, test: Test, label: Label) {
        self.site += 1;
        match test.inverse() {
            Some(inverse) if self.out.buffer.growth(self.site) > 0 => {
                let after = self.out.buffer.new_label();
                self.short_branch(inverse, after, None);
                self.jump(label, None);
                self.out.buffer.bind(after);
            }
            _ => self.short_branch(test, label, Some(self.site)),
        }
    }

    fn trap(&mut self, trap: Trap) {
        self.out.buffer.trap(trap);
        self.out.put(asm!(BRK, 1));
    }
}
