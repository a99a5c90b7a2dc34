//! Derivatives, as differences within a quad: four neighbouring invocations of a subgroup.

use lanelift_ir::{Args, Builtin, Flags, Value};
use spirv::{BuiltIn, Op};

use super::super::subgroup::lane;
use super::super::{Class, Translator};
use crate::binary::Instruction;
use crate::error::{Result, invalid};
use crate::modes::Derivatives;

impl<'m> Translator<'_, 'm> {
    /// An id of the invocation, if quads are squares. They are then dealt out so that each has four neighbouring lanes.
    pub(in super::super) fn id_in_quads(&self, which: BuiltIn) -> Option<Args> {
        let (b, size) = (self.b, self.shader.modes.workgroup_size);
        if self.shader.modes.derivatives != Some(Derivatives::Quads) {
            return None;
        }
        let index = b.builtin(Builtin::LocalIndex);
        let divide = |x, by: u32| b.with(Flags::NOTRAP, || (b.udiv(x, by), b.urem(x, by)));
        let (pair_of_rows, column) = divide(b.ushr(index, 2), size[0] / 2);
        let row = b.iadd(b.ishl(pair_of_rows, 1), b.band(b.ushr(index, 1), 1));
        let (x, (z, y)) = (b.iadd(b.ishl(column, 1), b.band(index, 1)), divide(row, size[1]));
        match which {
            BuiltIn::LocalInvocationId => Some(Args::from_slice(&[x, y, z])),
            BuiltIn::LocalInvocationIndex => Some(Args::from_slice(&[b.iadd(b.imul(row, size[0]), x)])),
            BuiltIn::GlobalInvocationId => {
                let groups = [Builtin::GroupX, Builtin::GroupY, Builtin::GroupZ];
                let global = |axis: usize| b.iadd(b.imul(b.builtin(groups[axis]), size[axis]), [x, y, z][axis]);
                Some(self.based((0..3).map(global).collect(), size))
            }
            _ => None,
        }
    }

    /// How `values` change along x and along y: in this invocation's row and column if `is_fine`, else in the first.
    pub(super) fn differences(&mut self, values: &[Value], is_fine: bool) -> Result<[Args; 2]> {
        if self.shader.modes.derivatives.is_none() {
            let help = "declare `layout(derivative_group_quadsKHR) in;`, or give the level, as `textureLod` does";
            return Err(invalid!(
                "derivatives need the execution mode DerivativeGroupQuadsKHR or DerivativeGroupLinearKHR"
            )
            .with_help(help));
        }
        self.note_convergence()?;
        let b = self.b;
        Ok([1u32, 2].map(|step| {
            let first = b.band(lane(b), if is_fine { !step } else { !3 });
            let difference =
                |&x: &Value| b.fsub(b.subgroup_shuffle(x, b.bor(first, step)), b.subgroup_shuffle(x, first));
            values.iter().map(difference).collect()
        }))
    }

    pub(super) fn derivative(&mut self, inst: &Instruction<'m>) -> Result<Args> {
        let (values, b) = (self.numbers(inst.operand(0)?, Class::Float)?, self.b);
        self.begin_arithmetic(inst, values[0]);
        let is_coarse = matches!(inst.op, Op::DPdxCoarse | Op::DPdyCoarse | Op::FwidthCoarse);
        let [along_x, along_y] = self.differences(&values, !is_coarse)?;
        Ok(match inst.op {
            Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => along_x,
            Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => along_y,
            _ => along_x.into_iter().zip(along_y).map(|(x, y)| b.fadd(b.fabs(x), b.fabs(y))).collect(),
        })
    }
}
