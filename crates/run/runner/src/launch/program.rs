//! Lays out a static ELF program.

use std::ops::Range;

use lanelift::Target;
use lanelift::internal::backend;
use lanelift_isel::Image;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader};
use object::{Endianness, elf};

use crate::script::PAGE;

/// Where the file is mapped. Data areas lie far above.
const BASE: u64 = 0x40_0000;

/// The room before the code, for the headers.
const HEADER_BYTES: u64 = 0x4000;

/// The address through which to call the function at `offset` of the image.
pub fn address(target: &Target, offset: u32) -> u64 {
    BASE + HEADER_BYTES + u64::from(offset) + u64::from(backend(target).address_tag())
}

/// A program that runs `start` and then the image's first function, with `areas` mapped and zeroed.
pub fn executable(target: &Target, start: &[u8], image: &Image, areas: &[Range<u64>]) -> Vec<u8> {
    let (platform, is_64) = (backend(target).platform(), backend(target).traits().pointer.bytes() == 8);
    let e_machine = elf::Machine(platform.elf_machine);
    let encoder = Encoder::new(Endianness::Little, is_64, e_machine);
    let file_bytes = HEADER_BYTES + image.bytes.len() as u64;
    let mut segments = vec![segment(elf::PF_R | elf::PF_X, BASE..BASE + file_bytes, file_bytes)];
    // Linux puts the heap right after the last segment; one more page keeps it from filling the last guard.
    let last = areas.last().map(|area| area.end + PAGE..area.end + 2 * PAGE);
    segments.extend(areas.iter().cloned().chain(last).map(|area| segment(elf::PF_R | elf::PF_W, area, 0)));

    let header = FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine,
        e_entry: address(target, 0) - start.len() as u64,
        e_flags: elf::FileFlags(platform.elf_flags),
    };
    let layout = FileHeaderLayout {
        e_phoff: encoder.file_header_size(),
        segment_num: segments.len() as u32,
        e_shoff: 0,
        section_num: 0,
        shstrtab_index: 0,
    };
    let mut file = Vec::new();
    encoder.file_header(&mut file, &header, &layout).expect("the header can count the segments");
    segments.iter().for_each(|segment| encoder.program_header(&mut file, segment));
    file.resize(HEADER_BYTES as usize - start.len(), 0);
    file.extend(start);
    file.extend(&image.bytes);
    file
}

fn segment(access: elf::ProgramFlags, memory: Range<u64>, file_bytes: u64) -> ProgramHeader {
    ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags: access,
        p_offset: 0,
        p_vaddr: memory.start,
        p_paddr: memory.start,
        p_filesz: file_bytes,
        p_memsz: memory.end - memory.start,
        p_align: PAGE,
    }
}
