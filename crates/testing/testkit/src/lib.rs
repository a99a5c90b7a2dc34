//! Finds and drives the outside tools that tests use.
//!
//! A test that lacks its tool says so and returns. In CI (when `CI` is set) it fails instead.

pub mod cases;
pub mod idioms;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs, thread};

/// The path of the program `name`, or `None` after reporting that the calling test is skipped.
pub fn tool(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file());
    if found.is_none() {
        skip(&format!("{name} is missing; install {}", package_of(name)));
    }
    found
}

/// Reports that the calling test cannot run here.
///
/// # Panics
/// In CI, where nothing may be skipped.
pub fn skip(reason: &str) {
    assert!(env::var_os("CI").is_none(), "{reason}");
    report_skip(reason);
}

/// Reports that the calling test, or part of it, did not run.
pub fn report_skip(reason: &str) {
    let test = thread::current().name().unwrap_or("a test").to_owned();
    // The test harness captures `eprintln!` but not the handle itself.
    let _ = writeln!(std::io::stderr(), "skipped {test}: {reason}");
}

fn package_of(tool: &str) -> &str {
    match tool {
        "glslangValidator" => "glslang-tools",
        "vkrun" => "a program of that name that runs shaders on lavapipe, as .ci/run does",
        "arm-linux-gnueabihf-ld" => "binutils-arm-linux-gnueabihf",
        "vulkaninfo" => "vulkan-tools",
        "ld.lld-22" => "lld-22",
        _ if tool.starts_with("llvm-") => "llvm-22",
        _ if tool.starts_with("qemu-") => "qemu-user 10 or later",
        _ if tool.starts_with("spirv-") => "spirv-tools",
        _ => tool,
    }
}

/// `llvm-mc-22`, set up for one target.
pub struct Assembler {
    llvm_mc: PathBuf,
    objcopy: PathBuf,
    arguments: Vec<String>,
}

impl Assembler {
    /// An assembler that takes `arguments` (such as `-triple=x86_64`), or `None` if the test is skipped.
    pub fn find(arguments: &[&str]) -> Option<Self> {
        Some(Self {
            llvm_mc: tool("llvm-mc-22")?,
            objcopy: tool("llvm-objcopy-22")?,
            arguments: arguments.iter().map(|&argument| argument.to_owned()).collect(),
        })
    }

    /// The `.text` section that `source` assembles to, or the assembler's complaints.
    pub fn assemble(&self, source: &str) -> Result<Vec<u8>, String> {
        self.sections(source, &[".text"]).map(|mut sections| sections.remove(0))
    }

    /// The bytes of each of `lines`, from one run of the assembler. `prelude` holds directives for them all.
    pub fn assemble_each(&self, prelude: &str, lines: &[impl AsRef<str>]) -> Result<Vec<Vec<u8>>, String> {
        let mut source = format!("{prelude}\n.text\n.Lend0:\n");
        for (index, line) in lines.iter().enumerate() {
            source += &format!("{}\n.Lend{}:\n", line.as_ref(), index + 1);
        }
        source += ".data\n";
        for index in 0..=lines.len() {
            source += &format!(".long .Lend{index} - .Lend0\n");
        }
        let sections = self.sections(&source, &[".text", ".data"])?;
        let ends: Vec<_> = sections[1].as_chunks().0.iter().map(|&end| u32::from_le_bytes(end) as usize).collect();
        Ok(ends.windows(2).map(|range| sections[0][range[0]..range[1]].to_vec()).collect())
    }

    /// Checks that each text assembles to the bytes beside it.
    ///
    /// # Panics
    /// With a list of those that do not.
    pub fn assert_encodings(&self, prelude: &str, cases: &[(String, Vec<u8>)]) {
        let lines: Vec<_> = cases.iter().map(|(text, _)| text).collect();
        let expected = self.assemble_each(prelude, &lines).unwrap_or_else(|complaints| panic!("{complaints}"));
        let wrong: Vec<_> = (cases.iter().zip(&expected))
            .filter(|((_, ours), theirs)| ours != *theirs)
            .map(|((text, ours), theirs)| format!("{text}: ours {ours:02x?}, llvm-mc {theirs:02x?}"))
            .collect();
        let shown = wrong[..wrong.len().min(40)].join("\n");
        assert!(wrong.is_empty(), "{} of {} encodings differ:\n{shown}", wrong.len(), cases.len());
    }

    /// The disassembly of `bytes`, or the disassembler's complaints.
    pub fn disassemble(&self, bytes: &[u8]) -> Result<String, String> {
        let folder = scratch_folder();
        let input = folder.path().join("bytes.txt");
        write(&input, &bytes.iter().map(|byte| format!("{byte:#04x} ")).collect::<String>());
        let output = run(Command::new(&self.llvm_mc).args(&self.arguments).arg("--disassemble").arg(input))?;
        // An invalid encoding is only a warning to llvm-mc.
        if output.stderr.is_empty() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    fn sections(&self, source: &str, names: &[&str]) -> Result<Vec<Vec<u8>>, String> {
        let folder = scratch_folder();
        let [input, object, raw] = ["in.s", "out.o", "section.bin"].map(|name| folder.path().join(name));
        write(&input, source);
        run(Command::new(&self.llvm_mc).args(&self.arguments).arg("-filetype=obj").arg(input).arg("-o").arg(&object))?;
        let extract = |name: &&str| {
            run(Command::new(&self.objcopy).args(["-O", "binary", "-j", name]).arg(&object).arg(&raw))?;
            fs::read(&raw).map_err(|error| error.to_string())
        };
        names.iter().map(extract).collect()
    }
}

/// Runs `command` to its end. If it fails, the error is the start of what it wrote to standard error.
pub fn run(command: &mut Command) -> Result<Output, String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    if output.status.success() {
        return Ok(output);
    }
    let complaints = text(&output.stderr).lines().take(90).collect::<Vec<_>>().join("\n");
    Err(format!("{command:?}: {}\n{complaints}", output.status))
}

/// SPIR-V for a GLSL compute shader, with line information, or `None` if the test is skipped.
pub fn glsl(source: &str) -> Option<Vec<u8>> {
    glsl_for("vulkan1.1", source)
}

/// [`glsl`] for a version of Vulkan.
pub fn glsl_for(version: &str, source: &str) -> Option<Vec<u8>> {
    convert("glslangValidator", &["-V", "-g", "--quiet", "--target-env", version], source)
}

/// SPIR-V from its assembly text, which need not be valid, or `None` if the test is skipped.
pub fn spirv_assembly(source: &str) -> Option<Vec<u8>> {
    convert("spirv-as", &["--target-env", "spv1.5"], source)
}

fn convert(program: &str, arguments: &[&str], source: &str) -> Option<Vec<u8>> {
    let folder = scratch_folder();
    let [input, output] = ["shader.comp", "shader.spv"].map(|name| folder.path().join(name));
    write(&input, source);
    let said = Command::new(tool(program)?).args(arguments).arg(input).arg("-o").arg(&output).output();
    let said = said.expect("the tool starts");
    assert!(said.status.success(), "{program}: {}{}", text(&said.stdout), text(&said.stderr));
    Some(fs::read(output).expect("the tool wrote its output"))
}

/// A folder that is removed on drop.
pub fn scratch_folder() -> tempfile::TempDir {
    tempfile::tempdir().expect("the temporary folder is writable")
}

fn write(path: &Path, content: &str) {
    fs::write(path, content).expect("the temporary folder is writable");
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A small seeded random number generator (SplitMix64), so that a failing test fails the same way again.
#[derive(Clone, Debug)]
pub struct Random(pub u64);

impl Random {
    /// The next 64 random bits.
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// A number in `0..limit`.
    pub fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    /// One of `choices`.
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// `count` random bytes.
    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.bits() as u8).collect()
    }
}
