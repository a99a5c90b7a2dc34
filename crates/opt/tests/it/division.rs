use lanelift_ir::Opcode::*;
use lanelift_ir::types::{I8, I16, I32, I64};
use lanelift_ir::{Builder, Flags, Function, Opcode, Signature, Type};
use lanelift_testkit::{Random, cases};

use crate::support::*;

/// Divides `x & known_bits` by a constant, for each of `dividends`.
fn check(opcode: Opcode, ty: Type, divisor: u64, known_bits: u64, dividends: impl Iterator<Item = u64>) {
    let mut func = Function::new("divide", Signature::new(&[ty], &[ty]));
    let entry = func.entry();
    let b = Builder::new(&mut func, entry);
    b.return_(&[b.with(Flags::NOTRAP, || b.op(opcode, &[b.band(b.param(entry, 0), known_bits), b.bits(ty, divisor)]))]);
    let reduced = simplified(&func, &[]);
    assert!(reduced.layout_insts().all(|inst| !reduced[inst].opcode.is_division()), "{reduced}");
    let mut evaluator = Evaluator::new(&reduced);
    for x in dividends.map(|x| x & known_bits & ty.lane_ones()) {
        let expected = match opcode {
            Udiv => x / divisor,
            Urem => x % divisor,
            Sdiv => ty.signed(x).wrapping_div(ty.signed(divisor)) as u64,
            _ => ty.signed(x).wrapping_rem(ty.signed(divisor)) as u64,
        };
        assert_eq!(evaluator.run(|_, _| x), [expected & ty.lane_ones()], "{x:#x} in\n{func}");
    }
}

/// A multiplier's error grows with the dividend, and shows beside a multiple of the divisor. So these are the
/// dividends that can fail first.
fn hardest(ty: Type, divisor: u64, known_bits: u64) -> impl Iterator<Item = u64> {
    let magnitude = ty.signed(divisor).unsigned_abs();
    let top = known_bits & ty.lane_ones();
    let multiples = [0, divisor, top / divisor * divisor, ty.sign_bit() / magnitude * magnitude, top, ty.sign_bit()];
    multiples.into_iter().flat_map(|x| [x, x.wrapping_neg()]).flat_map(|x| [x.wrapping_sub(1), x, x.wrapping_add(1)])
}

#[test]
fn every_8_bit_divisor_and_dividend() {
    for (opcode, divisor) in
        [Udiv, Urem, Sdiv, Srem].into_iter().flat_map(|opcode| (1..256).map(move |divisor| (opcode, divisor)))
    {
        check(opcode, I8, divisor, 0xff, 0..256);
        check(opcode, I8, divisor, 0x1f, 0..32);
    }
}

#[test]
fn every_16_bit_divisor() {
    for divisor in 1..1 << 16 {
        for opcode in if divisor % 64 == 7 { &[Udiv, Sdiv, Urem, Srem][..] } else { &[Udiv, Sdiv] } {
            check(*opcode, I16, divisor, 0xffff, hardest(I16, divisor, 0xffff));
        }
    }
}

#[test]
fn wide_divisors_and_dividends_with_a_known_range() {
    let mut random = Random(3);
    for _ in 0..6000 {
        let (ty, opcode) = (random.pick(&[I16, I32, I64]), random.pick(&[Udiv, Urem, Sdiv, Srem]));
        let (divisor, known_bits) =
            (cases::lane(&mut random, ty).max(1), u64::MAX >> (random.below(2) * random.below(64)));
        check(opcode, ty, divisor, known_bits, hardest(ty, divisor, known_bits));
    }
}
