//! `lanelift simulate`, and Hexagon's objects and assembly in other tools.

use lanelift_testkit::{run, tool};

use crate::Workspace;

/// Sorts and mixes some words, in scalar and vector code, and writes them.
const PROGRAM: &str = r#"
static unsigned words[1000];
static void linux_call(long number, long a, long b, long c) {
    register long r6 __asm__("r6") = number, r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
    __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r6), "r"(r1), "r"(r2) : "memory");
}
void _start(void) {
    unsigned long long state = 1;
    for (int i = 0; i < 1000; i++) words[i] = (state = state * 6364136223846793005u + 1) >> 32;
    for (int i = 1; i < 100; i++)
        for (int j = i; j > 0 && words[j - 1] > words[j]; j--) {
            unsigned larger = words[j - 1];
            words[j - 1] = words[j], words[j] = larger;
        }
    for (int i = 0; i < 1000; i++) words[i] = (words[i] ^ words[i] >> 15) * 0x2c1b3c6d % 1000;
    for (int i = 0; i < 50; i++) words[i] = 1000.0f / (words[i] + 1.5f);
    linux_call(64, 1, (long)words, sizeof words);
    linux_call(93, 0, 0, 0);
}"#;

const CALLER: &str = "
function %caller(i32) -> i32 {
    fn0 = %elsewhere(i32) -> i32
block0(v0: i32):
    v1 = call fn0(v0)
    return v1
}";

#[test]
fn compiled_c_gives_the_output_and_packet_count_of_qemu() {
    let (Some(clang), Some(qemu), Some(_)) = (tool("clang-22"), tool("qemu-hexagon"), tool("ld.lld-22")) else {
        return;
    };
    let workspace = Workspace::new();
    workspace.write("program.c", PROGRAM);
    let flags = "--target=hexagon-unknown-none-elf -mv66 -mhvx -mhvx-length=128b -fvectorize -G0 -O3 -ffreestanding";
    run(&mut workspace.command(clang, &format!("{flags} -nostdlib -static -fuse-ld=lld program.c -o program")))
        .unwrap();
    let theirs = run(&mut workspace.command(qemu, "-cpu v66 -one-insn-per-tb -d exec,nochain program")).unwrap();
    let ours = run(&mut workspace.command(env!("CARGO_BIN_EXE_lanelift"), "simulate program")).unwrap();
    assert_eq!((ours.stdout.len(), &ours.stdout), (4000, &theirs.stdout));
    let packets = String::from_utf8_lossy(&theirs.stderr).lines().filter(|line| line.starts_with("Trace")).count();
    assert!(String::from_utf8_lossy(&ours.stderr).ends_with(&format!("\npackets: {packets}\n")));
}

/// In fast arithmetic, `i * 3 - i * 2` is often just below `i`.
#[test]
fn float_arithmetic_that_ends_in_an_index_is_exact() {
    let workspace = Workspace::new();
    let shader = "
        @group(0) @binding(0) var<storage, read> x: array<f32>;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3<u32>) {
            let at = x[id.x];
            y[id.x] = x[u32(at * x[3] - at * x[2])];
        }";
    workspace.write("pick.wgsl", shader);
    let numbers: Vec<u8> = (0..256u16).flat_map(|number| f32::from(number).to_le_bytes()).collect();
    workspace.write("x.bin", &numbers);
    workspace.expect(
        0,
        "run pick.wgsl --target hexagonv73 --float fast --groups 4 --buffer 0:0=x.bin --zeros 0:1=1024 --output 0:1=y.bin",
    );
    assert_eq!(workspace.read("y.bin"), numbers);
}

#[test]
fn only_the_fast_mode_and_relaxed_precision_use_qfloat() {
    let workspace = Workspace::new();
    let source = |precision: &str| {
        format!(
            "#version 450
            layout(local_size_x = 64) in;
            layout(binding = 0) buffer X {{ {precision} float x[]; }};
            void main() {{ x[gl_GlobalInvocationID.x] += 2.0; }}"
        )
    };
    for (precision, mode, is_exact) in
        [("highp", "relaxed", true), ("highp", "fast", false), ("mediump", "relaxed", false)]
    {
        let Some(spirv) = lanelift_testkit::glsl(&source(precision)) else { return };
        workspace.write("add.spv", spirv);
        let ones = ["1"; 64].join(",");
        let options = format!("--target hexagonv73 --float {mode} --groups 1 --values 0:0={ones} --output 0:0=sum.bin");
        workspace.expect(0, &format!("run add.spv {options}"));
        let sum = f32::from_le_bytes(workspace.read("sum.bin")[..4].try_into().unwrap());
        assert!((sum - 3.0).abs() < 1e-6 && (sum == 3.0) == is_exact, "{precision} {mode} gave {sum}");
    }
}

#[test]
fn simulate_names_a_file_that_is_no_program() {
    let workspace = Workspace::new();
    workspace.assert_fails(1, "simulate scale.wgsl", "scale.wgsl: this is not an ELF file");
    workspace.assert_fails(1, "simulate missing.elf", "missing.elf");
    workspace.write("caller.clif", CALLER);
    workspace.expect(0, "compile caller.clif --target hexagonv66 --emit obj -o caller.o");
    workspace.assert_fails(1, "simulate caller.o", "not an executable");
}

#[test]
fn objects_link_into_a_shared_object_and_assembly_assembles() {
    let (Some(linker), Some(assembler)) = (tool("ld.lld-22"), tool("llvm-mc-22")) else { return };
    let workspace = Workspace::new();
    workspace.write("caller.clif", CALLER);
    for file in ["scale.wgsl", "caller.clif"] {
        workspace.expect(0, &format!("compile {file} --target hexagonv73 --emit obj -o {file}.o"));
        workspace.expect(0, &format!("compile {file} --target hexagonv73 --emit asm -o code.s"));
        let arguments = "-triple=hexagon -mcpu=hexagonv73 -mattr=+hvxv73,+hvx-length128b,+hvx-qfloat -filetype=obj";
        run(&mut workspace.command(&assembler, &format!("{arguments} code.s -o code.o"))).unwrap();
    }
    // `-z text` refuses a relocation that the loader would have to apply to code.
    run(&mut workspace.command(linker, "-shared -z text scale.wgsl.o caller.clif.o -o kernel.so")).unwrap();
    assert!(workspace.read("kernel.so").starts_with(b"\x7fELF"));
}
