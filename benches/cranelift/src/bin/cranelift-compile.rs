//! Cranelift's side of `lanelift compile INPUT --target x86-64-v3 --emit bin -o OUTPUT`.

use std::error::Error;
use std::{env, fs};

use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, isa};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, input, output] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: cranelift-compile INPUT.clif OUTPUT.bin".into());
    };
    let mut flags = settings::builder();
    flags.set("opt_level", "speed")?;
    flags.set("enable_verifier", "false")?;
    let mut target = isa::lookup_by_name("x86_64-unknown-linux-gnu")?;
    target.enable("x86-64-v3")?;
    target.enable("has_avx")?;
    let target = target.finish(settings::Flags::new(flags))?;

    let (mut context, mut code) = (Context::new(), Vec::new());
    for function in cranelift_reader::parse_functions(&fs::read_to_string(input)?)? {
        context.clear();
        context.func = function;
        let compiled = context.compile(&*target, &mut Default::default()).map_err(|error| error.inner)?;
        code.extend_from_slice(compiled.code_buffer());
    }
    Ok(fs::write(output, code)?)
}
