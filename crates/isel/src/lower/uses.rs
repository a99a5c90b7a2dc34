//! Which definitions an instruction may fold into itself.

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::entity::packed_option::PackedOption;
use lanelift_ir::{Flags, Function, Inst, InstData, Opcode, Value, ValueDef};

/// How many single-use instructions may lie between a load and the instruction that it sinks to.
const MAX_CHAIN: usize = 4;

#[derive(Clone, Copy, Default, PartialEq)]
struct Place {
    block: u32,
    /// Counts the earlier instructions that a load cannot move across.
    barriers: u32,
}

/// Who uses each value, and where each instruction is.
pub struct Uses {
    counts: SecondaryMap<Value, u32>,
    /// How many of those are as the whole address of a scalar integer access.
    as_address: SecondaryMap<Value, u32>,
    /// An instruction that has the value as an operand.
    users: SecondaryMap<Value, PackedOption<Inst>>,
    places: SecondaryMap<Inst, Place>,
}

fn is_plain_load(data: &InstData) -> bool {
    matches!(data.opcode, Opcode::Load | Opcode::Uload | Opcode::Sload | Opcode::Ugather)
        && !data.flags.has(Flags::VOLATILE)
}

impl Uses {
    pub fn new(func: &Function) -> Self {
        let mut users = lanelift_ir::side_table(func.value_count());
        let mut as_address = lanelift_ir::side_table(func.value_count());
        let mut places = lanelift_ir::side_table(func.inst_count());
        for &block in &func.layout {
            let mut place = Place { block: block.as_u32(), barriers: 0 };
            for &inst in &func[block].insts {
                let data = &func[inst];
                places[inst] = place;
                place.barriers += u32::from(data.has_effect() && !is_plain_load(data));
                data.args.iter().for_each(|&arg| users[arg] = inst.into());
                let is_plain = is_plain_load(data) || matches!(data.opcode, Opcode::Store | Opcode::Istore);
                if is_plain && data.ty.is_int() && !data.ty.is_vector() && data.imm.displacement() == 0 {
                    as_address[data.args[data.args.len() - 1]] += 1;
                }
            }
        }
        Self { counts: func.use_counts(), as_address, users, places }
    }

    pub fn block_of(&self, inst: Inst) -> lanelift_ir::Block {
        lanelift_ir::Block::from_u32(self.places[inst].block)
    }

    pub fn count(&self, value: Value) -> u32 {
        self.counts[value]
    }

    pub fn is_only_an_address(&self, value: Value) -> bool {
        self.as_address[value] == self.counts[value]
    }

    /// Whether `inst` must be lowered even if nothing asks for its results. A load with a user need not: the user
    /// has folded it.
    pub fn must_run(&self, func: &Function, inst: Inst) -> bool {
        func[inst].has_effect() && !(is_plain_load(&func[inst]) && self.counts[func.result(inst)] > 0)
    }

    pub fn is_local(&self, func: &Function, value: Value, root: Inst) -> bool {
        self.places[root].block
            == match func.value_def(value) {
                ValueDef::Result(inst) => self.places[inst].block,
                ValueDef::Param(block) => block.as_u32(),
                ValueDef::Alias(_) => return false,
            }
    }

    pub fn producer(&self, func: &Function, value: Value, root: Inst) -> Option<Inst> {
        let ValueDef::Result(inst) = func.value_def(value) else { return None };
        (func.result(inst) == value && (func[inst].is_pure() || self.can_sink(func, inst, root))).then_some(inst)
    }

    /// A load sinks if it would see the same memory, and if `root` is all that depends on it: a second read could
    /// see another thread's write, and so slip past a bounds check of the first.
    fn can_sink(&self, func: &Function, load: Inst, root: Inst) -> bool {
        let (from, to) = (self.places[load], self.places[root]);
        let is_constant = func[load].flags.has(Flags::READONLY | Flags::NOTRAP);
        if !is_plain_load(&func[load]) || from.block != to.block || (from != to && !is_constant) {
            return false;
        }
        let only_user = |&inst: &Inst| {
            if func.results(inst).len() != 1 {
                return None;
            }
            let value = func.result(inst);
            if self.counts[value] == 1 { self.users[value].expand() } else { None }
        };
        core::iter::successors(only_user(&load), only_user).take(MAX_CHAIN + 1).any(|user| user == root)
    }
}
