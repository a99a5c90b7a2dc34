//! Comparisons, masks and choices.

use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{Imm, InstData, IntCC, ReduceOp, Type, Value};

use super::Expander;

pub fn expand(b: &Expander, data: &InstData) -> Option<Value> {
    let (ty, x) = (data.ty, *data.args.first()?);
    let (y, from) = (*data.args.get(1).unwrap_or(&x), b.ty(x));
    let ints = ty.as_int();
    Some(match data.opcode {
        SelectSpectreGuard => guarded_choice(b, x, y, data.args[2]),
        Icmp if ty.is_vector() => b.bmask(ty, b.vicmp(data.imm.int_cc(), x, y)),
        Fcmp if ty.is_vector() => b.bmask(ints, b.vfcmp(data.imm.float_cc(), x, y)),
        Vicmp => other_comparison(b, data.imm.int_cc(), x, y)?,
        Bmask if !ty.is_vector() => b.ineg(b.uresize(ty, b.is_not_zero(x))),
        Bmask if !from.is_mask() => b.bmask(ty, b.is_not_zero(x)),
        Bmask if from != ty.as_mask() => b.sresize(ty, b.mask_bits(x)),
        Vselect if ty.is_mask() => b.bitselect(x, y, data.args[2]),
        Vselect => b.cast(ty, b.bitselect(b.mask_bits(x), b.int_bits(y), b.int_bits(data.args[2]))),
        Splat if ty.is_mask() => match b.constant(x) {
            Some(bits) => b.lanes(ty, |_| bits),
            None => b.is_not_zero(b.splat(ints, b.uresize(ints.lane_type(), x))),
        },
        FirstLanes => first_lanes(b, ty, x),
        VanyTrue | VallTrue if !ty.is_mask() => b.op(data.opcode, &[b.is_not_zero(b.int_bits(x))]),
        VallTrue => b.bxor(b.vany_true(b.bnot(x)), 1),
        VanyTrue => b.is_not_zero(b.reduce(ReduceOp::Or, 0, b.mask_bits(x))),
        VhighBits => high_bits(b, ty, x),
        Extractlane if ty.is_mask() => b.is_not_zero(b.extractlane(data.imm.index(), b.mask_bits(x))),
        Insertlane if ty.is_mask() => {
            b.is_not_zero(b.insertlane(data.imm.index(), b.mask_bits(x), b.bmask(ints.lane_type(), y)))
        }
        _ => return None,
    })
}

impl Expander<'_, '_> {
    /// A mask as integers that are all ones or zero.
    pub(super) fn mask_bits(&self, mask: Value) -> Value {
        self.bmask(self.ty(mask).as_int(), mask)
    }

    /// The count of a `first_lanes`, which may have been folded or expanded before its users are.
    pub(super) fn lanes_on(&self, mask: Value) -> Option<Value> {
        let (data, ty) = (self.def(mask)?, self.ty(mask).as_int());
        let resolve = |value| self.read(|func| func.resolve(value));
        if data.opcode == FirstLanes {
            return Some(resolve(data.args[0]));
        }
        if let Some(lanes) = self.constant_lanes(mask) {
            let count = lanes.iter().take_while(|&&lane| lane != 0).count();
            return lanes[count..].iter().all(|&lane| lane == 0).then(|| self.bits(I32, count as u64));
        }
        let is_above = data.opcode == Vicmp && data.imm == Imm::IntCC(IntCC::Sgt);
        if !is_above {
            return None;
        }
        let last = self.def(data.args[0]).filter(|splat| splat.opcode == Splat)?.args[0];
        let numbers = resolve(data.args[1]);
        let expected = (0..u64::from(ty.lanes())).map(|lane| lane.wrapping_sub(1) & ty.lane_ones());
        let counts = self.read(|func| func.constant_lanes(numbers).is_some_and(|lanes| lanes.eq(expected)));
        let fits = ty.lane_bits() <= 32 && u64::from(ty.lanes()) <= ty.sign_bit();
        (counts && fits).then(|| self.iadd(self.smax(self.sresize(I32, resolve(last)), -1), 1))
    }
}

/// Every target has the guard for words. It makes a mask that the optimiser cannot see through, and logic does the
/// rest, since a `select` may be folded or become a branch.
fn guarded_choice(b: &Expander, test: Value, x: Value, y: Value) -> Value {
    let (ty, ints) = (b.ty(x), b.ty(x).as_int());
    let ones = b.sresize(ints.lane_type(), b.select_spectre_guard(test, b.bits(I32, u64::MAX), 0));
    let ones = if ty.is_vector() { b.splat(ints, ones) } else { ones };
    if ty.is_mask() {
        b.is_not_zero(b.bitselect(ones, b.mask_bits(x), b.mask_bits(y)))
    } else {
        b.cast(ty, b.bitselect(ones, b.int_bits(x), b.int_bits(y)))
    }
}

/// Finds a condition that the target has and that gives the answer by swapping, negating or flipping signs.
fn other_comparison(b: &Expander, wanted: IntCC, x: Value, y: Value) -> Option<Value> {
    let ty = b.ty(x);
    let other_sign = if wanted.is_signed() { wanted.unsigned() } else { wanted.signed() };
    for cond in [wanted, other_sign] {
        for (negates, swaps) in [(false, false), (false, true), (true, false), (true, true)] {
            let asked = if negates { cond.inverse() } else { cond };
            let asked = if swaps { asked.swapped() } else { asked };
            if b.selects_with(Vicmp, ty, Imm::IntCC(asked)) {
                let [x, y] = [x, y].map(|value| if cond == wanted { value } else { b.bxor(value, ty.sign_bit()) });
                let answer = if swaps { b.vicmp(asked, y, x) } else { b.vicmp(asked, x, y) };
                return Some(if negates { b.bnot(answer) } else { answer });
            }
        }
    }
    (wanted == IntCC::Ne).then(|| b.bnot(b.vicmp(IntCC::Eq, x, y)))
}

fn first_lanes(b: &Expander, ty: Type, count: Value) -> Value {
    if b.target.is_scalarized(ty) {
        return b.pack(ty, |lane| b.icmp(IntCC::Ugt, count, lane));
    }
    // Comparing with the last lane that is on keeps 128 byte lanes within the signed range.
    let ints = ty.as_int();
    let last = b.sresize(ints.lane_type(), b.isub(b.umin(count, ty.lanes()), 1));
    b.vicmp(IntCC::Sgt, b.splat(ints, last), b.lanes(ints, |lane| u64::from(lane).wrapping_sub(1)))
}

fn high_bits(b: &Expander, ty: Type, x: Value) -> Value {
    let from = b.ty(x);
    let mask = if from.is_mask() { x } else { b.vicmp(IntCC::Slt, b.int_bits(x), 0) };
    let count = from.lanes().min(ty.bits());
    let word = |first: u32| {
        let lanes = Type::int(count.min(32).max(from.lane_bits())).with_lanes(from.lanes());
        let weight = |lane: u32| if (first..count.min(first + 32)).contains(&lane) { 1 << (lane - first) } else { 0 };
        let bits = b.reduce(ReduceOp::Or, 0, b.band(b.bmask(lanes, mask), b.lanes(lanes, weight)));
        b.uresize(ty, b.uresize(I32, bits))
    };
    if count > 32 { b.bor(word(0), b.ishl(word(32), 32)) } else { word(0) }
}
