//! Cube maps: the face that a direction meets, and the texels beyond a face's edges.

use lanelift_ir::types::I32;
use lanelift_ir::{Args, Builder, FloatCC, IntCC, Value};

/// The face that a direction of floats or integers meets.
#[derive(Clone, Copy)]
pub struct Face {
    is_z: Value,
    /// Whether it faces along y, if not along z.
    is_y: Value,
    is_negative: Value,
}

fn negated(b: &Builder, x: Value) -> Value {
    if b.ty(x).is_float() { b.fneg(x) } else { b.ineg(x) }
}

impl Face {
    /// At a tie, z wins over y, and y over x.
    pub fn of(b: &Builder, direction: [Value; 3]) -> Face {
        let is_float = b.ty(direction[0]).is_float();
        let at_least = |x, y| if is_float { b.fcmp(FloatCC::Ge, x, y) } else { b.icmp(IntCC::Sge, x, y) };
        let [x, y, z] = direction.map(|part| if is_float { b.fabs(part) } else { b.iabs(part) });
        let (is_z, is_y) = (b.band(at_least(z, x), at_least(z, y)), at_least(y, x));
        let major = b.select(is_z, direction[2], b.select(is_y, direction[1], direction[0]));
        Face { is_z, is_y, is_negative: b.icmp(IntCC::Slt, b.int_bits(major), 0) }
    }

    fn pick(self, b: &Builder, [x, y, z]: [Value; 3]) -> Value {
        b.select(self.is_z, z, b.select(self.is_y, y, x))
    }

    fn signed(self, b: &Builder, x: Value) -> Value {
        b.select(self.is_negative, negated(b, x), x)
    }

    /// Its layer within the cube.
    pub fn number(self, b: &Builder) -> Value {
        b.iadd(self.pick(b, [0, 2, 4].map(|first| b.bits(I32, first))), b.uextend(I32, self.is_negative))
    }

    /// A vector's parts along the face's two axes, and outwards through it.
    pub fn project(self, b: &Builder, [x, y, z]: [Value; 3]) -> [Value; 3] {
        let across = self.pick(b, [self.signed(b, negated(b, z)), x, self.signed(b, x)]);
        let down = self.pick(b, [negated(b, y), self.signed(b, z), negated(b, y)]);
        [across, down, self.signed(b, self.pick(b, [x, y, z]))]
    }

    /// The inverse of [`Face::project`].
    fn unproject(self, b: &Builder, [across, down, out]: [Value; 3]) -> [Value; 3] {
        let (out, up) = (self.signed(b, out), negated(b, down));
        [
            self.pick(b, [out, across, self.signed(b, across)]),
            self.pick(b, [up, out, up]),
            self.pick(b, [self.signed(b, negated(b, across)), self.signed(b, down), out]),
        ]
    }

    /// The column, the row and the face of texel (`x`, `y`), which may be one step beyond an edge. Beyond a corner it
    /// is one of the three texels that meet there.
    pub fn texel(self, b: &Builder, x: Value, y: Value, size: Value) -> [Value; 3] {
        let (x_is_out, y_is_out) = (b.icmp(IntCC::Uge, x, size), b.icmp(IntCC::Uge, y, size));
        let fold = || {
            // In half texels from the cube's centre, faces are at `size`, and texels' centres at most at `last`.
            let last = b.isub(size, 1);
            let centred = |at, limit| b.smin(b.smax(b.isub(b.iadd(at, at), last), b.ineg(limit)), limit);
            let direction = self.unproject(b, [centred(x, size), centred(y, b.select(x_is_out, last, size)), last]);
            let next = Face::of(b, direction);
            let [across, down, _] = next.project(b, direction);
            Args::from_slice(&[b.sshr(b.iadd(across, last), 1), b.sshr(b.iadd(down, last), 1), next.number(b)])
        };
        let place = b.if_else(b.bor(x_is_out, y_is_out), fold, || Args::from_slice(&[x, y, self.number(b)]));
        [place[0], place[1], place[2]]
    }
}
