//! Gives one invocation the work of a whole row of a few columns, such as the three channels of a pixel.
//!
//! The lanes can then run down the rows, and the columns are the fields of a structure. Each instruction is followed by
//! its copies for the other columns, so loads still come before stores.

use alloc::vec::Vec;
use core::mem::{replace, take};

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Args, Builtin, Flags, Function, Imm, InstData, Opcode, Props, RegionData, Switch, Value};

use crate::analysis::Source;

/// An invocation for each row of a few columns.
pub const WHOLE_ROWS: Switch = Switch::for_speed("whole-rows");

/// The most columns, and the most instructions in their copies.
pub const MAX_COLUMNS: u32 = 7;
const MAX_INSTS: usize = 600;

/// The phase for `x` from 0 up to `width`, unless the columns may take different paths.
pub fn merge(phase: &mut Function, width: u32) -> Option<Function> {
    let source = Source::new(phase);
    let (differs, mut func) = (differing(&source, width)?, source.func.clone());
    // A value stands for the first column. These are its copies for the others.
    let mut copies = SecondaryMap::<Value, Args>::new();
    for &block in &source.nest.loops.order {
        for param in source.func[block].params.iter().copied().filter(|&param| differs[param]) {
            copies[param] = (1..width).map(|_| func.add_param(block, source.func.ty(param))).collect();
        }
        for inst in take(&mut func[block].insts) {
            let (data, loc) = (&source.func[inst], source.func.loc(inst));
            let is_id = data.imm == Imm::Builtin(Builtin::LocalX);
            func[block].insts.push(inst);
            if !is_id && !data.args.iter().any(|&arg| differs[arg]) {
                continue;
            }
            for column in 1..width {
                let copy_of = |&arg: &Value| copies[arg].get(column as usize - 1).copied().unwrap_or(arg);
                let data = match is_id {
                    true => InstData::scalar_constant(I32, column.into()),
                    false => InstData { args: data.args.iter().map(copy_of).collect(), ..*data },
                };
                let copy = func.append(block, data, loc);
                func.results(inst).zip(func.results(copy)).for_each(|(first, own)| copies[first].push(own));
            }
            if is_id {
                func[inst] = InstData::scalar_constant(I32, 0);
            }
        }
    }
    for &block in &source.nest.loops.order {
        for edge in &mut func[block].edges {
            let passed = edge.args.iter().zip(&source.func[edge.block].params).filter(|&(_, &param)| differs[param]);
            let mut added = Vec::new();
            for (&arg, _) in passed {
                added.extend((0..width as usize - 1).map(|column| copies[arg].get(column).copied().unwrap_or(arg)));
            }
            edge.args.extend_from_slice(&added);
        }
    }
    Some(func)
}

/// The values that depend on the column. `None` if a branch does, or if the columns cannot take turns in that way.
fn differing(source: &Source, width: u32) -> Option<SecondaryMap<Value, bool>> {
    let (func, mut differs) = (source.func, SecondaryMap::<Value, bool>::new());
    loop {
        let (mut has_changed, mut count) = (false, 0);
        for (block, inst) in source.insts() {
            let data = &func[inst];
            let is_private = |address| matches!(source.region(address), RegionData::Private { .. });
            let is_plain = matches!(data.opcode, Opcode::RegionLoad | Opcode::RegionStore)
                && !data.flags.has(Flags::VOLATILE)
                && !source.addresses[inst].as_deref().is_some_and(is_private);
            if data.opcode.has_any(Props::READS | Props::WRITES | Props::CONVERGENT) && !is_plain {
                return None;
            }
            let own = data.imm == Imm::Builtin(Builtin::LocalX) || data.args.iter().any(|&arg| differs[arg]);
            func.results(inst).for_each(|result| differs[result] = own);
            count += usize::from(own);
            if inst != func.terminator(block) {
                continue;
            } else if own {
                return None;
            }
            for edge in &func[block].edges {
                for (&arg, &param) in edge.args.iter().zip(&func[edge.block].params) {
                    has_changed |= differs[arg] && !replace(&mut differs[param], true);
                }
            }
        }
        if !has_changed {
            return (count * width as usize <= MAX_INSTS).then_some(differs);
        }
    }
}
