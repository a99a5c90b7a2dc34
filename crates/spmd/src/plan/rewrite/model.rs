//! A kernel's values as expressions, and the conditions under which each block runs.

use alloc::vec::Vec;

use lanelift_ir::cfg::Pred;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Flags, Function, Inst, IntCC, Loop, Opcode, Props, Region, RegionData, Value};
use lanelift_opt::loops::Nest;

use super::expr::{Expr, Graph, Inputs, Literal, Node, Op, Range};
use crate::prepare::kernel;

/// The most branches that a block may depend on, and the most edges that may enter it.
const MAX_PATH: usize = 96;

pub struct Model {
    pub graph: Graph,
    pub nest: Nest,
    pub exprs: SecondaryMap<Value, Expr>,
    /// The values whose expressions are simpler than their instructions.
    pub gains: SecondaryMap<Value, bool>,
    /// A block runs just if these are right, in the present iteration of each loop around it and the last of each
    /// loop before it. Each may be tested once those before it are known to be right.
    pub paths: SecondaryMap<Block, Vec<Literal>>,
    has_paths: bool,
    value_count: usize,
}

impl Model {
    /// Looks only through arithmetic. Takes linear time.
    pub fn of_indices(func: &mut Function, greatest_ids: [u32; 3]) -> Model {
        Model::build(func, greatest_ids, None)
    }

    /// Also looks through the joins of branches, and loads from the regions that are `steady`. `None` if the flow is
    /// too tangled.
    pub fn new(func: &mut Function, greatest_ids: [u32; 3], steady: &[Region]) -> Option<Model> {
        Some(Model::build(func, greatest_ids, Some(steady))).filter(|model| model.has_paths)
    }

    fn build(func: &mut Function, greatest_ids: [u32; 3], steady: Option<&[Region]>) -> Model {
        let (nest, graph) = (Nest::new(func), Graph::new(kernel(func), greatest_ids));
        let (exprs, gains, paths) = Default::default();
        let mut model =
            Model { graph, nest, exprs, gains, paths, has_paths: steady.is_some(), value_count: func.value_count() };
        for block in model.nest.loops.order.clone() {
            model.enter(func, block);
            for &inst in &func[block].insts {
                model.visit(func, inst, steady.unwrap_or_default());
            }
        }
        model
    }

    /// Whether a value was there when the model was made.
    pub fn has(&self, value: Value) -> bool {
        (value.as_u32() as usize) < self.value_count
    }

    fn opaque(&mut self, func: &Function, value: Value, range: Option<Range>, inputs: Inputs) {
        let ty = func.ty(value);
        self.exprs[value] = self.graph.leaf(Node::Value(value), ty, range.unwrap_or(Range::all(ty)), inputs);
    }

    fn visit(&mut self, func: &Function, inst: Inst, steady: &[Region]) {
        let data = &func[inst];
        let is_steady =
            |region| steady.contains(&region) || matches!(kernel(func).regions[region], RegionData::Push { .. });
        let is_known = match data.opcode {
            Opcode::RegionLoad => !data.has_effect() && is_steady(data.imm.access().region),
            _ => data.is_pure() && func.results(inst).len() == 1,
        };
        (self.graph.loc, self.graph.gained) = (func.loc(inst), false);
        for result in func.results(inst) {
            if is_known {
                let args = data.args.iter().map(|&arg| self.exprs[arg]).collect();
                let op = Op {
                    opcode: data.opcode,
                    ty: data.ty,
                    flags: data.flags.without(Flags::UNCHECKED),
                    imm: data.imm,
                    args,
                };
                self.exprs[result] = self.graph.apply(op, func.ty(result));
                self.gains[result] = self.graph.gained;
            } else {
                self.opaque(func, result, None, Inputs { opaque: true, memory: true, ..Inputs::default() });
            }
        }
    }

    fn enter(&mut self, func: &Function, block: Block) {
        let this = self.nest.loops.headed_by(block);
        let preds = if let Some(this) = this {
            alloc::vec![self.nest.entry(this)]
        } else {
            self.nest.cfg.preds(block).to_vec()
        };
        self.has_paths &= preds.len() <= MAX_PATH;
        let mut ways = Vec::new();
        if self.has_paths && !preds.is_empty() {
            ways = preds.iter().map(|&pred| self.path_along(func, pred)).collect();
            self.paths[block] = either(&mut self.graph, ways.clone());
            self.has_paths = self.paths[block].len() <= MAX_PATH;
        }
        let common = common_prefix(&ways);
        for (index, &param) in func[block].params.iter().enumerate() {
            if this.is_some() || ways.is_empty() {
                let range = this.and_then(|this| self.counter_range(func, this, param));
                self.opaque(func, param, range, Inputs { opaque: block != func.entry(), ..Inputs::default() });
                continue;
            }
            let given = |pred: &Pred| self.exprs[pred.edge(func).args[index]];
            let mut joined = given(&preds[preds.len() - 1]);
            for (pred, way) in preds.iter().zip(&ways).rev().skip(1) {
                let test = self.graph.all(&way[common..]);
                joined = self.graph.select(test, given(pred), joined);
            }
            self.exprs[param] = joined;
        }
    }

    /// The conditions under which an edge is taken.
    pub fn path_along(&mut self, func: &Function, pred: Pred) -> Vec<Literal> {
        let (mut path, edges, loops) = (self.paths[pred.block].clone(), &func[pred.block].edges, &self.nest.loops);
        if edges.len() != 2 {
            return path;
        }
        // In its last iteration, a loop does not go round again.
        let other = edges[1 - pred.index as usize].block;
        let must_leave = loops.innermost(pred.block).is_some_and(|this| {
            let is_only_way = other == loops[this].header || self.nest.exits(func, this).nth(1).is_none();
            !loops.contains(this, pred.edge(func).block) && is_only_way && loops.contains(this, other)
        });
        if !must_leave {
            let literal = self.graph.literal(self.exprs[func[func.terminator(pred.block)].args[0]]);
            path.push(if pred.index == 0 { literal } else { !literal });
        }
        path
    }

    /// The conditions under which an iteration is followed by another.
    pub fn repeats(&mut self, func: &Function, this: Loop) -> Vec<Literal> {
        let path = self.path_along(func, self.nest.back_edge(this));
        self.graph.conjuncts(&path[self.paths[self.nest.loops[this].header].len()..])
    }

    /// Each parameter of a loop's header, with its first value and its next one.
    pub fn carried(&self, func: &Function, this: Loop) -> Vec<[Expr; 3]> {
        let (entry, back) = (self.nest.entry(this).edge(func), self.nest.back_edge(this).edge(func));
        let params = func[entry.block].params.iter().enumerate();
        params.map(|(at, &param)| [param, entry.args[at], back.args[at]].map(|value| self.exprs[value])).collect()
    }

    /// The range of a counter that rises to a constant.
    fn counter_range(&self, func: &Function, this: Loop, param: Value) -> Option<Range> {
        let counter =
            self.nest.counter(func, this).filter(|it| it.induction.param == param && func.ty(param) == I32)?;
        let small = |value| func.constant(value).filter(|&bits| bits < 1 << 30);
        let (start, step) = (
            self.graph[self.exprs[counter.induction.start]].range,
            small(counter.induction.step).filter(|&step| step > 0)?,
        );
        let greatest = match counter.cond.unsigned() {
            IntCC::Ult => small(counter.limit)?.saturating_sub(1),
            IntCC::Ule => small(counter.limit)?,
            _ => return None,
        };
        let short_by = if start.low == start.high { greatest.saturating_sub(start.low) % step } else { 0 };
        (start.high < 1 << 30).then_some(Range { low: start.low, high: start.high.max(greatest - short_by) })
    }

    /// The instructions with their blocks, each after all that can come before it in an iteration.
    pub fn insts<'a>(&self, func: &'a Function) -> impl Iterator<Item = (Block, Inst)> + use<'a> {
        let order = self.nest.loops.order.clone();
        order.into_iter().flat_map(|block| func[block].insts.iter().map(move |&inst| (block, inst)))
    }

    /// The operand of an access that says where it is.
    pub fn offset(&self, func: &Function, access: Inst) -> Expr {
        self.exprs[func[access].args[usize::from(func[access].opcode == Opcode::RegionStore)]]
    }

    /// An access's place as a number of elements of its own size, and the conditions under which that does not wrap,
    /// in a region of `bytes`.
    pub fn element(&mut self, func: &Function, access: Inst, bytes: u32) -> Option<(Expr, Vec<Literal>)> {
        let (size, fixed) = (func[access].ty.bytes(), func[access].imm.region_access()?.offset);
        let (mut base, mut parts) = (self.offset(func, access), Vec::new());
        let graph = &mut self.graph;
        while let Some(step) = graph.op_of(base).filter(|op| op.opcode == Opcode::IndexOffset) {
            if !step.imm.index().is_multiple_of(size) || parts.len() == MAX_PATH {
                return None;
            }
            parts.push((step.args[1], step.imm.index() / size));
            base = step.args[0];
        }
        parts.push((graph.quotient(base, size), 1));
        parts.retain(|&(_, stride)| stride > 0);
        let mut limits = Vec::new();
        for &(index, stride) in &parts {
            let limit = graph.number(bytes / size / stride + 1);
            let fits = graph.compare(IntCC::Ult, index, limit);
            limits.push(graph.literal(fits));
        }
        fixed.is_multiple_of(size).then(|| (graph.linear(&parts, fixed / size), graph.conjuncts(&limits)))
    }
}

pub fn common_prefix(paths: &[Vec<Literal>]) -> usize {
    let shared = |path: &Vec<Literal>| path.iter().zip(&paths[0]).take_while(|(own, first)| own == first).count();
    paths.iter().map(shared).min().unwrap_or(0)
}

/// The conditions under which at least one of `paths` is taken.
pub fn either(graph: &mut Graph, mut paths: Vec<Vec<Literal>>) -> Vec<Literal> {
    // Sorting puts the two sides of a branch together.
    paths.sort_unstable();
    let mut merged: Vec<Vec<Literal>> = Vec::new();
    for mut path in paths {
        while let (Some(before), Some((&last, rest))) = (merged.last(), path.split_last())
            && before.split_last() == Some((&!last, rest))
        {
            merged.pop();
            path.pop();
        }
        if merged.last().is_none_or(|before| !path.starts_with(before)) {
            merged.push(path);
        }
    }
    let common = common_prefix(&merged);
    let mut path = merged[0][..common].to_vec();
    if merged.len() > 1 {
        let none: Vec<_> = merged.iter().map(|way| graph.all(&way[common..])).collect();
        let none: Vec<_> = none.into_iter().map(|test| !graph.literal(test)).collect();
        let none = graph.all(&none);
        path.push(!graph.literal(none));
    }
    path
}

/// The regions that a kernel loads from, and those that it stores to or updates.
pub fn accessed(func: &Function) -> (Vec<Region>, Vec<Region>) {
    let (mut read, mut written) = (Vec::new(), Vec::new());
    for data in func.layout_insts().map(|inst| &func[inst]) {
        let Some(access) = data.imm.region_access() else { continue };
        if data.opcode.has(Props::WRITES) { written.push(access.region) } else { read.push(access.region) }
    }
    for regions in [&mut read, &mut written] {
        regions.sort_unstable();
        regions.dedup();
    }
    (read, written)
}

pub fn is_buffer(func: &Function, region: Region) -> bool {
    matches!(kernel(func).regions[region], RegionData::Buffer { .. })
}

/// The tables, and the buffers that the kernel reads and does not write.
pub fn unwritten(func: &Function) -> Vec<Region> {
    let (mut read, written) = accessed(func);
    read.retain(|&it| kernel(func).regions[it].is_read_only() || is_buffer(func, it) && !written.contains(&it));
    read
}
