//! Makes one loop of a loop over tiles and the loop within a tile, and leaves out the padding of the last tile.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::ordered::{BTreeMap, BTreeSet};
use lanelift_ir::types::I32;
use lanelift_ir::{Builder, Edge, Flags, Function, InstData, IntCC, Loop, Props, Value};
use lanelift_opt::loops::before_terminator;
use lanelift_opt::make_jump;

use super::GREATEST_IDS;
use super::expr::{Expr, Graph, Literal, Mapping, Node, Range};
use super::model::{Model, unwritten};
use super::rebuild::Rebuilder;

/// The most pairs of loops that are looked at.
const MAX_NESTS: usize = 8;

/// A loop that counts from zero while its counter is below a limit.
struct Count {
    counter: Expr,
    step: u32,
    cond: IntCC,
    limit: Expr,
    /// The other parameters, with their first and their next values.
    carried: Vec<[Expr; 3]>,
}

/// What the two loops become.
struct Flat {
    tiles: Count,
    within: Count,
    /// The iterations of the inner loop.
    length: u32,
    /// The old counters, from the new one.
    mapping: Mapping,
    trips: Expr,
    /// A test that holds in each iteration that is left.
    known: Option<Expr>,
}

/// The kernel with its first such nest flattened.
pub fn run(func: &Function) -> Option<Function> {
    let (mut func, steady) = (func.clone(), unwritten(func));
    let mut model = Model::new(&mut func, GREATEST_IDS, &steady)?;
    let nests: Vec<_> = model.nest.loops.all.iter().filter_map(|(inner, data)| Some([data.parent?, inner])).collect();
    let (nest, flat) =
        nests.into_iter().take(MAX_NESTS).find_map(|nest| Some((nest, Flat::of(&func, &mut model, nest)?)))?;
    flat.apply(&mut func, &mut model, nest)?;
    Some(func)
}

impl Count {
    fn of(func: &Function, model: &mut Model, this: Loop) -> Option<Count> {
        let [repeats] = model.repeats(func, this)[..] else { return None };
        let is_at_end = model.nest.exits(func, this).all(|exit| exit.block == model.nest.back_edge(this).block);
        let (mut carried, graph) = (model.carried(func, this), &model.graph);
        let (cond, next, limit) = graph.less(repeats.test).filter(|_| repeats.holds && is_at_end)?;
        let [counter, start, _] = carried.remove(carried.iter().position(|it| it[2] == next)?);
        let step = graph.distance(next, counter).filter(|&step| step > 0)? as u32;
        (graph.constant(start) == Some(0) && graph.is_fixed(limit)).then_some(Count {
            counter,
            step,
            cond,
            limit,
            carried,
        })
    }

    /// A loop runs once before its test.
    fn trips(&self, graph: &mut Graph) -> Expr {
        let one = graph.number(1);
        let limit = graph.binary(if self.cond.is_signed() { Smax } else { Umax }, self.limit, one);
        graph.quotient_rounded_up(limit, self.step)
    }
}

impl Flat {
    fn of(func: &Function, model: &mut Model, [outer, inner]: [Loop; 2]) -> Option<Flat> {
        let (tiles, within) = (Count::of(func, model, outer)?, Count::of(func, model, inner)?);
        if !is_perfect(func, model, [outer, inner]) || tiles.carried.len() != within.carried.len() {
            return None;
        }
        let (graph, uses) = (&mut model.graph, func.use_counts());
        let is_used_once = |param: Expr| matches!(graph[param].node, Node::Value(value) if uses[value] == 1);
        let passes_through = |&[param, _, next]: &[Expr; 3]| {
            is_used_once(param) && within.carried.iter().any(|it| it[1] == param && it[2] == next)
        };
        if !tiles.carried.iter().all(passes_through) {
            return None;
        }
        let (length, count) = (within.trips(graph), tiles.trips(graph));
        let length = graph.constant(length).filter(|&length| length < 1 << 16)? as u32;
        // A loop whose counter would pass 2^32 does not end.
        let fits =
            length == tiles.step || tiles.step == 1 && graph[count].range.high * u64::from(length) <= u32::MAX.into();
        if !fits {
            return None;
        }
        let counter = graph.variable(I32, Range::all(I32));
        let (tile, place) = (graph.quotient(counter, length), graph.remainder(counter, length));
        let mut mapping = Mapping::new();
        mapping.insert(tiles.counter, graph.times(tile, tiles.step));
        mapping.insert(within.counter, graph.times(place, within.step));
        let nexts: Vec<_> = within.carried.iter().map(|it| graph.substitute(it[2], &mut mapping)).collect();
        let parts = graph.parts(&nexts, |_| false);
        if parts.contains(&tile) || parts.contains(&place) {
            return None;
        }

        let (mut trips, mut known) = (graph.times(count, length), None);
        for test in parts {
            let Some((cond, _, limit)) = graph.less(test).filter(|it| it.1 == counter && graph.is_fixed(it.2)) else {
                continue;
            };
            let is_same_limit = (cond, limit, length) == (tiles.cond, tiles.limit, tiles.step);
            let is_counted = length > tiles.step && (!cond.is_signed() || graph.is_not_negative(trips));
            let (beyond, mut padded) = ([Literal { test, holds: false }], Mapping::new());
            let is_idle = |(&next, carried): (&Expr, &[Expr; 3])| {
                let next = graph.substitute_given(next, &mut padded, &beyond);
                without_zeros(graph, next) == carried[0]
            };
            if nexts.iter().zip(&within.carried).all(is_idle) && (is_same_limit || is_counted) {
                let limit = graph.unsigned_limit(cond, limit);
                trips = if is_same_limit { limit } else { graph.binary(Umin, limit, trips) };
                known = Some(test);
                break;
            }
        }
        Some(Flat { tiles, within, length, mapping, trips, known })
    }

    /// The inner loop runs once, and the outer one gets the new counter.
    fn apply(mut self, func: &mut Function, model: &mut Model, [outer, inner]: [Loop; 2]) -> Option<()> {
        let (header, nest) = (model.nest.loops[outer].header, &model.nest);
        let (entry, back, inner_back) = (nest.entry(outer), nest.back_edge(outer), nest.back_edge(inner));
        let (inner_entry, inside) = (nest.entry(inner), nest.loops.blocks(outer).to_vec());
        let outside: Vec<_> = func.layout.iter().copied().filter(|&block| !nest.loops.contains(outer, block)).collect();
        let tests: Vec<_> = inside.iter().flat_map(|&block| &func[block].insts).copied().collect();
        for inst in tests.into_iter().filter(|&inst| func[inst].opcode == Icmp).collect::<Vec<_>>() {
            let test = model.graph.substitute(model.exprs[func.result(inst)], &mut self.mapping);
            let literal = model.graph.literal(test);
            if let Some(known) = self.known.filter(|&known| known == literal.test) {
                func[inst] = InstData::scalar_constant(model.graph[known].ty, literal.holds.into());
            }
        }

        // The new loop may not run at all, so what is used after it must come from its results or from before it.
        let (homes, mut used_later) = (nest.homes(func), BTreeSet::new());
        for &block in &outside {
            func.rename_uses(block, |_, value| {
                used_later.insert(value);
                value
            });
        }
        used_later.extend(&func[back.block].edges[1 - back.index as usize].args);
        used_later.retain(|&value| nest.loops.contains(outer, homes[value]));
        let mut rebuilder = Rebuilder::new(func, model);
        let mut invariants = BTreeMap::new();
        for &value in &used_later {
            let expr = rebuilder.model.exprs[value];
            let inputs = rebuilder.model.graph[expr].inputs;
            if !inputs.opaque && !inputs.memory {
                invariants.insert(value, before_terminator(func, entry.block, |b| rebuilder.emit(b, expr))?);
            }
        }
        let trips = before_terminator(func, entry.block, |b| rebuilder.emit(b, self.trips))?;
        let (starts, nexts) = (entry.edge(func).args.clone(), back.edge(func).args.clone());
        let (first_inner, exit) =
            (inner_entry.edge(func).block, func[back.block].edges[1 - back.index as usize].clone());
        let positions = [(header, self.tiles.counter), (first_inner, self.within.counter)];
        let [tile_at, place_at] =
            positions.map(|(block, counter)| func[block].params.iter().position(|&it| model.exprs[it] == counter));
        let (tile_at, place_at) = (tile_at?, place_at?);
        make_jump(func, inner_back.block, func[inner_back.block].edges[1 - inner_back.index as usize].clone());

        let types: Vec<_> = starts.iter().map(|&start| func.ty(start)).collect();
        func[entry.block].insts.pop();
        func[back.block].insts.pop();
        let b = Builder::new(func, entry.block);
        let (top, after) = (b.new_block(&types), b.new_block(&types));
        b.brif(b.icmp(IntCC::Ne, trips, 0), Edge::new(top, &starts), Edge::new(after, &starts));
        b.switch_to(top);
        let mut params = b.params(top);
        let (counter, results) = (params[tile_at], b.params(after));
        let (tile, place) = b.with(Flags::NOTRAP, || (b.udiv(counter, self.length), b.urem(counter, self.length)));
        let place = b.imul(place, self.within.step);
        params[tile_at] = b.imul(tile, self.tiles.step);
        b.jump(header, &params);
        b.switch_to(back.block);
        let mut again = nexts.clone();
        again[tile_at] = b.iadd(counter, 1);
        b.brif(b.icmp(IntCC::Ult, again[tile_at], trips), Edge::new(top, &again), Edge::new(after, &nexts));
        b.switch_to(after);
        b.jump(exit.block, &exit.args);
        inner_entry.edge_mut(func).args[place_at] = place;
        for block in outside.into_iter().chain([after]) {
            func.rename_uses(block, |_, value| match nexts.iter().position(|&next| next == value) {
                Some(at) if at != tile_at && used_later.contains(&value) => results[at],
                _ => invariants.get(&value).copied().unwrap_or(value),
            });
        }
        let is_mended =
            |value: &Value| *value != nexts[tile_at] && nexts.contains(value) || invariants.contains_key(value);
        used_later.iter().all(is_mended).then_some(())
    }
}

/// Whether the outer loop only runs the inner one and passes values through it, and neither has an effect.
fn is_perfect(func: &Function, model: &Model, [outer, inner]: [Loop; 2]) -> bool {
    let (loops, latch) = (&model.nest.loops, model.nest.back_edge(outer).block);
    let is_idle = |data: &InstData| {
        data.opcode.has(Props::TERMINATOR) || !data.has_effect() && !data.opcode.has(Props::CONVERGENT)
    };
    loops.blocks(outer).iter().all(|&block| {
        let is_straight = loops.contains(inner, block) || block == latch || func[block].edges.len() == 1;
        is_straight && func[block].insts.iter().all(|&inst| is_idle(&func[inst]))
    })
}

/// A sum without its last terms, as far as those are zero and it may be reordered.
fn without_zeros(graph: &Graph, mut sum: Expr) -> Expr {
    let is_zero = |term| graph.constant(term).is_some_and(|bits| bits & !graph[term].ty.sign_bit() == 0);
    while let Some(op) = graph.op_of(sum).filter(|op| op.flags.has(Flags::RELAXED)) {
        sum = match (op.opcode, &op.args[..]) {
            (Fadd | Fsub, &[rest, term]) if is_zero(term) => rest,
            (Fma, &[x, y, rest]) if is_zero(x) && is_zero(y) => rest,
            _ => break,
        };
    }
    sum
}
