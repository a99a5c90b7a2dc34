//! Takes two taps of a filter on halfwords in one `vpmaddwd`.
//!
//! `sum + x[i] * a + x[i + 1] * b` needs each `x[i]` beside its neighbour, which is one shuffle of the two loads.

use core::mem::take;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::{I8X32, I16, I16X8, I16X16, I32, I32X8};
use lanelift_ir::{Builder, Controls, Flags, Function, InstData, Props, Switch, Value};
use lanelift_opt::dots::shifted;
use lanelift_opt::facts::Fact;

use crate::native::{PICK_BYTES, PICK_HALVES, native, native_with};

/// Products of neighbouring halfwords in memory, two at a time.
pub const PAIR_PRODUCTS: Switch = Switch::for_speed("pair-products");

/// A vector of halfwords from memory, times a scalar that fits a halfword.
#[derive(Clone, Copy)]
struct Tap {
    product: Value,
    loaded: Value,
    base: Value,
    offset: i32,
    flags: Flags,
    factor: Value,
}

fn tap(func: &Function, product: Value) -> Option<Tap> {
    let &[loaded, splat] = func.args_of(product, Imul)? else { return None };
    let (load, factor) = (func.def(loaded)?, func.args_of(splat, Splat)?[0]);
    let is_halfwords = load.opcode == Sload && load.memory_type() == I16X8 && !load.flags.has(Flags::VOLATILE);
    (is_halfwords && Fact::of(func, factor).fits_signed(16)).then(|| Tap {
        product,
        loaded,
        base: load.args[0],
        offset: load.imm.displacement(),
        flags: load.flags & Flags::NOTRAP,
        factor,
    })
}

/// The sum before two taps in a row, the sum between them, and the taps.
fn two_taps(func: &Function, data: &InstData) -> Option<(Value, Value, [Tap; 2])> {
    if data.opcode != Iadd || data.ty != I32X8 {
        return None;
    }
    let (middle, second) = (data.args[0], tap(func, data.args[1])?);
    let &[sum, first] = func.args_of(middle, Iadd)? else { return None };
    let first = tap(func, first)?;
    let are_neighbours = first.base == second.base && first.offset.checked_add(2) == Some(second.offset);
    are_neighbours.then_some((sum, middle, [first, second]))
}

/// Each halfword of the first tap beside that of the second. The low four pairs are all in the first load, and the
/// high four in the second.
fn neighbours(b: &Builder, taps: [Tap; 2]) -> Value {
    let loads = taps.map(|tap| b.with(tap.flags, || b.load(I16X8, tap.offset, tap.base)));
    let both = b.value(native_with(PICK_HALVES, 0x20, I8X32, &loads));
    let indices = b.lanes(I8X32, |byte| (byte / 16 * 6 + byte % 16 / 4 * 2 + byte % 4).into());
    b.value(native(PICK_BYTES, I32X8, &[both, indices]))
}

/// The load, if `value` is a signed halfword from memory that `is_fresh`.
fn halfword(b: &Builder, value: Value, is_fresh: &dyn Fn(Value) -> bool) -> Option<InstData> {
    let extension = b.def(value)?;
    let loaded = if extension.opcode == Sextend { extension.args[0] } else { value };
    let load = b.def(loaded).filter(|load| load.opcode == if loaded == value { Sload } else { Load })?;
    (load.memory_type() == I16 && !load.flags.has(Flags::VOLATILE) && is_fresh(loaded)).then_some(load)
}

/// Both factors in every word. Neighbours in memory, which may be shifted alike, are one load.
fn factor_pairs(b: &Builder, factors: [Value; 2], is_fresh: &dyn Fn(Value) -> bool) -> Value {
    let in_memory = || {
        let [low, high] = factors.map(|factor| b.read(|func| shifted(func, factor, Sshr)).unwrap_or((factor, 0)));
        let (first, second) = (halfword(b, low.0, is_fresh)?, halfword(b, high.0, is_fresh)?);
        let offset = first.imm.displacement();
        let are_neighbours = first.args == second.args && offset.checked_add(2) == Some(second.imm.displacement());
        (are_neighbours && low.1 == high.1 && low.1 < 16).then(|| {
            let words = b.splat(I32X8, b.with(first.flags & Flags::NOTRAP, || b.load(I32, offset, first.args[0])));
            if low.1 == 0 { words } else { b.bitcast(I32X8, b.sshr(b.bitcast(I16X16, words), low.1)) }
        })
    };
    match factors.map(|factor| b.constant(factor)) {
        [Some(low), Some(high)] => b.bits(I32X8, low & 0xffff | high << 16),
        _ => in_memory().unwrap_or_else(|| b.splat(I32X8, b.bor(b.band(factors[0], 0xffff), b.ishl(factors[1], 16)))),
    }
}

/// Takes linear time. The halfwords are loaded again later, so nothing may be written in between.
pub fn pair_products(func: &mut Function, controls: &Controls) {
    if !controls.enabled(PAIR_PRODUCTS) || !func.layout_insts().any(|inst| two_taps(func, &func[inst]).is_some()) {
        return;
    }
    // The version of memory at which each value was made.
    let (uses, mut versions, mut version) = (func.use_counts(), SecondaryMap::<Value, u32>::new(), 0);
    for block in func.layout.clone() {
        let (mut shuffled, mut factors) = (BTreeMap::new(), BTreeMap::new());
        version += 1;
        for inst in take(&mut func[block].insts) {
            version += u32::from(func[inst].opcode.has(Props::WRITES));
            if let Some((sum, middle, taps)) = two_taps(func, &func[inst])
                && uses[middle] == 1
                && taps.iter().all(|tap| uses[tap.product] == 1 && versions[tap.loaded] == version)
                && controls.spend()
            {
                let (b, [low, high]) = (Builder::new(func, block), taps.map(|tap| tap.factor));
                let pairs = *shuffled.entry(taps[0].loaded).or_insert_with(|| neighbours(&b, taps));
                let both = || factor_pairs(&b, [low, high], &|value| versions[value] == version);
                let products = b.sdot2(pairs, *factors.entry((low, high)).or_insert_with(both));
                func[inst] = InstData::new(Iadd, I32X8, &[sum, products]);
            }
            func.results(inst).for_each(|result| versions[result] = version);
            func[block].insts.push(inst);
        }
    }
    lanelift_opt::remove_dead_code(func, controls);
}
