//! Finds the fixed-point opcodes in ordinary arithmetic, in kernels and in vectors.
//!
//! Shaders have no such operations, so they spell them in wider integers or with masks and comparisons. An idiom has
//! too many spellings for a rule each: `spelling` reads the pieces, and the other modules put them together. Each
//! looks at a bounded number of instructions.

mod dots;
mod products;
mod rounding;
mod spelling;
mod words;

use lanelift_ir::Opcode::{self, *};
use lanelift_ir::target::{Action, Operation, Widening};
use lanelift_ir::types::MAX_LANES;
use lanelift_ir::{Imm, IntCC, Type, Value};

use super::Simplifier;
use crate::Stage;

impl Simplifier<'_> {
    pub(super) fn find_idiom(&mut self, value: Value) -> Option<Value> {
        let data = self.func.def(value)?;
        let (opcode, ty) = (data.opcode, data.ty);
        // Other scalars are mostly addresses, and their wide arithmetic is cheap.
        if self.context.stage != Stage::Early || !ty.is_int() || !ty.is_vector() && self.func.kernel.is_none() {
            return None;
        }
        let found = match opcode {
            Ireduce => self.low_half(value),
            Sshr | Ushr | SshrLanes | UshrLanes => {
                self.shifted_wide(value).or_else(|| self.shift_of_sum(value)).or_else(|| self.upper_part(value))
            }
            Smin | Smax => self.clamped_wide(value),
            Sdiv => self.rounded_quotient(value),
            Iadd => self.rounded_shift(value).or_else(|| self.joined_halves(value)).or_else(|| self.dot_product(value)),
            Isub => self.rounded_shift(value),
            Bor => self.joined_halves(value),
            Select | Vselect => self.rounded_shift(value).or_else(|| self.guarded_product(value)),
            Sqmul | SqmulRound => self.product_without_overflow(value),
            _ => None,
        };
        found.or_else(|| self.in_words(value))
    }

    /// Whether the target has `opcode` for vectors of `ty`'s lanes.
    fn has_vector(&self, opcode: Opcode, ty: Type) -> bool {
        let machine = self.context.machine;
        let register = machine.register_for(ty.with_lanes(MAX_LANES));
        register.is_some_and(|ty| machine.action(&Operation::new(opcode, ty)) == Action::Legal)
    }

    /// The lanes half as wide as `ty`'s, if an idiom is better done in those. Unless the program narrows the result
    /// anyway, it has to be widened again.
    fn half_type(&self, ty: Type, is_narrowed: bool) -> Option<Type> {
        let half = ty.with_lane_bits(ty.lane_bits() / 2)?;
        let widens = is_narrowed || self.context.machine.widening() != Widening::WhileLoading;
        (half.lane_bits() == 32 || ty.is_vector() && widens && self.has_vector(Smulhi, half)).then_some(half)
    }

    /// A shift's amount, plus `more`, in each lane of `ty`.
    fn amounts(&mut self, ty: Type, amount: Value, more: i64) -> Value {
        let amounts = if self.func.ty(amount).is_vector() || !ty.is_vector() {
            self.resize(Uextend, ty, amount)
        } else {
            let lane = self.resize(Uextend, ty.lane_type(), amount);
            self.make(Splat, ty, Imm::None, &[lane])
        };
        self.with_number(Iadd, amounts, more as u64)
    }

    /// `x` in the lanes where `test` is zero, and `y` elsewhere.
    fn where_zero(&mut self, test: Value, x: Value, y: Value) -> Value {
        let ty = self.func.ty(x);
        if !ty.is_vector() {
            return self.make(Select, ty, Imm::None, &[test, y, x]);
        }
        let zero = self.constant(ty, 0);
        let mask = self.make(Vicmp, ty, Imm::IntCC(IntCC::Eq), &[test, zero]);
        self.make(Vselect, ty, Imm::None, &[mask, x, y])
    }

    /// `ishl`, `ushr` or `sshr` by amounts of `x`'s type.
    fn shift_each(&mut self, opcode: Opcode, x: Value, amounts: Value) -> Value {
        let opcode = match opcode {
            _ if !self.func.ty(x).is_vector() => opcode,
            Ishl => IshlLanes,
            Ushr => UshrLanes,
            _ => SshrLanes,
        };
        self.op(opcode, &[x, amounts])
    }
}
