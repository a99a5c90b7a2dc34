//! Rewrites the types and operations that a target lacks, as its [`Machine`] describes it.
//!
//! Expects a verified function that is not a kernel. Leaves only legal types and operations, and no unreachable
//! block. Two kinds of sweep take turns, each linear in the size of its output:
//!
//! - `operations` replaces operations. It asks about each at the type that it will have, so an expansion is made
//!   once for a wide vector and not once for each register.
//! - `split` replaces types: vectors first, and scalars once every vector fits a register.
//!
//! This crate is internal. Programs should depend on `lanelift`, whose interface is stable.
#![no_std]

extern crate alloc;

mod decide;
mod expand;
mod fuse;
mod operations;
mod shuffles;
mod split;
mod target;

use core::fmt;

use lanelift_ir::cfg::Cfg;
use lanelift_ir::limits::{self, Exceeded};
use lanelift_ir::target::Machine;
use lanelift_ir::{Controls, Function, Opcode, Switch, Type};

use crate::operations::Remaining;
use crate::target::Target;

/// A target's `Promote` and `Custom` actions. Without them the shared expansions are left.
pub const LEGALIZE: Switch = Switch::new("legalize");

/// A limit on the rounds of sweeps. Reaching it means that two rewrites undo each other.
const MAX_ROUNDS: u32 = 16;

/// A target's table lacks something that the shared expansions rest on, which is a bug in that table.
#[derive(Clone, Copy, Debug)]
pub struct Stuck {
    /// The operation that found no legal form.
    pub opcode: Opcode,
    /// Its type.
    pub ty: Type,
}

impl fmt::Display for Stuck {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` on {} has no legal form on this target", self.opcode, self.ty)
    }
}

/// Why a function was not made legal.
#[derive(Clone, Copy, Debug)]
pub enum Error {
    /// A bug in the target's table.
    Stuck(Stuck),
    /// The legal form would be too large.
    Limit(Exceeded),
}

/// Makes `func` legal for `machine`.
pub fn legalize(func: &mut Function, machine: &dyn Machine, controls: &Controls) -> Result<(), Error> {
    let target = Target::new(machine, controls.enabled(LEGALIZE), func.slots.len());
    let cfg = Cfg::new(func);
    func.layout.retain(|&block| cfg.is_reachable(block));
    fuse::long_reductions(func, &target);
    fuse::resizes_with_accesses(func, &target);
    let mut round = 0;
    loop {
        shuffles::select(func, &target);
        let remaining = operations::sweep(func, &target, &controls.limits)?;
        let check = |func: &Function| limits::check_size(&controls.limits, func, |ty| target.shape(ty).count);
        if check(func).is_err() {
            // A chain of unrolled operations builds vectors that nothing reads, and that no backend will see.
            lanelift_opt::remove_unused(func, &Cfg::new(func));
            check(func).map_err(Error::Limit)?;
        }
        match remaining {
            Remaining { vectors: Some(stuck), .. } | Remaining { scalars: Some(stuck), .. } if round == MAX_ROUNDS => {
                return Err(Error::Stuck(stuck));
            }
            Remaining { vectors: Some(_), .. } => split::vectors(func, &target),
            Remaining { scalars: Some(_), .. } => split::scalars(func, &target),
            _ => return Ok(()),
        }
        round += 1;
    }
}
