//! Compiles the selection rules, with a constant for each row of the instruction table.

macro_rules! table {
    ($($sizes:ident $operands:tt { $($name:ident $encoding:expr),* $(,)? })*) => {
        const ROWS: &str = concat!($($("(extern const $", stringify!($name), " Op)\n",)*)*);
    };
}

include!("src/inst/table.rs");

fn main() {
    lanelift_isle::Rules::lowering("x64").folder("avx512").text(ROWS).generate();
}
