//! Makes a kernel return early once its caller sets a flag.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::cfg::Cfg;
use lanelift_ir::types::I32;
use lanelift_ir::{Block, Builder, Flags, Function, Value};

use crate::abi::PLACED;

/// Reads the word at `flag` once in each round of every cycle, so that only straight code runs between two reads.
pub fn add_checks(func: &mut Function, flag: Value) {
    let cfg = Cfg::new(func);
    let is_repeated =
        |&block: &Block| cfg.preds(block).iter().any(|pred| cfg.position(pred.block) >= cfg.position(block));
    let repeated: Vec<Block> = cfg.order.iter().copied().filter(is_repeated).collect();
    let exit = func.add_block();
    func[exit].cold = true;
    Builder::new(func, exit).return_(&[]);
    for block in repeated {
        let rest = func.add_block();
        func[rest].insts = take(&mut func[block].insts);
        func[rest].edges = take(&mut func[block].edges);
        func[rest].cold = func[block].cold;
        let b = Builder::new(func, block);
        b.brif(b.with(PLACED | Flags::VOLATILE, || b.load(I32, 0, flag)), exit, rest);
    }
}
