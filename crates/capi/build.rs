//! Keeps the shared library loaded after `dlclose`, since its workers outlive every call.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name| std::env::var(name).unwrap_or_default();
    if setting("CARGO_CFG_TARGET_FAMILY") == "unix" && setting("CARGO_CFG_TARGET_VENDOR") != "apple" {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
}
