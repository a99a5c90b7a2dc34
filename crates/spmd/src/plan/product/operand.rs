//! Where the factors of one row, or of one column, are in memory.

use alloc::vec::Vec;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::sort_few;
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Args, Block, Builder, Builtin, Function, Imm, InstData, IntCC, Loop, Value};

use super::paths::Test;
use super::runs::{COLUMNS, Inputs, ROWS, Run, Runs};
use super::term::{Factor, Format};
use crate::analysis::{Index, Source};
use crate::plan::phase::Planner;
use crate::prepare::{ID_RANGE, LOCAL, resize};

/// The most runs that a sum may have once its loops are written out.
const MAX_PIECES: usize = 96;

/// The iteration that each of some loops is in.
type Trips = Vec<(Loop, u32)>;

/// Neighbouring elements, which are all there or all count as zero.
pub struct Piece {
    /// How many elements come before it in the sum.
    pub first: u32,
    pub length: u32,
    pub test: Value,
    /// In bytes.
    pub offset: Value,
    /// The offset has not wrapped.
    pub is_tame: Value,
}

pub struct Operand {
    /// Computes the pieces' tests and offsets. The row or column is its `local_y`.
    pub func: Function,
    pub format: Format,
    /// The part of the bias that is not a constant.
    pub pushed: Value,
    pub pieces: Vec<Piece>,
    /// The bytes from the first piece of one row or column to that of the next, if they are a constant.
    pub stride: Option<u32>,
    /// The same if it is a plain matrix.
    pub pitch: Option<u32>,
    /// It has padding that the result depends on.
    pub needs_zeros: bool,
    /// Whether it depends on the row or column, and on the plane.
    pub varies: bool,
    pub has_planes: bool,
}

/// Copies values of the kernel, as they are in one iteration of their loops.
struct Iteration<'a, 'f> {
    source: &'a Source<'a>,
    values: &'a [(Block, Value)],
    b: &'a Builder<'f>,
    /// The loops that are not here are in their first iteration.
    trips: &'a [(Loop, u32)],
}

impl Iteration<'_, '_> {
    fn copy(&self, mut pending: Vec<Value>) -> SecondaryMap<Value, Option<Value>> {
        let (source, func, b, mut is_needed) = (self.source, self.source.func, self.b, SecondaryMap::new());
        while let Some(value) = pending.pop() {
            if !core::mem::replace(&mut is_needed[value], true) {
                pending.extend(source.inst_of(value).iter().flat_map(|&inst| &func[inst].args));
                pending.extend(source.induction(value).map(|(_, counter)| counter.start));
            }
        }
        let mut copies: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
        for &(_, value) in self.values.iter().filter(|&&(_, value)| is_needed[value]) {
            let copy_of = |value: Value| copies[value].expect("definitions come before uses");
            copies[value] = Some(match (source.inst_of(value), source.induction(value)) {
                (Some(inst), _) if func[inst].imm == Imm::Builtin(Builtin::LocalX) => b.builtin(Builtin::LocalY),
                (Some(inst), _) => {
                    let args = func[inst].args.iter().map(|&arg| copy_of(arg)).collect();
                    let results = b.results(b.push(InstData { args, ..func[inst].clone() }));
                    results[func.results(inst).position(|result| result == value).unwrap_or(0)]
                }
                (None, counter) => {
                    let (this, counter) = counter.expect("the other parameters are unknown");
                    let trip = self.trips.iter().find(|it| it.0 == this).map_or(0, |it| it.1);
                    let step = b.bits(func.ty(value), func.constant(counter.step).unwrap_or(0));
                    b.iadd(copy_of(counter.start), b.imul(step, trip))
                }
            });
        }
        copies
    }

    /// Whether all tests hold, the offset, and whether that has not wrapped.
    fn place(&self, tests: &[Test], factor: &Factor) -> [Value; 3] {
        let (b, copies) = (self.b, self.copy(tests.iter().map(|test| test.0).chain(factor.inputs()).collect()));
        let copy_of = |value: Value| copies[value].expect("it was wanted");
        let sum = |index: &Index| {
            let terms = index.terms.iter().map(|term| b.imul(copy_of(term.value), term.factor));
            terms.fold(b.operand(I32, index.constant), |sum, term| b.iadd(sum, term))
        };
        let holds = |&(test, truth): &Test| b.icmp(if truth { IntCC::Ne } else { IntCC::Eq }, copy_of(test), 0);
        let is_small = |(index, limit): &(Index, u32)| b.icmp(IntCC::Ult, sum(index), *limit);
        let both = |all, one| b.band(all, one);
        [
            tests.iter().map(holds).fold(b.bits(I8, 1), both),
            sum(&factor.offset),
            factor.indices.iter().map(is_small).fold(b.bits(I8, 1), both),
        ]
    }
}

/// Each run, in each iteration of its loops.
fn write_out<'r>(source: &Source, runs: &'r [Run]) -> Option<Vec<(&'r Run, Trips)>> {
    let mut all = Vec::new();
    for run in runs {
        let counts: Vec<u32> = run.loops.iter().map(|&this| source.trips(this)).collect::<Option<_>>()?;
        let total = counts.iter().try_fold(1u32, |product, &count| product.checked_mul(count))?;
        if all.len() + total as usize > MAX_PIECES {
            return None;
        }
        for mut number in 0..total {
            let mut trips = Vec::new();
            for (&this, &count) in run.loops.iter().zip(&counts).rev() {
                trips.push((this, number % count));
                number /= count;
            }
            all.push((run, trips));
        }
    }
    Some(all)
}

/// What a function of one block returns.
fn returned(func: &Function) -> Args {
    func.layout.last().map(|&exit| func[func.terminator(exit)].args.clone()).unwrap_or_default()
}

impl Planner<'_> {
    /// The columns and the rows, with the terms in the order in which a column has them in memory.
    #[inline(never)]
    pub(super) fn operands(&self, source: &Source, values: &[(Block, Value)], runs: &Runs) -> Option<[Operand; 2]> {
        let written = write_out(source, &runs.runs)?;
        let funcs = [COLUMNS, ROWS].map(|side| {
            let mut func = Function::new(&source.func.name, Default::default());
            func.kernel.clone_from(&source.func.kernel);
            let size = crate::prepare::kernel(source.func).workgroup_size;
            resize(&mut func, [1, size[side], ID_RANGE]);
            let entry = func.entry();
            let (b, mut places) = (&Builder::new(&mut func, entry), Vec::new());
            for (run, trips) in &written {
                places.extend(Iteration { source, values, b, trips }.place(&run.tests[side], &run.factors[side]));
            }
            let pushed = runs.runs[0].factors[side].format.pushed.map_or(b.bits(I32, 0), |(value, factor)| {
                let copies = Iteration { source, values, b, trips: &[] }.copy(alloc::vec![value]);
                b.imul(copies[value].expect("it was wanted"), factor)
            });
            places.push(pushed);
            b.return_(&places);
            self.tidy(&mut func);
            if self.reassemble(&mut func) {
                self.tidy(&mut func);
            }
            func
        });
        let places = returned(&funcs[COLUMNS]);
        let start = |at: usize| Index::of(&funcs[COLUMNS], places[at * 3 + 1]).constant;
        let mut order: Vec<(usize, u32)> = written.iter().map(|(run, _)| run.length).enumerate().collect();
        sort_few(&mut order, |(at, _)| start(at).wrapping_sub(start(0)) as i32);
        let mut side = 0..;
        Some(funcs.map(|func| {
            let side = side.next().unwrap_or(ROWS);
            let has_tests = runs.runs.iter().flat_map(|run| &run.tests[side]).any(|test| !runs.exits.contains(test));
            Operand::new(func, runs.runs[0].factors[side].format, &order, has_tests)
        }))
    }
}

impl Operand {
    /// `order` has the number and the length of each run that `func` places. Tests at which the invocation returns do
    /// not count for `has_tests`.
    fn new(mut func: Function, format: Format, order: &[(usize, u32)], has_tests: bool) -> Operand {
        let (places, mut pieces, mut first) = (returned(&func), Vec::new(), 0);
        for &(at, length) in order {
            let [test, offset, is_tame] = [0, 1, 2].map(|part| places[at * 3 + part]);
            pieces.push(Piece { first, length, test, offset, is_tame });
            first += length;
        }
        pieces.dedup_by(|next, piece| {
            let is_next = next.test == piece.test && distance(&func, piece, next) == Some(piece.length * format.bytes);
            piece.length += if is_next { next.length } else { 0 };
            is_next
        });
        let source = Source::new(&mut func);
        let inputs = Inputs::new(&source, &super::sum::values(&source));
        let all = places.iter().fold(0, |all, &value| all | inputs.of(value));
        let mut terms = Index::of(source.func, pieces[0].offset).terms;
        terms.retain(|term| inputs.of(term.value) & 2 != 0);
        let stride = match &terms[..] {
            [id] if source.builtin(id.value) == Some(LOCAL[1]) => Some(id.factor),
            _ => None,
        };
        let pitch = stride.filter(|_| pieces.len() == 1 && !has_tests);
        Operand {
            func,
            format,
            pushed: places[places.len() - 1],
            pieces,
            stride,
            pitch,
            needs_zeros: has_tests,
            varies: all & 2 != 0,
            has_planes: all & 4 != 0,
        }
    }

    /// The terms in the sum.
    pub fn depth(&self) -> u32 {
        self.pieces.iter().map(|piece| piece.length).sum()
    }

    /// The biases that it may have, as the least and how many, if its elements are multiplied as `bytes`. Padding
    /// must come to zero, and a widened element must hold its bias.
    pub fn biases(&self, bytes: u32) -> Option<(i32, u32)> {
        let (least, count) = self.format.range();
        match () {
            _ if self.needs_zeros => Some((1 - least - count as i32, count)),
            _ if bytes > self.format.bytes => Some((-1 << 14, 1 << 15)),
            _ => None,
        }
    }

    /// Whether a piece may be missing.
    pub fn is_padded(&self) -> bool {
        self.pieces.iter().any(|piece| self.func.constant(piece.test) != Some(1))
    }
}

/// The bytes from the start of one piece to that of another, if they are a constant.
pub fn distance(func: &Function, from: &Piece, to: &Piece) -> Option<u32> {
    let difference = Index::over(func, &[(to.offset, 1), (from.offset, u32::MAX)], &|_| false);
    difference.terms.is_empty().then_some(difference.constant)
}
