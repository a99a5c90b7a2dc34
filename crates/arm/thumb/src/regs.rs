//! The registers, as the allocator numbers them.
//!
//! Core registers are numbered r0, r2, r4, r6, r1, r3, r5, r7, r8 and on, so that "below 4" means an even register
//! and "below 8" a low one. Float and vector registers have the number of their first D register.

use lanelift_arm_common::{CORE, VECTOR, build};
use lanelift_ir::{Function, Type};
use lanelift_isel::{Bank, Reg, RegSet};

use crate::cpu::{Cpu, NEON, RESERVE_R9};

/// The register `rN`.
pub const fn core(number: u8) -> Reg {
    Reg::physical(CORE, if number < 8 { number / 2 + number % 2 * 4 } else { number })
}

/// The `N` of `rN`.
pub const fn hardware_number(reg: Reg) -> u8 {
    let number = reg.number();
    if number < 8 { number % 4 * 2 + number / 4 } else { number }
}

pub const FRAME_POINTER: Reg = core(11);
pub const SP: Reg = core(13);
/// Never allocated: it counts low-overhead loops, and elsewhere holds addresses that are out of reach.
pub const LR: Reg = core(14);

/// r0 to r3 and r12.
const CORE_CALLER_SAVED: u64 = 0x1033;
/// r0 to r7, which 16-bit instructions can name.
const LOW: u64 = 0xff;
/// r4 to r11.
pub const CORE_CALLEE_SAVED: u64 = 0x0fcc;
/// d8 to d15.
pub const VECTOR_CALLEE_SAVED: u64 = 0xff00;
pub const CALLER_SAVED: RegSet = RegSet::EMPTY.with_mask(CORE, CORE_CALLER_SAVED).with_mask(VECTOR, 0xffff_00ff);

/// The widest thing that a function keeps in a float or vector register. Each of its values gets a register that wide,
/// which spares the allocator from knowing that S, D and Q registers overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    Single,
    Double,
    Quad,
}

impl Width {
    pub fn of(func: &Function) -> Self {
        let width = |ty: Type| match ty.bits() {
            _ if ty.is_vector() => Self::Quad,
            64 => Self::Double,
            _ => Self::Single,
        };
        build::value_types(func).map(width).max().unwrap_or(Self::Single)
    }

    /// The words from one register to the next.
    pub fn spacing(self) -> u8 {
        if self == Self::Quad { 4 } else { 2 }
    }

    /// The registers to allocate. Scalars can only be in the first sixteen D registers.
    pub fn registers(self, cpu: &Cpu) -> u64 {
        match self {
            Self::Quad if cpu.has(NEON) => 0x5555_5555,
            Self::Quad => 0x5555,
            _ => 0xffff,
        }
    }
}

pub fn banks(cpu: &Cpu, width: Width, has_frame_pointer: bool, wants_speed: bool) -> [Bank; 2] {
    let reserved = u64::from(cpu.has(RESERVE_R9)) << 9 | u64::from(has_frame_pointer) << FRAME_POINTER.number();
    let vectors = width.registers(cpu);
    let (preferred, short) = if wants_speed { (CORE_CALLER_SAVED, 0) } else { (LOW, LOW) };
    // Vectors come first, so that their spills lie within the short reach of their loads.
    [
        Bank {
            class: VECTOR,
            preferred: vectors & !VECTOR_CALLEE_SAVED,
            others: vectors & VECTOR_CALLEE_SAVED,
            short: 0,
            spill_bytes: 4 << width as u32,
        },
        Bank {
            class: CORE,
            preferred,
            others: (CORE_CALLER_SAVED | CORE_CALLEE_SAVED) & !preferred & !reserved,
            short,
            spill_bytes: 4,
        },
    ]
}
