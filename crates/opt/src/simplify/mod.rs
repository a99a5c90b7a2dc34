//! Folds constants, applies rewrite rules and numbers values, in one walk down the dominator tree.
//!
//! Each instruction that a rule builds is simplified in the same way before the rule continues. Rules only lead towards
//! cheaper or canonical code, and a limit on their nesting bounds the work on each instruction.

mod branch;
mod fold;
mod idioms;
mod memory;
mod rules;
mod strength;

use alloc::vec;
use alloc::vec::Vec;

use lanelift_ir::cfg::{Cfg, Dominators};
use lanelift_ir::entity::{EntityRef, SecondaryMap};
use lanelift_ir::{Block, Flags, Function, Imm, Inst, InstData, Opcode, Props, Switch, Type, Value};

use crate::facts::{Fact, Facts};
use crate::table::{Entry, Key, Table};
use crate::{Context, Stage};

/// The rules in `isle/opt`.
pub const PEEPHOLE: Switch = Switch::new("peephole");
/// Operations on constants.
pub const FOLD: Switch = Switch::new("fold");
/// Value numbering.
pub const GVN: Switch = Switch::new("gvn");
/// Loads of what is already in a register.
pub const LOADS: Switch = Switch::new("redundant-loads");
/// Known bits and ranges.
pub const RANGES: Switch = Switch::new("ranges");
/// Multiplies and divisions by constants, and multiplies by loop counters.
pub const STRENGTH_REDUCE: Switch = Switch::new("strength-reduce");
/// Fixed-point operations and dot products from ordinary arithmetic.
pub const FIXED_POINT: Switch = Switch::new("fixed-point");

/// How deep rules may nest.
const MAX_DEPTH: u32 = 6;

/// Which transformations are on, looked up once.
struct Switches {
    peephole: bool,
    fold: bool,
    gvn: bool,
    loads: bool,
    ranges: bool,
    strength: bool,
    idioms: bool,
    branches: bool,
}

struct Simplifier<'a> {
    func: &'a mut Function,
    context: Context<'a>,
    on: Switches,
    dominators: &'a Dominators,
    table: Table,
    facts: Facts,
    /// For a value that a branch tested: a block in which the outcome is known, and the outcome.
    outcomes: SecondaryMap<Value, Option<(Block, bool)>>,
    memory: memory::MemoryVersions,
    block: Block,
    loc: u32,
    /// The flags of the instruction being rewritten.
    flags: Flags,
    depth: u32,
    /// The rewrite under way needs an operation that is not legal.
    failed: bool,
}

/// Simplifies every reachable block, and returns whether a branch became a jump. Leaves dead code and unreachable
/// blocks behind.
pub fn walk(func: &mut Function, context: Context) -> bool {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(func, &cfg);
    let is_on = |name| context.controls.enabled(name);
    let mut simplifier = Simplifier {
        on: Switches {
            peephole: is_on(PEEPHOLE),
            fold: is_on(FOLD),
            gvn: is_on(GVN),
            loads: is_on(LOADS),
            ranges: is_on(RANGES),
            strength: is_on(STRENGTH_REDUCE),
            idioms: is_on(FIXED_POINT),
            branches: is_on(crate::flow::BRANCHES),
        },
        table: Table::with_capacity(cfg.order.iter().map(|&block| func[block].insts.len()).sum()),
        facts: Facts::new(func),
        outcomes: SecondaryMap::new(),
        memory: memory::MemoryVersions::new(func),
        block: func.entry(),
        dominators: &dominators,
        func,
        context,
        loc: 0,
        flags: Flags::NONE,
        depth: 0,
        failed: false,
    };
    let mut decided_branch = false;
    let mut visited = vec![false; simplifier.func.blocks.len()];
    let (mut incoming, mut insts) = (Vec::new(), Vec::new());
    for &block in &dominators.preorder {
        if simplifier.enter(block, &cfg, &visited, &mut incoming) {
            insts.append(&mut simplifier.func[block].insts);
            insts.drain(..).for_each(|inst| simplifier.visit(inst));
            decided_branch |= simplifier.leave();
        } else {
            simplifier.func[block].edges.clear();
        }
        visited[block.index()] = true;
    }
    decided_branch
}

impl Simplifier<'_> {
    fn visit(&mut self, inst: Inst) {
        self.func.resolve_args(inst);
        self.loc = self.func.loc(inst);
        let data = &self.func[inst];
        let results = self.func.results(inst).len();
        let replacement = if data.opcode.has_any(Props::READS | Props::WRITES) {
            return self.visit_access(inst);
        } else if results == 1 && (data.is_pure() || self.cannot_trap(inst)) {
            self.add(inst)
        } else {
            return self.visit_other(inst);
        };
        if replacement != self.func.result(inst) {
            self.func.alias(self.func.result(inst), replacement);
        }
    }

    /// Appends a pure instruction with one result, unless a simpler or earlier value can stand for it.
    fn add(&mut self, inst: Inst) -> Value {
        self.put_constant_last(inst);
        let (value, key) = (self.func.result(inst), Key::of(&self.func[inst], 0));
        if self.on.gvn
            && let Some(earlier) = self.find(&self.func[inst], key)
        {
            return earlier;
        }
        let fact = self.facts.infer(self.func, &self.func[inst], self.func.ty(value));
        if self.on.ranges {
            self.facts.set(value, fact);
        }
        let simpler = self.attempt(self.func[inst].flags, |simplifier| simplifier.rewrite(inst, fact));
        if simpler.is_none() {
            self.func[self.block].insts.push(inst);
        }
        let value = simpler.unwrap_or(value);
        self.table.set(self.func, Entry { inst, key, value, block: self.block });
        value
    }

    /// Tries a rewrite, and gives its result only if all that it made may be used.
    fn attempt(&mut self, flags: Flags, rewrite: impl FnOnce(&mut Self) -> Option<Value>) -> Option<Value> {
        if self.depth == MAX_DEPTH {
            return None;
        }
        let outer = (self.flags, self.failed);
        (self.flags, self.failed, self.depth) = (flags, false, self.depth + 1);
        let result = match rewrite(self) {
            Some(value) if !self.failed && self.context.controls.spend() => Some(value),
            _ => None,
        };
        (self.flags, self.failed, self.depth) = (outer.0, outer.1, self.depth - 1);
        result
    }

    fn rewrite(&mut self, inst: Inst, fact: Fact) -> Option<Value> {
        let (data, value) = (&self.func[inst], self.func.result(inst));
        if data.args.is_empty() && data.opcode != Opcode::Builtin {
            return None;
        }
        // These flags mark a loop's counter, which backends look for, or an address, which strength reduction does.
        let is_marked =
            data.flags.has(Flags::COUNTS_DOWN) || data.flags.has(Flags::NOWRAP) && self.context.stage == Stage::Early;
        if let Some(constant) = self.fold(inst, fact) {
            return Some(constant);
        }
        if self.on.peephole
            && !is_marked
            && let Some(simpler) = self.apply_rules(value)
        {
            return Some(simpler);
        }
        if self.on.idioms
            && !is_marked
            && let Some(idiom) = self.find_idiom(value)
        {
            return Some(idiom);
        }
        if self.on.strength { self.reduce_strength(inst) } else { None }
    }

    fn find(&self, data: &InstData, key: Key) -> Option<Value> {
        let entry = self.table.get(self.func, data, key)?;
        self.dominators.dominates(entry.block, self.block).then_some(entry.value)
    }

    fn put_constant_last(&mut self, inst: Inst) {
        let data = &self.func[inst];
        let imm = match data.imm {
            Imm::IntCC(cond) => Imm::IntCC(cond.swapped()),
            Imm::FloatCC(cond) => Imm::FloatCC(cond.swapped()),
            imm if data.opcode.has(Props::COMMUTES) => imm,
            _ => return,
        };
        // Splats go last too, since vector units take a scalar as the second operand.
        let rank = |value| match self.func.def(value) {
            Some(def) if def.opcode == Opcode::Splat => 1 + u8::from(self.is_constant(value)),
            Some(def) if matches!(def.imm, Imm::Bits(_)) || def.opcode == Opcode::Vconst => 2,
            _ => 0,
        };
        if rank(data.args[0]) > rank(data.args[1]) {
            self.func[inst].args.swap(0, 1);
            self.func[inst].imm = imm;
        }
    }

    fn is_constant(&self, value: Value) -> bool {
        self.func.def(value).is_some_and(|def| def.opcode == Opcode::Vconst) || self.func.constant(value).is_some()
    }

    fn fact(&self, value: Value) -> Fact {
        self.facts.get(self.func, value)
    }

    fn is_allowed(&self, data: &InstData) -> bool {
        self.context.stage != Stage::Legal || self.context.machine.selects(self.func, data)
    }

    /// Builds an instruction for a rule.
    fn build(&mut self, data: InstData) -> Value {
        if self.failed || !self.is_allowed(&data) {
            // The rule runs on, so it still needs a value of the right type.
            self.failed = true;
            let placeholder = self.func.make_inst(data, self.loc);
            return self.func.result(placeholder);
        }
        if self.on.gvn
            && let Some(earlier) = self.find(&data, Key::of(&data, 0))
        {
            return earlier;
        }
        let inst = self.func.make_inst(data, self.loc);
        self.add(inst)
    }

    fn make(&mut self, opcode: Opcode, ty: Type, imm: Imm, args: &[Value]) -> Value {
        self.build(InstData::new(opcode, ty, args).with_imm(imm).with_flags(self.flags & Flags::FLOAT))
    }

    /// An operation whose first operand gives its type.
    fn op(&mut self, opcode: Opcode, args: &[Value]) -> Value {
        self.make(opcode, self.func.ty(args[0]), Imm::None, args)
    }

    /// An operation on a value and a number: a shift's amount, or the same in every lane.
    fn with_number(&mut self, opcode: Opcode, x: Value, number: u64) -> Value {
        let is_shift = matches!(opcode, Opcode::Ishl | Opcode::Ushr | Opcode::Sshr);
        let y = self.constant(if is_shift { lanelift_ir::types::I32 } else { self.func.ty(x) }, number);
        self.op(opcode, &[x, y])
    }
}
