//! Makes functions and kernels without going through text.
//!
//! An operation is spelled as in IR text (see `docs/ir.md`), without its operands: `iadd`, `icmp slt`,
//! `uextend.i32`, `load.f32x8 notrap +32`, `extractlane 3`. Calls nest, since every method takes `&self`. None fails
//! or panics: [`Builder::finish`] reports the first misuse.
//!
//! ```
//! use lanelift::build::{Builder, Type};
//! use lanelift::{Compiler, Options, Target};
//!
//! // The sum of 1 to n.
//! let b = Builder::function("triangle", &[Type::I32], &[Type::I32]);
//! let (n, sum) = (b.variable(Type::I32), b.variable(Type::I32));
//! let [test, body, done] = [(); 3].map(|()| b.block(&[]));
//! b.set(n, b.params(b.current_block())[0]);
//! b.jump(test, &[]);
//! b.switch_to(test);
//! b.branch(b.get(n), (body, &[]), (done, &[]));
//! b.switch_to(body);
//! b.set(sum, b.op("iadd", &[b.get(sum), b.get(n)]));
//! b.set(n, b.op("isub", &[b.get(n), b.int(Type::I32, 1)]));
//! b.jump(test, &[]);
//! b.switch_to(done);
//! b.ret(&[b.get(sum)]);
//!
//! let compiler = Compiler::new(Target::host()?, Options::default())?;
//! let library = compiler.compile_functions([b.finish()?])?.load(&[])?;
//! // SAFETY: that is the function's signature, and `library` outlives the call.
//! let triangle: extern "C" fn(i32) -> i32 = unsafe { std::mem::transmute(library.address("triangle")?) };
//! assert_eq!(triangle(100), 5050);
//! # Ok::<(), lanelift::Error>(())
//! ```

mod function;
mod kernel;
mod state;

use alloc::format;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::fmt;
use core::ops::ControlFlow;
use core::str::FromStr;

use lanelift_ir::{self as ir, types};

use crate::error::argument;
use crate::passes::Vectorizer;
use crate::{Compiler, Error, Interface, Kernel, Module};

/// The type of a value. Parse a vector or a mask from its name, such as `f32x8` or `m32x8`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(ir::Type);

impl Type {
    /// An 8-bit integer, which is also what a comparison of scalars gives.
    pub const I8: Type = Type(types::I8);
    /// A 16-bit integer.
    pub const I16: Type = Type(types::I16);
    /// A 32-bit integer.
    pub const I32: Type = Type(types::I32);
    /// A 64-bit integer, which serves as an address on every target.
    pub const I64: Type = Type(types::I64);
    /// A half-precision float.
    pub const F16: Type = Type(types::F16);
    /// A single-precision float.
    pub const F32: Type = Type(types::F32);
    /// A double-precision float.
    pub const F64: Type = Type(types::F64);
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(name: &str) -> Result<Type, Error> {
        let help = "use i8 to i64 or f16 to f64, or 2 to 1024 lanes as in f32x8 and m32x8";
        ir::Type::from_name(name)
            .map(Type)
            .ok_or_else(|| argument(format!("there is no type `{name}`\n  help: {help}")))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Something of one builder's. What a failed call gives belongs to none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Handle {
    owner: usize,
    index: u32,
}

/// The result of an operation, or a parameter of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(Handle);

/// A run of operations that ends in a jump, a branch, a return or a trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(Handle);

/// A value that may be assigned many times. It starts as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(Handle);

/// Memory that a kernel indexes by element. A load out of range gives zero, and a store is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Array(Handle);

/// A function or a kernel under construction.
pub struct Builder(RefCell<state::State>);

/// A finished and verified function or kernel. It prints as IR text.
#[derive(Clone, Debug)]
pub struct Function {
    func: ir::Function,
    /// Present for a kernel.
    interface: Option<Interface>,
    vectorizer: Vectorizer,
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.func.fmt(f)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Builder").field(&self.0.borrow().func.name).finish()
    }
}

impl Compiler {
    /// Compiles built functions into one module, in which they call each other by name.
    pub fn compile_functions(&self, functions: impl IntoIterator<Item = Function>) -> Result<Module, Error> {
        let functions: Vec<_> = functions.into_iter().collect();
        let vectorizer = functions.iter().find_map(|function| function.vectorizer);
        let functions = &mut functions.into_iter().map(|function| Ok(function.func));
        crate::compiler::compile_with(self, functions, vectorizer, &mut |_, _| ControlFlow::Continue(()))
    }

    /// Compiles what [`Builder::kernel`] began.
    pub fn compile_built_kernel(&self, kernel: Function) -> Result<Kernel, Error> {
        let Function { func, interface, .. } = kernel;
        let refuse = || argument(format!("%{} is not a kernel\n  help: use `compile_functions`", func.name));
        let interface = interface.ok_or_else(refuse)?;
        Kernel::compile(self, func, interface)
    }
}
