//! The code that makes and unmakes a frame, and what the unwinder is told of it.

use lanelift_isel::{FrameChange, Reg};

use super::Emitter;
use crate::frame::Layout;
use crate::inst::{Address, Arg, Base, Cond, Op, Size};
use crate::regs::{R11, RBP, RSP};

/// The smallest guard below a stack. A larger frame touches each page in turn, so as not to leap over it.
const PAGE_BYTES: u32 = 4096;

impl Layout {
    pub(super) fn prologue(&self, out: &mut Emitter) {
        let mut depth = 8;
        for &reg in self.pushed() {
            depth += 8;
            out.put(Op::Push, Size::S64, &[Arg::Reg(reg)]);
            out.frame_change(FrameChange::Saved { reg: dwarf_number(reg), below: depth });
            if self.realigns && reg == RBP {
                set_base(out, RSP, depth);
                out.put(Op::Mov, Size::S64, &[Arg::Reg(RBP), Arg::Reg(RSP)]);
                set_base(out, RBP, depth);
            }
            self.track(out, RSP, depth);
        }
        if self.realigns {
            out.put(Op::AndImm, Size::S64, &[Arg::Reg(RSP), Arg::Imm(-i64::from(self.frame.align))]);
        }
        let rest = self.reserved % PAGE_BYTES;
        if let pages @ 1.. = self.reserved - rest {
            out.put(Op::Lea, Size::S64, &[Arg::Reg(R11), Arg::Mem(Address::new(Base::Reg(RSP), -(pages as i32)))]);
            self.track(out, R11, depth + pages);
            let again = out.label_here();
            out.put(Op::SubImm, Size::S64, &[Arg::Reg(RSP), Arg::Imm(PAGE_BYTES.into())]);
            out.put(Op::Test, Size::S32, &[Arg::Mem(Address::new(Base::Reg(RSP), 0)), Arg::Reg(R11)]);
            out.put(Op::Cmp, Size::S64, &[Arg::Reg(RSP), Arg::Reg(R11)]);
            out.jump(Some(Cond::NotEqual), again);
        }
        if rest > 0 {
            out.put(Op::SubImm, Size::S64, &[Arg::Reg(RSP), Arg::Imm(rest.into())]);
        }
        self.track(out, RSP, depth + self.reserved);
    }

    pub(super) fn epilogue(&self, out: &mut Emitter) {
        out.frame_change(FrameChange::Leaving);
        if self.realigns {
            let saved = Address::new(Base::Reg(RBP), -(self.saved_bytes() as i32));
            out.put(Op::Lea, Size::S64, &[Arg::Reg(RSP), Arg::Mem(saved)]);
        } else if self.reserved > 0 {
            out.put(Op::AddImm, Size::S64, &[Arg::Reg(RSP), Arg::Imm(self.reserved.into())]);
        }
        let mut depth = 8 + 8 * self.pushed().count() as u32;
        for &reg in self.pushed().rev() {
            set_base(out, RSP, depth);
            out.put(Op::Pop, Size::S64, &[Arg::Reg(reg)]);
            out.frame_change(FrameChange::Restored { reg: dwarf_number(reg) });
            depth -= 8;
        }
        set_base(out, RSP, depth);
        if self.widths.clear_at_return {
            out.put(Op::Vzeroupper, Size::S32, &[]);
        }
        out.put(Op::Ret, Size::S32, &[]);
        out.frame_change(FrameChange::Left);
    }

    fn pushed(&self) -> impl DoubleEndedIterator<Item = &Reg> {
        self.realigns.then_some(&RBP).into_iter().chain(&self.saved)
    }

    /// Tells the unwinder how far the frame has grown, unless it goes by the frame pointer.
    fn track(&self, out: &mut Emitter, reg: Reg, depth: u32) {
        if !self.realigns {
            set_base(out, reg, depth);
        }
    }
}

fn set_base(out: &mut Emitter, reg: Reg, offset: u32) {
    out.frame_change(FrameChange::Base { reg: dwarf_number(reg), offset });
}

fn dwarf_number(reg: Reg) -> u8 {
    [0, 2, 1, 3, 7, 6, 4, 5].get(usize::from(reg.number())).copied().unwrap_or(reg.number())
}
