//! Finds the sums of many dot products of `vec4`s, as in a convolution.
//!
//! Such a sum is cheapest in four parts, one in each lane, which are added only where the whole is needed.

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Block, Flags, Function, Value};

use super::{Fields, defining_insts, pitch};
use crate::analysis::Source;

/// The dot products that repay adding the parts.
const MANY: u8 = 4;

/// How a sum is made.
pub enum Sum {
    /// Of these products, and perhaps one more term.
    Dot(Fields<Value>, Option<Value>),
    Terms([Value; 2]),
}

impl Sum {
    /// `None` unless the order of the terms is free.
    pub fn of(func: &Function, value: Value) -> Option<Sum> {
        let terms = |value| {
            let data = func.def(value).filter(|data| data.opcode == Fadd && data.flags.has(Flags::RELAXED))?;
            Some([data.args[0], data.args[1]])
        };
        let [rest, w] = terms(value)?;
        let dot = || {
            let [rest, z] = terms(rest)?;
            let [x, y] = terms(rest)?;
            if is_product(func, [x, y, z, w]) {
                return Some(Sum::Dot([x, y, z, w], None));
            }
            let [more, x] = terms(x)?;
            is_product(func, [x, y, z, w]).then_some(Sum::Dot([x, y, z, w], Some(more)))
        };
        Some(dot().unwrap_or(Sum::Terms([rest, w])))
    }
}

/// Whether these are products with the fields of a `vec4` in memory.
fn is_product(func: &Function, products: Fields<Value>) -> bool {
    let [Some(x), Some(y), Some(z), Some(w)] = products.map(|product| func.args_of(product, Fmul)) else {
        return false;
    };
    let is_loaded = |side: usize| {
        let factors = [x, y, z, w].map(|args| unconverted(func, args[side]));
        let loads = defining_insts(func, factors).filter(|insts| insts.iter().all(|&it| func[it].opcode == RegionLoad));
        loads.is_some_and(|loads| pitch(func, loads) == Some(func[loads[0]].ty.bytes()))
    };
    is_loaded(0) || is_loaded(1)
}

fn unconverted(func: &Function, value: Value) -> Value {
    let is_conversion = |opcode| matches!(opcode, Fpromote | FcvtFromSint | FcvtFromUint | Sextend | Uextend);
    let earlier = |&value: &Value| Some(func.def(value).filter(|data| is_conversion(data.opcode))?.args[0]);
    core::iter::successors(Some(value), earlier).take(3).last().unwrap_or(value)
}

/// How many dot products each value is a sum of, up to [`MANY`].
#[derive(Default)]
pub struct Dots(SecondaryMap<Value, u8>);

impl Dots {
    /// There are none if a loop would carry more sums than there are `registers`.
    pub fn count(source: &Source, registers: u32) -> Dots {
        let (func, nest, mut counts) = (source.func, &source.nest, SecondaryMap::<Value, u8>::new());
        let mut has_changed = true;
        while core::mem::take(&mut has_changed) {
            for &block in &nest.loops.order {
                for (position, &param) in func[block].params.iter().enumerate() {
                    let given = nest.cfg.preds(block).iter().map(|pred| counts[pred.edge(func).args[position]]);
                    let count = given.max().unwrap_or(0);
                    has_changed |= core::mem::replace(&mut counts[param], count) != count;
                }
                for &inst in func[block].insts.iter().filter(|&&inst| matches!(func[inst].opcode, Fadd | Select)) {
                    let (result, args) = (func.result(inst), &func[inst].args);
                    let count = match Sum::of(func, result) {
                        Some(Sum::Dot(_, more)) => MANY.min(1 + more.map_or(0, |more| counts[more])),
                        Some(Sum::Terms([x, y])) => MANY.min(counts[x] + counts[y]),
                        None if func[inst].opcode == Select => counts[args[1]].max(counts[args[2]]),
                        None => 0,
                    };
                    has_changed |= core::mem::replace(&mut counts[result], count) != count;
                }
            }
        }
        let carried = |header: Block| func[header].params.iter().filter(|&&param| counts[param] > 0).count() as u32;
        if nest.loops.all.values().all(|data| carried(data.header) <= registers) {
            Dots(counts)
        } else {
            Dots::default()
        }
    }

    pub fn has_any(&self, value: Value) -> bool {
        self.0[value] > 0
    }

    pub fn has_many(&self, value: Value) -> bool {
        self.0[value] == MANY
    }
}
