//! Sums of products: the long multiply-adds, and the DSP extension's that take two halfwords at once.

use core::mem::take;

use lanelift_arm_common::native::{EXTEND_BYTES, LONG_DOT, LONG_MULTIPLY_ADD, LONG_SUM_ACROSS};
use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::{I32, I64};
use lanelift_ir::{
    Args, Builder, Controls, Flags, Function, Imm, InstData, Native, NativeId, Props, Switch, Type, Value, ValueDef,
};
use lanelift_opt::dots::LongProduct;

/// Products of neighbouring halfwords in memory as one instruction on words.
pub const PAIR_PRODUCTS: Switch = Switch::for_speed("pair-products");

/// `sum` plus what the operation `id` makes of two factors.
fn add_long(b: &Builder, id: NativeId, imm: i32, sum: Value, [x, y]: [Value; 2]) -> Args {
    let [low, high] = match b.constant(sum) {
        Some(bits) => [b.bits(I32, bits), b.bits(I32, bits >> 32)],
        None => [b.ireduce(I32, sum), b.ireduce(I32, b.ushr(sum, 32))],
    };
    let words = b.target_op(I32, Native { id, results: 2, imm }, &[low, high, x, y]);
    Args::from_slice(&[b.bor(b.uextend(I64, words[0]), b.ishl(b.uextend(I64, words[1]), 32))])
}

/// A 64-bit `iadd` of a long product.
pub fn long_multiply_add(b: &Builder, data: &InstData) -> Option<Args> {
    let found = |side: usize| Some((data.args[1 - side], b.read(|func| LongProduct::of(func, data.args[side]))?));
    let (sum, product) = found(1).or_else(|| found(0))?;
    let factors = product.factors.map(|factor| b.sresize(I32, factor));
    Some(add_long(b, LONG_MULTIPLY_ADD, product.is_signed.into(), sum, factors))
}

/// A 64-bit `reduce` of words or of long products, if one register holds each factor.
pub fn long_sum_across(b: &Builder, data: &InstData) -> Option<Args> {
    let (lanes, terms) = (data.ty.lanes(), data.args[1]);
    let narrow = matches!(lanes, 4 | 8).then(|| Type::int(128 / lanes).with_lanes(lanes))?;
    let in_register = |value: Value| match b.def(value) {
        Some(def) if def.opcode == Sextend => b.sresize(narrow, def.args[0]),
        Some(def) if def.opcode == Uextend => b.uresize(narrow, def.args[0]),
        Some(def) if def.opcode == Splat => b.splat(narrow, b.sresize(narrow.lane_type(), def.args[0])),
        _ => b.sresize(narrow, value),
    };
    let (is_signed, factors) = match b.read(|func| LongProduct::of(func, terms)) {
        Some(product) if lanes == 4 || b.read(|func| product.fits(func, 16)) => {
            (product.is_signed, product.factors.map(in_register))
        }
        _ => {
            let extension = b.def(terms).filter(|def| matches!(def.opcode, Sextend | Uextend) && lanes == 4)?;
            (extension.opcode == Sextend, [in_register(terms), b.bits(narrow, 1)])
        }
    };
    Some(add_long(b, LONG_SUM_ACROSS, is_signed.into(), data.args[0], factors))
}

/// A dot product of bytes, as two of halfwords.
pub fn dot_bytes(b: &Builder, data: &InstData) -> Args {
    let are_signed = [data.opcode == Sdot4, data.opcode != Udot4];
    let [even, odd] = [0, 1].map(|first| {
        let extend = |side: usize| {
            let native = Native { id: EXTEND_BYTES, results: 1, imm: first * 2 + i32::from(are_signed[side]) };
            b.target_op(I32, native, &[data.args[side]])[0]
        };
        b.sdot2(extend(0), extend(1))
    });
    Args::from_slice(&[b.iadd(even, odd)])
}

/// A multiply-add: the one or two words of the sum before it, and its factors.
fn step(func: &Function, data: &InstData) -> Option<(Args, [Value; 2])> {
    match (data.opcode, data.imm, &data.args[..]) {
        (TargetOp, Imm::Native(Native { id: LONG_MULTIPLY_ADD, imm: 1, .. }), &[low, high, x, y]) => {
            Some((Args::from_slice(&[low, high]), [x, y]))
        }
        (Iadd, _, &[sum, product]) if data.ty == I32 => {
            func.args_of(product, Imul).map(|factors| (Args::from_slice(&[sum]), [factors[0], factors[1]]))
        }
        _ => None,
    }
}

/// The load, if `value` is a signed halfword from memory.
fn halfword(func: &Function, value: Value) -> Option<(Value, i32, Flags)> {
    let data = func.def(value)?;
    let load = if data.opcode == Sextend { func.def(data.args[0]).filter(|it| it.opcode == Load)? } else { data };
    let is_halfword = (data.opcode == Sextend || data.opcode == Sload) && load.memory_type().bits() == 16;
    (is_halfword && !load.flags.has(Flags::VOLATILE)).then(|| (load.args[0], load.imm.displacement(), load.flags))
}

/// Joins two multiply-adds in a row whose factors are neighbours in memory. The words are loaded later than their halves
/// were, so nothing may be written in between.
pub fn pair_products(func: &mut Function, controls: &Controls) {
    let is_step = |data: &InstData| step(func, data).is_some_and(|step| halfword(func, step.1[0]).is_some());
    if !controls.enabled(PAIR_PRODUCTS) || !func.layout_insts().any(|inst| is_step(&func[inst])) {
        return;
    }
    // The version of memory at which each value was made.
    let (uses, mut versions, mut version) = (func.use_counts(), SecondaryMap::<Value, u32>::new(), 0);
    for block in func.layout.clone() {
        version += 1;
        for inst in take(&mut func[block].insts) {
            version += u32::from(func[inst].opcode.has(Props::WRITES));
            let is_own = |value: Value| versions[value] == version && uses[value] == 1;
            let is_loaded_here =
                |value: Value| is_own(value) && func.args_of(value, Sextend).is_none_or(|it| is_own(it[0]));
            let found = step(func, &func[inst]).and_then(|(middle, second)| {
                let ValueDef::Result(earlier) = func.value_def(middle[0]) else { return None };
                let (sum, first) = step(func, &func[earlier])?;
                let follows = func.results(earlier).eq(middle.iter().copied()) && middle.iter().all(|&it| is_own(it));
                let word = |side: usize| {
                    let (low, high) = (halfword(func, first[side])?, halfword(func, second[side])?);
                    let are_local = is_loaded_here(first[side]) && is_loaded_here(second[side]);
                    (are_local && low.0 == high.0 && low.1.checked_add(2) == Some(high.1)).then_some(low)
                };
                Some((sum, [word(0)?, word(1)?])).filter(|found| follows && found.0.len() == middle.len())
            });
            if let Some((mut args, words)) = found
                && controls.spend()
            {
                let b = Builder::new(func, block);
                let [x, y] =
                    words.map(|(base, offset, flags)| b.with(flags & Flags::NOTRAP, || b.load(I32, offset, base)));
                if args.len() == 1 {
                    args.push(b.sdot2(x, y));
                } else {
                    args.extend([x, y]);
                    func[inst].imm = Imm::Native(Native { id: LONG_DOT, results: 2, imm: 0 });
                }
                func[inst].args = args;
            }
            func.results(inst).for_each(|result| versions[result] = version);
            func[block].insts.push(inst);
        }
    }
    lanelift_opt::remove_dead_code(func, controls);
}
