//! Value types: a kind of lane and a power-of-two number of them.

use core::fmt;

/// What one lane holds. A mask lane is true or false; its width is that of the data it governs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lane {
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    M8,
    M16,
    M32,
    M64,
}

impl Lane {
    /// Every kind of lane.
    pub const ALL: [Lane; 11] = {
        use Lane::*;
        [I8, I16, I32, I64, F16, F32, F64, M8, M16, M32, M64]
    };

    /// The width in bits.
    pub const fn bits(self) -> u32 {
        use Lane::*;
        match self {
            I8 | M8 => 8,
            I16 | F16 | M16 => 16,
            I32 | F32 | M32 => 32,
            I64 | F64 | M64 => 64,
        }
    }

    const fn letter(self) -> u8 {
        use Lane::*;
        match self {
            I8 | I16 | I32 | I64 => b'i',
            F16 | F32 | F64 => b'f',
            M8 | M16 | M32 | M64 => b'm',
        }
    }

    fn find(letter: u8, bits: u32) -> Option<Lane> {
        Lane::ALL.into_iter().find(|lane| lane.letter() == letter && lane.bits() == bits)
    }
}

/// A scalar or vector type. Masks exist only as vectors: a scalar truth value is an `i8`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type {
    lane: Lane,
    log2_lanes: u8,
}

/// The most lanes that a type may have.
pub const MAX_LANES: u32 = 1024;

impl Type {
    /// `lanes` must be a power of two. One mask lane is an `i8`.
    pub const fn new(lane: Lane, lanes: u32) -> Type {
        debug_assert!(lanes.is_power_of_two());
        let lane = if lanes == 1 && lane.letter() == b'm' { Lane::I8 } else { lane };
        Type { lane, log2_lanes: lanes.trailing_zeros() as u8 }
    }

    /// The scalar integer type of 8, 16, 32 or 64 bits.
    pub const fn int(bits: u32) -> Type {
        debug_assert!(matches!(bits, 8 | 16 | 32 | 64));
        Type::new(Lane::ALL[bits.trailing_zeros() as usize - 3], 1)
    }

    /// Reads a name such as `i32`, `f16x8` or `m8x128`.
    pub fn from_name(name: &str) -> Option<Type> {
        let (lane, lanes) = name.split_once('x').map_or((name, Some(1)), |(lane, n)| (lane, n.parse().ok()));
        let lane = Lane::find(*lane.as_bytes().first()?, lane.get(1..)?.parse().ok()?)?;
        let lanes = lanes.filter(|&n: &u32| n.is_power_of_two() && n <= MAX_LANES)?;
        (lanes > 1 || lane.letter() != b'm').then(|| Type::new(lane, lanes))
    }

    /// The kind of lane.
    pub const fn lane(self) -> Lane {
        self.lane
    }

    /// The scalar type of one lane; `i8` for a mask.
    pub const fn lane_type(self) -> Type {
        Type::new(self.lane, 1)
    }

    /// The number of lanes; 1 for a scalar.
    pub const fn lanes(self) -> u32 {
        1 << self.log2_lanes
    }

    /// The width of one lane in bits.
    pub const fn lane_bits(self) -> u32 {
        self.lane.bits()
    }

    /// The width of one lane in bytes.
    pub const fn lane_bytes(self) -> u32 {
        self.lane.bits() / 8
    }

    /// A number with all the bits of one lane set.
    pub const fn lane_ones(self) -> u64 {
        u64::MAX >> (64 - self.lane_bits())
    }

    /// A number with only a lane's top bit set.
    pub const fn sign_bit(self) -> u64 {
        1 << (self.lane_bits() - 1)
    }

    /// Reads a lane's bits as a signed number.
    pub const fn signed(self, bits: u64) -> i64 {
        let spare = 64 - self.lane_bits();
        ((bits << spare) as i64) >> spare
    }

    /// The width of the whole value. A mask counts as the data that it governs.
    pub const fn bits(self) -> u32 {
        self.lane_bits() << self.log2_lanes
    }

    /// [`Type::bits`] in bytes.
    pub const fn bytes(self) -> u32 {
        self.bits() / 8
    }

    /// Whether there is more than one lane.
    pub const fn is_vector(self) -> bool {
        self.log2_lanes > 0
    }

    /// Whether the lanes are integers.
    pub const fn is_int(self) -> bool {
        self.lane.letter() == b'i'
    }

    /// Whether the lanes are floats.
    pub const fn is_float(self) -> bool {
        self.lane.letter() == b'f'
    }

    /// Whether this is a mask.
    pub const fn is_mask(self) -> bool {
        self.lane.letter() == b'm'
    }

    /// The same kind of lane, `lanes` times.
    pub const fn with_lanes(self, lanes: u32) -> Type {
        Type::new(self.lane, lanes)
    }

    /// As many lanes, of another kind.
    pub const fn with_lane(self, lane: Lane) -> Type {
        Type::new(lane, self.lanes())
    }

    /// As many lanes of the same family (integer, float or mask), `bits` wide, if there is such a lane.
    pub fn with_lane_bits(self, bits: u32) -> Option<Type> {
        Lane::find(self.lane.letter(), bits).map(|lane| self.with_lane(lane))
    }

    /// Integer lanes of the same number and width.
    pub const fn as_int(self) -> Type {
        self.with_lane(Type::int(self.lane_bits()).lane)
    }

    /// Float lanes of the same number and width, if there are such floats.
    pub fn as_float(self) -> Option<Type> {
        Lane::find(b'f', self.lane_bits()).map(|lane| self.with_lane(lane))
    }

    /// The mask that governs this type; `i8` for a scalar.
    pub const fn as_mask(self) -> Type {
        self.with_lane(Lane::ALL[self.lane_bits().trailing_zeros() as usize + 4])
    }

    /// Half as many lanes, twice as wide. There is no mask of one lane.
    pub fn widened(self) -> Option<Type> {
        let wide = self.with_lane_bits(self.lane_bits() * 2)?;
        (self.lanes() >= if self.is_mask() { 4 } else { 2 }).then(|| wide.with_lanes(self.lanes() / 2))
    }

    /// Twice as many lanes, half as wide.
    pub fn narrowed(self) -> Option<Type> {
        let narrow = self.with_lane_bits(self.lane_bits() / 2)?;
        (self.lanes() < MAX_LANES).then(|| narrow.with_lanes(self.lanes() * 2))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.lane.letter() as char, self.lane_bits())?;
        if self.is_vector() { write!(f, "x{}", self.lanes()) } else { Ok(()) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! named_types {
    ($($lane:ident: $($name:ident = $lanes:literal),*;)*) => {
        $($(
            #[doc = concat!(stringify!($lanes), " × `", stringify!($lane), "`.")]
            pub const $name: Type = Type::new(Lane::$lane, $lanes);
        )*)*
        /// Every constant of this module with its name, for generated code.
        pub const NAMED: &[(&str, Type)] = &[$($((stringify!($name), $name),)*)*];
    };
}

named_types! {
    I8: I8 = 1, I8X2 = 2, I8X4 = 4, I8X8 = 8, I8X16 = 16, I8X32 = 32, I8X64 = 64, I8X128 = 128;
    I16: I16 = 1, I16X2 = 2, I16X4 = 4, I16X8 = 8, I16X16 = 16, I16X32 = 32, I16X64 = 64;
    I32: I32 = 1, I32X2 = 2, I32X4 = 4, I32X8 = 8, I32X16 = 16, I32X32 = 32;
    I64: I64 = 1, I64X2 = 2, I64X4 = 4, I64X8 = 8;
    F16: F16 = 1, F16X4 = 4, F16X8 = 8, F16X16 = 16, F16X32 = 32, F16X64 = 64;
    F32: F32 = 1, F32X2 = 2, F32X4 = 4, F32X8 = 8, F32X16 = 16, F32X32 = 32;
    F64: F64 = 1, F64X2 = 2, F64X4 = 4, F64X8 = 8;
    M8: M8X8 = 8, M8X16 = 16, M8X32 = 32, M8X64 = 64, M8X128 = 128;
    M16: M16X4 = 4, M16X8 = 8, M16X16 = 16, M16X32 = 32, M16X64 = 64;
    M32: M32X2 = 2, M32X4 = 4, M32X8 = 8, M32X16 = 16, M32X32 = 32;
    M64: M64X2 = 2, M64X4 = 4, M64X8 = 8;
}
