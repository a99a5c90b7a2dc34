//! `--image`: the images of a dispatch.

mod picture;
mod png;
pub mod state;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::Args;
use lanelift::image::{Dimension, Format, ImageBinding, ImageChoice, Layout};
use lanelift::{Buffer, Interface, Specialization};
use lanelift_runner::{Allocation, Fence, Launch};

use super::dtype::Header;
use super::output::{Form, Values};
use super::{Slot, at_slot, input, is_npy, layout, npy, table};
use crate::failure::{Failure, Result, warn};
use crate::source::has_extension;
use picture::Picture;
use state::States;

#[derive(Args)]
pub struct ImageFiles {
    /// An image or a texel buffer: FILE.png, FILE.npy, WxH[xD] of zeros, or FILE@WxH[xD] of raw texels; the file is
    /// never changed, so give `--output` too
    #[arg(long, value_name = "SET:BINDING=FILE", value_parser = at_slot::<Origin>)]
    image: Vec<(Slot, Origin)>,
    /// The next mip level of an image
    #[arg(long, value_name = "SET:BINDING=FILE", value_parser = at_slot::<Origin>)]
    mip: Vec<(Slot, Origin)>,
}

/// Where one level's texels come from. It has a file, a size or both.
#[derive(Clone)]
struct Origin {
    path: Option<PathBuf>,
    size: Option<Vec<u32>>,
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Origin, &'static str> {
        let size = |text: &str| text.split('x').map(|size| size.parse().ok()).collect::<Option<Vec<u32>>>();
        let is_size = |text: &str| !text.is_empty() && text.chars().all(|it| it.is_ascii_digit() || it == 'x');
        let (path, size) = match text.rsplit_once('@') {
            _ if is_size(text) => (None, Some(size(text))),
            Some((path, rest)) if is_size(rest) => (Some(path), Some(size(rest))),
            _ => (Some(text), None),
        };
        let size = size
            .map(|size| size.filter(|size| size.len() <= 3).ok_or("expected a size such as 640x480"))
            .transpose()?;
        Ok(Origin { path: path.map(PathBuf::from), size })
    }
}

/// An image with its texels.
struct Loaded {
    layout: Layout,
    bytes: Vec<u8>,
    /// The shape of a NumPy array of it.
    shape: Vec<u64>,
}

/// The images that the command line gives, and the number of each one's allocation once it is bound.
#[derive(Default)]
pub struct Images {
    loaded: BTreeMap<Slot, Loaded>,
    allocations: BTreeMap<Slot, usize>,
    /// For each image of the kernel, in order.
    pub layouts: Vec<Layout>,
}

fn is_png(path: &Path) -> bool {
    has_extension(path, &["png"])
}

/// Which of the width, the height and the slices the image has, in that order.
fn axes(binding: &ImageBinding) -> &'static [usize] {
    match (binding.dimension, binding.has_layers) {
        (Dimension::D1 | Dimension::Buffer, false) => &[0],
        (Dimension::D1 | Dimension::Buffer, true) => &[0, 2],
        (Dimension::D2, false) => &[0, 1],
        _ => &[0, 1, 2],
    }
}

/// The width, the height and the slices of an image that has these sizes along its own axes.
fn size_of(binding: &ImageBinding, given: &[u32]) -> [u32; 3] {
    let mut size = [1, 1, if binding.dimension == Dimension::Cube { 6 } else { 1 }];
    let axes = if given.len() > axes(binding).len() { &[0, 1, 2] } else { axes(binding) };
    axes.iter().zip(given).for_each(|(&axis, &given)| size[axis] = given);
    size
}

fn layout_of(binding: &ImageBinding, format: Format, [width, height, slices]: [u32; 3], levels: usize) -> Layout {
    let (depth, layers) = if binding.dimension == Dimension::D3 { (slices, 1) } else { (1, slices) };
    Layout::packed(format, [width, height, depth], layers, levels as u32)
}

/// The picture in a `.npy` file, and whether that has an axis for the channels.
fn read_array(path: &Path, binding: &ImageBinding) -> Result<(Picture, bool)> {
    let (array, count) = (input::read_array(path)?, axes(binding).len());
    let sizes: Option<Vec<u32>> = array.shape.iter().take(count).rev().map(|&size| size.try_into().ok()).collect();
    let channels = array.shape.get(count).map_or(1, |&channels| channels as usize);
    let is_shaped = (count..=count + 1).contains(&array.shape.len()) && (1..=4).contains(&channels);
    match (array.element(), sizes) {
        (Some(ty), Some(sizes)) if is_shaped && !array.is_complex() => {
            let picture = Picture { size: size_of(binding, &sizes), channels, ty, content: array.content };
            Ok((picture, array.shape.len() > count))
        }
        _ => {
            let slices = if binding.dimension == Dimension::D3 { "depth" } else { "layers" };
            let names: Vec<_> = axes(binding).iter().rev().map(|&axis| ["width", "height", slices][axis]).collect();
            let (place, names, shape) =
                (format!("{}:{}", binding.set, binding.binding), names.join(", "), super::dtype::tuple(&array.shape));
            let fault = format!(
                "image {place} takes real numbers in the shape ({names}), with a last axis for up to 4 channels, but the array's is {shape}"
            );
            Err(Failure::in_file(path, fault))
        }
    }
}

fn read_png(path: &Path, binding: &ImageBinding) -> Result<Picture> {
    let mut picture = png::read(&input::read_file(path)?).map_err(|fault| Failure::in_file(path, fault))?;
    let [width, height, _] = picture.size;
    match binding.dimension {
        Dimension::Cube if height.is_multiple_of(width) => picture.size = [width, width, height / width],
        Dimension::D1 if binding.has_layers => picture.size = [width, 1, height],
        _ => {}
    }
    Ok(picture)
}

impl Origin {
    /// One level. Unless `is_settled`, the file may choose another `format`.
    fn load(&self, slot: Slot, binding: &ImageBinding, mut format: Format, is_settled: bool) -> Result<Loaded> {
        let stated = self.size.as_ref().map(|size| size_of(binding, size));
        let (size, bytes, has_channel_axis) = match &self.path {
            Some(path) if is_png(path) || is_npy(path) => {
                let refuse = |fault| Failure::in_file(path, format!("it cannot be image {slot}: {fault}"));
                let (mut picture, has_axis) =
                    if is_png(path) { (read_png(path, binding)?, false) } else { read_array(path, binding)? };
                if !is_settled {
                    format = picture.natural_format(binding.sampled_type).unwrap_or(format);
                }
                if is_png(path) {
                    let lost = |name| {
                        refuse(format!("{format} has no room for its {name}\n  help: save it without that channel"))
                    };
                    picture.drop_channels(format.channels().len()).map_err(lost)?;
                }
                // Another size cuts the same texels into slices, as for a table that is saved as a strip.
                let (size, count) =
                    (stated.unwrap_or(picture.size), |size: [u32; 3]| size.map(u128::from).iter().product::<u128>());
                if count(size) != count(picture.size) {
                    return Err(refuse(format!("it has {} texels, not {}", count(picture.size), count(size))));
                }
                check_size(slot, format, size)?;
                (size, picture.into_texels(format).map_err(refuse)?, has_axis)
            }
            Some(path) => {
                let bytes = input::read_file(path)?;
                let row = (axes(binding).len() == 1).then(|| [(bytes.len() / format.bytes()) as u32, 1, 1]);
                let help = format!("give a *.png or *.npy file, or raw texels as `--image {slot}=FILE@WxH`");
                let size = stated
                    .or(row)
                    .ok_or_else(|| Failure::in_file(path, format!("image {slot} needs a size\n  help: {help}")))?;
                let (wanted, [width, height, slices]) = (check_size(slot, format, size)?, size);
                if bytes.len() != wanted {
                    let fault = format!(
                        "it has {} bytes, but image {slot} of {width}x{height}x{slices} texels of {format} takes {wanted}",
                        bytes.len()
                    );
                    return Err(Failure::in_file(path, fault));
                }
                (size, bytes, false)
            }
            None => {
                let size = stated.unwrap_or_default();
                (size, vec![0; check_size(slot, format, size)?], false)
            }
        };
        let mut shape: Vec<u64> = axes(binding).iter().rev().map(|&axis| size[axis].into()).collect();
        if has_channel_axis || format.channels().len() > 1 {
            shape.push(format.channels().len() as u64);
        }
        Ok(Loaded { layout: layout_of(binding, format, size, 1), bytes, shape })
    }
}

/// The bytes of a level, unless a kernel cannot reach so many.
fn check_size(slot: Slot, format: Format, [width, height, slices]: [u32; 3]) -> Result<usize> {
    match Layout::packed(format, [width, height, 1], slices, 1).bytes() {
        bytes if bytes <= Buffer::MAX_BYTES => Ok(bytes),
        _ => Err(Failure::Refused(format!(
            "image {slot} has more than {} bytes, which is all that a kernel can reach",
            Buffer::MAX_BYTES
        ))),
    }
}

impl ImageFiles {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.image.iter().chain(&self.mip).filter_map(|(_, origin)| origin.path.as_ref())
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.image.iter().map(|&(slot, _)| slot)
    }

    /// Reads the images of a kernel with this `interface`, and adds their formats to `choice`.
    pub fn load(&self, interface: &Interface, states: &States, choice: &mut Specialization) -> Result<Images> {
        let mut images = Images::default();
        if let Some((slot, _)) = self.mip.iter().find(|(slot, _)| !self.slots().any(|own| own == *slot)) {
            return Err(Failure::Usage(format!(
                "`--mip {slot}` needs level 0\n  help: give that with `--image {slot}=FILE`"
            )));
        }
        for (slot, origin) in &self.image {
            let element_of =
                |binding: &ImageBinding| slot.element_of((binding.set, binding.binding)).map(|it| it as usize);
            let found = interface
                .images
                .iter()
                .find_map(|binding| Some((binding, binding.views.get(element_of(binding)?)?.format)));
            let Some((binding, format)) = found else {
                warn(format_args!("the kernel does not use an image at {slot}"));
                continue;
            };
            let mut image =
                origin.load(*slot, binding, format, binding.declared_format.is_some() || states.has_format(*slot))?;
            for (_, origin) in self.mip.iter().filter(|(own, _)| own == slot) {
                image.add_level(*slot, binding, origin.load(*slot, binding, image.layout.format, true)?)?;
            }
            image
                .layout
                .check(binding, image.bytes.len())
                .map_err(|fault| Failure::Refused(format!("image {slot} {fault}")))?;
            if images.loaded.insert(*slot, image).is_some() {
                return Err(Failure::Usage(format!("image {slot} is given twice")));
            }
        }
        for binding in &interface.images {
            let (set, number, mut views) = (binding.set, binding.binding, binding.views.clone());
            for (element, view) in (0..).zip(&mut views) {
                view.format = images
                    .loaded
                    .get(&Slot::Binding { set, binding: number, element })
                    .map_or(view.format, |it| it.layout.format);
            }
            choice.images.push(ImageChoice { set, binding: number, views });
        }
        Ok(images)
    }
}

impl Loaded {
    fn add_level(&mut self, slot: Slot, binding: &ImageBinding, level: Loaded) -> Result<()> {
        let number = self.layout.levels.len();
        let (wanted, found) = (self.layout.level_size(number), level.layout.level_size(0));
        if wanted != found {
            let [wanted, found] = [wanted, found].map(|[width, height, slices]| format!("{width}x{height}x{slices}"));
            return Err(Failure::Refused(format!("level {number} of image {slot} must be {wanted}, not {found}")));
        }
        self.layout = layout_of(binding, self.layout.format, self.layout.level_size(0), number + 1);
        self.bytes.extend(level.bytes);
        super::check_size(slot, self.bytes.len())
    }
}

impl Images {
    /// Adds their memory and their records to a launch that has its buffers. An array may be partly bound.
    pub fn bind(&mut self, interface: &Interface, launch: &mut Launch) -> Result<()> {
        for binding in &interface.images {
            let (set, number) = (binding.set, binding.binding);
            if !self.loaded.keys().any(|slot| slot.element_of((set, number)).is_some()) {
                let name = if binding.name.is_empty() {
                    String::new()
                } else {
                    format!(" (`{}`)", binding.name.escape_debug())
                };
                return Err(Failure::Refused(format!(
                    "image {set}:{number}{name} is used by the kernel, but is missing\n  \
                    help: give it with `--image {set}:{number}=FILE.png` or `.npy`, or as zeros with `--image {set}:{number}=WxH`"
                )));
            }
            launch.push_constants.resize(binding.record_offset as usize, 0);
            for (element, view) in (0..).zip(&binding.views) {
                let slot = Slot::Binding { set, binding: number, element };
                let own = self.loaded.get_mut(&slot).map(|own| (own.layout.clone(), std::mem::take(&mut own.bytes)));
                let (layout, bytes) = own.unwrap_or_else(|| (Layout::new(view.format, 0, 0), Vec::new()));
                self.allocations.insert(slot, launch.allocations.len());
                launch.bindings.push(launch.allocations.len());
                launch.allocations.push(Allocation { bytes, fence: Fence::Before(0) });
                layout.write_record(binding, &mut launch.push_constants);
                self.layouts.push(layout);
            }
        }
        Ok(())
    }

    pub fn has(&self, slot: Slot) -> bool {
        self.loaded.contains_key(&slot)
    }

    /// The texels of level 0, and their picture.
    fn result<'a>(&self, slot: Slot, contents: &'a [Vec<u8>]) -> (&'a [u8], Picture) {
        let Layout { format, .. } = self.loaded[&slot].layout;
        let size = self.loaded[&slot].layout.level_size(0);
        let texels = &contents[self.allocations[&slot]]
            [..size.iter().fold(format.bytes(), |bytes, &size| bytes * size as usize)];
        (texels, Picture::of_texels(format, size, texels))
    }

    /// What to write to `path` for an image, given the content of each allocation.
    pub fn file(&self, slot: Slot, path: &Path, contents: &[Vec<u8>]) -> Result<Vec<u8>> {
        let (Loaded { layout, shape, .. }, (texels, picture)) = (&self.loaded[&slot], self.result(slot, contents));
        if is_png(path) {
            let file = picture.for_png(layout.format).and_then(|picture| png::write(&picture));
            return file.map_err(|fault| Failure::in_file(path, format!("image {slot}: {fault}")));
        }
        Ok(match table::separator(path) {
            _ if is_npy(path) => {
                npy::write(&Header::format(&layout::Layout::Scalar(picture.ty), false, shape), &picture.content)
            }
            Some(separator) => {
                Values::new(&picture.content, &layout::Layout::flat(picture.ty), &Form::default()).to_text(separator)
            }
            None => texels.to_vec(),
        })
    }

    /// The channels of an image, for `--print`.
    pub fn list(&self, slot: Slot, contents: &[Vec<u8>]) -> String {
        let picture = self.result(slot, contents).1;
        Values::new(&picture.content, &layout::Layout::flat(picture.ty), &Form::default()).to_list()
    }
}
