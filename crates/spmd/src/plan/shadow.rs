//! Atomic updates that no invocation looks at, as plain ones of a copy that each thread has.
//!
//! The driver fills the *shadow* with the operation's identity before a box, and merges it into the buffer after.

use alloc::vec::Vec;

use lanelift_ir::types::I32;
use lanelift_ir::{AtomicOp, Function, Imm, Opcode, ReduceOp, Region, Switch};

use crate::analysis::Source;

/// A histogram's counts in scratch memory, merged once for many workgroups.
pub const SHADOW: Switch = Switch::for_speed("shadow-atomics");

/// The most scratch memory for a shadow.
const MAX_BYTES: u32 = 16 * 1024;

#[derive(Clone)]
pub struct Shadow {
    pub buffer: Region,
    pub op: AtomicOp,
    pub identity: u64,
    pub bytes: u32,
    /// No update reaches beyond it. Otherwise the buffer must be no longer.
    pub is_enough: bool,
    /// The buffer must not overlap any other.
    pub apart: Vec<[Region; 2]>,
}

/// The first buffer whose only accesses are updates of words with one operation, at places that vary.
pub fn find(func: &mut Function) -> Option<Shadow> {
    if crate::choices::are_likely_to_overlap(func) {
        return None;
    }
    let (uses, source) = (func.use_counts(), Source::new(func));
    let (func, used) = (source.func, source.regions_of(|_| true));
    let buffers = || used.iter().copied().filter(|&region| source.is_buffer(region));
    buffers().find_map(|buffer| {
        let (mut only_op, mut reach, mut varies) = (None, 0, false);
        for (_, inst) in source.insts() {
            if func[inst].imm == Imm::Region(buffer) {
                return None;
            }
            let Some(address) = source.addresses[inst].as_deref().filter(|it| it.region == buffer) else { continue };
            let (Opcode::RegionAtomicRmw, I32, Imm::Update(update)) =
                (func[inst].opcode, func[inst].ty, func[inst].imm)
            else {
                return None;
            };
            if uses[func.result(inst)] > 0 || *only_op.get_or_insert(update.op) != update.op {
                return None;
            }
            let most = |&(term, scale): &(_, u32)| source.facts.get(func, term).unsigned(I32).1 * u64::from(scale);
            let end = address.terms.iter().map(most).fold(4, u64::saturating_add);
            reach = reach.max(end.saturating_add_signed(address.displacement.into()));
            varies |= !address.terms.is_empty();
        }
        let op = only_op.filter(|_| varies)?;
        let opcode = op.opcode()?;
        let identity = ReduceOp::gathering(opcode).filter(|it| it.opcode() == opcode)?.identity(I32);
        let (bytes, is_enough) = (reach.min(MAX_BYTES.into()) as u32, reach <= MAX_BYTES.into());
        let apart = buffers().filter(|&other| other != buffer).map(|other| [buffer, other]).collect();
        Some(Shadow { buffer, op, identity, bytes: bytes.next_multiple_of(4), is_enough, apart })
    })
}
