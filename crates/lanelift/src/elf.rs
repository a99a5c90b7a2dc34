//! Writes little-endian ELF files of either word size.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use lanelift_isel::{Backend, Image};

const ARM: u16 = 40;
const AARCH64: u16 = 183;

/// The bytes of an ELF file so far.
pub struct ElfWriter {
    /// What has been written.
    pub bytes: Vec<u8>,
    /// The size of an address: 4 or 8.
    pub word_bytes: usize,
}

/// The fields of an ELF header that depend on the content. Segment headers directly follow it.
#[derive(Default)]
pub struct ElfHeader {
    /// The entry point of a program; `None` for an object file.
    pub entry: Option<u64>,
    /// How many segment headers there are.
    pub segments: u16,
    /// Where the section headers are.
    pub sections_at: u64,
    /// How many there are. The last section holds their names.
    pub sections: u16,
}

impl ElfWriter {
    /// An empty file for `backend`.
    pub fn new(backend: &dyn Backend) -> ElfWriter {
        ElfWriter { bytes: Vec::new(), word_bytes: backend.traits().pointer.bytes() as usize }
    }

    /// Appends the low `size` bytes of each number.
    pub fn put(&mut self, size: usize, numbers: &[u64]) {
        numbers.iter().for_each(|number| self.bytes.extend(&number.to_le_bytes()[..size]));
    }

    /// Appends address-sized numbers.
    pub fn words(&mut self, numbers: &[u64]) {
        self.put(self.word_bytes, numbers);
    }

    /// Whether addresses have 64 bits.
    pub fn is_wide(&self) -> bool {
        self.word_bytes == 8
    }

    /// Appends the file header.
    pub fn header(&mut self, backend: &dyn Backend, header: ElfHeader) {
        let platform = backend.platform();
        let (own_size, segment_size, section_size) = if self.is_wide() { (64, 56, 64) } else { (52, 32, 40) };
        self.bytes.extend(b"\x7fELF");
        self.put(1, &[self.word_bytes as u64 / 4, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
        self.put(2, &[if header.entry.is_some() { 2 } else { 1 }, platform.elf_machine.into()]);
        self.put(4, &[1]);
        self.words(&[header.entry.unwrap_or(0), if header.segments > 0 { own_size } else { 0 }, header.sections_at]);
        self.put(4, &[platform.elf_flags.into()]);
        let (segments, sections) = (u64::from(header.segments), u64::from(header.sections));
        self.put(2, &[own_size, segment_size, segments, section_size, sections, sections.saturating_sub(1)]);
    }
}

/// The symbol table, and the names of symbols and sections.
struct Symbols {
    table: ElfWriter,
    names: Vec<u8>,
    count: u64,
}

impl Symbols {
    const LOCAL: u64 = 0;
    const GLOBAL: u64 = 0x10;
    const GLOBAL_FUNCTION: u64 = 0x12;

    fn name(&mut self, name: &str) -> u64 {
        let at = self.names.len();
        self.names.extend(name.bytes().chain([0]));
        at as u64
    }

    fn add(&mut self, name: &str, info: u64, section: u64, value: u32, size: u32) -> u64 {
        let name = self.name(name);
        let (table, extent) = (&mut self.table, [value.into(), size.into()]);
        table.put(4, &[name]);
        if !table.is_wide() {
            table.words(&extent);
        }
        table.put(2, &[info, section]);
        if table.is_wide() {
            table.words(&extent);
        }
        self.count += 1;
        self.count - 1
    }
}

struct Section<'a> {
    name: u64,
    kind: u64,
    flags: u64,
    content: &'a [u8],
    link: u64,
    info: u64,
    align: usize,
    entry_bytes: usize,
}

/// A relocatable file that holds `image`.
pub fn object(backend: &dyn Backend, image: &Image) -> Vec<u8> {
    const TEXT: u64 = 1;
    const SYMBOLS: u64 = 2;
    const NAMES: u64 = 5;
    let platform = backend.platform();
    let mut symbols = Symbols { table: ElfWriter::new(backend), names: Vec::new(), count: 0 };
    symbols.add("", Symbols::LOCAL, 0, 0, 0);

    // Arm's tools tell instructions from data by mapping symbols.
    if let Some((_, marker)) = [(ARM, "$t"), (AARCH64, "$x")].iter().find(|row| row.0 == platform.elf_machine) {
        let code = image.functions.iter().map(|function| function.range.start);
        let code = code.chain(image.pools.iter().map(|pool| pool.end)).map(|at| (at, *marker));
        for (at, name) in code.chain(image.pools.iter().map(|pool| (pool.start, "$d"))).collect::<BTreeMap<_, _>>() {
            symbols.add(name, Symbols::LOCAL, TEXT, at, 0);
        }
    }
    let first_global = symbols.count;
    for function in &image.functions {
        let (start, size) = (function.range.start + u32::from(platform.address_tag), function.range.len() as u32);
        symbols.add(&function.name, Symbols::GLOBAL_FUNCTION, TEXT, start, size);
    }

    // 32-bit Arm keeps each addend in the instruction.
    let has_addends = platform.elf_machine != ARM;
    let (mut text, mut relocations, mut outside) = (image.bytes.clone(), ElfWriter::new(backend), BTreeMap::new());
    for relocation in &image.relocations {
        let name = &relocation.symbol;
        let symbol = *outside.entry(name).or_insert_with(|| symbols.add(name, Symbols::GLOBAL, 0, 0, 0));
        let info = symbol << if relocations.is_wide() { 32 } else { 8 } | u64::from(relocation.kind.elf_type);
        let addend = i64::from(relocation.at) - i64::from(relocation.origin);
        relocations.words(&[relocation.at.into(), info]);
        if has_addends {
            relocations.words(&[addend as u64]);
        } else {
            (relocation.kind.patch)(&mut text[relocation.at as usize..], addend);
        }
    }

    let word = relocations.word_bytes;
    let (relocations_name, kind, words) = if has_addends { (".rela.text", 4, 3) } else { (".rel.text", 9, 2) };
    let names = [".text", ".symtab", relocations_name, ".note.GNU-stack", ".strtab"].map(|name| symbols.name(name));
    let section = |index: usize, kind, content| Section {
        name: names[index],
        kind,
        flags: 0,
        content,
        link: 0,
        info: 0,
        align: word,
        entry_bytes: 0,
    };
    let sections = [
        Section { flags: 6, align: image.align as usize, ..section(0, 1, &text) },
        Section { link: NAMES, info: first_global, entry_bytes: 8 + 2 * word, ..section(1, 2, &symbols.table.bytes) },
        Section { link: SYMBOLS, info: TEXT, entry_bytes: words * word, ..section(2, kind, &relocations.bytes) },
        section(3, 1, &[]),
        section(4, 3, &symbols.names),
    ];
    write_sections(backend, &sections)
}

fn write_sections(backend: &dyn Backend, sections: &[Section]) -> Vec<u8> {
    let (mut file, mut headers) = (vec![0; 64], ElfWriter::new(backend));
    headers.put(4, &[0; 4]);
    headers.words(&[0; 6]);
    for section in sections {
        file.resize(file.len().next_multiple_of(section.align), 0);
        headers.put(4, &[section.name, section.kind]);
        headers.words(&[section.flags, 0, file.len() as u64, section.content.len() as u64]);
        headers.put(4, &[section.link, section.info]);
        headers.words(&[section.align as u64, section.entry_bytes as u64]);
        file.extend(section.content);
    }
    file.resize(file.len().next_multiple_of(8), 0);
    let (sections_at, sections) = (file.len() as u64, sections.len() as u16 + 1);
    let mut start = ElfWriter::new(backend);
    start.header(backend, ElfHeader { sections_at, sections, ..ElfHeader::default() });
    file[..start.bytes.len()].copy_from_slice(&start.bytes);
    file.extend(headers.bytes);
    file
}
