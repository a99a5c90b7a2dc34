//! Finds an equal instruction that was seen before.

use core::hash::{Hash, Hasher};

use hashbrown::HashTable;
use lanelift_ir::{Block, Function, Inst, InstData, Value};
use rustc_hash::FxHasher;

/// What an instruction is filed under.
#[derive(Clone, Copy, PartialEq)]
pub struct Key {
    hash: u32,
    era: u32,
}

impl Key {
    /// Only instructions of one era are equal. For a load it is the state of memory.
    pub fn of(data: &InstData, era: u32) -> Key {
        let mut hasher = FxHasher::default();
        (data.opcode, data.ty, data.imm, era).hash(&mut hasher);
        data.args.iter().for_each(|arg| arg.hash(&mut hasher));
        Key { hash: hasher.finish() as u32, era }
    }

    /// The table takes its tags from the top bits and its places from the bottom ones.
    fn spread(self) -> u64 {
        u64::from(self.hash) * 0x1_0000_0001
    }
}

/// An instruction, and a value that it is known to give.
#[derive(Clone, Copy)]
pub struct Entry {
    pub inst: Inst,
    pub key: Key,
    pub value: Value,
    /// The block from which on the value is there.
    pub block: Block,
}

#[derive(Default)]
pub struct Table(HashTable<Entry>);

impl Table {
    pub fn with_capacity(capacity: usize) -> Table {
        Table(HashTable::with_capacity(capacity))
    }

    pub fn get(&self, func: &Function, data: &InstData, key: Key) -> Option<Entry> {
        self.0.find(key.spread(), |entry| entry.key == key && func[entry.inst] == *data).copied()
    }

    /// Adds an entry, or replaces the one for an equal instruction.
    pub fn set(&mut self, func: &Function, new: Entry) {
        let is_equal = |entry: &Entry| entry.key == new.key && func[entry.inst] == func[new.inst];
        self.0.entry(new.key.spread(), is_equal, |entry| entry.key.spread()).insert(new);
    }
}
