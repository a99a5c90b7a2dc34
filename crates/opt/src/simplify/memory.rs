//! Loads and stores: constant offsets and masks, and loads of what is already in a register.

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Access, Args, Block, Flags, Function, Imm, Inst, InstData, Props, RegionData, Value};

use super::Simplifier;
use crate::Stage;
use crate::table::{Entry, Key};

/// How many choices of lanes back a store looks for its own.
const MAX_CHOICES: usize = 32;

/// Numbers the states of memory, so that two loads with the same version and address give the same value. Three kinds
/// of memory have separate versions: buffers and anything else (0), workgroup memory (1) and private memory (2).
pub struct MemoryVersions {
    current: [u32; 3],
    at_exit: SecondaryMap<Block, [u32; 3]>,
    last: u32,
}

impl MemoryVersions {
    pub fn new(func: &Function) -> MemoryVersions {
        MemoryVersions { current: [0; 3], at_exit: lanelift_ir::side_table(func.blocks.len()), last: 0 }
    }

    /// A block with one predecessor inherits its versions. Any other block gets new ones.
    pub fn enter(&mut self, only_pred: Option<Block>) {
        self.last += 1;
        self.current = only_pred.map_or([self.last; 3], |pred| self.at_exit[pred]);
    }

    pub fn leave(&mut self, block: Block) {
        self.at_exit[block] = self.current;
    }

    /// Records a write to one kind of memory, or with `None` to any.
    fn change(&mut self, kind: Option<usize>) {
        self.last += 1;
        match kind {
            Some(kind) => self.current[kind] = self.last,
            None => self.current = [self.last; 3],
        }
    }
}

impl Simplifier<'_> {
    pub(super) fn visit_access(&mut self, inst: Inst) {
        if self.on.peephole && self.absorb_constants(inst) {
            return;
        }
        let data = &self.func[inst];
        let region =
            data.imm.region_access().zip(self.func.kernel.as_ref()).map(|(at, kernel)| &kernel.regions[at.region]);
        let kind = match region {
            Some(RegionData::Workgroup { .. }) => 1,
            Some(RegionData::Private { .. }) => 2,
            _ => 0,
        };
        let is_plain = self.on.loads && !data.flags.has(Flags::VOLATILE);
        if data.opcode.has(Props::WRITES) || data.flags.has(Flags::VOLATILE) {
            let changes_one_kind = region.is_some() && data.opcode == RegionStore;
            self.memory.change(changes_one_kind.then_some(kind));
            if data.opcode == Store && is_plain {
                let (value, load) =
                    (data.args[0], InstData { opcode: Load, args: Args::from_slice(&data.args[1..]), ..*data });
                let (key, inst) = (Key::of(&load, self.memory.current[0]), self.func.make_inst(load, self.loc));
                self.table.set(self.func, Entry { inst, key, value, block: self.block });
            }
        } else if is_plain {
            // An early load may move up to any other.
            let never_changes = data.flags & (Flags::READONLY | Flags::EARLY) != Flags::NONE
                || region.is_some_and(RegionData::is_read_only);
            let (version, value) = (if never_changes { 0 } else { self.memory.current[kind] }, self.func.result(inst));
            let key = Key::of(data, version);
            match self.find(data, key) {
                Some(earlier) if self.context.controls.spend() => return self.func.alias(value, earlier),
                _ => self.table.set(self.func, Entry { inst, key, value, block: self.block }),
            }
        }
        if self.on.ranges
            && let Some(result) = self.func.results(inst).next()
        {
            self.facts.set(result, self.facts.infer(self.func, &self.func[inst], self.func.ty(result)));
        }
        self.func[self.block].insts.push(inst);
    }

    /// Moves constant operands into the access itself. Says whether nothing is left of it.
    fn absorb_constants(&mut self, inst: Inst) -> bool {
        let mut data = self.func[inst].clone();
        let mask = data.args.last().and_then(|&mask| self.func.constant(mask));
        let unmasked = match data.opcode {
            MaskedLoad => Some(Load),
            MaskedUload => Some(Uload),
            MaskedSload => Some(Sload),
            MaskedStore => Some(Store),
            MaskedIstore => Some(Istore),
            _ => None,
        };
        let is_scattered = matches!(data.opcode, Gather | Ugather | Scatter | Iscatter | StridedLoad | StridedStore);
        if mask == Some(0) && (unmasked.is_some() || is_scattered) {
            return self.context.controls.spend() && self.replace_with_constant(inst, 0);
        }
        if let (Some(opcode), Some(_)) = (unmasked, mask) {
            data.opcode = opcode;
            data.args.pop();
        }
        if let Some(bits) = self.table_element(&data) {
            return self.context.controls.spend() && self.replace_with_constant(inst, bits);
        }
        // Offsets wrap as 32-bit addresses do, so what all lanes add can be added once.
        if let Some(at) = data.address_index()
            && matches!(data.opcode, Gather | Ugather | Scatter | Iscatter)
            && self.context.machine.traits().pointer == I32
            && self.func.ty(data.args[at]) == I32
            && let Some(&[x, y]) = self.func.args_of(data.args[at + 1], Iadd)
            && let Some((offsets, term)) =
                [(x, y), (y, x)].into_iter().find_map(|(rest, it)| Some((rest, self.func.args_of(it, Splat)?[0])))
        {
            (data.args[at], data.args[at + 1]) = (self.op(Iadd, &[data.args[at], term]), offsets);
        }
        if lanelift_ir::HAS_SPEED && data.opcode == MaskedStore {
            let sources = core::iter::successors(Some(data.args[0]), |&value| self.side_under(value, data.args[2]));
            data.args[0] = sources.take(MAX_CHOICES).last().unwrap_or(data.args[0]);
        }
        self.absorb_displacement(&mut data);
        if data != self.func[inst] && self.is_allowed(&data) && self.context.controls.spend() {
            self.func[inst] = data;
        }
        false
    }

    /// The side of a constant choice that all the lanes of a constant `mask` come from.
    fn side_under(&self, choice: Value, mask: Value) -> Option<Value> {
        let &[test, then, otherwise] = self.func.args_of(choice, Vselect)? else { return None };
        let lanes = self.func.constant_lanes(mask)?.zip(self.func.constant_lanes(test)?);
        let mut sides =
            lanes.filter(|&(is_on, _)| is_on != 0).map(|(_, test)| if test != 0 { then } else { otherwise });
        let first = sides.next()?;
        sides.all(|side| side == first).then_some(first)
    }

    fn replace_with_constant(&mut self, inst: Inst, bits: u64) -> bool {
        for result in self.func.results(inst) {
            let value = self.constant(self.func.ty(result), bits);
            self.func.alias(result, value);
        }
        true
    }

    fn table_element(&self, data: &InstData) -> Option<u64> {
        let Access { region, offset } = data.imm.region_access()?;
        let RegionData::Table { data: bytes } = &self.func.kernel.as_ref()?.regions[region] else { return None };
        let start = usize::try_from(self.func.constant(data.args[0])? + u64::from(offset)).ok()?;
        lanelift_ir::lanes_of(data.ty, bytes.get(start..)?).next()
    }

    fn absorb_displacement(&self, data: &mut InstData) {
        if !matches!(data.imm, Imm::Offset(_) | Imm::Narrow(_)) {
            return;
        }
        let Some(at) = data.address_index() else { return };
        let address: Value = data.args[at];
        // An `i32` address wraps on its own, before a 64-bit target extends it.
        let is_whole = self.func.ty(address).bits() >= self.context.machine.traits().pointer.bits();
        // Once loops have their final form, a sum is a pointer's next value and is needed anyway.
        if let Some(&[base, more]) = self.func.args_of(address, Iadd)
            && is_whole
            && let Some(more) = self.func.constant(more)
            && (self.context.stage != Stage::Legal || !data.ty.is_vector())
        {
            let sum = self.func.ty(address).signed(more).saturating_add(data.imm.displacement().into());
            if sum.unsigned_abs() <= self.context.machine.max_displacement().into() {
                (data.args[at], data.imm) = (base, data.imm.with_displacement(sum as i32));
            }
        }
    }
}
