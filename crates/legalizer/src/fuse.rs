//! Joins a load with its extension, and a store with its truncation, where the target has the combined access.
//! Joins a 64-bit reduction with its products likewise. This comes before splitting, which would put shuffles between them.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::Opcode::*;
use lanelift_ir::cfg::Cfg;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::target::{Action, Operation};
use lanelift_ir::{Builder, Function, Imm, Inst, InstData, Narrow, Opcode, Rule, Type, ValueDef};

use crate::expand::{resize_mask, strided_offsets};
use crate::target::Target;

/// Offers the target each reduction of lanes that it has no vectors of, while the operand is still whole.
pub fn long_reductions(func: &mut Function, target: &Target) {
    let is_offered = |func: &Function, inst: Inst| {
        func[inst].opcode == Reduce
            && target.is_scalarized(func[inst].ty)
            && target.table_action(&Operation::of(func, &func[inst])) == Action::Custom
    };
    if !func.layout_insts().any(|inst| is_offered(func, inst)) {
        return;
    }
    for block in func.layout.clone() {
        for inst in take(&mut func[block].insts) {
            let data = is_offered(func, inst).then(|| func[inst].clone());
            match data.and_then(|data| target.machine.custom(&Builder::new(func, block), &data)) {
                Some(results) => func.alias(func.result(inst), results[0]),
                None => func[block].insts.push(inst),
            }
        }
    }
    func.resolve_aliases();
    lanelift_opt::remove_unused(func, &Cfg::new(func));
}

pub fn resizes_with_accesses(func: &mut Function, target: &Target) {
    let is_candidate =
        |&inst: &Inst| matches!(func[inst].opcode, Uextend | Sextend | Store | MaskedStore | Scatter | StridedStore);
    let candidates: Vec<Inst> = func.layout_insts().filter(is_candidate).collect();
    let uses = func.use_counts();
    // Each access, with the conversion that it takes in and the access that does both.
    let mut fused = BTreeMap::new();
    let mut is_removed = SecondaryMap::<Inst, bool>::new();
    for inst in candidates {
        let x = func[inst].args[0];
        let ValueDef::Result(producer) = func.value_def(x) else { continue };
        let (user, source) = (&func[inst], &func[producer]);
        let opcode = match (source.opcode, user.opcode) {
            (Ireduce, Scatter | StridedStore) => Iscatter,
            _ if uses[x] != 1 => continue,
            (Load, Uextend) => Uload,
            (Load, Sextend) => Sload,
            (MaskedLoad, Uextend) => MaskedUload,
            (MaskedLoad, Sextend) => MaskedSload,
            (Gather | StridedLoad, Uextend | Sextend) => Ugather,
            (Ireduce, Store) => Istore,
            (Ireduce, MaskedStore) => MaskedIstore,
            _ => continue,
        };
        let (access, resize) = if source.opcode == Ireduce { (inst, producer) } else { (producer, inst) };
        let wide = if access == inst { func.ty(source.args[0]) } else { user.ty };
        if let Some(data) = narrow_access(target, &func[access], opcode, wide) {
            fused.insert(access, (resize, data));
            is_removed[resize] |= uses[x] == 1;
        }
    }
    if fused.is_empty() {
        return;
    }
    for block in func.layout.clone() {
        for inst in take(&mut func[block].insts).into_iter().filter(|&inst| !is_removed[inst]) {
            match fused.remove(&inst) {
                Some((resize, data)) => replace(&Builder::new(func, block), inst, resize, data),
                None => func[block].insts.push(inst),
            }
        }
    }
    func.resolve_aliases();
}

/// Builds `fused`, which still has the operands of `access`.
fn replace(b: &Builder, access: Inst, resize: Inst, mut fused: InstData) {
    let (old, conversion) = b.read(|func| (func[access].opcode, func[resize].clone()));
    b.set_loc(b.read(|func| func.loc(access)));
    for (arg, &(_, rule)) in fused.args.iter_mut().zip(old.info().args) {
        match rule {
            Rule::T => *arg = conversion.args[0],
            Rule::Word => *arg = strided_offsets(b, fused.ty, *arg),
            Rule::Mask => *arg = resize_mask(b, fused.ty.as_mask(), *arg),
            _ => {}
        }
    }
    let spare_bits = fused.ty.lane_bits() - fused.memory_type().lane_bits();
    let lacks_sign = fused.opcode == Ugather && conversion.opcode == Sextend;
    if let Some(&loaded) = b.results(b.push(fused)).first() {
        let extended = if lacks_sign { b.sshr(b.ishl(loaded, spare_bits), spare_bits) } else { loaded };
        b.edit(|func| func.alias(func.result(resize), extended));
    }
}

/// `access` with the same bytes in memory but lanes of type `wide` in registers, if the target selects that.
fn narrow_access(target: &Target, access: &InstData, opcode: Opcode, wide: Type) -> Option<InstData> {
    let imm = Imm::Narrow(Narrow { bits: access.ty.lane_bits() as u8, offset: access.imm.displacement() });
    let op = Operation { opcode, ty: wide, other: access.ty, flags: access.flags, imm };
    (!target.is_widened(wide) && !target.prefers_plain_access(&op) && target.selects(&op)).then(|| InstData {
        opcode,
        ty: wide,
        imm,
        ..access.clone()
    })
}
