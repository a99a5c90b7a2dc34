//! The fuzz targets on fixed seeds. `LANELIFT_SEEDS=FIRST..END` tries others.

use std::env;
use std::path::Path;

use lanelift_fuzzing::Check;
use lanelift_testkit::Random;

fn sweep(check: Check, count: u64) {
    let seeds = env::var("LANELIFT_SEEDS").unwrap_or_else(|_| format!("0..{count}"));
    let (first, end) = seeds.split_once("..").expect("LANELIFT_SEEDS is FIRST..END");
    let mut findings = 0;
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        // The first byte picks the target, so each gets its share.
        if let Err(finding) = check(&[vec![seed as u8], Random(seed).bytes(8)].concat()) {
            eprintln!("seed {seed}: {}", finding.save(Path::new(env!("CARGO_TARGET_TMPDIR"))));
            findings += 1;
        }
    }
    assert_eq!(findings, 0);
}

#[test]
fn functions_agree_with_the_interpreter() {
    sweep(lanelift_fuzzing::functions, 40);
}

#[test]
fn kernels_agree_with_one_invocation_at_a_time() {
    sweep(lanelift_fuzzing::kernels, 60);
}

#[test]
fn readers_hold_on_edited_files() {
    sweep(lanelift_fuzzing::readers, 300);
}
