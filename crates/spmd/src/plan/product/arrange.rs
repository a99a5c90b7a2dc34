//! Writes a kernel's ids as columns, rows and planes, in each of the ways that may show a product.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::{Builder, Builtin, Function, Imm, InstData};

use crate::plan::phase::Planner;
use crate::plan::{axes, exits};
use crate::prepare::{ID_RANGE, LOCAL, quotient, remainder, replace_ids, resize};

/// The most divisors of a flat id that are tried, and the greatest.
const MAX_PERIODS: usize = 3;
const MAX_PERIOD: u32 = 1 << 16;

/// The kernel, with ids that count columns, rows and planes.
pub struct Arranged {
    pub func: Function,
    pub axes: [usize; 3],
    pub limit: Option<u32>,
    pub period: Option<u32>,
}

impl Planner<'_> {
    pub(super) fn arrange(&self, func: &Function, axes: [usize; 3], period: Option<u32>) -> Arranged {
        let mut func = func.clone();
        replace_ids(&mut func, |b, id| {
            b.builtin(axes.iter().position(|&it| LOCAL[it] == id).map_or(id, |it| LOCAL[it]))
        });
        let limit = exits::drop_constant_limit(&mut func);
        period.into_iter().for_each(|period| fold(&mut func, period));
        self.tidy(&mut func);
        if self.reassemble(&mut func) {
            self.tidy(&mut func);
        }
        Arranged { func, axes, limit, period }
    }
}

/// The axes and the period to try. Columns are best along the axis on which results are neighbours.
pub fn arrangements(func: &mut Function) -> Vec<([usize; 3], Option<u32>)> {
    let (used, columns) = (LOCAL.map(|id| axes::uses(func, id)), axes::of_results(func).unwrap_or(0));
    let mut periods = Vec::new();
    for (period, _) in func.layout_insts().filter_map(|inst| digit(func, &func[inst])) {
        if let (2..MAX_PERIOD, Err(at)) = (period, periods.binary_search(&period)) {
            periods.insert(at, period);
        }
    }
    let [first, second] = [[1, 2], [0, 2], [0, 1]][columns];
    let mut all = alloc::vec![([columns, first, second], None), ([columns, second, first], None)];
    if !used[first] {
        all.reverse();
    }
    if let Some(axes) = [[0, 1, 2], [0, 2, 1]].into_iter().find(|axes| !used[axes[1]]) {
        // The remainder of a flat id is the column, which the other arrangements would take for anything.
        all.splice(0..0, periods.into_iter().take(MAX_PERIODS).map(|period| (axes, Some(period))));
    }
    all
}

/// If an instruction divides the id along x by a constant: that, and whether it gives the quotient.
fn digit(func: &Function, data: &InstData) -> Option<(u32, bool)> {
    let &[id, by] = &data.args[..] else { return None };
    let by = func.constant(by).filter(|_| func.def(id).is_some_and(|id| id.imm == Imm::Builtin(Builtin::LocalX)))?;
    match (data.opcode, by as u32) {
        (Udiv | Urem, by @ 1..) => Some((by, data.opcode == Udiv)),
        (Ushr, amount) => Some((1 << (amount % 32), true)),
        (Band, mask) if mask.wrapping_add(1).is_power_of_two() => Some((mask + 1, false)),
        _ => None,
    }
}

/// Makes the id along x `row * period + column`, and its quotients by multiples of the period those of the row.
fn fold(func: &mut Function, period: u32) {
    let digits: Vec<_> = func.layout_insts().filter_map(|inst| Some((inst, digit(func, &func[inst])?))).collect();
    replace_ids(func, |b, id| match id {
        Builtin::LocalX => b.iadd(b.imul(b.builtin(Builtin::LocalY), period), b.builtin(id)),
        _ => b.builtin(id),
    });
    let entry = func.entry();
    let rest = core::mem::take(&mut func[entry].insts);
    for (inst, (by, is_quotient)) in digits.into_iter().filter(|(_, (by, _))| by.is_multiple_of(period)) {
        let b = &Builder::new(func, entry);
        let [column, row] = [LOCAL[0], LOCAL[1]].map(|id| b.builtin(id));
        let value = match is_quotient {
            true => quotient(b, row, by / period),
            false => b.iadd(b.imul(remainder(b, row, by / period), period), column),
        };
        func.alias(func.result(inst), value);
    }
    func[entry].insts.extend(rest);
    crate::prepare::drop_replaced(func);
    resize(func, [period, ID_RANGE.div_ceil(period), ID_RANGE]);
}
