//! Long runs leave nothing behind. This is one test in a process of its own, since it measures the process.
//!
//! An optimised build compiles 100,000 kernels, and a debug build 400.

#![cfg(all(feature = "std", target_os = "linux"))]

#[path = "it/support.rs"]
mod support;

use std::collections::VecDeque;
use std::{fs, thread};

use lanelift::{Compiler, Executable, Options};
use support::*;

const KERNELS: u32 = if cfg!(debug_assertions) { 400 } else { 100_000 };
const THREADS: u32 = 8;

/// The resident kilobytes and the number of mappings.
fn footprint() -> (usize, usize) {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    assert!(!maps.contains(" rwx"), "{maps}");
    let totals = fs::read_to_string("/proc/self/smaps_rollup").unwrap();
    let resident = totals.lines().find_map(|line| line.strip_prefix("Anonymous:")).unwrap();
    (resident.trim_end_matches("kB").trim().parse().unwrap(), maps.lines().count())
}

/// Compiles a different kernel for each factor. Each runs when it is new, and again before it is dropped.
fn churn(compiler: &Compiler, factors: impl Iterator<Item = u32>) {
    let check = |(factor, executable): &(u32, Executable)| {
        assert_eq!(run_scale(37, |dispatch| executable.dispatch(&dispatch)), scaled(*factor, 37));
    };
    let mut live = VecDeque::new();
    for factor in factors {
        live.push_front((factor, compiler.compile_built_kernel(scale(factor)).unwrap().load().unwrap()));
        check(&live[0]);
        if live.len() > 20 {
            check(&live.swap_remove_back(factor as usize * 7 % 21).unwrap());
        }
    }
    live.iter().for_each(check);
}

#[test]
fn memory_stays_flat_and_threads_do_not_disturb_each_other() {
    let Some(compiler) = &host_compiler(Options::default()) else { return };
    churn(compiler, 0..100);
    let before = footprint();
    churn(compiler, 0..KERNELS);
    let after = footprint();
    println!("{KERNELS} kernels: {} to {} kB, {} to {} mappings", before.0, after.0, before.1, after.1);
    assert!(after.0 <= before.0 + 256 && after.1 <= before.1);

    let each = KERNELS / THREADS / 5 + 20;
    thread::scope(|scope| {
        (0..THREADS).for_each(|thread| _ = scope.spawn(move || churn(compiler, thread * each..(thread + 1) * each)));
    });
    println!("{THREADS} threads compiled and ran {each} kernels each");
}
