//! The interval of a kernel's value over a box of workgroups.
//!
//! There is one only where it is likely to be tight, since a test that fails for a sound kernel makes it slow.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Block, Builder, Builtin, InstData, IntCC, Loop, Value, ValueDef};

use super::context::{Claim, Context, Contexts, own_bit};
use super::interval::{Interval, gcd, quotient};
use crate::analysis::{Index, Source, remainder_in_modulo};
use crate::prepare::{GLOBAL, GROUP, LOCAL, kernel};

/// How deep the walk from a value goes, since it recurses.
const MAX_DEPTH: u32 = 12;
/// The most ways into a block whose parameter has an interval.
const MAX_PREDS: usize = 4;

pub struct Ranges<'a, 'f> {
    /// Builds the test, whose parameters are the first workgroup and the count, along each axis.
    pub b: &'a Builder<'f>,
    pub source: &'a Source<'a>,
    pub contexts: Contexts<'a>,
    /// The signed quotients and remainders whose operands the test shows to be positive.
    pub is_unsigned: SecondaryMap<Value, bool>,
    /// The test stops growing at this many instructions.
    budget: usize,
    copies: SecondaryMap<Value, Option<Value>>,
    known: SecondaryMap<Value, Vec<(Context, Option<Interval>)>>,
    /// For each condition that has been asked about, whether its context may be reached.
    reached: Vec<Option<Value>>,
    depth: u32,
}

impl<'a, 'f> Ranges<'a, 'f> {
    pub fn new(b: &'a Builder<'f>, source: &'a Source<'a>, budget: usize) -> Self {
        let (is_unsigned, copies, known, reached) = Default::default();
        let mut ranges = Ranges {
            b,
            source,
            contexts: Contexts::new(source),
            is_unsigned,
            budget,
            copies,
            known,
            reached,
            depth: 0,
        };
        for (_, inst) in source.insts() {
            let (data, mut results) = (&source.func[inst], source.func.results(inst));
            if let Some(result) = results.next().filter(|&result| ranges.contexts.sources[result] == 0) {
                let args = data.args.iter().map(|&arg| ranges.exact(arg)).collect();
                ranges.copies[result] = Some(b.value(InstData { args, ..data.clone() }));
            }
        }
        ranges
    }

    /// A value that is the same for the whole call, as the test has it.
    pub fn exact(&self, value: Value) -> Value {
        self.copies[value].expect("such values are copied first")
    }

    /// Whether `holds`, or no invocation of the box gets to the context.
    pub fn or_unreached(&mut self, holds: Value, context: Context) -> Value {
        self.b.select(self.may_reach(context), holds, 1)
    }

    /// False only if some condition of the context fails for the whole box.
    pub fn may_reach(&mut self, context: Context) -> Value {
        let (b, mut all) = (self.b, self.b.bits(I8, 1));
        let chain: Vec<usize> = self.contexts.chain(context).collect();
        for number in chain.into_iter().rev() {
            if self.reached.len() <= number {
                self.reached.resize(number + 1, None);
            }
            all = match self.reached[number] {
                Some(known) => known,
                None => self.may_hold(number).map_or(all, |one| b.band(all, one)),
            };
            self.reached[number] = Some(all);
        }
        all
    }

    fn may_hold(&mut self, number: usize) -> Option<Value> {
        let (b, condition) = (self.b, &self.contexts.conditions[number]);
        match &condition.claim {
            &Claim::Truth(test, truth) => Some(b.icmp(if truth { IntCC::Ne } else { IntCC::Eq }, self.exact(test), 0)),
            Claim::Compare { .. } if !self.contexts.is_thorough => None,
            Claim::Compare { subject, rest, cond, other } => {
                let (subject, rest, cond, other) = (subject.clone(), self.of_fixed(rest)?, *cond, *other);
                let before = condition.before;
                let own = self.deeper(|ranges| ranges.of_subject(&subject, before))?.plus(b, rest)?;
                Some(own.may_compare(b, cond, self.deeper(|ranges| ranges.of(other, before))?))
            }
        }
    }

    pub fn of(&mut self, value: Value, context: Context) -> Option<Interval> {
        match self.copies[value] {
            _ if self.source.func.ty(value) != I32 => None,
            Some(copy) => Some(Interval::exactly(copy)),
            None => self.of_index(Index::of(self.source.func, value), context),
        }
    }

    pub fn of_index(&mut self, index: Index, context: Context) -> Option<Interval> {
        let (varying, fixed) = self.contexts.parts(index);
        let varying = self.of_terms(varying, context, usize::MAX)?;
        varying.plus(self.b, self.of_fixed(&fixed)?)
    }

    fn of_fixed(&self, index: &Index) -> Option<Interval> {
        let start = Interval::exactly(self.b.bits(I32, 0)).shifted(self.b, index.constant);
        let mut terms =
            index.terms.iter().map(|term| Interval::exactly(self.exact(term.value)).times(self.b, term.factor));
        terms.try_fold(start, |sum, term| sum.plus(self.b, term))
    }

    /// A sum, in which the parts of up to `longest` terms that conditions speak of are taken as a whole.
    fn of_terms(&mut self, mut rest: Index, context: Context, longest: usize) -> Option<Interval> {
        let mut sum = Interval::exactly(self.b.bits(I32, 0));
        while let Some(first) = rest.terms.first().cloned() {
            let part = match self.longest_subject(&rest, context, longest) {
                Some((subject, ratio)) => {
                    rest.add_times(&subject, ratio.wrapping_neg());
                    self.of_subject(&subject, context)?.times(self.b, ratio)
                }
                None => {
                    rest.terms.remove(0);
                    self.of_atom(first.value, context)?.times(self.b, first.factor)
                }
            };
            sum = sum.plus(self.b, part)?;
        }
        Some(sum)
    }

    /// The subject of a condition, some multiple of which is a part of `index`.
    fn longest_subject(&self, index: &Index, context: Context, longest: usize) -> Option<(Index, u32)> {
        let multiple = |number: usize| {
            let Claim::Compare { subject, .. } = &self.contexts.conditions[number].claim else { return None };
            let first = &subject.terms[0];
            let ratio = (index.factor_of(first.value) as i32).checked_div(first.factor as i32)? as u32;
            let is_part = subject.terms.iter().all(|it| it.factor.wrapping_mul(ratio) == index.factor_of(it.value));
            (is_part && ratio != 0 && subject.terms.len() <= longest).then_some((subject, ratio))
        };
        let found = self.contexts.chain(context).filter_map(multiple).max_by_key(|(subject, _)| subject.terms.len());
        found.map(|(subject, ratio)| (subject.clone(), ratio))
    }

    fn of_subject(&mut self, subject: &Index, context: Context) -> Option<Interval> {
        let b = self.b;
        let mut interval = self.of_terms(subject.clone(), context, subject.terms.len() - 1);
        // For a value that could be anything, the conditions must give both ends.
        let mut ends: [Option<Value>; 2] = [None; 2];
        for number in self.contexts.chain(context).collect::<Vec<_>>() {
            let condition = &self.contexts.conditions[number];
            let Claim::Compare { subject: own, rest, cond, other } = &condition.claim else { continue };
            if own != subject {
                continue;
            }
            let (cond, other, before, offset) = (*cond, *other, condition.before, self.of_fixed(rest)?.low);
            let Some(other) = self.deeper(|ranges| ranges.of(other, before)) else { continue };
            if let Some(known) = interval {
                let part = Interval { low: b.iadd(known.low, offset), ..known }.where_holds(b, cond, other);
                interval = Some(Interval { low: b.isub(part.low, offset), ..part });
            } else if other.span.is_none() && b.constant(offset) == Some(0) {
                match cond {
                    IntCC::Ult | IntCC::Ule => ends = [Some(b.bits(I32, 0)), Some(inclusive(b, cond, other.low))],
                    IntCC::Slt | IntCC::Sle => ends[1] = Some(inclusive(b, cond, other.low)),
                    IntCC::Sgt | IntCC::Sge => ends[0] = Some(inclusive(b, cond, other.low)),
                    _ => {}
                }
                if let [Some(low), Some(high)] = ends {
                    interval = Some(Interval::new(low, b.isub(high, low), own_bit(subject.terms[0].value)));
                }
            }
        }
        interval
    }

    fn deeper<T>(&mut self, find: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == MAX_DEPTH || self.b.read(|test| test.inst_count()) > self.budget {
            return None;
        }
        self.depth += 1;
        let found = find(self);
        self.depth -= 1;
        found
    }

    fn of_atom(&mut self, value: Value, context: Context) -> Option<Interval> {
        let context = self.contexts.relevant(context, value);
        if let Some(&(_, known)) = self.known[value].iter().find(|known| known.0 == context) {
            return known;
        }
        // A value that depends on itself has none.
        let at = self.known[value].len();
        self.known[value].push((context, None));
        let func = self.source.func;
        let interval = self.deeper(|ranges| match func.value_def(value) {
            ValueDef::Param(block) => ranges.of_param(block, value, context),
            _ => ranges.of_result(value, func.def(value)?, context),
        });
        self.known[value][at].1 = interval;
        interval
    }

    fn of_id(&self, id: Builtin) -> Option<Interval> {
        let (b, kernel) = (self.b, kernel(self.source.func));
        let local = |count: u32, bit| Interval::new(b.bits(I32, 0), b.operand(I32, count - 1), bit);
        let Some(axis) = [LOCAL, GROUP, GLOBAL].iter().find_map(|ids| ids.iter().position(|&own| own == id)) else {
            return (id == Builtin::LocalIndex).then(|| local(kernel.invocations(), 7));
        };
        let (entry, size) = (b.read(|test| test.entry()), kernel.workgroup_size[axis]);
        let group = Interval::new(b.param(entry, axis), b.iadd(b.param(entry, 3 + axis), -1), 1 << axis);
        match id {
            _ if id == LOCAL[axis] => Some(local(size, 1 << axis)),
            _ if id == GROUP[axis] => Some(group),
            _ => group.times(b, size).plus(b, local(size, 1 << axis)),
        }
    }

    fn of_result(&mut self, value: Value, data: &InstData, context: Context) -> Option<Interval> {
        let (b, func) = (self.b, self.source.func);
        let constant = data.args.get(1).and_then(|&arg| func.constant(arg)).map(|bits| bits as u32);
        let up_to = |most| Interval::new(b.bits(I32, 0), most, own_bit(value));
        let opcode = match data.opcode {
            Sdiv if self.is_unsigned[value] => Udiv,
            Srem if self.is_unsigned[value] => Urem,
            opcode => opcode,
        };
        match (opcode, constant) {
            (Builtin, _) => self.of_id(data.imm.builtin()),
            (Imul, _) => {
                let [x, y] = [self.of(data.args[0], context)?, self.of(data.args[1], context)?];
                let (x, factor) = if x.span.is_none() { (y, x) } else { (x, y) };
                factor.span.is_none().then(|| x.scaled(b, factor.low))
            }
            (Band, Some(mask)) if mask.wrapping_neg().is_power_of_two() && mask > u32::MAX / 2 => {
                let x = self.of(data.args[0], context)?;
                let rounded = x.between(b, x, x.ends(b, false).map(|end| b.band(end, mask)));
                Some(Interval { spacing: mask.wrapping_neg(), ..rounded })
            }
            (Band | Urem, _) => {
                let limit = self.copies[data.args[1]]?;
                let mut most = if opcode == Band { limit } else { b.iadd(limit, -1) };
                match self.of(data.args[0], context) {
                    Some(x) if opcode == Band => most = b.umin(most, x.ends(b, false)[1]),
                    Some(x) => most = b.select(limit, b.umin(most, x.ends(b, false)[1]), most),
                    // A wide mask of data says little about the table that it indexes.
                    None if opcode == Band
                        && constant.is_none_or(|mask| mask > u8::MAX.into())
                        && constant.is_some() =>
                    {
                        return None;
                    }
                    None => {}
                }
                Some(up_to(most))
            }
            (Udiv | Sdiv | Ushr | Sshr, _) => {
                let (x, by) = (self.of(data.args[0], context)?, self.copies[data.args[1]]?);
                let divide = |end| b.with(data.flags, || b.op(opcode, &[end, by]));
                let quotients = x.between(b, x, x.ends(b, matches!(opcode, Sdiv | Sshr)).map(divide));
                Some(match opcode {
                    Udiv => quotients.only_if(b, by),
                    Sdiv => quotients.only_if(b, b.icmp(IntCC::Sgt, by, 0)),
                    _ => quotients,
                })
            }
            (Umin | Umax | Smin | Smax, _) => self.of_extreme(value, data, context),
            (Iabs, _) => {
                let [low, high] = self.of(data.args[0], context)?.ends(b, true);
                Some(up_to(b.umax(b.iabs(low), b.iabs(high))))
            }
            (Select, _) if let Some(remainder) = remainder_in_modulo(func, data) => {
                let divisor = self.copies[func.def(remainder)?.args[1]]?;
                match self.is_unsigned[remainder] {
                    true => self.of(remainder, context),
                    false => Some(up_to(b.iadd(divisor, -1)).only_if(b, b.icmp(IntCC::Sgt, divisor, 0))),
                }
            }
            (Select, _) => {
                let sides = [true, false].map(|truth| self.contexts.assuming(context, data.args[0], truth));
                let [x, y] = [self.of(data.args[1], sides[0])?, self.of(data.args[2], sides[1])?];
                Some(match self.copies[data.args[0]] {
                    Some(test) => {
                        x.between(b, y, [0, 1].map(|end| b.select(test, x.ends(b, true)[end], y.ends(b, true)[end])))
                    }
                    None => {
                        let reached = sides.map(|side| self.takes(side));
                        self.hull([x, y], reached, value)
                    }
                })
            }
            _ => None,
        }
    }

    /// Whether a side of a choice counts.
    fn takes(&mut self, side: Context) -> Value {
        if self.contexts.is_thorough { self.may_reach(side) } else { self.b.bits(I8, 1) }
    }

    /// The interval of a value that is from either side, of those that are `reached`.
    fn hull(&self, [x, y]: [Interval; 2], reached: [Value; 2], value: Value) -> Interval {
        let (b, ends) = (self.b, [x, y].map(|side| side.ends(self.b, true)));
        let [first, second] =
            [0, 1].map(|side| [0, 1].map(|end| b.select(reached[side], ends[side][end], ends[1 - side][end])));
        let hull = x.between(b, y, [b.smin(first[0], second[0]), b.smax(first[1], second[1])]);
        // One side may rise where the other falls, as in a mirror.
        Interval { rising: hull.rising | hull.falling | own_bit(value), falling: 0, ..hull }
    }

    fn of_extreme(&mut self, value: Value, data: &InstData, context: Context) -> Option<Interval> {
        let (b, is_signed) = (self.b, matches!(data.opcode, Smin | Smax));
        let y = self.of(data.args[1], context)?;
        if let Some(x) = self.of(data.args[0], context) {
            let [first, second] = [x, y].map(|side| side.ends(b, is_signed));
            return Some(x.between(b, y, [0, 1].map(|end| b.op(data.opcode, &[first[end], second[end]]))));
        }
        // Anything at all is bounded once it is clamped on both sides.
        let [least, most] = y.ends(b, is_signed);
        let ends = match data.opcode {
            Umin => [b.bits(I32, 0), most],
            Smin => [b.smin(self.copies[self.source.func.args_of(data.args[0], Smax)?[1]]?, least), most],
            Smax => [least, b.smax(self.copies[self.source.func.args_of(data.args[0], Smin)?[1]]?, most)],
            _ => return None,
        };
        Some(Interval { rising: own_bit(value), ..y.between(b, y, ends) })
    }

    fn of_param(&mut self, block: Block, param: Value, within: Context) -> Option<Interval> {
        let (func, nest) = (self.source.func, &self.source.nest);
        let position = func[block].params.iter().position(|&own| own == param)?;
        let Some(this) = nest.loops.headed_by(block) else {
            let mut all = None;
            for &pred in Some(nest.cfg.preds(block)).filter(|preds| preds.len() <= MAX_PREDS)? {
                let context = self.contexts.on_edge(pred);
                let one = self.of(pred.edge(func).args[position], context)?;
                let reached = self.takes(context);
                all = Some(match all {
                    None => (one, reached),
                    Some((all, any)) => (self.hull([all, one], [any, reached], param), self.b.bor(any, reached)),
                });
            }
            return all.map(|(all, _)| all);
        };
        let (counter, induction) = (nest.counter(func, this)?.induction, nest.induction(func, this, position)?);
        if counter.param == param {
            return self.of_counter(this);
        }
        let (b, context) = (self.b, self.contexts.of_block[nest.entry(this).block]);
        let (whole, step) = (self.of_atom(counter.param, None)?, self.copies[counter.step]?);
        let (span, mut reach) = (whole.span?, whole.span?);
        // A test of the counter limits what rises with it too.
        if func.constant(counter.step).is_some_and(|step| step as i32 > 0)
            && self.contexts.relevant(within, counter.param).is_some()
            && let Some(part) = self.of(counter.param, within)
        {
            reach = b.umin(span, b.uadd_sat(b.isub(part.low, whole.low), part.span_or_zero(b)));
        }
        let repeats = Interval::new(b.bits(I32, 0), quotient(b, reach, b.iabs(step)), own_bit(counter.param));
        let gain = repeats.only_if(b, b.icmp(IntCC::Ne, span, -1)).scaled(b, self.copies[induction.step]?);
        self.of(induction.start, context)?.plus(b, gain)
    }

    /// A counter has its first value, or one that passed the loop's test.
    fn of_counter(&mut self, this: Loop) -> Option<Interval> {
        let (b, func, nest) = (self.b, self.source.func, &self.source.nest);
        let (counter, context) = (nest.counter(func, this)?, self.contexts.of_block[nest.entry(this).block]);
        let (induction, is_signed) = (counter.induction, counter.cond.is_signed());
        let (start, limit) = (self.of(induction.start, context)?, self.of(counter.limit, context)?);
        let falls = match counter.cond.unsigned() {
            IntCC::Ult | IntCC::Ule => false,
            IntCC::Ugt | IntCC::Uge => true,
            _ => return None,
        };
        // Flipping bits makes every counter an unsigned one that rises.
        let flip = if is_signed { i32::MIN } else { 0 } ^ -i32::from(falls);
        let flipped = |interval: Interval| {
            let ends = interval.ends(b, is_signed).map(|end| b.bxor(end, flip));
            if falls { [ends[1], ends[0]] } else { ends }
        };
        let ([first, last_start], [_, mut last]) = (flipped(start), flipped(limit));
        if matches!(counter.cond.unsigned(), IntCC::Ult | IntCC::Ugt) {
            last = b.usub_sat(last, 1);
        }
        let last = b.umax(last, last_start);
        let step = b.imul(self.copies[induction.step]?, if falls { -1 } else { 1 });
        let constant_step = func.constant(induction.step).map(|step| (step as i32).unsigned_abs());
        let spacing = constant_step.map_or(1, |step| gcd(step, start.spacing).max(1));
        let unit = start.span.map_or(step, |span| b.select(span, spacing, step));
        let span = b.imul(quotient(b, b.isub(last, first), unit), unit);
        let low = b.bxor(if falls { b.iadd(first, span) } else { first }, flip);
        let mixed = start.between(b, limit, [low, low]);
        let interval = Interval { span: Some(span), spacing, rising: mixed.rising | own_bit(induction.param), ..mixed };
        Some(interval.only_if(b, b.band(b.icmp(IntCC::Sgt, step, 0), b.icmp(IntCC::Ule, step, b.bnot(last)))))
    }
}

/// The last value for which `cond` holds with `limit`.
fn inclusive(b: &Builder, cond: IntCC, limit: Value) -> Value {
    match cond.unsigned() {
        IntCC::Ult => b.iadd(limit, -1),
        IntCC::Ugt => b.iadd(limit, 1),
        _ => limit,
    }
}
