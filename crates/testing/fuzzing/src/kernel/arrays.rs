//! Kernels over an array whose sizes are push constants, indexed as shaders commonly do. No index strays, so buffers
//! that fit exactly keep every access in range.

use lanelift_ir::Opcode::*;
use lanelift_ir::types::{I8, I16, I32};
use lanelift_ir::{Builtin, Flags, IntCC, Kernel, Opcode, RegionData, Type, Update, Value};

use super::dispatch::{Grid, Param};
use super::{Generator, INPUT, LOOSE_WORDS, NARROW, OUTPUT, PUSH, SHARED, TOTALS, TWIN};

/// An element of the array.
#[derive(Clone, Copy)]
struct Point {
    x: Value,
    /// Counted through all the planes.
    row: Value,
}

impl Generator<'_, '_> {
    /// Builds one of the kernels of this file.
    pub(super) fn array(&self) -> Grid {
        let least = self.size.iter().rposition(|&length| length > 1).map_or(1, |axis| axis + 1);
        let grid = Grid { dimensions: self.pick(&[1, 1, 2, 2, 3]).max(least), is_guarded: self.below(4) > 0 };
        self.words.iter().for_each(|&word| self.set(word, self.b.bits(I32, 0)));
        match self.below(8) {
            0..=2 => self.where_inside(grid, &|own| self.map(own)),
            3 => self.where_inside(grid, &|own| self.structures(own)),
            4 | 5 => self.shared_loop(grid),
            _ => self.halo(grid),
        }
        self.b.return_(&[]);
        grid
    }

    fn param(&self, param: Param) -> Value {
        self.load(PUSH, I32, self.b.bits(I32, (LOOSE_WORDS + param as u32).into()))
    }

    /// The row that `y` has in this invocation's plane.
    fn row(&self, grid: Grid, y: Value) -> Value {
        let b = self.b;
        match grid.dimensions {
            1 => b.bits(I32, 0),
            2 => y,
            _ => b.iadd(b.imul(b.builtin(Builtin::GlobalZ), self.param(Param::Height)), y),
        }
    }

    /// Builds `body` for the invocations that have an element.
    fn where_inside(&self, grid: Grid, body: &dyn Fn(Point)) {
        let b = self.b;
        let [x, y] = [Builtin::GlobalX, Builtin::GlobalY].map(|id| b.builtin(id));
        let own = Point { x, row: self.row(grid, y) };
        if !grid.is_guarded {
            return body(own);
        }
        let less = self.pick(&[IntCC::Ult, IntCC::Ult, IntCC::Slt]);
        let mut is_inside = b.icmp(less, x, self.param(Param::Width));
        if grid.dimensions > 1 {
            is_inside = b.band(is_inside, b.icmp(less, y, self.param(Param::Height)));
        }
        b.if_then(is_inside, || body(own));
    }

    fn dense_index(&self, Point { x, row }: Point) -> Value {
        self.b.iadd(self.b.imul(row, self.param(Param::Width)), x)
    }

    /// An index that no other point has.
    fn distinct_index(&self, point: Point) -> Value {
        let (b, Point { x, row }, dense) = (self.b, point, self.dense_index(point));
        let stride = self.param(Param::Stride);
        match self.below(10) {
            0 => b.imul(dense, stride),
            1 | 2 => b.iadd(b.imul(row, self.param(Param::Pitch)), b.imul(x, stride)),
            3 => self.dense_index(Point { x: b.isub(b.iadd(self.param(Param::Width), -1), x), row }),
            4 => b.iadd(b.imul(x, self.param(Param::Rows)), row),
            5 => {
                let run = self.pick(&[2, 3, 4, 4, 8]);
                let pitch = self.pick(&[b.imul(stride, run), b.bits(I32, (run + self.below(5)).into())]);
                b.with(Flags::NOTRAP, || b.iadd(b.imul(b.udiv(dense, run), pitch), b.urem(dense, run)))
            }
            _ => dense,
        }
    }

    /// A coordinate near `at`, which `limit` bounds.
    fn neighbour(&self, at: Value, limit: Param) -> Value {
        let (b, limit) = (self.b, self.param(limit));
        let (moved, last) = (b.iadd(at, self.below(7) as i32 - 3), b.iadd(limit, -1));
        match self.below(10) {
            0 | 1 => b.smin(b.smax(moved, 0), last),
            2 => b.iabs(b.isub(last, b.iabs(b.isub(last, b.iabs(moved))))),
            3 => b.isub(last, at),
            4 => b.band(at, !self.pick(&[1, 1, 3])),
            5 => b.op(self.pick(&[Bor, Bxor, Ushr]), &[at, b.bits(I32, 1)]),
            6 => b.with(Flags::NOTRAP, || b.urem(b.iadd(at, 1), limit)),
            7 => b.umin(b.iadd(at, 1), last),
            _ => b.iadd(at, self.below(3)),
        }
    }

    /// A quotient and a remainder, by way of the reciprocal that the host made.
    fn divide_by_reciprocal(&self, x: Value) -> Point {
        let b = self.b;
        let quotient = match self.below(2) {
            0 => b.umulhi(x, self.param(Param::Reciprocal)),
            _ => b.ushr(b.iadd(b.umulhi(x, self.param(Param::Magic)), x), self.param(Param::Shift)),
        };
        Point { x: b.isub(x, b.imul(quotient, self.param(Param::Divisor))), row: quotient }
    }

    fn read(&self, held: Type, index: Value) -> Value {
        let start = if self.below(2) == 0 { self.param(Param::ReadStart) } else { self.b.bits(I32, 0) };
        let (b, parts) = (self.b, 4 / held.bytes());
        let index = b.iadd(index, start);
        if parts == 1 || self.below(4) > 0 {
            return b.uresize(I32, self.load(INPUT, held, index));
        }
        // A language without narrow types picks them out of words.
        let word = self.load(INPUT, I32, b.ushr(index, parts.ilog2()));
        let number = b.iadd(index, self.pick(&[0, 0, 0, 1, 4]));
        b.band(b.ushr(word, b.imul(b.band(number, parts - 1), held.bits())), self.pick(&[15, 255, 255, 0xffff]))
    }

    /// Reads the input at or around a point.
    fn read_near(&self, held: Type, own: Point) -> Value {
        let point = match self.below(8) {
            0..=2 => Point { x: self.neighbour(own.x, Param::Width), ..own },
            3 => Point { x: self.neighbour(own.x, Param::Width), row: self.neighbour(own.row, Param::Rows) },
            4 | 5 => self.divide_by_reciprocal(self.dense_index(own)),
            _ => own,
        };
        self.read(held, self.distinct_index(point))
    }

    /// Writes an element that belongs to this invocation. It may read it too, before or after, by its other name.
    fn write(&self, index: Value, value: Value) {
        let b = self.b;
        let index = if self.below(2) == 0 { b.iadd(index, self.param(Param::WriteStart)) } else { index };
        match self.below(6) {
            0 => self.store(OUTPUT, index, b.iadd(value, self.load(TWIN, I32, index))),
            1 => {
                self.store(OUTPUT, index, value);
                self.store(NARROW, index, self.load(TWIN, I32, index));
            }
            _ => self.store(NARROW, index, b.uresize(self.element(), value)),
        }
    }

    fn element(&self) -> Type {
        self.pick(&[I8, I16, I32, I32])
    }

    /// Each element of the output comes from a few of the input, and perhaps from a short loop of them.
    fn map(&self, own: Point) {
        let (b, held, sum) = (self.b, self.element(), self.words[1]);
        let add = |point| self.set(sum, b.iadd(b.imul(self.get(sum), 3), self.read_near(held, point)));
        (0..=self.below(3)).for_each(|_| add(own));
        if self.below(3) == 0 {
            let taps = self.pick(&[b.bits(I32, 3), b.iadd(self.param(Param::Stride), 2)]);
            let tap = |k| add(self.pick(&[Point { x: b.iadd(own.x, k), ..own }, Point { row: k, ..own }]));
            self.count(b.bits(I32, 0), taps, 1, &tap);
        }
        self.write(self.distinct_index(own), self.get(sum));
    }

    /// Reads a large structure that the data chooses, and sums it or copies it.
    fn structures(&self, own: Point) {
        let (b, held, fields) = (self.b, self.element(), 9 + self.below(13));
        let (key, dense) = (self.read_near(I8, own), self.dense_index(own));
        let chosen = self.pick(&[key, b.band(key, 15), b.iadd(dense, b.band(key, 1)), dense]);
        let offset = b.index_offset(fields * held.bytes(), 0, chosen);
        let is_flat = self.below(2) == 0;
        let field = |field: u32| match is_flat {
            true => self.load(INPUT, held, b.iadd(b.imul(chosen, fields), field)),
            false => b.region_load(held, self.at(INPUT, field * held.bytes()), offset),
        };
        let used: Vec<_> = (0..fields).step_by(self.pick(&[1, 1, 1, 2, 4])).collect();
        if self.below(2) == 0 {
            let sum = used.iter().fold(key, |sum, &number| b.iadd(b.imul(sum, 3), b.uresize(I32, field(number))));
            return self.write(dense, sum);
        }
        let first = b.imul(self.pick(&[dense, b.iadd(b.imul(dense, 2), b.band(key, 1))]), fields);
        used.iter().for_each(|&number| self.store(NARROW, b.iadd(first, number), field(number)));
    }

    /// The grid or each workgroup strides over a row, and maps it or sums it.
    fn shared_loop(&self, grid: Grid) {
        use Builtin::*;
        let (b, held, sum, length) = (self.b, self.element(), self.words[1], self.param(Param::Length));
        let mut row = b.bits(I32, 0);
        if grid.dimensions > 1 {
            let height = b.imul(b.builtin(GroupCountY), self.size[1]);
            row = b.iadd(b.imul(b.builtin(GlobalZ), height), b.builtin(GlobalY));
        }
        let (first, step, row) = match self.below(2) {
            0 => (b.builtin(GlobalX), b.imul(b.builtin(GroupCountX), self.size[0]), row),
            _ => {
                let row = b.iadd(b.imul(row, b.builtin(GroupCountX)), b.builtin(GroupX));
                (b.builtin(LocalX), b.bits(I32, self.size[0].into()), row)
            }
        };
        let (writes, sums) = self.pick(&[(true, false), (true, false), (false, true), (false, true), (true, true)]);
        let combine = self.pick(&[Iadd, Iadd, Umax, Bxor]);
        let body = |counter| {
            let index = b.iadd(b.imul(row, length), counter);
            let mut value = self.read(held, self.pick(&[index, index, b.imul(index, self.param(Param::Stride))]));
            if self.below(2) == 0 {
                value = b.imul(value, self.read(held, self.pick(&[counter, row, self.divide_by_reciprocal(index).x])));
            }
            if sums {
                self.set(sum, b.op(combine, &[self.get(sum), value]));
            }
            if writes {
                // A running sum shows which invocation took which element.
                self.write(index, self.pick(&[value, value, b.iadd(value, self.get(sum))]));
            }
        };
        self.count_while(self.pick(&[IntCC::Ult, IntCC::Slt]), first, length, step, &body);
        if !sums {
            return;
        }
        if writes || self.below(4) == 0 {
            b.region_atomic_rmw(Update { op: self.atomic, access: self.at(TOTALS, 0) }, b.bits(I32, 0), self.get(sum));
        } else if self.below(3) == 0 {
            self.write(self.invocation().0, self.get(sum));
        } else {
            let total = self.tree_reduction(combine, self.get(sum));
            let is_first = b.icmp(IntCC::Eq, b.builtin(LocalIndex), 0);
            b.if_then(is_first, || self.write(self.group_number(), total));
        }
    }

    /// Combines a value over the workgroup, halving at each barrier.
    fn tree_reduction(&self, combine: Opcode, value: Value) -> Value {
        let (b, index) = (self.b, self.b.builtin(Builtin::LocalIndex));
        self.store(SHARED, index, value);
        b.barrier();
        let mut left: u32 = self.size.iter().product();
        while left > 1 {
            let reach = left.div_ceil(2);
            b.if_then(b.icmp(IntCC::Ult, index, left - reach), || {
                let pair = [index, b.iadd(index, reach)].map(|place| self.load(SHARED, I32, place));
                self.store(SHARED, index, b.op(combine, &pair));
            });
            b.barrier();
            left = reach;
        }
        self.load(SHARED, I32, b.bits(I32, 0))
    }

    /// The workgroup stages its tile and a halo in workgroup memory, and each invocation sums a few taps of that.
    fn halo(&self, grid: Grid) {
        use Builtin::*;
        let (b, [width, height, depth], held) = (self.b, self.size, self.element());
        let radius = 1 + self.below(2);
        let radius = [radius, if grid.dimensions > 1 { radius } else { 0 }];
        let (columns, rows) = (width + 2 * radius[0], height + 2 * radius[1]);
        let bytes = (columns * rows * depth - u32::from(self.below(10) == 0)) * 4;
        let add_region = |kernel: &mut Kernel| kernel.regions.push(RegionData::Workgroup { bytes, zeroed: true });
        let tile = b.edit(|func| func.kernel.as_mut().map(add_region)).expect("it is a kernel").as_u32();
        let plane = if depth > 1 { b.imul(b.builtin(LocalZ), columns * rows) } else { b.bits(I32, 0) };
        let place = |x: Value, y: Value| b.iadd(plane, b.iadd(b.imul(y, columns), x));
        let edge = self.below(3);
        let stage = |x: Value, y: Value| {
            let at = [b.iadd(b.imul(b.builtin(GroupX), width), x), b.iadd(b.imul(b.builtin(GroupY), height), y)];
            let moved = [0, 1].map(|axis| b.isub(at[axis], radius[axis]));
            let limits = [Param::Width, Param::Height].map(|limit| self.param(limit));
            let fetch = |[x, y]: [Value; 2]| self.read(held, self.dense_index(Point { x, row: self.row(grid, y) }));
            let value = match edge {
                // The input has a border of its own.
                0 => fetch(at),
                1 => fetch([0, 1].map(|axis| b.smin(b.smax(moved[axis], 0), b.iadd(limits[axis], -1)))),
                _ => {
                    let inside = [0, 1].map(|axis| b.icmp(IntCC::Ult, moved[axis], limits[axis]));
                    let side = |value: Value| [value].into_iter().collect();
                    b.if_else(b.band(inside[0], inside[1]), || side(fetch(moved)), || side(b.bits(I32, 0)))[0]
                }
            };
            self.store(tile, place(x, y), value);
        };

        let [x, y] = [LocalX, LocalY].map(|id| b.builtin(id));
        let share = |first, limit: u32, step: u32, body: &dyn Fn(Value)| {
            self.count_while(IntCC::Ult, first, b.bits(I32, limit.into()), step, body)
        };
        match self.below(3) {
            0 => share(y, rows, height, &|y| share(x, columns, width, &|x| stage(x, y))),
            1 if width >= 2 * radius[0] => share(y, rows, height, &|y| {
                stage(x, y);
                b.if_then(b.icmp(IntCC::Ult, x, 2 * radius[0]), || stage(b.iadd(x, width), y));
            }),
            _ => {
                let first = if depth > 1 { b.iadd(b.imul(y, width), x) } else { b.builtin(LocalIndex) };
                share(first, columns * rows, width * height, &|index| {
                    let (x, y) = b.with(Flags::NOTRAP, || (b.urem(index, columns), b.udiv(index, columns)));
                    stage(x, y)
                })
            }
        }
        b.barrier();
        self.where_inside(grid, &|own| {
            let tap = |[right, down]: [u32; 2]| self.load(tile, I32, place(b.iadd(x, right), b.iadd(y, down)));
            let corners = b.isub(tap([0, 0]), tap(radius.map(|radius| 2 * radius)));
            let others = (0..self.below(5)).map(|_| tap(radius.map(|radius| self.below(2 * radius + 1))));
            self.write(self.dense_index(own), others.fold(corners, |sum, tap| b.iadd(b.imul(sum, 3), tap)));
        });
    }
}
