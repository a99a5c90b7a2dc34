//! Plain loops that leave in workgroup memory what a stretch of barriers did.

use alloc::vec::Vec;

use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Access, Builder, Builtin, IntCC, Type, Value};

use super::symbolic::{Place, Run, Symbol, is_identity};

/// The most loops that take the place of one stretch.
const MAX_SERIES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// One element gets the whole run.
    Total,
    /// Each element gets the whole run.
    Totals,
    /// Each element gets the run as far as itself.
    Prefixes,
    /// Each element gets the run before itself, and the first gets this number.
    PrefixesBefore(u64),
}

/// One loop, which the first `rows` invocations each run on a row of their own.
pub struct Series {
    kind: Kind,
    run: Run,
    /// Where the first result goes.
    to: Place,
    rows: u32,
    /// The bytes from one row to the next.
    pitch: u32,
}

/// Loops that give each place in `wanted` its symbol, if there are a few such. Other places may get anything.
pub fn find(
    wanted: &BTreeMap<Place, Symbol>,
    type_of: impl Fn(Place) -> Type,
    invocations: u32,
) -> Option<Vec<Series>> {
    // The longest run from each element, with where it is and in how many places that element starts a run.
    let mut longest: BTreeMap<Place, (Run, Place, u32)> = BTreeMap::new();
    for (&place, &symbol) in wanted {
        if let Symbol::Run(run @ Run { count: 2.., .. }) = symbol {
            let known = longest.entry(run.first).or_insert((run, place, 0));
            *known =
                if run.count > known.0.count { (run, place, known.2 + 1) } else { (known.0, known.1, known.2 + 1) };
        }
    }
    let (mut all, mut memory): (Vec<Series>, _) = (Vec::new(), BTreeMap::new());
    for (mut run, place, users) in longest.into_values() {
        let before = |count: u32| Some((place.0, place.1.checked_sub(count * run.stride)?));
        let (kind, to) = match before(run.count).and_then(|to| wanted.get(&to)) {
            _ if users == 1 => (Kind::Total, place),
            _ if wanted.get(&(place.0, place.1 + run.stride)) == Some(&Symbol::Run(run)) => (Kind::Totals, place),
            Some(&Symbol::Number(bits))
                if is_identity(run.op?.0, type_of(place), bits) && before(run.count) == Some(run.first) =>
            {
                run.count += 1;
                (Kind::PrefixesBefore(bits), run.first)
            }
            _ => (Kind::Prefixes, before(run.count - 1)?),
        };
        let row = Series { kind, run, to, rows: 1, pitch: 0 };
        // Rows run at the same time, so each must keep to its own elements.
        if row.effects()?.into_iter().any(|(place, symbol)| memory.insert(place, symbol).is_some()) {
            return None;
        }
        match all.last_mut() {
            Some(last) if last.rows < invocations && last.continues_with(&row) => {
                (last.pitch, last.rows) = ((run.first.1 - last.run.first.1) / last.rows, last.rows + 1);
            }
            _ => all.push(row),
        }
    }
    let left = |place| memory.get(&place).copied().unwrap_or(Symbol::Run(Run::single(place)));
    let is_right = wanted.iter().all(|(&place, &symbol)| symbol == left(place));
    (is_right && (1..=MAX_SERIES).contains(&all.len())).then_some(all)
}

impl Series {
    /// What the first row leaves in each place that it uses. `None` if it would overwrite what it has yet to read.
    fn effects(&self) -> Option<BTreeMap<Place, Symbol>> {
        let (run, nth) = (self.run, |first: Place, at: u32| (first.0, first.1 + at * self.run.stride));
        let prefix = |count| Symbol::Run(if count == 1 { Run::single(run.first) } else { Run { count, ..run } });
        let sources = (0..run.count).map(|at| nth(run.first, at));
        let mut effects: BTreeMap<_, _> = sources.map(|place| (place, Symbol::Run(Run::single(place)))).collect();
        for at in 0..if self.kind == Kind::Total { 1 } else { run.count } {
            let (symbol, is_at_end) = match self.kind {
                Kind::Total | Kind::Totals => (Symbol::Run(run), true),
                Kind::Prefixes => (prefix(at + 1), false),
                Kind::PrefixesBefore(bits) if at == 0 => (Symbol::Number(bits), false),
                Kind::PrefixesBefore(_) => (prefix(at), false),
            };
            if effects.insert(nth(self.to, at), symbol).is_some() && !is_at_end && self.to != run.first {
                return None;
            }
        }
        Some(effects)
    }

    fn continues_with(&self, row: &Series) -> bool {
        let distance = row.run.first.1.wrapping_sub(self.run.first.1);
        let moved = |place: Place| (place.0, place.1.wrapping_add(distance));
        let is_alike = (row.kind, row.to, row.run)
            == (self.kind, moved(self.to), Run { first: moved(self.run.first), ..self.run });
        is_alike && (self.rows == 1 || distance == self.rows * self.pitch)
    }

    pub fn first(&self) -> Place {
        self.run.first
    }

    pub fn emit(&self, b: &Builder, ty: Type) {
        let (Run { first, count, stride, op }, row) = (self.run, b.builtin(Builtin::LocalIndex));
        let (opcode, flags) = op.expect("a run of several elements has an operation");
        let [from, to] = [first, self.to].map(|(region, offset)| Access { region, offset });
        b.if_then(b.icmp(IntCC::Ult, row, self.rows), || {
            let start = b.index_offset(self.pitch, 0, row);
            let each = |initial: Value, body: &dyn Fn(Value, Value) -> Value| {
                let [_, last] = b.do_while([b.bits(I32, 0), initial], |[index, so_far]| {
                    let (so_far, next) = (body(b.index_offset(stride, start, index), so_far), b.iadd(index, 1));
                    ([next, so_far], b.icmp(IntCC::Ult, next, count))
                });
                last
            };
            let take_in = |offset, so_far| {
                let element = b.region_load(ty, from, offset);
                let combined = b.with(flags, || b.op(opcode, &[so_far, element]));
                match self.kind {
                    Kind::Prefixes => _ = b.region_store(to, combined, offset),
                    Kind::PrefixesBefore(_) => _ = b.region_store(to, so_far, offset),
                    Kind::Total | Kind::Totals => {}
                }
                combined
            };
            let total = match (self.kind, lanelift_ir::ReduceOp::gathering(opcode)) {
                (Kind::PrefixesBefore(bits), _) => each(b.bits(ty, bits), &take_in),
                (_, Some(op)) => each(b.bits(ty, op.identity(ty)), &take_in),
                // These are minima and maxima, which may take an element in twice.
                (_, None) => each(b.region_load(ty, from, start), &take_in),
            };
            match self.kind {
                Kind::Total => _ = b.region_store(to, total, start),
                Kind::Totals => {
                    each(total, &|offset, total| {
                        b.region_store(to, total, offset);
                        total
                    });
                }
                Kind::Prefixes | Kind::PrefixesBefore(_) => {}
            }
        });
    }
}
