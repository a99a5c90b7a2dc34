//! Integer arithmetic on lanes.

use super::{Value, dealt};
use crate::scalar::{shift, signed};

pub fn apply(name: &str, options: &str, old: &Value, accumulates: bool, args: &[Value]) -> Value {
    let (x, y) = (&args[0], &args[args.len().min(2) - 1]);
    if old.is_pair() && matches!(name, "vmpye" | "vmpyo") {
        return wide_product(name, old, x, y);
    }
    let (bits, rounds, saturates) =
        (x.lane_bits(), options.contains("rnd"), options.ends_with("sat") || name == "vsat");
    // An amount in a scalar register wraps. One in a vector is signed, and has one bit more.
    let amount =
        |at| if y.is_scalar() { y.lane(0) & i64::from(bits - 1) } else { signed(y.lane(at), bits.ilog2() + 1) };
    let leading = |value: i64| i64::from((crate::scalar::unsigned(value, bits).leading_zeros()) - (64 - bits));
    let lane = |at: usize| {
        let (a, b) = (x.lane(at), y.lane(at));
        match name {
            "vadd" => a + b,
            "vsub" => a - b,
            "vmin" => a.min(b),
            "vmax" => a.max(b),
            "vavg" => (a + b + i64::from(rounds)) >> 1,
            "vabs" => a.abs(),
            "vabsdiff" => (a - b).abs(),
            "vasl" => shift(a.into(), amount(at)),
            "vasr" => shift(a.into(), -amount(at)),
            "vlsr" => shift(x.unsigned_lane(at).into(), -amount(at)),
            "vrotr" => (a as u32).rotate_right(b as u32).into(),
            "vcl0" => leading(a),
            "vnormamt" => leading(a).max(leading(!a)) - 1,
            "vpopcount" => x.unsigned_lane(at).count_ones().into(),
            "vmpy" if options.starts_with(":<<1") => (2 * a * b + 0x8000) >> 16,
            "vmpy" if options == ":>>16" => (a * b) >> 16,
            "vmpy" | "vmpyi" | "vdmpy" | "vrmpy" => a * b,
            "vmpyie" => a * y.lane(2 * at),
            "vmpyio" => a * y.lane(2 * at + 1),
            "vmpyieo" => (x.lane(2 * at) * y.lane(2 * at + 1)) << 16,
            "vmpye" => x.lane(2 * at) * y.lane(0),
            _ => unreachable!("`{name}` has no meaning"),
        }
    };
    old.with_lanes(|at| {
        let ratio = old.size / x.size;
        let value = if old.size < x.size {
            // The second input gives the even lanes.
            let amount = args.get(2).map_or(0, |amount| amount.lane(0) & i64::from(old.lane_bits() - 1));
            ([y, x][at % 2].lane(at / 2) + if rounds { 1 << amount >> 1 } else { 0 }) >> amount
        } else if matches!(name, "vdmpy" | "vrmpy") {
            (at * ratio..(at + 1) * ratio).map(lane).sum()
        } else {
            lane(if old.is_pair() && !x.is_pair() { dealt(old, at) } else { at })
        };
        let value = value + if accumulates { old.lane(at) } else { 0 };
        if saturates { old.saturate(value) } else { value }
    })
}

/// The two steps of a signed 64-bit product of words, whose high halves end in the pair's high register.
fn wide_product(name: &str, old: &Value, x: &Value, y: &Value) -> Value {
    let count = x.lanes();
    old.with_lanes(|at| {
        let (lane, is_first) = (at % count, name == "vmpye");
        let product = x.lane(lane) * y.lane(2 * lane + usize::from(!is_first))
            + if is_first { 0 } else { old.lane(count + lane) };
        match at < count {
            true => product << 16 | if is_first { 0 } else { old.unsigned_lane(lane) >> 16 },
            false => product >> 16,
        }
    })
}
