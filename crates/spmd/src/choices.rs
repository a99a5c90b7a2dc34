//! Prepares accesses that choose among buffers.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::types::{I32, I64};
use lanelift_ir::{Access, Among, Builder, Choice, Function, Imm, RegionData, Selector, Update, Value};

use crate::prepare::kernel;

/// How many instructions back the low word of an address is computed by itself.
const MAX_DEPTH: u32 = 6;

/// Says whether the kernel chooses among buffers, and so has changed.
pub fn prepare(func: &mut Function) -> bool {
    let chooses = lanelift_ir::HAS_BINDLESS && func.layout_insts().any(|inst| func[inst].opcode.takes_element());
    if chooses {
        fix_elements(func);
        narrow_low_words(func);
    }
    chooses
}

/// Computes the low word of each 64-bit sum in words. If the sum is an address that is its offset, which can then be
/// seen to be affine.
fn narrow_low_words(func: &mut Function) {
    for block in func.layout.clone() {
        for inst in core::mem::take(&mut func[block].insts) {
            let data = &func[inst];
            if data.opcode == Ireduce && func.ty(func.result(inst)) == I32 {
                let whole = data.args[0];
                let low = low_word(&Builder::new(func, block), whole, MAX_DEPTH);
                func.alias(func.result(inst), low);
            } else {
                func[block].insts.push(inst);
            }
        }
    }
}

fn low_word(b: &Builder, whole: Value, depth: u32) -> Value {
    let Some(data) = b.read(|func| func.def(whole).cloned()).filter(|_| depth > 0) else {
        return b.ireduce(I32, whole);
    };
    let low = |operand: usize| low_word(b, data.args[operand], depth - 1);
    match data.opcode {
        Iadd | Isub | Imul => b.op(data.opcode, &[low(0), low(1)]),
        Ishl if b.constant(data.args[1]).is_some_and(|shift| shift < 32) => b.ishl(low(0), data.args[1]),
        _ => b.ireduce(I32, whole),
    }
}

/// An element that is a constant or a push constant is the same for the whole call. Each such element gets a region
/// of its own, which is looked up once and is then planned as any buffer is.
fn fix_elements(func: &mut Function) {
    let accesses: Vec<_> = func.layout_insts().filter(|&inst| func[inst].opcode.takes_element()).collect();
    let mut regions = BTreeMap::new();
    for inst in accesses {
        let (Some(old), Some(selector)) = (func[inst].region(), func[inst].element().and_then(|it| selector(func, it)))
        else {
            continue;
        };
        let kernel = func.kernel.as_mut().expect("only kernels are vectorised");
        let (Some(Choice { among, .. }), RegionData::Buffer { index }) =
            (kernel.choice(old), kernel.regions[old].clone())
        else {
            continue;
        };
        let region = *regions.entry((old, selector)).or_insert_with(|| match (among, selector) {
            (Among::Array(length), Selector::Constant(element)) if element < length => {
                kernel.regions.push(RegionData::Buffer { index: index + element })
            }
            _ => {
                let region = kernel.regions.push(RegionData::Buffer { index });
                kernel.choices[region] = Some(Choice { among, selector });
                region
            }
        });
        let data = &mut func[inst];
        data.args.pop();
        data.opcode = data.opcode.without_element();
        data.imm = match data.imm {
            Imm::Access(access) => Imm::Access(Access { region, ..access }),
            Imm::Update(Update { op, access }) => Imm::Update(Update { op, access: Access { region, ..access } }),
            _ => Imm::Region(region),
        };
    }
}

fn selector(func: &Function, element: Value) -> Option<Selector> {
    if let Some(element) = func.constant(element) {
        return Some(Selector::Constant(element as u32));
    }
    // An address that is pushed as one number has its element in the high half.
    let high_half = || {
        let &[whole, shift] = func.args_of(func.args_of(element, Ireduce)?[0], Ushr)? else { return None };
        (func.ty(whole) == I64 && func.constant(shift) == Some(32)).then_some((whole, 4))
    };
    let (loaded, within) = high_half().unwrap_or((element, 0));
    let load = func.def(loaded).filter(|data| data.opcode == RegionLoad && matches!(data.ty, I32 | I64))?;
    let Access { region, offset } = load.imm.access();
    let RegionData::Push { bytes } = kernel(func).regions[region] else { return None };
    let start = func.constant(load.args[0])? + u64::from(offset);
    (start + u64::from(load.ty.bytes()) <= bytes.into()).then_some(Selector::Push(start as u32 + within))
}

/// Whether two of the regions in use may well overlap, so that a version which needs buffers apart might never run.
/// An address names all of a range, and programs often keep many arrays in one.
pub fn are_likely_to_overlap(func: &Function) -> bool {
    let is_loose = |choice: Choice| choice.among == Among::Ranges || choice.selector == Selector::Operand;
    let mut regions = func.layout_insts().filter_map(|inst| func[inst].region());
    lanelift_ir::HAS_BINDLESS && regions.any(|region| kernel(func).choice(region).is_some_and(is_loose))
}
