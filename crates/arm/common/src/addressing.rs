//! Chooses addressing modes after allocation. Each pass looks a bounded distance, so all are linear.

use alloc::vec::Vec;

use lanelift_arm_isa::Effect;
use lanelift_ir::{Controls, Switch};
use lanelift_isel::{Code, Reg, StackAddress};

use crate::{Address, Arg, Asm, Guard, Isa, MInst, Merging, Pseudo, Touched, rewrite_blocks};

/// Post-increments, paired accesses, and accesses that widen or narrow.
pub const ADDRESSING: Switch = Switch::unless_quick("addressing");

/// How many instructions may lie between two accesses that are paired.
const PAIR_WINDOW: usize = 8;
/// How far before an increment its accesses are sought.
const INCREMENT_WINDOW: usize = 160;

/// Pairs accesses, and folds increments into them.
pub fn choose_modes<I: Isa>(code: &mut Code<MInst>, controls: &Controls) {
    if controls.enabled(ADDRESSING) {
        for block in &mut code.blocks {
            pair_accesses::<I>(&mut block.insts);
            fold_increments::<I>(&mut block.insts);
        }
    }
}

/// Gives each place in the frame the base and offset that `locate` finds for it.
pub fn locate_frame<I: Isa>(code: &mut Code<MInst>, locate: impl Fn(StackAddress) -> (Reg, i32)) {
    rewrite_blocks(code, |inst, out| match inst {
        MInst::Pseudo(Pseudo::FrameAddress { result, address }) => {
            let (base, offset) = locate(address);
            I::add(result, base, offset, out);
        }
        MInst::Real(asm) if let Some(Address { base: Arg::Frame(area), offset }) = asm.address() => {
            let (base, offset) = locate(StackAddress { area, offset });
            out.push(asm.at(Address::new(base, offset)).into());
        }
        inst => out.push(inst),
    });
}

fn base_register(address: Address) -> Option<Reg> {
    if let Arg::Reg(operand) = address.base { Some(operand.reg) } else { None }
}

fn is_same_base(a: Address, b: Address) -> bool {
    a.base == b.base || base_register(a).is_some_and(|base| base_register(b) == Some(base))
}

/// Joins accesses to neighbouring memory. A load moves up to its partner, and a store down.
fn pair_accesses<I: Isa>(insts: &mut Vec<MInst>) {
    let mut out: Vec<MInst> = Vec::with_capacity(insts.len());
    for inst in insts.drain(..) {
        match inst.real().and_then(|second| find_partner::<I>(&out, second)) {
            Some((position, pair)) if pair.op.effect == Effect::Load => out[position] = pair.into(),
            Some((position, pair)) => {
                out.remove(position);
                out.push(pair.into());
            }
            None => out.push(inst),
        }
    }
    *insts = out;
}

fn find_partner<I: Isa>(earlier: &[MInst], second: &Asm) -> Option<(usize, Asm)> {
    let may_merge = |asm: &Asm| asm.merging != Merging::Never && asm.guard == Guard::None;
    if !may_merge(second) {
        return None;
    }
    let address = second.address()?;
    let is_load = second.op.effect == Effect::Load;
    let mut between = Touched::default();
    for (position, inst) in earlier.iter().enumerate().rev().take(PAIR_WINDOW) {
        let first = inst.real()?;
        let touched = first.touched();
        if first.op == second.op && may_merge(first) && is_same_base(first.address()?, address) {
            let (low, high) = if first.address()?.offset < address.offset { (first, second) } else { (second, first) };
            let moved = if is_load { second.touched() } else { touched };
            let pair = I::paired(low, high).filter(|pair| pair.reaches() || !low.reaches());
            if let Some(pair) = pair
                && !moved.clashes(between)
                && !touched.clashes(second.touched())
            {
                return Some((position, pair));
            }
        }
        let is_plain_load = first.op.effect == Effect::Load && first.merging != Merging::Never;
        if first.op.effect != Effect::Pure && !(is_load && is_plain_load) {
            return None;
        }
        between = Touched { read: between.read | touched.read, written: between.written | touched.written };
    }
    None
}

/// Lets the accesses through a pointer do its increment.
fn fold_increments<I: Isa>(insts: &mut Vec<MInst>) {
    let mut out: Vec<MInst> = Vec::with_capacity(insts.len());
    let mut accesses = Vec::new();
    for inst in insts.drain(..) {
        let Some((pointer, step)) = inst.real().and_then(I::as_increment) else {
            out.push(inst);
            continue;
        };
        find_accesses(&out, pointer, step, &mut accesses);
        match step {
            Arg::Number(total) => match take_steps::<I>(&mut out, &accesses, total) {
                0 => out.push(inst),
                done if done == total => {}
                done => I::add(pointer, pointer, total - done, &mut out),
            },
            _ => {
                let last = accesses.last().filter(|(_, access)| offset_of(access) == 0);
                match last.and_then(|(position, access)| Some((*position, I::stepping(access, step)?))) {
                    Some((position, stepping)) => out[position] = stepping.into(),
                    None => out.push(inst),
                }
            }
        }
    }
    *insts = out;
}

fn offset_of(access: &Asm) -> i32 {
    access.address().map_or(0, |address| address.offset)
}

fn shifted(access: &Asm, bytes: i32) -> Asm {
    access.address().map_or(*access, |address| access.at(address.plus(bytes)))
}

/// Lists the last of `insts` that use `pointer` as a base, back to where anything else uses it or `step` changes.
fn find_accesses(insts: &[MInst], pointer: Reg, step: Arg, accesses: &mut Vec<(usize, Asm)>) {
    let step = if let Arg::Reg(step) = step { Touched::bit(step.reg) } else { 0 };
    accesses.clear();
    for (position, inst) in insts.iter().enumerate().rev().take(INCREMENT_WINDOW) {
        let Some(asm) = inst.real() else { break };
        let is_base = asm.address().and_then(base_register) == Some(pointer);
        let others = if is_base { asm.at(Address { base: Arg::Number(0), offset: 0 }) } else { *asm }.touched();
        if others.all() & Touched::bit(pointer) != 0 || others.written & step != 0 {
            break;
        }
        accesses.extend(is_base.then_some((position, *asm)));
    }
    accesses.reverse();
}

/// Makes accesses step their base towards `total`, and gives how far it gets.
fn take_steps<I: Isa>(insts: &mut [MInst], accesses: &[(usize, Asm)], total: i32) -> i32 {
    let mut done: i32 = 0;
    for (index, (position, access)) in accesses.iter().enumerate() {
        let (access, later) = (shifted(access, done.wrapping_neg()), &accesses[index + 1..]);
        let reaches = |access: &Asm, goal: i32| shifted(access, goal.wrapping_neg()).reaches();
        let stranded = later.first().filter(|(_, next)| !reaches(next, done)).map(|(_, next)| offset_of(next));
        let step_to = |goal: i32| {
            let stepping = I::stepping(&access, goal.checked_sub(done).filter(|&step| step != 0)?.into())?;
            let is_no_worse = later.iter().all(|(_, other)| reaches(other, goal) || !reaches(other, done));
            is_no_worse.then_some((stepping, goal))
        };
        let stepping =
            if offset_of(&access) == 0 { stranded.and_then(step_to).or_else(|| step_to(total)) } else { None };
        let rewritten;
        (rewritten, done) = stepping.unwrap_or((access, done));
        insts[*position] = rewritten.into();
    }
    done
}

/// Sends each access that cannot hold its offset through the scratch register, which neighbours then share.
pub fn bring_in_reach<I: Isa>(insts: &mut Vec<MInst>) {
    /// The scratch register is `base + offset`, as the access at `position` found it.
    #[derive(Clone, Copy)]
    struct Scratch {
        base: Reg,
        offset: i32,
        position: usize,
    }
    if insts.iter().filter_map(MInst::real).all(Asm::reaches) {
        return;
    }
    let mut out: Vec<MInst> = Vec::with_capacity(insts.len() + 8);
    let mut known: Option<Scratch> = None;
    for inst in insts.drain(..) {
        let MInst::Real(mut asm) = inst else {
            known = None;
            out.push(inst);
            continue;
        };
        let written = asm.touched().written;
        if let Some(Address { base: Arg::Reg(base), offset }) = asm.address()
            && !asm.reaches()
        {
            let mut scratch = Scratch { base: base.reg, offset, position: 0 };
            let near = known.filter(|known| known.base == base.reg);
            let near = near.and_then(|known| Some((known, offset.checked_sub(known.offset)?)));
            let step = |(known, gap): (Scratch, i32)| {
                let previous = out[known.position].real().filter(|previous| offset_of(previous) == 0)?;
                Some((known.position, I::stepping(previous, gap.into())?))
            };
            if let Some((known, _)) = near.filter(|&(_, gap)| asm.at(Address::new(I::SCRATCH, gap)).reaches()) {
                scratch.offset = known.offset;
            } else if let Some((position, stepping)) = near.and_then(step) {
                out[position] = stepping.into();
            } else {
                I::add(I::SCRATCH, base.reg, offset, &mut out);
            }
            asm = asm.at(Address::new(I::SCRATCH, offset - scratch.offset));
            known = Some(Scratch { position: out.len(), ..scratch });
        }
        known = known.filter(|known| written & (Touched::bit(known.base) | Touched::bit(I::SCRATCH)) == 0);
        out.push(asm.into());
    }
    *insts = out;
}
