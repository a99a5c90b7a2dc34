// The Rust side of rewrite.isle. The context also supplies `make(opcode, ty, imm, args)`.

mod prelude {
    pub use super::ir_names::*;
}

macro_rules! prelude_methods {
    () => {
        ir_methods!();

        fn make0(&mut self, opcode: &Opcode, ty: Type, imm: &Imm) -> Value {
            self.make(*opcode, ty, *imm, &[])
        }

        fn make1(&mut self, opcode: &Opcode, ty: Type, imm: &Imm, a: Value) -> Value {
            self.make(*opcode, ty, *imm, &[a])
        }

        fn make2(&mut self, opcode: &Opcode, ty: Type, imm: &Imm, a: Value, b: Value) -> Value {
            self.make(*opcode, ty, *imm, &[a, b])
        }

        fn make3(&mut self, opcode: &Opcode, ty: Type, imm: &Imm, a: Value, b: Value, c: Value) -> Value {
            self.make(*opcode, ty, *imm, &[a, b, c])
        }
    };
}
