//! Reorders each block that needs more vector registers than the target has.
//!
//! The legalizer splits wide operations one at a time, so all the parts of each temporary are live at once. Working
//! depth first from the results needs only one register's temporaries. Effects keep their order, and no load passes
//! one unless it reads constant memory. Takes linear time.

use alloc::vec;
use alloc::vec::Vec;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Block, Flags, Function, Inst, Props, Switch, Value};
use smallvec::SmallVec;

use crate::Context;

/// The order of instructions where vectors would be spilled.
pub const PRESSURE: Switch = Switch::for_speed("pressure");

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Pure,
    /// Reads what no effect changes.
    ConstantLoad,
    Load,
    Effect,
}

/// What waits until it is needed. Several steps of one computation are best left in their order.
#[derive(Clone, Copy, PartialEq)]
enum Delay {
    Loads,
    /// Also what is made of one vector, such as a field of a word.
    Chains,
    All,
}

/// An instruction, or a parameter of the block.
struct Node {
    kind: Kind,
    /// The nodes that it reads, the one that needs the most registers last.
    operands: SmallVec<[usize; 3]>,
    users: SmallVec<[usize; 2]>,
    /// The vector registers that its results take.
    registers: u32,
    /// It is a vector, and not a constant or a splat.
    is_computed: bool,
    /// How many of its operands are such vectors.
    held: u32,
    /// Whether something after the block uses it.
    escapes: bool,
    /// The registers needed to compute it, if it were the root of a tree.
    need: u32,
}

pub fn relieve(func: &mut Function, context: Context) {
    let limit = context.machine.traits().vector_registers;
    if limit == 0 || context.machine.schedules_for_pressure() || !context.controls.enabled(PRESSURE) {
        return;
    }
    let is_large = |&block: &Block| {
        let vectors = func[block].insts.iter().filter(|&&inst| func[inst].ty.is_vector());
        !func[block].cold && vectors.count() as u32 * 2 > limit
    };
    let blocks: Vec<Block> = func.layout.iter().copied().filter(is_large).collect();
    if blocks.is_empty() {
        return;
    }
    let (uses, mut homes) = (func.use_counts(), SecondaryMap::new());
    for block in blocks {
        let (nodes, invariants) = describe(func, block, &uses, &mut homes);
        let first = func[block].params.len();
        let room = limit.saturating_sub(invariants).max(limit / 2);
        let mut best = Schedule::new(&nodes, first, room);
        (first..nodes.len()).for_each(|node| best.issue(node));
        for delay in [Delay::Loads, Delay::Chains, Delay::All] {
            if best.peak + invariants > limit {
                let other = Schedule::new(&nodes, first, room).run(delay);
                if (other.spills, other.peak) < (best.spills, best.peak) && context.controls.spend() {
                    best = other;
                }
            }
        }
        func[block].insts = best.order.iter().map(|&node| func[block].insts[node - first]).collect();
    }
}

fn kind_of(func: &Function, inst: Inst) -> Kind {
    let data = &func[inst];
    if data.has_effect() || data.flags.has(Flags::SAFE_OPERANDS) {
        Kind::Effect
    } else if !data.opcode.has(Props::READS) {
        Kind::Pure
    } else if data.flags.has(Flags::READONLY) {
        Kind::ConstantLoad
    } else {
        Kind::Load
    }
}

/// The block's parameters and then its instructions, and how many vectors from elsewhere it uses. `homes` gives the
/// block that last met each value, and the value's node if that block defines it.
fn describe(
    func: &Function,
    block: Block,
    uses: &SecondaryMap<Value, u32>,
    homes: &mut SecondaryMap<Value, Option<(Block, Option<usize>)>>,
) -> (Vec<Node>, u32) {
    let takes_register = |value| u32::from(func.ty(value).is_vector() && !func.ty(value).is_mask());
    let params = func[block].params.iter().map(|&param| (Kind::Pure, &[][..], SmallVec::from_elem(param, 1)));
    let insts =
        func[block].insts.iter().map(|&inst| (kind_of(func, inst), &func[inst].args[..], func.results(inst).collect()));
    let (mut nodes, mut use_counts, mut invariants): (Vec<Node>, Vec<u32>, u32) = Default::default();
    for (index, (kind, args, results)) in params.chain(insts).enumerate() {
        let (results, mut operands): (SmallVec<[Value; 2]>, SmallVec<[usize; 3]>) = (results, SmallVec::new());
        for &arg in args {
            match homes[arg] {
                Some((home, node)) if home == block => operands.extend(node),
                _ => {
                    homes[arg] = Some((block, None));
                    invariants += takes_register(arg);
                }
            }
        }
        operands.iter().for_each(|&operand| nodes[operand].users.push(index));
        lanelift_ir::ordered::sort_few(&mut operands, |operand| (nodes[operand].need, usize::MAX - operand));
        let registers = results.iter().map(|&result| takes_register(result)).sum();
        let needs = operands.iter().rev().zip(0..).map(|(&operand, held)| nodes[operand].need + held);
        let need = if index < func[block].params.len() { 0 } else { needs.fold(registers, u32::max) };
        let held = operands.iter().filter(|&&operand| nodes[operand].is_computed).count() as u32;
        let is_computed = registers > 0 && (held > 0 || kind != Kind::Pure || index < func[block].params.len());
        nodes.push(Node { kind, operands, users: SmallVec::new(), registers, held, is_computed, escapes: false, need });
        use_counts.push(results.iter().map(|&result| uses[result]).sum());
        results.iter().for_each(|&result| homes[result] = Some((block, Some(index))));
    }
    nodes.iter_mut().zip(use_counts).for_each(|(node, count)| node.escapes = count as usize > node.users.len());
    (nodes, invariants)
}

struct Schedule<'a> {
    nodes: &'a [Node],
    order: Vec<usize>,
    is_issued: Vec<bool>,
    /// For each node, its uses that are still to come.
    uses_left: Vec<usize>,
    live: u32,
    peak: u32,
    /// The registers that the block may use, and how many of the live values beyond those are in memory.
    room: u32,
    in_memory: u32,
    /// How many values have had to go there.
    spills: u32,
}

impl<'a> Schedule<'a> {
    /// The nodes before `first` are parameters.
    fn new(nodes: &'a [Node], first: usize, room: u32) -> Self {
        let live = nodes[..first].iter().map(|param| param.registers).sum();
        Schedule {
            nodes,
            order: Vec::new(),
            is_issued: (0..nodes.len()).map(|node| node < first).collect(),
            uses_left: nodes.iter().map(|node| node.users.len() + usize::from(node.escapes)).collect(),
            live,
            peak: live,
            room,
            in_memory: 0,
            spills: 0,
        }
    }

    fn run(mut self, delay: Delay) -> Self {
        let nodes = self.nodes;
        // A store waits while loads that came before it are still to do, since its data takes fewer registers.
        let (mut loads, mut effects) = (Vec::new(), Vec::new());
        for (index, node) in nodes.iter().enumerate() {
            let is_last = index + 1 == nodes.len();
            if node.kind == Kind::Load && !effects.is_empty() || is_last {
                self.flush(&mut loads, &mut effects);
            }
            match node.kind {
                Kind::Effect => {
                    node.operands.iter().rev().for_each(|&operand| self.demand(operand));
                    effects.push(index);
                    while loads.pop_if(|load| self.is_issued[*load]).is_some() {}
                    if loads.is_empty() || !node.users.is_empty() || is_last {
                        self.flush(&mut loads, &mut effects);
                    }
                }
                _ if node.users.is_empty() => self.demand(index),
                Kind::Load => loads.push(index),
                Kind::Pure if delay == Delay::Loads && node.need > node.registers => self.demand(index),
                Kind::Pure if delay == Delay::Chains && node.held > 1 => self.demand(index),
                Kind::Pure | Kind::ConstantLoad => {}
            }
        }
        self
    }

    fn flush(&mut self, loads: &mut Vec<usize>, effects: &mut Vec<usize>) {
        loads.drain(..).chain(effects.drain(..)).for_each(|node| self.demand(node));
    }

    /// Issues a node after all that it depends on.
    fn demand(&mut self, root: usize) {
        let mut stack = vec![root];
        while let Some(&node) = stack.last() {
            let depth = stack.len();
            stack.extend(self.nodes[node].operands.iter().filter(|&&operand| !self.is_issued[operand]));
            if stack.len() == depth {
                stack.pop();
                self.issue_with_followers(node);
            }
        }
    }

    /// Issues a node, and then whatever that lets free as many registers as it takes.
    fn issue_with_followers(&mut self, first: usize) {
        let (nodes, mut candidates) = (self.nodes, vec![first]);
        while let Some(node) = candidates.pop() {
            if self.is_issued[node] || node != first && !self.is_free(node) {
                continue;
            }
            self.issue(node);
            let dying = nodes[node].operands.iter().filter(|&&operand| self.uses_left[operand] == 1);
            candidates.extend(dying.chain([&node]).flat_map(|&value| nodes[value].users.iter().rev()));
        }
    }

    fn is_free(&self, node: usize) -> bool {
        let Node { kind, operands, registers, .. } = &self.nodes[node];
        let is_last_use = |operand| self.uses_left[operand] == operands.iter().filter(|&&it| it == operand).count();
        let frees = |&operand: &usize| is_last_use(operand) && self.nodes[operand].registers >= (*registers).max(1);
        *kind == Kind::Pure && operands.iter().all(|&operand| self.is_issued[operand]) && operands.iter().any(frees)
    }

    fn issue(&mut self, node: usize) {
        for &operand in &self.nodes[node].operands {
            self.uses_left[operand] -= 1;
            if self.uses_left[operand] == 0 {
                self.live -= self.nodes[operand].registers;
            }
        }
        self.live += self.nodes[node].registers;
        self.peak = self.peak.max(self.live);
        let in_memory = self.live.saturating_sub(self.room);
        self.spills += in_memory.saturating_sub(self.in_memory);
        self.in_memory = in_memory;
        self.is_issued[node] = true;
        self.order.push(node);
    }
}
