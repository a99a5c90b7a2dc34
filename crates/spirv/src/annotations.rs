//! Decorations and debug names, by the id or the member they are attached to.

use alloc::vec::Vec;

use lanelift_ir::ordered::BTreeMap;
use spirv::{Decoration, Op};

use crate::Limit;
use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure};

/// An id, or one member of a structure type.
type Target = (Id, Option<u32>);

#[derive(Default)]
pub(crate) struct Annotations {
    /// The first operand of each decoration (none that we obey has more), or zero if it has none.
    decorations: BTreeMap<(Target, u32), u32>,
    /// The positions of the `OpName` and `OpMemberName` instructions.
    names: BTreeMap<Target, usize>,
}

impl Annotations {
    pub fn read<'m>(globals: impl Iterator<Item = Instruction<'m>>) -> Result<Self> {
        let mut annotations = Self::default();
        let mut count = 0;
        for inst in globals {
            annotations.add(&inst, &mut count).map_err(|error| error.at(&inst))?;
        }
        Ok(annotations)
    }

    fn add(&mut self, inst: &Instruction<'_>, count: &mut usize) -> Result<()> {
        let (target, decoration) = match inst.op {
            Op::Name | Op::MemberName => {
                let member = (inst.op == Op::MemberName).then(|| inst.operand(1)).transpose()?;
                self.names.insert((inst.operand(0)?, member), inst.index);
                return Ok(());
            }
            Op::GroupDecorate => {
                let group = inst.operand(0)?;
                return inst.operands[1..].iter().try_for_each(|&id| self.apply_group(group, (id, None), count));
            }
            Op::GroupMemberDecorate => {
                let (group, (pairs, rest)) = (inst.operand(0)?, inst.operands_from(1)?.as_chunks());
                ensure!(rest.is_empty(), "the last target has no member number");
                return pairs.iter().try_for_each(|&[id, member]| self.apply_group(group, (id, Some(member)), count));
            }
            Op::Decorate => ((inst.operand(0)?, None), 1),
            Op::MemberDecorate => ((inst.operand(0)?, Some(inst.operand(1)?)), 2),
            _ => return Ok(()),
        };
        let value = inst.operands.get(decoration + 1).copied().unwrap_or(0);
        self.decorate(target, inst.operand(decoration)?, value, count)
    }

    fn decorate(&mut self, target: Target, decoration: u32, value: u32, count: &mut usize) -> Result<()> {
        *count += 1;
        Limit::Decorations.check(*count)?;
        self.decorations.insert((target, decoration), value);
        Ok(())
    }

    fn apply_group(&mut self, group: Id, target: Target, count: &mut usize) -> Result<()> {
        let all = self.decorations.range(((group, None), 0)..=((group, None), u32::MAX));
        let all: Vec<_> = all.map(|(&(_, decoration), &value)| (decoration, value)).collect();
        all.into_iter().try_for_each(|(decoration, value)| self.decorate(target, decoration, value, count))
    }

    /// The position of the instruction that names an id or one of its members.
    pub fn name_index(&self, id: Id, member: Option<u32>) -> Option<usize> {
        self.names.get(&(id, member)).copied()
    }

    pub fn get(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&((id, None), decoration as u32)).copied()
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.get(id, decoration).is_some()
    }

    pub fn of_member(&self, id: Id, member: u32, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&((id, Some(member)), decoration as u32)).copied()
    }
}
