//! Runs a box of workgroups with one version of the kernel, if that suits it.

use core::cell::Cell;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::limits::Exceeded;
use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Function, Imm, IntCC, Kernel, Region, Value};

use super::barrier::Turns;
use super::boxes::Groups;
use super::product::{self, Ids};
use super::{compact, count_up, rows, workgroups};
use crate::abi::{Arena, Dispatch, PLACED};
use crate::analysis::Source;
use crate::body::Frame;
use crate::plan::proof::Conditions;
use crate::plan::shadow::Shadow;
use crate::plan::{Version, Work};
use crate::prepare::{ID_RANGE, kernel};

/// The scratch memory of one version.
pub struct Scratch {
    pub shared: u32,
    pub private: Arena,
    /// If its chunks take turns, each has its own private memory.
    pub turns: Option<Turns>,
}

pub struct Attempt<'a, 'f> {
    pub frame: &'a Frame<'a, 'f>,
    pub groups: Groups,
    /// The tables that have been written.
    pub is_table: &'a dyn Fn(Region) -> bool,
}

impl Attempt<'_, '_> {
    /// Leaves the builder where the next version is to be tried.
    pub fn emit(&self, version: &mut Version, shadow: Option<&Shadow>) -> Result<Scratch, Exceeded> {
        let (b, prologue) = (self.frame.b, self.frame.prologue);
        let (regions, real) = self.frame.in_block(prologue, || self.place_regions(version));
        let dispatch =
            shadow.map_or(real.clone(), |it| self.frame.in_block(prologue, || real.shadowing(b, it.buffer, it.bytes)));
        let real = &Frame { dispatch: &real, ..*self.frame };
        let frame = &Frame { dispatch: &dispatch, private: &self.private_memory(&dispatch), ..*self.frame };
        let mut suits = self.suits(real, version);
        if let Some(shadow) = shadow {
            let fits = b.icmp(
                IntCC::Ule,
                real.dispatch.bytes(shadow.buffer),
                if shadow.is_enough { u32::MAX } else { shadow.bytes },
            );
            suits = b.band(suits, b.band(fits, real.are_apart(&shadow.apart)));
        }
        let [run, next] = [(); 2].map(|()| b.new_block(&[]));
        b.brif(suits, run, next);
        b.switch_to(run);
        if let Some(shadow) = shadow {
            each_word(frame, shadow, &|word, _| _ = b.store(0, b.bits(I32, shadow.identity), word));
        }
        let turns = self.run(frame, version, &regions);
        if let Some(shadow) = shadow {
            each_word(frame, shadow, &|word, offset| {
                let (value, place) = (b.load(I32, 0, word), b.iadd(real.extent(shadow.buffer).0, offset));
                b.if_then(b.bxor(value, shadow.identity), || _ = b.atomic_rmw(shadow.op, place, value));
            });
        }
        b.jump(self.groups.done, &[]);
        b.switch_to(next);
        Ok(Scratch { shared: dispatch.shared.size()?, private: dispatch.private.clone(), turns })
    }

    /// Runs the one version of a compact plan.
    pub fn emit_alone(&self, version: &mut Version) -> Result<Scratch, Exceeded> {
        let (b, groups) = (self.frame.b, self.groups);
        let (regions, dispatch) = self.frame.in_block(self.frame.prologue, || self.place_regions(version));
        let frame = &Frame { dispatch: &dispatch, private: &self.private_memory(&dispatch), ..*self.frame };
        let turns = match &mut version.work {
            Work::Rows(phase) => {
                compact::emit(frame, phase, &groups.corner, groups.ids(b, version.size).1, false);
                None
            }
            work => workgroups::emit(frame, work, groups, &regions),
        };
        b.jump(groups.done, &[]);
        Ok(Scratch { shared: dispatch.shared.size()?, private: dispatch.private.clone(), turns })
    }

    /// Where the first chunk's own scratch memory starts.
    fn private_memory(&self, dispatch: &Dispatch) -> Cell<Value> {
        let (frame, shared) = (self.frame, dispatch.shared.size().unwrap_or(0));
        Cell::new(frame.in_block(frame.prologue, || frame.b.iadd(dispatch.scratch, shared)))
    }

    fn place_regions(&self, version: &Version) -> (Kernel, Dispatch) {
        let (b, phases) = (self.frame.b, version.work.phases());
        let stages = if let Work::Split { func, .. } = &version.work { Some(func) } else { None };
        let funcs = || stages.into_iter().chain(phases.iter().map(|phase| &phase.func));
        let product = if let Work::Product(product) = &version.work { Some(product) } else { None };
        let operands = || product.iter().flat_map(|product| &product.operands);
        let tests = version.conditions.iter().flat_map(|it| &it.test).chain(product.map(|it| &it.test));
        let mut is_used = used_regions(funcs().chain(tests).chain(operands().map(|operand| &operand.func)));
        let factors = operands().map(|operand| operand.format.region);
        factors.chain(product.map(|product| product.scratch)).for_each(|region| is_used[region] = true);
        let pairs = version.conditions.iter().flat_map(|it| it.apart.iter().chain(&it.apart_or_same));
        let pairs = pairs.chain(version.shadow.iter().flat_map(|shadow| &shadow.apart));
        pairs.flatten().chain(version.shadow.iter().map(|it| &it.buffer)).for_each(|&region| is_used[region] = true);
        let regions = kernel(funcs().next().expect("a version has code")).clone();
        let (address, lanes) = (b.param(self.frame.prologue, 0), phases.iter().map(|phase| phase.layout.lanes).max());
        let is_wanted = |region| is_used[region] || (self.is_table)(region);
        let dispatch = Dispatch::new(b, address, &regions, is_wanted, lanes.unwrap_or(1), self.frame.controls);
        (regions, dispatch)
    }

    fn suits(&self, frame: &Frame, version: &mut Version) -> Value {
        let (b, groups) = (frame.b, self.groups);
        let is_single = b.icmp(IntCC::Eq, groups.count, 1);
        let needs_small_ids = matches!(version.work, Work::Rows(_)) || version.is_rewritten;
        let is_small = if needs_small_ids { groups.have_small_ids(b, version.untrimmed) } else { b.bits(I8, 1) };
        let suits = match &mut version.conditions {
            Some(conditions) => b.band(is_small, holds(frame, conditions, groups)),
            None => is_single,
        };
        let Work::Product(product) = &mut version.work else { return suits };
        let (corner, extent) = groups.ids(b, version.size);
        let ids = Ids::new(b, product, corner, extent).hull(b, product.period);
        let suits = b.band(suits, passes(frame, &mut product.test, ids.corner, ids.extent));
        product::if_suited(frame, product, ids, suits)
    }

    fn run(&self, frame: &Frame, version: &mut Version, regions: &Kernel) -> Option<Turns> {
        let (b, size, mut groups) = (frame.b, version.size, self.groups);
        if version.conditions.is_none() {
            groups.extent = [b.bits(I32, 1); 3];
        }
        let (corner, extent) = groups.ids(b, size);
        match &mut version.work {
            Work::Rows(phase) if version.conditions.is_some() => {
                let (limit, mut extent) = (phase.axis.exchange(phase.size)[0], extent);
                if limit < ID_RANGE {
                    extent[0] = b.umin(extent[0], b.usub_sat(b.operand(I32, limit), corner[0]));
                }
                let has_work = if limit < ID_RANGE { extent[0] } else { b.bits(I8, 1) };
                b.if_then(has_work, || rows::emit(frame, phase, &[], corner, extent, false));
            }
            Work::Rows(phase) => workgroups::emit_phase(frame, phase, &groups.corner, false),
            Work::Product(product) => product::emit(frame, product, Ids::new(b, product, corner, extent)),
            work => return workgroups::emit(frame, work, groups, regions),
        }
        None
    }
}

/// Calls `body` with the address and the offset of each word of a shadow.
fn each_word(frame: &Frame, shadow: &Shadow, body: &dyn Fn(Value, Value)) {
    let (b, words) = (frame.b, frame.b.ushr(frame.dispatch.bytes(shadow.buffer), 2));
    b.if_then(words, || {
        count_up(b, b.bits(frame.dispatch.pointer, 0), words, 4, &mut |offset| {
            b.with(PLACED, || body(b.iadd(frame.extent(shadow.buffer).0, offset), offset));
        });
    });
}

/// What a range test says of a box.
fn passes(frame: &Frame, test: &mut Function, corner: [Value; 3], extent: [Value; 3]) -> Value {
    let source = &Source::new(test);
    let frame = Frame { source, invariants: &Default::default(), ..*frame };
    frame.bind_inputs(&[corner, extent].concat());
    frame.emit_invariants(&|_| true, false);
    frame.invariant(source.func[source.func.terminator(source.func.entry())].args[0])
}

fn holds(frame: &Frame, conditions: &mut Conditions, groups: Groups) -> Value {
    let b = frame.b;
    let tested = conditions.test.as_mut().map_or(b.bits(I8, 1), |it| passes(frame, it, groups.corner, groups.extent));
    conditions.apart_or_same.iter().fold(b.band(tested, frame.are_apart(&conditions.apart)), |all, &pair| {
        let is_same = b.icmp(IntCC::Eq, frame.extent(pair[0]).0, frame.extent(pair[1]).0);
        b.band(all, b.bor(is_same, frame.are_apart(&[pair])))
    })
}

pub fn used_regions<'a>(funcs: impl IntoIterator<Item = &'a Function>) -> SecondaryMap<Region, bool> {
    let mut is_used = SecondaryMap::new();
    for data in funcs.into_iter().flat_map(|func| func.layout_insts().map(|inst| &func[inst])) {
        let sized = if let Imm::Region(region) = data.imm { Some(region) } else { None };
        if let Some(region) = sized.or(data.imm.region_access().map(|access| access.region)) {
            is_used[region] = true;
        }
    }
    is_used
}
