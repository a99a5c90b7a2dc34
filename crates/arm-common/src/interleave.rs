//! Finds the two halves of a zip or an unzip, so that one instruction can give both, or one access do the work.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use lanelift_ir::{Controls, Flags, Function, Imm, Inst, InstData, Native, Opcode, Props, Value};

/// `zip_low` and `zip_high` of two vectors.
pub const ZIP: u16 = 0;
/// `unzip_even` and `unzip_odd` of two vectors.
pub const UNZIP: u16 = 1;
/// The same as [`ZIP`], but as one value twice the size of its type, whose only use is a store.
pub const STORED_ZIP: u16 = 2;

fn native(id: u16, results: u8, like: &InstData, args: &[Value]) -> InstData {
    InstData::new(Opcode::TargetOp, like.ty, args).with_imm(Imm::Native(Native { id, results, imm: 0 }))
}

/// Rewrites each pair within a block. With `needs_alignment`, only stores of aligned lanes interleave.
pub fn join_halves(func: &mut Function, controls: &Controls, needs_alignment: bool) {
    let is_half =
        |data: &InstData| matches!(data.opcode, Opcode::ZipLow | Opcode::UnzipEven) && data.ty.lane_bits() < 64;
    if !controls.enabled("interleave") || !func.layout_insts().any(|inst| is_half(&func[inst])) {
        return;
    }
    let uses = func.use_counts();
    for position in 0..func.layout.len() {
        let block = func.layout[position];
        let mut insts = core::mem::take(&mut func[block].insts);
        let mut removed = Vec::new();
        let mut previous = None;
        // Where each half or store is that may yet find its partner.
        let mut halves = BTreeMap::new();
        let mut inserted = Vec::new();
        for (index, &inst) in insts.iter().enumerate() {
            if func[inst].opcode.has_any(Props::READS | Props::WRITES | Props::TRAPS)
                && let Some(first) = previous.replace(inst)
                && let Some([low, high]) = stored_halves(func, first, inst, needs_alignment)
                && uses[low] == 1
                && uses[high] == 1
                && controls.spend()
            {
                let zip = func.def(low).expect("the value is a zip");
                let both = func.make_inst(native(STORED_ZIP, 1, zip, &zip.args), func.loc(inst));
                func[inst] = func[first].clone();
                func[inst].args[0] = func.result(both);
                inserted.push((index, both));
                removed.push(first);
                previous = None;
            }
        }
        for (index, &inst) in insts.iter().enumerate() {
            let data = func[inst].clone();
            let opcodes = [Opcode::ZipLow, Opcode::ZipHigh, Opcode::UnzipEven, Opcode::UnzipOdd];
            let Some(kind) = opcodes.iter().position(|&opcode| opcode == data.opcode) else { continue };
            let (id, half) = ([ZIP, UNZIP][kind / 2], kind % 2);
            match halves.remove(&(id, 1 - half, data.args[0], data.args[1])) {
                Some(earlier) if data.ty.lane_bits() < 64 && controls.spend() => {
                    let both = func.make_inst(native(id, 2, &data, &data.args), func.loc(inst));
                    let (other, results): (Inst, Vec<_>) = (insts[earlier], func.results(both).collect());
                    func.alias(func.result(other), results[1 - half]);
                    func.alias(func.result(inst), results[half]);
                    inserted.push((earlier, both));
                    removed.extend([other, inst]);
                }
                _ => _ = halves.insert((id, half, data.args[0], data.args[1]), index),
            }
        }
        inserted.sort_unstable();
        removed.sort_unstable();
        let mut inserted = inserted.into_iter().peekable();
        for (index, inst) in insts.drain(..).enumerate() {
            func[block].insts.extend(inserted.next_if(|&(before, _)| before == index).map(|(_, new)| new));
            func[block].insts.extend(removed.binary_search(&inst).is_err().then_some(inst));
        }
    }
    func.resolve_aliases();
}

/// The two values, if `first` and `second` store the halves of one zip next to each other.
fn stored_halves(func: &Function, first: Inst, second: Inst, needs_alignment: bool) -> Option<[Value; 2]> {
    let (first, second) = (&func[first], &func[second]);
    let is_plain = |store: &InstData| {
        store.opcode == Opcode::Store
            && store.ty.lane_bits() < 64
            && !store.flags.has(Flags::VOLATILE)
            && (!needs_alignment || store.flags.lanes_are_aligned() || store.ty.lane_bits() == 8)
    };
    let are_neighbours = is_plain(first)
        && is_plain(second)
        && first.args[1] == second.args[1]
        && second.imm.displacement().checked_sub(first.imm.displacement()) == Some(16);
    let [low, high] = are_neighbours.then(|| [first.args[0], second.args[0]])?;
    (func.args_of(low, Opcode::ZipLow)? == func.args_of(high, Opcode::ZipHigh)?).then_some([low, high])
}
