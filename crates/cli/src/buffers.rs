//! The data of a dispatch: where buffers and push constants come from, and where results go.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use clap::Args;
use lanelift::{Binding, Interface, ScalarType, internal};
use lanelift_filetest::{Allocation, Fence, Launch};
use lanelift_ir::Kernel;

use crate::failure::{Failure, Result, show, warn};
use crate::options::assignment;
use crate::source::{Source, has_extension};
use crate::{files, npy};

/// A descriptor set and a binding in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Slot(u32, u32);

impl std::str::FromStr for Slot {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Slot, &'static str> {
        let numbers = text.split_once(':').and_then(|(set, binding)| set.parse().ok().zip(binding.parse().ok()));
        numbers.map(|(set, binding)| Slot(set, binding)).ok_or("expected SET:BINDING, such as 0:1")
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0, self.1)
    }
}

fn at_slot<T: std::str::FromStr<Err: fmt::Display>>(text: &str) -> std::result::Result<(Slot, T), String> {
    let (slot, value) = assignment(text)?;
    Ok((slot.parse()?, value.parse().map_err(|error| format!("`{value}`: {error}"))?))
}

#[derive(Args)]
#[command(next_help_heading = "Data (a FILE is raw little-endian bytes, or NumPy if it ends in .npy)")]
pub struct Data {
    /// A buffer's size and content; the file is never changed
    #[arg(long, value_name = "SET:BINDING=FILE", value_parser = at_slot::<PathBuf>)]
    buffer: Vec<(Slot, PathBuf)>,
    /// A buffer of so many zero bytes
    #[arg(long, value_name = "SET:BINDING=BYTES", value_parser = at_slot::<u32>)]
    zeros: Vec<(Slot, u32)>,
    /// A buffer of these numbers, in the type that the kernel gives it
    #[arg(long, value_name = "SET:BINDING=V,V...", value_parser = at_slot::<String>)]
    values: Vec<(Slot, String)>,
    /// Bind the same memory as another binding has
    #[arg(long, value_name = "SET:BINDING=SET:BINDING", value_parser = at_slot::<Slot>)]
    alias: Vec<(Slot, Slot)>,
    /// The push constants
    #[arg(long, value_name = "FILE")]
    push: Option<PathBuf>,
    /// The push constants as numbers, one for each scalar in the order of declaration
    #[arg(long, value_name = "V,V...", conflicts_with = "push", allow_hyphen_values = true)]
    push_values: Option<String>,
    /// Write a buffer afterwards
    #[arg(long, value_name = "SET:BINDING=FILE", value_parser = at_slot::<PathBuf>)]
    output: Vec<(Slot, PathBuf)>,
    /// Print a buffer's numbers afterwards
    #[arg(long, value_name = "SET:BINDING")]
    print: Vec<Slot>,
}

/// Which allocation of a [`Launch`] each slot has.
pub struct Bound<'a> {
    data: &'a Data,
    interface: &'a Interface,
    allocations: BTreeMap<Slot, usize>,
    /// The layout of each allocation that came from a NumPy file.
    layouts: Vec<Option<npy::Layout>>,
}

fn is_npy(path: &Path) -> bool {
    has_extension(path, &["npy"])
}

/// What a file that will be taken for raw bytes seems to be instead.
fn likely_format(path: &Path, bytes: &[u8]) -> Option<&'static str> {
    let formats = [
        (bytes.starts_with(npy::MAGIC), "a NumPy array"),
        (has_extension(path, &["npz"]), "an archive of arrays"),
        (has_extension(path, &["csv", "tsv", "txt", "json"]), "text"),
    ];
    formats.into_iter().find_map(|(seems, format)| seems.then_some(format))
}

fn read(path: &Path) -> Result<(Option<npy::Layout>, Vec<u8>)> {
    let bytes = files::read(path, Kernel::MAX_BUFFER_BYTES)?;
    if !is_npy(path) {
        if let Some(format) = likely_format(path, &bytes) {
            let help = "help: to give numbers, save one array as *.npy";
            warn(format_args!("{} seems to be {format}, but its bytes are used as they are\n  {help}", path.display()));
        }
        return Ok((None, bytes));
    }
    npy::read(&bytes).map(|(layout, content)| (Some(layout), content)).map_err(|fault| Failure::in_file(path, fault))
}

fn encode(what: &str, ty: ScalarType, text: &str) -> Result<Vec<u8>> {
    let bits = ty.parse_value(text.trim()).map_err(|error| Failure::Refused(format!("{what}: {error}")))?;
    Ok(bits.to_le_bytes()[..ty.bytes() as usize].to_vec())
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
    /// Reads everything that the kernel needs, before anything runs.
    pub fn bind<'a>(
        &'a self,
        source: &Source,
        interface: &'a Interface,
        groups: [u32; 3],
    ) -> Result<(Bound<'a>, Launch)> {
        let mut bound = Bound { data: self, interface, allocations: BTreeMap::new(), layouts: Vec::new() };
        let mut launch = Launch::new(Vec::new(), self.push_constants(source, interface)?, groups);
        launch.scratch_fill = 0;
        let mut add = |bound: &mut Bound, slot, (layout, bytes): (_, Vec<u8>)| {
            check_size(slot, bytes.len())?;
            bound.layouts.push(layout);
            launch.allocations.push(Allocation { bytes, fence: Fence::Before(0) });
            bound.assign(slot, launch.allocations.len() - 1)
        };
        for (slot, path) in &self.buffer {
            let content = read(path)?;
            content.0.iter().for_each(|layout| bound.check_element(*slot, path, layout.element));
            add(&mut bound, *slot, content)?;
        }
        for &(slot, bytes) in &self.zeros {
            check_size(slot, bytes as usize)?;
            add(&mut bound, slot, (None, vec![0; bytes as usize]))?;
        }
        for (slot, list) in &self.values {
            let (ty, what) = (bound.number_type(*slot)?, format!("buffer {slot}"));
            let numbers = list.split(',').map(|text| encode(&what, ty, text)).collect::<Result<Vec<_>>>()?;
            add(&mut bound, *slot, (None, numbers.concat()))?;
        }
        for &(slot, original) in &self.alias {
            bound.assign(slot, bound.allocation(original, "is aliased")?)?;
        }
        let used = |binding: &Binding| bound.allocation(Slot(binding.set, binding.binding), "is used by the kernel");
        launch.bindings = interface.bindings.iter().map(used).collect::<Result<_>>()?;
        for &slot in self.output.iter().map(|(slot, _)| slot).chain(&self.print) {
            bound.allocation(slot, "is asked for afterwards")?;
        }
        Ok((bound, launch))
    }

    fn push_constants(&self, source: &Source, interface: &Interface) -> Result<Vec<u8>> {
        let Some(block) = &interface.push else {
            if self.push.is_some() || self.push_values.is_some() {
                warn("the kernel uses no push constants");
            }
            return Ok(Vec::new());
        };
        let fields: Vec<_> = block.fields.iter().map(|field| format!("{} {}", field.type_name, field.name)).collect();
        let refuse = |fault: String| {
            let help = "give them with `--push FILE` or `--push-values V,V...`";
            Err(Failure::Refused(format!("the push constants ({}) {fault}\n  help: {help}", fields.join(", "))))
        };
        let mut bytes = vec![0; block.size as usize];
        match (&self.push, &self.push_values) {
            (Some(path), _) => {
                let (layout, given) = read(path)?;
                if let (Some(layout), Some(ty)) = (layout, block.element)
                    && layout.element.part() != ty.into()
                {
                    warn(format_args!("{} holds {}, but the push constants are {ty}", path.display(), layout.element));
                }
                match given.get(..bytes.len()) {
                    Some(enough) => bytes.copy_from_slice(enough),
                    None => {
                        return refuse(format!(
                            "take {} bytes, but {} has {}",
                            bytes.len(),
                            path.display(),
                            given.len()
                        ));
                    }
                }
            }
            (_, Some(list)) => {
                let (scalars, count) =
                    (internal::push_scalars(&source.shader, &source.choice)?, list.split(',').count());
                if scalars.len() != count {
                    return refuse(format!("are {} numbers, not {count}", scalars.len()));
                }
                for (&(offset, ty), text) in scalars.iter().zip(list.split(',')) {
                    let encoded = encode(&format!("the push constant at byte {offset}"), ty, text)?;
                    bytes.iter_mut().skip(offset as usize).zip(encoded).for_each(|(to, from)| *to = from);
                }
            }
            _ if bytes.is_empty() => {}
            _ => return refuse("are missing".into()),
        }
        Ok(bytes)
    }
}

impl Bound<'_> {
    fn binding(&self, slot: Slot) -> Option<&Binding> {
        self.interface.bindings.iter().find(|binding| Slot(binding.set, binding.binding) == slot)
    }

    /// The type of the numbers in a binding's first view, if they all have one.
    fn element(&self, slot: Slot) -> Option<ScalarType> {
        self.binding(slot)?.views[0].element
    }

    fn number_type(&self, slot: Slot) -> Result<ScalarType> {
        let fault =
            if self.binding(slot).is_some() { "holds numbers of several types" } else { "is not used by the kernel" };
        let untyped = || {
            Failure::Refused(format!("buffer {slot} {fault}, so `--values` has no type for it\n  help: use `--buffer`"))
        };
        self.element(slot).ok_or_else(untyped)
    }

    fn assign(&mut self, slot: Slot, allocation: usize) -> Result<()> {
        if self.binding(slot).is_none() {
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

    fn check_element(&self, slot: Slot, path: &Path, given: npy::Element) {
        let disagrees = |view: &lanelift::Block| view.element.is_some_and(|ty| given.part() != ty.into());
        if let (Some(binding), Some(ty)) = (self.binding(slot), self.element(slot))
            && binding.views.iter().all(disagrees)
        {
            warn(format_args!(
                "{} holds {given}, but buffer {slot} holds {ty}; its bytes are used as they are",
                path.display()
            ));
        }
    }

    /// Writes and prints what was asked for, given the content of each allocation.
    pub fn deliver(&self, contents: &[Vec<u8>]) -> Result<()> {
        // A buffer of mixed types, or one that ends within a number, is shown as bytes.
        let typed = |slot: Slot| {
            let content = &contents[self.allocations[&slot]];
            let ty = self.element(slot).filter(|ty| content.len().is_multiple_of(ty.bytes() as usize));
            (content, ty.unwrap_or(ScalarType::Uint(8)))
        };
        for (slot, path) in &self.data.output {
            let (content, ty) = typed(*slot);
            if is_npy(path) {
                let flat = npy::Layout { element: ty.into(), shape: vec![content.len() / ty.bytes() as usize] };
                files::write(
                    path,
                    &npy::write(self.layouts[self.allocations[slot]].as_ref().unwrap_or(&flat), content),
                )?;
            } else {
                files::write(path, content)?;
            }
        }
        for &slot in &self.data.print {
            let (content, ty) = typed(slot);
            let numbers =
                lanelift_ir::lanes_of(lanelift_ir::Type::int(ty.bits()), content).map(|bits| ty.format_value(bits));
            show(format!("{slot} = [{}]\n", numbers.collect::<Vec<_>>().join(", ")))?;
        }
        Ok(())
    }
}
