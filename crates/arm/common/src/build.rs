//! Builds instructions for the rules.

use alloc::boxed::Box;

use lanelift_arm_isa::{Class, Kind, MAX_OPERANDS, Op, Role, is_input};
use lanelift_ir::float::Format;
use lanelift_ir::types::F32;
use lanelift_ir::{Flags, Function, Inst, Opcode, Type, Value};
use lanelift_isel::{Draft, Lower, Pinned, Reg, Regs, Selector};

use crate::{Address, Arg, Asm, Atomic, AtomicKind, CORE, Guard, Input, MInst, Merging, Operand, P0, Pseudo, VECTOR};

/// A backend's half of building.
pub trait Target: Selector<Set = crate::Arm> {
    /// Whether the allocator has any register of `class` that is numbered `limit` or higher.
    fn exceeds(&self, class: Class, limit: u8) -> bool;

    /// Whether moving a half to a core register clears the rest of it.
    fn has_exact_half_moves(&self) -> bool;

    /// Changes the address of an access that cannot be brought in reach after allocation.
    fn settle(_lower: &mut Lower<Self>, access: Asm) -> Asm {
        access
    }
}

/// An instruction with these inputs and fresh registers for its results, not yet emitted.
pub fn inst<T: Target>(lower: &mut Lower<T>, op: Op, inputs: &[Arg]) -> Asm {
    let mut inputs = inputs.iter().copied();
    let mut args = [Arg::Number(0); MAX_OPERANDS];
    for (arg, field) in args.iter_mut().zip(op.operands()) {
        let input = if is_input(field) { inputs.next() } else { None };
        *arg = match (field.kind, input) {
            (Kind::Register { class: Class::Predicate, .. }, _) => P0.into(),
            (Kind::Register { class, limit }, None | Some(Arg::Reg(_))) => {
                let limit = limit.filter(|&limit| lower.target.exceeds(class, limit));
                let mut fresh = || lower.temp(if class == Class::Core { CORE } else { VECTOR });
                Arg::Reg(match input {
                    Some(Arg::Reg(input)) if field.role == Role::Read => Operand { limit, ..input },
                    Some(Arg::Reg(input)) => Operand { reg: fresh(), old: Some(input.reg), word: input.word, limit },
                    _ => Operand { reg: fresh(), old: None, word: 0, limit },
                })
            }
            (_, input) => input.expect("the rule gives every input"),
        };
    }
    Asm { op, args, partners: [None; 3], guard: Guard::None, merging: Merging::Never, line: 0 }
}

/// An instruction as the rules hold it.
pub fn draft<T: Target>(lower: &mut Lower<T>, op: Op, inputs: &[Input]) -> Draft {
    let mut args = [Arg::Number(0); MAX_OPERANDS];
    for (arg, &input) in args.iter_mut().zip(inputs) {
        *arg = input.into();
    }
    let asm = inst(lower, op, &args[..inputs.len()]);
    lower.draft(MInst::Real(asm))
}

/// The instruction that [`draft`] built.
pub fn drafted<'a, T: Target>(lower: &'a mut Lower<T>, draft: Draft) -> &'a mut Asm {
    let MInst::Real(asm) = lower.drafted(draft) else { unreachable!("only real instructions are drafted") };
    asm
}

/// Emits `asm`, and gives its results.
pub fn emit<T: Target>(lower: &mut Lower<T>, mut asm: Asm) -> Regs {
    if asm.op.base_position().is_some() {
        let root = &lower.func[lower.root()];
        if matches!(root.opcode, Opcode::Load | Opcode::Uload | Opcode::Sload | Opcode::Store | Opcode::Istore)
            && !root.flags.has(Flags::VOLATILE)
        {
            let is_word_aligned = root.flags.lanes_are_aligned() && root.memory_type().lane_bits() >= 32;
            asm.merging = if is_word_aligned { Merging::Aligned } else { Merging::Unaligned };
        }
        asm = T::settle(lower, asm);
    }
    lower.emit(asm.into());
    asm.results().map(|result| result.reg).filter(|reg| reg.is_virtual()).collect()
}

/// Builds and emits an instruction with one result.
pub fn value<T: Target>(lower: &mut Lower<T>, op: Op, inputs: &[Arg]) -> Reg {
    let asm = inst(lower, op, inputs);
    emit(lower, asm)[0]
}

/// Makes `asm` write from `word` of a register that otherwise keeps the value `old`.
pub fn into(old: Reg, word: u8, mut asm: Asm) -> Asm {
    let result = asm.results().next().expect("the instruction has a result");
    (result.old, result.word) = (Some(old), word);
    asm
}

/// The address `pointer + offset`, with constants and stack slots folded in.
pub fn address<T: Target>(lower: &mut Lower<T>, mut pointer: Value, mut offset: i32) -> Address {
    /// A larger constant stays in its own instruction, which may be outside a loop or shared.
    const NEAR: core::ops::Range<i64> = -256..1024;
    let func = lower.func;
    if let Some(&[base, constant]) = func.args_of(pointer, Opcode::Iadd)
        && lower.use_count(pointer) == 1
        && let Some(sum) = func.constant(constant).map(|bits| func.ty(base).signed(bits).saturating_add(offset.into()))
        && NEAR.contains(&sum)
    {
        (pointer, offset) = (base, sum as i32);
    }
    match func.def(pointer).filter(|data| data.opcode == Opcode::StackAddr) {
        Some(data) => {
            let at = data.imm.slot_offset();
            lower.slot_address(at.slot, at.offset.wrapping_add(offset)).into()
        }
        None => Address::new(lower.reg(pointer), offset),
    }
}

/// Emits a loop of exclusive accesses, and gives what memory held.
pub fn atomic<T: Target>(lower: &mut Lower<T>, kind: AtomicKind, bits: u32, inputs: &[Reg]) -> Regs {
    let (results, temps) = match kind {
        AtomicKind::Update(Some(_)) => (1, 2),
        AtomicKind::Update(None) | AtomicKind::CompareExchange => (1, 1),
        AtomicKind::CompareExchangePair => (2, 1),
    };
    let outputs: Regs = (0..results + temps).map(|_| lower.temp(CORE)).collect();
    lower.emit(MInst::Pseudo(Pseudo::Atomic(Box::new(Atomic {
        kind,
        bits,
        inputs: inputs.into(),
        outputs: outputs.to_vec(),
    }))));
    outputs[..results].iter().copied().collect()
}

/// A float constant as the `f32` that the row `op` takes for it, if it has one.
pub fn small_float(op: Op, ty: Type, bits: u64) -> Option<i32> {
    let (own, single) = (Format::of(ty), Format::of(F32));
    let converted = single.convert(own, bits);
    (own.convert(single, converted) == bits && op.takes(32, converted as i32)).then_some(converted as i32)
}

/// Whether `inst` is for the rules of a vector unit.
pub fn is_on_vectors(func: &Function, inst: Inst) -> bool {
    let data = &func[inst];
    data.ty.is_vector() || data.args.first().is_some_and(|&arg| func.ty(arg).is_vector())
}

/// The type of each value that is in use.
pub fn value_types(func: &Function) -> impl Iterator<Item = Type> {
    let params = func.layout.iter().flat_map(|&block| func[block].params.iter().copied());
    params.chain(func.layout_insts().flat_map(|inst| func.results(inst))).map(|value| func.ty(value))
}

/// The base, the index and its shift, if `address` is their sum and only accesses use it.
pub fn index_of<T: Target>(
    lower: &Lower<T>,
    address: Value,
    can_shift: impl Fn(u64) -> bool,
) -> Option<(Value, Value, i32)> {
    let func = lower.func;
    let &[x, y] = func.args_of(address, Opcode::Iadd)? else { return None };
    if !lower.is_foldable_address(address) {
        return None;
    }
    let scaled = |base, index| {
        let args = func.args_of(index, Opcode::Ishl)?;
        if !lower.is_local(index) {
            return None;
        }
        let shift = func.constant(args[1]).filter(|&shift| shift <= 3 && can_shift(shift))?;
        Some((base, args[0], shift as i32))
    };
    let is_fixed = func.constant(y).is_some();
    scaled(x, y).or_else(|| scaled(y, x)).or((!is_fixed).then_some((x, y, 0)))
}

/// Emits an access to the list `regs`, which [`crate::interleave::assign_registers`] then places.
pub fn interleaved<T: Target>(lower: &mut Lower<T>, access: Draft, regs: Regs) {
    let access = *drafted(lower, access);
    let access = Box::new(T::settle(lower, access));
    let pinned = regs.iter().map(|&reg| Pinned { reg, physical: Reg::physical(VECTOR, 0) }).collect();
    lower.emit(MInst::Pseudo(Pseudo::Interleaved { access, pinned }));
}
