//! Pairs of fields that are the parts of complex numbers, for a target that computes with those as they lie in memory.
//!
//! Shaders spell such arithmetic part by part. Two values are found to be some node times a power of `i`, and a sum of
//! two such is then one instruction. A whole product is the sum of two halves, one for each part of a loaded factor.

use lanelift_ir::Opcode::*;
use lanelift_ir::{Args, Block, Flags, InstData, Switch, Value};

use super::packed::{MAX_NODES, Node};
use super::{Chooser, Origin, Packed};

/// Complex arithmetic on pairs, in place of taking them apart.
pub const COMPLEX: Switch = Switch::for_speed("complex");

/// The most pairs that are looked at for one store, which also bounds the recursion.
const MAX_TRIES: u32 = 400;
const MAX_DEPTH: u32 = 12;

/// A value, or with `true` its negation.
type Signed = (Value, bool);

/// A node, and the quarter turns that take it to the wanted number.
type Turned = (usize, u32);

struct Search<'a> {
    chooser: &'a Chooser<'a>,
    block: Block,
    /// The number of each window of two loads, and what they give.
    windows: &'a [(usize, [Value; 2])],
    packed: Packed,
    tries_left: u32,
}

/// The work that gives two `fields` from `windows`.
pub fn find(chooser: &Chooser, block: Block, windows: &[(usize, [Value; 2])], fields: &[Value]) -> Option<Packed> {
    let (&[real, imaginary], machine) = (fields, chooser.machine) else { return None };
    let ty = chooser.source.func.ty(real);
    // A target's own operations cannot be split.
    let fills_register = ty.bytes() * chooser.lanes == machine.traits().vector_bytes;
    if !fills_register || machine.complex_operations(ty).is_none() || !chooser.controls.enabled(COMPLEX) {
        return None;
    }
    let mut search = Search { chooser, block, windows, packed: Packed::default(), tries_left: MAX_TRIES };
    let (_, turns) = search.pair([(real, false), (imaginary, false)], MAX_DEPTH)?;
    (turns == 0).then_some(search.packed)
}

impl<'a> Search<'a> {
    fn add(&mut self, fields: &[Value], origin: Origin) -> Option<usize> {
        self.packed.0.push(Node { fields: Args::from_slice(fields), origin });
        (self.packed.0.len() <= MAX_NODES).then_some(self.packed.0.len() - 1)
    }

    /// What computes a value, if the sign of a zero need not be kept.
    fn relaxed_def(&self, value: Value) -> Option<&'a InstData> {
        let source = self.chooser.source;
        source.func.def(value).filter(|data| data.flags.has(Flags::RELAXED) && source.homes[value] == self.block)
    }

    fn pair(&mut self, parts: [Signed; 2], depth: u32) -> Option<Turned> {
        let (func, depth) = (self.chooser.source.func, depth.checked_sub(1)?);
        self.tries_left = self.tries_left.checked_sub(1)?;
        let parts = parts.map(|(value, is_negated)| match func.args_of(value, Fneg) {
            Some(args) => (args[0], !is_negated),
            None => (value, is_negated),
        });
        let [(real, negates_real), (imaginary, negates_imaginary)] = parts;
        // A number and its negation must come to the same node.
        if negates_real {
            let (node, turns) = self.pair([(real, false), (imaginary, !negates_imaginary)], depth + 1)?;
            if let Origin::HalfProduct { turns: own, .. } = &mut self.packed.0[node].origin {
                *own ^= 2;
                return Some((node, turns));
            }
            return Some((node, turns ^ 2));
        }
        for &(number, fields) in self.windows {
            let turns = match negates_imaginary {
                false if fields == [real, imaginary] => 0,
                true if fields == [imaginary, real] => 3,
                _ => continue,
            };
            return Some((self.add(&fields, Origin::Window(number))?, turns));
        }
        let (first, second, known) = (self.relaxed_def(real)?, self.relaxed_def(imaginary)?, self.packed.0.len());
        for (own, other) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let found = match (first.opcode, second.opcode) {
                (Fadd | Fsub, Fadd | Fsub) if own == 0 => {
                    let term = |data: &InstData, at: usize, is_negated: bool| {
                        (data.args[at], is_negated != (at == 1 && data.opcode == Fsub))
                    };
                    let terms = |at| [term(first, at, false), term(second, at ^ other, negates_imaginary)];
                    self.sum(terms(0), terms(1), depth)
                }
                (Fmul, Fmul) if first.args[own] == second.args[other] => {
                    let rest = [(first.args[1 - own], false), (second.args[1 - other], negates_imaginary)];
                    self.half_product(first.args[own], rest, depth)
                }
                _ => None,
            };
            if found.is_some() {
                return found;
            }
            self.packed.0.truncate(known);
        }
        None
    }

    fn sum(&mut self, x: [Signed; 2], y: [Signed; 2], depth: u32) -> Option<Turned> {
        let (x, y) = (self.pair(x, depth)?, self.pair(y, depth)?);
        // Only what is not turned can be stored, and a product takes a half turn for nothing.
        let rank = |(_, turns): Turned| (turns % 2, turns);
        let ((x, turns), (y, own_turns)) = if rank(x) <= rank(y) { (x, y) } else { (y, x) };
        Some((self.add(&[], Origin::TurnedSum { x, y, turns: (own_turns + 4 - turns) % 4 })?, turns))
    }

    fn half_product(&mut self, shared: Value, rest: [Signed; 2], depth: u32) -> Option<Turned> {
        let &(number, fields) = self.windows.iter().find(|(_, fields)| fields.contains(&shared))?;
        // The imaginary part turns the other factor once by itself. A half turn is free.
        let ([real, imaginary], part) = (rest, u32::from(shared == fields[1]));
        let (y, turns) = self.pair(if part == 1 { [imaginary, (real.0, !real.1)] } else { rest }, depth)?;
        let x = self.add(&fields, Origin::Window(number))?;
        Some((self.add(&[], Origin::HalfProduct { x, y, turns: part + (turns & 2) })?, turns & 1))
    }
}
