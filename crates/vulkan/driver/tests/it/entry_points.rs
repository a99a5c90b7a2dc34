//! The driver's table is whole, and these tests use all of it.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fs;
use std::path::Path;

use crate::support::*;

fn source(path: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    match fs::read_dir(&path) {
        Ok(files) => files.map(|file| source(file.unwrap().path().to_str().unwrap())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

#[test]
fn some_test_calls_each_function_in_the_table() {
    let words = |text: &str| -> BTreeSet<String> {
        text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').map(String::from).collect()
    };
    // `ash` calls `vkCmdSetEvent2KHR` `cmd_set_event2`, and a form that only counts ends in `_len`.
    let called: BTreeSet<_> =
        words(&source("tests/it")).iter().map(|word| word.trim_end_matches("_len").replace('_', "")).collect();
    let table = words(&source("src/api/table.rs"));
    let names: Vec<_> = table.iter().filter_map(|word| word.strip_prefix("PFN_vk")).collect();
    let is_missed = |name: &&&str| {
        let plain = name.trim_end_matches("KHR").trim_end_matches("EXT").to_lowercase();
        !called.contains(&plain) && !called.contains(&format!("try{plain}")) && **name != "VoidFunction"
    };
    assert!(names.len() > 190);
    assert_eq!(names.iter().filter(is_missed).collect::<Vec<_>>(), [""; 0].iter().collect::<Vec<_>>());
}

#[test]
fn a_device_has_the_functions_of_vulkan_1_2_and_of_the_extensions_that_it_enabled() {
    on_both(|gpu| {
        let has = |name: &str| {
            let name = CString::new(name).unwrap();
            unsafe { gpu.session.instance.get_device_proc_addr(gpu.handle(), name.as_ptr()) }.is_some()
        };
        assert!(has("vkTrimCommandPool") && has("vkBindBufferMemory2KHR") && has("vkQueueSubmit2KHR"));
        assert!(!has("vkTrimCommandPoolKHR") && !has("vkCreateSwapchainKHR") && !has("vkNothing"));
        let creation = unsafe {
            gpu.session.entry.get_instance_proc_addr(gpu.session.instance.handle(), c"vkCreateDevice".as_ptr())
        };
        assert!(creation.is_some());
    });
}

#[test]
fn the_manual_lists_every_extension() {
    on_ours(Checks::Validated, |gpu| {
        let manual = source("../../../docs/vulkan.md");
        let offered = unsafe { gpu.session.instance.enumerate_device_extension_properties(gpu.physical) }.unwrap();
        for extension in offered {
            let name = extension.extension_name_as_c_str().unwrap().to_str().unwrap();
            assert!(manual.contains(&format!("`{}`", name.splitn(3, '_').last().unwrap())), "{name}");
        }
    });
}
