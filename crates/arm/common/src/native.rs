//! The Arm backends' own operations, which their rewrites put in the IR and the rules select.

lanelift_ir::native_ids! {
    /// `zip_low` and `zip_high` of two vectors.
    ZIP,
    /// `unzip_even` and `unzip_odd` of two vectors.
    UNZIP,
    /// The same as [`ZIP`], but as one value twice the size of its type, whose only use is a store.
    STORED_ZIP,
    /// Every fourth lane of four vectors, from lane 0, 1, 2 and 3 on.
    UNZIP_FOUR,
    /// As [`STORED_ZIP`], of four vectors.
    STORED_ZIP_FOUR,
    /// The three results of `unzip_third`.
    UNZIP_THREE,
    /// As [`STORED_ZIP`], of three vectors.
    STORED_ZIP_THREE,
    /// A vector shifted by the low byte of each lane of another, with zeros coming in.
    SHIFT_UNSIGNED,
    /// The same, with copies of the sign coming in from the left.
    SHIFT_SIGNED,
    /// The low and the high word of an `f64`.
    SPLIT_DOUBLE,
    /// The `f64` with this low and high word.
    JOIN_DOUBLE,
    /// Each `f32` as an `f16` in the low half of its lane, the rest unspecified.
    DEMOTE_IN_PLACE,
    /// The first vector, but with bytes of the second where the third's are indices below 16.
    LOOK_UP_OVER,
    /// The lanes of each 64 bits in reverse order.
    REVERSE_IN_DOUBLES,
    /// In place of a stride: the unsigned offset of each lane, as a vector of the access's own lanes.
    LANE_OFFSETS,
    /// The low and the high word of a sum, plus the long product of two words, which are signed if the immediate is 1.
    LONG_MULTIPLY_ADD,
    /// The same with the products of all the lanes of two vectors.
    LONG_SUM_ACROSS,
    /// The same with both products of two words' signed halves.
    LONG_DOT,
    /// Every other byte of a word as a halfword: signed if the immediate has bit 0, and the odd ones if it has bit 1.
    EXTEND_BYTES,
    /// See [`lanelift_ir::target::ComplexOperations`].
    TURNED_SUM,
    /// Likewise.
    HALF_PRODUCT,
}
