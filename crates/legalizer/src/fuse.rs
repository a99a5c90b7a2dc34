//! Joins a load with its extension, and a store with its truncation, where the target has the combined access.
//! This comes before splitting, which would put shuffles between them.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::target::Operation;
use lanelift_ir::{Function, Imm, Inst, InstData, Narrow, Opcode, Type, ValueDef};

use crate::target::Target;

pub fn resizes_with_accesses(func: &mut Function, target: &Target) {
    let is_candidate = |&inst: &Inst| matches!(func[inst].opcode, Uextend | Sextend | Store);
    let candidates: Vec<Inst> = func.layout_insts().filter(is_candidate).collect();
    let mut uses = func.use_counts();
    let mut removed = Vec::new();
    for inst in candidates {
        let x = func[inst].args[0];
        let ValueDef::Result(producer) = func.value_def(x) else { continue };
        let (user, source) = (&func[inst], &func[producer]);
        match (source.opcode, user.opcode) {
            _ if uses[x] != 1 => {}
            (Load, Uextend | Sextend) => {
                let opcode = if user.opcode == Uextend { Uload } else { Sload };
                let Some(fused) = narrow_access(target, source, opcode, user.ty) else { continue };
                let (ty, result) = (fused.ty, func.result(inst));
                func[producer] = fused;
                func.set_controlling_type(producer, ty);
                func.alias(result, x);
                removed.push(inst);
            }
            (Ireduce, Store) => {
                let wide = func.resolve(source.args[0]);
                let Some(mut fused) = narrow_access(target, user, Istore, func.ty(wide)) else { continue };
                fused.args[0] = wide;
                func[inst] = fused;
                uses[x] = 0;
                removed.push(producer);
            }
            _ => {}
        }
    }
    if !removed.is_empty() {
        removed.sort_unstable();
        func.blocks.values_mut().for_each(|block| block.insts.retain(|inst| removed.binary_search(inst).is_err()));
        func.resolve_aliases();
    }
}

/// `access` with the same bytes in memory but lanes of type `wide` in registers, if the target selects that.
fn narrow_access(target: &Target, access: &InstData, opcode: Opcode, wide: Type) -> Option<InstData> {
    let imm = Imm::Narrow(Narrow { bits: access.ty.lane_bits() as u8, offset: access.imm.displacement() });
    let op = Operation { opcode, ty: wide, other: access.ty, flags: access.flags, imm };
    (!target.is_widened(wide) && target.selects(&op)).then(|| InstData { opcode, ty: wide, imm, ..access.clone() })
}
