//! The form of each load and store. The cost model and the emitter both read it from here.

mod complex;
mod families;
mod groups;
mod packed;

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::target::Machine;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Controls, Flags, HAS_SPEED, Inst, Region, RegionData, Value};

use crate::analysis::{Bound, Shapes, Source};
use crate::plan::lanes::selects;
pub use complex::COMPLEX;
pub use groups::{Group, Kind, Piece, SHUFFLES, lane_cost, lane_of_record};
pub use packed::{Origin, PACK_FIELDS, Packed};

/// How many instructions back an index is computed again for one lane.
const MAX_RECOMPUTED: u32 = 6;
/// The most registers that a table which is looked up by permutations may fill.
const MAX_TABLE_REGISTERS: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// All lanes name one place.
    #[default]
    Uniform,
    /// Each lane has its own array, and all use the same element.
    Private,
    Contiguous,
    Reversed,
    /// Contiguous, up to an edge whose element the other lanes take.
    Clamped,
    /// From a table of at most so many elements, which is loaded whole and permuted.
    LookedUp(u32),
    /// It is done with the others of the group that has this number.
    Grouped(usize),
    /// A gather or scatter.
    Scattered,
}

#[derive(Default)]
pub struct Accesses {
    pub forms: SecondaryMap<Inst, Form>,
    pub groups: Vec<Group>,
    /// The buffers that the groups take not to overlap.
    pub apart: Vec<[Region; 2]>,
}

/// What the forms depend on.
#[derive(Clone, Copy)]
pub struct Chooser<'a> {
    pub source: &'a Source<'a>,
    pub shapes: &'a Shapes<'a>,
    pub machine: &'a dyn Machine,
    pub controls: &'a Controls,
    pub lanes: u32,
    /// A guard will check whatever buffers are taken to be apart.
    pub may_assume: bool,
    /// The lanes are iterations of this loop, in one invocation.
    pub strip: Option<Block>,
}

impl Chooser<'_> {
    pub fn choose(&self) -> Accesses {
        let (source, mut accesses) = (self.source, Accesses::default());
        for &block in source.nest.loops.order.iter().filter(|&&block| self.strip.is_none_or(|own| own == block)) {
            for &inst in source.func[block].insts.iter().filter(|&&inst| source.addresses[inst].is_some()) {
                accesses.forms[inst] = self.form_alone(inst, block);
            }
            if !self.controls.enabled(SHUFFLES) {
                continue;
            }
            let first_group = accesses.groups.len();
            for family in self.families(block, &accesses) {
                let before = accesses.groups.len();
                self.group(&family, block, &mut accesses.groups);
                let pairs = family.apart.iter().filter(|_| accesses.groups.len() > before);
                let new: Vec<_> = pairs.filter(|pair| !accesses.apart.contains(pair)).collect();
                accesses.apart.extend(new);
            }
            self.pack(&mut accesses.groups, first_group, block);
            for (number, group) in accesses.groups.iter().enumerate().skip(first_group).filter(|(_, it)| it.pays) {
                group.members.iter().for_each(|&inst| accesses.forms[inst] = Form::Grouped(number));
            }
        }
        accesses
    }

    fn form_alone(&self, inst: Inst, block: Block) -> Form {
        let (source, data) = (self.source, &self.source.func[inst]);
        let address = source.addresses[inst].as_deref().expect("an access has an address");
        let is_private = self.strip.is_none() && matches!(source.region(address), RegionData::Private { .. });
        let stays_in_loops = |value| source.loops_left(value, block).next().is_none();
        let is_clamped = || {
            let clamp = address.clamp(source, self.shapes).filter(|_| data.opcode == RegionLoad)?;
            let parts = clamp.steps.iter().flat_map(|&(value, _, operand)| [value, operand]).chain([clamp.counter]);
            parts.chain(address.terms.iter().map(|&(term, _)| term)).all(stays_in_loops).then_some(())
        };
        match self.shapes.of_terms_at(&address.terms, block).stride() {
            _ if source.is_hoisted(inst) || self.lanes == 1 => Form::Uniform,
            Some(0) if is_private => Form::Private,
            Some(0) => Form::Uniform,
            _ if is_private || !matches!(data.opcode.without_element(), RegionLoad | RegionStore) => Form::Scattered,
            Some(stride) if stride == address.size as i32 => Form::Contiguous,
            Some(stride) if stride == -(address.size as i32) && self.machine.permutes_in_registers() => Form::Reversed,
            _ if self.controls.wants_speed() && is_clamped().is_some() => Form::Clamped,
            _ => self.table_length(inst, block).map_or(Form::Scattered, Form::LookedUp),
        }
    }

    /// How many elements a load with one index can reach, if a few registers hold them and the index is data.
    fn table_length(&self, inst: Inst, block: Block) -> Option<u32> {
        let (source, data, address) = (self.source, &self.source.func[inst], self.address(inst));
        let &[(index, scale)] = &address.terms[..] else { return None };
        let (least, most) = source.facts.get(source.func, index).unsigned(I32);
        let capacity = (self.machine.traits().vector_bytes * MAX_TABLE_REGISTERS / address.size).min(256);
        let is_table = data.opcode == RegionLoad
            && !data.flags.has(Flags::VOLATILE)
            && (scale, least) == (address.size, 0)
            && most < capacity.into()
            && address.displacement >= 0
            && source.always_hold(address, &address.bounds, block)
            && !is_recomputable(source, self.shapes, index, block);
        let permutes = self.machine.permutes_in_registers() && selects(self.machine, Permute, data.ty);
        (is_table && permutes && self.controls.enabled(SHUFFLES)).then(|| most as u32 + 1)
    }
}

/// Whether a few scalar instructions give any one lane of `value`.
pub fn is_recomputable(source: &Source, shapes: &Shapes, value: Value, block: Block) -> bool {
    let (mut pending, mut left) = (alloc::vec![value], MAX_RECOMPUTED);
    while let Some(value) = pending.pop() {
        if shapes.at(value, block).is_varying() {
            let is_near = left > 0 && source.loops_left(value, block).next().is_none();
            match source.func.def(value).filter(|_| is_near) {
                Some(data) if matches!(data.opcode, Iadd | Isub | Imul | Ishl | Ushr | Band) => {
                    pending.extend(&data.args)
                }
                _ => return false,
            }
            left -= 1;
        }
    }
    true
}

impl Accesses {
    #[inline(always)]
    pub fn group(&self, inst: Inst) -> Option<&Group> {
        if HAS_SPEED && let Form::Grouped(number) = self.forms[inst] { Some(&self.groups[number]) } else { None }
    }

    /// Whether the access takes an instruction for each lane, or near that.
    pub fn is_irregular(&self, inst: Inst) -> bool {
        self.forms[inst] == Form::Scattered || self.group(inst).is_some_and(|group| group.is_lane_by_lane)
    }

    /// The bound of a window that reaches past what the kernel itself accesses.
    pub fn overhang(&self, source: &Source, inst: Inst) -> Option<Bound> {
        let (address, &Kind::Window { start, count, overhangs: true }) =
            (source.addresses[inst].as_deref()?, &self.group(inst)?.kind)
        else {
            return None;
        };
        Some(address.stretch(start, count * address.size))
    }
}
