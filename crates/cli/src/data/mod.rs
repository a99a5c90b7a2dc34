//! The data of a dispatch: where buffers and push constants come from, and where results go.

mod dtype;
pub mod image;
mod input;
pub mod layout;
mod npy;
mod number;
mod output;
mod slot;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use clap::Args;
use lanelift::{ArrayLength, Binding, Block, Interface, ScalarType};
use lanelift_ir::Kernel;
use lanelift_runner::{Allocation, Fence, Launch};
use lanelift_spirv::Shader;

use crate::failure::{Failure, Result, show, warn};
use crate::files;
use crate::options::assignment;
use crate::source::has_extension;
use image::{ImageFiles, Images};
use input::{Destination, Numbers};
use layout::Layout;
use output::{Form, Values};
pub use slot::Slot;

pub fn at_slot<T: std::str::FromStr<Err: fmt::Display>>(text: &str) -> std::result::Result<(Slot, T), String> {
    let (slot, value) = assignment(text)?;
    Ok((slot.parse()?, value.parse().map_err(|error| format!("`{value}`: {error}"))?))
}

#[derive(Args)]
#[command(next_help_heading = "Data (a FILE holds numbers if it ends in .npy, .csv, .tsv or .txt, or else raw bytes)")]
pub struct Data {
    /// A buffer's size and content; the file is never changed
    #[arg(long, value_name = "SET:BINDING=FILE", value_parser = at_slot::<PathBuf>)]
    buffer: Vec<(Slot, PathBuf)>,
    /// A buffer of the bytes of a NumPy array or of any other file, not converted or padded
    #[arg(long, value_name = "SET:BINDING=FILE", value_parser = at_slot::<PathBuf>)]
    bytes: Vec<(Slot, PathBuf)>,
    /// A buffer of so many zero bytes
    #[arg(long, value_name = "SET:BINDING=BYTES", value_parser = at_slot::<u32>)]
    zeros: Vec<(Slot, u32)>,
    /// A buffer of these numbers, in the types and the layout that the kernel gives it
    #[arg(long, value_name = "SET:BINDING=V,V...", value_parser = at_slot::<String>)]
    values: Vec<(Slot, String)>,
    /// Bind the same memory as another binding has
    #[arg(long, value_name = "SET:BINDING=SET:BINDING", value_parser = at_slot::<Slot>)]
    alias: Vec<(Slot, Slot)>,
    #[command(flatten)]
    pub images: ImageFiles,
    /// The push constants
    #[arg(long, value_name = "FILE")]
    push: Option<PathBuf>,
    /// The push constants as the bytes of a NumPy array or of any other file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["push", "push_values"])]
    push_bytes: Option<PathBuf>,
    /// The push constants as numbers, one for each scalar in the order of declaration
    #[arg(long, value_name = "V,V...", conflicts_with = "push", allow_hyphen_values = true)]
    push_values: Option<String>,
    /// Write a buffer or an image afterwards
    #[arg(long, value_name = "SET:BINDING=FILE", value_parser = at_slot::<PathBuf>)]
    output: Vec<(Slot, PathBuf)>,
    /// Print a buffer's or an image's numbers afterwards
    #[arg(long, value_name = "SET:BINDING")]
    print: Vec<Slot>,
}

/// How a buffer is shown afterwards.
#[derive(Default)]
struct Appearance {
    /// Unknown for raw bytes, until their numbers are asked for.
    layout: Option<Layout>,
    form: Form,
    /// The header of the `.npy` file that gave it its bytes. A `.npy` output gets the same.
    header: Option<String>,
}

/// Which allocation of a [`Launch`] each slot has.
pub struct Bound<'a> {
    data: &'a Data,
    interface: &'a Interface,
    allocations: BTreeMap<Slot, usize>,
    appearances: BTreeMap<Slot, Appearance>,
    pub images: Images,
}

/// The types through which the shader sees a slot. A range has none.
fn layouts<'a>(shader: &'a Shader, slot: Slot) -> Vec<lanelift_spirv::Layout<'a>> {
    match slot {
        Slot::Binding { set, binding, .. } => shader.buffer_layouts(set, binding).collect(),
        Slot::Range(_) => Vec::new(),
    }
}

fn is_npy(path: &Path) -> bool {
    has_extension(path, &["npy"])
}

/// The types and names of a block's members.
fn describe(block: &Block) -> String {
    let field = |field: &lanelift::Field| format!("{} {}", field.type_name, field.name).trim_end().to_string();
    block.fields.iter().map(field).collect::<Vec<_>>().join(", ")
}

/// The bytes of an array or of any other file, and the `.npy` header that describes them.
fn read_bytes(path: &Path) -> Result<(Vec<u8>, Option<String>)> {
    if is_npy(path) { input::read_array(path).map(npy::Array::into_bytes) } else { Ok((input::read_file(path)?, None)) }
}

fn check_size(slot: Slot, bytes: usize) -> Result<()> {
    match Kernel::MAX_BUFFER_BYTES {
        most if bytes > most as usize => Err(Failure::Refused(format!(
            "buffer {slot} has more than {most} bytes, which is all that a kernel can reach"
        ))),
        _ => Ok(()),
    }
}

impl Data {
    pub fn check_outputs(&self, kernel: &Path) -> Result<()> {
        let buffers = self.buffer.iter().chain(&self.bytes).map(|(_, path)| path);
        let inputs = buffers.chain(self.images.paths()).chain(&self.push).chain(&self.push_bytes).map(PathBuf::as_path);
        let outputs: Vec<_> = self.output.iter().map(|(_, path)| path.as_path()).collect();
        files::check_outputs(&inputs.chain([kernel]).collect::<Vec<_>>(), &outputs)
    }

    /// The slots that are given memory.
    fn slots(&self) -> impl Iterator<Item = Slot> {
        let files = self.buffer.iter().chain(&self.bytes).map(|given| given.0);
        let others = self.zeros.iter().map(|given| given.0).chain(self.values.iter().map(|given| given.0));
        files.chain(others).chain(self.images.slots()).chain(self.alias.iter().map(|given| given.0))
    }

    /// For each binding that is given, a length that holds all its elements. A later entry overrides an earlier.
    pub fn array_lengths(&self) -> Vec<ArrayLength> {
        let length = |slot| match slot {
            Slot::Binding { set, binding, element } => {
                Some(ArrayLength { set, binding, length: element.saturating_add(1) })
            }
            Slot::Range(_) => None,
        };
        self.slots().collect::<BTreeSet<_>>().into_iter().filter_map(length).collect()
    }

    /// Reads everything that the kernel needs, before anything runs.
    pub fn bind<'a>(
        &'a self,
        shader: &Shader,
        interface: &'a Interface,
        groups: [u32; 3],
        images: Images,
    ) -> Result<(Bound<'a>, Launch)> {
        let mut bound =
            Bound { data: self, interface, allocations: BTreeMap::new(), appearances: BTreeMap::new(), images };
        let mut launch = Launch::new(Vec::new(), self.push_constants(shader, interface)?, groups);
        launch.scratch_fill = 0;
        let mut add = |bound: &mut Bound, slot, (bytes, appearance): (Vec<u8>, Appearance)| {
            launch.allocations.push(Allocation { bytes, fence: Fence::Before(0) });
            bound.appearances.insert(slot, appearance);
            bound.assign(slot, launch.allocations.len() - 1)
        };
        for (slot, path) in &self.buffer {
            let content = match Numbers::read(path)? {
                Some(numbers) => bound.lay_out(shader, *slot, numbers)?,
                None => (input::read_raw(path)?, Appearance::default()),
            };
            add(&mut bound, *slot, content)?;
        }
        for (slot, path) in &self.bytes {
            let (bytes, header) = read_bytes(path)?;
            add(&mut bound, *slot, (bytes, Appearance { header, ..Appearance::default() }))?;
        }
        for &(slot, bytes) in &self.zeros {
            check_size(slot, bytes as usize)?;
            add(&mut bound, slot, (vec![0; bytes as usize], Appearance::default()))?;
        }
        for (slot, list) in &self.values {
            let content = bound.lay_out(shader, *slot, Numbers::List(list))?;
            add(&mut bound, *slot, content)?;
        }
        for &(slot, original) in &self.alias {
            bound.assign(slot, bound.allocation(original, "is aliased")?)?;
            let form = bound.appearances[&original].form.clone();
            bound.appearances.insert(slot, Appearance { form, ..Appearance::default() });
        }
        for binding in &interface.bindings {
            let slot = Slot::of(binding);
            // An array may be partly bound.
            if !bound.allocations.contains_key(&slot) && self.slots().any(|other| other.first() == slot.first()) {
                launch.bind_zeros(0);
                continue;
            }
            let allocation = bound.allocation(slot, "is used by the kernel")?;
            check_uniform(binding, launch.allocations[allocation].bytes.len())?;
            launch.bindings.push(allocation);
        }
        bound.images.bind(interface, &mut launch)?;
        if interface.addresses.is_some() {
            bound.lend_ranges(&mut launch);
        }
        for &slot in self.output.iter().map(|(slot, _)| slot).chain(&self.print) {
            if !bound.images.has(slot) {
                bound.allocation(slot, "is asked for afterwards")?;
            }
        }
        let as_numbers = self.output.iter().filter(|(_, path)| is_npy(path) || table::separator(path).is_some());
        for &slot in as_numbers.map(|(slot, _)| slot).chain(&self.print) {
            if let Some(&allocation) = bound.allocations.get(&slot) {
                bound.settle_layout(shader, slot, launch.allocations[allocation].bytes.len());
            }
        }
        Ok((bound, launch))
    }

    fn push_constants(&self, shader: &Shader, interface: &Interface) -> Result<Vec<u8>> {
        let (Some(block), Some(layout)) = (&interface.push, shader.push_layout()) else {
            if self.push.is_some() || self.push_bytes.is_some() || self.push_values.is_some() {
                warn("the kernel uses no push constants");
            }
            return Ok(Vec::new());
        };
        let (name, size) = (format!("the push constants ({})", describe(block)), block.size as usize);
        let refuse = |fault: String| {
            let help = "give them with `--push FILE` or `--push-values V,V...`";
            Failure::Refused(format!("{name} {fault}\n  help: {help}"))
        };
        let from_numbers = |numbers: Numbers| {
            let layout = &Layout::of_block(layout).map_err(|fault| refuse(format!("are a block that {fault}")))?;
            if layout.count() != numbers.count() {
                let help = "or with `--push-bytes FILE` if they are laid out already";
                let fault = format!("are {} numbers, not {}", layout.count(), numbers.count());
                return Err(Failure::Refused(format!("{name} {fault}\n  help: give them without padding, {help}")));
            }
            numbers.lay_out(&Destination { name: name.clone(), layout, bytes_option: "--push-bytes ".into() })
        };
        let from_bytes = |path: &Path, bytes: Vec<u8>| match bytes.len() {
            given if given < size => Err(refuse(format!("take {size} bytes, but {} has {given}", path.display()))),
            _ => Ok(bytes),
        };
        let mut bytes = match (&self.push, &self.push_bytes, &self.push_values) {
            _ if size == 0 => Vec::new(),
            (Some(path), ..) => match Numbers::read(path)? {
                Some(numbers) => from_numbers(numbers)?,
                None => from_bytes(path, input::read_raw(path)?)?,
            },
            (_, Some(path), _) => from_bytes(path, read_bytes(path)?.0)?,
            (.., Some(list)) => from_numbers(Numbers::List(list))?,
            _ => return Err(refuse("are missing".into())),
        };
        bytes.resize(size, 0);
        Ok(bytes)
    }
}

/// A storage buffer's size is the caller's choice, but a short uniform buffer means that a parameter was left out.
fn check_uniform(binding: &Binding, bytes: usize) -> Result<()> {
    match binding.views.iter().find(|view| bytes < view.size as usize) {
        Some(view) if binding.is_uniform => Err(Failure::Refused(format!(
            "the uniform buffer {} ({}) takes {} bytes, but is given only {bytes}\n  help: give every member",
            Slot::of(binding),
            describe(view),
            view.size
        ))),
        _ => Ok(()),
    }
}

impl Bound<'_> {
    fn binding(&self, slot: Slot) -> Option<&Binding> {
        self.interface.bindings.iter().find(|binding| Slot::of(binding) == slot)
    }

    /// Binds the number of ranges, and then each. Those that are left out are empty.
    fn lend_ranges(&self, launch: &mut Launch) {
        let count = match self.allocations.last_key_value() {
            Some((&Slot::Range(last), _)) => usize::from(last) + 1,
            _ => 0,
        };
        if count == 0 {
            warn("the kernel follows addresses, but is lent no memory\n  help: give some with `--buffer range:0=FILE`");
        }
        launch.bind_zeros(count);
        for number in 0..count {
            match self.allocations.get(&Slot::Range(number as u16)) {
                Some(&allocation) => launch.bindings.push(allocation),
                None => launch.bind_zeros(0),
            }
        }
    }

    /// The memory that holds `numbers`. Of several views of the buffer, the first that is most like them decides.
    fn lay_out(&self, shader: &Shader, slot: Slot, numbers: Numbers) -> Result<(Vec<u8>, Appearance)> {
        let (given, form) = (numbers.element(), Form::of(&numbers));
        let is_float = |ty: Option<ScalarType>| ty.map(|ty| matches!(ty, ScalarType::Float(_)));
        let unlikeness =
            |view: &Block| given.map(|_| (view.element != given, is_float(view.element) != is_float(given)));
        let views = self.binding(slot.first()).into_iter().flat_map(|binding| &binding.views);
        let view = views.zip(layouts(shader, slot)).min_by_key(|(view, _)| unlikeness(view));
        let (name, layout) = match view {
            Some((view, layout)) => {
                let layout =
                    Layout::of_block(layout).map_err(|fault| Failure::Refused(format!("buffer {slot} {fault}")))?;
                (format!("buffer {slot} ({})", describe(view)), layout)
            }
            None if given.is_none() && matches!(slot, Slot::Range(_)) => {
                let help = "give a `.npy` file or raw bytes";
                return Err(Failure::Refused(format!("{slot} has no type to read numbers as\n  help: {help}")));
            }
            // The kernel does not use it, so the numbers only pass through.
            None => (format!("buffer {slot}"), Layout::flat(given.unwrap_or(ScalarType::Float(64)))),
        };
        let bytes =
            numbers.lay_out(&Destination { name, layout: &layout, bytes_option: format!("--bytes {slot}=") })?;
        Ok((bytes, Appearance { layout: Some(layout), form, header: None }))
    }

    /// Gives a buffer of raw bytes the type of the first variable that is bound to it, unless that type has no
    /// numbers or the bytes end within one.
    fn settle_layout(&mut self, shader: &Shader, slot: Slot, bytes: usize) {
        let is_whole = |layout: &Layout| layout.packed().is_none_or(|ty| bytes.is_multiple_of(ty.bytes() as usize));
        let first_view = || Layout::of_block(layouts(shader, slot).into_iter().next()?).ok().filter(is_whole);
        let appearance = self.appearances.entry(slot).or_default();
        appearance.layout = appearance.layout.take().or_else(first_view);
    }

    fn assign(&mut self, slot: Slot, allocation: usize) -> Result<()> {
        let is_range = matches!(slot, Slot::Range(_)) && self.interface.addresses.is_some();
        if self.binding(slot).is_none() && !is_range {
            warn(format_args!("the kernel does not use a buffer at {slot}"));
        }
        match self.allocations.insert(slot, allocation) {
            Some(_) => Err(Failure::Usage(format!("buffer {slot} is given twice"))),
            None => Ok(()),
        }
    }

    fn allocation(&self, slot: Slot, why: &str) -> Result<usize> {
        self.allocations.get(&slot).copied().ok_or_else(|| {
            let name = self.binding(slot).map(|binding| &binding.views[0].name).filter(|name| !name.is_empty());
            let name = name.map_or(String::new(), |name| format!(" (`{name}`)"));
            let help = format!("give it with `--buffer {slot}=FILE` or `--zeros {slot}=BYTES`");
            Failure::Refused(format!("buffer {slot}{name} {why}, but is missing\n  help: {help}"))
        })
    }

    /// Writes and prints what was asked for, given the content of each allocation.
    pub fn deliver(&self, contents: &[Vec<u8>]) -> Result<()> {
        let bytes = Layout::flat(ScalarType::Uint(8));
        let memory = |slot: &Slot| &contents[self.allocations[slot]];
        let values = |slot: &Slot| {
            let Appearance { layout, form, .. } = &self.appearances[slot];
            Values::new(memory(slot), layout.as_ref().unwrap_or(&bytes), form)
        };
        // Converting an image may fail, so that comes before any file is replaced.
        let (images, buffers): (Vec<_>, Vec<_>) = self.data.output.iter().partition(|(slot, _)| self.images.has(*slot));
        let converted = images.iter().map(|(slot, path)| Ok((path, self.images.file(*slot, path, contents)?)));
        for (path, content) in converted.collect::<Result<Vec<_>>>()? {
            files::write(path, &content)?;
        }
        for (slot, path) in buffers {
            match (is_npy(path), &self.appearances[slot].header, table::separator(path)) {
                (true, Some(header), _) => files::write(path, &npy::write(header, memory(slot)))?,
                (true, None, _) => files::write(path, &values(slot).to_npy())?,
                (.., Some(separator)) => files::write(path, &values(slot).to_text(separator))?,
                _ => files::write(path, memory(slot))?,
            }
        }
        for slot in &self.data.print {
            let list = if self.images.has(*slot) { self.images.list(*slot, contents) } else { values(slot).to_list() };
            show(format!("{slot} = [{list}]\n"))?;
        }
        Ok(())
    }
}
