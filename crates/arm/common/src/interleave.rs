//! Finds the parts of a zip or an unzip, so that one instruction can give them all, or one access do the work.

use alloc::vec::Vec;

use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::{
    Args, Block, Controls, Flags, Function, Imm, Inst, InstData, Native, NativeId, Opcode, Props, Switch, Value,
    ValueDef,
};
use lanelift_isel::{Code, Reg, for_each_operand};

use crate::native::*;
use crate::{Arg, MInst, Pseudo, VECTOR};

/// Zips and unzips as interleaving accesses.
pub const INTERLEAVE: Switch = Switch::for_speed("interleave");

/// What a target's interleaving accesses can do.
#[derive(Clone, Copy)]
pub struct Abilities {
    /// They fault unless their lanes are aligned.
    pub need_alignment: bool,
    /// They are cheaper than an unzip in registers, even if one result goes unused.
    pub beat_registers: bool,
}

/// Rewrites the zips and unzips whose parts are in one block.
pub fn join_parts(func: &mut Function, controls: &Controls, abilities: Abilities) {
    let is_part = |data: &InstData| {
        matches!(
            data.opcode,
            Opcode::ZipLow | Opcode::UnzipEven | Opcode::UnzipOdd | Opcode::ZipThird | Opcode::UnzipThird
        )
    };
    if !controls.enabled(INTERLEAVE) || !func.layout_insts().any(|inst| is_part(&func[inst])) {
        return;
    }
    let passes: [fn(&mut Joiner, &[Inst]); 5] = [join_thirds, join_halves, store_zips, join_quarters, store_zips];
    for (round, pass) in passes.into_iter().enumerate() {
        let uses = func.use_counts();
        for position in 0..func.layout.len() {
            let block = func.layout[position];
            let insts = core::mem::take(&mut func[block].insts);
            let uses = &|value| uses[value];
            let mut joiner =
                Joiner { func, controls, uses, abilities, is_second_round: round > 2, edits: BTreeMap::new() };
            pass(&mut joiner, &insts);
            joiner.apply(block, insts);
        }
        func.resolve_aliases();
    }
}

struct Joiner<'a> {
    func: &'a mut Function,
    controls: &'a Controls,
    uses: &'a dyn Fn(Value) -> u32,
    abilities: Abilities,
    is_second_round: bool,
    /// What replaces an instruction.
    edits: BTreeMap<Inst, Vec<Inst>>,
}

impl Joiner<'_> {
    fn make(&mut self, id: NativeId, results: usize, like: Inst, args: &[Value]) -> Inst {
        let imm = Imm::Native(Native { id, results: results as u8, imm: 0 });
        self.func
            .make_inst(InstData::new(Opcode::TargetOp, self.func[like].ty, args).with_imm(imm), self.func.loc(like))
    }

    /// Puts one instruction, whose results are `values`, in the place of `first`, and drops `second`.
    fn replace(&mut self, [first, second]: [Inst; 2], id: NativeId, args: &[Value], values: &[Value]) {
        let joined = self.make(id, values.len(), first, args);
        values.iter().zip(self.func.results(joined)).for_each(|(&old, new)| self.func.alias(old, new));
        self.edits.extend([(first, [joined].into()), (second, Vec::new())]);
    }

    /// The operation `id` and which result of it `value` is, if it has one use.
    fn part_of(&self, value: Value, id: NativeId) -> Option<(Inst, usize)> {
        let ValueDef::Result(inst) = self.func.value_def(value) else { return None };
        let index = self.func.results(inst).position(|result| result == value)?;
        (is(&self.func[inst], id) && (self.uses)(value) == 1).then_some((inst, index))
    }

    /// The operands of the operation `id` whose two results are `low` and `high`.
    fn whole_of(&self, low: Value, high: Value, id: NativeId) -> Option<[Value; 2]> {
        let (inst, index) = self.part_of(low, id)?;
        (index == 0 && self.part_of(high, id)? == (inst, 1)).then(|| [self.func[inst].args[0], self.func[inst].args[1]])
    }

    fn apply(self, block: Block, insts: Vec<Inst>) {
        let edited =
            insts.iter().flat_map(|inst| self.edits.get(inst).map_or(core::slice::from_ref(inst), Vec::as_slice));
        self.func[block].insts = edited.copied().collect();
    }
}

fn is(data: &InstData, id: NativeId) -> bool {
    data.opcode == Opcode::TargetOp && data.imm.native().id == id
}

fn join_halves(joiner: &mut Joiner, insts: &[Inst]) {
    let mut waiting = BTreeMap::new();
    for &inst in insts {
        let data = &joiner.func[inst];
        let opcodes = [Opcode::ZipLow, Opcode::ZipHigh, Opcode::UnzipEven, Opcode::UnzipOdd];
        let Some(kind) = opcodes.iter().position(|&opcode| opcode == data.opcode) else { continue };
        let (id, half, args) = ([ZIP, UNZIP][kind / 2], kind % 2, [data.args[0], data.args[1]]);
        match waiting.get_mut(&(id, 1 - half, args)).and_then(Option::take) {
            Some(earlier) if data.ty.lane_bits() < 64 && joiner.controls.spend() => {
                let mut values = [earlier, inst].map(|inst| joiner.func.result(inst));
                values.rotate_left(1 - half);
                joiner.replace([earlier, inst], id, &args, &values);
            }
            _ => _ = waiting.insert((id, half, args), Some(inst)),
        }
    }
    for (&(id, half, args), &inst) in &waiting {
        let Some(inst) = inst else { continue };
        let load = |arg| joiner.func.def(arg).filter(|data| data.opcode == Opcode::Load && (joiner.uses)(arg) == 1);
        let is_loaded = load(args[0]).zip(load(args[1])).is_some_and(|(low, high)| {
            low.args == high.args && high.imm.displacement().checked_sub(low.imm.displacement()) == Some(16)
        });
        if id == UNZIP && joiner.abilities.beat_registers && is_loaded && joiner.controls.spend() {
            let both = joiner.make(id, 2, inst, &args);
            let wanted = joiner.func.results(both).nth(half).expect("there are two halves");
            joiner.func.alias(joiner.func.result(inst), wanted);
            joiner.edits.insert(inst, [both].into());
        }
    }
}

/// Joins the `unzip_third`s of the same vectors, and successive stores of the three results of `zip_third`.
fn join_thirds(joiner: &mut Joiner, insts: &[Inst]) {
    let (mut joined, mut accesses) = (BTreeMap::new(), [None; 3]);
    for &inst in insts {
        let data = joiner.func[inst].clone();
        if data.opcode == Opcode::UnzipThird && joiner.controls.spend() {
            let mut made = Vec::new();
            let all = *joined.entry(data.args.clone()).or_insert_with(|| {
                made.push(joiner.make(UNZIP_THREE, 3, inst, &data.args));
                made[0]
            });
            let field = joiner.func.results(all).nth(data.imm.index() as usize).expect("there are three fields");
            joiner.func.alias(joiner.func.result(inst), field);
            joiner.edits.insert(inst, made);
        } else if data.opcode.has_any(Props::READS | Props::WRITES | Props::TRAPS) {
            accesses = [accesses[1], accesses[2], Some(inst)];
            if let [Some(first), Some(second), _] = accesses
                && let Some(fields) = stored_thirds(joiner.func, [first, second, inst])
                && joiner.controls.spend()
            {
                let zip = joiner.make(STORED_ZIP_THREE, 1, first, &fields);
                joiner.func[first].args[0] = joiner.func.result(zip);
                joiner.edits.extend([(first, Vec::new()), (second, Vec::new()), (inst, [zip, first].into())]);
            }
        }
    }
}

fn stored_thirds(func: &Function, stores: [Inst; 3]) -> Option<Args> {
    let zip = |store: &InstData| {
        let is_plain = store.opcode == Opcode::Store && !store.flags.has(Flags::VOLATILE);
        if !is_plain {
            return None;
        }
        func.def(store.args[0]).filter(|zip| zip.opcode == Opcode::ZipThird)
    };
    let (first, fields) = (&func[stores[0]], &zip(&func[stores[0]])?.args);
    let is_in_place = |(store, third): (Inst, u32)| {
        let store = &func[store];
        zip(store).is_some_and(|zip| zip.args == *fields && zip.imm.index() == third)
            && store.args[1] == first.args[1]
            && store.imm.displacement().checked_sub(first.imm.displacement()) == Some(16 * third as i32)
    };
    stores.into_iter().zip(0..).all(is_in_place).then(|| fields.clone())
}

/// Two unzips, of the even and of the odd results of two others, take every fourth lane.
fn join_quarters(joiner: &mut Joiner, insts: &[Inst]) {
    let mut waiting = BTreeMap::new();
    for &inst in insts {
        let data = &joiner.func[inst];
        let inner = |side: usize| if is(data, UNZIP) { joiner.part_of(data.args[side], UNZIP) } else { None };
        let Some(((low, half), (high, _))) = inner(0).zip(inner(1)).filter(|(low, high)| low.1 == high.1) else {
            continue;
        };
        // With eight fields there are three levels, and the middle one can join only one of the others.
        let is_free = |inst: Inst| insts.contains(&inst) && !joiner.edits.contains_key(&inst);
        match waiting.get_mut(&(low, high, 1 - half)).and_then(Option::take) {
            Some(earlier) if [earlier, low, high].into_iter().all(is_free) && joiner.controls.spend() => {
                let mut outer = [earlier, inst].map(|inst| joiner.func.results(inst).collect::<Args>());
                outer.rotate_left(1 - half);
                let args: Args = [low, high].into_iter().flat_map(|inst| joiner.func[inst].args.clone()).collect();
                joiner.replace(
                    [earlier, inst],
                    UNZIP_FOUR,
                    &args,
                    &[outer[0][0], outer[1][0], outer[0][1], outer[1][1]],
                );
                joiner.edits.extend([(low, Vec::new()), (high, Vec::new())]);
            }
            _ => _ = waiting.insert((low, high, half), Some(inst)),
        }
    }
}

/// Joins successive stores of the two halves of a zip, or in the second round of two zips of such halves.
fn store_zips(joiner: &mut Joiner, insts: &[Inst]) {
    let mut previous = None;
    for &second in insts {
        if joiner.func[second].opcode.has_any(Props::READS | Props::WRITES | Props::TRAPS)
            && let Some(first) = previous.replace(second)
            && let Some(fields) = stored_fields(joiner, first, second)
            && joiner.controls.spend()
        {
            let zip = joiner.make(if fields.len() == 2 { STORED_ZIP } else { STORED_ZIP_FOUR }, 1, first, &fields);
            let replaced = joiner.part_of(joiner.func[first].args[0], ZIP);
            joiner.edits.extend(replaced.map(|(inst, _)| (inst, Vec::new())));
            joiner.func[first].args[0] = joiner.func.result(zip);
            joiner.edits.extend([(first, Vec::new()), (second, [zip, first].into())]);
            previous = None;
        }
    }
}

fn stored_fields(joiner: &Joiner, first: Inst, second: Inst) -> Option<Args> {
    let func = &*joiner.func;
    let (first, second) = (&func[first], &func[second]);
    let is_plain = |store: &InstData| {
        store.opcode == Opcode::Store
            && !store.flags.has(Flags::VOLATILE)
            && (!joiner.abilities.need_alignment || store.flags.lanes_are_aligned() || store.ty.lane_bits() == 8)
    };
    let gap = second.imm.displacement().checked_sub(first.imm.displacement());
    if !is_plain(first)
        || !is_plain(second)
        || first.args[1] != second.args[1]
        || gap != Some(16 << u8::from(joiner.is_second_round))
    {
        return None;
    }
    if !joiner.is_second_round {
        return joiner.whole_of(first.args[0], second.args[0], ZIP).map(|fields| Args::from_slice(&fields));
    }
    let [low, high] = [first, second].map(|store| Some(&func[joiner.part_of(store.args[0], STORED_ZIP)?.0].args));
    let [even, odd] = [0, 1].map(|side| joiner.whole_of(low?[side], high?[side], ZIP));
    Some(Args::from_slice(&[even?[0], odd?[0], even?[1], odd?[1]]))
}

/// Pins each interleaving access to neighbouring registers, before allocation. It takes them from the `count` that are
/// `spacing` apart from number `first` on, where it disturbs the fewest values that other accesses of its block pinned.
pub fn assign_registers(code: &mut Code<MInst>, first: u8, count: u8, spacing: u8) {
    // Equally good places take turns from block to block, since loaded values often outlive theirs.
    let mut next: u8 = 0;
    for block in &mut code.blocks {
        if !block.insts.iter().any(|inst| matches!(inst, MInst::Pseudo(Pseudo::Interleaved { .. }))) {
            continue;
        }
        // The first and the last instruction that names each register.
        let mut spans: BTreeMap<Reg, [usize; 2]> = BTreeMap::new();
        for (position, inst) in block.insts.iter_mut().enumerate() {
            inst.operands(&mut for_each_operand(|reg, _| spans.entry(*reg).or_insert([position; 2])[1] = position));
        }
        // Within a block, a place is used again as soon as it is free, which leaves the others to long-lived values.
        let (mut busy_until, opening) = ([0; 32], next);
        for inst in &mut block.insts {
            let MInst::Pseudo(Pseudo::Interleaved { access, pinned }) = inst else { continue };
            let size = pinned.len().next_power_of_two() as u8;
            let clashes = |start: &u8| {
                let places = pinned.iter().zip(&busy_until[usize::from(*start)..]);
                places.filter(|&(value, &until)| until > spans[&value.reg][0]).count()
            };
            let starts = (0..count / size).map(|turn| (opening.next_multiple_of(size) + turn * size) % count);
            next = starts.min_by_key(clashes).expect("a list fits the registers");
            for value in pinned.iter_mut() {
                value.physical = Reg::physical(VECTOR, (first + next * spacing) % 32);
                busy_until[usize::from(next)] = spans[&value.reg][1];
                next += 1;
            }
            let list = access.op.base_position().expect("the access has an address") - 1;
            access.args[list] = Arg::from(pinned[0].physical);
        }
    }
}
