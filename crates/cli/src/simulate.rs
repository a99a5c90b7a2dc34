//! `lanelift simulate`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use lanelift_hexagon_sim::{Simulator, Streams};

use crate::failure::{Failure, Result, tell};

#[derive(Args)]
pub struct Simulate {
    /// An ELF executable that makes no system call but Linux's read, write and exit
    program: PathBuf,
}

impl Simulate {
    pub fn execute(self) -> Result<ExitCode> {
        let refuse = |fault: &dyn std::fmt::Display| Failure::in_file(&self.program, fault);
        let file = std::fs::read(&self.program).map_err(|error| refuse(&error))?;
        let mut simulator = Simulator::load(&file).map_err(|error| refuse(&error))?;
        let (input, output) = (&mut io::stdin().lock(), &mut io::stdout().lock());
        let status = simulator.run(Streams { input, output, errors: &mut io::stderr() }, None);
        // A reader that has gone away is no error.
        let _ = output.flush();
        let status = status.map_err(|error| refuse(&error))?;
        if status != 0 {
            tell(format_args!("error: the program exited with status {status}"));
        }
        tell(format_args!("stalls: {}\npackets: {}", simulator.stalls(), simulator.packets()));
        Ok(ExitCode::from(u8::from(status != 0)))
    }
}
