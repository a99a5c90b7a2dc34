//! When each block runs, as tests that must all hold.

use alloc::vec::Vec;

use lanelift_ir::cfg::Pred;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Block, Loop, Opcode, Value};

use crate::analysis::Source;

/// The most tests on the way to a block.
const MAX_TESTS: usize = 24;

/// A value, and the truth that it must have.
pub type Test = (Value, bool);

/// Something happens once in each iteration of `loops` for which all `tests` hold.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct When {
    /// In order.
    pub tests: Vec<Test>,
    pub loops: Vec<Loop>,
}

impl When {
    pub fn and(&self, tests: &[Test]) -> When {
        let mut both = self.clone();
        for test in tests {
            if let Err(at) = both.tests.binary_search(test) {
                both.tests.insert(at, *test);
            }
        }
        both
    }

    /// The two as one, if they differ only in the truth of one test.
    fn or(&self, other: &When) -> Option<When> {
        if self.loops != other.loops || self.tests.len() != other.tests.len() {
            return None;
        }
        let mut differing = self.tests.iter().zip(&other.tests).filter(|(own, others)| own != others);
        let (&own, others) = differing.next()?;
        let tests = self.tests.iter().copied().filter(|&test| test != own).collect();
        (own.0 == others.0 && differing.next().is_none()).then(|| When { tests, loops: self.loops.clone() })
    }

    /// Adds this to `all`, as one with those that complete it.
    pub fn add_to(mut self, all: &mut Vec<When>) {
        while let Some((at, either)) = all.iter().enumerate().find_map(|(at, other)| Some((at, self.or(other)?))) {
            all.remove(at);
            self = either;
        }
        all.push(self);
    }
}

pub struct Paths<'a> {
    source: &'a Source<'a>,
    /// `None` where that takes more than a list of tests.
    of_block: SecondaryMap<Block, Option<When>>,
}

impl<'a> Paths<'a> {
    pub fn new(source: &'a Source<'a>) -> Paths<'a> {
        let (nest, mut paths) = (&source.nest, Paths { source, of_block: SecondaryMap::new() });
        paths.of_block[source.func.entry()] = Some(When::default());
        for &block in &nest.loops.order[1..] {
            let preds = nest.cfg.preds(block);
            let entering = if nest.loops.headed_by(block).is_some() { &preds[..1] } else { preds };
            paths.of_block[block] = paths.of_any(entering);
        }
        paths
    }

    fn of_any(&self, edges: &[Pred]) -> Option<When> {
        let mut all = Vec::new();
        for &edge in edges {
            self.of_edge(edge)?.add_to(&mut all);
        }
        all.pop().filter(|only| all.is_empty() && only.tests.len() <= MAX_TESTS)
    }

    pub fn of_block(&self, block: Block) -> Option<&When> {
        self.of_block[block].as_ref()
    }

    /// When an edge that repeats no loop is taken.
    pub fn of_edge(&self, edge: Pred) -> Option<When> {
        let (func, loops, when) = (self.source.func, &self.source.nest.loops, self.of_block(edge.block)?);
        let branch = &func[func.terminator(edge.block)];
        let mut left = loops.enclosing(edge.block).filter(|&this| !loops.contains(this, edge.edge(func).block));
        match left.next() {
            Some(this) => (left.next().is_none() && self.is_counted(this)).then(|| when.clone()),
            None if branch.opcode == Opcode::Jump => Some(when.clone()),
            None => self.is_current(branch.args[0], edge.block).then(|| when.and(&[(branch.args[0], edge.index == 0)])),
        }
    }

    /// Whether a loop always runs a constant number of times.
    pub fn is_counted(&self, this: Loop) -> bool {
        let nest = &self.source.nest;
        let latch = nest.back_edge(this).block;
        self.source.trips(this).is_some()
            && nest.exits(self.source.func, this).all(|exit| exit.block == latch)
            && self.of_block(latch).is_some_and(|when| Some(when) == self.of_block(nest.loops[this].header))
    }

    /// Whether `block` sees the value of this iteration of each loop around it, and not what a loop has left.
    pub fn is_current(&self, value: Value, block: Block) -> bool {
        self.source.loops_left(value, block).next().is_none()
    }
}
