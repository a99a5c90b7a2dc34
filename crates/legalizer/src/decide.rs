//! What to do with one instruction. `Legal` here also means "leave it for the sweep that replaces its types", so
//! these lists are the contract with `split`.

use lanelift_ir::Opcode::*;
use lanelift_ir::target::{Action, Operation};
use lanelift_ir::{Flags, Function, InstData, Opcode, Props, Type};
use lanelift_opt::dots::LongProduct;

use crate::target::Target;

/// A permutation across registers costs one permute for each pair of them.
const MAX_PERMUTED_REGISTERS: u32 = 4;

fn keep_if(condition: bool) -> Action {
    if condition { Action::Legal } else { Action::Expand }
}

/// For an instruction with a vector that does not fit one register. `types` are its operands' and results'.
pub fn with_illegal_vector(target: &Target, func: &Function, data: &InstData, types: &[Type]) -> Action {
    let op = Operation::of(func, data);
    let vectors = || types.iter().copied().filter(|ty| ty.is_vector());
    if matches!(op.opcode, Vconst | Splat | Extractlane | Insertlane | Select | Load | Store)
        || op.opcode.has(Props::VARIADIC)
    {
        return Action::Legal;
    }
    if vectors().any(|ty| target.is_scalarized(ty)) {
        return Action::Expand;
    }
    let (part, is_widened) = (target.part(op.ty), target.is_widened(op.ty));
    let parts_agree = vectors().all(|ty| target.part(ty).lanes() == part.lanes());
    keep_if(match op.opcode {
        Uextend | Sextend | Ireduce | Fpromote | Fdemote if !parts_agree => resizes_by_halves(target, &op),
        Bitcast => op.other.is_vector() && op.ty.is_vector() && target.part(op.other).bits() == part.bits(),
        Reduce => true,
        // A target may have a short way for small bytes, but only in its own registers.
        Sdot4 | Udot4 | Usdot4 => true,
        // As a comparison it needs one splat for all its parts.
        FirstLanes => target.has(&op) || u64::from(op.ty.lanes()) > op.ty.as_int().sign_bit(),
        VanyTrue | VallTrue => op.ty.is_mask(),
        ZipLow => true,
        ZipHigh | UnzipEven | UnzipOdd | ZipThird | UnzipThird => !is_widened,
        Permute => {
            let is_small = target.shape(op.ty).count <= MAX_PERMUTED_REGISTERS;
            let indices = func.resolve(data.args[1]);
            let is_constant = func.constant_lanes(indices).is_some() || func.constant(indices).is_some();
            parts_agree && target.has(&op) && (is_small || is_constant)
        }
        Uload | Sload | Istore if target.prefers_plain_access(&op) => false,
        Uload | Sload | Istore | MaskedReduce => !is_widened && target.has(&op),
        MaskedLoad | MaskedStore if has_constant_mask(func, data) => true,
        StridedLoad | StridedStore => {
            let stride = func.resolve(data.args[data.args.len() - 2]);
            !is_widened && func.constant(stride).is_some() && target.has(&op)
        }
        MaskedLoad | MaskedUload | MaskedSload | MaskedStore | MaskedIstore | Gather | Ugather | Scatter | Iscatter => {
            parts_agree && target.has(&op)
        }
        opcode => opcode.has(Props::LANEWISE) && parts_agree && target.has(&op),
    })
}

/// Whether some lanes of an access are known to be on, and the others off.
fn has_constant_mask(func: &Function, data: &InstData) -> bool {
    let mask = func.resolve(data.args[data.args.len() - 1]);
    func.constant_lanes(mask).is_some() && func.constant(mask).is_none()
}

/// For an instruction whose types are all legal.
pub fn with_legal_types(target: &Target, func: &Function, data: &InstData) -> Action {
    let is_strided = matches!(data.opcode, StridedLoad | StridedStore);
    if is_strided && func.args_of(data.args[data.args.len() - 2], TargetOp).is_some() {
        return Action::Legal;
    }
    match target.action(&Operation::of(func, data)) {
        Action::Legal if stores_few_lanes(func, data) && !target.traits.moves_lanes_through_memory => Action::Expand,
        action => action,
    }
}

/// Whether a constant mask leaves at most two words to store. Scalar stores do that for less than a masked one.
fn stores_few_lanes(func: &Function, data: &InstData) -> bool {
    let is_known = data.opcode == MaskedStore && !data.flags.has(Flags::VOLATILE) && has_constant_mask(func, data);
    let lanes = is_known.then(|| func.constant_lanes(func.resolve(data.args[data.args.len() - 1]))).flatten();
    lanes.is_some_and(|lanes| lanes.filter(|&lane| lane != 0).count() as u32 * data.ty.lane_bytes() <= 8)
}

/// Whether a conversion doubles or halves its lanes between registers of one size, in a way that the target has.
fn resizes_by_halves(target: &Target, op: &Operation) -> bool {
    let (to, from) = (target.part(op.ty), target.part(op.other));
    let has = |opcode: Opcode| target.has(&Operation { flags: op.flags, ..Operation::new(opcode, from) });
    let is_one_step = from.widened() == Some(to) || to.widened() == Some(from);
    is_one_step
        && match op.opcode {
            Fpromote => has(FvpromoteLow) || has(FvpromoteEven),
            Fdemote => has(Narrow) || has(NarrowInterleave),
            _ => true,
        }
}

/// For an instruction whose vectors are legal, but not all of its scalars.
pub fn with_illegal_scalar(target: &Target, func: &Function, data: &InstData) -> Action {
    let op = Operation::of(func, data);
    let is_move = match op.opcode {
        Iconst | F16const | F32const | F64const | Select | Load | Store => true,
        Bitcast => !op.ty.is_vector() && target.shape(op.ty) == target.shape(op.other),
        opcode => opcode.has(Props::VARIADIC),
    };
    let is_integer = !op.ty.is_vector() && op.ty.is_int();
    let works_by_halves = matches!(
        op.opcode,
        Iadd | Isub | Imul | Band | Bor | Bxor | Bnot | Ishl | Ushr | Sshr | Icmp | Uextend | Sextend | Ireduce
    ) || matches!(op.opcode, Clz | Ctz | Popcnt | Bswap | Bitrev);
    let adds_product = op.opcode == Iadd && data.args.iter().any(|&arg| LongProduct::of(func, arg).is_some());
    if adds_product && target.table_action(&op) == Action::Custom {
        Action::Custom
    } else if is_move || is_integer && works_by_halves {
        Action::Legal
    } else if op.opcode == Bitcast && target.table_action(&op) == Action::Custom {
        Action::Custom
    } else {
        Action::Expand
    }
}
