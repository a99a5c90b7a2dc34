//! Drives the program as a user would.

mod bindless;
mod compile;
mod data;
mod entry_points;
mod header;
mod hexagon;
mod images;
mod objects;
mod reduce;
mod run;
mod untrusted;
#[cfg(target_os = "linux")]
mod vulkan;

use std::fs;
use std::process::Command;

/// A folder to work in.
struct Workspace(tempfile::TempDir);

/// What a command wrote.
struct Said {
    out: String,
    err: String,
}

/// Adds `gain * x` to `y`.
const SCALE: &str = "
struct Parameters { gain: f32, count: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(1) @binding(2) var<storage, read_write> y: array<f32>;
var<immediate> parameters: Parameters;
@id(7) override negate: bool = false;
@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < parameters.count { y[id.x] += select(1.0, -1.0, negate) * parameters.gain * x[id.x]; }
}";

impl Workspace {
    fn new() -> Workspace {
        let workspace = Workspace(lanelift_testkit::scratch_folder());
        workspace.write("scale.wgsl", SCALE);
        workspace
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).args(arguments.split_whitespace());
        command
    }

    #[track_caller]
    fn expect(&self, status: i32, arguments: &str) -> Said {
        let output = self.command(env!("CARGO_BIN_EXE_lanelift"), arguments).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.code(), Some(status), "lanelift {arguments}\n{out}{err}");
        Said { out, err }
    }

    #[track_caller]
    fn assert_fails(&self, status: i32, arguments: &str, phrase: &str) {
        let said = self.expect(status, arguments).err;
        assert!(said.contains("error: ") && said.contains(phrase), "lanelift {arguments}\n{said}");
    }
}

/// The interpreter, and the host if it has a backend.
fn local_targets() -> Vec<&'static str> {
    let host = lanelift::Target::host().inspect_err(|error| lanelift_testkit::skip(&error.to_string()));
    ["interp"].into_iter().chain(host.ok().map(|_| "host")).collect()
}

fn floats(numbers: &[f32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

#[test]
fn the_docs_name_every_option() {
    let (docs, here) = (include_str!("../../../../docs/cli.md"), Workspace::new());
    for command in ["run", "compile", "inspect", "test", "reduce", "vulkan"] {
        let help = here.expect(0, &format!("{command} --help")).out;
        let options = help
            .split(|letter: char| !letter.is_ascii_lowercase() && letter != '-')
            .filter(|word| word.starts_with("--"));
        options.for_each(|option| assert!(docs.contains(option), "docs/cli.md lacks {option}"));
    }
}
