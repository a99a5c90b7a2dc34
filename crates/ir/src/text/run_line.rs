//! Reads the `; run` and `; print` comments of a filetest.

use alloc::format;
use alloc::vec::Vec;

use super::scanner::{Result, Scanner};
use super::{Span, TextError};
use crate::{AbiParam, Signature};

/// One call of the function above the comment. Each value is its little-endian bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunLine {
    /// The arguments.
    pub args: Vec<Vec<u8>>,
    /// What the results should be.
    pub expectation: Expectation,
}

/// What a run line says of the results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expectation {
    /// Nothing: `; print`, or a call with no comparison.
    Any,
    /// A bare `; run`: the result is not an `i8` zero.
    True,
    /// They have these bits.
    Equal(Vec<Vec<u8>>),
    /// They differ from these bits.
    Unequal(Vec<Vec<u8>>),
}

/// Reads a comment of `source` if it is a run line. The name that it calls is ignored, as Cranelift ignores it.
pub fn parse_run_line(
    source: &str,
    comment: Span,
    signature: &Signature,
) -> core::result::Result<Option<RunLine>, TextError> {
    let text = comment.text.trim_start_matches(';');
    let mut scanner = Scanner::new(source, Span { text, offset: comment.offset + comment.text.len() - text.len() });
    let is_print = scanner.eat_word("print");
    if !is_print && !scanner.eat_word("run") {
        return Ok(None);
    }
    if scanner.rest().is_empty() && signature.params.is_empty() {
        let expectation = if is_print { Expectation::Any } else { Expectation::True };
        return Ok(Some(RunLine { args: Vec::new(), expectation }));
    }
    // Prose may begin with the same words.
    if !scanner.eat(":") && !scanner.rest().is_empty() && !scanner.rest().starts_with('%') {
        return Ok(None);
    }
    scanner.function_name()?;
    scanner.expect("(")?;
    let args = values(&mut scanner, &signature.params)?;
    if !scanner.eat(")") {
        return Err(scanner.expected(&format!("`)` after the function's {} arguments", args.len())));
    }
    let expectation = if scanner.eat("==") {
        Expectation::Equal(results(&mut scanner, &signature.returns)?)
    } else if scanner.eat("!=") {
        Expectation::Unequal(results(&mut scanner, &signature.returns)?)
    } else {
        Expectation::Any
    };
    if !scanner.rest().is_empty() {
        return Err(scanner.expected(if expectation == Expectation::Any { "`==` or `!=`" } else { "the line's end" }));
    }
    Ok(Some(RunLine { args, expectation }))
}

fn values(scanner: &mut Scanner, params: &[AbiParam]) -> Result<Vec<Vec<u8>>> {
    let mut values = Vec::new();
    for param in params {
        if !values.is_empty() {
            scanner.expect(",")?;
        }
        values.push(scanner.value_bytes(param.ty)?);
    }
    Ok(values)
}

fn results(scanner: &mut Scanner, returns: &[AbiParam]) -> Result<Vec<Vec<u8>>> {
    let is_lone_vector = matches!(returns, [only] if only.ty.is_vector());
    let bracketed = !is_lone_vector && scanner.eat("[");
    let values = values(scanner, returns)?;
    if bracketed {
        scanner.expect("]")?;
    }
    Ok(values)
}
