//! The rows of an instruction table, and the macro that they are written in.

use crate::HAS_TEXT;
use crate::field::{Field, Kind, Role};
use core::fmt::{self, Write};

/// No instruction has more operands than this.
pub const MAX_OPERANDS: usize = 5;

/// An instruction is named by its row.
pub type Op = &'static Row;

/// Rows with their names.
pub type Table = &'static [(&'static str, Op)];

/// What an instruction does beyond its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing.
    Pure,
    /// Writes all the condition flags.
    SetsFlags,
    /// Reads the condition flags, and may write them.
    ReadsFlags,
    /// Reads memory.
    Load,
    /// Writes memory.
    Store,
    /// Branches or changes other state, so nothing may move across it.
    Control,
}

/// Which arithmetic unit an instruction needs, if it is on vector or float registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// That of sums, logic, shifts and moves.
    Simple,
    /// That of multiplies, and of all float arithmetic.
    Multiplier,
}

/// One instruction.
pub struct Row {
    /// What it does beyond its operands.
    pub effect: Effect,
    /// Where it runs.
    pub unit: Unit,
    /// Its encodings. The first gives the operands their roles; the others are shorter or reach other values.
    pub forms: &'static [Form],
}

impl Row {
    /// The operands: the size if there is one, then the rest in the order of the assembly text.
    pub fn operands(&self) -> &'static [&'static Field] {
        self.forms[0].fields
    }

    /// The position of the base register, if this accesses memory at a base plus an offset, which follows it.
    pub fn base_position(&self) -> Option<usize> {
        match self.operands() {
            [before @ .., base, offset] if offset.kind == Kind::Offset && base.role == Role::Read => Some(before.len()),
            _ => None,
        }
    }

    /// Whether the last operand can be `value`, given the size operand, whatever the registers are.
    pub fn takes(&self, size: i32, value: i32) -> bool {
        let is_general = |form: &&Form| form.bytes() == 4;
        let mut last_fields = self.forms.iter().filter(is_general).filter_map(|form| form.fields.last());
        last_fields.any(|field| field.bits(value, size).is_some())
    }

    /// The shortest encoding that holds `operands`, with its bits.
    pub fn encode(&self, operands: &[i32], may_set_flags: bool) -> Option<(&'static Form, u32)> {
        let usable = self.forms.iter().filter(|form| may_set_flags || !form.sets_flags_outside_it());
        usable.filter_map(|form| Some((form, form.encode(operands)?))).min_by_key(|(form, _)| form.bytes())
    }
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self, other)
    }
}

impl Eq for Row {}

impl fmt::Debug for Row {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.forms[0].text())
    }
}

/// One encoding of an instruction.
pub struct Form {
    /// See [`Form::text`]. There is one, or in firmware none.
    text: [&'static str; HAS_TEXT as usize],
    sets_flags_outside_it: bool,
    /// The bits with every field clear. A 32-bit Thumb instruction has its first halfword on top.
    pub bits: u32,
    /// The operands.
    pub fields: &'static [&'static Field],
}

/// What the text of an instruction depends on besides its operands.
#[derive(Clone, Copy, Default)]
pub struct Spelling<'a> {
    /// The condition of an IT block or the `t` of a VPT block, which follows the mnemonic.
    pub suffix: &'a str,
    /// The name of the target, in place of its distance.
    pub label: Option<&'a dyn fmt::Display>,
}

impl Form {
    pub(crate) const fn new(text: &'static str, bits: u32, fields: &'static [&'static Field]) -> Form {
        let (mut rest, mut has_suffix) = (text.as_bytes(), false);
        while let [first, later @ ..] = rest {
            has_suffix |= matches!((first, later), (b'%', [b's', ..]));
            rest = later;
        }
        Form { text: [text; _], sets_flags_outside_it: has_suffix && bits <= 0xffff, bits, fields }
    }

    /// The assembly. `%N` is operand N, `%w` twice the size operand, and `%s` an `s` outside an IT block.
    pub fn text(&self) -> &'static str {
        self.text.first().unwrap_or(&"")
    }

    /// The length of the instruction.
    pub fn bytes(&self) -> u32 {
        if self.bits > 0xffff { 4 } else { 2 }
    }

    /// Whether this is a 16-bit form that sets the flags, except in an IT block.
    pub fn sets_flags_outside_it(&self) -> bool {
        self.sets_flags_outside_it
    }

    /// The bits of the instruction, or `None` if an operand does not fit.
    pub fn encode(&self, operands: &[i32]) -> Option<u32> {
        self.fields.iter().zip(operands).try_fold(self.bits, |bits, (field, &value)| match field.same_as {
            Some(other) => (value == operands[usize::from(other)]).then_some(bits),
            None => Some(bits | field.bits(value, self.size(operands))?),
        })
    }

    /// The size operand, or 64 for an instruction without one.
    pub fn size(&self, operands: &[i32]) -> i32 {
        if self.fields.first().is_some_and(|field| field.kind == Kind::Size) { operands[0] } else { 64 }
    }

    /// Writes the instruction as assembly. The operands must be ones that [`Form::encode`] accepts.
    pub fn print(&self, out: &mut dyn Write, operands: &[i32], spelling: Spelling) -> fmt::Result {
        let (mnemonic, rest) = self.text().split_at(self.text().find(['.', ' ']).unwrap_or(self.text().len()));
        self.expand(out, mnemonic, operands, spelling)?;
        out.write_str(spelling.suffix)?;
        self.expand(out, rest, operands, spelling)
    }

    fn expand(&self, out: &mut dyn Write, text: &str, operands: &[i32], spelling: Spelling) -> fmt::Result {
        let size = self.size(operands);
        let mut pieces = text.split('%');
        out.write_str(pieces.next().unwrap_or(""))?;
        for piece in pieces {
            match piece.as_bytes()[0] {
                b's' => out.write_str(if spelling.suffix.is_empty() { "s" } else { "" })?,
                b'w' => write!(out, "{}", 2 * size)?,
                digit => {
                    let index = usize::from(digit - b'0');
                    match (self.fields[index], spelling.label) {
                        (Field { kind: Kind::Target, .. }, Some(label)) => write!(out, "{label}")?,
                        (field, _) => (field.print)(out, operands[index], size)?,
                    }
                }
            }
            out.write_str(&piece[1..])?;
        }
        Ok(())
    }
}

/// Defines a constant for each row, and `ROWS`, which lists them. Rows are grouped by their [`Effect`], and
/// end in `on Multiplier` if that is their [`Unit`].
macro_rules! rows {
    ($($effect:ident {
        $($(#[$doc:meta])* $name:ident $($text:literal $bits:literal [$($field:expr),*])|+ $(on $unit:ident)?;)*
    })*) => {
        $($(
            $(#[$doc])*
            #[doc = concat!($("`", $text, "` "),+)]
            pub const $name: $crate::Op = {
                // Rows are told apart by their addresses, which only a static keeps unique.
                static ROW: $crate::Row = $crate::Row {
                    effect: $crate::Effect::$effect,
                    unit: [$($crate::Unit::$unit,)? $crate::Unit::Simple][0],
                    forms: &[$($crate::Form::new($text, $bits, &[$(&$field),*])),+],
                };
                &ROW
            };
        )*)*
        /// Every row of this module.
        pub static ROWS: $crate::Table = &[$($((if $crate::HAS_TEXT { stringify!($name) } else { "" }, $name),)*)*];
    };
}
pub(crate) use rows;
