//! Splits the lane axis in two where a flat index is taken apart.
//!
//! Between two multiples of `c`, `i / c` stays the same and `i % c` counts as `i` does. So rows are cut there. Within
//! one, quotients are invariant and remainders are affine. Where a signed dividend is negative or its divisor is not
//! positive, a row is one invocation, for which that is true of any operation.
//!
//! Rows are also cut where a comparison changes, if neither of its outcomes is rare.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::target::{Action, Machine, Operation};
use lanelift_ir::types::I32;
use lanelift_ir::{Args, Builder, Builtin, Edge, Flags, Function, Imm, Inst, InstData, IntCC, Value};

use super::outputs::Outputs;
use super::proof::IN_RANGE;
use crate::analysis::{NOT_NEGATIVE, Source, remainder_in_modulo};

pub struct Cut {
    /// Its parameters gain the id at which a row starts, and then a quotient and a remainder for each of `digits`.
    pub func: Function,
    /// How many divisions have left the lanes.
    pub divisions: usize,
    /// How many different values they divide. Each cuts rows in its own places.
    pub dividends: u32,
    /// The shortest period that is a constant.
    pub shortest: Option<u32>,
    pub has_forks: bool,
    pub digits: Vec<Digit>,
    /// Rows are cut only at multiples of this.
    pub alignment: u32,
}

/// A division that the driver carries from one row to the next. The phase returns, after its other outputs, the
/// quotient and the remainder for a row that starts afresh, and the divisor.
#[derive(Clone, Copy)]
pub struct Digit {
    /// The digit whose quotient this one divides. With none, the dividend counts as the id does.
    pub below: Option<usize>,
    /// Nothing else cuts rows, so each after the first starts a period.
    pub is_alone: bool,
}

/// A digit while it is being made: its dividend and divisor as the kernel has them, and its new values.
struct Carried {
    digit: Digit,
    operands: [Value; 2],
    state: [Value; 2],
    outputs: [Value; 3],
}

/// The most digits, each of which takes two registers.
const MAX_DIGITS: usize = 4;

/// What a value does along a row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Course {
    Fixed,
    /// It is the id plus a fixed value with so many trailing zeros.
    Counts(u32),
    Other,
}

/// A division of a value that counts, by one that is fixed.
struct Division {
    period: Option<u32>,
    is_remainder: bool,
}

impl Division {
    fn of(func: &Function, data: &InstData) -> Option<Division> {
        let constant = func.constant(*data.args.get(1)?).map(|bits| bits as u32);
        let power = |number: u32| number.is_power_of_two().then_some(Some(number));
        let (period, is_remainder) = match (data.opcode, constant) {
            (Udiv | Sdiv, _) => (constant, false),
            (Urem | Srem, _) => (constant, true),
            (Ushr | Sshr, Some(amount)) => (Some(1 << (amount % 32)), false),
            (Band, Some(mask)) if mask & 1 == 0 => (power(mask.wrapping_neg())?, false),
            (Band, Some(mask)) => (power(mask.wrapping_add(1))?, true),
            _ => return None,
        };
        period.is_none_or(|period| period as i32 > 0).then_some(Division { period, is_remainder })
    }

    /// For how many invocations the quotient stays the same. `data` and `result` are those of the first.
    fn length(&self, b: &Builder, data: &InstData, result: Value, may_wrap: bool) -> Value {
        let (dividend, period) = (data.args[0], self.period.map_or(data.args[1], |it| b.bits(I32, it.into())));
        let remainder = match data.opcode {
            _ if self.is_remainder => result,
            Band | Ushr | Sshr => b.band(dividend, b.iadd(period, -1)),
            _ => b.isub(dividend, b.imul(result, period)),
        };
        let length = b.isub(period, remainder);
        match data.opcode {
            Sdiv | Srem => while_positive(b, dividend, b.select(b.icmp(IntCC::Sgt, period, 0), length, 1)),
            Udiv | Urem if may_wrap => b.iadd(b.umin(b.iadd(length, -1), b.bnot(dividend)), 1),
            _ => length,
        }
    }
}

/// As much of `length` as `counting` is not negative for, and at least 1.
fn while_positive(b: &Builder, counting: Value, length: Value) -> Value {
    b.select(b.icmp(IntCC::Sge, counting, 0), b.umin(length, b.isub(i32::MIN, counting)), 1)
}

/// A quotient by a reciprocal that the host made: `(umulhi(dividend, multiplier) + dividend) >> shift`, perhaps without
/// the sum or the shift.
struct Reciprocal {
    dividend: Value,
    multiplier: Value,
    adds: bool,
    shift: Option<Value>,
}

impl Reciprocal {
    fn of(func: &Function, value: Value) -> Option<Reciprocal> {
        let (sum, shift) = func.args_of(value, Ushr).map_or((value, None), |args| (args[0], Some(args[1])));
        let sides = func.args_of(sum, Iadd).map_or([[sum, sum]; 2], |args| [[args[0], args[1]], [args[1], args[0]]]);
        sides.into_iter().find_map(|[high, other]| {
            let &[dividend, multiplier] = func.args_of(high, Umulhi)? else { return None };
            let adds = high != sum;
            // A constant multiplier is more likely a hash's.
            let is_it = (!adds || other == dividend && shift.is_some()) && func.constant(multiplier).is_none();
            is_it.then_some(Reciprocal { dividend, multiplier, adds, shift })
        })
    }

    /// No more invocations than keep the quotient: the top of the fraction has room for so many multipliers.
    fn length(&self, b: &Builder) -> Value {
        let (x, multiplier) = (self.dividend, self.multiplier);
        let shift = b.band(self.shift.map_or_else(|| b.bits(I32, 0), |shift| b.uresize(I32, shift)), 31);
        let top =
            |high: Value, low: Value| b.select(shift, b.bor(b.ishl(high, b.ineg(shift)), b.ushr(low, shift)), low);
        let high = b.iadd(b.umulhi(x, multiplier), b.imul(x, u32::from(self.adds)));
        let step = b.uadd_sat(top(b.bits(I32, self.adds.into()), multiplier), b.umin(shift, 1));
        let room = b.with(Flags::NOTRAP, || b.udiv(b.bnot(top(high, b.imul(x, multiplier))), b.umax(step, 1)));
        let length = b.uadd_sat(room, 1);
        while_positive(b, x, if self.adds { b.select(shift, length, 1) } else { length })
    }
}

/// For how many invocations a comparison of a value that counts keeps its outcome.
fn until_change(b: &Builder, test: &InstData) -> Value {
    let cond = test.imm.int_cc();
    let [x, limit] = [0, 1].map(|at| b.bxor(test.args[at], if cond.is_signed() { i32::MIN } else { 0 }));
    let first_beyond = if matches!(cond.unsigned(), IntCC::Ule | IntCC::Ugt) { b.iadd(limit, 1) } else { limit };
    b.uadd_sat(b.umin(b.bnot(x), b.bnot(b.isub(x, first_beyond))), 1)
}

/// The comparisons with a run-time limit that choose between two pieces of work, or with `any` that skip one.
fn forks(source: &Source, any: bool) -> SecondaryMap<Value, bool> {
    let (func, mut is_fork) = (source.func, SecondaryMap::new());
    let has_work = |edge: &Edge| {
        source.nest.cfg.preds(edge.block).len() == 1
            && func[edge.block].insts.iter().any(|&it| source.addresses[it].is_some())
    };
    for &block in source.nest.loops.order.iter().filter(|&&block| func[block].edges.len() == 2) {
        let (test, sides) =
            (func[func.terminator(block)].args[0], func[block].edges.iter().filter(|it| has_work(it)).count());
        if let Some(data) = func.def(test).filter(|data| data.opcode == Icmp && data.ty == I32) {
            let is_limit = !matches!(data.imm.int_cc(), IntCC::Eq | IntCC::Ne);
            is_fork[test] = is_limit && (sides == 2 || any && sides == 1 && func.constant(data.args[1]).is_none());
        }
    }
    is_fork
}

/// The values that an address depends on. A high product counts only if no reciprocal's sum or shift uses it.
fn quotients_in_addresses(source: &Source) -> SecondaryMap<Value, bool> {
    let (func, mut is_used, mut is_part) = (source.func, SecondaryMap::new(), SecondaryMap::<Value, bool>::new());
    for &inst in source.nest.loops.order.iter().rev().flat_map(|&block| func[block].insts.iter().rev()) {
        source.addresses[inst].iter().flat_map(|it| &it.terms).for_each(|&(term, _)| is_used[term] = true);
        let Some(result) = func.results(inst).next().filter(|&result| is_used[result]) else { continue };
        let has_parts = is_part[result] && func[inst].opcode == Iadd
            || func[inst].opcode == Ushr && Reciprocal::of(func, result).is_some();
        for &arg in &func[inst].args {
            is_used[arg] = true;
            is_part[arg] |= has_parts;
        }
        is_used[result] = !is_part[result];
    }
    is_used
}

/// The phase with its rows cut for each divisor that is at least `least`, or may be. If a row `is_whole_workgroup`, a limit
/// may fall anywhere in it.
pub fn cut(source: &Source, least: u32, is_whole_workgroup: bool, machine: &dyn Machine) -> Option<Cut> {
    let (old, mut func, is_index) = (source.func, source.func.clone(), quotients_in_addresses(source));
    Outputs::of(old)?;
    let (is_fork, skips) = (forks(source, is_whole_workgroup), forks(source, true));
    let entry = func.add_block();
    func.layout.rotate_right(1);
    // Each value that the id and invariants decide, as the row's first invocation has it.
    let mut firsts: SecondaryMap<Value, Option<(Value, Course)>> = SecondaryMap::new();
    let inputs: Args = old[old.entry()].params.iter().map(|&input| func.add_param(entry, old.ty(input))).collect();
    old[old.entry()].params.iter().zip(&inputs).for_each(|(&old, &new)| firsts[old] = Some((new, Course::Fixed)));
    let start = func.add_param(entry, I32);
    let b = Builder::new(&mut func, entry);
    let id = b.builtin(Builtin::LocalX);
    let zeros = |value| source.facts.get(old, value).bits.trailing_zeros().min(30);
    let (mut dividends, mut is_remainder) = (Args::new(), SecondaryMap::<Value, bool>::new());
    // The values that change with the row, other than by counting.
    let (mut is_of_row, mut carried) = (SecondaryMap::<Value, bool>::new(), Vec::<Carried>::new());
    let divides_slowly = machine.action(&Operation::new(Udiv, I32)) != Action::Legal;
    let mut has_other_cuts = false;
    let mut is_replaced: SecondaryMap<Inst, bool> = SecondaryMap::new();
    let (mut length, mut divisions, mut shortest, mut row_zeros) = (b.bits(I32, u64::MAX), 0, None, 30);
    for (block, inst) in source.insts() {
        let (data, Some(result)) = (&old[inst], old.results(inst).next()) else { continue };
        if data.imm == Imm::Builtin(Builtin::LocalX) {
            firsts[result] = Some((start, Course::Counts(30)));
            continue;
        }
        let args: Option<Args> = data.args.iter().map(|&arg| Some(firsts[arg]?.0)).collect();
        let is_of_id = data.is_pure() && data.imm != Imm::Builtin(crate::prepare::FIELD);
        let Some(args) = args.filter(|_| source.is_invariant[result] || is_of_id) else { continue };
        let course_of = |index: usize| data.args.get(index).and_then(|&arg| Some(firsts[arg]?.1));
        let division = match (course_of(0), course_of(1)) {
            (Some(Course::Counts(_)), Some(Course::Fixed)) => Division::of(old, data),
            _ => None,
        };
        let division = division.filter(|it| it.period.is_none_or(|period| period >= least));
        b.set_loc(old.loc(inst));
        let mut copy = InstData { args, flags: data.flags.without(Flags::SAFE_OPERANDS), ..data.clone() };
        if data.opcode == RegionLoad && block != old.entry() {
            copy.flags = copy.flags.without(IN_RANGE);
        } else if division.is_some() && matches!(data.opcode, Udiv | Urem) {
            // Dividing by zero may give anything.
            copy.args[1] = b.select(copy.args[1], copy.args[1], i32::MIN);
        }
        let is_digit =
            matches!(data.opcode, Udiv | Urem) && course_of(1) == Some(Course::Fixed) && !is_of_row[data.args[1]];
        let below = carried.iter().position(|it| is_digit && it.state[0] == copy.args[0]);
        let results = match below {
            None if is_digit
                && division.is_some()
                && !is_of_row[data.args[0]]
                && source.facts.get(old, data.args[0]).min >= 0 =>
            {
                carry(&b, &mut carried, data, &copy, None)
            }
            Some(_) if divides_slowly || old.constant(data.args[1]).is_some() => {
                copy.args[1] = b.select(copy.args[1], copy.args[1], i32::MIN);
                carry(&b, &mut carried, data, &copy, below)
            }
            _ => None,
        };
        let (known, results) = (
            results,
            results.map_or_else(
                || b.results(b.push(copy.clone())),
                |it| Args::from_slice(&[it[usize::from(data.opcode == Urem)]]),
            ),
        );
        let reciprocal = Reciprocal::of(old, result).filter(|_| is_index[result]).and_then(|it| {
            let fixed = |value: Value| Some(firsts[value].filter(|first| first.1 == Course::Fixed)?.0);
            let (dividend, Course::Counts(_)) = firsts[it.dividend]? else { return None };
            let shift = if let Some(shift) = it.shift { Some(fixed(shift)?) } else { None };
            Some(Reciprocal { dividend, multiplier: fixed(it.multiplier)?, shift, ..it })
        });
        let modulo = remainder_in_modulo(old, data).and_then(|remainder| source.inst_of(remainder));
        let course = match (data.opcode, course_of(0), course_of(1), division) {
            _ if (0..data.args.len()).all(|index| course_of(index) == Some(Course::Fixed)) => Course::Fixed,
            (Iadd | Isub, Some(Course::Counts(own)), Some(Course::Fixed), _) => {
                Course::Counts(own.min(zeros(data.args[1])))
            }
            (Iadd, Some(Course::Fixed), Some(Course::Counts(own)), _) => Course::Counts(own.min(zeros(data.args[0]))),
            (_, Some(Course::Counts(own)), _, Some(division)) => {
                if !dividends.contains(&data.args[0]) && !is_remainder[data.args[0]] {
                    dividends.push(data.args[0]);
                }
                is_remainder[result] = true;
                let may_wrap = source.facts.get(old, data.args[0]).min < 0;
                match known {
                    Some([_, remainder]) => length = b.umin(length, b.isub(copy.args[1], remainder)),
                    None => {
                        (length, has_other_cuts) =
                            (b.umin(length, division.length(&b, &copy, results[0], may_wrap)), true)
                    }
                }
                let of_period = division.period.map_or_else(|| zeros(data.args[1]), u32::trailing_zeros);
                let own = if matches!(data.opcode, Sdiv | Srem) { 0 } else { own.min(of_period) };
                (divisions, shortest) = (divisions + 1, division.period.into_iter().chain(shortest).min());
                (is_replaced[inst], row_zeros) = (true, row_zeros.min(own));
                if division.is_remainder { Course::Counts(own) } else { Course::Fixed }
            }
            // A limit on a remainder may fall anywhere in the period.
            (Icmp, Some(Course::Counts(_)), Some(Course::Fixed), _)
                if is_fork[result] || skips[result] && is_remainder[data.args[0]] =>
            {
                (length, has_other_cuts) = (b.umin(length, until_change(&b, &copy)), true);
                (is_replaced[inst], divisions, row_zeros) = (true, divisions + 1, 0);
                Course::Fixed
            }
            _ if let Some(reciprocal) = reciprocal => {
                (length, has_other_cuts) = (b.umin(length, reciprocal.length(&b)), true);
                if dividends.is_empty() {
                    dividends.push(result);
                }
                (is_replaced[inst], divisions, row_zeros) = (true, divisions + 1, 0);
                Course::Fixed
            }
            _ if modulo.is_some_and(|remainder| is_replaced[remainder]) => {
                is_replaced[inst] = true;
                Course::Counts(0)
            }
            _ => Course::Other,
        };
        old.results(inst).zip(&results).for_each(|(result, &first)| firsts[result] = Some((first, course)));
        is_of_row[result] = is_replaced[inst] || data.args.iter().any(|&arg| is_of_row[arg]);
        is_replaced[inst] |= known.is_some();
        // A load that is done twice might give two values.
        is_replaced[inst] |= data.opcode == RegionLoad;
        if is_replaced[inst] {
            let value = match course {
                Course::Counts(zeros) => {
                    let offset = b.band(b.isub(results[0], start), u32::MAX << zeros);
                    // A remainder is no more than its dividend.
                    let is_small = data.opcode != Select && source.facts.get(old, data.args[0]).min >= 0;
                    let flags = if is_small { NOT_NEGATIVE } else { Flags::NONE };
                    b.value(InstData { flags, ..InstData::new(Iadd, I32, &[offset, id]) })
                }
                _ => results[0],
            };
            b.edit(|func| func.alias(result, value));
        }
    }
    b.jump(old.entry(), &inputs);
    for &block in &old.layout {
        func[block].insts.retain(|&inst| !is_replaced[inst]);
    }
    func.resolve_aliases();
    Outputs::change(&mut func, |_, outputs| outputs.period = length);
    let last = func.terminator(*func.layout.iter().find(|&&block| func[block].edges.is_empty())?);
    func[last].args.extend(carried.iter().flat_map(|it| it.outputs));
    let is_alone = !has_other_cuts && carried.iter().filter(|it| it.digit.below.is_none()).count() == 1;
    let digits =
        carried.iter().map(|it| Digit { is_alone: is_alone && it.digit.below.is_none(), ..it.digit }).collect();
    let has_forks = source.insts().any(|(_, inst)| is_replaced[inst] && old[inst].opcode == Icmp);
    (divisions > 0).then_some(Cut {
        func,
        divisions,
        dividends: dividends.len() as u32,
        shortest,
        has_forks,
        digits,
        alignment: 1 << row_zeros,
    })
}

/// The quotient and the remainder of a division, as parameters. `first` is its copy for the row's first invocation.
fn carry(
    b: &Builder,
    carried: &mut Vec<Carried>,
    data: &InstData,
    first: &InstData,
    below: Option<usize>,
) -> Option<[Value; 2]> {
    let operands = [data.args[0], data.args[1]];
    if let Some(known) = carried.iter().find(|it| it.operands == operands) {
        return Some(known.state);
    } else if carried.len() == MAX_DIGITS {
        return None;
    }
    let (dividend, divisor) = (below.map_or(first.args[0], |below| carried[below].outputs[0]), first.args[1]);
    let quotient = b.with(Flags::NOTRAP, || b.udiv(dividend, divisor));
    let outputs = [quotient, b.isub(dividend, b.imul(quotient, divisor)), divisor];
    let state = [(); 2].map(|()| b.edit(|func| func.add_param(func.entry(), I32)));
    carried.push(Carried { digit: Digit { below, is_alone: false }, operands, state, outputs });
    Some(state)
}
