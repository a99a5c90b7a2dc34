//! The `lanelift` program.

mod assumptions;
mod compile;
mod data;
mod failure;
mod files;
mod header;
mod inspect;
mod options;
mod pass_times;
mod reduce;
mod replace;
mod run;
mod simulate;
mod source;
mod test;
mod vulkan;
mod watchdog;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

const EXAMPLES: &str = "Examples:
  lanelift inspect examples/softmax.wgsl
  lanelift run examples/softmax.wgsl --groups 1 --values 0:0=1,2,3,4 --zeros 0:1=16 --push-values 4 --print 0:1
  lanelift compile examples/softmax.wgsl --target cortex-m55 --emit obj -o softmax.o
  lanelift vulkan -- vulkaninfo --summary";

/// Compiles compute kernels to vector code for Hexagon, Arm and x86-64, and runs them.
#[derive(Parser)]
#[command(name = "lanelift", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Compile a kernel and run it: on this processor, in an emulator, or in the interpreter
    Run(Box<run::Run>),
    /// Compile a kernel, or every function in IR text
    Compile(compile::Compile),
    /// Show what a kernel expects: entry points, buffers, push constants, specialisation constants, scratch and stack
    Inspect(inspect::Inspect),
    /// Run filetests: IR text with `; run` lines and expected output
    Test(test::Test),
    /// Shrink IR text on which the compiler fails to a small filetest that fails in the same way
    Reduce(reduce::Reduce),
    /// Run a static Hexagon program in the built-in simulator, and count its packets
    Simulate(simulate::Simulate),
    /// Run a Vulkan program on Lanelift's driver
    Vulkan(vulkan::Vulkan),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Run(command) => command.execute(),
        Command::Inspect(command) => command.execute(),
        Command::Compile(command) => command.execute(),
        Command::Test(command) => command.execute(),
        Command::Reduce(command) => command.execute(),
        Command::Simulate(command) => command.execute(),
        Command::Vulkan(command) => command.execute(),
    };
    outcome.unwrap_or_else(failure::Failure::report)
}
