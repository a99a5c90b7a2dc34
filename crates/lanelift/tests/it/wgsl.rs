//! WGSL in the library.

use lanelift::{Buffer, Dispatch, Error, ErrorKind, Options, Place, Shader, Specialization, Wgsl};

use crate::support::host_compiler;

fn file(declarations: &str, body: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>; {declarations}
        @compute @workgroup_size(1) fn main() {{ var x = out[0]; {body} out[0] = x; }}"
    )
}

fn refusal(text: &str, overrides: &[(&str, f64)]) -> Error {
    Shader::parse_wgsl(text, None, overrides).err().expect("it is refused")
}

#[test]
fn overrides_are_set_by_name_or_id() {
    let Some(compiler) = host_compiler(Options::default()) else { return };
    let text = file("override gain: u32; @id(4) override bias = 1u;", "x = x * gain + bias;");
    assert_eq!(Wgsl::entry_points(&text).unwrap(), ["main"]);
    let wgsl = Wgsl::parse(&text, None).unwrap();
    let listed: Vec<_> = wgsl.overrides().iter().map(|own| (&*own.name, own.id, own.default)).collect();
    assert_eq!(listed, [("gain", None, None), ("bias", Some(4), Some(1))]);
    for (second, wanted) in [(("gain", 2.0), 21), (("4", 5.0), 35), (("bias", 7.0), 37)] {
        let shader = wgsl.to_shader(&[("gain", 3.0), second]).unwrap();
        let executable = compiler.compile_kernel(&shader, &Specialization::default()).unwrap().load().unwrap();
        let mut out = [10_u32];
        executable.dispatch(&Dispatch::of(&[Buffer::write(&mut out)], [1, 1, 1])).unwrap();
        assert_eq!(out, [wanted]);
    }
    assert_eq!(refusal(&text, &[]).kind(), ErrorKind::Argument);
    assert!(refusal(&text, &[("gian", 1.0)]).to_string().contains("no override `gian`; the module has `gain`, `bias`"));

    let mut too_late = Specialization::default();
    too_late.constants.push((4, 5));
    let error = compiler.compile_kernel(&wgsl.to_shader(&[("gain", 3.0)]).unwrap(), &too_late).unwrap_err();
    assert!(error.to_string().contains("parse_wgsl"), "{error}");
}

#[test]
fn errors_have_a_kind_and_a_place() {
    let error = refusal("fn größe() { let x = ; }", &[]);
    assert_eq!((error.kind(), error.place()), (ErrorKind::Invalid, Some(Place::Text { line: 1, column: 22 })));
    let error = refusal(&file("", "\n\n var v = vec2(1u); v.xy = vec2(x);"), &[]);
    assert!(error.kind() == ErrorKind::Unsupported && matches!(error.place(), Some(Place::Text { line: 4, .. })));

    let Some(compiler) = host_compiler(Options::default()) else { return };
    let shader = Shader::parse_wgsl(&file("var<workgroup> w: array<u32, 9000000>;", "x = w[x];"), None, &[]).unwrap();
    let error = compiler.compile_kernel(&shader, &Specialization::default()).unwrap_err();
    assert_eq!((error.kind(), error.place()), (ErrorKind::Limit, None));
}

#[test]
fn what_would_exhaust_memory_or_stack_is_refused_first() {
    let doubling =
        |make: &str| -> Vec<_> { (0..40).map(|n| format!("const c{} = {make}(c{n}, c{n});", n + 1)).collect() };
    let (forwards, backwards) = (doubling("array").concat(), doubling("array").into_iter().rev().collect::<String>());
    let structures: String = (0..26).map(|n| format!("struct S{} {{ a: S{n}, b: S{n} }}", n + 1)).collect();
    for text in [
        file(&format!("const c0 = 1; {forwards}"), "var y = c40;"),
        file(&format!("{backwards} const c0 = 1u;"), "var y = c40;"),
        file("", &format!("const c0 = 1u; {forwards} var y = c40;")),
        file("", &format!("const c = 1; {} var y = c; {}", "{ const c = array(c, c);".repeat(40), "}".repeat(40))),
        file("const N = 20000; alias A = array<u32, N * (N / 2)>;", "x = A()[5];"),
        file("", "x = array<vec2<u32>, (1 << 27)>()[5].x;"),
        file(&format!("alias S0 = u32; {structures}"), "var y = S26();"),
        file("", &format!("x = {}x{};", "(".repeat(100_000), ")".repeat(100_000))),
    ] {
        assert_eq!(refusal(&text, &[]).kind(), ErrorKind::Limit, "{text:.300}");
    }
    for text in [
        file(&format!("const c0 = 1u; {}", doubling("max").concat()), "x = c40;"),
        file("const N = 16; const W = array(1u, 2u);", "var a = array<u32, N * N + W[1]>(); x = a[x] + W[x];"),
        file("", &format!("x = x{};", "+ x".repeat(900))),
        file("", &format!("{} {{}}", "if x == 0 { x++; } else ".repeat(100))),
    ] {
        Shader::parse_wgsl(&text, None, &[]).unwrap_or_else(|error| panic!("{error}"));
    }
}

#[test]
fn an_external_texture_is_refused_by_name() {
    let text = file("@group(0) @binding(1) var video: texture_external;", "x = u32(textureLoad(video, vec2(0)).r);");
    assert!(refusal(&text, &[]).to_string().contains("TEXTURE_EXTERNAL"));
}
