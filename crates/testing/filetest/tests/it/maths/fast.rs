//! What holds even where qfloat does the arithmetic.

use std::collections::BTreeMap;

use lanelift_ir::float::Format;
use lanelift_ir::types::F32;
use lanelift_runner::Runner;
use lanelift_testkit::Random;

use super::interval::ulp;
use super::{Expressions, options};
use crate::support::*;

const SINGLE: Format = Format::of(F32);

/// A GLSL expression, its value, and by how much that may be missed. `x` is near `y`, and all three are whole.
struct Case(&'static str, fn(f64, f64, f64) -> (f64, f64));

fn within_ulps(count: f64, value: f64) -> (f64, f64) {
    (value, count * ulp(SINGLE, value))
}

const CASES: &[Case] = &[
    Case("x + z", |x, _, z| (x + z, 2.0 * ulp(SINGLE, x.max(z)))),
    Case("x - y", |x, y, _| (x - y, 2.0 * ulp(SINGLE, x.max(y)))),
    Case("x * z", |x, _, z| within_ulps(2.0, x * z)),
    Case("x * y * z * x * y", |x, y, z| within_ulps(16.0, x * y * z * x * y)),
    // The difference must be normalised before it is multiplied, so only its own error shows.
    Case("(x - y) * (x - y)", |x, y, _| ((x - y) * (x - y), 5.0 * (x - y).abs() * ulp(SINGLE, x.max(y)))),
    Case("ceil(x * 3.0 - y * 2.0)", |x, y, _| (x * 3.0 - y * 2.0, 0.0)),
    Case("int(x - y)", |x, y, _| (x - y, 0.0)),
    Case("x + z - y == z + (x - y)", |_, _, _| (1.0, 0.0)),
    Case("fract(x + 0.5)", |_, _, _| (0.5, 0.0)),
    Case("exp(x + uintBitsToFloat(0xff800000u) - y)", |_, _, _| (0.0, 0.0)),
    Case("max(x * -1e38 * z, y)", |_, y, _| (y, 0.0)),
    Case("-x + uintBitsToFloat(0xff800000u)", |_, _, _| (f64::NEG_INFINITY, 0.0)),
];

#[test]
fn fast_arithmetic_keeps_its_promises() {
    let random = &mut Random(3);
    let mut point = |_| {
        let x = 5000 + random.below(50_000);
        [x, x + random.below(9) - 4, 1 + random.below(9000)].map(|whole| SINGLE.encode(whole as f64))
    };
    let inputs = vec![(0..4096).map(&mut point).collect(); CASES.len()];
    let Some(expressions) = Expressions::new(F32, &CASES.iter().map(|case| case.0).collect::<Vec<_>>(), inputs) else {
        return;
    };
    let (mut options, mut faults) = (options(), BTreeMap::new());
    options.fast_floats = true;
    for target in ["hexagonv68", "hexagonv73"] {
        let results = expressions.run(Runner::new(target, &options).unwrap());
        assert!(results.iter().any(|&(case, [x, _, z], got)| case == 0 && got != x + z), "{target} used no qfloat");
        for (case, [x, y, z], got) in results {
            let (Case(text, _), (wanted, error)) = (&CASES[case], CASES[case].1(x, y, z));
            if !(wanted - error..=wanted + error).contains(&got) {
                faults.insert((case, target), format!("{text} is {got}, not {wanted}, on {target} at {x}, {y}, {z}"));
            }
        }
    }
    assert_no_faults(&faults.into_values().collect::<Vec<_>>());
}
