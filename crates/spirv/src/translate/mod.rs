//! Turns an entry point into the IR of one invocation.
//!
//! Calls are inlined, small composites become one value for each scalar, and a branch on a constant leaves its dead
//! side untranslated. Each operand is checked as it is fetched and each result as it is defined, so the IR is valid.

mod access;
mod arithmetic;
mod atomic;
mod bindless;
mod builtins;
mod composite;
mod control;
mod copy;
mod elide;
mod float;
mod glsl;
#[cfg(feature = "images")]
mod image;
mod integer;
mod large;
mod linear;
mod reroll;
mod subgroup;
mod transfer;
mod trigonometry;
mod variables;

use alloc::vec;
use alloc::vec::Vec;
use core::cell::OnceCell;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::{Args, Block, Builder, Flags, Function, Kernel, Region, Signature, Type, Value, Variables, position};
use spirv::{Op, StorageClass};

use crate::binary::{Id, Instruction};
use crate::budget::Budget;
use crate::error::{Result, ensure, invalid};
use crate::features::refuse_op;
use crate::globals::Globals;
use crate::module::InstructionSet;
use crate::scalar::ScalarType;
use crate::shader::Shader;
use crate::types::{Kind, Leaves, TypeId, View};
use crate::usage::is_atomic;
use access::Pointer;
use control::Frame;
use elide::Sharing;
use large::Role;
use transfer::Transfers;
use variables::Footprint;

/// A value, flattened.
#[derive(Clone)]
struct Data {
    ty: TypeId,
    scalars: Args,
}

/// What an id stands for.
#[derive(Clone)]
enum Item {
    Nothing,
    Data(Data),
    /// A value that is too large to flatten, and where it lies.
    Large(Pointer),
    Pointer(Pointer),
}

/// A kind of scalar that an operand must have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Bool,
    Int,
    Float,
}

impl Class {
    fn of(ty: ScalarType) -> Class {
        match ty {
            ScalarType::Bool => Class::Bool,
            ScalarType::Int(_) | ScalarType::Uint(_) => Class::Int,
            ScalarType::Float(_) => Class::Float,
        }
    }

    fn plural(self) -> &'static str {
        ["booleans", "integers", "floats"][self as usize]
    }
}

struct Translator<'a, 'm> {
    shader: &'m Shader<'m>,
    globals: &'m Globals<'m>,
    b: &'m Builder<'a>,
    variables: Variables,
    /// By the position of the defining instruction. No call is recursive, so the latest inlining is the live one.
    items: Vec<Item>,
    /// The calls being inlined, outermost first.
    frames: Vec<Frame<'m>>,
    /// The regions that a variable pointer may name.
    pointees: Vec<(StorageClass, Region)>,
    /// The region of all the ranges that addresses may name.
    ranges: Option<Region>,
    /// The regions of private variables by their id, and of tables by their constant's.
    regions: BTreeMap<Id, Region>,
    /// The memory for large values, by the position of the instruction that it belongs to.
    temporaries: BTreeMap<(usize, Role), Pointer>,
    transfers: Transfers<'m>,
    /// How often each instruction's result is used, by its position.
    use_counts: OnceCell<Vec<u32>>,
    sharing: SecondaryMap<Region, Sharing>,
    /// The instruction being translated.
    current: Instruction<'m>,
    footprint: Footprint<'m>,
    /// Each block with a subgroup operation, and the header of a loop whose construct holds it.
    in_loops: Vec<(Block, Block)>,
    #[cfg(feature = "images")]
    images: image::Images,
    budget: Budget,
}

impl Shader<'_> {
    /// The IR of one invocation. Its buffers are numbered as [`Shader::interface`] lists them.
    pub fn translate(&self) -> Result<Function> {
        let mut func = Function::new(&self.entry.name, Signature::default());
        func.kernel = Some(Kernel::new(self.modes.workgroup_size));
        let entry = func.entry();
        let b = Builder::new(&mut func, entry);
        let mut translator = Translator {
            shader: self,
            globals: &self.globals,
            b: &b,
            variables: Variables::default(),
            items: vec![Item::Nothing; self.globals.module.instruction_count()],
            frames: Vec::new(),
            pointees: Vec::new(),
            ranges: None,
            regions: BTreeMap::new(),
            temporaries: BTreeMap::new(),
            transfers: Transfers::new(),
            use_counts: OnceCell::new(),
            sharing: SecondaryMap::new(),
            current: self.globals.module.definition(self.entry.function)?,
            footprint: Footprint::default(),
            in_loops: Vec::new(),
            #[cfg(feature = "images")]
            images: Default::default(),
            budget: Budget::new(self.globals.limits),
        };
        translator.declare_globals()?;
        #[cfg(feature = "images")]
        translator.declare_descriptors();
        translator.run()?;
        translator.finish_copies()?;
        translator.place_ranges();
        let Translator { variables, in_loops, sharing, .. } = translator;
        variables.finish_within(&mut func, &self.globals.limits)?;
        atomic::mark_polls(&mut func, &sharing);
        subgroup::keep_in_loops(&mut func, in_loops);
        Ok(func)
    }
}

impl<'m> Translator<'_, 'm> {
    /// Accounts for work that is about to be done, and checks that there is memory for what has been made.
    fn spend(&mut self, steps: usize) -> Result<()> {
        self.budget.spend(steps)?;
        Ok(lanelift_ir::limits::check_growth(&self.globals.limits, self.b.read(Function::inst_count))?)
    }

    fn instruction(&mut self, inst: &Instruction<'m>) -> Result<()> {
        self.spend(1 + inst.operands.len() / 8)?;
        self.current = *inst;
        self.b.set_flags(Flags::NONE);
        if position::line(self.b.loc()).is_none() {
            self.b.set_loc(position::of_word(inst.word));
        }
        match inst.op {
            Op::Nop | Op::Phi | Op::SelectionMerge | Op::AssumeTrueKHR => {}
            Op::Line => self.b.set_loc(position::of_line(inst.operand(1)?)),
            Op::NoLine => self.b.set_loc(0),
            Op::LoopMerge => self.loop_merge(inst)?,
            Op::Branch | Op::BranchConditional | Op::Switch => self.branch(inst)?,
            Op::Return | Op::ReturnValue | Op::Unreachable => self.leave(inst)?,
            Op::FunctionCall => self.call(inst)?,
            Op::Variable => self.declare_local(inst)?,
            Op::CopyObject => self.items[inst.index] = self.item(inst.operand(0)?)?,
            Op::Load | Op::Store | Op::CopyMemory => self.transfer(inst)?,
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain => self.access_chain(inst)?,
            Op::ArrayLength => self.array_length(inst)?,
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => self.compare_pointers(inst)?,
            Op::ControlBarrier | Op::MemoryBarrier => self.barrier(inst)?,
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => self.extended(inst)?,
            op if is_atomic(op) => self.atomic(inst)?,
            _ if lanelift_ir::HAS_BINDLESS && self.convert_address(inst)? => {}
            #[cfg(feature = "images")]
            _ if self.image_instruction(inst)? => {}
            _ if self.large_composite(inst)? => {}
            op => {
                // Each family declines the opcodes of the others.
                let families = [Self::arithmetic, Self::composite, Self::linear, Self::wide_integer, Self::subgroup];
                let scalars = families.iter().find_map(|family| family(self, inst).transpose());
                return scalars.unwrap_or_else(|| Err(refuse_op(op))).and_then(|scalars| self.define(inst, scalars));
            }
        }
        Ok(())
    }

    fn extended(&mut self, inst: &Instruction<'m>) -> Result<()> {
        const DEBUG_LINE: u32 = 103;
        let [set, number] = inst.leading()?;
        match self.globals.module.instruction_set(set)? {
            InstructionSet::Glsl => {
                let scalars = self.glsl(number, &Instruction { operands: &inst.operands[2..], ..*inst })?;
                self.define(inst, scalars)?;
            }
            InstructionSet::DebugInfo if number == DEBUG_LINE => {
                self.b.set_loc(position::of_line(self.globals.integer(inst.operand(3)?)?))
            }
            InstructionSet::DebugInfo | InstructionSet::NonSemantic => {}
            InstructionSet::Unknown => {
                let name = self.globals.module.definition(set)?.string(0)?;
                return Err(crate::features::refuse("extended instruction set", &name));
            }
        }
        Ok(())
    }

    /// The scalars of a type that is about to be made, copied or moved.
    fn leaves(&mut self, view: impl Into<View>) -> Result<Leaves> {
        let view = view.into();
        self.check_sized(view.ty)?;
        self.spend(self.globals.types[view.ty].scalars as usize)?;
        Ok(self.globals.types.leaves(view))
    }

    fn check_sized(&self, ty: TypeId) -> Result<()> {
        let ty = &self.globals.types[ty];
        ensure!(!ty.is_unsized, "type %{} holds a runtime array, so it has no values", ty.id);
        Ok(())
    }

    fn check_scalars(&mut self, ty: TypeId, scalars: &[Value], what: &str) -> Result<()> {
        let (leaves, b) = (self.leaves(ty)?, self.b);
        let fits = leaves.iter().map(|leaf| leaf.ty.ir()).eq(scalars.iter().map(|&scalar| b.ty(scalar)));
        ensure!(fits, "{what} does not have type %{}", self.globals.types[ty].id);
        Ok(())
    }

    fn define(&mut self, inst: &Instruction<'_>, scalars: Args) -> Result<()> {
        let ty = self.result_type(inst)?;
        self.check_scalars(ty, &scalars, "what the operands give")?;
        self.items[inst.index] = Item::Data(Data { ty, scalars });
        Ok(())
    }

    fn result_type(&self, inst: &Instruction<'_>) -> Result<TypeId> {
        self.globals.ty(inst.result_type)
    }

    /// The type of the result's scalars, which must all be of `class`.
    fn result_element(&self, inst: &Instruction<'_>, class: Class) -> Result<Type> {
        let element = self.globals.types[self.result_type(inst)?].element.filter(|&ty| Class::of(ty) == class);
        element.map(ScalarType::ir).ok_or_else(|| invalid!("the result type is not made of {}", class.plural()))
    }

    fn item(&mut self, id: Id) -> Result<Item> {
        if let Some(constant) = self.globals.constant(id) {
            let ty = self.globals.ty(self.globals.types[constant.ty].id)?;
            if self.is_large(ty) {
                return Ok(Item::Large(Pointer::to_whole(self.home_of_constant(id, constant)?, ty.into())));
            }
            let leaves = self.leaves(ty)?.into_iter().enumerate();
            let scalars = leaves.map(|(index, leaf)| self.b.bits(leaf.ty.ir(), self.globals.bits(constant, index)));
            return Ok(Item::Data(Data { ty, scalars: scalars.collect() }));
        }
        let index = self.globals.module.position(id).ok_or_else(|| invalid!("%{id} is never defined"))?;
        let is_global = self.globals.module.globals().contains(&index);
        let is_visible = is_global || self.frames.last().is_some_and(|frame| frame.sees(index));
        ensure!(is_visible, "%{id} is not defined on every path that leads here");
        if let Item::Data(data) = &self.items[index] {
            self.budget.spend(data.scalars.len() / 4)?;
        }
        Ok(self.items[index].clone())
    }

    fn data(&mut self, id: Id) -> Result<Data> {
        match self.item(id)? {
            Item::Data(data) => Ok(data),
            Item::Pointer(pointer) => self.flatten(pointer),
            Item::Large(value) => {
                Err(invalid!("%{id} has type %{}, which does not fit here", self.globals.types[value.view.ty].id))
            }
            Item::Nothing => Err(invalid!("%{id} is not a value")),
        }
    }

    /// A value whose scalars are those of `ty`.
    fn data_like(&mut self, id: Id, ty: TypeId) -> Result<Args> {
        let data = self.data(id)?;
        if data.ty != ty {
            self.check_scalars(ty, &data.scalars, &alloc::format!("%{id}"))?;
        }
        Ok(data.scalars)
    }

    /// The components of a scalar or vector, with their type.
    fn components(&mut self, id: Id) -> Result<(ScalarType, Args)> {
        let data = self.data(id)?;
        let ty = &self.globals.types[data.ty];
        match (&ty.kind, ty.element) {
            (Kind::Scalar(_) | Kind::Vector { .. }, Some(element)) => Ok((element, data.scalars)),
            _ => Err(invalid!("%{id} is not a scalar or a vector")),
        }
    }

    /// The components of a scalar or vector of `class`, as operands of arithmetic.
    fn numbers(&mut self, id: Id, class: Class) -> Result<Args> {
        let (element, scalars) = self.components(id)?;
        ensure!(Class::of(element) == class, "%{id} should be made of {}, not of {element}", class.plural());
        Ok(self.flushed(scalars))
    }

    fn scalar(&mut self, id: Id, class: Class) -> Result<Value> {
        match self.numbers(id, class)?[..] {
            [only] => Ok(only),
            _ => Err(invalid!("%{id} should be a scalar")),
        }
    }

    /// Scalars or vectors of `class` that all have one type.
    fn alike<const N: usize>(&mut self, ids: [Id; N], class: Class) -> Result<[Args; N]> {
        let mut all: [Args; N] = core::array::from_fn(|_| Args::new());
        for (index, id) in ids.into_iter().enumerate() {
            all[index] = self.numbers(id, class)?;
            let [this, first] = [index, 0].map(|at| (all[at].len(), self.b.ty(all[at][0])));
            ensure!(this == first, "%{id} and %{} differ in type", ids[0]);
        }
        Ok(all)
    }
}

impl ScalarType {
    fn ir(self) -> Type {
        let int = Type::int(self.bits());
        if matches!(self, ScalarType::Float(_)) { int.as_float().unwrap_or(int) } else { int }
    }
}
