//! Shows that the elements of an invocation may be worked on in any order, and says what that asks of the buffers.

use alloc::vec::Vec;

use lanelift_ir::{Block, Function, Inst, IntCC, Opcode, Region};

use super::{Elements, is_buffer_access};
use crate::plan::rewrite::Rewritten;
use crate::plan::rewrite::expr::{Expr, Graph, Literal};
use crate::plan::rewrite::model::Model;

/// An access to a buffer, for the element that the new id names.
pub struct Access {
    region: Region,
    size: u32,
    is_store: bool,
    index: Expr,
    known: Vec<Literal>,
}

/// Those of `insts` that access buffers, with their expressions as `new` gives them.
pub fn accesses(
    func: &Function,
    model: &mut Model,
    insts: &[(Block, Inst)],
    mut new: impl FnMut(&mut Graph, Expr) -> Expr,
) -> Option<Vec<Access>> {
    let mut accesses = Vec::new();
    for &(block, inst) in insts.iter().filter(|&&(_, inst)| is_buffer_access(func, &func[inst])) {
        let (index, data) = (model.element(func, inst, u32::MAX - 1)?.0, &func[inst]);
        let graph = &mut model.graph;
        let tests = graph.conjuncts(&model.paths[block]);
        let known = tests.into_iter().map(|literal| Literal { test: new(graph, literal.test), ..literal }).collect();
        let (region, is_store) = (data.imm.access().region, data.opcode == Opcode::RegionStore);
        accesses.push(Access { region, size: data.ty.bytes(), is_store, index: new(graph, index), known });
    }
    Some(accesses)
}

impl Elements {
    /// Adds to `kernel` the conditions under which no two elements meet in memory. A pair of buffers for which
    /// `may_be_same` is false must be apart. `None` if there are no such conditions.
    pub(super) fn require_independence(
        &self,
        graph: &mut Graph,
        accesses: &[Access],
        may_be_same: impl Fn([Region; 2]) -> bool,
        kernel: &mut Rewritten,
    ) -> Option<()> {
        for store in accesses.iter().filter(|access| access.is_store) {
            for other in accesses {
                let pair = [other.region, store.region];
                let is_safe = store.size == other.size
                    && (other.is_store || may_be_same(pair))
                    && self.never_meet(graph, store, other);
                let is_in_place = |own: &Access| own.is_store && (own.region, own.index) == (store.region, other.index);
                if pair[0] == pair[1] {
                    if !is_safe {
                        return None;
                    }
                } else if is_safe && !other.is_store && accesses.iter().any(is_in_place) {
                    kernel.keep_apart_or_same(pair);
                } else {
                    kernel.keep_apart(pair);
                }
            }
        }
        Some(())
    }

    /// Whether two accesses to one buffer are at different places, when they are for different elements.
    fn never_meet(&self, graph: &mut Graph, first: &Access, second: &Access) -> bool {
        if self.differ(graph, [first.index, second.index]) {
            return true;
        }
        // Places in a matrix differ if their rows or their columns do. Rows so far out that their indices wrap are
        // not allowed for: they are beyond any buffer.
        for (common, row, column) in matrix_places(graph, first) {
            let others = matrix_places(graph, second).into_iter().filter(|other| other.0 == common);
            if self.is_steady(graph, common[1])
                && others
                    .into_iter()
                    .any(|other| self.differ(graph, [row, other.1]) || self.differ(graph, [column, other.2]))
            {
                return true;
            }
        }
        first.is_store && second.is_store && self.would_race(graph, [first, second])
    }

    /// Whether it is the same for all elements of an invocation.
    fn is_steady(&self, graph: &Graph, expr: Expr) -> bool {
        graph.leaves(&[expr], |_| false).into_iter().all(|leaf| !graph[leaf].inputs.opaque)
    }

    /// The factor of the new id in a word, and the rest, if that is steady.
    fn slope(&self, graph: &mut Graph, word: Expr) -> Option<(u32, Expr)> {
        let mut rest = graph.sum_of(word);
        let (factor, rest) = (rest.take(self.id), graph.sum(rest));
        self.is_steady(graph, rest).then_some((factor, rest))
    }

    /// Whether two words differ for any two different elements of an invocation.
    fn differ(&self, graph: &mut Graph, words: [Expr; 2]) -> bool {
        let [Some((factor, first)), Some((other_factor, second))] = words.map(|word| self.slope(graph, word)) else {
            return false;
        };
        let Some(distance) = graph.distance(first, second).filter(|_| factor == other_factor) else { return false };
        let moves = (1..self.share.count).map(|elements| factor.wrapping_mul(self.step).wrapping_mul(elements));
        moves.into_iter().all(|by| by != distance as u32 && by != distance.wrapping_neg() as u32)
    }

    /// Whether two stores that met for neighbouring elements of one invocation would also meet for those of two, as
    /// they do if the whole row runs them alike. The kernel would then have had a race.
    fn would_race(&self, graph: &mut Graph, stores: [&Access; 2]) -> bool {
        let axis = graph.axes[self.share.axis];
        let [Some((1, first)), Some((1, second))] = stores.map(|store| self.slope(graph, store.index)) else {
            return false;
        };
        let roots: Vec<_> =
            stores.iter().flat_map(|store| &store.known).map(|literal| literal.test).chain([first, second]).collect();
        let is_alike = |leaf: Expr| !graph[leaf].inputs.opaque && ![axis.global, axis.local].contains(&leaf);
        !self.share.is_strided && axis.size > 1 && graph.leaves(&roots, |_| false).into_iter().all(is_alike)
    }
}

/// Each way to read an index as `row * pitch + column + start` with the column known to be below the pitch. Gives the
/// pitch and the start, the row and the column.
fn matrix_places(graph: &mut Graph, access: &Access) -> Vec<([Expr; 2], Expr, Expr)> {
    let mut places = Vec::new();
    for literal in access.known.iter().filter(|literal| literal.holds) {
        let Some((cond, column, pitch)) = graph.less(literal.test) else { continue };
        let rest = graph.linear(&[(access.index, 1), (column, u32::MAX)], 0);
        let sum = graph.sum_of(rest);
        let row = sum.terms.iter().find_map(|&(term, _)| graph.scaled(term).filter(|it| it[1] == pitch));
        let Some([row, _]) = row.filter(|_| cond == IntCC::Ult || graph.is_not_negative(column)) else { continue };
        let row = graph.plus(row, sum.factor_of(pitch));
        let product = graph.binary(Opcode::Imul, row, pitch);
        places.push(([pitch, graph.linear(&[(rest, 1), (product, u32::MAX)], 0)], row, column));
    }
    places
}
