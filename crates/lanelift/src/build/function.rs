//! The builder's values, variables, blocks and calls.

use alloc::format;
use alloc::vec::Vec;
use core::panic::Location;

use lanelift_ir::types::{I8, I64};
use lanelift_ir::{self as ir, Flags, Imm, ImmKind, InstData, Opcode, Signature, ValueDef};

use super::state::{Checked, State};
use super::{Block, Builder, Type, Value, Variable};

impl Builder {
    /// Begins a function, in an entry block that has its parameters. It follows the target's C convention, except
    /// that the upper bits of an integer narrower than 32 are unspecified.
    #[track_caller]
    pub fn function(name: &str, params: &[Type], results: &[Type]) -> Builder {
        Builder::new(ir::Function::new(name, Signature::new(&inner(params), &inner(results))), None, None)
    }

    /// Appends an operation that has one result, by name, for bindings and table-driven front ends. It is spelled as in
    /// IR text without its operands: `iadd`, `icmp slt`, `uextend.i32`, `load.f32x8 notrap +32`, `extractlane 3`.
    #[track_caller]
    pub fn op(&self, operation: &str, operands: &[Value]) -> Value {
        Value(self.attempt(operation, |state| read(state, operation, operands).and_then(|data| state.value(data))))
    }

    /// Like [`Builder::op`], with `N` results: none for `store` or `trap user1`, two for `uadd_overflow`.
    #[track_caller]
    pub fn inst<const N: usize>(&self, operation: &str, operands: &[Value]) -> [Value; N] {
        self.with_results(operation, &|state| read(state, operation, operands))
    }

    #[track_caller]
    pub(super) fn with_results<const N: usize>(
        &self,
        what: &str,
        make: &dyn Fn(&mut State) -> Checked<InstData>,
    ) -> [Value; N] {
        let results = self.attempt(what, |state| {
            let inst = make(state).and_then(|data| state.append(data))?;
            match state.results(inst) {
                results if results.len() == N => Ok(results),
                results => Err(format!("it has {} results, not {N}", results.len())),
            }
        });
        results.try_into().unwrap_or([Value(Default::default()); N])
    }

    /// Gives each operation that `build` appends those of `flags` that apply to it.
    ///
    /// ```
    /// # use lanelift::build::{Builder, Flags, Type};
    /// let b = Builder::function("square_and_add", &[Type::F32X8], &[Type::F32X8]);
    /// let x = b.params(b.current_block())[0];
    /// b.return_(&[b.with_flags(Flags::RELAXED, || b.fadd(b.fmul(x, x), x))]);
    /// assert!(b.finish()?.to_string().contains("fmul relaxed"));
    /// # Ok::<(), lanelift::Error>(())
    /// ```
    pub fn with_flags<T>(&self, flags: super::Flags, build: impl FnOnce() -> T) -> T {
        let outer = self.0.borrow().flags;
        self.0.borrow_mut().flags = outer | flags.0;
        let built = build();
        self.0.borrow_mut().flags = outer;
        built
    }

    /// A constant with the low bits of `number` in each lane, which is an integer or a mask.
    #[track_caller]
    pub fn int(&self, ty: Type, number: i64) -> Value {
        self.constant("int", ty, !ty.0.is_float(), number.into())
    }

    /// A constant with the float nearest to `number` in each lane.
    #[track_caller]
    pub fn float(&self, ty: Type, number: f64) -> Value {
        self.constant("float", ty, ty.0.is_float(), number.into())
    }

    #[track_caller]
    fn constant(&self, what: &str, Type(ty): Type, suits: bool, number: ir::Arg) -> Value {
        Value(self.attempt(what, |state| {
            if !suits {
                return Err(format!("it cannot make a constant of type {ty}"));
            }
            let value = state.end()?.operand(ty, number);
            Ok(state.handle(value))
        }))
    }

    /// A value's type; `i8` after a misuse.
    #[track_caller]
    pub fn type_of(&self, value: Value) -> Type {
        Type(self.attempt("type_of", |state| Ok(Some(state.func.ty(state.own(value.0)?)))).unwrap_or(I8))
    }

    /// Sets the source line of further operations, for [`crate::Location`] and [`crate::Remark`]. Zero is none, as
    /// is 2^31 or more.
    pub fn set_line(&self, line: u32) {
        self.0.borrow_mut().line = line;
    }

    /// Declares a variable.
    pub fn variable(&self, ty: Type) -> Variable {
        let state = &mut *self.0.borrow_mut();
        let variable = state.variables.declare(ty.0);
        Variable(state.handle(variable))
    }

    /// What a variable holds here.
    #[track_caller]
    pub fn get(&self, variable: Variable) -> Value {
        Value(self.attempt("get", |state| {
            let variable = state.own(variable.0)?;
            let value = state.variables.get(&ir::Builder::new(&mut state.func, state.block), variable);
            Ok(state.handle(value))
        }))
    }

    /// Assigns to a variable.
    #[track_caller]
    pub fn set(&self, variable: Variable, value: Value) {
        self.attempt("set", |state| {
            let (variable, mut value) = (state.own(variable.0)?, state.own(value.0)?);
            let given = state.func.ty(value);
            if let Some(wanted) = state.variables.ty(variable).filter(|&wanted| wanted != given) {
                return Err(format!("the value is {given}; expected {wanted}"));
            }
            // If this block does not come after the value's, a variable could be defined as itself. An operation
            // that copies the value lets the verifier see that.
            let b = state.end()?;
            if matches!(b.read(|func| func.value_def(value)), ValueDef::Param(home) if home != b.block()) {
                value = b.band(value, value);
            }
            state.variables.set(&ir::Builder::new(&mut state.func, state.block), variable, value);
            Ok(())
        });
    }

    /// Adds a block with parameters of the given types, without switching to it.
    #[track_caller]
    pub fn block(&self, params: &[Type]) -> Block {
        let state = &mut *self.0.borrow_mut();
        let block = ir::Builder::new(&mut state.func, state.block).new_block(&inner(params));
        state.block_sites[block] = Location::caller();
        Block(state.handle(block))
    }

    /// The block that operations go to. At first it is the entry.
    pub fn current_block(&self) -> Block {
        let state = self.0.borrow();
        Block(state.handle(state.block))
    }

    /// Sends further operations to the end of `block`.
    #[track_caller]
    pub fn switch_to(&self, block: Block) {
        self.attempt("switch_to", |state| state.own(block.0).map(|block| state.block = block));
    }

    /// A block's parameters.
    #[track_caller]
    pub fn params(&self, block: Block) -> Vec<Value> {
        // The caller will index the result, and would panic on an empty one. So give it even after a misuse.
        self.attempt("params", |state| state.own::<ir::Block>(block.0).map(drop));
        let state = self.0.borrow();
        let params = state.own::<ir::Block>(block.0).map_or(&[][..], |block| &state.func[block].params);
        params.iter().map(|&param| Value(state.handle(param))).collect()
    }

    /// Ends the block with a jump that gives `block` its parameters.
    #[track_caller]
    pub fn jump(&self, block: Block, args: &[Value]) {
        self.attempt("jump", |state| state.branch(Opcode::Jump, &[], &[(block, args)]));
    }

    /// Ends the block with a jump to `then` if the integer `test` is not zero, and else to `otherwise`.
    #[track_caller]
    pub fn branch(&self, test: Value, then: (Block, &[Value]), otherwise: (Block, &[Value])) {
        self.attempt("branch", |state| state.branch(Opcode::Brif, &[test], &[then, otherwise]));
    }

    /// Ends the block with a jump to the entry of `table` at the `i32` `index`, or past its end to `default`.
    #[doc(alias = "br_table")]
    #[track_caller]
    pub fn branch_table(&self, index: Value, default: (Block, &[Value]), table: &[(Block, &[Value])]) {
        self.attempt("branch_table", |state| state.branch(Opcode::BrTable, &[index], &[&[default], table].concat()));
    }

    /// Ends the block with a return.
    #[track_caller]
    pub fn ret(&self, results: &[Value]) {
        self.attempt("return", |state| {
            state.append(InstData::new(Opcode::Return, I8, &state.values(results)?)).map(drop)
        });
    }

    /// [`Builder::ret`], as Cranelift spells it.
    #[track_caller]
    pub fn return_(&self, results: &[Value]) {
        self.ret(results);
    }

    /// [`Builder::branch`], as Cranelift spells it.
    #[track_caller]
    pub fn brif(&self, test: Value, then: Block, then_args: &[Value], otherwise: Block, otherwise_args: &[Value]) {
        self.branch(test, (then, then_args), (otherwise, otherwise_args));
    }

    /// Calls a function of the same module, or one that [`crate::Module::load_in`] imports, and gives its results.
    #[track_caller]
    pub fn call(&self, name: &str, args: &[Value], results: &[Type]) -> Vec<Value> {
        self.call_with("call", results, |state| {
            let args = state.values(args)?;
            let callee = declare_callee(state, name, &args, results);
            Ok(InstData::new(Opcode::Call, I8, &args).with_imm(callee))
        })
    }

    /// Calls the function at `address`, and gives its results.
    #[track_caller]
    pub fn call_indirect(&self, address: Value, args: &[Value], results: &[Type]) -> Vec<Value> {
        self.call_with("call_indirect", results, |state| {
            let operands = state.values(&[&[address], args].concat())?;
            let signature = Imm::SigRef(declare_signature(state, &operands[1..], results));
            Ok(InstData::new(Opcode::CallIndirect, state.func.ty(operands[0]), &operands).with_imm(signature))
        })
    }

    #[track_caller]
    fn call_with(&self, what: &str, types: &[Type], make: impl FnOnce(&mut State) -> Checked<InstData>) -> Vec<Value> {
        let mut results = self.attempt(what, |state| {
            let inst = make(state).and_then(|data| state.append(data))?;
            Ok(state.results(inst))
        });
        results.resize(types.len(), Value(Default::default()));
        results
    }

    /// The address of a function that [`Builder::call`] could name, as an `i64`.
    #[doc(alias = "func_addr")]
    #[track_caller]
    pub fn function_address(&self, name: &str) -> Value {
        Value(self.attempt("function_address", |state| {
            let callee = declare_callee(state, name, &[], &[]);
            state.value(InstData::new(Opcode::FuncAddr, I64, &[]).with_imm(callee))
        }))
    }

    /// The address of new memory in the function's frame, as an `i64`. `align` is a power of two up to 4096.
    #[doc(alias = "stack_addr")]
    #[track_caller]
    pub fn stack_slot(&self, bytes: u32, align: u32) -> Value {
        Value(self.attempt("stack_slot", |state| {
            let address = state.end()?.new_slot(I64, bytes, align);
            Ok(state.handle(address))
        }))
    }
}

fn inner(types: &[Type]) -> Vec<ir::Type> {
    types.iter().map(|ty| ty.0).collect()
}

fn declare_signature(state: &mut State, args: &[ir::Value], results: &[Type]) -> ir::SigRef {
    let params: Vec<_> = args.iter().map(|&arg| state.func.ty(arg)).collect();
    state.func.signatures.push(Signature::new(&params, &inner(results)))
}

fn declare_callee(state: &mut State, name: &str, args: &[ir::Value], results: &[Type]) -> Imm {
    let signature = declare_signature(state, args, results);
    Imm::FuncRef(state.func.callees.push(ir::ExtFunc { name: name.into(), signature }))
}

/// The instruction that `operation` spells, unless it has a method of its own.
fn read(state: &mut State, operation: &str, operands: &[Value]) -> Checked<InstData> {
    let operands = state.values(operands)?;
    let data = ir::text::parse_operation(operation, &mut state.func, &operands).map_err(|error| error.message)?;
    let method = match (data.opcode, data.opcode.info().imm) {
        (Opcode::TargetOp, _) => return Err("only a backend can make this operation".into()),
        // Safe Rust can run a kernel, so a false promise must not be able to remove its bounds checks.
        _ if state.interface.is_some() && data.flags & Flags::UNCHECKED != Flags::NONE => {
            return Err("a kernel cannot promise `nowrap`".into());
        }
        (Opcode::Jump | Opcode::Brif | Opcode::BrTable, _) => "`jump`, `branch` or `branch_table`",
        (_, ImmKind::FuncRef | ImmKind::SigRef) => "`call`, `call_indirect` or `function_address`",
        (_, ImmKind::SlotOffset) => "`stack_slot`",
        (_, ImmKind::Region | ImmKind::Access | ImmKind::Update) => "`length`, `load`, `store` or `atomic`",
        _ => return Ok(data),
    };
    Err(format!("this operation names more than values\n  help: use the method {method}"))
}
