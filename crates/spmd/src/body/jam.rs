//! Straight code with only one lane, for several invocations in step. They are independent, so all their loads come
//! before their stores, which a scheduler could not arrange.

use alloc::vec::Vec;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Block, Edge, Imm, Inst, Opcode, RegionData};

use super::{Body, Chunk, Frame, Lanes};
use crate::analysis::{Source, Steps};
use crate::plan::assume::Proof;

/// The instructions of all copies, beyond which the values of those would not stay in registers.
const BUDGET: usize = 96;
const MAX_COPIES: usize = 4;

pub struct Jam<'a> {
    /// The edges that every invocation takes.
    path: Vec<&'a Edge>,
    pub copies: u32,
}

impl<'a> Jam<'a> {
    /// `None` unless the kernel has no branch, and is short.
    pub fn of(source: &Source<'a>) -> Option<Jam<'a>> {
        let (func, mut path, mut size) = (source.func, Vec::new(), 1);
        let mut block = func.entry();
        while source.nest.loops.depth(block) == 0 {
            for &inst in &func[block].insts {
                let region = source.addresses[inst].as_deref().map(|address| source.region(address));
                // Invocations take turns with one copy of those.
                if matches!(region, Some(RegionData::Private { .. })) {
                    return None;
                }
                size += usize::from(!source.is_hoisted(inst) && func[inst].opcode != Opcode::IndexOffset);
            }
            let edge = match &func[block].edges[..] {
                [] => {
                    let copies = 1 << (BUDGET / size).min(MAX_COPIES).checked_ilog2()?;
                    return (copies > 1).then_some(Jam { path, copies });
                }
                [only] => only,
                _ => return None,
            };
            path.push(edge);
            block = edge.block;
        }
        None
    }
}

impl<'a> Frame<'a, '_> {
    /// Emits the copies. `move_to` sets the ids for one.
    pub fn emit_jammed(&'a self, jam: &Jam, chunk: &'a Chunk<'a>, move_to: &dyn Fn(u32)) {
        let func = self.source.func;
        let body = self.body(chunk, None);
        let mut values = alloc::vec![SecondaryMap::new(); jam.copies as usize];
        let mut each_copy = |emit: &mut dyn FnMut(u32)| {
            for (copy, values) in (0..).zip(&mut values) {
                core::mem::swap(values, &mut body.values.borrow_mut());
                emit(copy);
                core::mem::swap(values, &mut body.values.borrow_mut());
            }
        };
        let entry = Edge::from(func.entry());
        for edge in [&entry].into_iter().chain(jam.path.iter().copied()) {
            let params = || func[edge.block].params.iter().zip(&edge.args);
            each_copy(&mut |_| params().for_each(|(&param, &arg)| body.define(param, body.lanes(arg))));
            body.block.set(edge.block);
            for &inst in func[edge.block].insts.split_last().map_or(&[][..], |(_, rest)| rest) {
                let (stride, mut pointer) = (body.proven_stride(inst, edge.block), None);
                each_copy(&mut |copy| match (stride, func[inst].imm) {
                    (Some(stride), _) => body.access_beside(inst, &mut pointer, stride * copy as i32),
                    (_, Imm::Builtin(_)) => {
                        move_to(copy);
                        body.emit_inst(inst);
                    }
                    _ => body.emit_inst(inst),
                });
            }
        }
        self.b.set_loc(0);
    }
}

impl Body<'_, '_> {
    /// The few bytes between the places of neighbouring invocations, for a load or store that needs no check.
    fn proven_stride(&self, inst: Inst, block: Block) -> Option<i32> {
        let address = self.source.addresses[inst].as_deref().filter(|_| !self.source.is_hoisted(inst))?;
        let is_plain = matches!(self.source.func[inst].opcode, Opcode::RegionLoad | Opcode::RegionStore);
        let stride = self.source.stride(&self.source.linear(self.source.func, &address.terms, block)?)?;
        (is_plain && self.proof(inst, address) == Proof::AllLanes && i16::try_from(stride).is_ok()).then_some(stride)
    }

    /// Does an access so many bytes from that of the first copy, whose `pointer` it shares.
    fn access_beside(&self, inst: Inst, pointer: &mut Option<lanelift_ir::Value>, bytes: i32) {
        let (b, access) = (self.b, self.describe(inst));
        b.set_loc(self.source.func.loc(inst));
        let (pointer, offset) =
            (*pointer.get_or_insert_with(|| self.first_pointer(&access)), access.address.displacement + bytes);
        b.with(access.flags, || match access.stored {
            Some(value) => _ = b.store(offset, self.scalar(value), pointer),
            None => self.define(
                self.source.func.result(inst),
                Lanes::Affine(b.load(access.lane, offset, pointer), Steps::NONE),
            ),
        });
    }
}
