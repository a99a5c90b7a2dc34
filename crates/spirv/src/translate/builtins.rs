//! The values of the built-in input variables.

use lanelift_ir::types::I32;
use lanelift_ir::{Access, Args, Builtin as Own, Imm, InstData, Opcode, RegionData};
use spirv::BuiltIn;

use super::Translator;
use super::subgroup::{lane, lanes_between};
use crate::error::{Result, invalid};
use crate::features::refuse;
use crate::names;

impl Translator<'_, '_> {
    pub(super) fn builtin(&self, number: u32) -> Result<Args> {
        let (b, size) = (self.b, self.shader.modes.workgroup_size);
        #[cfg(feature = "images")]
        if let Some(id) = BuiltIn::from_u32(number).and_then(|which| self.id_in_quads(which)) {
            return Ok(id);
        }
        let all = |which: &[Own]| which.iter().map(|&own| b.builtin(own)).collect();
        let one = |value| Args::from_slice(&[value]);
        let (subgroup_size, zero) = (|| b.builtin(Own::SubgroupSize), || b.bits(I32, 0));
        let next_lane = || b.iadd(lane(b), 1);
        let subgroup_of = |index| b.ushr(index, b.ctz(subgroup_size()));
        Ok(match BuiltIn::from_u32(number).ok_or_else(|| invalid!("{number} is not a built-in"))? {
            BuiltIn::GlobalInvocationId => self.based(all(&[Own::GlobalX, Own::GlobalY, Own::GlobalZ]), size),
            BuiltIn::LocalInvocationId => all(&[Own::LocalX, Own::LocalY, Own::LocalZ]),
            BuiltIn::WorkgroupId => self.based(all(&[Own::GroupX, Own::GroupY, Own::GroupZ]), [1; 3]),
            BuiltIn::NumWorkgroups => all(&[Own::GroupCountX, Own::GroupCountY, Own::GroupCountZ]),
            BuiltIn::LocalInvocationIndex => all(&[Own::LocalIndex]),
            BuiltIn::WorkgroupSize => size.iter().map(|&axis| b.bits(I32, axis.into())).collect(),
            BuiltIn::DeviceIndex => one(zero()),
            BuiltIn::SubgroupSize => one(subgroup_size()),
            BuiltIn::SubgroupLocalInvocationId => one(lane(b)),
            BuiltIn::SubgroupId => one(subgroup_of(b.builtin(Own::LocalIndex))),
            BuiltIn::NumSubgroups => one(subgroup_of(b.iadd(subgroup_size(), size.iter().product::<u32>() - 1))),
            BuiltIn::SubgroupEqMask => lanes_between(b, lane(b), next_lane()),
            BuiltIn::SubgroupGeMask => lanes_between(b, lane(b), subgroup_size()),
            BuiltIn::SubgroupGtMask => lanes_between(b, next_lane(), subgroup_size()),
            BuiltIn::SubgroupLeMask => lanes_between(b, zero(), next_lane()),
            BuiltIn::SubgroupLtMask => lanes_between(b, zero(), lane(b)),
            other => return Err(refuse("built-in", &names::BUILT_INS.of(other as u32))),
        })
    }

    /// Adds the base of the dispatch, if it may have one, to `ids`. Each workgroup counts for `steps`.
    pub(super) fn based(&self, mut ids: Args, steps: [u32; 3]) -> Args {
        let Some(start) = self.shader.base_group_offset else { return ids };
        let (b, region) = (self.b, self.add_region(RegionData::Push { bytes: start + 12 }));
        for axis in 0..3 {
            let access = Imm::Access(Access { region, offset: start + 4 * axis as u32 });
            let base = b.value(InstData::new(Opcode::RegionLoad, I32, &[b.bits(I32, 0)]).with_imm(access));
            ids[axis] = b.iadd(ids[axis], b.imul(base, steps[axis]));
        }
        ids
    }
}
