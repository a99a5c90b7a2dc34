//! What a dispatch costs beside its work: `cargo bench -p lanelift-vulkan`.

#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "every Vulkan call is unsafe")]

#[path = "../tests/it/support/mod.rs"]
mod support;

use std::time::Instant;

use support::*;

const DISPATCHES: u32 = 20_000;
const SUBMISSIONS: u32 = 500;

/// The least microseconds that `work` takes for each of `count` things.
fn best(count: u32, mut work: impl FnMut()) -> f64 {
    let once = |_| {
        let start = Instant::now();
        work();
        start.elapsed()
    };
    (0..7).map(once).min().unwrap().as_secs_f64() * 1e6 / f64::from(count)
}

fn main() {
    println!("| Microseconds | Recording | Running |\n|---|--:|--:|");
    for name in ["Lanelift", "llvmpipe"] {
        let Some(gpu) = Gpu::open(name, Checks::None) else { continue };
        let (x, commands) = (gpu.words(&[0; 256]), gpu.record(|_| {}));
        let (empty, scale) = (gpu.kernel("void main() {}", 2), gpu.kernel(SCALE, 2));
        for (case, kernel, groups) in [("an empty dispatch", empty, 1), ("64 small workgroups", scale, 64)] {
            let record = |commands| {
                gpu.bind(commands, kernel, &[x.whole(); 2]);
                (0..DISPATCHES).for_each(|_| unsafe { gpu.cmd_dispatch(commands, groups, 1, 1) });
            };
            let recording = best(DISPATCHES, || _ = gpu.record_into(commands, record).unwrap());
            let running = best(DISPATCHES, || gpu.wait(gpu.submit(commands)));
            println!("| {name}, {case} | {recording:.2} | {running:.2} |");
        }
        let nothing = gpu.record(|_| {});
        let round_trip = best(SUBMISSIONS, || (0..SUBMISSIONS).for_each(|_| gpu.wait(gpu.submit(nothing))));
        println!("| {name}, a submission and its fence | | {round_trip:.2} |");
    }
}
