//! Makes functions and kernels without going through text.
//!
//! [`Builder`] has a method for each opcode (see `docs/ir.md`), with its parameters in Cranelift's order. Calls nest,
//! since every method takes `&self`. None fails or panics: [`Builder::finish`] reports the first misuse, and
//! [where it was](crate::Error::place).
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
//! b.set(sum, b.iadd(b.get(sum), b.get(n)));
//! b.set(n, b.isub(b.get(n), b.iconst(Type::I32, 1)));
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
//!
//! Rust checks the names of operations and conditions. This compiles:
//!
//! ```
//! # use lanelift::build::{Builder, IntCC, Type};
//! # let b = Builder::function("f", &[], &[]);
//! # let x = b.iconst(Type::I32, 1);
//! b.icmp(IntCC::Slt, b.iadd(x, x), x);
//! ```
//!
//! These do not:
//!
//! ```compile_fail,E0599
//! # use lanelift::build::{Builder, IntCC, Type};
//! # let b = Builder::function("f", &[], &[]);
//! # let x = b.iconst(Type::I32, 1);
//! b.icmp(IntCC::Slt, b.iad(x, x), x);
//! ```
//!
//! ```compile_fail,E0599
//! # use lanelift::build::{Builder, IntCC, Type};
//! # let b = Builder::function("f", &[], &[]);
//! # let x = b.iconst(Type::I32, 1);
//! b.icmp(IntCC::Lt, b.iadd(x, x), x);
//! ```

mod flags;
mod function;
mod kernel;
mod opcodes;
mod state;
mod types;

use alloc::format;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::fmt;

pub use flags::Flags;
use lanelift_ir as ir;
pub use lanelift_ir::{AtomicOp, Builtin, FloatCC, IntCC, ReduceOp, TrapCode};
pub use types::Type;

use crate::error::argument;
use crate::passes::Vectorizer;
use crate::{Compiler, Error, Interface, Kernel, Module};

/// An index, tagged with the builder that made it. The result of a failed call belongs to no builder.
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
        crate::compiler::compile_with(self, functions, vectorizer, &mut |_, _| {})
    }

    /// Compiles what [`Builder::kernel`] began.
    pub fn compile_built_kernel(&self, kernel: Function) -> Result<Kernel, Error> {
        let Function { func, interface, .. } = kernel;
        let refuse = || argument(format!("%{} is not a kernel\n  help: use `compile_functions`", func.name));
        let interface = interface.ok_or_else(refuse)?;
        Kernel::compile(self, func, interface)
    }
}
