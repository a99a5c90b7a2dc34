//! Target names and triples, and the backend that each selects.

use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::str::FromStr;

use lanelift_isel::{Backend, TargetSpec};

use crate::{Error, ErrorKind};

/// Each short name with its triple and processor.
const NAMED: &[(&str, &str, Option<&str>)] = &[
    ("x86-64-v3", "x86_64-unknown-linux-gnu", Some("x86-64-v3")),
    ("x86-64-v4", "x86_64-unknown-linux-gnu", Some("x86-64-v4")),
    ("aarch64", "aarch64-none-elf", None),
    ("cortex-m55", "thumbv8.1m.main-none-eabihf", Some("cortex-m55")),
    ("cortex-a7", "thumbv7a-none-eabihf", Some("cortex-a7")),
    ("hexagonv66", "hexagon-unknown-none-elf", Some("hexagonv66")),
    ("hexagonv68", "hexagon-unknown-none-elf", Some("hexagonv68")),
    ("hexagonv69", "hexagon-unknown-none-elf", Some("hexagonv69")),
    ("hexagonv73", "hexagon-unknown-none-elf", Some("hexagonv73")),
];

/// A processor to compile for.
///
/// Parse one from `host`, from one of [`Target::names`], or from `TRIPLE[,cpu=NAME][,+FEATURE|,-FEATURE]...`.
#[derive(Clone)]
pub struct Target {
    name: String,
    backend: Arc<dyn Backend>,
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
        Target::host().is_ok_and(|host| host.check_has(&self.backend.features()).is_ok())
    }

    /// Checks that code which takes `features` for granted runs on this target.
    pub(crate) fn check_has(&self, features: &[impl AsRef<str>]) -> Result<(), Error> {
        let own = self.backend.features();
        let lacking: Vec<_> = features.iter().map(AsRef::as_ref).filter(|feature| !own.contains(feature)).collect();
        let cause = match lacking.first() {
            None => return Ok(()),
            Some(&first) if first == features[0].as_ref() => format!("is for {}, not {}", first.escape_debug(), own[0]),
            Some(_) => format!("needs {}, which {self} lacks", lacking.join(", ").escape_debug()),
        };
        Err(Error::new(ErrorKind::WrongTarget, format!("the code {cause}\n  help: compile it for {self}")))
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Target, Error> {
        Ok(Target { name: name.into(), backend: backend_named(name)? })
    }
}

fn backend_named(name: &str) -> Result<Arc<dyn Backend>, Error> {
    let mut parts = name.split(',');
    let first = match parts.next().unwrap_or_default() {
        "host" => host_name().ok_or_else(|| {
            let message = "there is no backend for this processor, or no `std` to detect it\n  \
                    help: the hosts are x86-64 with AVX2 and AArch64; name a target instead";
            Error::new(ErrorKind::Unsupported, message)
        })?,
        first => first,
    };
    let (triple, cpu) = match NAMED.iter().find(|row| row.0 == first) {
        Some(&(_, triple, cpu)) => (triple, cpu),
        // The backend says why it lacks this version.
        None if first.starts_with("hexagonv") => ("hexagon", Some(first)),
        None => (first, None),
    };
    let (architecture, system) = triple.split_once('-').unwrap_or((triple, ""));
    let mut spec = TargetSpec { architecture, system, cpu, features: Vec::new() };
    if name.split(',').next() == Some("host") {
        let has_own_cpu = architecture == "x86_64" && name.contains(",cpu=");
        spec.features.extend(host_features().into_iter().filter(|_| !has_own_cpu));
        spec.system = if cfg!(target_vendor = "apple") { "apple-darwin" } else { system };
    }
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
    let backend = select(&spec).ok_or_else(|| unknown(name, architecture))?;
    backend.map_err(|reason| Error::new(ErrorKind::Unsupported, reason))
}

/// The backend for an architecture, if this build has one, or its reason for refusing `spec`.
fn select(spec: &TargetSpec) -> Option<Result<Arc<dyn Backend>, String>> {
    match spec.architecture {
        #[cfg(feature = "aarch64")]
        "aarch64" => Some(lanelift_aarch64::AArch64::new(spec).map(|backend| Arc::new(backend) as _)),
        #[cfg(feature = "arm")]
        name if name.starts_with("thumb") => Some(lanelift_arm::Thumb::new(spec).map(|backend| Arc::new(backend) as _)),
        #[cfg(feature = "hexagon")]
        "hexagon" => Some(lanelift_hexagon::Hexagon::new(spec).map(|backend| Arc::new(backend) as _)),
        #[cfg(feature = "x64")]
        "x86_64" => Some(lanelift_x64::X64::new(spec).map(|backend| Arc::new(backend) as _)),
        _ => None,
    }
}

fn unknown(name: &str, architecture: &str) -> Error {
    const FEATURES: [(&str, &str); 4] =
        [("x86_64", "x64"), ("aarch64", "aarch64"), ("thumb", "arm"), ("hexagon", "hexagon")];
    let family = if architecture.starts_with("thumb") { "thumb" } else { architecture };
    if let Some((_, feature)) = FEATURES.iter().find(|row| row.0 == family) {
        let message = format!("this build has no backend for `{name}`\n  help: enable the cargo feature `{feature}`");
        return Error::new(ErrorKind::Unsupported, message);
    }
    let names: Vec<_> = Target::names().collect();
    let help = format!("use host, {}, or a triple such as thumbv7em-none-eabihf,cpu=cortex-m4", names.join(", "));
    if architecture.starts_with("riscv") {
        return Error::new(ErrorKind::Unsupported, format!("RISC-V is not supported\n  help: {help}"));
    }
    Error::new(ErrorKind::Argument, format!("there is no target `{name}`\n  help: {help}"))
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
    &*target.backend
}
