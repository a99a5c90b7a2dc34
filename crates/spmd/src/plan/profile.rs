//! What a kernel's hot work asks of the vector unit, from which the usual count of lanes follows.

use alloc::vec;
use alloc::vec::Vec;

use lanelift_ir::entity::{EntityRef, SecondaryMap};
use lanelift_ir::target::Machine;
use lanelift_ir::types::{F16, F32, MAX_LANES};
use lanelift_ir::{Block, Inst, InstData, Opcode, Props, Type, Value};

use super::access::{Accesses, Form, Kind, is_recomputable};
use super::lanes::{is_emulated, selects, widens_as_it_loads};
use crate::analysis::{Shapes, Source, Strip};

/// What one lane of an operation costs when it goes through memory to the scalar unit, in scalar operations.
const LANE_BY_LANE_COST: u32 = 3;
/// The same for a load or store. Its index, which vectors compute, is nearly free in scalar code.
const GATHERED_LANE_COST: u32 = 5;
/// Values that the expansion of a transcendental function keeps alive.
const MATHS_TEMPORARIES: u32 = 2;
/// What a quotient or a transcendental function costs in scalars, beyond its cost in emulated vectors.
const SCALAR_MATHS_COST: u32 = 12;
/// Emulated float arithmetic fills the processor, and its registers, with this many vectors.
const EMULATED_VECTORS_IN_FLIGHT: u32 = 2;
/// A window of more fields than this is long: one register of each is enough work for a chunk.
pub const MAX_UNZIPPED: u32 = 4;
/// A strip takes two registers of its narrowest data if they hold no more than this.
const MAX_STRIP_BYTES: u32 = 64;

/// What the varying work in a kernel's deepest loops is like.
pub struct Profile {
    /// The least and most bytes in a lane.
    pub narrowest: u32,
    pub widest: u32,
    /// The most bytes of one lane that are alive at once.
    pub pressure: u32,
    /// The bytes of one lane that the deepest loops carry from one iteration to the next.
    pub carried: u32,
    /// For each value that is held in vectors, the bytes of a lane.
    pub bytes: SecondaryMap<Value, u32>,
    /// They load something for all lanes at once, which more lanes would share.
    pub shares_loads: bool,
    pub operations: u32,
    /// The target has vectors of `f32`.
    pub has_floats: bool,
    /// What those without a vector form cost, in scalar operations.
    lane_by_lane_cost: u32,
    /// The `f32` sums and products that the target builds from many other operations.
    emulated_floats: u32,
    /// The `f16` sums and products that it does as two of those.
    pub emulated_halves: u32,
    /// The quotients and functions that it builds so, which are slow in scalars too.
    emulated_maths: u32,
    /// The most fields in a window that the kernel stores.
    pub longest_window: u32,
    /// The accesses that are gathers or scatters, and how deep in loops all this is.
    pub scattered: u32,
    pub depth: u32,
}

impl Profile {
    pub fn of(source: &Source, shapes: &Shapes, accesses: &Accesses, machine: &dyn Machine) -> Profile {
        let (func, loops, is_needed) = (source.func, &source.nest.loops, needed_values(source, shapes, accesses));
        let is_vector = |value: Value| shapes.of(value).is_varying() && is_needed[value] && !source.is_bool[value];
        let data_of = |inst: Inst| func.results(inst).chain(func[inst].args.iter().copied());
        let varies = |&inst: &Inst| {
            accesses.forms[inst] != Form::Uniform
                || func[inst].opcode != Opcode::IndexOffset && data_of(inst).any(is_vector)
        };
        let has_work = |&&block: &&Block| func[block].insts.iter().any(varies);
        let depth = loops.order.iter().filter(has_work).map(|&block| loops.depth(block)).max().unwrap_or(0);
        let hot_blocks = || loops.order.iter().copied().filter(|&block| loops.depth(block) == depth);
        let hot: Vec<Inst> = hot_blocks().flat_map(|block| func[block].insts.iter().copied()).filter(varies).collect();
        let hot = || hot.iter().copied();
        let [has_halves, has_floats] = [F16, F32].map(|ty| selects(machine, Opcode::Fmul, ty));
        let moves = hot().filter(|&inst| source.addresses[inst].is_some());
        let narrowest = moves.map(|inst| func[inst].ty.bytes()).min().unwrap_or(4).min(4);
        // The optimiser will narrow integers as far as their ranges allow.
        let bytes = |value: Value| {
            let (ty, fact) = (func.ty(value), source.facts.get(func, value));
            let fits = |&bytes: &u32| ty.is_int() && (fact.fits_signed(bytes * 8) || fact.fits_unsigned(bytes * 8));
            let held = [1, 2].into_iter().find(fits).unwrap_or(ty.bytes()).max(narrowest);
            if ty == F16 && !has_halves { 4 } else { held }
        };
        let lacks_vector_form = |&inst: &Inst| match (&source.addresses[inst], func[inst].ty) {
            (Some(_), ty) => {
                let opcode = if func[inst].opcode == Opcode::RegionLoad { Opcode::Gather } else { Opcode::Scatter };
                let words = machine.traits().vector_bytes / 4;
                let in_words = || {
                    machine.traits().vector_bytes > 0 && widens_as_it_loads(machine, Opcode::Ugather, ty.bits(), words)
                };
                accesses.forms[inst] == Form::Scattered && !selects(machine, opcode, ty) && !in_words()
            }
            (_, ty) if ty.bytes() == 8 && ty.is_int() && lanelift_opt::works_in_pairs(func[inst].opcode) => false,
            (_, ty) if ty.bytes() == 8 => {
                !selects(machine, if ty.is_float() { Opcode::Fmul } else { Opcode::Iadd }, ty)
            }
            _ => {
                matches!(func[inst].opcode, Opcode::Fadd | Opcode::Fsub | Opcode::Fmul | Opcode::Fma | Opcode::Fdiv)
                    && !has_floats
            }
        };
        let cost = |inst: Inst| match func[inst].opcode {
            // The indices and the results then go through memory as well.
            Opcode::RegionLoad | Opcode::RegionStore if machine.traits().moves_lanes_through_memory => {
                GATHERED_LANE_COST + LANE_BY_LANE_COST
            }
            Opcode::RegionLoad | Opcode::RegionStore => GATHERED_LANE_COST,
            _ => LANE_BY_LANE_COST,
        };
        let stored_fields = |inst: Inst| {
            let group =
                accesses.group(inst).filter(|group| group.is_store && matches!(group.kind, Kind::Window { .. }));
            group.map(|group| group.window().1)
        };
        let emulated = || hot().filter(|&inst| is_emulated(machine, &func[inst])).map(|inst| func[inst].opcode);
        let is_plain = |opcode: &Opcode| matches!(opcode, Opcode::Fadd | Opcode::Fsub | Opcode::Fmul | Opcode::Fma);
        let is_emulated_half = |&inst: &Inst| {
            let data = &func[inst];
            data.ty == F16
                && is_plain(&data.opcode)
                && !machine.has_fast_floats()
                && is_emulated(machine, &InstData { ty: F32, ..data.clone() })
        };
        let mut held = SecondaryMap::new();
        (0..func.value_count()).map(Value::new).filter(|&value| is_vector(value)).for_each(|it| held[it] = bytes(it));
        let is_shared_load = |&inst: &Inst| {
            func[inst].opcode == Opcode::RegionLoad && accesses.forms[inst] == Form::Uniform && !source.is_hoisted(inst)
        };
        let headers = hot_blocks().filter(|&block| loops.headed_by(block).is_some());
        Profile {
            emulated_halves: hot().filter(is_emulated_half).count() as u32,
            has_floats,
            narrowest,
            widest: hot().flat_map(data_of).filter(|&value| is_vector(value)).map(bytes).max().unwrap_or(4),
            pressure: pressure(source, depth, |value| held[value]),
            operations: hot().count() as u32,
            lane_by_lane_cost: hot().filter(lacks_vector_form).map(cost).sum(),
            emulated_floats: emulated().filter(is_plain).count() as u32,
            emulated_maths: emulated().filter(|opcode| !is_plain(opcode)).count() as u32,
            longest_window: hot().filter_map(stored_fields).max().unwrap_or(1),
            scattered: hot().filter(|&inst| accesses.is_irregular(inst)).count() as u32,
            carried: headers.map(|block| func[block].params.iter().map(|&param| held[param]).sum()).max().unwrap_or(0),
            shares_loads: hot_blocks().flat_map(|block| &func[block].insts).any(is_shared_load),
            bytes: held,
            depth,
        }
    }

    /// Emulated arithmetic costs the same however few of a register's lanes are `usable`.
    pub fn is_worthwhile(&self, machine: &dyn Machine, usable: u32) -> bool {
        let register = machine.traits().vector_bytes / 4;
        let hundredths = self.emulated_floats * machine.emulated_float_cost();
        let cost = self.lane_by_lane_cost + hundredths.saturating_mul(register.div_ceil(usable.max(1))).div_ceil(100);
        machine.traits().vector_bytes > 0 && cost <= self.operations + self.emulated_maths * SCALAR_MATHS_COST
    }

    /// The most lanes for a strip. Every run of a loop ends in a partial one, so a wide one wastes much.
    pub fn strip_lanes(&self, machine: &dyn Machine, strip: &Strip) -> u32 {
        let bytes = machine.traits().vector_bytes;
        let (register, most) = (bytes / self.narrowest, bytes.max((bytes * 2).min(MAX_STRIP_BYTES)) / self.narrowest);
        strip.trips.map_or(most, |trips| most.min(register.max(1 << trips.ilog2())))
    }

    /// The type of masks that no one operation decides.
    pub fn mask(&self, lanes: u32) -> Type {
        Type::int(self.widest.min(4) * 8).with_lanes(lanes).as_mask()
    }

    /// Fills a register with the narrowest lanes, then doubles while the processor has slack and registers.
    pub fn lanes(&self, machine: &dyn Machine) -> u32 {
        let traits = machine.traits();
        let registers = |lanes: u32, bytes: u32| (lanes * bytes).div_ceil(traits.vector_bytes);
        // Some are left for constants and masks.
        let fits = |lanes| registers(lanes, self.pressure) <= traits.vector_registers * 3 / 4;
        let mut lanes = traits.vector_bytes / self.narrowest;
        let extends_as_it_loads = |lanes| widens_as_it_loads(machine, Opcode::Uload, self.narrowest * 8, lanes);
        while !fits(lanes) && lanes * self.widest.min(4) > traits.vector_bytes && extends_as_it_loads(lanes / 2) {
            lanes /= 2;
        }
        let in_flight = if self.emulated_floats + self.emulated_halves > 0 {
            EMULATED_VECTORS_IN_FLIGHT
        } else {
            traits.vectors_in_flight
        };
        let in_flight = if self.longest_window > MAX_UNZIPPED { 1 } else { in_flight };
        while registers(lanes * 2, self.widest) <= in_flight && fits(lanes * 2) && lanes * 2 <= MAX_LANES {
            lanes *= 2;
        }
        lanes
    }
}

/// The values that are more than parts of indices which need no vector.
fn needed_values(source: &Source, shapes: &Shapes, accesses: &Accesses) -> SecondaryMap<Value, bool> {
    let (func, mut is_needed) = (source.func, SecondaryMap::new());
    for &block in source.nest.loops.order.iter().rev() {
        func[block].edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| is_needed[arg] = true);
        for &inst in func[block].insts.iter().rev() {
            let data = &func[inst];
            if !data.has_effect() && !func.results(inst).any(|result| is_needed[result]) {
                continue;
            }
            let numbers = data.args.iter().filter(|&&arg| func.args_of(arg, Opcode::IndexOffset).is_none());
            numbers.for_each(|&arg| is_needed[arg] = true);
            for &(term, _) in source.addresses[inst].iter().flat_map(|address| &address.terms) {
                is_needed[term] |=
                    accesses.forms[inst] == Form::Scattered || !is_recomputable(source, shapes, term, block);
            }
        }
    }
    is_needed
}

/// The greatest sum of `weight` over the values that are alive at one place in loops of `depth`. A value that such a
/// loop does not use can wait on the stack, so it does not count.
fn pressure(source: &Source, depth: u32, weight: impl Fn(Value) -> u32) -> u32 {
    let (func, loops) = (source.func, &source.nest.loops);
    let mut spans: SecondaryMap<Value, Option<(usize, usize)>> = SecondaryMap::new();
    let (mut place, mut extra) = (0, vec![]);
    for &block in loops.order.iter().filter(|&&block| loops.depth(block) == depth) {
        let is_outside = |value: Value| loops.depth(source.homes[value]) != depth;
        let mut touch = |value: Value, place: usize| match &mut spans[value] {
            span if is_outside(value) => *span = Some((0, usize::MAX)),
            span => *span = Some((span.map_or(place, |(start, _)| start), place)),
        };
        func[block].params.iter().for_each(|&param| touch(param, place));
        for &inst in &func[block].insts {
            place += 1;
            let edges = func[block].edges.iter().filter(|_| inst == func.terminator(block)).flat_map(|edge| &edge.args);
            func[inst]
                .args
                .iter()
                .chain(edges)
                .copied()
                .chain(func.results(inst))
                .for_each(|value| touch(value, place));
            if func[inst].opcode.has(Props::APPROXIMATE) {
                extra.push((place, MATHS_TEMPORARIES * weight(func.result(inst))));
            }
        }
    }
    let mut changes = vec![0i64; place + 2];
    let spans = (0..func.value_count()).map(Value::new).filter_map(|value| Some((spans[value]?, weight(value))));
    for ((start, end), weight) in spans.chain(extra.into_iter().map(|(place, weight)| ((place, place + 1), weight))) {
        changes[start] += i64::from(weight);
        changes[end.min(place + 1)] -= i64::from(weight);
    }
    let alive = changes.iter().scan(0, |sum, change| {
        *sum += change;
        Some(*sum)
    });
    alive.max().unwrap_or(0) as u32
}
