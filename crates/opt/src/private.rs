//! Turns a kernel's private arrays into values, once every index into them is a constant.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::{Builder, Controls, Function, InstData, Opcode, Region, RegionData, Switch, Type, Variables};

/// A kernel's private arrays as values.
pub const PRIVATE: Switch = Switch::new("private-arrays");

/// More elements than this would only be spilled again.
pub const MAX_ELEMENTS: usize = 256;
/// A bound on promoted elements times blocks, since SSA construction may give each element a value in every block.
const MAX_SSA_VALUES: usize = 1 << 18;

/// Replaces the loads and stores of each such array with SSA values, and returns whether there was one.
pub fn promote(func: &mut Function, controls: &Controls) -> bool {
    let regions = promotable(func, controls);
    if regions.is_empty() {
        return false;
    }
    let (mut variables, mut elements) = (Variables::default(), BTreeMap::new());
    for block in func.layout.clone() {
        for inst in take(&mut func[block].insts) {
            let data = func[inst].clone();
            let Some(element) = element(func, &data).filter(|(region, _)| regions.contains(region)) else {
                func[block].insts.push(inst);
                continue;
            };
            let variable = *elements.entry(element).or_insert_with(|| variables.declare(data.ty));
            let b = Builder::new(func, block);
            if data.opcode == Opcode::RegionStore {
                variables.set(&b, variable, b.cast(variables.ty(variable).unwrap_or(data.ty), data.args[0]));
            } else {
                let value = b.cast(data.ty, variables.get(&b, variable));
                func.alias(func.result(inst), value);
            }
        }
    }
    variables.finish(func);
    true
}

/// The region and byte offset of a plain access at a constant place in range.
fn element(func: &Function, data: &InstData) -> Option<(Region, u64)> {
    if !matches!(data.opcode, Opcode::RegionLoad | Opcode::RegionStore) {
        return None;
    }
    let access = data.imm.region_access()?;
    let offset = func.constant(*data.args.last()?)? + u64::from(access.offset);
    let RegionData::Private { bytes } = func.kernel.as_ref()?.regions[access.region] else { return None };
    (offset + u64::from(data.ty.bytes()) <= bytes.into()).then_some((access.region, offset))
}

fn promotable(func: &Function, controls: &Controls) -> Vec<Region> {
    let mut elements: BTreeMap<Region, Option<BTreeMap<u64, Type>>> = BTreeMap::new();
    for data in func.layout_insts().map(|inst| &func[inst]) {
        let Some(access) = data.imm.region_access() else { continue };
        let known = elements.entry(access.region).or_insert_with(|| Some(BTreeMap::new()));
        let fits = known.as_mut().zip(element(func, data)).is_some_and(|(types, (_, offset))| {
            types.entry(offset).or_insert(data.ty).bits() == data.ty.bits() && types.len() <= MAX_ELEMENTS
        });
        if !fits {
            *known = None;
        }
    }
    let mut ssa_values = 0;
    let mut fits_budget = |count: usize| {
        ssa_values += count * func.layout.len();
        ssa_values <= MAX_SSA_VALUES
    };
    elements
        .into_iter()
        .filter(|(_, types)| types.as_ref().is_some_and(|types| fits_budget(types.len())) && controls.allow(PRIVATE))
        .map(|(region, _)| region)
        .collect()
}
