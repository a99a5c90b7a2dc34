//! Registers and sets of them.

use core::fmt;
use core::num::NonZeroU32;

/// A register file. Each target numbers its own from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RegClass(pub u8);

impl RegClass {
    /// How many classes a target may have.
    pub const COUNT: usize = 6;
}

/// A virtual register, or the physical register or spill slot that allocation gave it.
///
/// A physical register named before allocation (the stack pointer, say) is invisible to the allocator.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reg(NonZeroU32);

const INDEX_BITS: u32 = 27;
const KIND_SHIFT: u32 = INDEX_BITS + 3;
// No kind is zero, so that an `Option<Reg>` takes no more room than a `Reg`.
const PHYSICAL: u32 = 1;
const VIRTUAL: u32 = 2;
const SPILLED: u32 = 3;

impl Reg {
    const fn new(kind: u32, class: RegClass, index: u32) -> Self {
        debug_assert!(index >> INDEX_BITS == 0);
        Self(NonZeroU32::new(kind << KIND_SHIFT | (class.0 as u32) << INDEX_BITS | index).expect("no kind is zero"))
    }

    /// Physical register `number` (below 63) of `class`.
    pub const fn physical(class: RegClass, number: u8) -> Self {
        Self::new(PHYSICAL, class, number as u32)
    }

    /// Virtual register `index`. Indices are unique across classes.
    pub const fn virtual_(class: RegClass, index: u32) -> Self {
        Self::new(VIRTUAL, class, index)
    }

    /// The spill slot `offset` bytes into the frame's spill area.
    pub const fn spilled(class: RegClass, offset: u32) -> Self {
        Self::new(SPILLED, class, offset)
    }

    /// The register file that this belongs to.
    pub const fn class(self) -> RegClass {
        RegClass((self.0.get() >> INDEX_BITS & 7) as u8)
    }

    /// Whether this still awaits allocation.
    pub const fn is_virtual(self) -> bool {
        self.0.get() >> KIND_SHIFT == VIRTUAL
    }

    /// Whether this is a register of the machine.
    pub const fn is_physical(self) -> bool {
        self.0.get() >> KIND_SHIFT == PHYSICAL
    }

    /// The index of a virtual register.
    pub const fn index(self) -> usize {
        (self.0.get() & ((1 << INDEX_BITS) - 1)) as usize
    }

    /// The number of a physical register.
    pub const fn number(self) -> u8 {
        debug_assert!(self.is_physical());
        self.0.get() as u8
    }

    /// The offset into the spill area, if this is a spill slot.
    pub const fn spill_offset(self) -> Option<u32> {
        if self.0.get() >> KIND_SHIFT == SPILLED { Some(self.index() as u32) } else { None }
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = ["p", "v", "spill"][((self.0.get() >> KIND_SHIFT) - PHYSICAL) as usize];
        write!(f, "{kind}{}.{}", self.index(), self.class().0)
    }
}

/// A set of physical registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet([u64; RegClass::COUNT]);

impl RegSet {
    /// No register.
    pub const EMPTY: Self = Self([0; RegClass::COUNT]);

    /// This set and the registers of `class` whose bits are set in `numbers`.
    pub const fn with_mask(mut self, class: RegClass, numbers: u64) -> Self {
        self.0[class.0 as usize] |= numbers;
        self
    }

    /// This set and `reg`.
    pub const fn with(self, reg: Reg) -> Self {
        self.with_mask(reg.class(), 1 << reg.number())
    }

    /// A bit for each member of `class`.
    pub const fn mask(&self, class: RegClass) -> u64 {
        self.0[class.0 as usize]
    }

    /// Adds `reg`.
    pub const fn insert(&mut self, reg: Reg) {
        self.0[reg.class().0 as usize] |= 1 << reg.number();
    }

    /// Whether `reg` is a member.
    pub const fn contains(&self, reg: Reg) -> bool {
        self.mask(reg.class()) >> reg.number() & 1 != 0
    }

    /// The registers in either set.
    pub fn union(self, other: Self) -> Self {
        Self(core::array::from_fn(|class| self.0[class] | other.0[class]))
    }

    /// The registers in both sets.
    pub fn intersection(self, other: Self) -> Self {
        Self(core::array::from_fn(|class| self.0[class] & other.0[class]))
    }

    /// The registers of this set that are not in `other`.
    pub fn without(self, other: Self) -> Self {
        Self(core::array::from_fn(|class| self.0[class] & !other.0[class]))
    }

    /// The members of `class`, in ascending order.
    pub fn of(&self, class: RegClass) -> impl DoubleEndedIterator<Item = Reg> + use<> {
        let mask = self.mask(class);
        let numbers = 0..(u64::BITS - mask.leading_zeros()) as u8;
        numbers.filter(move |number| mask >> number & 1 != 0).map(move |number| Reg::physical(class, number))
    }
}
