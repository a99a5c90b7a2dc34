//! The builder's kernels and their memory.
//!
//! An array has one type and is indexed by element, so every access is aligned as the bounds checks assume.

use alloc::string::ToString;
use alloc::{format, vec};

use lanelift_ir::types::{F16, F32, F64, I8, I32};
use lanelift_ir::{self as ir, Access, AtomicOp, Imm, InstData, Opcode, RegionData, Update};

use super::state::{Checked, State};
use super::{Array, Builder, Type, Value};
use crate::{Binding, Field, Interface, ScalarType};

impl Builder {
    /// Begins one invocation of a kernel. It works on scalars, which the compiler spreads over the vector lanes, and
    /// reaches memory through [`Array`]s alone. It cannot call or trap, so its divisions need
    /// [`Flags::NOTRAP`](super::Flags::NOTRAP).
    ///
    /// ```
    /// use lanelift::build::{Builder, Builtin};
    /// use lanelift::{Buffer, Compiler, Dispatch, Options, ScalarType, Target};
    ///
    /// let b = Builder::kernel("square", [64, 1, 1]);
    /// let (numbers, i) = (b.buffer("numbers", ScalarType::Float(32)), b.builtin(Builtin::GlobalX));
    /// let x = b.load(numbers, i);
    /// b.store(numbers, i, b.fmul(x, x));
    /// b.ret(&[]);
    ///
    /// let kernel = Compiler::new(Target::host()?, Options::default())?.compile_built_kernel(b.finish()?)?;
    /// let mut numbers = [1.0_f32, 2.0, 3.0];
    /// kernel.load()?.dispatch(&Dispatch::of(&[Buffer::write(&mut numbers)], [1, 1, 1]))?;
    /// assert_eq!(numbers, [1.0, 4.0, 9.0]);
    /// # Ok::<(), lanelift::Error>(())
    /// ```
    #[track_caller]
    pub fn kernel(name: &str, workgroup_size: [u32; 3]) -> Builder {
        let (mut func, mut interface) = (ir::Function::new(name, Default::default()), Interface::default());
        func.kernel = Some(ir::Kernel::new(workgroup_size));
        (interface.entry, interface.workgroup_size) = (name.into(), workgroup_size);
        Builder::new(func, Some(interface), Some(&crate::passes::KERNEL_PASSES))
    }

    /// Declares the kernel's next buffer.
    #[track_caller]
    pub fn buffer(&self, name: &str, element: ScalarType) -> Array {
        Array(self.attempt("buffer", |state| {
            let (ty, bindings) = (value_type(element)?, &mut interface(state)?.bindings);
            let (mut binding, mut view, mut field) =
                (Binding::default(), crate::Block::default(), field(name, element));
            (field.type_name, field.stride) = (format!("{element}[]"), Some(ty.bytes()));
            (view.name, view.align, view.element, view.fields) = (name.into(), ty.bytes(), Some(element), vec![field]);
            let index = bindings.len() as u32;
            (binding.binding, binding.views) = (index, vec![view]);
            bindings.push(binding);
            declare(state, ty, RegionData::Buffer { index }).map(|region| state.handle(region))
        }))
    }

    /// Declares the kernel's next push constant, at the next multiple of its size, and reads it.
    #[track_caller]
    pub fn push_constant(&self, name: &str, scalar: ScalarType) -> Value {
        Value(self.attempt("push_constant", |state| {
            let (ty, push) = (value_type(scalar)?, interface(state)?.push.get_or_insert_default());
            let mut field = field(name, scalar);
            field.offset = push.size.next_multiple_of(ty.bytes());
            (push.size, push.align) = (field.offset + ty.bytes(), push.align.max(ty.bytes()));
            let is_homogeneous = push.fields.iter().all(|other| other.element == field.element);
            push.element = is_homogeneous.then_some(scalar);
            let (offset, bytes) = (field.offset, push.size);
            push.fields.push(field);
            let region = declare(state, ty, RegionData::Push { bytes })?;
            let start = state.end()?.bits(I32, 0);
            state
                .value(InstData::new(Opcode::RegionLoad, ty, &[start]).with_imm(Imm::Access(Access { region, offset })))
        }))
    }

    /// Declares an array that a workgroup shares. It starts as zeros.
    #[track_caller]
    pub fn shared_array(&self, element: Type, length: u32) -> Array {
        self.array("shared_array", element, length as usize, |bytes| RegionData::Workgroup { bytes, zeroed: true })
    }

    /// Declares an array of one invocation. It starts with any content.
    #[track_caller]
    pub fn private_array(&self, element: Type, length: u32) -> Array {
        self.array("private_array", element, length as usize, |bytes| RegionData::Private { bytes })
    }

    /// Declares a constant array, from its little-endian bytes.
    #[track_caller]
    pub fn table(&self, element: Type, bytes: &[u8]) -> Array {
        let length = bytes.len() / element.0.bytes() as usize;
        self.array("table", element, length, |whole| RegionData::Table { data: bytes[..whole as usize].into() })
    }

    #[track_caller]
    fn array(&self, what: &str, Type(ty): Type, length: usize, data: impl FnOnce(u32) -> RegionData) -> Array {
        Array(self.attempt(what, |state| match u32::try_from(length.saturating_mul(ty.bytes() as usize)) {
            Ok(bytes @ 1..) => declare(state, ty, data(bytes)).map(|region| state.handle(region)),
            _ => Err(format!("an array cannot have {length} elements of type {ty}")),
        }))
    }

    /// The number of an array's elements, as an `i32`.
    #[doc(alias = "region_bytes")]
    #[track_caller]
    pub fn length(&self, array: Array) -> Value {
        Value(self.attempt("length", |state| {
            let (region, ty) = region(state, array)?;
            let b = state.end()?;
            let length = b.ushr(b.region_bytes(region), ty.bytes().ilog2());
            Ok(state.handle(length))
        }))
    }

    /// Reads the element at the unsigned `i32` `index`. To read at an address, use [`Builder::load_at`].
    #[doc(alias = "region_load")]
    #[track_caller]
    pub fn load(&self, array: Array, index: Value) -> Value {
        Value(self.attempt("load", |state| {
            let (access, ty, offset) = place(state, array, index)?;
            state.value(InstData::new(Opcode::RegionLoad, ty, &[offset]).with_imm(Imm::Access(access)))
        }))
    }

    /// Writes an element. To write at an address, use [`Builder::store_at`].
    #[doc(alias = "region_store")]
    #[track_caller]
    pub fn store(&self, array: Array, index: Value, value: Value) {
        self.attempt("store", |state| {
            let ((access, ty, offset), value) = (place(state, array, index)?, state.own(value.0)?);
            state.append(InstData::new(Opcode::RegionStore, ty, &[value, offset]).with_imm(Imm::Access(access)))?;
            Ok(())
        });
    }

    /// Combines an element with `x` atomically, and gives what it held.
    #[doc(alias = "region_atomic_rmw")]
    #[track_caller]
    pub fn array_rmw(&self, op: AtomicOp, array: Array, index: Value, x: Value) -> Value {
        self.atomic(op.name(), array, index, &[x])
    }

    /// Writes `x` if an element holds `expected`, atomically, and gives what it held.
    #[doc(alias = "region_atomic_cas")]
    #[track_caller]
    pub fn array_cas(&self, array: Array, index: Value, expected: Value, x: Value) -> Value {
        self.atomic("cas", array, index, &[expected, x])
    }

    /// [`Builder::array_rmw`] or [`Builder::array_cas`] by name. `operation` is one such as `add` or `umax` with one
    /// operand, or `cas` with the expected value and the new one.
    #[track_caller]
    pub fn atomic(&self, operation: &str, array: Array, index: Value, operands: &[Value]) -> Value {
        Value(self.attempt(operation, |state| {
            let (access, ty, offset) = place(state, array, index)?;
            let (opcode, imm) = match AtomicOp::from_name(operation) {
                Some(op) => (Opcode::RegionAtomicRmw, Imm::Update(Update { op, access })),
                None if operation == "cas" => (Opcode::RegionAtomicCas, Imm::Access(access)),
                None => return Err("expected an atomic operation such as `add`, `umax` or `cas`".into()),
            };
            let operands = [&[offset], &state.values(operands)?[..]].concat();
            state.value(InstData::new(opcode, ty, &operands).with_imm(imm))
        }))
    }
}

const NOT_A_KERNEL: &str = "only a kernel has this\n  help: begin with `Builder::kernel`";

fn interface(state: &mut State) -> Checked<&mut Interface> {
    Ok(state.interface.as_mut().ok_or(NOT_A_KERNEL)?)
}

fn value_type(scalar: ScalarType) -> Checked<ir::Type> {
    Ok(match scalar {
        ScalarType::Bool => I8,
        ScalarType::Int(bits @ (8 | 16 | 32 | 64)) | ScalarType::Uint(bits @ (8 | 16 | 32 | 64)) => {
            ir::Type::int(bits.into())
        }
        ScalarType::Float(16) => F16,
        ScalarType::Float(32) => F32,
        ScalarType::Float(64) => F64,
        _ => return Err(format!("there is no type {scalar}")),
    })
}

fn field(name: &str, scalar: ScalarType) -> Field {
    let mut field = Field::default();
    (field.name, field.type_name, field.element) = (name.into(), scalar.to_string(), Some(scalar));
    field
}

fn declare(state: &mut State, element: ir::Type, data: RegionData) -> Checked<ir::Region> {
    if element.is_vector() {
        return Err(format!("an array's elements are scalars, not {element}"));
    }
    let region = state.func.kernel.as_mut().ok_or(NOT_A_KERNEL)?.regions.push(data);
    state.elements[region] = Some(element);
    Ok(region)
}

fn region(state: &State, array: Array) -> Checked<(ir::Region, ir::Type)> {
    let region = state.own(array.0)?;
    Ok((region, state.elements[region].ok_or(NOT_A_KERNEL)?))
}

/// Where an element is: its region, its type, and its offset in bytes.
fn place(state: &mut State, array: Array, index: Value) -> Checked<(Access, ir::Type, ir::Value)> {
    let ((region, ty), index) = (region(state, array)?, state.own(index.0)?);
    let b = state.end()?;
    if b.ty(index) != I32 {
        return Err(format!("the index is {}; expected i32", b.ty(index)));
    }
    Ok((Access { region, offset: 0 }, ty, b.index_offset(ty.bytes(), 0, index)))
}
