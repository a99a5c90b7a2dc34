//! Makes programs from bytes, and checks the compiler on them. `fuzz/README.md` is the manual.
//!
//! The generators write filetests whose expected results come from the interpreter. Running one turns every checker
//! on, and one that fails is already the input of `lanelift reduce`.

mod choices;
mod expression;
mod function;
mod images;
mod kernel;
/// The program's reader of NumPy files.
#[path = "../../../cli/src/data"]
#[allow(dead_code, reason = "only reading is fuzzed")]
mod data {
    pub mod dtype;
    pub mod layout;
    pub mod npy;
    pub mod number;
}
mod readers;
mod shape;
mod target;

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, panic, process};

use lanelift::Options;
use lanelift_filetest::{Settings, run_line, run_source};
use lanelift_ir::{Function, text};
use lanelift_runner::{Call, Runner};
use lanelift_testkit::cases;

use crate::choices::Choices;
pub use crate::readers::readers;
use crate::target::Target;

/// Functions share a process, since starting an emulator costs more than most of them.
const BATCH: usize = 4;
const CALLS: usize = 2;

/// A fault, and the file that shows it.
pub struct Finding {
    message: String,
    file: Vec<u8>,
    extension: &'static str,
}

/// Checks the compiler on the input that some bytes stand for.
pub type Check = fn(&[u8]) -> Result<(), Finding>;

impl Finding {
    /// Writes the file to `folder`, and describes the fault.
    pub fn save(&self, folder: &Path) -> String {
        let mut hasher = DefaultHasher::new();
        self.file.hash(&mut hasher);
        let path = folder.join(format!("{:08x}.{}", hasher.finish() as u32, self.extension));
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, &self.file)).expect("the folder is writable");
        format!("{}: {}", path.display(), self.message.chars().take(400).collect::<String>())
    }
}

fn in_tree(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(3).expect("this crate is in crates/testing").join(path)
}

/// What a folder of the project holds, in order.
fn files_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let files = fs::read_dir(in_tree(folder)).expect("the folder is in the tree");
    let mut paths: Vec<_> = files.flatten().map(|file| file.path()).collect();
    paths.sort();
    paths
}

/// The body of a libFuzzer target: ends the process if `check` finds a fault.
pub fn insist(check: Check, bytes: &[u8]) {
    // libFuzzer's hook would end the process at a panic, before the file that caused it is saved.
    drop(panic::take_hook());
    if let Err(finding) = check(bytes) {
        eprintln!("{}", finding.save(&in_tree("fuzz/artifacts")));
        process::abort();
    }
}

/// Compiles a batch of functions for one target, and compares their results with the interpreter's.
pub fn functions(bytes: &[u8]) -> Result<(), Finding> {
    let choices = Choices::new(bytes);
    let target = Target::choose(&choices);
    let mut source = target.headers(&choices);
    let mut functions = Vec::from(function::helpers(target.traits().pointer));
    let (first, mut calls, mut data) = (functions.len(), Vec::new(), choices.data());
    for index in first..first + BATCH {
        functions.push(function::generate(&format!("f{index}"), &choices, target, functions.get(first)));
        for _ in 0..CALLS {
            let values = functions[index].signature.params[2..].iter().map(|param| match param.ty.is_mask() {
                true => (0..param.ty.lanes())
                    .flat_map(|_| vec![data.pick(&[0, 255]); param.ty.lane_bytes() as usize])
                    .collect(),
                false => cases::value(&mut data, param.ty),
            });
            let mut args: Vec<_> = values.collect();
            args.splice(..0, [vec![0; 4], data.bytes(4)]);
            calls.push(Call { function: index, args });
        }
    }
    let printed: Vec<_> = functions.iter().map(print).collect::<Result<_, _>>()?;
    let outcomes = Runner::new("interp", &Options::default()).expect("no option is set").call(&functions, &calls);
    for (index, text) in printed.iter().enumerate() {
        _ = write!(source, "\n{text}");
        for (call, outcome) in calls.iter().zip(&outcomes).filter(|(call, _)| call.function == index) {
            let results =
                outcome.as_ref().map_err(|stop| in_filetest(format!("the interpreter stopped: {stop}"), &source))?;
            _ = writeln!(source, "{}", run_line(&functions[index], &call.args, results));
        }
    }
    run(&source)
}

/// Compiles a kernel for one target, and compares what it writes with one invocation at a time.
pub fn kernels(bytes: &[u8]) -> Result<(), Finding> {
    let choices = Choices::new(bytes);
    let target = Target::choose(&choices);
    let headers = target.headers(&choices);
    let (text, dispatches): (_, String) = if choices.one_in(8) {
        let generated = images::generate(&choices);
        (print(&generated.func)?, (0..3).map(|_| images::dispatch_line(&choices, &generated)).collect())
    } else {
        let generated = kernel::generate(&choices, target);
        (print(&generated.func)?, (0..3).map(|_| kernel::dispatch_line(&choices, &generated)).collect())
    };
    run(&format!("{headers}\n{text}{dispatches}"))
}

fn in_filetest(message: String, source: &str) -> Finding {
    Finding { message, file: source.into(), extension: "clif" }
}

/// The text of a function, if it is valid and the text reads back as the same function.
fn print(func: &Function) -> Result<String, Finding> {
    let source = func.to_string();
    lanelift_ir::verify(func).map_err(|error| in_filetest(error.describe(func).to_string(), &source))?;
    match text::parse(&source) {
        Ok(module) if module.functions.iter().map(|parsed| parsed.func.to_string()).eq([source.clone()]) => Ok(source),
        Ok(_) => Err(in_filetest("the text reads back as something else".into(), &source)),
        Err(error) => Err(in_filetest(error.to_string(), &source)),
    }
}

fn run(source: &str) -> Result<(), Finding> {
    // The largest kernels take most of a minute in an instrumented simulator that shares its core.
    let settings = Settings { timeout: Some(Duration::from_secs(200)), ..Settings::default() };
    let report = run_source("line", source, &settings);
    match report.failures.into_iter().chain(report.skip_reasons).next() {
        Some(failure) => Err(in_filetest(failure, source)),
        None => Ok(()),
    }
}
