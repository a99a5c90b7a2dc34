//! Where things are: the fields of a dispatch, and the layout of scratch memory.

use alloc::vec::Vec;
use core::cell::Cell;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::limits::{Exceeded, Limit};
use lanelift_ir::types::I32;
use lanelift_ir::{
    Among, Builder, Choice, Controls, Flags, HAS_BINDLESS, IntCC, Kernel, Region, RegionData, Selector, Type, Value,
};

/// The alignment of scratch memory, and of everything in it.
pub const SCRATCH_ALIGN: u32 = 128;
/// The flags of a load that is always valid and always gives the same.
pub const CONSTANT: Flags = Flags::NOTRAP.with(Flags::ALIGNED).with(Flags::READONLY).with(Flags::CAN_MOVE);
/// The flags of an access to something that the vectoriser placed itself.
pub const PLACED: Flags = Flags::NOTRAP.with(Flags::ALIGNED);
/// Tables are written to scratch memory this many words at a time.
const TABLE_WORDS: u32 = 8;
/// A loop writes a piece of a table that is repeated more often than this.
const MAX_WRITTEN_OUT: usize = 8;

/// Hands out stretches of memory.
#[derive(Clone, Default)]
pub struct Arena {
    pub bytes: u64,
}

impl Arena {
    /// Gives the offset of the new stretch. It is meaningless if [`Arena::size`] fails.
    pub fn take(&mut self, bytes: u64, align: u32) -> u32 {
        let start = self.bytes.next_multiple_of(align.min(SCRATCH_ALIGN).into());
        self.bytes = start + bytes;
        start as u32
    }

    pub fn size(&self) -> Result<u32, Exceeded> {
        let size = self.bytes.next_multiple_of(SCRATCH_ALIGN.into());
        Limit::ScratchBytes.check(size)
    }
}

/// Where a region is.
#[derive(Clone, Copy)]
pub enum Base {
    Address(Value),
    /// This far into a chunk's own memory, where each element is followed by the same one of the other lanes.
    Private(u32),
    /// Anywhere, since each access names one of several buffers.
    Elements,
}

/// What a kernel reads from its dispatch, and where its regions lie.
#[derive(Clone)]
pub struct Dispatch {
    pub pointer: Type,
    pub scratch: Value,
    /// Where each region in use is, and its size in bytes.
    regions: SecondaryMap<Region, Option<(Base, Value)>>,
    /// The address of the table of buffers.
    buffers: Value,
    /// While an access to an element is emitted: its region, and where that element is.
    element: Cell<Option<(Region, Base, Value)>>,
    /// The buffer whose place a copy in scratch memory has taken.
    pub shadowed: Option<Region>,
    /// The scratch memory that all chunks share.
    pub shared: Arena,
    /// The scratch memory that each chunk has.
    pub private: Arena,
}

impl Dispatch {
    /// Reads the structure at `address`, and places the `used` regions. Tables come first, so that all versions of a
    /// kernel share them.
    pub fn new(
        b: &Builder,
        address: Value,
        kernel: &Kernel,
        used: impl Fn(Region) -> bool,
        lanes: u32,
        controls: &Controls,
    ) -> Dispatch {
        let pointer = b.ty(address);
        let field = |ty, base, words: u32, bytes: u32| {
            b.with(CONSTANT, || b.load(ty, (words * pointer.bytes() + bytes) as i32, base))
        };
        let [buffers, push, scratch] = [0, 1, 2].map(|index| field(pointer, address, index, 0));
        let (mut regions, mut shared, mut private) = (SecondaryMap::new(), Arena::default(), Arena::default());
        let those = |tables| kernel.regions.iter().filter(move |it| matches!(it.1, RegionData::Table { .. }) == tables);
        for (region, data) in those(true).chain(those(false)).filter(|&(region, _)| used(region)) {
            let size = data.fixed_bytes().unwrap_or(0);
            let mut in_scratch =
                || b.iadd(scratch, shared.take(u64::from(size).next_multiple_of(SCRATCH_ALIGN.into()), SCRATCH_ALIGN));
            let base = match data {
                &RegionData::Buffer { index } if let Some(Choice { among, selector }) = kernel.choice(region) => {
                    let element = match selector {
                        Selector::Operand => None,
                        Selector::Constant(element) => Some(b.operand(I32, element)),
                        Selector::Push(offset) => Some(field(I32, push, 0, offset)),
                    };
                    // Each access that names its own element checks it, so nothing else needs to.
                    let anywhere = || (Base::Elements, b.operand(I32, Kernel::MAX_BUFFER_BYTES));
                    regions[region] = Some(element.map_or_else(anywhere, |it| look_up(b, buffers, index, among, it)));
                    continue;
                }
                RegionData::Buffer { index } => {
                    // The ABI promises this limit. It is worth an instruction to tell the optimiser.
                    let most =
                        if controls.wants_speed() || pointer != I32 { Kernel::MAX_BUFFER_BYTES } else { u32::MAX };
                    let bytes = b.umin(field(pointer, buffers, index * 2 + 1, 0), most);
                    regions[region] =
                        Some((Base::Address(field(pointer, buffers, index * 2, 0)), b.uresize(I32, bytes)));
                    continue;
                }
                RegionData::Push { .. } => Base::Address(push),
                RegionData::Workgroup { .. } | RegionData::Table { .. } => Base::Address(in_scratch()),
                // An access out of range goes to the first element instead, whatever its size.
                RegionData::Private { .. } => {
                    Base::Private(private.take(u64::from(size.max(8)) * u64::from(lanes), lanes * 8))
                }
            };
            regions[region] = Some((base, b.bits(I32, size.min(Kernel::MAX_BUFFER_BYTES).into())));
        }
        Dispatch { pointer, scratch, regions, buffers, element: Cell::new(None), shadowed: None, shared, private }
    }

    /// Code has no data section, so the tables in use are made anew for each call.
    pub fn write_tables(&self, b: &Builder, kernel: &Kernel) {
        for (region, data) in &kernel.regions {
            if let (RegionData::Table { data }, Some(Base::Address(address))) = (data, self.base(region)) {
                write_table(b, address, data);
            }
        }
    }

    /// The same with up to `bytes` of scratch memory in place of a buffer.
    pub fn shadowing(&self, b: &Builder, buffer: Region, bytes: u32) -> Dispatch {
        let mut shadowed = Dispatch { shadowed: Some(buffer), ..self.clone() };
        let base = Base::Address(b.iadd(self.scratch, shadowed.shared.take(bytes.into(), SCRATCH_ALIGN)));
        shadowed.regions[buffer] = Some((base, b.umin(self.bytes(buffer), bytes)));
        shadowed
    }

    /// Lets `region` be one of its elements while `build` runs.
    pub fn in_element<R>(
        &self,
        b: &Builder,
        kernel: &Kernel,
        region: Region,
        element: Value,
        build: &dyn Fn() -> R,
    ) -> R {
        let (&RegionData::Buffer { index }, Some(choice)) = (&kernel.regions[region], kernel.choice(region)) else {
            unreachable!("the verifier sees that the region has elements")
        };
        let (base, bytes) = look_up(b, self.buffers, index, choice.among, element);
        self.element.set(Some((region, base, bytes)));
        let built = build();
        self.element.set(None);
        built
    }

    fn place(&self, region: Region) -> Option<(Base, Value)> {
        match self.element.get() {
            Some((own, base, bytes)) if HAS_BINDLESS && own == region => Some((base, bytes)),
            _ => self.regions[region],
        }
    }

    pub fn base(&self, region: Region) -> Option<Base> {
        self.place(region).map(|(base, _)| base)
    }

    pub fn bytes(&self, region: Region) -> Value {
        self.place(region).expect("the region is in use").1
    }
}

/// Where an element is, and its size, given the table of `buffers` and the number of the `first` there.
fn look_up(b: &Builder, buffers: Value, first: u32, among: Among, element: Value) -> (Base, Value) {
    let pointer = b.ty(buffers);
    let field =
        |entry, word: u32| b.with(CONSTANT, || b.load(pointer, ((first * 2 + word) * pointer.bytes()) as i32, entry));
    let exists = match among {
        Among::Array(length) => b.icmp(IntCC::Ult, element, length),
        Among::Ranges => b.icmp(IntCC::Ult, b.isub(element, 1), b.uresize(I32, field(buffers, 1))),
    };
    // The first entry is always there to read.
    let entry = b.iadd(buffers, b.imul(b.uresize(pointer, b.select(exists, element, 0)), 2 * pointer.bytes()));
    let bytes = b.uresize(I32, b.umin(field(entry, 1), Kernel::MAX_BUFFER_BYTES));
    (Base::Address(field(entry, 0)), b.select(exists, bytes, 0))
}

/// Reads the count of workgroups along each axis from the dispatch at `address`.
pub fn group_count(b: &Builder, address: Value) -> [Value; 3] {
    [0, 4, 8].map(|bytes| b.with(CONSTANT, || b.load(I32, (3 * b.ty(address).bytes() + bytes) as i32, address)))
}

/// Reads where the cancel flag is from the dispatch at `address`. The pointer follows three others and three words.
pub fn cancel_flag(b: &Builder, address: Value) -> Value {
    let pointer = b.ty(address);
    let offset = (3 * pointer.bytes() + 12).next_multiple_of(pointer.bytes());
    b.with(CONSTANT, || b.load(pointer, offset as i32, address))
}

fn write_table(b: &Builder, address: Value, data: &[u8]) {
    const STEP: u32 = TABLE_WORDS * 4;
    let pieces: Vec<_> = data.chunks(STEP as usize).collect();
    let mut start = 0;
    for run in pieces.chunk_by(|first, second| first == second) {
        let byte = |at: u32| u64::from(run[0].get(at as usize).copied().unwrap_or(0));
        let words = b.lanes(I32.with_lanes(TABLE_WORDS), |word| (0..4).map(|at| byte(word * 4 + at) << (8 * at)).sum());
        let store = |offset: u32, address| _ = b.with(PLACED, || b.store(offset as i32, words, address));
        let end = start + run.len() as u32 * STEP;
        if run.len() > MAX_WRITTEN_OUT {
            b.do_while([b.bits(I32, start.into())], |[offset]| {
                store(0, b.iadd(address, b.uresize(b.ty(address), offset)));
                let next = b.iadd(offset, STEP);
                ([next], b.icmp(IntCC::Ult, next, end))
            });
        } else {
            (start..end).step_by(STEP as usize).for_each(|offset| store(offset, address));
        }
        start = end;
    }
}

/// The number that an index must be below for `reach` bytes at `scale` times it to lie within `bytes`.
pub fn room_within(b: &Builder, bytes: Value, scale: u32, reach: u32) -> Value {
    let scale = scale.min(1 << 31);
    let padded = if reach <= scale { b.iadd(bytes, scale - reach) } else { b.usub_sat(bytes, reach - scale) };
    b.with(Flags::NOTRAP, || b.udiv(padded, scale))
}
