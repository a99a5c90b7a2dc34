//! Runs a kernel in this process.

#![allow(unsafe_code, reason = "this is where generated code is called")]

use core::cell::Cell;
use std::format;
use std::string::String;
use std::vec::Vec;

use lanelift_jit::{Buffer, CodeMemory, Job, KernelFn};

use crate::{Error, ErrorKind, Interface, Kernel, Symbol};

/// A kernel in executable memory, which is freed on drop.
#[derive(Debug)]
pub struct Executable {
    memory: CodeMemory,
    symbol: Symbol,
    interface: Interface,
}

/// What one dispatch works on. Start from [`Dispatch::new`] and set fields.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Dispatch<'a> {
    /// One buffer for each of [`Interface::bindings`], aligned to its widest scalar. They may overlap.
    /// `Cell::from_mut(bytes).as_slice_of_cells()` makes one.
    pub buffers: &'a [&'a [Cell<u8>]],
    /// The number of workgroups along x, y and z.
    pub group_count: [u32; 3],
    /// The push constants.
    pub push_constants: &'a [u8],
    /// The most threads to use, the calling one included.
    pub threads: usize,
}

impl<'a> Dispatch<'a> {
    /// A dispatch with no push constants, on the calling thread.
    pub fn new(buffers: &'a [&'a [Cell<u8>]], group_count: [u32; 3]) -> Dispatch<'a> {
        Dispatch { buffers, group_count, push_constants: &[], threads: 1 }
    }
}

impl Kernel {
    /// Makes the kernel ready to run here. It must be for this processor, and check its bounds.
    pub fn load(&self) -> Result<Executable, Error> {
        let target = self.module().target();
        if !target.runs_here() {
            return Err(argument(format!("this processor cannot run code for {target}\n  help: compile for `host`")));
        }
        if !self.checks_bounds() {
            let help = "call its code through the kernel ABI, vouching for the buffers";
            return Err(argument(format!("a kernel without bounds checks cannot be run safely\n  help: {help}")));
        }
        let memory = CodeMemory::new(self.module().code()?)
            .map_err(|error| Error::new(ErrorKind::System, format!("cannot map executable memory: {error}")))?;
        Ok(Executable { memory, symbol: self.symbol().clone(), interface: self.interface().clone() })
    }
}

impl Executable {
    /// Runs every workgroup, and returns when all are done.
    pub fn dispatch(&self, dispatch: &Dispatch) -> Result<(), Error> {
        self.check(dispatch)?;
        let buffer = |cells: &&[Cell<u8>]| Buffer { data: cells.as_ptr().cast_mut().cast(), bytes: cells.len() };
        let job = Job {
            // SAFETY: the symbol is a function with the kernel ABI, and `self` keeps it mapped.
            kernel: unsafe { core::mem::transmute::<*const u8, KernelFn>(self.memory.address(self.symbol.offset)) },
            buffers: &dispatch.buffers.iter().map(buffer).collect::<Vec<_>>(),
            push_constants: dispatch.push_constants,
            scratch_bytes: self.symbol.scratch_bytes,
            stack_bytes: self.symbol.stack_bytes,
            group_count: dispatch.group_count,
        };
        // SAFETY: `load` saw that the code is for this processor and stays within its buffers, and `check` that it
        // has all it needs. Cells may be written through a shared reference, and no other thread can hold them.
        unsafe { lanelift_jit::dispatch(&job, dispatch.threads) }.map_err(|error| match error.kind() {
            std::io::ErrorKind::InvalidInput => Error::new(ErrorKind::Argument, error),
            _ => Error::new(ErrorKind::System, error),
        })
    }

    fn check(&self, dispatch: &Dispatch) -> Result<(), Error> {
        let (wanted, given) = (self.interface.bindings.len(), dispatch.buffers.len());
        if wanted != given {
            return Err(argument(format!("the kernel uses {wanted} buffers, but was given {given}")));
        }
        for (binding, cells) in self.interface.bindings.iter().zip(dispatch.buffers) {
            let align = binding.views.iter().map(|view| view.align as usize).max().unwrap_or(1);
            if !cells.is_empty() && !cells.as_ptr().addr().is_multiple_of(align) {
                return Err(argument(format!(
                    "buffer {}:{} must start at a multiple of {align}",
                    binding.set, binding.binding
                )));
            }
        }
        let (wanted, given) = (self.interface.push.as_ref().map_or(0, |push| push.size), dispatch.push_constants.len());
        if given < wanted as usize {
            return Err(argument(format!("the kernel has {wanted} bytes of push constants, but was given {given}")));
        }
        Ok(())
    }
}

fn argument(message: String) -> Error {
    Error::new(ErrorKind::Argument, message)
}
