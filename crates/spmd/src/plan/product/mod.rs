//! Finds the matrix product in a kernel: a sum of products of narrow integers, where one factor does not depend on
//! the invocation's *column* and the other not on its *row*. Dense layers and convolutions are such, with channels as
//! columns and pixels as rows. The third id counts *planes*, on which both may depend.
//!
//! The driver makes those sums for a block of invocations, in tiles of registers. The *rest* of the kernel then runs
//! as any other, and loads its sum. Invocations have no order among themselves, so it does not matter that some have
//! loaded their factors before others store.

mod arrange;
mod operand;
mod paths;
mod runs;
mod sum;
mod term;
mod tiles;

use alloc::boxed::Box;
use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{Access, Builder, Function, InstData, Region, RegionData, Switch, Value};

use arrange::{Arranged, arrangements};
pub use operand::{Operand, Piece, distance};
use paths::Paths;
pub use runs::{COLUMNS, ROWS};
use runs::{Inputs, Runs};
use sum::Sum;
pub use term::Format;
use term::Term;
pub use tiles::{Dot, Tile, Tiles};

use super::outputs::Outputs;
use super::phase::Planner;
use super::proof::{self, Conditions, IN_RANGE};
use super::rewrite::{Rewritten, idle_loops};
use super::{Phase, Version, Work, axes, unpack};
use crate::analysis::Source;
use crate::prepare::{GLOBAL, LOCAL, Usage, kernel, make_constant, replace_ids, resize};

/// Sums of products as a matrix product, in tiles of registers.
pub const PRODUCTS: Switch = Switch::for_speed("products");

/// The fewest terms of a sum that is worth it, and the most, which bounds the scratch memory.
const MIN_DEPTH: u32 = 3;
const MAX_DEPTH: u32 = 1 << 15;
/// Columns that are more than so many times their length apart are not read where they are.
const MAX_SPACING: u32 = 4;
/// The most sums that are tried.
const MAX_ATTEMPTS: usize = 4;

pub struct Product {
    /// The kernel's axes that count columns, rows and planes.
    pub axes: [usize; 3],
    /// The id along the first has nothing to do from here on.
    pub limit: Option<u32>,
    /// If that id is `row * period + column`. The kernel then does not look at the second.
    pub period: Option<u32>,
    /// The columns and the rows.
    pub operands: [Operand; 2],
    pub tiles: Tiles,
    /// Takes a box of columns, rows and planes, and returns whether the marks of the rest hold.
    pub test: Function,
    /// It counts columns, rows and planes, and takes `row * block columns + column` of the block's first sum.
    pub rest: Phase,
    pub scratch: Region,
}

/// The product's part in such a kernel.
struct Found {
    total: Value,
    runs: Runs,
    operands: [Operand; 2],
}

impl Planner<'_> {
    #[inline(never)]
    pub fn product(&self, rewritten: &Rewritten, checks_bounds: bool) -> Option<Box<Version>> {
        if !may_multiply_elements(&rewritten.func) || Usage::of(&rewritten.func).cooperates() {
            return None;
        }
        let (mut func, size) = (rewritten.func.clone(), kernel(&rewritten.func).workgroup_size);
        let apart = [proof::mark_fixed_loads(&mut func), rewritten.apart.clone()].concat();
        let source = &Source::new(&mut func);
        let paths = Paths::new(source);
        sum::values(source).into_iter().find_map(|(_, value)| Term::of(source, &paths, value))?;
        axes::count_global_ids(&mut func);
        self.reassemble(&mut func);
        self.tidy(&mut func);
        let product = arrangements(&mut func).into_iter().find_map(|(axes, period)| {
            let mut arranged = self.arrange(&func, axes, period);
            let found = self.find(&mut arranged.func)?;
            // Workgroups along z are often a batch of one.
            self.separate(arranged, found, axes[ROWS] != 2 || size[2] > 1, checks_bounds)
        })?;
        let conditions = Some(Conditions { test: None, apart, apart_or_same: rewritten.apart_or_same.clone() });
        let (how, work) = ("as a matrix product", Work::Product(product));
        Some(Box::new(Version { how, is_rewritten: true, conditions, size, untrimmed: size, shadow: None, work }))
    }

    #[inline(never)]
    fn find(&self, func: &mut Function) -> Option<Found> {
        let source = &Source::new(func);
        let (paths, values) = (&Paths::new(source), &sum::values(source));
        let inputs = Inputs::new(source, values);
        sum::totals(source, paths, values).into_iter().take(MAX_ATTEMPTS).find_map(|total| {
            let runs = Runs::of(source, paths, &inputs, &Sum::of(source, paths, values, total)?)?;
            let mut operands = self.operands(source, values, &runs)?;
            let (depth, columns) = (operands[COLUMNS].depth(), &mut operands[COLUMNS]);
            let bytes = depth * columns.format.bytes;
            // Where columns overlap, as in a filter, lanes across invocations do better.
            if !(MIN_DEPTH..=MAX_DEPTH).contains(&depth)
                || !columns.varies
                || columns.pitch.is_some_and(|it| it < bytes)
            {
                return None;
            }
            columns.pitch = columns.pitch.filter(|&pitch| pitch <= bytes * MAX_SPACING);
            Some(Found { total, runs, operands })
        })
    }

    #[inline(never)]
    fn separate(
        &self,
        arranged: Arranged,
        found: Found,
        expects_rows: bool,
        checks_bounds: bool,
    ) -> Option<Box<Product>> {
        let (Arranged { mut func, axes, limit, period }, Found { total, runs, operands }) = (arranged, found);
        let tiles = Tiles::choose(self.context.machine, &operands, period.or(limit), expects_rows)?;
        let regions = &mut func.kernel.as_mut()?.regions;
        let scratch = regions.push(RegionData::Workgroup { bytes: tiles.scratch.bytes, zeroed: false });
        runs.addends.iter().for_each(|&addend| make_constant(&mut func, addend, 0));
        load_sum(&mut func, total, scratch);
        self.tidy(&mut func);
        if idle_loops::remove(&mut func) {
            self.tidy(&mut func);
        }
        let test = self.prove_for_ids(&mut func, checks_bounds);
        place_sums(&mut func, scratch, tiles.block[COLUMNS]);
        if self.tries(unpack::UNPACK) && unpack::narrow_loads(&mut func) {
            self.tidy(&mut func);
        }
        if let Some(width) = period.or(limit) {
            Outputs::change(&mut func, |b, outputs| outputs.limit = b.operand(I32, width));
        }
        let rest = self.in_blocks(func, tiles.block[COLUMNS]);
        Some(Box::new(Product { axes, limit, period, operands, tiles, test, rest, scratch }))
    }

    /// Marks a kernel that counts global ids, and gives a test that takes a box of those.
    fn prove_for_ids(&self, func: &mut Function, checks_bounds: bool) -> Function {
        replace_ids(func, |b, id| b.builtin(LOCAL.iter().position(|&it| it == id).map_or(id, |it| GLOBAL[it])));
        resize(func, [1; 3]);
        let test = proof::prove(func, self.context, checks_bounds, &[]);
        axes::count_global_ids(func);
        test
    }
}

/// A quick look, which spares most kernels the rest.
fn may_multiply_elements(func: &Function) -> bool {
    let may_be_element = |&value: &Value| {
        let is_such =
            |data: &InstData| matches!(data.opcode, Sextend | Uextend | Sshr | Ushr | Band | Iadd | Isub | Select);
        func.def(value).is_none_or(is_such)
    };
    func.layout_insts().map(|inst| &func[inst]).filter(|data| data.ty == I32).any(|data| match data.opcode {
        Imul => data.args.iter().all(may_be_element),
        opcode => matches!(opcode, Sdot2 | Sdot4 | Udot4 | Usdot4),
    })
}

/// Adds the invocation's sum to what is left of the `total`, wherever that is looked at. The load has no place yet,
/// which keeps it out of the range test.
fn load_sum(func: &mut Function, total: Value, scratch: Region) {
    let nest = lanelift_opt::loops::Nest::new(func);
    for &block in nest.loops.order.iter().filter(|&&block| nest.loops.depth(block) == 0) {
        let (insts, mut whole) = (core::mem::take(&mut func[block].insts), None);
        for &inst in &insts {
            let passes = inst == insts[insts.len() - 1] && func[block].edges.iter().any(|it| it.args.contains(&total));
            if whole.is_none() && (passes || func[inst].args.contains(&total)) {
                let b = Builder::new(func, block);
                whole = Some(b.iadd(total, b.region_load(I32, Access { region: scratch, offset: 0 }, 0)));
            }
            func[inst].args.iter_mut().filter(|arg| **arg == total).for_each(|arg| *arg = whole.unwrap_or(total));
            func[block].insts.push(inst);
        }
        let passed = func[block].edges.iter_mut().flat_map(|edge| &mut edge.args);
        passed.filter(|arg| **arg == total).for_each(|arg| *arg = whole.unwrap_or(total));
    }
}

fn place_sums(func: &mut Function, scratch: Region, pitch: u32) {
    let (entry, first) = (func.entry(), func.add_param(func.entry(), I32));
    let rest = core::mem::take(&mut func[entry].insts);
    let b = Builder::new(func, entry);
    let offset = b.index_offset(4, 0, b.isub(b.iadd(b.imul(b.builtin(LOCAL[1]), pitch), b.builtin(LOCAL[0])), first));
    func[entry].insts.extend(rest);
    for inst in func.layout_insts().collect::<Vec<_>>() {
        if func[inst].imm.region_access().is_some_and(|access| access.region == scratch) {
            (func[inst].args[0], func[inst].flags) = (offset, IN_RANGE);
        }
    }
}
