//! IR text: Cranelift's CLIF with Lanelift's additions. Printing and then parsing gives the same function.

mod print;

pub use print::quote;
