//! Loads and stores of values that are in several parts, or in part of a register.

use lanelift_ir::Opcode::*;
use lanelift_ir::target::Operation;
use lanelift_ir::types::I32;
use lanelift_ir::{Flags, Imm, InstData, Props, Rule, Type, Value};
use smallvec::SmallVec;

use super::{Parts, Splitter, displace};

/// A short vector of up to this many bytes is moved through scalar registers, even if masked accesses exist.
const MAX_PIECEWISE_BYTES: u32 = 8;
/// The same where each byte would take an access of its own.
const MAX_SINGLE_BYTES: u32 = 2;

impl Splitter<'_, '_> {
    /// Splits any access, and gives what it loads in the layout of `result`.
    pub(super) fn access(&self, data: &InstData, result: Option<Value>) -> Parts {
        let address = data.args[data.address_index().expect("an access has an address")];
        let is_plain = matches!(data.opcode, Load | Store);
        if is_plain && self.target.is_widened(data.ty) && !self.is_padded(address) {
            self.access_short_vector(data, address)
        } else if matches!(data.opcode, Sload | Uload | Istore)
            && !self.target.traits.widens_even_odd
            && self.factor(result.unwrap_or(data.args[0])) == 2
        {
            self.access_as_halfwords(data, address)
        } else {
            self.access_each_part(data, result)
        }
    }

    pub(super) fn access_each_part(&self, data: &InstData, result: Option<Value>) -> Parts {
        let (shape, rules) = (self.map.shape(data.ty), data.opcode.info().args);
        let is_scattered = rules.iter().any(|&(_, rule)| rule == Rule::Words);
        let keeps_layout = is_scattered && result.is_some();
        let step = if is_scattered { 0 } else { data.memory_type().bytes() / shape.count };
        let stride = rules.iter().position(|&(_, rule)| rule == Rule::Word).map(|at| data.args[at]);
        let parts_of = |&arg| if keeps_layout { self.parts(arg) } else { self.ordered(arg) };
        let operands: SmallVec<[Parts; 4]> = data.args.iter().map(parts_of).collect();
        let mut loaded = Parts::new();
        for index in 0..shape.count {
            let mut part = InstData { ty: shape.part, ..data.clone() };
            for (at, parts) in operands.iter().enumerate() {
                part.args[at] = parts[index as usize % parts.len()];
                if let (Rule::Addr, Some(stride)) = (rules[at].1, stride) {
                    let distance = self.imul(stride, index * shape.part.lanes());
                    part.args[at] = self.iadd(parts[0], self.sresize(self.ty(parts[0]), distance));
                } else if rules[at].1 == Rule::Addr {
                    let (address, offset) = displace(self, parts[0], data.imm.displacement(), index * step);
                    (part.args[at], part.imm) = (address, data.imm.with_displacement(offset));
                } else if rules[at].1 == Rule::Mask && self.target.is_widened(data.ty) {
                    part.args[at] = match self.constant_lanes(data.args[at]) {
                        Some(known) => self.lanes(shape.part.as_mask(), |lane| *known.get(lane as usize).unwrap_or(&0)),
                        None => self.band(parts[0], self.used_lanes(data.ty)),
                    };
                    part.flags = without_whole_alignment(part.flags);
                }
            }
            loaded.extend(self.results(self.push(part)));
        }
        match result {
            Some(result) if !keeps_layout => self.laid_out_for(result, loaded),
            _ => loaded,
        }
    }

    /// An extending load or a truncating store of deinterleaved words, whose even and odd lanes share a register of
    /// halfwords on the way.
    fn access_as_halfwords(&self, data: &InstData, address: Value) -> Parts {
        let ty = self.target.part(data.ty).narrowed().expect("words have halves");
        let (bytes, stored) =
            (data.memory_type().lane_bytes(), (data.opcode == Istore).then(|| self.parts(data.args[0])));
        let mut loaded = Parts::new();
        for index in 0..data.ty.lanes() / ty.lanes() {
            let (address, offset) = displace(self, address, data.imm.displacement(), index * ty.lanes() * bytes);
            let (opcode, imm) = match data.opcode {
                _ if bytes == 1 => (data.opcode, data.imm.with_displacement(offset)),
                Istore => (Store, Imm::Offset(offset)),
                _ => (Load, Imm::Offset(offset)),
            };
            let value = stored.as_ref().map(|parts| self.op(NarrowInterleave, &parts[2 * index as usize..][..2]));
            let args = value.into_iter().chain([address]).collect();
            for halves in self.results(self.push(InstData { opcode, ty, flags: data.flags, args, imm })) {
                let widenings =
                    if data.opcode == Uload && bytes == 2 { [UwidenEven, UwidenOdd] } else { [SwidenEven, SwidenOdd] };
                loaded.extend(widenings.map(|opcode| self.op(opcode, &[halves])));
            }
        }
        loaded
    }

    /// A mask of the lanes that a widened `ty` uses.
    pub(super) fn used_lanes(&self, ty: Type) -> Value {
        self.lanes(self.target.part(ty).as_mask(), |lane| (lane < ty.lanes()).into())
    }

    /// Touches only the vector's own bytes.
    fn access_short_vector(&self, data: &InstData, address: Value) -> Parts {
        let (part, offset) = (self.target.part(data.ty), data.imm.displacement());
        let value = data.opcode.has(Props::WRITES).then(|| self.parts(data.args[0])[0]);
        let opcode = if value.is_some() { MaskedStore } else { MaskedLoad };
        let masked =
            Operation { flags: without_whole_alignment(data.flags), imm: data.imm, ..Operation::new(opcode, part) };
        let word = Operation {
            flags: data.flags.without(Flags::LANE_ALIGNED),
            imm: data.imm,
            ..Operation::new(data.opcode, I32)
        };
        let goes_by_bytes = data.ty.lane_bits() == 8 && !data.flags.has(Flags::ALIGNED) && !self.target.has(&word);
        if data.ty.bytes() > if goes_by_bytes { MAX_SINGLE_BYTES } else { MAX_PIECEWISE_BYTES }
            && self.target.has(&masked)
        {
            let args = value.into_iter().chain([address, self.used_lanes(data.ty)]).collect();
            let masked = InstData { opcode, ty: part, flags: masked.flags, args, imm: data.imm };
            return self.results(self.push(masked)).into_iter().collect();
        }
        let in_lanes_of = |piece: Type| piece.with_lanes(part.bits() / piece.bits());
        let fits = |&piece: &Type| piece.bits() <= data.ty.bits() && self.target.is_legal(piece);
        let mut pieces = [64, 32, 16, 8].into_iter().map(Type::int).filter(fits);
        let piece = pieces.find(|&piece| self.target.is_legal(in_lanes_of(piece))).expect("bytes are legal");
        let flags =
            if piece.bits() > data.ty.lane_bits() { data.flags.without(Flags::LANE_ALIGNED) } else { data.flags };
        let mut register = value.map(|value| self.cast(in_lanes_of(piece), value));
        for lane in 0..data.ty.bits() / piece.bits() {
            let (address, offset) = displace(self, address, offset, lane * piece.bytes());
            let access = |args: &[Value]| {
                InstData::new(data.opcode, piece, args).with_flags(flags).with_imm(Imm::Offset(offset))
            };
            match register {
                Some(register) if value.is_some() => {
                    _ = self.push(access(&[self.extractlane(lane, register), address]))
                }
                Some(partial) => register = Some(self.insertlane(lane, partial, self.value(access(&[address])))),
                None => register = Some(self.splat(in_lanes_of(piece), self.value(access(&[address])))),
            }
        }
        match register {
            Some(loaded) if value.is_none() => Parts::from_slice(&[self.cast(part, loaded)]),
            _ => Parts::new(),
        }
    }
}

fn without_whole_alignment(flags: Flags) -> Flags {
    if flags.has(Flags::ALIGNED) { flags.without(Flags::ALIGNED) | Flags::LANE_ALIGNED } else { flags }
}
