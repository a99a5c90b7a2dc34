//! The public interface, as an embedder meets it.

use std::cell::Cell;

use lanelift::{Compiler, Dispatch, ErrorKind, Options, Shader, Specialization, Target};

const ADD: &str = "#version 450
    layout(local_size_x = 4) in;
    layout(constant_id = 1) const uint FACTOR = 1;
    layout(binding = 0) buffer B { uint x[]; };
    layout(push_constant) uniform P { uint addend; };
    void main() { x[gl_GlobalInvocationID.x] = x[gl_GlobalInvocationID.x] * FACTOR + addend; }";

#[test]
fn a_kernel_is_specialised_loaded_and_dispatched() {
    let Some(spirv) = lanelift_testkit::glsl(ADD) else { return };
    let Ok(host) = Target::host().map_err(|error| lanelift_testkit::skip(&error.to_string())) else { return };
    let (shader, mut choice) = (Shader::parse(&spirv).unwrap(), Specialization::default());
    choice.constants = vec![(1, 3)];
    let compile = |target, options| Compiler::new(target, options).unwrap().compile_kernel(&shader, &choice).unwrap();
    let executable = compile(host.clone(), Options::default()).load().unwrap();

    #[repr(align(4))]
    struct Memory([u8; 12]);
    let mut memory = Memory([1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]);
    let cells = Cell::from_mut(&mut memory.0[..]).as_slice_of_cells();
    let run = |buffers: &[&[Cell<u8>]], push_constants: &[u8]| {
        let buffers: Vec<_> = buffers.iter().map(|cells| lanelift::Buffer::cells(cells)).collect();
        let mut dispatch = Dispatch::of(&buffers, [5, 1, 1]);
        (dispatch.push_constants, dispatch.threads) = (push_constants, 2);
        executable.dispatch(&dispatch).map_err(|error| error.to_string())
    };
    let push = &10u32.to_le_bytes();
    assert_eq!(run(&[], push).unwrap_err(), "the kernel uses 1 buffers, but was given 0");
    assert_eq!(run(&[&cells[1..]], push).unwrap_err(), "buffer 0:0 must start at a multiple of 4");
    assert_eq!(run(&[cells], &[0]).unwrap_err(), "the kernel has 4 bytes of push constants, but was given 1");
    run(&[&cells[..8]], push).unwrap();
    assert_eq!(memory.0, [13, 0, 0, 0, 16, 0, 0, 0, 3, 0, 0, 0]);

    let mut unchecked = Options::default();
    unchecked.bounds_checks = false;
    for kernel in [compile(host, unchecked), compile("hexagonv66".parse().unwrap(), Options::default())] {
        assert_eq!(kernel.load().unwrap_err().kind(), ErrorKind::Argument);
    }
}

#[test]
fn a_target_that_is_refused_is_named() {
    for (name, kind, phrase) in [
        ("hexagonv79", ErrorKind::Unsupported, "`hexagonv79`"),
        ("aarch64,+sve", ErrorKind::Unsupported, "`sve`"),
        ("riscv64-unknown-linux-gnu", ErrorKind::Unsupported, "RISC-V"),
        ("aarch64_be-none-elf", ErrorKind::Argument, "there is no target"),
        ("x86_64-unknown-linux-gnu", ErrorKind::Unsupported, "add `,cpu=x86-64-v3`"),
        ("hexagon-unknown-linux-musl", ErrorKind::Unsupported, "add `,cpu=hexagonv66`"),
        ("x86_64-unknown-uefi,cpu=x86-64-v3", ErrorKind::Unsupported, "Windows calling convention"),
        ("x86_64-unknown-linux-gnux32,cpu=x86-64-v3", ErrorKind::Unsupported, "x32"),
        ("aarch64-unknown-none-softfloat", ErrorKind::Unsupported, "`softfloat`"),
        ("thumbv7a-pc-windows-msvc", ErrorKind::Unsupported, "windows"),
        ("thumbv6m-none-eabi", ErrorKind::Unsupported, "`thumbv6m`"),
        ("thumbv7em-none-eabihff", ErrorKind::Argument, "eabihff"),
        ("cortex-m55,fast", ErrorKind::Argument, "`fast` is not `cpu=NAME`"),
    ] {
        let error = name.parse::<Target>().unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(phrase), "{name}: {error}");
    }
}

#[test]
fn a_triple_gets_what_all_its_processors_have() {
    for (name, features) in [
        ("aarch64", "aarch64 fullfp16 dotprod lse"),
        ("aarch64-unknown-linux-gnu", "aarch64"),
        ("aarch64-linux-android21", "aarch64"),
        ("aarch64-none-elf,+dotprod", "aarch64 dotprod"),
        ("arm64-apple-ios", "aarch64"),
        ("aarch64-apple-darwin", "aarch64 fullfp16 dotprod lse"),
        ("thumbv7em-none-eabi", "thumb-m hwdiv dsp free-r9"),
        ("thumbv7em-none-eabihf", "thumb-m hwdiv dsp fpregs vfp3 vfp4 free-r9"),
        ("thumbv8m.main-none-eabi", "thumb-m hwdiv free-r9"),
        ("thumbv8m.main-none-eabi,+dsp", "thumb-m hwdiv dsp free-r9"),
        ("thumbv8.1m.main-none-eabi,+mve", "thumb-m hwdiv dsp fpregs mve v8.1m lob free-r9"),
        ("thumbv8.1m.main-none-eabihf,+mve", "thumb-m hwdiv dsp fpregs mve v8.1m lob free-r9"),
        ("armv7-unknown-linux-gnueabihf", "thumb-a dsp fpregs vfp3 fp64 free-r9"),
        ("thumbv7neon-linux-androideabi", "thumb-a dsp fpregs vfp3 fp64 neon free-r9"),
    ] {
        assert_eq!(lanelift::internal::backend(&name.parse().unwrap()).features().join(" "), features, "{name}");
    }
}

#[test]
fn an_unknown_transformation_is_refused() {
    let mut options = Options::default();
    options.disabled.push("everything".into());
    let error = Compiler::new("aarch64".parse().unwrap(), options).unwrap_err().to_string();
    assert!(error.contains("`everything`") && error.contains("legalize"), "{error}");
}
