//! Loads neighbouring uniform factors together, since a multiply can take any lane of a register for all.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Builder, Controls, Flags, Function, Imm, Inst, InstData, Switch, Type, Value};

/// One load for several factors.
pub const LANE_FACTORS: Switch = Switch::for_speed("lane-factors");

/// A scalar load's type, base and displacement.
type Place = (Type, Value, i32);

/// Where a factor now comes from: the load of the first of `count`, and its lane among those.
#[derive(Clone, Copy)]
struct Member {
    first: Inst,
    count: u32,
    lane: u32,
}

pub fn load_together(func: &mut Function, controls: &Controls) {
    if !controls.enabled(LANE_FACTORS) || !func.layout_insts().any(|inst| func[inst].opcode == Splat) {
        return;
    }
    let (uses, mut as_factor) = (func.use_counts(), SecondaryMap::<Value, u32>::new());
    for block in func.layout.clone() {
        for data in func[block].insts.iter().map(|&inst| &func[inst]) {
            if matches!(data.opcode, Fmul | Fma | Imul) && data.ty.is_vector() {
                as_factor[data.args[1]] += 1;
            }
        }
        let mut members = BTreeMap::new();
        for &inst in &func[block].insts {
            if func[inst].opcode == Splat && as_factor[func.result(inst)] == uses[func.result(inst)] {
                as_factor[func[inst].args[0]] += 1;
            }
        }
        for run in func[block].insts.split(|&inst| func[inst].has_effect()) {
            let factors = run.iter().filter_map(|&inst| {
                let data = &func[inst];
                let is_load =
                    data.opcode == Load && !data.ty.is_vector() && (data.ty.is_float() || data.ty.bits() == 32);
                let is_factor = is_load && as_factor[func.result(inst)] == uses[func.result(inst)];
                is_factor.then(|| ((data.ty, data.args[0], data.imm.displacement()), inst))
            });
            group(&factors.collect(), &mut members, controls);
        }
        let mut loaded: BTreeMap<Inst, Value> = BTreeMap::new();
        for inst in take(&mut func[block].insts) {
            if let Some(&Member { first, count, lane }) = members.get(&inst) {
                let (load, loc) = (func[first].clone(), func.loc(inst));
                let b = Builder::new(func, block);
                b.set_loc(loc);
                let all = *loaded.entry(first).or_insert_with(|| load_lanes(&b, &load, count));
                func[inst] = InstData::new(Extractlane, func.ty(all), &[all]).with_imm(Imm::Index(lane));
            }
            func[block].insts.push(inst);
        }
    }
}

/// Takes each run of neighbours in the largest powers of two that fit a register.
fn group(factors: &BTreeMap<Place, Inst>, members: &mut BTreeMap<Inst, Member>, controls: &Controls) {
    for (&(ty, base, offset), &first) in factors {
        if members.contains_key(&first) {
            continue;
        }
        let neighbour = |lane: u32| factors.get(&(ty, base, offset.checked_add_unsigned(lane * ty.bytes())?)).copied();
        let run: Vec<Inst> =
            (0..16 / ty.bytes()).map_while(neighbour).take_while(|it| !members.contains_key(it)).collect();
        let count = 1 << run.len().ilog2();
        // `ld1r` is as good for one integer, but has no displacement.
        if (count > 1 || ty.is_int() && offset != 0) && controls.spend() {
            members.extend((0..count).map(|lane| (run[lane as usize], Member { first, count, lane })));
        }
    }
}

/// A register whose low `count` lanes are what `load` and its neighbours read.
fn load_lanes(b: &Builder, load: &InstData, count: u32) -> Value {
    let (ty, bits) = (load.ty.with_lanes(16 / load.ty.bytes()), load.ty.bits() * count);
    b.set_flags(Flags::NOTRAP);
    if bits == 128 {
        return b.load(ty, load.imm.displacement(), load.args[0]);
    }
    let piece = if count == 1 { load.ty } else { Type::int(bits) };
    b.cast(ty, b.scalar_to_vector(piece.with_lanes(128 / bits), b.load(piece, load.imm.displacement(), load.args[0])))
}
