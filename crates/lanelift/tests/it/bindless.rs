//! Lending arrays of buffers, and ranges for addresses.

use lanelift::{ArrayLength, Buffer, Compiler, Dispatch, Error, Kernel, Options, Shader, Specialization};

use crate::support::host_compiler;

const SOURCE: &str = "#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 4) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint v[]; };
layout(binding = 3) readonly buffer A { uint k; } a[];
layout(push_constant) uniform P { Words to; };
void main() { to.v[gl_GlobalInvocationID.x] += a[nonuniformEXT(gl_GlobalInvocationID.x)].k; }";

fn compile(compiler: &Compiler, length: Option<u32>) -> Option<Result<Kernel, Error>> {
    let (spirv, mut choice) = (lanelift_testkit::glsl_for("vulkan1.2", SOURCE)?, Specialization::default());
    choice.array_lengths.extend(length.map(|length| ArrayLength { set: 0, binding: 3, length }));
    Some(compiler.compile_kernel(&Shader::parse(&spirv).unwrap(), &choice))
}

/// Runs the kernel for three elements, with its address at word 1 of the second range.
fn run(dispatch_it: impl Fn(&Dispatch) -> Result<(), Error>) {
    let (terms, mut other, mut sums) = ([[10_u32], [20], [30]], [9_u32; 8], [1_u32; 5]);
    let (buffers, address) =
        (terms.each_ref().map(|term| Buffer::read(term)), (Dispatch::address_of(1) + 4).to_le_bytes());
    let mut dispatch = Dispatch::of(&buffers, [2, 1, 1]);
    dispatch.push_constants = &address;
    dispatch_it(&dispatch).unwrap();
    let ranges = [Buffer::write(&mut other), Buffer::write(&mut sums)];
    dispatch.ranges = &ranges;
    dispatch_it(&dispatch).unwrap();

    let ranges = [ranges[0], Buffer::read(&terms)];
    dispatch.ranges = &ranges;
    assert!(dispatch_it(&dispatch).unwrap_err().to_string().contains("the kernel writes range 1"));
    assert_eq!((other, sums), ([9; 8], [1, 11, 21, 31, 1]));
}

#[test]
fn a_saved_kernel_keeps_its_arrays_and_addresses() {
    let Some(compiler) = host_compiler(Options::default()) else { return };
    let Some(kernel) = compile(&compiler, Some(3)).map(Result::unwrap) else { return };
    let opened = Kernel::open(&kernel.save(), compiler.target()).unwrap();
    assert_eq!(opened.interface(), kernel.interface());
    // SAFETY: `save` wrote the file.
    let executable = unsafe { opened.trust() }.load().unwrap();
    run(|dispatch| executable.dispatch(dispatch));

    assert_eq!(compile(&compiler, None).unwrap().unwrap().interface().bindings.len(), ArrayLength::DEFAULT as usize);
    assert!(compile(&compiler, Some(u32::MAX)).unwrap().unwrap_err().to_string().contains("1024"));
}

#[cfg(feature = "simulator")]
#[test]
fn the_simulator_is_lent_the_ranges() {
    let compiler = Compiler::new("hexagonv73".parse().unwrap(), Options::default()).unwrap();
    let Some(kernel) = compile(&compiler, Some(3)).map(Result::unwrap) else { return };
    run(|dispatch| kernel.simulate(dispatch).map(drop));
}
