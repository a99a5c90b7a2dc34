//! Lanes that are picked from registers by constant indices, as a target is asked to select them.

use alloc::vec::Vec;

use crate::{Args, Type, Value};

/// What a tree of constant `permute`s and `vselect`s computes.
#[derive(Clone, Debug)]
pub struct Shuffle {
    /// The lanes that the indices count. The sources have this size, but may have other lanes.
    pub ty: Type,
    /// Distinct values, each of which gives some lane.
    pub sources: Args,
    /// For each lane, its place in the sources laid end to end.
    pub indices: Vec<u32>,
}

impl Shuffle {
    /// The shuffle whose lane `i` is the lane of the value that `pick(i)` gives.
    pub fn new(ty: Type, pick: impl Fn(u32) -> (Value, u32)) -> Shuffle {
        let (mut sources, mut indices) = (Args::new(), Vec::new());
        for (source, lane) in (0..ty.lanes()).map(pick) {
            let position = sources.iter().position(|&known| known == source).unwrap_or_else(|| {
                sources.push(source);
                sources.len() - 1
            });
            indices.push(position as u32 * ty.lanes() + lane);
        }
        Shuffle { ty, sources, indices }
    }

    /// The source of a lane, and its lane there.
    pub fn pick(&self, lane: u32) -> (Value, u32) {
        let index = self.indices[lane as usize];
        (self.sources[(index / self.ty.lanes()) as usize], index % self.ty.lanes())
    }

    /// The same in integer lanes of `bits` bits, if it moves such lanes whole.
    pub fn in_lanes_of(&self, bits: u32) -> Option<Shuffle> {
        let (old, new) = (self.ty.lane_bytes(), bits / 8);
        let origin = |byte: u32| self.indices[(byte / old) as usize] * old + byte % old;
        let indices: Vec<u32> = (0..self.ty.bytes() / new).map(|lane| origin(lane * new) / new).collect();
        let is_whole =
            (0..self.ty.bytes()).all(|byte| origin(byte) == indices[(byte / new) as usize] * new + byte % new);
        let ty = Type::int(bits).with_lanes(indices.len() as u32);
        is_whole.then(|| Shuffle { ty, sources: self.sources.clone(), indices })
    }

    /// The operands with which an instruction does this, if its lane `i` is lane `pattern(i)` of its two operands laid
    /// end to end.
    pub fn operands_for(&self, pattern: &dyn Fn(u32) -> u32) -> Option<[Value; 2]> {
        let (lanes, mut operands) = (self.ty.lanes(), [None; 2]);
        for lane in 0..lanes {
            let ((source, index), wanted) = (self.pick(lane), pattern(lane));
            if index != wanted % lanes || *operands[(wanted / lanes) as usize].get_or_insert(source) != source {
                return None;
            }
        }
        Some(operands.map(|operand| operand.unwrap_or(self.sources[0])))
    }

    /// The operands and the first lane, if this is a run of successive lanes of two operands laid end to end.
    pub fn as_window(&self) -> Option<([Value; 2], u32)> {
        let first = self.indices[0];
        Some((self.operands_for(&|lane| first + lane)?, first))
    }

    /// The lane of the only source that every lane is a copy of.
    pub fn as_broadcast(&self) -> Option<u32> {
        self.indices.iter().all(|&index| index == self.indices[0]).then_some(self.indices[0])
    }
}
