//! Long runs leave nothing behind. This is one test in a process of its own, since it measures the process.
//!
//! An optimised build makes 10,000 of each object, and a debug build 200.

#![cfg(target_os = "linux")]
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "every Vulkan call is unsafe")]

#[path = "it/support/mod.rs"]
mod support;

use std::fs;

use ash::vk;
use support::*;

const ROUNDS: u32 = if cfg!(debug_assertions) { 200 } else { 10_000 };

/// It is short, since compiling takes most of the time.
const SHADER: &str = "
    layout(constant_id = 0) const uint NUMBER = 0;
    layout(binding = 0) buffer Y { uint y; };
    void main() { y = NUMBER; }";

/// The resident kilobytes and the number of mappings.
fn footprint() -> (usize, usize) {
    let totals = fs::read_to_string("/proc/self/smaps_rollup").unwrap();
    let resident = totals.lines().find_map(|line| line.strip_prefix("Anonymous:")).unwrap();
    let mappings = fs::read_to_string("/proc/self/maps").unwrap().lines().count();
    (resident.trim_end_matches("kB").trim().parse().unwrap(), mappings)
}

#[test]
fn pipelines_buffers_and_command_buffers_leave_memory_flat() {
    on_ours(Checks::None, |gpu| {
        let code = spirv(SHADER);
        let round = |number: u32| {
            let (data, entries) = (number.to_ne_bytes(), [vk::SpecializationMapEntry::default().size(4)]);
            let constants = vk::SpecializationInfo::default().data(&data).map_entries(&entries);
            let layout = gpu.pushed_layout(1);
            let pipeline = gpu.try_pipeline(&code, layout, &Choices { constants, ..Choices::default() }).unwrap();
            let y = gpu.words(&[u32::MAX]);
            gpu.dispatch(Kernel { pipeline, layout }, &[y.whole()], 1);
            assert_eq!(y.read(), [number]);
            gpu.clean_up();
        };
        (0..100).for_each(round);
        let before = footprint();
        (0..ROUNDS).for_each(round);
        let after = footprint();
        println!("{ROUNDS} rounds: {} to {} kB, {} to {} mappings", before.0, after.0, before.1, after.1);
        assert!(after.0 <= before.0 + 256 && after.1 <= before.1 + 2);
    });
}
