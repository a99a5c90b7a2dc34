//! Takes a sum apart into what is added to it, through loops, branches and selects.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Value};

use super::paths::{Paths, When};
use super::term::Term;
use crate::analysis::Source;

/// The most different occasions on which one value is added.
const MAX_OCCASIONS: usize = 8;

pub struct Sum {
    /// When anything looks at the total.
    pub when: When,
    /// Values that have no other use, so the total is as much less without them.
    pub addends: Vec<(Value, Vec<When>)>,
}

/// The values of a kernel, each with its block, definitions before uses.
pub fn values(source: &Source) -> Vec<(Block, Value)> {
    let (func, mut values) = (source.func, Vec::new());
    for &block in &source.nest.loops.order {
        let results = func[block].insts.iter().flat_map(|&inst| func.results(inst));
        values.extend(func[block].params.iter().copied().chain(results).map(|value| (block, value)));
    }
    values
}

/// What a value is made of, if it is a sum or a choice.
pub fn parts(source: &Source, value: Value) -> Vec<Value> {
    let (func, home) = (source.func, source.homes[value]);
    match (func.def(value), func[home].params.iter().position(|&param| param == value)) {
        _ if func.ty(value) != I32 => Vec::new(),
        (Some(data), _) if data.opcode == Iadd => data.args.to_vec(),
        (Some(data), _) if data.opcode == Select => data.args[1..].to_vec(),
        (_, Some(at)) => source.nest.cfg.preds(home).iter().map(|pred| pred.edge(func).args[at]).collect(),
        _ => Vec::new(),
    }
}

/// Follows the sum from its total back to its addends.
struct Walk<'a> {
    source: &'a Source<'a>,
    paths: &'a Paths<'a>,
    /// When each value is added, and how many of its uses that accounts for.
    occasions: SecondaryMap<Value, (Vec<When>, u32)>,
    /// The parameters that carry the sum round a loop. Each must be added on just that occasion.
    carried: Vec<(Value, When)>,
}

impl Sum {
    /// Outside its loops, `total` is the whole sum. Within them, nothing but the sum may use it.
    pub fn of(source: &Source, paths: &Paths, values: &[(Block, Value)], total: Value) -> Option<Sum> {
        let (func, uses) = (source.func, source.func.use_counts());
        let when = paths.of_block(source.homes[total])?.clone();
        let mut walk = Walk { source, paths, occasions: SecondaryMap::new(), carried: Vec::new() };
        let outside = source.nest.loops.order.iter().filter(|&&block| source.nest.loops.depth(block) == 0);
        let looks = outside.flat_map(|&block| {
            let args = func[block].insts.iter().flat_map(|&inst| &func[inst].args);
            args.chain(func[block].edges.iter().flat_map(|edge| &edge.args))
        });
        walk.occasions[total] = (alloc::vec![when.clone()], looks.filter(|&&arg| arg == total).count() as u32);
        let mut addends = Vec::new();
        for &(block, value) in values.iter().rev() {
            let (mut whens, mut seen) = core::mem::take(&mut walk.occasions[value]);
            if whens.is_empty() {
                continue;
            }
            if let [only] = &mut whens[..] {
                seen += walk.enter_loops(block, value, only);
            }
            let is_inside = |when: &When| source.nest.loops.enclosing(block).all(|this| when.loops.contains(&this));
            if seen != uses[value] || whens.len() > MAX_OCCASIONS || !whens.iter().all(is_inside) {
                continue;
            }
            if walk.take_apart(block, value, &whens).is_none() {
                addends.push((value, whens));
            }
        }
        walk.carried.is_empty().then_some(Sum { when, addends })
    }
}

impl Walk<'_> {
    /// A value that loops have left holds what all their iterations added. Gives how many of them carry it.
    fn enter_loops(&mut self, block: Block, value: Value, when: &mut When) -> u32 {
        let (func, nest) = (self.source.func, &self.source.nest);
        let mut left: Vec<_> = nest.loops.enclosing(block).filter(|this| !when.loops.contains(this)).collect();
        let mut count = 0;
        while let Some(this) = left.pop().filter(|&this| self.paths.is_counted(this)) {
            let carried = &nest.back_edge(this).edge(func).args;
            let Some(at) = carried.iter().position(|&arg| arg == value) else { break };
            when.loops.push(this);
            self.carried.push((func[nest.loops[this].header].params[at], when.clone()));
            count += 1;
        }
        count
    }

    fn add(&mut self, value: Value, whens: impl Iterator<Item = When>) {
        let (all, seen) = &mut self.occasions[value];
        whens.for_each(|when| when.add_to(all));
        *seen += 1;
    }

    fn take_apart(&mut self, block: Block, value: Value, whens: &[When]) -> Option<()> {
        let (func, nest, parts) = (self.source.func, &self.source.nest, parts(self.source, value));
        let tests = match func.def(value) {
            _ if parts.is_empty() => return None,
            Some(data) if data.opcode == Iadd => alloc::vec![Vec::new(); 2],
            Some(data) if self.paths.is_current(data.args[0], block) => {
                [true, false].map(|truth| alloc::vec![(data.args[0], truth)]).into()
            }
            Some(_) => return None,
            None if nest.loops.headed_by(block).is_some() => {
                let is_carried =
                    |(param, when): &(Value, When)| *param == value && core::slice::from_ref(when) == whens;
                let (_, mut when) = self.carried.remove(self.carried.iter().position(is_carried)?);
                when.loops.pop();
                self.add(parts[0], [when].into_iter());
                return Some(());
            }
            None => {
                let edges = nest.cfg.preds(block).iter();
                edges.map(|&edge| Some(self.paths.of_edge(edge)?.tests)).collect::<Option<_>>()?
            }
        };
        for (part, tests) in parts.into_iter().zip(tests) {
            self.add(part, whens.iter().map(|when| when.and(&tests)));
        }
        Some(())
    }
}

/// The sums that hold a product and are no part of a larger one, last first.
pub fn totals(source: &Source, paths: &Paths, values: &[(Block, Value)]) -> Vec<Value> {
    let (mut has_product, mut is_part) = (SecondaryMap::<Value, bool>::new(), SecondaryMap::<Value, bool>::new());
    let (uses, mut uses_as_part) = (source.func.use_counts(), SecondaryMap::<Value, u32>::new());
    for &(_, value) in values {
        let parts = parts(source, value);
        has_product[value] = parts.iter().any(|&it| has_product[it]) || Term::of(source, paths, value).is_some();
        for part in parts {
            uses_as_part[part] += 1;
            is_part[part] = uses_as_part[part] == uses[part];
        }
    }
    values.iter().rev().map(|it| it.1).filter(|&value| has_product[value] && !is_part[value]).collect()
}
