//! The twin of `examples/minimal`: builds a function that multiplies by a constant, compiles it and calls it.

use std::error::Error;

use cranelift_codegen::ir::{AbiParam, InstBuilder, types};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

fn main() -> Result<(), Box<dyn Error>> {
    let mut module = JITModule::new(JITBuilder::with_flags(&[("opt_level", "speed")], default_libcall_names())?);
    let (mut context, mut scratch) = (module.make_context(), FunctionBuilderContext::new());
    context.func.signature.params.push(AbiParam::new(types::I32));
    context.func.signature.returns.push(AbiParam::new(types::I32));

    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let (argument, factor) = (builder.block_params(entry)[0], builder.ins().iconst(types::I32, 7));
    let product = builder.ins().imul(argument, factor);
    builder.ins().return_(&[product]);
    builder.seal_all_blocks();
    builder.finalize(module.target_config());

    let id = module.declare_anonymous_function(&context.func.signature)?;
    module.define_function(id, &mut context)?;
    module.finalize_definitions()?;
    // SAFETY: the function was built with this signature, and `module` never frees it.
    let times_seven: extern "C" fn(i32) -> i32 = unsafe { std::mem::transmute(module.get_finalized_function(id)) };
    println!("{}", times_seven(6));
    Ok(())
}
