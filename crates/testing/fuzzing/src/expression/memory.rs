//! A generated function's memory: a work area that its accesses stay within, and then a log of its values.

use std::cell::{Cell, RefCell};

use lanelift_ir::types::I32;
use lanelift_ir::*;

use super::Expressions;

/// The size of the work area, in values of the largest type.
const WORK_VALUES: u32 = 8;

pub struct Memory {
    pub base: Value,
    pub align: u32,
    /// An `i32` that is zero, though the compiler cannot know it.
    pub zero: Value,
    /// The bytes in use so far.
    pub end: Cell<u32>,
    /// The counters of the loops around the current place, each with its greatest value.
    pub counters: RefCell<Vec<(Value, u32)>>,
}

impl Memory {
    pub fn new(base: Value, align: u32, zero: Value, widest: u32) -> Memory {
        Memory { base, align, zero, end: Cell::new(widest * WORK_VALUES), counters: RefCell::default() }
    }

    /// Stores `value` where nothing overwrites it.
    pub fn log(&self, scope: &Expressions, value: Value) {
        let (b, ty) = (scope.b, scope.b.ty(value));
        let value = if ty.is_mask() { b.bmask(ty.as_int(), value) } else { scope.settled(value) };
        let align = ty.bytes().min(self.align);
        let at = self.end.get().next_multiple_of(align);
        self.end.set(at + ty.bytes());
        let flags = if align == ty.bytes() { Flags::ALIGNED } else { Flags::LANE_ALIGNED };
        b.with(flags | Flags::NOTRAP, || b.store(at as i32, value, self.base));
    }

    pub fn load(&self, scope: &Expressions, ty: Type) -> Value {
        let mut data = InstData::new(Opcode::Load, ty, &[self.base]).with_imm(Imm::Offset(0));
        self.confine(scope, &mut data);
        scope.b.value(data)
    }

    /// Gives an access an address within the work area, and flags that are true of it.
    pub fn confine(&self, scope: &Expressions, data: &mut InstData) {
        let Some(position) = data.address_index() else { return };
        let (b, choices, widest) = (scope.b, scope.choices, scope.palette.widest);
        let (held, pointer) = (data.memory_type(), b.ty(self.base));
        let rule_of = |wanted| data.opcode.info().args.iter().position(|&(_, rule)| rule == wanted);
        let (offsets, stride, has_offset) =
            (rule_of(Rule::Words), rule_of(Rule::Word), data.opcode.info().imm != ImmKind::None);
        let has_offset = has_offset && data.opcode != Opcode::AtomicRmw;
        let (align, flags) = match choices.below(4) {
            0 if has_offset => (1, Flags::NONE),
            1 if held.bytes() <= self.align && offsets.or(stride).is_none() => (held.bytes(), Flags::ALIGNED),
            _ => (held.lane_bytes(), Flags::LANE_ALIGNED),
        };
        let extra = choices.pick(&[Flags::NOTRAP, Flags::NOTRAP, Flags::NOTRAP, Flags::NONE, Flags::VOLATILE]);
        data.flags = (flags | extra) & data.opcode.allowed_flags();

        // An aligned number below `widest`, in each lane.
        let index = |number: Value| match choices.below(2) {
            0 => b.band(number, (widest - 1) & !(align - 1)),
            _ => b.ishl(b.band(number, widest / align - 1), align.ilog2()),
        };
        if let Some(position) = offsets {
            data.args[position] = index(data.args[position]);
        }
        if let Some(position) = stride {
            let step = held.lane_bytes();
            data.args[position] =
                choices.pick(&[b.bits(I32, (step * choices.below(3)).into()), b.band(data.args[position], step)]);
        }
        let counter = self.counters.borrow().last().copied().filter(|&(_, most)| most * held.bytes() <= widest * 4);
        let mut offset = (choices.pick(&[0, 0, 1, choices.below(widest)]) * align % widest) as i32;
        let moved = |by: Value| {
            b.iadd(self.base, if choices.one_in(2) { b.uresize(pointer, by) } else { b.sresize(pointer, by) })
        };
        let mut address = match (choices.below(8), counter) {
            (0..=4, Some((counter, _))) => moved(b.imul(counter, held.bytes())),
            (0 | 1, _) => moved(index(scope.value(I32))),
            (2, _) => b.iadd(self.base, index(scope.value(pointer))),
            (3, _) => {
                let far = choices.pick(&[-1, 1]) * (512 << choices.below(12));
                offset -= far;
                b.iadd(self.base, b.sresize(pointer, b.bxor(self.zero, far)))
            }
            _ => self.base,
        };
        if has_offset && !choices.one_in(4) {
            data.imm = data.imm.with_displacement(offset);
        } else {
            address = b.iadd(address, offset);
        }
        data.args[position] = address;
    }
}
