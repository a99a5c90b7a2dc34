//! Puts the Vulkan driver into a program, since `cargo install` installs no library.
//!
//! Cargo builds a dependency's shared library beside its Rust one, before the program. Stable Cargo tells only the
//! compiler where that is, so this looks at the compiler's arguments.
//!
//! This crate is internal.

use std::env;
use std::path::Path;

use proc_macro::TokenStream;

/// The bytes of the shared library of `lanelift-vulkan`, which must be a dependency.
#[proc_macro]
pub fn driver(_: TokenStream) -> TokenStream {
    let arguments = env::args_os().filter_map(|argument| argument.into_string().ok());
    let archive =
        arguments.filter_map(|argument| Some(argument.strip_prefix("lanelift_vulkan=")?.to_owned())).next_back();
    let code = match archive.as_ref().map(Path::new) {
        Some(archive) if archive.extension() == Some("rlib".as_ref()) => {
            let name = archive.file_stem().unwrap_or_default().to_string_lossy();
            let path = |prefix: &str, suffix: &str| archive.with_file_name(format!("{prefix}{}.{suffix}", &name[3..]));
            let (windows, apple, elf) = (path("", "dll"), path("lib", "dylib"), path("lib", "so"));
            format!(
                "::core::cfg_select! {{
                    windows => {{ include_bytes!({windows:?}) }}
                    target_vendor = \"apple\" => {{ include_bytes!({apple:?}) }}
                    _ => {{ include_bytes!({elf:?}) }}
                }}"
            )
        }
        // The program is only being checked, or read by an editor, and no library was built.
        _ => "&[]".into(),
    };
    code.parse().expect("the code is well formed")
}
