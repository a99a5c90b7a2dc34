//! Loads a byte or a half by itself, where the kernel picks it out of a word: `words[i / 4] >> i % 4 * 8 & 255`.
//!
//! That is how a language without narrow types spells them. The load must be known to be in range, since the last bytes
//! of a buffer may belong to no whole word.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Builder, Flags, Function, Imm, Inst, InstData, Switch, Type, Value};

use super::proof::IN_RANGE;
use crate::analysis::Index;

/// A load of the part of a word that the kernel takes.
pub const UNPACK: Switch = Switch::for_speed("unpack");

/// A load whose only use is to give one part of its word.
struct Part {
    block: Block,
    load: Inst,
    /// The shift that brings the part down.
    shift: Inst,
    ty: Type,
    /// The part's number is `whole` words, and then `within` parts.
    whole: Index,
    within: Value,
}

/// Returns whether anything changed.
pub fn narrow_loads(func: &mut Function) -> bool {
    let (used_bits, mut parts) = (used_bits(func), Vec::new());
    let mut homes = SecondaryMap::<Value, Option<(Block, Inst)>>::new();
    for (block, inst) in func.layout.iter().flat_map(|&block| func[block].insts.iter().map(move |&it| (block, it))) {
        if func[inst].opcode == RegionLoad {
            homes[func.result(inst)] = Some((block, inst));
        } else if func[inst].opcode == Ushr && func[inst].ty == I32 {
            let load = homes[func[inst].args[0]];
            parts.extend(load.and_then(|(block, load)| part(func, block, load, inst, used_bits[func.result(inst)])));
        }
    }
    parts.iter().for_each(|part| load_alone(func, part));
    !parts.is_empty()
}

/// How many low bits of each word its users look at.
fn used_bits(func: &Function) -> SecondaryMap<Value, u32> {
    let mut bits = SecondaryMap::new();
    for data in func.layout_insts().map(|inst| &func[inst]) {
        let constant = data.args.get(1).and_then(|&arg| func.constant(arg));
        let used = match (data.opcode, constant) {
            (Band, Some(mask)) => u64::BITS - mask.leading_zeros(),
            (Ishl, Some(amount)) => 32 - amount as u32 % 32,
            (Ireduce, _) => data.ty.bits(),
            _ => 32,
        };
        data.args.iter().for_each(|&arg| bits[arg] = used.max(bits[arg]));
    }
    func.layout.iter().flat_map(|&block| &func[block].edges).flat_map(|edge| &edge.args).for_each(|&it| bits[it] = 32);
    bits
}

fn part(func: &Function, block: Block, load: Inst, shift: Inst, used_bits: u32) -> Option<Part> {
    let &[base, word] = func.args_of(func[load].args[0], IndexOffset)? else { return None };
    let is_word = func.def(func[load].args[0])?.imm.index() == 4 && func.constant(base).is_some();
    let amount = Index::of(func, func[shift].args[1]);
    let ([position], 0) = (&amount.terms[..], amount.constant) else { return None };
    let &[number, mask] = func.args_of(position.value, Band)? else { return None };
    let parts = func.constant(mask)? as u32 + 1;
    let is_plain = func[load].flags.has(IN_RANGE) && !func[load].flags.has(Flags::VOLATILE);
    if !is_word || !is_plain || !matches!((parts, position.factor), (4, 8) | (2, 16)) || used_bits > position.factor {
        return None;
    }
    let (mut whole, number) = (Index::of(func, word), Index::of(func, number));
    let dividend = |quotient: Value| {
        let &[within, amount] = func.args_of(quotient, Ushr)? else { return None };
        let mut difference = Index::of(func, within);
        difference.add_times(&number, u32::MAX);
        let is_congruent = difference.constant.is_multiple_of(parts)
            && difference.terms.iter().all(|it| it.factor.is_multiple_of(parts));
        (is_congruent && func.constant(amount)? == u64::from(parts.ilog2())).then_some(within)
    };
    let quotients = whole.terms.iter().enumerate().filter(|(_, term)| term.factor == 1);
    let (at, within) = quotients.filter_map(|(at, term)| Some((at, dividend(term.value)?))).next()?;
    whole.terms.remove(at);
    Some(Part { block, load, shift, ty: Type::int(position.factor), whole, within })
}

/// The narrow load stands beside the word's, so that it sees the same stores.
fn load_alone(func: &mut Function, part: &Part) {
    let (data, loc) = (func[part.load].clone(), func.loc(part.load));
    let base = func.def(data.args[0]).expect("the offset is indexed").args[0];
    let at = func[part.block].insts.iter().position(|&inst| inst == part.load).expect("the load is in its block");
    let rest = func[part.block].insts.split_off(at);
    let b = Builder::new(func, part.block);
    let words = part.whole.terms.iter().map(|term| b.imul(term.value, term.factor));
    let words = words.fold(b.operand(I32, part.whole.constant), |sum, term| b.iadd(sum, term));
    let number = b.iadd(b.imul(words, 4 / part.ty.bytes()), part.within);
    let offset = InstData { imm: Imm::Index(part.ty.bytes()), ..InstData::new(IndexOffset, I32, &[base, number]) };
    let offset = func.append(part.block, offset, loc);
    let narrow = InstData { ty: part.ty, args: [func.result(offset)].into_iter().collect(), ..data };
    let narrow = func.append(part.block, narrow, loc);
    func[part.block].insts.extend(rest);
    func[part.shift] = InstData::new(Uextend, I32, &[func.result(narrow)]);
}
