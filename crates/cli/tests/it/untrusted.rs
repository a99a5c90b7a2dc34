//! Names and sizes that a hostile or careless input may have. `.ci/oversize.py` tries the default limits.

use lanelift::{Target, internal};
use lanelift_ir::limits::Limit;
use lanelift_ir::text::Name;
use lanelift_testkit::{run, spirv_assembly, tool};

use crate::Workspace;

/// Registers, keywords, comments and separators of the assemblers.
const NAMES: [&str; 14] =
    ["rax", "r1", "sp", "x0", "lr", "byte", "offset", "xmm0", "1", "a b", "a;b#c//d", "a,b:c", "$(x) `y` {z}", "größe"];

fn module(names: &[&str]) -> String {
    let function = |name: &&str| {
        let name = Name(name);
        format!(
            "function {name}() -> i64 {{\nfn0 = {name}() -> i64\nblock0:\nv0 = call fn0()\nv1 = func_addr.i64 fn0\nreturn v1\n}}\n"
        )
    };
    names.iter().map(function).collect()
}

#[test]
fn a_symbol_stays_a_symbol_in_assembly_and_in_ir() {
    let here = Workspace::new();
    here.write("names.clif", module(&NAMES));
    here.expect(0, "compile names.clif --target interp --emit ir -o printed.clif");
    let (Some(assembler), Some(reader)) = (tool("llvm-mc-22"), tool("llvm-readelf-22")) else { return };
    for target in Target::names() {
        here.expect(0, &format!("compile printed.clif --target {target} -o names.s"));
        let arguments = internal::backend(&target.parse().unwrap()).platform().assembler_arguments;
        run(here.command(&assembler, "-filetype=obj names.s -o names.o").args(arguments)).unwrap();
        let listing = String::from_utf8(run(&mut here.command(&reader, "-r -s names.o")).unwrap().stdout).unwrap();
        for name in NAMES {
            let names_it = |line: &&str| line.ends_with(&format!(" {name}")) || line.contains(&format!(" {name} "));
            let lines: Vec<_> = listing.lines().filter(names_it).collect();
            assert!(
                lines.iter().any(|line| line.contains("FUNC    GLOBAL")),
                "{target}: {name} is not defined\n{listing}"
            );
            assert!(lines.iter().any(|line| line.contains(" R_")), "{target}: {name} is not used\n{listing}");
        }
    }
}

#[test]
fn a_name_that_assembly_cannot_hold_is_refused() {
    let here = Workspace::new();
    for name in ["a\n.byte 0", "a\"; .byte 0; \"", "a\\", ".text", ".Lblock0", "a\0b"] {
        here.write("name.clif", module(&[name]));
        here.assert_fails(1, "compile name.clif --target aarch64 -o -", "cannot be a symbol");
        here.expect(i32::from(name.contains('\0')), "compile name.clif --target aarch64 --emit obj -o name.o");
    }
}

#[test]
fn a_shaders_names_stay_text_in_listings_and_json() {
    let here = Workspace::new();
    let source =
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"a\\\"}\\\\\n\x1b[2J\"
        OpExecutionMode %main LocalSize 1 1 1\n%void = OpTypeVoid\n%type = OpTypeFunction %void
        %main = OpFunction %void None %type\n%start = OpLabel\nOpReturn\nOpFunctionEnd";
    let Some(spirv) = spirv_assembly(source) else { return };
    here.write("names.spv", spirv);
    let name = "a\"}\\\u{fffd}\u{fffd}[2J";
    let json: serde_json::Value = here.expect(0, "inspect names.spv --target interp --json").out.parse().unwrap();
    assert_eq!(json["entry_points"][0]["name"], name);
    assert!(here.expect(0, "inspect names.spv --target interp").out.starts_with(&format!("entry point {name}\n")));
}

#[test]
fn no_name_reaches_an_emulators_command_line() {
    let here = Workspace::new();
    let function = "function %\"-strace $(touch${IFS}x)\"() -> i8 {\nblock0:\nv0 = iconst.i8 1\nreturn v0\n}\n; run\n";
    here.write("-E;touch${IFS}x.clif", function);
    if tool("qemu-arm").is_some() {
        assert_eq!(
            here.expect(0, "test --target cortex-a7 -- -E;touch${IFS}x.clif").out,
            "1 passed, 0 failed, 0 skipped\n"
        );
    }
    here.assert_fails(1, "test --target thumbv7em-none-eabihf,cpu=-strace -- -E;touch${IFS}x.clif", "-strace");
    assert!(!here.0.path().join("x").exists());
}

#[test]
fn each_limit_can_be_lowered_and_is_named() {
    let here = Workspace::new();
    here.write(
        "all.wgsl",
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
        var<workgroup> common_: array<array<u32, 4>, 4>;
        fn inner(n: u32) -> u32 { var own: array<u32, 64>; own[n] = n; return own[out[1]]; }
        fn outer(n: u32) -> u32 { return inner(n); }
        @compute @workgroup_size(1) fn main() {
            for (var i = 0u; i < out[0]; i++) { for (var j = 0u; j < i; j++) { common_[i][j] += outer(j); } }
            out[2] = common_[1][1];
        }",
    );
    let compile = "compile all.wgsl --target aarch64 -o all.s";
    here.expect(0, compile);
    for name in Limit::ALL.iter().filter_map(|limit| limit.name()) {
        here.assert_fails(1, &format!("{compile} --limit {name}=1"), &format!("(`{name}`)"));
    }
    here.assert_fails(2, &format!("{compile} --limit call_depth=1000"), "cannot be raised");
    here.expect(0, &format!("{compile} --limit compile_bytes=4000000000"));
}

#[test]
fn the_docs_list_exactly_the_limits() {
    let row = |limit: &Limit| {
        let name = limit.name().map_or(String::new(), |name| format!("`{name}`"));
        format!("| {} | {} | {name} |", limit.most(&Default::default()), limit.what())
    };
    let docs = include_str!("../../../../docs/safety.md").lines().skip_while(|line| !line.starts_with("| At most"));
    let listed: Vec<_> = docs.skip(2).take_while(|line| !line.is_empty()).collect();
    assert_eq!(listed.join("\n"), Limit::ALL.iter().map(row).collect::<Vec<_>>().join("\n"));
}
