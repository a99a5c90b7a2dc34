//! What the instructions that define a value show about it.

use lanelift_ir::{Function, InstData, Opcode, Switch, Type, Value, ValueDef};
use lanelift_opt::dots::shifted;
use lanelift_opt::facts::Fact;

/// Bit fields taken and placed by one instruction.
pub const EXTRACT: Switch = Switch::new("extract");
/// Bitcasts of `f16` without an extension before or after.
pub const FP16_MOVES: Switch = Switch::new("fp16-moves");

/// A run of bits, packed as the tables want it: the lowest plus 64 times the width.
fn bit_field(lowest: u32, width: u32) -> i32 {
    (lowest + 64 * width) as i32
}

/// The lowest bit and the width of `mask`, if its ones are a single run.
fn run_of_ones(mask: u64) -> Option<(u32, u32)> {
    let lowest = mask.trailing_zeros();
    let width = mask.checked_shr(lowest)?.trailing_ones();
    (width == mask.count_ones()).then_some((lowest, width))
}

/// The operand and the mask, if `value` is a `band` with a constant.
fn masked(func: &Function, value: Value) -> Option<(Value, u64)> {
    let args = func.args_of(value, Opcode::Band)?;
    Some((args[0], func.constant(args[1])?))
}

/// Whether the result is signed, the source and the field, if `data` takes a run of bits down to bit 0.
pub fn extraction(func: &Function, data: &InstData) -> Option<(bool, Value, i32)> {
    let bits = data.ty.bits();
    let constant = func.constant(*data.args.get(1)?)?;
    match data.opcode {
        Opcode::Band => {
            let (_, width) = run_of_ones(constant).filter(|&(lowest, _)| lowest == 0)?;
            let shift = |opcode| shifted(func, data.args[0], opcode);
            let (source, lowest) = shift(Opcode::Ushr).or_else(|| shift(Opcode::Sshr))?;
            (lowest + width <= bits && width < bits).then(|| (false, source, bit_field(lowest, width)))
        }
        Opcode::Ushr | Opcode::Sshr => {
            let (source, left) = shifted(func, data.args[0], Opcode::Ishl)?;
            let right = constant as u32 % bits;
            (0 < left && left <= right)
                .then(|| (data.opcode == Opcode::Sshr, source, bit_field(right - left, bits - right)))
        }
        _ => None,
    }
}

/// The base, the source and the field, if `data` replaces a run of the base's bits with the source's low bits.
pub fn insertion(func: &Function, data: &InstData) -> Option<(Value, Value, i32)> {
    let ones = data.ty.lane_ones();
    let attempt = |kept: Value, new: Value| {
        let (base, keep) = masked(func, kept)?;
        if keep == 0 {
            return None;
        }
        let (lowest, width) = run_of_ones(!keep & ones)?;
        // The new bits are `(source << lowest) & mask` or `(source & mask) << lowest`, with either step left out.
        let (inner, outer_mask) = masked(func, new).unwrap_or((new, ones));
        let (inner, amount) = shifted(func, inner, Opcode::Ishl).unwrap_or((inner, 0));
        let (source, inner_mask) = masked(func, inner).unwrap_or((inner, ones));
        let possible = (inner_mask & Fact::of(func, source).bits) << amount & outer_mask & ones;
        (amount == lowest && possible == !keep & ones).then(|| (base, source, bit_field(lowest, width)))
    };
    let &[x, y] = &data.args[..] else { return None };
    if data.opcode != Opcode::Bor {
        return None;
    }
    attempt(x, y).or_else(|| attempt(y, x))
}

/// The field of a mask that is some low bits, and not all.
pub fn low_mask(ty: Type, mask: u64) -> Option<i32> {
    run_of_ones(mask).filter(|&(lowest, width)| lowest == 0 && width < ty.bits()).map(|(_, width)| bit_field(0, width))
}

/// The instruction, if `value` is the flag of an addition or a subtraction that may overflow.
pub fn overflow_of(func: &Function, value: Value) -> Option<&InstData> {
    use Opcode::*;
    let ValueDef::Result(inst) = func.value_def(value) else { return None };
    let has_flag = matches!(func[inst].opcode, UaddOverflow | SaddOverflow | UsubOverflow | SsubOverflow);
    (has_flag && func.result(inst) != value).then(|| &func[inst])
}

/// How many levels of `band` and `bor` are looked through.
const MAX_JOINS: u32 = 4;

/// Whether `value` is a comparison, or several joined by `band` and `bor`.
fn is_join_of_tests(func: &Function, value: Value, depth: u32) -> bool {
    func.def(value).is_some_and(|data| match data.opcode {
        Opcode::Icmp | Opcode::Fcmp => true,
        Opcode::Band | Opcode::Bor => depth > 0 && data.args.iter().all(|&arg| is_join_of_tests(func, arg, depth - 1)),
        _ => false,
    })
}

/// Whether every rule for the narrow `value`'s instruction clears the rest of its register. `exact_half_moves` says
/// that the move of a half to a core register does.
pub fn is_zero_extended(func: &Function, value: Value, exact_half_moves: bool) -> bool {
    use Opcode::*;
    overflow_of(func, value).is_some()
        || func.def(value).is_some_and(|data| match data.opcode {
            Iconst | Load | Uload | AtomicLoad | Icmp | Fcmp | VanyTrue | VallTrue | Extractlane | Uextend => true,
            Band | Bor => is_join_of_tests(func, value, MAX_JOINS),
            Bitcast => exact_half_moves && func.ty(data.args[0]) == lanelift_ir::types::F16,
            _ => false,
        })
}

/// The value whose low `bits` are those of `value`, looking through conversions and masks that keep them.
pub fn low_bits_source(func: &Function, mut value: Value, bits: u32) -> Value {
    let wanted = u64::MAX >> (64 - bits);
    while let Some(data) = func.def(value).filter(|data| !data.ty.is_vector()) {
        let keeps_them = match data.opcode {
            Opcode::Ireduce => true,
            Opcode::Uextend | Opcode::Sextend => func.ty(data.args[0]).bits() >= bits,
            Opcode::Band => func.constant(data.args[1]).is_some_and(|mask| mask & wanted == wanted),
            _ => false,
        };
        if !keeps_them {
            break;
        }
        value = data.args[0];
    }
    value
}

/// Whether no lane of `amounts` reaches the lane's width.
pub fn is_in_shift_range(func: &Function, amounts: Value, lane_bits: u32) -> bool {
    Fact::of(func, amounts).unsigned_max < lane_bits.into()
}

/// Whether no lane has a bit set above its low `bits`.
pub fn fits_bits(func: &Function, value: Value, bits: u32) -> bool {
    Fact::of(func, value).fits_unsigned(bits)
}

/// The shortest lane, of 8 to 64 bits, that `bytes` is a repetition of.
pub fn repeated_lane(bytes: &[u8]) -> Option<(Type, u64)> {
    let length = [1, 2, 4, 8].into_iter().find(|&length| bytes[length..] == bytes[..bytes.len() - length])?;
    Some((
        Type::int(8 * length as u32),
        bytes[..length].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    ))
}

/// The byte indices that make a `zip_low`, `zip_high`, `unzip_even` or `unzip_odd` of 16-byte vectors.
pub fn shuffle_indices(opcode: Opcode, ty: Type) -> [u8; 16] {
    let (lanes, width) = (ty.lanes(), ty.lane_bytes());
    core::array::from_fn(|byte| {
        let lane = byte as u32 / width;
        let source = match opcode {
            Opcode::ZipLow => lane / 2 + lane % 2 * lanes,
            Opcode::ZipHigh => lane / 2 + lane % 2 * lanes + lanes / 2,
            Opcode::UnzipEven => 2 * lane,
            _ => 2 * lane + 1,
        };
        (source * width + byte as u32 % width) as u8
    })
}

/// The same for a `zip_third` or `unzip_third`.
pub fn third_indices(opcode: Opcode, ty: Type, third: u32) -> [u8; 16] {
    let (lanes, width) = (ty.lanes(), ty.lane_bytes());
    core::array::from_fn(|byte| {
        let (lane, zipped) = (byte as u32 / width, third * lanes + byte as u32 / width);
        let source = if opcode == Opcode::ZipThird { zipped % 3 * lanes + zipped / 3 } else { 3 * lane + third };
        (source * width + byte as u32 % width) as u8
    })
}

/// Whether adding `number` to `value` wraps in no lane.
pub fn has_room(func: &Function, value: Value, number: u64, is_signed: bool) -> bool {
    let (ty, fact) = (func.ty(value), Fact::of(func, value));
    if is_signed {
        fact.max <= (ty.sign_bit() - 1 - number) as i64
    } else {
        fact.unsigned_max <= ty.lane_ones() - number
    }
}
