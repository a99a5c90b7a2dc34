//! Rewrites of legal IR that need more than one instruction's view: known ranges, or work that two can share.

use alloc::collections::BTreeMap;
use core::mem::take;

use lanelift_ir::Opcode::*;
use lanelift_ir::cfg::Cfg;
use lanelift_ir::types::{F16X16, F16X32, I32, I32X4, I32X8, I64};
use lanelift_ir::{Builder, Controls, Flags, Function, Imm, InstData, Lane, Switch, Type, Value};
use lanelift_opt::facts::Facts;

use crate::native::*;

/// All of these rewrites.
pub const IDIOMS: Switch = Switch::new("x64-idioms");

fn is_candidate(data: &InstData) -> bool {
    data.ty.is_vector()
        && matches!(
            data.opcode,
            Imul | Narrow | ZipLow | ZipHigh | FvpromoteLow | FvpromoteHigh | MaskedLoad | MaskedStore
        )
}

/// Factors whose words multiply and add to the same product: both fit a signed word, and one has no upper word.
/// Clearing that is worth it for a splat, which several products usually share.
fn as_words(
    b: &Builder,
    facts: &Facts,
    [x, y]: [Value; 2],
    cleared: &mut BTreeMap<Value, Value>,
) -> Option<[Value; 2]> {
    let known = [x, y].map(|factor| b.read(|func| facts.get(func, factor)));
    if !known.iter().all(|fact| fact.fits_signed(16)) {
        return None;
    }
    if known.iter().any(|fact| fact.fits_unsigned(15)) {
        return Some([x, y]);
    }
    [(x, y), (y, x)].into_iter().find_map(|(other, splat)| {
        let data = b.def(splat).filter(|data| data.opcode == Splat)?;
        Some([other, *cleared.entry(splat).or_insert_with(|| b.splat(data.ty, b.band(data.args[0], 0xffff)))])
    })
}

/// The lanes that a masked access moves, as one of a narrower type.
#[derive(Clone, Copy)]
struct Run {
    ty: Type,
    /// Which of the vector's parts of that size it is, and its offset from the pointer.
    number: i32,
    offset: i32,
}

impl Run {
    /// It must be a dword, a qword, or 128 or 256 bits, and not at the front, where the masked access is plain already.
    fn of(b: &Builder, data: &InstData) -> Option<Run> {
        let (mask, size) = (b.constant_lanes(*data.args.last()?)?, data.ty.lane_bytes() as usize);
        let first = mask.iter().position(|&lane| lane != 0)?;
        let count = mask.iter().filter(|&&lane| lane != 0).count();
        let is_run = mask[first..first + count].iter().all(|&lane| lane != 0) && first > 0 && first % count == 0;
        let ty = match count * size {
            4 => I32,
            8 => I64,
            16 => I32X4,
            32 => I32X8,
            _ => return None,
        };
        let is_plain = data.flags.has(Flags::NOTRAP) && !data.flags.has(Flags::VOLATILE);
        let offset = data.imm.offset().checked_add((first * size) as i32).filter(|_| is_run && is_plain)?;
        Some(Run { ty, number: (first / count) as i32, offset })
    }
}

pub fn run(func: &mut Function, controls: &Controls) {
    if !controls.enabled(IDIOMS) || !func.layout_insts().any(|inst| is_candidate(&func[inst])) {
        return;
    }
    let facts = Facts::of(func, &Cfg::new(func).order);
    for block in func.layout.clone() {
        let (mut unpacked, mut loaded_halves, mut low_words) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        let mut runs = BTreeMap::new();
        for inst in take(&mut func[block].insts) {
            let data = func[inst].clone();
            let (ty, args) = (data.ty, &data.args[..]);
            let fit = |bits| args.iter().all(|&arg| facts.get(func, arg).fits_unsigned(bits));
            let replacement = match data.opcode {
                // `vpmulld` takes twice as long on Intel's processors.
                Imul if ty.is_vector() && ty.lane() == Lane::I32 => {
                    let factors = as_words(&Builder::new(func, block), &facts, [args[0], args[1]], &mut low_words);
                    factors.map(|factors| native(MULTIPLY_ADD_WORDS, ty, &factors))
                }
                // Packing saturates, which then changes nothing.
                Narrow if matches!(ty.lane(), Lane::I16 | Lane::I32) && fit(ty.lane_bits() / 2) => {
                    Some(InstData::new(Unarrow, ty, args))
                }
                // Both zips of 256 bits start from the same two unpackings.
                ZipLow | ZipHigh if ty.bytes() == 32 => {
                    let b = Builder::new(func, block);
                    let unpack = || [UNPACK_LOW, UNPACK_HIGH].map(|id| b.value(native(id, ty, args)));
                    let parts = unpacked.entry((args[0], args[1])).or_insert_with(unpack);
                    Some(native_with(PICK_HALVES, if data.opcode == ZipLow { 0x20 } else { 0x31 }, ty, parts))
                }
                // Converting from memory needs no shuffle. Where the halves go unused, so do their loads.
                Load if matches!(ty, F16X16 | F16X32)
                    && data.flags.has(Flags::NOTRAP)
                    && !data.flags.has(Flags::VOLATILE) =>
                {
                    if let Some(high) = data.imm.offset().checked_add(ty.bytes() as i32 / 2) {
                        let b = Builder::new(func, block);
                        b.set_flags(Flags::NOTRAP);
                        let halves = [data.imm.offset(), high]
                            .map(|offset| b.load(ty.with_lanes(ty.lanes() / 2), offset, args[0]));
                        loaded_halves.insert(b.result(inst), halves);
                    }
                    None
                }
                FvpromoteLow | FvpromoteHigh => loaded_halves.get(&args[0]).map(|halves| {
                    let half = halves[usize::from(data.opcode == FvpromoteHigh)];
                    InstData::new(Fpromote, func.ty(func.result(inst)), &[half]).with_flags(data.flags)
                }),
                // A masked load is slow. If it is only merged into another vector, it goes unused.
                MaskedLoad => {
                    let b = Builder::new(func, block);
                    if let Some(run) = Run::of(&b, &data) {
                        let loaded = b.with(Flags::NOTRAP, || b.load(run.ty, run.offset, args[0]));
                        runs.insert((args[1], b.result(inst)), (loaded, run.number));
                    }
                    None
                }
                MaskedStore => {
                    let b = Builder::new(func, block);
                    Run::of(&b, &data).filter(|run| run.ty.is_vector()).map(|run| {
                        let picked = || b.value(native_with(PICK_BLOCK, run.number, run.ty, &args[..1]));
                        let part = runs.get(&(args[2], args[0])).map_or_else(picked, |&(loaded, _)| loaded);
                        InstData::new(Store, run.ty, &[part, args[1]])
                            .with_imm(Imm::Offset(run.offset))
                            .with_flags(Flags::NOTRAP)
                    })
                }
                Vselect => runs.get(&(args[0], args[1])).map(|&(run, number)| {
                    let b = Builder::new(func, block);
                    if b.ty(run).is_vector() {
                        return native_with(INSERT_BLOCK, number, ty, &[args[2], run]);
                    }
                    let everywhere = b.splat(b.ty(run).with_lanes(ty.bits() / b.ty(run).bits()), run);
                    InstData::new(Vselect, ty, &[args[0], b.cast(ty, everywhere), args[2]])
                }),
                _ => None,
            };
            if let Some(replacement) = replacement
                && controls.spend()
            {
                func[inst] = replacement;
            }
            func[block].insts.push(inst);
        }
    }
}
