//! Gives each variable a home: a region of memory, or one IR variable for each scalar.

use alloc::vec;
use alloc::vec::Vec;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{HAS_BINDLESS, Region, RegionData, Variable as Register};
use spirv::{Decoration, StorageClass};

use super::access::{Home, Pointer};
use super::elide::Sharing;
use super::large::MOST_FLATTENED;
use super::transfer::Transfers;
use super::{Item, Translator};
use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure, invalid};
use crate::globals::Constant;
use crate::shader::{Buffer, Variable, length_of};
use crate::types::View;
use crate::usage::Content;
use crate::{Limit, Limits};

/// Up to this size, choosing among registers is cheaper than indexing memory.
const MOST_INDEXED_REGISTERS: u32 = 8;

/// How much there is of each limited kind of memory so far.
#[derive(Default)]
pub struct Footprint<'m> {
    workgroup: u32,
    /// Each private region, with its size and its owner. A local one counts only if copies leave it in use.
    private: Vec<(Region, u32, Instruction<'m>)>,
    tables: u32,
}

fn grow(total: &mut u32, bytes: u32, limit: Limit, limits: &Limits) -> Result<u32> {
    *total = limit.within(limits, total.saturating_add(bytes))?;
    Ok(bytes)
}

impl<'m> Translator<'_, 'm> {
    pub(super) fn declare_globals(&mut self) -> Result<()> {
        let (shader, types) = (self.shader, &self.globals.types);
        let mut index = 0;
        for buffers in shader.bindings() {
            let region = self.add_region(RegionData::Buffer { index });
            self.sharing[region] = self.sharing_of(buffers);
            if HAS_BINDLESS && buffers.iter().any(|buffer| buffer.block != buffer.variable.ty) {
                self.declare_buffer_array(region, buffers);
            } else {
                buffers.iter().for_each(|buffer| self.bind(&buffer.variable, Home::Region(region), !buffer.is_uniform));
            }
            index += length_of(buffers);
        }
        if let Some(push) = &shader.push {
            let region = self.add_region(RegionData::Push { bytes: types.size(push.ty.into()) });
            self.bind(push, Home::Region(region), false);
        }
        // Workgroup variables with an explicit layout are views of the same memory.
        let is_view = |variable: &&Variable| {
            let is_block = self.globals.module.annotations.has(types[variable.ty].id, Decoration::Block);
            variable.class == StorageClass::Workgroup && is_block
        };
        let (views, others): (Vec<_>, Vec<_>) = shader.variables.iter().partition(is_view);
        if let Some(first) = views.first() {
            self.declare_shared(&views).map_err(|error| error.at(&first.inst))?;
        }
        for variable in others {
            self.current = variable.inst;
            let declared = match variable.class {
                StorageClass::Workgroup => self.declare_shared(&[variable]),
                StorageClass::Input => self.declare_builtin(variable),
                _ => self.declare_private(variable),
            };
            declared.map_err(|error| error.at(&variable.inst))?;
        }
        Ok(())
    }

    fn sharing_of(&self, buffers: &[Buffer]) -> Sharing {
        let (annotations, types) = (&self.globals.module.annotations, &self.globals.types);
        let has = |decoration| {
            buffers.iter().any(|&Buffer { variable: Variable { inst, .. }, block: ty, .. }| {
                let of_member = |member| annotations.of_member(types[ty].id, member, decoration).is_some();
                annotations.has(inst.id, decoration) || (0..types.part_count(ty)).any(of_member)
            })
        };
        Sharing {
            is_unwritten: !buffers.iter().any(|buffer| buffer.is_written),
            is_aliased: has(Decoration::Aliased),
            is_overlaid: buffers.len() > 1,
            is_coherent: has(Decoration::Coherent) || has(Decoration::Volatile),
        }
    }

    pub(super) fn declare_local(&mut self, inst: &Instruction<'m>) -> Result<()> {
        let variable = Variable::read(self.globals, *inst)?;
        ensure!(variable.class == StorageClass::Function, "a variable in a function must have the class Function");
        if self.shader.usage.of(inst).used { self.declare_private(&variable) } else { Ok(()) }
    }

    pub(super) fn add_region(&self, data: RegionData) -> Region {
        self.b.edit(|func| func.kernel.as_mut().expect("the function is a kernel").regions.push(data))
    }

    pub(super) fn add_private(&mut self, owner: &Instruction<'m>, view: View) -> Region {
        let bytes = self.globals.types.size(view);
        let region = self.add_region(RegionData::Private { bytes });
        self.footprint.private.push((region, bytes, *owner));
        region
    }

    /// Empties the local regions that nothing uses, and checks that the others are within the limit.
    pub(super) fn fit_private_memory(&self, transfers: &Transfers) -> Result<()> {
        if self.footprint.private.is_empty() {
            return Ok(());
        }
        let mut is_used = SecondaryMap::new();
        for pointer in transfers.values().flat_map(|transfer| [transfer.to, transfer.from]) {
            if let Home::Region(region) = pointer.home {
                is_used[region] = true;
            }
        }
        self.b.edit(|func| {
            let accesses = func.layout_insts().filter_map(|inst| func[inst].imm.region_access());
            accesses.for_each(|access| is_used[access.region] = true);
            let (regions, mut total) = (&mut func.kernel.as_mut().expect("the function is a kernel").regions, 0);
            for &(region, bytes, owner) in &self.footprint.private {
                if is_used[region] || self.globals.module.globals().contains(&owner.index) {
                    grow(&mut total, bytes, Limit::PrivateBytes, &self.globals.limits)
                        .map_err(|error| error.at(&owner))?;
                } else {
                    regions[region] = RegionData::Private { bytes: 0 };
                }
            }
            Ok(())
        })
    }

    pub(super) fn bind(&mut self, variable: &Variable, home: Home, is_writable: bool) {
        let Variable { inst, class, ty, pointer_type } = *variable;
        if let Home::Region(region) | Home::Array(region) | Home::Element(region, _) = home
            && self.shader.usage.of(&inst).escapes
            && is_writable
            && !self.pointees.contains(&(class, region))
        {
            self.pointees.push((class, region));
        }
        let annotations = &self.globals.module.annotations;
        let is_volatile = annotations.has(inst.id, Decoration::Volatile);
        let pointer =
            Pointer { ty: pointer_type, home, view: ty.into(), varying: None, fixed: 0, is_writable, is_volatile };
        self.items[inst.index] = Item::Pointer(pointer);
    }

    fn declare_shared(&mut self, views: &[&Variable]) -> Result<()> {
        let (mut bytes, mut zeroed) = (0, false);
        for variable in views {
            bytes = bytes.max(self.globals.types.size(variable.ty.into()));
            if let Some(&id) = variable.inst.operands.get(1) {
                let is_null = self.globals.constant(id).is_some_and(|constant| constant.start.is_none());
                ensure!(is_null, "workgroup memory can only be initialised with OpConstantNull");
                zeroed = true;
            }
        }
        let bytes = grow(&mut self.footprint.workgroup, bytes, Limit::WorkgroupBytes, &self.globals.limits)?;
        let region = self.add_region(RegionData::Workgroup { bytes, zeroed });
        self.sharing[region].is_overlaid = views.len() > 1;
        views.iter().for_each(|variable| self.bind(variable, Home::Region(region), true));
        Ok(())
    }

    fn declare_builtin(&mut self, variable: &Variable) -> Result<()> {
        let number = self.globals.module.annotations.get(variable.inst.id, Decoration::BuiltIn);
        let scalars = self.builtin(number.ok_or_else(|| invalid!("a compute shader's inputs are all built-ins"))?)?;
        self.check_scalars(variable.ty, &scalars, "the built-in")?;
        let home = self.registers(variable, Some(&scalars))?;
        self.bind(variable, home, false);
        Ok(())
    }

    /// Declares a `Private` or `Function` variable.
    fn declare_private(&mut self, variable: &Variable<'m>) -> Result<()> {
        let (usage, id) = (self.shader.usage.of(&variable.inst), variable.inst.id);
        let most = if usage.indexed { MOST_INDEXED_REGISTERS } else { MOST_FLATTENED };
        let home = match usage.content {
            _ if self.globals.types[variable.ty].scalars <= most && !usage.escapes => self.registers(variable, None)?,
            Content::Only(value) => {
                let constant = self.globals.constant(value).filter(|constant| constant.ty == variable.ty);
                let constant =
                    constant.ok_or_else(|| invalid!("the variable is given %{value}, which has another type"))?;
                Limit::TableBytes.check(self.globals.types.size(variable.ty.into()))?;
                self.home_of_constant(value, constant)?
            }
            _ => Home::Region(match self.regions.get(&id) {
                Some(&region) => region,
                None => {
                    let region = self.add_private(&variable.inst, variable.ty.into());
                    *self.regions.entry(id).or_insert(region)
                }
            }),
        };
        self.bind(variable, home, true);
        match (variable.inst.operands.get(1), &self.items[variable.inst.index]) {
            (Some(&value), &Item::Pointer(pointer)) => self.store_id(pointer, value),
            _ => Ok(()),
        }
    }

    /// New registers, holding `start` or zeros. Without that, an inlined call's would be live round its caller's loops.
    fn registers(&mut self, variable: &Variable, start: Option<&[lanelift_ir::Value]>) -> Result<Home> {
        let leaves = self.leaves(variable.ty)?;
        let mut first = None;
        for (index, leaf) in leaves.iter().enumerate() {
            let register = self.variables.declare(leaf.ty.ir());
            first = first.or(Some(register));
            if start.is_some() || self.frames.len() > 1 {
                let value = start.map_or_else(|| self.b.bits(leaf.ty.ir(), 0), |start| start[index]);
                self.variables.set(self.b, register, value);
            }
        }
        Ok(Home::Registers { first: first.map_or(0, Register::as_u32), count: leaves.len() as u32 })
    }

    /// The read-only memory that holds the constant `id`.
    pub(super) fn home_of_constant(&mut self, id: Id, constant: Constant) -> Result<Home> {
        self.check_sized(constant.ty)?;
        if constant.start.is_none() {
            return Ok(Home::Zeros);
        }
        if let Some(&region) = self.regions.get(&id) {
            return Ok(Home::Table(region));
        }
        let bytes = self.globals.types.size(constant.ty.into());
        let mut data =
            vec![0; grow(&mut self.footprint.tables, bytes, Limit::TableBytes, &self.globals.limits)? as usize];
        for (index, leaf) in self.leaves(constant.ty)?.iter().enumerate() {
            let bits = self.globals.bits(constant, index).to_le_bytes();
            data.iter_mut()
                .skip(leaf.offset as usize)
                .zip(&bits[..leaf.ty.bytes() as usize])
                .for_each(|(to, from)| *to = *from);
        }
        let region = self.add_region(RegionData::Table { data });
        Ok(Home::Table(*self.regions.entry(id).or_insert(region)))
    }
}
