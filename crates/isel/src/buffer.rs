//! The code buffer: bytes and their assembly text, labels, branch relaxation and constant pools.
//!
//! Branches start in their shortest form. If one does not reach, its site grows and the emitter runs again, so a
//! backend needs no size estimates. A site never shrinks, which makes this end.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Display, Write};
use core::ops::Range;

use crate::{Code, Error, FrameChange, Label, Literal, Options, Trap};
use lanelift_ir::ordered::BTreeMap;

/// Writes `distance` into the instruction or word that `bytes` starts with, or returns false if it does not fit.
pub type Patch = fn(bytes: &mut [u8], distance: i64) -> bool;

/// A way of referring to a function, with one instruction or several.
#[derive(Debug)]
pub struct RelocationKind {
    /// What a linker must do if the function is outside the module. An address then comes from the global offset
    /// table (GOT), since the function may be in another shared library.
    pub elf: &'static [ElfRelocation],
    /// Resolves the reference within the module, where there is no GOT. The distance has no address tag.
    pub patch: Patch,
}

/// One entry of an object file's relocation table.
#[derive(Debug)]
pub struct ElfRelocation {
    /// Its type.
    pub elf_type: u32,
    /// Its place, counted from [`Relocation::at`].
    pub offset: u32,
    /// Whether its value is a distance from [`Relocation::origin`].
    pub is_relative: bool,
    /// The symbol, if that is not the function.
    pub symbol: Option<&'static str>,
}

impl ElfRelocation {
    /// A relocation whose value is a distance from the program counter.
    pub const fn relative(elf_type: u32, offset: u32) -> Self {
        Self { elf_type, offset, is_relative: true, symbol: None }
    }

    /// A relocation whose value does not depend on its place.
    pub const fn absolute(elf_type: u32, offset: u32) -> Self {
        Self { elf_type, offset, is_relative: false, symbol: None }
    }
}

/// A reference to a function by name.
#[derive(Clone, Debug)]
pub struct Relocation {
    /// The offset of the bytes to patch.
    pub at: u32,
    /// The offset from which the processor counts the distance.
    pub origin: u32,
    /// The function.
    pub symbol: String,
    /// How it is referred to.
    pub kind: &'static RelocationKind,
}

/// An instruction that stops the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrapRecord {
    /// Its offset.
    pub at: u32,
    /// Its reason and source position.
    pub trap: Trap,
}

/// The start of a run of code that one line of the source became.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// Its offset in the function.
    pub at: u32,
    /// The line.
    pub number: u32,
}

/// One compiled function.
#[derive(Clone, Debug, Default)]
pub struct MachineCode {
    /// Instructions and constant pools. The entry is at the start.
    pub bytes: Vec<u8>,
    /// The alignment that `bytes` needs.
    pub align: u32,
    /// The assembly text, if it was asked for.
    pub text: String,
    /// The references to other functions.
    pub relocations: Vec<Relocation>,
    /// The traps, in ascending order.
    pub traps: Vec<TrapRecord>,
    /// The constant pools and jump tables.
    pub pools: Vec<Range<u32>>,
    /// Where each of those is in `text`.
    pub pools_in_text: Vec<Range<usize>>,
    /// The source lines, in ascending order of offset.
    pub lines: Vec<Line>,
    /// DWARF's call frame instructions, on 64-bit targets.
    pub unwind: Vec<u8>,
    /// The most stack that the function takes, without its callees. The backend fills this in.
    pub stack_bytes: u32,
}

/// Spells one function's labels in assembly text.
#[derive(Clone, Copy, Debug, Default)]
pub struct LabelNames(u32);

impl LabelNames {
    /// The name of `label`.
    pub fn of(self, label: Label) -> impl Display + Copy {
        #[derive(Clone, Copy)]
        struct Name(u32, u32);
        impl Display for Name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, ".L{}_{}", self.0, self.1)
            }
        }
        Name(self.0, label.0)
    }
}

/// Spells a function's name in assembly text. As an operand it is always quoted, or `rax` would be a register. `{:#}`
/// spells it for its definition.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a>(pub &'a str);

impl Symbol<'_> {
    /// Whether an assembler can take the name. Those that start with a dot are its own labels and sections.
    pub fn can_be_spelt(self) -> bool {
        !self.0.starts_with('.') && !self.0.contains(|letter: char| letter.is_control() || "\"\\".contains(letter))
    }
}

impl Display for Symbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // On Hexagon `r1:` would begin a pair of registers.
        let is_plain = self.0.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
            && self.0.chars().take(2).all(|letter| !letter.is_ascii_digit())
            && self.0.len() > 3;
        if is_plain && f.alternate() { f.write_str(self.0) } else { write!(f, "\"{}\"", self.0) }
    }
}

struct Reference {
    at: u32,
    origin: u32,
    label: Label,
    patch: Patch,
    site: Option<u32>,
}

/// Each round of growth can push other branches out of reach. After this many, every site grows at once.
const INCREMENTAL_ROUNDS: u8 = 6;
/// An upper bound on the number of forms that a branch has.
const MAX_GROWTH: u8 = 4;
const MAX_LITERAL_ALIGN: u32 = 128;
const UNBOUND: u32 = u32::MAX;

/// Runs `emit` until every reference reaches its label. It must bind each block's label, and emit the same things
/// each time except as [`Buffer::growth`] tells it. The function is aligned to at least `align`.
pub fn assemble<I>(
    code: &Code<I>,
    options: &Options,
    align: u32,
    mut emit: impl FnMut(&mut Buffer),
) -> Result<MachineCode, Error> {
    let mut growth = BTreeMap::new();
    // Most instructions have four bytes.
    let expected_bytes = code.order.iter().map(|label| 4 * code.blocks[label.index()].insts.len()).sum();
    for round in 0..INCREMENTAL_ROUNDS + MAX_GROWTH {
        let mut buffer = Buffer {
            out: MachineCode { align, bytes: Vec::with_capacity(expected_bytes), ..MachineCode::default() },
            wants_text: options.text,
            names: LabelNames(options.function_index),
            labels: alloc::vec![UNBOUND; code.blocks.len()],
            references: Vec::new(),
            growth: &growth,
            least_growth: round.saturating_sub(INCREMENTAL_ROUNDS),
            literals: &code.literals,
            pending: BTreeMap::new(),
            pending_bytes: 0,
            pending_align: 1,
            deadline: u32::MAX,
            frame_changed_at: 0,
        };
        emit(&mut buffer);
        buffer.flush_pool();
        let Buffer { mut out, labels, references, .. } = buffer;
        let mut all_reach = true;
        for reference in references {
            let target = labels[reference.label.index()];
            assert!(target != UNBOUND, "{:?} was never bound", reference.label);
            let distance = i64::from(target) - i64::from(reference.origin);
            if !(reference.patch)(&mut out.bytes[reference.at as usize..], distance) {
                let site = reference.site.ok_or(Error::TooLarge("the function"))?;
                *growth.entry(site).or_insert(0) += 1;
                all_reach = false;
            }
        }
        if all_reach {
            return Ok(out);
        }
    }
    Err(Error::TooLarge("the function"))
}

/// What a backend's emitter writes to.
pub struct Buffer<'a> {
    out: MachineCode,
    wants_text: bool,
    names: LabelNames,
    labels: Vec<u32>,
    references: Vec<Reference>,
    growth: &'a BTreeMap<u32, u8>,
    least_growth: u8,
    literals: &'a [Vec<u8>],
    /// The literals that the next pool will hold.
    pending: BTreeMap<Literal, Label>,
    pending_bytes: u32,
    pending_align: u32,
    /// The offset by which that pool must have ended.
    deadline: u32,
    frame_changed_at: u32,
}

impl Buffer<'_> {
    /// The offset of the next byte.
    pub fn offset(&self) -> u32 {
        self.out.bytes.len() as u32
    }

    /// What has been emitted, before references are patched.
    pub fn bytes(&self) -> &[u8] {
        &self.out.bytes
    }

    /// Spells this function's labels.
    pub fn names(&self) -> LabelNames {
        self.names
    }

    /// Appends an instruction and its line of text, which is only formatted if text was asked for.
    pub fn put(&mut self, bytes: &[u8], text: impl Display) {
        self.put_bytes(bytes);
        self.put_text(text);
    }

    /// Appends bytes whose text is given apart, as for a packet.
    pub fn put_bytes(&mut self, bytes: &[u8]) {
        self.out.bytes.extend_from_slice(bytes);
    }

    /// Appends an indented line of text.
    pub fn put_text(&mut self, text: impl Display) {
        if lanelift_ir::HAS_DIAGNOSTICS && self.wants_text {
            self.line(format_args!("    {text}"));
        }
    }

    fn line(&mut self, text: impl Display) {
        if lanelift_ir::HAS_DIAGNOSTICS && self.wants_text {
            writeln!(self.out.text, "{text}").expect("a string takes any text");
        }
    }

    /// Pads to a multiple of `align` bytes. `fill` is given zeros, to overwrite with no-ops if the padding can run.
    pub fn align(&mut self, align: u32, fill: impl FnOnce(&mut [u8])) {
        let start = self.out.bytes.len();
        self.out.align = self.out.align.max(align);
        self.out.bytes.resize(start.next_multiple_of(align as usize), 0);
        fill(&mut self.out.bytes[start..]);
        let is_data = self.out.bytes[start..].iter().all(|&byte| byte == 0) && start < self.out.bytes.len();
        self.put_text(format_args!(".p2align {}{}", align.ilog2(), if is_data { ", 0" } else { "" }));
    }

    /// A label that is not bound yet.
    pub fn new_label(&mut self) -> Label {
        self.labels.push(UNBOUND);
        Label(self.labels.len() as u32 - 1)
    }

    /// Puts `label` here.
    pub fn bind(&mut self, label: Label) {
        self.labels[label.index()] = self.offset();
        self.line(format_args!("{}:", self.names.of(label)));
    }

    /// The offset of `label`, if it is bound already.
    pub fn bound_offset(&self, label: Label) -> Option<u32> {
        Some(self.labels[label.index()]).filter(|&offset| offset != UNBOUND)
    }

    /// Has the bytes at offset `at` patched with the distance from offset `origin` to `label`, which must fit.
    pub fn refer(&mut self, at: u32, origin: u32, label: Label, patch: Patch) {
        self.references.push(Reference { at, origin, label, patch, site: None });
    }

    /// Like [`Buffer::refer`], but if the distance does not fit, `site` grows. A site is any number that names the
    /// same branch in every run of the emitter.
    pub fn refer_or_grow(&mut self, site: u32, at: u32, origin: u32, label: Label, patch: Patch) {
        self.references.push(Reference { at, origin, label, patch, site: Some(site) });
    }

    /// Which form of the branch at `site` to emit: 0 for the shortest, and any higher number for the longest.
    pub fn growth(&self, site: u32) -> u8 {
        self.growth.get(&site).copied().unwrap_or(0).max(self.least_growth)
    }

    /// Has the bytes at offset `at` patched with the distance from offset `origin` to the function `symbol`.
    pub fn relocate(&mut self, at: u32, origin: u32, symbol: &str, kind: &'static RelocationKind) {
        self.out.relocations.push(Relocation { at, origin, symbol: symbol.into(), kind });
    }

    /// Records that what `emit` appends is data, such as a jump table.
    pub fn data(&mut self, emit: impl FnOnce(&mut Self)) {
        let (start, text_start) = (self.offset(), self.out.text.len());
        emit(self);
        if self.offset() > start {
            self.out.pools.push(start..self.offset());
            self.out.pools_in_text.push(text_start..self.out.text.len());
        }
    }

    /// Records that the next instruction raises `trap`.
    pub fn trap(&mut self, trap: Trap) {
        self.source_line(trap.loc);
        self.out.traps.push(TrapRecord { at: self.offset(), trap });
    }

    /// Records that the code from here on comes from the source position `loc`. One without a line continues the last.
    pub fn source_line(&mut self, loc: u32) {
        if let Some(number) = lanelift_ir::position::line(loc)
            && self.out.lines.last().is_none_or(|last| last.number != number)
        {
            self.out.lines.push(Line { at: self.offset(), number });
        }
    }

    /// Records what the last instruction did to the frame.
    pub fn frame_change(&mut self, change: FrameChange) {
        change.encode(self.offset() - self.frame_changed_at, &mut self.out.unwind);
        self.frame_changed_at = self.offset();
    }

    /// The label of `literal` in the next pool, which must end at most `reach` bytes from here.
    ///
    /// Literals are aligned to their size, up to 128 bytes. The last pool follows the function by itself; a backend
    /// with a short reach asks [`Buffer::pool_is_due`] between instructions.
    pub fn literal(&mut self, literal: Literal, reach: u32) -> Label {
        self.deadline = self.deadline.min(self.offset().saturating_add(reach));
        if let Some(&label) = self.pending.get(&literal) {
            return label;
        }
        let (label, bytes) = (self.new_label(), &self.literals[literal.0 as usize]);
        self.pending.insert(literal, label);
        self.pending_bytes += (bytes.len() as u32).next_multiple_of(literal_align(bytes));
        self.pending_align = self.pending_align.max(literal_align(bytes));
        label
    }

    /// Whether the pool must come before `margin` more bytes of code and literals.
    pub fn pool_is_due(&self, margin: u32) -> bool {
        !self.pending.is_empty() && self.offset() + margin + self.pending_align + self.pending_bytes > self.deadline
    }

    /// Emits the pending literals, where control must not arrive. Code that follows may need aligning.
    pub fn flush_pool(&mut self) {
        let literals = self.literals;
        let pending = &core::mem::take(&mut self.pending);
        // The most aligned come first, which leaves the fewest gaps.
        let in_order = (0..=MAX_LITERAL_ALIGN.ilog2()).rev().flat_map(|log| {
            let all = pending.iter().map(|(literal, &label)| (&literals[literal.0 as usize], label));
            all.filter(move |(bytes, _)| literal_align(bytes) == 1 << log)
        });
        self.data(|buffer| {
            for (position, (bytes, label)) in in_order.enumerate() {
                if position == 0 || !buffer.offset().is_multiple_of(literal_align(bytes)) {
                    buffer.align(literal_align(bytes), |_| {});
                }
                buffer.bind(label);
                bytes.chunks(32).for_each(|line| buffer.put(line, data_directive(line)));
            }
        });
        (self.pending_bytes, self.pending_align, self.deadline) = (0, 1, u32::MAX);
    }
}

fn literal_align(bytes: &[u8]) -> u32 {
    (bytes.len() as u32).next_power_of_two().min(MAX_LITERAL_ALIGN)
}

fn data_directive(bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |f| {
        let (mut separator, width) = if bytes.len().is_multiple_of(4) { (".long ", 4) } else { (".byte ", 1) };
        for word in bytes.chunks(width) {
            write!(f, "{}0x", core::mem::replace(&mut separator, ", "))?;
            word.iter().rev().try_for_each(|byte| write!(f, "{byte:02x}"))?;
        }
        Ok(())
    })
}
