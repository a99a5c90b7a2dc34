//! Writes a function's bytes and text: prologue, blocks, branches of the right length, and constant pools.

use alloc::vec::Vec;

use lanelift_arm_common::*;
use lanelift_arm_isa::thumb::{condition_name, helium::*, integer::*, memory::*};
use lanelift_isel::{Buffer, Callee, Code, Label, Reg, Symbol, Trap};

use crate::blocks::live_flags;
use crate::cpu::{A_PROFILE, BRANCH_TARGETS, Cpu};
use crate::frame::Layout;
use crate::isa::Thumb2;
use crate::patch::{self, AHEAD, NARROW, WIDE};
use crate::regs::{LR, SP, core, hardware_number};

/// How far `adr` reaches, less some slack.
const POOL_REACH: u32 = 4080;
/// More than the code and constants of any instruction but a jump table.
const POOL_MARGIN: u32 = 128;
/// Branches are first tried in the form that fits if each instruction takes this many bytes.
const TYPICAL_BYTES: u32 = 3;

struct Writer<'a, 'b> {
    out: Emitter<'a, 'b, Thumb2>,
    code: &'a Code<MInst>,
    cpu: &'a Cpu,
    layout: &'a Layout,
    /// How many instructions come before each block, and before the end of this one.
    starts: Vec<u32>,
    end: u32,
    /// The number of the next branch that can grow.
    site: u32,
}

/// Emits `code`, and gives an instruction that has no encoding, if there is one.
pub fn function(buffer: &mut Buffer, code: &Code<MInst>, cpu: &Cpu, layout: &Layout) -> Option<Asm> {
    let mut starts = alloc::vec![0; code.blocks.len()];
    let mut count = 0;
    for &label in &code.order {
        starts[label.index()] = count;
        count += code[label].insts.len() as u32;
    }
    let mut writer = Writer { out: Emitter::new(buffer), code, cpu, layout, starts, end: 0, site: 0 };
    writer.prologue();
    let mut live = Vec::new();
    for (label, next) in next_blocks(code) {
        let insts = &code[label].insts;
        writer.out.buffer.bind(label);
        writer.end = writer.starts[label.index()] + insts.len() as u32;
        live_flags(insts, &mut live);
        for (inst, &flags_are_live) in insts.iter().zip(&live) {
            writer.inst(inst, &code[label].succs, next, flags_are_live);
        }
    }
    writer.finish()
}

/// `ldr.w pc, [pc]` and the address. Functions are aligned to a word.
pub fn far_jump(cpu: &Cpu, address: u64) -> Vec<u8> {
    let landing_pad = cpu.has(BRANCH_TARGETS).then_some(BTI.forms[0].bits.rotate_left(16));
    landing_pad.into_iter().chain([0xf000_f8df, address as u32]).flat_map(u32::to_le_bytes).collect()
}

impl Writer<'_, '_> {
    fn prologue(&mut self) {
        let layout = self.layout;
        // A jump table needs no landing pads, since `add pc` is not checked.
        if self.cpu.has(BRANCH_TARGETS) {
            self.out.put(asm!(BTI));
        }
        self.out.put_all(|out| layout.saves(out));
        let (pages, rest) = layout.reservation();
        if pages > 0 {
            let counter = core(12);
            self.out.put(asm!(MOVW, counter, pages - 1));
            let again = self.out.label_here();
            [
                asm!(PUSH_BYTES, 2048),
                asm!(PUSH_BYTES, 2048),
                asm!(STR, counter, SP, 0),
                asm!(SUBS_IMM, counter, counter, 1),
            ]
            .into_iter()
            .for_each(|asm| self.out.put(asm));
            self.short_branch(Cond::HS, again);
        }
        self.out.put_all(|out| Thumb2::add(SP, SP, -rest, out));
    }

    fn inst(&mut self, inst: &MInst, succs: &[Label], next: Option<Label>, flags_are_live: bool) {
        if inst.real().is_none_or(|asm| asm.guard == Guard::None) {
            self.make_room(if let MInst::JumpTable { .. } = inst { 4 * succs.len() as u32 } else { 0 });
        }
        match *inst {
            MInst::Real(ref asm) => match asm.guard {
                Guard::None => self.out.put_spelled(asm, !flags_are_live, ""),
                Guard::If(cond) => self.out.put_spelled(asm, true, condition_name(cond.0)),
                Guard::Lanes => self.out.put_spelled(asm, false, "t"),
            },
            MInst::Pseudo(Pseudo::LiteralAddress { result, literal }) => {
                let label = self.out.buffer.literal(literal, POOL_REACH);
                let at = self.out.put_reference(asm!(ADR, result, AHEAD), 0, &self.out.buffer.names().of(label));
                self.out.buffer.refer(at, at & !3, label, patch::ADDRESS);
            }
            MInst::FunctionAddress { result, ref name } => self.function_address(result, name),
            MInst::Pseudo(Pseudo::Atomic(ref atomic)) => self.atomic(atomic),
            MInst::Call(ref call) => {
                self.out.buffer.source_line(call.line);
                match call.callee {
                    Callee::Indirect(address) => self.out.put(asm!(BLX, address)),
                    Callee::Named(ref name) => {
                        let at = self.out.put_reference(asm!(BL, patch::BEHIND), 0, &Symbol(name));
                        self.out.buffer.relocate(at, at + 4, name, &patch::CALL);
                    }
                }
            }
            MInst::JumpTable { index, temps: [temp] } => {
                self.branch(Test::Flags(Cond::HS), succs[0]);
                [asm!(LSL_IMM, temp, index, 2), asm!(JUMP_AHEAD, temp), asm!(NOP)]
                    .into_iter()
                    .for_each(|asm| self.out.put(asm));
                succs[1..]
                    .iter()
                    .for_each(|&label| self.out.refer(asm!(B, AHEAD), WIDE, label, patch::JUMP[WIDE], None));
            }
            MInst::Return(_) => {
                let layout = self.layout;
                self.out.put_all(|out| layout.epilogue(out));
            }
            _ => self.control_flow(inst, succs, next),
        }
    }

    /// Loads the address from the GOT. Only a word of data can hold the distance to that.
    fn function_address(&mut self, result: Reg, name: &str) {
        const ADDEND: u32 = 4;
        // These instructions fill whole words, so the data is aligned too.
        self.out.buffer.align(4, |gap| gap.copy_from_slice(&patch::NOP_BYTES[..gap.len()]));
        let (word, after) = (self.out.buffer.new_label(), self.out.buffer.new_label());
        self.out.refer(asm!(ADR, result, AHEAD), 0, word, patch::ADDRESS, None);
        self.out.put_reference(asm!(LDR, result, result, 0), WIDE, &"");
        let origin = self.out.buffer.offset() + 4;
        self.out.put(asm!(ADD_PC, result));
        let load = self.out.put_reference(asm!(LDR, result, result, 0), WIDE, &"");
        self.out.buffer.relocate(load, origin, name, &patch::FUNCTION_ADDRESS);
        self.out.refer(asm!(B, AHEAD), NARROW, after, patch::JUMP[NARROW], None);
        self.out.buffer.data(|buffer| {
            buffer.bind(word);
            buffer.put(&ADDEND.to_le_bytes(), format_args!(".long {}(GOT_PREL) + {ADDEND}", Symbol(name)));
        });
        self.out.buffer.bind(after);
    }

    // Branches.

    fn short_branch(&mut self, cond: Cond, label: Label) {
        self.out.refer(asm!(B_IF, i32::from(cond.0), AHEAD), NARROW, label, patch::BRANCH[NARROW], None);
    }

    /// A new site, and which of its forms to use, given how far each but the last reaches.
    fn choose_form(&mut self, label: Label, reaches: &[u32]) -> (Option<u32>, usize) {
        self.site += 1;
        let buffer = &self.out.buffer;
        let distance = match (buffer.bound_offset(label), self.starts.get(label.index())) {
            (Some(behind), _) => buffer.offset() - behind + 6,
            (None, Some(&start)) => TYPICAL_BYTES * (start - self.end),
            (None, None) => {
                TYPICAL_BYTES
                    * (self.starts[self.code.order[self.code.order.len() - 1].index()].saturating_sub(self.end))
            }
        };
        let too_short = reaches.iter().filter(|&&reach| reach < distance).count();
        (Some(self.site), too_short + usize::from(buffer.growth(self.site)))
    }

    // Atomics.

    fn atomic(&mut self, atomic: &Atomic) {
        let (address, operands) = (atomic.inputs[0], &atomic.inputs[1..]);
        let (old, status) = (atomic.outputs[0], atomic.outputs[atomic.outputs.len() - 1]);
        let is_pair = matches!(atomic.kind, AtomicKind::CompareExchangePair);
        let masks_interrupts = is_pair && !self.cpu.has(A_PROFILE);
        let size = atomic.bits.ilog2() as usize - 3;
        self.out.put(asm!(DMB));
        let (again, done) = (self.out.label_here(), self.out.buffer.new_label());
        if masks_interrupts {
            self.out.put(asm!(READ_PRIMASK, status));
            self.out.put(asm!(CPSID));
        }
        self.out.put(match is_pair {
            true if masks_interrupts => asm!(LDRD, old, atomic.outputs[1], address, 0),
            true => asm!(LDREXD, old, atomic.outputs[1], address),
            false => asm!([LDREXB, LDREXH, LDREX][size], old, address),
        });
        let new = match atomic.kind {
            AtomicKind::Update(None) => operands,
            AtomicKind::Update(Some(op)) => {
                self.out.put(asm!(op, atomic.outputs[1], old, operands[0], 0));
                &atomic.outputs[1..]
            }
            AtomicKind::CompareExchange | AtomicKind::CompareExchangePair => {
                let (expected, new) = operands.split_at(operands.len() / 2);
                for (&found, &expected) in atomic.outputs.iter().zip(expected) {
                    self.out.put(asm!(CMP, found, expected, 0));
                    self.short_branch(Cond::NE, done);
                }
                new
            }
        };
        self.out.put(match is_pair {
            true if masks_interrupts => asm!(STRD, new[0], new[1], address, 0),
            true => asm!(STREXD, status, new[0], new[1], address),
            false => asm!([STREXB, STREXH, STREX][size], status, new[0], address),
        });
        if !masks_interrupts {
            self.out.put(asm!(CMP_IMM, status, 0));
            self.short_branch(Cond::NE, again);
        }
        self.out.buffer.bind(done);
        if masks_interrupts {
            self.out.put(asm!(WRITE_PRIMASK, status));
        }
        self.out.put(asm!(DMB));
    }
}

impl<'a, 'b> Branches<'a, 'b, Thumb2> for Writer<'a, 'b> {
    fn out(&mut self) -> &mut Emitter<'a, 'b, Thumb2> {
        &mut self.out
    }

    fn make_room(&mut self, bytes: u32) {
        if self.out.buffer.pool_is_due(POOL_MARGIN + bytes) {
            let after = self.out.buffer.new_label();
            self.out.refer(asm!(B, AHEAD), WIDE, after, patch::JUMP[WIDE], None);
            self.out.buffer.flush_pool();
            self.out.buffer.bind(after);
        }
    }

    fn jump(&mut self, label: Label, next: Option<Label>) {
        if next != Some(label) {
            let (site, length) = self.choose_form(label, &[2048]);
            let form = if length == 0 { NARROW } else { WIDE };
            self.out.refer(asm!(B, AHEAD), form, label, patch::JUMP[form], site);
        }
    }

    fn branch(&mut self, test: Test, label: Label) {
        const REACHES: [u32; 3] = [126, 256, 1 << 20];
        let behind = self.out.buffer.bound_offset(label).map(|target| self.out.buffer.offset() - target);
        let is_short_zero = matches!(test, Test::Zero { reg, .. } if hardware_number(reg) < 8) && behind.is_none();
        let (site, length) = self.choose_form(label, &REACHES[usize::from(!is_short_zero)..]);
        let cond = match test {
            Test::Flags(cond) => cond,
            Test::Zero { cond, reg, .. } if is_short_zero && length == 0 => {
                let op = if cond == Cond::EQ { CBZ } else { CBNZ };
                return self.out.refer(asm!(op, reg, AHEAD), 0, label, patch::BRANCH_ON_ZERO, site);
            }
            Test::Zero { cond, reg, .. } => {
                self.out.put(asm!(CMP_IMM, reg, 0));
                cond
            }
            // A loop that predicates its tail is short and all in one block, so it always reaches.
            Test::Loop { lane_bits: Some(_) } => {
                return self.out.refer(asm!(LETP, patch::BEHIND), 0, label, patch::LOOP_END, None);
            }
            Test::Loop { .. } if behind.is_some_and(|distance| distance <= 4090) => {
                return self.out.refer(asm!(LE, patch::BEHIND), 0, label, patch::LOOP_END, None);
            }
            Test::Loop { .. } => {
                self.out.put(asm!(SUBS_IMM, LR, LR, 1));
                Cond::NE
            }
        };
        match length - usize::from(is_short_zero) {
            length @ (0 | 1) => {
                let form = [NARROW, WIDE][length];
                self.out.refer(asm!(B_IF, i32::from(cond.0), AHEAD), form, label, patch::BRANCH[form], site);
            }
            _ => {
                let after = self.out.buffer.new_label();
                self.short_branch(cond.inverse(), after);
                self.out.refer(asm!(B, AHEAD), WIDE, label, patch::JUMP[WIDE], site);
                self.out.buffer.bind(after);
            }
        }
    }

    fn trap(&mut self, trap: Trap) {
        self.out.buffer.trap(trap);
        // Linux takes `udf #1` for a breakpoint, so the code is not in the instruction.
        self.out.put(asm!(UDF, 254));
    }
}
