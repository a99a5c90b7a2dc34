//! Binding, threads, cancellation, imports and the embedder's own memory.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use lanelift::build::{Builder, Type};
use lanelift::*;

use crate::support::*;

#[test]
fn what_is_kept_can_be_shared_among_threads() {
    fn is_shareable<T: Send + Sync + std::panic::RefUnwindSafe>() {}
    fn is_sendable<T: Send + Sync>() {}
    is_shareable::<(Executable, Library, Error)>();
    is_sendable::<(Compiler, Shader, Kernel, Module, build::Function)>();
}

#[test]
fn a_shared_slice_is_never_written() {
    let Some(compiler) = host_compiler(Options::default()) else { return };
    let executable = compiler.compile_built_kernel(scale(3)).unwrap().load().unwrap();
    let mut numbers = [1_u32, 2];
    let run = |buffers: &[Buffer]| {
        let mut dispatch = Dispatch::of(buffers, [1, 1, 1]);
        dispatch.push_constants = &[0; 4];
        executable.dispatch(&dispatch).map_err(|error| error.to_string())
    };
    assert!(run(&[Buffer::read(&numbers); 2]).unwrap_err().starts_with("the kernel writes buffer 0:1"));
    run(&[Buffer::read::<u8>(&[]), Buffer::write::<u8>(&mut [])]).unwrap();
    run(&[Buffer::write(&mut numbers); 2]).unwrap();
    assert_eq!(numbers, [3, 6]);
}

#[test]
fn a_buffer_is_reached_to_its_end_or_refused() {
    let Some(compiler) = host_compiler(Options::default()) else { return };
    let b = Builder::kernel("last", [1, 1, 1]);
    let words = b.buffer("words", ScalarType::Uint(32));
    b.store(words, b.int(Type::I32, Buffer::MAX_BYTES as i64 / 4 - 1), b.int(Type::I32, 7));
    b.ret(&[]);
    let executable = compiler.compile_built_kernel(b.finish().unwrap()).unwrap().load().unwrap();
    let run = |words: &mut [u32]| executable.dispatch(&Dispatch::of(&[Buffer::write(words)], [1, 1, 1]));
    // Pages of zeros take no memory until they are touched.
    let (most, mut words) = (Buffer::MAX_BYTES / 4, vec![0; Buffer::MAX_BYTES / 4 + 1]);
    let error = run(&mut words).unwrap_err();
    assert!(error.kind() == ErrorKind::Argument && error.to_string().contains("(2040 MiB)\n  help:"), "{error}");
    assert_eq!(words[most - 1], 0);
    run(&mut words[..most]).unwrap();
    assert_eq!(words[most - 1], 7);
}

#[test]
fn every_way_of_spreading_runs_every_workgroup() {
    let Some(compiler) = host_compiler(Options::default()) else { return };
    let kernel = compiler.compile_built_kernel(scale(3)).unwrap().load().unwrap();
    for workers in [0, 1, 4] {
        let spread = |work: &(dyn Fn() + Sync)| thread::scope(|scope| (0..workers).for_each(|_| _ = scope.spawn(work)));
        assert_eq!(run_scale(1001, |dispatch| kernel.dispatch_with(&dispatch, 4, spread)), scaled(3, 1001));
    }
    let error =
        kernel.dispatch_with(&Dispatch::of(&[Buffer::cells::<u32>(&[]); 2], [1, 1, 1]), 2, |work| work()).unwrap_err();
    assert!(error.to_string().starts_with("cells cannot be lent"));
    #[cfg(feature = "rayon")]
    assert_eq!(run_scale(1001, |dispatch| kernel.dispatch_on_rayon(&dispatch)), scaled(3, 1001));
}

#[test]
fn the_fast_level_gives_the_same_results_from_less_code() {
    let mut options = Options::default();
    options.level = Level::Fast;
    let (Some(fast), Some(plain)) = (host_compiler(options), host_compiler(Options::default())) else { return };
    let [fast, plain] = [fast, plain].map(|compiler| compiler.compile_built_kernel(scale(3)).unwrap());
    assert!(fast.module().code().unwrap().len() < plain.module().code().unwrap().len());
    let executable = fast.load().unwrap();
    for count in [0, 1, 7, 8, 9, 1001] {
        assert_eq!(run_scale(count, |dispatch| executable.dispatch(&dispatch)), scaled(3, count));
    }
}

#[test]
#[cfg(feature = "regalloc2")]
fn each_allocator_gives_the_same_results_and_the_level_picks_one() {
    let code = |level, allocator| {
        let mut options = Options::default();
        (options.level, options.allocator) = (level, allocator);
        let kernel = host_compiler(options)?.compile_built_kernel(scale(3)).unwrap();
        let executable = kernel.load().unwrap();
        assert_eq!(run_scale(1001, |dispatch| executable.dispatch(&dispatch)), scaled(3, 1001));
        Some(kernel.module().code().unwrap().to_vec())
    };
    for (level, usual, other) in
        [(Level::Speed, Allocator::Regalloc2, Allocator::Scan), (Level::Fast, Allocator::Scan, Allocator::Regalloc2)]
    {
        let Some(default) = code(level, None) else { return };
        assert_eq!(code(level, Some(usual)).unwrap(), default);
        assert_ne!(code(level, Some(other)).unwrap(), default);
    }
}

#[test]
fn a_runaway_kernel_is_cancelled() {
    let mut options = Options::default();
    options.cancellable = true;
    let (Some(compiler), Some(plain)) = (host_compiler(options), host_compiler(Options::default())) else { return };
    // Counts in steps of two until it meets the push constant.
    let b = Builder::kernel("count", [4, 1, 1]);
    let (counts, end) = (b.buffer("counts", ScalarType::Uint(32)), b.push_constant("end", ScalarType::Uint(32)));
    let (i, [again, done]) = (b.op("builtin global_x", &[]), [(); 2].map(|()| b.block(&[])));
    b.jump(again, &[]);
    b.switch_to(again);
    let count = b.op("iadd", &[b.load(counts, i), b.int(Type::I32, 2)]);
    b.store(counts, i, count);
    b.branch(b.op("icmp eq", &[count, end]), (done, &[]), (again, &[]));
    b.switch_to(done);
    b.ret(&[]);
    let function = b.finish().unwrap();

    let run = |compiler: &Compiler, end: u32, cancel: Option<&AtomicU32>| {
        let executable = compiler.compile_built_kernel(function.clone()).unwrap().load().unwrap();
        let (mut counts, end) = ([0_u32; 64], end.to_le_bytes());
        let buffers = [Buffer::write(&mut counts)];
        let mut dispatch = Dispatch::of(&buffers, [16, 1, 1]);
        (dispatch.push_constants, dispatch.threads, dispatch.cancel) = (&end, 2, cancel);
        let outcome = thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_millis(50));
                cancel.inspect(|cancel| cancel.store(1, SeqCst));
            });
            executable.dispatch(&dispatch)
        });
        outcome.map(|()| counts).map_err(|error| error.kind())
    };
    assert_eq!(run(&compiler, 10, None), Ok([10; 64]));
    assert_eq!(run(&compiler, 11, Some(&AtomicU32::new(0))), Err(ErrorKind::Cancelled));
    assert_eq!(run(&plain, 10, Some(&AtomicU32::new(0))), Err(ErrorKind::Argument));
}

#[test]
fn a_kernel_without_bounds_checks_runs_once_it_is_trusted() {
    let mut options = Options::default();
    options.bounds_checks = false;
    let Some(compiler) = host_compiler(options) else { return };
    let kernel = compiler.compile_built_kernel(scale(2)).unwrap();
    assert!(kernel.load().unwrap_err().to_string().contains("Kernel::trust"));
    // SAFETY: the one dispatch below stays within its buffers.
    let executable = unsafe { kernel.trust() }.load().unwrap();
    let output = run_scale(16, |mut dispatch| {
        dispatch.group_count = [2, 1, 1];
        executable.dispatch(&dispatch)
    });
    assert_eq!(output, scaled(2, 16));
}

/// Gives each piece of code a mapping, unless it is `full`, and counts the bytes in use.
#[cfg(unix)]
struct Pages {
    target: &'static str,
    full: bool,
    used: AtomicUsize,
}

// SAFETY: only the test whose target is `host` runs anything. Linux flushes the caches for new executable pages.
#[cfg(unix)]
unsafe impl CodeMemory for Pages {
    fn target(&self) -> &str {
        self.target
    }

    fn install(&self, code: &[u8], _: usize) -> Option<NonNull<u8>> {
        use libc::*;
        // SAFETY: the pages are fresh, and as long as the code.
        (!self.full).then(|| unsafe {
            let pages = mmap(std::ptr::null_mut(), code.len(), PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
            pages.cast::<u8>().copy_from(code.as_ptr(), code.len());
            assert_eq!(mprotect(pages, code.len(), PROT_READ | PROT_EXEC), 0);
            self.used.fetch_add(code.len(), SeqCst);
            NonNull::new_unchecked(pages.cast())
        })
    }

    unsafe fn release(&self, code: NonNull<u8>, bytes: usize, _: usize) {
        self.used.fetch_sub(bytes, SeqCst);
        // SAFETY: `install` mapped these pages.
        assert_eq!(unsafe { libc::munmap(code.as_ptr().cast(), bytes) }, 0);
    }
}

#[cfg(unix)]
#[test]
fn the_embedder_can_supply_the_memory() {
    let Some(compiler) = host_compiler(Options::default()) else { return };
    let pages = |target, full| &*Box::leak(Box::new(Pages { target, full, used: AtomicUsize::new(0) }));
    let (kernel, memory) = (compiler.compile_built_kernel(scale(9)).unwrap(), pages("host", false));
    let executable = kernel.load_in(memory).unwrap();
    assert_eq!(memory.used.load(SeqCst), kernel.module().code().unwrap().len());
    assert_eq!(run_scale(50, |dispatch| executable.dispatch(&dispatch)), scaled(9, 50));
    drop(executable);
    assert_eq!(memory.used.load(SeqCst), 0);
    assert_eq!(kernel.load_in(pages("host", true)).unwrap_err().kind(), ErrorKind::System);
    #[cfg(feature = "arm")]
    assert_eq!(kernel.load_in(pages("cortex-m55", false)).unwrap_err().kind(), ErrorKind::WrongTarget);
}

/// The neighbours loop without a pause while their pages are replaced under them.
#[cfg(target_os = "linux")]
#[test]
fn small_functions_share_pages_while_their_neighbours_run() {
    let Some(compiler) = host_compiler(Options::default()) else { return };
    let module = |number: i64| {
        let b = Builder::function("f", &[], &[Type::I64]);
        b.ret(&[b.int(Type::I64, number)]);
        compiler.compile_functions([b.finish().unwrap()]).unwrap()
    };
    // SAFETY: every function here has this signature.
    let entry = |library: &Library| unsafe {
        std::mem::transmute::<*const (), extern "C" fn() -> i64>(library.address("f").unwrap())
    };
    let (modules, stop) = ((0..40).map(module).collect::<Vec<_>>(), AtomicU32::new(0));
    let first = modules[0].load(&[]).unwrap();
    let shared = thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while stop.load(SeqCst) == 0 {
                    assert_eq!(entry(&first)(), 0);
                }
            });
        }
        let round = |_| {
            let all: Vec<_> = modules.iter().map(|module| module.load(&[]).unwrap()).collect();
            let near = |library: &&Library| (entry(library) as usize).abs_diff(entry(&first) as usize) < 4096;
            (all.iter().map(|library| entry(library)()).eq(0..40), all.iter().filter(near).count())
        };
        let rounds: Vec<_> = (0..25).map(round).collect();
        stop.store(1, SeqCst);
        assert!(rounds.iter().all(|round| round.0));
        rounds.iter().map(|round| round.1).sum::<usize>()
    });
    assert!(shared > 0);
}

#[test]
fn every_kernel_on_a_target_has_one_subgroup_size() {
    let kernel = |name: &str, ending: &str| {
        format!(
            "function %{name}() {{
                kernel 128, 1, 1
                region0 = buffer 0
            block0:
                v0 = builtin local_x
                v1 = iconst.i32 0
                jump block1(v0)
            block1(v2: i32):
                v3 = region_load.i32 region0, v2
                {ending}
            block2:
                v4 = subgroup_first v3
                region_store region0, v4, v1
                return
            }}\n"
        )
    };
    let source = kernel("straight", "jump block2") + &kernel("looping", "brif v3, block1(v3), block2");
    let compiler = Compiler::new("aarch64".parse().unwrap(), Options::default()).unwrap();
    let module = compiler.compile_text(&source).unwrap();
    let sizes: Vec<_> = module.symbols().iter().map(|symbol| symbol.subgroup_size).collect();
    assert_eq!(sizes, [Some(4); 2]);
}

#[test]
fn buffers_bind_by_number_whatever_their_order() {
    let Some(compiler) = host_compiler(Options::default()) else { return };
    let executable = compiler.compile_built_kernel(scale(3)).unwrap().load().unwrap();
    let (input, mut output, mut unused) = ([1_u32, 2], [0_u32; 2], [9_u32; 2]);
    let run = |buffers: &[Buffer]| {
        let mut dispatch = Dispatch::of(buffers, [1, 1, 1]);
        dispatch.push_constants = &[0; 4];
        executable.dispatch(&dispatch).map_err(|error| error.to_string())
    };
    let (x, y) = (Buffer::read(&input), Buffer::write(&mut output));
    assert_eq!(run(&[x.at(0, 0), y.at(1, 1)]).unwrap_err(), "the kernel uses one buffer at 0:1, but was given 0");
    assert!(run(&[x.at(0, 0), y.at(0, 0), y.at(0, 1)]).unwrap_err().ends_with("at 0:0, but was given 2"));
    assert!(run(&[x, y.at(0, 1)]).unwrap_err().starts_with("only some buffers"));
    assert!(run(&[x.at(0, 1), y.at(0, 0)]).unwrap_err().starts_with("the kernel writes buffer 0:1"));
    run(&[y.at(0, 1), Buffer::write(&mut unused).at(0, 2), x.at(0, 0)]).unwrap();
    assert_eq!((output, unused), ([3, 6], [9, 9]));
}

#[test]
fn a_workspace_may_start_anywhere_and_is_refused_if_short() {
    let Some(compiler) = host_compiler(Options::default()) else { return };
    let executable = compiler.compile_built_kernel(scale(3)).unwrap().load().unwrap();
    let bytes = executable.workspace_bytes(0);
    let mut memory = vec![std::mem::MaybeUninit::new(0xff); bytes + 128];
    for start in 0..128 {
        let results = run_scale(20, |dispatch| {
            let short = executable.dispatch_in(&dispatch, &mut memory[start..][..bytes - 1]).unwrap_err();
            assert!(short.to_string().contains(&format!("needs {bytes} bytes of workspace")), "{short}");
            executable.dispatch_in(&dispatch, &mut memory[start..][..bytes])
        });
        assert_eq!(results, scaled(3, 20));
    }
}
