//! Places on the stack, before [`crate::Frame`] lays them out.

use lanelift_regalloc::Reg;

/// A part of the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// A whole word lets an enum that holds this or a register travel in two registers.
#[repr(u32)]
pub enum StackArea {
    /// What this function's calls pass on the stack.
    Outgoing,
    /// The register allocator's slots.
    Spills,
    /// The IR's stack slots.
    Slots,
    /// What this function's caller passes on the stack.
    Incoming,
}

/// A byte in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackAddress {
    /// The part.
    pub area: StackArea,
    /// Bytes from its start.
    pub offset: i32,
}

impl StackAddress {
    /// The address of `reg`, if it is a spill slot.
    pub fn of_spill(reg: Reg) -> Option<Self> {
        reg.spill_offset().map(|offset| Self { area: StackArea::Spills, offset: offset as i32 })
    }
}

/// What a function keeps on the stack, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct StackNeeds {
    /// The size of [`StackArea::Outgoing`].
    pub outgoing: u32,
    /// The size of [`StackArea::Spills`].
    pub spills: u32,
    /// The size of [`StackArea::Slots`].
    pub slots: u32,
    /// The size of [`StackArea::Incoming`].
    pub incoming: u32,
    /// The greatest alignment of anything in the frame.
    pub align: u32,
    /// Whether the function calls another.
    pub calls: bool,
}
