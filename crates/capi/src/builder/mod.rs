//! The builder.
//!
//! A call only records a step, and compiling replays the steps on Rust's builder. So a call changes the builder with
//! one allocation, its last, as bare metal asks.

mod function;
mod kernel;

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::c_char;
use core::mem::MaybeUninit;

use lanelift::build::{Array, Block, Builder, Function, Type, Value, Variable};

use crate::compiler::{lanelift_compiler, lanelift_import, load_functions};
use crate::kernel::lanelift_kernel;
use crate::running::lanelift_library;
use crate::status::lanelift_status::LANELIFT_OK;
use crate::status::*;

/// A function or a kernel under construction. The functions `lanelift_build_*` append to it, and give no status:
/// compiling reports the first misuse. Types are spelled as in IR text, and lists of them as in "i32, f32x8".
pub struct lanelift_builder {
    begin: Box<dyn Fn() -> Builder>,
    steps: Vec<Step>,
    last_id: lanelift_id,
    /// The first call that could not even be recorded, counted from 1, and why.
    failure: Option<(usize, lanelift_status)>,
}

/// A value, block, variable or array of one builder. Several results of one call have consecutive ids. 0 is none.
pub type lanelift_id = u32;

/// What an id stands for.
#[derive(Clone, Copy)]
enum Item {
    Value(Value),
    Block(Block),
    Variable(Variable),
    Array(Array),
}

type Step = Box<dyn Fn(&mut Replay) -> Result<()>>;

/// Rust's builder, and what the steps so far have made.
struct Replay {
    b: Builder,
    items: Vec<Item>,
}

macro_rules! lookups {
    ($($method:ident: $kind:ident),*) => {$(
        fn $method(&self, id: lanelift_id) -> Result<$kind> {
            match self.items.get((id as usize).wrapping_sub(1)) {
                Some(&Item::$kind(item)) => Ok(item),
                _ => Err(wrong(format!("the id {id} is no {} of this builder", stringify!($method)))),
            }
        }
    )*};
}

impl Replay {
    lookups!(value: Value, block: Block, variable: Variable, array: Array);

    fn values(&self, ids: &[lanelift_id]) -> Result<Vec<Value>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }
}

/// A step with the number of ids that it takes.
struct Call(usize, Step);

/// A call that makes one item.
fn one(make: impl Fn(&Replay) -> Result<Item> + 'static) -> Result<Call> {
    Ok(Call(1, Box::new(move |replay| make(replay).map(|item| replay.items.push(item)))))
}

/// A call that makes one value.
fn value(make: impl Fn(&Replay) -> Result<Value> + 'static) -> Result<Call> {
    one(move |replay| make(replay).map(Item::Value))
}

/// A call that makes `count` values.
fn values(count: usize, make: impl Fn(&Replay) -> Result<Vec<Value>> + 'static) -> Result<Call> {
    Ok(Call(
        count,
        Box::new(move |replay| make(replay).map(|made| replay.items.extend(made.into_iter().map(Item::Value)))),
    ))
}

/// A call that makes nothing.
fn effect(act: impl Fn(&Replay) -> Result<()> + 'static) -> Result<Call> {
    Ok(Call(0, Box::new(move |replay| act(replay))))
}

/// Appends the call that `read` makes of C's arguments, and gives the id of its first result.
fn record(builder: Option<&mut lanelift_builder>, read: impl FnOnce() -> Result<Call>) -> lanelift_id {
    let Some(builder) = builder.filter(|builder| builder.failure.is_none()) else { return 0 };
    let mut first = 0;
    let status = guarded(|| {
        let Call(count, step) = read()?;
        let last_id = u32::try_from(count).ok().and_then(|count| builder.last_id.checked_add(count));
        let last_id = last_id.ok_or_else(|| wrong("the builder has no ids left".into()))?;
        builder.steps.push(step);
        first = if count == 0 { 0 } else { builder.last_id + 1 };
        builder.last_id = last_id;
        Ok(())
    });
    if status != LANELIFT_OK {
        builder.failure = Some((builder.steps.len() + 1, status));
    }
    first
}

/// # Safety
/// As for [`string`].
unsafe fn owned(text: *const c_char, name: &str) -> Result<String> {
    // SAFETY: the caller vouches for the pointer.
    unsafe { string(text, name) }.map(String::from)
}

fn types(list: &str) -> Result<Vec<Type>> {
    type_names(list).map(|name| Ok(name.parse()?)).collect()
}

fn type_names(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ']).filter(|name| !name.is_empty())
}

impl lanelift_builder {
    fn new(begin: impl Fn() -> Builder + 'static) -> Box<lanelift_builder> {
        Box::new(lanelift_builder { begin: Box::new(begin), steps: Vec::new(), last_id: 0, failure: None })
    }

    fn finish(&self) -> Result<Function> {
        if let Some((number, status)) = self.failure {
            let cause = match status {
                lanelift_status::LANELIFT_OUT_OF_MEMORY => "found the arena full",
                _ => "had a null pointer, or text that is not UTF-8",
            };
            return Err(Failure(status, format!("call {number} of the builder {cause}"), NOWHERE));
        }
        let mut replay = Replay { b: (self.begin)(), items: Vec::new() };
        for (number, step) in (1_usize..).zip(&self.steps) {
            step(&mut replay).map_err(|Failure(status, text, _)| {
                Failure(status, format!("call {number} of the builder: {text}"), NOWHERE)
            })?;
        }
        replay.b.finish().map_err(|error| {
            // The message starts with a place in this crate's source, which would only mislead.
            let Failure(status, text, _) = error.into();
            Failure(status, text.split_once(": ").map_or(&*text, |(_, fault)| fault).into(), NOWHERE)
        })
    }
}

/// Compiles what `lanelift_builder_new_kernel` began.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_compile_built_kernel(
    compiler: Option<&lanelift_compiler>,
    builder: Option<&lanelift_builder>,
    result: Option<&mut MaybeUninit<Box<lanelift_kernel>>>,
) -> lanelift_status {
    giving(result, || {
        let function = given(builder, "builder")?.finish()?;
        Ok(lanelift_kernel::compiled(given(compiler, "compiler")?.0.compile_built_kernel(function)?))
    })
}

/// `lanelift_compile_text` for built functions, which call each other by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanelift_compile_built_functions(
    compiler: Option<&lanelift_compiler>,
    builders: *const Option<&mut lanelift_builder>,
    builder_count: usize,
    imports: *const lanelift_import,
    import_count: usize,
    result: Option<&mut MaybeUninit<Box<lanelift_library>>>,
) -> lanelift_status {
    // SAFETY: the caller's pointers are valid.
    giving(result, || unsafe {
        let builders = elements(builders.cast::<Option<&lanelift_builder>>(), builder_count, "builders")?;
        let functions = builders.iter().map(|&builder| given(builder, "builder")?.finish());
        let module = given(compiler, "compiler")?.0.compile_functions(functions.collect::<Result<Vec<_>>>()?)?;
        load_functions(&module, imports, import_count)
    })
}

/// Frees a builder, or nothing if it is null. What was compiled from it stays valid.
#[unsafe(no_mangle)]
pub extern "C" fn lanelift_builder_free(builder: Option<Box<lanelift_builder>>) {
    free(builder);
}
