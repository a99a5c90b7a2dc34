use lanelift_ir::Props;
use lanelift_testkit::{Random, cases};

use crate::machines::*;

fn check(machine: Toy, lane_counts: &[u32], tries: u32) {
    let mut random = Random(1);
    let mut failures = Vec::new();
    for case in cases::all(lane_counts) {
        let legal = machine.legalize(&case.func);
        let (mut original, mut legal) = (caller(&case.func), caller(&legal));
        let is_rich = case.opcode.has(Props::RELAXABLE) && !case.opcode.has(Props::APPROXIMATE);
        for _ in 0..if is_rich { tries } else { tries.div_ceil(8) } {
            let arguments = case.arguments(&mut random);
            match (original(&arguments), legal(&arguments)) {
                (Ok(expected), Ok(got)) if case.agrees(&arguments, &expected, &got) => {}
                // Lanes may trap in any order.
                (Err(expected), Err(got)) if expected == got || case.ty.is_vector() && got.starts_with("Trap") => {}
                (expected, got) => {
                    failures.push(format!("{}{arguments:02x?}:\n  {got:02x?}, not\n  {expected:02x?}", case.func.name));
                    break;
                }
            }
        }
    }
    assert!(failures.is_empty(), "{} cases differ:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn scalars_need_only_32_bit_integers() {
    check(SCALAR, &[1], 1000);
}

#[test]
fn scalars_use_the_floats_that_there_are() {
    check(FLOATING, &[1], 1000);
}

#[test]
fn vectors_need_no_vector_unit() {
    check(SCALAR, &[2, 8], 4);
}

#[test]
fn vectors_of_any_size_fit_integer_registers() {
    check(DEALING, &[2, 16, 64], 2);
}

#[test]
fn vectors_of_any_size_fit_float_registers() {
    check(FLOATING, &[2, 4, 32], 4);
}
