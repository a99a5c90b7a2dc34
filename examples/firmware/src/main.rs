//! Compiles a SPIR-V kernel on the device and runs it there. `docs/devices.md` says how to build and start it.
//!
//! It reads `kernel.spv`, `groups.bin` (three words), `push.bin`, and `0.bin`, `1.bin`... for the buffers. It writes
//! `code.bin`, and `N.out` for each buffer that the kernel may change.

#![no_std]
#![no_main]
#![cfg_attr(target_arch = "hexagon", feature(asm_experimental_arch))]

extern crate alloc;

#[cfg_attr(target_arch = "arm", path = "an547.rs")]
#[cfg_attr(target_arch = "hexagon", path = "hexagon.rs")]
mod board;
mod heap;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{Display, Write};

use lanelift::{Buffer, CodeMemory, Compiler, Dispatch, Kernel, Options, Shader, Specialization};

use board::Console;
use heap::HEAP;

/// A boxed error would link the code that prints it for debugging.
struct Failure(String);

impl<E: Display> From<E> for Failure {
    fn from(error: E) -> Failure {
        Failure(format!("{error}"))
    }
}

type Result<T> = core::result::Result<T, Failure>;

fn compile() -> Result<Kernel> {
    let shader = Shader::parse(&read("kernel.spv")?)?;
    let compiler = Compiler::new(board::Memory.target().parse()?, Options::default())?;
    Ok(compiler.compile_kernel(&shader, &Specialization::default())?)
}

/// Its frame would otherwise lie under the compiler's.
#[inline(never)]
fn run(kernel: &Kernel) -> Result<()> {
    let bindings = &kernel.interface().bindings;
    let read_all =
        || Some(Vec::leak((0..bindings.len()).map(|at| board::read(&format!("{at}.bin"))).collect::<Option<_>>()?));
    // SAFETY: this is the only call, and the buffers are leaked.
    let buffers = unsafe { HEAP.apart(read_all) }.ok_or("cannot read a buffer")?;
    let groups = match read("groups.bin")?.as_chunks() {
        (&[x, y, z], []) => [x, y, z].map(u32::from_le_bytes),
        _ => return Err("groups.bin must hold three 32-bit counts".into()),
    };
    let push = read("push.bin")?;
    let bound: Vec<_> = buffers.iter_mut().map(|bytes| Buffer::write(bytes)).collect();
    let mut dispatch = Dispatch::of(&bound, groups);
    dispatch.push_constants = &push;
    kernel.load_in(&board::Memory)?.dispatch(&dispatch)?;
    for (index, buffer) in buffers.iter().enumerate().filter(|&(index, _)| bindings[index].is_written) {
        write(&format!("{index}.out"), buffer)?;
    }
    Ok(())
}

fn compile_and_run() -> Result<()> {
    // Signal processing code often changes these modes. The library must neither heed nor disturb them.
    board::set_unusual_float_modes();
    let environment = board::float_environment();
    let kernel = compile()?;
    write("code.bin", kernel.module().code()?)?;
    run(&kernel)?;
    if board::float_environment() != environment {
        return Err("the float environment was not restored".into());
    }
    Ok(writeln!(Console, "heap: {}", HEAP.high_water())?)
}

fn read(name: &str) -> Result<Vec<u8>> {
    board::read(name).ok_or_else(|| format!("cannot read {name}").into())
}

fn write(name: &str, bytes: &[u8]) -> Result<()> {
    board::write(name, bytes).ok_or_else(|| format!("cannot write {name}").into())
}

/// The board calls this once, when it has a stack.
extern "C" fn main() -> ! {
    // SAFETY: this is the only call.
    unsafe { HEAP.start() };
    match compile_and_run() {
        Ok(()) => board::exit(0),
        Err(Failure(reason)) => fail(format_args!("{reason}")),
    }
}

fn fail(reason: core::fmt::Arguments) -> ! {
    _ = writeln!(Console, "error: {reason}");
    board::exit(1)
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    fail(format_args!("{}", info.message()))
}
