//! Where an image's texels are: its record, its levels, and loads and stores of a texel's bits.

use lanelift_image::{Format, ImageBinding, SampledType, View, record};
use lanelift_ir::types::I32;
use lanelift_ir::{Access, Args, Builder, Flags, Imm, Inst, IntCC, Opcode, Region, Type, Value};

use crate::images::ImageType;

/// One image with a known format.
#[derive(Clone, Copy)]
pub struct Image<'m> {
    pub binding: &'m ImageBinding,
    pub ty: ImageType,
    pub view: View,
    pub region: Region,
    /// The push constants, which hold its record.
    pub records: Region,
    /// Which element of the binding it is.
    pub element: Value,
    /// Whether accesses name the element.
    pub is_array: bool,
    pub is_volatile: bool,
    /// The table that decodes sRGB, if the format needs it.
    pub srgb: Option<Region>,
}

/// One mip level of an image.
pub struct Level {
    /// Along x, y and z. Layers and faces go along z, even in a 1-D image.
    pub size: [Value; 3],
    offset: Value,
    pitches: [Value; 2],
}

/// A texel's coordinates along x, y and z, as far as the image has those axes.
pub type Place = [Option<Value>; 3];

/// The pieces in which texels are moved, lowest first.
#[derive(Clone, Copy)]
pub struct Pieces {
    pub ty: Type,
    pub count: u32,
}

impl Pieces {
    /// As few as can be. That suits a gather, and channels that become floats.
    pub fn words(format: Format) -> Pieces {
        Pieces::of(format, format.align() as u32 * 8)
    }

    /// For texels that may lie in a row. Integer channels come apart, so that they stay in narrow lanes.
    pub fn for_rows(format: Format) -> Pieces {
        if format.is_packed() || format.sampled_type() == SampledType::Float {
            Pieces::words(format)
        } else {
            Pieces::of(format, format.channels()[0].bits)
        }
    }

    fn of(format: Format, bits: u32) -> Pieces {
        Pieces { ty: Type::int(bits), count: format.bytes() as u32 * 8 / bits }
    }

    /// The pieces of a constant texel.
    pub fn constant(self, b: &Builder, texel: u128) -> Args {
        (0..self.count)
            .map(|piece| b.bits(self.ty, (texel >> (piece * self.ty.bits())) as u64 & self.ty.lane_ones()))
            .collect()
    }
}

impl Image<'_> {
    /// Word number `word` of the record, or of that many levels further on. An element out of range has zeros.
    fn word(&self, b: &Builder, word: u32, level: Option<Value>) -> Value {
        let (length, bytes) = (self.binding.views.len() as u32, self.binding.record_bytes());
        let mut at = Access { region: self.records, offset: self.binding.record_offset + 4 * word };
        let mut varying = match b.constant(self.element) {
            Some(element) if element >= length.into() => return b.bits(I32, 0),
            Some(element) => {
                at.offset += element as u32 * bytes;
                b.bits(I32, 0)
            }
            None => b.index_offset(bytes, 0, b.umin(self.element, length - 1)),
        };
        if let Some(level) = level {
            varying =
                b.index_offset(4 * record::LEVEL_WORDS, varying, b.umin(level, self.binding.most_levels() as u32 - 1));
        }
        let value = b.region_load(I32, at, varying);
        if b.constant(self.element).is_some() {
            value
        } else {
            b.select(b.icmp(IntCC::Ult, self.element, length), value, 0)
        }
    }

    pub fn level_count(&self, b: &Builder) -> Value {
        self.word(b, record::LEVEL_COUNT, None)
    }

    /// A level, by default the first. The caller sees to it that the level exists.
    pub fn level(&self, b: &Builder, number: Option<Value>) -> Level {
        let size = core::array::from_fn(|axis| {
            let base = self.word(b, record::EXTENT + axis as u32, None);
            match number {
                Some(number) if axis < self.ty.axes() => b.umax(b.ushr(base, number), b.umin(base, 1)),
                _ => base,
            }
        });
        let [offset, row, slice] = [0, 1, 2].map(|word| self.word(b, record::LEVELS + word, number));
        Level { size, offset, pitches: [row, slice] }
    }

    /// The byte offset of a texel.
    pub fn offset(&self, b: &Builder, level: &Level, [x, y, z]: Place) -> Value {
        let mut index = level.offset;
        for (coordinate, pitch) in [(z, level.pitches[1]), (y, level.pitches[0])] {
            if let Some(coordinate) = coordinate {
                index = b.iadd(index, b.imul(coordinate, pitch));
            }
        }
        b.index_offset(self.view.format.bytes() as u32, 0, x.map_or(index, |x| b.iadd(index, x)))
    }

    /// Whether level `number` has a texel at `place`, and its byte offset if so.
    pub fn locate(&self, b: &Builder, place: Place, number: Option<Value>) -> (Value, Value) {
        let level = self.level(b, number);
        let limits = place.into_iter().zip(level.size).chain([(number, self.level_count(b))]);
        let tests = limits.filter_map(|(at, limit)| Some(b.icmp(IntCC::Ult, at?, limit)));
        (tests.reduce(|all, test| b.band(all, test)).expect("every place has an x"), self.offset(b, &level, place))
    }

    fn access(&self, b: &Builder, build: impl FnOnce() -> Inst) -> Inst {
        let inst = b.with(if self.is_volatile { Flags::VOLATILE } else { Flags::NONE }, build);
        if self.is_array {
            b.edit(|func| func[inst].add_element(self.element));
        }
        inst
    }

    pub fn load(&self, b: &Builder, pieces: Pieces, offset: Value) -> Args {
        let piece = |number: u32| {
            let at = Imm::Access(Access { region: self.region, offset: number * pieces.ty.bytes() });
            b.result(self.access(b, || b.build(Opcode::RegionLoad, Some(pieces.ty), at, &[offset.into()])))
        };
        (0..pieces.count).map(piece).collect()
    }

    pub fn store(&self, b: &Builder, pieces: &[Value], offset: Value) {
        for (number, &piece) in (0..).zip(pieces) {
            let at = Access { region: self.region, offset: number * b.ty(piece).bytes() };
            self.access(b, || b.region_store(at, piece, offset));
        }
    }
}
