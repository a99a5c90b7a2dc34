//! Saved kernels.

use lanelift::{Buffer, Compiler, Dispatch, ErrorKind, Kernel, Options, Shader, Target};

use crate::support::*;

fn compile(target: &str) -> Kernel {
    Compiler::new(target.parse().unwrap(), Options::default()).unwrap().compile_built_kernel(scale(3)).unwrap()
}

fn refusal(bytes: &[u8], target: &str) -> (ErrorKind, String) {
    let error = Kernel::open(bytes, &target.parse().unwrap()).unwrap_err();
    (error.kind(), error.to_string())
}

fn with_right_checksum(mut file: Vec<u8>) -> Vec<u8> {
    let end = file.len() - 4;
    let checksum = crc32fast::hash(&file[..end]);
    file[end..].copy_from_slice(&checksum.to_le_bytes());
    file
}

#[test]
fn a_kernel_survives_saving_on_every_target() {
    let source = "#version 450
        layout(local_size_x = 8, local_size_y = 2) in;
        layout(set = 1, binding = 4) buffer B { vec2 first; uint x[]; } b;
        layout(push_constant) uniform P { int n; };
        shared uint s[16];
        void main() { s[gl_LocalInvocationIndex] = n; barrier(); b.x[gl_LocalInvocationIndex] = s[3]; }";
    let Some(spirv) = lanelift_testkit::glsl(source) else { return };
    for name in Target::names() {
        let (target, mut options) = (name.parse::<Target>().unwrap(), Options::default());
        options.cancellable = true;
        let compiler = Compiler::new(target.clone(), options).unwrap();
        let compile = || compiler.compile_kernel(&Shader::parse(&spirv).unwrap(), &Default::default()).unwrap();
        let (kernel, file) = (compile(), compile().save());
        let opened = Kernel::open(&file, &target).unwrap();
        assert_eq!((opened.interface(), opened.symbol()), (kernel.interface(), kernel.symbol()));
        assert!(opened.is_cancellable() && opened.checks_bounds());
        assert!(opened.module().object() == kernel.module().object());
        assert!(kernel.save() == file && opened.save() == file, "{name}");
    }
}

#[cfg(feature = "all-backends")]
#[test]
fn the_spelling_of_a_target_is_not_saved() {
    assert!(compile("cortex-m55").save() == compile("thumbv8.1m.main-none-eabihf,cpu=cortex-m55").save());
}

/// These files are never made again: every later release must open and run them.
#[test]
fn format_1_still_opens_and_runs() {
    let Some(compiler) = host_compiler(Options::default()) else { return };
    let files: [(&[u8], _); 2] = [
        (include_bytes!("format-1-x86-64.kernel"), "x86-64-v3"),
        (include_bytes!("format-1-aarch64.kernel"), "aarch64,cpu=cortex-a53"),
    ];
    for (file, target) in files.into_iter().filter(|(_, target)| target.parse::<Target>().is_ok()) {
        let kernel = Kernel::open(file, &target.parse().unwrap()).unwrap();
        assert_eq!(kernel.interface(), compile(target).interface());
        // Their code has no landing pad, so an object must not claim one.
        let is_marked = |kernel: &Kernel| kernel.module().object().windows(13).any(|name| name == b".gnu.property");
        assert!(!is_marked(&kernel) && is_marked(&compile(target)));
        assert_eq!(kernel.module().locate(0).map(|place| (place.function, place.line)), Some(("scale", Some(7))));
    }
    let kernel = files.iter().find_map(|(file, _)| Kernel::open(file, compiler.target()).ok()).unwrap();
    assert!(kernel.load().unwrap_err().to_string().contains("Kernel::trust"));
    // SAFETY: `save` wrote the file.
    let executable = unsafe { kernel.trust() }.load().unwrap();
    assert_eq!(run_scale(77, |dispatch| executable.dispatch(&dispatch)), scaled(3, 77));
}

/// Release 0.1.0 wrote these, with `lanelift compile saxpy.spv --emit saved`.
#[test]
fn kernels_of_the_last_release_open_and_run() {
    let files: [(&[u8], _); 4] = [
        (include_bytes!("last-release/x86-64-v3.kernel"), "x86-64-v3"),
        (include_bytes!("last-release/aarch64.kernel"), "aarch64"),
        (include_bytes!("last-release/cortex-m55.kernel"), "cortex-m55"),
        (include_bytes!("last-release/hexagonv73.kernel"), "hexagonv73"),
    ];
    for (file, name) in files {
        let Ok(target) = name.parse::<Target>() else { continue };
        let kernel = Kernel::open(file, &target).unwrap();
        assert_eq!((kernel.interface().workgroup_size, kernel.interface().bindings.len()), ([64, 1, 1], 2), "{name}");
        if target.runs_here() {
            let (a, x, mut y) = (2.0_f32.to_le_bytes(), [1.0_f32, 2.0, 3.0], [10.0_f32, 20.0, 30.0]);
            let buffers = [Buffer::read(&x), Buffer::write(&mut y)];
            let mut dispatch = Dispatch::of(&buffers, [1, 1, 1]);
            dispatch.push_constants = &a;
            // SAFETY: `save` wrote the file.
            unsafe { kernel.trust() }.load().unwrap().dispatch(&dispatch).unwrap();
            assert_eq!(y, [12.0, 24.0, 36.0]);
        }
    }
}

#[test]
fn a_forged_name_that_no_object_can_hold_is_refused() {
    let kernel = compile("aarch64");
    let (mut file, name) = (kernel.save(), kernel.symbol().name.as_bytes());
    let at = file.windows(name.len()).position(|bytes| bytes == name).unwrap();
    file[at + 1] = 0;
    assert_eq!(refusal(&with_right_checksum(file), "aarch64").0, ErrorKind::Damaged);
}

#[test]
fn damage_is_refused_by_cause() {
    let file = compile("aarch64").save();
    for at in 0..file.len() {
        let mut changed = file.clone();
        changed[at] ^= 1 << (at % 8);
        let kind = if at < 8 { ErrorKind::Invalid } else { ErrorKind::Damaged };
        assert_eq!([refusal(&changed, "aarch64").0, refusal(&file[..at], "aarch64").0], [kind; 2], "{at}");
        // A forgery may open, but must not upset the reader.
        if let Ok(kernel) = Kernel::open(&with_right_checksum(changed), &"aarch64".parse().unwrap()) {
            assert!(kernel.module().object().len() > file.len() / 2);
        }
    }
    assert!(refusal(&file[..100], "aarch64").1.contains("but has 100"));
    let mut later = file;
    later[8] = 4;
    let (kind, message) = refusal(&with_right_checksum(later), "aarch64");
    assert!(kind == ErrorKind::Unsupported && message.contains("has format 4"), "{message}");
}

#[cfg(feature = "all-backends")]
#[test]
fn a_kernel_opens_only_where_it_can_run() {
    for (made_for, opened_for, lack) in [
        ("aarch64", "x86-64-v3", Some("is for aarch64, not x86_64")),
        ("aarch64", "aarch64,-dotprod", Some("needs dotprod")),
        ("aarch64,cpu=cortex-a53", "aarch64", None),
        ("cortex-m55", "cortex-a7", Some("is for thumb-m, not thumb-a")),
        ("cortex-m55", "cortex-m55,-mve", Some("needs mve, mve.fp")),
        ("cortex-m55", "cortex-m55,+reserve-r9", Some("needs free-r9")),
        ("thumbv7em-none-eabi,cpu=cortex-m4", "cortex-m55", None),
        ("hexagonv73", "hexagonv68", Some("needs hvxv69, hvxv73")),
        ("hexagonv66", "hexagonv73", None),
    ] {
        let outcome = Kernel::open(&compile(made_for).save(), &opened_for.parse().unwrap());
        let fits =
            |error: &lanelift::Error, lack| error.kind() == ErrorKind::WrongTarget && error.to_string().contains(lack);
        assert!(
            lack.map_or(outcome.is_ok(), |lack| outcome.as_ref().is_err_and(|error| fits(error, lack))),
            "{made_for} on {opened_for}"
        );
    }
}
