//! Complex arithmetic that is spelled part by part, on the targets that treat pairs of fields in their own ways.

use lanelift::{Compiler, internal};
use lanelift_runner::{Launch, Runner};
use lanelift_testkit::Random;

use crate::support::*;

const FLOATS: usize = 2048;
const BUTTERFLY: &str = "uint j = i % 4, at = i / 4 * 16 + j;
    vec2 a = x[at], b = x[at + 4], c = x[at + 8], d = x[at + 12];
    vec2 turned = vec2(d.y - b.y, b.x - d.x);
    y[at] = (a + c) + (b + d);
    y[at + 4] = times((a + c) - (b + d), w[j + 4]);
    y[at + 8] = over((a - c) - turned, w[j]);
    y[at + 12] = times((a - c) + turned, w[j + 8]);";

/// Runs a kernel on small whole numbers, for which any order of operations is exact. Gives its assembly and remarks.
fn compiled(target: &str, body: &str) -> Option<(String, usize)> {
    let spirv = lanelift_testkit::glsl(&format!(
        "#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer X {{ vec2 x[]; }};
        layout(binding = 1) readonly buffer W {{ vec2 w[]; }};
        layout(binding = 2) writeonly buffer Y {{ vec2 y[]; }};
        vec2 times(vec2 p, vec2 q) {{ return vec2(p.x * q.x - p.y * q.y, p.x * q.y + p.y * q.x); }}
        vec2 over(vec2 p, vec2 q) {{ return vec2(q.y * p.y + p.x * q.x, p.y * q.x - p.x * q.y); }}
        void main() {{ uint i = gl_GlobalInvocationID.x; if (i >= 150) return; {body} }}"
    ))?;
    let mut options = checked();
    (options.assembly, options.fast_floats) = (true, target.starts_with("hexagon"));
    let func = kernel(&spirv, &[], &options);
    let numbers = |seed| Random(seed).bytes(FLOATS).into_iter().flat_map(|it| f32::from(it as i8 / 4).to_le_bytes());
    let launch =
        [Launch::new(vec![numbers(1).collect(), numbers(2).collect(), vec![0; FLOATS * 4]], vec![], [3, 1, 1])];
    let run = |runner: Runner| -> Vec<f32> {
        from_words(&runner.dispatch(&func, &launch).remove(0).unwrap()[2]).into_iter().map(f32::from_bits).collect()
    };
    let runner = Runner::new(target, &options).unwrap();
    if let Some(reason) = runner.obstacle() {
        lanelift_testkit::skip(&reason);
        return None;
    }
    let (got, wanted) = (run(runner), run(Runner::new("interp", &options).unwrap()));
    assert!(got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() < 0.01), "{target}: {body}");
    let compiler = Compiler::new(target.parse().unwrap(), options).unwrap();
    let module = internal::compile(&compiler, vec![func], &mut |_, _| {}).unwrap();
    Some((module.assembly().unwrap().into(), module.remarks().len()))
}

#[test]
fn helium_computes_with_complex_numbers_as_they_lie() {
    let Some((assembly, _)) = compiled("cortex-m55", BUTTERFLY) else { return };
    assert_eq!(["vcadd", "vcmul", "vcmla"].map(|name| assembly.matches(name).count()), [4, 6, 6]);
    // Every choice of signs, of which only some are complex arithmetic.
    let signs: Vec<u32> = (0..16).collect();
    assert_no_faults(&faults_in(&signs, |signs| {
        let [p, q, r, s] = [0, 1, 2, 3].map(|bit| if signs >> bit & 1 == 0 { '+' } else { '-' });
        let body = format!(
            "vec2 a = x[i], b = x[i + 200], c = w[i], d = vec2({p}a.x {q} b.y, {r}a.y {s} b.x);
            y[i] = d;
            y[i + 200] = vec2({p}a.x * c.x {q} a.y * c.y, {r}c.x * a.y {s} a.x * c.y);
            y[i + 400] = times(d, c);"
        );
        compiled("cortex-m55", &body);
        Vec::new()
    }));
    let precise = "vec2 a = x[i], b = w[i]; precise vec2 sum = vec2(a.x - b.y, a.y + b.x); y[i] = sum;";
    assert!(compiled("cortex-m55", precise).is_none_or(|(assembly, _)| !assembly.contains("vcadd")));
}

#[test]
fn sums_that_are_needed_apart_are_not_also_packed() {
    let body = "vec2 s = x[i] + x[i + 200]; y[i] = s; y[i + 200] = times(s, w[i]);";
    let Some((assembly, _)) = compiled("aarch64", body) else { return };
    assert!(assembly.contains("ld2") && !assembly.contains("uzp1"), "{assembly}");
}

#[test]
fn hvx_moves_runs_of_pairs_together() {
    let Some((assembly, remarks)) = compiled("hexagonv73", &format!("if (i >= 128) return; {BUTTERFLY}")) else {
        return;
    };
    assert!(assembly.contains("vdeal") && remarks == 0, "{assembly}");
}

#[test]
fn hexagon_subtracts_a_product_at_once() {
    let Some((assembly, _)) = compiled("hexagonv66", BUTTERFLY) else { return };
    assert!(assembly.contains("-= sfmpy"), "{assembly}");
}
