//! Measures the worst error of each float function of GLSL.std.450 against double precision, and
//! holds it to the figure in `docs/spirv.md`. `LANELIFT_THOROUGH` makes the sweep dense, and takes it to every target.

use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::ops::RangeInclusive;

use lanelift_filetest::{Launch, Runner};
use lanelift_ir::float::Format;
use lanelift_ir::types::{F16, F32};
use lanelift_ir::{Type, lanes_of};
use lanelift_testkit::Random;

use crate::support::*;

/// What an error is counted in.
#[derive(Clone, Copy)]
enum Unit {
    /// Units in the last place of the exact result.
    Ulp,
    /// The same, but of 1 where the result is smaller.
    UlpOfOne,
}

/// A name, a GLSL expression in `x`, `y` and `z`, the range of those, and the exact result.
struct Row(&'static str, &'static str, RangeInclusive<f64>, Unit, fn(f64, f64, f64) -> f64);

use Unit::*;

const ALL: RangeInclusive<f64> = -1e38..=1e38;
const POSITIVE: RangeInclusive<f64> = 1e-37..=1e38;
const UNIT: RangeInclusive<f64> = -1.0..=1.0;

fn length(x: f64, y: f64, z: f64) -> f64 {
    (x * x + y * y + z * z).sqrt()
}

/// The determinant of the matrix `M` of the shader.
fn determinant(x: f64, y: f64, z: f64) -> f64 {
    4.0 * (16.0 - z * z) - x * (4.0 * x - z * y) + y * (x * z - 4.0 * y)
}

#[rustfmt::skip]
const ROWS: &[Row] = &[
    Row("Round", "round(x)", ALL, Ulp, |x, _, _| x.round_ties_even()),
    Row("RoundEven", "roundEven(x)", ALL, Ulp, |x, _, _| x.round_ties_even()),
    Row("Trunc", "trunc(x)", ALL, Ulp, |x, _, _| x.trunc()),
    Row("Floor", "floor(x)", ALL, Ulp, |x, _, _| x.floor()),
    Row("Ceil", "ceil(x)", ALL, Ulp, |x, _, _| x.ceil()),
    Row("FAbs", "abs(x)", ALL, Ulp, |x, _, _| x.abs()),
    Row("FSign", "sign(x)", ALL, Ulp, |x, _, _| if x == 0.0 { 0.0 } else { x.signum() }),
    Row("FMin", "min(x, y)", ALL, Ulp, |x, y, _| x.min(y)),
    Row("FMax", "max(x, y)", ALL, Ulp, |x, y, _| x.max(y)),
    Row("FClamp", "clamp(x, -abs(y), abs(z))", ALL, Ulp, |x, y, z| x.clamp(-y.abs(), z.abs())),
    Row("NMin", "nmin(x, y)", ALL, Ulp, |x, y, _| x.min(y)),
    Row("NMax", "nmax(x, y)", ALL, Ulp, |x, y, _| x.max(y)),
    Row("NClamp", "nclamp(x, -abs(y), abs(z))", ALL, Ulp, |x, y, z| x.clamp(-y.abs(), z.abs())),
    Row("Step", "step(x, y)", ALL, Ulp, |x, y, _| f64::from(y >= x)),
    Row("Frexp", "frexp(x, exponent)", ALL, Ulp, |x, _, _| if x == 0.0 { 0.0 } else { x / (x.abs().log2().floor() + 1.0).exp2() }),
    Row("Ldexp", "ldexp(x, int(y))", -100.0..=100.0, Ulp, |x, y, _| x * y.trunc().exp2()),
    Row("Modf", "modf(x, whole)", ALL, UlpOfOne, |x, _, _| x.fract()),
    Row("Fract", "fract(x)", ALL, UlpOfOne, |x, _, _| x - x.floor()),
    Row("Fma", "fma(x, y, z)", UNIT, UlpOfOne, |x, y, z| x * y + z),
    Row("FMix", "mix(x, y, abs(z))", UNIT, UlpOfOne, |x, y, z| x + (y - x) * z.abs()),
    Row("SmoothStep", "smoothstep(-abs(x), abs(y) + T(1), z)", UNIT, UlpOfOne, |x, y, z| {
        let t = ((z + x.abs()) / (y.abs() + 1.0 + x.abs())).clamp(0.0, 1.0);
        t * t * (3.0 - 2.0 * t)
    }),
    Row("Radians", "radians(x)", ALL, Ulp, |x, _, _| x.to_radians()),
    Row("Degrees", "degrees(x)", ALL, Ulp, |x, _, _| x.to_degrees()),
    Row("Sqrt", "sqrt(x)", POSITIVE, Ulp, |x, _, _| x.sqrt()),
    Row("InverseSqrt", "inversesqrt(x)", POSITIVE, Ulp, |x, _, _| 1.0 / x.sqrt()),
    Row("Exp", "exp(x)", -87.0..=87.0, Ulp, |x, _, _| x.exp()),
    Row("Exp2", "exp2(x)", -126.0..=126.0, Ulp, |x, _, _| x.exp2()),
    Row("Log", "log(x)", POSITIVE, UlpOfOne, |x, _, _| x.ln()),
    Row("Log2", "log2(x)", POSITIVE, UlpOfOne, |x, _, _| x.log2()),
    Row("Pow", "pow(x, y)", 0.01..=8.0, Ulp, |x, y, _| x.powf(y)),
    Row("Sin", "sin(x)", -PI..=PI, UlpOfOne, |x, _, _| x.sin()),
    Row("Cos", "cos(x)", -PI..=PI, UlpOfOne, |x, _, _| x.cos()),
    Row("Sin, far", "sin(x)", -1e5..=1e5, UlpOfOne, |x, _, _| x.sin()),
    Row("Cos, far", "cos(x)", -1e5..=1e5, UlpOfOne, |x, _, _| x.cos()),
    Row("Tan", "tan(x)", -1.5..=1.5, UlpOfOne, |x, _, _| x.tan()),
    Row("Asin", "asin(x)", UNIT, Ulp, |x, _, _| x.asin()),
    Row("Acos", "acos(x)", UNIT, Ulp, |x, _, _| x.acos()),
    Row("Atan", "atan(x)", ALL, Ulp, |x, _, _| x.atan()),
    Row("Atan2", "atan(x, y)", -1e18..=1e18, Ulp, |x, y, _| x.atan2(y)),
    Row("Sinh", "sinh(x)", -87.0..=87.0, Ulp, |x, _, _| x.sinh()),
    Row("Cosh", "cosh(x)", -87.0..=87.0, Ulp, |x, _, _| x.cosh()),
    Row("Tanh", "tanh(x)", ALL, Ulp, |x, _, _| x.tanh()),
    Row("Asinh", "asinh(x)", ALL, Ulp, |x, _, _| x.asinh()),
    Row("Acosh", "acosh(x)", 1.0..=1e38, UlpOfOne, |x, _, _| x.acosh()),
    Row("Atanh", "atanh(x)", UNIT, Ulp, |x, _, _| x.atanh()),
    Row("Length", "length(V(x, y, z))", 0.125..=100.0, Ulp, length),
    Row("Distance", "distance(V(x, y, z), -V(y, z, x))", 0.125..=50.0, Ulp, |x, y, z| length(x + y, y + z, z + x)),
    Row("Normalize", "normalize(V(x, y, z)).y", 0.125..=100.0, Ulp, |x, y, z| y / length(x, y, z)),
    Row("Cross", "cross(V(x, y, z), V(y, z, x)).y", UNIT, UlpOfOne, |x, y, z| z * y - x * x),
    Row("FaceForward", "faceforward(V(x), V(1, 0, 0), V(y, z, z)).z", UNIT, Ulp, |x, y, _| if y < 0.0 { x } else { -x }),
    Row("Reflect", "reflect(V(x, y, z), V(0.5, 0.75, 0.25)).y", UNIT, UlpOfOne, |x, y, z| y - 1.5 * (0.5 * x + 0.75 * y + 0.25 * z)),
    Row("Refract", "refract(V(x, y, z), V(0.5, 0.75, 0.25), T(0.5)).y", UNIT, UlpOfOne, |x, y, z| {
        let cosine = 0.5 * x + 0.75 * y + 0.25 * z;
        0.5 * y - 0.75 * (0.5 * cosine + (1.0 - 0.25 * (1.0 - cosine * cosine)).sqrt())
    }),
    Row("Determinant", "determinant(M)", UNIT, Ulp, determinant),
    Row("MatrixInverse", "inverse(M)[1][1]", UNIT, Ulp, |x, y, z| (16.0 - y * y) / determinant(x, y, z)),
    Row("UnpackUnorm4x8", "unpackUnorm4x8(uint(x)).x", 0.0..=255.0, Ulp, |x, _, _| x.trunc() / 255.0),
    Row("UnpackSnorm4x8", "unpackSnorm4x8(int(x)).x", -127.0..=127.0, Ulp, |x, _, _| x.trunc() / 127.0),
    Row("UnpackUnorm2x16", "unpackUnorm2x16(uint(x)).x", 0.0..=65_000.0, Ulp, |x, _, _| x.trunc() / 65_535.0),
    Row("UnpackSnorm2x16", "unpackSnorm2x16(int(x)).x", -32_000.0..=32_000.0, Ulp, |x, _, _| x.trunc() / 32_767.0),
];

fn source(ty: Type, points: usize) -> String {
    let bits = ty.bits();
    let statement = |(index, row): (usize, &Row)| {
        format!(
            "at = {index} * {points} + gl_GlobalInvocationID.x; x = a[3 * at]; y = a[3 * at + 1]; z = a[3 * at + 2]; b[at] = T({});\n",
            row.1
        )
    };
    format!(
        "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_spirv_intrinsics : require
        #define T float{bits}_t
        #define V f{bits}vec3
        #define M f{bits}mat3(4, x, y, x, 4, z, y, z, 4)
        layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer A {{ T a[]; }};
        layout(binding = 1) writeonly buffer B {{ T b[]; }};
        spirv_instruction(set = \"GLSL.std.450\", id = 79) T nmin(T x, T y);
        spirv_instruction(set = \"GLSL.std.450\", id = 80) T nmax(T x, T y);
        spirv_instruction(set = \"GLSL.std.450\", id = 81) T nclamp(T x, T low, T high);
        void main() {{ uint at; T x, y, z, whole; int exponent;\n{} }}",
        ROWS.iter().enumerate().map(statement).collect::<String>()
    )
}

/// A normal number in `range`: evenly spread, or of any magnitude, or of a magnitude near 1.
fn sample(random: &mut Random, format: Format, range: &RangeInclusive<f64>) -> u64 {
    loop {
        let fraction = random.bits() as f64 / 2f64.powi(64);
        let bits = match random.below(3) {
            0 => format.encode(range.start() + (range.end() - range.start()) * fraction),
            1 => random.bits() & (format.sign() * 2 - 1),
            _ => format.encode((fraction * 16.0 - 8.0).exp2()) | random.bits() & format.sign(),
        };
        if bits & format.infinity() != 0 && range.contains(&format.decode(bits)) {
            return bits;
        }
    }
}

fn error(format: Format, unit: Unit, exact: f64, got: f64) -> f64 {
    let (smallest, largest) = (format.decode(format.fraction() + 1), format.decode(format.infinity() - 2));
    // Vulkan allows a subnormal result to be flushed, and says nothing of overflow.
    if !(smallest * 2.0..largest / 2.0).contains(&exact.abs()) && (exact.abs() >= 1.0 || got.abs() <= smallest * 4.0) {
        return 0.0;
    }
    let magnitude = exact.abs().max(if let UlpOfOne = unit { 1.0 } else { smallest });
    let error = (got - exact).abs() / (magnitude.log2().floor() - f64::from(format.fraction_bits)).exp2();
    if error.is_nan() { f64::INFINITY } else { error }
}

/// The worst error of each row, and where it was, by the column of the table in the docs.
fn sweep(ty: Type) -> Option<BTreeMap<(usize, usize), (f64, String)>> {
    let (format, points, mut random) = (Format::of(ty), if is_thorough() { 1 << 15 } else { 128 }, Random(1));
    let kernel = kernel(&lanelift_testkit::glsl(&source(ty, points))?, &[], &checked());
    let inputs: Vec<_> =
        (0..ROWS.len() * points * 3).map(|at| sample(&mut random, format, &ROWS[at / 3 / points].2)).collect();
    let bytes: Vec<_> =
        inputs.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.bytes() as usize)).collect();
    let launch = [Launch::new(vec![bytes.clone(), vec![0; bytes.len() / 3]], Vec::new(), [points as u32 / 64, 1, 1])];
    let mut worst = BTreeMap::new();
    // The kernel is large, so the sample leaves out the checkers and the targets that take longest to compile for.
    let mut options = checked();
    options.verify = is_thorough();
    let is_sampled = |runner: &Runner| is_thorough() || ["x86-64-v3", "aarch64"].contains(&runner.to_string().as_str());
    for mut runner in machines(&options).into_iter().filter(is_sampled) {
        runner.timeout = Some(std::time::Duration::from_secs(300));
        let output =
            runner.dispatch(&kernel, &launch).remove(0).unwrap_or_else(|fault| panic!("{runner}: {fault}")).remove(1);
        let column = usize::from(ty == F16) + 2 * usize::from(has_qfloat(&runner));
        for (at, (got, inputs)) in lanes_of(ty, &output).zip(inputs.as_chunks().0).enumerate() {
            let ([x, y, z], Row(.., unit, exact)) = (inputs.map(|bits| format.decode(bits)), &ROWS[at / points]);
            let error = error(format, *unit, exact(x, y, z), format.decode(got));
            let known = worst.entry((at / points, column)).or_insert((0.0, String::new()));
            if error > known.0 {
                *known = (error, format!("{runner} at {x:e}, {y:e}, {z:e}"));
            }
        }
    }
    Some(worst)
}

/// The figures in the docs for a function: the last four cells of the table row that names it.
fn documented(name: &str) -> Vec<f64> {
    let docs = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/spirv.md")).unwrap();
    let rows = docs.lines().map(|line| line.split('|').collect::<Vec<_>>());
    let cells = rows.into_iter().find(|cells| cells.len() > 6 && cells[1].contains(&format!("`{name}`")));
    let cells = cells.unwrap_or_else(|| panic!("the docs have no figures for {name}"));
    cells[cells.len() - 5..cells.len() - 1].iter().map(|cell| cell.trim().parse().unwrap()).collect()
}

#[test]
fn errors_are_within_the_documented_figures() {
    let check = |&ty: &Type| {
        let mut faults = Vec::new();
        for ((row, column), (error, place)) in sweep(ty).unwrap_or_default() {
            let name = ROWS[row].0;
            println!("{name}|{column}|{error:.3}|{place}");
            if error > documented(name)[column] {
                faults.push(format!("{name} on {ty} is off by {error:.2} on {place}"));
            }
        }
        faults
    };
    assert_no_faults(&faults_in(&[F32, F16], check));
}
