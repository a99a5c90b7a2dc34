//! `lanelift compile`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use lanelift::{Compiler, internal};
use lanelift_ir::{Function, text};

use crate::failure::{Failure, Result, tell};
use crate::files;
use crate::options::{Debugging, pass_name};

/// Compile every function in IR text
#[derive(Args)]
pub struct Compile {
    /// IR text
    file: PathBuf,
    /// What to compile for
    #[arg(long, default_value = "host")]
    target: String,
    /// What to write
    #[arg(long, value_enum, default_value = "asm")]
    emit: Emit,
    /// The file to write; `-` is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    debugging: Debugging,
    /// Print the IR on standard error after a pass
    #[arg(long, value_name = "PASS", value_parser = pass_name(&["all"]))]
    print_after: Vec<String>,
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
}

impl Compile {
    pub fn execute(self) -> Result<ExitCode> {
        let mut options = self.debugging.options();
        options.assembly = self.emit == Emit::Asm;
        let compiler = Compiler::new(self.target.parse()?, options)?;
        let bytes = files::read(&self.file)?;
        let source = String::from_utf8_lossy(&bytes);
        let verified = |parsed: text::ParsedFunction| parsed.verify(&source).map(|()| parsed.func);
        let functions = text::parse(&source).and_then(|module| module.functions.into_iter().map(verified).collect());
        let mut functions: Vec<Function> = functions.map_err(|error| Failure::in_file(&self.file, error))?;
        let observe = &mut |pass: &str, func: &Function| {
            if self.print_after.iter().any(|name| name == pass || name == "all") {
                tell(format_args!("; after {pass}\n{func}"));
            }
            ControlFlow::Continue(())
        };
        let output = if self.emit == Emit::Ir {
            functions.iter_mut().try_for_each(|func| internal::lower(&compiler, func, observe).map(drop))?;
            functions.iter().map(Function::to_string).collect::<Vec<_>>().join("\n").into()
        } else {
            let module = internal::compile(&compiler, functions, observe)?;
            match self.emit {
                Emit::Obj => module.object(),
                Emit::Bin => module.code()?.into(),
                _ => module.assembly().unwrap_or_default().into(),
            }
        };
        files::write(&self.output, &output).map(|()| ExitCode::SUCCESS)
    }
}
