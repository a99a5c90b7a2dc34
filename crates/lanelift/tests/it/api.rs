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
        let mut dispatch = Dispatch::new(buffers, [5, 1, 1]);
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
        ("cortex-m55,fast", ErrorKind::Argument, "`fast` is not `cpu=NAME`"),
    ] {
        let error = name.parse::<Target>().unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(phrase), "{name}: {error}");
    }
}

#[test]
fn an_unknown_transformation_is_refused() {
    let mut options = Options::default();
    options.disabled.push("everything".into());
    let error = Compiler::new("aarch64".parse().unwrap(), options).unwrap_err().to_string();
    assert!(error.contains("`everything`") && error.contains("legalize"), "{error}");
}
