//! The sweep that replaces operations. The instructions of a replacement go back on the worklist, so nothing recurses,
//! and another sweep is needed only after types have changed.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::limits::{self, Limits};
use lanelift_ir::target::Action;
use lanelift_ir::{Args, Block, Builder, Flags, Function, Inst, InstData, Opcode, Props, Type};
use smallvec::SmallVec;

use crate::expand::{Expander, Slots, needs_adapting};
use crate::target::Target;
use crate::{Error, Stuck, decide};

/// A limit on expansions of expansions. Reaching it means that they form a cycle.
const MAX_DEPTH: u8 = 32;

/// An example of each kind of type that is still illegal.
#[derive(Default)]
pub struct Remaining {
    pub vectors: Option<Stuck>,
    pub scalars: Option<Stuck>,
}

impl Remaining {
    fn note(&mut self, target: &Target, opcode: Opcode, ty: Type) {
        if !target.is_legal(ty) {
            *(if ty.is_vector() { &mut self.vectors } else { &mut self.scalars }) = Some(Stuck { opcode, ty });
        }
    }
}

/// The instructions of `block` from `start` on, which `depth` expansions made.
struct Segment {
    block: Block,
    start: usize,
    depth: u8,
}

struct Sweep<'a> {
    func: &'a mut Function,
    target: &'a Target<'a>,
    slots: Slots,
    segments: Vec<Segment>,
    /// The instructions left in the current segment, last first, with their depths.
    pending: Vec<(Inst, u8)>,
    remaining: Remaining,
    changed: bool,
}

pub fn sweep(func: &mut Function, target: &Target, limits: &Limits) -> Result<Remaining, Error> {
    let segments = func.layout.iter().rev().map(|&block| Segment { block, start: 0, depth: 0 }).collect();
    let (slots, remaining) = Default::default();
    let mut sweep = Sweep { func, target, slots, segments, pending: Vec::new(), remaining, changed: false };
    while let Some(segment) = sweep.segments.pop() {
        sweep.segment(&segment, limits)?;
    }
    let Sweep { mut remaining, changed, .. } = sweep;
    for &param in func.layout.iter().flat_map(|&block| &func[block].params) {
        remaining.note(target, Opcode::Jump, func.ty(param));
    }
    // No value need have these types: a function may never return, or never make a call that it declares.
    func.declared_types().for_each(|ty| remaining.note(target, Opcode::Call, ty));
    if changed {
        func.resolve_aliases();
    }
    Ok(remaining)
}

impl Sweep<'_> {
    fn segment(&mut self, segment: &Segment, limits: &Limits) -> Result<(), Error> {
        let mut block = segment.block;
        let edges = take(&mut self.func[block].edges);
        self.reopen(segment);
        while let Some((inst, depth)) = self.pending.pop() {
            if self.changed {
                self.func.resolve_args(inst);
            }
            let (start, block_count) = (self.func[block].insts.len(), self.func.layout.len());
            let stuck = Error::Stuck(Stuck { opcode: self.func[inst].opcode, ty: self.func[inst].ty });
            let Some(end) = self.replace(inst, block).ok_or(stuck)? else {
                self.func[block].insts.push(inst);
                continue;
            };
            limits::check_growth(limits, self.func.inst_count()).map_err(Error::Limit)?;
            if depth == MAX_DEPTH {
                return Err(stuck);
            }
            let (depth, is_cold) = (depth + 1, self.func[block].cold);
            for index in block_count..self.func.layout.len() {
                let added = self.func.layout[index];
                self.func[added].cold |= is_cold;
            }
            if end == block {
                self.reopen(&Segment { block, start, depth });
            } else {
                // The replacement has control flow. Carry on where it ends, and come back for the rest.
                let added = self.func.layout[block_count..].iter().filter(|&&added| added != end);
                self.segments.extend(added.map(|&block| Segment { block, start: 0, depth }));
                self.segments.push(Segment { block, start, depth });
                block = end;
                self.reopen(&Segment { block, start: 0, depth });
            }
        }
        self.func[block].edges = edges;
        Ok(())
    }

    fn reopen(&mut self, segment: &Segment) {
        let insts = self.func[segment.block].insts.drain(segment.start..);
        self.pending.extend(insts.rev().map(|inst| (inst, segment.depth)));
    }

    /// Builds a replacement at the end of `block` if `inst` needs one, and gives the block where that ends.
    /// Gives `None` if there is no way to do it.
    fn replace(&mut self, inst: Inst, block: Block) -> Option<Option<Block>> {
        let data = &mut self.func[inst];
        if data.flags.has(Flags::LANE_ALIGNED) && !data.ty.is_vector() {
            data.flags = data.flags.without(Flags::LANE_ALIGNED) | Flags::ALIGNED;
        }
        let adapts = needs_adapting(self.target, self.func, &self.func[inst]);
        let action = if adapts { Action::Expand } else { self.decide(inst) };
        if action == Action::Legal {
            return Some(None);
        }
        let (data, loc) = (self.func[inst].clone(), self.func.loc(inst));
        let builder = Builder::new(self.func, block);
        builder.set_loc(loc);
        builder.set_flags(data.flags & Flags::FLOAT);
        let b = Expander { builder: &builder, target: self.target, slots: &self.slots };
        let results = if adapts { b.adapt(&data) } else { follow(&b, action, &data)? };
        let end = builder.block();
        for (old, new) in self.func.results(inst).zip(results) {
            self.func.alias(old, new);
        }
        self.changed = true;
        Some(Some(end))
    }

    fn decide(&mut self, inst: Inst) -> Action {
        let (func, target, data) = (&*self.func, self.target, &self.func[inst]);
        let is_legal = |value| target.is_legal(func.ty(value));
        if data.args.iter().copied().all(is_legal) && func.results(inst).all(is_legal) {
            return decide::with_legal_types(target, func, data);
        }
        let types: SmallVec<[Type; 8]> =
            data.args.iter().copied().chain(func.results(inst)).map(|value| func.ty(value)).collect();
        let action = if types.iter().any(|&ty| ty.is_vector() && !target.is_legal(ty)) {
            decide::with_illegal_vector(target, func, data, &types)
        } else {
            decide::with_illegal_scalar(target, func, data)
        };
        if action == Action::Legal {
            types.iter().for_each(|&ty| self.remaining.note(target, data.opcode, ty));
        }
        action
    }
}

fn follow(b: &Expander, action: Action, data: &InstData) -> Option<Args> {
    let hinted = match action {
        Action::Promote(ty) => b.promote(data, ty).map(|result| Args::from_slice(&[result])),
        Action::Custom => {
            let flags = if data.opcode.has_any(Props::READS | Props::WRITES) { data.flags } else { b.flags() };
            b.with(flags, || b.target.machine.custom(b, data))
        }
        _ => None,
    };
    hinted.or_else(|| b.expand(data))
}
