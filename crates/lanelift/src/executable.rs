//! Runs a kernel in this process.

#![allow(unsafe_code, reason = "this is where generated code is called")]

use alloc::format;
use alloc::vec::Vec;
use core::fmt::Arguments;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicBool, AtomicU32};

use lanelift_isel::{MachineCode, Placement};
use lanelift_jit::{Entry, Job, KernelFn, Queue, Stop, Workspace, floats};

use crate::binding::{self, Slot};
use crate::error::argument;
use crate::saved::Contents;
use crate::target::{check_features, processor};
use crate::{Buffer, CodeMemory, Dispatch, Error, ErrorKind, Interface, Kernel, Library, ranges};

/// A kernel in executable memory, which is freed on drop. Any number of threads may dispatch it at once.
#[derive(Debug)]
pub struct Executable {
    library: Library,
    entry: Entry,
    stack_bytes: usize,
    scratch_bytes: usize,
    interface: Interface,
    is_cancellable: bool,
    was_brief: AtomicBool,
}

impl Kernel {
    /// Makes the kernel ready to run here. It must be for this processor, and either have been compiled by this
    /// program with bounds checks, or be [trusted](Kernel::trust).
    #[cfg(feature = "std")]
    pub fn load(&self) -> Result<Executable, Error> {
        self.module().check_runs_here()?;
        let executable = self.load_in(&crate::library::SystemMemory)?;
        let no_stub = |error| Error::new(ErrorKind::System, format!("cannot get executable memory: {error}"));
        Ok(Executable { entry: lanelift_jit::stub::entry().map_err(no_stub)?, ..executable })
    }

    /// Like `load`, but into the embedder's memory.
    pub fn load_in(&self, memory: &'static dyn CodeMemory) -> Result<Executable, Error> {
        let doubt = match self.is_trusted {
            false if self.module().was_opened() => Some("a saved kernel may hold any code, so it"),
            false if !self.checks_bounds() => Some("a kernel without bounds checks"),
            _ => None,
        };
        if let Some(doubt) = doubt {
            return Err(argument(format!("{doubt} cannot be run safely\n  help: vouch for it with `Kernel::trust`")));
        }
        Ok(Executable {
            entry: entry_for(&processor(self.module().target()).features()),
            library: self.module().install(memory, crate::module::image(self.module()))?.with_unwind_tables(),
            stack_bytes: self.symbol().stack_bytes,
            scratch_bytes: self.symbol().scratch_bytes,
            interface: self.interface().clone(),
            is_cancellable: self.is_cancellable(),
            was_brief: AtomicBool::new(false),
        })
    }

    /// Lets the kernel be loaded although it came from [`Kernel::open`], or has no bounds checks.
    ///
    /// # Safety
    /// A saved kernel must be what [`Kernel::save`] wrote: its checksum finds accidents, but a forger can put any
    /// code behind a right one. A kernel without bounds checks must stay within the buffers of each dispatch.
    #[must_use]
    pub unsafe fn trust(mut self) -> Kernel {
        self.is_trusted = true;
        self
    }
}

/// A Cortex-M without float registers has none that controls float arithmetic.
fn entry_for(features: &[&str]) -> Entry {
    let has_float_control = !cfg!(target_arch = "arm") || features.contains(&"fpregs");
    if has_float_control { floats::call_with_defaults } else { floats::call_directly }
}

impl Executable {
    /// Opens a saved kernel and loads it, for firmware that is to link no backend and no reader of targets.
    ///
    /// `features` is what this processor has, separated by spaces and with its architecture first, in the words of
    /// `docs/saved-kernels.md`. [`CodeMemory::target`] is not asked. The errors are those of [`Kernel::open`].
    ///
    /// # Safety
    /// The processor must have those features, and the bytes must be [trusted](Kernel::trust).
    pub unsafe fn open_in(bytes: &[u8], features: &str, memory: &'static dyn CodeMemory) -> Result<Executable, Error> {
        let Contents { features: needed, name, needs, interface, is_cancellable, code, .. } = Contents::read(bytes)?;
        let features: Vec<&str> = features.split(' ').collect();
        check_features(&needed, &features, "this processor")?;
        let MachineCode { bytes: code, align, stack_bytes, lines, unwind, .. } = code;
        let function = Placement { name, range: 0..code.len() as u32, stack_bytes, lines, unwind };
        Ok(Executable {
            entry: entry_for(&features),
            library: Library::new(memory, &code, align, cfg!(target_arch = "arm").into(), alloc::vec![function])?,
            stack_bytes: stack_bytes as usize,
            scratch_bytes: needs.scratch_bytes as usize,
            interface,
            is_cancellable,
            was_brief: AtomicBool::new(false),
        })
    }

    /// The buffers and push constants that it expects, and its workgroup size.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// Its code, for profilers, debuggers, and callers of the kernel ABI.
    pub fn library(&self) -> &Library {
        &self.library
    }

    /// Runs every workgroup, and returns when all are done. With `std`, up to [`Dispatch::threads`] less one workers
    /// help, unless the work is brief. They are started when first needed, and last as long as the process.
    ///
    /// Every kind of dispatch runs the kernel in the default float environment, and restores that of each thread.
    pub fn dispatch(&self, dispatch: &Dispatch) -> Result<(), Error> {
        let threads = if cfg!(feature = "std") { dispatch.threads } else { 1 };
        self.with_queue(dispatch, threads, |queue| queue.finish(threads, dispatch.spare_stack_bytes))
    }

    /// The memory that [`Executable::dispatch_in`] needs for the scratch, the push constants and the table of buffers,
    /// if it is given this many [`Dispatch::ranges`]. It may start anywhere.
    pub fn workspace_bytes(&self, ranges: usize) -> usize {
        let table = Workspace::bytes_for::<lanelift_jit::Buffer>(ranges::table_length(&self.interface, ranges));
        table.saturating_add(Job::workspace_bytes(push_bytes(&self.interface), self.scratch_bytes))
    }

    /// Runs every workgroup on the calling thread, and allocates nothing unless it fails. `workspace` must have
    /// [`Executable::workspace_bytes`]. A kernel with images, or one that needs more than
    /// [`Dispatch::spare_stack_bytes`], is refused.
    ///
    /// ```
    /// # use lanelift::{Compiler, Dispatch, Options, Target, build::Builder};
    /// # let b = Builder::kernel("idle", [1, 1, 1]);
    /// # b.ret(&[]);
    /// # let kernel = Compiler::new(Target::host()?, Options::default())?.compile_built_kernel(b.finish()?)?;
    /// # let (executable, dispatch) = (kernel.load()?, Dispatch::of(&[], [100, 1, 1]));
    /// let mut workspace = [core::mem::MaybeUninit::uninit(); 1024];
    /// executable.dispatch_in(&dispatch, &mut workspace)?;
    /// # Ok::<(), lanelift::Error>(())
    /// ```
    pub fn dispatch_in(&self, dispatch: &Dispatch, workspace: &mut [MaybeUninit<u8>]) -> Result<(), Error> {
        check(&self.interface, self.is_cancellable, dispatch)?;
        #[cfg(feature = "images")]
        if !self.interface.images.is_empty() || !dispatch.images.is_empty() {
            return Err(argument("images cannot be bound without allocating\n  help: dispatch without a workspace"));
        }
        for (what, wanted, given) in [
            ("workspace", self.workspace_bytes(dispatch.ranges.len()), workspace.len()),
            ("spare stack", self.stack_bytes, dispatch.spare_stack_bytes),
        ] {
            if given < wanted {
                return Err(argument(format!("the dispatch needs {wanted} bytes of {what}, but has {given}")));
            }
        }
        let (mut workspace, never) = (Workspace(workspace), AtomicU32::new(0));
        let length = ranges::table_length(&self.interface, dispatch.ranges.len());
        let table = workspace.take(length, Buffer::read::<u8>(&[]).raw).ok_or_else(|| explain(Stop::NoMemory))?;
        table.iter_mut().zip(ranges::table(&self.interface, dispatch)).for_each(|(entry, buffer)| *entry = buffer);
        let push_constants = &dispatch.push_constants[..push_bytes(&self.interface)];
        let job = Job { push_constants, ..self.job(dispatch, table, &never) };
        // SAFETY: as in `with_queue`.
        unsafe { job.run_in(workspace) }.map_err(explain)
    }

    /// Runs every workgroup on the embedder's threads.
    ///
    /// `spread` is given a function that runs workgroups until none is left, and should call it on about `threads`
    /// threads, each with [`crate::Symbol::stack_bytes`] of stack to spare. What they leave undone is run afterwards.
    /// No buffer may be [`Buffer::cells`].
    ///
    /// ```
    /// # use lanelift::{Compiler, Dispatch, Options, Target, build::Builder};
    /// # let b = Builder::kernel("idle", [1, 1, 1]);
    /// # b.ret(&[]);
    /// # let kernel = Compiler::new(Target::host()?, Options::default())?.compile_built_kernel(b.finish()?)?;
    /// # let (executable, dispatch) = (kernel.load()?, Dispatch::of(&[], [100, 1, 1]));
    /// executable.dispatch_with(&dispatch, 4, |work| {
    ///     std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
    /// })?;
    /// # Ok::<(), lanelift::Error>(())
    /// ```
    pub fn dispatch_with(
        &self,
        dispatch: &Dispatch,
        threads: usize,
        spread: impl FnOnce(&(dyn Fn() + Sync)),
    ) -> Result<(), Error> {
        refuse_cells(dispatch)?;
        self.with_queue(dispatch, threads, |queue| {
            spread(&|| _ = queue.work());
            queue.finish(1, dispatch.spare_stack_bytes)
        })
    }

    /// Runs every workgroup on the current `rayon` pool, or on threads of its own if it needs an unusual stack.
    #[cfg(feature = "rayon")]
    pub fn dispatch_on_rayon(&self, dispatch: &Dispatch) -> Result<(), Error> {
        let threads = rayon_core::current_num_threads();
        if self.stack_bytes > lanelift_jit::SPARE_STACK_BYTES {
            refuse_cells(dispatch)?;
            return self.with_queue(dispatch, threads, |queue| queue.finish(threads, dispatch.spare_stack_bytes));
        }
        self.dispatch_with(dispatch, threads, |work| {
            rayon_core::in_place_scope(|scope| {
                (1..threads).for_each(|_| scope.spawn(|_| work()));
                work();
            });
        })
    }

    fn with_queue(
        &self,
        dispatch: &Dispatch,
        threads: usize,
        run: impl FnOnce(Queue) -> Result<(), Stop>,
    ) -> Result<(), Error> {
        check(&self.interface, self.is_cancellable, dispatch)?;
        #[cfg(feature = "images")]
        let (buffers, push_constants) = crate::image::bind(&self.interface, dispatch)?;
        #[cfg(feature = "images")]
        let dispatch = &Dispatch { buffers: &buffers, push_constants: &push_constants, ..*dispatch };
        let (table, never) = (ranges::table(&self.interface, dispatch).collect::<Vec<_>>(), AtomicU32::new(0));
        let job = self.job(dispatch, &table, &never);
        // SAFETY: `load_in` saw that the code is for this processor and stays within its buffers, and `check` that
        // it has all it needs. What it may write is plain data that no other thread can hold.
        unsafe { job.start(threads) }.and_then(run).map_err(explain)
    }

    /// `never` stands in for a missing cancel word.
    fn job<'a>(&'a self, dispatch: &Dispatch<'a>, table: &'a [lanelift_jit::Buffer], never: &'a AtomicU32) -> Job<'a> {
        Job {
            // SAFETY: the only function has the kernel ABI, and `self` keeps it in memory.
            kernel: unsafe { core::mem::transmute::<*const (), KernelFn>(self.library.entry(0)) },
            entry: self.entry,
            buffers: table,
            push_constants: dispatch.push_constants,
            scratch_bytes: self.scratch_bytes,
            stack_bytes: self.stack_bytes,
            group_count: dispatch.group_count,
            cancel: dispatch.cancel.unwrap_or(never),
            was_brief: &self.was_brief,
        }
    }
}

fn push_bytes(interface: &Interface) -> usize {
    interface.push.as_ref().map_or(0, |push| push.size as usize)
}

pub(crate) fn explain(stop: Stop) -> Error {
    match stop {
        Stop::TooManyGroups => argument("a dispatch must have fewer than 2^32 workgroups"),
        Stop::NoMemory => Error::new(ErrorKind::System, "there is not enough memory for the kernel's scratch"),
        Stop::NoThread => Error::new(ErrorKind::System, "cannot start a thread with the stack that the kernel needs"),
        Stop::Cancelled => Error::new(ErrorKind::Cancelled, "the dispatch was cancelled"),
    }
}

pub(crate) fn check(interface: &Interface, is_cancellable: bool, dispatch: &Dispatch) -> Result<(), Error> {
    binding::check(interface, dispatch)?;
    for (binding, buffer) in interface.bindings.iter().zip(binding::in_order(interface, dispatch)) {
        let align = binding.views.iter().map(|view| view.align as usize).max().unwrap_or(1);
        check_buffer(format_args!("buffer {}", Slot::of(binding)), &buffer, align, binding.is_written)?;
    }
    ranges::check(interface, dispatch)?;
    let (wanted, given) = (push_bytes(interface), dispatch.push_constants.len());
    if given < wanted {
        return Err(argument(format!("the kernel has {wanted} bytes of push constants, but was given {given}")));
    }
    if dispatch.cancel.is_some() && !is_cancellable {
        return Err(argument("the kernel cannot be cancelled\n  help: compile it with `Options::cancellable`"));
    }
    Ok(())
}

pub(crate) fn check_buffer(name: Arguments, buffer: &Buffer, align: usize, is_written: bool) -> Result<(), Error> {
    if buffer.raw.bytes > 0 && !buffer.raw.data.addr().is_multiple_of(align) {
        return Err(argument(format!("{name} must start at a multiple of {align}")));
    }
    if buffer.raw.bytes > Buffer::MAX_BYTES {
        let (bytes, most) = (buffer.raw.bytes, Buffer::MAX_BYTES);
        return Err(argument(format!(
            "{name} has {bytes} bytes, and a kernel reaches at most {most} ({} MiB)\n  \
                 help: bind a part of it, and dispatch once for each part",
            most >> 20
        )));
    }
    if is_written && !buffer.is_writable {
        return Err(argument(format!(
            "the kernel writes {name}\n  help: lend it for writing, as `Buffer::write` does"
        )));
    }
    Ok(())
}

/// The embedder's code runs on the calling thread meanwhile, and could reach a cell that the kernel is writing.
fn refuse_cells(dispatch: &Dispatch) -> Result<(), Error> {
    let buffers = dispatch.buffers.iter().chain(dispatch.ranges);
    #[cfg(feature = "images")]
    let buffers = buffers.chain(dispatch.images.iter().map(|image| &image.memory));
    if buffers.into_iter().any(|buffer| buffer.is_cells) {
        return Err(argument("cells cannot be lent to the embedder's threads\n  help: use `Buffer::write`"));
    }
    Ok(())
}
