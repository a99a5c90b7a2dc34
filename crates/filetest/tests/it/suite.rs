//! Runs the project's filetests.

use lanelift_filetest::{Settings, run_paths};

#[test]
fn filetests_pass() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../filetests");
    let report = run_paths(&[folder.into()], &Settings::default()).unwrap();
    assert!(report.failed == 0 && report.passed > 0, "{}\n{report}", report.failures.join("\n"));
    report.skip_reasons.iter().for_each(|reason| lanelift_testkit::skip(reason));
}
