//! Pointers, loads and stores.
//!
//! A pointer is normally worked out here, at compile time, apart from its varying indices. One that passes through a
//! phi, a select or memory becomes two numbers: its region's number plus one (so null is zero), and an offset.

use alloc::vec::Vec;

use lanelift_ir::types::I32;
use lanelift_ir::{Access, Args, Flags, HAS_BINDLESS, IntCC, Region, Type, Value, Variable as Register};
use spirv::{Decoration, MemoryAccess, Op, StorageClass};

use super::{Class, Data, Item, Translator};
use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure, invalid, unsupported};
use crate::scalar::ScalarType;
use crate::types::{TypeId, View};

/// What a pointer points into.
#[derive(Clone, Copy)]
pub enum Home {
    /// IR variables with consecutive numbers. Offsets count scalars.
    Registers {
        first: u32,
        count: u32,
    },
    Region(Region),
    /// A region that already holds the only value ever stored to it.
    Table(Region),
    /// As a table, for a value that is all zeros and so needs no memory.
    Zeros,
    /// A variable of images or samplers, by its number among those. Offsets count elements.
    #[cfg(feature = "images")]
    Descriptor(u32),
    /// The region of this class that the value names.
    Chosen(StorageClass, Value),
    /// An array of buffers, before an index has picked one.
    Array(Region),
    /// That element of an array of buffers, or the range that an address with that high word names.
    Element(Region, Value),
}

#[derive(Clone, Copy)]
pub struct Pointer {
    /// The pointer's own type.
    pub ty: TypeId,
    pub home: Home,
    pub view: View,
    /// The offset is the sum of these two, and saturates.
    pub varying: Option<Value>,
    pub fixed: u32,
    pub is_writable: bool,
    pub is_volatile: bool,
}

impl<'m> Translator<'_, 'm> {
    pub(super) fn pointer(&mut self, id: Id) -> Result<Pointer> {
        let Data { ty, scalars } = match self.item(id)? {
            Item::Pointer(pointer) => return Ok(pointer),
            Item::Data(data) => data,
            Item::Nothing | Item::Large(_) => return Err(invalid!("%{id} is not a pointer")),
        };
        let (class, pointee) = self.globals.pointee(ty)?;
        let (home, offset) = if self.globals.types.is_address(ty) {
            (Home::Element(self.ranges(), scalars[1]), scalars[0])
        } else {
            (Home::Chosen(class, scalars[0]), scalars[1])
        };
        // One that was read from unwritten memory may hold anything, and must still be aligned.
        let varying = Some(self.b.band(offset, self.globals.types[pointee].align.wrapping_neg()));
        Ok(Pointer { ty, home, view: pointee.into(), varying, fixed: 0, is_writable: true, is_volatile: false })
    }

    /// A pointer as a value.
    pub(super) fn flatten(&self, pointer: Pointer) -> Result<Data> {
        let name = match pointer.home {
            Home::Region(region) if pointer.is_writable => self.b.bits(I32, u64::from(region.as_u32()) + 1),
            Home::Chosen(_, name) => name,
            Home::Element(region, element) if HAS_BINDLESS && pointer.is_writable => {
                return Ok(self.flatten_element(pointer, region, element));
            }
            _ => return Err(invalid!("only a pointer into a storage buffer or workgroup memory can be a value")),
        };
        Ok(Data { ty: pointer.ty, scalars: Args::from_slice(&[name, self.offset(pointer)]) })
    }

    pub(super) fn offset(&self, pointer: Pointer) -> Value {
        match (pointer.varying, pointer.fixed) {
            (None, fixed) => self.b.bits(I32, fixed.into()),
            (Some(varying), 0) => varying,
            (Some(varying), fixed) => self.b.uadd_sat(varying, fixed),
        }
    }

    /// An index as 32 bits. Indices are signed, and one that does not fit stays out of range.
    pub(super) fn index(&mut self, id: Id) -> Result<Value> {
        let (index, b) = (self.scalar(id, Class::Int)?, self.b);
        let is_unsigned = matches!(self.globals.scalar_constant(id), Some((ScalarType::Uint(_), _)));
        Ok(match (b.ty(index), b.constant(index)) {
            (I32, _) => index,
            (ty, Some(bits)) if !is_unsigned || ty.bits() == 64 => {
                b.bits(I32, ty.signed(bits).clamp(i32::MIN.into(), i32::MAX.into()) as u64)
            }
            (_, Some(bits)) => b.bits(I32, bits),
            (ty, None) if ty.bits() == 64 => b.ireduce(I32, b.smax(b.smin(index, i32::MAX), i32::MIN)),
            // glslang indexes with a `uint8_t` as it is, and means it unsigned.
            _ if matches!(self.components(id)?.0, ScalarType::Uint(_)) => b.uextend(I32, index),
            _ => b.sextend(I32, index),
        })
    }

    pub(super) fn advance(&self, pointer: &mut Pointer, index: Value, stride: u32) {
        match self.b.constant(index) {
            Some(index) => pointer.fixed = pointer.fixed.saturating_add((index as u32).saturating_mul(stride)),
            None => {
                let base = pointer.varying.unwrap_or_else(|| self.b.bits(I32, 0));
                pointer.varying = Some(self.b.index_offset(stride, base, index));
            }
        }
    }

    pub(super) fn access_chain(&mut self, inst: &Instruction<'m>) -> Result<()> {
        let (types, ty) = (&self.globals.types, self.result_type(inst)?);
        let mut pointer = self.pointer(inst.operand(0)?)?;
        #[cfg(feature = "images")]
        if let Home::Descriptor(_) = pointer.home {
            return self.index_descriptors(inst, pointer);
        }
        let counts_scalars = matches!(pointer.home, Home::Registers { .. });
        if inst.op == Op::PtrAccessChain {
            ensure!(!counts_scalars, "the base must point into a storage buffer or workgroup memory");
            let element = self.index(inst.operand(1)?)?;
            if types.is_address(pointer.ty) {
                self.step_address(&mut pointer, element);
            } else {
                self.step(&mut pointer, element);
            }
        }
        for &id in inst.operands_from(1 + usize::from(inst.op == Op::PtrAccessChain))? {
            let whole = types[pointer.view.ty].id;
            if let Some(elements) = types.elements(pointer.view) {
                let stride = if counts_scalars { types[elements.view.ty].scalars } else { elements.stride };
                let index = self.index(id)?;
                match pointer.home {
                    Home::Array(region) => pointer.home = Home::Element(region, index),
                    _ => self.advance(&mut pointer, index, stride),
                }
                pointer.view = elements.view;
                continue;
            }
            let number = self.globals.integer(id)?;
            let member =
                types.part(pointer.view, number).ok_or_else(|| invalid!("type %{whole} has no member {number}"))?;
            pointer.is_volatile |=
                self.globals.module.annotations.of_member(whole, number, Decoration::Volatile).is_some();
            pointer.fixed =
                pointer.fixed.saturating_add(if counts_scalars { member.first_scalar } else { member.offset });
            pointer.view = member.view;
        }
        let reached = types[pointer.view.ty].id;
        ensure!(
            self.globals.pointee(ty)?.1 == pointer.view.ty,
            "the indices lead to type %{reached}, which the result does not point to"
        );
        self.items[inst.index] = Item::Pointer(Pointer { ty, ..pointer });
        Ok(())
    }

    /// Moves a pointer by a signed number of elements.
    fn step(&self, pointer: &mut Pointer, element: Value) {
        let (b, stride) = (self.b, self.globals.types.pointer_stride(pointer.ty, pointer.view.ty));
        if b.constant(element).is_some_and(|element| element as i32 >= 0) {
            return self.advance(pointer, element, stride);
        }
        let start = self.offset(*pointer);
        let back = b.index_offset(stride, 0, b.ineg(element));
        let is_lost = b.bor(b.icmp(IntCC::Ugt, back, start), b.icmp(IntCC::Eq, start, u32::MAX));
        let backwards = b.select(is_lost, u32::MAX, b.isub(start, back));
        let moved = b.select(b.icmp(IntCC::Slt, element, 0), backwards, b.index_offset(stride, start, element));
        (pointer.varying, pointer.fixed) = (Some(moved), 0);
    }

    pub(super) fn compare_pointers(&mut self, inst: &Instruction<'m>) -> Result<()> {
        let ([x, y], b) = (inst.exactly()?, self.b);
        let (x, y) = (self.pointer(x)?, self.pointer(y)?);
        let offset = usize::from(!self.globals.types.is_address(x.ty));
        let stride = self.globals.types.pointer_stride(x.ty, x.view.ty).max(1);
        let (x, y) = (self.flatten(x)?.scalars, self.flatten(y)?.scalars);
        let result = if inst.op == Op::PtrDiff {
            let elements = b.with(Flags::NOTRAP, || b.sdiv(b.isub(x[offset], y[offset]), stride));
            b.sresize(self.result_element(inst, Class::Int)?, elements)
        } else {
            let same = b.band(b.icmp(IntCC::Eq, x[0], y[0]), b.icmp(IntCC::Eq, x[1], y[1]));
            if inst.op == Op::PtrEqual { same } else { b.negate(same) }
        };
        self.define(inst, Args::from_slice(&[result]))
    }

    pub(super) fn array_length(&mut self, inst: &Instruction<'m>) -> Result<()> {
        let ([structure, number], b, types) = (inst.exactly()?, self.b, &self.globals.types);
        let mut pointer = self.pointer(structure)?;
        let array =
            types.part(pointer.view, number).and_then(|member| Some((member.offset, types.elements(member.view)?)));
        let array = array.filter(|(_, elements)| elements.length.is_none());
        let (offset, elements) = array.ok_or_else(|| invalid!("member {number} is not a runtime array"))?;
        pointer.fixed = pointer.fixed.saturating_add(offset);
        let bytes = self.in_region(pointer, &[I32], &|region| Args::from_slice(&[b.region_bytes(region)]))?;
        let bytes_left = b.usub_sat(bytes[0], self.offset(pointer));
        let length = b.with(Flags::NOTRAP, || b.udiv(bytes_left, elements.stride.max(1)));
        self.define(inst, Args::from_slice(&[b.uresize(self.result_element(inst, Class::Int)?, length)]))
    }

    /// Builds `access` for the region that `pointer` names. If that is none, the results, of `types`, are zero.
    pub(super) fn in_region(
        &mut self,
        pointer: Pointer,
        types: &[Type],
        access: &dyn Fn(Region) -> Args,
    ) -> Result<Args> {
        let b = self.b;
        let (class, name) = match pointer.home {
            Home::Region(region) | Home::Table(region) => return Ok(access(region)),
            Home::Chosen(class, name) => (class, name),
            Home::Element(region, element) if HAS_BINDLESS => return Ok(self.in_element(region, element, access)),
            Home::Array(_) | Home::Element(..) => return Err(invalid!("an array of buffers is used without an index")),
            Home::Zeros => return Ok(types.iter().map(|&ty| b.bits(ty, 0)).collect()),
            #[cfg(feature = "images")]
            Home::Descriptor(_) => return Err(invalid!("an image or a sampler cannot be used as data")),
            Home::Registers { .. } => {
                return Err(unsupported!("this instruction on a Function, Private or Input variable"));
            }
        };
        let candidates: Vec<_> =
            self.pointees.iter().filter(|pointee| pointee.0 == class).map(|pointee| pointee.1).collect();
        self.budget.spend(self.pointees.len() + candidates.len() * types.len())?;
        let Some((&last, others)) = candidates.split_last() else {
            return Ok(types.iter().map(|&ty| b.bits(ty, 0)).collect());
        };
        let (name, element) = self.split_name(name, &candidates);
        let access = |region| match element {
            Some(element) if HAS_BINDLESS && self.has_elements(region) => self.in_element(region, element, access),
            _ => access(region),
        };
        // Using a null pointer is undefined, so the last candidate needs no test.
        let mut taken = Vec::new();
        for &region in others {
            let [this, next] = [b.new_block(&[]), b.new_block(&[])];
            b.brif(b.icmp(IntCC::Eq, name, region.as_u32() + 1), this, next);
            b.switch_to(this);
            taken.push((this, access(region)));
            b.switch_to(next);
        }
        taken.push((b.block(), access(last)));
        let after = b.new_block(&taken[0].1.iter().map(|&result| b.ty(result)).collect::<Vec<_>>());
        for (block, results) in taken {
            b.switch_to(block);
            b.jump(after, &results);
        }
        b.switch_to(after);
        Ok(b.params(after))
    }

    pub(super) fn transfer(&mut self, inst: &Instruction<'m>) -> Result<()> {
        let fixed_operands = if inst.op == Op::Load { 1 } else { 2 };
        let access = MemoryAccess::from_bits_truncate(inst.operands.get(fixed_operands).copied().unwrap_or(0));
        let is_volatile = access.contains(MemoryAccess::VOLATILE);
        let mut pointer = self.pointer(inst.operand(0)?)?;
        pointer.is_volatile |= is_volatile;
        if access.intersects(MemoryAccess::MAKE_POINTER_VISIBLE | MemoryAccess::NON_PRIVATE_POINTER) {
            self.note_coherent(pointer);
        }
        match inst.op {
            Op::Load if self.is_large(pointer.view.ty) => {
                self.load_large(inst, pointer).and_then(|value| self.define_large(inst, value))
            }
            Op::Load => self.load(pointer).and_then(|scalars| self.define(inst, scalars)),
            Op::Store => self.store_id(pointer, inst.operand(1)?),
            _ => {
                let source = self.pointer(inst.operand(1)?)?;
                let source = Pointer { is_volatile: source.is_volatile | is_volatile, ..source };
                // The source's own memory operands may follow the target's.
                if inst.operands.len() > fixed_operands {
                    self.note_coherent(source);
                }
                if self.is_large(source.view.ty) {
                    return self.load_large(inst, source).and_then(|value| self.copy(pointer, value));
                }
                let scalars = self.load(source)?;
                self.store(pointer, &scalars)
            }
        }
    }

    pub(super) fn load(&mut self, pointer: Pointer) -> Result<Args> {
        #[cfg(feature = "images")]
        if let Home::Descriptor(number) = pointer.home {
            return self.load_descriptor(pointer, number);
        }
        let (leaves, b) = (self.leaves(pointer.view)?, self.b);
        let types: smallvec::SmallVec<[Type; 4]> = leaves.iter().map(|leaf| leaf.ty.ir()).collect();
        if let Home::Registers { .. } = pointer.home {
            let read = |(scalar, &ty): (u32, &Type)| {
                let mut value = None;
                for (register, test) in self.candidates(pointer, scalar, ty) {
                    let own = self.variables.get(b, register);
                    value = Some(test.zip(value).map_or(own, |(test, other)| b.select(test, own, other)));
                }
                value.unwrap_or_else(|| b.bits(ty, 0))
            };
            return Ok((0..).zip(&types).map(read).collect());
        }
        let varying = self.prepare_access(pointer);
        self.in_region(pointer, &types, &|region| {
            let read = |leaf: &crate::types::Leaf| {
                let at = Access { region, offset: pointer.fixed.saturating_add(leaf.offset) };
                let value = b.region_load(leaf.ty.ir(), at, varying);
                if leaf.ty == ScalarType::Bool { b.band(value, 1) } else { value }
            };
            leaves.iter().map(read).collect()
        })
    }

    pub(super) fn store_id(&mut self, pointer: Pointer, id: Id) -> Result<()> {
        if let Home::Table(_) | Home::Zeros = pointer.home {
            return Ok(());
        }
        if self.is_large(pointer.view.ty) {
            return self.large_like(id, pointer.view.ty).and_then(|value| self.copy(pointer, value));
        }
        let scalars = self.data(id)?.scalars;
        self.store(pointer, &scalars)
    }

    pub(super) fn store(&mut self, pointer: Pointer, scalars: &[Value]) -> Result<()> {
        pointer.check_writable()?;
        self.check_scalars(pointer.view.ty, scalars, "the stored value")?;
        let b = self.b;
        if let Home::Registers { .. } = pointer.home {
            for (scalar, &value) in (0..).zip(scalars) {
                for (register, test) in self.candidates(pointer, scalar, b.ty(value)) {
                    let new = test.map_or(value, |test| b.select(test, value, self.variables.get(b, register)));
                    self.variables.set(b, register, new);
                }
            }
            return Ok(());
        }
        let (leaves, varying) = (self.leaves(pointer.view)?, self.prepare_access(pointer));
        self.budget.spend(self.pointees.len() * leaves.len() / 4)?;
        let write = |region| {
            for (leaf, &value) in leaves.iter().zip(scalars) {
                b.region_store(Access { region, offset: pointer.fixed.saturating_add(leaf.offset) }, value, varying);
            }
            Args::new()
        };
        self.in_region(pointer, &[], &write).map(drop)
    }

    /// Sets the flags for accesses through `pointer`, and gives their offset operand.
    pub(super) fn prepare_access(&self, pointer: Pointer) -> Value {
        self.b.set_flags(if pointer.is_volatile { Flags::VOLATILE } else { Flags::NONE });
        pointer.varying.unwrap_or_else(|| self.b.bits(I32, 0))
    }

    /// The registers that scalar number `scalar` of the pointee may be, each with the test for it if there is a choice.
    fn candidates(
        &self,
        pointer: Pointer,
        scalar: u32,
        ty: Type,
    ) -> smallvec::SmallVec<[(Register, Option<Value>); 1]> {
        let Home::Registers { first, count } = pointer.home else { return Default::default() };
        let least = pointer.fixed.saturating_add(scalar);
        let end = if pointer.varying.is_some() { count } else { count.min(least.saturating_add(1)) };
        let fitting = (least..end).filter(|number| self.variables.ty(Register::from_u32(first + number)) == Some(ty));
        let test = |number: u32| pointer.varying.map(|varying| self.b.icmp(IntCC::Eq, varying, number - least));
        fitting.map(|number| (Register::from_u32(first + number), test(number))).collect()
    }
}

impl Pointer {
    /// A pointer to all of `home`, which the module cannot name.
    pub fn to_whole(home: Home, view: View) -> Pointer {
        Pointer { ty: view.ty, home, view, varying: None, fixed: 0, is_writable: true, is_volatile: false }
    }

    pub fn check_writable(self) -> Result<()> {
        let is_writable = self.is_writable && !matches!(self.home, Home::Table(_) | Home::Zeros);
        ensure!(is_writable, "uniform buffers, push constants and built-ins cannot be written");
        Ok(())
    }
}
