//! Gives each field of a `vec4` a lane of its own, where a kernel treats all four alike.
//!
//! The kernel is then written for one field, whose number is the id `FIELD`. The four lanes of an invocation are
//! always in one chunk and take the same branches, so they see each other's stores in the order of the program.

mod merge;
mod sums;

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Flags, Function, Inst, InstData, Props, RegionData, Value, ValueDef};

use crate::analysis::{Address, Source};
use crate::prepare::{FIELDS, Usage, kernel};
use merge::Merger;
use sums::Dots;

/// The most stores of a whole `vec4`, since each pair of them is compared.
const MAX_STORES: usize = 256;

/// One of something for each field.
type Fields<T> = [T; FIELDS as usize];

pub struct Merged {
    pub func: Function,
    /// No field is read from another's place, or picked from values that are not alike.
    pub is_regular: bool,
    /// Sums of dot products are kept in parts.
    pub has_parts: bool,
}

/// The kernel for one field, if all that it stores is whole `vec4`s. It has dead code.
pub fn run(func: &Function, registers: u32) -> Option<Merged> {
    let stores = stores(func)?;
    let mut old = func.clone();
    let source = Source::new(&mut old);
    if Usage::of(func).cooperates() || !fields_stay_apart(&source, &stores) {
        return None;
    }
    Some(Merger::new(source.func, Dots::count(&source, registers)).run(&stores))
}

/// The instructions of a kernel, without those that seldom need a vector.
pub fn work(func: &Function) -> usize {
    let is_work = |data: &InstData| match data.opcode {
        Iadd | Isub | Imul | Ishl | Icmp => data.ty != I32,
        Band | Bor => data.ty != I8,
        RegionLoad => !matches!(kernel(func).regions[data.imm.access().region], RegionData::Push { .. }),
        opcode => opcode != IndexOffset && !opcode.has(Props::TERMINATOR) && !data.args.is_empty(),
    };
    func.layout_insts().filter(|&inst| is_work(&func[inst])).count()
}

fn defining_insts(func: &Function, values: Fields<Value>) -> Option<Fields<Inst>> {
    match values.map(|value| func.value_def(value)) {
        [ValueDef::Result(x), ValueDef::Result(y), ValueDef::Result(z), ValueDef::Result(w)] => Some([x, y, z, w]),
        _ => None,
    }
}

/// What each place is beyond the one before, if they rise evenly.
fn even_step(places: Fields<u32>) -> Option<u32> {
    let step = places[1].checked_sub(places[0])?;
    places.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(step)).then_some(step)
}

/// The bytes from each of these accesses to the next, if that is all that their places differ by.
fn pitch(func: &Function, accesses: Fields<Inst>) -> Option<u32> {
    let place = |inst: Inst| (func[inst].ty, func[inst].imm.access().region, func[inst].args.last());
    let is_alike = accesses.iter().all(|&inst| place(inst) == place(accesses[0]));
    even_step(accesses.map(|inst| func[inst].imm.access().offset)).filter(|_| is_alike)
}

/// The stores, if they come in runs that each fill a `vec4`, and nothing else has an effect.
fn stores(func: &Function) -> Option<Vec<Fields<Inst>>> {
    let mut stores = Vec::new();
    for &block in &func.layout {
        let touches = |&inst: &Inst| func[inst].opcode.has_any(Props::READS | Props::WRITES);
        let mut accesses = func[block].insts.iter().copied().filter(touches);
        let is_plain = |inst: Inst, opcode| {
            let is_private = |region| matches!(kernel(func).regions[region], RegionData::Private { .. });
            let data = &func[inst];
            data.opcode == opcode && !data.flags.has(Flags::VOLATILE) && !is_private(data.imm.access().region)
        };
        while let Some(first) = accesses.find(|&inst| !is_plain(inst, RegionLoad)) {
            let fields = [first, accesses.next()?, accesses.next()?, accesses.next()?];
            if !fields.iter().all(|&inst| is_plain(inst, RegionStore)) || pitch(func, fields)? != func[first].ty.bytes()
            {
                return None;
            }
            stores.push(fields);
        }
    }
    (1..=MAX_STORES).contains(&stores.len()).then_some(stores)
}

/// Later steps take accesses whose places differ by a constant never to meet, as they do not within one lane.
fn fields_stay_apart(source: &Source, stores: &[Fields<Inst>]) -> bool {
    let address = |inst: Inst| source.addresses[inst].as_deref();
    let stored = || stores.iter().filter_map(|fields| address(fields[0]));
    let straddle = |first: &Address, second: &Address| {
        (first.region, &first.terms) == (second.region, &second.terms)
            && (first.size != second.size
                || !first.displacement.abs_diff(second.displacement).is_multiple_of(FIELDS * first.size))
    };
    let is_late_load = |inst: Inst| source.func[inst].opcode == RegionLoad && !source.is_early[inst];
    let mut late_loads = source.insts().filter(|&(_, inst)| is_late_load(inst)).filter_map(|(_, inst)| address(inst));
    late_loads.all(|load| stored().all(|store| store.region != load.region))
        && stored().all(|first| stored().all(|second| !straddle(first, second)))
}
