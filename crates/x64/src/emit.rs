//! Writes allocated machine IR to the code buffer.

mod prologue;

use alloc::vec;
use alloc::vec::Vec;

use lanelift_isel::{
    Buffer, Call, Callee, Code, ElfRelocation, FrameChange, Label, Reg, RelocationKind, StackAddress, Symbol, Trap,
};

use crate::frame::Layout;
use crate::inst::{Address, Arg, Base, Cond, Index, Inst, Masking, Op, Size};
use crate::machine_inst::{MInst, Pseudo};
use crate::regs::{GPR, MASK, R11};

/// The size of an instruction-fetch window. A loop that starts on one spans the fewest.
const LOOP_ALIGN: u32 = 32;

/// A forward jump over more instructions than this is made long at once. A short one that does not reach costs a
/// second pass over the whole function.
const NEAR_INSTS: u32 = 14;

/// Where an indirect call may land. Processors without indirect branch tracking take it for a no-op.
pub const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
/// The prefix that lets an indirect jump land anywhere.
const NOTRACK: u8 = 0x3e;

/// `R_X86_64_PLT32`.
static CALL: RelocationKind =
    RelocationKind { elf: &[ElfRelocation::relative(4, 1)], patch: |bytes, to| set_rel32(&mut bytes[1..], to) };
/// `R_X86_64_REX_GOTPCRELX`. Within the module, the `mov` from the GOT becomes a `lea`.
static ADDRESS: RelocationKind = RelocationKind {
    elf: &[ElfRelocation::relative(42, 3)],
    patch: |bytes, to| {
        const LEA: u8 = 0x8d;
        bytes[1] = LEA;
        set_rel32(&mut bytes[3..], to)
    },
};

pub fn function(buffer: &mut Buffer, code: &Code<MInst>, layout: &Layout) {
    let (mut starts, mut count) = (vec![u32::MAX; code.blocks.len()], 0);
    for &label in &code.order {
        starts[label.index()] = count;
        count += code[label].insts.len() as u32;
    }
    buffer.put(&ENDBR64, "endbr64");
    let mut out = Emitter { buffer, layout, starts, done: 0, jumps: 0, traps: Vec::new() };
    for (position, &label) in code.order.iter().enumerate() {
        let block = &code[label];
        if block.heads_inner_loop && !block.cold {
            out.buffer.align(LOOP_ALIGN, fill_with_nops);
        }
        if position > 0 {
            out.buffer.bind(label);
        }
        let next = code.order.get(position + 1).copied();
        block.insts.iter().for_each(|inst| out.inst(inst, &block.succs, next));
    }
    for (label, trap) in core::mem::take(&mut out.traps) {
        out.buffer.bind(label);
        out.trap(trap);
    }
}

/// `r11` carries no argument.
pub fn far_jump(address: u64) -> Vec<u8> {
    let load = Inst::new(Op::Movabs, Size::S64, &[Arg::Reg(R11), Arg::Imm(address as i64)]);
    let jump = Inst::new(Op::Jmp, Size::S64, &[Arg::Reg(R11)]);
    [&ENDBR64, load.encode().bytes(), jump.encode().bytes()].concat()
}

struct Emitter<'a, 'b> {
    buffer: &'a mut Buffer<'b>,
    layout: &'a Layout,
    /// How many instructions come before each block, and how many were emitted.
    starts: Vec<u32>,
    done: u32,
    /// How many jumps were emitted, which numbers their sites.
    jumps: u32,
    /// Traps go after the function, out of the way.
    traps: Vec<(Label, Trap)>,
}

impl Emitter<'_, '_> {
    fn inst(&mut self, inst: &MInst, succs: &[Label], next: Option<Label>) {
        self.done += 1;
        match *inst {
            MInst::Real(inst) => self.real(inst),
            MInst::Copy { to, from } => self.copy(to, from),
            MInst::Pseudo(Pseudo::MoveIf { cond, result, then, .. }) => {
                let done = self.buffer.new_label();
                self.jump(Some(cond.inverse()), done);
                self.copy(result, then);
                self.buffer.bind(done);
            }
            MInst::Pseudo(Pseudo::Scattered { op, size, data, pending, address, mask }) => {
                let (data, address) = (Arg::Reg(data), Arg::Mem(address));
                self.copy(pending, mask);
                if !op.is_scatter() {
                    self.put(Op::VpxorZero, size, &[data]);
                }
                self.real(match pending.class() {
                    MASK if op.is_scatter() => Inst::new(op, size, &[address, data]).under(Masking::Own, pending),
                    MASK => Inst::new(op, size, &[data, address]).under(Masking::Own, pending),
                    _ => Inst::new(op, size, &[data, address, Arg::Reg(pending)]),
                });
            }
            MInst::FunctionAddress { result, ref name } => self.function_address(result, name),
            MInst::Call(ref call) => self.call(call),
            MInst::TrapIf(cond, trap) => {
                let label = self.buffer.new_label();
                self.traps.push((label, trap));
                self.jump(Some(cond), label);
            }
            MInst::Entry(_) => self.layout.prologue(self),
            MInst::Jump => self.go_to(succs[0], next),
            MInst::Branch(cond) if Some(succs[0]) == next => self.jump(Some(cond.inverse()), succs[1]),
            MInst::Branch(cond) => {
                self.jump(Some(cond), succs[0]);
                self.go_to(succs[1], next);
            }
            MInst::JumpTable { index, temps } => self.jump_table(index, temps, succs[0], &succs[1..]),
            MInst::Return(_) => self.layout.epilogue(self),
            MInst::Trap(trap) => self.trap(trap),
        }
    }

    /// Emits a real instruction, given all its operands.
    fn put(&mut self, op: Op, size: Size, args: &[Arg]) {
        self.real(Inst::new(op, size, args));
    }

    fn real(&mut self, mut inst: Inst) {
        self.buffer.source_line(inst.line);
        if let Some(slot) = inst.regs.into_iter().find_map(StackAddress::of_spill) {
            inst.address = Some(slot.into());
        }
        inst.address = inst.address.map(|address| self.resolve(address));
        let encoded = inst.encode();
        if let Some((label, place)) = encoded.reference {
            let at = self.buffer.offset() + place as u32;
            self.buffer.refer(at, at, label, add_rel32);
        }
        self.buffer.put(encoded.bytes(), inst.text(self.buffer.names()));
    }

    fn resolve(&mut self, address: Address) -> Address {
        match address.base {
            Base::Stack(area) => {
                let (base, offset) = self.layout.locate(StackAddress { area, offset: address.offset });
                Address { base: Base::Reg(base), offset, ..address }
            }
            Base::Literal(literal) => Address { base: Base::Label(self.buffer.literal(literal, u32::MAX)), ..address },
            Base::Reg(_) | Base::Label(_) => address,
        }
    }

    fn copy(&mut self, to: Reg, from: Reg) {
        let (load, store, size) = match to.class() {
            GPR => (Op::Mov, Op::MovStore, Size::S64),
            MASK => (Op::Kmovq, Op::KmovqStore, Size::S64),
            _ => (Op::Vmovups, Op::VmovupsStore, self.layout.widths.vectors),
        };
        match StackAddress::of_spill(to) {
            Some(slot) => self.put(store, size, &[Arg::Mem(slot.into()), Arg::Reg(from)]),
            None => self.put(load, size, &[Arg::Reg(to), Arg::Reg(from)]),
        }
    }

    fn frame_change(&mut self, change: FrameChange) {
        self.buffer.frame_change(change);
    }

    fn label_here(&mut self) -> Label {
        let label = self.buffer.new_label();
        self.buffer.bind(label);
        label
    }

    fn go_to(&mut self, label: Label, next: Option<Label>) {
        if Some(label) != next {
            self.jump(None, label);
        }
    }

    fn jump(&mut self, cond: Option<Cond>, label: Label) {
        let site = self.jumps;
        self.jumps += 1;
        let is_near = match (self.buffer.bound_offset(label), self.starts.get(label.index())) {
            (Some(behind), _) => self.buffer.offset() + 2 - behind <= 128,
            (None, Some(&start)) => start.saturating_sub(self.done) <= NEAR_INSTS,
            (None, None) => true,
        };
        let is_short = is_near && self.buffer.growth(site) == 0;
        let bytes: &[u8] = match (cond, is_short) {
            (None, true) => &[0xeb, 0],
            (None, false) => &[0xe9, 0, 0, 0, 0],
            (Some(cond), true) => &[0x70 | cond as u8, 0],
            (Some(cond), false) => &[0x0f, 0x80 | cond as u8, 0, 0, 0, 0],
        };
        let name = self.buffer.names().of(label);
        match cond {
            Some(cond) => self.buffer.put(bytes, format_args!("j{cond} {name}")),
            None => self.buffer.put(bytes, format_args!("jmp {name}")),
        }
        let end = self.buffer.offset();
        if is_short {
            self.buffer.refer_or_grow(site, end - 1, end, label, set_rel8);
        } else {
            self.buffer.refer(end - 4, end, label, set_rel32);
        }
    }

    /// Each entry holds the distance from the table to its block.
    fn jump_table(&mut self, index: Reg, [entry, table]: [Reg; 2], default: Label, entries: &[Label]) {
        let start = self.buffer.new_label();
        self.put(Op::Mov, Size::S32, &[Arg::Reg(entry), Arg::Reg(index)]);
        self.put(Op::CmpImm, Size::S32, &[Arg::Reg(entry), Arg::Imm(entries.len() as i64)]);
        self.jump(Some(Cond::AboveOrEqual), default);
        self.put(Op::Lea, Size::S64, &[Arg::Reg(table), Arg::Mem(Address::new(Base::Label(start), 0))]);
        let slot = Address { base: Base::Reg(table), index: Some(Index { reg: entry, shift: 2 }), offset: 0 };
        self.put(Op::Movsxd, Size::S64, &[Arg::Reg(entry), Arg::Mem(slot)]);
        self.put(Op::Add, Size::S64, &[Arg::Reg(entry), Arg::Reg(table)]);
        // The index was checked and the table is read-only, so the blocks need no landing pads.
        let (jump, names) = (Inst::new(Op::Jmp, Size::S64, &[Arg::Reg(entry)]), self.buffer.names());
        self.buffer.put_bytes(&[NOTRACK]);
        self.buffer.put(jump.encode().bytes(), format_args!("notrack {}", jump.text(names)));
        self.buffer.data(|buffer| {
            buffer.bind(start);
            let origin = buffer.offset();
            for &label in entries {
                buffer.refer(buffer.offset(), origin, label, set_rel32);
                buffer.put(&[0; 4], format_args!(".long {} - {}", names.of(label), names.of(start)));
            }
        });
    }

    fn call(&mut self, call: &Call) {
        self.buffer.source_line(call.line);
        if self.layout.widths.clear_at_call {
            self.put(Op::Vzeroupper, Size::S32, &[]);
        }
        match &call.callee {
            Callee::Indirect(address) => self.put(Op::Call, Size::S64, &[Arg::Reg(*address)]),
            Callee::Named(name) => {
                self.with_symbol(&[0xe8, 0, 0, 0, 0], name, &CALL);
                self.buffer.put_text(format_args!("call {}", Symbol(name)));
            }
        }
    }

    fn function_address(&mut self, result: Reg, name: &str) {
        let anywhere = Arg::Mem(Address::new(Base::Label(Label(0)), 0));
        self.with_symbol(Inst::new(Op::Mov, Size::S64, &[Arg::Reg(result), anywhere]).encode().bytes(), name, &ADDRESS);
        let result = crate::inst::name(result, Size::S64);
        self.buffer.put_text(format_args!("mov {result}, qword ptr [rip + {}@GOTPCREL]", Symbol(name)));
    }

    /// Emits the `bytes` of an instruction that refers to a function.
    fn with_symbol(&mut self, bytes: &[u8], name: &str, kind: &'static RelocationKind) {
        let start = self.buffer.offset();
        self.buffer.put_bytes(bytes);
        self.buffer.relocate(start, self.buffer.offset(), name, kind);
    }

    fn trap(&mut self, trap: Trap) {
        self.buffer.trap(trap);
        self.put(Op::Ud2, Size::S32, &[]);
    }
}

fn set_rel8(bytes: &mut [u8], distance: i64) -> bool {
    i8::try_from(distance).map(|distance| bytes[0] = distance as u8).is_ok()
}

fn set_rel32(bytes: &mut [u8], distance: i64) -> bool {
    i32::try_from(distance).map(|distance| bytes[..4].copy_from_slice(&distance.to_le_bytes())).is_ok()
}

fn add_rel32(bytes: &mut [u8], distance: i64) -> bool {
    let addend = i32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
    set_rel32(bytes, distance + i64::from(addend))
}

/// Fills with the no-ops that Intel's manual recommends, longest first.
fn fill_with_nops(bytes: &mut [u8]) {
    const NOPS: [&[u8]; 8] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0x00],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    bytes.chunks_mut(NOPS.len()).for_each(|chunk| chunk.copy_from_slice(NOPS[chunk.len() - 1]));
}
