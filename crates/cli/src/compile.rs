//! `lanelift compile`.

use std::io::{IsTerminal, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};
use clap::{Args, ValueEnum};
use lanelift::Compiler;
use lanelift::internal::{self, Snapshot};
use lanelift_ir::Function;

use crate::failure::{Failure, Result, tell};
use crate::options::Compiling;
use crate::pass_times::PassTimes;
use crate::source::{self, Source};
use crate::{files, header};

#[derive(Args)]
pub struct Compile {
    /// SPIR-V, WGSL (*.wgsl) or IR text
    file: PathBuf,
    /// The name of the function [default for a kernel: kernel]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    symbol: Option<String>,
    /// What to write
    #[arg(long, value_enum, default_value = "asm")]
    emit: Emit,
    /// The file to write; `-` is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Make a kernel return soon after the word that the dispatch's `cancel` points to stops being zero
    #[arg(long)]
    cancellable: bool,
    #[command(flatten)]
    compiling: Compiling,
    /// Print the function on standard error after a pass, or after `all`
    #[arg(long, value_name = "PASS", value_parser = pass_or_all())]
    print_after: Vec<String>,
    /// Print on standard error how long each pass took
    #[arg(long)]
    time_passes: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emit {
    /// IR as instruction selection gets it; for `interp`, as it was read
    Ir,
    /// Assembly for llvm-mc
    Asm,
    /// An ELF object file
    Obj,
    /// Position-independent machine code, the first function at its start
    Bin,
    /// A kernel with its interface, for the library to load without compiling
    Saved,
    /// A C header with a typed call of the kernel that `obj` gives
    Header,
}

fn pass_or_all() -> PossibleValuesParser {
    PossibleValuesParser::new(internal::all_pass_names().into_iter().chain(["all"]))
}

type Functions<'a> = dyn Iterator<Item = std::result::Result<Function, lanelift::Error>> + 'a;

/// What a file holds.
enum Content<'a> {
    One(Box<Function>),
    /// Each is read when it is needed, so that only one is in memory.
    Several(Box<Functions<'a>>),
}

impl Compile {
    pub fn execute(self) -> Result<ExitCode> {
        let mut options = self.compiling.options();
        options.assembly = self.emit == Emit::Asm || self.prints_after(internal::EMIT);
        options.cancellable = self.cancellable;
        let compiler = self.compiling.compiler(options)?;
        if compiler.is_none() && self.emit != Emit::Ir {
            return Err(Failure::Usage(
                "the interpreter has no machine code\n  help: give `--emit ir`, or another target".into(),
            ));
        }
        files::check_outputs(&[&self.file], &[&self.output])?;
        let mut bytes = files::read_program(&self.file)?;
        let times = PassTimes::start();
        let func = match self.content(&bytes)? {
            Content::One(func) => *func,
            Content::Several(mut functions) => return self.compile(compiler, &mut functions, &bytes, &times),
        };
        // The compiler can reuse the memory of a large file. Only a saved kernel and a header read it again.
        if !matches!(self.emit, Emit::Saved | Emit::Header) {
            bytes = Vec::new();
        }
        self.compile(compiler, &mut [Ok(func)].into_iter(), &bytes, &times)
    }

    fn compile(
        &self,
        compiler: Option<Compiler>,
        functions: &mut Functions,
        bytes: &[u8],
        times: &PassTimes,
    ) -> Result<ExitCode> {
        let in_file = |error| Failure::in_file(&self.file, error);
        let Some(compiler) = compiler else {
            let texts: Result<Vec<String>> = functions.map(|func| Ok(func.map_err(in_file)?.to_string())).collect();
            return self.finish(texts?.join("\n").as_bytes());
        };
        self.check_passes(&compiler)?;
        let mut texts = Vec::new();
        let last_pass = internal::pass_names().pop();
        let mut functions = functions.inspect(|_| times.end("read"));
        let observe = &mut |pass, snapshot: Snapshot| {
            times.end(pass);
            if self.prints_after(pass) {
                tell(format_args!("; after {pass}\n{snapshot}"));
            }
            if self.emit == Emit::Ir && Some(pass) == last_pass {
                texts.push(snapshot.to_string());
            }
            times.resume();
        };
        let module = internal::compile_each(&compiler, &mut functions, observe).map_err(in_file)?;
        if self.time_passes {
            tell(format_args!("{times}"));
        }
        self.compiling.show_remarks(&module);
        match self.emit {
            Emit::Ir => self.finish(texts.join("\n").as_bytes()),
            Emit::Asm => self.finish(module.assembly().unwrap_or_default().as_bytes()),
            Emit::Obj => self.finish(&module.object()),
            Emit::Saved => self.finish(&self.shader(bytes, "be saved")?.compile(&compiler)?.save()),
            Emit::Header => {
                let source = self.shader(bytes, "have a header")?;
                let header = header::write(
                    &source.compile(&compiler)?,
                    source.specialise(compiler.options())?,
                    &source.choice.array_lengths,
                );
                self.finish(header.map_err(|fault| Failure::in_file(&self.file, fault))?.as_bytes())
            }
            Emit::Bin => self.finish(module.code().map_err(in_file)?),
        }
    }

    fn prints_after(&self, pass: &str) -> bool {
        self.print_after.iter().any(|name| name == pass || name == "all")
    }

    /// Refuses to print after a pass that only another target has.
    fn check_passes(&self, compiler: &Compiler) -> Result<()> {
        let passes = internal::passes_of(compiler.target());
        match self.print_after.iter().find(|name| *name != "all" && !passes.contains(&name.as_str())) {
            Some(name) => Err(Failure::Usage(format!(
                "{} has no pass `{name}`\n  help: its passes are {}",
                compiler.target(),
                passes.join(", ")
            ))),
            None => Ok(()),
        }
    }

    fn content<'a>(&self, bytes: &'a [u8]) -> Result<Content<'a>> {
        let Some(text) = source::as_ir_text(&self.file, bytes) else {
            let source = Source::new(&self.file, bytes, &self.compiling)?;
            let (func, interface) = source.translate(&self.compiling.options())?;
            crate::assumptions::note_assumptions(&interface, &source.choice);
            return Ok(self.only(func));
        };
        let in_file = |error| Failure::in_file(&self.file, error);
        let mut functions = internal::read_text(text, &self.compiling.options().limits, false).map_err(in_file)?;
        let Some(first) = functions.next().transpose().map_err(in_file)? else {
            return Err(Failure::in_file(
                &self.file,
                "there is no function; expected SPIR-V, WGSL (*.wgsl) or IR text",
            ));
        };
        if self.symbol.is_none() && !functions.is_done() {
            return Ok(Content::Several(Box::new([Ok(first)].into_iter().chain(functions))));
        }
        match functions.try_fold(1, |count, func| func.map(|_| count + 1)).map_err(in_file)? {
            1 => Ok(self.only(first)),
            count => Err(Failure::in_file(&self.file, format!("`--symbol` names one function, but there are {count}"))),
        }
    }

    fn only(&self, mut func: Function) -> Content<'static> {
        func.name = self.symbol.clone().unwrap_or(func.name);
        Content::One(Box::new(func))
    }

    /// The file as a shader, which it must be to do `what`.
    fn shader(&self, bytes: &[u8], what: &str) -> Result<Source<'_>> {
        if source::as_ir_text(&self.file, bytes).is_some() {
            return Err(Failure::in_file(
                &self.file,
                format!("only a shader can {what}\n  help: for IR text use `--emit obj`"),
            ));
        }
        let mut source = Source::new(&self.file, bytes, &self.compiling)?;
        source.choice.symbol.clone_from(&self.symbol);
        Ok(source)
    }

    fn finish(&self, output: &[u8]) -> Result<ExitCode> {
        if matches!(self.emit, Emit::Obj | Emit::Bin | Emit::Saved)
            && self.output.as_os_str() == "-"
            && stdout().is_terminal()
        {
            return Err(Failure::Usage("machine code is not for a terminal\n  help: name a file with `-o`".into()));
        }
        files::write_code(&self.output, output).map(|()| ExitCode::SUCCESS)
    }
}
