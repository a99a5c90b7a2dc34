//! The `LANELIFT_` variables of the environment.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::{self, PathBuf};
use std::{env, fs, thread};

use ash::vk;
use lanelift::Target;

use crate::error::{Error, Result};
use crate::messages::Messages;

const TARGET: &str = "LANELIFT_TARGET";
const THREADS: &str = "LANELIFT_THREADS";
const DUMP: &str = "LANELIFT_DUMP";
const GRAPHICS_QUEUE: &str = "LANELIFT_GRAPHICS_QUEUE";
const NAMES: [&str; 4] = [TARGET, THREADS, DUMP, GRAPHICS_QUEUE];

const MOST_THREADS: usize = 1024;

pub struct Settings {
    pub target: Target,
    pub threads: usize,
    pub dump: Option<PathBuf>,
    pub has_graphics_queue: bool,
}

impl Settings {
    pub fn read(messages: &Messages) -> Result<Settings> {
        for (name, _) in env::vars_os() {
            let name = name.to_string_lossy();
            if name.starts_with("LANELIFT_") && !NAMES.contains(&&*name) {
                let warning = format!("the driver ignores {}; it reads {}", name.escape_debug(), NAMES.join(", "));
                messages.send(vk::DebugUtilsMessageSeverityFlagsEXT::WARNING, &warning);
            }
        }
        Ok(Settings {
            target: match variable(TARGET, target)? {
                Some(target) => target,
                None => Target::host().map_err(|error| Error::new(vk::Result::ERROR_INCOMPATIBLE_DRIVER, error))?,
            },
            threads: variable(THREADS, threads)?
                .unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from)),
            has_graphics_queue: variable(GRAPHICS_QUEUE, switch)?.unwrap_or(false),
            dump: variable(DUMP, folder)?,
        })
    }

    /// The target's, but 8 for 16. Few GPUs have 16, and programs that size their tiles by it are seldom tried so.
    pub fn subgroup_size(&self) -> u32 {
        match self.target.subgroup_size() {
            16 => 8,
            size => size,
        }
    }
}

type Parsed<T> = std::result::Result<T, String>;

/// A variable that is empty counts as unset.
fn variable<T>(name: &str, parse: fn(&OsStr) -> Parsed<T>) -> Result<Option<T>> {
    let parse = |value: OsString| {
        let invalid = |why| Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, format!("{name}={value:?}: {why}"));
        parse(&value).map_err(invalid)
    };
    env::var_os(name).filter(|value| !value.is_empty()).map(parse).transpose()
}

fn text(error: impl Display) -> String {
    error.to_string()
}

fn target(value: &OsStr) -> Parsed<Target> {
    let can_run = |target: &Target| target.runs_here() || target.is_simulated();
    let cause = match value.to_string_lossy().trim().parse::<Target>() {
        Ok(target) if can_run(&target) => return Ok(target),
        Ok(_) => "this processor cannot run that target's code".into(),
        Err(error) => text(error).lines().next().unwrap_or_default().to_owned(),
    };
    let usable: Vec<_> = Target::names().filter(|name| name.parse().is_ok_and(|target| can_run(&target))).collect();
    Err(format!("{cause}\n  help: the driver can use host, {}", usable.join(", ")))
}

fn threads(value: &OsStr) -> Parsed<usize> {
    match value.to_string_lossy().trim().parse() {
        Ok(threads @ 1..=MOST_THREADS) => Ok(threads),
        _ => Err(format!("expected a number from 1 to {MOST_THREADS}")),
    }
}

fn switch(value: &OsStr) -> Parsed<bool> {
    match value.to_string_lossy().trim() {
        "0" => Ok(false),
        "1" => Ok(true),
        _ => Err("expected 0 or 1".into()),
    }
}

/// The path is made absolute, since the program may change its folder.
fn folder(value: &OsStr) -> Parsed<PathBuf> {
    fs::create_dir_all(value).map_err(|error| format!("cannot make this folder: {error}"))?;
    path::absolute(value).map_err(text)
}
