//! The `LANELIFT_` variables.

use std::time::Duration;
use std::{env, fs};

use crate::support::*;

#[test]
fn an_invalid_variable_is_named() {
    let cases = [
        ("LANELIFT_THREADS", "0", "from 1 to"),
        ("LANELIFT_THREADS", "many", "from 1 to"),
        ("LANELIFT_TARGET", "pentium", "hexagonv73"),
        ("LANELIFT_TARGET", "cortex-m55", "cannot run"),
        ("LANELIFT_GRAPHICS_QUEUE", "yes", "0 or 1"),
        ("LANELIFT_DUMP", "/dev/null/folder", "cannot make"),
    ];
    for (name, value, help) in cases {
        let body = || {
            let session = Session::new(loader().unwrap(), Checks::None);
            assert!(session.map_or(true, |session| session.find("Lanelift").is_none()));
        };
        let check = |said: &str| assert!(said.contains(&format!("{name}={value:?}")) && said.contains(help), "{said}");
        with_variables(&[(name, value)], body, check);
    }
    let body = || on_ours(Checks::None, |_| {});
    let variables = [("LANELIFT_THREAD", "2"), ("LANELIFT_TARGET", "")];
    with_variables(&variables, body, |said| assert!(said.contains("ignores LANELIFT_THREAD;"), "{said}"));
}

fn threads_named(start: &str) -> usize {
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    let names = tasks.filter_map(|task| fs::read_to_string(task.unwrap().path().join("comm")).ok());
    names.filter(|name| name.starts_with(start)).count()
}

#[test]
fn there_are_as_many_threads_as_were_asked_for_and_they_last() {
    for threads in [1, 3] {
        let body = || {
            for _ in 0..2 {
                on_ours(Checks::None, |gpu| {
                    let (kernel, x) = (gpu.kernel(SCALE, 2), gpu.words(&vec![1; 1 << 20]));
                    (0..3).for_each(|_| gpu.dispatch(kernel, &[x.whole(); 2], 1 << 18));
                    assert!(x.read().iter().all(|&word| word == 27));
                });
            }
            assert_eq!(threads_named("lanelift-worker"), threads - 1);
        };
        with_variables(&[("LANELIFT_THREADS", &threads.to_string())], body, |_| {});
    }
}

#[test]
fn pipelines_compile_in_the_background_only_with_several_threads() {
    for threads in [1, 2] {
        let compilers = || threads_named("lanelift-compil");
        let body = || {
            on_ours(Checks::None, |gpu| {
                let kernels = [(); 3].map(|()| gpu.kernel(SCALE, 2));
                assert_eq!(gpu.scale(kernels[2]), [2, 4, 6, 8]);
                // A thread takes its name once it runs.
                let is_named = |_| {
                    compilers() == threads - 1 || {
                        std::thread::sleep(Duration::from_millis(10));
                        false
                    }
                };
                assert!((0..1000).any(is_named));
            });
        };
        with_variables(&[("LANELIFT_THREADS", &threads.to_string())], body, |_| {});
    }
}

#[test]
fn a_hexagon_is_simulated_and_its_packets_are_counted() {
    for target in ["hexagonv66", "hexagonv73"] {
        let body = || {
            on_ours(Checks::Validated, |gpu| {
                let (kernel, x) = (gpu.kernel(SCALE, 2), gpu.words(&[1; 4096]));
                gpu.dispatch(kernel, &[x.part(0, 16), x.part(16, 16)], 1);
                gpu.dispatch(kernel, &[x.whole(); 2], 1000);
                assert!(x.read().into_iter().eq([&[3; 4][..], &[9; 4], &[3; 3992], &[1; 96]].concat()));
                crate::dispatch::check_bases(gpu);
            });
        };
        with_variables(&[("LANELIFT_TARGET", target)], body, |said| {
            let counts: Vec<u64> =
                said.lines().filter_map(|line| line.strip_prefix("packets: ")?.parse().ok()).collect();
            assert!(counts.len() == 3 && 0 < counts[0] && counts[0] < counts[1], "{said}");
        });
    }
}

#[test]
fn a_dump_has_each_shader_and_a_command_that_runs_it() {
    let folder = lanelift_testkit::scratch_folder();
    let body = || {
        env::set_current_dir(env::var_os("FOLDER").unwrap()).unwrap();
        on_ours(Checks::None, |gpu| {
            let entries = [ash::vk::SpecializationMapEntry::default().size(4)];
            let constants = ash::vk::SpecializationInfo::default().data(&[16, 0, 0, 0]).map_entries(&entries);
            gpu.scale(gpu.kernel_with(SCALE, 2, &Choices { constants, ..Choices::default() }));
            assert!(gpu.try_pipeline(&[1, 2, 3], gpu.pushed_layout(1), &Choices::default()).is_err());
            gpu.session.expect_message("cannot make");
        });
    };
    let parent = env::var("FOLDER").unwrap_or(folder.path().to_str().unwrap().into());
    with_variables(&[("FOLDER", &parent), ("LANELIFT_DUMP", "new/dump")], body, |_| {
        let files: Vec<_> =
            fs::read_dir(folder.path().join("new/dump")).unwrap().map(|file| file.unwrap().path()).collect();
        let report = |words: &str| {
            let has_words =
                |file: &&std::path::PathBuf| fs::read_to_string(file).is_ok_and(|text| text.contains(words));
            files.iter().find(has_words).unwrap_or_else(|| panic!("none of {files:?} says {words}"))
        };
        assert_eq!(fs::read(report("error: ").with_extension("spv")).unwrap().len(), 12);
        let ran = report(" --spec 0=0x10 --groups 1,1,1 --zeros 0:0=16 --zeros 0:1=16 --push ");
        assert!(report("compile: ") == ran && report(" ms in 1 dispatches") == ran);
        assert!(lanelift::Shader::parse(&fs::read(ran.with_extension("spv")).unwrap()).is_ok());
        assert_eq!(fs::read(ran.with_extension("push")).unwrap(), [0; 4]);
    });
}
