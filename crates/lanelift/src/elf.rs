//! Writes a module as a relocatable ELF file.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use lanelift_isel::{Attributes, Backend, Image, Platform, Protection};
use object::write::elf::AttributesWriter;
use object::write::{Object, Relocation, SectionId, StandardSection, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionFlags, SectionKind};
use object::{SymbolFlags, SymbolKind, SymbolScope, elf};

/// The names of the local symbols at which data and instructions start.
///
/// Arm's tools read these mapping symbols. Elsewhere a disassembler skips the data because its symbol is an object.
pub const DATA_MARKER: &str = "$d";
pub const CODE_MARKER: &str = "$x";
const THUMB_MARKER: &str = "$t";

/// Whether the assembler writes the markers by itself.
pub fn has_mapping_symbols(platform: &Platform) -> bool {
    matches!(elf::Machine(platform.elf_machine), elf::EM_ARM | elf::EM_AARCH64)
}

/// A relocatable file that holds `image`.
pub fn object(backend: &dyn Backend, image: &Image) -> Vec<u8> {
    let platform = &backend.platform();
    let architecture = match elf::Machine(platform.elf_machine) {
        elf::EM_ARM => Architecture::Arm,
        elf::EM_AARCH64 => Architecture::Aarch64,
        elf::EM_HEXAGON => Architecture::Hexagon,
        elf::EM_X86_64 => Architecture::X86_64,
        _ => unreachable!("no backend is for another machine"),
    };
    let mut file = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    let e_flags = elf::FileFlags(platform.elf_flags);
    file.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags };
    let text = file.section_id(StandardSection::Text);
    file.set_section_data(text, &image.bytes[..], image.align.into());
    add_markers(&mut file, text, platform, image);
    for function in &image.functions {
        file.add_symbol(Symbol {
            value: u64::from(function.range.start) + u64::from(backend.address_tag()),
            size: function.range.len() as u64,
            ..symbol(&function.name, SymbolKind::Text, SymbolSection::Section(text))
        });
    }
    add_relocations(&mut file, text, image);

    // Without this section, linkers make the stack executable.
    file.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);
    if let Some(attributes) = &platform.attributes {
        add_attributes(&mut file, attributes);
    }
    if let Some(Protection { property, bits, landing_pad }) = platform.protection {
        // A kernel that an earlier release saved has no landing pad.
        if image.functions.iter().all(|function| image.bytes[function.range.start as usize..].starts_with(&landing_pad))
        {
            file.add_elf_gnu_property_u32(elf::GnuPropertyType(property), bits);
        }
    }
    file.write().expect("ELF can hold any module")
}

fn symbol(name: &str, kind: SymbolKind, section: SymbolSection) -> Symbol {
    let (scope, flags) = (SymbolScope::Dynamic, SymbolFlags::None);
    Symbol { name: name.into(), value: 0, size: 0, kind, scope, weak: false, section, flags }
}

fn add_markers(file: &mut Object, text: SectionId, platform: &Platform, image: &Image) {
    let is_mapped = has_mapping_symbols(platform);
    let code = (if file.architecture() == Architecture::Arm { THUMB_MARKER } else { CODE_MARKER }, SymbolKind::Label);
    let data = (DATA_MARKER, if is_mapped { SymbolKind::Label } else { SymbolKind::Data });
    let mut markers: BTreeMap<_, _> = image.pools.iter().map(|pool| (pool.end, code)).collect();
    for function in &image.functions {
        markers.remove(&function.range.end);
        if is_mapped {
            markers.insert(function.range.start, code);
        }
    }
    markers.extend(image.pools.iter().map(|pool| (pool.start, data)));
    for (at, (name, kind)) in markers {
        let marker = symbol(name, kind, SymbolSection::Section(text));
        file.add_symbol(Symbol { value: at.into(), scope: SymbolScope::Compilation, ..marker });
    }
}

fn add_relocations(file: &mut Object, text: SectionId, image: &Image) {
    // 32-bit Arm keeps each addend in the code, where its backend has put it.
    let has_addends = file.architecture() != Architecture::Arm;
    let mut outside = BTreeMap::new();
    for reference in &image.relocations {
        for entry in reference.kind.elf {
            let name = entry.symbol.unwrap_or(&reference.symbol);
            let declare = || file.add_symbol(symbol(name, SymbolKind::Text, SymbolSection::Undefined));
            let at = reference.at + entry.offset;
            let relocation = Relocation {
                offset: at.into(),
                symbol: *outside.entry(name).or_insert_with(declare),
                addend: if has_addends && entry.is_relative { i64::from(at) - i64::from(reference.origin) } else { 0 },
                flags: RelocationFlags::Elf { r_type: elf::RelocationType(entry.elf_type) },
            };
            file.add_relocation(text, relocation).expect("an ELF relocation needs no translation");
        }
    }
}

fn add_attributes(file: &mut Object, attributes: &Attributes) {
    let mut writer = AttributesWriter::new(Endianness::Little);
    writer.start_subsection(attributes.vendor.as_bytes());
    writer.start_subsubsection(elf::Tag_File);
    for &(tag, value) in &attributes.values {
        writer.write_attribute_tag(tag.into());
        writer.write_attribute_integer(value.into());
    }
    writer.end_subsubsection();
    writer.end_subsection();
    let section = file.add_section(Vec::new(), attributes.section.into(), SectionKind::Other);
    file.set_section_data(section, writer.data(), 1);
    // Hexagon's attributes section has the same type number as Arm's.
    *file.section_flags_mut(section) =
        SectionFlags::Elf { sh_type: elf::SHT_ARM_ATTRIBUTES, sh_flags: elf::SectionFlags(0) };
}
