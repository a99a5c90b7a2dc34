//! Runs a workgroup whose invocations cooperate, chunk by chunk.

use lanelift_ir::types::I32;
use lanelift_ir::{Builtin, Opcode, RegionData, Value};

use super::barrier::Phases;
use super::repeat;
use crate::abi::{Base, PLACED};
use crate::analysis::Assumptions;
use crate::body::Frame;
use crate::prepare::kernel;

/// Workgroup memory is cleared this many words at a time. Regions are padded to a multiple of it.
const CLEARED_WORDS: u32 = 8;

/// Emits the code for one workgroup. If its chunks must take turns, gives what is needed to finish that.
pub fn emit(frame: &Frame, peels_loops: bool) -> Option<Phases> {
    let (b, func, lanes, invocations) = (frame.b, frame.source.func, frame.layout.lanes, frame.layout.invocations());
    for (region, data) in &kernel(func).regions {
        if let (&RegionData::Workgroup { bytes: bytes @ 1.., zeroed: true }, Some(Base::Address(base))) =
            (data, frame.dispatch.base(region))
        {
            repeat(b, bytes, CLEARED_WORDS * 4, |offset| {
                let address = b.iadd(base, b.uresize(frame.dispatch.pointer, offset));
                b.with(PLACED, || b.store(0, b.bits(I32.with_lanes(CLEARED_WORDS), 0), address));
            });
        }
    }
    frame.emit_invariants();
    let assumptions = Assumptions::default();
    let run_chunk = |index: Value| {
        // This changes nothing, but shows the optimiser the index's range.
        let index = b.band(index, invocations.next_power_of_two().saturating_sub(lanes));
        frame.set_id(Builtin::LocalIndex, index);
        let active = (invocations % lanes != 0).then(|| b.first_lanes(frame.layout.mask, b.isub(invocations, index)));
        frame.emit_body(*frame.layout, &assumptions, active, peels_loops);
    };
    if invocations > lanes && func.layout_insts().any(|inst| func[inst].opcode == Opcode::Barrier) {
        return Some(Phases::emit(frame, run_chunk));
    }
    repeat(b, invocations, lanes, run_chunk);
    None
}
