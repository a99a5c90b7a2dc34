//! The `lanelift` program.

mod compile;
mod failure;
mod files;
mod options;
mod test;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Compiles compute kernels to vector code for Hexagon, Arm and x86-64, and runs them.
#[derive(Parser)]
#[command(name = "lanelift", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Compile(compile::Compile),
    Test(test::Test),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Compile(command) => command.execute(),
        Command::Test(command) => command.execute(),
    };
    outcome.unwrap_or_else(failure::Failure::report)
}
