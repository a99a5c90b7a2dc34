//! An access's place as a sum of scaled indices, and what must hold for it to be in range.

use lanelift_ir::types::I32;
use lanelift_ir::{Function, Imm, InstData, Kernel, Opcode, Props, Region, Value};
use smallvec::{SmallVec, smallvec};

use super::{Shapes, Source};
use crate::prepare::{FIELD, FIELDS};

/// Values, each with a factor, that are summed in 32 bits.
pub type Terms = SmallVec<[(Value, u32); 2]>;

/// The most that a constant which is taken out of an index may move an address. An offset in range, less such
/// constants, still fits a signed word.
const MAX_SHIFT: u64 = 1 << 19;
/// How many instructions back a [`Clamp`] is traced.
const MAX_STEPS: usize = 5;

/// `terms + constant`, times `scale`, is the offset of `reach` bytes that lie in `region`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    pub terms: Terms,
    pub constant: i32,
    pub scale: u32,
    pub reach: u32,
    pub region: Region,
}

#[derive(Clone, Debug)]
pub struct Address {
    pub region: Region,
    /// If the access is in range, its offset is `terms`, read as a signed number, plus `displacement`.
    pub terms: Terms,
    pub displacement: i32,
    /// The bytes accessed.
    pub size: u32,
    /// The access is in range exactly if all of these hold.
    pub bounds: SmallVec<[Bound; 1]>,
}

/// A value, and the opcode and the uniform operand that make it.
pub type Step = (Value, Opcode, Value);

/// A term like `start + clamp(id, 0, last)`.
#[derive(Clone)]
pub struct Clamp {
    pub term: Value,
    /// From the term back to the counter: sums, and then minima and maxima.
    pub steps: SmallVec<[Step; 4]>,
    /// It rises by one from lane to lane.
    pub counter: Value,
}

impl Clamp {
    /// The steps that follow the sums.
    pub fn limits(&self) -> &[Step] {
        &self.steps[self.steps.iter().take_while(|step| step.1 == Opcode::Iadd).count()..]
    }
}

impl Address {
    pub fn of(func: &Function, data: &InstData) -> Option<Address> {
        Address::over(func, data, false)
    }

    /// The same for all the lanes of an invocation as one access, where each field has a lane.
    pub fn of_invocation(func: &Function, data: &InstData) -> Option<Address> {
        Address::over(func, data, lanelift_ir::HAS_SPEED)
    }

    fn over(func: &Function, data: &InstData, spans_fields: bool) -> Option<Address> {
        let access = data.imm.region_access()?;
        let (region, mut size) = (access.region, data.ty.bytes());
        let mut indices = Terms::new();
        let (mut offset, mut fixed) =
            (data.args[usize::from(data.opcode.without_element() == Opcode::RegionStore)], u64::from(access.offset));
        let mut add = |index: Value, scale: u32| match func.constant(index) {
            Some(index) => fixed = fixed.saturating_add(index * u64::from(scale)),
            None if spans_fields && scale < MAX_SHIFT as u32 && is_field(func, index) => size += (FIELDS - 1) * scale,
            None => indices.extend((scale > 0).then_some((index, scale))),
        };
        while let Some(step) = func.def(offset).filter(|step| step.opcode == Opcode::IndexOffset) {
            add(step.args[1], step.imm.index());
            offset = step.args[0];
        }
        add(offset, 1);

        let fixed = fixed.min(Kernel::MAX_BUFFER_BYTES.into()) as u32;
        let bound = |terms, constant, scale| Bound { terms, constant, scale, reach: fixed + size, region };
        let mut address =
            Address { region, terms: Terms::new(), displacement: fixed as i32, size, bounds: SmallVec::new() };
        let (mut shift, mut room) = (0, MAX_SHIFT);
        for (index, scale) in indices {
            let moves_by = |constant: i64| constant.unsigned_abs() * u64::from(scale);
            let (index, constant) = Some(split_constant(func, index))
                .filter(|&(_, constant)| moves_by(constant) <= room)
                .unwrap_or((index, 0));
            room -= moves_by(constant);
            shift += (constant * i64::from(scale)) as i32;
            address.terms.push((index, scale));
            // No product wraps if each index is in range alone, and no sum if the one before it is.
            address.bounds.push(bound(smallvec![(index, 1)], constant as i32, scale));
            if address.terms.len() > 1 {
                address.bounds.push(bound(address.terms.clone(), shift, 1));
            }
        }
        if address.terms.is_empty() {
            address.bounds.push(bound(Terms::new(), 0, 1));
        }
        address.displacement += shift;
        Some(address)
    }

    /// That `bytes` from `terms + start` on are in the region.
    pub fn stretch(&self, start: i32, bytes: u32) -> Bound {
        Bound { terms: self.terms.clone(), constant: start, scale: 1, reach: bytes, region: self.region }
    }

    /// The index, if it is something uniform plus the lane's number, clamped.
    pub fn clamp(&self, source: &Source, shapes: &Shapes) -> Option<Clamp> {
        let (func, is_uniform) = (source.func, |value| shapes.of(value).is_uniform());
        let mut varying = self.terms.iter().filter(|&&(term, _)| !is_uniform(term));
        let &(term, _) = varying.next().filter(|&&(_, scale)| scale == self.size && varying.next().is_none())?;
        let mut clamp = Clamp { term, steps: SmallVec::new(), counter: term };
        while shapes.of(clamp.counter).is_varying() && clamp.steps.len() < MAX_STEPS {
            let data = func.def(clamp.counter)?;
            let &[x, y] = &data.args[..] else { return None };
            let (rest, operand) = if is_uniform(x) && data.opcode.has(Props::COMMUTES) { (y, x) } else { (x, y) };
            clamp.steps.push((is_uniform(operand).then_some(clamp.counter)?, data.opcode, operand));
            clamp.counter = rest;
        }
        let is_limit = |step: &Step| matches!(step.1, Opcode::Smin | Opcode::Smax | Opcode::Umin | Opcode::Umax);
        let is_clamp = !clamp.limits().is_empty() && clamp.limits().iter().all(is_limit);
        (is_clamp && shapes.of(clamp.counter).stride() == Some(1)).then_some(clamp)
    }

    /// The same with `term` replaced by the sum of `parts`.
    pub fn with_parts(&self, term: Value, parts: &[Value]) -> Address {
        let replace = |terms: &mut Terms| {
            let Some(index) = terms.iter().position(|it| it.0 == term) else { return };
            let (_, scale) = terms.remove(index);
            terms.extend(parts.iter().map(|&part| (part, scale)));
        };
        let mut address = self.clone();
        replace(&mut address.terms);
        address.bounds.iter_mut().for_each(|bound| replace(&mut bound.terms));
        address
    }
}

/// `value` as another value plus a constant.
fn split_constant(func: &Function, value: Value) -> (Value, i64) {
    let split = || {
        let &[x, y] = func.args_of(value, Opcode::Iadd)? else { return None };
        Some((x, I32.signed(func.constant(y)?)))
    };
    split().unwrap_or((value, 0))
}

fn is_field(func: &Function, value: Value) -> bool {
    let is_lane = |value| func.def(value).is_some_and(|data| data.imm == Imm::Builtin(FIELD));
    func.args_of(value, Opcode::Band)
        .is_some_and(|args| is_lane(args[0]) && func.constant(args[1]) == Some((FIELDS - 1).into()))
}
