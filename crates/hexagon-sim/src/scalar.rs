//! What the scalar integer mnemonics mean.

/// An operation's inputs, each sign-extended.
pub struct Operands {
    pub values: [i64; 4],
    /// The width of the widest.
    pub bits: u32,
    /// The width of the result's register.
    pub result_bits: u32,
    pub has_immediate: bool,
}

/// The low `bits` of `value`, zero-extended.
pub fn unsigned(value: i64, bits: u32) -> u64 {
    value as u64 & u64::MAX.checked_shr(64 - bits.min(64)).unwrap_or(0)
}

/// The low `bits` of `value`, sign-extended.
pub fn signed(value: i64, bits: u32) -> i64 {
    if bits == 0 { 0 } else { value << (64 - bits) >> (64 - bits) }
}

pub fn accumulate(operator: u8, old: i64, value: i64) -> i64 {
    match operator {
        b'+' => old.wrapping_add(value),
        b'-' => old.wrapping_sub(value),
        b'&' => old & value,
        b'|' => old | value,
        _ => old ^ value,
    }
}

/// A shift to the left, or for a negative amount to the right.
pub fn shift(value: i128, amount: i64) -> i64 {
    (if amount < 0 { value >> -amount } else { value << amount }) as i64
}

pub fn insert(old: i64, &Operands { values: [x, width, offset, _], .. }: &Operands) -> i64 {
    let field = (unsigned(-1, width as u32) << offset) as i64;
    old & !field | x << offset & field
}

/// Lanes of `bits` bits, as many as `total` bits hold.
fn packed(total: u32, bits: u32, lane: impl Fn(u32) -> i64) -> i64 {
    (0..total / bits).fold(0, |all, at| all | (unsigned(lane(at), bits) << (at * bits)) as i64)
}

pub fn apply(
    name: &str,
    &Operands { values: [x, y, z, _], bits, result_bits, has_immediate }: &Operands,
) -> Option<i64> {
    let (ux, uy) = (unsigned(x, bits), unsigned(y, bits));
    let truth = |holds: bool| -i64::from(holds);
    // An amount in a register is the signed number in its low seven bits.
    let amount = signed(y, 7);
    let bit = || shift(1, amount);
    let high_or_whole = |product: i64| if bits == 32 && result_bits == 32 { product >> 32 } else { product };
    let leading = |value: i64| i64::from((unsigned(value, bits).leading_zeros()) - (64 - bits));
    let lane = |value: i64, width: u32, at: u32| signed(value >> (at * width), width);
    let lane_bits = match name.as_bytes()[name.len() - 1] {
        b'b' => 8,
        b'h' => 16,
        _ => 32,
    };
    let each = |operation: &dyn Fn(i64, i64) -> i64| {
        packed(result_bits, lane_bits, |at| operation(lane(x, lane_bits, at), lane(y, lane_bits, at)))
    };
    Some(match name {
        "add" | "+" => x.wrapping_add(y),
        "sub" => x.wrapping_sub(y),
        "neg" => x.wrapping_neg(),
        "abs" => x.wrapping_abs(),
        "and" => x & y,
        "or" => x | y,
        "xor" => x ^ y,
        "not" => !x,
        "mux" => {
            if x & 1 != 0 {
                y
            } else {
                z
            }
        }
        "min" => x.min(y),
        "max" => x.max(y),
        "minu" => ux.min(uy) as i64,
        "maxu" => ux.max(uy) as i64,
        "combine" => x << (result_bits / 2) | unsigned(y, result_bits / 2) as i64,

        "sxtb" => signed(x, 8),
        "sxth" => signed(x, 16),
        "sxtw" => x,
        "zxtb" => x & 0xff,
        "zxth" => x & 0xffff,
        "satb" => x.clamp(-0x80, 0x7f),
        "satub" => x.clamp(0, 0xff),
        "sath" => x.clamp(-0x8000, 0x7fff),
        "satuh" => x.clamp(0, 0xffff),
        "sat" => x.clamp(i32::MIN.into(), i32::MAX.into()),

        "asl" | "<<" => shift(x.into(), amount),
        "asr" => shift(x.into(), -amount),
        "lsl" => shift(ux.into(), amount),
        "lsr" => shift(ux.into(), -amount),
        "rol" => shift(ux.into(), y) | shift(ux.into(), y - i64::from(bits)),
        "aslh" => x << 16,
        "asrh" => x >> 16,
        "addasl" => x + (y << z),

        // With a pair for its second operand, the width is in the upper half and the offset in the lower.
        "extractu" if bits > result_bits => {
            unsigned(shift(unsigned(x, 32).into(), -amount), (y >> 32) as u32 & 63) as i64
        }
        "extractu" => unsigned((ux >> z) as i64, y as u32) as i64,
        "extract" => signed((ux >> z) as i64, y as u32),
        "bitsplit" => ((ux >> y) << 32 | unsigned(x, y as u32)) as i64,
        "setbit" => x | bit(),
        "clrbit" => x & !bit(),
        "togglebit" => x ^ bit(),
        "cl0" => leading(x),
        "cl1" => leading(!x),
        "clb" => leading(x).max(leading(!x)),
        "normamt" => {
            if x == 0 {
                0
            } else {
                leading(x).max(leading(!x)) - 1
            }
        }
        "ct0" => x.trailing_zeros().min(bits).into(),
        "ct1" => x.trailing_ones().min(bits).into(),
        "popcount" => ux.count_ones().into(),
        "brev" => (ux.reverse_bits() >> (64 - bits)) as i64,
        "swiz" => (x as u32).swap_bytes().into(),

        "mpyi" => x.wrapping_mul(y),
        "mpy" => high_or_whole(x * y),
        "mpyu" => high_or_whole((ux * uy) as i64),
        "mpysu" => high_or_whole(x * uy as i64),

        "cmp.eq" => truth(x == y),
        "cmp.gt" => truth(x > y),
        "cmp.gtu" => truth(ux > uy),
        // An immediate is compared whole.
        "cmpb.gtu" if has_immediate => truth(unsigned(x, 8) > uy),
        "cmph.eq" if has_immediate => truth(signed(x, 16) == y),
        "cmph.gt" if has_immediate => truth(signed(x, 16) > y),
        "cmph.gtu" if has_immediate => truth(unsigned(x, 16) > uy),
        "cmpb.eq" => truth(x as u8 == y as u8),
        "cmpb.gt" => truth(x as i8 > y as i8),
        "cmpb.gtu" => truth(x as u8 > y as u8),
        "cmph.eq" => truth(x as u16 == y as u16),
        "cmph.gt" => truth(x as i16 > y as i16),
        "cmph.gtu" => truth(x as u16 > y as u16),
        "tstbit" => truth(ux as i64 & bit() != 0),
        "bitsclr" => truth(x & y == 0),
        "bitsset" => truth(x & y == y),

        "vaddub" | "vaddh" | "vaddw" => each(&|x, y| x + y),
        "vsubub" | "vsubh" | "vsubw" => each(&|x, y| x - y),
        "vaslh" | "vaslw" => each(&|x, _| x << y),
        "vasrh" | "vasrw" => each(&|x, _| x >> y),
        "vlsrh" | "vlsrw" => each(&|x, _| unsigned(x, lane_bits) as i64 >> y),
        "vsplatb" | "vsplath" => each(&|_, _| x),
        "vsxtbh" | "vsxthw" => packed(64, lane_bits, |at| lane(x, lane_bits / 2, at)),
        "vzxtbh" | "vzxthw" => packed(64, lane_bits, |at| unsigned(lane(x, lane_bits / 2, at), lane_bits / 2) as i64),
        "vtrunehb" | "vtrunohb" => packed(32, 8, |at| lane(x, 8, 2 * at + u32::from(name == "vtrunohb"))),
        "vtrunewh" | "vtrunowh" => {
            packed(64, 16, |at| lane([y, x][at as usize / 2], 16, at % 2 * 2 + u32::from(name == "vtrunowh")))
        }
        _ => return None,
    })
}
