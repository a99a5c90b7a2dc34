//! Floats as their bits, and 64 bits as two words.

use lanelift_ir::IntCC::*;
use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{InstData, IntCC, Opcode, Value};
use lanelift_opt::facts::Fact;

use super::{Parts, Splitter};

type Pair = [Value; 2];

pub fn split(b: &Splitter, data: &InstData, _result: Option<Value>) -> Parts {
    let shape = b.map.shape(data.ty);
    let pair = |index: usize| -> Pair {
        let parts = b.parts(data.args[index]);
        [parts[0], parts[1]]
    };
    let one = |value| Parts::from_slice(&[value]);
    let zero = || b.bits(I32, 0);
    Parts::from_slice(&match data.opcode {
        Iconst | F16const | F32const | F64const => {
            return (0..shape.count).map(|index| b.bits(shape.part, data.imm.bits() >> (32 * index))).collect();
        }
        Load | Store => return b.access_each_part(data, None),
        Bitcast => return b.parts(data.args[0]),
        Band | Bor | Bxor | Bnot => return b.each_part(data),
        Ireduce => return one(b.uresize(data.ty, pair(0)[0])),
        Icmp => return one(compare(b, data.imm.int_cc(), pair(0), pair(1))),
        Uextend => [b.uresize(I32, data.args[0]), zero()],
        Sextend => {
            let low = b.sresize(I32, data.args[0]);
            [low, b.sshr(low, 31)]
        }
        Iadd | Isub => {
            let ([x_low, x_high], [y_low, y_high]) = (pair(0), pair(1));
            let (low, carry) =
                if data.opcode == Iadd { b.uadd_overflow(x_low, y_low) } else { b.usub_overflow(x_low, y_low) };
            [low, b.op(data.opcode, &[b.op(data.opcode, &[x_high, y_high]), b.uextend(I32, carry)])]
        }
        Imul if data.args.iter().all(|&arg| b.read(|func| Fact::of(func, arg)).fits_signed(32)) => {
            [b.imul(pair(0)[0], pair(1)[0]), b.smulhi(pair(0)[0], pair(1)[0])]
        }
        Imul => {
            let ([x_low, x_high], [y_low, y_high]) = (pair(0), pair(1));
            [b.imul(x_low, y_low), b.iadd(b.iadd(b.umulhi(x_low, y_low), b.imul(x_low, y_high)), b.imul(x_high, y_low))]
        }
        Ishl | Ushr | Sshr => shift(b, data.opcode, pair(0), b.uresize(I32, data.args[1])),
        Clz | Ctz => {
            let [low, high] = pair(0);
            let (first, second) = if data.opcode == Clz { (high, low) } else { (low, high) };
            [b.select(first, b.op(data.opcode, &[first]), b.iadd(b.op(data.opcode, &[second]), 32)), zero()]
        }
        Popcnt => [b.iadd(b.popcnt(pair(0)[0]), b.popcnt(pair(0)[1])), zero()],
        Bswap | Bitrev => [1, 0].map(|half| b.op(data.opcode, &[pair(0)[half]])),
        opcode => unreachable!("`{opcode}` is expanded before its scalars are split"),
    })
}

fn compare(b: &Splitter, cond: IntCC, [x_low, x_high]: Pair, [y_low, y_high]: Pair) -> Value {
    match cond {
        Eq | Ne => b.icmp(cond, b.bor(b.bxor(x_low, y_low), b.bxor(x_high, y_high)), 0),
        Slt | Sge | Ult | Uge if b.constant(y_low) == Some(0) => b.icmp(cond, x_high, y_high),
        _ => b.select(b.icmp(Eq, x_high, y_high), b.icmp(cond.unsigned(), x_low, y_low), b.icmp(cond, x_high, y_high)),
    }
}

/// Bits go from the `source` word into the `sink` word: upwards for a left shift, and downwards otherwise.
fn shift(b: &Splitter, opcode: Opcode, [low, high]: Pair, amount: Value) -> Pair {
    let (source, sink, along, against) = if opcode == Ishl { (low, high, Ishl, Ushr) } else { (high, low, Ushr, Ishl) };
    let by = |opcode, word, bits: u64| b.op(opcode, &[word, b.bits(I32, bits)]);
    let shifted = b.op(opcode, &[source, amount]);
    let fill = || if opcode == Sshr { b.sshr(source, 31) } else { b.bits(I32, 0) };
    let merged = |crossing| b.bor(b.op(along, &[sink, amount]), crossing);
    let [source, sink] = match b.constant(amount).map(|bits| bits % 64) {
        Some(0) => [source, sink],
        Some(32) => [fill(), source],
        Some(33..) => [fill(), shifted],
        Some(bits) => [shifted, merged(by(against, source, 32 - bits))],
        None => {
            // In two steps, since a shift by 32 would be one by 0.
            let crossing = b.op(against, &[by(against, source, 1), b.bnot(amount)]);
            let by_word = b.band(amount, 32);
            [b.select(by_word, fill(), shifted), b.select(by_word, shifted, merged(crossing))]
        }
    };
    if opcode == Ishl { [source, sink] } else { [sink, source] }
}
