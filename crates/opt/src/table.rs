//! Finds an equal instruction that was seen before.

use core::hash::BuildHasher;

use hashbrown::HashTable;
use lanelift_ir::{Block, Function, Inst, InstData, Value};
use rustc_hash::FxBuildHasher;

/// An instruction, and a value that it is known to give.
#[derive(Clone, Copy)]
pub struct Entry {
    pub inst: Inst,
    /// Only instructions of one era are equal. For a load it is the state of memory.
    pub era: u32,
    pub value: Value,
    /// The block from which on the value is there.
    pub block: Block,
}

#[derive(Default)]
pub struct Table(HashTable<(u32, Entry)>);

fn hash(data: &InstData, era: u32) -> u32 {
    FxBuildHasher.hash_one((data.opcode, data.ty, data.imm, &data.args[..], era)) as u32
}

/// The table takes its tags from the top bits and its places from the bottom ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) * 0x1_0000_0001
}

impl Table {
    pub fn with_capacity(capacity: usize) -> Table {
        Table(HashTable::with_capacity(capacity))
    }

    pub fn get(&self, func: &Function, data: &InstData, era: u32) -> Option<Entry> {
        let is_equal = |(_, entry): &(u32, Entry)| entry.era == era && func[entry.inst] == *data;
        self.0.find(spread(hash(data, era)), is_equal).map(|&(_, entry)| entry)
    }

    /// Adds an entry, or replaces the one for an equal instruction.
    pub fn set(&mut self, func: &Function, new: Entry) {
        let hash = hash(&func[new.inst], new.era);
        let is_equal = |(_, entry): &(u32, Entry)| entry.era == new.era && func[entry.inst] == func[new.inst];
        self.0.entry(spread(hash), is_equal, |&(hash, _)| spread(hash)).insert((hash, new));
    }
}
