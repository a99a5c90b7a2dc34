//! Kernels as files. `docs/saved-kernels.md` describes the format.

#[cfg(feature = "images")]
mod images;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use lanelift_isel::{Line, MachineCode};

use crate::passes::KernelNeeds;
use crate::target::processor;
use crate::{Addresses, Binding, Block, Error, ErrorKind, Field, Interface, Kernel, Module, ScalarType, Target};

const MAGIC: &[u8; 8] = b"LANELIFT";
/// The latest format that this build reads.
const VERSION: u32 = if cfg!(feature = "images") { 3 } else { 2 };
/// The magic, the version and the length. Every version starts with these and ends with the checksum.
const HEADER_BYTES: usize = 16;

impl Kernel {
    /// The kernel as bytes for [`Kernel::open`], without its assembly text and remarks. One release of Lanelift
    /// gives the same bytes for the same input, target and options, on any host.
    pub fn save(&self) -> Vec<u8> {
        let image = crate::module::image(self.module());
        let (function, symbol) = (&image.functions[0], self.symbol());
        let mut contents = Contents {
            features: processor(self.module().target()).features().into_iter().map(String::from).collect(),
            checks_bounds: self.checks_bounds(),
            is_cancellable: self.is_cancellable(),
            name: symbol.name.clone(),
            needs: KernelNeeds {
                scratch_bytes: symbol.scratch_bytes as u32,
                subgroup_size: symbol.subgroup_size.unwrap_or(0),
            },
            interface: self.interface().clone(),
            code: MachineCode {
                bytes: image.bytes.clone(),
                align: image.align,
                stack_bytes: function.stack_bytes,
                pools: image.pools.clone(),
                lines: function.lines.clone(),
                unwind: function.unwind.clone(),
                ..MachineCode::default()
            },
        };
        let version = format_for(self.interface());
        let mut file = [&MAGIC[..], &version.to_le_bytes(), &[0; 4]].concat();
        contents.transfer_as(version, &mut Stream::Writing(&mut file)).expect("only reading can fail");
        let length = file.len() as u32 + 4;
        file[HEADER_BYTES - 4..HEADER_BYTES].copy_from_slice(&length.to_le_bytes());
        file.extend(checksum_of(&file).to_le_bytes());
        file
    }

    /// Reads a saved kernel that is to run on `target`, without compiling.
    ///
    /// Any bytes are safe to open, but nothing can check that their code is harmless: the kernel must be
    /// [trusted](Kernel::trust) before it is loaded. The error's kind is [`ErrorKind::Invalid`] for what is no saved
    /// kernel, [`ErrorKind::Damaged`] for one that was cut or changed, [`ErrorKind::Unsupported`] for a later
    /// format, and [`ErrorKind::WrongTarget`] if `target` lacks something that the code needs.
    ///
    /// ```
    /// # use lanelift::{Compiler, Kernel, Options, Target, build::Builder};
    /// # let b = Builder::kernel("idle", [1, 1, 1]);
    /// # b.ret(&[]);
    /// # let kernel = Compiler::new(Target::host()?, Options::default())?.compile_built_kernel(b.finish()?)?;
    /// let file = kernel.save();
    /// let opened = Kernel::open(&file, &Target::host()?)?;
    /// assert_eq!(opened.interface(), kernel.interface());
    /// // SAFETY: nobody else could write `file`.
    /// let executable = unsafe { opened.trust() }.load()?;
    /// # Ok::<(), lanelift::Error>(())
    /// ```
    pub fn open(bytes: &[u8], target: &Target) -> Result<Kernel, Error> {
        let contents = Contents::read(bytes)?;
        target.check_has(&contents.features)?;
        let Contents { checks_bounds, is_cancellable, name, needs, interface, code, .. } = contents;
        let module = Module::opened(target.clone(), name, code, needs)?;
        Ok(Kernel { module, interface, checks_bounds, is_cancellable, is_trusted: false })
    }
}

/// CRC-32, as in zlib. The fast library's tables would take 16 KB of a device's flash.
fn checksum_of(bytes: &[u8]) -> u32 {
    #[cfg(target_os = "none")]
    return const { crc::Crc::<u32, crc::NoTable>::new(&crc::CRC_32_ISO_HDLC) }.checksum(bytes);
    #[cfg(not(target_os = "none"))]
    crc32fast::hash(bytes)
}

fn damaged(cause: &str) -> Error {
    Error::new(ErrorKind::Damaged, format!("the saved kernel is damaged: {cause}\n  help: compile it again"))
}

/// The earliest format that holds the interface, so that older releases and smaller builds read what they can run.
fn format_for(interface: &Interface) -> u32 {
    #[cfg(feature = "images")]
    if !interface.images.is_empty() || !interface.samplers.is_empty() {
        return 3;
    }
    let has_arrays = interface.bindings.iter().any(|it| it.element > 0 || it.is_runtime_array);
    if has_arrays || interface.addresses.is_some() { 2 } else { 1 }
}

/// The format, and what lies between the header and the checksum, if those are right.
fn payload(bytes: &[u8]) -> Result<(u32, &[u8]), Error> {
    if !bytes.starts_with(MAGIC) {
        return Err(Error::new(ErrorKind::Invalid, "this is not a saved kernel, which starts with `LANELIFT`"));
    }
    let Some((checked, checksum)) = bytes.split_last_chunk().filter(|(checked, _)| checked.len() >= HEADER_BYTES)
    else {
        return Err(damaged("it ends within its header"));
    };
    let [version, length] = [2, 3].map(|word| u32::from_le_bytes(bytes.as_chunks().0[word]));
    if length as usize != bytes.len() {
        return Err(damaged(&format!("it should have {length} bytes, but has {}", bytes.len())));
    }
    if checksum_of(checked) != u32::from_le_bytes(*checksum) {
        return Err(damaged("its checksum is wrong"));
    }
    if !(1..=VERSION).contains(&version) {
        let help = match version {
            3 => "build Lanelift with the feature `images`",
            _ => "compile it again, or use the release that saved it",
        };
        let message =
            format!("the saved kernel has format {version}, and this release reads 1 to {VERSION}\n  help: {help}");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok((version, &checked[HEADER_BYTES..]))
}

#[derive(Default)]
pub struct Contents {
    pub features: Vec<String>,
    pub checks_bounds: bool,
    pub is_cancellable: bool,
    pub name: String,
    pub needs: KernelNeeds,
    pub interface: Interface,
    pub code: MachineCode,
}

impl Contents {
    pub fn read(bytes: &[u8]) -> Result<Contents, Error> {
        let (mut contents, (version, mut rest)) = (Contents::default(), payload(bytes)?);
        let is_read = contents.transfer_as(version, &mut Stream::Reading(&mut rest)).is_some() && rest.is_empty();
        if !is_read || !contents.is_consistent() {
            return Err(damaged("its checksum is right, but its content breaks the format"));
        }
        Ok(contents)
    }

    fn transfer_as(&mut self, version: u32, stream: &mut Stream) -> Option<()> {
        self.transfer(stream)?;
        if version == 1 {
            return Some(());
        }
        for binding in &mut self.interface.bindings {
            binding.element.transfer(stream)?;
            binding.is_runtime_array.transfer(stream)?;
        }
        self.interface.addresses.transfer(stream)?;
        #[cfg(feature = "images")]
        if version == 3 {
            self.interface.images.transfer(stream)?;
            self.interface.samplers.transfer(stream)?;
        }
        Some(())
    }

    /// Whether the fields satisfy the invariants that the rest of the library relies on.
    fn is_consistent(&self) -> bool {
        let MachineCode { bytes, align, pools, lines, .. } = &self.code;
        let views = self.interface.bindings.iter().flat_map(|binding| &binding.views);
        #[cfg(feature = "images")]
        if !images::are_consistent(&self.interface) {
            return false;
        }
        !self.features.is_empty()
            && !self.name.is_empty()
            && !self.name.contains('\0')
            && !bytes.is_empty()
            && align.is_power_of_two()
            && *align <= 128
            && pools.iter().all(|pool| pool.start <= pool.end && pool.end as usize <= bytes.len())
            && lines.is_sorted_by_key(|line| line.at)
            && self.interface.addresses.is_none_or(|addresses| addresses.align.is_power_of_two())
            && views.chain(&self.interface.push).all(|block| block.align.is_power_of_two())
    }
}

enum Stream<'a, 'b> {
    Reading(&'a mut &'b [u8]),
    Writing(&'a mut Vec<u8>),
}

/// A part of the file. One function both reads and writes it, so the two cannot disagree.
trait Part: Default {
    fn transfer(&mut self, stream: &mut Stream) -> Option<()>;
}

macro_rules! records {
    ($($record:ty { $($($field:ident).+),* })*) => {$(
        impl Part for $record {
            fn transfer(&mut self, stream: &mut Stream) -> Option<()> {
                $(self$(.$field)+.transfer(stream)?;)*
                Some(())
            }
        }
    )*};
}

// The fields of each record, in order.
records! {
    Contents { features, checks_bounds, is_cancellable, name, needs.scratch_bytes, needs.subgroup_size, interface, code }
    Interface { entry, workgroup_size, bindings, push }
    Binding { set, binding, is_uniform, is_written, views }
    Block { name, size, align, element, fields }
    Field { name, offset, type_name, element, stride }
    MachineCode { align, stack_bytes, bytes, pools, lines, unwind }
    core::ops::Range<u32> { start, end }
    Line { at, number }
    Addresses { is_written, align }
}

impl Part for u8 {
    fn transfer(&mut self, stream: &mut Stream) -> Option<()> {
        match stream {
            Stream::Reading(rest) => *self = *rest.split_off_first()?,
            Stream::Writing(file) => file.push(*self),
        }
        Some(())
    }
}

impl<T: Part, const N: usize> Part for [T; N]
where
    [T; N]: Default,
{
    fn transfer(&mut self, stream: &mut Stream) -> Option<()> {
        self.iter_mut().try_for_each(|item| item.transfer(stream))
    }
}

/// Writes `value` and gives it back, or gives what is read in its place.
fn exchange<T: Part>(mut value: T, stream: &mut Stream) -> Option<T> {
    value.transfer(stream).map(|()| value)
}

impl Part for u32 {
    fn transfer(&mut self, stream: &mut Stream) -> Option<()> {
        exchange(self.to_le_bytes(), stream).map(|bytes| *self = u32::from_le_bytes(bytes))
    }
}

impl Part for bool {
    fn transfer(&mut self, stream: &mut Stream) -> Option<()> {
        exchange(u8::from(*self), stream)?.try_into().ok().map(|truth| *self = truth)
    }
}

impl Part for String {
    fn transfer(&mut self, stream: &mut Stream) -> Option<()> {
        String::from_utf8(exchange(core::mem::take(self).into_bytes(), stream)?).ok().map(|text| *self = text)
    }
}

impl<T: Part> Part for Vec<T> {
    fn transfer(&mut self, stream: &mut Stream) -> Option<()> {
        // The list grows as its items are read, so a false count cannot claim memory.
        for index in 0..exchange(self.len() as u32, stream)? as usize {
            if index == self.len() {
                self.push(T::default());
            }
            self[index].transfer(stream)?;
        }
        Some(())
    }
}

impl<T: Part> Part for Option<T> {
    fn transfer(&mut self, stream: &mut Stream) -> Option<()> {
        if exchange(self.is_some(), stream)? { self.get_or_insert_default().transfer(stream) } else { Some(()) }
    }
}

impl Part for Option<ScalarType> {
    fn transfer(&mut self, stream: &mut Stream) -> Option<()> {
        use ScalarType::*;
        const NUMBERED: [ScalarType; 12] = [
            Bool,
            Int(8),
            Int(16),
            Int(32),
            Int(64),
            Uint(8),
            Uint(16),
            Uint(32),
            Uint(64),
            Float(16),
            Float(32),
            Float(64),
        ];
        let number = NUMBERED.iter().position(|&known| Some(known) == *self).map_or(0, |index| index as u8 + 1);
        *self = match exchange(number, stream)?.checked_sub(1) {
            Some(index) => Some(*NUMBERED.get(usize::from(index))?),
            None => None,
        };
        Some(())
    }
}
