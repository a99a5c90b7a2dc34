//! Loads and stores that are narrow, masked, scattered or unaligned.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::target::Operation;
use lanelift_ir::types::{I8, I16, I32, I64};
use lanelift_ir::{Args, Builder, Flags, HAS_SPEED, Imm, InstData, IntCC, Narrow, Opcode, Props, Rule, Type, Value};

use super::unroll::{Gives, Purpose, SCRATCH};
use super::{Expander, one};

/// The most lanes of a gather or scatter that get code of their own.
const MAX_CHOSEN_LANES: usize = 16;

/// An access, whatever its opcode.
#[derive(Clone, Copy)]
struct Access {
    /// The type in registers.
    ty: Type,
    /// The type in memory.
    stored: Type,
    is_signed: bool,
    /// What a store writes.
    value: Option<Value>,
    address: Value,
    offset: i32,
    offsets: Option<Value>,
    mask: Option<Value>,
    flags: Flags,
}

impl Access {
    fn of(data: &InstData) -> Access {
        let operand = |wanted| operand(data, wanted);
        Access {
            ty: data.ty,
            stored: data.memory_type(),
            is_signed: matches!(data.opcode, Sload | MaskedSload),
            value: operand(Rule::T),
            address: operand(Rule::Addr).expect("an access has an address"),
            offset: data.imm.displacement(),
            offsets: operand(Rule::Words),
            mask: operand(Rule::Mask),
            flags: data.flags,
        }
    }

    fn operation(&self) -> Operation {
        let opcodes: [Opcode; 5] = match (self.offsets, self.mask) {
            (Some(_), _) => [Gather, Ugather, Ugather, Scatter, Iscatter],
            (_, Some(_)) => [MaskedLoad, MaskedUload, MaskedSload, MaskedStore, MaskedIstore],
            _ => [Load, Uload, Sload, Store, Istore],
        };
        let (is_narrow, offset) = (self.stored != self.ty, self.offset);
        let index = match self.value {
            Some(_) => 3 + usize::from(is_narrow),
            None => usize::from(is_narrow) * (1 + usize::from(self.is_signed)),
        };
        let bits = self.stored.lane_bits() as u8;
        let imm = if is_narrow { Imm::Narrow(Narrow { bits, offset }) } else { Imm::Offset(offset) };
        Operation { opcode: opcodes[index], ty: self.ty, other: self.stored, flags: self.flags, imm }
    }

    /// That of one lane, at `address`.
    fn of_lane(&self, value: Option<Value>, address: Value) -> Access {
        let flags = if self.flags.lanes_are_aligned() { self.flags | Flags::ALIGNED } else { self.flags };
        let flags = flags.without(Flags::LANE_ALIGNED | Flags::CAN_MOVE);
        let (ty, stored) = (self.ty.lane_type(), self.stored.lane_type());
        Access { ty, stored, value, address, offset: 0, offsets: None, mask: None, flags, ..*self }
    }

    /// Builds the access, and gives what a load reads.
    fn build(&self, b: &Expander) -> Option<Value> {
        let Operation { opcode, ty, flags, imm, .. } = self.operation();
        let mask = self.mask.map(|mask| resize_mask(b, ty.as_mask(), mask));
        let args = [self.value, Some(self.address), self.offsets, mask].into_iter().flatten().collect();
        b.results(b.push(InstData { opcode, ty, flags, args, imm })).first().copied()
    }

    /// The same access with registers of type `ty`. `change` converts a value to the type that it is given.
    fn through(&self, b: &Expander, ty: Type, stored: Type, change: impl Fn(Type, Value) -> Value) -> Option<Value> {
        let value = self.value.map(|value| change(ty, value));
        Access { ty, stored, value, ..*self }.build(b).map(|loaded| change(self.ty, loaded))
    }
}

/// The same lanes as a mask of type `ty`. A constant or a `first_lanes` stays one, since accesses look for those.
pub fn resize_mask(b: &Builder, ty: Type, mask: Value) -> Value {
    if b.ty(mask) == ty {
        return mask;
    }
    match (b.constant_lanes(mask), b.def(mask)) {
        (Some(lanes), _) => b.lanes(ty, |lane| lanes[lane as usize]),
        (_, Some(run)) if run.opcode == FirstLanes => b.first_lanes(ty, run.args[0]),
        (_, Some(cut)) if cut.opcode == Ireduce && b.ty(cut.args[0]) == ty => cut.args[0],
        _ => b.sresize(ty, mask),
    }
}

/// The offset of each lane of a strided access of type `ty`.
pub fn strided_offsets(b: &Builder, ty: Type, stride: Value) -> Value {
    let words = I32.with_lanes(ty.lanes());
    b.imul(b.splat(words, stride), b.lanes(words, u64::from))
}

fn operand(data: &InstData, wanted: Rule) -> Option<Value> {
    data.opcode.info().args.iter().position(|&(_, rule)| rule == wanted).map(|index| data.args[index])
}

pub fn expand(b: &Expander, data: &InstData) -> Option<Args> {
    let mut access = Access::of(data);
    let Access { ty, stored, is_signed, .. } = access;
    let has = |ty, stored| b.target.has(&Access { ty, stored, ..access }.operation());
    let cast = |ty, value| b.cast(ty, value);
    let resize = |ty, value| if is_signed { b.sresize(ty, value) } else { b.uresize(ty, value) };
    let is_all_on = access.mask.is_none_or(|mask| b.constant(mask).is_some_and(|bits| bits != 0));
    let known =
        if data.flags.has(Flags::VOLATILE) { None } else { access.mask.and_then(|mask| b.constant_lanes(mask)) };
    let (words, bytes) = (I32.with_lanes(ty.lanes()), I8.with_lanes(ty.bytes()));
    let loaded = if let Some(stride) = operand(data, Rule::Word) {
        access.offsets = Some(strided_offsets(b, ty, stride));
        access.build(b)
    } else if access.offsets.is_some() {
        match ty.lane_bits() < 32 && has(words, stored.as_int()) {
            true if ty.is_float() => access.through(b, ty.as_int(), stored.as_int(), cast),
            true => access.through(b, words, stored, resize),
            false if ty.is_float() && has(ty.as_int(), ty.as_int()) => {
                access.through(b, ty.as_int(), ty.as_int(), cast)
            }
            false if HAS_SPEED && let Some((chosen, rest)) = few_lanes(b, &access) => {
                // A lane that is only moved is cheaper as an integer.
                let (ty, value) = (ty.as_int(), access.value.map(|value| b.cast(ty.as_int(), value)));
                let as_integers = Access { ty, stored: stored.as_int(), value, ..access };
                chosen_lanes(b, &as_integers, &chosen, rest).map(|loaded| b.cast(access.ty, loaded))
            }
            false => lane_by_lane(b, data, &access, is_all_on),
        }
    } else if access.mask.is_some() && is_all_on {
        Access { mask: None, ..access }.build(b)
    } else if stored != ty && (access.mask.is_none() || known.is_some() || has(stored, stored)) {
        access.through(b, stored, stored, resize)
    } else if ty.is_float() && (!ty.is_vector() || has(ty.as_int(), ty.as_int())) {
        access.through(b, ty.as_int(), ty.as_int(), cast)
    } else if let Some(known) = known {
        known_lanes(b, &access, &known)
    } else if let Some(mask) = access.mask {
        let run = run_of_lanes(b, mask);
        let copied = if ty.lanes() > 4 && !data.flags.has(Flags::VOLATILE) { run } else { None };
        // Cold code loads under a mask only at the very ends of a buffer, so the least code is best.
        if let Some(run) = copied
            && access.value.is_none()
            && b.read(|func| func[b.block()].cold)
        {
            return in_pieces(b, &access, run, false).map(one);
        }
        // Most masks in a loop are all true, so test for that and use a plain access.
        let whole = || Access { mask: None, ..access }.build(b).into_iter().collect();
        let each = || match copied {
            Some(run) => in_pieces(b, &access, run, true).into_iter().collect(),
            None => lane_by_lane(b, data, &access, false).into_iter().collect(),
        };
        let is_whole = match run {
            Some((None, end)) => b.icmp(IntCC::Uge, end, ty.lanes()),
            Some((Some(start), end)) => b.band(b.is_zero(start), b.icmp(IntCC::Uge, end, ty.lanes())),
            None => b.vall_true(mask),
        };
        b.if_else(is_whole, whole, each).first().copied()
    } else if !ty.is_vector() {
        in_halves(b, &access)
    } else if ty != bytes && has(bytes, bytes) {
        access.through(b, bytes, bytes, cast)
    } else {
        lane_by_lane(b, data, &access, true)
    };
    debug_assert_eq!(loaded.is_some(), !data.opcode.has(Props::WRITES));
    Some(loaded.into_iter().collect())
}

/// An access under a constant mask: whole words under a mask if the target has that, and the rest in the largest
/// pieces that are lanes of some vector.
fn known_lanes(b: &Expander, access: &Access, mask: &[u64]) -> Option<Value> {
    let (ty, width) = (access.ty, access.ty.lane_bytes());
    let mut left: Vec<bool> = (0..ty.bytes()).map(|byte| mask[(byte / width) as usize] != 0).collect();
    let covers = |left: &[bool], piece: Type, lane: u32| {
        left.chunks(piece.bytes() as usize).nth(lane as usize).is_some_and(|bytes| !bytes.contains(&false))
    };
    let in_lanes_of = |piece: Type| piece.with_lanes(ty.bits() / piece.bits());
    let flags = access.flags.without(Flags::ALIGNED | Flags::LANE_ALIGNED);
    let mut loaded = None;
    let in_register = ty.is_vector() && b.target.is_legal(ty);
    if in_register {
        let (words, whole) = (in_lanes_of(I32), |lane| covers(&left, I32, lane));
        let masked = Access { ty: words, stored: words, flags, ..*access };
        if (0..words.lanes()).filter(|&lane| whole(lane)).count() > 2 && b.target.selects(&masked.operation()) {
            let mask = Some(b.lanes(words.as_mask(), |lane| whole(lane).into()));
            loaded = Access { mask, value: access.value.map(|value| b.cast(words, value)), ..masked }.build(b);
            left.chunks_mut(4).filter(|word| !word.contains(&false)).for_each(|word| word.fill(false));
        }
    }
    let is_lane = |piece: &Type| piece.bytes() > width && in_register && b.target.is_legal(in_lanes_of(*piece));
    for piece in [I64, I32, I16].into_iter().filter(is_lane).chain([ty.lane_type()]) {
        let (vector, is_aligned) = (in_lanes_of(piece), piece.bytes() == width && access.flags.lanes_are_aligned());
        let flags = if is_aligned { flags | Flags::ALIGNED } else { flags };
        for lane in 0..vector.lanes() {
            if !covers(&left, piece, lane) {
                continue;
            }
            left[(lane * piece.bytes()) as usize..][..piece.bytes() as usize].fill(false);
            let (address, offset) = crate::split::displace(b, access.address, access.offset, lane * piece.bytes());
            let value = access.value.map(|value| b.extractlane(lane, b.cast(vector, value)));
            let scalar = Access { ty: piece, stored: piece, value, address, offset, mask: None, flags, ..*access };
            loaded = scalar.build(b).map(|scalar| match loaded {
                None if lane == 0 => b.scalar_to_vector(vector, scalar),
                None => b.insertlane(lane, b.bits(vector, 0), scalar),
                Some(others) => b.insertlane(lane, b.cast(vector, others), scalar),
            });
        }
    }
    access.value.is_none().then(|| loaded.map_or_else(|| b.bits(ty, 0), |loaded| b.cast(ty, loaded)))
}

/// For a mask that is true in one run of lanes: how many lanes come before the run, if any may, and where it ends.
fn run_of_lanes(b: &Expander, mask: Value) -> Option<(Option<Value>, Value)> {
    let operands = |value, opcode| {
        let data = b.def(value).filter(|data| data.opcode == opcode)?;
        Some(data.args)
    };
    b.lanes_on(mask).map(|end| (None, end)).or_else(|| {
        let both = operands(mask, Band)?;
        Some((Some(b.lanes_on(operands(both[1], Bnot)?[0])?), b.lanes_on(both[0])?))
    })
}

/// Copies a run of lanes between memory and the stack: a lane at a time, or `by_words` if it can.
fn in_pieces(b: &Expander, access: &Access, (start, end): (Option<Value>, Value), by_words: bool) -> Option<Value> {
    let (stored, pointer) = (access.stored, b.target.traits.pointer);
    let slot =
        b.spill(Purpose::Table, access.value.map_or_else(|| b.bits(stored, 0), |value| b.uresize(stored, value)));
    let memory = b.iadd(access.address, i64::from(access.offset));
    let (from, to) = if access.value.is_some() { (slot, memory) } else { (memory, slot) };
    let in_bytes = |lanes| b.uresize(pointer, b.imul(b.umin(lanes, stored.lanes()), stored.lane_bytes()));
    let (start, end) = (start.map_or_else(|| b.bits(pointer, 0), in_bytes), in_bytes(end));
    let flags = access.flags & Flags::NOTRAP;
    let copy_all = |start: Value, piece: Type, flags: Flags| {
        let fits = |at| b.icmp(IntCC::Ule, b.iadd(at, piece.bytes()), end);
        let copy = |[at]: [Value; 1]| {
            let (from, to, next) = (b.iadd(from, at), b.iadd(to, at), b.iadd(at, piece.bytes()));
            b.with(flags, || b.store(0, b.load(piece, 0, from), to));
            ([next], fits(next))
        };
        b.if_else(fits(start), || b.do_while([start], copy).into_iter().collect(), || one(start))[0]
    };
    let unaligned_words = Operation { imm: Imm::Offset(0), ..Operation::new(Load, pointer) };
    let has_words = by_words && stored.lane_bits() < pointer.bits() && b.target.selects(&unaligned_words);
    let start = if has_words { copy_all(start, pointer, flags) } else { start };
    copy_all(
        start,
        stored.as_int().lane_type(),
        if access.flags.lanes_are_aligned() { flags | Flags::ALIGNED } else { flags },
    );
    let loaded = access.value.is_none().then(|| b.with(SCRATCH, || b.load(stored, 0, slot)));
    loaded.map(|loaded| if access.is_signed { b.sresize(access.ty, loaded) } else { b.uresize(access.ty, loaded) })
}

/// An unaligned scalar, in ever smaller pieces.
fn in_halves(b: &Expander, access: &Access) -> Option<Value> {
    let Some(half) = access.ty.with_lane_bits(access.ty.bits() / 2) else {
        return Access { flags: access.flags | Flags::ALIGNED, ..*access }.build(b);
    };
    let [low, high] = [0, half.bits()].map(|shift| {
        let value = access.value.map(|value| b.ireduce(half, b.ushr(value, shift)));
        let (address, offset) = crate::split::displace(b, access.address, access.offset, shift / 8);
        let loaded = Access { ty: half, stored: half, value, address, offset, ..*access }.build(b);
        loaded.map(|loaded| b.ishl(b.uextend(access.ty, loaded), shift))
    });
    Some(b.bor(low?, high?))
}

/// The lanes that may be on, if a constant leaves only a few, and the mask that then decides among them.
fn few_lanes(b: &Expander, access: &Access) -> Option<(Vec<bool>, Option<Value>)> {
    let mask = access.mask.filter(|_| !access.flags.has(Flags::VOLATILE))?;
    let (constant, rest) = match b.def(mask).filter(|data| data.opcode == Band) {
        Some(both) if b.constant_lanes(both.args[0]).is_some() => (both.args[0], Some(both.args[1])),
        Some(both) => (both.args[1], Some(both.args[0])),
        None => (mask, None),
    };
    let chosen: Vec<bool> = b.constant_lanes(constant)?.iter().map(|&lane| lane != 0).collect();
    let count = chosen.iter().filter(|&&is_chosen| is_chosen).count();
    (count < chosen.len() && count <= MAX_CHOSEN_LANES).then_some((chosen, rest))
}

/// A gather or scatter as one scalar access for each of the `chosen` lanes, in order. Those that `rest` turns off go
/// to the stack.
fn chosen_lanes(b: &Expander, access: &Access, chosen: &[bool], rest: Option<Value>) -> Option<Value> {
    let (pointer, offsets) = (b.target.traits.pointer, access.offsets.expect("a gather has offsets"));
    let (base, values) =
        (b.iadd(access.address, i64::from(access.offset)), access.value.map(|it| b.source(0, it, false)));
    let offsets = b.constant_lanes(offsets).ok_or_else(|| b.source(1, offsets, false));
    let others = rest.map(|mask| (b.source(2, mask, false), b.slot(Purpose::Sink, I64)));
    let each = |lane: u32| {
        let distance = match &offsets {
            Ok(known) => b.operand(pointer, i64::from(known[lane as usize] as i32)),
            &Err(offsets) => b.sresize(pointer, b.read_lane(offsets, None, lane)),
        };
        let address = b.iadd(base, distance);
        let address = others.map_or(address, |(mask, sink)| b.select(b.read_lane(mask, None, lane), address, sink));
        access.of_lane(values.map(|it| b.read_lane(it, None, lane)), address).build(b)
    };
    let if_chosen = |lane: u32| if chosen[lane as usize] { each(lane) } else { None };
    if access.value.is_some() {
        (0..access.ty.lanes()).for_each(|lane| _ = if_chosen(lane));
        return None;
    }
    let loaded = b.pack(access.ty, |lane| if_chosen(lane).unwrap_or_else(|| b.bits(access.ty.lane_type(), 0)));
    Some(rest.map_or(loaded, |mask| b.vselect(mask, loaded, b.bits(access.ty, 0))))
}

/// One scalar access for each lane, in order. A lane that is off goes to the stack instead, which needs no branch.
fn lane_by_lane(b: &Expander, data: &InstData, access: &Access, is_all_on: bool) -> Option<Value> {
    b.remark_lane_by_lane(data);
    let pointer = b.target.traits.pointer;
    let mask = if is_all_on { None } else { access.mask };
    let inputs: Args = [access.value, access.offsets, mask].into_iter().flatten().collect();
    let base = b.iadd(access.address, i64::from(access.offset));
    let sink = mask.map(|_| b.slot(Purpose::Sink, I64));
    let gives = if access.value.is_some() { Gives::Nothing } else { Gives::Vector(access.ty) };
    let loaded = b.each_lane(&inputs, gives, false, |index, args| {
        let mut args = args.iter().copied();
        let value = if access.value.is_some() { args.next() } else { None };
        let offset = if access.offsets.is_some() { args.next() } else { None };
        let address = match offset {
            Some(offset) => b.iadd(base, b.sresize(pointer, offset)),
            None => b.element(base, access.stored.lane_type(), index()),
        };
        let address = sink.zip(args.next()).map_or(address, |(sink, is_on)| b.select(is_on, address, sink));
        access.of_lane(value, address).build(b)
    });
    loaded.map(|loaded| mask.map_or(loaded, |mask| b.vselect(mask, loaded, b.bits(access.ty, 0))))
}
