//! Kernels that load and store whole `vec4`s, and treat their fields alike or nearly so.

use std::array::from_fn;

use lanelift_ir::Opcode::*;
use lanelift_ir::types::{F32, I8, I16, I32};
use lanelift_ir::{Flags, Type, Value, Variable};

use super::{Generator, INPUT, NARROW, OUTPUT, TWIN};

type Quad = [Value; 4];

impl Generator<'_, '_> {
    pub(super) fn quads(&self) {
        let (b, id, count) = (self.b, self.invocation().0, self.pick(&[1, 1, 2, 4]));
        let is_in_place = count == 1 && self.below(4) == 0;
        let (to, stored) = if is_in_place { (OUTPUT, I32) } else { (NARROW, self.pick(&[I8, I16, I32, I32])) };
        let results = (0..count).map(|_| match self.below(3) {
            _ if is_in_place => self.map_quad(self.load_quad(self.pick(&[OUTPUT, TWIN]), I32, id)),
            0 => self.dots(),
            _ => self.filtered(),
        });
        for (number, result) in (0..).zip(results.collect::<Vec<_>>()) {
            let (offset, result) = (b.iadd(b.imul(id, count), number), result.map(|word| b.uresize(stored, word)));
            let store = || {
                let offset = b.index_offset(stored.bytes() * 4, 0, offset);
                (0..)
                    .zip(result)
                    .for_each(|(at, field)| _ = b.region_store(self.at(to, at * stored.bytes()), field, offset));
            };
            if self.below(3) == 0 { b.if_then(self.test(0), store) } else { store() }
        }
        b.return_(&[]);
    }

    /// The fields may be those of a column of a matrix.
    fn load_quad(&self, region: u32, held: Type, index: Value) -> Quad {
        let (b, apart) = (self.b, held.bytes() * if region == INPUT { self.pick(&[1, 1, 1, 1, 1, 4]) } else { 1 });
        let offset = b.index_offset(held.bytes() * 4, 0, index);
        from_fn(|field| b.sresize(I32, b.region_load(held, self.at(region, field as u32 * apart), offset)))
    }

    fn map_quad(&self, mut quad: Quad) -> Quad {
        let (b, opcode, step) = (self.b, self.pick(&[Iadd, Imul, Smax, Bxor, Ushr]), self.pick(&[0, 0, 1, 8]));
        let shared = self.pick(&[self.push(), self.term(), quad[self.below(4) as usize]]);
        if self.below(8) == 0 {
            quad.swap(0, 2);
        }
        from_fn(|field| b.op(opcode, &[quad[field], b.iadd(shared, field as u32 * step)]))
    }

    /// A sum of a few taps, some under tests and some in loops.
    fn filtered(&self) -> Quad {
        let (b, held, sums) = (self.b, self.pick(&[I8, I16, I32, I32]), self.start_sums(I32));
        for _ in 0..=self.below(3) {
            let add = |_| {
                let tap = self.map_quad(self.load_quad(INPUT, held, self.index()));
                sums.into_iter().zip(tap).for_each(|(sum, field)| self.set(sum, b.iadd(self.get(sum), field)));
            };
            match self.below(4) {
                0 => b.if_then(self.test(0), || add(true)),
                1 => self.repeat(true, &add),
                _ => add(true),
            }
        }
        sums.map(|sum| self.get(sum))
    }

    /// The sum of many products of a vector and a matrix. The numbers are small, so it is exact in any order.
    fn dots(&self) -> Quad {
        let (b, sums) = (self.b, self.start_sums(F32));
        let load = |index| self.load_quad(INPUT, I8, index).map(|word| b.fcvt_from_sint(F32, word));
        let add = |_| {
            let (vector, matrix, is_chained) = (load(self.index()), b.imul(self.index(), 4), self.below(2) == 0);
            let test = (self.below(4) == 0).then(|| self.test(0));
            for (row, sum) in (0..).zip(sums) {
                let (weights, old) = (load(b.iadd(matrix, row)), self.get(sum));
                let new = b.with(Flags::RELAXED, || {
                    let products = (0..4).map(|field| b.fmul(vector[field], weights[field]));
                    let terms = is_chained.then_some(old).into_iter().chain(products);
                    let dot = terms.reduce(|x, y| b.fadd(x, y)).expect("there are four");
                    if is_chained { dot } else { b.fadd(old, dot) }
                });
                self.set(sum, test.map_or(new, |test| b.select(test, new, old)));
            }
        };
        self.repeat(true, &add);
        sums.map(|sum| b.fcvt_to_sint_sat(I32, self.get(sum)))
    }

    fn start_sums(&self, ty: Type) -> [Variable; 4] {
        let b = self.b;
        let starts = if self.below(2) == 0 { [b.bits(I32, 0); 4] } else { self.load_quad(INPUT, I8, self.term()) };
        starts.map(|start| {
            let sum = self.variables.borrow_mut().declare(ty);
            self.set(sum, if ty == F32 { b.fcvt_from_sint(F32, start) } else { start });
            sum
        })
    }
}
