//! Keeps `naga` within bounds of time, memory and stack.

use std::mem::replace;
use std::vec::Vec;
use std::{format, thread};

use lanelift_ir::limits::{Exceeded, Limit};
use lanelift_jit::floats;

use super::tokens::tokens;
use crate::{Error, ErrorKind};

/// `naga` recurses on its input. This is enough for what [`check_limits`] lets through.
const STACK_BYTES: usize = 128 << 20;

/// Runs `work` on a stack that `naga` cannot overflow, and turns its panic into an error.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || floats::with_defaults(work));
        let no_thread = |error| Error::new(ErrorKind::System, format!("cannot start a thread for WGSL: {error}"));
        let outcome = worker.map_err(no_thread)?.join();
        outcome.unwrap_or_else(|_| Err(Error::new(ErrorKind::Internal, "`naga` failed on this WGSL")))
    })
}

/// Bounds the depth of the syntax tree, and of the declarations that depend on each other, without parsing.
pub fn check_limits(text: &str) -> Result<(), Exceeded> {
    Limit::WgslBytes.check(text.len())?;
    // A comma resets `depth` to `floor`, where its list began. A `<` may begin a list of types, so it raises `floor`.
    let (mut outer, mut depth, mut floor, mut declarations) = (Vec::new(), 0, 0u32, 0);
    let (mut is_after_block, mut has_overrides) = (false, false);
    let (mut expressions, mut most_expressions) = (0u32, 0);
    for token in tokens(text).map(|token| token.text) {
        if token == ";" || is_after_block && token != "else" {
            depth = outer.last().map_or(0, |&(depth, _)| depth);
            floor = depth;
            if outer.is_empty() {
                (declarations, expressions) = (declarations + 1, 0);
            }
        }
        // An operator or a bracket adds at most two expressions: itself and one operand.
        expressions += 2 * u32::from("+-*/%&|^!~([".contains(token));
        most_expressions = most_expressions.max(expressions);
        has_overrides |= outer.is_empty() && token == "override";
        match token {
            "(" | "[" | "{" => {
                depth += 1;
                outer.push((depth, replace(&mut floor, depth)));
            }
            ")" | "]" | "}" => (depth, floor) = outer.pop().unwrap_or_default(),
            "<" => (depth, floor) = (depth + 1, floor + 1),
            ">" => {
                (depth, floor) = (depth + 1, floor.saturating_sub(1).max(outer.last().map_or(0, |&(depth, _)| depth)))
            }
            "," => depth = floor,
            _ => depth += u32::from("+-*/%&|^!~.".contains(token)),
        }
        is_after_block = token == "}";
        Limit::WgslNesting.check(depth)?;
    }
    // `naga` takes quadratic time to read a chain of expressions that starts at an override.
    Limit::WgslExpressions.check(if has_overrides { most_expressions } else { 0 })?;
    Limit::WgslDeclarations.check(declarations).map(drop)
}
