//! Folds integers as they are built, so that generated code does not first grow to several times its size.

use core::cell::RefCell;

use lanelift_ir::Opcode::*;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::target::Operation;
use lanelift_ir::{Block, Builder, Fold, Function, Imm, InstData, Props, Type, Value};
use smallvec::SmallVec;

/// Computes operations on constants, skips those that change nothing, and makes each constant once.
pub struct Folder {
    /// It dominates all others, and stays open until building ends.
    home: Block,
    constants: RefCell<BTreeMap<(u64, Type), Value>>,
}

impl Folder {
    /// One that puts its constants in `home`.
    pub fn new(home: Block) -> Folder {
        Folder { home, constants: RefCell::default() }
    }

    fn constant(&self, b: &Builder, ty: Type, bits: u64) -> Value {
        *self
            .constants
            .borrow_mut()
            .entry((bits, ty))
            .or_insert_with(|| b.result(b.edit(|func| func.append(self.home, InstData::scalar_constant(ty, bits), 0))))
    }
}

impl Fold for Folder {
    fn fold(&self, b: &Builder, data: &InstData) -> Option<Value> {
        if let (Iconst, Imm::Bits(bits)) = (data.opcode, data.imm) {
            return Some(self.constant(b, data.ty, bits));
        }
        if !data.ty.is_int() || data.ty.is_vector() || !data.opcode.has(Props::LANEWISE) {
            return None;
        }
        let computed =
            || Some(self.constant(b, b.read(|func| func.result_types(data))[0], b.read(|func| evaluate(func, data))?));
        b.read(|func| unchanged_operand(func, data)).or_else(computed)
    }
}

fn evaluate(func: &Function, data: &InstData) -> Option<u64> {
    let args: SmallVec<[u64; 3]> = data.args.iter().map(|&arg| func.constant(arg)).collect::<Option<_>>()?;
    lanelift_interp::lane(&Operation::of(func, data), &args).ok()
}

fn unchanged_operand(func: &Function, data: &InstData) -> Option<Value> {
    let (ones, number) = (data.ty.lane_ones(), |at: usize| func.constant(*data.args.get(at)?));
    // What leaves the other operand as it is, and what the result then is whatever the other.
    let (neutral, absorbing) = match data.opcode {
        Select => return number(0).map(|test| data.args[if test == 0 { 2 } else { 1 }]),
        Iadd | Isub | Bxor | Ishl | Ushr | Sshr | UaddSat | UsubSat => (0, None),
        Bor | Umax => (0, Some(ones)),
        Band | Umin => (ones, Some(0)),
        Imul => (1, Some(0)),
        Udiv => (1, None),
        _ => return None,
    };
    let places = if data.opcode.has(Props::COMMUTES) { 0..2 } else { 1..2 };
    places.rev().find_map(|at| match number(at)? {
        bits if bits == neutral => Some(data.args[1 - at]),
        bits => (Some(bits) == absorbing).then_some(data.args[at]),
    })
}
