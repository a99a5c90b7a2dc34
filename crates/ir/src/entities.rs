//! Typed 32-bit indices into a function's flat arrays.

use cranelift_entity::entity_impl;

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident = $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

entities! {
    /// An instruction's result or a block's parameter.
    Value = "v";
    /// An instruction.
    Inst = "inst";
    /// A basic block.
    Block = "block";
    /// Memory in the function's frame.
    StackSlot = "ss";
    /// A vector constant's bytes.
    Constant = "const";
    /// A function that this one names.
    FuncRef = "fn";
    /// The signature of a callee.
    SigRef = "sig";
    /// Memory that a kernel may address.
    Region = "region";
    /// A value that may be assigned many times; see [`crate::Variables`].
    Variable = "var";
    /// A natural loop; see [`crate::cfg::Loops`].
    Loop = "loop";
}

/// A table that already has `count` entries. One that grows as it is written does so an entry at a time.
pub fn side_table<K: cranelift_entity::EntityRef, V: Clone + Default>(
    count: usize,
) -> cranelift_entity::SecondaryMap<K, V> {
    let mut table = cranelift_entity::SecondaryMap::new();
    table.resize(count);
    table
}
