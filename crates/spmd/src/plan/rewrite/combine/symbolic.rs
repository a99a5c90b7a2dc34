//! Runs a whole workgroup at compile time, with the elements of its arrays as unknowns.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::{BTreeMap, BTreeSet};
use lanelift_ir::target::Operation;
use lanelift_ir::{
    Block, Builtin as Id, Flags, Function, Imm, Inst, InstData, Opcode, Props, ReduceOp, Region, RegionData, Type,
    Value,
};
use smallvec::SmallVec;

use crate::plan::rewrite::expr::gcd;
use crate::prepare::kernel;

/// An array and a byte offset.
pub type Place = (Region, u32);

/// What some evenly spaced elements held at the start, combined by one operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Run {
    pub first: Place,
    pub count: u32,
    /// 0 for a single element, which has no operation either.
    pub stride: u32,
    pub op: Option<(Opcode, Flags)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Symbol {
    #[default]
    Unknown,
    Number(u64),
    Run(Run),
}

impl Run {
    pub fn single(first: Place) -> Run {
        Run { first, count: 1, stride: 0, op: None }
    }

    pub fn last(self) -> u32 {
        self.first.1 + (self.count - 1) * self.stride
    }

    /// `None` if they share an element, or are not evenly spaced together.
    fn join(self, other: Run, op: (Opcode, Flags)) -> Option<Run> {
        let (gap, common) = (self.first.1.abs_diff(other.first.1), gcd(self.stride, other.stride));
        let are_apart = self.last() < other.first.1 || other.last() < self.first.1 || !gap.is_multiple_of(common);
        if !are_apart || self.first.0 != other.first.0 || [self.op, other.op].into_iter().flatten().any(|own| own != op)
        {
            return None;
        }
        let run = Run {
            first: self.first.min(other.first),
            count: self.count + other.count,
            stride: gcd(gap, common),
            op: Some(op),
        };
        (run.last() == self.last().max(other.last())).then_some(run)
    }
}

/// Whether the operands of a chain of such instructions may be taken in any order.
fn is_associative(data: &InstData) -> bool {
    match data.opcode {
        Iadd | Imul | Band | Bor | Bxor | Umin | Umax | Smin | Smax => true,
        Fadd | Fmul | Fmin | Fmax | FminNum | FmaxNum => {
            data.flags.has(Flags::RELAXED) && !data.flags.has(Flags::IN_ORDER)
        }
        _ => false,
    }
}

pub fn is_identity(opcode: Opcode, ty: Type, bits: u64) -> bool {
    opcode == Fadd && bits == 0 || ReduceOp::gathering(opcode).is_some_and(|op| op.identity(ty) == bits)
}

/// The numbers that local ids and constants decide.
pub struct Statics<'a> {
    func: &'a Function,
    /// The instructions that give them, in order.
    steps: Vec<Inst>,
    /// Where each value is in an invocation's table.
    slots: SecondaryMap<Value, Option<u32>>,
    tables: Vec<Vec<u32>>,
}

impl<'a> Statics<'a> {
    /// Each instruction that is computed for an invocation takes one unit of `fuel`.
    pub fn new(func: &'a Function, order: &[Block], fuel: &mut u32) -> Option<Statics<'a>> {
        let mut statics = Statics { func, steps: Vec::new(), slots: SecondaryMap::new(), tables: Vec::new() };
        for &inst in order.iter().flat_map(|&block| &func[block].insts) {
            let data = &func[inst];
            let is_known = |&arg: &Value| statics.slots[arg].is_some() || func.constant(arg).is_some();
            let is_local = matches!(data.imm, Imm::Builtin(Id::LocalX | Id::LocalY | Id::LocalZ | Id::LocalIndex));
            let computes = data.opcode.has(Props::LANEWISE) && data.ty.is_int() && data.ty.bits() <= 32
                || data.opcode == IndexOffset;
            if is_local || computes && data.is_pure() && data.args.iter().all(is_known) {
                statics.slots[func.result(inst)] = Some(statics.steps.len() as u32);
                statics.steps.push(inst);
            }
        }
        let [width, height, _] = kernel(func).workgroup_size;
        *fuel = fuel.checked_sub(kernel(func).invocations().checked_mul(statics.steps.len() as u32)?)?;
        for invocation in 0..kernel(func).invocations() {
            statics.tables.push(Vec::new());
            for &inst in &statics.steps {
                let args: Option<SmallVec<[_; 3]>> =
                    func[inst].args.iter().map(|&arg| statics.get(invocation, arg)).collect();
                let number = match func[inst].imm {
                    Imm::Builtin(Id::LocalX) => invocation % width,
                    Imm::Builtin(Id::LocalY) => invocation / width % height,
                    Imm::Builtin(Id::LocalZ) => invocation / width / height,
                    Imm::Builtin(_) => invocation,
                    _ => compute(func, &func[inst], &args?)? as u32,
                };
                statics.tables[invocation as usize].push(number);
            }
        }
        Some(statics)
    }

    pub fn get(&self, invocation: u32, value: Value) -> Option<u64> {
        self.slots[value]
            .map(|slot| self.tables[invocation as usize][slot as usize].into())
            .or(self.func.constant(value))
    }

    /// Where a plain access is in an invocation, if that is known.
    pub fn place(&self, invocation: u32, access: Inst) -> Option<Place> {
        place(self.func, &self.func[access], self.get(invocation, *self.func[access].args.last()?)?)
    }
}

fn compute(func: &Function, data: &InstData, args: &[u64]) -> Option<u64> {
    match data.opcode {
        IndexOffset => Some((args[0] + args[1] * u64::from(data.imm.index())).min(u32::MAX.into())),
        opcode if opcode.has(Props::LANEWISE) && data.ty.is_int() => {
            lanelift_interp::lane(&Operation::of(func, data), args).ok()
        }
        _ => None,
    }
}

/// `None` unless it is a plain access, in range, to workgroup memory.
fn place(func: &Function, data: &InstData, offset: u64) -> Option<Place> {
    let access = data.imm.region_access().filter(|_| matches!(data.opcode, RegionLoad | RegionStore))?;
    let RegionData::Workgroup { bytes, .. } = kernel(func).regions[access.region] else { return None };
    let start = offset + u64::from(access.offset);
    let is_plain = !data.flags.has(Flags::VOLATILE) && start.is_multiple_of(data.ty.bytes().into());
    (is_plain && start + u64::from(data.ty.bytes()) <= bytes.into()).then_some((access.region, start as u32))
}

/// A workgroup at a barrier.
pub struct Workgroup<'a> {
    pub statics: &'a Statics<'a>,
    pub barrier: Block,
    /// What has been stored.
    pub memory: BTreeMap<Place, Symbol>,
    /// For each invocation, its values besides the static ones.
    pub values: Vec<BTreeMap<Value, Symbol>>,
}

impl Workgroup<'_> {
    pub fn at(&self, place: Place) -> Symbol {
        self.memory.get(&place).copied().unwrap_or(Symbol::Run(Run::single(place)))
    }

    /// Goes on to the next barrier. `None` if the way there is not known, or has an effect outside workgroup memory.
    pub fn advance(&mut self, barriers: &BTreeSet<Block>, fuel: &mut u32) -> Option<()> {
        let (func, mut next) = (self.statics.func, None);
        for invocation in 0..self.values.len() as u32 {
            let mut block = func[self.barrier].edges[0].block;
            while !barriers.contains(&block) {
                *fuel = fuel.checked_sub(func[block].insts.len() as u32)?;
                let (&terminator, body) = func[block].insts.split_last()?;
                body.iter().try_for_each(|&inst| self.step(invocation, inst))?;
                let taken = match func[terminator].args.first() {
                    Some(&test) => usize::from(self.number(invocation, test)? == 0),
                    None => 0,
                };
                let edge = func[block].edges.get(taken)?;
                let args: SmallVec<[_; 4]> = edge.args.iter().map(|&arg| self.get(invocation, arg)).collect();
                self.values[invocation as usize].extend(func[edge.block].params.iter().copied().zip(args));
                block = edge.block;
            }
            if *next.get_or_insert(block) != block {
                return None;
            }
        }
        self.barrier = next?;
        Some(())
    }

    fn get(&self, invocation: u32, value: Value) -> Symbol {
        let symbol = || self.values[invocation as usize].get(&value).copied().unwrap_or_default();
        self.statics.get(invocation, value).map_or_else(symbol, Symbol::Number)
    }

    fn number(&self, invocation: u32, value: Value) -> Option<u64> {
        if let Symbol::Number(number) = self.get(invocation, value) { Some(number) } else { None }
    }

    fn step(&mut self, invocation: u32, inst: Inst) -> Option<()> {
        let (func, data) = (self.statics.func, &self.statics.func[inst]);
        let is_constant = |access: lanelift_ir::Access| kernel(func).regions[access.region].is_read_only();
        let symbol = match data.opcode {
            RegionLoad if is_constant(data.imm.access()) => Symbol::Unknown,
            RegionLoad => self.at(place(func, data, self.number(invocation, data.args[0])?)?),
            RegionStore => {
                let place = place(func, data, self.number(invocation, data.args[1])?)?;
                self.memory.insert(place, self.get(invocation, data.args[0]));
                return Some(());
            }
            _ if !data.is_pure() => return None,
            _ if self.statics.get(invocation, func.result(inst)).is_some() => return Some(()),
            _ => evaluate(
                func,
                data,
                &data.args.iter().map(|&arg| self.get(invocation, arg)).collect::<SmallVec<[_; 3]>>(),
            ),
        };
        self.values[invocation as usize].insert(func.result(inst), symbol);
        Some(())
    }
}

fn evaluate(func: &Function, data: &InstData, args: &[Symbol]) -> Symbol {
    use Symbol::{Number, Unknown};
    match *args {
        [Number(test), x, y] if data.opcode == Select => {
            if test != 0 {
                x
            } else {
                y
            }
        }
        [Symbol::Run(x), Symbol::Run(y)] if is_associative(data) => {
            x.join(y, (data.opcode, data.flags)).map_or(Unknown, Symbol::Run)
        }
        [other, Number(bits)] | [Number(bits), other]
            if is_associative(data) && is_identity(data.opcode, data.ty, bits) =>
        {
            other
        }
        _ => {
            let number = |arg: &Symbol| if let Number(number) = *arg { Some(number) } else { None };
            let numbers: Option<SmallVec<[_; 3]>> = args.iter().map(number).collect();
            numbers.and_then(|numbers| compute(func, data, &numbers)).map_or(Unknown, Number)
        }
    }
}
