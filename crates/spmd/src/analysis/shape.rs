//! How a value differs between the lanes of a chunk.
//!
//! Each bit of a lane's number adds a constant to the value, or does something unknown. That covers a constant stride,
//! quotients and remainders of the id by powers of two, and runs of lanes that lie a run-time distance apart.

use lanelift_ir::types::MAX_LANES;

const LANE_BITS: usize = MAX_LANES.ilog2() as usize;

/// What each bit of a lane's number adds to a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps([i32; LANE_BITS]);

impl Steps {
    pub const NONE: Steps = Steps([0; LANE_BITS]);

    /// The same `stride` from each of so many lanes to the next.
    pub fn linear(stride: i32, lanes: u32) -> Steps {
        Steps(core::array::from_fn(|bit| if 1 << bit < lanes { stride.wrapping_shl(bit as u32) } else { 0 }))
    }

    /// What a lane has more than lane 0.
    pub fn offset(self, lane: u32) -> i32 {
        (0..LANE_BITS).filter(|bit| lane >> bit & 1 != 0).fold(0, |sum, bit| sum.wrapping_add(self.0[bit]))
    }

    /// The least and the greatest offset, without wrapping.
    pub fn extremes(self) -> (i64, i64) {
        let steps = || self.0.into_iter().map(i64::from);
        (steps().filter(|&step| step < 0).sum(), steps().filter(|&step| step > 0).sum())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub steps: Steps,
    /// The bits of a lane's number that have no known step. Lanes that agree in these form a *cluster*.
    pub unknown: u32,
    /// The first lane of each cluster has at least so many trailing zeros.
    pub zeros: u32,
    lanes: u32,
}

impl Shape {
    pub const UNIFORM: Shape = Shape::uniform(0);
    pub const VARYING: Shape = Shape { unknown: MAX_LANES - 1, ..Shape::UNIFORM };

    pub const fn uniform(zeros: u32) -> Shape {
        Shape { steps: Steps::NONE, unknown: 0, zeros, lanes: 1 }
    }

    pub fn linear(stride: i32, zeros: u32, lanes: u32) -> Shape {
        Shape { steps: Steps::linear(stride, lanes), unknown: 0, zeros, lanes }
    }

    /// That of an id which counts invocations of so many `fields`, each in a lane.
    pub fn counting(zeros: u32, lanes: u32, fields: u32) -> Shape {
        Shape::linear(1, zeros, lanes).map(|_, step| step / fields as i32)
    }

    /// The steps, if lane 0 and they give every lane. Such a value is *affine*, and is computed for lane 0 alone.
    pub fn affine(self) -> Option<Steps> {
        (self.unknown == 0).then_some(self.steps)
    }

    pub fn stride(self) -> Option<i32> {
        let stride = self.steps.0[0];
        (self.affine()? == Steps::linear(stride, self.lanes)).then_some(stride)
    }

    pub fn is_uniform(self) -> bool {
        self.affine() == Some(Steps::NONE)
    }

    /// Whether the value is held in a vector.
    pub fn is_varying(self) -> bool {
        self.unknown != 0
    }

    /// The bits of a lane's number that may change the value.
    pub fn changing(self) -> u32 {
        (0..LANE_BITS).fold(self.unknown, |bits, bit| bits | u32::from(self.steps.0[bit] != 0) << bit)
    }

    /// The shape of any function of values that only `changing` bits change.
    pub fn opaque(changing: u32) -> Shape {
        Shape { unknown: changing, ..Shape::UNIFORM }
    }

    /// Gives up the steps of `bits`, whose lanes then start clusters of their own.
    fn forget(mut self, bits: u32) -> Shape {
        for bit in (0..LANE_BITS).filter(|bit| bits >> bit & 1 != 0) {
            self.zeros = self.zeros.min(core::mem::take(&mut self.steps.0[bit]).trailing_zeros());
        }
        Shape { unknown: self.unknown | bits, ..self }
    }

    /// The same without the steps that are not whole elements of this size.
    pub fn in_elements(self, size: u32) -> Shape {
        self.forget(self.bits_where(|_, step| !step.unsigned_abs().is_multiple_of(size)))
    }

    fn bits_where(self, holds: impl Fn(usize, i32) -> bool) -> u32 {
        (0..LANE_BITS).filter(|&bit| holds(bit, self.steps.0[bit])).fold(0, |bits, bit| bits | 1 << bit)
    }

    fn map(self, change: impl Fn(usize, i32) -> i32) -> Shape {
        Shape { steps: Steps(core::array::from_fn(|bit| change(bit, self.steps.0[bit]))), ..self }
    }

    fn combine(self, other: Shape, unknown: u32, step: impl Fn(i32, i32) -> i32) -> Shape {
        let [x, y] = [self, other].map(|shape| shape.forget(self.unknown | other.unknown | unknown));
        Shape {
            zeros: x.zeros.min(y.zeros),
            lanes: x.lanes.max(y.lanes),
            ..x.map(|bit, own| step(own, y.steps.0[bit]))
        }
    }

    /// The shape of a value that is one or the other, for all lanes at once.
    pub fn or(self, other: Shape) -> Shape {
        self.combine(other, self.bits_where(|bit, step| step != other.steps.0[bit]), |own, _| own)
    }

    pub fn plus(self, other: Shape) -> Shape {
        self.combine(other, 0, i32::wrapping_add)
    }

    pub fn times(self, factor: i32) -> Shape {
        Shape { zeros: (self.zeros + factor.trailing_zeros()).min(32), ..self.map(|_, step| step.wrapping_mul(factor)) }
    }

    /// Whether the steps only fill low bits that are zero in the first lane, so that no lane wraps.
    pub fn never_carries(self) -> bool {
        let (least, most) = self.steps.extremes();
        least == 0 && most < 1 << self.zeros.min(31)
    }

    /// Splits the value at bit `position`: gives the shapes of the bits below that, and of the rest in their places.
    pub fn split(self, position: u32) -> (Shape, Shape) {
        let is_low = |_, step: i32| step.trailing_zeros() < position;
        let low = self.map(|bit, step| if is_low(bit, step) { step } else { 0 });
        if !(Shape { zeros: self.zeros.min(position), ..low }).never_carries() {
            // The largest of the steps is the likeliest to carry.
            let bits = self.bits_where(is_low);
            return self.forget(1 << bits.ilog2()).split(position);
        }
        let high = self.map(|bit, step| if is_low(bit, step) { 0 } else { step });
        let low_zeros = if self.zeros >= position { 32 } else { self.zeros };
        (Shape { zeros: low_zeros, ..low }, Shape { zeros: self.zeros.max(position), ..high })
    }

    /// The shape after a shift to the right. If the value `is_small`, it is not negative in any lane.
    pub fn shifted_down(self, amount: u32, is_small: bool) -> Shape {
        let (high, (least, most)) = (self.split(amount).1, self.steps.extremes());
        if !(self.never_carries() || is_small && most - least < 1 << 31) {
            return Shape::opaque(high.changing());
        }
        Shape { zeros: high.zeros - amount, ..high.map(|_, step| step >> amount) }
    }
}
