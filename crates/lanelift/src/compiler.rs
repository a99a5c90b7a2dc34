//! Drives functions through the pass table and a backend.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use lanelift_ir::limits::{self, Limit, Limits};
use lanelift_ir::{Controls, Function, HAS_DIAGNOSTICS, text};
use lanelift_isel::{MachineCode, Observer, Snapshot};
use lanelift_jit::floats;

use crate::passes::{Context, KERNEL_PASSES, KernelNeeds, PASSES, Vectorizer};
use crate::target::backend;
use crate::{Error, ErrorKind, Module, Options, Target};

/// Compiles for one target with one set of options.
#[derive(Clone, Debug)]
pub struct Compiler {
    target: Target,
    options: Options,
}

impl Compiler {
    /// A compiler, unless [`Options::validate`] finds fault.
    pub fn new(target: Target, options: Options) -> Result<Compiler, Error> {
        options.validate()?;
        Ok(Compiler { target, options })
    }

    /// What the code is for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// How it is compiled.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Compiles every function in IR text. An error in the text begins with `LINE:COLUMN:`.
    ///
    /// ```
    /// use lanelift::{Compiler, Options};
    ///
    /// let compiler = Compiler::new("cortex-m55".parse()?, Options::default())?;
    /// let module = compiler.compile_text(
    ///     "function %double(i32) -> i32 {
    ///      block0(v0: i32):
    ///          v1 = iadd v0, v0
    ///          return v1
    ///      }",
    /// )?;
    /// assert_eq!(module.locate(0).map(|place| (place.function, place.line)), Some(("double", Some(3))));
    /// assert!(module.object().starts_with(b"\x7fELF"));
    /// # Ok::<(), lanelift::Error>(())
    /// ```
    pub fn compile_text(&self, source: &str) -> Result<Module, Error> {
        compile_each(self, &mut read_text(source, &self.options.limits, true)?, &mut |_, _| {})
    }

    /// Refuses a name that would be something other than a name in an object file or in assembly text.
    fn check_names(&self, func: &Function) -> Result<(), Error> {
        let is_unfit = |name: &&String| {
            name.is_empty()
                || name.contains('\0')
                || self.options.assembly && !lanelift_isel::Symbol(name).can_be_spelt()
        };
        let help = "give a name with no dot at its start, and no quote, backslash or control character";
        let unfit = func.callees.values().map(|callee| &callee.name).chain([&func.name]).find(is_unfit);
        unfit.map_or(Ok(()), |name| {
            Err(Error::new(
                ErrorKind::Invalid,
                format!("\"{}\" cannot be a symbol\n  help: {help}", name.as_bytes().escape_ascii()),
            ))
        })
    }

    fn context<'a>(
        &'a self,
        controls: &'a Controls,
        index: usize,
        vectorizer: Vectorizer,
        observe: Observer<'a>,
    ) -> Context<'a> {
        let Options { verify, assembly: text, .. } = self.options;
        let allocator = self.options.chosen_allocator();
        Context {
            vectorizer,
            backend: backend(&self.target),
            options: &self.options,
            backend_options: lanelift_isel::Options { controls, allocator, verify, text, function_index: index as u32 },
            observe,
            needs: KernelNeeds::default(),
            rolled: None,
            optimized_insts: 0,
        }
    }

    /// Runs the shared passes, up to and including the one called `last`.
    fn run_passes(&self, func: &mut Function, context: &mut Context, last: Option<&str>) -> Result<(), Error> {
        limits::check_input(&self.options.limits, func).map_err(Error::from_limit)?;
        let is_kernel = func.kernel.is_some();
        if let Some(kernel) = &mut func.kernel {
            kernel.subgroup_size = kernel.subgroup_size.or(self.options.subgroup_size);
        }
        lanelift_ir::verify_addresses(func, context.backend.traits().pointer)
            .map_err(|error| Error::new(ErrorKind::Invalid, error.describe(func)))?;
        for pass in PASSES {
            if pass.when.holds(is_kernel, self.options.level) {
                floats::with_defaults(|| (pass.run)(func, context))?;
                context.compact(func);
            }
            (context.observe)(pass.name, Snapshot::Ir(func));
            if HAS_DIAGNOSTICS && self.options.verify {
                verify_after(pass.name, func)?;
            }
            if last == Some(pass.name) {
                break;
            }
        }
        Ok(())
    }
}

/// Runs the backend's passes over legal IR.
fn emit(func: Function, context: &mut Context) -> Result<MachineCode, Error> {
    let code = floats::with_defaults(|| context.backend.compile(func, &context.backend_options, context.observe))
        .map_err(Error::from_backend)?;
    (context.observe)(lanelift_isel::EMIT, Snapshot::Machine(&code.text));
    Ok(code)
}

/// Starts to read IR text. With `numbers_lines`, an instruction that states no source position gets its line.
pub fn read_text<'a>(source: &'a str, limits: &Limits, numbers_lines: bool) -> Result<TextFunctions<'a>, Error> {
    Limit::InputBytes.within(limits, source.len()).map_err(Error::from_limit)?;
    let lines = numbers_lines.then(text::LineCounter::default);
    Ok(TextFunctions { source, reader: text::Reader::new(source), lines })
}

/// The functions of IR text, each read and verified when it is asked for.
pub struct TextFunctions<'a> {
    source: &'a str,
    reader: text::Reader<'a>,
    lines: Option<text::LineCounter>,
}

impl TextFunctions<'_> {
    /// Whether all of the text has been read.
    pub fn is_done(&self) -> bool {
        self.reader.is_done()
    }
}

impl Iterator for TextFunctions<'_> {
    type Item = Result<Function, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let function = floats::with_defaults(|| self.reader.next())?.and_then(|mut parsed| {
            parsed.verify(self.source)?;
            if let Some(lines) = &mut self.lines {
                lines.number(&mut parsed, self.source);
            }
            Ok(parsed.func)
        });
        Some(function.map_err(Error::from_text))
    }
}

pub fn verify_after(step: &str, func: &Function) -> Result<(), Error> {
    lanelift_ir::verify(func).map_err(|error| {
        Error::new(ErrorKind::Internal, format!("internal error: after `{step}`, {}", error.describe(func)))
    })
}

/// Runs the shared passes over a verified function, up to and including the one called `last`.
pub fn lower(compiler: &Compiler, func: &mut Function, last: &str) -> Result<KernelNeeds, Error> {
    let (controls, observe) = (compiler.options.controls(), &mut |_, _: Snapshot| {});
    let mut context = compiler.context(&controls, 0, Some(&KERNEL_PASSES), observe);
    compiler.run_passes(func, &mut context, Some(last))?;
    Ok(context.needs)
}

/// Compiles one verified function without linking it.
pub fn assemble(compiler: &Compiler, mut func: Function) -> Result<(MachineCode, KernelNeeds), Error> {
    let (controls, observe) = (compiler.options.controls(), &mut |_, _: Snapshot| {});
    let mut context = compiler.context(&controls, 0, Some(&KERNEL_PASSES), observe);
    compiler.run_passes(&mut func, &mut context, None)?;
    Ok((emit(func, &mut context)?, context.needs))
}

/// Compiles and links verified functions.
pub fn compile(compiler: &Compiler, functions: Vec<Function>, observe: Observer) -> Result<Module, Error> {
    compile_each(compiler, &mut functions.into_iter().map(Ok), observe)
}

/// [`compile`] with one function in memory at a time.
pub fn compile_each(
    compiler: &Compiler,
    functions: &mut dyn Iterator<Item = Result<Function, Error>>,
    observe: Observer,
) -> Result<Module, Error> {
    compile_with(compiler, functions, Some(&KERNEL_PASSES), observe)
}

/// [`compile_each`], with no vectoriser if there is no kernel.
pub fn compile_with(
    compiler: &Compiler,
    functions: &mut dyn Iterator<Item = Result<Function, Error>>,
    vectorizer: Vectorizer,
    observe: Observer,
) -> Result<Module, Error> {
    let controls = compiler.options.controls();
    let assembly = (HAS_DIAGNOSTICS && compiler.options.assembly).then(String::new);
    let mut module = Module::new(compiler.target.clone(), assembly);
    let mut kept = 0;
    for (index, func) in functions.enumerate() {
        let mut func = func?;
        compiler.check_names(&func)?;
        let mut context = compiler.context(&controls, index, vectorizer, observe);
        compiler.run_passes(&mut func, &mut context, None)?;
        let (name, remarks) = (func.name.clone(), core::mem::take(&mut func.remarks));
        let code = emit(func, &mut context)?;
        // Each byte counts four times: a buffer may have twice its length as capacity, and the object file copies it.
        kept += 4 * (code.bytes.len() + code.text.len()) as u64;
        Limit::CompileBytes.within(&controls.limits, kept).map_err(Error::from_limit)?;
        module.append(name, remarks, code, context.needs)?;
    }
    module.finish()
}
