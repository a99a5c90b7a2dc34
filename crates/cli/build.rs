//! On Linux, links the program as C compilers are linked: at a fixed address, and with the unwinder inside it.
//! Relocating it and loading one more library would take a third as long as compiling a kernel, and a megabyte.

fn main() {
    let is = |name, value| std::env::var(name).is_ok_and(|own| own == value);
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
