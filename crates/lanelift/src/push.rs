//! Push constants that are fixed when a kernel is compiled.

use alloc::format;
use alloc::vec::Vec;

use lanelift_ir::{Function, InstData, Opcode, RegionData};

use crate::{Error, ErrorKind};

/// Makes a constant of each load that lies within `words`, which are in a block of `size` bytes.
pub fn fix(func: &mut Function, words: &[(u32, u32)], size: u32) -> Result<(), Error> {
    if let Some((offset, _)) = words.iter().find(|(offset, _)| offset % 4 != 0 || *offset >= size) {
        let message = format!(
            "cannot fix a push constant at byte {offset}\n  help: give a multiple of 4 below the block's size, which is {size}"
        );
        return Err(Error::new(ErrorKind::Argument, message));
    }
    let byte = |at: u64| {
        let &(_, bits) = words.iter().rfind(|&&(offset, _)| u64::from(offset) == at & !3)?;
        Some(u64::from(bits.to_le_bytes()[at as usize % 4]))
    };
    let fixed = |data: &InstData| {
        let access = data.imm.region_access().filter(|_| data.opcode == Opcode::RegionLoad)?;
        let RegionData::Push { .. } = func.kernel.as_ref()?.regions[access.region] else { return None };
        let start = u64::from(access.offset) + func.constant(data.args[0])?;
        let bits = (0..data.ty.bytes().into()).try_fold(0, |bits, at| Some(bits | byte(start + at)? << (8 * at)))?;
        Some(InstData::scalar_constant(data.ty, bits))
    };
    let constants: Vec<_> = func.layout_insts().filter_map(|inst| Some((inst, fixed(&func[inst])?))).collect();
    constants.into_iter().for_each(|(inst, constant)| func[inst] = constant);
    Ok(())
}
