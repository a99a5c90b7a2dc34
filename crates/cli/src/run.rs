//! `lanelift run`.

use std::cell::Cell;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::{self, ExitCode};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use clap::Args;
use lanelift::image::{Image, Layout};
use lanelift::{Buffer, Dispatch, Executable};
use lanelift_runner::{Launch, Runner};

use crate::data::Data;
use crate::failure::{Failure, Result, tell};
use crate::files;
use crate::options::Compiling;
use crate::source::Source;

#[derive(Args)]
pub struct Run {
    /// SPIR-V, or WGSL in a file named *.wgsl
    kernel: PathBuf,
    /// The number of workgroups
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = group_count)]
    groups: [u32; 3],
    /// Threads that share the workgroups on this processor [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// Say how long compiling and running took
    #[arg(long)]
    time: bool,
    /// Name the kernel's code for `perf`, in /tmp/perf-PID.map, if it runs in this process
    #[arg(long)]
    perf_map: bool,
    /// Give up, writing nothing, if the kernel runs for longer
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    compiling: Compiling,
}

fn group_count(text: &str) -> std::result::Result<[u32; 3], &'static str> {
    let counts: Option<Vec<u32>> = text.split(',').map(|count| count.trim().parse().ok()).collect();
    let counts =
        counts.filter(|counts| counts.len() <= 3).ok_or("expected one to three numbers below 2^32, such as 16,4")?;
    Ok([0, 1, 2].map(|axis| counts.get(axis).copied().unwrap_or(1)))
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

impl Run {
    pub fn execute(self) -> Result<ExitCode> {
        let options = self.compiling.options();
        let mut runner = Runner::new(&self.compiling.target, &options)?;
        let total: u128 = self.groups.iter().map(|&count| u128::from(count)).product();
        if total >> 32 != 0 {
            return Err(Failure::Refused(format!("{total} workgroups are too many; a dispatch has fewer than 2^32")));
        }
        self.data.check_outputs(&self.kernel)?;
        let bytes = files::read_program(&self.kernel)?;
        let start = Instant::now();
        let mut source = Source::with_lengths(&self.kernel, &bytes, &self.compiling, self.data.array_lengths())?;
        let (declared, loading) = (source.specialise(&options)?.interface(), Instant::now());
        let images = self.data.images.load(&declared, &self.compiling.states, &mut source.choice)?;
        let start = start + loading.elapsed();
        // A kernel without bounds checks gets a process of its own, so that a stray access is an error, not a crash.
        let runs_here =
            runner.compiler().is_some_and(|compiler| compiler.target().runs_here()) && options.bounds_checks;
        let needs_kernel = runs_here || self.time || self.compiling.wants_remarks();
        let compiler = if needs_kernel { runner.compiler() } else { None };
        let kernel = compiler.map(|compiler| source.compile(compiler)).transpose()?;
        let executable = match &kernel {
            Some(kernel) if runs_here => Some(kernel.load()?),
            _ => None,
        };
        let compile_time = start.elapsed();
        if self.perf_map {
            let help = "compile for `host`, with bounds checks";
            let elsewhere =
                || Failure::Usage(format!("`--perf-map` needs code that runs in this process\n  help: {help}"));
            executable.as_ref().ok_or_else(elsewhere)?.library().add_to_perf_map()?;
        }
        kernel.iter().for_each(|kernel| self.compiling.show_remarks(kernel.module()));

        let (func, interface) = source.translate(&options)?;
        let (bound, mut launch) = self.data.bind(&source.specialise(&options)?, &interface, self.groups, images)?;
        source.fix_push(&mut launch.push_constants);
        let (contents, run_time, place) = match executable {
            Some(executable) => {
                let (contents, elapsed) = self.watched(|| self.run_here(&executable, launch, &bound.images.layouts))?;
                (contents, elapsed, "")
            }
            None => {
                let is_interpreted = runner.compiler().is_none();
                runner.timeout = if is_interpreted { None } else { self.timeout };
                let (start, run) = (Instant::now(), || runner.dispatch(&func, &[launch]).remove(0));
                let contents = if is_interpreted { self.watched(run) } else { run() };
                let place = if is_interpreted {
                    " in the interpreter"
                } else {
                    " in a process of its own, setting that up included"
                };
                (contents.map_err(|fault| Failure::in_file(&self.kernel, fault))?, start.elapsed(), place)
            }
        };
        bound.deliver(&contents)?;
        if self.time {
            let [compile, run] = [compile_time, run_time].map(|time| time.as_secs_f64() * 1e3);
            tell(format_args!("compile: {compile:.3} ms\nrun: {run:.3} ms{place}"));
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Gives the content of each allocation afterwards, and the time that the dispatch took.
    fn run_here(
        &self,
        executable: &Executable,
        launch: Launch,
        layouts: &[Layout],
    ) -> Result<(Vec<Vec<u8>>, Duration)> {
        const ALIGN: usize = 128;
        let mut contents: Vec<_> = launch.allocations.into_iter().map(|allocation| allocation.bytes).collect();
        // Shift each buffer within its vector until it is aligned.
        let align = |bytes: &mut Vec<u8>| {
            bytes.reserve_exact(ALIGN);
            let gap = bytes.as_ptr().addr().wrapping_neg() % ALIGN;
            bytes.splice(..0, vec![0; gap]);
            gap
        };
        let gaps: Vec<_> = contents.iter_mut().map(align).collect();
        let cells: Vec<_> = contents
            .iter_mut()
            .zip(&gaps)
            .map(|(bytes, &gap)| Cell::from_mut(&mut bytes[gap..]).as_slice_of_cells())
            .collect();
        let buffers: Vec<_> = launch.bindings.iter().map(|&index| Buffer::cells(cells[index])).collect();
        // The images follow the buffers. Then may come the number of ranges, and those.
        let (buffers, rest) = buffers.split_at(executable.interface().bindings.len());
        let images: Vec<_> = rest.iter().zip(layouts).map(|(&memory, layout)| Image::new(memory, layout)).collect();
        let mut dispatch = Dispatch::of(buffers, launch.group_count);
        (dispatch.images, dispatch.ranges) = (&images, rest.get(images.len() + 1..).unwrap_or_default());
        dispatch.push_constants = &launch.push_constants;
        dispatch.threads = self.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
        let start = Instant::now();
        executable.dispatch(&dispatch).map_err(|error| Failure::in_file(&self.kernel, error))?;
        let elapsed = start.elapsed();
        contents.iter_mut().zip(gaps).for_each(|(bytes, gap)| drop(bytes.drain(..gap)));
        Ok((contents, elapsed))
    }

    /// Does `work`, but ends the program if that outlasts `--timeout`, since nothing else can stop a kernel.
    fn watched<T>(&self, work: impl FnOnce() -> T) -> T {
        let Some(limit) = self.timeout else { return work() };
        thread::scope(|scope| {
            let (_alive, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                    Failure::in_file(&self.kernel, format!("the code was stopped after {limit:?}")).report();
                    process::exit(1);
                }
            });
            work()
        })
    }
}
