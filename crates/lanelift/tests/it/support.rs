//! What several tests need.

use lanelift::build::{Builder, Function, Type};
use lanelift::{Compiler, Options, ScalarType, Target};

/// A compiler for this processor, or `None` if the test is skipped.
pub fn host_compiler(options: Options) -> Option<Compiler> {
    let target = Target::host().inspect_err(|error| lanelift_testkit::skip(&error.to_string())).ok()?;
    assert!(target.runs_here());
    Some(Compiler::new(target, options).unwrap())
}

/// `output[i] = input[i] * factor + addend`, where `addend` is a push constant.
pub fn scale(factor: u32) -> Function {
    let b = Builder::kernel("scale", [8, 1, 1]);
    let [input, output] = ["input", "output"].map(|name| b.buffer(name, ScalarType::Uint(32)));
    let (addend, i) = (b.push_constant("addend", ScalarType::Uint(32)), b.op("builtin global_x", &[]));
    b.set_line(7);
    b.store(output, i, b.op("iadd", &[b.op("imul", &[b.load(input, i), b.int(Type::I32, factor.into())]), addend]));
    b.ret(&[]);
    b.finish().unwrap()
}

/// What [`scale`] gives for 0, 1, 2 and so on, with an addend of 5.
pub fn scaled(factor: u32, count: u32) -> Vec<u32> {
    (0..count).map(|number| number.wrapping_mul(factor).wrapping_add(5)).collect()
}

/// Runs a kernel like [`scale`] on those numbers.
pub fn run_scale(count: u32, run: impl FnOnce(lanelift::Dispatch) -> Result<(), lanelift::Error>) -> Vec<u32> {
    let (input, mut output) = ((0..count).collect::<Vec<_>>(), vec![0; count as usize]);
    let (buffers, addend) =
        ([lanelift::Buffer::read(&input), lanelift::Buffer::write(&mut output)], 5_u32.to_le_bytes());
    let mut dispatch = lanelift::Dispatch::of(&buffers, [count.div_ceil(8) + 1, 1, 1]);
    dispatch.push_constants = &addend;
    run(dispatch).unwrap();
    output
}
