//! Compiled compute kernels.

use alloc::vec;

use lanelift_ir::{Among, Function, Props, RegionData};

use crate::{Compiler, Error, Interface, Module, Symbol};

/// One compiled entry point: a C function that runs a range of workgroups.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub(crate) module: Module,
    pub(crate) interface: Interface,
    pub(crate) checks_bounds: bool,
    pub(crate) is_cancellable: bool,
    /// Whether the embedder has vouched for it.
    pub(crate) is_trusted: bool,
}

impl Kernel {
    /// Compiles the verified IR of one invocation.
    pub(crate) fn compile(compiler: &Compiler, func: Function, mut interface: Interface) -> Result<Kernel, Error> {
        // Lending a shared slice is sound only if no store names its buffer, whatever the source declared.
        for inst in func.layout_insts().filter(|&inst| func[inst].opcode.has(Props::WRITES)) {
            if let (Some(access), Some(kernel)) = (func[inst].imm.region_access(), &func.kernel)
                && let RegionData::Buffer { index } = kernel.regions[access.region]
            {
                let count = match kernel.choice(access.region).map(|choice| choice.among) {
                    None => 1,
                    Some(Among::Array(length)) => length as usize,
                    Some(Among::Ranges) => 0,
                };
                interface.bindings.iter_mut().skip(index as usize).take(count).for_each(|it| it.is_written = true);
            }
        }
        let module = crate::compiler::compile(compiler, vec![func], &mut |_, _| {})?;
        let (checks_bounds, is_cancellable) = (compiler.options().bounds_checks, compiler.options().cancellable);
        Ok(Kernel { module, interface, checks_bounds, is_cancellable, is_trusted: false })
    }

    /// The buffers and push constants that it expects, and its workgroup size.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// Its code, which needs no outside symbol.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Its place in the code, its subgroup size, and the scratch and stack that it needs.
    pub fn symbol(&self) -> &Symbol {
        &self.module.symbols()[0]
    }

    /// Whether it was compiled with [`crate::Options::bounds_checks`].
    pub fn checks_bounds(&self) -> bool {
        self.checks_bounds
    }

    /// Whether it was compiled with [`crate::Options::cancellable`].
    pub fn is_cancellable(&self) -> bool {
        self.is_cancellable
    }
}
