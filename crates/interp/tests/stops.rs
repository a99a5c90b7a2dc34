//! The ways in which a program stops early. What opcodes compute is tested by the run lines of the filetests.

use lanelift_interp::{Interpreter, Stop};
use lanelift_ir::{TrapCode, text};

/// Why a function of one `i32` with this body stops when it is given zero.
fn stop_of(body: &str) -> Stop {
    let source = format!("function %f(i32) {{\nss0 = explicit_slot 8\nfn0 = %f(i32)\nblock0(v0: i32):\n{body}\n}}");
    let module = text::parse(&source).unwrap();
    module.functions[0].verify(&source).unwrap();
    let mut interpreter = Interpreter::new([&module.functions[0].func]);
    interpreter.fuel = 2_000_000;
    interpreter.call(0, &[[0; 4]]).unwrap_err().stop
}

#[test]
fn division_by_zero_traps() {
    assert_eq!(stop_of("v1 = udiv v0, v0\nreturn"), Stop::Trap(TrapCode::DIVISION_BY_ZERO));
}

#[test]
fn an_access_past_a_slot_is_caught() {
    assert!(matches!(stop_of("v1 = stack_addr.i64 ss0\nstore v0, v1+5\nreturn"), Stop::OutOfBounds(_)));
}

#[test]
fn a_broken_promise_of_alignment_is_caught() {
    assert!(matches!(stop_of("v1 = stack_addr.i64 ss0\nstore aligned v0, v1+1\nreturn"), Stop::Misaligned(_)));
}

#[test]
fn endless_programs_end() {
    assert_eq!(stop_of("jump block1\nblock1:\njump block1"), Stop::OutOfFuel);
    assert_eq!(stop_of("call fn0(v0)\nreturn"), Stop::Trap(TrapCode::STACK_OVERFLOW));
}
