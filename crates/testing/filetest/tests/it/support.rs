//! What the tests that run code share.

use std::{env, thread};

use lanelift::{Compiler, Module, Options, Shader, Specialization, Target, internal};
use lanelift_ir::Function;
use lanelift_runner::Runner;

/// A runner for every target that can run here. `LANELIFT_TARGETS="T T..."` chooses others.
pub fn machines(options: &Options) -> Vec<Runner> {
    let all = || Target::names().filter(|name| lanelift_runner::is_within_reach(name));
    let chosen = env::var("LANELIFT_TARGETS").unwrap_or_else(|_| all().collect::<Vec<_>>().join(" "));
    let runners = chosen.split_whitespace().map(|name| Runner::new(name, options).unwrap());
    runners.filter(|runner| runner.obstacle().inspect(|reason| lanelift_testkit::skip(reason)).is_none()).collect()
}

/// The interpreter and [`machines`].
pub fn runners(options: &Options) -> Vec<Runner> {
    [Runner::new("interp", options).unwrap()].into_iter().chain(machines(options)).collect()
}

/// Whether `LANELIFT_THOROUGH` asks for every case where a test would take a sample.
pub fn is_thorough() -> bool {
    env::var_os("LANELIFT_THOROUGH").is_some()
}

/// Options that verify every step, in release builds too.
pub fn checked() -> Options {
    let mut options = Options::default();
    options.verify = true;
    options
}

pub fn kernel(spirv: &[u8], constants: &[(u32, u64)], options: &Options) -> Function {
    let mut choice = Specialization::default();
    choice.constants = constants.into();
    let translated = Shader::parse(spirv).and_then(|shader| internal::translate(&shader, &choice, options));
    translated.unwrap_or_else(|error| panic!("{error}")).0
}

/// A kernel's plan for `x86-64-v3` as text, and its code.
pub fn planned(kernel: Function) -> (String, Module) {
    let (compiler, mut plan) = (Compiler::new("x86-64-v3".parse().unwrap(), checked()).unwrap(), String::new());
    let observe = &mut |pass, snapshot: internal::Snapshot| plan.extend((pass == "plan").then(|| snapshot.to_string()));
    let module = internal::compile(&compiler, vec![kernel], observe).unwrap();
    // The last version is the same for every spelling.
    plan.truncate(plan.find("; version: with every check").unwrap());
    (plan, module)
}

pub fn words(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

pub fn from_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// The faults that `check` finds in the items, which are shared among threads.
pub fn faults_in<T: Sync>(items: &[T], check: impl Fn(&T) -> Vec<String> + Sync) -> Vec<String> {
    let count = thread::available_parallelism().map_or(1, usize::from);
    let share = |first| items.iter().skip(first).step_by(count).flat_map(&check).collect::<Vec<_>>();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..count).map(|first| scope.spawn(move || share(first))).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}

#[track_caller]
pub fn assert_no_faults(faults: &[String]) {
    let shown: Vec<String> = faults.iter().take(400).map(|fault| fault.chars().take(600).collect()).collect();
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), shown.join("\n"));
}
