//! Which functions an entry point calls, and what they do with each variable.
//!
//! Dead branches count, so the variables in use do not depend on specialisation.

use alloc::vec;
use alloc::vec::Vec;

use spirv::{GlslStd450Op as Glsl, Op};

use crate::Limit;
use crate::binary::{Id, Instruction};
use crate::budget::Budget;
use crate::cfg::Cfg;
use crate::error::{Result, ensure, invalid};
use crate::globals::Globals;
use crate::module::InstructionSet;

/// What a variable may hold.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Content {
    #[default]
    NeverWritten,
    /// Every write gives the whole variable the value of this constant.
    Only(Id),
    Anything,
}

/// What is done through a variable or a pointer parameter, and through every pointer made from it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Use {
    pub used: bool,
    pub content: Content,
    /// Some index is not a constant.
    pub indexed: bool,
    /// A pointer into it becomes a variable pointer.
    pub escapes: bool,
}

impl Use {
    const READ: Self = Self { used: true, content: Content::NeverWritten, indexed: false, escapes: false };
    const WRITE: Self = Self { content: Content::Anything, ..Self::READ };
    const ESCAPE: Self = Self { escapes: true, ..Self::WRITE };

    fn add(&mut self, other: Self) {
        self.used |= other.used;
        self.indexed |= other.indexed;
        self.escapes |= other.escapes;
        self.content = match (self.content, other.content) {
            (Content::NeverWritten, content) | (content, Content::NeverWritten) => content,
            (a, b) if a == b => a,
            _ => Content::Anything,
        };
    }
}

pub(crate) struct Usage {
    /// The blocks of each function that is called, by its position in the module.
    functions: Vec<Option<Cfg>>,
    /// For each variable and parameter, by the position of its instruction.
    uses: Vec<Use>,
    /// For each pointer made from one variable or parameter, the position of that one.
    roots: Vec<Option<u32>>,
}

impl Usage {
    /// Analyses `entry` and all that it calls, callees first.
    pub fn analyse(globals: &Globals<'_>, entry: usize) -> Result<Self> {
        let module = globals.module;
        let mut usage = Self {
            functions: module.functions.iter().map(|_| None).collect(),
            uses: vec![Use::default(); module.instruction_count()],
            roots: vec![None; module.instruction_count()],
        };
        let variables = || module.instructions(module.globals()).filter(|inst| inst.op == Op::Variable);
        for variable in variables() {
            usage.roots[variable.index] = Some(variable.index as u32);
        }

        let mut budget = Budget::new(globals.limits);
        let mut calls = vec![(entry, module.functions[entry].clone())];
        while let Some((function, rest)) = calls.last_mut() {
            let Some(call) = rest.map(|index| module.instruction(index)).find(|inst| inst.op == Op::FunctionCall)
            else {
                usage.add_function(globals, *function, &mut budget)?;
                calls.pop();
                continue;
            };
            let callee = module.function(call.operand(0)?).map_err(|error| error.at(&call))?;
            if usage.functions[callee].is_none() {
                if calls.iter().any(|&(caller, _)| caller == callee) {
                    return Err(
                        invalid!("the call to %{} is recursive, which Vulkan forbids", call.operands[0]).at(&call)
                    );
                }
                calls.push((callee, module.functions[callee].clone()));
                Limit::CallDepth
                    .within(&globals.limits, calls.len())
                    .map_err(|limit| crate::Error::from(limit).at(&call))?;
            }
        }
        for variable in variables() {
            if usage.uses[variable.index].used {
                usage.note_initialiser(globals, &variable);
            }
        }
        Ok(usage)
    }

    /// The blocks of a function that the entry point calls.
    pub fn cfg(&self, function: usize) -> &Cfg {
        self.functions[function].as_ref().expect("every callee has been analysed")
    }

    pub fn of(&self, variable: &Instruction<'_>) -> Use {
        self.uses[variable.index]
    }

    fn add_function(&mut self, globals: &Globals<'_>, function: usize, budget: &mut Budget) -> Result<()> {
        let module = globals.module;
        let body = module.functions[function].clone();
        module.check_known(body.clone())?;
        let cfg = Cfg::read(globals, body.clone(), budget)?;
        for &parameter in &cfg.parameters {
            self.roots[parameter] = Some(parameter as u32);
        }
        // A phi may name a pointer that is made later, so all roots are found before any use is noted.
        for inst in cfg.order.iter().flat_map(|&block| module.instructions(cfg.blocks[block].body.clone())) {
            self.roots[inst.index] = match inst.op {
                Op::Variable => Some(inst.index as u32),
                Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::CopyObject => {
                    module.position(inst.operand(0)?).and_then(|base| self.roots[base])
                }
                #[cfg(feature = "images")]
                Op::ImageTexelPointer => module.position(inst.operand(0)?).and_then(|base| self.roots[base]),
                // An image is written through its value, which so stands for the variable.
                #[cfg(feature = "images")]
                Op::Load
                    if globals
                        .ty(inst.result_type)
                        .is_ok_and(|ty| matches!(globals.types[ty].kind, crate::types::Kind::Handle)) =>
                {
                    module.position(inst.operand(0)?).and_then(|base| self.roots[base])
                }
                _ => None,
            };
        }
        for inst in module.instructions(body) {
            self.note_instruction(globals, &inst).map_err(|error| error.at(&inst))?;
        }
        self.functions[function] = Some(cfg);
        Ok(())
    }

    fn note(&mut self, globals: &Globals<'_>, pointer: Id, what: Use) {
        if let Some(root) = globals.module.position(pointer).and_then(|index| self.roots[index]) {
            self.uses[root as usize].add(what);
        }
    }

    fn note_store(&mut self, globals: &Globals<'_>, pointer: Id, value: Id) {
        let is_variable = globals.module.definition(pointer).is_ok_and(|inst| inst.op == Op::Variable);
        let is_constant = is_variable && globals.constant(value).is_some();
        self.note(
            globals,
            pointer,
            if is_constant { Use { content: Content::Only(value), ..Use::READ } } else { Use::WRITE },
        );
        self.note(globals, value, Use::ESCAPE);
    }

    fn note_initialiser(&mut self, globals: &Globals<'_>, variable: &Instruction<'_>) {
        if let Some(&value) = variable.operands.get(1) {
            self.note_store(globals, variable.id, value);
        }
    }

    fn note_instruction(&mut self, globals: &Globals<'_>, inst: &Instruction<'_>) -> Result<()> {
        let mut note_all = |pointers: &[Id], what| pointers.iter().for_each(|&id| self.note(globals, id, what));
        match inst.op {
            Op::Load | Op::AtomicLoad | Op::ArrayLength | Op::CopyObject => note_all(&inst.leading::<1>()?, Use::READ),
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => note_all(inst.operands, Use::READ),
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain => {
                let varies = inst.operands_from(1)?.iter().any(|&index| globals.constant(index).is_none());
                note_all(&inst.operands[..1], Use { indexed: varies || inst.op == Op::PtrAccessChain, ..Use::READ });
            }
            Op::CopyMemory => {
                let [target, source] = inst.leading()?;
                note_all(&[target], Use::WRITE);
                note_all(&[source], Use::READ);
            }
            Op::Phi | Op::Select | Op::ReturnValue | Op::CompositeConstruct | Op::CompositeConstructReplicateEXT => {
                note_all(inst.operands, Use::ESCAPE);
            }
            Op::CompositeInsert => note_all(&inst.leading::<1>()?, Use::ESCAPE),
            Op::ExtInst if globals.module.instruction_set(inst.operand(0)?)? == InstructionSet::Glsl => {
                if matches!(Glsl::from_u32(inst.operand(1)?), Some(Glsl::Modf | Glsl::Frexp)) {
                    note_all(&[inst.operand(3)?], Use::WRITE);
                }
            }
            #[cfg(feature = "images")]
            Op::ImageTexelPointer => note_all(&inst.leading::<1>()?, Use::READ),
            #[cfg(feature = "images")]
            Op::ImageWrite => note_all(&inst.leading::<1>()?, Use::WRITE),
            op if is_atomic(op) => note_all(&inst.leading::<1>()?, Use::WRITE),
            Op::Store => self.note_store(globals, inst.operand(0)?, inst.operand(1)?),
            Op::Variable => self.note_initialiser(globals, inst),
            Op::FunctionCall => {
                let (callee, arguments) = (globals.module.function(inst.operand(0)?)?, &inst.operands[1..]);
                let (wanted, found) = (self.cfg(callee).parameters.len(), arguments.len());
                ensure!(wanted == found, "expected {wanted} arguments, found {found}");
                for (position, &argument) in arguments.iter().enumerate() {
                    let parameter = self.uses[self.cfg(callee).parameters[position]];
                    self.note(globals, argument, Use { used: true, ..parameter });
                }
            }
            _ => {}
        }
        Ok(())
    }
}

pub(crate) fn is_atomic(op: Op) -> bool {
    (Op::AtomicLoad..=Op::AtomicXor).contains(&op)
        || matches!(op, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
}
