//! Estimates what a candidate costs, in simple instructions. Only the order of the estimates matters.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::target::Machine;
use lanelift_ir::types::{I32, I64};
use lanelift_ir::{Block, Inst, Props, Remark, Value};
use lanelift_opt::Context;

use super::access::{Accesses, Form, Kind, lane_cost};
use super::lanes::{self, Layout, Rows, is_emulated, selects};
use super::profile::Profile;
use super::proof::IN_RANGE;
use crate::analysis::{Address, Shapes, Source, Strip, UNKNOWN_TRIPS};

/// Starting a row, beside its invariants; and each of its guards.
const ROW: u64 = 12;
const GUARD: u64 = 6;
/// Starting the careful body.
const TAIL: u64 = 12;
/// Counting and branching, for each chunk and each iteration of a loop.
const ROUND: u64 = 2;
/// The tests before a loop that runs in strips, or that lanes leave at different times.
const STRIP: u64 = 20;
const MATHS: u64 = 12;
/// A scalar division, or a vector one by what all lanes share.
const DIVISION: u64 = 6;
/// A bounds check.
const CHECK: u64 = 5;
const ATOMIC: u64 = 4;
/// Finding the next lane that is on, and reading its operands back from memory.
const TURN: u64 = 12;
/// What goes lane by lane gets a remark if it is at least one part in so many of a chunk's cost.
const NOTABLE: u64 = 16;

#[derive(Default)]
pub struct Estimate {
    /// That of an invocation, in 1/256 of an instruction.
    pub cost: u64,
    /// What goes lane by lane, the costliest first.
    pub remarks: Vec<Remark>,
}

pub struct Model<'a> {
    source: &'a Source<'a>,
    machine: &'a dyn Machine,
    /// The lanes that are on.
    lanes: u32,
    shapes: Shapes<'a>,
    accesses: Accesses,
    profile: Profile,
    /// It is a strip, whose 64-bit sums the target takes across the lanes.
    sums_long_products: bool,
    /// The values that are not linear in the ids and counters. The others become the steps of pointers.
    is_irregular: &'a SecondaryMap<Value, bool>,
}

/// What an instruction costs, and why it goes lane by lane if it does.
type Cost = (u64, Option<&'static str>);

impl<'a> Model<'a> {
    pub fn estimate(
        source: &'a Source<'a>,
        context: Context<'a>,
        layout: Layout,
        rows: &Rows,
        guards: usize,
    ) -> Estimate {
        let (func, machine, is_irregular) = (source.func, context.machine, &irregular_values(source));
        let model = |shapes: Shapes<'a>, lanes, on, strip: Option<&Strip>| {
            let accesses = lanes::forms(source, &shapes, context, lanes, strip);
            let profile = Profile::of(source, &shapes, &accesses, machine);
            let sums_long_products = strip.is_some_and(|strip| strip.sums_long_products(func, machine));
            Model { source, machine, lanes: on, shapes, accesses, profile, sums_long_products, is_irregular }
        };
        let across = model(layout.shapes(source), layout.vector_lanes(), layout.step * layout.fields, None);
        let strips =
            if lanelift_ir::HAS_SPEED && layout.has_strips { lanes::strips(source, context) } else { Vec::new() };
        let (mut chunk, mut slow) = (ROUND, Vec::new());
        for &block in &source.nest.loops.order {
            let runs = source.runs(block);
            let Some(&(ref strip, lanes, _)) = strips.iter().find(|(strip, ..)| strip.block == block) else {
                chunk += across.block(block, runs, &mut slow);
                continue;
            };
            // A loop that an invocation walks by itself is likely to be long.
            let trips = u64::from(strip.trips.unwrap_or(UNKNOWN_TRIPS).max(1));
            let along = model(Shapes::along(source, block, &strip.inductions, Some(lanes)), lanes, lanes, Some(strip));
            let round = along.block(block, 1, &mut slow);
            let whole = match strip.trips {
                // A scalar sum needs no reduction after the loop.
                Some(_) if along.sums_long_products => ROUND + round * trips.div_ceil(lanes.into()),
                Some(_) => STRIP + round * trips.div_ceil(lanes.into()),
                None => (STRIP + round * (trips * trips).div_ceil(lanes.into())).div_ceil(trips),
            };
            chunk += whole * (runs / trips).max(1);
        }

        let (length, step, narrow) =
            (u64::from(rows.length), u64::from(layout.step), u64::from(layout.careful().lanes));
        let rest = if rows.is_exact { length % step } else { step / 2 };
        let has_masks = selects(machine, MaskedStore, lanelift_ir::Type::int(across.profile.narrowest * 8));
        let weights = source.insts().filter(|&(_, inst)| !source.is_hoisted(inst) && func[inst].opcode != IndexOffset);
        let one_lane = if narrow == 1 && step > 1 { weights.map(|(block, _)| source.runs(block)).sum() } else { 0 };
        let round = one_lane.max((chunk * narrow).div_ceil(step) * if has_masks { 2 } else { 4 });
        let round = round + if rows.parts_stores && narrow > 1 { narrow * across.scattering_windows() } else { 0 };
        let careful = TAIL + rest.div_ceil(narrow) * round;
        // A chunk that overlaps cannot pass a guard that fails.
        let tail = if rest == 0 {
            0
        } else if length >= step && guards == 0 {
            careful.min(chunk + TAIL)
        } else {
            careful
        };
        let tail = if layout.has_narrow_body(rows) && guards == 0 { TAIL + chunk * 2 / 3 } else { tail };
        // The chunk in which a loop's limit falls has one more iteration, under a mask.
        let ragged = source.nest.loops.all.keys().filter(|&this| across.shapes.order.is_divergent[this]);
        let ragged =
            ragged.flat_map(|this| source.nest.loops.blocks(this)).map(|&it| across.block(it, 1, &mut Vec::new()));
        let tail = tail + ragged.sum::<u64>() * if has_masks { 1 } else { 4 };
        let tail = tail + if rows.guesses_badly { length / 2 / narrow * (round + TAIL) } else { 0 };
        // The borders of a known row take a careful chunk each.
        let has_borders = guards > 0 && step > 1 && rows.is_exact && rows.has_periods;
        let tail = tail + if has_borders { length.div_ceil(narrow).min(2) * round } else { 0 };
        let row = ROW + GUARD * guards as u64 + invariants(source) + (length - rest.min(length)) * chunk / step + tail;
        slow.retain(|&(cost, ..)| cost * NOTABLE >= chunk);
        let mut remarks = Vec::new();
        let costliest = (0..slow.len()).max_by_key(|&at| slow[at].0);
        costliest.into_iter().for_each(|at| slow[..=at].rotate_right(1));
        for (_, inst, reason) in slow {
            remarks.push(Remark { loc: func.loc(inst), opcode: func[inst].opcode, ty: func[inst].ty, reason });
        }
        Estimate { cost: row.saturating_mul(256) / length.max(1), remarks }
    }

    /// The cost of so many `runs` of a block.
    fn block(&self, block: Block, runs: u64, slow: &mut Vec<(u64, Inst, &'static str)>) -> u64 {
        let (source, mut sum) = (self.source, 0);
        if let Some(this) = source.nest.loops.headed_by(block) {
            let entering = if self.shapes.order.is_divergent[this] {
                STRIP * source.runs(source.nest.entry(this).block)
            } else {
                0
            };
            let spills = if source.nest.loops.depth(block) == self.profile.depth { self.spills() } else { 0 };
            sum = entering + runs * (ROUND + spills);
        }
        for &inst in source.func[block].insts.iter().filter(|&&inst| !source.is_hoisted(inst)) {
            let (cost, reason) = match &source.addresses[inst] {
                Some(address) => self.access(inst, block, address),
                None => self.operation(inst, block),
            };
            slow.extend(reason.map(|reason| (cost * runs, inst, reason)));
            sum += cost * runs;
        }
        sum
    }

    /// What a lane costs if the fields of each window of stores go by themselves.
    fn scattering_windows(&self) -> u64 {
        let is_in_window =
            |inst| self.accesses.group(inst).is_some_and(|it| it.is_store && matches!(it.kind, Kind::Window { .. }));
        let stores = self.source.insts().filter(|&(_, inst)| is_in_window(inst));
        stores
            .map(|(block, inst)| self.source.runs(block) * lane_cost(self.machine, true, self.source.func[inst].ty))
            .sum()
    }

    /// A store and a load for each register that the hot loop carries and the target lacks.
    fn spills(&self) -> u64 {
        if self.sums_long_products {
            return 0;
        }
        let (traits, profile) = (self.machine.traits(), &self.profile);
        let passing = (profile.pressure - profile.carried.min(profile.pressure)).div_ceil(profile.widest).max(1);
        2 * (self.registers(profile.carried) + u64::from(passing)).saturating_sub(traits.vector_registers.max(8).into())
    }

    fn registers(&self, lane_bytes: u32) -> u64 {
        (self.lanes * lane_bytes).div_ceil(self.machine.traits().vector_bytes.max(8)).into()
    }

    fn operation(&self, inst: Inst, block: Block) -> Cost {
        let (func, data, lanes) = (self.source.func, &self.source.func[inst], u64::from(self.lanes));
        let Some(result) = func.results(inst).next().filter(|_| data.opcode != IndexOffset) else {
            return ((func[block].edges.len() > 1 && data.opcode == Brif).into(), None);
        };
        let is_slow = data.opcode.has(Props::APPROXIMATE) || matches!(data.opcode, Fdiv | Sqrt);
        let each = match data.opcode {
            // Most are fused with a sum, or with a load.
            Fmul | Bitcast => 0,
            Uextend | Sextend | Ireduce if self.lanes == 1 => 0,
            opcode if opcode.is_division() => DIVISION,
            _ => 1 + u64::from(is_slow) * MATHS,
        };
        if !self.shapes.of(result).is_varying() {
            return (if self.is_irregular[result] { each } else { 0 }, None);
        }
        let held = |value: Value| self.profile.bytes[value];
        let bytes = if self.source.is_bool[result] { self.profile.widest.min(4) } else { held(result) };
        let (registers, register_lanes) = (self.registers(bytes), u64::from(self.machine.traits().vector_bytes / 4));
        let lacks = |opcode| !selects(self.machine, opcode, data.ty);
        match data.opcode {
            _ if bytes == 0 => (0, None),
            opcode if opcode.is_division() && func.constant(data.args[1]).is_none() => {
                (lanes * (DIVISION + 3), Some("runs lane by lane: there is no vector division"))
            }
            _ if is_emulated(self.machine, data) => {
                let emulation = register_lanes * u64::from(self.machine.emulated_float_cost()) / 100;
                let cost = registers * emulation * (1 + u64::from(is_slow));
                // That cost is for two registers in flight. A part of one leaves slots empty.
                (if lanes < register_lanes { cost * 3 / 2 } else { cost }, None)
            }
            Iadd | Imul | Sextend | Uextend if self.sums_long_products => ((data.opcode == Iadd).into(), None),
            opcode if data.ty == I64 && lacks(Iadd) && lanelift_opt::works_in_pairs(opcode) => (registers * 2, None),
            _ if data.ty.bytes() == 8 && lacks(if data.ty.is_float() { Fmul } else { Iadd }) => {
                (lanes * 3, Some("runs lane by lane: the target has no 64-bit lanes"))
            }
            Fadd | Fsub | Fmul | Fma | Fdiv if !self.profile.has_floats => {
                (lanes * 3, Some("runs lane by lane: the target has no float lanes"))
            }
            _ => (registers * each, None),
        }
    }

    fn access(&self, inst: Inst, block: Block, address: &Address) -> Cost {
        let (source, data, lanes) = (self.source, &self.source.func[inst], u64::from(self.lanes));
        let (registers, shape) = (self.registers(address.size), self.shapes.of_terms_at(&address.terms, block));
        let is_unproven = !data.flags.has(IN_RANGE)
            && address.terms.iter().any(|&(term, _)| self.is_irregular[term])
            && !source.always_hold(address, &address.bounds, block);
        let check = u64::from(is_unproven) * CHECK * if shape.is_varying() { self.registers(I32.bytes()) } else { 1 };
        let reason = match shape.is_varying() {
            false => "is a gather or scatter: neighbouring invocations do not use neighbouring elements",
            true => "is a gather or scatter: its index is not the invocation's id plus something that all share",
        };
        let is_atomic = matches!(data.opcode.without_element(), RegionAtomicRmw | RegionAtomicCas);
        let (cost, reason) = match self.accesses.forms[inst] {
            Form::Uniform => (if is_atomic { ATOMIC } else { 1 }, None),
            _ if is_atomic => (lanes * (ATOMIC + TURN), Some("runs lane by lane: atomics have no vector form")),
            Form::Private | Form::Contiguous if self.shapes.keeps_lanes(block) || data.opcode == RegionLoad => {
                (registers, None)
            }
            Form::Private | Form::Contiguous | Form::Reversed => (registers * 3, None),
            Form::Clamped => (registers * 4 + CHECK, None),
            Form::LookedUp(length) => {
                let table = (length * address.size).div_ceil(self.machine.traits().vector_bytes);
                (registers * u64::from(3 * table - 2), None)
            }
            Form::Grouped(number) => {
                let group = &self.accesses.groups[number];
                (group.cost.div_ceil(group.members.len() as u64), group.is_lane_by_lane.then_some(reason))
            }
            Form::Scattered => {
                (lanes * lane_cost(self.machine, data.opcode.without_element() != RegionLoad, data.ty), Some(reason))
            }
        };
        let look_up = match data.element() {
            None => 0,
            Some(element) if self.shapes.at(element, block).is_uniform() => CHECK * 2,
            Some(_) => CHECK * (2 + self.registers(I32.bytes())),
        };
        (cost + check + look_up, reason)
    }
}

fn irregular_values(source: &Source) -> SecondaryMap<Value, bool> {
    let (func, mut is_irregular) = (source.func, SecondaryMap::new());
    for (_, inst) in source.insts().filter(|&(_, inst)| !source.is_hoisted(inst)) {
        let is_linear = matches!(func[inst].opcode, Builtin | Iadd | Isub | Imul | Ishl | IndexOffset | Icmp);
        let holds = !is_linear || func[inst].args.iter().any(|&arg| is_irregular[arg]);
        func.results(inst).for_each(|result| is_irregular[result] = holds);
    }
    is_irregular
}

/// The cost of what must be computed again for each row.
fn invariants(source: &Source) -> u64 {
    let (func, mut changes, mut sum) = (source.func, SecondaryMap::<Value, bool>::new(), 0);
    // The outputs for a row that starts afresh are seldom needed, so the start itself does not count.
    let (params, digits) = (&func[func.entry()].params, super::outputs::Outputs::digits(func).len() / 3);
    params.iter().rev().take((digits * 2).max(1)).for_each(|&state| changes[state] = true);
    for (_, inst) in source.insts().filter(|&(_, inst)| source.is_hoisted(inst)) {
        if func[inst].opcode == Builtin || func[inst].args.iter().any(|&arg| changes[arg]) {
            func.results(inst).for_each(|result| changes[result] = true);
            sum += if func[inst].opcode.is_division() { DIVISION } else { u64::from(func[inst].opcode != IndexOffset) };
        }
    }
    sum
}
