//! Does 64-bit integer arithmetic on vectors in pairs of 32-bit lanes, where the target has no wider ones.
//!
//! Each instruction that has such a form gets it beside the old one, which is left to die. Any other instruction gets its
//! operands joined again, and runs lane by lane.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::IntCC::{self, *};
use lanelift_ir::Opcode::{self, *};
use lanelift_ir::cfg::Cfg;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::{I32, I32X4, I64X2};
use lanelift_ir::{Builder, Flags, Function, Inst, InstData, Lane, Switch, Type, Value};

use crate::Context;
use crate::dots::sums_long_products;
use crate::facts::Facts;
use crate::loops::before_terminator;

/// 64-bit lanes as pairs of 32-bit ones.
pub const PAIRS: Switch = Switch::unless_quick("pairs");

/// The low and the high words.
type Pair = [Value; 2];

/// Whether a scalar operation on 64-bit integers stays in vectors, once vectorised, on a target that lacks such lanes.
pub fn works_in_pairs(opcode: Opcode) -> bool {
    matches!(opcode, Iadd | Isub | Imul | Ineg | Iabs | Band | Bor | Bxor | Bnot | Ishl | Ushr | Sshr | Icmp | Select)
        || matches!(opcode, Smin | Smax | Umin | Umax | Uextend | Sextend | Iconst)
}

/// Fewer lanes are no slower one by one.
fn is_long(ty: Type) -> bool {
    ty.lane() == Lane::I64 && ty.lanes() >= 4
}

struct Splitter {
    facts: Facts,
    pairs: SecondaryMap<Value, Option<Pair>>,
}

/// Returns whether the function changed. Takes linear time, and leaves dead code.
pub fn run(func: &mut Function, context: Context) -> bool {
    let machine = context.machine;
    let has_only_words = machine.register_for(I64X2).is_none() && machine.register_for(I32X4).is_some();
    if !has_only_words || !func.layout_insts().any(|inst| is_long(func[inst].ty)) || !context.controls.allow(PAIRS) {
        return false;
    }
    let order = Cfg::new(func).order;
    func.layout.clone_from(&order);
    let mut splitter = Splitter { facts: Facts::of(func, &order), pairs: SecondaryMap::new() };
    for &block in &order[1..] {
        for param in func[block].params.clone() {
            if is_long(func.ty(param)) {
                let words = func.ty(param).with_lane(Lane::I32);
                splitter.pairs[param] = Some([(); 2].map(|()| func.add_param(block, words)));
            }
        }
    }
    for &block in &order {
        for inst in take(&mut func[block].insts) {
            let (loc, is_native) = (func.loc(inst), func[inst].opcode == Reduce && sums_long_products(machine));
            let b = Builder::new(func, block);
            b.set_loc(loc);
            if is_native || !splitter.replace(&b, inst) {
                func[block].insts.push(inst);
            }
        }
        for index in 0..func[block].edges.len() {
            let args = func[block].edges[index].args.clone();
            let halves: Vec<Value> = before_terminator(func, block, |b| {
                args.iter().filter(|&&arg| is_long(b.ty(arg))).flat_map(|&arg| splitter.pair(b, arg)).collect()
            });
            func[block].edges[index].args.extend(halves);
        }
    }
    func.resolve_aliases();
    true
}

impl Splitter {
    fn pair(&self, b: &Builder, value: Value) -> Pair {
        let words = b.ty(value).with_lane(Lane::I32);
        self.pairs[value].unwrap_or_else(|| [b.ireduce(words, value), b.ireduce(words, b.ushr(value, 32))])
    }

    /// Builds what `inst` needs before it, and says whether that takes its place.
    fn replace(&mut self, b: &Builder, inst: Inst) -> bool {
        let data = b.read(|func| func[inst].clone());
        let takes_long = data.args.iter().any(|&arg| is_long(b.ty(arg)));
        if is_long(data.ty)
            && let Some(pair) = self.in_words(b, &data)
        {
            self.pairs[b.result(inst)] = Some(pair);
            return false;
        }
        let operand = |index: usize| self.pair(b, data.args[index]);
        let result = match data.opcode {
            _ if !takes_long => return false,
            Ireduce => b.uresize(data.ty, operand(0)[0]),
            Vicmp => b.sextend(data.ty.as_mask(), compare(b, data.imm.int_cc(), operand(0), operand(1))),
            Store if let Some(second) = second_half(&data) => {
                let [low, high] = operand(0);
                b.set_flags(data.flags.without(Flags::ALIGNED));
                b.store(data.imm.offset(), b.zip_low(low, high), data.args[1]);
                b.store(second, b.zip_high(low, high), data.args[1]);
                return true;
            }
            _ => {
                let joined = |&arg: &Value| match self.pairs[arg] {
                    Some([low, high]) => b.bor(b.uextend(b.ty(arg), low), b.ishl(b.uextend(b.ty(arg), high), 32)),
                    None => arg,
                };
                let args = data.args.iter().map(joined).collect();
                b.edit(|func| func[inst].args = args);
                return false;
            }
        };
        let old = b.result(inst);
        b.edit(|func| func.alias(old, result));
        true
    }

    /// The result of an instruction that gives 64-bit lanes.
    fn in_words(&self, b: &Builder, data: &InstData) -> Option<Pair> {
        let words = data.ty.with_lane(Lane::I32);
        let operand = |index: usize| self.pair(b, data.args[index]);
        let both = |make: &dyn Fn(usize) -> Value| [make(0), make(1)];
        let keep_if = |cond| choose(b, compare(b, cond, operand(0), operand(1)), operand(0), operand(1));
        let negated = |x| subtract(b, [b.bits(words, 0); 2], x);
        Some(match data.opcode {
            Splat => both(&|half| b.splat(words, b.ireduce(I32, b.ushr(data.args[0], 32 * half as u32)))),
            Uextend => [b.uresize(words, data.args[0]), b.bits(words, 0)],
            Sextend => {
                let low = b.sresize(words, data.args[0]);
                [low, b.sshr(low, 31)]
            }
            Load => {
                let offsets = [data.imm.offset(), second_half(data)?];
                let flags = data.flags.without(Flags::ALIGNED);
                let [first, second] = offsets.map(|offset| b.with(flags, || b.load(words, offset, data.args[0])));
                [b.unzip_even(first, second), b.unzip_odd(first, second)]
            }
            Band | Bor | Bxor => both(&|half| b.op(data.opcode, &[operand(0)[half], operand(1)[half]])),
            Bnot => operand(0).map(|word| b.bnot(word)),
            Select | Vselect => choose(b, data.args[0], operand(1), operand(2)),
            Iadd => {
                let (x, y) = (operand(0), operand(1));
                let (low, high) = (b.iadd(x[0], y[0]), b.iadd(x[1], y[1]));
                [low, b.choose(b.vicmp(Ult, low, y[0]), b.iadd(high, 1), high)]
            }
            Isub => subtract(b, operand(0), operand(1)),
            Ineg => negated(operand(0)),
            Iabs => choose(b, b.vicmp(Slt, operand(0)[1], 0), negated(operand(0)), operand(0)),
            Imul => {
                let (x, y) = (operand(0), operand(1));
                let are_words = b.read(|func| data.args.iter().all(|&arg| self.facts.get(func, arg).fits_signed(32)));
                let crossed = || b.iadd(b.umulhi(x[0], y[0]), b.iadd(b.imul(x[0], y[1]), b.imul(x[1], y[0])));
                [b.imul(x[0], y[0]), if are_words { b.smulhi(x[0], y[0]) } else { crossed() }]
            }
            Smin => keep_if(Slt),
            Smax => keep_if(Sgt),
            Umin => keep_if(Ult),
            Umax => keep_if(Ugt),
            Ishl | Ushr | Sshr => shift(b, data.opcode, operand(0), b.splat(words, b.uresize(I32, data.args[1]))),
            IshlLanes => shift(b, Ishl, operand(0), operand(1)[0]),
            UshrLanes => shift(b, Ushr, operand(0), operand(1)[0]),
            SshrLanes => shift(b, Sshr, operand(0), operand(1)[0]),
            _ => return None,
        })
    }
}

/// The offset of the second half of an access that may be done in two.
fn second_half(access: &InstData) -> Option<i32> {
    if access.flags.has(Flags::VOLATILE) {
        return None;
    }
    access.imm.offset().checked_add_unsigned(access.ty.bytes() / 2)
}

fn choose(b: &Builder, test: Value, x: Pair, y: Pair) -> Pair {
    [b.choose(test, x[0], y[0]), b.choose(test, x[1], y[1])]
}

fn subtract(b: &Builder, x: Pair, y: Pair) -> Pair {
    let high = b.isub(x[1], y[1]);
    [b.isub(x[0], y[0]), b.choose(b.vicmp(Ult, x[0], y[0]), b.iadd(high, -1), high)]
}

fn compare(b: &Builder, cond: IntCC, x: Pair, y: Pair) -> Value {
    match cond {
        Eq | Ne => b.vicmp(cond, b.bor(b.bxor(x[0], y[0]), b.bxor(x[1], y[1])), 0),
        _ => {
            let low_decides = b.vicmp(Eq, x[1], y[1]);
            let by_high = b.band(b.bnot(low_decides), b.vicmp(cond, x[1], y[1]));
            b.bor(by_high, b.band(low_decides, b.vicmp(cond.unsigned(), x[0], y[0])))
        }
    }
}

/// Bits go from the `source` word into the `sink` word: upwards for a left shift, and downwards otherwise.
fn shift(b: &Builder, opcode: Opcode, [low, high]: Pair, amounts: Value) -> Pair {
    let (source, sink) = if opcode == Ishl { (low, high) } else { (high, low) };
    let (shifted, merged) = match opcode {
        // What crosses goes in two steps, since a shift by 32 would be one by 0.
        Ishl => {
            let crossing = b.ushr_lanes(b.ushr(source, 1), b.bnot(amounts));
            (b.ishl_lanes(source, amounts), b.bor(b.ishl_lanes(sink, amounts), crossing))
        }
        _ => {
            let crossing = b.ishl_lanes(b.ishl(source, 1), b.bnot(amounts));
            let shifted = if opcode == Sshr { b.sshr_lanes(source, amounts) } else { b.ushr_lanes(source, amounts) };
            (shifted, b.bor(b.ushr_lanes(sink, amounts), crossing))
        }
    };
    let fill = if opcode == Sshr { b.sshr(source, 31) } else { b.bits(b.ty(source), 0) };
    let [source, sink] = choose(b, b.vicmp(Ne, b.band(amounts, 32), 0), [fill, shifted], [shifted, merged]);
    if opcode == Ishl { [source, sink] } else { [sink, source] }
}
