//! Finds the reads through which a kernel may wait for another workgroup.
//!
//! To wait is to stay in a loop until memory changes. So this takes the backward slice of the tests that end loops,
//! through operands, branches and memory, and looks for reads in it. It may find too many, but never too few.

use alloc::vec::Vec;

use cranelift_entity::SecondaryMap;

use crate::cfg::{Cfg, Dominators, Loops};
use crate::{Block, Function, Imm, Inst, InstData, IntCC, Loop, Opcode, Props, Region, RegionData, Value, ValueDef};

/// The reads of buffers that are in a loop and may decide when one ends. Only those count that `sees_others`, that
/// is, may see what another workgroup writes. Takes linear time.
pub fn polls(func: &Function, sees_others: impl Fn(&InstData) -> bool) -> Vec<Inst> {
    let Some(kernel) = &func.kernel else { return Vec::new() };
    let is_candidate = |inst: Inst| {
        let data = &func[inst];
        let is_buffer = |region| matches!(kernel.regions[region], RegionData::Buffer { .. });
        data.opcode.without_element() != Opcode::RegionStore
            && region_of(data).is_some_and(is_buffer)
            && sees_others(data)
    };
    if !func.layout_insts().any(is_candidate) {
        return Vec::new();
    }
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(func, &cfg);
    let loops = Loops::new(func, &cfg, &dominators);
    let mut slice = Slice::new(func, &cfg, &loops);
    slice.add_exits(&dominators, is_candidate);
    slice.complete();
    func.layout_insts().filter(|&inst| slice.has_result[inst] && is_candidate(inst)).collect()
}

fn region_of(data: &InstData) -> Option<Region> {
    data.imm.region_access().map(|access| access.region)
}

/// Something that the end of a loop depends on.
enum Need {
    Value(Value),
    Inst(Inst),
    /// Whether the block runs in an iteration, and by which edge it is entered.
    Path(Block),
}

struct Slice<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    loops: &'a Loops,
    /// The block of each instruction that is in a loop.
    inst_blocks: SecondaryMap<Inst, Option<Block>>,
    /// The writes in loops that are not in the slice yet.
    writes: SecondaryMap<Region, Vec<Inst>>,
    /// The position of each parameter of a block in a loop that is not in the slice yet.
    params: SecondaryMap<Value, Option<usize>>,
    has_result: SecondaryMap<Inst, bool>,
    has_inst: SecondaryMap<Inst, bool>,
    has_path: SecondaryMap<Block, bool>,
    pending: Vec<Need>,
}

impl<'a> Slice<'a> {
    fn new(func: &'a Function, cfg: &'a Cfg, loops: &'a Loops) -> Slice<'a> {
        let (inst_blocks, writes, params, has_result, has_inst, has_path, pending) = Default::default();
        let mut slice =
            Slice { func, cfg, loops, inst_blocks, writes, params, has_result, has_inst, has_path, pending };
        for &block in loops.order.iter().filter(|&&block| loops.depth(block) > 0) {
            for (index, &param) in func[block].params.iter().enumerate() {
                slice.params[param] = Some(index);
            }
            for &inst in &func[block].insts {
                slice.inst_blocks[inst] = Some(block);
                if let Some(region) = region_of(&func[inst])
                    && func[inst].opcode.has(Props::WRITES)
                {
                    slice.writes[region].push(inst);
                }
            }
        }
        slice
    }

    /// Starts from the branches that leave a loop, in each nest of loops that holds a candidate.
    fn add_exits(&mut self, dominators: &Dominators, is_candidate: impl Fn(Inst) -> bool) {
        let (func, loops) = (self.func, self.loops);
        // The last block that every whole iteration passes.
        let mut passed: SecondaryMap<Loop, Option<Block>> = SecondaryMap::new();
        for (this, data) in &loops.all {
            let latches = self.cfg.preds(data.header).iter().map(|pred| pred.block);
            passed[this] = latches.filter(|&block| loops.contains(this, block)).reduce(|x, y| dominators.common(x, y));
        }
        let nests = loops.all.iter().filter(|(_, data)| data.parent.is_none()).map(|(this, _)| loops.blocks(this));
        let has_candidate =
            |nest: &&[Block]| nest.iter().flat_map(|&block| &func[block].insts).any(|&it| is_candidate(it));
        for &block in nests.filter(has_candidate).flatten() {
            let Some(this) = loops.innermost(block) else { continue };
            if func[block].edges.iter().any(|edge| !loops.contains(this, edge.block)) {
                self.pending.push(Need::Inst(func.terminator(block)));
                if !passed[this].is_some_and(|passed| dominators.dominates(block, passed)) {
                    self.pending.push(Need::Path(block));
                }
            }
        }
    }

    fn complete(&mut self) {
        while let Some(need) = self.pending.pop() {
            match need {
                Need::Value(value) => match self.func.value_def(value) {
                    ValueDef::Result(inst) => {
                        self.has_result[inst] = self.inst_blocks[inst].is_some();
                        self.add_inst(inst);
                    }
                    ValueDef::Param(block) => self.add_param(block, value),
                    ValueDef::Alias(other) => self.pending.push(Need::Value(other)),
                },
                Need::Inst(inst) => self.add_inst(inst),
                Need::Path(block) => self.add_path(block),
            }
        }
    }

    fn add_param(&mut self, block: Block, param: Value) {
        let Some(index) = self.params[param].take() else { return };
        let preds = self.cfg.preds(block);
        self.pending.extend(preds.iter().map(|pred| Need::Value(pred.edge(self.func).args[index])));
        // No branch chooses between a loop's only entry and its only back edge.
        if preds.len() > 1 + usize::from(self.loops.headed_by(block).is_some()) {
            for pred in preds {
                self.pending.extend([Need::Inst(self.func.terminator(pred.block)), Need::Path(pred.block)]);
            }
        }
    }

    fn add_inst(&mut self, inst: Inst) {
        let Some(block) = self.inst_blocks[inst] else { return };
        let data = &self.func[inst];
        if self.is_retry(data) || core::mem::replace(&mut self.has_inst[inst], true) {
            return;
        }
        self.pending.extend(data.args.iter().copied().map(Need::Value));
        if let Some(region) = region_of(data) {
            self.pending.extend(self.writes[region].drain(..).map(Need::Inst));
        }
        if data.opcode.has_any(Props::WRITES | Props::CONVERGENT) {
            self.pending.push(Need::Path(block));
        }
    }

    fn add_path(&mut self, block: Block) {
        if self.loops.depth(block) == 0 || core::mem::replace(&mut self.has_path[block], true) {
            return;
        }
        for pred in self.cfg.preds(block) {
            if self.loops.position(pred.block) < self.loops.position(block) {
                self.pending.extend([Need::Inst(self.func.terminator(pred.block)), Need::Path(pred.block)]);
            }
        }
    }

    /// Whether this asks if a compare-and-swap found what was last read from its place. It fails only when another
    /// invocation has just made progress, so retrying does not count as waiting.
    fn is_retry(&self, data: &InstData) -> bool {
        let (&[x, y], Imm::IntCC(IntCC::Eq | IntCC::Ne)) = (&data.args[..], data.imm) else { return false };
        [[x, y], [y, x]].into_iter().any(|[found, expected]| {
            let Some(swap) = self.func.def(found) else { return false };
            swap.opcode.without_element() == Opcode::RegionAtomicCas
                && swap.args[1] == expected
                && self.is_fresh(expected, found, swap)
        })
    }

    /// Whether `expected` is read anew for each try of `swap`, or is what the try before `found`.
    fn is_fresh(&self, expected: Value, found: Value, swap: &InstData) -> bool {
        let func = self.func;
        let loop_of = |value| match func.value_def(value) {
            ValueDef::Result(inst) => self.loops.innermost(self.inst_blocks[inst]?),
            ValueDef::Param(block) => self.loops.headed_by(block),
            ValueDef::Alias(_) => None,
        };
        let Some(this) = loop_of(found) else { return false };
        if loop_of(expected) != Some(this) {
            return false;
        }
        if let Some(load) = func.def(expected) {
            return load.opcode.without_element() == Opcode::RegionLoad
                && (load.imm, load.args[0], load.element()) == (swap.imm, swap.args[0], swap.element());
        }
        let header = self.loops[this].header;
        let Some(index) = func[header].params.iter().position(|&param| param == expected) else { return false };
        let mut back_edges = self.cfg.preds(header).iter().filter(|pred| self.loops.contains(this, pred.block));
        back_edges.all(|pred| pred.edge(func).args[index] == found)
    }
}
