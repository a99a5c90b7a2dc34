//! Puts together the indices that a kernel takes apart, and makes one value of sums that are equal.

use lanelift_ir::Function;
use lanelift_ir::types::I32;

use super::model::Model;
use super::rebuild::{Choice, Rebuilder, is_arithmetic};

/// Rewrites each index that is simpler in its normal form, and says whether there was one. No global id is greater
/// than `greatest_ids` says. Leaves dead code, and takes linear time.
pub fn run(func: &mut Function, greatest_ids: [u32; 3]) -> bool {
    let mut rebuilt = func.clone();
    let (mut model, mut changed) = (Model::of_indices(&mut rebuilt, greatest_ids), false);
    let done = Rebuilder::new(&rebuilt, &mut model).run(&mut rebuilt, |rebuilder, value, data| {
        let expr = rebuilder.model.exprs[value];
        // Two ids may be equal, but which of them is used matters to the planner.
        let is_computed = data.is_some_and(|data| data.ty == I32 && !data.args.is_empty());
        let is_repeated = is_computed && rebuilder.available(expr).is_some();
        if data.is_some_and(is_arithmetic) && (rebuilder.model.gains[value] || is_repeated) {
            changed = true;
            return Choice::Replace(expr);
        }
        Choice::Keep(expr)
    });
    if done.is_some() && changed {
        *func = rebuilt;
    }
    done.is_some() && changed
}
