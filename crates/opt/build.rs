//! Compiles the rewrite rules.

fn main() {
    lanelift_isle::Rules::rewriting("opt").generate();
}
