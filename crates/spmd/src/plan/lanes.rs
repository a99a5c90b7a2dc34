//! How many lanes a kernel gets, and which invocations share them.

use alloc::vec;
use alloc::vec::Vec;

use lanelift_ir::target::{Action, Machine, Operation};
use lanelift_ir::types::{F32, I32, MAX_LANES};
use lanelift_ir::{Block, Flags, Imm, Inst, InstData, Narrow, Opcode, Props, Switch, Type};
use lanelift_opt::Context;

use super::access::{Accesses, Chooser, Form};
pub use super::profile::Profile;
use crate::analysis::{Shapes, Source, Strip};
use crate::prepare::{FIELDS, Usage};

/// More than one lane, where subgroups do not need it.
pub const VECTORIZE: Switch = Switch::new("vectorize");
/// Iterations of a loop as the lanes, where lanes across invocations would need gathers.
pub const STRIPS: Switch = Switch::for_speed("strips");
/// A last chunk that overlaps the one before it, in place of a masked one.
pub const OVERLAP: Switch = Switch::new("overlap");

/// A kernel with more loops than this does not run them in strips, since each costs a walk of it.
const MAX_STRIPS: usize = 16;
/// A kernel with more of these gets a scalar careful body, since each is over a hundred instructions in vectors.
const MAX_EMULATED_HALVES: u32 = 8;
/// So many branches on invariants in a chunk are worth some spills to run half as often.
const MIN_SHARED_TESTS: usize = 6;
/// The most registers for one value of a chunk that is a whole row.
const MAX_ROW_REGISTERS: u32 = 8;

/// If a register holds no more `vec4`s than this, a tail may as well take them one at a time.
const MAX_UNMASKED: u32 = 4;

/// What is known of the rows that a phase is run in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rows {
    /// The invocations in one. Unless it `is_exact` that is a guess, and unless it `is_fixed` some rows are shorter.
    pub length: u32,
    pub is_exact: bool,
    pub is_fixed: bool,
    /// The first id of each is a multiple of this.
    pub alignment: u32,
    /// There is likely to be no other.
    pub is_only: bool,
    /// The fast body's guards fail for about half of each.
    pub guesses_badly: bool,
    /// Branches that the fast body lacks part the careful body's stores, so it has no windows for them.
    pub parts_stores: bool,
    /// None is longer than `length`, and all of a box are equally long.
    pub are_alike: bool,
    /// There are many, nearly all of which have just that length.
    pub are_whole: bool,
    /// A chunk runs down many before the next one starts; see `columns`.
    pub run_down: bool,
    pub has_laps: bool,
    /// One may go on past its limit, through those that follow it.
    pub may_join: bool,
    /// An invocation does the work of several; see `whole_rows`.
    pub are_merged: bool,
    /// A chunk spans several. Its ids count from zero, and the phase's last parameter is the column of the first.
    pub are_spanned: bool,
    /// The phase's last parameter is the id at which a row starts.
    pub has_periods: bool,
}

impl Rows {
    pub fn is_long(&self) -> bool {
        !self.is_exact || self.length >= 128
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The invocations that a chunk has room for, and the lanes of each. Those are one, unless each field has its own.
    pub lanes: u32,
    pub fields: u32,
    /// The invocations in a whole chunk. They are fewer than the lanes where a chunk is one short row.
    pub step: u32,
    /// The lanes of the careful body: the fewest that fill a register.
    pub register_lanes: u32,
    /// The type of masks that no one operation decides.
    pub mask: Type,
    /// There is one lane, but for the loops that run in strips.
    pub has_strips: bool,
    /// A chunk's first id is a multiple of this, or of the lanes if those are fewer.
    pub alignment: u32,
}

impl Layout {
    pub const SCALAR: Layout =
        Layout { lanes: 1, fields: 1, step: 1, register_lanes: 1, mask: I32, has_strips: false, alignment: 1 };

    /// The layout of the body that runs what the fast one cannot.
    pub fn careful(&self) -> Layout {
        self.with_lanes(self.lanes.min(self.register_lanes))
    }

    /// Whether the fast body has a second copy for one register, since rows may well be short.
    pub fn has_narrow_body(&self, rows: &Rows) -> bool {
        !rows.is_only && !rows.is_exact && (2..self.lanes).contains(&self.register_lanes)
    }

    /// The same with other lanes.
    pub fn with_lanes(&self, lanes: u32) -> Layout {
        Layout { lanes, step: lanes, mask: self.mask.with_lanes(lanes * self.fields), ..*self }
    }

    /// The lanes of a vector in the body.
    pub fn vector_lanes(&self) -> u32 {
        self.lanes * self.fields
    }

    pub fn shapes<'a>(&self, source: &'a Source<'a>) -> Shapes<'a> {
        Shapes::new(source, self.lanes, self.fields, self.alignment)
    }
}

/// The forms of a phase's fast body, or of a `strip`.
pub fn forms(source: &Source, shapes: &Shapes, context: Context, lanes: u32, strip: Option<&Strip>) -> Accesses {
    let (machine, controls, strip) = (context.machine, context.controls, strip.map(|strip| strip.block));
    Chooser { source, shapes, machine, controls, lanes, may_assume: strip.is_none(), strip }.choose()
}

/// The usual layout, and others that may be better. `source` is the fast body, which may lack some of the `usage`.
pub fn choose(
    source: &Source,
    usage: &Usage,
    context: Context,
    rows: &Rows,
    subgroup_size: u32,
) -> (Layout, Vec<Layout>) {
    if lanelift_ir::HAS_SPEED && usage.fields {
        return choose_for_fields(source, context, rows);
    }
    let machine = context.machine;
    let (traits, is_enabled) = (machine.traits(), context.controls.enabled(VECTORIZE));
    let words = if usage.subgroups { subgroup_size } else { (traits.vector_bytes / 4).max(4) };
    let shapes = Shapes::new(source, words, 1, rows.alignment);
    let accesses = forms(source, &shapes, context, words, None);
    let profile = Profile::of(source, &shapes, &accesses, machine);
    let wanted = source.insts().map(|(_, inst)| wanted_alignment(source, &shapes, inst)).fold(1, u32::max);
    let is_aligned = usage.subgroups || usage.barriers || rows.is_fixed && rows.length.is_power_of_two();
    let wanted = if context.controls.enabled(OVERLAP) { wanted } else { u32::MAX };
    let alignment = if is_aligned { rows.alignment } else { rows.alignment.min(wanted) };

    // Bytes fill a register with few lanes only where a masked load can widen them.
    let (fewest, bits) = (traits.vector_bytes / profile.widest.min(4), profile.narrowest * 8);
    let widens = fewest > 1 && widens_as_it_loads(machine, Opcode::MaskedUload, bits, fewest);
    let mut register_lanes = if widens { fewest } else { (traits.vector_bytes / profile.narrowest).max(1) };
    // A careful body in vectors would gather long windows, or double code that is very long already.
    let gathers = profile.longest_window > super::profile::MAX_UNZIPPED && traits.moves_lanes_through_memory;
    if gathers || profile.emulated_halves > MAX_EMULATED_HALVES {
        register_lanes = 1;
    }
    let layout = |lanes: u32| Layout {
        lanes,
        fields: 1,
        step: lanes,
        register_lanes,
        mask: profile.mask(lanes),
        has_strips: false,
        alignment,
    };
    if usage.subgroups {
        return (Layout { register_lanes: subgroup_size, ..layout(subgroup_size) }, Vec::new());
    }
    if !is_enabled || traits.vector_bytes == 0 {
        return (layout(1), Vec::new());
    }
    let covering = if rows.is_exact { rows.length.next_power_of_two() } else { MAX_LANES };
    let (is_worthwhile, most) = (profile.is_worthwhile(machine, covering), profile.lanes(machine).min(covering));
    if usage.barriers {
        // With one chunk, barriers cost nothing, which is worth some spills.
        let lanes = if !is_worthwhile {
            1
        } else if covering <= most * 2 {
            covering
        } else {
            most
        };
        return (Layout { register_lanes: lanes, ..layout(lanes) }, Vec::new());
    }

    if !context.controls.wants_speed() {
        return (layout(if is_worthwhile { register_lanes.min(covering) } else { 1 }), Vec::new());
    }

    // A chunk that is longer than its row would never be whole.
    let most = most.min(if rows.is_exact { 1 << rows.length.ilog2() } else { MAX_LANES });
    let most = if rows.are_merged { most.min(register_lanes) } else { most };
    // What goes lane by lane gains little from more lanes, and its code is long.
    let usual = if profile.scattered > 0 { most.min(register_lanes) } else { most };
    // Tests for padding cost the same however many lanes share them, so a chunk takes a register of its narrowest data.
    let is_shared_test = |&(_, inst): &(Block, Inst)| {
        source.func[inst].opcode == Opcode::Brif && source.is_invariant[source.func[inst].args[0]]
    };
    let filling = traits.vector_bytes / profile.narrowest;
    let is_padded = profile.scattered == 0
        && filling == usual * 2
        && filling <= rows.length
        && source.insts().filter(is_shared_test).count() >= MIN_SHARED_TESTS;
    let usual = if is_padded { filling } else { usual };
    // Products need wide lanes. Without masks for narrow data, a short row is then best cut into chunks that fit it,
    // which widen as they load.
    let multiplies_data = |(_, inst): (Block, Inst)| {
        source.func[inst].opcode == Opcode::Imul && shapes.of(source.func.result(inst)).is_varying()
    };
    let fitting = 1 << rows.length.trailing_zeros().min(MAX_LANES.ilog2());
    if rows.is_exact
        && !rows.is_long()
        && is_worthwhile
        && profile.scattered == 0
        && source.insts().any(multiplies_data)
        && (fewest..usual).contains(&fitting)
        && !widens
        && widens_as_it_loads(machine, Opcode::Uload, bits, fewest)
    {
        return (layout(fitting), Vec::new());
    }
    let mut layouts = vec![layout(if is_worthwhile { usual } else { 1 })];
    let is_slow = !is_worthwhile || profile.scattered > 0 || context.controls.enabled(super::WORST_PLAN);
    let is_ragged = source
        .nest
        .loops
        .all
        .keys()
        .any(|this| shapes.order.is_divergent[this] && source.nest.counter(source.func, this).is_some());
    let fits_twice = (most * 2 * profile.pressure).div_ceil(traits.vector_bytes) <= traits.vector_registers.min(16);
    let least = if is_slow {
        4
    } else if rows.has_periods || !rows.is_long() || is_ragged {
        register_lanes
    } else {
        most
    };
    let doubled = if profile.carried > 0
        && (profile.shares_loads || is_ragged && fits_twice && rows.is_fixed)
        && most * 2 <= rows.length
        && most * 2 <= MAX_LANES
    {
        most * 2
    } else {
        most
    };
    let widths = (0..=doubled.ilog2()).rev().map(|log| 1 << log).filter(|&lanes| lanes >= least.min(most));
    let usual = layouts[0].lanes;
    layouts.extend(widths.chain((is_slow || most < register_lanes).then_some(1)).filter(|&it| it != usual).map(layout));
    let is_plain = |(_, inst)| matches!(accesses.forms[inst], Form::Uniform | Form::Contiguous);
    if rows.is_exact
        && rows.length < covering
        && covering * profile.widest <= traits.vector_bytes * MAX_ROW_REGISTERS
        && source.insts().all(is_plain)
    {
        layouts.insert(if is_worthwhile { 0 } else { layouts.len() }, Layout { step: rows.length, ..layout(covering) });
    }
    let has_loops = !source.nest.loops.all.is_empty() && context.controls.enabled(STRIPS);
    let has_long_sums = profile.widest == 8 && lanelift_opt::dots::sums_long_products(machine);
    if has_loops && (is_slow || most < register_lanes || has_long_sums) && !strips(source, context).is_empty() {
        layouts.push(Layout { has_strips: true, ..layout(1) });
    }
    (layouts.remove(0), layouts)
}

/// [`choose`] where each field has a lane. One invocation is then a vector by itself, and needs no mask or gather.
fn choose_for_fields(source: &Source, context: Context, rows: &Rows) -> (Layout, Vec<Layout>) {
    let (machine, bytes) = (context.machine, context.machine.traits().vector_bytes);
    let in_words = (bytes / 4 / FIELDS).max(2);
    let shapes = Shapes::new(source, in_words, FIELDS, rows.alignment);
    let accesses = forms(source, &shapes, context, in_words * FIELDS, None);
    let profile = Profile::of(source, &shapes, &accesses, machine);
    let wanted = source.insts().map(|(_, inst)| wanted_alignment(source, &shapes, inst)).fold(1, u32::max);
    let alignment = rows.alignment.min(if context.controls.enabled(OVERLAP) { wanted } else { u32::MAX });
    // Masks cost little only for whole rows of `vec4`s, and save much only where a register holds many.
    let is_plain = |(_, inst)| matches!(accesses.forms[inst], Form::Uniform | Form::Contiguous);
    let register = (bytes / profile.narrowest / FIELDS).max(1);
    let is_masked =
        register > MAX_UNMASKED || source.insts().all(is_plain) && selects(machine, Opcode::MaskedStore, I32);
    let layout = |lanes: u32| Layout {
        lanes,
        fields: FIELDS,
        step: lanes,
        register_lanes: if is_masked { register } else { 1 },
        mask: profile.mask(lanes * FIELDS),
        has_strips: false,
        alignment,
    };
    let most = (profile.lanes(machine) / FIELDS).clamp(1, 1 << rows.length.ilog2());
    let least = if profile.scattered > 0 { 1 } else { register.min(most) };
    (layout(most), (least.ilog2()..most.ilog2()).rev().map(|log| layout(1 << log)).collect())
}

/// The alignment of a chunk's ids that lets an instruction take them apart cheaply.
fn wanted_alignment(source: &Source, shapes: &Shapes, inst: Inst) -> u32 {
    let data = &source.func[inst];
    let &[x, y] = &data.args[..] else { return 1 };
    let counts = !shapes.of(x).is_varying() && !shapes.of(x).is_uniform();
    let wanted = match (data.opcode, source.func.constant(y).filter(|_| counts).map(|bits| bits as u32)) {
        (Opcode::Ushr | Opcode::Sshr, Some(amount)) => 1 << (amount % 32),
        (Opcode::Band, Some(mask)) if mask & 1 == 1 => 1 << mask.trailing_ones().min(30),
        (Opcode::Band | Opcode::Udiv | Opcode::Urem, Some(number)) => 1 << number.trailing_zeros().min(30),
        _ => 1,
    };
    wanted.min(MAX_LANES)
}

/// The loops that are worth running in strips, each with its lanes and its work.
pub fn strips<'a>(source: &'a Source<'a>, context: Context) -> Vec<(Strip<'a>, u32, Profile)> {
    let (loops, machine) = (&source.nest.loops.all, context.machine);
    let strips = loops.keys().filter(|_| loops.len() <= MAX_STRIPS).filter_map(|this| Strip::of(source, this));
    let plan = |strip: Strip<'a>| {
        let chunk = Shapes::along(source, strip.block, &strip.inductions, Some(4));
        let profile = Profile::of(source, &chunk, &forms(source, &chunk, context, 4, Some(&strip)), machine);
        let is_worthwhile = profile.is_worthwhile(machine, strip.trips.unwrap_or(MAX_LANES))
            && profile.operations > 0
            && profile.scattered * 2 <= profile.operations;
        let lanes = is_worthwhile.then(|| profile.lanes(machine).min(profile.strip_lanes(machine, &strip)))?;
        Some((strip, lanes, profile))
    };
    strips.filter(|strip| !is_footprint(source, strip)).filter_map(plan).collect()
}

/// Whether a loop starts at a scaled coordinate. It then covers the few inputs that one output has, as in resampling.
fn is_footprint(source: &Source, strip: &Strip) -> bool {
    let start = source.func.def(strip.counter.induction.start).map(|data| data.opcode);
    let is_scaled = matches!(start, Some(Opcode::Udiv | Opcode::Sdiv | Opcode::FcvtToUintSat | Opcode::FcvtToSintSat));
    is_scaled && strip.trips.is_none()
}

/// Whether `opcode` fills a register of `lanes` from lanes of `bits` in memory.
pub fn widens_as_it_loads(machine: &dyn Machine, opcode: Opcode, bits: u32, lanes: u32) -> bool {
    let [ty, other] = [machine.traits().vector_bytes / lanes * 8, bits].map(|bits| Type::int(bits).with_lanes(lanes));
    let imm = Imm::Narrow(Narrow { bits: bits as u8, offset: 0 });
    ty.lane_bits() > bits
        && machine.action(&Operation { opcode, ty, other, flags: Flags::LANE_ALIGNED, imm }) == Action::Legal
}

/// Whether the target builds an `f32` operation on vectors from many integer ones.
pub fn is_emulated(machine: &dyn Machine, data: &InstData) -> bool {
    use Opcode::*;
    let opcode = if data.opcode == Fma { Fmul } else { data.opcode };
    let action = |ty| machine.action(&Operation { flags: data.flags, ..Operation::new(opcode, ty) });
    data.ty == F32
        && (matches!(opcode, Fadd | Fsub | Fmul) && machine.emulated_float_cost() > 0
            || matches!(opcode, Fdiv | Sqrt)
            || opcode.has(Props::APPROXIMATE))
        && machine.register_for(F32.with_lanes(MAX_LANES)).is_some_and(|ty| action(ty) == Action::Custom)
}

/// Whether the target has a way of its own to do `opcode` on registers full of `lane`.
pub fn selects(machine: &dyn Machine, opcode: Opcode, lane: Type) -> bool {
    let lanes = (machine.traits().vector_bytes / lane.bytes()).max(2);
    let flags = (Flags::RELAXED | Flags::LANE_ALIGNED | Flags::NOTRAP) & opcode.allowed_flags();
    let imm = if opcode.has_any(Props::READS | Props::WRITES) { Imm::Offset(0) } else { Imm::None };
    let action = |ty| machine.action(&Operation { flags, imm, ..Operation::new(opcode, ty) });
    machine.register_for(lane.with_lanes(lanes)).is_some_and(|ty| action(ty) != Action::Expand)
}
