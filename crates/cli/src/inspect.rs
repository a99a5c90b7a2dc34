//! `lanelift inspect`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use lanelift::image::{Dimension, ImageBinding, SamplerBinding};
use lanelift::{Block, Interface, Kernel};
use serde_json::{Value, json};

use crate::failure::{Result, show};
use crate::files;
use crate::options::Compiling;
use crate::source::{self, Constant, Source};

#[derive(Args)]
pub struct Inspect {
    /// SPIR-V, or WGSL in a file named *.wgsl
    kernel: PathBuf,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    compiling: Compiling,
}

/// An entry point, with its code unless the target is the interpreter.
type Entry = (Interface, Option<Kernel>);

impl Inspect {
    pub fn execute(self) -> Result<ExitCode> {
        let options = self.compiling.options();
        let compiler = self.compiling.compiler(options.clone())?;
        let bytes = files::read_program(&self.kernel)?;
        let mut names: Vec<_> = source::entry_points(&self.kernel, &bytes)?.into_iter().map(Some).collect();
        if self.compiling.entry.is_some() || names.is_empty() {
            names = vec![self.compiling.entry.clone()];
        }
        let (mut entries, mut constants) = (Vec::new(), Vec::new());
        for name in names {
            let source = Source::of_entry(&self.kernel, &bytes, &self.compiling, name.as_deref())?;
            if entries.is_empty() {
                source.warn_of_unknown_ids(&self.compiling);
            }
            let kernel = compiler.as_ref().map(|compiler| source.compile(compiler)).transpose()?;
            kernel.iter().for_each(|kernel| self.compiling.show_remarks(kernel.module()));
            entries.push((source.translate(&options)?.1, kernel));
            constants = source.constants;
        }
        if self.json {
            let entries: Vec<_> = entries.iter().map(entry_json).collect();
            let constants: Vec<_> = constants.iter().map(constant_json).collect();
            show(format!(
                "{:#}\n",
                json!({"target": self.compiling.target, "entry_points": entries, "constants": constants})
            ))?;
        } else {
            show(entries.iter().map(entry_text).chain(constants.iter().map(constant_text)).collect::<String>())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn entry_text((interface, kernel): &Entry) -> String {
    let [x, y, z] = interface.workgroup_size;
    let mut text = format!("entry point {}\n  workgroup size: {x} x {y} x {z}\n", interface.entry);
    for elements in arrays(interface) {
        let binding = &elements[0];
        let mut kind = String::from(if binding.is_uniform { "uniform" } else { "storage" });
        if binding.is_runtime_array {
            kind += &format!(", a run-time sized array compiled for {}", elements.len());
        } else if elements.len() > 1 {
            kind += &format!(", an array of {}", elements.len());
        }
        let access = if binding.is_written { "written" } else { "only read" };
        for view in &binding.views {
            text += &format!(
                "  buffer {}:{} {}: {kind}, {access}\n{}",
                binding.set,
                binding.binding,
                view.name,
                fields_text(view)
            );
        }
    }
    text.extend(interface.images.iter().map(image_text).chain(interface.samplers.iter().map(sampler_text)));
    if let Some(addresses) = interface.addresses {
        let access = if addresses.is_written { "written" } else { "only read" };
        text += &format!("  ranges for addresses: {access}, aligned to {}\n", addresses.align);
    }
    if let Some(push) = &interface.push {
        text += &format!("  push constants {}: {} bytes\n{}", push.name, push.size, fields_text(push));
    }
    if let Some(kernel) = kernel {
        let (symbol, module) = (kernel.symbol(), kernel.module());
        text += &format!("  on {}:\n", module.target());
        text += &symbol.subgroup_size.map_or(String::new(), |size| format!("    subgroup size: {size}\n"));
        text += &format!("    scratch: {} bytes\n    stack: {} bytes\n", symbol.scratch_bytes, symbol.stack_bytes);
        text += &format!("    code: {} bytes\n", code_bytes(kernel));
    }
    text
}

fn dimension(image: &ImageBinding) -> String {
    let name = match image.dimension {
        Dimension::D1 => "1d",
        Dimension::D2 => "2d",
        Dimension::D3 => "3d",
        Dimension::Cube => "cube",
        Dimension::Buffer => "buffer",
    };
    format!("{name}{}", if image.has_layers { "-array" } else { "" })
}

fn views(image: &ImageBinding) -> Vec<String> {
    image.views.iter().map(ToString::to_string).collect()
}

fn states(sampler: &SamplerBinding) -> Vec<String> {
    sampler.states.iter().map(ToString::to_string).collect()
}

/// What the elements of a binding are compiled for. It is said once if they are alike.
fn elements_text(all: &[String], is_runtime_array: bool, is_assumed: bool) -> String {
    let each = if all.iter().all(|own| *own == all[0]) { all[0].clone() } else { all.join("; ") };
    let length = match all.len() {
        length if is_runtime_array => format!(", a run-time sized array compiled for {length}"),
        1 => String::new(),
        length => format!(", an array of {length}"),
    };
    format!("{each}{length}{}", if is_assumed { " (assumed)" } else { "" })
}

fn image_text(image: &ImageBinding) -> String {
    let ImageBinding { set, binding, name, record_offset, .. } = image;
    let (kind, access) =
        (if image.is_storage { "storage" } else { "sampled" }, if image.is_written { "written" } else { "only read" });
    let formats = elements_text(&views(image), image.is_runtime_array, image.is_assumed);
    format!(
        "  image {set}:{binding} {name}: {} {kind}, {access}, {formats}\n    layout record at {record_offset}, {} bytes\n",
        dimension(image),
        image.record_bytes()
    )
}

fn sampler_text(sampler: &SamplerBinding) -> String {
    let SamplerBinding { set, binding, name, .. } = sampler;
    format!(
        "  sampler {set}:{binding} {name}: {}\n",
        elements_text(&states(sampler), sampler.is_runtime_array, sampler.is_assumed)
    )
}

fn image_json(image: &ImageBinding) -> Value {
    json!({
        "set": image.set,
        "binding": image.binding,
        "name": image.name,
        "dimension": dimension(image),
        "kind": if image.is_storage { "storage" } else { "sampled" },
        "written": image.is_written,
        "formats": views(image),
        "runtime_array": image.is_runtime_array,
        "assumed": image.is_assumed,
        "record_offset": image.record_offset,
        "record_bytes": image.record_bytes(),
    })
}

fn sampler_json(sampler: &SamplerBinding) -> Value {
    json!({
        "set": sampler.set,
        "binding": sampler.binding,
        "name": sampler.name,
        "states": states(sampler),
        "runtime_array": sampler.is_runtime_array,
        "assumed": sampler.is_assumed,
    })
}

/// The elements of each binding.
fn arrays(interface: &Interface) -> impl Iterator<Item = &[lanelift::Binding]> {
    interface.bindings.chunk_by(|_, next| next.element > 0)
}

fn code_bytes(kernel: &Kernel) -> usize {
    kernel.module().code().map_or(0, <[u8]>::len)
}

fn fields_text(block: &Block) -> String {
    let line = |field: &lanelift::Field| {
        let stride = field.stride.map_or(String::new(), |stride| format!(", stride {stride}"));
        format!("    at {}: {}{stride}\n", field.offset, format!("{} {}", field.type_name, field.name).trim_end())
    };
    block.fields.iter().map(line).collect()
}

fn constant_text(constant: &Constant) -> String {
    let id = constant.id.map_or(String::new(), |id| format!("{id} "));
    let default = constant.default.map_or(String::new(), |bits| format!(" = {}", constant.ty.format_value(bits)));
    format!("constant {}: {}{default}\n", (id + &constant.name).trim_end(), constant.ty)
}

fn entry_json((interface, kernel): &Entry) -> Value {
    let binding = |elements: &[lanelift::Binding]| {
        let binding = &elements[0];
        json!({
            "set": binding.set,
            "binding": binding.binding,
            "elements": elements.len(),
            "runtime_array": binding.is_runtime_array,
            "kind": if binding.is_uniform { "uniform" } else { "storage" },
            "written": binding.is_written,
            "views": binding.views.iter().map(block_json).collect::<Vec<_>>(),
        })
    };
    let symbol = kernel.as_ref().map(Kernel::symbol);
    json!({
        "name": interface.entry,
        "workgroup_size": interface.workgroup_size,
        "bindings": arrays(interface).map(binding).collect::<Vec<_>>(),
        "images": interface.images.iter().map(image_json).collect::<Vec<_>>(),
        "samplers": interface.samplers.iter().map(sampler_json).collect::<Vec<_>>(),
        "addresses": interface.addresses.map(|it| json!({"written": it.is_written, "align": it.align})),
        "push_constants": interface.push.as_ref().map(block_json),
        "subgroup_size": symbol.and_then(|symbol| symbol.subgroup_size),
        "scratch_bytes": symbol.map(|symbol| symbol.scratch_bytes),
        "stack_bytes": symbol.map(|symbol| symbol.stack_bytes),
        "code_bytes": kernel.as_ref().map(code_bytes),
    })
}

fn block_json(block: &Block) -> Value {
    let field = |field: &lanelift::Field| json!({"name": field.name, "offset": field.offset, "type": field.type_name, "stride": field.stride});
    json!({
        "name": block.name,
        "bytes": block.size,
        "align": block.align,
        "element": block.element.map(|ty| ty.to_string()),
        "fields": block.fields.iter().map(field).collect::<Vec<_>>(),
    })
}

fn constant_json(constant: &Constant) -> Value {
    // JSON has no infinity or NaN, so those are strings that `--spec` reads.
    let value = |text: String| text.parse().unwrap_or(Value::String(text));
    let default = constant.default.map(|bits| value(constant.ty.format_value(bits)));
    json!({"id": constant.id, "name": constant.name, "type": constant.ty.to_string(), "default": default})
}
