//! Checks that a function is well formed:
//!
//! - the entry block has the signature's parameters, and no edge enters it;
//! - each block ends in its only terminator, whose edges suit it and carry what their destinations take;
//! - each instruction has the operands, types, flags and immediate that its opcode's row asks for;
//! - everything named exists, and each use of a value is dominated by its definition;
//! - kernel opcodes appear in kernels alone, and a kernel keeps to the rules of [`Kernel`].

use alloc::format;
use alloc::string::String;

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::cfg::{Cfg, Dominators};
use crate::*;

/// The part of a function that an error is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Function,
    Block(Block),
    Inst(Inst),
}

/// The first fault found in a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    /// Where it is.
    pub place: Place,
    /// What is wrong, and what would work.
    pub message: String,
}

impl VerifyError {
    /// The message, after the function's name and a quotation of the place.
    pub fn describe(&self, func: &Function) -> String {
        match self.place {
            Place::Function => format!("%{}: {}", func.name, self.message),
            Place::Block(block) => format!("%{}, {block}: {}", func.name, self.message),
            Place::Inst(inst) => format!("%{}, `{}`: {}", func.name, text::quote(func, inst), self.message),
        }
    }
}

type Check = Result<(), String>;

macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}

/// Checks `func`, in time linear in its size.
pub fn verify(func: &Function) -> Result<(), VerifyError> {
    let at = |place| move |message| VerifyError { place, message };
    check_declarations(func).map_err(at(Place::Function))?;
    let mut in_layout = side_table(func.blocks.len());
    func.layout.iter().for_each(|&block| in_layout[block] = true);
    for &block in &func.layout {
        check_block(func, block).map_err(at(Place::Block(block)))?;
        for &inst in &func[block].insts {
            verify_inst(func, &func[inst]).map_err(at(Place::Inst(inst)))?;
        }
        check_edges(func, block, &in_layout).map_err(at(Place::Inst(func.terminator(block))))?;
    }
    check_dominance(func)
}

fn check_declarations(func: &Function) -> Check {
    ensure!(!func.layout.is_empty(), "a function needs at least one block");
    let given = func[func.entry()].params.iter().map(|&param| func.ty(param));
    same_types("the entry block's parameters", given, func.signature.params.iter().map(|param| param.ty))?;
    for (slot, data) in &func.slots {
        ensure!(data.align.is_power_of_two() && data.align <= 4096, "{slot}: align to a power of two up to 4096");
    }
    let frame: u64 = func.slots.values().map(|slot| u64::from(slot.bytes) + u64::from(slot.align)).sum();
    ensure!(frame <= 1 << 30, "the stack slots take {frame} bytes; the most is 1 GiB");
    for (callee, data) in &func.callees {
        ensure!(func.signatures.is_valid(data.signature), "{callee} names {}, which is not declared", data.signature);
    }
    if let Some(kernel) = &func.kernel {
        let most = Kernel::MAX_INVOCATIONS;
        ensure!(func.signature == Signature::default(), "a kernel has no parameters or results");
        ensure!((1..=most).contains(&kernel.invocations()), "a workgroup has 1 to {most} invocations");
        let size_fits = |size: u32| size.is_power_of_two() && (4..=128).contains(&size);
        ensure!(kernel.subgroup_size.is_none_or(size_fits), "a subgroup's size is a power of two from 4 to 128");
    }
    Ok(())
}

fn check_block(func: &Function, block: Block) -> Check {
    let ends = |&inst: &Inst| func[inst].opcode.has(Props::TERMINATOR);
    match func[block].insts.iter().position(ends) {
        None => Err("the block does not end in a jump, branch, return or trap".into()),
        Some(position) if position + 1 < func[block].insts.len() => {
            Err(format!("instructions follow the block's `{}`", func[func[block].insts[position]].opcode))
        }
        Some(_) => Ok(()),
    }
}

fn check_edges(func: &Function, block: Block, in_layout: &SecondaryMap<Block, bool>) -> Check {
    let (opcode, count) = (func[func.terminator(block)].opcode, func[block].edges.len());
    let fits = match opcode {
        Opcode::Jump => count == 1,
        Opcode::Brif => count == 2,
        Opcode::BrTable => count >= 1,
        _ => count == 0,
    };
    ensure!(fits, "`{opcode}` cannot have {count} destinations");
    for edge in &func[block].edges {
        ensure!(in_layout[edge.block], "a destination is not in the function");
        ensure!(edge.block != func.entry(), "no branch may enter the entry block; loop to a block after it");
        let wanted = func[edge.block].params.iter().map(|&param| func.ty(param));
        same_types("the destination's arguments", types_of(func, &edge.args)?, wanted)?;
    }
    Ok(())
}

fn types_of(func: &Function, values: &[Value]) -> Result<impl Iterator<Item = Type> + Clone, String> {
    ensure!(values.iter().all(|value| value.index() < func.value_count()), "a value is not of this function");
    Ok(values.iter().map(|&value| func.ty(value)))
}

fn same_types(
    what: &str,
    given: impl Iterator<Item = Type> + Clone,
    wanted: impl Iterator<Item = Type> + Clone,
) -> Check {
    let list = |types: &mut dyn Iterator<Item = Type>| format!("{:?}", types.collect::<alloc::vec::Vec<_>>());
    let (mut given_again, mut wanted_again) = (given.clone(), wanted.clone());
    ensure!(given.eq(wanted), "{what} are {}; expected {}", list(&mut given_again), list(&mut wanted_again));
    Ok(())
}

/// Checks one instruction by itself, which need not be in a block yet.
pub fn verify_inst(func: &Function, data: &InstData) -> Check {
    let (opcode, ty, info) = (data.opcode, data.ty, data.opcode.info());
    let (fixed, given) = (info.args.len(), data.args.len());
    ensure!(given == fixed || given > fixed && opcode.has(Props::VARIADIC), "expected {fixed} operands, not {given}");
    let mut types = types_of(func, &data.args)?;
    ensure!(info.class.contains(ty), "`{opcode}` works on {}, not on {ty}", info.class);
    ensure!(opcode.allowed_flags().has(data.flags), "a flag does not apply to `{opcode}`");
    ensure!(data.imm.kind() == info.imm, "expected an immediate of kind {:?}", info.imm);
    for (&(name, rule), actual) in info.args.iter().zip(&mut types) {
        let is_mask_as_number = rule == Rule::AnyInts && actual.is_mask() && opcode != Opcode::Bmask;
        match rule.resolve(ty) {
            _ if rule.accepts(ty, actual) && !is_mask_as_number => {}
            Some(wanted) => return Err(format!("operand `{name}` is {actual}; expected {wanted}")),
            None => return Err(format!("operand `{name}` is {actual}; for {ty}, expected {}", rule.describe())),
        }
    }
    for rule in info.results {
        ensure!(rule.resolve(ty).is_some(), "{ty} has no type with {}", rule.describe());
    }
    check_immediate(func, data)?;
    if let Some(signature) = func.callee_signature(data) {
        same_types("the arguments", types, signature.params.iter().map(|param| param.ty))?;
    } else if opcode == Opcode::Return {
        same_types("the results", types, func.signature.returns.iter().map(|result| result.ty))?;
    }
    if func.kernel.is_some() { check_in_kernel(func, data) } else { Ok(()) }
}

fn check_immediate(func: &Function, data: &InstData) -> Check {
    let ty = data.ty;
    let suits = |name: &str, is_float: bool| -> Check {
        ensure!(is_float == ty.is_float(), "`{name}` does not work on {ty}");
        Ok(())
    };
    ensure!(func.kernel.is_some() || !data.opcode.has(Props::KERNEL), "`{}` belongs in a kernel", data.opcode);
    match data.imm {
        Imm::Bits(bits) => {
            ensure!(bits <= ty.lane_ones(), "{bits:#x} does not fit {ty}");
        }
        Imm::Index(index) if matches!(data.opcode, Opcode::ZipThird | Opcode::UnzipThird) => {
            ensure!(index < 3, "`{}` takes 0, 1 or 2, not {index}", data.opcode);
        }
        Imm::Index(index) if ty.is_vector() => {
            ensure!(index < ty.lanes(), "{ty} has lanes 0 to {}", ty.lanes() - 1);
        }
        Imm::Constant(constant) => {
            ensure!(constant.index() < func.constant_count(), "{constant} is not declared");
            let bytes = func.constant_bytes(constant);
            ensure!(bytes.len() == ty.bytes() as usize, "{ty} takes {} bytes, not {}", ty.bytes(), bytes.len());
            let whole = |lane| lane == 0 || lane == ty.lane_ones();
            ensure!(!ty.is_mask() || lanes_of(ty, bytes).all(whole), "each lane of a mask is 0 or -1");
            ensure!(data.opcode != Opcode::Shuffle || bytes.iter().all(|&i| i < 32), "each index is from 0 to 31");
        }
        Imm::Narrow(Narrow { bits, .. }) => {
            let narrower = matches!(bits, 8 | 16 | 32) && u32::from(bits) < ty.lane_bits();
            ensure!(narrower, "lanes in memory have 8, 16 or 32 bits, and fewer than those of {ty}");
        }
        Imm::SlotOffset(SlotOffset { slot, .. }) => {
            ensure!(func.slots.is_valid(slot), "{slot} is not declared");
        }
        Imm::FuncRef(callee) => {
            ensure!(func.callees.is_valid(callee), "{callee} is not declared");
        }
        Imm::SigRef(signature) => {
            ensure!(func.signatures.is_valid(signature), "{signature} is not declared");
        }
        Imm::AtomicOp(op) | Imm::Update(Update { op, .. }) => suits(op.name(), op.is_float())?,
        Imm::ReduceOp(op) => suits(op.name(), op.is_float())?,
        Imm::Cluster(Cluster { op, size }) => {
            ensure!(size == 0 || size.is_power_of_two(), "a cluster's size is a power of two, or 0 for all");
            suits(op.name(), op.is_float())?;
        }
        _ => {}
    }
    Ok(())
}

fn check_in_kernel(func: &Function, data: &InstData) -> Check {
    let opcode = data.opcode;
    let touches_memory = opcode.has_any(Props::READS | Props::WRITES) && opcode != Opcode::Fence;
    let is_foreign = matches!(opcode, Opcode::StackAddr | Opcode::FuncAddr | Opcode::TargetOp);
    let allowed = opcode.has(Props::KERNEL) || !(touches_memory || is_foreign || data.can_trap());
    ensure!(allowed, "a kernel cannot call, trap or use addresses; use the `region_` opcodes and `notrap` division");
    ensure!(!data.ty.is_vector(), "a kernel's values are scalars");
    if let (Some(region), Some(kernel)) = (data.region(), &func.kernel) {
        ensure!(kernel.regions.is_valid(region), "{region} is not declared");
        let has_element =
            (Opcode::ElementBytes as usize..=Opcode::ElementAtomicCas as usize).contains(&(opcode as usize));
        ensure!(
            has_element == kernel.needs_element(region),
            "the `element_` opcodes are for regions like `buffer 0 of 4`, and those take no others"
        );
        ensure!(!opcode.has(Props::WRITES) || !kernel.regions[region].is_read_only(), "{region} is read-only");
    }
    Ok(())
}

fn check_dominance(func: &Function) -> Result<(), VerifyError> {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(func, &cfg);
    // Reverse postorder meets a definition before any use that it dominates.
    let mut defined_in: SecondaryMap<Value, Option<Block>> = side_table(func.value_count());
    for &block in &cfg.order {
        func[block].params.iter().for_each(|&param| defined_in[param] = Some(block));
        for &inst in &func[block].insts {
            let fail = |message| Err(VerifyError { place: Place::Inst(inst), message });
            let edges = if inst == func.terminator(block) { &func[block].edges[..] } else { &[] };
            let used = func[inst].args.iter().chain(edges.iter().flat_map(|edge| &edge.args));
            for (position, &value) in used.enumerate() {
                let is_defined = defined_in[value].is_some_and(|home| dominators.dominates(home, block));
                if !is_defined || func.resolve(value) != value {
                    return fail(format!("operand {} is not defined on every path that leads here", position + 1));
                }
            }
            if !func.results(inst).map(|result| func.ty(result)).eq(func.result_types(&func[inst]).iter().copied()) {
                return fail("the results do not have the types that the opcode gives".into());
            }
            func.results(inst).for_each(|result| defined_in[result] = Some(block));
        }
        let is_back_edge = |edge: &&Edge| cfg.position(edge.block) <= cfg.position(block);
        let mut cycles = func[block].edges.iter().filter(is_back_edge);
        if func.kernel.is_some() && cycles.any(|edge| !dominators.dominates(edge.block, block)) {
            let message = "this branch enters a loop other than by its header, which a kernel cannot".into();
            return Err(VerifyError { place: Place::Inst(func.terminator(block)), message });
        }
    }
    Ok(())
}
