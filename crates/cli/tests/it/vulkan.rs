//! `lanelift vulkan`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::Workspace;

#[test]
fn a_program_sees_the_driver_alone() {
    let Some(program) = lanelift_testkit::tool("vulkaninfo") else { return };
    let said = Workspace::new().expect(0, &format!("vulkan -- {} --summary", program.display())).out;
    assert!(said.contains("= Lanelift (host)") && said.matches("deviceName").count() == 1, "{said}");
}

#[test]
fn the_status_is_the_programs() {
    let here = Workspace::new();
    here.write("script", "echo \"$@\" $GGML_VK_VISIBLE_DEVICES; exit 7");
    assert_eq!(here.expect(7, "vulkan sh script --help -- x").out, "--help -- x 0\n");
    here.assert_fails(1, "vulkan -- no-such-program", "no-such-program");
    here.assert_fails(2, "vulkan", "PROGRAM");
}

#[test]
fn a_signal_reaches_the_program_and_the_driver_is_removed() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanelift"));
    command.args(["vulkan", "--", "sh", "-c", "echo $VK_DRIVER_FILES; exec sleep 60"]).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let manifest = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(Path::new(&manifest).is_file());
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(128 + 15));
    assert!(!Path::new(&manifest).parent().unwrap().exists());
}

#[test]
fn the_installed_manifest_is_the_one_in_the_manual() {
    let here = Workspace::new();
    assert!(here.expect(0, "vulkan --install new/folder").out.ends_with("/new/folder/lanelift_icd.json\n"));
    let manifest = String::from_utf8(here.read("new/folder/lanelift_icd.json")).unwrap();
    assert!(include_str!("../../../../docs/vulkan.md").contains(&manifest), "{manifest}");
    assert!(here.read("new/folder/liblanelift_vulkan.so").starts_with(b"\x7fELF"));
}
