//! Target names and triples, and the backend that each selects.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::str::FromStr;

use lanelift_isel::{Backend, Processor, TargetSpec};
use target_lexicon::{Aarch64Architecture, Architecture, ParseError, Triple};

use crate::backends::AnyBackend;
use crate::{Error, ErrorKind};

/// Each short name with its triple and processor.
const NAMED: &[(&str, &str, Option<&str>)] = &[
    ("x86-64-v3", "x86_64-unknown-linux-gnu", Some("x86-64-v3")),
    ("x86-64-v4", "x86_64-unknown-linux-gnu", Some("x86-64-v4")),
    ("aarch64", "aarch64-none-elf", Some("cortex-a55")),
    ("cortex-m55", "thumbv8.1m.main-none-eabihf", Some("cortex-m55")),
    ("cortex-a7", "thumbv7a-none-eabihf", Some("cortex-a7")),
    ("hexagonv66", "hexagon-unknown-none-elf", Some("hexagonv66")),
    ("hexagonv68", "hexagon-unknown-none-elf", Some("hexagonv68")),
    ("hexagonv69", "hexagon-unknown-none-elf", Some("hexagonv69")),
    ("hexagonv73", "hexagon-unknown-none-elf", Some("hexagonv73")),
];

/// A processor to compile for.
///
/// Parse one from `host`, from one of [`Target::names`], or from `TRIPLE[,cpu=NAME][,+FEATURE|,-FEATURE]...`, or
/// convert a [`Triple`]. A triple without `cpu=` gets only what every processor of that triple has.
#[derive(Clone)]
pub struct Target {
    name: String,
    backend: AnyBackend,
}

impl Target {
    /// The short names of the targets that this build has a backend for.
    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMED.iter().map(|row| row.0).filter(|name| name.parse::<Target>().is_ok())
    }

    /// The processor that this program runs on.
    pub fn host() -> Result<Target, Error> {
        "host".parse()
    }

    /// Whether this processor can run the target's code.
    pub fn runs_here(&self) -> bool {
        Target::host().is_ok_and(|host| host.check_has(&processor(self).features()).is_ok())
    }

    /// The invocations in a subgroup, unless [`crate::Options::subgroup_size`] says otherwise.
    pub fn subgroup_size(&self) -> u32 {
        lanelift_spmd::default_subgroup_size(backend(self).traits().vector_bytes)
    }

    /// Checks that code which takes `features` for granted runs on this target.
    pub(crate) fn check_has(&self, features: &[impl AsRef<str>]) -> Result<(), Error> {
        check_features(features, &processor(self).features(), &self.name)
    }
}

/// Checks that code which takes `features` for granted runs on `processor`, which has `own`, and so at least one.
pub fn check_features(features: &[impl AsRef<str>], own: &[&str], processor: &str) -> Result<(), Error> {
    let refusal = |cause: fmt::Arguments| {
        Err(Error::new(ErrorKind::WrongTarget, format!("the code {cause}\n  help: compile it for {processor}")))
    };
    let mut lacking = String::new();
    for (index, feature) in features.iter().map(AsRef::as_ref).enumerate() {
        // The names may come from a file.
        let name = feature.as_bytes().escape_ascii();
        match index {
            _ if own.contains(&feature) => {}
            0 => return refusal(format_args!("is for {name}, not {}", own[0])),
            _ => lacking = format!("{lacking}{}{name}", if lacking.is_empty() { "" } else { ", " }),
        }
    }
    if lacking.is_empty() { Ok(()) } else { refusal(format_args!("needs {lacking}, which {processor} lacks")) }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Target, Error> {
        Ok(Target { name: name.into(), backend: backend_named(name)? })
    }
}

/// Like a triple without `cpu=`. An x86-64 or Hexagon triple is refused, since not all its processors have vectors.
///
/// ```
/// use lanelift::{Target, target_lexicon::triple};
/// # use core::str::FromStr;
///
/// let target = Target::try_from(&triple!("aarch64-unknown-linux-gnu"))?;
/// assert_eq!(target.to_string(), "aarch64-unknown-linux-gnu");
/// # Ok::<(), lanelift::Error>(())
/// ```
impl TryFrom<&Triple> for Target {
    type Error = Error;

    fn try_from(triple: &Triple) -> Result<Target, Error> {
        let (name, architecture) = (triple.to_string(), triple.architecture.into_str());
        let spec = TargetSpec { architecture: &architecture, triple: triple.clone(), cpu: None, features: Vec::new() };
        Ok(Target { backend: select(&name, &spec)?, name })
    }
}

impl TryFrom<Triple> for Target {
    type Error = Error;

    fn try_from(triple: Triple) -> Result<Target, Error> {
        Target::try_from(&triple)
    }
}

fn backend_named(name: &str) -> Result<AnyBackend, Error> {
    let mut parts = name.split(',');
    let mut spec = match parts.next().unwrap_or_default() {
        "host" => host_spec(name.split(',').any(|word| word.starts_with("cpu=")))?,
        first => spec_of(first)?,
    };
    for part in parts {
        match (part.strip_prefix("cpu="), part.split_at_checked(1)) {
            (Some(cpu), _) => spec.cpu = Some(cpu),
            (_, Some((sign @ ("+" | "-"), feature))) => spec.features.push((feature, sign == "+")),
            _ => {
                let message = format!("in the target `{name}`, `{part}` is not `cpu=NAME`, `+FEATURE` or `-FEATURE`");
                return Err(Error::new(ErrorKind::Argument, message));
            }
        }
    }
    select(name, &spec)
}

/// What a short name or a triple stands for.
fn spec_of(name: &str) -> Result<TargetSpec<'_>, Error> {
    let (triple, cpu) = match NAMED.iter().find(|row| row.0 == name) {
        Some(&(_, triple, cpu)) => (triple, cpu),
        // The backend says why it lacks this version.
        None if name.starts_with("hexagonv") => ("hexagon", Some(name)),
        None => (name, None),
    };
    let (architecture, system) = triple.split_at(triple.find('-').unwrap_or(triple.len()));
    // `target-lexicon` lacks these two of LLVM's architectures, and versions such as that in `android21`.
    let known = match architecture {
        "thumbv8.1m.main" => "thumbv8m.main",
        "thumbv7" => "thumbv7a",
        other => other,
    };
    let unversioned = system.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let parse = |system| Triple::from_str(&[known, system].concat());
    match parse(system).or_else(|error| parse(unversioned).map_err(|_| error)) {
        Ok(triple) => Ok(TargetSpec { architecture, triple, cpu, features: Vec::new() }),
        Err(ParseError::UnrecognizedArchitecture(_)) => Err(unknown(name)),
        Err(error) => {
            let help =
                "for a system that is not known, use a bare triple such as aarch64-none-elf or thumbv7em-none-eabi";
            Err(Error::new(ErrorKind::Argument, format!("there is no target `{name}`. {error}\n  help: {help}")))
        }
    }
}

fn host_spec(names_cpu: bool) -> Result<TargetSpec<'static>, Error> {
    let name = host_name().ok_or_else(|| {
        let message = "there is no backend for this processor, or no `std` to detect it\n  \
                help: the hosts are x86-64 with AVX2 and AArch64; name a target instead";
        Error::new(ErrorKind::Unsupported, message)
    })?;
    let mut spec = spec_of(name)?;
    // Apple's systems have a calling convention of their own.
    spec.triple.vendor = target_lexicon::HOST.vendor;
    // A lower level of x86-64 cannot have this processor's extensions.
    if !(names_cpu && cfg!(target_arch = "x86_64")) {
        spec.features = host_features();
    }
    Ok(spec)
}

fn select(name: &str, spec: &TargetSpec) -> Result<AnyBackend, Error> {
    let left_out =
        |feature| Err(format!("this build has no backend for `{name}`\n  help: enable the cargo feature `{feature}`"));
    let backend: Result<AnyBackend, String> = match spec.triple.architecture {
        #[cfg(feature = "aarch64")]
        Architecture::Aarch64(Aarch64Architecture::Aarch64) => {
            lanelift_aarch64::AArch64::new(spec).map(AnyBackend::AArch64)
        }
        #[cfg(feature = "cortex-m")]
        Architecture::Arm(_) => lanelift_thumb::Thumb::new(spec).map(AnyBackend::Thumb),
        #[cfg(feature = "hexagon")]
        Architecture::Hexagon => lanelift_hexagon::Hexagon::new(spec).map(AnyBackend::Hexagon),
        #[cfg(feature = "x64")]
        Architecture::X86_64 => lanelift_x64::X64::new(spec).map(AnyBackend::X64),
        other => match other {
            Architecture::Aarch64(Aarch64Architecture::Aarch64) => left_out("aarch64"),
            Architecture::Arm(_) => left_out("arm"),
            Architecture::Hexagon => left_out("hexagon"),
            Architecture::X86_64 => left_out("x64"),
            Architecture::Riscv32(_) | Architecture::Riscv64(_) => {
                Err(format!("RISC-V is not supported\n  help: {}", choices()))
            }
            _ => return Err(unknown(name)),
        },
    };
    backend.map_err(|reason| Error::new(ErrorKind::Unsupported, reason))
}

fn unknown(name: &str) -> Error {
    Error::new(ErrorKind::Argument, format!("there is no target `{name}`\n  help: {}", choices()))
}

fn choices() -> String {
    let names: Vec<_> = Target::names().collect();
    format!("use host, {}, or a triple such as thumbv7em-none-eabihf,cpu=cortex-m4", names.join(", "))
}

/// The short name of the best target that this processor runs.
fn host_name() -> Option<&'static str> {
    #[cfg(all(feature = "std", target_arch = "x86_64", not(windows)))]
    {
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("fma") && has!("f16c") && has!("bmi1") && has!("bmi2") && has!("lzcnt") {
            let is_v4 = has!("avx512f") && has!("avx512bw") && has!("avx512cd") && has!("avx512dq") && has!("avx512vl");
            return Some(if is_v4 { "x86-64-v4" } else { "x86-64-v3" });
        }
    }
    cfg!(all(feature = "std", target_arch = "aarch64")).then_some("aarch64")
}

/// The features that the backend can take or leave, and whether this processor has each.
fn host_features() -> Vec<(&'static str, bool)> {
    #[cfg(all(feature = "std", target_arch = "aarch64"))]
    {
        use std::arch::is_aarch64_feature_detected as has;
        [("fullfp16", has!("fp16")), ("dotprod", has!("dotprod")), ("lse", has!("lse"))].into()
    }
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    {
        use std::arch::is_x86_feature_detected as has;
        let is_v4 = host_name() == Some("x86-64-v4");
        [("avx512vnni", is_v4 && has!("avx512vnni")), ("avx512vbmi", is_v4 && has!("avx512vbmi"))].into()
    }
    #[cfg(not(all(feature = "std", any(target_arch = "aarch64", target_arch = "x86_64"))))]
    Vec::new()
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Target").field(&self.name).finish()
    }
}

/// The target's backend.
pub fn backend(target: &Target) -> &dyn Backend {
    target.backend.backend()
}

/// The part of it that running code needs.
pub fn processor(target: &Target) -> &dyn Processor {
    target.backend.processor()
}
