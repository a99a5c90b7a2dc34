//! The edits that make a case smaller. They need not keep it valid, since every candidate is verified.

use std::collections::BTreeMap;
use std::mem::take;
use std::ops::Range;

use lanelift_ir::cfg::{self, Cfg};
use lanelift_ir::*;
use lanelift_runner::Runner;

use super::{Case, Trial};

struct Shrinker<'a> {
    best: Case,
    interpreter: &'a Runner,
    still_fails: &'a dyn Fn(&Case) -> bool,
}

/// Edits `case` until no one edit leaves it failing.
pub fn shrink(case: Case, interpreter: &Runner, still_fails: &dyn Fn(&Case) -> bool) -> Case {
    let mut shrinker = Shrinker { best: case, interpreter, still_fails };
    loop {
        let (before, mut index) = (weight(&shrinker.best), 0);
        while index < shrinker.best.functions.len() {
            shrinker.round(index);
            index += 1;
        }
        if weight(&shrinker.best) == before {
            return shrinker.best;
        }
    }
}

/// The size of a case. An edit is kept only if it lowers this, so reduction ends.
fn weight(case: &Case) -> usize {
    let of_function = |func: &Function| {
        let blocks = func.layout.iter().map(|&block| 1 + func[block].params.len() + func[block].edges.len());
        let insts = func
            .layout_insts()
            .map(|inst| 2 + 2 * func[inst].args.len() + usize::from(func[inst].opcode == Opcode::Call));
        blocks.chain(insts).sum::<usize>() + func.callees.len()
    };
    case.functions.iter().map(of_function).sum()
}

impl Shrinker<'_> {
    /// Keeps the edit of function `index`, if it gives a smaller case that still fails.
    fn attempt(&mut self, index: usize, edit: impl FnOnce(&mut Function, &mut Trial) -> Option<()>) -> bool {
        let mut case = self.best.clone();
        if case.functions.get_mut(index).and_then(|func| edit(func, &mut case.trial)).is_none() {
            return false;
        }
        tidy(&mut case.functions[index]);
        case.drop_unused_functions();
        let is_better = weight(&case) < weight(&self.best) && (self.still_fails)(&case);
        if is_better {
            self.best = case;
        }
        is_better
    }

    fn insts(&self, index: usize) -> Vec<Inst> {
        self.best.functions.get(index).map_or(Vec::new(), |func| func.layout_insts().collect())
    }

    fn round(&mut self, index: usize) {
        for block in self.best.functions[index].layout.clone() {
            let count = self.best.functions[index][block].edges.len();
            _ = (0..count).any(|edge| count > 1 && self.attempt(index, |func, _| always_take(func, block, edge)));
        }
        let mut length = self.insts(index).len() / 2;
        while length > 0 {
            for end in (1..=self.insts(index).len()).rev().step_by(length) {
                self.attempt(index, |func, _| remove(func, end.saturating_sub(length)..end));
            }
            length /= 2;
        }
        if index == 0 {
            self.simplify_signature();
        }
        for inst in self.insts(index).into_iter().rev() {
            for arg in 0..3 {
                self.attempt(index, |func, _| pass_through(func, inst, arg));
            }
        }
    }

    /// Returns early, takes values as parameters in place of computing them, and drops what is not needed.
    fn simplify_signature(&mut self) {
        if let Trial::Call(_) = self.best.trial {
            _ = self.insts(0).into_iter().any(|inst| self.attempt(0, |func, _| return_after(func, inst)));
        }
        for inst in self.insts(0).into_iter().rev() {
            let mut probe = self.best.clone();
            let seen = return_after(&mut probe.functions[0], inst).and_then(|()| probe.outcome(self.interpreter).ok());
            self.attempt(0, |func, trial| {
                if let Trial::Call(args) = trial {
                    args.extend(seen?);
                }
                take_as_parameter(func, inst)
            });
        }
        for result in (0..self.best.functions[0].signature.returns.len()).rev() {
            self.attempt(0, |func, _| {
                func.signature.returns.remove(result);
                returns(func).into_iter().for_each(|inst| _ = func[inst].args.remove(result));
                Some(())
            });
        }
        for param in (0..self.best.functions[0].signature.params.len()).rev() {
            self.attempt(0, |func, trial| {
                let entry = func.entry();
                func.signature.params.remove(param);
                func[entry].params.remove(param);
                if let Trial::Call(args) = trial {
                    args.remove(param);
                }
                Some(())
            });
        }
    }
}

fn returns(func: &Function) -> Vec<Inst> {
    func.layout_insts().filter(|&inst| func[inst].opcode == Opcode::Return).collect()
}

/// The block of an instruction that is still there and has a result, and its place in that block.
fn locate(func: &Function, inst: Inst) -> Option<(Block, usize)> {
    let within = |&block: &Block| Some((block, func[block].insts.iter().position(|&own| own == inst)?));
    let place = func.layout.iter().find_map(within)?;
    (func.results(inst).len() > 0).then_some(place)
}

fn always_take(func: &mut Function, block: Block, edge: usize) -> Option<()> {
    let edge = func[block].edges.get(edge)?.clone();
    func[block].insts.pop();
    Builder::new(func, block).jump(edge.block, &edge.args);
    Some(())
}

/// Removes the instructions at these positions, but for constants and terminators. Their results become zeros.
fn remove(func: &mut Function, positions: Range<usize>) -> Option<()> {
    let mut position = 0;
    for block in func.layout.clone() {
        for inst in take(&mut func[block].insts) {
            let is_constant = func.results(inst).any(|result| func.constant(result).is_some());
            if !positions.contains(&position) || is_constant || func[inst].opcode.has(Props::TERMINATOR) {
                func[block].insts.push(inst);
            } else {
                for result in func.results(inst) {
                    let ty = func.ty(result);
                    let zero = Builder::new(func, block).bits(ty, 0);
                    func.alias(result, zero);
                }
            }
            position += 1;
        }
    }
    Some(())
}

/// Replaces an instruction's only result with one of its operands.
fn pass_through(func: &mut Function, inst: Inst, arg: usize) -> Option<()> {
    let (block, position) = locate(func, inst)?;
    if func.results(inst).len() != 1 {
        return None;
    }
    let arg = *func[inst].args.get(arg).filter(|&&arg| func.ty(arg) == func.ty(func.result(inst)))?;
    func[block].insts.remove(position);
    func.alias(func.result(inst), arg);
    Some(())
}

/// Makes the function return the results of `inst` as soon as it has them, and zeros if it never does.
fn return_after(func: &mut Function, inst: Inst) -> Option<()> {
    let (home, position) = locate(func, inst)?;
    let results: Args = func.results(inst).collect();
    func.signature.returns = results.iter().map(|&result| AbiParam::new(func.ty(result))).collect();
    func[home].insts.truncate(position + 1);
    func[home].edges.clear();
    for block in func.layout.clone() {
        if block == home {
            Builder::new(func, home).return_(&results);
        } else if func[func.terminator(block)].opcode == Opcode::Return {
            func[block].insts.pop();
            let b = Builder::new(func, block);
            b.return_(&results.iter().map(|&result| b.bits(b.ty(result), 0)).collect::<Args>());
        }
    }
    Some(())
}

fn take_as_parameter(func: &mut Function, inst: Inst) -> Option<()> {
    let (block, position) = locate(func, inst)?;
    func[block].insts.remove(position);
    for result in func.results(inst) {
        func.signature.params.push(AbiParam::new(func.ty(result)));
        let param = func.add_param(func.entry(), func.ty(result));
        func.alias(result, param);
    }
    Some(())
}

/// Drops what an edit left unreachable or unused, and joins blocks that always follow each other.
fn tidy(func: &mut Function) {
    func.resolve_aliases();
    let cfg = Cfg::new(func);
    func.layout.retain(|&block| cfg.is_reachable(block));
    cfg::remove_redundant_params(func, &cfg);
    for &block in cfg.order.iter().rev() {
        let uses = func.use_counts();
        for param in (0..func[block].params.len()).rev() {
            if block != cfg.order[0] && uses[func[block].params[param]] == 0 {
                func[block].params.remove(param);
                cfg.preds(block).iter().for_each(|pred| _ = pred.edge_mut(func).args.remove(param));
            }
        }
    }
    for &block in cfg.order.iter().rev() {
        if let [pred] = cfg.preds(block)
            && func[pred.block].edges.len() == 1
            && func[block].params.is_empty()
        {
            let BlockData { insts, edges, .. } = take(&mut func[block]);
            func[pred.block].insts.pop();
            func[pred.block].insts.extend(insts);
            func[pred.block].edges = edges;
            func.layout.retain(|&other| other != block);
        }
    }
    let mut uses = func.use_counts();
    for &block in cfg.order.iter().rev() {
        for position in (0..func[block].insts.len()).rev() {
            let inst = func[block].insts[position];
            if !func[inst].has_effect() && func.results(inst).all(|result| uses[result] == 0) {
                func[inst].args.iter().for_each(|&arg| uses[arg] -= 1);
                func[block].insts.remove(position);
            }
        }
    }
    drop_unused_declarations(func);
}

fn drop_unused_declarations(func: &mut Function) {
    let (callees, signatures, slots) = (take(&mut func.callees), take(&mut func.signatures), take(&mut func.slots));
    let mut kept = BTreeMap::new();
    for inst in func.layout_insts().collect::<Vec<_>>() {
        func[inst].imm = match func[inst].imm {
            Imm::FuncRef(callee) => {
                let signature = func.signatures.push(signatures[callees[callee].signature].clone());
                Imm::FuncRef(func.callees.push(ExtFunc { signature, ..callees[callee].clone() }))
            }
            Imm::SigRef(signature) => Imm::SigRef(func.signatures.push(signatures[signature].clone())),
            Imm::SlotOffset(at) => {
                let slot = *kept.entry(at.slot).or_insert_with(|| func.slots.push(slots[at.slot]));
                Imm::SlotOffset(SlotOffset { slot, ..at })
            }
            other => other,
        };
    }
}
