//! What the shaders of language models do needs no gathers, and gives the right results.

use crate::plans::check;

#[test]
fn two_halves_of_a_word_are_one_load() {
    let body = "uint at = i / 4 * 9 + i % 4 * 2 + 1; b[i] = (halves[at] | uint(halves[at + 1]) << 16) & 0x0f0f0f0f;";
    let Some(plan) = check([32, 1, 1], [4, 1, 1], body, &["region_load.i32"], true) else { return };
    assert!(!plan.contains("region_load.i16"), "{plan}");
}

#[test]
fn a_short_table_is_looked_up_without_a_gather() {
    for length in [4, 16, 32] {
        let body = format!(
            "if (own.x < 16) for (uint j = 0; j < 2; j++) tile[j][own.x] = a[own.x * 2 + j] + b[4000];
            if (own.x == 0) tile[0][16] = 7;
            barrier();
            uint at = a[i] % {length}; b[i] = tile[0][at & 15] + SQUARES[at];"
        );
        let squares: Vec<_> = (0..length).map(|root: u32| (root * root).to_string()).collect();
        let body = format!("const uint SQUARES[] = {{ {} }}; {body}", squares.join(", "));
        check([32, 1, 1], [4, 1, 1], &body, &["along"], false);
    }
}

#[test]
fn lanes_that_share_a_record_load_it_once() {
    for sharing in [2, 4] {
        let body = format!(
            "uint at = i / {sharing} * pitch, sum = i;
             for (uint j = 0; j < 4; j++) sum = sum * 5 + a[at + j];
             b[i] = sum;"
        );
        check([32, 1, 1], [3, 1, 1], &body, &["along x"], false);
    }
}

#[test]
fn a_loop_that_was_unrolled_by_hand_keeps_its_blocks_whole() {
    let body = "uint sum = 0;
        for (uint k = 0; k < 400; k += 4) for (uint j = 0; j < 4; j++) {
            uint column = (k + j) * 8 + own.x;
            sum += a[column / 32 * 33] * a[column / 32 * 33 + 1 + column % 32];
        }
        tile[0][own.x] = sum + b[4000]; barrier(); b[i] = tile[0][own.x ^ 1];";
    check([8, 1, 1], [2, 1, 1], body, &["lanes: 8 along"], false);
}

#[test]
fn a_branch_that_no_workgroup_of_a_box_takes_may_be_out_of_range() {
    let mixes =
        "for (uint j = 0; j < 4; j++) { x = x * 31 ^ x >> 7; x += a[i + j] * (x | 5); x ^= x << 9; x -= x >> 3; }";
    for limit in ["n", "n - 100", "pitch * 7", "0"] {
        let body = format!(
            "uint x = i; {mixes} {mixes} {mixes} {mixes}
             uint at = i < {limit} ? i + 3900 : i * 2;
             if (i + 4 < {limit}) x += a[at + 4]; else x ^= a[at + n * 19];
             b[i] = x;"
        );
        check([32, 1, 1], [8, 1, 1], &body, &["if this holds"], true);
    }
}

#[test]
fn the_version_with_every_check_runs_hinted_loops_rolled() {
    // The last workgroups read past the end.
    let body = "uint sums[8];
        for (uint j = 0; j < 8; j++) sums[j] = j;
        [[unroll]] for (uint k = 0; k < 8; k++) [[unroll]] for (uint j = 0; j < 8; j++)
            sums[j] = sums[j] * 3 + a[i + k * 500 + j * 64];
        for (uint j = 0; j < 8; j++) b[j * 256 + i] = sums[j];";
    check([32, 1, 1], [8, 1, 1], body, &["along x"], false);
}
