//! Each rewrite of a whole kernel applies where it should, and computes what the kernel did.

use std::cell::Cell;
use std::sync::LazyLock;

use lanelift::{Target, internal};
use lanelift_interp::Dispatch;
use lanelift_ir::{Builtin, Controls, Function, Imm, Opcode, RegionData};
use lanelift_opt::{Context, Stage};
use lanelift_spmd::Rewritten;
use lanelift_testkit::Random;

use crate::support::*;

const WORDS: usize = 4096;
/// Values of `n`, `rows` and `pitch`.
const PUSHES: [[u32; 3]; 4] = [[203, 11, 37], [64, 16, 16], [1, 1, 1], [0, 0, 5]];

const FORWARDED: &str = "with its tiles forwarded";
const NO_BARRIERS: &str = "without idle barriers";
const ELEMENTS: &str = "with an invocation for each element";
const ITERATIONS: &str = "with an invocation for each iteration";
const COMBINED: &str = "with its rounds combined";

/// The alternatives for a kernel, each of which has been compared with it in the interpreter.
#[track_caller]
fn alternatives(size: [u32; 3], groups: [u32; 3], body: &str) -> Option<Vec<Rewritten>> {
    let [x, y, z] = size;
    let spirv = lanelift_testkit::glsl(&format!(
        "#version 450
        layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;
        layout(binding = 0) readonly buffer A {{ uint a[]; }};
        layout(binding = 1) buffer B {{ uint b[]; }};
        layout(push_constant) uniform P {{ uint n, rows, pitch; }};
        shared uint line[512], other[512], tile[16][17];
        shared float reals[2][64];
        void main() {{
            uvec3 id = gl_GlobalInvocationID, own = gl_LocalInvocationID, group = gl_WorkGroupID;
            uint i = id.x, t = gl_LocalInvocationIndex;
            {body}
        }}"
    ))?;
    let (mut original, target) = (kernel(&spirv, &[], &checked()), "x86-64-v3".parse::<Target>().unwrap());
    let context = Context { machine: internal::backend(&target), controls: &Controls::default(), stage: Stage::Early };
    let mut func = original.clone();
    (lanelift_opt::KERNEL.run)(&mut func, context);
    lanelift_spmd::normalize(&mut func);
    let mut all = lanelift_spmd::alternatives(&func, context);
    // Otherwise the interpreter would show what the workgroup before has left.
    for func in all.iter_mut().map(|kernel| &mut kernel.func).chain([&mut original]) {
        for region in func.kernel.as_mut().unwrap().regions.values_mut() {
            if let RegionData::Workgroup { zeroed, .. } = region {
                *zeroed = true;
            }
        }
    }
    assert!(all[0].apart.is_empty() && all[0].apart_or_same.is_empty());
    for kernel in &all {
        // A rewritten workgroup may be larger than any that a user can ask for.
        let mut resized = kernel.func.clone();
        resized.kernel.as_mut().unwrap().workgroup_size = size;
        lanelift_ir::verify(&resized).unwrap_or_else(|error| panic!("{}\n{body}", error.describe(&resized)));
        let aliases = [false, true].into_iter().take(1 + usize::from(!kernel.apart_or_same.is_empty()));
        for (is_aliased, push) in aliases.flat_map(|is_aliased| PUSHES.map(|push| (is_aliased, push))) {
            let [wanted, got] = [&original, &kernel.func].map(|func| interpret(func, groups, push, is_aliased));
            assert!(wanted == got, "{}, with {push:?}:\n{body}\n{}", kernel.how, kernel.func);
        }
    }
    Some(all)
}

fn interpret(func: &Function, groups: [u32; 3], push: [u32; 3], is_aliased: bool) -> Vec<u8> {
    static CONTENTS: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| [1, 2].map(|seed| Random(seed).bytes(WORDS * 4)));
    let [mut first, mut second] = CONTENTS.clone();
    let [a, b] = [&mut first, &mut second].map(|bytes| Cell::from_mut(&mut bytes[..]).as_slice_of_cells());
    let buffers = &[if is_aliased { b } else { a }, b];
    let dispatch = Dispatch { buffers, push_constants: &words(&push), group_count: groups, subgroup_size: 8 };
    dispatch.run(func, 0..u32::MAX, &mut 100_000_000).unwrap();
    second
}

/// The last alternative, which must have come about as `how` says.
#[track_caller]
fn rewritten(size: [u32; 3], groups: [u32; 3], body: &str, how: &str) -> Option<Rewritten> {
    let last = alternatives(size, groups, body)?.pop().unwrap();
    assert_eq!(last.how, how, "{body}\n{}", last.func);
    Some(last)
}

#[track_caller]
fn assert_left_alone(size: [u32; 3], groups: [u32; 3], body: &str) {
    rewritten(size, groups, body, "as written");
}

fn count(func: &Function, opcode: Opcode) -> usize {
    func.layout_insts().filter(|&inst| func[inst].opcode == opcode).count()
}

/// Whether it has neither barriers nor workgroup memory, and knows nothing of workgroups.
fn is_flat(func: &Function) -> bool {
    use Builtin::*;
    func.layout_insts().map(|inst| &func[inst]).all(|data| {
        let region = data.imm.region_access().map(|access| &func.kernel.as_ref().unwrap().regions[access.region]);
        data.opcode != Opcode::Barrier
            && !matches!(region, Some(RegionData::Workgroup { .. }))
            && !matches!(data.imm, Imm::Builtin(LocalX | LocalY | LocalZ | LocalIndex | GroupX | GroupY | GroupZ))
    })
}

#[track_caller]
fn assert_becomes_flat(size: [u32; 3], groups: [u32; 3], body: &str, how: &str) -> Option<Rewritten> {
    let kernel = rewritten(size, groups, body, how)?;
    assert!(is_flat(&kernel.func), "{body}\n{}", kernel.func);
    Some(kernel)
}

#[test]
fn digits_and_ids_are_put_together() {
    for index in [
        "i / 24 * 24 + i % 24",
        "(i >> 4 << 4) + (i >> 2 & 3) * 4 + (i & 3)",
        "i / (pitch + 1) * (pitch + 1) + i % (pitch + 1)",
        "group.x * 32 + n + own.x - n",
        "(group.x * 32 + 1) * pitch + own.x * pitch",
        "(own.x * 7 + own.x % 4) / 7 + group.x * 32",
    ] {
        let Some(kernel) = assert_becomes_flat([32, 1, 1], [3, 1, 1], &format!("b[i] = a[{index}];"), "as written")
        else {
            return;
        };
        let digits = [Opcode::Udiv, Opcode::Urem, Opcode::Ushr, Opcode::Band].map(|opcode| count(&kernel.func, opcode));
        assert_eq!(digits, [0; 4], "{}", kernel.func);
    }
    for index in ["i - i / 24 * 24", "i - i / (pitch + 1) * (pitch + 1)"] {
        let Some(kernel) = rewritten([32, 1, 1], [3, 1, 1], &format!("b[i] = a[{index}];"), "as written") else {
            return;
        };
        assert_eq!([Opcode::Udiv, Opcode::Urem].map(|opcode| count(&kernel.func, opcode)), [0, 1], "{}", kernel.func);
    }
}

/// An expression over ids and push constants, with many digits and sums of them.
fn random_index(random: &mut Random, depth: u32) -> String {
    if depth == 0 {
        return random.pick(&["i", "t", "own.x", "own.y", "id.y", "group.x", "n", "pitch", "3u", "(0u - 5u)"]).into();
    }
    let [x, y] = [depth - 1, random.below(depth as usize) as u32].map(|depth| random_index(random, depth));
    let [c, d] = [(); 2].map(|()| random.pick(&[2, 3, 4, 6, 8, 12, 16, 24, 0x4000_0000u32]));
    match random.below(14) {
        0 | 1 => format!("({x} * {c}u + {y})"),
        2 => format!("({x} - {y} * {c}u)"),
        3 | 4 => format!("({x} / {c}u)"),
        5 | 6 => format!("({x} % {c}u)"),
        7 => format!("({x} / {c}u % {d}u * {c}u + {x} % {c}u)"),
        8 => format!("({x} - {x} / {c}u * {d}u)"),
        9 => format!("({x} * pitch + {y} * pitch)"),
        10 => format!("({x} * {c}u | {y} & {}u)", d - 1),
        11 => format!("uint(int({x}) / {c})"),
        12 => format!("({x} / {c}u < {y} ? {y} : min({x}, {d}u))"),
        _ => format!("({x} - {x} / (rows + 1) * (rows + 1))"),
    }
}

#[test]
fn random_indices_keep_their_values() {
    for seed in 0..rounds(6) {
        let random = &mut Random(seed + 1);
        let store = |at: u32| format!("b[(id.y * 24 + i) * 24 + {at}] = {};\n", random_index(random, 1 + at % 4));
        alternatives([8, 3, 1], [3, 2, 1], &(0..24).map(store).collect::<String>());
    }
}

/// `LANELIFT_ROUNDS` asks for a longer search.
fn rounds(usual: u64) -> u64 {
    std::env::var("LANELIFT_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

#[test]
fn tiles_and_halos_are_forwarded() {
    for body in [
        "line[t] = a[i]; if (t < 2) line[32 + t] = a[i + 32]; barrier(); b[i] = line[t] + line[t + 1] * line[t + 2];",
        "line[t + 1] = a[i + 1]; if (t == 0) line[0] = a[i]; if (t == 31) line[33] = a[i + 2];
         barrier(); if (i < n) b[i] = line[t] - line[t + 2];",
        "for (uint e = t; e < 37; e += 32) line[e] = a[group.x * 32 + e] * 3; barrier(); b[i] = line[t + 5] ^ line[t];",
        "if (i < n) line[31 - t] = a[i]; else line[31 - t] = 7; barrier(); b[i] = line[31 - t];",
        "line[t] = a[i]; barrier(); other[t] = line[t] * 5; barrier(); b[i] = other[t];",
        "line[t] = a[i + 1]; barrier(); b[i] = (t > 0 ? line[t - 1] : a[i]) ^ (t < 31 ? line[t + 1] : a[i + 2]);",
        "#define AT(k) (k >= 0 && k < int(n) ? a[k] : 0)
         int at = int(i), mid = int(t) + 2;
         line[mid] = AT(at);
         if (t < 2) { line[mid - 2] = AT(at - 2); line[mid + 32] = AT(at + 32); }
         barrier();
         uint sum = 0;
         for (int k = -2; k <= 2; k++) sum = sum * 3 + line[mid + k];
         b[i] = sum;",
        "if (t == 0) line[0] = a[n] + 1; barrier(); b[i] = line[0] * a[i];",
    ] {
        let Some(kernel) = assert_becomes_flat([32, 1, 1], [3, 1, 1], body, FORWARDED) else { return };
        assert_eq!(kernel.apart.len(), 1);
    }
    let body = "for (uint e = t; e < 100; e += 64) tile[e / 10][e % 10] = a[(group.y * 8 + e / 10) * pitch + group.x * 8 + e % 10];
        barrier();
        b[id.y * 24 + i] = tile[own.y][own.x + 2] + tile[own.y + 2][own.x] * tile[own.y + 1][own.x + 1];";
    assert_becomes_flat([8, 8, 1], [3, 2, 1], body, FORWARDED);
}

#[test]
fn what_no_invocation_stored_reads_as_zero() {
    for read in ["line[t + 3]", "line[t - 1]", "line[t * 20]", "line[a[i] & 63]", "line[a[i] >> 22]", "tile[t - 1][t]"]
    {
        let body =
            format!("if (i < n) {{ line[t * 2] = a[i]; tile[t / 8][t % 8] = ~a[i]; }} barrier(); b[i] = {read};");
        rewritten([32, 1, 1], [8, 1, 1], &body, FORWARDED);
    }
}

#[test]
fn a_tile_is_transposed_for_its_hottest_loads() {
    let body = "for (uint k = 0; k < 16; k++) tile[k][t] = b[group.x * 256 + k * 16 + t];
        barrier();
        uint sum = 0;
        for (uint m = 0; m < rows; m++)
            for (uint k = 0; k < 16; k++) sum = sum * m + tile[t][k];
        b[group.x * 256 + t] = sum;";
    let Some(Rewritten { func, .. }) = rewritten([16, 1, 1], [2, 1, 1], body, "with its tiles transposed") else {
        return;
    };
    assert_eq!(count(&func, Opcode::Barrier), 1);
    assert_left_alone([16, 1, 1], [2, 1, 1], &body.replace("sum * m + tile[t][k]", "sum * m + tile[k][t ^ 1]"));
}

#[test]
fn a_tiled_product_becomes_the_plain_one() {
    for (tiles, start) in [
        ("uint k0 = 0; k0 < n; k0 += 8", "k0"),
        ("uint m = 0; m < (n + 7) / 8; m++", "m * 8"),
        ("uint m = 0; m < 9; m++", "m * 8"),
    ] {
        let body = format!(
            "uint sum = 0;
            for ({tiles}) {{
                tile[own.y][own.x] = id.y < rows && {start} + own.x < n ? a[id.y * n + {start} + own.x] : 0;
                if ({start} + own.y < n && i < pitch) line[t] = a[({start} + own.y) * pitch + i]; else line[t] = 0;
                barrier();
                for (uint k = 0; k < 8; k++) sum += tile[own.y][k] * line[k * 8 + own.x];
                barrier();
            }}
            if (id.y < rows && i < pitch) b[id.y * pitch + i] = sum;"
        );
        let Some(kernel) = assert_becomes_flat([8, 8, 1], [2, 1, 1], &body, FORWARDED) else { return };
        let loads = kernel.func.layout_insts().filter(|&inst| kernel.func[inst].opcode == Opcode::IndexOffset);
        assert_eq!((loads.count(), count(&kernel.func, Opcode::Brif) <= 4), (3, true), "{}", kernel.func);
    }
}

#[test]
fn a_tile_of_registers_is_spread_along_x() {
    let body = "float sums[2][4] = {{0, 0, 0, 0}, {0, 0, 0, 0}};
        for (uint k0 = 0; k0 < n; k0 += 4) {
            for (uint e = t; e < 32; e += 16)
                reals[0][e] = group.y * 8 + e / 4 < rows && k0 + e % 4 < n ? a[(group.y * 8 + e / 4) * n + k0 + e % 4] & 7 : 0;
            for (uint e = t; e < 64; e += 16)
                reals[1][e] = k0 + e / 16 < n && group.x * 16 + e % 16 < pitch ? a[(k0 + e / 16) * pitch + group.x * 16 + e % 16] & 7 : 0;
            barrier();
            for (uint k = 0; k < 4; k++)
                for (uint r = 0; r < 2; r++)
                    for (uint c = 0; c < 4; c++) sums[r][c] += reals[0][(own.y * 2 + r) * 4 + k] * reals[1][k * 16 + own.x * 4 + c];
            barrier();
        }
        for (uint r = 0; r < 2; r++)
            for (uint c = 0; c < 4; c++)
                if (id.y * 2 + r < rows && i * 4 + c < pitch) b[(id.y * 2 + r) * pitch + i * 4 + c] = uint(sums[r][c]);";
    let Some(kernel) = assert_becomes_flat([4, 4, 1], [2, 2, 1], body, ELEMENTS) else { return };
    assert_eq!([Opcode::RegionStore, Opcode::Fmul].map(|opcode| count(&kernel.func, opcode)), [2, 2]);
    // The padding is gone, so only the second row's load is under a test within the loop.
    assert!(count(&kernel.func, Opcode::Brif) <= 6, "{}", kernel.func);
}

#[test]
fn tiles_stay_where_forwarding_would_be_wrong() {
    for body in [
        // The buffer changes before the tile is read.
        "line[t] = b[i]; barrier(); b[i] = line[31 - t];",
        // An element may be left from an earlier round.
        "uint s = 0; for (uint k = 0; k < n; k += 32) { if (k + t < n) line[t] = a[k + t]; barrier(); s += line[31 - t]; barrier(); } b[i] = s;",
        "uint s = 0; for (uint k = 0; k < rows; k++) { line[t] = a[k + t]; barrier(); s += line[t + 1]; barrier(); line[t + 1] = k; barrier(); } b[i] = s;",
        // The stored value depends on more than the writer's ids.
        "uint s = i; for (uint k = 0; k < rows; k++) { line[t] = s; barrier(); s = s * 3 + line[31 - t]; barrier(); } b[i] = s;",
        "line[t] = a[i]; barrier(); uint v = line[31 - t]; barrier(); line[t] = v + 1; barrier(); b[i] = line[t ^ 1];",
    ] {
        assert_left_alone([32, 1, 1], [2, 1, 1], body);
    }
}

#[test]
fn random_tiles_are_read_as_they_were_stored() {
    for seed in 0..rounds(12) {
        let random = &mut Random(seed + 1);
        let mut body = String::new();
        for start in [0, 200].into_iter().take(1 + random.below(2)) {
            let place = random.pick(&[
                "t",
                "own.x * 5 + own.y",
                "t * 3",
                "70 - t",
                "own.x",
                "t / 6 * 7 + t % 6",
                "e",
                "e + e / 8",
            ]);
            let test = random.pick(&[
                "true",
                "true",
                "t < 19",
                "own.y == 1",
                "i < n",
                "own.x > 2 && id.y < rows",
                "t % 2 == 0",
            ]);
            let source =
                if place == "own.x" { "i" } else { random.pick(&["i + id.y * pitch", "t + n", "min(i, n) + own.y"]) };
            let test = if place == "own.x" && test.contains("id.y") { "true" } else { test };
            body += &match place.starts_with('e') {
                true => format!(
                    "for (uint e = t; e < 77; e += 32) if ({test}) line[{place} + {start}] = a[e + group.x * 9];\n"
                ),
                false => format!("if ({test}) line[{place} + {start}] = a[{source}];\n"),
            };
        }
        body += "barrier(); uint sum = 0;\n";
        for _ in 0..3 {
            let place =
                random.pick(&["t", "own.x", "own.y * 8", "t * 3", "own.x * 5 + own.y", "31 - t", "(a[i] & 127)", "n"]);
            let (offset, test) =
                (random.pick(&[-1, 0, 0, 1, 7, 190, 200]), random.pick(&["true", "true", "t > 0", "i < n"]));
            body += &format!("if ({test}) sum = sum * 3 + line[{place} + {offset}];\n");
        }
        alternatives([8, 4, 1], [3, 2, 1], &(body + "b[id.y * 24 + i] = sum;"));
    }
}

/// Halos that do and do not continue their tile, so that their values sometimes agree with its own.
#[test]
fn random_halos_keep_their_own_values() {
    for seed in 0..rounds(8) {
        let random = &mut Random(seed + 1);
        let fetches =
            ["a[K]", "a[clamp(K, 0, int(n))]", "a[min(uint(K), n)]", "(K >= 0 && K < int(n) ? a[K] : 0)", "a[K + 1]"];
        let usual = random.pick(&fetches);
        let mut fetch = |at: String| random.pick(&[usual, usual, usual, fetches[seed as usize % 5]]).replace('K', &at);
        let [middle, left, right] = ["x", "(x - r)", "(x + 8)"].map(|at| fetch(format!("({at} + int(id.y) * 3)")));
        let (radius, row) = (random.pick(&[1, 2, 4]), random.pick(&["own.y", "own.y", "1 - own.y"]));
        let before = random.pick(&["", "if (i >= n) return;", "if (x >= int(rows)) return;"]);
        let step = random.pick(&["k++", "k++", "k += 2"]);
        let body = format!(
            "const int r = {radius};
            int x = int(i), at = int(own.x) + r;
            tile[own.y][at] = {middle};
            if (own.x < r) {{ tile[own.y][at - r] = {left}; tile[own.y][at + 8] = {right}; }}
            barrier();
            {before}
            uint sum = 0;
            for (int k = -r; k <= r; {step}) sum = sum * 3 + tile[{row}][at + k] + k;
            b[id.y * 24 + i] = sum;"
        );
        rewritten([8, 2, 1], [3, 2, 1], &body, FORWARDED);
    }
}

#[test]
fn barriers_that_order_nothing_go() {
    let Some(kernel) = assert_becomes_flat([32, 1, 1], [2, 1, 1], "uint v = a[i]; barrier(); b[i] = v;", NO_BARRIERS)
    else {
        return;
    };
    assert_eq!((kernel.apart.len(), kernel.apart_or_same.len()), (0, 1));
    let body = "uint v = a[i ^ 1]; barrier(); b[i] = v;";
    assert_eq!(assert_becomes_flat([32, 1, 1], [2, 1, 1], body, NO_BARRIERS).unwrap().apart.len(), 1);
    let body = "line[t] = b[i]; line[t + 32] = 1;
        for (uint k = 0; k < rows; k++) { barrier(); line[t] += a[k] * line[t + 32]; line[t + 32] ^= k; }
        b[i] = line[t];";
    assert_becomes_flat([32, 1, 1], [2, 1, 1], body, NO_BARRIERS);
    assert_left_alone([32, 1, 1], [2, 1, 1], "uint v = b[i ^ 1]; barrier(); b[i] = v;");
    assert_left_alone([32, 1, 1], [2, 1, 1], "b[i] = 1; barrier(); b[i ^ 1] = t;");
    assert_left_alone([8, 4, 1], [2, 1, 1], "if (own.y == 3) b[i] = t; barrier(); if (own.y == 0) b[i] += 1;");
}

#[test]
fn the_last_test_comes_first() {
    let body = "uint sum = 0; for (uint k = 0; k < n; k++) sum += a[k + i]; if (i < pitch && id.y < rows) b[id.y * pitch + i] = sum;";
    let Some(Rewritten { func, .. }) = rewritten([8, 4, 1], [3, 3, 1], body, "as written") else { return };
    let test = func.def(func[func.terminator(func.entry())].args[0]).unwrap();
    assert_eq!((test.opcode, count(&func, Opcode::Brif)), (Opcode::Band, 3), "{func}");
    // Here not every effect is under the test.
    alternatives([8, 1, 1], [3, 1, 1], "uint v = a[i]; if (i < rows) b[i] = v; if (i >= 3) b[i + 100] = v;");
}

#[test]
fn elements_become_invocations() {
    for body in [
        "for (uint j = 0; j < 5; j++) if (i * 5 + j < n) b[i * 5 + j] = a[i * 5 + j] * 3;",
        "if (i >= rows) return; for (uint j = 0; j < 16; j++) b[pitch + i * 16 + j] += a[i * 16 + j + 1];",
        "for (int j = 0; j < 4; j++) { int at = int(group.x * 64 + t) + j * 16; if (at >= int(n)) break; b[at] = a[at / 3]; }",
        "uint x = 0, y = 0; for (uint k = 0; k < rows; k++) { x += a[i * 2 + k] * k; y += a[i * 2 + 1 + k] * k; } b[i * 2] = x; b[i * 2 + 1] = y;",
    ] {
        let Some(kernel) = assert_becomes_flat([16, 1, 1], [3, 1, 1], body, ELEMENTS) else { return };
        assert_eq!(count(&kernel.func, Opcode::RegionStore), 1);
    }
    for body in [
        "for (uint j = 0; j < 64; j++) if (i * 64 + j < n) b[i * 64 + j] = a[i * 64 + j] * j;",
        "for (uint j = 0; j < 40; j++) { uint at = i * 40 + j; if (at >= n) break; b[at] ^= a[at]; }",
        "for (uint at = i * 8; at < min(i * 8 + 8, n); at++) b[at] = a[at + 1];",
        "for (uint e = t; e < 64; e += 16) b[group.x * 64 + e] = a[group.x * 64 + e] + n;",
        "for (uint j = 0; j < 3; j++) { uint s = 0; for (uint k = 0; k < rows; k++) s += a[i * 3 + j + k]; b[i * 3 + j] = s; }",
    ] {
        assert_becomes_flat([16, 1, 1], [3, 1, 1], body, ITERATIONS);
    }
}

#[test]
fn elements_that_depend_on_each_other_stay_together() {
    for body in [
        "for (uint j = 0; j < 4; j++) b[i * 4 + j] = b[i * 4 + 3 - j] + 1;",
        "b[i * 2] = a[i * 2] + 1; b[i * 2 + 1] = a[i * 2 + 1] + 2;",
        "uint s = 0; for (uint j = 0; j < 4; j++) b[i * 4 + j] = s += a[i * 4 + j];",
        "if (i * 2 < n) { b[i * 2] = a[i * 2]; b[i * 2 + 1] = a[i * 2 + 1]; }",
        "for (uint j = 0; j < 4; j++) { if (a[i * 4 + j] % 3 == 0) break; b[i * 4 + j] = 1; }",
        "for (uint j = 0; j < 90; j++) { if (a[i * 90 + j] % 9 == 0) break; b[i * 90 + j] = 1; }",
        "for (uint j = 0; j < 90; j++) b[i] = b[i] * 3 + a[i * 90 + j] * j;",
    ] {
        let Some(all) = alternatives([16, 1, 1], [2, 1, 1], body) else { return };
        assert!(all.iter().all(|kernel| ![ELEMENTS, ITERATIONS].contains(&kernel.how)), "{body}");
    }
    // In one buffer, the second load would see the first store.
    let body = "for (uint j = 0; j < 2; j++) { b[i * 2 + j] = 1; b[i * 2 + j] += a[i * 2 + j]; }";
    alternatives([16, 1, 1], [2, 1, 1], body);
}

#[test]
fn random_shares_of_elements_give_the_same() {
    for seed in 0..rounds(12) {
        let random = &mut Random(seed + 1);
        let count = random.pick(&[2, 3, 4, 16, 50]);
        let at = [
            format!("i * {count} + j"),
            format!("group.x * {count} * 8 + j * 8 + t"),
            format!("i * {count} + {count} - 1 - j"),
        ];
        let at = random.pick(&at);
        let before = random.pick(&["", "if (i >= rows) return;", "if (t == 3) return;", "if (a[i] % 4 == 0) return;"]);
        let test = random.pick(&[
            "",
            "if (at >= n) break;",
            "if (at < n)",
            "if (at + 1 < n)",
            "if (int(at) >= int(n) - 9) break;",
            "if (at > 8)",
        ]);
        let value = random.pick(&[
            "a[at]",
            "b[at] * 3",
            "a[at] + j",
            "a[at / 2] + a[i]",
            "a[at + 1] + t",
            "at % 3 == 0 ? a[at] : group.x",
        ]);
        let after = random.pick(&["", "", "b[at + 2000] = at;", "if (at + 1 >= pitch) break;"]);
        let body = format!(
            "{before} for (uint j = 0; j < {count}; j++) {{ uint at = {at}; {test} b[at] = {value}; {after} }}"
        );
        alternatives([8, 1, 1], [3, 1, 1], &body);
    }
}

#[test]
fn rounds_of_any_shape_are_combined() {
    let rounds_and_results = [
        ("for (uint s = 16; s > 0; s /= 2) { if (t < s) line[t] += line[t + s]; barrier(); }", "line[0]"),
        ("for (uint s = 1; s < 32; s *= 2) { if (t % (2 * s) == 0) line[t] = max(line[t], line[t + s]); barrier(); }", "line[0]"),
        ("for (uint s = 4; s > 0; s /= 2) { if (t % 8 < s) line[t] *= line[t + s]; barrier(); }", "line[t / 8 * 8]"),
        ("for (uint s = 1; s < 32; s *= 2) { v ^= line[t ^ s]; barrier(); line[t] = v; barrier(); }", "v"),
        ("for (uint s = 1; s < 32; s *= 2) { if (t >= s) v += line[t - s]; barrier(); line[t] = v; barrier(); }", "v"),
        (
            "uint from = 0;
             for (uint s = 1; s < 32; s *= 2) { line[32 - from + t] = line[from + t] + (t >= s ? line[from + t - s] : 0); from = 32 - from; barrier(); }",
            "line[from + t]",
        ),
        (
            "for (uint s = 1; s < 32; s *= 2) { uint at = (t + 1) * s * 2 - 1; if (at < 32) line[at] += line[at - s]; barrier(); }
             if (t == 0) line[31] = 0;
             barrier();
             for (uint s = 16; s > 0; s /= 2) {
                 uint at = (t + 1) * s * 2 - 1;
                 if (at < 32) { uint left = line[at - s]; line[at - s] = line[at]; line[at] += left; }
                 barrier();
             }",
            "line[t]",
        ),
    ];
    for (rounds, result) in rounds_and_results {
        let body = format!("uint v = b[i]; line[t] = v; barrier(); {rounds} b[i] = {result};");
        let Some(kernel) = rewritten([32, 1, 1], [2, 1, 1], &body, COMBINED) else { return };
        assert!(count(&kernel.func, Opcode::Barrier) <= 3, "{body}\n{}", kernel.func);
    }
    for (step, result) in [
        ("line[t] -= line[t + s]", "line[0]"),
        ("line[t] += line[t + s]", "line[t]"),
        ("line[t] += line[t + s] + 1", "line[0]"),
    ] {
        let body = format!(
            "line[t] = b[i]; barrier(); for (uint s = 16; s > 0; s /= 2) {{ if (t < s) {step}; barrier(); }} b[i] = {result};"
        );
        assert_left_alone([32, 1, 1], [2, 1, 1], &body);
    }
}

#[test]
fn a_row_of_an_invocations_own_is_offered_both_ways() {
    for start in ["i * 24", "n + (i + 1) * pitch"] {
        let body =
            format!("uint most = 0; for (uint k = 0; k < 24; k++) most = max(most, a[{start} + k]); b[i] = most;");
        let Some(all) = alternatives([8, 1, 1], [2, 1, 1], &body) else { return };
        assert_eq!(all.iter().map(|kernel| count(&kernel.func, Opcode::Umax) > 1).collect::<Vec<_>>(), [false, true]);
    }
}
