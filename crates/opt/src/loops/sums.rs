//! Takes a kernel's 64-bit sums of 32-bit terms in 32 bits, where the loop's count is a constant.
//!
//! If the total fits, a wrapping sum is enough. Otherwise a second, *coarse* sum takes the terms without their low bits.
//! What those bits add up to fits a word, so it is the difference of the two sums, and no carry is needed.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::{I32, I64};
use lanelift_ir::{Builder, Builtin, Controls, Function, Imm, Loop, Switch, Value};

use super::unroll::trip_count;
use super::{Nest, before_terminator};
use crate::dots::LongProduct;
use crate::facts::Fact;

/// 64-bit sums as one or two 32-bit sums.
pub const LONG_SUMS: Switch = Switch::unless_quick("long-sums");

/// The low 16 bits of so many terms, and of a start, add up to less than 2^31.
const MAX_TERMS: usize = (1 << 15) - 1;
/// So many products of a halfword and a byte do.
const MAX_PRODUCTS: usize = 1 << 8;
/// The most terms of one iteration.
const MAX_LINKS: usize = 16;

/// Rewrites the sums of innermost loops, and returns whether there was one. Leaves dead code.
pub fn shorten_sums(func: &mut Function, controls: &Controls) -> bool {
    let has_long_param = func.layout.iter().flat_map(|&block| &func[block].params).any(|&it| func.ty(it) == I64);
    let Some(nest) = has_long_param.then(|| Nest::canonical(func)).flatten() else { return false };
    let (uses, varies, mut totals) = (func.use_counts(), varying_values(func, &nest), Vec::new());
    for (this, data) in nest.loops.all.iter().filter(|(_, data)| data.is_innermost) {
        let latch = nest.back_edge(this).block;
        let [exit] = nest.exits(func, this).collect::<Vec<_>>()[..] else { continue };
        let mut after = None;
        for index in 0..func[data.header].params.len() {
            let (param, next) = (func[data.header].params[index], nest.back_edge(this).edge(func).args[index]);
            if func.ty(param) == I64
                && exit.block == latch
                && uses[param] == 1
                && let Some(terms) = terms(func, param, next)
                && let Some(trips) = trip_count(func, &nest, this, MAX_TERMS / terms.len())
                && controls.allow(LONG_SUMS)
            {
                let after = *after.get_or_insert_with(|| {
                    let (block, edge) = (func.add_block(), exit.edge_mut(func));
                    let (target, args) = (edge.block, take(&mut edge.args));
                    exit.edge_mut(func).block = block;
                    Builder::new(func, block).jump(target, &args);
                    block
                });
                let start = nest.entry(this).edge(func).args[index];
                let is_short = Fact::of(func, start).fits_signed(32);
                let sum = Sum { nest: &nest, this, start: is_short.then_some(start), terms, trips };
                let parts = sum.rebuild(func, &varies);
                let total = |b: &Builder| if is_short { parts.total(b) } else { b.iadd(start, parts.total(b)) };
                totals.push((this, next, before_terminator(func, after, total)));
            }
        }
    }
    for &(this, next, total) in &totals {
        for block in func.layout.clone().into_iter().filter(|&block| !nest.loops.blocks(this).contains(&block)) {
            func.rename_uses(block, |_, value| if value == next { total } else { value });
        }
    }
    !totals.is_empty()
}

/// The values that differ between neighbouring invocations, other than by a block's parameters.
fn varying_values(func: &Function, nest: &Nest) -> SecondaryMap<Value, bool> {
    let mut varies = SecondaryMap::new();
    for &inst in nest.cfg.order.iter().flat_map(|&block| &func[block].insts) {
        let is_id = matches!(func[inst].imm, Imm::Builtin(Builtin::GlobalX | Builtin::LocalX | Builtin::LocalIndex));
        let holds = is_id || func[inst].args.iter().any(|&arg| varies[arg]);
        func.results(inst).for_each(|result| varies[result] = holds);
    }
    varies
}

/// What is added to `param` to give `next`, if each term fits a signed word.
fn terms(func: &Function, param: Value, mut next: Value) -> Option<Vec<Value>> {
    let mut terms = Vec::new();
    while next != param && terms.len() < MAX_LINKS {
        let &[x, y] = func.args_of(next, Iadd)? else { return None };
        let side = [x, y].into_iter().position(|term| Fact::of(func, term).fits_signed(32))?;
        terms.push([x, y][side]);
        next = [y, x][side];
    }
    (next == param && !terms.is_empty()).then_some(terms)
}

struct Sum<'a> {
    nest: &'a Nest,
    this: Loop,
    /// Without one, it starts from zero.
    start: Option<Value>,
    terms: Vec<Value>,
    trips: usize,
}

/// The sums after the last iteration.
struct Parts {
    wrapping: Value,
    /// With how many low bits it lacks.
    coarse: Option<(Value, u32)>,
}

impl Parts {
    fn total(&self, b: &Builder) -> Value {
        let Some((coarse, bits)) = self.coarse else { return b.sextend(I64, self.wrapping) };
        // The upper bits fit a word too, which is all that a later shift needs.
        let upper = b.iadd(coarse, b.sshr(b.isub(self.wrapping, b.ishl(coarse, bits)), bits));
        b.iadd(b.ishl(b.sextend(I64, upper), bits), b.uextend(I64, b.band(self.wrapping, (1u32 << bits) - 1)))
    }
}

impl Sum<'_> {
    fn rebuild(&self, func: &mut Function, varies: &SecondaryMap<Value, bool>) -> Parts {
        let magnitude = |&term: &Value| {
            let fact = Fact::of(func, term);
            fact.min.unsigned_abs().max(fact.max.unsigned_abs())
        };
        let most = self.terms.iter().map(magnitude).sum::<u64>() * self.trips as u64;
        let fits = most + self.start.iter().map(magnitude).sum::<u64>() <= i32::MAX as u64;
        let halfwords = |&term: &Value| LongProduct::of(func, term).filter(|product| product.fits(func, 16));
        let products: Option<Vec<_>> = self.terms.iter().map(halfwords).collect();
        let wrapping = self.add_sum(func, 0, &|b, at| b.ireduce(I32, self.terms[at]));
        let coarse = match products {
            _ if fits => None,
            // Cutting one factor keeps the multiply-add, and costs little if all lanes share that factor.
            Some(products) if products.len() * self.trips <= MAX_PRODUCTS => {
                let term = |b: &Builder, at: usize| {
                    let [x, y] = products[at].factors;
                    let [whole, cut] = if varies[y] && !varies[x] { [y, x] } else { [x, y] };
                    b.imul(b.sresize(I32, whole), b.sshr(b.sresize(I32, cut), 8))
                };
                Some((self.add_sum(func, 8, &term), 8))
            }
            _ => Some((self.add_sum(func, 16, &|b, at| b.sshr(b.ireduce(I32, self.terms[at]), 16)), 16)),
        };
        Parts { wrapping, coarse }
    }

    /// Adds a parameter that sums `term` of each position to the start without its low `bits`, and gives its next value.
    fn add_sum(&self, func: &mut Function, bits: u32, term: &dyn Fn(&Builder, usize) -> Value) -> Value {
        let (entry, back) = (self.nest.entry(self.this), self.nest.back_edge(self.this));
        let param = func.add_param(self.nest.loops[self.this].header, I32);
        let first =
            |b: &Builder| self.start.map_or_else(|| b.bits(I32, 0), |start| b.sshr(b.ireduce(I32, start), bits));
        let first = before_terminator(func, entry.block, first);
        let add = |b: &Builder| (0..self.terms.len()).fold(param, |sum, at| b.iadd(sum, term(b, at)));
        let next = before_terminator(func, back.block, add);
        entry.edge_mut(func).args.push(first);
        back.edge_mut(func).args.push(next);
        next
    }
}
