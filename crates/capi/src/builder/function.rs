//! The builder's values, variables, blocks and calls.

use alloc::vec;

use super::*;

/// Where a branch goes.
#[repr(C)]
pub struct lanelift_edge {
    /// The block.
    pub block: lanelift_id,
    /// A value for each of its parameters.
    pub args: *const lanelift_id,
    /// How many there are.
    pub arg_count: usize,
}

type Edge = (lanelift_id, Vec<lanelift_id>);

impl lanelift_edge {
    /// # Safety
    /// Its pointer must be valid.
    unsafe fn read(&self) -> Result<Edge> {
        // SAFETY: the caller vouches for the pointer.
        Ok((self.block, unsafe { elements(self.args, self.arg_count, "args") }?.to_vec()))
    }
}

impl Replay {
    fn edge(&self, (block, args): &Edge) -> Result<(Block, Vec<Value>)> {
        Ok((self.block(*block)?, self.values(args)?))
    }
}

/// Begins a function, in an entry block that has its parameters. It follows the target's C convention.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_builder_new_function(
    name: *const c_char,
    param_types: *const c_char,
    result_types: *const c_char,
    result: Option<&mut MaybeUninit<Box<lanelift_builder>>>,
) -> lanelift_status {
    giving(result, || {
        // SAFETY: the caller's pointers are valid.
        let (name, params, results) = unsafe {
            (
                owned(name, "name")?,
                types(string(param_types, "param_types")?)?,
                types(string(result_types, "result_types")?)?,
            )
        };
        Ok(lanelift_builder::new(move || Builder::function(&name, &params, &results)))
    })
}

/// Appends an operation that has one result. It is spelled as in IR text without its operands: "iadd", "icmp slt",
/// "builtin global_x", "load.f32x8 notrap +32".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_op(
    builder: Option<&mut lanelift_builder>,
    operation: *const c_char,
    operands: *const lanelift_id,
    count: usize,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let (operation, operands) =
            unsafe { (owned(operation, "operation")?, elements(operands, count, "operands")?.to_vec()) };
        value(move |r| Ok(r.b.op(&operation, &r.values(&operands)?)))
    })
}

/// `lanelift_build_op` with `result_count` results: none for "store" or "trap user1", two for "uadd_overflow".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_inst(
    builder: Option<&mut lanelift_builder>,
    operation: *const c_char,
    operands: *const lanelift_id,
    count: usize,
    result_count: usize,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let (operation, operands) =
            unsafe { (owned(operation, "operation")?, elements(operands, count, "operands")?.to_vec()) };
        values(result_count, move |r| match result_count {
            0 => Ok(r.b.inst::<0>(&operation, &r.values(&operands)?).into()),
            1 => Ok(vec![r.b.op(&operation, &r.values(&operands)?)]),
            2 => Ok(r.b.inst::<2>(&operation, &r.values(&operands)?).into()),
            _ => Err(wrong(format!("no operation has {result_count} results"))),
        })
    })
}

/// A constant with the low bits of `number` in each lane, which is an integer or a mask.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_int(
    builder: Option<&mut lanelift_builder>,
    type_name: *const c_char,
    number: i64,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let ty = unsafe { owned(type_name, "type_name") }?;
        value(move |r| Ok(r.b.int(ty.parse()?, number)))
    })
}

/// A constant with the float nearest to `number` in each lane.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_float(
    builder: Option<&mut lanelift_builder>,
    type_name: *const c_char,
    number: f64,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let ty = unsafe { owned(type_name, "type_name") }?;
        value(move |r| Ok(r.b.float(ty.parse()?, number)))
    })
}

/// Sets the source line of further operations, for remarks and `lanelift_library_locate`.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_build_line(builder: Option<&mut lanelift_builder>, line: u32) {
    record(builder, || {
        effect(move |r| {
            r.b.set_line(line);
            Ok(())
        })
    });
}

/// Declares a variable, which may be assigned many times and starts as zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_variable(
    builder: Option<&mut lanelift_builder>,
    type_name: *const c_char,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let ty = unsafe { owned(type_name, "type_name") }?;
        one(move |r| Ok(Item::Variable(r.b.variable(ty.parse()?))))
    })
}

/// What a variable holds here.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_build_get(builder: Option<&mut lanelift_builder>, variable: lanelift_id) -> lanelift_id {
    record(builder, || value(move |r| Ok(r.b.get(r.variable(variable)?))))
}

/// Assigns to a variable.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_build_set(
    builder: Option<&mut lanelift_builder>,
    variable: lanelift_id,
    value: lanelift_id,
) {
    record(builder, || {
        effect(move |r| {
            r.b.set(r.variable(variable)?, r.value(value)?);
            Ok(())
        })
    });
}

/// Adds a block with parameters of the given types, without switching to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_block(
    builder: Option<&mut lanelift_builder>,
    param_types: *const c_char,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let params = unsafe { owned(param_types, "param_types") }?;
        one(move |r| Ok(Item::Block(r.b.block(&types(&params)?))))
    })
}

/// The block that operations go to. At first it is the entry.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_build_current_block(builder: Option<&mut lanelift_builder>) -> lanelift_id {
    record(builder, || one(|r| Ok(Item::Block(r.b.current_block()))))
}

/// Parameter number `index` of a block.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_build_param(
    builder: Option<&mut lanelift_builder>,
    block: lanelift_id,
    index: usize,
) -> lanelift_id {
    record(builder, || {
        value(move |r| {
            let param = r.b.params(r.block(block)?).get(index).copied();
            param.ok_or_else(|| wrong(format!("the block has no parameter {index}")))
        })
    })
}

/// Sends further operations to the end of `block`.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_build_switch_to(builder: Option<&mut lanelift_builder>, block: lanelift_id) {
    record(builder, || {
        effect(move |r| {
            r.b.switch_to(r.block(block)?);
            Ok(())
        })
    });
}

/// Ends the block with a jump.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_jump(builder: Option<&mut lanelift_builder>, to: lanelift_edge) {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let to = unsafe { to.read() }?;
        effect(move |r| r.edge(&to).map(|(block, args)| r.b.jump(block, &args)))
    });
}

/// Ends the block with a jump to `then` if the integer `test` is not zero, and else to `otherwise`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_branch(
    builder: Option<&mut lanelift_builder>,
    test: lanelift_id,
    then: lanelift_edge,
    otherwise: lanelift_edge,
) {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let (then, otherwise) = unsafe { (then.read()?, otherwise.read()?) };
        effect(move |r| {
            let (then, otherwise) = (r.edge(&then)?, r.edge(&otherwise)?);
            r.b.branch(r.value(test)?, (then.0, &then.1), (otherwise.0, &otherwise.1));
            Ok(())
        })
    });
}

/// Ends the block with a jump to the entry of `table` at the `i32` `index`, or past its end to `otherwise`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_branch_table(
    builder: Option<&mut lanelift_builder>,
    index: lanelift_id,
    otherwise: lanelift_edge,
    table: *const lanelift_edge,
    count: usize,
) {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let (otherwise, table) = unsafe {
            let table = elements(table, count, "table")?.iter().map(|edge| edge.read());
            (otherwise.read()?, table.collect::<Result<Vec<_>>>()?)
        };
        effect(move |r| {
            let (otherwise, table) =
                (r.edge(&otherwise)?, table.iter().map(|edge| r.edge(edge)).collect::<Result<Vec<_>>>()?);
            let table: Vec<_> = table.iter().map(|(block, args)| (*block, &args[..])).collect();
            r.b.branch_table(r.value(index)?, (otherwise.0, &otherwise.1), &table);
            Ok(())
        })
    });
}

/// Ends the block with a return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_return(
    builder: Option<&mut lanelift_builder>,
    operands: *const lanelift_id,
    count: usize,
) {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let results = unsafe { elements(operands, count, "operands")?.to_vec() };
        effect(move |r| r.values(&results).map(|results| r.b.ret(&results)))
    });
}

/// Calls a function that is compiled with this one or imported, and gives its first result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_call(
    builder: Option<&mut lanelift_builder>,
    name: *const c_char,
    operands: *const lanelift_id,
    count: usize,
    result_types: *const c_char,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let (name, args, results) = unsafe {
            (
                owned(name, "name")?,
                elements(operands, count, "operands")?.to_vec(),
                owned(result_types, "result_types")?,
            )
        };
        values(type_names(&results).count(), move |r| Ok(r.b.call(&name, &r.values(&args)?, &types(&results)?)))
    })
}

/// Calls the function at `address`, and gives its first result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_call_indirect(
    builder: Option<&mut lanelift_builder>,
    address: lanelift_id,
    operands: *const lanelift_id,
    count: usize,
    result_types: *const c_char,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let (args, results) =
            unsafe { (elements(operands, count, "operands")?.to_vec(), owned(result_types, "result_types")?) };
        values(type_names(&results).count(), move |r| {
            Ok(r.b.call_indirect(r.value(address)?, &r.values(&args)?, &types(&results)?))
        })
    })
}

/// The address of a function that `lanelift_build_call` could name, as an `i64`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_build_function_address(
    builder: Option<&mut lanelift_builder>,
    name: *const c_char,
) -> lanelift_id {
    record(builder, || {
        // SAFETY: the caller's pointers are valid.
        let name = unsafe { owned(name, "name") }?;
        value(move |r| Ok(r.b.function_address(&name)))
    })
}

/// The address of new memory in the function's frame, as an `i64`. `alignment` is a power of two up to 4096.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_build_stack_slot(
    builder: Option<&mut lanelift_builder>,
    bytes: u32,
    alignment: u32,
) -> lanelift_id {
    record(builder, || value(move |r| Ok(r.b.stack_slot(bytes, alignment))))
}
