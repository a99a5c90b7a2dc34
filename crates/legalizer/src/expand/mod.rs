//! The shared expansions. Each is written once for scalars and vectors of any size, in terms of simpler operations,
//! and may decline; what declines is done lane by lane.

mod adapt;
mod atomic;
mod bits;
mod convert;
mod divide;
mod fixed;
mod float;
mod integer;
mod lanes;
mod mask;
mod maths;
mod memory;
mod promote;
mod soft;
mod unroll;

use lanelift_ir::target::Operation;
use lanelift_ir::types::I32;
use lanelift_ir::{Arg, Args, Builder, Edge, Flags, Imm, InstData, IntCC, Opcode, Props, Type, Value};
use lanelift_opt::facts::Fact;

pub use adapt::needs_adapting;
pub use lanes::zip_index;
pub use memory::{resize_mask, strided_offsets};
pub use unroll::Slots;

use crate::target::Target;

/// A builder that knows the target.
pub struct Expander<'a, 'f> {
    pub builder: &'a Builder<'f>,
    pub target: &'a Target<'a>,
    pub slots: &'a Slots,
}

impl<'f> core::ops::Deref for Expander<'_, 'f> {
    type Target = Builder<'f>;
    fn deref(&self) -> &Builder<'f> {
        self.builder
    }
}

fn one(value: Value) -> Args {
    Args::from_slice(&[value])
}

impl Expander<'_, '_> {
    /// Builds the shared expansion of an instruction and gives its results.
    pub fn expand(&self, data: &InstData) -> Option<Args> {
        use Opcode::*;
        let b = self;
        match data.opcode {
            Trapz | Trapnz => return Some(b.branch_to_trap(data)),
            AtomicLoad | AtomicStore | AtomicRmw | AtomicCas => return atomic::expand(b, data),
            opcode if opcode.has_any(Props::READS | Props::WRITES) => return memory::expand(b, data),
            opcode if opcode.info().results.len() == 2 => return integer::overflowing(b, data),
            _ => {}
        }
        let is_lanewise = data.opcode.has(Props::LANEWISE) && data.ty.is_vector();
        let mut types = data.args.iter().map(|&arg| b.ty(arg)).chain([data.ty]);
        if is_lanewise && types.any(|ty| b.target.is_scalarized(ty)) {
            return Some(one(b.unroll(data)));
        }
        let expansions = [
            mask::expand,
            lanes::expand,
            convert::expand,
            integer::expand,
            fixed::expand,
            bits::expand,
            divide::expand,
            float::expand,
        ];
        let result = expansions.iter().find_map(|expand| expand(b, data));
        let result = result.or_else(|| if is_lanewise { Some(b.unroll(data)) } else { b.promote_scalar(data) });
        result.map(one)
    }

    fn branch_to_trap(&self, data: &InstData) -> Args {
        let [trap, next] = [(); 2].map(|()| self.new_block(&[]));
        self.edit(|func| func[trap].cold = true);
        let [nonzero, zero] = if data.opcode == Opcode::Trapnz { [trap, next] } else { [next, trap] };
        self.brif(data.args[0], Edge::from(nonzero), Edge::from(zero));
        self.switch_to(trap);
        self.trap(data.imm.trap_code());
        self.switch_to(next);
        Args::new()
    }

    /// `opcode` on `ty` with the current flags.
    fn operation(&self, opcode: Opcode, ty: Type) -> Operation {
        Operation { flags: self.flags() & opcode.allowed_flags(), ..Operation::new(opcode, ty) }
    }

    /// See [`Target::has`].
    fn has(&self, opcode: Opcode, ty: Type) -> bool {
        self.target.has(&self.operation(opcode, ty))
    }

    /// See [`Target::selects`].
    fn selects(&self, opcode: Opcode, ty: Type) -> bool {
        self.target.selects(&self.operation(opcode, ty))
    }

    fn selects_with(&self, opcode: Opcode, ty: Type, imm: Imm) -> bool {
        self.target.selects(&Operation { imm, ..self.operation(opcode, ty) })
    }

    /// `data` again, with another type and operands.
    fn rebuild(&self, data: &InstData, ty: Type, args: &[Value]) -> Value {
        self.value(InstData { ty, args: Args::from_slice(args), ..data.clone() })
    }

    /// Shifts each lane left by its own amount.
    fn shl_each(&self, x: Value, amounts: Value) -> Value {
        if self.ty(x).is_vector() { self.ishl_lanes(x, amounts) } else { self.ishl(x, amounts) }
    }

    /// Shifts each lane right by its own amount, bringing in zeros.
    fn shr_each(&self, x: Value, amounts: Value) -> Value {
        if self.ty(x).is_vector() { self.ushr_lanes(x, amounts) } else { self.ushr(x, amounts) }
    }

    fn fact(&self, x: Value) -> Fact {
        self.read(|func| Fact::of(func, x))
    }

    /// All ones in each negative lane.
    fn sign_fill(&self, x: Value) -> Value {
        self.sshr(x, self.ty(x).lane_bits() - 1)
    }

    /// `x` negated in the lanes where `fill` is all ones.
    fn negate_where(&self, fill: Value, x: Value) -> Value {
        self.isub(self.bxor(x, fill), fill)
    }

    /// `x` where `test` is true and `y` elsewhere, as lanes of type `ty`.
    fn pick(&self, ty: Type, test: Value, x: impl Into<Arg>, y: impl Into<Arg>) -> Value {
        self.choose(test, self.operand(ty, x), y)
    }

    /// 1 where `test`, which is a mask, 0 or 1, is true.
    fn one_where(&self, ty: Type, test: Value) -> Value {
        if ty.is_vector() { self.pick(ty, test, 1, 0) } else { self.uresize(ty, test) }
    }

    fn is_zero(&self, x: Value) -> Value {
        self.compare(IntCC::Eq, x, 0)
    }

    fn is_not_zero(&self, x: Value) -> Value {
        self.compare(IntCC::Ne, x, 0)
    }

    /// Whether a scalar test holds, or any lane of a mask.
    fn any(&self, test: Value) -> Value {
        if self.ty(test).is_vector() { self.vany_true(test) } else { test }
    }

    /// A loop that applies `step` to the state `times` times, which is at least once.
    fn repeat<const N: usize>(
        &self,
        times: u32,
        start: [Value; N],
        step: impl FnOnce([Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let header = self.new_block(&start.map(|value| self.ty(value)));
        let left = self.edit(|func| func.add_param(header, I32));
        let with_count = |state: [Value; N], count: Value| state.into_iter().chain([count]).collect::<Args>();
        self.jump(header, &with_count(start, self.bits(I32, times.into())));
        self.switch_to(header);
        let next = step(core::array::from_fn(|index| self.param(header, index)));
        let left = self.with(Flags::COUNTS_DOWN, || self.iadd(left, -1));
        let after = self.new_block(&[]);
        self.brif(left, Edge::new(header, &with_count(next, left)), after);
        self.switch_to(after);
        next
    }
}
