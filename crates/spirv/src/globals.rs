//! The module's types and constants, as they are for one choice of specialisation constants.
//!
//! They are read in one pass, since array types depend on constants and constants on types. A declaration that is
//! refused may belong to another entry point, so its error is kept until something uses it.

use alloc::vec;
use alloc::vec::Vec;

use lanelift_ir::HAS_BINDLESS;
use spirv::StorageClass::PhysicalStorageBuffer;
use spirv::{Decoration, Op, StorageClass};

use crate::Limits;
use crate::binary::{Id, Instruction};
use crate::error::{Error, ErrorKind, Result, ensure, invalid};
use crate::features::{refuse_op, refuse_storage_class};
use crate::module::{InstructionSet, Module};
use crate::scalar::ScalarType;
use crate::types::{Kind, MatrixLayout, Member, TypeId, Types, View, align_up, scalar_type};

/// Errors take far more memory than the declarations that cause them, so no more than these are kept.
const MOST_REFUSALS: usize = 1 << 16;

/// A constant, flattened.
#[derive(Clone, Copy)]
pub(crate) struct Constant {
    pub ty: TypeId,
    /// Where its scalars start in [`Globals::constant_bits`]; none if it is null, and so takes no room however large.
    pub start: Option<u32>,
}

#[derive(Clone, Copy)]
enum Global {
    Other,
    Type(TypeId),
    Constant(Constant),
    Refused {
        /// Its position in [`Globals::refusals`].
        error: u32,
        /// An opaque type with the declaration's own id, so that asking for the type of a constant finds the error.
        stand_in: TypeId,
    },
}

pub(crate) struct Globals<'m> {
    pub module: &'m Module,
    pub limits: Limits,
    pub types: Types,
    pub constant_bits: Vec<u64>,
    /// The constant decorated as the `WorkgroupSize` built-in.
    pub workgroup_size: Option<Id>,
    /// What each instruction before the first function declares.
    declared: Vec<Global>,
    refusals: Vec<Error>,
}

impl<'m> Globals<'m> {
    pub fn read(module: &'m Module, specialisation: &[(u32, u64)], limits: Limits) -> Result<Self> {
        let declared = vec![Global::Other; module.globals().len()];
        let mut globals = Self {
            module,
            limits,
            types: Types::new(limits),
            constant_bits: Vec::new(),
            workgroup_size: None,
            declared,
            refusals: Vec::new(),
        };
        for inst in module.instructions(module.globals()) {
            match globals.declare(&inst, specialisation).map_err(|error| error.at(&inst)) {
                Ok(global) => globals.declared[inst.index] = global,
                Err(error) if inst.id == 0 || error.kind() == ErrorKind::Limit => return Err(error),
                Err(error) => globals.refuse_if_used(inst.id, error)?,
            }
        }
        Ok(globals)
    }

    fn refuse_if_used(&mut self, id: Id, error: Error) -> Result<()> {
        if self.refusals.len() == MOST_REFUSALS {
            return Err(error);
        }
        let stand_in = self.types.add(id, Kind::Opaque, false)?;
        let declared = self.module.position(id).and_then(|index| self.declared.get_mut(index));
        *declared.ok_or_else(|| invalid!("%{id} is not declared outside the functions"))? =
            Global::Refused { error: self.refusals.len() as u32, stand_in };
        self.refusals.push(error);
        Ok(())
    }

    /// Gives the error of the declaration of `id`, if that was refused.
    pub fn check_usable(&self, id: Id) -> Result<()> {
        match self.lookup(id) {
            Some(Global::Refused { error, .. }) => Err(self.refusals[error as usize].clone()),
            _ => Ok(()),
        }
    }

    fn declare(&mut self, inst: &Instruction<'_>, specialisation: &[(u32, u64)]) -> Result<Global> {
        match inst.op {
            Op::TypeForwardPointer if HAS_BINDLESS && inst.operand(1)? == PhysicalStorageBuffer as u32 => {
                self.declare_forward(inst.operand(0)?)?;
            }
            Op::TypeForwardPointer => self.refuse_if_used(inst.operand(0)?, refuse_op(inst.op).at(inst))?,
            op if op.is_type() => return self.declare_type(inst).map(Global::Type),
            op if op.is_constant() || op == Op::Undef => {
                return self.declare_constant(inst, specialisation).map(Global::Constant);
            }
            op if op.is_annotation() || op.is_debug() => {}
            Op::Capability | Op::Extension | Op::ExtInstImport | Op::MemoryModel | Op::EntryPoint => {}
            Op::ExecutionMode | Op::ExecutionModeId | Op::DecorateId | Op::Nop => {}
            Op::SamplerImageAddressingModeNV => {}
            Op::UntypedVariableKHR => return Err(refuse_op(inst.op)),
            // A variable is read only if it is used.
            Op::Variable => {}
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                let set = self.module.instruction_set(inst.operand(0)?)?;
                ensure!(set != InstructionSet::Glsl, "only a non-semantic instruction may be outside a function");
            }
            _ => return Err(invalid!("this instruction cannot be outside a function")),
        }
        Ok(Global::Other)
    }

    /// Makes an address type usable before what it points to is known.
    fn declare_forward(&mut self, id: Id) -> Result<()> {
        let definition = self.module.definition(id)?;
        let is_address = definition.op == Op::TypePointer && definition.operand(0)? == PhysicalStorageBuffer as u32;
        ensure!(is_address, "%{id} is not a type of PhysicalStorageBuffer pointers");
        if let Some(Global::Other) = self.declared.get(definition.index) {
            let pointee = self.types.add(id, Kind::Opaque, false)?;
            let kind = Kind::Pointer { class: PhysicalStorageBuffer, pointee, stride: None };
            self.declared[definition.index] = Global::Type(self.types.add(id, kind, true)?);
        }
        Ok(())
    }

    fn lookup(&self, id: Id) -> Option<Global> {
        self.declared.get(self.module.position(id)?).copied()
    }

    /// The type that `id` names.
    pub fn ty(&self, id: Id) -> Result<TypeId> {
        self.check_usable(id)?;
        match self.lookup(id) {
            Some(Global::Type(ty)) => Ok(ty),
            _ if id == 0 => Err(invalid!("the result type is missing or is not a type")),
            _ => Err(invalid!("%{id} is not a type declared before this point")),
        }
    }

    /// The storage class of a pointer type, and what it points to.
    pub fn pointee(&self, pointer: TypeId) -> Result<(StorageClass, TypeId)> {
        match self.types[pointer].kind {
            Kind::Pointer { class, pointee, .. } => Ok((class, pointee)),
            _ => Err(invalid!("expected a pointer, found type %{}", self.types[pointer].id)),
        }
    }

    pub fn constant(&self, id: Id) -> Option<Constant> {
        match self.lookup(id)? {
            Global::Constant(constant) => Some(constant),
            Global::Refused { stand_in, .. } => Some(Constant { ty: stand_in, start: None }),
            _ => None,
        }
    }

    /// The bits of scalar number `index` of a constant.
    pub fn bits(&self, constant: Constant, index: usize) -> u64 {
        constant.start.map_or(0, |start| self.constant_bits[start as usize + index])
    }

    /// The type and bits of `id`, if it is a scalar constant.
    pub fn scalar_constant(&self, id: Id) -> Option<(ScalarType, u64)> {
        let constant = self.constant(id)?;
        match self.types[constant.ty].kind {
            Kind::Scalar(ty) => Some((ty, self.bits(constant, 0))),
            _ => None,
        }
    }

    /// The value of an integer constant, saturated to 32 bits. A negative one comes out as the largest.
    pub fn integer(&self, id: Id) -> Result<u32> {
        self.check_usable(id)?;
        match self.scalar_constant(id) {
            Some((ty @ ScalarType::Int(_), bits)) => Ok(ty.signed(bits).try_into().unwrap_or(u32::MAX)),
            Some((ScalarType::Uint(_), bits)) => Ok(bits.try_into().unwrap_or(u32::MAX)),
            _ => Err(invalid!("%{id} is not an integer constant")),
        }
    }

    fn declare_type(&mut self, inst: &Instruction<'_>) -> Result<TypeId> {
        let stride = self.module.annotations.get(inst.id, Decoration::ArrayStride);
        let mut explicit = true;
        let kind = match inst.op {
            Op::TypeVoid | Op::TypeFunction => Kind::Opaque,
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => {
                explicit = inst.op != Op::TypeBool;
                Kind::Scalar(scalar_type(inst)?)
            }
            Op::TypeVector | Op::TypeMatrix => self.vector_or_matrix(inst)?,
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = self.ty(inst.operand(0)?)?;
                let length = (inst.op == Op::TypeArray).then(|| self.array_length(inst.operand(1)?)).transpose()?;
                self.check_alignment("ArrayStride", stride, element)?;
                explicit = stride.is_some();
                Kind::Array { element, length, stride }
            }
            Op::TypeStruct => Kind::Struct(self.members(inst, &mut explicit)?),
            #[cfg(feature = "images")]
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => {
                explicit = false;
                crate::images::HandleType::read(self, inst).map(|_| Kind::Handle)?
            }
            Op::TypePointer => {
                use StorageClass::{Function, Input, Private, PushConstant, StorageBuffer, Uniform, Workgroup};
                let [class, pointee] = inst.exactly()?;
                let class = StorageClass::from_u32(class).ok_or_else(|| invalid!("{class} is not a storage class"))?;
                let pointee = self.ty(pointee)?;
                self.check_alignment("ArrayStride", stride, pointee)?;
                if HAS_BINDLESS && class == PhysicalStorageBuffer {
                    let kind = Kind::Pointer { class, pointee, stride };
                    let Some(Global::Type(forward)) = self.lookup(inst.id) else {
                        return self.types.add(inst.id, kind, true);
                    };
                    self.types.complete(forward, kind);
                    return Ok(forward);
                }
                let is_for_images = matches!(class, StorageClass::UniformConstant | StorageClass::Image);
                let is_for_data =
                    matches!(class, Function | Input | Private | PushConstant | StorageBuffer | Uniform | Workgroup);
                if !(is_for_data || is_for_images && cfg!(feature = "images")) {
                    return Err(refuse_storage_class(class));
                }
                explicit = false;
                Kind::Pointer { class, pointee, stride }
            }
            op => return Err(refuse_op(op)),
        };
        self.types.add(inst.id, kind, explicit)
    }

    fn vector_or_matrix(&self, inst: &Instruction<'_>) -> Result<Kind> {
        let [part, count] = inst.exactly()?;
        ensure!(matches!(count, 2..=4), "a vector or matrix must have 2, 3 or 4 parts, not {count}");
        let ty = self.ty(part)?;
        match (inst.op, &self.types[ty].kind, self.types[ty].element) {
            (Op::TypeVector, Kind::Scalar(_), _) => Ok(Kind::Vector { element: ty, length: count }),
            (Op::TypeVector, ..) => Err(invalid!("the component type %{part} is not a scalar")),
            (_, Kind::Vector { .. }, Some(ScalarType::Float(_))) => Ok(Kind::Matrix { column: ty, columns: count }),
            _ => Err(invalid!("the column type %{part} is not a vector of floats")),
        }
    }

    /// Specialisation may make an array empty: shaders do that to arrays that the chosen variant never touches.
    fn array_length(&self, id: Id) -> Result<u32> {
        let length = self.integer(id)?;
        let is_negative =
            matches!(self.scalar_constant(id), Some((ty @ ScalarType::Int(_), bits)) if ty.signed(bits) < 0);
        ensure!(!is_negative, "the array's length, %{id}, is negative");
        ensure!(length > 0 || self.module.definition(id)?.op != Op::Constant, "the array's length, %{id}, is zero");
        Ok(length)
    }

    /// Some targets fault on a misaligned access, so no layout may lead to one.
    fn check_alignment(&self, decoration: &str, bytes: Option<u32>, ty: TypeId) -> Result<()> {
        let (bytes, align) = (bytes.unwrap_or(0), self.types[ty].align);
        ensure!(bytes.is_multiple_of(align), "{decoration} {bytes} is not a multiple of the scalar size, {align}");
        Ok(())
    }

    fn members(&self, inst: &Instruction<'_>, explicit: &mut bool) -> Result<Vec<Member>> {
        let mut members = Vec::with_capacity(inst.operands.len());
        let (mut end, mut first_scalar) = (0u32, 0u32);
        for (number, &id) in (0..).zip(inst.operands) {
            let decoration = |decoration| self.module.annotations.of_member(inst.id, number, decoration);
            let ty = self.ty(id)?;
            let is_matrix = matches!(self.types[self.types.strip_arrays(ty)].kind, Kind::Matrix { .. });
            let (offset, stride) = (decoration(Decoration::Offset), decoration(Decoration::MatrixStride));
            self.check_alignment("Offset", offset, ty)?;
            self.check_alignment("MatrixStride", stride, ty)?;
            *explicit &= offset.is_some() && (stride.is_some() || !is_matrix);

            let row_major = decoration(Decoration::RowMajor).is_some();
            let matrix = match stride {
                Some(stride) if is_matrix => Some(MatrixLayout { stride, row_major }),
                _ => None,
            };
            let view = View { ty, matrix };
            let offset = offset.unwrap_or(align_up(end, self.types[ty].align));
            members.push(Member { view, offset, first_scalar });
            end = offset.saturating_add(self.types.size(view));
            first_scalar = first_scalar.saturating_add(self.types[ty].scalars);
        }
        Ok(members)
    }
}
