//! Finds code that is written out once for each element, and keeps the first copy.

use alloc::vec::Vec;

use lanelift_ir::ordered::{BTreeMap, BTreeSet};
use lanelift_ir::{Block, Function, Inst, Loop, Opcode, Region};

use super::independent::accesses;
use super::{Elements, Share, is_buffer_access, stores};
use crate::plan::rewrite::expr::{Expr, Graph, Literal, Mapping, Node};
use crate::plan::rewrite::model::{Model, accessed};
use crate::plan::rewrite::{GREATEST_IDS, Rewritten};

/// The most counts of copies that are tried in full.
const MAX_TRIES: usize = 3;

pub fn run(old: &Rewritten, axis: usize) -> Option<Rewritten> {
    if old.func.layout_insts().filter(|&inst| old.func[inst].opcode == Opcode::RegionStore).count() < 2 {
        return None;
    }
    let mut func = old.func.clone();
    let mut model = Model::of_indices(&mut func, GREATEST_IDS);
    let stores = stores(&func, &model);
    if stores.iter().any(|&(block, _)| model.nest.loops.depth(block) > 0) {
        return None;
    }
    let counts = (2..=stores.len() as u32).rev().filter(|&count| (stores.len() as u32).is_multiple_of(count));
    let first = model.offset(&func, stores[0].1);
    let mut shares: Vec<_> = counts.flat_map(|count| Share::both(&func, axis, count)).collect();
    shares.retain(|share| {
        share.elements(&mut model.graph).generalise(&mut model.graph, first, &mut Mapping::new()) != first
    });
    shares.into_iter().take(MAX_TRIES).find_map(|share| keep_first(old, share))
}

fn keep_first(old: &Rewritten, share: Share) -> Option<Rewritten> {
    // That no store changes what a load sees is shown below.
    let (mut func, (read, _)) = (old.func.clone(), accessed(&old.func));
    let mut model = Model::new(&mut func, share.greatest_ids(), &read)?;
    let elements = share.elements(&mut model.graph);
    let mut copies = Copies::new(&func, &mut model, &elements);
    let groups = copies.groups()?;
    let needed = copies.verify(&groups)?;

    let mut general = copies.general;
    let is_kept = |inst: Inst| match func[inst].opcode {
        Opcode::RegionStore => groups.iter().any(|group| group[0].1 == inst),
        _ => func[inst].opcode != Opcode::RegionLoad || needed.contains(&model.exprs[func.result(inst)]),
    };
    let kept: Vec<_> = model.insts(&func).filter(|&(_, inst)| is_kept(inst)).collect();
    let late = late_loads(&func, &mut model)?;
    let accesses = accesses(&func, &mut model, &kept, |graph, expr| elements.generalise(graph, expr, &mut general))?;
    let mut new = old.with(Function::default(), "with an invocation for each element");
    elements.require_independence(&mut model.graph, &accesses, |pair| !late.contains(&pair), &mut new)?;

    for &(block, store) in groups.iter().flat_map(|group| &group[1..]) {
        func[block].insts.retain(|&inst| inst != store);
    }
    let (mut ids, _) = elements.old_ids(&mut model.graph);
    elements.rewrite(&mut func, &mut model, &[], |graph, expr| {
        let expr = elements.generalise(graph, expr, &mut general);
        graph.substitute(expr, &mut ids)
    })?;
    new.func = func;
    Some(new)
}

/// The pairs of a buffer that is read and one that is written, in which a load might see an earlier store if they
/// were the same.
fn late_loads(func: &Function, model: &mut Model) -> Option<BTreeSet<[Region; 2]>> {
    let (mut stored, mut pairs) = (Vec::new(), BTreeSet::new());
    for (_, inst) in model.insts(func).filter(|&(_, inst)| is_buffer_access(func, &func[inst])) {
        let (region, index) = (func[inst].imm.access().region, model.element(func, inst, u32::MAX - 1)?.0);
        if func[inst].opcode == Opcode::RegionStore {
            stored.push((region, index));
        } else {
            let may_meet =
                stored.iter().filter(|&&(_, other)| model.graph.distance(index, other).is_none_or(|gap| gap == 0));
            pairs.extend(may_meet.map(|&(written, _)| [region, written]));
        }
    }
    Some(pairs)
}

/// A store of the first copy, and then those that stand for it in the others.
type Group = Vec<(Block, Inst)>;

struct Copies<'a> {
    func: &'a Function,
    model: &'a mut Model,
    elements: &'a Elements,
    general: Mapping,
    /// For each parameter of a loop: the loop, and its first and next values.
    carried: BTreeMap<Expr, (Loop, [Expr; 2])>,
}

impl<'a> Copies<'a> {
    fn new(func: &'a Function, model: &'a mut Model, elements: &'a Elements) -> Copies<'a> {
        let of_loop = |this| {
            model.carried(func, this).into_iter().map(move |[param, start, next]| (param, (this, [start, next])))
        };
        let carried = model.nest.loops.all.keys().flat_map(of_loop).collect();
        Copies { func, model, elements, general: Mapping::new(), carried }
    }

    /// The mapping that turns what is general into what it is in one copy.
    fn mapping_to(&mut self, copy: u32) -> Mapping {
        Mapping::from([(self.elements.id, self.model.graph.plus(self.elements.first, copy * self.elements.step))])
    }

    /// What an expression of the first copy should be in another.
    fn moved(&mut self, expr: Expr, to_copy: &mut Mapping) -> Expr {
        let general = self.elements.generalise(&mut self.model.graph, expr, &mut self.general);
        self.model.graph.substitute(general, to_copy)
    }

    fn moved_path(&mut self, path: &[Literal], to_copy: &mut Mapping) -> Vec<Literal> {
        let move_one = |&literal: &Literal| {
            let truth = self.model.graph.truth(literal);
            let moved = self.moved(truth, to_copy);
            self.model.graph.literal(moved)
        };
        let moved: Vec<_> = path.iter().map(move_one).collect();
        self.model.graph.conjuncts(&moved)
    }

    /// Sorts the stores by their places.
    fn groups(&mut self) -> Option<Vec<Group>> {
        let (func, mut left, mut groups) = (self.func, stores(self.func, self.model), Vec::new());
        while !left.is_empty() {
            let (mut group, first) = (Vec::new(), left[0].1);
            for copy in 0..self.elements.share.count {
                let mut to_copy = self.mapping_to(copy);
                let offset = self.moved(self.model.offset(func, first), &mut to_copy);
                let is_copy = |&(_, store): &(Block, Inst)| {
                    func[store].imm == func[first].imm && self.model.offset(func, store) == offset
                };
                group.push(left.remove(left.iter().position(is_copy)?));
            }
            groups.push(group);
        }
        Some(groups)
    }

    /// Checks that each copy is the first with another element's number. Gives the parts of the first.
    fn verify(&mut self, groups: &[Group]) -> Option<BTreeSet<Expr>> {
        let func = self.func;
        let value = |model: &Model, (_, store): (Block, Inst)| model.exprs[func[store].args[0]];
        let needed = self.needed(groups)?;
        let mut loads: BTreeMap<Expr, Vec<Block>> = BTreeMap::new();
        for (block, load) in self.model.insts(func).filter(|&(_, inst)| func[inst].opcode == Opcode::RegionLoad) {
            if is_buffer_access(func, &func[load]) {
                loads.entry(self.model.exprs[func.result(load)]).or_default().push(block);
            }
        }
        for copy in 1..self.elements.share.count {
            let mut to_copy = self.mapping_to(copy);
            let pairs: Vec<_> = groups.iter().map(|group| [group[0], group[copy as usize]]).collect();
            self.pair_parameters(
                pairs.iter().map(|pair| pair.map(|store| value(self.model, store))).collect(),
                &mut to_copy,
            );
            for [first, other] in pairs {
                let (path, own) =
                    (self.moved_path(&self.model.paths[first.0].clone(), &mut to_copy), self.known(other.0));
                let is_alike = self.moved(value(self.model, first), &mut to_copy) == value(self.model, other);
                if !is_alike || !implies(&self.model.graph, &path, &own) || !implies(&self.model.graph, &own, &path) {
                    return None;
                }
            }
            for &part in &needed {
                let moved = self.moved(part, &mut to_copy);
                if let Some(&(this, values)) = self.carried.get(&part) {
                    let (repeats, header) = (self.model.repeats(func, this), self.model.nest.loops[this].header);
                    let is_alike = self.carried.get(&moved).copied()
                        == Some((this, values.map(|it| self.moved(it, &mut to_copy))));
                    if !is_alike
                        || self.moved_path(&repeats, &mut to_copy) != repeats
                        || !self.runs_no_more(header, &[header], &mut to_copy)
                    {
                        return None;
                    }
                }
                // Without bounds checks, a load that the kernel did not make might fault.
                for &block in loads.get(&part).into_iter().flatten() {
                    if !self.runs_no_more(block, loads.get(&moved)?, &mut to_copy) {
                        return None;
                    }
                }
            }
        }
        Some(needed)
    }

    fn known(&mut self, block: Block) -> Vec<Literal> {
        self.model.graph.conjuncts(&self.model.paths[block])
    }

    /// Whether `block` will run for a copy's element only where one of `others` did.
    fn runs_no_more(&mut self, block: Block, others: &[Block], to_copy: &mut Mapping) -> bool {
        let path = self.moved_path(&self.model.paths[block].clone(), to_copy);
        others.iter().any(|&other| {
            let own = self.known(other);
            implies(&self.model.graph, &path, &own)
        })
    }

    /// All that the first copy depends on, through loops too. `None` if some of it cannot be looked into.
    fn needed(&mut self, groups: &[Group]) -> Option<BTreeSet<Expr>> {
        let (func, mut needed, mut pending) = (self.func, BTreeSet::new(), Vec::new());
        for &(block, store) in groups.iter().map(|group| &group[0]) {
            pending.extend(func[store].args.iter().map(|&arg| self.model.exprs[arg]));
            pending.extend(self.model.paths[block].iter().map(|literal| literal.test));
        }
        while let Some(expr) = pending.pop() {
            if !needed.insert(expr) {
                continue;
            }
            pending.extend(self.model.graph[expr].node.operands());
            if matches!(self.model.graph[expr].node, Node::Value(_)) {
                let &(this, values) = self.carried.get(&expr)?;
                pending.extend(values);
                pending.extend(self.model.repeats(func, this).iter().map(|literal| literal.test));
            }
        }
        Some(needed)
    }

    /// Guesses which parameters of loops stand for each other, from where they are in expressions that should.
    fn pair_parameters(&self, mut pending: Vec<[Expr; 2]>, to_copy: &mut Mapping) {
        let (graph, mut seen) = (&self.model.graph, BTreeSet::new());
        while let Some([first, other]) = pending.pop() {
            let opcode = |expr| graph.op_of(expr).map(|op| op.opcode);
            if first == other || opcode(first) != opcode(other) || !seen.insert(first) {
                continue;
            }
            if let (Some((_, values)), Some((_, others))) = (self.carried.get(&first), self.carried.get(&other)) {
                to_copy.insert(first, other);
                pending.extend([0, 1].map(|at| [values[at], others[at]]));
            }
            pending
                .extend(graph[first].node.operands().into_iter().zip(graph[other].node.operands()).map(<[_; 2]>::from));
        }
    }
}

fn implies(graph: &Graph, known: &[Literal], literals: &[Literal]) -> bool {
    literals.iter().all(|&literal| graph.follows(literal, known))
}
