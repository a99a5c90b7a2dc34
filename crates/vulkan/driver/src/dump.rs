//! `LANELIFT_DUMP`: for each pipeline, its SPIR-V and a report with a command that runs it.

use std::collections::HashMap;
use std::fmt::{Display, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, mem};

use lanelift::image::Image;
use lanelift::{Dispatch, Interface, Kernel};

use crate::device::Device;
use crate::lock;
use crate::messages::tell;
use crate::recipe::{Compiled, Key, Recipe};

pub struct Dump {
    folder: PathBuf,
    reports: Mutex<HashMap<Key, Arc<Report>>>,
}

impl Dump {
    pub fn new(folder: PathBuf) -> Dump {
        Dump { folder, reports: Mutex::default() }
    }

    /// Saves the SPIR-V. Pipelines with one recipe share a report.
    pub fn begin(&self, device: &Device, recipe: &Recipe) -> Arc<Report> {
        let key = recipe.key(device);
        let new = || {
            let name: String = key[..8].iter().map(|byte| format!("{byte:02x}")).collect();
            let (target, entry) = (quoted(&device.physical.settings.target.to_string()), quoted(&recipe.entry_point));
            let mut command = format!("lanelift run {name}.spv --target {target} --entry={entry}");
            _ = write!(command, " --subgroup-size {}", recipe.subgroup_size);
            recipe.constants.iter().for_each(|(id, bits)| _ = write!(command, " --spec {id}={bits:#x}"));
            let report = Report { folder: self.folder.clone(), name, command, facts: Mutex::default() };
            report.save("spv", &recipe.spirv);
            report.save_text(&Facts::default());
            Arc::new(report)
        };
        lock(&self.reports).entry(key).or_insert_with(new).clone()
    }

    /// Brings the reports up to date. Many programs never destroy their pipelines, so this follows each submission.
    pub fn flush(&self) {
        for report in lock(&self.reports).values() {
            let facts = &mut *lock(&report.facts);
            if mem::take(&mut facts.has_news) {
                report.save("push", &facts.push_constants);
                report.save_text(facts);
            }
        }
    }
}

#[derive(Default)]
struct Facts {
    /// The lines about compiling.
    compiled: String,
    dispatches: u64,
    run_time: Duration,
    packets: u64,
    /// The time, the arguments and the push constants of the longest dispatch.
    longest: Duration,
    arguments: String,
    push_constants: Vec<u8>,
    has_news: bool,
}

pub struct Report {
    folder: PathBuf,
    name: String,
    command: String,
    facts: Mutex<Facts>,
}

impl Report {
    /// Such a kernel has lost its remarks.
    pub fn came_from_cache(&self) {
        let facts = &mut *lock(&self.facts);
        if facts.compiled.is_empty() {
            facts.compiled = "compile: from a cache\n".into();
            self.save_text(facts);
        }
    }

    pub fn compiled(&self, kernel: &Compiled<Kernel>, time: Duration) {
        let facts = &mut *lock(&self.facts);
        facts.compiled = match kernel {
            Err(error) => format!("error: {error}\n"),
            Ok(kernel) => format!("compile: {:.3} ms\n{}", milliseconds(time), remarks(kernel)),
        };
        self.save_text(facts);
    }

    pub fn made_version(&self, kernel: &Kernel, fixed: &[(u32, u32)], time: Duration) {
        let lines = &mut lock(&self.facts).compiled;
        _ = write!(lines, "version: {:.3} ms for", milliseconds(time));
        fixed.iter().for_each(|(offset, bits)| _ = write!(lines, " --fix-push {offset}={bits:#x}"));
        _ = write!(lines, "\n{}", remarks(kernel));
    }

    pub fn dispatched(&self, interface: &Interface, dispatch: &Dispatch, time: Duration, packets: u64) {
        let facts = &mut *lock(&self.facts);
        facts.dispatches += 1;
        facts.run_time += time;
        facts.packets += packets;
        facts.has_news = true;
        if time < facts.longest {
            return;
        }
        let [x, y, z] = dispatch.group_count;
        let mut arguments = format!(" --groups {x},{y},{z}");
        for (binding, buffer) in interface.bindings.iter().zip(dispatch.buffers) {
            arguments += &option("zeros", (binding.set, binding.binding), binding.element as usize, buffer.bytes());
        }
        arguments += &image_options(interface, dispatch.images);
        for (number, range) in dispatch.ranges.iter().enumerate() {
            _ = write!(arguments, " --zeros range:{number}={}", range.bytes());
        }
        if interface.push.as_ref().is_some_and(|push| !push.fields.is_empty()) {
            _ = write!(arguments, " --push {}.push", self.name);
        }
        (facts.longest, facts.arguments, facts.push_constants) = (time, arguments, dispatch.push_constants.into());
    }

    fn save_text(&self, facts: &Facts) {
        let mut text = format!("{}{}\n", self.command, facts.arguments);
        if facts.dispatches > 0 {
            _ = writeln!(text, "run: {:.3} ms in {} dispatches", milliseconds(facts.run_time), facts.dispatches);
        }
        if facts.packets > 0 {
            _ = writeln!(text, "packets: {}", facts.packets);
        }
        self.save("txt", (text + &facts.compiled).as_bytes());
    }

    /// A full disk should not stop the program.
    fn save(&self, extension: &str, content: &[u8]) {
        let path = self.folder.join(format!("{}.{extension}", self.name));
        if let Err(error) = fs::write(&path, content) {
            tell(format_args!("lanelift: warning: LANELIFT_DUMP: cannot write {}: {error}", path.display()));
        }
    }
}

/// An option that gives a value to an element of a binding.
fn option(name: &str, (set, binding): (u32, u32), element: usize, value: impl Display) -> String {
    match element {
        0 => format!(" --{name} {set}:{binding}={value}"),
        _ => format!(" --{name} '{set}:{binding}[{element}]={value}'"),
    }
}

/// The options for a kernel's samplers, and for images of zeros that are shaped like `images`.
fn image_options(interface: &Interface, images: &[Image]) -> String {
    let (mut options, mut images) = (String::new(), images.iter());
    for own in &interface.images {
        let place = (own.set, own.binding);
        for (element, (view, image)) in own.views.iter().zip(&mut images).enumerate() {
            if own.declared_format.is_none() {
                options += &option("format", place, element, view);
            }
            for level in 0..image.layout.levels.len().max(1) {
                let [width, height, slices] = image.layout.level_size(level);
                let name = if level == 0 { "image" } else { "mip" };
                options += &option(name, place, element, format_args!("{width}x{height}x{slices}"));
            }
        }
    }
    for own in &interface.samplers {
        let place = (own.set, own.binding);
        if own.is_runtime_array {
            options += &option("array-length", place, 0, own.states.len());
        }
        options.extend(own.states.iter().enumerate().map(|(element, state)| option("sampler", place, element, state)));
    }
    options
}

fn remarks(kernel: &Kernel) -> String {
    let mut lines = String::new();
    for remark in kernel.module().remarks() {
        let line = remark.line().map(|line| format!("line {line}: "));
        let place = line.or(remark.word().map(|word| format!("word {word}: "))).unwrap_or_default();
        _ = writeln!(lines, "remark: {place}{remark}");
    }
    lines
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// One word for a shell, on one line.
fn quoted(text: &str) -> String {
    let printable = text.replace(char::is_control, "\u{fffd}");
    shlex::try_quote(&printable).unwrap_or_default().into()
}
