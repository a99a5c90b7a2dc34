//! Takes the corrections of VNNI's byte products out of a sum, and subtracts them once.
//!
//! A product of two signed or two unsigned factors is `vpdpbusd` less a correction that depends on one factor alone. In
//! `(p - c) + (q - d)` no product can add to its sum. In `(p + q) - (c + d)` all do, and sums that share a factor share
//! `c + d`.

use core::mem::take;

use lanelift_ir::Opcode::{Iadd, Isub};
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::{Builder, Controls, Function, Imm, InstData, Switch, Value};

use crate::native::ADD_BYTE_PRODUCTS;

/// One correction for a whole sum of byte products.
pub const SUM_CORRECTIONS: Switch = Switch::for_speed("sum-corrections");

fn is_corrected(func: &Function, data: &InstData) -> bool {
    let is_product = |data: &InstData| matches!(data.imm, Imm::Native(native) if native.id == ADD_BYTE_PRODUCTS);
    data.opcode == Isub && data.args.iter().all(|&arg| func.def(arg).is_some_and(is_product))
}

/// Takes linear time.
pub fn run(func: &mut Function, controls: &Controls) {
    if !controls.enabled(SUM_CORRECTIONS) || !func.layout_insts().any(|inst| is_corrected(func, &func[inst])) {
        return;
    }
    let uses = func.use_counts();
    for block in func.layout.clone() {
        // The products and the correction of each of the block's differences that has one use.
        let (mut differences, mut sums) = (BTreeMap::<Value, [Value; 2]>::new(), BTreeMap::new());
        for inst in take(&mut func[block].insts) {
            let data = func[inst].clone();
            let mut sides = is_corrected(func, &data).then(|| [data.args[0], data.args[1]]);
            if let (Iadd, &[x, y]) = (data.opcode, &data.args[..])
                && let Some(&[_, first]) = differences.get(&x).or(differences.get(&y))
                && controls.spend()
            {
                let b = Builder::new(func, block);
                let correction = match (differences.get(&x), differences.get(&y)) {
                    (Some(&[_, c]), Some(&[_, d])) => *sums.entry((c, d)).or_insert_with(|| b.iadd(c, d)),
                    _ => first,
                };
                let [x, y] = [x, y].map(|term| differences.get(&term).map_or(term, |&[products, _]| products));
                let difference = sides.insert([b.iadd(x, y), correction]);
                func[inst] = InstData::new(Isub, data.ty, difference);
            }
            if let Some(sides) = sides.filter(|_| uses[func.result(inst)] == 1) {
                differences.insert(func.result(inst), sides);
            }
            func[block].insts.push(inst);
        }
    }
    lanelift_opt::remove_dead_code(func, controls);
}
