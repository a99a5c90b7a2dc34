//! Writes real instructions to the code buffer.

use alloc::format;
use alloc::vec::Vec;
use core::fmt::{self, Display};
use core::marker::PhantomData;

use lanelift_arm_isa::{Form, Spelling};
use lanelift_isel::{Buffer, Code, Error, Label, MachineCode, Options, Patch, Trap};

use crate::{Asm, Isa, MInst, Test};

/// A code buffer that takes instructions of the set `I`.
pub struct Emitter<'a, 'b, I> {
    /// The buffer.
    pub buffer: &'a mut Buffer<'b>,
    /// An instruction that had no encoding, which is a bug in the backend.
    pub unencodable: Option<Asm>,
    /// The traps that conditional branches lead to. They go after the last block.
    traps: Vec<(Label, Trap)>,
    isa: PhantomData<I>,
}

impl<'a, 'b, I: Isa> Emitter<'a, 'b, I> {
    /// An emitter that appends to `buffer`.
    pub fn new(buffer: &'a mut Buffer<'b>) -> Self {
        Self { buffer, unencodable: None, traps: Vec::new(), isa: PhantomData }
    }

    /// Appends `asm` in its shortest form that keeps the flags.
    pub fn put(&mut self, asm: Asm) {
        self.put_spelled(&asm, false, "");
    }

    /// Appends `asm` in its shortest form, with `suffix` after its mnemonic.
    pub fn put_spelled(&mut self, asm: &Asm, may_set_flags: bool, suffix: &str) {
        self.buffer.source_line(asm.line);
        let numbers = asm.numbers::<I>();
        match asm.op.encode(&numbers, may_set_flags) {
            Some((form, bits)) => self.put_form(form, bits, &numbers, Spelling { suffix, label: None }),
            None => self.unencodable = Some(*asm),
        }
    }

    /// Appends form number `form` of an instruction whose target is `name`, for patching. Gives its offset.
    pub fn put_reference(&mut self, asm: Asm, form: usize, name: &dyn Display) -> u32 {
        let (at, form, numbers) = (self.buffer.offset(), &asm.op.forms[form], asm.numbers::<I>());
        match form.encode(&numbers) {
            Some(bits) => self.put_form(form, bits, &numbers, Spelling { suffix: "", label: Some(name) }),
            None => self.unencodable = Some(asm),
        }
        at
    }

    /// Appends form number `form` of an instruction whose target is `label`. With a `site`, that grows if need be.
    pub fn refer(&mut self, asm: Asm, form: usize, label: Label, patch: Patch, site: Option<u32>) {
        let at = self.put_reference(asm, form, &self.buffer.names().of(label));
        match site {
            Some(site) => self.buffer.refer_or_grow(site, at, at, label, patch),
            None => self.buffer.refer(at, at, label, patch),
        }
    }

    /// Appends the real instructions that `build` lists.
    pub fn put_all(&mut self, build: impl FnOnce(&mut Vec<MInst>)) {
        let mut insts = Vec::new();
        build(&mut insts);
        insts.iter().filter_map(MInst::real).for_each(|&asm| self.put(asm));
    }

    /// A new label, bound here.
    pub fn label_here(&mut self) -> Label {
        let label = self.buffer.new_label();
        self.buffer.bind(label);
        label
    }

    fn put_form(&mut self, form: &Form, bits: u32, numbers: &[i32], spelling: Spelling) {
        let text = fmt::from_fn(|out| form.print(out, numbers, spelling));
        self.buffer.put(&I::bytes(form, bits)[..form.bytes() as usize], text);
    }
}

/// How a backend writes jumps, branches and traps. The machine IR's control flow is written in terms of those.
pub trait Branches<'a, 'b: 'a, I: 'a> {
    /// Where the instructions go.
    fn out(&mut self) -> &mut Emitter<'a, 'b, I>;

    /// Places the constant pool here, behind a jump, if it cannot wait for `bytes` more than an instruction.
    fn make_room(&mut self, bytes: u32);

    /// Jumps to `label`, unless that is the `next` block.
    fn jump(&mut self, label: Label, next: Option<Label>);

    /// Branches to `label` if `test` holds.
    fn branch(&mut self, test: Test, label: Label);

    /// Stops the program.
    fn trap(&mut self, trap: Trap);

    /// Writes a jump, a branch or a trap of a block that has the successors `succs` and comes before `next`.
    fn control_flow(&mut self, inst: &MInst, succs: &[Label], next: Option<Label>) {
        match *inst {
            MInst::TrapIf(cond, trap) => {
                let label = self.out().buffer.new_label();
                self.out().traps.push((label, trap));
                self.branch(Test::Flags(cond), label);
            }
            MInst::Jump => self.jump(succs[0], next),
            MInst::Branch(test) => {
                let (test, taken, other) = test.arranged(succs, next);
                self.branch(test, taken);
                self.jump(other, next);
            }
            MInst::Trap(trap) => self.trap(trap),
            _ => unreachable!("{inst:?} was expanded"),
        }
    }

    /// Ends the function with the traps that were put off, and gives [`Emitter::unencodable`].
    fn finish(&mut self) -> Option<Asm> {
        for (label, trap) in core::mem::take(&mut self.out().traps) {
            self.make_room(0);
            self.out().buffer.bind(label);
            self.trap(trap);
        }
        self.out().unencodable
    }
}

/// Each block in order, with the one that follows it.
pub fn next_blocks(code: &Code<MInst>) -> impl Iterator<Item = (Label, Option<Label>)> {
    code.order.iter().enumerate().map(|(position, &label)| (label, code.order.get(position + 1).copied()))
}

/// Runs `emit`, which gives [`Emitter::unencodable`], until every branch reaches.
pub fn assemble(
    code: &Code<MInst>,
    options: &Options,
    mut emit: impl FnMut(&mut Buffer) -> Option<Asm>,
) -> Result<MachineCode, Error> {
    let mut unencodable = None;
    let emitted = lanelift_isel::assemble(code, options, 4, |buffer| unencodable = emit(buffer));
    let Some(asm) = unencodable else { return emitted };
    let text: &dyn core::fmt::Display = if lanelift_ir::HAS_DIAGNOSTICS { &asm } else { &"" };
    Err(Error::Internal(format!("no encoding for {:#x} {text}", asm.op.forms[0].bits)))
}
