//! Gives constant permutations, and constant choices among them, the target's cheapest instructions.
//!
//! It looks only at vectors that fit a register, so it runs again after each split. It leaves dead code.

use core::mem::take;

use lanelift_ir::Opcode::*;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::shuffle::Shuffle;
use lanelift_ir::target::Operation;
use lanelift_ir::{Builder, Function, InstData, Value};

use crate::expand::zip_index;
use crate::target::Target;

/// A shuffle of more registers than this is left as a choice between smaller ones.
const MAX_SOURCES: usize = 8;

pub fn select(func: &mut Function, target: &Target) {
    if target.follows_hints && !target.machine.unzips_as_it_loads() {
        transpose(func, target);
    }
    if !target.follows_hints || !func.layout_insts().any(|inst| func[inst].opcode == Permute) {
        return;
    }
    let uses = func.use_counts();
    // The shuffles with one use, which that use may absorb.
    let mut known: BTreeMap<Value, Shuffle> = BTreeMap::new();
    for block in func.layout.clone() {
        known.clear();
        for inst in take(&mut func[block].insts) {
            let data = &func[inst];
            if !matches!(data.opcode, Permute | Vselect) || data.ty.is_mask() || !target.is_legal(data.ty) {
                func[block].insts.push(inst);
                continue;
            }
            let (data, loc) = (data.clone(), func.loc(inst));
            let b = Builder::new(func, block);
            b.set_loc(loc);
            let shuffle = compose(&b, &data, &known);
            match shuffle.as_ref().and_then(|shuffle| Some(b.cast(shuffle.ty, build(&b, target, shuffle)?))) {
                Some(value) => func.alias(func.result(inst), value),
                None => func[block].insts.push(inst),
            }
            if let Some(shuffle) = shuffle
                && uses[func.result(inst)] == 1
            {
                known.insert(func.result(inst), shuffle);
            }
        }
    }
    func.resolve_aliases();
}

/// Offers each unzip of unzips to the target as one shuffle. It is a field of a window, or a column of a matrix.
fn transpose(func: &mut Function, target: &Target) {
    let is_unzip = |data: &InstData| matches!(data.opcode, UnzipEven | UnzipOdd) && data.ty.lane_bits() == 32;
    if !func.layout_insts().any(|inst| is_unzip(&func[inst])) {
        return;
    }
    let mut known: BTreeMap<Value, Shuffle> = BTreeMap::new();
    for block in func.layout.clone() {
        known.clear();
        for inst in take(&mut func[block].insts) {
            let (data, loc) = (&func[inst], func.loc(inst));
            if !is_unzip(data) || data.ty.is_mask() || !target.is_legal(data.ty) {
                func[block].insts.push(inst);
                continue;
            }
            let (ty, is_nested) = (data.ty, data.args.iter().all(|arg| known.contains_key(arg)));
            let shuffle = Shuffle::new(ty, |lane| {
                let index = zip_index(data.opcode, ty.lanes(), lane);
                let (value, lane) = (data.args[(index / ty.lanes()) as usize], index % ty.lanes());
                if is_nested { known[&value].pick(lane) } else { (func.resolve(value), lane) }
            });
            let b = Builder::new(func, block);
            b.set_loc(loc);
            match is_nested.then(|| Some(b.cast(ty, target.machine.shuffle(&b, &shuffle)?))).flatten() {
                Some(value) => func.alias(func.result(inst), value),
                None => func[block].insts.push(inst),
            }
            known.insert(func.result(inst), shuffle);
        }
    }
    func.resolve_aliases();
}

fn compose(b: &Builder, data: &InstData, known: &BTreeMap<Value, Shuffle>) -> Option<Shuffle> {
    let control = b.constant_lanes(data.args[usize::from(data.opcode == Permute)])?;
    if data.opcode == Vselect && !data.args.iter().any(|arg| known.contains_key(arg)) {
        return None;
    }
    let pick =
        |value, lane| known.get(&value).map_or((b.read(|func| func.resolve(value)), lane), |inner| inner.pick(lane));
    let shuffle = Shuffle::new(data.ty, |lane| match (data.opcode, control[lane as usize]) {
        (Permute, index) => pick(data.args[0], index as u32 % data.ty.lanes()),
        (_, 0) => pick(data.args[2], lane),
        _ => pick(data.args[1], lane),
    });
    (shuffle.sources.len() <= MAX_SOURCES).then_some(shuffle)
}

fn build(b: &Builder, target: &Target, shuffle: &Shuffle) -> Option<Value> {
    let ty = shuffle.ty;
    if (0..ty.lanes()).all(|lane| shuffle.pick(lane).1 == lane) {
        let blend = |rest, source| {
            b.vselect(b.lanes(ty.as_mask(), |lane| (shuffle.pick(lane).0 == source).into()), source, rest)
        };
        return shuffle.sources.iter().copied().reduce(blend);
    }
    // Any one instruction is as good as a zip of a register with itself, which some targets need several for.
    match shuffle.sources.len() {
        1 => target.machine.shuffle(b, shuffle).or_else(|| as_zip(b, target, shuffle)),
        _ => as_zip(b, target, shuffle).or_else(|| target.machine.shuffle(b, shuffle)),
    }
}

fn as_zip(b: &Builder, target: &Target, shuffle: &Shuffle) -> Option<Value> {
    let regrouped = [64, 32, 16, 8].into_iter().filter_map(|bits| shuffle.in_lanes_of(bits));
    for regrouped in regrouped.filter(|regrouped| target.is_legal(regrouped.ty)) {
        // The operands keep their own type if they can, so that an interleaving access may yet take their place.
        let ty = if regrouped.ty == shuffle.ty.as_int() { shuffle.ty } else { regrouped.ty };
        for opcode in [ZipLow, ZipHigh, UnzipEven, UnzipOdd] {
            if let Some(operands) = regrouped.operands_for(&|lane| zip_index(opcode, ty.lanes(), lane))
                && target.has(&Operation::new(opcode, ty))
            {
                return Some(b.op(opcode, &operands.map(|operand| b.cast(ty, operand))));
            }
        }
    }
    None
}
