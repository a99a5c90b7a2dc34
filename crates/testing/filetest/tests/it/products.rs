//! Matrix products are found however they are spelled, and give the interpreter's results for every range of
//! workgroups and with buffers that are too short.

use lanelift_runner::{Fence, Launch, Runner};
use lanelift_testkit::Random;

use crate::support::*;

/// The planes of each dispatch.
const BATCH: u32 = 2;
/// A processor for each way to multiply.
const TARGETS: [&str; 7] = [
    "x86-64-v3",
    "x86-64-v4",
    "aarch64",
    "cortex-a7",
    "cortex-m55",
    "thumbv7em-none-eabihf,cpu=cortex-m4",
    "hexagonv73",
];
const WINDOW: &str = "for (int ky = 0; ky < 3; ky++) for (int kx = 0; kx < 3; kx++)";

#[derive(Clone, Copy)]
struct Layer<'a> {
    /// Those of `x` and `w`, and their sizes in bytes, that of `x` for one plane.
    types: [&'a str; 2],
    bytes: [usize; 2],
    /// The invocations along x and y. The sums are stored in that order.
    ids: [u32; 2],
    /// Adds to `sum`, for the ids `c`, `row` and `z`.
    body: &'a str,
}

const BYTES: [&str; 2] = ["int8_t"; 2];

impl Layer<'_> {
    /// Checks that the plan has `expected`, or with none that it has no product. Then runs the kernel.
    #[track_caller]
    fn check(self, expected: Option<&str>) {
        let (Layer { types: [x, w], ids: [width, height], body, .. }, total) = (self, self.ids[0] * self.ids[1]);
        let Some(spirv) = lanelift_testkit::glsl(&format!(
            "#version 450
            #extension GL_EXT_shader_explicit_arithmetic_types : require
            #extension GL_EXT_shader_8bit_storage : require
            #extension GL_EXT_shader_16bit_storage : require
            layout(local_size_x = 8) in;
            layout(binding = 0) buffer X {{ {x} x[]; }};
            layout(binding = 1) buffer W {{ {w} w[]; }};
            layout(binding = 2) buffer Y {{ int y[]; }};
            layout(push_constant) uniform P {{ int zero; }};
            void main() {{
                int c = int(gl_GlobalInvocationID.x), z = int(gl_GlobalInvocationID.z);
                int row = {height} > 1 ? int(gl_GlobalInvocationID.y) : 0;
                if (c >= {width}) return;
                int at = z * {total} + row * {width} + c, sum = 0;
                {body}
                y[at] ^= sum;
            }}"
        )) else {
            return;
        };
        let func = kernel(&spirv, &[], &checked());
        let plan = planned(func.clone()).0;
        let product = plan.lines().find(|line| line.starts_with("; product:"));
        assert!(
            product.is_some() == expected.is_some() && product.unwrap_or("").contains(expected.unwrap_or("")),
            "{plan}"
        );

        let launches = self.launches();
        let wanted = Runner::new("interp", &checked()).unwrap().dispatch(&func, &launches);
        assert!(wanted[0].as_ref().unwrap()[2].iter().any(|&byte| byte != 0));
        let runners = TARGETS.into_iter().filter(|name| lanelift_runner::is_within_reach(name));
        let runners: Vec<_> = runners.map(|name| Runner::new(name, &checked()).unwrap()).collect();
        assert_no_faults(&faults_in(&runners, |runner| {
            if runner.obstacle().inspect(|reason| lanelift_testkit::skip(reason)).is_some() {
                return Vec::new();
            }
            let results = runner.dispatch(&func, &launches).into_iter().zip(&wanted).enumerate();
            let wrong = results.filter(|(_, (got, wanted))| got.as_ref().ok() != Some(wanted.as_ref().unwrap()));
            wrong.map(|(number, (got, _))| format!("{runner}, launch {number}: {:?}", got.map(|_| "wrong"))).collect()
        }));
    }

    fn launches(self) -> Vec<Launch> {
        let (groups, [x, w]) = ([self.ids[0].div_ceil(8), self.ids[1], BATCH], self.bytes);
        let (x, y) = (x * BATCH as usize, (self.ids[0] * self.ids[1] * BATCH * 4) as usize);
        let launch = |x: usize, w: usize, zero: i32, fence: Fence| {
            let buffers = vec![Random(1).bytes(x), Random(2).bytes(w), vec![0; y]];
            let mut launch = Launch::new(buffers, zero.to_le_bytes().into(), groups);
            launch.allocations.iter_mut().for_each(|allocation| allocation.fence = fence);
            launch
        };
        let whole = launch(x, w, -9, Fence::After(0));
        let mut extreme = launch(x, w, 127, Fence::Before(0));
        extreme.allocations[..2].iter_mut().for_each(|allocation| allocation.bytes.fill(0x80));
        let end = whole.groups.end;
        let part = |groups| Launch { groups, ..whole.clone() };
        let short = [launch(x - 4, w, 5, Fence::After(0)), launch(x, w - 4, 5, Fence::After(0))];
        let wild_zero = Launch { groups: 0..end.min(3), ..launch(x, w, 70_000, Fence::After(0)) };
        let last = short.map(|launch| Launch { groups: end.saturating_sub(groups[0] * 2)..end, ..launch });
        [whole.clone(), extreme, part(1..end - 1), part(end - 1..end), wild_zero].into_iter().chain(last).collect()
    }
}

fn pointwise(depth: usize, ids: [u32; 2], body: &str) -> Layer<'_> {
    Layer { types: BYTES, bytes: [depth * ids[1] as usize, depth * ids[0] as usize], ids, body }
}

#[test]
fn dense_layers_of_any_shape() {
    for (depth, columns, rows) in [(64, 32, 9), (37, 41, 5), (5, 19, 13), (150, 3, 4), (20, 300, 1)] {
        let body = format!(
            "for (int k = 0; k < {depth}; k++) sum += (int(x[(z * {rows} + row) * {depth} + k]) + 128) * int(w[c * {depth} + k]);"
        );
        pointwise(depth, [columns, rows], &body).check(Some(&format!("; depth {depth};")));
    }
}

#[test]
fn zero_points_on_both_sides_and_of_any_kind() {
    let spelled = |x: &str, w: &str| {
        format!(
            "sum = 77; for (int k = 0; k < 22; k++) sum += (int(w[c * 22 + k]) {w}) * (int(x[(z * 6 + row) * 22 + k]) {x});"
        )
    };
    for (types, x, w) in [
        (["uint8_t"; 2], "- 131", "- 7"),
        (["uint8_t", "int8_t"], "- zero", "+ zero"),
        (["int8_t", "uint8_t"], "+ zero - 1", ""),
    ] {
        Layer { types, ..pointwise(22, [12, 6], &spelled(x, w)) }.check(Some("depth 22;"));
    }
    Layer { types: ["int16_t", "int8_t"], bytes: [44 * 6, 22 * 12], ids: [12, 6], body: &spelled("", "- 3") }
        .check(Some("depth 22;"));
}

#[test]
fn words_that_are_unpacked() {
    for offset in ["+ 128", "+ 5", "- zero"] {
        let body = format!(
            "for (int k = 0; k < 14; k++) for (int j = 0; j < 32; j += 8)
                 sum += (bitfieldExtract(x[(z * 5 + row) * 14 + k], j, 8) {offset}) * bitfieldExtract(w[c * 14 + k], j, 8);"
        );
        Layer { types: ["int"; 2], ..pointwise(56, [10, 5], &body) }.check(Some("depth 56;"));
    }
}

#[test]
fn padded_windows() {
    let (place, weight) = ("x[((z * 4 + iy) * 5 + ix) * 6 + k]", "int(w[((c * 3 + ky) * 3 + kx) * 6 + k])");
    let start = "int iy = row / 5 + ky - 1, ix = row % 5 + kx - 1; bool inside = uint(iy) < 4 && uint(ix) < 5;";
    let skipped = format!(
        "{WINDOW} {{ {start} if (!inside) continue; for (int k = 0; k < 6; k++) sum += (int({place}) - zero) * {weight}; }}"
    );
    let filled = format!(
        "{WINDOW} for (int k = 0; k < 6; k++) {{ {start} int v = inside ? int({place}) : 3; sum += (v - 3) * {weight}; }}"
    );
    let partial = format!(
        "{WINDOW} {{ {start} int tap = 0; if (inside) for (int k = 0; k < 6; k++) tap += int({place}) * {weight}; sum += tap; }}"
    );
    let flat = format!("row = c / 11; c %= 11; {skipped}");
    let layer = |ids, body| Layer { types: BYTES, bytes: [20 * 6, 11 * 54], ids, body };
    for body in [&skipped, &filled, &partial] {
        layer([11, 20], body).check(Some("columns along x, rows along y; depth 54;"));
    }
    layer([220, 1], &flat).check(Some("rows of 11 columns along x; depth 54;"));
}

#[test]
fn each_plane_may_have_its_own_columns() {
    let body = "for (int k = 0; k < 30; k++) sum += int(x[row * 30 + k]) * int(w[(z * 9 + c) * 32 + k]);";
    Layer { types: BYTES, bytes: [15 * 7, 18 * 32 - 2], ids: [9, 7], body }.check(Some("depth 30;"));
}

#[test]
fn what_else_is_added_stays_in_the_kernel() {
    let body = "int most = 0;
        for (int k = 0; k < 40; k++) { int v = int(x[(z * 6 + row) * 40 + k]); sum += v * int(w[c * 40 + k]) + k; most = max(most, v); }
        sum = sum * 3 + most;";
    pointwise(40, [24, 6], body).check(Some("depth 40;"));
}

#[test]
fn other_sums_are_no_products() {
    let (x, w) = ("int(x[(z * 4 + row) * 24 + k])", "int(w[c * 24 + k])");
    for step in [
        // A test that both sides decide, a sum that is looked at on the way, and one that does not only add.
        format!("if (k + row < c) sum += {x} * {w};"),
        format!("{{ sum += {x} * {w}; if (sum > 9000) break; }}"),
        format!("sum = sum * 2 + {x} * {w};"),
        // A factor that depends on both, padding that is not zero, and a store before the loads.
        format!("sum += {x} * int(w[(c + row + z) % 16 * 24 + k]);"),
        format!("sum += (k < row * 7 ? {x} : 1) * {w};"),
        format!("{{ y[at] = k; sum += {x} * {w}; }}"),
    ] {
        pointwise(24, [16, 4], &format!("for (int k = 0; k < 24; k++) {step}")).check(None);
    }
}
