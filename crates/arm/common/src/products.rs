//! Lets NEON's long multiplies take a uniform factor.
//!
//! `widen(x) * splat(s)` becomes `widen(x) * widen(splat(s))` with the splat in narrow lanes, if `s` fits those. The
//! narrow splat goes where the wide one is, which may be outside a loop.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::{Builder, Controls, Function, InstData, Switch, Type, Value};
use lanelift_opt::facts::Fact;

/// Widening multiplies by a narrow uniform value.
pub const LONG_MULTIPLIES: Switch = Switch::new("long-multiplies");

/// Whether the scalar is the signed or unsigned extension of a lane of `narrow`.
fn fits(func: &Function, scalar: Value, narrow: Type, is_signed: bool) -> bool {
    let fact = Fact::of(func, scalar);
    if is_signed { fact.fits_signed(narrow.lane_bits()) } else { fact.fits_unsigned(narrow.lane_bits()) }
}

/// Which operand is the splat, and the other one's widening, if `data` is such a product.
fn uniform_factor(func: &Function, data: &InstData) -> Option<(usize, InstData)> {
    if data.opcode != Imul {
        return None;
    }
    (0..2).find_map(|side| {
        let (scalar, widening) = (func.args_of(data.args[side], Splat)?[0], func.def(data.args[1 - side])?);
        let is_widening = matches!(widening.opcode, UwidenLow | UwidenHigh | SwidenLow | SwidenHigh);
        let is_signed = matches!(widening.opcode, SwidenLow | SwidenHigh);
        (is_widening && fits(func, scalar, widening.ty, is_signed)).then(|| (side, widening.clone()))
    })
}

/// Rewrites every such product.
pub fn narrow_uniform_factors(func: &mut Function, controls: &Controls) {
    let mut products = BTreeMap::new();
    let mut narrow_splats: BTreeMap<Value, Value> = BTreeMap::new();
    for inst in func.layout_insts() {
        if let Some(found) = uniform_factor(func, &func[inst])
            && controls.allow(LONG_MULTIPLIES)
        {
            products.insert(inst, found);
        }
    }
    if products.is_empty() {
        return;
    }
    let splats: BTreeMap<Value, Type> =
        products.iter().map(|(&inst, (side, widening))| (func[inst].args[*side], widening.ty)).collect();
    for rewrites_products in [false, true] {
        for position in 0..func.layout.len() {
            let block = func.layout[position];
            let insts: Vec<_> = core::mem::take(&mut func[block].insts);
            for inst in insts {
                let splat = func.results(inst).next().and_then(|result| splats.get_key_value(&result));
                if !rewrites_products && let Some((&wide, &ty)) = splat {
                    let (scalar, constant) = (func[inst].args[0], func.constant(wide));
                    let b = Builder::new(func, block);
                    let narrow = constant
                        .map_or_else(|| b.splat(ty, b.ireduce(ty.lane_type(), scalar)), |bits| b.bits(ty, bits));
                    narrow_splats.insert(wide, narrow);
                } else if rewrites_products && let Some((side, widening)) = products.get(&inst) {
                    let narrow = narrow_splats[&func[inst].args[*side]];
                    func[inst].args[*side] = Builder::new(func, block).op(widening.opcode, &[narrow]);
                }
                func[block].insts.push(inst);
            }
        }
    }
}
