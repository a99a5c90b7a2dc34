//! NEON shifts by a vector of amounts, which go right where they are negative. This makes that vector where the scalar
//! amount is made, which is often outside the loop that shifts.

use core::mem::take;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::{I8, I8X16};
use lanelift_ir::{Block, Builder, Controls, Function, Imm, InstData, Native, Opcode, Switch, Value};

use crate::native::{SHIFT_SIGNED, SHIFT_UNSIGNED};

/// Vectors of shift amounts made outside loops.
pub const SHIFT_AMOUNTS: Switch = Switch::new("shift-amounts");

/// Rewrites the shifts whose amount comes from another block.
pub fn spread_amounts(func: &mut Function, controls: &Controls) {
    let is_candidate = |func: &Function, data: &InstData| {
        matches!(data.opcode, Opcode::Ishl | Opcode::Ushr | Opcode::Sshr)
            && data.ty.is_vector()
            && func.constant(data.args[1]).is_none()
    };
    if !controls.enabled(SHIFT_AMOUNTS) || !func.layout_insts().any(|inst| is_candidate(func, &func[inst])) {
        return;
    }
    let mut def_blocks: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
    for &block in &func.layout {
        let results = func[block].insts.iter().flat_map(|&inst| func.results(inst));
        results.chain(func[block].params.iter().copied()).for_each(|value| def_blocks[value] = Some(block));
    }
    let mut spread = BTreeMap::new();
    for block in func.layout.clone() {
        let insts = take(&mut func[block].insts);
        for &inst in &insts {
            let data = &func[inst];
            let def_block = if is_candidate(func, data) { def_blocks[data.args[1]] } else { None };
            let Some(def_block) = def_block.filter(|&def_block| def_block != block && controls.spend()) else {
                continue;
            };
            let InstData { opcode, ty, args, .. } = data.clone();
            let amounts = *spread.entry((args[1], ty.lane_bits(), opcode == Opcode::Ishl)).or_insert_with(|| {
                let terminator = func[def_block].insts.pop();
                let b = Builder::new(func, def_block);
                let left = b.band(b.uresize(I8, args[1]), ty.lane_bits() - 1);
                let amounts = b.splat(I8X16, if opcode == Opcode::Ishl { left } else { b.ineg(left) });
                func[def_block].insts.extend(terminator);
                amounts
            });
            let id = if opcode == Opcode::Sshr { SHIFT_SIGNED } else { SHIFT_UNSIGNED };
            let imm = Imm::Native(Native { id, results: 1, imm: 0 });
            func[inst] = InstData::new(Opcode::TargetOp, ty, &[args[0], amounts]).with_imm(imm);
        }
        func[block].insts = insts;
    }
}
