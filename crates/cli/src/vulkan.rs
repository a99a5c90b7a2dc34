//! `lanelift vulkan`.

use std::env::{self, consts};
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{fs, io};

use clap::Args;

use crate::failure::{Failure, Result, show};
use crate::files;

static DRIVER: &[u8] = lanelift_vulkan_carrier::driver!();

const ENVIRONMENT: &str = "The driver reads these variables:
  LANELIFT_TARGET=T          Compile for T: a target that this processor runs, or a Hexagon, which is simulated
  LANELIFT_THREADS=N         Share each dispatch among N threads [default: one for each core]
  LANELIFT_DUMP=DIR          Save each pipeline's SPIR-V, constants, remarks and time
  LANELIFT_GRAPHICS_QUEUE=1  Give the queue a graphics bit, without which wgpu takes no device";

#[derive(Args)]
#[command(after_help = ENVIRONMENT)]
pub struct Vulkan {
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", trailing_var_arg = true, required_unless_present = "install")]
    command: Vec<OsString>,
    /// Write the driver and its manifest into a folder instead, and print the manifest's path
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    install: Option<PathBuf>,
}

impl Vulkan {
    pub fn execute(self) -> Result<ExitCode> {
        if DRIVER.is_empty() {
            return Err(Failure::Refused(
                "this program was built without the driver\n  help: build it with cargo".into(),
            ));
        }
        if let Some(folder) = &self.install {
            fs::create_dir_all(folder).map_err(|error| Failure::in_file(folder, error))?;
            show(format!("{}\n", install(folder)?.display()))?;
            return Ok(ExitCode::SUCCESS);
        }
        let folder = tempfile::Builder::new().prefix("lanelift-vulkan-").tempdir();
        let folder = folder
            .map_err(|error| Failure::Refused(format!("{error}\n  help: set TMPDIR to a folder for the driver")))?;
        let manifest = install(folder.path())?;
        let mut command = Command::new(&self.command[0]);
        // Loaders before 1.3.207 know only the second name.
        command.args(&self.command[1..]).env("VK_DRIVER_FILES", &manifest).env("VK_ICD_FILENAMES", &manifest);
        // llama.cpp and its kin pass over a device whose type is CPU, unless it is named.
        if env::var_os("GGML_VK_VISIBLE_DEVICES").is_none() {
            command.env("GGML_VK_VISIBLE_DEVICES", "0");
        }
        run(&mut command).map(ExitCode::from).map_err(|error| Failure::in_file(self.command[0].as_ref(), error))
    }
}

/// Writes the driver and its manifest, and gives the path of the manifest.
fn install(folder: &Path) -> Result<PathBuf> {
    let folder = path::absolute(folder).map_err(|error| Failure::in_file(folder, error))?;
    let library = format!("{}lanelift_vulkan{}", consts::DLL_PREFIX, consts::DLL_SUFFIX);
    // The loader takes a relative path from the manifest's folder.
    let driver = serde_json::json!({ "library_path": Path::new(".").join(&library), "api_version": "1.2.0" });
    let manifest = serde_json::json!({ "file_format_version": "1.0.0", "ICD": driver });
    let path = folder.join("lanelift_icd.json");
    files::write_code(&folder.join(library), DRIVER)?;
    files::write_code(&path, format!("{manifest:#}\n").as_bytes())?;
    Ok(path)
}

/// Gives the program's status, as a shell would. This process outlives it, to remove the driver.
#[cfg(unix)]
fn run(command: &mut Command) -> io::Result<u8> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8);
        }
        for signal in signals.wait() {
            // A terminal sends its interrupts to the program too.
            match signal {
                SIGHUP => kill_process(Pid::from_child(&child), Signal::HUP)?,
                SIGTERM => kill_process(Pid::from_child(&child), Signal::TERM)?,
                _ => {}
            }
        }
    }
}

#[cfg(not(unix))]
fn run(command: &mut Command) -> io::Result<u8> {
    Ok(command.status()?.code().and_then(|code| code.try_into().ok()).unwrap_or(1))
}
