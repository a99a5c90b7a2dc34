//! The committed header is what the sources generate, so a change to the C interface shows in review.

use std::path::Path;
use std::{env, fs};

#[test]
fn the_header_matches_the_sources() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let mut generated = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(root.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut generated);
    let path = root.join("include/lanelift.h");
    if env::var_os("LANELIFT_BLESS").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    let help = "if the change breaks no program, run `LANELIFT_BLESS=1 cargo test -p lanelift-capi`";
    assert!(fs::read(path).unwrap() == generated, "the header is out of date; {help}");
}
