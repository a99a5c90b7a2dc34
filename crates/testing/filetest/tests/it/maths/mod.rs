//! Float operations under default options, on every target.

mod bounds;
mod exact;
mod fast;
mod interval;
mod rows;

use std::time::Duration;

use lanelift::Options;
use lanelift_ir::float::Format;
use lanelift_ir::{Function, Type, lanes_of};
use lanelift_runner::{Launch, Runner};

use crate::support::*;

/// Each invocation reads and writes its own element of several planes, so that the kernel is plainly vectorised.
struct Expressions {
    ty: Type,
    kernel: Function,
    /// The bits of `x`, `y` and `z` at each point of each expression.
    inputs: Vec<Vec<[u64; 3]>>,
}

impl Expressions {
    /// The GLSL `expressions` are in `x`, `y` and `z`, and each has as many inputs, a multiple of 64.
    fn new(ty: Type, expressions: &[&str], inputs: Vec<Vec<[u64; 3]>>) -> Option<Expressions> {
        let (bits, points) = (ty.bits(), inputs[0].len());
        let statement = |(index, expression)| {
            format!("at = {index} * {points} + gl_GlobalInvocationID.x; x = xs[at]; y = ys[at]; z = zs[at];\n")
                + &format!("results[at] = T({expression});\n")
        };
        let source = format!(
            "#version 450
            #extension GL_EXT_shader_explicit_arithmetic_types : require
            #extension GL_EXT_spirv_intrinsics : require
            #extension GL_KHR_shader_subgroup_vote : require
            #define T float{bits}_t
            #define V f{bits}vec3
            #define M f{bits}mat3(4, x, y, x, 4, z, y, z, 4)
            layout(local_size_x = 64) in;
            layout(binding = 0) readonly buffer X {{ T xs[]; }};
            layout(binding = 1) readonly buffer Y {{ T ys[]; }};
            layout(binding = 2) readonly buffer Z {{ T zs[]; }};
            layout(binding = 3) writeonly buffer R {{ T results[]; }};
            spirv_instruction(set = \"GLSL.std.450\", id = 79) T nmin(T x, T y);
            spirv_instruction(set = \"GLSL.std.450\", id = 80) T nmax(T x, T y);
            spirv_instruction(set = \"GLSL.std.450\", id = 81) T nclamp(T x, T low, T high);
            void main() {{ uint at; T x, y, z, whole; int exponent;\n{}
                // This keeps the kernel in vectors where one lane would be cheaper.
                if (subgroupAny(at == ~0u)) results[0] = x;
            }}",
            expressions.iter().enumerate().map(statement).collect::<String>()
        );
        Some(Expressions { ty, kernel: kernel(&lanelift_testkit::glsl(&source)?, &[], &checked()), inputs })
    }

    /// For every point: the number of its expression, `x`, `y` and `z`, and the result.
    fn run(&self, mut runner: Runner) -> Vec<(usize, [f64; 3], f64)> {
        let plane = |operand: usize| -> Vec<u8> {
            let bytes = |point: &[u64; 3]| point[operand].to_le_bytes().into_iter().take(self.ty.bytes() as usize);
            self.inputs.iter().flatten().flat_map(bytes).collect()
        };
        let (format, points) = (Format::of(self.ty), self.inputs[0].len());
        let launch = Launch::new([0, 1, 2, 0].map(plane).into(), Vec::new(), [points as u32 / 64, 1, 1]);
        runner.timeout = Some(Duration::from_secs(300));
        let outcome = runner.dispatch(&self.kernel, &[launch]).remove(0);
        let output = outcome.unwrap_or_else(|fault| panic!("{runner}: {fault}")).remove(3);
        let results = self.inputs.iter().flatten().zip(lanes_of(self.ty, &output)).enumerate();
        results
            .map(|(at, (point, got))| (at / points, point.map(|bits| format.decode(bits)), format.decode(got)))
            .collect()
    }
}

/// The kernels are large, so they get one body, and the checkers only in a thorough run.
fn options() -> Options {
    let mut options = Options::default();
    (options.verify, options.bounds_checks) = (is_thorough(), false);
    options.disabled.push("fast-body".into());
    options
}

/// Every target, and Hexagon with its IEEE instructions.
fn targets(options: &Options) -> Vec<Runner> {
    let ieee = Runner::new("hexagonv73,+hvx-ieee-fp", options).unwrap();
    machines(options).into_iter().chain([ieee]).collect()
}
