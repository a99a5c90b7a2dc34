//! Brings a kernel into the few forms that the rest of this crate handles.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::Builtin::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I32;
use lanelift_ir::{
    Args, Builder, Builtin, Flags, Function, Imm, InstData, IntCC, Kernel, Opcode, Props, RegionData, Value, ValueDef,
};
use lanelift_opt::Context;

/// The ids that the driver counts have this range, so that sums of a few do not wrap.
pub const ID_RANGE: u32 = 1 << 30;
/// Workgroups whose ids reach this run one at a time. It leaves room for lanes that are off.
pub const MAX_ID: u32 = ID_RANGE - 2 * lanelift_ir::types::MAX_LANES;

/// Each kind of id, along x, y and z.
pub const LOCAL: [Builtin; 3] = [LocalX, LocalY, LocalZ];
pub const GLOBAL: [Builtin; 3] = [GlobalX, GlobalY, GlobalZ];
pub const GROUP: [Builtin; 3] = [GroupX, GroupY, GroupZ];
pub const GROUP_COUNT: [Builtin; 3] = [GroupCountX, GroupCountY, GroupCountZ];

/// The lanes of an invocation whose fields have one each; see `rewrite::fields`.
pub const FIELDS: u32 = 4;
/// A lane's number in its chunk, in such a kernel. The subgroup's size is a constant by then, which frees its id.
pub const FIELD: Builtin = SubgroupSize;

/// How a kernel's invocations depend on each other.
#[derive(Default)]
pub struct Usage {
    pub barriers: bool,
    pub subgroups: bool,
    pub workgroup_memory: bool,
    /// It may wait for an earlier workgroup, which must then have run to its end.
    pub waits: bool,
    /// Each field has a lane.
    pub fields: bool,
}

impl Usage {
    /// Whether it must run a workgroup at a time.
    pub fn cooperates(&self) -> bool {
        self.barriers || self.subgroups || self.workgroup_memory || self.waits
    }

    pub fn of(func: &Function) -> Usage {
        let sees_others =
            |data: &InstData| data.opcode.without_element() != Opcode::RegionLoad || data.flags.has(Flags::VOLATILE);
        let mut usage = Usage { waits: !lanelift_ir::polls(func, sees_others).is_empty(), ..Usage::default() };
        for data in func.layout_insts().map(|inst| &func[inst]) {
            usage.barriers |= data.opcode == Opcode::Barrier;
            usage.fields |= lanelift_ir::HAS_SPEED && data.imm == Imm::Builtin(FIELD);
            usage.subgroups |= data.opcode != Opcode::Barrier && data.opcode.has(Props::CONVERGENT);
            let region = data.imm.region_access().map(|access| &kernel(func).regions[access.region]);
            usage.workgroup_memory |= matches!(region, Some(RegionData::Workgroup { .. }));
        }
        // The lanes of one invocation pass values in the same way, but need no others beside them.
        usage.subgroups &= !usage.fields;
        usage
    }
}

pub fn kernel(func: &Function) -> &Kernel {
    func.kernel.as_ref().expect("only kernels are vectorised")
}

/// Kernels that pass data to each other count on one size, so it depends on the target alone.
pub fn default_subgroup_size(vector_bytes: u32) -> u32 {
    (vector_bytes / 4).clamp(4, 32)
}

/// The caller's choice, or else the default.
pub fn subgroup_size(func: &Function, context: Context) -> u32 {
    kernel(func).subgroup_size.unwrap_or(default_subgroup_size(context.machine.traits().vector_bytes))
}

/// Makes the subgroup size a constant, and says whether the kernel reads it.
pub fn fix_subgroup_size(func: &mut Function, size: u32) -> bool {
    let readers: Vec<_> = func.layout_insts().filter(|&inst| func[inst].imm == Imm::Builtin(SubgroupSize)).collect();
    readers.iter().for_each(|&inst| func[inst] = InstData::scalar_constant(I32, size.into()));
    !readers.is_empty()
}

/// Leaves one `return`, no `br_table`, no branch on a bare word, and `index_offset` only in the offsets of accesses.
pub fn normalize(func: &mut Function) {
    let (exit, mut results) = (func.add_block(), Args::new());
    for block in func.layout.clone().into_iter().filter(|&block| block != exit) {
        let terminator = func[func.terminator(block)].clone();
        if terminator.opcode == Opcode::Brif && terminator.ty == I32 {
            func[block].insts.pop();
            let (edges, b) = (take(&mut func[block].edges), Builder::new(func, block));
            b.brif(b.icmp(IntCC::Ne, terminator.args[0], 0), edges[0].clone(), edges[1].clone());
        } else if matches!(terminator.opcode, Opcode::Return | Opcode::BrTable) {
            func[block].insts.pop();
            let edges = take(&mut func[block].edges);
            let b = Builder::new(func, block);
            let Some((default, table)) = edges.split_first() else {
                b.jump(exit, &[]);
                // Only a phase returns anything, from its one exit.
                results = terminator.args;
                continue;
            };
            let mut end = 0;
            for run in table.chunk_by(|first, second| first == second) {
                end += run.len() as u32;
                let next = b.new_block(&[]);
                b.brif(b.icmp(IntCC::Ult, terminator.args[0], end), run[0].clone(), next);
                b.switch_to(next);
            }
            b.jump(default.block, &default.args);
        }
    }
    Builder::new(func, exit).return_(&results);
    spell_out_offsets(func);
    forget_checked_divisors(func);
}

/// The branch that checked a divisor will not keep its division from running: lanes that are off divide too, and
/// what is invariant is computed up front.
fn forget_checked_divisors(func: &mut Function) {
    let divisions: Vec<_> = func.layout_insts().filter(|&inst| func[inst].opcode.is_division()).collect();
    for inst in divisions {
        func[inst].flags = func[inst].flags.without(Flags::SAFE_OPERANDS);
    }
}

/// Whether operand number `index` is an offset whose parts the bounds check looks at one by one.
fn takes_offset(data: &InstData, index: usize) -> bool {
    let is_access = data.imm.region_access().is_some();
    (is_access || data.opcode == Opcode::IndexOffset)
        && index == usize::from(data.opcode.without_element() == Opcode::RegionStore)
}

/// Replaces each `index_offset` that is used as a number with saturating arithmetic.
fn spell_out_offsets(func: &mut Function) {
    let order = lanelift_ir::cfg::Cfg::new(func).order;
    let mut is_number: SecondaryMap<Value, bool> = SecondaryMap::new();
    order
        .iter()
        .flat_map(|&block| &func[block].edges)
        .flat_map(|edge| &edge.args)
        .for_each(|&arg| is_number[arg] = true);
    for block in order.into_iter().rev() {
        let mut reversed = Vec::new();
        while let Some(inst) = func[block].insts.pop() {
            let data = func[inst].clone();
            let spells_out = data.opcode == Opcode::IndexOffset && is_number[func.result(inst)];
            for (index, &arg) in data.args.iter().enumerate() {
                is_number[arg] |= spells_out || !takes_offset(&data, index);
            }
            reversed.push(inst);
            if spells_out {
                let (start, b) = (func[block].insts.len(), Builder::new(func, block));
                let (index, stride) = (data.args[1], data.imm.index());
                let fits = b.icmp(IntCC::Ule, index, u32::MAX / stride.max(1));
                let scaled = b.select(fits, b.imul(index, stride), u32::MAX);
                func[inst] = InstData::new(Opcode::UaddSat, I32, &[data.args[0], scaled]);
                reversed.extend(func[block].insts.drain(start..).rev());
            }
        }
        func[block].insts.extend(reversed.into_iter().rev());
    }
}

/// Resolves aliases, and drops the instructions whose results have become such.
pub fn drop_replaced(func: &mut Function) {
    for block in func.layout.clone() {
        let mut insts = take(&mut func[block].insts);
        insts.retain(|&inst| func.results(inst).all(|result| func.resolve(result) == result));
        func[block].insts = insts;
    }
    func.resolve_aliases();
}

/// Makes the instruction that gives `value` a constant.
pub fn make_constant(func: &mut Function, value: Value, bits: u64) {
    if let ValueDef::Result(inst) = func.value_def(value) {
        func[inst] = InstData::scalar_constant(func.ty(value), bits);
    }
}

pub fn resize(func: &mut Function, size: [u32; 3]) {
    func.kernel.as_mut().expect("only kernels are vectorised").workgroup_size = size;
}

/// Replaces each id with what `make` builds in its place.
pub fn replace_ids(func: &mut Function, make: impl Fn(&Builder, Builtin) -> Value) {
    for block in func.layout.clone() {
        for inst in take(&mut func[block].insts) {
            match func[inst].imm {
                Imm::Builtin(id) => {
                    let value = make(&Builder::new(func, block), id);
                    func.alias(func.result(inst), value);
                }
                _ => func[block].insts.push(inst),
            }
        }
    }
    func.resolve_aliases();
}

pub fn quotient(b: &Builder, x: Value, by: u32) -> Value {
    match by {
        1 => x,
        _ if by.is_power_of_two() => b.ushr(x, by.ilog2()),
        _ => b.with(Flags::NOTRAP, || b.udiv(x, by)),
    }
}

pub fn remainder(b: &Builder, x: Value, by: u32) -> Value {
    match by {
        1 => b.bits(I32, 0),
        _ if by.is_power_of_two() => b.band(x, by - 1),
        _ => b.with(Flags::NOTRAP, || b.urem(x, by)),
    }
}

/// The local index in a workgroup of this size, from the local ids.
pub fn local_index(b: &Builder, [x, y, z]: [Value; 3], [width, height, _]: [u32; 3]) -> Value {
    b.iadd(b.imul(b.iadd(b.imul(z, height), y), width), x)
}

/// A local id in a workgroup of this size, from the local index, which is now `local_x`. Any other id stays as it is.
pub fn from_local_index(b: &Builder, id: Builtin, [width, height, depth]: [u32; 3]) -> Value {
    let index = || b.builtin(LocalX);
    match id {
        LocalIndex => index(),
        LocalX if height * depth == 1 => index(),
        LocalX => remainder(b, index(), width),
        LocalY if depth == 1 && height > 1 => quotient(b, index(), width),
        LocalY => remainder(b, quotient(b, index(), width), height),
        LocalZ if depth == 1 => b.bits(I32, 0),
        LocalZ => quotient(b, index(), width * height),
        _ => b.builtin(id),
    }
}
