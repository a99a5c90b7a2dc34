//! The vectoriser chooses the expected plan for each way of spelling a kernel, and every plan gives the right results.

use lanelift_runner::{Launch, Runner};
use lanelift_testkit::Random;

use crate::support::*;

const WORDS: usize = 4096;

/// Checks that the plan for `x86-64-v3` has each of `expected`, and that it leaves no remark unless it `may_remark`.
/// Then runs the kernel, and gives the plan.
#[track_caller]
pub fn check(size: [u32; 3], groups: [u32; 3], body: &str, expected: &[&str], may_remark: bool) -> Option<String> {
    let [x, y, z] = size;
    let spirv = lanelift_testkit::glsl(&format!(
        "#version 450
        #extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_EXT_control_flow_attributes : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;
        layout(binding = 0) readonly buffer A {{ uint a[]; }};
        layout(binding = 0) readonly buffer H {{ uint16_t halves[]; }};
        layout(binding = 0) readonly buffer Q {{ uvec4 quads[]; }};
        layout(binding = 0) readonly buffer Y {{ u8vec4 bytes[]; }};
        layout(binding = 1) buffer B {{ uint b[]; }};
        layout(binding = 1) buffer R {{ uvec4 results[]; }};
        layout(push_constant) uniform P {{ uint n, pitch; }};
        shared uint tile[16][17];
        void main() {{ uvec3 id = gl_GlobalInvocationID, own = gl_LocalInvocationID; uint i = id.x; {body} }}"
    ))?;
    let func = kernel(&spirv, &[], &checked());
    let (plan, module) = planned(func.clone());
    assert!(expected.iter().all(|part| plan.contains(part)), "{plan}");
    let remarks: Vec<_> = module.remarks().iter().map(|remark| remark.to_string()).collect();
    assert!(may_remark || remarks.is_empty(), "{remarks:?}\n{plan}");

    let buffers = vec![Random(1).bytes(WORDS * 4), vec![0; WORDS * 4]];
    let launch = [Launch::new(buffers, words(&[203, 37]), groups)];
    let wanted = Runner::new("interp", &checked()).unwrap().dispatch(&func, &launch).remove(0).unwrap();
    assert!(wanted[1].iter().any(|&byte| byte != 0));
    let mut worst = checked();
    worst.settings.push("worst-plan".into());
    let is_sampled =
        |runner: &Runner| ["x86-64-v3", "aarch64", "cortex-m55", "hexagonv73"].contains(&&*runner.to_string());
    let runners: Vec<_> = [checked(), worst].iter().flat_map(machines).filter(is_sampled).collect();
    assert_no_faults(&faults_in(&runners, |runner| match runner.dispatch(&func, &launch).remove(0) {
        Ok(got) if got == wanted => Vec::new(),
        other => vec![format!("{runner}, {:?}: {:?}", runner.options().settings, other.map(|_| "a wrong result"))],
    }));
    Some(plan)
}

#[test]
fn a_narrow_workgroup_that_follows_its_own_list_runs_whole() {
    let body = "uint at = (gl_WorkGroupID.y * 5 + gl_WorkGroupID.x) * 16, sum = own.y;
        for (uint left = a[at] % 7; left > 0; left--) {
            at = a[at + 1] % 1000;
            sum = sum * a[at + 2] + a[at + 3] * own.x;
        }
        b[id.y * 20 + i] = sum + 1;";
    check([4, 16, 1], [5, 2, 1], body, &["rows of a workgroup"], false);
}

#[test]
fn lanes_run_along_the_contiguous_axis() {
    let body = "if (id.y < pitch) b[id.x * pitch + id.y] = a[id.x * pitch + id.y + 1] * 3;";
    check([4, 8, 1], [3, 5, 1], body, &["along y"], false);
    let body = "uint at = (id.y * 6 + id.x) * 40 + id.z; b[at] = ~a[at];";
    check([2, 1, 4], [3, 2, 10], body, &["along z"], false);
}

#[test]
fn rows_end_where_a_quotient_changes() {
    check([64, 1, 1], [4, 1, 1], "if (i < n) b[i] = a[i / pitch] + a[i % pitch + 9];", &["rows of a period"], false);
    // The index starts below zero, and a chunk is one pixel's channels.
    let body = "int at = int(i) - 30; b[i] = a[at % 24] * a[at / 24 + 2];";
    check([64, 1, 1], [4, 1, 1], body, &["lanes: 24 along x, rows of a period"], false);
}

#[test]
fn elements_that_are_treated_alike_need_no_gathers() {
    for count in [5, 6, 12] {
        let body = format!(
            "for (uint j = 0; j < {count}; j++) {{
                 uint at = i * {count} + j;
                 if (at < n * 3) b[at] = a[at] * 7 ^ (j + 1);
             }}"
        );
        check([32, 1, 1], [4, 1, 1], &body, &["along x"], false);
    }
}

#[test]
fn fields_of_any_small_structure_are_shuffled() {
    for count in [5, 6, 8] {
        let body = format!(
            "uint s[{count}];
             for (uint j = 0; j < {count}; j++) s[j] = a[i * {count} + j];
             for (uint j = 0; j < {count}; j++) b[i * {count} + j] = s[(j + 1) % {count}] >> j;"
        );
        check([32, 1, 1], [3, 1, 1], &body, &["along x"], true);
    }
}

#[test]
fn neighbouring_halves_are_right_at_any_alignment() {
    let places = [
        "i * 2 + 1",
        "i * 3",
        "i / 4 * 9 + i % 4 * 2 + 1",
        "i * pitch + n",
        "(a[i] & 255) * 3",
        "n * 3",
        "i * 2 + 7937",
    ];
    for place in places {
        let body = format!("uint at = {place}; b[i] = uint(halves[at]) * 3 ^ uint(halves[at + 1]) << 9;");
        check([32, 1, 1], [4, 1, 1], &body, &[], true);
    }
    let body = "uint sum = 0;
        for (uint k = own.x; k < n; k += 8) {
            uint at = gl_WorkGroupID.x * 9 + k / 4 * 9 + k % 4 * 2 + 1;
            sum += pack32(u16vec2(halves[at], halves[at + 1])) & 0x0f0f0f0f;
        }
        tile[0][own.x] = sum; barrier(); b[i] = tile[0][own.x ^ 1];";
    check([8, 1, 1], [5, 1, 1], body, &[], true);
}

#[test]
fn each_phase_has_its_own_lanes() {
    let body = "if (id.x < pitch) tile[own.y][own.x] = a[id.y * pitch + id.x] + b[4000];
        barrier();
        uvec2 to = gl_WorkGroupID.yx * 16 + own.xy;
        if (to.y < pitch) b[to.y * 32 + to.x] = tile[own.x][own.y];";
    check([16, 16, 1], [3, 2, 1], body, &["stage 1", "lanes: 16 along x"], true);
    let body = "tile[i / 16][i % 16] = i;
        barrier();
        for (uint at = i; at < n * 9; at += pitch * 8) atomicAdd(tile[a[at] & 15][3], 1);
        barrier();
        b[i] = tile[i % 16][3];";
    check([256, 1, 1], [1, 1, 1], body, &["lanes: 32 along", "lanes: 1 along"], true);
}

#[test]
fn a_phase_with_few_invocations_keeps_their_global_ids() {
    let body = "if (own.x < 4) tile[0][own.x] = a[i] + b[4000]; barrier(); b[i] = tile[0][own.x % 4];";
    check([64, 1, 1], [3, 1, 1], body, &["lanes: 4 along"], true);
}

#[test]
fn values_and_arrays_outlive_barriers_in_a_loop() {
    let body = "uint sum = i, other = 1, kept[8];
        for (uint j = 0; j < 8; j++) kept[j] = a[j] + i;
        for (uint t = 0; t < pitch; t += 16) {
            tile[own.y][own.x] = a[id.y * pitch + t + own.x] ^ kept[sum & 7];
            barrier();
            uint next = other + tile[own.y][3] * tile[5][own.x];
            other = sum;
            sum = next;
            barrier();
        }
        b[id.y * 32 + i] = sum - other;";
    check([16, 16, 1], [2, 2, 1], body, &["stage 3"], true);
}

#[test]
fn a_barrier_that_may_diverge_is_not_split_at() {
    let body = "tile[own.y][own.x] = a[id.y * 16 + i];
        if (a[i] * a[i] % 4 < 2) barrier();
        b[id.y * 16 + i] = tile[15 - own.y][own.x];";
    check([16, 16, 1], [1, 1, 1], body, &["along the local index", "barrier"], true);
}

#[test]
fn a_deep_nest_of_unrolled_loops_leaves_no_array() {
    let body = "uint sums[32];
        for (uint j = 0; j < 32; j++) sums[j] = j;
        #define EACH(n) [[unroll]] for (uint n = 0; n < 2; n++)
        for (uint t = 0; t < 3 + n % 2; t++) EACH(p) EACH(q) EACH(r) EACH(s) EACH(u)
            sums[p * 16 + q * 8 + r * 4 + s * 2 + u] *= a[i + t];
        for (uint j = 0; j < 32; j++) b[j * 64 + i] = sums[j];";
    let Some(plan) = check([64, 1, 1], [1, 1, 1], body, &["along x"], false) else { return };
    assert_eq!(plan.matches("region_store").count(), 32, "{plan}");
}

#[test]
fn an_outer_loop_keeps_its_header() {
    // The inner limit is a constant that is already there, so nothing is left in the outer loop's first block.
    let body = "uint mine = (n + 15 - i) / 16, turn = 0, total = 0;
        while (turn < mine) { [[unroll]] for (int j = 0; j < 4; j++) total += a[turn++ * 16 + i]; }
        b[i] = total;";
    check([16, 1, 1], [1, 1, 1], body, &["along x"], false);
}

#[test]
fn the_steps_of_a_tree_are_phases_and_nothing_is_resumed() {
    let body = "uint at = own.x; tile[at / 16][at % 16] = a[i];
        for (uint gap = 128; gap > 0; gap >>= 3) {
            barrier();
            if (at < gap) tile[at / 16][at % 16] += tile[(at + gap) / 16][(at + gap) % 16] * 3;
        }
        barrier();
        b[i] = tile[0][0];";
    let Some(plan) = check([256, 1, 1], [2, 1, 1], body, &["stage 3"], true) else { return };
    assert!(!plan.contains("barrier"), "{plan}");
}

#[test]
fn a_stride_that_may_be_1_gets_a_version() {
    for stride in ["pitch", "(pitch - 36)"] {
        let body = format!("uint hop = {stride}; if (i < 100) b[i * hop] = a[i * hop] + 1;");
        check([64, 1, 1], [2, 1, 1], &body, &["version: with guesses"], true);
    }
}

#[test]
fn a_loop_that_strides_over_the_grid_runs_in_laps() {
    let body = "for (uint at = i; at < n * 7; at += gl_NumWorkGroups.x * 32) b[at] = a[at] * 5;";
    check([32, 1, 1], [3, 1, 1], body, &["in laps"], false);
}

#[test]
fn a_reciprocal_made_by_the_host_has_periods_too() {
    let body = "uint y, low; umulExtended(i, 0xffffffffu / pitch + 1, y, low);
        uint at = y * (pitch + 3) + (i - y * pitch); b[at] = ~a[at];";
    check([64, 1, 1], [5, 1, 1], body, &["rows of a period"], false);
}

#[test]
fn constant_offsets_between_lanes_need_no_gathers() {
    for index in ["i / 2", "(i & ~1u) + 1", "i / 4 * 9 + i % 4", "i / 4 * pitch + i % 4", "own.x % 4 * 2"] {
        check([64, 1, 1], [3, 1, 1], &format!("b[i] = a[{index}] * 3;"), &["along x"], false);
    }
}

#[test]
fn a_subgroup_keeps_its_size_where_the_fast_body_has_no_use_for_it() {
    let body = "uint size = subgroupAdd(a[i] & 0 | 1); if (i == n % 7) b[0] = size / gl_SubgroupSize;";
    check([32, 1, 1], [2, 1, 1], body, &["lanes: 8 along"], false);
}

#[test]
fn counts_that_nobody_reads_go_to_a_shadow() {
    for body in ["atomicAdd(b[a[i] & 255], 1);", "atomicMax(b[a[i] % n], i);", "atomicXor(b[a[i] >> 12 & 8191], a[i]);"]
    {
        check([64, 1, 1], [5, 1, 1], body, &["has a shadow"], true);
    }
    for body in ["atomicAdd(b[a[i] & 255], b.length());", "atomicAdd(b[a[i] & 15], 1); atomicOr(b[16 + i], 2);"] {
        let Some(plan) = check([64, 1, 1], [5, 1, 1], body, &[], true) else { return };
        assert!(!plan.contains("shadow"), "{plan}");
    }
}

#[test]
fn rows_end_where_a_fork_changes_sides() {
    let body = "uint c = i % pitch; if (c < n / 10) b[i] = a[c]; else b[i] = a[i + 500 - c];";
    check([64, 1, 1], [5, 1, 1], body, &["rows of a period"], false);
}

#[test]
fn parts_of_words_are_loaded_alone() {
    let body = "uint at = i * 3 + n; b[i] = (a[at / 4 + pitch] >> at % 4 * 8 & 255) + 1;";
    check([32, 1, 1], [5, 1, 1], body, &["region_load.i8"], false);
    let body = "b[i] = bitfieldExtract(a[i >> 1], int(i & 1) * 16, 12);";
    check([32, 1, 1], [5, 1, 1], body, &["region_load.i16"], false);
    // These take more than the part, or a part of another number.
    for value in ["a[i / 4] >> i % 4 * 8 & 511", "a[i / 4] >> (i + 1) % 4 * 8 & 255"] {
        let plan = check([32, 1, 1], [5, 1, 1], &format!("b[i] = {value};"), &[], true);
        assert!(plan.is_none_or(|plan| !plan.contains("region_load.i8")));
    }
}

#[test]
fn an_apron_that_continues_its_tile_does_not_cut_the_rows() {
    let fetch = |at: &str| format!("(x + {at} >= 0 && x + {at} < int(n) ? a[x + {at}] : 0)");
    let body = format!(
        "int t = int(own.x), x = int(i);
         tile[0][t + 4] = {};
         if (t < 4) {{ tile[0][t] = {}; tile[0][t + 12] = {}; }}
         barrier();
         for (int k = 1; k <= 4; k++) x += int(tile[0][t + 4 - k] * k + tile[0][t + 4 + k]);
         b[i] = x;",
        fetch("0"),
        fetch("-4"),
        fetch("8")
    );
    check([8, 1, 1], [27, 1, 1], &body, &["version: with its tiles forwarded", "rows of several workgroups"], false);
}

#[test]
fn dense_rows_are_joined() {
    let flat = "uint at = (id.z * 7 + id.y) * pitch + i;";
    for (test, work) in [
        ("i < pitch && id.y < 7", "b[at] = a[at + n] * 3;"),
        ("int(i) < int(pitch) && id.y != 2 && id.y < 7", "b[at * 2] = a[at + 1] + at;"),
    ] {
        // The narrower dispatch does not reach the end of its rows.
        for groups in [[5, 2, 2], [4, 2, 2]] {
            check([8, 4, 1], groups, &format!("{flat} if ({test}) {{ {work} }}"), &["joined"], true);
        }
    }
    check([4, 16, 1], [1, 13, 1], "if (i < 3 && id.y < n) b[id.y * 3 + i] = ~a[id.y * 3 + i];", &["joined"], false);
    for work in ["b[at] = a[i];", "b[at] = a[at] + id.y;", "b[at] = a[id.y * n + i];", "if (i > 3) b[at] = a[at];"] {
        let plan = check([8, 4, 1], [5, 1, 2], &format!("{flat} if (i < pitch) {{ {work} }}"), &[], true);
        assert!(plan.is_none_or(|plan| !plan.contains("joined")));
    }
}

#[test]
fn invocations_that_only_fill_a_border_are_not_started() {
    let body = "uvec2 at = gl_WorkGroupID.xy * 6 + own.xy;
        tile[own.y][own.x] = a[at.y * pitch + at.x];
        barrier();
        if (own.x < 1 || own.x > 6 || own.y == 0 || own.y == 7 || at.x >= pitch) return;
        b[at.y * pitch + at.x] = tile[own.y - 1][own.x] - tile[own.y][own.x + 1];";
    check([8, 8, 1], [7, 3, 1], body, &["along x, rows of several workgroups"], false);
    let body = "if (own.x * 3 - 7 < 20 && own.y != 1) b[id.y * 99 + i] = gl_LocalInvocationIndex + a[i];";
    check([16, 3, 1], [3, 2, 1], body, &[], true);
}

#[test]
fn a_limit_on_a_multiple_of_the_id_ends_a_row() {
    let body = "tile[i / 16][i % 16] = a[i];
        barrier();
        if (own.x * 5 + 3 <= pitch) tile[0][i] += tile[1][i];
        barrier();
        if (int(own.x * 8 + 7) < 64) tile[i][3] *= 3;
        barrier();
        b[i] = tile[i % 16][i / 16];";
    check([256, 1, 1], [1, 1, 1], body, &["kernel 8, 1, 1"], true);
}

#[test]
fn a_chunk_spans_narrow_rows() {
    let spanned = &["several to a chunk"];
    let body = "if (i >= 4) return; b[id.y * 4 + i] = a[id.y * 4 + i + 7] * a[i + 2] + a[2 * i] + i;";
    check([2, 1, 1], [2, 77, 1], body, spanned, false);
    // A row is several workgroups, so a call can start or end in the middle of one.
    check([1, 1, 1], [5, 70, 1], body, spanned, false);
    let body = "if (i >= 2 || id.y >= pitch) return; b[(id.z * pitch + id.y) * 2 + i] = a[id.y * 2 + i] - a[i + id.z];";
    check([1, 2, 1], [3, 20, 3], body, spanned, false);
    // A value of the row alone keeps the rows apart.
    let plan = check([2, 1, 1], [2, 77, 1], "if (i < 4) b[id.y * 4 + i] = a[i] + a[id.y];", &[], true);
    assert!(plan.is_none_or(|plan| !plan.contains(spanned[0])));
}

#[test]
fn a_lane_runs_all_of_a_few_columns() {
    let merged = &["every column in one lane"];
    check([4, 1, 1], [2, 301, 1], "if (i < 3) b[id.y * 3 + i] = a[id.y * 3 + i] * a[i + 5] + i;", merged, false);
    let body = "if (i >= 3) return; uint sum = i;
        for (uint k = 0; k < pitch; k++) sum = sum * 3 + a[(id.y + k) * 3 + i];
        b[id.y * 3 + i] = sum;";
    check([8, 1, 1], [1, 99, 1], body, merged, false);
    // A call may have only a part of a row, or the columns may branch apart.
    let parted = ([2, 1, 1], "if (i < 3) b[id.y * 3 + i] = a[id.y * 3 + i] * a[i];");
    let branching = ([4, 1, 1], "if (i < 3) for (uint k = 0; k <= i * pitch; k++) b[id.y * 3 + i] += a[k];");
    for (size, body) in [parted, branching] {
        assert!(check(size, [2, 40, 1], body, &[], true).is_none_or(|plan| !plan.contains(merged[0])));
    }
}

#[test]
fn a_buffer_that_is_read_only_after_stores_does_not_wait_for_them() {
    let is_marked = |body| {
        let plan = check([64, 1, 1], [3, 1, 1], body, &[], false)?;
        Some(plan.lines().any(|line| line.contains("region_load") && line.contains("readonly")))
    };
    assert_ne!(is_marked("b[i] += 1; b[i + 999] = a[i];"), Some(false));
    // This one may well be bound in place.
    assert_ne!(is_marked("b[i] = a[i]; b[i + 999] = a[i + 999];"), Some(true));
}

#[test]
fn fields_that_are_treated_alike_get_a_lane_each() {
    let body = "if (i >= n / 4) return;
        uvec4 sum = quads[i * 2];
        if (i > 0) sum += quads[i * 2 - 1] * quads[id.y + 900];
        if (i + 1 < pitch) sum ^= quads[i * 2 + 1] + uvec4(1, 2, 3, 4);
        results[id.y * 64 + i] = sum;";
    check([16, 2, 1], [4, 2, 1], body, &["version: with a lane for each field", "by 4 fields"], false);
}

#[test]
fn a_sum_of_dot_products_stays_in_four_parts() {
    let body = "vec4 sum = vec4(bytes[id.y]);
        for (uint c = 0; c < pitch; c++) {
            uint w = (id.y * pitch + c) * 4;
            sum += vec4(bytes[c * 50 + i]) * mat4(vec4(bytes[w]), vec4(bytes[w + 1]), vec4(bytes[w + 2]), vec4(bytes[w + 3]));
        }
        results[id.y * 64 + i] = uvec4(sum);";
    check([16, 2, 1], [3, 2, 1], body, &["version: with a lane for each field", "subgroup_shuffle"], false);
}

#[test]
fn fields_that_read_what_others_stored_share_a_lane() {
    let body = "results[i] = quads[i] + 1; results[i + 300] = results[i].yzwx * results[i + pitch + 600];";
    let plan = check([64, 1, 1], [3, 1, 1], body, &[], false);
    assert!(plan.is_none_or(|plan| !plan.contains("fields")));
}

#[test]
fn a_tile_that_is_read_down_its_columns_needs_no_gather() {
    let body = "tile[own.y][own.x] = i;
        for (uint round = 0; round < n % 4; round++) {
            tile[own.y][own.x] += a[id.y * 32 + i + round];
            barrier();
            b[(round * 16 + id.y) * 32 + i] = tile[own.x][own.y];
            barrier();
        }";
    check([8, 8, 1], [4, 2, 1], body, &["along the local index"], false);
}

#[test]
fn a_tile_at_an_edge_stores_only_the_lanes_that_are_on() {
    let body = "tile[own.y][own.x] = i;
        for (uint round = 0; round < n % 4; round++) {
            tile[own.y][own.x] += a[id.y * 32 + i + round];
            barrier();
            if (i < 29 && id.y < 13) b[(round * 16 + id.y) * pitch + i] = tile[own.x][own.y];
            barrier();
        }";
    check([8, 8, 1], [4, 2, 1], body, &["along the local index"], false);
}
