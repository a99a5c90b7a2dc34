//! Turns fields into the vectors that hold them in memory, and back.

use lanelift_ir::{Args, Opcode, Value};

use super::Body;

impl Body<'_, '_> {
    /// The window's vectors, from its fields.
    pub(super) fn zip(&self, fields: Args) -> Args {
        let b = self.b;
        match fields[..] {
            [_] => fields,
            [x, y, z] => (0..3).map(|third| b.zip_third(third, x, y, z)).collect(),
            _ if fields.len().is_multiple_of(2) => {
                let [even, odd] = [0, 1].map(|first| self.zip(fields.iter().copied().skip(first).step_by(2).collect()));
                even.iter().zip(&odd).flat_map(|(&x, &y)| [b.zip_low(x, y), b.zip_high(x, y)]).collect()
            }
            _ => {
                let (count, lanes) = (fields.len() as u32, self.lane_count());
                let spread = |(field, &vector): (u32, &Value)| {
                    let element = |lane| (0..count).map(|part| part * lanes + lane).find(|at| at % count == field);
                    self.permute(vector, |lane| element(lane).unwrap_or(0) / count)
                };
                let spread: Args = (0..).zip(&fields).map(spread).collect();
                (0..count)
                    .map(|part| self.pick(&spread, |field, lane| (part * lanes + lane) % count == field))
                    .collect()
            }
        }
    }

    /// The fields, from the window's vectors. If their count is odd, the lanes of one field all have different places
    /// in those, so choosing between the vectors and one permutation are enough.
    pub(super) fn unzip(&self, vectors: Args) -> Args {
        let b = self.b;
        match vectors[..] {
            [_] => vectors,
            [x, y, z] => (0..3).map(|first| b.unzip_third(first, x, y, z)).collect(),
            _ if vectors.len().is_multiple_of(2) => {
                let half = |opcode| self.unzip(vectors.chunks(2).map(|pair| b.op(opcode, pair)).collect());
                half(Opcode::UnzipEven).into_iter().zip(half(Opcode::UnzipOdd)).flat_map(<[_; 2]>::from).collect()
            }
            _ => {
                let (count, lanes) = (vectors.len() as u32, self.lane_count());
                let field = |field| {
                    let chosen = self.pick(&vectors, |part, lane| (part * lanes + lane) % count == field);
                    self.permute(chosen, |lane| (lane * count + field) % lanes)
                };
                (0..count).map(field).collect()
            }
        }
    }

    pub(super) fn permute(&self, vector: Value, index: impl Fn(u32) -> u32) -> Value {
        self.b.permute(vector, self.b.lanes(self.b.ty(vector).as_int(), |lane| index(lane).into()))
    }

    /// Each lane from the one of `vectors` whose position `takes` it.
    fn pick(&self, vectors: &[Value], takes: impl Fn(u32, u32) -> bool) -> Value {
        let b = self.b;
        (1..).zip(&vectors[1..]).fold(vectors[0], |others, (position, &vector)| {
            b.vselect(b.lanes(b.ty(vector).as_mask(), |lane| takes(position, lane).into()), vector, others)
        })
    }
}
