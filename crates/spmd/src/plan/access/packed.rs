//! Fields that all go through the same operations, as the components of a vector or an unrolled loop do.
//!
//! Such fields need not be taken apart. Each vector of the windows is worked on as it lies in memory.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Args, Block, Inst, InstData, Props, Rule, Switch, Value};
use smallvec::SmallVec;

use super::{Chooser, Group, Kind, complex};
use crate::analysis::Source;

/// No shuffles for the fields of a structure that are all treated alike.
pub const PACK_FIELDS: Switch = Switch::for_speed("pack-fields");

/// The most operations on each field, which also bounds the recursion.
pub(super) const MAX_NODES: usize = 48;

/// One value for each field, and how they are made.
pub struct Node {
    pub fields: Args,
    pub origin: Origin,
}

pub enum Origin {
    Uniform,
    /// The group of loads with this number.
    Window(usize),
    /// One operation on these earlier nodes.
    Operation(SmallVec<[usize; 3]>),
    /// Complex arithmetic on earlier nodes, which has no fields; see [`lanelift_ir::target::ComplexOperations`].
    TurnedSum {
        x: usize,
        y: usize,
        turns: u32,
    },
    HalfProduct {
        x: usize,
        y: usize,
        turns: u32,
    },
}

/// The work that ends in a group of stores, operands first.
#[derive(Default)]
pub struct Packed(pub Vec<Node>);

impl Packed {
    pub fn windows(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(|node| if let Origin::Window(group) = node.origin { Some(group) } else { None })
    }
}

impl Group {
    /// The start and the count of a window or of records.
    pub fn window(&self) -> (i32, u32) {
        match self.kind {
            Kind::Window { start, count, .. } | Kind::Records { start, count, .. } => (start, count),
            Kind::Pieces(_) | Kind::Columns { .. } => (0, 0),
        }
    }

    /// The members in the order of their fields, if they are all those of a window.
    fn fields(&self, source: &Source) -> Option<SmallVec<[Inst; 4]>> {
        let mut members = self.members.clone();
        lanelift_ir::ordered::sort_few(&mut members, |inst| {
            source.addresses[inst].as_deref().map_or(0, |it| it.displacement)
        });
        matches!(self.kind, Kind::Window { count, .. } if count as usize == members.len()).then_some(members)
    }
}

impl Chooser<'_> {
    /// Packs each window of stores, from group `first` on, whose values come only from what is uniform and from whole
    /// windows like theirs.
    pub(super) fn pack(&self, groups: &mut [Group], first: usize, block: Block) {
        let mut found = Vec::new();
        for index in (first..groups.len()).filter(|_| self.controls.enabled(PACK_FIELDS)) {
            let Some(stores) = groups[index].fields(self.source).filter(|_| groups[index].is_store) else { continue };
            let fields: Args = stores.iter().map(|&it| self.source.func[it].args[0]).collect();
            let mut packed = Packed::default();
            if self.add_node(&mut packed, (&groups[first..], first), block, fields.clone(), MAX_NODES).is_some() {
                found.push((index, packed));
            } else if let Some(packed) = complex::find(self, block, &self.loaded_pairs(groups, first), &fields) {
                found.push((index, packed));
            }
        }
        if found.is_empty() {
            return;
        }
        let is_unpacked = self.needed_unpacked(groups, &found, block);
        for (index, packed) in found {
            if packed.0.iter().any(|node| self.is_wasted(node, &is_unpacked)) {
                continue;
            }
            for kept in packed.windows().chain([index]) {
                let members = groups[kept].members.clone();
                let shares = |other: &&mut Group| other.members.iter().any(|inst| members.contains(inst));
                groups[first..].iter_mut().filter(shares).for_each(|other| other.pays = false);
                let bytes = self.lanes * self.source.func[members[0]].ty.bytes();
                let registers = bytes.div_ceil(self.machine.traits().vector_bytes.max(1));
                (groups[kept].pays, groups[kept].cost) = (true, members.len() as u64 * u64::from(registers));
            }
            groups[index].packed = Some(packed);
        }
    }

    /// The windows of two loads from group `first` on, each with its number.
    fn loaded_pairs(&self, groups: &[Group], first: usize) -> Vec<(usize, [Value; 2])> {
        let mut pairs = Vec::new();
        for (number, group) in groups.iter().enumerate().skip(first).filter(|(_, group)| !group.is_store) {
            if let Some(&[real, imaginary]) = group.fields(self.source).as_deref() {
                pairs.push((number, [real, imaginary].map(|load| self.source.func.result(load))));
            }
        }
        pairs
    }

    /// The values of `block` that its other effects need, when the `found` stores are packed.
    fn needed_unpacked(&self, groups: &[Group], found: &[(usize, Packed)], block: Block) -> SecondaryMap<Value, bool> {
        let (func, mut is_needed) = (self.source.func, SecondaryMap::new());
        for &inst in func[block].insts.iter().rev() {
            let is_packed = found.iter().any(|&(index, _)| groups[index].members.contains(&inst));
            if !is_packed && func[inst].has_effect() || func.results(inst).any(|result| is_needed[result]) {
                func[inst].args.iter().for_each(|&arg| is_needed[arg] = true);
            }
        }
        is_needed
    }

    /// Whether a node's work would be done twice: as it lies in memory, and again for each field.
    fn is_wasted(&self, node: &Node, is_unpacked: &SecondaryMap<Value, bool>) -> bool {
        let is_work = match node.origin {
            Origin::Uniform | Origin::TurnedSum { .. } | Origin::HalfProduct { .. } => false,
            Origin::Window(_) => !self.machine.permutes_in_registers(),
            Origin::Operation(_) => true,
        };
        is_work && node.fields.iter().all(|&field| is_unpacked[field])
    }

    /// `groups` are those of the block, with the number of the first.
    fn add_node(
        &self,
        packed: &mut Packed,
        groups: (&[Group], usize),
        block: Block,
        fields: Args,
        depth: usize,
    ) -> Option<usize> {
        let (source, func) = (self.source, self.source.func);
        if let Some(known) = packed.0.iter().position(|node| node.fields == fields) {
            return Some(known);
        }
        let loads_them = |group: &Group| {
            let gives_them =
                |loads: SmallVec<[Inst; 4]>| loads.iter().map(|&it| func.result(it)).eq(fields.iter().copied());
            !group.is_store && group.fields(source).is_some_and(gives_them)
        };
        let origin = if fields.iter().all(|&value| self.shapes.at(value, block).is_uniform()) {
            Origin::Uniform
        } else if let Some(group) = groups.0.iter().position(loads_them) {
            Origin::Window(groups.1 + group)
        } else {
            let is_computed_here = |&value: &Value| source.homes[value] == block && !source.is_invariant[value];
            let all: SmallVec<[&InstData; 4]> = fields.iter().map(|&value| func.def(value)).collect::<Option<_>>()?;
            let first = all[0];
            let is_alike = |data: &&InstData| {
                (data.opcode, data.ty, data.imm, data.flags) == (first.opcode, first.ty, first.imm, first.flags)
            };
            if !all.iter().all(is_alike) || !fields.iter().all(is_computed_here) || !self.can_pack(first, fields[0]) {
                return None;
            }
            let mut operands = SmallVec::new();
            for (index, &(_, rule)) in first.opcode.info().args.iter().enumerate() {
                let args: Args = all.iter().map(|data| data.args[index]).collect();
                let is_shared = args.iter().all(|&arg| arg == args[0]) && self.shapes.at(args[0], block).is_uniform();
                let is_test = first.opcode == Select && index == 0;
                let is_compared = |&arg: &Value| {
                    func.def(arg).is_some_and(|data| matches!(data.opcode, Icmp | Fcmp))
                        && !self.shapes.at(arg, block).is_uniform()
                };
                let is_fit = match rule {
                    _ if is_test => is_shared || args.iter().all(is_compared),
                    Rule::AnyInt | Rule::Word => is_shared,
                    _ => !args.iter().any(|&arg| source.is_bool[arg]),
                };
                let is_uniform = |&arg: &Value| self.shapes.at(arg, block).is_uniform();
                if !is_fit
                    || args
                        .iter()
                        .any(|&arg| func.ty(arg) != func.ty(args[0]) || is_uniform(&arg) != is_uniform(&args[0]))
                {
                    return None;
                }
                operands.push(self.add_node(packed, groups, block, args, depth.checked_sub(1)?)?);
            }
            Origin::Operation(operands)
        };
        packed.0.push(Node { fields, origin });
        (packed.0.len() <= MAX_NODES).then_some(packed.0.len() - 1)
    }

    fn can_pack(&self, data: &InstData, result: Value) -> bool {
        let is_plain = data.opcode.has(Props::LANEWISE) && !matches!(data.opcode, Bmask | SelectSpectreGuard);
        let is_number = !self.source.is_bool[result] || matches!(data.opcode, Icmp | Fcmp);
        is_plain && is_number && data.opcode.info().results.len() == 1
    }
}
