//! One test for a whole box of workgroups, in place of a check at each access.
//!
//! The test is a function of the box and of what is the same for the whole call. The kernel is marked with what then
//! holds for every invocation that gets to an instruction, and the marks survive all later rewrites.

mod context;
mod interval;
mod ranges;

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Builder, Flags, Function, Inst, IntCC, Region, RegionData, Signature, Switch, Value};
use lanelift_opt::Context;

use crate::abi::room_within;
use crate::analysis::{Address, Bound, Index, Source, remainder_in_modulo};
use crate::prepare::{MAX_ID, Usage, drop_replaced, kernel, make_constant};
pub use context::{Claim, Contexts};
use ranges::Ranges;

/// Bounds checks as one test for many workgroups.
pub const RANGE_TEST: Switch = Switch::for_speed("range-test");

/// Marks an access that is in range.
pub const IN_RANGE: Flags = Flags::NOTRAP;
/// Marks a load that is done once for the call, so that the test and the kernel see the same. It also
/// marks any other load that no store changes.
pub const ONCE: Flags = Flags::READONLY;
/// Marks the sum that steps a loop's counter, if the counter, its step and its limit are all below [`MAX_ID`].
pub const SMALL_COUNTER: Flags = Flags::NOWRAP;

/// The test may have this many instructions before it is simplified, and so many more for each of the kernel's.
const BUDGET: usize = 4096;
const BUDGET_FOR_EACH: usize = 4;
/// How many claims back an access looks for one to share.
const MAX_SHARED: usize = 32;
/// The most pairs of buffers that must be apart so that loads after a barrier can be done once.
const MAX_APART: usize = 8;

/// What must hold for a version of a kernel to run.
pub struct Conditions {
    /// Takes the first workgroup and the count along each axis, and returns whether the marks hold. A product
    /// has tests of its own.
    pub test: Option<Function>,
    /// Buffers that do not overlap, and buffers that may also start at one address.
    pub apart: Vec<[Region; 2]>,
    pub apart_or_same: Vec<[Region; 2]>,
}

/// Accesses whose bounds differ only by constants, from that of `bound` up to `high`.
struct Family {
    context: context::Context,
    bound: Bound,
    high: i32,
    members: Vec<Inst>,
}

/// The most bytes of a [short table](is_short_table).
const MAX_TABLE_BYTES: u64 = 64;

/// Marks the loads that are the same for the whole call, and those from a buffer that is read only after stores, which
/// they may then pass. Such a buffer is hardly one that is also bound for those. Gives the buffers that must be apart.
pub fn mark_fixed_loads(func: &mut Function) -> Vec<[Region; 2]> {
    let (usage, mut apart, mut marked) = (Usage::of(func), Vec::new(), Vec::new());
    let most_apart = if crate::choices::are_likely_to_overlap(func) { 0 } else { MAX_APART };
    let source = Source::new(func);
    let (func_ref, written) = (source.func, source.regions_of(|data| data.opcode.without_element() != RegionLoad));
    let written = || written.iter().filter(|&&region| source.is_buffer(region));
    let loads = || source.insts().map(|(_, inst)| inst).filter(|&inst| func_ref[inst].opcode == RegionLoad);
    let mut is_read_early = SecondaryMap::<Region, bool>::new();
    for address in loads().filter(|&inst| source.is_early[inst]).flat_map(|inst| &source.addresses[inst]) {
        is_read_early[address.region] = true;
    }
    // In a kernel with atomics no load is early.
    let is_straight =
        source.nest.loops.all.is_empty() && !usage.cooperates() && is_read_early.values().any(|&is_read| is_read);
    for inst in loads() {
        let is_fit = |address: &&Address| {
            address.terms.is_empty()
                || is_short_table(&source, address)
                || is_straight && !is_read_early[address.region]
        };
        let Some(address) = source.addresses[inst].as_deref().filter(is_fit) else { continue };
        if usage.waits || !source.is_buffer(address.region) || func_ref[inst].flags.has(Flags::VOLATILE) {
            continue;
        }
        if !source.is_hoisted(inst) {
            let pairs = written().map(|&other| [address.region, other]).filter(|pair| !apart.contains(pair));
            let pairs: Vec<_> = pairs.collect();
            if written().any(|&other| other == address.region) || apart.len() + pairs.len() > most_apart {
                continue;
            }
            apart.extend(pairs);
        }
        marked.push(inst);
    }
    marked.into_iter().for_each(|inst| func[inst].flags = func[inst].flags | ONCE);
    apart
}

/// Whether a loop walks the same few bytes in every invocation, as a filter does its taps. Strips can keep them in
/// registers.
fn is_short_table(source: &Source, address: &Address) -> bool {
    let (func, nest) = (source.func, &source.nest);
    let &[(index, scale)] = &address.terms[..] else { return false };
    let counter = nest.loops.headed_by(source.homes[index]).and_then(|this| nest.counter(func, this));
    counter.is_some_and(|counter| {
        let ends = func.constant(counter.induction.start).zip(func.constant(counter.limit));
        let bytes = ends.map(|(start, limit)| limit.wrapping_sub(start).saturating_mul(scale.into()));
        counter.induction.param == index && bytes.is_some_and(|bytes| bytes <= MAX_TABLE_BYTES)
    })
}

/// Marks the kernel, and gives the test. That also asks for each of `guesses`, which the kernel then takes as given.
pub fn prove(func: &mut Function, context: Context, checks_bounds: bool, guesses: &[(Value, u64)]) -> Function {
    let mut test = Function::new(&func.name, Signature::new(&[I32; 6], &[]));
    test.kernel.clone_from(&func.kernel);
    let (entry, source) = (test.entry(), Source::new(func));
    let folder = lanelift_opt::Folder::new(entry);
    let b = Builder::folding(&mut test, entry, &folder);
    let mut ranges = Ranges::new(&b, &source, BUDGET + BUDGET_FOR_EACH * source.insts().count());
    let mut required: Vec<Value> =
        guesses.iter().map(|&(it, bits)| b.icmp(IntCC::Eq, ranges.exact(it), bits)).collect();
    let unsigned = require_positive_divisions(&mut ranges, &mut required);
    let counters = require_small_counters(&mut ranges, &mut required);
    let mut families = if checks_bounds { families(&ranges) } else { Vec::new() };
    let claims: Vec<Value> = families.iter().map(|family| claim(&mut ranges, family)).collect();
    b.return_(&[&claims[..], &required].concat());
    let modulos: Vec<_> = source.insts().filter_map(|(_, inst)| unsigned_modulo(&ranges, inst)).collect();
    let accesses: Vec<Inst> = families.iter().flat_map(|family| family.members.clone()).collect();

    // A claim that is false already is left to the checks, with all accesses that need it.
    lanelift_opt::simplify(&mut test, context);
    let last = test.terminator(entry);
    let mut kept = core::mem::take(&mut test[last].args);
    accesses.into_iter().for_each(|inst| func[inst].flags = func[inst].flags | IN_RANGE);
    for (family, _) in families.iter_mut().zip(&kept).filter(|(_, claim)| test.constant(**claim) == Some(0)) {
        family.members.iter().for_each(|&inst| func[inst].flags = func[inst].flags.without(IN_RANGE));
    }
    let mut position = 0..;
    kept.retain(|claim| position.next() >= Some(claims.len()) || test.constant(*claim) != Some(0));
    let all = |b: &Builder| kept.iter().fold(b.bits(I8, 1), |all, &claim| b.band(all, claim));
    let holds = lanelift_opt::loops::before_terminator(&mut test, entry, all);
    test[last].args.push(holds);

    for inst in unsigned {
        func[inst].opcode = if func[inst].opcode == Sdiv { Udiv } else { Urem };
    }
    counters.into_iter().for_each(|inst| func[inst].flags = SMALL_COUNTER);
    modulos.into_iter().for_each(|(select, remainder)| func.alias(select, remainder));
    guesses.iter().for_each(|&(value, bits)| make_constant(func, value, bits));
    drop_replaced(func);
    test.compact();
    test
}

/// The signed divisions of ids and counters by what is the same for the whole call. They can be unsigned.
fn require_positive_divisions(ranges: &mut Ranges, required: &mut Vec<Value>) -> Vec<Inst> {
    let (b, source, mut unsigned) = (ranges.b, ranges.source, Vec::new());
    for (block, inst) in source.insts().filter(|&(_, inst)| matches!(source.func[inst].opcode, Sdiv | Srem)) {
        let (args, context) = (&source.func[inst].args, ranges.contexts.of_block[block]);
        let is_fixed = |value: Value| ranges.contexts.sources[value] == 0;
        if is_fixed(args[0]) || !is_fixed(args[1]) || source.func.constant(args[1]).is_some_and(|it| it as i32 <= 0) {
            continue;
        }
        let Some(dividend) = ranges.of(args[0], context).filter(|it| !it.has_difference) else { continue };
        let holds =
            b.band(dividend.is_below(b, b.operand(I32, i32::MIN)), b.icmp(IntCC::Sgt, ranges.exact(args[1]), 0));
        required.push(ranges.or_unreached(holds, context));
        ranges.is_unsigned[source.func.result(inst)] = true;
        unsigned.push(inst);
    }
    unsigned
}

fn unsigned_modulo(ranges: &Ranges, inst: Inst) -> Option<(Value, Value)> {
    let func = ranges.source.func;
    let remainder = remainder_in_modulo(func, &func[inst])?;
    ranges.is_unsigned[remainder].then(|| (func.result(inst), remainder))
}

/// The steps of the outermost loops that only count, from an id on. The driver can run those; see `plan::laps`.
fn require_small_counters(ranges: &mut Ranges, required: &mut Vec<Value>) -> Vec<Inst> {
    let (b, func, nest, mut steps) = (ranges.b, ranges.source.func, &ranges.source.nest, Vec::new());
    for (this, data) in nest.loops.all.iter().filter(|(_, data)| data.depth == 1 && func[data.header].params.len() == 1)
    {
        let Some(counter) = nest.counter(func, this).filter(|it| it.cond.unsigned() == IntCC::Ult) else { continue };
        let (induction, context) = (counter.induction, ranges.contexts.of_block[data.header]);
        let parts = [induction.start, induction.step, counter.limit].map(|value| ranges.of(value, None));
        let [Some(start), Some(step), Some(limit)] = parts else { continue };
        if start.rising & 1 == 0 || start.has_difference || step.span.is_some() || step.has_difference {
            continue;
        }
        let are_small = [start, step, limit].map(|interval| interval.is_below(b, b.operand(I32, MAX_ID)));
        let holds = are_small.into_iter().fold(b.icmp(IntCC::Ne, step.low, 0), |all, one| b.band(all, one));
        required.push(ranges.or_unreached(holds, context));
        steps.extend(ranges.source.inst_of(induction.next));
    }
    steps
}

fn families(ranges: &Ranges) -> Vec<Family> {
    let (source, mut families) = (ranges.source, Vec::<Family>::new());
    for (block, inst) in source.insts() {
        let Some(address) = source.addresses[inst].as_deref().filter(|it| !it.terms.is_empty()) else { continue };
        if matches!(source.region(address), RegionData::Private { .. }) || source.func[inst].opcode.takes_element() {
            continue;
        }
        let Some(address) = Address::of_invocation(source.func, &source.func[inst]) else { continue };
        let context = ranges.contexts.of_block[block];
        for bound in &address.bounds {
            let is_alike = |family: &&mut Family| {
                let own = &family.bound;
                (family.context, own.region, &own.terms, own.scale)
                    == (context, bound.region, &bound.terms, bound.scale)
                    && (own.reach == bound.reach || own.constant == bound.constant && family.high == bound.constant)
            };
            let Some(family) = families.iter_mut().rev().take(MAX_SHARED).find(is_alike) else {
                families.push(Family {
                    context,
                    bound: bound.clone(),
                    high: bound.constant,
                    members: alloc::vec![inst],
                });
                continue;
            };
            family.high = family.high.max(bound.constant);
            family.bound.constant = family.bound.constant.min(bound.constant);
            family.bound.reach = family.bound.reach.max(bound.reach);
            family.members.push(inst);
        }
    }
    families
}

/// Whether the family's accesses are in range; a constant 0 if that cannot be told.
fn claim(ranges: &mut Ranges, family: &Family) -> Value {
    let (b, bound, func) = (ranges.b, &family.bound, ranges.source.func);
    // This comes first, so that if the budget runs out the claim is given up, and is not left needlessly false.
    ranges.may_reach(family.context);
    let Some(mut index) = ranges.of_index(Index::over(func, &bound.terms, &|_| false), family.context) else {
        return b.bits(I8, 0);
    };
    index = index.shifted(b, bound.constant as u32);
    if family.high > bound.constant {
        index.span = Some(b.uadd_sat(index.span_or_zero(b), family.high.abs_diff(bound.constant)));
    }
    let fixed_bytes = kernel(func).regions[bound.region].fixed_bytes();
    let bytes = fixed_bytes.map_or_else(|| b.region_bytes(bound.region), |bytes| b.operand(I32, bytes));
    ranges.or_unreached(index.is_below(b, room_within(b, bytes, bound.scale, bound.reach)), family.context)
}
