//! What is known about a kernel before any code is made.

mod address;
mod assume;
mod linear;
mod order;
mod shape;
mod strip;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I8;
use lanelift_ir::{Block, Builtin, Flags, Function, Imm, Inst, Loop, Props, RegionData, Value};
use lanelift_opt::facts::Facts;
use lanelift_opt::loops::Nest;

pub use address::{Address, Bound, Pattern, Terms, Window};
pub use assume::{Assumptions, Exit, Guard, Known, Limit, Proof};
pub use order::{Mask, Step};
pub use shape::{Shape, Shapes};
pub use strip::{Reduction, Strip};

use crate::prepare::kernel;

/// A kernel, with the analyses that do not depend on the lane count.
pub struct Source<'a> {
    pub func: &'a Function,
    pub nest: Nest,
    pub homes: SecondaryMap<Value, Block>,
    /// Holds for every lane, on or off.
    pub facts: Facts,
    pub addresses: SecondaryMap<Inst, Option<Address>>,
    /// Values that are only ever 0 or 1, and so can be masks.
    pub is_bool: SecondaryMap<Value, bool>,
    /// Values that are the same for a whole row of invocations and all through each, and may be computed up front.
    pub is_invariant: SecondaryMap<Value, bool>,
    /// Loads from buffers that need not wait for any other invocation, nor for a store of their own.
    pub is_early: SecondaryMap<Inst, bool>,
}

impl<'a> Source<'a> {
    pub fn new(func: &'a mut Function) -> Source<'a> {
        let nest = Nest::new(func);
        let func = &*func;
        let mut addresses = SecondaryMap::new();
        func.layout_insts().for_each(|inst| addresses[inst] = Address::of(func, &func[inst]));
        let (homes, facts) = (nest.homes(func), Facts::of(func, &nest.loops.order));
        let (is_bool, (is_invariant, is_early)) = (bools(func, &nest), invariants(func, &nest));
        Source { func, nest, homes, facts, addresses, is_bool, is_invariant, is_early }
    }

    /// The instructions, definitions before uses.
    pub fn insts(&self) -> impl Iterator<Item = (Block, Inst)> {
        self.nest.loops.order.iter().flat_map(|&block| self.func[block].insts.iter().map(move |&inst| (block, inst)))
    }

    pub fn region(&self, address: &Address) -> &'a RegionData {
        &kernel(self.func).regions[address.region]
    }

    /// The loops that define `value` anew and have ended by the time `block` runs, innermost first.
    pub fn loops_left(&self, value: Value, block: Block) -> impl Iterator<Item = Loop> {
        let loops = self.nest.loops.enclosing(self.homes[value]).filter(move |_| !self.is_invariant[value]);
        loops.take_while(move |&this| !self.nest.loops.contains(this, block))
    }

    pub fn builtin(&self, value: Value) -> Option<Builtin> {
        self.func.def(value).filter(|data| data.opcode == Builtin).map(|data| data.imm.builtin())
    }
}

/// Whether the id counts up from lane to lane.
pub fn counts_lanes(id: Builtin) -> bool {
    matches!(id, Builtin::GlobalX | Builtin::LocalX | Builtin::LocalIndex)
}

/// Starts by taking every `i8` parameter for a truth value, and drops those that turn out not to be.
fn bools(func: &Function, nest: &Nest) -> SecondaryMap<Value, bool> {
    let mut is_bool = SecondaryMap::new();
    let params = || {
        nest.cfg.order.iter().flat_map(|&block| func[block].params.iter().enumerate().map(move |param| (block, param)))
    };
    params().for_each(|(_, (_, &param))| is_bool[param] = func.ty(param) == I8);
    loop {
        for &inst in nest.cfg.order.iter().flat_map(|&block| &func[block].insts) {
            let data = &func[inst];
            let holds = match data.opcode {
                Icmp | Fcmp => true,
                Iconst => data.ty == I8 && data.imm.bits() <= 1,
                Band | Bor | Bxor => data.args.iter().all(|&arg| is_bool[arg]),
                Select => data.args[1..].iter().all(|&arg| is_bool[arg]),
                _ => continue,
            };
            is_bool[func.result(inst)] = holds;
        }
        let mut changed = false;
        for (block, (index, &param)) in params() {
            if is_bool[param] && nest.cfg.preds(block).iter().any(|pred| !is_bool[pred.edge(func).args[index]]) {
                (is_bool[param], changed) = (false, true);
            }
        }
        if !changed {
            return is_bool;
        }
    }
}

/// Invocations have no order among themselves. So a load that no store or barrier of its own invocation can come
/// before may as well run before them all. Gives the invariant values, and the loads that are early.
fn invariants(func: &Function, nest: &Nest) -> (SecondaryMap<Value, bool>, SecondaryMap<Inst, bool>) {
    let orders_memory = |&inst: &Inst| {
        let region = func[inst].imm.region_access().map(|access| &kernel(func).regions[access.region]);
        let is_apart = func[inst].opcode == RegionStore && !matches!(region, Some(RegionData::Buffer { .. }));
        func[inst].opcode.has(Props::WRITES) && !is_apart || func[inst].flags.has(Flags::VOLATILE)
    };
    let is_plain_store = |inst: Inst| func[inst].opcode == RegionStore && !func[inst].flags.has(Flags::VOLATILE);
    let communicates = func.layout_insts().any(|inst| orders_memory(&inst) && !is_plain_store(inst));
    let (mut is_invariant, mut is_early) = (SecondaryMap::new(), SecondaryMap::new());
    let mut follows_store: SecondaryMap<Block, bool> = SecondaryMap::new();
    for &block in &nest.loops.order {
        let repeated = nest.loops.headed_by(block).map_or(&[][..], |this| nest.loops.blocks(this));
        let mut stored = nest.cfg.preds(block).iter().any(|pred| follows_store[pred.block])
            || repeated.iter().any(|&block| func[block].insts.iter().any(orders_memory));
        for inst in &func[block].insts {
            let data = &func[*inst];
            stored |= orders_memory(inst);
            let may_move = match data.imm {
                Imm::Builtin(id) => !counts_lanes(id),
                Imm::Access(access) if data.opcode == RegionLoad => match kernel(func).regions[access.region] {
                    RegionData::Buffer { .. } => {
                        is_early[*inst] = !stored && !communicates;
                        !stored
                    }
                    ref region => region.is_read_only(),
                },
                _ => data.is_pure(),
            };
            let holds = may_move && data.args.iter().all(|&arg| is_invariant[arg]);
            func.results(*inst).for_each(|result| is_invariant[result] = holds);
        }
        follows_store[block] = stored;
    }
    (is_invariant, is_early)
}
