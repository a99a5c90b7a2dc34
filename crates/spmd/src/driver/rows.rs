//! Runs independent invocations, a row at a time.
//!
//! The guards say for how many invocations from here on the fast body's assumptions hold. It runs for as many whole
//! chunks as that allows. Then the careful body, which masks and checks everything, runs one chunk, and the guards
//! are asked again. It does so a register at a time, which keeps it small and a short tail cheap.

use lanelift_ir::types::I32;
use lanelift_ir::{Builtin, Edge, Flags, IntCC, Value};

use super::{guard, repeat};
use crate::analysis::{Assumptions, Exit};
use crate::body::Frame;

/// Emits the code for `count` workgroups.
pub fn emit(frame: &Frame, count: Value, has_fast_body: bool) {
    let (b, [width, height, depth]) = (frame.b, frame.layout.size);
    let ids_wrap = !width.is_power_of_two();
    let careful = Assumptions::from_exits(frame.source, ids_wrap);
    let fast = has_fast_body
        .then(|| Assumptions::from_exits(frame.source, ids_wrap).with_guards(frame.source, frame.checks_bounds));
    let start = b.imul(frame.id(Builtin::GroupX), width);
    repeat(b, depth, 1, |z| {
        repeat(b, height, 1, |y| {
            frame.set_id(Builtin::LocalY, y);
            frame.set_id(Builtin::LocalZ, z);
            frame.emit_invariants();
            let row = Row { frame, start, careful: &careful, fast: fast.as_ref() };
            row.move_to(start);
            row.emit(careful.exits.iter().fold(b.imul(count, width), |length, &exit| shorten(frame, length, exit)));
        });
    });
}

fn shorten(frame: &Frame, length: Value, exit: Exit) -> Value {
    let b = frame.b;
    match exit {
        Exit::Unless(test, true) => b.select(frame.invariant(test), length, 0),
        Exit::Unless(test, false) => b.select(frame.invariant(test), 0, length),
        Exit::Beyond(id, cond, limit) => {
            let [first, limit] = [frame.id(id), frame.invariant(limit)]
                .map(|value| if cond.is_signed() { b.bxor(value, i32::MIN) } else { value });
            b.umin(length, b.usub_sat(limit, first))
        }
    }
}

struct Row<'a, 'f> {
    frame: &'a Frame<'a, 'f>,
    /// The first invocation's `global_x`.
    start: Value,
    careful: &'a Assumptions,
    fast: Option<&'a Assumptions>,
}

impl Row<'_, '_> {
    fn move_to(&self, x: Value) {
        self.frame.set_id(Builtin::GlobalX, x);
        self.frame.set_id(Builtin::LocalX, self.frame.b.isub(x, self.start));
    }

    fn emit(&self, length: Value) {
        let (b, lanes) = (self.frame.b, self.frame.layout.lanes);
        let [ask, careful] = [(); 2].map(|()| b.new_block(&[I32, I32]));
        let done = b.new_block(&[]);
        b.brif(length, Edge::new(ask, &[self.start, length]), done);
        b.switch_to(ask);
        let (x, left) = (b.param(ask, 0), b.param(ask, 1));
        if let Some(fast) = self.fast {
            self.move_to(x);
            let chunks = b.ushr(guard::count(self.frame, fast, left), lanes.ilog2());
            let run = b.new_block(&[]);
            b.brif(chunks, run, Edge::new(careful, &[x, left]));
            b.switch_to(run);
            b.do_while([x, chunks], |[x, chunks]| {
                self.move_to(x);
                self.frame.emit_body(*self.frame.layout, fast, None, true);
                let chunks = b.with(Flags::NOWRAP, || b.iadd(chunks, -1));
                ([b.iadd(x, lanes), chunks], chunks)
            });
            let advance = b.ishl(chunks, lanes.ilog2());
            let left = b.isub(left, advance);
            b.brif(left, Edge::new(careful, &[b.iadd(x, advance), left]), done);
        } else {
            b.jump(careful, &[x, left]);
        }

        b.switch_to(careful);
        let first_added = b.read(|func| func.layout.len());
        let (x, left) = (b.param(careful, 0), b.param(careful, 1));
        let (count, narrow) = (b.umin(left, lanes), self.frame.layout.careful());
        let run_part = |x, count| {
            self.move_to(x);
            self.frame.emit_body(
                narrow,
                self.careful,
                (narrow.lanes > 1).then(|| b.first_lanes(narrow.mask, count)),
                false,
            );
        };
        if narrow.lanes == lanes {
            run_part(x, count);
        } else {
            b.do_while([x, count], |[x, count]| {
                run_part(x, count);
                let count = b.isub(count, narrow.lanes);
                ([b.iadd(x, narrow.lanes), count], b.icmp(IntCC::Sgt, count, 0))
            });
        }
        let left = b.isub(left, count);
        b.brif(b.icmp(IntCC::Ne, left, 0), Edge::new(ask, &[b.iadd(x, lanes), left]), done);
        if self.fast.is_some() {
            b.edit(|func| {
                [careful]
                    .into_iter()
                    .chain(func.layout[first_added..].to_vec())
                    .for_each(|block| func[block].cold = true)
            });
        }
        b.switch_to(done);
    }
}
