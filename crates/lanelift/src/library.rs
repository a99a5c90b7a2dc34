//! Code in executable memory.

#![allow(unsafe_code, reason = "this owns code memory")]

use alloc::format;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;
use core::ptr::NonNull;

use lanelift_isel::{Image, MachineCode, Placement, TrapRecord};

use crate::build::TrapCode;
use crate::error::argument;
use crate::target::{backend, processor};
use crate::{Error, ErrorKind, Location, Module, Target};

/// Executable memory that the embedder supplies, for systems without `std` or with rules of their own.
///
/// # Safety
/// The processor must be all that [`CodeMemory::target`] says. What [`CodeMemory::install`] gives must hold the
/// code, be aligned, and be fit for any thread to execute and read until it is released.
pub unsafe trait CodeMemory: Sync {
    /// The name of the processor that runs this program, as [`Target`] parses it. Code that needs more is refused.
    fn target(&self) -> &str;

    /// Copies `code` to a multiple of `align` and flushes the caches for it, or gives `None` if there is no room.
    fn install(&self, code: &[u8], align: usize) -> Option<NonNull<u8>>;

    /// Takes back memory that is no longer in use.
    ///
    /// # Safety
    /// The arguments must be those of one call of [`CodeMemory::install`], whose code never runs again.
    unsafe fn release(&self, code: NonNull<u8>, bytes: usize, align: usize);
}

/// The operating system's memory.
#[cfg(feature = "std")]
pub struct SystemMemory;

// SAFETY: the processor is detected, and `lanelift_jit` maps the code and flushes the caches.
#[cfg(feature = "std")]
unsafe impl CodeMemory for SystemMemory {
    fn target(&self) -> &str {
        "host"
    }

    fn install(&self, code: &[u8], align: usize) -> Option<NonNull<u8>> {
        if align <= lanelift_jit::memory::ALIGN { lanelift_jit::memory::install(code).ok() } else { None }
    }

    unsafe fn release(&self, code: NonNull<u8>, bytes: usize, _: usize) {
        // SAFETY: the two functions have the same contract.
        unsafe { lanelift_jit::memory::release(code, bytes) }
    }
}

/// The functions of a [`Module`] in executable memory, which is freed on drop.
pub struct Library {
    memory: &'static dyn CodeMemory,
    start: NonNull<u8>,
    bytes: usize,
    align: usize,
    address_tag: usize,
    functions: Vec<Placement>,
    traps: Vec<TrapRecord>,
    #[cfg(feature = "std")]
    unwind: Vec<lanelift_jit::unwind::Registration>,
}

// SAFETY: the code never changes, and `CodeMemory` promises that any thread may use it.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}
impl core::panic::UnwindSafe for Library {}
impl core::panic::RefUnwindSafe for Library {}

impl Module {
    /// Makes the functions callable here. `imports` gives the address of each one that they call but do not define.
    ///
    /// ```
    /// use lanelift::{Compiler, Options, Target};
    ///
    /// extern "C" fn halve(x: f32) -> f32 {
    ///     x / 2.0
    /// }
    ///
    /// let module = Compiler::new(Target::host()?, Options::default())?.compile_text(
    ///     "function %quarter(f32) -> f32 {
    ///          fn0 = %halve(f32) -> f32
    ///      block0(v0: f32):
    ///          v1 = call fn0(v0)
    ///          v2 = call fn0(v1)
    ///          return v2
    ///      }",
    /// )?;
    /// let library = module.load(&[("halve", halve as *const ())])?;
    /// // SAFETY: that is the function's signature, and `library` outlives the call.
    /// let quarter: extern "C" fn(f32) -> f32 = unsafe { std::mem::transmute(library.address("quarter")?) };
    /// assert_eq!(quarter(10.0), 2.5);
    /// # Ok::<(), lanelift::Error>(())
    /// ```
    #[cfg(feature = "std")]
    pub fn load(&self, imports: &[(&str, *const ())]) -> Result<Library, Error> {
        self.check_runs_here()?;
        self.load_in(&SystemMemory, imports)
    }

    /// Like `load`, but into the embedder's memory.
    pub fn load_in(&self, memory: &'static dyn CodeMemory, imports: &[(&str, *const ())]) -> Result<Library, Error> {
        let own = crate::module::image(self);
        let linked = (!own.relocations.is_empty()).then(|| self.link(imports)).transpose()?;
        let library = self.install(memory, linked.as_ref().unwrap_or(own))?;
        // The unwinder obeys what it is given, and a saved kernel's tables are believed only once its code is.
        Ok(if self.was_opened() { library } else { library.with_unwind_tables() })
    }

    #[cfg(feature = "std")]
    pub(crate) fn check_runs_here(&self) -> Result<(), Error> {
        let target = self.target();
        let refuse = || argument(format!("this processor cannot run code for {target}\n  help: compile for `host`"));
        if target.runs_here() { Ok(()) } else { Err(refuse()) }
    }

    /// Copies `linked`, which is the module's code with all that it refers to, into `memory`.
    pub(crate) fn install(&self, memory: &'static dyn CodeMemory, linked: &Image) -> Result<Library, Error> {
        memory.target().parse::<Target>()?.check_has(&processor(self.target()).features())?;
        let (own, address_tag) = (crate::module::image(self), processor(self.target()).address_tag());
        let mut library = Library::new(memory, &linked.bytes, linked.align, address_tag, own.functions.clone())?;
        library.traps.clone_from(&own.traps);
        Ok(library)
    }

    /// The code, followed by a jump to each import that it uses, which a call might not reach by itself.
    fn link(&self, imports: &[(&str, *const ())]) -> Result<Image, Error> {
        let mut image = crate::module::image(self).clone();
        let mut linked = Vec::new();
        for name in crate::module::image(self).relocations.iter().map(|relocation| &relocation.symbol) {
            if linked.contains(&name) {
                continue;
            }
            linked.push(name);
            let Some((_, address)) = imports.iter().find(|(known, address)| known == name && !address.is_null()) else {
                return Err(argument(format!("%{name} is used but not defined\n  help: give it among the imports")));
            };
            let bytes = backend(self.target()).far_jump(address.expose_provenance() as u64);
            image
                .append(name.clone(), MachineCode { bytes, align: 16, ..MachineCode::default() })
                .map_err(Error::from_backend)?;
        }
        image.resolve().map_err(Error::from_backend)?;
        Ok(image)
    }
}

impl Library {
    pub(crate) fn new(
        memory: &'static dyn CodeMemory,
        code: &[u8],
        align: u32,
        address_tag: u8,
        functions: Vec<Placement>,
    ) -> Result<Library, Error> {
        let (bytes, align) = (code.len(), align as usize);
        let help = if cfg!(target_os = "macos") {
            "\n  help: under the hardened runtime, the program needs the entitlement com.apple.security.cs.allow-jit"
        } else {
            ""
        };
        let no_room = || Error::new(ErrorKind::System, format!("cannot get {bytes} bytes of executable memory{help}"));
        Ok(Library {
            memory,
            start: memory.install(code, align).ok_or_else(no_room)?,
            bytes,
            align,
            address_tag: address_tag.into(),
            functions,
            traps: Vec::new(),
            #[cfg(feature = "std")]
            unwind: Vec::new(),
        })
    }

    /// The address through which to call a function, valid until `self` is dropped.
    ///
    /// Transmute it to an `extern "C"` function of the right signature. A function does what its IR says, as C
    /// would: nothing checks its addresses, and a trap raises a signal. It must be called in the default float
    /// environment. On AArch64 systems other than Linux and Windows, each thread that calls it must itself have asked
    /// for the address, which synchronises the thread's instruction stream.
    pub fn address(&self, name: &str) -> Result<*const (), Error> {
        #[cfg(feature = "std")]
        lanelift_jit::cache::synchronize_this_thread();
        let index = self.functions.iter().position(|function| function.name == name);
        index.map(|index| self.entry(index)).ok_or_else(|| argument(format!("the module has no function %{name}")))
    }

    /// The function and the line that the byte at `address` belongs to. For a return address, ask one byte before.
    pub fn locate(&self, address: usize) -> Option<Location<'_>> {
        Location::find(&self.functions, address.checked_sub(self.start.addr().get())?)
    }

    /// Why the instruction at `address` traps, if it is a trap. An access to a bad address is not one.
    ///
    /// This neither allocates nor locks, so a signal handler may call it with the faulting program counter.
    pub fn trap_code(&self, address: usize) -> Option<TrapCode> {
        crate::module::find_trap(&self.traps, address.checked_sub(self.start.addr().get())?)
    }

    /// Appends each function's address, size and name to `/tmp/perf-PID.map`, where `perf report` finds them.
    #[cfg(feature = "std")]
    pub fn add_to_perf_map(&self) -> Result<(), Error> {
        use lanelift_jit::perf;

        perf::append(self.functions.iter().map(|function| (self.addresses(&function.range), &*function.name)))
            .map_err(|error| Error::new(ErrorKind::System, format!("cannot write {}: {error}", perf::map_path())))
    }

    pub(crate) fn entry(&self, index: usize) -> *const () {
        self.start.as_ptr().wrapping_add(self.functions[index].range.start as usize + self.address_tag).cast()
    }

    fn addresses(&self, offsets: &Range<u32>) -> Range<usize> {
        self.start.addr().get() + offsets.start as usize..self.start.addr().get() + offsets.end as usize
    }

    #[cfg(feature = "std")]
    pub(crate) fn with_unwind_tables(mut self) -> Library {
        let register = |function: &Placement| {
            // SAFETY: the backend wrote these instructions for this function, or the embedder vouched for them.
            unsafe { lanelift_jit::unwind::Registration::new(self.addresses(&function.range), &function.unwind) }
        };
        self.unwind = self.functions.iter().map(register).collect();
        self
    }

    /// Without `std` there is no unwinder to register the tables with.
    #[cfg(not(feature = "std"))]
    pub(crate) fn with_unwind_tables(self) -> Library {
        self
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // Deregister the unwind tables first: another thread may reuse these addresses as soon as they are released.
        #[cfg(feature = "std")]
        self.unwind.clear();
        // SAFETY: `install` got this memory, and its addresses are valid only while `self` lives.
        unsafe { self.memory.release(self.start, self.bytes, self.align) }
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let functions = self.functions.iter().map(|function| (&function.name, self.addresses(&function.range)));
        f.debug_map().entries(functions).finish()
    }
}
